"""Numerical checks for symbolic work. Each answers yes or no from estimates at a few points.

So an answer may reject a result, or choose what to try, and never establishes a fact.
"""

from collections.abc import Iterable

import sympy as sp

from symgm.errors import NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.heuristics.estimate import approximate, approximation_at, compare_estimates
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.calculus.dispatch import Infinite
from symgm.numeric.exact import Point

SIGN_BITS = 100  # at which a sign is looked for
ROUGH_DIGITS = 5  # to which a value is computed, only to see that there is one
SMALL = 0.01  # below which a value counts as tending to 0
EXTRA_BITS = 4000  # for a second look at a small value


def agree(left: sp.Expr, right: sp.Expr, where: Conditions, count: int = 3, digits: int = 20) -> bool:
    """Tell whether two formulas agree to `digits` digits at `count` allowed points.

    Raises NotComputed or Undefined if one cannot be evaluated there.
    """
    points = sample_points(where, left.free_symbols | right.free_symbols, count)
    if not points:
        raise NotComputed("no point that meets the conditions was found")
    return all(compare_estimates(left, right, point, digits).sign == 0 for point in points)


def seems_infinite(node: sp.Expr, value: sp.Expr, where: Conditions, count: int) -> bool:
    """Tell whether an integral or a sum diverges to `value`, ∞ or −∞, at `count` allowed points."""

    def diverges(point: Point) -> bool:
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


def seems_small(expr: sp.Expr, point: Point, bits: int) -> bool:
    """Tell whether the formula is near 0 at the point, where about `bits` bits may cancel."""
    for precision in (bits, bits + EXTRA_BITS):
        size = abs(approximation_at(expr, point, precision).interval)
        if size < SMALL or size > SMALL:
            return size < SMALL
    return False


def seems_undefined(expr: sp.Expr, point: Point) -> bool:
    """Tell whether the formula lacks a real value at the point. Raises NotComputed if that cannot be seen."""
    try:
        compare_estimates(expr, sp.S.Zero, point, ROUGH_DIGITS)
    except Undefined:
        return True
    return False
