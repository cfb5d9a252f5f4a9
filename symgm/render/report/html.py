"""The report as one HTML file, with MathML and embedded pictures. It has no script, and fetches nothing."""

import re
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element

from symgm.files import replacing
from symgm.render.plots import save_plot
from symgm.render.report.blocks import Display, Element, Figure, Heading, Paragraph, ReportTable, Span, Text

_HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Verification report</title>"""


def write_html(blocks: Sequence[Element], path: Path) -> None:
    """Write the blocks as one file."""
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    lines = [_HEAD, f"<style>\n{style}</style>\n</head>\n<body>", *map(_block, blocks), "</body>\n</html>\n"]
    with replacing(path) as draft:
        draft.write_text("\n".join(lines), encoding="utf-8", errors="replace")


def _block(block: Element) -> str:
    if isinstance(block, Heading):
        return f"<h{block.level + 1}>{_text(block.text)}</h{block.level + 1}>"
    if isinstance(block, Paragraph):
        return f"<p>{_text(block.text)}</p>"
    if isinstance(block, Display):
        return f'<p>{_text(block.reason)}</p>\n<div class="step">{_text(block.formula)}</div>'
    caption = f"<figcaption>{_text(block.caption)}</figcaption>"
    if isinstance(block, Figure):
        return f"<figure>{_picture(block)}{caption}</figure>"
    return _table(block) if block.shares else f"<figure>{caption}<div>{_table(block)}</div></figure>"


def _table(table: ReportTable) -> str:
    widths = [f' style="width: {share:.1%}"' for share in table.shares] or [""] * len(table.header)
    head = "".join(f"<th{width}>{_text(cell)}</th>" for width, cell in zip(widths, table.header, strict=True))
    labels = [f' data-label="{_words(cell)}"' if table.shares else "" for cell in table.header]
    cells = (zip(labels, map(_text, row), strict=True) for row in table.rows)
    rows = ["<tr>" + "".join(f"<td{label}>{text}</td>" for label, text in row) + "</tr>" for row in cells]
    opening = '<table class="wrapped">' if table.shares else "<table>"
    return "\n".join([opening, f"<thead><tr>{head}</tr></thead>", "<tbody>", *rows, "</tbody></table>"])


def _picture(figure: Figure) -> str:
    with TemporaryDirectory() as folder:
        save_plot(figure.plot, path := Path(folder) / "figure.svg")
        data = b64encode(path.read_bytes()).decode()
    return f'<img alt="{_words(figure.caption)}" src="data:image/svg+xml;base64,{data}">'


def _words(text: Text) -> str:
    return escape("".join(span.text for span in text))


def _text(text: Text) -> str:
    return "".join(map(_span, text))


def _span(span: Span) -> str:
    if span.style == "math":
        return "".join(f'<span class="piece">{_mathml(piece)}</span>' for piece in span.breakable_parts())
    if span.style == "newline":
        return "<br>"
    text = escape(span.text)
    return text if span.style == "plain" else f'<span class="{span.style}">{text}</span>'


def _mathml(latex: str) -> str:
    """Return the formula as MathML. latex2mathml's own writer would undo the escaping of all text."""
    element = convert_to_element(latex, display="block")
    element.attrib = {"displaystyle": "true"}
    for letter in element.iter("mi"):
        if re.fullmatch(r"&#x003(9.|A.);", letter.text or ""):  # capital Greek is upright, as in TeX
            letter.set("mathvariant", "normal")
    return re.sub(r"&amp;(#x\w+;)", r"&\1", tostring(element, encoding="unicode"))
