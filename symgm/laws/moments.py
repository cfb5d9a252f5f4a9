"""Moments, with the condition under which they are infinite.

That condition comes from the index of the tail, lim t·f′(t)/f(t), which is −∞ if the tail is light.
"""

from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symgm.budget import counted_cache
from symgm.errors import NO_VALUE
from symgm.formula.conditions import Conditions
from symgm.formula.literal import folded
from symgm.formula.rewrite import relation
from symgm.laws.constraints import is_implied, sign_condition
from symgm.laws.expectation import part_expectation
from symgm.laws.law import NON_SMOOTH, TAU, Density, Law, Mass, Part, T, Transform, log_derivative
from symgm.symbolic.calculus import leading_term, limit
from symgm.symbolic.steps import Step

# Functions that bring no logarithm into a tail, which could make a borderline moment finite.
_POWER_LIKE = (sp.exp, sp.gamma, sp.beta, sp.binomial, sp.factorial, sp.rf, sp.Piecewise, sp.Abs)


class Moment(NamedTuple):
    """A moment that is infinite where the condition `infinite` holds, and has this `value` elsewhere."""

    value: sp.Expr
    infinite: Boolean = sp.false
    steps: tuple[Step, ...] = ()

    def cases(self, finite: sp.Expr, infinite: sp.Expr) -> sp.Expr:
        """Return the formula that is `finite` where the moment is finite, and `infinite` elsewhere."""
        return sp.Piecewise((finite, sp.Not(self.infinite)), (infinite, True))

    def finite(self, where: Conditions) -> Conditions:
        """Return the conditions, with the inequalities that make the moment finite."""
        needs = sp.And.make_args(sp.Not(self.infinite).to_nnf())
        return where & Conditions(tuple(need for need in needs if need.is_Relational))


def law_moment(law: Law, power: int, where: Conditions) -> Moment:
    """Return E τ^power under the law."""
    value, infinite = sp.S.Zero, sp.false
    steps: tuple[Step, ...] = ()
    for part in law.parts:
        found = moment(part, power, where)
        if found.infinite is not sp.false:
            infinite |= found.infinite & positivity_condition(part.weight, True, where)
        value, steps = value + part.weight * found.value, steps + found.steps
    return Moment(value, infinite, steps)


@counted_cache(64)  # the mean, the orders and each limit ask for the same ones
def moment(part: Part, power: int, where: Conditions) -> Moment:
    """Return E τ^power under one part of a law, without its weight."""
    if part.shift == 0 and part.scale not in (0, 1):
        unit = moment(replace(part, scale=sp.S.One), power, where)
        return unit._replace(value=part.scale**power * unit.value)
    infinite = _divergence(part, power, where)
    if infinite is sp.true:
        return Moment(sp.S.Zero, infinite)
    # On the named laws, SymPy's slow integrator finds nothing that the rules miss.
    found = part_expectation(
        part, TAU**power, Moment(sp.S.Zero, infinite).finite(where), sympy=not part.named
    )
    value, also_infinite, _ = split_infinite(found.expr)
    return Moment(value, infinite | also_infinite, found.steps)


def split_infinite(value: sp.Expr) -> Moment:
    """Split a formula that may be ∞ into its finite value and the condition under which it is infinite."""
    whole = folded(value)
    cases = whole.args if isinstance(whole, sp.Piecewise) else [(whole, sp.true)]
    finite, infinite, earlier = [], sp.false, sp.false
    for branch, case in cases:
        if any(factor.is_infinite for term in sp.Add.make_args(branch) for factor in sp.Mul.make_args(term)):
            infinite |= case & ~earlier
        else:
            finite.append((branch, case))
        earlier |= case
    if infinite is sp.false:
        return Moment(value)
    if not finite:
        return Moment(sp.S.Zero, sp.true)
    return Moment(sp.Piecewise(*finite[:-1], (finite[-1][0], True)), infinite)


def positivity_condition(gap: sp.Expr, strict: bool, where: Conditions) -> Boolean:
    """Return the condition gap > 0, or gap ≥ 0 unless `strict`; true or false if the conditions settle it."""
    if isinstance(gap, sp.Piecewise):
        cases = sp.piecewise_exclusive(gap, skip_nan=True).args
        return sp.Or(*(case & positivity_condition(value, strict, where) for value, case in cases))
    if is_implied(relation(gap, ">" if strict else ">=", sp.S.Zero), where):
        return sp.true
    is_false = is_implied(relation(gap, "<=" if strict else "<", sp.S.Zero), where)
    return sp.false if is_false else sign_condition(gap, strict, where)


def _divergence(part: Part, power: int, where: Conditions) -> Boolean:
    """Return where E τ^power is infinite: through the far tail if power > 0, or near τ = 0 if it is −1."""
    if isinstance(part, Density | Mass) and power > 0 and part.high == sp.oo:
        return _diverges(part.f * T**power, T * part.slope + power, sp.oo, where)
    if isinstance(part, Density) and power < 0 and part.value.subs(T, part.low) == 0:
        offset = T - part.low
        return _diverges(part.f / offset, offset * part.slope - 1, part.low, where)
    if isinstance(part, Transform) and power < 0 and part.shift == 0:
        return _diverges(part.laplace, T * log_derivative(part.laplace, T), sp.oo, where)
    return sp.false


def _diverges(f: sp.Expr, elasticity: sp.Expr, end: sp.Expr, where: Conditions) -> Boolean:
    """Return the condition under which ∫f is shown to diverge at this end.

    There, `elasticity` tends to the index of regular variation of f.
    """
    side = None if end == sp.oo else "+"
    try:
        if f.has(*NON_SMOOTH) and leading_term(f, T, end, where, side) == 0:
            return sp.false
        index = limit(elasticity, T, end, where, side)
        functions = [node for node in f.atoms(sp.Function) if node.has(T)]
        borderline = all(isinstance(node, _POWER_LIKE) for node in functions)
        if not borderline and end == sp.oo and not index.has(sp.oo, -sp.oo):
            borderline = limit(f * T**-index * sp.log(T), T, end, where) != 0
    except NO_VALUE:  # with no index, the integral itself must show whether it converges
        return sp.false
    return positivity_condition(folded(index + 1 if end == sp.oo else -index - 1), not borderline, where)
