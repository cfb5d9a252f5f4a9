"""The routes of Windows and macOS, in programs from which what those systems lack has been taken away."""

import os
import signal
import subprocess
import sys
import time

import pytest

SYSTEMS = {
    "Linux": "",
    "macOS": """
import os, sys, time
import sysconfig, urllib.request; sysconfig.get_config_vars()  # these would look for parts of a real macOS
sys.platform, os.fork = "darwin", None
del os.sched_getaffinity, time.pthread_getcpuclockid
""",
    "Windows": """
import os, signal, time
del os.fork, os.register_at_fork, os.sched_getaffinity, time.pthread_getcpuclockid
for name in "setitimer pthread_sigmask SIGPROF SIGALRM SIGIO SIGPIPE SIGCHLD".split():
    delattr(signal, name)
""",
}
FILES = {
    "rows.csv": "x,value\n2,1.414\n3,1.723\n",
    "paper.tex": r"\[ \sin^2 x + \cos^2 x = 1 \] \[ \int_0^1 t^2 \, dt = \frac12 \]",
    "mine.py": """
import functools, threading
from symgm import *
print("noise")
lock = threading.Lock()
@functools.cache
def square(n):
    with lock:
        return table("x^2", {"x": n}, digits=2).rows[0][1]
claims = [Equal(f"square {n}", lambda n=n: square(n), "4") for n in (2, 3)]
""",
    "commands.py": """
import os, pathlib, sys
from symgm.cli import run
from symgm.parallel import cores, parallel_map
os.chdir("elsewhere")
for line in (
    "check x/x=1", "check E[X+Y]=E[X]+E[Y]",
    "check value=sqrt(x) --table ../rows.csv", "table x/x sqrt(x)^2 --at x=-1:3:0.005",
    "table bayes_risk --law Uniform(0,m) --at m=1,2 --digits 5", "plot x*exp(-x) --at x=0:3 -o plot.svg",
    "verify ../mine.py ../paper.tex --format json", "report ../mine.py -o report.html",
):
    print(line, run(line.split()), flush=True)
print(*(pathlib.Path(name).read_text(encoding="utf-8") for name in ("plot.svg", "report.html")))
assert len(set(parallel_map(lambda _: os.getpid(), range(2))) - {os.getpid()}) == min(2, cores())
""",
    "elsewhere/random.py": "raise SystemExit('a file in the current folder was run')",
}
HANG = """
import os, sys
from flint import arb
from symgm.parallel import parallel_map
from symgm.precision import working_precision
def work(bits):
    print(os.getpid(), flush=True)
    with working_precision(bits):
        return round(float(arb(0.3).zeta()), 4)
try:
    print(*parallel_map(work, {bits}, {seconds}), sep=",", file=sys.stderr)
except KeyboardInterrupt:
    print("interrupted", file=sys.stderr)
"""


def start(system, folder, *arguments):
    (folder / system).mkdir()
    (folder / system / "sitecustomize.py").write_text(SYSTEMS[system])
    return subprocess.Popen(
        [sys.executable, "-W", "error", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(folder / system)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def test_a_script_without_a_main_guard_gives_the_same_output_on_every_system(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    linux, *others = (start(system, tmp_path, "commands.py").communicate() for system in SYSTEMS)
    assert "max 0.36788" in linux[0] and "</html>" in linux[0] and "Traceback" not in linux[1]
    assert others == [linux, linux]


@pytest.mark.parametrize("system", ["macOS", "Windows"])
def test_a_long_call_into_flint_is_ended_and_starting_does_not_count(system, tmp_path):
    process = start(system, tmp_path, "-c", HANG.format(bits=[53, 10**6, 53], seconds=0.1))
    assert process.communicate()[1] == "-0.9046,the time limit of 0.1 s was reached,-0.9046\n"


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("is_killed", [False, True])
def test_no_worker_outlives_its_parent(system, is_killed, tmp_path):
    seconds = 2 if system == "Windows" and is_killed else 1000  # there, only its limit ends such a call
    process = start(system, tmp_path, "-c", HANG.format(bits=[10**6], seconds=seconds))
    assert int(process.stdout.readline()) != process.pid
    time.sleep(0.1)  # until it is inside FLINT
    process.kill() if is_killed else os.killpg(process.pid, signal.SIGINT)
    # The pipes close only when the workers, which share them, have ended too.
    assert process.communicate(timeout=200) == ("", "" if is_killed else "interrupted\n")
