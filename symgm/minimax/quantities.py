"""The public functions for Bayes and minimax risks, and the quantities of a class as formulas.

The true risks have no closed form, and are nodes as in nodes.py. The solvers are imported late, since they
need NumPy, which most commands do without.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import sympy as sp
from flint import arb, ctx

from symgm.errors import InputError
from symgm.formula.literal import provided, put
from symgm.formula.nodes import Argmax, RuleRisk, RuleShare
from symgm.formula.rewrite import relation
from symgm.heuristics.estimate import admit_estimate
from symgm.laws.law import Atom
from symgm.laws.prior_class import ParameterRange
from symgm.minimax.bound.linear_bound import QUANTITIES, Bound, Input, derive
from symgm.minimax.nodes import ROUNDING_BITS, RiskNode, RuleNode
from symgm.minimax.problem import RiskProblem, problem_of
from symgm.numeric.enclose import GUARD_BITS
from symgm.numeric.models.exact_constants import ball, rationals
from symgm.numeric.route import Balls

if TYPE_CHECKING:
    from symgm.minimax.bayes_rule import BayesRule
    from symgm.minimax.solution import Solution

NAMES = (*QUANTITIES, "bayes_risk", "minimax_risk", "rho")
TOLERANCE, LEAST_TOLERANCE = 1e-9, 1e-120  # the default relative width of a bracket, and the least


def quantity(bound: Bound, name: str) -> sp.Expr:
    """Return the formula for one of NAMES, in symgm's own symbols."""
    if name in QUANTITIES:
        return bound.formula(name)
    if name == "bayes_risk" and not bound.family.is_single:
        raise InputError("bayes_risk is that of a single law; a class has a minimax_risk")
    problem = problem_of(bound)
    first, *others = problem.parts if bound.family.is_single else [None]
    if isinstance(first, Atom) and not others:  # under a normal prior, the Bayes rule is linear
        risk = problem.dim * problem.noise * first.shift / (1 + first.shift)
    else:
        risk = (BayesRisk if bound.family.is_single else MinimaxRisk).of(problem)
    return bound.formula("linear_risk") / risk if name == "rho" else risk


def rule_quantity(bound: Bound, call: RuleShare | RuleRisk) -> sp.Expr:
    """Return the formula for a call, of the law's Bayes rule or else of the class's Γ-minimax rule."""
    from symgm.minimax.bayes_rule import risk_of_law, share_formula

    problem, [at], is_risk = problem_of(bound), call.args, isinstance(call, RuleRisk)
    if not bound.family.is_single:
        return (MinimaxRuleRisk if is_risk else MinimaxRuleShare).of(problem, at)
    if is_risk:
        return risk_of_law(problem, at)
    return provided(share_formula(problem, at), [relation(at, ">=", sp.S.Zero)])


def bayes_risk(
    law: Input, where: Input = "", dim: Input = None, psi: Input = None, sigma: Input = None
) -> sp.Expr:
    """Return the Bayes risk of a law, as a formula in its parameters. The arguments are those of `derive`.

    >>> bayes_risk("Point(3)", dim=2)
    3/2
    """
    return quantity(derive(law, "", where, dim, psi, sigma), "bayes_risk")


def bayes_rule(
    law: Input, where: Input = "", dim: Input = None, psi: Input = None, sigma: Input = None
) -> "BayesRule":
    """Return the Bayes rule of a law with no free symbol. The arguments are those of `derive`.

    >>> bayes_rule("Point(3)").share
    3/4
    """
    from symgm.minimax.bayes_rule import BayesRule

    problem = problem_of(bound := derive(law, "", where, dim, psi, sigma))
    if not bound.family.is_single:
        raise InputError("a Bayes rule is that of a single law; `minimax_solution` gives a class's rule")
    problem.require_numbers()
    return BayesRule(problem)


def minimax_solution(
    law: Input, over: Input = "", *, tolerance: float = TOLERANCE, **model: Input
) -> "Solution":
    """Return the Γ-minimax risk, rule and least favorable mixture of a class, given as to or by `derive`.

    >>> round(float(minimax_solution("Bounded(1)").lower), 6)
    0.4496
    """
    from symgm.minimax.solve import solve

    if not LEAST_TOLERANCE <= tolerance < 1:
        raise InputError(f"the tolerance must be at least {LEAST_TOLERANCE:g} and below 1, not {tolerance}")
    return solve(problem_of(law if isinstance(law, Bound) else derive(law, over, **model)), float(tolerance))


class BayesRisk(RiskNode):
    name, latex = "bayes_risk", r"r(\pi)"

    def _enclose(self, values: Balls, numbers: dict[sp.Symbol, sp.Expr], bits: int) -> arb:
        from symgm.minimax.single import single_bayes_risk

        problem = replace(self.problem, dim=put(self.problem.dim, numbers))
        return single_bayes_risk(problem, values, bits + 2) * ball(problem.noise, values)

    def for_mpmath(self) -> sp.Expr | None:
        """Return the same risk as a function of the mpmath route, if the law has finitely many values."""
        problem = self.problem.subs(dict(zip(self.problem.symbols, self.args[1:], strict=True)))
        if not all(isinstance(part, Atom) for part in problem.parts):
            return None
        weights, taus = zip(*((part.weight, part.shift) for part in problem.parts), strict=True)
        return problem.noise * sp.Function("normal_mixture_risk")(problem.dim, weights, taus)

    def extremum(self, node: sp.Expr, point: Balls) -> arb | None:
        from symgm.minimax.single import largest_bayes_risk

        [(x, low, high)] = node.limits
        if low.is_infinite or len(numbers := rationals(point)) < len(point):
            return None
        low, high = put(low, numbers), put(high, numbers)
        inner = put(sp.Tuple(*self.args[1:]), {y: value for y, value in numbers.items() if y != x})
        problem = self.problem.subs(dict(zip(self.problem.symbols, inner, strict=True)))
        if sp.Tuple(problem.dim, problem.noise).has(x) or x not in problem.symbols or not low < high:
            return None
        family = replace(problem.family, ranges=(ParameterRange(x, low, high, False, False),))
        bits = ctx.prec - GUARD_BITS + ROUNDING_BITS
        return largest_bayes_risk(replace(problem, family=family), bits, isinstance(node, Argmax))


class MinimaxRisk(RiskNode):
    name, latex = "minimax_risk", r"r_\Gamma"

    def _enclose(self, values: Balls, numbers: dict[sp.Symbol, sp.Expr], bits: int) -> arb:
        from symgm.minimax.solve import solve

        found = solve(self.problem.subs(numbers), max(2.0**-bits, LEAST_TOLERANCE))
        if not found.certified or numbers != rationals(values):
            admit_estimate()
        found.require_within(arb(2) ** (ROUNDING_BITS - bits), 17)
        return found.low.union(found.high)


class MinimaxRuleValue(RuleNode):
    """A value of the class's Γ-minimax rule."""

    def _rescaled(self, problem: RiskProblem, values: Balls, at: arb, bits: int) -> arb:
        from symgm.minimax.true_rule import minimax_rule_value

        numbers = rationals({x: value.mid() for x, value in values.items()}) | rationals(values)
        if numbers != rationals(values):
            admit_estimate()
        return minimax_rule_value(problem.subs(numbers), self.is_risk, at, bits)


class MinimaxRuleShare(MinimaxRuleValue):
    name, is_risk = "rule_share", False


class MinimaxRuleRisk(MinimaxRuleValue):
    name, is_risk = "rule_risk", True
