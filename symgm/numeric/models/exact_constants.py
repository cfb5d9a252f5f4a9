"""Constants that cancel exactly.

Whether x/3 − 1 + exp(−x/3) starts with x or with x² cannot be read off balls. So a constant is a rational
where it can be, and otherwise a ball that remembers which rational combination of irrationals it is.
"""

from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache, reduce
from itertools import product
from math import inf
from operator import add, mul
from typing import Any, TypeGuard

import sympy as sp
from flint import arb, fmpq

from symgm.budget import spend
from symgm.formula.nodes import JUMPS
from symgm.functions.engines import Number, is_integer, sign_of
from symgm.numeric.compile import compile_ball
from symgm.numeric.cost import evaluation_cost
from symgm.numeric.exact import exactly_at
from symgm.numeric.models.wide_boxes import WIDE_BITS
from symgm.numeric.route import Balls
from symgm.precision import RationalBall

# A product of irrationals, each to a rational power. An int is a prime, to a power between 0 and 1.
Product = frozenset[tuple[Hashable, fmpq]]
Weights = Mapping[Product, fmpq]
RATIONAL: Product = frozenset()

MOST_BITS = 20_000  # longer rationals are not worth keeping exact
MOST_PRODUCTS = 8  # nor are longer combinations
SHORT_BITS = 64  # a rational of this height is factored into primes
PER_CONSTANT = 5  # the work for each node of a constant


class Combination(arb):
    """A ball around Σ weight·product. Unlike other balls, a sum or a product of two may be a rational."""

    def __init__(self, ball: arb, weights: Weights) -> None:
        super().__init__(ball)
        self.weights = weights

    def __add__(self, other: Any) -> Any:
        ball, theirs = super().__add__(other), _weights(other)
        return ball if theirs is None else _combination(ball, [*self.weights.items(), *theirs.items()])

    def __mul__(self, other: Any) -> Any:
        ball, theirs = super().__mul__(other), _weights(other)
        if theirs is None or min(len(theirs), len(self.weights)) > 1:
            return ball
        pairs = product(self.weights.items(), theirs.items())
        terms = ((*_times(a, b), v * w) for (a, v), (b, w) in pairs)
        return _combination(ball, [(factors, whole * weight) for factors, whole, weight in terms])

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__


def _weights(number: object) -> Weights | None:
    return {RATIONAL: fmpq(number)} if isinstance(number, int | fmpq) else getattr(number, "weights", None)


def _gathered(pairs: Iterable[tuple[Any, fmpq]]) -> dict[Any, fmpq]:
    found: dict[Any, fmpq] = {}
    for key, amount in pairs:
        found[key] = found[key] + amount if key in found else amount
    return {key: amount for key, amount in found.items() if amount}


def _combination(ball: arb, terms: Iterable[tuple[Product, fmpq]]) -> Number:
    weights = _gathered(terms)
    if weights.keys() <= {RATIONAL}:
        return weights.get(RATIONAL, fmpq(0))
    return Combination(ball, weights) if len(weights) <= MOST_PRODUCTS else ball


def _reduced(factors: Iterable[tuple[Hashable, fmpq]], weight: fmpq) -> tuple[Product, fmpq]:
    """Return the product and its weight, with whole powers of primes moved into the weight."""
    powers = _gathered(factors)
    for prime in [key for key in powers if isinstance(key, int)]:
        whole = powers[prime].floor()
        weight, powers[prime] = weight * fmpq(prime) ** int(whole), powers[prime] - whole
    return frozenset(_gathered(powers.items()).items()), weight


@lru_cache(maxsize=4096)  # a long series multiplies the same few powers again and again
def _times(a: Product, b: Product) -> tuple[Product, fmpq]:
    return _reduced([*a, *b], fmpq(1))


def _single(key: Hashable) -> Product:
    return frozenset([(key, fmpq(1))])


@lru_cache(maxsize=256)
def _primes(number: fmpq) -> list[tuple[int, fmpq]]:
    parts = (number.p, 1), (number.q, -1)
    return [(int(prime), fmpq(sign * count)) for part, sign in parts for prime, count in part.factor()]


def _is_short(number: Number) -> TypeGuard[fmpq]:
    return isinstance(number, fmpq) and number.height_bits() <= SHORT_BITS


def exact_if_known(number: Number | int) -> Number:
    """Return the number as a rational, if it is known to be one."""
    if isinstance(number, int | fmpq):
        return fmpq(number)
    if isinstance(number, RationalBall):
        return number.rational
    if number.is_exact() and number.is_finite() and abs(number.man_exp()[1]) < MOST_BITS:
        return number.fmpq()
    return number


def tracked(number: Number, key: Hashable = None) -> Number:
    """Return the number in a form that cancels against itself, and against others of the same key."""
    number = exact_if_known(number)
    if isinstance(number, fmpq | Combination) or not number.is_finite():
        return number
    return Combination(number, {_single(("value", object() if key is None else key)): fmpq(1)})


def pi() -> Number:
    """Return π, in a form that cancels against itself."""
    return tracked(arb.pi(), sp.pi)


