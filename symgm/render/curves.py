"""A computed table as curves, with their labels and maxima."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

from symgm.errors import InputError, NotComputed
from symgm.formula.read import parse_number
from symgm.formula.write.plain import to_text
from symgm.numeric.evaluate import evaluate
from symgm.numeric.rounding import Decimals
from symgm.parallel import parallel_map
from symgm.render.curve_features import (
    MAXIMUM_SECONDS,
    CurveMaximum,
    CurveSource,
    maximum_or_reason,
    with_gaps,
    with_point,
)
from symgm.render.plots import (
    LARGEST,
    LARGEST_LOG,
    Plot,
    PlotCurve,
    can_typeset,
    check_picture_name,
    draw,
    picture,
    save_plot,
)
from symgm.render.table_formats import Math
from symgm.render.table_layout import Tally, number_latex, typeset
from symgm.tables.chunks import Missing
from symgm.tables.quantity import Setting
from symgm.tables.table import plan_table

DIGITS = 8  # of the points
INTERVALS = 200  # into which a range without a step is cut
MOST_CURVES, MOST_POINTS = 40, 10**6
LONGEST_LABEL, LONGEST_PLAIN_LABEL = 120, 60  # characters of LaTeX, and of the text that stands in for it
LONGEST_OWN_LABEL = 500  # characters of a label that the user gives
LONGEST_LIST = 40  # visible characters of several formulas that label one axis


class Plotted(Tally):
    """What `plot` returns. It counts the `missing` values, and has the `notes()` that the command prints."""

    drawing: Plot | None = None  # unless it is on the caller's axes, which show it already

    def __repr__(self) -> str:
        return f"<{'; '.join([f'a plot of {len(self.plan):,} points', *self.notes()])}>"

    def _repr_png_(self) -> bytes | None:
        return picture(self.drawing, ".png") if self.drawing else None


def plot(
    output: Any = None,
    formulas: Any = None,
    at: Mapping[Any, Any] | Sequence[tuple[Any, Any]] = (),
    *,
    ax: Any = None,
    points: Any = None,
    where: Any = "",
    log_x: bool = False,
    log_y: bool = False,
    maxima: bool = True,
    x_label: str | None = None,
    y_label: str | None = None,
    title: str | None = None,
    legend: str | Sequence[str] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
    **setting: Any,
) -> Plotted:
    """Draw what `table` would tabulate, as a .pdf, .svg or .png file, or on the matplotlib axes `ax`.

    The file's name may be left out, as in plot("erfc(x)", {"x": "0:3"}); a notebook shows the result.
    With `maxima`, each curve's proven maximum is marked if it lies inside the range. `legend` has a name for
    each curve. These names, the labels and the title may hold mathematics between $ signs.
    `progress` is told how many points are done.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     plot(f"{folder}/tail.svg", "erfc(x)", {"x": "0:3"}, log_y=True).missing
    0
    """
    if output is not None and not _names_file(output, formulas, at):
        output, formulas, at = None, output, at if formulas is None else formulas
    if output is not None:
        check_picture_name(output)
    if not (ax is None or hasattr(ax, "plot")):
        raise InputError(f"ax must be one of matplotlib's Axes, not a {type(ax).__name__}")
    names = [legend] if isinstance(legend, str) else list(map(str, () if legend is None else legend))
    labels: dict[str, Any] = {"x_label": x_label, "y_label": y_label, "title": title}
    labels = {place: str(text) for place, text in labels.items() if text is not None}
    for text in (*labels.values(), *names):
        if len(text) > LONGEST_OWN_LABEL or not can_typeset(text):
            cause = "it is too long, or has LaTeX between $ signs that matplotlib does not know"
            raise InputError(f"the label “{text[:LONGEST_PLAIN_LABEL]}” cannot be typeset: {cause}")
    axes = [(x, _sampled(values, log_x)) for x, values in (at.items() if isinstance(at, Mapping) else at)]
    plan = plan_table(
        [] if formulas is None else formulas, axes, points, Decimals(DIGITS), where, Setting(**setting)
    )
    tally = Plotted(plan, progress)
    drawing = _plot_values(tally, log_x, log_y, maxima, names)._replace(**labels)
    if output is not None:
        save_plot(drawing, output)
    if ax is None:
        tally.drawing = drawing
    else:  # what the caller has written on the axes outranks a default
        present = {"x_label": ax.get_xlabel(), "y_label": ax.get_ylabel(), "title": ax.get_title()}
        draw(drawing._replace(**{place: text for place, text in present.items() if text} | labels), ax)
    return tally


def _names_file(first: Any, second: Any, third: Any) -> bool:
    """Tell whether the first argument of `plot` is a file's name. No formula ends in a point and letters."""
    has_suffix = isinstance(first, str) and re.search(r"\.[A-Za-z]+$", first)
    return bool(isinstance(first, PathLike) or has_suffix or (second is not None and third))


def _sampled(values: Any, log: bool) -> Any:
    """Fill in a range that has no step."""
    if not isinstance(values, str) or values.count(":") != 1 or "," in values:
        return values
    low, high = map(parse_number, values.split(":"))
    if not log:
        return f"{values}:{to_text((high - low) / INTERVALS)}"
    first, last = (_float(to_text(end)) for end in (low, high))
    if not (first > 0 and last > 0):
        raise InputError(f"a logarithmic axis needs positive, finite ends, not {values}")
    inner = (first ** (1 - k / INTERVALS) * last ** (k / INTERVALS) for k in range(1, INTERVALS))
    return [to_text(low), *(f"{x:.10g}" for x in inner), to_text(high)]


