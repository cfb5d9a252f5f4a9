"""A claim means what was written, whatever SymPy would have made of it."""

import pytest
import sympy as sp

import symgm
from symgm import InputError
from symgm.claims import decide as deciding
from symgm.claims import relation as link
from symgm.claims.decide import decide
from symgm.claims.verdict import UPHELD
from symgm.formula.read import parse_scalar_claim
from symgm.laws import expectation as expect

DIE = "DiscreteUniform(1, 6)"
BOX_COX = "Piecewise((log(x), a=0), ((x^a-1)/a, True))"

TRUE = [
    ("Limit(Sum(1/(n+k), (k, 1, n)), n, oo) = log(2)", "n integer"),
    ("E[1/(1+X)] = log((1+b)/(1+a))/(b-a)", "X ~ Uniform(a, b)"),
    ("E[(X+Y)^2/Y - X^2/Y] = 1", "X ~ Normal(0, 1), Y ~ Exponential(1)"),
    (r"\Pr(\min(X, Y) = X) = b/(a+b)", "X ~ Exponential(a), Y ~ Exponential(b)"),
    (r"\sum_{i=1}^n\sum_{j=i+1}^{n-1} 1 = (n-1)(n-2)/2", "n positive integer"),
    (r"\lim_{n\to\infty} \cos(2\pi n) = 1", ""),
    ("diff(Integral(Abs(t-x)/(t-x), (t, 0, 1)), x) = -2", "0<x<1"),
    ("sup(k^2/2^k, (k, 1, oo)) = 9/8", "k integer"),
    # A bound variable is nobody else's.
    ("E[Sum(j*X, (j, 1, 4))] = 10*j", "X ~ Point(j)"),
    ("E[Integral(s*X, (s, 0, 2))] = 2*s^2", "X ~ Point(s^2)"),
    ("E[X*Limit(X+s, s, 0)] = s^2", "X ~ Point(s), s>0"),
    ("Integral(E[Min(X, a)], (a, 0, 2)) = 5/6", "X ~ Uniform(0, 1), 0<a<1"),
    ("Sum(E[Abs(X+k)], (k, -2, 0)) = 5/2", "X ~ Uniform(0, 1), k>0"),
    ("Integral(Limit(atan(n*x), n, oo), (x, -1, 3)) = pi", "x>0"),
    ("Integral(E[X], (X, 0, 2)) = 2", "X ~ Poisson(3)"),
    # One outside E[…] runs over the law's parameter.
    ("sup(E[X*(1-X)], (p, 0, 1)) + p = p", "X ~ Bernoulli(p)"),
    ("Integral(E[X], (p, 0, 1)) = 3/2", "X ~ Binomial(n=3, p=p)"),
    ("Limit(E[X^2], n, oo) = 6", "X ~ Binomial(n, 2/n)"),
    # Indicators stay under what binds them.
    ("Sum(k*Sum(Piecewise((1, j<=k), (0, True)), (j, 1, 4)), (k, 1, 4)) = 30", "j<=1"),
    (r"\int_0^1 y^2 \int_0^1 \mathbf{1}\{x<y\}\,dx\,dy = 1/4", ""),
    (r"\Pr(A + B = 8) = 5/36", f"A ~ {DIE}, B ~ {DIE}"),
    (r"\int_0^\infty \Pr(X>t)\,dt = 2", "X ~ Exponential(2), 0<t<1"),
    # A derivative inside E[…] holds the random variable fixed.
    ("E[diff(-log(s)-X/s, s)] = 0", "X ~ Scaled(Exponential(1), s)"),
    ("E[diff(X^3, X)] = 3*p", "X ~ Bernoulli(p)"),
    ("E[diff((X-E[X])^2, X)] = 0", "X ~ Poisson(m)"),
    ("diff(E[X^2], s) = 4*s", "X ~ Exponential(s), s=1"),
    # At a special point it is the limit of the difference quotient.
    ("diff(Piecewise((x^2*sin(1/x)+x, x!=0), (0, True)), x) = 1", "x=0"),
    ("diff(Piecewise((sin(x)/x, x!=0), (1, True)), x, 2) = -1/3", "x=0"),
    (f"diff({BOX_COX}, a) = log(x)^2/2", "x>1, a=0"),
    (f"diff({BOX_COX}, a) > 0", "x>1, a real"),
    ("diff(sign(x)*(1-exp(-Abs(x))), x) = exp(-Abs(x))", "x real"),
    ("diff(Integral(sin(t)/t, (t, 0, x)), x) = 1", "x=0"),
    # No domain is lost.
    ("Abs(sin(acsc(x))) <= 1", ""),
    ("Piecewise((sqrt(x)^2, x<5), (0, True)) >= 0", ""),
    ("x >= 0", "sqrt(x)^2 < 1"),
    ("acot(1-x) = pi/2", "x=1"),
    ("hyperu(a, 1, x) > 0", "a>0, x>=0"),
    ("sqrt(X^2+(Y-2)^2) <= 2", "sqrt(X^2+(Y-1)^2) <= 1"),
    # A supremum keeps its open ends and its whole numbers.
    (r"\sup_{0 \le x<3} \lfloor x \rfloor = 2", ""),
    (r"\inf_{x>0} \operatorname{sgn} x = 1", ""),
    (r"\sup_{x>0} \Pr(X \ge x) = 1/3", "X ~ Bernoulli(1/3)"),
    (r"\max_{1\le m\le 2} m(3-m) = 2", "m integer"),
    ("argmax(m*(7-2*m), (m, 0, 5)) = 2", "m integer"),
    (r"\lim_{n\to\infty} (H_n - \ln n) = \gamma", ""),
    (r"H_n - \ln n > \gamma", "n positive integer"),
]

