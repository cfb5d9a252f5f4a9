import csv
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import InputError, Unreachable, bayes_risk, derive, minimax_solution, symbol
from symgm.cli import run
from symgm.minimax.bayes.atoms import discretize
from symgm.minimax.bayes.brown import tabulate_rule
from symgm.minimax.bayes.marginals import NormalPriors
from symgm.minimax.bayes.risk_function import ExcessRisk
from symgm.minimax.certify.worst_risk import WorstRisk
from symgm.minimax.members.extreme_points import extreme_points
from symgm.minimax.quantities import quantity
from symgm.minimax.solution import outwards
from symgm.numeric.evaluate import evaluate
from symgm.precision import working_precision

with (Path(__file__).parent.parent / "data" / "minimax.tsv").open() as file:
    KNOWN = list(csv.DictReader(file, delimiter="\t"))
CONTAMINATED = "0.9*Point(1) + 0.1*Point(t)"
Z = np.arange(-12, 12, 0.01)
NORMAL = np.exp(-(Z**2) / 2) / np.exp(-(Z**2) / 2).sum()


def share_of(solution):
    return sp.lambdify(symbol("s"), solution.rule.share)


def risk_under_normal(share, tau):
    """For p = 1, straight from the model."""
    kept = tau / (1 + tau)
    return kept + NORMAL @ ((share((1 + tau) * Z**2) - kept) ** 2 * (1 + tau) * Z**2)


@pytest.mark.parametrize("row", KNOWN, ids=lambda row: f"{row['class']} {row['over']}")
def test_known_brackets(row, capsys):
    assert run(["minimax", row["class"], "--over", row["over"], "--dim", row["dim"], "--format", "json"]) == 0
    found = json.loads(capsys.readouterr().out)
    lower, upper = Decimal(found["lower"]), Decimal(found["upper"])
    assert lower <= Decimal(row["at_most"]) and Decimal(row["at_least"]) <= upper
    assert 0 < upper - lower <= lower / 10**9
    assert found["certified"] == (not row["class"].startswith(("Uniform", "InverseGamma")))
    assert sum(float(member["weight"]) for member in found["least_favorable"]) == pytest.approx(1)


def test_the_least_favorable_mixture_attains_the_lower_bound():
    found = minimax_solution(CONTAMINATED, "1<=t<=50", dim=10)
    shares = [sp.Rational(float(member.weight)) for member in found.least_favorable]
    places = [sp.Rational(float(member.at[symbol("t")])) for member in found.least_favorable]
    terms = (f"({w / sum(shares) / 10})*Point({at})" for w, at in zip(shares, places, strict=True))
    risk = evaluate(bayes_risk("0.9*Point(1) + " + " + ".join(terms), dim=10), {}, 15).mpf
    assert len(shares) == 3 and found.lower <= risk <= found.upper


def test_the_rule_attains_the_upper_bound_on_an_unbounded_range():
    found = minimax_solution(CONTAMINATED, "t>=1")
    share = share_of(found)
    with np.errstate(all="ignore"):
        risks = [
            0.9 * risk_under_normal(share, 1) + 0.1 * risk_under_normal(share, t)
            for t in (*np.arange(1, 60, 0.1), 300, 1e3, 1e6)
        ]
    assert found.certified and found.upper - 1e-6 < max(risks) <= found.upper
    assert found.lower > 0.603779541  # more than any one member's Bayes risk


def test_a_simulation_of_the_least_favorable_prior():
    found, count, random = minimax_solution("Bounded(3)", dim=2), 300_000, np.random.default_rng(46)
    radii, weights = (
        np.array([float(x) for x in column])
        for column in zip(*((*m.at.values(), m.weight) for m in found.least_favorable), strict=True)
    )
    angle = random.uniform(0, 2 * np.pi, (count, 1))
    theta = random.choice(radii, (count, 1), p=weights) * np.hstack([np.cos(angle), np.sin(angle)])
    x, grid = theta + random.normal(size=(count, 2)), np.linspace(0, 9, 60)
    share = np.interp(np.hypot(*x.T), grid[1:], [float(found.rule([r, 0], 5)[0]) / r for r in grid[1:]])
    losses = ((share[:, None] * x - theta) ** 2).sum(axis=1)
    assert abs(losses.mean() - found.lower) < 4 * losses.std() / count**0.5


def test_the_proof_finds_the_worst_member_for_a_rule_that_is_not_minimax():
    def share(s):
        near, far = np.exp(-s / 4 + s / 2002) / 2**0.5, 1 / 1001**0.5
        return (near / 2 + far * 1000 / 1001) / (near + far)

    base, group = NormalPriors(1), extreme_points(derive("Point(t)", "0<=t<=300").family, sp.S.One).groups[0]
    with working_precision(90):
        prior = discretize(base, derive("Point(1)/2 + Point(1000)/2").family.law.parts, {}, 40)
        bounds = WorstRisk(ExcessRisk(base, tabulate_rule(base, prior, 400.0, 40, every_u=True), 40), group)
        top = float(bounds.maximum(group.full_box, arb(0)))
    assert 0 <= top - max(risk_under_normal(share, t) for t in np.arange(0, 60, 0.02)) < 1e-6


