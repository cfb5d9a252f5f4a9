"""The certificate checks what it is handed: a bad suggestion is refused, or gives a wide but true bracket."""

import pytest
import sympy as sp
from flint import arb, fmpq

from symgm import derive, minimax_solution
from symgm.budget import work_limit
from symgm.errors import NotComputed, OutOfWork
from symgm.minimax.bayes.marginals import NormalPriors
from symgm.minimax.certify.bracket import Candidate, proven_bracket
from symgm.minimax.certify.largest_bayes_risk import LargestBayesRisk
from symgm.minimax.members.extreme_points import Member, extreme_points
from symgm.precision import working_precision

CONTAMINATED = "0.9*Point(1) + 0.1*Point(t)"
MOMENT_CLASS = "0.9*Point(1) + 0.1*MeanAtMost(5)"


def bracket(law, over, places, weights, multipliers=()):
    """One group is the fixed atom, and the other is put at the places."""
    extremes = extreme_points(derive(law, over).family, sp.S.One)
    fixed, moving = sorted(range(2), key=lambda i: len(extremes.groups[i].axes))
    members = [Member(fixed, ()), *(Member(moving, (s,)) for s in places)]
    weights, multipliers = [arb(w) for w in (1, *weights)], [arb(x) for x in multipliers]
    slackest = [Member(moving, (0.0,))] * len(multipliers)
    guess = Candidate(members, weights, multipliers, slackest, 60.0, 30, [arb(0)] * 2)
    with working_precision(80):
        return proven_bracket(NormalPriors(1), extremes, guess, 30)


@pytest.mark.parametrize(
    ("law", "over", "places", "weights", "multipliers"),
    [
        (CONTAMINATED, "1<=t<=50", [0.1, 0.9], [30, 70], []),  # weights that do not add up
        (MOMENT_CLASS, "", [1.2], [1], [0.01]),  # a mean of 6
        (MOMENT_CLASS, "", [5.0], [1], [0]),
    ],
)
def test_a_poor_suggestion_gives_a_true_bracket(law, over, places, weights, multipliers):
    (lower, upper), best = bracket(law, over, places, weights, multipliers), minimax_solution(law, over)
    assert 0 <= lower < best.low and best.high < upper


@pytest.mark.parametrize(
    ("law", "over", "places", "weights", "multipliers"),
    [
        (CONTAMINATED, "1<=t<=5", [1.5], [1], []),
        (CONTAMINATED, "1<=t<=5", [-0.125], [1], []),
        (CONTAMINATED, "1<=t<=5", [0.0, 1.0], [-1, 2], []),
        (CONTAMINATED, "t>=1, t integer", [24.5], [1], []),
        (MOMENT_CLASS, "", [1.0], [1], [-1]),
    ],
)
def test_a_suggestion_outside_the_class_is_refused(law, over, places, weights, multipliers):
    with pytest.raises(NotComputed, match="not a mixture of members"):
        bracket(law, over, places, weights, multipliers)


@pytest.mark.parametrize(("s", "message"), [(fmpq(1, 16), "another member"), (fmpq(2), "not in the class")])
def test_a_wrong_place_for_the_largest_bayes_risk_is_refused(s, message):
    [group] = extreme_points(derive(CONTAMINATED, "1<=t<=50").family, sp.S.One, decompose=False).groups
    with pytest.raises(NotComputed, match=message):
        LargestBayesRisk(NormalPriors(1), group, ((fmpq(0), fmpq(1, 8)),), lambda near, bits: s)


def test_a_solution_counts_its_work_even_if_it_is_cached():
    bound = derive(CONTAMINATED, "1<=t<=7")
    assert minimax_solution(bound).certified
    with pytest.raises(OutOfWork), work_limit(10_000):
        minimax_solution(bound)
