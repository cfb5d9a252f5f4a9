"""A derivative as a formula that is right at every point.

The usual rules hold between kinks. At a kink, and where a rule's result divides by zero, the derivative is
the limit of the difference quotient, or else there is none. Each such point becomes a branch of a Piecewise.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce

import sympy as sp
from flint import arb

from symgm.budget import counted_cache
from symgm.errors import NO_VALUE, Divergent, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.derivatives import between_kinks, kinks_in, moving_singularities, singular_bases
from symgm.formula.domain import domain_of
from symgm.formula.literal import (
    add,
    divide,
    literal,
    negative,
    replaced,
    simplified,
    where_defined,
)
from symgm.formula.nodes import DerivativeAt, Piecewise, bound_variables
from symgm.formula.rewrite import relation
from symgm.numeric.domains import NO_BRANCH, NotReal
from symgm.numeric.exact import substitute
from symgm.symbolic.limits.limit import PointwiseLimit, limit
from symgm.symbolic.polynomials import factors
from symgm.symbolic.rules.problem import within
from symgm.symbolic.signs import signs

MAX_SOLVED_KINKS = 8  # the limits at any others are taken only when a point is met


class DifferenceQuotient(PointwiseLimit):
    """The limit that defines a derivative. If it is infinite or does not exist, there is no derivative."""

    def enclose(self, point: Mapping[sp.Symbol, arb]) -> arb:
        with suppress(Divergent):
            if (value := super().enclose(point)).is_finite() or value.is_nan():
                return value
        raise NotReal(NO_BRANCH)


def neighbourhood(where: Conditions, x: sp.Symbol, at: sp.Expr) -> Conditions:
    """The conditions, and those of their strict inequalities that hold for x near the symbol `at` too."""
    strict = (need for need in where.relations if at.is_Symbol and need.has(at) and need.rel_op in ("<", ">"))
    near = (replaced(need, {at: x}) for need in strict if not any(kinks_in(need.lhs - need.rhs, at)))
    return where & Conditions(tuple(near))


@counted_cache(maxsize=256)
def derivative_value(node: DerivativeAt, where: Conditions) -> sp.Expr:
    """The derivative as a formula, or the node itself if no rule gives one."""
    function, (x, at, order) = node.function, node.limits[0]
    known = where & Conditions(domain=domain_of(replaced(function, {x: at})))

    def special_points(*formulas: sp.Expr) -> list[sp.Expr]:
        found = (
            base for formula in formulas for gap in _gaps(formula, x) for base, n in factors(gap)[1] if n > 0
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
        value = _with_special_points(value, rule, gaps, x, where)
    # Where the function has a gap, a table gives the derivative's limit only if the lower ones have limits.
    return replaced(reduce(where_defined, lower, value if gaps else whole), {x: at})


def _gaps(expr: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    """The formulas at whose zeros `expr` may not be smooth in x, apart from those in bound variables."""
    gaps = sorted({*kinks_in(expr, x), *singular_bases(expr, x)}, key=sp.default_sort_key)
    return (gap for gap in gaps if gap.free_symbols and gap.free_symbols <= expr.free_symbols)


def _has_bound_kinks(expr: sp.Expr, x: sp.Symbol, where: Conditions, at: sp.Expr) -> bool:
    """Whether a kink within a sum or the like can matter. That of |x − t| in an integral over t cannot."""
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
    function: sp.Expr, rule: sp.Expr, gaps: list[sp.Expr], x: sp.Symbol, where: Conditions
) -> sp.Expr:
    h = sp.Dummy("h", real=True)
    quotient = divide(add(replaced(function, {x: add(x, h)}), negative(function)), h)
    branches, without = [], []
    for index, gap in enumerate(gaps):
        value, is_zero = DifferenceQuotient(quotient, h, 0, "+-"), relation(gap, "=", sp.S.Zero)
        is_solved = index < MAX_SOLVED_KINKS and not function.has(DifferenceQuotient)
        for _, root in Conditions((is_zero,)).bounds_on(x) if is_solved else ():
            try:
                substitute(function, {x: root})
                found = limit(replaced(quotient, {x: root}), h, sp.S.Zero, where)
            except Undefined:
                found = sp.oo
            except NO_VALUE:
                continue
            if not found.has(sp.Piecewise, sp.oo, -sp.oo) or found in (sp.oo, -sp.oo):
                value = found
        if value in (sp.oo, -sp.oo):
            without.append(relation(gap, "!=", sp.S.Zero))
        else:
            branches.append((value, is_zero))
    return Piecewise(*branches, (rule, literal(sp.And, without)))
