"""The points of a table. A coordinate is kept as the text that is printed, which states it exactly."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from itertools import chain, groupby, islice
from os import PathLike, fspath
from typing import Any

import sympy as sp
from flint import arb, fmpq

from symgm.errors import NO_VALUE, InputError
from symgm.formula.read import parse_number, split_conditions
from symgm.formula.symbols import symbol
from symgm.formula.write.plain import to_text
from symgm.numeric.enclose import enclose, to_ball
from symgm.numeric.rounding import laid_out

MAX_ROWS = 10**9  # of a table
MAX_LISTED = 10**5  # in a list, or in a range that is not of short decimals
MAX_PLACES = 40  # before and after the point, in a Progression
PACK = 1024  # listed rows that are kept in one string
COUNT_DIGITS = 20  # to which the number of a range's steps is enclosed

_PLAIN = re.compile(r"-?[0-9]{1,500}(\.[0-9]{1,500})?(e[-+]?[0-9]{1,5})?")
_SHORT = re.compile(r"(-?[0-9]{1,40})(?:\.([0-9]{1,39}))?")
_SHORT_OR_OTHER = re.compile(r"^(?:(-?[0-9]{1,20})(?:\.([0-9]{1,20}))?|.+)$", re.M)
_TIDY = re.compile(r"-?(?:[1-9][0-9]{0,20}|0(?=\.(?!0{6})))(?:\.[0-9]{0,400}[1-9])?")
_POWERS = [arb(10**n) for n in range(MAX_PLACES)]
_FRACTION = re.compile(r"-?[0-9]{1,500}/[1-9][0-9]{0,500}")


@dataclass(frozen=True)
class Progression:
    """The decimals (first + k·step)/10^places, for k below `count`."""

    symbols: tuple[sp.Symbol]
    first: int
    step: int
    count: int
    places: int

    def __len__(self) -> int:
        return self.count

    def part(self, start: int, stop: int) -> "Progression":
        """Return the points from `start` up to `stop`."""
        return Progression(self.symbols, self.first + start * self.step, self.step, stop - start, self.places)

    def texts(self) -> list[list[str]]:
        """Return a column of coordinates for each symbol."""
        units, places = range(self.first, self.first + self.count * self.step, self.step), self.places
        if not places:
            return [list(map(str, units))]
        if min(units[0], units[-1]) >= 10**places:
            padded: Iterable[str] = map(str, units)
        else:
            padded = (str(n).zfill(places + 1 + (n < 0)) for n in units)
        return [
            [x for size, run in groupby(padded, len) for x in laid_out(list(run), "", size - places, ".", "")]
        ]

    def exactly(self) -> tuple[fmpq, fmpq]:
        """Return the first value and the step."""
        return fmpq(self.first, 10**self.places), fmpq(self.step, 10**self.places)


@dataclass(frozen=True)
class Listed:
    """Points in one or more symbols. PACK rows make one string, so that millions take little room."""

    symbols: tuple[sp.Symbol, ...]
    packs: Sequence[str]
    start: int
    stop: int

    @classmethod
    def of(cls, symbols: Iterable[sp.Symbol], rows: Iterable[Sequence[str]]) -> "Listed":
        lines = map("\n".join, rows)
        packs, count = [], 0
        while pack := list(islice(lines, PACK)):
            packs.append("\n".join(pack))
            count += len(pack)
        return cls(tuple(symbols), packs, 0, count)

    def __len__(self) -> int:
        return self.stop - self.start

    def part(self, start: int, stop: int) -> "Listed":
        skipped, offset = divmod(self.start + start, PACK)
        return Listed(
            self.symbols,
            self.packs[skipped : (self.start + stop - 1) // PACK + 1],
            offset,
            offset + stop - start,
        )

    def texts(self) -> list[list[str]]:
        cells, width = "\n".join(self.packs).split("\n"), len(self.symbols)
        return [cells[self.start * width + i : self.stop * width : width] for i in range(width)]


Axis = Progression | Listed


def text_to_ball(text: str) -> arb:
    """Return a coordinate's ball, or NaN if it is infinite, which calls for a limit."""
    if short := _SHORT.fullmatch(text):
        whole, part = short.groups("")
        return int(whole + part) / _POWERS[len(part)]  # much quicker than Arb's own reader
    if _PLAIN.fullmatch(text):
        return arb(text)
    ball = arb(fmpq(text)) if _FRACTION.fullmatch(text) else to_ball(parse_number(text))
    return ball if ball.is_finite() else arb.nan()


def in_units(texts: Sequence[str]) -> tuple[fmpq, list[int | None]]:
    """Return a unit, and each coordinate as a multiple of it, or as None if it is no short decimal."""
    parts = _SHORT_OR_OTHER.findall("\n".join(texts))
    places = max(len(part) for _, part in parts)
    return fmpq(1, 10**places), [
        int(whole + part.ljust(places, "0")) if whole else None for whole, part in parts
    ]


