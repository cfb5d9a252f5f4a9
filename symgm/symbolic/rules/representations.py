"""The integrals at which the search ends, each the integral representation of a special function.

Of two equal forms, the one with no pole at whole parameters is used. Convergence is settled before these
rules. The two Hilbert transforms are principal values, which arise when 1/(1 + t) is written (1 − t)/(1 − t²)
in order to substitute t², and never appear in a step. A multiple pole is the derivative of a simple one.
"""

import sympy as sp

from symgm.formula.rewrite import relation
from symgm.symbolic.polynomials import coefficients_in, is_zero
from symgm.symbolic.rules.problem import Problem, rule
from symgm.symbolic.rules.term import Term, monomials, read_term
from symgm.symbolic.rules.values import (
    HALF,
    beta,
    call,
    hyper_value,
    is_half_integer,
    is_natural,
    is_small_integer,
)
from symgm.symbolic.signs import is_positive
from symgm.symbolic.tidy import tidy
from symgm.symbolic.work import differentiate, multiplied_out

ELEMENTARY_SHAPES = 8  # whole shapes with at most this sum are left to the rules that give no ₁F₁
_PLACE = sp.Dummy("x", real=True)


@rule("Euler's beta integral")
def beta_integral(p: Problem) -> sp.Expr | None:
    """Apply DLMF 5.12.1 on a finite range, and 5.12.3 on a half-line."""
    term = read_term(p)
    a, b = term.at_low + 1, term.at_high + 1
    if term.growth == 0 and p.high != sp.oo and term.is_plain(0):
        return term.constant * (p.high - p.low) ** (a + b - 1) * beta(a, b)
    if term.growth == 0 and p.high == sp.oo and term.is_plain(1):
        n = term.away[0].exponent
        return term.constant * term.away[0].base(p.low) ** (a + n) * beta(a, -n - a)
    return None


def _third_factor(term: Term, p: Problem) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """Return a linear function's values at the two ends, and its power, if a beta density multiplies that."""
    extra = [*((x.base(p.t), x.exponent) for x in term.away), *term.others]
    if term.growth != 0 or p.high == sp.oo or len(extra) != 1 or not all(x.side for x in term.away):
        return None
    [(base, n)] = extra
    if len(coefficients_in(base, p.t) or []) != 2 or (is_natural(n) and is_small_integer(n)):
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
    """Apply DLMF 15.6.1 to a beta density times a power of a linear function."""
    term = read_term(p)
    if (factor := _third_factor(term, p)) is None:
        return None
    (start, end, n), a, b = factor, term.at_low + 1, term.at_high + 1
    if n == -1 and is_half_integer(a) and is_half_integer(b):
        return None  # partial fractions give an elementary result
    series = hyper_value([-n, a], [a + b], 1 - end / start)
    return term.constant * (p.high - p.low) ** (a + b - 1) * start**n * beta(a, b) * series


@rule("Euler's gamma integral")
def gamma_integral(p: Problem) -> sp.Expr | None:
    """Apply DLMF 5.9.1 to a power of t times exp(c·t^k)."""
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
    """Apply DLMF 13.4.4 to t^(a−1)·(t + z)^−n·exp(−ct), or one of its special cases."""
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
    """Apply DLMF 13.4.1 to a beta density times exp(ct)."""
    term = read_term(p)
    c = term.rate
    a, b, length = term.at_low + 1, term.at_high + 1, p.high - p.low
    if (
        p.high == sp.oo
        or c == 0
        or not term.is_plain(0)
        or (a.is_Integer and b.is_Integer and a + b <= ELEMENTARY_SHAPES)
    ):
        return None
    if b == 1 and is_positive(-c, p.where):
        x = -c * length
        value = (-c) ** -a * (sp.sqrt(sp.pi) * sp.erf(sp.sqrt(x)) if a == HALF else call("lowergamma", a, x))
    else:
        value = length ** (a + b - 1) * beta(a, b) * hyper_value([a], [a + b], c * length)
    return term.constant * sp.exp(c * p.low) * value


