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
from symgm.formula.read import Chain, parse_conditions
from symgm.formula.rewrite import RELATIONS, relation
from symgm.formula.symbols import COUNTERS
from symgm.manuscript import intent
from symgm.manuscript.environments import Passage
from symgm.manuscript.scope import Definition, Head, Scope, head_of, names_in
from symgm.manuscript.statements import DEFINES, Statement, read_display
from symgm.manuscript.tex_tokens import TexToken
from symgm.symbolic.prove import prove_zero

MAX_SUPPOSED = 10  # hints that are carried from one display to the next

_DERIVATIVE = re.compile(r"\\?\w+'\(\\?\w+\)|\\d?frac\{\s*(?:d|\\partial|\\mathrm\{d\})")


class Finding(NamedTuple):
    """A relation with any doubt that it is meant as a claim; or, with no chain, why nothing is checked.

    `hints` are further conditions that the text around it suggests. A refutation has to survive them. A
    `weak_doubt`, that it may be an equation to be solved, can be removed by the kind of its failure.
    """

    at: TexToken
    chain: Chain | None
    doubt: str | None = None
    hints: tuple[sp.Basic, ...] = ()
    weak_doubt: str | None = None
    solvable: bool = False  # by its form alone
    of_matrices: tuple[str, str] | None = None  # its text, and those of its names that may be matrices
    undecided: bool = False  # whether it was not read through a fault of symgm's, or for lack of time


class StatementLink(NamedTuple):
    """The relation at `place` in a statement, under its conditions; perhaps `announced` as a definition."""

    statement: Statement
    place: int
    where: Conditions
    announced: bool

    @property
    def sides(self) -> list[str]:
        return self.statement.sides[self.place : self.place + 2]


