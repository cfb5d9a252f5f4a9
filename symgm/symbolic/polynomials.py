"""Factoring formulas with FLINT, which is some fifty times faster at it than SymPy.

A formula is read as a quotient of polynomials in its *generators*: the parts that are not sums, products or
whole powers. Powers of one thing share a generator, so that exp(2x) − 1 and x − √x factor. The generators are
otherwise taken to be independent, which can miss a factor but never invents one.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from math import comb, lcm
from typing import Any

import sympy as sp
from flint import fmpq, fmpq_mpoly_ctx

from symgm.budget import counted_cache, spend
from symgm.symbolic.work import TERM_WORK, spend_on

MAX_POWER = 24  # higher powers are generators
MAX_TERMS = 1500

Factors = tuple[tuple[sp.Expr, int], ...]


class _TooLarge(Exception):
    """Multiplying out would cost more than it can gain."""


@counted_cache(maxsize=4096)
def factors(expr: sp.Expr) -> tuple[sp.Expr, Factors]:
    """A number, and factors with whole exponents, whose product is `expr`. Only huge ones are reducible."""
    if expr.is_Number:
        return expr, ()
    if expr.has(sp.nan, sp.zoo):
        return sp.S.One, ((expr, 1),)
    spend_on(expr)
    field = _Field(expr)
    try:
        top, bottom = field.read(expr)
    except (_TooLarge, ZeroDivisionError):
        return sp.S.One, ((expr, 1),)
    (above, up), (below, down) = _split(top), _split(bottom)
    parts = [(field.write(p), int(n)) for p, n in up] + [(field.write(p), -int(n)) for p, n in down]
    if any(base == 0 and n > 0 for base, n in parts):  # as √2·√2 − 2 is
        return sp.S.Zero, ()
    return exact(above / below), tuple(parts)


def factored(expr: sp.Expr) -> sp.Expr:
    """`expr` in lowest terms, as a product."""
    number, parts = factors(expr)
    return product(number, *(base**n for base, n in parts))


def product(*parts: sp.Expr) -> sp.Expr:
    """The product, except that a number is not multiplied into a lone sum, which would lengthen it."""
    number, rest = (
        sp.Mul(*(p for p in parts if p.is_Rational)),
        sp.Mul(*(p for p in parts if not p.is_Rational)),
    )
    return (
        sp.Mul(number, rest, evaluate=False) if rest.is_Add and abs(number) not in (0, 1) else number * rest
    )


def as_power(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The base and the exponent as written: e and x for exp(x), and 1 as the exponent of what is no power."""
    return expr.args if expr.is_Pow else (sp.E, expr.exp) if isinstance(expr, sp.exp) else (expr, sp.S.One)


def joined(powers: Iterable[tuple[sp.Expr, sp.Expr]]) -> list[sp.Expr]:
    """The powers, with those of one base multiplied together."""
    exponents: dict[sp.Expr, sp.Expr] = {}
    for base, exponent in powers:
        exponents[base] = exponents.get(base, 0) + exponent
    return [base**exponent for base, exponent in exponents.items()]


def is_zero(expr: sp.Expr) -> bool:
    """Whether multiplying out shows that `expr` is 0."""
    return bool(factors(expr)[0] == 0)


def coefficients(expr: sp.Expr, x: sp.Expr) -> list[sp.Expr] | None:
    """The coefficients of 1, x, x², … if `expr` is a polynomial in x as written."""
    if not expr.has(x):
        return [expr]
    if expr == x:
        return [sp.S.Zero, sp.S.One]
    if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= MAX_POWER:
        parts = [coefficients(expr.base, x)] * int(expr.exp)
    elif expr.is_Add or expr.is_Mul:
        parts = [coefficients(arg, x) for arg in expr.args]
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
            total = (
                [factored(c) for c in total] if len(total) > 4 else total
            )  # or they double in size each time
    while len(total) > 1 and is_zero(total[-1]):
        total.pop()
    return total


