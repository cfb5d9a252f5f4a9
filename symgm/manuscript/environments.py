"""Finding the displays, the tables, the divisions and the comments to symgm among a manuscript's tokens."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from symgm.formula.build import MAX_LENGTH
from symgm.formula.latex.lexer import BRACED
from symgm.manuscript.tex_tokens import DIRECTIVE, DISPLAY, UNREAD, TexToken, text_of

PROSE_TOKENS = 120  # looked at on either side of a formula
HEADINGS = (r"\part", r"\chapter", r"\section", r"\subsection", r"\subsubsection")  # from the largest

_SELF_CONTAINED = re.compile(
    r"(?i)\\(?:begin|end)\{(?:exercise|problem|question|solution|proof|example)\*?\}"
)
_CLOSING = {r"\[": r"\]", r"\(": r"\)", "{": "}"}
_TABULAR = re.compile(r"\\begin\{(tabular[x*]?|longtable)\}")


class Passage(NamedTuple):
    """A part of a manuscript. `start` is its first token, and `before` and `after` the prose next to it."""

    kind: Literal["comment", "display", "inline", "tabular", "division"]
    start: TexToken
    tokens: Sequence[TexToken] = ()
    before: str = ""
    after: str = ""


def find_passages(tokens: Sequence[TexToken]) -> Iterator[Passage]:
    """Yield the passages in order. A display with a comment inside is two displays."""
    index = prose_start = 0
    while index < len(tokens):
        token, index = tokens[index], index + 1
        if token.text.startswith((DIRECTIVE, UNREAD)):
            yield Passage("comment", token)
        elif token.text in HEADINGS or _SELF_CONTAINED.fullmatch(token.text):
            yield Passage("division", token)
        elif _TABULAR.fullmatch(token.text):  # its cells are then read as prose, too
            yield Passage("tabular", token, tokens[index : end_of(tokens, index, token)])
        elif token.text in ("$", r"\(") or DISPLAY.fullmatch(token.text):
            double = token.text == "$" == text_of(tokens[index : index + 1])
            is_inline = token.text in ("$", r"\(") and not double
            end = end_of(tokens, index + double, token, braced=is_inline)
            if end - index > MAX_LENGTH:
                raise token.error(f"a formula may have at most {MAX_LENGTH:,} tokens")
            body = tokens[index + double : end]
            before = tokens[max(prose_start, index - PROSE_TOKENS) : index - 1]
            index = end + 1 + double
            if not is_inline:
                prose_start, after = index, _words(tokens[index : index + PROSE_TOKENS])
                yield from _around_comments(Passage("display", token, body, _words(before), after))
            elif any(inner.text in ("=", r"\coloneqq") for inner in body):  # no other can define
                yield Passage("inline", token, body, _words(before))


def _words(tokens: Sequence[TexToken]) -> str:
    text = text_of([token for token in tokens if token.text[0] != "%"])
    return " ".join(re.sub(r"\\[()]", "$", text).replace("~", " ").split())


def end_of(tokens: Sequence[TexToken], start: int, opening: TexToken, braced: bool = True) -> int:
    """Return the index, from `start` on, of the token that closes `opening`, or of a paragraph's end for $.

    Unless `braced`, braces are not matched, so that a missing one costs only its own display.
    """
    closing = _CLOSING.get(opening.text, opening.text.replace("begin", "end", 1))
    depth = 0
    for index in range(start, len(tokens)):
        text = tokens[index].text
        is_inline = text == "$" and not braced and text_of(tokens[index + 1 : index + 2]) != "$"
        ends_paragraph = text == "\n\n" and braced and closing == "$"
        if ends_paragraph or (text == closing and depth <= 0 and not is_inline):
            return index
        depth += (text == opening.text != "$") - (text == closing != "$")
        depth += (text == "{") - (text == "}") if braced and closing != "}" else 0
    raise opening.error(f"{opening.text} is never closed")


def _around_comments(display: Passage) -> Iterator[Passage]:
    marks = [index for index, token in enumerate(display.tokens) if token.text.startswith(DIRECTIVE)]
    for start, end in zip([-1, *marks], [*marks, len(display.tokens)], strict=True):
        if start >= 0:
            yield Passage("comment", display.tokens[start])
        body = display.tokens[start + 1 : end]
        if re.sub(rf"\\label{BRACED}|\s", "", text_of(body)):
            yield display._replace(tokens=body, before=display.before if start < 0 else "")
