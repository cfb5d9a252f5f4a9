"""Values for the unknowns. Each is a fixed function of a seed, the name and its arguments."""

from collections.abc import Hashable, Sequence
from hashlib import blake2b
from typing import Literal, NamedTuple

from flint import arb, arb_mat, fmpq

Value = arb | arb_mat
Spread = Literal["simple", "unit", "large", "mixed", "signed", "wide", "close"]

GRID = 997  # the denominator of a drawn number; a prime, so that no two formulas agree by chance
_SIMPLE = [fmpq(*pair) for pair in ((2, 1), (3, 1), (1, 2), (5, 1), (1, 3), (4, 1), (1, 4), (3, 2), (2, 3))]


class Draws(NamedTuple):
    """The numbers of one trial. All are positive unless the `spread` is "signed" or "wide"."""

    seed: int
    spread: Spread

    def bits(self, *key: Hashable) -> int:
        """Return 64 random bits."""
        return int.from_bytes(blake2b(repr((self.seed, key)).encode(), digest_size=8).digest())

    def share(self, *key: Hashable) -> fmpq:
        """Return a number well inside (0, 1)."""
        bits = self.bits(*key)
        return fmpq(1 + bits % 4, 5) if self.spread == "simple" else fmpq(50 + bits % (GRID - 100), GRID)

    def number(self, key: Hashable, is_positive: bool) -> fmpq:
        """Return a number of this trial's spread."""
        bits, spread = self.bits(key), self.spread
        if spread == "simple":
            return _SIMPLE[bits % len(_SIMPLE)]
        value, bits = fmpq(50 + bits % (GRID - 100), GRID), bits >> 16
        if spread == "close":
            return 1 + value / 10 ** (1 + self.seed % 3)
        if spread == "wide":
            value *= fmpq(10) ** (bits % 5 - 2)
        elif spread == "large" or (spread != "unit" and bits % 2):
            value = 1 + 4 * value
        return -value if spread in ("signed", "wide") and not is_positive and bits >> 8 & 1 else value

    def within(self, value: fmpq, low: arb | None, high: arb | None, key: Hashable) -> arb:
        """Return the value if it lies between the ends, and else a number that does."""
        if low is not None and high is not None:
            return arb(value) if low < value and high > value else low + (high - low) * self.share(key)
        if low is not None and not low < value:
            return low + abs(value)
        return high - abs(value) if high is not None and not high > value else arb(value)

    def smooth(self, key: Hashable, args: Sequence[arb]) -> arb:
        """Return a factor near 1 that varies smoothly with each argument."""
        waves = [
            (x * self.share(key, place) + self.share(key, -1 - place)).sin() for place, x in enumerate(args)
        ]
        return 1 + (sum(waves, arb(self.share(key))).sin() + sum(waves, arb(0)) / len(waves)) / 5


def key_of(value: Value) -> Hashable:
    """Return a key that is the same for any two tight enclosures of one value."""
    if isinstance(value, arb_mat):
        keys, width = tuple(map(key_of, value.entries())), value.ncols()
        is_plain = all(
            x == (0.0 if k % (width + 1) or width != value.nrows() else keys[0]) for k, x in enumerate(keys)
        )
        return keys[0] if is_plain else keys  # a multiple of I, or a zero, is also a number
    return 0.0 if value.contains(0) else float(value)
