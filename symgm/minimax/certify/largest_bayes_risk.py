"""A proven maximum of the Bayes risk of a discrete law over one coordinate s, and its place.

No rule does better than the Bayes rule. So the risk of any one rule, as a function of s, lies above the Bayes
risk, and touches it at the member for which the rule was made. Where that risk is below a Bayes risk that is
attained, the maximum is not. The members whose rules are tried are suggested by the caller, and not trusted.
"""

from collections.abc import Callable

from flint import arb, fmpq

from symgm.errors import NotComputed
from symgm.minimax.bayes.atoms import DiscretePrior, discretize, tail_bits
from symgm.minimax.bayes.brown import bayes_risk_from, cutoff_for, tabulate_rule
from symgm.minimax.bayes.marginals import BasePriors
from symgm.minimax.bayes.risk_function import ExcessRisk
from symgm.minimax.certify.worst_risk import WorstRisk
from symgm.minimax.members.axes import BoundedBox
from symgm.minimax.members.extreme_points import TermGroup
from symgm.precision import working_precision

Suggest = Callable[[BoundedBox, int], fmpq]  # guesses the best s in an interval, from risks with so many bits

ROUGH_BITS, SPARE_BITS = 22, 40  # of the first rules; and of the working precision beyond a rule's
MAX_RULES = 40  # that are tried outside the suggested interval


def prior_at(base: BasePriors, group: TermGroup, s: fmpq, bits: int) -> DiscretePrior:
    """Return the prior of the group's member at s, accurately enough for a Bayes risk with so many bits."""
    return discretize(base, group.parts, group.point([s], bits), tail_bits(base.p, bits))


class LargestBayesRisk:
    """The maximum over a group with one axis. NotComputed is raised unless it is proven to lie in `near`."""

    def __init__(self, base: BasePriors, group: TermGroup, near: BoundedBox, suggest: Suggest) -> None:
        self.base, self.group, self.near = base, group, near
        with working_precision(ROUGH_BITS + SPARE_BITS):
            risk, worst = self._rule(suggest(near, 40), ROUGH_BITS)
            [(low, high)], [(start, end)], level = near, group.full_box, risk.lower()
            pending = [(a, b, worst) for a, b in ((start, low), (high, end)) if a != b]
            for _ in range(MAX_RULES):
                if not pending:
                    return
                a, b, worst = pending.pop()
                if not worst.maximum(((a, b),), level, give_up=True) < level:
                    middle = 8 * a + 1 if b is None else (a + b) / 2
                    for x, y in ((a, middle), (middle, b)):
                        pending.append((x, y, self._rule(x if y is None else (x + y) / 2, ROUGH_BITS)[1]))
        raise NotComputed("another member may have as large a Bayes risk")

    def value(self, suggest: Suggest, bits: int) -> arb:
        """Return the maximum, to within about p·2^−bits."""
        near = self._narrowed(suggest, bits // 2, arb(0))
        with working_precision(bits + SPARE_BITS):
            risk, worst = self._rule(suggest(near, 2 * bits // 3 + 10), bits)
            if not (top := worst.maximum(near, risk.upper())) - risk < self.base.p * arb(2) ** (4 - bits):
                raise NotComputed("the Bayes rule at the peak does worse nearby")
            return risk.union(top)

    def place(self, suggest: Suggest, bits: int) -> arb:
        """Return the s at which the maximum is attained, to within about 2^−bits."""
        [(low, high)] = self._narrowed(suggest, 2 * bits + 12, arb(2) ** -bits)
        return arb(low).union(arb(high))

    def _narrowed(self, suggest: Suggest, most: int, width: arb) -> BoundedBox:
        """Narrow the interval to `width`. Each round doubles the bits, up to `most`, and so squares it."""
        near = self.near
        for bits in (most >> k for k in reversed(range(most.bit_length())) if most >> k >= ROUGH_BITS):
            [(low, high)] = near
            if arb(high - low) < width * max(high, fmpq(1)):
                break
            with working_precision(bits + SPARE_BITS):
                risk, worst = self._rule(suggest(near, 3 * bits // 4 + 10), bits)
                near = worst.span_above(near, risk.lower())
            if near[0][1] - near[0][0] > (high - low) / 2 and bits > 2 * ROUGH_BITS:
                raise NotComputed("the Bayes rule at the peak does worse nearby")
        return near

    def _rule(self, s: fmpq, bits: int) -> tuple[arb, WorstRisk]:
        """Return the Bayes risk of the member at s, and the bounds on the risk of its rule."""
        if s < 0 or (s > 1 and self.group.axes[0].finite):
            raise NotComputed("the suggested member is not in the class")
        base, prior = self.base, prior_at(self.base, self.group, s, bits)
        rule = tabulate_rule(base, prior, cutoff_for(base, prior, bits), bits, every_u=True)
        return bayes_risk_from(base, prior, rule), WorstRisk(ExcessRisk(base, rule, bits), self.group)