def exact_log(number: Number) -> Number:
    """Return the logarithm; that of a short rational as a combination of those of primes."""
    ball = arb(number).log()
    if not (_is_short(number) and number > 0):
        return ball
    return _combination(ball, [(_single(("log", prime)), count) for prime, count in _primes(number)])


def exact_power(base: Number, exponent: Number) -> Number:
    """Return the power, exactly if the base is one product and the exponent a short rational."""
    ball, weights = arb(base), _weights(base)
    is_wide = ball.rel_accuracy_bits() <= WIDE_BITS and not ball.contains(0)  # then it is monotone
    ball = (ball.lower() ** exponent).union(ball.upper() ** exponent) if is_wide else ball**exponent
    if not (weights and len(weights) == 1 and _is_short(exponent) and ball.is_finite()):
        return exact_if_known(ball)
    [(factors, weight)] = weights.items()
    if (weight.height_bits() + 64 * len(factors)) * abs(exponent) > MOST_BITS:
        return exact_if_known(ball)
    if is_integer(exponent):
        term = _reduced([(key, count * exponent) for key, count in factors], weight ** int(exponent))
    elif _is_short(weight) and weight > 0 and all(_is_positive(key) for key, _ in factors):
        term = _reduced([(key, count * exponent) for key, count in (*factors, *_primes(weight))], fmpq(1))
    else:
        return exact_if_known(ball)
    return _combination(ball, [term])


def _is_positive(key: Hashable) -> bool:
    return isinstance(key, int) or key == ("value", sp.pi)


def constant(expr: sp.Expr, point: Balls) -> Number:
    """Return the value of `expr`, as exactly as it can be had."""
    if expr.is_Rational:
        return fmpq(expr.p, expr.q)
    spend(PER_CONSTANT)
    if expr.is_Add:
        return reduce(add, (constant(term, point) for term in expr.args))
    if expr.is_Mul:
        factor, rest = expr.as_coeff_Mul(rational=True)
        parts = [constant(part, point) for part in sp.Mul.make_args(rest)]
        return tracked(reduce(mul, parts), rest) * fmpq(factor.p, factor.q)
    if expr.is_Pow and expr.exp.is_Rational:
        value = exact_power(constant(expr.base, point), fmpq(expr.exp.p, expr.exp.q))
        return tracked(value if arb(value).is_finite() else ball(expr, point), expr)
    if isinstance(expr, sp.log):
        return tracked(exact_log(constant(expr.args[0], point)), expr)
    if isinstance(expr, JUMPS) and (branch := exactly_at(expr, rationals(point))).is_Rational:
        return fmpq(branch.p, branch.q)
    return tracked(point[expr] if expr in point else ball(expr, point), expr)


def at_working_precision(point: Balls) -> Balls:
    """Return the point at the precision now in force, as far as it is known exactly."""
    return {x: RationalBall(b.rational) if isinstance(b, RationalBall) else b for x, b in point.items()}


def point_key(point: Balls) -> Hashable:
    """Return a key for a cache, which is the same at every precision if the point is known exactly."""
    return frozenset((x, b.rational if isinstance(b, RationalBall) else b.repr()) for x, b in point.items())


def ball(expr: sp.Expr, point: Balls) -> arb:
    """Return the formula's value at the precision in force. A costly one needs a route in force too."""
    spend(evaluation_cost(expr))
    return compile_ball(expr, tuple(point))(*point.values())


def rationals(point: Balls) -> dict[sp.Symbol, sp.Expr]:
    """Return the coordinates that are known exactly."""
    values = {x: exact_if_known(value) for x, value in point.items()}
    return {x: sp.Rational(int(q.p), int(q.q)) for x, q in values.items() if isinstance(q, fmpq)}


def scale_bits(expr: sp.Basic, point: Balls) -> int:
    """Return how many binary orders from 1 the formula's numbers lie. Its features may lie as far out."""
    numbers = (*(ball(number, {}) for number in expr.atoms(sp.Rational)), *point.values())
    return int(max((abs(log2(n)) for n in numbers if n != 0 and n.is_finite()), default=0))


def exact_value_at(expr: sp.Expr, x: sp.Symbol, place: sp.Expr, point: Balls) -> arb:
    """Return the value at x = place by exact arithmetic, as a jump or a zero needs. A pole is Undefined."""
    known = rationals(point)
    expr = exactly_at(expr, {**known, x: exactly_at(place, known)})
    return arb(constant(expr, {**point, x: arb(constant(place, point))}))


def is_infinite(number: Number) -> bool:
    """Tell whether the number is +∞ or −∞, as opposed to a ball that is merely unbounded."""
    return isinstance(number, arb) and not number.is_finite() and bool(sign_of(number))


def log2(size: arb) -> float:
    """Return about the binary logarithm of the largest absolute value in a ball, however huge or tiny."""
    if not size.is_finite():
        return inf
    mantissa, exponent = size.abs_upper().man_exp()
    return float(arb(mantissa.bit_length() + exponent)) if mantissa else -inf
