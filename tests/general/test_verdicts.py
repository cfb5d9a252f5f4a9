"""Claims on matrices, data, unknown functions and unknown laws. The tables' truths are model-labelled."""

import csv
import json
from pathlib import Path

import pytest
import sympy as sp

import symgm
from symgm import Equal, Holds, InputError
from symgm.claims.decide import decide
from symgm.cli import run

RIGHT = {"true": {"proved", "confirmed", "unrefuted"}, "false": {"refuted"}, "open": {"undecided"}}


def rows(name):
    with (Path(__file__).parents[1] / "data" / name).open(encoding="utf-8") as file:
        return [
            (x["claim"], x["where"], x["truth"])
            for x in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        ]


TEXTBOOK, NOTATION = rows("claims-general.tsv"), rows("notation-general.tsv")


def verdict(claim, where=""):
    return decide(symgm.parse_claim(claim, where))


@pytest.mark.parametrize(
    ("claim", "where", "truth"), [*TEXTBOOK[::7], *NOTATION]
)  # the benchmark takes them all
def test_a_claim_gets_its_verdict(claim, where, truth):
    if truth == "refused":
        with pytest.raises(InputError):
            verdict(claim, where)
    else:
        assert (found := verdict(claim, where)).verdict in RIGHT[truth], found.reason


def test_each_claim_reads_back_the_same_as_text_and_as_latex():
    for claim, where, _ in (row for row in (*TEXTBOOK, *NOTATION) if row[2] != "refused"):
        read = symgm.parse_claim(claim, where)
        text, conditions = symgm.to_text(read), symgm.to_text(read.where)
        for again in (text, f"${symgm.to_latex(read)}$") if type(read).__name__ == "GeneralClaim" else ():
            other = symgm.parse_claim(again, conditions)
            assert (symgm.to_text(other), symgm.to_text(other.where)) == (text, conditions), again


def test_a_witness_is_two_small_whole_matrices_and_bears_the_refutation_out():
    found = verdict("(A + B)^2 = A^2 + 2*A*B + B^2", "A, B matrix")
    a, b = (sp.Matrix(json.loads(found.witness[name])) for name in "AB")
    assert a.shape == b.shape == (2, 2) and {*a, *b} <= {-1, 0, 1}
    assert (sp.Matrix(json.loads(found.left)), sp.Matrix(json.loads(found.right))) == (
        (a + b) ** 2,
        a**2 + 2 * a * b + b**2,
    )


def test_a_witness_is_a_law_on_two_points():
    found = verdict("E[X^2] = E[X]^2")
    assert found.witness == {"X": "0 with probability 1/2, 1 with probability 1/2"}
    assert (found.left, found.right) == ("1/2", "1/4")


@pytest.mark.parametrize(
    ("claim", "where", "correction"),
    [
        ("(A*B)^-1 = A^-1*B^-1", "A, B matrix", "(A*B)^-1 = B^-1*A^-1"),
        ("Var[A*X] = A*Var[X]*A", "A matrix, X random vector", "Var[A*X] = A*Var[X]*transpose(A)"),
        ("gradient(norm(x)^2, x) = x", "", "diff(norm(x)^2, x) = 2*x"),
        ("Var[X + Y] = Var[X] + Var[Y] + Cov[X, Y]", "", "Var[X + Y] = Var[X] + 2*Cov[X, Y] + Var[Y]"),
        ("E[X^2] <= E[X]^2", "", "E[X^2] >= E[X]^2"),
        ("trace(A*B) = trace(A)*trace(B)", "", None),
    ],
)
def test_a_slip_is_mended(claim, where, correction):
    assert verdict(claim, where).correction == correction


def test_no_instances_prove_a_claim_but_named_laws_still_do():
    assert verdict("Var[2*X] = 4*Var[X]").verdict == "confirmed"
    assert verdict("Var[2*X] = 4*Var[X]", "X ~ Poisson(lambda)").verdict == "proved"


