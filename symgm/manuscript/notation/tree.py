r"""The tree of a formula in a manuscript.

Unlike SymPy's, it keeps the order of factors and the digits of numbers, and is cheap enough to be built for
each of the hundreds of repairs that are tried on a false step.

    kind                      name                 args
    number, constant          "0.42", "\pi"
    name                      "\hat{\beta}"        its indices
    label                     "\mathrm{max}"       (an index that is only a part of a name)
    upper                                          the j of x^{(j)}
    call                      the separators       the function's name, and its arguments
    function                  the typed name       its arguments
    opaque                    its text             the letters that the text holds
    add, mul                                       the terms; the factors, in their order
    neg, div, pow, transpose, trace, det, inner    the operands
    norm                      its index            the operand
    matrix                    the rows' length     the entries
    cases                                          values and conditions, in turn
    relation                  "<="                 the two sides
    and, or, not, indicator                        the events
    one of AVERAGES           its subscript        the operands, and then what is given
    derivative                                     the function, and the variable
    one of BINDERS            a set's text         the body, the variable, and the limits or the set's letters
"""

from collections.abc import Callable, Iterator, Mapping
from threading import Lock
from weakref import WeakValueDictionary

from symgm.budget import spend

AVERAGES = {"mean": 1, "variance": 1, "probability": 1, "covariance": 2}  # with their numbers of operands
EXTREMA = ("max", "min", "argmax", "argmin")
BINDERS = ("sum", "product", "integral", "limit", "at", *EXTREMA)
ATOMS = frozenset(("name", "call", "opaque", "derivative", *AVERAGES, *BINDERS))  # arithmetic stops at these
ARITHMETIC = frozenset(("name", "label", "number", "constant", "add", "mul", "neg", "div", "pow"))
EVENTS = ("relation", "and", "or", "not")
DOT = "dot"  # as the name of a product: it may be an inner one
UNSAID = "unsaid"  # as the name of a binder: no limits are written
WHOLE = "whole"  # as the name of an extremum: it runs over whole numbers
ONES = r"\mathbf{1}"  # the label of a column of ones
NODE_WORK = 4

_NODES: "WeakValueDictionary[tuple, Node]" = WeakValueDictionary()
_CREATING = Lock()


class Node:
    """One node, which is never changed. Equal trees are one object, so that comparing them costs nothing."""

    __slots__ = (
        "__weakref__",
        "_parts",
        "args",
        "family",
        "free",
        "kind",
        "kinds",
        "labels",
        "letter",
        "name",
        "size",
    )

    kind: str
    name: str
    args: tuple["Node", ...]
    size: int  # the number of its parts
    kinds: frozenset[str]  # of all its parts
    labels: frozenset[str]  # of all the names in it
    free: frozenset["Node"]  # the names in it that nothing binds, those of functions and of indices included
    family: str  # what xᵢ, x₁ and xₙ have in common, and x has not
    letter: str  # a name without its accents, font and marks
    _parts: tuple["Node", ...]

    def __new__(cls, kind: str, name: str = "", *args: "Node") -> "Node":
        spend(NODE_WORK)
        if (node := _NODES.get((kind, name, args))) is not None:
            return node
        node = super().__new__(cls)
        node.kind, node.name, node.args, node._parts = kind, name, args, ()
        node.size, node.family = 1 + sum([arg.size for arg in args]), name + "_" * len(args)
        node.letter = name and name.partition("^")[0].rpartition("{")[2].rstrip("}")
        node.kinds = frozenset([kind]).union(*[arg.kinds for arg in args])
        node.labels = frozenset([name] if kind == "name" else ()).union(*[arg.labels for arg in args])
        inner = [arg.free for arg in args]
        if kind in BINDERS:
            inner[:2] = [inner[0] - {args[1]}]
        node.free = frozenset([node] if kind == "name" else ()).union(*inner)
        with _CREATING:
            return _NODES.setdefault((kind, name, args), node)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Node, (self.kind, self.name, *self.args)

    def __repr__(self) -> str:
        return f"{self.kind}({', '.join(filter(None, [self.name, *map(repr, self.args)]))})"

    def with_args(self, *args: "Node") -> "Node":
        """Return the same node with other arguments."""
        return self if args == self.args else Node(self.kind, self.name, *args)

    @property
    def parts(self) -> tuple["Node", ...]:
        """This node and all those within it, in the order of the text."""
        self._parts = self._parts or (self, *[part for arg in self.args for part in arg.parts])
        return self._parts

    @property
    def is_capital(self) -> bool:
        """Whether the name is a capital letter, Latin or Greek."""
        return self.letter.lstrip("\\")[:1].isupper() and (len(self.letter) == 1 or self.letter[0] == "\\")

    def of_kind(self, *kinds: str) -> list["Node"]:
        """Return the parts of these kinds."""
        return [] if self.kinds.isdisjoint(kinds) else [part for part in self.parts if part.kind in kinds]


def number(value: int | str) -> Node:
    """Return a number, which may be negative."""
    text = str(value)
    return Node("neg", "", Node("number", text[1:])) if text[0] == "-" else Node("number", text)


def name(label: str, *indices: Node) -> Node:
    """Return the name with this label in LaTeX."""
    return Node("name", label, *indices)


def add(*terms: Node) -> Node:
    """Return the sum, or its only term."""
    return Node("add", "", *terms) if terms[1:] else terms[0] if terms else ZERO


