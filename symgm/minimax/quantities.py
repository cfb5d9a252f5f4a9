"""The public functions for Bayes and minimax risks, and the seven quantities of a class as formulas.

The true risks have no closed form. They are SymPy nodes that hold their problem, and are evaluated like any
function. The solvers are imported late, since they need NumPy, which most commands do without.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import sympy as sp
from flint import arb, ctx

from symgm.errors import InputError
from symgm.formula.literal import put
from symgm.formula.nodes import Argmax
from symgm.heuristics.estimate import admit_estimate
from symgm.laws.law import Atom
from symgm.laws.prior_class import ParameterRange
from symgm.minimax.bound.linear_bound import QUANTITIES, Bound, Input, derive
from symgm.minimax.problem import RiskProblem, problem_of
from symgm.numeric.enclose import GUARD_BITS
from symgm.numeric.models.exact_constants import ball, rationals
from symgm.numeric.route import Balls, SelfEnclosing

if TYPE_CHECKING:
    from symgm.minimax.bayes_rule import BayesRule
    from symgm.minimax.solution import Solution

NAMES = (*QUANTITIES, "bayes_risk", "minimax_risk", "rho")
TOLERANCE, LEAST_TOLERANCE = 1e-9, 1e-120  # the default relative width of a bracket, and the least
ROUNDING_BITS = 8  # beyond those asked for, so that a value seldom straddles a rounding boundary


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
        risk = (BayesRisk if bound.family.is_single else MinimaxRisk)(_ProblemLeaf(problem), *problem.symbols)
    return bound.formula("linear_risk") / risk if name == "rho" else risk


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
    from symgm.minimax.bayes_rule import rule_of

    problem = problem_of(bound := derive(law, "", where, dim, psi, sigma))
    if not bound.family.is_single:
        raise InputError("a Bayes rule is that of a single law; `minimax_solution` gives a class's rule")
    problem.require_numbers()
    return rule_of(problem, [(part, sp.S.One) for part in problem.parts])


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


class _ProblemLeaf(sp.Atom):
    __slots__ = ("problem",)
    problem: RiskProblem

    def __new__(cls, problem: RiskProblem) -> "_ProblemLeaf":
        leaf = super().__new__(cls)
        leaf.problem = problem
        return leaf

    def __getnewargs__(self) -> tuple[RiskProblem]:
        return (self.problem,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ProblemLeaf) and self.problem == other.problem

    def __hash__(self) -> int:
        return hash(self.problem)

    def _hashable_content(self) -> tuple[str]:
        return (repr(self.problem),)  # SymPy sorts by this; it is too slow for hashing

    def _sympystr(self, _: object) -> str:
        return str(self.problem.family.law.written or self.problem.radius)


class _RiskNode(sp.Expr, SelfEnclosing):
    """The arguments are the problem, and a formula for each of its symbols."""

    is_commutative = is_real = True
    name: str
    latex: str

    @property
    def problem(self) -> RiskProblem:
        return self.args[0].problem

    def _sympystr(self, _: object) -> str:
        return self.name

    def _latex(self, _: object) -> str:
        return self.latex

    def _eval_derivative(self, x: sp.Symbol) -> None:
        """Leave the derivative unevaluated."""

    def enclose(self, point: Balls) -> arb:
        pairs = zip(self.problem.symbols, self.args[1:], strict=True)
        values = {x: point[arg] if arg in point else ball(arg, point) for x, arg in pairs}
        are_tight = (x.is_exact() or x.rel_accuracy_bits() > ctx.prec // 2 for x in values.values())
        if not (all(x.is_finite() for x in values.values()) and all(are_tight)):
            return arb.nan()
        numbers = rationals({x: value.mid() for x, value in values.items()}) | rationals(values)
        return self._enclose(values, numbers, max(ctx.prec - GUARD_BITS, 16) + ROUNDING_BITS)

    def _enclose(self, values: Balls, numbers: dict[sp.Symbol, sp.Expr], bits: int) -> arb:
        """Return the risk, given the symbols' `values`, and `numbers` that are these or their midpoints."""
        raise NotImplementedError


class BayesRisk(_RiskNode):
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


class MinimaxRisk(_RiskNode):
    name, latex = "minimax_risk", r"r_\Gamma"

    def _enclose(self, values: Balls, numbers: dict[sp.Symbol, sp.Expr], bits: int) -> arb:
        from symgm.minimax.solve import solve

        found = solve(self.problem.subs(numbers), max(2.0**-bits, LEAST_TOLERANCE))
        if not found.certified or numbers != rationals(values):
            admit_estimate()
        found.require_within(arb(2) ** (ROUNDING_BITS - bits), 17)
        return found.low.union(found.high)
