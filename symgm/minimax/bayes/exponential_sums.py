"""Enclosures of sums Σ cᵢ·exp(−z·aᵢ) of many terms of one sign, with coefficients c and rates a ≥ 0.

At one z, few terms need an exponential. Those below 2^−precision of the largest go into the radius. Those
with a small z·a add up to a Taylor series in z with Lagrange's remainder, which serves for all such z.
"""

from itertools import count
from math import lgamma, log

import numpy as np
from flint import arb, arb_mat, arb_poly, ctx
from numpy.typing import NDArray

from symgm.minimax.bayes.arrays import BallArray, Floats, exp
from symgm.precision import working_precision

SMALL = 3  # the largest z·a for which the Taylor series is used


class ExponentialSums:
    """One sum for each row of `coefficients`. A call on an array of z returns a row of values for each."""

    def __init__(self, coefficients: BallArray, rates: BallArray) -> None:
        order = np.argsort(doubles := rates.astype(float))
        self.coefficients, self.rates, self.float_rates = coefficients[:, order], rates[order], doubles[order]
        self.logs = np.array([[float(c.abs_upper().log()) for c in row] for row in self.coefficients])
        self.bits = ctx.prec
        self.length = next(n for n in count(8) if lgamma(n + 1) > n * log(SMALL) + self.bits * log(2))
        self._series = [[arb_poly([])] * len(coefficients)]  # of the first 0, 1, … batches of `length` terms

    def __call__(self, z: BallArray) -> BallArray:
        low, high = (np.array([float(end(x)) for x in z]) for end in (arb.lower, arb.upper))
        kept = self._significant(low.min(keepdims=True), high.max(keepdims=True), slice(None))
        if len(z) > 1:
            kept[kept] = self._significant(low, high, kept)
        batches = int((self.float_rates * np.abs([low, high]).max() < SMALL).sum()) // self.length
        batches *= bool(kept[: batches * self.length].sum() >= 2 * self.length)  # else the series is slower
        kept[: batches * self.length] = False
        decay = arb_mat(kept.sum(), len(z), exp(np.outer(self.rates[kept], -z).ravel()).tolist())
        sums = arb_mat(len(self.logs), kept.sum(), self.coefficients[:, kept].ravel().tolist()) * decay
        total = np.array(sums.tolist(), dtype=object) + (self._by_series(batches, z) if batches else 0)
        return total + abs(total) * arb(0, len(self.rates) * arb(2) ** -ctx.prec)

    def _significant(self, low: Floats, high: Floats, among: slice | NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Tell which of the terms `among` are not negligible on some interval low[j] ≤ z ≤ high[j]."""
        logs, rates = self.logs[:, None, among], self.float_rates[among]
        least = (logs - np.outer(high, rates)).max(axis=2, keepdims=True) - ctx.prec * log(2)
        return ~(logs - np.outer(low, rates) < least - 1).all(axis=(0, 1))  # the 1 covers rounding

    def _by_series(self, batches: int, z: BallArray) -> BallArray:
        """Return the sums over the first `batches` batches of terms, which have the smallest rates."""
        n = self.length
        with working_precision(self.bits + 2 * SMALL + 8):
            while (start := (len(self._series) - 1) * n) < batches * n:
                terms, taylor = self.coefficients[:, start : start + n], []
                for j in range(n):
                    taylor.append(terms.sum(axis=1) / arb.fac_ui(j))
                    terms = terms * self.rates[start : start + n]
                taylor.append(abs(terms).sum(axis=1) * arb(0, 3**SMALL) / arb.fac_ui(n))  # the remainder
                batch = (arb_poly(list(row)) for row in zip(*taylor, strict=True))
                self._series.append([a + b for a, b in zip(self._series[-1], batch, strict=True)])
            return np.array([[series(-y) for y in z] for series in self._series[batches]], dtype=object)
