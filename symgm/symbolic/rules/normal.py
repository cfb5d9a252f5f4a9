"""Integrals of a polynomial times exp(quadratic) times normal distribution functions Φ(at + b).

Integration by parts removes the polynomial, or one Φ. What is then left is the chance that some correlated
normal variables are all positive. That is elementary for one variable, and for up to three with mean 0.
"""

from itertools import combinations

import sympy as sp

from symgm.functions.distributions import TailProbability
from symgm.functions.normal import Phi
from symgm.symbolic.domains import put_in
from symgm.symbolic.polynomials import Polynomial, as_power, coefficients_in, factored, is_zero
from symgm.symbolic.rules.partial_fractions import polynomial_at
from symgm.symbolic.rules.problem import NoRule, Problem, rule
from symgm.symbolic.rules.term import read_term
from symgm.symbolic.rules.values import INFINITE, is_natural, is_small_integer
from symgm.symbolic.tidy import size, tidy

ROOT_2 = sp.sqrt(2)


def as_phi(f: sp.Expr) -> sp.Expr:
    """Return erf(x) or erfc(x) in terms of Φ."""
    x = sp.expand_mul(ROOT_2 * f.args[0])
    return 2 * Phi(x) - 1 if isinstance(f, sp.erf) else 2 * Phi(-x)


@rule("Write the function in terms of tail probabilities")
def tail_probabilities(p: Problem) -> sp.Expr | None:
    """Write erf and erfc by Φ, and 1 − F as the other tail, which is integrable where its terms are not."""
    f = put_in(p.f, {x: as_phi(x) for x in p.f.atoms(sp.erf, sp.erfc) if x.has(p.t)})
    for base, _ in map(as_power, sp.Mul.make_args(f)):
        calls = [x for x in base.atoms(Phi, TailProbability) if x.has(p.t)]
        line = coefficients_in(base, calls[0]) or [] if base.is_Add and len(calls) == 1 else []
        if len(line) == 2 and is_zero(line[0] + line[1]):
            f = put_in(f, {base: line[0] * calls[0].func(-calls[0].args[0], *calls[0].args[1:])})
    return None if f == p.f else p.over(f)


def _read(p: Problem) -> tuple[sp.Expr, Polynomial, Polynomial, list[Polynomial]]:
    """Return a constant, a polynomial, the quadratic under exp, and the line under each Φ."""
    lines, rest = [], sp.S.One
    for factor in sp.Mul.make_args(p.f):
        base, n = as_power(factor)
        line = coefficients_in(base.args[0], p.t) or [] if isinstance(base, Phi) else []
        if len(line) == 2 and is_natural(n) and is_small_integer(n):
            lines += [[factored(c) for c in line]] * n
        else:
            rest *= factor
    if not lines:
        raise NoRule
    term = read_term(p.of(rest))
    polynomial = coefficients_in(sp.Mul(*(base**n for base, n in term.powers)), p.t)
    square, slope = term.growth_in(2, 1)
    if polynomial is None or (term.growth != 0 and square == slope == 0):
        raise NoRule
    return term.constant, polynomial, [sp.S.Zero, slope, square], lines


@rule("The chance that correlated normal variables are all positive")
def orthant(p: Problem) -> sp.Expr | None:
    """Read Φ(at + b) as the chance that at + b + Z > 0, and an end of the range as an event without a Z."""
    constant, polynomial, (_, slope, square), lines = _read(p)
    if len(polynomial) > 1 or square == 0 or not p.positive(-square):
        return None
    mean, variance = factored(-slope / (2 * square)), factored(-1 / (2 * square))
    events = [(b + a * mean, a, 1) for b, a in lines]
    events += [(a * (mean - end), a, 0) for end, a in ((p.low, 1), (p.high, -1)) if end not in INFINITE]
    if len(events) == 1:
        [(centre, a, _)] = events
        chance = Phi(tidy(centre / sp.sqrt(1 + a**2 * variance), p.where))
    elif len(events) <= 3 and all(is_zero(centre) for centre, _, _ in events):  # by Sheppard's formula
        pairs = combinations(events, 2)
        angles = (
            _angle(a * b * variance, m + a**2 * variance, n + b**2 * variance, p)
            for (_, a, m), (_, b, n) in pairs
        )
        chance = (1 + 2 * sp.Add(*angles) / sp.pi) / 2 ** len(events)
    else:
        return None
    return constant * polynomial[0] * sp.exp(-square * mean**2) * sp.sqrt(2 * sp.pi * variance) * chance


def _angle(covariance: sp.Expr, first: sp.Expr, second: sp.Expr, p: Problem) -> sp.Expr:
    """Return the arcsine of the correlation, given the two variances."""
    sine, tangent = (covariance / sp.sqrt(factored(first * second - x)) for x in (0, covariance**2))
    return min(sp.asin(tidy(sine, p.where)), sp.atan(tidy(tangent, p.where)), key=size)


@rule("Integrate by parts against the normal distribution function")
def stein(p: Problem) -> sp.Expr | None:
    """Write P·exp(Q) as (R·exp(Q))′ + c·exp(Q). For a normal density, this is Stein's identity."""
    constant, polynomial, exponent, lines = _read(p)
    lower, c = _reduced(polynomial, exponent[1], exponent[2])
    if not any(lower):
        return None
    growth = polynomial_at(exponent, p.t)
    calls = [Phi(polynomial_at(line, p.t)) for line in lines]
    weight, total = polynomial_at(lower, p.t), sp.S.Zero
    for end, side in ((p.high, 1), (p.low, -1)):
        if end not in INFINITE:
            total += side * p.at(weight * sp.exp(growth) * sp.Mul(*calls), end)
        elif not _decays(exponent, lines, side, p):
            return None
    for i, line in enumerate(lines):
        density = sp.exp(growth - polynomial_at(line, p.t) ** 2 / 2) * line[1] / sp.sqrt(2 * sp.pi)
        total -= p.over(weight * density * sp.Mul(*calls[:i], *calls[i + 1 :]))
    return constant * (total + (c * p.over(sp.exp(growth) * sp.Mul(*calls)) if c != 0 else 0))


def _reduced(polynomial: Polynomial, slope: sp.Expr, square: sp.Expr) -> tuple[Polynomial, sp.Expr]:
    """Return R and c, with R′ + (slope + 2·square·t)·R + c equal to the polynomial."""
    if slope == square == 0:
        return [sp.S.Zero, *(c / n for n, c in enumerate(polynomial, 1))], sp.S.Zero
    lower = [sp.S.Zero] * (len(polynomial) + 1)
    for n in reversed(range(len(polynomial))):
        rest = polynomial[n] - (n + 1) * lower[n + 1]
        if square == 0:
            lower[n] = factored(rest / slope)
        elif n:
            lower[n - 1] = factored((rest - slope * lower[n]) / (2 * square))
    return lower, factored(polynomial[0] - lower[1] - slope * lower[0])


def _decays(exponent: Polynomial, lines: list[Polynomial], side: int, p: Problem) -> bool:
    """Tell whether the integrand falls exponentially towards the infinite end on this side."""
    _, slope, square = exponent
    if p.positive(-square):
        return True
    square -= sp.Add(*(a**2 / 2 for _, a in lines if p.positive(-side * a)))
    return p.positive(-square) or (square == exponent[2] == 0 and p.positive(-side * slope))
