"""A function's analytic continuation, bounded on a complex box around a piece of the real line.

A value is kept as exp(slope·d)·rest, where d runs over the box, measured from its centre. When the variable
is a logarithm, powers of x then go into the slope, and t²/(1+t³) is bounded well over many orders of size.
A factor exp(exponent) is kept apart too, since its values on a wide box surround 0 and could not divide.
"""

from collections.abc import Callable
from typing import Any

from flint import acb, arb, ctx

from symgm.numeric.models.arithmetic import SIGNED, Enclosing, Inconclusive, sum_of_exponents
from symgm.numeric.models.coefficients import coefficients, is_completely_monotone
from symgm.numeric.models.exact_constants import Number, is_integer
from symgm.precision import working_precision


class Box(Enclosing):
    __slots__ = ("exponent", "offsets", "rest", "slope")

    def __init__(self, offsets: acb, slope: Any, rest: acb, exponent: "Box | None" = None) -> None:
        if not rest.is_finite():
            raise Inconclusive
        self.offsets, self.slope, self.rest, self.exponent = offsets, slope, rest, exponent

    def values(self, slope: Any = 0) -> acb:
        """The function divided by exp(slope·d)."""
        box = self.over(None)
        return box.rest if box.slope == slope else box.rest * (box.offsets * (box.slope - slope)).exp()

    def over(self, exponent: "Box | None") -> "Box":
        """The function divided by exp(exponent), with what is left of its own exponential multiplied in."""
        if self.exponent is exponent:
            return self if exponent is None else Box(self.offsets, self.slope, self.rest)
        left = self.like(self.exponent or 0) - exponent if exponent else self.like(self.exponent)
        if left.slope != 0 and left.rest.rel_accuracy_bits() > 30:
            reach = (self.offsets * left.slope).abs_upper()
            if reach < 0.5:  # |exp(w) − 1 − w| ≤ |w|², and the linear part cancels against the slope
                error = arb(0, reach * (reach + 2.0**-28))  # the second part for the width of the rest
                rest = (left.rest * acb(1 + error, error)).exp()
                return Box(self.offsets, self.slope + left.rest.real * left.slope, self.rest * rest)
        return Box(self.offsets, self.slope, self.rest * left.values().exp())

    def size(self) -> arb:
        """About the logarithm of the largest value, but for the slope."""
        size = -arb.pos_inf() if self.rest.is_zero() else self.rest.abs_upper().log()
        return (size + self.exponent.rest.real).mid() if self.exponent else size.mid()

    def span(self) -> arb:
        return self.values().real

    def sign(self) -> int:
        return super().sign() if self.rest.real.contains(0) else 1 if self.rest.real > 0 else -1

    def lift(self, number: Number | acb) -> "Box":
        return Box(self.offsets, 0, acb(number))

    def plus(self, other: "Box") -> "Box":
        if self.exponent or other.exponent:
            if self.slope == other.slope and self.rest == -other.rest:  # as in sinh, which cancels near 0
                gap = self.like(self.exponent or 0) - (other.exponent or 0)
                if (size := gap.values().abs_upper()) < 1:  # then |(exp(z) − 1)/z − 1| ≤ 0.72·|z|
                    error = arb(0, size * 0.75)
                    return (
                        Box(self.offsets, self.slope, self.rest * acb(1 + error, error), other.exponent) * gap
                    )
            is_larger = self.size() >= other.size()
        else:
            is_larger = self.rest.abs_upper() >= other.rest.abs_upper()
        large, small = (self, other) if is_larger else (other, self)
        rest = large.rest + small.over(large.exponent).values(large.slope)
        return Box(self.offsets, large.slope, rest, large.exponent)

    def times(self, other: "Box") -> "Box":
        exponent = sum_of_exponents(self.exponent, other.exponent)
        return Box(self.offsets, self.slope + other.slope, self.rest * other.rest, exponent)

    def power(self, exponent: Number) -> "Box":
        if not (is_integer(exponent) or self.rest.real > 0):
            raise Inconclusive
        rest = 1 / self.rest if exponent == -1 else self.rest ** acb(exponent)
        return Box(self.offsets, self.slope * arb(exponent), rest, self.exponent and self.exponent * exponent)

    def exp(self) -> "Box":
        return Box(self.offsets, 0, acb(1), self.over(None))

    def log(self) -> "Box":
        if not self.rest.real > 0:
            raise Inconclusive
        return self.lift(self.rest.log() + self.offsets * self.slope) + (self.exponent or 0)

    def apply(self, name: str, *parameters: Any) -> "Box":
        z = self.values()
        function, is_analytic = _ANALYTIC[name]
        if not (z.is_finite() and is_analytic(*parameters, z.real)):
            raise Inconclusive
        if name == "loggamma":  # |ψ(z) − log z| ≤ 1/Re z
            return self.around(z.real.mid().lgamma(), abs(z.log()) + 1 / z.real.lower(), z)
        if is_completely_monotone(name, parameters, z.real):  # then |f'(z)| ≤ |f'(Re z)|
            with working_precision(min(max(0, z.rel_accuracy_bits()) + 24, ctx.prec)):
                slope = coefficients(name, parameters, z.real.lower(), 2)[1]
                value = coefficients(name, parameters, z.real.mid(), 1)[0]
            return self.around(value, slope, z)
        return self.lift(function(z, *parameters))

    def around(self, value: arb, slope: arb, z: acb) -> "Box":
        """By the mean value theorem, where Arb's own bound on a wide box is far too large."""
        error = arb(0, (slope * (z - z.real.mid())).abs_upper())
        return self.lift(acb(value + error, 0 if z.imag.is_zero() else error))


