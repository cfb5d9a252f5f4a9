"""Limits and leading terms of formulas, and the nodes that stand for limits."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import product

import sympy as sp
from flint import arb, ctx

from symgm.budget import counted_cache, work_limit
from symgm.errors import NO_VALUE, Divergent, NotComputed, OutOfWork, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.derivatives import differentiated
from symgm.formula.domain import lost_needs
from symgm.formula.literal import replaced, simplified
from symgm.formula.nodes import FUNCTIONS, JUMPS, Piecewise
from symgm.formula.rewrite import relation
from symgm.heuristics.estimate import admit_estimate, compare_estimates
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.compile import is_costly
from symgm.numeric.enclose import compare
from symgm.numeric.models.exact_constants import ball, rationals, reach
from symgm.numeric.route import SelfEnclosing
from symgm.numeric.truth import allows
from symgm.precision import working_precision
from symgm.symbolic.domains import follows, keeping_domain, loses_cases
from symgm.symbolic.limits.one_sided import LIMIT_WORK, Approach
from symgm.symbolic.prove import prove_zero

NEAR = sp.Rational(1, 10**6)
SETTLED = 1e-6
_SPECIAL = {function.node for function in FUNCTIONS.values() if function.rewrite == "never"}
_ERRATIC = (*JUMPS, sp.Min, sp.Max, sp.sin, sp.cos, sp.tan, sp.cot, sp.sec, sp.csc)


def limit(
    expr: sp.Expr,
    x: sp.Symbol,
    to: sp.Expr,
    where: Conditions,
    side: str | None = None,
    uniform: bool = False,
) -> sp.Expr:
    """The limit from `side`, "+" or "-", or from each side on which the formula is real and allowed.

    A `uniform` limit must come from one expansion that holds for all values of the other symbols.
    """
    approaches = _approaches(expr, x, to, where, side)
    try:
        values = [approach.solve(Approach.limit, by_cases=not uniform) for approach in approaches]
    except NO_VALUE:
        if any(_oscillates(approach, x in where.integers) for approach in approaches):
            raise Divergent("there is no limit: the formula oscillates without end") from None
        raise
    if values[0] == values[-1] or (
        not sp.Tuple(*values).has(sp.oo, -sp.oo) and prove_zero(values[0] - values[1], where)
    ):
        return values[0]
    if all(value.is_number for value in values) and compare(values[0], values[1], {}).sign:
        raise Divergent("the limits from the two sides differ")
    raise NotComputed("the limits from the two sides were not shown to be equal")


def leading_term(
    expr: sp.Expr, x: sp.Symbol, to: sp.Expr, where: Conditions, side: str | None = None
) -> sp.Expr:
    """The simple formula whose ratio to `expr` tends to 1; from above, if both sides are allowed."""
    return _approaches(expr, x, to, where, side)[0].solve(Approach.leading_term)


def limit_value(node: "PointwiseLimit", where: Conditions) -> sp.Expr:
    """A limit's value by rule. Where no rule gives it, the node stays, and seeks it at each point."""
    function, x, to, side = node.args
    # Whether the written formula is real near the point is seen at a few values of the other symbols only.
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
    sides = [s for s in (1, -1) if str(side) == "+-" and _is_open(Approach(function, x, to, s, where), where)]
    return node.func(function, x, to, "+" if sides == [1] else "-" if sides == [-1] else side)


def approaching(x: sp.Symbol, to: sp.Expr, side: str, share: sp.Rational) -> Conditions:
    """Bounds that x meets once its distance from the limit point is below this share of that point's size."""
    if to.is_infinite:
        return Conditions((relation(x, ">" if to > 0 else "<", sp.sign(to) / share),))
    step = share * (abs(to) if to.is_Rational and to != 0 else 1)
    low, high = to - step * int(side != "+"), to + step * int(side != "-")
    return Conditions((relation(x, ">", low), relation(x, "<", high), relation(x, "!=", to)))


@counted_cache(maxsize=256)
def _by_rule(node: "PointwiseLimit", where: Conditions) -> sp.Expr | None:
    function, x, to, side = node.args
    where &= Conditions(integers=frozenset([x] if node.whole else []))
    try:
        found = limit(function, x, to, where, None if str(side) == "+-" or to.is_infinite else str(side))
    except NO_VALUE as error:
        if isinstance(error, Undefined if not node.free_symbols else Divergent):
            raise
        return None
    return None if loses_cases(found, function, x, where) else found


