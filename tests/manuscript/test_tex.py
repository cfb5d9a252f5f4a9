"""Reading a manuscript as TeX would. Where pdflatex is installed, it is asked what is printed."""

import re
import shutil
import subprocess

import pytest

import symgm
from symgm.cli import run
from symgm.manuscript.source.files import SourceFiles
from symgm.manuscript.source.tex_expand import read_source
from symgm.manuscript.source.tex_tokens import text_of
from symgm.manuscript.to_claims import manuscript_claims

# Each prints the word "right", and none prints "wrong".
PROGRAMS = [
    r"\iffalse wrong\else right\fi",
    r"\iftrue right\else wrong\fi",
    r"\iffalse \iftrue wrong\else wrong\fi \else right\fi",
    r"\iffalse $a \iff b$ \fi right",
    "\\if0\nwrong\n\\fi right",
    r"\if11right\else wrong\fi",
    r"\def\blind{1}\if0\blind wrong\fi \if1\blind right\fi",
    r"\ifx\nosuch\undefined right\else wrong\fi",
    r"\ifx\alpha\undefined wrong\else right\fi",
    r"\def\a{x}\def\b{x}\ifx\a\b right\else wrong\fi",
    r"\def\a{x}\def\b{y}\ifx\a\b wrong\else right\fi",
    r"\ifdefined\draft wrong\else right\fi",
    r"{\def\draft{}}\ifdefined\draft wrong\else right\fi",
    r"\def\version{12}\ifnum\version>3 right\else wrong\fi",
    r"\ifnum 0=1 wrong\else right\fi",
    r"\newif\iflong \unless\iflong right\else wrong\fi",
    r"\newif\iflong {\longtrue}\iflong wrong\else right\fi",
    r"\newif\iflong {\global\longtrue}\iflong right\else wrong\fi",
    r"\newif\iflong \newcommand\more[2]{\iflong#1\else#2\fi}\more{wrong}{right}",
    r"\newboolean{a}\setboolean{a}{true}\ifthenelse{\boolean{a}}{right}{wrong}",
    r"\newboolean{b}\ifthenelse{\boolean{b}}{wrong}{right}",
    r"\def\a{right}\begingroup\def\a{wrong}\endgroup\a",
    r"\def\a{wrong}{\def\a{wrong}\gdef\a{right}}\a",
    r"\def\a{wrong}{\global\def\a{right}}\a",
    r"\def\a{right}\edef\b{\a}\def\a{wrong}\b",
    r"\def\a{wrong}\edef\b{\noexpand\a}\def\a{right}\b",
    r"\def\a{right}\edef\a{(\a)}\a",
    r"\NewDocumentCommand{\pick}{O{right} m}{#1}\pick{wrong}",
    r"\newcommand{\make}[2]{\newcommand{#1}{#2}}\make{\word}{right}\word",
    r"\newif\ifa \atrue \let\ifb\ifa \ifb right\else wrong\fi",
    r"\iffalse \ifdim{1pt}\fi wrong\fi right",
    r"\newcount\n \loop\ifnum\n<3 \advance\n1 \repeat right",
    r"\newboolean{c}\newcommand\hide[1]{\ifthenelse{\boolean{c}}{#1}{}}\hide{wrong}right",
    r"\providecommand{\nosuch}{right}\providecommand{\nosuch}{wrong}\nosuch",
]


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def verdicts(path, root=None):
    return [claim.check().verdict for claim in manuscript_claims(path, root)]


