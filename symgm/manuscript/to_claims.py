"""From a LaTeX manuscript to claims: one for each relation of a display, and for each row of a marked table.

A paper also holds definitions, equations to be solved and statements that rest on its prose. So each relation
is tried, but where there is a `doubt` that it is meant for all the values in the stated ranges, a failure is
reported as skipped, with what would let it be checked.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

import sympy as sp

from symgm.claims.decide import decide, decide_row
from symgm.claims.kinds import Claim
from symgm.claims.verdict import UPHELD, Verdict
from symgm.errors import InputError, OutOfTime
from symgm.formula.conditions import Conditions
from symgm.formula.literal import simplified
from symgm.formula.nodes import divergent_parts
from symgm.formula.read import Chain, Formula, parse_claim, parse_conditions
from symgm.formula.write.plain import to_text
from symgm.laws.resolve import resolve
from symgm.manuscript import intent_from_prose as prose
from symgm.manuscript.environments import Part, find_parts
from symgm.manuscript.interpret import Finding, Interpreter
from symgm.manuscript.scope import Context
from symgm.manuscript.tabular import table_claim, table_rows, typed_number
from symgm.manuscript.tex_expand import DIRECTIVE, UNREAD, Token, read_source
from symgm.timeout import time_limit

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
        chain, doubt, cue = self.found.chain, self.found.doubt, self.found.cue
        if chain is None:
            return Verdict("", "undecided" if self.found.is_fault else "skipped", doubt)
        try:
            if self.cells:
                return decide_row(chain, self.cells, digits)
            with time_limit(DOUBTFUL_SECONDS) if doubt or cue else nullcontext():
                verdict = decide(chain, digits)
            if verdict.verdict != "refuted":
                doubt = doubt or cue
            elif cue and not doubt:
                doubt = cue if not _is_slip(chain, verdict) or _has_solutions(chain) else None
            elif self.found.solvable and not (doubt or _is_slip(chain, verdict)):
                doubt = _has_solutions(chain)
            doubt = doubt or (self._hinted(chain) if verdict.verdict == "refuted" else None)
            if doubt is None or verdict.verdict in UPHELD:
                return verdict
        except (InputError, OutOfTime) as error:
            doubt = doubt or cue or str(error)
        return Verdict("", "skipped", doubt, read=to_text(chain))

    def _hinted(self, chain: Chain) -> str | None:
        """A doubt, unless the claim also fails under the conditions that the text suggests."""
        known = chain.where.symbols - {x for x, _ in chain.where.laws}
        free = sp.Tuple(*chain.sides).free_symbols
        fitting = (h for h in self.found.hints if h.free_symbols & free and h.free_symbols <= known)
        hints = Conditions(tuple(hint for hint in fitting if hint not in chain.where.relations))
        if hints.relations and decide(replace(chain, where=chain.where & hints)).verdict != "refuted":
            return f"the text may mean it only for {to_text(hints)}; to have it checked, say so in a comment"
        return None


def _is_slip(chain: Chain, verdict: Verdict) -> bool:
    """Whether an equation is a wrong number, or one sign or factor from an identity that is not trivial."""
    if chain.operators != ("=",) or not verdict.correction:
        return False
    if verdict.match:
        return not sp.Tuple(*chain.sides).free_symbols
    left, right = map(simplified, parse_claim(verdict.correction, chain.where).sides)
    return bool(any(divergent_parts(left - right)) or sp.signsimp(left) != sp.signsimp(right))


def _has_solutions(chain: Chain) -> str | None:
    """A doubt, if each side of the equation is the larger somewhere."""
    if all(decide(replace(chain, operators=(sign,))).verdict == "refuted" for sign in ("<=", ">=")):
        return "it has solutions, and the form of an equation to be solved; it is no identity"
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
            if re.search(r"\\(?:var)?epsilon", context.words):
                text = re.sub(r"(?<!\\)\b(?:eps|varepsilon)\b", "epsilon", text)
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
        chain, header, columns = table_claim(comment.text, rows, context)
    except InputError as error:
        raise comment.error(str(error)) from None
    data = [row for row in rows[rows.index(header) + 1 :] if row.cells != header.cells]
    for number, row in enumerate(data, 1):
        try:
            if len(row.cells) != len(header.cells):
                raise InputError(f"this row has {len(row.cells)} cells, and the header {len(header.cells)}")
            cells = {x: typed_number(row.cells[index]) for x, index in columns.items()}
            yield Stated("", Finding(row.start, chain), cells=cells, row=number)
        except InputError as error:
            yield Stated("", Finding(row.start, None, str(error)), row=number)
