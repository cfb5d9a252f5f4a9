"""The slips that would explain a false relation: a sign, a constant factor, or its direction."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import sympy as sp

from symgm.claims.relation import Gap, Link
from symgm.errors import NO_VALUE
from symgm.formula.literal import put
from symgm.heuristics.search.region import recognized
from symgm.numeric.compile import is_enclosed
from symgm.numeric.enclose import ball_at
from symgm.numeric.exact import Point
from symgm.precision import working_precision

MAX_FLIPS = 60
MAX_FACTOR = 16  # of a factor's numerator and denominator
_REVERSED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def mendings(link: Link, point: Point, gap: Gap) -> Iterator[tuple[str, Link]]:
    """Changes, each with its description, that make the relation true at the witness. They need checking."""
    if link.operator in _REVERSED:
        if gap.sign:
            yield "the inequality is reversed", replace(link, operator=_REVERSED[link.operator])
        else:
            yield "equality is allowed", replace(link, operator=link.operator + "=")
    if link.operator != "=":
        return
    with working_precision(200):
        ratio = gap.left.interval / gap.right.interval
    for factor in islice(recognized(ratio, MAX_FACTOR), 1):
        if factor not in (0, 1) and all(abs(x.p) <= MAX_FACTOR for x in factor.atoms(sp.Rational)):
            words = (
                "the right side's sign is flipped"
                if factor == -1
                else f"the right side is multiplied by {factor}"
            )
            yield words, replace(link, right=factor * link.right)
    for name, other in (("right", gap.left.interval), ("left", gap.right.interval)):
        side = getattr(link, name)
        for flipped in (
            () if any(map(is_enclosed, sp.preorder_traversal(side))) else islice(_flips(side), MAX_FLIPS)
        ):
            try:
                ball = ball_at(flipped, point, 200).ball
            except NO_VALUE:
                continue
            if ball.is_finite() and ball.overlaps(other):
                yield f"a sign on the {name} is flipped", replace(link, **{name: flipped})


def _flips(side: sp.Expr) -> Iterator[sp.Expr]:
    """The formula with one term or one exponent negated."""
    for node in sp.preorder_traversal(side):
        if node.is_Add:
            changes = [node - 2 * term for term in node.args]
        else:
            changes = [1 / node] if isinstance(node, sp.exp) or (node.is_Pow and node.exp != -1) else []
        yield from (put(side, {node: change}) for change in changes)
