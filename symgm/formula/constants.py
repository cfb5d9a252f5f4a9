"""The signs of constants, for SymPy's own rewriting.

SymPy reads them off two floating-point digits. So it takes c = log(cos(1e-100)) for positive, and turns √(c²)
into c. rewrite.py makes it ask `has_sign` instead.
"""

from collections.abc import Callable
from functools import cache, reduce
from operator import add, mul

import sympy as sp
from flint import arb, fmpq

from symgm.functions import RECORDS
from symgm.precision import working_precision

SIGN_BITS = (64, 1024)  # the precisions that are tried

NAMED = {sp.pi: arb.pi, sp.E: arb.const_e, sp.EulerGamma: arb.const_euler, sp.Catalan: arb.const_catalan}
_BY_SYMPY = sp.Expr._eval_is_extended_positive_negative
_OPERATORS: dict[type, Callable[[arb, arb], arb]] = {sp.Add: add, sp.Mul: mul, sp.Pow: pow}


def has_sign(expr: sp.Expr, positive: bool) -> bool | None:
    """Tell whether a constant is positive, or else whether it is negative; None if no ball shows it.

    SymPy's own answer stands for a single number, and for formulas that are none of symgm's.
    """
    if not expr.is_number:
        return None
    is_foreign = expr.has(sp.Float, sp.I) or any(f.func not in RECORDS for f in expr.atoms(sp.Function))
    if expr.is_Atom or is_foreign:
        return _BY_SYMPY(expr, positive)
    for bits in SIGN_BITS:
        with working_precision(bits):
            ball = constant_ball(expr)
        if ball.is_finite() and not ball.contains(0):
            return (ball > 0) == positive
    return None


def constant_ball(expr: sp.Basic) -> arb:
    """Return a ball at the working precision; NaN if it is not real, or holds an integral or the like.

    A part that occurs several times is evaluated once.
    """

    @cache
    def ball(node: sp.Basic) -> arb:
        if node.is_Rational:
            return arb(fmpq(node.p, node.q))
        if node in NAMED:
            return NAMED[node]()
        if not (node.func in _OPERATORS or (node.func in RECORDS and not RECORDS[node.func].slow)):
            return arb.nan()
        if not all(map(arb.is_finite, args := list(map(ball, node.args)))):
            return arb.nan()
        return (
            reduce(_OPERATORS[node.func], args) if node.func in _OPERATORS else RECORDS[node.func].ball(*args)
        )

    return ball(expr)
