"""A function on the whole of X ≥ start: an asymptotic expansion whose last term encloses all that is left.

This is what covers the ends of a range, with X = x at infinity and X = 1/|x − a| at a finite end. Leading
terms cancel exactly, so a removable singularity is no obstacle. Such a function near an end is called a germ.
"""

from collections.abc import Iterable, Sequence
from functools import cmp_to_key, reduce
from math import factorial
from typing import Any, NamedTuple

from flint import arb, fmpq

from symgm.budget import spend
from symgm.functions import RECORDS, engines
from symgm.functions.balls.taylor import hyper_series
from symgm.functions.engines import HALF, UNIT_INTERVAL, Inconclusive, Number, is_integer, sign_of
from symgm.numeric.models.exact_constants import exact_if_known, exact_log, exact_power, pi, tracked

PER_TERM = 5  # the work of making a term and of sorting it into its place

ZERO = fmpq(0)
_Exponent = tuple[tuple["Scale", Number], ...]


class Scale(NamedTuple):
    """An order of growth as X → ∞: X^power · (log X)^log · exp(Σ weight·scale).

    The scales in `exponent` grow faster than log X, and the fastest comes first.
    """

    power: Number = ZERO
    log: Number = ZERO
    exponent: _Exponent = ()

    def times(self, other: "Scale") -> "Scale":
        return Scale(self.power + other.power, self.log + other.log, _merged(self.exponent, other.exponent))

    def to(self, power: Number | int) -> "Scale":
        exponent = tuple((scale, weight * power) for scale, weight in self.exponent)
        return Scale(self.power * power, self.log * power, exponent)

    def over(self, other: "Scale") -> "Scale":
        return self.times(other.to(-1))

    def growth(self) -> int | None:
        """Return 1 if it tends to ∞, −1 if to 0, 0 if it is 1; None if its balls are too wide to tell."""
        if self.exponent:
            return sign_of(self.exponent[0][1])
        return sign_of(self.log if self.power == 0 else self.power)

    def at_least_one(self) -> "Scale":
        """Return a scale that is everywhere at least as large as both this one and 1."""
        raised = [(scale, _positive_part(weight)) for scale, weight in self.exponent]
        exponent = tuple((scale, weight) for scale, weight in raised if weight != 0)
        return Scale(_positive_part(self.power), _positive_part(self.log), exponent)


ONE, X, LOG = Scale(), Scale(fmpq(1)), Scale(log=fmpq(1))


def compare_scales(a: Scale, b: Scale) -> int | None:
    """Return the `growth` of a/b."""
    if a.exponent or b.exponent:
        return a.over(b).growth()
    gap = a.power - b.power
    return sign_of(a.log - b.log if gap == 0 else gap)


def _positive_part(number: Number) -> Number:
    return ZERO if number <= 0 else number if isinstance(number, fmpq) else number.upper()


def _merged(a: _Exponent, b: _Exponent) -> _Exponent:
    if not a or not b:
        return a or b
    first = compare_scales(a[0][0], b[0][0])
    if first is None:
        raise Inconclusive
    if first:
        return (a[0], *_merged(a[1:], b)) if first > 0 else (b[0], *_merged(a, b[1:]))
    weight, rest = a[0][1] + b[0][1], _merged(a[1:], b[1:])
    return rest if weight == 0 else ((a[0][0], weight), *rest)


def largest(scale: Scale, log_start: arb) -> arb:
    """Return an upper bound, for all X with log X ≥ log_start ≥ 1, on a scale that tends to 0."""
    if scale.growth() != -1:
        raise Inconclusive
    if not scale.exponent:
        where = log_start if scale.log <= 0 else log_start.max(arb(scale.log) / -scale.power)
        return ((where * scale.power).exp() * where**scale.log).upper()
    (fastest, rate), *slower = scale.exponent
    for other, weight in (*slower, (LOG, scale.power), (LOG, scale.log)):  # log log X < log X
        if not weight <= 0:
            rate += _positive_part(weight) * largest(other.over(fastest), log_start)
    if not rate < 0:
        raise Inconclusive
    return (rate / largest(fastest.to(-1), log_start)).exp().upper()


class GermTerm(NamedTuple):
    """The term weight·scale. Unless it is steady, its weight and exponents may move with X in their balls."""

    scale: Scale
    weight: Number
    steady: bool = True

    def times(self, other: "GermTerm") -> "GermTerm":
        steady = self.steady and other.steady
        return GermTerm(self.scale.times(other.scale), self.weight * other.weight, steady)


