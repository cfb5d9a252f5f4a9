"""Integrals, sums, suprema, their positions and their derivatives, as balls at the precision in force.

A ball is proven, unless the caller has allowed estimates. docs/calculus.md says which methods give which.
"""

from itertools import product
from math import prod
from typing import Any

import sympy as sp
from flint import arb, ctx, fmpq

from symgm.budget import spend
from symgm.errors import NO_VALUE, Divergent, NotComputed, OutOfTime, Undefined
from symgm.formula.derivatives import between_kinks, differentiated, kinks_in, moving_singularities
from symgm.formula.literal import collected, literal, multiply, negative, put, replaced, simplified
from symgm.formula.nodes import KINKS, DerivativeAt
from symgm.heuristics.extrapolation import differences
from symgm.numeric.calculus.breakpoints import Piece, cut_at_landmarks, gap_sign, pieces, stretches
from symgm.numeric.calculus.quadrature import integrate
from symgm.numeric.calculus.refine import Blurred
from symgm.numeric.calculus.summation import Series
from symgm.numeric.calculus.suprema import argmax, shown_positive, supremum
from symgm.numeric.calculus.univariate import is_zero
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.numeric.cost import rewriting_cost
from symgm.numeric.models.exact_constants import ball, constant, is_infinite, is_integer, sharpened, value_at
from symgm.numeric.route import Balls, Route, SelfEnclosing
from symgm.numeric.special import NAN
from symgm.precision import working_precision

RETRY_BITS = 300  # added once, where a pole cannot be told from a spike, or one peak from another
SHORT_SUM = 200
_ENTIRE = (sp.Add, sp.Mul, sp.exp, sp.sin, sp.cos, sp.binomial, *KINKS)
_GAMMAS = (sp.gamma, sp.factorial, sp.beta, sp.rf, sp.harmonic, sp.polygamma, sp.log)  # finite if positive


class Infinite(Divergent):
    """The integral or sum `node` certainly tends to `value`, which is +∞ or −∞."""

    node: sp.Expr
    value: sp.Expr


class Calculus(Route):
    """The route that proves."""

    def value(self, node: sp.Expr, point: Balls) -> arb:
        return node.enclose(point) if isinstance(node, SelfEnclosing) else enclose_node(node, point)


PROVEN = Calculus()


def enclose_node(node: sp.Expr, point: Balls) -> arb:
    """An Integral, Sum, Product, Sup, Argmax or Derivative, given a ball for each of its free symbols."""
    if any(value.is_nan() for value in point.values()):
        return NAN
    if isinstance(node, sp.Derivative):
        return _derivative(node, point)
    if isinstance(node, DerivativeAt):
        x, at, _ = node.limits[0]
        return _derivative(node.as_derivative(), {**point, x: point[at] if at in point else ball(at, point)})
    *inner, limits = getattr(node, "limits", [()])
    name = type(node).__name__
    if len(limits) != 3 or name not in _METHODS:
        raise NotComputed(f"this {name} has no numerical value")
    knows_its_peak = name in ("Sup", "Argmax") and isinstance(node.function, SelfEnclosing)
    if knows_its_peak and (found := node.function.extremum(node, point)) is not None:
        return found
    expr = node.func(node.function, *inner) if inner else node.function
    spend(2 * rewriting_cost(expr))
    expr, (x, low, high) = collected(expr), limits
    if x in point:  # the name is also free, in a limit
        x = sp.Dummy(x.name, real=True)
        expr = replaced(expr, {limits[0]: x})
    if name not in ("Sum", "Product"):
        expr = collected(written_out(expr, x, point))
    if name == "Integral":  # so that the derivatives' kinks are found
        expr = differentiated(expr)
    try:
        value = _METHODS[name](Piece(expr, low, high), x, point)
    except Blurred:
        with working_precision(ctx.prec + RETRY_BITS):
            value = _METHODS[name](Piece(expr, low, high), x, sharpened(point))
    if name in ("Integral", "Sum", "Product") and is_infinite(value):
        error = Infinite(f"the {name.lower()} diverges to {'+oo' if value > 0 else '-oo'}")
        error.node, error.value = node, sp.oo if value > 0 else -sp.oo
        raise error
    return value


