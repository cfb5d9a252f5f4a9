"""The excess risk D(u) of one rule: its risk given the hyperparameter u, minus the dimension p.

D is a finite sum over the nodes x of the rule's shrinkage ψ (marginals.py), and so is analytic in u. Where
many values or a maximum are wanted, it is interpolated on intervals in geometric progression (bernstein.py).
All but a plain call and `size_bound` are meant for normal priors, where u = 1/(1 + τ).
"""

from math import comb, floor, log, log1p, sqrt

from flint import acb, arb, arb_poly, ctx

from symgm.minimax.bayes.arrays import balls, midpoints
from symgm.minimax.bayes.bernstein import LEBESGUE, interpolation_scheme
from symgm.minimax.bayes.brown import TabulatedRule
from symgm.minimax.bayes.marginals import BasePriors
from symgm.precision import working_precision

LEAST_U, LEAST_ACCURACY = 1e-300, 50  # the least value, and bits, of a u at which D is interpolated
HALF_WIDTH, HALF_WIDTH_TIMES_ROOT_P = 0.09, 0.8  # limits on an interval's half width, relative to its place


class ExcessRisk:
    """A call returns a ball whose upper end bounds D(u), to within about p·2^−bits."""

    def __init__(self, base: BasePriors, rule: TabulatedRule, bits: int) -> None:
        self.base, self.rule, self.bits = base, rule, bits
        self.unit = arb(2) ** (base.p.bit_length() - bits - 14)  # an error that is negligible
        # Times `complex_u_factor`, this bounds the sum at a complex u.
        self.size_bound = arb(rule.weights @ (abs(rule.psi) * (abs(rule.psi) + rule.x * 4 + 2))).upper() + 1
        widths, x, psi = rule.step_bounds()
        self.tail_factor = base.excess_bound(widths, x, psi)  # D(u) is at most this times density_bound(u)
        self.uniform_bound = max(bound.abs_upper() for bound in psi) ** 2  # on ψ², and so on D at all real u
        # Times sec(arg u)^(p/2), this bounds the integral D itself at a complex u with |u| ≤ 1.
        self.complex_bound = arb(widths @ (psi * (psi + x * 2))).upper()
        self._sum = base.excess_risk(rule.x, rule.weights, rule.psi)
        self._half_width = min(HALF_WIDTH, HALF_WIDTH_TIMES_ROOT_P / sqrt(base.p))
        self._interpolants: dict[int, tuple[arb, arb, arb_poly]] = {}
        self._maxima: dict[tuple, arb] = {}

    def __call__(self, u: arb) -> arb:
        return self._sum(u) + self.rule.error

    def tail_bound(self, u: arb) -> arb:
        """Return a bound on D at u and at all smaller u, which tends to 0 with u."""
        return (self.tail_factor * self.base.density_bound(u)).upper()

    def interpolated(self, u: arb) -> arb:
        """Return what a call does, from cached interpolants. That is quicker if many values are needed."""
        if u.rel_accuracy_bits() > LEAST_ACCURACY and u > LEAST_U:
            low, width, polynomial = self._interpolant(self._index(u))
            if 0 <= (t := (u - low) / width) <= 1:
                return polynomial(t)
        return self(u)

    def maximum(self, low: arb, high: arb, enough: arb) -> arb:
        """Return a bound on D between the exact ends `low` and `high`. One below `enough` may be loose."""
        found, index = arb.neg_inf(), self._index(high.max(LEAST_U))
        while high >= low:
            tail = self.tail_bound(high)
            if tail < found or tail < enough or high < LEAST_U:
                return max(found, tail)
            if (start := self._interpolant(index)[0]) <= high:
                found, high = max(found, self._maximum_within(index, max(start, low), high)), start
            index -= 1
        return found

    def _maximum_within(self, index: int, low: arb, high: arb) -> arb:
        """Return a bound on one interpolant between `low` and `high`, from its Taylor coefficients."""
        if (key := (index, low.fmpq(), high.fmpq())) not in self._maxima:
            start, width, polynomial = self._interpolant(index)
            a, b = (low - start) / width, (high - start) / width
            middle, *others = polynomial(arb_poly([(a + b) / 2, (b - a) / 2])).coeffs()
            self._maxima[key] = (middle + sum(map(abs, others))).upper()
        return self._maxima[key]

    def _index(self, u: arb) -> int:
        return floor(log(float(u)) / log1p(self._half_width) / 2)

    def _interpolant(self, index: int) -> tuple[arb, arb, arb_poly]:
        """Return an interval's start and width, and a polynomial on [0, 1] that encloses the calls on it."""
        if index not in self._interpolants:
            start = (arb(1 + self._half_width) ** (2 * index)).lower()
            width = (start * 2.2 * self._half_width).upper()  # so that it overlaps the next
            around = acb(start + width * arb(0.5, 2.5), width * arb(0, 2))  # k = 4 half widths further out
            size = 2 * self.size_bound * self.base.complex_u_factor(around)
            points, to_bernstein = interpolation_scheme(float((size / self.unit).log() / arb(8).log()))
            values, n = balls(map(self, points * width + start)), len(points)
            with working_precision(ctx.prec + 3 * n):
                terms = (
                    arb_poly([0, 1]) ** j * arb_poly([1, -1]) ** (n - 1 - j) * comb(n - 1, j) * c
                    for j, c in enumerate(to_bernstein @ midpoints(values))
                )
                error = arb(0, size / 8**n + LEBESGUE * max(x.rad() for x in values))
                self._interpolants[index] = start, width, sum(terms, arb_poly([error]))
        return self._interpolants[index]
