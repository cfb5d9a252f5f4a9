"""Numerical checks of symbolic results. They may reject a result, and never establish one."""

import sympy as sp

from symgm.errors import NotComputed
from symgm.formula.conditions import Conditions
from symgm.heuristics.estimate import compare_estimates
from symgm.heuristics.sample_points import sample_points


def agree(left: sp.Expr, right: sp.Expr, where: Conditions, count: int = 3, digits: int = 20) -> bool:
    """Whether two formulas agree at `count` allowed points. Raises Unreachable if one cannot be evaluated."""
    points = sample_points(where, left.free_symbols | right.free_symbols, count)
    if not points:
        raise NotComputed("no point that meets the conditions was found")
    return all(compare_estimates(left, right, point, digits).sign == 0 for point in points)
