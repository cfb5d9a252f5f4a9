"""A table of formulas: what is asked for, and its rows."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import reduce
from math import prod
from operator import and_
from typing import Any

import mpmath
import sympy as sp
from flint import arb

from symgm.datafile.frames import common_index, frame_of
from symgm.display import displayed, rendered
from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.literal import replaced
from symgm.formula.read import Formula, parse, parse_conditions
from symgm.formula.symbols import symbol
from symgm.formula.write.plain import to_text
from symgm.numeric.rounding import Decimals, to_mpf
from symgm.precision import MAX_DIGITS, bits_for, working_precision
from symgm.tables.chunks import Box, Chunk, Job, Missing, chunks, is_proven
from symgm.tables.grid import MAX_ROWS, read_axis, read_points, text_to_ball
from symgm.tables.quantity import Quantity, Setting

DIGITS = 15  # unless others are asked for
RESERVED = ("certified", "reason")  # keys of a row in JSON
_NAMED = re.compile(r"\s*(\\?[^\W\d]\w*)\s*=(?!=)(.*)", re.S)


class Unnamed(str):
    """The heading of a column that was given no name, and is typeset as its formula."""


@dataclass(frozen=True)
class Plan:
    """A table that is checked and ready, but not computed. `formulas` has each column as it was read."""

    formulas: Mapping[str, sp.Expr]
    box: Box
    job: Job
    left_out: Sequence[int] = ()  # lines of the file of points that were notes or totals

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        return self.job.quantities[0].symbols

    @property
    def header(self) -> list[str]:
        return [*(x.name for x in self.symbols), *self.formulas]

    @property
    def reading(self) -> str:
        """How the formulas were read, a line each. A bare name that heads its own column needs none."""
        texts = ((f"{name} = " * name.isidentifier(), to_text(x)) for name, x in self.formulas.items())
        return "".join(f"{start}{text}\n" for start, text in texts if start != f"{text} = ")

    def __len__(self) -> int:
        return prod(map(len, self.box))

    def blocks(self, executor: Executor | None = None) -> Iterator[Chunk]:
        """Compute the rows, and yield them in chunks."""
        return chunks(self.job, self.box, executor)


def plan_table(
    sources: Any,
    at: Sequence[tuple[Any, Any]],
    points: Any,
    target: Decimals,
    where: Any,
    setting: Setting,
) -> Plan:
    """Return the plan for the arguments of `table`, so that bad input is refused before a row is written."""
    box: Box = tuple(read_axis(name, values) for name, values in at)
    on_axes = [x for axis in box for x in axis.symbols]
    stated = parse_conditions(where)
    read = _read_columns(sources, stated, on_axes)
    formulas = setting.resolve(_linked(read, on_axes), stated, set(on_axes))
    left_out: list[int] = []
    if points is not None:
        wanted = set().union(*(x.written.free_symbols for x, _ in formulas)).difference(on_axes)
        optional = set().union(*(x.where.symbols for x, _ in formulas)).difference(wanted, on_axes)
        listed, left_out = read_points(points, wanted, optional)
        box = (listed, *box)
    symbols = tuple(x for axis in box for x in axis.symbols)
    job = Job(tuple(Quantity(x.written, x.where, symbols, definition) for x, definition in formulas), target)
    plan = Plan({name: x.written for name, x in read.items()}, box, job, left_out)
    names = [*plan.header, *RESERVED]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two columns would be called {twice[0]}")
    if prod(map(len, box)) > MAX_ROWS:
        raise InputError(f"a table may have at most {MAX_ROWS:,} rows")
    return plan


def _read_columns(sources: Any, where: Conditions, variables: list[sp.Symbol]) -> dict[str, Formula]:
    if isinstance(sources, Mapping):
        sources = [(str(name), formula) for name, formula in sources.items()]
    elif not isinstance(sources, list | tuple):
        sources = [sources]
    if not sources:
        raise InputError("there is no formula to tabulate")
    columns: dict[str, Formula] = {}
    for source in sources:
        name, source = _named(source)
        formula = parse(source, where, [*variables, *map(symbol, columns)])
        own = source.strip() if isinstance(source, str) else to_text(formula.written)
        name = name or Unnamed("value" if len(sources) == 1 else own)
        if name in columns:
            raise InputError(f"two columns would be called {name}")
        columns[name] = formula
    return columns


def _named(source: Any) -> tuple[str, Any]:
    if isinstance(source, str) and (match := _NAMED.fullmatch(source)):
        return match[1].lstrip("\\"), match[2]
    return source if isinstance(source, tuple) else ("", source)


def _linked(columns: Mapping[str, Formula], taken: list[sp.Symbol]) -> list[Formula]:
    """Return the formulas, with each earlier column put in for its name, unless that name is `taken`."""
    earlier: dict[sp.Symbol, Formula] = {}
    linked = []
    for name, formula in columns.items():
        if used := {x: earlier[x] for x in formula.written.free_symbols & earlier.keys()}:
            values = {x: other.written for x, other in used.items()}
            domain = tuple(replaced(need, values) for need in formula.where.domain)
            where = reduce(and_, (x.where for x in used.values()), replace(formula.where, domain=domain))
            formula = Formula(replaced(formula.written, values), where)
        if symbol(name) not in {*taken, *formula.written.free_symbols}:
            earlier[symbol(name)] = formula
        linked.append(formula)
    return linked


def read_target(digits: int | None, decimals: int | None) -> Decimals:
    """Return the rounding to significant `digits` or to `decimals` places, of which one may be given."""
    if decimals is None:
        bits_for(digits := DIGITS if digits is None else digits)
        return Decimals(digits)
    if digits is not None:
        raise InputError("give the digits or the decimals, not both")
    if not 0 <= decimals <= MAX_DIGITS:
        raise InputError(f"the number of decimals must be between 0 and {MAX_DIGITS:,}")
    return Decimals(decimals, fixed=True)


@displayed
@dataclass(frozen=True)
class Table:
    """Rows of text. A cell that is not proven is Estimated, and one without a value is Missing."""

    header: list[str]
    rows: list[tuple[str, ...]]
    plan: Plan = field(repr=False, compare=False)
    index: Any = field(default=None, repr=False, compare=False)  # that of a data frame of points

    @property
    def certified(self) -> list[bool]:
        """For each row, whether it has all its values, with proven digits."""
        return list(map(is_proven, self.rows))

    def __getitem__(self, name: str) -> list[mpmath.mpf | None]:
        """Return a column as mpmath numbers, with None where a value is missing."""
        if name not in self.header:
            raise KeyError(f"the columns are {', '.join(self.header)}")
        place = self.header.index(name)
        texts = [row[place] for row in self.rows]
        longest = max(len(text) for row in self.rows for text in row)
        with working_precision(4 * longest + 64):
            return [None if isinstance(text, Missing) else to_mpf(_ball(text)) for text in texts]

    def to_latex(self) -> str:
        """Return the table as `symgm table --format latex` writes it, to go into a paper."""
        return rendered(self, "table_latex")

    def to_pandas(self) -> Any:
        """Return a pandas frame with these columns and `certified`. A missing value is NaN.

        A column holds floats, unless they would lose a digit. It then holds Decimals.
        Rows keep the index of a data frame of points.
        """
        columns = {name: [row[i] for row in self.rows] for i, name in enumerate(self.header)}
        numbers = {name: list(map(_decimal_text, texts)) for name, texts in columns.items()}
        index = None if self.index is None else self.index.repeat(len(self.rows) // len(self.index))
        return frame_of(numbers, index).assign(certified=self.certified)


def _decimal_text(cell: str) -> str:
    """Return a cell as Decimal reads it. A coordinate such as pi/2 is rounded to a float's precision."""
    if isinstance(cell, Missing):
        return "nan"
    if re.fullmatch(r"-?oo|[-+.e0-9]+", cell):
        return cell.replace("oo", "inf")
    with working_precision(128):
        ball = text_to_ball(cell)
        is_near = sys.float_info.min <= abs(float(ball)) <= sys.float_info.max
        return repr(float(ball)) if is_near else ball.str(DIGITS, radius=False)


def _ball(text: str) -> arb:
    return arb(text.replace("oo", "inf")) if re.fullmatch(r"-?oo|[-+.e0-9]+", text) else text_to_ball(text)


def table(
    formulas: Any,
    at: Mapping[Any, Any] | None = None,
    *,
    points: Any = None,
    digits: int | None = None,
    decimals: int | None = None,
    where: Any = "",
    executor: Executor | None = None,
    **setting: Any,
) -> Table:
    """Tabulate one formula, a list of them, or a dictionary of them by name.

    `at` gives each name's values, as numbers or as text such as "0.1:2:0.1"; the last name varies fastest.
    `points` lists them row by row instead, as the name of a CSV file or as a data frame.
    `law`, `over`, `dim`, `psi` and `sigma` are as in `derive`, and let formulas use rho_star and the like.
    The work goes to all cores, or to `executor`.

    >>> table("sqrt(x)", {"x": "2:3:1"}, digits=4).rows
    [('2', '1.414'), ('3', '1.732')]
    """
    target = read_target(digits, decimals)
    plan = plan_table(formulas, list((at or {}).items()), points, target, where, Setting(**setting))
    rows = [row for block in plan.blocks(executor) for row in block.rows()]
    return Table(plan.header, rows, plan, common_index([points]))
