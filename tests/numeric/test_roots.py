"""findroot, inf and argmin, against known zeros and against mpmath."""

from fractions import Fraction

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import symgm
from symgm import Undefined, parse
from symgm.errors import NotComputed
from symgm.heuristics.mpmath_backend import second_opinion
from symgm.laws.resolve import resolve
from symgm.numeric.evaluate import evaluate

mp = mpmath.MPContext()
mp.dps = 50
POWER = "1 - cdf(NoncentralT(2*n-2, sqrt(n/2)/2), quantile(StudentT(2*n-2), 0.975))"


def value(text, where="", digits=30):
    return evaluate(resolve(parse(text, where)).written, {}, digits)


@pytest.mark.parametrize(
    ("function", "ends", "zero"),
    [
        ("x^2 - 4", "0, 4", "2"),
        ("x^2 - 4", "0, 2", "2"),
        ("sin(x)", "-1, 1", "0"),
        ("sin(x)", "1, pi", "pi"),
        ("x", "0, 0", "0"),
        ("x^3", "-1, 3", "0"),
        ("x^2 - 2*x/3 + 1/9", "0, 3", "1/3"),
        ("log(x) - x + 1", "0, oo", "1"),
        ("sin(x) - 1", "0, 3", "pi/2"),
        ("(exp(x) - 2)^2", "-oo, oo", "log(2)"),
        ("exp(x) - 1 - 1e-300", "-1, 3", "log(1 + 1e-300)"),
        ("x^0.01 - 0.001", "0, 3", "1e-300"),
        ("log(x) - 100*log(10)", "0, oo", "1e100"),
        ("erf(x) - 1 + erfc(12)", "-oo, oo", "12"),
        ("1/(exp(x) - 2) - 1", "0, 5", "log(3)"),
        ("sign(x - 1)", "0, 5", "1"),
        ("floor(x) + x - 2", "0, 5", "1"),
        ("Max(x, 0)", "0, 3", "0"),
        ("Abs(exp(x) - 2) - 3", "0, 5", "log(5)"),
        ("Abs(x^2 - 2) + Abs(x^2 - 2)^3", "0, 5", "sqrt(2)"),
        ("Integral(exp(-t^2), (t, 0, x)) - sqrt(pi)*erf(3)/2", "-oo, oo", "3"),
        ("Integral(1/t, (t, x, 1)) - 50", "0, 1", "exp(-50)"),
    ],
)
def test_the_only_zero_is_proven(function, ends, zero):
    found = value(f"findroot({function}, (x, {ends}))")
    assert (found.text, found.certified) == (value(zero).text, True)


def test_a_zero_that_cannot_be_told_from_0_still_serves_in_a_formula():
    zero = "findroot(gamma(x + 1/3)*gamma(2/3) - 2*pi/sqrt(3), (x, -0.1, 0.2))"
    assert value(f"1 + {zero}").text == value("1").text


def test_thousands_of_digits():
    with mp.workdps(3020):
        true = mp.findroot(lambda x: mp.cos(x) - x, 0.7, solver="newton", df=lambda x: -mp.sin(x) - 1)
        assert value("findroot(cos(x) - x, (x, -oo, oo))", digits=3000).text == mp.nstr(true, 3000)


@pytest.mark.parametrize(
    ("function", "ends", "why"),
    [
        ("x^2 - 4", "-4, 4", "x = -2.00000 and x = 2.00000"),
        ("(x - 1)*(x - 1 - 1e-20)", "0, 3", "more than one"),
        ("exp(x) - 2*x + 2*log(2) - 2 - 1e-40", "0, 3", "more than one"),
        ("sin(1/x)", "0, 1", "more than one"),
        ("Max(Abs(x - 2) - 1, 0)", "0, 5", "more than one"),
        ("Max(x, 0)", "-oo, 3", "whole stretch"),
        ("x^2 - 2*x + 1 + 1e-40", "0, 3", "no zero"),
        ("exp(-x)", "0, oo", "no zero"),
        ("1/x", "-1, 1", "no zero"),
        ("1/(exp(x) - 2)", "0, 5", "no zero"),
        ("floor(x) - 3/2", "0, 5", "no zero"),
        ("sin(x)/x - 1", "-1, 1", "no zero"),
        ("Integral(exp(-t^2), (t, 0, x)) - 1", "-3, 3", "no zero"),
        ("x", "1, 0", "empty"),
    ],
)
def test_none_or_several_is_proven(function, ends, why):
    with pytest.raises(Undefined, match=why):
        value(f"findroot({function}, (x, {ends}))")


@pytest.mark.parametrize(
    ("function", "why"),
    [
        ("exp(x) - 2*x + 2*log(2) - 2", "how many zeros"),
        ("sqrt(x - 1) - 1", "not real"),
        ("expint(x, 1)", "seems to have no zero"),
        ("(expint(x, 1) - 0.1)^2 - 1e-20", "seems to have more"),
        ("expint(x, 1) - 0.1 + exp(-1e8*(x - 7.7)^2)", "seems to have more"),
        ("(expint(x, 1) - 0.1)^2*exp(x)", "may touch"),
        ("sign(expint(x, 1) - 0.1) + 1/2", "jump"),
    ],
)
def test_doubt_is_refused(function, why):
    with pytest.raises(NotComputed, match=why):
        value(f"findroot({function}, (x, 0, 20))")


