"""Curves as PDF, SVG or PNG. This is the one module that uses matplotlib, and it leaves pyplot alone."""

import logging
import math
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

from symgm.errors import InputError
from symgm.files import replacing

INCHES, DOTS_AN_INCH = (6.4, 4), 150  # the size of a picture
LARGEST = 1e300  # that an axis can show
LARGEST_LOG = 1e200  # on a logarithmic one, whose margin and ticks reach many powers of ten further
RIGHT_SIDE = 0.6  # the share of the width beyond which a label stands to the left of its mark
DASHES = ("-", "--", "-.", ":")  # which tell curves apart in black and white

# No date goes into a file, so that the same plot gives the same bytes.
_METADATA: dict[str, dict] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}
_drawing = threading.RLock()  # since matplotlib's settings and its parser are global
_STYLE: dict = {"mathtext.fontset": "cm", "font.family": "serif", "svg.hashsalt": "symgm"}
_STYLE |= {"pdf.fonttype": 42}  # journals refuse matplotlib's default, Type 3
# fontTools warns of the dates in matplotlib's own fonts. With a handler, Python does not print that unasked.
logging.getLogger("fontTools").addHandler(logging.NullHandler())


class Mark(NamedTuple):
    """A labelled point on a curve."""

    x: float
    y: float
    label: str = ""


class PlotCurve(NamedTuple):
    """A NaN among `y` leaves a gap. Without `line`, only the points are drawn."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    marks: Sequence[Mark] = ()
    line: bool = True


class Plot(NamedTuple):
    """Labels may hold mathematics between $ signs."""

    curves: Sequence[PlotCurve]
    x_label: str = ""
    y_label: str = ""
    title: str = ""
    log_x: bool = False
    log_y: bool = False


def check_picture_name(path: str | Path) -> None:
    """Refuse a file name that names no format, before any work is done for it."""
    if Path(path).suffix.lower() not in _METADATA:
        raise InputError(f"{path}: a plot's name must end in .pdf, .svg or .png")


@contextmanager
def _own_style() -> Iterator[None]:
    """Use matplotlib's defaults and symgm's style, so that no setting of the user's can break a plot."""
    from matplotlib import rc_context, rcParamsDefault

    defaults = {key: rcParamsDefault[key] for key in rcParamsDefault if key != "backend"}
    with _drawing, rc_context(defaults | _STYLE):
        yield


def can_typeset(label: str) -> bool:
    """Tell whether matplotlib, which knows only a part of LaTeX, can draw the label."""
    from matplotlib.cbook import is_math_text
    from matplotlib.mathtext import MathTextParser

    try:
        with _own_style():
            for line in filter(is_math_text, label.split("\n")):
                MathTextParser("path").parse(line)
    except (ValueError, RecursionError):
        return False
    return True


def save_plot(plot: Plot, path: str | Path) -> None:
    """Draw the plot, in the format that the file's suffix names."""
    check_picture_name(path)
    content = picture(plot, Path(path).suffix.lower())
    with replacing(path) as draft:
        draft.write_bytes(content)


def picture(plot: Plot, suffix: str) -> bytes:
    """Return the contents of a .pdf, .svg or .png file that shows the plot in symgm's own style."""
    from matplotlib.figure import Figure

    with _own_style():
        figure = Figure(figsize=INCHES, layout="constrained")
        axes = figure.add_subplot(xmargin=0.02, ymargin=0.08)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        draw(plot, axes)
        content = BytesIO()
        figure.savefig(content, format=suffix[1:], dpi=DOTS_AN_INCH, metadata=_METADATA[suffix])
    return content.getvalue()


def draw(plot: Plot, axes: Any) -> None:
    """Add the plot to matplotlib's axes. Their style and their earlier curves stay as they are."""
    settings = {"title": plot.title, "xlabel": plot.x_label, "ylabel": plot.y_label}
    settings |= {"xscale": "log" * plot.log_x, "yscale": "log" * plot.log_y}
    axes.set(**{name: value for name, value in settings.items() if value})
    earlier = sum(line.get_linestyle() != "None" for line in axes.lines)
    for curve, dashes in zip(plot.curves, islice(cycle(DASHES), earlier, None), strict=False):
        label = re.sub("^_", " _", curve.label) or None  # matplotlib hides a name that begins with _
        style = {"linestyle": dashes, "markevery": _lone_points(curve)} if curve.line else {"linestyle": ""}
        marker = "" if style.get("markevery") == [] else "o"
        [line] = axes.plot(curve.x, curve.y, marker=marker, markersize=4, label=label, **style)
        for mark in curve.marks:
            axes.plot(mark.x, mark.y, "o", color=line.get_color(), markersize=5)
    axes.autoscale_view()
    for mark in (mark for curve in plot.curves for mark in curve.marks if mark.label):
        on_right = axes.transLimits.transform(axes.transScale.transform((mark.x, mark.y)))[0] > RIGHT_SIDE
        place: dict = {"xytext": (-4 if on_right else 4, 5), "ha": "right" if on_right else "left"}
        axes.annotate(mark.label, (mark.x, mark.y), textcoords="offset points", fontsize=8, **place)
    if any(curve.label for curve in plot.curves):
        axes.legend(frameon=False)


def _lone_points(curve: PlotCurve) -> list[int]:
    """Return the places of the points with a gap on each side, which a line alone would not show."""
    gaps = [True, *(math.isnan(x + y) for x, y in zip(curve.x, curve.y, strict=True)), True]
    return [i for i in range(len(curve.x)) if gaps[i : i + 3] == [True, False, True]]
