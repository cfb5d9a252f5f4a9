"""A second route to a value: the formula as a function in plain mpmath, which shares no numerics with Arb.

mpmath can be silently wrong at a fixed precision. So its value is only ever compared with a proven one, and
the precision is doubled for as long as the two differ.
"""

import operator
import threading
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

import mpmath
import sympy as sp
from mpmath.libmp import NoConvergence

from symgm.budget import MILLION, spend, work_limit
from symgm.errors import NO_VALUE, NotComputed
from symgm.formula.derivatives import kinks_in
from symgm.formula.nodes import JUMPS, Argmax, DerivativeAt, Root, Sup
from symgm.functions import RECORDS
from symgm.heuristics import mpmath_methods as methods
from symgm.timeout import time_limit

Values = Mapping[sp.Symbol, Any]
Compiled = Callable[[Values], Any]

GUARD_DIGITS = 6  # beyond those asked for, at first
DOUBLINGS = 6  # of the precision
OPINION_WORK = 10 * MILLION  # after which there is no second opinion
STOP_SECONDS = 120  # the outer stop, since one call of mpmath counts as one step however long it takes
ARITHMETIC_WORK, ELEMENTARY_WORK, SPECIAL_WORK = 3, 10, 200  # of one operation at a low precision
DOUBLING_BITS = 300  # that work grows as (1 + bits/DOUBLING_BITS)^1.5
NO_OPINION = "mpmath gives no second opinion"

_OPERATIONS: dict[type, Any] = {
    sp.Add: lambda mp, *terms: mp.fsum(terms),
    sp.Mul: lambda mp, *factors: mp.fprod(factors),
    sp.Pow: lambda mp, base, exponent: mp.power(base, exponent),
    sp.Tuple: lambda mp, *items: items,
    sp.Not: lambda mp, truth: not truth,
    sp.And: lambda mp, *truths: all(truths),
    sp.Or: lambda mp, *truths: any(truths),
    sp.Function("normal_mixture_risk"): methods.normal_mixture_risk,
}
_RELATIONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


class Opinion(NamedTuple):
    """mpmath's value, and whether it is the one that was expected."""

    value: mpmath.mpf
    agrees: bool


def second_opinion(
    expr: sp.Expr, point: Mapping[sp.Symbol, sp.Expr], digits: int, is_right: Callable[[mpmath.mpf], bool]
) -> Opinion:
    """Return mpmath's first value that `is_right`; or else the one on which it settles, to `digits` digits.

    Raises NotComputed if mpmath has no route, or does not settle.
    """
    mp = _context(threading.get_ident())
    values, failure = [], "its values do not settle"
    try:
        with time_limit(STOP_SECONDS), work_limit(OPINION_WORK):
            function, exact = _compiled(expr, mp), {x: _compiled(value, mp) for x, value in point.items()}
            for doubling in range(DOUBLINGS + 1):
                mp.dps = (digits + GUARD_DIGITS) << doubling
                try:
                    value = mp.mpf(function({x: number({}) for x, number in exact.items()}))
                except (*methods.FAILURES, NoConvergence, RecursionError):
                    value = mp.nan
                if not mp.isfinite(value):  # a cancellation can cause that, too
                    failure = "it finds no real value"
                elif is_right(public := mpmath.mp.make_mpf(value._mpf_)):
                    return Opinion(public, True)
                values.append(value)
    except NO_VALUE as error:
        failure = str(error)
    if len(values) > 1 and abs(values[-1] - values[-2]) <= abs(values[-1]) * mp.mpf(10) ** -digits < mp.inf:
        return Opinion(mpmath.mp.make_mpf(values[-1]._mpf_), False)
    raise NotComputed(f"{NO_OPINION}: {failure}")


@lru_cache(maxsize=64)
def _context(thread: int) -> Any:
    """Return one for each thread, so that its precision is nobody else's."""
    return mpmath.MPContext()


