"""A formula's value at an exact point: raise the precision until the ball answers the question."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import mpmath
import sympy as sp
from flint import arb, fmpq

from symgm.errors import Undefined, Unreachable
from symgm.numeric.compile import compile_ball, is_enclosed
from symgm.numeric.exact import Point, substitute
from symgm.numeric.precision import bits_for, watching, working_precision
from symgm.numeric.rounding import round_ball, round_rational, to_mpf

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
    """`sign` of left − right; 0 if they agree to the digits or, if not `relative`, both seem to be 0."""

    sign: int
    left: Enclosure
    right: Enclosure
    relative: bool = True

    @property
    def certified(self) -> bool:
        return self.left.certified and self.right.certified


def to_ball(value: sp.Expr) -> arb:
    """An exact number's ball at the precision in force."""
    return arb(fmpq(value.p, value.q)) if value.is_Rational else compile_ball(value, ())()


def ball_at(expr: sp.Expr, point: Point, bits: int) -> Enclosure:
    """One evaluation. The ball may be wide, or NaN."""
    symbols = tuple(point)
    with working_precision(bits), watching() as seen:
        ball = compile_ball(expr, symbols)(*(to_ball(point[x]) for x in symbols))
    return Enclosure(ball, not seen.estimated, expr if expr.is_Number and expr is not sp.nan else None)


def refinements(expr: sp.Expr, point: Point, digits: int) -> Iterator[tuple[Enclosure, int]]:
    """Ever better enclosures and their precisions. Raises Undefined as soon as that is certain."""
    bits = bits_for(digits) + GUARD_BITS
    costly = any(map(is_enclosed, sp.preorder_traversal(expr)))
    most = bits + (EXTRA_BITS_COSTLY if costly else EXTRA_BITS)
    yield ball_at(expr, point, bits), bits
    expr = substitute(expr, point)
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
    for (ball, certified, exact), bits in refinements(expr, point, digits):
        with working_precision(bits):
            text = (
                round_rational(exact, digits) if isinstance(exact, sp.Rational) else round_ball(ball, digits)
            )
        if text is not None:
            return Value(text, to_mpf(ball), certified)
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
        return Comparison(0, a, b, relative=False)
    raise _out_of_reach(b.ball if is_tight(a.ball, digits) else a.ball)


def is_tight(ball: arb, digits: int) -> bool:
    """Whether the ball fixes so many significant digits, or is exactly 0 or ±∞."""
    return not ball.is_nan() and (ball.is_exact() or ball.rel_accuracy_bits() >= bits_for(digits))


def _vanishes(ball: arb, digits: int) -> bool:
    return ball.is_finite() and ball.contains(0) and ball.abs_upper() < arb(10) ** -digits


def _out_of_reach(ball: arb) -> Unreachable:
    if not ball.is_finite():
        return Unreachable("no enclosure was found; the value may be undefined or not real")
    if ball.contains(0):
        size = ball.abs_upper().str(2, radius=False, more=True)
        return Unreachable(f"the value cannot be told from 0 (its size is at most about {size})")
    return Unreachable(f"only {ball.str(20)} could be shown; the value may lie on a rounding tie")


def _raise_if_undefined(expr: sp.Basic, point: Point, bits: int) -> None:
    """Look for an innermost function whose arguments are certainly outside its real domain."""
    if expr.has(sp.nan, sp.zoo, sp.I) and not expr.has(sp.Piecewise):
        raise Undefined("the value is not real" if expr.has(sp.I) else "the value is undefined")
    if is_enclosed(expr) or isinstance(expr, sp.Piecewise | sp.Derivative):
        return
    for arg in expr.args:
        _raise_if_undefined(arg, point, bits)
    name = type(expr).__name__
    if name in _OUTSIDE:
        args = [ball_at(arg, point, bits).ball for arg in expr.args]
        if all(arg.is_finite() for arg in args) and _OUTSIDE[name](*args):
            raise Undefined(f"{'a power' if expr.is_Pow else name} is not real, or has a pole, here")


def _fractional(x: arb) -> bool:
    return not x.contains_integer()


def _is_pole(x: arb) -> bool:
    return x.is_integer() and x <= 0


_OUTSIDE = {
    "Pow": lambda x, y: (x < 0 and _fractional(y)) or (x == 0 and y < 0),
    "log": lambda x: x <= 0,
    "asin": lambda x: x > 1 or x < -1,
    "acos": lambda x: x > 1 or x < -1,
    "acosh": lambda x: x < 1,
    "atanh": lambda x: x >= 1 or x <= -1,
    "gamma": _is_pole,
    "factorial": lambda x: _is_pole(x + 1),
    "polygamma": lambda _, x: _is_pole(x),
    "zeta": lambda s, *_: s == 1,
    "Ei": lambda x: x == 0,
    "Ci": lambda x: x <= 0,
    "expint": lambda n, x: (x < 0 and n > 0) or (x == 0 and n <= 1),
    "uppergamma": lambda a, x: (x < 0 and (a <= 0 or _fractional(a))) or (x == 0 and a <= 0),
    "lowergamma": lambda a, x: _is_pole(a) or (x < 0 and _fractional(a)),
    "besseli": lambda n, x: x < 0 and _fractional(n),
    "besselk": lambda _, x: x <= 0,
}
