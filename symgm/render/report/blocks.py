"""The blocks of a document, which latex.py and html.py both write."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from symgm.render.plots import Plot

DIGITS_A_LINE = 30  # of a long number, between two places where a line may break

_MARK = re.compile(
    r"\\Big[lr].|\\[{}]"  # these brackets need no partner on their line
    r"|(?P<open>\\(?:left|begin)\b\s*[(\[]?|[({\[])|(?P<close>\\(?:right|end)\b\s*[)\]]?|[)}\]])"
    r"|(?P<infix> (?:[-+=<>]|\\(?:le|ge|ne|cdot|Big/)) )"
    rf"|(?P<joint>\\, |,\\ |(?<=\)) (?=[(\\])|\d{{{DIGITS_A_LINE}}}(?=\d))"
)


class Span(NamedTuple):
    """Text in a style. Only "math" is LaTeX; all else is escaped when it is written."""

    style: Literal["plain", "math", "code", "note", "good", "bad", "struck", "newline"]
    text: str = ""

    def breakable_parts(self) -> list[str]:
        """Cut a formula where a line may break: after the operators outside all groups and brackets."""
        latex, found, depth, start = self.text, [], 0, 0
        for match in _MARK.finditer(latex):
            depth += bool(match["open"]) - bool(match["close"])
            if depth == 0 and (match["infix"] or match["joint"]):
                found.append(latex[start : match.end()] + ("{}" if match["infix"] else ""))
                start = match.end()
        return [*found, latex[start:]] if latex[start:] else found


Text = Sequence[Span]


class Heading(NamedTuple):
    level: int  # 0 for the title
    text: Text


class Paragraph(NamedTuple):
    text: Text


class Display(NamedTuple):
    """A formula on lines of its own, under its reason."""

    reason: Text
    formula: Text


class ReportTable(NamedTuple):
    """With `shares` of the line's width, its cells wrap; without, it is a table of numbers."""

    caption: Text
    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]
    shares: Sequence[float] = ()


class Figure(NamedTuple):
    caption: Text
    plot: Plot


Element = Heading | Paragraph | Display | ReportTable | Figure
