"""Finding the formulas, the tables, the divisions and the comments to symgm among a manuscript's tokens."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from symgm.formula.build import MAX_LENGTH
from symgm.formula.latex.lexer import BRACED
from symgm.manuscript.source.tex_tokens import DIRECTIVE, DISPLAY, UNREAD, TexToken, text_of

PROSE_LENGTH = 300  # characters that are kept on either side of a formula
INLINE, SHOWN = "$", "¶"  # what stands for an inline formula, and for a display, in a sentence's words
# From the largest. The last is for an exercise that only its bold first word sets apart.
HEADINGS = (r"\part", r"\chapter", r"\section", r"\subsection", r"\subsubsection", r"\subsubsubsection")

RESULTS = ("theorem", "thm", "lemma", "lem", "proposition", "prop", "corollary", "cor", "remark")

_SELF_CONTAINED = re.compile(
    r"(?i)\\(?:begin|end)\{(?:ex|exer|exercise|problem|prob|question|solution|soln?|answer|proof|example|"
    + "|".join(RESULTS)
    + r")\*?\}"
)
_ASIDES = (r"\footnote", r"\caption", r"\marginpar", r"\sout", r"\todo")  # they say nothing of the main text
_CLOSING = {r"\[": r"\]", r"\(": r"\)", "{": "}"}
_TABULAR = re.compile(r"\\begin\{(tabular[x*]?|longtable)\}")
_UNPRINTED = re.compile(r"\\(?:label|index|cite\w*|\w*ref|includegraphics|[hv]space|addcontentsline)")
_ABBREVIATION = re.compile(r"(?i)(?:\b[a-z]|\b(?:eqs?|eqn|cf|resp|vs|sec|fig|thm|ch|al))$")
_ENDS_SENTENCE = re.compile(r"\.\s*(?:\\(?:[,;:! ]|\\|label\{[^{}]*\}|end\{\w+\}|[a-z]+)\s*|[~}])*$")


class Passage(NamedTuple):
    """A part of a manuscript, whose first token is `start`.

    A formula has the number of its `sentence`, and the words of that `before` and `after` it.
    """

    kind: Literal["comment", "display", "inline", "tabular", "division", "words"]
    start: TexToken
    tokens: Sequence[TexToken] = ()
    before: str = ""
    after: str = ""
    sentence: int = 0


def find_passages(tokens: Sequence[TexToken]) -> Iterator[Passage]:
    """Yield the passages in order. A display with a comment inside is two displays.

    Each sentence also yields its "words", as `before`, ahead of its formulas.
    """
    sentences = list(_sentences(tokens))
    for count, (words, found) in enumerate(sentences):
        following = "".join(own for own, _ in sentences[count + 1 : count + 2])[:PROSE_LENGTH]
        if words.strip():
            yield Passage("words", found[0][1].start if found else tokens[0], before=words, sentence=count)
        for at, passage in found:
            before, after = words[max(at - PROSE_LENGTH, 0) : at], words[at + 1 : at + PROSE_LENGTH]
            if passage.kind == "display" and not after.strip():  # the next sentence may deny it
                after = f". {following.strip()}"
            passage = passage._replace(before=before.strip(), after=after.strip(), sentence=count)
            yield from _around_comments(passage) if passage.kind == "display" else [passage]


def _sentences(tokens: Sequence[TexToken]) -> Iterator[tuple[str, list[tuple[int, Passage]]]]:
    """Yield each sentence's words, and its passages with their places among those."""
    words, found, index, is_paused = "", list[tuple[int, Passage]](), 0, False
    title_end = -1  # a heading's title is a sentence of its own
    while index < len(tokens):
        token, (passage, index) = tokens[index], _passage_at(tokens, index)
        text = token.text
        # After a display or a blank line, a sentence goes on unless a capital follows.
        is_over = is_paused and (text[0].isupper() or bool(passage and passage.kind == "division"))
        if is_over or text in (r"\item", *HEADINGS) or _SELF_CONTAINED.fullmatch(text):
            yield words, found
            words, found, is_paused = "", [], False
        if passage:
            found.append((len(words), passage))
            words += {"inline": INLINE, "display": SHOWN}.get(passage.kind, "")
            is_paused = passage.kind == "display"
        elif text.isspace() or text in ("~", "\\ ", "\\\\"):
            words, is_paused = words + " " * (words[-1:] != " "), is_paused or text == "\n\n"
        elif text[0] != "\\" and text not in "{}":
            words, is_paused = words + text, False
        is_stop = (
            text == "."
            and not _ABBREVIATION.search(words[-5:-1])
            and text_of(tokens[index : index + 1]) in "}"
        )
        if passage and passage.kind != "tabular":  # what is said after a division must not end with it
            is_stop = passage.kind == "division" or bool(_ENDS_SENTENCE.search(text_of(passage.tokens[-12:])))
        if text in HEADINGS and text_of(tokens[index : index + 1]) == "{":
            title_end = end_of(tokens, index + 1, tokens[index], most=PROSE_LENGTH) or -1
        if is_stop or index == title_end + 1:
            yield words, found
            words, found, is_paused = "", [], False
    yield words, found


