"""The axes along which a class's parameters range, and cells of them."""

from collections.abc import Iterable
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy as sp
from flint import acb, arb

from symgm.formula.conditions import Conditions
from symgm.laws.family import Ranging
from symgm.laws.law import put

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
