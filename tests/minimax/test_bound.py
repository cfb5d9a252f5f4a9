"""The bound of Theorem 3.1, against recorded values, searches over the class, and plain matrix algebra."""

import json
from pathlib import Path

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import symgm
from symgm import InputError, derive, parse, symbol, to_text
from symgm.derivation import is_closed_form
from symgm.formula.nodes import Sup
from symgm.heuristics.cross_checks import agree
from symgm.laws.law import TAU
from symgm.numeric.enclose import ball_at, compare
from symgm.numeric.evaluate import evaluate

CASES = json.loads((Path(__file__).parents[1] / "data" / "laws.json").read_text())


def same(expr, text, where=""):
    formula = parse(text, where)
    return expr == formula.expr or agree(expr, formula.expr, formula.where, digits=15)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_recorded_laws(case):
    bound = derive(case["law"], where=case["where"])
    assert is_closed_form(bound.oracle_risk) == case["has_closed_form"]
    for name in ("mean", "oracle_risk"):
        read_back = parse(to_text(bound.formula(name))).expr
        for point in case["points"]:
            at = {symbol(x): sp.Rational(value) for x, value in point["at"].items()}
            found = sp.Rational(evaluate(read_back, at, 43).text)
            assert abs(found / sp.Rational(point[name]) - 1) < 1e-40


@pytest.mark.parametrize(
    ("law", "over", "mean", "oracle", "reason"),
    [
        ("Poisson(x)", "0<x<=3", "3", "(2 + exp(-3))/3", "likelihood ratio"),
        ("Geometric(p)", "1/2<=p<1", "2", "2 - 2*log(2)", "decreasing in p"),
        ("Binomial(n, 1/2)", "1<=n<3", "1", "5/12", "increasing in n"),
        ("Exponential(rate=r)", "1<=r<oo", "1", "1 - exp(1)*expint(1, 1)", "scale and shift"),
        ("Uniform(a, b)", "0<a<b<=3", "3", "3/4", "increasing in b"),
        ("Uniform(2-z, 2+z)", "0<z<=2", "2", "2/3", "convex order of tau"),
        ("Gamma(k, 1/k)", "1/2<=k<=1", "1", "1 - exp(1)*expint(1, 1)", "convex order of tau"),
        ("StudentMixing(m, 1)", "4<=m<oo", "2", "2*exp(2)*expint(2, 2)", "convex order of 1/tau"),
        ("Poisson(x*(2-x))", "0<x<2", "1", "exp(-1)", "increasing up to x = 1"),
        ("Point(x^2)", "-2<x<1", "4", "4/5", "decreasing up to x = 0"),
        ("Point(n*(7-n))", "1<=n<7, n integer", "12", "12/13", "increasing up to n = 7/2"),
        ("Point(n*(7-n)^2)", "1<=n<=9, n integer", "50", "50/51", "each n"),
        ("Transform(1/(1 + s)^k, s)", "0<k<=1", "1", "1 - exp(1)*expint(1, 1)", "Laplace transforms"),
        # The mean is largest at one end, and the oracle risk at the other.
        ("(1-w)*Point(1) + w*(0.9*Point(0) + 0.1*Point(50))", "0<=w<=1", "5", "1/2", "derivative"),
        ("(1-w)*Point(1) + w*Point(t)", "0<w<1/2, 0<=t<=3", "2", "5/8", "convex in w"),
        ("Point(x)", "x>0", "oo", "1", "increasing in x"),
        ("LogNormal(-v^2/2, v)", "0<v<=3", "1", "1/2", "decreasing in v"),
        ("Uniform(a, b)", "0<=a<=2, 1<=b<=3", "5/2", "1 - log(4/3)", "increasing in b"),
    ],
)
def test_suprema(law, over, mean, oracle, reason):
    bound = derive(law, over)
    assert same(bound.mean, mean)
    assert same(bound.oracle_risk, oracle)
    assert not bound.rho_star.has(Sup)
    assert any(reason.lower() in step.name.lower() for step in bound.steps)


