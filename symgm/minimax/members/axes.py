"""The axes along which a class's parameters range, and cells of them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy as sp
from flint import acb, arb

from symgm.formula.conditions import Conditions
from symgm.formula.literal import put
from symgm.heuristics.critical_points import along, grid, landmarks, sampled, turns
from symgm.laws.prior_class import Ranging
from symgm.numeric.compile import is_costly, is_enclosed

MOST_TURNS = 12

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


def features(formulas: sp.Tuple, axes: Sequence[Axis], axis: Axis) -> Iterator[float]:
    """Where some formula in the axes alone has a peak or a dip, and the slopes of those that are narrow."""
    point, ends = {a.symbol: arb(0.5) for a in axes}, (arb(0), arb(1) if axis.finite else arb.pos_inf())
    for formula in dict.fromkeys(_curved(formulas, set(point), axis.symbol)):
        f = along(formula, axis.symbol, point)
        seen = sampled(f, grid(*ends) + landmarks(formula, axis.symbol, *ends, point))
        for _, (place, value), _ in turns(seen)[:MOST_TURNS]:
            yield float(place)
            for side in (-1, 1):
                reach = side * min(place, ends[1] - place) / 8
                slope = sampled(f, ((place + reach / 2**k).mid() for k in range(48)))[::-side]
                shares = [(s, (y - slope[0].value) / (value - slope[0].value)) for s, y in slope]
                steep = [float(s) for s, share in shares if 0.05 < share < 0.95]
                yield from steep[:4] if steep and abs(steep[0] - place) < abs(reach) / 4 else ()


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
