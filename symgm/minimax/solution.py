"""What the solver found, in the user's terms: the bracket, the least favorable mixture and its rule."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import mpmath
import numpy as np
import sympy as sp
from flint import arb

from symgm.display import displayed
from symgm.errors import NotComputed
from symgm.formula.literal import put
from symgm.formula.symbols import symbol
from symgm.laws.law import Part
from symgm.minimax.bayes_rule import BayesRule
from symgm.minimax.least_favorable.columns import Columns
from symgm.minimax.least_favorable.master_problem import Mixture
from symgm.minimax.members.extreme_points import Member
from symgm.minimax.problem import RiskProblem
from symgm.numeric.enclose import proving
from symgm.numeric.models.exact_constants import ball, rationals
from symgm.numeric.rounding import round_rational, to_mpf
from symgm.numeric.route import Balls
from symgm.precision import working_precision

SPARE_BITS = 40  # of the working precision
CURVE_POINTS = 160  # of a profile, beside those of the grid
# An unbounded axis is drawn SHOWN_FACTOR times as far as the last member that outweighs SHOWN_WEIGHT.
SHOWN_WEIGHT, SHOWN_FACTOR = 1e-6, 3
BINDING = 1e-9  # the least multiplier, relative to the risk, of a constraint that binds


class WeightedMember(NamedTuple):
    """A member of the class, by the values of the parameters that range, and its weight in the mixture."""

    at: Mapping[sp.Symbol, mpmath.mpf]
    weight: mpmath.mpf


class RiskProfile(NamedTuple):
    """The rule's risk along one parameter, with all else at its worst; and where the mixture has weight."""

    parameter: sp.Symbol
    values: list[float]
    risks: list[float]
    marks: list[tuple[float, float, float]]  # value, risk, weight


