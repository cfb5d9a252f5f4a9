"""A prior's Bayes rule at one point: the share of X that it keeps at x = ‖X‖, and its risk at λ = ‖θ‖².

The risk is p + ∫ (ψ²·f − 2ψ·g) dx, as in marginals.py, where f is now the density of x given θ, and
g = x·f − E[θ·X/x; x]. It is taken over the x that are not negligible, on panels as in brown.py, which all λ
share. Given θ, f is a mixture of chi densities, so f(x) ≤ 1, and |f(x + iy)| ≤ exp(y²).

Two other rules are enclosed too. One is the Bayes rule d of the true prior G, for which the atoms stand. The
other is a minimax rule d*. Its risk under G exceeds the Bayes risk by E|d* − d|², which is therefore at most
the width of a bracket that comes from G: the *regret*. That bounds d* − d wherever G puts enough data.

Both bounds compare a function with m on a panel. They use that exp(z)·m is log-convex in x for every prior,
since it is the moment generating function of θ's first coordinate under a tilted prior.
"""

from collections.abc import Iterator
from math import ceil, floor, log, sqrt
from typing import NamedTuple

from flint import arb, ctx

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.functions.balls.bessel_series import hyper_at_many
from symgm.functions.balls.hypergeometric import hyper
from symgm.functions.balls.risks import chi2_density
from symgm.minimax.bayes.arrays import BallArray, Function, balls
from symgm.minimax.bayes.atoms import DiscretePrior
from symgm.minimax.bayes.brown import MAJOR, MINOR, legendre_rule, shrinkage_on_disc
from symgm.minimax.bayes.marginals import BasePriors, NormalPriors

LONGEST_PANEL, SHORTEST_PANEL = 2.0, 2.0**-24
FARTHEST = 1e7  # the ‖θ‖ up to which the panels' ends are exact as doubles
LARGEST_U = 10  # of the real parts of u on the discs of discrete_gauss.py
NODE_WORK = 60  # for the two densities at one node


class RuleValue(NamedTuple):
    """The `value` for the atoms, and bounds on what the omitted mass and the regret can add to it."""

    value: arb
    omission: arb
    regret: arb

    @property
    def ball(self) -> arb:
        return self.value + arb(0, (self.omission + self.regret).abs_upper())


