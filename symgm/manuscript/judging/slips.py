"""The slips of a pen that might have made a false relation out of a true one."""

from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from flint import arb

from symgm.errors import NO_VALUE
from symgm.formula.rewrite import REVERSED
from symgm.manuscript.context.facts import replaced
from symgm.manuscript.models.arithmetic import as_number
from symgm.manuscript.models.model import precision_for
from symgm.manuscript.models.trials import AGREEMENT, TrialResult
from symgm.manuscript.notation.tree import (
    AVERAGES,
    BINDERS,
    EULER,
    ONE,
    PI,
    TWO,
    Node,
    add,
    div,
    factors_of,
    function,
    mul,
    neg,
    number,
    power,
    relation,
    terms_of,
)
from symgm.manuscript.notation.write import write
from symgm.precision import working_precision

MOST_NAMES = 9  # that are tried in the place of another, or as a factor
LARGEST_FACTOR = 16

_REPEATED = ("exponent", "symbol")  # an author who has written σ² for σ may well do so twice


class Slip(NamedTuple):
    """A repair: the relation in which the part `old`, on the `side` 0 or 1, has become `new`."""

    kind: str
    link: Node
    side: int
    old: Node
    new: Node

    @property
    def name(self) -> Node | None:
        """The name that the repair has put in or taken out as a factor."""
        counts = Counter(self.old.of_kind("name"))
        counts.subtract(self.new.of_kind("name"))
        return next((x for x, count in counts.items() if count), None)

    def words(self, written: Node) -> str:
        """Say what the repair of the `written` relation is."""
        if self.kind == "direction":
            return "the inequality is reversed"
        place = ("left", "right")[self.side]
        side, repaired = written.args[self.side], self.link.args[self.side]
        old, new, each = self.old, self.new, ""
        if side.parts.count(old) > 1 and repaired == replaced(side, {old}, {old: new}.__getitem__):
            each = "each "
        elif side.parts.count(old) > 1:
            old, new = _unique_part(side, repaired)
        if old.size > 25:
            return f"{_NAMES[self.kind]} on the {place} is changed"
        return f"{each}${write(old)}$ on the {place} is ${write(new)}$"


def _unique_part(side: Node, repaired: Node) -> tuple[Node, Node]:
    """Return the smallest part that holds the change and occurs only once, and what it has become."""
    old, new = side, repaired
    while (old.kind, old.name, len(old.args)) == (new.kind, new.name, len(new.args)):
        changed = [(x, y) for x, y in zip(old.args, new.args, strict=True) if x != y]
        if len(changed) != 1 or side.parts.count(changed[0][0]) > 1:
            break
        [(old, new)] = changed
    return old, new


_NAMES = {
    "sign": "a sign",
    "factor": "a factor",
    "exponent": "an exponent",
    "function": "a function",
    "order": "the order",
    "number": "a number",
    "symbol": "a symbol",
    "lost": "a factor",
    "offset": "a term",
}

Change = Callable[
    [Node, Node], Iterator[Node]
]  # from a part, and the node that holds it, to what it might be


def slips(link: Node, trial: TrialResult, again: Callable[[Node], Node]) -> Iterator[Slip]:
    """Yield the relations that are one slip away from this one, the commonest kinds first.

    It fails in the `trial`, in which its parts are evaluated once `again` has put in their definitions.
    """
    if link.name in REVERSED:
        yield Slip("direction", relation(link.args[0], REVERSED[link.name], link.args[1]), 1, link, link)
        return
    heads, shapes = {x.args[0] for x in link.of_kind("call")}, trial.model.setting.shapes
    indices = {y for x in link.of_kind("name") for y in x.args} - {
        y for x in link.parts if x.kind != "name" for y in x.args[:1] + x.args[2:] if x.kind in BINDERS
    }
    names = [x for x in dict.fromkeys(link.of_kind("name")) if x not in heads][: 2 * MOST_NAMES]
    values = [x for x in names if x not in indices or x.name not in "ijkl"][:MOST_NAMES]
    arrays = [x for x in values if x.family in shapes.kinds]
    numbers = [x for x in values if x not in arrays]
    squares = [x for x in dict.fromkeys(link.of_kind("pow")) if x.args[0] in values and x.args[1].size <= 2]
    alike = list(dict.fromkeys([*again(link).of_kind("name"), *link.of_kind("call")]))
    changes: list[tuple[str, Change]] = [
        ("sign", _signs),
        ("factor", _constant_factors),
        ("exponent", _exponents),
        ("function", _functions),
        ("order", lambda node, parent: _orders(node, parent, arrays)),
        ("number", _numbers),
        ("offset", _offsets),
        (
            "lost",
            lambda node, parent: _named_factors(
                node,
                parent,
                [*numbers, *(x for x in squares if x.args[0] in numbers)],
                [*arrays, *(x for x in squares if x.args[0] in arrays)],
            ),
        ),
        ("symbol", lambda node, parent: _symbols(node, parent, names, alike)),
    ]
    for kind, change in changes:
        for side in (1, 0):
            for changed, old, new in _at_any_places(link.args[side], link, change, kind in _REPEATED):
                yield Slip(kind, _with_side(link, side, changed), side, old, new)
        if kind == "number" and link.name == "=":
            yield from _fitted_factors(link, trial, again, numbers)


