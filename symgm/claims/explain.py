"""A proof in words: numbered steps, each of which says what is shown and which later steps it rests on."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import ne
from typing import Any, TypeVar

import sympy as sp

from symgm.budget import MILLION, work_limit
from symgm.claims.relation import Argument, Relation
from symgm.claims.verdict import ProofStep
from symgm.formula.conditions import Conditions, tied_symbols
from symgm.formula.domain import domain_of
from symgm.formula.literal import power, replaced
from symgm.formula.read import Chain
from symgm.formula.write.latex import to_latex
from symgm.formula.write.plain import to_text
from symgm.numeric.compile import is_enclosed
from symgm.symbolic.calculus import with_closed_forms
from symgm.symbolic.domains import follows
from symgm.symbolic.integrals import checked_value
from symgm.symbolic.prove.evident import shortest, why_equal, why_signed
from symgm.symbolic.prove.facts import real_where
from symgm.symbolic.prove.proof import BY_SIGNS, NO_POINT, SOLVED, Goal, Proof, Reason, because, listed
from symgm.symbolic.prove.signs import Impossible
from symgm.symbolic.prove.tactics import GIVING_UP

WORDING_WORK = MILLION  # to find again the normal form of one step
EVIDENT, EQUALITY = "evident", "an equality"
_ASIDE = re.compile(rf"at least (?=0 \({EQUALITY}\))| \((({EVIDENT}|{EQUALITY})(, )?)*\)")
_F = sp.Symbol("f")

Found = TypeVar("Found")


def steps_of(arguments: Sequence[Argument]) -> tuple[ProofStep, ...]:
    """Return the steps that prove each link of a chain in turn."""
    writer = _ProofWriter()
    for claim, proof, is_closed, written in arguments:
        pairs = (pair for pair in zip(written, claim.sides, strict=False) if pair[0] != pair[1])
        closed = [because("By definition or by expansion, {}.", _equation(*pair)) for pair in pairs]
        closed += _closed_forms(claim.sides, claim.where) if is_closed else ()
        if proof is None:
            reason = because("Enclosures of the two sides, in ball arithmetic, lie apart.")
        elif proof.reason == BY_SIGNS and claim.operator == "=":
            reason = _worded(partial(why_equal, claim.closed.left, claim.closed.right, claim.where), BY_SIGNS)
        elif proof.goal.expr.is_Number:
            is_finite = proof.reason == BY_SIGNS
            reason = because("The sides differ by {}.", proof.goal.expr) if is_finite else proof.reason
        elif proof.reason.words == SOLVED or proof.reason == NO_POINT:
            reason = proof.reason
        elif closed or len(arguments) > 1:
            reason = because("The difference of the sides is {}.", proof)
        else:
            writer.cited(proof)
            writer.write_pending()
            continue
        writer.pending.append(
            (claim.with_sides(sp.Tuple(*written)) if written else claim, listed([*closed, reason], " "))
        )
        writer.write_pending()
    return tuple(writer.steps)


def _equation(left: sp.Expr, right: sp.Expr) -> Chain:
    return Chain((left, right), ("=",), (None, None))


def _with_powers(part: Any) -> Any:
    """Return a formula, or conditions, with b^q for the normal form's exp(q·log b)."""
    if isinstance(part, Conditions):
        return replace(part, relations=tuple(map(_with_powers, part.relations)))
    powers = {}
    for node in part.atoms(sp.exp) if isinstance(part, sp.Basic) else ():
        logs = [x for x in sp.Mul.make_args(node.exp) if isinstance(x, sp.log)]
        if len(logs) == 1:
            powers[node] = power(logs[0].args[0], node.exp / logs[0])
    return replaced(part, powers) if powers else part


def _closed_forms(node: sp.Basic, where: Conditions) -> Iterator[Reason]:
    """Yield a sentence for each integral, sum, derivative or limit that a rule has replaced."""
    if not is_enclosed(node):
        yield from (reason for arg in node.args for reason in _closed_forms(arg, where))
    elif (value := with_closed_forms(node, where)) != node:
        found = checked_value(node, where) if isinstance(node, sp.Integral | sp.Sum) else None
        names = dict.fromkeys(step.name for step in found.steps) if found else ()
        rules = because(" ({})", listed(names, "; ")) if names else ""
        yield because("By rule{}, {}.", rules, _equation(node, value))


