"""Discrete Gauss quadrature: a long sum over whole numbers from a few nodes, with a proven error.

The sum is Σ F(k) with F = f·R. The mass function f must be smooth between the whole numbers too, and R is the
risk at τ = shift + scale·k of any shrinking rule in p dimensions, of which only a bound is used.
On a panel of consecutive numbers, the Gauss rule with n nodes errs by
F⁽²ⁿ⁾(ξ)/(2n)!·‖πₙ‖² for some ξ in the panel, where πₙ is the monic Gram (discrete Chebyshev) polynomial; see
Gautschi, Orthogonal Polynomials: Computation and Approximation. Taylor arithmetic bounds the derivatives of
log f. Those of R follow from Cauchy's estimate, since at a complex τ the density of ‖X‖ grows by at most the
factor sec(arg(1 + τ))^(p/2). The nodes do not depend on f, so they serve all laws with parameters in a ball.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from math import ceil, prod, sqrt
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb, arb_poly, arb_series, ctx, fmpq

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.functions.balls.taylor import listed, series_length
from symgm.functions.engines import Inconclusive
from symgm.laws.law import Mass, T
from symgm.minimax.bayes.arrays import BallArray, Function, balls, midpoints
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.models.exact_constants import at_working_precision, ball
from symgm.numeric.models.taylor_form import Taylor
from symgm.numeric.route import Balls
from symgm.precision import working_precision

SHORTEST = 16  # a panel of this length is taken term by term
MAX_SINGLE_TERMS, MAX_PANELS = 3000, 20_000  # beyond these, a mass function is too rough
LONGER, SHORTER = 1.4, 0.6  # factors on a panel's length, after one with nodes to spare and after a failure
TRIAL_ORDER = 6  # of a Taylor series, which is often enough to show that a panel is negligible
END_BITS = 4000  # for the ends of a support, where the law may be singular


class TooManyTerms(NotComputed):
    """A mass function is too long to list, and too rough for quadrature."""


class SumPanel(NamedTuple):
    """The sum of F(k) over start ≤ k < stop is within `error` of Σ weight·F(node)."""

    weights: BallArray
    nodes: BallArray
    start: int
    stop: int
    error: arb


def support_ends(low: sp.Expr, high: sp.Expr, point: Balls) -> tuple[arb, arb]:
    """Return very accurate balls for the ends of a support, at the parameter values `point`."""
    if low.is_infinite:
        raise NotComputed("a law's variable must be bounded below")
    with working_precision(END_BITS + ctx.prec):
        return ball(low, at_working_precision(point)), ball(high, at_working_precision(point))


def support_range(part: Mass, point: Balls) -> tuple[int, int | None]:
    """Return the first number of the support, and the one after the last or None for ∞."""
    first, last = (end.unique_fmpz() for end in support_ends(part.low, part.high, point))
    if first is None or (last is None and part.high != sp.oo):
        raise NotComputed("the ends of a law are not known exactly")
    return int(first), None if last is None else int(last) + 1


def sum_panels(part: Mass, point: Balls, p: int, bound: Function, bits: int) -> Iterator[SumPanel]:
    """Yield panels upwards through the support, each with an error of at most 2^−bits.

    The part's scale must not be negative. `bound`(k) must be at least f(k)·|R|/sec^(p/2+1) at all complex τ
    for which |1 + τ| is up to 4 times what it is at k, a region that holds Cauchy's discs about the panel.
    One secant is for the loss, and the others for the density. The caller bounds an infinite sum's tail.
    """
    low, stop = support_range(part, point)
    factors = (x.args if x.is_Pow and x.exp.is_Rational else (x, 1) for x in sp.Mul.make_args(part.f))
    logs = (power * sp.log(sp.Abs(x, evaluate=False), evaluate=False) for x, power in factors if x.has(T))
    log_f, most = sp.Add(*logs), bits // 3 + 10  # factor by factor, log f is bounded more tightly
    start, single_terms, ratio = low, 0, 1.0  # the last is a panel's length, over its distance from `low`
    for _ in range(MAX_PANELS):
        if start == stop:
            return
        length = max(SHORTEST, int((start - low) * fmpq(*ratio.as_integer_ratio())))
        length, found = length if stop is None else min(length, stop - start), None
        if length > SHORTEST:
            with working_precision(64 + 2 * most + abs(start).bit_length()):
                curve = Univariate(log_f, T, at_working_precision(point))
                found = _fewest_nodes(curve, p, bound, (low, start, length), most, arb(2) ** -bits)
            if found is None:
                ratio *= SHORTER
                continue
        count, error = found or (length, arb(0))
        spend(100 + 10 * count)
        if (single_terms := single_terms + (count == length) * length) > MAX_SINGLE_TERMS:
            break
        weights, offsets = gram_rule(count, length, ctx.prec + abs(start).bit_length())
        with working_precision(ctx.prec + abs(start).bit_length() + 16):
            panel = SumPanel(weights, offsets + start, start, start + length, error)
        yield panel
        start, ratio = panel.stop, min(ratio * (LONGER if count < 0.8 * most else 1), 1.0)
    raise TooManyTerms("a mass function has too many terms, and is not smooth enough to do without them")


def _fewest_nodes(
    log_f: Univariate, p: int, bound: Function, panel: tuple[int, int, int], most: int, allowed: arb
) -> tuple[int, arb] | None:
    """Return the fewest nodes that err by less than `allowed`, and their error; None if `most` do not."""
    low, start, length = panel
    half = arb(length - 1) / 2  # the series below are in a variable that runs from −1 to 1 over the panel
    sine = arb(sqrt(min(0.8, most / (most + p / 2))))  # the radius of Cauchy's disc, over |1 + τ|
    size = bound(half + start) * (1 - sine * sine) ** (arb(-2 - p) / 4) * length
    trials = [TRIAL_ORDER] if size * 2**20 < allowed else []
    for order in () if log_f.opaque else (*trials, 2 * most + 1):
        with series_length(order), suppress(Inconclusive):
            expansion = log_f.enclose(Taylor.variable(arb(0), arb(1)) * half + (half + start)).tight()
            slopes = [c.abs_upper() for c in listed(expansion.series[-1], order)[1:]]
            # A majorant of F's Taylor series: that of f, times the geometric series of Cauchy's estimate.
            majorant = arb_series([0, *slopes]).exp() / arb_series([1, -half / (sine * (start - low))])
            norm = size * slopes[0].exp()
            for count in range(min((order + 1) // 2, length)):
                if (error := (norm * majorant[2 * count]).abs_upper()) < allowed:
                    return count, error
                norm *= _norm_ratio(count + 1, length) / (half * half)
    return (length, arb(0)) if length <= most else None


def _norm_ratio(n: int, length: int) -> fmpq:
    """Return ‖πₙ‖²/‖πₙ₋₁‖² on a panel of this length."""
    return fmpq(n * n * (length * length - n * n), 4 * (4 * n * n - 1))


@lru_cache(maxsize=1024)
def gram_rule(count: int, length: int, bits: int) -> tuple[BallArray, BallArray]:
    """Return proven weights and nodes of the Gauss rule with `count` nodes for a sum over range(length)."""
    if count in (0, length):
        return balls([1] * count), balls(range(count))
    ratios = [_norm_ratio(n, length) * fmpq(2, length) ** 2 for n in range(1, count)]
    accuracy = bits + 2 * count + 16
    with working_precision(accuracy + 4 * count + length.bit_length()):
        roots, before, last = golub_welsch([arb(0)] * count, balls(ratios), ceil(accuracy / 36).bit_length())
        gap, slope = arb(2) ** -accuracy, last.derivative()
        if not (all(last(x - gap) * last(x + gap) < 0 for x in roots) and all(np.diff(roots) > 2 * gap)):
            raise NotComputed("the nodes of a sum could not be enclosed")
        roots, norm = roots + arb(0, gap), arb(prod(ratios, start=fmpq(length)))
        return balls(norm / (before(x) * slope(x)) for x in roots), (roots * length + length - 1) / 2


def golub_welsch(a: Sequence[arb], b: BallArray, steps: int) -> tuple[BallArray, arb_poly, arb_poly]:
    """Return the approximate zeros of πₙ, and πₙ₋₁ and πₙ, where πₖ₊₁ = (x − a[k])·πₖ − b[k − 1]·πₖ₋₁."""
    before, last = arb_poly([]), arb_poly([1])
    for centre, ratio in zip(a, [0, *b], strict=True):
        before, last = last, arb_poly([-centre, 1]) * last - before * ratio
    # The eigenvalues of the Jacobi matrix (Golub and Welsch, 1969) are improved by Newton `steps`.
    jacobi = np.diag((balls(a) - a[0]).astype(float)) + np.diag(np.sqrt(b).astype(float), -1)
    roots, slope = balls(np.linalg.eigvalsh(jacobi)) + a[0], last.derivative()
    for _ in range(steps):
        roots = midpoints(x - last(x) / slope(x) for x in roots)
    return roots, before, last
