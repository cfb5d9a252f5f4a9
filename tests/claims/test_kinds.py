"""Kinds of claim on which a simplification, or a search at simple points alone, gives a wrong verdict."""

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import symgm
from symgm.claims.decide import decide
from symgm.formula.read import parse_scalar_claim

HARMONIC = "Sum(1/k, (k, 1, oo))"
POWER = "Integral(x^a, (x, 0, 1))"
TAIL = "Sum(binomial(n, k)*p^k*(1-p)^(n-k), (k, m, n)) <= exp(-{}*(m-n*p)^2/n)"
TAIL_RANGE = "m, n integer, n>=1, 0<p<1, n*p<=m<=n"
BELOW_PI = "3.14159265358979323846264338327950288419716939937510582097494459230781640628620899862"
CASES = {
    "refuted": [
        (f"{HARMONIC} - {HARMONIC} = 0", ""),
        (f"{HARMONIC}/{HARMONIC} = 1", ""),
        (f"{HARMONIC}^0 = 1", ""),
        (r"0 \cdot \int_0^1 \frac{dx}{x} = 0", ""),
        (f"{POWER} - {POWER} = 0", "a>-2"),
        ("E[X] - E[Y] = 0", "X ~ HalfCauchy(1), Y ~ HalfCauchy(1)"),
        ("cos(x) + cos(sqrt(2)*x) < 1.99999999", "x>1"),
        ("sin(x) + sin(sqrt(2)*x) + sin(sqrt(3)*x) < 2.9999", ""),
        ("sin(n) < 0.999999999999", "n integer"),
        ("Limit(cos(x)^(2*n), n, oo) = 0", "1<x<4"),
        ("a = 0", "a*x=0"),
        ("x = 0", "sin(x)=0"),
        ("E[X/Y] = 0", "X ~ N(0, 1), Y ~ Exponential(1)"),
        ("E[X] = 0", "X ~ N(0, tau), tau ~ InverseGamma(k, 1), k>0"),
        ("x = y", "a*x=a*y"),
        ("a^2 + b^2 > 0", "a*x^2+b*x+c=0"),
        ("x <= 1", "x*(x-1)*(13*x-14)=0"),
        (TAIL.format("2.1"), TAIL_RANGE),
        ("Sum(1/sqrt(k), (k, 1, n)) > 2*sqrt(n) - 1.46", "n>=1"),
        ("Sum(1/(k*log(k)), (k, 2, n)) < 4", "n>=2"),
        ("Sum(sin(k*x)/k, (k, 1, oo)) = (pi - x)/2", "0<x<=2*pi"),
        ("Limit(1/(1 + n*(exp(x) - 3)^2), n, oo) = 0", ""),
        ("sqrt(x + y) <= sqrt(x) + sqrt(y) - 1e-30", "x>0, y>0"),
        ("E[X^2] - E[X]^2 = 1/((a-1)^2*(a-2))", "X ~ InverseGamma(a, 1), a>1"),
        ("E[X] >= 0", "X ~ Normal(m, 1)"),
        ("E[X] >= 0", "X ~ Uniform(a, b), a real"),
        ("E[Abs(X*Y)] = E[X*Abs(Y)]", "Y ~ N(0, 1), X ~ N(0, 1)"),
        ("Product(x+k, (k, 0, n)) = rf(x, n)", "n>=0"),
    ],
    "undecided": [
        ("E[sqrt(t-1)^2] = 1", "t ~ Exponential(2)"),
        (r"\mathbb{E}[e^{\ln(t-1)}] = a-1", "t ~ Poisson(a)"),
        ("Integral(sqrt(x^2-1)^2, (x, -2, 2)) = 4/3", ""),
        ("Sum(binomial(3, k)/(k-500), (k, 0, oo)) < 0", ""),
        ("Sum(binomial(3, k)/(k+1), (k, -oo, oo)) = 15/4", ""),
        (f"james_stein_risk(5, 3, {BELOW_PI} - pi) = 2.0", ""),
        ("x = 0", "sin(x)=x/2"),
    ],
    "proved": [
        (f"{POWER} - {POWER} = 0", "a>0"),
        ("E[X] - E[Y] = 0", "X ~ Gamma(a, b), Y ~ Gamma(a, b)"),
        ("E[sqrt(t-1)^2] = 1", "t ~ Uniform(1, 3)"),
        ("Integral(sqrt(r^2-x^2)^2, (x, -r, r)) = 4*r^3/3", "r>0"),
        ("Sum(binomial(n, k)/(k+1), (k, 0, oo)) = (2^(n+1)-1)/(n+1)", "n integer, n>=0"),
        ("E[exp(t*X)] = exp(m*t + s^2*t^2/2)", "X ~ Normal(m, s)"),
        (r"\operatorname{Var}(X) = \sigma^2", r"X \sim \mathcal{N}(\mu, \sigma^2)"),
        ("E[X^2] = 1 + A", "X ~ N(theta, 1), theta ~ N(0, A)"),
        ("Integral(t^2, (t, 0, x))/Integral(t, (t, 0, x)) = 2*x/3", ""),
        ("E[X/sqrt(Y)] = 0", "X ~ N(0, 1), Y ~ ChiSquared(2)"),
        ("E[X^2] = a^2/3", "X ~ Uniform(-a, a)"),
        ("E[tau] > 0", "a >= 1, tau ~ Uniform(a-1, a+1)"),
    ],
    "unrefuted": [("cos(x) + cos(sqrt(2)*x) < 2", "x>1"), (TAIL.format("2"), TAIL_RANGE)],
    "confirmed": [
        ("x = y", "a*x=a*y, a>0"),
        ("x = 1", "x*(x-1)/sin(x)=0"),
        ("y = 1", "(y-1)*(x^2+1)=0"),
        (r"\prod_{k=1}^n (k+1) / \prod_{k=1}^n k = n+1", "n>=1"),
        (r"\prod_{k=1}^n k \prod_{j=1}^n j = (n!)^2", "n>=1"),
        (r"\prod_{k=2}^n \left(1-\frac{1}{k^2}\right) = \frac{n+1}{2n}", "n>=2"),
        (r"\frac{7\pi}{2} \prod_{k=1}^\infty \left(1-\frac{49}{4k^2}\right) = -1", ""),
        ("Product(1+1/k, (k, 1, oo)) = oo", ""),
    ],
}


