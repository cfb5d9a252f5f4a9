"""The tree as read keeps its parts, and its echo means the same."""

from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import Unreachable, parse, symbols, to_latex, to_text
from symgm.formula.domain import lost_needs
from symgm.formula.literal import replaced
from symgm.numeric.exact import exactly_at

x, y = symbols("x y")
FORMULAS = st.recursive(
    st.sampled_from(["x", "y", "2", "0", "1", "(1/3)"]),
    lambda inner: (
        st.builds("({}{}{})".format, inner, st.sampled_from("+-*//"), inner)
        | st.builds("({}^{})".format, inner, st.sampled_from(["2", "(-1)", "(-2)", "0"]))
        | st.builds("(-{})".format, inner)
    ),
    max_leaves=8,
)


def exactly(text):
    """Python's own arithmetic, on fractions."""
    for digit in "0123":
        text = text.replace(digit, f"F({digit})")
    try:
        return eval(text.replace("^", "**"), {"F": Fraction, "x": Fraction(3, 7), "y": Fraction(-2)})
    except ZeroDivisionError:
        return None


def symgms(text):
    try:
        value = exactly_at(parse(text).written, {x: sp.Rational(3, 7), y: sp.Integer(-2)})
    except Unreachable:
        return None
    return Fraction(value.p, value.q)


@settings(max_examples=300)
@given(FORMULAS)
def test_the_tree_and_its_echoes_have_the_written_value(text):
    written = parse(text).written
    assert symgms(text) == symgms(to_text(written)) == symgms(f"${to_latex(written)}$") == exactly(text)


@pytest.mark.parametrize(
    ("text", "lost"),
    [
        ("sqrt(x)^2", ["x >= 0"]),
        ("Piecewise((x/x, y>0), (0, True))", ["x != 0"]),
        ("exp(log(x)) + log(y)", ["x > 0"]),
        ("(x+1)^2/x + log(y)", []),
    ],
)
def test_what_simplifying_loses(text, lost):
    assert list(map(to_text, lost_needs(parse(text).written))) == lost


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("x*Sum(x, (x, 1, x))", "3*Sum(x, (x, 1, 3))"),
        ("Limit(x*y, x, 0) + x - x", "Limit(x*y, x, 0)"),
        ("Piecewise((y/y, x>1), (0, True))", "y/y"),
    ],
)
def test_only_free_symbols_are_replaced(text, result):
    assert replaced(parse(text).written, {x: sp.Integer(3)}) == parse(result).written


def test_the_sign_of_a_huge_integer_needs_no_test_for_primes(monkeypatch):
    monkeypatch.setitem(sp.Integer._prop_handler, "prime", lambda _: pytest.fail("asked if it is prime"))
    for k in range(50):
        assert not sp.Integer(10**300 + k).is_negative and sp.Integer(10**301 + k).is_nonnegative
