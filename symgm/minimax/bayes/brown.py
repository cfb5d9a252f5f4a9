"""The Bayes risk of a discrete prior by Brown's identity, r = p − ∫ ψ²·f dx, with a proven error.

Here p is the dimension, f = C·x^(p−1)·m is the density of x = ‖X‖, and ψ = x·h is the Bayes rule's shrinkage,
as in marginals.py (Brown, 1971, Ann. Math. Statist. 42). Up to a cutoff the integral is taken on panels, on
which n Gauss–Legendre nodes err by at most 5M/16^n half widths if the integrand is analytic and at most M on
the ellipse below (Trefethen, Approximation Theory and Approximation Practice, Theorem 19.3). That needs m to
have no zero there. With its trend removed, m is φ(ζ) = E exp(ζ·d) for some random d of mean 0, so that

    |φ(ζ) − 1| ≤ φ(R) + φ(−R) − 2 = κ    wherever |ζ| ≤ R.

So three real values of m show that a disc is free of zeros, and bound ψ and f on it. The integral beyond the
cutoff is bounded by the Gaussian concentration of ‖X‖.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from math import ceil, log, sqrt
from typing import NamedTuple

import numpy as np
from flint import arb, ctx

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.minimax.bayes.arrays import BallArray, balls
from symgm.minimax.bayes.atoms import DiscretePrior
from symgm.minimax.bayes.marginals import FEW_ATOMS, BasePriors, Marginal, NormalPriors
from symgm.numeric.calculus.quadrature import gauss_legendre
from symgm.precision import working_precision

MAJOR, MINOR, DISC = 2.125, 1.875, 2.25  # in half panels: the ellipse's semi-axes, and a radius around it
MAX_KAPPA = 0.9  # a panel on which κ is larger is shortened
FIRST_PANEL, LONGER, SHORTER = 1.6, 1.45, 0.65  # a length, and its factors after a success and a failure
MAX_PANELS, MAX_CUTOFF = 20_000, 1e150  # beyond these, a law is refused
BOUND_BITS = 48  # the precision of M
LOOSEST_BITS = 31  # a panel on which M exceeds about p·2^this is shortened, rather than given more nodes


class TabulatedRule(NamedTuple):
    """A Bayes rule that leaves X alone beyond `cutoff`, by its ψ at the nodes `x` of a quadrature rule.

    `information` is the quadrature's value of ∫ ψ²·f dx, and `error` bounds the quadrature's error.
    """

    x: BallArray
    weights: BallArray
    psi: BallArray
    information: arb
    error: arb
    cutoff: float
    marginal: list[BallArray]  # m, −m′, … at the nodes

    def step_bounds(self) -> tuple[BallArray, BallArray, BallArray]:
        """Return the widths and right ends of the gaps between nodes, and bounds on ψ there if h falls."""
        ends = balls([*self.x, self.cutoff])
        return np.diff(balls([0, *ends])), ends, ends * balls([1, *(self.psi / self.x)])


@lru_cache(maxsize=256)
def legendre_rule(count: int, bits: int) -> tuple[BallArray, BallArray]:
    """Return all nodes and weights of the Gauss–Legendre rule on [−1, 1], for an even `count`."""
    x, weights = map(balls, zip(*gauss_legendre(count, bits), strict=True))
    return balls([*(node.neg(exact=True) for node in x), *x[::-1]]), balls([*weights, *weights[::-1]])


def enclose_bayes_risk(base: BasePriors, prior: DiscretePrior, bits: int) -> arb:
    """Return a ball that holds the prior's Bayes risk."""
    # Far out, h is at least the least u, and Fisher information is subadditive. So the integral there is that
    # of the widest normal law alone, which has a closed form, plus at most those of the others.
    widest = np.argmin(prior.atoms.astype(float))
    w, u = prior.weights[widest], prior.atoms[widest]
    others = prior._replace(weights=np.delete(prior.weights, widest), atoms=np.delete(prior.atoms, widest))
    has_widest = prior.omitted_density == 0 and len(others.atoms) and all(others.atoms > u)
    if not (isinstance(base, NormalPriors) and has_widest):
        return bayes_risk_from(base, prior, tabulate_rule(base, prior, cutoff_for(base, prior, bits), bits))
    cutoff = cutoff_for(base, others, bits)
    with working_precision(2 * ctx.prec):
        tail = (u * cutoff * cutoff / 2).gamma_upper(arb(base.p) / 2 + 1, regularized=1)
    rule = tabulate_rule(base, prior, cutoff, bits)
    return bayes_risk_from(base, others, rule) + base.p * w * (1 - u * tail)


def bayes_risk_from(base: BasePriors, prior: DiscretePrior, rule: TabulatedRule) -> arb:
    """Return a ball that holds the prior's Bayes risk, given its tabulated Bayes rule."""
    p, omitted = base.p, prior.omitted_density
    risk = p * (prior.weights.sum() + prior.omitted_mass) - rule.information + arb(0, rule.error.upper())
    scale, shift = base.scale_and_shift(prior.atoms)
    deviations = balls((y - arb(p + 2).sqrt()).max(0) for y in (rule.cutoff - shift) / scale)
    tail = p * (prior.weights / scale**2) @ np.exp(deviations**2 / -2)
    loss = 0 if omitted == 0 else omitted * base.excess_bound(*rule.step_bounds())
    # A better rule could gain at most p·u, given u, beyond the cutoff and on the omitted mass.
    return (risk - tail - p * omitted).union(risk + loss)


