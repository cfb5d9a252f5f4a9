"""What each relation of a manuscript is: a definition, a claim, or something that may not be meant as one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from symgm.claims.manuscript_context import (
    USUAL,
    Context,
    Definition,
    Head,
    head_of,
    range_doubt,
)
from symgm.claims.manuscript_display import DEFINES, Relation, Statement, read_display
from symgm.claims.manuscript_parts import Part
from symgm.claims.manuscript_source import Token
from symgm.errors import InputError, OutOfTime
from symgm.formula.build import CONSTANTS, RELATIONS, relation
from symgm.formula.conditions import Conditions
from symgm.formula.functions import Expectation
from symgm.formula.latex_names import COUNTERS
from symgm.formula.read import READING_SECONDS, Chain, parse_conditions
from symgm.workers import time_limit

_DEFINING = re.compile(
    r"(?i)\b(?:let|put|set|take|choose|consider|where)(?: now| instead)?\W*$"
    r"|\b(?:(?:re)?defined?|denoted?)(?: now| instead|\b[^.,;]* (?:by|as))?\W*$"
)
_SUPPOSING = re.compile(
    r"(?i)\b(?:solves?|solving|(?:solutions?|roots?) (?:of|to)|if|iff|suppose|assume|requires?|provided|whenever"
    r"|such that|subject to|condition|constraint|model)(?: that| is)?(?: (?:the|an?) equation)?\W*$"
)


class Finding(NamedTuple):
    """A relation with any doubt about it; or, with no chain, why there is nothing to check.

    `assigned` is the chain with the values that earlier displays gave to its symbols.
    """

    at: Token
    chain: Chain | None
    doubt: str | None = None
    assigned: Chain | None = None


class Interpreter:
    """Goes through the formulas in order, and keeps the context up to date."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.last_side = ""  # which a display that starts with a relation carries on

    def inline(self, part: Part) -> None:
        """Inline formulas are not checked, but one may define a function, or give a name a new meaning."""
        if not any(token.text in ("=", r"\coloneqq") for token in part.tokens):
            return
        cued = bool(_DEFINING.search(part.before) or re.search(r"(?i)\b(?:with|write)\W*$", part.before))
        for statement in read_display(part.tokens, "$")[:1]:
            head = head_of(statement.sides[0])
            if head and (cued or head.parameters) and head.name not in self.context.where.symbols:
                known = head.name in self.context.definitions
                if cued or not known:
                    self.findings(statement, self.context.where, cued)

    def display(self, statements: list[Statement], before: str, skip: bool) -> list[Finding]:
        if not statements:
            return []
        first = statements[0]
        if not first.sides[0] and self.last_side:
            first.sides[0] = self.last_side
            first.doubt = first.doubt or ("it may not carry on the display before it" if before else None)
        self.last_side = "" if skip else statements[-1].sides[-1]
        if skip:
            for statement in statements:
                if (head := head_of(statement.sides[0])) and head.name in self.context.definitions:
                    del self.context.definitions[head.name]
            return [
                Finding(
                    first.relations[0].at if first.relations else first.start, None, "marked to be skipped"
                )
            ]
        if supposed := _SUPPOSING.search(before):
            for statement in statements:
                statement.doubt = f"after “{supposed[0].strip(' :,')}”, it may be an equation or a condition"
        statements = self._with_values_as_conditions(statements)
        order = sorted(
            range(len(statements)), key=lambda index: statements[index].after not in ("where", "with")
        )
        found = {}
        for index in order:
            statement = statements[index]
            cued = statement.after in ("where", "with") or bool(_DEFINING.search(before))
            found[index] = self.findings(statement, self._conditions(statement), cued)
        return [finding for index in sorted(found) for finding in found[index]]

    def _with_values_as_conditions(self, statements: list[Statement]) -> list[Statement]:
        """In "A = B, x = 0", where x has a range, the second equation says where the first holds."""
        kept: list[Statement] = []
        for statement in statements:
            head = (
                statement.after in ("", "where", "with")
                and len(statement.sides) == 2
                and head_of(statement.sides[0])
            )
            ranged = head and not head.parameters and head.name in self.context.where.symbols
            if kept and ranged and statement.relations[0].sign == "=" and not self._is_assignment(kept[-1]):
                kept[-1].conditions = [*kept[-1].conditions, " = ".join(statement.sides)]
            else:
                kept.append(statement)
        return kept

    @staticmethod
    def _is_assignment(statement: Statement) -> bool:
        return head_of(statement.sides[0]) is not None

    def _conditions(self, statement: Statement) -> Conditions:
        """Those of the last comment, with the display's own. In these, n is taken to be whole."""
        where = self.context.where
        try:
            stated = parse_conditions([f"${text}$" for text in statement.conditions])
        except InputError:
            statement.doubt = statement.doubt or "its side conditions could not be read"
            return where
        whole = {x for x in stated.symbols - where.symbols if x.name in {*COUNTERS, "m", "N"}}
        return where & stated & Conditions(integers=frozenset(whole))

    def findings(self, statement: Statement, where: Conditions, cued: bool) -> list[Finding]:
        if not statement.relations:
            return [Finding(statement.start, None, "it states no relation")]
        found = []
        for index, link in enumerate(statement.relations):
            try:
                with time_limit(READING_SECONDS):
                    found += self._link(statement, index, where, cued)
            except (ValueError, TypeError) as error:  # InputError, and SymPy's refusals
                found.append(Finding(link.at, None, f"not read: {error}"))
            except (OutOfTime, RecursionError):
                found.append(Finding(link.at, None, "it is too large to read"))
        head = head_of(statement.sides[0])
        return found or [
            Finding(statement.relations[0].at, None, f"it defines {head.name if head else 'a name'}")
        ]

    def _link(self, statement: Statement, index: int, where: Conditions, cued: bool) -> Iterator[Finding]:
        link, (left, right) = statement.relations[index], statement.sides[index : index + 2]
        head = head_of(left) if link.sign in ("=", DEFINES) else None
        cued = (cued and index == 0) or link.sign == DEFINES
        if head and self._is_definable(head, left, right, where, cued):
            old = self.context.definitions.get(head.name)
            new = self._definition(head, statement, index, where)
            if old and not cued and (found := self._restatement(old, new, statement, index, where)):
                yield found
            else:
                self.context.definitions[head.name] = new
                if new.body is None and index == len(statement.relations) - 1:
                    self.context.read(right, where)  # which says why
            return
        yield self._finding(statement, index, where)

    def _is_definable(self, head: Head, left: str, right: str, where: Conditions, cued: bool) -> bool:
        if head.name in self.context.definitions:
            return head.name not in where.symbols or bool(head.parameters)
        if not head.parameters and (head.name in where.symbols or head.name.name in CONSTANTS):
            return False
        try:
            chain, doubt = self.context.read(left, where)
        except InputError:
            return True
        if head.name.name in ("B", "U", "zeta") and head.parameters:  # the author's own, if it is elementary
            return cued or not re.search(r"\\(?:Gamma|int|sum|prod|binom|zeta)|[!BUF]", right)
        usual = any(left.startswith(letter) for letter in USUAL)
        return chain.sides[0] == head.name or bool(doubt) or (usual and cued and not head.parameters)

    def _definition(self, head: Head, statement: Statement, index: int, where: Conditions) -> Definition:
        """The name is the first side that can be read, of those that = joins it to."""
        link = statement.relations[index]
        unknown = Definition(head, link.at.line, where)
        known = where & Conditions(tuple(relation(x, ">", -sp.oo) for x in head.parameters))
        for sign, side in zip(statement.relations[index:], statement.sides[index + 1 :], strict=True):
            if sign.sign not in ("=", DEFINES):
                break
            with suppress(InputError):
                chain, doubt = self.context.read(side, known, keep=head.parameters)
                body = chain.sides[0]
                if head.name in body.free_symbols or not body.free_symbols.issuperset(head.parameters):
                    break  # it says something of the name, as E(X) = μ does, but does not define it
                own = tuple(r for r in where.relations if r not in self.context.where.relations)
                doubt = doubt or (
                    (statement.doubt or link.doubt) and f"line {link.at.line} may not define {head.name}"
                )
                return replace(unknown, body=body, needs=chain.where.domain + own, doubt=doubt)
        return unknown

    def _restatement(
        self, old: Definition, new: Definition, statement: Statement, index: int, where: Conditions
    ) -> Finding | None:
        """A defined name alone on the left again: a claim about it, or None if it is given a new meaning."""
        name = old.head.name
        if old.body is None or (new.body is None and not new.head.parameters):
            return None
        try:
            found = self._finding(statement, index, where)
        except InputError:
            return None
        random = {x for x, _ in where.laws}
        left, right = (
            (side.free_symbols - random for side in found.chain.sides) if found.chain else (set(), set())
        )
        if right and left != right and not left <= where.symbols:
            return None
        if (
            (old.scope.symbols and old.scope != where)
            or (left and not right)
            or (right - left and not random)
        ):
            unclear = f"{name}, defined at line {old.line}, may have a new meaning at line {new.line}"
            self.context.definitions[name] = (
                replace(old, doubt=unclear) if not right or new.body is None else new
            )
            return found._replace(doubt=found.doubt or unclear)
        return found

    def _finding(self, statement: Statement, index: int, where: Conditions) -> Finding:
        link, (left, right) = statement.relations[index], statement.sides[index : index + 2]
        sign, doubt = "=" if link.sign == DEFINES else link.sign, statement.doubt or link.doubt
        if link.sign == r"\to" and statement.limit:
            left, sign = rf"\lim_{{{statement.limit}}} \left[{left}\right]", "="
        elif link.sign in (r"\approx", r"\simeq") and re.match(r"-?\s*\d*\.\d", right):
            sign, doubt = (
                "=",
                doubt or "≈ does not say how many digits are right; to have them checked, write =",
            )
        elif sign not in RELATIONS:
            return Finding(link.at, None, f"“{link.at.text}” states no identity or inequality")
        elif link.sign == DEFINES:
            doubt = doubt or "it is a definition"
        chain, misread = self.context.read(f"{left} {sign} {right}", where)
        doubt = doubt or range_doubt(chain, where) or misread or self._equation_doubt(chain, statement, index)
        assigned = self.context.with_given_values(chain)
        name, value = chain.sides
        if sign == "=" and name in where.symbols and not (statement.doubt or value.has(name, Expectation)):
            self.context.values[name] = value
        return Finding(link.at, chain, doubt, assigned)

    def _equation_doubt(self, chain: Chain, statement: Statement, index: int) -> str | None:
        """Whether the form of a relation shows that it picks out values, and is not meant for all of them."""
        left, right = chain.sides
        sign = chain.operators[0]
        heads = [head_of(side) for side in statement.sides[index : index + 2]]
        names = [head.name if head and not head.parameters else None for head in heads]
        if statement.relations[index].sign == r"\to":
            return "its limit still varies" if right.free_symbols - left.free_symbols else None
        if names[0] and names[0].name in CONSTANTS and left.is_number and right.free_symbols:
            return f"{names[0]} may not be the constant here"
        for name, side, other in zip(names, (left, right), (right, left), strict=True):
            alone = (
                name == side and not other.has(name, Expectation) and not _is_tied(name, other, chain.where)
            )
            if alone and (other.is_number or (side is left and index == 0)):
                return f"it gives {name} a value or a range"
        if sign == "=" and right.is_number and left.free_symbols:
            written_out = (
                left.is_polynomial() and left.is_Add and not re.search(r"[(\[]", statement.sides[index])
            )
            if written_out or (isinstance(left, sp.Derivative) and right == 0):
                return "it has the form of an equation to be solved"
        return None


def _is_tied(name: sp.Symbol, other: sp.Expr, where: Conditions) -> bool:
    """Whether the conditions link the name to the other side, so that a relation could follow from them."""
    stated = [relation for relation in where.relations if relation.has(name)]
    return any(isinstance(r, sp.Eq) or r.free_symbols & other.free_symbols for r in stated)