@settings(max_examples=12)
@given(
    st.sampled_from(["Uniform(x, {a} + {b}*x)", "Point(x)/2 + Point({a} - x)/2", "Gamma(x, {a} + 1/x^{b})"]),
    st.integers(3, 9),
    st.integers(0, 2),
)
def test_no_member_beats_the_suprema_and_one_comes_close(template, a, b):
    bound = derive(template.format(a=a, b=b), "1<=x<=2")
    law = bound.family.law
    for name, f in (("mean", TAU), ("oracle_risk", TAU / (1 + TAU))):
        members = [
            ball_at(law.expectation(f, TAU), {symbol("x"): sp.Rational(k, 4)}, 40) for k in range(4, 9)
        ]
        best, supremum = max(float(x.ball) for x in members), float(ball_at(bound.formula(name), {}, 40).ball)
        assert best * (1 - 1e-8) <= supremum <= best * 1.01


@pytest.mark.parametrize(
    ("named", "bare", "where"),
    [
        ("Gamma(k, s)", "Density(x^(k-1)*exp(-x/s)/(gamma(k)*s^k), (x, 0, oo))", "k>0, s>0"),
        ("Poisson(m)", "Mass(m^j*exp(-m)/factorial(j), (j, 0, oo))", "m>0"),
        ("HalfCauchy(s)", "Density(2/(pi*s*(1 + (t/s)^2)), (t, 0, oo))", "s>0"),
    ],
)
def test_a_bare_law_gets_the_closed_form_of_its_named_twin(named, bare, where):
    assert derive(bare, where=where).rho_star == derive(named).rho_star


def test_a_condition_may_fix_a_parameter():
    worst = derive("StudentMixing(m, s)", "0<s<=S", "m=5").worst
    assert evaluate(worst.at, {}, 12).text == "0.684547499052"


def test_an_interior_maximum_with_no_rule_is_searched_for():
    bound = derive("Point(x*sin(x)^2)", "0<x<3")
    assert bound.mean.has(Sup)
    peak = mpmath.findroot(lambda x: mpmath.tan(x) + 2 * x, 1.8)
    assert float(evaluate(bound.mean, {}, 15).mpf) == pytest.approx(peak * mpmath.sin(peak) ** 2, rel=1e-13)


@pytest.mark.parametrize(
    ("law", "best"),
    [
        ("MeanAtMost(3)", "Point(3)"),
        ("Point(1)/2 + Between(1, 5)/2", "Point(1)/2 + Point(5)/2"),
        ("Scaled(Symmetric(1, 5), 2)", "Point(6)"),
        ("Shifted(SymmetricUnimodal(1, 5), 2)", "Point(5)"),
        ("Unimodal(2, 3)", "Uniform(2, 4)"),
        ("Unimodal(4, 3)", "Uniform(2, 4)"),
        ("Unimodal(3, 3)", "Point(3)"),
    ],
)
def test_moment_classes(law, best):
    assert compare(derive(law).rho_star, derive(best).rho_star, {}).sign == 0


def test_the_unimodal_formula_holds_on_both_sides_of_the_mode_and_at_it():
    rho = derive("Unimodal(c, t0)").rho_star
    for c, best in ((2, "Uniform(2, 4)"), (4, "Uniform(2, 4)"), (3, "Point(3)")):
        assert compare(rho, derive(best).rho_star, {symbol("c"): sp.S(c), symbol("t0"): sp.S(3)}).sign == 0


@pytest.mark.parametrize(
    ("law", "over", "infinite"),
    [
        ("StudentMixing(m, s)", "0<s<=S", "m <= 2"),
        ("Pareto(k, 1)", "K<=k<=9", "K <= 1"),
        ("Pareto(k, 1)", "1<k<=9", "True"),
        ("Zeta(s)", "", "s <= 2"),
        ("(1-eps)*Point(1) + eps*HalfCauchy(1)", "", "eps > 0"),
        ("Density(1/(t*log(t)^2), (t, exp(1), oo))", "", "True"),
        ("Density(Piecewise((1/s, t<s), (0, True)), (t, 0, oo))", "0<s<1", "False"),
        ("Gamma(k, s)", "", "False"),
        ("Point(t^2*(2+sin(t)))", "t>0", "True"),
        ("Point(2+t*sin(t)/9)", "0<t<9", "False"),
    ],
)
def test_where_the_mean_is_infinite(law, over, infinite):
    assert to_text(derive(law, over).infinite_mean) == infinite


