"""Closed forms for showing: by symgm's rules, or else by SymPy's integrator.

This is the only module that calls SymPy's integrator, whose results are merely checked at points. Nothing in
`symgm.symbolic` imports it, so they cannot reach a proof or a limit. Those use `calculus.with_closed_forms`.
"""

from functools import partial

import sympy as sp

from symgm.budget import counting_calls, work_limit
from symgm.formula.conditions import Conditions
from symgm.formula.derivatives import kinks_in, singular_bases
from symgm.formula.domain import needs_of
from symgm.formula.literal import renamed
from symgm.formula.nodes import JUMPS, KINKS
from symgm.formula.rewrite import relation
from symgm.symbolic.domains import follows, put_in, within
from symgm.symbolic.integrals import BY_RULES, Method, checked_value
from symgm.symbolic.polynomials import coefficients_in
from symgm.symbolic.rules.cases import Case
from symgm.symbolic.rules.problem import NoRule, is_closed
from symgm.symbolic.rules.strategy import outermost
from symgm.symbolic.signs import signs
from symgm.symbolic.steps import BY_SYMPY, Closed, Step
from symgm.symbolic.tidy import tidy
from symgm.timeout import time_limit

STOP_SECONDS = 120  # the outer stop of one call
SYMPY_WORK = 2_300_000  # calls within SymPy's integrator, for one integral or sum
QUICK_WORK = 500_000  # the same, where a reduced form will do
SYMPY_POINTS = 8  # at which its result is checked


def closed_form(node: sp.Expr, where: Conditions, sympy: bool = True) -> Closed | None:
    """Return an integral, a sum or a formula that holds some in closed form, or None if none is found.

    The result is right wherever the formula has a value and the conditions `where` hold. In a formula, the
    integrals and sums without a closed form stay. `sympy=False` leaves out SymPy's integrator, which is slow.

    >>> from symgm import parse
    >>> formula = parse("Integral(t*exp(-t/s), (t, 0, oo))", "s > 0")
    >>> found = closed_form(formula.expr, formula.where)
    >>> found.expr, found.is_by_rules
    (s**2, True)
    """
    methods = (BY_RULES, Method(_by_sympy, SYMPY_POINTS)) if sympy else (BY_RULES,)
    with time_limit(STOP_SECONDS):
        written = renamed(node, {})  # in symgm's own classes
        found = {x: closed for x in outermost(written) if (closed := checked_value(x, where, methods))}
        steps = tuple(step for closed in found.values() for step in closed.steps)
        return Closed(put_in(written, {x: found[x].expr for x in found}), steps) if found else None


def by_sympy(node: sp.Expr, where: Conditions) -> Closed | None:
    """Return what SymPy's integrator quickly finds for one integral or sum, if that passes the check."""
    return checked_value(node, where, (Method(partial(_by_sympy, work=QUICK_WORK), SYMPY_POINTS),))


def _by_sympy(node: sp.Expr, where: Conditions, work: int = SYMPY_WORK) -> list[Case]:
    if node.function.has(sp.Integral, sp.Sum) and node.has(sp.Piecewise):
        raise NoRule
    if not _is_smooth_throughout(node, where):
        raise NoRule
    try:
        with work_limit(work), counting_calls():
            assumed, back = where.assumed(node)
            value = assumed.doit().xreplace(back)
    except Exception:  # noqa: BLE001 - SymPy gives up with errors of every kind
        raise NoRule from None
    if not is_closed(value) or value.has(sp.Piecewise):  # sampling might miss a wrong branch
        raise NoRule
    if value.atoms(sp.tan, sp.cot) and value.free_symbols:  # such an antiderivative may hold for one period
        raise NoRule
    value = tidy(value, where)
    return [Case((), node, where, Closed(value, (Step(BY_SYMPY, node, value),)))]


def _is_smooth_throughout(node: sp.Expr, where: Conditions) -> bool:
    """Tell whether the function was shown to have no pole inside the range, and no kink but at a linear test.

    SymPy integrates across poles and jumps, and solves a periodic test for one period. The check could miss
    either, far out or at other values of a parameter.
    """
    f = node.function
    if len(node.limits) > 1 or f.has(sp.Integral, sp.Sum):
        return not (f.has(*JUMPS, *KINKS) or any(map(needs_of, f.atoms(sp.Pow, sp.Function))))
    [(t, a, b)] = node.limits
    if any(x.has(t) for x in f.atoms(sp.acot, sp.atan2)):
        return False
    bends = (gap for gap in kinks_in(f, t) if len(coefficients_in(gap, t) or []) != 2)
    needs = [need for need in needs_of(f) if need.has(t)]
    needs += [relation(gap, "!=", sp.S.Zero) for gap in (*bends, *singular_bases(f, t))]
    ranges = [(t, low, high) for low, high in ((a, b), (b, a)) if 1 in signs(high - low, where)]
    insides = [where & within(isinstance(node, sp.Sum), x) for x in ranges or [(t, a, b)]]
    return all(follows(need, inside) for inside in insides for need in needs)
