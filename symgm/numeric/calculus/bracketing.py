"""Narrowing the bracket of a sign change, by inverse quadratic interpolation with bisection as a safeguard.

Only certain signs move the bracket's ends. So where the function is proven to be continuous and monotone, the
result is a proof. See Brent, Algorithms for Minimization without Derivatives, chapter 4.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

from flint import arb, ctx

from symgm.budget import spend
from symgm.functions.engines import sign_of
from symgm.numeric.calculus.refine import PrecisionTooLow
from symgm.numeric.models.exact_constants import log2
from symgm.precision import working_precision

PER_STEP = 20  # the work of one step, apart from evaluating the function
FIRST_BITS = 64  # of the first values; later ones have four times as many more as the zero has been found to


class Crossing(NamedTuple):
    """Two places on one side of 0. The function has the `sign` at `high`, and the other one at `low`."""

    low: arb
    high: arb
    sign: int

    def holds(self, x: arb) -> bool:
        return self.low < x < self.high

    def cut(self, x: arb, value: arb) -> "Crossing":
        """Return the part in which the sign changes, given a value that is certainly not 0."""
        return self._replace(high=x) if sign_of(value) == self.sign else self._replace(low=x)


def narrowed(f: Callable[[arb], arb], crossing: Crossing) -> arb:
    """Return a ball around the sign change, as narrow as the values of f at the precision in force allow."""
    full, unit = ctx.prec, arb(2) ** (3 - ctx.prec)
    seen: list[tuple[arb, arb]] = []
    steps, octaves, least_bits = [arb.pos_inf()] * 2, 1, 0
    while (ball := crossing.low.union(crossing.high)).rel_accuracy_bits() < full - 6:
        spend(PER_STEP)
        near, far = sorted((crossing.low.mid(), crossing.high.mid()), key=arb.abs_upper)
        if near.is_zero():  # the order of magnitude is found first
            x, octaves = (far / arb(2) ** octaves).mid(), 2 * octaves
        elif far / near > 4:
            x = ((near * far).sqrt() * far.sgn()).mid()
        else:
            x, last = _interpolated(seen[-3:]), seen[-1][0] if seen else near
            if abs(x - last) < unit * abs(last):  # a step across the zero closes the bracket
                x = (last + unit * abs(last) * (1 if last < ball.mid() else -1)).mid()
            if not (crossing.holds(x) and 2 * abs(x - last) < steps[-2]):
                x = ball.mid()
        if not crossing.holds(x) or log2(arb(octaves)) > 64:
            break
        steps.append(abs(x - seen[-1][0]).mid() if seen else abs(x))
        known = int(min(max(log2(x) - log2(steps[-1]), 0), full))
        with working_precision(bits := min(full, max(least_bits, FIRST_BITS + 4 * known))):
            value = f(x)
        if bits < full and not value.rel_accuracy_bits() > known + 8:
            value, least_bits = f(x), full
        if not value.is_finite():
            raise PrecisionTooLow(f"the function cannot be evaluated near {x.str(6, radius=False)}")
        if value.contains(0):
            blur = value.rad() * abs((x - seen[-1][0]) / seen[-1][1]) if seen else arb(0)
            return x if value.is_zero() else _around(f, crossing, x, (4 * blur).max(unit * abs(x)).mid())
        crossing = crossing.cut(x, value)
        seen.append((x, value.mid()))
    return ball


def _interpolated(points: Sequence[tuple[arb, arb]]) -> arb:
    """Return x at y = 0 on the polynomial in y through these points (x, y); NaN if there is none."""
    if len(points) < 2:
        return arb.nan()
    *earlier, (last, _) = points
    weights = (prod(z / (z - y) for w, z in points if w is not x) for x, y in earlier)
    place = last + sum(weight * (x - last) for weight, (x, _) in zip(weights, earlier, strict=True))
    return place.mid() if place.is_finite() else arb.nan()


def _around(f: Callable[[arb], arb], crossing: Crossing, x: arb, first_step: arb) -> arb:
    """Step to both sides of a place whose value cannot be told from 0, until the signs show."""
    for side in (-1, 1):
        step, factor = first_step, arb(4)
        while crossing.holds(place := (x + side * step).mid()):
            if sign_of(value := f(place)) == side * crossing.sign:
                crossing = crossing.cut(place, value)
                break
            step, factor = step * factor, 2 * factor
    return crossing.low.union(crossing.high)
