"""Check each general claim by a command of its own, and report wrong verdicts, undecided ones, and the time.

Usage: python benchmarks/general_claims.py [FILE]. The truth of each claim is model-labelled.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from corpus import DATA, RIGHT, read_claims
from timing import SYMGM, import_seconds, timed

CORPUS = DATA / "claims-general.tsv"


def main(path: Path) -> int:
    rows = read_claims(path)
    unit, counts, imports = import_seconds(), Counter[str](), defaultdict[str, list[float]](list)
    for row in rows:
        command = SYMGM, "check", "--where", row["where"], "--format", "json", "--", row["claim"]
        run = timed(*command, statuses=(0, 1, 2, 3))
        verdict = json.loads(run.output)["claims"][0]["verdict"] if run.output else "undecided"
        outcome = verdict if verdict in (*RIGHT[row["truth"]], "undecided") else "wrong"
        if outcome in ("wrong", "undecided"):
            print(f"{verdict}: {row['claim']} where {row['where']}")
        counts[outcome] += 1
        for group in ("all", row["kind"], outcome):
            imports[group].append(run.wall / unit)
    print(f"{len(rows)} claims: " + ", ".join(f"{n} {name}" for name, n in counts.most_common()))
    print(
        f"One import is {unit:.2f} s.\n\n| Claims | Number | Median, imports | Most |\n|---|---:|---:|---:|"
    )
    for group, own in imports.items():
        print(f"| {group} | {len(own)} | {median(own):.1f} | {max(own):.1f} |")
    return int(counts["wrong"] > 0 or counts["undecided"] > 0.05 * len(rows))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else CORPUS))
