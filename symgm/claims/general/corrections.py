"""The slips that would explain a false general claim: swapped factors, a transpose, or a constant."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations, product

import sympy as sp
from flint import fmpq

from symgm.claims.corrections import MAX_FACTOR
from symgm.claims.general.trial import InstanceTrial
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.general.nodes import Average, MatrixPower, MatrixProduct, Transpose, name_of
from symgm.formula.general.write import general_text
from symgm.formula.literal import add, literal, multiply
from symgm.formula.rewrite import REVERSED
from symgm.instances.numbers import as_formula

Changes = Iterator[tuple[str, sp.Basic]]  # each in words, and what the node becomes

FACTORS = (sp.S.NegativeOne, sp.Integer(2), sp.S.Half)  # by which a single term may be off


def general_corrections(claim: GeneralClaim, found: InstanceTrial) -> Iterator[tuple[str, GeneralClaim]]:
    """Yield claims of one link that differ from this one by a single slip, each with its description."""
    [operator], (left, right) = claim.operators, claim.sides
    pairs = list(zip(*(side.flat for side in found.sides), strict=True))
    if operator in REVERSED and all(a == b for a, b in pairs):
        yield "equality is allowed", replace(claim, operators=(operator + "=",))
    elif operator in REVERSED:
        yield "the inequality is reversed", replace(claim, operators=(REVERSED[operator],))
    if operator != "=" or any(claim.printed):
        return
    ratio = next((a / b for a, b in pairs if isinstance(a, fmpq) and isinstance(b, fmpq) and b), fmpq(0))
    if ratio not in (0, 1) and max(abs(ratio.p), ratio.q) <= MAX_FACTOR:
        words = "'s sign is flipped" if ratio == -1 else f" is multiplied by {ratio}"
        yield f"the right side{words}", replace(claim, sides=(left, multiply(as_formula(ratio), right)))
    for change in (_swaps, _transposes, _constants):
        for words, changed in _at_one_place(right, change, claim.arrays):
            yield from [(f"{words} on the right", replace(claim, sides=(left, changed)))] * (changed != left)
        for words, changed in _at_one_place(left, change, claim.arrays):
            yield from [(f"{words} on the left", replace(claim, sides=(changed, right)))] * (changed != right)


def _swaps(node: sp.Basic, arrays: set[sp.Symbol]) -> Changes:
    factors = list(node.args) if isinstance(node, MatrixProduct) else []
    places = [place for place, factor in enumerate(factors) if factor.free_symbols & arrays]
    for i, j in sorted(combinations(places, 2), key=lambda pair: pair[1] - pair[0]):
        if factors[i] != factors[j]:
            swapped = (factors[{i: j, j: i}.get(k, k)] for k in range(len(factors)))
            yield (
                f"{general_text(factors[i])} and {general_text(factors[j])} are swapped",
                MatrixProduct(*swapped),
            )


def _transposes(node: sp.Basic, arrays: set[sp.Symbol]) -> Changes:
    if isinstance(node, Transpose):
        yield f"{general_text(node.args[0])} is not transposed", node.args[0]
    elif name_of(node.args[0] if isinstance(node, MatrixPower) else node) in arrays:
        yield f"{general_text(node)} is transposed", Transpose(node)


def _constants(node: sp.Basic, arrays: set[sp.Symbol]) -> Changes:
    for term, factor in product(node.args if node.is_Add else (), FACTORS):
        words = "changes its sign" if factor == -1 else f"is multiplied by {factor}"
        yield (
            f"the term {general_text(term)} {words}",
            add(*(multiply(factor, x) if x is term else x for x in node.args)),
        )


def _at_one_place(
    node: sp.Basic, change: Callable[[sp.Basic, set[sp.Symbol]], Changes], arrays: set[sp.Symbol]
) -> Changes:
    """Yield the formula with the change made at one place, for each place."""
    yield from change(node, arrays)
    operands = node.args[: node.operands] if isinstance(node, Average) else () if name_of(node) else node.args
    for place, arg in enumerate(operands):
        if not (isinstance(arg, sp.Tuple) or (isinstance(node, Transpose) and name_of(arg))):
            for words, changed in _at_one_place(arg, change, arrays):
                yield words, literal(node.func, [*node.args[:place], changed, *node.args[place + 1 :]])
