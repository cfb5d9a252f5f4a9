"""Ball arithmetic on many points at once.

A compiled formula is run on Columns, so that what does not vary is computed once, and each special function
sees all its arguments together. Those that lie close share one Taylor polynomial with a proven remainder. At
equal steps, as in the terms of a sum, powers and gamma functions are run by their recurrences.
"""

import operator
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial, reduce
from itertools import accumulate, repeat
from typing import Any

import sympy as sp
from flint import arb, arb_poly, ctx

from symgm.functions import Function
from symgm.functions.balls.holonomic import HolonomicForm, polynomial
from symgm.functions.engines import Inconclusive
from symgm.functions.exclusions import placeholders
from symgm.numeric.compile import compile_ball
from symgm.numeric.models.solutions import expansion, holonomic_form
from symgm.numeric.route import SelfEnclosing
from symgm.numeric.special import NAN, REAL, Branches, Operation, Operations
from symgm.precision import working_precision

GUARD_BITS = 26  # against cancellation in an expansion
SHARE = 1 / 6  # of the distance to a singular point, that an expansion covers on each side
FEWEST, MOST = 8, 128  # points for one expansion
STEPPED_BITS = 600  # from which exp costs much more than a few products
MANY_BITS = 1500  # from which an expansion is so long that a function's own series near 0 may be quicker
_ZERO, _ONE = arb(0), arb(1)
_GAMMA_QUOTIENTS = (sp.factorial, sp.binomial, sp.RisingFactorial, sp.beta)


def each(function: Callable[..., Any], *args: Any) -> Any:
    """Apply a function at each point. An argument that is no Column is the same at all of them."""
    if Column not in map(type, args):
        return function(*args)
    return Column(map(function, *[arg if type(arg) is Column else repeat(arg) for arg in args]))


def spread(value: Any, count: int) -> list[Any]:
    """Return a Column as it is, and anything else so many times."""
    return value if type(value) is Column else [value] * count


def taken(value: Any, rows: Sequence[int]) -> Any:
    """Return these rows of a Column, and anything else as it is."""
    return Column([value[i] for i in rows]) if type(value) is Column else value


class Column(list):
    """A ball for each point. If there is a `step`, the exact values rise by it from each to the next."""

    step: arb | None = None

    @classmethod
    def whole_numbers(cls, first: int, last: int) -> "Column":
        numbers = cls(map(arb, range(first, last + 1)))
        numbers.step = _ONE
        return numbers

    def __add__(self, other: Any) -> "Column":
        total = each(operator.add, self, other)
        if self.step is not None and (step := getattr(other, "step", _ZERO)) is not None:
            total.step = self.step + step
        return total

    def __mul__(self, other: Any) -> "Column":
        product = each(operator.mul, self, other)
        if self.step is not None and type(other) is not Column:
            product.step = self.step * other
        return product

    def __truediv__(self, other: Any) -> "Column":
        return each(operator.truediv, self, other)

    def __rtruediv__(self, other: Any) -> "Column":
        return each(operator.truediv, other, self)

    __radd__, __rmul__ = __add__, __mul__


def _is_stepped(value: Any) -> bool:
    return type(value) is Column and value.step is not None


def _on_columns(function: Function, *args: Any) -> Any:
    if any(map(_is_stepped, args)):
        with suppress(Inconclusive):
            return _by_recurrence(function, args)
    *parameters, last = (each(lambda *row: row, *x) if type(x) is list else x for x in args)
    if type(last) is Column and not any(type(x) is Column for x in parameters):
        if function.at_many and (values := function.at_many(*parameters, last)):
            return Column(values)
        if function.slow and (form := holonomic_form(function.node, parameters)):
            return _by_neighbors(function, form, parameters, last)
        if function.node is sp.exp and ctx.prec > STEPPED_BITS and len(last) >= FEWEST:
            return _by_steps(last) or each(function.ball, last)
    return each(function.ball, *parameters, last)


def _geometric(first: arb, ratio: arb, count: int) -> Column:
    return Column(accumulate(repeat(ratio, count - 1), operator.mul, initial=first))


def _power(base: Any, exponent: Any) -> Any:
    power = REAL[sp.Pow]
    if _is_stepped(exponent) and type(base) is not Column and not base.contains(0):
        return _geometric(power(base, exponent[0]), power(base, exponent.step), len(exponent))
    return each(power, base, exponent)


def _by_recurrence(function: Function, args: Sequence[Any]) -> Column:
    """Return the function at arguments of which one has a step, or raise Inconclusive."""
    if function.node is sp.exp:
        return _geometric(args[0][0].exp(), args[0].step.exp(), len(args[0]))
    if function.node is sp.gamma:
        return _positive_gamma(args[0])
    if function.node in _GAMMA_QUOTIENTS:
        return _by_gammas(function)(*args)
    raise Inconclusive


def _positive_gamma(z: Any) -> Any:
    """Return Γ(z), if all z are positive. A quotient of gamma functions is then what its definition says."""
    if type(z) is not Column and z > 0:
        return z.gamma()
    if not (_is_stepped(z) and z[0] > 0 and z[-1] > 0):
        raise Inconclusive
    if z.step.is_zero():
        return Column([z[0].gamma()] * len(z))
    if not (abs(z.step) - 1).is_zero():
        return each(arb.gamma, z)
    rising = z if z.step > 0 else z[::-1]
    values = Column(accumulate(rising[:-1], operator.mul, initial=rising[0].gamma()))
    return values if z.step > 0 else Column(values[::-1])


@lru_cache
def _by_gammas(function: Function) -> Operation:
    assert function.definition
    args = placeholders((None,) * function.arities[0])
    arithmetic = Operations({**ON_COLUMNS, sp.gamma: _positive_gamma}, ON_COLUMNS.of_record)
    return compile_ball(function.definition(*args), args, arithmetic)


def _piecewise(branches: Branches, *args: Any) -> Any:
    """Evaluate each branch on the rows to which it applies."""
    if not (count := max((len(arg) for arg in args if type(arg) is Column), default=0)):
        return REAL[sp.Piecewise](branches, *args)
    values, rows = Column([NAN] * count), list(range(count))
    for value, condition, _ in branches:
        truths = list(zip(rows, spread(condition(*(taken(x, rows) for x in args)), len(rows)), strict=True))
        if chosen := [i for i, truth in truths if truth]:
            found = spread(value(*(taken(x, chosen) for x in args)), len(chosen))
            for i, ball in zip(chosen, found, strict=True):
                values[i] = ball
        for i in (i for i, truth in truths if truth is None):
            values[i] = REAL[sp.Piecewise](branches, *(x[i] if type(x) is Column else x for x in args))
        if not (rows := [i for i, truth in truths if truth is False]):
            break
    return values


def _enclosed(node: sp.Expr, point: dict[sp.Symbol, Any]) -> Any:
    return each(lambda *row: REAL[SelfEnclosing](node, dict(zip(point, row, strict=True))), *point.values())


ON_COLUMNS = Operations(
    {kind: partial(each, operation) for kind, operation in REAL.items()}
    | {sp.Pow: _power, sp.Piecewise: _piecewise, SelfEnclosing: _enclosed},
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
    return _geometric(arb(first, gap).exp(), step.exp(), len(zs))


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
