"""What a referee sees: the terminal's lines, the JSON and the report."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from symgm.cli import run

PAPER = r"""Expanding,
\[ (u+v)^2 = u^2 - 2uv + v^2. \]
The model is \[ y = a + bx. \]
Then \[ \undefined{u} = u^2. \]
\input{absent}
\[ x = \frac{1
Finally, \[ 2(u+v) = 2u + 2v. \]
"""


@pytest.fixture
def paper(tmp_path):
    (tmp_path / "paper.tex").write_text(PAPER, encoding="utf-8")
    return str(tmp_path / "paper.tex")


def test_the_terminal_lists_what_is_flagged_or_unread_and_the_rest_on_request(paper, capsys):
    assert run(["verify", paper]) == 0
    short = capsys.readouterr().out
    assert "paper.tex:2: suspect" in short
    assert "paper.tex:3" not in short
    assert all(place in short.partition("Not read.")[2] for place in (":5:", ":6:", "line 4"))
    run(["verify", paper, "--verbose"])
    assert "paper.tex:3: skipped" in capsys.readouterr().out


def test_a_suspect_has_its_witness_and_repair_and_a_bad_display_costs_nothing_else(paper, capsys):
    run(["verify", paper, "--format", "json"])
    first, *_, last = json.loads(capsys.readouterr().out)["claims"]
    assert (first["verdict"], set(first["witness"])) == ("suspect", {"u", "v"})
    assert (last["line"], last["verdict"]) == (7, "proved")
    assert first["correction"] == "(u + v)^2 = u^2 + 2 u v + v^2"


def test_the_report_shows_the_reading_the_witness_and_the_repair(paper, tmp_path):
    assert run(["report", paper, "-o", str(tmp_path / "out.html")]) == 0
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    places = [page.index(x) for x in ("paper.tex, line 2", "It was read as", "Witness", "Repair", "Not read")]
    assert places == sorted(places)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_reading_can_be_typeset(tmp_path):
    source = Path(__file__).parent.parent / "data" / "manuscripts" / "uncommented.tex"
    assert run(["report", str(source), "-o", str(tmp_path / "out.pdf")]) == 1
    assert (tmp_path / "out.pdf").read_bytes().startswith(b"%PDF")


def test_each_run_gives_the_same_findings():
    source = Path(__file__).parent.parent / "data" / "manuscripts" / "uncommented.tex"
    program = f"import symgm; print(symgm.verify({str(source)!r}))"
    outputs = [
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    ]
    assert b"suspect" in outputs[0]
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(("divisor", "verdict"), [("x", "skipped"), ("2", "confirmed")])
def test_an_integral_may_be_split_only_into_parts_that_converge(tmp_path, capsys, divisor, verdict):
    whole, first, second = (
        rf"\int_0^\infty \frac{{{f}}}{{{divisor}}} dx" for f in ("e^{-ax}-e^{-bx}", "e^{-ax}", "e^{-bx}")
    )
    (tmp_path / "split.tex").write_text(rf"\[ {whole} = {first} - {second} \]", encoding="utf-8")
    run(["verify", str(tmp_path / "split.tex"), "--format", "json"])
    assert [x["verdict"] for x in json.loads(capsys.readouterr().out)["claims"]] == [verdict]


@pytest.mark.parametrize(("index", "is_upheld"), [(2, True), (3, False)])
def test_independence_does_not_reach_a_variable_that_is_defined_by_another(
    tmp_path, capsys, index, is_upheld
):
    text = "Let $X_1$ and $X_2$ be independent random variables, and $X_3 = X_1$. Then "
    (tmp_path / "means.tex").write_text(
        text + rf"\[ E[X_1 X_{index}] = E[X_1]E[X_{index}] \]", encoding="utf-8"
    )
    run(["verify", str(tmp_path / "means.tex"), "--format", "json"])
    assert (json.loads(capsys.readouterr().out)["claims"][-1]["verdict"] == "confirmed") == is_upheld
