"""What a manuscript has said so far, and how long each thing lasts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from symgm.manuscript.context.facts import Fact
from symgm.manuscript.context.knowledge import TOPICS, Knowledge
from symgm.manuscript.context.laws import StatedLaw
from symgm.manuscript.notation.cursor import Usage
from symgm.manuscript.notation.tree import ZERO, Node, relation
from symgm.manuscript.source.passages import HEADINGS

MOST_FORMULAS, MOST_EQUATIONS = 4, 4  # that are kept of one name; and of those that define nothing
MOST_RANGES = 40

_TOPICS = re.compile("(?i)" + "|".join(f"(?P<{topic}>{words})" for topic, words in TOPICS.items()))
_ANSWERS = re.compile(r"(?i)\\begin\{(?:sol|answer|proof)")


def topics_of(words: str) -> frozenset[str]:
    """Return those of TOPICS that the words mention."""
    return frozenset(found.lastgroup or "" for found in _TOPICS.finditer(words))


@dataclass(frozen=True)
class Context:
    """All that is in force at one place. Facts are in the order of the text."""

    known: Knowledge = field(default_factory=Knowledge)
    facts: tuple[Fact, ...] = ()
    laws: tuple[StatedLaw, ...] = ()
    usage: Usage = field(default_factory=Usage)

    def knowing(self, **more: object) -> "Context":
        """Return the context with more in some fields of its knowledge."""
        merged = {kind: getattr(self.known, kind) | own for kind, own in more.items() if own}
        return replace(self, known=replace(self.known, **merged)) if merged else self

    def with_ranges(self, ranges: Sequence[Node]) -> "Context":
        """Return the context in which these inequalities replace the earlier ones on the same names."""
        subjects = {x.family for need in ranges for side in need.args for x in _subjects(side)}
        if not subjects:
            return self
        numbered = {
            x.family for need in ranges if not all(side.free for side in need.args) for x in need.free
        }
        kept = (
            need
            for need in self.known.ranges
            if subjects.isdisjoint(own := {x.family for x in need.free})
            or (len(own) == 1 and own.isdisjoint(numbered))
        )
        known = replace(
            self.known,
            ranges=tuple(dict.fromkeys([*kept, *ranges]))[-MOST_RANGES:],
            reals=self.known.reals - subjects,
        )
        facts = tuple(x for x in self.facts if not (x.is_value and x.left.family in subjects))
        return replace(self, known=known, facts=facts)

    def with_only(self, ranges: Iterable[Node]) -> "Context":
        """Return the context in which these are all the ranges."""
        return replace(self, known=replace(self.known, ranges=tuple(ranges)))

    def with_law(self, law: StatedLaw) -> "Context":
        """Return the context in which a variable has this law, and no other."""
        laws = (*(x for x in self.laws if x.subject.name != law.subject.name), law)
        return replace(self, laws=laws).knowing(random={law.subject.name})

    def with_facts(self, new: Iterable[Fact]) -> "Context":
        """Return the context with more equations. An announced one ends the earlier meanings of its name."""
        facts = list(self.facts)
        for fact in new:
            facts = [x for x in facts if not _is_ended(x, fact)]
            own = [x for x in facts if (x.left == fact.left if fact.is_definition else not x.is_definition)]
            if len(own) >= (MOST_FORMULAS if fact.is_definition else MOST_EQUATIONS):
                facts.remove(own[fact.is_definition])  # a name's first formula is its meaning
            facts.append(fact)
        return replace(self, facts=tuple(facts))

    def without(self, families: set[str]) -> "Context":
        """Return the context in which these names have no formulas."""
        return replace(
            self, facts=tuple(x for x in self.facts if x.left.kind != "name" or x.left.family not in families)
        )

    def described(self, names: Sequence[Node], words: str) -> "Context":
        """Return the context in which the names are what the words say, such as "positive integers"."""
        families, found = {x.family for x in names}, self
        if kind := re.search("matri|vector", words):
            found = found.knowing(
                arrays=dict.fromkeys(families, "matrix" if kind[0] == "matri" else "vector")
            )
        if re.search("symmetric|definite|covariance|precision|correlation|diagonal", words):
            found = found.knowing(
                symmetric=families, arrays=dict.fromkeys(families, "matrix") if "definite" in words else {}
            )
        if "random" in words:
            return found.knowing(random={x.name for x in names})
        if (
            kind
            or "definite" in words
            or not re.search("scalar|integer|number|real|positive|negative", words)
        ):
            return found
        if sign := re.search("positive|non-?negative|natural", words):
            found = found.with_ranges(
                [relation(x, ">=" if sign[0].startswith("non") else ">", ZERO) for x in names]
            )
        elif "real" in words:
            ranges = tuple(x for x in found.known.ranges if families.isdisjoint(y.family for y in x.free))
            found = replace(found.without(families), known=replace(found.known, ranges=ranges)).knowing(
                reals=families
            )
        return found.knowing(
            scalars=families, integers=families if re.search("integer|whole|natural", words) else set()
        )


def _is_ended(old: Fact, new: Fact) -> bool:
    """Tell whether a new equation takes the place of an old one. Those of one chain all stay."""
    if old.left != new.left:
        return False
    is_later = (old.line, old.sentence) != (new.line, new.sentence)
    return old.right == new.right or (is_later and (new.is_announced or (new.is_value and old.is_value)))


def _subjects(side: Node) -> list[Node]:
    side = (
        side.args[0]
        if side.kind == "call" or (side.kind, side.name) in (("function", "Abs"), ("pow", ""))
        else side
    )
    return [side] if side.kind == "name" else []


class Scope:
    """The context, and those that were in force when each open section, exercise or proof began."""

    def __init__(self) -> None:
        self.context = Context()
        self.lasting: set[Fact] = set()  # those that were stated under a comment's conditions
        self._divisions: list[tuple[str, Context]] = [(HEADINGS[-1], self.context)]
        self._posed: Context | None = None  # what an exercise that has just ended had said

    def go_on(self) -> None:
        """Take note that a formula follows, and so no solution of the last exercise."""
        self._posed = None

    def divide(self, mark: str) -> None:
        """Take note of a heading, or of the beginning or the end of an exercise, a proof or an example.

        What was said within one ends with it, but for the kinds of the names, which authors keep to.
        """
        rivals = HEADINGS[HEADINGS.index(mark) :] if mark in HEADINGS else [mark.replace("end", "begin", 1)]
        ended, now = [place for place, (own, _) in enumerate(self._divisions) if own in rivals], self.context
        if ended and not mark.startswith(r"\begin"):
            place = ended[0 if mark in HEADINGS else -1]
            before, self._divisions = self._divisions[place][1], self._divisions[:place]
            # A name that a section has defined anew may stay so.
            facts = [x for x in before.facts if x in now.facts or mark not in HEADINGS]
            facts += [x for x in now.facts if x in self.lasting and x not in facts]
            self.context = replace(
                before, facts=tuple(facts), usage=now.usage if mark not in HEADINGS[:2] else Usage()
            )
            self._posed = None if mark in HEADINGS else now
        if not mark.startswith(r"\end"):
            self._divisions.append((mark, self.context))
            self.context = self._posed if self._posed and _ANSWERS.match(mark) else self.context
