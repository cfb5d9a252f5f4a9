"""The seven quantities of a law or a class, as formulas; and the true risks for Python's callers.

The true risks have no closed form. They are nodes that hold their problem, and are evaluated like any
function.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import sympy as sp
from flint import arb, ctx

from symgm.errors import NO_VALUE, InputError, NotComputed
from symgm.formula.literal import put
from symgm.formula.nodes import Argmax
from symgm.heuristics.estimate import admit_estimate
from symgm.laws.law import Atom, Mass
from symgm.laws.prior_class import Ranging
from symgm.minimax.bayes.bayes_rule import Rule, rule_of
from symgm.minimax.bound.linear_bound import QUANTITIES, Bound, derive
from symgm.minimax.brackets import outwards
from symgm.minimax.problem import Problem, problem_of
from symgm.numeric.enclose import GUARD_BITS
from symgm.numeric.models.exact_constants import ball, exact
from symgm.numeric.route import Balls, SelfEnclosing

if TYPE_CHECKING:  # these import NumPy, which most commands do without
    from symgm.minimax.single import Peak
    from symgm.minimax.solution import Solution

NAMES = (*QUANTITIES, "bayes_risk", "minimax_risk", "rho")
TOLERANCE = 1e-9
LEAST_TOLERANCE = 1e-120
ROUNDING_BITS = 8  # beyond those asked for, so that a value seldom straddles a rounding boundary


def quantity(bound: Bound, name: str) -> sp.Expr:
    """One of NAMES, in symgm's own symbols."""
    if name in QUANTITIES:
        return bound.formula(name)
    if name == "bayes_risk" and not bound.family.is_single:
        raise InputError("bayes_risk is that of a single law; a class has a minimax_risk")
    problem = problem_of(bound)
    first, *others = _parts(problem) if bound.family.is_single else [None]
    if isinstance(first, Atom) and not others:  # under a normal prior, the Bayes rule is linear
        risk = problem.dim * problem.noise * first.shift / (1 + first.shift)
    else:
        risk = (BayesRisk if bound.family.is_single else MinimaxRisk)(_Held(problem), *problem.symbols)
    return bound.formula("linear_risk") / risk if name == "rho" else risk


def bayes_risk(law: Any, where: Any = "", dim: Any = None, psi: Any = None, sigma: Any = None) -> sp.Expr:
    """The Bayes risk of a law, as a formula in its parameters that `evaluate`, `table` and `plot` take."""
    return quantity(derive(law, "", where, dim, psi, sigma), "bayes_risk")


def bayes_rule(law: Any, where: Any = "", dim: Any = None, psi: Any = None, sigma: Any = None) -> Rule:
    """The Bayes rule of a law."""
    problem = problem_of(bound := derive(law, "", where, dim, psi, sigma))
    if not bound.family.is_single:
        raise InputError("a Bayes rule is that of a single law; `minimax_solution` gives a class's rule")
    problem.require_numbers()
    return rule_of(problem, [(part, sp.S.One) for part in _parts(problem)])


def minimax_solution(law: Any, over: Any = "", *, tolerance: float = TOLERANCE, **model: Any) -> "Solution":
    """The Γ-minimax risk, rule and least favorable mixture of a class, given as to or by `derive`."""
    if not LEAST_TOLERANCE <= tolerance < 1:
        raise InputError(f"the tolerance must be at least {LEAST_TOLERANCE:g} and below 1, not {tolerance}")
    return _solved(
        problem_of(law if isinstance(law, Bound) else derive(law, over, **model)), float(tolerance)
    )


class _Held(sp.Atom):
    """A problem as a leaf of a formula."""

    __slots__ = ("problem",)
    problem: Problem

    def __new__(cls, problem: Problem) -> "_Held":
        held = super().__new__(cls)
        held.problem = problem
        return held

    def __getnewargs__(self) -> tuple[Problem]:
        return (self.problem,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Held) and self.problem == other.problem

    def __hash__(self) -> int:
        return hash(self.problem)

    def _hashable_content(self) -> tuple[str]:
        """By which SymPy sorts; too slow for hashing."""
        return (repr(self.problem),)

    def _sympystr(self, _: Any) -> str:
        return str(self.problem.family.law.written or self.problem.radius)


