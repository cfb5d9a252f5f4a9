"""Whether conditions hold at a point, proven by enclosures."""

from contextlib import suppress

import sympy as sp

from symgm.budget import spend
from symgm.errors import NO_VALUE
from symgm.formula.conditions import Conditions
from symgm.numeric.calculus.breakpoints import Piece
from symgm.numeric.calculus.suprema import shown_positive
from symgm.numeric.compile import compile_ball
from symgm.numeric.cost import evaluation_cost
from symgm.numeric.enclose import PER_EVALUATION, proving, to_ball
from symgm.numeric.exact import Point, exactly_at
from symgm.precision import precisions, working_precision

FIRST_BITS, LAST_BITS = 64, 4096  # the precisions at which a condition is tried


def allows(where: Conditions, point: Point) -> bool:
    """Tell whether the point certainly meets each condition whose symbols it gives values to."""
    if any(not point[x].is_Integer for x in where.integers if x in point):
        return False
    needs = where.relations + where.domain
    return all(holds(need, point) for need in needs if need.free_symbols <= point.keys())


def is_positive_between(
    expr: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, strict: bool = True
) -> bool:
    """Tell whether `expr` > 0, or ≥ 0 unless `strict`, is proven for all low < x < high."""
    with proving():
        return shown_positive(Piece(expr, low, high), x, {}, strict)


def holds(condition: sp.Basic, point: Point) -> bool | None:
    """Return the truth of a condition at a point, or None if it is undefined there or too close to tell."""
    symbols = tuple(point)
    with suppress(*NO_VALUE):
        for bits in precisions(FIRST_BITS, LAST_BITS, 8):
            with working_precision(bits), proving():
                spend(PER_EVALUATION + evaluation_cost(condition))
                truth = compile_ball(condition, symbols)(*(to_ball(point[x]) for x in symbols))
            if truth is not None:
                return truth
            condition = exactly_at(condition, point)
    return None
