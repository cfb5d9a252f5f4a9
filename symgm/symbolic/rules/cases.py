"""Splitting the parameters into cases, each with a closed form of its own.

There are two reasons to. A rule may ask for a sign that the conditions leave open. Or the general result
may divide by something that can vanish, as when two poles coincide; that case is then solved afresh.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symgm.errors import Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.nodes import Piecewise
from symgm.formula.rewrite import REVERSED, relation
from symgm.functions.engines import ZERO
from symgm.numeric.exact import Point, exactly_at
from symgm.symbolic.domains import put_in, within
from symgm.symbolic.inverse import isolate
from symgm.symbolic.polynomials import coefficients_in, factored, factors, is_zero
from symgm.symbolic.prove.signs import Impossible, Known
from symgm.symbolic.rules.general import divergence
from symgm.symbolic.rules.problem import NoRule, OpenSign
from symgm.symbolic.rules.strategy import by_tails, rewrite_fully
from symgm.symbolic.rules.values import INFINITE
from symgm.symbolic.signs import signs
from symgm.symbolic.steps import Closed, Step
from symgm.symbolic.tidy import split_powers, tidy

MAX_SPLITS = 5  # into cases, one within another


class Case(NamedTuple):
    """Where the tests hold, the integral or sum is `node`, which equals `closed` under `where`."""

    tests: tuple[Boolean, ...]
    node: sp.Expr
    where: Conditions
    closed: Closed
    eliminated: tuple[Point, ...] = ()  # the substitutions that led to `node`, in order

    @property
    def is_open(self) -> bool:
        """Whether the case is more than a null set."""
        return all(test.rel_op != "==" for test in self.tests)


def cases(node: sp.Expr, where: Conditions, splits: int = 0) -> list[Case]:
    """Return disjoint cases that cover the conditions. Raises NoRule if more than a null set is unsolved."""
    if splits > MAX_SPLITS:
        raise NoRule
    try:
        closed = _solved(node, where)
    except OpenSign as question:
        gap = _open_factor(question.expr, where)
        if not gap.free_symbols or not gap.free_symbols <= node.free_symbols:
            raise NoRule from None
        return [case for side in (">", "<=") for case in _on_side(node, where, gap, side, splits + 1)]
    value, special, unequal = tidy(closed.expr, where), [], Conditions()
    for gap in dict.fromkeys(_denominators(value)):
        if 0 in signs(gap, where & unequal) and gap not in _denominators(node):
            try:
                found = _where_zero(node, where & unequal, gap, splits + 1)
            except NoRule:
                found = [Case((stated(gap, "="),), node, where, Closed(node, ()))]
            special += found
            unequal &= Conditions((stated(gap, "!="),))
    if unequal.relations:
        where &= unequal
        value = tidy(value, where)
    return [*special, Case(unequal.relations, node, where, replace(closed, expr=value))]


def _solved(node: sp.Expr, where: Conditions) -> Closed:
    try:
        return rewrite_fully(node, where)
    except NoRule:
        if (value := by_tails(node, where)) is None:
            raise
        return Closed(value, (Step(divergence.name, node, value),) if value in INFINITE else ())


def as_piecewise(found: list[Case]) -> sp.Expr:
    """Return one formula for all cases. Those with one value share a branch; the commonest comes last."""
    groups: dict[sp.Expr, list[Case]] = {}
    valued = [case for case in found if case.closed.expr is not sp.nan]
    for case in valued:
        value = case.closed.expr
        same = (other for other in groups if value not in INFINITE and is_zero(other - value))
        groups.setdefault(next(same, value), []).append(case)
    *first, last = sorted(groups, key=lambda x: (any(case.is_open for case in groups[x]), len(groups[x])))
    first = [x for x in first if valued != found or not all(_is_covered(case, last) for case in groups[x])]
    *branches, final = [(x, sp.Or(*(sp.And(*case.tests) for case in groups[x]))) for x in (*first, last)]
    return Piecewise(*branches, (last, True) if valued == found else final)


def _is_covered(case: Case, general: sp.Expr) -> bool:
    """Tell whether the general formula gives the value of a special case too."""
    if not case.eliminated or general in INFINITE:
        return False
    try:
        value, *divisors = (
            reduce(exactly_at, case.eliminated, x) for x in (general, *_denominators(general))
        )
    except Undefined:
        return False
    return is_zero(value - case.closed.expr) and all(0 not in signs(x, case.where) for x in divisors)


def _open_factor(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Return a factor that may or may not be positive."""
    for base, _ in factors(expr)[1]:
        base = base.base if base.is_Pow else base
        if len(possible := signs(base, where)) > 1:
            return base if 1 in possible else -base
    raise NoRule


