"""The sides from which a limit is taken, and the one value that they give.

A side is left out only if it is shown that the formula is not real there, or not allowed, for all values of
the other symbols. Sample points only suggest that this is worth trying.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from symgm.errors import NO_VALUE, Divergent, NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.domain import lost_needs
from symgm.formula.literal import replaced, simplified
from symgm.formula.nodes import JUMPS, KINKS
from symgm.functions import RECORDS
from symgm.functions.engines import SIGNS
from symgm.functions.exclusions import Criterion, flattened
from symgm.heuristics.cross_checks import seems_undefined
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.compile import is_enclosed
from symgm.numeric.enclose import compare
from symgm.numeric.truth import allows
from symgm.symbolic.domains import follows, put_in
from symgm.symbolic.limits.one_sided import OneSided
from symgm.symbolic.prove.tactics import prove_relation, prove_zero
from symgm.symbolic.signs import is_positive

SAMPLES = 3  # of the other symbols, at which a side is looked at
SAMPLE_DIGITS = 30  # it is looked at 10^-30 from the point
WHOLE = 10  # a parameter is looked for between two integers only up to this size


def open_sides(
    written: sp.Expr, x: sp.Symbol, to: sp.Expr, where: Conditions, side: str | None
) -> list[OneSided]:
    """Return the formula on `side` of the point, "+" or "-"; or on each where it may be real and allowed.

    The side above comes first. Raises Undefined if there is none.
    """
    to = simplified(to)
    directions = [-int(sp.sign(to))] if to.is_infinite else {"+": [1], "-": [-1], None: [1, -1]}[side]
    sides = [OneSided.of(written, x, to, direction, where, prove_relation) for direction in directions]
    # The expansion would not notice an unreal part that simplifying has removed.
    hidden = not all(follows(need, Conditions()) for need in lost_needs(written))
    if len(sides) > 1 or hidden:
        sides = [side for side in sides if _is_open(side, written, where, hidden)]
    if not sides:
        raise Undefined("the formula is not real, or not allowed, near the limit point")
    return sides


def common_limit(sides: list[OneSided], where: Conditions, by_cases: bool) -> sp.Expr:
    """Return the limit that the sides share. Raises Divergent if they certainly have none."""
    try:
        values = [side.solve(OneSided.limit, by_cases) for side in sides]
    except NO_VALUE:
        if any(_oscillates(side, side.x in where.integers) for side in sides):
            raise Divergent("there is no limit: the formula oscillates without end") from None
        raise
    above, below = values[0], values[-1]
    if above == below or (not sp.Tuple(*values).has(sp.oo, -sp.oo) and prove_zero(above - below, where)):
        return above
    if above.is_number and below.is_number and compare(above, below, {}).sign:
        raise Divergent("the limits from the two sides differ")
    raise NotComputed("the limits from the two sides were not shown to be equal")


def _oscillates(side: OneSided, whole: bool) -> bool:
    """Tell whether a part such as sin(x) is 1 and −1 ever closer to the point, with different limits."""
    expr, x = side.expr, side.x

    def limit_of(part: sp.Expr) -> sp.Expr:
        return replace(side, expr=part).solve(OneSided.limit)

    amplitudes: dict[sp.Expr, sp.Expr] = {}
    with suppress(*NO_VALUE):
        for node in expr.atoms(sp.Pow) if side.to.is_infinite else ():
            if node.base.is_negative and (node.exp - x).is_Integer:
                amplitudes[node] = (-node.base) ** node.exp
        for node in () if whole or expr.has(*JUMPS) else expr.atoms(sp.sin, sp.cos):
            if node.has(x) and limit_of(node.args[0]).is_infinite:
                amplitudes[node] = sp.S.One
        if len(amplitudes) == 1 and expr.free_symbols == {x}:
            [(node, size)] = amplitudes.items()
            high, low = (limit_of(put_in(expr, {node: sign * size})) for sign in (1, -1))
            return high != low and bool(compare(high, low, {}).sign)
    return False


def _is_open(side: OneSided, written: sp.Expr, where: Conditions, hidden: bool) -> bool:
    """Tell whether the side counts. If part of the domain is `hidden`, doubt raises NotComputed."""
    seems_open = _seems_open(side, written, where, hidden)
    if seems_open and not hidden:
        return True
    on_x = [need for need in where.relations + where.domain if side.x in need.free_symbols]
    for part in (written, *on_x):
        with suppress(NotComputed):
            if replace(side, expr=part).solve(_is_ruled_out) is sp.true:
                return False
    if hidden and not seems_open:
        raise NotComputed("the formula was not shown to be real near the limit point")
    return True


def _seems_open(side: OneSided, written: sp.Expr, where: Conditions, hidden: bool) -> bool:
    symbols = (written.free_symbols | side.to.free_symbols) - {side.x}
    for point in sample_points(side.where, symbols, SAMPLES):
        near = side.near(point, SAMPLE_DIGITS)
        if allows(replace(where, integers=where.integers - {side.x}), near):
            try:
                if not seems_undefined(written, near):
                    return True
            except NotComputed:
                if not hidden:
                    return True
    return False


def _is_ruled_out(side: OneSided) -> sp.Basic:
    """Return `sympy.true` if, near the point, the side's condition fails or its formula has no real value."""
    if not isinstance(side.expr, sp.Expr):
        return sp.S(not _holds(side, side.expr))
    for node in _evaluated_parts(side, side.expr):
        for criteria in _exclusions(node):
            with suppress(NotComputed):
                if all(_meets(side, criterion) for criterion in criteria):
                    return sp.true
    return sp.false


