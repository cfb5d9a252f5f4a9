"""Expectations: in closed form where a rule gives one, and otherwise as their definitions.

Several variables are averaged out one at a time, which the theorems of Tonelli and Fubini allow if the
integrand has one sign or E|f| is finite.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import sympy as sp

from symgm.budget import counted_cache
from symgm.errors import NO_VALUE, InputError
from symgm.formula.conditions import Conditions, apart_from, whole_line
from symgm.formula.literal import add, put, simplified, where_defined
from symgm.formula.nodes import bound_variables
from symgm.formula.rewrite import relation
from symgm.formula.write.plain import to_text
from symgm.functions.distributions import chance
from symgm.heuristics.cross_checks import agree
from symgm.laws.constraints import slack_of
from symgm.laws.distribution import almost_surely, weighted
from symgm.laws.events import by_distribution, is_indicator, with_sums_merged
from symgm.laws.law import TAU, Atom, Density, Law, Mass, Part
from symgm.laws.read import read_law
from symgm.numeric.compile import is_costly
from symgm.symbolic.calculus import with_closed_forms
from symgm.symbolic.closed import closed_form
from symgm.symbolic.prove import prove_sign
from symgm.symbolic.steps import Closed

BOUNDARY_POINTS, BOUNDARY_DIGITS = 3, 10  # for checking the mass on the boundary of a law's domain

Variables = Mapping[sp.Symbol, Law]  # each random variable comes before those in its law's parameters


def part_expectation(part: Part, f: sp.Expr, where: Conditions, sympy: bool) -> Closed:
    """Return the mean of f(TAU) under one part, with its integral or sum left in if it has no closed form.

    `sympy` allows SymPy's integrator, whose results are only checked at points and must not enter a proof.
    """
    definition = simplified(part.expectation(f, TAU, where))
    found = None if isinstance(part, Atom) else closed_form(definition, where, sympy)
    return found or Closed(definition, ())


@counted_cache(64)
def random_variables(stated: Conditions) -> tuple[Variables, Conditions]:
    """Return each random variable's law, and the conditions on the other symbols, the laws' own included."""
    written = dict(stated.laws)
    if len(written) < len(stated.laws):
        raise InputError("a variable may have only one law")
    if clash := Conditions(stated.relations, stated.integers).symbols & written.keys():
        name = min(map(str, clash))
        raise InputError(f"{name} has a law, so it cannot have other conditions; see Truncated")
    where, laws = apart_from(replace(stated, laws=()), written), {}
    where &= whole_line(written)  # so that they may be negative
    waiting = {}
    for x, source in written.items():
        waiting[x] = read_law(source, where, signed=True)
        where = waiting[x].where
    while waiting:
        # An event in a continuous variable has a smoother chance, so those are averaged out first.
        ready = [x for x in waiting if not any(x in law.symbols for law in waiting.values())]
        if not ready:
            raise InputError(f"the law of {min(map(str, waiting))} depends on itself")
        x = max(ready, key=lambda x: any(isinstance(part, Density) for part in waiting[x].parts))
        laws[x] = waiting.pop(x)
    where = apart_from(where, written)
    for tau in laws:
        for x in laws[tau].symbols & laws.keys():
            laws[tau] = _for_parameter(laws[tau], x, laws[x], where)
    return laws, where


def _for_parameter(law: Law, x: sp.Symbol, own: Law, where: Conditions) -> Law:
    """Return the law for a parameter x with the law `own`. Raise InputError if x may leave its domain."""
    error = InputError(f"{x} may leave the values that {to_text(law.written)} allows")
    for part in own.parts:
        inside = where & part.support
        if x in law.where.integers and not inside.assumed(part.value)[0].is_integer:
            raise error
        for need in [need for need in law.where.relations if need.has(x) and need.rel_op != "!="]:
            gap, strict = slack_of(need)
            if not (need.has(sp.oo, -sp.oo) or prove_sign(gap := put(gap, {x: part.value}), inside, strict)):
                if not (prove_sign(gap, inside) and (wider := including_boundary({x: law}, need))):
                    raise error
                law = wider[x]
    return law


def including_boundary(laws: Variables, need: sp.Basic) -> Variables | None:
    """Return the laws with the strict inequality `need` made weak, or None if one is no law on its boundary.

    Binomial(0, p) and Poisson(0) have mass 1, and Gamma(0, 1) has not. As with a user's own law, the caller's
    premise is checked at sample points, and only refused.
    """
    edge = Conditions((relation(need.lhs, "=", need.rhs),))
    for law in (law for law in laws.values() if need in law.where.relations):
        others = Conditions(tuple(x for x in law.where.relations if x != need), law.where.integers)
        with suppress(*NO_VALUE):
            mass = law.expectation(sp.S.One, TAU)
            if agree(mass, sp.S.One, others & edge, BOUNDARY_POINTS, BOUNDARY_DIGITS):
                continue
        return None
    return {x: replace(law, where=weakened(law.where, need)) for x, law in laws.items()}


def weakened(where: Conditions, need: sp.Basic) -> Conditions:
    """Return the conditions with ≥ in place of the strict inequality `need`."""
    weak = relation(need.gts, ">=", need.lts)
    return replace(where, relations=tuple(weak if x == need else x for x in where.relations))


def joint_expectation(f: sp.Expr, laws: Variables, where: Conditions, inner: bool, outer: bool) -> sp.Expr:
    """Return E[f], with closed forms for the `inner` variables and for the `outer` one, as these ask.

    Variables are independent, except that a law's parameter may itself have a law. Averaging one of them out
    can hide that E|f| is infinite, as with X/Y for normal variables, so that must be finite too.
    """
    mean = _iterated(f, laws, where, inner, outer)[0]
    known = where & _nonnegative(laws, laws, where)
    groups = sp.sift(sp.Add.make_args(simplified(f)), lambda term: frozenset(term.free_symbols & laws.keys()))
    if (
        len(groups.keys() - {frozenset()}) > 1
        and _may_be_infinite(mean)
        and not _has_one_sign(simplified(f), known)
    ):
        # An infinite mean over one variable swallows the terms in the others, even if theirs is −∞.
        return add(*(joint_expectation(sp.Add(*own), laws, where, inner, outer) for own in groups.values()))
    terms = [term for term in sp.Add.make_args(simplified(f)) if _is_joint(term, laws)]
    if not terms or _has_one_sign(simplified(f), known):  # by Tonelli's theorem
        return mean
    signed = [term for term in terms if _has_one_sign(term, known)]
    means = (simplified(_iterated(term, laws, where, True, True)[0]) for term in signed)
    may_cancel = any(x.has(sp.oo, -sp.oo, sp.zoo, sp.nan, sp.Integral, sp.Sum) for x in means)
    f = simplified(f) if may_cancel else sp.Add(*(term for term in terms if term not in signed))
    if f == 0:
        return mean
    tau = next(x for x in laws if x in f.free_symbols)
    rest, own = f.as_independent(tau, as_Add=False)
    if not (own.free_symbols | laws[tau].symbols) & (laws.keys() - {tau}):  # the factors are independent
        return where_defined(mean, joint_expectation(rest, laws, where, inner, outer))
    square = simplified(_iterated(f**2, laws, where, True, True)[0])  # likelier to have a closed form
    is_unknown = square.has(sp.Integral, sp.Sum)
    if _iterated(f, laws, where, True, False)[1] if is_unknown else square.has(sp.oo, sp.zoo, sp.nan):
        return where_defined(mean, _iterated(sp.Abs(f), laws, where, inner, outer)[0])
    return mean


def _may_be_infinite(value: sp.Basic) -> bool:
    parts = value.args[:1] if bound_variables(value) else value.args
    return value in (sp.oo, -sp.oo) or any(map(_may_be_infinite, parts))


def _has_one_sign(f: sp.Expr, where: Conditions) -> bool:
    return any(prove_sign(sign * f, where) for sign in (1, -1))


def _is_joint(f: sp.Expr, laws: Variables) -> bool:
    """Tell whether, once one variable is averaged out, another with infinitely many values is left."""
    symbols, involved = set(f.free_symbols), []
    for x, law in laws.items():
        if x in symbols:
            symbols |= law.symbols
            involved.append(law)
    parts = (part for law in involved[1:] for part in law.parts)
    return not all(isinstance(x, Atom) or (isinstance(x, Mass) and (x.high - x.low).is_finite) for x in parts)


def _nonnegative(variables: Collection[sp.Symbol], laws: Variables, where: Conditions) -> Conditions:
    """Return x ≥ 0 for each of the variables whose law is proved to make it so."""
    above_0 = (x for x in variables if all(prove_sign(p.value, where & p.support) for p in laws[x].parts))
    return Conditions(tuple(relation(x, ">=", sp.S.Zero) for x in above_0))


def _iterated(
    f: sp.Expr, laws: Variables, where: Conditions, inner: bool, outer: bool
) -> tuple[sp.Expr, bool]:
    """Return the iterated mean, and whether some variable cancelled before its turn."""
    cancels, is_event = False, is_indicator(f)
    f, laws = with_sums_merged(f, laws, where) if inner and is_event else (f, laws)
    left = dict(laws)
    while left:
        tau = _easiest(f, left) if is_event else next(iter(left))
        law = left.pop(tau)
        if tau in f.free_symbols:
            others = [x for x in laws if x != tau]
            known = where & law.where & _nonnegative(others, laws, where)
            waiting = (f.free_symbols | law.symbols).intersection(others)
            closed = inner if waiting else outer
            sure = reduce(Conditions.__and__, (almost_surely(laws[x], x) for x in waiting), known)
            found = by_distribution(f, tau, law, sure) if closed else None
            f = add(*(_share(part, f, tau, sure, closed) for part in law.parts)) if found is None else found
            f = chance(f) if is_event and closed and waiting and is_costly(f) else f
            cancels |= not waiting <= simplified(f).free_symbols
    return f, cancels


def _easiest(f: sp.Expr, laws: Variables) -> sp.Symbol:
    """Return the variable to average an event over: a continuous one, in as few relations as may be."""

    def effort(x: sp.Symbol) -> tuple[bool, int]:
        is_discrete = not any(isinstance(part, Density) for part in laws[x].parts)
        return is_discrete, f.count(x)

    return min((x for x in laws if not any(x in law.symbols for law in laws.values())), key=effort)


def _share(part: Part, f: sp.Expr, tau: sp.Symbol, where: Conditions, closed: bool) -> sp.Expr:
    value = part.expectation(f, tau, where)
    if not closed or isinstance(part, Atom):
        return weighted(part, value, where)
    return weighted(part, with_closed_forms(value, where), where, is_final=True)
