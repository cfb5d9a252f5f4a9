"""Local minimization of an inequality's margin, since it may fail only in a narrow window.

From several starts, one symbol at a time runs through its candidates (coordinate descent). Each local minimum
is narrowed by golden-section search, and each edge of the domain is approached by bisection. The margin is
minimized both as it is and relative to the sides, since either can hide a minimum of the other.
All points are exact. A valley that follows no axis is left to valleys.py.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import sympy as sp
from flint import arb, fmpq

from symgm.heuristics.search.region import SearchRegion
from symgm.heuristics.search.simple_numbers import has_small_height, height, rational
from symgm.numeric.exact import Point
from symgm.symbolic.polynomials import to_rational

GOLDEN_STEPS, GOLDEN_SHARE = 130, fmpq(3, 8)  # a short fraction near 0.382 keeps the points short
BISECTIONS = 24
WALK_STEPS = 24  # for each step length of a walk
MINIMA, EDGES = 4, 2  # that are followed on each line
FLAT = 1.01  # a minimum is narrow enough once its neighbours are within this factor of it
VANISHING = 1e-8  # a margin that has fallen by this factor seems to reach 0
GAIN = 0.8  # sweeps go on while each lowers the margin by this factor
SHORT_SWEEP = 4  # candidates for each symbol


class Trial(NamedTuple):
    """A point at which the claim holds, with |left − right| there, as it is and relative to the sides."""

    point: Point
    margin: arb
    relative: arb

    def by(self, measure: str) -> arb:
        return getattr(self, measure)


class VanishingMargin(NamedTuple):
    """The margin seems to come down to 0 near the point, at an x in the bracket."""

    point: Point
    x: sp.Symbol
    bracket: arb


class LocalSearch:
    """A search that calls `attempt`, which raises at a counterexample, about `budget` times."""

    def __init__(self, region: SearchRegion, attempt: Callable[[Point], Trial | None], budget: int) -> None:
        self.region, self.attempt, self.budget = region, attempt, budget
        self.vanishing: list[VanishingMargin] = []

    def run(self, trials: Sequence[Trial]) -> list[VanishingMargin]:
        """Descend from the best of the trials, and return the places where the margin seems to vanish."""
        symbols = self.region.symbols
        self.budget = self.budget * min(max(len(symbols), 2), 6) // 2
        share = self.budget // 10
        if len(symbols) == 1:
            self._line_search(list(trials), self.region.candidates(symbols[0], {})[: len(trials)], symbols[0])
        else:
            simple = [trial for trial in trials if has_small_height(trial.point)] or list(trials)
            ties = [trial for trial in simple if trial.margin == 0]
            starts = [_lowest(simple), *ties[:1], _lowest(trials), simple[0]]
            ends = [self._sweep(start, share // len(symbols) + SHORT_SWEEP) for start in starts]
            self.budget = max(self.budget, 0) + 2 * share
            for end in (ends[0], _lowest(ends[1:])):
                self._sweeps(end)
        return self.vanishing

    def walk(self, start: Trial, x: sp.Symbol, rounds: Iterable[Sequence[fmpq]]) -> None:
        """Take the steps of each round, either way and ever faster, for as long as they lower the margin."""
        for step in (sign * step for steps in rounds for step in steps for sign in (1, -1)):
            factor = 1
            for _ in range(WALK_STEPS):
                trial = self._move(start.point, {x: to_rational(rational(start.point[x]) + factor * step)})
                if trial and trial.margin < start.margin:
                    start, factor = trial, 2 * factor
                elif not (factor := factor // 4):
                    break

    def _move(self, point: Point, values: Point) -> Trial | None:
        self.budget -= 1
        moved = self.region.moved(point, values)
        return None if moved is None else self.attempt(moved)

    def _sweeps(self, start: Trial) -> Trial:
        """Repeat short sweeps for as long as they gain much."""
        while (end := self._sweep(start, SHORT_SWEEP)).relative < GAIN * start.relative and self.budget > 0:
            start = end
        return end

    def _sweep(self, start: Trial, count: int) -> Trial:
        """Minimize over each symbol in turn, starting from `count` of its candidates."""
        for x in self.region.symbols:
            values = self.region.candidates(x, start.point)[:count] if self.budget > 0 else []
            found = (self._move(start.point, {x: self.region.number(value)}) for value in values)
            start = self._line_search([start, *filter(None, found)], values, x)
        return start

    def _line_search(self, line: list[Trial], tried: list[fmpq], x: sp.Symbol) -> Trial:
        """Return the lowest point along x. An edge lies between values with and without a trial."""
        answers = {rational(trial.point[x]): trial for trial in line}
        pairs = pairwise(sorted({*tried, *answers})) if x not in self.region.where.integers else ()
        edges = [(a, b) if a in answers else (b, a) for a, b in pairs if (a in answers) != (b in answers)]
        for inside, outside in sorted(edges, key=lambda edge: height(edge[1]))[:EDGES]:
            point = answers[inside].point
            for _ in range(min(BISECTIONS, self.budget // 4)):
                middle = (inside + outside) / 2
                trial = self._move(point, {x: to_rational(middle)})
                inside, outside = (middle, outside) if trial else (inside, middle)
                line = [*line, trial] if trial else line
        return _lowest([*line, *self._refine_minima(line, x)])

    def _refine_minima(self, trials: Sequence[Trial], x: sp.Symbol) -> list[Trial]:
        line = sorted(
            {trial.point[x]: trial for trial in trials}.values(), key=lambda t: rational(t.point[x])
        )
        minima = sorted(
            (float(b.by(measure) / min(a.by(measure), c.by(measure))), index, measure)
            for index, (a, b, c) in enumerate(zip(line, line[1:], line[2:], strict=False))
            for measure in ("margin", "relative")
            if a.by(measure) > b.by(measure) <= c.by(measure) > 0
        )
        deepest: dict[int, str] = {}
        for _, index, measure in minima:
            deepest.setdefault(index, measure)
        return [
            self._golden_section(line[i : i + 3], measure, x)
            for i, measure in islice(deepest.items(), MINIMA)
        ]

    def _golden_section(self, bracket: Sequence[Trial], measure: str, x: sp.Symbol) -> Trial:
        a, b, c = bracket
        depth, whole = max(a.by(measure), c.by(measure)), x in self.region.where.integers
        for step in range(GOLDEN_STEPS):
            low, middle, high = (rational(trial.point[x]) for trial in (a, b, c))
            if (step > 2 and max(a.by(measure), c.by(measure)) < FLAT * b.by(measure)) or (
                whole and high - low <= 2
            ):
                return b
            value = middle + GOLDEN_SHARE * (high - middle if high - middle > middle - low else low - middle)
            new = self._move(b.point, {x: to_rational(fmpq(round(value)) if whole else value)})
            if new is None or self.budget < 0 or (b.margin == 0 and step > GOLDEN_STEPS // 4):
                break
            if new.by(measure) < b.by(measure):
                a, b, c = (a, new, b) if value < middle else (b, new, c)
            else:
                a, c = (new, c) if value < middle else (a, new)
        if b.by(measure) < VANISHING * depth and not whole:
            self.vanishing.append(VanishingMargin(b.point, x, arb(low).union(arb(high))))
        return b


def _lowest(trials: Iterable[Trial]) -> Trial:
    """Return the trial with the least margin, avoiding one of 0, from which no step leads down."""
    return min(trials, key=lambda trial: (trial.margin == 0, trial.relative, trial.margin))
