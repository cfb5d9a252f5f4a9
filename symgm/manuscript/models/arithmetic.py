"""Arithmetic on enclosures of numbers and matrices. A 1 × 1 matrix is a number."""

from flint import arb, arb_mat, ctx

from symgm.errors import NotComputed, Undefined
from symgm.functions import FUNCTIONS
from symgm.manuscript.models.draws import Value

MOST_MATRIX_POWER, LARGEST_WHOLE = 50, 2**52
LARGEST_ARGUMENT = 10**6  # of a special function, beyond which Arb may take long


def whole_number(value: arb) -> int | None:
    """Return the whole number that a tight enclosure holds, if any."""
    if not (value.rad() < 1e-40 and abs(value) < LARGEST_WHOLE):
        return None
    nearest = round(float(value))  # FLINT's own test aborts the process on a huge or a tiny number
    return nearest if value.contains(nearest) else None


def plus(a: Value, b: Value) -> Value:
    """Return the sum. A number beside a matrix is a multiple of the identity, or else zero."""
    if isinstance(a, arb):
        return a + b if isinstance(b, arb) else plus(b, a)
    if isinstance(b, arb) and b.is_zero():
        return a
    if (a.nrows(), a.ncols()) != ((a.ncols(), a.nrows()) if isinstance(b, arb) else (b.nrows(), b.ncols())):
        raise Undefined("the shapes do not fit")
    return a + b


def as_number(value: Value) -> arb:
    """Return the value, which must be no matrix."""
    if isinstance(value, arb_mat):
        raise Undefined("a matrix stands where a number must")
    return value


def entries(value: Value) -> list[arb]:
    """Return the entries of a matrix, or the number alone."""
    return value.entries() if isinstance(value, arb_mat) else [value]


def times(a: Value, b: Value) -> Value:
    """Return the product, which for two columns is the inner one."""
    if not (isinstance(a, arb_mat) and isinstance(b, arb_mat)):
        return a * b
    if a.ncols() == b.ncols() == 1:
        a = a.transpose()
    if a.ncols() != b.nrows():
        raise Undefined("the shapes do not fit")
    return (a * b)[0, 0] if a.nrows() == b.ncols() == 1 else a * b


def transposed(value: Value) -> Value:
    """Return the transpose."""
    return value.transpose() if isinstance(value, arb_mat) else value


def raised(base: Value, exponent: arb) -> Value:
    """Return the power. A matrix has whole powers, and a square root if it is positive definite."""
    whole = whole_number(exponent)
    if isinstance(base, arb):
        if whole is not None:
            return base**whole
        return base if base.is_zero() and exponent > 0 else base**exponent
    if whole is None and whole_number(2 * exponent) is not None:
        return raised(_square_root(base), 2 * exponent)
    if whole is None or abs(whole) > MOST_MATRIX_POWER or base.nrows() != base.ncols():
        raise Undefined("this power of a matrix has no value")
    return (_inverse(base) if whole < 0 else base) ** abs(whole)


def _inverse(matrix: arb_mat) -> arb_mat:
    try:
        return matrix.inv()
    except (ZeroDivisionError, ValueError):
        raise Undefined("a matrix is singular") from None


def _square_root(matrix: arb_mat) -> arb_mat:
    """Return the root by the iteration of Denman and Beavers, with its last step as the error."""
    root, inverse = matrix.mid(), matrix * 0 + 1
    for _ in range(ctx.prec // 8):
        before = root
        root, inverse = ((root + _inverse(inverse)) / 2).mid(), ((inverse + _inverse(root)) / 2).mid()
        error = sum((abs(x).upper() for x in (root - before).entries()), arb(2) ** (30 - ctx.prec))
        if error < arb(2) ** (40 - ctx.prec):
            return arb_mat(root.nrows(), root.ncols(), [x + arb(0, error.upper()) for x in root.entries()])
    raise Undefined("a matrix has no square root")


def of_array(kind: str, value: Value, index: str = "") -> arb:
    """Return a "trace", a "det" or a "norm"; or "Abs", which is the determinant of a square matrix."""
    if isinstance(value, arb):
        return value if kind in ("trace", "det") else abs(value)
    is_square = value.nrows() == value.ncols()
    if kind != "norm" and is_square:
        return value.trace() if kind == "trace" else value.det()
    if kind in ("trace", "det"):
        raise Undefined("a matrix is not square")
    if min(value.nrows(), value.ncols()) > 1 and index != "F":
        raise NotComputed("it is not plain which norm of a matrix is meant")
    sizes = [abs(x) for x in value.entries()]
    if index == r"\infty":
        return max(sizes, key=float)
    return (
        sum(sizes, arb(0)) if index == "1" else sum((x * x for x in sizes), arb(0)).nonnegative_part().sqrt()
    )


def known_function(typed: str, args: list[arb]) -> arb:
    """Return a known function's value, which is NaN if there is none."""
    if typed == "sqrt":
        return args[0].sqrt()
    if typed not in ("log", "gamma", "atan", "Abs") and not all(abs(x) < LARGEST_ARGUMENT for x in args):
        return arb.nan()
    # Where an argument such as 3·(1/3) is a whole number, it must be known as one.
    args = [x if (whole := whole_number(x)) is None else arb(whole) for x in args]
    if typed[0].isdigit():
        return args[-1].hypgeom([*args[: int(typed[0])]], [*args[int(typed[0]) : -1]])
    return FUNCTIONS[typed].ball(*args)
