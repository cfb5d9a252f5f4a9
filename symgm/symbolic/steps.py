"""The steps of a derivation."""

from dataclasses import dataclass

import sympy as sp


@dataclass(frozen=True)
class Step:
    """`left relation right`, for the reason that `name` gives. Each step can be checked on its own."""

    name: str
    left: sp.Expr
    right: sp.Expr
    relation: str = "="
