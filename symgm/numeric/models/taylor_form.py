"""A function on a real cell: its Taylor series at the centre, and bounds on its derivatives over the cell.

Each of the two mends the other's weakness. The series at the centre sees cancellation; the last coefficient
over the cell bounds the remainder. Exponential factors are carried as their exponents, so that the two in
exp(z)·expint(n, z), or those in a ratio of factorials, cancel before they are bounded.

Use these inside `series_length`. See Neumaier, Taylor forms: use and limits (Reliable Computing 9, 2003).
"""

from collections.abc import Callable, Iterable
from math import isqrt
from typing import Any

from flint import arb, arb_poly, arb_series, ctx

from symgm.budget import spend
from symgm.functions import RECORDS
from symgm.functions.balls.taylor import listed
from symgm.functions.engines import Enclosing, Inconclusive, Number, is_integer
from symgm.numeric.cost import series_cost
from symgm.numeric.models.arithmetic import sum_of_exponents

MOST_TERMS = 300  # beyond which narrower cells are quicker


def full_length() -> int:
    """Return enough terms for the precision, on a cell a sixteenth as wide as the series converges."""
    return min(ctx.prec // 4 + 5, MOST_TERMS)


class Taylor(Enclosing):
    """exp(exponent)·series. `series` holds the one at the centre and, unless the radius is 0, the cell's."""

    __slots__ = ("exponent", "radius", "series")

    def __init__(self, radius: arb, series: Iterable[arb_series], exponent: "Taylor | None" = None) -> None:
        self.radius, self.series, self.exponent = radius, tuple(series), exponent

    @classmethod
    def variable(cls, centre: arb, radius: arb) -> "Taylor":
        """Return the identity function on the cell with this centre and radius."""
        places = [centre] if radius.is_zero() else [centre, centre + arb(0, radius)]
        return cls(radius, (arb_series([place, 1]) for place in places))

    def map(self, function: Callable[[arb_series], arb_series]) -> "Taylor":
        return Taylor(self.radius, map(function, self.series))

    def lift(self, number: Number) -> "Taylor":
        return Taylor(self.radius, [arb_series([number])] * len(self.series))

    def factor(self) -> "Taylor":
        """Return the function without its exponential."""
        return Taylor(self.radius, self.series)

    def flat(self) -> "Taylor":
        """Return the same function with its exponential multiplied in."""
        if self.exponent is None:
            return self
        return self.factor().times(self.exponent.tight().map(arb_series.exp))

    def tight(self) -> "Taylor":
        """Return the same function, flat, with the cell's coefficients narrowed by Taylor's theorem."""
        spend(series_cost(ctx.cap))
        flat = self.flat()
        near, wide = (listed(series, ctx.cap) for series in (flat.series[0], flat.series[-1]))
        if not all(value.is_finite() for value in (*near, *wide)):
            raise Inconclusive
        if len(flat.series) == 1:
            return flat
        shifted = arb_poly([*near[:-1], wide[-1]])(arb_poly([arb(0, self.radius), 1]))
        narrowed = [min(value, shifted[k], key=arb.rad) for k, value in enumerate(wide)]
        return Taylor(self.radius, (flat.series[0], arb_series(narrowed)))

    def span(self) -> arb:
        factor = self.factor().tight().series[-1][0]
        return factor if self.exponent is None else factor * self.exponent.span().exp()

    def sign(self) -> int:
        return super().sign() if self.exponent is None else self.factor().sign()

    def plus(self, other: "Taylor") -> "Taylor":
        return Taylor(self.radius, map(arb_series.__add__, self.flat().series, other.flat().series))

    def times(self, other: "Taylor") -> "Taylor":
        exponent = sum_of_exponents(self.exponent, other.exponent)
        return Taylor(self.radius, map(arb_series.__mul__, self.series, other.series), exponent)

    def power(self, exponent: Number) -> "Taylor":
        factor = self.factor().tight()
        value = factor.series[-1][0]
        if value > 0 and not (is_integer(exponent) and exponent == -1):
            return (self.log() * exponent).exp()
        if not is_integer(exponent) or (exponent < 0 and value.contains(0)):
            raise Inconclusive
        raised = factor.map(lambda series: _integer_power(series, int(exponent)))
        return Taylor(self.radius, raised.series, self.exponent and self.exponent * exponent)

    def exp(self) -> "Taylor":
        return Taylor(self.radius, self.lift(arb(1)).series, self.flat())

    def log(self) -> "Taylor":
        factor = self.factor().tight()
        if not factor.series[-1][0] > 0:
            raise Inconclusive
        return factor.map(arb_series.log) + (self.exponent or 0)

    def total(self, moment: Callable[[int], arb], tolerance: arb, accuracy: arb) -> arb:
        """Integrate over the cell, against a symmetric measure with these even moments about the centre.

        Raise Inconclusive unless the error is within the absolute `tolerance` or the relative `accuracy`.
        """
        (near, wide), order, mass = self.flat().series, ctx.cap - 1, moment(0)
        error = (mass * wide[order] * self.radius**order).abs_upper()
        if not error <= max(tolerance, (accuracy * mass * near[0]).abs_upper()):
            raise Inconclusive
        return sum((near[k] * moment(k) for k in range(0, order, 2)), arb(0, error))

    def apply(self, kind: type, *parameters: Any) -> "Taylor":
        def compose(series: arb_series) -> arb_series:
            outer = RECORDS[kind].coefficients(parameters, series[0], ctx.cap)
            change = arb_series([0, *listed(series, ctx.cap)[1:]])
            if change.length() > 2:  # Brent and Kung's composition takes about √n products
                spend(isqrt(ctx.cap) * series_cost(ctx.cap))
            return arb_series(outer)(change) if change.length() else arb_series(outer[:1])

        return self.tight().map(compose)


def _integer_power(series: arb_series, exponent: int) -> arb_series:
    if exponent < 0:
        return _integer_power(series.inv(), -exponent)
    if exponent < 2:
        return series if exponent else arb_series([1])
    half = _integer_power(series, exponent // 2)
    return half * half * series if exponent % 2 else half * half
