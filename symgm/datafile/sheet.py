"""The rows under a table's header: which lines are data, notes or totals, and what their numbers are."""

import _csv
import csv
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from io import StringIO
from itertools import chain, islice
from math import isclose, nan
from typing import NamedTuple

from symgm.datafile import numbers
from symgm.datafile.numbers import DECIMAL, GROUPED, NUMERAL, respelt
from symgm.errors import InputError

BLOCK_LINES = 1000  # read at a time, which is quick and needs little memory

_SHORT = r"-?[0-9]{1,99}+(?:\.[0-9]{1,99}+)?+(?:[eE][-+]?[0-9]{1,3}+)?+"
_VALUE = re.compile(r"(?i)(?=.*\d)[\W\de]*|#?n/?a|nan|null|none|[-?.]+|#\S+[!?]")  # or a mark for none
_RULE = re.compile(r"(:?[-=]{3,}:?)?|```\w*")
_NOTE = re.compile(r"(?i)(notes?|sources?) ?[:.]|\(?\d+ (rows?|records?)\b")
_MARKED = re.compile(rf"{_NOTE.pattern}|[#%*†‡©]|//")
_TOTALS = "(?:sub|grand )?totals?|totale|sum|summe|somme|suma|(?:ins)?gesamt|mean|average|overall|all|pooled"
_TOTAL = re.compile(rf"(?i)\W{{0,3}}({_TOTALS})( ?\(.*\))?\W{{0,3}}")
_MAY_BE_TOTAL = re.compile(rf"\b(?:{_TOTALS}|combined)\b")


class UnclearTotal(InputError):
    """A row may be a total, or data."""


class Row(NamedTuple):
    """A row of data."""

    line: int  # in the file
    number: int  # among the data rows, from 1
    values: list[str]  # the cells of Sheet.columns, in that order, respelt; never empty
    cells: list[str]  # all cells as written, one for each of Sheet.header


