"""The extreme points of a class of laws, in the form that is cheapest to search.

A rule's risk is linear in the law, so only the convex hull of the class matters. The class is split into
*subfamilies*: a parameter that enters only the weights, and linearly, is put at each end of its range, a
whole parameter at each of its values, and a range is cut at poles and jumps. The parameters that are left
become axes. Within a subfamily, the law's terms fall into *groups* that share no axis, so that their worst
cases add up. A moment class's bound on the mean becomes a *constraint*: a formula whose mean over a mixture
must be at most 0. A whole parameter with too many values is relaxed to an axis, and the caller may then
*split* it between two whole numbers, as in integer programming.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, reduce
from itertools import groupby, islice, product
from typing import NamedTuple

import sympy as sp
from flint import arb, fmpq

from symgm.errors import InputError, NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put
from symgm.laws.continuity import cut, has_member
from symgm.laws.law import Atom, DensityOrMass, Law, Mass, Part, T, formulas_of
from symgm.laws.prior_class import ParameterRange, PriorClass
from symgm.minimax.members.axes import Axis, ParameterBox
from symgm.minimax.members.paths import MonotonePath, TurningPoint, find_path
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.route import Balls

MAX_SUBFAMILIES = 2000  # a whole parameter with more values is relaxed, or else refused

Splits = frozenset[tuple[sp.Symbol, sp.Expr]]  # pairs of a whole parameter x and k, for x ≤ k or x ≥ k + 1
_Term = tuple[Part, sp.Tuple]  # a part of the law, and what it adds to each constraint
_Units = Mapping[sp.Symbol, sp.Expr]  # by which the parameters of moment classes are scaled


class Member(NamedTuple):
    """The terms of one group, given by its index, at a coordinate on each of its axes."""

    group: int
    at: tuple[float | Fraction, ...]


@dataclass(frozen=True)
class TermGroup:
    """Terms of the law that depend on the same axes. `constraints` holds what they add to each."""

    subfamily: int
    parts: tuple[Part, ...]
    constraints: sp.Tuple
    axes: tuple[Axis, ...]

    @property
    def full_box(self) -> ParameterBox:
        return tuple((fmpq(0), fmpq(1) if axis.finite else None) for axis in self.axes)

    def point(self, coordinates: Iterable[fmpq], bits: int) -> Balls:
        """Return the axes' values. An open end is moved inwards, by much less than 2^−bits."""
        point = {axis.symbol: arb(s) for axis, s in zip(self.axes, coordinates, strict=True)}
        for axis in self.axes:
            if axis.leaves_out(s := point[axis.symbol]):
                tiny = (arb(2) ** (-bits - 16) / (1 + abs(ball(axis.span, point)))).mid()
                point[axis.symbol] = tiny if s == 0 else (1 - tiny).mid()
        return point


@dataclass(frozen=True)
class ExtremePoints:
    """The groups of all subfamilies, and for each subfamily the user's parameters in terms of the axes."""

    groups: tuple[TermGroup, ...]
    parameters: tuple[Mapping[sp.Symbol, sp.Expr], ...]

    @cached_property
    def subfamilies(self) -> list[list[int]]:
        """Return the indices of each subfamily's groups."""
        return [list(own) for _, own in groupby(range(len(self.groups)), lambda i: self.groups[i].subfamily)]

    def law(self, member: Member, bits: int) -> tuple[tuple[Part, ...], Balls]:
        """Return the member's parts, and the `TermGroup.point` at which they are to be taken."""
        group = self.groups[member.group]
        return group.parts, group.point((fmpq(*s.as_integer_ratio()) for s in member.at), bits)

    def constraints(self, member: Member, bits: int) -> list[arb]:
        """Return what the member adds to each constraint."""
        return [ball(x, self.law(member, bits)[1]) for x in self.groups[member.group].constraints]

    def balanced(self, members: Sequence[Member], weights: Iterable[arb | float]) -> list[arb]:
        """Return the weights, rescaled so that a subfamily's groups weigh the same, and the subfamilies 1."""
        exact, totals = [arb(w).mid() for w in weights], [arb(0)] * len(self.groups)
        for member, weight in zip(members, exact, strict=True):
            totals[member.group] += weight
        whole = sum(totals[own[0]] for own in self.subfamilies)
        wanted = [totals[self.subfamilies[group.subfamily][0]] / whole for group in self.groups]
        return [w * (wanted[m.group] / totals[m.group]) for m, w in zip(members, exact, strict=True)]

    def rounded(self, member: Member) -> Member:
        """Return the nearest member that is in the class, with its whole parameters whole."""
        at = []
        for s, axis in zip(member.at, self.groups[member.group].axes, strict=True):
            s, n = max(0, min(s, 1) if axis.finite else s), abs(int(axis.span)) if axis.whole else 0
            at.append(Fraction(round(Fraction(s) * n), n) if n else s)
        return Member(member.group, tuple(at))

    def splits_at(self, member: Member) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
        """Yield the splits that would remove this member, whose whole parameters are not whole."""
        group = self.groups[member.group]
        for axis, s in zip(group.axes, member.at, strict=True):
            for x, formula in self.parameters[group.subfamily].items():
                if axis.whole and formula.free_symbols == {axis.symbol}:
                    yield x, sp.floor(put(formula, {axis.symbol: sp.Rational(s)}))


