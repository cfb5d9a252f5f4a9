"""A guess at the one member with the largest Bayes risk along an axis s: a grid, and then Newton's method."""

from math import inf

import numpy as np
from flint import arb, fmpq

from symgm.errors import NotComputed
from symgm.heuristics.local_maximum import vertex_offset
from symgm.minimax.bayes.brown import cutoff_for, enclose_bayes_risk
from symgm.minimax.bayes.marginals import BasePriors
from symgm.minimax.certify.largest_bayes_risk import ROUGH_BITS, SPARE_BITS, prior_at
from symgm.minimax.least_favorable.grids import columns_on_grids
from symgm.minimax.members.axes import BoundedBox
from symgm.minimax.members.extreme_points import ExtremePoints
from symgm.precision import working_precision

NEWTON_STEPS = 10


class WorstMemberSearch:
    """`near` lies between the neighbours of the grid's best point. Each call improves on the last guess."""

    def __init__(self, base: BasePriors, extremes: ExtremePoints) -> None:
        self.base, self.group, self.bits = base, extremes.groups[0], 0.0
        with working_precision(ROUGH_BITS + SPARE_BITS), np.errstate(all="ignore"):
            members = (columns := columns_on_grids(base, extremes, ROUGH_BITS + 8)).on_grid(0)
            columns.extend(max(cutoff_for(base, columns.prior(member), ROUGH_BITS) for member in members))
            best = int(np.argmax([float(columns.bayes_risk(columns[member])) for member in members]))
        if best == len(members) - 1 and not self.group.axes[0].finite:
            raise NotComputed("the Bayes risk rises for ever")
        around = (members[i] for i in (max(best - 1, 0), best, min(best + 1, len(members) - 1)))
        low, self.s, high = (fmpq(*member.at[0].as_integer_ratio()) for member in around)
        self.near, self.spacing = ((low, high),), high - low

    def __call__(self, near: BoundedBox, bits: int) -> fmpq:
        """Return the best s in `near`. Differences of risks fix it to two thirds of their `bits`."""
        [(low, high)], step = near, self.spacing / 2 ** (bits // 3)
        for _ in range(NEWTON_STEPS if bits > self.bits else 0):
            centre = min(max(self.s, step), 1 - step if self.group.axes[0].finite else high + 1)
            with working_precision(bits + SPARE_BITS):
                priors = (prior_at(self.base, self.group, centre + k * step, bits) for k in (-1, 0, 1))
                a, b, c = (enclose_bayes_risk(self.base, prior, bits).mid() for prior in priors)
                shift = vertex_offset(a, b, c, most=arb(2 * self.spacing / step))
                s = centre + step * shift.mid().fmpq() if shift.is_finite() else self.s
            before, self.s = self.s, min(max(s, low), high)
            self.bits = inf if self.s == before and before in (0, 1) else bits  # an end needs no more bits
            if abs(self.s - before) < step:
                break
        return self.s
