"""What the points of a plotted curve do not show: its proven maximum, and its jumps and poles."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import sympy as sp

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE, NotComputed, OnlyEstimated, Unreachable
from symgm.formula.nodes import Argmax, Sup
from symgm.formula.read import parse_number
from symgm.numeric.enclose import GUARD_BITS, Enclosure, ball_at
from symgm.numeric.evaluate import evaluate
from symgm.numeric.rounding import Decimals
from symgm.precision import bits_for
from symgm.render.plots import (
    LARGEST,
    Mark,
    PlotCurve,
)
from symgm.tables.pointwise import pointwise_value
from symgm.tables.quantity import Quantity
from symgm.timeout import time_limit

LABEL_DIGITS = 5  # of a maximum in the legend
SAME_PLACE, SAME_HEIGHT = 1e-11, 1e-8  # relative differences that are taken for rounding, at a maximum
MAXIMUM_WORK = 5 * MILLION  # to prove one curve's maximum, and again to find its jumps
MAXIMUM_SECONDS = 30  # the outer stop for that
VISIBLE = 0.002  # the share of a curve's height below which no jump is sought
CUTS, CUT_AT = 40, 0.4877  # bisections for a jump; they avoid the midpoint, where a pole may well lie
MOST_JUMPS = 200  # more would lie too close together for a gap to show
JUMP_SHARE = 0.25  # the share of a segment's rise that must remain after those bisections


class CurveSource(NamedTuple):
    """A curve, with the rows that it is drawn from, along their coordinate `along`."""

    curve: PlotCurve
    quantity: Quantity
    along: int
    rows: list[Sequence[str]]

    @property
    def x(self) -> sp.Symbol:
        return self.quantity.symbols[self.along]

    @property
    def point(self) -> dict[sp.Symbol, sp.Expr]:
        """The other coordinates."""
        pairs = zip(self.quantity.symbols, self.rows[0], strict=False)
        return {y: parse_number(text) for y, text in pairs if y != self.x}

    def value(self, at: str) -> tuple[str, Any]:
        return pointwise_value(
            self.quantity, {**self.point, self.x: parse_number(at)}, Decimals(LABEL_DIGITS)
        )


class CurveMaximum(NamedTuple):
    """A maximum's mark, with its place and its height as they are printed."""

    mark: Mark
    place: str
    height: str


def with_point(curve: PlotCurve, x: float, y: float) -> PlotCurve:
    """Return the curve with one more point, unless it has one there."""
    if x in curve.x:
        return curve
    after = next(i for i, other in enumerate(curve.x) if other > x)
    return curve._replace(
        x=[*curve.x[:after], x, *curve.x[after:]], y=[*curve.y[:after], y, *curve.y[after:]]
    )


def with_gaps(curve: PlotCurve, source: CurveSource) -> PlotCurve:
    """Return the curve without the segments that span a jump or a pole.

    Only a segment that rises or falls out of line with its neighbors is looked into. Values at whole numbers
    are taken for a sequence, which has nothing between its terms.
    """
    xs, ys = curve.x, curve.y
    heights = [y for y in ys if not math.isnan(y)]
    if not heights or not any(x % 1 > 0 for x in source.curve.x):
        return curve
    least = VISIBLE * (max(heights) - min(heights))
    rises, suspects = [b - a for a, b in pairwise(ys)], []
    for i, rise in enumerate(rises):
        beside = [x for x in (*rises[max(i - 1, 0) : i], *rises[i + 1 : i + 2]) if not math.isnan(x)]
        if (
            beside
            and (rise > max(0, *beside) + least or rise < min(0, *beside) - least)
            and xs[i] < xs[i + 1]
        ):
            suspects.append(i)
    with suppress(Unreachable), time_limit(MAXIMUM_SECONDS), work_limit(MAXIMUM_WORK):
        for i in suspects if len(suspects) <= MOST_JUMPS else ():
            if _jumps(source, xs[i], ys[i], xs[i + 1], ys[i + 1]):
                curve = with_point(curve, (xs[i] + xs[i + 1]) / 2, math.nan)
    return curve


def _jumps(source: CurveSource, left: float, first: float, right: float, last: float) -> bool:
    """Tell whether the change from `first` to `last` persists under bisection toward the steeper part."""
    least = JUMP_SHARE * abs(last - first)
    for _ in range(CUTS):
        at = left + CUT_AT * (right - left)
        height = float(source.value(repr(at))[1].interval)
        if abs(height - first) > abs(last - height):
            right, last = at, height
        else:
            left, first = at, height
        if abs(last - first) < least:
            return False
    return True


def maximum_or_reason(source: CurveSource) -> CurveMaximum | Unreachable | None:
    """Return the curve's maximum as `_maximum` does, or the error that says why it was not proven."""
    try:
        with work_limit(MAXIMUM_WORK):
            return _maximum(source)
    except NO_VALUE as error:
        return error


def _maximum(source: CurveSource) -> CurveMaximum | None:
    """Return the proven maximum over the curve's range.

    It is None if the curve is level, or highest at an end, where the range and not the formula decides.
    """
    curve, quantity, along, rows = source
    texts = {at: row[along] for at, row in zip(curve.x, rows, strict=True) if not math.isnan(at)}
    shown = {at: y for at, y in zip(curve.x, curve.y, strict=True) if not math.isnan(at + y)}
    if len(set(shown.values())) < 2:
        return None
    x, point = source.x, source.point

    def value(at: float) -> tuple[str, float]:
        text, found = source.value(texts.get(at) or repr(at))
        _need(isinstance(found, Enclosure), "it could only be estimated")
        return text, float(found.interval)

    if x in quantity.where.integers:
        whole = math.floor(max(texts)) - math.ceil(min(texts)) + 1
        _need(len(shown) == whole, f"not every whole {x} of the range is plotted")
        top = max(shown.values())
        at, *others = (at for at, y in shown.items() if y == top)
        _need(not others, "several points are equally high, as far as can be told")
        return (
            CurveMaximum(Mark(at, shown[at]), texts[at], value(at)[0])
            if min(texts) < at < max(texts)
            else None
        )
    limits = (x, *(parse_number(texts[end(texts)]) for end in (min, max)))
    try:  # before any work goes into an estimate
        ball_at(Sup(quantity.expr, limits), point, bits_for(LABEL_DIGITS) + GUARD_BITS)
    except OnlyEstimated:
        raise NotComputed("it could only be estimated") from None
    height = evaluate(Sup(quantity.expr, limits), point, LABEL_DIGITS)
    _need(height.text != "oo", "the curve is unbounded")
    place = evaluate(Argmax(quantity.expr, limits), point, LABEL_DIGITS)
    _need(place.certified and height.certified, "it could only be estimated")
    at, top = float(place.mpf), float(height.mpf)
    at = next((sample for sample in texts if math.isclose(sample, at, rel_tol=SAME_PLACE)), at)
    if not min(texts) < at < max(texts):
        return None
    # A supremum is no maximum if it lies outside the conditions, at a pole, or just beside a jump.
    tolerance = SAME_HEIGHT * (abs(top) + top - min(shown.values()))
    is_reached = abs(top) < LARGEST and abs(value(at)[1] - top) <= tolerance
    _need(is_reached, "the curve was not shown to reach its supremum")
    return CurveMaximum(Mark(at, top), place.text, height.text)


def _need(condition: bool, otherwise: str) -> None:
    if not condition:
        raise NotComputed(otherwise)
