"""The points at which a claim is tried. They are exact, meet its conditions, and are the same on every run.

Given the values of the other symbols, each symbol has a list of candidates: simple numbers of both signs,
steps and powers of ten away from each end of its range, and critical points. Those are the zeros and vertices
of the claim's linear and quadratic parts, since kinks, peaks, poles and cases of equality tend to lie there.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise, product, zip_longest
from random import Random
from typing import NamedTuple

import sympy as sp
from flint import fmpq

from symgm.errors import NO_VALUE
from symgm.formula.conditions import Conditions
from symgm.formula.derivatives import switches
from symgm.formula.literal import put, simplified
from symgm.heuristics.search.simple_numbers import BITS, SMALL_SIZE, has_small_height, height
from symgm.numeric.calculus.tails import trigonometric_terms
from symgm.numeric.compile import is_enclosed
from symgm.numeric.enclose import ball_at
from symgm.numeric.exact import Point, exactly_at
from symgm.numeric.truth import allows, holds
from symgm.symbolic.equations import SolvedConditions, special_values
from symgm.symbolic.polynomials import to_rational

MAX_CRITICAL_POINTS = 12  # for each symbol
MAX_DEGENERATE = 20_000  # the size of a value at which a sum or an integral degenerates
MAX_EXPONENT = 2000  # the binary exponent of a bound or a critical point
DRAWS, SPARE_DRAWS = 8, 100  # random draws for each point that is asked for, and besides those
CRITICAL_CHANCE, DIAGONAL_CHANCE = 0.2, 0.1  # that a draw includes critical points, or repeats a coordinate
_STEPS = [fmpq(n, 2) for n in range(1, 13)] + [fmpq(1, 3), fmpq(1, 4), fmpq(3, 4), fmpq(7, 3), fmpq(8)]
_WHOLE_STEPS = [fmpq(n) for n in range(1, 41)]
_SHARES = [fmpq(n, 20) for n in range(1, 20)] + [fmpq(1, 3), fmpq(2, 3)]  # of a bounded range
_MANTISSAS = (fmpq(3, 2), 2, 3, 5, 7)
_NEARBY = [fmpq(sign, 10**n) for n in (1, 3, 9) for sign in (1, -1)]  # offsets from a critical point
# A lone symbol also takes these powers of ten, if the ordinary ones reach the given exponent.
_EXTREME_EXPONENTS = {20: (-100, 100), 30: (-1000, 1000, -10_000, 10_000)}


class _Span(NamedTuple):
    """One symbol's range, given the others' values. None stands for no bound."""

    low: fmpq | None
    high: fmpq | None
    excluded: list[fmpq | None]
    whole: bool

    @property
    def ends(self) -> list[tuple[fmpq, int]]:
        """Each finite end, with the direction that leads inside."""
        return [(end, side) for end, side in ((self.low, 1), (self.high, -1)) if end is not None]

    def select(self, values: Iterable[fmpq | None]) -> list[fmpq]:
        """Return the values that lie in the range, each once, rounded down if they must be whole."""
        low, high, excluded, whole = self
        numbers = (fmpq(x.floor()) if whole else x for x in values if x is not None)
        unique = {(x.p, x.q): x for x in numbers if x not in excluded}.values()  # an fmpq is slow to hash
        return [x for x in unique if (low is None or x >= low) and (high is None or x <= high)]

    def edges(self, step: fmpq) -> list[fmpq]:
        """Return the ends, and values that are nearer to them than any simpler number is."""
        pairs = ((end, end + side * (1 if self.whole else step / end.q)) for end, side in self.ends)
        return self.select(x for pair in pairs for x in pair)


class SearchRegion:
    """The allowed points of some symbols, reaching out to 10^±n for each n in `decades`.

    Values are chosen for the free `symbols`, and each point that is returned also holds those that the
    equations among the conditions fix. The critical points come from the conditions and from `formulas`.
    """

    def __init__(
        self,
        where: Conditions,
        symbols: Iterable[sp.Symbol],
        decades: Sequence[int],
        formulas: Sequence[sp.Basic] = (),
    ) -> None:
        # Whether an integral or a sum lies in a function's domain is seen later, from the claim's value.
        domain = (need for need in where.domain if not any(map(is_enclosed, sp.preorder_traversal(need))))
        self.solved = SolvedConditions(replace(where, domain=tuple(domain)), symbols)
        self.symbols, self.where = self.solved.free, self.solved.where
        self._bounds = {x: list(self.where.bounds_on(x)) for x in self.symbols}
        parts = list(dict.fromkeys(kinks(sp.Tuple(*self.where.relations, *formulas), sums=True)))
        self.critical = {x: list(islice(special_values(parts, x), MAX_CRITICAL_POINTS)) for x in self.symbols}
        self._scales = [fmpq(10) ** (sign * n) for n in decades for sign in (1, -1)]
        if len(decades) > 3:
            self._scales += [m * fmpq(10) ** n for n in range(-3, 4) for m in _MANTISSAS]
        far = [n for least, ns in _EXTREME_EXPONENTS.items() if max(decades) >= least for n in ns]
        self._extremes = [sign * fmpq(10) ** n for n in far for sign in (1, -1) if len(self.symbols) == 1]
        self._irrational: dict[fmpq, sp.Expr] = {}  # by the fractions that stand for them as candidates
        self._grids: dict[tuple[sp.Symbol, fmpq | None, fmpq | None], list[fmpq]] = {}

    def points(self, count: int) -> Iterator[Point]:
        """Yield up to `count` points, simple ones first."""
        drawn = self._drawn(count) if self.symbols else [{}]
        return islice((point for point in map(self.complete, drawn) if point is not None), count)

    def lattice(self, count: int) -> Iterator[Point]:
        """Yield up to `count` points at which the whole symbols take consecutive values."""
        whole = [x for x in self.symbols if x in self.where.integers]
        for start in self.points(1) if whole and count else ():
            near = {x: [int(start[x]) + (n + 1) // 2 * (-1) ** n for n in range(2 * count)] for x in whole}
            length = round(count ** (1 / len(whole)))
            lines = (self._span(x, {}).select(map(fmpq, near[x]))[:length] for x in whole)
            points = (dict(zip(whole, map(to_rational, values), strict=True)) for values in product(*lines))
            yield from filter(None, (self.moved(start, point) for point in points))

    def corners(self, count: int) -> Iterator[Point]:
        """Yield what random draws of several symbols may miss: edges, corners and joint critical points."""
        for start in self.points(1) if len(self.symbols) > 1 else ():
            step = min(self._scales)
            edges = [[(x, self.number(v)) for v in self._span(x, start).edges(step)] for x in self.symbols]
            critical = [[(x, v) for v in self.critical[x] if v.is_number and v.is_real] for x in self.symbols]
            moves = [[move] for moves in edges for move in moves]
            for choices in (edges, critical):
                moves += map(list, islice(product(*filter(None, choices)), count))
            yield from filter(None, (self.moved(start, dict(move)) for move in moves if move))

    def degenerate_points(self, formulas: sp.Basic, count: int) -> Iterator[Point]:
        """Yield points at which a part of a sum or an integral vanishes at an end, or a frequency is 0."""
        parts = list(dict.fromkeys(_inner_parts(formulas)))
        for start in self.points(1) if parts else ():
            moves = []
            for x, root in ((y, value) for y in self.symbols for value in special_values(parts, y)):
                value = self._fraction(root, start) if root.free_symbols <= start.keys() else None
                if value is not None and abs(value) < MAX_DEGENERATE:
                    is_remote = x in self.where.integers and abs(value) > SMALL_SIZE
                    moves += [(x, value + step) for step in ((0, 1, -1, 2) if is_remote else (0,))]
            moved = (self.moved(start, {x: self.number(value)}) for x, value in dict.fromkeys(moves))
            yield from islice(filter(None, moved), count)

    def complete(self, point: Point) -> Point | None:
        """Return the point with the fixed symbols' values added, or None if it is not allowed."""
        try:
            whole = {**point, **{x: exactly_at(value, point) for x, value in self.solved.fixed.items()}}
        except NO_VALUE:
            return None
        is_extraneous = any(holds(equation, whole) is False for equation in self.solved.inverted)
        return whole if allows(self.where, whole) and not is_extraneous else None

    def moved(self, point: Point, values: Point) -> Point | None:
        """Return the point with other values for some symbols, or None if that is not allowed."""
        return self.complete({x: values.get(x, point[x]) for x in self.symbols})

    def candidates(self, x: sp.Symbol, point: Point, critical: bool = True) -> list[fmpq]:
        """Return values for x, given the others at the point. Any beginning of the list spans the range."""
        span = self._span(x, point)
        if (key := (x, span.low, span.high)) not in self._grids:
            spread = sorted(span.select(self._grid(span)))
            simple = sorted(spread, key=height)
            first = [*simple[:2], span.low, span.high, *simple[2:5], *span.edges(fmpq(1, 100))]
            self._grids[key] = span.select([*first, *_coarse_first(spread)])
        if not critical:
            return self._grids[key]
        known = (root for root in self.critical[x] if root.free_symbols <= point.keys() - {x})
        roots = sorted(v for root in known if (v := self._fraction(root, point, apart=True)) is not None)
        between = [self._between(a, b) for a, b in pairwise(roots)]
        nearby = [root + step for step in ((1, -1) if span.whole else _NEARBY) for root in roots]
        return span.select(
            v for pair in zip_longest(self._grids[key], [*roots, *between, *nearby]) for v in pair
        )

    def number(self, candidate: fmpq) -> sp.Expr:
        """Return the exact number, perhaps irrational, that a candidate stands for."""
        is_irrational = not _is_short(candidate) and candidate in self._irrational
        return self._irrational[candidate] if is_irrational else to_rational(candidate)

    def _span(self, x: sp.Symbol, point: Point) -> _Span:
        others = point.keys() - {x}
        ends = [(op, self._fraction(end, point)) for op, end in self._bounds[x] if end.free_symbols <= others]
        low = max((end for op, end in ends if op[0] == ">" and end is not None), default=None)
        high = min((end for op, end in ends if op[0] == "<" and end is not None), default=None)
        return _Span(low, high, [end for op, end in ends if op in ("<", ">", "!=")], x in self.where.integers)

    def _drawn(self, count: int) -> Iterator[Point]:
        """Yield values of the free symbols, drawn from ever longer beginnings of their candidates."""
        if len(self.symbols) == 1:
            [x] = self.symbols
            yield from ({x: self.number(value)} for value in self.candidates(x, {}))
            return
        random, seen = Random(0), set()
        for draw in range(DRAWS * count + SPARE_DRAWS):
            point: dict[sp.Symbol, sp.Expr] = {}
            for x in random.sample(self.symbols, len(self.symbols)):
                values = self.candidates(x, point, critical=random.random() < CRITICAL_CHANCE)
                values = values[: random.choice((3 + draw // 10, 6 + draw, 6 + 4 * draw))]
                if point and random.random() < DIAGONAL_CHANCE:  # symmetric claims are tight on the diagonal
                    point[x] = random.choice(list(point.values()))
                elif values:
                    point[x] = self.number(random.choice(values))
            if len(point) == len(self.symbols) and (key := tuple(point[x] for x in self.symbols)) not in seen:
                seen.add(key)
                yield dict(zip(self.symbols, key, strict=True))

    def _grid(self, span: _Span) -> Iterator[fmpq]:
        steps = [*_WHOLE_STEPS, *(x + 1 for x in self._scales)] if span.whole else _STEPS
        for start, side in [*span.ends, (fmpq(0), 1), (fmpq(0), -1)]:
            yield from (start + side * step for step in [*steps, *self._scales])
        if span.low is not None and span.high is not None:
            yield from (span.low + (span.high - span.low) * share for share in _SHARES)
        yield from (fmpq(0), *(end for end, _ in span.ends), *self._extremes)

    def _fraction(self, value: sp.Expr, point: Point, apart: bool = False) -> fmpq | None:
        """Return a bound or a critical point as a candidate, or None if it has no usable value.

        With `apart`, the fraction stands for no other number.
        """
        point = {x: point[x] for x in value.free_symbols}
        is_arithmetic = not value.has(sp.Function) and all(p.exp.is_Integer for p in value.atoms(sp.Pow))
        try:
            if is_exact := is_arithmetic or has_small_height(point):  # otherwise SymPy may be slow
                value = exactly_at(value, point) if point else value
            if value.is_Rational:
                return fmpq(value.p, value.q)
            ball = ball_at(value, point, BITS).ball
        except NO_VALUE:
            return None
        is_sharp = ball.is_finite() and ball.rel_accuracy_bits() > BITS // 2
        if not (is_sharp and abs(ball.mid().man_exp()[1]) < MAX_EXPONENT):
            return None
        fraction = ball.mid().fmpq()
        # π and π + 10⁻²⁰⁰ have the same nearest fraction, and so have 1 and exp(10⁻³⁰⁰).
        is_apart = apart and is_exact and not ball.is_exact()
        while is_apart and (_is_short(fraction) or self._irrational.get(fraction, value) != value):
            fraction += min(abs(fraction), fmpq(1)) / fmpq(3 * 2**BITS)
        if is_exact:
            self._irrational.setdefault(fraction, value)
        return fraction

    def _between(self, a: fmpq, b: fmpq) -> fmpq | None:
        """Return the candidate midway between two, however near the numbers that they stand for are."""
        if not 0 < abs(a - b) * 2 ** (BITS // 2) < abs(a):
            return (a + b) / 2
        return self._fraction((self.number(a) + self.number(b)) / 2, {}, apart=True)


def _is_short(fraction: fmpq) -> bool:
    """Tell whether the fraction is too short to stand for an irrational number."""
    return fraction.q.bit_length() <= BITS // 2


def _coarse_first(values: list[fmpq]) -> list[fmpq]:
    """Return the values in the order: both ends, then the middle, then the quarters, and so on."""
    steps = (2**n for n in reversed(range(len(values).bit_length())))
    return [*values[-1:], *(value for step in steps for value in values[::step])]


def kinks(node: sp.Basic, sums: bool = False) -> Iterator[sp.Expr]:
    """Yield the formulas at whose zeros another branch takes over; with `sums`, every sum as well."""
    if isinstance(node, sp.floor | sp.ceiling):
        yield from (node.args[0] - n for n in (1, 0, 2, -1) if sums)
    else:
        yield from [node] if sums and node.is_Add else islice(switches(node), MAX_CRITICAL_POINTS)
    for arg in () if is_enclosed(node) else node.args:
        yield from kinks(arg, sums)


def _inner_parts(formulas: sp.Basic) -> Iterator[sp.Expr]:
    """Yield each integrand's or summand's sums and kinks at the ends of its range, and its frequencies."""
    for node in sorted(formulas.atoms(sp.Integral, sp.Sum, sp.Product), key=sp.default_sort_key):
        function, (x, *ends) = simplified(node.function), simplified(node.limits[0])
        parts = [*kinks(function, sums=True), *(f.args[0] - f.args[1] for f in function.atoms(sp.binomial))]
        ends += [ends[0] + 1, ends[0] + 2] if isinstance(node, sp.Sum) else []
        yield from (put(part, {x: end}) for part in parts for end in ends if not end.is_infinite)
        yield from (phase.diff(x) for phase, _ in trigonometric_terms(function, x))
