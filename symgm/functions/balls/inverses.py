"""Inverting a distribution function on balls: its quantile, and that one's Taylor series and continuation."""

from collections.abc import Callable
from typing import Any, NamedTuple

from flint import acb, arb, arb_series, ctx

from symgm.budget import spend
from symgm.functions.balls.tails import HALF, NAN, ONE, ZERO, accuracy, size_bits
from symgm.functions.balls.taylor import listed, series_length
from symgm.precision import working_precision

FIRST_BITS, GUARD_BITS = 56, 12  # of the search; and beyond the accuracy that is wanted
MOST_STEPS = 200  # beside one for each bit, which bisection needs

Density = Callable[[Any], Any]


class OpenRange(NamedTuple):
    """The open range from `low` to `high`, with a coordinate y that runs over the whole line."""

    low: arb = arb.neg_inf()
    high: arb = arb.pos_inf()

    def place(self, y: arb) -> tuple[arb, arb]:
        """Return x and dx/dy."""
        low, high = self
        if not (low.is_finite() or high.is_finite()):
            return y.sinh(), y.cosh()
        if not high.is_finite():
            return low + (size := y.exp()), size
        if not low.is_finite():
            return high - (size := (-y).exp()), size
        below, above = 1 / (1 + (-y).exp()), 1 / (1 + y.exp())
        x = low + (high - low) * below if y.mid() < 0 else high - (high - low) * above
        return x, (high - low) * below * above

    def coordinate(self, x: arb) -> arb:
        low, high = self
        if not (low.is_finite() or high.is_finite()):
            return x.asinh()
        return ((x - low).log() if low.is_finite() else ZERO) - (
            (high - x).log() if high.is_finite() else ZERO
        )


def quantile(
    tail: Callable[[arb], arb], density: Density, side: int, q: arb, support: OpenRange, start: arb, lost: int
) -> arb:
    """Return the x at which the continuous `tail` on this side is q.

    The search starts at the coordinate `start`, and expects the density to lose `lost` bits. Halley's
    method runs within a bracket, at a precision that grows with its progress.
    An interval Newton step proves the result. Where none does, the bracket is returned.
    """
    wanted = accuracy(q)
    last, bits = wanted + GUARD_BITS, min(FIRST_BITS, wanted + GUARD_BITS)
    y, low, high, stride, previous = start.mid(), arb.neg_inf(), arb.pos_inf(), ONE, arb.pos_inf()
    for _ in range(MOST_STEPS + wanted):
        with working_precision(bits + lost + size_bits(y)):
            spend(30)
            x, scale = support.place(y)
            if not (exact := support.coordinate(x := x.mid())).is_finite():  # too near an end for these bits
                if bits == last:
                    return NAN
                bits = last
                continue
            y, value = exact, tail(x)
            gap = side * (value - q)  # which falls as x grows
            step = gap / (slope := density(x) * scale)
            progress = min(_bits(gap / q), _bits(step))
            is_noise = gap.rel_accuracy_bits() < 8 or gap.is_zero()
            if bits == last and (2 * progress > wanted or is_noise) and step.is_finite():
                around = y + arb(0, 2 * step.abs_upper())
                places, scales = support.place(around)
                proven = gap / (density(places) * scales)
                if around.contains(y + proven) and proven.rad() <= max(8 * step.rad(), arb(2) ** -wanted):
                    return x if proven.is_zero() else support.place(y + proven)[0]
            if is_noise:
                if bits == last:
                    break
                y, bits = y.mid(), min(2 * bits, last)
                continue
            low, high = (y, high) if gap > 0 else (low, y)
            if progress < 3:  # on this scale both light and heavy tails are nearly straight
                step = side * value * value.log() * (value.log() / q.log()).log() / slope
            else:  # Halley's step, with the slope halfway
                x, scale = support.place(y + step.mid() / 2)
                step, progress = gap / (density(x) * scale), progress * 3 // 2
            following = (y + step.mid()).mid() if step.rel_accuracy_bits() > 2 else NAN
            is_closed = low.is_finite() and high.is_finite()
            if is_closed and not (low < following < high and 2 * abs(step) < previous):
                following = ((low + high) / 2).mid()
            elif not (is_closed or abs(following - y) < 4 * stride):
                following, stride = (y + (stride if gap > 0 else -stride)).mid(), 4 * stride
            if not low < following < high and bits == last:
                break
            y, previous = following, abs(following - y).mid()
            bits = min(max(bits, FIRST_BITS + _bits(previous), 6 * progress + GUARD_BITS), last)
            bits = last if 4 * progress > wanted else bits
    return _bracket(tail, side, q, support, y)


def _bits(ball: arb) -> int:
    """Return about how many binary places below 1 the ball lies."""
    if not ball.is_finite():
        return 0
    mantissa, exponent = ball.abs_upper().man_exp()
    return max(0, min(int(-exponent - mantissa.bit_length()), 10**6)) if mantissa else 10**6


def _bracket(tail: Callable[[arb], arb], side: int, q: arb, support: OpenRange, y: arb) -> arb:
    """Return two close points between which the tail passes q, as where the density vanishes; or NaN."""
    for share in (0.9, 0.5, 0.3, 0.1):
        distance = arb(2) ** -int(share * ctx.prec) * (1 + abs(y))
        low, high = (support.place(y + way * distance)[0].mid() for way in (-1, 1))
        if side * (tail(low) - q) > 0 > side * (tail(high) - q):
            return low.union(high)
    return NAN


def smaller_side(side: int, q: arb) -> tuple[int, arb]:
    """Return the side and the probability of the smaller tail, where the tail on `side` is q."""
    return (-side, 1 - q) if q > HALF else (side, q)


def inverse_series(slope: Density, x: arb, length: int) -> list[arb]:
    """Return the Taylor coefficients of the inverse of a function with this `slope`, where it is x."""
    with series_length(length + 1):
        forward = slope(arb_series([x, 1])).integral()
        if not all(map(arb.is_finite, listed(forward, length + 1))) or forward[1].contains(0):
            return [NAN] * length
        return [x, *listed(forward.reversion(), length)[1:]]


def inverse_on_box(slope: Density, inverse: Callable[[arb], arb], box: acb) -> acb:
    """Enclose that inverse on a complex box; NaN unless it is shown to be analytic there.

    If Krawczyk's map takes a disc into itself, it has one fixed point for each q of the box. `slope`
    must be NaN unless it is analytic.
    """
    centre = box.real.mid()
    x = inverse(centre)
    first = (box - centre) / (rate := slope(x).mid())
    radius = 3 * first.abs_upper() + x.rad()
    around = acb(arb(0, radius), arb(0, radius))
    change = (1 - slope(x + around) / rate).abs_upper()
    error = arb(0, first.abs_upper() * change / (1 - change))
    return x + first + acb(error, error) if change < 0.6 else acb(NAN)
