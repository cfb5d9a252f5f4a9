"""The shares and risks of Bayes and Γ-minimax rules, against mpmath."""

import json
import pickle

import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st
from risk_by_mpmath import mixture_share, mp, risk

from symgm import (
    InputError,
    Unreachable,
    bayes_rule,
    check,
    lambdify,
    minimax_solution,
    table,
    to_latex,
    to_text,
)
from symgm.cli import run
from symgm.minimax.rule_accuracy import Source, bayes_rule_value

CONTAMINATED = "0.9*Point(1) + 0.1*Point(t)"


def value(formula, digits=18, **setting):
    return lambdify(formula, [], digits, **setting).value()


def assert_agrees(law, atoms, p, lam):
    share = mixture_share(atoms, p)
    for name, true in [("rule_risk", risk(share, p, lam, reach=10)), ("rule_share", share(mp.mpf(lam)))]:
        found = value(f"{name}({lam})", law=law, dim=p)
        assert found.certified and mp.almosteq(found.mpf, true, 1e-16)


@pytest.mark.parametrize(
    ("law", "dim", "lam", "digits"),
    [
        ("0.9*Point(1) + 0.1*Point(20)", 2, 9, "2.60568454274355949868068623253"),
        ("Poisson(2)", 3, 5, "2.08812638041238249361265640137"),
        ("HorseshoeMixing(1)", 1, 9, "1.78614020885443836744434613654"),
    ],
)
def test_known_risks_to_30_digits(law, dim, lam, digits):
    found = value(f"rule_risk({lam})", 30, law=law, dim=dim)
    assert (found.text, found.certified) == (digits, True)


@settings(max_examples=3)
@given(st.integers(1, 9), st.integers(1, 5), st.integers(6, 2000), st.integers(1, 100), st.integers(0, 2000))
def test_random_mixtures(tenths, small, large, p, lam):
    law = f"{tenths}/10*Point({small}) + {10 - tenths}/10*Point({large})"
    assert_agrees(law, [(small, tenths), (large, 10 - tenths)], p, lam)


def test_far_out_the_rule_rests_on_rare_values():
    assert_agrees("Poisson(2)", [(k, 2**k / mp.factorial(k)) for k in range(10, 110)], 3, 10_000)


def test_a_law_with_too_many_terms_to_list():
    """The share comes from infinite sums, which have nothing in common with the atoms of the risk."""
    found = value("rule_risk(0)", 10, law="Zeta(2)", dim=2)
    share = lambdify(bayes_rule("Zeta(2)", dim=2).share, digits=14)
    nodes, weights = mp.gauss_quadrature(14, "laguerre")
    true = mp.fdot(weights, [2 * z * share(mp.nstr(2 * z, 18)) ** 2 for z in nodes])
    assert found.certified and mp.almosteq(found.mpf, true, 1e-6)


def test_a_density_is_resolved_at_the_end_of_its_support():
    def share(s):
        return 1 - 2 / s * mp.gammainc(0.5, s / 4, s / 2) / mp.gammainc(-0.5, s / 4, s / 2)

    assert mp.almosteq(value("rule_risk(10000)", law="Uniform(0, 1)").mpf, risk(share, 1, 10_000), 1e-16)


def test_a_transform_has_the_rule_of_its_law():
    rows = (
        table(["rule_risk(3)", "rule_share(3)"], law=x, digits=8).rows
        for x in ("Transform(1/(1+s), s)", "Exponential(1)")
    )
    assert next(rows) == next(rows)


def test_matrices_rescale_the_rule():
    scaled = table(["rule_risk(6)", "rule_share(6)"], law="Poisson(2)", sigma="diag(2,2)", psi="diag(6,6)")
    assert scaled.rows == table(["2*rule_risk(3)", "rule_share(3)"], law="Scaled(Poisson(2), 3)", dim=2).rows


def test_an_argument_may_share_its_name():
    formulas = ["rule_risk(t)", "rule_share(t)", "rule_share(s)"]
    named = table(formulas, {"t": 2, "s": 3}, law="Scaled(Poisson(t), s)")
    plain = table(["rule_risk(2)", "rule_share(2)", "rule_share(3)"], law="Scaled(Poisson(2), 3)")
    assert named.rows[0][2:] == plain.rows[0]
    ranging = table("rule_share(t)", {"t": 0}, law="Point(t)", over="1<=t<=3", digits=5)
    assert ranging.rows == [("0", "0.75000")]


