"""The share and the risk of a law's Bayes rule, from as many atoms as the point calls for.

Far out, the rule depends on values of τ that the law hardly ever takes. So the law is taken to more and more
bits, until what is left out is proven not to matter. If there is no such proof, that is until two
quadrature rules agree, which have different nodes and leave out different tails. The result is then an
estimate.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from math import ceil

import sympy as sp
from flint import arb

from symgm.budget import counted_cache
from symgm.errors import NotComputed
from symgm.heuristics.estimate import admit_estimate
from symgm.laws.law import Part
from symgm.minimax.bayes.atoms import MAX_TERMS, mixed
from symgm.minimax.bayes.marginals import BasePriors, NormalPriors, base_priors
from symgm.minimax.bayes.rule_values import RuleOfPrior, RuleValue
from symgm.minimax.estimates.quadrature import approximate_prior
from symgm.minimax.problem import RiskProblem
from symgm.numeric.models.exact_constants import at_working_precision, log2
from symgm.numeric.route import Balls
from symgm.precision import working_precision

SPARE_BITS = 64  # of the working precision
STEP_BITS = 32  # a law is taken to a multiple of so many bits, so that the rows of a table share its atoms
MOST_BITS, MOST_ESTIMATED_BITS = 8192, 1024  # to which a law is taken, if it is discrete and if it is not
SECOND_ROUTE_BITS = 10  # more for the second quadrature rule, which gives each panel two more nodes
SAFETY = 16  # an estimate's radius, over the difference between its two routes
RESOLVED = 256  # the z·u up to which the usual panels resolve exp(−zu) at the end of a law's support


@dataclass(frozen=True)
class Source:
    """A mixture, as the parts of its members with their parameters and weights; and a `key` for caches."""

    key: Hashable
    members: Callable[[], Sequence[tuple[Sequence[Part], Balls, arb]]] = field(compare=False)


def bayes_rule_value(
    problem: RiskProblem, source: Source, is_risk: bool, at: arb, bits: int, regret: arb | None = None
) -> RuleValue:
    """Return the risk at λ = `at` or the share at s = `at`, to about 2^−bits, in the rescaled model.

    With the `regret` of a solution, the result also bounds the minimax rule's value.
    """
    base = base_priors(problem.dim, problem.radius)
    cutoff = float(sp.sqrt(problem.cut))

    def by_route(law_bits: int, resolving: BasePriors) -> tuple[RuleOfPrior, RuleValue]:
        rule = _rule(base, resolving, source, law_bits, bits, cutoff)
        with working_precision(bits + SPARE_BITS):
            return rule, (rule.risk if is_risk else rule.share)(at, arb(0) if regret is None else regret)

    law_bits, resolving = _stepped(bits + SECOND_ROUTE_BITS), base
    while True:
        rule, found = by_route(law_bits, resolving)
        if not rule.prior.proven:
            admit_estimate()
            other = by_route(law_bits + SECOND_ROUTE_BITS, resolving)[1].value
            found = found._replace(omission=SAFETY * abs(other.mid() - found.value.mid()) + arb(2) ** -bits)
            if isinstance(base, NormalPriors) and (sharpness := float(at * min(rule.prior.atoms))) > RESOLVED:
                resolving = NormalPriors(base.p + 2 ** ceil(log2(arb(sharpness))))  # as in more dimensions
        if not (lacking := log2(found.omission) + bits) > 1:
            return found
        if law_bits >= (MOST_BITS if rule.prior.proven else MOST_ESTIMATED_BITS):
            raise NotComputed("the rule depends here on values of τ that are too rare under its law")
        is_close = rule.prior.proven and lacking < bits - STEP_BITS
        law_bits = _stepped(law_bits + lacking + 8) if is_close else 2 * law_bits


def _stepped(bits: float) -> int:
    return STEP_BITS * ceil(bits / STEP_BITS)


@counted_cache(maxsize=32)
def _rule(
    base: BasePriors, resolving: BasePriors, source: Source, law_bits: int, bits: int, cutoff: float
) -> RuleOfPrior:
    """Return the rule of the law to 2^−law_bits, by quadrature that suits the `resolving` priors."""
    with working_precision(law_bits + SPARE_BITS):
        members = source.members()
        priors = [
            approximate_prior(resolving, parts, at_working_precision(point), law_bits, MAX_TERMS)
            for parts, point, _ in members
        ]
        prior = mixed(priors, [weight for _, _, weight in members])
    with working_precision(bits + SPARE_BITS):
        return RuleOfPrior(base, prior, bits, cutoff)
