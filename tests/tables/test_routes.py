"""The quick routes give the digits of plain ball arithmetic, and their enclosures hold."""

import math
from random import Random

import pytest
from flint import arb, arb_poly, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import parse, symbols, table
from symgm.functions.balls.expint import asymptotic
from symgm.numeric.compile import compile_ball
from symgm.numeric.rounding import Decimals
from symgm.precision import working_precision
from symgm.tables import piecewise_polynomial
from symgm.tables import taylor_model as models
from symgm.tables.grid import Listed, text_to_ball
from symgm.tables.lines import by_models
from symgm.tables.quantity import Quantity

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
    "exp(-2*x)/expint(7/3, x)^2 + (1/x + 1/(x+1))/(2 - 1/x)",
    "x^3*exp(x)*uppergamma(-2, x) + exp(x/3)",
]


@pytest.mark.parametrize("formula", FORMULAS[:6])
@settings(max_examples=8)
@given(st.integers(16, 200), st.integers(4, 12))
def test_a_short_model_still_holds_the_formula(formula, center, length):
    """With few terms the bounds on what is cut off are all that keeps it true."""
    expr, line = parse(formula).expr, arb_poly([center / 64, 1 / 128])
    with working_precision(150):
        model = compile_ball(expr, X, models.ON_MODELS)(models.TaylorModel(line, length))
        model = models.as_polynomial(model)
        for t in map(arb, (-1, -0.5, 1)):
            assert model(t).overlaps(compile_ball(expr, X)(line(t)))
            assert model(t).rel_accuracy_bits() > length


def on_line(quantity):
    return lambda model: quantity.on_models(X[0], [None], text_to_ball, model)


def plainly(expr, texts, target):
    with working_precision(4 * target.digits + 300):
        return [target.ball(compile_ball(expr, X)(arb(text))) for text in texts]


@pytest.mark.parametrize("target", [Decimals(6), Decimals(40), Decimals(20, fixed=True)])
@pytest.mark.parametrize("formula", FORMULAS)
def test_models_give_the_same_digits(formula, target):
    quantity = Quantity(parse(formula).expr, parse(formula).where, X)
    texts = piecewise_polynomial.values_on_line(
        on_line(quantity), fmpq(3), fmpq(1, 10**5), range(1000), target
    )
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


@pytest.mark.parametrize("formula", ["x/(1+x)^2 + log(x)", "sin(3*x) + 1e-3", "-erfc(x)"])
@pytest.mark.parametrize("step", [fmpq(1, 10**6), fmpq(-1, 10**5)])
def test_long_stretches_give_the_same_digits(formula, step):
    """These are tabulated by differences, unless the value comes near 0."""
    quantity, target = Quantity(parse(formula).expr, parse(formula).where, X), Decimals(25)
    texts = piecewise_polynomial.values_on_line(on_line(quantity), fmpq(21, 20), step, range(4001), target)
    rows = [k for k, text in enumerate(texts) if text]
    assert len(rows) > 2000
    points = [fmpq(21, 20) + k * step for k in rows]
    assert [texts[k] for k in rows] == plainly(quantity.expr, points, target)


def test_scattered_points_share_models():
    random, read, target = Random(0), parse("x*exp(x)*expint(n, x)"), Decimals(30)
    quantity = Quantity(read.expr, read.where, symbols("n x"))
    xs = [f"{random.uniform(2, 3):.{random.randrange(1, 18)}f}" for _ in range(2000)] + ["5/2", "1e-9", "-1"]
    ns = [random.choice(["2", "0.3"]) for _ in xs]
    texts = by_models(quantity, [Listed.of(quantity.symbols, zip(ns, xs, strict=True))], [ns, xs], target)
    assert texts.count(None) < 400 and texts[-3:] == [None] * 3
    with working_precision(300):
        for n, x, text in zip(map(arb, ns), map(arb, xs[:-3]), texts, strict=False):
            assert text in (None, target.ball(x * x.exp() * x.expint(n)))


def test_repeated_points_at_a_pole_end_the_search_for_a_model():
    read = parse("erfc(x)/(x - 2)")
    assert set(
        piecewise_polynomial.values_on_line(
            on_line(Quantity(read.expr, read.where, X)),
            fmpq(0),
            fmpq(1, 10**9),
            [2 * 10**9] * 900,
            Decimals(9),
        )
    ) == {None}


@pytest.mark.parametrize("odd", ["3.05", "3.05" + "0" * 100 + "1", "4"])
def test_exp_is_stepped_only_where_all_steps_are_equal(odd):
    read, texts = parse("exp(-x)"), [odd if k == 5 else f"3.{k:02}" for k in range(20)]
    found = Quantity(read.expr, read.where, X).sweep([texts], text_to_ball, Decimals(250))
    assert found == plainly(read.expr, texts, Decimals(250))


@pytest.mark.parametrize("digits", [20, 250])
@pytest.mark.parametrize("order", ["2", "3/10", "201/2"])
def test_sweeps_far_out_give_the_same_digits(order, digits):
    read, texts = parse(f"exp(x)*expint({order}, x)"), [f"{k**3}.1" for k in range(1, 40)]
    found = Quantity(read.expr, read.where, X).sweep([texts], text_to_ball, Decimals(digits))
    assert found == plainly(read.expr, texts, Decimals(digits))


def test_the_asymptotic_series_holds_the_function_where_it_is_not_tight():
    with working_precision(200):
        at = asymptotic(arb(2.5), arb(20))
        for x in map(arb, (15, 20, 90)):
            assert at(x).contains(x.exp() * x.expint(2.5)) and at(x).rel_accuracy_bits() > 8


def test_an_argument_that_only_seems_to_vary():
    found = table("erfc(1/3 + m*x)", {"m": "0", "x": "1:1.3:0.0005"}, digits=9)
    assert {row[-1] for row in found.rows} == {f"{math.erfc(1 / 3):.9f}"}


@given(st.lists(st.floats(0.5, 1), min_size=20, max_size=30), st.floats(-1, 1))
def test_a_shortened_polynomial_holds_the_whole_one(sizes, t):
    with working_precision(100):
        whole = arb_poly([size / 4**k for k, size in enumerate(sizes)])
        trimmed = piecewise_polynomial._trimmed(whole)
        shorter = piecewise_polynomial._economized(trimmed)
        assert len(shorter) < len(trimmed) < len(whole)
        assert shorter(t).contains(whole(t)) and shorter(t).rad() < 2**-18
