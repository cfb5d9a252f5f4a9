"""Telling from a row's label and from the numbers whether it adds up other rows."""

import re
from array import array
from collections.abc import Sequence
from functools import cached_property
from math import isclose, nan

from symgm.datafile.numbers import NUMERAL

_TOTALS = "(?:sub|grand )?totals?|totale|sum|summe|somme|suma|(?:ins)?gesamt|mean|average|overall|all|pooled"
_TOTAL = re.compile(rf"(?i)\W{{0,3}}({_TOTALS})( ?\(.*\))?\W{{0,3}}")
MAY_BE_TOTAL = re.compile(rf"\b(?:{_TOTALS}|combined)\b")


class Sums:
    """The rows' numbers, kept to find a total among them."""

    def __init__(self, width: int) -> None:
        self.width, self.numbers, self.lines = width, array("d"), array("q")
        self.hinted: list[int] = []
        self.unlabelled: list[int] = []

    @cached_property
    def columns(self) -> list[Sequence[float]]:
        return [self.numbers[place :: self.width] for place in range(self.width)]

    def add(self, line: int, label: str, values: Sequence[str], hinted: bool) -> None:
        """Keep one row, which is `hinted` if it has a word such as "total" or "all"."""
        if hinted or not label:
            (self.hinted if hinted else self.unlabelled).append(len(self.lines))
        self.lines.append(line)
        self.numbers.extend(map(to_float, values))

    def total_among_rows(self, summed: int) -> int | None:
        """Return the line of a row that adds up others, where that is hardly chance. See Sheet.rows."""
        count, columns = len(self.lines), self.columns[: summed or None]
        # A label that stands out may also head or end a group, which reaches to the next such label.
        marked = sorted(i for rows in (self.hinted, self.unlabelled) if 2 * len(rows) <= count for i in rows)
        for before, i, after in zip([-1, *marked], marked, [*marked[1:], count], strict=False):
            for start, stop in ((before + 1, i), (i + 1, after)):
                if all(sums_up(x[i], x[start:stop]) for x in columns):
                    return self.lines[i]
        suspects = set(marked)
        if summed and count > 3:  # where signs differ, some row in the middle will often match by chance
            largest = max(range(count), key=lambda i: abs(columns[0][i]))
            suspects |= {0, count - 1, *[largest] * (min(columns[0]) >= 0)}
        halves = [sum(x) / 2 for x in columns]
        for i in sorted(suspects):
            if isclose(columns[0][i], halves[0]) and all(
                sums_up(x[i], [*x[:i], *x[i + 1 :]]) for x in columns
            ):
                return self.lines[i]
        return None


def is_total(cells: list[str]) -> bool:
    """Tell whether the row's label is a word for a total."""
    label = next((cell for cell in cells if cell and not NUMERAL.fullmatch(cell)), "")
    return bool(_TOTAL.fullmatch(label))


def sums_up(stated: float, numbers: Sequence[float], labelled: bool = False) -> bool:
    """Tell whether `stated` is the numbers' sum or, if `labelled` a total, their rounded sum or mean."""
    total = sum(numbers)
    if not labelled:
        return isclose(stated, total) and stated != 0 and sum(map(bool, numbers)) > 1
    places = next((n for n in range(300) if round(stated, n) == stated), 300)
    return any(isclose(stated, x, abs_tol=10.0 ** -max(places, 1) / 2) for x in (total, total / len(numbers)))


def to_float(text: str) -> float:
    """Return the value of a decimal or a fraction, or NaN for a formula, which then matches no sum."""
    top, _, bottom = text.partition("/")
    try:
        return float(top) / float(bottom or 1)
    except (ValueError, ZeroDivisionError):
        return nan