CLASSES = [
    ("0.8*Point({a}) + 0.2*Point(t)", "{a} <= t <= {b}"),
    ("Poisson(l)", "0 < l <= {b}/10"),
    ("Uniform({a}, m)", "{a} < m <= {b}"),
    ("0.5*Point(0) + 0.5*Between({a}, {b})", ""),
    ("0.9*Point({a}) + 0.1*MeanAtMost({b})", ""),
    ("0.7*Point(0) + 0.3*Symmetric({a}, {b})", ""),
]


@settings(max_examples=15)
@given(st.sampled_from(CLASSES), st.integers(0, 3), st.integers(4, 60), st.integers(1, 8))
def test_the_risk_lies_between_the_papers_bounds(texts, a, b, p):
    bound = derive(*(text.format(a=a, b=b) for text in texts), dim=p)
    found = minimax_solution(bound, tolerance=1e-6)
    oracle, linear = (evaluate(x, {}, 15).mpf for x in (bound.oracle_risk, bound.linear_risk))
    assert found.closed and oracle <= found.upper and found.lower <= linear


@pytest.mark.parametrize(
    ("law", "over", "risk"),
    [
        ("MeanAtMost(2)", "", 2 / 3),
        ("MeanAtMost(t0)", "1<=t0<=3", 3 / 4),
        ("Symmetric(1, 5)", "", 3 / 4),
        ("SymmetricUnimodal(1, 5)", "", 3 / 4),
        ("Point(k)", "1<=k<=9, k integer", 9 / 10),
        ("Uniform(a, b)", "0<=a<b<=4", 4 / 5),
        ("Point(t)", "t>=0", 1),
        ("Bounded(1e-6)", "", 1e-12 / 2),
        ("Bounded(m)", "0<m<=1e-6", 1e-12 / 2),
        ("MeanAtMost(1e-15)", "", 1e-15),
        ("MeanAtMost(0.001)", "", 1 / 1001),
        ("Point(k)", "k>=1, k integer", 1),
        ("Point(b/a)", "a>0, b>0", 1),
    ],
)
def test_classes_for_which_a_linear_rule_is_best(law, over, risk):
    found = minimax_solution(law, over, dim=2)
    assert found.closed and float(found.lower) == pytest.approx(2 * risk, rel=2e-9, abs=0)
    assert float(found.upper) == pytest.approx(2 * risk, rel=2e-9, abs=0)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ((CONTAMINATED, "1<=t<=30"), ("0.9*Point(1) + 0.1*Between(1, 30)", "")),
        ((CONTAMINATED, "1<=t<=30"), ("(1-w)*Point(1) + w*Point(t^2)", "0<w<=0.1, 1<=t<=sqrt(30)")),
        ((CONTAMINATED, "t>=1"), ("0.9*Point(1) + 0.1*Point(1/q)", "0<q<=1")),
        (("0.5*Point(1) + 0.5*Point(b)", "3<=b<=9"), ("0.5*Point(a) + 0.5*Point(a+b)", "0<=a<=1, 2<=b<=8")),
        (("Uniform(0, m)", "0<m<=3"), ("Unimodal(0, 1.5)", "")),
        ((CONTAMINATED, "1<=t<=30"), ("0.9*Point(1) + 0.1*Point(a*b)", "1<=a<=10, 1<=b<=3")),
        ((CONTAMINATED, "1<=t<=30"), ("0.9*Point(1) + 0.1*Point(10 + a*b)", "-1<=a<=4, -2<=b<=5")),
        (("Beta(1, 2)", ""), ("Beta(a, 2)", "0<a<=1")),
    ],
)
def test_classes_with_the_same_risk(one, other):
    a, b = (minimax_solution(*texts, dim=3, tolerance=1e-7) for texts in (one, other))
    assert a.closed and b.closed and a.certified == b.certified
    assert a.lower <= b.upper and b.lower <= a.upper


def test_an_unbounded_whole_parameter_takes_only_whole_values():
    found, between = (minimax_solution(CONTAMINATED, over) for over in ("t>=1, t integer", "t>=1"))
    one = evaluate(bayes_risk("0.9*Point(1) + 0.1*Point(26)"), {}, 15).mpf
    assert found.closed and found.certified and one <= found.upper < between.lower
    assert all(member.at[symbol("t")] % 1 == 0 for member in found.least_favorable)


def test_a_mode_that_may_be_the_mean_makes_the_linear_rule_best():
    found = minimax_solution("Unimodal(c, 0.5)", "0.4<=c<=0.7", tolerance=1e-3)
    assert found.closed and found.lower <= 1 / 3 <= found.upper


def test_a_mean_that_is_bounded_only_on_average_gives_no_lower_bound():
    with pytest.raises(Unreachable, match="only known to lie between"):
        minimax_solution("0.5*Point(t0) + 0.5*MeanAtMost(40/t0)", "1<=t0<=40", tolerance=1e-2)


def test_a_bounded_mean_of_ten():
    found, unimodal = minimax_solution("Bounded(10)"), minimax_solution("BoundedUnimodal(10)", tolerance=1e-6)
    assert found.closed and found.certified and len(found.least_favorable) == 7
    assert unimodal.closed and not unimodal.certified and unimodal.upper < found.lower