def convolve(left: list[sp.Expr], right: list[sp.Expr]) -> list[sp.Expr]:
    """The coefficients of the product of two polynomials."""
    spend(TERM_WORK * len(left) * len(right) // 4)
    return [
        sp.Add(*(a * right[n - i] for i, a in enumerate(left) if 0 <= n - i < len(right)))
        for n in range(len(left) + len(right) - 1)
    ]


def in_distance(polynomial: list[Any], start: Any, slope: Any, growth: Any, one: Any) -> list[Any]:
    """The coefficients in u of the numerator that x = (start + slope·u)/(1 + growth·u) gives, by Horner."""

    def times_linear(p: list[Any], a: Any, b: Any) -> list[Any]:
        return [p[0] * a, *(high * a + low * b for low, high in pairwise(p)), p[-1] * b]

    moved, scale = polynomial[-1:], [one]
    for coefficient in reversed(polynomial[:-1]):
        scale = times_linear(scale, one, growth)
        moved = [a + coefficient * b for a, b in zip(times_linear(moved, start, slope), scale, strict=True)]
    return moved


def _split(polynomial: Any) -> Any:
    """No time limit can interrupt FLINT, and it may take for ever on a large polynomial of high degree."""
    hard = len(polynomial) > 60 and polynomial.total_degree() > 16
    return polynomial.factor_squarefree() if hard else polynomial.factor()


def exact(number: fmpq) -> sp.Rational:
    return sp.Rational(int(number.numerator), int(number.denominator))


def _is_arithmetic(node: sp.Expr) -> bool:
    whole_power = node.is_Pow and node.exp.is_Integer and abs(node.exp) <= MAX_POWER
    return bool(node.is_Rational or node.is_Add or node.is_Mul or whole_power)


def _powers(node: sp.Expr) -> Iterator[tuple[tuple[sp.Expr, sp.Expr], sp.Rational]]:
    """A node as a product of (base^exponent)^n, each given as ((base, exponent), n)."""
    base, exponent = as_power(node)
    for term in sp.Add.make_args(exponent):
        n, rest = term.as_coeff_Mul(rational=True)
        small = max(abs(n.p), n.q) <= MAX_POWER
        yield ((base, rest), n) if small else ((base, abs(n) * rest), sp.sign(n))


class _Field:
    """The rational functions of one formula's generators, as pairs of polynomials."""

    def __init__(self, expr: sp.Expr) -> None:
        self.roots: dict[tuple[sp.Expr, sp.Expr], int] = {}
        self.collect(expr)
        keys = sorted(self.roots, key=lambda key: str(key[0]) if key[0].is_Symbol else "~")
        self.ring = fmpq_mpoly_ctx.get(("x", len(keys)), "lex")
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

    def read(self, node: sp.Expr) -> tuple[Any, Any]:
        if node.is_Rational:
            return self.ring.constant(fmpq(node.p, node.q)), self.one
        if node.is_Pow and _is_arithmetic(node):
            return self.power(self.read(node.base), int(node.exp))
        parts = map(self.read, node.args) if _is_arithmetic(node) else self.generators(node)
        top, bottom = next(parts)
        for above, below in parts:
            spend((len(top) + len(bottom)) * (len(above) + len(below)) // 4)
            top, bottom = top * below + above * bottom if node.is_Add else top * above, bottom * below
            common = top.gcd(bottom)
            top, bottom = top / common, bottom / common
            if len(top) + len(bottom) > MAX_TERMS:
                raise _TooLarge
        return top, bottom

    def generators(self, node: sp.Expr) -> Iterator[tuple[Any, Any]]:
        for key, n in _powers(node):
            if key[1] == 1 and not key[0].is_Symbol and _is_arithmetic(key[0]):
                yield self.power(self.read(key[0]), int(n // 1))
                n %= 1
            if n:
                yield self.power((self.variables[key], self.one), int(n * self.roots[key]))

    def power(self, quotient: tuple[Any, Any], n: int) -> tuple[Any, Any]:
        top, bottom = quotient if n >= 0 else quotient[::-1]
        if bottom.is_zero():
            raise ZeroDivisionError
        if comb(max(len(top), len(bottom)) + abs(n) - 1, abs(n)) > 20 * MAX_TERMS:
            raise _TooLarge
        return top ** abs(n), bottom ** abs(n)

    def write(self, polynomial: Any) -> sp.Expr:
        def monomial(degrees: tuple[int, ...]) -> Iterator[tuple[sp.Expr, sp.Expr]]:
            for (base, exponent), n in zip(self.variables, degrees, strict=True):
                if n:
                    yield base, exponent * sp.Rational(int(n), self.roots[base, exponent])

        spend(TERM_WORK * len(polynomial))
        return sp.Add(*(sp.Mul(exact(c), *joined(monomial(n))) for n, c in polynomial.terms()))
