"""Classes whose members jump, have poles, or differ only in a narrow spike, against their best members."""

import json
from dataclasses import replace

import pytest
import sympy as sp
from flint import arb

from symgm import Unreachable, derive, minimax_solution, parse, symbol, to_text
from symgm.cli import run
from symgm.minimax import solve
from symgm.numeric.enclose import compare
from symgm.numeric.evaluate import evaluate

STEPS = "Piecewise((0, w<1), (1/2, w<2), (1/4, True))"

# Each class, and the member or limit of members that is stochastically largest.
BEST = [
    ("Truncated(Poisson(1), 0, b)", "1<=b<3", "Truncated(Poisson(1), 0, 2)"),
    ("Truncated(Poisson(l), a, 5)", "1<=l<=2, 0<a<2", "Truncated(Poisson(2), 2, 5)"),
    ("Point(floor(t))", "1<=t<3", "Point(2)"),
    ("Point(5 - ceiling(t))", "1<t<=3", "Point(3)"),
    ("Point(floor(1/t))", "1/4<t<=1", "Point(3)"),
    ("Point(t - floor(t))", "0<=t<=2.5", "Point(1)"),
    ("Point(2 - sign(t) + t/2)", "0<=t<=1", "Point(2)"),
    ("Point(Piecewise((t, t<1), (t/4, True)))", "0<t<=2", "Point(1)"),
    ("Point(Piecewise((7, Eq(t, 1)), (t, True)))", "0<=t<=2", "Point(7)"),
    ("Gamma(1, Piecewise((t, t<=2), (t - 3/2, True)))", "1<=t<=3", "Exponential(2)"),
    ("Point(2 + atan(1/t))", "-1<=t<=1", "Point(2 + pi/2)"),
    ("Point(2 + atan(1/(a - b)))", "0<=a<=3, 1<=b<=2", "Point(2 + pi/2)"),
    ("Exponential(2 + atan(tan(t)))", "0<=t<=3", "Exponential(2 + pi/2)"),
    ("Point(2 - (t^2)^(1/4))", "-1<=t<=2", "Point(2)"),
    ("Triangular(0, 3, floor(t))", "0<=t<=3", "Triangular(0, 3, 3)"),
    (f"(1 - {STEPS})*Point(1) + {STEPS}*Point(5)", "0<=w<=3", "Point(1)/2 + Point(5)/2"),
    ("Point(1)/2 + Between(1, floor(t))/2", "1<=t<4", "Point(1)/2 + Point(3)/2"),
    ("Point(floor(a) + b)", "0<=a<=b<3", "Point(5)"),
    ("Point(floor(a) + b)", "0<=a<=2, a<=b<3", "Point(5)"),
    ("Point(sqrt(t))", "t<=4", "Point(2)"),
    ("Point(n + b)", "1<=n<=b<3, n integer", "Point(5)"),
    ("Point(3 + x*(2*floor(y) + 1))", "0<=x<=1, -1<=y<=0", "Point(4)"),
    ("Point(2 + cos(pi*n))", "0<=n<=5, n integer", "Point(3)"),
    ("Point(2 + (-1)^n/n)", "n>=1, n integer", "Point(5/2)"),
    ("Point(1/(n - 5/2)^2)", "n>=0, n integer", "Point(4)"),
    ("Point(1/(n - 2)^2)", "0<=n<=5, n integer", "Point(1)"),
    ("Exponential(1 + 5*exp(-1e8*(t - 0.37)^2))", "0<=t<=1", "Exponential(6)"),
    ("Uniform(0, 1 + 5/(1 + (t - 1e6)^4))", "t>=0", "Uniform(0, 6)"),
    ("Uniform(0, Piecewise((6, 0.370<t<0.371), (1, True)))", "0<=t<=1", "Uniform(0, 6)"),
]


@pytest.mark.parametrize(("law", "over", "best"), BEST)
def test_the_bounds_are_those_of_the_best_member(law, over, best):
    bound, member = derive(law, over), derive(best)
    for name in ("mean", "oracle_risk", "rho_star"):
        assert compare(parse(to_text(bound.formula(name))).expr, member.formula(name), {}, 15).sign == 0
    found, least = (minimax_solution(x, tolerance=1e-6) for x in (bound, member))
    assert found.closed and least.lower <= found.upper < least.upper * 1.01