@rule("The Laplace transform of 1/(t² + z²)")
def sine_and_cosine_integrals(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    slope = term.rate
    if (p.low, p.high) != (0, sp.oo) or slope == 0 or term.away or len(term.others) != 1:
        return None
    [(base, n)] = term.others
    square, middle, leading = x if len(x := coefficients_in(base, p.t) or []) == 3 else [0, 1, 0]
    if n != -1 or middle != 0 or term.at_low not in (0, 1) or not is_positive(square / leading, p.where):
        return None
    z = tidy(sp.sqrt(square / leading), p.where)
    x = -slope * z
    ci, si = call("Ci", x), sp.pi / 2 - sp.Si(x)
    value = (ci * sp.sin(x) + si * sp.cos(x)) / z if term.at_low == 0 else si * sp.sin(x) - ci * sp.cos(x)
    return term.constant * value / leading


@rule("The integral for the Bessel function K")
def bessel(p: Problem) -> sp.Expr | None:
    """Apply DLMF 10.32.10 to a power of t times exp(−ct − d/t)."""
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
    """Integrate a power of t times exp(−ct² + dt) (DLMF 12.5.1), as two Kummer functions."""
    term = read_term(p)
    square, d = term.growth_in(2, 1)
    if (p.low, p.high) != (0, sp.oo) or square == 0 or d == 0 or not term.is_plain(0):
        return None
    c, x, shapes = -square, -(d**2) / (4 * square), [(term.at_low + 1 + j) / 2 for j in (0, 1)]
    parts = (d**j * call("gamma", a) / c**a * hyper_value([a], [HALF + j], x) for j, a in enumerate(shapes))
    return term.constant * sp.Add(*parts) / 2


@rule("The characteristic function of a gamma, normal or Cauchy law")
def fourier(p: Problem) -> sp.Expr | None:
    waves = [x for x in sp.Mul.make_args(p.f) if isinstance(x, sp.sin | sp.cos) and x.has(p.t)]
    if p.high != sp.oo or len(waves) != 1 or len(line := coefficients_in(waves[0].args[0], p.t) or []) != 2:
        return None
    [wave], w, term = waves, line[1], read_term(p.of(p.f / waves[0]))
    square, slope = term.growth_in(2, 1)
    if p.low != -sp.oo:
        a = term.at_low + 1
        if square != 0 or not term.is_plain(0) or not (p.positive(-slope) and p.positive(a)):
            return None
        scale = term.constant * sp.exp(slope * p.low) * call("gamma", a) / (slope**2 + w**2) ** (a / 2)
        start, turn = p.at(wave.args[0], p.low), a * sp.atan(-w / slope)
        if not is_small_integer(a):
            return scale * wave.func(start + turn)
        terms = (
            sp.binomial(a, j) * w**j * (-slope) ** (a - j) * wave.func(start + j * sp.pi / 2)
            for j in range(a + 1)
        )
        return scale * sp.Add(*terms) / (slope**2 + w**2) ** (a / 2)
    if not term.powers and p.positive(-square):
        scale = sp.sqrt(-sp.pi / square) * sp.exp((w**2 - slope**2) / (4 * square))
        return term.constant * scale * p.at(wave, -slope / (2 * square))
    if term.growth == 0 and [n for _, n in term.powers] == [-1]:
        c, b, a = found if len(found := coefficients_in(term.powers[0][0], p.t) or []) == 3 else [0, 0, 0]
        if p.positive(4 * a * c - b**2) and p.positive(a):
            width = sp.sqrt(4 * a * c - b**2) / (2 * a)
            return term.constant * sp.pi / (a * width) * sp.exp(-width * abs(w)) * p.at(wave, -b / (2 * a))
    return None


@rule("Frullani's integral")
def frullani(p: Problem) -> sp.Expr | None:
    """Integrate Σ c·t^(−n−1)·exp(−rt), whose terms diverge at 0 while their sum does not."""
    if (p.low, p.high) != (0, sp.oo) or not p.f.has(sp.Add):
        return None
    total, poles = sp.S.Zero, sp.S.Zero
    for part in sp.Add.make_args(multiplied_out(p.f)):
        term = read_term(p.of(part))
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


def _has_lone_pole(term: Term) -> bool:
    return not term.others and len(term.away) == 1 and not term.away[0].side


def _at_pole(value: sp.Expr, term: Term, scale: sp.Expr, low: sp.Expr) -> sp.Expr:
    """Turn the integral with 1/(x − u), where u = scale·(t − low), into that with the term's own pole."""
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
    """Return ∫ u^(a−1)·exp(−u)/(x − u) over u > 0."""
    if a == 1:
        return sp.exp(-x) * call("Ei", x)
    if a == HALF:
        return sp.pi * sp.exp(-x) * sp.erfi(sp.sqrt(x)) / sp.sqrt(x)
    if is_small_integer(2 * a):
        return x * _of_gamma(a - 1, x) - sp.gamma(a - 1)
    weight = x ** (a - 1) * sp.exp(-x)
    general = sp.pi * sp.cot(sp.pi * a) * weight - call("gamma", a - 1) * hyper_value([1], [2 - a], -x)
    if a.is_Rational and not a.is_Integer:
        return general
    # At whole a the two poles of the general form cancel, and leave this.
    series = x / (a + 1) * hyper_value([1, 1], [2, a + 2], x) - a / x * hyper_value(
        [1 - a, 1, 1], [2], -1 / x
    )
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
    """Return ∫ u^(a−1)·(1 − u)^(b−1)/(x − u) over 0 < u < 1, for a numerical a."""
    if a == b == HALF:
        return sp.S.Zero
    if b.is_Rational and not b.is_Integer and (a.is_Integer or (a == HALF and is_half_integer(b))):
        return None  # the mirror image is shorter
    if is_small_integer(2 * a) and a > 1 and (lower := _of_beta(a - 1, b, x)) is not None:
        return x * lower - beta(a - 1, b)
    if a == 1:
        series = b * x * hyper_value([1, 1, b + 1], [2, 2], x)
        return (1 - x) ** (b - 1) * (sp.log(x) + call("harmonic", b) - 1 / b + series)
    if not a.is_Rational or a.is_Integer:
        return None
    series = (a + b - 1) / (a - 1) * beta(a, b) * hyper_value([1, 2 - a - b], [2 - a], x)
    return sp.pi * sp.cot(sp.pi * a) * x ** (a - 1) * (1 - x) ** (b - 1) - series
