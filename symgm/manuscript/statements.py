"""Putting the pieces of a display together as statements: chains of relations, with their side conditions.

A piece is a statement, a condition such as x > 0, or prose. A row that starts with a relation or an operator
carries on the statement above it. Whatever is not understood becomes a doubt: the statement may then be
confirmed, but is never refuted.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from symgm.formula.rewrite import RELATIONS
from symgm.manuscript.display_rows import DEFINES, INTRODUCES, Item, Piece, Row, prose_doubt, read_rows
from symgm.manuscript.scope import names_in
from symgm.manuscript.tex_expand import Token, text_of

_OPERATORS = ("+", "-", "/", r"\cdot", r"\times")
_ADVANCED = re.compile(
    r"[!*']|\\(?:ln|log|exp|int|sum|prod|lim|Gamma|mathbb|operatorname|star|(?:arc)?(?:sin|cos|tan))|\w\(\w\)"
)
_COUNTING = re.compile(r"(.+?)=\s*(\d+),(?:(\d+),)?(?:\d+,)*\\[lc]?dots[cb]?(?:,(.+))?")
_LABEL = re.compile(r"[(\[]?\s*(?:(?<=\()(?:[\d.]+[a-z]?|\**)|\\text\w*\{(.*)\})\s*[])]?")


@dataclass(eq=False)
class Statement:
    """Sides joined by relations. If it carries on an earlier display, its first side is empty."""

    start: Token
    after: str | None  # the words before it, if it is not the first of its row
    sides: list[str] = field(default_factory=lambda: [""])
    relations: list[Item] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)  # statements beside it that may be conditions
    limit: str | None = None  # as in "x \to 0"
    doubt: str | None = None

    def suspect(self, doubt: str | None) -> None:
        self.doubt = self.doubt or doubt

    def extend(self, piece: Piece) -> "Statement":
        """Add a row. The reader refuses the line break unless an operator bridges it."""
        self.suspect(prose_doubt(piece.words))
        if self.conditions and piece.signs:
            self.suspect("the rows of this chain have conditions of their own")
        sides: list[list[Token]] = [[]]
        first = piece.items[0]  # some authors put the sign on both sides of a line break
        repeated = self.relations[-1].sign == first.sign if self.relations and not self.sides[-1] else False
        repeated |= first.text in _OPERATORS and self.sides[-1].endswith(first.text)
        for item in piece.items[repeated:]:
            if item.sign:
                self.relations.append(item)
                sides.append([])
            else:
                sides[-1].append(item.at)
        self.sides[-1] = r" \\ & ".join(filter(None, (self.sides[-1], text_of(sides[0]))))
        self.sides += map(text_of, sides[1:])
        return self


def read_display(tokens: Sequence[Token], environment: str) -> list[Statement]:
    """The statements of a display."""
    statements: list[Statement] = []
    above: list[Statement] = []  # those of the last row that had any
    for row in read_rows(tokens, environment):
        first, *rest = row.pieces
        if not first.items or INTRODUCES.fullmatch(first.words):
            rest = row.pieces
        elif above and _carries_on(above[-1], row, environment):
            above[-1].suspect("the row above has several statements" if len(above) > 1 else None)
            above = [above[-1].extend(first)]
        else:
            above = [Statement(first.items[0].at, None).extend(first)]
            if first.items[0].text == "-" and not (row.aligned or row.ended_above or "gather" in environment):
                for statement in (*statements[-1:], *above) if statements else ():
                    statement.suspect("a row that starts with a minus may carry on the one above")
            statements += above
        for piece in rest:
            if later := _remark(piece, above):
                above, statements = [*above, later], [*statements, later]
    if not any(statement.conditions for statement in statements if statement not in above):
        for statement in statements:  # conditions that only the last row has are for the whole display
            statement.conditions = statement.conditions or list(above[0].conditions)
    if r"\right\}" in text_of(tokens)[-12:] and len(statements) > 1:
        for statement in statements:
            statement.suspect("it may be a system of equations")
    return statements


def _carries_on(above: Statement, row: Row, environment: str) -> bool:
    piece = row.pieces[0]
    first = piece.items[0]
    if first.sign or not (piece.signs and above.relations and above.sides[-1]):
        return True
    if first.text == "-" and not above.sides[-1].endswith(_OPERATORS):
        return not row.ended_above and (row.indented or "multline" in environment)
    return first.text in _OPERATORS or above.sides[-1].endswith(_OPERATORS)


def _remark(piece: Piece, row: list[Statement]) -> Statement | None:
    """Let a later piece of a row bear on the statements before it. Returns the statement, if it is one."""
    tending = [statement for statement in row if any(r.sign == r"\to" for r in statement.relations)]
    if tending and re.search(r"\\to|arrow", piece.text) and piece.words in ("", "as", "when"):
        for statement in tending:
            statement.limit = piece.text if piece.signs else piece.text[1:-1]
        return None
    condition, label = _condition(piece), _LABEL.fullmatch(piece.text)
    if not condition and re.match(r"(?:by|since|using|from|because|substituting)\b", piece.words):
        return None
    for statement in row:
        statement.suspect(prose_doubt(piece.words) or prose_doubt((label and label[1]) or ""))
        if condition:
            statement.conditions.append(condition)
        elif piece.items and not piece.signs and not label:
            statement.sides[-1] += rf" \quad {piece.text}"  # it may be cut short, and so will be refused
        elif set(piece.signs) - {"=", DEFINES}:
            statement.hints.append(piece.text)
    if condition or not piece.signs:
        return None
    later = Statement(piece.items[0].at, piece.words).extend(piece)
    later.suspect(None if later.sides[0] else "it is not clear what it carries on")
    return later


def _condition(piece: Piece) -> str | None:
    """The piece as conditions that can be parsed, if it is one."""
    bracketed = (
        re.fullmatch(r"(?:\\left)?\((.*?)(?:\\right)?\)", piece.text, re.S) if not piece.signs else None
    )
    text = bracketed[1] if bracketed else piece.text
    text = re.sub(r"\\in\s*\\mathbb\s*\{?R\}?[_^]\{?(?:\+|>0)\}?", ">0", text)
    if counting := _COUNTING.fullmatch(re.sub(r"\s*,\s*", ",", text)):
        name, first, second, last = counting.groups()
        if second is None or int(second) == int(first) + 1:
            return rf"{name} \in \mathbb{{Z}}, {first} \le {name}" + (rf" \le {last}" if last else "")
    if INTRODUCES.fullmatch(piece.words) and piece.items:
        return text if piece.signs or bracketed else rf"{text} \in \mathbb{{R}}"
    if bracketed:
        return text if re.search(r"[<>=]|\\(?:[lgn]eq?|in)(?![a-z])", text) else None
    signs = set(piece.signs)
    compares = signs and signs <= RELATIONS.keys() - {"="} and not _ADVANCED.search(text)
    compares = compares and len(names := names_in(text)) == len(set(names))  # or else it is a second claim
    return text if compares or signs in ({r"\in"}, {r"\sim"}) else None
