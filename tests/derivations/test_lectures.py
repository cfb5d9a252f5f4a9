import csv
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import sympy as sp
from symgm.derivations.lectures import MODULES, batting, stabilizing, tweedie

from symgm.claims.claim import Equal

with (Path(__file__).parents[1] / "data/lectures-findings.tsv").open() as file:
    FINDINGS = {row["id"]: row["finding"] for row in csv.DictReader(file, delimiter="\t")}  # model-labelled


def test_each_statement_gets_the_verdict_of_an_independent_check():
    claims = [c for name in MODULES for c in import_module(f"symgm.derivations.lectures.{name}").claims]
    verdicts = {claim.id: claim.check() for claim in claims}
    findings = {"proved": "holds", "confirmed": "holds", "refuted": "false", "skipped": "theory"}
    extra = {"batting-error-raw": "holds", "batting-error-shrunken": "holds"}
    assert {id: findings.get(v.verdict) for id, v in verdicts.items()} == FINDINGS | extra
    assert all(v.erratum for v in verdicts.values() if v.verdict == "refuted")


def test_rounded_averages_would_raise_fifteen_false_alarms():
    claims = (
        Equal("", batting.column.subs(batting.y, sp.Rational(cells[i])), cells[i + 2])
        for cells in batting.PRINTED.values()
        for i in (0, 1)
    )
    assert sum(claim.check().match != "rounded" for claim in claims) == 15


def test_the_poisson_family_would_hide_an_erratum():
    variance = stabilizing.moment("Poisson", (stabilizing.u - stabilizing.poisson.mean) ** 2)
    printed = sp.Derivative(stabilizing.poisson.given, stabilizing.theta)
    assert Equal("", variance, printed).check().verdict in ("proved", "confirmed")


def test_the_order_of_the_matrices_matters():
    claims = {claim.id: claim for claim in tweedie.claims}
    Sigma, Gamma = tweedie.Sigma, tweedie.Gamma
    assert not replace(claims["tweedie-cov"], correction=Sigma + Sigma * Sigma * tweedie.Hlog).check().erratum
    [part] = claims["conjugate-cov"].parts
    assert replace(part, printed=(Sigma + Gamma).I * Gamma * Sigma).check().verdict == "refuted"
