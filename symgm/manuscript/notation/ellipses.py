"""Sums and products that are written with dots, such as 1 + x + ⋯ + xⁿ and n(n − 1)⋯(n − k + 1)."""

from fractions import Fraction

from symgm.manuscript.notation.tree import (
    INFINITY,
    ONE,
    Node,
    add,
    div,
    mul,
    name,
    neg,
    number,
    power,
    substituted,
    terms_of,
)

DOTS = Node("constant", r"\cdots")
_STEPS, _HOLE = name(r"\iota"), name(r"\#")


def without_dots(kind: str, items: list[Node]) -> list[Node] | None:
    """Return the terms of a "sum", or the factors of a "product", with an operator in place of the dots.

    The items on either side of the dots show what changes, and the one before those shows by how much.
    Return None if they do not show it plainly.
    """
    while DOTS in items:
        at = items.index(DOTS)
        for width in (1, 2, 3) if kind == "product" else (1,):  # x₁y₁ ⋯ xₙyₙ
            if found := _filled(kind, items, at, width):
                break
        else:
            return None
        items = found
    return items


def _filled(kind: str, items: list[Node], at: int, width: int) -> list[Node] | None:
    before, after = items[:at], items[at + 1 :]
    if len(before) < width or 0 < len(after) < width:
        return None
    first = mul(*before[-width:])
    earlier = mul(*before[-2 * width : -width]) if len(before) >= 2 * width else None
    pattern = _pattern(first, mul(*after[:width])) if after else earlier and _pattern(first, earlier)
    if not pattern:
        return None
    template, start, end = pattern
    previous = _pattern(first, earlier) if earlier else None
    if previous and previous[0] == template:
        step = _difference(start, previous[2])
    else:
        is_alternating = earlier is not None and (earlier.kind == "neg") != (first.kind == "neg")
        is_falling = end.kind == "number" and start.kind != "number"
        is_reduced = any(term.kind == "neg" for term in terms_of(end)[1:2])  # as in n ⋯ (n − k + 1)
        is_falling |= is_reduced and bool(start.labels) and start.labels < end.labels
        step = None if is_alternating else Fraction(-1 if is_falling else 1)
    if not step or step.denominator != 1 or (not after and not _goes_back(before, template, start, step)):
        return None
    if step == 1:
        limits, value = (start, end if after else INFINITY), _STEPS
    else:
        count = div(add(end, neg(start)), number(int(step))) if after else INFINITY
        limits, value = (
            (number(0), count),
            add(start, neg(_STEPS) if step == -1 else mul(number(int(step)), _STEPS)),
        )
    return [
        *before[:-width],
        Node(kind, "", substituted(template, {_HOLE: value}), _STEPS, *limits),
        *after[width:],
    ]


def _goes_back(terms: list[Node], template: Node, start: Node, step: Fraction) -> bool:
    """Tell whether an infinite series has a third term that fits, or is simple enough to need none."""
    third = _pattern(terms[-1], terms[-3]) if terms[2:] else None
    if third and third[0] == template:
        return _difference(start, third[2]) == 2 * step
    return step == 1 and template != _HOLE and template.kind != "div"


def _pattern(first: Node, other: Node) -> tuple[Node, Node, Node] | None:
    """Return a template that matches both terms, and the value of its placeholder in each."""
    pairs: list[tuple[Node, Node]] = []

    def shared(a: Node, b: Node) -> Node:
        if a == b:
            return a
        if a.kind == "pow" and a.args[0] == b:
            b = power(b, ONE)
        elif b.kind == "pow" and b.args[0] == a:
            a = power(a, ONE)
        if (a.kind, a.name, len(a.args)) == (b.kind, b.name, len(b.args)) and not _is_count(a):
            return a.with_args(*map(shared, a.args, b.args))
        pairs.append((a, b))
        return _HOLE

    template = shared(first, other)
    is_plain = len(set(pairs)) == 1 and all(map(_is_count, pairs[0]))
    return (template, *pairs[0]) if is_plain else None


def _is_count(node: Node) -> bool:
    """Tell whether the node is like 3, n − 1 or 2k + 1."""
    is_linear = node.kinds <= {"number", "name", "add", "neg", "mul"}
    is_linear &= all(x.args[0].kind == "number" for x in node.of_kind("mul"))
    return is_linear and not any(x.args for x in node.free)


def _difference(a: Node, b: Node) -> Fraction | None:
    """Return a − b, if that is a number."""
    total, others = Fraction(0), list[list[Node]]()
    for side, sign in ((a, 1), (b, -1)):
        others.append([])
        for term in terms_of(side):
            value = term.args[0] if term.kind == "neg" else term
            if value.kind == "number":
                total += sign * Fraction(value.name) * (1 if value is term else -1)
            else:
                others[-1].append(term)
    return total if others[0] == others[1] else None
