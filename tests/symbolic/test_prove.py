"""The prover shows what it should, and nothing that numbers contradict."""

from itertools import product

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm.errors import InputError, Unreachable
from symgm.formula.read import parse, parse_scalar_claim
from symgm.formula.symbols import symbols
from symgm.numeric.enclose import ball_at
from symgm.numeric.truth import allows
from symgm.symbolic.prove import prove_sign, prove_zero
from symgm.symbolic.prove.signs import Impossible, Known

x, y, n = symbols("x y n")
VALUES = [sp.Rational(text) for text in ("0", "1", "-1", "1/2", "-3/2", "2", "7/3", "-1/5", "9")]


def proves(claim, where):
    chain = parse_scalar_claim(claim, where)
    (left, right), [operator] = chain.sides, chain.operators
    if operator == "=":
        return prove_zero(left - right, chain.where)
    return prove_sign(left - right if operator[0] == ">" else right - left, chain.where, len(operator) == 1)


@pytest.mark.parametrize(
    ("claim", "where"),
    [
        ("b^(m/2)*exp(b)*uppergamma(1-m/2, b) = 1 - m/2*exp(b)*expint(m/2+1, b)", "m>2, b>0"),
        ("exp(-y^2/(2*t) - (x-y)^2/2) = exp(-(y-t*x/(1+t))^2*(1+t)/(2*t))*exp(-x^2/(2*(1+t)))", "t>0"),
        ("log((1+c+z)/(1+c)) = -log(1-z/(1+c+z))", "c>0, z>0"),
        ("sqrt(x)*x^(1/3)*sqrt(x+1) = sqrt(x^2+x)*x^(1/3)", "x>0"),
        ("gamma(m) = 2^(m-1)*gamma(m/2)*gamma((m+1)/2)/sqrt(pi)", "m>0"),
        ("gamma(x)*gamma(1-x) = pi/sin(pi*x)", ""),
        ("tan(x/2) = sin(x)/(1+cos(x))", ""),
        ("diff(besselk(n, x), x) = -besselk(n-1, x) - n/x*besselk(n, x)", "x>0"),
        ("Max(x, y) = Piecewise((x, x>y), (y, x<=y))", ""),
        ("x^(n+1) = x*x^n", "n integer, n>=0"),
        ("x*y <= 1/4", "x+y=1"),
        ("x < 1", "x^2<1"),
        ("n^2 >= n", "n integer, n>0"),
        ("Abs(x+y) <= Abs(x) + Abs(y)", ""),
        ("a^2 + b^2 + c^2 >= a*b + b*c + c*a", ""),
        ("x + y >= 2*sqrt(x*y)", "x>0, y>0"),
        ("x^4 - x + 1 > 0", ""),
        ("gamma(x) > 0.8856", "x>0"),
        ("diff(1 - log((1+c+z)/(1+c))/z, z) > 0", "c>=0, z>0"),
        ("diff(s^m*exp(s)*uppergamma(1-m, s), s) > 0", "m>1, s>0"),
        ("x*log(x/y) >= x - y", "x>0, y>0"),
        ("Integral(exp(-t*x)/(1+t), (t, 0, oo)) > 0", "x>0"),
        ("james_stein_risk(p, C, lambda) <= p", "p>2, 0<C<=2*(p-2), lambda>=0"),
    ],
)
def test_what_is_proved(claim, where):
    assert proves(claim, where)


@pytest.mark.parametrize(
    ("claim", "where"),
    [
        ("sqrt(x^2) = x", ""),
        ("(x^2)^y = x^(2*y)*sign(x)", ""),
        ("binomial(n, k) = binomial(n, n-k)", "n integer, k integer"),
        ("binomial(n, k)^2 > 0", "n>0"),
        ("x^(2*y) >= 0", ""),
        ("x^y > 0", "x>=0, y>0"),
        ("exp(x*y) > 1 + x*y", ""),
        ("1 + cos(x) > 0", ""),
        ("x*(1-x) > 0", "0<x<=1"),
        ("n^2 >= n", "n>0"),
        ("tan(x) > x", "x>0"),
        ("y/(1-x) + log(1+x) > y", "x>0, y>0"),  # it rises from 0 all the way, but across a pole
        ("Integral(exp(t^2), (t, 0, x)) > 0", ""),
    ],
)
def test_what_is_false_is_not_proved(claim, where):
    assert not proves(claim, where)


formulas = st.recursive(
    st.sampled_from(["x", "y", "n", "1", "2", "1/2", "pi"]),
    lambda inner: (
        st.builds("({}){}({})".format, inner, st.sampled_from("+-*/"), inner)
        | st.builds("({})^({})".format, inner, st.sampled_from(["2", "-1", "1/2", "1/3", "y", "n"]))
        | st.builds("{}({})".format, st.sampled_from(["exp", "log", "Abs", "sin", "gamma", "erfc"]), inner)
    ),
    max_leaves=5,
)
CONDITIONS = ["x>0", "x>=0", "0<y<=1", "x<y", "x*y>1", "x^2<1", "n>0", "x+y=1", "y<0"]


@settings(max_examples=60)
@given(formulas, st.lists(st.sampled_from(CONDITIONS), max_size=2))
def test_normal_forms_and_signs_agree_with_numbers(text, conditions):
    try:
        formula = parse(text, ", ".join([*conditions, "n integer"]))
        known = Known(formula.where)
        form, signs = known.expr(known.ratio(formula.expr)), known.sign_of(formula.expr)
    except (InputError, Unreachable, Impossible):
        return
    for values in product(VALUES[:6], VALUES[:5], map(sp.Integer, (-1, 2))):
        point = dict(zip((x, y, n), values, strict=True))
        if allows(formula.where, point) and (value := ball_at(formula.expr, point, 100).ball).is_finite():
            assert value.overlaps(ball_at(form, point, 100).ball)
            assert signs & ({1} if value > 0 else {-1} if value < 0 else {0} if value == 0 else {-1, 0, 1})
