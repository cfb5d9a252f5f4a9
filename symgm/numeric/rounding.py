"""From balls to answers that are certainly the correctly rounded ones.

A ball settles an answer if all its points round alike; else the caller raises the precision (Ziv's strategy).
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import mpmath
from flint import arb, ctx, fmpq, fmpz
from mpmath.libmp import MPZ

from symgm.precision import MAX_DIGITS, bits_for

if TYPE_CHECKING:
    import sympy as sp

Rational: TypeAlias = "sp.Rational | fmpq"

_HALF, _TEN = arb(0.5), arb(10)
_WITHIN_HALF = arb(0, 0.5)
_LONGEST = arb(2) ** (7 * MAX_DIGITS)


class Target(Protocol):
    """A kind of answer. Its methods round to it, and give None for a ball that is too wide to settle it."""

    @property
    def digits(self) -> int:
        """How many digits are likely to be needed."""

    def ball(self, ball: arb) -> Any: ...

    def balls(self, balls: Iterable[arb]) -> list[Any]: ...

    def rational(self, value: Rational) -> Any: ...


@dataclass(frozen=True)
class Decimals:
    """Text with so many significant digits or, if `fixed`, so many places. A tie goes to the even digit."""

    places: int
    fixed: bool = False

    @property
    def digits(self) -> int:
        return self.places + 3 if self.fixed and self.places < MAX_DIGITS - 3 else self.places

    def ball(self, ball: arb) -> str | None:
        if not (self.fixed and ball.is_finite()):
            return round_ball(ball, self.places)
        if (units := _nearest_to_all(abs(ball) * _TEN**self.places)) is None:
            return self.rational(ball.fmpq()) if _is_short(ball) else None
        return _write_fixed(ball < 0 and units != 0, str(units), self.places)

    def rational(self, value: Rational) -> str:
        if not self.fixed:
            return round_rational(value, self.places)
        units = _nearest(value, self.places)
        return _write_fixed(value.p < 0 and units != 0, str(units), self.places)

    def balls(self, balls: Iterable[arb]) -> list[str | None]:
        """Round each as `ball` does, but quicker, since many share their sign and scale."""
        balls = list(balls)
        nearby, texts = list(map(float, balls)), list[str | None]([None] * len(balls))
        order = sorted((i for i, x in enumerate(nearby) if x == x), key=nearby.__getitem__)
        nearby, start = [nearby[i] for i in order], 0
        while start < len(order):
            stop = start + 1
            if scale := self.scale(nearby[start]):
                negative, exponent = scale
                stop = bisect_left(nearby, -(10.0**exponent) if negative else 10.0 ** (exponent + 1), stop)
                factor, members = self.factor(*scale), order[start:stop]
                units = [(balls[i] * factor + _WITHIN_HALF).unique_fmpz() for i in members]
                written = self.write([n.str() if n else "" for n in units], *scale)
                for i, text in zip(members, written, strict=True):
                    texts[i] = text
            start = stop
        return [text or self.ball(ball) for text, ball in zip(texts, balls, strict=True)]

    def scale(self, near: float) -> tuple[bool, int] | None:
        """Return whether a value near this one is negative, and the exponent of its first digit."""
        return (near < 0, math.floor(math.log10(abs(near)))) if 1e-300 < abs(near) < 1e300 else None

    def factor(self, negative: bool, exponent: int) -> arb:
        """Return what turns a value of that scale into units of its last digit."""
        power = _TEN ** (self.places if self.fixed else self.places - 1 - exponent)
        return -power if negative else power

    def write(self, units: list[str], negative: bool, exponent: int) -> list[str | None]:
        """Return the texts of values so multiplied and rounded; None for those of another scale."""
        length = self.places + 1 + exponent if self.fixed else self.places
        if length < 1:
            return [None] * len(units)
        least = "1".ljust(length, "0")  # which may have been rounded up from a smaller scale, and "-" < "1"
        layout = _layout(negative, length, exponent, self.fixed)
        if set(map(len, units)) == {length} and min(units) > least:
            return list(laid_out(units, *layout))
        fit = [len(n) == length and n > least for n in units]
        texts = iter(laid_out(list(compress(units, fit)), *layout))
        return [next(texts) if fits else None for fits in fit]


class Doubles:
    """The nearest float."""

    digits = 18

    def ball(self, ball: arb) -> float | None:
        low, high = ball.lower(), ball.upper()
        nearest = float(low)
        if nearest != float(high):  # which NaN is too
            return None
        if abs(nearest) > 3e-308 or abs(ball) < arb((1, -1076)):
            return nearest
        nearest = self.rational(low.fmpq())  # Arb rounds twice where a float has fewer bits
        return nearest if nearest == self.rational(high.fmpq()) else None

    def balls(self, balls: Iterable[arb]) -> list[float | None]:
        return list(map(self.ball, balls))

    def rational(self, value: Rational) -> float:
        try:
            return int(value.p) / int(value.q)
        except OverflowError:
            return math.inf if value.p > 0 else -math.inf


class Mpfs:
    """An mpmath number whose first `digits` digits are right, and which has a few more."""

    def __init__(self, digits: int) -> None:
        self.digits, self.bits = digits, bits_for(digits) + 8

    def ball(self, ball: arb) -> mpmath.mpf | None:
        return to_mpf(ball) if ball.rel_accuracy_bits() >= self.bits else None

    def balls(self, balls: Iterable[arb]) -> list[mpmath.mpf | None]:
        return list(map(self.ball, balls))

    def rational(self, value: Rational) -> mpmath.mpf:
        return to_mpf(arb(fmpq(value.p, value.q)))


def round_ball(ball: arb, digits: int) -> str | None:
    """Return the decimal to which every point of the ball rounds, or None if they differ."""
    if ball.is_zero():
        return "0"
    if not ball.is_finite():
        return "oo" if ball == arb.pos_inf() else "-oo" if ball == arb.neg_inf() else None
    if ball.rel_accuracy_bits() < 1:
        return None
    size = abs(ball)
    # Never too high: from there, a value just under a power of ten would lose a digit.
    logarithm = (size.lower().log() / arb.const_log10()).lower()
    if not abs(logarithm) < arb(2) ** ctx.prec:
        return None
    exponent = int(logarithm.floor().mid().fmpz())
    for leading in (exponent, exponent + 1):
        if (mantissa := _nearest_to_all(size * _TEN ** (digits - 1 - leading))) is None:
            break
        if len(text := str(mantissa)) == digits:
            return write_decimal(ball < 0, text, leading)
    return round_rational(ball.fmpq(), digits) if _is_short(ball) else None


def _nearest_to_all(ball: arb) -> fmpz | None:
    """Return the integer that is nearest to every point of the ball, unless a tie is among them."""
    shifted = ball + _HALF
    return shifted.floor().unique_fmpz() if ball < _LONGEST and not shifted.contains_integer() else None


def _is_short(ball: arb) -> bool:
    """Tell whether the ball is one number that can be written out."""
    return ball.is_exact() and 1 / _LONGEST < abs(ball) < _LONGEST


def round_rational(value: Rational, digits: int) -> str:
    """Return the value to `digits` significant digits; a tie goes to the even digit."""
    if not value:
        return "0"
    leading = len(str(fmpz(abs(value.p)))) - len(str(fmpz(value.q))) - 1
    while len(text := str(_nearest(value, digits - 1 - leading))) > digits:
        leading += 1
    return write_decimal(value.p < 0, text, leading)


def _nearest(value: Rational, shift: int) -> fmpz:
    """Return the integer nearest to |value|·10^shift."""
    divisor = fmpz(value.q) * fmpz(10) ** max(-shift, 0)
    whole, rest = divmod(fmpz(abs(value.p)) * fmpz(10) ** max(shift, 0), divisor)
    return whole + int(2 * rest > divisor or (2 * rest == divisor and whole % 2 == 1))


def write_decimal(negative: bool, digits: str, exponent: int) -> str:
    """Write d.ddd × 10^exponent, in positional notation where that shows just these digits."""
    before, cut, point, after = _layout(negative, len(digits), exponent)
    return f"{before}{digits[:cut]}{point}{digits[cut:]}{after}"


def _layout(negative: bool, length: int, exponent: int, fixed: bool = False) -> tuple[str, int, str, str]:
    """Return what stands before the digits, where they are cut, what stands in the cut, and what follows."""
    sign = "-" if negative else ""
    if exponent < 0 and (fixed or exponent >= -5):
        return f"{sign}0.{'0' * (-exponent - 1)}", 0, "", ""
    is_positional = 0 <= exponent < length
    cut, after = (exponent + 1, "") if is_positional else (1, f"e{'+' * (exponent > 0)}{fmpz(exponent)}")
    return sign, cut, "." if cut < length else "", after


def laid_out(digits: list[str], before: str, cut: int, point: str, after: str) -> list[str]:
    """Return before + s[:cut] + point + s[cut:] + after for each s of `digits`, which are of one length."""
    if not digits:
        return []
    text = bytearray(before + point + f"{after}\n{before}{point}".join(digits) + after, "ascii")
    line = len(before + point + digits[0] + after) + 1
    for at in range(len(before), len(before) + cut * len(point)):  # the point moves right in all lines
        text[at::line], text[at + 1 :: line] = text[at + 1 :: line], text[at::line]
    return text.decode().split("\n")


def _write_fixed(negative: bool, units: str, places: int) -> str:
    units = units.zfill(places + 1)
    return write_decimal(negative, units, len(units) - places - 1)


def to_mpf(ball: arb) -> mpmath.mpf:
    """Return the ball's midpoint, with all its bits, whatever mpmath's precision is."""
    if not ball.is_finite():
        return mpmath.inf if ball > 0 else -mpmath.inf
    mantissa, exponent = ball.mid().man_exp()  # already odd or 0, as mpmath wants it
    size = MPZ(abs(int(mantissa)))
    return mpmath.mp.make_mpf((int(ball.mid() < 0), size, int(exponent), size.bit_length()))
