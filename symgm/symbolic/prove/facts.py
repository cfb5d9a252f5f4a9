"""What the prover asks of particular functions, answered from their records and, for powers, here."""

from collections.abc import Iterator
from functools import lru_cache

import sympy as sp

from symgm.formula.rewrite import relation
from symgm.functions import RECORDS, Function
from symgm.functions.engines import SIGNS, Shown, Signs, SignsOf, strict_unless_zero
from symgm.functions.exclusions import Shape, placeholders, shape_of
from symgm.functions.record import Recurrence
from symgm.numeric.compile import is_enclosed
from symgm.symbolic.signs import of_function

Needs = list[tuple[sp.Expr, str]]  # pairs (formula, its relation to 0)


def definition(node: sp.Expr, shown: Shown) -> sp.Expr | None:
    """Return the same value in more basic functions, wherever the node is defined and real; or None."""
    function = RECORDS.get(type(node))
    if function and function.identity:
        return function.identity(shown, *node.args)
    return function.definition(*node.args) if function and function.definition else None


def recurrence(node: sp.Expr, v: sp.Expr, shown: Shown) -> Recurrence | None:
    """Return the function's recurrence, with v in the place of the argument that it shifts; or None."""
    function = RECORDS.get(type(node))
    return function.recurrence(shown, v, *node.args) if function and function.recurrence else None


def bounds(node: sp.Expr, signs: SignsOf) -> Iterator[tuple[str, sp.Expr]]:
    """Yield pairs (relation, bound) for which `node relation bound` holds."""

    def shown(formula: sp.Expr, relation: str) -> bool:
        return signs(formula) <= SIGNS[relation]

    function = RECORDS.get(type(node))
    if amplitude := function.amplitude if function else node.is_Pow and node.base == -1:
        yield from ((">=", sp.Integer(-amplitude)), ("<=", sp.Integer(+amplitude)))
    elif node.is_Pow and (node.exp.is_Rational or shown(node.base, ">=")):
        yield strict_unless_zero(shown, ">", node.base), sp.S.Zero
    yield from bounds_by_sign(of_function(node, signs))
    if function and function.bounds:
        yield from ((relation, sp.S(bound)) for relation, bound in function.bounds(shown, *node.args))


def approximations(node: sp.Expr, order: int, shown: Shown) -> list[tuple[str, sp.Expr]]:
    """Return pairs (relation, bound) as `bounds` does, which get sharper and longer with the order."""
    if isinstance(node, sp.log) and isinstance(node.args[0], sp.gamma):
        node = RECORDS[sp.loggamma](*node.args[0].args)
    function = RECORDS.get(type(node))
    return (
        list(function.approximations(shown, order, *node.args))
        if function and function.approximations
        else []
    )


def bounds_by_sign(signs: Signs) -> list[tuple[str, sp.Expr]]:
    """Return the sharpest pairs (relation, 0) that hold for a formula with these signs."""
    strict, weak = ([(x, sp.S.Zero) for x in pair if signs <= SIGNS[x]] for pair in ("><", (">=", "<=")))
    return strict or weak


def real_where(node: sp.Basic) -> Iterator[sp.Rel]:
    """Yield what a formula's functions and powers need in order to be real."""
    if not (node.is_Add or node.is_Mul or node.is_Pow or node.is_Function) or isinstance(node, sp.Piecewise):
        return
    if function := RECORDS.get(type(node)):
        needs = function.domain_at(node.args).necessary(node.args)
        yield from (relation(*need) for need in needs if need.value.free_symbols)
    elif node.is_Pow and node.exp.is_Rational and node.free_symbols and (node.exp < 0 or node.exp.q > 1):
        yield relation(node.base, "!=" if node.exp.is_Integer else ">" if node.exp < 0 else ">=", sp.S.Zero)
    for arg in () if is_enclosed(node) else node.args:
        yield from real_where(arg)


def defined_if(node: sp.Basic) -> Needs | None:
    """Return what gives this one node a real value, if its arguments have one; or None if that is unknown."""
    if node.is_Pow and node.exp.is_Rational and node.exp > 0:
        return [] if node.exp.is_Integer else [(node.base, ">=")]
    if node.is_Pow:
        return [(node.base, "!=" if node.exp.is_Integer else ">")]
    if (function := RECORDS.get(type(node))) is None:
        return [] if node.is_Add or node.is_Mul or isinstance(node, sp.Tuple) else None
    criteria = function.domain_at(node.args).continuous_if(node.args)
    needs = [
        (x.gap, ">" if x.relation == "not in -N" else x.relation)
        for x in criteria
        if not (x.relation == "in -N" and x.value.is_Integer and x.value <= 0)
    ]
    return needs if all(operator in SIGNS for _, operator in needs) else None


def value_needs(expr: sp.Basic) -> Needs | None:
    """Return what gives the whole formula a real value, from its inner parts outwards; or None."""
    needs = [defined_if(node) for node in sp.postorder_traversal(expr) if not node.is_Atom]
    if None in needs or expr.has(sp.I, sp.zoo, sp.nan):
        return None
    return list(dict.fromkeys(need for group in needs for need in group or ()))


def is_special(expr: sp.Expr, x: sp.Symbol) -> bool:
    """Tell whether x is in a function that solves a differential equation and is not elementary."""
    functions = (RECORDS.get(type(call)) for call in expr.atoms(sp.Function) if call.has(x))
    return any(function and function.equation and function.slow for function in functions)


def smoothness(f: sp.Expr, x: sp.Symbol) -> Needs | None:
    """Return what makes the formula smooth in x, from its inner parts outwards; or None if it is unknown."""
    needs = [_smooth_if(node, x) for node in sp.postorder_traversal(f) if node.has(x)]
    return None if None in needs else list(dict.fromkeys(need for group in needs for need in group or ()))


def _smooth_if(node: sp.Expr, x: sp.Symbol) -> Needs | None:
    if node.is_Pow:
        return [(node.base, ">")] if not node.exp.is_Integer else [(node.base, "!=")] if node.exp < 0 else []
    if (function := RECORDS.get(type(node))) is None:
        return [] if node.is_Symbol or node.is_Add or node.is_Mul else None
    is_simple = _has_slope(function, shape_of(node.args)) and not sp.Tuple(*node.args[:-1]).has(x)
    return function.smooth_if(node.args) if is_simple else None


@lru_cache(maxsize=256)
def _has_slope(function: Function, shape: Shape) -> bool:
    """Tell whether the derivative in the last argument is a formula in functions that have records."""
    args = placeholders(shape)
    if function.switches or tuple(function.variables) != (-1,):
        return False
    slope = function(*args).diff(args[-1])
    if slope.has(1 / args[-1]) and (args[-1], ">") not in (function.smooth_if(args) or ()):
        return (args[-1], "!=") in (function.smooth_if(args) or ())  # or else it has a gap, as that of Si has
    return not slope.has(sp.Derivative, sp.Subs) and all(type(x) in RECORDS for x in slope.atoms(sp.Function))
