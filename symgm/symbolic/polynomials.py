"""Factoring formulas with FLINT, which is some fifty times faster at it than SymPy.

A formula is read as a quotient of polynomials in its *generators*: the parts that are not sums, products or
whole powers. Powers of one thing share a generator, so that exp(2x) − 1 and x − √x factor. The generators are
otherwise taken to be independent, which can miss a factor but never invents one.
"""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from math import comb, lcm
from typing import SupportsInt, TypeVar

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from symgm.budget import counted_cache, spend
from symgm.errors import NotComputed
from symgm.numeric.calculus.univariate import convolve
from symgm.symbolic.ratio import Ratio
from symgm.symbolic.work import TERM_WORK, spend_on

MAX_POWER = 24  # higher powers are generators
MAX_TERMS = 1500  # beyond which multiplying out costs more than it can gain
MAX_POWER_TERMS = 30_000  # that one power may form
HARD_TERMS, HARD_DEGREE = 60, 16  # beyond both, FLINT may take for ever to factor
SHORT = 4  # the coefficients of a longer product are factored, or they double in size each time

_NAME = lru_cache(maxsize=256)(str)  # printing a symbol is slow

Coefficient = TypeVar("Coefficient", sp.Expr, Ratio)
Polynomial = list[sp.Expr]  # the coefficients of 1, x, x², …


@counted_cache(maxsize=4096)
def factors(expr: sp.Expr) -> tuple[sp.Expr, tuple[tuple[sp.Expr, int], ...]]:
    """Return a number, and factors with whole exponents, whose product is `expr`. Only huge ones reduce."""
    if expr.is_Number:
        return expr, ()
    if expr.is_Symbol or expr.has(sp.nan, sp.zoo):
        return sp.S.One, ((expr, 1),)
    spend_on(expr)
    field = _Field(expr)
    try:
        number, powers = field.read(expr).factors(_is_hard)
    except NotComputed:
        return sp.S.One, ((expr, 1),)
    parts = tuple((field.write(factor.top), n) for factor, n in powers)
    if any(base == 0 and n > 0 for base, n in parts):  # as √2·√2 − 2 is
        return sp.S.Zero, ()
    return to_rational(number), parts


def factored(expr: sp.Expr) -> sp.Expr:
    """Return `expr` in lowest terms, as a product."""
    number, parts = factors(expr)
    return short_product(number, *(base**n for base, n in parts))


def short_product(*parts: sp.Expr) -> sp.Expr:
    """Return the product. A number is not multiplied into a lone sum, which that would lengthen."""
    number = sp.Mul(*(p for p in parts if p.is_Rational))
    rest = sp.Mul(*(p for p in parts if not p.is_Rational))
    is_lone_sum = rest.is_Add and abs(number) not in (0, 1)
    return sp.Mul(number, rest, evaluate=False) if is_lone_sum else number * rest


