"""Cutting a range at the kinks and singular points that can be written down, and into segments.

On each piece, a kink's branch is chosen once and for all. Kinks that are not found here are still found by
bisection, only more slowly.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy as sp
from flint import arb, fmpq

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.formula.literal import add, collected, multiply, negative, replaced, simplified
from symgm.formula.nodes import KINKS
from symgm.functions import RECORDS
from symgm.functions.engines import sign_of
from symgm.numeric.calculus.univariate import Univariate, expands_to_zero, shifted_coefficients
from symgm.numeric.compile import is_enclosed
from symgm.numeric.cost import rewriting_cost
from symgm.numeric.models.exact_constants import ball, constant, is_infinite, log2
from symgm.numeric.route import Balls

MOST_PERIODS = 200  # of a sine or a floor, whose zeros or jumps are all cut at
MOST_LIMIT_BITS = 10_000  # the size of the finite limit of an infinite range
_SINGULAR = (sp.log, sp.Ei, sp.Ci, sp.gamma)  # whose pole at 0 is worth a breakpoint


class Piece(NamedTuple):
    """A formula on the range from `low` to `high`, either of which may be infinite."""

    expr: sp.Expr
    low: sp.Expr
    high: sp.Expr


class Segment(NamedTuple):
    """A curve on 1 ≤ u < ∞ if `far`, else on 0 < u ≤ 1."""

    curve: Univariate
    far: bool


def gap_sign(a: sp.Expr, b: sp.Expr, point: Balls) -> int | None:
    """Return the sign of a − b, where either may be infinite; None if it cannot be told."""
    left, right = constant(a, point), constant(b, point)
    if is_infinite(left) or is_infinite(right):
        return 0 if left == right else sign_of(left) if is_infinite(left) else sign_of(-right)
    sign = sign_of(left - right)
    return 0 if sign is None and expands_to_zero(a - b) else sign


def pieces(piece: Piece, x: sp.Symbol, point: Balls, at_zero: bool = True) -> Iterator[Piece]:
    """Yield the pieces between breakpoints, in order. As a rule 0 is one, as the commonest singular point."""
    expr, low, high = piece
    for node, argument in (*[(x, x)] * at_zero, *_switches(expr, x)):
        spend(2 * rewriting_cost(argument))
        zeros = written_zeros(simplified(argument), x, point, piece)
        sides = [(gap_sign(zero, low, point), gap_sign(high, zero, point)) for zero in zeros or ()]
        inner = [zero for zero, side in zip(zeros or (), sides, strict=True) if side == (1, 1)]
        if inner:
            cut = inner[len(inner) // 2]
            yield from pieces(Piece(expr, low, cut), x, point, at_zero)
            yield from pieces(Piece(expr, cut, high), x, point, at_zero)
            return
        if zeros is not None and not any(None in side for side in sides):
            branch = _branch(node, argument, x, point, piece)
            if branch is not None:
                yield from pieces(
                    Piece(collected(replaced(expr, {node: branch})), low, high), x, point, at_zero
                )
                return
    yield piece


@lru_cache(maxsize=512)
def _switches(node: sp.Basic, x: sp.Symbol) -> tuple[tuple[sp.Basic, sp.Expr], ...]:
    """Return the nodes that may switch or be singular, innermost first, each with what vanishes there."""
    if is_enclosed(node) or isinstance(node, sp.Derivative) or x not in node.free_symbols:
        return ()
    inner = tuple(pair for arg in node.args for pair in _switches(arg, x))
    if node.is_Relational or isinstance(node, sp.Min | sp.Max):
        return (*inner, (node, add(node.args[0], negative(node.args[1]))))
    function = RECORDS.get(type(node))
    is_kink = function and function.branch and function.switches_at(node.args) == [(node.args[0], "=", 0)]
    if is_kink or isinstance(node, _SINGULAR) or (node.is_Pow and not (node.exp.is_Integer and node.exp > 0)):
        return (*inner, (node, node.args[0]))
    if isinstance(node, sp.tan | sp.sec):
        return (*inner, (node, sp.cos(node.args[0], evaluate=False)))
    if isinstance(node, sp.cot | sp.csc | sp.floor | sp.ceiling):
        turns = 1 if isinstance(node, sp.cot | sp.csc) else sp.pi
        return (*inner, (node, sp.sin(turns * node.args[0], evaluate=False)))
    return inner


def linear_kinks(expr: sp.Expr, x: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]] | None:
    """Return the place of each kink or jump, and its argument's slope; None unless all are linear in x."""
    if any(len(node.args) > 2 for node in expr.atoms(sp.Min, sp.Max)):  # whose other kinks show only later
        return None
    kinks = (
        argument for node, argument in _switches(expr, x) if node.is_Relational or isinstance(node, KINKS)
    )
    lines = [_polynomial(simplified(argument), x) or [] for argument in kinks]
    return [(-c / b, b) for c, b in lines] if all(len(line) == 2 for line in lines) else None


