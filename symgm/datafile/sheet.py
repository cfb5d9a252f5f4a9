"""The rows under a table's header: which lines are data, notes or totals, and what their numbers are."""

import _csv
import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from io import StringIO
from itertools import chain, islice
from typing import NamedTuple

from symgm.datafile.numbers import (
    DECIMAL,
    GROUPED,
    NUMERAL,
    decimal_mark_of,
    respelt,
    with_point,
    without_grouping,
)
from symgm.datafile.totals import MAY_BE_TOTAL, Sums, is_total, sums_up, to_float
from symgm.errors import InputError

BLOCK_LINES = 1000  # read at a time, which is quick and needs little memory

_SHORT = r"-?[0-9]{1,99}+(?:\.[0-9]{1,99}+)?+(?:[eE][-+]?[0-9]{1,3}+)?+"
_VALUE = re.compile(r"(?i)(?=.*\d)[\W\de]*|#?n/?a|nan|null|none|[-?.]+|#\S+[!?]")  # or a mark for none
_RULE = re.compile(r"(:?[-=]{3,}:?)?|```\w*")
_NOTE = re.compile(r"(?i)(notes?|sources?) ?[:.]|\(?\d+ (rows?|records?)\b")
_MARKED = re.compile(rf"{_NOTE.pattern}|[#%*†‡©]|//")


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
        sums, number = Sums(len(places)), 0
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
                stated = to_float(without_grouping(text, self._decimal_mark))
                if NUMERAL.fullmatch(text) and not sums_up(stated, column, labelled=True):
                    raise self._unclear_total(
                        line, f"it is named like a total, but {text} is not its column's sum or mean"
                    )
        if self.totals and (found := sums.total_among_rows(summed)):
            raise self._unclear_total(found, "it is the sum of other rows")

    def _data(self, totals: list[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str], bool]]:
        """Yield each data line, its cells, and whether it has a word such as "all". Totals go to `totals`.

        A row that is called Total, or begins with a sign such as #, is data only if every row is like that.
        """
        doubtful: list[tuple[int, list[str], bool]] = []
        has_data, notes = False, []
        has_hints = self.totals and bool(MAY_BE_TOTAL.search(self.text.lower()))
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
            hinted = has_hints and bool(MAY_BE_TOTAL.search("\n".join(cells).lower()))
            if (hinted and is_total(cells)) or first.startswith(("#", "%", "//")):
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
                if not (hinted and is_total(cells)):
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
            raise InputError(
                f"{self.path}:{line}: a quote is not closed, or a cell is too long ({error})"
            ) from None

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
                row.values.append(with_point(text, self._decimal_mark, self.whole))
            except ValueError as fault:
                raise self.error(row, f"the cell of column {name} {fault}") from None
        return row

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The decimal mark that the first unambiguous number shows, or None if none does."""
        if "," not in self.text or (self.separator == "," and '"' not in self.text):
            return "."
        for _, cells in self._records():
            for mark in filter(None, map(decimal_mark_of, self._wanted(cells))):
                return mark
        if self.separator == ",":
            return "." if self.whole else None
        others = (
            cell
            for _, cells in self._records()
            for cell in cells
            if not GROUPED[","].fullmatch(cell.lstrip("-"))
        )
        return "," if any(map(re.compile(r"-?[0-9]+,[0-9]+").fullmatch, others)) else None

    def _is_note(self, cells: list[str]) -> bool:
        """Tell whether a line that is marked as a note could not be a row, even one with missing values."""
        wanted, width = self._wanted(cells), len(self.header)
        values = list(map(_VALUE.fullmatch, wanted))
        if _NOTE.match(" ".join(cells).strip()):
            return any(cells[width:]) or not all(values)
        return any(cells[width:]) or not (any(values) or (len(cells) == width and not any(wanted)))

    def _unclear_line(self, line: int, cells: list[str]) -> InputError:
        if self.totals and is_total(cells):
            return self._unclear_total(line, "it is named like a total, but data follow")
        return InputError(
            f"{self.path}:{line}: “{next(filter(None, cells))[:60]}” may begin a comment or a row; "
            "delete the line, or drop its first sign if it is data"
        )

    def _unclear_total(self, line: int, why: str) -> UnclearTotal:
        return UnclearTotal(
            f"{self.path}:{line}: this row may be a total or data: {why}; delete it if it is a total"
        )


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
