"""The one reader of users' tables.

The header is the line, under any of the usual separators, that names the most wanted columns, so titles
above it do no harm. Numbers stay text, respelt with a decimal point and a plain minus, so that every printed
digit survives. What could be read in two ways is refused, with its line.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from symgm.errors import InputError
from symgm.files import read_text
from symgm.sheets.totals import Sums, sums_up, to_float

SEPARATORS = ",;\t| "
TITLE_LINES = 200  # how far down the header is looked for

DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SHORT = r"-?[0-9]{1,99}+(?:\.[0-9]{1,99}+)?+(?:[eE][-+]?[0-9]{1,3}+)?+"
_MARKS = re.compile(r"[-+]?([0-9.,]*[0-9][.,]?)(?:[eE][-+]?[0-9]+)?")
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^\d{mark}]\d*)?") for mark in ",."}
_SPACED = re.compile(r"([-+] ?)?(\d{1,3}([ '’]\d{3})+|\d*)([.,](\d{3} |\d{5} )*\d*)?(e[-+]?\d+)?")
_EXPONENT = re.compile(r"(?<=[\d.,])(?:[dDE]| ?(?:[×·*x]|\\times) ?10\^)\{?([-+]?\d+)\}?$")
_FRACTION = r"[-+]?{0} ?/ ?{0}".format(r"(?!0[0-9])[0-9]+(?:\.[0-9]+)?")  # but 01/02 is a date
_FORMULA = re.compile(r"[*^√∞]|[^\W\deE]|(?<![\d. ])[eE]|[^\d. ] +[eE]")  # any letter but an exponent's
_PLAIN = str.maketrans(
    "−–‐‑－\u00a0\u2009\u202f０１２３４５６７８９．", "-----   0123456789.", "\u200b\u200e\u200f\ufeff"
)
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
        """The data rows. A value that is no DECIMAL is a fraction or a formula, for the caller to judge.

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
                if _MARKS.fullmatch(text) and not sums_up(to_float(self._plainly(text)), column, True):
                    raise self._unclear_total(
                        line, f"it is named like a total, but {text} is not its column's sum or mean"
                    )
        if self.totals and (found := sums.total_among_rows(summed)):
            raise self._unclear_total(found, "it is the sum of other rows")

    def _data(self, totals: list[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str], bool]]:
        """The lines that are data, and whether each has a word such as "all". Totals below go to `totals`.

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
                raise self._doubt(*doubtful[0][:2])
            has_data = True
            yield line, cells, hinted
        if not has_data:
            yield from doubtful
        else:
            for line, cells, hinted in doubtful:
                if not (hinted and _is_total(cells)):
                    raise self._doubt(line, cells)
                totals.append((line, cells))
        self.left_out[:] = sorted([*notes, *(line for line, _ in totals)])

    def plain_columns(self) -> Iterator[list[list[str]]] | None:
        """If there is nothing but short decimals, the same values much sooner, in batches of columns."""
        width, separator = len(self.header), self.separator
        line = rf"{_SHORT}(?:[{separator}]{_SHORT}){{{width - 1}}}"
        body = "".join(self.text.split("\n", self.start)[self.start :]).strip("\n") + "\n"
        if not re.fullmatch(rf"(?:{line}\n)++", body):
            return None
        batches = (block.replace(separator, "\n").split() for block in _blocks(body))
        return ([cells[place::width] for place in self.columns.values()] for cells in batches)

    def error(self, row: Row, message: str) -> InputError:
        """An error to raise, that names the row."""
        return InputError(f"{self.path}:{row.line}: row {row.number}: {message}")

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        reader = _reader(islice(_lines(self.text), self.start, None), self.separator, strict=True)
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
        return [_respell(cells[place]) if place < len(cells) else "" for place in self.columns.values()]

    def _row(self, line: int, cells: list[str], number: int) -> Row:
        width = len(self.header)
        row = Row(line, number, [], (cells + [""] * width)[:width])
        named = max(place for place, name in enumerate(self.header, 1) if name)
        if (len(cells) > width and any(cells[named:])) or (self.separator == " " and len(cells) < named):
            counts = f"{len(cells)} cells stand under a header of {width}"
            raise self.error(row, f"{counts}; put quotes around a cell that holds “{self.separator}”")
        for name, text in zip(self.columns, self._wanted(cells), strict=True):
            try:
                row.values.append(self._with_point(text))
            except ValueError as fault:
                raise self.error(row, f"the cell of column {name} {fault}") from None
        return row

    def _with_point(self, text: str) -> str:
        if not text:
            raise ValueError("is empty; fill it in or delete the row, or begin a note with “Note:”")
        if re.fullmatch(r"\([\d.,]+\)", text):
            raise ValueError(f"is “{text}”, which may or may not be negative; drop the brackets")
        if not (match := _MARKS.fullmatch(text)):
            if re.fullmatch(_FRACTION, text) or _FORMULA.search(text):
                return text
            hint = "; it may be a date or a range, or lack its exponent's e" * any(map(str.isdigit, text))
            raise ValueError(f"is “{text[:60]}”, which is not one number{hint}")
        mark = self._decimal_mark
        group = "." if mark == "," else ","
        lone_point = group == "." and not self.whole and re.fullmatch(r"\d+\.\d+", match[1])
        if group in text and (lone_point or not (mark and _GROUPED[group].fullmatch(match[1]))):
            raise ValueError(
                f"is “{text}”, where “{group}” may mark decimals or thousands; "
                "write all numbers with one decimal mark, and no thousands mark"
            )
        return self._plainly(text)

    def _plainly(self, text: str) -> str:
        return text.replace("." if self._decimal_mark == "," else ",", "").replace(",", ".")

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark shown by the first number that can be read in one way only, such as 0,125 or 1,234.5."""
        if "," not in self.text or (self.separator == "," and '"' not in self.text):
            return "."
        for _, cells in self._records():
            for match in filter(None, map(_MARKS.fullmatch, self._wanted(cells))):
                marks = re.sub(r"\d", "", match[1])
                if len(marks) > 1:
                    return marks[-1] if marks[0] != marks[-1] else "." if marks[0] == "," else ","
                if marks and not _GROUPED[marks].fullmatch(match[1]):
                    return marks
        if self.separator == ",":
            return "." if self.whole else None
        others = (
            cell
            for _, cells in self._records()
            for cell in cells
            if not _GROUPED[","].fullmatch(cell.lstrip("-"))
        )
        return "," if any(map(re.compile(r"-?[0-9]+,[0-9]+").fullmatch, others)) else None

    def _is_note(self, cells: list[str]) -> bool:
        """Whether a line that is marked as a note could not be a row, even one whose values are missing."""
        wanted, width = self._wanted(cells), len(self.header)
        values = list(map(_VALUE.fullmatch, wanted))
        if _NOTE.match(" ".join(cells).strip()):
            return any(cells[width:]) or not all(values)
        return any(cells[width:]) or not (any(values) or (len(cells) == width and not any(wanted)))

    def _doubt(self, line: int, cells: list[str]) -> InputError:
        if self.totals and _is_total(cells):
            return self._unclear_total(line, "it is named like a total, but data follow")
        return InputError(
            f"{self.path}:{line}: “{next(filter(None, cells))[:60]}” may begin a comment or a row; "
            "delete the line, or drop its first sign if it is data"
        )

    def _unclear_total(self, line: int, why: str) -> UnclearTotal:
        return UnclearTotal(
            f"{self.path}:{line}: this row may be a total or data: {why}; delete it if it is a total"
        )


