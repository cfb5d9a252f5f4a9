"""The Bayes risk of one law, and its largest value along a parameter.

No rule does better than the Bayes rule. So the risk of any one rule, as a function of the parameter, lies
above the Bayes risk, and touches it at the member for which the rule was made. Where that risk is below a
Bayes risk that is attained, the maximum is not.
"""

from math import inf

import numpy as np
from flint import arb, fmpq

from symgm.errors import NotComputed
from symgm.heuristics.estimate import admit_estimate
from symgm.laws.law import Atom, Mass
from symgm.minimax.bayes.atoms import FEW_TERMS, atoms
from symgm.minimax.bayes.brown import Atoms, bayes_risk, nodes, reach_of, risk_by_variance, risk_from
from symgm.minimax.bayes.marginals import AnyKernel, Normals
from symgm.minimax.bayes.risk_function import RuleRisk
from symgm.minimax.certify.worst_risk import Ceiling
from symgm.minimax.least_favorable.columns import Space
from symgm.minimax.members.axes import Sides
from symgm.minimax.members.extreme_points import Block
from symgm.numeric.route import Balls
from symgm.precision import working_precision

SPARE_BITS = 40
ROUGH_BITS = 22
MOST_RULES = 40


def enclose_risk(kernel: Normals, parts: tuple, point: Balls, bits: int) -> arb:
    """To within about p·2^−bits. Unless that is proven, a second route on other atoms must agree."""
    with working_precision(bits + SPARE_BITS):
        prior = _atoms(kernel, parts, point, bits)
        if prior.is_exact and (prior.states == 1).all():  # θ is 0
            return arb(0)
        risk = bayes_risk(kernel, prior, bits)
        if prior.proven:
            return risk
        admit_estimate()
        other = risk_by_variance(kernel, atoms(kernel, parts, point, bits + 5, 1), bits)
        return risk + arb(0, (16 * abs(other - risk.mid()) + kernel.p * arb(2) ** -bits).upper())


