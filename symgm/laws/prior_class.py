"""A class 𝒢 of laws: a mixture whose parameters range, and whose terms may be moment classes.

The ranges are nested by eliminating one parameter after another, as in Fourier and Motzkin's method: in
0 < a < b ≤ M, a runs from 0 to b, and then b from 0 to M. The conditions on other symbols remain.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import sympy as sp

from symgm.errors import InputError
from symgm.formula.conditions import Conditions, SymbolBound
from symgm.formula.literal import put
from symgm.formula.read import parse, parse_conditions, parse_scalar_claim, split_conditions
from symgm.formula.rewrite import relation
from symgm.formula.write.plain import to_text
from symgm.heuristics.law_checks import described, trial_points
from symgm.laws.constraints import Constraints, is_implied, larger, slack_of, smaller
from symgm.laws.law import Law, Part, T, remaining_conditions
from symgm.laws.moment_classes import Bounded, MomentClass, Z
from symgm.laws.read import read_parts
from symgm.laws.resolve import plain_law
from symgm.numeric.truth import holds
from symgm.symbolic.signs import is_whole

POINTS = 16  # at which a condition that could not be proved is tried


class ParameterRange(NamedTuple):
    """A parameter and its range. An end is open if it was stated so, or if the law degenerates there."""

    symbol: sp.Symbol
    low: sp.Expr
    high: sp.Expr
    low_open: bool
    high_open: bool
    whole: bool = False

    def subs(self, values: Mapping[sp.Symbol, sp.Expr]) -> "ParameterRange":
        """Return the range with these values in its ends."""
        return self._replace(low=put(self.low, values), high=put(self.high, values))

    @property
    def real(self) -> "ParameterRange":
        """The same range, with the values between the whole ones."""
        return self._replace(whole=False)

    def around(self, place: sp.Expr) -> list["ParameterRange"]:
        """Return the parts below, at and above a place in the range, except those that are empty."""
        parts = [
            self._replace(high=place, high_open=True),
            self._replace(low=place, high=place, low_open=False, high_open=False),
            self._replace(low=place, low_open=True),
        ]
        if self.whole:
            below, above = sp.ceiling(place), sp.floor(place)
            parts = [
                self._replace(high=below - 1, high_open=False),
                parts[1]._replace(low=below, high=above),
                self._replace(low=above + 1, low_open=False),
            ]
            return [r for r in parts if not (r.high - r.low).is_negative]
        return [r for r in parts if r.low != r.high or not (r.low_open or r.high_open)]

    def conditions(self, interior: bool = False) -> Conditions:
        """Return the conditions that put the parameter in the range, or in its `interior`."""
        below, above = ("<" if interior or is_open else "<=" for is_open in (self.low_open, self.high_open))
        ends = [relation(low, below, self.symbol) for low in sp.Max.make_args(self.low)]
        ends += [relation(self.symbol, above, high) for high in sp.Min.make_args(self.high)]
        finite = tuple(end for end in ends if not end.has(sp.oo, -sp.oo))
        return Conditions(finite, frozenset([self.symbol] if self.whole else []))


@dataclass(frozen=True)
class PriorClass:
    """A member is `law` at some values in the `ranges`, plus a member of each of the `classes`.

    A range's ends may hold the parameters of later ranges. `where` speaks only of symbols that do not range,
    and `law.where` of all. A class of priors on θ itself has `bounded` and nothing else.
    """

    law: Law
    ranges: tuple[ParameterRange, ...]
    classes: tuple[MomentClass, ...]
    bounded: Bounded | None
    where: Conditions

    @property
    def is_single(self) -> bool:
        """Whether the class has only one law."""
        return not (self.ranges or self.classes or self.bounded)

    @property
    def best(self) -> Law:
        """The law with each moment class replaced by its best member. The parameters still range."""
        parts = [*self.law.parts, *(part for term in self.classes for part in term.at(term.best))]
        return replace(self.law, parts=_like_parts_merged(parts))

    def subs(self, values: Mapping[sp.Symbol, sp.Expr]) -> "PriorClass":
        """Return the class at values of symbols that do not range, which must meet `where`."""
        return PriorClass(
            self.law.subs(values),
            tuple(r.subs(values) for r in self.ranges),
            tuple(term.subs(values) for term in self.classes),
            self.bounded and self.bounded.subs(values),
            remaining_conditions(self.where, values),
        )


def _like_parts_merged(parts: list[Part]) -> tuple[Part, ...]:
    weights: dict[Part, sp.Expr] = {}
    for part in parts:
        alone = replace(part, weight=sp.S.One)
        weights[alone] = weights.get(alone, 0) + part.weight
    return tuple(replace(part, weight=weight) for part, weight in weights.items())


def read_prior_class(law: object, over: object = "", where: object = "") -> PriorClass:
    """Return the class in which the parameters of `law` range `over` intervals, under the conditions `where`.

    `over` is text such as "0<lambda<=Lambda", a triple (x, low, high), a relation, or a list of these.
    """
    if isinstance(law, PriorClass):
        if over or where:
            raise InputError("a class that was read already has its ranges and conditions")
        return law
    named, ranges = _read_over(over)
    stated = parse_conditions(where) & ranges
    mixture = read_parts(plain_law(law, stated), stated)
    pending = _ranging(named, mixture)
    elimination = _Elimination(stated, mixture, pending)
    real = [x for x in pending if x not in mixture.where.integers]
    tied = {x for need in stated.relations if need.has(*real) for x in need.free_symbols}.difference(real)
    # A whole parameter that is tied to a real one comes later, so that its own bounds are whole.
    nested = tuple(elimination.eliminate(x) for x in sorted(pending, key=tied.__contains__))
    outer = elimination.finish(nested)
    classes = tuple(part for part in mixture.parts if isinstance(part, MomentClass))
    bounded = next((part for part in mixture.parts if isinstance(part, Bounded)), None)
    parts = _like_parts_merged(
        [part for part in mixture.parts if not isinstance(part, MomentClass | Bounded)]
    )
    inner = reduce(Conditions.__and__, (r.conditions() for r in nested), outer)
    return PriorClass(Law(parts, inner, mixture.written), nested, classes, bounded, outer)


def _read_over(over: object) -> tuple[list[tuple[sp.Expr, ...]], Conditions]:
    """Return, for each name that ranges, the sides of which one must be that name; and the conditions."""
    if isinstance(over, tuple | sp.Tuple) and len(over) == 3 and _is_name(over[0]):
        x, low, high = map(parse, over)
        ends = relation(low.expr, "<=", x.expr), relation(x.expr, "<=", high.expr)
        return [(x.expr,)], x.where & low.where & high.where & Conditions(ends)
    if isinstance(over, list | tuple | sp.And):
        items = [_read_over(item) for item in (over.args if isinstance(over, sp.And) else over)]
        return [x for sides, _ in items for x in sides], parse_conditions([ranges for _, ranges in items])
    if over is None:
        return [], Conditions()
    conditions = parse_conditions(over)
    named: list[tuple[sp.Expr, ...]] = []
    for piece in split_conditions(over.replace("$", "")) if isinstance(over, str) else [over]:
        if parse_conditions(piece).relations and not parse_conditions(piece).integers:
            chain = parse_scalar_claim(piece, conditions)
            if {"=", "!="} & set(chain.operators):
                raise InputError(f"a range is written like 0<lambda<=Lambda, not “{piece}”")
            named += [(side,) for side in chain.sides[1:-1]] or [chain.sides]
    return named, conditions


def _is_name(item: object) -> bool:
    return isinstance(item, sp.Symbol) or (isinstance(item, str) and item.isidentifier())


def _ranging(named: list[tuple[sp.Expr, ...]], law: Law) -> list[sp.Symbol]:
    """Return the parameters that range, one from each group of sides in `named`."""
    extremes = [part for term in law.parts if isinstance(term, MomentClass) for part in term.extreme]
    parameters = Law((*law.parts, *extremes)).symbols - {Z}
    found: list[sp.Symbol] = []
    for sides in named:
        candidates = [side for side in sides if side in parameters and (len(sides) == 1 or side not in found)]
        if len(candidates) > 1:
            raise InputError(f"give both ends, as in 0<{sides[0]}<={sides[1]}, to say which name ranges")
        if not candidates and not set(sides) & set(found):
            names = ", ".join(sorted(map(str, parameters))) or "none"
            raise InputError(f"{to_text(sides[0])} cannot range: the parameters of the law are {names}")
        found += candidates
    return list(dict.fromkeys(found))


class _Elimination:
    """The relations that the user stated and those that the law needs, as parameters are eliminated."""

    def __init__(self, stated: Conditions, law: Law, ranging: list[sp.Symbol]) -> None:
        self.law, self.ranging = law, set(ranging)
        self.integers = set(law.where.integers)
        self.stated = [r for r in stated.relations if not (r.has(sp.oo, -sp.oo) and is_implied(r, stated))]
        self.needed = [need for need in law.where.relations if need not in stated.relations]

    def eliminate(self, x: sp.Symbol) -> ParameterRange:
        """Return the range of x, and replace the relations on x by those that leave room for it."""
        stated, self.stated = sp.sift(self.stated, lambda r: r.has(x), binary=True)
        needed, self.needed = sp.sift(self.needed, lambda r: r.has(x), binary=True)
        bounds = [self._stated_bound(x, condition) for condition in stated]
        sides = {bound.operator[0] for bound in bounds}
        # The law's own conditions supply a missing end, and tie ranging parameters to each other.
        for need in list(needed):
            for bound in Conditions((need,)).bounds_on(x):
                ties = bound.value.free_symbols & self.ranging
                if bound.operator != "!=" and (bound.operator[0] not in sides or ties):
                    bounds.append(bound)
                    needed.remove(need)
        if x in self.integers:
            bounds = list(map(self._whole, bounds))
        (low, low_open), (high, high_open) = (self._end(bounds, side) for side in "><")
        low_open = self._degenerates(needed, x, low, low_open)
        high_open = self._degenerates(needed, x, high, high_open)
        for below in (bound for bound in bounds if bound.operator[0] == ">"):
            for above in (bound for bound in bounds if bound.operator[0] == "<"):
                strict = (low_open or high_open) and x not in self.integers
                self.stated.append(relation(below.value, "<" if strict else "<=", above.value))
        return ParameterRange(x, low, high, low_open, high_open, x in self.integers)

    @staticmethod
    def _stated_bound(x: sp.Symbol, condition: sp.Basic) -> SymbolBound:
        bound = next(Conditions((condition,)).bounds_on(x), None)
        if bound is None or bound.operator[0] not in "<>":
            raise InputError(f"{x} ranges, so a condition on it must be a bound, unlike {to_text(condition)}")
        return bound

    def _whole(self, bound: SymbolBound) -> SymbolBound:
        """Return the closed bound that says the same of a whole number. A fixed name in it becomes whole."""
        operator, value = bound
        inward = 1 if operator[0] == ">" else -1
        names = value.free_symbols - self.ranging
        if is_whole(value, Conditions(integers=frozenset(self.integers | names))):
            self.integers |= names
            return SymbolBound(operator[0] + "=", value + inward * (len(operator) == 1))
        nearest = sp.ceiling(-inward * value) - 1 if len(operator) == 1 else sp.floor(-inward * value)
        return SymbolBound(operator[0] + "=", -inward * nearest)

    def _end(self, bounds: list[SymbolBound], side: str) -> tuple[sp.Expr, bool]:
        """Return the tightest bound on one side, ">" or "<", and whether it is open."""
        others = Conditions((*self.stated, *self.needed))
        end, tighter = (-sp.oo, larger) if side == ">" else (sp.oo, smaller)
        values = [value for operator, value in bounds if operator[0] == side]
        end = reduce(lambda a, b: tighter(a, b, others), values, end)
        return end, end.is_infinite or any(end.has(value) for operator, value in bounds if operator == side)

    def _degenerates(self, needed: list[sp.Basic], x: sp.Symbol, end: sp.Expr, is_open: bool) -> bool:
        """Add what the law needs at this end to the other conditions, and tell whether the end is open."""
        for need in needed if not end.is_infinite else ():
            gap, strict = (need.lhs**2, True) if need.rel_op == "!=" else slack_of(need)
            if (gap := put(gap, {x: end})) in (0, sp.zoo):
                is_open = is_open or strict
            elif gap.free_symbols:
                self.needed.append(relation(gap, ">" if strict and not is_open else ">=", sp.S.Zero))
        return is_open

    def finish(self, ranges: tuple[ParameterRange, ...]) -> Conditions:
        """Return the conditions on the fixed symbols. Raise InputError if a member is seen to be no law."""
        whole = self.law.where
        domain = tuple(need for need in whole.domain if not need.free_symbols & self.ranging)
        integers = frozenset(self.integers - self.ranging)
        constraints = Constraints(Conditions(integers=integers, laws=whole.laws, domain=domain))
        for need in (*self.stated, *self.needed):
            if need.rel_op in ("==", "!="):
                constraints.where &= Conditions((need,))
            else:
                constraints.require(need, f"the class is empty, as it needs {to_text(need)}")
        members = reduce(Conditions.__and__, (r.conditions() for r in ranges), constraints.where)
        for need in (need for need in whole.relations if need.free_symbols & self.ranging):
            if need.rel_op != "!=" and is_implied(need, members):
                continue
            for point in trial_points(members, need.lhs - need.rhs, POINTS, T):
                if holds(need, point) is False:
                    law, at = to_text(self.law.written), described(point, point)
                    raise InputError(f"{law} needs {to_text(need)}, which fails at {at}")
        return constraints.where