class Interpreter:
    """Goes through the formulas in order, and keeps the scope up to date."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.last_side = ""  # which a display that starts with a relation carries on
        self.supposed: list[sp.Basic] = []  # by the last display and its sentence

    def inline(self, passage: Passage) -> None:
        """Take note if an inline formula defines a function, or gives a name a new meaning. Check nothing."""
        announced, definitions = intent.defines(passage), self.scope.definitions
        for statement in read_display(passage.tokens, "$")[:1]:
            head = head_of(statement.sides[0])
            if not head or head.name in self.scope.where.symbols:
                continue
            old = definitions.get(head.name)
            if announced or old or head.parameters:
                self._findings(statement, announced or bool(old))
            new = definitions.get(head.name)
            if not (old and old.body is not None and new):
                continue
            varies = new.body is not None and bool(new.body.free_symbols)
            if announced and (varies or new.body is None or old.body.is_number):
                continue
            is_changed = not _is_same(old, new) if varies else announced
            definitions[head.name] = _with_doubtful_meaning(old, new) if is_changed else old

    def skip(self, passage: Passage) -> list[Finding]:
        """Return the finding for a display that is passed over, and forget what it plainly redefines."""
        statements, self.last_side = read_display(passage.tokens, passage.start.text), ""
        for statement in statements:
            announced = intent.defines(passage) or any(item.sign == DEFINES for item in statement.relations)
            if announced and (head := head_of(statement.sides[0])):
                self.scope.definitions.pop(head.name, None)
        places = [item.at for statement in statements for item in statement.relations]
        return [Finding([*places, passage.start][0], None, "a comment says to skip it")]

    def display(self, passage: Passage) -> list[Finding]:
        """Return a display's findings, and take note of its definitions."""
        statements = self._with_places_as_conditions(read_display(passage.tokens, passage.start.text))
        if statements and not statements[0].sides[0] and self.last_side:
            statements[0].sides[0] = self.last_side
            statements[0].add_doubt("it may not carry on the display before it" if passage.before else None)
        self.last_side = statements[-1].sides[-1] if statements else ""
        bounds = filter(_is_bound, _hints(intent.restrictions(passage)))
        hints = (*bounds, *self.supposed * intent.goes_on(passage))
        announced, doubt = intent.defines(passage), intent.supposition(passage)
        explaining = [statement for statement in statements if statement.after in ("where", "with")]
        early = {statement: self._findings(statement, announced=True) for statement in explaining}
        found = [f for each in statements for f in early.get(each) or self._findings(each, announced)]
        self.supposed = [_relation(f.chain) for f in found if f.chain and doubt] or list(hints)[:MAX_SUPPOSED]
        weak_doubt, doubt = (None, doubt) if intent.is_firm(doubt or "") else (doubt, None)
        return [
            f._replace(doubt=f.doubt or doubt, hints=f.hints + hints, weak_doubt=weak_doubt) for f in found
        ]

    def _with_places_as_conditions(self, statements: list[Statement]) -> list[Statement]:
        """Read "A = B, x = 0", where x has a range, as one statement under the condition x = 0."""
        kept: list[Statement] = []
        for statement in statements:
            head = head_of(statement.sides[0]) if statement.after in ("", "where", "with") else None
            ranged = head and not head.parameters and head.name in self.scope.where.symbols
            ranged = head and ranged and head.name not in names_in(statement.sides[-1])
            if kept and ranged and [item.sign for item in statement.relations] == ["="]:
                kept[-1].conditions.append(" = ".join(statement.sides))
            else:
                kept.append(statement)
        return kept

    def _conditions(self, statement: Statement) -> Conditions:
        """Return the last comment's conditions with the statement's own, in which n is taken to be whole."""
        where = self.scope.where
        try:
            stated = parse_conditions([f"${text}$" for text in statement.conditions])
        except InputError:
            statement.add_doubt("its side conditions could not be read")
            return where
        whole = {x for x in stated.symbols - where.symbols if x.name in {*COUNTERS, "m", "N"}}
        return where & stated & Conditions(integers=frozenset(whole))

    def _findings(self, statement: Statement, announced: bool) -> list[Finding]:
        """Read each relation of a statement as a definition or a claim, and return what to report."""
        if not statement.relations:
            return [Finding(statement.start, None, "it states no relation")]
        found: list[Finding | None] = []
        where = self._conditions(statement)
        for place, item in enumerate(statement.relations):
            link = StatementLink(statement, place, where, (announced and place == 0) or item.sign == DEFINES)
            if item.at.text == "=:":  # the name is on the right
                turned = replace(statement, sides=link.sides[::-1], relations=[item])
                link = StatementLink(turned, 0, where, announced=True)
            try:
                head = head_of(link.sides[0]) if item.sign in ("=", DEFINES) else None
                is_definition = head and self._is_definable(head, link)
                found.append(self._define(head, link) if head and is_definition else self._claim(link))
            except (ValueError, TypeError) as error:  # InputError, and SymPy's refusals
                found.append(Finding(item.at, None, f"not read: {error}"))
            except OutOfTime:
                raise
            except RecursionError:
                found.append(Finding(item.at, None, "it is too large to read"))
            except Exception as error:  # noqa: BLE001 - it costs this relation only
                found.append(Finding(item.at, None, internal_fault(error), undecided=True))
        if not any(found) and (head := head_of(statement.sides[0])):
            return [Finding(statement.relations[0].at, None, f"it defines {head.name}")]
        return [finding for finding in found if finding]

    def _claim(self, link: StatementLink) -> Finding:
        """Read a relation as a claim, with the doubts that its sign, its form and its ranges raise."""
        statement, (left, right) = link.statement, link.sides
        at, sign, doubt, _ = statement.relations[link.place]
        if sign == r"\to" and statement.limit:
            left, sign = rf"\lim_{{{statement.limit}}} \left[{left}\right]", "="
        elif sign in (r"\approx", r"\simeq") and re.match(r"-?\s*\d*\.\d", right):
            sign, doubt = "=", "≈ does not say how many digits are right; to have them checked, write ="
        elif at.text == r"\equiv" and re.search("congruen|modulo", self.scope.words):
            doubt = "≡ may be a congruence"
        elif sign == DEFINES:
            sign, doubt = "=", "it is a definition"
        elif sign not in RELATIONS:
            return Finding(at, None, f"“{at.text}” states no identity or inequality")
        chain, misread = self.scope.read(f"{left} {sign} {right}", link.where)
        if left != link.sides[0] and chain.sides[1].free_symbols - chain.sides[0].free_symbols:
            doubt = "what it tends to still varies"
        doubt = statement.doubt or doubt or intent.range_doubt(chain, link.where) or misread
        form = intent.form_doubt(chain, (left, right), link.place == 0, self.scope.definitions)
        is_derivative = link.place and _DERIVATIVE.match(statement.sides[0]) and chain.sides[0].free_symbols
        if is_derivative and (sign, right) == ("=", "0"):
            form = "it may set a derivative to 0"
        hints = tuple(given for x, given in self.scope.values.items() if sp.Tuple(*chain.sides).has(x))
        if form and not doubt and sign == "=" and chain.sides[0].is_Atom:
            self.scope.values[chain.sides[0]] = _relation(chain)
        is_lone = len(statement.relations) == 1
        solvable = is_lone and intent.may_be_solved(chain, (left, right), self.scope.definitions)
        found = Finding(at, chain, doubt or form, (*hints, *_hints(statement.hints)), solvable=solvable)
        names = intent.possible_matrices(chain, f"{left} {right}", link.where, self.scope)
        return found._replace(of_matrices=(f"{left} {sign} {right}", names) if names else None)

    def _is_definable(self, head: Head, link: StatementLink) -> bool:
        """Tell whether the head could name something new, and not a variable or a known function."""
        if not head.parameters and (head.name in link.where.symbols or head.name.name in CONSTANTS):
            return False
        if head.name in self.scope.definitions or (head.name.name[-1] == "0" and not head.parameters):
            return True
        try:
            chain, doubt = self.scope.read(link.sides[0], link.where)
        except InputError:
            return True
        if head.name.name in ("B", "U", "zeta") and head.parameters:  # which may be the author's own
            is_elementary = not re.search(r"\\(?:Gamma|int|sum|prod|binom|zeta)|[!BUF]", link.sides[1])
            return link.announced or is_elementary
        return chain.sides[0] == head.name or bool(doubt)

    def _define(self, head: Head, link: StatementLink) -> Finding | None:
        """Remember a definition. A name that has one already makes a claim, unless its meaning changes."""
        old, new = self.scope.definitions.get(head.name), self._definition(head, link)
        if old and old.body is not None and not link.announced and (found := self._restated(old, new, link)):
            return found
        self.scope.definitions[head.name] = new
        if new.body is None and link.place == len(link.statement.relations) - 1:
            self.scope.read(link.sides[1], link.where)  # which raises the reason
        return None

    def _restated(self, old: Definition, new: Definition, link: StatementLink) -> Finding | None:
        """Return the claim that a name's second formula makes, or None if that is a new definition."""
        where = self.scope.where  # a new comment may start a new example, unless it only_adds to the old one
        only_adds = old.where != where and where & old.where == where
        has_new_conditions = old.where.symbols and old.where is not where and not only_adds
        try:
            found = self._claim(link)
        except InputError:
            if new.body is None and not has_new_conditions:
                raise
            return None
        random = {x for x, _ in link.where.laws}
        if not found.chain:
            return None
        left, right = (side.free_symbols - random for side in found.chain.sides)
        if right and left != right and not left <= link.where.symbols:
            return None
        reset = not right and isinstance(old.body, sp.Rational) and (old.body * 10**6).is_Integer  # as n = 18
        if not (has_new_conditions or reset or (right - left and not random)):
            return found
        doubtful = _with_doubtful_meaning(old, new)
        self.scope.definitions[old.head.name] = new if right or reset else doubtful
        return found._replace(doubt=found.doubt or doubtful.doubt)

    def _definition(self, head: Head, link: StatementLink) -> Definition:
        """Define the name by the first side after = that can be checked, or else by the first read."""
        statement, first = link.statement, link.statement.relations[link.place]
        unknown = Definition(head, first.at.line, self.scope.where)
        known = link.where & whole_line(head.parameters)
        own = tuple(need for need in link.where.relations if need not in self.scope.where.relations)
        unsure = f"line {unknown.line} may not define {head.name}" if statement.doubt or first.doubt else None
        readable, needed = [], set(head.parameters)
        for item, side in list(zip(statement.relations, statement.sides[1:], strict=True))[link.place :]:
            if item.sign not in ("=", DEFINES):
                break
            with suppress(InputError):
                chain, doubt = self.scope.read(side, known, keep=head.parameters)
                [body], needs = chain.sides, chain.where.domain + own
                if head.name in body.free_symbols or needed.difference(body.free_symbols, names_in(side)):
                    break  # it says something of the name, as E(X) = μ does, but does not define it
                readable.append(replace(unknown, body=body, needs=needs, doubt=doubt or unsure))
                if not (intent.range_doubt(chain, known) or chain.printed[0]):
                    return readable[-1]
        return [*readable, unknown][0]


def _is_same(old: Definition, new: Definition) -> bool:
    return new.head == old.head and prove_zero(simplified(old.body) - simplified(new.body), new.where)


def _with_doubtful_meaning(old: Definition, new: Definition) -> Definition:
    doubt = f"{old.head.name}, defined at line {old.line}, may have a new meaning at line {new.line}"
    return replace(old, doubt=doubt)


def _hints(texts: Sequence[str]) -> list[sp.Basic]:
    """Return those of the formulas that can be read as conditions."""
    hints: list[sp.Basic] = []
    for text in texts:
        with suppress(InputError):
            hints += parse_conditions(f"${text}$").relations
    return hints


def _is_bound(hint: sp.Basic) -> bool:
    """Tell whether it is like n ≥ 3 or |x| < 1. Other inline relations are more often facts being used."""
    return any(side.is_Symbol or isinstance(side, sp.Abs) for side in hint.args)


def _relation(chain: Chain) -> sp.Basic:
    return relation(simplified(chain.sides[0]), chain.operators[0], simplified(chain.sides[1]))
