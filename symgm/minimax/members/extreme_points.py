"""A class's extreme members, in the form that is cheapest to search.

Only the convex hull of the class matters. So a parameter that enters only the weights, and linearly, is put
at each end of its range, a whole parameter at each of its values, and a range is cut at poles and jumps:
these are the class's *branches*. In a branch, terms that share no parameter are independent *blocks*, whose
worst cases add up. A block's parameters become *axes* that run from 0 to 1, or to ∞. A bound on a moment
class's mean is a *cost*, of mean at most 0. A whole parameter with too many values becomes axes too, with
*gaps* between some values.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from itertools import islice, product
from typing import Any, NamedTuple

import sympy as sp
from flint import arb

from symgm.errors import InputError, NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put
from symgm.laws.continuity import cut, formulas_of, has_member
from symgm.laws.law import Atom, Law, Mass, Part, Spread, T
from symgm.laws.prior_class import Family, Ranging
from symgm.minimax.members.axes import Axis
from symgm.minimax.members.paths import Path, Turn, shortcut
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.route import Balls

MOST_BRANCHES = 2000

Gaps = frozenset[tuple[sp.Symbol, sp.Expr]]  # whole parameters, and values k such that none is in (k, k + 1)


class Term(NamedTuple):
    part: Part
    costs: sp.Tuple


@dataclass(frozen=True)
class Block:
    branch: int
    parts: tuple[Part, ...]
    costs: sp.Tuple
    axes: tuple[Axis, ...]

    def point(self, place: Sequence[arb], bits: int) -> Balls:
        """The axes' values, moved just inside an open end, where there may be no law."""
        point = {axis.symbol: s for axis, s in zip(self.axes, place, strict=True)}
        for axis in self.axes:
            s = point[axis.symbol]
            if (axis.low_open and s == 0) or (axis.high_open and s == 1):
                tiny = (arb(2) ** (-bits - 16) / (1 + abs(ball(axis.span, point)))).mid()
                point[axis.symbol] = tiny if s == 0 else (1 - tiny).mid()
        return point

    def rounded(self, place: Sequence[Any]) -> tuple[Any, ...]:
        """The nearest place at which the whole parameters are whole."""
        steps = (abs(int(axis.span)) if axis.whole else 0 for axis in self.axes)
        return tuple(
            Fraction(round(Fraction(s) * n), n) if n else s for s, n in zip(place, steps, strict=True)
        )


@dataclass(frozen=True)
class Members:
    """`names` gives, for each branch, the user's parameters in terms of the axes."""

    blocks: tuple[Block, ...]
    names: tuple[Mapping[sp.Symbol, sp.Expr], ...]

    def gaps_at(self, block: int, place: Sequence[Any]) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
        own = self.blocks[block]
        for axis, s in zip(own.axes, place, strict=True):
            for x, formula in self.names[own.branch].items():
                if axis.whole and formula.free_symbols == {axis.symbol}:
                    yield x, sp.floor(put(formula, {axis.symbol: sp.Rational(s)}))


@dataclass(frozen=True)
class _Branch:
    terms: tuple[Term, ...]
    ranges: tuple[Ranging, ...]
    names: Mapping[sp.Symbol, sp.Expr]
    axes: tuple[Axis, ...] = ()
    gaps: Gaps = frozenset()

    @property
    def formulas(self) -> sp.Tuple:
        return formulas_of(part for part, _ in self.terms) + tuple(
            x for _, costs in self.terms for x in costs
        )

    def given(self, values: Mapping[sp.Basic, sp.Basic]) -> "_Branch":
        terms = (Term(part.subs(values), put(costs, values)) for part, costs in self.terms)
        return _Branch(
            tuple(term for term in terms if term.part.weight != 0),
            tuple(r.subs(values) for r in self.ranges if r.symbol not in values),
            {name: put(formula, values) for name, formula in self.names.items()},
            tuple(
                axis._replace(span=put(axis.span, values)) for axis in self.axes if axis.symbol not in values
            ),
            self.gaps,
        )

    def at(self, x: sp.Symbol, value: sp.Expr) -> "_Branch":
        return self.given({x: value})

    def at_each(self, x: sp.Symbol, values: Iterable[sp.Expr]) -> Iterator["_Branch"]:
        return (
            self.at(x, value) for value in values if has_member((part for part, _ in self.terms), x, value)
        )

    def along(self, r: Ranging, start: sp.Expr, span: sp.Expr, finite: bool, open_start: bool) -> "_Branch":
        s = sp.Dummy("s", real=True)
        moved = self.at(r.symbol, start + span * s)
        axis = Axis(
            s, finite, open_start, finite and r.high_open, span, r.symbol in {x for x, _ in self.gaps}
        )
        return replace(moved, axes=(*moved.axes, axis))

    def is_linear(self, x: sp.Symbol) -> bool:
        linear = (formula for part, costs in self.terms for formula in (part.weight, *costs))
        return not any(part.has(x) for part, _ in self.terms) and all(
            f.is_polynomial(x) and not f.diff(x).has(x) for f in map(sp.S, linear)
        )


