"""What each relation of a manuscript is: a definition, a claim, or what may not be meant as one."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from symgm.errors import InputError, OutOfTime, internal_fault
from symgm.formula.build import CONSTANTS
from symgm.formula.conditions import Conditions, whole_line
from symgm.formula.literal import simplified
from symgm.formula.read import READING_SECONDS, Chain, parse_conditions
from symgm.formula.rewrite import RELATIONS, relation
from symgm.formula.symbols import COUNTERS
from symgm.manuscript import intent_from_prose as prose
from symgm.manuscript.display_rows import DEFINES
from symgm.manuscript.environments import Part
from symgm.manuscript.intent_from_form import form_doubt, may_be_solved, range_doubt
from symgm.manuscript.scope import Context, Definition, Head, head_of, names_in
from symgm.manuscript.statements import Statement, read_display
from symgm.manuscript.tex_expand import Token
from symgm.symbolic.prove import prove_zero
from symgm.timeout import time_limit

_SLOPE = re.compile(r"\\?\w+'\(\\?\w+\)|\\d?frac\{\s*(?:d|\\partial|\\mathrm\{d\})")


class Finding(NamedTuple):
    """A relation with any doubt about it; or, with no chain, why there is nothing to check.

    `hints` are further conditions that the text around it suggests. A refutation has to survive them. A `cue`
    is a weaker doubt, that it may be an equation to be solved, which the kind of its failure can remove.
    """

    at: Token
    chain: Chain | None
    doubt: str | None = None
    hints: tuple[sp.Basic, ...] = ()
    cue: str | None = None
    solvable: bool = False  # by its form alone
    is_fault: bool = False  # of symgm's, in reading it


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

    def __init__(self, context: Context) -> None:
        self.context = context
        self.last_side = ""  # which a display that starts with a relation carries on
        self.supposed: list[sp.Basic] = []  # by the last display and its sentence

    def inline(self, part: Part) -> None:
        """Inline formulas are not checked, but one may define a function, or give a name a new meaning."""
        cued, definitions = prose.defines(part), self.context.definitions
        for statement in read_display(part.tokens, "$")[:1]:
            head = head_of(statement.sides[0])
            if not head or head.name in self.context.where.symbols:
                continue
            old = definitions.get(head.name)
            if cued or old or head.parameters:
                self._findings(statement, cued or bool(old))
            new = definitions.get(head.name)
            if not (old and old.body is not None and new):
                continue
            varies = new.body is not None and bool(new.body.free_symbols)
            if cued and (varies or new.body is None or old.body.is_number):
                continue
            definitions[head.name] = _unsettled(old, new) if cued or varies else old
            with suppress(OutOfTime), time_limit(READING_SECONDS):
                if (
                    varies
                    and new.head == old.head
                    and prove_zero(simplified(old.body) - simplified(new.body), new.scope)
                ):
                    definitions[head.name] = old

    def skip(self, part: Part) -> list[Finding]:
        """What a display that is passed over plainly redefines is no longer known."""
        statements, self.last_side = read_display(part.tokens, part.start.text), ""
        for statement in statements:
            cued = prose.defines(part) or any(item.sign == DEFINES for item in statement.relations)
            if cued and (head := head_of(statement.sides[0])):
                self.context.definitions.pop(head.name, None)
        places = [item.at for statement in statements for item in statement.relations]
        return [Finding([*places, part.start][0], None, "a comment says to skip it")]

    def display(self, part: Part) -> list[Finding]:
        statements = self._with_places_as_conditions(read_display(part.tokens, part.start.text))
        if statements and not statements[0].sides[0] and self.last_side:
            statements[0].sides[0] = self.last_side
            statements[0].suspect("it may not carry on the display before it" if part.before else None)
        self.last_side = statements[-1].sides[-1] if statements else ""
        hints = (*filter(_is_bound, _hints(prose.restrictions(part))), *self.supposed * prose.goes_on(part))
        cued, doubt = prose.defines(part), prose.supposition(part)
        explaining = [statement for statement in statements if statement.after in ("where", "with")]
        early = {statement: self._findings(statement, cued=True) for statement in explaining}
        found = [
            f for statement in statements for f in early.get(statement) or self._findings(statement, cued)
        ]
        self.supposed = [_relation(f.chain) for f in found if f.chain and doubt] or list(hints)[:10]
        cue, doubt = (None, doubt) if prose.is_firm(doubt or "") else (doubt, None)
        return [f._replace(doubt=f.doubt or doubt, hints=f.hints + hints, cue=cue) for f in found]

    def _with_places_as_conditions(self, statements: list[Statement]) -> list[Statement]:
        """In "A = B, x = 0", where x has a range, the second equation says where the first holds."""
        kept: list[Statement] = []
        for statement in statements:
            head = head_of(statement.sides[0]) if statement.after in ("", "where", "with") else None
            ranged = head and not head.parameters and head.name in self.context.where.symbols
            ranged = head and ranged and head.name not in names_in(statement.sides[-1])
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
            if item.at.text == "=:":  # the name is on the right
                link = Link(replace(statement, sides=link.sides[::-1], relations=[item]), 0, where, True)
            try:
                with time_limit(READING_SECONDS):
                    head = head_of(link.sides[0]) if item.sign in ("=", DEFINES) else None
                    is_definition = head and self._is_definable(head, link)
                    found.append(self._define(head, link) if head and is_definition else self._claim(link))
            except (ValueError, TypeError) as error:  # InputError, and SymPy's refusals
                found.append(Finding(item.at, None, f"not read: {error}"))
            except (OutOfTime, RecursionError):
                found.append(Finding(item.at, None, "it is too large to read"))
            except Exception as error:  # noqa: BLE001 - it costs this relation only
                found.append(Finding(item.at, None, internal_fault(error), is_fault=True))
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
        elif at.text == r"\equiv" and re.search("congruen|modulo", self.context.words):
            doubt = "≡ may be a congruence"
        elif sign == DEFINES:
            sign, doubt = "=", "it is a definition"
        elif sign not in RELATIONS:
            return Finding(at, None, f"“{at.text}” states no identity or inequality")
        chain, misread = self.context.read(f"{left} {sign} {right}", link.where)
        if left != link.sides[0] and chain.sides[1].free_symbols - chain.sides[0].free_symbols:
            doubt = "what it tends to still varies"
        doubt = statement.doubt or doubt or range_doubt(chain, link.where) or misread
        form = form_doubt(chain, (left, right), link.place == 0, self.context.definitions)
        slope = link.place and _SLOPE.match(statement.sides[0]) and chain.sides[0].free_symbols
        if slope and (sign, right) == ("=", "0"):
            form = "it may set a derivative to 0"
        hints = tuple(given for x, given in self.context.values.items() if sp.Tuple(*chain.sides).has(x))
        if form and not doubt and sign == "=" and chain.sides[0].is_Atom:
            self.context.values[chain.sides[0]] = _relation(chain)
        solvable = len(statement.relations) == 1 and may_be_solved(
            chain, (left, right), self.context.definitions
        )
        return Finding(at, chain, doubt or form, (*hints, *_hints(statement.hints)), solvable=solvable)

    def _is_definable(self, head: Head, link: Link) -> bool:
        if not head.parameters and (head.name in link.where.symbols or head.name.name in CONSTANTS):
            return False
        if head.name in self.context.definitions or (head.name.name[-1] == "0" and not head.parameters):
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
        if old and old.body is not None and not link.cued and (found := self._restated(old, new, link)):
            return found
        self.context.definitions[head.name] = new
        if new.body is None and link.place == len(link.statement.relations) - 1:
            self.context.read(link.sides[1], link.where)  # which raises the reason
        return None

    def _restated(self, old: Definition, new: Definition, link: Link) -> Finding | None:
        """The claim that a name's second formula makes, unless it is plainly a new definition."""
        where = self.context.where  # a new comment may start a new example, unless it adds to the old one
        adds = old.scope != where and where & old.scope == where
        moved = old.scope.symbols and old.scope is not where and not adds
        try:
            found = self._claim(link)
        except InputError:
            if new.body is None and not moved:
                raise
            return None
        random = {x for x, _ in link.where.laws}
        if not found.chain:
            return None
        left, right = (side.free_symbols - random for side in found.chain.sides)
        if right and left != right and not left <= link.where.symbols:
            return None
        reset = not right and isinstance(old.body, sp.Rational) and (old.body * 10**6).is_Integer  # as n = 18
        if not (moved or reset or (right - left and not random)):
            return found
        unsettled = _unsettled(old, new)
        self.context.definitions[old.head.name] = new if right or reset else unsettled
        return found._replace(doubt=found.doubt or unsettled.doubt)

    def _definition(self, head: Head, link: Link) -> Definition:
        """Of the sides that = joins the name to, it is the first that can be checked, or else be read."""
        statement, first = link.statement, link.statement.relations[link.place]
        unknown = Definition(head, first.at.line, self.context.where)
        known = link.where & whole_line(head.parameters)
        own = tuple(need for need in link.where.relations if need not in self.context.where.relations)
        unsure = f"line {unknown.line} may not define {head.name}" if statement.doubt or first.doubt else None
        readable, needed = [], set(head.parameters)
        for item, side in zip(
            statement.relations[link.place :], statement.sides[link.place + 1 :], strict=True
        ):
            if item.sign not in ("=", DEFINES):
                break
            with suppress(InputError):
                chain, doubt = self.context.read(side, known, keep=head.parameters)
                [body], needs = chain.sides, chain.where.domain + own
                if head.name in body.free_symbols or needed.difference(body.free_symbols, names_in(side)):
                    break  # it says something of the name, as E(X) = μ does, but does not define it
                readable.append(replace(unknown, body=body, needs=needs, doubt=doubt or unsure))
                if not (range_doubt(chain, known) or chain.printed[0]):
                    return readable[-1]
        return [*readable, unknown][0]


def _unsettled(old: Definition, new: Definition) -> Definition:
    doubt = f"{old.head.name}, defined at line {old.line}, may have a new meaning at line {new.line}"
    return replace(old, doubt=doubt)


def _hints(texts: Sequence[str]) -> list[sp.Basic]:
    """Those of the formulas that can be read as conditions."""
    hints: list[sp.Basic] = []
    for text in texts:
        with suppress(InputError):
            hints += parse_conditions(f"${text}$").relations
    return hints


def _is_bound(hint: sp.Basic) -> bool:
    """As n ≥ 3 and |x| < 1 are. Other inline relations are more often facts that the author uses."""
    return any(side.is_Symbol or isinstance(side, sp.Abs) for side in hint.args)


def _relation(chain: Chain) -> sp.Basic:
    return relation(simplified(chain.sides[0]), chain.operators[0], simplified(chain.sides[1]))
