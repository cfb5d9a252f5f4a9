"""Special functions as the rules write them, and the kinds of exponent that the rules tell apart."""

import sympy as sp

from symgm.formula.rewrite import apply
from symgm.symbolic.polynomials import MAX_POWER

HALF = sp.S.Half
INFINITE = (sp.oo, -sp.oo)  # much quicker to test than SymPy's is_infinite
FEW = 4  # factors or terms that are shorter written out


def is_small_integer(n: sp.Expr) -> bool:
    """Tell whether n is an integer for which a power or a product is worth writing out."""
    return bool(n.is_Integer and abs(n) <= MAX_POWER)


def is_half_integer(n: sp.Expr) -> bool:
    """Tell whether n is half of an odd small integer."""
    return not n.is_Integer and is_small_integer(2 * n)


def is_natural(n: sp.Expr) -> bool:
    """Tell whether n is one of 0, 1, 2, …"""
    return bool(n.is_Integer and n >= 0)


def call(name: str, *args: sp.Expr | int | list) -> sp.Expr:
    """Return a function of the formula language, which SymPy may not rewrite into complex or long forms."""
    return apply(name, [sp.S(arg) for arg in args])


def beta(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """Return the beta function B(a, b), in elementary terms where that is short."""
    for x, n in ((a, b), (b, a)):
        if n.is_Integer and 0 < n <= FEW:
            return sp.factorial(n - 1) / sp.rf(x, n)
    if a.is_Rational and not a.is_Integer and is_small_integer(a + b) and a + b > 0:
        return sp.pi / sp.sin(sp.pi * a) * sp.rf(1 - a, a + b - 1) / sp.gamma(a + b)
    return call("gamma", a) * call("gamma", b) / call("gamma", a + b)


def hyper_value(upper: list[sp.Expr], lower: list[sp.Expr], z: sp.Expr) -> sp.Expr:
    """Return the hypergeometric function, written out if it is a short polynomial."""
    degree = min((-a for a in upper if is_natural(-sp.S(a))), default=sp.oo)
    if degree > FEW:
        return call("hyper", upper, lower, z)
    terms = [sp.S.One]
    for j in range(degree):
        terms.append(terms[-1] * z * sp.Mul(*(a + j for a in upper)) / sp.Mul(j + 1, *(b + j for b in lower)))
    return sp.Add(*terms)
