"""Reading a display as statements: chains of relations, with their side conditions.

Each clause of a row is a statement, a condition such as x > 0, or prose. A row that starts with a relation or
an operator continues the statement above it. Whatever is not understood becomes a doubt: the statement may
then be confirmed, but is never refuted.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from symgm.formula.rewrite import RELATIONS
from symgm.manuscript.source.rows import DEFINES, INTRODUCES, Clause, DisplayRow, Item, prose_doubt, rows_of
from symgm.manuscript.source.tex_tokens import TexToken, text_of

_OPERATORS = ("+", "-", "/", r"\cdot", r"\times")
_BEYOND_CONDITIONS = re.compile(
    r"[!*']|\\(?:ln|log|exp|int|sum|prod|lim|Gamma|mathbb|operatorname|star|(?:arc)?(?:sin|cos|tan))|\w\(\w\)"
)
_NAME = re.compile(
    r"(?:\\(?![lgn]eq?\b|left|right|[dt]?frac)[a-zA-Z]+|(?<![\\a-zA-Z])[a-zA-Z])(?:_\{?\\?\w+)?"
)
_COUNTING = re.compile(r"(.+?)=\s*(\d+),(?:(\d+),)?(?:\d+,)*\\[lc]?dots[cb]?(?:,(.+))?")
_BRACKETED = re.compile(r"(?:\\left)?\((.*?)(?:\\right)?\)", re.S)
_LABEL = re.compile(r"[(\[]?\s*(?:(?<=\()(?:[\d.]+[a-z]?|\**)|\\text\w*\{(.*)\})\s*[])]?")


@dataclass(eq=False)
class Statement:
    """Sides joined by relations. If it carries on an earlier display, its first side is empty."""

    start: TexToken
    after: str | None  # the words before it, if it is not the first of its row
    sides: list[str] = field(default_factory=lambda: [""])
    relations: list[Item] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)  # statements beside it that may be conditions
    limit: str | None = None  # as in "x \to 0"
    doubt: str | None = None

    def add_doubt(self, doubt: str | None) -> None:
        """Record the doubt, unless there is an earlier one."""
        self.doubt = self.doubt or doubt

    def extend(self, clause: Clause) -> "Statement":
        """Add a row, and return this statement. The parser refuses a line break that no operator bridges."""
        self.add_doubt(prose_doubt(clause.words))
        if self.conditions and clause.signs:
            self.add_doubt("the rows of this chain have conditions of their own")
        sides: list[list[TexToken]] = [[]]
        first = clause.items[0]  # some authors put the sign on both sides of a line break
        repeated = self.relations[-1].sign == first.sign if self.relations and not self.sides[-1] else False
        repeated |= first.text in _OPERATORS and self.sides[-1].endswith(first.text)
        for item in clause.items[repeated:]:
            if item.sign:
                self.relations.append(item)
                sides.append([])
            else:
                sides[-1].append(item.at)
        self.sides[-1] = r" \\ & ".join(filter(None, (self.sides[-1], text_of(sides[0]))))
        self.sides += map(text_of, sides[1:])
        return self


def read_display(tokens: Sequence[TexToken], environment: str) -> list[Statement]:
    """Return the statements of a display. `environment` is the token that opened it."""
    statements: list[Statement] = []
    above: list[Statement] = []  # those of the last row that had any
    for row in rows_of(tokens, environment):
        first, *rest = row.clauses
        if not first.items or INTRODUCES.fullmatch(first.words):
            rest = row.clauses
        elif above and _carries_on(above[-1], row, environment):
            above[-1].add_doubt("the row above has several statements" if len(above) > 1 else None)
            above = [above[-1].extend(first)]
        else:
            above = [Statement(first.items[0].at, None).extend(first)]
            if first.items[0].text == "-" and not (row.aligned or row.ended_above or "gather" in environment):
                for statement in (*statements[-1:], *above) if statements else ():
                    statement.add_doubt("a row that starts with a minus may carry on the one above")
            statements += above
        for clause in rest:
            if later := _attach_clause(clause, above):
                above, statements = [*above, later], [*statements, later]
    if not any(statement.conditions for statement in statements if statement not in above):
        for statement in statements:  # conditions that only the last row has are for the whole display
            statement.conditions = statement.conditions or list(above[0].conditions)
    if r"\right\}" in text_of(tokens)[-12:] and len(statements) > 1:
        for statement in statements:
            statement.add_doubt("it may be a system of equations")
    return statements


def _carries_on(above: Statement, row: DisplayRow, environment: str) -> bool:
    clause = row.clauses[0]
    first = clause.items[0]
    if (
        not clause.signs
        and (row.clauses[1:] or first.text.startswith(r"\text"))
        and first.text not in _OPERATORS
    ):
        return above.sides[-1].endswith(_OPERATORS)  # or else it is the heading of a row, as in a table
    if first.sign or not (clause.signs and above.relations and above.sides[-1]):
        return True
    if first.text == "-" and not above.sides[-1].endswith(_OPERATORS):
        return not row.ended_above and (row.indented or "multline" in environment)
    return first.text in _OPERATORS or above.sides[-1].endswith(_OPERATORS)


def _attach_clause(clause: Clause, row: list[Statement]) -> Statement | None:
    """Apply a later clause of a row to the statements before it. Return it if it is a statement itself."""
    tending = [statement for statement in row if any(r.sign == r"\to" for r in statement.relations)]
    if tending and re.search(r"\\to|arrow", clause.text) and clause.words in ("", "as", "when"):
        for statement in tending:
            statement.limit = clause.text if clause.signs else clause.text[1:-1]
        return None
    condition, label = _condition(clause), _LABEL.fullmatch(clause.text)
    if not condition and re.match(r"(?:by|since|using|from|because|substituting)\b", clause.words):
        return None
    for statement in row:
        statement.add_doubt(prose_doubt(clause.words) or prose_doubt((label and label[1]) or ""))
        if condition:
            statement.conditions.append(condition)
        elif clause.items and not clause.signs and not label:
            statement.sides[-1] += rf" \quad {clause.text}"  # it may be cut short, and so will be refused
        elif set(clause.signs) - {"=", DEFINES}:
            statement.hints.append(clause.text)
    if condition or not clause.signs:
        return None
    later = Statement(clause.items[0].at, clause.words).extend(clause)
    later.add_doubt(None if later.sides[0] else "it is not clear what it carries on")
    return later


def counted_out(text: str) -> str | None:
    """Return the conditions that a text such as "k = 1, 2, …, n" states, or None if it is no such text."""
    if not (counting := _COUNTING.fullmatch(re.sub(r"\s*,\s*", ",", text))):
        return None
    name, first, second, last = counting.groups()
    if second is not None and int(second) != int(first) + 1:
        return None
    return rf"{name} \in \mathbb{{Z}}, {first} \le {name}" + (rf" \le {last}" if last else "")


def _condition(clause: Clause) -> str | None:
    """Return the clause as conditions that can be parsed, or None if it is no condition."""
    bracketed = None if clause.signs else _BRACKETED.fullmatch(clause.text)
    text = bracketed[1] if bracketed else clause.text
    text = re.sub(r"\\in\s*\\mathbb\s*\{?R\}?[_^]\{?(?:\+|>0)\}?", ">0", text)
    if counted := counted_out(text):
        return counted
    if INTRODUCES.fullmatch(clause.words) and clause.items:
        return text if clause.signs or bracketed else rf"{text} \in \mathbb{{R}}"
    if bracketed:
        return text if re.search(r"[<>=]|\\(?:[lgn]eq?|in)(?![a-z])", text) else None
    signs = set(clause.signs)
    if signs and signs <= RELATIONS.keys() - {"="} and not _BEYOND_CONDITIONS.search(text):
        names = _NAME.findall(text)
        return text if len(set(names)) == len(names) else None  # with a name twice, it is a second claim
    return text if signs in ({r"\in"}, {r"\sim"}) else None