def _oscillates(approach: Approach, whole: bool) -> bool:
    """Whether a wave in the formula is 1 and −1 ever closer to the point, with two different limits."""
    expr, x = approach.expr, approach.x

    def limit_of(part: sp.Expr) -> sp.Expr:
        return replace(approach, expr=part).solve(Approach.limit)

    waves: dict[sp.Expr, sp.Expr] = {}  # each with its amplitude
    with suppress(*NO_VALUE):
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
    from symgm.symbolic.closed import with_closed_forms  # whose rules take limits

    written, to = with_closed_forms(differentiated(expr), where), simplified(sp.S(to))
    expr = simplified(written)
    if to == sp.oo or (to == -sp.oo and x in where.integers):  # so that sin(πx) and (−1)^(2x) are constant
        whole = sp.Dummy(integer=True, positive=True) if to == sp.oo else sp.Dummy(integer=True)
        waves = [power for power in expr.atoms(sp.Pow) if power.base in (0, -1)]
        waves += expr.atoms(sp.sin, sp.cos) if x in where.integers else []
        expr = expr.xreplace({f: f.subs(x, whole).subs(whole, x) for f in waves})
    directions = [-int(sp.sign(to))] if to.is_infinite else {"+": [1], "-": [-1], None: [1, -1]}[side]
    approaches = [Approach(written, x, to, direction, _without(where, x)) for direction in directions]
    if len(approaches) > 1 or any(True for _ in lost_needs(written)):
        approaches = [approach for approach in approaches if _is_open(approach, where)]
    if not approaches:
        raise Undefined("the formula is not real, or not allowed, near the limit point")
    return [replace(approach, expr=expr) for approach in approaches]


def _is_open(approach: Approach, where: Conditions) -> bool:
    """Whether the formula has values on this side."""
    x = approach.x
    symbols = (approach.expr.free_symbols | approach.to.free_symbols) - {x}
    for point in sample_points(approach.where, symbols, 3):
        near = approach.near(point, 30)
        if allows(replace(where, integers=where.integers - {x}), near):
            try:
                compare_estimates(approach.expr, sp.S.Zero, near, 5)
            except Undefined:
                continue
            except NO_VALUE:
                if any(True for _ in lost_needs(approach.expr)):  # the expansion would not notice
                    continue
            return True
    return False


def _without(where: Conditions, x: sp.Symbol) -> Conditions:
    """The conditions on the other symbols, with what follows from there being room for x."""
    lows, highs = ([value for op, value in where.bounds_on(x) if op[0] == sign] for sign in "><")
    room = [relation(a, "<", b) for a, b in product(lows, highs) if (a - b).free_symbols]
    relations, domain = ([r for r in group if not r.has(x)] for group in (where.relations, where.domain))
    return Conditions((*relations, *room), where.integers - {x}, domain=tuple(domain))


class PointwiseLimit(sp.Limit, SelfEnclosing):
    """A limit that no rule gives for all its parameters' values. At given ones a rule may; else it is
    estimated where the values at two unrelated, very near points agree."""

    whole = False

    def enclose(self, point: Mapping[sp.Symbol, arb]) -> arb:
        function, x, to, side = self.args
        values = rationals(point)
        if len(values) == len(point):
            fixed = replaced(self, values)
            if (found := _by_rule(fixed, Conditions())) is not None:
                return ball(keeping_domain(found, fixed.args[0], x, Conditions()), {})
        # No sample shows where a wave, a jump or an iterated logarithm ends up.
        slow = (inner for outer in function.atoms(sp.log) for inner in outer.args[0].atoms(sp.log))
        powers = (power for power in function.atoms(sp.Pow) if power.base.free_symbols <= point.keys())
        alternating = (power.exp for power in powers if not ball(power.base, point) > 0)
        if any(node.has(x) for node in (*function.atoms(*_ERRATIC), *slow, *alternating)):
            raise NotComputed("no rule gives this limit, and it cannot be estimated")
        admit_estimate()
        signs = (1, -1) if str(side) == "+-" else (1 if str(side) == "+" else -1,)
        bits, samples = ctx.prec, []
        depth = bits + 4 * reach(function, point)
        try:
            with working_precision(4 * depth), work_limit(LIMIT_WORK):
                for sign, far in product(signs, (arb(2) ** depth, arb(3) ** depth)):  # one even, one odd
                    near = -sign * far if to.is_infinite else ball(to, point) + sign / far
                    samples.append(ball(function, {**point, x: near}))
                    if len(values) == len(point):
                        _require_settled(replaced(self, values), sign, near)
        except (Undefined, OutOfWork) as error:
            raise NotComputed(f"no rule gives this limit, and near its point {error}") from error
        estimate = reduce(arb.union, samples)
        if not estimate.is_finite() or estimate.rel_accuracy_bits() < bits // 3:
            raise NotComputed("no rule gives this limit, and the values near its point do not settle")
        return estimate + arb(0, 4 * estimate.rad())


def _require_settled(node: PointwiseLimit, sign: int, near: arb) -> None:
    """Raise unless each part that the rules know is near its own limit where the whole is sampled."""
    function, x, to, _ = node.args
    for part in function.args:
        if not (isinstance(part, sp.Expr) and {x} <= part.free_symbols <= function.free_symbols):
            continue
        inner = node.func(part, x, to, "+" if sign > 0 else "-")
        if is_costly(part) or any(f.func in _SPECIAL for f in part.atoms(sp.Function)):
            _require_settled(inner, sign, near)
            continue
        found, sample = _by_rule(inner, Conditions()), ball(part, {x: near})
        if found is None or not (
            sample * ball(found, {}) > 0 if found.is_infinite else abs(sample - ball(found, {})) < SETTLED
        ):
            raise NotComputed("no rule gives this limit, and a part of it settles too slowly to be sampled")


class SequenceLimit(PointwiseLimit):
    """The same through the integers."""

    whole = True
