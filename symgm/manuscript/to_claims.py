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
from itertools import zip_longest
from pathlib import Path

import sympy as sp

from symgm.budget import MILLION, work_limit
from symgm.claims.decide import decide, decide_row
from symgm.claims.kinds import Claim
from symgm.claims.verdict import UPHELD, Verdict
from symgm.errors import InputError, OutOfTime, OutOfWork
from symgm.formula.conditions import Conditions
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.general.read import parse_claim
from symgm.formula.literal import simplified
from symgm.formula.nodes import divergent_parts
from symgm.formula.read import Chain, Formula, parse_conditions, parse_scalar_claim
from symgm.formula.write.plain import to_text
from symgm.laws.resolve import resolve
from symgm.manuscript import intent
from symgm.manuscript.environments import Passage, find_passages
from symgm.manuscript.interpret import Finding, Interpreter
from symgm.manuscript.scope import Scope
from symgm.manuscript.source_files import SourceFiles
from symgm.manuscript.tabular import table_claim, table_rows, typed_number
from symgm.manuscript.tex_expand import read_source
from symgm.manuscript.tex_tokens import DIRECTIVE, UNREAD, TexToken
from symgm.timeout import time_limit

DOUBTFUL_WORK = 3 * MILLION  # for a relation that may not be meant as a claim
PASSAGE_SECONDS = 120  # the outer stop on reading one passage


@dataclass(frozen=True)
class ManuscriptClaim(Claim):
    """A finding as a claim. That of a table's row has its `cells`, by their columns' names."""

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
        chain, doubt, weak_doubt = self.found.chain, self.found.doubt, self.found.weak_doubt
        if chain is None:
            return Verdict("", "undecided" if self.found.undecided else "skipped", doubt)
        try:
            if self.cells:
                return decide_row(chain, self.cells, digits)
            with work_limit(DOUBTFUL_WORK) if doubt or weak_doubt else nullcontext():
                verdict = _decided(chain, digits)
            if verdict.verdict != "refuted":
                doubt = doubt or weak_doubt
            elif weak_doubt and not doubt:
                doubt = weak_doubt if not _is_misprint(chain, verdict) or _has_solutions(chain) else None
            elif self.found.solvable and not (doubt or _is_misprint(chain, verdict)):
                doubt = _has_solutions(chain)
            doubt = doubt or (self._hinted(chain) if verdict.verdict == "refuted" else None)
            if verdict.verdict in UPHELD and (only_of_numbers := self._fails_for_matrices()):
                return Verdict("", "skipped", only_of_numbers, read=to_text(chain))
            if doubt is None or verdict.verdict in UPHELD:
                return verdict
        except OutOfTime as error:
            return Verdict("", "undecided", str(error), read=to_text(chain))
        except (InputError, OutOfWork) as error:
            doubt = doubt or weak_doubt or str(error)
        return Verdict("", "skipped", doubt, read=to_text(chain))

    def _fails_for_matrices(self) -> str | None:
        """Return a doubt if its capitals may be matrices, and it then fails, as (AB)⁻¹ = A⁻¹B⁻¹ does."""
        if not (found := self.found.of_matrices):
            return None
        text, names = found
        try:
            verdict = _decided(parse_claim(f"${text}$", f"{names} matrix"))
        except InputError:  # they cannot be matrices here
            return None
        advice = f"if they are numbers, add “% symgm: where {names.replace(',', ' real,')} real”"
        return (
            None
            if verdict.verdict in UPHELD
            else f"it holds for numbers, but {names} may be matrices; {advice}"
        )

    def _hinted(self, chain: Chain) -> str | None:
        """Return a doubt, unless the claim also fails under the conditions that the text suggests."""
        known = chain.where.symbols - {x for x, _ in chain.where.laws}
        free = sp.Tuple(*chain.sides).free_symbols
        fitting = (h for h in self.found.hints if h.free_symbols & free and h.free_symbols <= known)
        hints = Conditions(tuple(hint for hint in fitting if hint not in chain.where.relations))
        if hints.relations and _decided(replace(chain, where=chain.where & hints)).verdict != "refuted":
            return f"the text may mean it only for {to_text(hints)}; to have it checked, say so in a comment"
        return None


def _decided(chain: Chain | GeneralClaim, digits: int | None = None) -> Verdict:
    """Return the verdict, or raise OutOfTime if the clock decided it, since nothing may follow from that."""
    verdict = decide(chain, digits)
    if verdict.verdict == "undecided" and "time limit" in (verdict.reason or ""):
        raise OutOfTime(verdict.reason)
    return verdict


def _is_misprint(chain: Chain, verdict: Verdict) -> bool:
    """Tell whether a refuted equation is a wrong number, or one sign or factor from a nontrivial identity."""
    if chain.operators != ("=",) or not verdict.correction:
        return False
    if verdict.match:
        return not sp.Tuple(*chain.sides).free_symbols
    left, right = map(simplified, parse_scalar_claim(verdict.correction, chain.where).sides)
    return bool(any(divergent_parts(left - right)) or sp.signsimp(left) != sp.signsimp(right))


