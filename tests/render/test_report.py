import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from symgm import InputError, derive
from symgm.claims.verdict import OUTCOMES
from symgm.cli import run
from symgm.documents import Section
from symgm.laws.catalogue import LAWS, usage
from symgm.render.report.blocks import Span
from symgm.render.report.contents import compose
from symgm.render.report.html import write_html
from symgm.render.report.latex import write_latex

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")

MODULE = r'''r"""Costs & 100% of <b>risks</b> \input{secret}"""
import sympy as sp
from symgm import Equal, Holds, Rounded, Skipped, symbol
from symgm.claims.exhibits import Curves, Grid
from symgm.symbolic.steps import Step

x = symbol("x")
long = sp.expand((1 + x) ** 40)
claims = [
    Equal("square_#1", (1 + x) ** 2, "1 + x^2", correction="1 + 2*x + x^2", says="ρ* ≤ x², $5 ~ 日 é"),
    Holds("long" * 30, sp.Eq(long / (2 + long), 1 - 2 / (2 + long), evaluate=False)),
    Rounded("root", sp.sqrt(2), "1.4152", correction="1.4142"),
    Rounded("pi", sp.pi, "3.1416"),
    Skipped("[x]", "<script>alert(1)</script> \\write18{ls} ^^M"),
]
steps = [Step("a large number", sp.Integer(3) ** 500, x ** long * sp.sqrt(long))]
exhibits = [
    Grid("Constants", [r"$\text{<i>}$", *"abcdefghijklmnopqrst"], [["$x_1$", *["root", "pi"] * 10]]),
    Curves("A pole", x, sp.S(0), sp.S(1), {"$1/x$": 1 / x}),
]
'''


@pytest.fixture
def module(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE, encoding="utf-8")
    return tmp_path / "mine.py"


def compiled(path):
    """The log of a run of pdflatex that succeeds."""
    command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode", path.name]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return done.stdout


@needs_tex
def test_the_latex_compiles_with_nothing_past_the_margin(module):
    output = module.with_name("my report.tex")
    assert run(["report", str(module), "-o", str(output)]) == 0
    assert "Overfull" not in compiled(output)
    text = output.read_text(encoding="utf-8")
    assert r"\bad{1.4142}\newline{}\struck{1.4152}" in text
    assert r"\input{" not in text
    assert module.with_name("my-report-figure-1.pdf").exists()


def test_the_opening_paragraph_explains_each_verdict():
    _, opening, *_ = compose([])
    assert all(outcome in opening.text[0].text for outcome in OUTCOMES)


@needs_tex
def test_a_pdf_is_written_even_if_a_claim_is_refuted(tmp_path):
    (tmp_path / "paper.tex").write_text(r"\[ \sqrt{2} = 1.5 \] \[ \foo{x} < 1 \]", encoding="utf-8")
    assert run(["report", str(tmp_path / "paper.tex"), "-o", str(tmp_path / "paper.pdf")]) == 1
    assert (tmp_path / "paper.pdf").read_bytes().startswith(b"%PDF")
    assert len(list(tmp_path.iterdir())) == 2


def test_the_html_stands_alone_and_keeps_text_as_text(module):
    output = module.with_name("report.html")
    assert run(["report", str(module), "-o", str(output)]) == 0
    tags, words, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), words.append
    parser.feed(output.read_text(encoding="utf-8"))
    names = {name for name, _ in tags}
    assert {"math", "img", "table"} <= names
    assert not names & {"script", "b", "i", "link"}
    assert all(
        value.startswith("data:") for _, pairs in tags for key, value in pairs if key in ("src", "href")
    )
    assert "<script>alert(1)</script>" in "".join(words)


def test_without_tex_the_latex_is_kept_and_no_file_is_harmed(tmp_path, monkeypatch, capsys):
    (paper := tmp_path / "paper.tex").write_text(r"\[ 1 < 2 \]", encoding="utf-8")
    monkeypatch.setenv("PATH", "")
    assert run(["report", str(paper), "-o", str(tmp_path / "paper.pdf")]) == 3
    assert re.search(r"install TeX Live.*paper-1\.tex", capsys.readouterr().err)
    assert r"\end{document}" in (tmp_path / "paper-1.tex").read_text(encoding="utf-8")
    for output in ("paper.tex", "paper.doc", "absent/paper.html"):
        assert run(["report", str(paper), "-o", str(tmp_path / output)]) == 2
    assert paper.read_text(encoding="utf-8") == r"\[ 1 < 2 \]"


def test_lines_break_only_outside_groups():
    assert Span("math", r"\frac{a + b}{c} - \left( x + y \right) \le (u + v)").breakable_parts() == [
        r"\frac{a + b}{c} - {}",
        r"\left( x + y \right) \le {}",
        "(u + v)",
    ]


@needs_tex
def test_every_named_law_is_set(tmp_path):
    sections = []
    for name in LAWS:
        try:
            sections.append(Section("Laws", name, (), tuple(derive(usage(name)).steps)))
        except InputError as error:  # a law on the whole line serves only for expectations
            assert "may not be negative" in str(error)
    blocks = list(compose(sections))
    write_latex(blocks, tmp_path / "laws.tex")
    assert "Overfull" not in compiled(tmp_path / "laws.tex")
    write_html(blocks, tmp_path / "laws.html")
    assert "\\" not in (tmp_path / "laws.html").read_text(encoding="utf-8")
