"""Proving that a formula is zero, or has a sign. No proof always means "not shown".

A goal is first tried by the signs that its normal form can have. Otherwise each of the `methods` may reduce
it to subgoals. All the goals that are open wait in one queue, the simplest and least derived first, so that a
short proof is found before much is spent on a long one. Numbers only suggest what to try.
"""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import sympy as sp
from mpmath.libmp import NoConvergence

from symgm.budget import MILLION, counted_cache, work_left, work_limit
from symgm.errors import NO_VALUE, Undefined
from symgm.formula.conditions import Conditions, tied_symbols
from symgm.formula.rewrite import relation
from symgm.functions.engines import SIGNS
from symgm.numeric.compile import is_costly
from symgm.symbolic.prove.facts import real_where
from symgm.symbolic.prove.methods import algebraic, calculus, cases, enclosures, forms, induction
from symgm.symbolic.prove.proof import (
    BY_SIGNS,
    NO_POINT,
    SOLVED,
    Attempt,
    Goal,
    Proof,
    Reason,
    because,
    listed,
)
from symgm.symbolic.prove.signs import Impossible, Known
from symgm.symbolic.prove.subject import Subject
from symgm.symbolic.ratio import ZERO
from symgm.symbolic.work import spend_on

YIELDING = 3.5  # the further wait of a goal that has been reduced without a toll
GIVING_UP = (*NO_VALUE, RecursionError, OverflowError, NoConvergence)  # SymPy raises the last three
_FAILURES = (Impossible, *GIVING_UP)


class Tactic(NamedTuple):
    """A method, how long it waits in the queue, what it adds to the wait of its subgoals, and its work."""

    method: Callable[[Subject], Iterator[Attempt | Reason]]
    wait: float
    toll: float
    work: float = MILLION // 2


class Reach(NamedTuple):
    """The tactics of a search, in the order of their waits, and its limits on work and on goals."""

    tactics: tuple[Tactic, ...]
    work: int
    goals: int
    sign_work: int  # for the signs of one goal's normal form

    @property
    def is_quick(self) -> bool:
        return self == QUICK

    def is_affordable(self) -> bool:
        """Tell whether the search leaves room within any limit on work that is in force."""
        return work_left() > 2 * self.work


