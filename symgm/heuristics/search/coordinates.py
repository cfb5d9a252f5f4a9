"""Coordinates on the logarithmic scale, in which the edges and corners of a region lie at infinity.

The symbols take their values in turn. One with a single bound is given by the logarithm of its distance from
that, and one with two bounds by its logit between them. An inequality tends to be tight where a symbol meets
another, or 0, or a critical point, so such a place may be made a bound too. With p above q, for instance, the
coordinates are log q and log(p − q), in which a curve such as p = q + q² is a straight line.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from math import log
from random import Random
from typing import NamedTuple

import sympy as sp
from flint import arb

from symgm.formula.conditions import Conditions
from symgm.formula.rewrite import relation
from symgm.heuristics.search.region import SearchRegion
from symgm.numeric.compile import compile_ball, is_costly
from symgm.numeric.special import Operation

EXTRA_BOUND_CHANCES = (0.0, 0.3, 0.7)  # that a symbol gets a further bound; one is drawn for each system
MOST_IMPLIED = 4  # conditions that one symbol's bounds put on the symbols before it
MOST_ORDERS = 12  # in which the symbols may take their values

Bounds = tuple[list[sp.Expr], list[sp.Expr]]  # a symbol's lower and upper ones


class SymbolAxis(NamedTuple):
    """The place of a symbol among those of the region, and its bounds as functions of them all."""

    place: int
    lows: list[Operation]
    highs: list[Operation]
    whole: bool

    def value(self, coordinate: float, point: Sequence[arb]) -> arb:
        """Return the symbol's exact value, given those before it, or NaN if its range is empty."""
        low = reduce(arb.max, [end(*point) for end in self.lows]) if self.lows else None
        high = reduce(arb.min, [end(*point) for end in self.highs]) if self.highs else None
        power, rest = divmod(abs(coordinate) / log(2), 1)
        growth = arb(2**rest) * arb((1, int(power)))  # exp|coordinate|, which may be too large for a float
        distance = 1 / growth if coordinate < 0 else growth
        if low is not None and high is not None:
            gap = arb.nan() if low > high else (high - low) / (1 + growth)
            value = low + gap if coordinate < 0 else high - gap
        elif low is not None:
            value = low + distance
        else:
            value = distance - 1 / distance if high is None else high - distance
        return (value + 0.5).mid().floor() if self.whole else value.mid()


def point_at(axes: Sequence[SymbolAxis], coordinates: Sequence[float]) -> list[arb]:
    """Return the values of the region's symbols, which need not meet its other conditions."""
    point = [arb.nan()] * len(axes)
    for axis, coordinate in zip(axes, coordinates, strict=True):
        point[axis.place] = axis.value(coordinate, point)
    return point


def coordinate_systems(region: SearchRegion, random: Random) -> Iterator[list[SymbolAxis]]:
    """Yield systems without end, with the symbols in various orders and with various further bounds."""
    symbols = region.symbols
    orders = [tuple(random.sample(symbols, len(symbols))) for _ in range(MOST_ORDERS)]
    known: dict[tuple[sp.Symbol, ...], dict[sp.Symbol, Bounds]] = {}
    while True:
        order, chance, axes = random.choice(orders), random.choice(EXTRA_BOUND_CHANCES), []
        known[order] = known.get(order) or _bounds(region.where, order)
        for place, x in enumerate(order):
            ends, whole = [list(side) for side in known[order][x]], x in region.where.integers
            if random.random() < chance and not x.is_Dummy:
                roots = [root for root in region.critical[x] if _is_given(root, order[:place])]
                places = [*roots, *order[:place], sp.S.Zero]
                random.choice(ends).append(random.choice(places))
            lows, highs = ([compile_ball(end, symbols) for end in side] for side in ends)
            axes.append(SymbolAxis(symbols.index(x), lows, highs, whole))
        yield axes


def _bounds(where: Conditions, order: Sequence[sp.Symbol]) -> dict[sp.Symbol, Bounds]:
    """Return each symbol's bounds in those before it, which leave room for the rest (Fourier–Motzkin)."""
    found = {}
    for place, x in reversed(list(enumerate(order))):
        ends = [(operator[0], end) for operator, end in where.bounds_on(x) if _is_given(end, order[:place])]
        lows, highs = (list(dict.fromkeys(end for way, end in ends if way == side)) for side in "><")
        room = [high - low for low, high in product(lows, highs) if (high - low).free_symbols]
        where &= Conditions(tuple(relation(gap, ">=", sp.S.Zero) for gap in room[:MOST_IMPLIED]))
        found[x] = lows, highs
    return found


def _is_given(value: sp.Expr, symbols: Sequence[sp.Symbol]) -> bool:
    return value.free_symbols <= set(symbols) and not (is_costly(value) or value.has(sp.oo, -sp.oo, sp.I))
