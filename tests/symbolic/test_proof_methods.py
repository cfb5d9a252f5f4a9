"""Each method proves what it should, its steps are true on their own, and nothing false is proved."""

import json
import math

import pytest
import sympy as sp
from false_inequalities import false_inequality, is_proved
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm.budget import MILLION
from symgm.claims.decide import decide
from symgm.claims.general.means import argument_by_means
from symgm.cli import run
from symgm.errors import InputError, Unreachable
from symgm.formula.general.meaning.interpret import interpret
from symgm.formula.general.read import parse_claim
from symgm.formula.read import parse, parse_scalar_claim
from symgm.formula.symbols import symbols
from symgm.numeric.models.intervals import IntervalProgram
from symgm.symbolic.prove.tactics import THOROUGH

KL = "p*log(p/q) + (1-p)*log((1-p)/(1-q))"


@pytest.mark.parametrize(
    ("claim", "where"),
    [
        ("asin(x) < x/y", "0<x<1, y>=0, y^2=1-x^2"),
        ("log(x)/(x-1) <= 1/sqrt(x)", "x>0, x!=1"),
        ("cos(x) + x*sin(x) > 0", "x^2<2"),
        ("sin(x) + sin(y) + sin(x+y) < 2.7", "0<=x<=7, 0<=y<=7"),
        ("exp(-x^2-y^2)*cos(3*x*y) + x^2 + y^2 > 0.5", ""),
        ("x^4*y^2 + x^2*y^4 + 1 >= 3*x^2*y^2", ""),
        (f"{KL} >= (p-q)^2/(2*Max(p,q))", "0<p<1, 0<q<1"),
        ("a*log(a/c) + b*log(b/d) >= (a+b)*log((a+b)/(c+d))", "a>0, b>0, c>0, d>0"),
        ("(a-b)/(log(a)-log(b)) < (a+b)/2", "a>0, b>0"),
        ("gamma(x+s) <= x^s*gamma(x)", "x>0, 0<s<1"),
        ("factorial(n) < sqrt(2*pi*n)*(n/e)^n*exp(1/(12*n))", "n integer, n>=1"),
        ("factorial(n) >= 2^(n-1)", "n integer, n>=1"),
        ("besseli(v+1,x)/besseli(v,x) > x/(v+1+sqrt(x^2+(v+1)^2))", "v>=0, x>0"),
        ("Product(1-1/(2*k), (k, 1, n)) <= 1/sqrt(3*n+1)", "n integer, n>=1"),
        ("harmonic(n, 1/2) > 2*sqrt(n) - 3/2", "n integer, n>=1"),
    ],
)
def test_what_is_proved(claim, where):
    assert is_proved(claim, where)


