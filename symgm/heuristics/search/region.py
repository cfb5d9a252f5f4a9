"""The points at which a claim is tried: exact, allowed by its conditions, and the same on every run.

Each symbol has a menu of values, given those of the others: simple numbers of both signs, steps and powers of
ten away from each end of its range, and landmarks. A landmark is where a linear or quadratic part of the
claim or of a condition vanishes, which is where kinks, peaks, poles and equalities are.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import islice, pairwise, product, zip_longest
from operator import attrgetter
from random import Random
from typing import NamedTuple

import sympy as sp
from flint import arb, fmpq

from symgm.errors import NO_VALUE
from symgm.formula.conditions import Conditions, tied_symbols
from symgm.formula.derivatives import switches
from symgm.formula.literal import put, simplified
from symgm.formula.rewrite import relation
from symgm.numeric.calculus.tails import waves
from symgm.numeric.compile import is_enclosed
from symgm.numeric.enclose import ball_at
from symgm.numeric.exact import Point, substitute
from symgm.numeric.truth import allows
from symgm.symbolic.polynomials import coefficients, exact
from symgm.symbolic.prove.tactics import prove_sign, real_where, without_equations

MAX_LANDMARKS = 12
MAX_COINCIDENCE = 20_000
TRIES = 8  # for each point
_STEPS = [fmpq(n, 2) for n in range(1, 13)] + [fmpq(1, 3), fmpq(1, 4), fmpq(3, 4), fmpq(7, 3), fmpq(8)]
_SHARES = [fmpq(n, 20) for n in range(1, 20)] + [fmpq(1, 3), fmpq(2, 3)]
_EXTREMES = [sign * fmpq(10) ** n for n in (-100, 100, -1000, 1000, -10_000, 10_000) for sign in (1, -1)]
_NEARBY = [fmpq(sign, 10**n) for n in (1, 3, 9) for sign in (1, -1)]


class _Range(NamedTuple):
    low: fmpq | None
    high: fmpq | None
    excluded: list[fmpq | None]
    whole: bool

    def select(self, values: Iterable[fmpq | None]) -> list[fmpq]:
        """The values that lie in the range, each once, rounded down if they must be whole."""
        low, high, excluded, whole = self
        numbers = (fmpq(x.floor()) if whole else x for x in values if x is not None)
        unique = {(x.p, x.q): x for x in numbers if x not in excluded}.values()  # an fmpq is slow to hash
        return [x for x in unique if (low is None or x >= low) and (high is None or x <= high)]

    def edges(self, step: fmpq) -> list[fmpq]:
        """The ends, and values nearer to them than any simpler number is."""
        ends = [(end, side) for end, side in ((self.low, 1), (self.high, -1)) if end is not None]
        return self.select(
            x for end, side in ends for x in (end, end + side * (1 if self.whole else step / end.q))
        )


class Region:
    """Points hold the `symbols` that are free; `complete` adds those that equations fix."""

    def __init__(
        self,
        where: Conditions,
        symbols: Iterable[sp.Symbol],
        decades: Sequence[int],
        formulas: Sequence[sp.Basic] = (),
    ) -> None:
        # Whether an integral or a sum is in a function's domain is seen, under a time limit, from the value.
        domain = (need for need in where.domain if not any(map(is_enclosed, sp.preorder_traversal(need))))
        fixed, free = without_equations(replace(where, domain=tuple(domain)))
        tied = tied_symbols(where, symbols)
        self.fixed = {x: fixed[x] for x in tied if x in fixed}
        self.branches: list[Conditions] = []  # the solutions of the equations that these points leave out
        stated = (*free.relations, *(relation(x, "=", value) for x, value in fixed.items()))
        for equation in (need for need in free.relations if isinstance(need, sp.Eq) and need.has(*tied)):
            # A factor's zero is no solution unless the whole equation is defined and real there.
            defined = Conditions(domain=(relation(equation.lhs - equation.rhs, "<", sp.S.One),))
            free, others = self._solve(equation, free, tied)
            free, where = free & defined, where & defined
            for zeros in others:
                needs = [*(relation(x, "=", sp.S.Zero) for x in zeros if x != 0), *stated]
                self.branches.append(replace(where, relations=tuple(x for x in needs if x != equation)))
        self.unsolved = [need for need in free.relations if isinstance(need, sp.Eq) and need.has(*tied)]
        self.symbols = [x for x in tied_symbols(free, tied) if x not in self.fixed]
        self.where = replace(free, integers=free.integers | where.integers)
        self.bounds = {x: list(free.bounds_on(x)) for x in self.symbols}
        parts = list(dict.fromkeys(kinks(sp.Tuple(*free.relations, *formulas), sums=True)))
        self.landmarks = {x: list(islice(_roots(parts, x), MAX_LANDMARKS)) for x in self.symbols}
        self.scales = [fmpq(10) ** (sign * n) for n in decades for sign in (1, -1)]
        is_wide = len(self.symbols) == 1 and max(decades) >= 20
        self.extremes = _EXTREMES[: None if max(decades) >= 30 else 4] if is_wide else []
        if len(decades) > 3:
            self.scales += [
                m * fmpq(10) ** n for n in range(-3, min(len(decades), 4)) for m in (fmpq(3, 2), 2, 3, 5, 7)
            ]
        self.irrational: dict[fmpq, sp.Expr] = {}  # by the rationals that stand for them in menus
        self.grids: dict[tuple, list[fmpq]] = {}

    def _solve(self, equation: sp.Eq, where: Conditions, tied: list[sp.Symbol]) -> tuple[Conditions, list]:
        """Let a·b = 1 or x² + y² = 1 fix one more symbol. A hidden one, 0 or 1, chooses among two roots.

        The other solutions, such as x = 0 in a·x = 0, are returned as lists of formulas that vanish.
        """
        gap = sp.factor(equation.lhs - equation.rhs)
        parts = (x.base if x.is_Pow and x.exp.is_positive else x for x in sp.Mul.make_args(sp.numer(gap)))
        first, *factors = [part for part in parts if _may_vanish(part, where)] or [gap]
        for x in sorted(tied, key=lambda x: x in where.integers):
            if x not in self.fixed and (roots := list(_roots([first], x))[:2]):
                choice = sp.Dummy(dummy_index=len(self.fixed), name="choice", real=True)
                root = roots[0] + choice * (roots[-1] - roots[0])
                if root.free_symbols & self.fixed.keys():
                    continue
                self.fixed = {y: put(value, {x: root}) for y, value in self.fixed.items()} | {x: root}
                needs = [need for need in where.relations if need != equation]
                needs += [choice >= 0, choice <= 1] if root.has(choice) else []
                tied += [choice] if root.has(choice) else []
                where = replace(where, relations=tuple(needs), integers=where.integers | {choice})
                *lower, leading = coefficients(first, x) or [first]
                rest = sp.Add(*(c * x**n for n, c in enumerate(lower)))
                others = [[factor] for factor in factors] + [[leading, rest]] * bool(leading.free_symbols)
                return where & Conditions(domain=tuple(real_where(root))), others
        return where, []

    def points(self, count: int) -> Iterator[Point]:
        """Up to `count` complete points, simple ones first."""
        drafts = self._drafts(count) if self.symbols else [{}]
        return islice((point for point in map(self.complete, drafts) if point is not None), count)

    def lattice(self, count: int) -> Iterator[Point]:
        """Up to `count` points at which the whole symbols run on from their simplest values, with no gaps."""
        whole = [x for x in self.symbols if x in self.where.integers]
        for start in self.points(1) if whole and count else ():
            near = {x: [int(start[x]) + (n + 1) // 2 * (-1) ** n for n in range(2 * count)] for x in whole}
            length = round(count ** (1 / len(whole)))
            lines = (self._range(x, {}).select(map(fmpq, near[x]))[:length] for x in whole)
            points = (dict(zip(whole, map(exact, values), strict=True)) for values in product(*lines))
            yield from filter(None, (self.moved(start, point) for point in points))

    def complete(self, point: Point) -> Point | None:
        """The point with the fixed symbols' values, if the conditions allow it."""
        try:
            whole = {**point, **{x: substitute(value, point) for x, value in self.fixed.items()}}
        except NO_VALUE:
            return None
        return whole if allows(self.where, whole) else None

    def moved(self, point: Point, values: Point) -> Point | None:
        """The point with some other values, if that is allowed too."""
        return self.complete({x: values.get(x, point[x]) for x in self.symbols})

    def menu(self, x: sp.Symbol, point: Point, landmarks: bool = True) -> list[fmpq]:
        """Values for x, in an order of which any beginning covers its range."""
        others, whole = point.keys() - {x}, x in self.where.integers
        span = self._range(x, point)
        low, high, allowed = span.low, span.high, span.select
        if (x, low, high) not in self.grids:
            spread = sorted(allowed(self._grid(low, high, whole)))
            simple = sorted(spread, key=height)
            first = [*simple[:2], low, high, *simple[2:5], *span.edges(fmpq(1, 100))]
            self.grids[x, low, high] = allowed([*first, *_coarse_first(spread)])
        grid = self.grids[x, low, high]
        if not landmarks:
            return grid
        found = (self._near(root, point) for root in self.landmarks[x] if root.free_symbols <= others)
        marks = sorted(mark for mark in found if mark is not None)
        between = [(a + b) / 2 for a, b in pairwise(marks)]
        nearby = [mark + step for step in ((1, -1) if whole else _NEARBY) for mark in marks]
        mixed = (value for pair in zip_longest(grid, [*marks, *between, *nearby]) for value in pair)
        return allowed(mixed)

    def number(self, value: fmpq) -> sp.Expr:
        """The exact number that a value of a menu stands for."""
        is_irrational = value.q.bit_length() > 100 and value in self.irrational
        return self.irrational[value] if is_irrational else exact(value)

    def _range(self, x: sp.Symbol, point: Point) -> _Range:
        others = point.keys() - {x}
        ends = [(op, self._near(end, point)) for op, end in self.bounds[x] if end.free_symbols <= others]
        low = max((end for op, end in ends if op[0] == ">" and end is not None), default=None)
        high = min((end for op, end in ends if op[0] == "<" and end is not None), default=None)
        return _Range(
            low, high, [end for op, end in ends if op in ("<", ">", "!=")], x in self.where.integers
        )

    def outposts(self, count: int) -> Iterator[Point]:
        """What chance may miss among several symbols: edges, corners, and where all are at landmarks."""
        for start in self.points(1) if len(self.symbols) > 1 else ():
            step = min(self.scales)
            edges = [[(x, self.number(v)) for v in self._range(x, start).edges(step)] for x in self.symbols]
            marks = [[(x, v) for v in self.landmarks[x] if v.is_number and v.is_real] for x in self.symbols]
            moves = [[move] for moves in edges for move in moves]
            for choices in (edges, marks):
                moves += map(list, islice(product(*filter(None, choices)), count))
            yield from filter(None, (self.moved(start, dict(move)) for move in moves if move))

    def coincidences(self, formulas: sp.Basic, count: int) -> Iterator[Point]:
        """Points at which a part within a sum or an integral vanishes at an end, or two waves resonate."""
        parts = list(dict.fromkeys(_inner_parts(formulas)))
        for start in self.points(1) if parts else ():
            roots = (
                (x, root)
                for x in self.symbols
                for root in _roots(parts, x)
                if root.free_symbols <= start.keys()
            )
            moves = []
            for x, root in roots:
                if (value := self._near(root, start)) is not None:
                    steps = (0, 1, -1, 2) if x in self.where.integers and abs(value) > 8 else (0,)
                    moves += [(x, value + step) for step in steps if abs(value) < MAX_COINCIDENCE]
            moved = (self.moved(start, {x: self.number(value)}) for x, value in dict.fromkeys(moves))
            yield from islice(filter(None, moved), count)

    def rays(self, starts: Iterable[Point], count: int) -> Iterator[Iterator[Point]]:
        """Points ever further out from each start, in the whole symbols or in all that are unbounded."""
        seen: set[frozenset] = set()
        for start in starts if len(self.symbols) > 1 else ():
            spans = {x: self._range(x, {}) for x in self.symbols if start[x].is_Rational and start[x]}
            free = [x for x, span in spans.items() if (span.high if start[x] > 0 else span.low) is None]
            for group in filter(None, (free, [x for x in free if x in self.where.integers])):
                key = frozenset((x, start[x] / start[group[0]] if x in group else start[x]) for x in start)
                if key not in seen and len(seen) < count:
                    seen.add(key)
                    moves = [{x: start[x] * 4**n for x in group} for n in range(1, 6)]
                    yield filter(None, map(partial(self.moved, start), moves))

    def _drafts(self, count: int) -> Iterator[Point]:
        if len(self.symbols) == 1:
            [x] = self.symbols
            yield from ({x: self.number(value)} for value in self.menu(x, {}))
            return
        random, seen = Random(0), set()
        for attempt in range(TRIES * count + 100):
            point: dict[sp.Symbol, sp.Expr] = {}
            for x in random.sample(self.symbols, len(self.symbols)):
                menu = self.menu(x, point, landmarks=random.random() < 0.2)
                menu = menu[: random.choice((3 + attempt // 10, 6 + attempt, 6 + 4 * attempt))]
                if point and random.random() < 0.1:  # symmetric claims are tight on the diagonal
                    point[x] = random.choice(list(point.values()))
                elif menu:
                    point[x] = self.number(random.choice(menu))
            if len(point) == len(self.symbols) and (key := tuple(point[x] for x in self.symbols)) not in seen:
                seen.add(key)
                yield dict(zip(self.symbols, key, strict=True))

    def _grid(self, low: fmpq | None, high: fmpq | None, whole: bool) -> Iterator[fmpq]:
        steps = [*map(fmpq, range(1, 41)), *(x + 1 for x in self.scales)] if whole else _STEPS
        starts = [(end, side) for end, side in ((low, 1), (high, -1)) if end is not None]
        for start, side in [*starts, (0, 1), (0, -1)]:
            yield from (start + side * step for step in [*steps, *self.scales])
        if low is not None and high is not None:
            yield from (low + (high - low) * share for share in _SHARES)
        yield from (fmpq(0), *(end for end, _ in starts), *self.extremes)

    def _near(self, value: sp.Expr, point: Point) -> fmpq | None:
        """A bound or a landmark. It is worked out exactly only where SymPy is sure to be quick."""
        point = {x: point[x] for x in value.free_symbols}
        is_arithmetic = not value.has(sp.Function) and all(p.exp.is_Integer for p in value.atoms(sp.Pow))
        try:
            if is_exact := is_arithmetic or is_modest(point):
                value = substitute(value, point) if point else value
            if value.is_Rational:
                return fmpq(value.p, value.q)
            ball = ball_at(value, point, 200).ball
        except NO_VALUE:
            return None
        if not (ball.rel_accuracy_bits() > 100 and ball.is_finite() and abs(ball.mid().man_exp()[1]) < 2000):
            return None
        if is_exact:
            self.irrational[ball.mid().fmpq()] = value
        return ball.mid().fmpq()


def rational(value: sp.Expr) -> fmpq:
    """The value, or a fraction very near it."""
    return fmpq(value.p, value.q) if value.is_Rational else ball_at(value, {}, 200).ball.mid().fmpq()


def is_modest(point: Point) -> bool:
    """Whether the numbers are too ordinary for two different values to agree to hundreds of digits."""
    return all(not x.is_Rational or (x.q <= 12 and abs(x.p) <= 8 * x.q) for x in point.values())


def height(value: fmpq) -> tuple[int, bool]:
    """Orders numbers from simple to complicated."""
    return int(abs(value.p) + 2 * value.q), value < 0


def recognized(ball: arb, most: int) -> Iterator[sp.Expr]:
    """Simple exact numbers in the ball, made of fractions whose denominators are at most `most`."""
    x = sp.Symbol("x")
    sign = -1 if ball < 0 else 1
    forms = [(x, x), (x / sp.pi, x * sp.pi), (x * sp.pi, x / sp.pi), (x**2, sign * sp.sqrt(x))]
    forms += [(x**2 / sp.pi, sign * sp.sqrt(sp.pi * x)), (x**2 * sp.pi, sign * sp.sqrt(x / sp.pi))]
    forms += [(sp.exp(x), sp.log(x)), (sp.log(sign * x), sign * sp.exp(x))]
    for there, back in forms if ball.is_finite() and abs(ball) < 10**9 else ():
        image = ball_at(there, {x: exact(ball.mid().fmpq())}, 200).ball if abs(ball) > 1e-30 else arb(0)
        if image.is_finite() and abs(image) < 10**9:
            fraction = Fraction(float(image)).limit_denominator(most)
            guess = back.xreplace({x: sp.Rational(fraction.numerator, fraction.denominator)})
            if ball_at(guess, {}, 200).ball.is_finite() and ball.overlaps(ball_at(guess, {}, 200).ball):
                yield guess


def _coarse_first(values: list[fmpq]) -> list[fmpq]:
    """Both ends, then the middle, then the quarters, and so on."""
    strides = (2**n for n in reversed(range(len(values).bit_length())))
    return [*values[-1:], *(value for stride in strides for value in values[::stride])]


def kinks(node: sp.Basic, sums: bool = False) -> Iterator[sp.Expr]:
    """The formulas at whose zeros another branch takes over; with `sums`, every sum as well."""
    if isinstance(node, sp.floor | sp.ceiling):
        yield from (node.args[0] - n for n in (1, 0, 2, -1) if sums)
    else:
        yield from [node] if sums and node.is_Add else islice(switches(node), MAX_LANDMARKS)
    for arg in () if is_enclosed(node) else node.args:
        yield from kinks(arg, sums)


def _inner_parts(formulas: sp.Basic) -> Iterator[sp.Expr]:
    """The sums and kinks within each integral, sum or product at its ends, and its waves' frequencies."""
    for node in sorted(formulas.atoms(sp.Integral, sp.Sum, sp.Product), key=sp.default_sort_key):
        function, (x, *ends) = simplified(node.function), simplified(node.limits[0])
        parts = [
            *kinks(function, sums=True),
            *(a - b for a, b in map(attrgetter("args"), function.atoms(sp.binomial))),
        ]
        ends += [ends[0] + 1, ends[0] + 2] if isinstance(node, sp.Sum) else []
        yield from (put(part, {x: end}) for part in parts for end in ends if not end.is_infinite)
        yield from (phase.diff(x) for phase, _ in waves(function, x))


def _may_vanish(part: sp.Expr, where: Conditions) -> bool:
    bounds = replace(where, relations=tuple(x for x in where.relations if not isinstance(x, sp.Eq)))
    return bool(part.free_symbols) and not prove_sign(part, bounds, strict=True)


def _roots(parts: list[sp.Expr], x: sp.Symbol) -> Iterator[sp.Expr]:
    for part in parts:
        match coefficients(part, x):
            case [b, a]:
                yield -b / a
            case [c, b, a]:
                root = sp.sqrt(b**2 - 4 * a * c)
                yield from ((-b + step) / (2 * a) for step in (root, -root, 0))
            case _ if part.count(x) == 1 and (root := _isolated(part, sp.S.Zero, x)) is not None:
                yield root


def _isolated(left: sp.Expr, right: sp.Expr, x: sp.Symbol) -> sp.Expr | None:
    """A solution of left = right, by undoing sums, products, powers, exp and log around the one x."""
    if left == x:
        return right
    [inner] = (arg for arg in left.args if arg.has(x))
    others = [arg for arg in left.args if arg is not inner]
    if left.is_Add or left.is_Mul:
        return _isolated(inner, right - sp.Add(*others) if left.is_Add else right / sp.Mul(*others), x)
    if left.is_Pow:
        return _isolated(
            inner, right ** (1 / left.exp) if inner is left.base else sp.log(right, left.base), x
        )
    inverse = {sp.exp: sp.log, sp.log: sp.exp, sp.sin: sp.asin, sp.cos: sp.acos}.get(left.func)
    return inverse and _isolated(inner, inverse(right), x)
