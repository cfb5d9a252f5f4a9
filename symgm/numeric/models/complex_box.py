"""A function's analytic continuation, bounded on a complex box around a piece of the real line.

A value is kept as exp(slope·d)·rest, where d runs over the box, measured from its centre. When the variable
is a logarithm, powers of x then go into the slope, and t²/(1+t³) is bounded well over many orders of size.
A factor exp(exponent) is kept apart too, since its values on a wide box surround 0 and could not divide.
"""

from typing import Any

from flint import acb, arb

from symgm.functions import RECORDS
from symgm.functions.engines import Enclosing, Inconclusive, Number, is_integer
from symgm.numeric.domains import is_analytic
from symgm.numeric.models.arithmetic import sum_of_exponents
from symgm.numeric.models.wide_boxes import box_exp, box_power, box_product

NARROW_BITS = 30  # the accuracy from which an exponent's own rest counts as a constant


class Box(Enclosing):
    """exp(slope·d)·rest·exp(exponent), for all d in `offsets`."""

    __slots__ = ("exponent", "offsets", "rest", "slope")

    def __init__(self, offsets: acb, slope: Any, rest: acb, exponent: "Box | None" = None) -> None:
        if not rest.is_finite():
            raise Inconclusive
        self.offsets, self.slope, self.rest, self.exponent = offsets, slope, rest, exponent

    def values(self, slope: Any = 0) -> acb:
        """Return the function divided by exp(slope·d)."""
        box = self if self.exponent is None else self.over(None)
        return (
            box.rest
            if box.slope == slope
            else box_product(box.rest, box_exp(box.offsets * (box.slope - slope)))
        )

    def over(self, exponent: "Box | None") -> "Box":
        """Return the function divided by exp(exponent), with the rest of its exponential multiplied in."""
        if self.exponent is exponent:
            return self if exponent is None else Box(self.offsets, self.slope, self.rest)
        left = self.like(self.exponent or 0) - exponent if exponent else self.like(self.exponent)
        if left.slope != 0 and left.rest.rel_accuracy_bits() > NARROW_BITS:
            reach = (self.offsets * left.slope).abs_upper()
            if reach < 0.5:  # |exp(w) − 1 − w| ≤ |w|², and the linear part cancels against the slope
                error = arb(0, reach * (reach + 2.0 ** (2 - NARROW_BITS)))  # with the width of the rest
                rest = (left.rest * acb(1 + error, error)).exp()
                return Box(self.offsets, self.slope + left.rest.real * left.slope, self.rest * rest)
        return Box(self.offsets, self.slope, box_product(self.rest, box_exp(left.values())))

    def size(self) -> arb:
        """Return about the logarithm of the largest value, but for the slope."""
        size = -arb.pos_inf() if self.rest.is_zero() else self.rest.abs_upper().log()
        return (size + self.exponent.rest.real).mid() if self.exponent else size.mid()

    def span(self) -> arb:
        return self.values().real

    def sign(self) -> int:
        return super().sign() if self.rest.real.contains(0) else 1 if self.rest.real > 0 else -1

    def lift(self, number: Number | acb) -> "Box":
        return Box(self.offsets, 0, acb(number))

    def __add__(self, other: Any) -> "Box":
        if self.exponent is None and self.slope == 0:  # the commonest case, which needs no choice
            if type(other) is not Box:
                return Box(self.offsets, 0, self.rest + other)
            if other.exponent is None and other.slope == 0:
                return Box(self.offsets, 0, self.rest + other.rest)
        return self.plus(other if type(other) is Box else self.lift(other))

    def __mul__(self, other: Any) -> "Box":
        if type(other) is Box:
            return self.times(other)
        return Box(self.offsets, self.slope, box_product(self.rest, acb(other)), self.exponent)

    __radd__, __rmul__ = __add__, __mul__

    def plus(self, other: "Box") -> "Box":
        if self.exponent or other.exponent:
            if self.slope == other.slope and self.rest == -other.rest:  # as in sinh, which cancels near 0
                gap = self.like(self.exponent or 0) - (other.exponent or 0)
                size = (values := gap.values()).abs_upper()
                # Then |(exp(z) − 1)/z − 1| ≤ 0.72·|z|. That does not shrink with the box, as a kink needs.
                if size < 1 and (size < 16 * values.rad() or size < 2.0**-NARROW_BITS):
                    error = arb(0, size * 0.75)
                    rest = self.rest * acb(1 + error, error)
                    return Box(self.offsets, self.slope, rest, other.exponent) * gap
            is_larger = self.size() >= other.size()
        else:
            is_larger = self.rest.abs_upper() >= other.rest.abs_upper()
        large, small = (self, other) if is_larger else (other, self)
        rest = large.rest + small.over(large.exponent).values(large.slope)
        return Box(self.offsets, large.slope, rest, large.exponent)

    def times(self, other: "Box") -> "Box":
        exponent = sum_of_exponents(self.exponent, other.exponent)
        return Box(self.offsets, self.slope + other.slope, box_product(self.rest, other.rest), exponent)

    def power(self, exponent: Number) -> "Box":
        if not (is_integer(exponent) or self.rest.real > 0):
            raise Inconclusive
        rest = box_power(self.rest, exponent)
        return Box(self.offsets, self.slope * arb(exponent), rest, self.exponent and self.exponent * exponent)

    def exp(self) -> "Box":
        return Box(self.offsets, 0, acb(1), self.over(None))

    def log(self) -> "Box":
        if not self.rest.real > 0:
            raise Inconclusive
        return self.lift(self.rest.log() + self.offsets * self.slope) + (self.exponent or 0)

    def apply(self, kind: type, *parameters: Any) -> "Box":
        """Cuts and poles lie on the real line, so the box is clear of them if its real parts are."""
        function, z = RECORDS[kind], self.values()
        if not (function.on_box and z.is_finite() and is_analytic(function, [*parameters, z.real])):
            raise Inconclusive
        if function.detrended and (found := function.detrended(*parameters, z)):
            return (self * found[0]).exp() * self.lift(found[1])
        return self.lift(function.on_box(*parameters, z))
