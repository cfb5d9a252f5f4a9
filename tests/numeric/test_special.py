"""Each function by two routes (Arb, mpmath) and at two precisions; and its edges."""

from fractions import Fraction
from itertools import product

import mpmath
import pytest
import sympy as sp
from flint import arb, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import Undefined, lambdify, parse, symbols
from symgm.functions import FUNCTIONS
from symgm.functions.balls.expint import expint
from symgm.numeric.enclose import enclose
from symgm.numeric.evaluate import evaluate
from symgm.precision import working_precision


def between(low, high):
    """Never an integer, so never a pole."""
    return st.integers(low * 97, high * 97 - 1).map(lambda k: Fraction(2 * k + 1, 194))


ANY, POSITIVE, UNIT, OVER_ONE = between(-12, 12), between(0, 25), between(-1, 1), between(1, 30)
WHOLE = st.integers(1, 9).map(Fraction)
ORDER = st.one_of(WHOLE, WHOLE.map(lambda n: n - Fraction(1, 2)), between(0, 9))


def each(names, arguments, *strategies):
    return {f"{name}({arguments})": strategies for name in names.split()}


CASES = {
    **each("exp sin cos tan cot sec csc atan acot sinh cosh tanh coth sech csch asinh", "x", ANY, ANY),
    **each("erf erfc erfi Si Ei Abs sign floor ceiling factorial gamma zeta harmonic", "x", ANY, ANY),
    **each("sqrt cbrt log Ci loggamma LambertW", "x", ANY, POSITIVE),
    **each("asin acos atanh", "x", ANY, UNIT),
    **each("asec acsc acosh acoth", "x", ANY, OVER_ONE),
    **each("Min Max atan2", "a, x", ANY, ANY),
    **each("besseli besselk besselj bessely expint beta rf", "a, x", ORDER, POSITIVE),
    **each("uppergamma lowergamma binomial", "a, x", ANY, POSITIVE),
    "expint(-a, x)": (ORDER, POSITIVE),
    "uppergamma(-a, x)": (ORDER, POSITIVE),
    "uppergamma(a, -x) + besseli(a, -x) + expint(-a, -x)": (WHOLE, POSITIVE),
    "polygamma(a, x)": (WHOLE, ANY),
    "zeta(a + 1, x) + harmonic(x, a + 1)": (WHOLE, ANY),
    "polylog(a, x)": (WHOLE, between(-9, 1)),
    "hyperu(a, 2/3, x) + hyperu(1, -a, x)": (ORDER, POSITIVE),
    "hyper([], [a], x) + hyper([1/3], [a], x) + hyper([1, 2], [a, 7/3], x)": (ORDER, ANY),
    "hyper([1, a], [a + 1], x) + hyper([1/3, a + 1/3], [5/2], x)": (ORDER, between(-30, 1)),
    "hyper([1, 1/2, a], [3, a + 4/3], -x)": (ORDER, between(2, 6)),
    "log(1 + exp(-x)) + Piecewise((1 - erf(x), x > a), (x^a, True))": (ANY, POSITIVE),
}


@pytest.mark.parametrize("formula", CASES)
def test_two_routes_and_two_precisions(formula):
    expr, function = parse(formula).expr, lambdify(formula, "a x", digits=25)

    @settings(max_examples=6)
    @given(*CASES[formula])
    def check(a, x):
        point = dict(zip(symbols("a x"), map(sp.Rational, (a, x)), strict=True))
        assert enclose(expr, point, 12).ball.overlaps(enclose(expr, point, 220).ball)
        ours = function(a, x)
        assert abs(function.by_mpmath(a, x) - ours) <= abs(ours) * 1e-24

    check()


@given(
    st.one_of(ORDER, ANY, st.sampled_from([Fraction(3001, 2), Fraction(400)])),
    between(0, 90),
    st.sampled_from([60, 700]),
)
def test_expint_holds_its_values_all_over_wide_balls(n, x, bits):
    with working_precision(bits):
        n, x = (arb(fmpq(v.numerator, v.denominator)) for v in (n, x))
        thin, wide = expint(n, x), expint(n + arb(0, 2**-10), x + arb(0, 2**-10))
    assert thin.rel_accuracy_bits() > bits - 25
    with working_precision(3000):
        assert thin.overlaps(x.mid().expint(n.mid()))
        assert all(wide.contains((x + d).mid().expint((n + d).mid())) for d in (2**-10, -(2**-10)))


@pytest.mark.parametrize("z", ["-19", "-3", "-1.3", "0.8", "0.95"])
@pytest.mark.parametrize(("a", "b", "c"), [("1", "100", "102"), ("1000.3", "2.5", "1500")])
def test_gauss_with_a_large_parameter_is_eulers_integral(a, b, c, z):
    value = lambdify("hyper([a, b], [c], z)", "a b c z", digits=25)(a, b, c, z)
    with mpmath.workdps(35):
        a, b, c, z = map(mpmath.mpf, (min(a, b, key=float), max(a, b, key=float), c, z))
        scale = mpmath.beta(b, c - b)
        density = lambda t: t ** (b - 1) * (1 - t) ** (c - b - 1) / scale  # noqa: E731
        true = mpmath.quad(lambda t: density(t) / (1 - z * t) ** a, mpmath.linspace(0, 1, 13))
        assert abs(value / true - 1) < 1e-25