@dataclass(frozen=True)
class _Subfamily:
    """A subfamily under construction, whose `ranges` have yet to be fixed or turned into `axes`."""

    terms: tuple[_Term, ...]
    ranges: tuple[ParameterRange, ...]
    parameters: Mapping[sp.Symbol, sp.Expr]
    axes: tuple[Axis, ...]
    splits: Splits

    @property
    def formulas(self) -> sp.Tuple:
        return formulas_of(part for part, _ in self.terms) + tuple(x for _, own in self.terms for x in own)

    def subs(self, values: Mapping[sp.Basic, sp.Basic]) -> "_Subfamily":
        terms = ((part.subs(values), put(constraints, values)) for part, constraints in self.terms)
        return _Subfamily(
            tuple((part, constraints) for part, constraints in terms if part.weight != 0),
            tuple(r.subs(values) for r in self.ranges if r.symbol not in values),
            {name: put(formula, values) for name, formula in self.parameters.items()},
            tuple(a._replace(span=put(a.span, values)) for a in self.axes if a.symbol not in values),
            self.splits,
        )

    def at_each(self, x: sp.Symbol, values: Iterable[sp.Expr]) -> Iterator["_Subfamily"]:
        parts = [part for part, _ in self.terms]
        return (self.subs({x: value}) for value in values if has_member(parts, x, value))

    def with_axis(
        self, r: ParameterRange, start: sp.Expr, span: sp.Expr, finite: bool, open_: bool
    ) -> "_Subfamily":
        s, whole = sp.Dummy("s", real=True), r.symbol in {x for x, _ in self.splits}
        moved = self.subs({r.symbol: start + span * s})
        axis = Axis(s, finite, open_, finite and r.high_open, span, whole)
        return replace(moved, axes=(*moved.axes, axis))

    def is_linear(self, x: sp.Symbol) -> bool:
        factors = (sp.S(f) for part, constraints in self.terms for f in (part.weight, *constraints))
        only_weighs = not any(part.has(x) for part, _ in self.terms)
        return only_weighs and all(f.is_polynomial(x) and not f.diff(x).has(x) for f in factors)

    def can_relax(self, x: sp.Symbol) -> bool:
        """Tell whether the members are laws between the whole values of x too, and no range depends on x."""
        ends = [end for r in self.ranges for end in (r.low, r.high)]
        ends += [end for part, _ in self.terms if isinstance(part, Mass) for end in (part.low, part.high)]
        return not sp.Tuple(*ends).has(x) and all(
            not own and (isinstance(part, Atom) or part.named or not replace(part, shift=0, scale=1).has(x))
            for part, own in self.terms
        )


