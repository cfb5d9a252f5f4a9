"""Where a formula has a real value, as conditions on its symbols."""

from collections.abc import Iterator, Set
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from symgm.budget import counted_cache
from symgm.formula.literal import literal, simplified
from symgm.formula.nodes import LawCall, LeadingTerms, RuleRisk, RuleShare, ShrinkageRisk, bound_variables
from symgm.formula.rewrite import RELATIONS, relation
from symgm.functions import RECORDS


def domain_of(expr: sp.Basic) -> tuple[Boolean, ...]:
    """Return what the formula's roots, quotients, logarithms and the like need of its free symbols.

    These conditions hold wherever it has a value. What only one branch of a Piecewise needs is left out, and
    so are |part| < ∞ and what cannot be evaluated as it is written.
    """
    plain = (need for need in needs_of(expr) if not need.has(LawCall, LeadingTerms, ShrinkageRisk))
    return tuple(need for need in plain if not (need.is_Relational and need.rhs is sp.oo))


@counted_cache(maxsize=4096)
def lost_needs(expr: sp.Basic) -> tuple[Boolean, ...]:
    """Return what the parts of a written formula need and its simplified form does not, at any depth."""
    lost = [need for arg in expr.args for need in lost_needs(arg)]
    if isinstance(expr, sp.Expr) and expr.args:
        before = literal(expr.func, [simplified(arg) for arg in expr.args])
        if before != (after := simplified(expr)):
            lost += [need for need in needs_of(before) if need not in needs_of(after)]
    return tuple(dict.fromkeys(lost))


def partial_parts(expr: sp.Basic, bound: Set[sp.Symbol]) -> Iterator[sp.Expr]:
    """Yield the largest parts without the variables `bound` that may lack a value, but none in a branch."""
    if is_partial(expr) and not expr.free_symbols & bound:
        yield expr
    elif not isinstance(expr, sp.Piecewise):
        for arg in expr.args:
            yield from partial_parts(arg, {*bound, *bound_variables(expr)})


def is_partial(node: sp.Basic) -> bool:
    """Tell whether the node can lack a value although its arguments, or a Piecewise's symbols, have one."""
    if node.is_Pow:
        return bool(list(own_needs(node)))
    if isinstance(node, sp.Piecewise):
        parts = (x for arg in node.args for x in sp.preorder_traversal(arg))
        return node.args[-1].cond is not sp.true or any(map(is_partial, parts))
    if function := RECORDS.get(type(node)):
        return bool(function.domain_at(node.args).exclusions)
    return isinstance(node, sp.Expr) and bool(node.args) and not (node.is_Add or node.is_Mul)


def margin_of(node: sp.Basic) -> sp.Expr | None:
    """Return a formula that need only be positive for the node to have a value, if there is a simple one."""
    if node.is_Pow:
        return node.base
    function = RECORDS.get(type(node))
    match function and function.variables == (-1,) and function.smooth_if(node.args):
        case []:
            return sp.S.One
        case [(gap, operator)]:
            return {">": gap, "<": -gap, "!=": gap**2}.get(operator)
    return None


@lru_cache(maxsize=4096)
def needs_of(expr: sp.Basic) -> tuple[Boolean, ...]:
    """Return all that the formula needs of its free symbols. What no relation states is |part| < ∞."""
    if isinstance(expr, sp.Piecewise):
        first = expr.args[0].cond  # which is always evaluated
        return (*(needs_of(first) if first.is_Relational else ()), _finite(expr)) if is_partial(expr) else ()
    if isinstance(expr, LawCall):  # whose law states its own needs when it is read
        return (*needs_of(expr.args[1]), _finite(expr))
    bound = set(bound_variables(expr))
    inner_needs = (need for arg in expr.args for need in needs_of(arg) if not need.free_symbols & bound)
    return tuple(dict.fromkeys([*inner_needs, *own_needs(expr)]))


def own_needs(node: sp.Basic) -> Iterator[Boolean]:
    """Yield what this one node needs of its arguments, in the same form."""
    if node.is_Pow:
        base, exponent = map(simplified, node.args)
        if exponent.is_Integer:
            yield from _unmet(base, "!=", 0) if exponent < 0 else ()
        elif exponent.is_Rational:
            yield from _unmet(base, ">" if exponent < 0 else ">=", 0)
        elif not (base.is_Rational and base > 0):
            whole = relation(exponent, "=", sp.floor(exponent, evaluate=False))
            yield literal(sp.Or, [relation(base, ">=", sp.S.Zero), whole])
            yield _finite(literal(sp.Pow, [base, exponent]))  # 0 has no negative power
    elif function := RECORDS.get(type(node)):
        domain = function.domain_at(node.args)
        for need in domain.necessary([simplified(arg) for arg in node.args]) if domain.simple else ():
            yield from _unmet(*need)
        yield from () if domain.is_exact else [_finite(node)]
    elif is_partial(node):
        if isinstance(node, ShrinkageRisk):
            yield from _unmet(simplified(node.limits[0][1]), ">", 0)
            yield from _unmet(simplified(node.limits[0][2]), ">=", 0)
        elif isinstance(node, RuleShare | RuleRisk):
            yield from _unmet(simplified(node.args[0]), ">=", 0)
        yield _finite(node)


def _unmet(value: sp.Expr, operator: str, bound: sp.Expr | int) -> Iterator[Boolean]:
    is_decided = value.is_Number and value is not sp.nan and sp.S(bound).is_Rational
    if not (is_decided and RELATIONS[operator](value, bound)):
        yield relation(value, operator, sp.S(bound))


def _finite(part: sp.Expr) -> Boolean:
    return relation(sp.Abs(part, evaluate=False), "<", sp.oo)