def _worded(find: Callable[[], Found], otherwise: Found) -> Found:
    """Return what is found, if that takes little work."""
    with suppress(Impossible, *GIVING_UP), work_limit(WORDING_WORK):
        return find()
    return otherwise


def _fewest(where: Conditions) -> Conditions:
    """Return the stated conditions without those that plainly follow from the others."""
    where = Conditions(where.relations, where.integers)
    for need in reversed(where.relations):
        others = where.keeping(partial(ne, need))
        if need.is_Relational and (need.rhs is -sp.oo or (not need.has(sp.oo) and follows(need, others))):
            where = others
    return where


def _with_domain(goal: Goal, shown: sp.Expr) -> Conditions:
    """Return the conditions and those parts of the domain that the formula as shown does not imply."""
    own = Conditions(domain=tuple(real_where(_with_powers(shown))))
    whole = goal.where & Conditions(domain=tuple(real_where(goal.expr)))
    tied, where = set(tied_symbols(whole, shown.free_symbols)), goal.where
    for need in whole.domain:
        is_plain = need.is_Relational and not need.has(sp.oo, -sp.oo) and need.free_symbols & tied
        if is_plain and need not in own.domain + domain_of(_with_powers(shown)):
            others = Conditions(where.relations, where.integers) & own
            if not _worded(partial(follows, need, others), False):
                where &= Conditions((need,))
    return where


class _ProofWriter:
    """Numbers each proof when it is first mentioned, and writes them in that order."""

    def __init__(self) -> None:
        self.steps: list[ProofStep] = []
        self.pending: list[tuple[Relation, Reason]] = []
        self.numbers: dict[Goal, int] = {}

    def cited(self, proof: Proof) -> str:
        """Return the words that refer to a proof, which is given a step unless it is evident."""
        goal, reason = proof
        if reason == NO_POINT:
            return "impossible"
        if goal not in self.numbers:
            shown = _worded(partial(shortest, goal), goal) if self.pending else goal
            if reason.words == SOLVED and isinstance(inner := reason.parts[-1], Proof):
                return self.cited(inner)
            if reason == BY_SIGNS and shown.expr.is_Number and self.pending:
                return EVIDENT if shown.expr else EQUALITY
            reason = _worded(partial(why_signed, shown), reason) if reason == BY_SIGNS else reason
            self.pending.append(
                (Relation(shown.expr, goal.operator, sp.S.Zero, _with_domain(goal, shown.expr)), reason)
            )
            self.numbers[goal] = len(self.pending)
        return f"step {self.numbers[goal]}"

    def write_pending(self) -> None:
        while len(self.steps) < len(self.pending):
            claim, reason = self.pending[len(self.steps)]
            chain = Chain((_with_powers(claim.left), claim.right), (claim.operator,), (None, None))
            where = _with_powers(_worded(partial(_fewest, claim.where), claim.where))
            parts = self._parts(reason)
            words = "".join(x if isinstance(x, str) else to_text(x) for x in parts)
            whole = [chain, *([", for ", where] if to_text(where) else []), ". ", *parts]
            typeset = tuple((False, x) if isinstance(x, str) else (True, to_latex(x)) for x in whole)
            self.steps.append(ProofStep(len(self.steps) + 1, to_text(chain), to_text(where), words, typeset))

    def _parts(self, reason: Reason) -> list[object]:
        """Return a sentence as words and formulas. An aside that something is evident is left out."""
        found: list[object] = []
        for part in self._flat(reason):
            if isinstance(part, str) and found and isinstance(found[-1], str):
                part = f"{found.pop()}{part}"
            found.append(_ASIDE.sub("", part) if isinstance(part, str) else part)
        return found

    def _flat(self, part: object) -> Iterator[object]:
        if isinstance(part, Reason):
            inner = iter(part.parts)
            for words in re.split(r"(\{\}|\$f\$)", part.words):
                yield from self._flat(next(inner) if words == "{}" else _F if words == "$f$" else words)
        else:
            yield self.cited(part) if isinstance(part, Proof) else _with_powers(part)
