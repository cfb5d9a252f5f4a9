"""Time limits and parallel work.

Limits count processor time, so that a busy machine does not change a result. `time_limit` interrupts
Python code, which covers SymPy. One long call into FLINT can only be ended by killing its process,
which `parallel_map` does. Workers are forked: they start at once and inherit their inputs.
"""

import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from multiprocessing import connection
from typing import Any, TypeVar

from symgm.errors import OutOfTime
from symgm.timeout import time_limit

Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD = 64  # results that may wait for an earlier one, which bounds memory


def cores() -> int:
    """The number of processors that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], seconds: float | None = None
) -> Iterator[Result | OutOfTime]:
    """Yield function(item) in order, using all cores; an item that needs over `seconds` yields OutOfTime.

    Only results are pickled. An exception in a worker is raised here, in its item's turn.
    """
    work = items if isinstance(items, Sequence) else list(items)
    outcomes = _in_workers if hasattr(os, "fork") else _in_this_process
    for outcome in outcomes(function, work, seconds):
        if isinstance(outcome, _Raised):
            raise outcome.error
        yield outcome


class _Raised:
    def __init__(self, error: Exception) -> None:
        self.error = error


def _in_this_process(function: Callable, items: Sequence, seconds: float | None) -> Iterator[Any]:
    for item in items:
        try:
            with time_limit(seconds or 1e6):
                result = function(item)
        except OutOfTime as late:
            result = late
        yield result


def _in_workers(function: Callable, items: Sequence, seconds: float | None) -> Iterator[Any]:
    workers = [_Worker(function, items, seconds) for _ in range(min(cores(), len(items)))]
    ready: dict[int, Any] = {}
    started = 0
    try:
        for turn in range(len(items)):
            while turn not in ready:
                for worker in workers:
                    if worker.index is None and started < min(len(items), turn + AHEAD):
                        worker.begin(started)
                        started += 1
                busy = {worker.pipe: worker for worker in workers if worker.index is not None}
                for pipe in connection.wait(list(busy)):
                    ready.update(busy[pipe].collect())
            yield ready.pop(turn)
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    """A forked process that is sent indices of items, and is forked anew after it has been killed."""

    def __init__(self, function: Callable, items: Sequence, seconds: float | None) -> None:
        self.function, self.items, self.seconds = function, items, seconds
        self.index: int | None = None
        self.pid = 0
        self.pipe: Any = None

    def begin(self, index: int) -> None:
        if not self.pid:
            self.fork()
        self.index = index
        self.pipe.send(index)

    def fork(self) -> None:
        """Ctrl-C waits meanwhile, or fork's own hooks would swallow it. A worker leaves it to its parent."""
        self.pipe, far_end = connection.Pipe()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        try:
            self.pid = os.fork()
            if not self.pid:
                try:
                    self.pipe.close()
                    self.serve(far_end)
                finally:
                    os._exit(0)
        finally:
            far_end.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def serve(self, pipe: Any) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        signal.signal(signal.SIGPROF, signal.SIG_DFL)  # which ends the process, even inside FLINT
        while True:
            item = self.items[pipe.recv()]
            signal.setitimer(signal.ITIMER_PROF, self.seconds or 0)
            try:
                outcome = self.function(item)
            except Exception as error:  # noqa: BLE001 - raised again in the parent
                outcome = _Raised(error)
            signal.setitimer(signal.ITIMER_PROF, 0)
            pipe.send(outcome)

    def collect(self) -> dict[Any, Any]:
        index, self.index = self.index, None
        try:
            return {index: self.pipe.recv()}
        except (EOFError, ConnectionError):
            if self.stop() == -signal.SIGPROF:
                return {index: OutOfTime(f"the time limit of {self.seconds:g} s was reached")}
            return {index: OutOfTime("the computation was ended; it may have run out of time or memory")}

    def stop(self) -> int:
        """End the process, and return its exit code, or 0 if that is not known."""
        pid, self.pid = self.pid, 0
        if pid:
            self.pipe.close()
            # Where SIGCHLD is ignored, a process that has ended leaves nothing to kill or to wait for.
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        return 0