def as_power(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Return the base and the exponent as written: e and x for exp(x), and exponent 1 for a non-power."""
    return expr.args if expr.is_Pow else (sp.E, expr.exp) if isinstance(expr, sp.exp) else (expr, sp.S.One)


def joined_powers(powers: Iterable[tuple[sp.Expr, sp.Expr]]) -> list[sp.Expr]:
    """Return the powers, with those of one base multiplied together."""
    exponents: dict[sp.Expr, sp.Expr] = {}
    for base, exponent in powers:
        exponents[base] = exponents.get(base, 0) + exponent
    return [base**exponent for base, exponent in exponents.items()]


def is_zero(expr: sp.Expr) -> bool:
    """Tell whether multiplying out shows that `expr` is 0."""
    return bool(factors(expr)[0] == 0)


def coefficients_in(expr: sp.Expr, x: sp.Expr) -> Polynomial | None:
    """Return the coefficients of 1, x, x², … if `expr` is a polynomial in x as written, and else None."""
    if not expr.has(x):
        return [expr]
    if expr == x:
        return [sp.S.Zero, sp.S.One]
    if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= MAX_POWER:
        parts = [coefficients_in(expr.base, x)] * int(expr.exp)
    elif expr.is_Add or expr.is_Mul:
        parts = [coefficients_in(arg, x) for arg in expr.args]
    else:
        return None
    total = [sp.S.Zero if expr.is_Add else sp.S.One]
    for part in parts:
        if part is None:
            return None
        if expr.is_Add:
            total = [sp.Add(*total[n : n + 1], *part[n : n + 1]) for n in range(max(len(total), len(part)))]
        else:
            total = convolve(total, part)
            total = [factored(c) for c in total] if len(total) > SHORT else total
    while len(total) > 1 and is_zero(total[-1]):
        total.pop()
    return total


def in_distance(
    polynomial: list[Coefficient],
    start: Coefficient,
    slope: Coefficient,
    growth: Coefficient,
    one: Coefficient,
) -> list[Coefficient]:
    """Return the numerator, as a polynomial in u, that x = (start + slope·u)/(1 + growth·u) gives."""

    def times_linear(p: list[Coefficient], a: Coefficient, b: Coefficient) -> list[Coefficient]:
        return [p[0] * a, *(high * a + low * b for low, high in pairwise(p)), p[-1] * b]

    moved, scale = polynomial[-1:], [one]
    for coefficient in reversed(polynomial[:-1]):
        scale = times_linear(scale, one, growth)
        moved = [a + coefficient * b for a, b in zip(times_linear(moved, start, slope), scale, strict=True)]
    return moved


def to_rational(number: fmpq) -> sp.Rational:
    """Return one of FLINT's rationals as SymPy's."""
    return sp.Rational(int(number.numerator), int(number.denominator))


def _is_hard(polynomial: fmpq_mpoly) -> bool:
    return len(polynomial) > HARD_TERMS and polynomial.total_degree() > HARD_DEGREE


def _is_arithmetic(node: sp.Expr) -> bool:
    whole_power = node.is_Pow and node.exp.is_Integer and abs(node.exp) <= MAX_POWER
    return bool(node.is_Rational or node.is_Add or node.is_Mul or whole_power)


def _powers(node: sp.Expr) -> Iterator[tuple[tuple[sp.Expr, sp.Expr], sp.Rational]]:
    """Yield the factors (base^exponent)^n of a node, each as ((base, exponent), n)."""
    base, exponent = as_power(node)
    for term in sp.Add.make_args(exponent):
        n, rest = term.as_coeff_Mul(rational=True)
        small = max(abs(n.p), n.q) <= MAX_POWER
        yield ((base, rest), n) if small else ((base, abs(n) * rest), sp.sign(n))


class _Field:
    """The rational functions of one formula's generators."""

    def __init__(self, expr: sp.Expr) -> None:
        self.roots: dict[tuple[sp.Expr, sp.Expr], int] = {}  # each generator is this root of base^exponent
        self.collect(expr)
        keys = sorted(self.roots, key=lambda key: _NAME(key[0]) if key[0].is_Symbol else "~")
        self.ring = fmpq_mpoly_ctx.get(("x", len(keys)), "lex")
        self.read = cache(self._read)
        self.one = self.ring.constant(1)
        self.variables = dict(zip(keys, self.ring.gens(), strict=True))

    def collect(self, node: sp.Expr) -> None:
        if _is_arithmetic(node):
            for arg in node.args:
                self.collect(arg)
            return
        for (base, exponent), n in _powers(node):
            if exponent == 1 and not base.is_Symbol and _is_arithmetic(base):
                self.collect(base)
                n %= 1
            if n:
                self.roots[base, exponent] = lcm(self.roots.get((base, exponent), 1), n.q)

    def _read(self, node: sp.Expr) -> Ratio:
        if node.is_Rational:
            return Ratio(self.ring.constant(fmpq(node.p, node.q)), self.one)
        if node.is_Pow and _is_arithmetic(node):
            return self.power(node.base, int(node.exp))
        parts = map(self.read, node.args) if _is_arithmetic(node) else self.generators(node)
        total = next(parts)
        for part in parts:
            if (total := total + part if node.is_Add else total * part).size > MAX_TERMS:
                raise NotComputed("the polynomials are too large")
        return total

    def generators(self, node: sp.Expr) -> Iterator[Ratio]:
        for key, n in _powers(node):
            if key[1] == 1 and not key[0].is_Symbol and _is_arithmetic(key[0]):
                yield self.power(key[0], int(n // 1))
                n %= 1
            if n:
                power = self.variables[key] ** abs(int(n * self.roots[key]))
                yield Ratio(power, self.one) if n > 0 else Ratio(self.one, power)

    def power(self, base: sp.Expr, n: int) -> Ratio:
        ratio = self.read(base)
        if comb(max(len(ratio.top), len(ratio.bottom)) + abs(n) - 1, abs(n)) > MAX_POWER_TERMS:
            raise NotComputed("the polynomials are too large")
        return ratio**n

    def write(self, polynomial: fmpq_mpoly) -> sp.Expr:
        def monomial(degrees: Iterable[SupportsInt]) -> Iterator[tuple[sp.Expr, sp.Expr]]:
            for (base, exponent), n in zip(self.variables, degrees, strict=True):
                if n:
                    yield base, exponent * sp.Rational(int(n), self.roots[base, exponent])

        spend(TERM_WORK * len(polynomial))
        return sp.Add(*(sp.Mul(to_rational(c), *joined_powers(monomial(n))) for n, c in polynomial.terms()))
