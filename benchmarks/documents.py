"""How much of some public documents `symgm verify` checks with no comment added, and how soon.

    python benchmarks/documents.py FOLDER [--flags]

FOLDER holds a clone of each repository below, under its own name; those that are missing are left out. Each
document is read at the commit that is listed. With --flags, the flagged relations are listed for reading.
"""

import json
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import SYMGM, import_seconds, timed

PROOFS = "StatProofBook/StatProofBook.github.io"
# Each document's repository on GitHub, commit and path. A slice takes some of the pages, in a fixed shuffle.
DEVELOPMENT = [
    (PROOFS, "721652a3bc", slice(0, 330)),
    ("noudald/all-of-statistics", "fc9b311393", "main.tex"),
    ("ndvanforeest/queueing_book", "1c96aed853", "tex_files/queueing_book.tex"),
    ("gecrooks/fieldguide", "8f63e80ee1", "FieldGuide.tex"),
    ("mavam/stat-cookbook", "09bd804a52", "stat-cookbook.tex"),
    ("brynhayder/reinforcement_learning_an_introduction", "d8b1945f61", "exercises/exercises.tex"),
    ("ajtulloch/Elements-of-Statistical-Learning", "79b776ff74", "ESL-Solutions.tex"),
    ("davidwhogg/GaussianProductRefactor", "216032d2d1", "paper/products.tex"),
]
HELD_OUT = [
    (PROOFS, "721652a3bc", slice(330, None)),
    ("duvenaud/phd-thesis", "62ff4d61f2", "thesis.tex"),
    ("stephens999/ash", "14f8561570", "papers/PoissssonBinomial_etc02.tex"),
    ("tdunning/t-digest", "7905f3d2ad", "docs/proofs/sizing.tex"),
    ("tdunning/t-digest", "7905f3d2ad", "docs/proofs/invariant-preservation.tex"),
    ("davidwhogg/DataAnalysisRecipes", "b35084e77b", "straightline/straightline.tex"),
    ("avehtari/rhat_ess", "44d5b15173", "paper/rhat.tex"),
]
# Errors that their authors later mended. A flag counts if it is on that line or the next.
ERRORS = [
    (PROOFS, "c7ad6a2db0", "P/gam-xlogx.md", 39),
    (PROOFS, "49365a9c17", "P/fstat-rsq.md", 45),
    (PROOFS, "562cf89b19", "P/slr-ols.md", 127),
    (PROOFS, "0629e1ec80", "P/bvn-mi.md", 107),
    (PROOFS, "56ef3899fd", "P/gam-scal.md", 73),
    (PROOFS, "34af068581", "P/norm-chi2.md", 80),
    (PROOFS, "c5674abce2", "P/mlr-wlsdist.md", 119),
    (PROOFS, "40ffdb771f", "P/gibbs-ineq.md", 53),
    (PROOFS, "ae23ec16ef", "P/lognorm-med.md", 62),
    (PROOFS, "11db9482a4", "P/mlr-ols2.md", 52),
    (PROOFS, "734ea5033a", "P/mse-bnv.md", 33),
    (PROOFS, "dc330c31f3", "P/beta-cdf.md", 57),
    (PROOFS, "80a5ad1987", "P/lbf-lme.md", 63),
    (PROOFS, "81b85ba8e9", "P/mean-wlln.md", 77),
    ("noudald/all-of-statistics", "0bc0e33aa5", "ch10.tex", 152),
]
FLAGGED = ("suspect", "refuted")


@contextmanager
def checked_out(clone: Path, commit: str) -> Iterator[Path]:
    """Yield a folder with the text files of a commit. The clone is left as it is."""

    def git(*arguments: str) -> bytes:
        return subprocess.check_output(["git", "-C", clone, *arguments])

    names = git("ls-tree", "-rz", "--name-only", commit).decode().split("\0")
    with TemporaryDirectory() as folder:
        for name in (x for x in names if x.endswith((".tex", ".sty", ".cls")) or x.startswith("P/")):
            (path := Path(folder) / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(git("show", f"{commit}:{name}"))
        yield Path(folder)


def verified(clone: Path, commit: str, path: str | slice) -> tuple[list[dict], float]:
    """Return a document's claims, and the seconds that `symgm verify` took."""
    with checked_out(clone, commit) as root:
        pages = sorted(root.glob("P/*.md"))
        random.Random(0).shuffle(pages)
        files = pages[path] if isinstance(path, slice) else [root / path]
        run = timed(
            SYMGM, "verify", *map(str, files), "--root", str(root), "--format", "json", statuses=(0, 1, 3)
        )
    return json.loads(run.output)["claims"], run.wall


def report(name: str, counts: Counter[str], imports: float) -> None:
    total = counts.total()
    share = 1 - (counts["skipped"] + counts["undecided"]) / total
    figures = (f"{total:,}", f"{share:.0%}", counts["suspect"], counts["refuted"], f"{imports:.0f}")
    print("", name, *figures, "", sep=" | ", flush=True)


def main() -> None:
    folder, unit = Path(sys.argv[1]), import_seconds()
    print(" | Document | Relations | With a verdict | Suspect | Refuted | Imports | ")
    for group, documents in (("for development", DEVELOPMENT), ("held out", HELD_OUT)):
        counts, seconds = Counter[str](), 0.0
        for repository, commit, path in documents:
            if (clone := folder / Path(repository).name).exists():
                claims, wall = verified(clone, commit, path)
                own = Counter(x["verdict"] for x in claims)
                counts, seconds = counts + own, seconds + wall
                report(f"{repository} {path if isinstance(path, str) else 'P/*.md'}", own, wall / unit)
                for x in (x for x in claims if x["verdict"] in FLAGGED and "--flags" in sys.argv):
                    print(f"    {x['id']}: {x['verdict']}: {x.get('read')}\n        {x['reason']}")
        if counts:
            report(f"all {group}", counts, seconds / unit)
    found = []
    for repository, commit, path, line in ERRORS:
        if (clone := folder / Path(repository).name).exists():
            claims, _ = verified(clone, commit, path)
            found.append(any(x["verdict"] in FLAGGED and x["line"] in (line, line + 1) for x in claims))
    print(f"{sum(found)} of {len(found)} known errors are flagged")


if __name__ == "__main__":
    main()
