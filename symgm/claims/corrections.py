"""The slips that would explain a false relation: a sign, a constant factor, or its direction."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import sympy as sp

from symgm.claims.evidence import Counterexample
from symgm.claims.relation import Relation
from symgm.errors import NO_VALUE
from symgm.formula.literal import put, simplified
from symgm.formula.rewrite import REVERSED
from symgm.heuristics.search.simple_numbers import BITS, recognized
from symgm.numeric.compile import is_costly
from symgm.numeric.enclose import ball_at
from symgm.precision import working_precision

MAX_FLIPS = 60  # signs that are tried on each side
MAX_FACTOR = 16  # of a factor's numerator and denominator


def corrections(
    claim: Relation, written: Relation, found: Counterexample
) -> Iterator[tuple[str, Relation, Relation]]:
    """Yield changes that make the relation true at the witness alone.

    Each comes in words, made to the relation, and made to its form as `written`, which keeps E, Var and P.
    """
    if (difference := found.difference) is None:
        return
    if claim.operator in REVERSED:
        words = "the inequality is reversed" if difference.sign else "equality is allowed"
        operator = REVERSED[claim.operator] if difference.sign else claim.operator + "="
        yield words, replace(claim, operator=operator), replace(written, operator=operator)
    if claim.operator != "=":
        return
    with working_precision(BITS):
        ratio = difference.left.interval / difference.right.interval
    for factor in islice(recognized(ratio, MAX_FACTOR), 1):
        if factor not in (0, 1) and all(abs(x.p) <= MAX_FACTOR for x in factor.atoms(sp.Rational)):
            change = "'s sign is flipped" if factor == -1 else f" is multiplied by {factor}"
            scaled, shown = (replace(x, right=factor * simplified(x.right)) for x in (claim, written))
            yield f"the right side{change}", scaled, shown
    for name, other in (("right", difference.left.interval), ("left", difference.right.interval)):
        side = getattr(claim, name)
        for flipped in () if is_costly(side) else islice(_flips(side), MAX_FLIPS):
            with suppress(*NO_VALUE):
                if (ball := ball_at(flipped, found.point, BITS).ball).is_finite() and ball.overlaps(other):
                    changed, shown = (replace(x, **{name: flipped}) for x in (claim, written))
                    yield f"a sign on the {name} is flipped", changed, shown


def _flips(side: sp.Expr) -> Iterator[sp.Expr]:
    """Yield the formula with one term or one exponent negated."""
    for node in sp.preorder_traversal(side):
        if node.is_Add:
            changes = [node - 2 * term for term in node.args]
        else:
            changes = [1 / node] if isinstance(node, sp.exp) or (node.is_Pow and node.exp != -1) else []
        yield from (put(side, {node: change}) for change in changes)
