"""Formulas on which the usual rules of calculus give a wrong number, or a number where there is none."""

import pytest

import symgm
from symgm.tables.chunks import Missing

BINOMIAL = "binomial(n, k)*p^k*(1-p)^(n-k)"


def cell(formula, at):
    """The formula's value to 12 digits, or why it has none; and whether that is certified."""
    try:
        table = symgm.table(formula, dict(pair.split("=") for pair in at.split()), digits=12)
    except symgm.Unreachable as error:
        return Missing(error), False
    return table.rows[0][-1], table.certified[0]


@pytest.mark.parametrize(
    ("formula", "at", "expected", "certified"),
    [
        ("diff(Integral(Piecewise((1, t < x), (0, True)), (t, 0, 1)), x)", "x=0.5", "1", False),
        ("diff(Integral(Abs(x - t), (t, 0, 1)), x, 2)", "x=0.5", "2", False),
        ("diff(Integral(x^3*exp(-x^2*t), (t, 0, oo)), x)", "x=0", "1", False),
        ("diff(Sum(sin(k*x)/k, (k, 1, oo)), x)", "x=1", "-1/2", False),
        ("diff(Integral(exp(-x*t), (t, 0, oo)), x, 2)", "x=2", "1/4", True),
        ("diff(sup(x*t - t^2, (t, -oo, oo)), x)", "x=3", "3/2", False),
        ("diff(zeta(x), x)", "x=0", "-log(2*pi)/2", False),
        ("diff(Piecewise((x^2/2, x <= 1), (x - 1/2, True)), x) + diff(Max(x - 1, 0)^2, x)", "x=1", "1", True),
        ("diff(james_stein_plus_risk(6, C, 0), C)", "C=-1", "-5/2", True),
        ("Limit(a^n, n, oo)", "a=-0.5", "0", True),
        ("Limit(x*sin(a) + 1, x, oo)", "a=0", "1", True),
        ("Limit(besseli(a, x)/x, x, 0)", "a=-1", "1/2", False),
        ("Limit(n*erfc(sqrt(log(n)) - log(4*pi*log(n))/(4*sqrt(log(n)))), n, oo)", "", "2", True),
        ("Limit((1 - exp(-exp(-x)))*exp(x) + exp(-exp(x)), x, oo)", "", "1", True),
        ("Limit(5 - expint(2 + x/1e100, 0), x, oo)", "", "5", False),
        ("Limit(2*expint(2 + x, 0), x, 0)", "", "2", False),
        ("Sum(Piecewise((1, Abs(k/n - p) <= 0.1), (0, True)), (k, 0, n))", "n=10 p=0.3", "3", True),
        ("Limit(Sum(sin(k)/k, (k, 1, n)), n, oo)", "", "(pi - 1)/2", True),
        (
            "Sum(exp(-500)*500^k/k!*lowergamma(k + 1, 480)/k!, (k, 0, oo))",
            "",
            "1 - chi2_tail_moment(0, 2, 960, 1000)",
            True,
        ),
        ("Sum(k, (k, 1, floor(n*p)))", "n=10 p=0.3", "6", True),
        (f"sup(Sum({BINOMIAL}*(k/n - p)^2, (k, 0, n)), (p, 0, 1))", "n=5", "1/20", True),
        (
            f"sup(Sum({BINOMIAL}*((k + sqrt(n)/2)/(n + sqrt(n)) - p)^2, (k, 0, n)), (p, 0, 1))",
            "n=5",
            "1/(2 + 2*sqrt(5))^2",
            True,
        ),
        ("argmax(-Sum(Abs(x - k^2), (k, 1, 5)), (x, -oo, oo))", "", "9", True),
        ("sup(Piecewise((-log(exp(1e-100) - 1), x = 1/2), (x, True)), (x, 0, 1))", "", "100*log(10)", True),
        ("sup(Piecewise((x/tan(x), x > 0), (0, True)), (x, -1, pi))", "", "1", True),
        ("sup(sign(x)*sin(x^2 - x - 1)/(x^2 - x - 1), (x, -1, 3))", "", "1", False),
        ("sup(atan2(x, -1), (x, -1, 0))", "", "pi", False),
        ("argmax(-james_stein_risk(5, 1e12*C, 1), (C, 0, oo))", "", "3e-12", False),
        ("argmax(expint(x, 50) + exp(-(x - 77.7)^2), (x, 0, 100))", "", "77.7", False),
        ("sqrt(log(cos(1e-100))^2)", "", "5e-201", True),
        ("sqrt(log(cos(1e-1000))^2)", "", "5e-2001", True),
        ("asin(sin(10^200))", "", "1.32184559365", True),
        ("atan(tan(10^200))", "", "-1.32184559365", True),
        ("diff(hyper([a], [a], x), x)", "a=-1 x=1", "1", True),
        ("diff(hyper([a], [2*a], x), x)", "a=0 x=1", "0", True),
        ("diff(hyper([-1], [-1], x), x)", "x=1", "1", True),
        ("Limit(hyper([a], [a], x), x, 1)", "a=-1", "2", True),
        ("Limit(hyper([a], [a], 1 - x), x, oo)", "a=0", "1", True),
        ("Limit(rf(0, a*x), x, 1)", "a=0", "1", True),
        ("sqrt(10^9999 + 7)", "", "3.16227766017e4999", True),
        ("Limit(x*gamma(x - 300), x, 0)", "", "1/300!", True),
        ("Limit(x^2*polygamma(1, x - 300), x, 0)", "", "1", False),
    ],
)
def test_value(formula, at, expected, certified):
    assert cell(formula, at) == (cell(expected, "")[0], certified)


