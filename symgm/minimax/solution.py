"""What the solver found, in the user's terms: the bracket, the least favorable mixture and its rule."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import mpmath
import numpy as np
import sympy as sp
from flint import arb

from symgm.formula.literal import put
from symgm.formula.symbols import symbol
from symgm.minimax.bayes.bayes_rule import Rule, rule_of
from symgm.minimax.brackets import outwards
from symgm.minimax.least_favorable.column_generation import Mixture, by_branch
from symgm.minimax.least_favorable.columns import Member, Space
from symgm.minimax.members.extreme_points import Members
from symgm.minimax.problem import Problem
from symgm.numeric.enclose import proving
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.rounding import to_mpf
from symgm.precision import working_precision

CURVE_POINTS = 160


class Weighted(NamedTuple):
    """A member of the class, by the values of what ranges, and its share in the mixture."""

    at: Mapping[sp.Symbol, mpmath.mpf]
    weight: mpmath.mpf


class Profile(NamedTuple):
    """The rule's risk along one parameter, with all else at its worst; and where the mixture has weight."""

    parameter: sp.Symbol
    values: list[float]
    risks: list[float]
    marks: list[tuple[float, float, float]]  # value, risk, weight


@dataclass(frozen=True, repr=False)
class Solution:
    """lower ≤ r_Γ ≤ upper: proven if `certified`, else estimated; within the tolerance if `closed`."""

    low: arb
    high: arb
    certified: bool
    closed: bool
    problem: Problem
    members: Members
    space: Space
    mixture: Mixture

    @property
    def lower(self) -> mpmath.mpf:
        return to_mpf(self.low)

    @property
    def upper(self) -> mpmath.mpf:
        return to_mpf(self.high)

    @property
    def has_costs(self) -> bool:
        """Whether a bound on a mean binds."""
        return bool(
            (self.mixture.prices.astype(float) > 1e-9 * float(self.low / float(self.problem.noise))).any()
        )

    @cached_property
    def least_favorable(self) -> tuple[Weighted, ...]:
        """A branch's blocks are independent, so their members may as well be paired in order."""
        found: dict[tuple, arb] = {}  # members may coincide, once whole parameters are rounded
        with working_precision(self.space.bits + 40), proving():
            for blocks in by_branch(self.space):
                own = [self._in_block(block) for block in blocks]
                totals = [list(accumulate(weight for _, weight in members)) for members in own]
                cuts = sorted(x.mid() for total in totals for x in total[:-1])
                for start, end in pairwise([arb(0), *cuts, *totals[0][-1:]]):
                    passed = [sum(x.mid() <= start for x in total[:-1]) for total in totals]
                    at = self._names([members[i][0] for members, i in zip(own, passed, strict=True)])
                    key = tuple((x, to_mpf(value)) for x, value in at.items())
                    found[key] = found.get(key, 0) + (end - start)
            mixture = [Weighted(dict(key), to_mpf(weight)) for key, weight in found.items()]
        return tuple(sorted((x for x in mixture if x.weight > 0), key=lambda x: list(x.at.values())))

    @cached_property
    def rule(self) -> Rule:
        """The rule whose worst risk is `upper`."""
        parts = []
        with working_precision(self.space.bits + 40), proving():
            for member, weight in zip(self.mixture.members, self.mixture.weights, strict=True):
                values = {x: _rational(s) for x, s in self.space.point(member).items()}
                own = (part.subs(values) for part in self.space.blocks[member.block].parts)
                parts += [(part, _rational(arb(weight))) for part in own]
        return rule_of(self.problem, parts, self.cut)

    @cached_property
    def cut(self) -> sp.Expr:
        """The ‖X‖²/σ² beyond which the rule must leave X alone, or ∞ if no member gets so far."""
        space = self.space
        with working_precision(space.bits + 40), proving():
            members = (member for block in range(len(space.blocks)) for member in space.scan(block))
            beyond = any(_spills(space, member) for member in members)
        return sp.Rational(space.cut) ** 2 if beyond else sp.oo

    def profiles(self) -> Iterator[Profile]:
        """One for each block of the mixture that has one parameter."""
        space = self.space
        with working_precision(space.bits + 40), proving(), np.errstate(all="ignore"):
            column = self.mixture.column(space)
            loss, risk = space.loss(column, self.mixture.prices), space.risk(column)
            for block in sorted({m.block for m in self.mixture.members if len(m.place) == 1}):
                own, axis = self._in_block(block), space.blocks[block].axes[0]
                names = self.members.names[space.blocks[block].branch]
                name = next(x for x, formula in names.items() if formula.has(axis.symbol))
                rest = risk - space.column(max(own, key=lambda pair: pair[1].mid())[0]) @ loss

                def at(member: Member, name: sp.Symbol = name, rest: float = rest) -> tuple[float, float]:
                    height = float(space.column(member) @ loss + rest) * float(self.problem.noise)
                    return float(self._names([member])[symbol(name.name)]), height

                top = (
                    1
                    if axis.finite
                    else 3 * max(1, *(float(m.place[0]) for m, weight in own if weight > 1e-6))
                )
                places = {*np.linspace(0, top, CURVE_POINTS), *(s for s in space.ticks[block][0] if s < top)}
                values, risks = zip(*(at(Member(block, (float(s),))) for s in sorted(places)), strict=True)
                marks = [(*at(member), float(weight)) for member, weight in own if member.place[0] <= top]
                yield Profile(symbol(name.name), list(values), list(risks), marks)

    def _in_block(self, block: int) -> list[tuple[Member, arb]]:
        pairs = zip(self.mixture.members, self.mixture.weights, strict=True)
        return sorted(
            ((m, arb(weight).mid()) for m, weight in pairs if m.block == block), key=lambda pair: pair[0]
        )

    def _names(self, members: list[Member]) -> dict[sp.Symbol, arb]:
        """A parameter on which these members do not depend is put at the start of its range."""
        blocks = [self.space.blocks[member.block] for member in members]
        places = {
            a.symbol: sp.Rational(s)
            for b, m in zip(blocks, members, strict=True)
            for a, s in zip(b.axes, m.place, strict=True)
        }
        names = self.members.names[blocks[0].branch]
        if put(sp.Tuple(*names.values()), places).has(sp.zoo, sp.nan):  # at an open end
            places = {x: _rational(s) for member in members for x, s in self.space.point(member).items()}
        formulas = {symbol(x.name): put(f, places) for x, f in names.items()}
        return {
            x: ball(formula, dict.fromkeys(formula.free_symbols, arb(0))) for x, formula in formulas.items()
        }

    def __repr__(self) -> str:
        lower, upper = outwards(self.low, self.high, 12)
        return f"<{lower} ≤ minimax risk ≤ {upper}, {'certified' if self.certified else 'estimated'}>"


def _rational(value: arb) -> sp.Rational:
    exact = value.mid().fmpq()
    return sp.Rational(int(exact.p), int(exact.q))


def _spills(space: Space, member: Member) -> bool:
    """Whether the cut matters to the member: a rule that shrinks costs it up to x² beyond there."""
    weights, states = space.doubles(member)
    stretch, shift = space.kernel.stretch_and_shift(states)
    excess = np.maximum((space.cut - shift) / stretch - np.sqrt(space.kernel.p + 2), 0)
    return bool(weights @ (stretch**2 * np.exp(excess**2 / -2)) > 2.0 ** (4 - space.bits))
