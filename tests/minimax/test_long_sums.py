"""Mass functions with heavy tails or many terms. Proofs are taken at few bits, where remainders count."""

from itertools import islice

import numpy as np
import pytest
import sympy as sp
from flint import arb, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import Unreachable, bayes_risk, derive, minimax_solution, symbol
from symgm.laws.law import Mass, T
from symgm.minimax.bayes import brown
from symgm.minimax.bayes.arrays import balls
from symgm.minimax.bayes.atoms import MAX_TERMS, DiscretePrior, discretize
from symgm.minimax.bayes.discrete_gauss import gram_rule, sum_panels
from symgm.minimax.bayes.exponential_sums import ExponentialSums
from symgm.minimax.bayes.marginals import NormalPriors
from symgm.minimax.bayes.risk_function import ExcessRisk
from symgm.minimax.certify.worst_risk import WorstRisk
from symgm.minimax.estimates.quadrature import approximate_prior
from symgm.minimax.members.extreme_points import extreme_points
from symgm.minimax.single import risk_by_variance
from symgm.numeric.enclose import enclose
from symgm.numeric.evaluate import evaluate
from symgm.numeric.models.exact_constants import ball
from symgm.precision import working_precision


def parts(law):
    return derive(law).family.law.parts


@given(st.integers(1, 12), st.integers(13, 200))
def test_grams_rule_sums_polynomials(count, length):
    with working_precision(100):
        weights, nodes = gram_rule(count, length, 100)
        sums = [sum(k**j for k in range(length)) for j in range(2 * count + 1)]
        assert all((weights @ nodes**j).contains(sums[j]) for j in range(2 * count))
        assert weights @ nodes ** (2 * count) < sums[-1]


@pytest.mark.parametrize("law", ["Zeta(1.5)", "YuleSimon(0.3)", "Poisson(900)", "NegativeBinomial(3, 0.01)"])
@pytest.mark.parametrize("p", [1, 400])
def test_each_panel_errs_by_no_more_than_it_says(law, p):
    [part], shares = parts(law), []

    def f(k):
        return ball(part.f, {T: k})

    def term(k):
        """A density of the data, as a function of the state: at most 1 for real states."""
        ratio = 700 / (1 + k)
        return f(k) * (ratio * (1 - ratio).exp()) ** (arb(p) / 2)

    with working_precision(100):
        for counts, places, start, end, error in islice(sum_panels(part, {}, p, f, 12), 40):
            if end < 2500:
                missed = sum(map(term, balls(range(start, end)))) - sum(counts * balls(map(term, places)))
                assert missed.abs_lower() <= error < 2.0**-12
                shares.append(float(missed.abs_lower()))
    assert max(shares) > 0


@pytest.mark.parametrize(
    ("law", "p"), [("Zeta(1.2)", 1), ("YuleSimon(0.5)", 3), ("Geometric(0.002)", 2), ("Poisson(40000)", 1)]
)
def test_coarse_atoms_enclose_the_risk_but_only_with_their_remainders(law, p):
    true, base = enclose(bayes_risk(law, dim=p), {}, 18).ball, NormalPriors(p)
    with working_precision(110):
        prior = discretize(base, parts(law), {}, 10)
        bare = prior._replace(omitted_mass=prior.omitted_mass.mid(), omitted_density=arb(0))
        assert prior.proven and brown.enclose_bayes_risk(base, prior, 60).contains(true)
        assert not brown.enclose_bayes_risk(base, bare, 60).overlaps(true)


@pytest.mark.parametrize(
    ("law", "p"),
    [
        ("Zeta(2)", 1),
        ("Mass(1/((t+1)*(t+2)), (t, 0, oo))", 2),
        ("0.3*Point(0) + 0.7*Shifted(Scaled(YuleSimon(1.5), 0.1), 2)", 30),
        ("Poisson(1e6)", 10_000),
        ("DiscreteUniform(1, 10^7)", 3),
    ],
)
def test_the_proof_agrees_with_the_windowed_integral(law, p):
    found, base = enclose(bayes_risk(law, dim=p), {}, 13), NormalPriors(p)
    with working_precision(100):
        other = risk_by_variance(base, approximate_prior(base, parts(law), {}, 50, 1), 50)
    assert abs(found.ball - other) < p * 1e-12


def test_panels_agree_with_every_term_to_40_digits():
    with working_precision(200):
        one = discretize(NormalPriors(2), parts("DiscreteUniform(1, 1200)"), {}, 140)
        every = DiscretePrior(balls([fmpq(1, 1200)] * 1200), 1 / balls(range(2, 1202)), True)
        short, full = (brown.enclose_bayes_risk(NormalPriors(2), prior, 140) for prior in (one, every))
    assert len(one.weights) < 400
    assert short.overlaps(full) and short.rad() < 1e-40


def test_a_formula_whose_mass_falls_short_is_not_taken_for_a_distant_tail():
    with working_precision(80), pytest.raises(Unreachable, match="mass"):
        approximate_prior(
            NormalPriors(1), [Mass(1 / (2 * sp.zeta(3) * T**3), sp.S.One, sp.oo)], {}, 30, MAX_TERMS
        )


