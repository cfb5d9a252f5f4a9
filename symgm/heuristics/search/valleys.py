"""Following an inequality's margin in all its symbols at once: along valleys, into corners, out to infinity.

Each round draws a few points, in coordinates on the logarithmic scale, and descends from the best of them by
the simplex method of Nelder and Mead (1965). Its steps double while they gain, so that 10¹⁰⁰ is not far. The
rounds differ in their coordinates, in how widely they draw, and in their measure of the margin.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from math import floor, log
from operator import itemgetter
from random import Random

import sympy as sp
from flint import arb, fmpq

from symgm.budget import spend, work_done
from symgm.heuristics.search.coordinates import SymbolAxis, coordinate_systems, point_at
from symgm.heuristics.search.margins import FAILS, UNKNOWN, Margins, nudged_forms
from symgm.heuristics.search.region import SearchRegion
from symgm.numeric.compile import is_costly
from symgm.numeric.exact import Point
from symgm.precision import working_precision
from symgm.symbolic.polynomials import to_rational

SPREADS = (1.5, 4, 1.5, 10, 2.5, 4, 40)  # the standard deviations of the coordinates, round by round
ROUNDS, DRAWS, STEPS = 24, 6, 70  # at most; all are for each symbol
ROUND_SHARE = 0.7  # of all the work, that one round may take
SMOOTH_CHANCE = 0.7  # that a round begins with the whole symbols taken as real
MOST_STAGES, GAIN = 4, 0.5  # a descent takes as many steps again if its measure has fallen by so much
MOST_NUDGED = 6  # constants and terms that get a measure of their own
FLAT, NARROW = 1e-3, 1e-11  # a descent ends once the simplex's measures, or its vertices, are so close
PER_AXIS = 12  # the work of one coordinate
SHRINKINGS = (0, 0.25, 0.5, 0.75, 0.9)  # the factors by which a counterexample's coordinates may shrink
DIGITS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 25, 40, 70, 120, 200, 400)  # to which it may be rounded

Vertex = tuple[float, list[float]]  # a measure, and the coordinates at which it was taken


class Valleys:
    """A search of the region out to 10^±`reach`."""

    def __init__(self, region: SearchRegion, margins: Margins, reach: int) -> None:
        self.region, self.margins, self.limit = region, margins, reach * log(10)
        self._ends: list[list[arb]] = []

    def failures(self, work: float) -> Iterator[Point]:
        """Yield allowed points at which the inequality seems to fail, until about so much work is done."""
        random, count, stop = Random(0), len(self.region.symbols), work_done() + work
        nudged = list(islice(nudged_forms(self.margins.sides), MOST_NUDGED))
        measures = [x for form in nudged[1:] for x in (None, nudged[0], form)] or [None, *nudged]
        rounds = zip(coordinate_systems(self.region, random), cycle(measures), cycle(SPREADS))
        for axes, form, spread in islice(rounds, ROUNDS * count**2):
            if work_done() >= stop:
                return
            round_stop = work_done() + work * ROUND_SHARE
            measure, end = self._round(axes, form, min(spread, self.limit / 4), random, round_stop)
            if measure == FAILS:
                yield from self._allowed([self._shortened(axes, end)])
            elif measure != UNKNOWN:
                self._ends.append(self._point(axes, end))

    def furthest(self) -> Iterator[Point]:
        """Yield the ends of descents at which each symbol is least and greatest."""
        places = range(len(self.region.symbols)) if self._ends else ()
        ends = (extreme(self._ends, key=itemgetter(i)) for i in places for extreme in (max, min))
        return self._allowed(_rounded(end, 3) for end in ends)

    def _round(
        self, axes: list[SymbolAxis], nudged: sp.Tuple | None, spread: float, random: Random, stop: float
    ) -> Vertex:
        # Rounding would turn a smooth valley into a row of pits, so whole symbols are first taken as real.
        is_smooth = not is_costly(self.margins.sides) and random.random() < SMOOTH_CHANCE
        smooth = [axis._replace(whole=False) for axis in axes] if is_smooth else axes
        vertex, count = partial(self._vertex, smooth, nudged), len(axes)
        start = min(vertex([random.gauss(0, spread) for _ in axes]) for _ in range(DRAWS * count))
        end = _descend(vertex, start, stop)
        if smooth != axes:
            vertex = partial(self._vertex, axes, nudged)
            end = _descend(vertex, vertex(end[1]), stop)
        return end

    def _point(self, axes: Sequence[SymbolAxis], coordinates: Sequence[float]) -> list[arb]:
        bits = 64 + int(1.5 * sum(map(abs, coordinates)))  # so that no distance from a bound is lost
        spend((PER_AXIS + bits // 200) * len(axes))
        with working_precision(bits):
            return point_at(axes, coordinates)

    def _vertex(
        self, axes: Sequence[SymbolAxis], nudged: sp.Tuple | None, coordinates: list[float]
    ) -> Vertex:
        coordinates = [max(-self.limit, min(self.limit, x)) for x in coordinates]
        return self.margins.at(self._point(axes, coordinates), nudged), coordinates

    def _shortened(self, axes: Sequence[SymbolAxis], end: list[float]) -> list[fmpq]:
        """Return a point at which the inequality fails too, if possible less remote and with fewer digits."""
        for moved in 2 * [range(len(axes)), *([i] for i in range(len(axes)))]:
            nearer = ([x * factor if i in moved else x for i, x in enumerate(end)] for factor in SHRINKINGS)
            end = next((x for x in nearer if self._vertex(axes, None, x)[0] == FAILS), end)
        point = self._point(axes, end)
        for digits in DIGITS:
            short = _rounded(point, digits)
            with working_precision(4 * digits + 128):
                if self.margins.at([arb(x) if x.q > 1 else arb(x.p) for x in short]) == FAILS:
                    return short
        return [x.fmpq() for x in point]

    def _allowed(self, points: Iterable[Sequence[fmpq]]) -> Iterator[Point]:
        named = (dict(zip(self.region.symbols, map(to_rational, values), strict=True)) for values in points)
        return filter(None, map(self.region.complete, named))


def _rounded(point: Sequence[arb], digits: int) -> list[fmpq]:
    """Return each value to so many significant digits."""
    decades = (floor(float(abs(x).log_base(10))) if x != 0 else 0 for x in point)
    units = (fmpq(10) ** (decade + 1 - digits) for decade in decades)
    return [round(x.fmpq() / unit) * unit for x, unit in zip(point, units, strict=True)]


def _descend(vertex: Callable[[list[float]], Vertex], start: Vertex, stop: float) -> Vertex:
    """Return the lowest vertex that the simplex method finds. It ends when the work done is `stop`."""

    def along(origin: list[float], end: list[float], t: float) -> Vertex:
        return vertex([a + t * (b - a) for a, b in zip(origin, end, strict=True)])

    if start[0] in (FAILS, UNKNOWN):
        return start
    count = len(start[1])
    simplex = [start, *(vertex([x + (i == j) for j, x in enumerate(start[1])]) for i in range(count))]
    mark, steps = start[0], STEPS * count
    for step in range(1, MOST_STAGES * steps):
        *kept, (worst, far) = sorted(simplex)
        least, best = kept[0]
        if (
            least == FAILS
            or worst - least < FLAT
            or all(abs(a - b) < NARROW for a, b in zip(best, far, strict=True))
        ):
            break
        if work_done() > stop or (step % steps == 0 and mark - (mark := least) < GAIN):
            break
        center = [sum(point[j] for _, point in kept) / count for j in range(count)]
        new = along(center, far, -1)
        if new[0] < least:
            new = min(new, along(center, far, -2))
        elif new[0] >= kept[-1][0]:
            new = min(new, along(center, far, -0.5 if new[0] < worst else 0.5))
        shrunk = (along(best, point, 0.5) for _, point in [*kept[1:], (worst, far)])
        simplex = [*kept, new] if new[0] < worst else [kept[0], *shrunk]
    return min(simplex)
