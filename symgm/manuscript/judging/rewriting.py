"""The forms that a relation takes when the definitions and equations in scope are put into it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from symgm.manuscript.context.conventions import (
    inverse_rules,
    letter_of,
    mean_rules,
    usual_function,
    usual_rule,
)
from symgm.manuscript.context.expectations import density_rules
from symgm.manuscript.context.facts import Fact, Substitution
from symgm.manuscript.context.knowledge import Knowledge
from symgm.manuscript.context.laws import StatedLaw, law_rules, named_density_rules
from symgm.manuscript.derivation import Derivation
from symgm.manuscript.notation.tree import AVERAGES, Node, factors_of, relation

MOST_PARTS = 1500  # of a relation with its definitions put in
MOST_RULES, MOST_FIRST_RULES = 8, 8  # that are applied one after another; and that are tried as the first

Application = tuple[
    Substitution, set[Node] | None
]  # a rule, and the parts to which it was applied, if not to all


class Rewriting(NamedTuple):
    """A relation, and what was done to the written one to get it."""

    link: Node
    applied: tuple[Application, ...] = ()

    def then(self, rule: Substitution, only: set[Node] | None = None) -> "Rewriting":
        """Return the relation with one more rule applied."""
        return Rewriting(rule.change(self.link, only), (*self.applied, (rule, only)))

    def again(self, link: Node) -> Node:
        """Return another relation with the same done to it."""
        for rule, only in self.applied:
            link = rule.change(link, only)
        return link

    @property
    def rules(self) -> list[Substitution]:
        return [rule for rule, _ in self.applied]

    @property
    def is_consistent(self) -> bool:
        """Whether each law was used in one way only, and by one convention."""
        said = {(rule.words, rule.is_definition) for rule in self.rules if rule.words.startswith("the law")}
        return len(said) == len({words.partition(",")[0] for words, _ in said})

    @property
    def facts(self) -> list[Fact]:
        return [rule.fact for rule, _ in self.applied if rule.fact]


def with_usual_functions(found: Rewriting, facts: Sequence[Fact]) -> Rewriting:
    """Return the relation with Γ and its like as known functions, unless the author defines the letter."""
    own = {
        letter_of(x.left)
        for x in facts
        if x.is_definition and x.is_announced and x.left.kind in ("name", "call")
    }
    letters = {letter_of(x) for x in found.link.of_kind("call", "name") if usual_function(x)} - own
    return found.then(usual_rule(letters)) if letters else found


def _with_roles(known: Knowledge, laws: Sequence[StatedLaw], facts: Sequence[Fact]) -> Knowledge:
    """Return the knowledge that β is a rate, if X has a law whose last parameter it is, and E[X] = α/β."""
    roles = dict(known.roles)
    for stated, fact in product(laws, facts):
        last = stated.law.args[-1] if stated.law.args else stated.law
        if fact.left == Node("mean", "", stated.subject):
            top, bottom = fact.right.args if fact.right.kind == "div" else (fact.right, None)
            if last == bottom or last in factors_of(top):
                roles.setdefault(last.family, "rate" if last == bottom else "scale")
    return replace(known, roles=roles)


class Rewriter:
    """Applies the rules that a derivation's context gives, the latest first."""

    def __init__(self, derivation: Derivation, link: Node, facts: Sequence[Fact]) -> None:
        context, self.sentence, self.facts = derivation.context, derivation.sentence, facts
        known, labels = _with_roles(context.known, context.laws, facts), set(link.labels)
        labels |= {x.letter for x in link.free if x.name.startswith(r"\bar")}  # x̄ brings in the xᵢ
        for fact in reversed([*facts, *facts]):  # twice, since a formula may come before those of its names
            if not labels.isdisjoint(
                fact.left.labels if fact.is_definition else fact.left.labels | fact.right.labels
            ):
                labels |= fact.left.labels | fact.right.labels
        near = [x for x in reversed(facts) if x.left.labels & labels or not x.is_definition]
        latest = {fact.left: fact for fact in reversed(near)}
        self.rules = [
            rule
            for fact in near
            for rule in fact.rules(latest[fact.left] is fact, derivation.statement.start.file)
        ]
        self.rules += named_density_rules(link, known)
        if "weights" not in known.topics:
            self.rules += mean_rules(
                Node("add", "", link, *(y for x in near for y in (x.left, x.right))), context.usage.bare
            )
        self.rules += inverse_rules(link) if "discrete" not in known.topics else ()
        self.guesses = list(density_rules(link))
        for law in reversed(context.laws):
            if law.subject.name in labels or any(x.name == law.subject.name for x in link.of_kind("label")):
                self.rules += law_rules(law, set(context.known.random) - {law.subject.name}, known)

    def rewritings(self, link: Node) -> Iterator[Rewriting]:
        """Yield the relation, and then its forms, the likeliest first. None comes twice."""
        seen = set[Node]()
        for found in self._candidates(Rewriting(link)):
            for own in (found, with_usual_functions(found, self.facts))[:: 1 if found.applied else -1]:
                if (
                    own.is_consistent
                    and own.link not in seen
                    and own.link.size <= MOST_PARTS
                    and not self._has_usual_functions(own)
                ):
                    seen.add(own.link)
                    yield own

    def jointly(self, link: Node) -> Rewriting:
        """Return the relation with the latest equations eliminated in turn, as in a linear system."""
        found = Rewriting(link)
        usable = [x for x in self.facts if not x.variables or x.left in link.parts]
        for fact in usable[: -MOST_RULES - 1 : -1]:
            left, right = found.again(relation(fact.left, "=", fact.right)).args
            rules = (
                replace(fact, left=left, right=right).rules() if left.size + right.size < MOST_PARTS else ()
            )
            if rule := next((x for x in rules if x.targets(found.link)), None):
                found = found.then(rule, rule.targets(found.link))
            if found.link.size > MOST_PARTS:
                return Rewriting(link)
        return found

    def _has_usual_functions(self, found: Rewriting) -> bool:
        """Tell whether letters are left as unknowns that surely are known functions."""
        return (
            any(letter_of(x) == r"\Gamma" and usual_function(x) for x in found.link.of_kind("call"))
            and with_usual_functions(found, self.facts) != found
        )

    def _candidates(self, start: Rewriting) -> Iterator[Rewriting]:
        yield start
        yield from self._one_sided(start)
        yield self._all_defined(start)
        applicable = (
            rule for rule in self.rules if self._may_apply(rule, start.link) and rule.targets(start.link)
        )
        for _, rule in zip(range(MOST_FIRST_RULES), applicable, strict=False):
            yield (first := start.then(rule, None if rule.is_definition else rule.targets(start.link)))
            yield from list(self._one_sided(first))[-1:]
            yield self._all_defined(first)
        for rule in self.guesses:
            yield (first := start.then(rule))
            yield from list(self._one_sided(first))[-1:]

    def _may_apply(self, rule: Substitution, link: Node) -> bool:
        """Tell whether a value such as k = 0 still holds. An old one does only if the step uses it."""
        fact = rule.fact
        if fact is None or not fact.is_value or fact.sentence >= self.sentence - fact.is_announced:
            return True
        return not all(fact.left in side.free for side in link.args)

    def _one_sided(self, found: Rewriting) -> Iterator[Rewriting]:
        """Yield the forms that come of replacing, one after another, what only one side has."""
        for _ in range(MOST_RULES):
            if found.link.size > MOST_PARTS:
                return
            left, right = (set(side.parts) for side in found.link.args)
            for rule in self.rules:
                if (
                    rule.is_definition
                    and found.rules.count(rule) < 1
                    and (only := rule.targets(found.link) - (left & right))
                ):
                    yield (found := found.then(rule, only))
                    break
            else:
                return

    def _all_defined(self, found: Rewriting) -> Rewriting:
        """Return the form in which every name has been replaced by its latest formula."""
        for _ in range(2 * MOST_RULES):
            unused = (x for x in self.rules if x.is_definition and found.rules.count(x) < _most_uses(x))
            rule = next((x for x in unused if self._may_apply(x, found.link) and x.targets(found.link)), None)
            if rule is None or found.link.size > MOST_PARTS:
                break
            found = found.then(rule)
        return found


def _most_uses(rule: Substitution) -> int:
    """Return 2 for a definition that may be needed again, once others have been put in; 1 for a recursion."""
    fact = rule.fact
    if fact is None or fact.left.kind in AVERAGES:
        return 1
    return 1 if fact.left.labels & fact.right.labels - {x.name for x in fact.variables} else 2
