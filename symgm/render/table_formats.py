"""Tables as text, CSV, JSON, Markdown or LaTeX, written as their rows arrive.

Cells are plain text, and are escaped. Numbers are aligned on the decimal point. Rows are taken a batch at a
time and worked on by columns, so that a long table needs little memory and little Python.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice, repeat, zip_longest
from operator import is_
from typing import Any, TextIO

BATCH = 2000  # rows that are laid out at a time
MEASURED = 5  # batches that set the widths of text columns before the first row is written
PAGE = 40  # rows; a longer LaTeX table may break across pages
LONGEST_RULE = 100  # dashes under a heading
LATEX_DIGITS = 60  # a longer number is broken across lines

Columns = Sequence[Sequence[Any]]
Batches = Iterator[list[Sequence[Any]]]  # of columns
ABSENT: Any = object()  # a cell that JSON leaves out

_NUMBER = re.compile(r"(≈?[-+]?(?=\.?[0-9])[0-9]*)(\.[0-9]*)?(?:[eE]([-+]?[0-9]+))?")
_RUNS_IN_SPREADSHEET = re.compile(r"[=@\t\r]|[-+](?!(?:[\W\d]|(?<=[\d.])[eE])*$|oo$|[Ii]nf$)")
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_LATEX = {char: rf"\text{word}{{}}" for char, word in _WORDS.items()}
_LATEX |= {char: "\\" + char for char in "&%$#_{}"}
_LATEX |= {"[": "{[}", "*": "{*}"}  # after \\, these two would be read as its options
_SIGN_NAMES = r"""
    − - ≤ \le ≥ \ge ≠ \ne ≈ \approx ≡ \equiv → \to ← \gets ↦ \mapsto ∞ \infty ∇ \nabla ∂ \partial √ \surd
    ‖ \| ∈ \in ∼ \sim ∑ \sum ∫ \int ∝ \propto ± \pm × \times · \cdot ′ {}' ″ {}'' 𝒢 \mathcal{G} ℝ \mathbf{R}
    ℓ \ell ⁄ / α \alpha β \beta γ \gamma δ \delta ε \varepsilon ζ \zeta η \eta θ \theta ι \iota κ \kappa
    λ \lambda μ \mu ν \nu ξ \xi π \pi ρ \rho σ \sigma ς \varsigma τ \tau υ \upsilon φ \phi χ \chi ψ \psi
    ω \omega Γ \Gamma Δ \Delta ∆ \Delta Θ \Theta Λ \Lambda Ξ \Xi Π \Pi Σ \Sigma Υ \Upsilon Φ \Phi Ψ \Psi
    Ω \Omega
