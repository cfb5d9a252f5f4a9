"""Limits and leading terms of formulas, and the values of Limit nodes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, reduce
from itertools import product

import sympy as sp
from flint import arb, ctx

from symgm.errors import Divergent, OutOfTime, Undefined, Unreachable
from symgm.formula.build import relation
from symgm.formula.conditions import Conditions
from symgm.formula.functions import JUMPS, differentiated
from symgm.numeric.analysis.constants import ball, rationals, reach
from symgm.numeric.compile import is_costly
from symgm.numeric.evaluate import compare
from symgm.numeric.exact import substitute
from symgm.numeric.precision import mark_estimated, working_precision
from symgm.numeric.sampling import allows, sample_points
from symgm.symbolic.approach import SECONDS, Approach
from symgm.symbolic.prove import prove_zero
from symgm.workers import time_limit

_ERRATIC = (*JUMPS, sp.Min, sp.Max, sp.sin, sp.cos, sp.tan, sp.cot, sp.sec, sp.csc)


def limit(expr: sp.Expr, x: sp.Symbol, to: sp.Expr, where: Conditions, side: str | None = None) -> sp.Expr:
    """The limit from `side`, "+" or "-", or from each side on which the formula is real and allowed."""
    approaches = _approaches(expr, x, to, where, side)
    try:
        values = [approach.solve(Approach.limit) for approach in approaches]
    except Unreachable:
        if any(_oscillates(approach, x in where.integers) for approach in approaches):
            raise Divergent("there is no limit: the formula oscillates without end") from None
        raise
    if values[0] == values[-1] or (
        not sp.Tuple(*values).has(sp.oo, -sp.oo) and prove_zero(values[0] - values[1], where)
    ):
        return values[0]
    if all(value.is_number for value in values) and compare(values[0], values[1], {}).sign:
        raise Divergent("the limits from the two sides differ")
    raise Unreachable("the limits from the two sides were not shown to be equal")


def leading_term(
    expr: sp.Expr, x: sp.Symbol, to: sp.Expr, where: Conditions, side: str | None = None
) -> sp.Expr:
    """The simple formula whose ratio to `expr` tends to 1; from above, if both sides are allowed."""
    return _approaches(expr, x, to, where, side)[0].solve(Approach.leading_term)


def resolve_limits(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Replace each Limit by its value or, if no rule gives that, by a node that seeks it later."""

    def value(node: sp.Limit) -> sp.Expr:
        function, x, to, side = node.args
        # What the formula needs of a free x elsewhere says nothing of this one.
        own = replace(where, domain=tuple(need for need in where.domain if not need.has(x)))
        found = _by_rule(node, own)
        if found is not None and not isinstance(found, sp.Piecewise):
            return found
        is_running = isinstance(function, sp.Sum | sp.Product | sp.Integral)
        if to == sp.oo and is_running and function.limits[-1][2:] == (x,):
            endless = function.func(function.function, *function.limits[:-1], (*function.limits[-1][:2], to))
            if found is None and x not in endless.free_symbols:  # a series or improper integral
                return endless
        if str(side) == "+-":
            sides = [s for s in (1, -1) if _is_open(Approach(function, x, to, s, _without(own, x)), own)]
            side = "+" if sides == [1] else "-" if sides == [-1] else side
        later = (SequenceLimit if x in where.integers else PointwiseLimit)(function, x, to, side)
        return later if found is None else sp.Piecewise(*found.args, (later, True))  # for cases left out

    return expr.replace(lambda node: type(node) is sp.Limit, value) if expr.has(sp.Limit) else expr


@lru_cache(maxsize=64)
def _by_rule(node: sp.Limit, where: Conditions) -> sp.Expr | None:
    function, x, to, side = node.args
    try:
        return limit(function, x, to, where, None if str(side) == "+-" or to.is_infinite else str(side))
    except Unreachable as error:
        if isinstance(error, Undefined if not node.free_symbols else Divergent):
            raise
        return None


def _oscillates(approach: Approach, whole: bool) -> bool:
    """Whether a wave in the formula is 1 and −1 ever closer to the point, with two different limits."""
    expr, x = approach.expr, approach.x

    def limit_of(part: sp.Expr) -> sp.Expr:
        return replace(approach, expr=part).solve(Approach.limit)

    waves: dict[sp.Expr, sp.Expr] = {}  # each with its amplitude
    with suppress(Unreachable):
        for node in expr.atoms(sp.Pow) if approach.to.is_infinite else ():
            if node.base.is_negative and (node.exp - x).is_Integer:
                waves[node] = (-node.base) ** node.exp
        for node in () if whole or expr.has(*JUMPS) else expr.atoms(sp.sin, sp.cos):
            if node.has(x) and limit_of(node.args[0]).is_infinite:
                waves[node] = sp.S.One
        if len(waves) == 1 and expr.free_symbols == {x}:
            [(wave, size)] = waves.items()
            high, low = (limit_of(expr.xreplace({wave: sign * size})) for sign in (1, -1))
            return high != low and bool(compare(high, low, {}).sign)
    return False


