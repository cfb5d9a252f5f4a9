"""A proven upper bound on one rule's risk over all members of a discrete block.

On a cell of the block's range, the risk is interpolated at Chebyshev's points, and Cauchy's estimate bounds
the error from a crude bound on a complex neighbourhood. The polynomial never exceeds its largest Bernstein
coefficient, which comes down to its maximum as the cell is halved. Where the risk is not analytic, as at an
infinite end, or the cell is too wide, a rough bound on the whole cell has to do.
"""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, product
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import arb, ctx, fmpq

from symgm.errors import NotComputed
from symgm.minimax.bayes.bernstein import LEBESGUE, casteljau, chebyshev
from symgm.minimax.bayes.marginals import Array, balls, middles
from symgm.minimax.bayes.risk_function import RuleRisk
from symgm.minimax.bayes.staged_formulas import Separated
from symgm.minimax.certify.part_risk import Listing, Portion
from symgm.minimax.members.axes import Sides, inverted, spanned, unbounded, widened
from symgm.minimax.members.extreme_points import Block
from symgm.numeric.compile import compile_ball
from symgm.numeric.models.arithmetic import Inconclusive
from symgm.precision import working_precision

MOST_WORK = 60_000_000  # about the number of operations on balls
DEEPEST = 400  # halvings along each axis; next to a singular point, the bound may never come down
FINEST = 2**11  # the least error that a patch aims at, in its units


class Cell(NamedTuple):
    """The risk is at most `top` here. A `patch` holds whole upper bounds on Bernstein coefficients."""

    top: arb
    sides: Sides
    depth: int
    patch: Array = None
    error: int = 0  # about that of the patch


