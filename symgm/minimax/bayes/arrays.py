"""NumPy arrays of doubles, which the search uses, and of Arb balls, which the proofs use."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray

Floats = NDArray[np.float64]
BallArray = NDArray[np.object_]
Reals = NDArray[Any]  # either of these; NumPy's stubs know no arithmetic on a union of element types
Real = float | arb
Function = Callable[[arb], arb]

exp: Callable[[BallArray], BallArray] = np.frompyfunc(arb.exp, 1, 1)  # np.exp takes twice as long


def balls(values: Iterable[arb | fmpq | float]) -> BallArray:
    """Return the values as an array of balls."""
    return np.array([arb(value) for value in values], dtype=object)


def midpoints(values: Iterable[arb | float]) -> BallArray:
    """Return the values' midpoints as an array of exact balls."""
    return balls(arb(value).mid() for value in values)