@pytest.mark.parametrize("program", PROGRAMS)
def test_only_what_tex_prints_is_read(write, program):
    text = text_of(read_source(SourceFiles(write("paper.tex", program))))
    assert re.findall("right|wrong", text) == ["right"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tex_itself_agrees(write, tmp_path):
    boxes = "\n".join(rf"\setbox0\hbox{{{program}}}\showbox0" for program in PROGRAMS)
    preamble = r"\documentclass{article}\usepackage{ifthen}\showboxbreadth=999 \showboxdepth=9"
    write("paper.tex", rf"{preamble}\begin{{document}}{boxes}\end{{document}}")
    subprocess.run(["pdflatex", "-interaction=batchmode", "paper"], cwd=tmp_path, capture_output=True)
    letters = re.findall(r"^\.\\OT1/cmr/m/n/10 (\w)$", (tmp_path / "paper.log").read_text(), re.M)
    assert "".join(letters) == "right" * len(PROGRAMS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\def\t{2\pi} \[ \frac1\t \cdot \pi = \frac12 \] \[ \frac\t 2 = \pi \]", ["proved", "proved"]),
        (r"\providecommand{\pi}{3} \[ \pi > 3 \]", ["proved"]),
        (r"\excludecomment{old} \begin{old} \[ 1 = 2 \] \end{old} \[ 1 < 2 \]", ["proved"]),
        (r"\newenvironment{old}{\comment}{\endcomment} \begin{old} \[ 1 = 2 \] \end{old}", []),
        (r"\NewEnviron{old}{} \begin{old} \[ 1 = 2 \] \end{old}", []),
        (r"\usepackage[a]{optional} \opt{b}{\[ 1 = 2 \]} \opt{a,c}{\[ 1 < 2 \]}", ["proved"]),
        # What only TeX could tell is not judged, and neither is a formula that rests on it.
        (r"\ifpdf \[ 1 = 2 \] \else \[ 1 = 3 \] \fi \[ 1 < 2 \]", ["skipped", "proved"]),
        (r"\def\c{1} \ifpdf \def\c{2} \fi \[ \c = 2 \]", ["skipped"]),
        (r"\[ 1 \ifpdf + 1 \fi = 2 \]", ["skipped"]),
        (r"\newif\iflong \ifpdf \longtrue \fi \iflong \else \[ 1 = 2 \] \fi", ["skipped"]),
        (r"\ifx\proof\undefined \def\c{1} \else \def\c{2} \fi \[ \c = 2 \]", ["skipped"]),
        (
            r"\ifdef\a{\[ 1 = 2 \]}{} \ifoot[a]{b} \patchcmd{\a}{\ifx\b}{}{}{} \[ 1 < 2 \]",
            ["skipped", "proved"],
        ),
        (r"\newcommand\hide[1]{\ifnum\a>1 #1\fi} \hide{\[ 1 = 2 \]}", ["skipped"]),
        (r"\newenvironment{a}{\ifpdf\comment\fi}{} \begin{a} \[ 1 = 2 \] \end{a}", ["skipped"]),
        (r"\section{A} Let $c = 2$. \subsection{B} Let $c = 3$. \subsection{C} \[ c > 2 \]", ["skipped"]),
        # A definition ends with its division, unless a comment gave conditions for it.
        (r"\section{A} Let $m = 3$. \[ m < 4 \] \section{B} \[ m > 9 \]", ["proved", "skipped"]),
        (r"\section{A} Let $m = 3$. \subsection{B} \subsection{C} \[ 2m > 9 \]", ["suspect"]),
        (r"Let $m = 3$. \begin{example} Let $m = 5$. \[ m > 4 \] \end{example} \[ m < 4 \]", ["proved"] * 2),
        ("% symgm: where x>0\n" + r"\section{A} Let $y = 2x$. \section{B} \[ y < x \]", ["refuted"]),
        (r"\NewDocumentCommand{\pw}{m O{2}}{#1^#2} \[ \pw{3} = 9 \] \[ \pw{2}[3] = 8 \]", ["proved"] * 2),
        (r"\phantom{$$ 1 = 2 $$} \deleted{\[ 1 = 3 \]} \[ 2 \phantom{+1} = 2 \]", ["proved"]),
        (r"\begin{empheq}[box=\fbox]{align} 7 + 7 &= 14 \end{empheq}", ["proved"]),
        # What may be a matrix is not proved as a number.
        (r"For matrices, \[ (AB)^2 = A^2 B^2 \] \[ A(B + C) = AB + AC \]", ["skipped", "proved"]),
        (r"For numbers, \[ (AB)^2 = A^2 B^2 \]", ["proved"]),
        (r"\[ x \ge a \text{ if } s > 0, \ x \le a \text{ if } s < 0 \]", ["skipped"]),
    ],
)
def test_verdicts(write, text, expected):
    assert verdicts(write("paper.tex", text)) == expected


