import contextlib
from pathlib import Path

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from symgm import InputError, parse, symbols, to_text
from symgm.formula.general.read import parse_claim
from symgm.formula.read import parse_conditions, parse_law, parse_matrix, parse_scalar_claim
from symgm.formula.write.latex import to_latex
from symgm.functions import FUNCTIONS
from symgm.numeric.truth import allows


def rows(name):
    text = (Path(__file__).parent.parent / "data" / name).read_text(encoding="utf-8")
    return [line.split("  ::  ") for line in text.splitlines()]


@pytest.mark.parametrize(("latex", "typed"), rows("latex-read.txt"))
def test_latex_is_read_as_its_typed_twin(latex, typed):
    assert parse(latex).expr == parse(typed).expr


@pytest.mark.parametrize(("latex", "message"), rows("latex-refused.txt"))
def test_what_is_unclear_is_refused(latex, message):
    with pytest.raises(InputError, match=message):
        parse(latex)


@pytest.mark.parametrize("opening", [r"\left(", "{", r"\sqrt", r"\frac1", "x^{", r"\ln"])
def test_deep_nesting_is_refused(opening):
    with pytest.raises(InputError, match="nest at most"):
        parse("$" + opening * 5000 + " x$")


def test_conditions_settle_what_a_letter_is():
    assert (
        parse(r"\alpha(1+x) + \Gamma(1+x)", "alpha>0, Gamma>0").expr
        == parse("alpha*(1+x) + Gamma*(1+x)").expr
    )
    read = parse(r"\frac{E\tau}{1+E\tau} - E\frac{\tau}{1+\tau}", r"\tau \sim \mathrm{Poisson}(\lambda)")
    assert read.expr == parse("E[tau]/(1+E[tau]) - E[tau/(1+tau)]").expr
    assert parse(r"\int_0^1 d t\,\mathrm{d}t", "d>0").expr == parse("Integral(d*t, (t, 0, 1))").expr
    assert parse(r"\frac{eps}{2}", "0<eps<1").expr == parse("eps/2").expr


def test_chains_keep_their_printed_numbers():
    chain = parse_scalar_claim(r"x \leq 2.0 = \frac{y}{1.5} = -1.50\times10^{-3} = 3.14\ldots.")
    assert chain.operators == ("<=", "=", "=", "=")
    assert chain.printed == (None, "2.0", None, "-1.50e-3", "3.14")


def test_conditions_laws_and_matrices():
    where = parse_conditions(r"x \in (0, 1], m \ge 2, n \in \mathbb{Z}, \tau \sim \text{Uniform}(0, m)")
    assert to_text(where) == "0 < x, x <= 1, m >= 2, n integer, tau ~ Uniform(0, m)"
    assert parse_conditions(to_latex(where)) == where
    law = parse_law("(1-epsilon)*Point(1) + epsilon*Density(exp(-t), (t, 0, oo))")
    assert parse_law(r"(1-\epsilon)Point(1) + \epsilon Density(e^{-t}, (t,0,\infty))") == law
    assert parse_law(to_latex(law)) == law
    assert parse_matrix(to_latex(sp.Matrix([[2, -1], [-1, 2]]))) == sp.Matrix([[2, -1], [-1, 2]])


def test_the_domain_is_that_of_the_formula_as_written():
    [x] = symbols("x")
    assert not allows(parse(r"(\sqrt{x})^2").where, {x: sp.S(-1)})
    assert allows(parse(r"x + \int_1^2 \ln x\,dx").where, {x: sp.S(-1)})


@pytest.mark.parametrize(
    ("typed", "latex"),
    [
        ("rho_star*r_L/t0", r"\frac{r_{L} \rho^{*}}{t_{0}}"),
        ("S^2*m/(m - 2 + S^2*m)", r"\frac{m S^{2}}{m S^{2} + m - 2}"),
        ("exp(-Lambda) - 1 + Lambda", r"\Lambda - 1 + e^{-\Lambda}"),
        ("expint(n + 1, x)*exp(x)*x", r"x e^{x}\, E_{n + 1}(x)"),
        ("exp(-x^2/2)/sqrt(2*pi)", r"\frac{e^{-x^{2}/2}}{\sqrt{2 \pi}}"),
        ("-log(M + 1)/M + 1", r"1 - \frac{\ln(1 + M)}{M}"),
    ],
)
def test_the_notation_and_order_are_an_authors(typed, latex):
    assert to_latex(parse(typed).expr) == latex


