"""Polynomials through Chebyshev's points, in Bernstein's basis.

If |f| ≤ M within k half widths of an interval, the polynomial through n points errs by at most 2M/(2k)^n.
"""

from functools import lru_cache
from math import ceil, comb

import numpy as np
from flint import arb, arb_mat, ctx, fmpq

from symgm.minimax.bayes.marginals import Array, balls
from symgm.precision import working_precision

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
