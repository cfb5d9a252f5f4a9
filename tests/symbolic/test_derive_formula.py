"""`derive` for formulas: against reference values, textbook forms and mpmath's quadrature."""

import csv
import json
from pathlib import Path

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import symgm
from symgm import InputError, Undefined, derive, parse, symbol, to_text
from symgm.cli import run
from symgm.errors import NotComputed
from symgm.heuristics.cross_checks import agree
from symgm.heuristics.quick_values import quickly_agree, quickly_diverges
from symgm.laws.resolve import resolve
from symgm.numeric.evaluate import evaluate
from symgm.symbolic.forms.special_values import in_familiar_functions
from symgm.symbolic.steps import BY_SYMPY
from symgm.symbolic.tidy import size


def rows(name):
    with (Path(__file__).parents[1] / "data" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def printed(found):
    """The result as a user would copy it into another command."""
    return resolve(parse(to_text(found.as_printed().result), found.where)).written


def value_at(expr, **values):
    return evaluate(expr, {symbol(name): sp.Rational(x) for name, x in values.items()}, 32).mpf


@pytest.mark.parametrize("row", rows("closed-forms.tsv"), ids=lambda row: row["formula"][:50])
def test_reference_values(row):
    found = derive(row["formula"], where=row["where"])
    assert found.closed and not found.notes and not found.result.has(sp.hyper, sp.erf, sp.erfc, sp.Piecewise)
    with mpmath.workdps(40):
        value = value_at(printed(found), **dict(pair.split("=") for pair in row["at"].split("; ")))
        assert abs(value / mpmath.mpf(row["value"]) - 1) < 1e-30


@pytest.mark.parametrize("row", rows("textbook-forms.tsv"), ids=lambda row: row["formula"][:50])
def test_results_are_the_textbooks_and_about_as_short(row):
    found = derive(row["formula"], where=row["where"])
    book = resolve(parse(row["textbook"], found.where)).written
    assert found.closed and BY_SYMPY not in [step.name for step in found.steps]
    assert agree(printed(found), book, found.where, 5, 30)
    assert size(printed(found)) <= 1.25 * size(book) + 3
    assert not found.result.has(sp.hyper, sp.Piecewise)


@pytest.mark.parametrize(
    ("formula", "where", "result"),
    [
        ("Var[X]", "X ~ StudentT(nu)", "Piecewise((nu/(nu - 2), nu > 2), (oo, nu > 1))"),
        ("E[X]", "X ~ StudentT(nu)", "Piecewise((0, nu > 1))"),
        ("E[X^2]", "X ~ Cauchy(0, 1)", "oo"),
        ("E[exp(t*X)]", "X ~ StudentT(nu)", "Piecewise((1, t = 0), (oo, True))"),
        ("E[exp(t*X)]", "X ~ Gumbel(0, 1)", "Piecewise((gamma(1 - t), t < 1), (oo, True))"),
        ("E[X] - E[X]", "X ~ Pareto(a, 1)", "Piecewise((0, a > 1))"),
        ("1/E[X]", "X ~ Pareto(a, 1)", "Piecewise(((a - 1)/a, a > 1))"),
        ("c*E[X]", "X ~ Levy(1)", "Piecewise((oo, c > 0), (-oo, c < 0))"),
        ("E[1/X]", "X ~ NoncentralChiSquared(4, l)", "Piecewise((1/2, l = 0), ((1 - exp(-l/2))/l, True))"),
        ("argmin((x-m)^2, (x, 0, 1))", "", "Piecewise((0, m <= 0), (1, m >= 1), (m, True))"),
        ("diff(Abs(x), x)", "", "Piecewise((sign(x), x != 0))"),
        ("E[X^n]", "X ~ Normal(0, 1), n = 4", "3"),
    ],
)
def test_no_value_is_claimed_where_there_is_none(formula, where, result):
    assert to_text(derive(formula, where=where).result) == result


@pytest.mark.parametrize(
    ("formula", "where"),
    [
        ("E[X]", "X ~ Cauchy(m, s)"),
        ("Var[X]", "X ~ Cauchy(0, 1)"),
        ("E[X/Y]", "X ~ Normal(0, 1), Y ~ Normal(0, 1)"),
        ("Integral(1/x, (x, -1, 1))", ""),
        ("log(-1)", ""),
    ],
)
def test_what_has_no_value_is_refused(formula, where):
    with pytest.raises(Undefined):
        derive(formula, where=where)


@pytest.mark.parametrize(
    "formula",
    ["findroot(x^2 - a, (x, -9, 9))", "findroot(x*(x - a), (x, 0, 9))", "argmax(x^3 - a*x, (x, -9, 9))"],
)
def test_a_root_or_a_peak_that_is_not_the_only_one_is_left(formula):
    assert not derive(formula, where="0 < a < 1").closed


def test_the_reduced_form_keeps_only_what_has_no_closed_form():
    found = derive("-E[log(pdf(Poisson(l), X))]", where="X ~ Poisson(l)")
    [series] = found.result.atoms(sp.Sum)
    assert not found.closed and not series.has(sp.log(symbol("l")))
    masses = [mpmath.exp(-3) * 3**k / mpmath.factorial(k) for k in range(60)]
    assert abs(value_at(found.result, l=3) + sum(p * mpmath.log(p) for p in masses)) < 1e-13


def test_a_faulty_shortening_is_dropped_and_a_faulty_result_refused(monkeypatch):
    monkeypatch.setattr("symgm.derivation.shortest", lambda value, where: value + 1)
    assert derive("E[X^2]", where="X ~ Uniform(0, m)").result == symbol("m") ** 2 / 3
    monkeypatch.setattr("symgm.derivation.at_equalities", lambda x: x._replace(value=2 * x.value))
    with pytest.raises(NotComputed, match="disagrees with the definition at m = "):
        derive("E[X^2]", where="X ~ Uniform(0, m)")


@pytest.mark.parametrize(
    ("text", "where"),
    [
        *(
            (f"hyper([{a}], [{c}], {z})", "z > 0")
            for a in ("-3/2", "1/2", "5/2", 2)
            for c in ("1/2", "7/2")
            for z in ("z", "-z")
        ),
        ("hyper([-1/2], [2], -z)", "z > 0"),
        ("hyper([a], [a+2], -z)", "z > 0, a > 0"),
        ("hyper([a], [2*a], z)", "z > 0, a > 0"),
        ("hyper([], [c], -z)", "z > 0, c > 0"),
        ("hyper([a, 1-b], [a+2], z)", "0 < z < 1, a > 0, b > 0"),
        ("hyper([1, a+b], [a+1], z)", "0 < z < 1, a > 0, b > 0"),
        ("hyperu(3, b, z)", "z > 0"),
        ("hyperu(a, 2*a, z)", "z > 0, a > 0"),
        ("expint(5/2, z)", "z > 0"),
        ("besselk(3/2, z) + besseli(1/2, z)", "z > 0"),
        ("betainc(3/2, 5/2, z, 1) + betainc_regularized(a, 3, 0, z)", "0 < z < 1, a > 0"),
        *((f"cdf(StudentT({df}), z)", "") for df in (1, 2, 5, 6)),
    ],
)
def test_special_values_equal_the_functions(text, where):
    formula = resolve(parse(text, where))
    found = in_familiar_functions(formula.expr, formula.where)
    assert found != formula.expr and not found.has(sp.hyper)
    assert agree(found, formula.written, formula.where, 4, 30)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 3), *[st.integers(-3, 3)] * 3)