def _passage_at(tokens: Sequence[TexToken], index: int) -> tuple[Passage | None, int]:
    """Return the passage that starts at this index, if any does, and the index at which to go on."""
    token, index = tokens[index], index + 1
    if token.text[0] not in "\\$%":
        return None, index
    if token.text.startswith((DIRECTIVE, UNREAD)):
        return Passage("comment", token), index
    if token.text in HEADINGS or _SELF_CONTAINED.fullmatch(token.text):
        return Passage("division", token), index
    if _TABULAR.fullmatch(token.text):  # its cells are then read as prose, too
        end = end_of(tokens, index, token)
        return Passage("tabular", token, tokens[index:end]) if end else _unclosed(token), index
    if token.text in _ASIDES and text_of(tokens[index : index + 1]) == "{":
        end = end_of(tokens, index + 1, tokens[index], most=MAX_LENGTH)
        is_plain = end and not re.search(rf"\$\$|{DISPLAY.pattern}", text_of(tokens[index:end]))
        return None, end + 1 if end and (is_plain or token.text == r"\sout") else index
    if _UNPRINTED.fullmatch(token.text) and text_of(tokens[index : index + 1]) == "{":
        ends = (at + 1 for at in range(index, min(index + 40, len(tokens))) if tokens[at].text == "}")
        argument = text_of(tokens[index : index + 40]).partition("}")[0]
        return None, index if "$" in argument else next(ends, index)
    if token.text not in ("$", r"\(") and not DISPLAY.fullmatch(token.text):
        return None, index
    double = token.text == "$" == text_of(tokens[index : index + 1])
    is_inline = token.text in ("$", r"\(") and not double
    end = end_of(tokens, index + double, token, token.text == "$" and is_inline, MAX_LENGTH)
    if end is None:
        return _unclosed(token._replace(text=token.text * (1 + double))), index + double
    formula = Passage("inline" if is_inline else "display", token, tokens[index + double : end])
    return formula, end + 1 + double


def _unclosed(opening: TexToken) -> Passage:
    reason = f"{opening.text} is never closed, or holds over {MAX_LENGTH:,} tokens"
    return Passage("comment", opening._replace(text=UNREAD + reason))


def end_of(
    tokens: Sequence[TexToken], start: int, opening: TexToken, braced: bool = True, most: int = 10**6
) -> int | None:
    """Return the index of the token that closes `opening`, among the `most` from `start` on; or None.

    A paragraph's end closes $. Unless `braced`, braces are not matched, so that a missing one costs only its
    own display.
    """
    closing = _CLOSING.get(opening.text, opening.text.replace("begin", "end", 1))
    depth = 0
    for index in range(start, min(len(tokens), start + most)):
        text = tokens[index].text
        if not braced and (text == "\n\n" if closing == "$" else text == opening.text):
            return None  # a display holds no other, and $$ no blank line
        is_inline = text == "$" and not braced and text_of(tokens[index + 1 : index + 2]) != "$"
        ends_paragraph = text == "\n\n" and braced and closing == "$"
        if ends_paragraph or (text == closing and depth <= 0 and not is_inline):
            return index
        depth += (text == opening.text != "$") - (text == closing != "$")
        depth += (text == "{") - (text == "}") if braced and closing != "}" else 0
    return None


def _around_comments(display: Passage) -> Iterator[Passage]:
    marks = [index for index, token in enumerate(display.tokens) if token.text.startswith(DIRECTIVE)]
    for start, end in zip([-1, *marks], [*marks, len(display.tokens)], strict=True):
        if start >= 0:
            yield Passage("comment", display.tokens[start], sentence=display.sentence)
        body = display.tokens[start + 1 : end]
        if re.sub(rf"\\label{BRACED}|\s", "", text_of(body)):
            yield display._replace(tokens=body, before=display.before if start < 0 else "")
