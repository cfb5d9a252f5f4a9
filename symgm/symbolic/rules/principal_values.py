"""Principal values, which arise when 1/(1 + t) is written as (1 − t)/(1 − t²) in order to substitute t².

They never appear in a result or a step. A pole of higher order is the derivative of a simple one by its
place.
"""

import sympy as sp

from symgm.formula.rewrite import relation
from symgm.symbolic.rules.problem import Problem, rule
from symgm.symbolic.rules.term import Term, read_term
from symgm.symbolic.rules.values import HALF, beta, call, hyper, is_half_integer, is_small_integer
from symgm.symbolic.work import differentiate

_PLACE = sp.Dummy("x", real=True)


def _has_lone_pole(term: Term) -> bool:
    return not term.others and len(term.away) == 1 and not term.away[0].side


def _at_pole(value: sp.Expr, term: Term, scale: sp.Expr, low: sp.Expr) -> sp.Expr:
    """From the integral with 1/(x − u), where u = scale·(t − low), to that with the term's own pole."""
    n = -term.away[0].exponent - 1
    derivative = differentiate(value, _PLACE, n) * scale**n / sp.factorial(n)
    return -term.constant * derivative.xreplace({_PLACE: scale * (term.away[0].root - low)})


@rule("The Hilbert transform of a gamma density")
def gamma_transform(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    slope = term.rate
    if p.high != sp.oo or slope == 0 or not _has_lone_pole(term):
        return None
    a = term.at_low + 1
    return sp.exp(slope * p.low) * (-slope) ** (1 - a) * _at_pole(_of_gamma(a, _PLACE), term, -slope, p.low)


def _of_gamma(a: sp.Expr, x: sp.Expr) -> sp.Expr:
    """∫ u^(a−1)·exp(−u)/(x − u) over u > 0."""
    if a == 1:
        return sp.exp(-x) * call("Ei", x)
    if a == HALF:
        return sp.pi * sp.exp(-x) * sp.erfi(sp.sqrt(x)) / sp.sqrt(x)
    if is_small_integer(2 * a):
        return x * _of_gamma(a - 1, x) - sp.gamma(a - 1)
    weight = x ** (a - 1) * sp.exp(-x)
    general = sp.pi * sp.cot(sp.pi * a) * weight - call("gamma", a - 1) * hyper([1], [2 - a], -x)
    if a.is_Rational and not a.is_Integer:
        return general
    # At whole a the two poles of the general form cancel, and leave this.
    series = x / (a + 1) * hyper([1, 1], [2, a + 2], x) - a / x * hyper([1 - a, 1, 1], [2], -1 / x)
    whole = weight * (sp.log(x) - call("polygamma", 0, a + 1) + series) + call("gamma", a) / x
    is_whole = sp.true if a.is_Integer else relation(sp.floor(a, evaluate=False), "=", a)
    return sp.Piecewise((whole, is_whole), (general, True))


@rule("The Hilbert transform of a beta density")
def beta_transform(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    if p.high == sp.oo or term.growth != 0 or not _has_lone_pole(term):
        return None
    a, b, length = term.at_low + 1, term.at_high + 1, p.high - p.low
    if (value := _of_beta(a, b, _PLACE)) is None:
        if (mirrored := _of_beta(b, a, 1 - _PLACE)) is None:
            return None
        value = -mirrored
    return length ** (a + b - 2) * _at_pole(value, term, 1 / length, p.low)


def _of_beta(a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr | None:
    """∫ u^(a−1)·(1 − u)^(b−1)/(x − u) over 0 < u < 1, for a numerical a."""
    if a == b == HALF:
        return sp.S.Zero
    if b.is_Rational and not b.is_Integer and (a.is_Integer or (a == HALF and is_half_integer(b))):
        return None  # the mirror image is shorter
    if is_small_integer(2 * a) and a > 1 and (lower := _of_beta(a - 1, b, x)) is not None:
        return x * lower - beta(a - 1, b)
    if a == 1:
        series = b * x * hyper([1, 1, b + 1], [2, 2], x)
        return (1 - x) ** (b - 1) * (sp.log(x) + call("harmonic", b) - 1 / b + series)
    if not a.is_Rational or a.is_Integer:
        return None
    series = (a + b - 1) / (a - 1) * beta(a, b) * hyper([1, 2 - a - b], [2 - a], x)
    return sp.pi * sp.cot(sp.pi * a) * x ** (a - 1) * (1 - x) ** (b - 1) - series
