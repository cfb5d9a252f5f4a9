"""One finite weighted sum for a sum or a series at all parameters in a region.

Negligible terms are bounded, as in calculus/summation.py, and the others are listed. A tail that falls only
like a power is summed from values near a term N. Below, |f| ≤ M within r of the points that are used, which
bounds f's derivatives by Cauchy's estimate.

If its terms f(k) are smooth, it becomes an integral by the Gauss–Encke form of the Euler–Maclaurin formula.
Integrating the polynomial through f(k − m), …, f(k + m) gives

    ∫ f over k ± ½  =  Σ c_j·f(k + j) + e_k,    |e_k| ≤ M·(m!)²/(2·r^(2m + 1)),

and added up over k ≥ N, the weights are 1 but near N. If its terms are (−1)ᵏ·f(k), the partial sums are
averaged m times (Euler's transformation). That leaves the terms Δᵐf(k)/2ᵐ, which are at most M·m!/(2r)ᵐ.
"""

from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, pairwise
from math import comb, prod

import sympy as sp
from flint import acb, arb, ctx, fmpq, fmpq_poly

from symgm.formula.literal import multiply, simplified
from symgm.functions.engines import HALF, SIGNED, Inconclusive, inconclusive
from symgm.numeric.calculus.breakpoints import Piece
from symgm.numeric.calculus.quadrature import Panel
from symgm.numeric.calculus.summation import SHORT, Run, Terms, runs_of_terms, whole_limits
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.models.columns import Column
from symgm.numeric.models.exact_constants import is_infinite
from symgm.numeric.route import Balls
from symgm.numeric.uniform.integrals import DEEPEST, BoundedEnd, UniformPanel, covered
from symgm.numeric.uniform.weighted_sum import NO_NODES, UniformRule, WeightedSum

MOST_TERMS, MOST_BLOCKS = 100_000, 4000  # that are listed; and the blocks that are examined
FURTHEST = 2**40  # the index by which a tail that falls exponentially must be negligible
FEW_TERMS = 1500  # up to which they are listed even if they fall like a power
GERM_LENGTHS = (2, 4)  # that are tried for a bound on a tail
BITS_PER_NEIGHBOR = 4.88  # 2·log₂(2e), which each step of m gains with r = 2m
STARTS = (10, 80)  # the multiples of m that are tried as N


def sum_rule(
    piece: Piece, k: sp.Symbol, region: Balls, varying: tuple[sp.Symbol, ...], tolerance: arb
) -> UniformRule:
    """Return a rule whose error is about the absolute `tolerance`, or raise NotComputed."""
    rule = NO_NODES
    for terms, first, last in runs_of_terms(
        piece, k, region, *whole_limits(piece, region, "sum") or inconclusive()
    ):
        if terms.curve.opaque and not (terms.is_bounded or last is not None):
            raise Inconclusive
        if last is None:
            rule += _series_rule(terms, first, varying, tolerance)
        else:
            rule += _listed(terms, first, last, varying, tolerance)
    return rule


def _listed(
    terms: Terms, first: int, last: int, varying: tuple[sp.Symbol, ...], tolerance: arb
) -> UniformRule:
    """Return the rule for a finite sum, which leaves out the negligible blocks."""
    pending, kept, rest = [Run(terms, first, last)] if first <= last else [], list[range](), arb(0)
    for _ in range(MOST_BLOCKS):
        if not pending:
            return UniformRule([_terms_in(terms.curve, block, varying) for block in kept], rest)
        block = pending.pop()
        if abs(block.value) <= tolerance:
            rest += block.value
        elif block.count > SHORT // 2 and terms.is_bounded:
            pending += reversed(block.halves())
        else:
            start = kept.pop().start if kept and kept[-1].stop == block.first else block.first
            kept.append(range(start, block.last + 1))
            if sum(each.stop - each.start for each in kept) > MOST_TERMS:
                break
    raise Inconclusive


def _terms_in(curve: Univariate, block: range, varying: tuple[sp.Symbol, ...]) -> WeightedSum:
    us = Column.whole_numbers(block.start, block.stop - 1)
    return WeightedSum(curve, us, [arb(1)] * len(us), varying, ctx.prec)


def _series_rule(terms: Terms, first: int, varying: tuple[sp.Symbol, ...], tolerance: arb) -> UniformRule:
    tail, stop = terms.tail(), max(SHORT, first + 1)
    while stop < FURTHEST:
        bounds = (tail.beyond(arb(stop), length) for length in GERM_LENGTHS)
        rest = next((x for x in bounds if not x.is_nan()), arb.nan())
        if abs(rest) <= tolerance:
            return _listed(terms, first, stop - 1, varying, tolerance) + UniformRule([], rest)
        if is_infinite(rest):
            break
        if rest.is_finite() and not tail.exponential and stop > first + FEW_TERMS:
            return _slow_series(terms, first, varying, tolerance)
        stop *= 4
    raise Inconclusive


def starts_and_neighbors(first: int) -> list[tuple[int, int]]:
    """Return the pairs (N, m) to try in turn, for the precision in force."""
    m = int(ctx.prec / BITS_PER_NEIGHBOR) + 1
    return [(max(first, 0) + multiple * m, m) for multiple in STARTS]