@displayed
@dataclass(frozen=True, repr=False)
class Solution:
    """lower ≤ r_Γ ≤ upper: proven if `certified`, else estimated; within the tolerance if `closed`."""

    low: arb
    high: arb
    certified: bool
    closed: bool
    problem: RiskProblem
    columns: Columns
    mixture: Mixture
    regret: arb  # a bound on the mixture's mean of |true minimax rule − its own Bayes rule|²/σ², or NaN

    @property
    def lower(self) -> mpmath.mpf:
        return to_mpf(self.low)

    @property
    def upper(self) -> mpmath.mpf:
        return to_mpf(self.high)

    @property
    def has_binding_constraint(self) -> bool:
        """Tell whether a bound on a mean binds."""
        least = BINDING * float(self.low) / float(self.problem.noise)
        return any(self.mixture.multipliers.astype(float) > least)

    def require_within(self, tolerance: arb | float, digits: int, context: str = "") -> None:
        """Raise NotComputed, quoting so many digits, unless the bracket is within the relative tolerance."""
        if not self.high - self.low <= self.low * tolerance:
            lower, upper = outwards(self.low, self.high, digits)
            raise NotComputed(f"{context}the minimax risk is only known to lie between {lower} and {upper}")

    @cached_property
    def least_favorable(self) -> tuple[WeightedMember, ...]:
        """Return the mixture as whole laws. The groups may be coupled at will, and are paired in order."""
        found: dict[tuple, arb] = {}  # members may coincide, once whole parameters are rounded
        with working_precision(self.columns.bits + SPARE_BITS), proving():
            for groups in self.columns.extremes.subfamilies:
                own = [self._in_group(group) for group in groups]
                totals = [list(accumulate(weight for _, weight in members)) for members in own]
                cuts = sorted(x.mid() for total in totals for x in total[:-1])
                for start, end in pairwise([arb(0), *cuts, *totals[0][-1:]]):
                    passed = [sum(x.mid() <= start for x in total[:-1]) for total in totals]
                    at = self._parameters([members[i][0] for members, i in zip(own, passed, strict=True)])
                    key = tuple((x, to_mpf(value)) for x, value in at.items())
                    found[key] = found.get(key, 0) + (end - start)
            mixture = [WeightedMember(dict(key), to_mpf(weight)) for key, weight in found.items()]
        return tuple(sorted((x for x in mixture if x.weight > 0), key=lambda x: list(x.at.values())))

    @cached_property
    def rule(self) -> BayesRule:
        """Return the rule whose worst risk is at most `upper`."""
        parts = []
        with working_precision(self.columns.bits + SPARE_BITS), proving():
            for member, weight in zip(self.mixture.members, self.mixture.weights, strict=True):
                own, point = self.columns.extremes.law(member, self.columns.bits)
                values = rationals({x: s.mid() for x, s in point.items()})
                share = sp.Rational(str(arb(weight).mid().fmpq()))
                parts += [replace(part, weight=part.weight * share).subs(values) for part in own if share]
        return BayesRule(self.problem.with_law(parts, self.cut), found=True)

    def members(self) -> list[tuple[tuple[Part, ...], Balls, arb]]:
        """Return the parts, parameters and weight of each member, as they went into the lower bound."""
        extremes, members = self.columns.extremes, self.mixture.members
        pairs = zip(members, extremes.balanced(members, self.mixture.weights), strict=True)
        return [(*extremes.law(member, self.columns.bits), weight) for member, weight in pairs if weight != 0]

    @cached_property
    def cut(self) -> sp.Expr:
        """Return the ‖X‖²/σ² beyond which the rule must leave X alone, or ∞ if no member gets so far."""
        columns, base = self.columns, self.columns.base
        with working_precision(columns.bits + SPARE_BITS), proving():
            for member in (m for group in range(len(columns.grids)) for m in columns.on_grid(group)):
                weights, u = columns.float_prior(member)
                scale, shift = base.scale_and_shift(u)
                deviations = np.maximum((columns.cutoff - shift) / scale - np.sqrt(base.p + 2), 0)
                # A rule that went on shrinking would lose up to ‖X‖² beyond the cutoff.
                if weights @ (scale**2 * np.exp(deviations**2 / -2)) > 2.0 ** (4 - columns.bits):
                    return sp.Rational(columns.cutoff) ** 2
        return sp.oo

    def profiles(self) -> list[RiskProfile]:
        """Return the rule's risk along each group of the mixture that has one axis."""
        with working_precision(self.columns.bits + SPARE_BITS), proving(), np.errstate(all="ignore"):
            return list(map(self._profile, sorted({m.group for m in self.mixture.members if len(m.at) == 1})))

    def _profile(self, index: int) -> RiskProfile:
        columns, own, group = self.columns, self._in_group(index), self.columns.extremes.groups[index]
        loss = columns.loss(column := self.mixture.column(columns), self.mixture.multipliers)
        others = columns.bayes_risk(column) - columns[max(own, key=lambda pair: pair[1].mid())[0]] @ loss
        parameters, [axis] = columns.extremes.parameters[group.subfamily], group.axes
        name = next(symbol(x.name) for x, formula in parameters.items() if formula.has(axis.symbol))

        def at(member: Member) -> tuple[float, float]:
            risk = float(columns[member] @ loss + others) * float(self.problem.noise)
            return float(self._parameters([member])[name]), risk

        furthest = max([1, *(float(member.at[0]) for member, weight in own if weight > SHOWN_WEIGHT)])
        end = 1 if axis.finite else SHOWN_FACTOR * furthest
        places = {*np.linspace(0, end, CURVE_POINTS), *(s for s in columns.grids[index][0] if s < end)}
        values, risks = zip(*(at(Member(index, (float(s),))) for s in sorted(places)), strict=True)
        marks = [(*at(member), float(weight)) for member, weight in own if member.at[0] <= end]
        return RiskProfile(name, list(values), list(risks), marks)

    def _in_group(self, group: int) -> list[tuple[Member, arb]]:
        pairs = zip(self.mixture.members, self.mixture.weights, strict=True)
        return sorted(((m, arb(w).mid()) for m, w in pairs if m.group == group), key=lambda pair: pair[0])

    def _parameters(self, members: list[Member]) -> dict[sp.Symbol, arb]:
        """Return the user's parameters at members of one subfamily. Other axes are taken at their starts."""
        extremes, bits = self.columns.extremes, self.columns.bits
        pairs = (pair for m in members for pair in zip(extremes.groups[m.group].axes, m.at, strict=True))
        at = {axis.symbol: sp.Rational(s) for axis, s in pairs}
        parameters = extremes.parameters[extremes.groups[members[0].group].subfamily]
        if put(sp.Tuple(*parameters.values()), at).has(sp.zoo, sp.nan):  # at an open end
            at = rationals({x: s.mid() for m in members for x, s in extremes.law(m, bits)[1].items()})
        formulas = {symbol(x.name): put(formula, at) for x, formula in parameters.items()}
        return {x: ball(f, dict.fromkeys(f.free_symbols, arb(0))) for x, f in formulas.items()}

    def __repr__(self) -> str:
        lower, upper = outwards(self.low, self.high, 12)
        return f"<{lower} ≤ minimax risk ≤ {upper}, {'certified' if self.certified else 'estimated'}>"


def outwards(low: arb, high: arb, digits: int) -> tuple[str, ...]:
    """Return both ends of a bracket as text with so many digits, the lower rounded down and the upper up."""
    ends = (low.lower().fmpq(), ROUND_FLOOR), (high.upper().fmpq(), ROUND_CEILING)
    rounded = (Context(digits, direction).divide(int(x.p), int(x.q)) for x, direction in ends)
    return tuple(round_rational(sp.Rational(*x.as_integer_ratio()), digits) for x in rounded)
