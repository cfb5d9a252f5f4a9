"""Double integrals and sums are proven, and the bounds that they rest on hold."""

from random import Random

import mpmath
import pytest
import sympy as sp
from flint import acb, arb
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import parse, symbols
from symgm.errors import NO_VALUE
from symgm.laws.resolve import Closing, resolve
from symgm.numeric.enclose import enclose, proving
from symgm.numeric.evaluate import evaluate
from symgm.numeric.models import wide_boxes
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.rounding import to_mpf
from symgm.numeric.uniform.majorant import VariableRange, majorant
from symgm.precision import working_precision

[X] = symbols("x")


@pytest.mark.parametrize(
    ("formula", "where", "exact"),
    [
        ("Integral(Integral(1/(1+x*y), (y, 0, 1)), (x, 0, 1))", "", "pi^2/12"),
        ("Integral(Integral(exp(-x-y)*sqrt(x+y), (y, 0, oo)), (x, 0, oo))", "", "gamma(5/2)"),
        ("Integral(Integral(exp(-x^2+x*y-y^2), (y, 0, oo)), (x, 0, oo))", "", "2*pi/sqrt(27)"),
        ("Integral(Integral(exp(y/(1+x)), (y, 0, 1+x)), (x, 0, 1))", "", "3*(e-1)/2"),
        ("Integral(1/Integral(1/(x+y)^2, (y, 0, 1)), (x, 1, 2))", "", "23/6"),
        ("Integral(Sum(x^k/factorial(k)/(1+k), (k, 0, oo))*x, (x, 0, 1))", "", "e - 2"),
        ("Sum(Sum(1/(factorial(j)*factorial(k)*(1+j+k)), (k, 0, oo)), (j, 0, oo))", "", "(e^2-1)/2"),
        ("Integral(exp(-x)*Integral(exp(9*x/10), (x, 0, x)), (x, 0, oo))", "", "10"),
        ("Integral(Integral(Abs(x-y)*exp(y), (y, 0, 1)), (x, 0, 1))", "", "3*e/2 - 7/2"),
        (
            "Integral(Integral(Max(2*x, y)*(1+x), (y, 0, 1)), (x, 0, 1/2))",
            "",
            "41/96",
        ),
        ("Integral(Integral(Piecewise((x, x<2), (0, True))*exp(x*y), (y, 0, 1)), (x, 0, 1))", "", "e - 2"),
        ("E[1/(1+X+Y)]", "X ~ Poisson(1), Y ~ Poisson(2)", "(1-exp(-3))/3"),
        ("E[cos(X+Y)]", "X ~ N(0, 1), Y ~ N(1, 1)", "cos(1)/e"),
        ("E[X/(X+Y)]", "X ~ Gamma(3/2, 1), Y ~ Gamma(5/2, 1)", "3/8"),
    ],
)
def test_a_double_integral_or_sum_is_enclosed(formula, where, exact):
    found = enclose(resolve(parse(formula, where), Closing.NONE).written, {}, 12).ball
    assert found.contains(enclose(parse(exact).written, {}, 40).ball)


@pytest.mark.parametrize(
    "formula",
    [
        "Integral(Integral(1/(x+y)^2, (y, 0, 1)), (x, 0, 1))",
        "Integral(Integral(exp(-x-y+x*y/100), (y, 0, oo)), (x, 0, oo))",
        "Integral(Integral(exp(-x)*sqrt(500-x-y), (y, 0, 1)), (x, 0, oo))",
        "Integral(Integral(x, (x, 0, x))/(1+x^2), (x, 0, oo))",
        "Sum(2^(-k)*exp(-Integral(y^(300-k), (y, 0, 1))^2), (k, 1, oo))",
        "Sum(Sum(sin(1/((j-100)^2+k^2))/2^(j+k), (k, 0, oo)), (j, 0, oo))",
    ],
)
def test_one_without_a_value_gets_no_enclosure(formula):
    with pytest.raises(NO_VALUE):
        enclose(parse(formula).written, {}, 5)


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        ("Integral(Integral(Max(y-x, 0), (y, 0, 1)), (x, 0, 3))", "0.166667"),
        ("Integral(Integral(Max(y, 1/2, 10*x-8), (y, 0, 1)), (x, 0, 1))", "0.720833"),
        ("Integral(Integral(uppergamma(x, 1)*exp(-x*y), (y, 0, 1)), (x, 1, 2))", "0.266884"),
    ],
)
def test_where_the_proof_fails_there_is_still_a_value(formula, text):
    assert evaluate(parse(formula).written, {}, 6).text == text


@pytest.mark.parametrize(
    "inner",
    [
        "exp(-y^2-x^2+3*x*y/2)*Abs(x-y)^3",
        "log(x+y^2)*exp(-Abs(y))",
        "tanh(x*y)/(1+x^2+y^2)^2",
        "Max(x, y)*cosh(x-y)*exp(-y^2)",
        "2^(x-y^2)*Piecewise((x, y < x), (y^2, True))",
    ],
)
def test_a_majorant_is_above_the_inner_integral(inner):
    node = parse(f"Integral({inner}, (y, -oo, oo))").written
    [y] = node.variables
    with working_precision(64), proving():
        bound = majorant(node, X, VariableRange(sp.S.Zero, sp.oo, False), {})
        for x in (0.01, 1, 7):
            function = sp.lambdify(y, node.function.doit().subs(X, x), "mpmath")
            size = mpmath.quad(lambda t, f=function: abs(f(t)), [-mpmath.inf, 0, x, mpmath.inf])
            assert size < to_mpf(ball(bound, {X: arb(x)}))


_BALLS = st.builds(arb, st.floats(-4, 4), st.floats(0, 3))
_BOXES = st.builds(lambda real, height: acb(real, arb(0, height)), _BALLS, st.floats(0, 3.5))


@settings(max_examples=300)
@given(_BOXES, _BOXES, st.sampled_from([-3, -1, 2, -1.5, 0.5]))
def test_operations_on_wide_boxes_hold_their_points(z, w, exponent):
    random = Random(0)

    def inside(box):
        return acb(
            *(part.mid() + part.rad() * random.choice([-1, 1, 0, 0.5]) for part in (box.real, box.imag))
        )

    with working_precision(200):
        for a, b in ((inside(z), inside(w)) for _ in range(8)):
            assert wide_boxes.box_product(z, w).overlaps(a * b) and wide_boxes.box_product(z, z).overlaps(
                a * a
            )
            assert wide_boxes.box_exp(z).overlaps(a.exp())
            if z.real > 0 or isinstance(exponent, int):
                assert wide_boxes.box_power(z, arb(exponent)).overlaps(a**exponent)
