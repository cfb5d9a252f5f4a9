"""Partial fractions, and the integrals of rational functions.

Polynomials are lists of coefficients, lowest power first. For a factor q of the denominator q^m·D, the
numerator over q^m is N/D modulo q; subtracting that fraction cancels one q, and so on.
"""

from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from symgm.numeric.calculus.univariate import convolve
from symgm.symbolic.polynomials import Polynomial, coefficients_in, factored, is_zero
from symgm.symbolic.rules.problem import NoRule, Problem, rule
from symgm.symbolic.rules.term import read_term
from symgm.symbolic.rules.values import INFINITE, is_half_integer, is_small_integer
from symgm.symbolic.tidy import tidy

Powers = Sequence[tuple[sp.Expr, sp.Expr]]

MAX_DEGREE = 40  # of the numerator and the denominator together
SHORT_DEGREE = 12  # up to which partial fractions come before Euler's integral


class PartialFraction(NamedTuple):
    """top/bottom^n, where `bottom` is monic, of degree 1 or 2, and of higher degree than `top`."""

    top: Polynomial
    bottom: Polynomial
    n: int


def polynomial_at(polynomial: Polynomial, t: sp.Expr) -> sp.Expr:
    """Return the polynomial's value at t."""
    return sp.Add(*(c * t**n for n, c in enumerate(polynomial)))


def is_rational(powers: Powers, t: sp.Symbol) -> bool:
    """Tell whether a product of powers (base, exponent) is a rational function of t with small exponents."""
    return all(is_small_integer(n) and coefficients_in(base, t) is not None for base, n in powers)


def apart(powers: Powers, t: sp.Symbol) -> tuple[Polynomial, list[PartialFraction]]:
    """Return a product of whole powers of coprime polynomials as a polynomial and partial fractions."""
    top, bottoms, degree = [sp.S.One], [], 0
    for base, n in powers:
        polynomial = coefficients_in(base, t) or []
        degree += (len(polynomial) - 1) * abs(n)
        if degree > MAX_DEGREE or not polynomial or (n < 0 and len(polynomial) not in (2, 3)):
            raise NoRule
        if n < 0:
            top = [c * polynomial[-1] ** n for c in top]
            bottoms += [[factored(c / polynomial[-1]) for c in polynomial]] * int(-n)
        else:
            top = _product([top, *[polynomial] * int(n)])
    fractions = []
    while bottoms:
        q, n = bottoms[0], bottoms.count(bottoms[0])
        bottoms = bottoms[n:]
        cofactor = _product(bottoms)
        inverse = _inverse(_divide(cofactor, q)[1], q)
        for power in range(n, 0, -1):
            part = _divide(convolve(_divide(top, q)[1], inverse), q)[1]
            taken = convolve(part, cofactor)
            top = [
                sp.Add(*top[i : i + 1]) - sp.Add(*taken[i : i + 1]) for i in range(max(len(top), len(taken)))
            ]
            top = _divide(top, q)[0]
            fractions += [PartialFraction(part, q, power)] if any(part) else []
    return [factored(c) for c in top], fractions


def _product(polynomials: Sequence[Polynomial]) -> Polynomial:
    total = [sp.S.One]
    for polynomial in polynomials:
        total = [factored(c) for c in convolve(total, polynomial)]
    return total


def _divide(top: Polynomial, monic: Polynomial) -> tuple[Polynomial, Polynomial]:
    """Return the quotient and the remainder, neither of them empty."""
    degree = len(monic) - 1
    rest, quotient = top + [sp.S.Zero] * (degree + 1 - len(top)), []
    while len(rest) > degree:
        quotient.append(factored(rest.pop()))
        rest[-degree:] = [c - quotient[-1] * m for c, m in zip(rest[-degree:], monic, strict=False)]
    return quotient[::-1], [factored(c) for c in rest]


def _inverse(residue: Polynomial, monic: Polynomial) -> Polynomial:
    """Return the inverse of a residue modulo a linear or quadratic polynomial."""
    if len(residue) == 1:
        return [1 / residue[0]]
    (a, b), (c, d, _) = residue, monic
    norm = factored(a * a - a * b * d + b * b * c)
    return [(a - b * d) / norm, -b / norm]


