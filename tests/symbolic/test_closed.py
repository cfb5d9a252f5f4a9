"""Closed forms against reference values, against textbook formulas, and against their definitions."""

import csv
import json
import re
from pathlib import Path

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm.budget import work_done
from symgm.formula.conditions import Conditions
from symgm.formula.read import parse
from symgm.formula.symbols import symbol
from symgm.formula.write.plain import to_text
from symgm.heuristics.cross_checks import agree
from symgm.heuristics.sample_points import sample_points
from symgm.laws.resolve import resolve
from symgm.numeric.enclose import compare
from symgm.numeric.evaluate import evaluate
from symgm.symbolic.calculus import with_closed_forms
from symgm.symbolic.closed import closed_form
from symgm.symbolic.rules import strategy as search
from symgm.symbolic.rules.cases import as_piecewise, cases
from symgm.symbolic.rules.problem import Rule, is_closed

SOURCE = Path(__file__).parents[2] / "symgm"
DATA = Path(__file__).parents[1] / "data"
BARE = re.compile(r"(Density|Mass)\((.*), (\(t, .*\))\)")
REFERENCES = [law for law in json.loads((DATA / "laws.json").read_text()) if BARE.fullmatch(law["law"])]
with (DATA / "integrals.tsv").open() as file:
    OTHER_LAWS = list(csv.DictReader(file, delimiter="\t"))


def read(text, where=""):
    formula = parse(text, where)
    return formula.expr, formula.where


def closed(text, where="", **options):
    found = closed_form(*read(text, where), **options)
    return found and found.expr


def expectation(law, g):
    kind, f, limits = BARE.fullmatch(law["law"]).groups()
    return f"{'Integral' if kind == 'Density' else 'Sum'}({g}*{f}, {limits})"


def is_value(expr, at, value, digits=40):
    point = {symbol(name): sp.Rational(x) for name, x in at.items()}
    gap = sp.Abs(expr / parse(value).expr - 1, evaluate=False)
    return compare(gap + 1, 1 + sp.Rational(1, 10**digits), point, digits + 3).sign < 0


@pytest.mark.parametrize("law", REFERENCES, ids=lambda law: law["name"])
def test_reference_values(law):
    for key, g in (("mean", "t"), ("oracle_risk", "t/(1+t)")):
        expr = closed(expectation(law, g), law["where"], sympy=False)
        if key == "oracle_risk" and not law["has_closed_form"]:
            assert expr is None
            continue
        assert is_closed(expr)
        read_back = parse(to_text(expr)).expr
        assert all(is_value(read_back, row["at"], row[key]) for row in law["points"])


@pytest.mark.parametrize("law", [x for x in REFERENCES if x["has_closed_form"]], ids=lambda law: law["name"])
def test_numbers_in_place_of_parameters(law):
    for row in law["points"]:
        text = expectation(law, "t/(1+t)")
        for name, value in row["at"].items():
            text = re.sub(rf"\b{name}\b", f"({value})", text)
        assert is_value(closed(text, sympy=False), {}, row["oracle_risk"])


@pytest.mark.parametrize("law", OTHER_LAWS, ids=lambda law: law["name"])
def test_other_laws(law):
    """The rules alone, checked at a point beyond those that closed_form uses."""
    node, where = read("{kind}(t/(1+t)*({f}), (t, {low}, {high}))".format(**law), law["where"])
    if law["closed"] == "no":
        assert closed_form(node, where, sympy=False) is None
        return
    expr = as_piecewise(cases(node, where))
    assert is_closed(expr)
    assert compare(node, expr, sample_points(where, node.free_symbols, 5)[-1], 15).sign == 0