def _slow_series(terms: Terms, first: int, varying: tuple[sp.Symbol, ...], tolerance: arb) -> UniformRule:
    curve = terms.curve
    signs = [x for x in sp.Mul.make_args(curve.expr) if x.is_Pow and x.base == -1 and x.has(curve.x)]
    for start, m in starts_and_neighbors(first) if not curve.opaque else ():
        with suppress(Inconclusive):
            if signs:
                rest = euler_remainder(_without_sign(curve, signs[0]), terms.tail(), m, start, tolerance)
                weights, tail = euler_weights(2 * m), UniformRule([], rest)
            else:
                weights, tail = _encke_weights(m), _smooth_tail(terms, m, start, varying, tolerance)
            if tail.rest.is_finite():
                us = Column.whole_numbers(start - m, start + m - 1)
                near = WeightedSum(curve, us, list(map(arb, weights)), varying, ctx.prec)
                head = _listed(terms, first, start - m - 1, varying, tolerance)
                return head + UniformRule([near], arb(0)) + tail
    raise Inconclusive


def _size_nearby(panel: Panel, share: arb) -> arb:
    """Bound x·|f(z)| for x in a panel in log x, and all complex z with |z − x| ≤ share·x."""
    reach = (-(1 - share).log()).upper()
    return panel.on_box(acb(arb(0, (panel.half + reach).upper()), arb(0, reach))).abs_upper() / (1 - share)


def _integral_nearby(panel: Panel, share: arb) -> arb:
    """Bound the integral over the panel of the largest |f(z)| with |z − x| ≤ share·x."""
    if (size := _size_nearby(panel, share)).is_finite():
        return size * 2 * panel.half
    if not panel.half > 1:  # only a very wide box reaches back to 0
        raise Inconclusive
    ends = pairwise((panel.low, (panel.low + panel.high) / 2, panel.high))
    return sum((_integral_nearby(Panel(panel.curve, *x, panel.base), share) for x in ends), arb(0))


def _smooth_tail(
    terms: Terms, m: int, start: int, varying: tuple[sp.Symbol, ...], tolerance: arb
) -> UniformRule:
    """Return the rule for the integral from N − ½ on, with all that the formula above leaves out, for r = 2m.

    It is used up to the last k + ½ before the end Y of the panels. Of the terms after that k, and of the
    weights and the integral about Y, only bounds are needed.
    """
    cover = covered(UniformPanel.toward_end(terms.curve, True, start - HALF), tolerance)
    share, factor = arb(3 * m + 1) / (start - HALF), arb.fac_ui(m) ** 2 / (2 * arb(2 * m) ** (2 * m + 1))
    rest = arb(0)
    for part in (*(panel for panel, _ in cover.panels), *cover.negligible):
        if isinstance(part, Panel):
            rest += SIGNED * factor * _integral_nearby(part, share)
        elif isinstance(part, BoundedEnd):
            largest = _size_nearby(part.panel(part.depth, part.depth), share) / part.start
            rest += terms.tail().beyond(part.start + 2 * SIGNED, part.length) - part.value
            rest += SIGNED * largest * (1 + 2 * m + sum(map(abs, _encke_weights(m))))
    return cover.rule(varying) + UniformRule([], rest)


def _without_sign(curve: Univariate, sign: sp.Expr) -> Univariate:
    others = list(sp.Mul.make_args(curve.expr))
    others.remove(sign)  # any other sign in the term has no bound on a box
    return curve.along(multiply(*others)) if (simplified(sign.exp) - curve.x).is_Integer else inconclusive()


def euler_remainder(smooth: Univariate, tail: Tail, m: int, start: int, tolerance: arb) -> arb:
    """Bound what 2m averages of the partial sums from N − m on leave out. The discs have the radius k/4.

    The terms alternate, and are `smooth` apart from that. The `tail` is that of the terms themselves.
    """
    base = fmpq(start - m - 1)
    share = arb(2 * m + 1) / base + 0.25
    rest, depth = arb(0), 0
    while depth < DEEPEST:
        panel = Panel(smooth, fmpq(depth), fmpq(deeper := depth + 1 + depth // 2), base)
        factor = arb.fac_ui(2 * m) / (base * arb(depth).exp() / 2) ** (2 * m)
        rest, depth = rest + SIGNED * factor * _integral_nearby(panel, share), deeper
        if (
            abs(beyond := tail.beyond(base * arb(depth).exp() + SIGNED * (2 * m + 2), max(GERM_LENGTHS)))
            <= tolerance
        ):
            return rest + beyond
    raise Inconclusive


def euler_weights(count: int) -> list[fmpq]:
    """Return the weights of the last terms in the binomial average of count + 1 partial sums."""
    return [1 - fmpq(total, 2**count) for total in accumulate(comb(count, j) for j in range(count))]


@lru_cache(maxsize=8)
def _encke_weights(m: int) -> list[fmpq]:
    """Return the weights of f(N − m), …, f(N + m − 1), which the integral from N − ½ on lacks."""
    x = fmpq_poly([0, 1])
    whole = prod(x - j for j in range(-m, m + 1))
    bases = ((whole // (x - j), j) for j in range(-m, m))
    shares = ((basis.integral()(HALF) - basis.integral()(-HALF)) / basis(j) for basis, j in bases)
    return [1 - total for total in accumulate(shares)]
