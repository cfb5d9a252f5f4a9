"""The equations that a manuscript has stated, and how each can be put into a later relation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from symgm.manuscript.notation.tree import (
    ATOMS,
    AVERAGES,
    BINDERS,
    EULER,
    ONE,
    TWO,
    ZERO,
    Node,
    add,
    atoms_of,
    div,
    function,
    matched,
    mul,
    neg,
    number,
    power,
    substituted,
    terms_of,
)


class Substitution(NamedTuple):
    """One way to rewrite a formula. `change` takes the formula, and the only parts to change, if not all."""

    words: str  # that say what was put in
    targets: Callable[[Node], set[Node]]  # the parts of a formula to which it applies
    change: Callable[[Node, set[Node] | None], Node]
    needs: tuple[Node, ...] = ()  # the ranges that come with it
    fact: "Fact | None" = None  # None for a convention
    is_definition: bool = True  # whether it replaces a name by its meaning, and solves nothing
    is_guess: bool = False  # whether it may bear out a relation, but never be held against one
    is_excuse: bool = False  # whether it is so unlikely that it may only keep a relation from being flagged


@dataclass(frozen=True)
class Fact:
    """An equation at a `line`. It is `announced` if words or := make it a definition."""

    left: Node
    right: Node
    line: int
    sentence: int
    is_announced: bool = False
    file: str = ""

    @cached_property
    def variables(self) -> frozenset[Node]:
        """The names on the left that stand for any value, as x does in f(x) = x² and i in wᵢ = 1/σᵢ."""
        left = self.left
        head = left.args[0] if left.kind == "call" else left
        places = [*head.args, *left.args[1:]] if left.kind in ("name", "call") else []
        places = [x.args[0] if x.kind == "upper" else x for x in places]
        if left.kind in ("at", "probability"):
            places = [x for x in left.free if x.name in "ijknxt"]
        if left.kind in AVERAGES:
            places += [index for x in left.free for index in x.args if index.name in "ij"]
        found = {x for x in places if x.kind == "name"}
        return frozenset(
            x for x in found if x in self.right.free or (left.kind in AVERAGES and x.name in "ij")
        )

    @property
    def is_value(self) -> bool:
        """Whether it gives a name a number, as k = 0 does."""
        return self.left.kind == "name" and not self.right.free

    @cached_property
    def is_result(self) -> bool:
        """Whether its left side is a thing computed, such as an integral or Γ(a + 1), and no mere name."""
        is_head = self.left.kind == "call" and all(x.kind == "name" for x in self.left.args)
        return not (self.is_announced or self.left.kind == "name" or is_head)

    @cached_property
    def is_definition(self) -> bool:
        """Whether it gives the meaning of its left side."""
        return (
            self.left.kind in ATOMS and self.left not in self.right.parts and self.left.labels != frozenset()
        )

    def rules(self, is_latest: bool = True, file: str = "") -> Iterator[Substitution]:
        """Yield the ways to use it: as a definition, as a moment of a variable, or solved for an unknown."""
        words = f"line {self.line}" + f" of {Path(self.file).name}" * bool(
            file and self.file not in ("", file)
        )
        if self.is_definition:
            yield Substitution(words, self._instances, self._put_in, (), self)
        is_moment = self.left.kind in ("mean", "variance") and [x.kind for x in self.left.args] == ["name"]
        if is_moment and is_latest and self.left.args[0] not in self.right.free:
            yield moment_rule(words, self.left, self.right, self)
        if not (self.is_definition and (self.variables or self.left.kind in ("name", "call"))):
            yield Substitution(words, self._solvable, self._solved_in, (), self, is_definition=False)

    def _instances(self, node: Node) -> set[Node]:
        """Return the parts that it gives a formula for. After ℓ(p) = …, the ℓ of dℓ/dp is one."""
        if not self.left.labels - {x.name for x in self.variables} <= node.labels:
            return set()
        if self.left.kind != "name":
            alike = set(node.of_kind(self.left.kind))
        else:
            alike = {x for x in node.free if x.name == self.left.name}
        found = {x for x in alike if matched(self.left, x, self.variables) is not None}
        # The μ₀ in the formula for μₙ is no instance of it, and the f of f(x) is no name by itself.
        found = {x for x in found if x == self.left or x not in self.right.parts}
        if self.left.kind == "name" and not self.right.labels:
            return found - {x.args[0] for x in node.of_kind("call")}
        if self.left.kind == "call" and not alike:
            return {self.left.args[0]} & {x.args[0] for x in node.of_kind("derivative")}
        return found

    def _put_in(self, node: Node, only: set[Node] | None) -> Node:
        return replaced(node, self._instances(node) if only is None else only, self._instance)

    def _instance(self, part: Node) -> Node:
        values = matched(self.left, part, self.variables) or {}
        return substituted(self.right, {x: value for x, value in values.items() if x != value})

    @cached_property
    def _solutions(self) -> dict[Node, Node]:
        """Each unknown for which the equation can be solved, with its solution."""
        atoms = [*atoms_of(self.left), *atoms_of(self.right)]
        found = ((x, _isolated(self.left, self.right, x)) for x in dict.fromkeys(atoms) if x.labels)
        return {x: solution for x, solution in found if solution}

    def _solvable(self, node: Node) -> set[Node]:
        parts = set(node.parts)
        return set([x for x in self._solutions if x in parts][:1])

    def _solved_in(self, node: Node, only: set[Node] | None) -> Node:
        return replaced(node, self._solvable(node) if only is None else only, self._solutions.__getitem__)


def replaced(node: Node, parts: set[Node], replacement: Callable[[Node], Node]) -> Node:
    """Return the formula with these parts replaced, also where they hold a bound variable, as f(t) may."""
    if node in parts:
        return replacement(node)
    if parts.isdisjoint(node.parts):
        return node
    if node.kind == "call" and node.args[0] in parts:
        # A name that was defined by a formula in T is called, as in ρ(2).
        body, arguments = replacement(node.args[0]), [replaced(x, parts, replacement) for x in node.args[1:]]
        if body.free >= set(arguments):
            return body
        is_plain = len(body.free) == len(arguments) == 1
        return substituted(body, dict(zip(body.free, arguments, strict=True))) if is_plain else node
    if node.kind not in (*BINDERS, "derivative"):
        return node.with_args(*[replaced(x, parts, replacement) for x in node.args])
    body, x, *limits = node.args
    found = node.with_args(
        replaced(body, parts - {x}, replacement), x, *(replaced(y, parts, replacement) for y in limits)
    )
    return Node("at", "", found, x, replacement(x)) if node.kind == "derivative" and x in parts else found


def moment_rule(words: str, moment: Node, value: Node, fact: Fact | None = None) -> Substitution:
    """Return the rule that shifts or scales a random variable, so that its mean or variance is the value."""
    x = moment.args[0]
    indices = frozenset(index for index in x.args if index.kind == "name")

    def targets(node: Node) -> set[Node]:
        inside = (y for part in node.of_kind(*AVERAGES) for y in part.free if y.name == x.name)
        return {y for y in inside if matched(x, y, indices) is not None or not x.args}

    def moved(y: Node) -> Node:
        wanted, mean = substituted(value, matched(x, y, indices) or {}), Node("mean", moment.name, y)
        if moment.kind == "mean":
            return add(y, neg(mean), wanted)
        return add(mean, mul(add(y, neg(mean)), function("sqrt", div(wanted, moment.with_args(y)))))

    return Substitution(words, targets, lambda node, only: replaced(node, targets(node), moved), (), fact)


def pattern_rule(
    words: str, rewritten: Callable[[Node], Node | None], needs: tuple[Node, ...] = ()
) -> Substitution:
    """Return the rule that replaces each part for which `rewritten` gives a formula."""

    def targets(node: Node) -> set[Node]:
        return {x for x in node.of_kind("name", "call", *AVERAGES) if rewritten(x)}

    def change(node: Node, only: set[Node] | None) -> Node:
        inner = node.with_args(*map(partial(change, only=only), node.args))
        return (rewritten(inner) if only is None or node in only else None) or inner

    return Substitution(words, targets, change, needs)


def _isolated(left: Node, right: Node, x: Node) -> Node | None:
    """Return a formula for x that is equivalent to the equation, or None if there is no simple one."""
    count = left.parts.count(x) + right.parts.count(x)
    if count > 1:
        gap = add(left, neg(right))
        if _degree(gap, x) != 1 or not gap.kinds.isdisjoint(("transpose", "trace", "det")):
            return None
        if all(x in term.parts or term == ZERO for side in (left, right) for term in terms_of(side)):
            return None  # ax = bx says that a = b, far more often than that x = 0
        at_zero, at_one = (substituted(gap, {x: value}) for value in (ZERO, ONE))
        return div(at_zero, add(at_zero, neg(at_one)))
    left, right = (left, right) if x in left.parts else (right, left)
    while left != x:
        place = next(k for k, arg in enumerate(left.args) if x in arg.parts)
        if (moved := _undone(left, place, right)) is None:
            return None
        left, right = left.args[place], moved
    return right


def _undone(node: Node, place: int, value: Node) -> Node | None:
    """Return what the argument at this place is, if the node has this value."""
    before, after, inverse = node.args[:place], node.args[place + 1 :], number(-1)
    if node.kind == "add":
        return add(value, *map(neg, (*before, *after)))
    if node.kind == "mul" and value != ZERO:
        left, right = ([power(mul(*own), inverse)] if own else [] for own in (before, after))
        return mul(*left, value, *right)
    if node.kind == "mul":  # a product of unknowns can vanish in several ways
        others = mul(*before, *after)
        is_likely = node.args[place].kind != "name" and not others.of_kind("add")
        return ZERO if is_likely or not others.free else None
    if node.kind == "div":
        return div(before[0], value) if place else mul(value, after[0])
    if node.kind in ("neg", "transpose"):
        return node.with_args(value)
    if node.kind == "pow" and place:
        return div(function("log", value), function("log", before[0]))
    if node.kind == "pow" and after[0] in (inverse, TWO):  # a root keeps the sign that the trial gave it
        root = mul(function("sign", node.args[0]), function("sqrt", value))
        return root if after[0] == TWO else power(value, inverse)
    if node.kind == "function" and node.name in ("log", "sqrt"):
        return power(EULER, value) if node.name == "log" else power(value, TWO)
    return None


def _degree(node: Node, x: Node) -> int:
    """Return the degree in x, or 2 if the formula is no polynomial in it."""
    if node == x or x not in node.parts:
        return int(node == x)
    degrees = [_degree(arg, x) for arg in node.args]
    if node.kind in ("add", "neg", "mul"):
        return sum(degrees) if node.kind == "mul" else max(degrees)
    is_linear = node.kind == "div" or (node.kind == "sum" and node.args[1] not in x.free)
    return degrees[0] if is_linear and not any(degrees[1:]) else 2
