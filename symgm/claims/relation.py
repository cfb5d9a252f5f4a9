"""One relation between two formulas, and its proof. Nothing here is estimated or sampled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from symgm.formula.conditions import Conditions
from symgm.formula.literal import literal, replaced, simplified
from symgm.formula.nodes import divergent_parts
from symgm.functions.engines import SIGNS
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.numeric.exact import Point
from symgm.symbolic.calculus import with_closed_forms
from symgm.symbolic.domains import has_other_poles
from symgm.symbolic.prove.proof import Goal, Proof, because
from symgm.symbolic.prove.tactics import QUICK, Reach, find_proof

AGREEMENT = 50  # the least number of digits to which the sides of a confirmed equation agree


@dataclass(frozen=True)
class Relation:
    """The claim `left operator right` under the conditions. Sides must share `digits` digits to agree."""

    left: sp.Expr
    operator: str
    right: sp.Expr
    where: Conditions
    digits: int = AGREEMENT

    @cached_property
    def sides(self) -> sp.Tuple:
        return sp.Tuple(self.left, self.right)

    @cached_property
    def symbols(self) -> set[sp.Symbol]:
        return self.sides.free_symbols

    @property
    def is_strict(self) -> bool:
        return 0 not in SIGNS[self.operator]

    @property
    def has_ranges(self) -> bool:
        """Whether each symbol has a condition, so that none is just "any real that gives a value"."""
        return self.symbols <= self.where.symbols

    @property
    def counts_infinities(self) -> bool:
        """Whether a point at which an integral or a sum is infinite belongs to the claim."""
        return self.has_ranges or bool({*self.sides} & {sp.oo, -sp.oo})

    def with_sides(self, sides: sp.Tuple) -> "Relation":
        return replace(self, left=sides[0], right=sides[1])

    @cached_property
    def closed(self) -> "Relation":
        """The relation simplified and in closed form, for proofs and searches but never for a witness."""
        sides = [with_closed_forms(side, self.where) for side in self.sides]
        sides = sides if self.counts_infinities else list(map(_finite, sides))
        closed = sp.Tuple(*(side if loses_divergence(side) else simplified(side) for side in sides))
        return self if closed == self.sides else self.with_sides(closed)

    def is_provable(self) -> bool:
        """Tell whether the relation is quickly proved at every allowed point. It may be true all the same."""
        return self.argument(QUICK) is not None

    def argument(self, reach: Reach) -> "Argument | None":
        """Return a proof for all allowed points, or None if none is found within reach."""
        left, right = self.closed.sides
        if loses_divergence(left) or loses_divergence(right):
            return None
        # Induction needs the sums themselves, whose closed forms may be hard to bound.
        is_finite = not reach.is_quick and _has_only_finite_totals(self.sides)
        if is_finite and (proof := self._proof(simplified(self.left), simplified(self.right), reach)):
            return Argument(self, proof, is_closed=False)
        # A proof says nothing of the points at which only a closed form has no value.
        if is_costly(self.sides) and has_other_poles(self.closed.sides, self.sides, self.where):
            return None
        if {left, right} & {sp.oo, -sp.oo}:
            same = Proof(Goal(sp.S.Zero, "=", self.where), because("Both sides are {}.", left))
            return Argument(self, same) if left == right and not self.is_strict else None
        return Argument(self, proof) if (proof := self._proof(left, right, reach)) else None

    def _proof(self, left: sp.Expr, right: sp.Expr, reach: Reach) -> Proof | None:
        if self.operator == "=":
            return find_proof(Goal(left - right, "=", self.where), reach)
        operator, signs = ">" if self.is_strict else ">=", SIGNS[self.operator] - {0}
        goals = (Goal(sign * (left - right), operator, self.where) for sign in signs)
        return next(filter(None, (find_proof(goal, reach) for goal in goals)), None)

    def is_provable_at(self, point: Point, operator: str = "=") -> bool:
        """Tell whether `left operator right` was proved at the point."""
        left, right = replaced(self.sides, point)
        return Relation(left, operator, right, Conditions()).is_provable()


class Argument(NamedTuple):
    """Why a relation holds: a proof for the difference of its sides, or none if enclosures lie apart."""

    claim: Relation
    proof: Proof | None
    is_closed: bool = True  # whether closed forms were put in first
    written: Sequence[sp.Expr] = ()  # the sides before their expectations and limits were resolved


def _has_only_finite_totals(sides: sp.Tuple) -> bool:
    totals = [node for node in sp.preorder_traversal(sides) if is_enclosed(node)]
    return bool(totals) and all(
        isinstance(x, sp.Sum | sp.Product) and not x.has(sp.oo, -sp.oo) for x in totals
    )


def loses_divergence(side: sp.Expr) -> bool:
    """Tell whether simplifying would cancel a part that may diverge, as in an integral less itself."""
    return not all(simplified(side).has(simplified(part)) for part in divergent_parts(side))


def _finite(expr: sp.Basic) -> sp.Basic:
    """Return the formula without a value in those cases in which a closed form is infinite."""
    if is_enclosed(expr) or expr.is_Relational or not expr.has(sp.oo, -sp.oo):
        return expr
    return literal(expr.func, [_finite(arg) for arg in expr.args]) if expr.args else sp.nan
