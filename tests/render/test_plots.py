import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest
from matplotlib.figure import Figure

import symgm
from symgm.cli import run
from symgm.render import curves
from symgm.render.plots import can_typeset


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


@pytest.mark.parametrize(
    ("arguments", "label"),
    [
        (["exp(-x^2)+2*exp(-1e4*(x-3.02)^2)", "--at", "x=-5:5"], "max 2.0001 at $x$ = 3.0200"),
        (["x+9*exp(-1e8*(x-0.3333)^2)", "--at", "x=0:1"], "max 9.3333 at $x$ = 0.33330"),
        (["sin(x)/x", "--at", "x=-5:5"], "max 1.0000 at $x$ = 0"),
        (["x*exp(-x/2.4)", "--at", "x=0:9:1", "--where", "x integer"], "max 0.86920 at $x$ = 2"),
    ],
)
def test_the_maximum_is_that_of_the_whole_range(arguments, label, drawn):
    assert run(["plot", *arguments, "-o", "x.pdf"]) == 0
    (curve,) = drawn[0].curves
    assert curve.label == label and curve.marks[0].y == pytest.approx(max(curve.y))


@pytest.mark.parametrize(
    "arguments",
    [
        ["1/(x-0.333)^2", "--at", "x=0:1"],
        ["Piecewise((x, x<1), (0, True))", "--at", "x=0:2"],
        ["x*(3-x)", "--at", "x=0:3", "--where", "x<1"],
        ["x*exp(-x/3)", "--at", "x=0:8:2", "--where", "x integer"],
    ],
)
def test_no_maximum_is_claimed_that_was_not_shown(arguments, drawn, capsys):
    run(["plot", *arguments, "-o", "x.pdf"])
    assert [(curve.label, curve.marks) for curve in drawn[0].curves] == [("", ())]
    assert "no maximum is marked" in capsys.readouterr().err


def test_the_users_settings_change_nothing(tmp_path):
    def picture(settings):
        with matplotlib.rc_context(settings):
            assert run(["plot", "a_b=x*(1-x)", "--at", "x=0:1", "-o", str(tmp_path / "x.png")]) == 0
        return (tmp_path / "x.png").read_bytes()

    assert picture({"text.usetex": True, "axes.prop_cycle": "cycler(lw=[9])", "font.size": 1e5}) == picture(
        {}
    )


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


def test_threads_share_matplotlib_safely():
    before, labels = dict(matplotlib.rcParams), [rf"$\frac{{x^{{{n}}}}}{{1+\rho}}$" for n in range(60)]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(can_typeset, labels))
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("arguments", ["x^2 --at x=-1:2", "sin(x)/x --at x=0:5", "x --at x=0:4:1"])
def test_a_maximum_at_an_end_is_not_marked(arguments, drawn, capsys):
    assert run(["plot", *arguments.split(), "-o", "x.pdf"]) == 0
    assert drawn[0].curves[0].marks == () and "maximum" not in capsys.readouterr().err


def test_labels(drawn):
    command = ["plot", "2*x", "x^2", "--at", "x=0:1", "-o", "x.pdf"]
    own = ["--x-label=$t$", "--y-label=risk", "--title=5% & $2", "--legend=a, b", "--legend=_c"]
    assert [run(command), run([*command, *own])] == [0, 0]
    assert [plot[1:4] for plot in drawn] == [("$x$", "$2 x$, $x^{2}$", ""), ("$t$", "risk", "5% & $2")]
    assert [curve.label for curve in drawn[1].curves] == ["a, b", "_c"]
    assert [run([*command, *bad]) for bad in (["--legend", "one"], ["--title", r"$\nonsense$"])] == [2, 2]


def test_drawing_on_the_callers_axes():
    axes = Figure().add_subplot(ylabel="mine", yscale="log")
    axes.plot([0, 1], [1, 1], label="level")
    assert symgm.plot("exp(x)", {"x": "0:1"}, ax=axes, legend="growth")._repr_png_() is None
    symgm.plot("exp(-x)", at={"x": "0:1"}, ax=axes, title="Both")
    assert [line.get_ydata()[-1] for line in axes.lines] == pytest.approx([1, math.e, 1 / math.e])
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["level", "growth"]
    assert (axes.get_ylabel(), axes.get_yscale(), axes.get_title()) == ("mine", "log", "Both")


@pytest.mark.parametrize(
    ("formula", "values", "places"),
    [
        ("tan(x)", "0:5", [math.pi / 2, 3 * math.pi / 2]),
        ("1/(x - 0.005)", "-1:1", [0.005]),
        ("floor(x)", "0.5:3.5", [1, 2, 3]),
        ("Piecewise((x, x <= 0.503), (0, True))", "0:1", [0.503]),
        ("tanh(10^6*(x - 1/3))", "0:1", []),
        ("sin(x)", "0:999", []),
        ("floor(x/3)", "0:9:1", []),
        ("x - floor(x)", "0:999:0.25", []),  # too many to show
    ],
)
def test_no_line_crosses_a_pole_or_a_jump(formula, values, places):
    [curve] = symgm.plot(formula, {"x": values}).drawing.curves
    gaps = [i for i, y in enumerate(curve.y) if math.isnan(y)]
    assert len(gaps) == len(places)
    assert all(curve.x[i - 1] <= at <= curve.x[i + 1] for i, at in zip(gaps, places, strict=True))


def test_a_point_between_two_gaps_is_drawn():
    axes = Figure().add_subplot()
    symgm.plot("sqrt((x - 1)^2*(x - 2))", {"x": "0:4:1"}, ax=axes)
    assert (axes.lines[0].get_marker(), axes.lines[0].get_markevery()) == ("", [])  # 1 is joined to 2
    symgm.plot("sqrt((x - 1)^2*(x - 2))", {"x": "0:4:0.5"}, ax=axes)
    assert (axes.lines[1].get_marker(), axes.lines[1].get_markevery()) == ("o", [2])


def test_what_is_not_drawn_is_reported():
    assert list(symgm.plot("x", {"x": "-2:2:1"}, log_y=True).notes()) == [
        "these axes cannot show 3 of the points"
    ]
    assert "the curve is unbounded" in repr(symgm.plot("tan(x)", {"x": "0:5"}))
    assert symgm.plot("exp(-x)", {"x": "2, oo, 0, 1"}).drawing.curves[0].x[:3] == [0, 1, 2]


def test_the_users_names_reach_the_legend():
    named = symgm.plot({"risk, 5%": "x", r"$\rho$": "x^2"}, {"x": "0:1"}).drawing
    assert [curve.label for curve in named.curves] == ["risk, 5%", r"$\rho$"]
    [curve] = symgm.plot("x*(2 - x)", {"x": "0:2"}, legend="$5").drawing.curves
    assert curve.label == r"\$5:  max 1.0000 at $x$ = 1.0000"


def test_a_pdf_is_written_without_remarks_on_its_fonts(tmp_path):
    command = [sys.executable, "-m", "symgm", "plot", "x^2", "--at", "x=0:1", "-o", str(tmp_path / "x.pdf")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == "value = x^2\n"


@pytest.mark.parametrize(("formula", "values"), [("gamma(x)", "1:200"), ("exp(690 - x^2)", "-30:30")])
def test_huge_values_do_not_overflow_a_logarithmic_axis(formula, values):
    axes = Figure().add_subplot()
    plotted = symgm.plot(formula, {"x": values}, log_y=True, ax=axes)
    axes.figure.draw_without_rendering()
    assert 1e199 < axes.get_ylim()[1] < 1e250 and "cannot show" in repr(plotted)