def cutoff_for(base: BasePriors, prior: DiscretePrior, bits: int, widening: float = 1) -> float:
    """Return an x beyond which the integral is below p·2^−bits, with the scales of x times `widening`."""
    scale, shift = base.scale_and_shift(prior.atoms)
    logs = np.log(prior.weights / scale**2).astype(float) + bits * log(2) + log(len(shift))
    kept = logs > 0
    ends = widening * scale[kept].astype(float) * (sqrt(base.p + 2) + np.sqrt(2 * logs[kept]))
    if (cutoff := (ends + shift[kept].astype(float)).max(initial=1.0)) > MAX_CUTOFF:
        raise NotComputed("the law reaches too far for so many digits")
    return float(cutoff)


def tabulate_rule(
    base: BasePriors, prior: DiscretePrior, cutoff: float, bits: int, every_u: bool = False, rows: int = 2
) -> TabulatedRule:
    """Return the prior's Bayes rule, at nodes that give its risk under the prior, or given `every_u`."""
    marginal = base.marginal(prior.weights, prior.atoms, rows)
    panels, error, bounds = [], arb(0), [partial(_bound_on_disc, base, marginal, every_u)]
    if isinstance(base, NormalPriors) and not every_u and 0 < len(prior.atoms) <= FEW_ATOMS:
        bounds.insert(0, partial(_bound_in_strip, base, marginal, reduce(arb.union, prior.atoms)))
    for middle, half, count, panel_error in _panels(bounds, cutoff, base.p, bits):
        spend(500 + count * (10 + len(prior.atoms)) * (1 + ctx.prec // 256))
        x, weights = legendre_rule(count, ctx.prec)
        x, error = x * half + middle, error + panel_error
        enough = 4 * count + base.p.bit_length() + 12  # a panel with few nodes adds little to the integral
        with working_precision(ctx.prec if every_u else min(ctx.prec, enough)):
            panels.append([x, weights * half, *marginal(x * x * arb(0.5))])
    x, weights, m, slope, *others = map(np.concatenate, zip(*panels, strict=True))
    psi = x * slope / m
    information = (weights * x ** arb(base.p)) @ (psi * slope) * base.radial_factor(arb(1))
    return TabulatedRule(x, weights, psi, information, error, cutoff, [m, slope, *others])


def _panels(
    bounds: Sequence[Callable[[arb, arb], arb]], cutoff: float, p: int, bits: int
) -> Iterator[tuple[arb, arb, int, arb]]:
    """Yield each panel's middle, half width, number of nodes and error, by the first of `bounds` on M."""
    left, length, allowed = 0.0, FIRST_PANEL, p * arb(2) ** (-bits - 5)
    for _ in range(MAX_PANELS):
        if (right := min(left + length, cutoff)) == left:
            break
        middle, half = (arb(right) + left) / 2, (arb(right) - left) / 2
        loosest = arb(p * 2**LOOSEST_BITS) * (1 + right) ** 3
        with working_precision(BOUND_BITS):
            size = next((size for f in bounds if (size := 5 * half * f(middle, half)) < loosest), None)
        if size is None:
            length = SHORTER * (right - left)
            continue
        count = 4 * ceil(max(float((size / allowed).upper().log()) / log(16), 1) / 4)  # so rules are reused
        yield middle, half, count, size * arb(16) ** -count
        if right == cutoff:
            return
        left, length = right, LONGER * length
    raise NotComputed("the Bayes rule could not be enclosed; the law is known too roughly, or is too wide")


def _bound_in_strip(base: NormalPriors, marginal: Marginal, u: arb, x: arb, half: arb) -> arb:
    """Return M for ψ²·f, or NaN, if the ball u holds all atoms. Terms of m in near phases cannot cancel."""
    far, height = x + half * MAJOR, half * MINOR
    if not (phase := far * height * u.rad()) < 1.5:  # just under π/2
        return arb.nan()
    [m] = marginal(balls([((x - half * MAJOR).max(0) ** 2 - height * height) / 2]))[0]
    return base.radial_factor(far) * (far * u.abs_upper()) ** 2 * m / phase.cos()


class DiscBound(NamedTuple):
    """A bound on |ψ| about a panel, which is NaN if m may vanish there; and what it was found from."""

    psi: arb
    m: arb
    h: arb
    kappa: arb
    curvature: arb


def shrinkage_on_disc(base: BasePriors, marginal: Marginal, x: arb, half: arb) -> DiscBound:
    """Return the bound on the ellipse about the panel x ± half."""
    [m], [slope], *_ = marginal(balls([x * x / 2]))
    points, factors, curvature = base.detrending(x, h := slope / m, half * DISC)
    kappa = (marginal(points)[0] @ factors / m - 2).abs_upper()
    psi = abs(x * h) + curvature * half * MAJOR + kappa / (1 - kappa) / (half * (DISC - MAJOR))  # by Cauchy
    return DiscBound(psi if kappa < MAX_KAPPA else arb.nan(), m, h, kappa, curvature)


def _bound_on_disc(base: BasePriors, marginal: Marginal, every_u: bool, x: arb, half: arb) -> arb:
    """Return M on the panel x ± half, for ψ²·f or for ψ²·f − 2ψ·g given `every_u`; NaN if m may vanish."""
    (psi, m, h, kappa, curvature), p, major = shrinkage_on_disc(base, marginal, x, half), base.p, half * MAJOR
    if psi.is_nan():
        return psi
    if not every_u:
        trend = abs((p - 1) / x - x * h) * major + ((p - 1) / (x * x) + curvature) * major * major / 2
        return psi * psi * base.radial_factor(x) * m * (1 + kappa) * trend.exp()
    factor, shift = base.complex_x_bounds(major)
    density = base.radial_factor(x + major) * (major * major / 2).exp()
    if (narrowing := 1 - 2 * (major / x) ** 2) > 0:  # on the real line, the density given u is below 1
        density = min(density.upper(), (factor * narrowing ** (arb(1 - p) / 2)).upper())
    return density * psi * (psi + 2 * (x + major + shift))