def _plot_values(tally: Tally, log_x: bool, log_y: bool, maxima: bool, legend: list[str]) -> Plot:
    """Compute the table, and return its curves against the name that has the most values."""
    plan = tally.plan
    if not 1 < len(plan) <= MOST_POINTS:
        raise InputError(f"a plot needs 2 to {MOST_POINTS:,} points; give them as in --at x=0:10")
    count = len(plan.symbols)
    distinct = [len(set(texts)) for axis in plan.box for texts in axis.texts()]
    along = max(reversed(range(count)), key=distinct.__getitem__)
    others = [i for i in range(count) if i != along and distinct[i] > 1]
    groups: dict[tuple[str, ...], list[Sequence[str]]] = {}
    for row in (row for block in tally.blocks() for row in block.rows()):
        groups.setdefault(tuple(row[i] for i in others), []).append(row)
        if len(groups) * len(plan.formulas) > MOST_CURVES:
            raise InputError(f"a plot may have at most {MOST_CURVES} curves")
    names, several = [_upright(typeset(plan, name)) for name in plan.header], len(plan.formulas) > 1
    curves, sources, drawn, hidden = [], [], set(), 0
    for key, rows in groups.items():
        rows.sort(key=lambda row: min(math.inf, _float(row[along])))  # NaN would upset the order
        for k, quantity in enumerate(plan.job.quantities, count):
            own = {i: text for i, text in zip(others, key, strict=True) if quantity.expr.has(plan.symbols[i])}
            if (same := (k, *own.values(), *((row[along], row[k]) for row in rows))) in drawn and not legend:
                continue  # as ρ* is for each p
            drawn.add(same)
            given = [_equation(names[i], text) for i, text in own.items()]
            xs, ys = ([_float(row[i], log) for row in rows] for i, log in ((along, log_x), (k, log_y)))
            curves.append(PlotCurve(_label([names[k]] * several + given), xs, ys))
            sources.append(CurveSource(curves[-1], quantity, along, rows))
            hidden += sum(
                math.isnan(x + y) and not isinstance(row[k], Missing)
                for x, y, row in zip(xs, ys, rows, strict=True)
            )
    if all(math.isnan(x + y) for curve in curves for x, y in zip(curve.x, curve.y, strict=True)):
        raise NotComputed("no point has a value that these axes can show")
    if hidden:
        tally.remarks.append(f"these axes cannot show {hidden:,} of the points")
    if legend:
        if len(legend) != len(curves):
            raise InputError(f"the legend needs a name for each curve: {len(curves)}, and not {len(legend)}")
        curves = [curve._replace(label=name) for curve, name in zip(curves, legend, strict=True)]
    x_label = _label([names[along]])
    for i, peak in enumerate(parallel_map(maximum_or_reason, sources, MAXIMUM_SECONDS) if maxima else ()):
        if isinstance(peak, CurveMaximum) and log_y and peak.mark.y >= LARGEST_LOG:
            peak = NotComputed("it is too high for the axis")
        if isinstance(peak, CurveMaximum):
            curves[i] = _with_peak(curves[i], peak, x_label)
        elif peak:
            tally.remarks.append(f"no maximum is marked on curve {i + 1}: {peak}")
    y_label = _label(names[count:])
    if several and len(re.sub(r"\\[a-zA-Z]+|[\s{}^_$]", "", y_label)) > LONGEST_LIST:
        y_label = "value"  # the legend names the formulas
    fixed = [_equation(names[i], rows[0][i]) for i in range(count) if distinct[i] == 1]
    return Plot(list(map(with_gaps, curves, sources)), x_label, y_label, _label(fixed), log_x, log_y)


def _float(text: str, log: bool = False) -> float:
    """Return the number, or NaN, which leaves a gap, if an axis cannot show it."""
    if isinstance(text, Missing):
        return math.nan
    try:
        number = float(text)
    except ValueError:  # a fraction, say
        number = float(evaluate(parse_number(text), {}, 17).mpf)
    return number if (0 < number < LARGEST_LOG if log else abs(number) < LARGEST) else math.nan


def _upright(heading: str) -> Any:
    """Return a column's heading, but a name that is a word, such as James_Stein, as upright text."""
    word = isinstance(heading, Math) and re.fullmatch(r"\\mathit\{([A-Za-z0-9\\_]+)\}", heading.latex)
    return Math(heading, rf"\mathrm{{{word[1]}}}".replace("\\_", "\\ ")) if word else heading


def _equation(name: Math, text: str) -> Math:
    return Math(f"{name} = {text}", f"{name.latex} = {number_latex(text)}")


def _label(parts: Sequence[str]) -> str:
    label = ", ".join(f"${x.latex}$" if isinstance(x, Math) else _literal(x) for x in parts)
    if len(label) <= LONGEST_LABEL and can_typeset(label):
        return label
    plain = ", ".join(parts)
    if len(plain) > LONGEST_PLAIN_LABEL:
        plain = plain[:LONGEST_PLAIN_LABEL] + "…"
    return plain.replace("$", r"\$")


def _literal(label: str) -> str:
    """Escape dollar signs that do not pair up, or they would spoil any mathematics beside them."""
    escaped, count = re.subn(r"(?<!\\)\$", r"\\$", label)
    return escaped if count % 2 else label


def _with_peak(curve: PlotCurve, peak: CurveMaximum, name: str) -> PlotCurve:
    """Return the curve labelled with, and drawn through, its maximum, which may lie between the samples."""
    label = f"{_literal(curve.label)}:  max {peak.height} at {name} = {peak.place}".removeprefix(":  ")
    return with_point(curve, peak.mark.x, peak.mark.y)._replace(label=label, marks=[peak.mark])
