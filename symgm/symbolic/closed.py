"""Closed forms of integrals and sums, each checked against its definition before it is returned.

The named rules of `symgm.symbolic.rules` come first, and SymPy's integrator last. Neither is believed:
every case of a result must agree with quadrature or summation, at whole, half-integer and other values of
its parameters.
"""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp

from symgm.budget import MILLION, counting_calls, work_limit
from symgm.errors import NO_VALUE
from symgm.formula.conditions import Conditions
from symgm.formula.literal import literal, put, renamed, simplified
from symgm.formula.nodes import Argmax, DerivativeAt, Sup
from symgm.formula.rewrite import SMALL, is_huge_power, raised, relation
from symgm.heuristics.cross_checks import agree
from symgm.heuristics.estimate import approximate
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.calculus.dispatch import Infinite
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.numeric.exact import Point, substitute
from symgm.symbolic.domains import keeping_domain, keeps_domain, loses_cases
from symgm.symbolic.limits.limit import PointwiseLimit, limit_value
from symgm.symbolic.polynomials import as_power, joined
from symgm.symbolic.rules.cases import Case, as_piecewise, cases
from symgm.symbolic.rules.problem import NoRule, fresh_symbol, is_closed
from symgm.symbolic.rules.strategy import Closed, outermost
from symgm.symbolic.rules.values import INFINITE
from symgm.symbolic.steps import Step
from symgm.symbolic.tidy import GAMMA_LIKE, tidy

__all__ = ["Closed", "closed_form"]

RULE_WORK = 4 * MILLION
SYMPY_WORK = 2_300_000
CHECK_WORK = 10 * MILLION
CHECK_DIGITS = 15


def closed_form(node: sp.Expr, where: Conditions, sympy: bool = True) -> Closed | None:
    """An integral, a sum or a formula that holds some, in closed form; None if no closed form is found.

    The result is right wherever the formula has a value. `sympy=False` leaves out SymPy's integrator, which
    is slow, and whose results are only checked at points and so must not enter a proof.
    """
    written = renamed(node, {})  # in symgm's own classes
    if not isinstance(written, sp.Integral | sp.Sum):
        return partly if (partly := partly_closed(written, where, sympy)).steps else None
    node, where = _joined_powers(simplified(written)), where & Conditions(integers=_whole_limits(written))
    if _has_huge_powers(node) or not keeps_domain(written, where):
        return None
    if awkward := [x for x in _exponents(node).atoms(sp.Rational) if x.q > SMALL and node.function.has(x)]:
        return _through_symbols(node, where, min(awkward))
    for find, points in [(_by_rules, 3), (_by_sympy, 8)][: 2 if sympy else 1]:
        try:
            found = find(node, where)
            with work_limit(CHECK_WORK):
                checked = [
                    _checked(case, written if case.node == node else case.node, points) for case in found
                ]
                return _joined(node, checked)
        except (NoRule, *NO_VALUE):
            continue
    return None


def partly_closed(expr: sp.Expr, where: Conditions, sympy: bool = False) -> Closed:
    """The formula with those closed forms that are found, simplified."""
    found = {node: closed for node in outermost(expr) if (closed := closed_form(node, where, sympy))}
    steps = tuple(step for closed in found.values() for step in closed.steps)
    return Closed(put(expr, {node: x.expr for node, x in found.items()}), steps)


def with_closed_forms(expr: sp.Basic, where: Conditions) -> sp.Basic:
    """The formula with the rules' closed forms for its integrals, sums, derivatives and constant limits.

    Nothing else in it is simplified.
    """
    from symgm.symbolic.derivatives import derivative_value, neighbourhood  # which takes limits of such forms

    if isinstance(expr, sp.Integral | sp.Sum):
        found = closed_form(expr, where, sympy=False)
        if found is None or loses_cases(found.expr, expr.function, expr.variables[0], where):
            return expr
        return keeping_domain(found.expr, expr.function, expr.variables[0], where)
    if isinstance(expr, DerivativeAt):
        x, at, _ = expr.limits[0]
        for function in (with_closed_forms(expr.function, neighbourhood(where, x, at)), expr.function):
            if not isinstance(
                value := derivative_value(expr.func(function, *expr.limits), where), DerivativeAt
            ):
                return with_closed_forms(value, where)
    if isinstance(expr, PointwiseLimit) and not expr.free_symbols:
        with suppress(*NO_VALUE):
            return value if (value := limit_value(expr, where)).is_finite is not False else expr
    if is_enclosed(expr) or not is_costly(expr):
        return expr
    return literal(expr.func, [with_closed_forms(arg, where) for arg in expr.args])


def _joined_powers(node: sp.Expr) -> sp.Expr:
    """SymPy keeps t·t^a apart, and the rules need t^(a+1)."""
    return node.func(sp.Mul(*joined(map(as_power, sp.Mul.make_args(node.function)))), *node.limits)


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
    with suppress(*NO_VALUE):
        if is_closed(value := constant * substitute(found.expr.xreplace(roots), point)) and not value.has(x):
            return _summary(node, value, found.steps)
    return None


def _whole_limits(node: sp.Expr) -> frozenset[sp.Symbol]:
    """A sum up to n + 1 is defined only for whole n."""
    ends = (end.as_coeff_Add() for limits in node.limits for end in limits[1:] if isinstance(node, sp.Sum))
    return frozenset(x for shift, x in ends if x in node.free_symbols and shift.is_Integer)


def _by_rules(node: sp.Expr, where: Conditions) -> list[Case]:
    if node.has(
        sp.Derivative, DerivativeAt, sp.Limit, Sup, Argmax
    ):  # the rules put values into formulas freely
        raise NoRule
    with work_limit(RULE_WORK):
        return cases(node, where)


def _by_sympy(node: sp.Expr, where: Conditions) -> list[Case]:
    if node.function.has(sp.Integral, sp.Sum) and node.has(sp.Piecewise):
        raise NoRule
    try:
        with work_limit(SYMPY_WORK), counting_calls():
            assumed, back = where.assumed(node)
            value = assumed.doit().xreplace(back)
    except Exception:  # noqa: BLE001 - SymPy gives up with errors of every kind
        raise NoRule from None
    if not is_closed(value) or value.has(sp.Piecewise):  # sampling might miss a wrong branch
        raise NoRule
    value = tidy(value, where)
    return [Case((), node, where, Closed(value, (Step("SymPy's integrator", node, value),)))]


def _checked(case: Case, definition: sp.Expr, count: int) -> Case:
    """The case, if it is confirmed. A special one that is not keeps its integral or sum."""
    with suppress(*NO_VALUE):
        if _is_confirmed(case, definition, count):
            return case
    if case.is_open:
        raise NoRule
    return case._replace(closed=Closed(case.node, ()))


def _is_confirmed(case: Case, definition: sp.Expr, count: int) -> bool:
    value = case.closed.expr
    if not value.free_symbols <= definition.free_symbols:
        return False
    if value not in INFINITE:
        return value == case.node or agree(definition, value, case.where, count, CHECK_DIGITS)
    points = sample_points(case.where, definition.free_symbols, count)
    return bool(points) and all(_diverges_to(definition, point) == value for point in points)


def _diverges_to(node: sp.Expr, point: Point) -> sp.Expr | None:
    try:
        approximate(node, point, 1)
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
