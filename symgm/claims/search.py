"""The search for a counterexample.

An identity is tried all over its region. An inequality may fail only in a narrow window, so its margin is
also minimized: along one symbol at a time, from several starts, by golden section around each dip. Where a
dip comes down to 0, the point is identified exactly, since a strict inequality fails there.
"""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import sympy as sp
from flint import arb, fmpq

from symgm.claims.link import CALCULUS, ELEMENTARY, SPECIAL, Gap, Link
from symgm.claims.region import Region, height, recognized
from symgm.errors import Divergent, Undefined, Unreachable
from symgm.numeric.evaluate import ball_at, enclose
from symgm.numeric.exact import Point
from symgm.symbolic.prove_algebra import SIGNS, exact
from symgm.workers import time_limit

POINT_SECONDS = 5
MARGIN_DIGITS = 12
GOLDEN_STEPS = 130
DIPS = 4  # followed on each line


class Counterexample(Exception):
    """Ends the search. Without a `gap`, `cause` says which side has no value."""

    def __init__(self, point: Point, gap: Gap | None, cause: str = "") -> None:
        self.point, self.gap, self.cause = point, gap, cause


class Trial(NamedTuple):
    """A point at which the claim holds, by a margin."""

    point: Point
    margin: arb
    relative: arb


class Search:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.region = Region(link.where, link.symbols, (1,))
        self.trials: list[Trial] = []
        self.failures: list[tuple[Point, Unreachable]] = []  # allowed points that gave no answer
        self.doubt: Point | None = None  # where a strict inequality seems to be an equality
        self.certified = True
        self.budget = 0

    def glance(self, count: int, skip: int = 0) -> None:
        """Try a few simple points. The first ones are computed from the definitions."""
        for index, point in enumerate(list(self.region.points(count))[skip:], skip):
            self.attempt(point, self.link if index < 2 else self.link.closed)

    def scour(self) -> None:
        """Try hard."""
        link = _balanced(self.link.closed)
        effort, self.budget = link.effort, link.effort.descent
        self.region = Region(link.where, link.symbols, effort.decades, link.sides)
        if link.operator == "=":
            for trial in self.trials[:2] if effort is not CALCULUS or not link.symbols else ():
                self.attempt(trial.point, link, deep=True)
        seen = [trial.point for trial in self.trials]
        for point in self.region.points(effort.points * min(len(self.region.symbols), 2)):
            if point not in seen or link.operator != "=":
                self.attempt(point, link)
        if link.operator != "=":
            self._descend(link)

    def attempt(self, point: Point, link: Link, deep: bool = False) -> Trial | None:
        """Raise Counterexample if the claim fails at the point, or record what was seen."""
        self.budget -= 1
        try:
            gap = self._measure(point, link, deep)
        except Unreachable as error:
            if link.effort is not self.link.effort and _is_modest(point):  # a closed form may have a false pole
                return self.attempt(point, self.link, deep)
            self.failures.append((point, error))
            return None
        self.certified &= gap.certified
        size = abs(gap.left.ball) + abs(gap.right.ball)
        margin = abs(gap.ball).mid() if gap.sign else arb(0)
        self.trials.append(Trial(point, margin, (margin / size).mid() if gap.sign and size.is_finite() else margin))
        return self.trials[-1]

    def simplest(self, found: Counterexample) -> Counterexample:
        """A counterexample with simpler numbers, if there is one nearby or among the simplest."""
        for x in self.region.symbols if found.gap and found.gap.sign else ():
            for value in self._simpler(x, found.point):
                try:
                    self._at(found.point, x, value, self.link.closed)
                except Counterexample as simpler:
                    if simpler.gap and simpler.gap.sign:
                        found = simpler
                        break
        return found

    def _simpler(self, x: sp.Symbol, point: Point) -> Iterator[sp.Expr]:
        now = ball_at(point[x], {}, 400).ball.mid().fmpq() if not point[x].is_Rational else fmpq(point[x].p, point[x].q)
        simple = sorted(self.region.menu(x, point), key=height)[: 3 if self.link.closed.effort is CALCULUS else 12]
        scale = fmpq(10) ** (len(str(now.q)) - len(str(abs(now.p))))
        rounded = [fmpq((now * scale * 10**n).round()) / (scale * 10**n) for n in range(60)]
        yield from (exact(value) for value in dict.fromkeys(simple + rounded) if height(value) < height(now))

    def _measure(self, point: Point, link: Link, deep: bool) -> Gap:
        is_slow = link.effort not in (ELEMENTARY, SPECIAL) and bool(link.symbols or deep)
        with time_limit(POINT_SECONDS) if is_slow else nullcontext():
            try:
                gap = link.gap(point, None if link.operator == "=" else MARGIN_DIGITS, deep)
            except Divergent as error:
                self._diverges(point, error)
                raise
            if gap.sign == 0 and not gap.exact and link.operator != "=":
                gap = self._at_tie(point, link)
        if not (gap.left.ball.is_finite() and gap.right.ball.is_finite()):
            self._check_infinite(gap)
        if link.breaks(gap):
            raise Counterexample(point, self._verified(point, gap))
        return gap

    def _at_tie(self, point: Point, link: Link, suspect: bool = False) -> Gap:
        """The sides of an inequality agree to a few digits; look closer."""
        suspect = (suspect or _is_modest(point)) and 0 not in SIGNS[link.operator]
        gap = link.gap(point, deep=suspect or not self.region.symbols or link.effort is not CALCULUS and len(self.trials) < 3)
        if gap.sign or gap.exact or not (suspect or 0 not in SIGNS[link.operator]):
            return gap
        if suspect and self.link.is_tie(point):
            return gap._replace(exact=True)
        self.doubt = self.doubt or (point if suspect else None)
        raise Unreachable("the sides could not be told apart")

    def _verified(self, point: Point, seen: Gap) -> Gap:
        """The same from the definitions. An estimate has to be met again at a higher precision."""
        if seen.sign == 0:
            return self.link.gap(point)._replace(sign=0, exact=True)
        try:
            with time_limit(4 * POINT_SECONDS):
                gap = self.link.gap(point, deep=True)
                again = gap if gap.certified else self.link.gap(point, self.link.digits + 20, deep=True)
            if seen.sign == gap.sign == again.sign and (not gap.ball.is_finite() or gap.ball.overlaps(again.ball)):
                return gap
        except Unreachable:
            pass
        self.doubt = point
        raise Unreachable("a difference was seen once, but not again")

    def _is_stated(self) -> bool:
        """Whether no symbol is merely "any real at which the formulas are defined"."""
        return self.link.symbols <= self.link.where.symbols

    def _check_infinite(self, gap: Gap) -> None:
        """An infinite value counts if it is written, or if an integral or a sum diverges in a stated range."""
        for side, (ball, *_) in zip(self.link.sides, (gap.left, gap.right), strict=True):
            if not (ball.is_finite() or side.is_infinite or self.link.sides.has(sp.Piecewise) and side.has(sp.oo, -sp.oo)):
                if not (side.has(sp.Integral, sp.Sum) or side.has(sp.oo, -sp.oo)) or not (self._is_stated() or gap.sign == 0):
                    raise Undefined("a side is infinite")

    def _diverges(self, point: Point, error: Divergent) -> None:
        if self.link.operator == "=" and self._is_stated():
            for side, name in zip(self.link.sides, ("right", "left"), strict=True):
                with suppress(Unreachable):
                    if side.is_Number and side.is_finite or enclose(side, point, 3).ball.is_finite():
                        raise Counterexample(point, None, f"the {name} side has no value: {error}")

    def _at(self, point: Point, x: sp.Symbol, value: sp.Expr, link: Link) -> Trial | None:
        moved = self.region.complete({y: value if y == x else point[y] for y in self.region.symbols})
        return moved and self.attempt(moved, link)

    def _descend(self, link: Link) -> None:
        apart = [trial for trial in self.trials if trial.margin > 0]
        symbols = self.region.symbols
        if len(symbols) == 1:
            self._follow_dips(self.trials, symbols[0], link)
            return
        modest = [trial for trial in apart if _is_modest(trial.point)]
        starts = [_lowest(modest), _lowest(apart), *modest[:2]] if modest else apart[:2]
        for _ in range(3):
            for index, start in enumerate(starts):
                for x in symbols if self.budget > 0 else ():
                    values = self.region.menu(x, start.point)[: link.effort.points // 3]
                    line = [self._at(start.point, x, self.region.number(value), link) for value in values]
                    known = len(self.trials)
                    self._follow_dips([start, *filter(None, line)], x, link)
                    found = [start, *filter(None, line), *self.trials[known:]]
                    starts[index] = start = _lowest(trial for trial in found if trial.margin > 0)

    def _follow_dips(self, trials: list[Trial], x: sp.Symbol, link: Link) -> None:
        line = sorted({_position(trial, x): trial for trial in trials}.items(), key=lambda pair: pair[0])
        line = [trial for _, trial in line]
        dips = [
            (b[measure] / min(a[measure], c[measure]), index, measure)
            for index, (a, b, c) in enumerate(zip(line, line[1:], line[2:], strict=False))
            for measure in (1, 2)
            if b[measure] < a[measure] and b[measure] <= c[measure] > 0
        ]
        for index, measure in list({i: m for _, i, m in sorted(dips, key=lambda dip: dip[0].mid())}.items())[:DIPS]:
            self._narrow(*line[index : index + 3], measure, x, link)

    def _narrow(self, a: Trial, b: Trial, c: Trial, measure: int, x: sp.Symbol, link: Link) -> None:
        """Golden section around b, the lowest of three, until the dip is seen to have a floor above 0."""
        depth = max(a[measure], c[measure])
        for step in range(GOLDEN_STEPS):
            low, middle, high = (_position(trial, x) for trial in (a, b, c))
            if step > 2 and max(a[measure], c[measure]) < 1.01 * b[measure]:
                return
            value = middle + fmpq(3, 8) * (high - middle if high - middle > middle - low else low - middle)
            if x in link.where.integers:
                if high - low <= 2:
                    return
                value = fmpq(value.round())
            if self.budget < 0 or (new := self._at(b.point, x, exact(value), link)) is None:
                break
            if new[measure] < b[measure]:
                a, b, c = (a, new, b) if value < middle else (b, new, c)
            else:
                a, c = (new, c) if value < middle else (a, new)
        if 0 not in SIGNS[link.operator] and 0 < b[measure] < 1e-8 * depth:
            self._identify(b.point, x, arb(low).union(arb(high)), link)

    def _identify(self, near: Point, x: sp.Symbol, bracket: arb, link: Link) -> None:
        """The margin of a strict inequality comes down to 0 in the bracket."""
        value = next(recognized(bracket, 10**4), None)
        if value is None:
            self.doubt = self.doubt or near
        elif point := self.region.complete({y: value if y == x else near[y] for y in self.region.symbols}):
            with suppress(Unreachable):
                if link.breaks(gap := self._at_tie(point, link, suspect=True)):
                    raise Counterexample(point, self._verified(point, gap))


def _balanced(link: Link) -> Link:
    """a − b against 0 as a against b, since only then is there a scale for the margin."""
    if 0 not in link.sides or not (difference := link.left - link.right).is_Add:
        return link
    minus = [term for term in difference.args if term.could_extract_minus_sign()]
    right = -sp.Add(*(minus if 0 < len(minus) < len(difference.args) else difference.args[:1]))
    return replace(link, left=difference + right, right=right)


def _position(trial: Trial, x: sp.Symbol) -> fmpq:
    value = trial.point[x]
    return fmpq(value.p, value.q) if value.is_Rational else ball_at(value, {}, 200).ball.mid().fmpq()


def _lowest(trials: Iterable[Trial]) -> Trial:
    return min(trials, key=lambda trial: (trial.relative, trial.margin))


def _is_modest(point: Point) -> bool:
    """Whether the numbers are too ordinary for two different values to agree to hundreds of digits."""
    return all(not x.is_Rational or (x.q <= 12 and abs(x.p) <= 8 * x.q) for x in point.values())
