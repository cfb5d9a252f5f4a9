"""The conditions that a law brings with it, kept short and checked against those already stated."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import product

import sympy as sp

from symgm.errors import InputError
from symgm.formula.build import relation
from symgm.formula.conditions import Conditions
from symgm.formula.text import to_text
from symgm.numeric.exact import Point
from symgm.numeric.sampling import allows, holds, sample_points
from symgm.symbolic.prove import prove_sign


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


def trial_points(where: Conditions, symbols: Collection[sp.Symbol], count: int) -> list[Point]:
    """Allowed points throughout, and then very near the ends of each range, where a law tends to fail."""
    points = sample_points(where, symbols, count)
    near = []
    for point, x in product(points[:2], sorted(symbols, key=str)):
        for end in (end.xreplace(point) for end in where.range_of(x)[:2]):
            if end.is_Rational:
                near.append({**point, x: end if x in where.integers else end + (point[x] - end) / 10**6})
    return [*points, *(point for point in near if allows(where, point))]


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
