"""A second route to a value: the same formula in plain mpmath, which shares no code with Arb.

mpmath can be silently wrong, so its value is handed on only if the proven ball bears it out.
"""

import operator
from typing import Any

import mpmath
import sympy as sp
from flint import arb

from symgm.errors import Unreachable
from symgm.formula.functions import differentiated
from symgm.numeric.exact import Point
from symgm.numeric.precision import bits_for, working_precision

GUARD_DIGITS = 15
_RENAMED = {"Abs": "fabs", "Pow": "power", "RisingFactorial": "rf", "LambertW": "lambertw", "ceiling": "ceil"}
_RENAMED |= {"Ei": "ei", "Si": "si", "Ci": "ci", "uppergamma": "gammainc"}


def mpmath_value(expr: sp.Expr, point: Point, digits: int, proven: arb) -> mpmath.mpf:
    """mpmath's value, if it has the `digits` that the ball proves."""
    context = mpmath.MPContext()  # whose precision is nobody else's
    context.dps = digits + GUARD_DIGITS
    try:
        value = _value(expr, {x: _value(exact, {}, context) for x, exact in point.items()}, context)
        value = mpmath.mp.make_mpf(context.mpf(value)._mpf_)
    except (ArithmeticError, RecursionError, TypeError, ValueError, context.NoConvergence) as error:
        raise Unreachable(f"mpmath finds no real value: {error or type(error).__name__}") from None
    with working_precision(bits_for(digits) + 64):
        if not abs(arb(value) - proven) <= abs(proven) * arb(10) ** -digits:
            raise Unreachable(f"mpmath's value is wrong: the true one is {proven.str(digits, radius=False)}")
    return value


def _value(node: sp.Basic, values: dict[sp.Symbol, Any], context: Any) -> Any:
    def of(part: sp.Basic) -> Any:
        return _value(part, values, context)

    if node.is_Symbol:
        return values[node]
    if node.is_Rational:
        return context.mpf(node.p) / node.q
    if node.is_Atom:
        return (
            bool(node)
            if node in (sp.true, sp.false)
            else context.make_mpf(node._to_mpmath(context.prec)._mpf_)
        )
    if isinstance(node, sp.Piecewise):
        return next((of(value) for value, condition in node.args if of(condition)), context.nan)
    if isinstance(node, sp.Derivative):
        if differentiated(node) == node:
            raise Unreachable("no rule gives this derivative")
        return of(differentiated(node))
    if isinstance(node, sp.Integral | sp.Sum | sp.Product):
        *inner, (x, low, high) = node.limits
        function = node.func(node.function, *inner) if inner else node.function
        method = {sp.Integral: context.quad, sp.Sum: context.nsum, sp.Product: context.nprod}[node.func]
        return method(lambda t: _value(function, {**values, x: t}, context), [of(low), of(high)])
    name = type(node).__name__
    own = {
        "Add": lambda *terms: context.fsum(terms),
        "Mul": lambda *factors: context.fprod(factors),
        "TupleArg": lambda *items: items,
        "lowergamma": lambda a, x: context.gammainc(a, 0, x),
        "harmonic": lambda n, s=1: (
            context.harmonic(n) if s == 1 else context.zeta(s) - context.zeta(s, n + 1)
        ),
        **_PLAIN,
    }
    if (function := own.get(name) or getattr(context, _RENAMED.get(name, name), None)) is None:
        raise Unreachable(f"mpmath has no {name}")
    return function(*map(of, node.args))


_PLAIN: dict[str, Any] = {
    "Naught": lambda x: 0 * x,
    "Min": min,
    "Max": max,
    "StrictLessThan": operator.lt,
    "StrictGreaterThan": operator.gt,
    "LessThan": operator.le,
    "GreaterThan": operator.ge,
    "Equality": operator.eq,
    "Unequality": operator.ne,
    "Not": operator.not_,
    "And": lambda *truths: all(truths),
    "Or": lambda *truths: any(truths),
}
