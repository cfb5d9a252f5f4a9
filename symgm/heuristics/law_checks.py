"""Numerical searches for a reason why a formula is no probability law. They can only refuse a law.

A narrow spike or a far corner of the parameters would slip through a few sample points. So each search also
tries the ends of the ranges, and the formula's critical points: the places, in its variable and in each
parameter, at which some part of it turns or changes sign. The functions named `…_fault` return that reason in
words, or None if they find none.
"""

from collections.abc import Iterable, Iterator
from math import comb

import sympy as sp
from flint import arb

from symgm.errors import Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put
from symgm.formula.nodes import JUMPS
from symgm.formula.write.plain import to_text
from symgm.heuristics.critical_points import critical_points, function_of, grid, short_rational
from symgm.heuristics.estimate import compare_estimates
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.enclose import ball_at, proving, to_ball
from symgm.numeric.evaluate import evaluate
from symgm.numeric.exact import Point
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.truth import allows
from symgm.precision import working_precision

BITS = 160  # of every search
MASS_DIGITS = 20  # to which a total mass is compared with 1
SHOWN_DIGITS = 12  # of a parameter's value in a message
END_MARGIN = sp.Rational(1, 10**6)  # how far inside an end of a range a trial value lies
CRITICAL_MARGIN = sp.Rational(1, 10**15)  # and how far beside a critical point
FAR_FACTOR = 100  # an infinite end is tried at this multiple of the formula's largest number, or of 10
COARSE_REACH = 2**14  # of the coarse search for a negative value on an unbounded support
DIFFERENCES = 12  # the highest order of a transform's differences
TRANSFORM_SCALES = range(-6, 7)  # the powers of 4 at which they start


def trial_points(where: Conditions, formula: sp.Basic, count: int, t: sp.Symbol) -> Iterator[Point]:
    """Yield `count` allowed values of the formula's symbols other than t, then those where laws tend to fail.

    These are the corners of the allowed region, and the ends and the critical points along each symbol.
    """
    points = sample_points(where, formula.free_symbols - {t}, count)
    yield from points
    starts = points[:1]
    for side in (0, 1) if points else ():
        corner = points[0]
        for x in [*corner] * 2:  # twice, since one symbol may bound another
            moved = {**corner, x: _near_ends(where, formula, corner, x)[side]}
            corner = moved if allows(where, moved) else corner
        starts.append(corner)
    for start in starts:
        for x in (x for x in start if x in formula.free_symbols):
            for point in ({**start, x: value} for value in _trial_values(where, formula, start, x, t)):
                if point not in points and allows(where, point):
                    points.append(point)
                    yield point


def described(point: Point, symbols: Iterable[sp.Symbol]) -> str:
    """Return the values of these symbols for a message, as in "a = 1/3, b = 29.9999990000"."""
    values = ((x, point[x], to_text(point[x])) for x in sorted(symbols, key=str))
    return ", ".join(
        f"{x} = {text if len(text) < SHOWN_DIGITS else evaluate(value, {}, SHOWN_DIGITS).text}"
        for x, value, text in values
    )


def mass_fault(total: sp.Expr, point: Point) -> str | None:
    """Look whether the `total` mass is other than 1 at this point of the parameters."""
    try:
        if not compare_estimates(total, sp.S.One, point, MASS_DIGITS).sign:
            return None
        if (text := evaluate(total, point, 6).text) == "1.00000":
            text = f"1 + ({evaluate(total - 1, point, 3).text})"
    except Undefined:
        return "its total mass is not finite"
    return f"its total mass is {text}, not 1"


