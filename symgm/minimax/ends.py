"""How ρ* behaves as a symbol tends to an end of its range.

Where ρ* has a closed form, it is expanded. Otherwise the oracle risk is replaced by moments, in one of two
ways. If τ is only being scaled, dominated convergence gives its first two terms. And it always lies between
the risks of two laws with the same mean: one atom, and two atoms that also match the second moment.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from symgm.errors import OutOfTime, Unreachable
from symgm.formula.conditions import Conditions
from symgm.laws.law import TAU, Law, Mass, Part, T, Transform, put
from symgm.laws.moments import Moment, law_moment, moment
from symgm.laws.order import drift
from symgm.minimax.model import Model
from symgm.numeric.evaluate import compare
from symgm.numeric.sampling import sample_points
from symgm.symbolic.limits import leading_term, limit
from symgm.symbolic.prove import prove_sign, prove_zero
from symgm.symbolic.tidy import tidy

NEAR = (1, 2, 4, 8, 16, 32)  # a result from moments is checked at 10^-n from the end


@dataclass(frozen=True)
class End:
    """As `symbol` → `to`, ρ* → `value`, and ρ* − value ~ `rate` (or ρ* ~ rate, if the value is ∞).

    Either is None if it was not found.
    """

    symbol: sp.Symbol
    to: sp.Expr
    value: sp.Expr | None = None
    rate: sp.Expr | None = None


@dataclass(frozen=True)
class Approach:
    """ρ* = linear/oracle as x → to from `side`. The oracle risk is that of `law`, if this is not None."""

    rho: sp.Expr
    linear: sp.Expr
    law: Law | None
    model: Model
    x: sp.Symbol
    to: sp.Expr
    side: str | None
    where: Conditions

    @cached_property
    def value(self) -> sp.Expr:
        for attempt in (self._expanded, self._scaled, self._squeezed):
            try:
                return attempt()
            except OutOfTime:
                raise
            except Unreachable:
                continue
        raise Unreachable(f"no rule gives the limit of rho_star as {self.x} → {self.to}")

    def rate(self) -> sp.Expr:
        finite = self.value.xreplace({sp.oo: sp.S.Zero})
        try:
            return _without_zeros(leading_term(self._closed() - finite, self.x, self.to, self.where, self.side))
        except OutOfTime:
            raise
        except Unreachable:
            oracle = self._by_moments(terms=2)
        where = oracle.finite(self.where)
        if oracle.infinite is sp.true or self.value.is_infinite:
            raise Unreachable("the next moment is infinite")
        rate = leading_term(self.linear / oracle.value - finite, self.x, self.to, where, self.side)
        self._check((self.rho - finite) / rate - 1, where)
        return sp.Piecewise((tidy(rate, where), ~oracle.infinite))

    def _limit(self, expr: sp.Expr) -> sp.Expr:
        return limit(expr, self.x, self.to, self.where, self.side)

    def _closed(self) -> sp.Expr:
        if any(self.x in node.free_symbols for node in self.rho.atoms(sp.Integral, sp.Sum)):
            raise Unreachable("rho_star has no closed form")
        return self.rho

    def _expanded(self) -> sp.Expr:
        return self._limit(self._closed())

    def _scaled(self) -> sp.Expr:
        return self._checked(self._limit(self.linear / self._by_moments(terms=1).value))

    def _squeezed(self) -> sp.Expr:
        if self.law is None:
            raise Unreachable("no one law attains the supremum")
        first, second = (law_moment(self.law, power, self.where) for power in (1, 2))
        mean, biased = first.value, tidy(second.value / first.value, self.where)
        upper, lower = put(self.model.risk, {TAU: mean}), mean / biased * put(self.model.risk, {TAU: biased})
        values = self._limit(self.linear / upper), self._limit(self.linear / second.cases(lower, upper / 2))
        if values[0] != values[1] and not prove_zero(values[0] - values[1], self.where):
            raise Unreachable("the bounds on rho_star have different limits")
        return self._checked(values[0])

    def _by_moments(self, terms: int) -> Moment:
        """The oracle risk to so many terms, where the moments that they need are finite."""
        if self.law is None:
            raise Unreachable("no one law attains the supremum")
        found = [self._part_by_moments(part, terms) for part in self.law.parts]
        value = sp.Add(*(part.weight * risk.value for part, risk in zip(self.law.parts, found, strict=True)))
        return Moment(value, sp.Or(*(risk.infinite for risk in found)))

    def _part_by_moments(self, part: Part, terms: int) -> Moment:
        risk, where = self.model.risk, self.where
        if not part.has(self.x) or part.scale == 0:
            return Moment(self.model.average(Law((replace(part, weight=sp.S.One),)), where).expr)
        if self._scale_vanishes(part):
            first = moment(part, 1, where)
            linear = risk.diff(TAU).subs(TAU, 0) * first.value
            if terms == 1:  # with an infinite mean, all that matters is that the risk tends to 0
                return Moment(first.cases(linear, self._distance()))
            second = moment(part, 2, where)
            return second._replace(value=linear + risk.diff(TAU, 2).subs(TAU, 0) / 2 * second.value)
        chance = sp.S.One  # of τ > 0
        if isinstance(part, Mass) and part.low == 0:
            chance, part = 1 - put(part.f, {T: part.low}), replace(part, low=sp.S.One)
        elif isinstance(part, Transform):
            chance = 1 - limit(part.laplace, T, sp.oo, where)
        inverse = moment(part, -1, where) if terms == 2 else Moment(sp.S.Zero)
        deficit = sp.cancel((self.model.ceiling - risk.subs(TAU, 1 / TAU)) / TAU).subs(TAU, 0)
        return inverse._replace(value=self.model.ceiling * chance - deficit * inverse.value)

    def _scale_vanishes(self, part: Part) -> bool:
        """Whether the part's scale tends to 0, rather than to ∞. Raises if x does something else to it."""
        velocity = drift(part, self.x)
        growth = None if velocity is None else sp.cancel(velocity / part.value)
        if growth is not None and not growth.has(T):
            power = self._limit(growth * self._distance() / self._distance().diff(self.x))
            for sign in (1, -1):  # the scale is about distance^power
                if power == sign * sp.oo or (
                    not power.is_infinite and prove_sign(sign * power, self.where, True)
                ):
                    return sign > 0
        raise Unreachable(f"{self.x} is not a scale")

    def _distance(self) -> sp.Expr:
        if self.to.is_infinite:
            return sp.sign(self.to) / self.x
        return self.to - self.x if self.side == "-" else self.x - self.to

    def _checked(self, value: sp.Expr) -> sp.Expr:
        self._check(1 / self.rho - 1 / value, self.where)
        return value

    def _check(self, vanishing: sp.Expr, where: Conditions) -> None:
        for point in sample_points(where, self.rho.free_symbols, 1):
            near = ({**point, self.x: put(x, point)} for x in self._near())
            if not any(compare(vanishing**2, sp.Rational(1, 1000), at, 3).sign < 0 for at in near):
                raise Unreachable("the numbers do not bear out the expansion")

    def _near(self) -> Iterator[sp.Expr]:
        for distance in (sp.Rational(1, 10**digits) for digits in NEAR):
            yield (
                sp.sign(self.to) / distance
                if self.to.is_infinite
                else self.to + distance * self._distance().diff(self.x)
            )


def _without_zeros(rate: sp.Expr) -> sp.Expr:
    """Without the last cases if ρ* is constant in them, as it is when a weight is 0."""
    while isinstance(rate, sp.Piecewise) and len(rate.args) > 1 and rate.args[-1].expr == 0:
        rate = sp.Piecewise(*rate.args[:-1])
    return rate
