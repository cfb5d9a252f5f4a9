"""Numerical checks for symbolic work. Each answers yes or no from estimates at a few points.

So an answer may reject a result, or choose what to try, and never establishes a fact.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import sympy as sp
from flint import arb

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE, NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.literal import divide
from symgm.functions.engines import sign_of
from symgm.heuristics.estimate import approximate, approximation_at, compare_estimates
from symgm.heuristics.quick_values import quickly_agree, quickly_diverges
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.calculus.dispatch import Infinite
from symgm.numeric.exact import Point
from symgm.numeric.models.exact_constants import log2
from symgm.precision import precisions

POINT_WORK = 6 * MILLION  # for comparing a closed form with its definition at one point
SIGN_BITS = 100  # at which a sign is looked for
ROUGH_DIGITS = 5  # to which a value is computed, only to see that there is one
SMALL = 0.01  # below which a value counts as tending to 0
SHARE, MOST_BITS = 1 / 32, 50_000  # of its last term, which a series may leave out; the precision for that
EXTRA_BITS = 4000  # for a second look at a small value


def agree(left: sp.Expr, right: sp.Expr, where: Conditions, count: int = 3, digits: int = 20) -> bool:
    """Tell whether two formulas agree to `digits` digits at `count` allowed points.

    Raises NotComputed or Undefined if one cannot be evaluated there.
    """
    points = sample_points(where, left.free_symbols | right.free_symbols, count)
    if not points:
        raise NotComputed("no point that meets the conditions was found")
    return all(compare_estimates(left, right, point, digits).sign == 0 for point in points)


def confirms(definition: sp.Expr, value: sp.Expr, where: Conditions, count: int, digits: int) -> bool:
    """Tell whether a closed form matches its definition at `count` allowed points, by a quick rule if it can.

    A point at which only the definition is out of reach gives way to another.
    """
    points = sample_points(where, definition.free_symbols, count)
    seen = 0
    for index in range(2 * count):
        points = sample_points(where, definition.free_symbols, 2 * count) if index == count else points
        if index >= len(points):
            break
        if not quickly_agree(definition, value, point := points[index], digits):
            try:
                with work_limit(POINT_WORK):
                    if compare_estimates(definition, value, point, digits).sign:
                        return False
            except NotComputed:
                compare_estimates(value, value, point, ROUGH_DIGITS)
                continue
        if (seen := seen + 1) == count:
            break
    return 0 < seen == min(count, len(points))


def seems_infinite(node: sp.Expr, value: sp.Expr, where: Conditions, count: int) -> bool:
    """Tell whether an integral or a sum diverges to `value`, ∞ or −∞, at `count` allowed points."""

    def diverges(point: Point) -> bool:
        if quickly_diverges(node, value, point):
            return True
        try:
            approximate(node, point, 1)
        except Infinite as divergence:
            return divergence.value == value
        return False

    points = sample_points(where, node.free_symbols, count)
    return bool(points) and all(map(diverges, points))


def seems_negative(expr: sp.Expr, points: Iterable[Point]) -> bool:
    """Tell whether the formula seems negative at one of the points."""
    return any(approximation_at(expr, point, SIGN_BITS).interval < 0 for point in points)


def seems_nonzero(expr: sp.Expr, point: Point) -> bool:
    """Tell whether the formula has a value at the point that can be told from 0."""
    with suppress(*NO_VALUE):
        return bool(sign_of(approximation_at(expr, point, 2 * SIGN_BITS).interval))
    return False


def seems_beyond_terms(rest: sp.Expr, terms: Sequence[sp.Expr], point: Point, bits: int) -> bool:
    """Tell whether what a series leaves out is small beside its last term that is not 0 at the point.

    Apart from what the terms span, about `bits` bits may cancel.
    """
    with suppress(*NO_VALUE):
        values = ((term, approximation_at(term, point, bits).interval) for term in reversed(terms))
        last, size = next((pair for pair in values if sign_of(pair[1])), (sp.S.One, arb(1)))
        span = max(log2(approximation_at(terms[0], point, bits).interval / size), 0)
        if bits + span < MOST_BITS:
            return _is_below(divide(rest, last), SHARE, point, precisions(int(bits + span), MOST_BITS, 8))
    return False


def seems_small(expr: sp.Expr, point: Point, bits: int) -> bool:
    """Tell whether the formula is near 0 at the point, where about `bits` bits may cancel."""
    return _is_below(expr, SMALL, point, (bits, bits + EXTRA_BITS))


def _is_below(expr: sp.Expr, bound: float, point: Point, tries: Iterable[int]) -> bool:
    """Tell whether the formula's size is below the bound, at the first of the precisions that shows it."""
    for precision in tries:
        size = abs(approximation_at(expr, point, precision).interval)
        if size < bound or size > bound:
            return size < bound
    return False


def seems_undefined(expr: sp.Expr, point: Point) -> bool:
    """Tell whether the formula lacks a real value at the point. Raises NotComputed if that cannot be seen."""
    try:
        compare_estimates(expr, sp.S.Zero, point, ROUGH_DIGITS)
    except Undefined:
        return True
    return False
