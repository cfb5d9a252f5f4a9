"""Results in a notebook, and as data frames."""

from decimal import Decimal
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest

import symgm
from symgm import InputError

EXAMPLE = Path(__file__).parents[2] / "docs" / "example.ipynb"


def test_the_example_runs_in_a_kernel_and_every_result_is_typeset(tmp_path):
    notebook = nbformat.read(EXAMPLE, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.execute(notebook, cwd=str(tmp_path))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [x.text for x in outputs if x.get("name") == "stderr"] == []
    shown = [x.data for x in outputs if "data" in x]
    assert len(shown) == 8 and all(data.keys() - {"text/plain"} for data in shown)
    assert any(r"| $M$ | $r_{L}$ | $r_{O}$ | $\rho^{*}$ |" in data.get("text/markdown", "") for data in shown)
    assert any("image/png" in data for data in shown) and (tmp_path / "rho.pdf").exists()


@pytest.mark.parametrize(
    ("make", "part"),
    [
        (
            lambda: symgm.check("Var[X] = 2", "X ~ N(0, 1)"),
            r"**refuted**: $\operatorname{Var}[X] = 2$, where",
        ),
        (lambda: symgm.check("exp(x) >= 1 + x"), "\n1. $"),
        (
            lambda: symgm.check("(A - B)^2 = A^2 - A*B + B*A + B^2", "A matrix, B matrix"),
            "correction: $(A - B)^{2} = A^{2} + B^{2} - A B - B A$",
        ),
        (lambda: symgm.check("Var[X] < 0", "X ~ N(0, 1)"), r"correction: $\operatorname{Var}[X] > 0$"),
        (lambda: symgm.derive("Integral(Abs(x - a), (x, 0, 1))", where="a>1"), "$, where $a > 1$"),
        (lambda: symgm.derive("Sum(x^k, (k, 0, oo))"), "the sum diverges"),
        (lambda: symgm.table({"risk, <b>": "x"}, {"x": [1]}), "| $x$ | risk, &lt;b> |"),
        (lambda: symgm.table("x", {"x": "pi, oo"}, digits=2), "| $\\pi$ | 3.1 |\n| $\\infty$ | $\\infty$ |"),
        (lambda: symgm.verify(only="info-V2"), "Checked 1 of 1"),
        (lambda: symgm.parse("x/2", "x>0"), r"$\frac{x}{2}$, where $x > 0$"),
        (lambda: symgm.parse_claim("trace(A) = 0", "A matrix"), r"\operatorname{tr}"),
        (lambda: symgm.derive("Integral(x, (x, 0, a))").steps[0], r"\int_{0}^{a}"),
        (lambda: symgm.lambdify("Var[a*X]", where="X ~ N(0, 1)"), r"\mapsto \operatorname{Var}[a X]"),
        (lambda: symgm.Poisson(2).support, r"high = $\infty$"),
        (lambda: symgm.table("Abs(x)", {"x": "1:99:1"}), r"| $x$ | $\vert{}x\vert{}$ |"),
        (lambda: symgm.table("x + 1", {"x": "1:99:1"}), "99 rows"),
        (lambda: symgm.bayes_rule("Point(1)"), r"h(s) = \frac{1}{2}"),
        (lambda: symgm.shrinkage_rule("1 - C/s"), r"h(s) = 1 - \frac{C}{s}"),
        (lambda: symgm.shrinkage_rule("1 - C/s").constants("C"), "best = $p - 2$"),
        (lambda: symgm.exponential_family("Poisson"), r"V(\theta) = e^{\theta}"),
        (lambda: symgm.posterior("exp(a*theta)"), r"g(x) \propto"),
        (lambda: symgm.shrink(counts=pd.Series([1, 5, 9, 30], ["<b>|", *"BCD"])), r"| &lt;b>\| | 1.0"),
    ],
)
def test_results_display_as_mathematics(make, part):
    assert part in make()._repr_markdown_()


def test_a_frame_loses_no_digit():
    frame = symgm.table(["a=exp(-x)", "b=log(x)"], {"x": [-1, 1000, "1/4"]}, digits=5).to_pandas()
    assert list(frame.x) == [-1, 1000, 0.25] and list(frame.certified) == [False, True, True]
    assert frame.a[1] == Decimal("5.0760e-435") and np.isnan(frame.b[0]) and frame.b[1] == 6.9078


def test_points_come_from_a_frame_in_its_order():
    frame = pd.DataFrame({"note": ["Total", "#"], "λ": np.array([0.1, np.inf], np.float32)}, index=[7, 3])
    assert symgm.table("exp(-lambda)", points=frame, digits=3).rows == [("0.1", "0.905"), ("oo", "0")]
    with pytest.raises(InputError, match="row 2: column x"):
        symgm.table("x + 1", points=pd.DataFrame({"x": [1, None]}))


def test_shrunken_rows_keep_the_frames_index(tmp_path):
    frame = pd.DataFrame({"x": [0, 3, 9, 20], "t": [1, 2.5, 5, 8]}, index=[9, 2, 4, 1])
    frame.to_csv(path := tmp_path / "data.csv")
    found = symgm.shrink(frame, counts="x", exposure="t")
    assert (
        found
        == symgm.shrink(path, counts="x", exposure="t")
        == symgm.shrink(counts=frame.x, exposure=frame.t)
    )
    assert found.to_pandas().raw.to_dict() == (frame.x / frame.t).to_dict()


@pytest.mark.parametrize("text", ["Var[X]", "sup(x, (x, 0, a))", "james_stein_risk(3, 1, l)", "P[X > 1]"])
def test_sympy_displays_symgms_own_nodes_as_symgm_writes_them(text):
    formula = symgm.parse(text, "X ~ N(0, 1)").expr
    assert symgm.to_latex(formula) in (formula**2)._repr_latex_()


def test_columns_are_not_paired_against_their_index():
    frame = pd.DataFrame({"x": [28, 8, -3, 7], "s": [15, 1, 16, 11]}, index=[*"abcd"])
    for call in (
        lambda: symgm.shrink(values=frame.x, sd=frame.s.sort_values()),
        lambda: symgm.shrink(frame, values=frame.x.sort_values(), sd="s"),
        lambda: symgm.table("x + s", points={"x": frame.x, "s": frame.s[::-1]}),
    ):
        with pytest.raises(InputError, match="differ in their index"):
            call()
    found = symgm.shrink(frame, values=frame.x, sd=frame.s)
    assert found == symgm.shrink(frame, values="x", sd="s") and list(found.to_pandas().index) == [*"abcd"]


def test_a_frames_column_may_be_named_by_a_number():
    frame = pd.DataFrame({2020: [1, 5, 9, 30], 2: [1, 2, 3, 4]})
    assert symgm.shrink(frame, counts=2020) == symgm.shrink(counts=[1, 5, 9, 30])
    with pytest.raises(InputError, match="2 may be a number or a column's name"):
        symgm.shrink(frame, counts="2020", exposure="2")


def test_a_tables_rows_keep_the_index_of_its_points():
    frame = pd.DataFrame({"x": [3, 1, 2]}).sort_values("x")
    assert list(frame.assign(y=symgm.table("x^2", points=frame).to_pandas().value).y) == [1, 4, 9]
    assert list(symgm.table("x^n", {"n": [1, 2]}, points=frame).to_pandas().value[0]) == [3, 9]


def test_coordinates_keep_their_values_into_and_out_of_pandas():
    assert symgm.table("x + 1", {"x": pd.Series([0.1], dtype="float32")}).rows == [("0.1", "1.1" + "0" * 13)]
    tiny, huge = symgm.table("1", {"x": ["exp(-1000)", "10^400/3"]}).to_pandas().x
    assert (f"{tiny:.4e}", f"{huge:.4e}") == ("5.0760e-435", "3.3333e+399")


def test_shrunken_data_show_no_more_digits_than_were_computed():
    found = symgm.shrink(values=[0, 0, 1, 3], sd=1, digits=3)  # the factor is 1 − 1/6
    assert repr(found).endswith("center 1.00, factor 0.833, estimates 0.167, 0.167, 1.00, 2.67>")


def test_an_estimate_is_marked_in_every_display():
    table = symgm.table("rho", {"M": [1]}, law="Uniform(0, m)", over="0<m<=M", digits=3)
    assert "Estimated('1.00')" in repr(table) and "≈1.00" in table._repr_markdown_()
    assert r"{\approx}1$&$.00" in table.to_latex() and list(table.to_pandas().certified) == [False]


def test_latex_has_the_users_heading_and_typeset_coordinates():
    latex = symgm.table({"5% risk": "x"}, {"x": "-pi, -oo"}).to_latex()
    assert (
        all(part in latex for part in (r"5\% risk", r"$-\pi$", r"$-\infty$"))
        and "oo" not in latex.split("midrule")[1]
    )
