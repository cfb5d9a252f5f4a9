"""Proving an inequality between means under any law, by an inequality that holds at every outcome.

Write the difference of the sides as D(m₁, m₂, …), where mᵢ = E[hᵢ]. For any constants cᵢ it is the mean of
D + Σ cᵢ·(hᵢ − mᵢ), and so has its sign if that has one. With cᵢ = ∂D/∂mᵢ this is the proof of Jensen's
inequality by a tangent, and of Markov's and Chebyshev's by a bound on an indicator.
"""

from collections.abc import Iterator

import sympy as sp

from symgm.claims.relation import Argument, Relation
from symgm.formula.conditions import Conditions
from symgm.formula.general import nodes
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.general.scalar import as_scalar
from symgm.formula.literal import add, literal, simplified
from symgm.formula.nodes import Expectation, bound_variables
from symgm.formula.rewrite import relation
from symgm.formula.symbols import fresh_symbol
from symgm.functions.engines import SIGNS
from symgm.symbolic.prove.proof import Goal, Proof, because, listed
from symgm.symbolic.prove.subject import Subject
from symgm.symbolic.prove.tactics import Reach, find_proof, prove_relation

MOST_MEANS = 6
_OF_NUMBERS = (nodes.Occurrence, nodes.MatrixProduct, nodes.MatrixPower)  # if no name is an array


def argument_by_means(claim: GeneralClaim, reach: Reach) -> Argument | None:
    """Return a proof of an explicit inequality between numbers and means, or None if none is found."""
    if claim.operators[0][0] not in "<>" or not _is_about_means(claim):
        return None
    random, means = claim.names("random"), _Means(sp.Tuple(claim.formulas, *claim.where.kinds))
    left, right = (means.named(as_scalar(side)) for side in claim.sides)
    stated = (
        relation(means.named(as_scalar(a)), op, means.named(as_scalar(b))) for a, op, b in claim.where.links
    )
    where = Conditions(tuple(stated), frozenset(claim.names("integer")))
    if sp.Tuple(left, right).free_symbols & random or len(means.of) > MOST_MEANS:
        return None
    for mean, h in means.of.items():
        where &= Conditions(tuple(_bounds(mean, simplified(h), where, random)))
    gap = max(SIGNS[claim.operators[0]], key=abs) * (simplified(left) - simplified(right))
    goal = Goal(gap, ">" + claim.operators[0][1:], where)
    known = Subject(goal._replace(expr=add(gap, *means.of.values())), prove_relation)
    slopes = {mean: slope for mean in means.of if (slope := gap.diff(mean)) != 0}
    # A mean that stands inside another, as in P[X > E[X]], is often best left as it is.
    outer = {mean: slope for mean, slope in slopes.items() if not any(h.has(mean) for h in means.of.values())}
    for used in (slopes, outer)[: 1 + (outer != slopes)]:
        expr = gap + sum(slope * (simplified(means.of[mean]) - mean) for mean, slope in used.items())
        if all(map(known.is_defined, used.values())) and (
            proof := find_proof(goal._replace(expr=expr), reach)
        ):
            names = listed(relation(mean, "=", Expectation(h)) for mean, h in means.of.items())
            words = "Here {}. The left side is the mean of that of {}, which holds at every outcome."
            own = goal._replace(where=where.keeping(lambda need: not need.free_symbols & random))
            link = Relation(gap, goal.operator, sp.S.Zero, own.where)
            return Argument(link, Proof(own, because(words, names, proof)), is_closed=False)
    return None


def _is_about_means(claim: GeneralClaim) -> bool:
    """Tell whether the claim has only numbers, random numbers with no named law, and unconditional means."""
    is_plain = all(kind.words <= {"random", "real", "integer"} for kind in claim.where.kinds.values())
    for node in sp.preorder_traversal(claim.formulas):
        is_known = isinstance(node, _OF_NUMBERS) or (isinstance(node, nodes.Average) and not node.given)
        is_plain &= is_known or not (isinstance(node, nodes.General | sp.Derivative) or bound_variables(node))
    return is_plain and not claim.where.laws and not claim.formulas.has(sp.oo, -sp.oo)


class _Means:
    """A new symbol for each mean. `of` gives what it is the mean of, the inner ones first."""

    def __init__(self, taken: sp.Basic) -> None:
        self.taken, self.of = taken, dict[sp.Symbol, sp.Expr]()

    def named(self, node: sp.Basic) -> sp.Basic:
        args = [self.named(arg) for arg in node.args]
        if not isinstance(node, Expectation):
            return literal(node.func, args) if args else node
        if args[0] not in self.of.values():
            self.of[fresh_symbol("m", self.taken, *self.of)] = args[0]
        return next(mean for mean, h in self.of.items() if h == args[0])


def _bounds(mean: sp.Symbol, h: sp.Expr, where: Conditions, random: set[sp.Symbol]) -> Iterator[sp.Rel]:
    """Yield bounds on a mean that hold for what is averaged: those stated, or else its sign."""
    stated = where.bounds_on(h) if h.is_Symbol else ()
    yield from (relation(mean, op, x) for op, x in stated if op[0] in "<>" and not x.free_symbols & random)
    signs = (op for op in (">", ">=") if not h.is_Symbol and prove_relation(h, op, where))
    yield from (relation(mean, op, sp.S.Zero) for op in list(signs)[:1])
