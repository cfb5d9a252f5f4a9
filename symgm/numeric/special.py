"""The formula language on Arb balls: powers, conditions and constants, and each function by its record.

Each operation returns a ball that holds the value at every point of its arguments' balls, or NaN if it
cannot: where the value is undefined or not real, or where the balls are too wide to tell.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import sympy as sp
from flint import arb

from symgm.formula.constants import NAMED
from symgm.functions import RECORDS, Function
from symgm.numeric.route import SelfEnclosing, current_route

NAN = arb.nan()
Truth = bool | None  # None: the balls are too wide to tell
Operation = Callable[..., Any]
Branches = Sequence[Sequence[Operation]]  # of a Piecewise: its values, its conditions, and their sides


class Operations(dict[object, Any]):
    """An arithmetic for the compiler: what does the work of each SymPy class, or None if nothing does.

    `own` has the keys of REAL. `of_record` gives the operation for any other function. If `by_factors`, a
    quotient is a product of negative powers, and is not made one division.
    """

    def __init__(
        self,
        own: Mapping[Any, Operation],
        of_record: Callable[[Function], Operation | None],
        by_factors: bool = False,
    ):
        super().__init__(own)
        self.of_record, self.by_factors = of_record, by_factors

    def __missing__(self, kind: Any) -> Operation | None:
        return self.of_record(RECORDS[kind]) if kind in RECORDS else None


def _power(base: arb, exponent: arb) -> arb:
    value = base**exponent if not (base.is_nan() or exponent.is_nan()) else NAN
    if value.is_finite() or base.is_nan() or not exponent > 0 or not base.contains(0):
        return value
    size = base.abs_upper() ** exponent
    if exponent.is_integer():
        return size.union(-size)
    return size.union(arb(0)) if base >= 0 else NAN


def _less(a: arb, b: arb) -> Truth:
    return True if a < b else False if a >= b else None


def _equal(a: arb, b: arb) -> Truth:
    return True if a == b else False if a < b or a > b else None


def _not(truth: Truth) -> Truth:
    return None if truth is None else not truth


def _and(*truths: Truth) -> Truth:
    return False if False in truths else None if None in truths else True


def _piecewise(branches: Branches, *args: arb) -> arb:
    """Return the union of the branches that may apply; but no value if a condition may have none."""
    possible = []
    for value, condition, sides in branches:
        applies = condition(*args)
        if applies is None and any(side.is_nan() for side in sides(*args)):
            return NAN
        if applies is not False:
            possible.append(value(*args))
        if applies:
            return reduce(arb.union, possible)
    return NAN


REAL = Operations(
    {
        sp.Pow: _power,
        sp.sqrt: arb.sqrt,
        sp.Lt: _less,
        sp.Gt: lambda a, b: _less(b, a),
        sp.Le: lambda a, b: _not(_less(b, a)),
        sp.Ge: lambda a, b: _not(_less(a, b)),
        sp.Eq: _equal,
        sp.Ne: lambda a, b: _not(_equal(a, b)),
        sp.Not: _not,
        sp.And: _and,
        sp.Or: lambda *truths: _not(_and(*map(_not, truths))),
        sp.Piecewise: _piecewise,
        SelfEnclosing: lambda node, point: current_route().value(node, point),  # and integrals and the like
    },
    lambda function: None if function.fusion and function.fusion.only_in_tables else function.ball,
)

CONSTANTS: dict[sp.Basic, Callable[[], Any]] = {
    **NAMED,
    sp.oo: arb.pos_inf,
    -sp.oo: arb.neg_inf,
    sp.I: arb.nan,
    sp.zoo: arb.nan,
    sp.nan: arb.nan,
    sp.true: lambda: True,
    sp.false: lambda: False,
}
