"""Exact values of limits, series, derivatives, integrals and sums, nested in any way.

A limit needs closed forms for what it holds, a derivative at a kink is a limit, and either may stand inside
the other. This module ties them together; those below it each do one operation. All results come from symgm's
own rules, so a proof may rest on them.
"""

from contextlib import suppress

import sympy as sp
from flint import arb

from symgm.budget import counted_cache
from symgm.errors import NO_VALUE, Divergent, NotComputed, OutOfWork, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.derivatives import differentiated
from symgm.formula.domain import domain_of, lost_needs, needs_of
from symgm.formula.literal import literal, replaced
from symgm.formula.nodes import JUMPS, DerivativeAt, Piecewise
from symgm.formula.rewrite import relation
from symgm.numeric.calculus.fallback import estimators
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.numeric.domains import NO_BRANCH, NotReal
from symgm.numeric.models.exact_constants import ball, rationals
from symgm.numeric.route import Balls, SelfEnclosing, require_no_hidden_jumps
from symgm.symbolic.derivatives import derivative_formula, neighbourhood
from symgm.symbolic.domains import follows, keeping_domain, loses_cases
from symgm.symbolic.integrals import checked_value
from symgm.symbolic.limits.one_sided import OneSided
from symgm.symbolic.limits.terms import leading_terms
from symgm.symbolic.limits.two_sided import common_limit, open_sides

NEAR = sp.Rational(1, 10**6)  # the relative distance from a limit point within which a formula must be real


def with_closed_forms(expr: sp.Basic, where: Conditions) -> sp.Basic:
    """Return a written formula with closed forms for its integrals, sums, derivatives and constant limits.

    Those that no rule gives stay. Nothing else is simplified, so the result has a value only where the
    formula has one; apply `simplified` to it for a proof or for algebra.
    """
    if isinstance(expr, sp.Integral | sp.Sum):
        found, function, x = checked_value(expr, where), expr.function, expr.variables[0]
        if found is None or loses_cases(found.expr, function, x, where):
            return expr
        return keeping_domain(found.expr, function, x, where)
    if isinstance(expr, DerivativeAt):
        x, at, _ = expr.limits[0]
        for function in (with_closed_forms(expr.function, neighbourhood(where, x, at)), expr.function):
            if (value := _closed_derivative(expr.func(function, *expr.limits), where)) is not None:
                return value
    if isinstance(expr, PointwiseLimit) and not expr.free_symbols:
        with suppress(*NO_VALUE):
            return value if (value := limit_value(expr, where)).is_finite is not False else expr
    if is_enclosed(expr) or not is_costly(expr):
        return expr
    return literal(expr.func, [with_closed_forms(arg, where) for arg in expr.args])


def _closed_derivative(node: DerivativeAt, where: Conditions) -> sp.Expr | None:
    """Return the derivative with closed forms for its parts, or None if no rule is known to give it.

    Leibniz's rule may fail under an endless sum or an improper integral. It is trusted there only if it gives
    one finite and continuous closed form all around the point.
    """
    function, (x, at, order) = node.function, node.limits[0]
    totals = function.atoms(sp.Integral, sp.Sum, sp.Product)
    if not any(part.function.has(x) and _may_be_improper(part) for part in totals):
        value = derivative_value(node, where)
        return None if isinstance(value, DerivativeAt) else with_closed_forms(value, where)
    y = sp.Dummy(x.name, real=True)
    near = neighbourhood(where, y, at)
    if at.is_Rational:
        step = NEAR * (abs(at) or 1)
        near &= Conditions((relation(y, ">", at - step), relation(y, "<", at + step)))
    if isinstance(value := derivative_value(node.func(function, (x, y, order)), near), DerivativeAt):
        return None
    value = with_closed_forms(value, near)
    rest = replaced(value, {replaced(part, {x: y}): sp.S.One for part in totals})
    if is_costly(rest) or rest.has(*JUMPS, sp.oo, -sp.oo):
        return None
    needs = (need for need in domain_of(rest) if need.has(y))
    return replaced(value, {y: at}) if all(follows(need, near) for need in needs) else None


def _may_be_improper(node: sp.Expr) -> bool:
    """Tell whether the range is infinite, or an integrand was not shown to have a value for every real t."""
    needs = needs_of(node.function) if isinstance(node, sp.Integral) else ()
    is_singular = any(need.has(*node.variables) and not follows(need, Conditions()) for need in needs)
    return is_singular or sp.Tuple(*node.limits).has(sp.oo, -sp.oo)


def limit(
    expr: sp.Expr,
    x: sp.Symbol,
    to: sp.Expr,
    where: Conditions,
    side: str | None = None,
    uniform: bool = False,
) -> sp.Expr:
    """Return the limit as x tends `to` a point from `side`, "+" or "-", or from each real, allowed side.

    It is a Piecewise if it depends on the other symbols, unless it must be `uniform`: from one expansion that
    holds for all their values. Raises Undefined if there certainly is none, and NotComputed if none is found.
    """
    return common_limit(_sides(expr, x, to, where, side), where, by_cases=not uniform)


