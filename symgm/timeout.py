"""The outer stop on processor time. It ends a whole claim, cell or command, and never steers one.

While a thread is under any limit, one watchdog thread counts its time, and raises an exception in it when a
limit has run out. That interrupts Python code, and so SymPy. One long call into FLINT can only be ended with
its process, as `symgm.parallel` does.
"""

import ctypes
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import compress, starmap
from operator import attrgetter, itemgetter, not_
from types import CodeType
from typing import TypeVar

from symgm.errors import OutOfTime

Function = TypeVar("Function", bound=Callable)

POLL_SECONDS = 0.05  # between a watchdog's readings of the clock

_UNINTERRUPTED: set[CodeType] = set()


def uninterrupted(function: Function) -> Function:
    """Keep time limits out of a function that takes or releases a lock. Its callees are not covered."""
    _UNINTERRUPTED.add(function.__code__)
    return function


def _interrupt(thread: int, exception: type[BaseException]) -> None:
    """Raise the exception in a thread, unless that is in an uninterrupted function."""
    # Built-in iterators run no bytecode, so the thread cannot move on between the test and the raising.
    frames = map(itemgetter(thread), iter(sys._current_frames, None))
    is_open = map(not_, map(_UNINTERRUPTED.__contains__, map(attrgetter("f_code"), frames)))
    arguments = [(ctypes.c_ulong(thread), ctypes.py_object(exception))]
    next(starmap(ctypes.pythonapi.PyThreadState_SetAsyncExc, compress(arguments, is_open)), None)


class _Expired(BaseException):
    """Each limit has a subclass of its own, so that neither SymPy nor an inner limit can swallow it."""


class time_limit:
    """`with time_limit(seconds):` raises OutOfTime if the block takes more processor time than that."""

    def __init__(self, seconds: float) -> None:
        self.seconds = self.left = seconds
        self.expired = type("Expired", (_Expired,), {})

    @uninterrupted
    def __enter__(self) -> None:
        if watchdog := _watchdogs.get(threading.get_ident()):
            watchdog.limits.append(self)
            return
        try:
            _Watchdog(self).start()
        except BaseException:  # Ctrl-C must not leave the limit armed
            self.__exit__(None)
            raise

    @uninterrupted
    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        watchdog = _watchdogs[threading.get_ident()]
        with watchdog.firing:
            del watchdog.limits[watchdog.limits.index(self) :]
        if not watchdog.limits:
            del _watchdogs[watchdog.watched]
            watchdog.needed.release()
            if watchdog.is_alive():
                watchdog.join()  # so that the process can be forked safely from here on
        if kind is self.expired:
            raise OutOfTime(f"the time limit of {self.seconds:g} s was reached") from None


class _Watchdog(threading.Thread):
    """Charges the processor time of the thread that made it to that thread's limits, and enforces them.

    Only Linux and the BSDs tell one thread the time of another. Elsewhere the time of the process is shared
    equally among the threads that are under a limit.
    """

    def __init__(self, outermost: time_limit) -> None:
        super().__init__(name="symgm watchdog", daemon=True)
        self.watched, self.limits = threading.get_ident(), [outermost]
        self.firing, self.needed = threading.Lock(), threading.Lock()
        self.needed.acquire()
        self.clock: Callable[[], float] = time.process_time
        if hasattr(time, "pthread_getcpuclockid"):
            self.clock = partial(time.clock_gettime, time.pthread_getcpuclockid(self.watched))
        _watchdogs[self.watched] = self

    def run(self) -> None:
        before, counted = self.clock(), self.limits[:]
        while not self.needed.acquire(timeout=POLL_SECONDS):
            with self.firing:
                now, sharing = self.clock(), len(_watchdogs) if self.clock is time.process_time else 1
                for limit in set(counted).intersection(self.limits):  # a newer one must not pay for the past
                    limit.left -= (now - before) / (sharing or 1)
                before, counted = now, self.limits[:]
                if late := [limit for limit in counted if limit.left <= 0]:
                    _interrupt(self.watched, late[0].expired)


_watchdogs: dict[int, _Watchdog] = {}  # by the id of the thread that each one watches
