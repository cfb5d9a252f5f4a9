"""Compare symgm with the literal interpreter on many seeds: `python tests/literal/run.py --seeds 0:20000`."""

import argparse
import os
import pkgutil
import resource
import sys
import time
from collections import Counter
from functools import cache
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parent.parent)

import symgm
from literal.compare import OPEN, RIGHT, SHARES, UNTOLD, WRONG, Result, compare, kind_of
from literal.generator import Generator
from symgm.parallel import parallel_map


@cache
def _limit_children(seconds):
    """`check` works in a process of its own, whose time the worker's limit does not count."""
    os.register_at_fork(after_in_child=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds)))


def results(seeds, seconds):
    """Yield each seed and its result. One that takes over `seconds` of processor time is not answered."""
    for package in ("numeric", "symbolic", "laws", "claims", "tables"):  # once, and not in every worker
        for module in pkgutil.walk_packages(import_module(f"symgm.{package}").__path__, f"symgm.{package}."):
            import_module(module.name)
    symgm.lambdify("Integral(Abs(x - 1), (x, 0, 2))").value()

    def limited(seed):
        _limit_children(seconds)
        return compare(seed)

    for seed, result in zip(seeds, parallel_map(limited, seeds, seconds), strict=True):
        late = isinstance(result, Exception)
        yield seed, Result(kind_of(Generator(seed)), OPEN, detail=str(result)) if late else result


def described(seed, result):
    return f"seed {seed}: {result.outcome}: {result.detail}\n    {result.command}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="0:1000", help="START:STOP, without STOP; or one seed")
    parser.add_argument("--jobs", type=int, help="the number of processors to use; by default, all")
    parser.add_argument("--seconds", type=int, default=2, help="processor time for one formula")
    parser.add_argument("--show", action="append", default=[WRONG], choices=[RIGHT, OPEN, UNTOLD])
    options = parser.parse_args()
    start, _, stop = options.seeds.partition(":")
    if options.jobs:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.jobs])
    counts, began = Counter(), time.monotonic()
    for seed, result in results(range(int(start), int(stop or int(start) + 1)), options.seconds):
        counts[result.kind, result.outcome] += 1
        if result.outcome in options.show:
            print(described(seed, result), flush=True)
        if counts.total() % 1000 == 0:
            print(f"{counts.total()} formulas so far", file=sys.stderr, flush=True)
    outcomes = (RIGHT, WRONG, OPEN, UNTOLD)
    print(f"{'':20}" + "".join(f"{outcome:>14}" for outcome in outcomes))
    for kind in SHARES:
        print(f"{kind:20}" + "".join(f"{counts[kind, outcome]:14}" for outcome in outcomes))
    print(f"{counts.total()} formulas in {time.monotonic() - began:.0f} s")
    return any(outcome == WRONG for _, outcome in counts)


if __name__ == "__main__":
    sys.exit(main())
