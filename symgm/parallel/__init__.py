"""Work on all cores, with limits on processor time that end even one long call into FLINT.

A worker is a process that makes one call at a time. It is forked where that is safe, since it then starts at
once and inherits its calls. Otherwise loky spawns it, its calls are pickled, and it is kept for later work.
The pools of loky and of the standard library would not do: one killed worker breaks the whole pool.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import Pipe, wait
from multiprocessing.util import Finalize
from typing import Any, TypeVar

from symgm.errors import OutOfTime
from symgm.parallel.serve import LATE, NO_LIMIT, POLL_SECONDS, Call, request_for, serve

Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD = 64  # results that may wait for an earlier one, which bounds memory
MOST_WORKERS = 61 if os.name == "nt" else AHEAD  # Windows cannot wait for more pipes

_spare: list["_Worker"] = []  # spawned workers that have nothing to do
_spawning = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_spare.clear)


def cores() -> int:
    """Return the number of processors that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], seconds: float = NO_LIMIT
) -> Iterator[Result | OutOfTime]:
    """Yield function(item) in order, using all cores; an item that needs over `seconds` yields OutOfTime.

    An exception in a worker is raised here, in its item's turn. The function and the items may be pickled, so
    the function must not rely on changes that this process has made to a module.
    """
    calls, most = [partial(function, item) for item in items], min(cores(), MOST_WORKERS)
    free, busy = list[_Worker](), list[_Worker]()
    outcomes, started = {}, 0
    try:
        for turn in range(len(calls)):
            while turn not in outcomes:
                while len(busy) < most and started < min(len(calls), turn + AHEAD):
                    busy.append(free.pop() if free else _take_worker(calls))
                    busy[-1].begin(started, calls[started], seconds)
                    started += 1
                # On Windows, the pipe of a worker that fails to start stays open.
                ready = wait([worker.pipe for worker in busy], POLL_SECONDS)
                for worker in [x for x in busy if x.pipe in ready or x.process.poll() is not None]:
                    outcomes[worker.index] = worker.collect()
                    busy.remove(worker)
                    if not worker.pipe.closed:
                        free.append(worker)
            result, error = outcomes.pop(turn)
            if error:
                raise error
            yield result
    finally:
        for worker in busy:
            worker.stop()
        for worker in free:
            worker.release()


def _can_fork() -> bool:
    """Tell whether forking is safe: not with macOS's libraries, nor if another thread may hold a lock."""
    return sys.platform != "darwin" and hasattr(os, "fork") and threading.active_count() == 1


def _take_worker(calls: Sequence[Call]) -> "_Worker":
    """Return a worker that can make any of the calls: a forked one, a spare one, or a newly spawned one."""
    if _can_fork():
        return _Worker(calls)
    with suppress(IndexError):
        while True:
            if (worker := _spare.pop()).process.poll() is None:
                return worker
    return _Worker(None)


class _Worker:
    """A process that is forked if it is given `calls` to inherit, and else spawned.

    `stop()` ends it and returns its exit code. That also happens when it is dropped, and when Python exits.
    """

    def __init__(self, calls: Sequence[Call] | None) -> None:
        self.is_forked = calls is not None
        (self.pipe, far_pipe), (lifeline, far_lifeline) = Pipe(), Pipe()
        with far_pipe, far_lifeline, ExitStack() as undo:
            if hasattr(signal, "pthread_sigmask"):  # Ctrl-C must wait, or fork's own hooks would swallow it
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
                undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            ends = far_pipe, far_lifeline
            self.process = _fork(*ends, calls, self.pipe, lifeline) if self.is_forked else _spawn(*ends)
            self.stop = Finalize(self, _stop, (self.process, self.pipe, lifeline), exitpriority=0)

    def begin(self, index: int, call: Call, seconds: float) -> None:
        """Start the call, which has this index among those that a forked worker inherited."""
        self.index, self.seconds, self.began = index, seconds, time.monotonic()
        with suppress(ConnectionError):  # `collect` will find that the worker is gone
            self.pipe.send((index if self.is_forked else request_for(call), seconds))

    def collect(self) -> tuple[Any, Exception | None]:
        """Return the call's result and the exception that it raised. A worker that died is stopped."""
        with suppress(EOFError, OSError):
            if self.pipe.poll():
                return self.pipe.recv()
        code = self.stop()
        # A Python that fails to start has the exit code 1 too.
        if code == LATE and (code != 1 or time.monotonic() - self.began >= self.seconds):
            return OutOfTime(f"the time limit of {self.seconds:g} s was reached"), None
        return OutOfTime("the computation was ended; it may have run out of time or memory"), None

    def release(self) -> None:
        """Keep a spawned worker for later, since another would have to import SymPy, or else stop it."""
        if self.is_forked or len(_spare) >= cores():
            self.stop()
        else:
            _spare.append(self)


def _start(process: Any) -> Any:
    """Start a process. Its own `start` refuses to within a pool's worker, and races with other threads."""
    return process._Popen(process)


def _fork(*args: object) -> Any:
    import_module("symgm.parallel.pickling")  # once, and not in each worker
    # Python also warns of threads that it did not start, such as a linear algebra library's idle ones.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
        return _start(multiprocessing.get_context("fork").Process(target=serve, args=args))


def _spawn(*args: object) -> Any:
    """Start a new Python, which unlike multiprocessing's does not run the user's script again."""
    from loky.backend import get_context  # slow to import

    # It and loky's helpers must find the modules that this one finds, and no others in the current folder.
    settings = {"PYTHONSAFEPATH": "1", "PYTHONPATH": os.pathsep.join(str(x) for x in sys.path if x)}
    with _spawning, ExitStack() as undo:
        undo.callback(os.environ.update, {name: os.environ[name] for name in settings if name in os.environ})
        for name, value in settings.items():
            os.environ[name] = value
            undo.callback(os.environ.pop, name)
        return _start(get_context("loky").Process(target=serve, args=args))


def _stop(process: Any, *pipes: Any) -> int | None:
    if process.poll() is None:
        with suppress(OSError):  # it has just ended
            os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    for pipe in pipes:
        pipe.close()
    return process.wait()
