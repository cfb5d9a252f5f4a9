"""The careful route to one value: conditions, exact arithmetic, limits, and the reason if there is none."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import sympy as sp

from symgm.errors import Divergent, Undefined, Unreachable
from symgm.formula.conditions import Conditions
from symgm.formula.functions import JUMPS, divergent_parts
from symgm.formula.text import to_text
from symgm.numeric.domains import NotReal
from symgm.numeric.evaluate import Enclosure, ball_at, settle
from symgm.numeric.exact import Point, substitute
from symgm.numeric.rounding import Target
from symgm.numeric.sampling import holds
from symgm.tables.quantity import Quantity

H = sp.Dummy("h", real=True)
NUDGE, NUDGE_BITS = sp.Rational(1, 2**50), 1200
SLOPES = sp.Rational(3, 7), sp.Rational(-11, 5)


def value_at(quantity: Quantity, point: Point, target: Target) -> tuple[Any, Enclosure]:
    """The answer and what settles it. Raises Undefined or Unreachable, with the reason."""
    for need in quantity.stated:
        if (truth := holds(need, point)) is None:
            raise Unreachable(f"it could not be told whether {_spoken(need)}")
        if not truth:
            raise Undefined(f"outside the condition {_spoken(need)}")
    try:
        return settle(_as_written(quantity, point), point, target, partial(_is_zero, point))
    except (Divergent, NotReal):
        raise
    except Undefined as fault:
        if _diverges(quantity, point):
            raise Undefined("it combines infinite values, as in oo/oo") from None
        try:
            value = _limit(quantity, point)
        except Undefined:
            value = None
        except Unreachable:
            raise Undefined(f"{fault}, and no limit was found") from None
        if value is None:
            raise
    return settle(value, point, target, partial(_is_zero, point))


def _diverges(quantity: Quantity, point: Point) -> bool:
    """Whether an expectation is infinite at the point. That is no gap, which a limit could fill."""
    for part in divergent_parts(quantity.expr) if all(x.is_finite for x in point.values()) else ():
        with suppress(Undefined):
            if part.is_Piecewise and substitute(part, point) in (sp.oo, -sp.oo):
                return True
    return False


def _spoken(need: sp.Basic) -> str:
    if isinstance(need, sp.Or):
        return " or ".join(map(_spoken, need.args))
    whole = isinstance(need, sp.Eq) and isinstance(need.rhs, sp.floor) and need.rhs.args == (need.lhs,)
    return f"{to_text(need.lhs)} integer" if whole else to_text(need)


def _as_written(quantity: Quantity, point: Point) -> sp.Expr:
    if any(value.is_infinite for value in point.values()):
        raise Undefined("there is no value at infinity")
    for need in quantity.domain:
        if holds(need, point) is False:
            if isinstance(need, sp.Ne) and need in quantity.where.domain:
                raise Undefined("division by zero")
            raise Undefined(f"the formula needs {_spoken(need)}")
    return quantity.expr


def _is_zero(point: Point, expr: sp.Expr) -> bool:
    from symgm.symbolic.closed import closed_form
    from symgm.symbolic.prove import prove_zero

    def closed(node: sp.Expr) -> sp.Expr:
        found = None if node.free_symbols else closed_form(node, Conditions())
        return node if found is None else found.expr

    expr = _put_inside(expr, point).replace(lambda node: isinstance(node, sp.Integral | sp.Sum), closed)
    return expr == 0 or prove_zero(expr, Conditions())


def _put_inside(expr: sp.Expr, point: Point) -> sp.Expr:
    """Put the point into integrals and the like too, except for names that they bind."""
    if not expr.free_symbols & point.keys():
        return expr
    from symgm.laws.law import put

    bound = {x for node in sp.preorder_traversal(expr) for x in getattr(node, "variables", ())}
    return put(expr, {x: value for x, value in point.items() if x not in bound})


def _limit(quantity: Quantity, point: Point) -> sp.Expr | None:
    """The limit at a gap in the domain, if it is the same along each of several lines through the point.

    The lines move the coordinates that can mend the fault alone: each by itself, and all together. The others
    must not matter, as x does in x/y at (0, 0), so the limit has to stay finite when they are moved a little.
    """
    if far := [x for x, value in point.items() if value.is_infinite]:
        return (
            _limit_along(quantity, {**point, far[0]: sp.sign(point[far[0]]) / H}, "+")
            if not far[1:]
            else None
        )
    free = [x for x in point if x in quantity.expr.free_symbols and x not in quantity.where.integers]
    moving = [x for x in free if _mends(quantity, {**point, x: point[x] + H})]
    lines = [{x: point[x] + H} for x in moving]
    if len(moving := moving or free) > 1:
        slanted = ({x: point[x] + slope**i * H for i, x in enumerate(moving)} for slope in SLOPES)
        lines += [line for line in slanted if _mends(quantity, {**point, **line})]
    if not lines or (value := _limit_along(quantity, {**point, **lines[0]})).is_infinite:
        return None
    for other in (_limit_along(quantity, {**point, **line}) for line in lines[1:]):
        if other != value and (other.is_infinite or not _is_zero(point, other - value)):
            return None
    aside = ({**point, x: point[x] + NUDGE, **lines[0]} for x in free if x not in moving)
    steady = not any(_mends(quantity, line) and _limit_along(quantity, line).is_infinite for line in aside)
    return value if steady and _is_continuous(quantity, point, {**point, **lines[0]}) else None


def _is_continuous(quantity: Quantity, point: Point, line: Point) -> bool:
    """A derivative is its own limit only where the function and its lower derivatives do not jump."""
    for node in quantity.expr.atoms(sp.Derivative):
        for order in range(node.derivative_count):
            lower = sp.Derivative(node.expr, *node.variables[:order]) if order else node.expr
            near = _limit_along(replace(quantity, expr=lower), line)
            if not order and lower.has(*JUMPS) and not _is_zero(point, substitute(lower, point) - near):
                return False
    return True


def _mends(quantity: Quantity, line: Point) -> bool:
    """Whether the formula has a value on this line just beside H = 0, on one side or the other."""
    for step in (NUDGE**2, -(NUDGE**2)):
        near = {x: value.xreplace({H: step}) for x, value in line.items()}
        if all(holds(need, near) for need in quantity.stated + quantity.domain) and (
            quantity.costly or ball_at(quantity.expr, near, NUDGE_BITS).ball.is_finite()
        ):
            return True
    return False


def _limit_along(quantity: Quantity, line: Point, side: str | None = None) -> sp.Expr:
    from symgm.symbolic.limits import limit

    expr = _put_inside(substitute(quantity.expr, line), line)
    if expr.free_symbols - {H}:
        raise Unreachable("a name is both free and bound")
    moved = {x for x, value in line.items() if value.has(H)}
    needs = tuple(
        need.func(*(substitute(x, line) for x in need.args), evaluate=False)
        for need in quantity.stated + quantity.domain
        if need.is_Relational and need.free_symbols & moved
    )
    return limit(expr, H, sp.S.Zero, Conditions(needs), side)
