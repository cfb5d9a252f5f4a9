"""The tables of model-labelled claims that the benchmarks of verdicts read."""

import csv
from pathlib import Path

DATA = Path(__file__).parent.parent / "tests" / "data"
RIGHT = {"true": ("proved", "confirmed", "unrefuted"), "false": ("refuted",)}  # the verdicts for each truth


def read_claims(path: Path) -> list[dict[str, str]]:
    """Return the rows, each with a claim, its conditions and its truth."""
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
