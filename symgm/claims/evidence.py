"""Trying a relation at single points, and the record of what was seen.

A point is usually tried on the relation's closed form. Whatever seems to break the relation there is computed
again from the formulas as they were written before it counts as a counterexample.
"""

from contextlib import nullcontext, suppress
from dataclasses import replace

import sympy as sp
from flint import arb

from symgm.budget import MILLION, work_done, work_limit
from symgm.claims.difference import Difference, difference_at
from symgm.claims.effort import CALCULUS, ELEMENTARY, FINITE_SUM, SPECIAL, effort_for, is_affordable
from symgm.claims.relation import Relation
from symgm.errors import NO_VALUE, Divergent, NotComputed, OutOfWork, Undefined
from symgm.formula.conditions import Conditions
from symgm.functions.engines import SIGNS
from symgm.heuristics.estimate import approximate
from symgm.heuristics.search.local_search import Trial
from symgm.heuristics.search.simple_numbers import has_small_height
from symgm.numeric.enclose import ball_at
from symgm.numeric.exact import Point
from symgm.numeric.truth import allows, holds

# The work allowed for one value of an integral or a sum: a base, plus a multiple of the costliest value so
# far, up to a cap. A deep look is optional, and so gets less.
POINT_WORK = MILLION, 10, 5 * MILLION
DEEP_WORK = 0.4 * MILLION, 8, MILLION
WITNESS_WORK = 20 * MILLION
MARGIN_DIGITS = 12  # to which the sides of an inequality are first compared
WITNESS_DIGITS, ESTIMATE_DIGITS = 10, 20  # further digits to confirm a difference, and one that is estimated
WRITTEN_TRIES = 6  # points at which the formulas as written may be tried, if the search used other forms
LONGEST_SUM = 2000  # that is added up where its closed form has no value
LONG_WITNESS = 20_000  # terms, beyond which a shorter counterexample is sought before one is verified
ALWAYS_TRIED = 3  # points, even if their special functions have huge orders


class Counterexample(Exception):
    """The relation is false at the point. Without a `difference`, `cause` says why."""

    def __init__(self, point: Point, difference: Difference | None, cause: str = "") -> None:
        self.point, self.difference, self.cause = point, difference, cause


