"""The integrals at which the search ends, each the integral representation of a special function.

Of two equal forms, the one with no pole at whole parameters is used. Convergence is settled before these
rules.
"""

import sympy as sp

from symgm.formula.nodes import Integral
from symgm.symbolic.polynomials import coefficients, is_zero
from symgm.symbolic.rules.problem import Problem, rule
from symgm.symbolic.rules.term import Term, monomials, read_term
from symgm.symbolic.rules.values import HALF, beta, call, hyper, is_half_integer, is_natural, is_small_integer
from symgm.symbolic.signs import is_positive
from symgm.symbolic.tidy import tidy
from symgm.symbolic.work import multiplied_out


@rule("Euler's beta integral")
def beta_integral(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    a, b = term.at_low + 1, term.at_high + 1
    if term.growth == 0 and p.high != sp.oo and term.is_plain(0):
        return term.constant * (p.high - p.low) ** (a + b - 1) * beta(a, b)
    if term.growth == 0 and p.high == sp.oo and term.is_plain(1):
        n = term.away[0].exponent
        return term.constant * term.away[0].base(p.low) ** (a + n) * beta(a, -n - a)
    return None


def _third_factor(term: Term, p: Problem) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """For a beta density times a power of a linear function: its values at the two ends, and the power."""
    extra = [*((x.base(p.t), x.exponent) for x in term.away), *term.others]
    if term.growth != 0 or p.high == sp.oo or len(extra) != 1 or not all(x.side for x in term.away):
        return None
    [(base, n)] = extra
    if len(coefficients(base, p.t) or []) != 2 or (is_natural(n) and is_small_integer(n)):
        return None
    return p.at(base, p.low), p.at(base, p.high), n


@rule("The Stieltjes transform of the arcsine law")
def arcsine(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    factor = _third_factor(term, p)
    if factor is None or (term.at_low, term.at_high, factor[2]) != (-HALF, -HALF, -1):
        return None
    return term.constant * sp.pi * p.sign(factor[0]) / sp.sqrt(multiplied_out(factor[0] * factor[1]))


@rule("Euler's integral for the hypergeometric function")
def euler(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    if (factor := _third_factor(term, p)) is None:
        return None
    (start, end, n), a, b = factor, term.at_low + 1, term.at_high + 1
    if n == -1 and is_half_integer(a) and is_half_integer(b):
        return None  # partial fractions give an elementary result
    series = hyper([-n, a], [a + b], 1 - end / start)
    return term.constant * (p.high - p.low) ** (a + b - 1) * start**n * beta(a, b) * series


@rule("Euler's gamma integral")
def gamma_integral(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    growth = monomials(term.growth, p.t) or {}
    if p.high != sp.oo or len(growth) != 1 or not term.is_plain(0):
        return None
    [(k, c)], a = growth.items(), term.at_low + 1
    if k != 1 and p.low != 0:
        return None
    shape = multiplied_out(a / k)
    return term.constant * sp.exp(c * p.low) * call("gamma", shape) * (-c) ** -shape / (p.sign(k) * k)


@rule("Tricomi's integral")
def tricomi(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    slope = term.rate
    if p.high != sp.oo or slope == 0 or not term.is_plain(1):
        return None
    a, n, z, c = term.at_low + 1, -term.away[0].exponent, term.away[0].base(p.low), -slope
    if is_small_integer(n) and n < 0:
        return None
    if n == 1:
        value = call("gamma", a) * c ** (1 - a) * sp.exp(c * z) * _expint(a, c * z)
    elif a == 1 and is_positive(n, p.where):
        value = z ** (1 - n) * sp.exp(c * z) * _expint(n, c * z)
    elif a == 1:
        value = c ** (n - 1) * sp.exp(c * z) * call("uppergamma", 1 - n, c * z)
    else:
        value = call("gamma", a) * z ** (a - n) * call("hyperu", a, a - n + 1, c * z)
    return term.constant * sp.exp(slope * p.low) * value


def _expint(n: sp.Expr, x: sp.Expr) -> sp.Expr:
    return sp.sqrt(sp.pi / x) * sp.erfc(sp.sqrt(x)) if n == HALF else call("expint", n, x)


@rule("Kummer's integral")
def kummer(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    c = term.rate
    a, b, length = term.at_low + 1, term.at_high + 1, p.high - p.low
    if p.high == sp.oo or c == 0 or not term.is_plain(0) or (a.is_Integer and b.is_Integer and a + b < 9):
        return None
    if b == 1 and is_positive(-c, p.where):
        x = -c * length
        value = (-c) ** -a * (sp.sqrt(sp.pi) * sp.erf(sp.sqrt(x)) if a == HALF else call("lowergamma", a, x))
    else:
        value = length ** (a + b - 1) * beta(a, b) * hyper([a], [a + b], c * length)
    return term.constant * sp.exp(c * p.low) * value


@rule("The Laplace transform of 1/(t² + z²)")
def sine_and_cosine_integrals(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    slope = term.rate
    if (p.low, p.high) != (0, sp.oo) or slope == 0 or term.away or len(term.others) != 1:
        return None
    [(base, n)] = term.others
    square, middle, leading = x if len(x := coefficients(base, p.t) or []) == 3 else [0, 1, 0]
    if n != -1 or middle != 0 or term.at_low not in (0, 1) or not is_positive(square / leading, p.where):
        return None
    z = tidy(sp.sqrt(square / leading), p.where)
    x = -slope * z
    ci, si = call("Ci", x), sp.pi / 2 - sp.Si(x)
    value = (ci * sp.sin(x) + si * sp.cos(x)) / z if term.at_low == 0 else si * sp.sin(x) - ci * sp.cos(x)
    return term.constant * value / leading


@rule("The integral for the Bessel function K")
def bessel(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    c, d = (-x for x in term.growth_in(1, -1))
    if (p.low, p.high) != (0, sp.oo) or c == 0 or d == 0:
        return None
    a, x = term.at_low + 1, 2 * sp.sqrt(c * d)
    if a == HALF and term.is_plain(1) and term.away[0].exponent == -1:
        z = -term.away[0].root
        value = sp.exp(c * z + d / z) * sp.erfc(sp.sqrt(c * z) + sp.sqrt(d / z))
        return term.constant * sp.pi / sp.sqrt(z) * value
    if not term.is_plain(0):
        return None
    value = call("besselk", -a if a.could_extract_minus_sign() else a, x)
    if is_half_integer(a):
        n = abs(a) - HALF
        series = sp.Add(*(sp.binomial(n, j) * sp.rf(n + 1, j) / (2 * x) ** j for j in range(n + 1)))
        value = sp.sqrt(sp.pi / (2 * x)) * sp.exp(-x) * series
    return term.constant * 2 * (d / c) ** (a / 2) * value


@rule("The integral for the parabolic cylinder function")
def parabolic_cylinder(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    square, d = term.growth_in(2, 1)
    if (p.low, p.high) != (0, sp.oo) or square == 0 or d == 0 or not term.is_plain(0):
        return None
    c, x, shapes = -square, -(d**2) / (4 * square), [(term.at_low + 1 + j) / 2 for j in (0, 1)]
    parts = (d**j * call("gamma", a) / c**a * hyper([a], [HALF + j], x) for j, a in enumerate(shapes))
    return term.constant * sp.Add(*parts) / 2


@rule("Frullani's integral")
def frullani(p: Problem) -> sp.Expr | None:
    """Σ c·t^(−n−1)·exp(−rt), whose terms diverge at 0 while their sum does not."""
    if (p.low, p.high) != (0, sp.oo) or not p.f.has(sp.Add):
        return None
    total, poles = sp.S.Zero, sp.S.Zero
    for part in sp.Add.make_args(multiplied_out(p.f)):
        term = read_term(Problem(Integral(part, *p.node.limits), p.where, p.solver))
        slope, n = term.rate, -term.at_low - 1
        if slope == 0 or not term.is_plain(0) or not is_small_integer(n) or not p.positive(-slope):
            return None
        series = (slope**j / sp.factorial(j) * p.t ** (j - n - 1) for j in range(n + 1))
        poles += term.constant * sp.Add(*series)
        if n < 0:
            total += term.constant * sp.factorial(-n - 1) * (-slope) ** n
        else:
            total += term.constant * slope**n / sp.factorial(n) * (sp.harmonic(n) - sp.log(-slope))
    return total if is_zero(poles) else None
