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
from math import isclose
from pathlib import Path
from typing import Any, NamedTuple

from symgm.errors import InputError
from symgm.files import read_text

SEPARATORS = ",;\t| "
TITLE_LINES = 200  # how far down the header is looked for

DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SHORT = r"-?[0-9]{1,99}+(?:\.[0-9]{1,99}+)?+(?:[eE][-+]?[0-9]{1,3}+)?+"
_MARKS = re.compile(r"[-+]?([0-9.,]*[0-9][.,]?)(?:[eE][-+]?[0-9]+)?")
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^\d{mark}]\d*)?") for mark in ",."}
_SPACED = re.compile(r"[-+]?(\d{1,3}([ '’]\d{3})+|\d*)([.,](\d{3} |\d{5} )*\d*)?(e[-+]?\d+)?")
_EXPONENT = re.compile(r"(?<=[\d.,])(?:[dDE]| ?[×·] ?10\^)([-+]?\d+)$")
_PLAIN = str.maketrans(
    "−–‐‑－\u00a0\u2009\u202f０１２３４５６７８９．", "-----   0123456789.", "\u200b\u200e\u200f\ufeff"
)
_SUMMARIES = ("total", "sum", "gesamt", "mean", "average", "overall")
_SUMMARY = re.compile(rf"(?i)\W{{0,3}}(grand |sub)?({'|'.join(_SUMMARIES)})(s|me|a)?( ?\(.*\))?\W{{0,3}}")
_RULE = re.compile(r"(:?[-=]{3,}:?)?")
_COMMENT = re.compile(r"[#%](\s|#|$)|#[A-Za-z][a-z]|//|```")  # but #N/A and #7 are cells
_NOTE = re.compile(r"(?i)[*†©]|\(?\d+ (rows|records)|(notes?|sources?)\b|[a-z ]+:")
_WORDS = re.compile(r"(?i)[a-z]{2}[.,]? \w")
_SENTENCE = re.compile(r"(?i)([\w.,'’()-]{2,} ){4}|(\w+ ){2}.*\.$")
_MISSING = re.compile(r"(?i)#?n/?a|nan|null|none|[-?.]+")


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
    text: str = field(repr=False)
    left_out: list[int] = field(default_factory=list)  # lines of notes and totals, once rows() has ended

    def rows(self) -> Iterator[Row]:
        """The data rows. A value that is no DECIMAL, such as 1/3 or a word, is for the caller to judge."""
        number, previous = 0, self.start
        ending: list[tuple[int, list[str]]] = []
        places, width, comma = list(self.columns.values()), len(self.header), self._decimal_mark == ","
        clean = rf"(?:{DECIMAL.pattern}|-?[0-9]+/[0-9]+)".replace(r"\.", "," if comma else r"\.")
        is_clean = re.compile("\n".join([clean] * len(places))).fullmatch
        has_summary = any(map(self.text.lower().__contains__, _SUMMARIES))
        for line, cells in self._records():
            values = [cells[place] for place in places] if len(cells) == width else []
            plain = is_clean(joined := "\n".join(values))
            if not plain or (has_summary and _is_summary(cells)):
                if self._is_decoration(line, cells):
                    continue
                if self._is_footer(cells, after_gap=line > previous + 1 or bool(ending)):
                    ending.append((line, cells))
                    continue
            while ending:  # data follow, so these were not the end
                number += 1
                yield self._row(*ending.pop(0), number)
            number, previous = number + 1, line
            if plain:
                yield Row(line, number, joined.replace(",", ".").split("\n") if comma else values, cells)
            else:
                yield self._row(line, cells, number)
        if not number:
            raise InputError(f"{self.path}:{self.start}: there are no rows under the header")
        self._check_summaries([footer for footer in ending if _is_summary(footer[1])], previous)
        self.left_out[:] = [line for line, _ in ending]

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
            raise ValueError("is empty")
        if re.fullmatch(r"\([\d.,]+\)", text):
            raise ValueError(f"is “{text}”, which may or may not be negative; drop the brackets")
        if not (match := _MARKS.fullmatch(text)):
            return text
        mark = self._decimal_mark
        group = "." if mark == "," else ","
        lone_point = group == "." and not self.whole and re.fullmatch(r"\d+\.\d+", match[1])
        if group in text and (lone_point or not (mark and _GROUPED[group].fullmatch(match[1]))):
            raise ValueError(
                f"is “{text}”, where “{group}” may mark decimals or thousands; "
                "write all numbers with one decimal mark, and no thousands mark"
            )
        return text.replace(group, "").replace(",", ".")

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
        return "." if self.whole and self.separator == "," else None

    def _is_decoration(self, line: int, cells: list[str]) -> bool:
        """Whether this is a ruled line, a comment, or the header again."""
        if _COMMENT.match(cells[0]) and not any(map(_MARKS.fullmatch, self._wanted(cells))):
            return True
        if tuple(cells) != self.header and sorted(cells) == sorted(self.header):
            raise InputError(f"{self.path}:{line}: the header comes again, in another order")
        return tuple(cells) == self.header or all(map(_RULE.fullmatch, cells))

    def _is_footer(self, cells: list[str], after_gap: bool) -> bool:
        """Whether this is a note or a totals row, provided that no data follow."""
        if _is_summary(cells):
            return True
        if self.separator == " ":
            return bool(_NOTE.match(" ".join(cells)))
        filled = list(filter(None, cells))
        if any(map(_MARKS.fullmatch, self._wanted(cells))):
            return False
        if _NOTE.match(filled[0]):
            return True
        if after_gap:  # words, and not a name with missing values or a formula such as pi - 1
            return bool(_WORDS.search(filled[0])) and not any(map(_MISSING.fullmatch, filled))
        return len(filled) == 1 and bool(_SENTENCE.match(filled[0]))

    def _check_summaries(self, summaries: list[tuple[int, list[str]]], last: int) -> None:
        """A row called Total may be data, so it is left out only if its numbers are the sums or the means."""
        data = [self._wanted(cells) for line, cells in self._records() if line <= last] if summaries else []
        for index, texts in enumerate(zip(*data, strict=True)):
            column = [float(self._with_point(text)) for text in texts if _MARKS.fullmatch(text)]
            total = sum(column)
            for line, cells in summaries:
                if not _MARKS.fullmatch(text := self._wanted(cells)[index]):
                    continue
                stated = text.replace("." if self._decimal_mark == "," else ",", "").replace(",", ".")
                unit = 10.0 ** -len(stated.partition(".")[2]) / 2 if "." in stated else 0
                if not DECIMAL.fullmatch(stated) or not any(
                    isclose(float(stated), x, abs_tol=unit) for x in (total, total / len(texts))
                ):
                    raise InputError(
                        f"{self.path}:{line}: this looks like a totals row, but {text} is not its column's "
                        "sum or mean; delete the row, or rename it if it is data"
                    )


