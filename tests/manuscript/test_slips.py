"""Identities that SymPy expands are upheld, spoilt ones are flagged, and each witness is recomputed."""

import re

import pytest
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import symgm
from symgm.claims.verdict import UPHELD
from symgm.manuscript.notation.cursor import Vocabulary
from symgm.manuscript.notation.parser import read_sides
from symgm.manuscript.notation.write import write
from symgm.manuscript.to_claims import manuscript_claims

a, b, c = SYMBOLS = sp.symbols("a b c")
LINEAR = st.builds(
    lambda x, y, k, m: k * x + m * y,
    *[st.sampled_from([a, b, c, sp.S.One])] * 2,
    *[st.sampled_from([-3, -1, 1, 2])] * 2,
).filter(lambda x: x.is_Add)
PRODUCTS = st.lists(LINEAR, min_size=2, max_size=3).map(lambda x: sp.Mul(*x, evaluate=False))


def verdict(folder, left, right):
    path = folder / "step.tex"
    path.write_text(rf"Hence \[ {left} = {right}. \]", encoding="utf-8")
    [claim] = manuscript_claims(path)
    return claim.check()


def bracketed(product):
    return "".join(f"({sp.latex(x)})" for x in product.args)


@given(PRODUCTS)
def test_an_expansion_is_upheld(tmp_path_factory, product):
    found = verdict(tmp_path_factory.getbasetemp(), bracketed(product), sp.latex(sp.expand(product)))
    assert found.verdict in UPHELD


@given(PRODUCTS, st.integers(0, 20), st.sampled_from([-1, 2]))
def test_a_spoilt_term_is_suspect_at_a_true_witness_and_its_repair_holds(
    tmp_path_factory, product, k, factor
):
    terms, folder = sp.Add.make_args(sp.expand(product)), tmp_path_factory.getbasetemp()
    assume(len(terms) > 2 and terms[k % len(terms)].free_symbols)
    spoilt = sp.Add(*terms) + (factor - 1) * terms[k % len(terms)]
    found = verdict(folder, bracketed(product), sp.latex(spoilt))
    assert found.verdict == "suspect"
    point = {sp.Symbol(x): sp.Rational(value) for x, value in found.witness.items()}
    for side, shown in ((product, found.left), (spoilt, found.right)):
        assert abs(side.subs(point) - sp.Rational(shown)) <= abs(side.subs(point)) / 10**5
    assert product.subs(point) != spoilt.subs(point)
    assert symgm.check(f"${found.correction}$", "a real, b real, c real").verdict == "proved"


@pytest.mark.parametrize(
    ("left", "right", "words"),
    [
        ("(p + q) (1 - p)", "p (1 - p) + q (2 + p - 1)", "$2 + p - 1$ on the right is $2 - p - 1$"),
        ("s^2 (a + b + c)", "a s + b s + c s", "each $s$ on the right is $s^2$"),
    ],
)
def test_a_repair_says_which_occurrence_it_changes(tmp_path, left, right, words):
    assert verdict(tmp_path, left, right).reason.endswith(f"it holds if {words}")


LEAVES = st.sampled_from(["x", "2", "y_i", r"\hat\theta", "x'", "f(x)", r"p(x \mid y)", r"\mathbb{E}[X]"])
SHAPES = [r"\frac{%s}{%s}", "(%s + %s)", "(%s - %s)^2", r"\sqrt{%s \cdot %s}", r"\log(%s) \cdot e^{%s}"]
SHAPES += [r"\left(\sum_{i=1}^n %s \cdot %s\right)", r"\left|%s - %s\right|"]
FORMULAS = st.recursive(
    LEAVES, lambda inner: st.builds(lambda s, *x: s % x, st.sampled_from(SHAPES), inner, inner), max_leaves=6
)


@settings(max_examples=150)
@given(FORMULAS)
def test_what_is_shown_as_the_reading_reads_back_the_same(text):
    [first], _ = read_sides([text], Vocabulary())
    [second], _ = read_sides([write(first.node)], Vocabulary())
    assert re.sub(r"\\,| ", "", write(second.node)) == re.sub(r"\\,| ", "", write(first.node))