def leading_term(
    expr: sp.Expr, x: sp.Symbol, to: sp.Expr, where: Conditions, side: str | None = None
) -> sp.Expr:
    """Return a simple formula whose ratio to `expr` tends to 1; from above, if both sides are allowed."""
    return _sides(expr, x, to, where, side)[0].solve(OneSided.leading_term)


def series(expr: sp.Expr, x: sp.Symbol, to: sp.Expr, count: int, where: Conditions) -> sp.Expr:
    """Return the sum of the `count` leading nonzero terms as x tends `to` ±∞, or to a point from above.

    If there are fewer, it is all of them. It is a Piecewise if their order depends on the other symbols.
    """
    function = with_closed_forms(differentiated(expr), where & approaching(x, to, "+", sp.S.Half))
    [side] = open_sides(function, x, to, where, "+")
    try:
        return side.solve(lambda case: leading_terms(case, count, approaching(x, case.to, "+", NEAR)))
    except (OutOfWork, RecursionError):
        raise NotComputed(f"{count} terms of this series take too much work; ask for fewer") from None


def _sides(expr: sp.Expr, x: sp.Symbol, to: sp.Expr, where: Conditions, side: str | None) -> list[OneSided]:
    return open_sides(with_closed_forms(differentiated(expr), where), x, sp.S(to), where, side)


def limit_value(node: "PointwiseLimit", where: Conditions) -> sp.Expr:
    """Return a limit's value by rule. Where no rule gives it, a node stays, and seeks it at each point."""
    function, x, to, side = node.args
    # The simplified formula may have a limit for values of the other symbols that leave this one unreal.
    lost = (need for need in lost_needs(function) if not isinstance(need, sp.Ne))
    is_doubtful = any(
        {x} < need.free_symbols and not follows(need, where & approaching(x, to, str(side), NEAR))
        for need in lost
    )
    if (found := None if is_doubtful else _by_rule(node, where)) is not None:
        if isinstance(found, sp.Piecewise):  # whose cases may leave some out
            found = Piecewise(*(pair.args for pair in found.args), (node, sp.true))
        return keeping_domain(found, function, x, where)
    if to == sp.oo and isinstance(function, sp.Sum | sp.Product | sp.Integral):
        [(k, low, high)] = function.limits
        if high == x and x not in (endless := function.func(function.function, (k, low, to))).free_symbols:
            return endless  # a series or an improper integral
    with suppress(*NO_VALUE):
        if str(side) == "+-" and len(sides := open_sides(function, x, to, where, None)) == 1:
            return node.func(function, x, to, "+" if sides[0].direction > 0 else "-")
    return node


def approaching(x: sp.Symbol, to: sp.Expr, side: str, share: sp.Rational) -> Conditions:
    """Return bounds that x meets once its distance from `to` is below this share of that point's size."""
    if to.is_infinite:
        return Conditions((relation(x, ">" if to > 0 else "<", sp.sign(to) / share),))
    step = share * (abs(to) if to.is_Rational and to != 0 else 1)
    low, high = to - step * int(side != "+"), to + step * int(side != "-")
    return Conditions((relation(x, ">", low), relation(x, "<", high), relation(x, "!=", to)))


@counted_cache(maxsize=256)
def _by_rule(node: "PointwiseLimit", where: Conditions) -> sp.Expr | None:
    """Return the node's limit, or None. Raises Undefined if it has none at any value of its symbols."""
    function, x, to, side = node.args
    where &= Conditions(integers=frozenset([x] if node.whole else []))
    try:
        found = limit(function, x, to, where, None if str(side) == "+-" or to.is_infinite else str(side))
    except NO_VALUE as error:
        if isinstance(error, Divergent if node.free_symbols else Undefined):
            raise
        return None
    return None if loses_cases(found, function, x, where) else found


@counted_cache(maxsize=256)
def derivative_value(node: DerivativeAt, where: Conditions) -> sp.Expr:
    """Return the derivative as a formula that is right at every point, or the node if no rule gives one."""
    return derivative_formula(node, where, limit, DifferenceQuotient)


class PointwiseLimit(sp.Limit, SelfEnclosing):
    """A limit that no rule gives for all its parameters' values at once. At given values a rule may."""

    whole = False  # whether the variable runs through the integers

    def by_rule(self) -> sp.Expr | None:
        """Return the value of this limit, which has no parameters, or None if no rule gives it."""
        found = _by_rule(self, Conditions())
        return None if found is None else keeping_domain(found, self.args[0], self.args[1], Conditions())

    def enclose(self, point: Balls) -> arb:
        values = rationals(point)
        if len(values) == len(point) and (found := replaced(self, values).by_rule()) is not None:
            return ball(found, {})
        require_no_hidden_jumps(*self.args[:2])
        return estimators().limit(self, point)


class SequenceLimit(PointwiseLimit):
    """The limit of a sequence."""

    whole = True


class DifferenceQuotient(PointwiseLimit):
    """The limit that defines a derivative. If it is infinite or does not exist, there is no derivative."""

    def enclose(self, point: Balls) -> arb:
        with suppress(Divergent):
            if (value := super().enclose(point)).is_finite() or value.is_nan():
                return value
        raise NotReal(NO_BRANCH)