def read_sheet(
    path: str | Path,
    wanted: Iterable[str],
    optional: Iterable[str] = (),
    spell: Callable[[str], str] = str,
    whole: bool = False,
) -> Sheet:
    """Open a table that has the columns `wanted`, and perhaps those that are `optional`.

    `spell` gives the name that a heading stands for, as lambda for λ. If the columns hold `whole` numbers,
    a quoted "1,234" in a file separated by commas is not ambiguous.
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
    return Sheet(str(path), header, columns, separator, line, whole, text)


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
    """Plain signs and exponents, without a spreadsheet's guard against conversion or spaces among digits."""
    if DECIMAL.fullmatch(cell):
        return cell
    text = re.sub(r"""^'|^="(.*)"$""", r"\1", cell.translate(_PLAIN).strip())
    text = _EXPONENT.sub(r"e\1", text)
    return re.sub(r"[ '’]", "", text) if _SPACED.fullmatch(text) else text


def _is_summary(cells: list[str]) -> bool:
    label = next((cell for cell in cells if cell and not _MARKS.fullmatch(cell)), "")
    return bool(_SUMMARY.fullmatch(label))


def _blocks(text: str) -> Iterator[str]:
    """A thousand lines at a time, which is quick and needs little memory."""
    return (block[0] for block in re.finditer(r"(?:.*\n){1,1000}|.+", text))


def _lines(text: str) -> Iterator[str]:
    return chain.from_iterable(map(StringIO, _blocks(text)))


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
