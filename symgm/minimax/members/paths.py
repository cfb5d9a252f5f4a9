"""Several axes that act only through one expression, as in Point(a*b), replaced by a single axis.

If the expression is monotone along each axis, it is least at one corner of their box and greatest at the
opposite one. Being continuous, it takes all its values on a path between the two, so the members on that path
are the whole class. Without this, the worst members would form a curve, along which no bound could close.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import sympy as sp

from symgm.laws.continuity import is_continuous
from symgm.laws.stochastic_order import end_derivatives
from symgm.minimax.members.axes import Axis, interior
from symgm.symbolic.polynomials import factors
from symgm.symbolic.prove import prove_sign

MAX_AXES = 6  # all their subsets are tried


class MonotonePath(NamedTuple):
    """The new axis, and the old coordinates in terms of it."""

    axis: Axis
    coordinates: dict[sp.Symbol, sp.Expr]


class TurningPoint(NamedTuple):
    """Where an axis must be cut, for the expression to be monotone on each side."""

    axis: Axis
    at: sp.Expr


def find_path(formulas: sp.Tuple, axes: Sequence[Axis]) -> MonotonePath | TurningPoint | None:
    """Return a path that can replace some of the formulas' axes, or a cut that may lead to one, or None."""
    sizes = range(len(axes), 1, -1) if len(axes) <= MAX_AXES else ()
    for some in (subset for size in sizes for subset in combinations(axes, size)):
        common, inside = _common_expression(formulas, {axis.symbol for axis in some}), interior(some)
        if common is None or not all(is_continuous(common, axis.symbol, inside) for axis in some):
            continue
        directions = [
            next((sign for sign in (1, -1) if all(prove_sign(sign * rate, inside) for rate in rates)), 0)
            for rates in (end_derivatives(common, axis.symbol) for axis in some)
        ]
        if all(directions):
            return _path(some, directions)
        if turn := next(_turning_points(common, some), None):
            return turn
    return None


def _common_expression(node: sp.Basic, symbols: set[sp.Symbol]) -> sp.Expr | None:
    """Return the least e in just these symbols such that they occur only in multiples of e or of 1/e."""
    if not symbols <= node.free_symbols:
        return None
    args = [arg for arg in node.args if arg.free_symbols & symbols]
    first, *others = (_common_expression(arg, symbols) for arg in args)
    if first is not None and all(x is not None and _is_tied(x, first) for x in others):
        return first
    whole = node.func(*args) if node.is_Add or node.is_Mul else node
    return whole if isinstance(whole, sp.Expr) and whole.free_symbols == symbols else None


def _is_tied(one: sp.Expr, other: sp.Expr) -> bool:
    return bool(sp.cancel(one / other).is_number or sp.cancel(one * other).is_number)


def _turning_points(expr: sp.Expr, axes: Sequence[Axis]) -> Iterator[TurningPoint]:
    """Yield the roots, inside an axis, of the linear factors of the partial derivatives."""
    for factor in (factor for axis in axes for factor, _ in factors(expr.diff(axis.symbol))[1]):
        for axis, x in ((axis, axis.symbol) for axis in axes):
            if factor.free_symbols == {x} and factor.is_polynomial(x) and sp.degree(factor, x) == 1:
                root = -factor.subs(x, 0) / factor.diff(x)
                if 0 < root < (1 if axis.finite else sp.oo):
                    yield TurningPoint(axis, root)


def _path(axes: Sequence[Axis], directions: Sequence[int]) -> MonotonePath:
    """Return the diagonal. It is unbounded if any axis is, and then runs the same way as the first such."""
    t, far = sp.Dummy("s", real=True), [way for a, way in zip(axes, directions, strict=True) if not a.finite]
    share, coordinates, open_ends = t / (1 + t) if far else t, {}, []
    for axis, direction in zip(axes, directions, strict=True):
        forwards, backwards = (share, 1 - share) if axis.finite else (t, 1 / t)
        way = 1 if direction == (far or [1])[0] else -1
        coordinates[axis.symbol] = forwards if way > 0 else backwards
        open_ends.append([axis.low_open, axis.high_open or not axis.finite][::way])
    low_open, high_open = map(any, zip(*open_ends, strict=True))
    span = sp.Mul(*(1 + abs(axis.span) for axis in axes if axis.span.is_number))
    return MonotonePath(Axis(t, not far, low_open, high_open and not far, span), coordinates)
