"""Solving an equation in which the unknown stands once, by undoing one function after another."""

from collections.abc import Callable

import sympy as sp

from symgm.formula.conditions import Conditions
from symgm.formula.rewrite import apply
from symgm.functions.distributions import TailProbability
from symgm.functions.normal import Phi
from symgm.symbolic.polynomials import coefficients_in
from symgm.symbolic.prove import prove_sign
from symgm.symbolic.signs import signs

# The functions that take each value once, with their inverses.
_INVERSES: dict[type, Callable[[sp.Expr], sp.Expr]] = {
    sp.exp: lambda y: apply("log", [y]),
    sp.log: sp.exp,
    sp.atan: sp.tan,
    sp.asin: sp.sin,
    sp.sinh: lambda y: apply("asinh", [y]),
    sp.asinh: sp.sinh,
    sp.tanh: lambda y: apply("atanh", [y]),
    sp.atanh: sp.tanh,
    sp.erf: lambda y: apply("erfinv", [y]),
    sp.erfc: lambda y: apply("erfcinv", [y]),
    sp.erfinv: sp.erf,
    sp.erfcinv: sp.erfc,
    Phi: lambda y: -sp.sqrt(2) * apply("erfcinv", [2 * y]),
}


def isolate(expr: sp.Expr, x: sp.Symbol, value: sp.Expr, where: Conditions) -> sp.Expr | None:
    """Return the only x that can make `expr` equal to `value` under the conditions, or None.

    The result is the solution wherever there is one. Whether there is, the caller must show.

    >>> x, q = sp.symbols("x q", real=True)
    >>> isolate(1 - sp.exp(-x), x, q, Conditions())
    -log(1 - q)
    """
    if expr == x:
        return value
    varying = [arg for arg in expr.args if x in arg.free_symbols]
    if len(varying) != 1:
        return _of_quotient(expr, x, value, where)
    [inner] = varying
    if expr.is_Add or expr.is_Mul:
        rest = expr.func(*(arg for arg in expr.args if arg != inner))
        if expr.is_Mul and 0 in signs(rest, where):
            return None
        return isolate(inner, x, value - rest if expr.is_Add else value / rest, where)
    if expr.is_Pow and inner == expr.exp:
        is_monotone = signs(expr.base, where) == {1} and 0 not in signs(expr.base - 1, where)
        return isolate(inner, x, apply("log", [value]) / sp.log(expr.base), where) if is_monotone else None
    if expr.is_Pow:
        is_monotone = expr.exp == -1 or (0 not in signs(expr.exp, where) and prove_sign(inner, where))
        return isolate(inner, x, value ** (1 / expr.exp), where) if is_monotone else None
    if isinstance(expr, TailProbability) and inner == expr.args[-1]:
        return isolate(inner, x, expr.inverse(*expr.args[:-1], value), where)
    return isolate(inner, x, _INVERSES[type(expr)](value), where) if type(expr) in _INVERSES else None


def _of_quotient(expr: sp.Expr, x: sp.Symbol, value: sp.Expr, where: Conditions) -> sp.Expr | None:
    """Solve (b + ax)/(d + cx) = value."""
    lines = [coefficients_in(part, x) or [] for part in sp.fraction(sp.together(expr))]
    if not all(0 < len(line) <= 2 for line in lines):
        return None
    (b, a), (d, c) = ([*line, sp.S.Zero][:2] for line in lines)
    return None if 0 in signs(sp.expand(a * d - b * c), where) else (d * value - b) / (a - c * value)
