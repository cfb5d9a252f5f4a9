"""Linear algebra on exact numbers.

A value is a NumPy array of numbers whose last two axes are its rows and columns; a number is 1 × 1. Any axes
before them are the independent sources of chance that it depends on, so that NumPy's broadcasting forms the
product of the sample spaces.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from math import prod

import numpy as np
from flint import fmpq, fmpq_mat

from symgm.budget import spend
from symgm.errors import NotComputed, OutOfWork, Undefined
from symgm.instances.numbers import HALF, ONE, UNDEFINED, ZERO, Number, power, quotient, sign

Value = np.ndarray

OPERATION_WORK = 6  # for one operation on arrays, apart from its entries
MAX_ENTRIES = 50_000  # of one value, over all outcomes
ROOT_DENOMINATOR = 10**4  # of the entries of a matrix root that is recognized


def array(entries: Sequence[Number], shape: Sequence[int] = (1, 1)) -> Value:
    """Return the value that has these entries, row by row."""
    return np.fromiter(entries, object, len(entries)).reshape(shape)


def identity(order: int) -> Value:
    """Return the identity matrix."""
    return array([fmpq(int(i == j)) for i in range(order) for j in range(order)], (order, order))


def is_number(value: Value) -> bool:
    """Tell whether the value is 1 × 1."""
    return value.shape[-2:] == (1, 1)


def charged(*values: Value, each: int = 1) -> None:
    """Count the work of an operation on the entries of these values, or refuse it as too large."""
    size = (
        values[0].size if len(values) == 1 else prod(np.broadcast_shapes(*(value.shape for value in values)))
    )
    if size > MAX_ENTRIES:
        raise OutOfWork("the sample space is too large")
    spend(OPERATION_WORK + size * each)


def entrywise(function: Callable[..., Number], *values: Value) -> Value:
    """Return the function of the values' entries."""
    charged(*values, each=2)
    return np.frompyfunc(function, len(values), 1)(*values)


def by_outcome(function: Callable[[Value], Value], value: Value) -> Value:
    """Return the function of the matrix that the value is at each outcome."""
    results = [function(matrix) for matrix in value.reshape(-1, *value.shape[-2:])]
    return np.stack(results).reshape(*value.shape[:-2], *results[0].shape)


def transposed(value: Value) -> Value:
    """Return the transpose."""
    return value.swapaxes(-1, -2)


def entries(value: Value) -> list[Value]:
    """Return each entry as a number, row by row."""
    return [value[..., i : i + 1, j : j + 1] for i, j in np.ndindex(value.shape[-2:])]


def added(a: Value, b: Value) -> Value:
    """Return the sum, in which a 0 has whatever shape fits."""
    charged(a, b)
    return a + b


def total(value: Value) -> Value:
    """Return the sum of the entries, as a number."""
    charged(value)
    return value.sum(axis=(-2, -1), keepdims=True)


def trace(value: Value) -> Value:
    """Return the trace."""
    return total(value.diagonal(axis1=-2, axis2=-1)[..., None])


def product(factors: Sequence[Value]) -> Value:
    """Return the product, in which a 1 × 1 factor is a number, and so is xᵀy in A·xᵀy."""
    waiting, result = list[Value](), factors[0]
    for factor in factors[1:]:
        if is_number(result) or is_number(factor):
            charged(result, factor)
            result = result * factor
        elif result.shape[-1] == factor.shape[-2]:
            charged(result[..., :1], factor[..., :1, :], each=2 * factor.shape[-2])
            result = result @ factor
        else:
            waiting, result = [*waiting, result], factor
        result = waiting.pop() * result if waiting and is_number(result) else result
    if waiting:
        raise Undefined("the shapes do not fit")
    return result


def _rational(matrix: Value) -> fmpq_mat | None:
    is_rational = all(isinstance(entry, fmpq) for entry in matrix.flat)
    spend(OPERATION_WORK + len(matrix) ** 3)
    return fmpq_mat(matrix.tolist()) if is_rational else None


