import csv
import io
import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from symgm.cli import run
from symgm.render import table_formats as tables
from symgm.render.table_formats import write_table


def written(header, rows, format):
    stream = io.StringIO()
    write_table(stream, header, rows, format)
    return stream.getvalue()


@given(st.lists(st.tuples(st.text('ab,"\n\\é1.', max_size=5), st.sampled_from(["-1.5e-3", "2", ""]))))
def test_csv_and_json_read_back(rows):
    assert list(csv.reader(io.StringIO(written(["a", "b"], rows, "csv")))) == [["a", "b"], *map(list, rows)]
    assert json.loads(written(["a", "b"], rows, "json"))["rows"] == [{"a": a, "b": b} for a, b in rows]


def test_cells_cannot_act():
    assert written(["=1+1"], [["@x"], ["-2"]], "csv") == "'=1+1\n'@x\n-2\n"
    assert written(["a|b"], [["<i>*"]], "markdown") == "| a\\|b |\n| --- |\n| &lt;i>\\* |\n"
    assert r"\input" not in written(["a"], [[r"\input{x}"]], "latex")


def test_text_aligns_points_across_batches(monkeypatch):
    monkeypatch.setattr(tables, "BATCH", 1)
    rows = [["1.25", "a"], ["-100", "b"], ["none", "c"]]
    assert written(["x", "y"], rows, "text") == "x        y\n-------  -\n   1.25  a\n-100     b\nnone     c\n"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_long_latex_table_compiles_onto_pages(tmp_path):
    arguments = ["rho_max=log(x)*1e-9", "--at", "x=-1,pi,1:70:1", "--digits", "70", "--format", "latex"]
    assert run(["table", *arguments, "-o", str(tmp_path / "t.tex")]) == 3
    page = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}\input{t}\end{document}"
    (tmp_path / "page.tex").write_text(page)
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "page"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "(4 pages" in done.stdout
