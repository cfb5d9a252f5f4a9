"""The signs that a formula can take under conditions, found cheaply and without numerical sampling.

Signs multiply and add through the formula. A sum that they leave open is factored. A polynomial is then
rewritten in its distance from a symbol's bounds: with x = (low + high·u)/(1 + u), it is positive if each
coefficient of a power of u is, and those have one symbol less. The prover (prove/signs.py) uses the
same rule, and the same facts from the functions' records, on a normal form, which takes longer.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, reduce
from itertools import product
from typing import Generic, NamedTuple, TypeVar

import sympy as sp

from symgm.budget import counted_cache, spend
from symgm.errors import NO_VALUE
from symgm.formula.conditions import Conditions, SymbolBound
from symgm.functions import RECORDS
from symgm.functions.engines import ANY, NEGATIVE, POSITIVE, SIGNS, ZERO, Signs, SignsOf
from symgm.numeric.enclose import ball_at
from symgm.symbolic.polynomials import as_power, coefficients_in, factors, in_distance

MAX_SIZE = 40  # terms of a sum that is worth rewriting
QUESTION_WORK = 200  # of one call of `signs`, on average
CONSTANT_BITS = 128  # at which a constant's sign is read off its ball

Value = TypeVar("Value")  # a formula, or the prover's normal form of one


class SideBound(NamedTuple, Generic[Value]):
    """A bound on a variable."""

    side: int  # the sign of variable − value, unless the two are equal
    value: Value
    closed: bool  # whether they can be


def signs(expr: sp.Expr, where: Conditions) -> Signs:
    """Return the signs, of −1, 0 and 1, that `expr` may have where it is real and the conditions hold."""
    spend(QUESTION_WORK)
    return _signs(expr, where, frozenset())


def is_positive(expr: sp.Expr, where: Conditions) -> bool:
    """Tell whether expr > 0 was shown."""
    return signs(expr, where) == POSITIVE


def is_whole(expr: sp.Expr, where: Conditions) -> bool:
    """Tell whether `expr` was shown to be an integer."""
    if expr.is_Add or expr.is_Mul:
        return all(is_whole(arg, where) for arg in expr.args)
    return bool(expr.is_Integer or expr in where.integers or isinstance(expr, sp.floor | sp.ceiling))


def of_product(parts: Iterable[Signs]) -> Signs:
    """Return the signs of a product, from those of its factors."""
    return reduce(lambda left, right: frozenset(a * b for a in left for b in right), parts, POSITIVE)


def of_sum(parts: Iterable[Signs]) -> Signs:
    """Return the signs of a sum, from those of its terms."""
    total = ZERO
    for part in parts:
        if (1 in total and -1 in part) or (-1 in total and 1 in part):
            return ANY
        total = frozenset(a or b for a in total for b in part)
    return total


def of_function(node: sp.Expr, signs_of: SignsOf) -> Signs:
    """Return the signs that a call's record allows it, given a way to the signs of other formulas."""
    function = RECORDS.get(type(node))
    if function and function.increasing_from is not None:
        return signs_of(node.args[0] - function.increasing_from)
    return function.sign(signs_of, *node.args) if function and function.sign else ANY


def of_polynomial(
    coefficients: list[Value],
    signs_of: Callable[[Value], Signs],
    number: Callable[[int], Value],
    start: SideBound[Value],
    end: SideBound[Value] | None = None,
) -> Signs:
    """Return the signs of a polynomial whose variable has this bound, or lies between two.

    They follow from its coefficients in u > 0, where the variable is start ± u or (start + end·u)/(1 + u).
    """
    slope, growth = (end.value, number(1)) if end else (number(start.side), number(0))
    in_u = in_distance(coefficients, start.value, slope, growth, number(1))
    if (inside := of_sum(map(signs_of, in_u))) == ANY:
        return ANY
    reached = [value for bound, value in ((start, in_u[0]), (end, in_u[-1])) if bound and bound.closed]
    return inside.union(*map(signs_of, reached))


def of_constant(expr: sp.Expr, bits: int = CONSTANT_BITS) -> Signs:
    """Return the signs that a proven ball leaves to a formula without symbols."""
    try:
        ball = ball_at(expr, {}, bits).ball
    except NO_VALUE:
        return ANY
    return POSITIVE if ball > 0 else NEGATIVE if ball < 0 else ANY


def _power(base: Signs, exponent: sp.Expr) -> Signs:
    if exponent.is_Rational:
        base = base - ZERO if exponent < 0 else base
        return (
            frozenset(s ** abs(exponent.p) for s in base) if exponent.is_Integer else base - NEGATIVE
        ) or ANY
    return ANY if -1 in base else base | POSITIVE


@counted_cache(16384)
def _signs(expr: sp.Expr, where: Conditions, used: frozenset[sp.Symbol]) -> Signs:
    """`used` are the symbols already replaced by their bounds, which must not come back."""
    if expr.is_Number:
        return ANY if expr is sp.nan else frozenset({int(sp.sign(expr))})
    if expr.is_Add and expr.args[0] in (sp.oo, -sp.oo):
        return _signs(expr.args[0], where, used)
    known = ANY
    for found in _attempts(expr, where, used):
        known &= found
        if len(known) < 2:
            break
    return known or ANY