def members_of(family: Family, scale: sp.Expr, apart: bool = True, gaps: Gaps = frozenset()) -> Members:
    """The members of a class of numbers, with τ times `scale`; in one block unless `apart`."""
    terms, ranges, units = _terms(family)
    terms = [Term(part.moved(scale, sp.S.Zero), costs) for part, costs in terms]
    start = _Branch(tuple(terms), ranges, {r.symbol: r.symbol for r in ranges}, (), gaps)
    pieces = _pieces(start, 0) if apart else [start]
    branches = list(
        islice((x for piece in pieces for x in _branches(piece, units, apart)), MOST_BRANCHES + 1)
    )
    if len(branches) > MOST_BRANCHES:
        raise NotComputed(f"the class's whole parameters take more than {MOST_BRANCHES} values")
    if not branches:
        raise InputError("the law has no value anywhere in the ranges")
    blocks = (block for index, branch in enumerate(branches) for block in _blocks(index, branch, apart))
    return Members(tuple(blocks), tuple(branch.names for branch in branches))


def _terms(family: Family) -> tuple[list[Term], tuple[Ranging, ...], dict[sp.Symbol, sp.Expr]]:
    """Each moment class brings a parameter. If that is unbounded, its unit leads to Jensen's best member."""
    limited = [index for index, term in enumerate(family.classes) if term.most != sp.oo]
    terms = [Term(part, sp.Tuple(*[0] * len(limited))) for part in family.law.parts]
    ranges, units = [], {}
    for index, term in enumerate(family.classes):
        z = sp.Dummy("z" if len(family.classes) == 1 else f"z{index + 1}", real=True)
        units[z] = term.best - term.low
        ranges.append(
            Ranging(z, term.low, term.low if units[z] == 0 and index in limited else term.high, False, False)
        )
        for part in term.at(z):
            mean = put(part.value, {T: (part.low + part.high) / 2 if isinstance(part, Spread) else sp.S.Zero})
            cost = part.weight * (mean - term.most) / (min(term.most, 1) if term.most.is_number else 1)
            terms.append(Term(part, sp.Tuple(*(cost if i == index else 0 for i in limited))))
    return terms, (*ranges, *family.ranges), units


def tied_to_means(family: Family) -> list[Ranging]:
    """One constraint on a mean serves all members. That is too lax if the class changes with these."""
    found = []
    for term, r in product((term for term in family.classes if term.most != sp.oo), family.ranges):
        others = [*family.law.parts, *(x for other in family.classes for x in other.extreme)]
        shared = Law((*others, *(other for other in family.classes if other is not term))).symbols
        tied = any(part.has(r.symbol) for part in term.extreme) or (
            term.most.has(r.symbol) and r.symbol in shared | term.weight.free_symbols
        )
        span = r.high - r.low
        if (tied and (r.whole or not span.is_number)) or (
            span.is_infinite and r.symbol in Law((term,)).symbols
        ):
            raise NotComputed(f"a class with a bounded mean cannot be solved while {r.symbol} ranges so")
        found += [r] * tied
    return found


def _pieces(branch: _Branch, index: int) -> Iterator[_Branch]:
    """With the real ranges from this one on cut at poles, jumps and kinks."""
    if index == len(branch.ranges):
        yield branch
        return
    r, later = branch.ranges[index], branch.ranges[index + 1 :]
    where = reduce(Conditions.__and__, (other.conditions() for other in later), Conditions())
    ends = sp.Tuple(*(end for inner in branch.ranges[:index] for end in (inner.low, inner.high)))
    x, formulas = r.symbol, branch.formulas + ends
    pieces = [(r, {})] if r.whole else cut(r, formulas, where)
    at_cuts = {put(formulas, {x: piece.low}) for piece, _ in pieces if piece.low == piece.high}
    for piece, now in pieces:
        is_step = formulas.has(x) and not put(formulas, now).has(x) and piece.low != piece.high
        if is_step and put(formulas, now) in at_cuts:
            continue
        if is_step and (middle := (piece.low + piece.high) / 2).is_finite:  # its ends belong to other members
            piece = Ranging(x, middle, middle, False, False)
        own = branch.given({old: new for old, new in now.items() if old != x})
        yield from _pieces(replace(own, ranges=(*own.ranges[:index], piece, *later)), index + 1)