def _everywhere(*_: Any) -> bool:
    return True


def _right(*args: Any) -> bool:
    return args[-1] > 0


def _bessel_domain(order: Number, x: arb) -> bool:
    return is_integer(order) or x > 0


def _bessel(function: Callable[..., acb], growth: Callable[[acb], arb]) -> Callable[[acb, Number], acb]:
    def bounded(z: acb, order: Number) -> acb:
        if not (z.rad() > 0.5 and 2 * order >= -1):
            return function(z, order)
        # Arb is slow and loose on a wide box; this is DLMF 10.14.4.
        radius = z.abs_upper() if order >= 0 else z.abs_lower()
        size = (radius / 2) ** order * growth(z).abs_upper().exp() * arb(order + 1).rgamma()
        return acb(SIGNED * size, SIGNED * size)

    return bounded


def _hyper(z: acb, upper: list[Number], lower: list[Number]) -> acb:
    if (len(upper), len(lower)) == (2, 1):
        return z.hypgeom_2f1(*upper, *lower)
    return z.hypgeom_1f1(*upper, *lower) if len(upper) == len(lower) == 1 else z.hypgeom(upper, lower)


def _atan(z: acb) -> acb:
    if z.real.contains(0) and not abs(z.imag) < 1:
        raise Inconclusive
    return z.atan()


# The continuation, and a test of the real parts that keeps the box off its cuts. Poles give infinite balls.
_ANALYTIC: dict[str, tuple[Callable[..., acb], Callable[..., bool]]] = {
    **{
        name: (getattr(acb, name.lower()), _everywhere)
        for name in ("sin", "cos", "erf", "erfi", "Si", "zeta")
    },
    "atan": (_atan, _everywhere),
    "Ei": (acb.ei, _right),
    "Ci": (acb.ci, _right),
    "LambertW": (acb.lambertw, lambda x: x > -1 / arb.const_e()),
    "loggamma": (acb.lgamma, _right),
    "polygamma": (acb.polygamma, lambda order, _: is_integer(order) and order >= 0),
    "besseli": (_bessel(acb.bessel_i, lambda z: z.real), _bessel_domain),
    "besselj": (_bessel(acb.bessel_j, lambda z: z.imag), _bessel_domain),
    "bessely": (acb.bessel_y, _right),
    "hyper": (_hyper, lambda upper, lower, x: len(upper) <= len(lower) + (x < 1)),
    "hyperu": (acb.hypgeom_u, _right),
}
