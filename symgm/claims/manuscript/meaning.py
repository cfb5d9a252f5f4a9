"""What each relation of a manuscript is: a definition, a claim, or what may not be meant as one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from symgm.claims.manuscript.context import Context, Definition, Head, head_of
from symgm.claims.manuscript.display import Statement, read_display
from symgm.claims.manuscript.doubts import form_doubt, lead_in_doubt, range_doubt
from symgm.claims.manuscript.parts import Part
from symgm.claims.manuscript.rows import DEFINES
from symgm.claims.manuscript.source import Token, text_of
from symgm.errors import InputError, OutOfTime
from symgm.formula.build import CONSTANTS, RELATIONS, relation
from symgm.formula.conditions import Conditions
from symgm.formula.latex.names import COUNTERS
from symgm.formula.read import READING_SECONDS, Chain, parse_conditions
from symgm.workers import time_limit

_DEFINING = re.compile(
    r"(?i)\b(?:let|put|set|take|choose|consider|where)(?: now| instead)?\W*$"
    r"|\b(?:(?:re)?defined?|denoted?)(?: now| instead|\b[^.,;]* (?:by|as))?\W*$"
)
_ASSUMING = re.compile(r"(?i)\b(?:let|take|fix|suppose|assume)(?: that| now)?\W*$")


class Finding(NamedTuple):
    """A relation with any doubt about it; or, with no chain, why there is nothing to check.

    `hints` are further conditions that the text around it suggests. A refutation has to survive them.
    """

    at: Token
    chain: Chain | None
    doubt: str | None = None
    hints: tuple[sp.Basic, ...] = ()


class Link(NamedTuple):
    """One relation of a statement, under its conditions. `cued` if the text calls it a definition."""

    statement: Statement
    place: int
    where: Conditions
    cued: bool

    @property
    def sides(self) -> list[str]:
        return self.statement.sides[self.place : self.place + 2]


class Interpreter:
    """Goes through the formulas in order, and keeps the context up to date."""

    def __init__(self, context: Context, parts: Sequence[Part]) -> None:
        self.context = context
        self.last_side = ""  # which a display that starts with a relation carries on
        self.supposed: list[sp.Basic] = []  # by the last display
        self.inline_by_sentence = defaultdict[int, list[Part]](list)
        for part in parts:
            if part.kind == "inline":
                self.inline_by_sentence[part.sentence].append(part)
                self.inline_by_sentence[part.sentence + 1] += [part] if _ASSUMING.search(part.before) else []

    def inline(self, part: Part) -> None:
        """Inline formulas are not checked, but one may define a function, or give a name a new meaning."""
        cued = bool(_DEFINING.search(part.before) or re.search(r"(?i)\b(?:with|write)\W*$", part.before))
        equates = any(token.text in ("=", r"\coloneqq") for token in part.tokens)
        for statement in read_display(part.tokens, "$")[:1] if equates else ():
            head = head_of(statement.sides[0])
            is_new_function = head and head.parameters and head.name not in self.context.definitions
            if head and head.name not in self.context.where.symbols and (cued or is_new_function):
                self._findings(statement, cued)

    def skip(self, part: Part) -> list[Finding]:
        """What a display that is passed over may have redefined is no longer known."""
        statements, self.last_side = read_display(part.tokens, part.start.text), ""
        for head in filter(None, (head_of(statement.sides[0]) for statement in statements)):
            self.context.definitions.pop(head.name, None)
        places = [item.at for statement in statements for item in statement.relations]
        return [Finding([*places, part.start][0], None, "a comment says to skip it")]

    def display(self, part: Part) -> list[Finding]:
        statements = self._with_places_as_conditions(read_display(part.tokens, part.start.text))
        if statements and not statements[0].sides[0] and self.last_side:
            statements[0].sides[0] = self.last_side
            statements[0].suspect("it may not carry on the display before it" if part.before else None)
        self.last_side = statements[-1].sides[-1] if statements else ""
        hints, cued = (*self.supposed, *self._hints(part)), bool(_DEFINING.search(part.before))
        explaining = [statement for statement in statements if statement.after in ("where", "with")]
        early = {statement: self._findings(statement, cued=True) for statement in explaining}
        found = [
            f for statement in statements for f in early.get(statement) or self._findings(statement, cued)
        ]
        doubt = lead_in_doubt(part.before)
        self.supposed = [_relation(f.chain) for f in found if f.chain and doubt]
        return [f._replace(doubt=f.doubt or doubt, hints=f.hints + hints) for f in found]

    def _hints(self, display: Part) -> list[sp.Basic]:
        """The inline conditions of the display's own sentence, such as "for $n \\ge 3$"."""
        hints: list[sp.Basic] = []
        for part in self.inline_by_sentence[display.sentence][:10]:
            with suppress(InputError):
                hints += parse_conditions(f"${text_of(part.tokens)}$").relations
        return [hint for hint in hints if not hint.atoms(sp.Function) and any(x.is_Symbol for x in hint.args)]

    def _with_places_as_conditions(self, statements: list[Statement]) -> list[Statement]:
        """In "A = B, x = 0", where x has a range, the second equation says where the first holds."""
        kept: list[Statement] = []
        for statement in statements:
            head = head_of(statement.sides[0]) if statement.after in ("", "where", "with") else None
            ranged = head and not head.parameters and head.name in self.context.where.symbols
            if kept and ranged and [item.sign for item in statement.relations] == ["="]:
                kept[-1].conditions.append(" = ".join(statement.sides))
            else:
                kept.append(statement)
        return kept

    def _conditions(self, statement: Statement) -> Conditions:
        """Those of the last comment, with the display's own. In these, n is taken to be whole."""
        where = self.context.where
        try:
            stated = parse_conditions([f"${text}$" for text in statement.conditions])
        except InputError:
            statement.suspect("its side conditions could not be read")
            return where
        whole = {x for x in stated.symbols - where.symbols if x.name in {*COUNTERS, "m", "N"}}
        return where & stated & Conditions(integers=frozenset(whole))

    def _findings(self, statement: Statement, cued: bool) -> list[Finding]:
        if not statement.relations:
            return [Finding(statement.start, None, "it states no relation")]
        found: list[Finding | None] = []
        where = self._conditions(statement)
        for place, item in enumerate(statement.relations):
            link = Link(statement, place, where, (cued and place == 0) or item.sign == DEFINES)
            try:
                with time_limit(READING_SECONDS):
                    head = head_of(link.sides[0]) if item.sign in ("=", DEFINES) else None
                    is_definition = head and self._is_definable(head, link)
                    found.append(self._define(head, link) if head and is_definition else self._claim(link))
            except (ValueError, TypeError) as error:  # InputError, and SymPy's refusals
                found.append(Finding(item.at, None, f"not read: {error}"))
            except (OutOfTime, RecursionError):
                found.append(Finding(item.at, None, "it is too large to read"))
        if not any(found) and (head := head_of(statement.sides[0])):
            return [Finding(statement.relations[0].at, None, f"it defines {head.name}")]
        return [finding for finding in found if finding]

    def _claim(self, link: Link) -> Finding:
        statement, (left, right) = link.statement, link.sides
        at, sign, doubt, _ = statement.relations[link.place]
        if sign == r"\to" and statement.limit:
            left, sign = rf"\lim_{{{statement.limit}}} \left[{left}\right]", "="
        elif sign in (r"\approx", r"\simeq") and re.match(r"-?\s*\d*\.\d", right):
            sign, doubt = "=", "≈ does not say how many digits are right; to have them checked, write ="
        elif sign == DEFINES:
            sign, doubt = "=", "it is a definition"
        elif sign not in RELATIONS:
            return Finding(at, None, f"“{at.text}” states no identity or inequality")
        chain, misread = self.context.read(f"{left} {sign} {right}", link.where)
        if left != link.sides[0] and chain.sides[1].free_symbols - chain.sides[0].free_symbols:
            doubt = "what it tends to still varies"
        doubt = statement.doubt or doubt or range_doubt(chain, link.where) or misread
        form = form_doubt(chain, (left, right), opens=link.place == 0)
        hints = tuple(given for x, given in self.context.values.items() if sp.Tuple(*chain.sides).has(x))
        if form and not doubt and sign == "=" and chain.sides[0].is_Symbol:
            self.context.values[chain.sides[0]] = _relation(chain)
        return Finding(at, chain, doubt or form, hints)

    def _is_definable(self, head: Head, link: Link) -> bool:
        if not head.parameters and (head.name in link.where.symbols or head.name.name in CONSTANTS):
            return False
        if head.name in self.context.definitions:
            return True
        try:
            chain, doubt = self.context.read(link.sides[0], link.where)
        except InputError:
            return True
        if head.name.name in ("B", "U", "zeta") and head.parameters:  # the author's own, if it is elementary
            return link.cued or not re.search(r"\\(?:Gamma|int|sum|prod|binom|zeta)|[!BUF]", link.sides[1])
        return chain.sides[0] == head.name or bool(doubt)

    def _define(self, head: Head, link: Link) -> Finding | None:
        """Remember a definition. A name that has one already makes a claim, unless its meaning changes."""
        old, new = self.context.definitions.get(head.name), self._definition(head, link)
        found = None
        if old and old.body is not None and not link.cued:
            with suppress(InputError):
                found = self._claim(link)
        if old and old.body is not None and found and found.chain:
            random = {x for x, _ in link.where.laws}
            left, right = (side.free_symbols - random for side in found.chain.sides)
            if left == right or not right or left <= link.where.symbols:
                moved = old.scope.symbols and old.scope != link.where
                reset = not right and (left or (old.body * 10**6).is_Integer)  # as n = 18 after n = 45
                if not (moved or reset or (right - left and not random)):
                    return found
                doubt = f"{head.name}, defined at line {old.line}, may have a new meaning at line {new.line}"
                self.context.definitions[head.name] = new if right else replace(old, doubt=doubt)
                return found._replace(doubt=found.doubt or doubt)
        self.context.definitions[head.name] = new
        if new.body is None and link.place == len(link.statement.relations) - 1:
            self.context.read(link.sides[1], link.where)  # which raises the reason
        return None

    def _definition(self, head: Head, link: Link) -> Definition:
        """The name is the first side that can be read, of those that = joins it to."""
        statement, first = link.statement, link.statement.relations[link.place]
        unknown = Definition(head, first.at.line, link.where)
        known = link.where & Conditions(tuple(relation(x, ">", -sp.oo) for x in head.parameters))
        own = tuple(need for need in link.where.relations if need not in self.context.where.relations)
        unsure = f"line {unknown.line} may not define {head.name}" if statement.doubt or first.doubt else None
        for item, side in zip(
            statement.relations[link.place :], statement.sides[link.place + 1 :], strict=True
        ):
            if item.sign not in ("=", DEFINES):
                break
            with suppress(InputError):
                chain, doubt = self.context.read(side, known, keep=head.parameters)
                [body] = chain.sides
                if head.name in body.free_symbols or not body.free_symbols.issuperset(head.parameters):
                    break  # it says something of the name, as E(X) = μ does, but does not define it
                return replace(unknown, body=body, needs=chain.where.domain + own, doubt=doubt or unsure)
        return unknown


def _relation(chain: Chain) -> sp.Basic:
    return relation(chain.sides[0], chain.operators[0], chain.sides[1])
