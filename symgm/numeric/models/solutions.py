"""Taylor polynomials with proven remainders, from the differential equations in functions' records."""

from collections.abc import Sequence
from typing import Any

import sympy as sp
from flint import arb, arb_poly

from symgm.functions import RECORDS
from symgm.functions.balls.holonomic import ONE, UNIT, Equation, HolonomicForm, Z
from symgm.numeric.special import REAL


def is_slow(node: sp.Basic) -> bool:
    """Tell whether the node is a call that costs so much that neighbors should share a polynomial."""
    return type(node) in RECORDS and RECORDS[type(node)].slow


def expansion(
    kind: type, parameters: Sequence[Any], top: arb_poly, bottom: arb_poly = ONE
) -> list[arb] | None:
    """Return balls c_k for which Σ c_k·t^k holds f(top(t)/bottom(t)) whenever −1 ≤ t ≤ 1; or None.

    f is the function of this SymPy class with these parameters; for Pow, the parameter is the exponent.
    """
    center, form = top[0] / bottom[0], holonomic_form(kind, parameters)
    if form is None:
        return None
    value = REAL[kind](center, *parameters) if kind is sp.Pow else RECORDS[kind].ball(*parameters, center)
    found = form.equation.expand(top, bottom, form.derivatives(center, value))
    if found is None:
        return None
    terms, error = found
    small = terms[0].rad() + error
    while len(terms) > 1 and abs(terms[-1]) < small:
        error += abs(terms.pop())
    return [terms[0] + error * UNIT, *terms[1:]]


def holonomic_form(kind: type, parameters: Sequence[Any]) -> HolonomicForm | None:
    """Return that function as a solution of its equation, if it has one."""
    if kind is sp.Pow:
        return HolonomicForm(Equation([-parameters[0], Z], [0]), lambda _, y: [y])
    equation = RECORDS[kind].equation
    return equation(*parameters) if equation else None
