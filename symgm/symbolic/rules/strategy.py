"""The rules in the order in which they are tried, and the search that applies them.

The first rule that applies rewrites the integral or sum, and the search goes on in what that leaves. If
this leads nowhere, the next rule is tried.
"""

import sympy as sp

from symgm.formula.conditions import Conditions
from symgm.symbolic.domains import put_in
from symgm.symbolic.rules import (
    antiderivatives,
    general,
    hypergeometric_sums,
    logarithms,
    normal,
    partial_fractions,
    representations,
    substitutions,
    sums,
    tails,
)
from symgm.symbolic.rules.problem import NoRule, OpenSign, Problem, is_closed, new_variable
from symgm.symbolic.rules.values import INFINITE
from symgm.symbolic.signs import signs
from symgm.symbolic.steps import Closed, Step
from symgm.symbolic.work import spend_on

MAX_DEPTH = 14  # rules that are applied one after another
RULE_PASSES = 10  # over a node, which trying all the rules on it costs

INTEGRAL_RULES = (
    general.orientation,
    general.constant_function,
    general.inner_first,
    logarithms.poisson,
    general.piece_by_piece,
    substitutions.hyperbolic,
    tails.quantile,
    logarithms.expansion,
    tails.elementary_tails,
    normal.tail_probabilities,
    antiderivatives.gaussian,
    normal.orthant,
    tails.probability_transform,
    normal.stein,
    representations.fourier,
    substitutions.standardized,
    substitutions.exponential_on_line,
    general.linearity_on_line,
    substitutions.reflection,
    general.divergence,
    antiderivatives.power_rule,
    partial_fractions.short_rational_function,
    representations.beta_integral,
    representations.gamma_integral,
    representations.tricomi,
    antiderivatives.times_exponential,
    antiderivatives.times_sine,
    representations.kummer,
    representations.bessel,
    representations.arcsine,
    representations.sine_and_cosine_integrals,
    representations.parabolic_cylinder,
    representations.gamma_transform,
    tails.termwise,
    substitutions.square_root,
    tails.student,
    substitutions.power_of_variable,
    representations.euler,
    representations.beta_transform,
    substitutions.half_line,
    partial_fractions.rational_function,
    logarithms.from_power,
    logarithms.bose,
    substitutions.logarithm,
    logarithms.incomplete_log_moment,
    logarithms.dilogarithm,
    tails.by_parts,
    tails.against_distribution,
    tails.incomplete_gamma,
    general.linearity,
    substitutions.rationalized_power,
    partial_fractions.partial_fractions,
    substitutions.difference_of_tails,
    substitutions.shift,
    substitutions.centre,
    representations.frullani,
    substitutions.exponential,
)

SUM_RULES = (
    sums.natural_range,
    general.orientation,
    general.constant_function,
    sums.few_terms,
    sums.whole_parts,
    general.inner_first,
    general.piece_by_piece,
    logarithms.expansion,
    sums.rational_terms,
    sums.power_terms,
    hypergeometric_sums.division,
    hypergeometric_sums.hypergeometric_series,
    general.linearity,
    sums.many_terms,
)


def rewrite_fully(
    expr: sp.Expr, where: Conditions, principal: bool = False, path: tuple[sp.Expr, ...] = ()
) -> Closed:
    """Return `expr` with each integral and sum in closed form. Raises NoRule, or OpenSign."""
    found = {node: _solve_node(node, where, principal, path) for node in outermost(expr)}
    steps = tuple(step for closed in found.values() for step in closed.steps)
    value = put_in(expr, {node: closed.expr for node, closed in found.items()})
    if any(closed.expr in INFINITE for closed in found.values()):
        value = _infinite(expr, {node: x.expr for node, x in found.items() if x.expr in INFINITE}, where)
    elif not is_closed(value) or (value.has(sp.oo, -sp.oo) and value not in INFINITE):
        raise NoRule
    return Closed(value, steps)


def by_tails(node: sp.Expr, where: Conditions) -> sp.Expr | None:
    """Return ±∞ or NaN for an integral over the line whose ends settle that. Raises NoRule, or OpenSign.

    NaN stands for ∞ − ∞, as in the mean of Cauchy's law.
    """
    if not isinstance(node, sp.Integral) or node.limits[0][1:] != (-sp.oo, sp.oo) or len(node.limits) > 1:
        return None
    t = node.variables[0]
    halves = (_prepared(node.func(put_in(node.function, {t: x}), (t, 0, sp.oo)), where) for x in (t, -t))
    problems = [Problem(half, where, lambda expr, *_: expr) for half in halves]
    ends = {general.divergence.apply(problem) for problem in problems} - {None}
    if len(ends) == 1 and len({sign for p in problems for sign in signs(p.f, p.inside)}) > 1:
        return None
    return sp.Add(*ends) if ends else None


def outermost(expr: sp.Basic) -> list[sp.Expr]:
    """Return the integrals and sums in a formula that lie within no other."""
    if isinstance(expr, sp.Integral | sp.Sum):
        return [expr]
    return list(dict.fromkeys(node for arg in expr.args for node in outermost(arg)))


def _infinite(expr: sp.Expr, divergent: dict[sp.Expr, sp.Expr], where: Conditions) -> sp.Expr:
    """Return the value of a linear combination of nodes of which some diverge, all with one sign."""
    x = sp.Dummy()
    found: set[int] = set()
    for node, value in divergent.items():
        weight = put_in(expr, {node: x * sp.sign(value)}).diff(x)
        possible = signs(weight, where)
        if weight.has(x, sp.Integral, sp.Sum) or possible == {0}:
            raise NoRule
        if len(possible) > 1:
            raise OpenSign(weight if 1 in possible else -weight)
        found |= possible
    if len(found) > 1:
        raise NoRule
    return found.pop() * sp.oo


def _solve_node(node: sp.Expr, where: Conditions, principal: bool, path: tuple[sp.Expr, ...]) -> Closed:
    """Apply the first rule that leads to a closed form. `path` holds the nodes that this one came from."""
    if node in path or len(path) > MAX_DEPTH or any(len(limits) != 3 for limits in node.limits):
        raise NoRule
    path += (node,)
    spend_on(node, RULE_PASSES)
    problem = Problem(
        _prepared(node, where), where, lambda x, w, pv: rewrite_fully(x, w, pv, path).expr, principal
    )
    for rule in SUM_RULES if problem.is_sum else INTEGRAL_RULES:
        try:
            if (rewritten := rule.apply(problem)) is not None:
                rest = rewrite_fully(rewritten, where, principal, path)
                return Closed(rest.expr, (Step(rule.name, node, rewritten), *rest.steps))
        except NoRule:
            if rule in _DECISIVE:
                raise
    raise NoRule


# Once one of these fails, what the later rules rely on has not been shown.
_DECISIVE = (
    general.orientation,
    general.inner_first,
    general.piece_by_piece,
    substitutions.exponential_on_line,
    substitutions.reflection,
    general.divergence,
)


def _prepared(node: sp.Expr, where: Conditions) -> sp.Expr:
    """Return the node with a variable of which the conditions and the limits say nothing."""
    [(t, low, high)] = node.limits
    if not (t in where.all_symbols or sp.Tuple(low, high).has(t)):
        return node
    variable = new_variable(node, where)
    return node.func(put_in(node.function, {t: variable}), (variable, low, high))
