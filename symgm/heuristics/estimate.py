"""A formula's value where a part of it may only be estimated. No other module plugs in the estimators."""

from typing import NamedTuple

import sympy as sp
from flint import arb

from symgm.heuristics.estimators.extrapolation import divided_differences, extrapolated_series
from symgm.heuristics.estimators.sampled_integrals import sampled_end, sampled_piece
from symgm.heuristics.estimators.sampled_limits import sampled_limit
from symgm.heuristics.estimators.sampled_roots import sampled_zeros
from symgm.heuristics.estimators.sampled_suprema import sampled_peaks
from symgm.numeric.calculus.dispatch import node_value
from symgm.numeric.calculus.fallback import EstimatingRoute, estimators
from symgm.numeric.enclose import Comparison, Enclosure, compare_by, evaluated, first_tight, refinements
from symgm.numeric.exact import Point


class Estimate(NamedTuple):
    """An interval on which two methods agree. It has no `ball`, and must not enter a proof."""

    interval: arb
    exact: None = None


Approximation = Enclosure | Estimate


def estimating() -> EstimatingRoute:
    """Return a context that allows estimates. Its caller must label what the block computes."""
    return EstimatingRoute(
        node_value,
        sampled_piece,
        sampled_end,
        extrapolated_series,
        sampled_peaks,
        sampled_zeros,
        divided_differences,
        sampled_limit,
    )


def admit_estimate() -> None:
    """Make the evaluation under way an Estimate, or raise OnlyEstimated if it has to be a proof.

    A SelfEnclosing node calls this before it estimates, and outside any cache.
    """
    estimators()


def approximation_at(expr: sp.Expr, point: Point, bits: int) -> Approximation:
    """Evaluate once, at a precision of `bits`. The result is an Estimate if some part could not be proven."""
    ball, exact = evaluated(expr, point, bits, route := estimating())
    return Estimate(ball) if route.used else Enclosure(ball, exact)


def approximate(expr: sp.Expr, point: Point, digits: int) -> Approximation:
    """Return the value to `digits` significant digits, proven or estimated."""
    return first_tight(refinements(approximation_at, expr, point, digits), digits)


def compare_estimates(left: sp.Expr, right: sp.Expr, point: Point, digits: int) -> Comparison[Approximation]:
    """Tell which side seems larger, unless they agree to `digits` digits."""
    return compare_by(approximation_at, left, right, point, digits)