@settings(max_examples=20)
@given(st.integers(-5, 400), st.integers(0, 20))
def test_exponential_sums_enclose_the_plain_sum(power, blur):
    with working_precision(40):
        rates = balls(arb(2) ** (-k / 2) for k in range(400))
        heights, z = np.array([np.sqrt(rates), rates**3]), arb(2) ** (power / 2)
        found = ExponentialSums(heights, rates)(balls([z * arb(1, 2.0 ** (-3 * blur - 1))]))[:, 0]
    with working_precision(200):
        assert all(map(arb.overlaps, found, heights @ np.exp(rates * -z)))
        assert blur < 15 or min(x.rel_accuracy_bits() for x in found) > 22


def true_risks(tau):
    """Of the Bayes rule for Point(1)/2 + Point(1000)/2 with p = 1, straight from the model."""
    z = np.arange(-9, 9, 0.02)
    s, normal = np.outer(1 + tau, z * z), np.exp(-z * z / 2)
    near, far, kept = np.exp(-s / 4 + s / 2002) / 2**0.5, 1 / 1001**0.5, tau / (1 + tau)
    share = np.where(s < 60**2, (near / 2 + far * 1000 / 1001) / (near + far), 1)
    return kept + (share - kept[:, None]) ** 2 * s @ normal / normal.sum()


@pytest.mark.parametrize(
    ("law", "over", "values", "logs"),
    [
        ("Geometric(q)", "0.005<=q<1", np.arange(0.005, 0.3, 2e-4), lambda q, k: k * np.log1p(-q)),
        (
            "Poisson(l)",
            "1<=l<=600",
            np.arange(1, 60, 0.02),
            lambda x, k: k * np.log(x) - np.cumsum(np.log(np.maximum(k, 1))),
        ),
        ("Scaled(Zeta(s), 12)", "3.5<=s<=9", np.arange(3.5, 9.001, 0.01), lambda s, k: -s * np.log(k)),
    ],
)
@pytest.mark.parametrize("bits", [8, 24])
def test_the_proof_finds_the_worst_member_for_a_rule_that_is_not_minimax(law, over, values, logs, bits):
    base, group = NormalPriors(1), extreme_points(derive(law, over).family, sp.S.One).groups[0]
    k = np.arange(float(group.parts[0].low), 4000)
    masses, risks = np.exp(logs(values[:, None], k)), true_risks(k * float(group.parts[0].scale))
    worst = (masses @ risks / masses.sum(axis=1)).max()
    with working_precision(90):
        prior = discretize(base, parts("Point(1)/2 + Point(1000)/2"), {}, 40)
        bounds = WorstRisk(ExcessRisk(base, brown.tabulate_rule(base, prior, 60.0, 40, True), bits), group)
        top = float(bounds.maximum(group.full_box, arb(0)))
        crude = bounds._crude(group.full_box, 3).top
    assert 0 <= top - worst < max(2.0 ** (3 - bits), 2e-6) and worst < crude < 2


@pytest.mark.parametrize(
    ("law", "over", "worst"),
    [
        ("Zeta(s)", "2.5<=s<=4", "5/2"),
        ("Poisson(s)", "0<s<=5000", "5000"),
        ("Geometric(s)", "0.001<=s<1", "1/1000"),
        ("Truncated(Zeta(s), 1, 20)", "2<=s<=3", "2"),
    ],
)
def test_wide_classes_are_certified(law, over, worst):
    found, risk = (
        minimax_solution(law, over),
        evaluate(bayes_risk(law), {symbol("s"): sp.Rational(worst)}, 15),
    )
    assert found.certified and found.closed and found.lower <= risk.mpf <= found.upper


def test_an_unbounded_scale_leaves_the_mass_at_0_in_place():
    found = minimax_solution("0.9*Point(1) + 0.1*Scaled(Binomial(2, 0.5), c)", "c>0", tolerance=1e-6)
    assert found.certified and found.closed


def test_a_truncated_sum_bounds_a_members_risk_only_with_its_remainders():
    base, k = NormalPriors(1), np.arange(1.0, 4000)
    group = extreme_points(derive("Scaled(Zeta(s), 3)", "3<=s<=3.5").family, sp.S.One).groups[0]
    true = k**-3 @ true_risks(3 * k) / (k**-3).sum() - 1
    with working_precision(90):
        prior = discretize(base, parts("Point(1)/2 + Point(1000)/2"), {}, 40)
        bounds = WorstRisk(ExcessRisk(base, brown.tabulate_rule(base, prior, 60.0, 40, True), 0), group)
        [part] = bounds.parts
        terms = part.truncated_sum(group.full_box)
        assert part.value(terms._replace(tail=arb(0), error=arb(0)), [arb(0)]) < true - 1e-5
        assert true < part.value(terms, [arb(0)]) < true + 0.1


def test_a_mass_function_is_taken_exactly_at_its_jumps():
    steps = bayes_risk("Mass((floor(t/100) + 1)/21000, (t, 0, 1999))", dim=2)
    found = evaluate(steps, {}, 12)
    assert (found.text, found.certified) == ("1.99839206692", True)  # by the trapezoidal rule, term by term


def test_a_ratio_of_terms_is_short_however_long_the_law():
    [part] = parts("Binomial(100000, 1/3)")
    assert sp.cancel(1 + part.slope - (100000 - T) / (2 * T + 2)) == 0


def test_a_heavy_tail_does_not_keep_the_bracket_open():
    found = minimax_solution("Zeta(s)", "2.5<=s<=4", dim=2, tolerance=1e-12)
    risk = evaluate(bayes_risk("Zeta(2.5)", dim=2), {}, 17).mpf
    assert found.closed and found.certified and found.lower <= risk <= found.upper