def test_forty_digits_of_the_two_point_prior():
    found, z = minimax_solution("Bounded(1)", tolerance=1e-40), symbol("z")
    exact = evaluate(
        sp.Integral(sp.exp(-(1 + z**2) / 2) / sp.cosh(z), (z, -sp.oo, sp.oo)) / sp.sqrt(2 * sp.pi), {}, 50
    )
    assert found.closed and found.certified and found.lower <= exact.mpf <= found.upper


def test_the_quantities_are_formulas():
    rho = evaluate(quantity(derive("Poisson(l)", "0<l<=L"), "rho"), {symbol("L"): sp.Rational(1, 1000)}, 4)
    assert (rho.text, rho.certified) == ("1.004", True)


def test_a_bracket_that_stays_open_is_reported(capsys):
    arguments = ["minimax", "Stable(0.5, 1)", "--digits", "18", "--format", "json"]
    assert run(arguments) == 3
    out, err = capsys.readouterr()
    assert "could not be closed" in err and float(json.loads(out)["lower"]) < float(json.loads(out)["upper"])


def test_bounds_are_rounded_outwards():
    assert outwards(arb(2) / 3, arb(2) / 3, 3) == ("0.666", "0.667")
    assert outwards(arb(0.9999), arb(0.9999), 2) == ("0.99", "1.0")


@pytest.mark.parametrize(
    ("texts", "error", "message"),
    [
        (("Poisson(l)", "0<l<=L"), InputError, "value or a range to L"),
        (("Point(0)",), InputError, "τ is 0"),
        (("Bounded(100)",), Unreachable, "up to 20"),
        (("Binomial(n, 0.5)", "n>=1"), Unreachable, "finite range"),
        (("MeanAtMost(t0)", "t0>=1"), Unreachable, "while t0 ranges"),
    ],
)
def test_refusals(texts, error, message):
    with pytest.raises(error, match=message):
        minimax_solution(*texts)


def test_the_picture_marks_the_mixture_at_the_top(tmp_path):
    [profile] = minimax_solution("Bounded(2)").profiles()
    assert [mark[0] for mark in profile.marks] == [0, 2]
    assert [mark[1] for mark in profile.marks] == pytest.approx([max(profile.risks)] * 2)
    assert run(["minimax", "Bounded(2)", "--plot", str(tmp_path / "risk.svg")]) == 0
    assert "<svg" in (tmp_path / "risk.svg").read_text()


def test_a_light_member_does_not_keep_the_bracket_open():
    found = minimax_solution("0.5*Point(0.2) + 0.5*Poisson(t)", "0<t<60", dim=25)
    assert found.closed and found.certified and found.least_favorable[0].weight < 1e-4


def test_the_bound_is_drawn_once_for_all_dimensions(monkeypatch, tmp_path):
    drawn = []
    monkeypatch.setattr("symgm.render.curves.save_plot", lambda plot, _: drawn.extend(plot.curves))
    law = ["--law", "Poisson(l)", "--over", "0<l<=L", "--dim", "p", "--at", "p=1,3", "--at", "L=1,2,3"]
    assert run(["plot", "rho", "rho_star", *law, "--no-maximum", "-o", str(tmp_path / "rho.svg")]) == 0
    one, bound, three = (np.array(curve.y) for curve in drawn)
    assert (one > 1).all() and (one < three).all() and (three < bound).all()


@pytest.mark.parametrize(
    ("law", "over", "member"),
    [
        ("Uniform(0, a/(400 + a^2))", "a>0", "Uniform(0, 1/40)"),
        ("Uniform(0, 1/10 + exp(-(a - 37)^2))", "0<=a<=100", "Uniform(0, 1.1)"),
        ("Point(1/(1 + (n + 7.3)^2))", "n<=0, n integer", "Point(1/1.09)"),
        ("Mass((floor(t/10)*w + 1)/(30 + 30*w), (t, 0, 29))", "0<=w<=2", None),
    ],
)
def test_the_worst_member_is_found_between_alike_ones(law, over, member):
    found = minimax_solution(law, over, dim=2)
    risk = evaluate(bayes_risk(member or law.replace("*w", "*2"), dim=2), {}, 14).mpf
    assert found.closed and found.lower <= risk <= found.upper


def test_a_long_range_is_scanned_on_every_scale():
    [member] = minimax_solution("Gamma(k, 1/(400 + k^2))", "k>=1").least_favorable
    assert float(member.at[symbol("k")]) == pytest.approx(20, rel=0.01)


def test_a_member_is_listed_once():
    found = minimax_solution("0.8*Point(1) + 0.2*Point(10*n)", "n>=0, n integer", dim=3).least_favorable
    assert len({member.at[symbol("n")] for member in found}) == len(found)


def test_a_ranging_radius_is_taken_at_its_largest():
    assert derive("Bounded(m)", "0<m<=2").linear_risk == sp.Rational(4, 5)
    assert derive("Bounded(m)", "m>0", dim=3).linear_risk == 3
