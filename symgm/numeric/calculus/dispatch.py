"""The value of an integral, a sum, a product, a supremum, a root or a derivative, at the precision in force.

docs/reference.md says which of them are proven. For the others, the methods turn to `fallback.estimators`.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import product

import sympy as sp
from flint import arb, ctx

from symgm.errors import NO_VALUE, Divergent, NotComputed
from symgm.formula.derivatives import between_kinks, kinks_in, moving_singularities
from symgm.formula.nodes import DerivativeAt
from symgm.numeric.calculus.breakpoints import Piece
from symgm.numeric.calculus.fallback import estimators
from symgm.numeric.calculus.operands import operands
from symgm.numeric.calculus.quadrature import integral
from symgm.numeric.calculus.refine import PrecisionTooLow
from symgm.numeric.calculus.roots import root
from symgm.numeric.calculus.summation import product_of, sum_of
from symgm.numeric.calculus.suprema import argmax, shown_positive, supremum
from symgm.numeric.models.exact_constants import at_working_precision, ball, is_infinite
from symgm.numeric.route import Balls, SelfEnclosing, require_no_hidden_jumps
from symgm.numeric.uniform.nested import nested_value
from symgm.precision import working_precision

RETRY_BITS = 300  # added once, where a pole cannot be told from a spike, or one peak from another

_METHODS: dict[str, Callable[[Piece, sp.Symbol, Balls], arb]] = {
    "Integral": integral,
    "Sum": sum_of,
    "Product": product_of,
    "Sup": supremum,
    "Argmax": argmax,
    "Root": root,
}


class Infinite(Divergent):
    """The integral or sum `node` certainly tends to `value`, which is +∞ or −∞."""

    node: sp.Expr
    value: sp.Expr


def node_value(node: sp.Expr, point: Balls) -> arb:
    """Return the value of a node that `is_enclosed`, given a ball for each of its free symbols."""
    if isinstance(node, SelfEnclosing):
        return node.enclose(point)
    if any(value.is_nan() for value in point.values()):
        return arb.nan()
    if isinstance(node, sp.Derivative):
        return _derivative(node, point)
    if isinstance(node, DerivativeAt):
        x, at, _ = node.limits[0]
        return _derivative(node.as_derivative(), {**point, x: point[at] if at in point else ball(at, point)})
    *_, limits = getattr(node, "limits", [()])
    name = next((kind.__name__ for kind in type(node).__mro__ if kind.__name__ in _METHODS), "")
    if len(limits) != 3 or not name:
        raise NotComputed(f"this {type(node).__name__} has no numerical value")
    knows_its_peak = name in ("Sup", "Argmax") and isinstance(node.function, SelfEnclosing)
    if knows_its_peak and (found := node.function.extremum(node, point)) is not None:
        return found
    piece, x = operands(node, point)
    if name in ("Integral", "Sum") and (value := nested_value(node, piece, x, point)) is not None:
        return value
    try:
        value = _METHODS[name](piece, x, point)
    except PrecisionTooLow:
        with working_precision(ctx.prec + RETRY_BITS):
            value = _METHODS[name](piece, x, at_working_precision(point))
    if name in ("Integral", "Sum", "Product") and is_infinite(value):
        error = Infinite(f"the {name.lower()} diverges to {'+oo' if value > 0 else '-oo'}")
        error.node, error.value = node, sp.oo if value > 0 else -sp.oo
        raise error
    return value


def _derivative(node: sp.Derivative, point: Balls) -> arb:
    """Apply the rules, Leibniz's too. They hold if their result converges around the point, with no kink."""
    if not ball(node.expr, point).is_finite():
        return arb.nan()
    if not point.keys() >= set(node.variables):  # the function does not hold them all
        return arb(0)
    around = {**point, **{x: point[x] + arb(0, arb(2) ** -ctx.prec) for x in node.variables}}
    rule = node.expr
    with suppress(*NO_VALUE):  # the derivative may exist even where the rule's result diverges
        for x, order in node.variable_count:
            if not _is_regular(rule, x, point, around) or (rule := between_kinks(rule, x, order)) is None:
                raise NotComputed("no rule gives the derivative here")
        if (value := ball(rule, around)).is_finite():
            return value
    for x in node.variables:
        require_no_hidden_jumps(node.expr, x)
    return estimators().derivative(node, point)


def _is_regular(function: sp.Expr, x: sp.Symbol, point: Balls, around: Balls) -> bool:
    """Tell whether the function has no kink at the point, and x moves no singular point in an integral."""
    gaps = (gap for gap in kinks_in(function, x) if gap.free_symbols <= point.keys())
    if any(ball(gap, around).contains(0) for gap in gaps):
        return False
    for gap, (t, a, b) in moving_singularities(function, x):
        ways = (Piece(part, *ends) for part, ends in product((gap, -gap), ((a, b), (b, a))))
        is_known = sp.Tuple(gap, a, b).free_symbols <= {t, *point}
        if not (is_known and any(shown_positive(way, t, point) for way in ways)):
            return False
    return True
