"""The kinds of data that can be shrunk, each with a scale on which it is near normal with known variance."""

import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

from flint import arb, fmpq

from symgm.datafile.frames import cells_of, common_index, frame_columns, is_column
from symgm.datafile.numbers import DECIMAL
from symgm.datafile.read import read_sheet
from symgm.datafile.sheet import UnclearTotal
from symgm.errors import InputError

Number: TypeAlias = fmpq | arb  # exact for as long as that is possible

LONGEST = 1000  # characters of a number, and its largest exponent
OFFSET = fmpq(3, 8)  # flattens the variance of a Poisson count's root; see variance_stabilizing.py
_INFINITE = re.compile(r"(?i)\+?(inf|infinity|oo|∞)")


class Observation(NamedTuple):
    """One row of data."""

    raw: fmpq  # on the data's own scale
    variance: fmpq | None  # on the normal scale; None if it is infinite


@dataclass(frozen=True)
class DataKind:
    """A kind of data. `observe` reads a row; `forward` and `back` map to and from the normal scale."""

    name: str
    scale: str
    observe: Callable[..., Observation]
    forward: Callable[[fmpq], Number]
    back: Callable[[Number], Number]
    lowest: int | None = None
    highest: int | None = None
    unequal: str = "variances"  # what differs if the rows are not equally precise


def exact(source: object, what: str) -> fmpq:
    """Read a decimal or a fraction, called `what` in messages. A float stands for its shortest decimal."""
    text = str(source).strip()
    top, slash, bottom = text.partition("/")
    is_divisor = bottom.isascii() and bottom.isdecimal() and bottom.strip("0")
    if not DECIMAL.fullmatch(top) or (slash and not is_divisor):
        raise InputError(f"{what} must be a number, not “{text[:60]}”")
    digits, _, exponent = top.lower().partition("e")
    if len(text) > LONGEST or abs(power := int(exponent or 0)) > LONGEST:
        raise InputError(f"{what} may have at most {LONGEST} digits, and an exponent up to {LONGEST}")
    whole, _, part = digits.partition(".")
    power -= len(part)
    return fmpq(int(whole + part) * 10 ** max(power, 0), int(bottom or 1) * 10 ** max(-power, 0))


def _whole(source: object, what: str, least: int = 0) -> fmpq:
    value = exact(source, what)
    if value.q != 1 or value < least:
        raise InputError(f"{what} must be a whole number, at least {least}, not {source}")
    if isinstance(source, str) and source.endswith(".000") and 0 < value < 1000:
        raise InputError(f"{what} is “{source}”; write {value} or {1000 * value}")
    return value


def _proportion(successes: object, trials: object) -> Observation:
    hits, total = _whole(successes, "the number of successes"), _whole(trials, "the number of trials", 1)
    if hits > total:
        raise InputError(f"there are more successes ({hits}) than trials ({total})")
    return Observation(hits / total, 1 / total)


def _count(count: object) -> Observation:
    return Observation(_whole(count, "the count"), fmpq(1, 4))


def _rate(count: object, exposure: object) -> Observation:
    if (size := exact(exposure, "the exposure")) <= 0:
        raise InputError(f"the exposure must be positive, not {exposure}")
    return Observation(_whole(count, "the count") / size, 1 / (4 * size))


def _value(what: str, power: int, value: object, spread: object) -> Observation:
    """Read a value whose variance is this `power` of its `spread`, which is called `what` in messages."""
    size = None if _INFINITE.fullmatch(str(spread).strip()) else exact(spread, what)
    if size is not None and size < 0:
        raise InputError(f"{what} cannot be negative, but is {spread}")
    return Observation(exact(value, "the value"), None if size is None else size**power)


def _root_scale(offset: fmpq) -> dict[str, Any]:
    return {"forward": lambda x: arb(x + offset).sqrt(), "back": lambda z: z * z - offset}


# 2·asin(√y) is asin(2y − 1) + π/2. The shift changes no estimate, and saves digits where y is small.
PROPORTIONS = DataKind(
    "proportion",
    "√trials·arcsin(2y − 1)",
    _proportion,
    lambda y: 2 * arb(y).sqrt().asin(),
    lambda z: (arb(z) / 2).sin() ** 2,
    lowest=0,
    highest=1,
    unequal="trials",
)
COUNTS = DataKind("count", "2√(count + 3/8)", _count, **_root_scale(OFFSET), lowest=0)
RATES = replace(
    COUNTS, name="rate", scale="2√(exposure·(rate + 3/(8·mean exposure)))", observe=_rate, unequal="exposures"
)
VALUES = DataKind(
    "value", "the values themselves", partial(_value, "the standard deviation", 2), lambda x: x, lambda z: z
)
_KINDS = {
    ("successes", "trials"): PROPORTIONS,
    ("counts",): COUNTS,
    ("counts", "exposure"): RATES,
    ("values", "sd"): VALUES,
    ("values", "variances"): replace(VALUES, observe=partial(_value, "the variance", 1)),
}


