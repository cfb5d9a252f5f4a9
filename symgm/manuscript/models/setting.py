"""What the unknowns of one relation are taken to be: whole or positive, arrays, random, and so on."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from symgm.formula.rewrite import REVERSED
from symgm.manuscript.context.knowledge import Knowledge
from symgm.manuscript.models.shapes import ArrayShapes
from symgm.manuscript.notation.tree import (
    AVERAGES,
    BINDERS,
    EVENTS,
    EXTREMA,
    PLACEHOLDER,
    WHOLE,
    Node,
    number,
)

# What an author may have assumed without saying so. With "matrices", capital letters are matrices.
Assumption = Literal[
    "", "symmetric", "independent", "identically distributed", "continuous", "order", "matrices"
]

_POSITIVE = {"n", "N", r"\sigma", r"\tau", r"\lambda", r"\nu", r"\pi"}  # by custom
_DENSITIES = {"p", "q", "f", r"\pi", "P"}
_VARIABLES = {*"xyzuvwe", r"\epsilon"}  # the small letters that are usual for random variables
_CONSTANTS = {*"abcknm", r"\mu", r"\sigma", r"\alpha"}
_KINKED = {"Abs", "Max", "Min", "floor", "ceiling", "sign", "binomial"}


class NameKinds:
    """The kinds of the names in these `sides`, from what is `known`, from their use, and from custom."""

    def __init__(
        self, sides: Sequence[Node], known: Knowledge, assumed: Assumption = "", is_compared: bool = False
    ) -> None:
        self.is_compared = is_compared  # whether the relation is an inequality
        self.all, self.known, self.assumed = Node("add", "", *sides), known, assumed
        self.shapes = ArrayShapes(sides, known, assumed == "matrices")
        if assumed == "order":
            self.shapes.take_order()
        self.names = sorted(set(self.all.of_kind("name")), key=repr)
        self.order = _order(self.all) if "derivative" in self.all.kinds else 0
        self.is_smooth = bool(self.order)  # whether unknown functions must be differentiable
        self.joint = {
            x.args[0].family
            for x in self.all.of_kind("call")
            if "|" in x.name and x.args[0].letter in _DENSITIES
        }
        self.random = self._random() if not self.all.kinds.isdisjoint(AVERAGES) else set()

    @cached_property
    def is_rough(self) -> bool:
        """Whether the relation could hold on one part of its range and fail on another."""
        functions = self.all.of_kind("function")
        matrices = {x for x in self.names if self.shapes.is_square(x)}  # whose bars are determinants
        has_kinks = any(x.name in _KINKED and x.args[0] not in matrices for x in functions)
        has_kinks |= any(x.name in ("asin", "acos", "atan") and x.args[0].kind != "name" for x in functions)
        return has_kinks or not self.all.kinds.isdisjoint(("cases", "indicator", "norm", *EXTREMA))

    @cached_property
    def integers(self) -> list[str]:
        """The families of the names that are whole numbers, dimensions included."""
        places = [index for x in self.names for index in x.args if index.kind != "label"]
        for part in self.all.of_kind("sum", "product", "pow", "function", "indicator", *EXTREMA):
            if part.kind in BINDERS and part.name == ("" if part.kind in ("sum", "product") else WHOLE):
                places += part.args[2:]
            elif part.args[0] == number(-1) or part.name in ("factorial", "binomial"):
                places += [x for x in part.free if x.letter in "ijklmnN" or part.kind == "pow"]
            elif part.kind == "indicator":
                places += [x for x in part.free if x.name in "ij"]
        varying = {x.args[1].family for x in self.all.of_kind("derivative", "integral")}
        steps = (x for x in self.all.of_kind("function") if x.name in ("floor", "ceiling"))
        rounded = {x.family for step in steps for x in step.free}
        used = {x.family for place in places for x in place.free} | {x.name for x in self.shapes.dimensions}
        said = (self.known.integers | ({"n"} - rounded)) & {x.family for x in self.names}
        return sorted(((used - varying - rounded) | said) - self.known.reals)

    @cached_property
    def ranges(self) -> list[Node]:
        """The inequalities that bear on its names."""
        families = {x.family for x in self.all.free}
        return [need for need in self.known.ranges if any(x.family in families for x in need.free)]

    @cached_property
    def bounds(self) -> dict[str, list[tuple[str, Node]]]:
        """For each family, the signs and the formulas that bound it."""
        found: dict[str, list[tuple[str, Node]]] = {}
        for need in (need for need in self.known.ranges if need.name in REVERSED):
            left, right = need.args
            for x, sign, other in ((left, need.name, right), (right, REVERSED[need.name], left)):
                head = x.args[0] if x.kind == "call" else x
                if x.kind == "function" and x.name == "Abs" and sign[0] == "<" and x.args[0].kind == "name":
                    both = (sign, other), (">", Node("neg", "", other))
                    found.setdefault(x.args[0].family, []).extend(both)
                elif head.kind == "name" and head.name not in other.labels:
                    found.setdefault(head.family, []).append((sign, other))
        return found

    def is_positive(self, node: Node, is_called: bool) -> bool:
        """Tell whether custom makes the name positive, as it does a variance or a density."""
        is_usual = node.letter in (_DENSITIES if is_called else _POSITIVE) and node.family not in self.bounds
        return is_usual and node.family not in self.known.reals and node.family not in self._signed

    @cached_property
    def _signed(self) -> set[str]:
        """The families of the names that stand alone between bars, and so may be negative."""
        barred = (x.args[0] for x in self.all.of_kind("function") if x.name == "Abs")
        return {(x.args[0] if x.kind == "call" else x).family for x in barred}

    @cached_property
    def is_continuous(self) -> bool:
        """Whether a random variable takes no one value with a positive probability."""
        topics = self.known.topics
        return self.assumed == "continuous" or (
            "continuous" in topics and topics.isdisjoint(("discrete", "binary"))
        )

    @cached_property
    def subscripts(self) -> set[str]:
        """The families of the free indices that only pick an entry, and so must lie within each sum."""
        binders = self.all.of_kind("sum", "product")
        indices = [index for x in self.names for index in x.args if index in self.all.free]
        indices += [x for part in self.all.of_kind("indicator") for x in part.free & self.all.free]
        counted = {y for x in binders for end in x.args[2:] for y in end.free}
        return {x.family for x in indices if binders and x.name in "ijl" and x not in counted}

    @cached_property
    def dependent(self) -> dict[str, Node]:
        """For each y of a dy/dx, its x; and so for each name of a derivative that lacks its variable."""
        found = dict[str, Node]()
        for part in self.all.of_kind("derivative"):
            body, x = part.args
            if x != PLACEHOLDER and not body.free & x.free:
                found |= {y.family: x for y in body.free}
        return found

    @cached_property
    def events(self) -> set[str]:
        """The labels of the names that are events."""
        found = set[str]()
        for part in self.all.of_kind("probability", "indicator"):
            named = set(_event_names(part.args[0]))
            found |= named | {x for given in part.args[1:] if named for x in _event_names(given)}
        return found

    @cached_property
    def is_independent(self) -> bool:
        """Whether all its random names are independent. Of a mean or an estimate that is never assumed."""
        plain = {x for x in self.random if not re.search("bar|hat", x)}
        groups = [group or plain for group in self.known.independent]
        return (self.assumed == "independent" and self.random == plain) or any(
            self.random <= x for x in groups
        )

    @cached_property
    def outcomes(self) -> int:
        """The number of values that each random variable takes."""
        return 2 if self.all.of_kind("sum", "product") or len(self.random) > 3 else 3

    def _random(self) -> set[str]:
        averages = self.all.of_kind(*AVERAGES)
        outside = {x.name for x in _outside_averages(self.all)}
        fixed = {x.name for y in self.names for index in y.args for x in index.free}
        fixed |= {x.args[1].name for x in self.all.of_kind(*BINDERS)}
        heads = {x.args[0].name for x in self.all.of_kind("call")}
        inside = {
            x for node in averages for x in node.free if x.name not in fixed or x.name in self.known.random
        }
        letters = {x.letter for x in inside}
        compared = {x for node in self.all.of_kind("relation") for x in node.labels}

        def is_usual(x: Node) -> bool:
            if x.name in self.known.random or x.name in self.events:
                return x.name not in outside or not self.shapes.of(x) or not x.is_capital
            if re.search("hat|tilde", x.name):  # an estimate
                return True
            if x.name in outside:
                return x.letter in "STUVWXYZ" and not self.shapes.of(x)
            if x.name in heads:
                return x.letter in "XYZNW"
            is_small = x.letter in _VARIABLES and x.letter.upper() not in letters and x.name not in compared
            is_effect = bool(x.args) and "random effects" in self.known.topics
            return (x.is_capital and len(x.letter) == 1) or is_small or is_effect

        found = {x.name for x in inside if is_usual(x)}
        laws = [re.fullmatch(r"[pq]\((\\?\w+)(?:[|)]|\\mid).*", x.name) for x in averages]
        named = {law[1] if law else "" for law in laws}  # the S of a mean under p(S)
        found = named if named <= {x.name for x in inside} else found
        found |= {x.name for node in averages for x in node.args[AVERAGES[node.kind] :] if x.kind == "name"}
        for part in (part for node in reversed(averages) for part in node.args[: AVERAGES[node.kind]]):
            own = [
                x for x in part.free if x in inside and (x.letter not in _CONSTANTS or x.name not in outside)
            ]
            if found.isdisjoint(part.labels):
                found |= {x.name for x in own if x.name not in outside} or {x.name for x in own}
        return found


def _outside_averages(node: Node) -> Iterator[Node]:
    if node.kind not in AVERAGES:
        yield from [node] * (node.kind == "name")
        for arg in node.args:
            yield from _outside_averages(arg)


def _event_names(node: Node) -> Iterator[str]:
    if node.kind == "name":
        yield node.name
    elif node.kind in (*EVENTS[1:], "mul", "pow"):
        for arg in node.args[: 1 if node.kind == "pow" else None]:
            yield from _event_names(arg)


def _order(node: Node) -> int:
    """Return the greatest number of derivatives that lie within one another."""
    return (node.kind == "derivative") + max(
        (_order(x) for x in node.args if "derivative" in x.kinds), default=0
    )
