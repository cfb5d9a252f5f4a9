"""Ball arithmetic on many points at once.

A compiled formula is run on Columns, so that what does not vary is computed once, and each special function
sees all its arguments together. Those that lie close share one Taylor polynomial with a proven remainder.
"""

import operator
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import accumulate, repeat
from typing import Any

import sympy as sp
from flint import arb, arb_poly, ctx

from symgm.functions import Function
from symgm.functions.balls.holonomic import HolonomicForm, polynomial
from symgm.numeric.rounding import Target
from symgm.numeric.special import REAL, Operations
from symgm.precision import bits_for, working_precision
from symgm.tables.solutions import expansion, holonomic_form

GUARD_BITS = 26  # beyond the digits asked for
RETRIES = ((0, 0), (150, 0.25), (600, 1))  # each pass adds a + b·bits, for the points that are left
SHARE = 1 / 6  # of the distance to a singular point, that an expansion covers on each side
FEWEST, MOST = 8, 128  # points for one expansion
STEPPED_BITS = 600  # from which exp costs much more than a few products
MANY_BITS = 1500  # from which an expansion is so long that a function's own series near 0 may be quicker
_ONE = arb(1)


def _each(function: Callable[..., Any], *args: Any) -> Any:
    if not any(type(arg) is Column for arg in args):
        return function(*args)
    return Column(map(function, *(arg if type(arg) is Column else repeat(arg) for arg in args)))


class Column(list):
    """A ball for each point."""

    def __add__(self, other: Any) -> "Column":
        return _each(operator.add, self, other)

    def __mul__(self, other: Any) -> "Column":
        return _each(operator.mul, self, other)

    def __truediv__(self, other: Any) -> "Column":
        return _each(operator.truediv, self, other)

    def __rtruediv__(self, other: Any) -> "Column":
        return _each(operator.truediv, other, self)

    __radd__, __rmul__ = __add__, __mul__


def _on_columns(function: Function, *args: Any) -> Any:
    *parameters, last = (_each(lambda *row: row, *x) if type(x) is list else x for x in args)
    if type(last) is Column and not any(type(x) is Column for x in parameters):
        if function.slow and (form := holonomic_form(function.node, parameters)):
            return _by_neighbors(function, form, parameters, last)
        if function.node is sp.exp and ctx.prec > STEPPED_BITS and len(last) >= FEWEST:
            return _by_steps(last) or _each(function.ball, last)
    return _each(function.ball, *parameters, last)


ON_COLUMNS = Operations(
    {kind: partial(_each, operation) for kind, operation in REAL.items()},
    lambda function: partial(_on_columns, function),
)


def _by_steps(zs: Column) -> Column | None:
    """Return exp at equal steps, as on a grid, as a geometric progression; or None if they are unequal."""
    if not (zs[1] - zs[0]).overlaps(step := (zs[-1] - zs[0]) / (len(zs) - 1)):
        return None
    first, step = zs[0].mid(), step.mid()
    gaps = (z - (first + step * k) for k, z in enumerate(zs))
    if not (gap := reduce(arb.max, map(arb.abs_upper, gaps))) < arb(2) ** (GUARD_BITS // 2 - ctx.prec):
        return None
    return Column(accumulate(repeat(step.exp(), len(zs) - 1), operator.mul, initial=arb(first, gap).exp()))


def _by_neighbors(function: Function, form: HolonomicForm, parameters: Sequence[Any], zs: Column) -> Column:
    values: list[arb | None] = [None] * len(zs)
    least = form.quick_within if ctx.prec > MANY_BITS else 0
    places = list(map(float, zs))
    order = sorted((i for i, x in enumerate(places) if least <= abs(x) < 1e100), key=places.__getitem__)
    for start, stop, at in _shared(function.node, form, parameters, [places[i] for i in order]):
        for i in order[start:stop]:
            values[i] = at(zs[i])
    ball = function.ball
    return Column([ball(*parameters, z) if y is None else y for z, y in zip(zs, values, strict=True)])


def _shared(
    kind: type, form: HolonomicForm, parameters: Sequence[Any], places: list[float]
) -> Iterator[tuple[int, int, Callable[[arb], arb | None]]]:
    """Yield runs of the rising places, each with a quick way to the function's values there."""
    start, end, most = 0, len(places), MOST // 3 if ctx.prec > MANY_BITS else MOST
    if form.far:  # far out, a Taylor polynomial reaches few neighbors
        end = bisect_right(places, form.far[0])
        for first in range(end, len(places) - FEWEST, MOST):
            yield first, first + MOST, form.far[1](arb(places[first]))
    while start + FEWEST <= end:
        far = places[start] + 2 * form.equation.reach(arb(places[start]), SHARE)
        stop = bisect_right(places, far, start + 1, min(start + most, end))
        if stop - start < FEWEST:
            start += FEWEST // 2
            continue
        center = arb((places[start] + places[stop - 1]) / 2)
        radius = arb((places[stop - 1] - places[start]) / 2 + abs(places[start]) * 1e-14)
        with working_precision(ctx.prec + GUARD_BITS):  # the terms of a function that decays will cancel
            terms = radius > 0 and expansion(kind, parameters, arb_poly([center, radius]))
        if terms:
            yield start, stop, partial(_near, polynomial(terms), center, radius)
        start = stop


def _near(at: Callable[[arb], arb], center: arb, radius: arb, z: arb) -> arb | None:
    return at(t) if abs(t := (z - center) / radius) <= _ONE else None


def sweep(
    formula: Callable[..., Sequence[Any]],
    columns: Sequence[Sequence[Any]],
    to_ball: Callable[[Any], arb],
    target: Target,
) -> list[Any]:
    """Return the answer at each point, or None where it takes more care.

    `formula` is compiled for ON_COLUMNS, and gives a value and the truths that it needs. `columns` hold the
    coordinates, in any form that `to_ball` reads.
    """
    answers: list[Any] = [None] * len(columns[0])
    waiting: Sequence[int] = range(len(answers))
    bits = bits_for(target.digits) + GUARD_BITS
    for fixed, share in RETRIES:
        with working_precision(bits + fixed + int(share * bits)):
            values, *truths = formula(*(_balls([column[i] for i in waiting], to_ball) for column in columns))
            for truth in truths:
                if not (all(truth) if type(truth) is Column else truth):
                    values = _each(lambda value, holds: value if holds else arb.nan(), values, truth)
            values = values if type(values) is Column else [values] * len(waiting)
            for i, answer in zip(waiting, target.balls(values), strict=True):
                answers[i] = answer
        waiting = [i for i, x in zip(waiting, values, strict=True) if answers[i] is None and x.is_finite()]
        if not waiting:
            break
    return answers


def _balls(column: list[Any], to_ball: Callable[[Any], arb]) -> arb | Column:
    distinct = set(column)
    if len(distinct) == 1:
        return to_ball(column[0])
    if 2 * len(distinct) > len(column):
        return Column(map(to_ball, column))
    return Column(map({x: to_ball(x) for x in distinct}.get, column))
