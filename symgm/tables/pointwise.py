"""One value of a table, with conditions, exact arithmetic and limits, or the reason why there is none."""

from contextlib import suppress
from functools import partial
from typing import Any

import sympy as sp

from symgm.errors import Divergent, NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.literal import replaced, simplified
from symgm.formula.nodes import divergent_parts
from symgm.formula.write.plain import to_text
from symgm.heuristics.estimate import Approximation
from symgm.numeric.domains import NotReal
from symgm.numeric.evaluate import settle
from symgm.numeric.exact import Point, exactly_at
from symgm.numeric.rounding import Target
from symgm.numeric.truth import holds
from symgm.tables.quantity import Quantity


def pointwise_value(quantity: Quantity, point: Point, target: Target) -> tuple[Any, Approximation]:
    """Return the rounded value and the enclosure or estimate that settles it. A gap gives its limit."""
    for need in quantity.stated:
        if (truth := holds(need, point)) is None:
            raise NotComputed(f"it could not be told whether {_condition_text(need)}")
        if not truth:
            raise Undefined(f"outside the condition {_condition_text(need)}")
    answer = partial(settle, point=point, target=target, is_zero=partial(_is_zero, point))
    try:
        _require_domain(quantity, point)
        try:
            return answer(quantity.expr)
        except Undefined:
            if quantity.definition is None or _diverges(quantity, point):
                raise
            return answer(quantity.definition)  # a closed form may fail where its definition has a value
    except (Divergent, NotReal):
        raise
    except Undefined as fault:
        from symgm.tables.gaps import limit_at  # slow to import

        if _diverges(quantity, point):
            raise Undefined("it combines infinite values, as in oo/oo") from None
        try:
            value = limit_at(quantity, point)
        except Undefined:
            raise fault from None
        except NotComputed:
            raise Undefined(f"{fault}, and no limit was found") from None
    return answer(value)


def _diverges(quantity: Quantity, point: Point) -> bool:
    """Tell whether an expectation is infinite at the point. That is no gap, which a limit could fill."""
    for part in divergent_parts(quantity.expr) if all(x.is_finite for x in point.values()) else ():
        with suppress(Undefined):
            if part.is_Piecewise and exactly_at(part, point) in (sp.oo, -sp.oo):
                return True
    return False


def _condition_text(need: sp.Basic) -> str:
    if isinstance(need, sp.Or):
        return " or ".join(map(_condition_text, need.args))
    whole = isinstance(need, sp.Eq) and isinstance(need.rhs, sp.floor) and need.rhs.args == (need.lhs,)
    return f"{to_text(need.lhs)} integer" if whole else to_text(need)


def _require_domain(quantity: Quantity, point: Point) -> None:
    if any(value.is_infinite for value in point.values()):
        raise Undefined("there is no value at infinity")
    for need in quantity.domain:
        if holds(need, point) is False:
            raise Undefined(f"the formula needs {_condition_text(need)}")


def _is_zero(point: Point, expr: sp.Expr) -> bool:
    from symgm.symbolic.calculus import with_closed_forms  # slow to import
    from symgm.symbolic.prove import prove_zero

    return prove_zero(simplified(with_closed_forms(replaced(expr, point), Conditions())), Conditions())
