"""Reading an integrand as a product: constant · Π|t − root|^exponent · exp(growth) · Π other^exponent.

Every way of writing one density gives the same Term, which is what lets the rules be general.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from symgm.budget import counted_cache
from symgm.symbolic.polynomials import as_power, coefficients_in, factored, factors, is_zero
from symgm.symbolic.rules.problem import NoRule, Problem
from symgm.symbolic.rules.values import INFINITE, is_natural
from symgm.symbolic.signs import signs
from symgm.symbolic.tidy import split_powers
from symgm.symbolic.work import multiplied_out, spend_on


class Linear(NamedTuple):
    """(side·(t − root))^exponent, which is positive in the range. `side` is 0 for a pole inside it."""

    root: sp.Expr
    side: int
    exponent: sp.Expr

    def base(self, t: sp.Expr) -> sp.Expr:
        return (self.side or 1) * (t - self.root)


@dataclass(frozen=True)
class Term:
    """An integrand, read as constant · Π linear · exp(growth) · Π base^exponent over the `others`."""

    t: sp.Symbol
    constant: sp.Expr
    at_low: sp.Expr  # the exponent of t − low
    at_high: sp.Expr  # the exponent of high − t
    away: tuple[Linear, ...]  # the linear factors that vanish at neither end
    growth: sp.Expr
    others: tuple[tuple[sp.Expr, sp.Expr], ...]
    linear: tuple[Linear, ...]  # all the linear factors

    @property
    def is_algebraic(self) -> bool:
        """Whether it is a product of powers of linear factors."""
        return self.growth == 0 and not self.others

    @property
    def powers(self) -> list[tuple[sp.Expr, sp.Expr]]:
        return [*((factor.base(self.t), factor.exponent) for factor in self.linear), *self.others]

    @property
    def rate(self) -> sp.Expr:
        """c if the exponential is exp(ct), and otherwise 0."""
        return self.growth_in(1)[0]

    def growth_in(self, *powers: int) -> list[sp.Expr]:
        """Return the coefficients of these powers of t in the exponential, or zeros if it holds any other."""
        found = monomials(self.growth, self.t) or {}
        return [found.get(sp.S(n), sp.S.Zero) if set(found) <= set(powers) else sp.S.Zero for n in powers]

    def is_plain(self, count: int) -> bool:
        """Tell whether it has `count` linear factors with roots outside the range, and no `others`."""
        return not self.others and len(self.away) == count and all(factor.side for factor in self.away)


@counted_cache(maxsize=1024)
def monomials(expr: sp.Expr, t: sp.Symbol) -> dict[sp.Expr, sp.Expr] | None:
    """Return {p: c} if `expr` is a sum of terms c·t^p, for any powers p."""
    found: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(multiplied_out(expr, power_base=False, power_exp=False, log=False)):
        coefficient, part = term.as_independent(t, as_Add=False)
        powers = [as_power(factor) for factor in sp.Mul.make_args(part) if factor.has(t)]
        if any(base != t or exponent.has(t) for base, exponent in powers):
            return None
        power = sp.Add(*(exponent for _, exponent in powers))
        found[power] = found.get(power, 0) + coefficient
    return {power: factored(c) for power, c in found.items() if not is_zero(c)}


def irreducible_powers(expr: sp.Expr, t: sp.Symbol) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Yield `expr` as a product of powers, whose bases are factored as far as they hold t."""
    for factor in sp.Mul.make_args(expr):
        base, exponent = as_power(factor)
        if not (base.is_Add and base.has(t) and exponent.is_Integer):
            yield base, exponent
            continue
        number, parts = factors(base)
        yield number, exponent
        for part, n in parts:
            for inner in sp.Mul.make_args(part):
                root, power = as_power(inner)
                yield root, power * n * exponent


@lru_cache(maxsize=256)
def read_term(problem: Problem) -> Term:
    """Return the integrand as a Term. Raises NoRule unless it is shown to have no singularity inside."""
    spend_on(problem.f, 3)
    t, constant, growth = problem.t, sp.S.One, sp.S.Zero
    exponents: dict[sp.Expr, sp.Expr] = {}
    for base, exponent in irreducible_powers(split_powers(problem.f, problem.inside), t):
        if base.has(t):
            for part in _split_at_ends(base, problem):
                exponents[part] = exponents.get(part, 0) + exponent
        elif not exponent.has(t):
            constant *= base**exponent
        elif problem.positive(base):
            growth += exponent * sp.log(base)
        else:
            raise NoRule
    if (parts := monomials(growth, t)) is not None:
        constant *= sp.exp(parts.get(sp.S.Zero, 0))
        growth = sp.Add(*(c * t**power for power, c in parts.items() if power != 0))
    roots: dict[tuple[sp.Expr, int], sp.Expr] = {}
    others = []
    for base, exponent in exponents.items():
        if (place := _place(base, exponent, problem)) is None:
            others.append((base, exponent))
        else:
            scale, root, side = place
            constant *= scale**exponent
            roots[root, side] = roots.get((root, side), 0) + exponent
    linear = tuple(Linear(*key, sp.expand_mul(e)) for key, e in roots.items() if not is_zero(e))
    at_low, at_high = (
        sp.Add(*(x.exponent for x in linear if x.root == end)) for end in (problem.low, problem.high)
    )
    away = tuple(x for x in linear if x.root not in (problem.low, problem.high))
    return Term(t, constant, at_low, at_high, away, growth, tuple(x for x in others if x[1] != 0), linear)


def _split_at_ends(base: sp.Expr, problem: Problem) -> list[sp.Expr]:
    """Return the two factors of a quadratic with an irrational root at an end, or else the base alone."""
    t, polynomial = problem.t, coefficients_in(base, problem.t) or []
    for end, side in ((problem.low, 1), (problem.high, -1)) if len(polynomial) == 3 else ():
        if end not in INFINITE and is_zero(problem.at(base, end)):
            return [side * (t - end), side * (polynomial[2] * (t + end) + polynomial[1])]
    return [base]


def _place(base: sp.Expr, exponent: sp.Expr, problem: Problem) -> tuple[sp.Expr, sp.Expr, int] | None:
    """Return the scale, root and side of a linear base. None for any other that may stay as it is."""
    if exponent.has(problem.t):
        raise NoRule
    harmless = is_natural(exponent)
    polynomial = coefficients_in(base, problem.t) or []
    if len(polynomial) == 2 and not (harmless and 0 in signs(polynomial[1], problem.where)):
        slope = polynomial[1]
        root = factored(-polynomial[0] / slope)
        for end, side in ((problem.low, 1), (problem.high, -1)):
            gap = side * (end - root)
            if end not in INFINITE and -1 not in signs(gap, problem.where):
                if not harmless:
                    problem.sign(slope), problem.sign(gap)  # the case that either is 0 is one of its own
                return side * slope, end if is_zero(gap) else root, side
        if problem.principal and exponent.is_Integer and exponent < 0:
            if problem.positive(root - problem.low) and problem.positive(problem.high - root):
                return slope, root, 0
            raise NoRule
    found = signs(base, problem.inside)
    if harmless or found == {1} or (exponent.is_Integer and (found == {-1} or problem.principal)):
        return None
    raise NoRule
