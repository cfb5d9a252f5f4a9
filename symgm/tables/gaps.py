"""The limit of a formula at a gap in its domain (a removable singularity), such as that of sin(x)/x at 0.

In several variables a limit must be the same along all paths. It is, if a single expansion in the distance
from the gap holds for all nearby values of the other variables, and its result is continuous in them. Whole
numbers and the orders of special functions are held fixed.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

import sympy as sp
from flint import arb

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE, NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.domain import domain_of
from symgm.formula.literal import literal, multiply, replaced, simplified
from symgm.formula.rewrite import relation
from symgm.heuristics.estimate import approximate
from symgm.numeric.compile import is_costly
from symgm.numeric.enclose import ball_at, proving, to_ball
from symgm.numeric.exact import Point
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.truth import holds
from symgm.precision import working_precision
from symgm.symbolic.calculus import limit
from symgm.symbolic.polynomials import factors
from symgm.tables.quantity import Quantity

H = sp.Dummy("h", real=True)  # the distance from the gap
BESIDE, BESIDE_BITS = sp.Rational(1, 2**100), 1200  # where a formula is tried beside a gap
BESIDE_WORK = MILLION  # for an integral or a sum there
TINY = 2.0**-100  # the relative spread of a continuous formula's values on a ball of radius TINY^4
NEARBY = sp.Rational(1, 2**10)  # the relative half-width of the other variables' ranges


def limit_at(quantity: Quantity, point: Point) -> sp.Expr:
    """Return the limit as a formula to be evaluated at the point. Raise Undefined if it has none."""
    far = [x for x, value in point.items() if value.is_infinite]
    fixed = point.keys() - far if far else quantity.where.integers | quantity.orders
    values = {x: value for x, value in point.items() if x in fixed or x not in quantity.expr.free_symbols}
    expr, *needs = (replaced(part, values) for part in (quantity.expr, *quantity.stated))
    if far[1:]:
        raise Undefined("only one variable may be infinite")
    if far:
        return _along(expr, {far[0]: sp.sign(point[far[0]]) / H}, needs, "+")
    return _joint_limit(expr, {x: value for x, value in point.items() if x not in values}, needs)


def _joint_limit(expr: sp.Expr, point: Point, needs: list[sp.Basic]) -> sp.Expr:
    """Return the limit as all the variables tend to the point together, within the conditions `needs`."""
    point = {x: value for x, value in point.items() if x in expr.free_symbols}
    failure: Undefined | NotComputed = Undefined("there is no limit")
    for line in _lines(expr, point):
        others = {x: value for x, value in point.items() if x not in line}
        box = [
            relation(x, operator, value + side * NEARBY * (abs(value) or 1))
            for x, value in others.items()
            for operator, side in ((">", -1), ("<", 1))
        ]
        try:
            if _has_values(replaced(expr, line), [replaced(need, line) for need in needs], others):
                value = _along(expr, line, [*needs, *box], None)
                # What is multiplied by 0, as a derivative's function is, must have a limit too.
                kept = (
                    multiply(*x.args[1:])
                    for x in expr.atoms(sp.Mul)
                    if x.args[0] == 0 and x.free_symbols <= point.keys()
                )
                limits = sp.Tuple(value, *(_along(part, line, [*needs, *box], None) for part in kept))
                if limits.has(sp.oo, -sp.oo):
                    raise Undefined("there is no finite limit")
                if all(_is_continuous(part, others) for part in limits):
                    return value
        except NotComputed as error:
            failure = error
    for gap in (gap for gap in _gaps(expr) if len(point) > 1 and holds(relation(gap, "=", sp.S.Zero), point)):
        if (inner := simplified(expr).subs(gap, H)).free_symbols == {H}:  # as sin(xy)/(xy) is, of xy alone
            return _joint_limit(inner.subs(H, x := next(iter(point))), {x: sp.S.Zero}, [])
    if len(point) > 1 and (expr.is_Add or expr.is_Mul):  # as x·log(x) + y·log(y), term by term
        parts = (x if _is_continuous(x, point) else _joint_limit(x, point, needs) for x in expr.args)
        return literal(expr.func, list(parts))
    raise failure


def _lines(expr: sp.Expr, point: Point) -> Iterator[Point]:
    """Yield ways to put one variable at the distance H: from its value, an equal one, or a plane of gaps."""
    yield from ({x: value + H} for x, value in point.items())
    yield from ({x: y + H} for x, y in combinations(point, 2) if point[x] == point[y])
    for gap in (base for whole in _gaps(expr) for base, _ in factors(whole)[1] if len(base.free_symbols) > 1):
        plane = relation(gap, "=", sp.S.Zero)
        for x in sorted(gap.free_symbols, key=str) if holds(plane, point) else ():
            yield from ({x: root + H} for _, root in Conditions((plane,)).bounds_on(x))


def _gaps(expr: sp.Expr) -> list[sp.Expr]:
    """Return the formulas that vanish on the edges of the domain."""
    return [need.lhs - need.rhs for need in domain_of(expr) if need.is_Relational]


def _has_values(expr: sp.Expr, needs: list[sp.Basic], point: Point) -> bool:
    """Tell whether the formula has a value just beside H = 0, on one side or the other."""
    for near in ({**point, H: step} for step in (BESIDE, -BESIDE)):
        is_allowed = all(holds(need, near) for need in needs if need.free_symbols <= near.keys())
        if is_allowed and _may_have_value(expr, near):
            return True
    return False


def _may_have_value(expr: sp.Expr, point: Point) -> bool:
    """Tell whether a value may exist. An integral that is out of reach so near a gap may well have one."""
    if not is_costly(expr):
        return ball_at(expr, point, BESIDE_BITS).ball.is_finite()
    try:
        with work_limit(BESIDE_WORK):
            approximate(expr, point, 1)
    except NO_VALUE as error:
        return not isinstance(error, Undefined)
    return True


def _along(expr: sp.Expr, line: Point, needs: list[sp.Basic], side: str | None) -> sp.Expr:
    """Return the limit as H tends to 0 on the line, uniformly in the other variables."""
    moved = (simplified(replaced(need, line)) for need in needs)
    where = Conditions(tuple(need for need in moved if need.is_Relational))
    return limit(replaced(expr, line), H, sp.S.Zero, where, side, uniform=True)


def _is_continuous(expr: sp.Expr, point: Point) -> bool:
    """Tell whether the formula's values on a tiny ball around the point lie close together."""
    with working_precision(BESIDE_BITS), proving(), suppress(*NO_VALUE):
        around = {x: to_ball(value) + arb(0, TINY**4) for x, value in point.items()}
        return (values := ball(expr, around)).is_finite() and values.rad() < TINY * (1 + values.abs_lower())
    return False
