"""Computing a table in chunks of rows, on all cores or on an executor, and handing them on in order."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import prod
from typing import NamedTuple

from symgm.errors import InputError, OutOfTime, Undefined, Unreachable, internal_fault
from symgm.formula.read import parse_number
from symgm.numeric.enclose import Enclosure
from symgm.numeric.rounding import Decimals
from symgm.parallel import AHEAD, cores, parallel_map
from symgm.parallel.pickling import dumps
from symgm.tables.grid import Axis, Listed, Progression, text_to_ball
from symgm.tables.lines import by_models
from symgm.tables.pointwise import pointwise_value
from symgm.tables.quantity import Quantity
from symgm.tables.regions import FEWEST_ROWS

MOST_ROWS, MOST_CHARACTERS = 16384, 2_000_000  # of a chunk, which bounds memory
FEWEST_CHARACTERS, ROW_CHARACTERS = 2000, 10  # that repay a chunk; and what a row counts beside its digits
CHUNKS_A_CORE, COSTLY_CHUNKS_A_CORE = 4, 2  # on a grid, so that the cores finish together
COSTLY_ROWS = 400  # that repay a chunk, if they can share an integral or the like
MOST_POINTWISE = 16  # costly cells that a chunk works out singly; more become chunks of their own
CHUNKS_AT_ONCE = 10_000  # that are listed for the workers
RETRY_PARTS = 128  # into which a chunk is cut that ran out of time
SECONDS = 20  # the outer stop for a chunk or a cell, which it gets again for each DIGITS_A_PERIOD digits
DIGITS_A_PERIOD = 1000
COSTLY_FACTOR = 5  # on that time, if a formula has an integral, a sum or a maximum


class Estimated(str):
    """A value on which two methods agree, but whose digits are not proven."""

    def __repr__(self) -> str:
        return f"Estimated({super().__repr__()})"


class Missing(str):
    """Why a cell has no value."""


def is_proven(row: Sequence[str]) -> bool:
    """Tell whether a row has all its values, with proven digits."""
    return not any(isinstance(cell, Estimated | Missing) for cell in row)


class Chunk(NamedTuple):
    """Some rows, as columns of text: coordinates, then values. If `plain`, none is Estimated or Missing."""

    columns: list[list[str]]
    plain: bool

    def rows(self) -> Iterator[tuple[str, ...]]:
        return zip(*self.columns, strict=True)


Box = tuple[Axis, ...]  # all combinations of these axes' points, the last varying fastest
# The columns. A plain one is joined, since that is much quicker to send. An empty cell is still to be done.
Packed = list[str | list[str]]


@dataclass(frozen=True)
class Job:
    """The formulas of a table, and how their values are rounded."""

    quantities: tuple[Quantity, ...]
    target: Decimals

    @property
    def costly(self) -> bool:
        return any(quantity.costly for quantity in self.quantities)

    def run(self, box: Box) -> Packed:
        """Return the columns for the rows of a box."""
        coordinates = _coordinates(box)
        values = (self._column(quantity, box, coordinates) for quantity in self.quantities)
        return [*map("\n".join, coordinates), *values]

    def _column(self, quantity: Quantity, box: Box, coordinates: list[list[str]]) -> str | list[str]:
        # If a fast route has a fault, pointwise evaluation shows which cells are to blame, and why.
        cells: list = [None] * prod(map(len, box))
        with suppress(Exception):
            cells = by_models(quantity, box, coordinates, self.target)
        if waiting := [i for i, cell in enumerate(cells) if cell is None] if None in cells else []:
            part, swept = [[column[i] for i in waiting] for column in coordinates], [None] * len(waiting)
            with suppress(Exception):
                swept = quantity.sweep(part, text_to_ball, self.target)
            later = quantity.costly and swept.count(None) > MOST_POINTWISE
            for i, text in zip(waiting, swept, strict=True):
                cells[i] = text or (
                    "" if later else self._cell(quantity, [column[i] for column in coordinates])
                )
        return "\n".join(cells) if all(type(cells[i]) is str and cells[i] for i in waiting) else cells

    def _cell(self, quantity: Quantity, texts: list[str]) -> str:
        try:
            point = dict(zip(quantity.symbols, map(parse_number, texts), strict=True))
            text, enclosure = pointwise_value(quantity, point, self.target)
        except Undefined as error:
            return Missing(f"undefined: {error}")
        except Unreachable as error:
            return Missing(f"out of reach: {error}")
        except InputError:
            raise
        except Exception as error:  # noqa: BLE001 - it costs one cell, not the table
            return Missing(f"out of reach: {internal_fault(error)}")
        return text if isinstance(enclosure, Enclosure) else Estimated(text)


def chunks(job: Job, box: Box, executor: Executor | None) -> Iterator[Chunk]:
    """Yield the rows of the box in order, computed by the executor or else on all cores."""
    rows = prod(map(len, box))
    most = min(MOST_ROWS, MOST_CHARACTERS // (job.target.digits * len(job.quantities)))
    # Each chunk of scattered points needs models all over their range, so there are few such chunks.
    shares = cores() * (CHUNKS_A_CORE if any(isinstance(axis, Progression) for axis in box) else 1)
    even = max(-(-rows // shares), FEWEST_CHARACTERS // (ROW_CHARACTERS + job.target.digits))
    if job.costly:
        is_shared = rows >= 2 * FEWEST_ROWS and not all(x.pointwise_only for x in job.quantities if x.costly)
        even = (
            max(-(-rows // (cores() * COSTLY_CHUNKS_A_CORE)), min(COSTLY_ROWS, -(-rows // cores())))
            if is_shared
            else 1
        )
    run = _on_cores if executor is None else partial(_on_executor, executor=executor)
    for packed in run(job, _cut(box, max(1, min(most, even)))):
        columns = [x.split("\n") if isinstance(x, str) else x for x in packed]
        if not (plain := all(isinstance(x, str) for x in packed)):
            _complete(job, columns, run)
        yield Chunk(columns, plain)


def _complete(
    job: Job, columns: list[list[str]], run: Callable[[Job, Iterator[Box]], Iterator[Packed]]
) -> None:
    """Work out the cells that a chunk left, each as a chunk of its own, with its own time limit."""
    symbols = job.quantities[0].symbols
    for quantity, cells in zip(job.quantities, columns[len(symbols) :], strict=True):
        rows = [i for i, cell in enumerate(cells) if not cell]
        boxes = ((Listed.of(symbols, [[column[i] for column in columns[: len(symbols)]]]),) for i in rows)
        for i, (*_, done) in zip(rows, run(Job((quantity,), job.target), boxes), strict=True):
            cells[i] = done if isinstance(done, str) else done[0]


def _cut(box: Box, size: int) -> Iterator[Box]:
    """Yield boxes of at most `size` rows, in the order of the rows."""
    if not box:
        yield box
        return
    first, inner = box[0], prod(map(len, box[1:]))
    pieces = -(-len(first) // max(1, size // inner))
    for k in range(pieces):
        part = first.part(k * len(first) // pieces, (k + 1) * len(first) // pieces)
        yield from ((part, *rest) for rest in (_cut(box[1:], size) if inner > size else [box[1:]]))


def _on_cores(job: Job, boxes: Iterator[Box]) -> Iterator[Packed]:
    seconds = SECONDS * (1 + job.target.digits // DIGITS_A_PERIOD) * (COSTLY_FACTOR if job.costly else 1)
    while work := list(islice(boxes, CHUNKS_AT_ONCE)):
        for box, packed in zip(work, parallel_map(job.run, work, seconds), strict=True):
            yield from _in_parts(job, box, packed) if isinstance(packed, OutOfTime) else [packed]


def _in_parts(job: Job, box: Box, fault: OutOfTime) -> Iterator[Packed]:
    """Do a box again that ran out of time, so that one hard cell does not take the others with it."""
    if (rows := prod(map(len, box))) > 1:
        yield from _on_cores(job, _cut(box, max(1, rows // RETRY_PARTS)))
    elif len(job.quantities) > 1:
        alone = [next(_on_cores(Job((x,), job.target), iter([box]))) for x in job.quantities]
        yield alone[0][:-1] + [columns[-1] for columns in alone]
    else:
        yield [*(text for (text,) in _coordinates(box)), [Missing(f"out of reach: {fault}")]]


def _on_executor(job: Job, boxes: Iterator[Box], executor: Executor) -> Iterator[Packed]:
    sent = dumps(job)  # or an executor might take the formulas apart in its own way
    futures: deque[Future] = deque()
    try:
        for box in boxes:
            futures.append(executor.submit(_run_sent, sent, box))
            if len(futures) > CHUNKS_A_CORE * AHEAD:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
    finally:
        for future in futures:
            future.cancel()


def _run_sent(job: bytes, box: Box) -> Packed:
    return pickle.loads(job).run(box)


def _coordinates(box: Box) -> list[list[str]]:
    """Return a column for each symbol, with a text for each row of the box."""
    columns, before, after = [], 1, prod(map(len, box))
    for axis in box:
        after //= len(axis)
        for texts in axis.texts():
            spread = texts if after == 1 else [x for text in texts for x in [text] * after]
            columns.append(spread * before)
        before *= len(axis)
    return columns