def read_sheet(
    path: str | Path,
    wanted: Iterable[str],
    optional: Iterable[str] = (),
    spell: Callable[[str], str] = str,
    whole: bool = False,
    totals: bool = True,
) -> Sheet:
    """Open a table that has the columns `wanted`, and perhaps those that are `optional`.

    `spell` gives the name that a heading stands for, as lambda for λ. If the columns hold `whole` numbers,
    a quoted "1,234" in a file separated by commas is not ambiguous. Without `totals`, no row is one.
    """
    needed = list(wanted)
    names = list(dict.fromkeys([*needed, *optional]))
    text = read_text(path)
    spell = cache(spell)  # the same cells are met under each separator
    declared = re.match(r'(?i)"?sep=(.)', text)
    candidates = [
        (rank, separator, line, header)
        for separator in (declared[1] if declared and declared[1] in SEPARATORS else SEPARATORS)
        for rank, line, header in _possible_headers(text, separator, names, spell)
    ]
    if not candidates:
        raise InputError(f"{path}: the file holds no table")
    _, separator, line, header = max(candidates, key=lambda candidate: candidate[0])
    places = _match(header, names, spell)
    for name, found in places.items():
        if len(found) > 1:
            raise InputError(f"{path}:{line}: {len(found)} columns could be {name}; rename all but one")
    if missing := [name for name in needed or (() if places else names) if name not in places]:
        shown = ", ".join(filter(None, header))[:200]
        raise InputError(f"{path}:{line}: no column is called {' or '.join(missing)}; the header has {shown}")
    if len(header) == 1:
        separator = ";"  # so that 0,5 is one cell
    if separator != " ":
        text = re.sub(rf'" +(?=[{separator}\n]|$)', '"', text)
    columns = {name: places[name][0] for name in names if name in places}
    return Sheet(str(path), header, columns, separator, line, whole, totals, text)


