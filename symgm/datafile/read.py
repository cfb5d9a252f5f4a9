"""Opening a table, by finding its separator and its header.

The header is the line, under any of the usual separators, that names the most wanted columns, so titles
above it do no harm.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from symgm.datafile.numbers import NUMERAL, PLAIN_SIGNS, respelt
from symgm.datafile.sheet import Sheet, csv_reader, lines_of
from symgm.errors import InputError
from symgm.files import read_text

SEPARATORS = ",;\t| "
TITLE_LINES = 200  # how far down the header is looked for
TITLE_LENGTH = 100_000  # the characters of each of those lines that are looked at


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
    columns = column_places(f"{path}:{line}", header, needed, names, spell)
    if len(header) == 1:
        separator = ";"  # so that 0,5 is one cell
    if separator != " ":
        text = re.sub(rf'" +(?=[{separator}\n]|$)', '"', text)
    return Sheet(str(path), header, columns, separator, line, whole, totals, text)


def column_places(
    source: str,
    header: Sequence[str],
    needed: Sequence[str],
    optional: Sequence[str],
    spell: Callable[[str], str],
) -> dict[str, int]:
    """Return the place in the header of each name that it has. Messages begin with the `source`."""
    names = list(dict.fromkeys([*needed, *optional]))
    places = _places(header, names, spell)
    for name, found in places.items():
        if len(found) > 1:
            raise InputError(f"{source}: {len(found)} columns could be {name}; rename all but one")
    if missing := [name for name in needed or (() if places else names) if name not in places]:
        shown = ", ".join(filter(None, header))[:200]
        raise InputError(f"{source}: no column is called {' or '.join(missing)}; the header has {shown}")
    return {name: places[name][0] for name in names if name in places}


def _possible_headers(
    text: str, separator: str, names: Sequence[str], spell: Callable[[str], str]
) -> Iterator[tuple[tuple[int, ...], int, tuple[str, ...]]]:
    """Yield a rank, a line number and the cells of each of the first lines. The header ranks highest."""
    lines = (line[:TITLE_LENGTH] for line in islice(lines_of(text), TITLE_LINES))
    reader = csv_reader(lines, separator, strict=False)
    try:
        records = [(reader.line_num, tuple(map(str.strip, row))) for row in reader if "".join(row).strip()]
    except csv.Error:
        return
    for (line, cells), (_, below) in zip(records, [*records[1:], (0, ())], strict=False):
        header = (cells[0].removeprefix("# "), *cells[1:])  # as NumPy writes it
        found = len(_places(header, names, spell))
        numbers_follow = any(NUMERAL.fullmatch(respelt(cell)) for cell in below)
        yield (found, separator != " ", numbers_follow, len(header) > 1, -line), line, header


def _places(header: Sequence[str], names: Sequence[str], spell: Callable[[str], str]) -> dict[str, list[int]]:
    """Return each name's places. Case and spaces are ignored unless that confuses names, like m and M."""
    spelt = [spell(heading.translate(PLAIN_SIGNS).strip("$ ")) if heading else "" for heading in header]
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
