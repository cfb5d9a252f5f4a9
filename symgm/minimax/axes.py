"""The axes along which a class's parameters range, and cells of them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy as sp
from flint import acb, arb

from symgm.formula.conditions import Conditions
from symgm.laws.family import Ranging
from symgm.laws.law import put
from symgm.numeric.compile import compile_ball, is_costly, is_enclosed

MOST_TURNS = 12
_POWERS = [2 ** (k / 4) for k in range(-160, 161)]
_SHARES = sorted({k / 128 for k in range(129)} | {s for x in _POWERS if x < 1 / 32 for s in (x, 1 - x)})

Sides = tuple[tuple[Any, Any], ...]  # of a cell: rationals, or None for ∞


class Axis(NamedTuple):
    """It runs from 0 to 1, or to ∞."""

    symbol: sp.Symbol
    finite: bool
    low_open: bool
    high_open: bool
    span: sp.Expr  # of the parameter, for each unit of the axis
    whole: bool = False  # whether only the parameter's whole values are in the class


def interior(axes: Iterable[Axis]) -> Conditions:
    ranges = (Ranging(a.symbol, sp.S.Zero, sp.S.One if a.finite else sp.oo, True, True) for a in axes)
    return reduce(Conditions.__and__, (r.conditions() for r in ranges), Conditions())


def turns(formulas: sp.Tuple, axes: Sequence[Axis], axis: Axis) -> list[float]:
    """About where some formula in the axes alone has a peak or a dip, which a coarse scan could step over."""
    symbols, found = tuple(a.symbol for a in axes), list[float]()
    for formula in dict.fromkeys(_curved(formulas, set(symbols), axis.symbol)):
        f, places = compile_ball(formula, symbols), _SHARES if axis.finite else _POWERS
        values = [f(*(arb(s if a is axis else 0.5) for a in axes)) for s in places]
        trios = zip(places[1:], values, values[1:], values[2:], strict=False)
        found += [s for s, a, b, c in trios if a < b >= c or a > b <= c]
    return found[:MOST_TURNS]


def _curved(node: sp.Basic, symbols: set[sp.Symbol], x: sp.Symbol) -> Iterator[sp.Expr]:
    """The largest quick formulas in just these symbols that are not linear in x."""
    if x not in node.free_symbols or is_enclosed(node):
        return
    if not (isinstance(node, sp.Expr) and node.free_symbols <= symbols) or is_costly(node):
        yield from (inner for arg in node.args for inner in _curved(arg, symbols, x))
    elif not (node.is_polynomial(x) and not node.diff(x).has(x)):
        yield node


def unbounded(sides: Sides) -> tuple[bool, ...]:
    return tuple(high is None for _, high in sides)


def spanned(sides: Sides) -> list[arb]:
    """Balls that hold each axis s, or 1/s if it is unbounded."""
    ends = ((arb(low), arb(high)) if high is not None else (1 / arb(low), arb(0)) for low, high in sides)
    return [a.union(b).nonnegative_part() for a, b in ends]


@lru_cache(maxsize=256)
def inverted(formula: sp.Expr, symbols: tuple[sp.Symbol, ...], which: tuple[bool, ...]) -> sp.Expr:
    """The formula, to be taken at the balls of `spanned`."""
    far = {x: 1 / x for x, chosen in zip(symbols, which, strict=True) if chosen}
    return sp.together(put(formula, far)) if far.keys() & formula.free_symbols else formula


def widened(sides: Sides, margin: arb) -> list[acb]:
    """Complex boxes that reach so many half widths beyond the cell."""
    halves = ((arb((a + b) / 2), arb((b - a) / 2)) for a, b in sides)
    return [acb(x + arb(0, 1 + margin) * h, arb(0, margin) * h) for x, h in halves]
