"""Closed forms of integrals and sums, each checked against its definition before it is returned.

The named rules of `symgm.symbolic.rules` come first, and SymPy's integrator last. Neither is believed: every case
of a result must agree with quadrature or summation, at whole, half-integer and other values of its parameters.
"""

from itertools import groupby

import sympy as sp
from sympy.polys.polyerrors import BasePolynomialError

from symgm.errors import Unreachable
from symgm.formula.conditions import Conditions
from symgm.numeric.evaluate import ball_at
from symgm.numeric.sampling import agree, sample_points
from symgm.symbolic.rules.cases import Case, cases
from symgm.symbolic.rules.problem import NoRule, is_closed
from symgm.symbolic.rules.search import Closed
from symgm.symbolic.steps import Step
from symgm.symbolic.tidy import tidy
from symgm.workers import time_limit

__all__ = ["Closed", "closed_form"]

RULE_SECONDS = 10
SYMPY_SECONDS = 2
CHECK_SECONDS = 10
CHECK_DIGITS = 15

# What SymPy's integrator raises when it meets a form that it cannot handle.
_SYMPY_FAILURES = (ArithmeticError, AttributeError, BasePolynomialError, RuntimeError, TypeError, ValueError)


def closed_form(node: sp.Expr, where: Conditions, sympy: bool = True) -> Closed | None:
    """An Integral or Sum in closed form, or None. Pass `sympy=False` to use the rules alone, which is quick."""
    where &= Conditions(integers=_whole_limits(node))
    for find in (_by_rules, _by_sympy) if sympy else (_by_rules,):
        try:
            found = find(node, where)
            with time_limit(CHECK_SECONDS):
                if found and all(map(_is_confirmed, found)):
                    return _joined(node, found)
        except (NoRule, Unreachable):
            continue
    return None


def _whole_limits(node: sp.Expr) -> frozenset[sp.Symbol]:
    """A sum up to n + 1 is defined only for whole n."""
    ends = (
        [end.as_coeff_Add() for limits in node.limits for end in limits[1:]]
        if isinstance(node, sp.Sum)
        else []
    )
    return frozenset(x for shift, x in ends if x.is_Symbol and shift.is_Integer) & node.free_symbols


def _by_rules(node: sp.Expr, where: Conditions) -> list[Case]:
    with time_limit(RULE_SECONDS):
        return cases(node, where)


def _by_sympy(node: sp.Expr, where: Conditions) -> list[Case]:
    assumed, back = where.assumed(node)
    try:
        with time_limit(SYMPY_SECONDS):
            value = assumed.doit()
            value = tidy(value.xreplace(back), where) if is_closed(value) else node
    except _SYMPY_FAILURES:
        return []
    if not is_closed(value) or value.has(sp.Piecewise):  # sampling might miss a wrong branch
        return []
    return [Case((), node, where, Closed(value, (Step("SymPy's integrator", node, value),)))]


def _is_confirmed(case: Case) -> bool:
    value = case.closed.expr
    if not value.is_infinite:
        return agree(case.node, value, case.where, digits=CHECK_DIGITS)
    points = sample_points(case.where, case.node.free_symbols, 3)
    return bool(points) and all(_diverges(case.node, point, int(sp.sign(value))) for point in points)


def _diverges(node: sp.Expr, point: dict[sp.Symbol, sp.Expr], sign: int) -> bool:
    """Whether, towards some end, the mass per doubling of the distance has this sign and does not fall."""
    (t, low, high), *outer = node.limits
    distance = sp.Dummy(real=True)
    for end, side in ((high, -1), (low, 1)) if not outer else ():
        place, width = (
            (-side * distance, distance) if end.is_infinite else (end + side / distance, 1 / distance)
        )
        mass = sign * width * node.function.xreplace({t: place})
        near, nearer = (ball_at(mass, {**point, distance: sp.Integer(2) ** n}, 512).ball for n in (40, 80))
        if near > 0 and nearer > 0.99 * near:
            return True
    return False


def _joined(node: sp.Expr, found: list[Case]) -> Closed:
    """One formula for all the cases. The steps are those of the general case, if they hold in all."""
    branches = []
    for value, group in groupby(found, key=lambda case: case.closed.expr):
        branches.append((value, sp.Or(*(sp.And(*case.tests) for case in group))))
    general = found[-1]
    if len(branches) == 1:
        expr = general.closed.expr
    else:
        expr = sp.Piecewise(*branches, evaluate=False)
    if any(case.tests and case.tests[0].rel_op != "==" for case in found):
        names = dict.fromkeys(step.name for case in found for step in case.closed.steps)
        return Closed(expr, (Step("By cases: " + "; ".join(names), node, expr),))
    steps = general.closed.steps
    if len(steps) == 1:
        return Closed(expr, (Step(steps[0].name, node, expr),))
    return Closed(expr, (*steps, Step("Collect the terms", node, expr)))