def _compiled(node: sp.Basic, mp: Any) -> Compiled:
    """Return the node as a function of its symbols' values, at the precision that `mp` has at the call."""
    if node.is_Symbol:
        return operator.itemgetter(node)
    if node.is_Rational:
        return lambda _: mp.fdiv(node.p, node.q)
    if node in (sp.true, sp.false):
        return lambda _: bool(node)
    if node.is_Number or node.is_NumberSymbol:
        return lambda _: mp.make_mpf(node._to_mpmath(mp.prec)._mpf_)
    if hasattr(node, "for_mpmath") and (plain := node.for_mpmath()) is not None:
        return _compiled(plain, mp)
    if isinstance(node, sp.Piecewise):
        branches = [(_compiled(value, mp), _compiled(condition, mp)) for value, condition in node.args]
        return lambda values: next((value(values) for value, holds in branches if holds(values)), mp.nan)
    if isinstance(node, DerivativeAt):
        (x, at, _), slope = node.limits[0], _compiled(node.as_derivative(), mp)
        place = _compiled(at, mp)
        return lambda values: _with(slope, values, x, place(values))
    if isinstance(node, sp.Derivative):
        body = _compiled(node.expr, mp)
        for x, order in node.variable_count:
            body = partial(_derivative, mp, body, x, int(order))
        return body
    if isinstance(node, Sup | Argmax) and any(jump.has(*node.variables) for jump in node.atoms(*JUMPS)):
        raise NotComputed("it has no route to the extremum of a function with jumps")
    if isinstance(node, sp.Integral | sp.Sum | sp.Product | Sup | Argmax | Root):
        body = _compiled(node.function, mp)
        for x, *ends in node.limits:
            body = partial(_over_range, mp, node, body, x, _compiled(sp.Tuple(*ends), mp))
        return body
    (function, work), arguments = _operation(node, mp), [_compiled(argument, mp) for argument in node.args]

    def call(values: Values) -> Any:
        spend(int(work * (1 + mp.prec / DOUBLING_BITS) ** 1.5))
        return function(*[argument(values) for argument in arguments])

    return call


def _operation(node: sp.Basic, mp: Any) -> tuple[Callable[..., Any], int]:
    """Return what gives the node's value from those of its arguments, and its work."""
    if node.is_Relational:
        return getattr(operator, _RELATIONS[node.rel_op]), ARITHMETIC_WORK
    if function := RECORDS.get(type(node)):
        own, work = function.mpmath or function.name, SPECIAL_WORK if function.slow else ELEMENTARY_WORK
        if callable(own) or hasattr(mp, own):
            return partial(own, mp) if callable(own) else getattr(mp, own), work
    if kind := next((kind for kind in type(node).__mro__ if kind in _OPERATIONS), None):
        return partial(_OPERATIONS[kind], mp), ELEMENTARY_WORK if node.is_Pow else ARITHMETIC_WORK
    raise NotComputed(f"it has no route to {getattr(node, 'name', type(node).__name__)}")


def _with(body: Compiled, values: Values, x: sp.Symbol, value: Any) -> Any:
    return body({**values, x: value})


def _derivative(mp: Any, body: Compiled, x: sp.Symbol, order: int, values: Values) -> Any:
    return mp.diff(partial(_with, body, values, x), values.get(x, 0), order)  # x may not occur


def _over_range(mp: Any, node: sp.Expr, body: Compiled, x: sp.Symbol, ends: Compiled, values: Values) -> Any:
    f, (low, high) = partial(_with, body, values, x), ends(values)
    if isinstance(node, sp.Integral):
        known = {*values, x}
        switches = [_compiled(g, mp) for g in set(kinks_in(node.function, x)) if g.free_symbols <= known]
        return methods.integral(mp, f, low, high, [partial(_with, g, values, x) for g in switches])
    if isinstance(node, Root):
        return methods.zero(mp, f, low, high)
    if isinstance(node, Sup):
        return methods.maximum(mp, f, low, high)[0]
    if isinstance(node, Argmax):
        with mp.extraprec(mp.prec // 2):
            return methods.maximum(mp, f, low, high)[1]
    method = methods.total if isinstance(node, sp.Sum) else methods.product
    return method(mp, f, mp.nint(low), mp.nint(high))
