"""A formula's value at an exact point: raise the precision until the ball answers the question."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import mpmath
import sympy as sp
from flint import arb, fmpq

from symgm.errors import Undefined, Unreachable
from symgm.numeric.compile import compile_ball, is_costly, is_enclosed
from symgm.numeric.domains import CHECKED, NO_BRANCH, NotReal, check_domain
from symgm.numeric.exact import Point, substitute
from symgm.numeric.precision import RationalBall, bits_for, estimates, working_precision
from symgm.numeric.rounding import Decimals, Target, to_mpf

GUARD_BITS = 24
EXTRA_BITS = 40_000  # how much cancellation is overcome
EXTRA_BITS_COSTLY = 400  # the same for integrals and the like, whose cost grows much faster


class Enclosure(NamedTuple):
    """A ball that is proven to hold the value."""

    ball: arb
    exact: sp.Expr | None = None  # the value itself, where it is known to be rational or infinite

    @property
    def interval(self) -> arb:
        return self.ball


class Estimate(NamedTuple):
    """An interval on which two methods agree. It has no `ball`, and must not enter a proof."""

    interval: arb
    exact: None = None


Approximation = Enclosure | Estimate
Found = TypeVar("Found", Enclosure, Approximation)


@dataclass(frozen=True)
class Value:
    text: str
    mpf: mpmath.mpf
    certified: bool


class Comparison(NamedTuple):
    """`sign` of left − right; 0 if they agree to the digits or both seem to be 0."""

    sign: int
    left: Approximation
    right: Approximation


def to_ball(value: sp.Expr) -> arb:
    """An exact number's ball at the precision in force."""
    return RationalBall(fmpq(value.p, value.q)) if value.is_Rational else compile_ball(value, ())()


def ball_at(expr: sp.Expr, point: Point, bits: int) -> Enclosure:
    """One proven evaluation. The ball may be wide, or NaN. Raises OnlyEstimated if there is no proof."""
    with estimates(allowed=False):
        return _evaluated(expr, point, bits)


def approximation_at(expr: sp.Expr, point: Point, bits: int) -> Approximation:
    """One evaluation, which is an Estimate if some part of it could not be proven."""
    with estimates(allowed=True) as record:
        found = _evaluated(expr, point, bits)
    return Estimate(found.ball) if record.used else found


def _evaluated(expr: sp.Expr, point: Point, bits: int) -> Enclosure:
    with working_precision(bits):
        if expr.is_Rational:
            return Enclosure(to_ball(expr), expr)
        ball = compile_ball(expr, tuple(point))(*map(to_ball, point.values()))
    return Enclosure(ball, expr if expr.is_Number and expr is not sp.nan else None)


def refinements(
    at: Callable[[sp.Expr, Point, int], Found], expr: sp.Expr, point: Point, digits: int
) -> Iterator[tuple[Found, int]]:
    """Ever better values by `at`, and their precisions. Raises Undefined as soon as that is certain."""
    bits = bits_for(digits) + GUARD_BITS
    yield (found := at(expr, point, bits)), bits
    expr = substitute(expr, point)
    most = bits + (EXTRA_BITS_COSTLY if is_costly(expr) else EXTRA_BITS)
    while bits < most:
        bits = min(2 * bits, most)
        found = at(expr, point, bits)
        if found.interval.is_nan():
            raise_if_undefined(expr, point, bits)
        yield found, bits


def enclose(expr: sp.Expr, point: Point, digits: int) -> Enclosure:
    """A ball with `digits` proven significant digits."""
    return _tight(refinements(ball_at, expr, point, digits), digits)


def approximate(expr: sp.Expr, point: Point, digits: int) -> Approximation:
    """The value to `digits` significant digits, proven or estimated."""
    return _tight(refinements(approximation_at, expr, point, digits), digits)


def _tight(steps: Iterator[tuple[Found, int]], digits: int) -> Found:
    for found, _ in steps:
        if is_tight(found.interval, digits):
            return found
    raise _out_of_reach(found.interval)


def evaluate(expr: sp.Expr, point: Point, digits: int) -> Value:
    """The value, correctly rounded to `digits` significant digits."""
    text, found = settle(expr, point, Decimals(digits))
    return Value(text, to_mpf(found.interval), isinstance(found, Enclosure))


def settle(
    expr: sp.Expr, point: Point, target: Target, is_zero: Callable[[sp.Expr], bool] | None = None
) -> tuple[Any, Approximation]:
    """The answer that `target` asks for, and the value that settles it.

    No ball can show a value to be exactly 0 or on a tie. `is_zero` is asked to prove it, when it seems so.
    """
    steps = refinements(approximation_at, expr, point, target.digits)
    for stage in (islice(steps, 4), steps):
        for found, bits in stage:
            ball, exact = found
            with working_precision(bits):
                answer = target.rational(exact) if isinstance(exact, sp.Rational) else target.ball(ball)
            if answer is not None:
                return answer, found
        suspect = _short_decimal(ball, target.digits + 20) if is_zero and stage is not steps else None
        if is_zero and suspect is not None and is_zero(substitute(expr, point) - suspect):
            with working_precision(bits):
                return target.rational(suspect), Enclosure(to_ball(suspect), suspect)
    raise _out_of_reach(ball)


def compare(left: sp.Expr, right: sp.Expr, point: Point, digits: int = 50, proven: bool = True) -> Comparison:
    """Which side is larger, unless they agree to `digits` digits. Estimates count only if not `proven`."""
    at = ball_at if proven else approximation_at
    both = zip(refinements(at, left, point, digits), refinements(at, right, point, digits), strict=False)
    for step, ((first, _), (second, _)) in enumerate(both):
        a, b = first.interval, second.interval
        if a < b or a > b:
            return Comparison(-1 if a < b else 1, first, second)
        if is_tight(a, digits) and is_tight(b, digits):
            return Comparison(0, first, second)
        if step >= 4 and _vanishes(a, 8 * digits) and _vanishes(b, 8 * digits):
            break
    if _vanishes(a, digits) and _vanishes(b, digits):
        return Comparison(0, first, second)
    raise _out_of_reach(b if is_tight(a, digits) else a)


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


def raise_if_undefined(expr: sp.Basic, point: Point, bits: int) -> None:
    """Look for an innermost function whose arguments are certainly outside its real domain."""
    if expr in (sp.nan, sp.zoo, sp.I):
        raise Undefined("the value is not real" if expr is sp.I else "the value is undefined")
    for arg in () if is_enclosed(expr) else _evaluated_parts(expr, point, bits):
        raise_if_undefined(arg, point, bits)
    if (name := type(expr).__name__) in CHECKED:
        with working_precision(bits):
            check_domain(name, approximation_at(sp.Tuple(*expr.args), point, bits).interval)


def _evaluated_parts(node: sp.Basic, point: Point, bits: int) -> Sequence[sp.Basic]:
    """The node's arguments; of a Piecewise, only the branch that certainly applies."""
    if not isinstance(node, sp.Piecewise):
        return node.args
    for value, condition in node.args:
        if (applies := approximation_at(condition, point, bits).interval) is not False:
            return [value] if applies else []
    raise NotReal(NO_BRANCH)
