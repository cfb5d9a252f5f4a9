"""A law as a prior with finitely many atoms, and a proven bound on what that changes in any risk.

A mass function f is listed outwards from its mode until the mass left is negligible. If that takes many
terms, long runs of them are replaced by discrete Gauss quadrature, up to where the mass left is too small or
too far out to matter. A density is replaced by the nodes of Gauss's rule. A part is the law of
shift + scale·T, and the atoms are values of the hyperparameter u.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb, ctx

from symgm.budget import spend
from symgm.errors import NO_VALUE, NotComputed, Undefined
from symgm.laws.law import Atom, Density, Mass, Part, T
from symgm.minimax.bayes.arrays import BallArray, Function, balls
from symgm.minimax.bayes.density_gauss import density_nodes
from symgm.minimax.bayes.discrete_gauss import sum_panels, support_ends
from symgm.minimax.bayes.marginals import BasePriors, NormalPriors
from symgm.minimax.bayes.staged_formulas import function_of_t
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.enclose import proving
from symgm.numeric.models.exact_constants import at_working_precision, ball
from symgm.numeric.route import Balls
from symgm.precision import working_precision

FEW_TERMS = 300  # the terms of a mass function that are listed before quadrature is tried
MAX_TERMS = 25_000  # the terms that are listed if quadrature fails
MAX_MODE = 2**60  # how far from the start of the support the mode is sought


class DiscretePrior(NamedTuple):
    """A prior with these `weights` on the `atoms`, which are values of u, in place of a true prior.

    If it is `proven`, a rule's true risk is that under the atoms, plus p·`omitted_mass`, plus what the rule
    gains or loses on that mass. `omitted_density` bounds that mass times the `density_bound` where it lies.
    """

    weights: BallArray
    atoms: BallArray
    proven: bool
    omitted_mass: arb = arb(0)
    omitted_density: arb = arb(0)

    @property
    def is_exact(self) -> bool:
        return self.proven and self.omitted_mass == 0 and self.omitted_density == 0


def is_discrete(parts: Iterable[Part]) -> bool:
    """Tell whether the parts are all atoms or mass functions, as they must be for a proof."""
    return all(isinstance(part, Atom | Mass) for part in parts)


def mixed(priors: Sequence[DiscretePrior], shares: Sequence[arb]) -> DiscretePrior:
    """Return the mixture of the priors with the weights `shares`."""
    weights, atoms, proven, masses, densities = zip(*priors, strict=True)
    scaled = np.concatenate([own * share for own, share in zip(weights, shares, strict=True)])
    omitted = (arb(balls(own) @ balls(shares)) for own in (masses, densities))
    return DiscretePrior(scaled, np.concatenate(atoms), all(proven), *omitted)


def discretize(
    base: BasePriors,
    parts: Sequence[Part],
    point: Balls,
    bits: int,
    max_terms: int = MAX_TERMS,
    fallback: Callable[[BasePriors, Part, Balls, int], DiscretePrior] | None = None,
) -> DiscretePrior:
    """Return the prior of the parts at the parameter values `point`, with an error of about 2^−bits.

    A part for which that is not proven goes to `fallback`, or raises NotComputed. So do densities and long
    sums, if `max_terms` is no more than FEW_TERMS.
    """
    weights, priors = [ball(part.weight, point) for part in parts], []
    for part in (part for part, w in zip(parts, weights, strict=True) if not w.contains(0)):
        found = _of_part(base, part, point, bits, max_terms)
        if not (found := found or (fallback(base, part, point, bits) if fallback else None)):
            raise NotComputed("the law is not discrete, or has too many terms")
        priors.append(found)
    prior = mixed(priors, [weight for weight in weights if not weight.contains(0)])
    if not all(x.is_finite() for x in (*prior.weights, *prior.atoms)):
        raise NotComputed("the law is undefined at these values of its parameters")
    if any(prior.weights < 0) or any(abs(2 * base.oracle_risk(prior.atoms) - 1) > 1 + arb(2) ** -bits):
        raise Undefined("these parameters give no law of τ ≥ 0")
    kept = (prior.weights > 0).astype(bool)  # a weight that may be 0 counts as omitted
    tiny = balls([*prior.weights[~kept], *(weight for weight in weights if weight.contains(0))])
    mass, density = prior.omitted_mass + tiny.sum(), prior.omitted_density + abs(tiny).sum()
    return DiscretePrior(prior.weights[kept], prior.atoms[kept], prior.proven, mass, density.abs_upper())


def tail_bits(p: int, bits: int) -> int:
    """Return the bits to `discretize` with for a Bayes risk, where omitted mass costs about (p + bits)²."""
    return bits + ((p + 2 * bits) ** 2 // p).bit_length()


def _of_part(base: BasePriors, part: Part, point: Balls, bits: int, max_terms: int) -> DiscretePrior | None:
    shift, scale = ball(part.shift, point), ball(part.scale, point)
    if isinstance(part, Atom) or scale.is_zero():
        return DiscretePrior(balls([1]), balls([base.hyperparameter(shift)]), True)
    if not isinstance(part, Mass):
        is_wanted = isinstance(part, Density) and isinstance(base, NormalPriors) and max_terms > FEW_TERMS
        return _of_density(base, part, point, bits) if is_wanted and scale > 0 else None
    terms = _largest_terms(part, point, bits, min(max_terms, max(FEW_TERMS, bits)))
    if not terms and max_terms > FEW_TERMS:
        if isinstance(base, NormalPriors) and scale > 0 and (found := _by_panels(base, part, point, bits)):
            return found
        terms = _largest_terms(part, point, bits, max_terms)
    if not terms:
        return None
    omitted = 1 - terms[0].sum()
    return DiscretePrior(terms[0], base.hyperparameter(terms[1] * scale + shift), True, omitted, omitted)


def _of_density(base: BasePriors, part: Part, point: Balls, bits: int) -> DiscretePrior | None:
    """Return the part's prior by Gauss's rule with a proven error, or None if that fails."""
    assert isinstance(part, Density)
    with suppress(*NO_VALUE), proving():
        masses, taus, error = density_nodes(part, point, base.p, bits)
        omitted = 1 - sum(masses) + arb(0, error)
        return DiscretePrior(balls(masses), base.hyperparameter(balls(taus)), True, omitted, error)
    return None


def _by_panels(base: NormalPriors, part: Mass, point: Balls, bits: int) -> DiscretePrior | None:
    """Return the part's prior by discrete Gauss quadrature, or None if that fails."""
    with working_precision(ctx.prec + 2 * bits):  # far out, ratios of factorials cancel
        shift, scale = ball(part.shift, point), ball(part.scale, point)
        f = function_of_t(part.f, at_working_precision(point))

    def summand_bound(k: arb) -> arb:
        return f(k) * 13 * (1 + shift + scale * k)  # a shrinking rule's risk is at most p·(1 + 3|1 + τ|)

    weights, nodes, omitted = list[arb](), list[arb](), arb(1)
    with suppress(*NO_VALUE):
        for panel in sum_panels(part, point, base.p, summand_bound, bits + 6):
            with working_precision(ctx.prec + abs(panel.stop).bit_length() + 8):
                masses = balls(map(f, panel.nodes)) * panel.weights
            weights, nodes = [*weights, *masses], [*nodes, *panel.nodes]
            omitted += arb(0, panel.error) - masses.sum()
            density = base.density_bound(base.hyperparameter(shift + scale * panel.stop))
            if omitted.mid() * density < arb(2) ** -bits + omitted.rad() * density:
                break
        if omitted.overlaps(arb(0)) or _may_be_tail(omitted, part, point, panel.stop):
            atoms = base.hyperparameter(balls(nodes) * scale + shift)
            return DiscretePrior(balls(weights), atoms, True, omitted, omitted.abs_upper() * density)
    return None