def test_expint_of_a_tiny_argument_and_a_high_order():
    assert lambdify("49*expint(50, x)", digits=300).value("1e-400").text == "1." + "0" * 299


@pytest.mark.parametrize("share", ["1/20", "1/6", "1/4", "2/5", "3/4", "1", "3"])
@pytest.mark.parametrize("digits", [30, 200])
@pytest.mark.parametrize("order", ["2", "7/2", "37/10", "75", "4001/3"])
def test_expint_is_right_on_both_sides_of_each_change_of_method(order, digits, share):
    x = Fraction(share) * digits * 10 / 3 + 7
    with mpmath.workdps(digits + 30 + int(x)):  # mpmath does not notice its own cancellation
        true = mpmath.expint(mpmath.mpmathify(Fraction(order)), mpmath.mpmathify(x))
        assert abs(lambdify("expint(n, x)", digits=digits)(order, x) / true - 1) < mpmath.mpf(10) ** -digits


@pytest.mark.parametrize(
    ("name", "orders"), [("besselk", [-3.25]), ("hyperu", [2.5, 0.75]), ("hyperu", [1, -2])]
)
def test_decaying_functions_hold_their_values_where_their_series_cancel(name, orders):
    args = [*orders, 40]
    with working_precision(150):
        thin, wide = (
            FUNCTIONS[name].ball(*map(arb, args)),
            FUNCTIONS[name].ball(*(arb(x, 2**-10) for x in args)),
        )
    assert thin.rel_accuracy_bits() > 130
    with mpmath.workdps(80), working_precision(300):
        assert thin.contains(arb(getattr(mpmath, name)(*args)))
        for corner in product(*((x - 2**-10, x + 2**-10) for x in args)):
            assert wide.contains(arb(getattr(mpmath, name)(*corner)))


@pytest.mark.parametrize(
    ("formula", "same"),
    [
        ("hyper([1/3, 2/3], [2], 1)", "1/(gamma(5/3)*gamma(4/3))"),
        ("hyper([1, 1, 1], [2, 2], -3)", "-polylog(2, -3)/3"),
        ("hyper([1, 1, 1], [2, 2], 0.9999)", "polylog(2, 0.9999)/0.9999"),
        ("hyper([1], [5000], 5000)", "Sum(5000^k/rf(5000, k), (k, 0, 2000))"),
        ("1e20*(expint(1e20 + 1, 1e20) + expint(1e20, 1e20))", "exp(-1e20)"),
        ("lowergamma(2, -3)", "1 + 2*exp(3)"),
        ("uppergamma(2000, 2010)", "gamma(2000)*exp(-2010)*Sum(2010^k/factorial(k), (k, 0, 1999))"),
        ("polygamma(1, -1/2)", "pi^2/2 + 4"),
        ("polygamma(1, -1e12 - 1/2) + polygamma(1, 1e12 + 3/2)", "pi^2"),
        ("hyper([1, 1, 1], [2, 2], 1)", "pi^2/6"),
        ("polylog(2, 1)", "pi^2/6"),
        ("log(1 + exp(-1e7))", "exp(-1e7)"),
        ("1 - erf(300)", "erfc(300)"),
        ("harmonic(4) - 25/12", "0"),
        ("beta(2, 3) - 1/12", "0"),
        ("hyper([-2, 1/3], [1/7], 3) - 23/2", "0"),
        ("hyperu(-2, 1/3, -4) - 244/9", "0"),
        ("zeta(-1, 1/3) - 1/36", "0"),
        ("expint(4, 0) - 1/3", "0"),
    ],
)
def test_hard_arguments(formula, same):
    assert evaluate(parse(formula).expr, {}, 30).text == evaluate(parse(same).expr, {}, 30).text


@pytest.mark.parametrize(
    ("formulas", "reason"),
    [
        ("expint(2,-x) besselk(1,-x) LambertW(-x) polylog(2,2*x) hyper([1,2],[3],2*x)", "not real"),
        ("hyperu(1/2,1/3,-x) (x-1)*expint(2,-sqrt(2)) (x-9)^(1/3) asec(x/2) zeta(1/2,-x/2)", "not real"),
        ("gamma(1-3000*x) beta(-x,2) hyper([1],[-2],x) hyper([1,2],[2],x) polygamma(1,x-1)", "infinite"),
        ("(x-1)*gamma(-3000*x) harmonic(-x) besseli(-1/2,x-1) james_stein_risk(2,1,x)", "infinite"),
        ("1/(x-1) (x-1)^(-1/2)", "division by zero"),
    ],
)
def test_reasons(formulas, reason):
    for formula in formulas.split():
        with pytest.raises(Undefined, match=reason):
            evaluate(parse(formula).expr, {symbols("x")[0]: sp.S.One}, 15)
