"""The rows of a chunk that differ in one coordinate only, and so can share the formula's Taylor models."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from math import prod
from typing import NamedTuple

import sympy as sp
from flint import fmpq

from symgm.numeric.rounding import Decimals
from symgm.tables.grid import Axis, Progression, in_units, text_to_ball
from symgm.tables.piecewise_polynomial import FEWEST, values_on_line
from symgm.tables.quantity import Quantity

# The digits up to which a polynomial is cheaper than the formula itself, on a grid and at scattered points.
MOST_DIGITS_IF_QUICK, MOST_DIGITS_IF_SLOW = (120, 0), (500, 150)


class Line(NamedTuple):
    """At `rows`, x is start + n·step for the rising `ns`, and the other coordinates stay the same."""

    rows: Sequence[int]
    x: sp.Symbol
    start: fmpq
    step: fmpq
    ns: Sequence[int]


def by_models(
    quantity: Quantity, box: Sequence[Axis], coordinates: Sequence[list[str]], target: Decimals
) -> list[str | None]:
    """Return a text for each row of the box that Taylor models settle, and None for the others."""
    cells: list[str | None] = [None] * prod(map(len, box))
    on_grid, scattered = MOST_DIGITS_IF_SLOW if quantity.slow_calls else MOST_DIGITS_IF_QUICK
    if quantity.costly or len(cells) < FEWEST or target.digits > on_grid:
        return cells
    lines = list(_of_grid(quantity, box))
    if not lines and target.digits <= scattered:
        lines = list(_of_points(quantity, coordinates))
    for rows, x, start, step, ns in lines:
        formula = partial(quantity.on_models, x, [column[rows[0]] for column in coordinates], text_to_ball)
        texts = values_on_line(formula, start, step, ns, target)
        if isinstance(rows, range):
            cells[rows.start : rows.stop : rows.step] = texts
        else:
            for row, text in zip(rows, texts, strict=True):
                cells[row] = text
    return cells


def _of_grid(quantity: Quantity, box: Sequence[Axis]) -> Iterator[Line]:
    """Yield the lines along the longest progression, if it is long enough."""
    long = [axis for axis in box if isinstance(axis, Progression) and axis.symbols[0] not in quantity.orders]
    if long and len(axis := max(long, key=len)) >= FEWEST:
        stride = prod(map(len, box[box.index(axis) + 1 :]))
        span = stride * len(axis)
        for outer, inner in product(range(0, prod(map(len, box)), span), range(stride)):
            rows = range(outer + inner, outer + span, stride)
            yield Line(rows, axis.symbols[0], *axis.exactly(), range(len(axis)))


def _of_points(quantity: Quantity, coordinates: Sequence[list[str]]) -> Iterator[Line]:
    """Yield a line for each large group of scattered points in which one coordinate varies."""
    for group in (group for group in quantity.groups(coordinates) if len(group) >= FEWEST):
        part = ([column[i] for i in group] for column in coordinates)
        varying = [(x, texts) for x, texts in zip(quantity.symbols, part, strict=True) if len(set(texts)) > 1]
        if len(varying) == 1 and varying[0][0] not in quantity.orders:
            ((x, texts),) = varying
            unit, multiples = in_units(texts)
            at = {row: n for row, n in zip(group, multiples, strict=True) if n is not None}
            if rows := sorted(at, key=at.__getitem__):
                yield Line(rows, x, fmpq(0), unit, list(map(at.__getitem__, rows)))