def _may_be_nonzero(term: GermTerm) -> bool:
    return sign_of(term.weight) != 0


def _by_size(a: GermTerm, b: GermTerm) -> int:
    return compare_scales(b.scale, a.scale) or 0


class Germ(engines.AsymptoticForm):
    """A sum of at most `length` terms, largest first, of which only the last may be unsteady."""

    __slots__ = ("length", "log_start", "terms")

    def __init__(self, log_start: arb, length: int, terms: Sequence[GermTerm]) -> None:
        self.log_start, self.length, self.terms = log_start, length, terms

    @classmethod
    def variable(cls, far: bool, log_start: arb, length: int) -> "Germ":
        """Return X if `far`, and else 1/X, for log X ≥ log_start."""
        return cls(log_start, length, [GermTerm(X if far else X.to(-1), fmpq(1))])

    def of(self, terms: Sequence[GermTerm]) -> "Germ":
        return Germ(self.log_start, self.length, terms)

    def lift(self, number: Number) -> "Germ":
        if not arb(number).is_finite():
            raise Inconclusive
        return self.of([] if number == 0 else [GermTerm(ONE, exact_if_known(number))])

    def within(self, ball: arb) -> "Germ":
        return self.of([GermTerm(ONE, ball, False)])

    def collected(self, terms: Iterable[GermTerm]) -> "Germ":
        """Return the germ of a sum of terms, with those beyond its length absorbed into the last."""
        kept: list[GermTerm] = []
        terms = sorted(filter(_may_be_nonzero, terms), key=cmp_to_key(_by_size))
        spend(PER_TERM * (1 + len(terms)))
        for term in terms:
            is_closed = kept and (not kept[-1].steady or len(kept) == self.length)
            if is_closed or (kept and not compare_scales(kept[-1].scale, term.scale)):
                term = self.absorbed(kept.pop(), term)
            if _may_be_nonzero(term):
                kept.append(term)
        return self.of(kept)

    def absorbed(self, large: GermTerm, small: GermTerm) -> GermTerm:
        """Return one term that encloses the sum of two."""
        gap = compare_scales(large.scale, small.scale)
        if gap == 0:
            return GermTerm(large.scale, large.weight + small.weight, large.steady and small.steady)
        ratio = small.scale.over(large.scale)
        if gap is None:
            weight = UNIT_INTERVAL * large.weight + UNIT_INTERVAL * small.weight
            return GermTerm(large.scale.times(ratio.at_least_one()), weight, False)
        extra = UNIT_INTERVAL * largest(ratio, self.log_start) * small.weight
        return GermTerm(large.scale, extra + large.weight, False)

    def leading(self) -> GermTerm:
        """Return one term that encloses the whole function."""
        return reduce(self.absorbed, self.terms) if self.terms else GermTerm(ONE, fmpq(0))

    def span(self) -> arb:
        whole = arb(0)
        for scale, weight, _ in self.terms:
            whole += weight * (1 if scale.growth() == 0 else UNIT_INTERVAL * largest(scale, self.log_start))
        return whole

    def sign(self) -> int:
        sign = sign_of(self.leading().weight)
        return engines.inconclusive() if sign is None else sign

    def parts(self) -> tuple["Germ", "Germ", "Germ"]:
        def part(*growths: int | None) -> Germ:
            return self.of([term for term in self.terms if term.scale.growth() in growths])

        return part(1, None), part(0), part(-1)

    def plus(self, other: "Germ") -> "Germ":
        return self.collected([*self.terms, *other.terms])

    def times(self, other: "Germ") -> "Germ":
        products, factors = [], list(other.terms)
        is_bound = self.terms and factors and not factors[-1].steady
        remainder = self.terms[0].scale.times(factors[-1].scale) if is_bound else None
        for index, term in enumerate(self.terms):
            # What lies beyond the length, or below the remainder, ends in the remainder anyway.
            while len(factors) > 1 and (
                len(factors) > self.length - index
                or (remainder and compare_scales(term.scale.times(factors[-2].scale), remainder) == -1)
            ):
                factors[-2:] = [self.absorbed(*factors[-2:])]
            products += [term.times(factor) for factor in factors]
        return self.collected(products)

    def series(self, weights: Sequence[Number], last: arb) -> "Germ":
        if weights and not self.terms:
            return self.lift(weights[0])
        total = self.within(last)
        for weight in reversed(weights):
            total = self * total + weight
        return total

    def factored(self) -> tuple[GermTerm, "Germ", arb]:
        """Return the first term, the ε with self = first·(1 + ε), and the range of 1 + θε for 0 ≤ θ ≤ 1."""
        if not self.sign():
            raise Inconclusive
        first, *rest = self.terms
        inverse = GermTerm(first.scale.to(-1), exact_power(first.weight, fmpq(-1)), first.steady)
        small = self.of([term.times(inverse) for term in rest])
        spread = 1 + small.span()
        if not spread > 0:
            raise Inconclusive
        return first, small, spread

    def power(self, exponent: Number) -> "Germ":
        if is_integer(exponent) and exponent >= 0 and not sign_of(self.leading().weight):
            scale, weight, _ = self.leading()
            return self.of([GermTerm(scale.to(exponent), arb(0, arb(weight).abs_upper() ** exponent), False)])
        first, small, spread = self.factored()
        if first.weight < 0 and not is_integer(exponent):
            raise Inconclusive
        scale = ONE if exponent == 0 else first.scale.to(tracked(exponent))  # a ball about 0 is neither
        lead = self.of([GermTerm(scale, exact_power(first.weight, exponent), first.steady)])
        *weights, last = hyper_series([-exponent], [], self.length)
        return lead * (-small).series(weights, last * spread ** (exponent - len(weights)))

    def exp(self) -> "Germ":
        large, bounded, small = self.parts()
        scale = ONE
        for term in large.terms:
            weight = tracked(term.weight) if term.steady else term.weight
            gap = compare_scales(term.scale, LOG)
            if gap == -1:
                weight = weight * UNIT_INTERVAL * largest(term.scale.over(LOG), self.log_start)
            elif gap is None:
                raise Inconclusive
            scale = scale.times(Scale(exponent=((term.scale, weight),)) if gap == 1 else Scale(weight))
        steady = all(t.steady and compare_scales(t.scale, LOG) != -1 for t in large.terms)
        steady = steady and all(term.steady for term in bounded.terms)
        lead = self.of([GermTerm(scale, exact_if_known(bounded.span().exp()), steady)])
        *weights, last = (fmpq(1, factorial(k)) for k in range(self.length if steady else 1))
        return lead * small.series(weights, last * small.span().exp())

    def log(self) -> "Germ":
        (scale, weight, steady), small, spread = self.factored()
        if not weight > 0:
            raise Inconclusive
        terms = [GermTerm(*pair, steady) for pair in (*scale.exponent, (LOG, scale.power))]
        terms.append(GermTerm(ONE, exact_log(weight), steady))
        terms.append(GermTerm(LOG.to(HALF), scale.log * UNIT_INTERVAL, False))  # 0 ≤ log L ≤ √L
        *weights, last = (fmpq((-1) ** (k + 1), k) if k else fmpq(0) for k in range(self.length))
        return self.collected(terms) + small.series(weights, last / spread ** len(weights))

    def apply(self, kind: type, *parameters: Any) -> "Germ":
        """Expand by Taylor's theorem where the function is smooth, and otherwise by its record's rules."""
        function, (large, bounded, small) = RECORDS[kind], self.parts()
        if large.terms:
            if function.odd and (-self).exceeds(0):
                return -(-self).apply(kind, *parameters)
            if function.far_out and self.exceeds(1):
                return function.far_out(*parameters, self)
            if function.far_left and (-self).exceeds(1):
                return function.far_left(*parameters, self)
            if function.amplitude:
                return self.within(arb(0, function.amplitude))
            raise Inconclusive
        if not bounded.terms and function.near_zero:
            return function.near_zero(*parameters, self)
        order = self.length - 1
        last = function.coefficients(parameters, self.span(), order + 1)[order]
        if not bounded.terms and function.maclaurin:
            return small.series(function.maclaurin(*parameters, order), last)
        if not all(term.steady for term in bounded.terms):
            return self.within(function.coefficients(parameters, self.span(), 1)[0])
        return small.series(function.coefficients(parameters, bounded.span(), order), last)

    def pi(self) -> Number:
        return pi()