def _at_any_places(
    side: Node, link: Node, change: Change, may_repeat: bool
) -> Iterator[tuple[Node, Node, Node]]:
    """Yield each change at one place; and, if it `may_repeat`, at all the places that have the same part."""
    seen = set[tuple[Node, Node]]()
    for changed, old, new in _at_one_place(side, link, change):
        yield changed, old, new
        if may_repeat and old.free and side.parts.count(old) > 1 and (old, new) not in seen:
            seen.add((old, new))
            yield replaced(side, {old}, {old: new}.__getitem__), old, new


def _at_one_place(node: Node, parent: Node, change: Change) -> Iterator[tuple[Node, Node, Node]]:
    """Yield the formula with the change made at one place, for each place; and the part before and after."""
    for new in change(node, parent):
        yield new, node, new
    if node.kind == "opaque" or (node.kind == "relation" and (node.name == "=" or change is _signs)):
        return  # P(S = 2) and P(2S = 2) are two probabilities, and so are P(Z > z) and P(−Z > z)
    for place, arg in enumerate(node.args):
        is_variable = place == 1 and (node.kind in BINDERS or node.kind == "derivative")
        for changed, old, new in () if is_variable else _at_one_place(arg, node, change):
            whole = node.with_args(*node.args[:place], changed, *node.args[place + 1 :])
            is_tiny = old == arg and old.size == 1 and node.size < 8 and old.kind != "name"
            yield (whole, node, whole) if is_tiny else (whole, old, new)


def _is_term(node: Node, parent: Node) -> bool:
    """Tell whether the part is a whole term, side, exponent or argument, and so may take a sign."""
    is_operand = parent.kind in ("function", "call", *AVERAGES) and not (
        parent.kind == "call" and node is parent.args[0]
    )
    is_whole = parent.kind in ("add", "relation", "matrix") or (
        parent.kind == "pow" and node is parent.args[1]
    )
    return (is_whole or is_operand) and node.kind not in ("relation", "opaque", "and", "or", "label")


def _signs(node: Node, parent: Node) -> Iterator[Node]:
    if _is_term(node, parent):
        yield neg(node)
    if node.kind == "neg" and node.args[0].kind == "add":  # a bracket too many
        yield add(neg(node.args[0].args[0]), *node.args[0].args[1:])


def _scaled(node: Node, factor: Node) -> Node:
    if node.kind == "neg":
        return neg(_scaled(node.args[0], factor))
    return factor if node == ONE else mul(factor, *factors_of(node))


def _constant_factors(node: Node, parent: Node) -> Iterator[Node]:
    if node.kind == "mul":
        for place in (k for k, x in enumerate(node.args) if not x.free and x.kind != "function"):
            yield mul(*node.args[:place], *node.args[place + 1 :])
    if node.kind == "div" and not node.args[1].free:
        yield node.args[0]
    if _is_term(node, parent) and node.free:
        yield _scaled(node, TWO)
        if TWO not in factors_of(node.args[0] if node.kind == "neg" else node):
            yield neg(div(node.args[0], TWO)) if node.kind == "neg" else div(node, TWO)