@pytest.mark.parametrize(
    ("law", "over"),
    [
        ("Poisson(1/(1 - t)^2)", "0<=t<=3"),
        ("Point(1/(t - 1)^2)", "0<=t<=3"),
        ("Point(exp(tan(t)))", "0<=t<=3"),
        ("Point(gamma(t)^2)", "-3/2<=t<=-1/2"),
        ("Point(a/(exp(b) - 2)^2)", "1<=a<=2, 0<=b<=1"),
    ],
)
def test_a_pole_inside_a_range_makes_the_mean_infinite(law, over):
    bound = derive(law, over)
    assert (bound.mean, bound.linear_risk, evaluate(bound.rho_star, {}, 5).text) == (sp.oo, 1, "1.0000")


def test_the_minimax_risk_across_a_pole(capsys):
    assert run(["minimax", "Point(1/(t - 1)^2)", "--over", "0<=t<=3", "--format", "json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert float(found["rho_lower"]) == 1 and float(found["rho_upper"]) == pytest.approx(1, abs=2e-9)


@pytest.mark.parametrize(
    ("law", "over", "risks"),
    [
        ("Truncated(Poisson(1), 0, b)", "1<=b<B", ["1/3", "4/9", "4/9", "15/31"]),
        ("Truncated(Poisson(1), 0, b)", "1<=b<=B", ["4/9", "4/9", "15/31", "15/31"]),
        ("Point(t + floor(t))", "0<=t<B", ["3/4", "9/11", "5/6", "13/15"]),
        ("Point(1/(t - 11/4)^2)", "0<=t<=B", ["16/25", "16/17", "1", "1"]),
    ],
)
def test_an_end_that_is_a_symbol(law, over, risks):
    formula = parse(to_text(derive(law, over).linear_risk)).expr
    for end, risk in zip((4, 5, 6, 7), risks, strict=True):
        assert compare(formula, sp.Rational(risk), {symbol("B"): sp.Rational(end, 2)}, 15).sign == 0


def test_a_formula_that_is_finite_at_an_open_end_need_not_be_the_limit_there():
    """As the degrees of freedom tend to 0, τ tends to ∞, though the closed form has them as a factor."""
    assert evaluate(derive("StudentMixing(m, 1)", "0<m<=3").oracle_risk, {}, 5).text == "1.0000"


def test_a_step_is_named_by_a_value_that_is_on_it():
    [member] = minimax_solution("Point(ceiling(t))", "0<t<2").least_favorable
    assert 1 < member.at[symbol("t")] < 2


def test_the_worst_case_leaves_out_an_open_end():
    """At B = 1 the class would hold τ = 3 too, and the ratio would be 8/5."""
    bound = derive("Point(0)/2 + Point(4 - ceiling(t))/2", "B<=t<=3", "1<B<=3")
    assert evaluate(bound.worst.value, {}, 5).text == "1.5000"


def solved_as(monkeypatch, **fields):
    """A solution for a class with the bounds 1/3 and 1/2, had the search found these fields."""
    found = minimax_solution("Point(0)/2 + Point(t)/2", "0<=t<=2")
    monkeypatch.setattr(solve, "_solution", lambda *_: replace(found, **fields))
    return solve.solve.__wrapped__(found.problem, 1e-9)


@pytest.mark.parametrize(
    ("low", "high", "other"),
    [(0.3, 0.31, "oracle_risk"), (0.51, 0.52, "linear_risk"), (0.41, 0.4, "each other")],
)
def test_a_bracket_out_of_order_is_refused(monkeypatch, low, high, other):
    with pytest.raises(Unreachable, match=f"contradict.* {other}"):
        solved_as(monkeypatch, low=arb(low), high=arb(high))


def test_a_wide_bracket_is_cut_back_to_the_bounds(monkeypatch):
    found = solved_as(monkeypatch, low=arb(0.1), high=arb(0.9))
    assert (float(found.lower), float(found.upper)) == pytest.approx((1 / 3, 1 / 2))


@pytest.mark.parametrize(("pooled", "pinned"), [(True, True), (True, False), (False, True)])
def test_a_ranging_mode_is_certified_only_if_both_its_bounds_are(monkeypatch, pooled, pinned):
    found, flags = minimax_solution("Unimodal(c, 0.5)", "0.4<=c<=0.7", tolerance=1e-3), [pinned, pooled]
    monkeypatch.setattr(solve, "_solution", lambda *_: replace(found, certified=flags.pop()))
    assert solve.solve.__wrapped__(found.problem, 1e-3).certified == (pooled and pinned)