def _may_be_tail(omitted: arb, part: Mass, point: Balls, start: int) -> bool:
    """Tell whether the mass from `start` on may be `omitted`. If not, the formula's total is not 1."""
    if part.high != sp.oo:
        return omitted > 0 and ball(part.high, point) >= start
    tail = Tail(Univariate(part.f, T, point), True, discrete=True).beyond(arb(start), 4)
    return omitted > 0 if tail.is_nan() else omitted.overlaps(tail)


def _largest_terms(part: Mass, point: Balls, bits: int, most: int) -> tuple[BallArray, BallArray] | None:
    """Return the masses and values of T that hold all but 2^−bits of the mass; None if `most` do not."""
    f, (low, high) = function_of_t(part.f, point), (x.mid() for x in support_ends(part.low, part.high, point))
    small, mode = arb(2) ** -bits, _mode(f, low, high)
    if mode + most < high and f(mode + most) > small:
        return None
    found, omitted = [(f(mode), mode)], 1 - f(mode)
    outermost = {1: found[0], -1: found[0]}
    while omitted.mid() > small and len(found) < most:
        spend(10)
        if not (sides := [side for side, (_, k) in outermost.items() if low <= k + side <= high]):
            break
        side = max(sides, key=lambda side: outermost[side][0].mid())
        k = outermost[side][1] + side
        outermost[side] = f(k), k
        found.append(outermost[side])
        omitted -= found[-1][0]
    if len(found) == most:
        return None
    if not abs(omitted.mid()) <= small + 2 * omitted.rad():
        raise NotComputed(f"of a law's mass, {(1 - omitted).str(8, radius=False)} was found")
    return balls(w for w, _ in found), balls(k for _, k in found)


def _mode(f: Function, low: arb, high: arb) -> arb:
    """Return a place where the terms stop rising, by doubling and then halving the step."""
    step = arb(1)

    def rises(k: arb) -> bool:
        return k <= high and f(k) > f(k - 1)

    while rises(low + step) and step < MAX_MODE:
        low, step = low + step, step * 2
    while step > 1:
        step /= 2
        low = low + step if rises(low + step) else low
    return low
