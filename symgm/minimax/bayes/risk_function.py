"""One rule's risk, less p, as a function of the state; and bounds on it over whole ranges of states."""

from functools import cached_property
from math import comb, floor, log, log1p, sqrt

from flint import acb, arb, arb_poly, ctx

from symgm.minimax.bayes.bernstein import LEBESGUE, chebyshev
from symgm.minimax.bayes.brown import Nodes, exposure
from symgm.minimax.bayes.marginals import AnyKernel, Normals, balls, middles
from symgm.precision import working_precision

LEAST_STATE = 1e-300


class RuleRisk:
    """A call gives an upper bound that is analytic in the state, and within about p·2^−bits."""

    def __init__(self, kernel: AnyKernel, rule: Nodes, bits: int) -> None:
        self.kernel, self.rule, self.bits, self.cost = kernel, rule, bits, len(rule.x)
        self.unit = arb(2) ** (kernel.p.bit_length() - bits - 14)
        # Times the kernel's `growth`, this bounds a call at a complex state.
        self.most = arb(rule.weights @ (abs(rule.pull) * (abs(rule.pull) + rule.x * 4 + 2))).upper() + 1
        self._sum = kernel.risk(rule.x, rule.weights, rule.pull)
        self._half = min(0.09, 0.8 / sqrt(kernel.p))  # of a piece of the table, over its place
        self._pieces: dict[int, tuple[arb, arb, arb_poly]] = {}
        self._tops: dict[tuple, arb] = {}

    def __call__(self, state: arb) -> arb:
        return self._sum(state) + self.rule.error

    @cached_property
    def exposure(self) -> arb:
        return exposure(self.kernel, self.rule)

    @cached_property
    def highest(self) -> arb:
        """A bound at all real states of normal priors: that on ψ²."""
        return max(pull.abs_upper() for pull in self.rule.ceilings()[2]) ** 2

    @cached_property
    def complex_most(self) -> arb:
        """Times sec(arg u)^(p/2), a bound on the true risk, less p, where |u| ≤ 1."""
        widths, x, pull = self.rule.ceilings()
        return arb(widths @ (pull * (pull + x * 2))).upper()

    def beyond(self, u: arb) -> arb:
        """A bound at u and at all fainter states."""
        assert isinstance(self.kernel, Normals)
        return (self.exposure * self.kernel.faintness(u)).upper()

    def table(self, u: arb) -> arb:
        """The same as a call, by pieces of polynomials: quicker, if often needed."""
        if isinstance(self.kernel, Normals) and u.rel_accuracy_bits() > 50 and u > LEAST_STATE:
            low, width, polynomial = self._piece(self._index(u))
            if 0 <= (share := (u - low) / width) <= 1:
                return polynomial(share)
        return self(u)

    def worst(self, least: arb, most: arb, enough: arb) -> arb:
        """A bound for least ≤ u ≤ most, which is not pressed below `enough`. The ends are exact."""
        worst, index = arb.neg_inf(), self._index(most.max(LEAST_STATE))
        while most >= least:
            far = self.beyond(most)
            if far < worst or far < enough or most < LEAST_STATE:
                return max(worst, far)
            if (low := self._piece(index)[0]) <= most:
                worst, most = max(worst, self._top(index, max(low, least), most)), low
            index -= 1
        return worst

    def _top(self, index: int, least: arb, most: arb) -> arb:
        """Within one piece, by the Taylor series about the middle."""
        if (key := (index, least.fmpq(), most.fmpq())) not in self._tops:
            low, width, polynomial = self._piece(index)
            a, b = (least - low) / width, (most - low) / width
            middle, *others = polynomial(arb_poly([(a + b) / 2, (b - a) / 2])).coeffs()
            self._tops[key] = (middle + sum(map(abs, others))).upper()
        return self._tops[key]

    def _index(self, u: arb) -> int:
        return floor(log(float(u)) / log1p(self._half) / 2)

    def _piece(self, index: int) -> tuple[arb, arb, arb_poly]:
        """Its lower end, its width, which overlaps the next, and a polynomial on [0, 1]."""
        if index not in self._pieces:
            low = (arb(1 + self._half) ** (2 * index)).lower()
            width = (low * 2.2 * self._half).upper()
            size = 2 * self.most * self.kernel.growth(acb(low + width * arb(0.5, 2.5), width * arb(0, 2)))
            points, inverse = chebyshev(float((size / self.unit).log() / arb(8).log()))
            values, n = balls(map(self, points * width + low)), len(points)
            with working_precision(ctx.prec + 3 * n):
                bases = (
                    arb_poly([0, 1]) ** j * arb_poly([1, -1]) ** (n - 1 - j) * comb(n - 1, j) * c
                    for j, c in enumerate(inverse @ middles(values))
                )
                error = arb(0, size / 8**n + LEBESGUE * max(x.rad() for x in values))
                self._pieces[index] = low, width, sum(bases, arb_poly([error]))
        return self._pieces[index]
