"""From a LaTeX manuscript to claims: one for each relation of a display, and for each row of a marked table.

A paper also holds definitions, equations to be solved and statements that rest on its prose. So each relation
is tried, but where there is a `doubt` that it is meant for all the values in the stated ranges, a failure is
reported as skipped, with what would let it be checked.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

import sympy as sp

from symgm.claims.claim import Claim
from symgm.claims.decide import decide, decide_row
from symgm.claims.manuscript import prose
from symgm.claims.manuscript.context import Context, head_of
from symgm.claims.manuscript.meaning import Finding, Interpreter
from symgm.claims.manuscript.parts import Part, Row, find_parts, table_rows
from symgm.claims.manuscript.source import DIRECTIVE, UNREAD, Token, read_source
from symgm.claims.verdict import Verdict
from symgm.errors import InputError, OutOfTime
from symgm.formula.conditions import Conditions
from symgm.formula.names import symbol
from symgm.formula.read import Chain, Formula, parse_claim, parse_conditions
from symgm.formula.text import to_text
from symgm.laws.expect import resolve
from symgm.sheets import DECIMAL
from symgm.workers import time_limit

DOUBTFUL_SECONDS = 3  # for a relation that cannot be refuted anyway


@dataclass(frozen=True)
class Stated(Claim):
    """What was found at a place in a manuscript."""

    found: Finding
    _: KW_ONLY
    cells: Mapping[sp.Symbol, str] | None = None
    row: int | None = None

    @property
    def line(self) -> int:
        return self.found.at.line

    def check(self, digits: int | None = None) -> Verdict:
        return replace(super().check(digits), file=self.found.at.file, line=self.line, row=self.row)

    def _judge(self, digits: int | None) -> Verdict:
        chain, doubt = self.found.chain, self.found.doubt
        if chain is None:
            return Verdict("", "skipped", doubt)
        try:
            if self.cells:
                return decide_row(chain, self.cells, digits)
            if doubt is None:
                verdict = decide(chain, digits)
                doubt = self._hinted(chain) if verdict.verdict == "refuted" else None
            else:
                with time_limit(DOUBTFUL_SECONDS):
                    verdict = decide(chain, digits)
            if doubt is None or verdict.verdict in ("proved", "confirmed"):
                return verdict
        except (InputError, OutOfTime) as error:
            doubt = doubt or str(error)
        return Verdict("", "skipped", doubt, read=to_text(chain))

    def _hinted(self, chain: Chain) -> str | None:
        """A doubt, unless the claim also fails under the conditions that the text suggests."""
        known, free = (
            chain.where.symbols - {x for x, _ in chain.where.laws},
            sp.Tuple(*chain.sides).free_symbols,
        )
        fitting = (
            hint for hint in self.found.hints if hint.free_symbols & free and hint.free_symbols <= known
        )
        hints = Conditions(tuple(hint for hint in fitting if hint not in chain.where.relations))
        if hints.relations and decide(replace(chain, where=chain.where & hints)).verdict != "refuted":
            return f"the text may mean it only for {to_text(hints)}; to have it checked, say so in a comment"
        return None


def manuscript_claims(path: str | Path) -> list[Claim]:
    """The claims of a manuscript, in order. An id is the file's name and the line."""
    claims, times = list[Claim](), Counter[str]()
    for claim in _claims(read_source(Path(path))):
        place = f"{Path(claim.found.at.file).name}:{claim.line}"
        times[place] += 1
        claims.append(replace(claim, id=place + (f"#{times[place]}" if times[place] > 1 else "")))
    return claims


def _claims(tokens: Sequence[Token]) -> Iterator[Stated]:
    context = Context(" ".join({text.lower() if text.isalpha() else text for text, *_ in tokens}))
    interpreter = Interpreter(context)
    skipping, tables = False, list[Token]()  # the comments for the next display and the next table
    parts = list(find_parts(tokens))
    for index, part in enumerate(parts):
        if part.kind == "comment" and part.start.text.startswith(UNREAD):
            yield Stated("", Finding(part.start, None, part.start.text.removeprefix(UNREAD)))
        elif part.kind == "comment":
            word, text = (*part.start.text.removeprefix(DIRECTIVE).split(maxsplit=1), "", "")[:2]
            word, comment = word.rstrip(":,."), part.start._replace(text=text.split("%")[0].strip(" ."))
            if word == "where":
                context.enter(_conditions(comment))
            elif word == "table":
                tables.append(comment)
            elif word == "skip":
                skipping = True
            else:
                raise comment.error(f"a comment to symgm starts with where, table or skip, not “{word}”")
        elif part.kind == "tabular":
            while tables:
                yield from _table_claims(tables.pop(0), part, context)
        elif part.kind == "inline":
            interpreter.inline(part)
        else:
            for following in filter(prose.explains, parts[index + 1 : index + 2]):
                interpreter.inline(following)
            found = interpreter.skip(part) if skipping else interpreter.display(part)
            skipping = False
            yield from (Stated("", finding) for finding in found)
    if tables:
        raise tables[0].error("no tabular follows this comment")


