"""Check true inequalities from the literature and their subtly false twins, each by the whole command.

Usage: python benchmarks/inequalities.py [FILE] [--pairs 1:30] [--only true|false]

A pair is a true row and the false rows that follow it. The truths in inequalities.tsv are model-labelled,
and each twin's witness there was checked with mpmath alone.
"""

import argparse
import json
import sys
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import NamedTuple

from corpus import RIGHT, read_claims
from timing import SYMGM, import_seconds, timed

from symgm.formula.general.read import parse_claim

PAIRS = Path(__file__).with_name("inequalities.tsv")
WANTED = {"true": "proved", "false": "refuted"}


class Result(NamedTuple):
    truth: str
    verdict: str
    symbols: int
    seconds: float


def checked(row: dict[str, str]) -> Result:
    """Run the command on a row, and print a line if it does not get the verdict that is wanted."""
    run = timed(
        SYMGM, "check", "--format=json", f"--where={row['where']}", "--", row["claim"], statuses=(0, 1, 3)
    )
    claim = json.loads(run.output)["claims"][0]
    if claim["verdict"] != WANTED[row["truth"]]:
        print(f"{claim['verdict']}: {row['name']} ({row['truth']}, {run.wall:.1f} s)", flush=True)
    symbols = set().union(*(side.free_symbols for side in parse_claim(row["claim"], row["where"]).sides))
    return Result(row["truth"], claim["verdict"], len(symbols), run.wall)


def share(results: list[Result]) -> str:
    return f"{sum(result.verdict == WANTED[result.truth] for result in results)} of {len(results)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=PAIRS)
    parser.add_argument(
        "--pairs", metavar="FIRST:LAST", help="both ends are included, and the first pair is 1"
    )
    parser.add_argument("--only", choices=WANTED)
    options = parser.parse_args()
    rows = read_claims(options.file)
    first, last = map(int, options.pairs.split(":")) if options.pairs else (0, len(rows))
    numbered = zip(accumulate(int(row["truth"] == "true") for row in rows), rows, strict=True)
    results = [
        checked(row)
        for pair, row in numbered
        if first <= pair <= last and options.only in (None, row["truth"])
    ]

    true, false = ([result for result in results if result.truth == truth] for truth in WANTED)
    one, several = [r for r in true if r.symbols <= 1], [r for r in true if r.symbols > 1]
    wrong = sum(r.verdict == "refuted" for r in true) + sum(r.verdict in RIGHT["true"][:2] for r in false)
    print(f"true and proved: {share(true)} (one variable: {share(one)}; several: {share(several)})")
    print(f"false and refuted: {share(false)}")
    print(f"wrong verdicts: {wrong}")
    unit = import_seconds()
    for name, group in (("true", true), ("false", false), ("all", results)):
        if times := [result.seconds / unit for result in group]:
            print(f"time of {name}, in imports of SymPy: median {median(times):.1f}, most {max(times):.1f}")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