class Evidence:
    """What has been seen of a relation. Each method that tries a point may raise Counterexample."""

    def __init__(self, claim: Relation, has_other_points: bool) -> None:
        self.claim = claim
        self._has_other_points = has_other_points  # whether a costly point can be given up for others
        self.trials: list[Trial] = []  # the points at which it holds
        self.failures: list[tuple[Point, NotComputed | Undefined]] = []  # allowed points that gave no answer
        self.unresolved: Point | None = None  # where it seemed to fail, which could not be shown
        self.certified = True  # whether no trial rests on an estimate
        self.costliest = 0  # the most work that a trial has taken
        self.tries_large_orders = False
        # While this is a list, it takes the failures that would need very long sums to be verified.
        self.postponed: list[tuple[Point, Difference]] | None = None
        self._has_written_value = False

    def attempt(self, form: Relation, point: Point, deep: bool = False) -> Trial | None:
        """Try one form of the relation at the point, and return the trial if it holds there.

        A `deep` look goes on past agreement. It is optional, so nothing of it is recorded.
        """
        if any(isinstance(error, OutOfWork) and point == costly for costly, error in self.failures):
            return None
        try:
            if len(self.trials) >= ALWAYS_TRIED and not is_affordable(
                form.sides, lambda x: ball_at(x, point, 64).ball, self.tries_large_orders
            ):
                return None
            found = self._measure(form, point, deep)
        except NO_VALUE as error:
            if deep:
                return None
            is_sum = effort_for(self.claim.sides) is FINITE_SUM
            is_short = is_sum and all(abs(x) <= LONGEST_SUM for x in point.values())
            if form.sides != self.claim.sides and (has_small_height(point) or is_short):
                return self.attempt(self.claim, point)  # a closed form may have a pole of its own
            self.failures.append((point, error))
            return None
        if self._is_broken(found):
            self._verify(point, found)
            return None
        margin, size = abs(found.interval).mid() if found.sign else arb(0), found.size
        trial = Trial(point, margin, (margin / size).mid() if found.sign and size.is_finite() else margin)
        if not deep:
            self.certified &= found.certified
            self.trials.append(trial)
        return trial

    def probe(self, form: Relation, point: Point) -> Trial | None:
        """Attempt a point that is apt to be singular or costly, and record no failure there."""
        count, trial = len(self.failures), self.attempt(form, point)
        del self.failures[count:]
        return trial

    def try_equality(self, form: Relation, point: Point) -> None:
        """Refute a strict inequality if its sides are equal at the point, as they seem to be."""
        with suppress(*NO_VALUE):
            if self._is_broken(found := self._resolve_tie(form, point, is_suspect=True)):
                self._verify(point, found)

    def verify_postponed(self) -> None:
        """Verify the postponed failure that has the shortest sums, and postpone no more."""
        postponed, self.postponed = self.postponed, None
        if postponed:
            self._verify(*min(postponed, key=lambda failure: self._length(failure[0])))

    def require_as_written(self) -> None:
        """Raise NotComputed unless the formulas as written bear out the relation at some point."""
        points, first = [trial.point for trial in self.trials] or [self.unresolved or {}], len(self.failures)
        for point in sorted(points, key=lambda point: not has_small_height(point))[:WRITTEN_TRIES]:
            if not self._has_written_value:
                self.attempt(replace(self.claim, digits=MARGIN_DIGITS), point)
        if not self._has_written_value:
            cause = f": {self.failures[-1][1]}" if self.failures[first:] else ""
            raise NotComputed(f"the formulas could be evaluated only in a rewritten form{cause}")

    def _length(self, point: Point) -> int:
        """Return the largest value of a symbol in the limits of the sums and products as written."""
        limits = (limit for node in self.claim.sides.atoms(sp.Sum, sp.Product) for limit in node.limits)
        values = (point.get(x, sp.S.Zero) for limit in limits for x in limit.free_symbols)
        return max((abs(value.p) for value in values if value.is_Integer), default=0)

    def _is_broken(self, found: Difference) -> bool:
        return found.sign not in SIGNS[self.claim.operator] and (found.sign != 0 or found.exact)

    def _measure(self, form: Relation, point: Point, deep: bool) -> Difference:
        """Return the difference of the sides, within the work that one point is allowed."""
        effort, start = effort_for(form.sides), work_done()
        base, factor, cap = DEEP_WORK if deep else POINT_WORK
        work = min(base + factor * self.costliest, cap) if deep or self.trials else cap
        is_limited = effort not in (ELEMENTARY, SPECIAL) and (deep or self._has_other_points)
        is_limited |= effort is SPECIAL and self._has_other_points and form.operator != "="  # at large orders
        with work_limit(work) if is_limited else nullcontext():
            try:  # integrals are not looked at past agreement; their deep looks ask for more digits
                digits = None if form.operator == "=" else MARGIN_DIGITS
                found = difference_at(form, point, digits, deep and effort is not CALCULUS)
            except Divergent as error:
                self._refute_divergence(point, error)
                raise
            if not self._is_in_domain(found):
                raise Undefined("a side is infinite")
            self._has_written_value |= form.sides == self.claim.sides
            self.costliest = max(self.costliest, work_done() - start)
            if found.sign == 0 and not found.exact and form.operator != "=":
                return self._resolve_tie(form, point, has_small_height(point))
        return found

    def _resolve_tie(self, form: Relation, point: Point, is_suspect: bool) -> Difference:
        """Compare more digits where an inequality's sides agree. At a suspect point they may be equal."""
        found = difference_at(form, point, deep=form.is_strict and is_suspect)
        if found.sign or found.exact or not form.is_strict:
            return found
        if is_suspect and self.claim.is_provable_at(point):
            return found._replace(exact=True)
        if is_suspect and self.unresolved is None:
            self.unresolved = point
        raise NotComputed("the sides could not be told apart")

    def _verify(self, point: Point, seen: Difference) -> None:
        """Refute if the formulas as written show the same. An estimate must recur at a higher precision."""
        if self.postponed is not None and self._length(point) > LONG_WITNESS:
            self.postponed.append((point, seen))
            return
        claim, deep = self.claim, seen.sign != 0
        with suppress(*NO_VALUE), work_limit(WITNESS_WORK):
            stated = (need for need in claim.where.relations if need.free_symbols <= point.keys())
            is_defined = allows(Conditions(domain=claim.where.domain), point)
            if not is_defined or any(holds(need, point) is False for need in stated):
                return
            is_calculus = effort_for(claim.sides) is CALCULUS
            digits = max(claim.digits, seen.shared_digits + WITNESS_DIGITS if is_calculus else 0)
            try:
                found = difference_at(claim, point, digits, deep)
            except Undefined as error:  # simplifying has widened the domain
                self.failures.append((point, error))
                return
            again = found if found.certified else difference_at(claim, point, digits + ESTIMATE_DIGITS, deep)
            recurs = found is again or found.interval.overlaps(again.interval)
            if seen.sign == found.sign == again.sign and recurs:
                raise Counterexample(point, found)
        self.unresolved = point

    def _is_in_domain(self, found: Difference) -> bool:
        """Tell whether each side is finite, is written as ∞, or diverges within ranges that were stated."""
        for side, value in zip(self.claim.sides, (found.left, found.right), strict=True):
            if not (value.interval.is_finite() or side.is_infinite):
                can_diverge = side.has(sp.Integral, sp.Sum, sp.Product, sp.oo, -sp.oo)
                if not (can_diverge and self.claim.has_ranges):
                    return can_diverge and found.sign == 0
        return True

    def _refute_divergence(self, point: Point, error: Divergent) -> None:
        """Refute an equation within stated ranges if one side diverges and the other is finite."""
        if self.claim.operator == "=" and self.claim.has_ranges:
            for side, other in zip(self.claim.sides, ("right", "left"), strict=True):
                with suppress(*NO_VALUE):
                    if approximate(side, point, 3).interval.is_finite():
                        raise Counterexample(point, None, f"the {other} side has no value: {error}")
