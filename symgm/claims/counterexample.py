"""The search for a counterexample: which points are tried, and in which order.

After a few simple points come a grid over the whole region, both sides of each kink, and the extremes of
sines and cosines. An inequality's margin is then minimized along each axis. Where the sides agree, a tiny
difference is sought. Last, the margin is followed in all symbols at once, to magnitudes and orders that the
grid does not reach. The choice of points is heuristic; evidence.py decides what each shows.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import filterfalse, islice, product

import sympy as sp
from flint import fmpq

from symgm.budget import MILLION, work_limit
from symgm.claims.difference import difference_at
from symgm.claims.effort import (
    CALCULUS,
    ELEMENTARY,
    FINITE_SUM,
    effort_for,
    has_limited_orders,
    is_affordable,
)
from symgm.claims.evidence import MARGIN_DIGITS, Counterexample, Evidence
from symgm.claims.relation import Relation
from symgm.errors import NO_VALUE, OutOfWork, TooLarge, Undefined
from symgm.formula.conditions import Conditions, tied_symbols
from symgm.formula.nodes import Argmax
from symgm.heuristics.estimate import approximation_at
from symgm.heuristics.search.local_search import LocalSearch, VanishingMargin
from symgm.heuristics.search.margins import Margins
from symgm.heuristics.search.region import SearchRegion, kinks
from symgm.heuristics.search.simple_numbers import has_small_height, height, rational, recognized
from symgm.heuristics.search.trig_points import extremes_and_zeros, near_periods
from symgm.heuristics.search.valleys import Valleys
from symgm.numeric.compile import is_costly
from symgm.numeric.exact import Point
from symgm.symbolic.polynomials import to_rational

SIMPLE_POINTS = 100
CHEAP_WORK = 0.2 * MILLION  # integrals and sums get DEEP_DIGITS and FAR only while no value has cost more
DEEP_DIGITS = (120, 260, 550, 1100)  # the last two only without symbols
FAR = [sign * sp.Integer(10) ** n for n in (4, -5, 8, -10, 16) for sign in (1, -1)]
MAX_KINKS, KINK_POINTS = 4, 6  # kinks that are crossed, and simple points before their sign is proved
STARTS = 3  # trials from which a kink is crossed, or at which a tiny difference is sought
VALLEY_POINTS = 30  # no point gets more than this fraction of the work for valleys
LONE_REACH = 10_000  # the power of ten to which a lone symbol of an elementary formula is followed
ROOT_REACH = 20  # the same where an equation is solved by a root, since SymPy factors what is under it
VALLEY_FAILURES = 6  # points that seem to be counterexamples, before the search gives up confirming one
ARGMAX_WORK, ARGMAX_BITS = 5 * MILLION, 100
FINE_DECADES = range(9, 1000)  # a written number of such a size adds magnitudes of its own to the grid
MAX_DENOMINATOR = 10**4  # of a point at which a margin vanishes
MAX_EXACT_BITS = 2000  # SymPy would take long over a root of a longer number, which it tries to factor
SIMPLER, SIMPLER_COSTLY = (12, None), (3, 8)  # the simplest candidates, and all values, to shorten a witness


class Search(Evidence):
    """A search over the relation's symbols and any further `symbols`. Its methods raise Counterexample."""

    def __init__(self, claim: Relation, symbols: Iterable[sp.Symbol] = ()) -> None:
        self._symbols = claim.symbols.union(symbols)
        self.region = SearchRegion(claim.where, self._symbols, (1,))
        super().__init__(claim, has_other_points=bool(self.region.symbols))
        self.unsolved = self.region.solved.unsolved  # equations of which some solutions are never tried
        self._simple = enumerate(self.region.points(SIMPLE_POINTS))

    def try_simple_points(self, count: int) -> None:
        """Try `count` more simple points. Costly formulas are used as written at the first one only."""
        for index, point in islice(self._simple, count):
            self.attempt(self.claim.closed if index and is_costly(self.claim.sides) else self.claim, point)

    def try_everything(self) -> None:
        """Run the whole search, for each solution of the equations among the conditions."""
        form = _balanced(self.claim.closed)
        effort = effort_for(form.sides)
        self.postponed = []
        if self.region.symbols:
            self._search_region(form)
        ties = [] if form.is_strict else [trial.point for trial in self.trials if trial.margin == 0]
        for point in ties[: 1 if effort is CALCULUS or not self.region.symbols else STARTS]:
            with suppress(TooLarge):
                self._seek_tiny_difference(form, point)
        has_short_reach = effort is CALCULUS or (effort is FINITE_SUM and form.operator != "=")
        for x in self.region.symbols if has_short_reach and self.trials else ():
            points = (self.region.moved(self.trials[0].point, {x: value}) for value in FAR)
            if not all(self._attempt_if_cheap(form, point) for point in points if point):
                break
        if form.operator not in ("=", "!=") and self.region.symbols and self.trials:
            self._follow_valleys(form)
        self.verify_postponed()
        for where in self.region.solved.branches:
            with suppress(Undefined):  # the conditions rule this branch out
                claim = replace(self.claim, where=Conditions(domain=self.claim.where.domain) & where)
                branch = Search(claim, tied_symbols(self.claim.where, self._symbols))
                branch.try_simple_points(2)
                branch.try_everything()
                self.unresolved = self.unresolved or branch.unresolved
                self.unsolved, self.trials = self.unsolved + branch.unsolved, self.trials + branch.trials

    def simplest(self, found: Counterexample) -> Counterexample:
        """Return a counterexample with simpler numbers, or else the one that was found."""
        for x in self.region.symbols if found.difference and found.difference.sign else ():
            for value in self._simpler(x, found.point):
                try:
                    point = self.region.moved(found.point, {x: to_rational(value)})
                    if point and not self._is_costly_repeat(point):
                        self.attempt(self.claim.closed, point)
                except Counterexample as simpler:
                    if simpler.difference and simpler.difference.sign:
                        found = simpler
                        break
        return found

    def _search_region(self, form: Relation) -> None:
        effort, has_limit = effort_for(form.sides), form.sides.has(sp.Limit)
        self._try_grid(form)
        if effort is not CALCULUS or has_limit:  # a limit may take another value just on a kink
            for kink in islice(filterfalse(is_costly, dict.fromkeys(kinks(form.sides))), MAX_KINKS):
                self._cross_kink(form, kink, ["<=", ">=", *["!="] * has_limit])
        for point in extremes_and_zeros(self.region, form.sides, self.trials[0].point) if self.trials else ():
            self.probe(form, point)
        if form.operator != "=" and self.trials:
            # Valleys are followed later and far more cheaply, but that finds no point of equality.
            is_left_to_valleys = (
                len(self.region.symbols) > 1 and form.operator != "!=" and effort is not CALCULUS
            )
            budget = effort.descent // ((2 if form.is_strict else 8) if is_left_to_valleys else 1)
            local = LocalSearch(self.region, partial(self.attempt, form), budget)
            for vanishing in local.run(self.trials[:]):
                self._identify(form, vanishing)
            if effort is not CALCULUS:
                self._line_up_sines(form, local)
            if form.operator != "!=" and effort is ELEMENTARY and len(self.trials[0].point) == 1:
                self._try_global_minimum(form)
        for point in self.region.lattice(effort.lattice):
            self.attempt(form, point)

    def _follow_valleys(self, form: Relation) -> None:
        """Follow the margin by quick values, and try the relation in earnest where it seems to fail."""
        if has_limited_orders(form.sides) and effort_for(self.claim.sides) is FINITE_SUM:
            form = _balanced(self.claim)  # its terms can be added further than its closed form reaches
        effort, self.tries_large_orders = effort_for(form.sides), True
        reach = LONE_REACH if effort is ELEMENTARY and len(self.region.symbols) == 1 else effort.reach
        if any(
            not x.exp.is_Integer for value in self.region.solved.fixed.values() for x in value.atoms(sp.Pow)
        ):
            reach = min(reach, ROOT_REACH)
        sides = form.sides if form.operator[0] == "<" else sp.Tuple(form.right, form.left)
        most, affordable = effort.valleys / VALLEY_POINTS, partial(is_affordable, sides, large=True)
        valleys = Valleys(self.region, Margins(self.region, sides, affordable, effort.bits, most), reach)
        for point in islice(valleys.failures(effort.valleys), VALLEY_FAILURES):
            self.attempt(form, point, deep=True)
        # Far out, the sides of a sharp inequality share many digits.
        precise = form if is_costly(sides) else replace(form, digits=max(form.digits, effort.bits // 4))
        for point in valleys.furthest():  # so that the verdict says how far the search went
            with suppress(OutOfWork), work_limit(2 * most):
                self.probe(precise, point)

    def _try_grid(self, form: Relation) -> None:
        """Widen the region to the magnitudes that suit the relation, and try points all over it."""
        effort = effort_for(form.sides)
        decades, count = effort.decades, effort.points
        if form.operator == "=" and effort is not CALCULUS:  # a false identity is seldom false only far out
            decades, count = decades if effort is ELEMENTARY else decades[:2], count // 3
        finest = max((abs(_decade(rational(x))) for x in form.sides.atoms(sp.Rational)), default=0)
        if effort is ELEMENTARY and finest in FINE_DECADES:  # a root outweighs 1e-30 until it is below 1e-60
            decades += (finest, 2 * finest + 2, 4 * finest)
        self.region = SearchRegion(form.where, self._symbols, decades, form.sides)
        special = (*self.region.corners(count // 4), *self.region.degenerate_points(self.claim.sides, count))
        for point in (*self.region.points(count), *special):
            if not self._is_costly_repeat(point):
                self.attempt(form, point)

    def _cross_kink(self, form: Relation, kink: sp.Expr, operators: Iterable[str]) -> None:
        """For each operator, seek a point at which `kink operator 0` fails, and try the relation there."""
        for operator in operators:
            side = Search(Relation(kink, operator, sp.S.Zero, form.where))
            try:
                side.try_simple_points(KINK_POINTS)
                if not side.claim.is_provable():
                    side.try_everything()
            except Counterexample as beyond:
                values = side.simplest(beyond).point
                for trial in self.trials[:STARTS]:  # which give the values of the other symbols
                    if point := self.region.moved(trial.point, values):
                        self.attempt(form, point)

    def _identify(self, form: Relation, vanishing: VanishingMargin) -> None:
        """Refute a strict inequality where its margin vanishes, if that place is a simple exact number."""
        if not form.is_strict:
            return
        if (value := next(recognized(vanishing.bracket, MAX_DENOMINATOR), None)) is None:
            self.unresolved = self.unresolved or vanishing.point
        elif point := self.region.moved(vanishing.point, {vanishing.x: value}):
            self.try_equality(form, point)

    def _line_up_sines(self, form: Relation, local: LocalSearch) -> None:
        """Walk by near-periods, which lines up sines that have no common period."""
        simple = [trial for trial in self.trials if trial.margin > 0 and has_small_height(trial.point)]
        simple.sort(key=lambda trial: trial.margin)
        for x, start in product(self.region.symbols, simple[:2]):
            local.walk(start, x, near_periods(form.sides, x, start.point, x in form.where.integers))

    def _try_global_minimum(self, form: Relation) -> None:
        """Try the margin's minimum as branch and bound finds it, which no narrow dip escapes."""
        [x], excess = self.region.symbols, (form.left - form.right) * (1 if form.operator[0] == "<" else -1)
        low, high, *_ = form.where.range_of(x)
        with suppress(*NO_VALUE), work_limit(ARGMAX_WORK):
            place = approximation_at(Argmax(excess, (x, low, high)), {}, ARGMAX_BITS).interval
            if place.is_finite() and (point := self.region.complete({x: to_rational(place.mid().fmpq())})):
                self.attempt(form, point)

    def _seek_tiny_difference(self, form: Relation, point: Point) -> None:
        """Compare far more digits, and then try to prove a difference beyond them, as in erf(1000) = 1."""
        is_calculus = effort_for(form.sides) is CALCULUS
        if not is_calculus:
            self.attempt(form, point, deep=True)
        for digits in DEEP_DIGITS[: 2 if form.symbols else None] if is_calculus else ():
            deeper = replace(form, digits=max(digits, form.digits))
            if not self._attempt_if_cheap(deeper, point) or 4 * self.costliest > CHEAP_WORK:
                break  # twice the digits cost four times as much, or more
        opposite = {"=": "!=", "<=": ">", ">=": "<"}[form.operator]
        is_long = any(x.is_Rational and (x.p * x.q).bit_length() > MAX_EXACT_BITS for x in point.values())
        if not (form.symbols and (is_calculus or is_long)) and self.claim.closed.is_provable_at(
            point, opposite
        ):
            difference_at(
                self.claim, point, MARGIN_DIGITS
            )  # which raises unless the written sides have values
            raise Counterexample(point, None, f"the sides are very close, but provably left {opposite} right")

    def _is_costly_repeat(self, point: Point) -> bool:
        """Tell whether an integral was tried at the point. Cheap sides are tried again, in another form."""
        is_calculus = effort_for(self.claim.closed.sides) is CALCULUS
        return is_calculus and any(point == seen for seen, *_ in (*self.trials, *self.failures))

    def _attempt_if_cheap(self, form: Relation, point: Point) -> bool:
        """Take a deep look if all values so far were cheap and proven, and tell whether the relation held."""
        return self.certified and self.costliest < CHEAP_WORK and bool(self.attempt(form, point, deep=True))

    def _simpler(self, x: sp.Symbol, point: Point) -> Iterator[fmpq]:
        """Yield the simplest candidates, powers of ten and roundings that are simpler than x's value."""
        now = rational(point[x])
        simplest, most = SIMPLER_COSTLY if effort_for(self.claim.closed.sides) is CALCULUS else SIMPLER
        scale = fmpq(10) ** -_decade(now)
        values = sorted(self.region.candidates(x, point, critical=False), key=height)[:simplest]
        values += [(1 if now > 0 else -1) * fmpq(10) ** (-n if scale > 1 else n) for n in range(1, 12)]
        values += [fmpq((now * scale * 10**n).round()) / (scale * 10**n) for n in range(40)]
        return islice((value for value in values if height(value) < height(now)), most)


def _decade(value: fmpq) -> int:
    """Return log₁₀|value|, to within 1."""
    return len(str(abs(value.p))) - len(str(value.q))


def _balanced(claim: Relation) -> Relation:
    """Return a − b against 0 as a against b, since only then is there a scale for the margin."""
    if 0 not in claim.sides or not (difference := claim.left - claim.right).is_Add:
        return claim
    minus = [term for term in difference.args if term.could_extract_minus_sign()]
    right = -sp.Add(*(minus if 0 < len(minus) < len(difference.args) else difference.args[:1]))
    return replace(claim, left=difference + right, right=right)
