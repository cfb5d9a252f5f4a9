"""Points and values, as they are written in verdicts."""

from decimal import Decimal

import sympy as sp
from flint import arb

from symgm.formula.write.plain import to_text
from symgm.numeric.exact import Point
from symgm.numeric.rounding import round_ball
from symgm.precision import working_precision


def decimal(ball: arb, digits: int) -> str:
    """Return as many of the digits as are known, without the zeros that end a short exact value."""
    with working_precision(4 * digits + 64):
        text = next(filter(None, (round_ball(ball, n) for n in range(digits, 0, -1))), None)
    if text is None:
        return f"0 ± {ball.abs_upper().str(1, radius=False, more=True)}"
    is_short = ball.is_exact() and ball.bits() <= digits and "." in text and "e" not in text
    return text.rstrip("0").rstrip(".") if is_short else text


def named(point: Point) -> dict[str, str]:
    """Return each symbol's exact value, as a decimal where that is shorter than a fraction."""
    return {str(x): _number(point[x]) for x in sorted(point, key=str) if not x.is_Dummy}


def at(point: Point) -> str:
    """Return the beginning of a sentence about the point."""
    return f"at {', '.join(f'{x} = {value}' for x, value in named(point).items())}, " if point else ""


def _number(value: sp.Expr) -> str:
    text = to_text(value)
    places = value.q.bit_length() if value.is_Rational and len(text) > 5 else 0
    if not (places and (scaled := value * 10**places).is_Integer):
        return text
    digits = (whole := to_text(scaled)).rstrip("0")
    short = str(Decimal(f"{digits}e{len(whole) - len(digits) - places}"))
    return min(text, short.lower().replace("+", ""), key=len)
