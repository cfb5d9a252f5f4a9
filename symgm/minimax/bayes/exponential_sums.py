"""Sums Σ height·exp(−z·rate) of many positive terms, in balls.

At one z, few terms need an exponential. Those with a large z·rate are negligible, and those with a small one
add up to a power series, whose coefficients serve for all such z.
"""

from itertools import count
from math import lgamma, log
from typing import Any

import numpy as np
from flint import arb, arb_mat, arb_poly, ctx

from symgm.precision import working_precision

SMALL = 3  # the largest z·rate in the series

exp = np.frompyfunc(arb.exp, 1, 1)  # np.exp takes twice as long on balls


class ManyExponentials:
    """Called on an array of z, it gives an array of sums for each row of `heights`."""

    def __init__(self, heights: Any, rates: Any) -> None:
        order = np.argsort(rough := rates.astype(float))
        self.heights, self.rates, self.rough, self.bits = (
            heights[:, order],
            rates[order],
            rough[order],
            ctx.prec,
        )
        self.logs = np.array([[float(x.abs_upper().log()) for x in row] for row in self.heights])
        self.length = next(n for n in count(8) if lgamma(n + 1) > n * log(SMALL) + self.bits * log(2))
        self._series = [[arb_poly([])] * len(heights)]  # of the first 0, 1, … groups of `length` terms

    def __call__(self, z: Any) -> Any:
        low, high = (np.array([float(end(x)) for x in z]) for end in (arb.lower, arb.upper))
        kept = self._matter(low.min(keepdims=True), high.max(keepdims=True), slice(None))
        if len(z) > 1:
            kept[kept] = self._matter(low, high, kept)
        groups = int((self.rough * np.abs([low, high]).max() < SMALL).sum()) // self.length
        groups *= bool(kept[: groups * self.length].sum() >= 2 * self.length)
        kept[: groups * self.length] = False
        decay = arb_mat(kept.sum(), len(z), exp(np.outer(self.rates[kept], -z)).ravel().tolist())
        sums = arb_mat(len(self.heights), kept.sum(), self.heights[:, kept].ravel().tolist()) * decay
        total = np.array(sums.tolist(), dtype=object) + (self._of_groups(groups, z) if groups else 0)
        return total + abs(total) * arb(0, len(self.rates) * arb(2) ** -ctx.prec)

    def _matter(self, low: Any, high: Any, among: Any) -> Any:
        """Whether each term matters in one of these intervals of z. The 1 covers the doubles' rounding."""
        logs, rates = self.logs[:, None, among], self.rough[among]
        least = (logs - np.outer(high, rates)).max(axis=2, keepdims=True) - ctx.prec * log(2)
        return ~(logs - np.outer(low, rates) < least - 1).all(axis=(0, 1))

    def _of_groups(self, groups: int, z: Any) -> Any:
        """The last coefficient of each series is that of Lagrange's remainder."""
        n = self.length
        with working_precision(self.bits + 2 * SMALL + 8):
            while (start := (len(self._series) - 1) * n) < groups * n:
                terms, rates, columns = self.heights[:, start : start + n], self.rates[start : start + n], []
                for j in range(n):
                    columns.append(terms.sum(axis=1) / arb.fac_ui(j))
                    terms = terms * rates
                columns.append(abs(terms).sum(axis=1) * arb(0, 3**SMALL) / arb.fac_ui(n))
                own = (arb_poly(list(row)) for row in zip(*columns, strict=True))
                self._series.append([a + b for a, b in zip(self._series[-1], own, strict=True)])
            return np.array([[series(-y) for y in z] for series in self._series[groups]], dtype=object)
