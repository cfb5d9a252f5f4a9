"""Equations, ranges, shapes and laws, as the formulas in and around a display state them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from symgm.manuscript.context import prose
from symgm.manuscript.context.facts import Fact
from symgm.manuscript.context.laws import StatedLaw, as_call, densities
from symgm.manuscript.context.scope import Context
from symgm.manuscript.notation.cursor import Vocabulary
from symgm.manuscript.notation.parser import Side, read_sides
from symgm.manuscript.notation.tree import ARITHMETIC, ATOMS, INFINITY, ONE, Node, factors_of, relation
from symgm.manuscript.source.rows import DEFINES
from symgm.manuscript.source.statements import Statement

MOST_GROUPS = 8  # of independent variables, that are kept

_ORDERS = ("<", "<=", ">", ">=", "!=")
_SPACE = re.compile(r"\\math(?:bb|bf|rm|cal)\s*\{?([RNZC])\}?\s*(?:\^\s*(\{.*\}|\w|\+)|_\s*\{?(.*?)\}?)?")
_COUNTED = re.compile(
    r"(?:\\left)?\\(?:\{|lbrace)\s*(\d+)\s*,.*(?:dots|\.\.\.)\s*(?:,(.*?))?(?:\\right)?\\(?:\}|rbrace)"
)
_COMMA = re.compile(r",(?![^{}()]*[})])")


def facts_of(statement: Statement, sides: Sequence[Side], sentence: int, is_announced: bool) -> list[Fact]:
    """Return the equations of a chain that are worth keeping: of its first side, or of a lone unknown."""
    if statement.doubt and "qualify" in statement.doubt and "\\" not in statement.doubt:
        return []
    items, facts = statement.relations, []
    is_announced |= bool(items) and items[0].sign == DEFINES
    breaks = [place for place, item in enumerate(items) if item.sign not in ("=", DEFINES)]
    for before, end in pairwise([-1, *breaks, len(items)]):
        nodes = {k: node for k in range(before + 1, end + 1) if (node := sides[k].node)}
        is_named = end > 0 and items[end - 1].at.text == "=:"
        for left, right in _worth_keeping(nodes, end, is_named):
            announced = (is_named and left == end) or (is_announced and left == 0)
            at = items[before + 1].at
            facts.append(Fact(nodes[left], nodes[right], at.line, sentence, announced, file=at.file))
    return [x for x in facts if x.left != x.right and x.left.free | x.right.free]


def _worth_keeping(nodes: dict[int, Node], end: int, is_named: bool) -> Iterator[tuple[int, int]]:
    """Yield the places of pairs among equal sides. If it `is_named`, the side at the `end` names them."""
    if len(nodes) < 2:
        return
    first, *later = nodes
    ends_in_name = is_named or (nodes[first].kind != "name" and len(later) > 1)
    for place in later:
        kind = nodes[place].kind
        if (place == end and ends_in_name) if kind == "name" else kind in ATOMS:
            yield place, first if place == end else later[-1]
    yield from ((first, place) for place in dict.fromkeys([later[0], *later[-2:]]))


def declared(
    context: Context, statement: Statement, sides: Sequence[Side], vocabulary: Vocabulary
) -> Context | None:
    """Return the context with the range, the shape or the law that the statement gives, or else None."""

    def read(*texts: str) -> list[Node | None]:
        return [side.node for side in read_sides(texts, vocabulary)[0]]

    signs, nodes = [item.sign for item in statement.relations], [side.node for side in sides]
    if not signs:
        return None
    subjects = [x for x in ([nodes[0]] if nodes[0] else read(*_COMMA.split(statement.sides[0])[:8])) if x]
    names = [x for x in subjects if x.kind == "name"]
    if signs[-1] == r"\sim" and names and (law := nodes[-1]):
        is_iid = (
            "iid" in (statement.relations[-1].doubt or "").replace(".", "").lower()
            or "dots" in statement.sides[0]
        )
        return _with_law(context, names, as_call(law), statement.start.line, is_iid)
    if signs == [r"\in"] and names:
        if space := _SPACE.fullmatch(statement.sides[1]):
            sizes = space[2].strip("{}") if space[2] else "+"
            shape = read(*sizes.split(r"\times")) if sizes != "+" else []
            return _in_space(context, names, space, shape)
        if counted := _COUNTED.fullmatch(statement.sides[1]):
            low, high = read(counted[1], counted[2] or r"\infty")
            ranges = [
                relation(a, "<=", b)
                for x in names
                for a, b in ((low, x), (x, high))
                if a and b and b != INFINITY
            ]
            return context.with_ranges(ranges).knowing(integers={x.family for x in names})
        [interval] = read(rf"x \in {statement.sides[1]}")
        if not interval or interval.kind != "and":
            return context if not re.search(r"[(\[]", statement.sides[1][:6]) else None
        nodes, signs = (
            [interval.args[0].args[0], None, interval.args[1].args[1]],
            [x.name for x in interval.args],
        )
        chains = [[nodes[0], x, nodes[2]] for x in names]
    else:
        chains = [[x, *nodes[1:]] for x in subjects]
    if not chains or not set(signs) <= set(_ORDERS) or None in chains[0]:
        return None
    links = (
        relation(a, sign, b)
        for own in chains
        for (a, b), sign in zip(pairwise(own), signs, strict=True)
        if a and b
    )
    ranges = [x for x in links if _is_range(x)]
    bounded = any(INFINITY in x.parts for own in chains for x in own if x)
    return context.with_ranges(ranges) if ranges or bounded else None


def _is_range(link: Node) -> bool:
    """Tell whether it is like n ≥ 3, a < b or |x| < 1. Other inequalities are more often facts being used."""
    is_plain = link.kinds <= {*ARITHMETIC, "relation", "function", "call"}
    lone = (x.args[0] if x.kind == "pow" or x.name == "Abs" else x for x in link.args)
    has_subject = any(
        x.kind == "name" or (x.kind == "call" and not other.free)
        for x, other in zip(lone, link.args[::-1], strict=True)
    )
    is_apart = not link.args[0].free & link.args[1].free
    return is_plain and has_subject and is_apart and INFINITY not in link.parts and link.size < 14


def _in_space(context: Context, names: list[Node], space: re.Match[str], shape: list[Node | None]) -> Context:
    if space[1] == "C":
        return context.knowing(complex={x.family for x in names})
    if not shape:
        sign = "nonnegative" if space[1] == "N" or space[3] else ""
        sign = "positive" if "+" in space[0] or ">" in space[0] else sign
        return context.described(names, f"{sign} {'real' if space[1] == 'R' else 'integer'}")
    found = context.described(names, "matrix" if shape[1:] and ONE not in shape else "vector")
    sizes = [x for x in (*shape, ONE)[:2] if x and x.kind in ("name", "number")]
    is_plain = len(sizes) == 2 and sizes[0] != ONE
    return found.knowing(shapes={x.family: (sizes[0], sizes[1]) for x in names if is_plain})


def _with_law(context: Context, names: list[Node], law: Node, line: int, is_listed: bool) -> Context:
    """Return the context with X ∼ law. If they are listed with dots or as iid, all the Xᵢ have it."""
    labels, known = frozenset(x.name for x in names), context.known
    if is_listed:
        context = replace(context, known=replace(known, independent=(*known.independent, labels)))
    for x in names:
        is_one_of_many = is_listed and x.args and sum(y.name == x.name for y in names) > 1
        context = context.with_law(StatedLaw(Node("name", x.name) if is_one_of_many else x, law, line))
    if law.kind == "call" and law.args[0].letter in ("N", "Normal") and len(law.args) == 3:
        capitals = {x.family for x in factors_of(law.args[2]) if x.kind == "name" and x.is_capital} - {"N"}
        if capitals:
            vectors = {x.family: "vector" for x in (*names, law.args[1]) if x.kind == "name"}
            matrices = {x: "matrix" for x in capitals if x[0] != "I"}
            is_alone = len(matrices) == 1 and "transpose" not in law.args[2].kinds  # unlike the A of AAᵀ
            return context.knowing(arrays=vectors | matrices, symmetric=set(matrices if is_alone else ()))
    own = densities(law.args[0], law.args[1:], known) if law.kind == "call" else []
    needs = [x for density in own[:1] for x in density.needs if _is_range(x) and x not in known.ranges]
    indices = [index for x in names for index in x.args]
    is_alike = is_listed or (indices and all(x.labels and x not in law.free for x in indices))
    return context.with_only((*known.ranges, *needs)).knowing(identical=labels if is_alike else None)


def declared_by_words(context: Context, words: str, names: Sequence[Callable[[], list[Node]]]) -> Context:
    """Return the context with the independence that a sentence states. `names` reads each formula's."""
    groups = [group for group in context.known.independent if group]  # "by independence" lasts one sentence
    lists = list(prose.independent_formulas(words))
    if prose.speaks_of_dependence(words) and not lists:
        spoken_of = {x.name for read in names for x in read()}
        groups = [group for group in groups if len(group & spoken_of) < min(2, len(group))]
    new = [frozenset(x.name for read in names[places] for x in read()) for places in lists]
    new = [group for group, places in zip(new, lists, strict=True) if group or not places.stop]
    context = replace(context, known=replace(context.known, independent=(*groups[-MOST_GROUPS:], *new)))
    return context.knowing(identical=frozenset().union(*new) if prose.speaks_of_one_law(words) else None)
