"""A sum over whole numbers, with long stretches replaced by a few nodes each, and a proof of the error.

The sum is Σ f(k)·R(τ), where f is a mass function, τ = shift + scale·k, and R is the risk of any rule that
shrinks. On N consecutive numbers, Gauss's rule with n nodes errs by F⁽²ⁿ⁾(ξ)/(2n)!·‖πₙ‖², where F = f·R and
πₙ is Gram's monic polynomial. Taylor arithmetic bounds the derivatives of log f. Those of R follow from
Cauchy's estimate: at a complex τ, the density of ‖X‖ grows by at most sec(arg(1 + τ))^(p/2).

The nodes do not depend on f. So one set serves all the laws whose parameters lie in given balls.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb, arb_poly, arb_series, ctx, fmpq

from symgm.errors import NotComputed
from symgm.laws.law import Mass, T
from symgm.minimax.bayes.marginals import Array, balls
from symgm.numeric.calculus.univariate import Curve
from symgm.numeric.models.arithmetic import Inconclusive
from symgm.numeric.models.coefficients import listed, series_length
from symgm.numeric.models.exact_constants import ball, sharpened
from symgm.numeric.models.taylor_form import Taylor
from symgm.numeric.route import Balls
from symgm.precision import working_precision

SHORTEST = 16  # such a stretch is taken term by term
MOST_SINGLY = 3000
MOST_TRIALS = 20_000
END_BITS = 4000  # of the ends of a law, which may be singular there


class TooManyTerms(NotComputed):
    pass


class Stride(NamedTuple):
    """From `start` to `end`, which is left out, the sum is within `error` of Σ count·f(place)·R."""

    counts: Array
    places: Array
    start: int
    end: int
    error: arb


def whole_ends(part: Mass, point: Balls) -> tuple[int, int | None]:
    """The first number of the support and the one after the last, or None for ∞."""
    with working_precision(END_BITS):
        low, high = (ball(end, sharpened(point)) for end in (part.low, part.high))
    first, last = low.unique_fmpz(), high.unique_fmpz()
    if first is None or (last is None and part.high != sp.oo):
        raise NotComputed("the ends of a law are not known exactly")
    return int(first), None if last is None else int(last) + 1


def strides(part: Mass, point: Balls, p: int, height: Callable[[arb], arb], bits: int) -> Iterator[Stride]:
    """Upwards through the support, each with an error of at most 2^−bits.

    The scale must not be negative. `height`(k) bounds f(k)·|R|/sec^(p/2+1) where |1 + τ| is up to 4 times
    what it is at k.
    """
    low, stop = whole_ends(part, point)
    logarithm, most = _logarithm(part.f), bits // 3 + 10
    start, singly, growth = low, 0, 1.0  # the last is a stretch's length, over its distance from `low`
    for _ in range(MOST_TRIALS):
        if start == stop:
            return
        length = max(SHORTEST, int((start - low) * fmpq(*growth.as_integer_ratio())))
        length, found = length if stop is None else min(length, stop - start), None
        if length > SHORTEST:
            with working_precision(64 + 2 * most + abs(start).bit_length()):
                found = _fewest(logarithm, point, p, height, (low, start, length), most, arb(2) ** -bits)
            if found is None:
                growth *= 0.6
                continue
        count, error = found or (length, arb(0))
        if (singly := singly + (count == length) * length) > MOST_SINGLY:
            break
        counts, offsets = gram(count, length, ctx.prec + abs(start).bit_length())
        with working_precision(ctx.prec + abs(start).bit_length() + 16):
            stride = Stride(counts, offsets + start, start, start + length, error)
        yield stride
        start, growth = stride.end, min(growth * (1.4 if count < 0.8 * most else 1), 1.0)
    raise TooManyTerms("a mass function has too many terms, and is not smooth enough to do without them")


def _logarithm(f: sp.Expr) -> sp.Expr:
    """log |f| less a constant, factor by factor, since that is bounded more tightly."""
    factors = (x.args if x.is_Pow and x.exp.is_Rational else (x, 1) for x in sp.Mul.make_args(f) if x.has(T))
    return sp.Add(*(power * sp.log(sp.Abs(x, evaluate=False), evaluate=False) for x, power in factors))


def _fewest(
    logarithm: sp.Expr,
    point: Balls,
    p: int,
    height: Callable[[arb], arb],
    stretch: tuple[int, int, int],
    most: int,
    allowed: arb,
) -> tuple[int, arb] | None:
    """How many nodes are enough, and their error. The variable runs from −1 to 1 over the stretch."""
    low, start, length = stretch
    half, curve = arb(length - 1) / 2, Curve(logarithm, T, sharpened(point))
    sine = arb(sqrt(min(0.8, most / (most + p / 2))))  # the radius of Cauchy's disc, over |1 + τ|
    middle = height(half + start) * (1 - sine * sine) ** (arb(-2 - p) / 4) * length
    short = [6] if middle * 2**20 < allowed else []  # often enough to show that the stretch is negligible
    for order in (*short, 2 * most + 1):
        if not (slopes := _slopes(curve, half + start, half, order)):
            continue
        with series_length(order):
            derivatives = arb_series([0, *slopes]).exp() / arb_series([1, -half / (sine * (start - low))])
        norm = middle * slopes[0].exp()
        for count in range(min((order + 1) // 2, length)):
            if (error := (norm * derivatives[2 * count]).abs_upper()) < allowed:
                return count, error
            norm *= _recurrence(count + 1, length) / (half * half)
    return (length, arb(0)) if length <= most else None


def _slopes(curve: Curve, centre: arb, half: arb, order: int) -> list[arb] | None:
    """Bounds on the Taylor coefficients but the first, anywhere in the stretch."""
    if not curve.opaque:
        with series_length(order), suppress(Inconclusive):
            expanded = curve.enclose(Taylor.variable(arb(0), arb(1)) * half + centre).tight()
            return [c.abs_upper() for c in listed(expanded.series[-1], order)[1:]]
    return None


def _recurrence(n: int, length: int) -> fmpq:
    """‖πₙ‖²/‖πₙ₋₁‖²."""
    return fmpq(n * n * (length * length - n * n), 4 * (4 * n * n - 1))


@lru_cache(maxsize=1024)
def gram(count: int, length: int, bits: int) -> tuple[Array, Array]:
    """The weights and nodes of Gauss's rule for the sum over 0, 1, …, length − 1."""
    if count in (0, length):
        return balls([1] * count), balls(range(count))
    ratios = [_recurrence(n, length) * fmpq(2, length) ** 2 for n in range(1, count)]
    rough = np.linalg.eigvalsh(np.diag(np.sqrt([float(ratio) for ratio in ratios]), -1))
    accuracy = bits + 2 * count + 16
    with working_precision(accuracy + 4 * count + length.bit_length()):
        before, polynomial, x = arb_poly([1]), arb_poly([0, 1]), arb_poly([0, 1])
        for ratio in ratios:
            before, polynomial = polynomial, x * polynomial - before * arb(ratio)
        slope, roots, gap = polynomial.derivative(), balls(rough), arb(2) ** -accuracy
        for _ in range(ceil(accuracy / 36).bit_length()):
            roots = balls((root - polynomial(root) / slope(root)).mid() for root in roots)
        crossings = all(polynomial(root - gap) * polynomial(root + gap) < 0 for root in roots)
        if not (crossings and all(np.diff(roots) > 2 * gap)):
            raise NotComputed("the nodes of a sum could not be enclosed")
        roots, norm = roots + arb(0, gap), arb(length * np.prod(ratios) if ratios else length)
        return balls(norm / (before(root) * slope(root)) for root in roots), (roots * length + length - 1) / 2
