"""Rough values of integrals and sums, nested too, with no estimate of their error.

They serve only to confirm a value that is already known: a rule's result that matches them needs no slower
method. Integrals use the double exponential rules of Takahasi and Mori (1974), between the kinks.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import pairwise, takewhile

import sympy as sp
from flint import arb, ctx

from symgm.budget import MILLION, spend, work_limit
from symgm.errors import NO_VALUE, NotComputed
from symgm.numeric.calculus.breakpoints import Piece, gap_sign, pieces
from symgm.numeric.calculus.dispatch import node_value
from symgm.numeric.compile import compile_ball, is_costly
from symgm.numeric.cost import evaluation_cost
from symgm.numeric.enclose import to_ball
from symgm.numeric.exact import Point
from symgm.numeric.models.exact_constants import ball, log2
from symgm.numeric.route import Balls, Route
from symgm.precision import bits_for, working_precision

QUICK_WORK = MILLION
DENSITIES = (4, 10, 24, 60)  # nodes in a unit of the transformed variable
REACH = 6  # of that variable, where the distance from an end is about 10^-137
MOST_TERMS = 500  # of a sum
GUARD_BITS, NODE_WORK = 60, 6


def quickly_agree(left: sp.Expr, right: sp.Expr, point: Point, digits: int) -> bool:
    """Tell whether two formulas were seen to agree to so many digits at the point. False says nothing."""
    with suppress(*NO_VALUE), work_limit(QUICK_WORK), working_precision(bits_for(digits) + GUARD_BITS):
        tolerance = arb(10) ** -digits
        for density in DENSITIES[digits > 8 :]:
            with Route(partial(_remembered, {}, density, tolerance / 1000)):
                balls = {x: to_ball(value).mid() for x, value in point.items()}
                a, b = ball(left, balls), ball(right, balls)
            if abs(a - b) < tolerance * (tolerance if b.contains(0) else abs(b)) or (
                b == 0 and abs(a) < tolerance
            ):
                return True
    return False


def quickly_diverges(node: sp.Expr, value: sp.Expr, point: Point) -> bool:
    """Tell whether an integral's terms were seen to grow towards an end, with only the sign of `value`."""
    if not isinstance(node, sp.Integral) or is_costly(node.function) or node.variables[0] in point:
        return False
    [(x, low, high)], seen = node.limits, set()
    with suppress(*NO_VALUE), work_limit(QUICK_WORK), working_precision(2 * GUARD_BITS), Route(node_value):
        balls = {name: to_ball(number).mid() for name, number in point.items()}
        for f, a, b in (
            _pieces(Piece(node.function, low, high), x, balls) if gap_sign(high, low, balls) == 1 else ()
        ):
            for side in (1, -1):
                terms = list(takewhile(_is_known, _terms(f, a, b, DENSITIES[0], side)))[-DENSITIES[0] :]
                if terms[1:] and all(abs(after) > abs(before) for before, after in pairwise(terms)):
                    seen.add(sp.oo if terms[-1] > 0 else -sp.oo)
        return seen == {value}
    return False


def _is_known(term: arb) -> bool:
    return term.is_finite() and term.rel_accuracy_bits() > 8


def _compiled(expr: sp.Expr, x: sp.Symbol, point: Balls) -> Callable[[arb], arb]:
    formula, cost = compile_ball(expr, (*point, x)), evaluation_cost(expr) + NODE_WORK

    def function(at: arb) -> arb:
        spend(cost)
        return formula(*point.values(), at)

    return function


def _pieces(piece: Piece, x: sp.Symbol, point: Balls) -> Iterator[tuple[Callable[[arb], arb], arb, arb]]:
    for expr, low, high in pieces(piece, x, point):
        yield _compiled(expr, x, point), ball(low, point).mid(), ball(high, point).mid()


def _remembered(known: dict, density: int, tolerance: arb, node: sp.Expr, point: Balls) -> arb:
    """Return a node's value. An inner integral without the outer variable is asked for again and again."""
    if node not in known or not all(value is known[node][0].get(x) for x, value in point.items()):
        known[node] = point, _value(density, tolerance, node, point)
    return known[node][1]


def _value(density: int, tolerance: arb, node: sp.Expr, point: Balls) -> arb:
    if not isinstance(node, sp.Integral | sp.Sum) or len(node.limits) > 1 or node.variables[0] in point:
        return node_value(node, point)
    [(x, low, high)] = node.limits
    if isinstance(node, sp.Sum):
        first, last, f = ball(low, point), ball(high, point), _compiled(node.function, x, point)
        if not (
            first.is_integer() and (high == sp.oo or (last.is_integer() and 0 <= last - first < MOST_TERMS))
        ):
            raise NotComputed("the sum is too long")
        if high != sp.oo:
            return sum((f(first + j) for j in range(int(float(last - first)) + 1)), arb(0))
        return _until_negligible((f(first + j) for j in range(MOST_TERMS)), tolerance, 12)
    if (direction := gap_sign(high, low, point)) is None:
        raise NotComputed("the limits cannot be told apart")
    total = arb(0)
    for f, a, b in _pieces(Piece(node.function, *(low, high)[::direction]), x, point) if direction else ():
        total += sum(
            _until_negligible(_terms(f, a, b, density, side), tolerance, density) for side in (1, -1)
        )
    return direction * total / density


def _until_negligible(terms: Iterable[arb], tolerance: arb, least: int) -> arb:
    """Add at least so many terms, and then until two in a row are negligible."""
    total, size, small = arb(0), arb(0), 0
    for n, term in enumerate(terms):
        if not term.is_finite():
            break
        total, size = total + term.mid(), size + abs(term.mid())
        small = small + 1 if abs(term.mid()) <= tolerance * size else 0
        if small >= 2 and n >= least:
            return total.mid()
    raise NotComputed("the terms do not die away")


def _terms(f: Callable[[arb], arb], a: arb, b: arb, density: int, side: int) -> Iterable[arb]:
    """Yield the weighted values of f, from the middle of the range towards one of its ends."""
    for k in range(REACH * density):
        u, slope = _node(side * (2 * k + 1), density, ctx.prec)
        if a.is_finite() and b.is_finite():
            share = u / (1 + u) if side < 0 else 1 / (1 + u)
            end, gap, weight = a if side < 0 else b, -side * (b - a) * share, (b - a) * share * (1 - share)
        else:
            end, gap, weight = (a, u, u) if a.is_finite() else (b, -u, u)
        # Close to an end other than 0, the variable takes more bits than its distance from there.
        if end == 0 or (lost := int(log2(end) - log2(gap))) < GUARD_BITS // 2:
            yield f(end + gap.mid()) * weight * slope
        else:
            with working_precision(ctx.prec + lost):
                value = f(end + gap.mid())
            yield value * weight * slope


@lru_cache(maxsize=8192)
def _node(halves: int, density: int, bits: int) -> tuple[arb, arb]:
    """Return u = exp(π/2·sinh s), and u′/u, at the s that lies so many half steps from 0."""
    s = arb(halves) / (2 * density)
    return (arb.pi() / 2 * s.sinh()).exp().mid(), arb.pi() / 2 * s.cosh()
