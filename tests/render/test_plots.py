import math

import pytest

from symgm.cli import run
from symgm.render import curves


@pytest.fixture
def drawn(monkeypatch):
    saved = []
    monkeypatch.setattr(curves, "save_plot", lambda plot, _: saved.append(plot))
    return saved


def test_a_curve_for_each_value_with_its_true_maximum(drawn):
    assert run(["plot", "x*exp(-x/a)", "--at", "x=0:10:0.7", "--at", "a=2,3", "-o", "x.pdf"]) == 0
    assert [(curve.label, curve.marks[0].x) for curve in drawn[0].curves] == [
        ("$a = 2$:  max 0.73576 at $x$ = 2.0000", pytest.approx(2)),
        ("$a = 3$:  max 1.1036 at $x$ = 3.0000", pytest.approx(3)),
    ]


def test_the_maximum_of_a_flat_top_is_not_sought_only_beside_its_first_sample(drawn):
    assert run(["plot", "1 + x*exp(-x/2)/10^5", "--at", "x=0:10:0.01", "-o", "x.pdf"]) == 0
    assert drawn[0].curves[0].label == "max 1.0000 at $x$ = 2.0000"


def test_a_logarithmic_axis_is_sampled_evenly_and_gaps_are_reported(drawn):
    assert run(["plot", "log(x - 1)", "--at", "x=0.01:100", "--log-x", "-o", "x.pdf"]) == 3
    (curve,) = drawn[0].curves
    assert curve.x[::50] == [0.01, 0.1, 1, 10, 100]
    assert list(map(math.isnan, curve.y)) == [x <= 1 for x in curve.x]


@pytest.mark.parametrize(("suffix", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml"), ("PNG", b"\x89PNG")])
def test_formats(suffix, start, tmp_path):
    path = tmp_path / f"plot.{suffix}"
    assert run(["plot", "Piecewise((x, x < 1), (1/x, True))", "--at", "x=0:2:0.5", "-o", str(path)]) == 0
    assert path.read_bytes().startswith(start)


@pytest.mark.parametrize(
    "arguments", ["--at x=0:1 -o x.gif", "--at x=1 -o x.pdf", "--at x=0:1 --log-x -o x.pdf"]
)
def test_bad_input(arguments, drawn):
    assert run(["plot", "x", *arguments.split()]) == 2
    assert not drawn
