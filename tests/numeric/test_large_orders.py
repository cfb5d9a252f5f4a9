"""The incomplete gamma and beta functions and the modified Bessel functions, at orders up to 10²⁰."""

import mpmath
import pytest
from flint import arb, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

import symgm
from symgm.functions.balls.bessel import FIRST_KIND, SECOND_KIND, besseli, of_large_order
from symgm.functions.balls.hypergeometric import besselk, lowergamma, uppergamma
from symgm.functions.balls.large_shape import near_mean
from symgm.functions.balls.tails import LOWER, UPPER, _gamma_integral
from symgm.precision import working_precision

quick = settings(max_examples=25, deadline=None, derandomize=True)
precision = st.sampled_from([64, 128, 200])


def between(low, high):
    """Exact balls, spread evenly on the logarithmic scale between two powers of ten."""
    return st.floats(low, high).map(lambda exponent: arb(10**exponent))


def number(ball):
    return mpmath.ldexp(*map(int, ball.mid().man_exp()))


def holds(ball, value):
    """Whether the ball holds mpmath's value, which has far more digits."""
    return abs(number(ball) - value) <= number(ball.rad())


@quick
@given(between(3.2, 3.8), between(-3, 3), precision)
def test_debye_agrees_with_arb(order, ratio, bits):
    x = (order * ratio).mid()
    with working_precision(bits):
        found = [of_large_order(kind, order, x) for kind in (FIRST_KIND, SECOND_KIND)]
    with working_precision(400):
        for ball, other in zip(found, (x.bessel_i(order), x.bessel_k(order)), strict=True):
            assert ball.contains(other) and ball.rel_accuracy_bits() > bits


@quick
@given(between(4, 20), between(-6, 6))
def test_bessel_functions_have_their_wronskian(order, ratio):
    x = (order * ratio).mid()
    with working_precision(200):
        one = x * (besseli(order, x) * besselk(order + 1, x) + besseli(order + 1, x) * besselk(-order, x))
    assert one.contains(1) and one.rel_accuracy_bits() > 190


@pytest.mark.parametrize("function", [besseli, besselk, uppergamma, lowergamma])
def test_wide_arguments_cover_their_corners(function):
    whole = function(arb(50_000, 8), arb(50_100, 4))
    assert whole.is_finite()
    assert all(whole.overlaps(function(arb(a), arb(x))) for a in (49_992, 50_008) for x in (50_096, 50_104))


@quick
@given(between(2.1, 4.3), between(-0.3, 1), precision)
def test_incomplete_gamma_agrees_with_mpmath(a, ratio, bits):
    x = (a * ratio).mid()
    with working_precision(bits):
        upper, lower = uppergamma(a, x), lowergamma(a, x)
    assert min(upper.rel_accuracy_bits(), lower.rel_accuracy_bits()) > bits - 30
    with mpmath.workdps(90):
        s, t = number(a), number(x)
        if t > 1.5 * s:
            assert holds(upper, mpmath.gammainc(s, t))
        else:
            assert holds(lower, t**s * mpmath.exp(-t) / s * mpmath.hyp1f1(1, s + 1, t, maxterms=10**6))


@quick
@given(between(4, 20), st.floats(-30, 30), st.sampled_from([1, 1, 0.5, 3]))
def test_incomplete_gamma_has_its_recurrence_at_two_precisions(a, deviations, factor):
    x = (factor * (a + deviations * a.sqrt())).mid()
    for function, sign in ((uppergamma, 1), (lowergamma, -1)):
        with working_precision(100):
            first = function(a + 1, x)
        with working_precision(170):
            second = a * function(a, x) + sign * x**a * (-x).exp()
        assert first.overlaps(second) and first.rel_accuracy_bits() > 20 and second.rel_accuracy_bits() > 50


@quick
@given(between(5.5, 18), st.floats(-9, 9), st.sampled_from([LOWER, UPPER]))
def test_temme_agrees_with_quadrature(a, deviations, side):
    x = (a + deviations * a.sqrt()).mid()
    with working_precision(100):
        assert (found := near_mean(side, a, x)).rel_accuracy_bits() > 20
    with working_precision(140):
        assert found.contains(_gamma_integral(side, a, x))


@pytest.mark.parametrize("power", [5, 9, 15])
def test_the_gamma_median_is_near_a_third_below_the_mean(power):
    """The median is a − 1/3 + 8/(405a) + … (Choi, 1994), and the density there is about 1/√(2πa)."""
    formula = "(uppergamma(a, a - 1/3)/gamma(a) - 1/2)*a*sqrt(2*pi*a)"
    found = symgm.lambdify(formula, digits=15).value(10**power)
    assert found.certified and abs(arb(found.text) - fmpq(8, 405)) < 1e-15 + 10.0**-power


def test_the_symmetric_binomial_law_has_half_its_mass_on_each_side():
    formula = "(betainc_regularized(n, n + 1, 0, 1/2) - 1/2)*4^n/binomial(2*n, n)"
    assert symgm.lambdify(formula, digits=10).value(10**12).text == "0.5000000000"
