"""The signs of constants, for SymPy's own rewriting.

SymPy reads them off two floating-point digits. So it takes c = log(cos(1e-100)) for positive, and turns √(c²)
into c. rewrite.py makes it ask `has_sign` instead.
"""

from collections.abc import Callable
from functools import reduce
from operator import add, mul

import sympy as sp
from flint import arb, fmpq

from symgm.functions import RECORDS
from symgm.precision import working_precision

SIGN_BITS = (64, 1024)  # the precisions that are tried

NAMED = {sp.pi: arb.pi, sp.E: arb.const_e, sp.EulerGamma: arb.const_euler, sp.Catalan: arb.const_catalan}
_OPERATORS: dict[type, Callable[[arb, arb], arb]] = {sp.Add: add, sp.Mul: mul, sp.Pow: pow}


def has_sign(expr: sp.Expr, positive: bool) -> bool | None:
    """Tell whether a constant is positive, or else whether it is negative; None if no ball shows it."""
    for bits in SIGN_BITS if expr.is_number else ():
        with working_precision(bits):
            ball = _ball(expr)
        if ball.is_finite() and not ball.contains(0):
            return (ball > 0) == positive
    return None


def _ball(node: sp.Basic) -> arb:
    """Return NaN for a constant that is not real, and for an integral or the like."""
    if node.is_Rational:
        return arb(fmpq(node.p, node.q))
    if node in NAMED:
        return NAMED[node]()
    if not (node.func in _OPERATORS or (node.func in RECORDS and not RECORDS[node.func].slow)):
        return arb.nan()
    if not all(map(arb.is_finite, args := list(map(_ball, node.args)))):
        return arb.nan()
    return reduce(_OPERATORS[node.func], args) if node.func in _OPERATORS else RECORDS[node.func].ball(*args)
