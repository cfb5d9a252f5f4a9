"""Worked arithmetic, whose numbers may have been rounded."""

from decimal import Decimal
from itertools import product
from typing import Literal

from flint import arb

from symgm.manuscript.models.arithmetic import as_number
from symgm.manuscript.models.trials import TrialResult, tried
from symgm.manuscript.notation.tree import BINDERS, Node, add, neg, number, relation

MOST_NUMBERS = 7  # that are varied together

Rounding = Literal["right", "possible", "wrong"]


def _lone(side: Node) -> Node | None:
    """Return the number that a side is, such as the 1.5 of −1.5, of 1.5 × 10³ and of 1.5%."""
    side = side.args[0] if side.kind == "neg" else side
    is_scaled = side.kind == "mul" and number(10) in (side.args[1], *side.args[1].args[:1])
    if is_scaled or (side.kind == "div" and side.args[1].name == "100"):
        side = side.args[0]
    return side if side.kind == "number" else None


def _looks_rounded(x: Node) -> bool:
    """Tell whether a decimal is unlike those that are chosen, such as 2.5, 1.05, 12.0 and 0.99."""
    return _digits(x) > 3 or (_digits(x) > 1 and x.name[-1] not in "05" and not x.name.endswith("99"))


def _digits(node: Node) -> int:
    return len(Decimal(node.name).as_tuple().digits)


def has_rounded_numbers(link: Node) -> bool:
    """Tell whether the relation holds a decimal, or has a whole number as one side."""
    return any(map(_lone, link.args)) or any("." in x.name for x in link.of_kind("number"))


def _is_cut_short(link: Node, trial: TrialResult) -> bool:
    """Tell whether a whole number may be the other side rounded, as 7/2 = 3 and 7,006,652 = 7,000,000 are."""
    for side, own, other in zip(link.args, (trial.left, trial.right), (trial.right, trial.left), strict=True):
        if side.kind == "number" and side.name.isdigit() and not (link.free or link.of_kind(*BINDERS)):
            zeros = len(side.name) - len(side.name.rstrip("0"))
            unit = 10**zeros / 2 if zeros > 2 else 1 if int(side.name) > 2 else 5e-5
            if abs(as_number(own) - as_number(other)) < unit:
                return True
    return False


def rounding(link: Node, trial: TrialResult) -> Rounding:
    """Tell whether the equation, which fails in this trial, holds for some numbers that round to its own.

    It is "right" if only numbers of several digits need that, and "possible" if a 0.5 or a 12 does too.
    """
    numbers, lone = set(link.of_kind("number")), set(filter(None, map(_lone, link.args)))
    decimals = {x for x in numbers if "." in x.name}
    is_whole = not decimals and all(
        isinstance(x, arb) and x.contains_integer() for x in (trial.left, trial.right)
    )
    if is_whole:
        return "possible" if _is_cut_short(link, trial) else "wrong"
    precise = {x for x in decimals if _looks_rounded(x) or x in lone} | {x for x in lone if _digits(x) > 2}
    rough = decimals | {x for x in numbers if _digits(x) > (1 if x in lone else 2)}
    if _can_hold(link, precise, lone if precise <= lone else set(), trial):
        return "right"
    is_possible = len(rough) > MOST_NUMBERS or (rough != precise and _can_hold(link, rough, lone, trial))
    return "possible" if is_possible or _is_cut_short(link, trial) else "wrong"


def _can_hold(link: Node, numbers: set[Node], lone: set[Node], trial: TrialResult) -> bool:
    """Tell whether left − right changes its sign among the ends of the numbers' ranges."""
    if not 0 < len(numbers) <= MOST_NUMBERS:
        return False
    ends = []
    for x in sorted(numbers, key=repr):
        half = number(format(Decimal(5).scaleb(int(Decimal(x.name).as_tuple().exponent) - 1), "f"))
        ends.append(
            [(x, add(x, neg(half))), (x, add(x, half, *[half] * (x in lone and "." in x.name)))]
        )  # a result may be cut off
    signs = set()
    for values in map(dict, product(*ends)):
        left, right = (_with_numbers(side, values) for side in link.args)
        if isinstance(trial.left, arb) and (found := tried(relation(left, "<=", right), trial.model)):
            signs.add(found.holds)
            if found.holds and not as_number(found.left) < as_number(found.right):
                return True
        if len(signs) == 2:
            return True
    return False


def _with_numbers(node: Node, values: dict[Node, Node]) -> Node:
    if node.kind == "name":
        return node
    return values.get(node) or node.with_args(*(_with_numbers(x, values) for x in node.args))
