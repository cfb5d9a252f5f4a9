"""Rows that share an integral, a sum, a root or a maximum get the digits that they get alone."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from random import Random

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import lambdify, table
from symgm.errors import NO_VALUE
from symgm.formula.read import parse_number
from symgm.numeric.rounding import Decimals
from symgm.tables.chunks import Estimated, Missing
from symgm.tables.grid import text_to_ball
from symgm.tables.pointwise import pointwise_value

# Each has a place of a at which something happens: a singularity, an edge of convergence, a jump of the peak.
FORMULAS = {
    "Integral(exp(-x)*log(1+a*x)/(1+x^2), (x, 0, oo))": "0",
    "Integral(x^(a-1)*exp(-x)/(1+x), (x, 0, oo))": "1",
    "Integral(1/(x^2 + a - 1), (x, 0, 1))": "1",
    "Integral(1/(1+x)^a/(2+x), (x, 0, oo))": "0",
    "Integral(Abs(x-a)*exp(-x)/(1+x), (x, 0, 2))": "2",
    "Integral(sqrt(a-x)*cos(x), (x, 1, a))": "1",
    "Integral(exp(-x^2)/Integral(exp(-a*t^4), (t, 0, 1)), (x, -oo, a))": "0",
    "Integral(besseli(0, a*x)*x, (x, 1, 4))": "0",
    "Sum(sqrt(k+3/8)*exp(-a)*a^k/factorial(k), (k, 0, oo))": "0",
    "Sum(rf(a, k)/factorial(k)*log(2+k)/3^k, (k, 0, oo))": "0",
    "Sum(binomial(20, k)*a^k*(1-a)^(20-k)*asin(sqrt(k/20)), (k, 0, 20))": "1",
    "Sum(log(k)/(k+a)^2, (k, 1, oo))": "-1",
    "Sum((-1)^k/sqrt(k+a), (k, 1, oo))": "-1",
    "Sum(exp(-(k-a)^2)*floor(k/3), (k, -oo, oo))": "1",
    "findroot(x^3 - 3*x - a, (x, -oo, oo))": "2",
    "findroot(x*exp(x) - a, (x, -1, 2))": "0",
    "findroot(Integral(exp(-t^4), (t, 0, x)) - a, (x, 0, oo))": "0",
    "findroot(1/x - a, (x, -5, 5))": "0.2",
    "argmax(exp(-x^2) + a*exp(-(x-5)^2), (x, -oo, oo))": "1",
    "sup(exp(-x^2) + a*exp(-(x-5)^2), (x, -oo, oo))": "1",
    "argmax(x^a*exp(-x)/(1+x), (x, 0, 3))": "3.75",
    "sup((x-a)*exp(-x^2) - 1/10/(1+x^2), (x, -oo, 1))": "1",
    "Sum(exp(-a)*a^k/factorial(k)*lowergamma(k+3/2, 4)/gamma(k+3/2), (k, 0, oo))": "0",
    "Product(1 + (a-1)/k^2, (k, 1, oo))": "0",
    "findroot(besseli(1, x)/besseli(0, x) - a, (x, 0, oo))": "0",
}


def alone(quantity, texts, target):
    try:
        return pointwise_value(
            quantity, dict(zip(quantity.symbols, map(parse_number, texts), strict=True)), target
        )[0]
    except NO_VALUE as error:
        return error


def compared(formula, columns, digits, checked=5):
    """Return the share of rows that were settled. Those next to a gap, and some others, are checked."""
    quantity, target = lambdify(formula).quantity, Decimals(digits)
    found = quantity.sweep(columns, text_to_ball, target)
    rows = [i for i, text in enumerate(found) if text]
    edges = [i for i in rows if i - 1 not in rows or i + 1 not in rows]
    for i in {*edges[:4], *Random(0).sample(rows, min(checked, len(rows)))}:
        assert found[i] == alone(quantity, [column[i] for column in columns], target), i
    return len(rows) / len(found)


def grid(start, step, count):
    return [f"{Decimal(start) + k * Decimal(step):f}" for k in range(count)]


@pytest.mark.parametrize(("formula", "place"), FORMULAS.items())
def test_most_rows_are_shared(formula, place):
    assert compared(formula, [grid(Decimal(place) + Decimal("0.301"), "0.003", 120)], 25, 1) > 0.9


@pytest.mark.parametrize(("formula", "place"), FORMULAS.items())
@settings(max_examples=2)
@given(st.integers(1, 40), st.sampled_from(["0.02", "0.0001", "1e-9"]), st.sampled_from([6, 20]))
def test_rows_about_a_special_place_get_the_digits_that_they_get_alone(formula, place, before, step, digits):
    compared(formula, [grid(Decimal(place) - before * Decimal(step), step, 70)], digits, 2)


@pytest.mark.parametrize(
    "formula",
    [
        "Integral(x^(a-1)*(1-x)^b/(1+x^2), (x, 0, 1))",
        "Sum(gamma(k+a)/gamma(k+b)/2^k, (k, 0, oo))",
        "findroot(a*x + log(x) - b, (x, 0, oo))",
        "argmax(a*log(x) - b*x - x^2, (x, 0, oo))",
    ],
)
def test_scattered_points_in_two_parameters(formula):
    random = Random(1)
    columns = [[f"{random.uniform(0.5, 2):.4f}" for _ in range(100)] for _ in "ab"]
    assert compared(formula, columns, 20) > 0.8


@pytest.mark.parametrize(
    ("formula", "exact"),
    [
        ("Integral(x^(a-1)/(1+x)^3, (x, 0, oo))", lambda a: mpmath.beta(a, 3 - a)),
        ("Integral(exp(-a*cosh(x)), (x, 0, oo))", lambda a: mpmath.besselk(0, a)),
        ("Sum(1/(k+a)^(3/2), (k, 0, oo))", lambda a: mpmath.zeta(1.5, a)),
        ("Sum((-1)^k/(k+a), (k, 0, oo))", lambda a: (mpmath.psi(0, (a + 1) / 2) - mpmath.psi(0, a / 2)) / 2),
        ("findroot(x*exp(x) - a, (x, 0, oo))", mpmath.lambertw),
    ],
)
def test_long_tables_agree_with_closed_forms(formula, exact):
    texts = grid("0.25", "0.001", 2000)
    found = lambdify(formula).quantity.sweep([texts], text_to_ball, Decimals(40))
    assert found.count(None) < 40
    with mpmath.workdps(60):
        for text, value in list(zip(texts, found, strict=True))[::97]:
            assert value is None or value == Decimals(40).rational(
                parse_number(mpmath.nstr(exact(mpmath.mpf(text)), 58))
            )


@pytest.mark.parametrize(
    "formula",
    [
        "Sum((-1)^k*(2+(-1)^k)/(k+a)^3, (k, 1, oo))",
        "Sum(Integral(exp(a*t^2), (t, 0, 1))*Sum(Integral(exp(a*t^2), (t, 0, 1))*k, (a, 1, 2)), (k, 1, 3))",
        "Sum(a/k^2*Sum(1/j, (j, 1, k)), (k, 1, 20))",
        "Integral(besselk(a, x), (x, 1, 2))",
        "Integral(exp(-x*besselk(a, 1)), (x, 1, 2))",
        "a*Integral(besselj(x, 1), (x, 0, 1))",
    ],
)
def test_an_array_gets_the_values_of_its_entries(formula):
    """These have a second sign, a name that is bound again, an inner sum, a varying order, or an estimate."""
    places = [k / 8 for k in range(4, 14)]
    assert list(lambdify(formula)(places))[::3] == [lambdify(formula)(a) for a in places[::3]]


def test_a_table_says_why_for_the_rows_without_a_value():
    """More rows are left than one chunk works out singly."""
    formulas = {"v": "Integral(x^a, (x, 0, 1))", "w": "Sum(1/k^2, (k, 1, 3))*a"}
    with ThreadPoolExecutor(1) as executor:
        results = [table(formulas, {"a": "-3:2:0.05"}, digits=8, executor=each) for each in (None, executor)]
    assert results[0].rows == results[1].rows
    for a, value, other in results[0].rows:
        assert isinstance(value, Missing) == (float(a) <= -1) and not isinstance(value, Estimated)
        assert float(a) <= -1 or float(value) == pytest.approx(1 / (1 + float(a)), rel=1e-7)
        assert float(other) == pytest.approx(float(a) * 49 / 36, rel=1e-7)


@pytest.mark.parametrize("formula", [*list(FORMULAS)[:2], *list(FORMULAS)[8::3]])
def test_repeated_calls_get_the_digits_of_single_ones(formula):
    function = lambdify(formula, digits=20)
    for text in grid("2.1", "0.13", 6):
        try:
            found = function.value(text).text
        except NO_VALUE as error:
            found = type(error)
        expected = alone(function.quantity, [text], Decimals(20))
        assert found in (expected, type(expected))
    assert any(function._visited.solvers.values())


def test_a_students_tail_has_a_value_at_the_lowest_precision():
    assert lambdify("cdf(NoncentralT(5, a), 1)", digits=1).value(2).text == "0.2"


mp = mpmath
KNOWN = {
    "Integral(cos(a*x)/(1+x^2), (x, -oo, oo))": lambda a: mp.pi * mp.exp(-abs(a)),
    "Integral(sin(a*x)/sqrt(x), (x, 0, oo))": lambda a: mp.sign(a) * mp.sqrt(mp.pi / 2 / abs(a)),
    "Integral(sin(a*x)/x, (x, oo, 2))": lambda a: mp.si(2 * a) - mp.sign(a) * mp.pi / 2,
    "Integral(cos(3*(1-x))/(1+(x-a)^2), (x, -oo, oo))": lambda a: mp.pi * mp.exp(-3) * mp.cos(3 * (1 - a)),
    "Integral(sin(x)/x, (x, a^2, oo))": lambda a: mp.pi / 2 - mp.si(a * a),
    "Integral(sin(atan(x) - a^2*x)/x/sqrt(1+x^2), (x, 0, oo))": lambda a: mp.pi * (mp.exp(-a * a) - 0.5),
    "Product(1 + a/k^2/5, (k, 1, oo))": lambda a: mp.re(mp.sinc(mp.pi * mp.sqrt(-a / 5))),
    "Product((1 + a/k/2)*exp(-a/k/2), (k, 1, oo))": lambda a: mp.exp(-mp.euler * a / 2) / mp.gamma(1 + a / 2),
}


@pytest.mark.parametrize("formula", KNOWN)
@pytest.mark.parametrize("start", ["-1.9", "1.5"])
def test_shared_oscillating_tails_and_products_have_their_known_values(formula, start):
    places = grid(start, "0.01", 12)
    found = lambdify(formula).quantity.sweep([places], text_to_ball, Decimals(20))
    with mpmath.workdps(40):
        for place, text in zip(places, found, strict=True):
            assert abs(mp.mpf(text) / KNOWN[formula](mp.mpf(place)) - 1) < 1e-19


def test_repeated_calls_of_a_product_give_the_product():
    function = lambdify("Product(1 - a^2/k^2, (k, 1, oo))")
    for a in (0.31, 0.32, 0.33, 0.34, 1.31, 1.32, 1.33, 1.34):
        assert abs(function(a) / mp.sinc(mp.pi * a) - 1) < 1e-13
