"""Tools for the `taylor`, `maclaurin` and `on_box` rules of records."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any

from flint import acb, arb, arb_series, ctx, fmpq, fmpq_series

from symgm.functions.engines import Inconclusive, Number
from symgm.precision import working_precision

BOX_GUARD_BITS = 24  # beyond those that a box's own width leaves

TaylorRule = Callable[..., list[arb]]


@contextmanager
def series_length(length: int) -> Iterator[None]:
    """Set the global length at which FLINT cuts every series, for one block."""
    saved, ctx.cap = ctx.cap, length
    try:
        yield
    finally:
        ctx.cap = saved


def listed(series: Any, length: int) -> list[Any]:
    """Return the first coefficients of one of FLINT's series or polynomials."""
    return [series[k] for k in range(length)]


def by_series(method: Callable[[arb_series], arb_series]) -> TaylorRule:
    """Return the `taylor` rule of a function that Arb has for power series."""

    def taylor(z: arb, length: int) -> list[arb]:
        with series_length(length):
            return listed(method(arb_series([z, 1])), length)

    return taylor


def from_arb(name: str) -> dict[str, Any]:
    """Return the fields of a function that Arb has for balls, series and boxes, under mpmath's name."""
    taylor = by_series(getattr(arb_series, name))
    return {"ball": getattr(arb, name), "mpmath": name, "taylor": taylor, "on_box": getattr(acb, name)}


def by_exact_series(method: Callable[[fmpq_series], fmpq_series]) -> Callable[[int], list[fmpq]]:
    """Return the `maclaurin` rule of a function that FLINT has for rational power series."""

    def maclaurin(length: int) -> list[fmpq]:
        with series_length(length + 1):
            return listed(method(fmpq_series([0, 1])), length)

    return maclaurin


def hyper_series(upper: Sequence[Number], lower: Sequence[Number], length: int) -> list[Any]:
    """Return the coefficients of pFq at 0, which are exact if the parameters are."""
    found: list[Any] = [fmpq(1)]
    for k in range(length - 1):
        below = prod(b + k for b in lower) * (k + 1)
        if below == 0:
            raise Inconclusive
        found.append(found[-1] * prod(a + k for a in upper) / below)
    return found


def from_ends(taylor: Callable[[arb], list[arb]], z: arb) -> list[arb]:
    """Return monotone coefficients from the ball's two ends, which say more than Arb can about the ball."""
    return taylor(z) if z.is_exact() else list(map(arb.union, taylor(z.lower()), taylor(z.upper())))


def by_mean_value(value: arb, slope: arb, z: acb) -> acb:
    """Enclose a function on a box, from its value at the real centre and a bound on its derivative."""
    error = arb(0, (slope * (z - z.real.mid())).abs_upper())
    return acb(value + error, 0 if z.imag.is_zero() else error)


def monotone_on_box(taylor: Callable[[arb, int], list[arb]], z: acb) -> acb:
    """Enclose an f whose derivative is ± completely monotone, so that |f′(z)| ≤ |f′(Re z)| for Re z > 0.

    Arb's own bound on a wide box is far too large.
    """
    with working_precision(min(max(0, z.rel_accuracy_bits()) + BOX_GUARD_BITS, ctx.prec)):
        slope, value = taylor(z.real.lower(), 2)[1], taylor(z.real.mid(), 1)[0]
    return by_mean_value(value, slope, z)


def strict(function: Callable[..., arb]) -> Callable[..., arb]:
    """Keep Arb from giving an undefined argument a value, as it does in NaN^0 and sign(NaN)."""
    return lambda *args: arb.nan() if any(x.is_nan() for x in args) else function(*args)
