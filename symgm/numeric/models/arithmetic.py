"""The formula language on objects that stand for a function on a whole region.

Three arithmetics enclose a function: on a complex box (boxes.py), on a real cell with its derivatives
(taylor.py), and all the way to an end of its range (germs.py). Each supplies sums, products, powers, exp, log
and the few PRIMITIVES. FUNCTIONS reduces everything else to those, once for all three.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, Self

from flint import arb, fmpq

from symgm.errors import NotComputed
from symgm.numeric.models.exact_constants import Number, exact, is_integer, log, pi, power, sign_of
from symgm.numeric.special import REAL

HALF = fmpq(1, 2)
SIGNED, UNIT_INTERVAL = arb(0, 1), arb(0).union(arb(1))


class Inconclusive(NotComputed):
    """The function cannot be bounded on this region. On a smaller one it may be."""


class Enclosing(ABC):
    """A function that is defined and real on a region. An operation that may spoil that is Inconclusive."""

    @abstractmethod
    def lift(self, number: Number) -> Self:
        """A constant function on the same region."""

    @abstractmethod
    def plus(self, other: Self) -> Self: ...

    @abstractmethod
    def times(self, other: Self) -> Self: ...

    @abstractmethod
    def power(self, exponent: Number) -> Self: ...

    @abstractmethod
    def exp(self) -> Self: ...

    @abstractmethod
    def log(self) -> Self: ...

    @abstractmethod
    def apply(self, name: str, *parameters: Any) -> Self:
        """One of the PRIMITIVES, with this as its last argument."""

    @abstractmethod
    def span(self) -> arb:
        """A ball that holds every value."""

    def within(self, ball: arb) -> Self:
        """A function of which only the range is known, if the arithmetic can hold one that is not smooth."""
        raise Inconclusive

    def sign(self) -> int:
        sign = sign_of(self.span())
        if sign is None:
            raise Inconclusive
        return sign

    def exceeds(self, bound: Number | int) -> bool:
        """Whether every value is certainly above the bound."""
        try:
            return (self - bound).sign() > 0
        except Inconclusive:
            return False

    def like(self, other: Any) -> Self:
        return other if isinstance(other, type(self)) else self.lift(other)

    def __add__(self, other: Any) -> Self:
        return self.plus(self.like(other))

    def __mul__(self, other: Any) -> Self:
        return self.times(self.like(other))

    def __neg__(self) -> Self:
        return self * -1

    def __sub__(self, other: Any) -> Self:
        return self + -other

    def __rsub__(self, other: Any) -> Self:
        return -self + other

    def __truediv__(self, other: Any) -> Self:
        return self * self.like(other).power(fmpq(-1))

    def __rtruediv__(self, other: Any) -> Self:
        return self.power(fmpq(-1)) * other

    __radd__, __rmul__ = __add__, __mul__


def sum_of_exponents(a: Any, b: Any) -> Any:
    """Where None stands for no exponential factor."""
    return a + b if a and b else a or b


def _power(base: Any, exponent: Any) -> Any:
    if not isinstance(exponent, Enclosing):
        return base.power(exact(exponent))
    return (exponent * (base.log() if isinstance(base, Enclosing) else log(base))).exp()


def _gamma(z: Any, exponent: int = 1) -> Any:
    """Γ(z) or its reciprocal."""
    if not isinstance(z, Enclosing):
        return exact(arb(z).gamma() if exponent > 0 else arb(z).rgamma())
    if z.exceeds(0):
        return (z.apply("loggamma") * exponent).exp()
    reciprocal = (z * pi()).apply("sin") * (1 - z).apply("loggamma").exp() / pi()
    return 1 / reciprocal if exponent > 0 else reciprocal


def _expint(order: Number, z: Enclosing) -> Enclosing:
    return (-z).exp() * z.apply("hyperu", fmpq(1), 2 - order)


def _uppergamma(a: Number, z: Enclosing) -> Enclosing:
    return z.power(a) * _expint(1 - a, z)


def _lowergamma(a: Number, z: Enclosing) -> Enclosing:
    if z.exceeds(abs(a)):
        return _gamma(a) - _uppergamma(a, z)
    return z.power(a) * (-z).exp() * z.apply("hyper", [fmpq(1)], [a + 1]) / a


def _erfc(z: Enclosing) -> Enclosing:
    if z.exceeds(1):
        return _uppergamma(HALF, z * z) * power(pi(), -HALF)
    return 2 - _erfc(-z) if (-z).exceeds(1) else 1 - z.apply("erf")


def _besselk(order: Number, z: Enclosing) -> Enclosing:
    order = -order if order < 0 else order
    scaled = (2 * z).apply("hyperu", order + HALF, 2 * order + 1)
    return power(pi(), HALF) * (2 * z).power(order) * (-z).exp() * scaled


def _harmonic(n: Enclosing, order: Number | int = 1) -> Enclosing:
    if order == 1:
        return (n + 1).apply("polygamma", fmpq(0)) + arb.const_euler()
    return arb(order).zeta() - _hurwitz(order, n + 1)


def _hurwitz(order: Number, z: Enclosing) -> Enclosing:
    if not is_integer(order) or order < 2:
        raise Inconclusive
    return z.apply("polygamma", order - 1) * (-1) ** int(order) * _gamma(order, -1)


def _asin(z: Enclosing) -> Enclosing:
    return 2 * (z / (1 + ((1 - z) * (1 + z)).power(HALF))).apply("atan")


def _asinh(z: Enclosing) -> Enclosing:
    return -_asinh(-z) if (-z).exceeds(1) else (z + (z * z + 1).power(HALF)).log()


def _tanh(z: Enclosing) -> Enclosing:
    return -_tanh(-z) if z.exceeds(1) else 1 - 2 / ((2 * z).exp() + 1)


def _sign(z: Enclosing) -> Enclosing:
    try:
        return z.lift(z.sign())
    except Inconclusive:
        return z.within(SIGNED)


def _floor(z: Enclosing) -> Enclosing:
    with suppress(Inconclusive):
        nearest = exact((z.span().mid() + HALF).floor())
        below = nearest - int((z - nearest).sign() < 0)
        if (below + 1 - z).exceeds(0) and (z - below).sign() >= 0:
            return z.lift(below)
    return z - z.within(UNIT_INTERVAL)


def _compared(test: Callable[[int], bool]) -> Callable[[Any, Any], bool]:
    def relation(left: Any, right: Any) -> bool:
        gap = left - right
        sign = gap.sign() if isinstance(gap, Enclosing) else sign_of(gap)
        if sign is None:
            raise Inconclusive
        return test(sign)

    return relation


_less = _compared(lambda sign: sign < 0)


def _chosen(args: Sequence[Any], choose: Callable[[Any, Any], Any]) -> Enclosing:
    return next(z for z in args if isinstance(z, Enclosing)).like(reduce(choose, args))


def _piecewise(branches: Sequence[Sequence[Callable[..., Any]]], *args: Any) -> Enclosing:
    for value, condition, _ in branches:
        if condition(*args):
            return args[0].like(value(*args))
    raise Inconclusive


def _primitive(name: str) -> Callable[..., Enclosing]:
    return lambda *args: args[-1].apply(name, *args[:-1])


_AS_THEY_ARE = "sin cos atan erfi Si Ci LambertW loggamma polygamma besseli besselj bessely hyper hyperu"
PRIMITIVES = (*_AS_THEY_ARE.split(), "erf", "Ei", "zeta")

# Functions of which only the last argument may vary.
PARAMETRIC = frozenset(PRIMITIVES) | {"expint", "uppergamma", "lowergamma", "besselk"}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _primitive(name) for name in _AS_THEY_ARE.split()},
    "Pow": _power,
    "sqrt": lambda z: z.power(HALF),
    "exp": lambda z: z.exp(),
    "log": lambda z: z.log(),
    "tan": lambda z: z.apply("sin") / z.apply("cos"),
    "cot": lambda z: z.apply("cos") / z.apply("sin"),
    "sec": lambda z: 1 / z.apply("cos"),
    "csc": lambda z: 1 / z.apply("sin"),
    "asin": _asin,
    "acos": lambda z: pi() * HALF - _asin(z),
    "acot": lambda z: (1 / z).apply("atan"),
    "asec": lambda z: pi() * HALF - _asin(1 / z),
    "acsc": lambda z: _asin(1 / z),
    "sinh": lambda z: (z.exp() - (-z).exp()) / 2,
    "cosh": lambda z: (z.exp() + (-z).exp()) / 2,
    "sech": lambda z: 2 / (z.exp() + (-z).exp()),
    "csch": lambda z: 2 / (z.exp() - (-z).exp()),
    "tanh": _tanh,
    "coth": lambda z: 1 / _tanh(z),
    "asinh": _asinh,
    "acosh": lambda z: (z + (z - 1).power(HALF) * (z + 1).power(HALF)).log(),
    "atanh": lambda z: ((1 + z).log() - (1 - z).log()) / 2,
    "acoth": lambda z: ((z + 1) / (z - 1)).log() / 2,
    "erf": lambda z: 1 - _erfc(z) if (z * z).exceeds(1) else z.apply("erf"),
    "erfc": _erfc,
    "Ei": lambda z: z.apply("Ei") if z.sign() > 0 else -_expint(fmpq(1), -z),
    "gamma": _gamma,
    "factorial": lambda n: _gamma(n + 1),
    "binomial": lambda n, k: _gamma(n + 1) * _gamma(k + 1, -1) * _gamma(n - k + 1, -1),
    "RisingFactorial": lambda a, n: _gamma(a + n) * _gamma(a, -1),
    "beta": lambda a, b: _gamma(a) * _gamma(b) * _gamma(a + b, -1),
    "harmonic": _harmonic,
    "zeta": lambda s, *z: _hurwitz(s, *z) if z else s.apply("zeta"),
    "expint": _expint,
    "uppergamma": _uppergamma,
    "lowergamma": _lowergamma,
    "besselk": _besselk,
    "Abs": lambda z: z * _sign(z),
    "sign": _sign,
    "Heaviside": lambda z, at_zero: z.lift((at_zero, 1, 0)[z.sign()]),
    "floor": _floor,
    "ceiling": lambda z: -_floor(-z),
    "Min": lambda *args: _chosen(args, lambda a, b: a if _less(a, b) else b),
    "Max": lambda *args: _chosen(args, lambda a, b: b if _less(a, b) else a),
    "Piecewise": _piecewise,
    "StrictLessThan": _less,
    "StrictGreaterThan": _compared(lambda sign: sign > 0),
    "LessThan": _compared(lambda sign: sign <= 0),
    "GreaterThan": _compared(lambda sign: sign >= 0),
    "Equality": _compared(lambda sign: sign == 0),
    "Unequality": _compared(lambda sign: sign != 0),
    **{name: REAL[name] for name in ("Not", "And", "Or")},
}