FALSE = [
    # Breakpoints stay apart, however near they are.
    ("Piecewise((1, x<pi), (0, True)) = Piecewise((1, x<pi+10^-200), (0, True))", ""),
    ("Piecewise((1, x<=pi), (0, True)) = Piecewise((1, x<pi+10^-60), (0, True))", ""),
    ("Piecewise((1, x<=1), (0, True)) = Piecewise((1, x<exp(10^-300)), (0, True))", ""),
    # Laws keep their whole ranges.
    ("E[Abs(X)] = (a+b)/2", "X ~ Uniform(a, b)"),
    ("E[X] > 0", "X ~ Truncated(Uniform(-1, 1), a, 1/2), -1<a<1/4"),
    ("E[X] = m", "X ~ N(m, V), V ~ InverseGamma(n/2, n/2), n positive integer"),
    ("E[X] = 1/2", "X ~ Normal(Y, 1/Y), Y ~ Uniform(0, 1)"),
    (r"\Pr(X \le x) = \Pr(X < x)", "X ~ Shifted(Poisson(1), 1/7), x>0"),
    # A single point is enough.
    (r"\sum_{1\le k\le x} 1 = x", "x>1"),
    ("Integral(sin(a)^2*exp(-sin(a)^2*x), (x, 0, oo)) = 1", "a>0"),
    ("ceiling(log(x)) = floor(log(x)) + 1", "x>1"),
    ("Limit(acot(a*x), x, oo) = 0", ""),
    ("Limit(1/hyper([a], [1], x), x, oo) = 0", "a>=0"),
    ("Sum(x^k, (k, 0, oo)) > 1", "0<=x<1"),
    ("sup(Limit(x^n, n, oo), (x, 0, 1)) = 0", ""),
    ("E[Sum(k*X, (k, 1, 3))] = 14", "X ~ Point(k)"),
    ("Integral(E[Abs(X+a)], (a, -1, 0)) = 0", "X ~ Uniform(0, 1), a>0"),
    ("Integral(Limit(t^n/(1+t^n), n, oo), (t, 0, 2)) = 0", "0<t<1"),
    ("Integral(y*Integral(Piecewise((1, x<y), (0, True)), (x, 0, 1)), (y, 0, 1)) = (1-x^2)/2", "0<x<1"),
    ("diff(Piecewise((sin(x)/x, x!=0), (1, True)), x, 2) = 0", "x=0"),
    ("diff(x^n, x) > 0", "x>=0, n>=2, n integer"),
    ("acot(-x) < 0", "x>=0"),
    # The closed form fails where the sum has a value.
    ("Sum(binomial(20, k)*binomial(30, n-k), (k, 0, n)) > 0", "n positive integer"),
    ("Sum(binomial(n-30, k)*k^2*(-1)^k, (k, 0, n-30)) >= 0", "n>=30, n integer"),
    ("Product(1-k/365, (k, 0, n)) > 0", "n positive integer"),
    ("Integral(cos(m*x)*cos((2*n+17)*x), (x, 0, pi)) = 0", "m, n positive integer"),
    (r"\sup_{x>0} \Pr(X \ge x) = 1", "X ~ Bernoulli(1/2)"),
    (r"\max_{1\le m\le 2} m(3-m) = 9/4", "m integer"),
    (r"\lim_{n\to\infty} (H_n - \ln n) = 2\gamma", ""),
    ("Limit(harmonic(n) - log(n), n, oo) = gamma", ""),
]

WITHOUT_VALUE = [
    ("diff(Max(x, 0), x) = 1/2", "x=0"),
    ("diff(sign(x), x) = 0", "x=0"),
    ("diff(Sum(Abs(k-x), (k, 0, 2)), x) = 0", "x=1"),
    ("Integral(sqrt(x)^2, (x, -1, 1)) = 0", ""),
    ("E[X/X] = 1", "X ~ Poisson(2)"),
    ("Limit(x*log(a), x, 0) = 0", "a=-1"),
    ("E[X^2/Y - 1/Y] = 0", "X ~ Normal(0, 1), Y ~ Exponential(1)"),
    ("E[Piecewise((Y - 1/2, X != 0))] = 0", "X ~ Bernoulli(1/3), Y ~ Uniform(0, 1)"),
    ("Sum(Piecewise((1, log(k) <= 1), (1, True)), (k, 0, 2)) = 3", ""),
    ("Sum(Limit(Piecewise((x*sqrt(k-1), x < 1), (0, True)), x, 0), (k, 0, 2)) = 0", ""),
    ("E[X/N] = p", "X ~ Binomial(N, p), N ~ Poisson(2)"),
]


