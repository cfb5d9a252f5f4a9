"""Data frames, in and out. Any library's frame is read, and pandas is imported only to make one."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from decimal import Decimal, InvalidOperation
from typing import Any

from symgm.errors import InputError


def frame_columns(
    frame: Any, wanted: Sequence[str], optional: Sequence[str] = (), spell: Callable[[str], str] = str
) -> dict[str, list[str]]:
    """Return the cells of the columns `wanted`, and of those `optional` ones that the frame has, as text.

    A dictionary of columns will do for a frame. Every row is data. `spell` is as in `read_sheet`.
    """
    from symgm.datafile.read import column_places  # slow to import

    if not (isinstance(frame, Mapping) or hasattr(frame, "columns")):
        raise InputError(f"expected a file's name or a data frame, not a {type(frame).__name__}")
    labels = list(getattr(frame, "columns", frame))
    places = column_places("the frame", list(map(str, labels)), wanted, optional, spell)
    common_index(frame[labels[place]] for place in places.values())
    columns = {name: cells_of(frame[labels[place]]) for name, place in places.items()}
    if len(lengths := set(map(len, columns.values()))) != 1 or 0 in lengths:
        raise InputError("the frame needs at least one row, and columns of one length")
    return columns


def common_index(columns: Iterable[object]) -> Any:
    """Return the columns' index, if any has one. Rows are paired by place, so all must have the same."""
    found: Iterable[Any] = (getattr(column, "index", None) for column in columns)
    indexes = [x for x in found if hasattr(x, "equals")]  # a list's is a method
    if not all(indexes[0].equals(x) for x in indexes):
        raise InputError("the columns differ in their index or its order; put them in one data frame")
    return indexes[0] if indexes else None


def is_column(source: object) -> bool:
    """Tell whether this is several values in an order, and not one."""
    is_one = isinstance(source, str | bytes | Mapping | Set) or getattr(source, "ndim", 1) != 1
    return hasattr(source, "__iter__") and not is_one


def cells_of(column: Any) -> list[str]:
    """Return a column's values as text. A float of any width stands for its shortest decimal."""
    if not is_column(column):
        raise InputError(f"expected a list of numbers, not {column!r:.60}")
    return list(map(str, column.to_numpy() if hasattr(column, "to_numpy") else column))


def frame_of(columns: Mapping[str, Sequence[str]], index: Any = None) -> Any:
    """Return a pandas frame of decimals given as text. A column has floats if they lose no digit."""
    try:
        import pandas
    except ImportError:
        raise ImportError("to_pandas needs pandas; install it with: pip install pandas") from None
    return pandas.DataFrame({name: _numbers(texts) for name, texts in columns.items()}, index=index)


def _numbers(texts: Sequence[str]) -> Sequence[object]:
    try:
        decimals = list(map(Decimal, texts))
    except InvalidOperation:  # an exponent of 19 digits or more
        return texts
    floats = list(map(float, texts))
    is_kept = all(x.is_nan() or x == Decimal(repr(y)) for x, y in zip(decimals, floats, strict=True))
    return floats if is_kept else decimals