def sign_fault(f: sp.Expr, support: sp.Tuple, discrete: bool, point: Point, thorough: bool) -> str | None:
    """Look for a negative value of a density, or of a `discrete` mass function, on its support (t, a, b).

    A `thorough` search takes in the critical points and the far tails, and the other only a coarse grid.
    """
    with working_precision(BITS), proving():
        balls = {x: to_ball(value) for x, value in point.items()}
        low, high = ball(support[1], balls), ball(support[2], balls)
        places = grid(low, high)
        if thorough:
            places += critical_points(f, support[0], low, high, balls, discrete)
        elif not (high - low).is_finite():
            places = [t for t in places if min(abs(t), t - low, high - t) < COARSE_REACH]
        if discrete:
            steps = (-1, 0, 1, 2) if thorough else (0, 1)
            wholes = dict.fromkeys(t.mid().fmpq().floor() + step for t in places for step in steps)
            places = [t for t in map(arb, wholes) if low <= t <= high]
        at = function_of(f, support[0], balls)
        seen = [(t, at(t)) for t in places[:: 1 if thorough or discrete else 2]]
    for t, value in seen:
        if value < 0:
            return f"it is negative at t = {float(t):.6g}"
    if not thorough and sum(value.is_nan() for _, value in seen) > len(seen) // 4:
        return "it is undefined or not real on its support"
    return None


def transform_fault(laplace: sp.Expr, s: sp.Symbol, point: Point) -> str | None:
    """Look for a difference in s of the wrong sign. A transform's alternate, by Bernstein's theorem."""
    with working_precision(BITS), proving():
        at = function_of(laplace, s, {x: to_ball(value) for x, value in point.items()})
        for start in (arb(4) ** power for power in TRANSFORM_SCALES):
            row = [at(start * (1 + arb(j) / 2)) for j in range(DIFFERENCES + 1)]
            if all(value.is_nan() for value in row):
                return f"it is undefined or not real at s = {float(start):.6g}"
            for n in range(DIFFERENCES + 1):
                if sum((-1) ** j * comb(n, j) * row[j] for j in range(n + 1)) < 0:
                    return f"it is no Laplace transform, as its derivative of order {n} has the wrong sign"
    return None


def _near_ends(where: Conditions, formula: sp.Basic, point: Point, x: sp.Symbol) -> list[sp.Expr]:
    """Return a value just inside each end of the range of x, or far beyond the formula's own numbers."""
    far = FAR_FACTOR * max([sp.S(10), *(max(abs(n), 1 / abs(n)) for n in formula.atoms(sp.Rational) if n)])
    low, high = (_rational(end, point) for end in where.range_of(x)[:2])
    step = sp.S.Zero if x in where.integers else min(high - low, sp.S.One) * END_MARGIN
    low, high = (
        low + step if low.is_finite else min(high, 0) - far,
        high - step if high.is_finite else max(low, 0) + far,
    )
    if x not in where.integers:
        return [low, high]
    ends = (sp.ceiling(low), 1), (sp.floor(high), -1)
    return [end if allows(where, {**point, x: end}) else end + inward for end, inward in ends]


def _trial_values(
    where: Conditions, formula: sp.Basic, point: Point, x: sp.Symbol, t: sp.Symbol
) -> Iterator[sp.Expr]:
    """Yield values of x near its ends and critical points; and at them, if the formula may jump there."""
    yield from _near_ends(where, formula, point, x)
    ends = [_rational(end, point) for end in where.range_of(x)[:2]]
    with working_precision(BITS):
        balls = {y: to_ball(value) for y, value in point.items()}
        places = list(
            map(short_rational, critical_points(formula, x, to_ball(ends[0]), to_ball(ends[1]), balls))
        )
    if x in where.integers:
        yield from (whole(place) for place in places for whole in (sp.floor, sp.ceiling))
        return
    yield from (place + CRITICAL_MARGIN for place in places)  # a law may rightly degenerate at the point
    if any(node.has(x) and not node.has(t) for node in formula.atoms(*JUMPS)):
        yield from (place for place in (*ends, *places) if place.is_finite)


def _rational(value: sp.Expr, point: Point) -> sp.Expr:
    value = put(value, point)
    return value if value.is_Number else short_rational(ball_at(value, {}, BITS).ball)
