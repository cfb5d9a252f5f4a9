"""The search for a counterexample.

A claim is tried all over its region, simplified and in closed form, and an inequality's margin is minimized.
Whatever seems to break the claim is computed again from the formulas as written before it is believed.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import filterfalse, islice, product

import sympy as sp
from flint import arb, fmpq

from symgm.claims.relation import CALCULUS, ELEMENTARY, FINITE_SUM, SPECIAL, Gap, Link
from symgm.errors import NO_VALUE, Divergent, NotComputed, OutOfTime, Undefined, Unreachable
from symgm.formula.conditions import Conditions, tied_symbols
from symgm.formula.nodes import Argmax
from symgm.heuristics.estimate import approximate, approximation_at
from symgm.heuristics.search.local_search import Descent, Touch, Trial
from symgm.heuristics.search.region import Region, height, is_modest, kinks, rational, recognized
from symgm.heuristics.search.trig_points import crests, strides
from symgm.numeric.compile import is_costly
from symgm.numeric.exact import Point
from symgm.numeric.truth import allows
from symgm.symbolic.polynomials import exact
from symgm.symbolic.signs import SIGNS
from symgm.timeout import time_limit

POINT_SECONDS = 5
# Integrals and sums get more digits, and points far out, only as long as no value has been slow.
QUICK_SECONDS = 0.2
DEEP_DIGITS = (120, 260, 550, 1100)
FAR = [sign * sp.Integer(10) ** n for n in (4, -5, 8, -10, 16) for sign in (1, -1)]
MARGIN_DIGITS = 12
MAX_KINKS = 4
WRITTEN_TRIES = 6
LONGEST_SUM = 2000  # that is added up where its closed form has no value
RAYS = 24
CLOSE = 0.9999  # a relative margin; a ray is followed while the sides are within a factor of 20,000


class Counterexample(Exception):
    """Ends the search. Without a `gap`, `cause` says what is wrong."""

    def __init__(self, point: Point, gap: Gap | None, cause: str = "") -> None:
        self.point, self.gap, self.cause = point, gap, cause


class Search:
    """Its methods raise Counterexample, or else add to the record of what was seen."""

    def __init__(self, link: Link, symbols: Iterable[sp.Symbol] = ()) -> None:
        self.link, self.is_strict = link, 0 not in SIGNS[link.operator]
        self.symbols = link.symbols.union(symbols)
        self.region = Region(link.where, self.symbols, (1,))
        self.trials: list[Trial] = []
        self.failures: list[tuple[Point, Unreachable]] = []  # allowed points that gave no answer
        self.doubt: Point | None = None  # where the claim seemed to fail, which could not be shown
        self.unsolved = self.region.unsolved  # equations whose solutions are only met by chance
        self.certified = True
        self._is_checked = False  # whether the formulas as written have had values somewhere
        self._slowest = 0.0  # a point that takes far longer than any other is given up
        self._simple = enumerate(self.region.points(100))

    def glance(self, count: int) -> None:
        """Try some more simple points. If the written formulas are slow, they are used for the first only."""
        for index, point in islice(self._simple, count):
            self._attempt(self.link.closed if index and is_costly(self.link.sides) else self.link, point)

    def require_as_written(self) -> None:
        """Raise unless the formulas as written bear out the claim at some point, if only to a few digits."""
        points, first = [trial.point for trial in self.trials] or [self.doubt or {}], len(self.failures)
        for point in sorted(points, key=lambda point: not is_modest(point))[:WRITTEN_TRIES]:
            if not self._is_checked:
                self._attempt(replace(self.link, digits=MARGIN_DIGITS), point)
        if not self._is_checked:
            cause = f": {self.failures[-1][1]}" if self.failures[first:] else ""
            raise NotComputed(f"the formulas could be evaluated only in a rewritten form{cause}")

    def scour(self) -> None:
        """Try hard."""
        link = _balanced(self.link.closed)
        if self.region.symbols:
            self._roam(link)
        ties = [] if self.is_strict else [trial.point for trial in self.trials if trial.margin == 0]
        for point in ties[: 1 if link.effort is CALCULUS or not self.region.symbols else 3]:
            self._look_deeper(link, point)
        is_near = link.effort is CALCULUS or (link.effort is FINITE_SUM and link.operator != "=")  # so far
        for x in self.region.symbols if is_near and self.trials else ():
            points = (self.region.moved(self.trials[0].point, {x: value}) for value in FAR)
            if not all(self._venture(link, point) for point in points if point):
                break
        for where in self.region.branches:
            with suppress(Undefined):  # the conditions rule this one out
                branch = Search(replace(self.link, where=where), tied_symbols(self.link.where, self.symbols))
                branch.glance(2)
                branch.scour()
                self.doubt, self.unsolved = self.doubt or branch.doubt, self.unsolved + branch.unsolved
                self.trials += branch.trials

    def _roam(self, link: Link) -> None:
        self._cover(link)
        has_cases = link.sides.has(sp.Limit)  # that are left to it, perhaps at single points
        if link.effort is not CALCULUS or has_cases:
            for kink in islice(filterfalse(is_costly, dict.fromkeys(kinks(link.sides))), MAX_KINKS):
                self._cross(link, kink, ["<=", ">=", *["!="] * has_cases])
        for start in [trial.point for trial in self.trials[:1]]:
            for point in crests(self.region, link.sides, start):
                self._probe(link, point)
        if link.operator != "=" and self.trials:
            descent = Descent(self.region, partial(self._attempt, link), link.effort.descent)
            for touch in descent.run(self.trials[:]):
                self._identify(link, touch)
            if link.effort is not CALCULUS:
                self._go_far(link, descent)
            if link.operator != "!=" and link.effort is ELEMENTARY and len(self.trials[0].point) == 1:
                self._try_worst_place(link)
        for point in self.region.lattice(link.effort.lattice):
            self._attempt(link, point)

    def _go_far(self, link: Link, descent: Descent) -> None:
        """Let waves line up; and scale the symbols together, which shows a tail bound's wrong rate."""
        modest = sorted(
            (t for t in self.trials if t.margin > 0 and is_modest(t.point)), key=lambda t: t.margin
        )
        for x, start in product(self.region.symbols, modest[:2]):
            descent.walk(start, x, strides(link.sides, x, start.point, x in link.where.integers))
        for ray in self.region.rays([trial.point for trial in modest], RAYS):
            for point in ray:
                if not ((trial := self._probe(link, point)) and trial.relative < CLOSE):
                    break

    def _probe(self, link: Link, point: Point) -> Trial | None:
        """An attempt at a point that is apt to be singular or slow, and so need not give an answer."""
        count, trial = len(self.failures), self._attempt(link, point)
        del self.failures[count:]
        return trial

    def _look_deeper(self, link: Link, point: Point) -> None:
        """Look for a tiny difference. It may be provable yet beyond any precision, as in erf(1000) = 1."""
        if link.effort is not CALCULUS:
            self._attempt(link, point, deep=True)
        for digits in DEEP_DIGITS[: 2 if link.symbols else None] if link.effort is CALCULUS else ():
            if not self._venture(replace(link, digits=max(digits, link.digits)), point):
                break
            if self._slowest > QUICK_SECONDS / 4:  # the next look takes four times as long, or more
                break
        opposite = {"=": "!=", "<=": ">", ">=": "<"}[link.operator]
        is_slow = link.symbols and (link.effort is CALCULUS or any(map(_is_long, point.values())))
        if not is_slow and self.link.closed.is_provable_at(point, opposite):
            self.link.gap(point, MARGIN_DIGITS)  # which raises unless the written formulas have values
            raise Counterexample(point, None, f"the sides are very close, but provably left {opposite} right")

    def _cover(self, link: Link) -> None:
        effort, decades, count = link.effort, link.effort.decades, link.effort.points
        if link.operator == "=" and effort is not CALCULUS:  # a false identity is seldom false only far out
            decades, count = decades if effort is ELEMENTARY else decades[:2], count // 3
        finest = max(
            (abs(len(str(x.p)) - len(str(x.q))) for x in map(rational, link.sides.atoms(sp.Rational))),
            default=0,
        )
        if effort is ELEMENTARY and 8 < finest < 1000:  # a root can outweigh 1e-30 until it is below 1e-60
            decades += (finest, 2 * finest + 2, 4 * finest)
        self.region = Region(link.where, self.symbols, decades, link.sides)
        # Points are tried again where that is cheap, so that all margins are those of one form of the claim.
        seen = [point for point, *_ in (*self.trials, *self.failures) if effort is CALCULUS]
        special = (*self.region.outposts(count // 4), *self.region.coincidences(self.link.sides, count))
        for point in (*self.region.points(count), *special):
            if point not in seen:
                self._attempt(link, point)

    def _venture(self, link: Link, point: Point) -> bool:
        """An attempt that may be left out or cut short. It is not recorded, so all runs report alike."""
        return self.certified and self._slowest < QUICK_SECONDS and bool(self._attempt(link, point, True))

    def _cross(self, link: Link, kink: sp.Expr, operators: Iterable[str]) -> None:
        """If `kink operator 0` at all points so far, look for one at which it is not so."""
        for operator in operators:
            side = Search(Link(kink, operator, sp.S.Zero, link.where))
            try:
                side.glance(6)
                if not side.link.is_provable():
                    side.scour()
            except Counterexample as beyond:
                values = side.simplest(beyond).point
                for trial in self.trials[:3]:  # for the values of the other symbols
                    if point := self.region.moved(trial.point, values):
                        self._attempt(link, point)

    def _try_worst_place(self, link: Link) -> None:
        """A maximum that is found over intervals cannot hide between points."""
        [x], excess = self.region.symbols, (link.left - link.right) * (1 if link.operator[0] == "<" else -1)
        low, high, *_ = link.where.range_of(x)
        with suppress(*NO_VALUE), time_limit(POINT_SECONDS):
            place = approximation_at(Argmax(excess, (x, low, high)), {}, 100).interval
            if place.is_finite() and (point := self.region.complete({x: exact(place.mid().fmpq())})):
                self._attempt(link, point)

    def simplest(self, found: Counterexample) -> Counterexample:
        """A counterexample with simpler numbers, if there is one."""
        for x in self.region.symbols if found.gap and found.gap.sign else ():
            for value in self._simpler(x, found.point):
                try:
                    if point := self.region.moved(found.point, {x: exact(value)}):
                        self._attempt(self.link.closed, point)
                except Counterexample as simpler:
                    if simpler.gap and simpler.gap.sign:
                        found = simpler
                        break
        return found

    def _simpler(self, x: sp.Symbol, point: Point) -> Iterator[fmpq]:
        """The simplest numbers, powers of ten, and the value's own roundings, as far as they are simpler."""
        now, is_slow = rational(point[x]), self.link.closed.effort is CALCULUS
        scale = fmpq(10) ** (len(str(now.q)) - len(str(abs(now.p))))
        values = sorted(self.region.menu(x, point, landmarks=False), key=height)[: 3 if is_slow else 12]
        values += [(1 if now > 0 else -1) * fmpq(10) ** (-n if scale > 1 else n) for n in range(1, 12)]
        values += [fmpq((now * scale * 10**n).round()) / (scale * 10**n) for n in range(40)]
        return islice((value for value in values if height(value) < height(now)), 8 if is_slow else None)

    def _attempt(self, link: Link, point: Point, deep: bool = False) -> Trial | None:
        if any(isinstance(error, OutOfTime) and point == late for late, error in self.failures):
            return None
        try:
            if len(self.trials) > 2 and not link.is_affordable(point):
                return None
            gap = self._measure(link, point, deep)
        except NO_VALUE as error:
            if deep:
                return None
            is_short = self.link.effort is FINITE_SUM and all(abs(x) <= LONGEST_SUM for x in point.values())
            if link.sides != self.link.sides and (is_modest(point) or is_short):
                return self._attempt(self.link, point, deep)  # a closed form may have a pole of its own
            self.failures.append((point, error))
            return None
        if link.breaks(gap):
            self._verify(point, gap)
            return None
        size, margin = (
            abs(gap.left.interval) + abs(gap.right.interval),
            abs(gap.interval).mid() if gap.sign else arb(0),
        )
        trial = Trial(point, margin, (margin / size).mid() if gap.sign and size.is_finite() else margin)
        if not deep:
            self.certified &= gap.certified
            self.trials.append(trial)
        return trial

    def _measure(self, link: Link, point: Point, deep: bool) -> Gap:
        is_slow = link.effort not in (ELEMENTARY, SPECIAL) and bool(self.region.symbols or deep)
        start = time.process_time()
        seconds = min(POINT_SECONDS, 1 + 10 * self._slowest) if self.trials else POINT_SECONDS
        seconds = min(1, 2 * QUICK_SECONDS + 8 * self._slowest) if deep else round(seconds)
        with time_limit(seconds) if is_slow else nullcontext():
            try:
                digits = None if link.operator == "=" else MARGIN_DIGITS
                gap = link.gap(point, digits, deep and link.effort is not CALCULUS)  # whose digits are raised
            except Divergent as error:
                self._refute_divergence(point, error)
                raise
            if not (
                (gap.left.interval.is_finite() and gap.right.interval.is_finite())
                or self._may_be_infinite(gap)
            ):
                raise Undefined("a side is infinite")
            self._is_checked |= link.sides == self.link.sides
            self._slowest = max(self._slowest, time.process_time() - start)
            if gap.sign == 0 and not gap.exact and link.operator != "=":
                return self._closer(link, point, is_modest(point))
        return gap

    def _closer(self, link: Link, point: Point, is_suspect: bool) -> Gap:
        """The sides of an inequality agree to a few digits. At a suspect point, that suggests equality."""
        gap = link.gap(point, deep=self.is_strict and is_suspect)
        if gap.sign or gap.exact or not self.is_strict:
            return gap
        if is_suspect and self.link.is_provable_at(point):
            return gap._replace(exact=True)
        if is_suspect and self.doubt is None:
            self.doubt = point
        raise NotComputed("the sides could not be told apart")

    def _identify(self, link: Link, touch: Touch) -> None:
        """A strict inequality fails where its margin comes down to 0, if that place can be named."""
        if not self.is_strict:
            return
        if (value := next(recognized(touch.bracket, 10**4), None)) is None:
            self.doubt = self.doubt or touch.point
        elif point := self.region.moved(touch.point, {touch.x: value}):
            with suppress(*NO_VALUE):
                if link.breaks(gap := self._closer(link, point, True)):
                    self._verify(point, gap)

    def _verify(self, point: Point, seen: Gap) -> None:
        """Refute if the definitions show the same. An estimate has to be met again at a higher precision."""
        link, deep = self.link, seen.sign != 0
        with suppress(*NO_VALUE), time_limit(4 * POINT_SECONDS):
            if not allows(Conditions(domain=link.where.domain), point):
                return
            digits = max(link.digits, seen.shared_digits + 10 if link.effort is CALCULUS else 0)
            try:
                gap = link.gap(point, digits, deep)
            except Undefined as error:  # simplifying has widened the domain
                self.failures.append((point, error))
                return
            again = gap if gap.certified else link.gap(point, digits + 20, deep)
            if seen.sign == gap.sign == again.sign and (
                gap is again or gap.interval.overlaps(again.interval)
            ):
                raise Counterexample(point, gap)
        self.doubt = point

    def _may_be_infinite(self, gap: Gap) -> bool:
        """An infinity counts if it is written, or if an integral or a sum diverges within stated ranges."""
        for side, (ball, _) in zip(self.link.sides, (gap.left, gap.right), strict=True):
            can_diverge = side.has(sp.Integral, sp.Sum, sp.Product, sp.oo, -sp.oo)
            if not (ball.is_finite() or side.is_infinite or (can_diverge and self.link.is_stated)):
                return can_diverge and gap.sign == 0
        return True

    def _refute_divergence(self, point: Point, error: Divergent) -> None:
        if self.link.operator == "=" and self.link.is_stated:
            for side, other in zip(self.link.sides, ("right", "left"), strict=True):
                with suppress(*NO_VALUE):
                    if approximate(side, point, 3).interval.is_finite():
                        raise Counterexample(point, None, f"the {other} side has no value: {error}")


def _is_long(value: sp.Expr) -> bool:
    """Whether SymPy would take long over a root of the number, which it tries to factor."""
    return value.is_Rational and (value.p * value.q).bit_length() > 2000


def _balanced(link: Link) -> Link:
    """a − b against 0 as a against b, since only then is there a scale for the margin."""
    if 0 not in link.sides or not (difference := link.left - link.right).is_Add:
        return link
    minus = [term for term in difference.args if term.could_extract_minus_sign()]
    right = -sp.Add(*(minus if 0 < len(minus) < len(difference.args) else difference.args[:1]))
    return replace(link, left=difference + right, right=right)
