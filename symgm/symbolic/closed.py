"""Closed forms of integrals and sums, each checked against its definition before it is returned.

The named rules of `symgm.symbolic.rules` come first, and SymPy's integrator last. Neither is believed:
every case of a result must agree with quadrature or summation, at whole, half-integer and other values of
its parameters.
"""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp
from sympy.polys.polyerrors import BasePolynomialError

from symgm.errors import Unreachable
from symgm.formula.build import SMALL, is_huge_power, raised, relation
from symgm.formula.conditions import Conditions
from symgm.formula.functions import Argmax, Sup
from symgm.numeric.calculus import Infinite
from symgm.numeric.evaluate import enclose
from symgm.numeric.exact import Point, substitute
from symgm.numeric.sampling import agree, sample_points
from symgm.symbolic.rules.cases import Case, as_piecewise, cases
from symgm.symbolic.rules.problem import NoRule, fresh_symbol, is_closed
from symgm.symbolic.rules.search import Closed
from symgm.symbolic.rules.values import INFINITE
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
    """An Integral or Sum in closed form, or None. `sympy=False` leaves out SymPy's slow integrator."""
    if _has_huge_powers(node):
        return None
    if awkward := [x for x in _exponents(node).atoms(sp.Rational) if x.q > SMALL and node.function.has(x)]:
        return _through_symbols(node, where, min(awkward))
    where &= Conditions(integers=_whole_limits(node))
    for find, points in [(_by_rules, 3), (_by_sympy, 8)][: 2 if sympy else 1]:
        try:
            found = find(node, where)
            with time_limit(CHECK_SECONDS):
                return _joined(node, [_checked(case, points) for case in found])
        except (NoRule, Unreachable):
            continue
    return None


def _parts(node: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The constant factor of the node's function, and the rest."""
    return node.function.as_independent(*node.variables, as_Add=False)


def _exponents(node: sp.Expr) -> sp.Tuple:
    """The parts of the node that its closed form may have as exponents."""
    f = _parts(node)[1]
    found = [power.exp for power in f.atoms(sp.Pow)] + [x for g in f.atoms(*GAMMA_LIKE) for x in g.args]
    if isinstance(node, sp.Sum) and sp.Tuple(*found).has(*node.variables):
        found += node.limits
    return sp.Tuple(*found)


def _has_huge_powers(node: sp.Expr) -> bool:
    """Whether the result could hold an exact power so large that SymPy would not finish writing it out."""
    largest = max(map(abs, _exponents(node).atoms(sp.Rational)), default=sp.S.One)
    numbers = sp.Tuple(_parts(node)[1], 2, *node.limits).atoms(sp.Rational)
    return any(is_huge_power(x, largest) for x in numbers)


def _through_symbols(node: sp.Expr, where: Conditions, number: sp.Rational) -> Closed | None:
    """Treat the fractional part of an exponent such as 2.345678 as a symbol: SymPy hangs on such roots."""
    x, fraction = fresh_symbol(node, where), number % 1
    constant, f = _parts(node)
    numbers = {n for n in _exponents(node).atoms(sp.Rational) if fraction in (n % 1, -n % 1)}
    masks = {n: sp.floor(n) + (x if n % 1 == fraction else 1 - x) for n in numbers}
    low = sp.floor(12 * fraction) / 12  # no kernel treats a value between two twelfths apart
    near = Conditions((relation(x, ">", low), relation(x, "<", low + sp.Rational(1, 12))))
    if (found := closed_form(node.func(f.xreplace(masks), *node.limits), where & near, sympy=False)) is None:
        return None
    point = {x: fraction}
    roots = {
        z: raised(*(part.xreplace(point) for part in z.args))
        for z in found.expr.atoms(sp.Pow)
        if z.exp.has(x)
    }
    with suppress(Unreachable):
        if is_closed(value := constant * substitute(found.expr.xreplace(roots), point)) and not value.has(x):
            return _summary(node, value, found.steps)
    return None


def _whole_limits(node: sp.Expr) -> frozenset[sp.Symbol]:
    """A sum up to n + 1 is defined only for whole n."""
    ends = (end.as_coeff_Add() for limits in node.limits for end in limits[1:] if isinstance(node, sp.Sum))
    return frozenset(x for shift, x in ends if x in node.free_symbols and shift.is_Integer)


def _by_rules(node: sp.Expr, where: Conditions) -> list[Case]:
    if node.has(sp.Derivative, sp.Limit, Sup, Argmax):  # the rules put values into formulas freely
        raise NoRule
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
    if value not in INFINITE:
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
    if not found:  # the conditions contradict each other
        raise NoRule
    expr, general = as_piecewise(found), found[-1]
    steps = general.closed.steps
    if len(steps) == 1 or any(test.rel_op != "!=" for test in general.tests):
        return _summary(node, expr, [step for case in found if case.is_open for step in case.closed.steps])
    return Closed(expr, (*steps, Step("Collect the terms", node, expr)))


def _summary(node: sp.Expr, expr: sp.Expr, steps: Sequence[Step]) -> Closed:
    """One step that names the rules, for when their own steps would not hold throughout the conditions."""
    return Closed(expr, (Step("; ".join(dict.fromkeys(step.name for step in steps)), node, expr),))
