"""A computed table as curves, with their labels and maxima."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from symgm.errors import InputError, Unreachable
from symgm.formula.functions import Argmax, Sup
from symgm.formula.read import parse_number
from symgm.formula.text import to_text
from symgm.numeric.evaluate import evaluate
from symgm.numeric.rounding import Decimals
from symgm.render.plots import Curve, Mark, Plot, can_typeset, check_picture_name, save_plot
from symgm.render.values import Tally, number_latex, typeset
from symgm.tables.blocks import Block, Missing
from symgm.tables.quantity import Quantity, Setting
from symgm.tables.table import Plan, plan_table
from symgm.workers import time_limit

DIGITS = 8
INTERVALS = 200
MOST_CURVES, MOST_POINTS = 40, 10**6
LABEL_DIGITS = 5
LONGEST_LABEL = 120  # characters of LaTeX
MAXIMUM_SECONDS = 5


def plot(
    output: str | Path,
    formulas: Any,
    at: Mapping[Any, Any] | Sequence[tuple[Any, Any]] = (),
    *,
    points: str | Path | None = None,
    where: Any = "",
    log_x: bool = False,
    log_y: bool = False,
    maxima: bool = True,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **setting: Any,
) -> Tally:
    """Draw what `table` would tabulate, as a .pdf, .svg or .png file. The result counts missing values."""
    check_picture_name(output)
    axes = [(x, _sampled(values, log_x)) for x, values in (at.items() if isinstance(at, Mapping) else at)]
    plan = plan_table(formulas, axes, points, Decimals(DIGITS), where, Setting(**setting))
    tally = Tally(plan, progress)
    save_plot(plot_values(plan, tally.blocks(), log_x, log_y, maxima), output)
    return tally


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


def plot_values(plan: Plan, blocks: Iterable[Block], log_x: bool, log_y: bool, maxima: bool) -> Plot:
    if not 1 < len(plan) <= MOST_POINTS:
        raise InputError(f"a plot needs 2 to {MOST_POINTS:,} points; give them as in --at x=0:10")
    count = len(plan.symbols)
    distinct = [len(set(texts)) for axis in plan.box for texts in axis.texts()]
    along = max(reversed(range(count)), key=distinct.__getitem__)
    others = [i for i in range(count) if i != along and distinct[i] > 1]
    groups: dict[tuple[str, ...], list[Sequence[str]]] = {}
    for row in (row for block in blocks for row in block.rows()):
        groups.setdefault(tuple(row[i] for i in others), []).append(row)
        if len(groups) * len(plan.formulas) > MOST_CURVES:
            raise InputError(f"a plot may have at most {MOST_CURVES} curves")
    names, several = [typeset(plan, name) for name in plan.header], len(plan.formulas) > 1
    curves, drawn = [], set()
    for key, rows in groups.items():
        rows.sort(key=lambda row: _float(row[along]))
        for k, quantity in enumerate(plan.job.quantities, count):
            own = {i: text for i, text in zip(others, key, strict=True) if quantity.expr.has(plan.symbols[i])}
            if (same := (k, *own.values(), *((row[along], row[k]) for row in rows))) in drawn:
                continue  # as ρ* is for each p
            drawn.add(same)
            given = [f"{names[i]} = {number_latex(text)}" for i, text in own.items()]
            xs, ys = ([_float(row[i], log) for row in rows] for i, log in ((along, log_x), (k, log_y)))
            plain = [plan.header[k]] * several + [*own.values()]
            curve = Curve(_label([names[k]] * several + given, plain), xs, ys)
            if maxima:
                curve = _with_maximum(
                    curve, quantity, along, rows, _label([names[along]], [plan.header[along]])
                )
            curves.append(curve)
    if all(math.isnan(x + y) for curve in curves for x, y in zip(curve.x, curve.y, strict=True)):
        raise Unreachable("no point has a value that these axes can show")
    y_label = "" if several else _label(names[count:], plan.header[count:])
    fixed = [f"{names[i]} = {number_latex(rows[0][i])}" for i in range(count) if distinct[i] == 1]
    return Plot(
        curves, _label([names[along]], [plan.header[along]]), y_label, _label(fixed, []), log_x, log_y
    )


def _float(text: str, positive: bool = False) -> float:
    """NaN, which leaves a gap, for what an axis cannot show."""
    if isinstance(text, Missing):
        return math.nan
    try:
        number = float(text)
    except ValueError:  # a fraction, say
        number = float(evaluate(parse_number(text), {}, 17).mpf)
    return number if abs(number) < 1e300 and (number > 0 or not positive) else math.nan


def _label(latex: list[str], plain: list[str]) -> str:
    label = ", ".join(f"${part}$" for part in latex)
    if len(label) <= LONGEST_LABEL and can_typeset(label):
        return label
    return ", ".join(plain)[:60].replace("$", r"\$")


def _with_maximum(
    curve: Curve, quantity: Quantity, along: int, rows: list[Sequence[str]], name: str
) -> Curve:
    """Mark the highest sample or, if it is a peak, the true maximum beside it, which the legend states."""
    shown = [i for i, y in enumerate(curve.y) if not math.isnan(curve.x[i] + y)]
    if len({curve.y[i] for i in shown}) < 2:
        return curve
    top, x = max(shown, key=curve.y.__getitem__), quantity.symbols[along]
    # On a flat top, several samples round alike, and the peak may be beside any of them.
    after = next((i for i in range(top, len(rows)) if curve.y[i] != curve.y[top]), -1)
    if top - 1 in shown and after in shown and x not in quantity.where.integers:
        point = {
            y: parse_number(text) for y, text in zip(quantity.symbols, rows[top], strict=False) if y != x
        }
        limits = (x, *(parse_number(rows[i][along]) for i in (top - 1, after)))
        with suppress(Unreachable), time_limit(MAXIMUM_SECONDS):
            at, peak = (evaluate(node(quantity.expr, limits), point, LABEL_DIGITS) for node in (Argmax, Sup))
            if peak.mpf < math.inf:
                label = f"{curve.label}:  max {peak.text} at {name} = {at.text}".removeprefix(":  ")
                return replace(curve, label=label, marks=[Mark(float(at.mpf), float(peak.mpf))])
            return curve
    return replace(curve, marks=[Mark(curve.x[top], curve.y[top])])