def _exponents(node: Node, parent: Node) -> Iterator[Node]:
    if node.kind == "pow" and node.args[0] != EULER:
        yield node.args[0]
    is_base = parent.kind == "pow" and node is parent.args[0]
    is_value = parent.kind not in ("name", "upper") and not (parent.kind == "call" and node is parent.args[0])
    if (
        node.kind in ("name", "add", "call", "div", "sum", *AVERAGES)
        and is_value
        and not is_base
        and node.free
    ):
        yield power(node, TWO)
        yield from [power(node, number(-1))] * (node.kind != "div")
    if node.kind == "function" and node.name == "sqrt":
        yield node.args[0]
    elif parent.kind == "div" and node is parent.args[1] and node.kind != "number":
        yield function("sqrt", node)


def _functions(node: Node, parent: Node) -> Iterator[Node]:
    if (node.kind == "function" and node.name in ("log", "factorial")) or (
        node.kind == "pow" and node.args[0] == EULER
    ):
        yield node.args[-1]
    if node.kind == "function" and node.name == "log" and node.args[0].kind == "add":
        yield function("log", mul(*node.args[0].args))
    if node.kind == "add" and parent.kind == "div" and len(node.args) == 2 and node.args[1].kind != "neg":
        yield mul(*node.args)
    # A power may be inside a mean, or outside it, by mistake.
    if node.kind == "pow" and node.args[0].kind == "mean":
        yield node.args[0].with_args(
            node.with_args(node.args[0].args[0], node.args[1]), *node.args[0].args[1:]
        )
    if node.kind == "mean" and node.args[0].kind == "pow" and node.args[0].args[0] != EULER:
        yield power(node.with_args(node.args[0].args[0], *node.args[1:]), node.args[0].args[1])


def _orders(node: Node, parent: Node, arrays: list[Node]) -> Iterator[Node]:
    if node.kind == "div" and node.args[0] != ONE:
        yield div(*node.args[::-1])
    if node.kind == "div" and node.args[0].kind == "mul" and node.args[1].kind in ("call", "probability"):
        top, bottom = node.args  # as in Bayes' rule
        yield from (div(mul(*(bottom if y == x else y for y in top.args)), x) for x in top.args)
    if (
        node.kind == "add"
        and len(node.args) == 2
        and node.args[1].kind == "neg"
        and parent.kind != "relation"
    ):
        yield add(node.args[1].args[0], neg(node.args[0]))
    places = (
        [k for k, x in enumerate(node.args) if not x.free.isdisjoint(arrays)] if node.kind == "mul" else []
    )
    for i, j in ((i, j) for i in places for j in places if i < j and node.args[i] != node.args[j]):
        yield mul(*(node.args[{i: j, j: i}.get(k, k)] for k in range(len(node.args))))
    if node.kind == "transpose":
        yield node.args[0]
    elif node in arrays and parent.kind != "transpose":
        yield Node("transpose", "", node)


