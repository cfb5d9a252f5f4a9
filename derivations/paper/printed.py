"""How the paper's printed numbers are recorded."""

from collections.abc import Mapping
from dataclasses import dataclass

import sympy as sp

from symgm import Rounded, argmax, substitute, sup, to_latex, to_text
from symgm.claims.exhibits import Grid


def number(id: str, derived: sp.Expr, printed: str, says: str) -> Rounded:
    """Return the claim of one number. An erratum is written "printed → correct", and both are checked."""
    wrong, _, right = printed.partition(" → ")
    return Rounded(id, derived, wrong, correction=right or None, says=says)


@dataclass(frozen=True)
class Maxima:
    """A table of the maximum of ρ* `over` one symbol, and of its place, `by` the values of another."""

    title: str
    rho_star: sp.Expr
    over: tuple[sp.Expr, sp.Expr, sp.Expr]
    by: sp.Symbol
    printed: Mapping[int, tuple[str, str]]

    def maximum(self, at: int) -> tuple[sp.Expr, sp.Expr]:
        """Return the maximum and its place in the column `at`."""
        function, *limits = (substitute(part, {self.by: at}) for part in (self.rho_star, *self.over))
        return sup(function, limits), argmax(function, limits)

    def ids(self, at: int) -> tuple[str, str]:
        column = f"{self.title.lower().replace(' ', '')}-{self.by}{at}"
        return f"{column}-rho", f"{column}-{self.over[0]}"

    def claims(self) -> list[Rounded]:
        what = ("The largest ρ*", f"The worst {to_text(self.over[0])}")
        return [
            number(id, derived, printed, f"{name}, for {self.by} = {at}.")
            for at, cells in self.printed.items()
            for id, derived, printed, name in zip(self.ids(at), self.maximum(at), cells, what, strict=True)
        ]

    def grid(self) -> Grid:
        peaks, places = zip(*map(self.ids, self.printed), strict=True)
        header = ["", *(f"${to_latex(self.by)} = {at}$" for at in self.printed)]
        return Grid(
            self.title, header, [[r"$\max \rho^*$", *peaks], [f"${to_latex(self.over[0])}$", *places]]
        )
