"""A proven upper bound on one rule's risk over all members of a group of terms, by branch and bound.

A *group* is some terms of the class's mixture. Its members are indexed by real parameters, its *axes*, and
each member is a weighted sum of *parts*: atoms, densities or mass functions (members/extreme_points.py).
What is bounded is the penalized risk Σ wⱼ·(p + Dⱼ) − Σ μᵢ·cᵢ. Here wⱼ is a part's weight, p the dimension,
Dⱼ the part's mean excess risk (part_risk.py), cᵢ a constraint, and μᵢ ≥ 0 its multiplier.

On a box of the axes, the risk is interpolated at Chebyshev points, and Cauchy's estimate bounds the
error from a crude bound on a complex neighbourhood. The interpolant never exceeds its largest Bernstein
coefficient, which comes down to its maximum as the box is halved (bayes/bernstein.py). Where the risk is not
analytic, as at an infinite end, or the box is too wide, a crude bound on the whole box has to do.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb, ctx, fmpq

from symgm.budget import MILLION, spend, work_limit
from symgm.errors import NotComputed
from symgm.functions.engines import Inconclusive
from symgm.minimax.bayes.arrays import BallArray, balls, midpoints
from symgm.minimax.bayes.bernstein import LEBESGUE, de_casteljau, interpolation_scheme
from symgm.minimax.bayes.risk_function import ExcessRisk
from symgm.minimax.bayes.staged_formulas import StagedFormulas
from symgm.minimax.certify.part_risk import PartRisk, TruncatedSum
from symgm.minimax.members import axes
from symgm.minimax.members.axes import BoundedBox, ParameterBox, bounded
from symgm.minimax.members.extreme_points import TermGroup
from symgm.numeric.calculus.branch_and_bound import branch_and_bound
from symgm.precision import working_precision

PROOF_WORK = 70 * MILLION  # for one bound
MAX_DEPTH = 400  # halvings of each axis; next to a singular point, the bound may never come down
LEAST_ERROR = 2**11  # the smallest error that an interpolant aims at, in units of `ExcessRisk.unit`
LOOSEST = 2**18  # a box whose complex bound exceeds the natural size by this factor is halved first
ERROR_PER_ROOM = 32  # the distance of the risk below the level, over the error that an interpolant may have
GROWTH = 4  # an unbounded side is cut at this many times its start, plus 1
NEIGHBOURHOOD = 1 / 256  # the radius of the complex neighbourhood that is tried first for a small box


class RiskBox(NamedTuple):
    """On the `box`, the risk is at most `top`. It is also at most an interpolant, if there is one."""

    top: arb
    box: ParameterBox
    depth: int
    bernstein: BallArray | None = None  # its coefficients, as integers in units of `ExcessRisk.unit`
    error: int = 0  # about that of the last interpolant; it only steers, as the coefficients include it
    attained: int = 0  # the largest coefficient at a corner: the value there, plus the error
    is_tight: bool = False  # whether only a more accurate interpolant could lower `top`


class WorstRisk:
    """Bounds on what the group adds to the rule's risk, minus its constraints times the `multipliers`."""

    def __init__(self, risk: ExcessRisk, group: TermGroup, multipliers: Sequence[arb] = ()) -> None:
        self.risk, self.multipliers, self.p, self.unit = risk, balls(multipliers), risk.base.p, risk.unit
        self.symbols, self.constraints = tuple(axis.symbol for axis in group.axes), group.constraints
        self.parts = [PartRisk(risk, group, part) for part in group.parts]
        weights = [part.weight for part in group.parts]
        self.weights = sp.Tuple(sp.Add(*weights), *weights)  # on p, and on each part's excess risk
        self._factors = StagedFormulas(self.weights + group.constraints, self.symbols)

    def maximum(self, box: ParameterBox, target: arb, give_up: bool = False) -> arb:
        """Return an upper bound on the box, refined until it is at most `target` or is tight.

        With `give_up`, refining also stops once the risk is seen to exceed `target`.
        """

        def is_settled(best: RiskBox) -> bool:
            if best.top <= target or not best.box:
                return True
            is_hopeless = give_up and best.error and self.unit * (best.attained - 2 * best.error) > target
            return bool(is_hopeless) or (best.is_tight and best.error == LEAST_ERROR)

        def branch(best: RiskBox) -> list[RiskBox]:
            return self._refined(best._replace(bernstein=None) if best.is_tight else best, target)

        with work_limit(PROOF_WORK):
            first = [self._crude(box, 0)]
            boxes = branch_and_bound(first, lambda x: x.top, is_settled, branch, newest_first=False)
        return boxes[0].top if boxes else arb.pos_inf()

    def span_above(self, box: BoundedBox, level: arb) -> BoundedBox:
        """Return a part of a one-dimensional box, outside which the risk is below `level`."""
        with work_limit(PROOF_WORK):
            pending, ends = [self._crude(box, 0)], list[tuple[fmpq, fmpq]]()
            while len(ends) < 2:  # from the right, and then from the left
                if (last := pending.pop()).top < level:
                    continue
                own = [] if last.bernstein is None else list(last.bernstein)
                if own and (max(own) - min(own) < last.error or self.unit * min(own) > level):
                    if last.error == LEAST_ERROR:
                        pending, ends = [last, *reversed(pending)], [*ends, *bounded(last.box)]
                        continue
                    last = last._replace(bernstein=None)
                pending += self._refined(last, level)[:: -1 if ends else 1]
        return ((ends[1][0], ends[0][1]),)

    def _refined(self, old: RiskBox, level: arb) -> list[RiskBox]:
        """Return the box with an interpolant, if it has none and one can be had, and else its two halves."""
        _, box, depth, bernstein, error, *_ = old
        spend(2000 + (0 if bernstein is None else bernstein.size * len(bernstein) // 4))
        if depth > MAX_DEPTH * len(box) or any(b is not None and (b - a) * 2**ctx.prec < a for a, b in box):
            raise NotComputed("the risk could not be bounded over the whole class")
        if bernstein is None:
            with suppress(Inconclusive):
                return [self._interpolated(bounded(box), None if error else level)]
            return [self._crude(half, depth + 1) for half in _halves(box, self._axis_to_halve(box, depth))]
        axis = max(range(len(box)), key=lambda axis: abs(np.diff(bernstein, 2, axis)).max())
        halves = zip(_halves(box, axis), de_casteljau(bernstein, axis), strict=True)
        return [self._with_interpolant(half, own, error) for half, own in halves]

    def _with_interpolant(self, box: ParameterBox, bernstein: BallArray, error: int) -> RiskBox:
        top, corner = bernstein.max(), bernstein[(slice(None, None, len(bernstein) - 1),) * len(box)].max()
        return RiskBox((self.unit * top).upper(), box, 0, bernstein, error, corner, top - corner < error)

    def _axis_to_halve(self, box: ParameterBox, depth: int) -> int:
        """Return each axis in its turn, but prefer one along which the risk has no complex bound."""
        turn, failing = depth % len(box), []
        with suppress(Inconclusive):
            if len(box) > 1:
                sides = bounded(box)
                sums, centre = [part.truncated_sum(sides) for part in self.parts], axes.centre_of(sides)
                lines = ((*centre[:i], side, *centre[i + 1 :]) for i, side in enumerate(sides))
                failing = [i for i, x in enumerate(lines) if not self._size(sums, x, arb(2)).is_finite()]
        return turn if not failing or turn in failing else failing[0]

    def _crude(self, box: ParameterBox, depth: int) -> RiskBox:
        """Bound the box in ball arithmetic. On an unbounded side, constraints are least at the start."""
        starts = tuple((low, low if high is None else high) for low, high in box)
        factors = [axes.ball_on(weight, self.symbols, box, {}) for weight in self.weights]
        factors += [axes.ball_on(constraint, self.symbols, starts, {}) for constraint in self.constraints]
        top = self._total(factors, [part.crude_bound(box, depth) for part in self.parts])
        return RiskBox(top.upper() if top.is_finite() else arb.pos_inf(), box, depth)

    def _total(self, factors: Sequence[arb], excess_risks: Sequence[arb]) -> arb:
        """Return the penalized risk, from the values of `weights` and `constraints`, and of each part."""
        return arb(balls(factors) @ balls([self.p, *excess_risks, *-self.multipliers]))

    def _risk_at(self, sums: list[TruncatedSum], values: Sequence[arb]) -> arb:
        excess_risks = [part.value(own, values) for part, own in zip(self.parts, sums, strict=True)]
        return self._total(self._factors.at(values)([]), excess_risks)

    def _size(self, sums: list[TruncatedSum], box: BoundedBox, margin: arb) -> arb:
        """Return a bound on |risk| within `margin` half widths of the box; NaN unless it is analytic."""
        regions = axes.complex_balls(box, margin)
        with suppress(Inconclusive):
            sizes = [part.size(own, regions) for part, own in zip(self.parts, sums, strict=True)]
            factors = balls(abs(x) for x in self._factors.on(regions)([]))
            return arb(factors @ balls([self.p, *sizes, *self.multipliers]))
        return arb.nan()

    def _interpolated(self, box: BoundedBox, level: arb | None) -> RiskBox:
        """Interpolate, at just enough points to tell the risk from `level`, if any; or raise Inconclusive."""
        sums, dim = [part.truncated_sum(box) for part in self.parts], len(box)
        wide = NEIGHBOURHOOD / arb(max(b - a for a, b in box))
        for margin in (*(x.lower() for x in (wide, wide.sqrt()) if x > 4), arb(2)):
            size = self._size(sums, box, margin) * 2 * dim * LEBESGUE ** (dim - 1)
            if size < LOOSEST * self.risk.size_bound * (self.p + self.risk.size_bound):
                break
        else:
            raise Inconclusive
        probes = (list(map(arb, at)) for at in product(*((a, (a + b) / 2, b) for a, b in box)))
        room = arb(0) if level is None else min((level - self._risk_at(sums, at)).mid() for at in probes)
        room /= self.unit
        allowed = _round_up(room / ERROR_PER_ROOM) if room > 2 * ERROR_PER_ROOM * LEAST_ERROR else LEAST_ERROR
        needed = (size / self.unit / allowed).upper().log() / (2 * margin).log()
        points, to_bernstein = interpolation_scheme(float(needed))
        grid = product(*(points * arb(b - a) + arb(a) for a, b in box))
        values = balls(self._risk_at(sums, at) for at in grid)
        if not all(value.is_finite() for value in values):
            raise Inconclusive
        error = size * (2 * margin) ** -len(points) + max(x.rad() for x in values) * LEBESGUE**dim
        values = midpoints(values).reshape([len(points)] * dim)
        with working_precision(ctx.prec + dim * len(points)):
            for _ in box:
                values = np.tensordot(values, to_bernstein, (0, 1))
            bernstein = np.frompyfunc(_round_up, 1, 1)((values + error) / self.unit)
            return self._with_interpolant(box, bernstein, allowed)


def _round_up(x: arb) -> int:
    return int(x.upper().ceil().upper().fmpz())


def _halves(box: ParameterBox, axis: int) -> Iterator[ParameterBox]:
    low, high = box[axis]
    middle = GROWTH * low + 1 if high is None else (low + high) / 2
    return ((*box[:axis], side, *box[axis + 1 :]) for side in ((low, middle), (middle, high)))