def _derivative(node: sp.Derivative, point: Balls) -> arb:
    """The rules, Leibniz's too, hold if their result converges on a ball around the point, with no kink."""
    if not ball(node.expr, point).is_finite():
        return NAN
    if not point.keys() >= set(node.variables):  # the function does not hold them all
        return arb(0)
    around = {**point, **{x: point[x] + arb(0, arb(2) ** -ctx.prec) for x in node.variables}}
    rule = node.expr
    try:
        for x, order in node.variable_count:
            if not _is_regular(rule, x, point, around) or (rule := between_kinks(rule, x, order)) is None:
                raise NotComputed("no rule gives the derivative here")
        value = ball(rule, around)
    except OutOfTime:
        raise
    except NO_VALUE:
        value = NAN
    return value if value.is_finite() else differences(node, point)


def _is_regular(function: sp.Expr, x: sp.Symbol, point: Balls, around: Balls) -> bool:
    """Whether the function has no kink at the point, and x moves no singular point within an integral."""
    gaps = (gap for gap in kinks_in(function, x) if gap.free_symbols <= point.keys())
    if any(ball(gap, around).contains(0) for gap in gaps):
        return False
    for gap, (t, a, b) in moving_singularities(function, x):
        ways = (
            product((gap, -gap), ((a, b), (b, a))) if sp.Tuple(gap, a, b).free_symbols <= {t, *point} else ()
        )
        if not any(shown_positive(part, t, low, high, point=point) for part, (low, high) in ways):
            return False
    return True


