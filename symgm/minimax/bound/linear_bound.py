"""The bound ρ* of Vidakovic and DasGupta (1991), Theorem 3.1, for any class of laws of the prior variance τ.

The best linear rule depends only on t₀ = sup Eτ, and its risk r_L is the Bayes risk at τ = t₀. No rule does
better than one that is told τ, whose worst risk over the class is the oracle risk r_O. So r_L exceeds the
Γ-minimax risk by at most the factor ρ* = r_L/r_O. The two suprema are taken separately.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE, InputError, NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.literal import literal, put
from symgm.formula.nodes import Argmax, Expectation, Sup
from symgm.formula.read import parse
from symgm.formula.rewrite import relation
from symgm.formula.symbols import symbol
from symgm.formula.write.latex import to_latex
from symgm.formula.write.plain import to_text
from symgm.laws.constraints import slack_of
from symgm.laws.law import TAU, Law
from symgm.laws.moments import Moment, law_moment, positivity_condition, split_infinite
from symgm.laws.objects import own_symbols
from symgm.laws.prior_class import ParameterRange, PriorClass, read_prior_class
from symgm.minimax.bound.bound_limits import LimitAtEnd, RatioLimit
from symgm.minimax.bound.class_supremum import Supremum, sup_node
from symgm.minimax.model import MATRIX_SECONDS, Model, read_model
from symgm.numeric.enclose import enclose
from symgm.symbolic.steps import Step
from symgm.symbolic.tidy import tidy
from symgm.timeout import time_limit

Input = object  # text or SymPy objects

QUANTITIES = ("mean", "linear_risk", "oracle_risk", "rho_star")
TYPESET = dict(zip(QUANTITIES, (r"\sup \mathbb{E}[\tau]", "r_L", "r_O", r"\rho^*"), strict=True))
SUPREMUM_WORK = 5 * MILLION  # to tell whether a mean without a closed form is infinite
LIMIT_WORK = 10 * MILLION  # for a limit and its rate
SECONDS = 60  # the outer stop on either of these
MAX_LIMIT_SYMBOLS = 3  # with more, no limits are listed


class WorstCase(NamedTuple):
    """The supremum of ρ* over one symbol, and its place, as formulas that evaluate to any precision."""

    symbol: sp.Symbol
    value: sp.Expr
    at: sp.Expr


def derive(
    law: Input, over: Input = "", where: Input = "", dim: Input = None, psi: Input = None, sigma: Input = None
) -> "Bound":
    """Return the bound for a law of τ whose parameters may range `over` intervals, and meet `where`.

    `dim`, `psi` and `sigma` are p, Ψ and Σ of model.py. Each argument is text or SymPy objects.

    >>> derive("Uniform(0, m)", over="0<m<=2").linear_risk
    1/2
    """
    family = read_prior_class(law, over, where)
    model = read_model(dim, psi, sigma, family.where)
    if fixed := family.where.fixed_values():
        family = family.subs(fixed)
    if clash := model.symbols & {r.symbol for r in family.ranges}:
        raise InputError(f"{min(map(str, clash))} ranges over the class, so it cannot be in the model too")
    if family.bounded and (model.psi is not None or (family.bounded.unimodal and model.dim != 1)):
        raise InputError("bounded priors take no Ψ or Σ, and the unimodal ones need the dimension 1")
    return Bound(_with_largest_radius(family), model, own_symbols([law, over, where, dim, psi, sigma]))


def _with_largest_radius(family: PriorClass) -> PriorClass:
    """Return a class of bounded priors at its largest radius, where it holds all those with smaller ones."""
    if not (family.bounded and family.ranges):
        return family
    radius = Supremum(family.bounded.radius, family.ranges, family.where).solve().value
    if radius.has(Sup):
        raise NotComputed(f"no formula was found for the largest value of {to_text(family.bounded.radius)}")
    return replace(family, ranges=(), bounded=replace(family.bounded, radius=radius))


@dataclass(frozen=True, repr=False)
class Bound:
    """What Theorem 3.1 gives for a class and a model, found on demand and in the caller's own symbols."""

    family: PriorClass
    model: Model
    caller_symbols: Mapping[sp.Symbol, sp.Symbol] = field(default_factory=dict, compare=False)

    @property
    def dim(self) -> sp.Expr:
        return self.model.dim

    @property
    def where(self) -> Conditions:
        """Return the conditions under which the results hold."""
        return self.model.where

    @property
    def mean(self) -> sp.Expr:
        """Return t₀ = sup Eτ, which may be ∞."""
        return self._for_caller(self.formula("mean"))

    @property
    def linear_risk(self) -> sp.Expr:
        return self._for_caller(self.formula("linear_risk"))

    @property
    def oracle_risk(self) -> sp.Expr:
        return self._for_caller(self.formula("oracle_risk"))

    @property
    def rho_star(self) -> sp.Expr:
        return self._for_caller(self.formula("rho_star"))

    @cached_property
    def linear_rule(self) -> sp.Expr | sp.ImmutableMatrix:
        """Return the factor or matrix A of the best linear rule, A·X."""
        psi, sigma = self.model.psi, self.model.sigma
        if psi is None or sigma is None:
            return self._for_caller(self._linear)
        identity = sp.ImmutableMatrix.eye(self.dim)
        with time_limit(MATRIX_SECONDS):
            rule = identity - sigma * (sigma + TAU * psi).inv(method="DM")
            entries = list(map(self._at_mean, map(sp.factor, rule), identity))
        return sp.ImmutableMatrix(self.dim, self.dim, list(map(self._for_caller, entries)))

    @property
    def infinite_mean(self) -> Boolean:
        """Return the condition for t₀ = ∞, where X is the best linear rule and the paper's (2) fails.

        If the mean is a supremum without a closed form, this may be the equation that it is ∞.
        """
        mean, infinite = self._mean.value, self._mean.infinite
        if mean.has(Sup) and infinite is not sp.true:
            unbounded = relation(mean, "=", sp.oo)
            with suppress(*NO_VALUE), time_limit(SECONDS), work_limit(SUPREMUM_WORK):
                if not mean.free_symbols:
                    unbounded = sp.S(not enclose(mean, {}, 1).ball.is_finite())
            infinite = literal(sp.Or, [infinite, unbounded])
        return self._for_caller(infinite)

    def formula(self, name: str) -> sp.Expr:
        """Return the formula for one of QUANTITIES, in symgm's own symbols."""
        if name == "mean":
            return self._mean.cases(self._mean.value, sp.oo)
        if name == "rho_star":
            return self._rho
        return self.model.risk_factor * (self._linear if name == "linear_risk" else self._oracle.value)

    def limit(self, x: Input, to: Input) -> sp.Expr:
        """Return the limit of ρ* as x tends to `to`. SymPy's own `limit` is often wrong on such formulas."""
        return self._for_caller(self._ratio_limit(parse(x).expr, parse(to).expr).value)

    @cached_property
    def limits(self) -> tuple[LimitAtEnd, ...]:
        """Return the limits and rates of ρ* at both ends of the range of each of `_limit_symbols`."""
        ends = []
        for x in self._limit_symbols if len(self._limit_symbols) <= MAX_LIMIT_SYMBOLS else ():
            for to in self._ends(x):
                is_entangled = (to.free_symbols and len(self._limit_symbols) > 1) or to.has(sp.Min, sp.Max)
                if is_entangled or (x in self.where.integers and not to.is_infinite):
                    continue
                ratio, value, rate = self._ratio_limit(x, to), None, None
                with suppress(*NO_VALUE), time_limit(SECONDS), work_limit(LIMIT_WORK):
                    value = self._for_caller(ratio.value)
                    rate = self._for_caller(ratio.rate())
                ends.append(LimitAtEnd(self._for_caller(x), self._for_caller(to), value, rate))
        return tuple(ends)

    @cached_property
    def worst(self) -> WorstCase | None:
        """Return the supremum of ρ*, if one real symbol bounds the class or is the law's only parameter."""
        if len(self._limit_symbols) != 1 or (x := self._limit_symbols[0]) in self.where.integers:
            return None
        (low, high), allowed = self._ends(x), self.where.range_of(x)
        value = sup_node(self._rho, ParameterRange(x, low, high, allowed.low_open, allowed.high_open))
        return WorstCase(self._for_caller(x), self._for_caller(value), self._for_caller(Argmax(*value.args)))

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """Return the steps of the derivation, for a reader."""
        mean, linear, oracle, rho = map(symbol, QUANTITIES)
        steps = [
            *self._mean.steps,
            Step("The largest mean", mean, self.formula("mean")),
            Step("The best linear rule is the Bayes rule at that mean", linear, self.formula("linear_risk")),
            *self._oracle.steps,
            Step("No rule beats one that knows the prior variance", oracle, self.formula("oracle_risk")),
            Step("Theorem 3.1", rho, self._rho),
        ]
        tau = {TAU: symbol("tau")}
        return tuple(replace(step, left=put(step.left, tau), right=put(step.right, tau)) for step in steps)

    @cached_property
    def _best_member(self) -> tuple[Law, Conditions]:
        law = self.family.best
        return law, law.where & self.where

    @cached_property
    def _mean(self) -> Moment:
        """Return t₀ where it is finite, the condition under which it is not, and the steps."""
        if bounded := self.family.bounded:  # the largest mean square of a coordinate
            radius, unbounded, _ = split_infinite(bounded.radius)
            return Moment(radius**2 / (3 if bounded.unimodal else self.dim), unbounded)
        law, inside = self._best_member
        member = law_moment(law, 1, inside)
        member = member._replace(value=tidy(member.value, member.finite(inside)))
        steps = (*member.steps, Step(self._member_name, Expectation(TAU), member.cases(member.value, sp.oo)))
        infinite = self._for_some_member(member.infinite)
        if infinite is sp.true:
            return Moment(sp.S.Zero, sp.true, steps)
        where = Moment(sp.S.Zero, infinite).finite(self.where)
        found = Supremum(member.value, self.family.ranges, where, law).solve()
        value, unbounded, _ = split_infinite(found.value)
        if value == 0 and unbounded is sp.false and infinite is sp.false:
            raise InputError("τ is 0 under each law of the class, so both risks are 0 and have no ratio")
        return Moment(value, infinite | unbounded, (*steps, *found.steps))

    @property
    def _member_name(self) -> str:
        return "At the best member, by Jensen's inequality" if self.family.classes else "Under the law"

    def _for_some_member(self, condition: Boolean) -> Boolean:
        """Return the condition on the other symbols under which some member meets this one."""
        ranging = {r.symbol for r in self.family.ranges}
        if not condition.free_symbols & ranging:
            return condition
        if condition.is_Relational and condition.rel_op not in ("==", "!="):
            gap, strict = slack_of(condition)
            return positivity_condition(
                Supremum(gap, self.family.ranges, self.where).solve().value, strict, self.where
            )
        shares = [x for arg in condition.args for x in arg.free_symbols & ranging]
        unrelated = isinstance(condition, sp.And) and len(shares) == len(set(shares))
        if unrelated or isinstance(condition, sp.Or):
            return condition.func(*map(self._for_some_member, condition.args))
        raise NotComputed(f"the mean is infinite where {to_text(condition)}; give ranges that settle this")

    def _at_mean(self, function: sp.Expr, at_infinity: sp.Expr) -> sp.Expr:
        """Return the function of TAU at t₀, with the value `at_infinity` where t₀ = ∞."""
        mean = self._mean.value
        if mean.has(Sup):  # a search may find it infinite, and this form has a value there too
            return self._mean.cases(put(sp.apart(function, TAU), {TAU: mean}), at_infinity)
        cases = mean.args if isinstance(mean, sp.Piecewise) else [(mean, sp.true)]
        finite = sp.Piecewise(*((put(function, {TAU: value}), case) for value, case in cases))
        return self._mean.cases(tidy(finite, self._mean.finite(self.where)), at_infinity)

    @cached_property
    def _linear(self) -> sp.Expr:
        return self._at_mean(self.model.risk, self.model.risk_of_x)

    @cached_property
    def _oracle(self) -> Supremum:
        if self.family.bounded:
            hint = "`symgm minimax` solves classes of bounded priors"
            raise InputError(f"Theorem 3.1 is about laws of τ; {hint}")
        law, where = self._best_member
        member = self.model.mean_risk(law, where, self._member_name)
        return Supremum(member.expr, self.family.ranges, self.where, law, self.model, [*member.steps]).solve()

    @cached_property
    def _rho(self) -> sp.Expr:
        return tidy(self._linear / self._oracle.value, self.where)

    @cached_property
    def _limit_symbols(self) -> list[sp.Symbol]:
        """Return the symbols that bound the class; or else the only parameter, or all but the shapes."""
        free = (self._linear.free_symbols | self._oracle.value.free_symbols) - self.model.symbols
        ends = [end for r in self.family.ranges for end in (r.low, r.high)]
        ends += [end for term in self.family.classes for end in (term.high, term.most)]
        others = free - self._best_member[0].shapes if len(free) > 1 else free
        return sorted(free & sp.Tuple(*ends).free_symbols or others, key=str)

    def _ends(self, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        low, high, _, _ = self.where.range_of(x)
        return sp.S.Zero if low == -sp.oo and sp.Ne(x, 0) in self.where.relations else low, high

    def _ratio_limit(self, x: sp.Symbol, to: sp.Expr) -> RatioLimit:
        if x not in self.where.symbols | self._rho.free_symbols:
            raise InputError(f"{to_text(x)} is not a symbol of rho_star")
        law = self._oracle.law
        if law and law.symbols & {r.symbol for r in self.family.ranges}:
            law = None
        side = None if to.is_infinite else dict(zip(self._ends(x), "+-", strict=True)).get(to)
        return RatioLimit(self._rho, self._linear, law, self.model, x, to, side, self.where)

    def _for_caller(self, expr: sp.Basic) -> sp.Basic:
        return put(expr, self.caller_symbols) if self.caller_symbols else expr

    @property
    def _names(self) -> tuple[str, ...]:
        return QUANTITIES[:2] if self.family.bounded else QUANTITIES

    def __repr__(self) -> str:
        return "\n".join(f"{name} = {to_text(self.formula(name))}" for name in self._names)

    def _repr_latex_(self) -> str:
        rows = (f"{TYPESET[name]} &= {to_latex(self.formula(name))}" for name in self._names)
        return r"$\displaystyle\begin{aligned}" + r" \\ ".join(rows) + r"\end{aligned}$"