def _attempts(expr: sp.Expr, where: Conditions, used: frozenset[sp.Symbol]) -> Iterator[Signs]:
    def of(part: sp.Expr) -> Signs:
        return _signs(part, where, used)

    if expr.is_Mul:
        yield of_product(map(of, expr.args))
    elif expr.is_Pow:
        yield _power(of(expr.base), expr.exp)
    elif expr.is_Add:
        yield of_sum(map(of, expr.args))
        for whole in (x for x in expr.args if isinstance(x, sp.floor)):  # which exceeds its argument less 1
            yield POSITIVE if -1 not in of(expr - whole + whole.args[0] - 1) else ANY
    elif not expr.is_Symbol:
        yield of_function(expr, of)
    if not expr.free_symbols:
        yield of_constant(expr)
    yield from _from_relations(expr, where)
    if expr.is_Add and len(expr.args) <= MAX_SIZE:
        number, parts = factors(expr)
        if len(parts) != 1 or parts[0][1] != 1 or parts[0][0] not in (expr / number, -expr):
            yield of_product([of(number), *(_power(of(base), sp.Integer(n)) for base, n in parts)])
            return
        yield _of_difference(expr, where, used)
    if expr.is_Symbol or (expr.is_Add and len(expr.args) <= MAX_SIZE):
        for x in sorted(expr.free_symbols, key=str):
            yield from _from_bounds(expr, x, where, used | {x})


def _from_relations(expr: sp.Expr, where: Conditions) -> Iterator[Signs]:
    """Yield what follows from a stated relation whose two sides differ by ±expr plus a number."""
    for relation in where.relations + where.domain:
        if relation.is_Relational and relation.free_symbols == expr.free_symbols:
            for direction in (1, -1):
                rest = expr - direction * (relation.lhs - relation.rhs)
                if rest.is_Rational:
                    stated = of_product([SIGNS[relation.rel_op], frozenset({direction})])
                    yield of_sum([stated, frozenset({int(sp.sign(rest))})]) if rest else stated


def _of_difference(expr: sp.Expr, where: Conditions, used: frozenset[sp.Symbol]) -> Signs:
    """Return the signs of A − B, where A and B have one sign, from A² − B² or from the logarithm of A/B."""
    for plus, minus in (expr.args, expr.args[::-1]) if len(expr.args) == 2 else ():
        function = RECORDS.get(type(plus))
        if function and function.increasing_from is not None and (-minus).func == plus.func:
            return _signs(plus.args[0] - (-minus).args[0], where, used)
    rooted = [term for term in expr.args if any(_is_root(factor) for factor in sp.Mul.make_args(term))]
    if len(rooted) != 1 and len(expr.args) > 2:
        return ANY
    first = (rooted or expr.args)[0]
    second = -sp.Add(*(term for term in expr.args if term is not first))  # an integral would not cancel
    sign = _signs(second, where, used)
    if sign not in (POSITIVE, NEGATIVE) or not _signs(first, where, used) <= sign | ZERO:
        return ANY
    if len(rooted) == 1:
        return of_product([sign, _signs(first**2 - second**2, where, used)])
    powers = [as_power(factor) for factor in sp.Mul.make_args(first / second)]
    exponent = powers[0][1]
    if exponent.is_Integer or any(e not in (exponent, -exponent) for _, e in powers):
        return ANY
    if any(_signs(base, where, used) != POSITIVE for base, _ in powers):
        return ANY
    ratio = sp.Mul(*(base if e == exponent else 1 / base for base, e in powers))
    return of_product([sign, _signs(exponent, where, used), _signs(ratio - 1, where, used)])


def _is_root(expr: sp.Expr) -> bool:
    return bool(expr.is_Pow and expr.exp.is_Rational and expr.exp.q == 2)


def _from_bounds(
    expr: sp.Expr, x: sp.Symbol, where: Conditions, used: frozenset[sp.Symbol]
) -> Iterator[Signs]:
    polynomial = coefficients_in(expr, x)
    if polynomial is None:
        return
    if (
        len(polynomial) == 3
        and _signs(polynomial[1] ** 2 - 4 * polynomial[0] * polynomial[2], where, used) == NEGATIVE
    ):
        yield _signs(polynomial[2], where, used)
    lows, highs = (list(_ends(x, side, where, used)) for side in (1, -1))
    for ends in (*zip(lows), *zip(highs), *product(lows, highs)):
        yield of_polynomial(polynomial, lambda part: _signs(part, where, used), sp.Integer, *ends)


def _ends(x: sp.Symbol, side: int, where: Conditions, used: frozenset[sp.Symbol]) -> Iterator[SideBound]:
    """Yield the finite lower (side 1) or upper bounds of x that have none of the `used` symbols."""
    strict = ">" if side > 0 else "<"
    for operator, value in _bounds(where, x):
        is_usable = not value.free_symbols & used and value not in (sp.oo, -sp.oo)
        if is_usable and operator == strict and x in where.integers and is_whole(value, where):
            yield SideBound(side, value + side, True)
        elif is_usable and operator in (strict, strict + "=", "=="):
            yield SideBound(side, value, operator != strict)


@lru_cache(maxsize=1024)
def _bounds(where: Conditions, x: sp.Symbol) -> tuple[SymbolBound, ...]:
    return tuple(where.bounds_on(x))
