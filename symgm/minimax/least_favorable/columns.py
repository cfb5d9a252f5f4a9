"""Members of a class as columns of numbers, and the search for those at which a rule does worst.

A member's column holds its mass, its costs, and its f and g at the nodes. A mixture's column is the same
mixture of columns, and a rule's risk is a linear function of the column: its product with the rule's `loss`.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import combinations, pairwise, product
from math import prod, sqrt
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq

from symgm.errors import NO_VALUE
from symgm.laws.continuity import formulas_of
from symgm.laws.law import Atom, Mass, T
from symgm.minimax.bayes.atoms import FEW_TERMS, atoms
from symgm.minimax.bayes.brown import Atoms, Nodes
from symgm.minimax.bayes.marginals import AnyKernel, Array, middles
from symgm.minimax.members.axes import features
from symgm.minimax.members.extreme_points import Block
from symgm.numeric.models.exact_constants import ball

DOUBLE_BITS = 46  # of p, that doubles can resolve
SPACING = 0.4  # between the members of a scan, on the kernel's scale of positions
MOST_SCANNED = 1500
MOST_SCANNED_COSTLY = 200  # if they are not just atoms
MOST_HILLS = 40
FLOOR = 1e-300


class Member(NamedTuple):
    block: int
    place: tuple[Any, ...]  # doubles or fractions


def to_arb(x: Any) -> arb:
    return arb(fmpq(x.numerator, x.denominator)) if isinstance(x, Fraction) else arb(x)


class Space:
    """Columns in doubles, on Gauss panels up to `cut`."""

    def __init__(self, kernel: AnyKernel, blocks: Sequence[Block], bits: int) -> None:
        self.kernel, self.blocks, self.bits, self.order = kernel, blocks, bits, 12
        self.costs = slice(1, 1 + len(blocks[0].costs))
        self.step = 2.0 ** (-bits / 4)  # of differences, in spacings
        self.cut, self.x, self.weights = 0.0, np.zeros(0), np.zeros(0)
        self.ticks: list[list[list[float]]] = []  # of each block's axes
        self._priors: dict[Member, Atoms] = {}
        self._columns: dict[Member, Array] = {}

    def like(self, bits: int, more_nodes: int = 0) -> "Space":
        """The same scans, with the laws taken to so many bits, and no nodes yet."""
        other = Space(self.kernel, self.blocks, bits)
        other.ticks, other._priors = self.ticks, self._priors if bits == self.bits else {}
        other.order = self.order + more_nodes
        return other

    def numbers(self, values: Any) -> Array:
        return np.array(list(values), dtype=float)

    def moved(self, s: Any, by: float) -> Any:
        return float(s + by)

    def point(self, member: Member) -> Any:
        return self.blocks[member.block].point([to_arb(s) for s in member.place], self.bits)

    def prior(self, member: Member) -> Atoms:
        if member not in self._priors:
            parts = self.blocks[member.block].parts
            self._priors[member] = atoms(self.kernel, parts, self.point(member), self.bits, FEW_TERMS)
        return self._priors[member]

    def doubles(self, member: Member) -> tuple[Array, Array]:
        prior = self.prior(member)
        return prior.weights.astype(float), np.maximum(prior.states.astype(float), FLOOR)

    def size(self, member: Member) -> arb:
        prior = self.prior(member)
        return arb(prior.weights @ self.kernel.size(prior.states)).mid()

    def cost(self, member: Member) -> Array:
        return self.numbers(self.exact_cost(member))

    def exact_cost(self, member: Member) -> list[arb]:
        return [ball(cost, self.point(member)) for cost in self.blocks[member.block].costs]

    def column(self, member: Member) -> Array:
        if member not in self._columns:
            mass = self.numbers([self.prior(member).weights.sum()])
            self._columns[member] = np.concatenate([mass, self.cost(member), *self._densities(member)])
        return self._columns[member]

    def _densities(self, member: Member) -> tuple[Array, Array]:
        return self._at_nodes(*self.doubles(member))

    def cover(self, cut: float) -> bool:
        """Extend the nodes to `cut`, and say whether that was needed."""
        if cut <= self.cut:
            return False
        edges = [max(0.0, sqrt(self.kernel.p) - 10)]
        while edges[-1] < cut or len(edges) < 2:
            edges.append(edges[-1] + self.kernel.panel(edges[-1]))
        (x, weights), halves = np.polynomial.legendre.leggauss(self.order), np.diff(edges)[:, None] / 2
        self.set_nodes(
            (np.array(edges[:-1])[:, None] + halves * (1 + x)).ravel(), (halves * weights).ravel(), edges[-1]
        )
        return True

    def set_nodes(self, x: Array, weights: Array, cut: float) -> None:
        self.x, self.weights, self.cut = x, weights, cut
        self._columns, self._at_nodes = {}, self.kernel.densities(x)

    def split(self, columns: Array) -> tuple[Array, Array]:
        """f and g."""
        start, count = self.costs.stop, len(self.x)
        return columns[..., start : start + count], columns[..., start + count :]

    def loss(self, mixture: Array, prices: Any) -> Array:
        """That of the mixture's Bayes rule, less the costs at these prices."""
        f, g = self.split(mixture)
        pull = g / (f + FLOOR)
        head = self.numbers([self.kernel.p, *(-price for price in prices)])
        return np.concatenate([head, self.weights * pull * pull, self.weights * pull * -2])

    def risk(self, mixture: Array) -> Any:
        return self.loss(mixture, [0] * (self.costs.stop - 1)) @ mixture

    def scan(self, block: int) -> list[Member]:
        return [Member(block, place) for place in product(*self.ticks[block])]

    def spacings(self, member: Member) -> Array:
        """The distances between ticks, where the member is."""
        ends = [
            (ticks, min(bisect(ticks, s), len(ticks) - 1))
            for ticks, s in zip(self.ticks[member.block], member.place, strict=True)
        ]
        return np.array([ticks[i] - ticks[i - 1] for ticks, i in ends])

    def shifted(self, member: Member, steps: Any) -> Member:
        """The member so many spacings away, or the nearest that there is."""
        moves = zip(member.place, steps * self.spacings(member), self.ticks[member.block], strict=True)
        return Member(
            member.block, tuple(min(max(self.moved(s, by), 0), ticks[-1]) for s, by, ticks in moves)
        )

    def at_ends(self, member: Member) -> Array:
        """−1 or 1 for each axis at whose lower or upper end the member is, else 0."""
        return np.array(
            [
                (s == ticks[-1]) - (s == 0)
                for s, ticks in zip(map(Fraction, member.place), self.ticks[member.block], strict=True)
            ]
        )

    def derivatives(self, member: Member) -> tuple[Array, Array]:
        """The column's first and second derivatives, per spacing, by differences inside the range."""
        steps, count = self.step * self.spacings(member), len(member.place)
        tops = [ticks[-1] for ticks in self.ticks[member.block]]
        sides = np.array(
            [(s < h) - int(s > top - h) for s, h, top in zip(member.place, steps, tops, strict=True)]
        )

        def at(offsets: Array) -> Array:
            place = map(self.moved, member.place, (offsets + sides) * steps)
            return self.column(Member(member.block, tuple(place)))

        units, centre = np.eye(count), at(np.zeros(count))
        first = np.array([(at(unit) - at(-unit)) / 2 for unit in units])
        second = np.empty((count, count, len(centre)), dtype=centre.dtype)
        for i, unit in enumerate(units):
            second[i, i] = at(unit) + at(-unit) - centre * 2
        for i, j in combinations(range(count), 2):
            both = at(units[i] + units[j]) + at(-units[i] - units[j]) - centre * 2
            second[i, j] = second[j, i] = (both - second[i, i] - second[j, j]) / 2
        return (first - sides.astype(float) @ second) / self.step, second / self.step**2

    def hills(self, block: int, loss: Array, small: float) -> list[Member]:
        """The scan's highest member, and those that are higher than their neighbours."""
        scan = self.scan(block)
        heights = np.reshape(
            [self.column(member) @ loss for member in scan], list(map(len, self.ticks[block]))
        )
        highest, lowest = heights, heights
        for axis, by in product(range(heights.ndim), (-1, 1)):
            beside = heights.take(np.arange(heights.shape[axis]) + by, axis, mode="clip")
            highest, lowest = np.maximum(highest, beside), np.minimum(lowest, beside)
        hills = np.flatnonzero((heights == highest) & (heights - lowest > small))
        return [
            scan[i]
            for i in dict.fromkeys([heights.argmax(), *hills[np.argsort(-heights.flat[hills])][:MOST_HILLS]])
        ]

    def peaks(self, block: int, loss: Array, starts: Sequence[Member], small: float) -> dict[Member, Any]:
        """The block's highest places and the risks there, from a scan and from `starts`."""
        tops: dict[Member, Any] = {}
        for member in (*self.hills(block, loss, small), *starts):
            if not any(self.is_near(member, top, 1) for top in tops) or member not in starts:
                member, risk = self._climb(member, loss, small)
                twin = next((top for top in tops if self.is_near(member, top, 0.1)), member)
                tops.update(
                    [max((twin, tops.pop(twin, risk)), (member, risk), key=lambda x: arb(x[1]).mid())]
                )
        return tops

    def apart(self, member: Member, other: Member) -> Array:
        """How many spacings lead from `other` to `member`."""
        return np.subtract(member.place, other.place).astype(float) / self.spacings(other)

    def is_near(self, member: Member, other: Member, spacings: float) -> bool:
        return member.block == other.block and bool((abs(self.apart(member, other)) < spacings).all())

    def _climb(self, member: Member, loss: Array, small: float) -> tuple[Member, Any]:
        """Newton's method, kept uphill and inside the range."""
        risk = self.column(member) @ loss
        for _ in range(30 if member.place else 0):
            slope, curve = ((x @ loss).astype(float) for x in self.derivatives(member))
            free, step = self.at_ends(member) * slope <= 0, np.zeros(len(slope))
            bends, turn = np.linalg.eigh(-curve[np.ix_(free, free)])
            along = turn.T @ slope[free]
            step[free] = turn @ (along / (np.maximum(bends, abs(along)) + FLOOR))
            while slope @ step > small:
                trial = self.shifted(member, step)
                if float((higher := self.column(trial) @ loss) - risk) > 0:
                    member, risk = trial, higher
                    break
                step /= 4
            else:
                break
        return member, risk

    def set_ticks(self) -> None:
        """Choose the scans: halve the step that changes the law most, until none changes it much."""
        self.ticks = [self._ticks(index, block) for index, block in enumerate(self.blocks)]

    def _ticks(self, index: int, block: Block) -> list[list[float]]:
        ticks = [
            [0, 0.25, 0.5, 0.75, 1] if axis.finite else [0, 0.5, 1, 2, self._furthest(index, i)]
            for i, axis in enumerate(block.axes)
        ]
        formulas = formulas_of(block.parts)
        for own, along in zip(ticks, block.axes, strict=True):
            own[:] = sorted({*own, *(s for s in features(formulas, block.axes, along) if s < own[-1])})
        most = MOST_SCANNED if all(isinstance(part, Atom) for part in block.parts) else MOST_SCANNED_COSTLY
        gaps = [gap for axis, own in enumerate(ticks) for gap in self._gaps(index, axis, own)]
        while gaps and max(gaps)[0] > SPACING and prod(map(len, ticks)) < most:
            _, axis, a, b = gaps.pop(gaps.index(max(gaps)))
            middle = b / 4 if a == 0 else sqrt(a * b) if b > 4 * a else (a + b) / 2
            if a < middle < b:
                ticks[axis] = sorted([*ticks[axis], middle])
                gaps += self._gaps(index, axis, [a, middle, b])
        return ticks

    def _furthest(self, block: int, axis: int) -> float:
        """The last tick of an unbounded axis: as far out as the law can be evaluated."""
        for s in (2.0**50, 2.0**25, 2.0**12):
            with suppress(*NO_VALUE):
                self.prior(
                    Member(block, tuple(s if i == axis else 0.5 for i in range(len(self.blocks[block].axes))))
                )
                break
        return s

    def _gaps(self, block: int, axis: int, ticks: list[float]) -> Iterator[tuple[float, int, float, float]]:
        count, parts = len(self.blocks[block].axes), self.blocks[block].parts
        rooted = all(isinstance(part, Mass) and part.value.free_symbols == {T} for part in parts)
        span = self.blocks[block].axes[axis].span
        unit = 1 / abs(float(span)) if span.is_number and span != 0 else 1
        for a, b in pairwise(ticks):
            # Laws that are alike may have others between them, if the parameter grows manyfold.
            changes = [1.01 * SPACING * (a < unit * 2**24 and unit + b > 16 * (unit + a))]
            for rest in (0.5, 1):
                ends = [
                    self._outline(Member(block, tuple(s if i == axis else rest for i in range(count))))
                    for s in (a, b)
                ]
                hopeless = min(ends[0][2], ends[1][2]) > 1 - 1e-10  # no rule gains much there
                # Where no atom moves, wide laws are smooth.
                blur = max(1, min(ends[0][1], ends[1][1])) if rooted else 1
                changes.append(abs(ends[0] - ends[1])[:2].sum() / blur / (10 if hopeless else 1))
            yield max(changes), axis, a, b

    def _outline(self, member: Member) -> Array:
        """The mean and deviation of the position, and the mean size."""
        weights, states = self.doubles(member)
        weights, positions = weights / (weights.sum() + FLOOR), self.kernel.position(states)
        mean = weights @ positions
        return np.array([mean, sqrt(weights @ (positions - mean) ** 2), weights @ self.kernel.size(states)])


class FineSpace(Space):
    """Columns in balls, at nodes that were made for a mixture near the best one."""

    def __init__(self, rough: Space, bits: int, rule: Nodes, cut: float) -> None:
        super().__init__(rough.kernel, rough.blocks, bits)
        self.ticks, self.cut, self.x, self.weights = rough.ticks, cut, rule.x, rule.weights
        self._rough = rough.like(DOUBLE_BITS)
        self._rough.set_nodes(self.x.astype(float), self.weights.astype(float), cut)

    def hills(self, block: int, loss: Array, small: float) -> list[Member]:
        return self._rough.hills(block, loss.astype(float), self.kernel.p * 2.0**-DOUBLE_BITS)

    def numbers(self, values: Any) -> Array:
        return middles(values)

    def moved(self, s: Any, by: float) -> Any:
        return Fraction(s) + Fraction(by)

    def _densities(self, member: Member) -> tuple[Array, Array]:
        prior, radial = self.prior(member), self.kernel.radial(self.x)
        if not len(prior.weights):
            return radial * 0, radial * 0
        m, slope = self.kernel.marginal(prior.weights, prior.states)(self.x * self.x / 2)
        return radial * m, radial * self.x * slope