def test_the_minimax_rule_for_a_bounded_mean():
    """For m = 2 the least favorable prior lies on 0 and ±2, with the weight that makes their risks equal."""

    def share(odds):
        return lambda s: 2 * mp.sinh(2 * mp.sqrt(s)) / mp.sqrt(s) / (odds + mp.cosh(2 * mp.sqrt(s)))

    def gap(odds):
        def losses(z):
            x = mp.sqrt(s := z * z)
            d = share(odds)(s) * x
            return 2 * d * d * mp.npdf(x) - (d - 2) ** 2 * mp.npdf(x - 2) - (d + 2) ** 2 * mp.npdf(x + 2)

        return mp.quad(losses, [0, 2, 4, 7, 14], method="gauss-legendre")

    true = share(mp.findroot(gap, (5.3, 5.4), tol=1e-42))
    found = table(["rule_risk(l)", "rule_share(l)"], {"l": "1,25"}, law="Bounded(2)", digits=18)
    assert all(found.certified)
    for lam, own_risk, own_share in zip(*(found[name] for name in found.header), strict=True):
        assert mp.almosteq(own_risk, risk(true, 1, lam), 1e-16) and mp.almosteq(
            own_share, true(mp.mpf(lam)), 1e-16
        )


def test_a_rough_solution_encloses_the_minimax_rule():
    rough = minimax_solution(CONTAMINATED, "1<=t<=50", dim=3, tolerance=1e-6)
    source = Source(("rough", rough.problem), rough.members)
    for is_risk, name in [(True, "rule_risk"), (False, "rule_share")]:
        true = value(f"{name}(20)", 10, law=CONTAMINATED, over="1<=t<=50", dim=3)
        bounds = bayes_rule_value(rough.problem, source, is_risk, arb(20), 60, rough.regret)
        assert true.certified and bounds.ball.contains(arb(true.text)) and bounds.regret > rough.regret


def test_a_minimax_rule_that_is_not_unique_is_refused():
    with pytest.raises(Unreachable, match="not be unique"):  # X and the James–Stein rule are both minimax
        value("rule_risk(1)", 3, law="Point(t)", over="t>=0", dim=3)


def test_a_bracket_with_a_peak_inside_closes_far():
    assert minimax_solution(CONTAMINATED, "1<=t<=50", dim=10, tolerance=1e-48).closed


def test_a_solutions_rule_has_the_risk_of_its_own_share():
    rule = minimax_solution(CONTAMINATED, "t>=1").rule
    cut = int(rule.problem.cut)  # where it jumps to X
    by_share = lambdify(f"shrinkage_risk({to_text(rule.share)}, s, 1, lambda)")
    own = pickle.loads(pickle.dumps(lambdify(rule.risk)))
    assert own([4, cut]).tolist() == by_share([4, cut]).tolist()
    assert to_latex(rule.risk) == r"\operatorname{rule\_risk}(\lambda)"


@pytest.mark.parametrize(
    ("law", "over", "dim"),
    [
        (CONTAMINATED, "1<=t<=50", 10),
        ("Bounded(3)", "", 1),
        ("Bounded(3)", "", 3),
        ("BoundedUnimodal(3)", "", 1),
    ],
)
def test_a_rule_prints_short_and_says_that_it_is_rounded(law, over, dim):
    rule = minimax_solution(law, over, dim=dim).rule
    assert len(repr(rule)) < 230 and "rounded" in repr(rule)
    points = [1, 10, 60]
    assert lambdify(to_text(rule.rounded))(points) == pytest.approx(lambdify(rule.share)(points), rel=2e-3)


def test_check_takes_a_law(capsys, tmp_path):
    assert check("rule_risk(5) = 2.08813", law="Poisson(2)", dim=3).verdict == "confirmed"
    assert check("rho_star <= 2", law="Poisson(lambda)", over="0<lambda<=L").verdict == "proved"
    (tmp_path / "risks.csv").write_text("lambda,risk\n5,2.0881\n0,0.9429\n", encoding="utf-8")
    options = [
        "--table",
        str(tmp_path / "risks.csv"),
        "--law",
        "Poisson(2)",
        "--dim",
        "3",
        "--format",
        "json",
    ]
    assert run(["check", "risk = rule_risk(lambda)", *options]) == 1
    assert [x["verdict"] for x in json.loads(capsys.readouterr().out)["claims"]] == ["confirmed", "refuted"]


def test_a_rule_needs_a_law_and_a_squared_length():
    for attempt in (lambda: table("rule_risk(1)"), lambda: check("rule_share(1) < 1")):
        with pytest.raises(InputError, match="--law"):
            attempt()
    assert table("rule_risk(l)", {"l": -1}, law="Poisson(2)")["value"] == [None]
