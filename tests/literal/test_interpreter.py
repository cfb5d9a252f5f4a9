"""The interpreter itself, against values derived from the definitions."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

from literal.field import CannotTell, Undefined, mp
from literal.generator import Generator
from literal.interpreter import free_names, read, value

POINT = {"a": Fraction(5), "x": Fraction(0)}
LAWS = {"X": "Point(a)", "U": "Uniform(0, 1)", "D": "DiscreteUniform(1, 6)", "Y": "Uniform(U, U + 1)"}
LAWS |= {"T": "Scaled(Exponential(1), a)", "N": "Poisson(2)", "M": "1/3*Point(a) + 2/3*Binomial(2, 1/2)"}


@pytest.mark.parametrize(
    "text, exact",
    [
        ("Sum(k*Sum(Piecewise((1, j <= k), (0, True)), (j, 1, 3)), (k, 1, 3))", "14"),
        ("Sum(1/x, (k, 1, 0)) + Product(a, (a, 1, a)) + x^0", "121"),
        ("Integral(y*Integral(Piecewise((1, x < y), (0, True)), (x, 0, 1)), (y, 0, 1))", "1/3"),
        ("Integral(Integral(Abs(x - y), (x, 0, 1)), (y, 0, 1))", "1/3"),
        ("Integral(floor(2*x)*x/x, (x, 2, 0))", "-3"),
        ("Integral(Max(x^2, 1/4), (x, 0, 1))", "5/12"),
        ("Integral(Limit(n*x/(1 + Abs(n*x)), n, oo), (x, -1, 2))", "1"),
        ("diff(x*Abs(x), x) + diff(sqrt(x)^2, x) + diff(a^3, a, 2)", "31"),
        ("diff(Piecewise(((x^2 + 3*x)/x, x != 0), (3, True)), x)", "1"),
        ("diff(Integral(Piecewise((t, t < a), (0, True)), (t, 0, 9)), a)", "5"),
        ("Limit(sign(x), x, 0, '-') + Limit(sqrt(x)^2 + 3, x, 0)", "2"),
        ("sup(x - floor(x), (x, 0, 2)) + sup(x*(1 - x)/x*x, (x, 0, 1))", "5/4"),
        ("sup(Piecewise((7, x = 1/3), (x, True)), (x, 0, 1))", "7"),
        ("Integral(sup(x*y, (y, -1, 2)), (x, -1, 1))", "3/2"),
        ("E[Sum(a*X, (a, 1, 3))]", "30"),
        ("Sum(E[a*X], (a, 1, 3))", "14"),
        ("E[diff(X*a, a)] + diff(E[X*a], a)", "15"),
        ("Integral(E[Max(U, a)], (a, 0, 2))", "13/6"),
        ("E[(D - E[D])^2]", "35/12"),
        ("E[Piecewise((1, D < 2*U), (0, True))]", "1/12"),
        ("E[Y] + E[T^2] + E[N^2] + E[M]", "178/3"),
    ],
)
def test_an_exact_value(text, exact):
    assert value(text, POINT, LAWS) == Fraction(exact)


@pytest.mark.parametrize(
    "text, number",
    [
        ("E[Max(T, 5)]", 5 + 5 / mp.e),
        ("E[Abs(N - 1)]", 1 + 2 * mp.exp(-2)),
        ("Integral(1/(1 + Abs(x)), (x, -1, 1))", mp.log(4)),
    ],
)
def test_an_irrational_value(text, number):
    assert abs(value(text, POINT, LAWS).value - number) < 1e-60


@pytest.mark.parametrize(
    "text",
    [
        "x/x",
        "0*sqrt(x - 1)",
        "log(x) - log(x)",
        "Piecewise((1, a < 0))",
        "diff(Max(x, 0), x)",
        "diff(Max(x, 0)^2, x, 2)",
        "Sum(diff(Abs(k - x), x), (k, 0, 2))",
        "Limit(sign(x), x, 0)",
        "Integral(1/x, (x, -1, 1))",
        "Integral(sqrt(x)^2, (x, -1, 1))",
        "E[(D - 2)/(D - 2)]",
        "E[(N - 3)/(N - 3)]",
    ],
)
def test_no_value(text):
    with pytest.raises(Undefined):
        value(text, POINT, LAWS)


@pytest.mark.parametrize(
    "text", ["Integral(Abs(x^2 - 2), (x, 0, 2))", "sign(sqrt(2)*sqrt(2) - 2)", "Sum(k, (k, 3, 0))", "zeta(2)"]
)
def test_what_is_beyond_it_is_not_guessed(text):
    with pytest.raises(CannotTell):
        value(text)


def test_a_law_is_read_where_its_expectation_stands():
    assert free_names(read("E[Sum(a*X, (a, 1, n))]"), LAWS) == {"a", "n"}
    assert free_names(read("Sum(E[a*X], (a, 1, n))"), LAWS) == {"n"}


def test_a_seed_fixes_its_case():
    assert Generator(7).case() == Generator(7).case() != Generator(8).case()


def test_it_shares_no_library_with_the_product_but_mpmath():
    script = "import sys, literal.generator; sys.exit(bool({'symgm', 'sympy', 'flint'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent.parent).returncode == 0
