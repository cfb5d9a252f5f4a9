"""A table gives the value of the formula as it was written, or none."""

import mpmath
import pytest
from mpmath import mpf

import symgm
from symgm import Unreachable
from symgm.errors import OnlyEstimated
from symgm.heuristics.estimate import Estimate, approximate
from symgm.numeric.enclose import Enclosure, enclose
from symgm.symbolic.closed import closed_form


def value(formula, where="", **point):
    return symgm.lambdify(formula, list(point), digits=15, where=where).value(*point.values())


@pytest.mark.parametrize(
    ("formula", "where", "point", "true"),
    [
        ("Integral(y*Integral(Piecewise((1, x<y), (0, True)), (x, 0, 1)), (y, 0, 1))", "", {}, mpf(1) / 3),
        ("Integral(E[Max(X, a)], (a, 0, 2))", "X ~ Uniform(0, 1), 0<a<1", {}, mpf(13) / 6),
        ("E[Sum(k*X, (k, 1, 3))]", "X ~ Point(k)", {"k": 5}, 30),
        ("E[1/X]", "X ~ Bernoulli(p)", {"p": 1}, 1),
        ("E[1/X]", "X ~ p*Point(a) + (1-p)*Point(2), a real", {"p": "1/4", "a": 5}, mpf(17) / 40),
        ("E[1/X]", "X ~ p*Point(a) + (1-p)*Point(2), a real", {"p": 0, "a": 0}, 0.5),
        (
            "diff(Piecewise((log(k), a=0), ((k^a-1)/a, True)), a)",
            "",
            {"k": 3, "a": 0},
            mpmath.log(3) ** 2 / 2,
        ),
        ("diff(x^a, x)", "", {"x": 0, "a": 1}, 1),
        ("E[binomial(30, 60-X)]", "X ~ Binomial(n, 1/2)", {"n": 20}, 0),
        ("hyperu(2, 1/2, x)", "", {"x": 0}, mpf(4) / 3),
        ("Piecewise((1, 0<sin(11)<10^99), (2, True))", "", {}, 2),
        # The limit is the same along all paths.
        ("(exp(a*x)-1)/a", "", {"a": 0, "x": 2}, 2),
        ("(x^3-y^3)/(x-y)", "", {"x": 2, "y": 2}, 12),
        ("1 + x*log(x) + y*log(y)", "", {"x": 0, "y": 0}, 1),
        ("sin(x^2+y^2)/(x^2+y^2)", "", {"x": 0, "y": 0}, 1),
    ],
)
def test_values(formula, where, point, true):
    assert mpmath.almosteq(value(formula, where, **point).mpf, true, 1e-13, 0)


@pytest.mark.parametrize(
    ("formula", "point"),
    [
        ("hyperu(2, 1, x)", {"x": 0}),
        ("tanh(acoth(x))", {"x": "1/2"}),
        ("Piecewise((sqrt(x)^2, x<5), (0, True))", {"x": -1}),
        ("0*LambertW(x) + 1", {"x": -1}),
        ("Sum(Piecewise((7, Piecewise((k*x, sqrt(x)<0), (0, True)) < 1), (0, True)), (k, 1, 2))", {"x": -1}),
        ("loggamma(x) - loggamma(x) + 1", {"x": "-1/2"}),
        ("log(x)", {"x": -(10**5000)}),
        ("Sum(diff(Abs(k-x), x), (k, 0, 2))", {"x": 1}),
        ("diff(floor(x), x)", {"x": 2}),
        ("diff(Integral(sqrt(k-1)^2, (x, 1, 0)), k)", {"k": 0}),
        ("x*y^2/(x^2+y^4)", {"x": 0, "y": 0}),
        ("atan(y/x^2)", {"x": 0, "y": 0}),
        ("sign(y)*sin(x)/x", {"x": 0, "y": 0}),
        ("Integral(exp(-x^2)*tan(x/1000), (x, 0, oo))", {}),
        ("Integral(exp(-x^2)*sqrt(cos(x/100)), (x, 0, oo))", {}),
    ],
)
def test_no_value(formula, point):
    with pytest.raises(Unreachable):
        value(formula, **point)


@pytest.mark.parametrize(
    "formula", ["sqrt(x)^2 + 0*log(2-x)", "Piecewise((1, (sqrt(x) < log(1.9995-x)) | (x > 5)), (1, True))"]
)
def test_the_quick_routes_keep_the_domain_too(formula):
    found = symgm.table(formula, {"x": "-1:3:0.001"})["value"]
    assert [i for i, cell in enumerate(found) if cell is not None] == list(range(1000, 3000))


@pytest.mark.parametrize(
    ("formula", "centre", "width", "integrand"),
    [
        (
            "expint(2-30*exp(-1e12*(t-0.3712)^2), 1)",
            mpf("0.3712"),
            4e-7,
            lambda t: mpmath.expint(2 - 30 * mpmath.exp(-(10**12) * (t - mpf("0.3712")) ** 2), 1),
        ),
        (
            "1e5*besseli(1, exp(-1e10*(sin(t)-0.3)^2)) + besseli(t, 1)",
            mpmath.asin(0.3),
            1e-5,
            lambda t: (
                10**5 * mpmath.besseli(1, mpmath.exp(-(10**10) * (mpmath.sin(t) - mpf("0.3")) ** 2))
                + mpmath.besseli(t, 1)
            ),
        ),
    ],
)
def test_an_estimate_looks_where_its_formula_peaks(formula, centre, width, integrand):
    true = mpmath.quad(
        integrand, [0, *(centre + k * width for k in range(-12, 13)), 1], method="gauss-legendre"
    )
    found = value(f"Integral({formula}, (t, 0, 1))")
    assert not found.certified and mpmath.almosteq(found.mpf, true, 1e-8)


def test_an_estimated_series_reaches_a_remote_peak():
    found = value("Sum(exp(-2)*besseli(k-400, 2) + exp(-1)*besseli(k, 1), (k, -oo, oo))")
    assert found.text == "2.00000000000000"  # each is a Skellam law's total mass


def test_an_estimate_is_never_an_enclosure():
    proven, sampled = (
        symgm.parse(f"Integral({f}, (t, 1, 2))").written for f in ("expint(1, t)", "expint(t, 1)")
    )
    assert isinstance(approximate(proven, {}, 10), Enclosure)
    assert isinstance(found := approximate(sampled, {}, 10), Estimate) and not hasattr(found, "ball")
    with pytest.raises(OnlyEstimated):
        enclose(sampled, {}, 10)


def test_closed_form_takes_a_formula_around_an_integral():
    formula = symgm.parse("2*Integral(x, (x, 0, a))")
    assert closed_form(formula.written, formula.where).expr == symgm.symbol("a") ** 2
