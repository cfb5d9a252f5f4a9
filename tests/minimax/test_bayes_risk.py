import csv
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import InputError, Unreachable, bayes_risk, bayes_rule, derive, symbol
from symgm.formula.nodes import Argmax, Sup
from symgm.minimax.quantities import quantity
from symgm.numeric.enclose import enclose
from symgm.numeric.evaluate import evaluate

with (Path(__file__).parent.parent / "data" / "bayes-risks.tsv").open() as file:
    KNOWN = list(csv.DictReader(file, delimiter="\t"))
t = symbol("t")


def value(law, digits=15, **model):
    return evaluate(bayes_risk(law, **model), {}, digits)


def brown(pairs, p):
    """p minus the information of the marginal, by a plain trapezoid rule in log x."""
    x = np.exp(np.arange(-40, 12, 0.002))
    terms = [(w * (1 + tau) ** (-p / 2) * np.exp(-(x**2) / (2 + 2 * tau)), 1 + tau) for w, tau in pairs]
    m, slope = sum(m for m, _ in terms), sum(m * x / v for m, v in terms)
    return p - 0.002 * (x**p * slope**2 / (m + 1e-300)).sum() / float(2 ** (p / 2 - 1) * mpmath.gamma(p / 2))


@pytest.mark.parametrize("row", KNOWN, ids=lambda row: row["law"])
def test_known_risks_to_36_digits(row):
    found = value(row["law"], 36, dim=row["dim"])
    assert found.text == row["bayes_risk"]
    assert found.certified


@given(
    st.lists(st.tuples(st.integers(1, 99), st.integers(0, 400)), min_size=2, max_size=4), st.integers(1, 12)
)
def test_finite_laws_agree_with_the_trapezoid_rule(atoms, p):
    total = sum(w for w, _ in atoms)
    law = " + ".join(f"{w}/{total}*Point({tau}/4)" for w, tau in atoms)
    expected = brown([(w / total, tau / 4) for w, tau in atoms], p)
    assert float(value(law, dim=p).mpf) == pytest.approx(expected, abs=1e-11)


@settings(max_examples=10)
@given(st.integers(1, 300), st.sampled_from([1, 2, 7, 100]))
def test_enclosures_at_two_precisions_overlap(tenths, p):
    risk = bayes_risk(f"Poisson({tenths}/10)", dim=p)
    assert enclose(risk, {}, 3).ball.overlaps(enclose(risk, {}, 14).ball)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Exponential(2)", "Transform(1/(1+2*s), s)"),
        ("Poisson(2)", "Transform(exp(2*(exp(-s)-1)), s)"),
        ("0.5*Point(0) + 0.5*Point(3)", "Transform((1+exp(-3*s))/2, s)"),
        ("Levy(1/2)", "Stable(1/2, 1)"),
        ("Geometric(1/2)", "Shifted(NegativeBinomial(1, 1/2), 1)"),
        ("Triangular(0, 5, 5)", "Scaled(Beta(2, 1), 5)"),
        ("Density(1 - Abs(t-2), (t, 1, 3))", "Triangular(1, 3, 2)"),
        ("Arcsine(1/3, 2/3)", "Shifted(Scaled(Beta(1/2, 1/2), 1/3), 1/3)"),
    ],
)
def test_one_law_written_in_two_ways(one, other):
    assert value(one, 8, dim=2).text == value(other, 8, dim=2).text


def test_a_heavy_tail_is_certified_and_agrees_with_its_first_terms():
    found, k = value("Zeta(4)", 10), np.arange(1, 3000)
    assert found.certified
    assert float(found.mpf) == pytest.approx(
        brown(zip(k**-4.0 / float(mpmath.zeta(4)), k, strict=True), 1), abs=1e-11
    )


def test_in_many_dimensions_the_data_tell_far_atoms_apart():
    found = value("0.5*Point(0) + 0.5*Point(3)", 30, dim=10_000)
    assert (found.text, found.certified) == ("3750.00000000000000000000000000", True)


@pytest.mark.parametrize(
    ("law", "risk"), [("Uniform(0, 1e-20)", "5.0000e-21"), ("Point(0)", "0"), ("Point(1/7)", "0.12500")]
)
def test_tiny_and_exact_risks(law, risk):
    assert value(law, 5).text == risk


def test_multiples_of_the_identity_rescale():
    scaled = value("Poisson(1)", psi="diag(2, 2)", sigma="diag(4, 4)").mpf
    assert scaled == pytest.approx(4 * value("Scaled(Poisson(1), 1/2)", dim=2).mpf, rel=1e-14)


def test_what_has_no_bayes_risk_is_refused():
    with pytest.raises(Unreachable, match="no law"):
        evaluate(bayes_risk("(1-t)*Point(1) + t*Point(2)"), {t: sp.S(2)}, 5)
    with pytest.raises(InputError, match="multiples of I"):
        bayes_risk("Poisson(1)", psi="diag(1, 4)")
    with pytest.raises(InputError, match="single law"):
        quantity(derive("Poisson(l)", "0<l<1"), "bayes_risk")
    with pytest.raises(Unreachable, match="so many digits"):
        value("SechMixing(1)", 80)
    with pytest.raises(Unreachable, match="so many dimensions"):
        value("LogisticMixing(1)", 3, dim=100_000)


@pytest.mark.parametrize(
    ("end", "largest", "place"),
    [
        (5, "0.56798495117", "5.00000000000"),
        (50, "0.60377953934", "25.8887425328"),
        (sp.oo, "0.60377953934", "25.8887425328"),
    ],
)
def test_the_largest_risk_along_a_parameter_is_proven(end, largest, place):
    risk = bayes_risk("0.9*Point(1) + 0.1*Point(t)")
    top, at = evaluate(Sup(risk, (t, 1, end)), {}, 11), evaluate(Argmax(risk, (t, 1, end)), {}, 12)
    assert (top.text, at.text, top.certified, at.certified) == (largest, place, True, True)


def test_a_peak_that_is_no_saddle_is_still_found():
    risk = bayes_risk("0.9*Point(1) + 0.1*Point(t)", dim=10)
    assert evaluate(Sup(risk, (t, 1, 50)), {}, 6).text == "5.48713"


def test_a_simulation_of_the_model_has_the_bayes_risk():
    law, p, count = "0.7*Point(1/2) + 0.3*Point(30)", 3, 400_000
    random = np.random.default_rng(1991)
    theta = random.normal(size=(count, p)) * np.sqrt(random.choice([0.5, 30], (count, 1), p=[0.7, 0.3]))
    x = theta + random.normal(size=(count, p))
    share = sp.lambdify(symbol("s"), bayes_rule(law, dim=p).share)((x * x).sum(axis=1))
    losses = ((share[:, None] * x - theta) ** 2).sum(axis=1)
    assert abs(losses.mean() - value(law, dim=p).mpf) < 4 * losses.std() / count**0.5


def test_the_rule_applies_to_data():
    assert bayes_rule("Point(3)", sigma="diag(2, 2)")([1, "2.5"]) == pytest.approx([0.6, 1.5])
    with pytest.raises(InputError, match="2 coordinates"):
        bayes_rule("Point(3)", dim=2)([1])