def stated(gap: sp.Expr, operator: str) -> Boolean:
    """Return `gap operator 0` as one would write it: k > 1, not k − 1 > 0."""
    terms = sp.Add.make_args(sp.expand_mul(gap).as_content_primitive()[1])
    left = sp.Add(*(term for term in terms if not term.could_extract_minus_sign()))
    right = left - sp.Add(*terms)
    if not left.free_symbols:
        left, right, operator = (
            right,
            left,
            REVERSED.get(operator, operator),
        )
    number, left = left.as_coeff_Add() if not right.free_symbols else (0, left)
    return relation(left, operator, right - number)


def _tested(found: list[Case], test: Boolean) -> list[Case]:
    """Return the cases with one more test, unless they have a sharper one of the same two sides."""
    return [
        case
        if any(set(other.args) == set(test.args) and other.rel_op != "!=" for other in case.tests)
        else case._replace(tests=(test, *case.tests))
        for case in found
    ]


def _on_side(node: sp.Expr, where: Conditions, gap: sp.Expr, operator: str, splits: int) -> list[Case]:
    """Return the cases in which `gap operator 0`."""
    test = stated(gap, operator)
    narrower = where & Conditions((test,))
    if is_contradictory(narrower):
        return []
    if signs(gap, narrower) == ZERO:
        return _where_zero(node, where, gap, splits)
    return _tested(cases(node, narrower, splits), test)


def _where_zero(node: sp.Expr, where: Conditions, gap: sp.Expr, splits: int) -> list[Case]:
    """Return the cases in which gap = 0, found by eliminating a symbol. The conditions may leave none."""
    test = stated(gap, "=")
    for x in sorted(gap.free_symbols, key=lambda x: (x in where.integers, x.name)):
        line = coefficients_in(gap, x) or []
        if len(line) == 2 and 0 not in signs(line[1], where):
            point = {x: factored(-line[0] / line[1])}
            break
    else:
        x, root = _isolated(gap, where)
        point, test = {x: root}, relation(x, "=", root)
    try:
        rest = where.substituted(point, exactly_at)
        limits = [(t, exactly_at(a, point), exactly_at(b, point)) for t, a, b in node.limits]
        # substitute finds where the function is undefined, but does not enter a Piecewise or an integral.
        f = node.function if x in node.variables else put_in(exactly_at(node.function, point), point)
    except Undefined:
        return []
    needs = tuple(need for need in rest.relations + rest.domain if need.is_Relational)
    if rest.is_false or is_contradictory(rest := Conditions(needs, where.integers - {x})):
        return []
    f = split_powers(f, rest) if f.has(sp.exp) and isinstance(node, sp.Sum) else f  # so that a ratio 1 shows
    found = _tested(cases(_with_atoms(node.func(f, *limits), rest), rest, splits), test)
    return [case._replace(eliminated=(point, *case.eliminated)) for case in found]


def _isolated(gap: sp.Expr, where: Conditions) -> tuple[sp.Symbol, sp.Expr]:
    """Return the one value of a symbol at which a formula such as exp(m) − 1 can vanish."""
    for x in sorted(gap.free_symbols - where.integers, key=str):
        if (root := isolate(gap, x, sp.S.Zero, where)) is not None and root.is_Rational:
            return x, root
    raise NoRule


def _with_atoms(node: sp.Expr, where: Conditions) -> sp.Expr:
    """Write 0^t as a Piecewise: where p = 0, a mass that holds p^t is an atom."""
    inside = where & within(isinstance(node, sp.Sum), node.limits[0])
    zeros = [z for z in node.atoms(sp.Pow) if z.base == 0 and -1 not in signs(z.exp, inside)]
    return put_in(node, {z: Piecewise((1, sp.Eq(z.exp, 0)), (0, True)) for z in zeros})


def is_contradictory(where: Conditions) -> bool:
    """Tell whether it was shown that no point meets the conditions."""
    try:
        Known(where)
    except Impossible:
        return True
    return False


def _denominators(expr: sp.Basic) -> Iterator[sp.Expr]:
    """Yield the factors that the formula divides by, outside any Piecewise, each with a canonical sign."""
    if expr.is_Pow and expr.exp.is_Rational and expr.exp < 0:
        for base, n in factors(expr.base)[1]:
            if n > 0 and base.free_symbols:
                base = base.base if base.is_Pow else base
                yield -base if base.could_extract_minus_sign() else base
    if not isinstance(expr, sp.Piecewise):
        for arg in expr.args:
            yield from _denominators(arg)
