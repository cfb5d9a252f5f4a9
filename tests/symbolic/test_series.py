"""series, against textbooks' expansions and against mpmath's Taylor coefficients."""

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import parse, symbol, table
from symgm.errors import NotComputed
from symgm.formula.conditions import Conditions
from symgm.heuristics.cross_checks import agree
from symgm.laws.resolve import resolve
from symgm.numeric.evaluate import evaluate
from symgm.symbolic.limits.one_sided import OneSided

x, a = symbol("x"), symbol("a")
mp = mpmath.MPContext()
mp.dps = 40
MILLS = "(1 - Phi(x))/pdf(Normal(0, 1), x)"


def series(text, to, count, where=""):
    return resolve(parse(f"series({text}, x, {to}, {count})", where)).written


@pytest.mark.parametrize(
    ("text", "to", "count", "where", "expected"),
    [
        (MILLS, "oo", 4, "", "1/x - 1/x^3 + 3/x^5 - 15/x^7"),
        ("x^2/((x + 1)*(x - 1 + exp(-x)))", 0, 4, "", "2 - 4*x/3 + 25*x^2/18 - 188*x^3/135"),
        ("x^2/((x + 1)*(x - 1 + exp(-x)))", "oo", 3, "", "1 + 1/x^2 + 1/x^4"),
        ("log(x) - digamma(x)", "oo", 3, "", "1/(2*x) + 1/(12*x^2) - 1/(120*x^4)"),
        ("gamma(x + a)/gamma(x + b)", "oo", 2, "", "x^(a - b)*(1 + (a - b)*(a + b - 1)/(2*x))"),
        ("sqrt(2/(x-1))*gamma(x/2)/gamma((x-1)/2)", "oo", 4, "", "1 - 1/(4*x) - 7/(32*x^2) - 19/(128*x^3)"),
        ("factorial(x)", "oo", 3, "", "sqrt(2*pi*x)*(x/e)^x*(1 + 1/(12*x) + 1/(288*x^2))"),
        ("james_stein_risk(a, a - 2, x)", 0, 2, "a > 2", "2 + (a - 2)*x/a"),
        ("james_stein_risk(a, a - 2, x)", "oo", 3, "a > 2", "a - (a - 2)^2*(1/x - (a - 4)/x^2)"),
        ("james_stein_plus_risk(4, 2, x)", 0, 1, "", "4*exp(-1)"),
        ("pdf(StudentT(x), a)", "oo", 2, "", "exp(-a^2/2)/sqrt(2*pi)*(1 + (a^4 - 2*a^2 - 1)/(4*x))"),
        ("1 - cdf(StudentT(1), x)", "oo", 3, "", "(1/x - 1/(3*x^3) + 1/(5*x^5))/pi"),
        ("betainc(a, b, 0, x)", 0, 2, "a > 0, b > 0", "x^a*(1/a - (b - 1)*x/(a + 1))"),
        ("besseli(1, x)/besseli(0, x)", "oo", 5, "", "1 - 1/(2*x) - 1/(8*x^2) - 1/(8*x^3) - 25/(128*x^4)"),
        ("besselk(0, x)", 0, 3, "", "-log(x/2) - EulerGamma - x^2*log(x)/4"),
        ("expint(1, x)", 0, 4, "", "-log(x) - EulerGamma + x - x^2/4"),
        ("E[1/(1 + T)]", 0, 3, "T ~ Exponential(x)", "1 - x + 2*x^2"),
        ("pdf(Poisson(x), x)", "oo", 2, "x integer", "(1 - 1/(12*x))/sqrt(2*pi*x)"),
        ("x^x", 0, 3, "", "1 + x*log(x) + (x*log(x))^2/2"),
        ("x + sqrt(x^2 + x)", "-oo", 2, "", "-1/2 + 1/(8*x)"),
        # Coefficients that are 0 and do not look it.
        ("acos(1 - x)", 0, 3, "", "sqrt(2*x)*(1 + x/12 + 3*x^2/160)"),
        ("(sin(a)^2 + cos(a)^2 - 1)*x + x^2", 0, 1, "", "x^2"),
        ("1/(1 - x) - Sum(x^k, (k, 0, 25))", 0, 2, "", "x^26 + x^27"),
        # Expansions that end.
        ("(1 + x)^7", 0, 20, "", "(1 + x)^7"),
        ("sin(x)^2 + cos(x)^2", 0, 3, "", "1"),
        ("(x^2 - 1)/(x - 1) + exp(-x)", "oo", 5, "", "x + 1 + exp(-x)"),
        ("(x + 1)/(x + 1 + exp(-x))", "oo", 3, "", "1 - exp(-x)*(1/x - 1/x^2)"),
        ("gamma(x + 1)/gamma(x) + exp(-x)", "oo", 5, "", "x + exp(-x)"),
        ("james_stein_risk(6, 4, x)", "oo", 9, "", "james_stein_risk(6, 4, x)"),
        ("besseli(3/2, x)", "oo", 9, "", "besseli(3/2, x)"),
        ("uppergamma(3, x)", "oo", 9, "", "uppergamma(3, x)"),
    ],
)  # fmt: skip
def test_known_expansions(text, to, count, where, expected):
    allowed = parse("x + a + b", "x > 0, a > 2, b > 0").where
    assert agree(series(text, to, count, where), parse(expected).written, allowed)


