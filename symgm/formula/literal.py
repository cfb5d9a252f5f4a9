"""Formulas as they were written: building them, substituting into them, and simplifying them.

A formula is kept as a tree of unevaluated SymPy nodes, so sqrt(x)^2, x/x and an integral less itself keep
their parts, and have no value where a part has none. Only three things are done to it, none of which can
change its meaning: exact arithmetic on rational numbers, sorting the terms of sums and products, and dropping
the branches of a Piecewise that cannot apply. SymPy's operators and `xreplace` would simplify such a tree, so
it must be changed only through the functions here.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cmp_to_key, lru_cache
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from symgm.budget import counted_cache, spend
from symgm.formula.nodes import (
    OWN_CLASSES,
    Argmin,
    DerivativeAt,
    Inf,
    NegatedArgmin,
    NegatedInf,
    Piecewise,
    bound_variables,
)
from symgm.formula.rewrite import MAX_REWRITTEN_BITS, SMALL, bit_size, rewritten
from symgm.functions import NAMES

NodeClass = Any  # a SymPy class, whose constructors share no signature
Values = Mapping[sp.Basic, sp.Basic]
Make = Callable[[NodeClass, Sequence[sp.Basic]], sp.Basic]

BIT_PRODUCTS_A_UNIT = 10**6  # the work of exact arithmetic is the product of the lengths in bits, over this

_CANONICAL = cmp_to_key(sp.Basic.compare)  # SymPy's order, so that a plain formula equals its simplified form
_CONDITIONS = (Relational, sp.And, sp.Or, sp.Not)


def literal(kind: NodeClass, args: Sequence[sp.Basic]) -> sp.Basic:
    """Return the node of the SymPy class `kind` with these arguments, not simplified."""
    if kind in (sp.Add, sp.Mul):
        return _joined(kind, args)
    if kind is sp.Pow:
        return power(*args)
    if issubclass(kind, _CONDITIONS):
        return _condition(kind, args)
    kind = OWN_CLASSES.get(kind, kind)
    if kind in NAMES and all(x.is_Rational for x in args) and (value := rewritten(kind, args)).is_Rational:
        return value
    return kind(*args, evaluate=False) if kind in NAMES or kind is sp.Derivative else kind(*args)


def add(*terms: sp.Expr) -> sp.Expr:
    """Return the sum, in which only the numbers are combined."""
    return _joined(sp.Add, terms)


def multiply(*factors: sp.Expr) -> sp.Expr:
    """Return the product, in which only the numbers are combined."""
    return _joined(sp.Mul, factors)


def negative(value: sp.Expr) -> sp.Expr:
    """Return (−1)·value, without distributing the sign."""
    return multiply(sp.S.NegativeOne, value)


def divide(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    """Return the quotient, without cancelling anything but numbers."""
    return multiply(top, power(bottom, sp.S.NegativeOne))


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """Return the power, which is worked out only if it is quickly found to be a number."""
    if base is sp.E:
        return literal(sp.exp, [exponent])
    if base.is_Number and exponent.is_Number:
        is_root = base.is_Rational and exponent.is_Rational and exponent.q > 1
        is_quick = not is_root or (exponent.q <= SMALL and bit_size(base) <= MAX_REWRITTEN_BITS)
        if is_quick and (value := rewritten(sp.Pow, [base, exponent])).is_Number:
            _spend_on(value, value)
            return value
    return base if exponent == 1 else sp.Pow(base, exponent, evaluate=False)


def provided(value: sp.Expr, needs: Sequence[sp.Basic]) -> sp.Expr:
    """Return a formula that has this value where all the `needs` hold, and none elsewhere."""
    return Piecewise((value, literal(sp.And, needs)))


def opposite(value: sp.Expr) -> sp.Expr:
    """Return the value with each term negated, within any conditions that `provided` gave it."""
    if isinstance(value, Piecewise) and len(value.args) == 1:
        return Piecewise((opposite(value.args[0].expr), value.args[0].cond))
    return add(*map(negative, sp.Add.make_args(value)))


def minimum(function: sp.Expr, limits: Sequence[sp.Basic], place: bool) -> sp.Expr:
    """Return the infimum of the function over (x, a, b), or its `place`, by the supremum of its opposite."""
    node = (NegatedArgmin if place else NegatedInf)(opposite(function), limits)
    return node if place else negative(node)


def where_defined(value: sp.Expr, part: sp.Expr) -> sp.Expr:
    """Return a formula that has this value wherever `part` is finite, and none elsewhere."""
    return add(value, multiply(sp.S.Zero, part))


def _joined(kind: NodeClass, args: Sequence[sp.Expr]) -> sp.Expr:
    numbers, others = list[sp.Expr](), list[sp.Expr]()
    for arg in args:
        for part in kind.make_args(arg):
            (numbers if part.is_Number else others).append(part)
    number = numbers[0] if numbers else kind.identity
    for other in numbers[1:]:
        _spend_on(number, other)
        number = number + other if kind is sp.Add else number * other
    others.sort(key=_CANONICAL)
    if number is sp.nan:
        return number
    # The public `evaluate=False` is up to five times slower, and shares its nodes through a cache.
    node = kind._from_args(others if number is kind.identity else [number, *others])
    if kind is sp.Mul and node.is_Mul and number == 0:  # SymPy would find that 0·x is not even, and so not 0
        node._assumptions = node._assumptions.copy()
        node._assumptions.update(even=None, odd=None)
    return node


def _spend_on(a: sp.Number, b: sp.Number) -> None:
    if a.is_Rational and b.is_Rational:
        spend(bit_size(a) * bit_size(b) // BIT_PRODUCTS_A_UNIT)


def _condition(kind: NodeClass, args: Sequence[sp.Basic]) -> sp.Basic:
    """Build a condition undecided, since SymPy's own constructors would decide it in floating point."""
    if issubclass(kind, Relational):
        return kind(*args, evaluate=all(x.is_Number and x is not sp.nan for x in args))
    if kind is sp.Not and args[0] in (sp.true, sp.false):
        return ~args[0]
    if kind in (sp.And, sp.Or):
        args = sorted({x for arg in args for x in kind.make_args(arg)} - {kind.identity}, key=_CANONICAL)
        if kind.zero in args or len(args) < 2:
            return kind.zero if kind.zero in args else next(iter(args), kind.identity)
        node = sp.Basic.__new__(kind, *args)
        node._argset = frozenset(args)  # which only the constructors that evaluate would set
        return node
    return sp.Basic.__new__(kind, *args)


