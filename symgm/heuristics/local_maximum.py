"""The two steps of a local search in one variable: halving a bracket, and parabolic interpolation.

See Brent, Algorithms for Minimization without Derivatives, chapter 5. A place found so is only a candidate.
"""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

from flint import arb


class Sample(NamedTuple):
    """A function's value at an exact place."""

    place: arb
    value: arb


Bracket = tuple[Sample, Sample, Sample]  # in order of place, with a peak or a dip in the middle


def halved(bracket: Bracket, between: Callable[[Sample, Sample], Sample], side: int = 1) -> Bracket:
    """Return a narrower bracket of a peak, or of a dip if `side` is −1, from a sample `between` each pair."""
    low, middle, high = bracket
    left, right = between(low, middle), between(high, middle)
    if side * left.value > side * middle.value and not side * right.value > side * left.value:
        return low, left, middle
    return (middle, right, high) if side * right.value > side * middle.value else (left, middle, right)


def vertex_offset(before: arb, at: arb, after: arb, most: arb | float = inf) -> arb:
    """Return how many steps ahead the parabola through three equally spaced values peaks.

    This is Newton's step by central differences. It is cut to `most` steps uphill, also if there is no peak.
    """
    return (after - before) / (2 * (2 * at - before - after).max(abs(after - before) / (2 * most)))
