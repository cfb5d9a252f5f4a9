"""Several axes that act only through one expression, as in Point(a*b), replaced by a single axis.

If the expression is monotone along each axis, it is least at one corner of their box and greatest at the
opposite one. Being continuous, it takes all its values on a path between the two, so the members on that path
are the whole class. Without this, the worst members would form a curve, along which no bound could close.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import sympy as sp

from symgm.laws.continuity import is_continuous
from symgm.laws.stochastic_order import rates_of
from symgm.minimax.members.axes import Axis, interior
from symgm.symbolic.polynomials import factors
from symgm.symbolic.prove import prove_sign

MOST_AXES = 6


class Path(NamedTuple):
    """The new axis, and the old ones in terms of it."""

    axis: Axis
    places: dict[sp.Symbol, sp.Expr]


class Turn(NamedTuple):
    """Where an axis must be cut, for the expression to be monotone on each side."""

    axis: Axis
    at: sp.Expr


def shortcut(formulas: sp.Tuple, axes: Sequence[Axis]) -> Path | Turn | None:
    for group in _groups(axes):
        core = _core(formulas, {axis.symbol for axis in group})
        if core is None or not all(is_continuous(core, axis.symbol, interior(group)) for axis in group):
            continue
        directions = [_direction(core, axis.symbol, group) for axis in group]
        if all(directions):
            return _path(group, directions)
        if turn := next(_turns(core, group), None):
            return turn
    return None


def _groups(axes: Sequence[Axis]) -> Iterator[tuple[Axis, ...]]:
    for size in range(len(axes), 1, -1) if len(axes) <= MOST_AXES else ():
        yield from combinations(axes, size)


def _core(node: sp.Basic, symbols: set[sp.Symbol]) -> sp.Expr | None:
    """The least expression in just these symbols through which or its like they all occur."""
    if not symbols <= node.free_symbols:
        return None
    args = [arg for arg in node.args if arg.free_symbols & symbols]
    first, *others = (_core(arg, symbols) for arg in args)
    if first is not None and all(x is not None and _is_tied(x, first) for x in others):
        return first
    whole = node.func(*args) if node.is_Add or node.is_Mul else node
    return whole if isinstance(whole, sp.Expr) and whole.free_symbols == symbols else None


def _is_tied(one: sp.Expr, other: sp.Expr) -> bool:
    return bool(sp.cancel(one / other).is_number or sp.cancel(one * other).is_number)


def _direction(core: sp.Expr, x: sp.Symbol, axes: Iterable[Axis]) -> int:
    """1 or −1 if the core is shown to rise or fall with x, else 0."""
    rates, where = rates_of(core, x), interior(axes)
    return next((sign for sign in (1, -1) if all(prove_sign(sign * rate, where) for rate in rates)), 0)


def _turns(core: sp.Expr, axes: Sequence[Axis]) -> Iterator[Turn]:
    for factor in (factor for axis in axes for factor, _ in factors(core.diff(axis.symbol))[1]):
        for axis, x in ((axis, axis.symbol) for axis in axes):
            if factor.free_symbols == {x} and factor.is_polynomial(x) and sp.degree(factor, x) == 1:
                root = -factor.subs(x, 0) / factor.diff(x)
                if 0 < root < (1 if axis.finite else sp.oo):
                    yield Turn(axis, root)


def _path(axes: Sequence[Axis], directions: Sequence[int]) -> Path:
    """It is unbounded if any of the axes is, and then runs the same way as the first that is."""
    t, far = sp.Dummy("s", real=True), [way for a, way in zip(axes, directions, strict=True) if not a.finite]
    share, places, opens = t / (1 + t) if far else t, {}, list[tuple[bool, ...]]()
    for axis, direction in zip(axes, directions, strict=True):
        ends = axis.low_open, axis.high_open or not axis.finite
        if direction == (far or [1])[0]:
            places[axis.symbol], opens = share if axis.finite else t, [*opens, ends]
        else:
            places[axis.symbol], opens = 1 - share if axis.finite else 1 / t, [*opens, ends[::-1]]
    low_open, high_open = map(any, zip(*opens, strict=True))
    span = sp.Mul(*(1 + abs(axis.span) for axis in axes if axis.span.is_number))
    return Path(Axis(t, not far, low_open, high_open and not far, span), places)
