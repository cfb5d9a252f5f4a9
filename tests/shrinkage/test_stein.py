import numpy as np
import pytest
import sympy as sp

from symgm import bayes_rule, shrinkage_rule, symbols
from symgm.errors import InputError, Undefined, Unreachable
from symgm.formula.read import parse
from symgm.heuristics.cross_checks import agree
from symgm.numeric.evaluate import evaluate
from symgm.numeric.truth import allows

p, n, C, s, lam = symbols("p n C s lambda")


@pytest.mark.parametrize(
    ("h", "dim", "toward_mean", "function"),
    [
        ("1-C/s", p, False, "james_stein_risk(p, C, lambda)"),
        ("Max(0, 1-C/s)", p, False, "james_stein_plus_risk(p, C, lambda)"),
        ("1-C/s", n, True, "lindley_risk(n, C, lambda)"),
        ("Piecewise((0, s<C), (1-C/s, True))", n, True, "lindley_plus_risk(n, C, lambda)"),
    ],
)
def test_steins_identity_gives_the_four_risk_functions(h, dim, toward_mean, function):
    rule = shrinkage_rule(h, dim, "C>0", toward_mean)
    assert agree(rule.risk, parse(function).expr, rule.where, count=5, digits=40)


def test_the_risk_of_a_bayes_rule_for_three_points():
    weights, taus = np.array([0.9, 0.05, 0.05]), np.array([1, 6.3486, 50])
    share = bayes_rule("0.9*Point(1)+0.05*Point(6.3486)+0.05*Point(50)", dim=10).share
    norms = np.linspace(0, 200, 4001)
    posterior = weights * (1 + taus) ** -5 * np.exp(-norms[:, None] / (2 + 2 * taus))
    h = posterior @ (taus / (1 + taus)) / posterior.sum(1)
    at_zero = np.trapezoid(h**2 * norms * norms**4 * np.exp(-norms / 2) / 768, norms)  # χ² with 10 degrees
    risk = shrinkage_rule(share, dim=10).risk
    assert float(evaluate(risk, {lam: sp.S.Zero}, 10).mpf) == pytest.approx(at_zero, rel=1e-8)


def test_the_risk_of_a_rule_with_an_integral():
    rule = shrinkage_rule("Integral(exp(-t)/(1+t), (t, 0, s))", dim=1)
    closed = shrinkage_rule("e*(expint(1, 1) - expint(1, 1+s))", dim=1)
    assert len({evaluate(x.risk, {lam: sp.Integer(9)}, 6).text for x in (rule, closed)}) == 1


def test_the_constants_that_dominate():
    assert shrinkage_rule("1-C/s").constants() == (0, 2 * p - 4, p - 2)
    assert shrinkage_rule("1-b*(n-3)/s", "n", toward_mean=True).constants("b") == (0, 2, 1)
    assert shrinkage_rule("1+C/s", 5).constants() == (-6, 0, -3)
    with pytest.raises(Unreachable, match="not a quadratic"):
        shrinkage_rule("1-C/(1+s)", 5).constants()


def test_answers_are_in_the_callers_own_symbols():
    norm, size, b = sp.symbols("s p b", positive=True)
    rule = shrinkage_rule(1 - b / norm, size)
    assert rule.unbiased_risk.subs({norm: 2, size: 5, b: 3}) == sp.S.Half
    assert rule.constants(b).best == size - 2


def test_a_symbolic_dimension_gets_the_condition_for_a_finite_risk():
    where = shrinkage_rule("1-1/s^2").where
    assert allows(where, {p: sp.Integer(7)}) and not allows(where, {p: sp.Integer(6)})


@pytest.mark.parametrize(
    ("h", "dim", "smooth"),
    [
        ("1-3/(2+s)", 5, True),
        ("1-exp(-s/4)", 3, True),
        ("Max(0, 1-2/sqrt(s))", 1, True),
        ("1-Min(3, s/2)/s", 5, True),
        ("1-1/sqrt(s)", 4, True),
        ("Piecewise((0, s<4), (1, True))", 2, False),
        ("1-1/sqrt(s)", 1, False),
    ],
)
def test_other_rules_against_simulation(h, dim, smooth):
    rule, theta = shrinkage_rule(h, dim), np.eye(dim)[0] * 2
    x = theta + np.random.default_rng(1).standard_normal((200_000, dim))
    norms = (x**2).sum(1)
    samples = [((sp.lambdify(s, parse(h).expr)(norms)[:, None] * x - theta) ** 2).sum(1)]
    if smooth:
        samples.append(sp.lambdify(s, rule.unbiased_risk)(norms))
    else:
        with pytest.raises(Undefined, match="no unbiased estimate"):
            _ = rule.unbiased_risk
    risk = float(evaluate(rule.risk, {lam: sp.Integer(4)}, 10).mpf)
    for sample in samples:
        assert abs(sample.mean() - risk) < 4 * sample.std() / len(sample) ** 0.5


@pytest.mark.parametrize(
    ("h", "dim", "error", "message"),
    [
        ("1-1/s", 2, InputError, "infinite"),
        ("1-1/x", 3, InputError, "write h in s"),
        ("1-1/(s-1)", 3, Unreachable, "pole"),
        ("Max(0, 1-C/s)", 3, Unreachable, "sign of C"),
        ("Piecewise((1, s>1))", 3, Unreachable, "defined"),
        ("floor(s)/s", 3, Unreachable, "pieces"),
    ],
)
def test_rules_that_have_no_risk_here_are_refused(h, dim, error, message):
    with pytest.raises(error, match=message):
        shrinkage_rule(h, dim)
