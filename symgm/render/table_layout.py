"""A computed table on the page: its layout, its labels, and the marks on cells that are not proven."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TextIO

from symgm.errors import InputError
from symgm.formula.build import NUMBER
from symgm.formula.read import parse_number
from symgm.formula.symbols import symbol
from symgm.render.table_formats import ABSENT, Columns, Math, write_columns, write_table
from symgm.tables.chunks import Chunk, Estimated, Missing, is_proven
from symgm.tables.table import Plan, Unnamed

MOST_COLUMNS = 10_000  # of a table that is turned or spread across
_RISKS = {"linear_risk": "r_L", "oracle_risk": "r_O", "minimax_risk": "r_Gamma", "bayes_risk": "r"}
_QUANTITIES = {"mean": "t0", **_RISKS}


class Layout(NamedTuple):
    """How a table is written: the axis, if any, that runs `across` the page, and whether it is turned."""

    format: str
    across: str | None = None
    transpose: bool = False

    def ordered(self, at: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Return the axes, with the one that goes across made the fastest."""
        if self.format == "json" and (self.across or self.transpose):
            raise InputError("JSON has one form only, so it takes neither --across nor --transpose")
        if self.across is None:
            return at
        if symbol(self.across) not in (symbol(name) for name, _ in at):
            raise InputError(f"--across takes a name that has an --at, and {self.across} has none")
        return sorted(at, key=lambda axis: symbol(axis[0]) == symbol(self.across or ""))


class Tally:
    """Yields a plan's blocks, reports the progress, and counts the cells that are not proven."""

    def __init__(self, plan: Plan, progress: Callable[[int, int], None]) -> None:
        self.plan, self.progress = plan, progress
        self.missing, self.estimated, self.first = 0, 0, ""
        self.remarks: list[str] = []

    def blocks(self) -> Iterator[Chunk]:
        done = 0
        for block in self.plan.blocks():
            for row in () if block.plain else block.rows():
                self.estimated += sum(isinstance(cell, Estimated) for cell in row)
                reasons = [cell for cell in row if isinstance(cell, Missing)]
                self.missing += len(reasons)
                if reasons and not self.first:
                    place = ", ".join(map("{}={}".format, self.plan.symbols, row))
                    self.first = f"{place}: {reasons[0]}".removeprefix(": ")
            done += len(block.columns[0])
            self.progress(done, len(self.plan))
            yield block

    def notes(self) -> Iterator[str]:
        """Yield what the user should know of the blocks so far."""
        if lines := self.plan.left_out:
            yield f"left out as notes or totals: line {', '.join(map(str, lines))} of the points"
        if self.estimated:
            yield f"estimated by two methods, not proven: {self.estimated:,} of the values"
        if self.missing:
            yield f"no value in {self.missing:,} of the cells; the first is {self.first}"
        yield from dict.fromkeys(self.remarks)


def typeset(plan: Plan, name: str) -> str:
    """Return a column's heading as Math: its name or, if it has none, its formula. Words stay as they are."""
    from symgm.formula.literal import put
    from symgm.formula.write.latex import to_latex

    if name in plan.formulas and not (isinstance(name, Unnamed) or name.isidentifier()):
        return name
    shown = plan.formulas[name] if isinstance(name, Unnamed) else symbol(name)
    named = {symbol(x): symbol(short) for x, short in _QUANTITIES.items() if symbol(x) not in plan.symbols}
    return Math(name, to_latex(put(shown, named)))


def write_values(stream: TextIO, plan: Plan, blocks: Iterable[Chunk], layout: Layout) -> None:
    """Write a plan's blocks as they are computed. An estimate is marked by ≈, or in a column `certified`."""
    header, format = plan.header, layout.format
    if format == "latex":
        header = [typeset(plan, name) for name in header]
    if format == "json":
        parts = (_with_certified(block, header) for block in blocks)
        return write_columns(stream, [*header, "certified", "reason"], parts, format)
    if format == "csv" and not (layout.across or layout.transpose) and plan.job.costly:
        judged = ((*row, str(is_proven(row)).lower()) for block in blocks for row in block.rows())
        return write_table(stream, [*header, "certified"], judged, format)
    shown = (list(map(typeset_cells, x.columns)) if format == "latex" else _marked(x) for x in blocks)
    if not (layout.across or layout.transpose):
        return write_columns(stream, header, shown, format)
    rows: Iterator[Sequence[str]] = (row for x in shown for row in zip(*x, strict=True))
    if layout.across:
        header, rows = _across(plan, header, rows)
    if layout.transpose:
        _check_width(len(plan) // (len(plan.box[-1]) if layout.across else 1))
        header, *others = map(list, zip(header, *rows, strict=True))
        rows = iter(others)
    return write_table(stream, header, rows, format)


def _with_certified(block: Chunk, header: Sequence[str]) -> Columns:
    """Return the columns, with `certified` and, if a value is missing, `reason`."""
    if block.plain:
        return [*block.columns, [True] * len(block.columns[0])]

    def reason(row: Sequence[str]) -> str:
        missing = (f"{name}: {x}" for name, x in zip(header, row, strict=True) if isinstance(x, Missing))
        return "; ".join(text.removeprefix("value: ") for text in missing) or ABSENT

    values = ([None if isinstance(cell, Missing) else cell for cell in column] for column in block.columns)
    return [*values, list(map(is_proven, block.rows())), list(map(reason, block.rows()))]


def _marked(block: Chunk) -> Columns:
    if block.plain:
        return block.columns
    return list(map(marked, block.columns))


def marked(cells: Sequence[str]) -> list[str]:
    """Return the cells with ≈ before each estimate."""
    return ["≈" + x if isinstance(x, Estimated) else x for x in cells]


def typeset_cells(cells: Sequence[str]) -> list[str]:
    """Return the marked cells, with any number that is no decimal, such as pi/2 or oo, as Math."""
    return [
        text
        if isinstance(x, Missing) or NUMBER.fullmatch(x.removeprefix("-"))
        else Math(text, r"{\approx}" * (text != x) + number_latex(x))
        for x, text in zip(cells, marked(cells), strict=True)
    ]


def _check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"this layout would have more than {MOST_COLUMNS:,} columns")


def _across(
    plan: Plan, header: list[str], rows: Iterator[Sequence[str]]
) -> tuple[list[str], Iterator[Sequence[str]]]:
    """Give each value of the last axis a column, and each formula a row at the other coordinates."""
    axis, place = plan.box[-1], len(plan.symbols) - 1
    _check_width(len(axis))
    name, formulas = header[place], header[place + 1 :]
    labelled = len(formulas) > 1 or not place
    values = [f"{name}={text}" for text in axis.texts()[0]]
    if isinstance(name, Math):
        values = [Math(x, f"{name.latex}={number_latex(x.partition('=')[2])}") for x in values]

    def spread() -> Iterator[Sequence[str]]:
        while group := list(islice(rows, len(axis))):
            for k, formula in enumerate(formulas, place + 1):
                yield [*group[0][:place], *[formula] * labelled, *(row[k] for row in group)]

    return [*header[:place], *[""] * labelled, *values], spread()


def number_latex(text: str) -> str:
    """Return a coordinate as LaTeX, with its decimals as they were written."""
    from symgm.formula.write.latex import decimal_latex, to_latex

    return decimal_latex(text) if NUMBER.fullmatch(text.removeprefix("-")) else to_latex(parse_number(text))
