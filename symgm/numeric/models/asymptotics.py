"""The primitive functions of a germ: by Taylor's theorem where they are smooth, else by their expansions.

Each remainder is a proven bound. In the expansions of U, log Γ and ψ at +∞ it lies between 0 and the first
term left out (DLMF 5.11(ii); for U, Taylor's theorem under the Laplace integral 13.4.4).
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from math import factorial
from typing import Any, NoReturn, Self, TypeVar

from flint import arb, fmpq, fmpq_series

from symgm.numeric.models.arithmetic import FUNCTIONS, HALF, SIGNED, UNIT_INTERVAL, Enclosing, Inconclusive
from symgm.numeric.models.coefficients import coefficients, hyper_series, listed, series_length
from symgm.numeric.models.exact_constants import Number, is_integer, pi


class AsymptoticForm(Enclosing):
    """What the expansions below need of their argument. `germs.Germ` is the implementation."""

    length: int  # the most terms that are kept
    terms: Sequence[Any]  # largest first; a term that is not `steady` is only a bound

    @abstractmethod
    def parts(self) -> tuple[Self, Self, Self]:
        """Return the terms that may grow, the bounded one, and those that tend to 0."""

    @abstractmethod
    def series(self, weights: Sequence[Number], last: arb) -> Self:
        """Return Σ weights[k]·selfᵏ + θ·selfⁿ, with θ in `last` and n = len(weights)."""


Z = TypeVar("Z", bound=AsymptoticForm)


def primitive(name: str, parameters: Sequence[Any], z: Z) -> Z:
    large, bounded, small = z.parts()
    if large.terms:
        if name in _PARITY and (-z).exceeds(0):
            return _PARITY[name] * primitive(name, parameters, -z)
        if name in _AT_INFINITY and (name in ("sin", "cos") or z.exceeds(1)):
            return _AT_INFINITY[name](*parameters, z)
        raise Inconclusive
    if not bounded.terms and name in _AT_ZERO:
        return _AT_ZERO[name](*parameters, z)
    order = z.length - 1
    last = coefficients(name, parameters, z.span(), order + 1)[order]
    if not bounded.terms and name in ("sin", "cos", "atan"):
        with series_length(order + 1):
            return small.series(listed(getattr(fmpq_series([0, 1]), name)(), order), last)
    if not bounded.terms and name == "hyper":
        return small.series(hyper_series(parameters[0], parameters[1], order), last)
    if not all(term.steady for term in bounded.terms):
        return z.within(coefficients(name, parameters, z.span(), 1)[0])
    return small.series(coefficients(name, parameters, bounded.span(), order), last)


def _unknown() -> NoReturn:
    raise Inconclusive


def _stirling(order: int, z: Z) -> Z:
    """The terms with Bernoulli numbers in the polygamma function; order −1 is log Γ."""
    *weights, last = (
        fmpq.bernoulli(2 * k) * fmpq(factorial(2 * k + order - 1), factorial(2 * k))
        for k in range(1, z.length // 2 + 2)
    )
    return z.power(fmpq(-2)).series(weights, UNIT_INTERVAL * last) * z.power(fmpq(-2 - order))


def _loggamma(z: Z) -> Z:
    return (z - HALF) * z.log() - z + (2 * arb.pi()).log() / 2 + _stirling(-1, z)


def _polygamma(order: Number, z: Z) -> Z:
    if not is_integer(order) or order < 0:
        raise Inconclusive
    n = int(order)
    first = z.power(-order) * factorial(n - 1) if n else -z.log()
    return (first + z.power(-order - 1) * fmpq(factorial(n), 2) + _stirling(n, z)) * (-1) ** (n + 1)


def _hyperu_far(a: Number, b: Number, z: Z) -> Z:
    excess = b - a - 1
    if not (a > 0 and excess < 1000):
        raise Inconclusive
    count = max(z.length, int(float(arb(excess).upper())) + 2)
    *weights, last = hyper_series([a, -excess], [], count)
    return z.power(-a) * (-1 / z).series(weights, UNIT_INTERVAL * last)


def _hyperu_near(a: Number, b: Number, z: Z) -> Z:
    if a > 0 and is_integer(b - a) and 0 < b - a < z.length:  # the expansion at infinity ends
        return _hyperu_far(a, b, z)
    if a == 1:
        return z.exp() * _expint_near(2 - b, z)
    if not arb(b).contains_integer():
        regular = z.apply("hyper", [a], [b]) * (arb(1 - b).gamma() * arb(a - b + 1).rgamma())
        singular = z.apply("hyper", [a - b + 1], [2 - b]) * (arb(b - 1).gamma() * arb(a).rgamma())
        return regular + singular * z.power(1 - b)
    # The logarithmic case is only bounded: U rises with b.
    return (
        z.within(UNIT_INTERVAL) * _hyperu_near(a, b + fmpq(1, 16), z)
        if a > 0 and is_integer(b)
        else _unknown()
    )


def _expint_near(order: Number, z: Z) -> Z:
    """DLMF 8.19.8 and 8.19.10."""
    count, nearest = z.length, (arb(order).mid() + HALF).floor()
    weights = [fmpq(0) if order == k + 1 else 1 / ((order - k - 1) * factorial(k)) for k in range(count)]
    gap = 1 if is_integer(order) else abs(order - nearest)
    regular = (-z).series(weights, SIGNED * z.span().exp() / (gap * factorial(count)))
    if is_integer(order) and order > 0:
        return regular + (-z).power(order - 1) * arb(order).rgamma() * (arb(order).digamma() - z.log())
    return regular + z.power(order - 1) * arb(1 - order).gamma()


def _bessel_near(sign: int) -> Callable[[Number, Z], Z]:
    def expansion(order: Number, z: Z) -> Z:
        series = (z * z * fmpq(sign, 4)).apply("hyper", [], [order + 1])
        return (z / 2).power(order) * series * arb(order + 1).rgamma()

    return expansion


def _ei_near(z: Z) -> Z:
    return z.log() + arb.const_euler() + z * z.apply("hyper", [fmpq(1)] * 2, [fmpq(2)] * 2)


def _polygamma_near(order: Number, z: Z) -> Z:
    return (z + 1).apply("polygamma", order) + (-z).power(-order - 1) * arb(order + 1).gamma()


_PARITY = {"atan": -1, "Si": -1}

_AT_INFINITY: dict[str, Callable[..., Any]] = {
    "sin": lambda z: z.within(SIGNED),
    "cos": lambda z: z.within(SIGNED),
    "atan": lambda z: pi() * HALF - (1 / z).apply("atan"),
    "Si": lambda z: pi() * HALF + z.within(2 * SIGNED) / z,
    "Ci": lambda z: z.within(2 * SIGNED) / z,
    "loggamma": _loggamma,
    "polygamma": _polygamma,
    "hyperu": _hyperu_far,
    # The terms past 2⁻ᶻ add up to at most its integral from 2 on, which is 2/(z − 1) times as large.
    "zeta": lambda z: 1 + FUNCTIONS["Pow"](HALF, z) * (1 + z.within(2 * UNIT_INTERVAL) / (z - 1)),
    "besselj": lambda order, z: z.within(SIGNED) if order >= 0 else _unknown(),
    # I(ν, z) ≤ I(0, z) ≤ eᶻ/(2√z) for ν ≥ 0, and the recurrence carries a bound down to ν > −1.
    "besseli": lambda order, z: (
        z.within(2 * UNIT_INTERVAL) * z.exp() / z.power(HALF) if order > -1 else _unknown()
    ),
}

_AT_ZERO: dict[str, Callable[..., Any]] = {
    "Ei": _ei_near,
    "polygamma": _polygamma_near,
    "loggamma": lambda z: (z + 1).apply("loggamma") - z.log(),
    "hyperu": _hyperu_near,
    "besseli": _bessel_near(1),
    "besselj": _bessel_near(-1),
}
