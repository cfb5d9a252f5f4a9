"""The poles that a closed form can have where the integral or the sum that it stands for has a value."""

from collections.abc import Iterator

import sympy as sp

from symgm.formula.conditions import Conditions
from symgm.formula.literal import simplified
from symgm.numeric.compile import is_enclosed
from symgm.symbolic.signs import signs
from symgm.symbolic.tidy import gammas


def has_other_poles(closed: sp.Basic, written: sp.Basic, where: Conditions) -> bool:
    """Whether the conditions may allow a pole of the closed formula that the written one lacks.

    Denominators are not looked at, since a closed form has a case for each that can vanish.
    """
    own = set(_poles(simplified(written), where))

    def is_shared(kind: type, place: sp.Expr) -> bool:
        gaps = (place - other for its_kind, other in own if its_kind is kind)
        return any(gap == 0 or (kind is sp.gamma and gap.is_Integer and gap > 0) for gap in gaps)

    return not all(is_shared(*pole) for pole in _poles(closed, where))


def _poles(node: sp.Basic, where: Conditions) -> Iterator[tuple[type, sp.Expr]]:
    """Each argument that may reach a pole of Γ, and each that may be 0 under a power or a logarithm."""
    if is_enclosed(node) or not node.free_symbols:
        return
    if isinstance(node, sp.Piecewise):
        for value, condition in node.args:
            tests = tuple(test for test in sp.And.make_args(condition) if test.is_Relational)
            yield from _poles(value, where & Conditions(tests))
            where &= Conditions(tuple(x.negated for x in sp.Or.make_args(condition) if x.is_Relational))
        return
    places = [node.args[-1]] if isinstance(node, sp.polygamma) else []
    if isinstance(node, sp.gamma | sp.factorial | sp.beta):
        places = [x for x, power in gammas(node) if power > 0]
    yield from ((sp.gamma, x) for x in places if x.free_symbols and signs(x, where) != {1})
    is_singular = node.is_Pow and not node.exp.is_Rational and -1 in signs(node.exp, where)
    if (is_singular or isinstance(node, sp.log)) and 0 in signs(node.args[0], where):
        yield sp.Pow, node.args[0]
    for arg in node.args:
        yield from _poles(arg, where)