def written_zeros(expr: sp.Expr, x: sp.Symbol, point: Balls, piece: Piece) -> list[sp.Expr] | None:
    """Return at least all the points of the piece where `expr` may vanish or change sign; None if unknown."""
    if x not in expr.free_symbols or isinstance(expr, sp.exp):
        return []
    if expr.is_Mul:
        found = [written_zeros(factor, x, point, piece) for factor in expr.args]
        return None if None in found else [zero for zeros in found for zero in zeros or ()]
    if isinstance(expr, sp.log):
        return written_zeros(expr.args[0] - 1, x, point, piece)
    if isinstance(expr, sp.Abs) or (expr.is_Pow and x not in expr.exp.free_symbols):
        return written_zeros(expr.args[0], x, point, piece)
    if isinstance(expr, sp.sin | sp.cos):
        shift = sp.S.Half if isinstance(expr, sp.cos) else 0
        return _periodic(expr.args[0] / sp.pi + shift, x, point, piece)
    terms = _polynomial(expr, x)
    if terms is None and expr.is_Add:
        fixed, varying = expr.as_independent(x, as_Add=True)
        factor, exponent = varying.as_coeff_exponent(x)
        if exponent.is_Rational and not factor.has(x) and constant(piece.low, point) >= 0:  # as 1 − t/√x
            side = sign_of(constant(-fixed * factor, point))
            return None if side is None else [sp.S.Zero, *[(-fixed / factor) ** (1 / exponent)] * (side > 0)]
        top, bottom = expr.as_numer_denom()
        if bottom.has(x):
            return written_zeros(multiply(top, bottom), x, point, piece)
    if terms is None or len(terms) > 3 or not sign_of(constant(terms[-1], point)):
        return None
    if len(terms) == 2:
        return [-terms[0] / terms[1]]
    c, b, a = terms
    real = sign_of(constant(b**2 - 4 * a * c, point))
    if real is None or real < 0:
        return None if real is None else []
    root = sp.sqrt(b**2 - 4 * a * c)
    return [(-b - root) / (2 * a), (-b + root) / (2 * a)]


_polynomial = lru_cache(maxsize=512)(shifted_coefficients)


def _periodic(expr: sp.Expr, x: sp.Symbol, point: Balls, piece: Piece) -> list[sp.Expr] | None:
    """Return the points at which a linear function is an integer; None if there are too many."""
    terms = _polynomial(expr, x)
    if terms is None or len(terms) != 2:
        return None
    values = arb.union(*(ball(terms[0] + terms[1] * end, point) for end in (piece.low, piece.high)))
    if not values.rad() < MOST_PERIODS // 2 or not abs(values) < 2**50:
        return None
    first, last = (int(float(end.floor())) for end in (values.lower(), values.upper()))
    return [(n - terms[0]) / terms[1] for n in range(first, last + 1)]


def inner_point(piece: Piece, point: Balls) -> arb:
    """Return a ball that holds a point strictly inside the piece."""
    low, high = (arb(constant(end, point)) for end in (piece.low, piece.high))
    if not (is_infinite(low) or is_infinite(high)):
        return (low + high) / 2
    beyond = (sum(2 * end.abs_upper() for end in (low, high) if not is_infinite(end)) + arb(1)).upper()
    return beyond if is_infinite(high) else -beyond


def _branch(node: sp.Basic, argument: sp.Expr, x: sp.Symbol, point: Balls, piece: Piece) -> sp.Basic | None:
    """Return what a kink is on a piece in which its argument keeps one sign; None if `node` is no kink."""
    if not (node.is_Relational or isinstance(node, KINKS)):
        return None
    point = {**point, x: inner_point(piece, point)}
    sign = sign_of(ball(argument, point))
    if not sign:
        return None
    if isinstance(node, sp.Min | sp.Max):
        loser = int((sign > 0) == isinstance(node, sp.Max))
        return node.func(*node.args[:loser], *node.args[loser + 1 :], evaluate=False)
    if node.is_Relational:
        return node.func(sign, 0)
    if isinstance(node, sp.Abs):
        return multiply(sp.Integer(sign), argument)
    if branch := RECORDS[type(node)].branch:
        return sp.S(branch(lambda _: sign, *node.args))
    step = ball(node, point).unique_fmpz()
    return None if step is None else sp.Integer(int(step))


def segments(piece: Piece, x: sp.Symbol, point: Balls) -> list[Segment]:
    """Return two segments that cover a piece on one side of 0. Each has one end of it, at u = 0 or ∞."""
    expr, low, high = piece
    a, b = constant(low, point), constant(high, point)
    if not (is_infinite(a) or is_infinite(b)):
        half = (b - a) * fmpq(1, 2)
        ends = (low, half), (high, -half)
        return [Segment(Univariate(expr, x, point, end, unit), False) for end, unit in ends]
    end, start, direction = (low, a, 1) if is_infinite(b) else (high, b, -1)
    if not arb(start).is_finite() or log2(arb(start)) > MOST_LIMIT_BITS:
        raise NotComputed("a limit is undefined, or too large")
    unit = direction * fmpq(2) ** int(max(log2(arb(start)), -1) + 1)
    near = Univariate(expr, x, point, end, unit - start)
    return [Segment(near, False), Segment(Univariate(expr, x, point, unit=unit), True)]
