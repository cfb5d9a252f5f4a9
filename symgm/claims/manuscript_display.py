"""Taking a display apart into chains of relations, their side conditions and remarks.

A row is cut into pieces at commas, wide spaces, words and columns. A piece is a statement, a condition such as
x > 0, or prose. A row that starts with a relation or an operator carries on the statement above it. Whatever
is not understood becomes a doubt: the display may then be confirmed, but is never refuted.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from symgm.claims.manuscript_source import Token, text_of
from symgm.formula.build import RELATIONS
from symgm.formula.latex_tokens import SPELLINGS

DEFINES = ":="

_OTHER_RELATIONS = {
    f"\\{name}"
    for name in "approx simeq sim propto to in notin subset subseteq ll gg lesssim gtrsim asymp cong".split()
}
_DEFINING = {r"\coloneqq", r"\coloneq", r"\triangleq", r"\doteq"}
_LOGIC = re.compile(
    r"\\(?:(?:Long)?(?:[lL]eft|[rR]ight|[lL]eftright)arrow|iff|implies|Longrightarrow|exists)"
)
_LAYOUT = re.compile(r"\\(begin|end)\{(aligned|alignedat|split|gathered|multlined|array)\}")
_TEXT = (
    r"\text",
    r"\textrm",
    r"\mbox",
    r"\hbox",
    r"\textnormal",
    r"\textit",
    r"\intertext",
    r"\shortintertext",
)
_DROPPED = (r"\label", r"\tag", r"\vspace", r"\eqref", r"\ref")
_SILENT = {r"\nonumber", r"\notag", r"\qed", r"\qedhere", r"\Box", r"\square", r"\displaystyle", r"\eqno"}
_SPACES = (" ", "\n\n", r"\,", r"\;", r"\:", r"\!", "\\ ", "~")
_OPERATORS = ("+", "-", "/", r"\cdot", r"\times")
_INTRODUCES = re.compile(
    r"(?:and )?(?:(?:valid )?for(?: all| every| any| each)?|if|when(?:ever)?|provided(?: that)?)"
)
_JOINS = re.compile(r"|and|where|with|so(?: that)?|hence|thus|while|then|(?:by|since|using|from|because)\b.*")
_SIMPLE = re.compile(
    r"(?:[\w\s.,+\-/|{}()<>=]|\\(?!ln|log|exp|sqrt|int|sum|lim|Gamma|(?:arc)?(?:sin|cos|tan))\w*)*"
)
_COUNTING = re.compile(
    r"(.+?)=\s*(\d+)\s*,\s*(?:(\d+)\s*,\s*)?(?:\d+\s*,\s*)*\\[lc]?dots[cb]?\s*(?:,?\s*(\w.*))?"
)


class Relation(NamedTuple):
    """`sign` is one of RELATIONS, DEFINES, or else a relation as written. `at` is where it stands."""

    sign: str
    at: Token
    doubt: str | None = None


@dataclass
class Statement:
    """Sides joined by relations. If it carries on an earlier display, its first side is empty."""

    start: Token
    sides: list[str]
    relations: list[Relation]
    after: str | None = None  # the word before it, or "", if it is not the first of its row
    conditions: list[str] = field(default_factory=list)
    limit: str | None = None  # as in "x \to 0"
    doubt: str | None = None


class _Piece(NamedTuple):
    """Tokens outside all brackets, with the relations and the bracketed groups among them each made one."""

    words: str  # the prose before it
    items: list[Token | Relation]

    @property
    def signs(self) -> list[str]:
        return [item.sign for item in self.items if isinstance(item, Relation)]

    @property
    def text(self) -> str:
        return text_of([item.at if isinstance(item, Relation) else item for item in self.items])


def read_display(tokens: Sequence[Token], environment: str) -> list[Statement]:
    """The statements of a display."""
    if "alignat" in environment:
        tokens = _Items(tokens).after_argument()
    statements: list[Statement] = []
    conditioned: list[Statement] = []
    above: list[Statement] = []  # those of the last row that had any
    for row in _rows(list(_Items(tokens))):
        pieces = _pieces(row)
        if pieces and above and _carries_on(above[-1], pieces[0], row):
            above = (
                above[-1:]
                if len(above) == 1
                else [_doubted(above[-1], "the row above has several statements")]
            )
            _extend(above[0], pieces.pop(0))
        elif pieces and pieces[0].items and not _INTRODUCES.fullmatch(pieces[0].words):
            above = [_statement(pieces.pop(0), None)]
            statements += above
        for piece in pieces:
            if condition := _condition(piece):
                conditioned += [s for s in above if not any(s is other for other in conditioned)]
            new = _remark(piece, condition, above or statements)
            above, statements = above + new, statements + new
    if conditioned and conditioned[-1] is statements[-1] and len({s.start.line for s in conditioned}) == 1:
        for statement in statements:  # conditions at the very end are for the whole display
            statement.conditions = (
                conditioned[0].conditions if not statement.conditions else statement.conditions
            )
    return statements


def _doubted(statement: Statement, doubt: str | None) -> Statement:
    statement.doubt = statement.doubt or doubt
    return statement


def _prose_doubt(words: str) -> str | None:
    harmless = _JOINS.fullmatch(words) or _INTRODUCES.fullmatch(words)
    return None if harmless else f"“{words}” may qualify it"


def _statement(piece: _Piece, after: str | None) -> Statement:
    first = piece.items[0]
    statement = Statement(first.at if isinstance(first, Relation) else first, [""], [], after)
    _extend(statement, piece)
    if after is not None and not statement.sides[0]:
        statement.doubt = "it is not clear what it carries on"
    return statement


def _extend(statement: Statement, piece: _Piece) -> None:
    """Add a row to a statement. The reader refuses a line break unless an operator bridges it."""
    _doubted(statement, _prose_doubt(piece.words))
    if statement.conditions and piece.signs:
        _doubted(statement, "the rows of this chain have conditions of their own")
    tokens: list[Token] = []
    for item in [*piece.items, None]:
        if isinstance(item, Token):
            tokens.append(item)
            continue
        statement.sides[-1] = r" \\ & ".join(filter(None, (statement.sides[-1], text_of(tokens))))
        if item:
            statement.relations.append(item)
            statement.sides.append("")
            tokens = []


def _carries_on(above: Statement, piece: _Piece, row: list[Token | Relation]) -> bool:
    if not piece.items or _INTRODUCES.fullmatch(piece.words):
        return False
    first = piece.items[0]
    if isinstance(first, Relation) or not (piece.signs and above.relations and above.sides[-1]):
        return True
    if first.text == "-" and not above.sides[-1].endswith(_OPERATORS):
        indented = isinstance(row[0], Token) and row[0].text in ("&", r"\quad")
        _doubted(above, "the next row may carry it on" if not indented else None)
        return indented
    return first.text in _OPERATORS or above.sides[-1].endswith(_OPERATORS)


def _remark(piece: _Piece, condition: str | None, row: list[Statement]) -> list[Statement]:
    """Let a later piece of a row bear on the statements before it. Returns the statement, if it is one."""
    is_limit = piece.signs == [r"\to"] and piece.words in ("", "as", "when")
    is_limit = is_limit and bool(row) and any(relation.sign == r"\to" for relation in row[-1].relations)
    is_label = re.fullmatch(r"\(\s*(?:[\d.]*|\\text\w*\{\s*(?:by|since|using|from)\b.*)\)", piece.text)
    doubt = None if is_limit else _prose_doubt(piece.words)
    for statement in row:
        if is_limit:
            statement.limit = piece.text
        elif condition:
            statement.conditions.append(condition)
        elif piece.items and not piece.signs and not is_label:
            statement.sides[-1] += rf" \quad {piece.text}"  # it may be cut short, and so will be refused
        elif set(piece.signs) - {"=", DEFINES} and all(r.sign == "=" for r in statement.relations):
            doubt = doubt or f"“{piece.text}” may be its condition"
        _doubted(statement, doubt)
    return [_statement(piece, piece.words)] if piece.signs and not (condition or is_limit) else []


def _condition(piece: _Piece) -> str | None:
    """The piece as conditions that can be parsed, if it is one."""
    bracketed = len(piece.items) == 1 and re.fullmatch(r"(?:\\left)?\((.*?)(?:\\right)?\)", piece.text, re.S)
    text = bracketed[1] if bracketed else piece.text
    if counting := _COUNTING.fullmatch(text):
        name, first, second, last = counting.groups()
        if second is None or int(second) == int(first) + 1:
            return rf"{name} \in \mathbb{{Z}}, {first} \le {name}" + (rf" \le {last}" if last else "")
    if _INTRODUCES.fullmatch(piece.words) and piece.items:
        return text if piece.signs or bracketed else rf"{text} \in \mathbb{{R}}"
    if bracketed:
        return text if re.search(r"[<>=]|\\(?:le|ge|ne)q?\b|\\in\b", text) else None
    signs = set(piece.signs)
    compares = signs and signs <= RELATIONS.keys() - {"="} and _SIMPLE.fullmatch(text)
    return text if compares or signs in ({r"\in"}, {r"\sim"}) else None


def _rows(items: list[Token | Relation]) -> Iterator[list[Token | Relation]]:
    row: list[Token | Relation] = []
    for item in items:
        if isinstance(item, Token) and item.text == "\\\\":
            yield row
            row = []
        elif row or isinstance(item, Relation) or item.text not in _SPACES:
            row.append(item)
    yield row


def _pieces(row: list[Token | Relation]) -> list[_Piece]:
    pieces, aligned = [_Piece("", [])], False
    solid = [
        (i, item) for i, item in enumerate(row) if isinstance(item, Relation) or item.text not in _SPACES
    ]
    for place, (index, item) in enumerate(solid):
        text = "" if isinstance(item, Relation) else item.text
        items, following = pieces[-1].items, solid[place + 1][1] if place + 1 < len(solid) else None
        if text.startswith("%"):
            words = f"{'' if items else pieces.pop().words} {text[1:]}"
            pieces.append(_Piece(" ".join(words.split()).strip(" .,;:()"), []))
        elif text in ("&", r"\quad"):
            joins = isinstance(following, Relation) or (following and following.text in _OPERATORS[::2])
            inside = joins or (items and isinstance(items[-1], Relation)) or (text == "&" and not aligned)
            aligned |= text == "&"
            pieces += [_Piece("", [])] if items and not inside else []
        elif text in (",", ";") or (text == "." and not (following and _touches(row, index))):
            pieces += [_Piece(",", [])] if items else []
        else:
            items += [*row[solid[place - 1][0] + 1 : index], item] if items else [item]
    return _regrouped(pieces)


def _touches(row: list[Token | Relation], index: int) -> bool:
    following = row[index + 1]
    return isinstance(following, Token) and following.text.isdigit()


def _regrouped(pieces: list[_Piece]) -> list[_Piece]:
    """Undo the cuts at the commas of a list, as in a, b > 0 and n = 0, 1, 2."""
    kept: list[_Piece] = []
    for piece in pieces:
        listed = piece.words == "," and piece.items and kept and kept[-1].items
        if listed and not (
            kept[-1].signs
            and (
                piece.signs
                or re.fullmatch(r"\\?(?![lc]?dots)\w+|\(.*", piece.text)
                and not piece.text.isdigit()
                and not kept[-1].text.endswith("dots")
            )
        ):
            first = piece.items[0]
            comma = (first.at if isinstance(first, Relation) else first)._replace(text=",")
            kept[-1].items.extend([comma, *piece.items])
        elif piece.items or piece.words.strip(","):
            kept.append(piece._replace(words=piece.words.strip(", ")))
    return kept


class _Items:
    """Iterates over a display's outermost level. Prose comes as a token that starts with %."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.rest = list(reversed(tokens))

    def take(self, text: str) -> bool:
        return bool(self.rest) and self.rest[-1].text == text and bool(self.rest.pop())

    def argument(self) -> list[Token]:
        while self.take(" ") or self.take("*"):
            pass
        return self.group()[1:-1] if self.rest and self.rest[-1].text == "{" else self.group()[:1]

    def after_argument(self) -> list[Token]:
        self.argument()
        return self.rest[::-1]

    def group(self) -> list[Token]:
        """One token, or a bracket with all that it holds."""
        tokens: list[Token] = []
        depth = 0
        while self.rest and (depth > 0 or not tokens):
            tokens.append(self.rest.pop())
            text = tokens[-1].text
            depth += text in ("(", "[", "{", r"\{") or text.startswith(r"\begin{")
            depth -= text in (")", "]", "}", r"\}") or text.startswith(r"\end{")
        return tokens

    def __iter__(self) -> Iterator[Token | Relation]:
        while self.rest:
            token = self.rest[-1]
            if token.text[0] in "([{" or token.text == r"\{" or self.is_nested(token):
                yield token._replace(text=text_of(self.group()))
            else:
                yield from self.item(self.rest.pop())

    @staticmethod
    def is_nested(token: Token) -> bool:
        return token.text.startswith(r"\begin{") and not _LAYOUT.fullmatch(token.text)

    def item(self, token: Token) -> Iterator[Token | Relation]:
        text, sign = token.text, SPELLINGS.get(token.text, token.text)
        if text in _DROPPED or text in (r"\begin{array}", r"\begin{alignedat}"):
            self.argument()
        elif text in (r"\boxed", r"\lefteqn"):
            self.rest += reversed(self.argument())
        elif text in (r"\left", r"\right", "_", "^") and self.rest and self.rest[-1].text in (".", *_TEXT):
            yield from (token, self.rest.pop())
        elif text in (r"\stackrel", r"\overset"):
            yield self.labelled(token)
        elif text in _DEFINING or (text == ":" and self.take("=")):
            yield Relation(DEFINES, token._replace(text="="))
        elif sign in RELATIONS or sign in _OTHER_RELATIONS:
            yield Relation(sign, token, "≡ may be a congruence" if text == r"\equiv" else None)
        elif text in _TEXT:
            yield self.prose(token)
        elif text == r"\forall" or _LOGIC.fullmatch(text):
            yield token._replace(text="%for all" if text == r"\forall" else f"%{text}")
        elif text == "\\\\":
            if self.rest and self.rest[-1].text == "[" and re.fullmatch(r"[-\d.]", self.rest[-2:][0].text):
                self.group()
            yield token
        elif sign == r"\quad" or (text == r"\hspace" and self.argument()) or self.is_wide(text):
            yield token._replace(text=r"\quad")
        elif not (text in _SILENT or _LAYOUT.fullmatch(text) or text[0] == "%"):
            yield token

    def is_wide(self, text: str) -> bool:
        return text in ("\\ ", r"\;", "~") and self.take(text)

    def labelled(self, token: Token) -> Token | Relation:
        """A relation with something above it: def, the number of a step, or what changes its meaning."""
        label, below = text_of(self.argument()), self.argument()
        sign = SPELLINGS.get(text_of(below), text_of(below))
        if sign == "=" and re.search(r"def|\\Delta|\\triangle", label):
            return Relation(DEFINES, below[0])
        step = re.fullmatch(r"(?:\\text\w*\{)?(?:\(\w{1,3}\)|\\eqref.*|\(\\ref.*)\}?", label)
        at = token._replace(text=text_of(below) or "?")
        return Relation(at.text if not sign else sign, at, None if step else f"“{label}” may qualify it")

    def prose(self, token: Token) -> Token:
        """Words; but \\text{erf} and \\text{MSE} are part of a formula."""
        tokens = self.argument()
        words = text_of(tokens)
        is_name = len(tokens) == 1 and words.isalpha() and _prose_doubt(words) and words not in ("or", "as")
        if is_name and "inter" not in token.text:
            return token._replace(text=rf"\text{{{words}}}")
        if "inter" in token.text:
            return token._replace(text="\\\\")
        if math := re.fullmatch(r"([^$]*)\$([^$]+)\$([^$]*)", words):  # \text{for $x>0$}
            dollars = [index for index, part in enumerate(tokens) if part.text == "$"]
            if _INTRODUCES.fullmatch(math[1].strip(" (")) and not math[3].strip(" .,)"):
                self.rest += reversed(tokens[dollars[0] + 1 : dollars[-1]])
                words = math[1]
        return token._replace(text="%" + words)