@pytest.mark.parametrize(
    ("outcome", "claim", "where"), [(key, *case) for key in CASES for case in CASES[key]]
)
def test_the_verdict(outcome, claim, where):
    assert decide(parse_scalar_claim(claim, where)).verdict == outcome


def test_the_end_of_a_product_must_be_clear():
    with pytest.raises(symgm.InputError, match="take in this factor"):
        symgm.parse(r"\prod_{k=1}^n (2k) / n!")


@pytest.mark.parametrize(
    "text",
    [
        "Product(k*Sum(j, (j, 1, n)), (k, 1, n))",
        f"x + {HARMONIC} - {HARMONIC}",
        "x*Product(k + x, (k, 1, n))^2",
    ],
)
def test_what_is_written_reads_back(text):
    expr = symgm.parse(text).expr
    assert symgm.parse(symgm.to_text(expr)).expr == symgm.parse(symgm.to_latex(expr)).expr == expr


@pytest.mark.parametrize(
    ("where", "message"), [("X ~ Normal(0, -1)", "needs sigma > 0"), ("X ~ Normal(0, s^2)", "variance")]
)
def test_a_doubtful_normal_law_is_refused(where, message):
    with pytest.raises(symgm.InputError, match=message):
        decide(parse_scalar_claim("1 = 1", where))


def test_a_long_number_is_echoed_as_it_was_typed():
    verdict = decide(parse_scalar_claim("x < 1 - 1e-300", "0<x<1e-40"))
    assert (verdict.read, verdict.where) == ("x < (1 - 1e-300)", "0 < x, x < 1e-40")


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(-999, 999), st.integers(-90, 90)), min_size=1, max_size=3))
def test_an_echoed_number_reads_back(terms):
    number = sum(digits * sp.Integer(10) ** power for digits, power in terms)
    chain = parse_scalar_claim(f"({number})*x + y^({number}) + ({number})^y < {number}")
    assert parse_scalar_claim(symgm.to_text(chain)).sides == chain.sides
