"""Orders of growth as X → ∞: X^power · (log X)^log · exp(Σ weight·scale), and their bounds for X ≥ start."""

from typing import NamedTuple

from flint import arb, fmpq

from symgm.functions.engines import Inconclusive, Number, sign_of

ZERO = fmpq(0)
_Exponent = tuple[tuple["Scale", Number], ...]


class Scale(NamedTuple):
    """An order of growth. The scales in `exponent` grow faster than log X, and the fastest comes first."""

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
