"""Verdicts for people and for scripts."""

import json
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from textwrap import TextWrapper
from typing import NamedTuple, TextIO

from symgm.claims.verdict import OUTCOMES, UPHELD, ProofStep, Verdict
from symgm.documents import Section
from symgm.render.table_formats import Math, escape, write_table

PAGE_WIDTH = 110  # characters, where there is no terminal

_COLUMNS: tuple[str, ...] = ("id", "verdict", "line", "row", "printed", "value", "mpmath", "match")
_COLUMNS += ("correction", "reason")
_ON_A_PAGE = ("row", "verdict", "printed", "value", "match")  # the columns that fit
_BOLD = {"markdown": "**{}**", "latex": "\\textbf{{{}}}"}
_HEADINGS = {"markdown": "**{}**\n\n", "latex": "\\paragraph{{{}}}\\mbox{{}}\n\n", "text": "{}\n\n"}
COPY_NOTE = "These are errors of this copy of the text; some may be the scan's."


class _Listing(NamedTuple):
    """A titled table or, without a header, a list of paragraphs."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    verdicts: Sequence[Verdict] = ()  # which the rows describe, and which LaTeX typesets instead


def write_verdicts(stream: TextIO, verdicts: Sequence[Verdict], format: str) -> None:
    """Write each verdict in full."""
    if format == "json":
        json.dump({"claims": list(map(_fields, verdicts))}, stream, ensure_ascii=False, indent=1)
        stream.write("\n")
    elif format == "text":
        stream.writelines(f"{line}\n" for verdict in verdicts for line in _described(verdict, True))
    elif format == "latex" and not all(verdict.match and verdict.row for verdict in verdicts):
        stream.write("\n".join(verdict_paragraph(verdict, format) for verdict in verdicts))
    else:
        fields = list(map(_fields, verdicts))
        wanted = _ON_A_PAGE if format == "latex" else _COLUMNS
        columns = [name for name in wanted if any(field.get(name) for field in fields)]
        rows = (
            [x if isinstance(x := field.get(name, ""), str) else str(x) for name in columns]
            for field in fields
        )
        write_table(stream, columns, rows, format)
        for proof in (verdict.proof for verdict in verdicts if verdict.proof and format != "csv"):
            stream.write(_proof_list(proof, format))


def verdict_paragraph(verdict: Verdict, format: str, with_proof: bool = True) -> str:
    """Return a verdict in LaTeX or Markdown, with its claim typeset, and then its details."""
    from symgm.render.statements import explanation, set_claim, set_latex, statement, written

    place = "" if verdict.id == "claim" else escape(f"{_place(verdict)}: ", format)
    outcome = _BOLD[format].format(verdict.verdict)
    lines = [": ".join(filter(None, [place + outcome, written(statement(verdict), format)]))]
    lines.append(written(explanation(verdict), format))
    if verdict.value and verdict.value not in (verdict.reason or ""):
        lines.append(escape(f"value: {verdict.value}", format))
    if verdict.erratum and verdict.printed and not verdict.match:
        printed = set_latex(verdict.latex[0]) if verdict.latex else set_claim(verdict.printed, verdict)
        lines.append(f"printed: {written(printed, format)}")
    if verdict.latex:
        lines.append(f"correction: {written(set_latex(verdict.latex[1]), format)}")
    elif verdict.correction and not verdict.line and not verdict.match:
        lines.append(f"correction: {written(set_claim(verdict.correction, verdict), format)}")
    elif verdict.correction:  # a printed number keeps its digits, and a manuscript's formula its notation
        lines.append(escape(f"correction: {verdict.correction}", format))
    joint = "\\\\\n" if format == "latex" else "  \n"
    proof = _proof_list(verdict.proof, format) if verdict.proof and with_proof else ""
    paragraph = joint.join(filter(None, lines))
    if format == "latex":
        paragraph = f"\\begin{{flushleft}}\n{paragraph}\n\\end{{flushleft}}"
    return f"{paragraph}\n{proof}"


def _proof_list(proof: Sequence[ProofStep], format: str) -> str:
    """Return the steps as a numbered list in LaTeX or Markdown."""
    if format == "markdown":
        return "\n" + "".join(f"{step.step}. {_typeset(step, format)}\n" for step in proof)
    items = "".join(f"\\item {_typeset(step)}\n" for step in proof)
    return f"\n\\noindent\\emph{{Proof.}}\n\\begin{{enumerate}}\n{items}\\end{{enumerate}}\n"


def _typeset(step: ProofStep, format: str = "latex") -> str:
    return "".join(escape(Math("", text) if is_math else text, format) for is_math, text in step.typeset)


def write_sections(stream: TextIO, sections: Sequence[Section], format: str, list_all: bool = False) -> None:
    """Write a summary of each document, and then whatever in it needs attention."""
    verdicts = verdicts_of(sections)
    if format in ("json", "csv"):
        write_verdicts(stream, verdicts, format)
        return
    for document, group in groupby(sections, lambda section: section.document):
        for listing in _listings(document, list(group), list_all):
            if listing.rows:
                _write_listing(stream, listing, format)
    lines = [*mpmath_summary(verdicts), tally(verdicts)]
    if not list_all and any(x.verdict == "skipped" and x.line for x in verdicts):
        lines.insert(-1, "--verbose lists every relation, with the reason for each one that is skipped.")
    stream.writelines(f"{escape(line, format)}\n" for line in lines)


def verdicts_of(sections: Iterable[Section]) -> list[Verdict]:
    """Return the verdicts of all the sections, in order."""
    return [verdict for section in sections for verdict in section.verdicts]


def count_table(groups: Sequence[tuple[str, Sequence[Verdict]]], zero: str) -> list[list[str]]:
    """Return a header, and for each named group a row that counts its verdicts, with `zero` for none."""
    counts = [(name, Counter(verdict.verdict for verdict in verdicts)) for name, verdicts in groups]
    seen = [outcome for outcome in OUTCOMES if any(count[outcome] for _, count in counts)]
    return [["", *seen], *([name, *(str(count[x] or zero) for x in seen)] for name, count in counts)]


def tally(verdicts: Sequence[Verdict]) -> str:
    """Return one sentence that counts the verdicts."""
    counts = Counter(verdict.verdict for verdict in verdicts)
    errata = sum(verdict.erratum is True for verdict in verdicts)
    words = {"refuted": f"refuted ({errata} recorded in errata)" if errata else "refuted"}
    listed = ", ".join(f"{counts[name]} {words.get(name, name)}" for name in OUTCOMES if counts[name])
    checked = len(verdicts) - counts["skipped"]
    return f"Checked {checked} of {len(verdicts)} claims{': ' + listed if listed else ''}."


def mpmath_summary(verdicts: Sequence[Verdict]) -> list[str]:
    """Return a sentence on how often mpmath agrees on the modules' printed numbers, if there are any."""
    numbers = [v for v in verdicts if (v.match or v.mpmath) and v.line is None]  # a manuscript's have lines
    counts = {
        "agrees with Arb on": sum(bool(v.mpmath and v.match) for v in numbers),
        "differs on": sum(not v.match for v in numbers),
        "gives no second opinion on": sum(not v.mpmath for v in numbers),
    }
    listed = " and ".join(f"{words} {count}" for words, count in counts.items() if count)
    total = f"{len(numbers)} printed number{'s' * (len(numbers) > 1)}"
    return [f"Of {total}, mpmath {listed}."] if numbers else []