def _possible_headers(
    text: str, separator: str, names: Sequence[str], spell: Callable[[str], str]
) -> Iterator[tuple[tuple[int, ...], int, tuple[str, ...]]]:
    """Each of the first lines, with a rank: by the names found, then by how well the next line fits it."""
    reader = _reader((line[:100_000] for line in islice(_lines(text), TITLE_LINES)), separator, strict=False)
    try:
        records = [(reader.line_num, tuple(map(str.strip, row))) for row in reader if "".join(row).strip()]
    except csv.Error:
        return
    for (line, cells), (_, below) in zip(records, [*records[1:], (0, ())], strict=False):
        header = (cells[0].removeprefix("# "), *cells[1:])  # as NumPy writes it
        found = len(_match(header, names, spell))
        numbers_follow = any(_MARKS.fullmatch(_respell(cell)) for cell in below)
        yield (found, separator != " ", numbers_follow, len(header) > 1, -line), line, header


def _match(header: Sequence[str], names: Sequence[str], spell: Callable[[str], str]) -> dict[str, list[int]]:
    """Each name's places. Case and spaces are ignored only where that confuses no two names, like m and M."""
    spelt = [spell(heading.translate(_PLAIN).strip("$ ")) if heading else "" for heading in header]
    places = {name: [i for i, x in enumerate(header) if name in (x, spelt[i])] for name in names}
    free = set(range(len(header))).difference(*places.values())
    lost = [name for name in names if not places[name]]
    loose = {i: _loosely(spelt[i]) for i in sorted(free)}
    for name in lost:
        if [_loosely(other) for other in lost].count(key := _loosely(name)) == 1:
            places[name] = [i for i in loose if loose[i] == key]
    return {name: found for name, found in places.items() if found}


def _loosely(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _respell(cell: str) -> str:
    """Plain signs and exponents, without spaces among digits, a spreadsheet's guard, or TeX's dollars."""
    if DECIMAL.fullmatch(cell):
        return cell
    text = re.sub(
        r"""^'|^="(.*)"$|^\$([^a-z]*|[-\d.]+ ?\\times ?10\^[-{}\d]+)\$$""",
        r"\1\2",
        cell.translate(_PLAIN).strip(),
    )
    text = _EXPONENT.sub(r"e\1", text)
    return re.sub(r"[ '’]", "", text) if _SPACED.fullmatch(text) else text


def _is_total(cells: list[str]) -> bool:
    label = next((cell for cell in cells if cell and not _MARKS.fullmatch(cell)), "")
    return bool(_TOTAL.fullmatch(label))


def _blocks(text: str) -> Iterator[str]:
    """A thousand lines at a time, which is quick and needs little memory."""
    return (block[0] for block in re.finditer(r"(?:.*\n){1,1000}|.+", text))


def _lines(text: str) -> Iterator[str]:
    return chain.from_iterable(map(StringIO, _blocks(text)))


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
