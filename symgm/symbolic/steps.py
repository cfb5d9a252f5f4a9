"""The steps of a derivation, and a closed form together with those that lead to it."""

from dataclasses import dataclass

import sympy as sp

from symgm.display import displayed

BY_SYMPY = "SymPy's integrator"  # the name of the only step that no rule of symgm justifies


@displayed
@dataclass(frozen=True)
class Step:
    """`left relation right`, for the reason that `name` gives. Each step can be checked on its own.

    >>> x = sp.Symbol("x")
    >>> Step("A square is not negative", x**2, sp.S.Zero, ">=").relation
    '>='
    """

    name: str
    left: sp.Expr
    right: sp.Expr
    relation: str = "="


@dataclass(frozen=True)
class Closed:
    """A closed form, and the steps that lead to it."""

    expr: sp.Expr
    steps: tuple[Step, ...]

    @property
    def is_by_rules(self) -> bool:
        """Whether a proof may rest on it. A result of SymPy's integrator was only checked at points."""
        return all(step.name != BY_SYMPY for step in self.steps)
