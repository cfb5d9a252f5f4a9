"""The conditions that a law brings with it, kept short and checked against those already stated."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import sympy as sp

from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put
from symgm.formula.nodes import JUMPS
from symgm.formula.rewrite import relation
from symgm.formula.write.plain import to_text
from symgm.heuristics.sample_points import sample_points
from symgm.laws.law import T
from symgm.numeric.calculus.critical_points import landmarks, short_rational
from symgm.numeric.enclose import ball_at, to_ball
from symgm.numeric.evaluate import evaluate
from symgm.numeric.exact import Point
from symgm.numeric.truth import allows, holds
from symgm.precision import working_precision
from symgm.symbolic.prove import prove_sign

LANDMARK_BITS = 160


def is_shown(condition: sp.Basic, where: Conditions) -> bool:
    """Whether an inequality follows from the conditions."""
    gap, strict = gap_of(condition)
    if gap.is_Rational:
        return bool(gap > 0 if strict else gap >= 0)
    if gap.is_number or gap.is_infinite:
        return bool(holds(condition, {})) if gap.is_finite is not False else gap == sp.oo
    return prove_sign(gap, where, strict)


def gap_of(condition: sp.Basic) -> tuple[sp.Expr, bool]:
    """What an inequality says is positive or, if the second item is False, at least 0."""
    gap = sp.S.Zero if condition.gts == condition.lts else condition.gts - condition.lts
    return gap, condition.rel_op in ("<", ">")


def smaller(a: sp.Expr, b: sp.Expr, where: Conditions) -> sp.Expr:
    """Min(a, b), worked out if the conditions allow."""
    if is_shown(relation(a, "<=", b), where):
        return a
    return b if is_shown(relation(b, "<=", a), where) else sp.Min(a, b, evaluate=False)


def larger(a: sp.Expr, b: sp.Expr, where: Conditions) -> sp.Expr:
    return {a: b, b: a}.get(smaller(a, b, where), sp.Max(a, b, evaluate=False))


def plain(gap: sp.Expr, strict: bool, where: Conditions) -> sp.Basic:
    """gap > 0 or gap ≥ 0 as a person would write it: m > 2 for m/2 − 1 > 0, and s ≠ 0 for m·s² > 0."""
    factors = [
        x for x in sp.Mul.make_args(sp.factor_terms(gap, clear=True)) if not where.assumed(x)[0].is_positive
    ]
    gap = sp.Mul(*factors)
    if strict and gap.is_Pow and gap.exp.is_Integer:
        return plain(gap.base, True, where) if gap.exp.is_odd else relation(gap.base, "!=", sp.S.Zero)
    below, above = sp.sift(sp.Add.make_args(gap), lambda term: term.could_extract_minus_sign(), binary=True)
    condition = relation(sp.Add(*above), ">" if strict else ">=", -sp.Add(*below))
    return (
        condition
        if condition.lhs.free_symbols
        else relation(condition.rhs, "<" if strict else "<=", condition.lhs)
    )


def trial_points(where: Conditions, formula: sp.Basic, count: int) -> Iterator[Point]:
    """`count` allowed points throughout, and then those at which a law tends to fail.

    These are the corners of the allowed region, and the ends and the formula's landmarks along each symbol.
    """
    points = sample_points(where, formula.free_symbols - {T}, count)
    yield from points
    starts = points[:1]
    for side in (0, 1) if points else ():
        corner = points[0]
        for x in [*corner] * 2:  # twice, since one symbol may bound another
            moved = {**corner, x: _near_ends(where, formula, corner, x)[side]}
            corner = moved if allows(where, moved) else corner
        starts.append(corner)
    for start in starts:
        for x in (x for x in start if x in formula.free_symbols):
            for point in ({**start, x: value} for value in _trial_values(where, formula, start, x)):
                if point not in points and allows(where, point):
                    points.append(point)
                    yield point


def described(point: Point, symbols: Iterable[sp.Symbol]) -> str:
    """Such as "a = 1/3, b = 29.9999990000"."""
    values = ((x, point[x]) for x in sorted(symbols, key=str))
    return ", ".join(
        f"{x} = {to_text(v) if len(to_text(v)) < 12 else evaluate(v, {}, 12).text}" for x, v in values
    )


def _near_ends(where: Conditions, formula: sp.Basic, point: Point, x: sp.Symbol) -> list[sp.Expr]:
    """Just inside each end of the range of x, or far beyond the formula's own numbers."""
    far = 100 * max([sp.Integer(10), *(max(abs(n), 1 / abs(n)) for n in formula.atoms(sp.Rational) if n)])
    low, high = (_rational(end, point) for end in where.range_of(x)[:2])
    step = sp.S.Zero if x in where.integers else min(high - low, sp.S.One) / 10**6
    ends = [
        low + step if low.is_finite else min(high, 0) - far,
        high - step if high.is_finite else max(low, 0) + far,
    ]
    if x not in where.integers:
        return ends
    low, high = sp.ceiling(ends[0]), sp.floor(ends[1])
    return [
        low + int(not allows(where, {**point, x: low})),
        high - int(not allows(where, {**point, x: high})),
    ]


def _trial_values(where: Conditions, formula: sp.Basic, point: Point, x: sp.Symbol) -> Iterator[sp.Expr]:
    """A law may degenerate at an end or a landmark itself, so these count only if a jump may be there."""
    yield from _near_ends(where, formula, point, x)
    ends = [_rational(end, point) for end in where.range_of(x)[:2]]
    with working_precision(LANDMARK_BITS):
        balls = {y: to_ball(value) for y, value in point.items()}
        places = [
            short_rational(place)
            for place in landmarks(formula, x, to_ball(ends[0]), to_ball(ends[1]), balls)
        ]
    if x in where.integers:
        yield from (whole(place) for place in places for whole in (sp.floor, sp.ceiling))
        return
    yield from (place + sp.Rational(1, 10**15) for place in places)
    if any(node.has(x) and not node.has(T) for node in formula.atoms(*JUMPS)):
        yield from (place for place in (*ends, *places) if place.is_finite)


def _rational(value: sp.Expr, point: Point) -> sp.Expr:
    value = put(value, point)
    return value if value.is_Number else short_rational(ball_at(value, {}, LANDMARK_BITS).ball)


@dataclass
class Needs:
    """Conditions that grow as a law is read."""

    where: Conditions

    def __post_init__(self) -> None:
        if not self._has_room(self.where):
            raise InputError(f"the conditions contradict each other: no values meet {to_text(self.where)}")

    def require(self, condition: sp.Basic, why: str) -> None:
        """Add an inequality, or refuse the input because `why`."""
        if is_shown(condition, self.where):
            return
        gap, strict = gap_of(condition)
        if gap.is_number or gap.is_infinite:
            raise InputError(why)
        self._add(Conditions((plain(gap, strict, self.where),)), why)

    def require_whole(self, value: sp.Expr, why: str) -> None:
        if not (value.is_infinite or self.where.assumed(value)[0].is_integer):
            whole = Conditions(integers=frozenset(value.free_symbols))
            if not whole.assumed(value)[0].is_integer:
                raise InputError(why)
            self._add(whole, why)

    def _add(self, more: Conditions, why: str) -> None:
        if not self._has_room(self.where & more):
            raise InputError(why + (f", given {to_text(self.where)}" if self.where.symbols else ""))
        self.where &= more

    @staticmethod
    def _has_room(where: Conditions) -> bool:
        stated = Conditions(where.relations, where.integers)
        return bool(sample_points(stated, stated.symbols, 1))