def extreme_points(
    family: PriorClass, scale: sp.Expr, splits: Splits = frozenset(), decompose: bool = True
) -> ExtremePoints:
    """Return the extreme points of a class with no free symbol, with τ multiplied by `scale`.

    Without `decompose`, all terms stay in one group and no real range is cut or reduced to its ends.
    """
    terms, ranges, units = _terms(family)
    scaled = tuple((part.moved(scale, sp.S.Zero), constraints) for part, constraints in terms)
    start = _Subfamily(scaled, ranges, {r.symbol: r.symbol for r in ranges}, (), splits)
    pieces = _smooth_pieces(start, 0) if decompose else [start]
    subfamilies = (subfamily for piece in pieces for subfamily in _resolved(piece, units, decompose))
    found = list(islice(subfamilies, MAX_SUBFAMILIES + 1))
    if len(found) > MAX_SUBFAMILIES:
        raise NotComputed(f"the class's whole parameters take more than {MAX_SUBFAMILIES} values")
    if not found:
        raise InputError("the law has no value anywhere in the ranges")
    groups = (group for i, subfamily in enumerate(found) for group in _groups(i, subfamily, decompose))
    return ExtremePoints(tuple(groups), tuple(subfamily.parameters for subfamily in found))


def _terms(family: PriorClass) -> tuple[list[_Term], tuple[ParameterRange, ...], _Units]:
    """Return the terms and ranges, with a parameter z for each moment class, and a unit for each z."""
    limited = [index for index, term in enumerate(family.classes) if term.most != sp.oo]
    terms = [(part, sp.Tuple(*[0] * len(limited))) for part in family.law.parts]
    ranges, units = [], {}
    for index, term in enumerate(family.classes):
        z = sp.Dummy("z" if len(family.classes) == 1 else f"z{index + 1}", real=True)
        units[z] = term.best - term.low  # so that on an unbounded axis, the best member is at 1
        high = term.low if units[z] == 0 and index in limited else term.high
        ranges.append(ParameterRange(z, term.low, high, False, False))
        for part in term.at(z):
            mean = put(
                part.value, {T: (part.low + part.high) / 2 if isinstance(part, DensityOrMass) else sp.S.Zero}
            )
            excess = part.weight * (mean - term.most) / (min(term.most, 1) if term.most.is_number else 1)
            terms.append((part, sp.Tuple(*(excess if i == index else 0 for i in limited))))
    return terms, (*ranges, *family.ranges), units


def tied_to_means(family: PriorClass) -> list[ParameterRange]:
    """Return the ranges that a moment class moves with. Its constraint holds only on average over them."""
    found = []
    for term, r in product((term for term in family.classes if term.most != sp.oo), family.ranges):
        x, span = r.symbol, r.high - r.low
        others = [*family.law.parts, *(part for other in family.classes for part in other.extreme)]
        shared = Law((*others, *(other for other in family.classes if other is not term))).symbols
        is_shared = x in shared | term.weight.free_symbols
        tied = any(part.has(x) for part in term.extreme) or (term.most.has(x) and is_shared)
        if (tied and (r.whole or not span.is_number)) or (span.is_infinite and x in Law((term,)).symbols):
            raise NotComputed(f"a class with a bounded mean cannot be solved while {x} ranges so")
        found += [r] * tied
    return found


def _smooth_pieces(family: _Subfamily, index: int) -> Iterator[_Subfamily]:
    """Yield the pieces into which poles, jumps and kinks cut the real ranges from `index` on."""
    if index == len(family.ranges):
        yield family
        return
    r, later = family.ranges[index], family.ranges[index + 1 :]
    where = reduce(Conditions.__and__, (other.conditions() for other in later), Conditions())
    ends = sp.Tuple(*(end for inner in family.ranges[:index] for end in (inner.low, inner.high)))
    x, formulas = r.symbol, family.formulas + ends
    pieces = [(r, {})] if r.whole else cut(r, formulas, where)
    at_cuts = {put(formulas, {x: piece.low}) for piece, _ in pieces if piece.low == piece.high}
    for piece, branches in pieces:
        is_step = formulas.has(x) and not put(formulas, branches).has(x) and piece.low != piece.high
        if is_step and put(formulas, branches) in at_cuts:
            continue
        if is_step and (middle := (piece.low + piece.high) / 2).is_finite:  # its ends belong to other members
            piece = ParameterRange(x, middle, middle, False, False)
        own = family.subs({old: new for old, new in branches.items() if old != x})
        yield from _smooth_pieces(replace(own, ranges=(*own.ranges[:index], piece, *later)), index + 1)