def _atoms(kernel: AnyKernel, parts: tuple, point: Balls, bits: int) -> Atoms:
    """Mass that is lost may cost about (p + bits)², so a discrete law is taken that much further."""
    further = ((kernel.p + 2 * bits) ** 2 // kernel.p).bit_length()
    if all(isinstance(part, Atom | Mass) for part in parts):
        return atoms(kernel, parts, point, bits + further)
    return atoms(kernel, parts, point, bits, FEW_TERMS)


class Peak:
    """The largest Bayes risk in a discrete block with one axis; Unreachable if it cannot be proven."""

    def __init__(self, kernel: AnyKernel, block: Block) -> None:
        self.kernel, self.block = kernel, block
        self.settled, self.narrowed = 0.0, 0  # the bits with which `place` and `near` were last improved
        with working_precision(ROUGH_BITS + SPARE_BITS), np.errstate(all="ignore"):
            self.place, self.near = self._scanned()
            self._climb(40)
            self._exclude_the_rest()

    def value(self, bits: int) -> arb:
        """To within about p·2^−bits."""
        near = self._narrowed(bits // 2, arb(0))
        with working_precision(bits + SPARE_BITS):
            self._climb(2 * bits // 3 + 10)
            risk, ceiling = self._rule(self.place, bits)
            if not (top := ceiling.maximum(near, risk.upper())) - risk < self.kernel.p * arb(2) ** (4 - bits):
                raise NotComputed("the Bayes rule at the peak does worse nearby")
            return risk.union(top)

    def where(self, bits: int) -> arb:
        """The axis's value there, to within about 2^−bits."""
        [(low, high)] = self._narrowed(2 * bits + 12, arb(2) ** -bits)
        return arb(low).union(arb(high))

    def _narrowed(self, most: int, width: arb) -> Sides:
        """Each round doubles the precision, and so about squares the width."""
        stages = [most >> k for k in reversed(range(20)) if most >> k >= ROUGH_BITS]
        for bits in stages:
            [(low, high)] = self.near
            if (bits < 1.3 * self.narrowed and bits < most) or bits <= self.narrowed:
                continue
            if arb(high - low) < width * max(high, 1):
                break
            with working_precision(bits + SPARE_BITS):
                self._climb(3 * bits // 4 + 10)
                risk, ceiling = self._rule(self.place, bits)
                self.near, self.narrowed = ceiling.span_above(self.near, risk.lower()), bits
            if self.near[0][1] - self.near[0][0] > (high - low) / 2 and bits > 2 * ROUGH_BITS:
                raise NotComputed("the Bayes rule at the peak does worse nearby")
        return self.near

    def _scanned(self) -> tuple[fmpq, Sides]:
        """The best member of a scan, and the interval between its neighbours."""
        space = Space(self.kernel, [self.block], ROUGH_BITS + 8)
        space.set_ticks()
        scan = space.scan(0)
        space.cover(max(reach_of(self.kernel, space.prior(member), ROUGH_BITS) for member in scan))
        best = int(np.argmax([space.risk(space.column(member)) for member in scan]))
        if best == len(scan) - 1 and not self.block.axes[0].finite:
            raise NotComputed("the Bayes risk rises for ever")
        low, place, high = (
            arb(scan[i].place[0]).fmpq() for i in (max(best - 1, 0), best, min(best + 1, len(scan) - 1))
        )
        self.spacing = high - low
        return place, ((low, high),)

    def _prior(self, place: fmpq, bits: int) -> Atoms:
        prior = _atoms(self.kernel, self.block.parts, self.block.point([arb(place)], bits), bits)
        if not prior.proven:
            raise NotComputed("the law is not discrete")
        return prior

    def _climb(self, bits: int) -> None:
        """Newton's method by differences, which with so many bits finds the place to two thirds of them."""
        for _ in range(10 if bits > self.settled else 0):
            [(low, high)], step = self.near, self.spacing / 2 ** (bits // 3)
            ends = (step, 1 - step) if self.block.axes[0].finite else (step, high + 1)
            centre = min(max(self.place, ends[0]), ends[1])
            with working_precision(bits + SPARE_BITS):
                a, b, c = (
                    bayes_risk(self.kernel, self._prior(centre + k * step, bits), bits).mid()
                    for k in (-1, 0, 1)
                )
                shift = (c - a) / (2 * (2 * b - a - c).max(abs(c - a) * arb(step / self.spacing) / 4))
                place = centre + step * shift.mid().fmpq() if shift.is_finite() else self.place
            before, self.place = self.place, min(max(place, low), high)
            if self.place == before and before in (0, 1):
                self.settled = inf
            if abs(self.place - before) < step:
                break
        self.settled = max(self.settled, bits)

    def _rule(self, place: fmpq, bits: int) -> tuple[arb, Ceiling]:
        """A member's Bayes risk, and the risk of its rule."""
        prior = self._prior(place, bits)
        rule = nodes(self.kernel, prior, reach_of(self.kernel, prior, bits), bits, any_state=True)
        return risk_from(self.kernel, prior, rule), Ceiling(RuleRisk(self.kernel, rule, bits), self.block, [])

    def _exclude_the_rest(self) -> None:
        """Outside `near`, by the peak's own rule or else by those of members further off."""
        risk, ceiling = self._rule(self.place, ROUGH_BITS)
        [(low, high)], [(_, end)], level = self.near, ceiling.whole(), risk.lower()
        pending = [(a, b, ceiling) for a, b in ((fmpq(0), low), (high, end)) if a != b]
        for _ in range(MOST_RULES):
            if not pending:
                return
            a, b, ceiling = pending.pop()
            if not ceiling.maximum(((a, b),), level, give_up=True) < level:
                middle = 8 * a + 1 if b is None else (a + b) / 2
                pending += [
                    (x, y, self._rule(x if y is None else (x + y) / 2, ROUGH_BITS)[1])
                    for x, y in ((a, middle), (middle, b))
                ]
        raise NotComputed("another member may have as large a Bayes risk")
