"""A formula's value where a part of it may only be estimated."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import sympy as sp
from flint import arb

from symgm.numeric.enclose import (
    Comparison,
    Enclosure,
    compare_by,
    evaluated,
    first_tight,
    proving,
    refinements,
)
from symgm.numeric.exact import Point
from symgm.precision import estimates, mark_estimated


class Estimate(NamedTuple):
    """An interval on which two methods agree. It has no `ball`, and must not enter a proof."""

    interval: arb
    exact: None = None


Approximation = Enclosure | Estimate


@contextmanager
def estimating() -> Iterator[None]:
    """Allow estimates in a block, whose caller must itself label the result as an estimate."""
    with proving(), estimates(allowed=True):
        yield


def admit_estimate() -> None:
    """Make the evaluation under way an Estimate, or raise OnlyEstimated if it has to be a proof."""
    mark_estimated()


def approximation_at(expr: sp.Expr, point: Point, bits: int) -> Approximation:
    """One evaluation, which is an Estimate if some part of it could not be proven."""
    with proving(), estimates(allowed=True) as record:
        found = evaluated(expr, point, bits)
    return Estimate(found.ball) if record.used else found


def approximate(expr: sp.Expr, point: Point, digits: int) -> Approximation:
    """The value to `digits` significant digits, proven or estimated."""
    return first_tight(refinements(approximation_at, expr, point, digits), digits)


def compare_estimates(left: sp.Expr, right: sp.Expr, point: Point, digits: int) -> Comparison[Approximation]:
    """Tell which side seems larger, unless they agree to `digits` digits."""
    return compare_by(approximation_at, left, right, point, digits)
