"""Formulas in T and in a class's axes, compiled for many values of each.

What depends on T alone is computed once for each term of a sum, and what depends on the axes alone once for
each member. Axes are real balls, or else complex boxes.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import sympy as sp
from flint import acb, arb, ctx

from symgm.errors import NotComputed
from symgm.formula.nodes import JUMPS
from symgm.laws.law import T
from symgm.numeric.calculus.univariate import Curve
from symgm.numeric.compile import compile_ball
from symgm.numeric.exact import substitute
from symgm.numeric.models.arithmetic import FUNCTIONS
from symgm.numeric.models.complex_box import Box
from symgm.numeric.models.exact_constants import ball, rationals
from symgm.numeric.route import Balls

Term = Callable[[Sequence[arb]], list[Any]]  # from the `constants` of one value of T


def function_of_t(formula: sp.Expr, point: Balls) -> Callable[[arb], arb]:
    """No ball tells on which side of a jump T lies, as for floor(T/10) at 10, so it is then taken exactly."""
    f, values, jumps = compile_ball(formula, (T, *point)), tuple(point.values()), formula.has(*JUMPS)

    def at(t: arb) -> arb:
        value = f(t, *values)
        if jumps and t.is_integer() and value.rel_accuracy_bits() < ctx.prec // 2:
            return ball(substitute(formula, rationals(here := {T: t, **point})), here)
        return value

    return at


class Separated:
    def __init__(self, formulas: sp.Tuple, symbols: Sequence[sp.Symbol]) -> None:
        self.formulas, self.symbols = formulas, tuple(symbols)
        own, shared = dict[sp.Expr, sp.Symbol](), dict[sp.Basic, sp.Symbol]()

        def outline(node: sp.Basic) -> sp.Basic:
            if node.is_Rational or not (node.args or node.is_Symbol):
                return node
            if isinstance(node, sp.Expr) and T not in node.free_symbols:
                return shared.setdefault(node, sp.Dummy())
            if isinstance(node, sp.Expr) and node.free_symbols == {T}:
                return own.setdefault(node, sp.Dummy())
            if isinstance(node, sp.Sum | sp.Integral):
                raise NotComputed("a mass function's terms are sums or integrals")
            return node.func(
                *map(outline, node.args), **({} if isinstance(node, sp.Tuple) else {"evaluate": False})
            )

        mixed = outline(formulas)
        self.stages = (sp.Tuple(*shared), self.symbols), (mixed, (*shared.values(), *own.values()))
        self._own = [function_of_t(formula, {}) for formula in own]
        self._real = [compile_ball(*stage) for stage in self.stages]

    def constants(self, t: arb) -> list[arb]:
        return [f(t) for f in self._own]

    @cached_property
    def _complex(self) -> list[Callable[..., Any]]:
        somewhere = dict.fromkeys((T, *self.symbols), arb(0.5))
        if any(Curve(self.formulas, x, somewhere).opaque for x in self.symbols):
            raise NotComputed("a law is not known to be analytic in its parameters")
        return [compile_ball(*stage, FUNCTIONS) for stage in self.stages]

    def at(self, values: Sequence[arb]) -> Term:
        shared, mixed = self._real[0](*values), self._real[1]
        return lambda constants: mixed(*shared, *constants)

    def on(self, regions: Sequence[acb]) -> Term:
        """Complex balls. Inconclusive unless the formulas are shown to be analytic there."""
        shared, mixed = self._complex[0](*(Box(acb(0), 0, z) for z in regions)), self._complex[1]
        return lambda constants: [
            x.values() if isinstance(x, Box) else acb(x) for x in mixed(*shared, *constants)
        ]
