"""From a manuscript to claims: one for each relation of a display, and for each row of a marked table."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass, replace
from itertools import groupby
from pathlib import Path

import sympy as sp

from symgm.claims.decide import SECONDS, decide_row
from symgm.claims.kinds import Claim
from symgm.claims.verdict import Verdict
from symgm.errors import InputError, OutOfTime, Unreachable, internal_fault
from symgm.formula.read import Chain
from symgm.formula.write.plain import to_text
from symgm.manuscript.context.comments import Comment
from symgm.manuscript.derivation import ChainStep
from symgm.manuscript.judging.judge import judge_step
from symgm.manuscript.reader import ManuscriptReader
from symgm.manuscript.source.files import SourceFiles
from symgm.manuscript.source.passages import Passage, find_passages
from symgm.manuscript.source.tex_expand import read_source
from symgm.manuscript.source.tex_tokens import DIRECTIVE, UNREAD, TexToken
from symgm.manuscript.tabular import table_claim, table_rows, typed_number
from symgm.timeout import time_limit

SENTENCE_SECONDS = 120  # the outer stop on reading one sentence


@dataclass(frozen=True)
class ManuscriptClaim(Claim):
    """A step as a claim. That of a table's row has a `chain`, and its `cells` by their columns' names."""

    step: ChainStep
    _: KW_ONLY
    chain: Chain | None = None
    cells: Mapping[sp.Symbol, str] | None = None
    row: int | None = None
    verdict: Verdict | None = None  # if reading has already settled it

    @property
    def line(self) -> int:
        return self.step.at.line

    def check(self, digits: int | None = None) -> Verdict:
        return replace(super().check(digits), file=self.step.at.file, line=self.line, row=self.row)

    def _judge(self, digits: int | None) -> Verdict:
        try:
            if self.verdict:
                return self.verdict
            if self.chain and self.cells:
                return replace(decide_row(self.chain, self.cells, digits), read=to_text(self.chain))
            with time_limit(SECONDS):
                return judge_step(self.step, digits)
        except InputError as error:
            return Verdict("", "skipped", str(error))
        except RecursionError:
            return Verdict("", "skipped", "it is too large to check")
        except Unreachable:
            raise
        except Exception as error:  # noqa: BLE001 - it costs this relation only
            return Verdict("", "undecided", internal_fault(error))


def manuscript_claims(path: str | Path, root: str | Path | None = None) -> list[Claim]:
    """Return the claims of a manuscript, whose inputs lie under `root`. An id is a file's name and a line."""
    claims, times = list[ManuscriptClaim](), Counter[str]()
    for claim in _claims(list(find_passages(read_source(SourceFiles(Path(path), root))))):
        place = f"{Path(claim.step.at.file).name}:{claim.line}"
        times[place] += 1
        claims.append(replace(claim, id=place + (f"#{times[place]}" if times[place] > 1 else "")))
    if len(claims) == 1 and (only := claims[0]).verdict and "never closed" in (only.verdict.reason or ""):
        raise only.step.at.error(only.verdict.reason or "")
    return [*claims]


def _claims(passages: Sequence[Passage]) -> Iterator[ManuscriptClaim]:
    reader = _CommentedReader(passages)
    for _, group in groupby(passages, lambda passage: passage.sentence):
        sentence = list(group)
        try:
            is_prose = all(x.kind == "words" for x in sentence)  # which is read faster than a timer starts
            with nullcontext() if is_prose else time_limit(SENTENCE_SECONDS):
                claims = [x for place in range(len(sentence)) for x in reader.read(sentence, place)]
        except OutOfTime as error:  # what follows could rest on a definition or a range that was not read
            reason = f"{error}, so the manuscript was read no further"
            yield ManuscriptClaim(
                "", ChainStep(sentence[0].start, None), verdict=Verdict("", "undecided", reason)
            )
            return
        yield from claims
    if reader.tables:
        raise reader.tables[0].error("no tabular follows this comment")


class _CommentedReader(ManuscriptReader):
    """Goes through all passages in order, and obeys the comments to symgm among them."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        super().__init__(passages)
        self.tables = list[TexToken]()  # the comments for the next table
        self.has_epsilon = any("epsilon" in token.text for passage in passages for token in passage.tokens)

    def read(self, sentence: Sequence[Passage], place: int) -> Iterator[ManuscriptClaim]:
        passage, start = sentence[place], sentence[place].start
        if passage.kind == "comment" and start.text.startswith(UNREAD):
            verdict = Verdict("", "skipped", start.text.removeprefix(UNREAD), unread="text")
            yield ManuscriptClaim("", ChainStep(start, None), verdict=verdict)
        elif passage.kind == "comment":
            self.obey(start)
        elif passage.kind == "division":
            self.scope.divide(start.text)
        elif passage.kind == "words":
            self.begin_sentence(passage.before, sentence)
        elif passage.kind == "tabular":
            while self.tables:
                yield from self._table_claims(self.tables.pop(0), passage)
        elif passage.kind == "inline":
            self.inline(passage)
        else:
            yield from (
                ManuscriptClaim("", step) for step in self.display(passage, sentence[place + 1 : place + 12])
            )

    def obey(self, directive: TexToken) -> None:
        word, text = (*directive.text.removeprefix(DIRECTIVE).split(maxsplit=1), "", "")[:2]
        if self.has_epsilon:
            text = re.sub(r"(?<!\\)\b(?:eps|varepsilon)\b", "epsilon", text)
        word, comment = word.rstrip(":,."), directive._replace(text=text.split("%")[0].strip(" ."))
        if word == "where":
            try:
                self.comment = Comment.read(comment.text)
            except InputError as error:
                raise comment.error(str(error)) from None
        elif word == "table":
            self.tables.append(comment)
        elif word == "skip":
            self.is_skipping = True
        else:
            raise comment.error(f"a comment to symgm starts with where, table or skip, not “{word}”")

    def _table_claims(self, comment: TexToken, tabular: Passage) -> Iterator[ManuscriptClaim]:
        rows = list(table_rows(tabular))
        try:
            chain, (header, *below), columns = table_claim(comment.text, rows, self.where, self.context.facts)
        except InputError as error:
            raise comment.error(str(error)) from None
        headings = header.cells
        data = [row for row in below if row.cells != headings]
        for number, row in enumerate(data, 1):
            try:
                if len(row.cells) != len(headings):
                    raise InputError(f"this row has {len(row.cells)} cells, and the header {len(headings)}")
                cells = {x: typed_number(row.cells[index]) for x, index in columns.items()}
                yield ManuscriptClaim("", ChainStep(row.start, None), chain=chain, cells=cells, row=number)
            except InputError as error:
                yield ManuscriptClaim("", ChainStep.passed_over(row.start, str(error)), row=number)
