"""A formula's value at an exact point: raise the precision until the ball answers the question."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

import mpmath
import sympy as sp
from flint import arb, fmpq

from symgm.errors import Undefined, Unreachable
from symgm.numeric.compile import compile_ball, is_costly, is_enclosed
from symgm.numeric.domains import CHECKED, check_domain
from symgm.numeric.exact import Point, substitute
from symgm.numeric.precision import RationalBall, bits_for, watching, working_precision
from symgm.numeric.rounding import Decimals, Target, to_mpf

GUARD_BITS = 24
EXTRA_BITS = 40_000  # how much cancellation is overcome
EXTRA_BITS_COSTLY = 400  # the same for integrals and the like, whose cost grows much faster


class Enclosure(NamedTuple):
    ball: arb
    certified: bool
    exact: sp.Expr | None = None  # the value itself, where it is known to be rational or infinite


@dataclass(frozen=True)
class Value:
    text: str
    mpf: mpmath.mpf
    certified: bool


class Comparison(NamedTuple):
    """`sign` of left − right; 0 if they agree to the digits or both seem to be 0."""

    sign: int
    left: Enclosure
    right: Enclosure

    @property
    def certified(self) -> bool:
        return self.left.certified and self.right.certified


def to_ball(value: sp.Expr) -> arb:
    """An exact number's ball at the precision in force."""
    return RationalBall(fmpq(value.p, value.q)) if value.is_Rational else compile_ball(value, ())()


def ball_at(expr: sp.Expr, point: Point, bits: int) -> Enclosure:
    """One evaluation. The ball may be wide, or NaN."""
    symbols = tuple(point)
    with working_precision(bits), watching() as seen:
        ball = (
            to_ball(expr) if expr.is_Rational else compile_ball(expr, symbols)(*map(to_ball, point.values()))
        )
    return Enclosure(ball, not seen.estimated, expr if expr.is_Number and expr is not sp.nan else None)


def refinements(expr: sp.Expr, point: Point, digits: int) -> Iterator[tuple[Enclosure, int]]:
    """Ever better enclosures and their precisions. Raises Undefined as soon as that is certain."""
    bits = bits_for(digits) + GUARD_BITS
    yield (enclosure := ball_at(expr, point, bits)), bits
    if enclosure.ball.is_nan() and not is_costly(expr):  # before SymPy can turn 0·log(−√2) into 0
        _raise_if_undefined(expr, point, bits)
    expr = substitute(expr, point)
    most = bits + (EXTRA_BITS_COSTLY if is_costly(expr) else EXTRA_BITS)
    while bits < most:
        bits = min(2 * bits, most)
        enclosure = ball_at(expr, point, bits)
        if enclosure.ball.is_nan():
            _raise_if_undefined(expr, point, bits)
        yield enclosure, bits


def enclose(expr: sp.Expr, point: Point, digits: int) -> Enclosure:
    """A ball with `digits` correct significant digits."""
    for enclosure, _ in refinements(expr, point, digits):
        if is_tight(enclosure.ball, digits):
            return enclosure
    raise _out_of_reach(enclosure.ball)


def evaluate(expr: sp.Expr, point: Point, digits: int) -> Value:
    """The value, correctly rounded to `digits` significant digits."""
    text, (ball, certified, _) = settle(expr, point, Decimals(digits))
    return Value(text, to_mpf(ball), certified)


def settle(
    expr: sp.Expr, point: Point, target: Target, is_zero: Callable[[sp.Expr], bool] | None = None
) -> tuple[Any, Enclosure]:
    """The answer that `target` asks for, and the enclosure that settles it.

    No ball can show a value to be exactly 0 or on a tie. `is_zero` is asked to prove it, when it seems so.
    """
    steps = refinements(expr, point, target.digits)
    for stage in (islice(steps, 4), steps):
        for enclosure, bits in stage:
            ball, _, exact = enclosure
            with working_precision(bits):
                answer = target.rational(exact) if isinstance(exact, sp.Rational) else target.ball(ball)
            if answer is not None:
                return answer, enclosure
        suspect = _short_decimal(ball, target.digits + 20) if is_zero and stage is not steps else None
        if is_zero and suspect is not None and is_zero(substitute(expr, point) - suspect):
            with working_precision(bits):
                return target.rational(suspect), Enclosure(to_ball(suspect), True, suspect)
    raise _out_of_reach(ball)


def compare(left: sp.Expr, right: sp.Expr, point: Point, digits: int = 50) -> Comparison:
    """Which side is larger, unless they agree to `digits` digits."""
    both = zip(refinements(left, point, digits), refinements(right, point, digits), strict=False)
    for step, ((a, _), (b, _)) in enumerate(both):
        if a.ball < b.ball or a.ball > b.ball:
            return Comparison(-1 if a.ball < b.ball else 1, a, b)
        if is_tight(a.ball, digits) and is_tight(b.ball, digits):
            return Comparison(0, a, b)
        if step >= 4 and _vanishes(a.ball, 8 * digits) and _vanishes(b.ball, 8 * digits):
            break
    if _vanishes(a.ball, digits) and _vanishes(b.ball, digits):
        return Comparison(0, a, b)
    raise _out_of_reach(b.ball if is_tight(a.ball, digits) else a.ball)


def is_tight(ball: arb, digits: int) -> bool:
    """Whether the ball fixes so many significant digits, or is exactly 0 or ±∞."""
    return not ball.is_nan() and (ball.is_exact() or ball.rel_accuracy_bits() >= bits_for(digits))


def _short_decimal(ball: arb, digits: int) -> sp.Rational | None:
    """The decimal of at most so many digits that a narrow ball holds, if there is one."""
    if ball.contains(0):
        return sp.S.Zero if ball.is_finite() else None
    with working_precision(8 * digits + 64):
        text = Decimals(digits).ball(ball) if Decimals(digits).scale(float(ball)) else None
        return sp.Rational(Fraction(Decimal(text))) if text and ball.overlaps(arb(text)) else None


def _vanishes(ball: arb, digits: int) -> bool:
    return ball.is_finite() and ball.contains(0) and ball.abs_upper() < arb(10) ** -digits


def _out_of_reach(ball: arb) -> Unreachable:
    if not ball.is_finite():
        return Unreachable("no enclosure was found; the value may be undefined or not real")
    if ball.contains(0):
        size = ball.abs_upper().str(2, radius=False, more=True)
        return Unreachable(f"the value cannot be told from 0 (its size is at most about {size})")
    tie = "; the value may lie on a rounding tie" if _short_decimal(ball, 100) else ""
    return Unreachable(f"no more could be shown than {ball.str(20)}{tie}")


def _raise_if_undefined(expr: sp.Basic, point: Point, bits: int) -> None:
    """Look for an innermost function whose arguments are certainly outside its real domain."""
    if expr in (sp.nan, sp.zoo, sp.I):
        raise Undefined("the value is not real" if expr is sp.I else "the value is undefined")
    if is_enclosed(expr) or isinstance(expr, sp.Piecewise):
        return
    for arg in expr.args:
        _raise_if_undefined(arg, point, bits)
    if (name := type(expr).__name__) in CHECKED:
        with working_precision(bits):
            check_domain(
                name, compile_ball(sp.Tuple(*expr.args), tuple(point))(*map(to_ball, point.values()))
            )
