"""Checking that what a user defines is a law, at several allowed values of its parameters."""

from collections.abc import Iterator
from itertools import product
from math import comb

import sympy as sp
from flint import arb

from symgm.errors import InputError, Undefined, Unreachable
from symgm.formula.build import relation
from symgm.formula.conditions import Conditions
from symgm.formula.text import to_text
from symgm.laws.law import Law, Mass, Spread, T, Transform
from symgm.laws.needs import Needs, trial_points
from symgm.numeric.compile import compile_ball
from symgm.numeric.evaluate import compare, evaluate, to_ball
from symgm.numeric.exact import Point
from symgm.numeric.precision import working_precision
from symgm.numeric.sampling import sample_points
from symgm.symbolic.limits import limit
from symgm.symbolic.prove import prove_zero

DIGITS = 20
SIGN_POINTS, MASS_POINTS = 12, 3
GRID = 200
DIFFERENCES = 12
_EDGES = ((">", sp.S.Zero, sp.Rational(-1, 997)), ("<", sp.S.One, sp.Rational(998, 997)))


def check_weights(weights: list[sp.Expr], where: Conditions) -> None:
    total = sp.Add(*weights)
    if total != 1 and not prove_zero(total - 1, where):
        for point in sample_points(where, total.free_symbols, SIGN_POINTS):
            if compare(total, sp.S.One, point).sign:
                raise InputError(f"the total mass must be 1, but the weights add up to {to_text(total)}")


def check_part(part: Spread | Transform, needs: Needs, name: str) -> None:
    """Refuse a part that is no law."""
    parameters = Law((part,)).symbols
    _bound_free_parameters(part, sorted(parameters - needs.where.symbols, key=str), needs)
    for index, point in enumerate(trial_points(needs.where, parameters, SIGN_POINTS)):
        if fault := _fault(part, point, needs.where, with_total=index < MASS_POINTS):
            at = ", ".join(f"{x} = {to_text(point[x])}" for x in sorted(parameters, key=str))
            hint = f" when {at}; state the parameters' conditions if that is not meant" if at else ""
            raise InputError(f"{name} is no law: {fault}{hint}")


def _bound_free_parameters(part: Spread | Transform, free: list[sp.Symbol], needs: Needs) -> None:
    """A parameter with no condition is above 0, below 1, or not 0, if the law ends just there."""

    def fails(point: Point) -> bool:
        try:
            return bool(_fault(part, point, needs.where, with_total=False))
        except Unreachable:
            return True

    inside = needs.where & Conditions(tuple(relation(x, op, end) for x in free for op, end, _ in _EDGES))
    for point in sample_points(inside, Law((part,)).symbols, 1) if free else ():
        for x, (operator, end, beyond) in product(free, _EDGES):
            if not fails(point) and fails({**point, x: beyond}):
                needs.where &= Conditions((relation(x, operator, end),))
        for x in (x for x in free if x not in needs.where.symbols and fails({**point, x: sp.S.Zero})):
            needs.where &= Conditions((relation(x, "!=", sp.S.Zero),))


def _fault(part: Spread | Transform, point: Point, where: Conditions, with_total: bool) -> str | None:
    with working_precision(200):
        fault = _sign_fault(part, point) if isinstance(part, Spread) else _transform_fault(part, point)
    if fault or not with_total:
        return fault
    if isinstance(part, Spread):
        total = part.expectation(sp.S.One, T, where)
    else:
        total = limit(part.subs(point).laplace, T, sp.S.Zero, Conditions(), "+")
    try:
        if compare(total, sp.S.One, point, DIGITS).sign:
            return f"its total mass is {_not_one(total, point)}, not 1"
    except Undefined:
        return "its total mass is not finite"
    return None


def _not_one(total: sp.Expr, point: Point) -> str:
    text = evaluate(total, point, 6).text
    return f"1 + ({evaluate(total - 1, point, 3).text})" if text == "1.00000" else text


def _sign_fault(part: Spread, point: Point) -> str | None:
    f = compile_ball(part.f, (T, *point))
    values = [to_ball(value) for value in point.values()]
    low, high = (compile_ball(end, tuple(point))(*values) for end in (part.low, part.high))
    seen = [(t, f(t, *values)) for t in _grid(low, high, isinstance(part, Mass))]
    for t, value in seen:
        if value < 0:
            return f"it is negative at t = {float(t):.6g}"
    if sum(value.is_nan() for _, value in seen) > len(seen) // 4:
        return "it is undefined or not real on its support"
    return None


def _grid(low: arb, high: arb, whole: bool) -> Iterator[arb]:
    """Points throughout the support, which crowd towards its ends."""
    for step in range(1, GRID):
        share = (1 - (arb(step) / GRID).cos_pi()) / 2
        reach = share / (1 - share)
        if low.is_finite():
            t = low + ((high - low + whole) * share if high.is_finite() else reach)
        else:
            t = high - reach if high.is_finite() else reach - 1 / reach
        yield t.mid().floor() if whole else t


def _transform_fault(part: Transform, point: Point) -> str | None:
    """By Bernstein's theorem, the differences of a Laplace transform alternate in sign."""
    laplace = compile_ball(part.laplace, (T, *point))
    values = [to_ball(value) for value in point.values()]
    for start in (arb(4) ** power for power in range(-6, 7)):
        row = [laplace(start * (1 + arb(j) / 2), *values) for j in range(DIFFERENCES + 1)]
        if all(value.is_nan() for value in row):
            return f"it is undefined or not real at s = {float(start):.6g}"
        for order in range(DIFFERENCES + 1):
            if sum((-1) ** j * comb(order, j) * row[j] for j in range(order + 1)) < 0:
                return f"it is no Laplace transform, as its derivative of order {order} has the wrong sign"
    return None
