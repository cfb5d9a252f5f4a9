"""Formulas in a law's variable T and in its parameters, compiled for evaluation at many values of each."""

from collections.abc import Callable, Sequence
from functools import cached_property

import sympy as sp
from flint import acb, arb, ctx

from symgm.errors import NotComputed
from symgm.formula.nodes import JUMPS
from symgm.laws.law import T
from symgm.minimax.bayes.arrays import Function
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.compile import compile_ball, is_costly, with_names
from symgm.numeric.exact import exactly_at
from symgm.numeric.models.arithmetic import FUNCTIONS
from symgm.numeric.models.complex_box import Box
from symgm.numeric.models.exact_constants import ball, rationals
from symgm.numeric.route import Balls


def function_of_t(formula: sp.Expr, point: Balls) -> Function:
    """Return the formula as a function of T, at the parameter values `point`."""
    constant, formula = formula.as_independent(T, as_Add=False)  # which may be a costly integral
    factor, jumps = ball(constant, point), formula.has(*JUMPS)
    f, values = compile_ball(formula, (T, *point)), tuple(point.values())

    def at(t: arb) -> arb:
        value = f(t, *values)
        if jumps and t.is_integer() and value.rel_accuracy_bits() < ctx.prec // 2:  # as floor(T/10) at 10
            value = ball(exactly_at(formula, rationals(here := {T: t, **point})), here)
        return factor * value

    return at


class StagedFormulas:
    """Formulas whose subexpressions in T alone, and in the `parameters` alone, are computed only once."""

    def __init__(self, formulas: sp.Tuple, parameters: Sequence[sp.Symbol]) -> None:
        self.formulas, self.parameters = formulas, tuple(parameters)
        in_t, in_parameters = dict[sp.Basic, sp.Symbol](), dict[sp.Basic, sp.Symbol]()
        mixed = with_names(formulas, [T], in_parameters)
        mixed = with_names(mixed, [*parameters, *in_parameters.values()], in_t)
        if is_costly(mixed):
            raise NotComputed("a mass function's terms are sums or integrals")
        rest = mixed, (*in_parameters.values(), *in_t.values())
        self._stages = (sp.Tuple(*in_parameters), self.parameters), rest
        self._in_t = [function_of_t(formula, {}) for formula in in_t]
        self._real = [compile_ball(*stage) for stage in self._stages]

    def at_t(self, t: arb) -> list[arb]:
        """Return the values of the subexpressions in T alone."""
        return [f(t) for f in self._in_t]

    def at(self, values: Sequence[arb]) -> Callable[[Sequence[arb]], list[arb]]:
        """Return the formulas at these values of the parameters, as a function of what `at_t` returns."""
        shared, rest = self._real[0](*values), self._real[1]
        return lambda in_t: rest(*shared, *in_t)

    def on(self, regions: Sequence[acb]) -> Callable[[Sequence[arb]], list[acb]]:
        """Return the same for complex parameters. Inconclusive is raised unless it is analytic in them."""
        shared, rest = self._complex[0](*(Box(acb(0), 0, z) for z in regions)), self._complex[1]
        return lambda in_t: [x.values() if isinstance(x, Box) else acb(x) for x in rest(*shared, *in_t)]

    @cached_property
    def _complex(self) -> list[Callable[..., list[Box | arb]]]:
        somewhere = dict.fromkeys((T, *self.parameters), arb(0.5))
        if any(Univariate(self.formulas, x, somewhere).opaque for x in self.parameters):
            raise NotComputed("a law is not known to be analytic in its parameters")
        return [compile_ball(*stage, FUNCTIONS) for stage in self._stages]