_KINKS = Tactic(cases.by_kinks, 0.5, 0.5)
_MONOTONICITY = Tactic(calculus.by_monotonicity, 1.5, 1.5)
QUICK = Reach(
    (Tactic(enclosures.by_enclosures, 0, 0, 2 * MILLION), _KINKS, _MONOTONICITY), 3 * MILLION, 40, 3 * MILLION
)
THOROUGH = Reach(
    (
        Tactic(cases.by_equation, 0, 0),
        Tactic(cases.by_intervals, 0, 0),
        Tactic(induction.by_induction, 0, 1),
        Tactic(enclosures.by_enclosures, 0, 0, MILLION // 6),
        _KINKS,
        Tactic(enclosures.by_boxes, 0.5, 1, MILLION // 20),
        Tactic(induction.by_first_values, 0.5, 0.3),
        Tactic(cases.by_factors, 0.5, 0.5),
        Tactic(algebraic.by_decision_procedure, 1, 0, MILLION),
        Tactic(forms.by_logarithms, 1, 1),
        Tactic(forms.by_substitution, 1, 0, MILLION // 5),
        _MONOTONICITY,
        Tactic(enclosures.by_taylor, 1.5, 0.5),
        Tactic(forms.by_bounds, 2, 1.5),
        Tactic(enclosures.by_boxes, 3, 1, MILLION // 3),
        Tactic(calculus.by_single_peak, 3, 1.5),
        Tactic(calculus.by_first_zero, 3, 1),
        Tactic(induction.by_descent, 3, 1.5),
        Tactic(cases.by_sides_of_zero, 4, 1.5),
        Tactic(forms.by_smaller_side, 4, 1.5),
        Tactic(enclosures.by_enclosures, 7, 0, 2 * MILLION),
        Tactic(enclosures.by_boxes, 8, 1, 2 * MILLION),
    ),
    work=6 * MILLION,
    goals=200,
    sign_work=MILLION // 3,
)


def prove_zero(expr: sp.Expr, where: Conditions) -> bool:
    """Tell whether expr is shown to be 0 at every allowed point at which it is defined and real."""
    return prove_relation(expr, "=", where)


def prove_sign(expr: sp.Expr, where: Conditions, strict: bool = False) -> bool:
    """Tell whether expr >= 0, or > 0 if `strict`, is shown wherever it is allowed, defined and real."""
    return prove_relation(expr, ">" if strict else ">=", where)


def prove_relation(expr: sp.Expr, operator: str, where: Conditions) -> bool:
    """Tell whether `expr operator 0` is shown by the quick tactics, for "=", ">" or ">="."""
    return find_proof(Goal(expr, operator, where), QUICK) is not None


@counted_cache(maxsize=1024)
def find_proof(goal: Goal, reach: Reach) -> Proof | None:
    """Return a proof of the goal, or None if none is found within reach."""
    if goal.expr.is_Number:
        return Proof(goal, BY_SIGNS) if _is_true_number(goal) else None
    try:
        with work_limit(reach.work):
            return _ProofSearch(reach).run(goal)
    except GIVING_UP:
        return None


def _is_true_number(goal: Goal) -> bool:
    return goal.expr.is_Number and goal.expr is not sp.nan and int(sp.sign(goal.expr)) in SIGNS[goal.operator]


@dataclass(eq=False)
class _OpenGoal:
    """A goal in the queue. `waiting` are the attempts that need it, each with its own goal and distance."""

    goal: Goal
    distance: float  # the sum of the tolls on the way to it
    waiting: list[tuple["_OpenGoal", Attempt, float]] = field(default_factory=list)
    subject: Subject | None = None
    solved: Reason | None = None  # the substitution that turned the goal into the subject
    proof: Proof | None = None


class _ProofSearch:
    def __init__(self, reach: Reach) -> None:
        self.reach, self.order = reach, count()
        self.goals: dict[Goal, _OpenGoal] = {}
        self.queue: list[tuple[float, int, _OpenGoal, int]] = []  # the last is a tactic, or −1 for the signs

    def run(self, goal: Goal) -> Proof | None:
        self.root, begun = self._opened(goal, 0), 0
        while self.queue and self.root.proof is None and begun <= self.reach.goals:
            wait, _, node, stage = heapq.heappop(self.queue)
            if not self._is_needed(node, set()):
                if node.proof is None:  # so that it is begun afresh if it is needed again
                    self.goals.pop(node.goal, None)
                continue
            begun, before = begun + (stage < 0), len(self.goals)
            is_open = self._begin(node) if stage < 0 else self._apply(node, self.reach.tactics[stage])
            if is_open and stage + 1 < len(self.reach.tactics):
                wait += self.reach.tactics[stage + 1].wait - (stage >= 0 and self.reach.tactics[stage].wait)
                if stage >= 0 and len(self.goals) > before:  # the surer its subgoals, the longer it waits
                    wait += max(YIELDING - 2 * self.reach.tactics[stage].toll, 0.5)
                heapq.heappush(self.queue, (wait, -next(self.order), node, stage + 1))
        return self.root.proof

    def _opened(self, goal: Goal, distance: float) -> _OpenGoal:
        where = goal.where & Conditions(domain=tuple(real_where(goal.expr)))
        tied = set(tied_symbols(where, goal.expr.free_symbols))
        # The conditions on other symbols matter only if they are contradictory, as those of a case may be.
        if not self.goals or _is_true_number(goal):
            goal = goal._replace(where=where.keeping(lambda need: need.free_symbols & tied))
        if goal not in self.goals:
            self.goals[goal] = node = _OpenGoal(goal, distance)
            wait = distance + _difficulty(goal)
            heapq.heappush(self.queue, (wait, next(self.order), node, -1))
        return self.goals[goal]

    def _is_needed(self, node: _OpenGoal, seen: set[_OpenGoal]) -> bool:
        if node.proof is not None or node in seen:
            return False
        seen.add(node)
        return node is self.root or any(self._is_needed(owner, seen) for owner, *_ in node.waiting)

    def _begin(self, node: _OpenGoal) -> bool:
        """Put in what linear equations fix, and try the signs. Tell whether to try other tactics."""
        expr, operator, where = node.goal
        if _is_true_number(node.goal):
            return self._close(node, BY_SIGNS)
        spend_on(expr, 2)
        try:
            values, where = cases.without_equations(where)
            expr = cases.put_exactly(expr, values) if values else expr
        except Undefined:
            return self._close(node, NO_POINT)
        except GIVING_UP:
            return False
        node.subject = subject = Subject(Goal(expr, operator, where), prove_relation)
        if values:
            node.solved = listed(relation(x, "=", value) for x, value in values.items())
        is_plain = not is_costly(expr)

        def seems_false() -> bool:
            return is_plain and operator != "=" and not subject.seems_true(expr)

        if node is not self.root and seems_false():
            return False
        try:
            with work_limit(self.reach.sign_work):
                known = subject.known
                if _is_zero(known, expr) if operator == "=" else known.sign_of(expr) <= SIGNS[operator]:
                    return self._close(node, BY_SIGNS)
        except Impossible:
            return self._close(node, NO_POINT)
        except GIVING_UP:
            subject.forget()
            return not self.reach.is_quick and not seems_false()
        if self.reach.is_quick and (
            not is_plain or (all(x.is_Symbol for x in known.kernels) and not known.forks)
        ):
            return False
        return not (node is self.root and seems_false())

    def _apply(self, node: _OpenGoal, tactic: Tactic) -> bool:
        """Start the attempts that one tactic suggests, and tell whether the goal is still open."""
        assert node.subject is not None
        if node.goal.operator == "=" and tactic is not _KINKS:
            return True
        if is_costly(node.subject.expr) != (tactic.method is induction.by_induction):
            return True
        found = []
        try:
            with work_limit(tactic.work):
                for attempt in tactic.method(node.subject):
                    found.append(attempt)
        except _FAILURES:  # the conditions that are impossible may be those of a subgoal
            node.subject.forget()
        for attempt in found:
            if isinstance(attempt, Reason):
                return self._close(node, attempt)
            self._resume(node, attempt, node.distance + tactic.toll, None)
        return node.proof is None

    def _resume(self, owner: _OpenGoal, attempt: Attempt, distance: float, proof: Proof | None) -> None:
        """Run an attempt until it needs a goal that has no proof yet, or is complete."""
        while owner.proof is None:
            try:
                needed = self._opened(attempt.send(proof) if proof else next(attempt), distance)
            except StopIteration as done:
                self._close(owner, done.value)
                return
            except _FAILURES:
                return
            if (proof := needed.proof) is None:
                needed.waiting.append((owner, attempt, distance))
                return

    def _close(self, node: _OpenGoal, reason: Reason) -> bool:
        """Record the proof, and resume the attempts that waited for it. The goal is then not open."""
        if node.subject and node.solved:
            reason = because(SOLVED, node.solved, Proof(node.subject.goal, reason))
        node.proof = Proof(node.goal, reason)
        for owner, attempt, distance in node.waiting:
            self._resume(owner, attempt, (distance + owner.distance) / 2, node.proof)  # it has come far
        return False


def _difficulty(goal: Goal) -> float:
    """Return how long a goal waits: more for each symbol and for each function of one, and for its length."""
    nodes = {node for node in sp.preorder_traversal(goal.expr) if node.free_symbols}
    functions = sum(bool(x.is_Function or (x.is_Pow and not x.exp.is_Rational)) for x in nodes)
    symbols = len(goal.expr.free_symbols) - sum(isinstance(need, sp.Eq) for need in goal.where.relations)
    return max(symbols, 0) * 0.5 + functions / 3 + len(nodes) / 25


def _is_zero(known: Known, expr: sp.Expr) -> bool:
    if known.ratio(expr) == ZERO:
        return True
    if known.orders:  # a second reading knows all the angles and the arguments of Γ that occur
        known.ratios.clear()
    if known.ratio(expr) == ZERO:
        return True
    return SIGNS["="] in known.facts.values() and not known.has_added_poles and known.shown(expr, "=")
