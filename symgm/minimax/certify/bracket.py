"""A proven bracket on the Γ-minimax risk, from a mixture that is only supposed to be least favorable.

The mixture's Bayes risk is a lower bound, provided that it lies in the convex hull of the class. The worst
risk of its Bayes rule over the class is an upper bound. By Lagrangian duality, a constraint E c ≤ 0 may be
dropped from that maximum if λ·c is subtracted from the risk, for any multiplier λ ≥ 0. If the mixture
misses a constraint slightly, part of it is moved; by concavity, the share that stays keeps its Bayes risk.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from flint import arb

from symgm.errors import NO_VALUE, NotComputed
from symgm.minimax.bayes.atoms import DiscretePrior, discretize, mixed
from symgm.minimax.bayes.brown import bayes_risk_from, enclose_bayes_risk, tabulate_rule
from symgm.minimax.bayes.marginals import BasePriors
from symgm.minimax.bayes.risk_function import ExcessRisk
from symgm.minimax.certify.worst_risk import WorstRisk
from symgm.minimax.members.extreme_points import ExtremePoints, Member

FURTHER_BITS = 12  # with which the laws are taken again, if their omitted mass may have kept the bracket open


class Candidate(NamedTuple):
    """A mixture, with hints for its proof. None of it is trusted."""

    members: Sequence[Member]
    weights: Sequence[arb]
    multipliers: Sequence[arb]  # one for each constraint
    slackest: Sequence[Member]  # for each constraint, a member at which it is negative
    cutoff: float  # the ‖X‖ beyond which the rule leaves X alone
    law_bits: int  # with which the members' laws are discretized, and so the rule is defined
    targets: Sequence[arb]  # for each group, a worst risk that is low enough


def proven_bracket(base: BasePriors, extremes: ExtremePoints, guess: Candidate, bits: int) -> tuple[arb, arb]:
    """Return a lower and an upper bound on the minimax risk, or raise NotComputed."""
    members, weights, multipliers, _, cutoff, law_bits, targets = guess
    have_signs = all(x >= 0 for x in (*weights, *multipliers)) and cutoff > 0 and law_bits > 0
    if not have_signs or any(extremes.rounded(m) != m for m in members):
        raise NotComputed("the suggested prior is not a mixture of members of the class")

    def discretized(accuracy: int) -> DiscretePrior:
        priors = [discretize(base, *extremes.law(member, law_bits), accuracy) for member in members]
        return mixed(priors, extremes.balanced(members, weights))

    prior = discretized(law_bits)
    rule = tabulate_rule(base, prior, cutoff, bits, every_u=True)
    risk, lower, upper = ExcessRisk(base, rule, bits), bayes_risk_from(base, prior, rule).lower(), arb(0)
    for own in extremes.subfamilies:
        bounds = ((WorstRisk(risk, extremes.groups[i], multipliers), i) for i in own)
        upper = upper.max(sum(x.maximum(extremes.groups[i].full_box, targets[i]) for x, i in bounds))
    if prior.omitted_density > 0 and upper - lower > base.p * arb(2) ** (3 - bits):
        with suppress(*NO_VALUE):
            lower = max(lower, enclose_bayes_risk(base, discretized(law_bits + FURTHER_BITS), bits).lower())
    return lower * feasible_share(extremes, guess), upper


def feasible_share(extremes: ExtremePoints, guess: Candidate) -> arb:
    """Return a share of the mixture that meets the constraints, if the rest goes to the slackest members."""
    share, weights = arb(1), extremes.balanced(guess.members, guess.weights)
    values = [extremes.constraints(member, guess.law_bits) for member in guess.members]
    for i, member in zip(range(len(values[0])), guess.slackest, strict=True):
        if not (excess := arb(sum(w * own[i] for w, own in zip(weights, values, strict=True)))) <= 0:
            slack = -extremes.constraints(extremes.rounded(member), guess.law_bits)[i]
            share -= 2 * excess.upper() / slack if slack > 0 else 1  # the 2 is a margin
    return share.max(0)
