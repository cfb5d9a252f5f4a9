"""Pseudo-random rational points that provably satisfy conditions, at which formulas are tried."""

from collections.abc import Iterable, Iterator
from itertools import islice
from random import Random

import sympy as sp

from symgm.errors import NO_VALUE, NotComputed
from symgm.formula.conditions import Conditions, tied_symbols
from symgm.heuristics.estimate import approximate
from symgm.numeric.exact import Point, exactly_at
from symgm.numeric.rounding import to_mpf
from symgm.numeric.truth import allows

_R = sp.Rational
# Successive points use whole numbers, halves and then others, since closed forms fail at the first two.
_STEPS = (
    [_R(n) for n in (2, 1, 3, 4, 5)],
    [_R(n, 2) for n in (3, 1, 5, 7)],
    [_R(7, 3), _R(2, 7), _R(9, 5), _R(31, 7), _R(10, 11), _R(1, 13), _R(37, 3), _R(24, 19)],
)
_SHARES = [_R(1, 3), _R(3, 4), _R(2, 5), _R(1, 2), _R(1, 10), _R(6, 7), _R(7, 11), _R(3, 13), _R(19, 20)]
TRIES, TRIES_PER_POINT = 60, 12  # the candidates that are drawn: at least, and for each point that is wanted
PATIENCE = 15  # the failures in a row after which other scales are tried


def sample_points(
    where: Conditions, symbols: Iterable[sp.Symbol], count: int
) -> list[dict[sp.Symbol, sp.Expr]]:
    """Return up to `count` different allowed points, the same on every run.

    They also give values to the symbols that the conditions tie to these.
    """
    return list(islice(_points(where, tied_symbols(where, symbols), TRIES + TRIES_PER_POINT * count), count))


def _points(where: Conditions, symbols: list[sp.Symbol], tries: int) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    bounds = {x: list(where.bounds_on(x)) for x in symbols}
    random, seen, failures = Random(0), list[dict](), 0
    for attempt in range(tries if symbols else 1):
        point: dict[sp.Symbol, sp.Expr] = {}
        steps = _STEPS[min(len(seen) + failures // 3, 2)]
        # Failures widen the search, for conditions such as x^2 > 1000 that give no bounds.
        scale = _R(10) ** random.randint(-4, 4) if failures > PATIENCE else sp.S.One
        for x in random.sample(symbols, len(symbols)) if attempt else symbols:
            known = [(op, value) for op, value in bounds[x] if value.free_symbols <= point.keys()]
            step = random.choice(steps) * scale
            try:
                point[x] = _pick(known, point, step, x in where.integers, random)
            except NO_VALUE:
                break
        failures += 1
        if len(point) == len(symbols) and point not in seen and allows(where, point):
            seen.append(point)
            failures = 0
            yield {x: point[x] for x in symbols}


def _pick(
    bounds: list[tuple[str, sp.Expr]], point: Point, step: sp.Rational, whole: bool, random: Random
) -> sp.Expr:
    """Return a value that seems to be within the bounds: `step` inside one of them, if there is room."""
    ends = [(operator, exactly_at(value, point)) for operator, value in bounds]
    for operator, value in ends:
        if operator == "==":
            return value
    low = max((_rational(value) for operator, value in ends if operator[0] == ">"), default=-sp.oo)
    high = min((_rational(value) for operator, value in ends if operator[0] == "<"), default=sp.oo)
    if whole:
        step = sp.ceiling(step) + random.randint(-1, 2)
        low, high = sp.ceiling(low), sp.floor(high)
    if low == sp.oo or high == -sp.oo:
        raise NotComputed("the range is empty")
    if low == -sp.oo:
        inside = random.choice((step, step, -step)) if high == sp.oo else high - step
    else:
        inside = low + step if low + step < high else low + (high - low) * random.choice(_SHARES)
    simpler = sp.floor(inside + sp.S.Half) if whole else inside.limit_denominator(100)
    return simpler if whole or low < simpler < high else inside


def _rational(value: sp.Expr) -> sp.Expr:
    """Return the value, or a nearby decimal if it is irrational."""
    return value if value.is_Number else _R(repr(float(to_mpf(approximate(value, {}, 17).interval))))
