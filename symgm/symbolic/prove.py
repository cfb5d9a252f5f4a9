"""Proving that a formula is zero, or has a sign. False always means "not shown"."""

import sympy as sp

from symgm.formula.conditions import Conditions


def prove_zero(expr: sp.Expr, where: Conditions) -> bool:
    """Whether expr is 0 at every allowed point at which it is defined and real."""
    return sp.expand(sp.numer(sp.together(where.assumed(expr)[0]))) == 0


def prove_sign(expr: sp.Expr, where: Conditions, strict: bool = False) -> bool:
    """Whether expr >= 0, or > 0 if `strict`, at every allowed point at which it is defined and real."""
    factored = sp.factor(where.assumed(expr)[0])
    return bool(factored.is_positive if strict else factored.is_nonnegative)
