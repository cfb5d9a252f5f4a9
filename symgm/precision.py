"""FLINT's precision, which is global, and the precisions that a computation tries."""

import os
import threading
from collections.abc import Iterator

from flint import arb, ctx, fmpq

from symgm.errors import InputError
from symgm.timeout import uninterrupted

MAX_DIGITS = 100_000

_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # the user's program may fork while another thread holds the lock
    os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


def bits_for(digits: int) -> int:
    """Return the number of bits that hold so many decimal digits. Raise InputError if they are too many."""
    if not 1 <= digits <= MAX_DIGITS:
        raise InputError(f"the number of digits must be between 1 and {MAX_DIGITS:,}, not {digits:,}")
    return digits * 3322 // 1000 + 2


def precisions(first: int, last: int, factor: int = 2) -> Iterator[int]:
    """Yield the precisions to try in turn: `first`, then `factor` times as many bits, ending with `last`.

    >>> list(precisions(64, 300))
    [64, 128, 256, 300]
    """
    yield first
    while first < last:
        yield (first := min(factor * first, last))


class working_precision:
    """`with working_precision(bits):` sets FLINT's precision for one thread at a time, and restores it."""

    __slots__ = ("bits", "saved")

    def __init__(self, bits: int) -> None:
        self.bits = bits

    @uninterrupted
    def __enter__(self) -> None:
        _lock.acquire()
        self.saved, ctx.prec = ctx.prec, self.bits

    @uninterrupted
    def __exit__(self, *_: object) -> None:
        ctx.prec = self.saved
        _lock.release()


class RationalBall(arb):
    """The ball of a rational that remembers it, for the methods in which terms must cancel exactly."""

    def __init__(self, rational: fmpq) -> None:
        super().__init__(rational)
        self.rational = rational