class Ceiling:
    """The risk, less the costs at `prices`, to within about p·2^−bits."""

    def __init__(self, risk: RuleRisk, block: Block, prices: Sequence[arb]) -> None:
        self.risk, self.block, self.prices, self.work = risk, block, balls(prices), 0
        self.kernel, self.unit = risk.kernel, risk.unit
        self.symbols = tuple(axis.symbol for axis in block.axes)
        self.portions = [Portion(risk, block, part, self._spend) for part in block.parts]
        self.weights = sp.Tuple(sp.Add(*(weights := [part.weight for part in block.parts])), *weights)
        self._weights, self._costs = (compile_ball(x, self.symbols) for x in (self.weights, block.costs))
        self._factors = Separated(self.weights + block.costs, self.symbols)

    def whole(self) -> Sides:
        return tuple((fmpq(0), fmpq(1) if axis.finite else None) for axis in self.block.axes)

    def maximum(self, sides: Sides, floor: arb, give_up: bool = False) -> arb:
        """An upper bound. It is not pressed below `floor`; nor, with `give_up`, once it cannot get there."""
        order, cell, heap = count(), self._rough(sides, 0), list[tuple[arb, int, Cell]]()
        while not cell.top <= floor and cell.sides:
            if cell.patch is not None:
                corner = cell.patch[(slice(None, None, len(cell.patch) - 1),) * cell.patch.ndim].max()
                if give_up and self.unit * (corner - 2 * cell.error) > floor:
                    break
                if cell.patch.max() - corner < cell.error:
                    if cell.error == FINEST:
                        break
                    cell = cell._replace(patch=None)
            for half in self._refined(cell, floor):
                heapq.heappush(heap, (-half.top, next(order), half))
            cell = heapq.heappop(heap)[2]
        return cell.top

    def span_above(self, sides: Sides, level: arb) -> Sides:
        """An interval of the one axis, outside which the risk is below `level`."""
        pending, ends = [self._rough(sides, 0)], list[Any]()
        while len(ends) < 2:  # from the right, and then from the left
            if (cell := pending.pop()).top < level:
                continue
            if cell.patch is not None and (
                cell.patch.max() - cell.patch.min() < cell.error or self.unit * cell.patch.min() > level
            ):
                if cell.error == FINEST:
                    ends.append(cell.sides[0])
                    pending = [cell, *reversed(pending)]
                    continue
                cell = cell._replace(patch=None)
            pending += self._refined(cell, level)[:: -1 if ends else 1]
        return ((ends[1][0], ends[0][1]),)

    def _refined(self, cell: Cell, level: arb) -> list[Cell]:
        self.work += 2000 + (0 if cell.patch is None else cell.patch.size * len(cell.patch) // 4)
        blurred = any(b is not None and (b - a) * 2**ctx.prec < a for a, b in cell.sides)
        if self.work > MOST_WORK or blurred or cell.depth > DEEPEST * len(cell.sides):
            raise NotComputed("the risk could not be bounded over the whole class")
        if cell.patch is None:
            if fitted := self._fitted(cell.sides, None if cell.error else level):
                return [fitted]
            parts = _halves(cell.sides, self._hardest(cell))
            return [self._rough(sides, cell.depth + 1) for sides in parts]
        axis = max(range(cell.patch.ndim), key=lambda axis: abs(np.diff(cell.patch, 2, axis)).max())
        halves = zip(_halves(cell.sides, axis), casteljau(cell.patch, axis), strict=True)
        return [self._patched(sides, patch, cell.error) for sides, patch in halves]

    def _spend(self, work: int) -> None:
        self.work += work

    def _hardest(self, cell: Cell) -> int:
        """The axis along which the function has the worst bound; or each in its turn."""
        sides, turn = cell.sides, cell.depth % len(cell.sides)
        if len(sides) == 1 or (listings := self._listings(sides)) is None:
            return turn
        centre = [((a + b) / 2,) * 2 for a, b in sides]
        sizes = [
            self._size(listings, (*centre[:i], side, *centre[i + 1 :]), arb(2))
            for i, side in enumerate(sides)
        ]
        infinite = [i for i, size in enumerate(sizes) if not size.is_finite()]
        return turn if not infinite or turn in infinite else infinite[0]

    def _patched(self, sides: Sides, patch: Array, error: int) -> Cell:
        return Cell((self.unit * patch.max()).upper(), sides, 0, patch, error)

    def _rough(self, sides: Sides, depth: int) -> Cell:
        """On an infinite side the formulas are taken in 1/s, but for the costs, which rise with s."""
        values, far = spanned(sides), unbounded(sides)
        nearest = [
            arb(low) if high is None else value for value, (low, high) in zip(values, sides, strict=True)
        ]
        weights = [compile_ball(inverted(x, self.symbols, far), self.symbols)(*values) for x in self.weights]
        top = self._total(weights, [portion.rough(sides, depth) for portion in self.portions], nearest)
        return Cell(top.upper() if top.is_finite() else arb.pos_inf(), sides, depth)

    def _total(self, weights: Sequence[arb], shares: Sequence[arb], values: Sequence[arb]) -> arb:
        return balls(weights) @ balls([self.kernel.p, *shares]) - self.prices @ balls(self._costs(*values))

    def _listings(self, sides: Sides) -> list[Listing] | None:
        with suppress(Inconclusive):
            return None if any(unbounded(sides)) else [portion.listing(sides) for portion in self.portions]
        return None

    def _value(self, listings: list[Listing], values: Sequence[arb]) -> arb:
        shares = [x.value(listing, values) for x, listing in zip(self.portions, listings, strict=True)]
        return self._total(self._weights(*values), shares, values)

    def _size(self, listings: list[Listing], sides: Sides, margin: arb) -> arb:
        """A bound on the value within `margin` half widths of the cell, where it is analytic; else NaN."""
        regions = widened(sides, margin)
        try:
            sizes = [x.size(listing, regions) for x, listing in zip(self.portions, listings, strict=True)]
            factors = balls(map(abs, self._factors.on(regions)([])))
        except Inconclusive:
            return arb.nan()
        return factors @ balls([self.kernel.p, *sizes, *self.prices])

    def _fitted(self, sides: Sides, level: arb | None) -> Cell | None:
        """A polynomial, with only the points that it takes to tell the risk from the level, if any."""
        if (listings := self._listings(sides)) is None:
            return None
        wide = 1 / arb(256 * max(b - a for a, b in sides))
        for margin in (*(x.lower() for x in (wide, wide.sqrt()) if x > 4), arb(2)):
            size = self._size(listings, sides, margin) * 2 * len(sides) * LEBESGUE ** (len(sides) - 1)
            if size < 2**18 * self.risk.most * (self.kernel.p + self.risk.most):
                break
        else:
            return None
        probes = (list(map(arb, at)) for at in product(*((a, (a + b) / 2, b) for a, b in sides)))
        room = arb(0) if level is None else min((level - self._value(listings, at)).mid() for at in probes)
        allowed = _whole(room / self.unit / 32) if room > self.unit * FINEST * 64 else FINEST
        needed = (size / self.unit / allowed).upper().log() / (2 * margin).log()
        points, inverse = chebyshev(float(needed))
        grids = [points * arb(b - a) + arb(a) for a, b in sides]
        values = balls(self._value(listings, at) for at in product(*grids))
        if not all(value.is_finite() for value in values):
            return None
        error = size * (2 * margin) ** -len(points) + max(x.rad() for x in values) * LEBESGUE ** len(sides)
        values = middles(values).reshape([len(points)] * len(sides))
        with working_precision(ctx.prec + len(sides) * len(points)):
            for _ in sides:
                values = np.tensordot(values, inverse, (0, 1))
            return self._patched(sides, np.frompyfunc(_whole, 1, 1)((values + error) / self.unit), allowed)


def _whole(x: arb) -> int:
    """A whole number that is at least x."""
    return int(x.upper().ceil().upper().fmpz())


def _halves(sides: Sides, axis: int) -> Iterator[Sides]:
    low, high = sides[axis]
    middle = 4 * low + 1 if high is None else (low + high) / 2
    return ((*sides[:axis], side, *sides[axis + 1 :]) for side in ((low, middle), (middle, high)))
