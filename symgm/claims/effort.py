"""How hard a relation is searched, by what its sides cost. All limits are counts, so all runs are alike."""

from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from symgm.functions import FUNCTIONS
from symgm.numeric.compile import is_enclosed
from symgm.numeric.enclose import ball_at
from symgm.numeric.exact import Point

MAX_ORDERS = 5000  # at larger orders one call into FLINT can take minutes, and cannot be interrupted


class Effort(NamedTuple):
    """The limits of the search for a counterexample."""

    decades: tuple[int, ...]  # the powers of ten that are tried, large and small
    points: int
    lattice: int  # further points, at consecutive whole numbers
    descent: int  # further evaluations, to minimize an inequality's margin
    bits: int = 700  # the precision at which a point is given up
    deep_bits: int = 3000  # the same for the few points at which a tiny difference is sought
    exact_bits: int = 6  # longer numbers are only put in as balls, since SymPy would take long over them


_ALL_DECADES = (1, 2, 3, 4, 5, 6, 9, 12, 20, 30)
ELEMENTARY = Effort(
    _ALL_DECADES, points=330, lattice=2000, descent=1000, bits=3000, deep_bits=20_000, exact_bits=34
)
SPECIAL = Effort((1, 2, 3, 4, 6, 9, 20), points=140, lattice=400, descent=400)
FINITE_SUM = Effort((1, 2), points=100, lattice=60, descent=150)
CALCULUS = Effort((1, 2, 3), points=16, lattice=0, descent=70, bits=380, deep_bits=600)

_WITH_ORDERS = {function.node for function in FUNCTIONS.values() if function.rewrite == "never"} - {sp.beta}
_QUICK = {function.node for function in FUNCTIONS.values() if function.rewrite in ("always", "symbolic")}


@lru_cache(maxsize=256)
def effort_for(sides: sp.Tuple) -> Effort:
    """Return the effort that suits the costliest part of the sides."""
    nodes = list(sp.preorder_traversal(sides))
    if enclosed := list(filter(is_enclosed, nodes)):
        is_finite = all(isinstance(x, sp.Sum | sp.Product) and not x.has(sp.oo, -sp.oo) for x in enclosed)
        return FINITE_SUM if is_finite else CALCULUS
    return ELEMENTARY if {x.func for x in nodes if x.is_Function} - {sp.Piecewise} <= _QUICK else SPECIAL


def is_affordable(sides: sp.Tuple, point: Point) -> bool:
    """Tell whether the parameters of the special functions are small enough at the point."""
    return (orders := _orders(sides)) == 0 or not ball_at(orders, point, 64).ball > MAX_ORDERS


@lru_cache(maxsize=256)
def _orders(sides: sp.Tuple) -> sp.Expr:
    """Return the total size of the special functions' parameters, as far as they vary."""
    calls = (node for node in sides.atoms(sp.Function) if node.func in _WITH_ORDERS)
    orders = sp.flatten([x.args[1:] if isinstance(x, sp.harmonic) else x.args[:-1] for x in calls])
    return sp.Add(
        *(sp.Abs(x, evaluate=False) for x in orders if set() < x.free_symbols <= sides.free_symbols)
    )