def _fields(verdict: Verdict) -> dict[str, object]:
    fields = {name: value for name, value in vars(verdict).items() if value is not None}
    if verdict.proof:
        keys = ("step", "claim", "where", "reason")
        fields["proof"] = [
            {**{key: getattr(x, key) for key in keys}, "latex": _typeset(x)} for x in verdict.proof
        ]
    return {name: value for name, value in fields.items() if name not in ("latex", "arguments")}


def _listings(document: str, sections: Sequence[Section], list_all: bool) -> Iterator[_Listing]:
    verdicts = verdicts_of(sections)
    bundled = not any(verdict.file for verdict in verdicts)
    if bundled:
        header, *rows = count_table([(section.title, section.verdicts) for section in sections], "")
        yield _Listing(document, header, rows)
    errata = [verdict for verdict in verdicts if verdict.erratum]
    wrong = [verdict for verdict in errata if not verdict.match]
    numbers = [[v.id, v.printed or "", v.correction or "", v.units or ""] for v in errata if v.match]
    formulas = [[v.id, v.printed or "", v.correction or ""] for v in wrong]
    note = f" {COPY_NOTE}" if bundled else ""
    yield _Listing(f"Wrong formulas.{note}", ["claim", "printed", "correct"], formulas, wrong)
    yield _Listing(f"Wrong numbers.{note}", ["claim", "printed", "correct", "units off"], numbers)
    narrower = [[f"{v.id}: {v.says or ''} Holds only {v.condition}."] for v in verdicts if v.condition]
    yield _Listing("Narrower than stated.", [], narrower)
    is_manuscript = not bundled and not document.endswith(".py")
    quiet = (*UPHELD, "skipped") if bundled or is_manuscript else UPHELD
    rest = [v for v in verdicts if list_all or v.erratum is False or not (v.erratum or v.verdict in quiet)]
    yield _Listing("", [], [["\n".join(_described(verdict))] for verdict in rest], rest)
    yield _Listing("Not read.", [], [] if list_all else [[line] for line in unread_places(verdicts)])