class _Risk(sp.Expr, SelfEnclosing):
    """The arguments are the problem, and a formula for each of its symbols."""

    is_commutative = is_real = True
    name: str
    latex: str

    @property
    def problem(self) -> Problem:
        return self.args[0].problem

    def _sympystr(self, _: Any) -> str:
        return self.name

    def _latex(self, _: Any) -> str:
        return self.latex

    def _eval_derivative(self, x: sp.Symbol) -> None:
        """There is no formula for it."""

    def _values(self, point: Balls) -> dict[sp.Symbol, arb]:
        return {
            x: point[arg] if arg in point else ball(arg, point)
            for x, arg in zip(self.problem.symbols, self.args[1:], strict=True)
        }

    def enclose(self, point: Balls) -> arb:
        values = self._values(point)
        if not all(
            x.is_finite() and (x.is_exact() or x.rel_accuracy_bits() > ctx.prec // 2) for x in values.values()
        ):
            return arb.nan()
        return self._enclose(values, max(ctx.prec - GUARD_BITS, 16) + ROUNDING_BITS)

    def _enclose(self, values: Balls, bits: int) -> arb:
        raise NotImplementedError


class BayesRisk(_Risk):
    name, latex = "bayes_risk", r"r(\pi)"

    def _enclose(self, values: Balls, bits: int) -> arb:
        from symgm.minimax.single import enclose_risk

        problem = self.problem
        kernel = replace(problem, dim=put(problem.dim, _rationals(values))).kernel()
        return enclose_risk(kernel, _parts(problem), values, bits + 2) * ball(problem.noise, values)

    def for_mpmath(self) -> sp.Expr | None:
        """The same as a function of the mpmath route, if the law has finitely many values."""
        problem = self.problem.subs(dict(zip(self.problem.symbols, self.args[1:], strict=True)))
        if not all(isinstance(part, Atom) for part in _parts(problem)):
            return None
        weights, taus = zip(*((part.weight, part.shift) for part in _parts(problem)), strict=True)
        return problem.noise * sp.Function("normal_mixture_risk")(problem.dim, weights, taus)

    def extremum(self, node: sp.Expr, point: Balls) -> arb | None:
        """A Sup or Argmax of this node, where it can be proven."""
        [(x, low, high)], discrete = (
            node.limits,
            all(isinstance(p, Atom | Mass) for p in _parts(self.problem)),
        )
        if not discrete or low.is_infinite or not all(map(_is_rational, point.values())):
            return None
        numbers, bits = _rationals(point), ctx.prec - GUARD_BITS + ROUNDING_BITS
        low, high = put(low, numbers), put(high, numbers)
        inner = put(sp.Tuple(*self.args[1:]), {y: value for y, value in numbers.items() if y != x})
        problem = self.problem.subs(dict(zip(self.problem.symbols, inner, strict=True)))
        if sp.Tuple(problem.dim, problem.noise).has(x) or x not in problem.symbols or not low < high:
            return None
        family = replace(problem.family, ranges=(Ranging(x, low, high, False, False),))
        try:
            peak = _peak(replace(problem, family=family))
            if isinstance(node, Argmax):
                return ball(low, {}) + ball(peak.block.axes[0].span, {}) * peak.where(bits + 8)
            return peak.value(bits + 2) * ball(problem.noise, {})
        except NO_VALUE:
            return None


class MinimaxRisk(_Risk):
    name, latex = "minimax_risk", r"r_\Gamma"

    def _enclose(self, values: Balls, bits: int) -> arb:
        found = _solved(self.problem.subs(_rationals(values)), max(2.0**-bits, LEAST_TOLERANCE))
        if not (found.certified and all(map(_is_rational, values.values()))):
            admit_estimate()
        if not found.high - found.low < found.low * arb(2) ** (ROUNDING_BITS - bits):
            lower, upper = outwards(found.low, found.high, 17)
            raise NotComputed(f"the minimax risk is only known to lie between {lower} and {upper}")
        return found.low.union(found.high)


def _parts(problem: Problem) -> tuple:
    return tuple(part.moved(problem.scale, sp.S.Zero) for part in problem.family.law.parts)


def _is_rational(value: arb) -> bool:
    return not isinstance(exact(value), arb)


def _rationals(values: Balls) -> Mapping[sp.Symbol, sp.Rational]:
    """The exact values, or else the balls' middles."""
    found = {x: exact(value if _is_rational(value) else value.mid()) for x, value in values.items()}
    return {x: sp.Rational(int(value.p), int(value.q)) for x, value in found.items()}


@lru_cache(maxsize=16)
def _solved(problem: Problem, tolerance: float) -> "Solution":
    from symgm.minimax.solve import solve

    return solve(problem, tolerance)


@lru_cache(maxsize=16)
def _peak(problem: Problem) -> "Peak":
    from symgm.minimax.members.extreme_points import members_of
    from symgm.minimax.single import Peak

    return Peak(problem.kernel(), members_of(problem.family, problem.scale, apart=False).blocks[0])