def _conditions(comment: Token) -> Conditions:
    try:
        where = parse_conditions(comment.text.replace(" and ", ", "))
        if where.laws:
            resolve(Formula(sp.S.Zero, where))  # a misspelt law is an error here, once
    except InputError as error:
        raise comment.error(str(error)) from None
    return where


def _table_claims(comment: Token, tabular: Part, context: Context) -> Iterator[Stated]:
    rows = list(table_rows(tabular))
    try:
        chain, header, columns = _table_claim(comment.text, rows, context)
    except InputError as error:
        raise comment.error(str(error)) from None
    data = [row for row in rows[rows.index(header) + 1 :] if row.cells != header.cells]
    for number, row in enumerate(data, 1):
        try:
            if len(row.cells) != len(header.cells):
                raise InputError(f"this row has {len(row.cells)} cells, and the header {len(header.cells)}")
            cells = {x: _number(row.cells[index]) for x, index in columns.items()}
            yield Stated("", Finding(row.start, chain), cells=cells, row=number)
        except InputError as error:
            yield Stated("", Finding(row.start, None, str(error)), row=number)


def _table_claim(text: str, rows: Sequence[Row], context: Context) -> tuple[Chain, Row, dict[sp.Symbol, int]]:
    """The claim, the first row that names its symbols, and their columns."""
    failure = InputError("the table has no rows")
    for row in rows[:4]:
        names = list(map(_column_name, row.cells))
        given = [name for name in names if name]
        try:
            chain, _ = context.expand(parse_claim(text, context.where, [*given, *context.definitions]), given)
        except InputError as error:
            failure = error
            continue
        free = sp.Tuple(*chain.sides).free_symbols
        lone = {side for side in chain.sides if side.is_Symbol}
        missing = ((free - context.where.symbols) | lone).difference(given) or (
            not free & set(given) and free
        )
        if not missing and all(given.count(x) <= 1 for x in free):
            # The rows give their own values, whatever ranges the displays before them had.
            wanted = free.union(*(law.free_symbols for _, law in chain.where.laws))
            others = wanted.difference(given)
            kept = tuple(
                r
                for r in chain.where.relations
                if r.free_symbols & others or r.free_symbols.isdisjoint(given)
            )
            chain = replace(
                chain, where=replace(chain.where, relations=kept, integers=chain.where.integers & others)
            )
            wanted |= chain.where.symbols
            return chain, row, {name: index for index, name in enumerate(names) if name in wanted}
        if row is rows[0]:
            names_text = ", ".join(sorted(map(str, missing or free)))
            failure = InputError(f"the table's header must name {names_text}, each once")
    raise failure


def _column_name(cell: str) -> sp.Symbol | None:
    cell = re.sub(r"\s+\(\d+\)$|\s*\\eqref.*", "", cell)
    if re.fullmatch(r"\w[\w\\]+", cell) and not cell[0].isdigit():
        return symbol(cell)
    head = head_of(cell)
    return head and head.name


def _number(cell: str) -> str:
    """A cell as typed text, with all its printed digits."""
    cell = re.sub(r"^--|\{,\}(?=\d{3})|\^\{?(?:\*+|\\ast|\\dagger)\}?$", lambda m: "-" * (m[0] == "--"), cell)
    typed = re.sub(r"\s*\\(?:times|cdot)\s*10\^\{?([-+]?\d+)\}?$", r"e\1", cell)
    if DECIMAL.fullmatch(typed):
        return typed
    with suppress(InputError):
        chain = parse_claim(f"$0 = {cell}$")
        plain = chain.printed[1] or not re.search(r"\.|\d\s*\(", cell)  # 0.12 (0.03) is no product
        if plain and len(chain.sides) == 2 and not chain.sides[1].free_symbols:
            return chain.printed[1] or to_text(chain.sides[1])
    raise InputError(f"“{cell}” is not a number" if cell else "a cell is empty")
