import csv
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Context, Decimal
from pathlib import Path
from unittest.mock import Mock

import mpmath
import pytest

from symgm import lambdify, table
from symgm.cli import run
from symgm.errors import OutOfTime
from symgm.numeric.domains import NO_BRANCH
from symgm.tables import chunks

HARD = list(
    csv.DictReader((Path(__file__).parents[1] / "data/values.tsv").read_text().splitlines(), delimiter="\t")
)
STUDENT = {"law": "InverseGamma(m/2, m*sigma^2/2)", "over": "0<sigma<=S"}


def cells(formula, at=None, **options):
    return [row[-1] for row in table(formula, at, **options).rows]


@pytest.mark.parametrize("case", HARD, ids=lambda case: case["at"])
def test_values_that_trip_mpmath(case):
    (text,) = cells(case["formula"], dict(x.split("=") for x in case["at"].split()), digits=50)
    assert Decimal(text) == Context(50).plus(Decimal(case["value"]))


@pytest.mark.parametrize(
    ("formula", "x", "y", "text"),
    [
        ("(x/(2+x))/(1-log(1+x)/x)", 0, 0, "1.00"),
        ("(x^2-y^2)/(x-y)", 3, 3, "6.00"),
        ("sin(x*y)/(x*y)", 0, 0, "1.00"),
        ("(x^y-1)/y", 18, 0, "2.89"),
        ("x*log(x)", 0, 0, "0"),
        ("x/(x+y)", "oo", 1, "1.00"),
        ("log(x*y)-log(x)-log(y)", 2, 3, "0"),
        ("sin(x)^2+cos(x)^2+y", 2, "0.125", "1.12"),
        ("Integral(t^3, (t, -x, x))", 2, 0, "0"),
        ("x^2", "0.35", 0, "0.122"),
        ("exp(-x)", "1e30", 0, "2.48e-434294481903251827651128918917"),
        ("diff(x*Abs(x) + x, x)", 0, 0, "1.00"),
        ("diff(Abs(x - y), x)", 1, 1, f"undefined: {NO_BRANCH}"),
        ("x/y", 0, 0, "undefined: division by zero"),
        ("x*y/(x^2+y^2)", 0, 0, "undefined: division by zero"),
        ("Abs(x)/x", 0, 0, "undefined: division by zero"),
        ("sign(x)*x/x", 0, 0, "undefined: division by zero"),
        ("exp(-1/x)", 0, 0, "undefined: division by zero"),
        ("sqrt(x)^2", -1, 0, "undefined: a power of a negative number is not real here"),
        ("log(x)*y", -1, 0, "undefined: log is not real here"),
        ("Sum(1/k^x, (k, 1, oo))", 1, 0, "undefined: the sum diverges to +oo"),
    ],
)
def test_limits_zeros_ties_and_reasons(formula, x, y, text):
    assert cells(formula, {"x": x, "y": y}, digits=3) == [text]


def test_conditions_hold_on_every_route():
    found = table("exp(x) + n", {"n": "1,1.5", "x": "2:2.2:0.0001"}, where="x < 2.15, n integer")
    assert found.certified == [k < 1500 for k in range(4002)]
    assert found.rows[-1][-1].startswith("undefined: outside the condition")


def test_a_law_gives_its_limit_at_an_empty_range_and_nothing_outside():
    found = cells("rho_star", {"m": "-1,3", "S": "-1,0,1"}, digits=4, **STUDENT)
    assert [text[:9] for text in found] == ["undefined"] * 4 + ["1.000", "1.316"]
    assert cells("sup(rho_star, (S, -1, 1))", {"m": 3}, **STUDENT)[0].startswith("undefined: outside")


def test_rows_keep_their_order_across_blocks(monkeypatch):
    monkeypatch.setattr(chunks, "MOST_ROWS", 1100)
    found = table("a + exp(x)*b", {"a": "1,2", "x": "3:2.9:-0.0001", "b": "-1,7"}, digits=12)
    assert len(found.rows) == 4004
    assert [row[:3] for row in found.rows[2001:2004]] == [
        ("1", "2.9000", "7"),
        ("2", "3.0000", "-1"),
        ("2", "3.0000", "7"),
    ]
    for a, x, b, value in zip(*map(found.__getitem__, found.header), strict=True):
        assert abs(a + mpmath.exp(x) * b - value) < 1e-9


@pytest.mark.parametrize(
    ("formula", "name", "values", "low", "setting", "peaks"),
    [
        ("t0", "c", "1,10", "c", {"law": "Unimodal(c, t0)"}, ["1.04438874760", "1.00699281136"]),
        ("S", "m", "3,20", "0", STUDENT, ["1.46969062167", "1.02775860538"]),
    ],
)
def test_the_papers_maxima_by_arb_and_by_mpmath(formula, name, values, low, setting, peaks):
    found = table(
        [f"{f}(rho_star, ({formula}, {low}, oo))" for f in ("argmax", "sup")],
        {name: values},
        digits=12,
        **setting,
    )
    assert [row[-1] for row in found.rows] == peaks
    rho = lambdify("rho_star", [name, formula], digits=30, **setting)
    assert [mpmath.nstr(rho.by_mpmath(*row[:2]), 12, strip_zeros=False) for row in found.rows] == peaks


