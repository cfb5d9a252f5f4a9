"""What a derivation needs of its parameters becomes a condition of its results."""

import sympy as sp

from symgm.errors import InputError
from symgm.formula.build import relation
from symgm.formula.conditions import Conditions
from symgm.numeric.sampling import sample_points
from symgm.symbolic.prove import prove_sign


def requiring(where: Conditions, positive: sp.Expr, otherwise: str) -> Conditions:
    """The conditions, and positive > 0 unless they imply it. If no point allows that, raise `otherwise`."""
    number, rest = positive.as_coeff_Add()
    needed = where & Conditions((relation(rest, ">", -number),))
    if not sample_points(needed, positive.free_symbols, 1):
        raise InputError(otherwise)
    return where if prove_sign(positive, where, strict=True) else needed
