"""From a formula as it was read to one that can be evaluated, and that is still as it was written.

Each bound variable first gets a name that nothing else has, so no condition or law can reach it by accident.
Then each expectation becomes its integral or sum, each derivative a formula, and each limit its value. A law
is read where its E[…] stands: in sup(E[X], (s, 0, 1)) its parameter s varies, and in E[Sum(s*X, (s, 1, 3))]
it does not.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import reduce
from typing import Any, TypeVar

import sympy as sp
from sympy.core.function import AppliedUndef

from symgm.budget import counted_cache
from symgm.errors import InputError, NotComputed, Undefined
from symgm.formula.abbreviations import spelt_out
from symgm.formula.conditions import Conditions, apart_from, whole_line
from symgm.formula.literal import add, literal, negative, provided, put, replaced, simplified
from symgm.formula.nodes import (
    Abbreviation,
    Argmax,
    Cdf,
    Deferred,
    DerivativeAt,
    Expectation,
    LawCall,
    LeadingTerms,
    Piecewise,
    Quantile,
    Root,
    RuleRisk,
    RuleShare,
    ShrinkageRisk,
    Sup,
    bound_variables,
    own_variable,
    without_open_ends,
)
from symgm.formula.read import Chain, Formula, parse_law
from symgm.formula.rewrite import relation
from symgm.formula.symbols import fresh_symbol
from symgm.formula.write.plain import to_text
from symgm.functions.distributions import TailQuantile
from symgm.heuristics.sample_points import sample_points
from symgm.laws.constraints import Constraints, is_implied
from symgm.laws.distribution import almost_surely, cases, density, probability
from symgm.laws.expectation import (
    Variables,
    including_boundary,
    joint_expectation,
    random_variables,
    weakened,
)
from symgm.laws.law import TAU, Atom, Mass
from symgm.laws.objects import from_random_variable
from symgm.laws.quantiles import allowed_probabilities, quantile
from symgm.laws.read import read_law
from symgm.laws.written import with_formulas, with_values
from symgm.numeric.calculus.operands import written_out
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.symbolic import calculus
from symgm.symbolic.calculus import PointwiseLimit, SequenceLimit, approaching, derivative_value, limit_value
from symgm.symbolic.derivatives import neighbourhood
from symgm.symbolic.domains import within
from symgm.symbolic.polynomials import as_power
from symgm.symbolic.prove import prove_sign
from symgm.symbolic.signs import signs

FEW_TERMS = 30  # of a sum that is differentiated, or taken to its limit, term by term
Resolvable = TypeVar("Resolvable", Formula, Chain)


class Closing(IntEnum):
    """Which expectations and limits get closed forms, each of which is checked against its definition."""

    NONE = 0
    INNER = 1  # limits, and expectations within integrals and the like, where quadrature would be nested
    ALL = 2


def resolve(source: Resolvable, closing: Closing = Closing.ALL) -> Resolvable:
    """Return the formula or claim with no E[…], Limit or diff left, and with its laws' conditions added."""
    sides = sp.Tuple(*source.sides) if isinstance(source, Chain) else sp.Tuple(source.written)
    resolved, where = _resolved(spelt_out(sides), source.where, closing)
    new: dict[str, Any] = {"sides": resolved.args} if isinstance(source, Chain) else {"written": resolved[0]}
    return replace(source, where=where, **new)


@counted_cache(64)  # each row of a table asks again
def _resolved(sides: sp.Tuple, stated: Conditions, closing: Closing) -> tuple[sp.Tuple, Conditions]:
    stated = plain_conditions(stated, closing)
    variables, where = random_variables(stated)
    where = _with_brought_conditions(sides, where, frozenset(variables))
    brought: list[sp.Basic] = []
    resolved = _Scope(sides, stated, where, variables, where, closing, brought=brought).resolved(sides)
    where &= Conditions(tuple(brought))
    if brought and not sample_points(where, sp.Tuple(*brought).free_symbols, 1):
        raise NotComputed("at all the values that were tried, a term of the series is 0")
    if outside := resolved.free_symbols & variables.keys():
        raise InputError(f"{min(map(str, outside))} is random, so it may only stand inside E[…]")
    return resolved, where