def test_a_book_is_read_through_its_subfiles_imports_and_packages(write):
    write("mine.sty", r"\newcommand{\half}{\frac12}")
    part = r"\documentclass[../book]{subfiles} \begin{document} \[ \half < 1 \] \input{end} \[ 1 = 2 \]"
    write("one/end.tex", r"\end{document}")
    write("two/outer.tex", r"\input{inner}")
    write("two/inner.tex", r"\[ \half > 1 \]")
    body = r"\subfile{one/part} \import{two/}{outer} \[ 2 > 1 \] \end{document} \[ 1 = 2 \]"
    chapter, book = write("one/part.tex", part), r"\usepackage{amsmath,mine} \begin{document}" + body
    assert verdicts(path := write("book.tex", book)) == ["proved", "refuted", "proved"]
    assert verdicts(chapter, path.parent) == ["proved"]


def test_the_root_is_the_repository_unless_another_is_given(write, tmp_path, capsys):
    write("common.tex", r"\[ 1 < 2 \]")
    path = write("paper/main.tex", r"\input{../common}")
    assert verdicts(path) == ["skipped"]
    assert [x.verdict for x in symgm.verify(path, root=tmp_path)] == ["proved"]
    (tmp_path / ".git").mkdir()
    assert (verdicts(path), verdicts(path, path.parent)) == (["proved"], ["skipped"])
    assert run(["verify", str(path), "--root", str(tmp_path / "absent")]) == 2
    assert "is no folder" in capsys.readouterr().err


def test_a_stray_byte_costs_only_a_formula_that_holds_it(tmp_path):
    (path := tmp_path / "paper.tex").write_bytes(b"Caf\xe9 \\[ 1 < 2 \\] \\[ 1 \xb1 1 = 3 \\]")
    assert verdicts(path) == ["proved", "skipped"]
    path.write_text(r"\[ 1 < 2 \]", encoding="utf-16")
    with pytest.raises(symgm.InputError, match="save the file as UTF-8"):
        verdicts(path)


def test_a_class_brings_its_packages(write):
    write("mine.cls", r"\RequirePackage{half}")
    write("half.sty", r"\newcommand{\half}{\frac12}")
    assert verdicts(write("paper.tex", r"\documentclass{mine} \[ \half < 1 \]")) == ["proved"]


@pytest.mark.parametrize(("options", "expected"), [("", ["refuted"]), ("[final]", [])])
def test_a_package_obeys_its_options(write, options, expected):
    declared = r"\newif\ifdraft \DeclareOption{draft}{\drafttrue} \DeclareOption{final}{\draftfalse}"
    write("mine.sty", declared + r"\ExecuteOptions{draft} \ProcessOptions \renewenvironment{equation}{}{}")
    text = rf"\usepackage{options}{{mine}} \ifdraft \begin{{equation}} 1 = 2 \end{{equation}} \fi"
    assert verdicts(write("paper.tex", text)) == expected


def test_a_package_that_needs_more_of_tex_costs_only_its_own_macros(write):
    write("mine.sty", r"\def\c{1} \DeclareOption{old}{\end{document}} \def\a{\a} \a")
    path = write("paper.tex", r"\usepackage{mine} \begin{document} \[ \c = 2 \] \[ 1 < 2 \]")
    assert verdicts(path) == ["skipped", "skipped", "proved"]


@pytest.mark.parametrize("loading", [r"\usepackage{mine,a,b}", r"\documentclass{outer}"])
def test_a_package_that_cannot_be_read_is_reported_with_the_cause_and_its_place(write, capsys, loading):
    write("mine.sty", "\\def\\a{\\a}\n\\a")
    write("a.sty", r"\def\c{1}")
    write("outer.cls", r"\RequirePackage{mine,a}")
    assert run(["verify", str(write("paper.tex", loading + r"\begin{document} \[ \c < 2 \]"))]) == 0
    out = " ".join(capsys.readouterr().out.split())
    assert re.search(r"macros of mine.sty are left out: .*:2: \\a expands without end.* 1 proved", out)
