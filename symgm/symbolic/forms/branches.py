"""A formula with cases anywhere in it, as a list of disjoint branches without any; and the way back."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symgm.errors import NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.domain import needs_of
from symgm.formula.literal import literal, put, replaced, simplified
from symgm.formula.nodes import Piecewise
from symgm.formula.rewrite import relation
from symgm.functions.engines import SIGNS
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.numeric.exact import exactly_at
from symgm.symbolic.domains import follows
from symgm.symbolic.polynomials import coefficients_in, factored, is_zero
from symgm.symbolic.rules.cases import is_contradictory, stated
from symgm.symbolic.rules.values import INFINITE
from symgm.symbolic.signs import signs
from symgm.symbolic.tidy import positive_factors, size, split_powers, tidy

MAX_TESTS = 8  # one within another; beyond them the cases stay where they are
MAX_CHOICES = 4  # a formula with more Piecewise parts would only grow by being split
_OPPOSITE = {"==": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


class Region(NamedTuple):
    """Where the tests hold, and so `where` does, the formula has this value. NaN stands for none."""

    tests: tuple[Boolean, ...]
    where: Conditions
    value: sp.Expr


def regions(
    expr: sp.Expr, where: Conditions, close: Callable[[sp.Expr, Conditions], sp.Expr], tests: tuple = ()
) -> list[Region]:
    """Split a written formula by its cases. Once it has none, `close` may replace parts, and add more."""
    if (
        not (is_costly(expr) or expr.has(sp.Dummy))
        and len(expr.atoms(sp.Piecewise)) > MAX_CHOICES
        and not tests
    ):
        return [Region(tests, where, expr)]
    while (test := next(_tests(expr), None)) is not None and len(tests) < MAX_TESTS:
        if (truth := _truth(test, where)) is None:
            plain = _plain(simplified(test), where)
            sides = ((plain, sp.true), (_negated(plain), sp.false))
            return [
                region
                for need, truth in sides
                for region in regions(
                    replaced(expr, {test: truth}), _under(where, need), close, (*tests, need)
                )
            ]
        expr = replaced(expr, {test: sp.S(truth)})
    closed = expr if expr.has(sp.nan) else close(expr, where)
    return [Region(tests, where, expr)] if closed == expr else regions(closed, where, close, tests)


def _tests(node: sp.Basic) -> Iterator[Relational]:
    """Yield the relations that choose a case, each only if it has a value wherever it is reached."""
    if isinstance(node, sp.Piecewise):
        node = node.args[0].cond
    for arg in () if is_enclosed(node) else node.args:
        yield from _tests(arg)
    if isinstance(node, Relational) and not is_costly(node) and not node.has(sp.Piecewise):
        yield node


def _plain(test: Relational, where: Conditions) -> Relational:
    """Return the test without factors that are known to be positive: x < m, for (x − m)/s < 0."""
    gap = positive_factors(test.lhs - test.rhs, where)[0]
    test = test if test.lhs.free_symbols else test.reversed
    return min(test, stated(gap, test.rel_op.replace("==", "=")), key=size) if gap.free_symbols else test


def _negated(test: Relational) -> Relational:
    return relation(test.lhs, _OPPOSITE[test.rel_op], test.rhs)


def _under(where: Conditions, *tests: Boolean) -> Conditions:
    return where & Conditions(tests)


def _truth(test: Relational, where: Conditions) -> bool | None:
    """Return whether the test holds under the conditions, or None if that is left open."""
    if not (test := simplified(test)).is_Relational:
        return bool(test)
    possible = signs(test.lhs - test.rhs, where)
    if possible <= SIGNS[test.rel_op] or not possible & SIGNS[test.rel_op]:
        return possible <= SIGNS[test.rel_op]
    with suppress(NotComputed):
        for need, truth in ((test, False), (_negated(test), True)):
            if is_contradictory(_under(where, need)):
                return truth
    return None


def joined(found: list[Region], where: Conditions) -> sp.Expr:
    """Return one formula for all the regions, which has no value on those that have none."""
    groups: dict[sp.Expr, list[Region]] = {}
    for region in found:
        same = (x for x in groups if _is_finite(x) and _is_finite(region.value) and is_zero(x - region.value))
        groups.setdefault(next(same, region.value), []).append(region)
    order = sorted(groups, key=lambda x: (_is_open(groups[x]), x is sp.nan, x in INFINITE, len(groups[x])))
    if sp.nan in groups and order[-1] is not sp.nan:
        order = [*(x for x in order if x is not sp.nan), sp.nan]
    branches: list[tuple[sp.Expr, Boolean]] = []
    for value in order[:-1]:
        later = [region for x in order[len(branches) + 1 :] for region in groups[x]]
        cases = _separating(groups[value], later) or [
            _needed(region.tests, where) for region in groups[value]
        ]
        branches.append((value, literal(sp.Or, [literal(sp.And, tests) for tests in cases])))
        where = _under(where, *(_negated(tests[0]) for tests in cases if len(tests) == 1))
    return Piecewise(*branches, *([] if order[-1] is sp.nan else [(order[-1], True)]))


def _is_finite(value: sp.Expr) -> bool:
    return value is not sp.nan and value not in INFINITE


def _is_open(group: list[Region]) -> bool:
    return any(all(test.rel_op != "==" for test in region.tests) for region in group)


def _separating(group: list[Region], later: list[Region]) -> list[list[Boolean]]:
    """Return one test that holds on all of several regions and on none of the later ones, if there is one."""
    tests = (x for region in (*group, *later) for test in region.tests for x in (test, _negated(test)))
    for test in dict.fromkeys(tests) if group[1:] else ():
        if all(_truth(test, x.where) for x in group) and all(_truth(test, x.where) is False for x in later):
            return [[test]]
    return []


def _needed(tests: tuple[Boolean, ...], where: Conditions) -> list[Boolean]:
    """Return the tests without those that the others imply."""
    kept = list(tests)
    for test in tests:
        if _truth(test, _under(where, *(other for other in kept if other != test))):
            kept.remove(test)
    return kept


def merged(found: list[Region], where: Conditions) -> list[Region]:
    """Join the two sides of a test, if one formula serves for both, perhaps with an absolute value in it."""
    for special in found:
        if special.tests and special.tests[-1].rel_op == "==" and (rest := _without(special, found, where)):
            return merged(rest, where)
    for i, (first, second) in enumerate(pairwise(found)):
        if first.tests[:-1] == second.tests[:-1] and _negated(first.tests[-1]) == second.tests[-1]:
            both = _under(where, *first.tests[:-1])
            if (value := _common_value(first, second, both, len(found) == 2)) is not None:
                return merged([*found[:i], Region(first.tests[:-1], both, value), *found[i + 2 :]], where)
    return found


def _without(special: Region, found: list[Region], where: Conditions) -> list[Region]:
    """Return the other regions, widened, if one of them gives the value at a case of equality too."""
    *before, test = special.tests
    depth, rest, is_covered = len(before), [], False
    for region in (x for x in found if x is not special):
        if region.tests[: depth + 1] == (*before, _negated(test)):
            tests = (*before, *region.tests[depth + 1 :])
            region = Region(tests, _under(where, *tests), region.value)
            is_covered |= all(_truth(x, special.where) for x in tests[depth:]) and _covers(
                region.value, special
            )
        rest.append(region)
    return rest if is_covered else []


def at_equalities(region: Region) -> Region:
    """Return the region with the numbers that its equations give put into its value."""
    value = region.value
    for test in region.tests if _is_finite(value) else ():
        for x, line in _lines(test.lhs - test.rhs, region.where) if test.rel_op == "==" else ():
            with suppress(Undefined):
                root = -line[0] / line[1]
                value = exactly_at(value, {x: root}) if root.is_Rational else value
    return region._replace(value=value)


def _covers(value: sp.Expr, special: Region) -> bool:
    """Tell whether a formula has the region's value on it, where its last test is an equation."""
    if not (_is_finite(value) and _is_finite(special.value)):
        return value == special.value
    for x, line in _lines(special.tests[-1].lhs - special.tests[-1].rhs, special.where):
        with suppress(Undefined):
            own, other = (exactly_at(y, {x: factored(-line[0] / line[1])}) for y in (special.value, value))
            return is_zero(own - other) and _has_value(other, special.where)
    return False


