"""Polynomials through Chebyshev's points, in Bernstein's basis.

If |f| ≤ M within k half widths of an interval, the polynomial through n points errs by at most 2M/(2k)^n.
"""

from functools import cache, lru_cache
from math import ceil, comb, floor, log1p, sqrt

import numpy as np
from flint import acb, arb, arb_mat, arb_poly, ctx, fmpq

from symgm.minimax.kernels import Array, Normals, Risk, balls, middles
from symgm.numeric.precision import working_precision

LEBESGUE = 6  # by how much interpolation can enlarge errors in the values, with up to 2,000 points


def chebyshev(least: float) -> tuple[Array, Array]:
    """At least so many points in [0, 1], and the matrix that takes values there to Bernstein coefficients."""
    step = 1 + int(max(least, 0)) // 16 * 4  # so that few matrices are needed
    return _chebyshev(max(3, step * ceil(least / step)), ctx.prec)


@lru_cache(maxsize=64)
def _chebyshev(n: int, bits: int) -> tuple[Array, Array]:
    with working_precision(bits + 6 * n):
        points = balls((1 + arb.cos_pi_fmpq(fmpq(2 * k + 1, 2 * n))) / 2 for k in range(n))
        basis = arb_mat([[comb(n - 1, j) * x**j * (1 - x) ** (n - 1 - j) for j in range(n)] for x in points])
        return points, balls(basis.inv().entries()).reshape(n, n)


def casteljau(patch: Array, axis: int) -> tuple[Array, ...]:
    """Whole Bernstein coefficients on each half of one axis, exact but for one rounding upwards."""
    rows, left, right = np.moveaxis(patch, axis, 0), [], []
    for level in range(len(rows)):
        left.append(-(-rows[0] >> level))
        right.append(-(-rows[-1] >> level))
        rows = rows[:-1] + rows[1:]
    return tuple(np.moveaxis(np.array(half, dtype=object), 0, axis) for half in (left, right[::-1]))


def tabulated(kernel: Normals, risk: Risk, most: arb, error: arb) -> Risk:
    """The same risk, which is at most `most`, by pieces of polynomials: quicker, if often needed."""
    half = min(0.09, 0.8 / sqrt(kernel.p))

    @cache
    def piece(index: int) -> tuple[arb, arb, arb_poly]:
        low = (arb(1 + half) ** (2 * index)).lower()
        width = (low * 2.2 * half).upper()
        size = 2 * most * kernel.growth(acb(low + width * arb(0.5, 2.5), width * arb(0, 2)))
        points, inverse = chebyshev(float((size / error).log() / arb(8).log()))
        values, n = balls(map(risk, points * width + low)), len(points)
        with working_precision(ctx.prec + 3 * n):
            terms = enumerate(inverse @ middles(values))
            bases = (
                arb_poly([0, 1]) ** j * arb_poly([1, -1]) ** (n - 1 - j) * comb(n - 1, j) * c
                for j, c in terms
            )
            return (
                low,
                width,
                sum(bases, arb_poly([arb(0, size / 8**n + LEBESGUE * max(x.rad() for x in values))])),
            )

    def at(u: arb) -> arb:
        if u.rel_accuracy_bits() > 50 and u > 1e-300:
            low, width, polynomial = piece(floor(np.log(float(u)) / log1p(half) / 2))
            if 0 <= (share := (u - low) / width) <= 1:
                return polynomial(share)
        return risk(u)

    return at
