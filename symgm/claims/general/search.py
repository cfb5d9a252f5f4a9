"""The search through the instances of a general claim: small ones first, then larger and stranger ones.

An inequality's margin is then lowered by random changes of single numbers. A counterexample is simplified in
the same way. The effort is counted in work, so that every machine tries the same instances.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import chain, cycle, islice
from random import Random
from typing import cast

from flint import fmpq

from symgm.budget import MILLION, work_done, work_limit
from symgm.claims.general.trial import InstanceTrial, Tester, Unresolved
from symgm.errors import NO_VALUE, NotComputed, Undefined
from symgm.formula.general.nodes import Call, Occurrence
from symgm.heuristics.search.simple_numbers import height
from symgm.instances.conditions import WEIGHTS
from symgm.instances.constraints import NotMet
from symgm.instances.draws import Pattern, Style
from symgm.instances.instance import Slot
from symgm.instances.smooth import CURVED


def _styles(text: str) -> list[tuple[int, int, Pattern]]:
    return [(int(size), int(spread), cast(Pattern, x)) for size, spread, x in map(str.split, text.split(","))]


# Sizes, spreads and patterns. The first are nearly always tried, and the others while work is left.
FIRST = _styles("""
    2 2 plain, 2 3 positive, 2 2 sparse, 2 5 plain, 3 3 plain, 3 5 positive, 1 3 plain, 3 9 fractions,
    4 9 plain, 2 3 curved, 3 2 triangular""")
FURTHER = _styles("""
    4 4 positive, 5 9 plain, 4 2 triangular, 1 1 ends, 2 1 ends, 1 1 ends,
    3 2 sparse, 3 3 equal, 2 9 skewed, 1 9 fractions, 6 5 positive, 2 4 curved, 2 1 plain, 3 9 skewed,
    4 2 equal, 2 9 fractions, 3 1 plain, 7 3 equal, 4 3 sparse, 2 3 curved, 3 4 plain, 2 2 equal, 5 3 sparse,
    8 5 plain, 2 5 positive, 4 3 diagonal, 2 3 sparse""")
# Those for long data and large matrices, for laws on many points, and for functions in an inequality.
LONG = _styles("""
    12 3 diagonal, 12 3 equal, 12 3 sparse, 12 3 decaying, 30 3 diagonal, 30 3 equal, 30 3 sparse,
    120 3 diagonal, 120 3 equal, 120 3 sparse""")
HUGE = _styles(f"2 {10**12} positive, 2 {10**12} plain")  # for a bound by a large constant
FINE, STEEP = _styles("20 999 plain, 80 999 plain"), _styles("2 2 steep") * len(CURVED)

# The work for one of the first instances, for a further one, and for a long one.
TRIAL_WORK, FURTHER_TRIAL_WORK, LONG_TRIAL_WORK = 1.5 * MILLION, 0.2 * MILLION, 0.06 * MILLION
FIRST_WORK = 4 * MILLION  # after which even the first instances are given up
COSTLY_FIRST_WORK = 0.06 * MILLION  # if the first instances took so much, a long one would not be finished
# For an equation, and else: the work and the number of further instances, and the work on long ones.
EFFORT = {True: (0.1 * MILLION, 60, 0.06 * MILLION), False: (0.25 * MILLION, 400, 0.2 * MILLION)}
GUARDED_EFFORT = 4  # times as much, where few functions obey a condition that is stated only on a range
FEW_INSTANCES, ENOUGH = 4, 10  # fewer than the first cannot uphold a claim
SCARCE_WORK, MAX_SEEDS = 3 * MILLION, 1500  # the search goes on so long, while few instances have counted
CLIMB_WORK, CLIMB_STARTS, CLIMB_STEPS = 0.5 * MILLION, 4, 150
SIMPLIFY_WORK = 0.15 * MILLION


class InstanceSearch:
    """Looks for an instance on which a link fails, and keeps a record of those on which it holds."""

    def __init__(self, tester: Tester) -> None:
        self.tester, self.problem = tester, tester.problem
        self.trials: list[InstanceTrial] = []
        self.outside: list[Undefined] = []  # why each instance that did not count lay outside the claim
        self.lost: list[NotComputed] = []  # why each of the others gave no answer
        self._solved_by = Counter[int]()  # the instances that each order of solving the conditions has given
        self._seed, self._spent = 0, 0  # the survey's next instance, and its work so far
        self._first_work = 0  # that the first instances took
        self._work, self._count, self._long_work = EFFORT[tester.operator == "="]
        if any(x.arguments and x.guards for x in self.problem.conditions):
            self._work *= GUARDED_EFFORT

    def early_counterexample(self) -> InstanceTrial | None:
        """Try one instance of each usual style. A later `counterexample` goes on from there."""
        return self._survey(len(FIRST) + len(FURTHER))

    def counterexample(self) -> InstanceTrial | None:
        """Return an instance on which the link fails, or None if the search found none."""
        return (
            self._survey(MAX_SEEDS)
            or self._try_long_ones()
            or (None if self.tester.operator == "=" else self._climb())
        )

    def simplified(self, found: InstanceTrial) -> InstanceTrial:
        """Return a counterexample with smaller sizes and simpler numbers, if they are quickly found."""
        start, before = work_done(), None
        while found is not before:
            before = found
            for slot in sorted(found.instance.drawn, key=lambda slot: not self.problem.is_size(slot[0])):
                for value in self._simpler(slot, found.instance.drawn.get(slot, fmpq(0))):
                    if work_done() - start > SIMPLIFY_WORK:
                        return found
                    trial = self._attempt(found.instance.style, {**found.instance.drawn, slot: value})
                    if trial and trial.fails:
                        found = trial
                        break
        return found

    def _attempt(
        self, style: Style, chosen: Mapping[Slot, fmpq], is_long: bool = False
    ) -> InstanceTrial | None:
        """Try an instance. Only the survey's own count against the claim if they give no answer."""
        is_needed = style.seed < len(FIRST) or self._solved_by.total() < FEW_INSTANCES
        try:
            with work_limit(LONG_TRIAL_WORK if is_long else TRIAL_WORK if is_needed else FURTHER_TRIAL_WORK):
                trial = self.tester.trial(style, chosen)
        except NO_VALUE as error:
            if isinstance(error, Undefined):
                self.outside += [] if chosen or is_long else [error]
            elif isinstance(error, Unresolved) or not (chosen or is_long):
                self.lost.append(error)
            return None
        self.trials += [] if trial.fails else [trial]
        return trial

    def _survey(self, seeds: int) -> InstanceTrial | None:
        start = work_done() - self._spent
        for size, spread, pattern in islice(chain(FIRST, cycle(FURTHER)), self._seed, seeds):
            if not self._goes_on(seed := self._seed, self._spent):
                break
            self._first_work = self._spent if seed <= len(FIRST) else self._first_work
            # A mean over several normal variables is seldom within reach unless it is that of a polynomial.
            if pattern == "curved" and self.problem.has_function_of_normal_vector:
                size = 1
            for order in self._orders(seed):
                trial = self._attempt(Style(size, spread, self._pattern(pattern, seed), seed, order), {})
                if trial and trial.fails:
                    return trial
                if trial and not trial.is_degenerate:
                    self._solved_by[order] += 1
                    break
            self._seed, self._spent = seed + 1, work_done() - start
        return None

    def _goes_on(self, seed: int, spent: int) -> bool:
        counted = self._solved_by.total()
        is_scarce = counted < FEW_INSTANCES or (counted < ENOUGH and len(self.outside) > len(self.lost))
        if seed < len(FIRST):
            return spent < FIRST_WORK
        return spent < SCARCE_WORK if is_scarce else spent < self._work and len(self.trials) < self._count

    def _pattern(self, pattern: Pattern, seed: int) -> Pattern:
        """Return the pattern, or "curved" if polynomials give no answer, as in an improper integral."""
        if not self.problem.claim.formulas.has(Call):
            return "fractions" if pattern == "curved" else pattern
        has_answer = any(trial.instance.style.pattern != "curved" for trial in self.trials)
        return (
            pattern
            if seed < 3 or has_answer or any(isinstance(x, NotMet) for x in self.outside)
            else "curved"
        )

    def _orders(self, seed: int) -> list[int]:
        """Return the orders of solving for an instance. They take turns, until one has long failed."""
        turns = [(seed // 2 + k) % len(self.tester.orders) for k in range(len(self.tester.orders))]
        return (
            turns if seed < 2 * len(FIRST) else [order for order in turns if self._solved_by[order]] or turns
        )

    def _try_long_ones(self) -> InstanceTrial | None:
        """Try extreme instances, as far as they cost little, for claims like (Σx)² ≤ 10·Σx²."""
        problem = self.problem
        has_events = problem.sides.has(Occurrence)  # whose probabilities show how many points a law has
        styles = LONG if any(map(problem.is_size, problem.names)) else FINE * has_events
        styles = styles if self._first_work < COSTLY_FIRST_WORK else []
        if self.tester.operator != "=":
            styles = HUGE + STEEP * problem.sides.has(Call) + styles
        start, order = work_done(), max(self._solved_by, key=self._solved_by.__getitem__, default=0)
        for seed, (size, spread, pattern) in enumerate(styles, len(FIRST)):
            style = Style(size, spread, pattern, seed, order)
            if (trial := self._attempt(style, {}, is_long=True)) and trial.fails:
                return trial
            if work_done() - start > self._long_work:
                break
        return None

    def _climb(self) -> InstanceTrial | None:
        """Lower the margin from the instances where it is least, and from some where the sides are equal."""
        rng, start = Random(0), work_done()
        ties = [trial for trial in self.trials if trial.margin.slack == 0]
        others = sorted((x for x in self.trials if x.margin.slack > 0), key=lambda trial: trial.margin.slack)
        # The least margins are often near a trivial equality, so some starts are taken at random.
        starts = [*others[:CLIMB_STARTS], *rng.sample(others, min(CLIMB_STARTS, len(others))), *ties[-2:]]
        for place, best in enumerate(starts, 1):
            for _ in range(CLIMB_STEPS):
                if work_done() - start > CLIMB_WORK * place / len(starts):
                    break
                if trial := self._attempt(best.instance.style, self._changed(best.instance.drawn, rng)):
                    if trial.fails:
                        return trial
                    best = (
                        trial if 0 < trial.margin.slack < best.margin.slack or not best.margin.slack else best
                    )
        return None

    def _changed(self, drawn: Mapping[Slot, fmpq], rng: Random) -> dict[Slot, fmpq]:
        """Return the numbers with one or two of them changed."""
        numbers, slots = dict(drawn), [slot for slot in drawn if not self.problem.is_size(slot[0])]
        for slot in rng.sample(slots, min(len(slots), rng.choice([1, 1, 2]))):
            x, step = numbers[slot], fmpq(rng.choice([-1, 1]), rng.choice([1, 1, 2, 4, 10, 100]))
            choices = [x + step, x + step, x * (1 + step / 2), x * fmpq(10) ** int(step.p)]
            if self.problem.has(slot[0], "event", "integer"):
                choices = [1 - x if self.problem.has(slot[0], "event") else x + step.p]
            elif slot[0] != WEIGHTS:
                choices += [-x, 0 * x, numbers[rng.choice(slots)]]
            numbers[slot] = rng.choice(choices)
        return numbers

    def _simpler(self, slot: Slot, x: fmpq) -> list[fmpq]:
        if self.problem.is_size(slot[0]):
            return [size for size in dict.fromkeys([fmpq(2), fmpq((x / 2).floor()), x - 1]) if 2 <= size < x]
        rounded = [fmpq((x * scale + fmpq(1, 2)).floor(), scale) for scale in (1, 10)]
        values = (
            [fmpq(1, k) for k in (2, 3, 4, 10)]
            if slot[0] == WEIGHTS
            else [*map(fmpq, (0, 1, -1, 2)), *rounded]
        )
        return [value for value in dict.fromkeys(values) if height(value) < height(x)]