@rule("Partial fractions")
def short_rational_function(p: Problem) -> sp.Expr | None:
    """Integrate only if the powers are low. Euler's integral gives a shorter result for high ones."""
    degree = sum(abs(n) for _, n in read_term(p).powers if n.is_Integer)
    return rational_function.apply(p) if degree <= SHORT_DEGREE else None


@rule("Partial fractions")
def rational_function(p: Problem) -> sp.Expr | None:
    term = read_term(p)
    if term.growth != 0 or not is_rational(term.powers, p.t):
        return None
    polynomial, fractions = apart(term.powers, p.t)
    ends = [(end, side) for end, side in ((p.high, 1), (p.low, -1)) if end not in INFINITE]
    parts = [side * c * end**n / n for n, c in enumerate(polynomial, 1) for end, side in ends]
    for top, bottom, n in fractions:
        # The part that is a multiple of the denominator's derivative. At ∞ the logarithms cancel.
        values = [(polynomial_at(bottom, end), side) for end, side in ends]
        ratio = factored(sp.Mul(*(q**side for q, side in values)))
        whole = (
            sp.log(p.sign(ratio) * ratio)
            if n == 1
            else sum(side * q ** (1 - n) / (1 - n) for q, side in values)
        )
        parts.append(top[-1] / len(top) * whole)
        if len(top) == 2 and not is_zero(rest := top[0] - top[1] * bottom[1] / 2):
            parts.append(rest * (_arctangent(bottom, n, p.high, p) - _arctangent(bottom, n, p.low, p)))
    return term.constant * sp.Add(*parts)


def _arctangent(bottom: Polynomial, n: int, x: sp.Expr, p: Problem) -> sp.Expr:
    """Return an antiderivative of 1/q^n at x, for a monic quadratic q."""
    q = sp.S.Zero if x in INFINITE else factored(polynomial_at(bottom, x))
    middle = bottom[1] / 2
    h, gap = x + middle, factored(bottom[0] - middle**2)  # the denominator is h² + gap
    if p.positive(gap):
        root = tidy(sp.sqrt(gap), p.where)
        of_one = (sp.pi / 2 if x in INFINITE else sp.atan(tidy(h / root, p.where))) / root
    elif p.positive(-gap):
        root = tidy(sp.sqrt(-gap), p.where)
        ratio = sp.S.Zero if x in INFINITE else root / h if p.positive(q) else h / root
        of_one = -sp.atanh(tidy(ratio, p.where)) / root
    else:
        raise NoRule
    for m in range(1, n):
        of_one = ((0 if x in INFINITE else h / q**m) + (2 * m - 1) * of_one) / (2 * m * gap)
    return of_one


@rule("Partial fractions")
def partial_fractions(p: Problem) -> sp.Expr | None:
    """Split any integrand's rational factor. Poles at the ends stay whole, so that each part converges."""
    term, t = read_term(p), p.t
    lowered = is_half_integer(term.at_low) and (
        (term.growth == 0 and is_half_integer(term.at_high)) or all(term.growth_in(1, -1))
    )
    weight, rational, centre = term.constant * sp.exp(term.growth), [], p.low
    for base, n in term.powers:
        at_end = any(is_zero(p.at(base, end)) for end in (p.low, p.high) if end not in INFINITE)
        if lowered and at_end:  # to 1/√, for which there are formulas with a pole
            weight, n = weight / sp.sqrt(base), n + sp.S.Half
        if is_rational([(base, n)], t) and (n >= 0 or lowered or not at_end):
            rational.append((base, n))
        else:
            weight *= base**n
    roots = [factor.root for factor in term.linear if not factor.exponent.is_Integer]
    centre = roots[0] if len(roots) == 1 else centre
    polynomial, fractions = apart(rational, t)
    moved = coefficients_in(polynomial_at(polynomial, t + centre), t) or []
    parts = [factored(c) * (t - centre) ** n for n, c in enumerate(moved) if not is_zero(c)]
    parts += [
        c * t**i / polynomial_at(x.bottom, t) ** x.n for x in fractions for i, c in enumerate(x.top) if c != 0
    ]
    return sp.Add(*(p.over(weight * part) for part in parts)) if len(parts) > 1 else None
