"""mpmath's second opinion on a module's printed numbers."""

import io
from dataclasses import replace

import pytest

from symgm import Equal, Holds, Rounded, bayes_risk
from symgm.claims.recompute import recomputed
from symgm.documents import Section
from symgm.formula.read import parse_scalar_claim
from symgm.functions import FUNCTIONS
from symgm.render.verdicts import write_sections


@pytest.mark.parametrize(
    ("claim", "verdict", "value"),
    [
        (Rounded("a", "pi", "3.1415"), "confirmed", "3.1415926535897932385"),
        (Rounded("a", "-pi", "-3.15", correction="-3.14"), "refuted", "-3.1415926535897932385"),
        (Rounded("a", "1/8", "0.13"), "confirmed", "0.12500000000000000000"),
        (Rounded("a", "(1 - cos(1e-40))*1e80", "0.50"), "confirmed", "0.50000000000000000000"),
        (Equal("a", "E[X^2]", "6.0", where="X ~ Poisson(2)"), "confirmed", "6.0000000000000000000"),
        (Holds("a", "0.693 = log(2*x) - log(x)", where="x > 0"), "confirmed", "0.69314718055994530942"),
        (Equal("a", "1/2", "2/4"), "proved", None),
    ],
)
def test_a_printed_number_has_mpmaths_value(claim, verdict, value):
    found = claim.check()
    assert (found.verdict, found.mpmath) == (verdict, value)


def test_a_value_of_zero():
    found = Rounded("a", "sin(1)^2 + cos(1)^2 - 1", "0.00").check()
    assert found.verdict == "confirmed" and abs(float(found.mpmath)) < 1e-6


def test_few_digits_shown_still_check_the_whole_print():
    found = Rounded("a", "pi", "3.141593").check(digits=3)
    assert found.mpmath == "3.1415926536"
    assert recomputed(found, parse_scalar_claim("pi + 1e-5 = 3.141593")).verdict == "undecided"


def test_a_wrong_last_digit_of_arb_would_be_noticed():
    found = replace(Rounded("a", "pi", "3.14").check(), value="3.1415926535897932384")
    assert recomputed(found, parse_scalar_claim("pi = 3.14")).verdict == "undecided"


def test_each_outcome_is_told_and_counted(monkeypatch):
    monkeypatch.setitem(vars(FUNCTIONS["erf"]), "mpmath", "erfc")
    agreed, differing, alone = verdicts = [
        Rounded("a", "pi", "3.14").check(),
        Rounded("b", "erf(1)", "0.85", correction="0.84").check(),
        Rounded("c", bayes_risk("Uniform(0, 1)"), "0.3").check(),
    ]
    assert (agreed.status, differing.status, alone.status) == (0, 3, 0)
    assert "Arb gives 0.84270079" in differing.reason and "mpmath 0.15729920" in differing.reason
    assert alone.mpmath is None and "no route to bayes_risk" in alone.reason
    write_sections(text := io.StringIO(), [Section("mine", "mine", tuple(verdicts))], "text")
    assert "agrees with Arb on 1 and differs on 1 and gives no second opinion on 1." in text.getvalue()
