import contextlib
import json
import re
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import InputError
from symgm.claims.verdict import UPHELD
from symgm.cli import run
from symgm.errors import OutOfTime
from symgm.manuscript.reader import ManuscriptReader
from symgm.manuscript.to_claims import manuscript_claims

MANUSCRIPTS = Path(__file__).parent.parent / "data" / "manuscripts"


@pytest.fixture
def paper(tmp_path):
    def write(text, name="paper.tex"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def verdicts(path):
    return [claim.check() for claim in manuscript_claims(path)]


@pytest.mark.parametrize(
    "name", ["mixtures.tex", "styles.tex", "habits.tex", "wording.tex", "equations.tex", "uncommented.tex"]
)
def test_each_line_gets_the_verdicts_that_its_comment_lists(name):
    lines = (MANUSCRIPTS / name).read_text(encoding="utf-8").splitlines()
    expected = {n: line.split("% =>")[1].split() for n, line in enumerate(lines, 1) if "% =>" in line}
    found = defaultdict(list)
    for verdict in verdicts(MANUSCRIPTS / name):
        found[verdict.line].append(
            "true" if verdict.verdict in ("proved", "confirmed", "unrefuted") else verdict.verdict
        )
    assert found == expected


@pytest.mark.parametrize("name", ["not_upheld.tex", "flags.tex"])
def test_each_line_is_upheld_or_flagged_as_its_comment_says(name):
    lines = (MANUSCRIPTS / name).read_text(encoding="utf-8").splitlines()
    found = defaultdict(set)
    for verdict in verdicts(MANUSCRIPTS / name):
        found[verdict.line].add(verdict.verdict)
    wrong = []
    for number, line in enumerate(lines, 1):
        if said := re.search(r" % (true|false|quiet|unproved)$", line):
            is_upheld, is_flagged = (bool(found[number] & {*x}) for x in (UPHELD, ("suspect", "refuted")))
            is_right = {
                "true": is_upheld,
                "false": is_flagged,
                "quiet": not is_flagged,
                "unproved": not is_upheld,
            }
            wrong += [line] * (not found[number] or "undecided" in found[number] or not is_right[said[1]])
    assert len(found) > 50
    assert wrong == []


def test_messages_name_the_file_and_line_even_of_an_input(paper, capsys):
    part = paper("\n\\[ \\ratio =\n 1 + \\frac{1}{1+x} \\]", "parts/two.tex")
    path = paper("\\def\\ratio{\\frac{x}{1+x}}\n% symgm: where x>0\n\\input parts/two \n$$ x < 2x $$")
    assert run(["verify", str(path)]) == 1
    out = capsys.readouterr().out
    assert f"{part}:2: refuted" in out
    assert "Checked 2 of 2 claims" in out


def test_the_suggested_comment_lets_a_skipped_display_be_checked(paper):
    text = "{}\nFor matrices, \\[ (AB)^2 = A^2 B^2 \\]"
    [skipped] = verdicts(paper(text.replace("{}", "")))
    [checked] = verdicts(paper(text.replace("{}", skipped.reason.split("“")[1].split("”")[0])))
    assert (skipped.verdict, checked.verdict) == ("skipped", "proved")


def test_a_usual_letter_is_trusted_once_the_text_names_its_function(paper):
    text = "% symgm: where x>0\n\\[ \\psi(x+1) = \\psi(x) - \\frac1x \\]"
    assert [verdicts(paper(text + words))[0].verdict for words in ("", "digamma")] == ["skipped", "refuted"]


def test_table_rows_are_judged_by_their_own_digits(paper, capsys):
    rows = r"""% symgm: table y = \exp(-x)
        \begin{longtable}{ll} \caption{Decay} \\ \multicolumn{2}{c}{Values} \\ $x$ & y \\ \endhead
        1 & 0.3678 \\ 2 & .1350 \\
        $10$ & $4.54\times10^{-5}$ \\ $\frac12$ & 0.61 \\ 20 & 2e-9 \\ 3 & 0.05 & more
        \end{longtable}"""
    assert run(["verify", str(paper(rows)), "--format", "json"]) == 1
    found = [(c["line"], c["row"], c.get("match")) for c in json.loads(capsys.readouterr().out)["claims"]]
    matches = ["truncated", "off", "rounded", "rounded", "rounded", None]
    assert found == list(zip([3, 3, 4, 4, 4, 4], range(1, 7), matches, strict=True))


@pytest.mark.parametrize(
    "rows",
    [
        r"$x$ & 1 & 2 \\ $y$ & 1.0 & 4.1",
        r"$y$ & 1.0 & 4.1 \\ $x$ & 1 & 2",
        r"$x$ & $10^{-3}$ & $\frac12$ \\ $y$ & 0.000001 & 0.27",
    ],
)
def test_a_table_may_have_its_headings_on_the_left(paper, rows):
    comments = "% symgm: where x>0\n% symgm: table y = x^2\n"
    found = verdicts(paper(comments + rf"\begin{{tabular}}{{lll}} {rows} \end{{tabular}}"))
    assert [(x.row, x.match) for x in found] == [(1, "rounded"), (2, "off")]


def test_a_file_with_nothing_to_check_does_not_stop_the_others(paper, tmp_path, capsys):
    (macros := tmp_path / "macros.tex").write_text(r"\newcommand{\R}{\mathbb{R}}")
    assert run(["verify", str(macros), str(paper(r"\[ 2 + 2 = 5 \]"))]) == 1
    assert "1 refuted" in capsys.readouterr().out


def test_a_minimum_over_a_few_random_points_raises_no_suspicion(paper):
    text = r"""Let $Y \sim \mathrm{Poisson}(\lambda)$. \[ \sum_{k=1}^3 \mathrm{Var}(kY) = 14\lambda \]
        \[ \min_{0\le t\le1} \mathrm{Var}((1+t)Y) = \lambda \]"""
    assert [x.verdict in ("suspect", "refuted") for x in verdicts(paper(text))] == [False, False]


def test_a_refuted_row_shows_its_claim(paper, capsys):
    path = paper("% symgm: table y = exp(-x)\n" + r"\begin{tabular}{ll} x & y \\ 2 & 0.1350 \end{tabular}")
    assert run(["verify", str(path)]) == 1
    assert "paper.tex:2: refuted: y = exp(-x)\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("relation", "holds"),
    [
        (r"\sum_{1\le k\le x} 1 = x", False),
        (r"\sum_{1\le k<x} 1 = x - 1", False),
        (r"\sum_{1\le k\le x} 1 = \lfloor x \rfloor", True),
        (r"\sum_{x<k<x+3} 1 = \lceil x \rceil - \lfloor x \rfloor + 2", True),
        (r"\sum_{x\le k\le x+3} 1 = \lfloor x \rfloor - \lceil x \rceil + 4", True),
        (r"\sum_{1\le k\le 2n+1} k = (2n+1)(n+1)", True),
    ],
)
def test_a_real_bound_below_a_sum_is_rounded(paper, relation, holds):
    [found] = verdicts(paper(f"% symgm: where x>1, n>0\n\\[ {relation} \\]"))
    assert found.verdict in (UPHELD if holds else ["refuted"])


