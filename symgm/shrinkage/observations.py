"""The kinds of data that can be shrunk, each with a scale on which it is near normal with known variance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq

from symgm.datafile.numbers import DECIMAL
from symgm.datafile.read import read_sheet
from symgm.datafile.sheet import UnclearTotal
from symgm.errors import InputError

Number: TypeAlias = fmpq | arb  # exact for as long as that is possible

LONGEST = 1000  # characters of a number, and its largest exponent
OFFSET = fmpq(3, 8)  # flattens the variance of a Poisson count's root; see variance_stabilizing.py


class Observation(NamedTuple):
    """One row of data."""

    raw: fmpq  # on the data's own scale
    variance: fmpq  # on the normal scale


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


def _value(value: object, sd: object) -> Observation:
    if (spread := exact(sd, "the standard deviation")) <= 0:
        raise InputError(f"the standard deviation must be positive, not {sd}")
    return Observation(exact(value, "the value"), spread * spread)


# 2·asin(√y) is asin(2y − 1) + π/2. The shift changes no estimate, and saves digits where y is small.
PROPORTIONS = DataKind(
    "proportion",
    "√trials·arcsin(2y − 1)",
    _proportion,
    lambda y: 2 * arb(y).sqrt().asin(),
    lambda z: (arb(z) / 2).sin() ** 2,
    lowest=0,
    highest=1,
)
COUNTS = DataKind(
    "count", "2√(count + 3/8)", _count, lambda x: arb(x + OFFSET).sqrt(), lambda z: z * z - OFFSET, 0
)
VALUES = DataKind("value", "the values themselves", _value, lambda x: x, lambda z: z)


def choose_kind(
    successes: object, trials: object, counts: object, values: object, sd: object
) -> tuple[DataKind, list[object]]:
    """Return the kind of data that was given, and what was given for it."""
    given = {PROPORTIONS: [successes, trials], COUNTS: [counts], VALUES: [values, sd]}
    kinds = [kind for kind, parts in given.items() if any(x is not None for x in parts)]
    if len(kinds) != 1 or any(x is None for x in given[kinds[0]]):
        raise InputError("give successes and trials, or counts, or values and sd")
    return kinds[0], given[kinds[0]]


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
    sheet = read_sheet(path, wanted, whole=kind is not VALUES, totals=totals)
    for number in fixed:
        if number in sheet.header:
            raise InputError(
                f"{path}:{sheet.start}: {number} may be a number or a column's name; rename the column"
            )
        kind.observe(0, number)  # so that its fault is not blamed on a row
    observe, observations, rows = cache(kind.observe), [], []
    try:
        for row in sheet.rows(summed=1 if kind is VALUES else len(wanted)):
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
