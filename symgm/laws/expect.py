"""Expectations: in closed form where a rule gives one, and otherwise as their definitions."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, TypeVar

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from symgm.errors import InputError
from symgm.formula.build import relation, uncancelled
from symgm.formula.conditions import Conditions
from symgm.formula.functions import Expectation, Naught, divergent_parts
from symgm.formula.read import Chain, Formula
from symgm.formula.text import to_text
from symgm.laws.law import Atom, Density, Law, Mass, Part, put
from symgm.laws.needs import gap_of
from symgm.laws.read import read_law
from symgm.symbolic.closed import Closed, closed_form
from symgm.symbolic.limits import resolve_limits
from symgm.symbolic.prove import prove_sign
from symgm.symbolic.rules.search import outermost

Resolvable = TypeVar("Resolvable", Formula, Chain)


def expect(part: Part, f: sp.Expr, tau: sp.Symbol, where: Conditions, sympy: bool = True) -> Closed:
    """E f(τ) under one part. Integrals and sums are left in where no rule applies."""
    definition = part.expectation(f, tau, where)
    nodes = [] if isinstance(part, Atom) else outermost(definition)
    found = {node: closed for node in nodes if (closed := closed_form(node, where, sympy))}
    steps = tuple(step for closed in found.values() for step in closed.steps)
    return Closed(put(definition, {node: closed.expr for node, closed in found.items()}), steps)


def resolve(source: Resolvable, closed: bool = True) -> Resolvable:
    """The same, with each E[…] and Limit replaced by what can be evaluated, under the laws' own conditions.

    With `closed` false, the outermost integral or sum stays as its definition. Variables are independent,
    except that a law's parameter may itself have a law.
    """
    sides = source.sides if isinstance(source, Chain) else (source.expr,)
    laws, where = _laws(source.where)
    resolved = []

    def averaged(expr: sp.Expr, closed: bool) -> sp.Expr:
        if not expr.has(Expectation):
            return expr
        args = [averaged(arg, closed) for arg in expr.args]
        if isinstance(expr, Expectation):
            return _expectation(args[0], laws, where, closed)
        is_arithmetic = expr.is_Add or expr.is_Mul or expr.is_Pow  # in which E[X] can cancel against E[Y]
        return uncancelled(put(expr, dict(zip(expr.args, args, strict=True))), args if is_arithmetic else ())

    for side in sides:
        binders = [node for node in side.atoms(ExprWithLimits) if node.has(Expectation, *laws)]
        for node in binders:
            _check_binder(node, laws, where)
        value = side.xreplace({node: averaged(node, True) for node in binders if node.has(Expectation)})
        value = averaged(value, closed)
        if outside := value.free_symbols & laws.keys():
            raise InputError(f"{min(map(str, outside))} is random, so it may only stand inside E[…]")
        resolved.append(resolve_limits(value, where))
    new: dict[str, Any] = {"sides": tuple(resolved)} if isinstance(source, Chain) else {"expr": resolved[0]}
    return replace(source, where=where, **new)


def _laws(stated: Conditions) -> tuple[dict[sp.Symbol, Law], Conditions]:
    """Each variable's law, before those of its parameters; and the conditions on what is not random."""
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


def _check_binder(node: ExprWithLimits, laws: dict[sp.Symbol, Law], where: Conditions) -> None:
    """An integral, sum or supremum may run over a law's parameter, as far as the law allows."""
    for x, low, high in node.limits:
        if x in laws:
            raise InputError(f"{x} has a law, so {to_text(node)} needs another name for its variable")
        values = (Mass if isinstance(node, sp.Sum) else Density)(sp.S.One, low, high)
        for law in (law for tau, law in laws.items() if x in law.symbols and node.has(tau)):
            _check_parameter(law, x, Law((values,)), apart_from(where, {x}))


def apart_from(where: Conditions, variables: Collection[sp.Symbol]) -> Conditions:
    relations, domain = (
        tuple(
            need for need in group if not (need.free_symbols.intersection(variables) or need.has(Expectation))
        )
        for group in (where.relations, where.domain)
    )
    return Conditions(relations, where.integers.difference(variables), domain=domain)


def _expectation(f: sp.Expr, laws: dict[sp.Symbol, Law], where: Conditions, closed: bool) -> sp.Expr:
    """One variable at a time. If another cancels on the way, as Y does in X/Y, E|f| must be finite too."""
    if not laws:
        raise InputError(f"E[{to_text(f)}] needs a law in the conditions, such as tau ~ Poisson(lambda)")
    mean, cancels = _iterated(f, laws, where, closed)
    if not cancels:
        terms = f.args if f.is_Add and len(laws) > 1 else ()
        f = sp.Add(*(term for term in terms if _iterated(term, laws, where, False, False)[1]))
    if f == 0 or any(prove_sign(sign * f, where & _signs(laws, laws, where)) for sign in (1, -1)):
        return mean
    tau = next(x for x in laws if x in f.free_symbols)
    rest, own = f.as_independent(tau, as_Add=False)
    if not (own.free_symbols | laws[tau].symbols) & (laws.keys() - {tau}):  # the factors are independent
        return mean + Naught(_expectation(rest, laws, where, closed))
    square = _iterated(f**2, laws, where, True, False)[0]  # which is likelier to have a closed form
    if square.has(sp.oo, sp.zoo, sp.nan) or any(divergent_parts(square)):
        return mean + Naught(_iterated(sp.Abs(f), laws, where, closed, False)[0])
    return mean


def _signs(variables: Collection[sp.Symbol], laws: dict[sp.Symbol, Law], where: Conditions) -> Conditions:
    above_0 = (x for x in variables if all(prove_sign(p.value, where & p.support) for p in laws[x].parts))
    return Conditions(tuple(relation(x, ">=", sp.S.Zero) for x in above_0))


def _iterated(
    f: sp.Expr, laws: dict[sp.Symbol, Law], where: Conditions, closed: bool, sympy: bool = True
) -> tuple[sp.Expr, bool]:
    """The mean, and whether some variable cancelled before its turn."""
    cancels = False
    for tau, law in laws.items():
        if tau in f.free_symbols:
            others = [x for x in laws if x != tau]
            known = where & law.where & _signs(others, laws, where)
            outer = (f.free_symbols | law.symbols).intersection(others)  # nested quadrature is slow
            values = [
                expect(part, f, tau, known, sympy).expr
                if closed or outer
                else part.expectation(f, tau, known)
                for part in law.parts
            ]
            f = sp.Add(*(part.weight * value for part, value in zip(law.parts, values, strict=True)))
            cancels |= not outer <= f.free_symbols
    return f, cancels
