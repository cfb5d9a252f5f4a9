"""Verdicts, witnesses and corrections."""

import csv
from fractions import Fraction
from pathlib import Path

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import symgm
from symgm.claims import decide as deciding
from symgm.claims import relation as link
from symgm.claims.verdict import Verdict
from symgm.errors import InputError
from symgm.formula.read import parse_scalar_claim

DATA = Path(__file__).parent.parent / "data"
CORPUS = [
    row
    for name in ("claims.tsv", "claims-referees.tsv")
    for row in csv.DictReader(
        (DATA / name).read_text("utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE
    )
]
SAMPLE = CORPUS[:22] + CORPUS[22::9]  # benchmarks/claims.py runs them all
UPHELD = ("proved", "confirmed", "unrefuted")


def decide(claim, where="", digits=None):
    return deciding.decide(parse_scalar_claim(claim, where), digits)


@pytest.mark.parametrize("row", SAMPLE, ids=lambda row: row["claim"][:60])
def test_the_corpus(row):
    assert decide(row["claim"], row["where"]).verdict in (UPHELD if row["truth"] == "true" else ["refuted"])


def test_an_infinite_mean_is_not_a_formula_without_a_value():
    assert decide("E[exp(t*X^2)] = 1/sqrt(1-2*t)", "X ~ Normal(0,1), t<1").verdict not in UPHELD


@pytest.mark.parametrize("part", range(4))
def test_the_prover_alone_proves_no_false_claim(monkeypatch, part):
    """The search would overrule most unsound proofs, and so hide them."""

    def prove(claim, *_):
        return Verdict("", "proved" if claim.is_provable() else "undecided")

    monkeypatch.setattr(deciding, "judge", prove)
    assert decide("x^2 >= 0").verdict == "proved"
    false = [row for row in CORPUS if row["truth"] == "false"][part::4]
    assert [row for row in false if decide(row["claim"], row["where"]).verdict == "proved"] == []


@pytest.mark.parametrize(
    ("claim", "where", "witness"),
    [
        ("sqrt(x^2) = x", "", {"x": "-1"}),
        ("exp(x) > 1 + x", "", {"x": "0"}),
        ("x*log(x) > -1/e", "", {"x": "exp(-1)"}),
        ("sin(x) < 1", "0<x<3", {"x": "pi/2"}),
        ("exp(x) != 3", "", {"x": "log(3)"}),
        ("2^n >= n^2", "n>0, n integer", {"n": "3"}),
        ("Piecewise((1, Eq(n, 137)), (0, Ne(n, 137))) = 0", "n integer", {"n": "137"}),
        ("log(log(log(x))) < 2", "x>20", {"x": "1e10000"}),
        ("y > x", "y=x^2, x>=1", {"x": "1", "y": "1"}),
    ],
)
def test_witnesses_are_simple_and_exact(claim, where, witness):
    assert decide(claim, where).witness == witness


@pytest.mark.parametrize(
    ("claim", "where"),
    [
        ("1 > 2*exp(-1e6*(x^3-x-3.7)^2)", ""),  # a spike between all points
        ("(x^3-x-1)^2 > 1e-30", ""),
        ("x*(x-1e-9) >= 0", ""),
        ("100*(y-x^2)^2 + (1.7-x)^2 > 1e-4", ""),  # a curved valley
        ("x^2+y^2+z^2+u^2+v^2 >= 1.16*(x*y+y*z+z*u+u*v)", ""),
        ("x < 1.0986", "exp(x)<3"),  # an edge that is no bound
        ("a+b+c >= 3.001", "a*b*c=1, a>0, b>0, c>0"),
        ("Max(gamma(x), 0.8857) = gamma(x)", "x>0"),  # beyond a kink
        ("uppergamma(a, Abs(x-5000)) = uppergamma(a, 5000-x)", "a>0, a integer, x>0"),
        ("gamma(x+1) = x*gamma(x)*(1+1e-70)", "x>0"),
        ("x+y+z < 1.732", "x^2+y^2+z^2<=1"),  # on a curved edge
        ("atan(x) + atan(y) = atan((x+y)/(1-x*y))", "0<x<1, 0<y<1.001"),  # in a corner
        ("1.001*exp(-1e6*((x-pi)^2+(y-e)^2)) < 1", ""),
    ],
)
def test_a_hidden_counterexample_is_found_and_mpmath_agrees(claim, where):
    chain, verdict = parse_scalar_claim(claim, where), decide(claim, where)
    point = {symgm.symbol(name): sp.Rational(text) for name, text in verdict.witness.items()}
    left, right = (side.subs(point).evalf(120) for side in chain.sides)
    assert all(need.subs(point) for need in chain.where.relations)
    assert {
        "=": abs(left / (right or 1) - 1) > 1e-100,
        "<": left >= right,
        ">": left <= right,
        ">=": left < right,
    }[chain.operators[0]]


@pytest.mark.parametrize(
    ("claim", "where", "outcome"),
    [
        ("tanh(1000) = 1", "", "refuted"),
        ("erf(1000) = 1", "", "refuted"),
        ("tanh(100000) < 1", "", "proved"),
        ("x + exp(-1e5-x^2) = x", "", "refuted"),
        ("Sum(1/k, (k, 1, oo)) = oo", "", "confirmed"),
        ("Sum(1/k, (k, 1, oo)) < 100", "", "refuted"),
        ("Sum((-1)^k, (k, 0, oo)) = 1/2", "", "refuted"),
        ("Integral(1/x^2, (x, -1, 1)) = -2", "", "refuted"),
        ("Integral(x^(-s), (x, 1, oo)) = 1/(s-1)", "", "confirmed"),  # wherever it converges
        ("Sum(binomial(n, k), (k, 0, n)) >= 1", "", "confirmed"),  # not for n = −1
        ("exp(-Integral(x^(-s), (x, 1, oo))) = exp(-1/(s-1))", "", "confirmed"),
        ("Limit(x^a, x, oo) = oo", "", "refuted"),
        ("diff(Integral(exp(-t^2), (t, 0, x)), x) = exp(-x^2)", "", "proved"),
        ("log(x^2) = 2*log(x)", "", "proved"),
        ("log(1+x) < x", "x != 0", "proved"),
        ("x < floor(x) + 1", "", "proved"),
        ("1/gamma(x)^2 > 0", "x>-1/2", "proved"),
        ("Limit(x^n, n, oo) = 0", "0<x<=1", "refuted"),
        ("Integral(log(1+x)/(1+x^2), (x, 0, 1)) = pi*log(2)/8 + 1e-200", "", "refuted"),
        ("Sum(exp(-k^2/100), (k, -oo, oo)) = 10*sqrt(pi)", "", "refuted"),  # in the 429th digit
        ("lowergamma(a, x) = gamma(a)", "0<a<1, x>20000", "refuted"),
        ("n^2 != 2*m^2 + 1", "n integer, m integer, m>2", "refuted"),
        ("floor(log(1000)/log(10)) = 3", "", "proved"),
        ("x > 0", "x^2=2", "refuted"),
        ("Limit(sin(a*x)/sin(x), x, pi) = a", "a integer", "refuted"),
        ("x*y <= 0.4999", "x^2+y^2=1", "refuted"),
        ("erf(40) = 0.9999", "", "confirmed"),  # truncated
        ("log(x*y) = log(x) + log(y)", "x*y>0", "undecided"),
        ("(x^3-x-1)^2 > 0", "", "undecided"),  # false, but at a point without a name
        ("log(-1) = 0", "", "undecided"),
        ("x = 1", "x>1, x<0", "undecided"),
    ],
)
def test_hard_cases(claim, where, outcome):
    verdict = decide(claim, where)
    assert verdict.verdict == outcome or (outcome, verdict.verdict) == ("confirmed", "proved")
    assert verdict.reason or verdict.verdict == "proved"


@pytest.mark.parametrize(
    ("claim", "where", "correction"),
    [
        ("t/(1+t) = 1 + 1/(1+t)", "t>0", "t/(t + 1) = 1 - 1/(t + 1)"),
        ("gamma(x+1) = x*gamma(x)/2", "x>0", "gamma(x + 1) = x*gamma(x)"),
        (
            "Integral(exp(-x^2/2), (x, -oo, oo)) = 1",
            "",
            "Integral(exp(-x^2/2), (x, -oo, oo)) = sqrt(2)*sqrt(pi)",
        ),
        ("log(1+x) > x", "x>0", "log(x + 1) < x"),
        ("x^2 > 0", "", "x^2 >= 0"),
        ("E[X^2] = 2*Var[X]", "X ~ N(0, s^2)", "E[X^2] = Var[X]"),
        ("P[X > t] = 2*cdf(Normal(0, 1), -t)", "X ~ N(0, 1)", "P[X > t] = cdf(Normal(0, 1), -t)"),
        ("x^2 = 2*x", "x>0", None),  # a factor fits at the witness, but nowhere else
    ],
)
def test_corrections(claim, where, correction):
    assert decide(claim, where).correction == correction


def test_a_chain_names_its_first_broken_link():
    verdict = decide("0 < x < x^2 < 1", "x>0")
    assert verdict.reason.startswith("link 2, x < x^2: at x = ")


def test_confirmed_says_where_and_is_repeatable():
    claim = ("hyper([a], [b], x) = exp(x)*hyper([b-a], [b], -x)", "b>0")
    verdict = decide(*claim)
    assert verdict.verdict == "confirmed"
    assert verdict == decide(*claim)
    assert {point["x"].startswith("-") for point in verdict.points} == {True, False}


@pytest.mark.parametrize(
    ("claim", "where", "verdict"),
    [
        ("x > 1", "exp(x) = 3", "proved"),
        ("x > 1.1", "exp(x) = 3", "refuted"),
        ("x > 1", "cos(x) = 1/2", "undecided"),  # π/3 and 5π/3 are tried, but −π/3 is a solution too
        ("x > 1", "x^4 = 2", "refuted"),
        ("x < 0", "x^3 = -2", "proved"),
        ("x < 1", "sin(x) = 1/2", "refuted"),
        ("x = y", "sin(x) = sin(y)", "refuted"),
        ("x*y >= 0", "sqrt(x) = y", "unrefuted"),  # y = −1 would give x = 1, which is no solution
        ("x*y > 0", "sqrt(x) = y", "refuted"),
        ("x = 1", "(x-1)*z^(-y) = 0", "undecided"),  # z = 0 is a solution too, if y < 0
        ("x = 5", "(x-5)*(x-sqrt(x)) = 0", "refuted"),
    ],
)
def test_an_equation_among_the_conditions_gains_and_loses_no_solution(claim, where, verdict):
    found = decide(claim, where).verdict
    assert found == verdict or (found, verdict) == ("proved", "unrefuted")


def test_numbers_overrule_a_proof(monkeypatch):
    monkeypatch.setattr(link, "find_proof", lambda *_: True)
    assert decide("Abs(x) = x").verdict == "refuted"


def test_the_time_limit_ends_in_undecided(monkeypatch):
    monkeypatch.setattr(deciding, "SECONDS", 0.01)
    monkeypatch.setattr(link, "find_proof", lambda *_: all(iter(lambda: True, False)))
    verdict = decide("sin(x)^2 = 1 - cos(x)^2")
    assert (verdict.verdict, verdict.reason) == ("undecided", "the time limit of 0.01 s was reached")


@pytest.mark.parametrize(
    ("claim", "match", "units", "correction"),
    [
        ("2/3 = 0.67", "rounded", None, None),
        ("-2/3 = -0.66", "truncated", None, None),
        ("-2/3 = -0.68", "off", "1", "-0.67"),
        ("2/3 = -0.67", "off", "134", "0.67"),
        ("1/8 = 0.12", "rounded", None, None),
        ("0.13 = 1/8", "rounded", None, None),
        ("1/8 - exp(-300) = 0.13", "off", "1", "0.12"),
        ("sin(1)^2 + cos(1)^2 = 0.99", "off", "1", "1.00"),
        ("1/3 = 0.330", "off", "3", "0.333"),
        ("-1/150 = 0.00", "truncated", None, None),
        ("exp(10) = 2.20e4", "rounded", None, None),
        ("exp(10) = 2.200e4", "off", "3", "2.203e+4"),
        ("Integral(sin(x^3), (x, -1, 1)) = 0.000", "rounded", None, None),
        ("pi = 3.14159 = 3.14", "rounded", None, None),
        ("sin(x)^2 + cos(x)^2 = 1.0", "rounded", None, None),
    ],
)
def test_printed_numbers(claim, match, units, correction):
    verdict = decide(claim)
    assert (verdict.match, verdict.units, verdict.correction) == (match, units, correction)
    assert verdict.verdict == ("refuted" if match == "off" else "confirmed")


@settings(max_examples=150)
@given(st.fractions(-20, 20, max_denominator=400), st.integers(1, 3), st.integers(-2, 2))
def test_a_print_is_judged_as_exact_arithmetic_judges_it(value, places, slip):
    units = value * 10**places
    printed = round(units) + slip
    expected = (
        "rounded"
        if abs(units - printed) <= Fraction(1, 2)
        else "truncated"
        if int(units) == printed
        else "off"
    )
    assert decide(f"{value} = {printed / 10**places:.{places}f}").match == expected


def test_a_value_to_fifty_digits():
    with mpmath.workdps(70):
        assert decide("erf(1) = 0.8427", digits=50).value == mpmath.nstr(mpmath.erf(1), 50, strip_zeros=False)


def test_a_decimal_in_an_inequality_is_exact():
    assert decide("2/3 >= 0.67").verdict == "refuted"


def test_the_python_function_takes_sympy_relations():
    t = sp.Symbol("t", positive=True)
    assert symgm.check(sp.Lt(sp.log(1 + t), t)).verdict == "proved"


def test_a_whole_symbol_is_not_taken_for_a_second_variable_of_a_derivative():
    with pytest.raises(InputError, match="order of a derivative"):
        decide("diff(x^n, x, n) = factorial(n)", "n integer, n>0")
