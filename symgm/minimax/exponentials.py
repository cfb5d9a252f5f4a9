"""Σ height·uᵏ·exp(−z·u) over many positive u, in balls.

At one z, few terms need an exponential. Those with a large z·u are negligible, and those with a small one
add up to a power series, whose coefficients serve for all such z.
"""

from math import lgamma, log
from typing import Any

import numpy as np
from flint import arb, arb_mat, arb_poly, ctx

from symgm.numeric.precision import working_precision

SMALL = 3  # the largest z·u in the series


class ManyExponentials:
    """Called on an array of z, it gives an array for each k below `count`."""

    def __init__(self, heights: Any, u: Any, count: int) -> None:
        order = np.argsort(log_u := np.log(u).astype(float))
        self.u, self.log_u, self.count, self.bits = u[order], log_u[order], count, ctx.prec
        self.log_heights, self.rates = np.log(heights[order]).astype(float), self.u.astype(float)
        self.powers = np.array([heights[order] * self.u**k for k in range(count)])
        self.length = next(n for n in range(8, 10**6) if lgamma(n + 1) > n * log(SMALL) + self.bits * log(2))
        self.moments = [np.zeros(self.length + count, dtype=object)]  # of the first 0, 1, … groups

    def __call__(self, z: Any) -> tuple[Any, ...]:
        places = z.astype(float)
        logs = self.log_heights - np.outer(places, self.rates)
        least = (logs + (self.count - 1) * self.log_u).max(axis=1, keepdims=True) - ctx.prec * log(2)
        kept = (logs > least - 1).any(axis=0)  # the 1 is far more than the doubles' rounding
        groups = int((self.rates * abs(places).max() < SMALL).sum()) // self.length
        if kept[: groups * self.length].sum() < 2 * self.length:
            groups = 0
        kept[: groups * self.length] = False
        decay = arb_mat(kept.sum(), len(z), np.exp(np.outer(self.u[kept], -z)).ravel().tolist())
        sums = arb_mat(self.count, kept.sum(), self.powers[:, kept].ravel().tolist()) * decay
        total = np.array(sums.tolist(), dtype=object) + (self._series(groups, z) if groups else 0)
        return tuple(total * arb(1, arb(len(self.u)) * arb(2) ** -ctx.prec))

    def _series(self, groups: int, z: Any) -> Any:
        """The share of the first groups, each of `length` terms. The last coefficient is Lagrange's."""
        n = self.length
        with working_precision(self.bits + 2 * SMALL + 8):
            while (start := (len(self.moments) - 1) * n) < groups * n:
                u, terms, own = self.u[start : start + n], self.powers[0, start : start + n], []
                for _ in self.moments[0]:
                    own.append(terms.sum())
                    terms = terms * u
                self.moments.append(self.moments[-1] + np.array(own, dtype=object))
            factors = [1 / arb.fac_ui(j) for j in range(n)] + [arb(0, 3**SMALL) / arb.fac_ui(n)]
            series = [
                arb_poly(list(self.moments[groups][k : k + n + 1] * factors)) for k in range(self.count)
            ]
            return np.array([[polynomial(-y) for y in z] for polynomial in series], dtype=object)