def test_a_hundred_terms():
    expected = sum((-1) ** k * sp.factorial2(2 * k - 1) / x ** (2 * k + 1) for k in range(100))
    assert sp.expand(series(MILLS, "oo", 100) - expected) == 0


def test_coefficients_are_factored():
    last = a * (a - 1) * (a - 2) * (3 * a - 1) * x ** (a - 2) / 24
    assert last in series("gamma(x + a)/gamma(x)", "oo", 3).args


@pytest.mark.parametrize(
    ("text", "count", "cases"),
    [
        ("x^a + x^2", 1, {1: x, 2: 2 * x**2, 3: x**2}),
        ("1/(a + x)", 2, {0: 1 / x, 1: 1 - x}),
        ("(Abs(a) - a)*x + x^2", 1, {-1: 2 * x, 0: x**2, 1: x**2}),
    ],
)
def test_cases_of_a_parameter(text, count, cases):
    found = series(text, 0, count)
    for value, expected in cases.items():
        assert agree(found.subs(a, value), expected, Conditions())


@pytest.mark.parametrize(
    ("text", "to", "where", "why"),
    [
        ("sin(x)/x", "oo", "", "oscillates"),
        ("sqrt(x)", "-oo", "", "not real"),
        ("(1 + (-1)^n)*x + x^2", 0, "n integer", "depend on whether"),
        ("findroot(t^3 + t - x, (t, -5, 5))", 0, "", "no rule"),
        ("erfcinv(x)", 0, "", "no rule"),
    ],
)
def test_refusals(text, to, where, why):
    with pytest.raises(NotComputed, match=why):
        series(text, to, 2, where)


def test_a_wrong_term_is_caught_by_the_numbers(monkeypatch):
    monkeypatch.setattr(OneSided, "written", lambda self, monomial: self.x ** (2 * monomial.power))
    with pytest.raises(NotComputed, match="do not bear out"):
        series("exp(x/7)", 0, 3)


FUNCTIONS = {
    **{f"{name}(%s)": getattr(mp, name) for name in ("sin", "exp", "atan", "erf", "tanh", "asinh")},
    "tan(%s/4)": lambda z: mp.tan(z / 4),
    "Phi(%s)": mp.ncdf,
    "log(3 + %s)": lambda z: mp.log(3 + z),
    "sqrt(3 + %s)": lambda z: mp.sqrt(3 + z),
    "gamma(3 + %s)": lambda z: mp.gamma(3 + z),
    "besseli(1, 3 + %s)": lambda z: mp.besseli(1, 3 + z),
}


@settings(max_examples=20)
@given(*[st.sampled_from(list(FUNCTIONS))] * 2, st.sampled_from(["0", "1/2"]), st.integers(1, 4))
def test_compositions_against_mpmath(outer, inner, at, count):
    point = sp.Rational(at)
    taylor = mp.taylor(lambda z: FUNCTIONS[outer](FUNCTIONS[inner](z)), mp.mpf(float(point)), 7)
    terms = [c / 8**k for k, c in enumerate(taylor) if abs(c) > 1e-25][:count]
    found = evaluate(series(outer % (inner % "x"), at, count), {x: point + sp.Rational(1, 8)}, 25)
    assert abs(found.mpf / mp.fsum(terms) - 1) < 1e-14


def test_the_series_of_a_class_bound():
    found = table("series(rho_star, L, 0, 3)", at={"L": [6]}, law="Poisson(lambda)", over="0<lambda<=L")
    assert float(found.rows[0][-1]) == 2 - 8 + 50