def verdict(claim, where=""):
    return decide(parse_scalar_claim(claim, where))


@pytest.mark.parametrize(("claim", "where"), TRUE)
def test_a_true_claim_is_upheld(claim, where):
    assert verdict(claim, where).verdict in UPHELD


@pytest.mark.parametrize(("claim", "where"), FALSE)
def test_a_false_claim_is_refuted(claim, where):
    assert verdict(claim, where).verdict == "refuted"


@pytest.mark.parametrize(("claim", "where"), WITHOUT_VALUE)
def test_a_claim_about_no_value_is_not_upheld(claim, where):
    found = verdict(claim, where)
    assert found.verdict == "undecided" or (found.verdict == "refuted" and "has no value" in found.reason)


def test_an_indexed_name_is_not_taken_for_a_constant():
    with pytest.raises(InputError, match="x_i varies with i"):
        verdict("Sum(x_i, (i, 1, n)) = n*x_i")


def test_a_searched_inequality_says_where_it_was_tried():
    found = verdict("cos(x) + cos(sqrt(2)*x) < 2", "x>1")
    assert (found.verdict, found.status) == ("unrefuted", 0)
    assert "x from 1.00 to" in found.reason and found.points


def test_sympys_integrator_proves_nothing():
    assert (
        verdict("Limit(Integral(erfi(t)*exp(t^2), (t, 0, x))/x^2, x, 0) = 1/sqrt(pi)").verdict == "confirmed"
    )


def test_an_estimated_constant_decides_no_limit():
    constant = "Integral(expint(t, 1), (t, 0, 1))"
    assert verdict(f"Limit(sign(x)*atan(x*({constant} - 1)), x, oo) = -pi/2").verdict == "undecided"


@pytest.mark.parametrize("claim", ["sqrt(x^2+1) >= 1", "sqrt(x^2+1) <= 1"])
def test_a_wrong_simplification_gives_no_wrong_verdict(monkeypatch, claim):
    truth = verdict(claim).verdict
    monkeypatch.setattr(link, "simplified", lambda side: 2 - side if side.free_symbols else side)
    assert verdict(claim).verdict in (truth, "undecided")


def test_a_wrong_inner_closed_form_refutes_nothing(monkeypatch):
    monkeypatch.setattr(expect, "with_closed_forms", lambda *_: sp.Integer(7))
    assert verdict("Sum(E[X+k], (k, 1, 2)) = 8", "X ~ Uniform(0, 5)").verdict == "undecided"


def test_a_fault_costs_one_row(monkeypatch, tmp_path):
    def judge_printed(expr, text, *rest):
        return {"1.0": original}[text](expr, text, *rest)

    original = deciding.judge_printed
    monkeypatch.setattr(deciding, "judge_printed", judge_printed)
    (path := tmp_path / "rows.csv").write_text("x,y\n2,4.0\n1,1.0\n", encoding="utf-8")
    first, second = symgm.check_table("y = x^2", path).verdicts
    assert (first.status, second.verdict) == (3, "confirmed") and "a fault in symgm" in first.reason


@pytest.mark.parametrize(
    ("facts", "claim", "outcome"),
    [
        ({"nonzero": True}, lambda x: sp.exp(x) > 1 + x, "proved"),
        ({"real": True}, lambda x: sp.exp(x) > 1 + x, "refuted"),
        ({"even": True}, lambda x: sp.Eq(sp.cos(sp.pi * x, evaluate=False), 1, evaluate=False), "confirmed"),
        ({"odd": True}, lambda x: sp.Eq(sp.cos(sp.pi * x, evaluate=False), 1, evaluate=False), "refuted"),
        ({"noninteger": True}, lambda x: sp.Gt(x, sp.floor(x), evaluate=False), "proved"),
        ({"positive": False}, lambda x: sp.exp(x) <= 1, "proved"),
    ],
)
def test_an_assumption_counts(facts, claim, outcome):
    for kind in (sp.Symbol, sp.Dummy):
        assert symgm.check(claim(kind("x", **facts))).verdict == outcome


@pytest.mark.parametrize(
    "x",
    [
        *(sp.Symbol("x", **{fact: True}) for fact in ("prime", "irrational", "imaginary", "complex")),
        sp.Symbol("x", commutative=False),
        sp.Symbol("x", positive=True) - sp.Symbol("x"),
    ],
)
def test_what_no_condition_can_state_is_refused(x):
    with pytest.raises(InputError):
        symgm.check(sp.Eq(x * x, x, evaluate=False))