def test_files_outside_the_folder_are_not_read(paper):
    outside = paper(r"\[ 1 = 2 \]", "outside.tex")
    path = paper(rf"\input{{../outside}} \input{{{outside}}} \input{{link}} \input{{absent}}", "in/paper.tex")
    (path.parent / "link.tex").symlink_to(outside)
    assert [verdict.verdict for verdict in verdicts(path)] == ["skipped"] * 4


def test_a_macro_lasts_to_the_end_of_its_group(paper):
    text = r"\def\n{1} {\def\n{2} \[ \n = 2 \]} \[ \n = 1 \] \providecommand{\n}{3} \[ \n = 1 \]"
    assert [verdict.verdict for verdict in verdicts(paper(text))] == ["proved"] * 3


def test_definitions_cannot_grow_without_bound(paper):
    doubling = "".join(rf"\[ a_{{{n + 1}}} = \sin a_{{{n}}} + \cos a_{{{n}}} \]" for n in range(14))
    found = verdicts(paper(doubling + r"\[ b = 9^9 \] \[ 9^b = 1 \] \[ u = v \] \[ v = 2u \] \[ u > 1 \]"))
    assert {verdict.verdict for verdict in found} == {"skipped"}
    stated = verdicts(paper("% symgm: where a_0>0\n" + doubling + r"\[ a_{14}^2 = 2 a_0 \]"))
    assert stated[-1].verdict == "skipped"


