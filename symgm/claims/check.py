"""Checking a user's claim, alone or once for each row of a printed table.

The work is done in workers, since only they can be stopped inside FLINT.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import sympy as sp

from symgm.claims.decide import SECONDS, decide, decide_row
from symgm.claims.verdict import Verdict
from symgm.errors import InputError, OutOfTime
from symgm.formula.names import symbol
from symgm.formula.read import parse_claim
from symgm.formula.text import to_text
from symgm.sheets import Row, read_sheet
from symgm.workers import parallel_map

HARD_SECONDS = SECONDS + 10
CONSTANTS = {"e": sp.E, "pi": sp.pi}  # a column may have such a name


class TableVerdicts(NamedTuple):
    verdicts: list[Verdict]
    left_out: list[int]  # the lines that are notes or totals


def check(claim: Any, where: Any = "", digits: int | None = None) -> Verdict:
    """The verdict on an identity, an inequality or a chain, given as text, LaTeX or a SymPy relation."""
    chain = parse_claim(claim, where)
    [found] = parallel_map(lambda _: decide(chain, digits), [None], HARD_SECONDS)
    return replace(_in_time(found), id="claim", read=to_text(chain))


def check_table(
    claim: Any,
    path: str | Path,
    where: Any = "",
    digits: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> TableVerdicts:
    """A verdict for each row of a file whose columns give the claim's symbols, except those with conditions."""
    chain = parse_claim(claim, where)
    sides = sp.Tuple(*chain.sides)
    random = {x for x, _ in chain.where.laws}
    optional = {x.name for x in chain.where.symbols - random} | {
        x for x in CONSTANTS if sides.has(CONSTANTS[x])
    }
    wanted = {x.name for x in sides.free_symbols - chain.where.symbols}
    if not wanted | optional:
        raise InputError("the claim has no symbol that a column could give")
    sheet = read_sheet(path, sorted(wanted), sorted(optional), lambda heading: symbol(heading).name)
    columns = list(map(symbol, sheet.columns))
    chain, rows = parse_claim(claim, where, columns), list(sheet.rows())

    def judge(row: Row) -> Verdict:
        try:
            return decide_row(chain, dict(zip(columns, row.values, strict=True)), digits)
        except InputError as error:
            raise sheet.error(row, str(error)) from None

    verdicts, read = [], to_text(chain)
    for row, found in zip(rows, parallel_map(judge, rows, HARD_SECONDS), strict=True):
        place = {"id": f"row {row.number}", "file": str(path), "line": row.line, "row": row.number}
        verdicts.append(replace(_in_time(found), read=read, **place))
        progress(len(verdicts), len(rows))
    return TableVerdicts(verdicts, sheet.left_out)


def _in_time(found: Verdict | OutOfTime) -> Verdict:
    return Verdict("", "undecided", str(found)) if isinstance(found, OutOfTime) else found
