"""The meanings that letters have by custom, unless the author gives them others: Γ, Φ, x̄ and the like."""

from collections.abc import Iterator

from symgm.functions.record import LETTERS
from symgm.manuscript.context.facts import Substitution, pattern_rule
from symgm.manuscript.notation.tree import (
    BINDERS,
    EULER,
    ONE,
    PI,
    TWO,
    UNSAID,
    ZERO,
    Node,
    div,
    function,
    mul,
    name,
    neg,
    power,
    rebuilt,
)

# The text must mention the topic before a failure with the usual function is held against a relation.
TOPIC_OF = {r"\psi": "digamma", r"\Phi": "normal", r"\phi": "normal", "H": "harmonic", "()": "rising"}
TOPIC_OF |= dict.fromkeys("IJKY", "Bessel")
BAR = "a bar as the mean"


def usual_function(node: Node) -> Node | None:
    """Return the known function that a call such as Γ(x), or a name such as Hₙ, usually stands for."""
    if node.kind == "name":
        is_harmonic = node.name == "H" and len(node.args) == 1 and node.args[0].kind != "label"
        return function("harmonic", *node.args) if is_harmonic and node.args[0].labels else None
    if node.kind != "call" or "|" in node.name:
        return None
    head, *args = node.args
    indices = [name(x.name) if x.kind == "label" else x for x in head.args]
    letter = head.letter.lstrip("\\") if head.name in (head.letter, rf"\mathrm{{{head.letter}}}") else ""
    if head.name == "()":
        is_entry = args[0].kind == "mul" and any(x.is_capital for x in args[0].args)  # as in (Ax)ᵢ
        return function("rf", *args, *indices) if len(indices) == 1 and not is_entry else None
    if letter == "psi" and len(args) == 1 and len(indices) <= 1:
        order = (
            indices[0].args[0] if indices and indices[0].kind == "upper" else indices[0] if indices else ZERO
        )
        return function("polygamma", order, *args)
    if letter in ("Phi", "phi") and len(args) == 1 and not indices:
        if letter == "Phi":
            return div(function("erfc", neg(div(args[0], function("sqrt", TWO)))), TWO)
        return div(power(EULER, neg(div(power(args[0], TWO), TWO))), function("sqrt", mul(TWO, PI)))
    typed = LETTERS.get((letter + "_" * len(indices), len(indices) + len(args)))
    return function(typed, *indices, *args) if typed and all(x.kind != "upper" for x in indices) else None


def usual_rule(letters: set[str]) -> Substitution:
    """Return the rule that gives these letters their usual meanings."""

    def rewritten(node: Node) -> Node | None:
        return usual_function(node) if letter_of(node) in letters else None

    return pattern_rule("", rewritten)


def letter_of(node: Node) -> str:
    """Return the letter of a name, or of the function that is called."""
    return (node.args[0] if node.kind == "call" else node).letter


def mean_rules(link: Node, indexed: frozenset[str]) -> Iterator[Substitution]:
    """Yield the rule by which x̄ is the mean of the xᵢ, if those are among the `indexed` families."""
    sums = link.of_kind("sum")
    families = indexed | {x.family for x in link.of_kind("name")}

    def rewritten(node: Node) -> Node | None:
        if node.kind != "name" or not node.name.startswith(r"\bar{") or not node.name.endswith("}"):
            return None
        base, index = node.name[5:-1], name("i")
        if f"{base}_" not in families or node.args[1:] or any(x.name not in "nNm" for x in node.args):
            return None
        own = [x for x in sums if not x.name and base in x.args[0].labels and x.args[2] == ONE]
        own = own or [x for x in sums if not x.name and x.args[2] == ONE]
        limits = [x.args[3] for x in own[:1] if x.args[3].kind == "name"]
        count = name(node.args[0].name) if node.args else (*limits, name("n"))[0]
        return div(Node("sum", "", name(base, index), index, ONE, count), count)

    if any(label.startswith(r"\bar{") for label in link.labels):
        yield pattern_rule(BAR, rewritten)


def inverse_rules(link: Node) -> Iterator[Substitution]:
    """Yield the rule by which F(F⁻¹(p)) and F⁻¹(F(p)) are p, if the relation has such an inverse."""

    def rewritten(node: Node) -> Node | None:
        if node.kind != "call" or node.args[2:] or (inner := node.args[1]).kind != "call" or inner.args[2:]:
            return None
        first, second = sorted((node.args[0], inner.args[0]), key=lambda x: len(x.name))
        is_undone = second.name == f"{first.name}^{{-1}}" and first.args == second.args
        return inner.args[1] if is_undone else None

    if any(label.endswith("^{-1}") for label in link.labels):
        yield pattern_rule("a function that undoes its inverse", rewritten)


def with_limits(link: Node) -> Node:
    """Return the relation in which an operator without limits has those that its variable has elsewhere.

    A sum over i that has none anywhere runs to n, if there is an n.
    """
    binders = link.of_kind(*BINDERS)
    if all(x.name != UNSAID for x in binders):
        return link
    said = {
        (x.kind == "integral", x.args[1]): x
        for x in binders
        if x.name != UNSAID and x.kind in ("sum", "product", "integral")
    }
    count = next((x for x in map(name, "nN") if x in link.free or r"\bar" in "".join(link.labels)), None)

    def filled(node: Node) -> Node:
        if node.name != UNSAID or node.kind not in ("sum", "product", "integral"):
            return node
        other = said.get((node.kind == "integral", node.args[1]))
        if other and node.args[1] not in Node("add", "", *other.args[2:]).free:
            return Node(node.kind, other.name, *node.args, *other.args[2:])
        is_counted = count and node.kind != "integral" and node.args[1].name in "ij"
        return Node(node.kind, "", *node.args, ONE, count) if count and is_counted else node

    return rebuilt(link, filled)
