import csv
from pathlib import Path

import mpmath as mp
import pytest
import sympy as sp
from flint import arb
from hypothesis import given
from hypothesis import strategies as st

from symgm.errors import Unreachable
from symgm.formula.read import parse
from symgm.functions.balls import risks
from symgm.numeric.evaluate import evaluate
from symgm.precision import working_precision

CASES = list(csv.reader((Path(__file__).parents[1] / "data/shrinkage-risks.tsv").open(), delimiter="\t"))[1:]


def value(text, digits=30):
    return evaluate(parse(text).expr, {}, digits).text


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_known_risks_and_their_differences(case):
    plain, risk, plus, plus_risk, gain = case
    for formula, known in ((plain, risk), (plus, plus_risk), (f"{plain} - {plus}", gain)):
        assert sp.Rational(value(formula, 40)) == sp.Rational(known)


def by_definition(p, C, lam):
    """E‖δ − θ‖² = λ + E[h²·S] − 2λ·E[h(S′)], by quadrature. It uses neither Stein's identity nor a series."""

    def density(s, df):
        return (
            mp.exp(-(s + lam) / 2)
            * (s / lam) ** (df / 4 - 0.5)
            * mp.besseli(df / 2 - 1, mp.sqrt(lam * s))
            / 2
        )

    def integrand(s):
        return (1 - C / s) * ((s - C) * density(s, p) - 2 * lam * density(s, p + 2))

    mean, sd = p + lam, mp.sqrt(2 * p + 4 * lam)
    cuts = [C, *(x for k in (-12, -6, -2, 2, 6, 12, 40) if (x := mean + k * sd) > C), mp.inf]
    return lam + mp.quad(integrand, cuts)


@pytest.mark.parametrize(
    "at", [(1, 1, 2), (2, 3, 0.5), (2.5, 0.25, 7), (7, 40, 3), (4, 900, 1000), (300, 400, 150), (3, 1, 5000)]
)
def test_the_positive_part_against_its_definition(at):
    with mp.workdps(20):
        expected = by_definition(*map(mp.mpf, at))
    assert float(value(f"james_stein_plus_risk{at}")) == pytest.approx(float(expected), rel=1e-12)


def test_exact_cases():
    assert value("james_stein_risk(7, 10, 1/3) - 7") == "0"
    assert value("james_stein_plus_risk(2, 0, 5)", 3) == "2.00"
    assert value("james_stein_plus_risk(5, -1, 2)") == value("james_stein_risk(5, -1, 2)")


def test_large_arguments():
    # E[1/S] = 1/λ − (p − 4)/λ² + …
    assert value("10 - james_stein_plus_risk(10, 8, 1e12)", 13) == "6.399999999962e-11"
    assert value("lindley_plus_risk(10, 7, 1e300)", 5) == "10.000"
    assert value("james_stein_risk(1e6, 1e6 - 2, 0)", 5) == "2.0000"
    gain = sp.Rational(value("james_stein_risk(3, 1, 1e4) - james_stein_plus_risk(3, 1, 1e4)", 5))
    assert 0 < gain < sp.Rational("1e-2100")


@pytest.mark.parametrize(
    "formula",
    [
        "james_stein_risk(2, 1, 1)",
        "lindley_risk(3, 1, 1)",
        "james_stein_plus_risk(5, 1, -1)",
        "lindley_plus_risk(1, 1, 1)",
    ],
)
def test_no_number_outside_the_domain(formula):
    with pytest.raises(Unreachable):
        value(formula)


@pytest.mark.parametrize("name", ["james_stein_risk", "lindley_plus_risk"])
@pytest.mark.parametrize("x", ["C", "lambda"])
def test_derivatives_against_differences(name, x):
    risk, x = parse(f"{name}(6, C, lambda)").expr, parse(x).expr
    point, step = dict.fromkeys(risk.free_symbols, sp.Integer(3)), sp.Rational("1e-20")
    difference = (risk.subs(x, x + step) - 2 * risk + risk.subs(x, x - step)) / step**2
    assert evaluate(risk.diff(x, 2), point, 20).text == evaluate(difference, point, 20).text


@given(st.floats(0.5, 60), st.floats(0.01, 200), st.floats(0, 900), st.floats(0, 0.5), st.integers(-3, 2))
def test_wide_and_coarse_balls_hold_the_precise_value(p, C, lam, width, j):
    with working_precision(300):
        precise = risks.chi2_tail_moment(arb(j), arb(p), arb(C), arb(lam))
    with working_precision(24):
        coarse = risks.chi2_tail_moment(arb(j), arb(p), arb(C), arb(lam))
        wide = risks.chi2_tail_moment(arb(j), arb(p), arb(C, C * width), arb(lam + width / 2, width))
    assert precise.rad() < 1e-60
    assert coarse.overlaps(precise) and wide.overlaps(precise)
