"""Claims about the true ratio ρ = r_L/r_Γ, which the minimax solver decides."""

from dataclasses import KW_ONLY, dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import sympy as sp

from symgm import Claim, Unreachable, Verdict, derive, minimax_solution, parse

DIGITS = 8  # of the two ends of the bracket on ρ


@dataclass(frozen=True)
class TrueRatio(Claim):
    """For one class, ρ is `at_most` a number, or rounds to the `printed` one."""

    law: str
    over: str = ""
    _: KW_ONLY
    dim: int = 1
    at_most: str | None = None
    printed: str | None = None
    tolerance: float = 1e-4

    def check(self, digits: int | None = None) -> Verdict:
        """Return the verdict, from the solver's bracket on r_Γ."""
        try:
            return replace(self._compared(), id=self.id, says=self.says)
        except Unreachable as error:
            return Verdict(self.id, "undecided", str(error), says=self.says)

    def _compared(self) -> Verdict:
        bound = derive(self.law, self.over, dim=self.dim)
        found = minimax_solution(bound, tolerance=self.tolerance)
        # r_L is rational for these classes, and `parse` reads an mpmath number exactly.
        low = _rounded(bound.linear_risk / parse(found.upper).expr, ROUND_FLOOR)
        high = _rounded(bound.linear_risk / parse(found.lower).expr, ROUND_CEILING)
        least, most = self._claimed()
        reason = f"ρ lies between {low} and {high} ({'certified' if found.certified else 'by two estimates'})"
        if high < least or low > most:
            witness = {"p": str(self.dim), "class": f"{self.law} {self.over}".strip()}
            return Verdict("", "refuted", reason, printed=self.printed, witness=witness)
        if not least <= low <= high <= most:
            return Verdict("", "undecided", reason)
        if self.printed is None:
            return Verdict("", "confirmed", reason)
        reason += "; mpmath gives no second opinion: it has no route to minimax_risk"
        return Verdict("", "confirmed", reason, value=self.printed, printed=self.printed, match="rounded")

    def _claimed(self) -> tuple[Decimal, Decimal]:
        if self.printed is None:
            return Decimal(0), Decimal(str(self.at_most))
        number = Decimal(self.printed)
        half = Decimal(5).scaleb(int(number.as_tuple().exponent) - 1)
        return number - half, number + half


def _rounded(ratio: sp.Rational, direction: str) -> Decimal:
    return Context(DIGITS, direction).divide(ratio.p, ratio.q)
