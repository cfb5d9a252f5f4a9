"""Finding the displays, the tables and the comments to symgm among a manuscript's tokens."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from symgm.claims.manuscript.source import DIRECTIVE, UNREAD, Token, text_of
from symgm.formula.build import MAX_LENGTH

LEAD_IN = 40  # tokens of the prose before a formula that are looked at

_DISPLAY = re.compile(
    r"\\begin\{(equation|displaymath|align|alignat|flalign|gather|multline|eqnarray|dmath)\*?\}"
)
_TABULAR = re.compile(r"\\begin\{(tabular[x*]?|longtable)\}")
_ARGUMENT = r"(?:\{(?:[^{}]|\{[^{}]*\})*\})"
_RULES = re.compile(
    rf"\\(?:(?:top|mid|bottom)rule|hline|addlinespace|end(?:first)?head|end(?:last)?foot)(?![a-z])(?:\[.*?\])?"
    rf"|\\(?:cline|cmidrule(?:\(\w*\))?|noalign|caption|label|[rc]\w+color|[hv]?phantom){_ARGUMENT}|^\s*\[[^]]*\]"
)
_STYLED = re.compile(
    r"\\(?:multicolumn\{1\}" + _ARGUMENT + r"|textbf|textit|texttt|emph|mathbf|bm|num|underline)\{(.*)\}"
)


class Part(NamedTuple):
    """`start` is the part's first token, and `before` the prose that leads to it."""

    kind: Literal["comment", "display", "inline", "tabular"]
    start: Token
    tokens: Sequence[Token] = ()
    before: str = ""
    sentence: int = 0  # counted from the start


class Row(NamedTuple):
    start: Token
    cells: list[str]


def find_parts(tokens: Sequence[Token]) -> Iterator[Part]:
    """The parts in order. A display with a comment inside is two displays."""
    index = prose = sentence = 0
    after_display = False
    while index < len(tokens):
        token, index = tokens[index], index + 1
        sentence += token.text in (".", "\n\n") or (after_display and token.text[0].isupper())
        after_display &= token.text.isspace()
        if token.text.startswith((DIRECTIVE, UNREAD)):
            sentence += 1
            yield Part("comment", token)
        elif _TABULAR.fullmatch(token.text):  # its cells are then read as prose, too
            yield Part("tabular", token, tokens[index : _end(tokens, index, token)])
        elif token.text in ("$", r"\(", r"\[") or _DISPLAY.fullmatch(token.text):
            double = token.text == "$" == text_of(tokens[index : index + 1])
            words = text_of([t for t in tokens[max(prose, index - LEAD_IN) : index - 1] if t.text[0] != "%"])
            end = _end(tokens, index + double, token)
            if end - index > MAX_LENGTH:
                raise token.error(f"a formula may have at most {MAX_LENGTH:,} tokens")
            part = Part("inline", token, tokens[index + double : end], " ".join(words.split()), sentence)
            after_display = double or token.text not in ("$", r"\(")
            yield from _around_comments(part._replace(kind="display")) if after_display else [part]
            index = prose = end + 1 + double


def _end(tokens: Sequence[Token], start: int, opening: Token) -> int:
    """Where the formula or environment ends. A $ is given up at the end of its paragraph."""
    closing = {r"\[": r"\]", r"\(": r"\)", "{": "}"}.get(
        opening.text, opening.text.replace("begin", "end", 1)
    )
    depth = 0
    for index in range(start, len(tokens)):
        text = tokens[index].text
        if (text == closing and depth <= 0) or (text == "\n\n" and tokens[start - 2].text != closing == "$"):
            return index
        depth += (text in ("{", opening.text) and text != "$") - (text in ("}", closing) and text != "$")
    raise opening.error(f"{opening.text} is never closed")


def _around_comments(display: Part) -> Iterator[Part]:
    marks = [index for index, token in enumerate(display.tokens) if token.text.startswith(DIRECTIVE)]
    for start, end in zip([-1, *marks], [*marks, len(display.tokens)], strict=True):
        if start >= 0:
            yield Part("comment", display.tokens[start])
        body = display.tokens[start + 1 : end]
        if re.sub(rf"\\label{_ARGUMENT}|\s", "", text_of(body)):
            yield display._replace(tokens=body, before=display.before if start < 0 else "")


def table_rows(tabular: Part) -> Iterator[Row]:
    """The rows that hold anything, with rules, fonts and dollar signs taken off their cells."""
    tokens = list(tabular.tokens)
    for _ in range(2 if tabular.start.text[-2] in "x*" else 1):  # the width and the columns
        opening = next((index for index, token in enumerate(tokens) if token.text == "{"), None)
        tokens = tokens if opening is None else tokens[_end(tokens, opening + 1, tokens[opening]) + 1 :]
    for row in _split(tokens, ("\\\\", r"\tabularnewline", r"\cr")):
        cells = [_plain(text_of(cell)) for cell in _split(row, ("&",))]
        if len(cells) > 1:
            yield Row(next(token for token in row if token.text == "&"), cells)
        elif cells[0] and not cells[0].startswith(r"\multicolumn"):
            yield Row(next(token for token in reversed(row) if not token.text.isspace()), cells)


def _split(tokens: Sequence[Token], marks: tuple[str, ...]) -> list[list[Token]]:
    pieces: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += token.text.startswith(("{", r"\begin{")) - token.text.startswith(("}", r"\end{"))
        if token.text in marks and not depth:
            pieces.append([])
        elif token.text[0] != "%" or len(token.text) == 1:
            pieces[-1].append(token)
    return pieces


def _plain(cell: str) -> str:
    cell = re.sub(r"\$|\\[()]|\\bf(?:series)?(?![a-z])", "", _RULES.sub("", cell)).strip()
    for _ in range(3):  # fonts within fonts
        match = _STYLED.fullmatch(cell) or re.fullmatch(r"\{([^{}]*)\}", cell)
        cell = match[1].strip() if match else cell
    return cell
