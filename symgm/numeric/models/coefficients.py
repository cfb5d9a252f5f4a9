"""Taylor coefficients of the primitive functions, each enclosing its values over a whole real ball."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import comb, factorial, prod
from typing import Any

from flint import arb, arb_series, ctx, fmpq

from symgm.numeric.models.arithmetic import PRIMITIVES, Inconclusive
from symgm.numeric.models.exact_constants import Number
from symgm.numeric.special import REAL
from symgm.precision import working_precision

_IN_ARB = {name: name.lower() for name in PRIMITIVES if hasattr(arb_series, name.lower())}


@contextmanager
def series_length(length: int) -> Iterator[None]:
    """FLINT cuts every series at a global length."""
    saved, ctx.cap = ctx.cap, length
    try:
        yield
    finally:
        ctx.cap = saved


def listed(series: Any, length: int) -> list[Any]:
    return [series[k] for k in range(length)]


def is_completely_monotone(name: str, parameters: Sequence[Any], z: arb) -> bool:
    """Whether the function's derivative is, up to sign, the Laplace transform of a positive function."""
    return z > 0 and (name == "polygamma" or (name == "hyperu" and parameters[0] > 0))


def coefficients(name: str, parameters: Sequence[Any], z: arb, length: int) -> list[arb]:
    if name in _IN_ARB:
        with series_length(length):
            found = listed(getattr(arb_series([z, 1]), _IN_ARB[name])(), length)
    elif not z.is_exact() and (name == "loggamma" or is_completely_monotone(name, parameters, z)):
        # The coefficients are monotone, so the ball's two ends say more than Arb can about the ball.
        ends = [_RULES[name](*parameters, end, length) for end in (z.lower(), z.upper())]
        found = list(map(arb.union, *ends))
        if name == "loggamma" and not z > 2:  # its minimum may lie inside
            found[0] = z.lgamma()
    else:
        found = _RULES[name](*parameters, z, length)
    if not all(value.is_finite() for value in found):
        raise Inconclusive
    return found


def _loggamma(z: arb, length: int) -> list[arb]:
    if not z > 0:
        raise Inconclusive
    with series_length(length):
        return listed(arb_series([z, 1]).lgamma(), length)


def _polygamma(order: Number, z: arb, length: int) -> list[arb]:
    return [REAL["polygamma"](arb(order + k), z) / factorial(k) for k in range(length)]


def _hyper(upper: Sequence[Number], lower: Sequence[Number], z: arb, length: int) -> list[arb]:
    return [
        weight * REAL["hyper"]([arb(a + k) for a in upper], [arb(b + k) for b in lower], z)
        for k, weight in enumerate(hyper_series(upper, lower, length))
    ]


def hyper_series(upper: Sequence[Number], lower: Sequence[Number], length: int) -> list[Any]:
    """The coefficients of pFq at 0, exact if the parameters are."""
    found: list[Any] = [fmpq(1)]
    for k in range(length - 1):
        below = prod(b + k for b in lower) * (k + 1)
        if below == 0:
            raise Inconclusive
        found.append(found[-1] * prod(a + k for a in upper) / below)
    return found


def _hyperu(a: Number, b: Number, z: arb, length: int) -> list[arb]:
    """By Kummer's equation, whose recurrence cancels: the precision is raised to make up for that."""
    if not z > 0:
        raise Inconclusive
    wanted = ctx.prec - 8
    for bits in (ctx.prec + 32, 2 * ctx.prec + 128, 4 * ctx.prec + 2048):
        with working_precision(bits):
            if a == 1:
                value = z.exp() * REAL["expint"](arb(2 - b), z)
                found = [value, value + ((1 - b) * value - 1) / z]
            else:
                found = [REAL["hyperu"](arb(a), arb(b), z), -a * REAL["hyperu"](arb(a + 1), arb(b + 1), z)]
            for k in range(length - 2):
                step = (z - b - k) * (k + 1) * found[k + 1] + (a + k) * found[k]
                found.append(step / (z * (k + 1) * (k + 2)))
        if found[0].rel_accuracy_bits() >= wanted and found[-1].rel_accuracy_bits() >= wanted // 2:
            break
        if not z.is_exact():
            break
    return found[:length]


def _besseli(order: arb, z: arb) -> arb:
    """From the ends of the ball, since I rises and K falls: Arb is slow and loose on a wide one."""
    if not (z > 0 and z.rad() > 1 / 16 and (order >= 0 or order < 0)):
        return REAL["besseli"](order, z)
    i, k = (
        arb.union(*(REAL[name](abs(order), end) for end in (z.lower(), z.upper())))
        for name in ("besseli", "besselk")
    )
    return i if order >= 0 else i - 2 * order.sin_pi() * k / arb.pi()


def _bessel(function: Callable[[arb, arb], arb], sign: int) -> Callable[[Number, arb, int], list[arb]]:
    def rule(order: Number, z: arb, length: int) -> list[arb]:
        values = [function(arb(order + shift), z) for shift in range(1 - length, length)]
        return [
            sum(sign**j * comb(k, j) * values[length - 1 - k + 2 * j] for j in range(k + 1))
            / (2**k * factorial(k))
            for k in range(length)
        ]

    return rule


_RULES: dict[str, Callable[..., list[arb]]] = {
    "loggamma": _loggamma,
    "polygamma": _polygamma,
    "hyper": _hyper,
    "hyperu": _hyperu,
    "besseli": _bessel(_besseli, 1),
    "besselj": _bessel(REAL["besselj"], -1),
    "bessely": _bessel(REAL["bessely"], -1),
}
