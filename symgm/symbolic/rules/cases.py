"""Splitting the parameters into cases, each with a closed form of its own.

There are two reasons to. A rule may ask for a sign that the conditions leave open. Or the general result may divide
by something that can vanish, as when two poles coincide; that case is then solved afresh.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symgm.errors import Undefined
from symgm.formula.build import relation
from symgm.formula.conditions import Conditions
from symgm.numeric.exact import substitute
from symgm.symbolic.polynomials import coefficients, factored, factors
from symgm.symbolic.rules.problem import NoRule, OpenSign
from symgm.symbolic.rules.search import Closed, solve
from symgm.symbolic.signs import STATED, ZERO, signs
from symgm.symbolic.tidy import tidy

MAX_SPLITS = 5


class Case(NamedTuple):
    """`node` equals `closed` under `where`. It applies if its tests hold and those of no earlier case do."""

    tests: tuple[Boolean, ...]
    node: sp.Expr
    where: Conditions
    closed: Closed


def cases(node: sp.Expr, where: Conditions, splits: int = 0) -> list[Case]:
    """The cases in order. The last has no tests. Raises NoRule unless each has a closed form."""
    if splits > MAX_SPLITS:
        raise NoRule
    try:
        closed = solve(node, where)
    except OpenSign as question:
        gap = _open_factor(question.expr, where)
        if not gap.free_symbols or not gap.free_symbols <= node.free_symbols:
            raise NoRule from None
        above, below = (_under(node, where, gap, operator, splits + 1) for operator in (">", "<="))
        return [*_tested(above, _stated(gap, ">")), *below]
    value, special = tidy(closed.expr, where), []
    for gap in dict.fromkeys(_denominators(value)):
        if 0 in signs(gap, where) and gap not in _denominators(node):
            special += _tested(_where_zero(node, where, gap, splits + 1), _stated(gap, "="))
            where &= Conditions((_stated(gap, "!="),))
    return [*special, Case((), node, where, replace(closed, expr=tidy(value, where) if special else value))]


def _open_factor(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """A factor that may or may not be positive."""
    for base, _ in factors(expr)[1]:
        base = base.base if base.is_Pow else base
        if len(possible := signs(base, where)) > 1:
            return base if 1 in possible else -base
    raise NoRule


def _tested(found: list[Case], test: Boolean) -> list[Case]:
    return [case._replace(tests=(test, *case.tests)) for case in found]


def _stated(gap: sp.Expr, operator: str) -> Boolean:
    """`gap operator 0` as one would write it: k > 1, not k − 1 > 0."""
    terms = sp.Add.make_args(sp.expand_mul(gap).as_content_primitive()[1])
    left = sp.Add(*(term for term in terms if not term.could_extract_minus_sign()))
    right = left - sp.Add(*terms)
    if not left.free_symbols:
        left, right, operator = right, left, {">": "<", "<=": ">="}.get(operator, operator)
    number, left = left.as_coeff_Add() if not right.free_symbols else (0, left)
    return relation(left, operator, right - number)


def _under(node: sp.Expr, where: Conditions, gap: sp.Expr, operator: str, splits: int) -> list[Case]:
    narrower = where & Conditions((_stated(gap, operator),))
    if signs(gap, narrower) == ZERO:
        return _where_zero(node, where, gap, splits)
    return cases(node, narrower, splits)


def _where_zero(node: sp.Expr, where: Conditions, gap: sp.Expr, splits: int) -> list[Case]:
    """The cases in which gap = 0, found by eliminating a symbol. There are none if the conditions forbid it."""
    for x in sorted(gap.free_symbols, key=lambda x: (x in where.integers, x.name)):
        line = coefficients(gap, x) or []
        if len(line) == 2 and 0 not in signs(line[1], where):
            point = {x: factored(-line[0] / line[1])}
            break
    else:
        raise NoRule
    try:
        needs = [substitute(need, point) for need in where.relations + where.domain]
        special = node.func(substitute(node.function, point), *(substitute(x, point) for x in node.limits))
    except Undefined:
        return []
    if sp.false in needs or (x in where.integers and point[x].is_Number and not point[x].is_Integer):
        return []
    rest = Conditions(
        tuple(need for need in needs if need is not sp.true and need.is_Relational), where.integers - {x}
    )
    if any(
        not signs(need.lhs - need.rhs, replace(rest, relations=tuple(r for r in rest.relations if r != need)))
        & STATED[need.rel_op]
        for need in rest.relations
    ):
        return []
    return cases(special, rest, splits)


def _denominators(expr: sp.Basic) -> Iterator[sp.Expr]:
    """The factors that the formula divides by, outside any Piecewise. Each has one sign of its two."""
    if expr.is_Pow and expr.exp.is_Rational and expr.exp < 0:
        for base, n in factors(expr.base)[1]:
            if n > 0 and base.free_symbols:
                base = base.base if base.is_Pow else base
                yield -base if base.could_extract_minus_sign() else base
    if not isinstance(expr, sp.Piecewise):
        for arg in expr.args:
            yield from _denominators(arg)
