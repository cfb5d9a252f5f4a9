"""symgm derive, as scripts and papers meet it."""

import json
import shutil
import subprocess

import pytest

from symgm import parse
from symgm.cli import run
from symgm.heuristics.cross_checks import agree
from symgm.laws.catalogue import LAWS

STUDENT = ["derive", "InverseGamma(m/2, m*sigma^2/2)", "--over", "0<sigma<=S"]


def output(capsys, *arguments):
    assert run(list(arguments)) == 0
    return capsys.readouterr().out


def test_json_reads_back_and_matches_the_paper(capsys):
    found = json.loads(output(capsys, *STUDENT, "--where", "m>2", "--format", "json"))
    printed = "m*S^2/(m*S^2+m-2)/((m*S^2/2)^(m/2)*exp(m*S^2/2)*uppergamma(1-m/2, m*S^2/2))"
    known = parse(printed, "m>2, S>0")
    for spelling in (found["rho_star"]["text"], f"${found['rho_star']['latex']}$"):
        assert agree(parse(spelling, known.where).expr, known.expr, known.where)
    assert found["rho_star"]["closed"]
    assert [(x["symbol"], x["to"], x["value"]["text"]) for x in found["limits"]] == [
        ("S", "0", "1"),
        ("S", "oo", "1"),
    ]
    for step in found["steps"]:
        assert parse(step["left"]["text"]).expr != parse(step["right"]["text"]).expr


def test_no_closed_form_is_said_and_numbers_are_still_given(capsys):
    found = json.loads(output(capsys, "derive", "LogNormal(0, 1)", "--format", "json", "--digits", "30"))
    assert not found["oracle_risk"]["closed"]
    assert found["oracle_risk"]["value"] == "0.5" + "0" * 29  # since 1/τ has the same law
    assert "No closed form" in found["notes"][0]


def test_an_infinite_mean_is_an_answer(capsys):
    text = output(capsys, "derive", "CauchyMixing(1)")
    assert "mean = oo" in text
    assert "condition (2)" in text


def test_the_worst_case_is_shown(capsys):
    assert "M ≈ 3.47669" in output(capsys, "derive", "Uniform(0, m)", "--over", "0<m<=M", "--digits", "6")


def test_markdown_has_whole_displays(capsys):
    text = output(capsys, "derive", "Poisson(1)", "--psi", "diag(1,4)", "--format", "markdown")
    assert text.count("$$") == 2 * text.count(r"\begin{aligned}") > 0


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_latex_compiles_and_fits_the_page(capsys, tmp_path):
    body = output(capsys, *STUDENT, "--format", "latex")
    body += output(capsys, "derive", "Gamma(2, rate=r_max)", "--psi", "[[2,1],[1,3]]", "--format", "latex")
    document = (
        rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "a.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "a.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Overfull" not in log


def test_the_list_has_every_law(capsys):
    text = output(capsys, "derive", "--list")
    assert all(f"{name}(" in text for name in LAWS)


@pytest.mark.parametrize(
    "arguments", [[], ["Poison(1)"], ["Point(0)"], ["Bounded(1)"], ["Point(1)", "--dim", "0"]]
)
def test_bad_input_prints_no_result(capsys, arguments):
    assert run(["derive", *arguments]) == 2
    out, err = capsys.readouterr()
    assert err and not out


@pytest.mark.parametrize(
    ("law", "mean"),
    [
        ("Gamma(100000, 0.001)", 100),
        ("Power(100000, 0.001)", 100 / 100001),
        ("InverseGamma(100000, 1000)", 1000 / 99999),
        ("Binomial(1000000, 0.001)", 1000),
    ],
)
def test_a_law_with_large_parameters_gets_its_values(capsys, law, mean):
    found = json.loads(output(capsys, "derive", law, "--format", "json"))
    assert float(found["mean"]["value"]) == pytest.approx(mean, rel=1e-9)


def test_only_a_number_that_was_written_too_large_is_bad_input():
    assert run(["derive", "3^1000000"]) == 2
    assert run(["derive", "x^1000000", "--where", "x=3"]) == 3


@pytest.mark.parametrize("place", ["3", "2/3"])
def test_a_huge_power_that_arises_on_the_way_is_not_worked_out(place):
    assert run(["derive", f"series(x^(10^7), x, {place}, 1)"]) == 3


@pytest.mark.parametrize("command", ["check", "derive", "plot"])
def test_a_misspelt_option_is_named(capsys, command):
    assert run([command, "--wher", "x>0", "x"]) == 2
    assert "No such option" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["check", "derive"])
def test_the_short_option_for_help_is_listed(capsys, command):
    assert "-h, --help" in output(capsys, command, "x", "-h")


def test_a_formula_that_begins_with_a_minus_holds_no_options(capsys):
    assert "proved" in output(capsys, "check", "-sinh(x) = sinh(-x)")
    assert "-1.1276" in output(capsys, "table", "-cosh(x)", "--at", "x=0.5")
