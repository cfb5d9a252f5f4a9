"""Users' own derivation modules, through `symgm verify`."""

import json

import pytest

from symgm.cli import run


@pytest.fixture
def verify(tmp_path, capsys):
    def verify(claims, *options):
        path = tmp_path / "mine.py"
        path.write_text(f"from symgm import *\nprint('noise')\nclaims = [{claims}]\n", encoding="utf-8")
        status = run(["verify", str(path), "--format", "json", *options])
        out, err = capsys.readouterr()
        return status, json.loads(out)["claims"] if out else err

    return verify


@pytest.mark.parametrize(
    ("claim", "status", "verdict"),
    [
        ("Equal('a', '(x+1)^2', 'x^2+2*x+1')", 0, "proved"),
        ("Equal('a', '(x+1)^2', 'x^2+1')", 1, "refuted"),
        ("Equal('a', '(x+1)^2', 'x^2+1', correction='x^2+2*x+1')", 0, "refuted"),
        ("Equal('a', '(x+1)^2', 'x^2+1', correction='x^2+x+1')", 1, "refuted"),
        ("Equal('a', '(x+1)^2', 'x^2+2*x+1', correction='x^2+1')", 1, "proved"),
        ("Equal('a', lambda: 'pi', '3.1416')", 0, "confirmed"),
        ("Rounded('a', '100*pi', '314')", 0, "confirmed"),
        ("Holds('a', 'x < x^2', where='x>0', correction='x < x^2 + 1')", 0, "refuted"),
        ("All('a', [Holds('b', 'x^2 >= 0')], instances=True)", 0, "confirmed"),
        ("All('a', [Equal('b', 'x', '2*x', correction='x'), Holds('c', 'x > 0')])", 1, "refuted"),
        (
            "Narrower('a', 'if', holds=Holds('b', 'x^3 > 0', where='x>0'), fails=Holds('c', 'x^3 > 0'))",
            0,
            "proved",
        ),
        ("Narrower('a', 'if', holds=Holds('b', 'x^2 >= 0'), fails=Holds('c', 'x^2 >= 0'))", 3, "undecided"),
        ("Skipped('a', 'a conjecture')", 0, "skipped"),
    ],
)
def test_verdict_and_status(verify, claim, status, verdict):
    found, [result] = verify(claim)
    assert (found, result["id"], result["verdict"]) == (status, "a", verdict)


@pytest.mark.parametrize(
    ("claims", "message"),
    [
        ("Equal('a', 'x', 1/0)", "mine.py:3: ZeroDivisionError"),
        ("Equal('a', lambda: 1/0, 'x')", "mine.py:3: claim a: ZeroDivisionError"),
        ("Equal('a', 'x', 'x +')", "claim a: the formula ends too early"),
        ("Equal('a' 'x',, 'x')", "mine.py:3: SyntaxError"),
        ("Holds('a', '1<2'), Holds('a', '2<3')", "2 claims have the id “a”"),
        ("", "needs a list `claims`"),
    ],
)
def test_a_faulty_module_is_bad_input(verify, claims, message):
    status, error = verify(claims)
    assert status == 2
    assert message in error


def test_only(verify):
    assert [c["id"] for c in verify("Holds('ab', '1<2'), Holds('c', '2<1')", "--only", "b")[1]] == ["ab"]
    assert verify("Holds('ab', '1<2')", "--only", "z")[0] == 2


def test_a_manuscript_with_nothing_to_check_does_not_pass(tmp_path, capsys):
    (tmp_path / "empty.tex").touch()
    assert run(["verify", str(tmp_path / "empty.tex")]) == 2
    assert "no displayed relation" in capsys.readouterr().err