def choose_kind(**options: Any) -> tuple[DataKind, list[Any]]:
    """Return the kind of data that the options of `shrink` give, and what they give for it."""
    given = {name for name, value in options.items() if value is not None}
    for names, kind in _KINDS.items():
        if given == set(names):
            return kind, [options[name] for name in names]
    raise InputError(
        "give successes and trials, or counts with or without exposure, or values and either sd or variances"
    )


def on_common_scale(kind: DataKind, observations: Sequence[Observation]) -> DataKind:
    """Return the kind with the scale that suits these rows.

    All rates get one offset, that of a count with the mean exposure. An offset for each row would raise the
    rates of small exposures, and could make an estimate negative.
    """
    if kind is not RATES:
        return kind
    exposures = [1 / (4 * row.variance) for row in observations if row.variance is not None]
    return replace(kind, **_root_scale(OFFSET * len(exposures) / sum(exposures, fmpq(0))))


def listed_observations(frame: Any, kind: DataKind, parts: list[Any]) -> tuple[list[Observation], Any]:
    """Read lists of numbers, or the named columns of a data frame, and return their index too.

    The second may be one number for all.
    """
    fixed = [
        str(x) for x in parts[1:] if not is_column(x) and (not isinstance(x, str) or DECIMAL.fullmatch(x))
    ]
    names = [str(x) for x in parts[: len(parts) - len(fixed)] if not is_column(x)]
    index = common_index([frame, *parts] if names else parts)
    if frame is not None and names:
        named = frame_columns(frame, names, fixed)
        _refuse_headings(fixed, named, "the frame")
        parts = [x if is_column(x) else named.get(str(x), x) for x in parts]
    data = cells_of(parts[0])
    columns = [data, *(cells_of(x) if is_column(x) else [str(x)] * len(data) for x in parts[1:])]
    if len(data) != len(columns[-1]):
        raise InputError(f"the two lists differ in length: {len(data)} and {len(columns[-1])}")
    observe, observations = cache(kind.observe), []
    for number, cells in enumerate(zip(*columns, strict=True), 1):
        try:
            observations.append(observe(*cells))
        except InputError as error:
            raise InputError(f"row {number}: {error}") from None
    return observations, index


def _refuse_headings(numbers: list[str], header: Container[str], place: str) -> None:
    for number in numbers:
        if number in header:
            raise InputError(f"{place}: {number} may be a number or a column's name; rename the column")


class ObservationTable(NamedTuple):
    """A data file's columns, and the observations in its rows."""

    header: list[str]
    columns: list[Sequence[str]]
    read: list[bool]  # for each column, whether it holds data, and is not just passed on
    observations: list[Observation]
    left_out: list[int]  # the numbers of the lines that are not data


def read_observations(path: str, kind: DataKind, names: list[str], totals: bool = True) -> ObservationTable:
    """Read the columns `names` of a file. The second name may be a number, which holds for all rows."""
    fixed = [name for name in names[1:] if DECIMAL.fullmatch(name)]
    wanted = names[: len(names) - len(fixed)]
    if len(set(wanted)) < len(wanted):
        raise InputError(f"the column {names[0]} is given twice")
    sheet = read_sheet(path, wanted, whole=kind in (PROPORTIONS, COUNTS), totals=totals)
    _refuse_headings(fixed, sheet.header, f"{path}:{sheet.start}")
    for number in fixed:
        kind.observe(0, number)  # so that its fault is not blamed on a row
    observe, observations, rows = cache(kind.observe), [], []
    try:
        for row in sheet.rows(summed=1 if kind.lowest is None else len(wanted)):
            try:
                observations.append(observe(*row.values, *fixed))
            except InputError as error:
                raise sheet.error(row, str(error)) from None
            for place, value in zip(sheet.columns.values(), row.values, strict=True):
                row.cells[place] = value
            rows.append(row.cells)
    except UnclearTotal as error:
        raise InputError(f"{error}, or give --no-totals if every row is data") from None
    columns = list(zip(*rows, strict=True))
    used = [place for place, name in enumerate(sheet.header) if name or any(columns[place])]
    read = [place in sheet.columns.values() for place in used]
    return ObservationTable(
        [sheet.header[i] for i in used], [columns[i] for i in used], read, observations, sheet.left_out
    )
