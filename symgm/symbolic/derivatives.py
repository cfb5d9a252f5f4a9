"""A derivative as a formula that is right at every point.

The usual rules hold between kinks. At a kink, and where a rule's result divides by zero, the derivative is
the limit of the difference quotient, or else there is none. Each such point becomes a branch of a Piecewise.
"""

from collections.abc import Callable, Iterator
from functools import reduce

import sympy as sp

from symgm.errors import NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.derivatives import between_kinks, kinks_in, moving_singularities, singular_bases
from symgm.formula.domain import domain_of, needs_of
from symgm.formula.literal import add, divide, literal, negative, replaced, simplified, where_defined
from symgm.formula.nodes import DerivativeAt, Piecewise, bound_variables
from symgm.formula.rewrite import relation
from symgm.numeric.exact import exactly_at
from symgm.symbolic.domains import follows, within
from symgm.symbolic.polynomials import factors
from symgm.symbolic.signs import signs

MAX_SOLVED_KINKS = 8  # the limits at any others are taken only when a point is met

FindLimit = Callable[[sp.Expr, sp.Symbol, sp.Expr, Conditions], sp.Expr]


def neighbourhood(where: Conditions, x: sp.Symbol, at: sp.Expr) -> Conditions:
    """Return the conditions, with those strict inequalities on the symbol `at` that hold for x near it."""
    strict = (need for need in where.relations if at.is_Symbol and need.has(at) and need.rel_op in ("<", ">"))
    near = (replaced(need, {at: x}) for need in strict if not any(kinks_in(need.lhs - need.rhs, at)))
    return where & Conditions(tuple(near))


def derivative_formula(
    node: DerivativeAt, where: Conditions, limit: FindLimit, pending: type[sp.Limit]
) -> sp.Expr:
    """Return the derivative as a formula, or the node itself if no rule gives one.

    `limit` finds the limits of difference quotients. One that it does not find stays, as a `pending` node.
    """
    function, (x, at, order) = node.function, node.limits[0]
    known = where & Conditions(domain=domain_of(replaced(function, {x: at})))

    def special_points(*formulas: sp.Expr) -> list[sp.Expr]:
        found = (
            base
            for formula in formulas
            for gap in _switches(formula, x)
            for base, n in factors(gap)[1]
            if n > 0
        )
        return [gap for gap in dict.fromkeys(found) if 0 in signs(simplified(replaced(gap, {x: at})), known)]

    rule, value, gaps = simplified(function), function, list[sp.Expr]()
    if (whole := between_kinks(function, x, order)) is None or _has_bound_kinks(rule, x, known, at):
        return node
    lower = [
        function,
        *(between_kinks(function, x, n) for n in range(1, order if domain_of(function) else 1)),
    ]
    for n in range(order if special_points(rule, whole) else 0):
        lower[n : n + 1] = [value] if n < len(lower) else []
        before, rule = rule, between_kinks(rule, x)
        gaps = list(dict.fromkeys([*gaps, *special_points(before, rule)]))
        value = _with_special_points(value, rule, gaps, x, where, limit, pending)
    # Where the function has a gap, a table gives the derivative's limit only if the lower ones have limits.
    lower = [part for part in lower if not _is_total_integral(part)]
    return replaced(reduce(where_defined, lower, value if gaps else whole), {x: at})


def _is_total_integral(node: sp.Expr) -> bool:
    """Tell whether this is an integral over a finite range whose parts have values at all real arguments."""
    if not isinstance(node, sp.Integral) or node.has(sp.oo, -sp.oo):
        return False
    return all(follows(need, Conditions()) for part in node.args for need in needs_of(part))


def _switches(expr: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    """Yield the formulas without bound variables at whose zeros `expr` may not be smooth in x."""
    gaps = sorted({*kinks_in(expr, x), *singular_bases(expr, x)}, key=sp.default_sort_key)
    return (gap for gap in gaps if gap.free_symbols and gap.free_symbols <= expr.free_symbols)


def _has_bound_kinks(expr: sp.Expr, x: sp.Symbol, where: Conditions, at: sp.Expr) -> bool:
    """Tell whether a kink within a sum or the like can matter, as that of |x − t| in ∫ dt cannot."""
    for node in sp.preorder_traversal(expr):
        for t in bound_variables(node):
            for gap in (gap for gap in kinks_in(node.args[0], x) if gap.has(t)):
                if not (isinstance(node, sp.Integral) and (slope := gap.diff(t)).is_Number and slope):
                    return True
    for gap, limits in moving_singularities(expr, x):
        gap, limits = simplified(replaced(sp.Tuple(gap, limits), {x: at}))
        if not signs(limits[2] - limits[1], where) <= {0, 1} or 0 in signs(
            gap, where & within(False, limits)
        ):
            return True
    return False


def _with_special_points(
    function: sp.Expr,
    rule: sp.Expr,
    gaps: list[sp.Expr],
    x: sp.Symbol,
    where: Conditions,
    limit: FindLimit,
    pending: type[sp.Limit],
) -> sp.Expr:
    """Return the derivative of `function`: its own limit where one of the `gaps` is 0, and else `rule`."""
    h = sp.Dummy("h", real=True)
    quotient = divide(add(replaced(function, {x: add(x, h)}), negative(function)), h)
    branches, without = [], []
    for index, gap in enumerate(gaps):
        value, is_zero = pending(quotient, h, 0, "+-"), relation(gap, "=", sp.S.Zero)
        is_solved = index < MAX_SOLVED_KINKS and not function.has(pending)
        for _, root in Conditions((is_zero,)).bounds_on(x) if is_solved else ():
            try:
                exactly_at(function, {x: root})
                found = limit(replaced(quotient, {x: root}), h, sp.S.Zero, where)
            except Undefined:
                found = sp.oo
            except NotComputed:
                continue
            if not found.has(sp.Piecewise, sp.oo, -sp.oo) or found in (sp.oo, -sp.oo):
                value = found
        if value in (sp.oo, -sp.oo):
            without.append(relation(gap, "!=", sp.S.Zero))
        else:
            branches.append((value, is_zero))
    return Piecewise(*branches, (rule, literal(sp.And, without)))