def test_the_papers_third_table_by_arb_and_by_mpmath():
    setting = {"law": "0.9*Point(1) + 0.1*Point(t)", "over": "1<=t<=T"}
    found = cells("rho_star", {"T": "1.5,5,50"}, decimals=5, **setting)
    rho = lambdify("rho_star", digits=30, **setting)
    assert (
        found == [f"{float(rho.by_mpmath(T)):.5f}" for T in (1.5, 5, 50)] == ["1.00430", "1.09375", "1.56024"]
    )


def test_one_slow_cell_does_not_take_the_others(monkeypatch):
    monkeypatch.setattr(chunks, "SECONDS", 0.25)
    rows = table(["zeta(-s - 1/2, 1/3)", "same=s"], {"s": "1,1e6"}, digits=3).rows
    assert rows[0] == ("1", mpmath.nstr(mpmath.zeta(-1.5, 1 / 3), 3), "1.00")
    assert rows[1][1].startswith("out of reach: the time limit")
    assert rows[1][2] == "1.00e+6"


def test_a_limit_that_runs_out_of_time_is_not_called_undefined(monkeypatch):
    monkeypatch.setattr("symgm.tables.gaps.limit", Mock(side_effect=OutOfTime("late")))
    with ThreadPoolExecutor(1) as thread:
        assert cells("sin(x)/x", {"x": 0}, executor=thread) == ["out of reach: late"]


def test_executors_give_the_same_table():
    from dask.distributed import Client, LocalCluster, utils

    request = "expint(3, x) + uppergamma(-1/2, x)/gamma(1e9)", {"x": "-1,0.5:4:0.01"}
    with ThreadPoolExecutor(3) as threads:
        assert table(*request, executor=threads) == table(*request)
    local = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 1, "threads_per_worker": 2}
    with LocalCluster(**local) as cluster, Client(cluster) as client:
        found = table(*request, executor=client.get_executor())
    utils._offload_executor.shutdown()  # beside whose thread later tests could not fork
    assert found == table(*request)
    assert found.certified[:2] == [False, True]


def test_json_says_what_is_missing(capsys):
    assert run(["table", "1/x", "--at", "x=0,0.30", "--digits", "2", "--format", "json"]) == 3
    assert json.loads(capsys.readouterr().out)["rows"] == [
        {"x": "0", "value": None, "certified": False, "reason": "undefined: division by zero"},
        {"x": "0.30", "value": "3.3", "certified": True},
    ]


def test_an_estimate_is_marked_in_every_format(capsys):
    for format, mark in (("json", '"certified": false'), ("csv", "false"), ("text", "≈0.250")):
        arguments = ["Sum(zeta(k, 3)/2, (k, 2, oo))", "--digits", "3"]
        assert run(["table", *arguments, "--format", format]) == 0
        assert mark in capsys.readouterr().out


def test_a_spreadsheets_file_gives_the_same_table(tmp_path, capsys):
    (tmp_path / "clean.csv").write_text("n,Lambda\n3,0.5\n2,1e-3\n")
    (tmp_path / "saved.csv").write_text("\ufeffMy points;;\r\nn;note;Λ\r\n3,0;a;0,50\r\n2;;1E-3\r\n;;\r\n")
    outputs = []
    for name in ("clean.csv", "saved.csv"):
        assert run(["table", "expint(n, Lambda)", "--points", str(tmp_path / name), "--format", "csv"]) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]
    assert outputs[0].splitlines()[1] == "0.5,3,0.221604364275178"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("x --at x=1:2", "start:stop:step"),
        ("x --at x=2:1:1", "lead away"),
        ("x --at x=1:2:0", "other than 0"),
        ("x --at x=0:1e12:1", "more than"),
        ("x --at x=sqrt(-1)", "real number"),
        ("x --at x=1 --at x=2", "two columns"),
        ("certified=x --at x=1", "two columns"),
        ("x+y --at x=1", "no values are given for y"),
        ("rho_star --at x=1", "--law"),
        ("x --at x=1 --digits 3 --decimals 3", "not both"),
        ("x --at x=1 --across y", "has none"),
        ("x --at x=1 --digit 3", "No such option"),
    ],
)
def test_bad_input_leaves_the_output_file_alone(arguments, message, tmp_path, capsys):
    (tmp_path / "out").write_text("good")
    assert run(["table", *arguments.split(), "-o", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "out").read_text() == "good"


def test_an_interrupted_run_leaves_the_output_file_alone(tmp_path):
    (tmp_path / "out").write_text("good")
    command = [
        sys.executable,
        "-c",
        "from symgm.cli import main; main()",
        "table",
        "exp(x)",
        "--at",
        "x=0:9:1e-7",
    ]
    with subprocess.Popen([*command, "-o", "out"], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not any(x.stat().st_size for x in tmp_path.glob(".out*")):
            time.sleep(0.02)
        process.terminate()
        assert process.communicate()[1].strip() == b"symgm: interrupted"
    assert [(x.name, x.read_text()) for x in tmp_path.iterdir()] == [("out", "good")]


def test_a_quotient_of_infinite_expectations_is_no_gap_to_fill():
    found = table("E[t]/E[t^2]", {"a": "1,1.5,3"}, where="t ~ Pareto(a, 1)", digits=3)
    assert [row[1] for row in found.rows] == [
        "undefined: it combines infinite values, as in oo/oo",
        "0",
        "0.500",
    ]


def test_a_bare_name_needs_no_line_above_its_column(capsys):
    assert run(["table", "mean", "linear_risk", "--law", "Point(1)"]) == 0
    assert capsys.readouterr().out.split("\n")[0].split() == ["mean", "linear_risk"]
