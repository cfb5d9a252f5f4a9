"""Checking a user's claim, alone or once for each row of a printed table.

The work is done in workers, since only they can be stopped inside FLINT.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import sympy as sp

from symgm.claims.decide import SECONDS, decide, decide_row
from symgm.claims.verdict import Verdict, Verdicts
from symgm.datafile.read import read_sheet
from symgm.datafile.sheet import Row
from symgm.display import displayed
from symgm.errors import InputError, OutOfTime
from symgm.formula.general.read import parse_claim
from symgm.formula.read import Chain, Formula, parse_scalar_claim
from symgm.formula.symbols import symbol
from symgm.formula.write.plain import to_text
from symgm.laws.resolve import Closing, resolve
from symgm.parallel import parallel_map

HARD_SECONDS = SECONDS + 10  # after which a worker is killed, if the claim's own limit could not stop it
CONSTANTS = {symbol("e"), symbol("pi")}  # unless a column has such a name


@displayed
class TableVerdicts(NamedTuple):
    verdicts: list[Verdict]
    left_out: list[int]  # the lines that are notes or totals


def check(claim: Any, where: Any = "", digits: int | None = None, **setting: Any) -> Verdict:
    """Return the verdict on an identity, an inequality or a chain, given as text, LaTeX or a SymPy relation.

    `where` states the conditions. Values in the verdict have `digits` significant digits. `law`, `over`,
    `dim`, `psi` and `sigma` are as in `derive`, and let the claim use rho_star, rule_risk and the like.

    >>> check("log(1+x) >= x/(1+x)", where="x > -1").verdict
    'proved'
    """
    written = (parse_scalar_claim if _is_given(setting) else parse_claim)(claim, where)
    chain = _with_quantities(written, setting) if isinstance(written, Chain) else written
    [found] = parallel_map(partial(decide, digits=digits, explain=True), [chain], HARD_SECONDS)
    return replace(_in_time(found), id="claim", read=to_text(written))


def check_table(
    claim: Any,
    path: str | Path,
    where: Any = "",
    digits: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **setting: Any,
) -> TableVerdicts:
    """Return a verdict for each row of a file, which needs a column for each symbol that has no condition.

    `progress` is told how many rows are done, of how many. The other arguments are as in `check`.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := Path(folder, "roots.csv")).write_text("x,root\\n2,1.414\\n3,1.723")
    ...     [row.verdict for row in check_table("root = sqrt(x)", path).verdicts]
    ['confirmed', 'refuted']
    """
    words = re.findall(r"(?<![\\\w])[A-Za-z]\w+", claim) if re.search(r"[\\$]", str(claim)) else []
    named = read_sheet(path, [], words).columns if words else []  # LaTeX would take them for products
    chain = _with_quantities(parse_scalar_claim(claim, where, CONSTANTS.union(map(symbol, named))), setting)
    used, stated = sp.Tuple(*chain.sides).free_symbols, chain.where.symbols
    wanted = used - stated - CONSTANTS
    optional = (stated - {x for x, _ in chain.where.laws}) | (used & CONSTANTS)
    if not wanted | optional:
        raise InputError("the claim has no symbol that a column could give")
    sheet = read_sheet(path, sorted(map(str, wanted)), sorted(map(str, optional)), lambda x: symbol(x).name)
    columns = {symbol(name): place for place, name in enumerate(sheet.columns)}
    for constant in CONSTANTS - stated - set(map(symbol, sheet.header)):
        columns.pop(constant, None)  # a column E does not redefine e
    written, rows = parse_scalar_claim(claim, where, columns), list(sheet.rows())
    chain = _with_quantities(written, setting)
    resolve(chain, Closing.INNER)  # once, for forked workers to inherit
    error_at = replace(sheet, text="").error  # which a spawned worker is sent with each row

    def judge(row: Row) -> Verdict:
        try:
            return decide_row(chain, {x: row.values[place] for x, place in columns.items()}, digits)
        except InputError as error:
            raise error_at(row, str(error)) from None

    verdicts, read = [], to_text(written)
    for row, found in zip(rows, parallel_map(judge, rows, HARD_SECONDS), strict=True):
        placed = replace(
            _in_time(found), id=f"row {row.number}", file=str(path), line=row.line, row=row.number
        )
        verdicts.append(replace(placed, read=read))
        progress(len(verdicts), len(rows))
    return TableVerdicts(Verdicts(verdicts), sheet.left_out)


def _is_given(setting: Mapping[str, Any]) -> bool:
    return any(value is not None and not (isinstance(value, str) and not value) for value in setting.values())


def _with_quantities(chain: Chain, setting: Mapping[str, Any]) -> Chain:
    """Return the claim with the quantities of the setting's law for their names."""
    if not _is_given(setting):
        return chain
    from symgm.tables.quantity import Setting  # slow to import

    sides = Formula(sp.Tuple(*chain.sides), chain.where)
    [sides] = Setting(**setting).with_quantities([sides], replace(chain.where, domain=()), set())
    return replace(chain, sides=sides.written.args, where=sides.where)


def _in_time(found: Verdict | OutOfTime) -> Verdict:
    return Verdict("", "undecided", str(found)) if isinstance(found, OutOfTime) else found
