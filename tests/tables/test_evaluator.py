import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from flint import ctx

from symgm import Undefined, Unreachable, lambdify

STUDENT = "(m*S^2/(m*S^2+m-2))/((m*S^2/2)^(m/2)*exp(m*S^2/2)*uppergamma(1-m/2, m*S^2/2))"


def test_doubles_are_correctly_rounded_on_broadcast_arrays():
    orders, xs = np.array([[1.5], [4]]), np.random.default_rng(0).uniform(1, 2, 120)
    with mpmath.workdps(40):
        right = [[float(mpmath.expint(n, x)) for x in xs] for n in orders.flat]
    function = lambdify("expint(n, x)")
    assert function(orders, xs).tolist() == right
    assert function(4, xs[0]) == right[1][0]
    assert function(4, []).shape == (0,)


def test_each_kind_of_number_is_taken_exactly():
    gap = lambdify("x - 1/10")
    assert [gap(x) for x in ("0.1", "1/10", Fraction(1, 10), sp.Rational(1, 10))] == [0] * 4
    binary = float(Fraction(0.1) - Fraction(1, 10))
    assert [gap(x) for x in (0.1, np.float64(0.1), mpmath.mpf(0.1), np.array(0.1))] == [binary] * 4
    assert gap(np.float32(0.1)) == gap(np.array([0.1], dtype=np.float32))[0] == gap(float(np.float32(0.1)))
    assert gap([np.int64(1), "0.1", math.inf]).tolist() == [0.9, 0, math.inf]


def test_arrays_get_limits_and_name_the_point_that_has_no_value():
    assert lambdify("sin(x)/x", digits=30)(np.arange(2))[0] == 1
    with pytest.raises(Undefined, match=r"at x = -1\.0: log is not real"):
        lambdify("log(x)")(np.array([1.0, -1.0]))
    with pytest.raises(Undefined, match="x > 2"):
        lambdify("x", where="x > 2")(1)


def test_threads_get_their_own_digits_and_leave_the_precisions_alone():
    before = ctx.prec, mpmath.mp.prec
    functions = [lambdify("sqrt(x)", digits=digits) for digits in (5, 300)] * 200
    with ThreadPoolExecutor(4) as threads:
        values = list(threads.map(lambda f: f(2), functions))
    assert (ctx.prec, mpmath.mp.prec) == before
    with mpmath.workdps(320):
        assert all(abs(x - mpmath.sqrt(2)) < 1e-300 for x in values[1::2])


def test_a_wrong_value_of_mpmath_is_held_back():
    function = lambdify("1 + (1 - cos(x))/x^2", digits=20)
    assert function("1e-3000") == pytest.approx(1.5)
    with pytest.raises(Unreachable, match="mpmath's value is wrong"):
        function.by_mpmath("1e-3000")


def test_an_evaluator_pickles_without_being_rewritten():
    function = lambdify(f"{STUDENT} + expint(-3, S) + 1/gamma(1e9)", "m S", digits=20)
    copy = pickle.loads(pickle.dumps(function))
    assert copy.quantity == function.quantity
    assert copy.value(100, 1) == function.value(100, 1)


def test_mpmath_multiplies_products():
    assert abs(lambdify("Product(1 + x/k, (k, 1, 5))", digits=20).by_mpmath(2) - 21) < 1e-15
