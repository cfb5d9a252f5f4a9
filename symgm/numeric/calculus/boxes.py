"""The proof that a formula in several symbols is positive, by branch and bound on boxes.

A box is done if it breaks a condition, or if the formula's lower bound on it is positive. Where the formula
is monotone in a symbol, the bound is taken on the lower face, and the mean value theorem sharpens it. An
unbounded side is cut at ever larger numbers. See Hansen and Walster, Global Optimization Using Interval
Analysis.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import inf, isfinite, sqrt
from typing import NamedTuple

import sympy as sp

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.formula.conditions import Conditions
from symgm.functions.engines import SIGNS
from symgm.numeric.models.intervals import WHOLE_LINE, IntervalProgram, Span, plus, times
from symgm.precision import working_precision

BITS = 64
PER_BOX = 40  # units of work, apart from the evaluations
DEPTH_A_SYMBOL = 24  # halvings, after which the formula is taken to touch 0
WIDE = 16  # a range whose ends differ by a larger factor is cut at their geometric mean

Face = tuple[sp.Symbol, int]  # a symbol, and 1 for its lower end or −1 for its upper


class BoxCover(NamedTuple):
    """So many boxes cover the allowed points. On some, the formula only grows away from the `faces`."""

    boxes: int
    faces: list[Face]


def cover(
    expr: sp.Expr, symbols: Sequence[sp.Symbol], ends: Mapping[Face, sp.Expr], where: Conditions, strict: bool
) -> BoxCover | None:
    """Return a cover that shows expr > 0, or ≥ 0 unless `strict`, if the same is shown on its faces; or None.

    `ends` are constant bounds that the conditions imply. The caller must limit the work.
    """
    with working_precision(BITS):
        search = _BoxSearch(expr, symbols, ends, where, strict)
        stack, boxes = [(search.start, 0)], 0
        while stack:
            box, depth = stack.pop()
            if (place := search.place_to_cut(box)) is None:
                boxes += 1
            elif depth > DEPTH_A_SYMBOL * len(symbols) or place < 0:
                return None
            else:
                (low, high), middle = box[place], _middle(box[place])
                stack += [
                    ([*box[:place], x, *box[place + 1 :]], depth + 1) for x in ((middle, high), (low, middle))
                ]
        return BoxCover(boxes, list(search.faces))


def _middle(span: Span) -> float:
    low, high = span
    if high <= 0 and low < 0:
        return -_middle((-high, -low))
    if low < 0 and high - low > WIDE:
        return 0.0
    if high == inf:
        return min(max(1.0, 4 * low), 1e300) if low < 1e300 else low
    return (
        sqrt(max(low, 1)) * sqrt(high)
        if high > WIDE * max(low, 1)
        else min(max(low / 2 + high / 2, low), high)
    )


def _width(span: Span) -> float:
    """Return the width of the range after it is mapped into a bounded one."""
    low, high = (x / sqrt(1 + abs(x)) / sqrt(1 + abs(x)) if isfinite(x) else x > 0 or -1 for x in span)
    return high - low


class _BoxSearch:
    def __init__(
        self,
        expr: sp.Expr,
        symbols: Sequence[sp.Symbol],
        ends: Mapping[Face, sp.Expr],
        where: Conditions,
        strict: bool,
    ) -> None:
        self.symbols, self.strict, self.faces = symbols, strict, dict[Face, None]()
        self.value, self.slopes = IntervalProgram([expr], symbols), None
        with suppress(NotComputed):
            self.slopes = IntervalProgram([expr.diff(x) for x in symbols], symbols)
        self.ends = {
            (x, side): -side * inf if end.is_infinite else IntervalProgram([end], ())(())[0][side < 0]
            for (x, side), end in ends.items()
        }
        self.start = [(self.ends[x, 1], self.ends[x, -1]) for x in symbols]
        self.needs = []
        for need in where.relations + where.domain:
            is_bound = len(need.free_symbols) == 1 and any(Conditions((need,)).bounds_on(*need.free_symbols))
            if need.is_Relational and need.rel_op != "!=" and not is_bound:
                with suppress(NotComputed):  # a condition that is left out only enlarges the region
                    self.needs.append((IntervalProgram([need.lhs - need.rhs], symbols), SIGNS[need.rel_op]))
        for _ in symbols:
            self._narrow(where)

    def _narrow(self, where: Conditions) -> None:
        """Narrow the first box by the bounds that hold other symbols."""
        for place, x in enumerate(self.symbols):
            for operator, end in where.bounds_on(x):
                with suppress(NotComputed):
                    [(low, high)], own = IntervalProgram([end], self.symbols)(self.start), self.start[place]
                    if end.free_symbols and operator != "!=":
                        low, high = -inf if operator[0] == "<" else low, inf if operator[0] == ">" else high
                        if max(low, own[0]) <= min(high, own[1]):
                            self.start[place] = max(low, own[0]), min(high, own[1])

    def _run(self, program: IntervalProgram, box: Sequence[Span]) -> list[Span]:
        spend(program.cost)
        return program(box)

    def _is_enough(self, low: float) -> bool:
        return low > 0 or (low == 0 and not self.strict)

    def place_to_cut(self, box: list[Span]) -> int | None:
        """Return None if the box is done, −1 if no cut will help, and else the symbol to cut."""
        spend(PER_BOX)
        is_inside = True
        for program, wanted in self.needs:
            [(low, high)] = self._run(program, box)
            possible = {sign for sign, can in ((-1, low < 0), (0, low <= 0 <= high), (1, high > 0)) if can}
            if not possible & wanted:
                return None
            is_inside &= possible <= wanted | {0}
        [(low, high)] = self._run(self.value, box)
        if self._is_enough(low):
            return None
        if high < 0 and is_inside:
            return -1
        is_smooth = self.value.is_continuous and self.slopes
        slopes = self._run(self.slopes, box) if self.slopes and is_smooth else [WHOLE_LINE] * len(box)
        lowest = list(map(_lower_face, box, slopes))
        if is_smooth and (self._is_enough(self._lower_bound(lowest, slopes)) or self._leans(box, slopes)):
            return None
        spreads = [
            (b - a) * max(-slope[0], slope[1]) if a < b and any(slope) else 0.0
            for (a, b), slope in zip(lowest if is_inside else box, slopes, strict=True)
        ]
        if not (is_inside and 0 < max(spreads) < inf):
            spreads = [
                _width(span) / (_width(whole) or 1) for span, whole in zip(box, self.start, strict=True)
            ]
        return spreads.index(max(spreads))

    def _lower_bound(self, box: list[Span], slopes: list[Span]) -> float:
        centre = [(middle, middle) for middle in map(_middle, box)]
        [total] = self._run(self.value, centre)
        for span, (middle, _), slope in zip(box, centre, slopes, strict=True):
            total = plus(total, times(plus(span, (-middle, -middle)), slope))
        return total[0] if self._is_enough(total[0]) else self._run(self.value, box)[0][0]

    def _leans(self, box: list[Span], slopes: list[Span]) -> bool:
        """Tell whether the formula grows away from an end of a range, at which it seems to vanish."""
        for place, x in enumerate(self.symbols):
            for side in (1, -1):
                end, least = box[place][side < 0], side * slopes[place][side < 0]
                if end == self.ends[x, side] and isfinite(end) and self._is_enough(least):
                    face = [*box[:place], (end, end), *box[place + 1 :]]
                    corner = [
                        (y, y) for y in (span[0] if isfinite(span[0]) else _middle(span) for span in face)
                    ]
                    if (x, side) in self.faces or abs(self._run(self.value, corner)[0][0]) < 1e-12:
                        self.faces[x, side] = None
                        return True
        return False


def _lower_face(span: Span, slope: Span) -> Span:
    end = span[0] if slope[0] >= 0 else span[1] if slope[1] <= 0 else inf
    return (end, end) if isfinite(end) else span
