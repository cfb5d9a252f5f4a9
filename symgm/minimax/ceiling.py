"""A proven upper bound on one rule's risk over all members of a discrete block.

On a cell of the block's range, the risk is interpolated at Chebyshev's points, and Cauchy's estimate bounds
the error from a crude bound on a complex neighbourhood. The polynomial never exceeds its largest Bernstein
coefficient, which comes down to its maximum as the cell is halved. Where the risk is not analytic, as at an
infinite end, ball arithmetic on the whole cell has to do.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count, product
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import acb, arb, ctx, fmpq

from symgm.errors import Unreachable
from symgm.laws.law import Mass, T, put
from symgm.minimax.atoms import terms
from symgm.minimax.brown import Nodes
from symgm.minimax.interpolation import LEBESGUE, casteljau, chebyshev, tabulated
from symgm.minimax.kernels import AnyKernel, Array, Normals, balls, middles
from symgm.minimax.members import Block
from symgm.numeric.analysis.algebra import FUNCTIONS
from symgm.numeric.analysis.boxes import Box
from symgm.numeric.analysis.constants import ball
from symgm.numeric.compile import compile_ball
from symgm.numeric.precision import working_precision

MOST_WORK = 20_000_000  # about the number of operations on balls
MOST_TERMS = 3000
FINEST = 2**11  # the least error that a patch aims at, in its units

Sides = tuple[tuple[Any, Any], ...]  # rationals, or None for ∞


class Cell(NamedTuple):
    """The risk is at most `top` here. A `patch` holds whole upper bounds on Bernstein coefficients."""

    top: arb
    sides: Sides
    depth: int
    patch: Array = None
    error: int = 0  # about that of the patch


class Ceiling:
    """The risk, less the costs at `prices`, to within about p·2^−bits."""

    def __init__(
        self, kernel: AnyKernel, rule: Nodes, block: Block, prices: Sequence[arb], bits: int
    ) -> None:
        self.kernel, self.block, self.prices, self.bits = kernel, block, balls(prices), bits
        self.risk, self.work, self.nodes = kernel.risk(rule.x, rule.weights, rule.pull), 0, len(rule.x)
        self.most = arb(rule.weights @ (abs(rule.pull) * (abs(rule.pull) + rule.x * 4 + 2))).upper() + 1
        self.ceiling = kernel.p + rule.error + self.most  # at any state, and so for terms that are left out
        self.symbols = tuple(axis.symbol for axis in block.axes)
        self.totals = sp.Tuple(sp.Add(*(part.weight for part in block.parts)), *block.costs)
        self.unit = arb(2) ** (kernel.p.bit_length() - bits - 14)
        moving = [part for part in block.parts if sp.Tuple(part.shift, part.scale).free_symbols]
        if isinstance(kernel, Normals) and (len(block.axes) > 1 or any(isinstance(x, Mass) for x in moving)):
            self.risk, self.nodes = tabulated(kernel, self.risk, self.most, self.unit), 50
        self._compiled: dict[Any, Any] = {}
        self._fixed: dict[sp.Expr, arb] = {}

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
        if self.work > MOST_WORK:
            raise Unreachable("the risk could not be bounded over the whole class")
        if cell.patch is None:
            if fitted := self._fitted(cell.sides, None if cell.error else level):
                return [fitted]
            return [self._rough(sides, cell.depth + 1) for sides in _halves(cell.sides, self._hardest(cell))]
        axis = max(range(cell.patch.ndim), key=lambda axis: abs(np.diff(cell.patch, 2, axis)).max())
        halves = zip(_halves(cell.sides, axis), casteljau(cell.patch, axis), strict=True)
        return [self._patched(sides, patch, cell.error) for sides, patch in halves]

    def _hardest(self, cell: Cell) -> int:
        """The axis along which the function has the worst bound; or each in its turn."""
        sides, turn = cell.sides, cell.depth % len(cell.sides)
        if len(sides) == 1 or any(high is None for _, high in sides):
            return turn
        pairs, centre = self._pairs(sides), [((a + b) / 2,) * 2 for a, b in sides]
        sizes = [
            self._size(pairs, (*centre[:i], side, *centre[i + 1 :]), arb(2)) for i, side in enumerate(sides)
        ]
        unbounded = [i for i, size in enumerate(sizes) if not size.is_finite()]
        return turn if not unbounded or turn in unbounded else unbounded[0]

    def _patched(self, sides: Sides, patch: Array, error: int) -> Cell:
        return Cell((self.unit * patch.max()).upper(), sides, 0, patch, error)

    def _rough(self, sides: Sides, depth: int) -> Cell:
        """On an infinite side the formulas are taken in 1/s, but for the costs, which rise with s."""
        pairs = self._pairs(sides)
        if far := {x: 1 / x for x, (_, high) in zip(self.symbols, sides, strict=True) if high is None}:
            pairs = [sp.Tuple(*(sp.together(put(x, far)) for x in pair)) for pair in pairs]
        values = [
            (
                arb(low).union(arb(high)) if high is not None else (1 / arb(low)).union(arb(0))
            ).nonnegative_part()
            for low, high in sides
        ]
        nearest = [
            arb(low) if high is None else value for value, (low, high) in zip(values, sides, strict=True)
        ]
        mass = (
            ball(sp.together(put(self.totals[0], far)), dict(zip(self.symbols, values, strict=True)))
            if far
            else None
        )
        top = self._value(pairs, values, nearest, mass)
        return Cell(top.upper() if top.is_finite() else arb.pos_inf(), sides, depth)

    def _pairs(self, sides: Sides) -> list[sp.Tuple]:
        """The weights and states of the atoms that matter at the cell's corners."""
        pairs = []
        for index, part in enumerate(self.block.parts):
            if not isinstance(part, Mass):
                pairs.append(sp.Tuple(part.weight, sp.together(self.kernel.state(part.shift))))
                continue
            bits, kept = self.bits + 4 + ceil(float(self.most.log()) / log(2)), list[float]()
            for corner in product(*((low, low if high is None else high) for low, high in sides)):
                listed = terms(part, self.block.point(list(map(arb, corner)), bits), bits, MOST_TERMS)
                if not listed or sp.Tuple(part.low, part.high).free_symbols:
                    raise Unreachable("a member has too many terms")
                kept += map(float, listed[1])
            for k in range(int(min(kept)), int(max(kept)) + 1):
                if (index, k) not in self._compiled:
                    pair = sp.Tuple(part.weight * part.f, self.kernel.state(part.value))
                    self._compiled[index, k] = put(pair, {T: sp.Integer(k)})
                pairs.append(self._compiled[index, k])
        return pairs

    def _function(self, formulas: sp.Tuple, functions: Any = None) -> Any:
        key = formulas, functions is None
        if key not in self._compiled:
            self._compiled[key] = compile_ball(formulas, self.symbols, *([functions] if functions else []))
        return self._compiled[key]

    def _value(
        self, pairs: list[sp.Tuple], values: Sequence[arb], nearest: Sequence[arb], mass: arb | None = None
    ) -> arb:
        own_mass, *costs = self._function(self.totals)(*nearest)
        total = (own_mass if mass is None else mass) * self.ceiling - self.prices @ balls(costs)
        for pair in pairs:
            weight, state = self._function(pair)(*values)
            if (risk := self._fixed.get(pair[1])) is None:
                risk, self.work = self.risk(state), self.work + self.nodes
                if pair[1].is_number:
                    self._fixed[pair[1]] = risk
            total += weight * (risk - self.most)
        self.work += 10 * len(pairs)
        return total

    def _size(self, pairs: list[sp.Tuple], sides: Sides, margin: arb) -> arb:
        """A bound on the value within `margin` half widths of the cell, where it is analytic; else NaN."""
        halves = [(arb((a + b) / 2), arb((b - a) / 2)) for a, b in sides]
        boxes = [Box(acb(0), 0, acb(x + arb(0, 1 + margin) * h, arb(0, margin) * h)) for x, h in halves]

        def on_boxes(formulas: sp.Tuple) -> list[acb]:
            return [
                x.values() if isinstance(x, Box) else acb(x)
                for x in self._function(formulas, FUNCTIONS)(*boxes)
            ]

        try:
            mass, *costs = on_boxes(self.totals)
            atoms = (abs(weight) * (1 + self.kernel.growth(state)) for weight, state in map(on_boxes, pairs))
            return abs(mass) * self.ceiling + self.prices @ balls(map(abs, costs)) + self.most * sum(atoms)
        except Unreachable:
            return arb.nan()

    def _fitted(self, sides: Sides, level: arb | None) -> Cell | None:
        """A polynomial, with only the points that it takes to tell the risk from the level, if any."""
        if any(high is None for _, high in sides):
            return None
        pairs, wide = self._pairs(sides), 1 / arb(256 * max(b - a for a, b in sides))
        for margin in (*(x.lower() for x in (wide, wide.sqrt()) if x > 4), arb(2)):
            size = self._size(pairs, sides, margin) * 2 * len(sides) * LEBESGUE ** (len(sides) - 1)
            self.work += 100 * len(pairs)
            if size < 2**18 * self.most * self.ceiling:
                break
        else:
            return None
        probes = (list(map(arb, at)) for at in product(*((a, (a + b) / 2, b) for a, b in sides)))
        room = arb(0) if level is None else min((level - self._value(pairs, at, at)).mid() for at in probes)
        allowed = _whole(room / self.unit / 32) if room > self.unit * FINEST * 64 else FINEST
        needed = (size / self.unit / allowed).upper().log() / (2 * margin).log()
        points, inverse = chebyshev(float(needed))
        grids = [points * arb(b - a) + arb(a) for a, b in sides]
        values = balls(self._value(pairs, at, at) for at in product(*grids))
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