NAMES = "x n d E B U H_n K1 Gamma gamma psi zeta Phi Lambda t0 rho_star r_Gamma theta_hat_n eps x_max a_b_c"
LEAVES = st.sampled_from([*NAMES.split(), "2", "3", "12", "1/2", "pi", "e", "1e9"])
FORMS = [
    *["({} + {})", "({} - {})", "{}*{}", "{}*{}*{}", "{}/({})", "({})^({})", "({})^2", "(-{})"] * 8,
    *[
        f"{name}({', '.join(['{}'] * count)})"
        for name, function in FUNCTIONS.items()
        for count in function.arities[:2]
        if name != "hyper"
    ],
    *[
        "sqrt({})",
        "cbrt({})",
        "hyper([{}, {}], [{}], x)",
        "hyper([], [{}], {})",
        "Piecewise(({}, 0<x<1), ({}, x>2 | n=1), (1, True))",
    ],
    *["Integral({}, (x, {}, oo))", "Sum({}, (n, 1, {}))", "sup({}, (x, 0, {}))", "argmax({}, (n, {}, 9))"]
    * 3,
    *["Limit({}, x, 0, '-')", "Limit({}, x, oo)", "diff(x*{}, x, 2)", "E[{}]"] * 3,
]


def combine(children):
    parts = st.tuples(st.sampled_from(FORMS), children, children, children)
    return parts.map(lambda drawn: drawn[0].format(*drawn[1:] * 2))


@settings(max_examples=150)
@given(st.recursive(LEAVES, combine, max_leaves=14))
def test_all_that_is_written_reads_back(typed):
    try:
        expr = parse(typed).expr
    except InputError:
        return
    if not expr.has(sp.zoo, sp.nan, sp.I, sp.AccumBounds):
        read = parse(f"${to_latex(expr)}$").expr
        assert read == expr or sp.expand(sp.powsimp(read, deep=True) - sp.powsimp(expr, deep=True)) == 0


PIECES = r"""
x n e d E H \pi \Gamma \psi 0 1 23 . , ; + - / ^ _ ! ' = < ( ) [ ] { } | & \\ \, \frac \sqrt \ln \sin \int
\sum \lim \sup \to \in \infty \left( \right) \mathbb{E} \operatorname{erf} \begin{cases} \end{cases} {}_2F_1
\hat \over \binom \int_0^1 dx \sum_{k=1}^n \lim_{x\to0} \frac{d}{dx} (x) (a,b) (x<1) \text{and} \partial
\arg \max \Pr ² \ $
"""


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PIECES.split(), " "]), max_size=12))
def test_any_text_is_read_or_refused(pieces):
    with contextlib.suppress(InputError):
        assert isinstance(parse("$" + " ".join(pieces) + "$").expr, sp.Expr)


@pytest.mark.parametrize(
    ("typed", "latex"),
    [
        ("Var[X]", r"\operatorname{Var}[X]"),
        ("Cov[X, X^2 | X > 0]", r"\operatorname{Cov}[X, X^{2} \mid X > 0]"),
        ("E[X | X > 0]", r"\mathbb{E}[X \mid X > 0]"),
        ("P[X > 1 | X > 0]", r"\mathbb{P}(X > 1 \mid X > 0)"),
        ("cdf(Normal(0, 1), x)", r"\operatorname{cdf}(\operatorname{Normal}(0, 1), x)"),
    ],
)
def test_averages_are_printed_as_they_were_written(typed, latex):
    for source in (typed, latex):
        written = parse(source, "X ~ N(0, 1)").written
        assert (to_text(written), to_latex(written)) == (typed, latex)


@pytest.mark.parametrize(
    ("typed", "latex"),
    [
        ("argmin(x^2 - x, (x, 0, 1))", r"\operatorname*{arg\,min}_{0 \le x \le 1} (x^{2} - x)"),
        ("argmax(-x^2, (x, 0, 1))", r"\operatorname*{arg\,max}_{0 \le x \le 1} (-x^{2})"),
        ("1 - inf(x^2, (x, 0, 1))", r"1 - \inf_{0 \le x \le 1} x^{2}"),
        ("inf(Piecewise((x^2, x > 0)), (x, 0, 1))", r"\inf_{0 < x \le 1} x^{2}"),
        ("inf(inf(x*y, (x, 0, 1)), (y, 0, 1))", r"\inf_{0 \le y \le 1} \inf_{0 \le x \le 1} x y"),
    ],
)
def test_a_minimum_is_written_as_it_was_read(typed, latex):
    for source in (typed, latex):
        assert (to_text(parse(source).written), to_latex(parse(source).written)) == (typed, latex)


def test_a_minimum_in_a_general_claim_is_written_as_it_was_read():
    text = "inf(E[(X - c)^2], (c, -oo, oo)) = Var[X]"
    assert to_text(parse_claim(text)) == text
