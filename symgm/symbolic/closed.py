"""Closed forms of integrals and sums, checked against their definitions."""

from dataclasses import dataclass

import sympy as sp

from symgm.errors import Unreachable
from symgm.formula.conditions import Conditions
from symgm.numeric.sampling import agree
from symgm.symbolic.steps import Step
from symgm.workers import time_limit


@dataclass(frozen=True)
class Closed:
    expr: sp.Expr
    steps: tuple[Step, ...]


def closed_form(node: sp.Expr, where: Conditions, sympy: bool = True) -> Closed | None:
    """The integral or sum in closed form, if one is found and agrees with it numerically."""
    assumed, back = where.assumed(node)
    try:
        with time_limit(2):
            value = assumed.doit().xreplace(back) if sympy else node
            if not value.has(sp.Integral, sp.Sum) and agree(node, value, where):
                return Closed(value, (Step("SymPy's integrator", node, value),))
    except Unreachable:
        pass
    return None
