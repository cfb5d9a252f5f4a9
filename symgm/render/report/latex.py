"""The report as LaTeX, and as a PDF that the user's own TeX makes of it.

A formula is set as a row of pieces between which lines may break, and a piece or a table that is still too
wide is shrunk, so that nothing runs past the margin.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from symgm.errors import NotComputed
from symgm.files import replacing
from symgm.render.plots import save_plot
from symgm.render.report.blocks import Display, Element, Figure, Heading, Paragraph, ReportTable, Span, Text
from symgm.render.table_formats import escape, within_math

PREAMBLE = Path(__file__).with_name("report.tex")
TEX_SECONDS = 300  # the outer stop on pdflatex
ROWS_A_PAGE = 20  # of a table of numbers
CODE_RUN, TEXT_RUN = 12, 26  # characters without a break, at most; ids are code, and stand in a narrow column

_INSTALL = "install TeX Live (on Debian: texlive-latex-recommended and lmodern), MacTeX or MiKTeX"
_COMMANDS = {"code": r"\code", "note": r"\note", "good": r"\good", "bad": r"\bad", "struck": r"\struck"}
_HEADINGS = (r"\reporttitle", r"\roomy\section*", r"\roomy\subsection*", r"\subsubsection*")


def write_latex(blocks: Sequence[Element], path: Path) -> None:
    """Write the .tex file, and beside it a PDF of each figure."""
    stem = re.sub(r"[^A-Za-z0-9]+", "-", path.stem)
    names = (f"{stem}-figure-{number}.pdf" for number in count(1))
    lines = [PREAMBLE.read_text(encoding="utf-8"), r"\begin{document}"]
    for block in blocks:
        if isinstance(block, Figure):
            save_plot(block.plot, path.with_name(name := next(names)))
            lines.append(rf"\exhibit{{\plot{{{name}}}\par\smallskip {_text(block.caption)}}}")
        else:
            lines.extend(_block(block))
    with replacing(path) as draft:
        draft.write_text("\n".join([*lines, r"\end{document}", ""]), encoding="utf-8")


def write_pdf(blocks: Sequence[Element], path: Path) -> None:
    """Run pdflatex in a folder of its own. If that cannot be done, keep the .tex file, and say so."""
    failure = f"pdflatex was not found; {_INSTALL}"
    if program := shutil.which("pdflatex"):
        with TemporaryDirectory() as folder:
            write_latex(blocks, source := Path(folder) / "report.tex")
            if not (failure := _compile(program, source)):
                with replacing(path) as draft:
                    shutil.copyfile(source.with_suffix(".pdf"), draft)
                return
    names = (path.with_name(f"{path.stem}{f'-{number}' if number else ''}.tex") for number in count())
    kept = next(name for name in names if not name.exists() or _is_report(name))
    write_latex(blocks, kept)
    raise NotComputed(f"{failure}. The report's LaTeX is in {kept}")


def _is_report(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(PREAMBLE.read_bytes())


def _compile(program: str, source: Path) -> str:
    """Run pdflatex, and return what went wrong, or "" if nothing did."""
    command = [program, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", source.name]
    confined = os.environ | {"openin_any": "p", "openout_any": "p"}
    try:
        run = subprocess.run(
            command, cwd=source.parent, env=confined, input=b"", capture_output=True, timeout=TEX_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"pdflatex did not finish in {TEX_SECONDS} s"
    error = re.search(r"^! (.*?)\.?$", run.stdout.decode(errors="replace"), re.M)
    cause = error[1] if error else f"exit status {run.returncode}"
    advice = f"; {_INSTALL}" if "not found" in cause else ""
    return f"pdflatex failed: {cause}{advice}" if run.returncode else ""


def _block(block: Heading | Paragraph | Display | ReportTable) -> Iterator[str]:
    if isinstance(block, Heading):
        yield f"\n{_HEADINGS[block.level]}{{{_text(block.text)}}}"
    elif isinstance(block, Paragraph):
        yield _text(block.text) + "\n"
    elif isinstance(block, Display):
        yield rf"\step{{{_text(block.reason)}}}{{{_text(block.formula)}}}"
    elif block.shares:
        columns = "".join(f"L{{{share:.3f}}}" for share in block.shares)
        yield rf"\begin{{longtable}}{{{columns}}}"
        yield rf"\toprule {_row(block.header)} \midrule \endhead \bottomrule \endfoot"
        yield "\\addlinespace\n".join(_row(row) + "\n" for row in block.rows) + r"\end{longtable}"
    else:
        for start in range(0, len(block.rows), ROWS_A_PAGE):
            rows = [block.header, *block.rows[start : start + ROWS_A_PAGE]]
            head, *body = (_row(row, stacked=True) for row in rows)
            yield rf"\exhibit{{{_text(block.caption)}\par\medskip\fit{{%"
            yield rf"\begin{{tabular}}{{*{{{max(map(len, rows))}}}{{r}}}} \toprule {head} \midrule"
            yield from (*body, r"\bottomrule \end{tabular}}}")


def _row(cells: Sequence[Text], stacked: bool = False) -> str:
    texts = [rf"\stack{{{_text(x)}}}" if stacked and Span("newline") in x else _text(x) for x in cells]
    return " & ".join(texts) + r" \tabularnewline"


def _text(text: Text) -> str:
    return "".join(map(_span, text))


def _span(span: Span) -> str:
    if span.style == "math":
        pieces = Span("math", within_math(span.text)).breakable_parts()
        return "".join(rf"\piece{{{piece}}}" for piece in pieces)
    if span.style == "newline":
        return r"\newline{}"
    run = CODE_RUN if span.style == "code" else TEXT_RUN
    joints = re.compile(rf"([-/_*,:]|[^-/_*,:]{{{run}}})(?=.)")
    words = re.sub(r"\S{16,}", lambda word: joints.sub("\\1\0", word[0]), span.text)
    text = r"\allowbreak{}".join(escape(part, "latex") for part in words.split("\0"))
    return text if span.style == "plain" else f"{_COMMANDS[span.style]}{{{text}}}"