def _resolved(family: _Subfamily, units: _Units, decompose: bool) -> Iterator[_Subfamily]:
    """Yield the subfamilies that result from fixing each range, or turning it into an axis."""
    for choice in _choices(family, units, decompose) if family.ranges else _merged_axes(family):
        yield from [choice] if choice is family else _resolved(choice, units, decompose)


def _choices(family: _Subfamily, units: _Units, decompose: bool) -> Iterable[_Subfamily]:
    """Return the subfamilies into which one more range divides this one. Whole ranges come first."""
    r = next((r for r in reversed(family.ranges) if r.whole), family.ranges[0])
    x, low, high, unit = r.symbol, r.low, r.high, units.get(r.symbol, sp.S.One)
    if r.whole and (high - low).is_number and high - low >= MAX_SUBFAMILIES and family.can_relax(x):
        ends = sorted(k for y, k in family.splits if y == x and low <= k < high)
        spans = zip([low, *(k + 1 for k in ends)], [*ends, high], strict=True)
        others, splits = tuple(other for other in family.ranges if other != r), family.splits | {(x, high)}
        signs = (z for z in family.formulas.atoms(sp.Pow) if z.base.is_negative and z.exp.free_symbols == {x})
        real = family.subs({z: (-z.base) ** z.exp * sp.cos(sp.pi * z.exp) for z in signs})
        relaxed = (ParameterRange(x, a, b, False, False) for a, b in spans)
        return [replace(real, ranges=(piece, *others), splits=splits) for piece in relaxed]
    if r.whole:
        if not (low.is_Integer and high.is_Integer):
            raise NotComputed(f"the whole parameter {x} needs a finite range of its own")
        return family.at_each(x, map(sp.Integer, range(low, high + 1)))
    if low.is_infinite or high.is_infinite:
        start, is_open = (low, r.low_open) if high.is_infinite else (high, r.high_open)
        start, is_open = (sp.S.Zero, False) if start.is_infinite else (start, is_open)
        sides = [side for side, end in ((1, high), (-1, low)) if end.is_infinite]
        unit = unit if unit.is_number else sp.S.One
        return [family.with_axis(r, start, side * unit, False, is_open) for side in sides]
    if low == high or (decompose and family.is_linear(x)):
        return family.at_each(x, dict.fromkeys((high, low)))
    return [family.with_axis(r, low, high - low, True, r.low_open)]


def _merged_axes(family: _Subfamily) -> list[_Subfamily]:
    """Return the subfamily with a path in place of several axes, or its two halves, or else just itself."""
    match find_path(family.formulas, [axis for axis in family.axes if not axis.whole]):
        case MonotonePath(axis, coordinates):
            for x, value in coordinates.items():
                family = family.subs({x: value})
            return [replace(family, axes=(*family.axes, axis))]
        case TurningPoint(Axis(x, finite, low_open, high_open), at):
            below = ParameterRange(x, sp.S.Zero, at, low_open, False)
            above = ParameterRange(x, at, sp.S.One if finite else sp.oo, False, high_open)
            return [replace(family, ranges=(half,)) for half in (below, above)]
    return [family]


def _groups(index: int, family: _Subfamily, decompose: bool) -> Iterator[TermGroup]:
    """Yield the connected components of the terms, which are linked if they share an axis."""
    groups: list[tuple[set[sp.Symbol], list[_Term]]] = []
    for part, constraints in family.terms:
        used = Law((part,)).symbols | constraints.free_symbols
        used |= {x for axis in family.axes if axis.symbol in used for x in axis.span.free_symbols}
        linked = [group for group in groups if not decompose or group[0] & used or group[0] == used]
        terms = [*(term for _, own in linked for term in own), (part, constraints)]
        groups = [*(g for g in groups if g not in linked), (used.union(*(g[0] for g in linked)), terms)]
    for used, terms in groups:
        parts, constraints = zip(*terms, strict=True)
        axes = tuple(axis for axis in family.axes if axis.symbol in used)
        yield TermGroup(index, parts, sp.Tuple(*map(sum, zip(*constraints, strict=True))), axes)
