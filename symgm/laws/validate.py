"""Checking that what a user defines is a law, for all allowed values of its parameters.

Its sign and its total mass are proved if they can be. Otherwise a fault is sought at the ends of the ranges
and at the landmarks of the formula, in the parameters as well as in the variable.
"""

from contextlib import suppress
from itertools import product
from math import comb

import sympy as sp
from flint import arb

from symgm.errors import NO_VALUE, InputError, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put, simplified
from symgm.formula.nodes import KINKS
from symgm.formula.rewrite import relation
from symgm.formula.write.plain import to_text
from symgm.heuristics.estimate import compare_estimates
from symgm.heuristics.sample_points import sample_points
from symgm.laws.constraints import LANDMARK_BITS, Needs, described, trial_points
from symgm.laws.law import Law, Mass, Spread, T, Transform
from symgm.numeric.calculus.critical_points import along, grid, landmarks
from symgm.numeric.compile import compile_ball
from symgm.numeric.enclose import proving, to_ball
from symgm.numeric.evaluate import evaluate
from symgm.numeric.exact import Point
from symgm.numeric.models.exact_constants import ball
from symgm.precision import working_precision
from symgm.symbolic.closed import partly_closed
from symgm.symbolic.limits.limit import limit
from symgm.symbolic.prove import prove_sign, prove_zero
from symgm.timeout import time_limit

DIGITS = 20
SIGN_POINTS, MASS_POINTS = 12, 3
SECONDS = 0.5  # for a search at one point, where the parameters may be extreme
DIFFERENCES = 12
_EDGES = ((">", sp.S.Zero, sp.Rational(-1, 997)), ("<", sp.S.One, sp.Rational(998, 997)))


def check_weights(weights: list[sp.Expr], where: Conditions) -> None:
    total = sp.Add(*weights)
    if total != 1 and not prove_zero(total - 1, where):
        for point in trial_points(where, total, SIGN_POINTS):
            if _mass_fault(total, point):
                raise InputError(f"the total mass must be 1, but the weights add up to {to_text(total)}")


def check_part(part: Spread | Transform, needs: Needs, name: str) -> None:
    """Refuse a part that is no law."""
    parameters = Law((part,)).symbols
    _bound_free_parameters(part, sorted(parameters - needs.where.symbols, key=str), needs)
    where, is_spread = needs.where, isinstance(part, Spread)

    def refuse(fault: str | None, point: Point) -> None:
        if fault:
            at = described(point, parameters)
            hint = f" when {at}; state the parameters' conditions if that is not meant" if at else ""
            raise InputError(f"{name} is no law: {fault}{hint}")

    def total_at(point: Point) -> sp.Expr:
        return total if is_spread else limit(put(total, point), T, sp.S.Zero, Conditions(), "+")

    point: Point
    for point in sample_points(where, parameters, SIGN_POINTS):
        refuse(_fault(part, point), point)
    total = simplified(part.expectation(sp.S.One, T, where)) if isinstance(part, Spread) else part.laplace
    total = partly_closed(total, where).expr if parameters else total
    has_sign = isinstance(part, Spread) and prove_sign(part.f, where & part.support)
    has_mass = bool(parameters) and is_spread and prove_zero(total - 1, where)
    points = () if has_sign and has_mass else trial_points(where, _telling(part, total), MASS_POINTS)
    for index, point in enumerate(points):
        with suppress(*NO_VALUE), time_limit(SECONDS * (1 if index else 20)):
            refuse(None if has_sign else _fault(part, point, closely=True), point)
        if not has_mass and index < MASS_POINTS:
            refuse(_mass_fault(total_at(point), point), point)
        elif not has_mass:
            with suppress(*NO_VALUE), time_limit(SECONDS):
                refuse(_mass_fault(total_at(point), point), point)


def _telling(part: Spread | Transform, total: sp.Expr) -> sp.Tuple:
    """Formulas with the landmarks of the parameters. One is where a kink meets an end of the support."""
    found = [
        *(case for case in total.atoms(sp.Rel) if case.free_symbols <= total.free_symbols),
        *part.formulas.values(),
    ]
    if isinstance(part, Spread):
        kinks = (node for node in part.f.atoms(sp.Rel, *KINKS) if node.has(T))
        found += [
            put(node, {T: end}) for node in kinks for end in (part.low, part.high) if not end.is_infinite
        ]
    return sp.Tuple(*(formula for formula in found if not formula.has(sp.nan, sp.zoo)))


def _bound_free_parameters(part: Spread | Transform, free: list[sp.Symbol], needs: Needs) -> None:
    """A parameter with no condition is above 0, below 1, or not 0, if the law ends just there."""

    def fails(point: Point) -> bool:
        try:
            return bool(_fault(part, point))
        except NO_VALUE:
            return True

    inside = needs.where & Conditions(tuple(relation(x, op, end) for x in free for op, end, _ in _EDGES))
    for point in sample_points(inside, Law((part,)).symbols, 1) if free else ():
        for x, (operator, end, beyond) in product(free, _EDGES):
            if not fails(point) and fails({**point, x: beyond}):
                needs.where &= Conditions((relation(x, operator, end),))
        for x in (x for x in free if x not in needs.where.symbols and fails({**point, x: sp.S.Zero})):
            needs.where &= Conditions((relation(x, "!=", sp.S.Zero),))


def _fault(part: Spread | Transform, point: Point, closely: bool = False) -> str | None:
    with working_precision(LANDMARK_BITS), proving():
        return (
            _sign_fault(part, point, closely) if isinstance(part, Spread) else _transform_fault(part, point)
        )


def _mass_fault(total: sp.Expr, point: Point) -> str | None:
    try:
        if compare_estimates(total, sp.S.One, point, DIGITS).sign:
            return f"its total mass is {_not_one(total, point)}, not 1"
    except Undefined:
        return "its total mass is not finite"
    return None


def _not_one(total: sp.Expr, point: Point) -> str:
    text = evaluate(total, point, 6).text
    return f"1 + ({evaluate(total - 1, point, 3).text})" if text == "1.00000" else text


def _sign_fault(part: Spread, point: Point, closely: bool) -> str | None:
    """On a coarse grid that does not reach far, or `closely`: on all of it, and at the landmarks."""
    balls = {x: to_ball(value) for x, value in point.items()}
    low, high = ball(part.low, balls), ball(part.high, balls)
    places = grid(low, high)
    if closely:
        places += landmarks(part.f, T, low, high, balls, isinstance(part, Mass))
    elif not (high - low).is_finite():
        places = [t for t in places if min(abs(t), t - low, high - t) < 2**14]
    if isinstance(part, Mass):
        steps = (-1, 0, 1, 2) if closely else (0, 1)
        wholes = dict.fromkeys(t.floor().unique_fmpz() + step for t in places for step in steps)
        places = [arb(t) for t in wholes if low <= t <= high]
    f = along(part.f, T, balls)
    seen = [(t, f(t)) for t in places[:: 1 if closely or isinstance(part, Mass) else 2]]
    for t, value in seen:
        if value < 0:
            return f"it is negative at t = {float(t):.6g}"
    if not closely and sum(value.is_nan() for _, value in seen) > len(seen) // 4:
        return "it is undefined or not real on its support"
    return None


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
