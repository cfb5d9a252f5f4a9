"""A formula's value at an exact point: raise the precision until the ball answers the question."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import sympy as sp
from flint import arb, fmpq

from symgm.budget import spend
from symgm.errors import NotComputed, Undefined
from symgm.numeric.calculus.dispatch import node_value
from symgm.numeric.compile import compile_ball, is_costly, is_enclosed
from symgm.numeric.cost import evaluation_cost
from symgm.numeric.domains import NO_BRANCH, NotReal, check_domain, has_domain
from symgm.numeric.exact import Point, exactly_at
from symgm.numeric.rounding import Decimals
from symgm.numeric.route import Route, current_route
from symgm.numeric.special import REAL, Operation, Operations
from symgm.precision import RationalBall, bits_for, precisions, working_precision

PER_EVALUATION = 10  # the work of setting the precision and the route, and of finding the compiled formula
GUARD_BITS = 24  # beyond the digits that are asked for, at the first try
EXTRA_BITS = 40_000  # how much cancellation is overcome
EXTRA_BITS_COSTLY = 400  # the same for integrals and the like, whose cost grows much faster


class Enclosure(NamedTuple):
    """A ball that is proven to hold the value."""

    ball: arb
    exact: sp.Expr | None = None  # the value itself, where it is known to be rational or infinite

    @property
    def interval(self) -> arb:
        return self.ball


class Interval(Protocol):
    """What the loops below need of a value: an Enclosure has it, and so has an Estimate."""

    @property
    def interval(self) -> arb: ...


Found = TypeVar("Found", bound=Interval)
Method = Callable[[sp.Expr, Point, int], Found]  # which evaluates once, at so many bits


class Comparison(NamedTuple, Generic[Found]):
    """Two values, and the `sign` of left − right: 0 if they agree to the digits or both seem to be 0."""

    sign: int
    left: Found
    right: Found


def proving() -> Route:
    """Return a context in which compiled formulas evaluate integrals and the like by proven methods."""
    return Route(node_value)


def compile_proven(expr: sp.Basic, symbols: Sequence[sp.Symbol], functions: Operations = REAL) -> Operation:
    """Return `compile_ball`'s function, made to work with no route in force. A closed form costs no more."""
    formula = compile_ball(expr, symbols, functions)

    def proven(*args: object) -> Any:
        with proving():
            return formula(*args)

    return proven if is_costly(expr) else formula


def to_ball(value: sp.Expr) -> arb:
    """Return an exact number's ball at the precision in force."""
    if value.is_Rational:
        return RationalBall(fmpq(value.p, value.q))
    return (compile_ball if current_route(None) else compile_proven)(value, ())()


def ball_at(expr: sp.Expr, point: Point, bits: int) -> Enclosure:
    """Evaluate once, to a ball that may be wide or NaN. Raise OnlyEstimated if there is no proof."""
    return Enclosure(*evaluated(expr, point, bits, proving()))


def evaluated(expr: sp.Expr, point: Point, bits: int, route: Route) -> tuple[arb, sp.Expr | None]:
    """Return the value by a route at a precision of `bits`, and the formula itself if it is a number."""
    with working_precision(bits), route:
        spend(PER_EVALUATION + evaluation_cost(expr))
        if expr.is_Rational:
            return to_ball(expr), expr
        ball = compile_ball(expr, tuple(point))(*map(to_ball, point.values()))
    return ball, expr if expr.is_Number and expr is not sp.nan else None


def refinements(at: Method[Found], expr: sp.Expr, point: Point, digits: int) -> Iterator[tuple[Found, int]]:
    """Yield ever better values by `at`, with their precisions. Raise Undefined as soon as that is certain."""
    first = bits_for(digits) + GUARD_BITS
    yield at(expr, point, first), first
    expr = exactly_at(expr, point)
    last = first + (EXTRA_BITS_COSTLY if is_costly(expr) else EXTRA_BITS)
    for bits in islice(precisions(first, last), 1, None):
        found = at(expr, point, bits)
        if found.interval.is_nan():
            raise_if_undefined(at, expr, point, bits)
        yield found, bits


def enclose(expr: sp.Expr, point: Point, digits: int) -> Enclosure:
    """Return a ball with `digits` proven significant digits."""
    return first_tight(refinements(ball_at, expr, point, digits), digits)


def first_tight(steps: Iterator[tuple[Found, int]], digits: int) -> Found:
    """Return the first of the `refinements` that has so many digits, or raise NotComputed."""
    for found, _ in steps:
        if is_tight(found.interval, digits):
            return found
    raise out_of_reach(found.interval)


def compare(left: sp.Expr, right: sp.Expr, point: Point, digits: int = 50) -> Comparison[Enclosure]:
    """Prove which side is larger, unless they agree to `digits` digits."""
    return compare_by(ball_at, left, right, point, digits)


def compare_by(
    at: Method[Found], left: sp.Expr, right: sp.Expr, point: Point, digits: int
) -> Comparison[Found]:
    """Compare the values that `at` gives, at ever higher precisions."""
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
    raise out_of_reach(b if is_tight(a, digits) else a)


def is_tight(ball: arb, digits: int) -> bool:
    """Tell whether the ball fixes so many significant digits, or is exactly 0 or ±∞."""
    return not ball.is_nan() and (ball.is_exact() or ball.rel_accuracy_bits() >= bits_for(digits))


def short_decimal(ball: arb, digits: int) -> sp.Rational | None:
    """Return the decimal of at most so many digits that a narrow ball holds, if there is one."""
    if ball.contains(0):
        return sp.S.Zero if ball.is_finite() else None
    with working_precision(8 * digits + 64):
        text = Decimals(digits).ball(ball) if Decimals(digits).scale(float(ball)) else None
        return sp.Rational(Fraction(Decimal(text))) if text and ball.overlaps(arb(text)) else None


def _vanishes(ball: arb, digits: int) -> bool:
    return ball.is_finite() and ball.contains(0) and ball.abs_upper() < arb(10) ** -digits


def out_of_reach(ball: arb) -> NotComputed:
    """Return the error that says why the best ball that was found does not settle the question."""
    if not ball.is_finite():
        return NotComputed("no enclosure was found; the value may be undefined or not real")
    if ball.contains(0):
        size = ball.abs_upper().str(2, radius=False, more=True)
        return NotComputed(f"the value cannot be told from 0 (its size is at most about {size})")
    tie = "; the value may lie on a rounding tie" if short_decimal(ball, 100) else ""
    return NotComputed(f"no more could be shown than {ball.str(20)}{tie}")


def raise_if_undefined(at: Method[Any], expr: sp.Basic, point: Point, bits: int) -> None:
    """Raise Undefined for an innermost function whose arguments, by `at`, are outside its real domain."""
    if expr in (sp.nan, sp.zoo, sp.I):
        raise Undefined("the value is not real" if expr is sp.I else "the value is undefined")
    for arg in () if is_enclosed(expr) else _evaluated_parts(at, expr, point, bits):
        raise_if_undefined(at, arg, point, bits)
    if has_domain(expr):
        with working_precision(bits):
            check_domain(expr, at(sp.Tuple(*expr.args), point, bits).interval)


def _evaluated_parts(at: Method[Interval], node: sp.Basic, point: Point, bits: int) -> Sequence[sp.Basic]:
    """Return the node's arguments; of a Piecewise, only the branch that certainly applies."""
    if not isinstance(node, sp.Piecewise):
        return node.args
    for value, condition in node.args:
        if (applies := at(condition, point, bits).interval) is not False:
            return [value] if applies else []
    raise NotReal(NO_BRANCH)
