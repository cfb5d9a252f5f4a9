import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import Undefined, Unreachable, parse, symbol
from symgm.heuristics.cross_checks import agree
from symgm.laws.resolve import resolve
from symgm.numeric.evaluate import evaluate
from symgm.symbolic.calculus import leading_term, limit
from symgm.symbolic.limits.one_sided import OneSided

x = symbol("x")
STUDENT = "(m*x^2/(m*x^2+m-2))/((m*x^2/2)^(m/2)*exp(m*x^2/2)*uppergamma(1-m/2, m*x^2/2))"


def find(question, text, to, where=""):
    formula = parse(text, where)
    return question(formula.expr, x, parse(to).expr, formula.where)


@pytest.mark.parametrize(
    ("text", "to", "where", "expected"),
    [
        (STUDENT, "0", "m>2", "1"),
        (STUDENT, "oo", "m>2", "1"),
        ("x*exp(x)*expint(3, x)", "oo", "", "1"),
        ("(1 + a/x)^x", "oo", "", "exp(a)"),
        ("factorial(x)/(x^x*exp(-x)*sqrt(x))", "oo", "x integer", "sqrt(2*pi)"),
        ("harmonic(x) - log(x)", "oo", "", "-polygamma(0, 1)"),
        ("(tan(x) - sin(x))/x^3", "0", "", "1/2"),
        ("x*log(x)", "0", "", "0"),
        ("sin(x)/x + (-1)^x/x", "oo", "x integer", "0"),
        ("x*(Ci(x)*sin(x) - (Si(x) - pi/2)*cos(x))", "oo", "", "1"),
        ("besselk(0, x)/log(x)", "0", "", "-1"),
        ("hyper([1, 1], [2], x)/log(1 - x)", "1", "x<1", "-1"),
        ("gamma(x + a)/gamma(x)/x^a", "oo", "a>0", "1"),
        ("x + sqrt(x^2 + x)", "-oo", "", "-1/2"),
        ("zeta(x) - 1/(x - 1)", "1", "", "-polygamma(0, 1)"),
        ("Max(x, x^2)/Abs(x)", "0", "x>0", "1"),
        ("exp(x)/x^100", "oo", "", "oo"),
    ],
)
def test_limits(text, to, where, expected):
    value, expected = find(limit, text, to, where), parse(expected, where)
    assert value == expected.expr or agree(value, expected.expr, expected.where)


def test_a_symbolic_exponent_gives_cases():
    value = find(limit, "x^a", "oo")
    assert [value.subs(symbol("a"), a) for a in (-1, 0, 2)] == [0, 1, sp.oo]


@pytest.mark.parametrize("m", [3, 4, 5, sp.Rational(9, 2)])
def test_the_rate_of_the_student_bound_in_each_case(m):
    rate = find(leading_term, f"{STUDENT} - 1", "0", "m>2, x>0")
    point = {symbol("m"): sp.S(m), x: sp.Rational(1, 10**400)}
    assert abs(evaluate(parse(f"{STUDENT} - 1").expr / rate, point, 5).mpf - 1) < 0.01


@settings(max_examples=12)
@given(*[st.fractions(0.5, 4, max_denominator=2).map(sp.Rational)] * 3)
def test_gauss_function_far_left_against_mpmath(a, b, c):
    """Whole differences between the parameters, which bring logarithms and poles, are frequent here."""
    leading = find(leading_term, f"hyper([{a}, {b}], [{c}], -x)", "oo")
    with mpmath.workdps(500):
        nudge = mpmath.mpf(10) ** -400  # mpmath fails on the whole differences themselves
        expected = mpmath.hyp2f1(float(a) + nudge, float(b) + 3 * nudge, float(c), -(mpmath.mpf(10) ** 100))
        assert abs(evaluate(leading, {x: sp.Integer(10**100)}, 5).mpf / expected - 1) < 0.03


def test_limits_that_do_not_exist_get_no_value():
    with pytest.raises(Undefined, match="two sides"):
        find(limit, "Abs(x)/x", "0")
    with pytest.raises(Unreachable, match="oscillate"):
        find(limit, "sin(x)", "oo")
    formula = parse("Limit(sin(x), x, oo)")
    with pytest.raises(Unreachable):
        evaluate(resolve(formula).written, {}, 10)


@pytest.mark.parametrize(
    ("text", "to", "where", "expected"),
    [
        ("x^x", "0", "", 1),
        ("x^a", "0", "0<a<1", 0),
        ("x*besselk(1, x)", "0", "", 1),
        ("hyper([a, 1], [a + 2], x)", "1", "a>0", symbol("a") + 1),
        ("sign(x - a)", "a", "x>a", 1),
        ("Piecewise((x + 1, x > 0))", "0", "", 1),
    ],
)
def test_a_side_without_values_is_left_out(text, to, where, expected):
    assert find(limit, text, to, where) == expected


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("sign(x) + sqrt(x + 10^-40)", ""),
        ("sign(x)", "x > -10^-40"),
        ("sqrt(x - 10^-40)^2", ""),
        ("sign(x) + sqrt(x + Abs(x)*a/100)", "a>0"),  # real on the left only from a = 100
        ("sign(x) + x^(a/5)", "a>0"),
    ],
)
def test_sample_points_do_not_decide_the_sides(text, where):
    formula = parse(text, where)
    with pytest.raises(Unreachable):
        limit(formula.written, x, sp.S.Zero, formula.where)


def test_an_estimate_leaves_out_a_side_without_values():
    value = evaluate(resolve(parse("Limit(LambertW(x), x, -exp(-1))")).written, {}, 5)
    assert (value.text, value.certified) == ("-1.0000", False)


def test_a_wrong_expansion_is_caught_by_the_numbers(monkeypatch):
    monkeypatch.setattr(OneSided, "_ask", lambda self, question, expr: sp.Integer(2))
    with pytest.raises(Unreachable, match="do not bear out"):
        find(limit, "sin(x)/x", "0")


def test_a_limit_without_a_rule_is_only_an_estimate():
    formula = parse("Limit(expint(2 + 1/x, 0), x, oo)")
    value = evaluate(resolve(formula).written, {}, 10)
    assert (value.text, value.certified) == ("1.000000000", False)
