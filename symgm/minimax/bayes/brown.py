"""Brown's identity, r = p − ∫ ψ²·f dx with ψ = x·h, integrated with a proof.

Gauss's rule on a panel errs by at most a known multiple of the integrand's size on a disc about it, provided
that m has no zero there. Once its trend is taken out, m is φ(ζ) = E exp(ζ·d) for some d of mean 0, so that

    |φ(ζ) − 1| ≤ φ(R) + φ(−R) − 2 = κ    wherever |ζ| ≤ R.

So three real values of m show that a disc is free of zeros, and bound ψ and f on it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from math import ceil, log, sqrt
from typing import NamedTuple

import numpy as np
from flint import arb, ctx

from symgm.errors import NotComputed
from symgm.minimax.bayes.marginals import FEW, AnyKernel, Array, Marginal, Normals, balls
from symgm.precision import working_precision

REACH = 2.25  # a disc's radius, in half panels
INNER, HEIGHT = (
    2.125,
    1.875,
)  # the half axes of the ellipse in it on which each further node gains a factor 16
GENEROUS = 1.45  # cutting a rule off harms only states with less than twice the variance that it expects
MOST_KAPPA = 0.9
HALF = arb(0.5)
MOST_PANELS = 20_000


class Atoms(NamedTuple):
    """A prior on finitely many states.

    If `proven`, a rule's risk under the true prior is that under these atoms, plus p·`rest`, plus what the
    rule gains or loses on the mass that they lack. `lost` bounds that mass, times the states' `faintness`.
    """

    weights: Array
    states: Array
    proven: bool
    rest: arb = arb(0)
    lost: arb = arb(0)

    @property
    def is_exact(self) -> bool:
        return self.proven and self.rest == 0 and self.lost == 0


class Nodes(NamedTuple):
    """A quadrature rule on 0 ≤ x ≤ cut, with ψ at its nodes, and its value of ∫ ψ²·f dx."""

    x: Array
    weights: Array
    pull: Array
    information: arb
    error: arb
    cut: float

    def ceilings(self) -> tuple[Array, Array, Array]:
        """The widths and right ends of the gaps between nodes, and bounds on ψ there if h falls."""
        ends = balls([*self.x, self.cut])
        return np.diff(ends, prepend=arb(0)), ends, ends * balls([1, *(self.pull / self.x)])


@lru_cache(maxsize=256)
def gauss(count: int, bits: int) -> tuple[Array, Array]:
    """The nodes and weights on [−1, 1], for an even count."""
    with working_precision(bits):
        half = [arb.legendre_p_root(count, k, weight=True) for k in range(count // 2)]
        pairs = [(-x, weight) for x, weight in half] + half[::-1]
    return balls(x for x, _ in pairs), balls(weight for _, weight in pairs)


def bayes_risk(kernel: AnyKernel, prior: Atoms, bits: int) -> arb:
    """The Bayes risk, to within about p·2^−bits.

    Far out, h is at least the least u, and information is subadditive. So the integral there is that of the
    widest normal law alone, which has a closed form, plus at most those of the others.
    """
    widest = np.argmin(prior.states.astype(float))
    w, u = prior.weights[widest], prior.states[widest]
    others = prior._replace(weights=np.delete(prior.weights, widest), states=np.delete(prior.states, widest))
    if not (
        isinstance(kernel, Normals) and prior.lost == 0 and len(others.states) and all(others.states > u)
    ):
        return risk_from(kernel, prior, nodes(kernel, prior, reach_of(kernel, prior, bits), bits))
    cut = reach_of(kernel, others, bits)
    with working_precision(2 * ctx.prec):
        beyond = (u * cut * cut / 2).gamma_upper(arb(kernel.p) / 2 + 1, regularized=1)
    return risk_from(kernel, others, nodes(kernel, prior, cut, bits)) + kernel.p * w * (1 - u * beyond)


def risk_from(kernel: AnyKernel, prior: Atoms, rule: Nodes) -> arb:
    """No rule gains more than p·u at a state, and the rule that is cut off does no better than Bayes's."""
    p = kernel.p
    risk = p * (prior.weights.sum() + prior.rest) - rule.information + arb(0, rule.error.upper())
    stretch, shift = kernel.stretch_and_shift(prior.states)
    excess = [y.max(0) for y in (rule.cut - shift) / stretch - arb(p + 2).sqrt()]
    tail = p * (prior.weights / stretch**2) @ np.exp(balls(excess) ** 2 / -2)
    cost = 0 if prior.lost == 0 else prior.lost * exposure(kernel, rule)
    return (risk - tail - p * prior.lost).union(risk + cost)


def exposure(kernel: AnyKernel, rule: Nodes) -> arb:
    """At any state, the rule's risk exceeds p by at most this, times the state's `faintness`."""
    if not isinstance(kernel, Normals):
        return kernel.p + 2 * (arb(rule.cut) + kernel.largest) ** 2
    widths, x, pull = rule.ceilings()
    return arb(widths @ (pull * pull * (x if kernel.p > 1 else 1))).upper()


def reach_of(kernel: AnyKernel, prior: Atoms, bits: int, widening: float = 1) -> float:
    """An x beyond which the integral is below p·2^−bits, by the concentration of ‖Z‖."""
    stretch, shift = kernel.stretch_and_shift(prior.states)
    logs = np.log(prior.weights / stretch**2).astype(float) + bits * log(2) + log(len(shift))
    matter = logs > 0
    ends = widening * stretch[matter].astype(float) * (sqrt(kernel.p + 2) + np.sqrt(2 * logs[matter]))
    if (cut := (ends + shift[matter].astype(float)).max(initial=1.0)) > 1e150:
        raise NotComputed("the law reaches too far for so many digits")
    return float(cut)