def plain_law(law: object, where: Conditions) -> object:
    """Return a law, with formulas for any pdf, cdf or quantile that stands in it."""
    try:
        written = parse_law(law, where.symbols) if isinstance(law, str) else from_random_variable(law)
    except InputError:
        return law  # the reader of laws has the better hint, as for gamma(2, s)
    if not (isinstance(written, sp.Basic) and written.has(LawCall)):
        return law
    return plain_conditions(where & Conditions(laws=((TAU, written),))).laws[-1][1]


def plain_conditions(stated: Conditions, closing: Closing = Closing.ALL) -> Conditions:
    """Return the conditions with formulas for the pdf, cdf and quantile that stand in them."""
    whole = sp.Tuple(*stated.relations, *(law for _, law in stated.laws))
    if not whole.has(LawCall):
        return stated
    random = frozenset(x for x, _ in stated.laws)
    plain = replace(stated, laws=()).keeping(lambda need: not need.has(LawCall))
    where = _with_brought_conditions(whole, plain, random)
    scope = _Scope(whole, plain, where, {}, where, closing)
    relations = tuple(scope.resolved(need) for need in stated.relations if need.has(LawCall))
    return where & Conditions(relations, laws=tuple((x, scope.law(law)) for x, law in stated.laws))


def _with_brought_conditions(node: sp.Basic, where: Conditions, bound: frozenset[sp.Symbol]) -> Conditions:
    """Add what the laws of pdf, cdf and quantile need of the free symbols, unless they stand in a branch."""
    if isinstance(node, sp.Piecewise) or not node.has(LawCall):
        return where
    own = {*bound_variables(node), own_variable(node)} - {None}
    for arg in node.args:
        where = _with_brought_conditions(arg, where, bound | own)
    if not isinstance(node, LawCall) or node.args[0].has(Deferred, sp.Derivative, sp.Limit):
        return where
    law = read_law(with_formulas(node.args[0], lambda f, _: simplified(f)), apart_from(where, bound), True)
    needs = Constraints(where & apart_from(law.where, bound))
    q = simplified(node.args[1])
    if isinstance(node, Quantile) and q.free_symbols and not (q.free_symbols & bound or is_costly(q)):
        for need in () if q.has(Deferred) else allowed_probabilities(law, q):
            needs.require(need, f"{to_text(node)} needs {to_text(need)}")
    return needs.where