def mul(*factors: Node) -> Node:
    """Return the product, or its only factor."""
    return Node("mul", "", *factors) if factors[1:] else factors[0] if factors else ONE


def neg(value: Node) -> Node:
    """Return the value with the other sign."""
    return value.args[0] if value.kind == "neg" else Node("neg", "", value)


def div(top: Node, bottom: Node) -> Node:
    """Return the quotient."""
    return Node("div", "", top, bottom)


def power(base: Node, exponent: Node) -> Node:
    """Return the power."""
    return Node("pow", "", base, exponent)


def function(typed: str, *args: Node) -> Node:
    """Return a known function, or "sqrt", at these arguments."""
    return Node("function", typed, *args)


def relation(left: Node, sign: str, right: Node) -> Node:
    """Return the relation, whose sign is spelt as it is typed."""
    return Node("relation", sign, left, right)


ZERO, ONE, TWO = number(0), number(1), number(2)
INFINITY, PI, EULER = (Node("constant", text) for text in (r"\infty", r"\pi", "e"))
PLACEHOLDER = name(r"\bullet")  # the variable of f′, before its argument is put in


def terms_of(node: Node) -> tuple[Node, ...]:
    """Return the terms of a sum, or the node alone."""
    return node.args if node.kind == "add" else (node,)


def factors_of(node: Node) -> tuple[Node, ...]:
    """Return the factors of a product, or the node alone."""
    return node.args if node.kind == "mul" else (node,)


def rebuilt(node: Node, change: Callable[[Node], Node]) -> Node:
    """Return the tree with `change` applied to each node, from the leaves upwards."""
    return change(node.with_args(*[rebuilt(arg, change) for arg in node.args]))


def substituted(node: Node, values: Mapping[Node, Node], may_capture: bool = False) -> Node:
    """Return the tree with values in place of some parts, wherever those hold no name that is bound.

    A bound variable that occurs in a value is renamed, unless the value `may_capture` it, as a definition in
    x does within an integral over x.
    """
    if node in values or not any(part.labels <= node.labels for part in values):
        return values.get(node, node)
    if node.kind == "derivative" and (x := node.args[1]) in values:
        others = {part: value for part, value in values.items() if part != x}
        return Node("at", "", substituted(node, others, may_capture), x, values[x])
    if node.kind not in BINDERS:
        return node.with_args(*[substituted(arg, values, may_capture) for arg in node.args])
    body, x, *limits = node.args
    inner = {part: value for part, value in values.items() if x not in part.free}
    if not may_capture and any(x in value.free for value in inner.values()):
        inner[x] = x = name(rf"\dot{{{x.name}}}", *x.args)
    outer = (substituted(limit, values, may_capture) for limit in limits)
    return node.with_args(substituted(body, inner, may_capture), x, *outer)


def matched(pattern: Node, node: Node, variables: frozenset[Node]) -> dict[Node, Node] | None:
    """Return the values of the variables that make the pattern into the node, or None if there are none."""
    values: dict[Node, Node] = {}

    def fits(wanted: Node, found: Node) -> bool:
        if wanted in variables:
            return values.setdefault(wanted, found) == found and found.kind not in ("label", *EVENTS)
        is_alike = wanted.kind == found.kind and len(wanted.args) == len(found.args)
        # Authors use ; and | for one another in a call, and may or may not put a dot in a product.
        is_alike &= wanted.name == found.name or wanted.kind in ("call", "mul")
        return is_alike and all(map(fits, wanted.args, found.args))

    return values if fits(pattern, node) else None


def atoms_of(node: Node) -> Iterator[Node]:
    """Yield the outermost parts that are no arithmetic and no known function."""
    if node.kind in ATOMS:
        yield node
    else:
        for arg in node.args:
            yield from atoms_of(arg)


def outline(node: Node) -> object:
    """Return what stays the same if terms and factors are sorted, and signs and divisions are moved."""
    if node.kind == "add":
        return "add", frozenset(_counted([outline(term) for term in _flat_terms(node)]))
    if node.kind == "pow" and node.args[1] in (ONE, TWO):
        return outline(mul(*[node.args[0]] * int(node.args[1].name)))
    if node.kind not in ("mul", "div", "neg"):
        return node.kind, node.name, tuple(map(outline, node.args))
    factors = [(outline(x), up) for x, up in _flat_factors(node, True) if x != ONE and x is not _MINUS]
    sign = sum(x is _MINUS for x, _ in _flat_factors(node, True)) % 2
    is_plain = len(factors) == 1 and factors[0][1] and not sign
    return factors[0][0] if is_plain else ("mul", sign, frozenset(_counted(factors)))


_MINUS = Node("constant", "-")


def _flat_terms(node: Node) -> list[Node]:
    return [term for arg in node.args for term in _flat_terms(arg)] if node.kind == "add" else [node]


def _flat_factors(node: Node, up: bool) -> list[tuple[Node, bool]]:
    if node.kind not in ("mul", "div", "neg"):
        return [(node, up)]
    sides = (up, not up) if node.kind == "div" else [up] * len(node.args)
    inner = [x for arg, side in zip(node.args, sides, strict=True) for x in _flat_factors(arg, side)]
    return [(_MINUS, up)] * (node.kind == "neg") + inner


def _counted(items: list) -> set[tuple[object, int]]:
    return {(item, items.count(item)) for item in items}