def _has_solutions(chain: Chain) -> str | None:
    """Return a doubt if each side of the equation is the larger somewhere."""
    if all(_decided(replace(chain, operators=(sign,))).verdict == "refuted" for sign in ("<=", ">=")):
        return "it has solutions, and the form of an equation to be solved; it is no identity"
    return None


def manuscript_claims(path: str | Path, root: str | Path | None = None) -> list[Claim]:
    """Return the claims of a manuscript, whose inputs lie under `root`. An id is a file's name and a line."""
    claims, times = list[Claim](), Counter[str]()
    for claim in _claims(read_source(SourceFiles(Path(path), root))):
        place = f"{Path(claim.found.at.file).name}:{claim.line}"
        times[place] += 1
        claims.append(replace(claim, id=place + (f"#{times[place]}" if times[place] > 1 else "")))
    return claims


def _claims(tokens: Sequence[TexToken]) -> Iterator[ManuscriptClaim]:
    reader = _ManuscriptReader(" ".join({text.lower() if text.isalpha() else text for text, *_ in tokens}))
    passages = list(find_passages(tokens))
    for passage, following in zip_longest(passages, passages[1:]):
        try:
            with time_limit(PASSAGE_SECONDS):
                claims = list(reader.read(passage, following))
        except OutOfTime as error:  # what follows could rest on a definition or a range that was not read
            reason = f"{error}, so the manuscript was read no further"
            yield ManuscriptClaim("", Finding(passage.start, None, reason, undecided=True))
            return
        yield from claims
    if reader.tables:
        raise reader.tables[0].error("no tabular follows this comment")


class _ManuscriptReader(Interpreter):
    """Goes through all passages in order, and obeys the comments to symgm among them."""

    def __init__(self, words: str) -> None:
        super().__init__(Scope(words))
        self.skipping, self.tables = False, list[TexToken]()  # the comments for the next display and table

    def read(self, passage: Passage, following: Passage | None) -> Iterator[ManuscriptClaim]:
        start = passage.start
        if passage.kind == "comment" and start.text.startswith(UNREAD):
            yield ManuscriptClaim("", Finding(start, None, start.text.removeprefix(UNREAD)))
        elif passage.kind == "comment":
            self.obey(start)
        elif passage.kind == "division":
            self.scope.divide(start.text)
        elif passage.kind == "tabular":
            while self.tables:
                yield from _table_claims(self.tables.pop(0), passage, self.scope)
        elif passage.kind == "inline":
            self.inline(passage)
        else:
            if following and intent.explains(following):
                self.inline(following)
            found = self.skip(passage) if self.skipping else self.display(passage)
            self.skipping = False
            yield from (ManuscriptClaim("", finding) for finding in found)

    def obey(self, directive: TexToken) -> None:
        word, text = (*directive.text.removeprefix(DIRECTIVE).split(maxsplit=1), "", "")[:2]
        if re.search(r"\\(?:var)?epsilon", self.scope.words):
            text = re.sub(r"(?<!\\)\b(?:eps|varepsilon)\b", "epsilon", text)
        word, comment = word.rstrip(":,."), directive._replace(text=text.split("%")[0].strip(" ."))
        if word == "where":
            self.scope.enter(_conditions(comment))
        elif word == "table":
            self.tables.append(comment)
        elif word == "skip":
            self.skipping = True
        else:
            raise comment.error(f"a comment to symgm starts with where, table or skip, not “{word}”")


def _conditions(comment: TexToken) -> Conditions:
    try:
        where = parse_conditions(comment.text.replace(" and ", ", "))
        if where.laws:
            resolve(Formula(sp.S.Zero, where))  # a misspelt law is an error here, once
    except InputError as error:
        raise comment.error(str(error)) from None
    return where


def _table_claims(comment: TexToken, tabular: Passage, scope: Scope) -> Iterator[ManuscriptClaim]:
    rows = list(table_rows(tabular))
    try:
        chain, header, columns = table_claim(comment.text, rows, scope)
    except InputError as error:
        raise comment.error(str(error)) from None
    headings = rows[header].cells
    data = [row for row in rows[header + 1 :] if row.cells != headings]
    for number, row in enumerate(data, 1):
        try:
            if len(row.cells) != len(headings):
                raise InputError(f"this row has {len(row.cells)} cells, and the header {len(headings)}")
            cells = {x: typed_number(row.cells[index]) for x, index in columns.items()}
            yield ManuscriptClaim("", Finding(row.start, chain), cells=cells, row=number)
        except InputError as error:
            yield ManuscriptClaim("", Finding(row.start, None, str(error)), row=number)