def _branches(branch: _Branch, units: Mapping[sp.Symbol, sp.Expr], apart: bool) -> Iterator[_Branch]:
    if not branch.ranges:
        yield from _shortened(branch, apart)
        return
    r = next((r for r in reversed(branch.ranges) if r.whole), branch.ranges[0])
    x, low, high, unit = r.symbol, r.low, r.high, units.get(r.symbol, sp.S.One)
    unit = unit if unit.is_number else sp.S.One
    choices: Iterable[_Branch]
    if r.whole and (high - low).is_number and high - low >= MOST_BRANCHES and _is_fluid(branch, x):
        ends = sorted(k for y, k in branch.gaps if y == x and low <= k < high)
        spans = zip([low, *(k + 1 for k in ends)], [*ends, high], strict=True)
        others, gaps = tuple(other for other in branch.ranges if other != r), branch.gaps | {(x, high)}
        signs = (z for z in branch.formulas.atoms(sp.Pow) if z.base.is_negative and z.exp.free_symbols == {x})
        branch = branch.given(
            {z: (-z.base) ** z.exp * sp.cos(sp.pi * z.exp) for z in signs}
        )  # real in between
        choices = (
            replace(branch, ranges=(Ranging(x, a, b, False, False), *others), gaps=gaps) for a, b in spans
        )
    elif r.whole:
        if not (low.is_Integer and high.is_Integer):
            raise NotComputed(f"the whole parameter {x} needs a finite range of its own")
        choices = branch.at_each(x, map(sp.Integer, range(low, high + 1)))
    elif low.is_infinite or high.is_infinite:
        start, is_open = (low, r.low_open) if high.is_infinite else (high, r.high_open)
        start, is_open = (sp.S.Zero, False) if start.is_infinite else (start, is_open)
        sides = [side for side, end in ((1, high), (-1, low)) if end.is_infinite]
        choices = [branch.along(r, start, side * unit, False, is_open) for side in sides]
    elif low == high or (apart and branch.is_linear(x)):
        choices = branch.at_each(x, dict.fromkeys((high, low)))
    else:
        choices = [branch.along(r, low, high - low, True, r.low_open)]
    for choice in choices:
        yield from _branches(choice, units, apart)


def _is_fluid(branch: _Branch, x: sp.Symbol) -> bool:
    """Whether the members are laws between the whole values of x too, and nothing else hangs on it."""
    ends = [end for r in branch.ranges for end in (r.low, r.high)]
    ends += [end for part, _ in branch.terms if isinstance(part, Mass) for end in (part.low, part.high)]
    return not sp.Tuple(*ends).has(x) and all(
        not costs and (isinstance(part, Atom) or part.named or not replace(part, shift=0, scale=1).has(x))
        for part, costs in branch.terms
    )


def _shortened(branch: _Branch, apart: bool) -> Iterator[_Branch]:
    """With one axis in place of several that act as one."""
    match shortcut(branch.formulas, [axis for axis in branch.axes if not axis.whole]):
        case Path(axis, places):
            for x, place in places.items():
                branch = branch.at(x, place)
            yield from _shortened(replace(branch, axes=(*branch.axes, axis)), apart)
        case Turn(Axis(x, finite, low_open, high_open), at):
            halves = (
                Ranging(x, sp.S.Zero, at, low_open, False),
                Ranging(x, at, sp.S.One if finite else sp.oo, False, high_open),
            )
            for half in halves:
                yield from _branches(replace(branch, ranges=(half,)), {}, apart)
        case None:
            yield branch


def _blocks(index: int, branch: _Branch, apart: bool) -> Iterator[Block]:
    groups: list[tuple[set[sp.Symbol], list[Term]]] = []
    for term in branch.terms:
        used = Law((term.part,)).symbols | term.costs.free_symbols
        used |= {x for axis in branch.axes if axis.symbol in used for x in axis.span.free_symbols}
        linked = [group for group in groups if not apart or group[0] & used or group[0] == used]
        groups = [group for group in groups if group not in linked]
        groups.append((used.union(*(g[0] for g in linked)), [*(t for g in linked for t in g[1]), term]))
    for used, terms in groups:
        costs = sp.Tuple(*map(sum, zip(*(term.costs for term in terms), strict=True)))
        axes = tuple(axis for axis in branch.axes if axis.symbol in used)
        yield Block(index, tuple(term.part for term in terms), costs, axes)
