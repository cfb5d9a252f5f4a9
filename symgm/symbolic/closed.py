"""Closed forms of integrals and sums, each checked against its definition before it is returned.

The named rules of `symgm.symbolic.rules` come first, and SymPy's integrator last. Neither is believed: every case
of a result must agree with quadrature or summation, at whole, half-integer and other values of its parameters.
"""

from contextlib import suppress

import sympy as sp
from sympy.polys.polyerrors import BasePolynomialError

from symgm.errors import Unreachable
from symgm.formula.build import is_huge_power
from symgm.formula.conditions import Conditions
from symgm.numeric.calculus import Infinite
from symgm.numeric.evaluate import enclose
from symgm.numeric.exact import Point
from symgm.numeric.sampling import agree, sample_points
from symgm.symbolic.rules.cases import Case, as_piecewise, cases
from symgm.symbolic.rules.problem import NoRule, is_closed
from symgm.symbolic.rules.search import Closed
from symgm.symbolic.steps import Step
from symgm.symbolic.tidy import GAMMA_LIKE, tidy
from symgm.workers import time_limit

__all__ = ["Closed", "closed_form"]

RULE_SECONDS = 4
SYMPY_SECONDS = 2
CHECK_SECONDS = 10
CHECK_DIGITS = 15

# What SymPy's integrator raises when it meets a form that it cannot handle.
_SYMPY_FAILURES = (ArithmeticError, AttributeError, BasePolynomialError, RuntimeError, TypeError, ValueError)


def closed_form(node: sp.Expr, where: Conditions, sympy: bool = True) -> Closed | None:
    """An Integral or Sum in closed form, or None. With `sympy=False` only the rules are tried, which is quick."""
    if _has_huge_powers(node):
        return None
    where &= Conditions(integers=_whole_limits(node))
    for find, points in [(_by_rules, 3), (_by_sympy, 8)][: 2 if sympy else 1]:
        try:
            found = find(node, where)
            with time_limit(CHECK_SECONDS):
                return _joined(node, [_checked(case, points) for case in found])
        except (NoRule, Unreachable):
            continue
    return None


def _has_huge_powers(node: sp.Expr) -> bool:
    """Whether the result could hold an exact power so large that SymPy would not finish writing it out."""
    exponents = [power.exp for power in node.atoms(sp.Pow)]
    exponents += [arg for f in node.atoms(*GAMMA_LIKE) for arg in f.args]
    if isinstance(node, sp.Sum) and sp.Tuple(*exponents).has(*node.variables):
        exponents += node.limits
    largest = max(map(abs, sp.Tuple(*exponents).atoms(sp.Rational)), default=sp.S.One)
    return any(is_huge_power(x, largest) for x in node.atoms(sp.Rational) | {sp.Integer(2)})


def _whole_limits(node: sp.Expr) -> frozenset[sp.Symbol]:
    """A sum up to n + 1 is defined only for whole n."""
    ends = (end.as_coeff_Add() for limits in node.limits for end in limits[1:] if isinstance(node, sp.Sum))
    return frozenset(x for shift, x in ends if x in node.free_symbols and shift.is_Integer)


def _by_rules(node: sp.Expr, where: Conditions) -> list[Case]:
    with time_limit(RULE_SECONDS):
        return cases(node, where)


def _by_sympy(node: sp.Expr, where: Conditions) -> list[Case]:
    assumed, back = where.assumed(node)
    try:
        with time_limit(SYMPY_SECONDS):
            value = assumed.doit().xreplace(back)
    except _SYMPY_FAILURES:
        raise NoRule from None
    if not is_closed(value) or value.has(sp.Piecewise):  # sampling might miss a wrong branch
        raise NoRule
    value = tidy(value, where)
    return [Case((), node, where, Closed(value, (Step("SymPy's integrator", node, value),)))]


def _checked(case: Case, count: int) -> Case:
    """The case, if it is confirmed. A special one that is not keeps its integral or sum."""
    with suppress(Unreachable):
        if _is_confirmed(case, count):
            return case
    if case.is_open:
        raise NoRule
    return case._replace(closed=Closed(case.node, ()))


def _is_confirmed(case: Case, count: int) -> bool:
    value = case.closed.expr
    if not value.is_infinite:
        return value == case.node or agree(case.node, value, case.where, count, CHECK_DIGITS)
    points = sample_points(case.where, case.node.free_symbols, count)
    return bool(points) and all(_diverges_to(case.node, point) == value for point in points)


def _diverges_to(node: sp.Expr, point: Point) -> sp.Expr | None:
    try:
        enclose(node, point, 1)
    except Infinite as divergence:
        return divergence.value
    return None


def _joined(node: sp.Expr, found: list[Case]) -> Closed:
    """The steps are those of the general case if it holds almost everywhere, and otherwise one summary."""
    expr, general = as_piecewise(found), found[-1]
    if any(test.rel_op != "!=" for test in general.tests):
        names = dict.fromkeys(step.name for case in found for step in case.closed.steps)
        return Closed(expr, (Step("By cases: " + "; ".join(names), node, expr),))
    steps = general.closed.steps
    if len(steps) == 1:
        return Closed(expr, (Step(steps[0].name, node, expr),))
    return Closed(expr, (*steps, Step("Collect the terms", node, expr)))
