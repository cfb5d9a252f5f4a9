"""Where a formula has a real value, as conditions on its symbols."""

from collections.abc import Iterator, Set
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from symgm.formula.literal import literal, simplified
from symgm.formula.nodes import FUNCTIONS, NAMES, bound_variables
from symgm.formula.rewrite import RELATIONS, relation

# What a function needs of its last argument. A risk's ball must let a noncentrality reach just below 0.
_REAL_ON = {
    "log": [(">", 0)],
    "asin": [(">=", -1), ("<=", 1)],
    "acos": [(">=", -1), ("<=", 1)],
    "acosh": [(">=", 1)],
    "atanh": [(">", -1), ("<", 1)],
} | {name: [(">=", 0)] for name in FUNCTIONS if name.endswith(("_risk", "_moment"))}
_EVERYWHERE = (
    "exp sin cos atan acot sinh cosh tanh sech asinh erf erfc erfi Si Abs sign floor ceiling Min Max"
)
_ON_HALF_LINE = "log gamma factorial besseli besselj besselk bessely hyperu expint uppergamma Ei Ci LambertW"
_TOTAL = (sp.Add, sp.Mul, sp.Tuple, *(FUNCTIONS[name].node for name in _EVERYWHERE.split()))


def domain_of(expr: sp.Basic) -> tuple[Boolean, ...]:
    """What the formula's roots, quotients, logarithms and the like need of its free symbols.

    These conditions hold wherever it has a value. What only one branch of a Piecewise needs is left out.
    """
    return tuple(need for need in needs_of(expr) if not _is_finiteness(need))


def lost_needs(expr: sp.Basic) -> Iterator[Boolean]:
    """What the parts of a written formula need and its simplified form does not, at any depth."""
    for node in sp.postorder_traversal(expr):
        if isinstance(node, sp.Expr) and node.args:
            before = literal(node.func, [simplified(arg) for arg in node.args])
            if before != (after := simplified(node)):
                yield from (need for need in needs_of(before) if need not in needs_of(after))


def partial_parts(expr: sp.Basic, bound: Set[sp.Symbol]) -> Iterator[sp.Expr]:
    """The largest parts without the variables `bound` that may lack a value, apart from those in branches."""
    if is_partial(expr) and not expr.free_symbols & bound:
        yield expr
    elif not isinstance(expr, sp.Piecewise):
        for arg in expr.args:
            yield from partial_parts(arg, {*bound, *bound_variables(expr)})


def is_partial(node: sp.Basic) -> bool:
    """Whether the node can lack a value although its arguments, or a Piecewise's symbols, have values."""
    if node.is_Pow:
        return bool(list(_own_needs(node)))
    if isinstance(node, sp.Piecewise):
        return node.args[-1].cond is not sp.true or any(
            map(is_partial, (x for arg in node.args for x in sp.preorder_traversal(arg)))
        )
    return isinstance(node, sp.Expr) and bool(node.args) and not isinstance(node, _TOTAL)


def margin_of(node: sp.Basic) -> sp.Expr | None:
    """A formula that need only be positive for the node to have a value, if there is a simple one."""
    if isinstance(node, sp.hyper) and len(node.ap) <= len(node.bq) + 1:
        return 1 - node.argument if len(node.ap) > len(node.bq) else sp.S.One
    if node.is_Pow:
        return node.base
    return node.args[-1] if NAMES.get(node.func) in _ON_HALF_LINE.split() else None


@lru_cache(maxsize=4096)
def needs_of(expr: sp.Basic) -> tuple[Boolean, ...]:
    """All that the formula needs of its free symbols. What no simple condition states is |part| < ∞."""
    if isinstance(expr, sp.Piecewise):
        return (_finite(expr),) if is_partial(expr) else ()
    bound = set(bound_variables(expr))
    inner_needs = (need for arg in expr.args for need in needs_of(arg) if not need.free_symbols & bound)
    return tuple(dict.fromkeys([*inner_needs, *_own_needs(expr)]))


def _own_needs(node: sp.Basic) -> Iterator[Boolean]:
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
    elif NAMES.get(node.func) in _REAL_ON:
        for operator, bound in _REAL_ON[NAMES[node.func]]:
            yield from _unmet(simplified(node.args[-1]), operator, bound)
    elif is_partial(node):
        yield _finite(node)


def _unmet(value: sp.Expr, operator: str, bound: int) -> Iterator[Boolean]:
    if not (value.is_Number and value is not sp.nan and RELATIONS[operator](value, bound)):
        yield relation(value, operator, sp.Integer(bound))


def _finite(part: sp.Expr) -> Boolean:
    return relation(sp.Abs(part, evaluate=False), "<", sp.oo)


def _is_finiteness(need: Boolean) -> bool:
    return need.is_Relational and need.rhs is sp.oo