def _holds(side: OneSided, condition: sp.Basic) -> bool:
    """Tell whether a condition holds near the point. If not, it fails there."""
    if condition.is_Relational:
        return _meets(side, Criterion(condition.lhs, condition.rel_op, condition.rhs))
    return bool(condition.func(*(_holds(side, part) for part in condition.args)))


def _evaluated_parts(side: OneSided, node: sp.Basic) -> Iterator[sp.Basic]:
    """Yield the parts that are evaluated near the point, inner ones first; NaN where no branch applies."""
    if not isinstance(node, sp.Piecewise):
        for arg in () if is_enclosed(node) else node.args:
            yield from _evaluated_parts(side, arg)
        yield node
        return
    for value, condition in node.args:
        for test in () if isinstance(condition, sp.And | sp.Or) else condition.args:
            yield from _evaluated_parts(side, test)
        if _holds(side, condition):
            yield from _evaluated_parts(side, value)
            return
    yield sp.nan


def _exclusions(node: sp.Basic) -> Iterator[list[Criterion]]:
    """Yield each list of criteria on its arguments under which this one node has no real value."""
    if node in (sp.nan, sp.zoo):
        yield []
    elif node.is_Pow:
        if not node.exp.is_Integer:
            yield [Criterion(node.base, "<"), Criterion(node.exp, "not in Z")]
        if node.exp.is_Rational and node.exp < 0 and node.base.has(*JUMPS, *KINKS):  # 0 on one side
            yield [Criterion(node.base, "=")]
    elif function := RECORDS.get(type(node)):
        domain = function.domain_at(node.args)
        values = dict(zip(domain.symbols, flattened(node.args), strict=True))
        for criteria in (criteria for kind, criteria in domain.exclusions if kind != "unknown"):
            yield [x._replace(value=replaced(x.value, values)) for x in criteria]


def _meets(side: OneSided, criterion: Criterion) -> bool:
    """Tell whether the criterion is shown to hold near the point, except perhaps at isolated points."""
    value, relation = simplified(criterion.value), criterion.relation
    if relation in SIGNS:
        return side.eventual_sign(value - simplified(sp.S(criterion.bound))) in SIGNS[relation]
    if (at := side.limit_of(value)).is_infinite:
        return relation.startswith("not") and not value.has(*JUMPS)
    if side.eventual_sign(value - at) or (at.is_Rational and not at.is_Integer):
        return relation.startswith("not")
    if relation.startswith("in"):
        return at.is_Integer and (relation == "in Z" or at <= 0)
    gaps = [(0, sp.oo)] * (relation == "not in -N") + [(n, n + 1) for n in range(-WHOLE, WHOLE)]
    return any(is_positive(at - low, side.where) and is_positive(high - at, side.where) for low, high in gaps)
