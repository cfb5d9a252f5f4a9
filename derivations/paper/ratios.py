"""Claims about the true ratio ρ = r_L/r_Γ, which the minimax solver decides."""

from dataclasses import KW_ONLY, dataclass
from decimal import Decimal

from symgm import derive, minimax_solution
from symgm.claims.kinds import Claim
from symgm.claims.verdict import Verdict
from symgm.heuristics.mpmath_backend import NO_OPINION
from symgm.minimax.brackets import outwards
from symgm.numeric.enclose import enclose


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

    def _judge(self, digits: int | None) -> Verdict:
        bound = derive(self.law, self.over, dim=self.dim)
        found, linear = (
            minimax_solution(bound, tolerance=self.tolerance),
            enclose(bound.linear_risk, {}, 15).ball,
        )
        ends = outwards(linear / found.high, linear / found.low, 8)
        (low, high), (least, most) = map(Decimal, ends), self._claimed()
        reason = f"ρ lies between {low} and {high} ({'certified' if found.certified else 'by two estimates'})"
        if high < least or low > most:
            witness = {"p": str(self.dim), "class": f"{self.law} {self.over}".strip()}
            return Verdict("", "refuted", reason, printed=self.printed, witness=witness)
        if not least <= low <= high <= most:
            return Verdict("", "undecided", reason)
        if self.printed is None:
            return Verdict("", "confirmed", reason)
        reason += f"; {NO_OPINION}: it has no route to minimax_risk"
        return Verdict("", "confirmed", reason, value=self.printed, printed=self.printed, match="rounded")

    def _claimed(self) -> tuple[Decimal, Decimal]:
        if self.printed is None:
            return Decimal(0), Decimal(str(self.at_most))
        number = Decimal(self.printed)
        half = Decimal(5).scaleb(int(number.as_tuple().exponent) - 1)
        return number - half, number + half