def test_with_an_infinite_mean_the_best_linear_rule_is_x():
    bound = derive("CauchyMixing(1)", dim=3)
    assert (bound.mean, bound.linear_rule, bound.linear_risk) == (sp.oo, 1, 3)
    assert same(bound.oracle_risk, "3*sqrt(pi/2)*exp(1/2)*erfc(sqrt(1/2))")


@st.composite
def covariances(draw):
    size = draw(st.integers(1, 3))
    entries = st.lists(st.integers(-3, 3), min_size=size**2, max_size=size**2)
    roots = [sp.Matrix(size, size, draw(entries)) for _ in range(2)]
    return [root * root.T + sp.eye(size) for root in roots]


@settings(max_examples=10)
@given(covariances())
def test_matrices_against_plain_algebra(matrices):
    psi, sigma = matrices
    bound = derive("Point(0)/4 + 3*Point(2)/4", psi=psi, sigma=sigma)
    rule, mean = bound.linear_rule, sp.Rational(3, 2)
    bias = rule - sp.eye(psi.rows)
    assert bound.linear_risk == (mean * bias * psi * bias.T + rule * sigma * rule.T).trace()
    assert bound.oracle_risk == 3 * (sigma - sigma * (sigma + 2 * psi).inv() * sigma).trace() / 4


@pytest.mark.parametrize(
    ("psi", "sigma"),
    [([[2, 1], [1, 3]], [[1, 0], [0, 4]]), ([[2, 1, 0], [1, 3, 1], [0, 1, 5]], sp.diag(1, 2, 3))],
)
def test_matrices_that_do_not_commute_against_quadrature(psi, sigma):
    found = evaluate(derive("Exponential(2)", psi=psi, sigma=sigma).oracle_risk, {}, 15).mpf
    psi, sigma = (mpmath.matrix(sp.Matrix(x).tolist()) for x in (psi, sigma))

    def risk(t):
        given = sigma - sigma * (sigma + t * psi) ** -1 * sigma
        return sum(given[i, i] for i in range(psi.rows)) * mpmath.exp(-t / 2) / 2

    assert float(found) == pytest.approx(float(mpmath.quad(risk, [0, 1, 10, 100])), rel=1e-12)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"psi": "[[1,2],[2,1]]"}, "leading minor of order 2"),
        ({"sigma": "diag(1,0)"}, "Σ must be positive definite"),
        ({"psi": "[[1,2],[0,1]]"}, "not symmetric"),
        ({"psi": "diag(1,2)", "dim": 3}, "sizes differ"),
        ({"dim": "2.5"}, "whole number"),
        ({"dim": 0}, "at least 1"),
    ],
)
def test_bad_models(model, message):
    with pytest.raises(InputError, match=message):
        derive("Poisson(1)", **model)


def test_the_dimension_may_be_a_symbol():
    bound = derive("Bernoulli(1/2)", dim="p")
    assert (bound.linear_risk, bound.rho_star) == (symbol("p") / 3, sp.Rational(4, 3))


def test_results_come_in_the_callers_symbols():
    lam, top = sp.Symbol("lam"), sp.Symbol("L", positive=True)
    bound = derive(0.5 * symgm.Poisson(lam) + 0.5 * symgm.Point(0), over=(lam, 0, top))
    assert bound.mean == top / 2
    assert bound.limit(top, sp.oo) == 2
    assert r"\rho^*" in bound._repr_latex_()


@pytest.mark.parametrize(
    ("law", "over", "ends"),
    [
        ("Poisson(x)", "0<x<=L", [("0", "2", "-4*L/3"), ("oo", "1", "1/L^2")]),
        ("StudentMixing(5, s)", "0<s<=S", [("0", "1", "10*S^2/3"), ("oo", "1", "2/(5*S^2)")]),
        (
            "0.9*Point(1) + 0.1*Point(t)",
            "1<=t<=T",
            [("1", "1", "9*(T-1)^2/400"), ("oo", "20/11", "-2160/(121*T)")],
        ),
        ("LogNormal(log(s), 1)", "0<s<=S", [("0", "1", "S*exp(1/2)*(e - 1)"), ("oo", "1", "2*sinh(1/2)/S")]),
        (
            "SechMixing(s)",
            "",
            [("0", "1", "2*s^2/3"), ("oo", "1", "(Integral(x/cosh(x), (x, 0, oo)) - 1)/s^2")],
        ),
        ("Scaled(Poisson(1), c)", "", [("0", "1", "c"), ("oo", "1/(1 - exp(-1))", None)]),
    ],
)
def test_limits_and_rates(law, over, ends):
    for found, (to, value, rate) in zip(derive(law, over).limits, ends, strict=True):
        assert to_text(found.to) == to
        assert same(found.value, value)
        assert rate is None or same(found.rate, rate, f"{found.symbol}>1")


