"""Tables and figures that a derivation module offers to the report, in its list `exhibits`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy as sp


@dataclass(frozen=True)
class Grid:
    """A table. A cell that is a claim's id shows that claim's number; mathematics goes between $ signs."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Curves:
    """A figure of formulas in x from `low` to `high`, by their labels."""

    title: str
    x: sp.Symbol
    low: sp.Expr
    high: sp.Expr
    curves: Mapping[str, sp.Expr]
    y_label: str = r"$\rho^*$"
