"""Limits on counted work, so that a search gives up at the same step on every machine.

Loops call `spend` with the cost of each step, which they compute from sizes and precisions and never from a
clock. One unit is roughly a microsecond of a current processor.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, wraps
from inspect import CO_GENERATOR
from math import inf
from types import FrameType
from typing import ParamSpec, TypeVar

from symgm.errors import OutOfWork
from symgm.timeout import uninterrupted

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MILLION = 1_000_000
CALLS_PER_UNIT, CALL_BATCH = 2, 256  # calls are charged in batches, which keeps the counting cheap


class _Exhausted(BaseException):
    """Unwinds to the limit that was reached, past every handler, so that no cache records it as a failure."""


class _Account(threading.local):
    spent = 0
    allowed: float = inf  # the count at which the nearest limit is reached
    nearest: "work_limit | None" = None


_account = _Account()


def spend(units: int) -> None:
    """Count work, and leave the block of any `work_limit` that it exceeds."""
    _account.spent = spent = _account.spent + units
    if spent > _account.allowed:
        _account.spent = int(_account.allowed)  # the same, whether the last step was cached or not
        raise _Exhausted(_account.nearest)


def work_done() -> int:
    """Return the units that this thread has spent. Only differences mean anything."""
    return _account.spent


def work_left() -> float:
    """Return the units that the nearest limit still allows."""
    return _account.allowed - _account.spent


class work_limit:
    """`with work_limit(units):` raises OutOfWork if the block spends more. Enclosing limits apply too.

    >>> with work_limit(10):
    ...     spend(11)
    Traceback (most recent call last):
    symgm.errors.OutOfWork: the limit on work was reached
    """

    def __init__(self, units: float) -> None:
        self.units = int(units)

    @uninterrupted
    def __enter__(self) -> None:
        self.outer = _account.allowed, _account.nearest
        if _account.spent + self.units < _account.allowed:
            _account.allowed, _account.nearest = _account.spent + self.units, self

    @uninterrupted
    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        _account.allowed, _account.nearest = self.outer
        if isinstance(error, _Exhausted) and error.args[0] is self:
            raise OutOfWork("the limit on work was reached") from None


def counted_cache(maxsize: int) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Like `lru_cache`, but a cached result costs what it cost at first, so earlier calls change no count."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @lru_cache(maxsize)
        def measured(*args: Arguments.args, **options: Arguments.kwargs) -> tuple[Result, int]:
            before = _account.spent
            return function(*args, **options), _account.spent - before

        @wraps(function)
        def cached(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
            before = _account.spent
            result, cost = measured(*args, **options)  # type: ignore[arg-type]
            spend(before + cost - _account.spent)
            return result

        return cached

    return decorate


@contextmanager
def counting_calls() -> Iterator[None]:
    """Count Python's calls as work, since SymPy's own algorithms count nothing. This halves their speed."""
    calls = 0

    def count(frame: FrameType, event: str, argument: object) -> None:
        nonlocal calls
        # Only SymPy is interrupted, and not in a generator, which loses the exception if it is being closed.
        if (calls := calls + 1) < CALL_BATCH or frame.f_code.co_flags & CO_GENERATOR:
            return
        if frame.f_globals.get("__name__", "").startswith("sympy"):
            units, calls = calls // CALLS_PER_UNIT, 0
            spend(units)

    debugger = sys.gettrace()
    sys.settrace(count)
    try:
        yield
    finally:
        sys.settrace(debugger)
