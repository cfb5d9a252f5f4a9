"""Plain equations that say the same as relations with ∝, O(·) or indefinite integrals."""

from collections.abc import Callable
from typing import NamedTuple

from symgm.errors import NotComputed
from symgm.manuscript.context.conventions import with_limits
from symgm.manuscript.derivation import ALIKE, APPROXIMATE, PROPORTIONAL, Derivation
from symgm.manuscript.notation.names import primed
from symgm.manuscript.notation.tree import (
    INFINITY,
    ONE,
    PLACEHOLDER,
    TWO,
    UNSAID,
    ZERO,
    Node,
    add,
    div,
    mul,
    name,
    neg,
    number,
    power,
    rebuilt,
    relation,
    substituted,
    terms_of,
)
from symgm.manuscript.notation.write import write

_LARGE = ("n", "N", "m", "k", "T")  # the letters that tend to infinity, unless the text says otherwise
_ORDERS = (name("O"), name("o"), name(r"\mathcal{O}"))


class Form(NamedTuple):
    """How a relation is made one that a model can try, and the words that say in what sense it then holds."""

    tested: Callable[[Node], Node]
    words: str = ""
    needs_values: bool = False  # whether only the true values of its operators will do


def form_of(link: Node, derivation: Derivation) -> Form:
    """Return the form of a relation. Raise NotComputed if its sense is not plain."""
    if link.name == PROPORTIONAL:
        variables = _variables(link, derivation)
        return Form(
            lambda own: _proportional(with_limits(own), variables),
            f"as functions of ${', '.join(map(write, variables))}$",
        )
    if link.name == "=" and (orders := [x for side in link.args for x in terms_of(side) if _order(x)]):
        return _asymptotic(orders, derivation)
    unsaid = {x.args[1] for x in link.of_kind("integral") if x.name == UNSAID}
    if link.name == "=" and len(unsaid) == 1 and (x := min(unsaid, key=repr)) in link.free:
        return Form(lambda own: _differentiated(own, x), "up to a constant")
    are_events = all(side.kind in ("and", "or", "not") or side.is_capital for side in link.args)
    if are_events and link.kinds & {"and", "or"}:
        return Form(lambda own: own.with_args(*(Node("probability", "", x) for x in own.args)), "as events")
    return Form(_plain)


def _plain(link: Node) -> Node:
    return Node("relation", "=" if link.name in (ALIKE, APPROXIMATE) else link.name, *with_limits(link).args)


def _variables(link: Node, derivation: Derivation) -> list[Node]:
    """Return the names in which the sides are proportional: the density's, or else all on the right."""
    head = derivation.sides[0].node
    if head and head.kind == "call":
        count = 1 + len(head.name) - len(head.name.lstrip(","))
        found = list(head.args[1 : 1 + count])
    else:
        found = sorted(link.args[1].free, key=repr)
    heads = {x.args[0] for x in link.of_kind("call")}
    found = [x for x in found if x not in heads]
    if not found or any(
        x.kind != "name" or x not in link.args[1].free or any(y.labels for y in x.args) for x in found
    ):
        raise NotComputed("it is not plain in which variable the sides are proportional")
    return found


def _proportional(link: Node, variables: list[Node]) -> Node:
    ratio = moved = div(*link.args)
    for place, x in enumerate(variables):
        moved = Node("at", "", moved, x, mul(div(number(5 + place), number(7 + place)), x))
    return relation(ratio, "=", moved)


def _order(term: Node) -> Node | None:
    """Return a term such as O(h²) or −o(1) without its sign, and None for any other."""
    term = term.args[0] if term.kind == "neg" else term
    is_order = term.kind == "call" and len(term.args) == 2 and term.args[0] in _ORDERS
    return term if is_order else None


def _asymptotic(orders: list[Node], derivation: Derivation) -> Form:
    order = _order(orders[-1])
    scale, is_little = (order.args[1], order.args[0].name == "o") if order else (ONE, True)
    large = [x for x in scale.free if x.name in _LARGE]
    choices = large or sorted(scale.free, key=repr)
    if len(choices) != 1 or len({_order(x) for x in orders}) > 1:
        raise NotComputed("it is not plain in which limit the O-terms are meant")
    [x] = choices
    is_below = any(
        x in part.args[1].free or (part.kind == "pow" and part.args[1].kind == "neg")
        for part in scale.of_kind("div", "pow")
    )
    said = derivation.statement.limit or ""
    point = derivation.tends_to or (INFINITY if large or is_below or "infty" in said else ZERO)

    def tested(link: Node) -> Node:
        left, right = (add(*(term for term in terms_of(side) if not _order(term))) for side in link.args)
        if not _order(terms_of(link.args[1])[-1]) and not any(map(_order, terms_of(link.args[1]))):
            raise NotComputed("an O-term has been dropped")
        kept = next(filter(None, map(_order, terms_of(link.args[1]))))
        square = power(div(add(left, neg(right)), kept.args[1]), TWO)
        limit = Node("limit", "+", div(square, add(ONE, square)), x, point)  # which is 1 if it is unbounded
        if is_little:
            return relation(limit, "=", ZERO)
        return relation(Node("indicator", "", relation(limit, "<", ONE)), "=", ONE)

    return Form(tested, rf"as ${write(x)} \to {write(point)}$", needs_values=True)


def _differentiated(link: Node, x: Node) -> Node:
    """Return the equation between the derivatives in x of the two sides."""

    def tangent(node: Node) -> Node:
        if node.kind != "integral" or node.name != UNSAID:
            return node
        slope = substituted(node.args[0], {x: _POINT})
        return add(mul(slope, add(x, neg(_POINT))), Node("call", "", name(r"\mathrm{constant}"), slope))

    sides = (
        substituted(substituted(rebuilt(side, tangent), {x: PLACEHOLDER}), {_POINT: x}) for side in link.args
    )
    return link.with_args(*(primed(side, 1, x) for side in sides))


_POINT = name(r"\circ")