def test_a_law_that_draws_together_has_the_limit_one():
    assert derive("Weibull(k, 1)").limit("k", "oo") == 1


def test_the_worst_case():
    worst = derive("Uniform(0, m)", "0<m<=M").worst
    assert evaluate(worst.at, {}, 12).text == "3.47669127497"
    assert evaluate(worst.value, {}, 6).text == "1.11591"


def test_overlapping_ranges_keep_the_case_where_the_law_degenerates():
    risk = derive("Uniform(a, b)", "0<=a<=A, 1<=b<=B").oracle_risk
    for most, value in ((2, 1 - sp.log(sp.Rational(4, 3))), (3, sp.S(3) / 4), (4, sp.S(3) / 4)):
        assert compare(risk, value, {symbol("A"): sp.S(most), symbol("B"): sp.S(3)}).sign == 0


def test_whole_numbers_with_no_order_are_searched():
    mean = derive("Point(n*(7-n)^2)", "1<=n<=N, n integer").mean
    assert [float(evaluate(mean, {symbol("N"): sp.S(n)}, 5).mpf) for n in (1, 8, 10)] == [36, 50, 90]


@pytest.mark.parametrize(
    ("law", "over", "x", "to", "value"),
    [
        ("Gamma(k, 1)", "0<k<=K", "K", 0, "1/Integral(exp(-t)/(1 + t), (t, 0, oo))"),
        ("Gamma(k, 1/k)", "1<=k<=K", "K", 1, "1/Integral(2*t*exp(-t)/(1 + t), (t, 0, oo))"),
        ("Point(0)/4 + 3*Gamma(k, 1)/4", "0<k<=K", "K", sp.oo, "4/3"),
        ("Beta(a, 2)", "", "a", 0, "1/(4*log(2) - 2)"),
        ("Truncated(HalfNormal(s), 0, 2)", "", "s", sp.oo, "1/(2 - log(3))"),
        ("Uniform(a, b)", "0<a<b<=M", "M", 0, "1"),
    ],
)
def test_limits_of_converging_laws(law, over, x, to, value):
    [end] = (end for end in derive(law, over).limits if (end.symbol, end.to) == (symbol(x), to))
    assert same(end.value, value)


@pytest.mark.parametrize(
    ("law", "over", "why"),
    [
        ("Density(1 + c*(2*t - 1), (t, 0, 1))", "0<=c<=1.01", "it is negative"),
        ("gamma(2, s)", "", "did you mean Gamma"),
    ],
)
def test_slips_are_refused(law, over, why):
    with pytest.raises(InputError, match=why):
        derive(law, over)


def test_worst_case_where_constants_cancel():
    def ratio(s):
        risk = mpmath.quad(lambda t: 2 * mpmath.npdf(t) * s * t / (1 + s * t), [0, 1, 4, 12])
        return 1 / (1 + mpmath.sqrt(mpmath.pi / 2) / s) / risk

    worst = derive("HalfNormal(s)").worst
    value, at = (evaluate(x, {}, 12).mpf for x in (worst.value, worst.at))
    assert abs(ratio(at) - value) < 1e-10
    assert ratio(0.99 * at) < value > ratio(1.01 * at)


def test_whole_shape_at_a_tiny_scale():
    point = {symbol("m"): sp.S.One, symbol("w"): sp.Rational(1, 10**5)}
    definition = parse("Integral(2*t^2*exp(-t^2)/(10^(5/2) + t), (t, 0, oo))").expr
    assert compare(derive("Nakagami(m, w)").oracle_risk, definition, point, 40).sign == 0