def test_gaussian_means_of_phi_against_quadrature(n, a, b, mean):
    found = derive(f"E[X^{n}*Phi({a}*X + {b})]", where=f"X ~ Normal({mean}, s)")

    def integrand(x):
        return x**n * mpmath.ncdf(a * x + b) * mpmath.npdf(x, mean, 1.5)

    assert found.closed
    assert (
        abs(value_at(found.result + 1000, s="3/2") - 1000 - mpmath.quad(integrand, range(-21, 22, 2))) < 1e-9
    )


def test_the_quick_comparison_confirms_only_what_is_true():
    gaussian, pole, power = (
        parse(f"Integral({text})").written
        for text in ("exp(-x^2), (x, -oo, oo)", "1/x, (x, -1, 1)", "x^a, (x, 1, oo)")
    )
    assert quickly_agree(gaussian, sp.sqrt(sp.pi), {}, 15)
    assert not quickly_agree(gaussian, sp.sqrt(sp.pi) + sp.Rational(1, 10**13), {}, 15)
    assert not quickly_agree(pole, sp.S.Zero, {}, 15)
    growing = [quickly_diverges(power, sp.oo, {symbol("a"): sp.Rational(a)}) for a in ("-1", "-11/10")]
    assert growing == [True, False]


def test_sympy_and_latex_input_and_the_callers_symbols():
    x, s = sp.Symbol("x"), sp.Symbol("s", positive=True)
    found = derive(sp.Integral(x * sp.exp(-x / s), (x, 0, sp.oo)))
    assert found.result == s**2 and found.steps[-1].right == s**2
    assert derive(r"\int_0^\infty x e^{-x/s} dx", where="s > 0").result == symbol("s") ** 2
    assert abs(derive("E[Abs(X)]", where="X ~ N(0, 1)").value(20) - mpmath.sqrt(2 / mpmath.pi)) < 1e-15
    with pytest.raises(InputError, match="depends on s"):
        found.value()


