"""Putting exact numbers into a formula.

Balls can never show that a value is exactly 0, lies exactly on a tie or a kink, or is 0/0. This can.
"""

from collections.abc import Mapping

import sympy as sp

from symgm.errors import InputError, Undefined
from symgm.formula.build import apply, is_huge_power
from symgm.formula.functions import FUNCTIONS
from symgm.numeric.compile import is_enclosed

Point = Mapping[sp.Symbol, sp.Expr]

_NAMES = {function.node: name for name, function in FUNCTIONS.items()}


def substitute(node: sp.Basic, point: Point) -> sp.Basic:
    """The formula at `point`, worked out as far as is exact and cheap. Raises Undefined at a pole.

    Integrals and the like, and numbers too large to write out, keep their symbols.
    """
    if node.is_Atom:
        return point.get(node, node)
    if is_enclosed(node) or isinstance(node, sp.Limit):
        return node
    if isinstance(node, sp.Derivative):
        derivative = node.doit(deep=False)
        return node if derivative.has(node) else substitute(derivative, point)
    if isinstance(node, sp.Piecewise):
        return _branch(node, point)
    args = [substitute(arg, point) for arg in node.args]
    if node.is_Relational:
        gap = args[0] - args[1] if args[0] != args[1] else sp.S.Zero
        return node.func(gap, 0) if gap.is_Number and gap is not sp.nan else node.func(*args, evaluate=False)
    if node.is_Pow and is_huge_power(*args):
        return node
    try:
        value = apply(_NAMES[node.func], args) if node.func in _NAMES else node.func(*args)
    except InputError:
        return node
    if value in (sp.zoo, sp.nan):
        divided = node.is_Pow and args[0] == 0
        raise Undefined("division by zero" if divided else f"{type(node).__name__} is undefined here")
    return value


def _branch(node: sp.Piecewise, point: Point) -> sp.Basic:
    for value, condition in node.args:
        applies = substitute(condition, point)
        if applies is sp.true:
            return substitute(value, point)
        if applies is not sp.false:
            return node
    raise Undefined("no branch of the Piecewise applies")