def test_a_whole_variable_is_refused():
    with pytest.raises(NotComputed, match="over the reals"):
        value("findroot(n^2 - 2, (n, 0, 3))", "n integer")


@settings(max_examples=60)
@given(
    st.lists(st.fractions(-4, 4, max_denominator=6), min_size=1, max_size=4),
    st.lists(st.fractions(-5, 5, max_denominator=2), min_size=2, max_size=2, unique=True),
    st.sampled_from(["1", "exp(x)", "1/(1 + x^2)", "(2 + sin(3*x))"]),
)
def test_polynomials_with_known_zeros(zeros, ends, weight):
    """Multiple zeros, and zeros at the ends and on the edges of cells, are frequent here."""
    terms, (low, high) = [Fraction(1)], sorted(ends)
    for zero in zeros:
        terms = [a - zero * b for a, b in zip([0, *terms], [*terms, 0], strict=True)]
    polynomial = " + ".join(f"({c})*x^{k}" if k else f"({c})" for k, c in enumerate(terms))
    text = f"findroot(({polynomial})*{weight}, (x, {low}, {high}))"
    if len(inside := {zero for zero in zeros if low <= zero <= high}) == 1:
        assert value(text).text == value(str(*inside)).text
    else:
        with pytest.raises(Undefined, match="more than one" if inside else "no zero"):
            value(text)


@pytest.mark.parametrize(
    ("text", "true", "certified"),
    [
        (
            "findroot(2*pdf(Normal(0, 1), k)/k - 2*Phi(-k) - 1/19, (k, 0, oo))",
            "1.39837712467595916332967644840",
            True,
        ),
        (
            "findroot(cdf(Binomial(1000, p), 3) - 0.025, (p, 0, 1))",
            "0.00874202323847830358461501690684",
            True,
        ),
        (f"findroot({POWER} - 0.8, (n, 10, 200))", "63.7657637248506288394380420847", False),
        (
            "argmin(quantile(ChiSquared(10), u + 0.95) - quantile(ChiSquared(10), u), (u, 0.001, 0.049))",
            "0.00792838690540577465384184558273",
            True,
        ),
        ("inf(x^2 - x, (x, 0, oo))", "-1/4", True),
        ("findroot(expint(x, 1) - expint(3, 1), (x, 0, oo))", "3", False),
        ("findroot(sup(x*t - t^2, (t, 0, 5)) - 1, (x, 0, 4))", "2", False),
        ("findroot(findroot(t^3 + t - x, (t, -9, 9)) - 1/2, (x, -4, 4))", "5/8", False),
        ("sup(findroot(t^3 + t - x, (t, -9, 9)) - x/2, (x, 0, 4))", "sqrt(3)/9", False),
        ("Integral(findroot(t^3 + t - x, (t, -9, 9)), (x, 5/8, 2))", "5/4 - 11/64", False),
        ("cdf(Exponential(findroot(s^2 - 2, (s, 0, 3))), 1)", "1 - exp(-1/sqrt(2))", True),
    ],
)
def test_statistics_and_nesting(text, true, certified):
    found = value(text)
    assert (found.text, found.certified) == (value(true).text, certified)


def test_the_derivative_of_a_root():
    slope = symgm.lambdify("diff(findroot(x^3 + x - a, (x, -9, 9)), a)", digits=20)
    assert slope.value(2).text == value("1/4", digits=20).text


@pytest.mark.parametrize(
    "text",
    ["cos(x) - x, (x, -oo, oo)", "log(x) + 50, (x, 0, 1)", "tan(x) - x, (x, 1, 4.6)", "x^2 - 4, (x, 0, 2)"],
)
def test_mpmath_finds_the_same_zero(text):
    true = value(f"findroot({text})").mpf
    opinion = second_opinion(parse(f"findroot({text})").written, {}, 25, lambda x: abs(x / true - 1) < 1e-24)
    assert opinion.agrees


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("findroot(x^2 - a, (x, 0, oo)) = sqrt(a)", "confirmed"),
        ("findroot(x^2 - a, (x, 0, oo)) >= 1", "refuted"),
        ("findroot(expint(x, 1) - 0.1, (x, 0, 20)) = 3.4572", "refuted"),
        ("findroot(x^2 + a, (x, 0, 1)) = findroot(x^2 + a, (x, 0, 1))", "undecided"),
    ],
)
def test_claims(claim, verdict):
    assert symgm.check(claim, "a > 0").verdict == verdict


def test_minima_in_python():
    over = ("x", 0, "oo")
    assert [symgm.lambdify(f("x^2 - x", over))() for f in (symgm.inf, symgm.argmin)] == [-0.25, 0.5]
