"""A supremum, its place or a root in closed form, for a smooth function that turns or crosses 0 once."""

from contextlib import suppress
from dataclasses import replace

import sympy as sp

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE
from symgm.formula.conditions import Conditions
from symgm.formula.domain import needs_of
from symgm.formula.literal import simplified
from symgm.formula.nodes import KINKS, NegatedArgmin, NegatedInf, Piecewise, Root, Sup
from symgm.formula.rewrite import relation
from symgm.numeric.compile import is_costly
from symgm.symbolic.domains import follows
from symgm.symbolic.rules.crossings import crossings
from symgm.symbolic.rules.problem import NoRule, OpenSign, Problem
from symgm.symbolic.rules.values import INFINITE
from symgm.symbolic.signs import signs
from symgm.symbolic.steps import Closed, Step
from symgm.symbolic.work import differentiate

SEARCH_WORK = MILLION


def extremum(node: sp.Expr, where: Conditions) -> Closed | None:
    """Return the value of a Sup, an Argmax or a Root, or None if the conditions do not settle it."""
    with suppress(NoRule, OpenSign, *NO_VALUE), work_limit(SEARCH_WORK):
        p = Problem(simplified(node), where, lambda expr, *_: expr)
        if is_costly(p.f) or p.f.has(sp.Piecewise, *KINKS) or not p.is_continuous(node.function):
            return None
        if p.positive(p.high - p.low) and (step := (_root if isinstance(node, Root) else _peak)(p)):
            return Closed(step.right, (replace(step, left=node),))
    return None


def _root(p: Problem) -> Step | None:
    """The function is continuous, and has the sign of one linear factor within the range."""
    sign, roots = crossings(p.f, p)
    inside = [x for x in roots if not any(_is_beyond(x, p, side) for side in (-1, 1))]
    if not sign or len(inside) != 1 or not _is_inside(inside[0], p):
        return None
    for end in (x for x in (p.low, p.high) if x not in INFINITE):
        if (value := p.at(p.f, end)) not in (sp.zoo, sp.nan) and 0 in signs(value, p.where):
            return None
    return Step("Solve for the one zero in the range", p.node, inside[0])


def _peak(p: Problem) -> Step | None:
    sign, roots = crossings(differentiate(p.f, p.t, 1), p)
    inside = [x for x in roots if not any(_is_beyond(x, p, side) for side in (-1, 1))]
    sign *= (-1) ** sum(_is_beyond(x, p, 1) for x in roots)
    if len(inside) == 1 and sign < 0:
        turn = "- to +" if isinstance(p.node, NegatedInf | NegatedArgmin) else "+ to -"  # as it was written
        [place], name = inside, f"The derivative changes its sign just once, from {turn}"
        ends = [(p.low, "<="), (p.high, ">=")] * (not _is_inside(place, p))
    elif not inside and sign:
        place, name, ends = p.high if sign > 0 else p.low, "The function is monotonic", []
    else:
        return None
    places = [*((end, relation(place, op, end)) for end, op in ends if end not in INFINITE), (place, True)]
    for x, _ in places:
        if x in INFINITE or (
            x in (p.low, p.high) and not all(follows(n, p.where) for n in needs_of(p.at(p.f, x)))
        ):
            return None
        if p.at(p.f, x).has(sp.zoo, sp.nan, *INFINITE):
            return None
    value = Piecewise(*((p.at(p.f, x) if isinstance(p.node, Sup) else x, test) for x, test in places))
    return Step(name, p.node, value)


def _is_beyond(x: sp.Expr, p: Problem, side: int) -> bool:
    end = p.high if side > 0 else p.low
    return end not in INFINITE and -1 not in signs(side * (x - end), p.where)


def _is_inside(x: sp.Expr, p: Problem) -> bool:
    return signs(x - p.low, p.where) == signs(p.high - x, p.where) == {1}