"""
_SIGNS = dict(re.findall(r"(\S) (\S+)", _SIGN_NAMES))
_LIKE_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο‐‑", "ABEZHIKMNOPTXo--", strict=True))
_KNOWN_TO_TEX = re.compile("[ -~¡-ÿĀ-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žȘ-ț‘’“”„‚‹›–—…†‡•‰€]")
_ONLY_IN_T1 = "«»ÐðÞþĄąĐđĘęĮįŊŋŲų„‚‹›"  # which is not LaTeX's default font encoding
_MARKDOWN = {char: "\\" + char for char in "\\`*_[]|$~"} | {"<": "&lt;", "&": "&amp;", "\n": " ", "\r": " "}
# Within mathematics, a bar would end a Markdown table's cell, and a < might open a tag.
_MATH_WORDS = {r"\|": r"\Vert{}", "|": r"\vert{}", "<": r"\lt{}", "\n": " ", "$": "", r"\$": ""}
_NOT_IN_MARKDOWN = r"(?<!\\)\\[|$]|[|<$\n]"
_TRANSLATIONS = {"markdown": str.maketrans(_MARKDOWN), "text": {10: " "}}


class Label(str):
    """A cell that is text, even if it looks like a number."""


class Math(str):
    """A cell that is typeset as `latex` in LaTeX and Markdown, and is plain text elsewhere."""

    latex: str

    def __new__(cls, text: str, latex: str = "") -> "Math":
        cell = super().__new__(cls, text)
        cell.latex = latex
        return cell


def escape(text: str, format: str) -> str:
    """Return the text as one cell of `format`."""
    if format == "json":
        return json.dumps(text, ensure_ascii=False)
    if format == "csv":
        text = "'" + text if _RUNS_IN_SPREADSHEET.match(text) else text
        return '"' + text.replace('"', '""') + '"' if re.search(r'[",\n\r]', text) else text
    if format == "markdown" and isinstance(text, Math):
        return f"${re.sub(_NOT_IN_MARKDOWN, lambda sign: _MATH_WORDS[sign[0]], text.latex).strip()}$"
    if format != "latex":
        return text.translate(_TRANSLATIONS[format])
    if isinstance(text, Math):
        return f"${within_math(text.latex)}$"
    return "".join(map(_latex_character, unicodedata.normalize("NFC", text)))


def within_math(latex: str) -> str:
    """Return the formula with any character beyond ASCII set as text."""
    return re.sub(r"[^\0-~]", lambda match: rf"\textrm{{{_latex_character(match[0])}}}", latex)


def aligned_display(lines: Iterable[str], format: str) -> str:
    """Return lines of LaTeX, each with an & at which they are aligned, as a display in LaTeX or Markdown."""
    body = " \\\\\n".join(lines)
    if format == "latex":
        return f"\\begin{{align*}}\n{body}\n\\end{{align*}}"
    return f"$$\n\\begin{{aligned}}\n{body}\n\\end{{aligned}}\n$$"


@cache
def _latex_character(character: str) -> str:
    """Return any character in a form that pdflatex can set without a package."""
    if character in _SIGNS:
        return f"${_SIGNS[character]}$"
    plain = _LIKE_LATIN.get(character) or unicodedata.normalize("NFKC", character)
    if (kind := unicodedata.decomposition(character).partition(" ")[0]) in ("<super>", "<sub>"):
        return rf"\text{kind[1:-1]}script{{{escape(plain, 'latex')}}}"
    if character in _ONLY_IN_T1:
        return rf"{{\fontencoding{{T1}}\selectfont {character}}}"
    if _KNOWN_TO_TEX.match(character):
        return _LATEX.get(character, character)
    if plain != character:
        return escape(plain, "latex")
    return " " if character.isspace() else f"(U+{ord(character):04X})"


def write_table(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]], format: str) -> None:
    """Write rows of strings in the `format` "text", "csv", "json", "markdown" or "latex".

    JSON is {"rows": [{heading: cell}]}. There a cell may be any JSON value, and a row may be cut short.

    >>> import sys
    >>> write_table(sys.stdout, ["x", "y"], [["1", "0.5"], ["10", "12.25"]], "csv")
    x,y
    1,0.5
    10,12.25
    """
    rows = iter(rows)
    batches = iter(lambda: list(islice(rows, BATCH)), [])
    turn: Any = partial(zip_longest, fillvalue=ABSENT) if format == "json" else partial(zip, strict=True)
    write_columns(stream, header, (list(turn(*batch)) for batch in batches), format)


def write_columns(stream: TextIO, header: Sequence[str], parts: Iterable[Columns], format: str) -> None:
    """Write a table that comes in parts, each a list of columns, as `write_table` does."""
    batches = _rebatched(parts, len(header))
    if format == "json":
        stream.writelines(_json(header, batches))
    else:
        writer = {"text": _text, "csv": _csv, "markdown": _markdown, "latex": _latex}[format]
        for lines in writer(header, batches):
            stream.write("\n".join(chain(lines, [""])))


def _rebatched(parts: Iterable[Columns], width: int) -> Batches:
    """Yield BATCH rows at a time, so that the layout does not depend on how the rows arrived."""
    waiting: list[list[Any]] = [[] for _ in range(width)]
    for part in parts:
        absent = [[ABSENT] * len(part[0])] * (width - len(part))
        for column, cells in zip(waiting, [*part, *absent], strict=True):
            column += cells
        while len(waiting[0]) >= BATCH:
            yield [column[:BATCH] for column in waiting]
            for column in waiting:
                del column[:BATCH]
    if waiting[0]:
        yield list(waiting)


def _all_numbers(column: Sequence[Any]) -> bool:
    """Tell quickly whether the cells have only the characters of numbers, and so need no escaping."""
    return not "".join(column).encode().translate(None, b"0123456789.e+-")


def _escaped(column: Sequence[str], format: str) -> Sequence[str]:
    return column if _all_numbers(column) else [escape(cell, format) for cell in column]


def _is_number(cell: str) -> bool:
    return cell[-1:].isdigit() and not isinstance(cell, Label) and bool(_NUMBER.fullmatch(cell))


def _csv(header: Sequence[str], batches: Batches) -> Iterator[Iterable[str]]:
    yield [",".join(_escaped(header, "csv"))]
    for columns in batches:
        yield map(",".join, zip(*(_escaped(column, "csv") for column in columns), strict=True))


def _markdown(header: Sequence[str], batches: Batches) -> Iterator[Iterable[str]]:
    first = list(islice(batches, 1))
    rules = ["---:" if any(map(_is_number, column)) else "---" for columns in first for column in columns]
    yield [f"| {' | '.join(row)} |" for row in (_escaped(header, "markdown"), rules or ["---"] * len(header))]
    for columns in chain(first, batches):
        rows = zip(*(_escaped(column, "markdown") for column in columns), strict=True)
        yield [f"| {' | '.join(row)} |" for row in rows]


def _json(header: Sequence[str], batches: Batches) -> Iterator[str]:
    yield '{"rows": ['
    for index, columns in enumerate(batches):
        yield ("," if index else "") + "\n  " + ",\n  ".join(_json_rows(header, columns))
    yield "\n]}\n"


def _json_rows(header: Sequence[str], columns: Columns) -> Iterable[str]:
    parts: list[Iterable[str]] = []
    for name, column in zip(header, columns, strict=True):
        key = f"{', ' if parts else '{'}{escape(name, 'json')}: "
        first = column[0]
        if column[-1] is first and all(map(is_, column, repeat(first))):
            parts.append(repeat("" if first is ABSENT else key + escape(first, "json"), len(column)))
        elif set(map(type, column)) == {str} and _all_numbers(column):
            parts += [repeat(key + '"'), column, repeat('"')]
        else:
            parts.append(["" if cell is ABSENT else key + escape(cell, "json") for cell in column])
    return map("".join, zip(*parts, repeat("}"), strict=False))


class _TextColumn:
    """Pads cells. Its widths only grow, when a later batch needs that."""

    def __init__(self, heading: str) -> None:
        self.heading = heading
        self.whole, self.width = 0, len(heading)

    def indented(self, cells: Sequence[str]) -> Sequence[str]:
        """Return the cells with their decimal points aligned, and widen the column to hold them."""
        shapes = "\n".join(cells).encode().translate(_ZEROS)
        if shapes + b"\n" == (shapes[: len(cells[0])] + b"\n") * len(cells) and _is_number(cells[0]):
            margin = self._indented(cells[:1])[0].removesuffix(cells[0])  # all are laid out as the first
            return [margin + cell for cell in cells] if margin else cells
        return self._indented(cells)

    def _indented(self, cells: Sequence[str]) -> Sequence[str]:
        points = list(map(str.find, cells, repeat(".")))
        if not _all_numbers(cells) or -1 in points:
            matches = (type(cell) is not Label and _NUMBER.fullmatch(cell) for cell in cells)
            points, cells = [len(match[1]) if match else -1 for match in matches], _escaped(cells, "text")
        self.whole = whole = max(self.whole, *points)
        if min(points) < whole:
            cells = [" " * (whole - at) + x if at >= 0 else x for x, at in zip(cells, points, strict=True)]
        self.width = max(self.width, *map(len, cells))
        return cells


def _text(header: Sequence[str], batches: Batches) -> Iterator[Iterable[str]]:
    layout = [_TextColumn(escape(heading, "text")) for heading in header]

    def lines(columns: Sequence[Sequence[str]]) -> Iterable[str]:
        padded = [map(str.ljust, cells, repeat(x.width)) for x, cells in zip(layout, columns, strict=True)]
        return map(str.rstrip, map("  ".join, zip(*padded[:-1], columns[-1], strict=True)))

    def indented(batch: list[Sequence[str]]) -> list[Sequence[str]]:
        return [x.indented(cells) for x, cells in zip(layout, batch, strict=True)]

    first = list(islice(batches, MEASURED))
    for batch in first * 2:  # the second time round, the indents are known, and give the widths
        indented(batch)
    yield lines([[x.heading, "-" * min(x.width, LONGEST_RULE)] for x in layout])
    yield from map(lines, map(indented, chain(first, batches)))


def _latex(header: Sequence[str], batches: Batches) -> Iterator[Iterable[str]]:
    """Yield the lines of a LaTeX table, in which a column of numbers is two that meet at the point."""
    first: list[Sequence[str]] = next(batches, [[] for _ in header])
    numeric = [any(map(_is_number, column)) for column in first]
    long = len(first[0]) > PAGE
    environment = "longtable" if long else "tabular"
    headings = [
        rf"\multicolumn{{2}}{{c}}{{{text}}}" if split else text
        for text, split in zip((escape(heading, "latex") for heading in header), numeric, strict=True)
    ]
    yield [
        rf"% needs \usepackage{{booktabs{',longtable' if long else ''}}}",
        rf"\begin{{{environment}}}{{{' '.join('r@{}l' if split else 'l' for split in numeric)}}}",
        r"\toprule",
        " & ".join(headings) + r" \\",
        r"\midrule" + ("\n\\endhead\n\\bottomrule\n\\endfoot" if long else ""),
    ]
    for columns in chain([first] if first[0] else [], batches):
        yield [" & ".join(map(_latex_cell, row, numeric)) + r" \\" for row in zip(*columns, strict=True)]
    yield [("" if long else "\\bottomrule\n") + rf"\end{{{environment}}}"]


def _latex_cell(cell: str, split: bool) -> str:
    if not split:
        return escape(cell, "latex")
    if not _is_number(cell):
        return rf"\multicolumn{{2}}{{c}}{{{escape(cell, 'latex')}}}"
    whole, part, power = _NUMBER.fullmatch(cell).groups("")  # type: ignore[union-attr]
    lines = [part[at : at + LATEX_DIGITS] for at in range(0, len(part) or 1, LATEX_DIGITS)]
    lines[-1] += rf"{{}}\times10^{{{int(power)}}}" if power else ""
    rest = r" \\ ".join(f"${line}$" for line in lines if line)
    if len(lines) > 1:
        rest = rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{rest}\end{{tabular}}"
    whole = whole.replace("≈", r"{\approx}")
    return f"${whole or '{}'}$&{rest}"
