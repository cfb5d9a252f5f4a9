"""What the prover asks of particular functions, answered from their records and, for powers, here."""

from collections.abc import Iterator
from functools import lru_cache

import sympy as sp

from symgm.functions import RECORDS, Function
from symgm.functions.engines import SIGNS, Shown, Signs, SignsOf, strict_unless_zero
from symgm.functions.exclusions import Shape, placeholders, shape_of
from symgm.functions.record import Recurrence
from symgm.symbolic.signs import of_function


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


def bounds_by_sign(signs: Signs) -> list[tuple[str, sp.Expr]]:
    """Return the sharpest pairs (relation, 0) that hold for a formula with these signs."""
    strict, weak = ([(x, sp.S.Zero) for x in pair if signs <= SIGNS[x]] for pair in ("><", (">=", "<=")))
    return strict or weak


def smooth_if(node: sp.Expr, x: sp.Symbol) -> list[tuple[sp.Expr, str]] | None:
    """Return pairs (formula, relation to 0) that make this one node smooth in x.

    It is None for a function whose derivative is not elementary, since differentiating that leads nowhere.
    """
    if node.is_Pow:
        return [(node.base, ">")] if not node.exp.is_Integer else [(node.base, "!=")] if node.exp < 0 else []
    if (function := RECORDS.get(type(node))) is None:
        return [] if node.is_Symbol or node.is_Add or node.is_Mul else None
    is_simple = _has_elementary_slope(function, shape_of(node.args)) and not sp.Tuple(*node.args[:-1]).has(x)
    return function.smooth_if(node.args) if is_simple else None


@lru_cache(maxsize=256)
def _has_elementary_slope(function: Function, shape: Shape) -> bool:
    args = placeholders(shape)
    if function.switches or len(function.variables) > 1:
        return False
    calls = function(*args).diff(args[-1]).atoms(sp.Function)
    return all(type(call) in RECORDS and RECORDS[type(call)].rewrite == "always" for call in calls)
