"""Derivatives of an instance's numbers, by forward differentiation.

The chain rule is used only through functions that are smooth wherever they have a value. Any other part is
left to the scalar machinery, which looks at its kinks.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import sympy as sp

from symgm.formula.literal import replaced
from symgm.formula.nodes import DerivativeAt
from symgm.instances import numbers
from symgm.instances.matrices import Value, entrywise
from symgm.instances.numbers import ONE, ZERO, Number, Written, applied, power

_SMOOTH = (sp.exp, sp.log, sp.sin, sp.cos, sp.atan, sp.sinh, sp.cosh, sp.erf, sp.erfc)
_U = numbers.symbol_of(0)


def derivative_at(evaluate: Callable[[Value], Value], at: Value, entry: tuple[int, ...], h: int) -> Value:
    """Return the derivative of `evaluate` in one entry of the value `at`, which the variable h is to move."""
    step = np.full(at.shape[-2:], ZERO, object)
    step[entry] = numbers.variable(h)
    x = numbers.symbol_of(h)

    @cache
    def at_0(node: sp.Expr) -> tuple[Number, Number]:
        """Return the node's value and slope at h = 0."""
        if node == x or h not in numbers.summary(node).variables:
            return (ZERO, ONE) if node == x else (numbers.from_formula(node), ZERO)
        if node.is_Add or node.is_Mul:
            (value, slope), *others = map(at_0, node.args)
            for a, b in others:
                value, slope = (
                    (value + a, slope + b)
                    if node.is_Add
                    else (value * a, _times(slope, a) + _times(b, value))
                )
            return value, slope
        if node.is_Pow and node.exp.is_Rational:
            (value, slope), exponent = at_0(node.base), numbers.from_formula(node.exp)
            return power(value, exponent), exponent * power(value, exponent - ONE) * slope
        if isinstance(node, _SMOOTH):
            value, slope = at_0(node.args[0])
            result = applied(node.func, value)
            if isinstance(node, sp.log):
                return result, _times(slope, numbers.quotient(ONE, value))
            if isinstance(node, sp.exp):
                return result, _times(slope, result)
            return result, _times(slope, numbers.substituted(Written(node.func(_U).diff(_U)), {0: value}))
        return numbers.from_formula(replaced(node, {x: sp.S.Zero})), Written(DerivativeAt(node, (x, 0, 1)))

    def slope_of(f: Number) -> Number:
        if not isinstance(f, Written):
            return numbers.substituted(numbers.derivative(f, h), {h: ZERO})
        value, slope = at_0(f.formula)
        return slope + value * ZERO  # which has no value where f has none

    return entrywise(slope_of, evaluate(at + step))


def _times(slope: Number, value: Number) -> Number:
    """Return the product. A slope of 0 drops the value, whose existence is checked apart from this."""
    return ZERO if slope == ZERO else slope * value