def written_out(node: sp.Basic, x: sp.Symbol, point: Balls, most: int = SHORT_SUM) -> sp.Basic:
    """The sums and products in x of at most so many terms, term by term, so that their kinks show."""
    if x not in node.free_symbols or not is_costly(node):
        return node
    if not is_enclosed(node):
        return literal(node.func, [written_out(arg, x, point, most) for arg in node.args])
    if isinstance(node, sp.Sum | sp.Product) and len(node.limits) == 1:
        k, *ends = node.limits[0]
        if sp.Tuple(*ends).free_symbols <= point.keys():
            a, b = (constant(end, point) for end in ends)
            if is_integer(a) and is_integer(b) and -1 <= b - a <= most:
                terms = [replaced(node.function, {k: sp.Integer(j)}) for j in range(int(a), int(b) + 1)]
                terms = [written_out(term, x, point, most // len(terms)) for term in terms]
                return literal(sp.Add if isinstance(node, sp.Sum) else sp.Mul, terms)
    return node


def _integral(piece: Piece, x: sp.Symbol, point: Balls) -> arb:
    expr, low, high = piece
    direction = gap_sign(high, low, point)
    if direction is None:  # the limits cannot be told apart
        a, b = ball(low, point), ball(high, point)
        return (b - a) * ball(expr, {**point, x: a.union(b)})
    if direction == 0:
        return arb(0)
    parts = list(pieces(piece if direction > 0 else Piece(expr, high, low), x, point))
    if any(part.expr is sp.nan for part in parts):  # no branch of a Piecewise applies
        raise Undefined("the integrand is undefined, or not real, on a part of the range")
    parts = [cut for part in parts for cut in cut_at_landmarks(part, x, point)]
    value = integrate([stretch for part in parts for stretch in stretches(part, x, point)])
    return arb(0) if value.is_finite() and value.contains(0) and _is_odd(piece, x) else direction * value


def _is_odd(piece: Piece, x: sp.Symbol) -> bool:
    """About the middle of the range. No ball could show that the integral is exactly 0."""
    expr, low, high = piece
    mirrored = -x if low == -high else low + high - x
    is_plain = not (mirrored.has(sp.oo, -sp.oo) or expr.has(sp.Derivative))
    return is_plain and is_zero(simplified(expr) + put(expr, {x: mirrored}))


def _whole_ends(piece: Piece, point: Balls, name: str) -> tuple[Any, Any] | None:
    """The limits of a sum or a product; None if they cannot be told to be whole."""
    a, b = constant(piece.low, point), constant(piece.high, point)
    for end in (a, b):
        if not (is_infinite(end) or is_integer(end)):
            if arb(end).contains_integer():
                return None
            raise Undefined(f"a limit of the {name} is not an integer")
    if is_infinite(a) and a == b:
        raise Undefined(f"both limits of the {name} are the same infinity")
    return a, b


def _product(piece: Piece, k: sp.Symbol, point: Balls) -> arb:
    """Factor by factor, until those that are left are positive; and then by their logarithms."""
    if (whole := _whole_ends(piece, point, "product")) is None:
        return NAN
    (expr, low, high), (a, b) = piece, whole
    if b < a - 1:
        return 1 / _product(Piece(expr, high + 1, low - 1), k, point)
    if is_infinite(a):
        raise NotComputed("a product needs a first factor")
    term, first, value = Series(expr, k, point).term, int(a), arb(1)

    def factor(j: int) -> arb:
        """No ball shows that a factor is exactly 0."""
        return value_at(expr, k, sp.Integer(j), point) if (found := term(j)).contains(0) else found

    for count in (1, 8, 64, 512, 4096, 32_768):
        if b - first < max(count, 10 * SHORT_SUM):
            return value * prod(map(factor, range(first, int(b) + 1)))
        value, first = value * prod(map(factor, range(first, first + count))), first + count
        if shown_positive(expr, k, first - sp.S.Half, high + sp.S.Half, point=point):
            logarithm = sp.log(expr, evaluate=False)
            return value * _sum(Piece(logarithm, sp.Integer(first), high), k, point).exp()
    raise NotComputed("the factors of the product were not shown to become positive")


def _sum(piece: Piece, k: sp.Symbol, point: Balls) -> arb:
    if (whole := _whole_ends(piece, point, "sum")) is None:
        return NAN
    (expr, low, high), (a, b) = piece, whole
    if b < a - 1:  # as in SymPy, so that Σ(a, b) + Σ(b + 1, c) = Σ(a, c) always
        return _sum(Piece(negative(expr), high + 1, low - 1), k, point)
    for factor in sp.Mul.make_args(expr):
        if (n := _last_index(factor, k, point)) is not None:
            others = multiply(*(other for other in sp.Mul.make_args(expr) if other != factor))
            if a < 0 and not factor.is_Pow and _has_no_pole(Piece(others, -sp.oo, -sp.S.Half), k, point):
                a = fmpq(0)
            if b > n and _has_no_pole(Piece(others, int(max(n, a - 1)) + sp.S.Half, sp.oo), k, point):
                b = max(n, a - 1)
            if is_infinite(a) or is_infinite(b):
                raise NotComputed(f"where one factor is 0, another may have a pole in {k}")
    if not (is_infinite(a) or is_infinite(b)):
        return Series(expr, k, point).finite(int(a), int(b))
    up = Series(expr, k, point).infinite(0 if is_infinite(a) else int(a)) if is_infinite(b) else 0
    down = Series(expr, k, point, -1).infinite(1 if is_infinite(b) else -int(b)) if is_infinite(a) else 0
    return up + down


def _last_index(factor: sp.Expr, k: sp.Symbol, point: Balls) -> fmpq | None:
    """The index beyond which a factor is 0: binomial(n, k) with a whole number n, or 0^(k − n)."""
    if isinstance(factor, sp.binomial) and factor.args[1] == k and not factor.args[0].has(k):
        return n if is_integer(n := constant(factor.args[0], point)) and n >= 0 else None
    is_power = factor.is_Pow and not factor.base.has(k) and (k - simplified(factor.exp)).is_Integer
    return fmpq(int(k - simplified(factor.exp))) if is_power and constant(factor.base, point) == 0 else None


def _has_no_pole(piece: Piece, k: sp.Symbol, point: Balls) -> bool:
    """Whether the function certainly has a value at each whole k in the range."""
    node, low, high = piece

    def is_above_0(expr: sp.Expr) -> bool:
        return shown_positive(expr, k, low, high, point=point) if expr.has(k) else ball(expr, point) > 0

    if node.is_Atom or not node.has(k):
        return True
    inner = node.args
    if node.is_Pow and node.exp.is_negative and isinstance(node.base, _GAMMAS[:2]):
        inner, is_safe = node.base.args, True
    elif node.is_Pow:
        is_safe = any(map(is_above_0, (node.exp, node.base, -node.base)))
    elif isinstance(node, _GAMMAS):
        is_safe = all(is_above_0(arg) for arg in inner if arg.has(k))
    else:
        is_safe = isinstance(node, _ENTIRE)
    return is_safe and all(_has_no_pole(Piece(arg, low, high), k, point) for arg in inner)


_METHODS = {"Integral": _integral, "Sum": _sum, "Product": _product, "Sup": supremum, "Argmax": argmax}