@pytest.mark.parametrize(
    ("claim", "where"),
    [
        ("x > 0", "x^2=1e-40"),  # the other root
        ("sqrt(y) > 1", "y=-x^2"),  # which is real at x = 0
        ("binomial(n, k) > 0", "n integer, k integer, n>=1, 1<=k, k<=n+1"),  # where 1/Γ is 0
        ("Sum(1/k^2, (k, 1, n)) < 2 - 1/n", "n integer, n>=1"),  # the first case
        ("Sum(1/k, (k, 1, n)) <= 100", "n integer, n>=1"),
        ("Piecewise((x, (x+9<0) | (log(x)<0)), (1, True)) > 0", ""),  # a test that has no value
        ("x*exp(y) + y^2 > 0", "0<=x<=1, 0<=y<=1"),  # a corner
        ("log(x) + 1e-9/(1e-9-x) < x", "x>0"),  # a pole beside the end
        ("exp(x*y) > 1", "x>0, y>=0"),  # a slope that is 0 all the way
    ],
)
def test_what_is_false_is_not_proved(claim, where):
    assert not is_proved(claim, where, MILLION // 2)


@pytest.mark.parametrize(
    ("claim", "where"),
    [
        ("(z-1)^2 > 0", "gamma(z)*gamma(3-z) > 0"),
        ("(z-1)^2*Piecewise((1, gamma(z)*gamma(3-z)>1/2), (2, True)) > 0", "0<z<3"),
        ("x^2 > 0", "besseli(0,x) + besseli(2,x) > 0"),
        ("x > 0", "besseli(1/2,x) < 1"),
        ("besselj(0,x) + besselj(2,x) <= 0", "x>=0, x<=0"),
        ("sign(x^2)*Piecewise((1, besseli(0,x) + besseli(2,x) > 0), (0, True)) = 1", "x>=0"),
        ("(a+b)^2 > 0", "beta(a,b) < 1"),
        ("x^2 > 0", "Piecewise((1, x^3+x=0 | 1/x<0), (2, True)) < 3"),
    ],
)
def test_a_pole_that_the_formulas_lack_loses_no_point(claim, where):
    assert not is_proved(claim, where, MILLION // 2)


@pytest.mark.parametrize(("claim", "where"), [("y + sqrt(x^2*y) >= 0", ""), ("y + sqrt(x*y) >= 0", "x=z^2")])
def test_the_root_of_a_product_is_real_where_one_factor_is_zero(claim, where):
    assert not is_proved(claim, where, MILLION // 2)


def test_a_step_states_the_domain_that_it_inherits():
    for step in decide(parse_scalar_claim("x*log(x) - x*log(y) >= x - y", ""), explain=True).proof:
        assert decide(parse_scalar_claim(step.claim, step.where)).verdict == "proved"


@pytest.mark.parametrize("seed", range(24))
def test_a_miss_by_a_hair_is_not_proved(seed):
    claim, where, _ = false_inequality(seed)
    assert not is_proved(claim, where, MILLION // 3)


@pytest.mark.parametrize(
    ("claim", "where"),
    [
        ("log(1-p+p*exp(t)) - p*t <= t^2/8", "0<=p<=1"),
        ("gamma(x+1)/gamma(x+s) < (x+1)^(1-s)", "x>0, 0<s<1"),
        ("Sum(1/k^2, (k, 1, n)) <= 2 - 1/n", "n>=1"),
    ],
)
def test_each_step_reads_back_and_holds(claim, where):
    first, *later = decide(parse_scalar_claim(claim, where), explain=True).proof
    assert later
    for step in later:
        assert any(f"step {step.step})" in other.reason for other in (first, *later))
        assert decide(parse_scalar_claim(step.claim, step.where)).verdict == "proved"


@pytest.mark.parametrize(
    ("claim", "where", "is_true"),
    [
        ("E[exp(X)] >= exp(E[X])", "", True),
        ("P[Abs(X-E[X]) >= c] <= Var[X]/c^2", "c>0", True),
        ("Var[X] <= E[Abs(X)]", "X random", False),
        ("E[exp(X)] > exp(E[X])", "", False),
        ("P[X >= c] <= E[X]/c", "c>0, X>=-1e-9", False),
        ("E[X*Y] >= E[X]*E[Y]", "X>0, Y>0", False),
        ("E[X^3] >= E[X]^3", "E[X]>0", False),
        ("E[X*E[Y]] >= E[X]", "X>0, Y>0, m integer", False),
    ],
)
def test_means_are_compared_by_an_inequality_at_each_outcome(claim, where, is_true):
    explicit = interpret(parse_claim(claim, where)).explicit
    assert bool(argument_by_means(explicit, THOROUGH._replace(work=MILLION // 2))) == is_true


def test_a_proof_is_in_each_format(capsys):
    def output(format):
        assert run(["check", "x_a/(1+x_a) <= log(1+x_a)", "--where=x_a>-1", f"--format={format}"]) == 0
        return capsys.readouterr().out

    [step] = json.loads(output("json"))["claims"][0]["proof"]
    assert (step["step"], step["where"]) == (1, "x_a > -1")
    assert "log(x_a + 1) >= x_a/(x_a + 1)" in step["reason"]
    assert step["reason"] in output("text")
    assert rf"\item {step['latex']}" in output("latex")
    assert "_" not in "".join(step["latex"].split("$")[::2])


formulas = st.recursive(
    st.sampled_from(["x", "y", "1", "1/3", "pi"]),
    lambda inner: (
        st.builds("({}){}({})".format, inner, st.sampled_from("+-*/"), inner)
        | st.builds("({})^({})".format, inner, st.sampled_from(["2", "3", "-2", "1/2", "-1/3", "y"]))
        | st.builds("{}({})".format, st.sampled_from(["exp", "log", "Abs", "tan", "atan", "erfc"]), inner)
        | st.builds("Max({}, {})".format, inner, inner)
    ),
    max_leaves=5,
)
spans = st.lists(
    st.sampled_from([-math.inf, -3.0, -0.5, 0.0, 0.25, 1.0, 2.0, math.inf]),
    min_size=2,
    max_size=2,
    unique=True,
)


@settings(max_examples=150)
@given(formulas, spans.map(sorted), spans.map(sorted))
def test_an_interval_holds_each_value(text, first, second):
    try:
        expr = parse(text).expr
        [(low, high)] = IntervalProgram([expr], symbols("x y"))([tuple(first), tuple(second)])
    except (InputError, Unreachable):
        return
    function = sp.lambdify(symbols("x y"), expr, [{"Max": max, "Abs": abs}, "math"])
    for x in (value for value in (-3.0, -1.0, 0.0, 0.25, 0.7, 2.0) if first[0] <= value <= first[1]):
        for y in (value for value in (-3.0, -0.5, 0.0, 1.0, 1.5, 4.0) if second[0] <= value <= second[1]):
            try:
                value = function(x, y)
            except (ArithmeticError, ValueError, TypeError):
                continue
            if isinstance(value, float) and abs(value) < 1e9 and not ("Abs" in text and "^" in text):
                assert low - 1e-9 * (1 + abs(value)) <= value <= high + 1e-9 * (1 + abs(value))