def _approaches(
    expr: sp.Expr, x: sp.Symbol, to: sp.Expr, where: Conditions, side: str | None
) -> list[Approach]:
    expr, to = _prepared(expr, where), sp.S(to)
    if x in where.integers and to.is_infinite:  # so that sin(πx) is 0
        whole = sp.Dummy(integer=True)
        expr = expr.xreplace({f: f.subs(x, whole).subs(whole, x) for f in expr.atoms(sp.sin, sp.cos)})
    if to.is_infinite or side:
        directions = [-int(sp.sign(to)) if to.is_infinite else 1 if side == "+" else -1]
        return [Approach(expr, x, to, direction, _without(where, x)) for direction in directions]
    both = [Approach(expr, x, to, direction, _without(where, x)) for direction in (1, -1)]
    if allowed := [approach for approach in both if _is_open(approach, where)]:
        return allowed
    raise Undefined("the formula is not real, or not allowed, on either side of the limit point")


def _prepared(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Work out derivatives, and the integrals and sums that have closed forms."""

    def closed(node: sp.Expr) -> sp.Expr:
        from symgm.symbolic.closed import closed_form

        found = closed_form(node, where)
        return node if found is None else found.expr

    return differentiated(expr).replace(lambda node: isinstance(node, sp.Integral | sp.Sum), closed)


def _is_open(approach: Approach, where: Conditions) -> bool:
    """Whether the formula has values on this side."""
    x = approach.x
    symbols = (approach.expr.free_symbols | approach.to.free_symbols) - {x}
    for point in sample_points(approach.where, symbols, 3):
        near = approach.near(point, 30)
        if allows(replace(where, integers=where.integers - {x}), near):
            try:
                compare(approach.expr, sp.S.Zero, near, 5)
            except Undefined:
                continue
            except Unreachable:
                pass
            return True
    return False


def _without(where: Conditions, x: sp.Symbol) -> Conditions:
    """The conditions on the other symbols, with what follows from there being room for x."""
    lows, highs = ([value for op, value in where.bounds_on(x) if op[0] == sign] for sign in "><")
    room = [relation(a, "<", b) for a, b in product(lows, highs) if (a - b).free_symbols]
    relations, domain = ([r for r in group if not r.has(x)] for group in (where.relations, where.domain))
    return Conditions((*relations, *room), where.integers - {x}, domain=tuple(domain))


class PointwiseLimit(sp.Limit):
    """A limit that no rule gives for all its parameters' values. At given ones a rule may; else it is
    estimated where the values at two unrelated, very near points agree."""

    whole = False

    def enclose(self, point: Mapping[sp.Symbol, arb]) -> arb:
        function, x, to, side = self.args
        values = rationals(point)
        if values and len(values) == len(point) and x not in point and not is_costly(function):
            fixed = sp.Limit(substitute(function, values).xreplace(values), x, to.xreplace(values), side)
            if (found := _by_rule(fixed, Conditions(integers=frozenset([x] * self.whole)))) is not None:
                return ball(found, {})
        # No sample shows where a wave, a jump or an iterated logarithm ends up.
        slow = (inner for outer in function.atoms(sp.log) for inner in outer.args[0].atoms(sp.log))
        if any(node.has(x) for node in (*function.atoms(*_ERRATIC), *slow)):
            raise Unreachable("no rule gives this limit, and it cannot be estimated")
        signs = (1, -1) if str(side) == "+-" else (1 if str(side) == "+" else -1,)
        bits, samples = ctx.prec, []
        depth = bits + 4 * reach(function, point)
        try:
            with working_precision(4 * depth), time_limit(SECONDS):
                for sign, far in product(signs, (arb(2) ** depth, arb(3) ** depth)):  # one even, one odd
                    near = -sign * far if to.is_infinite else ball(to, point) + sign / far
                    samples.append(ball(function, {**point, x: near}))
        except (Undefined, OutOfTime) as error:
            raise Unreachable(f"no rule gives this limit, and near its point {error}") from error
        estimate = reduce(arb.union, samples)
        if not estimate.is_finite() or estimate.rel_accuracy_bits() < bits // 3:
            raise Unreachable("no rule gives this limit, and the values near its point do not settle")
        mark_estimated()
        return estimate + arb(0, 4 * estimate.rad())


class SequenceLimit(PointwiseLimit):
    """The same through the integers."""

    whole = True
