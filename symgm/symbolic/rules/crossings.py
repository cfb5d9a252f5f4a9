"""Where a formula changes its sign, within the range of a problem's variable.

Each factor is reduced to linear ones of the same sign: a quadratic by its roots, A − B by log A − log B if
both are positive, and F(g) − c by g − F⁻¹(c) if F is log or Φ.
"""

import sympy as sp

from symgm.functions.engines import NEGATIVE, POSITIVE
from symgm.functions.normal import Phi
from symgm.symbolic.polynomials import coefficients_in, factored, factors
from symgm.symbolic.rules.problem import NoRule, Problem
from symgm.symbolic.rules.values import call
from symgm.symbolic.signs import signs
from symgm.symbolic.tidy import log_of_product, tidy

MAX_DEPTH = 4  # of the reductions of one factor


def crossings(gap: sp.Expr, p: Problem, depth: int = 0) -> tuple[int, list[sp.Expr]]:
    """Return a sign and roots such that `gap` has the sign of sign·Π(t − root), or raise NoRule."""
    scale, parts = factors(gap)
    roots: list[sp.Expr] = []
    for base, n in parts:
        if not base.has(p.t):
            scale *= base**n
        elif (known := signs(base, p.inside)) in (POSITIVE, NEGATIVE):
            scale *= min(known) ** abs(n)
        else:
            sign, found = _of_factor(base, p, depth)
            scale *= sign ** abs(n)
            roots += found * (1 if n % 2 else 2)
    return p.sign(scale), roots


def _of_factor(base: sp.Expr, p: Problem, depth: int) -> tuple[int, list[sp.Expr]]:
    polynomial = coefficients_in(base, p.t) or []
    if 0 < len(polynomial) <= 3:
        return _of_polynomial(polynomial, p)
    if depth >= MAX_DEPTH:
        raise NoRule
    sign, simpler = _by_inverse(base, p) or _by_logarithms(base, p)
    inner, roots = crossings(simpler, p, depth + 1)
    return sign * inner, roots


def _by_inverse(base: sp.Expr, p: Problem) -> tuple[int, sp.Expr] | None:
    """Return a sign and a formula whose product has the sign of a·F(g) + b, where F is log or Φ."""
    for f in sp.ordered(x for x in base.atoms(sp.log, Phi) if x.has(p.t)):
        if len(line := coefficients_in(base, f) or []) != 2 or sp.Tuple(*line).has(p.t):
            continue
        if not (sign := p.sign(line[1])):
            return 1, line[0]
        level = -line[0] / line[1]
        if isinstance(f, sp.log):
            return sign, f.args[0] - tidy(sp.exp(level), p.where)
        if not (p.positive(level) and p.positive(1 - level)):
            return sign, sp.S.Half - level
        return sign, f.args[0] + sp.sqrt(2) * call("erfcinv", factored(2 * level))
    return None


def _by_logarithms(base: sp.Expr, p: Problem) -> tuple[int, sp.Expr]:
    """Return the same for a sum of two terms, each of which keeps its sign."""
    constant, rest = base.as_independent(p.t, as_Add=True)
    terms = sp.Add.make_args(rest) if constant == 0 else (factored(rest), constant)
    if len(terms) != 2 or any(x.as_independent(p.t, as_Add=False)[1].is_Add for x in terms):
        raise NoRule
    first, second = (_sign_throughout(term, p) for term in terms)
    if first * second >= 0:
        return first or second, sp.S.One
    return first, log_of_product(first * terms[0], p.inside) - log_of_product(second * terms[1], p.inside)


def _sign_throughout(term: sp.Expr, p: Problem) -> int:
    constant, rest = term.as_independent(p.t, as_Add=False)
    if (known := signs(rest, p.inside)) not in (POSITIVE, NEGATIVE):
        raise NoRule
    return min(known) * p.sign(constant)


def _of_polynomial(polynomial: list[sp.Expr], p: Problem) -> tuple[int, list[sp.Expr]]:
    *lower, leading = polynomial
    if not (sign := p.sign(leading)) and lower:
        return _of_polynomial(lower, p)
    if len(lower) < 2:
        return sign, [factored(-c / leading) for c in lower]
    middle = factored(-lower[1] / (2 * leading))
    if (real := p.sign(square := factored(middle**2 - lower[0] / leading))) <= 0:
        return sign, [middle, middle] if real == 0 else []
    root = tidy(sp.sqrt(square), p.where)
    return sign, [middle - root, middle + root]
