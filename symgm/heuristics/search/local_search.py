"""Minimizing an inequality's margin, since it may fail only in a narrow window.

From several starts, one symbol at a time runs through its menu, each dip is narrowed by golden section,
and each edge that no bound gave away is approached by halving. A valley that follows no axis is then walked
along by Nelder and Mead's simplex. The margin is taken both as it is and relative to the sides, since either
can hide a dip of the other.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice, pairwise
from math import exp, inf
from typing import NamedTuple

import sympy as sp
from flint import arb, fmpq

from symgm.heuristics.search.region import Region, height, is_modest, rational
from symgm.numeric.exact import Point
from symgm.symbolic.polynomials import exact

GOLDEN_STEPS = 130
HALVINGS = 24
STRIDES = 24  # with each step of a walk
DIPS, EDGES = 4, 2  # followed on each line
FLAT = 1.01  # a dip whose sides are no higher than this has a floor


class Trial(NamedTuple):
    """A point at which the claim holds, by a margin."""

    point: Point
    margin: arb
    relative: arb

    def by(self, measure: str) -> arb:
        return getattr(self, measure)


class Touch(NamedTuple):
    """The margin seems to come down to 0 near the point, at an x in the bracket."""

    point: Point
    x: sp.Symbol
    bracket: arb


class Descent:
    """Calls `attempt`, which raises at a counterexample, about `budget` times."""

    def __init__(self, region: Region, attempt: Callable[[Point], Trial | None], budget: int) -> None:
        self.region, self.attempt, self.budget = region, attempt, budget
        self.touches: list[Touch] = []

    def run(self, trials: Sequence[Trial]) -> list[Touch]:
        symbols = self.region.symbols
        self.budget = self.budget * min(max(len(symbols), 2), 6) // 2
        share = self.budget // 10
        if len(symbols) == 1:
            self._explore(list(trials), self.region.menu(symbols[0], {})[: len(trials)], symbols[0])
        else:
            modest = [trial for trial in trials if is_modest(trial.point)] or list(trials)
            ties = [trial for trial in modest if trial.margin == 0]
            starts = [_lowest(modest), *ties[:1], _lowest(trials), modest[0]]
            ends = [self._sweep(start, share // len(symbols) + 4) for start in starts]
            middle = {x: exact(sum(rational(t.point[x]) for t in modest) / len(modest)) for x in symbols}
            self.budget = max(self.budget, 0) + 4 * share
            for end in (ends[0], _lowest(ends[1:])):
                self._slide(self._simplex(self._slide(end), middle, share))
        return self.touches

    def walk(self, start: Trial, x: sp.Symbol, rounds: Iterable[Sequence[fmpq]]) -> None:
        """Take the steps of each round, either way and ever faster, for as long as they lower the margin."""
        for step in (sign * step for steps in rounds for step in steps for sign in (1, -1)):
            factor = 1
            for _ in range(STRIDES):
                trial = self._move(start.point, {x: exact(rational(start.point[x]) + factor * step)})
                if trial and trial.margin < start.margin:
                    start, factor = trial, 2 * factor
                elif not (factor := factor // 4):
                    break

    def _move(self, point: Point, values: Point) -> Trial | None:
        self.budget -= 1
        moved = self.region.moved(point, values)
        return None if moved is None else self.attempt(moved)

    def _towards(self, goal: Point, inside: Point) -> Point:
        """The goal, or the last allowed values on the straight way to it: so a curved edge is followed."""
        if self.region.moved(inside, goal) or not self.region.moved(inside, {}):
            return goal
        near, far = {x: inside[x] for x in goal}, goal
        for _ in range(HALVINGS):
            middle = {x: (near[x] + far[x]) / 2 for x in goal}
            near, far = (middle, far) if self.region.moved(inside, middle) else (near, middle)
        return near

    def _slide(self, start: Trial) -> Trial:
        """Short sweeps, for as long as they gain much."""
        while (end := self._sweep(start, 4)).relative < 0.8 * start.relative and self.budget > 0:
            start = end
        return end

    def _sweep(self, start: Trial, count: int) -> Trial:
        for x in self.region.symbols:
            values = self.region.menu(x, start.point)[:count] if self.budget > 0 else []
            found = (self._move(start.point, {x: self.region.number(value)}) for value in values)
            start = self._explore([start, *filter(None, found)], values, x)
        return start

    def _explore(self, line: list[Trial], tried: list[fmpq], x: sp.Symbol) -> Trial:
        """The lowest point on a line. An edge lies between a value that gave a trial and one that did not."""
        answers = {rational(trial.point[x]): trial for trial in line}
        pairs = pairwise(sorted({*tried, *answers})) if x not in self.region.where.integers else ()
        edges = [(a, b) if a in answers else (b, a) for a, b in pairs if (a in answers) != (b in answers)]
        for inside, outside in sorted(edges, key=lambda edge: height(edge[1]))[:EDGES]:
            point = answers[inside].point
            for _ in range(min(HALVINGS, self.budget // 4)):
                middle = (inside + outside) / 2
                trial = self._move(point, {x: exact(middle)})
                inside, outside = (middle, outside) if trial else (inside, middle)
                line = [*line, trial] if trial else line
        return _lowest([*line, *self._narrow_dips(line, x)])

    def _narrow_dips(self, trials: Sequence[Trial], x: sp.Symbol) -> list[Trial]:
        line = sorted(
            {trial.point[x]: trial for trial in trials}.values(), key=lambda t: rational(t.point[x])
        )
        dips = sorted(
            (float(b.by(measure) / min(a.by(measure), c.by(measure))), index, measure)
            for index, (a, b, c) in enumerate(zip(line, line[1:], line[2:], strict=False))
            for measure in ("margin", "relative")
            if a.by(measure) > b.by(measure) <= c.by(measure) > 0
        )
        deepest: dict[int, str] = {}
        for _, index, measure in dips:
            deepest.setdefault(index, measure)
        return [self._narrow(line[i : i + 3], measure, x) for i, measure in islice(deepest.items(), DIPS)]

    def _narrow(self, dip: Sequence[Trial], measure: str, x: sp.Symbol) -> Trial:
        a, b, c = dip
        depth, whole = max(a.by(measure), c.by(measure)), x in self.region.where.integers
        for step in range(GOLDEN_STEPS):
            low, middle, high = (rational(trial.point[x]) for trial in (a, b, c))
            if (step > 2 and max(a.by(measure), c.by(measure)) < FLAT * b.by(measure)) or (
                whole and high - low <= 2
            ):
                return b
            value = middle + fmpq(3, 8) * (high - middle if high - middle > middle - low else low - middle)
            new = self._move(b.point, {x: exact(fmpq(value.round()) if whole else value)})
            if new is None or self.budget < 0 or (b.margin == 0 and step > GOLDEN_STEPS // 4):
                break
            if new.by(measure) < b.by(measure):
                a, b, c = (a, new, b) if value < middle else (b, new, c)
            else:
                a, c = (new, c) if value < middle else (a, new)
        if b.by(measure) < 1e-8 * depth and not whole:
            self.touches.append(Touch(b.point, x, arb(low).union(arb(high))))
        return b

    def _simplex(self, start: Trial, inside: Point, count: int) -> Trial:
        """The coordinates are the logarithms of the factors by which the real symbols move."""
        whole = self.region.where.integers & start.point.keys()
        symbols = [x for x in self.region.symbols if x not in whole and start.point[x] != 0]
        found, stop = [start], self.budget - count

        def vertex(logs: list[float]) -> tuple[float, list[float]]:
            factors = (sp.Rational(round(exp(min(t, 20)) * 2**40), 2**40) for t in logs)
            goal = {x: start.point[x] * f for x, f in zip(symbols, factors, strict=True)}
            trial = self._move(
                start.point, self._towards(goal, {**start.point, **{x: inside[x] for x in goal}})
            )
            found.extend(filter(None, [trial]))
            return float(trial.relative.log()) if trial and trial.margin > 0 else inf, logs

        n = len(symbols)
        simplex = [vertex([-0.2 * (i == j) for j in range(n)]) for i in range(n + 1)] if n > 1 else []
        while simplex and self.budget > stop:
            *kept, (worst, far) = sorted(simplex)
            center = [sum(logs[j] for _, logs in kept) / n for j in range(n)]

            def along(
                t: float, origin: list[float] = center, end: list[float] = far
            ) -> tuple[float, list[float]]:
                return vertex([a + t * (b - a) for a, b in zip(origin, end, strict=True)])

            new = along(-1)
            new = min(new, along(-2)) if new < kept[0] else new if new < kept[-1] else along(0.5)
            shrunk = (along(0.5, kept[0][1], logs) for _, logs in [*kept[1:], (worst, far)])
            simplex = [*kept, new] if new[0] < worst else [kept[0], *shrunk]
        return _lowest(found)


def _lowest(trials: Iterable[Trial]) -> Trial:
    """Not a tie if that can be helped, since no step leads down from there."""
    return min(trials, key=lambda trial: (trial.margin == 0, trial.relative, trial.margin))
