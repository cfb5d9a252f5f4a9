"""The signs that a formula can take under conditions, found cheaply and without numerical sampling.

Signs multiply and add through the formula. A sum that they leave open is factored. A polynomial is then
rewritten in its distance from a symbol's bounds: with x = (low + high·u)/(1 + u), it is positive if each
coefficient of a power of u is, and those have one symbol less.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce

import sympy as sp

from symgm.budget import counted_cache, spend
from symgm.errors import NO_VALUE
from symgm.formula.conditions import Bound, Conditions
from symgm.formula.nodes import hyperu
from symgm.numeric.enclose import ball_at
from symgm.symbolic.polynomials import as_power, coefficients, factors, in_distance

Signs = frozenset[int]
POSITIVE, NEGATIVE, ZERO, ANY = frozenset({1}), frozenset({-1}), frozenset({0}), frozenset({-1, 0, 1})
SIGNS = {">": POSITIVE, ">=": POSITIVE | ZERO, "<": NEGATIVE, "<=": NEGATIVE | ZERO, "=": ZERO, "==": ZERO}
SIGNS["!="] = POSITIVE | NEGATIVE

MAX_SIZE = 40  # terms of a sum that is worth rewriting
QUESTION_WORK = 200  # of one call of `signs`, on average

# Functions that are positive where the arguments at these places are.
_POSITIVE_WITH = {sp.gamma: [0], sp.beta: [0, 1], sp.erfc: [], sp.cosh: [], sp.exp: [], sp.expint: [1]}
_POSITIVE_WITH |= {sp.besselk: [1], sp.besseli: [0, 1], sp.uppergamma: [1], sp.lowergamma: [0, 1]}
_POSITIVE_WITH |= {sp.RisingFactorial: [0, 1], hyperu: [0, 2]}
_ODD_AND_RISING = (sp.erf, sp.erfi, sp.atan, sp.asin, sp.sinh, sp.tanh, sp.asinh, sp.atanh)


def signs(expr: sp.Expr, where: Conditions) -> Signs:
    """A subset of {−1, 0, 1} that holds the sign of `expr` wherever it is real and the conditions hold."""
    spend(QUESTION_WORK)
    return _signs(expr, where, frozenset())


def is_positive(expr: sp.Expr, where: Conditions) -> bool:
    """Whether expr > 0 was shown."""
    return signs(expr, where) == POSITIVE


def is_whole(expr: sp.Expr, where: Conditions) -> bool:
    """Whether `expr` was shown to be an integer."""
    if expr.is_Add or expr.is_Mul:
        return all(is_whole(arg, where) for arg in expr.args)
    return bool(expr.is_Integer or expr in where.integers or isinstance(expr, sp.floor | sp.ceiling))


def of_product(parts: Iterable[Signs]) -> Signs:
    return reduce(lambda left, right: frozenset(a * b for a in left for b in right), parts, POSITIVE)


def of_sum(parts: Iterable[Signs]) -> Signs:
    total = ZERO
    for part in parts:
        if (1 in total and -1 in part) or (-1 in total and 1 in part):
            return ANY
        total = frozenset(a or b for a in total for b in part)
    return total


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
    elif not expr.is_Symbol:
        yield _of_function(expr, where, used)
    if not expr.free_symbols:
        yield _of_number(expr)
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


def _of_number(expr: sp.Expr) -> Signs:
    try:
        ball = ball_at(expr, {}, 128).ball
    except NO_VALUE:
        return ANY
    return POSITIVE if ball > 0 else NEGATIVE if ball < 0 else ANY


def _of_function(expr: sp.Expr, where: Conditions, used: frozenset[sp.Symbol]) -> Signs:
    def positive(*args: sp.Expr) -> Signs:
        return POSITIVE if all(_signs(arg, where, used) == POSITIVE for arg in args) else ANY

    if isinstance(expr, sp.log):
        return _signs(expr.args[0] - 1, where, used)
    if isinstance(expr, (sp.sign, *_ODD_AND_RISING)):
        return _signs(expr.args[0], where, used)
    if isinstance(expr, sp.Abs):
        return frozenset(map(abs, _signs(expr.args[0], where, used)))
    if isinstance(expr, sp.Max | sp.Min):
        pick, parts = max if isinstance(expr, sp.Max) else min, [_signs(x, where, used) for x in expr.args]
        return reduce(lambda left, right: frozenset(pick(a, b) for a in left for b in right), parts)
    if isinstance(expr, sp.gamma) and positive(-expr.args[0], expr.args[0] + 1) == POSITIVE:
        return NEGATIVE
    if isinstance(expr, sp.factorial):
        return positive(expr.args[0] + 1)
    if isinstance(expr, sp.binomial):
        n, k = expr.args
        return positive(n + 1, k + 1, n - k + 1)
    if isinstance(expr, sp.zeta):
        return positive(expr.args[0] - 1, *expr.args[1:])
    return (
        positive(*(expr.args[i] for i in _POSITIVE_WITH[expr.func])) if expr.func in _POSITIVE_WITH else ANY
    )


def _from_relations(expr: sp.Expr, where: Conditions) -> Iterator[Signs]:
    """What follows from a stated relation whose two sides differ by ±expr plus a number."""
    for relation in where.relations + where.domain:
        if relation.is_Relational and relation.free_symbols == expr.free_symbols:
            for direction in (1, -1):
                rest = expr - direction * (relation.lhs - relation.rhs)
                if rest.is_Rational:
                    stated = of_product([SIGNS[relation.rel_op], frozenset({direction})])
                    yield of_sum([stated, frozenset({int(sp.sign(rest))})]) if rest else stated


def _of_difference(expr: sp.Expr, where: Conditions, used: frozenset[sp.Symbol]) -> Signs:
    """The sign of A − B, where A and B have one sign, from A² − B² or from the logarithm of A/B."""
    for plus, minus in (expr.args, expr.args[::-1]) if len(expr.args) == 2 else ():
        if isinstance(plus, (sp.log, *_ODD_AND_RISING)) and (-minus).func == plus.func:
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
    polynomial = coefficients(expr, x)
    if polynomial is None:
        return
    if (
        len(polynomial) == 3
        and _signs(polynomial[1] ** 2 - 4 * polynomial[0] * polynomial[2], where, used) == NEGATIVE
    ):
        yield _signs(polynomial[2], where, used)
    one, zero = sp.S.One, sp.S.Zero
    lows, highs = (list(_ends(x, side, where, used)) for side in "><")
    # Each way gives x as (top₀ + top₁u)/(1 + slope·u) for u > 0, and says if u = 0 or ∞ is allowed too.
    ways = [([low, one], zero, closed, False) for low, closed in lows]
    ways += [([high, -one], zero, closed, False) for high, closed in highs]
    ways += [([low, high], one, at_low, at_high) for low, at_low in lows for high, at_high in highs]
    for top, slope, at_zero, at_infinity in ways:
        moved = in_distance(polynomial, top[0], top[1], slope, one)
        found = of_sum(_signs(c, where, used) for c in moved)
        for allowed, end in ((at_zero, moved[0]), (at_infinity, moved[-1])):
            found |= _signs(end, where, used) if allowed and found != ANY else found
        yield found


def _ends(
    x: sp.Symbol, side: str, where: Conditions, used: frozenset[sp.Symbol]
) -> Iterator[tuple[sp.Expr, bool]]:
    """The lower (">") or upper bounds of x, and whether x may equal each."""
    for operator, value in _bounds(where, x):
        if (
            operator in (side, side + "=", "==")
            and not value.free_symbols & used
            and value not in (sp.oo, -sp.oo)
        ):
            if operator == side and x in where.integers and is_whole(value, where):
                yield value + (1 if side == ">" else -1), True
            else:
                yield value, operator != side


@lru_cache(maxsize=1024)
def _bounds(where: Conditions, x: sp.Symbol) -> tuple[Bound, ...]:
    return tuple(where.bounds_on(x))
