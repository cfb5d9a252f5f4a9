"""The limit and the rate of ρ* = linear risk/oracle risk, as a symbol x tends to an end of its range.

The oracle risk is the mean of a bounded, concave and increasing function of the prior variance τ (model.py).
If τ is only being scaled, dominated convergence gives the first two terms of the oracle risk from moments.
Otherwise, or where those are infinite, the closed form of ρ* is expanded. Failing that, the oracle risk lies
between those of two laws with the same mean: one atom, and two atoms that match the second moment too.
Last, a density that converges and loses no mass keeps the means of bounded functions (Scheffé's lemma).
Where the mass sinks to 0, as when a shape does, the same may hold of the density weighted by τ/Eτ.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import sympy as sp

from symgm.errors import NO_VALUE, NotComputed
from symgm.formula.conditions import Conditions, apart_from
from symgm.formula.literal import folded, put
from symgm.formula.rewrite import relation
from symgm.heuristics.cross_checks import agree, seems_negative
from symgm.heuristics.sample_points import sample_points
from symgm.laws.constraints import is_implied
from symgm.laws.law import TAU, DensityOrMass, Law, Mass, Part, T, Transform
from symgm.laws.moments import Moment, law_moment, moment
from symgm.laws.stochastic_order import drift
from symgm.minimax.model import Model
from symgm.symbolic.calculus import leading_term, limit
from symgm.symbolic.polynomials import factored
from symgm.symbolic.prove import prove_sign, prove_zero
from symgm.symbolic.tidy import tidy

NEAR = (1, 2, 4, 8, 16, 32)  # a result from moments is checked at 10^-n from the end
TOLERANCE = sp.Rational(1, 30)  # and must come so close at one of these points
MASS_DIGITS = 10  # to which a limit of densities must be seen to have the mass 1


class LimitAtEnd(NamedTuple):
    """As `symbol` → `to`, ρ* → `value`, and ρ* − value ~ `rate` (or ρ* ~ rate, if the value is ∞).

    Either is None if it was not found.
    """

    symbol: sp.Symbol
    to: sp.Expr
    value: sp.Expr | None = None
    rate: sp.Expr | None = None


@dataclass(frozen=True)
class RatioLimit:
    """ρ* = linear/oracle as x → to from `side`. The oracle risk is that of `law`, if this is not None."""

    rho: sp.Expr
    linear: sp.Expr
    law: Law | None
    model: Model
    x: sp.Symbol
    to: sp.Expr
    side: str | None
    where: Conditions
    constants: dict[sp.Symbol, sp.Expr] = field(default_factory=dict)  # positive ones, by their names here

    @cached_property
    def value(self) -> sp.Expr:
        """Return the limit of ρ*, or raise NotComputed."""
        converged = (partial(self._converged_limit, power) for power in (0, 1))
        others: list[Callable[[], sp.Expr]] = [self._squeezed_limit, *converged, self._mixed_limit]
        return self._first_of(self._scaled_limit, lambda: self._limit(self._closed_form()), *others)

    def rate(self) -> sp.Expr:
        """Return the leading term of ρ* − value, or of ρ* if the value is ∞; or raise NotComputed."""
        return self._first_of(lambda: self._scaled_rate(always=True), self._expanded_rate, self._scaled_rate)

    def _first_of(self, *attempts: Callable[[], sp.Expr]) -> sp.Expr:
        for attempt in attempts:
            with suppress(*NO_VALUE):
                return attempt()
        raise NotComputed(f"no rule shows how rho_star behaves as {self.x} → {self.to}")

    def _limit(self, expr: sp.Expr) -> sp.Expr:
        return limit(expr, self.x, self.to, self.where, self.side)

    def _closed_form(self) -> sp.Expr:
        if any(self.x in node.free_symbols for node in self.rho.atoms(sp.Integral, sp.Sum)):
            raise NotComputed("rho_star has no closed form")
        return self.rho

    def _minus_limit(self, rho: sp.Expr) -> sp.Expr:
        return rho - self.value.xreplace({sp.oo: sp.S.Zero})

    def _expanded_rate(self) -> sp.Expr:
        if self.rho.has(sp.floor):
            raise NotComputed("the cases would not be legible")
        rate = leading_term(self._minus_limit(self._closed_form()), self.x, self.to, self.where, self.side)
        while isinstance(rate, sp.Piecewise) and len(rate.args) > 1 and rate.args[-1].expr == 0:
            rate = sp.Piecewise(*rate.args[:-1])  # ρ* is constant there, as when a weight is 0
        return rate

    def _scaled_limit(self) -> sp.Expr:
        return self._checked(self._limit(self.linear / self._by_moments(terms=1).value))

    def _scaled_rate(self, always: bool = False) -> sp.Expr:
        """Return the rate wherever the moments that it needs are finite, which may have to be `always`."""
        oracle = self._by_moments(terms=2)
        is_unusable = oracle.infinite is not sp.false if always else oracle.infinite is sp.true
        if is_unusable or self.value.is_infinite:
            raise NotComputed("the next moment is infinite")
        where = oracle.finite(self.where)
        named = where & Conditions(tuple(relation(c, ">", sp.S.Zero) for c in self.constants))
        excess = factored(self._minus_limit(self.linear / oracle.value))
        rate = put(leading_term(excess, self.x, self.to, named, self.side), self.constants)
        self._check(self._minus_limit(self.rho) / rate - 1, where)
        return sp.Piecewise((tidy(rate, where), ~oracle.infinite))

    def _squeezed_limit(self) -> sp.Expr:
        """Return the common limit of the bounds from one atom and from two."""
        first, second = (law_moment(self._extremal_law(), power, self.where) for power in (1, 2))
        if second.infinite is sp.true:
            raise NotComputed("the variance is infinite")
        mean, biased = first.value, tidy(second.value / first.value, self.where)
        upper = self._risk_at(first)
        lower = mean / biased * put(self.model.risk, {TAU: biased})
        # Where the variance is infinite there is no lower bound, and any other value keeps the limits apart.
        values = self._limit(self.linear / upper), self._limit(self.linear / second.cases(lower, upper / 2))
        if values[0] != values[1] and not prove_zero(values[0] - values[1], self.where):
            raise NotComputed("the bounds on rho_star have different limits")
        return self._checked(values[0])

    def _converged_limit(self, power: int) -> sp.Expr:
        """Return the limit from that of the law divided by its moment of this `power`, if none is lost."""
        law = self._extremal_law()
        size = law_moment(law, power, self.where) if power else Moment(sp.S.One)
        if size.infinite is not sp.false:
            raise NotComputed("the mean may be infinite")
        where = apart_from(self.where, {self.x})
        reached = Law(tuple(self._converged(part, size.value, where) for part in law.parts), where)
        total = reached.expectation(TAU**power, TAU)
        if not agree(total, sp.S.One, where, count=3, digits=MASS_DIGITS):
            raise NotComputed("some mass escapes")
        oracle = self.model.mean_risk(reached, where).expr
        return self._checked(tidy(self._limit(self.linear / size.value) / oracle, where))

    def _converged(self, part: Part, size: sp.Expr, where: Conditions) -> Part:
        """Return the pointwise limit of the part divided by `size`."""

        def reached(f: sp.Expr, known: Conditions = where) -> sp.Expr:
            return limit(f, self.x, self.to, known, self.side) if f.has(self.x) else f

        weight = part.weight if isinstance(part, DensityOrMass) else part.weight / size
        part = replace(part, weight=reached(weight), shift=reached(part.shift), scale=reached(part.scale))
        if isinstance(part, Transform) or sp.Tuple(part.weight, part.scale, part.shift).has(sp.oo, -sp.oo):
            raise NotComputed("the law has no density to converge")
        if not isinstance(part, DensityOrMass):
            return part
        part = replace(part, low=reached(part.low), high=reached(part.high))
        if part.low == sp.oo or not is_implied(relation(part.low, "<", part.high), where):
            raise NotComputed("the support shrinks to a point")
        return replace(part, f=reached(part.f / size, where & part.support))

    def _mixed_limit(self) -> sp.Expr:
        """Return the limit for a mixture: each part's risk is like its linear risk over its own limit."""
        if len(parts := self._extremal_law().parts) == 1:
            raise NotComputed("the law is no mixture")
        oracle = sp.S.Zero
        for part in parts:
            alone = Law((replace(part, weight=sp.S.One),))
            risk = self.model.mean_risk(alone, self.where).expr
            if part.has(self.x) and part.scale != 0:
                linear = self._risk_at(law_moment(alone, 1, self.where))
                ratio = replace(self, rho=linear / risk, linear=linear, law=alone).value
                risk = risk if ratio.has(sp.oo) else linear / ratio
            oracle += part.weight * risk
        return self._checked(self._limit(self.linear / oracle))

    def _risk_at(self, mean: Moment) -> sp.Expr:
        return mean.cases(put(self.model.risk, {TAU: mean.value}), self.model.risk_of_x)

    def _extremal_law(self) -> Law:
        if self.law is None or all(part.scale == 0 for part in self.law.parts):
            raise NotComputed("no one law attains the supremum, or it is too plain to need moments")
        return self.law

    def _by_moments(self, terms: int) -> Moment:
        """Return the oracle risk to so many terms, where the moments that they need are finite."""
        value, infinite = sp.S.Zero, sp.false
        for part in self._extremal_law().parts:
            if not part.has(self.x) or part.scale == 0:
                risk = Moment(self.model.mean_risk(Law((replace(part, weight=sp.S.One),)), self.where).expr)
            else:
                risk = (self._when_small if self._scale_vanishes(part) else self._when_large)(part, terms)
            value, infinite = value + part.weight * risk.value, infinite | risk.infinite
        return Moment(value, infinite)

    def _when_small(self, part: Part, terms: int) -> Moment:
        """Return the part's risk from Taylor's series at τ = 0."""
        first = moment(part, 1, self.where)
        slope, bend = (self.model.risk.diff(TAU, order).subs(TAU, 0) for order in (1, 2))
        if terms == 1:  # with an infinite mean, all that matters is that the risk tends to 0
            return Moment(first.cases(slope * first.value, self._distance))
        second = moment(part, 2, self.where)
        square = first.value**2 * (1 + self._positive_constant(second.value / first.value**2 - 1))
        return second._replace(value=slope * first.value + bend * square / 2)

    def _when_large(self, part: Part, terms: int) -> Moment:
        """Return the part's risk from the series in 1/τ."""
        chance, above = sp.S.One, part  # of τ > 0, and the part there
        if isinstance(part, Mass) and not prove_sign(put(part.value, {T: part.low}), self.where, True):
            if put(part.value, {T: part.low}) != 0:
                raise NotComputed("the law may or may not have an atom at 0")
            chance, above = 1 - put(part.f, {T: part.low}), replace(part, low=part.low + 1)
        elif isinstance(part, Transform):
            chance = 1 - limit(sp.exp(-part.shift / part.scale * T) * part.laplace, T, sp.oo, self.where)
        if terms == 1:
            return Moment(self.model.risk_of_x * chance)
        first, inverse = moment(part, 1, self.where), moment(above, -1, self.where)
        if first.infinite is not sp.true and inverse.infinite is not sp.true:
            spread = self._positive_constant(inverse.value * first.value / chance**2 - 1)
            inverse = Moment(chance**2 * (1 + spread) / first.value, first.infinite | inverse.infinite)
        deficit = sp.cancel((self.model.risk_of_x - self.model.risk.subs(TAU, 1 / TAU)) / TAU).subs(TAU, 0)
        return inverse._replace(value=self.model.risk_of_x * chance - deficit * inverse.value)

    def _positive_constant(self, constant: sp.Expr) -> sp.Symbol:
        """Return a symbol for a scale-free measure of spread, which Jensen's inequality makes positive."""
        name = sp.Dummy("spread", real=True)
        self.constants[name] = tidy(constant, self.where)
        return name

    def _scale_vanishes(self, part: Part) -> bool:
        """Tell whether the part's scale tends to 0 rather than ∞. Raise NotComputed if x is no scale."""
        velocity = drift(part, self.x)
        growth = None if velocity is None else sp.cancel(velocity / part.value)
        if growth is not None and not growth.has(T):
            power = self._limit(growth * self._distance / self._distance.diff(self.x))
            for sign in (1, -1):  # the scale is about distance^power
                if power == sign * sp.oo or (power.is_finite and prove_sign(sign * power, self.where, True)):
                    return sign > 0
        raise NotComputed(f"{self.x} is not a scale")

    @property
    def _distance(self) -> sp.Expr:
        if self.to.is_infinite:
            return sp.sign(self.to) / self.x
        return self.to - self.x if self.side == "-" else self.x - self.to

    def _checked(self, value: sp.Expr) -> sp.Expr:
        self._check(1 / self.rho - folded(1 / value), self.where)
        return value

    def _check(self, vanishing: sp.Expr, where: Conditions) -> None:
        """Raise NotComputed unless the formula is seen to become small near the end."""
        inward = -1 if self.side == "-" else 1
        steps = [sp.Integer(10) ** digits for digits in NEAR]
        near = [sp.sign(self.to) * n if self.to.is_infinite else self.to + inward / n for n in steps]
        for point in sample_points(where, self.rho.free_symbols, 1):
            points = ({**point, self.x: put(x, point)} for x in near)
            if not seems_negative(vanishing**2 - TOLERANCE**2, points):
                raise NotComputed("the numbers do not bear out the expansion")
