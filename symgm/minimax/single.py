"""The Bayes risk of one law, proven or else estimated; and its proven maximum along a parameter."""

from contextlib import suppress
from copy import copy

from flint import arb

from symgm.budget import counted_cache
from symgm.errors import NO_VALUE
from symgm.heuristics.estimate import admit_estimate
from symgm.minimax.bayes.atoms import MAX_TERMS, DiscretePrior, is_discrete, tail_bits
from symgm.minimax.bayes.brown import cutoff_for, enclose_bayes_risk, tabulate_rule
from symgm.minimax.bayes.marginals import BasePriors, base_priors
from symgm.minimax.certify.largest_bayes_risk import SPARE_BITS, LargestBayesRisk
from symgm.minimax.estimates.quadrature import approximate_prior
from symgm.minimax.least_favorable.single_member import WorstMemberSearch
from symgm.minimax.members.extreme_points import extreme_points
from symgm.minimax.problem import RiskProblem
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.route import Balls
from symgm.precision import working_precision

SAFETY = 16  # an estimate's radius, over the difference between its two routes


def single_bayes_risk(problem: RiskProblem, point: Balls, bits: int) -> arb:
    """Return the Bayes risk of the rescaled law at `point`. Without a proof, a second route must agree."""
    base, parts = base_priors(problem.dim), problem.parts
    with working_precision(bits + SPARE_BITS):
        prior = approximate_prior(base, parts, point, tail_bits(base.p, bits), MAX_TERMS)
        if prior.is_exact and (prior.atoms == 1).all():  # θ is 0
            return arb(0)
        risk = enclose_bayes_risk(base, prior, bits)
        if prior.proven:
            return risk
        admit_estimate()
        other = risk_by_variance(base, approximate_prior(base, parts, point, bits + 5, max_terms=1), bits)
        return risk + arb(0, (SAFETY * abs(other - risk.mid()) + base.p * arb(2) ** -bits).upper())


def risk_by_variance(base: BasePriors, prior: DiscretePrior, bits: int) -> arb:
    """Return p·E[1 − u] + E[x²·Var(u | x)], with u = 1/(1 + τ) and x = ‖X‖: the Bayes risk, without proof."""
    rule = tabulate_rule(base, prior, cutoff_for(base, prior, bits), bits, rows=3)
    x, (m, slope, curvature) = rule.x, rule.marginal
    variances = base.radial_factor(x) * x * x * (curvature - slope * slope / m)
    return arb(base.p * (prior.weights @ (1 - prior.atoms)) + rule.weights @ variances).mid()


def largest_bayes_risk(problem: RiskProblem, bits: int, argmax: bool) -> arb | None:
    """Return the Bayes risk's maximum over the one range, or with `argmax` its place; None if unproven."""
    with suppress(*NO_VALUE):
        if is_discrete(problem.parts):
            proof, search = _located(problem)  # a copy of the search is used, so that calls are independent
            if not argmax:
                return proof.value(copy(search), bits + 2) * ball(problem.noise, {})
            start, span = ball(problem.family.ranges[0].low, {}), ball(proof.group.axes[0].span, {})
            return start + span * proof.place(copy(search), bits + 8)
    return None


@counted_cache(maxsize=16)
def _located(problem: RiskProblem) -> tuple[LargestBayesRisk, WorstMemberSearch]:
    extremes = extreme_points(problem.family, problem.scale, decompose=False)
    search = WorstMemberSearch(base_priors(problem.dim), extremes)
    return LargestBayesRisk(search.base, search.group, search.near, search), search
