"""Check every claim of tests/data/claims.tsv, and report wrong verdicts, undecided ones, and the time.

Usage: python benchmarks/claims.py [FILE]. The truth of each claim is model-labelled.
"""

import statistics
import sys
import time
from collections import Counter
from pathlib import Path

from corpus import DATA, RIGHT, read_claims

from symgm.claims.decide import decide
from symgm.formula.general.read import parse_claim

CORPUS = DATA / "claims.tsv"


def main(path: Path) -> int:
    rows = read_claims(path)
    counts, seconds = Counter[str](), []
    for row in rows:
        start = time.process_time()
        verdict = decide(parse_claim(row["claim"], row["where"]))
        seconds.append(time.process_time() - start)
        is_wrong = verdict.verdict not in (*RIGHT[row["truth"]], "undecided")
        counts["wrong" if is_wrong else verdict.verdict] += 1
        if is_wrong or verdict.verdict == "undecided":
            print(f"{verdict.verdict}: {row['claim']} where {row['where']}: {verdict.reason}")
    print(f"{len(rows)} claims: " + ", ".join(f"{n} {name}" for name, n in counts.most_common()))
    middle = statistics.median(seconds)
    print(f"processor time: {sum(seconds):.1f} s in all, median {middle:.3f} s, most {max(seconds):.1f} s")
    return int(counts["wrong"] > 0 or counts["undecided"] > 0.03 * len(rows))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else CORPUS))