class RuleOfPrior:
    """The Bayes rule of a discrete prior, which leaves X alone beyond x = `cutoff`.

    Make and use it at one working precision. Its risk has an error of about 2^−bits.
    """

    def __init__(self, base: BasePriors, prior: DiscretePrior, bits: int, cutoff: float) -> None:
        self.base, self.prior, self.bits, self.cutoff = base, prior, bits, cutoff
        self.radius = 0 if isinstance(base, NormalPriors) else base.max_radius  # so that |ψ| ≤ x + radius
        self.marginal = base.marginal(prior.weights, prior.atoms)
        self._sizes: dict[tuple[float, float], arb] = {}
        self._missed: dict[tuple[float, float], arb] = {}
        self._nodes: dict[tuple[float, float, int], tuple[BallArray, ...]] = {}

    def share(self, s: arb, regret: arb) -> RuleValue:
        """Return the share of X that is kept at ‖X‖² = s. The cutoff is ignored."""
        [m], [slope] = self.marginal(balls([s / 2]))
        missing = self._missing(s.nonnegative_part().sqrt(), arb(0))
        distance = arb(0) if regret == 0 else self._share_distance(s / 2, m * (1 - missing), regret)
        return RuleValue(1 - slope / m, self._share_error(missing), distance)

    def risk(self, lam: arb, regret: arb) -> RuleValue:
        """Return the risk at ‖θ‖² = λ."""
        p, lam = self.base.p, lam.nonnegative_part()
        norm, centre = lam.sqrt(), (lam + p).sqrt()
        if not centre < FARTHEST:
            raise NotComputed(f"a rule's risk is computed for ‖θ‖ up to {FARTHEST:g}")
        # The mean of x lies within 1 below the centre, and x is sub-Gaussian about it.
        reach = sqrt(2 * (self.bits * log(2) + 2 * log(2 * float(centre) + self.radius + self.bits) + 4))
        tail = 12 * (2 * centre + self.radius + reach + 1) ** 2 * (arb(reach) ** 2 / -2).exp()
        total, omission, lost = arb(p, 2 * tail.abs_upper()), arb(0), arb(0)
        for left, right in self._panels(float(centre) - reach - 1.01, float(centre) + reach + 0.01):
            x, half = (arb(right) + left) / 2, (arb(right) - left) / 2
            total += self._integral(left, right, lam)
            chance = (2 * ((left - centre).max(centre - 1 - right).max(0) ** 2 / -2).exp()).min(1)
            if (left, right) not in self._missed:
                self._missed[left, right] = self._missing(x, half)
            # Two rules' losses differ by at most their distance times `lipschitz`.
            lipschitz, missing = 2 * (right + self.radius + norm), self._missed[left, right]
            omission += chance * lipschitz * right * self._share_error(missing)
            if regret != 0:
                ratio = self._ratio(lambda y: (-lam / 2).exp() * _bessels(p, [lam * y * y / 4])[0], x, half)
                distance = (regret * ratio / (1 - missing)).sqrt() if missing < 1 else arb.pos_inf()
                lost += lipschitz * chance.sqrt() * distance
        return RuleValue(total, omission, lost)

    def _panels(self, low: float, high: float) -> Iterator[tuple[float, float]]:
        """Yield the ends of panels that cover these x, and about which m has no complex zero."""
        first, last = max(0, floor(low / LONGEST_PANEL)), ceil(min(high, self.cutoff) / LONGEST_PANEL)
        pending = [(k * LONGEST_PANEL, min((k + 1) * LONGEST_PANEL, self.cutoff)) for k in range(first, last)]
        while pending:
            left, right = ends = pending.pop()
            if ends not in self._sizes:
                spend(200 + 10 * len(self.prior.atoms))
                x, half = (arb(right) + left) / 2, (arb(right) - left) / 2
                self._sizes[ends] = shrinkage_on_disc(self.base, self.marginal, x, half).psi
            if self._sizes[ends].is_finite():
                yield ends
            elif right - left < SHORTEST_PANEL:
                raise NotComputed("the Bayes rule could not be enclosed; the law is known too roughly")
            else:
                pending += (left, (left + right) / 2), ((left + right) / 2, right)

    def _integral(self, left: float, right: float, lam: arb) -> arb:
        """Return one panel's part of the risk."""
        p = self.base.p
        middle, half, bound = (arb(right) + left) / 2, (arb(right) - left) / 2, self._sizes[left, right]
        farthest = middle + half * MAJOR + lam.sqrt()
        size = 5 * half * ((half * MINOR) ** 2).exp() * bound * (bound + 2 * farthest)
        count = 4 * ceil(max(float(size.upper().log()) + (self.bits + 6) * log(2), 1) / log(16) / 4)
        if (key := (left, right, count)) not in self._nodes:
            spend(count * (10 + len(self.prior.atoms)) * (1 + ctx.prec // 256))
            nodes, weights = legendre_rule(count, ctx.prec)
            s = (x := nodes * half + middle) * x
            m, slope = self.marginal(s / 2)
            h = slope / m
            # The density in p + 2 dimensions is s/p times that in p, but for the factors that hold λ.
            scaled = weights * x * h * (2 * half) * balls(chi2_density(arb(p), arb(0), y) for y in s) * s
            self._nodes[key] = s, scaled * (h - 2), scaled * 2 / p
        spend(count * NODE_WORK * (1 + ctx.prec // 256))
        s, own, wider = self._nodes[key]
        zs = list(s * (lam / 4))
        total = (own @ _bessels(p, zs) + lam * (wider @ _bessels(p + 2, zs))) * (-lam / 2).exp()
        return total + arb(0, (size * arb(16) ** -count).abs_upper())

    def _ratio(self, convex: Function, x: arb, half: arb) -> arb:
        """Bound a log-convex function over exp(z)·m on x ± half. The latter lies above its tangent."""
        [m], [slope] = self.marginal(balls([x * x / 2]))
        ends = (convex(x + step) * (-x * x / 2 - step * x * (1 - slope / m)).exp() for step in (half, -half))
        return arb.max(*ends) / m

    def _missing(self, x: arb, half: arb) -> arb:
        """Bound the true prior's m less that of the atoms, relative to the latter, on x ± half."""
        mass, p = self.prior.omitted_mass, self.base.p
        if self.prior.is_exact or not self.prior.proven:
            return arb(0)
        if self.radius:
            return arb.pos_inf()

        def peak(y: arb) -> arb:
            """Return the largest value of exp(z)·u^(p/2)·exp(−zu)."""
            u = arb(LARGEST_U) if (square := y * y) * LARGEST_U < p else (p / square).min(LARGEST_U)
            return (p * u.log() / 2 + square * (1 - u) / 2).exp()

        near, far = self._ratio(peak, x, half), self._ratio(lambda y: (y * y / 2).exp(), x, half)
        return (mass.abs_upper() * near).min(mass.rad() * near + self.prior.omitted_density * far).upper()

    def _share_error(self, missing: arb) -> arb:
        """Bound the share's error from a relative error `missing` in m.

        The error in −m′ is at most LARGEST_U times that in m.
        """
        error = missing * (LARGEST_U + 1)
        return error if error < 1 or self.radius else arb(1)

    def _share_distance(self, z: arb, m: arb, regret: arb) -> arb:
        """Bound the minimax rule's share less this rule's at z, where the true marginal is at least m.

        The share is F′/F with F = exp(z)·m, and 0 ≤ F⁽ᵏ⁾ ≤ cᵏ·F for all priors. So it is below 5c on discs of
        radius 1/(2c), and the difference is close to a polynomial P of degree under n, from z to z + 1/(4c).
        The regret bounds the mean square on all but the first 1/(4n²) of that interval, where the data may be
        scarce. By Nikolskii's and Markov's inequalities, |P| is at most 2n times its root mean square there.
        """
        c, n = max(arb(1), (arb(self.radius) ** 2 / self.base.p).upper()), self.bits // 2 + 8
        length, remainder = 1 / (4 * c), 4 * c * arb(4) ** -n
        x = (2 * z + length / (2 * n * n)).sqrt()
        weight = x * self.base.radial_factor(x) * m * (-length).exp() * length / 2  # of the mean square
        return 2 * n * ((regret / weight).sqrt() + remainder) + remainder if weight > 0 else arb.pos_inf()


def _bessels(p: int, zs: list[arb]) -> BallArray:
    lower = [arb(p) / 2]
    return balls(hyper_at_many([], lower, zs) or (hyper([], lower, z) for z in zs))
