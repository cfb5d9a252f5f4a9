"""The quick routes give the digits of plain ball arithmetic, and their enclosures hold."""

import pytest
from flint import arb, arb_poly, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import parse, symbols
from symgm.numeric.compile import compile_ball
from symgm.numeric.precision import working_precision
from symgm.numeric.rounding import Decimals
from symgm.numeric.special import REAL
from symgm.tables import models
from symgm.tables.axes import text_to_ball
from symgm.tables.quantity import Quantity
from symgm.tables.solutions import QUICK, SLOW, expansion

X = symbols("x")
FORMULAS = [
    "x^2/((x+1)*(x-1+exp(-x)))",
    "-(x/(2+x))/(1-log(1+x)/x)*1e-9",
    "x/(exp(1/x)*expint(10/3, 1/x))",
    "(5*x^2/2)^(5/2)*exp(5*x^2/2)*uppergamma(-3/2, 5*x^2/2)",
    "hyper([1, 7/3], [10/3], -x) + hyper([1], [3, 1/2], sqrt(x))",
    "x^x*besselk(1/3, x) + atan(sin(x))",
    "Piecewise((erfc(x), x < 3.05), (1000*log(x), True))",
    "sin(x)*100 - 9",
]


def parameters_of(name, a, b):
    if name == "hyp2f1":
        return [a, b, arb(4), a - b, a - 4, b - 4, a + b - 4]
    orders = ("expint", "uppergamma", "lowergamma", "besseli", "besselk", "besselj", "bessely", "power")
    return {"hyper": [[a, arb(1), b], [b + 1, arb(3)]], "hyperu": [a, b]}.get(name, [a] * (name in orders))


@pytest.mark.parametrize("name", [*SLOW, *QUICK])
@settings(max_examples=5)
@given(st.integers(1, 60), st.integers(1, 60), st.integers(8, 40), st.sampled_from([80, 300]))
def test_an_expansion_holds_the_function_tightly(name, a, b, center, bits):
    center, radius = arb(center / 64), arb(1 / 128)
    with working_precision(bits):
        taylor = arb_poly(expansion(name, parameters_of(name, arb(a) / 7, arb(b) / 11), center, radius))
    with working_precision(3 * bits):
        parameters = parameters_of(name, arb(a) / 7, arb(b) / 11)
        for t in (-1, 0.375, 1):
            z = center + radius * t
            true = z ** parameters[0] if name == "power" else REAL[name](*parameters, z)
            assert taylor(arb(t)).overlaps(true)
            assert taylor(arb(t)).rad() < (1 + abs(true)) * 2.0 ** (50 - bits)


@pytest.mark.parametrize("formula", FORMULAS[:6])
@settings(max_examples=8)
@given(st.integers(16, 200), st.integers(4, 12))
def test_a_short_model_still_holds_the_formula(formula, center, length):
    """With few terms the bounds on what is cut off are all that keeps it true."""
    expr, line = parse(formula).expr, arb_poly([center / 64, 1 / 128])
    with working_precision(150):
        model = compile_ball(expr, X, models.ON_MODELS)(models.Model(line, length)).polynomial
        for t in map(arb, (-1, -0.5, 1)):
            assert model(t).overlaps(compile_ball(expr, X)(line(t)))
            assert model(t).rel_accuracy_bits() > length


def plainly(expr, texts, target):
    with working_precision(4 * target.digits + 300):
        return [target.ball(compile_ball(expr, X)(arb(text))) for text in texts]


@pytest.mark.parametrize("target", [Decimals(6), Decimals(40), Decimals(20, fixed=True)])
@pytest.mark.parametrize("formula", FORMULAS)
def test_models_give_the_same_digits(formula, target):
    quantity = Quantity(parse(formula).expr, parse(formula).where, X)
    on_line = lambda model: quantity.on_models(X[0], [None], text_to_ball, model)  # noqa: E731
    texts = models.along(on_line, fmpq(3), fmpq(1, 10**5), 1000, target)
    assert texts.count(None) < 5
    rows = [k for k in range(0, 1000, 9) if texts[k]]
    assert [texts[k] for k in rows] == plainly(quantity.expr, [f"3.{k:05}" for k in rows], target)


@pytest.mark.parametrize(("digits", "count"), [(30, 150), (500, 12)])
@pytest.mark.parametrize("formula", FORMULAS)
def test_sweeps_give_the_same_digits(formula, digits, count):
    quantity = Quantity(parse(formula).expr, parse(formula).where, X)
    texts = [f"3.{k * 37 % count:03}" for k in range(count)]
    assert quantity.sweep([texts], text_to_ball, Decimals(digits)) == plainly(
        quantity.expr, texts, Decimals(digits)
    )
