"""symgm check, with and without a table."""

import json

import pytest

from symgm.cli import run


def claims(capsys, *arguments):
    status = run(["check", *arguments, "--format", "json"])
    return status, json.loads(capsys.readouterr().out)["claims"]


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "printed.csv").write_text(text, encoding="utf-8")
        return "--table", str(tmp_path / "printed.csv")

    return write


@pytest.mark.parametrize(
    ("claim", "status", "verdict"),
    [("-sinh(x)^2 <= 0", 0, "proved"), ("x^2 > x", 1, "refuted"), ("log(-1) = 0", 3, "undecided")],
)
def test_exit_statuses(capsys, claim, status, verdict):
    found, [fields] = claims(capsys, claim)
    assert (found, fields["verdict"]) == (status, verdict)


@pytest.mark.parametrize("claim", ["x + 1", "x = (", "E[tau] = 1", "__import__('os') = 1"])
def test_bad_input(capsys, claim):
    assert run(["check", claim]) == 2
    assert capsys.readouterr().err.startswith("symgm: ")


def test_each_where_counts(capsys):
    status, [fields] = claims(capsys, "x*y > 0", "--where", "x > 0", "--where", "y > 0")
    assert (status, fields["verdict"]) == (0, "proved")


def test_short_help(capsys):
    assert run(["check", "-h"]) == 0
    assert "Examples:" in capsys.readouterr().out


def test_each_cell_is_judged_by_its_own_digits(capsys, table):
    rows = "x,value\n1,2.7\n1,2.70\n2,7.38\n10,2.20E+4\n1/2,+1.65\n3,20\n0,1/1\n"
    status, found = claims(capsys, "value = exp(x)", *table(rows))
    assert status == 1
    assert [row.get("match") for row in found] == ["rounded", "off", "truncated", *["rounded"] * 3, None]
    assert {key: found[1][key] for key in ("row", "line", "printed", "units", "correction")} == {
        "row": 2,
        "line": 3,
        "printed": "2.70",
        "units": "2",
        "correction": "2.72",
    }


def test_rows_outside_the_conditions_or_the_domain(capsys, table):
    _, found = claims(capsys, "y = log(x)", "--where", "x<5", *table("x,y\n-1,0.0\n9,2.2\n2,0.69\n"))
    assert [row["verdict"] for row in found] == ["undecided", "skipped", "confirmed"]


def test_conditions_give_what_the_columns_do_not(capsys, table):
    where = ("--where", "p=2, tau ~ Poisson(lambda)")
    status, [row] = claims(capsys, "r = p*E[1/(1+tau)]/e", *where, *table("λ;e;r\n1;0,5;2,528\n"))
    assert (status, row["match"]) == (0, "rounded")  # 4(1 − exp(−1))


def test_a_latex_claim_may_use_the_word_that_heads_a_column(capsys, table):
    _, [row] = claims(capsys, r"risk = \frac{x}{1+x}", *table("x,risk\n2,0.666\n"))
    assert row["match"] == "truncated"


def test_cells_are_exact_in_an_inequality(capsys, table):
    _, found = claims(capsys, "low <= sqrt(n) < high", *table("n,low,high\n2,1.41,1.42\n3,1.7,1.73\n4,2,2\n"))
    assert [row["verdict"] for row in found] == ["proved", "refuted", "refuted"]


@pytest.mark.parametrize(
    ("rows", "message"), [("x,y\n1,n/a\n", ":2: row 1: "), ("x\n1\n", "no column is called y")]
)
def test_a_bad_table_is_named(capsys, table, rows, message):
    assert run(["check", "y = x", *table(rows)]) == 2
    assert message in capsys.readouterr().err
