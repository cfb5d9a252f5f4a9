"""Expectations: in closed form where a rule gives one, and otherwise as their definitions."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache

import sympy as sp

from symgm.errors import InputError
from symgm.formula.conditions import Conditions, apart_from
from symgm.formula.functions import Piecewise, divergent_parts
from symgm.formula.literal import add, multiply, put, simplified, where_defined
from symgm.formula.rewrite import relation
from symgm.formula.text import to_text
from symgm.laws.law import Atom, Law, Part
from symgm.laws.needs import gap_of
from symgm.laws.read import read_law
from symgm.symbolic.closed import Closed, partly_closed, with_closed_forms
from symgm.symbolic.prove import prove_sign
from symgm.symbolic.signs import signs

Variables = Mapping[sp.Symbol, Law]  # each random variable comes before those in its law's parameters


def expect(part: Part, f: sp.Expr, tau: sp.Symbol, where: Conditions, sympy: bool = True) -> Closed:
    """E f(τ) under one part. Integrals and sums are left in where no rule applies."""
    definition = simplified(part.expectation(f, tau, where))
    return Closed(definition, ()) if isinstance(part, Atom) else partly_closed(definition, where, sympy)


@lru_cache(maxsize=64)
def random_variables(stated: Conditions) -> tuple[Variables, Conditions]:
    """Each variable's law, and the conditions on what is not random, with those that the laws need."""
    written = dict(stated.laws)
    if len(written) < len(stated.laws):
        raise InputError("a variable may have only one law")
    if clash := Conditions(stated.relations, stated.integers).symbols & written.keys():
        raise InputError(
            f"{min(map(str, clash))} has a law, so it cannot have other conditions; see Truncated"
        )
    where, laws = apart_from(replace(stated, laws=()), written), {}
    waiting = {}
    for x, source in written.items():
        waiting[x] = read_law(source, where, signed=not x.name.startswith("tau"))
        where = waiting[x].where
    while waiting:
        x = next((x for x in waiting if not any(x in law.symbols for law in waiting.values())), None)
        if x is None:
            raise InputError(f"the law of {min(map(str, waiting))} depends on itself")
        laws[x] = waiting.pop(x)
    where = apart_from(where, written)
    for law in laws.values():
        for x in law.symbols & laws.keys():
            _check_parameter(law, x, laws[x], where)
    return laws, where


def _check_parameter(law: Law, x: sp.Symbol, own: Law, where: Conditions) -> None:
    """A parameter x that varies over the support of `own` must stay within what `law` needs of it."""
    gaps = [gap_of(need)[0] for need in law.where.relations if need.has(x) and need.rel_op != "!="]
    for part in own.parts:
        inside = where & part.support
        whole = x not in law.where.integers or inside.assumed(part.value)[0].is_integer
        if not (whole and all(prove_sign(put(gap, {x: part.value}), inside) for gap in gaps)):
            raise InputError(f"{x} may leave the values that {to_text(law.written)} allows")


def expectation(f: sp.Expr, laws: Variables, where: Conditions, inner: bool, outer: bool) -> sp.Expr:
    """E[f], one variable at a time, with closed forms for the `inner` ones and for the `outer` one.

    Variables are independent, except that a law's parameter may itself have a law. If one of them cancels
    before its turn, as Y does in X/Y, then E|f| must be finite too.
    """
    mean, cancels = _iterated(f, laws, where, inner, outer)
    f = simplified(f)
    if not cancels:
        terms = f.args if f.is_Add and len(laws) > 1 else ()
        f = sp.Add(*(term for term in terms if _iterated(term, laws, where, inner, False)[1]))
    is_bounded = all(isinstance(part, Atom) for x in f.free_symbols & laws.keys() for part in laws[x].parts)
    if is_bounded or any(prove_sign(sign * f, where & _signs(laws, laws, where)) for sign in (1, -1)):
        return mean
    tau = next(x for x in laws if x in f.free_symbols)
    rest, own = f.as_independent(tau, as_Add=False)
    if not (own.free_symbols | laws[tau].symbols) & (laws.keys() - {tau}):  # the factors are independent
        return where_defined(mean, expectation(rest, laws, where, inner, outer))
    square = _iterated(f**2, laws, where, True, True)[0]  # which is likelier to have a closed form
    if square.has(sp.oo, sp.zoo, sp.nan) or any(divergent_parts(square)):
        return where_defined(mean, _iterated(sp.Abs(f), laws, where, inner, outer)[0])
    return mean


def _signs(variables: Collection[sp.Symbol], laws: Variables, where: Conditions) -> Conditions:
    above_0 = (x for x in variables if all(prove_sign(p.value, where & p.support) for p in laws[x].parts))
    return Conditions(tuple(relation(x, ">=", sp.S.Zero) for x in above_0))


def _iterated(
    f: sp.Expr, laws: Variables, where: Conditions, inner: bool, outer: bool
) -> tuple[sp.Expr, bool]:
    """The mean, and whether some variable cancelled before its turn."""
    cancels = False
    for tau, law in laws.items():
        if tau in f.free_symbols:
            others = [x for x in laws if x != tau]
            known = where & law.where & _signs(others, laws, where)
            waiting = (f.free_symbols | law.symbols).intersection(others)
            f = add(*(_weighted(part, f, tau, known, inner if waiting else outer) for part in law.parts))
            cancels |= not waiting <= simplified(f).free_symbols
    return f, cancels


def _weighted(part: Part, f: sp.Expr, tau: sp.Symbol, where: Conditions, closed: bool) -> sp.Expr:
    """One part's share of the mean. A part that has no weight has none, whatever f is there."""
    value = part.expectation(f, tau, where)
    if closed and not isinstance(part, Atom):
        value = with_closed_forms(value, where)
    if simplified(value).has(sp.nan, sp.zoo, sp.I) and 0 in signs(part.weight, where):
        return Piecewise((sp.S.Zero, relation(part.weight, "=", sp.S.Zero)), (value, sp.true))
    return multiply(part.weight, value)