def _lines(gap: sp.Expr, where: Conditions) -> Iterator[tuple[sp.Symbol, list[sp.Expr]]]:
    """Yield the first symbol for which gap = 0 can be solved, with the intercept and the slope in it."""
    for x in sorted(gap.free_symbols, key=str):
        if len(line := coefficients_in(gap, x) or []) == 2 and 0 not in signs(line[1], where):
            yield x, line
            return


def _common_value(first: Region, second: Region, where: Conditions, absolute: bool) -> sp.Expr | None:
    if first.value == second.value:
        return first.value
    if not (_is_finite(first.value) and _is_finite(second.value)) or is_costly(
        sp.Tuple(first.value, second.value)
    ):
        return None
    if is_zero(first.value - second.value):  # but either may have a pole on the other side
        shorter = sorted((first.value, second.value), key=size)
        return next((x for x in shorter if _has_value(x, where)), None)
    test = first.tests[-1]
    gap, d = test.lhs - test.rhs, sp.Dummy(real=True)
    for x, line in _lines(gap, where) if absolute and test.rel_op not in ("==", "!=") else ():
        above, below = (first, second) if test.rel_op[0] == ">" else (second, first)
        f, g = (
            tidy(put(y.value, {x: (side * d - line[0]) / line[1]}), where)
            for y, side in ((above, 1), (below, -1))
        )
        # The value is slope·gap + h(|gap|), if f(d) − g(d) is 2·slope·d.
        if not (slope := factored(split_powers(f - g, where) / (2 * d))).has(d):
            value = slope * gap + put(tidy(f - slope * d, where), {d: sp.Abs(gap, evaluate=False)})
            if _has_value(value, where):
                return value
    return None


def _has_value(expr: sp.Expr, where: Conditions) -> bool:
    return all(follows(need, where) for need in needs_of(expr))