def test_nothing_is_judged_after_a_definition_that_ran_out_of_time(paper, monkeypatch):
    def display(reader, passage, later):
        if any(token.text == "7" for token in passage.tokens):
            raise OutOfTime("the time limit was reached")
        return original(reader, passage, later)

    path = paper(r"Let \[ c = 2. \] Then \[ c < 3. \] Let \[ c = 7. \] So \[ c > 5. \]")
    assert [verdict.verdict for verdict in verdicts(path)] == ["skipped", "proved", "skipped", "proved"]
    original = ManuscriptReader.display
    monkeypatch.setattr(ManuscriptReader, "display", display)
    assert [verdict.verdict for verdict in verdicts(path)] == ["skipped", "proved", "undecided"]


@pytest.mark.parametrize("text", [r"\[ 2^2 = 2 + 1 \]", "% symgm: where x>0\n\\[ x^2 = x + 1 \\]"])
def test_a_relation_that_runs_out_of_time_is_undecided_even_if_doubtful(paper, monkeypatch, text):
    def endless(*_):
        while True:
            pass

    monkeypatch.setattr("symgm.claims.decide.resolve", endless)
    monkeypatch.setattr("symgm.claims.decide.SECONDS", 0.01)
    assert [verdict.verdict for verdict in verdicts(paper(text))] == ["undecided"]


def test_a_relation_whose_trials_run_out_of_work_is_skipped(paper, monkeypatch):
    path = paper(r"\[ (x+1)^2 = x^2 + 2x + 1 \]")
    assert verdicts(path)[0].verdict == "proved"
    monkeypatch.setattr("symgm.manuscript.judging.search.ATTEMPT_WORK", 0)
    assert (verdicts(path)[0].verdict, verdicts(path)[0].reason) == (
        "skipped",
        "it takes too much work to try",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\\def\\a{\\a}\n\\[ \\a \\]", r"paper.tex:2: \\a expands without end"),
        (r"\newcommand\a[1]{\a{#1#1}} \a x", "expands without end"),
        (r"\def\a{\b x}\def\b{\a y} \a", "expands without end"),
        (r"\input{paper}", "inputs itself"),
        (r"\iffalse \[ 1 = 2 \]", r"paper.tex:1: \\iffalse is never closed"),
        ("\n\\begin{align} x", r"paper.tex:2: \\begin\{align\} is never closed"),
        (r"\newcommand{\a}{", "the file ends within"),
        ("% symgm: were x>0", "not “were”"),
        ("\n% symgm: where x>", "paper.tex:2: the formula ends too early"),
        ("% symgm: where X ~ Poison(1)", "Poison"),
        ("% symgm: table y = x", "no tabular follows"),
        ("% symgm: table y = x\n\\begin{tabular}{ll} x & y \\end{tabular}", "a row below it"),
        ("% symgm: table y = x\n\\begin{tabular}{ll} x & z \\\\ 1 & 2 \\end{tabular}", "must name y"),
        (
            "%symgm: where x>0\n%symgm: table y = x\n"
            "\\begin{tabular}{ll} size $x$ & y \\\\ 1 & 1 \\end{tabular}",
            "name x",
        ),
    ],
)
def test_bad_input_is_refused_with_its_place(paper, text, message):
    with pytest.raises(InputError, match=message):
        manuscript_claims(paper(text))


PIECES = r"""
\[ \] $$ $ \begin{align} \end{align} \begin{tabular} \end{tabular} & \\ { } ( ) [ ] = = < := , . x x f(x) 1
+ \def\a \a #1 \newcommand \let \iffalse \else \fi \text{for} \text \quad \to \stackrel \left \label \dots
\input \prod_{k=1}^2 \sim N(0,1) \if \ifx \ifnum \unless \edef \frac \import \section
\usepackage \end{document}
"""
COMMENTS = ["% symgm: where x>0\n", "% symgm: skip\n", "% symgm: table x = 1\n", "\n\n"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES.split() + COMMENTS), max_size=14), st.booleans())
def test_any_text_gives_claims_or_is_refused(tmp_path_factory, pieces, displayed):
    path = tmp_path_factory.getbasetemp() / "fuzz.tex"
    path.write_text(("\\[ {} \\]" if displayed else "{}").format(" ".join(pieces)), encoding="utf-8")
    with contextlib.suppress(InputError):
        ids = [claim.id for claim in manuscript_claims(path)]
        assert len(set(ids)) == len(ids)
