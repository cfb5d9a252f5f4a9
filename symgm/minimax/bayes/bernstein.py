"""Interpolation at Chebyshev points, with the result in the Bernstein basis.

If f is analytic with |f| ≤ M within k half widths of an interval, the interpolant at n points errs by at most
2M/(2k)^n, by Cauchy's estimate for the nth derivative. A polynomial never exceeds its largest Bernstein
coefficient, which tends to its maximum under subdivision (Cargo and Shisha, 1966).
"""

from functools import lru_cache
from math import ceil, comb

import numpy as np
from flint import arb, arb_mat, ctx, fmpq

from symgm.minimax.bayes.arrays import BallArray, balls
from symgm.precision import working_precision

LEBESGUE = 6  # bounds the Lebesgue constant, by which errors in the values grow, for up to 2,000 points


def interpolation_scheme(least: float) -> tuple[BallArray, BallArray]:
    """Return at least `least` points in [0, 1], and the matrix from values there to the coefficients."""
    step = 1 + int(max(least, 0)) // 16 * 4  # so that few matrices are needed
    return _scheme(max(3, step * ceil(least / step)), ctx.prec)


@lru_cache(maxsize=64)
def _scheme(n: int, bits: int) -> tuple[BallArray, BallArray]:
    with working_precision(bits + 6 * n):
        points = balls((1 + arb.cos_pi_fmpq(fmpq(2 * k + 1, 2 * n))) / 2 for k in range(n))
        basis = arb_mat([[comb(n - 1, j) * x**j * (1 - x) ** (n - 1 - j) for j in range(n)] for x in points])
        identity = arb_mat([[int(i == j) for j in range(n)] for i in range(n)])
        inverse = basis.solve(identity, algorithm="precond")  # elimination in balls would lose far more
        return points, balls(inverse.entries()).reshape(n, n)


def de_casteljau(coefficients: BallArray, axis: int) -> tuple[BallArray, ...]:
    """Return the coefficients on each half of one axis. They are Python integers, and are rounded up."""
    rows, left, right = np.moveaxis(coefficients, axis, 0), [], []
    for level in range(len(rows)):
        left.append(-(-rows[0] >> level))
        right.append(-(-rows[-1] >> level))
        rows = rows[:-1] + rows[1:]
    return tuple(np.moveaxis(np.array(half, dtype=object), 0, axis) for half in (left, right[::-1]))