def nodes(kernel: AnyKernel, prior: Atoms, cut: float, bits: int, any_state: bool = False) -> Nodes:
    """The Bayes rule at nodes that give its risk under the prior or, with `any_state`, under each state."""
    marginal = kernel.marginal(prior.weights, prior.states)
    x, weights, (m, slope), error = _tabulated(kernel, prior, marginal, cut, bits, any_state)
    pull = x * slope / m
    return Nodes(
        x, weights, pull, (weights * x ** arb(kernel.p)) @ (pull * slope) * kernel.radial(arb(1)), error, cut
    )


def risk_by_variance(kernel: Normals, prior: Atoms, bits: int) -> arb:
    """A second route, with no proof: r = p·E[τ/(1 + τ)] + E[x²·Var(u | x)]."""
    marginal = kernel.marginal(prior.weights, prior.states, 3)
    x, weights, (m, slope, bend), _ = _tabulated(kernel, prior, marginal, reach_of(kernel, prior, bits), bits)
    variances = kernel.radial(x) * x * x * (bend - slope * slope / m)
    return (kernel.p * (prior.weights @ (1 - prior.states)) + weights @ variances).mid()


def _tabulated(
    kernel: AnyKernel, prior: Atoms, marginal: Marginal, cut: float, bits: int, any_state: bool = False
) -> tuple[Array, Array, list[Array], arb]:
    """The nodes, their weights, the marginal there, and the error."""
    pieces, error, sizes = [], arb(0), [partial(_size, kernel, marginal, any_state)]
    if isinstance(kernel, Normals) and not any_state and 0 < len(prior.states) <= FEW:
        sizes.insert(0, partial(_size_in_strip, kernel, marginal, reduce(arb.union, prior.states)))
    for middle, half, count, bound in _panels(sizes, cut, kernel.p * arb(2) ** (-bits - 5), bits):
        x, weights = gauss(count, ctx.prec)
        x, error = x * half + middle, error + bound
        few = 4 * count + kernel.p.bit_length() + 12  # bits do in the tails, unless the values are used again
        with working_precision(ctx.prec if any_state else min(ctx.prec, few)):
            pieces.append([x, weights * half, *marginal(x * x * HALF)])
    x, weights, *values = map(np.concatenate, zip(*pieces, strict=True))
    return x, weights, values, error


def _panels(
    sizes: Sequence[Callable[[arb, arb], arb]], cut: float, allowed: arb, bits: int
) -> Iterator[tuple[arb, arb, int, arb]]:
    """Each panel's middle, half length, number of nodes and error, by the first bound that is good enough."""
    left, length = 0.0, 1.6
    for _ in range(MOST_PANELS):
        right = min(left + length, cut)
        if right == left:
            break
        middle, half = (arb(right) + left) / 2, (arb(right) - left) / 2
        most = allowed * arb(2) ** (bits + 36) * (1 + right) ** 3
        with working_precision(48):
            size = next((size for bound in sizes if (size := 5 * half * bound(middle, half)) < most), None)
        if size is None:
            length = 0.65 * (right - left)
            continue
        count = 4 * ceil(max(float((size / allowed).upper().log()) / log(16), 1) / 4)  # few rules serve
        yield middle, half, count, size * arb(16) ** -count
        if right == cut:
            return
        left, length = right, 1.45 * length
    raise NotComputed("the Bayes rule could not be enclosed; the law is known too roughly, or is too wide")


def _size_in_strip(kernel: Normals, marginal: Marginal, u: arb, x: arb, half: arb) -> arb:
    """The terms of m turn by at most |Im z| times the radius of the ball u, and so cannot cancel at first."""
    far, height = x + half * INNER, half * HEIGHT
    if not (turn := far * height * u.rad()) < 1.5:
        return arb.nan()
    [m] = marginal(balls([((x - half * INNER).max(0) ** 2 - height * height) / 2]))[0]
    return kernel.radial(far) * (far * u.abs_upper()) ** 2 * m / turn.cos()


def _size(kernel: AnyKernel, marginal: Marginal, any_state: bool, x: arb, half: arb) -> arb:
    """A bound on the integrand over the panel's ellipse, or NaN if m may vanish near it."""
    [m], [slope], *_ = marginal(balls([x * x / 2]))
    h, inner = slope / m, half * INNER
    points, factors = kernel.beside(x, h, half * REACH)
    kappa = (marginal(points)[0] @ factors / m - 2).abs_upper()
    if not kappa < MOST_KAPPA:
        return arb.nan()
    bend, p = kernel.bend(h), kernel.p
    pull = abs(x * h) + bend * inner + kappa / (1 - kappa) / (half * (REACH - INNER))
    if not any_state:
        trend = abs((p - 1) / x - x * h) * inner + ((p - 1) / (x * x) + bend) * inner * inner / 2
        return pull * pull * kernel.radial(x) * m * (1 + kappa) * trend.exp()
    factor, shift = kernel.off_axis(inner)
    density = kernel.radial(x + inner) * (inner * inner / 2).exp()
    if (narrowing := 1 - 2 * (inner / x) ** 2) > 0:  # on the real line, each state's density is below 1
        density = min(density.upper(), (factor * narrowing ** (arb(1 - p) / 2)).upper())
    return density * pull * (pull + 2 * (x + inner + shift))
