"""symgm agrees with the literal interpreter on random formulas. `run.py` takes more seeds."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import pytest

import symgm
from literal import general
from literal.compare import RIGHT, SHARES, WRONG, Mismatch, judge_value, judge_verdict
from literal.generator import Case
from literal.run import described, results

SEEDS = range(200)
KINK = Case("Abs(x)", {}, {"x": "x > -1"}, (), {"x": Fraction(-1, 2)})


def test_no_answer_is_wrong():
    found = list(results(SEEDS, seconds=2))
    assert not [described(seed, result) for seed, result in found if result.outcome == WRONG]
    right = Counter(result.kind for _, result in found if result.outcome == RIGHT)
    assert right.keys() == SHARES.keys() and right.total() > len(SEEDS) / 2


@pytest.mark.parametrize("truth", [Fraction(1, 2) + Fraction(1, 10**20), Fraction(0)])
def test_a_wrong_digit_is_noticed(truth):
    with pytest.raises(Mismatch):
        judge_value(KINK, truth)


@pytest.mark.parametrize(
    "verdict, witness", [("proved", None), ("refuted", {"x": "1"}), ("refuted", {"x": "-2"})]
)
def test_a_wrong_verdict_is_noticed(monkeypatch, verdict, witness):
    wrong = SimpleNamespace(verdict=verdict, witness=witness, reason=None)
    monkeypatch.setattr(symgm, "check", lambda claim, where: wrong)
    with pytest.raises(Mismatch):
        judge_verdict(KINK, "Abs(x) = x", [KINK.point])


@pytest.mark.parametrize("first", range(0, 105, 35))
def test_no_general_claim_gets_a_wrong_verdict(first):
    found = Counter(general.compare(seed) for seed in range(first, first + 35))
    assert {sort for sort, verdict in found if verdict == "refuted"} == {sort for sort, _ in general.KINDS}
    assert sum(count for (_, verdict), count in found.items() if verdict == "confirmed") > 5


@pytest.mark.parametrize("change", [{"verdict": "confirmed"}, {"left": "12345"}])
def test_a_wrong_general_verdict_is_noticed(monkeypatch, change):
    seed = next(seed for seed in range(2, 100, 7) if general.compare(seed)[1] == "refuted")
    check = symgm.check
    monkeypatch.setattr(symgm, "check", lambda *args: replace(check(*args), **change))
    with pytest.raises(AssertionError):
        general.compare(seed)