@pytest.mark.parametrize(
    ("claim", "where", "message"),
    [
        ("trace(X*X) = 0", "X matrix(n, p)", "in “X*X”: n × p is multiplied by n × p"),
        ("A + x = x + A", "A matrix, x vector", "in “A + x”: a column is added to a square matrix"),
        ("A/B = A", "A, B matrix", "one cannot divide by a square matrix"),
        ("P[X] = 1", "X random", "X is no event"),
        ("E[X] = 0", "X random, X function", "X cannot be both function and random"),
        (
            r"\operatorname{tr}(A+B)^2 = 0",
            "",
            "is the power inside or outside this trace? Add brackets, at character 1",
        ),
        ("x[i] = x[i, j]", "", "the same number of indices"),
        ("trace(A) = 0", "A matrix(1, 2, 3)", "has no such shape"),
    ],
)
def test_bad_input_names_its_cause_and_place(capsys, claim, where, message):
    assert run(["check", claim, "--where", where]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("claim", "where"),
    [
        ("trace(A) = 0", "A matrix(10^6, 10^6)"),
        ("Sum(x[i], (i, 1, 10^9)) = 0", ""),
        ("Sum(x[i], (i, 1, oo)) = 0", ""),
    ],
)
def test_what_is_too_large_is_undecided(claim, where):
    assert verdict(claim, where).verdict == "undecided"


def test_other_commands_refuse_general_notation(capsys):
    assert run(["table", "A*B", "--at", "A=1", "--at", "B=2", "--where", "A, B matrix"]) == 2


def test_the_claim_is_typeset_in_json_and_in_latex(capsys):
    run(["check", "transpose(A*B) = transpose(B)*transpose(A)", "--format", "json"])
    [fields] = json.loads(capsys.readouterr().out)["claims"]
    assert fields["typeset"] == r"(A B)^{\top} = B^{\top} A^{\top}"
    run(["check", "transpose(A*B) = transpose(B)*transpose(A)", "--format", "latex"])
    assert f"${fields['typeset']}$" in capsys.readouterr().out


n, p, i = sp.symbols("n p i", positive=True, integer=True)
A, B, X, v = (
    sp.MatrixSymbol("A", n, n),
    sp.MatrixSymbol("B", n, n),
    sp.MatrixSymbol("X", n, p),
    sp.MatrixSymbol("v", n, 1),
)
x, w, f, t = sp.IndexedBase("x"), sp.IndexedBase("w", positive=True), sp.Function("f"), sp.Symbol("t")


@pytest.mark.parametrize(
    ("left", "right", "outcome"),
    [
        (A * B, B * A, "refuted"),
        (sp.Trace(A * B), sp.Trace(B * A), "confirmed"),
        (sp.Trace(X * (X.T * X).I * X.T), p, "confirmed"),
        (sp.Determinant(sp.Identity(n) + v * v.T), 1 + (v.T * v)[0, 0], "confirmed"),
        (sp.Sum(A[i, i], (i, 0, n - 1)), sp.Trace(A), "confirmed"),
        (sp.Sum(x[i + 1] - x[i], (i, 1, n)), x[n + 1] - x[1], "confirmed"),
        (sp.Sum(abs(x[i]), (i, 1, n)), sp.Sum(x[i], (i, 1, n)), "refuted"),
        (sp.Sum(sp.Max(w[i], 0, evaluate=False), (i, 1, n)), sp.Sum(w[i], (i, 1, n)), "confirmed"),
        (sp.Derivative(f(t**2), t), f(t**2).diff(t), "confirmed"),
        (sp.Derivative(f(t) ** 2, t), 2 * f(t), "refuted"),
    ],
)
def test_sympys_own_objects(left, right, outcome):
    assert symgm.check(sp.Eq(left, right, evaluate=False)).verdict == outcome
    assert Equal("", left, right).check().verdict == outcome


def test_an_erratum_in_general_notation_keeps_the_order_of_its_factors():
    found = Equal("", "(B*A)^-1", "B^-1*A^-1", correction="A^-1*B^-1", where="A, B matrix").check()
    assert (found.erratum, found.latex) == (True, ("B^{-1} A^{-1}", "A^{-1} B^{-1}"))
    assert Holds("", "B*A = A*B", correction="B*A = B*A", where="A, B matrix").check().printed == "B*A = A*B"
