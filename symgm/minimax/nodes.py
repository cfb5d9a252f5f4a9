"""The base of the quantities that have no closed form.

They are SymPy nodes that hold their problem, and are evaluated like any function.
"""

from dataclasses import replace
from typing import Any

import sympy as sp
from flint import arb, ctx

from symgm.errors import Undefined
from symgm.formula.literal import put
from symgm.formula.nodes import RuleRisk, RuleShare
from symgm.minimax.problem import RiskProblem
from symgm.numeric.enclose import GUARD_BITS
from symgm.numeric.models.exact_constants import ball, rationals
from symgm.numeric.route import Balls, SelfEnclosing

ROUNDING_BITS = 8  # beyond those asked for, so that a value seldom straddles a rounding boundary

_PLACE = sp.Dummy("place", real=True)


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


class RiskNode(sp.Expr, SelfEnclosing):
    """The arguments are the problem, and a formula for each of its symbols."""

    is_commutative = is_real = True
    name: str
    latex: str

    @classmethod
    def of(cls, problem: RiskProblem, *more: sp.Expr) -> sp.Expr:
        """Return the node as a formula in the problem's own symbols."""
        return cls(_ProblemLeaf(problem), *problem.symbols, *more)

    @property
    def inputs(self) -> tuple[sp.Symbol, ...]:
        return self.problem.symbols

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
        pairs = zip(self.inputs, self.args[1:], strict=True)
        values = {x: point[arg] if arg in point else ball(arg, point) for x, arg in pairs}
        are_tight = (x.is_exact() or x.rel_accuracy_bits() > ctx.prec // 2 for x in values.values())
        if not (all(x.is_finite() for x in values.values()) and all(are_tight)):
            return arb.nan()
        numbers = rationals({x: value.mid() for x, value in values.items()}) | rationals(values)
        return self._enclose(values, numbers, max(ctx.prec - GUARD_BITS, 16) + ROUNDING_BITS)

    def _enclose(self, values: Balls, numbers: dict[sp.Symbol, sp.Expr], bits: int) -> arb:
        """Return the risk, given the symbols' `values`, and `numbers` that are these or their midpoints."""
        raise NotImplementedError


class RuleNode(RiskNode):
    """A rule's risk or its share. A last argument is ‖θ‖² or ‖X‖²."""

    is_risk: bool

    @property
    def inputs(self) -> tuple[sp.Symbol, ...]:
        return (*self.problem.symbols, _PLACE)

    def _sympystr(self, printer: Any) -> str:
        return f"{self.name}({printer._print(self.args[-1])})"

    def _latex(self, printer: Any) -> str:
        return printer._print((RuleRisk if self.is_risk else RuleShare)(self.args[-1]))

    def _enclose(self, values: Balls, numbers: dict[sp.Symbol, sp.Expr], bits: int) -> arb:
        others = {x: value for x, value in values.items() if x != _PLACE}
        if values[_PLACE] < 0:
            raise Undefined(f"{self.name} takes a squared length, which cannot be negative")
        if not values[_PLACE] >= 0:
            return arb.nan()
        problem, noise = (
            replace(self.problem, dim=put(self.problem.dim, numbers)),
            ball(self.problem.noise, others),
        )
        return self._rescaled(problem, others, values[_PLACE] / noise, bits) * (noise if self.is_risk else 1)

    def _rescaled(self, problem: RiskProblem, values: Balls, at: arb, bits: int) -> arb:
        """Return the value in the model with σ = 1."""
        raise NotImplementedError
