"""Boxes, Taylor cells and germs must enclose the values that Arb computes at points of their regions."""

from contextlib import suppress

import pytest
from flint import acb, arb, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm.errors import InputError
from symgm.formula.read import parse
from symgm.formula.symbols import symbol
from symgm.functions.balls.taylor import series_length
from symgm.functions.engines import Inconclusive
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.models.complex_box import Box
from symgm.numeric.models.exact_constants import constant
from symgm.numeric.models.germs import Germ
from symgm.numeric.models.taylor_form import Taylor
from symgm.precision import working_precision

x = symbol("x")

_FUNCTIONS = """
exp(#) log(#) sqrt(#) #^(-7/3) #^5 #^pi 3^# sin(#) cos(#) tan(#/2) cot(#) sec(#/2) csc(#) atan(#) acot(#)
asin(#/2) acos(#/2) asec(1+#) acsc(1+#) sinh(#) cosh(#) tanh(#) coth(#) sech(#) csch(#) asinh(#) acosh(1+#)
atanh(#/2) acoth(1+#) erf(#) erf(-#) erfc(#) erfc(-#) erfi(#) Ei(#) Ei(-#) Si(#) Ci(#) LambertW(#) gamma(#)
gamma(1/2-#/4) loggamma(#) factorial(#) binomial(#+2,#/2) rf(1/3,#) beta(#,5/2) harmonic(#) harmonic(#,3)
polygamma(0,#) polygamma(2,#) zeta(1+#) zeta(4,#) expint(1,#) expint(3,#) expint(5/2,#) expint(-2,#)
uppergamma(-3/2,#) uppergamma(9,#) lowergamma(7/3,#) besseli(1/3,#) besseli(-1/2,9*#) besselk(0,#)
besselk(-4/3,#) besselj(2,#) bessely(1,#) hyper([1/3],[5/2],#) hyper([1,1/2],[3],-#) hyperu(3/2,1/3,#)
hyperu(2,4,#) hyperu(2,2,#) Abs(#-2) sign(#-2) floor(#) ceiling(#) Min(#,2) Max(#,2)
Piecewise((#,#<2),(1/#,True)) 1/(exp(#)-1) exp(-#)-exp(#/3) #*exp(#^2)-#
"""
FUNCTIONS = _FUNCTIONS.split()


def curve_of(text):
    return Univariate(parse(text).expr, x, {})


def value(curve, u):
    with working_precision(400):
        return curve.along(curve.expr)(u)


def scale_at(scale, large):
    exponent = sum((weight * scale_at(inner, large) for inner, weight in scale.exponent), arb(0))
    return large**scale.power * large.log() ** scale.log * exponent.exp()


def check_germ(curve, far, log_start, length):
    germ = curve.enclose(Germ.variable(far, arb(log_start), length))
    compared = 0
    for beyond in (0.001, 0.7, 3):
        large = arb(log_start + beyond).exp().mid()
        true = value(curve, large if far else 1 / large)
        claimed = sum((term.weight * scale_at(term.scale, large) for term in germ.terms), arb(0))
        if true.is_finite():
            assert claimed.is_finite() and claimed.overlaps(true)
            compared += 1
    assert compared, "a germ was given where the function has no value"


def check_cell(curve, centre, radius):
    with series_length(5):
        function = curve.enclose(Taylor.variable(centre, radius))
        (near, wide), span = function.tight().series, function.span()
    for step in (-radius, radius / 4, radius):
        true = value(curve, centre + step)
        assert span.overlaps(true)
        assert true.overlaps(sum(near[k] * step**k for k in range(4)) + wide[4] * step**4)


def check_box(curve, centre, radius):
    box = curve.enclose(Box(acb(arb(0, radius), arb(0, radius)), 1, acb(centre))).values()
    for step in (-radius, radius):
        assert box.real.overlaps(value(curve, centre * step.exp()))


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_function_is_enclosed(function):
    curve = curve_of(function.replace("#", "x"))
    with working_precision(100):
        check_cell(curve, arb(1.25), arb(1 / 64))
        check_box(curve, arb(1.25), arb(1 / 64))
        for far in (False, True):
            for log_start, length in ((2, 2), (3, 5), (5, 9)):
                with suppress(Inconclusive):
                    check_germ(curve, far, log_start, length)


formulas = st.recursive(
    st.sampled_from(["x", "(1/x)", "(x/3)", "(1+x)", "(x^2+pi)", "log(2+x)", "(x/(1+x))"]),
    lambda inner: (
        st.builds(lambda f, a: f"({f.replace('#', a)})", st.sampled_from(FUNCTIONS), inner)
        | st.builds("({}{}{})".format, inner, st.sampled_from("+-*/"), inner)
    ),
    max_leaves=4,
).filter(lambda text: len(text) < 60 and text.count("(") < 8)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(formulas, st.booleans(), st.integers(2, 7), st.sampled_from([0.25, 1.5, 3.0]))
def test_random_formulas_are_enclosed(text, far, length, centre):
    try:
        curve = curve_of(text)
    except InputError:  # it divides by 0
        return
    with working_precision(100):
        with suppress(Inconclusive):
            check_germ(curve, far, 2, length)
        for check in (check_cell, check_box):
            with suppress(Inconclusive):
                check(curve, arb(centre), arb(1 / 8))


@pytest.mark.parametrize(
    ("text", "far", "power", "weight"),
    [
        ("x/3 - 1 + exp(-x/3)", False, -2, fmpq(1, 18)),
        ("sin(x) - x + x^3/6", False, -5, fmpq(1, 120)),
        ("sqrt(x^2 + x) - x", True, 0, fmpq(1, 2)),
        ("x*exp(x)*expint(3, x) - 1", True, -1, -3),
    ],
)
def test_leading_terms_cancel_exactly(text, far, power, weight):
    with working_precision(64):
        first = curve_of(text).enclose(Germ.variable(far, arb(5), 8)).terms[0]
    assert (first.scale.power, first.weight, first.steady) == (power, weight, True)


def test_irrational_constants_cancel():
    a, b = (constant(parse(text).expr, {}) for text in ("log(12) + pi/3 + 1/7", "2*log(2) + log(3) + pi/3"))
    assert a - b == fmpq(1, 7)
