"""Timing whole programs, each in a new process, so that nothing is cached between runs."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

SYMGM = str(Path(sys.executable).with_name("symgm"))

# pip compiles a package as it installs it, as it did SymPy. An editable checkout may lack that step.
compileall.compile_dir(Path(__file__).parents[1] / "symgm", quiet=1)
compileall.compile_dir(Path(__file__).parents[1] / "derivations", quiet=1)


class Run(NamedTuple):
    wall: float
    processor: float  # seconds, over all cores
    megabytes: float  # the peak of the largest process
    output: str


def timed(*command: str, given: str = "", statuses: tuple[int, ...] = (0,)) -> Run:
    with tempfile.TemporaryFile("w+") as source, tempfile.TemporaryFile("w+") as output:
        source.write(given)
        source.seek(0)
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=source, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            raise SystemExit(f"status {process.returncode} from {command}")
        output.seek(0)
        return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def import_seconds() -> float:
    """The unit of the speed targets: the wall time of `python -c "import sympy"`."""
    return median(timed(sys.executable, "-c", "import sympy").wall for _ in range(9))