def unread_places(verdicts: Sequence[Verdict]) -> list[str]:
    """Return a line for each stretch of a manuscript that was not read, and one for each file's formulas."""
    lines = [f"{v.file}:{v.line}: {v.reason}" for v in verdicts if v.unread == "text"]
    files: dict[str | None, list[str]] = {}
    for verdict in (v for v in verdicts if v.unread == "formula"):
        files.setdefault(verdict.file, []).append(str(verdict.line))
    for file, numbers in files.items():
        listed = ", ".join(dict.fromkeys(numbers))
        lines.append(f"{file}: the notation at line{'s' * (',' in listed)} {listed}")
    return lines


def _write_listing(stream: TextIO, listing: _Listing, format: str) -> None:
    if listing.title:
        stream.write(_HEADINGS[format].format(escape(listing.title, format)))
    if listing.verdicts and format == "latex":
        stream.writelines(verdict_paragraph(verdict, format, False) for verdict in listing.verdicts)
    elif listing.header:
        write_table(stream, listing.header, listing.rows, format)
    elif format == "text":
        wrapper = TextWrapper(shutil.get_terminal_size((PAGE_WIDTH, 0)).columns, subsequent_indent="    ")
        stream.writelines(f"{wrapper.fill(text) if listing.title else text}\n" for [text] in listing.rows)
    else:
        item = "- {}\n" if format == "markdown" else "{}\\par\n"
        stream.writelines(item.format(escape(text, format)) for [text] in listing.rows)
    stream.write("\n")


def _place(verdict: Verdict) -> str:
    if verdict.file and verdict.line:
        return f"{verdict.file}:{verdict.line}"
    return f"row {verdict.row}" if verdict.row and not verdict.line else verdict.id


def _described(verdict: Verdict, with_proof: bool = False) -> Iterable[str]:
    """Yield a verdict's lines: one that editors can jump from, and then the details."""
    subject = verdict.says or verdict.read
    where = f", where {verdict.where}" if verdict.where and not verdict.says else ""
    yield ": ".join(filter(None, (_place(verdict), verdict.verdict, subject and subject + where)))
    value = verdict.value if verdict.value and verdict.value not in (verdict.reason or "") else None
    again = verdict.mpmath if verdict.match else None  # or else the reason has it
    details = {"": verdict.reason, "value: ": value, "by mpmath: ": again, "correction: ": verdict.correction}
    for label, text in details.items():
        if text:
            yield f"    {label}{text}"
    for step in (verdict.proof or ()) if with_proof else ():
        yield f"    {step.step}. {step.claim}{', for ' * bool(step.where)}{step.where}"
        yield f"       {step.reason}"
