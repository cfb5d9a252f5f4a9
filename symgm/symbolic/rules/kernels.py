"""The integrals at which the search ends, each the integral representation of a special function.

The formulas are those of the NIST Digital Library of Mathematical Functions, chapters 5 to 15. Where two forms
are equal, the one with no pole at whole parameters is used. Convergence has been settled before they are tried.
"""

import sympy as sp

from symgm.formula.build import apply
from symgm.symbolic.polynomials import coefficients, is_zero
from symgm.symbolic.rules.fractions import is_rational
from symgm.symbolic.rules.problem import Problem, rule
from symgm.symbolic.rules.term import (
    Term,
    is_half_integer,
    is_natural,
    is_small_integer,
    monomials,
    read_term,
)
from symgm.symbolic.signs import is_positive
from symgm.symbolic.tidy import tidy

HALF = sp.S.Half


def call(name: str, *args: sp.Expr | int | list) -> sp.Expr:
    """A function of the formula language, which SymPy is kept from rewriting into complex or long forms."""
    return apply(name, [sp.S(arg) for arg in args])


def beta(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    for x, n in ((a, b), (b, a)):
        if n.is_Integer and 0 < n <= 4:
            return sp.factorial(n - 1) / sp.rf(x, n)
    if (
        a.is_Rational and not a.is_Integer and is_small_integer(a + b) and a + b > 0
    ):  # by the reflection formula
        return sp.pi / sp.sin(sp.pi * a) * sp.rf(1 - a, a + b - 1) / sp.gamma(a + b)
    return call("gamma", a) * call("gamma", b) / call("gamma", a + b)


def hyper(upper: list[sp.Expr], lower: list[sp.Expr], z: sp.Expr) -> sp.Expr:
    """The hypergeometric function, written out if it is a short polynomial."""
    upper, lower = [sp.S(a) for a in upper], [sp.S(b) for b in lower]
    if (degree := min((-a for a in upper if is_natural(-a)), default=sp.oo)) > 4:
        return call("hyper", upper, lower, z)
    terms = [sp.S.One]
    for j in range(degree):
        terms.append(terms[-1] * z * sp.Mul(*(a + j for a in upper)) / sp.Mul(j + 1, *(b + j for b in lower)))
    return sp.Add(*terms)


def _is_plain(term: Term, *counts: int) -> bool:
    """Whether the only factors besides the ends' and the exponential are so many linear ones, outside."""
    return not term.others and len(term.away) in counts and all(factor.side for factor in term.away)


def _is_lone_pole(term: Term) -> bool:
    return _is_plain(term, 1) and term.away[0].exponent == -1


@rule("The power rule")
def power(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    if (
        not term.is_algebraic
        or len(term.linear) != 1
        or term.linear[0].exponent == -1
        or not term.linear[0].side
    ):
        return None
    factor, n = term.linear[0], term.linear[0].exponent + 1
    high, low = (0 if x.is_infinite or x == factor.root else factor.base(x) ** n for x in (p.high, p.low))
    return term.constant * factor.side * (high - low) / n


@rule("Euler's beta integral")
def beta_integral(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    a, b = term.at_low + 1, term.at_high + 1
    if term.growth == 0 and p.high != sp.oo and _is_plain(term, 0):
        return term.constant * (p.high - p.low) ** (a + b - 1) * beta(a, b)
    if term.growth == 0 and p.high == sp.oo and _is_plain(term, 1):
        n = term.away[0].exponent
        return term.constant * term.away[0].base(p.low) ** (a + n) * beta(a, -n - a)
    return None


def _third_factor(term: Term, p: Problem) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """For a beta density times a power of a linear function: its values at the two ends, and the power."""
    extra = [*((x.base(p.t), x.exponent) for x in term.away), *term.others]
    if term.growth != 0 or p.high == sp.oo or len(extra) != 1 or not all(x.side for x in term.away):
        return None
    [(base, n)] = extra
    if len(coefficients(base, p.t) or []) != 2 or is_natural(n) and is_small_integer(n):
        return None
    return base.xreplace({p.t: p.low}), base.xreplace({p.t: p.high}), n


@rule("The Stieltjes transform of the arcsine law")
def arcsine(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    if (
        not term.at_low == term.at_high == -HALF
        or (factor := _third_factor(term, p)) is None
        or factor[2] != -1
    ):
        return None
    return term.constant * sp.pi * p.sign(factor[0]) / sp.sqrt(sp.expand(factor[0] * factor[1]))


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
    if p.high != sp.oo or len(growth) != 1 or not _is_plain(term, 0):
        return None
    [(k, c)], a = growth.items(), term.at_low + 1
    if k != 1 and p.low != 0:
        return None
    shape = sp.expand(a / k)
    return term.constant * sp.exp(c * p.low) * call("gamma", shape) * (-c) ** -shape / (p.sign(k) * k)


@rule("Tricomi's integral")
def tricomi(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    [slope] = term.growth_in(1) or [0]
    if p.high != sp.oo or slope == 0 or not _is_plain(term, 1):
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


@rule("The antiderivative of an exponential times a power")
def exponential(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    [c] = term.growth_in(1) or [0]
    if p.high == sp.oo or c == 0 or len(term.linear) > 1 or not _is_plain(term, 0, 1):
        return None
    root, side, n = term.linear[0] if term.linear else (sp.S.Zero, 1, sp.S.Zero)
    if not is_small_integer(n):
        return None

    def antiderivative(x: sp.Expr) -> sp.Expr:  # of x^n·exp(cx), by parts from n = 0 or −1
        value = sp.exp(c * x) / c if n >= 0 else call("Ei", c * x)
        for m in range(1, n + 1):
            value = (x**m * sp.exp(c * x) - m * value) / c
        for m in range(1, -n):
            value = (c * value - sp.exp(c * x) / x**m) / m
        return value

    return (
        term.constant
        * side**n
        * sp.exp(c * root)
        * (antiderivative(p.high - root) - antiderivative(p.low - root))
    )


@rule("Kummer's integral")
def kummer(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    [c] = term.growth_in(1) or [0]
    a, b, length = term.at_low + 1, term.at_high + 1, p.high - p.low
    if p.high == sp.oo or c == 0 or not _is_plain(term, 0) or (a.is_Integer and b.is_Integer and a + b < 9):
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
    [slope] = term.growth_in(1) or [0]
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
    c, d = (-x for x in term.growth_in(1, -1) or [0, 0])
    if (p.low, p.high) != (0, sp.oo) or c == 0 or d == 0:
        return None
    a, x = term.at_low + 1, 2 * sp.sqrt(c * d)
    if a == HALF and _is_lone_pole(term):
        z = -term.away[0].root
        return (
            term.constant
            * sp.pi
            / sp.sqrt(z)
            * sp.exp(c * z + d / z)
            * sp.erfc(sp.sqrt(c * z) + sp.sqrt(d / z))
        )
    if not _is_plain(term, 0):
        return None
    value = call("besselk", -a if a.could_extract_minus_sign() else a, x)
    if is_half_integer(a):
        n = abs(a) - HALF
        series = sp.Add(*(sp.binomial(n, j) * sp.rf(n + 1, j) / (2 * x) ** j for j in range(n + 1)))
        value = sp.sqrt(sp.pi / (2 * x)) * sp.exp(-x) * series
    return term.constant * 2 * (d / c) ** (a / 2) * value


@rule("Complete the square in the Gaussian integral")
def gaussian(p: Problem) -> sp.Expr | None:
    """A polynomial times exp(−c(t − m)²), on any range."""
    term = read_term(p)
    square, slope = term.growth_in(2, 1) or [0, 0]
    if square == 0 or not is_rational(term.powers, p.t) or not all(is_natural(n) for _, n in term.powers):
        return None
    c, m = -square, tidy(-slope / (2 * square), p.where)
    low, high = p.low - m, p.high - m
    if not p.positive(c):
        if p.low.is_infinite or p.high.is_infinite:
            return None
        moments = [sp.sqrt(sp.pi / -c) * (sp.erfi(sp.sqrt(-c) * high) - sp.erfi(sp.sqrt(-c) * low)) / 2]
    elif p.high == sp.oo:
        moments = [
            sp.sqrt(sp.pi / c)
            * (1 if p.low.is_infinite else sp.erfc(sp.sqrt(c) * low, evaluate=is_zero(low)) / 2)
        ]
    elif p.low.is_infinite:
        return None
    else:
        moments = [sp.sqrt(sp.pi / c) * (sp.erf(sp.sqrt(c) * high) - sp.erf(sp.sqrt(c) * low)) / 2]
    polynomial = (
        coefficients(sp.Mul(*(base**n for base, n in term.powers)).xreplace({p.t: p.t + m}), p.t) or []
    )
    for n in range(1, len(polynomial)):
        ends = [(x - m, side) for x, side in ((p.low, 1), (p.high, -1)) if not x.is_infinite]
        boundary = sp.Add(*(side * x ** (n - 1) * sp.exp(-c * x**2) for x, side in ends))
        moments.append((boundary + (n - 1) * moments[n - 2]) / (2 * c))
    return (
        term.constant * sp.exp(c * m**2) * sp.Add(*(a * b for a, b in zip(polynomial, moments, strict=True)))
    )


@rule("The integral for the parabolic cylinder function")
def parabolic_cylinder(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    square, d = term.growth_in(2, 1) or [0, 0]
    if (p.low, p.high) != (0, sp.oo) or square == 0 or d == 0 or not _is_plain(term, 0):
        return None
    c, shapes = -square, [(term.at_low + 1 + j) / 2 for j in (0, 1)]
    series = [hyper([a], [HALF + j], d**2 / (4 * c)) for j, a in enumerate(shapes)]
    return (
        term.constant
        / 2
        * sp.Add(*(d**j * call("gamma", a) * c**-a * series[j] for j, a in enumerate(shapes)))
    )


@rule("Frullani's integral")
def frullani(p: Problem) -> sp.Expr | None:
    """Σ c·t^(−n−1)·exp(−rt), whose terms diverge at 0 while their sum does not."""
    if (p.low, p.high) != (0, sp.oo) or not p.f.has(sp.Add):
        return None
    total, poles = sp.S.Zero, sp.S.Zero
    for part in sp.Add.make_args(sp.expand(p.f)):
        term = read_term(Problem(sp.Integral(part, *p.node.limits), p.where, p.solver))
        [slope], n = term.growth_in(1) or [0], -term.at_low - 1
        if slope == 0 or not _is_plain(term, 0) or not is_small_integer(n) or not p.positive(-slope):
            return None
        poles += term.constant * sp.Add(
            *(slope**j / sp.factorial(j) * p.t ** (j - n - 1) for j in range(n + 1))
        )
        if n < 0:
            total += term.constant * sp.factorial(-n - 1) * (-slope) ** n
        else:
            total += term.constant * slope**n / sp.factorial(n) * (sp.harmonic(n) - sp.log(-slope))
    return total if is_zero(poles) else None
