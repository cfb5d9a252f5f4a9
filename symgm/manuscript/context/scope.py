"""What a manuscript has said so far, and how long each thing lasts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from symgm.manuscript.context.conventions import letter_of
from symgm.manuscript.context.facts import Fact
from symgm.manuscript.context.knowledge import TOPICS, Knowledge
from symgm.manuscript.context.laws import StatedLaw, has_number
from symgm.manuscript.context.prose import LAW_NAMES
from symgm.manuscript.notation.cursor import Usage
from symgm.manuscript.notation.tree import ZERO, Node, relation
from symgm.manuscript.source.passages import HEADINGS, RESULTS

MOST_FORMULAS, MOST_EQUATIONS = 4, 4  # that are kept of one name; and of those that define nothing
MOST_RANGES = MOST_RESULTS = 40  # so that the cost of a step does not grow with the text before it

_TOPICS = re.compile("(?i)" + "|".join(f"({words})" for words in TOPICS.values()))
_ANSWERS = re.compile(r"(?i)\\begin\{(?:sol|answer|proof)")


def topics_of(words: str) -> frozenset[str]:
    """Return those of TOPICS that the words mention."""
    return frozenset(list(TOPICS)[(found.lastindex or 1) - 1] for found in _TOPICS.finditer(words))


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
        """Return the context in which these inequalities replace the earlier ones of their sort.

        So λ > 0 replaces λ < 1, and t > λ replaces t < λ; but neither replaces the other.
        """
        subjects = {x.family for need in ranges for side in need.args for x in _subjects(side)}
        new = {(family, _is_numeric(need)) for need in ranges for family in subjects & _families(need)}
        kept = (x for x in self.known.ranges if all((y, _is_numeric(x)) not in new for y in _families(x)))
        found = self.with_only(tuple(dict.fromkeys([*kept, *ranges]))[-MOST_RANGES:])
        facts = tuple(x for x in self.facts if not (x.is_value and x.left.family in subjects))
        return replace(found, known=replace(found.known, reals=self.known.reals - subjects), facts=facts)

    def with_only(self, ranges: Iterable[Node]) -> "Context":
        """Return the context in which these are all the ranges."""
        return replace(self, known=replace(self.known, ranges=tuple(ranges)))

    def with_law(self, law: StatedLaw) -> "Context":
        """Return the context in which a variable has this law, and no other. X₁ and X₂ are two variables."""
        x = law.subject
        numbered = [y for y in self.laws if y.subject != x and has_number(y.subject) and has_number(x)]
        laws = (*(y for y in self.laws if y.subject.name != x.name or y in numbered), law)
        known = replace(
            self.known, identical=self.known.identical - {x.name} if has_number(x) else self.known.identical
        )
        return replace(self, laws=laws, known=known).knowing(random={x.name})

    def with_facts(self, new: Iterable[Fact]) -> "Context":
        """Return the context with more equations. An announced one ends the earlier meanings of its name."""
        facts = list(self.facts)
        for fact in new:
            facts = [x for x in facts if not _is_ended(x, fact)]
            own = [x for x in facts if (x.left == fact.left if fact.is_definition else not x.is_definition)]
            if len(own) >= (MOST_FORMULAS if fact.is_definition else MOST_EQUATIONS):
                facts.remove(own[fact.is_definition])  # a name's first formula is its meaning
            facts.append(fact)
        old = set([x for x in facts if x.is_result][:-MOST_RESULTS])
        return replace(self, facts=tuple(x for x in facts if not (old and x.is_result and x in old)))

    def without(self, families: set[str]) -> "Context":
        """Return the context in which these names have no formulas and no ranges."""
        facts = tuple(x for x in self.facts if x.left.kind != "name" or x.left.family not in families)
        kept = (x for x in self.known.ranges if families.isdisjoint(_families(x)))
        return replace(self, facts=facts).with_only(kept)

    def described(self, names: Sequence[Node], words: str) -> "Context":
        """Return the context in which the names are what the words say, such as "positive integers"."""
        families, found = {x.family for x in names}, self
        if role := re.search("(rate|scale|mean|deviation|precision)$", words):
            return found.knowing(roles=dict.fromkeys(families, role[1]))
        if re.search("(?:general|arbitrary)$", words):
            return replace(found, facts=tuple(x for x in self.facts if not (x.is_value and x.left in names)))
        if law := re.search(f"(?:{LAW_NAMES})$", words):  # which ends any other law
            initial = law[0].replace("gaussian", "normal")[0]
            own = (x for x in self.laws if x.subject not in names or letter_of(x.law)[:1].lower() == initial)
            found = replace(found, laws=tuple(own))
        if law or "random" in words:
            found = found.knowing(random={x.name for x in names})
        if re.search("matri|vector|definite|symmetric", words):
            return found._with_arrays(families, words)
        if "random" in words or not re.search("scalar|integer|number|real|positive|negative", words):
            return found
        if sign := re.search("positive|(?:non-?)?negative|natural", words):
            order = ">=" if sign[0].startswith("non") else "<" if sign[0] == "negative" else ">"
            found = found.with_ranges([relation(x, order, ZERO) for x in names])
        elif "real" in words:
            found = found.without(families).knowing(reals=families)
        is_whole = re.search("integer|whole|natural", words)
        return found.knowing(scalars=families, integers=families if is_whole else None)

    def _with_arrays(self, families: set[str], words: str) -> "Context":
        if "vector" in words:
            return self.knowing(arrays=dict.fromkeys(families, "vector"))
        found = self.knowing(
            arrays=dict.fromkeys(families, "matrix") if re.search("matri|definite", words) else None
        )
        if re.search(r"(?:non|skew|anti|\ba)-? ?symmetric|cross", words):
            known = replace(found.known, symmetric=found.known.symmetric - families)
            return replace(found, known=known).knowing(asymmetric=families)
        if re.search("(?<!negative )(?<!in)definite|covariance|precision|correlation", words):
            return found.knowing(symmetric=families)
        if re.search("symmetric|diagonal|definite", words):
            return found.knowing(symmetric=families, indefinite=families)
        return found.knowing(asymmetric={x for x in families if "Sigma" not in x})


def _families(node: Node) -> set[str]:
    return {x.family for x in node.free}


def _is_numeric(need: Node) -> bool:
    return not all(side.free for side in need.args)


def _is_ended(old: Fact, new: Fact) -> bool:
    """Tell whether a new equation takes the place of an old one. Those of one chain all stay."""
    if old.left != new.left:
        return False
    is_later = (old.line, old.sentence) != (new.line, new.sentence)
    return old.right == new.right or (is_later and (new.is_announced or (new.is_value and old.is_value)))


def _subjects(side: Node) -> list[Node]:
    if side.kind in ("call", "pow") or side.name == "Abs":
        side = side.args[0]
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
            is_result = (
                mark.removeprefix(r"\end{").rstrip("*}") in RESULTS
            )  # whose formulas stay, unlike its hypotheses
            kept = (x for x in now.facts if x in self.lasting or (is_result and not x.is_value))
            facts += [x for x in kept if x not in facts]
            self.context = replace(
                before, facts=tuple(facts), usage=now.usage if mark not in HEADINGS[:2] else Usage()
            )
            self._posed = None if mark in HEADINGS else now
        if not mark.startswith(r"\end"):
            self._divisions.append((mark, self.context))
            self.context = self._posed if self._posed and _ANSWERS.match(mark) else self.context
