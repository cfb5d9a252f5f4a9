"""A density that is defined should integrate to 1, and a mass function should sum to 1."""

import re
from typing import NamedTuple

from symgm.manuscript.context.conventions import usual_function
from symgm.manuscript.context.knowledge import Knowledge
from symgm.manuscript.derivation import Derivation
from symgm.manuscript.judging.search import Attempt
from symgm.manuscript.models.model import is_endless
from symgm.manuscript.models.setting import NameKinds
from symgm.manuscript.models.trials import tried
from symgm.manuscript.notation.tree import (
    AVERAGES,
    BINDERS,
    INFINITY,
    ONE,
    ZERO,
    Node,
    add,
    div,
    mul,
    neg,
    number,
    relation,
)

_LINE, _HALF_LINE = (neg(INFINITY), INFINITY), (ZERO, INFINITY)


class Total(NamedTuple):
    """The claim that a formula has the total 1. Only one whose range `is_stated` can be held against it."""

    link: Node
    is_stated: bool


def totals(derivation: Derivation, definition: Node, known: Knowledge) -> list[Total]:
    """Return the totals of which one is 1 if the definition is that of a density, the likeliest first."""
    head, formula = definition.args
    x = _variable(head, derivation)
    if x is None or x not in formula.free or not formula.kinds.isdisjoint((*BINDERS, *AVERAGES, "opaque")):
        return []
    if formula.kind == "cases" and len(formula.args) % 2 == 0:
        formula = formula.with_args(*formula.args, ZERO)
    counted = (y for y in formula.of_kind("function") if y.name in ("factorial", "binomial"))
    is_mass = (
        head.kind == "probability" or derivation.density == "mass" or x.family in {*known.integers, *"jkn"}
    )
    is_mass |= any(x in y.free for y in counted)
    own = [need for need in derivation.premises if x in need.free]
    ends = _ends(x, own, is_mass) if own else None
    if ends:
        choices = [ends]
    elif is_mass:
        tops = [y.args[0] for y in formula.of_kind("function") if y.name == "binomial" and y.args[1] == x]
        choices = [(ZERO, top) for top in tops[:1] if x not in top.free] or [_HALF_LINE, (ONE, INFINITY)]
    else:
        choices = [_LINE] if formula.kind == "cases" else _usual_ranges(formula, x)
    is_whole = formula.kind == "cases" or (choices == [_LINE] and _is_even(formula, x))
    is_stated = bool(derivation.density) and bool(ends or (is_whole and not is_mass))
    # A name that shapes no power of x may be a constant to be found, as in c·x².
    powers = [y for y in formula.of_kind("pow", "function") if x in y.free]
    heads = {y.args[0] for y in formula.of_kind("call") if usual_function(y)}
    is_stated &= formula.free <= {x, *heads, *(y for part in powers for y in part.free)}
    kind = "sum" if is_mass else "integral"
    return [Total(relation(Node(kind, "", formula, x, *own), "=", ONE), is_stated) for own in choices]


def is_ever_negative(total: Attempt) -> bool:
    """Tell whether the formula whose total is 1 is negative at one of a few points between finite ends."""
    if (operator := total.tested.args[0]).kind != "integral" or is_endless(operator):
        return False
    body, x, low, high = operator.args
    points = (add(low, div(mul(number(k), add(high, neg(low))), number(10))) for k in (1, 3, 5, 7, 9))
    signs = (relation(Node("at", "", body, x, point), "<", ZERO) for point in points)
    return any((found := tried(sign, total.evidence.trials[0].model)) and found.holds for sign in signs)


def _variable(head: Node, derivation: Derivation) -> Node | None:
    """Return the x of f(x), of Gamma(x; a, b) or of P(X = x), if that may be a density."""
    if head.kind == "probability" and (event := head.args[0]).kind == "relation" and event.name == "=":
        return event.args[1] if event.args[1].kind == "name" else None
    if head.kind != "call" or head.name[:1] in (",", "_") or head.args[1].kind != "name":
        return None
    letter = head.args[0].letter
    is_usual = letter in ("f", "p", r"\pi") or (head.name and re.fullmatch("[A-Z][a-z]{2}.*", letter))
    return head.args[1] if is_usual or (derivation.density and not head.args[0].is_capital) else None


def _ends(x: Node, ranges: list[Node], is_mass: bool) -> tuple[Node, Node] | None:
    """Return the ends that the ranges give to x, or None if some range is not that plain."""
    bounds = NameKinds([x], Knowledge(ranges=tuple(ranges))).bounds.get(x.family, [])
    ends = dict(zip("><", _HALF_LINE if is_mass else _LINE, strict=True))
    for sign, end in bounds:
        ends[sign[0]] = add(end, ONE if sign == ">" else neg(ONE)) if is_mass and sign in "<>" else end
    return (ends[">"], ends["<"]) if len(ranges) <= len(bounds) == len({x[0] for x, _ in bounds}) else None


def _is_even(formula: Node, x: Node) -> bool:
    """Tell whether x stands only within squares and absolute values, as in a density on the whole line."""
    if (formula.kind == "pow" and formula.args[1].name == "2") or formula.name == "Abs":
        return True
    return formula != x and all(_is_even(arg, x) for arg in formula.args)


def _usual_ranges(formula: Node, x: Node) -> list[tuple[Node, Node]]:
    if _is_even(formula, x):
        return [_LINE]
    if add(ONE, neg(x)) in formula.parts:
        return [(ZERO, ONE)]
    is_power = any(x in y.args[0].free and y.args[1].free for y in formula.of_kind("pow"))
    return [_HALF_LINE] if is_power or x in formula.args else [_HALF_LINE, _LINE]
