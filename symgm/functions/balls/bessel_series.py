"""₀F₁(; b; z) at many z ≥ 0, by Maclaurin polynomials that they share. It is in the noncentral χ² density."""

from collections.abc import Sequence
from functools import lru_cache
from math import frexp

from flint import arb, arb_poly, ctx

from symgm.functions.balls.hypergeometric import hyper

LARGEST_OCTAVE, MOST_BITS = 14, 800  # of z and of the precision, beyond which the polynomials are too long


def hyper_at_many(upper: Sequence[arb], lower: Sequence[arb], zs: Sequence[arb]) -> list[arb] | None:
    """Return the values, if the function is ₀F₁ with b > 0 and no z is negative."""
    if upper or len(lower) != 1 or not lower[0] > 0 or ctx.prec > MOST_BITS or any(z < 0 for z in zs):
        return None
    polynomials, values = _polynomials(lower[0].repr(), ctx.prec), []
    for z in zs:
        octave = max(frexp(float(z.abs_upper()) * (1 + 2**-40))[1], -8)
        if octave > LARGEST_OCTAVE or not abs(z) < 2.0**octave:
            values.append(hyper(upper, lower, z))
            continue
        if octave not in polynomials:
            polynomials[octave] = _maclaurin(lower[0], arb(2) ** octave)
        values.append(polynomials[octave](z))
    return values


@lru_cache(maxsize=16)
def _polynomials(parameter: str, bits: int) -> dict[int, arb_poly]:
    return {}


def _maclaurin(b: arb, bound: arb) -> arb_poly:
    """Return a polynomial that holds the function for |z| ≤ bound, and is accurate from half of that on."""
    terms, size, least, k = [arb(1)], arb(1), arb(1), 0
    while True:
        ratio, k = 1 / ((b + k) * (k + 1)), k + 1
        size *= ratio * bound
        if ratio * bound < 0.5 and size.mid() < least.mid() * arb(2) ** -ctx.prec:  # later ratios are smaller
            return arb_poly(terms) + arb(0, (2 * size).abs_upper())
        terms.append(terms[-1] * ratio)
        least += size / 2**k
