"""Constants that cancel exactly.

Whether x/3 − 1 + exp(−x/3) starts with x or with x² cannot be read off balls. So a constant is a rational
where it can be, and otherwise a ball that remembers which rational combination of irrationals it is.
"""

from collections.abc import Hashable, Mapping
from functools import lru_cache
from math import inf, prod
from typing import Any

import sympy as sp
from flint import arb, fmpq

from symgm.numeric.compile import compile_ball
from symgm.numeric.exact import substitute
from symgm.numeric.precision import RationalBall

Number = fmpq | arb
Balls = Mapping[sp.Symbol, arb]

MOST_BITS = 20_000  # longer rationals are not worth keeping exact


class Combination(arb):
    """A ball around Σ weight·irrational. The weight under the key None is the rational part."""

    def __init__(self, ball: arb, weights: Mapping[Hashable, fmpq]) -> None:
        super().__init__(ball)
        self.weights = weights

    def __add__(self, other: Any) -> Number:
        ball = super().__add__(other)
        if not isinstance(other, int | fmpq | Combination):
            return ball
        weights = dict(self.weights)
        for key, weight in other.weights.items() if isinstance(other, Combination) else [(None, other)]:
            weights[key] = weights.get(key, fmpq(0)) + weight
        return _combination(ball, weights)

    def __mul__(self, other: Any) -> Number:
        ball = super().__mul__(other)
        if not isinstance(other, int | fmpq):
            return ball
        return _combination(ball, {key: weight * other for key, weight in self.weights.items()})

    def __neg__(self) -> Number:
        return self * -1

    def __sub__(self, other: Any) -> Number:
        return self + -other

    def __rsub__(self, other: Any) -> Number:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__


def _combination(ball: arb, weights: Mapping[Hashable, fmpq]) -> Number:
    weights = {key: weight for key, weight in weights.items() if weight}
    return weights.get(None, fmpq(0)) if weights.keys() <= {None} else Combination(ball, weights)


def exact(number: Number | int) -> Number:
    """The number as a rational, if it is known to be one."""
    if isinstance(number, int | fmpq):
        return fmpq(number)
    if isinstance(number, RationalBall):
        return number.rational
    if number.is_exact() and number.is_finite() and abs(number.man_exp()[1]) < MOST_BITS:
        return number.fmpq()
    return number


def named(number: Number, key: Hashable = None) -> Number:
    """The number in a form that cancels against itself, and against others of the same key."""
    number = exact(number)
    if isinstance(number, fmpq | Combination) or not number.is_finite():
        return number
    return Combination(number, {object() if key is None else key: fmpq(1)})


def pi() -> Number:
    return named(arb.pi(), sp.pi)


def log(number: Number) -> Number:
    """The logarithm; that of a short rational as a combination of those of primes."""
    if not isinstance(number, fmpq) or number <= 0 or number.height_bits() > 64:
        return arb(number).log()
    return _combination(arb(number).log(), _prime_powers(number))


@lru_cache(maxsize=256)
def _prime_powers(number: fmpq) -> Mapping[Hashable, fmpq]:
    parts = (number.p, 1), (number.q, -1)
    return {int(prime): fmpq(sign * count) for part, sign in parts for prime, count in part.factor()}


def power(base: Number, exponent: Number) -> Number:
    short = is_integer(exponent) and isinstance(base, fmpq) and base
    if short and base.height_bits() * abs(exponent) < MOST_BITS:
        return base ** int(exponent)
    return exact(arb(base) ** exponent)


def constant(expr: sp.Expr, point: Balls) -> Number:
    """The value of `expr`, as exactly as it can be had."""
    if expr.is_Rational:
        return fmpq(expr.p, expr.q)
    if expr.is_Add:
        return sum(constant(term, point) for term in expr.args)
    if expr.is_Mul:
        factor, rest = expr.as_coeff_Mul(rational=True)
        product = prod(constant(part, point) for part in sp.Mul.make_args(rest))
        return named(product, rest) * fmpq(factor.p, factor.q)
    if expr.is_Pow and expr.exp.is_Integer:
        return named(power(constant(expr.base, point), fmpq(expr.exp.p)), expr)
    if isinstance(expr, sp.log):
        return named(log(constant(expr.args[0], point)), expr)
    return named(point[expr] if expr in point else ball(expr, point), expr)


def sharpened(point: Balls) -> Balls:
    """The point at the precision now in force, as far as it is known exactly."""
    return {x: RationalBall(b.rational) if isinstance(b, RationalBall) else b for x, b in point.items()}


def ball(expr: sp.Expr, point: Balls) -> arb:
    return compile_ball(expr, tuple(point))(*point.values())


def value_at(expr: sp.Expr, x: sp.Symbol, place: sp.Expr, point: Balls) -> arb:
    """The value where balls alone cannot tell: on a jump, at a zero, or at a pole, which raises Undefined."""
    values = {symbol: exact(value) for symbol, value in point.items()}
    known = {s: sp.Rational(int(q.p), int(q.q)) for s, q in values.items() if isinstance(q, fmpq)}
    expr = substitute(expr, {**known, x: substitute(place, known)})
    return arb(constant(expr, {**point, x: arb(constant(place, point))}))


def is_integer(number: Number) -> bool:
    return isinstance(number, fmpq) and number.q == 1


def sign_of(number: Number) -> int | None:
    """None if the ball is too wide to tell."""
    return 1 if number > 0 else -1 if number < 0 else 0 if number == 0 else None


def is_infinite(number: Number) -> bool:
    return isinstance(number, arb) and not number.is_finite() and bool(sign_of(number))


def log2(size: arb) -> float:
    """About the binary logarithm of the largest absolute value in a ball, however huge or tiny."""
    if not size.is_finite():
        return inf
    mantissa, exponent = size.abs_upper().man_exp()
    return float(arb(mantissa.bit_length() + exponent)) if mantissa else -inf