def test_laws_are_told_from_formulas():
    assert (
        derive("Point(1)/2 + Point(3)/2").mean == derive(symgm.Poisson(2)).mean == derive(law="Point(2)").mean
    )
    assert derive("beta(2, 3)").result == sp.Rational(1, 12) and "Beta(a, b)" in derive("beta(2, 3)").notes[0]
    for source, hint in [("Poison(1)", "Poisson"), ("gamma(2, s)", "Gamma"), ("qnorm(0.9)", "quantile")]:
        with pytest.raises(InputError, match=hint):
            derive(source)
    with pytest.raises(InputError, match="contradict"):
        derive("x", where="x > 1, x < 0")


def test_the_command_gives_json_whose_formulas_read_back(capsys):
    assert (
        run(["derive", "-E[log(X)]", "--where", "X ~ Exponential(1)", "--format", "json", "--digits", "25"])
        == 0
    )
    report = json.loads(capsys.readouterr().out)
    assert report["result"] == {"text": "EulerGamma", "latex": symgm.to_latex(sp.EulerGamma), "closed": True}
    assert (report["value"], report["certified"]) == ("0.5772156649015328606065121", True)
    for step in report["steps"]:
        claim = f"{step['left']['text']} = {step['right']['text']}"
        assert symgm.check(claim, report["where"]).verdict in ("proved", "confirmed")