def _numbers(node: Node, parent: Node) -> Iterator[Node]:
    if node.kind == "number" and node.name.isdigit() and parent.kind != "relation":
        value = int(node.name)
        choices = (value + 1, value - 1, 2 * value, value // 2 if value % 2 == 0 else 1, value + 2, value - 2)
        if parent.kind in BINDERS and node is not parent.args[0]:
            yield from [number(1 - value)] * (value < 2 and node is parent.args[2])
        else:
            yield from (number(x) for x in dict.fromkeys(choices) if x > 0)


def _offsets(node: Node, parent: Node) -> Iterator[Node]:
    is_argument = (
        parent.kind in ("function", "call", "pow", *BINDERS) and node is not parent.args[0]
    ) or parent.kind == "function"
    if (
        node.kind == "add"
        and (kept := [x for x in node.args if x not in (ONE, neg(ONE))])
        and len(kept) < len(node.args)
        and parent.kind != "relation"
    ):
        yield add(*kept)
    elif is_argument and node.free and node.size < 6:
        yield add(*terms_of(node), ONE)
        yield add(*terms_of(node), neg(ONE))


def _named_factors(node: Node, parent: Node, numbers: list[Node], arrays: list[Node]) -> Iterator[Node]:
    if node.kind == "mul":
        for place in (k for k, x in enumerate(node.args) if x in numbers or x in arrays):
            yield mul(*node.args[:place], *node.args[place + 1 :])
    if parent.kind in ("add", "relation") and node.free:
        yield from (_scaled(node, x) for x in numbers if x not in factors_of(node))
        yield from (div(node, x) for x in numbers if x not in node.parts)
    if (
        arrays
        and parent.kind not in ("mul", "transpose", "pow")
        and not node.free.isdisjoint(arrays)
        and node.kind in ("mul", "name")
    ):
        factors = factors_of(node)
        for x, place in (
            (x, place) for x in arrays if x.is_capital or x.kind == "pow" for place in range(len(factors) + 1)
        ):
            yield mul(*factors[:place], x, *factors[place:])


def _symbols(node: Node, parent: Node, names: list[Node], alike: list[Node]) -> Iterator[Node]:
    """Yield the other `names`; and those of the `alike` that differ from it only in indices or arguments."""
    if node in names and parent.kind != "name" and not (parent.kind == "call" and node is parent.args[0]):
        yield from (x for x in names if x != node)
        yield from (x for x in alike if x not in names and x.kind == "name" and x.family == node.family)
    elif node.kind == "call":
        yield from (
            x for x in alike if x.kind == "call" and x.args[0] == node.args[0] and x.name != node.name
        )


def _fitted_factors(
    link: Node, trial: TrialResult, again: Callable[[Node], Node], names: list[Node]
) -> Iterator[Slip]:
    """Yield each repair in which a side or a term gets the simple factor that makes the trial hold."""

    def value(node: Node) -> arb:
        try:
            return as_number(trial.model.value(again(relation(node, "=", node)).args[0]))
        except NO_VALUE:
            return arb.nan()

    if not (isinstance(trial.left, arb) and isinstance(trial.right, arb)):
        return
    found = []
    with working_precision(precision_for(trial.model.setting)):
        for side, gap in ((1, trial.left - trial.right), (0, trial.right - trial.left)):
            whole = link.args[side]
            for term, unit, exponent in _units(whole, names):
                if ratio := _simple((1 + gap / value(term)) / value(unit) ** exponent):
                    new = _times(term, ratio, unit, exponent)
                    changed = new if term is whole else add(*(new if x is term else x for x in whole.args))
                    kind = "lost" if unit in names else "factor"
                    found.append(Slip(kind, _with_side(link, side, changed), side, term, new))
    yield from found


def _units(side: Node, names: list[Node]) -> Iterator[tuple[Node, Node, int]]:
    """Yield a side and its terms, each with the powers of π or of a name that it may have lost."""
    for term in dict.fromkeys([side, *terms_of(side)]):
        yield term, ONE, 0
        for unit in (PI, *(names if term is side else ())):
            yield from ((term, unit, k) for k in ((1, 2) if unit in term.parts else (1, -1, 2, -2)))


def _with_side(link: Node, side: int, changed: Node) -> Node:
    return link.with_args(link.args[0], changed) if side else link.with_args(changed, link.args[1])


def _simple(value: arb) -> Fraction | None:
    if not value.rad() < AGREEMENT or not abs(value) < LARGEST_FACTOR + 1:
        return None
    ratio = Fraction(float(value)).limit_denominator(LARGEST_FACTOR)
    is_simple = ratio and abs(ratio.numerator) <= LARGEST_FACTOR
    return ratio if is_simple and (value * ratio.denominator).contains(ratio.numerator) else None


def _times(term: Node, ratio: Fraction, unit: Node, exponent: int) -> Node:
    """Return the term times ratio·unit^exponent, with a number in front of it taken into that."""
    ratio, term = (-ratio, term.args[0]) if term.kind == "neg" else (ratio, term)
    top, bottom = (list(factors_of(x)) for x in (term.args if term.kind == "div" else (term, ONE)))
    for factors, sign in ((top, 1), (bottom, -1)):
        if factors[0].kind == "number" and factors[0].name.isdigit() and factors[0].name != "0":
            ratio *= Fraction(int(factors.pop(0).name)) ** sign
    (top if exponent > 0 else bottom).extend(
        [unit if abs(exponent) == 1 else power(unit, TWO)] * bool(exponent)
    )
    top, bottom = (
        [number(abs(x))] * (abs(x) != 1) + own
        for x, own in ((ratio.numerator, top), (ratio.denominator, bottom))
    )
    found = div(mul(*top), mul(*bottom)) if bottom else mul(*top)
    return neg(found) if ratio < 0 else found
