"""Markdown, Quarto, R Markdown and Jupyter notebooks, as the tokens of a TeX file with the same content.

Code is never run, and nothing within it is read. The parser is markdown-it's, with rules for formulas, since
authors let a display run on over lines that would otherwise begin a list or a heading.
"""

import json
import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cache
from json.decoder import scanstring  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.front_matter import front_matter_plugin

from symgm.errors import InputError
from symgm.manuscript.source.files import check_length
from symgm.manuscript.source.passages import HEADINGS
from symgm.manuscript.source.tex_tokens import DIRECTIVE, DISPLAY, UNREAD, TexToken, scan

_ENVIRONMENT = DISPLAY.pattern.partition("|")[2]
_OPENING = re.compile(rf"`+|\\\\|\\\$|\$\$|\\\[|<!--|<(?:pre|script|style|code)\b|{_ENVIRONMENT}")
_SPAN = re.compile(
    r"\$\$(?P<shown>.+?)\$\$|\\\[(?P<bracketed>(?:(?!\\\]).)*?[=<>\\^_](?:(?!\\\]).)*?)\\\]|\\\((?P<round>.+?)\\\)"
    r"|\$`(?P<quoted>[^`]+)`\$|\$(?P<inline>(?:[^$\\]|\\.)+)\$(?!\d)"
    r"|(?P<tex>\\begin\{(?P<name>\w+\*?)\}.*?\\end\{(?P=name)\}|\\(?:(?:re)?newcommand|def|DeclareMathOperator)\b[^\n]*)"
    r"|<!--(?P<comment>.*?)(?:-->|\Z)|<(?P<tag>pre|script|style|code)\b.*?</(?P=tag)>"
    r"|\{\{<\s*include\s+(?P<file>\S+)\s*>\}\}",
    re.S,
)
_HIDDEN = re.compile(
    r"^ *(:::+) *(?:\{[^}\n]*\.|\.?)(?:content-)?hidden(?![^\n]*(?:when|unless))[^\n]*\n.*?^ *\1 *$"
    r"|<div[^>]*(?:display: ?none| hidden)[^>]*>.*?</div>|(?<!~)~~(?=[^\s~])[^~\n]*~~",
    re.S | re.M,
)
_LABEL = re.compile(r"\(\\#eq:[\w/-]+\)|^:(?:label|name|nowrap):.*", re.M)  # of bookdown, and of MyST
_PROSE_FENCE = re.compile(  # one that holds no code
    r"\{(?:prf:)?(?:theorem|lemma|corollary|proposition|definition|example|exercise|proof|solution|remark"
    r"|note|admonition|=(?:la)?tex)\b"
)
_MACRO = re.compile(r"\\(?:(?:re)?newcommand|def|DeclareMathOperator)\b.*")
_LEAD = re.compile(r"(?i)(?:exercise|problem|question|example)\b|(?P<proof>proof|solution)\b")


def markdown_tokens(text: str, path: Path) -> list[TexToken]:
    """Return the tokens of a document, whose file's name says whether it is a notebook."""
    is_notebook = path.suffix.lower() == ".ipynb"
    cells = list(_cells(text, path)) if is_notebook else [(text, range(1, text.count("\n") + 2))]
    check_length(sum(len(source) for source, _ in cells), path)
    return [
        token._replace(file=str(path), line=lines[min(token.line, len(lines) - 1)])
        for source, lines in cells
        for token in _blocks(_LABEL.sub("", _HIDDEN.sub(_only_macros, source)))
    ]


def _only_macros(hidden: re.Match[str]) -> str:
    return "\n".join(found[0] if (found := _MACRO.search(line)) else "" for line in hidden[0].split("\n"))


class _Located(str):
    """A string of a JSON file, with its offset in that."""

    offset = 0


def _cells(text: str, path: Path) -> Iterator[tuple[str, Sequence[int]]]:
    """Yield a notebook's Markdown cells, each with the line in the file on which each of its lines stands."""

    def located(source: str, offset: int, strict: bool) -> tuple[str, int]:
        value, end = scanstring(source, offset, strict)
        (found := _Located(value)).offset = offset
        return found, end

    decoder, breaks = json.JSONDecoder(), [match.start() for match in re.finditer("\n", text)]
    decoder.parse_string = located  # type: ignore[attr-defined]
    decoder.scan_once = py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        for cell in (cell for cell in decoder.decode(text)["cells"] if cell["cell_type"] == "markdown"):
            pieces: list[Any] = [cell["source"]] if isinstance(cell["source"], str) else cell["source"]
            lines = [
                1 + bisect(breaks, x.offset) for x in pieces for _ in range(x.count("\n") + (x is pieces[-1]))
            ]
            yield "".join(pieces), lines or [1]
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}:{error.lineno}: this is no notebook, since it is not JSON: {error.msg}"
        ) from None
    except (TypeError, KeyError, AttributeError, RecursionError):
        raise InputError(f"{path}: this is no Jupyter notebook of version 4, with a list of cells") from None


