"""Finding the displays, the tables and the comments to symgm among a manuscript's tokens."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from symgm.formula.build import MAX_LENGTH
from symgm.formula.latex.lexer import BRACED
from symgm.manuscript.tex_expand import DIRECTIVE, DISPLAY, UNREAD, Token, text_of

PROSE = 120  # tokens of the prose on either side of a formula that are looked at

_TABULAR = re.compile(r"\\begin\{(tabular[x*]?|longtable)\}")


class Part(NamedTuple):
    """`start` is the part's first token, and `before` and `after` are the prose next to it."""

    kind: Literal["comment", "display", "inline", "tabular"]
    start: Token
    tokens: Sequence[Token] = ()
    before: str = ""
    after: str = ""


def find_parts(tokens: Sequence[Token]) -> Iterator[Part]:
    """The parts in order. A display with a comment inside is two displays."""
    index = prose = 0
    while index < len(tokens):
        token, index = tokens[index], index + 1
        if token.text.startswith((DIRECTIVE, UNREAD)):
            yield Part("comment", token)
        elif _TABULAR.fullmatch(token.text):  # its cells are then read as prose, too
            yield Part("tabular", token, tokens[index : end_of(tokens, index, token)])
        elif token.text in ("$", r"\(") or DISPLAY.fullmatch(token.text):
            double = token.text == "$" == text_of(tokens[index : index + 1])
            end = end_of(tokens, index + double, token, braced=token.text in ("$", r"\(") and not double)
            if end - index > MAX_LENGTH:
                raise token.error(f"a formula may have at most {MAX_LENGTH:,} tokens")
            body, before = tokens[index + double : end], tokens[max(prose, index - PROSE) : index - 1]
            index = end + 1 + double
            if double or token.text not in ("$", r"\("):
                prose, after = index, _words(tokens[index : index + PROSE])
                yield from _around_comments(Part("display", token, body, _words(before), after))
            elif any(part.text in ("=", r"\coloneqq") for part in body):  # no other can define
                yield Part("inline", token, body, _words(before))


def _words(tokens: Sequence[Token]) -> str:
    text = text_of([token for token in tokens if token.text[0] != "%"])
    return " ".join(re.sub(r"\\[()]", "$", text).replace("~", " ").split())


def end_of(tokens: Sequence[Token], start: int, opening: Token, braced: bool = True) -> int:
    """Where the formula or environment ends. A $ is given up at the end of its paragraph.

    A display ends whatever its braces, so that a missing one costs only that display.
    """
    closing = {r"\[": r"\]", r"\(": r"\)", "{": "}"}.get(
        opening.text, opening.text.replace("begin", "end", 1)
    )
    depth = 0
    for index in range(start, len(tokens)):
        text = tokens[index].text
        is_inline = text == "$" and not braced and text_of(tokens[index + 1 : index + 2]) != "$"
        if (text == closing and depth <= 0 and not is_inline) or (
            text == "\n\n" and braced and closing == "$"
        ):
            return index
        depth += (text == opening.text != "$") - (text == closing != "$")
        depth += (text == "{") - (text == "}") if braced and closing != "}" else 0
    raise opening.error(f"{opening.text} is never closed")


def _around_comments(display: Part) -> Iterator[Part]:
    marks = [index for index, token in enumerate(display.tokens) if token.text.startswith(DIRECTIVE)]
    for start, end in zip([-1, *marks], [*marks, len(display.tokens)], strict=True):
        if start >= 0:
            yield Part("comment", display.tokens[start])
        body = display.tokens[start + 1 : end]
        if re.sub(rf"\\label{BRACED}|\s", "", text_of(body)):
            yield display._replace(tokens=body, before=display.before if start < 0 else "")
