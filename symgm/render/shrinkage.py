"""Shrunken estimates beside the columns that they came from, and their picture."""

import json
import re
from collections.abc import Sequence
from io import StringIO
from typing import TextIO

from symgm.errors import InputError
from symgm.numeric.rounding import round_rational
from symgm.render.plots import LARGEST, Plot, PlotCurve
from symgm.render.table_formats import Label, escape, write_table
from symgm.shrinkage.james_stein import Shrunk
from symgm.shrinkage.observations import PROPORTIONS, RATES, DataKind, ObservationTable

DOUBLE_DIGITS = 17  # which determine a float


def summary(shrunk: Shrunk[str]) -> list[str]:
    """Return the method, the center and the factor, a line each."""
    meaning = "the share of each deviation that is kept" if shrunk.equal else "the mean of the rows' factors"
    return [f"method: {shrunk.method}", f"center: {shrunk.center}", f"factor: {shrunk.factor} ({meaning})"]


def write_shrunk(
    stream: TextIO, table: ObservationTable, shrunk: Shrunk[str], kind: DataKind, format: str
) -> None:
    """Write the user's table with the estimates added, under the summary unless the format is CSV."""
    added = {}
    if kind in (PROPORTIONS, RATES):
        added[kind.name] = [round_rational(raw, shrunk.digits) for raw in shrunk.raw]
    added |= {} if shrunk.equal else {"factor": shrunk.factors}
    added |= {"estimate": shrunk.estimates}
    header = [*_distinct(table.header, {*added}), *added]
    columns = (x if read else _passed_on(x) for x, read in zip(table.columns, table.read, strict=True))
    rows = zip(*columns, *added.values(), strict=True)
    if format == "json":
        body = StringIO()
        write_table(body, header, rows, format)
        head = {"method": shrunk.method, "center": shrunk.center, "factor": shrunk.factor}
        stream.write(f"{json.dumps(head, ensure_ascii=False)[:-1]}, {body.getvalue()[1:]}")
        return
    if format == "latex":
        stream.writelines(f"% {line}\n" for line in summary(shrunk))
    elif format != "csv":
        bullet = "- " if format == "markdown" else ""
        stream.write("".join(f"{bullet}{escape(line, format)}\n" for line in summary(shrunk)) + "\n")
    write_table(stream, header, rows, format)


def shrunk_plot(shrunk: Shrunk[str], kind: DataKind) -> Plot:
    """Plot each estimate against its raw value, between the lines of no shrinkage and of full shrinkage."""
    seen = (round_rational(raw, DOUBLE_DIGITS) for raw in shrunk.raw)
    pairs = dict.fromkeys(zip(seen, shrunk.estimates, strict=True))
    raw, estimates = ([float(pair[i]) for pair in pairs] for i in (0, 1))
    ends = [min(raw), max(raw)]
    if max(map(abs, [*ends, float(shrunk.center)])) >= LARGEST:
        raise InputError(f"a plot cannot show values beyond {LARGEST:g} in size")
    lines = [PlotCurve("not shrunk", ends, ends), PlotCurve("center", ends, [float(shrunk.center)] * 2)]
    curves = [PlotCurve("estimates", raw, estimates, line=False), *lines]
    return Plot(curves, f"raw {kind.name}", "shrunken estimate", shrunk.method.partition(",")[0])


def _passed_on(cells: Sequence[str]) -> Sequence[str]:
    """Mark a column that was not read as text, such as the label 12E3, unless it has only plain decimals."""
    return cells if re.fullmatch(r"[-+.0-9]*", "".join(cells)) else list(map(Label, cells))


def _distinct(header: Sequence[str], taken: set[str]) -> list[str]:
    """Return headings that differ from each other and from those `taken`, or JSON would lose a column."""
    names: dict[str, None] = {}
    for place, heading in enumerate(header, 1):
        name = heading or f"column_{place}"
        while name in taken or name in names:
            name = f"{name}_{place}"
        names[name] = None
    return list(names)
