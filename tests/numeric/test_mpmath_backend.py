"""The mpmath route, against exact values and against Arb."""

import mpmath
import pytest

from symgm import Unreachable, lambdify, parse
from symgm.heuristics.mpmath_backend import second_opinion

mp = mpmath.MPContext()
mp.dps = 40


@pytest.mark.parametrize(
    ("formula", "exact"),
    [
        ("sup(x*exp(-x^2), (x, -oo, oo))", 1 / mp.sqrt(2 * mp.e)),
        ("sup(x/(1 + x), (x, 0, oo))", 1),
        ("sup(sin(x)/x, (x, 0, 1))", 1),
        ("argmax(x^2, (x, -1, 2))", 2),
        ("argmax(x^2*exp(-x/1e5), (x, 0, oo))", 200_000),
        ("argmax(Min(x, 1 - 2*x), (x, 0, 1))", mp.mpf(1) / 3),
        ("argmax(sin(x) + x/100, (x, 0, 100))", 30 * mp.pi + mp.acos(mp.mpf(-1) / 100)),
        ("Integral(Abs(x - 1/3), (x, 1, 0))", mp.mpf(-5) / 18),
        ("Integral(Piecewise((1, 1/7 < x < 1/6), (0, True)), (x, 0, 9))", mp.mpf(1) / 42),
        ("Integral(exp(-(x - 1000)^2), (x, -oo, oo))", mp.sqrt(mp.pi)),
        ("Sum(exp(-500)*500^k/k!/(1 + k), (k, 0, oo))", mp.mpf(1) / 500),
        ("Sum(1/k^(3/2), (k, 1, oo))", mp.zeta(1.5)),
        ("Sum(2^(-Abs(k)), (k, -oo, oo))", 3),
        ("Sum(k, (k, 5, 1)) + Product(k, (k, 5, 2))", mp.mpf(1) / 12 - 9),
    ],
)
def test_an_exact_value_is_reached(formula, exact):
    assert second_opinion(parse(formula).expr, {}, 20, lambda value: abs(value / exact - 1) < 1e-20).agrees


@pytest.mark.parametrize(
    ("formula", "at", "setting"),
    [
        ("rho_star", "1e-40", {"law": "Poisson(lambda)", "over": "0 < lambda <= x"}),
        ("james_stein_risk(5, 3, x)", 2, {}),
        ("james_stein_plus_risk(2, 1, x)", 50, {}),
        ("lindley_plus_risk(18, 15, x)", 0, {}),
        ("diff(expint(x, 1), x)", 2, {}),
        ("bayes_risk", 30, {"law": "0.9*Point(1) + 0.1*Point(x)", "dim": 10}),
        ("bayes_risk", 1000, {"law": "0.5*Point(0) + 0.3*Point(2) + 0.2*Point(x)", "sigma": "diag(3, 3)"}),
    ],
)
def test_both_routes_agree(formula, at, setting):
    function = lambdify(formula, "x", 20, **setting)
    assert mpmath.nstr(function.by_mpmath(at), 18) == mpmath.nstr(function(at), 18)


def test_a_value_that_is_not_wanted_is_still_reported():
    value, agrees = second_opinion(parse("sqrt(2)").expr, {}, 20, lambda value: False)
    assert not agrees and abs(value - mp.sqrt(2)) < 1e-20


@pytest.mark.parametrize(
    ("formula", "reason"),
    [("sup(floor(x), (x, 0, 3/2))", "function with jumps"), ("Sum(1/k, (k, 0, 2))", "no real value")],
)
def test_no_opinion_says_why(formula, reason):
    with pytest.raises(Unreachable, match=reason):
        second_opinion(parse(formula).expr, {}, 20, lambda value: True)
