"""Verdicts for people and for scripts."""

import json
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any, NamedTuple, TextIO

from symgm.claims.verdict import OUTCOMES, UPHELD, Verdict
from symgm.documents import Section
from symgm.render.table_formats import escape, write_table

_COLUMNS = ("id", "verdict", "line", "row", "printed", "value", "mpmath", "match", "correction", "reason")
COPY = "These are errors of this copy of the text; some may be the scan's."


class _Part(NamedTuple):
    """A titled table or, without a header, a list of paragraphs."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def write_verdicts(stream: TextIO, verdicts: Sequence[Verdict], format: str) -> None:
    """Write each verdict in full."""
    if format == "json":
        json.dump({"claims": list(map(_fields, verdicts))}, stream, ensure_ascii=False, indent=1)
        stream.write("\n")
    elif format == "text":
        stream.writelines(f"{line}\n" for verdict in verdicts for line in _described(verdict))
    else:
        fields = list(map(_fields, verdicts))
        columns = [name for name in _COLUMNS if any(field.get(name) for field in fields)]
        write_table(
            stream, columns, ([str(field.get(name, "")) for name in columns] for field in fields), format
        )


def write_sections(stream: TextIO, sections: Sequence[Section], format: str, list_all: bool = False) -> None:
    """Write a summary of each document, and then whatever in it needs attention."""
    verdicts = [verdict for section in sections for verdict in section.verdicts]
    if format in ("json", "csv"):
        return write_verdicts(stream, verdicts, format)
    for document, group in groupby(sections, lambda section: section.document):
        for part in _parts(document, list(group), list_all):
            if part.rows:
                _write_part(stream, part, format)
    stream.write("\n".join(escape(line, format) for line in (*routes(verdicts), tally(verdicts))) + "\n")
    return None


def tally(verdicts: Sequence[Verdict]) -> str:
    """One sentence that counts the verdicts."""
    counts = Counter(verdict.verdict for verdict in verdicts)
    errata = sum(verdict.erratum is True for verdict in verdicts)
    words = {"refuted": f"refuted ({errata} recorded in errata)" if errata else "refuted"}
    listed = ", ".join(f"{counts[name]} {words.get(name, name)}" for name in OUTCOMES if counts[name])
    checked = len(verdicts) - counts["skipped"]
    return f"Checked {checked} of {len(verdicts)} claims{': ' + listed if listed else ''}."


def routes(verdicts: Sequence[Verdict]) -> list[str]:
    """A sentence on how far mpmath bears out the modules' printed numbers, if there are any."""
    numbers = [v for v in verdicts if (v.match or v.mpmath) and v.line is None]  # a manuscript's have lines
    counts = {
        "agrees with Arb on": sum(bool(v.mpmath and v.match) for v in numbers),
        "differs on": sum(not v.match for v in numbers),
        "gives no second opinion on": sum(not v.mpmath for v in numbers),
    }
    listed = " and ".join(f"{words} {count}" for words, count in counts.items() if count)
    total = f"{len(numbers)} printed number{'s' * (len(numbers) > 1)}"
    return [f"Of {total}, mpmath {listed}."] if numbers else []


def _fields(verdict: Verdict) -> dict[str, Any]:
    return {name: value for name, value in asdict(verdict).items() if value is not None and name != "latex"}


def _parts(document: str, sections: Sequence[Section], list_all: bool) -> Iterator[_Part]:
    verdicts = [verdict for section in sections for verdict in section.verdicts]
    bundled = not any(verdict.file for verdict in verdicts)
    if bundled:
        seen = [name for name in OUTCOMES if any(verdict.verdict == name for verdict in verdicts)]
        counts = [(section.title, Counter(v.verdict for v in section.verdicts)) for section in sections]
        yield _Part(
            document, ["", *seen], [[title, *(str(n[name] or "") for name in seen)] for title, n in counts]
        )
    errata = [verdict for verdict in verdicts if verdict.erratum]
    numbers = [[v.id, v.printed or "", v.correction or "", v.units or ""] for v in errata if v.match]
    formulas = [[v.id, v.printed or "", v.correction or ""] for v in errata if not v.match]
    note = f" {COPY}" if bundled else ""
    yield _Part(f"Wrong formulas.{note}", ["claim", "printed", "correct"], formulas)
    yield _Part(f"Wrong numbers.{note}", ["claim", "printed", "correct", "units off"], numbers)
    narrower = [[f"{v.id}: {v.says or ''} Holds only {v.condition}."] for v in verdicts if v.condition]
    yield _Part("Narrower than stated.", [], narrower)
    quiet = (*UPHELD, "skipped") if bundled else UPHELD
    rest = [v for v in verdicts if list_all or v.erratum is False or not (v.erratum or v.verdict in quiet)]
    yield _Part("", [], [["\n".join(_described(verdict))] for verdict in rest])


def _write_part(stream: TextIO, part: _Part, format: str) -> None:
    if part.title:
        heading = {"markdown": "**{}**\n\n", "latex": "\\paragraph{{{}}}\\mbox{{}}\n\n", "text": "{}\n\n"}[
            format
        ]
        stream.write(heading.format(escape(part.title, format)))
    if part.header:
        write_table(stream, part.header, part.rows, format)
    elif format == "text":
        stream.writelines(f"{_wrapped(text) if part.title else text}\n" for [text] in part.rows)
    else:
        item = "- {}\n" if format == "markdown" else "{}\\par\n"
        stream.writelines(item.format(escape(text, format)) for [text] in part.rows)
    stream.write("\n")


def _wrapped(text: str) -> str:
    return textwrap.fill(text, shutil.get_terminal_size((110, 0)).columns, subsequent_indent="    ")


def _described(verdict: Verdict) -> Iterable[str]:
    """A first line that editors can jump from, then the details."""
    place = f"{verdict.file}:{verdict.line}" if verdict.file and verdict.line else verdict.id
    if verdict.row and not verdict.line:
        place = f"row {verdict.row}"
    subject = verdict.says or verdict.read
    where = f", where {verdict.where}" if verdict.where and not verdict.says else ""
    yield ": ".join(filter(None, (place, verdict.verdict, subject and subject + where)))
    value = verdict.value if verdict.value and verdict.value not in (verdict.reason or "") else None
    again = verdict.mpmath if verdict.match else None  # or else the reason has it
    details = {"": verdict.reason, "value: ": value, "by mpmath: ": again, "correction: ": verdict.correction}
    for label, text in details.items():
        if text:
            yield f"    {label}{text}"