def test_the_command_gives_a_value_without_a_closed_form(capsys):
    assert run(["derive", "Integral(x^x, (x, 0, 1))", "--format", "json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert not report["result"]["closed"] and report["notes"]
    assert report["value"] == mpmath.nstr(mpmath.quad(lambda x: x**x, [0, 1]), 10)


@pytest.mark.parametrize(("format", "part"), [("text", "sqrt(2/pi)"), ("latex", r"\Phi"), ("markdown", "$$")])
def test_the_command_shows_the_conditions_of_the_law(capsys, format, part):
    assert run(["derive", "E[Abs(X)]", "--where", "X ~ Normal(m, s)", "--format", format]) == 0
    out = capsys.readouterr().out
    assert part in out and "s > 0" in out


@pytest.mark.parametrize(
    ("arguments", "status"), [(["E[X]", "--where", "X ~ Cauchy(0, 1)"], 3), (["E[X]"], 2), (["--wher"], 2)]
)
def test_the_command_prints_no_result_if_there_is_none(capsys, arguments, status):
    assert run(["derive", *arguments]) == status
    out, err = capsys.readouterr()
    assert err and not out


@pytest.mark.parametrize(
    ("formula", "where"),
    [
        ("E[1/(X - a)^2]", "X ~ Uniform(2, 3)"),
        ("Integral(1/cos(x)^2, (x, 0, a/10))", ""),
        ("Integral(tan(x), (x, 0, a/1000))", ""),
        ("Sum(1/((k - a)*(k - a + 1)), (k, 100, oo))", ""),
        ("sup(acot(x - a), (x, 0, 1))", ""),
        ("Integral(t*acot(t - a), (t, 20, 21))", ""),
        ("Integral(Abs(sin(t)), (t, 0, a))", "a > 0"),
        ("Integral(cos(t)*sqrt(sin(t)^2), (t, 0, a/100))", ""),
        ("P[sin(X) > 0]", "X ~ Uniform(0, a)"),
        ("diff(Integral(atan(tan(t - a)), (t, 0, 1)), a)", ""),
        ("diff(Sum(cos(a*k)/k^2, (k, 1, oo)), a)", "a = 0"),
        ("diff(Integral(a^3*exp(-a^2*t)*tanh(t), (t, 0, oo)), a)", "a = 0"),
        ("E[atan(1/(X - a))]", "X ~ Uniform(0, 1), a > 0"),
    ],
)
def test_no_one_formula_is_given_across_a_pole_or_a_jump_that_a_parameter_moves(formula, where):
    assert not derive(formula, where=where).closed


def test_a_jump_is_not_integrated_by_parts():
    assert symgm.check("E[atan(1/(X - a))] < 0", "X ~ Uniform(0, 1), a > 0").verdict == "refuted"


def test_an_improper_integral_is_not_differentiated_under_its_sign():
    formula = "diff(Integral(a^3*exp(-a^2*x)/(1 + exp(-x^3)), (x, 0, oo)), a)"  # the integral is a + O(a³)
    result = resolve(parse(to_text(derive(formula).result))).written
    assert float(evaluate(result, {symbol("a"): sp.S.Zero}, 10).text) == 1


def test_a_proper_integral_is_differentiated_by_the_rule_of_leibniz():
    assert to_text(derive("diff(Integral(exp(sin(t)), (t, 0, x)), x)").result) == "exp(sin(x))"
    assert derive("diff(Sum(sin(k*x)/k, (k, 1, oo)), x)").result.has(sp.sin)


def test_a_divergent_mean_does_not_choose_a_case():
    assert not derive("Piecewise((1, E[X] > c), (0, True))", where="X ~ InverseGamma(a, b)").closed


def test_a_tail_that_takes_over_far_out_is_not_estimated_away():
    with pytest.raises(NotComputed, match="converge"):
        derive("shrinkage_risk(1 + exp(s/4 - 150), s, 3, 3)").value()


def test_a_periodic_event_counts_in_every_period():
    found = derive("P[sin(X) > 0]", where="X ~ Exponential(1/10)").value(35)
    with mpmath.workdps(40):
        assert abs(found - 1 / (1 + mpmath.exp(-10 * mpmath.pi))) < 1e-34


def test_an_identity_is_not_confirmed_from_the_points_that_are_within_reach():
    # Where a jump lies in the range, the derivative is π − 1.
    assert symgm.check("diff(Integral(atan(tan(t - a)), (t, 0, 1)), a) = -1").verdict == "undecided"


def test_digits_that_rest_on_the_integrator_of_sympy_are_not_certified(capsys):
    assert run(["derive", "Integral(sin(x)^3*cos(x)^2, (x, 0, 1))", "--format", "json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert any(BY_SYMPY in step["name"] for step in report["steps"]) and not report["certified"]