@dataclass(frozen=True)
class _Scope:
    """A place within the `whole` formula, which has the `stated` conditions, and with its laws' the `outer`.

    `where` adds what is known of the variables that are bound here. `own` gives each name's variable, and
    `points` gives the place of each that a derivative binds.
    """

    whole: sp.Tuple
    stated: Conditions
    outer: Conditions
    variables: Variables
    where: Conditions
    closing: Closing
    own: Mapping[sp.Symbol, sp.Symbol] = field(default_factory=dict)
    points: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)
    approaching: frozenset[sp.Symbol] = frozenset()  # those that a limit binds
    brought: list[sp.Basic] | None = None  # collects conditions that the whole formula is to be given

    def resolved(self, node: sp.Basic) -> sp.Basic:
        """Return the node, which stands at this place, resolved."""
        if not node.args:
            return self.own.get(node, node)
        if isinstance(node, Abbreviation):  # as in a law's parameter
            return self.resolved(spelt_out(node))
        if node.is_Pow and node.exp == -1 and isinstance(node.base, Expectation):
            self._require_chance(node.base.event)
        if isinstance(node, Expectation):
            return self._expectation(self.resolved(node.args[0]))
        if isinstance(node, sp.Derivative):
            function = node.expr
            for x, order in node.variable_count:
                function = DerivativeAt(function, (x, x, order))
            return self.resolved(function)
        if isinstance(node, DerivativeAt):
            return self._derivative(node)
        if type(node) is sp.Limit:
            return self._limit(node)
        if isinstance(node, LawCall):
            return self._of_law(node)
        if node.is_Add and (found := self._with_upper_tail(node)) is not None:
            return found
        if isinstance(node, LeadingTerms):
            return self._series(node)
        if isinstance(node, RuleShare | RuleRisk):
            raise InputError(
                f"{node.name} needs a law or a class: give table, plot or check one, "
                'as in --law "Poisson(2)". '
                "The risk of a rule that you write yourself is shrinkage_risk(h, s, p, lambda)"
            )
        if isinstance(node, ShrinkageRisk):
            return self._shrinkage_risk(node)
        if isinstance(node, Sup | Argmax) and node.variables[0] in self.outer.integers:
            if not self._takes_conditions(node):
                raise NotComputed(
                    f"does the supremum run over whole numbers? Its {node.variables[0]} needs its own name"
                )
            return self._over_whole_numbers(node)
        if isinstance(node, Root) and node.variables[0] in self.outer.integers:
            raise NotComputed(f"findroot runs over the reals, but {node.variables[0]} is said to be whole")
        if bound_variables(node) and not isinstance(node, sp.Limit):
            return self._over_range(node)
        args = [self.resolved(arg) for arg in node.args]
        return node if tuple(args) == node.args else literal(node.func, args)

    def law(self, written: sp.Expr) -> sp.Expr:
        """Return a written law with its formulas resolved."""
        own = {t: sp.Dummy(t.name, real=True) for t in map(own_variable, written.atoms(AppliedUndef)) if t}

        def formula(f: sp.Basic, call: AppliedUndef | None) -> sp.Basic:
            if call is None or not (t := own_variable(call)):
                return simplified(self.resolved(f))
            inside = whole_line([own[t]])
            if f == call.args[0] and len(limits := call.args[1].args) == 3:
                low, high = (simplified(self.resolved(end)) for end in limits[1:])
                inside &= within(call.name == "Mass", (own[t], low, high))
            scope = replace(self, where=self.where & inside, own={**self.own, t: own[t]})
            return simplified(scope.resolved(f))

        return with_formulas(written, formula)

    def _of_law(self, node: LawCall, is_upper: bool = False) -> sp.Expr:
        """Return a pdf, a cdf or a quantile, with no value where the law's conditions may fail."""
        written, x = self.law(node.args[0]), self.resolved(node.args[1])
        if simplified(x).has(sp.nan, sp.zoo):
            return sp.nan
        free = sp.Tuple(written, x).free_symbols & self.variables.keys()
        known = reduce(Conditions.__and__, (almost_surely(self.variables[y], y) for y in free), self.where)
        law = read_law(written, known, signed=True)
        needs = [need for need in law.where.relations if need not in known.relations]
        needs += [
            relation(n, "=", literal(sp.floor, [n])) for n in sp.ordered(law.where.integers - known.integers)
        ]
        if isinstance(node, Quantile):
            needs += allowed_probabilities(law, x)
            if cases(known, (sp.S.One, literal(sp.And, needs))) is sp.nan:
                raise Undefined(
                    f"{to_text(node)} has no value: no least x has so large a probability below it"
                )
            value = quantile(law, x, law.where)
        elif isinstance(node, Cdf):
            value = probability(law, ">" if is_upper else "<=", x, law.where, closed=bool(self.closing))
        else:
            value = density(law, x, law.where)
        return cases(known, (value, literal(sp.And, needs)))

    def _with_upper_tail(self, total: sp.Add) -> sp.Expr | None:
        """Return a sum that holds 1 − cdf with the upper tail for it, since that keeps its digits."""
        for term in total.args if total.args[0].is_Rational and total.args[0] > 0 else ():
            if isinstance(lower := negative(term), Cdf):
                rest = (self.resolved(x) for x in total.args if x is not term)
                return add(-sp.S.One, *rest, self._of_law(lower, is_upper=True))
        return None

    def _require_chance(self, given: sp.Basic | None) -> None:
        """Refuse to condition on the value of a continuous variable, an event that has no probability."""
        for test in (
            test for test in sp.And.make_args(sp.true if given is None else given) if isinstance(test, sp.Eq)
        ):
            for x in sp.ordered(test.free_symbols & self.variables.keys()):
                if not any(isinstance(part, Atom | Mass) for part in self.variables[x].parts):
                    how = "weight by the density there, as in E[Y*pdf(LAW, c)]/E[pdf(LAW, c)]"
                    raise NotComputed(f"{x} is continuous, so {to_text(test)} has no probability; {how}")

    def _binding(self, x: sp.Symbol, always_new: bool = False) -> tuple[sp.Symbol, "_Scope"]:
        """Return the variable for a bound name, which is the name if nothing else has it, and its scope."""
        taken = self.whole.free_symbols | self.stated.symbols | self.where.all_symbols
        own = fresh_symbol([x.name], self.whole, *taken) if always_new or x in taken else x
        return own, replace(self, where=self.where & whole_line([own]), own={**self.own, x: own})

    def _within(self, more: Conditions, **changes: Any) -> "_Scope":
        closing = Closing.ALL if self.closing else Closing.NONE
        return replace(self, where=self.where & more, closing=closing, **changes)

    def _over_range(self, node: sp.Expr) -> sp.Expr:
        if len(node.limits[0]) != 3:
            raise InputError(f"{node} needs both of its limits")
        x, *ends = node.limits[0]
        (own, scope), (low, high) = self._binding(x), map(self.resolved, ends)
        is_discrete = isinstance(node, sp.Sum | sp.Product)
        first, last = simplified(low), simplified(high)
        if isinstance(node, Sup | Argmax | Root):  # whose range holds its ends, as a sum's does
            inside = replace(within(True, (own, first, last)), integers=frozenset())
        else:
            inside = within(is_discrete, (own, first, last))
            if -1 in signs(last - first + int(is_discrete), self.where):
                inside = replace(inside, relations=())  # the range may run backwards
        function = scope._within(inside).resolved(node.function)
        is_point = isinstance(node, Sup) and low == high and not low.is_infinite
        found = replaced(function, {own: low}) if is_point else node.func(function, (own, low, high))
        is_slow = self.closing is Closing.ALL and function.has(TailQuantile)  # by quadrature, near 0 and 1
        return calculus.with_closed_forms(found, self.where) if is_slow else found

    def _takes_conditions(self, node: sp.Expr) -> bool:
        """Tell whether conditions on the name that the node binds can only be meant for its variable."""
        [x] = bound_variables(node)
        in_law = node.has(Expectation) and any(x in law.free_symbols for _, law in self.stated.laws)
        return in_law or (x not in self.whole.free_symbols and x not in self.own)

    def _over_whole_numbers(self, node: Sup | Argmax) -> sp.Expr:
        """Restate a supremum over whole numbers as one of a function of floor(x) over the reals."""
        (function, low_open, high_open), (x, low, high) = without_open_ends(node), node.limits[0]
        (own, scope), low, high = self._binding(x), self.resolved(low), self.resolved(high)
        low = add(literal(sp.floor, [low]), sp.S.One) if low_open else literal(sp.ceiling, [low])
        high = add(literal(sp.ceiling, [high]), -sp.S.One) if high_open else literal(sp.floor, [high])
        low, high = (simplified(end) if simplified(end).is_infinite else end for end in (low, high))
        function = scope._within(within(True, (own, simplified(low), simplified(high)))).resolved(function)
        whole = literal(sp.floor, [own])
        fall = [whole, negative(own)] if isinstance(node, Argmax) else []  # so that its peak is whole
        return node.func(add(replaced(function, {own: whole}), *fall), (own, low, high))

    def _limit(self, node: sp.Limit) -> sp.Expr:
        function, x, to, side = node.args
        (own, scope), to = self._binding(x), self.resolved(to)
        is_whole = x in self.outer.integers and self._takes_conditions(node)
        bounds = self.outer.bounds_on(x) if self._takes_conditions(node) and str(side) == "+-" else ()
        sides = {op[0] for op, end in bounds if op[0] in "<>" and end == simplified(to)}
        side = {">": "+", "<": "-"}[sides.pop()] if len(sides) == 1 else str(side)
        whole = Conditions(integers=frozenset([own] if is_whole and to.is_infinite else []))
        near = approaching(own, simplified(to), side, sp.S.Half) & whole
        function = scope._within(near, approaching=self.approaching | {own}).resolved(function)
        function = written_out(function, own, {}, FEW_TERMS)
        pointwise = (SequenceLimit if near.integers else PointwiseLimit)(function, own, to, side)
        return limit_value(pointwise, self.where) if self.closing else pointwise

    def _series(self, node: LeadingTerms) -> sp.Expr:
        function, x, to, count = node.args
        (own, scope), to = self._binding(x, always_new=True), self.resolved(to)
        whole = Conditions(integers=frozenset([own] if x in self.where.integers and to.is_infinite else []))
        near = approaching(own, simplified(to), "+", sp.S.Half) & whole
        scope = replace(scope, closing=Closing.ALL, approaching=self.approaching | {own})
        function = written_out(scope._within(near).resolved(function), own, {}, FEW_TERMS)
        terms = calculus.series(function, own, simplified(to), int(count), self.where & whole)
        return replaced(self._without_zero_terms(terms, own), {own: self.resolved(x)})

    def _without_zero_terms(self, terms: sp.Expr, x: sp.Symbol) -> sp.Expr:
        """Keep a series to the parameters at which none of its terms is 0, since others would move up."""
        if isinstance(terms, sp.Piecewise):
            branches = (
                (replace(self, brought=None)._without_zero_terms(f, x), test) for f, test in terms.args
            )
            return Piecewise(*branches)
        parts = (part for term in sp.Add.make_args(simplified(terms)) for part in sp.Mul.make_args(term))
        bases = dict.fromkeys(base for base, n in map(as_power, parts) if not (base.has(x) or n.is_negative))
        needs = [relation(a, "!=", sp.S.Zero) for a in bases if a.free_symbols and 0 in signs(a, self.where)]
        needs = [need for need in needs if not prove_sign(need.lhs**2, self.where, strict=True)]
        if self.brought is None or not sp.Tuple(*needs).free_symbols <= self.whole.free_symbols:
            return provided(terms, needs)
        self.brought.extend(needs)
        return terms

    def _shrinkage_risk(self, node: ShrinkageRisk) -> sp.Expr:
        from symgm.laws.rule_risk import risk_formula

        x, *rest = node.limits[0]
        (own, scope), (dim, noncentrality) = self._binding(x), map(self.resolved, rest)
        share = scope._within(within(False, (own, sp.S.Zero, sp.oo))).resolved(node.function)
        return risk_formula(share, own, dim, noncentrality, self.where, self.closing >= Closing.INNER)

    def _derivative(self, node: DerivativeAt) -> sp.Expr:
        x, at, order = node.limits[0]
        if not order.is_Integer:
            raise InputError(f"the order of a derivative must be a number, not {order}")
        (own, scope), at = self._binding(x, always_new=True), self.resolved(at)
        scope = replace(scope, where=neighbourhood(scope.where, own, at), points={**self.points, own: at})
        if x in self.variables:  # an inner E[…] averages over it afresh
            means = {mean: self.resolved(mean) for mean in node.function.atoms(Expectation)}
            node = node.func(replaced(node.function, means), *node.limits)
        function = written_out(scope.resolved(node.function), own, {}, FEW_TERMS)
        resolved = DerivativeAt(function, (own, at, order))
        is_numerical = any(is_enclosed(x) and own in x.free_symbols for x in sp.preorder_traversal(function))
        return resolved if is_numerical else derivative_value(resolved, self.where)

    def _expectation(self, f: sp.Expr) -> sp.Expr:
        laws = tuple((x, with_values(law, self.own)) for x, law in self.stated.laws if x not in self.own)
        if not self.stated.laws:
            raise InputError(
                f"{to_text(Expectation(f))} needs a law in the conditions, such as tau ~ Poisson(lambda)"
            )
        variables, where = self.variables, self.where
        if laws != self.stated.laws:
            variables, where = random_variables(replace(where, laws=laws))
        if not f.free_symbols & variables.keys():
            return f
        if whole := [x for x, own in self.own.items() if own in where.integers - self.where.integers]:
            raise InputError(f"{whole[0]} may leave the values that its law allows")
        unmet = []
        for need in [need for need in where.relations if need not in self.where.relations]:
            if self._is_met(need):
                continue
            if (weak := relation(need.gts, ">=", need.lts)) != need and self._is_met(weak):
                if (wider := including_boundary(variables, need)) is not None:
                    variables, where = wider, weakened(where, need)
                    continue
            elif not self._at_points(need).has(*self.approaching):
                names = (x.name for x, own in self.own.items() if self._at_points(need).has(own))
                name = min(names, default="a parameter")
                raise InputError(f"{name} may leave the values that its law allows")
            unmet.append(need)
        inner, outer = self.closing >= Closing.INNER, self.closing is Closing.ALL
        return provided(joint_expectation(f, variables, where, inner, outer), unmet)

    def _is_met(self, need: sp.Basic) -> bool:
        """Tell whether a law's condition holds throughout the ranges of the bound variables."""
        return need.rel_op == "!=" or is_implied(self._at_points(need), self.where)

    def _at_points(self, need: sp.Basic) -> sp.Basic:
        """Return the condition at the points where derivatives are taken, since it matters only there."""
        sides = sp.Tuple(*need.args)
        for x, at in reversed(list(self.points.items())):
            sides = put(sides, {x: at})
        return need.func(*sides, evaluate=False)