@pytest.mark.parametrize(
    ("text", "where", "expected"),
    [
        ("Integral(x^2*exp(-(x-m)^2/(2*s^2))/sqrt(2*pi*s^2), (x,-oo,oo))", "s>0", "m^2+s^2"),
        ("Integral(Abs(x)^p*exp(-x^2/2), (x,-oo,oo))", "p>0", "2^(p/2+1/2)*gamma(p/2+1/2)"),
        ("Integral(exp(-x^2/2)*cosh(m*x), (x,-oo,oo))", "", "sqrt(2*pi)*exp(m^2/2)"),
        ("Integral(x^2/cosh(x)^2, (x,-oo,oo))", "", "pi^2/6"),
        ("Integral(1/(1+x^4), (x,0,oo))", "", "sqrt(2)*pi/4"),
        ("Integral(1/(sqrt(x)*(1+x)), (x,0,1))", "", "pi/2"),
        ("Integral(exp(-x*t)/t^n, (t,1,oo))", "x>0, n>0", "expint(n,x)"),
        ("Integral(t^(k-1)*exp(-t), (t,a,b))", "0<a<b, k>0", "lowergamma(k,b)-lowergamma(k,a)"),
        ("Integral(t^(a-1)*(1+t)^(b-a-1)*exp(-z*t), (t,0,oo))", "a>0, z>0", "gamma(a)*hyperu(a,b,z)"),
        ("Integral(t^(k-1)*exp(-t^2-t), (t,0,oo))", "k>0", None),
        ("Integral(2*exp(-t^2)*t^2/(1+t)^2, (t,0,oo))", "", "2-sqrt(pi)"),
        ("Integral(log(t)*k*s^k/t^(k+1), (t,s,oo))", "k>0, s>0", "log(s)+1/k"),
        ("Integral(log(1+t)*exp(-t), (t,0,oo))", "", "exp(1)*expint(1,1)"),
        ("Integral(t*exp(-log(t)^2/2)/t, (t,0,oo))", "", "sqrt(2*pi)*exp(1/2)"),
        ("Integral(exp(-u)*exp(l*(exp(-u)-1)), (u,0,oo))", "l>0", "(1-exp(-l))/l"),
        ("Integral((exp(-u)-exp(-b*u))/u, (u,0,oo))", "b>0", "log(b)"),
        ("Integral(exp(-u-sqrt(1+2*u)), (u,0,oo))", "", None),
        ("Integral(Integral(x*y, (y,0,x)), (x,0,1))", "", "1/8"),
        ("Integral(t*exp(-t), (t,0,t))", "t>0", "1+(-t-1)*exp(-t)"),
        ("Integral(exp(-a*x), (x,0,1))", "", "Piecewise((1,a=0), ((1-exp(-a))/a,True))"),
        ("Integral(Max(x-c,0)*exp(-x), (x,0,oo))", "", "Piecewise((exp(-c),c>0), (1-c,True))"),
        ("Integral(x^a, (x,0,1))", "", "Piecewise((1/(a+1),a>-1), (oo,True))"),
        (
            "Integral(s^k*t^(-k)*exp(-s/t)/gamma(k), (t,0,oo))",
            "k>0, s>0",
            "Piecewise((s/(k-1),k>1), (oo,True))",
        ),
        ("Integral(t/(s^2+t^2), (t,0,oo))", "s>0", "oo"),
        ("Integral(-1/t, (t,0,1))", "", "-oo"),
        ("Sum(1/k, (k,1,oo))", "", "oo"),
        ("Sum(x^k, (k,0,oo))", "x>0", "Piecewise((1/(1-x),x<1), (oo,True))"),
        ("Sum(x^k, (k,0,n))", "n>=0", "Piecewise((n+1,x=1), ((x^(n+1)-1)/(x-1),True))"),
        ("Sum(k, (k,1,n))", "", "n*(n+1)/2"),
        ("Sum(k^2, (k,1,n))", "n>0", "n*(n+1)*(2*n+1)/6"),
        ("Sum(1/(k*(k+1)), (k,1,n))", "n>0", "n/(n+1)"),
        ("Sum((-1)^k/(2*k+1), (k,0,oo))", "", "pi/4"),
        ("Sum(k^(-s), (k,1,oo))", "s>1", "zeta(s)"),
        ("Sum(x^(2*k)/factorial(2*k), (k,0,oo))", "x>0", "cosh(x)"),
        ("Sum(exp(-l)*l^k/factorial(k)*(k-l)^4, (k,0,oo))", "l>0", "l*(3*l+1)"),
        ("Sum(Abs(k-n), (k,0,2*n))", "n>0, n integer", "n*(n+1)"),
        ("Sum(Sum(j, (j,1,k)), (k,1,n))", "n>0", "n*(n+1)*(n+2)/6"),
    ],
)
def test_textbook_forms(text, where, expected):
    expr = closed(text, where, sympy=False)
    assert expr == parse(expected).expr if expected else is_closed(expr)


@pytest.mark.parametrize(
    "text",
    [
        "Integral(x/(1+x^2), (x,-oo,oo))",
        "Integral(1/x, (x,-1,1))",
        "Integral(1/(x-2)^3, (x,1,3))",
        "Sum((-1)^k, (k,0,oo))",
        "Integral(t^(10^12)*exp(-3*t), (t,0,oo))",
        "Sum(binomial(10^6,t)/3^t, (t,0,10^6))",
    ],
)
def test_no_value_is_given_for_what_has_none_or_is_too_large(text):
    assert closed(text) is None


def test_special_values_of_a_parameter_evaluate():
    expr = closed("Sum(binomial(t+r-1,t)*p^r*(1-p)^t/(1+t), (t,0,oo))", "r>0, 0<p<=1")
    assert is_value(expr, {"r": 1, "p": "1/2"}, "log(2)")
    assert is_value(expr, {"r": 3, "p": 1}, "1")


