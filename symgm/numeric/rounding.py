"""From balls to decimals that are certainly the correctly rounded ones."""

import mpmath
import sympy as sp
from flint import arb, fmpz

_HALF = arb(0.5)


def round_ball(ball: arb, digits: int) -> str | None:
    """The decimal to which every point of the ball rounds, or None if they differ."""
    if ball.is_zero():
        return "0"
    if not ball.is_finite():
        return "oo" if ball == arb.pos_inf() else "-oo" if ball == arb.neg_inf() else None
    if ball.contains(0):
        return None
    size = abs(ball)
    # Never too high: from there, a value just under a power of ten would lose a digit.
    exponent = int((size.lower().log() / arb.const_log10()).lower().floor().mid().fmpz())
    for leading in (exponent, exponent + 1):
        mantissa = (size * arb(10) ** (digits - 1 - leading) + _HALF).floor().unique_fmpz()
        if mantissa is None:
            break
        if len(text := str(mantissa)) == digits:
            return write_decimal(ball < 0, text, leading)
    return None


def round_rational(value: sp.Rational, digits: int) -> str:
    """The value to `digits` significant digits; a tie goes to the even digit."""
    if not value:
        return "0"
    top, bottom = fmpz(abs(value.p)), fmpz(value.q)
    leading = len(str(top)) - len(str(bottom)) - 1
    while True:
        shift = digits - 1 - leading
        divisor = bottom * fmpz(10) ** max(-shift, 0)
        mantissa, rest = divmod(top * fmpz(10) ** max(shift, 0), divisor)
        mantissa += int(2 * rest > divisor or (2 * rest == divisor and mantissa % 2 == 1))
        if len(text := str(mantissa)) == digits:
            return write_decimal(value.p < 0, text, leading)
        leading += 1


def write_decimal(negative: bool, digits: str, exponent: int) -> str:
    """d.ddd × 10^exponent, in positional notation where that shows just these digits."""
    if -5 <= exponent < 0:
        text = "0." + "0" * (-exponent - 1) + digits
    elif 0 <= exponent < len(digits):
        text = f"{digits[: exponent + 1]}.{digits[exponent + 1 :]}".rstrip(".")
    else:
        text = f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{exponent:+d}"
    return "-" + text if negative else text


def to_mpf(ball: arb) -> mpmath.mpf:
    """The ball's midpoint, with all its bits, whatever mpmath's precision is."""
    if not ball.is_finite():
        return mpmath.inf if ball > 0 else -mpmath.inf
    mantissa, exponent = ball.mid().man_exp()
    return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(int(mantissa), int(exponent)))
