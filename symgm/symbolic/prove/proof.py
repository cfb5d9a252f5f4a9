"""A goal, its proof, and the form in which each method of proof is written."""

from collections.abc import Generator, Iterable
from typing import NamedTuple

import sympy as sp

from symgm.formula.conditions import Conditions
from symgm.formula.rewrite import relation


class Goal(NamedTuple):
    """`expr operator 0`, at each point that meets the conditions and at which `expr` is defined and real.

    The operator is "=", ">" or ">=".
    """

    expr: sp.Expr
    operator: str
    where: Conditions

    def given(self, left: sp.Expr, operator: str, right: sp.Expr = sp.S.Zero) -> "Goal":
        """Return the same goal under one more condition."""
        return self._replace(where=Conditions((relation(left, operator, right),)) & self.where)


class Reason(NamedTuple):
    """A sentence, with a `{}` for each of its parts: a formula, a word, another sentence, or a `Proof`."""

    words: str
    parts: tuple[object, ...] = ()


class Proof(NamedTuple):
    """A goal and why it holds. The proofs among the parts of its reason are those of its subgoals."""

    goal: Goal
    reason: Reason


# An attempt yields one subgoal after another, is sent the proof of each, and returns why the goal follows.
# If a subgoal is never proved, the attempt is never resumed.
Attempt = Generator[Goal, Proof, Reason]


def because(words: str, *parts: object) -> Reason:
    """Return the sentence with these parts."""
    return Reason(words, parts)


BY_SIGNS, NO_POINT = because("The normal form shows it."), because("No point meets these conditions.")
SOLVED = "With {}, the difference of the sides is {}."


def listed(parts: Iterable[object], separator: str = ", ") -> Reason:
    """Return the parts one after another."""
    parts = tuple(parts)
    return Reason(separator.join(["{}"] * len(parts)), parts)


def proofs_of(goals: Iterable[Goal]) -> Generator[Goal, Proof, list[Proof]]:
    """Prove each goal in turn."""
    proofs = []
    for goal in goals:
        proofs.append((yield goal))
    return proofs


def reduction(words: str, *parts: object) -> Attempt:
    """Return the attempt that proves each `Goal` among the parts, and then gives this sentence."""
    done = []
    for part in parts:
        done.append((yield part) if isinstance(part, Goal) else part)
    return because(words, *done)
