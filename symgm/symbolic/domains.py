"""Where a rewritten formula and the written one differ in having a value.

Simplifying can give a formula values that it lacked, and a closed form can have poles of its own.
"""

from collections.abc import Iterator, Sequence

import sympy as sp
from sympy.core.relational import Relational

from symgm.formula.conditions import Conditions, apart_from
from symgm.formula.domain import domain_of, lost_needs, needs_of, partial_parts
from symgm.formula.literal import Values, literal, replaced, simplified, where_defined
from symgm.formula.rewrite import relation, rewritten
from symgm.functions.engines import SIGNS
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.symbolic.signs import is_whole, signs
from symgm.symbolic.tidy import gammas


def put_in(expr: sp.Basic, values: Values) -> sp.Basic:
    """Return `put(expr, values)`, but with a condition decided only if its sides differ by a number.

    SymPy would decide it in floating point, and would raise TypeError if a side has no value.
    """
    return replaced(expr, values, _rebuilt)


def _rebuilt(kind: type[sp.Basic], args: Sequence[sp.Basic]) -> sp.Basic:
    if (
        issubclass(kind, Relational)
        and not any(map(is_costly, args))
        and (gap := args[0] - args[1]).is_Rational
    ):
        args = [gap, sp.S.Zero]
    return (literal if issubclass(kind, Relational | sp.And | sp.Or | sp.Not) else rewritten)(kind, args)


def within(discrete: bool, limits: tuple[sp.Symbol, sp.Expr, sp.Expr]) -> Conditions:
    """Return the conditions that the variable of a sum, if `discrete`, or of an integral is in its range."""
    t, low, high = limits
    ends = [(">=" if discrete else ">", low), ("<=" if discrete else "<", high)]
    relations = tuple(relation(t, operator, end) for operator, end in ends if end not in (sp.oo, -sp.oo))
    return Conditions(relations, frozenset({t} if discrete else ()))


def follows(need: sp.Basic, where: Conditions) -> bool:
    """Tell whether one of a formula's `needs_of` was shown to hold."""
    if isinstance(need, sp.Or):
        return any(follows(part, where) for part in need.args)
    if isinstance(need.rhs, sp.floor):
        return is_whole(need.lhs, where)
    if need.rhs is sp.oo and (part := need.lhs.args[0]).is_Pow:
        return 0 not in signs(part.base, where) or -1 not in signs(part.exp, where)
    if need.rhs is sp.oo:
        return isinstance(part, sp.Function) and 0 not in signs(part, where)  # known only where it is finite
    return signs(need.lhs - need.rhs, where) <= SIGNS[need.rel_op]


def keeps_domain(node: sp.Basic, where: Conditions) -> bool:
    """Tell whether what is bound in a written formula has a value wherever its simplified form has one."""
    for x, low, high in node.limits if isinstance(node, sp.Integral | sp.Sum) else ():
        inside = apart_from(where, {x}) & within(
            isinstance(node, sp.Sum), (x, simplified(low), simplified(high))
        )
        inside &= Conditions(domain=domain_of(simplified(node.function)))
        lost = (need for need in lost_needs(node.function) if x in need.free_symbols)
        return all(follows(need, inside) for need in lost) and keeps_domain(node.function, inside)
    return all(keeps_domain(arg, where) for arg in node.args)


def keeping_domain(value: sp.Expr, function: sp.Expr, x: sp.Symbol, where: Conditions) -> sp.Expr:
    """Return the value of an integral, sum or limit in x, only where the function's other parts have one."""
    for part in partial_parts(function, {x}):
        if not all(follows(need, where) for need in needs_of(part)):
            value = where_defined(value, part)
    return value


def loses_cases(value: sp.Expr, function: sp.Expr, x: sp.Symbol, where: Conditions) -> bool:
    """Tell whether the value of an integral, sum or limit in x hides where a Piecewise in it has none."""
    dropped = function.free_symbols - value.free_symbols - {x}
    for cases in function.atoms(sp.Piecewise):
        needs = (need for pair in cases.args for need in needs_of(pair))
        lost = [need for need in needs if need.free_symbols & dropped or not need.free_symbols]
        parts = (part for pair in cases.args for part in pair.args)
        lost += [need for part in parts for need in lost_needs(part) if x not in need.free_symbols]
        lost += [need for pair in cases.args for need in needs_of(pair.cond) if x not in need.free_symbols]
        has_gap = cases.args[-1].cond is not sp.true and any(pair.cond.has(*dropped) for pair in cases.args)
        if has_gap or not all(follows(need, where) for need in lost):
            return True
    return False


def has_other_poles(closed: sp.Basic, written: sp.Basic, where: Conditions) -> bool:
    """Tell whether the conditions may allow a pole of the closed formula that the written one lacks.

    Denominators are not looked at, since a closed form has a case for each that can vanish.
    """
    own = set(_poles(simplified(written), where))

    def is_shared(kind: type, place: sp.Expr) -> bool:
        gaps = (place - other for its_kind, other in own if its_kind is kind)
        return any(gap == 0 or (kind is sp.gamma and gap.is_Integer and gap > 0) for gap in gaps)

    return not all(is_shared(*pole) for pole in _poles(closed, where))


def _poles(node: sp.Basic, where: Conditions) -> Iterator[tuple[type, sp.Expr]]:
    """Yield each argument that may reach a pole of Γ, and each that may be 0 under a power or a logarithm."""
    if is_enclosed(node) or not node.free_symbols:
        return
    if isinstance(node, sp.Piecewise):
        for value, condition in node.args:
            tests = tuple(test for test in sp.And.make_args(condition) if test.is_Relational)
            yield from _poles(value, where & Conditions(tests))
            where &= Conditions(tuple(x.negated for x in sp.Or.make_args(condition) if x.is_Relational))
        return
    places = [node.args[-1]] if isinstance(node, sp.polygamma) else []
    if isinstance(node, sp.gamma | sp.factorial | sp.beta):
        places = [x for x, power in gammas(node) if power > 0]
    yield from ((sp.gamma, x) for x in places if x.free_symbols and signs(x, where) != {1})
    is_singular = node.is_Pow and not node.exp.is_Rational and -1 in signs(node.exp, where)
    if (is_singular or isinstance(node, sp.log)) and 0 in signs(node.args[0], where):
        yield sp.Pow, node.args[0]
    for arg in node.args:
        yield from _poles(arg, where)
