"""The public functions with which derivations are written."""

import pytest
import sympy as sp

from symgm import InputError, Undefined, Unreachable, in_closed_form, limit, substitute, sup


def test_answers_come_in_the_callers_symbols_and_use_their_assumptions():
    a, x = sp.symbols("a x", positive=True)
    assert in_closed_form(sp.Integral(sp.exp(-a * x), (x, 0, sp.oo))) == 1 / a
    assert limit(a * sp.Abs(x) / x, x, 0) == a
    assert substitute(a * x, {"x": "a + 1"}) == a * (a + 1)
    assert sup("a*x", (x, 0, a)).free_symbols == {a}


def test_limits_follow_sides_and_laws():
    assert limit("Abs(x)/x", "x", 0, side="-") == -1
    assert limit("E[X/(1+X)]/m", "m", 0, where="X ~ Poisson(m)") == sp.S.Half
    assert limit("x", "x", "E[X]", where="X ~ Poisson(2)") == 2
    with pytest.raises(Undefined, match="two sides"):
        limit("Abs(x)/x", "x", 0)
    with pytest.raises(Unreachable, match="no rule gives"):
        in_closed_form("Integral(x^x, (x, 0, a))", "a > 0")


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (limit, ("x", "2*x", 0), "name of a variable"),
        (limit, ("x", "x", "x + 1"), "does not depend on it"),
        (limit, ("x", "x", "a*oo"), "a real point"),
        (limit, ("x", "x", 0, "", "left"), "the side is"),
        (limit, ("E[X]", "X", 0, "X ~ Poisson(1)"), "is random"),
        (substitute, ("sqrt(x)^2", {"x": -1}), "not real"),
        (substitute, ("x", {"x": "pi"}, "x < 3"), "conditions do not hold"),
        (substitute, ("Integral(x*y, (x, 0, 1))", {"y": "x"}), "binds x"),
        (substitute, ("x", [1]), "by name"),
        (sup, ("x", ("x", 0)), "triple"),
        (in_closed_form, ("x > 0",), "not a relation"),
    ],
)
def test_bad_input(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)