@dataclass(frozen=True)
class Sheet:
    """A table whose rows are read one at a time, as often as wanted."""

    path: str
    header: tuple[str, ...]
    columns: Mapping[str, int]  # the wanted names that were found, and their places in the header
    separator: str
    start: int  # the header's last line
    whole: bool
    totals: bool  # whether a row may be a total
    text: str = field(repr=False)
    left_out: list[int] = field(default_factory=list)  # lines of notes and totals, once rows() has ended

    def rows(self, summed: int = 0) -> Iterator[Row]:
        """Yield the data rows. A value that is no DECIMAL is a fraction or a formula, for the caller to read.

        If the first `summed` columns are amounts, a row that adds them up is refused, whatever its label.
        """
        places, width, comma = list(self.columns.values()), len(self.header), self._decimal_mark == ","
        clean = DECIMAL.pattern.replace(r"\.", "," if comma else r"\.")
        is_clean = re.compile("\n".join([clean] * len(places))).fullmatch
        sums, number = _Sums(len(places)), 0
        totals: list[tuple[int, list[str]]] = []
        for number, (line, cells, hinted) in enumerate(self._data(totals), 1):
            joined = "\n".join([cells[place] for place in places]) if len(cells) == width else ""
            if is_clean(joined):
                row = Row(line, number, joined.replace(",", ".").split("\n"), cells)
            else:
                row = self._row(line, cells, number)
            if self.totals:
                sums.add(line, row.cells[0], row.values, hinted)
            yield row
        if not number:
            raise InputError(f"{self.path}:{self.start}: there are no rows under the header")
        for line, cells in totals:
            for text, column in zip(self._wanted(cells), sums.columns, strict=True):
                stated = _to_float(numbers.without_grouping(text, self._decimal_mark))
                if NUMERAL.fullmatch(text) and not _sums_up(stated, column, labelled=True):
                    why = f"it is named like a total, but {text} is not its column's sum or mean"
                    raise self._unclear_total(line, why)
        if self.totals and (found := sums.total_among_rows(summed)):
            raise self._unclear_total(found, "it is the sum of other rows")

    def _data(self, totals: list[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str], bool]]:
        """Yield each data line, its cells, and whether it has a word such as "all". Totals go to `totals`.

        A row that is called Total, or begins with a sign such as #, is data only if every row is like that.
        """
        doubtful: list[tuple[int, list[str], bool]] = []
        has_data, notes = False, []
        has_hints = self.totals and bool(_MAY_BE_TOTAL.search(self.text.lower()))
        for line, cells in self._records():
            first = cells[0] or next(filter(None, cells))
            if not first[0].isalnum() and all(map(_RULE.fullmatch, cells)):
                continue
            if first in self.header and sorted(cells) == sorted(self.header):
                if tuple(cells) != self.header:
                    raise InputError(f"{self.path}:{line}: the header comes again, in another order")
                continue
            if _MARKED.match(first) and self._is_note(cells):
                notes.append(line)
                continue
            hinted = has_hints and bool(_MAY_BE_TOTAL.search("\n".join(cells).lower()))
            if (hinted and _is_total(cells)) or first.startswith(("#", "%", "//")):
                doubtful.append((line, cells, hinted))
                continue
            if doubtful:
                raise self._unclear_line(*doubtful[0][:2])
            has_data = True
            yield line, cells, hinted
        if not has_data:
            yield from doubtful
        else:
            for line, cells, hinted in doubtful:
                if not (hinted and _is_total(cells)):
                    raise self._unclear_line(line, cells)
                totals.append((line, cells))
        self.left_out[:] = sorted([*notes, *(line for line, _ in totals)])

    def plain_columns(self) -> Iterator[list[list[str]]] | None:
        """Return the values quickly, in batches of columns, or None unless all are short decimals."""
        width, separator = len(self.header), self.separator
        line = rf"{_SHORT}(?:[{separator}]{_SHORT}){{{width - 1}}}"
        body = "".join(self.text.split("\n", self.start)[self.start :]).strip("\n") + "\n"
        if not re.fullmatch(rf"(?:{line}\n)++", body):
            return None
        batches = (block.replace(separator, "\n").split() for block in _blocks(body))
        return ([cells[place::width] for place in self.columns.values()] for cells in batches)

    def error(self, row: Row, message: str) -> InputError:
        """Return an error that names the row."""
        return InputError(f"{self.path}:{row.line}: row {row.number}: {message}")

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv_reader(islice(lines_of(self.text), self.start, None), self.separator, strict=True)
        line = self.start + 1
        try:
            for record in reader:
                if any(cells := list(map(str.strip, record))):
                    yield line, cells
                line = self.start + reader.line_num + 1
        except csv.Error as error:
            cause = f"a quote is not closed, or a cell is too long ({error})"
            raise InputError(f"{self.path}:{line}: {cause}") from None

    def _wanted(self, cells: list[str]) -> list[str]:
        return [respelt(cells[place]) if place < len(cells) else "" for place in self.columns.values()]

    def _row(self, line: int, cells: list[str], number: int) -> Row:
        width = len(self.header)
        row = Row(line, number, [], (cells + [""] * width)[:width])
        named = max(place for place, name in enumerate(self.header, 1) if name)
        if (len(cells) > width and any(cells[named:])) or (self.separator == " " and len(cells) < named):
            counts = f"{len(cells)} cells stand under a header of {width}"
            raise self.error(row, f"{counts}; put quotes around a cell that holds “{self.separator}”")
        for name, text in zip(self.columns, self._wanted(cells), strict=True):
            try:
                row.values.append(numbers.with_point(text, self._decimal_mark, self.whole))
            except ValueError as fault:
                raise self.error(row, f"the cell of column {name} {fault}") from None
        return row

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The decimal mark that the first unambiguous number shows, or None if none does."""
        if "," not in self.text or (self.separator == "," and '"' not in self.text):
            return "."
        for _, cells in self._records():
            for mark in filter(None, map(numbers.decimal_mark_of, self._wanted(cells))):
                return mark
        if self.separator == ",":
            return "." if self.whole else None
        written = chain.from_iterable(cells for _, cells in self._records())
        others = (cell for cell in written if not GROUPED[","].fullmatch(cell.lstrip("-")))
        return "," if any(map(re.compile(r"-?[0-9]+,[0-9]+").fullmatch, others)) else None

    def _is_note(self, cells: list[str]) -> bool:
        """Tell whether a line that is marked as a note could not be a row, even one with missing values."""
        wanted, width = self._wanted(cells), len(self.header)
        values = list(map(_VALUE.fullmatch, wanted))
        if _NOTE.match(" ".join(cells).strip()):
            return any(cells[width:]) or not all(values)
        return any(cells[width:]) or not (any(values) or (len(cells) == width and not any(wanted)))

    def _unclear_line(self, line: int, cells: list[str]) -> InputError:
        if self.totals and _is_total(cells):
            return self._unclear_total(line, "it is named like a total, but data follow")
        cause = f"“{next(filter(None, cells))[:60]}” may begin a comment or a row"
        advice = "delete the line, or drop its first sign if it is data"
        return InputError(f"{self.path}:{line}: {cause}; {advice}")

    def _unclear_total(self, line: int, why: str) -> UnclearTotal:
        cause = f"this row may be a total or data: {why}"
        return UnclearTotal(f"{self.path}:{line}: {cause}; delete it if it is a total")


def _blocks(text: str) -> Iterator[str]:
    return (block[0] for block in re.finditer(rf"(?:.*\n){{1,{BLOCK_LINES}}}|.+", text))


def lines_of(text: str) -> Iterator[str]:
    """Yield the lines of a text, without copying all of it at once."""
    return chain.from_iterable(map(StringIO, _blocks(text)))


def csv_reader(lines: Iterable[str], separator: str, strict: bool) -> "_csv.Reader":
    """Return a reader of the lines, for which any run of blanks is one if the separator is a space."""
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


class _Sums:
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
        self.numbers.extend(map(_to_float, values))

    def total_among_rows(self, summed: int) -> int | None:
        """Return the line of a row that is the sum of others, unless that may be chance. See Sheet.rows."""
        count, columns = len(self.lines), self.columns[: summed or None]
        # A label that stands out may also head or end a group, which reaches to the next such label.
        marked = sorted(i for rows in (self.hinted, self.unlabelled) if 2 * len(rows) <= count for i in rows)
        for before, i, after in zip([-1, *marked], marked, [*marked[1:], count], strict=False):
            for start, stop in ((before + 1, i), (i + 1, after)):
                if all(_sums_up(x[i], x[start:stop]) for x in columns):
                    return self.lines[i]
        suspects = set(marked)
        if summed and count > 3:  # where signs differ, some row in the middle will often match by chance
            largest = max(range(count), key=lambda i: abs(columns[0][i]))
            suspects |= {0, count - 1, *[largest] * (min(columns[0]) >= 0)}
        halves = [sum(x) / 2 for x in columns]
        for i in sorted(suspects):
            is_half = isclose(columns[0][i], halves[0])
            if is_half and all(_sums_up(x[i], [*x[:i], *x[i + 1 :]]) for x in columns):
                return self.lines[i]
        return None


def _is_total(cells: list[str]) -> bool:
    """Tell whether the row's label is a word for a total."""
    label = next((cell for cell in cells if cell and not NUMERAL.fullmatch(cell)), "")
    return bool(_TOTAL.fullmatch(label))


def _sums_up(stated: float, terms: Sequence[float], labelled: bool = False) -> bool:
    """Tell whether `stated` is the terms' sum or, if `labelled` a total, their rounded sum or mean."""
    total = sum(terms)
    if not labelled:
        return isclose(stated, total) and stated != 0 and sum(map(bool, terms)) > 1
    places = next((n for n in range(300) if round(stated, n) == stated), 300)
    return any(isclose(stated, x, abs_tol=10.0 ** -max(places, 1) / 2) for x in (total, total / len(terms)))


def _to_float(text: str) -> float:
    """Return the value of a decimal or a fraction, or NaN for a formula, which then matches no sum."""
    top, _, bottom = text.partition("/")
    try:
        return float(top) / float(bottom or 1)
    except (ValueError, ZeroDivisionError):
        return nan
