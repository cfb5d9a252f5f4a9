import csv
import json
import shutil
import subprocess
from importlib.resources import files

import pytest

from symgm.cli import run

BATTING = str(files("symgm.derivations.lectures") / "batting-1970.csv")
HITS = ["--successes", "hits", "--trials", "at_bats"]


@pytest.fixture
def shrink(tmp_path, capsys):
    def ran(text, *arguments):
        (tmp_path / "data.csv").write_text(text, encoding="utf-8")
        return run(["shrink", str(tmp_path / "data.csv"), *arguments]), *capsys.readouterr()

    return ran


def test_the_batting_data(capsys, tmp_path):
    assert run(["shrink", BATTING, *HITS, "--format", "json", "--plot", str(tmp_path / "plot.svg")]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["factor"], found["rows"][0]["estimate"]) == ("0.2089742321", "0.2901272279")
    assert [len(found["rows"]), found["rows"][0]["player"]] == [18, "Clemente"]
    assert "raw proportion" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize("format", ["text", "json", "csv", "latex", "markdown"])
def test_each_format_names_the_method_for_unequal_trials(shrink, format):
    status, out, err = shrink("hits,at_bats\n1,10\n50,100\n20,90\n9,10\n", *HITS, "--format", format)
    assert status == 0 and "unequal trials" in (err if format == "csv" else out)


def test_a_spreadsheets_file_gives_what_a_clean_one_does(shrink):
    clean = shrink("name,x\nA,1.5\nB,-2.25\nC,7\nD,10\n", "--values", "x", "--sd", "2")
    saved = "\ufeffResults;;\r\n\r\nname;x;\r\nA;1,5;\r\nB;−2,25;\r\n;;\r\nC;7;\r\nD;10;\r\nTotal;16,25;\r\n"
    status, out, err = shrink(saved, "--values", "x", "--sd", "2")
    assert (status, out) == clean[:2] and "line 9" in err


def test_users_cells_are_escaped_and_no_column_is_lost(shrink):
    text = "estimate,k,,k2\n=1+1,1,a,x\n50%,5,b,x\nc,9,c,x\nd,30,d,x\n"
    [first, *_] = csv.DictReader(shrink(text, "--counts", "k", "--format", "csv")[1].splitlines())
    assert list(first) == ["estimate_1", "k", "column_3", "k2", "estimate"] and first["estimate_1"] == "'=1+1"
    assert r"50\%" in shrink(text, "--counts", "k", "--format", "latex")[1]


@pytest.mark.parametrize("place", range(5))
@pytest.mark.parametrize("label", ["All sites", "England", "Total", ""])
@pytest.mark.parametrize("kind", ["--counts k", "--values k --sd 2", "--successes k --trials n"])
def test_a_total_is_never_shrunk_unless_it_is_said_to_be_data(shrink, kind, label, place):
    rows = ["A,11,40", "B,5,50", "C,19,45", "D,30,60"]
    rows.insert(place, f"{label},65,195")
    text, arguments = "\n".join(["site,k,n", *rows]), [*kind.split(), "--format", "json"]
    status, out, err = shrink(text, *arguments)
    if (label, place) == ("Total", 4):
        assert len(json.loads(out)["rows"]) == 4
    else:
        assert status == 2 and f"data.csv:{place + 2}: " in err and "--no-totals" in err
    assert len(json.loads(shrink(text, *arguments, "--no-totals")[1])["rows"]) == 5


def test_a_number_that_also_names_a_column_is_refused(shrink):
    status, _, err = shrink("k,2020\n1,9\n2,9\n3,9\n5,9\n", "--successes", "k", "--trials", "2020")
    assert status == 2 and "data.csv:1: 2020 may be a number or a column" in err


def test_what_is_only_passed_on_stays_as_it_was(shrink):
    text = "id;change;k\nE1;-2,25;1\n12E3;+1 234,5;5\n12e3;-3 %;9\n7;-A1;30\n"
    rows = csv.DictReader(shrink(text, "--counts", "k", "--format", "csv")[1].splitlines())
    assert [row["change"] for row in rows] == ["-2,25", "+1 234,5", "-3 %", "'-A1"]
    latex = shrink(text, "--counts", "k", "--format", "latex")[1]
    assert all(f"\n{label} & " in latex for label in ("E1", "12E3", "12e3", "7"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_any_label_compiles(shrink, tmp_path):
    codes = [*range(1, 0x400), *range(0x2000, 0x2300), 0x4E2D, 0x1D4A2, 0x1F600, 0xFB01]
    labels = ["θ ≥ 1", "E\u0301lm", *("x" + chr(code).replace('"', '""') for code in codes)]
    text = "âge ≤ θ,k\n" + "".join(f'"{label}",{i % 7}\n' for i, label in enumerate(labels))
    status, out, _ = shrink(text, "--counts", "k", "--format", "latex")
    assert status == 0 and r"$\theta$ $\ge$ 1" in out and "Élm" in out
    page = (
        rf"\documentclass{{article}}\usepackage{{booktabs,longtable}}\begin{{document}}{out}\end{{document}}"
    )
    (tmp_path / "page.tex").write_text(page, encoding="utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "page"], cwd=tmp_path, input=b"", capture_output=True
    )
    assert done.returncode == 0, done.stdout[-600:]


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        ("1,5\n2,5\n3,5\n", HITS, "fewer than 4 rows"),
        ("1,5\n\n6,5\n3,5\n4,5\n", HITS, "data.csv:4: row 2: there are more successes (6) than trials (5)"),
        ("1,5\nn/a,5\n", HITS, "row 2: the number of successes must be a number"),
        ("1,5\n2,5\n3,5\n4,5\n10,20\n", HITS, "data.csv:6: this row may be a total"),
        ("1,5\n2\n", HITS, "row 2: the cell of column at_bats is empty"),
        ("1,5\n", ["--values", "hits", "--sd", "-1"], "symgm: the standard deviation cannot be negative"),
        ("1,5\n", ["--successes", "hits"], "give successes and trials"),
        ("1,5\n", [*HITS, "--plot", "plot.gif"], ".pdf, .svg or .png"),
        ("1e308,1\n-1e308,1\n3,1\n4,1\n", ["--values=hits", "--sd=1", "--plot=x.png"], "beyond 1e+300"),
    ],
)
def test_bad_input(shrink, rows, arguments, message):
    status, out, err = shrink("hits,at_bats\n" + rows, *arguments)
    assert (status, out) == (2, "") and message in err


def test_variances_and_exposures(shrink):
    text = "study,yi,vi,se\nA,1,0,0\nB,9,4,2\nC,-4,9,3\nD,6,0.25,0.5\nE,30,Inf,∞\n"
    by_variance, by_sd = (
        json.loads(shrink(text, "--values", "yi", *x, "--format", "json")[1])
        for x in (["--variances", "vi"], ["--sd", "se"])
    )
    estimates = [row["estimate"] for row in by_variance["rows"]]
    assert estimates == [row["estimate"] for row in by_sd["rows"]]
    assert (estimates[0], estimates[-1]) == ("1.000000000", by_sd["center"])
    out = shrink("x;t\n3;1,5\n9;2\n0;0,5\n40;8\n", "--counts", "x", "--exposure", "t", "--format", "csv")[1]
    assert [float(row["rate"]) for row in csv.DictReader(out.splitlines())] == [2, 4.5, 0, 5]