def _coordinate(source: Any) -> str:
    """Return the number as it was written if that is a plain decimal or fraction, or else as it was read."""
    is_decimal = isinstance(source, str | int | float) or hasattr(source, "dtype")
    text = str(source).strip().lower().removeprefix("+") if is_decimal else ""
    if _PLAIN.fullmatch(text) or _FRACTION.fullmatch(text):
        return text
    mended = re.sub(r"^(-?)\.(?=[0-9])", r"\g<1>0.", re.sub(r"(?<=[0-9])\.(?=e|$)", "", text))  # .5 and 5.
    return mended if _PLAIN.fullmatch(mended) else to_text(parse_number(source))


def _tidy(text: str) -> str:
    """Return one spelling for 2, 2.0 and 2E+00, so that a table does not depend on what saved its points."""
    if _TIDY.fullmatch(short := text.rstrip("0").removesuffix(".") if "." in text else text):
        return short
    if not _PLAIN.fullmatch(text := _coordinate(text)):
        return text
    number = Decimal(text).normalize(Context(prec=len(text)))
    return "0" if not number else f"{number:f}" if -7 < number.adjusted() < 21 else f"{number:e}"


def read_axis(name: Any, values: Any) -> Axis:
    """Return a name's points, from a number, several, or text such as "1, 5:50:5". A range has both ends."""
    x = symbol(str(name))
    if not x.name.isidentifier():
        raise InputError(f"“{name}” is not a name")
    values = values.to_numpy() if hasattr(values, "to_numpy") else values  # pandas would widen a float32
    several = isinstance(values, Iterable) and getattr(values, "ndim", 1) > 0
    items = split_conditions(values) if isinstance(values, str) else list(values) if several else [values]
    try:
        parts = [_range(x, v) if isinstance(v, str) and ":" in v else [_coordinate(v)] for v in items]
        if len(parts) == 1 and isinstance(parts[0], Progression):
            return parts[0]
        if not parts:
            raise InputError("none are given")
        if sum(len(part) for part in parts if isinstance(part, Progression)) > MAX_LISTED:
            raise InputError(f"ranges within a list may have at most {MAX_LISTED:,} values")
    except InputError as error:
        raise InputError(f"the values of {x}: {error}") from None
    texts = (text for part in parts for text in (part.texts()[0] if isinstance(part, Progression) else part))
    return Listed.of([x], zip(texts))


def _range(x: sp.Symbol, text: str) -> Progression | list[str]:
    if text.count(":") != 2:
        raise InputError(f"a range is start:stop:step, not “{text}”")
    start, stop, step = numbers = [parse_number(piece) for piece in text.split(":")]
    if step == 0 or any(number.is_infinite for number in numbers):
        raise InputError(f"“{text}” needs finite ends, and a step other than 0")
    count = _whole_part(sp.expand((stop - start) / step)) + 1
    if count < 1:
        raise InputError(f"the steps of “{text}” lead away from its end")
    decimals = (n for n in range(MAX_PLACES) if (start * 10**n).is_Integer and (step * 10**n).is_Integer)
    places = next(decimals, None) if max(abs(start), abs(stop)) < 10**MAX_PLACES else None
    if count > (most := MAX_LISTED if places is None else MAX_ROWS):
        raise InputError(f"“{text}” has more than {most:,} values")
    if places is None:
        return [to_text(start + k * step) for k in range(count)]
    return Progression((x,), int(start * 10**places), int(step * 10**places), count, places)


def _whole_part(number: sp.Expr) -> int:
    if number.is_Rational:
        return number.p // number.q
    try:
        return int(enclose(sp.floor(number, evaluate=False), {}, COUNT_DIGITS).ball.mid().fmpz())
    except NO_VALUE as error:
        raise InputError(f"the number of steps is not clear: {error}") from None


def read_points(
    source: Any, wanted: Iterable[sp.Symbol], optional: Iterable[sp.Symbol]
) -> tuple[Listed, list[int]]:
    """Return the rows of a file or a data frame, and the lines of notes or totals that were left out."""
    from symgm.datafile.frames import frame_columns
    from symgm.datafile.read import read_sheet

    needed, others = (sorted(x.name for x in group) for group in (wanted, optional))
    if not isinstance(source, str | PathLike):
        columns = frame_columns(source, needed, others, _spelt)
        cells = (_tidy_column(name, column) for name, column in columns.items())
        return Listed.of(map(symbol, columns), zip(*cells, strict=True)), []
    sheet = read_sheet(fspath(source), needed, others, _spelt)

    def rows() -> Iterable[Sequence[str]]:
        for row in sheet.rows():
            try:
                yield list(map(_tidy, row.values))
            except InputError as error:
                raise sheet.error(row, str(error)) from None

    def tidied(columns: list[list[str]]) -> Iterable[Sequence[str]]:
        each_once = (map({x: _tidy(x) for x in set(column)}.__getitem__, column) for column in columns)
        return zip(*each_once, strict=True)

    plain = sheet.plain_columns()
    points = rows() if plain is None else chain.from_iterable(map(tidied, plain))
    return Listed.of(map(symbol, sheet.columns), points), sheet.left_out


def _spelt(heading: str) -> str:
    return symbol(heading).name


def _tidy_column(name: str, cells: list[str]) -> Iterable[str]:
    for number, cell in enumerate(cells, 1):
        try:
            yield _tidy(re.sub("^(-?)inf$", r"\1oo", cell) if cell.endswith("inf") else cell)
        except InputError as error:
            raise InputError(f"the frame: row {number}: column {name}: {error}") from None