def _blocks(source: str) -> Iterator[TexToken]:
    """Yield the tokens of a text, whose lines are counted from 0."""
    for block in _parser().parse(source):
        line = block.map[0] if block.map else 0
        if block.type == "heading_open":
            yield TexToken(HEADINGS[min(int(block.tag[1]), len(HEADINGS) - 2)], "", line)
        elif block.type == "list_item_open":
            yield TexToken(r"\item", "", line)
        elif block.type == "front_matter":
            yield from scan("\n".join(_MACRO.findall(block.content)), "", line)
        elif block.type == "fence" and block.info.strip() in ("math", "{math}"):
            yield from _formula(r"\[", block.content, line + 1)
        elif block.type == "fence" and _PROSE_FENCE.match(block.info.strip()):
            yield from _blocks("\n" * (line + 1) + block.content)
        elif block.type == "code_block" and "$$" in block.content:
            yield TexToken(f"{UNREAD}a display here is indented as code", "", line)
        elif block.type == "inline":
            yield from _spans(block.children or [], block.content, line)
            yield TexToken("\n\n", "", line)


def _spans(spans: list[Token], source: str, first_line: int) -> Iterator[TexToken]:
    line = first_line
    if (lead := _LEAD.match(source.lstrip("*_"))) and source[0] in "*_":
        yield TexToken(r"\begin{proof}" if lead["proof"] else HEADINGS[-1], "", line)
    for span in spans:
        if span.type != "formula":
            if span.type == "text" and "$$" in span.content and "$$" in source.replace(r"\$", ""):
                yield TexToken(f"{UNREAD}$$ is not closed within its paragraph", "", line)
            words = span.content if span.type == "text" else " " * ("break" in span.type)
            words = re.sub(r"[\\{}$%#]", " ", words)
            yield from scan(words, "", line)
            continue
        found: re.Match[str] = span.meta["match"]
        kind = "tex" if found["tex"] else found.lastgroup or ""
        line = first_line + found.string.count("\n", 0, found.start(kind))
        if kind == "comment" and (said := re.match(r"\s*symgm\s*:", found[kind])):
            yield TexToken(DIRECTIVE + " ".join(found[kind][said.end() :].split()), "", line)
        elif kind in ("tex", "file"):
            yield from scan(found[kind] if kind == "tex" else rf"\input{{{found[kind]}}}", "", line)
        elif kind not in ("comment", "tag"):
            yield from _formula(r"\[" if kind in ("shown", "bracketed") else r"\(", found[kind], line)


def _formula(opening: str, body: str, line: int) -> Iterator[TexToken]:
    yield TexToken(opening, "", line)
    yield from scan(body, "", line)
    yield TexToken(r"\]" if opening == r"\[" else r"\)", "", line + body.count("\n"))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").use(front_matter_plugin).disable("html_block")
    parser.block.ruler.before("heading", "formula", _lines_with_formulas, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "formula", _span)
    return parser


def _span(state: StateInline, silent: bool) -> bool:
    """Take a formula or a comment, as a rule of markdown-it."""
    found = _SPAN.match(state.src, state.pos, state.posMax)
    is_price = found and found["inline"] and found["inline"][0].isdigit() and found["inline"][-1].isspace()
    if not found or is_price:
        return False
    if not silent:
        state.push("formula", "", 0).meta = {"match": found}
    state.pos = found.end()
    return True


def _lines_with_formulas(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Take the lines from the start of a display or a comment to its end, as a rule of markdown-it."""
    at, stop = state.bMarks[start], state.eMarks[start]
    while opening := _OPENING.search(state.src, at, stop):
        if opening[0][0] == "`":
            at = max(state.src.find(opening[0], opening.end(), stop) + len(opening[0]), opening.end())
        elif found := _SPAN.match(state.src, opening.start(), state.eMarks[end - 1]):
            if found.lastgroup in ("shown", "bracketed") and re.search(
                r"\n\s*\n\s*(?:[A-Z][a-z]+ \w+ |#+ )|\n *```", found[0]
            ):
                return False  # it is never closed, and must not take the text after it
            at, stop = found.end(), max(stop, state.eMarks[bisect(state.eMarks, found.end() - 1, start, end)])
        else:
            at = opening.end()
    last = bisect(state.eMarks, stop - 1, start, end)
    if last == start or state.is_code_block(start):
        return False
    if not silent:
        token = state.push("inline", "", 0)
        token.content = state.getLines(start, last + 1, state.blkIndent, False).strip()
        token.map, token.children, state.line = [start, last + 1], [], last + 1
    return True
