"""The outer stop on processor time. It ends a whole claim, cell or command, and never steers one."""

import _thread
import ctypes
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import compress, starmap
from operator import attrgetter, itemgetter, not_
from types import CodeType
from typing import TypeVar

from symgm.errors import OutOfTime

Function = TypeVar("Function", bound=Callable)

RETRY_SECONDS = 0.05  # between attempts to interrupt a block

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
        self.seconds = seconds
        self.expired = type("Expired", (_Expired,), {})
        self.running, self.firing = threading.Lock(), threading.Lock()

    @uninterrupted
    def __enter__(self) -> None:
        thread = threading.get_ident()
        clock: Callable[[], float] = time.process_time
        if hasattr(time, "pthread_getcpuclockid"):  # so that other threads' work does not count
            clock = partial(time.clock_gettime, time.pthread_getcpuclockid(thread))
        self.running.acquire()
        next(watcher := self._watch(thread, clock, clock() + self.seconds), None)
        _thread.start_new_thread(next, (watcher, None))  # threading.Thread would wait for it to start

    @uninterrupted
    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self.firing:
            self.running.release()
        if kind is self.expired:
            raise OutOfTime(f"the time limit of {self.seconds:g} s was reached") from None

    def _watch(self, thread: int, clock: Callable[[], float], deadline: float) -> Iterator[None]:
        # Until a new thread runs, it bears its maker's id, and so may get the exception of an outer limit,
        # which then tries again. As a generator, this is already inside `suppress` when its thread starts.
        with suppress(_Expired):
            yield
            left = self.seconds
            while not self.running.acquire(timeout=max(left, RETRY_SECONDS)):
                with self.firing:
                    if self.running.locked() and (left := deadline - clock()) <= 0:
                        _interrupt(thread, self.expired)