@pytest.mark.parametrize(
    ("formula", "at"),
    [
        ("diff(log(x), x)", "x=-1"),
        ("diff(expint(1, x), x)", "x=-1"),
        ("diff(Piecewise((0, x < 1), (1, True)), x)", "x=1"),
        ("diff(Abs(x), x, 2)", "x=0"),
        ("diff(Sum(Abs(x - k), (k, 1, 4)), x)", "x=2"),
        ("Integral(sqrt(x)^2, (x, -1, 1))", ""),
        ("Integral(diff(log(x), x), (x, -2, -1))", ""),
        ("Limit(exp(log(x)), x, -1)", ""),
        ("log(x) + Limit(Abs(x)/x, x, 0)", "x=2"),
        ("Limit(a^n, n, oo)", "a=-1"),
        ("Limit(x - floor(x) + 1, x, oo)", ""),
        ("Limit(Max(sin(x), 0.99), x, oo)", ""),
        ("Limit(sign(log(log(log(x))) - 100), x, oo)", ""),
        ("Limit(tan(x)*(x - a), x, a)", "a=pi/2"),
        ("argmax(x^2, (x, -oo, oo))", ""),
        # The integral is 1, which symgm cannot show. So the supremum is 6, and not the 1 of the other branch.
        ("sup(Piecewise((5 + Integral(besselj(0, t), (t, 0, oo)), x = 1/2), (x, True)), (x, 0, 1))", ""),
    ],
)
def test_no_number(formula, at):
    assert isinstance(cell(formula, at)[0], Missing)


@pytest.mark.parametrize("formula", ["sin(x)", "cos(2*pi*x)", "(-1)^x*x/(x + 1)", "x*sin(x)^3"])
def test_a_wave_has_no_limit(formula):
    with pytest.raises(symgm.Undefined, match="oscillates"):
        symgm.table(f"Limit({formula}, x, oo)")


def test_a_wrong_derivative_of_a_jump_is_not_proved():
    claim = "diff(Integral(sign(x - t), (t, 0, 1)), x) = 0"
    assert symgm.check(claim, where="0 < x < 1").verdict == "refuted"


@pytest.mark.parametrize(
    "arguments",
    [
        {"prior": "1", "support": (0, "x")},
        {"prior": "1", "support": (0,)},
        {"prior": {0: "x", 1: 1}},
        {"prior": {"x": 1, 1: 1}},
        {"prior": "theta^2", "sigma": "1 + x^2"},
    ],
)
def test_a_prior_cannot_depend_on_the_data(arguments):
    with pytest.raises(symgm.InputError):
        symgm.posterior(**arguments)


def test_a_law_is_checked_with_an_integral_in_its_density():
    law = "Density(exp(-t^3)/Integral(exp(-u^3), (u, 0, oo)), (t, 0, oo))"
    assert symgm.table("E[tau^3]", where=f"tau ~ {law}", digits=5).rows[0][-1] == "0.33333"
