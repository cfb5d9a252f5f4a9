"""What a worker does: it makes calls, and ends itself when one is late or its parent is gone.

FLINT holds Python's global lock throughout a call, so what ends a worker must not need to run Python code.
"""

import ctypes
import faulthandler
import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection

Call = Callable[[], object]

NO_LIMIT = 1e6  # seconds, which every system's timers can hold
POLL_SECONDS = 0.25  # between checks for what the system does not signal
HAS_TIMER = hasattr(signal, "setitimer")
LATE = -signal.SIGPROF if HAS_TIMER else 1  # the exit code of a worker that ran out of time


def request_for(call: Call) -> bytes:
    """Return a pickle of the call, which also gives its reader the settings that a fork would inherit."""
    settings = os.getcwd(), sys.path, sys.get_int_max_str_digits(), gc.get_threshold()
    return pickle.dumps((*settings, _dumps(call, with_code=True)))


def _requested(request: bytes) -> Call:
    folder, sys.path[:], digits, thresholds, call = pickle.loads(request)
    os.chdir(folder)
    sys.set_int_max_str_digits(digits)
    gc.set_threshold(*thresholds)
    return pickle.loads(call)


def _dumps(value: object, with_code: bool) -> bytes:
    from symgm.parallel.pickling import dumps  # which imports SymPy, before which a worker must be guarded

    return dumps(value, with_code)


def serve(pipe: Connection, lifeline: Connection, calls: Sequence[Call] = (), *inherited: Connection) -> None:
    """Answer each request, or index into `calls`, that comes down the pipe, with a result and an exception.

    Nothing is sent on `lifeline`, which closes when the parent ends. `inherited` are the parent's own ends.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is left to the parent
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for end in inherited:
        end.close()
    gc.freeze()  # or each collection would walk, and so copy, all that a fork has inherited
    set_limit = _guard_by_signals(lifeline) if HAS_TIMER else _guard_by_threads(lifeline)
    with suppress(EOFError, ConnectionError):
        while not lifeline.poll():
            request, seconds = pipe.recv()
            try:
                call = calls[request] if calls else _requested(request)
                set_limit(seconds)  # only here, so that neither starting nor waiting counts
                result = call()
                set_limit(NO_LIMIT)
                answer = _dumps((result, None), with_code=not calls)
            except Exception as error:  # noqa: BLE001 - raised again in the parent
                set_limit(NO_LIMIT)
                answer = _dumps((None, error), with_code=not calls)
            pipe.send_bytes(answer)


def _guard_by_signals(lifeline: Connection) -> Callable[[float], object]:
    """Have the system end this process when the lifeline closes, and return a function that sets a limit."""
    import fcntl

    libc = ctypes.CDLL(None)
    libc.signal(signal.SIGIO, libc._exit)  # macOS ignores this signal by default
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    return partial(signal.setitimer, signal.ITIMER_PROF)


def _guard_by_threads(lifeline: Connection) -> Callable[[float], object]:
    """Do the same on Windows, where a thread watches the lifeline and the processor time.

    That thread cannot run during a call into FLINT. So it keeps setting faulthandler's timer, which can, to
    the time that is left. Wall time thus counts only within a single such call.
    """
    deadline, setting, sink = NO_LIMIT, threading.Lock(), os.open(os.devnull, os.O_WRONLY)

    def set_limit(seconds: float | None = None) -> float:
        nonlocal deadline
        with setting:
            deadline = deadline if seconds is None else time.process_time() + seconds
            left = max(deadline - time.process_time(), 0)
            faulthandler.dump_traceback_later(left + 2 * POLL_SECONDS, exit=True, file=sink)
        return left

    def watch() -> None:
        with suppress(OSError):
            while set_limit() and not lifeline.poll(POLL_SECONDS):
                pass
        os._exit(LATE)

    threading.Thread(target=watch, daemon=True).start()
    return set_limit
