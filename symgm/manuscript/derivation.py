"""A chain of relations with all that bears on it, and its steps, each of which is a claim."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import NamedTuple

from symgm.formula.rewrite import RELATIONS
from symgm.manuscript.context.comments import Comment
from symgm.manuscript.context.conventions import usual_function
from symgm.manuscript.context.facts import Fact
from symgm.manuscript.context.scope import Context
from symgm.manuscript.notation.cursor import Vocabulary
from symgm.manuscript.notation.parser import Side, read_sides
from symgm.manuscript.notation.tree import TWO, Node, relation
from symgm.manuscript.source.rows import DEFINES
from symgm.manuscript.source.statements import Statement
from symgm.manuscript.source.tex_tokens import TexToken

MOST_READINGS = 5  # of one relation, beside the likeliest
APPROXIMATE, PROPORTIONAL, ALIKE = r"\approx", r"\propto", "~"


@dataclass(frozen=True, eq=False)
class Derivation:
    """A statement, its sides as they were read, and the `context` that was in force."""

    statement: Statement
    sides: tuple[Side, ...]
    vocabulary: Vocabulary
    context: Context
    sentence: int
    _: KW_ONLY
    is_announced: bool  # as a definition
    supposition: str | None  # the doubt, if words make it a hypothesis or an equation
    density: str  # "density" or "mass", if its sentence calls it such a function
    tends_to: Node | None  # 0 or ∞, if its sentence speaks of such a limit
    comment: Comment  # the last one
    premises: tuple[Node, ...]  # the ranges that its own sentence gives
    topics: frozenset[str]  # of the whole manuscript
    functions: Mapping[str, Sequence[Fact]]  # with names that are words, from the whole manuscript
    is_renewed: bool  # whether its first side is a name that a comment may have freed for a new meaning

    def steps(self) -> Iterator["ChainStep"]:
        """Yield a step for each relation, but not for a definition that a chain only begins with."""
        for place, item in enumerate(self.statement.relations):
            step = ChainStep(item.at, self, place)
            if not (step.defined and self.statement.relations[1:] and not self.density):
                yield step


class ChainStep(NamedTuple):
    """The relation at a `place` in a derivation; or, with none, the `reason` why nothing is checked here."""

    at: TexToken
    derivation: Derivation | None
    place: int = 0
    reason: str = ""

    @classmethod
    def passed_over(cls, at: TexToken, reason: str) -> "ChainStep":
        """Return the step for a place at which nothing is checked."""
        return cls(at, None, reason=reason)

    @property
    def defined(self) -> Node | None:
        """The name to which the relation gives a meaning, if it does."""
        own = self.derivation
        if own is None or (item := own.statement.relations[self.place]).sign not in ("=", DEFINES):
            return None
        left, right = (side.node for side in own.sides[self.place : self.place + 2])
        left, right = (right, left) if item.at.text == "=:" else (left, right)
        if left is None or (item.sign == "=" and self.place):
            return None
        head = left.args[0] if left.kind == "pow" and left.args[1] == TWO else left
        is_head = head.kind == "name" or (
            head.kind == "call" and all(x.kind in ("name", "number") for x in head.args)
        )
        if not is_head or (right and head in right.parts):
            return None
        if item.sign == DEFINES or own.is_announced:
            return left
        label = (head.args[0] if head.kind == "call" else head).name
        is_known = any(
            label in fact.left.labels
            or (head in fact.right.parts and head.kind == "name" and not fact.variables)
            for fact in own.context.facts
        )
        is_known |= label in own.functions and any(
            x.line != own.statement.relations[0].at.line for x in own.functions[label]
        )
        is_usual = bool(usual_function(head)) or "|" in head.name
        is_usual |= bool(head.kind == "call" and right and label in right.labels)  # a recursion
        is_usual |= head.kind == "call" and (
            head.name[:1] == ";"
            or any(x.name == law.subject.name for x in head.args[0].args for law in own.context.laws)
        )
        return None if is_known or is_usual else left


def link_at(derivation: Derivation, place: int, sides: Sequence[Side] = ()) -> Node | str:
    """Return the relation at this place, or the reason why it is none that can be checked."""
    statement = derivation.statement
    item, (left, right) = statement.relations[place], sides or derivation.sides[place : place + 2]
    sign = {DEFINES: "=", r"\simeq": APPROXIMATE, r"\sim": ALIKE}.get(item.sign, item.sign)
    if sign == r"\to" and statement.limit:
        texts = [
            rf"\lim_{{{statement.limit}}} \left[{statement.sides[place]}\right]",
            statement.sides[place + 1],
        ]
        (left, right), sign = read_sides(texts, derivation.vocabulary)[0], "="
    heads = [x.node.args[0] for x in (left, right) if x.node and x.node.kind == "call"]
    are_laws = len(heads) == 2 and heads[0] == heads[1]
    if sign not in (*RELATIONS, APPROXIMATE, PROPORTIONAL) and not (sign == ALIKE and are_laws):
        return f"“{item.at.text}” states no identity or inequality"
    if not (left.node and right.node):
        return f"not read: {left.fault or right.fault}"
    return relation(left.node, sign, right.node)


def other_readings(derivation: Derivation, place: int) -> Iterator[tuple[str, Node]]:
    """Yield the relation with one ambiguity settled the other way, and the words that say which."""
    ambiguities = dict.fromkeys(x for side in derivation.sides[place : place + 2] for x in side.ambiguities)
    for words in list(ambiguities)[:MOST_READINGS]:
        texts = derivation.statement.sides[place : place + 2]
        sides = read_sides(texts, replace(derivation.vocabulary, other_way=words))[0]
        if isinstance(link := link_at(derivation, place, sides), Node):
            yield words, link
