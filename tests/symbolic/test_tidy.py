"""Factoring, signs and tidying, against values at points."""

import pytest
import sympy as sp
from hypothesis import assume, given
from hypothesis import strategies as st

from symgm.errors import Unreachable
from symgm.formula.read import parse
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.enclose import compare
from symgm.symbolic.polynomials import coefficients_in, factored, is_zero
from symgm.symbolic.signs import signs
from symgm.symbolic.tidy import size, tidy

WHERE = "0<a<b, 0<=p<=1, n integer, n>0"
LEAVES = st.sampled_from(["a", "b", "p", "n", "x", "1", "2", "1/2"])
FORMS = ["{}+{}", "{}-{}", "{}-{}", "{}*{}", "{}/{}", "{}^a*{}", "sqrt({})-{}", "{}^2-{}", "{}-exp(-{})"]
FORMS += ["log({})-log({})", "Abs({})*{}", "gamma({}+1)/gamma({})"]
formulas = st.recursive(
    LEAVES,
    lambda parts: st.builds(lambda f, *x: f"({f.format(*x)})", st.sampled_from(FORMS), parts, parts),
    max_leaves=6,
)


def read(text, where=""):
    formula = parse(text, where)
    return formula.expr, formula.where


def comparisons(left, right, where):
    """The signs of left − right at allowed points where `left` has a value."""
    points = sample_points(where, left.free_symbols, 4)
    for point in points:
        try:
            compare(left, sp.S.One, point, 10)
        except Unreachable:
            continue
        yield compare(left, right, point, 20).sign


@given(formulas)
def test_random_formulas_keep_their_values_and_signs(text):
    expr, where = read(text, WHERE)
    assume(not expr.has(sp.zoo, sp.nan, sp.I))
    shorter = tidy(expr, where)
    assert size(shorter) <= size(expr)
    assert set(comparisons(expr, shorter, where)) <= {0}
    assert set(comparisons(expr, sp.S.Zero, where)) <= signs(expr, where)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1-sqrt(p)", {0, 1}),
        ("b^n-a^n", {1}),
        ("1-exp(-a)", {1}),
        ("log(a)-log(b)", {-1}),
        ("x^2-x+1", {1}),
        ("sqrt(1+a)-1", {1}),
        ("n-1", {0, 1}),
        ("p*a+(1-p)*b", {1}),
        ("a-1", {-1, 0, 1}),
        ("x^3", {-1, 0, 1}),
    ],
)
def test_signs(text, expected):
    assert signs(*read(text, WHERE)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gamma(a+1)*b^(a+1)/(gamma(a)*b^a)", "a*b"),
        ("beta(a+1,b)/beta(a,b)", "a/(a+b)"),
        ("beta(1/2,1/2)", "pi"),
        ("sqrt(a^2*x^2)/a", "Abs(x)"),
        ("(a*exp(a)-exp(a)+1)*exp(-a)/a", "(a-1+exp(-a))/a"),
        ("harmonic(n+1)-harmonic(n)", "1/(n+1)"),
        ("erfc(x)+1/(1+a)+a/(1+a)", "erfc(x)+1"),
        ("gamma(x+1)/gamma(x)", "gamma(x+1)/gamma(x)"),
        ("Piecewise((a/a^2,x>0), (oo,True))", "Piecewise((1/a,x>0), (oo,True))"),
    ],
)
def test_tidy(text, expected):
    assert tidy(*read(text, WHERE)) == parse(expected).expr


def test_powers_of_one_thing_factor_together():
    assert factored(parse("(exp(2*x)-1)/(exp(x)-1)").expr) == parse("exp(x)+1").expr
    assert is_zero(parse("(1+sqrt(2))^2-3-2*sqrt(2)").expr)


def test_coefficients():
    x = parse("x").expr
    assert coefficients_in(parse("(x+1)^2*(x-2)").expr, x) == [-2, -3, 0, 1]
    assert coefficients_in(parse("x+1/x").expr, x) is None
