"""Elementary rules, for a power times 1, an exponential, a sine or a Gaussian."""

import sympy as sp

from symgm.symbolic.polynomials import coefficients_in
from symgm.symbolic.rules.partial_fractions import is_rational
from symgm.symbolic.rules.problem import Problem, rule
from symgm.symbolic.rules.term import Linear, Term, read_term
from symgm.symbolic.rules.values import INFINITE, call, is_natural, is_small_integer
from symgm.symbolic.signs import is_positive
from symgm.symbolic.tidy import tidy


def _lone_factor(term: Term) -> Linear | None:
    """Return the term's linear factor, or t⁰, if it has no other and no pole in the range."""
    factor, *more = term.linear or [Linear(sp.S.Zero, 1, sp.S.Zero)]
    return None if more or not factor.side else factor


@rule("The power rule")
def power_rule(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    if not term.is_algebraic or (factor := _lone_factor(term)) is None or factor.exponent == -1:
        return None
    n = factor.exponent + 1
    high, low = (0 if x in INFINITE or x == factor.root else factor.base(x) ** n for x in (p.high, p.low))
    return term.constant * factor.side * (high - low) / n


@rule("The antiderivative of a power times an exponential")
def times_exponential(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    c, factor = term.rate, _lone_factor(term)
    if p.high == sp.oo or c == 0 or term.others or factor is None or not is_small_integer(factor.exponent):
        return None
    root, side, n = factor

    def at(x: sp.Expr) -> sp.Expr:  # by parts, from n = 0 or −1
        pole = -call("expint", 1, -c * x) if is_positive(-c * x, p.where) else call("Ei", c * x)
        value = sp.exp(c * x) / c if n >= 0 else pole
        for m in range(1, n + 1):
            value = (x**m * sp.exp(c * x) - m * value) / c
        for m in range(1, -n):
            value = (c * value - sp.exp(c * x) / x**m) / m
        return value

    return term.constant * side**n * sp.exp(c * root) * (at(p.high - root) - at(p.low - root))


@rule("The antiderivative of a power times a sine")
def times_sine(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    if p.high == sp.oo or term.growth != 0 or len(term.others) != 1 or (factor := _lone_factor(term)) is None:
        return None
    [(wave, times)], (root, side, n) = term.others, factor
    if not isinstance(wave, sp.sin | sp.cos) or times != 1 or (w := wave.args[0].diff(p.t)).has(p.t):
        return None
    if not is_small_integer(n) or n < (-1 if term.away else 0):
        return None
    phase = p.at(wave.args[0], root) + (sp.pi / 2 if isinstance(wave, sp.cos) else 0)

    def at(x: sp.Expr) -> sp.Expr:  # of x^n·sin(wx + phase)
        if n < 0:
            return sp.cos(phase) * sp.Si(w * x) + sp.sin(phase) * call("Ci", side * p.sign(w) * w * x)
        turns = (sp.cos(w * x + phase + j * sp.pi / 2) * x ** (n - j) / w ** (j + 1) for j in range(n + 1))
        return -sp.Add(*(sp.ff(n, j) * turn for j, turn in enumerate(turns)))

    return term.constant * side**n * (at(p.high - root) - at(p.low - root))


@rule("Complete the square in the Gaussian integral")
def gaussian(p: Problem) -> sp.Expr | None:
    """Integrate a polynomial times exp(−c(t − m)²) over any range, by a recurrence for the moments."""
    term = read_term(p)
    square, slope = term.growth_in(2, 1)
    if square == 0 or not is_rational(term.powers, p.t) or not all(is_natural(n) for _, n in term.powers):
        return None
    c, m = -square, tidy(-slope / (2 * square), p.where)
    ends = [(x - m, side) for x, side in ((p.low, 1), (p.high, -1)) if x not in INFINITE]
    if len(ends) < 2 and not p.positive(c):
        return None
    scale, error_function = (sp.sqrt(c), sp.erf) if p.positive(c) else (sp.sqrt(-c), sp.erfi)
    if len(ends) == 1:
        x = ends[0][0] * ends[0][1] * scale
        share = sp.erfc(x, evaluate=x == 0)
    else:
        share = -sum(side * error_function(scale * x) for x, side in ends) if ends else 2
    moments = [sp.sqrt(sp.pi) * share / (2 * scale)]
    centred = p.at(sp.Mul(*(base**n for base, n in term.powers)), p.t + m)
    weights = coefficients_in(centred, p.t) or [sp.nan]
    for n in range(1, len(weights)):
        boundary = sp.Add(*(side * x ** (n - 1) * sp.exp(-c * x**2) for x, side in ends))
        moments.append((boundary + (n - 1) * moments[n - 2]) / (2 * c))
    total = sp.Add(*(weight * moment for weight, moment in zip(weights, moments, strict=True)))
    return term.constant * sp.exp(c * m**2) * total
