"""Drawing the numbers, sizes and matrices of an instance, in one of several styles."""

from collections.abc import Collection, Iterator
from itertools import count
from random import Random
from typing import Literal, NamedTuple

import numpy as np
from flint import fmpq

from symgm.budget import spend
from symgm.errors import Undefined
from symgm.instances import matrices
from symgm.instances.matrices import Value, array
from symgm.instances.numbers import ONE, ZERO

Pattern = Literal[
    "plain",  # whole numbers of both signs
    "positive",
    "fractions",
    "equal",  # mostly the same number
    "diagonal",  # the same, with diagonal matrices
    "triangular",  # matrices with entries only above the diagonal
    "sparse",  # mostly 0
    "skewed",  # of very different magnitudes
    "ends",  # the ends of a range in turn, and bounds on moments are met with equality
    "decaying",  # 1, 1/2, 1/3, …
    "curved",  # fractions, with functions that are no polynomials
    "steep",  # the same, but they change a hundred times as fast
]

NUMBER_WORK = 4  # for drawing one number
PLAIN_SEEDS = 4  # the first instances, in which all sizes are the same and laws have the fewest points
NEAR_AN_END = fmpq(1, 100)  # the distance of a number from an end that is left out


class Style(NamedTuple):
    """How an instance is drawn: about its `size`, the `spread` of its numbers, and a `pattern` among them.

    The size is that of matrices and data, of the support of a law, and the degree of a function. `order`
    chooses one of the orders in which the conditions can be solved.
    """

    size: int
    spread: int
    pattern: Pattern
    seed: int
    order: int = 0


class Bounds(NamedTuple):
    """The interval from which numbers are drawn. If it `is_open`, its ends are left out."""

    low: fmpq | None = None
    high: fmpq | None = None
    is_open: bool = False

    def surround(self, x: fmpq) -> bool:
        """Tell whether the number lies strictly between the ends."""
        return (self.low is None or self.low < x) and (self.high is None or x < self.high)


def draw_numbers(rng: Random, style: Style, bounds: Bounds, is_whole: bool, usual: fmpq) -> Iterator[fmpq]:
    """Yield numbers of the style's pattern within the bounds. `usual` is the commonest, or the first."""
    size, spread, pattern, *_ = style
    near = (
        ZERO if not bounds.is_open else ONE if is_whole or pattern in ("plain", "positive") else NEAR_AN_END
    )
    near = fmpq(1, 2) if pattern == "ends" and near == NEAR_AN_END else near
    for turn in count():
        spend(NUMBER_WORK)
        x = fmpq(rng.randint(1 if pattern == "positive" else -spread, spread))
        if pattern in ("equal", "diagonal", "sparse") and rng.random() < 1 - 1 / size:
            x = ZERO if pattern == "sparse" else usual
        elif pattern == "skewed" and not is_whole:
            x *= fmpq(10) ** rng.randint(-2, 2)
        elif pattern == "decaying" and not is_whole:
            x = usual / (turn + 1)
        elif pattern in ("fractions", "curved", "steep") and not is_whole:
            x /= rng.randint(2, 2 + spread)
        match bounds:
            case (None, None, _):
                yield x
            case (fmpq() as low, None, _):
                yield low + (abs(x) or near)
            case (None, fmpq() as high, _):
                yield high - (abs(x) or near)
            case (fmpq() as low, fmpq() as high, False) if pattern == "ends":
                yield (low, high)[turn % 2]
            case (fmpq() as low, fmpq() as high, _) if is_whole:
                yield low + abs(x.p) % max(int((high - low).floor()) + 1, 1)
            case (fmpq() as low, fmpq() as high, _):
                share = x / (1 + x) if x > 0 else 1 / (1 - x) if x else rng.choice([near / 4, 1 - near / 4])
                yield low + (high - low) * share


def draw_size(rng: Random, style: Style, bounds: Bounds, least: int, may_vary: bool) -> fmpq:
    """Return a dimension or a sum's limit. It is below 1 only if the bounds say so, and `least` allows it."""
    low = 1 if bounds.low is None else max(int(bounds.low.ceil()), least)
    size = style.size - (
        rng.randint(0, 2) - rng.randint(0, 1) if may_vary and style.seed >= PLAIN_SEEDS else 0
    )
    if size < low or style.size == 1:
        size = low + rng.randint(0, style.size - 1)
    return fmpq(size if bounds.high is None else min(size, int(bounds.high.floor())))


def with_structure(rng: Random, style: Style, drawn: Value, words: Collection[str]) -> Value:
    """Return a matrix made from a drawn one, of the style's pattern, and with what is too hard to solve for.

    Beside the user's words there is "rooted", for a matrix whose square root is to be rational.
    """
    rows, columns = drawn.shape
    if style.pattern == "sparse" and min(rows, columns) > 1 and style.seed % 2:
        drawn[-1] = drawn[0]
    if style.pattern == "diagonal" and min(rows, columns) > 1:
        drawn *= matrices.identity(max(rows, columns))[:rows, :columns]
    if style.pattern == "triangular" and rows == columns:
        drawn = array([(x or ONE) if j > i else ZERO for (i, j), x in np.ndenumerate(drawn)], drawn.shape)
    thin = drawn[:, : rng.randint(1, max(rows - (style.seed < PLAIN_SEEDS), 1))]
    if "idempotent" in words and rows > 1:
        wide = thin.T if "symmetric" in words else drawn[: thin.shape[1]]
        if matrices.determinant(wide @ thin).item() == ZERO:
            raise Undefined("no projection was drawn")
        return thin @ matrices.inverse(wide @ thin) @ wide
    if "positive definite" in words or ("positive semidefinite" in words and style.seed % 2):
        # A rational Cholesky factor keeps square roots out of normal vectors.
        lower = [ZERO if j > i else x or fmpq(i == j) for (i, j), x in np.ndenumerate(drawn)]
        thin = array(lower, drawn.shape)
    elif "positive semidefinite" not in words:
        return drawn
    gram = thin @ thin.T
    return gram @ gram if "rooted" in words else gram