def replaced(expr: sp.Basic, values: Values, make: Make = literal) -> sp.Basic:
    """Return the formula with `values` for its free symbols, or for other parts. `make` rebuilds its nodes.

    A value may hold a name that is bound where it lands, as the definition of f does in the integral of f.
    """
    if expr in values or not expr.args:
        return values.get(expr, expr)
    if isinstance(expr, sp.Derivative) and not values.keys().isdisjoint(expr.variables):
        return replaced(at_own_variables(expr), values, make)
    args = list(expr.args)
    if shadowed := values.keys() & bound_variables(expr):
        args[0] = replaced(args[0], {x: value for x, value in values.items() if x not in shadowed}, make)
        args[1:] = (x if x in shadowed else _in_limits(x, shadowed, values, make) for x in args[1:])
    else:
        args = [replaced(arg, values, make) for arg in args]
    return expr if tuple(args) == expr.args else make(expr.func, args)


def _in_limits(limits: sp.Basic, bound: set[sp.Symbol], values: Values, make: Make) -> sp.Basic:
    if isinstance(limits, sp.Tuple) and limits[0] in bound:
        return sp.Tuple(limits[0], *(replaced(end, values, make) for end in limits[1:]))
    return replaced(limits, values, make)


def in_language(expr: sp.Basic) -> sp.Basic:
    """Return the formula with each node that cannot be typed replaced by the formula that it stands for."""

    def unevaluated(kind: NodeClass, args: Sequence[sp.Basic]) -> sp.Basic:
        return kind(*args, evaluate=False) if kind is sp.Pow else literal(kind, args)

    forms = {x: form for x in sp.preorder_traversal(expr) if (form := _as_written(x)) is not None}
    return replaced(expr, {x: in_language(form) for x, form in forms.items()}, unevaluated) if forms else expr


def _as_written(node: sp.Basic) -> sp.Expr | None:
    if isinstance(node, NegatedInf):
        return negative(Inf(opposite(node.function), *node.limits))
    if isinstance(node, NegatedArgmin):
        return Argmin(opposite(node.function), *node.limits)
    return node.as_written() if hasattr(node, "as_written") else None


def at_own_variables(node: sp.Derivative) -> sp.Expr:
    """Return the derivative with each variable set apart from the point at which it is taken."""
    function = node.expr
    for x, order in node.variable_count:
        own = sp.Dummy(x.name, real=True)
        function = DerivativeAt(replaced(function, {x: own}), (own, x, order))
    return function


def renamed(expr: sp.Basic, atoms: Values) -> sp.Basic:
    """Return the formula with other symbols or numbers throughout, bound variables included."""
    if not expr.args:
        return atoms.get(expr, expr)
    return literal(expr.func, [renamed(arg, atoms) for arg in expr.args])


def put(expr: sp.Basic, values: Values) -> sp.Basic:
    """Return the formula with `values` put in as by `replaced`, and the nodes that change simplified."""
    return replaced(expr, values, rewritten)


@counted_cache(maxsize=1024)
def collected(expr: sp.Basic) -> sp.Basic:
    """Return the formula with the like terms of its polynomial parts collected, which keeps its domain.

    Interval arithmetic cannot see that x − x is 0.
    """
    if not expr.args or all(map(_is_polynomial, expr.args if expr.is_Relational else [expr])):
        return simplified(expr)
    args = [collected(arg) for arg in expr.args]
    return expr if tuple(args) == expr.args else literal(expr.func, args)


def _is_polynomial(expr: sp.Basic) -> bool:
    is_natural_power = expr.is_Pow and expr.exp.is_Integer and expr.exp >= 0
    if expr.is_Add or expr.is_Mul or is_natural_power:
        return all(map(_is_polynomial, expr.args))
    return bool(expr.is_Symbol or expr.is_Rational)


def folded(expr: sp.Expr) -> sp.Expr:
    """Return the formula as one Piecewise, if it has any outside its integrals, sums and the like."""
    masks = {node: sp.Dummy(real=True) for node in sp.preorder_traversal(expr) if bound_variables(node)}
    return sp.piecewise_fold(expr.xreplace(masks)).xreplace({mask: node for node, mask in masks.items()})


@lru_cache(maxsize=4096)
def simplified(expr: sp.Basic) -> sp.Basic:
    """Return SymPy's form of the formula, which has the same value wherever the written one has a value."""
    if not expr.args:
        return expr
    args = [simplified(arg) for arg in expr.args]
    if isinstance(expr, AppliedUndef):  # in a law, p = p names a parameter
        args = [old if new is sp.true else new for old, new in zip(expr.args, args, strict=True)]
    if expr.is_Relational and args[0] == args[1]:
        args = [sp.S.Zero, sp.S.Zero]
    make = literal if isinstance(expr, (*_CONDITIONS, sp.Piecewise, sp.Tuple, sp.Derivative)) else rewritten
    return make(expr.func, args)
