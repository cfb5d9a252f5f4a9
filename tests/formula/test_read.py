from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from symgm import InputError, parse, symbol, symbols, to_text
from symgm.errors import OutOfTime
from symgm.formula.general.read import parse_claim
from symgm.formula.read import parse_conditions, parse_matrix, parse_number, parse_scalar_claim
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.truth import allows

a, b, x = symbols("a b x")


def arithmetic(children):
    return st.tuples(children, st.sampled_from([" + ", " - ", "*", "/", " - -"]), children).map("".join) | (
        st.tuples(children, st.sampled_from(["", "**2", "**-1"])).map(lambda pair: f"({pair[0]}){pair[1]}")
    )


@given(st.recursive(st.sampled_from(["a", "b", "-x", "a**2", "-b**-2"]), arithmetic))
def test_precedence_is_pythons(text):
    values = {"a": Fraction(7, 3), "b": Fraction(-5, 11), "x": Fraction(13, 2)}
    try:
        expected = eval(text, dict(values))
    except ZeroDivisionError:
        return
    read = parse(text).expr
    assert read.subs({symbol(name): value for name, value in values.items()}) == expected
    assert sp.cancel(parse(to_text(read)).expr - read) == 0


@pytest.mark.parametrize(
    "text",
    [
        "hyper([-1, a], [2], x) + hyperu(a, b, x)",
        "Piecewise((1, 0 < x < 1), (2, x = 3), (x^a, True))",
        "sup(x*exp(-a*x), (x, 0, oo)) + argmax(x, (x, 0, 1))",
        "Limit(sin(x)/x, x, 0) + Limit(1/x, x, 0, '+') + Limit(a, a, -oo)",
        "diff(E[tau^2], x) + diff(x^3, x, 2) + e + rf(a, b)",
        "Sum(Integral(a*x, (x, 0, a)), (a, 1, b))",
        "1 + Sum(1/(k*log(k)^3), (k, 2, oo)) - gamma(10^100)*exp(exp(exp(100)))",
        "1e5000*S + N + E + I + gamma + lambda",
    ],
)
def test_text_reads_back(text):
    assert parse(to_text(parse(text).expr)).expr == parse(text).expr


def test_spellings_of_one_name():
    assert parse("Λ - Lambda + t0 + t_0 - 2*t_{0}").expr == 0
    assert parse("m - M").expr != 0


def test_numbers_are_exact():
    assert parse("0.1 + 1e-30").expr == sp.Rational(10**29 + 1, 10**30)
    assert parse_number(0.1) == parse_number("1/10")
    assert parse_scalar_claim("x = -1.50e-3 < 2").printed == (None, "-1.50e-3", None)


def test_a_long_decimal_exponent():
    assert float(parse("(18/25)^0.999999999999 * 12^0.123456789").expr) == pytest.approx(
        0.72 * 12**0.123456789
    )


def test_a_constant_becomes_a_symbol_only_with_a_range():
    assert parse("e + pi", "0<e<1, 0<x<pi").expr == symbol("e") + sp.pi


def test_the_domain_outlives_simplification():
    formula = parse("sqrt(x)^2 + exp(log(a)) + b/b + Integral(log(-x), (x, -2, -1))")
    assert allows(formula.where, {x: sp.S(0), a: sp.S(1), b: sp.S(1)})
    for wrong in ({x: sp.S(-1)}, {a: sp.S(0)}, {b: sp.S(0)}):
        assert not allows(formula.where, wrong)


def test_assumptions_of_sympy_symbols_become_conditions():
    formula = parse(sp.Symbol("n", positive=True, integer=True) * 0.1)
    assert (to_text(formula.expr), to_text(formula.where)) == ("n/10", "n > 0, n integer")


def test_conditions_are_shared_by_a_list_of_names_and_give_signs():
    where = parse_conditions("a, x > 0, a < b, m, n integer")
    assert to_text(where) == "a > 0, x > 0, a < b, m integer, n integer"
    assert where.assumed(b)[0].is_positive


@pytest.mark.parametrize("text", ["100<a<b<101", "0<=k<=n, k, n integer", "x^2>1000", "a+b=1, a>0, b>0"])
def test_sample_points_meet_their_conditions(text):
    where = parse_conditions(text)
    points = sample_points(where, where.symbols, 4)
    assert len(points) == 4
    assert all(relation.subs(point) for relation in where.relations for point in points)


NESTED = "".join(f"1/({n} - " for n in range(26, 1, -1)) + "pi" + ")" * 25  # costly for SymPy


def test_too_much_work_is_blamed_on_the_formula(monkeypatch):
    monkeypatch.setattr("symgm.formula.read.READING_WORK", 0)
    with pytest.raises(InputError, match="too large to read"):
        parse(NESTED)


def test_too_little_time_is_not_blamed_on_the_formula(monkeypatch):
    monkeypatch.setattr("symgm.formula.read.READING_SECONDS", 0.01)
    with pytest.raises(OutOfTime):
        parse(NESTED)


def test_matrices():
    assert parse_matrix("diag(1, 4)") == parse_matrix("[[1,0],[0,4]]") == sp.diag(1, 4)
    with pytest.raises(InputError, match="square"):
        parse_matrix("[[1,2],[3]]")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("9^9^9^9", "at most 100,000 digits"),
        ("exp(10^12*log(3))", "at most 100,000 digits"),
        ("1e999999999999", "at most 100,000 digits"),
        pytest.param("(" * 20_000 + "x" + ")" * 20_000, "nest", id="brackets"),
        pytest.param("*".join(["9^99999"] * 3000), "too large to read", id="long numbers"),
        ("2x", "missing before “x”, at character 2"),
        ("Gama(3)", "did you mean gamma"),
        ("t(1+t)", r"write t\*"),
        ("(x + 1", "never closed"),
        ("__import__('os')", "unexpected"),
        ("Integral(x, x)", r"\(f, \(x, a, b\)\)"),
        ("(1, 2) + 3", "needs numbers"),
        ("x < 1", "not a relation"),
        ("", "empty"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def test_a_hypergeometric_function_is_read_as_sympy_prints_it():
    assert parse("hyper((a, 1/2), (b,), x)").expr == parse("hyper([a, 1/2], [b], x)").expr
    for text in ("(x,) + 1", "sin(x,)", "(x, y,)"):
        with pytest.raises(InputError):
            parse(text)


@pytest.mark.parametrize(
    "where", ["x>=1 or x<-1", r"x\ge1\ or\ x\le-1", "x>1 when x<3", r"x\ge 1 so x\le 3", "x>1 y>2", "a=1 x=2"]
)
def test_words_and_lost_commas_in_conditions_are_not_read_as_products(where):
    with pytest.raises(InputError):
        parse_claim("x^2 >= 1", where)
