"""The functions of the formula language, and the nodes that SymPy lacks."""

from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import ArgumentIndexError
from sympy.printing.precedence import PRECEDENCE

from symgm.formula import risks

JUMPS = (sp.Piecewise, sp.sign, sp.Heaviside, sp.floor, sp.ceiling, sp.atan2, sp.acot)
KINKS = (sp.Abs, sp.Min, sp.Max, sp.sign, sp.Heaviside, sp.floor, sp.ceiling)


class hyperu(sp.Function):
    """Tricomi's confluent hypergeometric function U(a, b, z)."""

    nargs = 3

    def fdiff(self, argindex: int = 3) -> sp.Expr:
        if argindex != 3:
            raise ArgumentIndexError(self, argindex)
        a, b, z = self.args
        return -a * hyperu(a + 1, b + 1, z)


class Expectation(sp.Function):
    """E[f], under the laws that the conditions state."""

    nargs = 1

    def _eval_derivative(self, x: sp.Symbol) -> None:
        """Left undone, since the law may depend on x."""

    def _eval_evalf(self, bits: int) -> None:
        """Only symgm can evaluate this."""


class _Extremum(ExprWithLimits):
    is_commutative = True

    def __new__(cls, function: Any, limits: Any) -> "_Extremum":
        return sp.Expr.__new__(cls, sp.S(function), sp.Tuple(*limits))


class Sup(_Extremum):
    """Sup(f, (x, a, b)): the supremum of f over a ≤ x ≤ b."""


class Argmax(_Extremum):
    """Argmax(f, (x, a, b)): where that supremum is reached."""


class Naught(ExprWithLimits):
    """0·f, which has no value where f diverges. Like an integral, it is evaluated as a whole."""

    is_commutative = True
    precedence = PRECEDENCE["Mul"]

    def __new__(cls, function: sp.Expr) -> sp.Expr:
        if isinstance(function, Naught):
            return function
        return sp.Expr.__new__(cls, function) if list(divergent_parts(function)) else 0 * function

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return self


def divergent_parts(node: sp.Basic) -> Iterator[sp.Expr]:
    """The outermost parts that may diverge: integrals and the like, and closed forms with infinite cases."""
    kinds = ExprWithLimits, Expectation, sp.Limit
    if isinstance(node, sp.Piecewise):
        yield from [node] if node.has(*kinds, sp.oo, -sp.oo) else []
    elif isinstance(node, kinds):
        yield node
    else:
        yield from (inner for arg in node.args for inner in divergent_parts(arg))


@lru_cache(maxsize=256)
def differentiated(expr: sp.Basic) -> sp.Basic:
    """The formula with its derivatives worked out, but for those that no sound rule gives."""

    def derivative(node: sp.Derivative) -> sp.Expr:
        function = node.expr
        for step in [(x, 1) for x in node.variables] if function.has(ExprWithLimits) else node.variable_count:
            jumps = (jump for inner in function.atoms(ExprWithLimits) for jump in inner.atoms(*JUMPS))
            if any(jump.has(step[0]) for jump in jumps):  # Leibniz's rule misses a jump that moves
                return node
            function = function.diff(step)
        return node if function.has(sp.Derivative, sp.Subs, sp.meijerg) else function

    return expr.replace(lambda node: isinstance(node, sp.Derivative), derivative)


@dataclass(frozen=True)
class Function:
    """A function of the language, and when SymPy may rewrite it as it is read.

    `rewrite` is "always", "small" (exact values of large arguments take for ever), "symbolic" (on constants
    SymPy decides in floating point), or "never" (it brings in complex numbers or long expansions).
    """

    node: Any
    arities: tuple[int, ...]
    rewrite: str


def _declare(names: str, rewrite: str, *arities: int) -> dict[str, Function]:
    nodes = ChainMap({"hyperu": hyperu}, vars(risks), vars(sp))
    return {name: Function(nodes[name], arities, rewrite) for name in names.split()}


FUNCTIONS: dict[str, Function] = {
    **_declare("exp sqrt cbrt sin cos tan cot sec csc asin acos atan acot asec acsc", "always", 1),
    **_declare("sinh cosh tanh coth sech csch asinh acosh atanh acoth erf erfc erfi Si", "always", 1),
    **_declare("log", "always", 1, 2),
    **_declare("Abs sign floor ceiling", "symbolic", 1),
    **_declare("Min Max", "symbolic", *range(1, 101)),
    **_declare("factorial gamma", "small", 1),
    **_declare("binomial rf", "small", 2),
    **_declare("harmonic zeta", "never", 1, 2),
    **_declare("Ei Ci loggamma LambertW", "never", 1),
    **_declare("atan2 beta polygamma polylog uppergamma lowergamma expint", "never", 2),
    **_declare("besseli besselk besselj bessely", "never", 2),
    **_declare("hyper hyperu james_stein_risk james_stein_plus_risk", "never", 3),
    **_declare("lindley_risk lindley_plus_risk", "never", 3),
    **_declare("chi2_tail_moment", "never", 4),
}

ALIASES = {"ln": "log", "abs": "Abs", "min": "Min", "max": "Max", "ceil": "ceiling"} | {
    f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "cot", "sinh", "cosh", "tanh")
}

# Nodes of the form name(f, (x, a, b)).
BINDERS = {"Integral": sp.Integral, "Sum": sp.Sum, "Product": sp.Product, "sup": Sup, "argmax": Argmax}