def test_a_long_decimal_as_a_shape():
    expr = closed("Integral(t^0.999999999*exp(-t/18), (t,0,oo))")
    assert is_value(expr, {}, "gamma(1.999999999)*18^1.999999999")


def test_sympy_comes_last_and_can_be_left_out():
    node, where = read("Integral(sin(x)*cos(x), (x,0,pi/2))")
    assert closed_form(node, where, sympy=False) is None
    found = closed_form(node, where)
    assert (found.expr, [step.name for step in found.steps]) == (sp.S.Half, ["SymPy's integrator"])
    assert not found.is_by_rules
    assert with_closed_forms(node, where) == node


def test_no_proof_or_limit_can_reach_sympys_integrator():
    for path in [*(SOURCE / "symbolic").rglob("*.py"), *(SOURCE / "claims").rglob("*.py")]:
        assert not re.search(r"import.*\bclosed_form\b", path.read_text(encoding="utf-8")), path


@pytest.mark.parametrize(
    "text",
    ["Integral(exp(-(t+a+b+c)^60), (t,0,oo))", "Integral((exp(-t)-exp(-a*t))^40*(1+t+b)^30/t, (t,0,oo))"],
)
def test_an_expansion_that_would_not_end_is_refused(text):
    assert closed(text, "a>0, b>0, c>0", sympy=False) is None


def test_the_work_does_not_depend_on_what_is_cached():
    def work():
        before = work_done()
        cases(*read("Integral(t^2*exp(-t/w)/(3+t)^2, (t,0,oo))", "w>0"))
        return work_done() - before

    assert work() == work() > 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Limit(Piecewise((0, k < 2), (Max(x*(Limit(y, y, oo) - Limit(y, y, oo))*k, x), True)), k, x)", "0"),
        ("diff(Product(Piecewise(((x - x)/(x - x), x >= a), (1/x, True)), (a, 2, 3)), x, 2)", "6.0000"),
        ("Sum(Piecewise((k, Piecewise((k, k != 1)) < 2), (x, True)), (k, 0, oo))", None),
        ("Sum(Piecewise((2^-k, Sum(Piecewise((k, k != j)), (j, 2, 3)) >= 0), (0, True)), (k, 0, oo))", None),
    ],
)
def test_a_part_without_a_value_causes_no_fault(text, expected):
    formula = resolve(parse(text))
    assert closed_form(formula.written, formula.where, sympy=False) is None
    if expected:
        assert evaluate(formula.written, {symbol("x"): sp.S.One}, 5).text == expected


@pytest.mark.parametrize("wrong", ["s*(1+10^-12)", "Piecewise((s, s=floor(s)), (2*s, True))", "oo"])
def test_a_wrong_rule_is_caught(monkeypatch, wrong):
    monkeypatch.setattr(search, "INTEGRAL_RULES", (Rule("wrong", lambda _: parse(wrong).expr),))
    assert closed("Integral(exp(-t/s), (t,0,oo))", "s>0", sympy=False) is None


@pytest.mark.parametrize("name", ["poisson", "inverse_gamma", "pareto", "triangular", "weibull_half"])
def test_each_step_holds(name):
    law = next(law for law in REFERENCES if law["name"] == name)
    node, where = read(expectation(law, "t/(1+t)"), law["where"])
    steps = closed_form(node, where).steps
    assert len(steps) > 1
    assert all(agree(step.left, step.right, where, count=1, digits=15) for step in steps)


shapes = st.fractions("1/3", 4, max_denominator=3).map(sp.Rational)


@settings(max_examples=15)
@given(shapes, shapes, shapes, shapes, st.sampled_from(["gamma", "inverse", "beta", "prime", "root"]))
def test_whole_families_close(a, b, s, c, family):
    t = symbol("t")
    f, high = {
        "gamma": (sp.exp(-t / s), sp.oo),
        "inverse": (sp.exp(-s / t) / t ** (a + b), sp.oo),
        "beta": ((s - t) ** (b - 1), s),
        "prime": ((s + t) ** (-a - b), sp.oo),
        "root": (sp.exp(-s * t**2), sp.oo),
    }[family]
    node = sp.Integral(t ** (a - 1) * f * c * t / (1 + c * t), (t, 0, high))
    assert compare(node, as_piecewise(cases(node, Conditions())), {}, 15).sign == 0


def test_two_special_values_at_once():
    expr = closed("Integral(x^a, (x,1,b))", "b>0")
    assert is_value(expr + 1, {"a": -1, "b": 1}, "1")
