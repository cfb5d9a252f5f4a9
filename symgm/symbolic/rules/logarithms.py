"""Integrals that hold a power of a logarithm."""

import sympy as sp

from symgm.formula.nodes import Integral
from symgm.symbolic.polynomials import as_power, coefficients, factored
from symgm.symbolic.rules.problem import EPSILON, Problem, is_closed, rule
from symgm.symbolic.rules.term import read_term
from symgm.symbolic.rules.values import INFINITE, call, is_small_integer
from symgm.symbolic.signs import is_positive, signs
from symgm.symbolic.work import differentiate


def _logarithm(p: Problem) -> tuple[sp.Expr, int, sp.Expr] | None:
    """(g, n, h) if the integrand is log(g)^n·h."""
    for factor in sp.Mul.make_args(p.f):
        base, n = as_power(factor)
        if isinstance(base, sp.log) and base.has(p.t) and is_small_integer(n) and n > 0:
            return base.args[0], int(n), p.f / factor
    return None


@rule("Differentiate with respect to an exponent")
def from_power(p: Problem) -> sp.Expr | None:
    if (found := _logarithm(p)) is None or p.f.has(EPSILON):
        return None
    g, n, h = found
    value = p.solve(p.over(g**EPSILON * h))
    if value in INFINITE or value.has(sp.Piecewise):
        return None
    value = differentiate(value, EPSILON, n)
    return value.xreplace({EPSILON: sp.S.Zero}) if is_closed(value) else None


@rule("The integral for the dilogarithm")
def dilogarithm(p: Problem) -> sp.Expr | None:
    """log(c·(t − q)^±1)/(t − r), where q lies between the pole r and the range, or the range between them."""
    term, found = read_term(p), _logarithm(p)
    if p.high == sp.oo or term.growth != 0 or found is None or found[1] != 1 or len(term.others) != 1:
        return None
    g, exponent = found[0], 1 if coefficients(found[0], p.t) else -1
    line = coefficients(g**exponent, p.t) or []
    if len(line) != 2 or [x.exponent for x in term.linear] != [-1] or not term.away:
        return None
    q, (r, side, _) = -line[0] / line[1], term.away[0]
    total = sp.S.Zero
    for end, weight in ((p.high, side), (p.low, -side)):
        x = factored((end - q) / (r - q))
        if signs(1 - x, p.where) != {1}:
            return None
        if x != 0:
            total += weight * (sp.log(p.at(g, end)) * sp.log(1 - x) + exponent * call("polylog", 2, x))
    return term.constant * total


@rule("Integrate by parts")
def by_parts(p: Problem) -> sp.Expr | None:
    """∫ G·h = G(end)·∫ h + ∫ G′(t)·∫ h from t to the other end, where G = log(g)^n and G(end) is finite."""
    if (found := _logarithm(p)) is None:
        return None
    g, n, h = found
    for end, side, limits in ((p.low, 1, (p.t, p.high)), (p.high, -1, (p.low, p.t))):
        if end not in INFINITE and is_positive(p.at(g, end), p.where):
            tail = Integral(p.at(h, p.u), (p.u, *limits))
            slope = factored((sp.log(g) ** n).diff(p.t))
            return sp.log(p.at(g, end)) ** n * p.over(h) + side * p.over(slope * tail)
    return None