def determinant(matrix: Value) -> Value:
    """Return the determinant of one matrix, as a number."""
    if (own := _rational(matrix)) is not None:
        return array([own.det()])
    if any(entry is UNDEFINED for entry in matrix.flat):
        return array([UNDEFINED])

    @cache
    def minor(columns: tuple[int, ...]) -> Number:  # of the last rows; expanding needs no division
        row = matrix[len(matrix) - len(columns)] if columns else []
        terms = (
            row[j] * minor(columns[:i] + columns[i + 1 :]) * fmpq((-1) ** i) for i, j in enumerate(columns)
        )
        return sum(terms, ZERO) if columns else ONE

    return array([minor(tuple(range(len(matrix))))])


def inverse(matrix: Value) -> Value:
    """Return the inverse of one matrix. Its entries have no value if it is singular."""
    if (own := _rational(matrix)) is not None:
        return array(own.inv().entries() if own.det() else [UNDEFINED] * matrix.size, matrix.shape)
    if (whole := determinant(matrix).item()) is UNDEFINED:
        return array([UNDEFINED] * matrix.size, matrix.shape)
    order = len(matrix)
    minors = ((i + j, np.delete(np.delete(matrix, j, 0), i, 1)) for i in range(order) for j in range(order))
    cofactors = (determinant(minor).item() * fmpq((-1) ** parity) for parity, minor in minors)
    return array([quotient(cofactor, whole) for cofactor in cofactors], matrix.shape)


def matrix_power(matrix: Value, exponent: Number) -> Value:
    """Return a whole power of one matrix, or a half power of a positive semidefinite one."""
    if not isinstance(exponent, fmpq) or exponent.q > 2:
        raise NotComputed("a matrix can only be raised to a whole or a half power")
    base = _root(matrix) if exponent.q == 2 else matrix
    base = inverse(base) if exponent < 0 else base
    spend(abs(int(exponent.p)))
    return product([identity(len(matrix)) + ZERO * base, *[base] * abs(int(exponent.p))])


def _root(matrix: Value) -> Value:
    """Return the principal root, if the order is 2, or if the root is rational and positive semidefinite."""
    if _rational(matrix) is not None and (matrix == matrix.T).all():
        if ldl(matrix) is None:
            return array([UNDEFINED] * matrix.size, matrix.shape)
        values, vectors = np.linalg.eigh([[int(x.p) / int(x.q) for x in row] for row in matrix])
        near = (Fraction(x) for x in (vectors * abs(values) ** 0.5 @ vectors.T).flat)
        rounded = [fmpq(*x.limit_denominator(ROOT_DENOMINATOR).as_integer_ratio()) for x in near]
        if ((root := array(rounded, matrix.shape)) @ root == matrix).all() and ldl(root) is not None:
            return root
    if len(matrix) > 2:
        raise OutOfWork("the root of a matrix above the order 2 has no simple form")
    root_of_det = array([power(determinant(matrix).item(), HALF)])
    scale = power((trace(matrix) + 2 * root_of_det).item(), -HALF)
    return (matrix + identity(2) * root_of_det) * array([scale])


def ldl(matrix: Value) -> tuple[Value, list[Number]] | None:
    """Return L and the diagonal of D ≥ 0 with L·D·Lᵀ equal to one matrix, or None if there are none.

    A pivot with variables is taken to be positive; its root has no value where it is not.
    """
    if not (matrix == matrix.T).all():
        return None
    rest, lower, pivots = matrix, identity(len(matrix)), []
    spend(OPERATION_WORK * len(matrix) + len(matrix) ** 3)
    for k in range(len(matrix)):
        pivot, column = rest[0, 0], rest[1:, :1]
        if pivot is UNDEFINED or sign(pivot) == -1 or (pivot == ZERO and not (column == ZERO).all()):
            return None
        scaled = column * array([ZERO if pivot == ZERO else power(pivot, -ONE)])
        lower[k + 1 :, k : k + 1], rest = scaled, rest[1:, 1:] - scaled * column.T
        pivots.append(pivot)
    return lower, pivots


def spectral_norm(matrix: Value) -> Value:
    """Return the largest singular value of one matrix that has at most two rows or columns."""
    if min(matrix.shape) > 2:
        raise OutOfWork("the spectral norm is worked out only up to the order 2")
    gram = matrix @ matrix.T if len(matrix) <= 2 else matrix.T @ matrix
    mean = trace(gram).item() * HALF
    return array([power(mean + power(mean * mean - determinant(gram).item(), HALF), HALF)])
