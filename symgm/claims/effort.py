"""How hard a relation is searched, by what its sides cost. All limits are counts, so all runs are alike."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import sympy as sp
from flint import arb

from symgm.budget import MILLION, spend
from symgm.functions import FUNCTIONS
from symgm.numeric.compile import is_enclosed

MAX_ORDERS = 5000  # at larger orders one call into FLINT can take minutes, and cannot be interrupted
ORDER_WORK = 300  # that such a call takes even at small orders


class Effort(NamedTuple):
    """The limits of the search for a counterexample."""

    decades: tuple[int, ...]  # the powers of ten that are tried, large and small
    points: int
    lattice: int  # further points, at consecutive whole numbers
    descent: int  # further evaluations, to minimize an inequality's margin
    valleys: float  # the work of following that margin in all symbols at once
    reach: int  # and the power of ten, large and small, to which it is followed
    bits: int = 700  # the precision at which a point is given up
    deep_bits: int = 3000  # the same for the few points at which a tiny difference is sought
    exact_bits: int = 6  # longer numbers are only put in as balls, since SymPy would take long over them


_ALL_DECADES = (1, 2, 3, 4, 5, 6, 9, 12, 20, 30)
ELEMENTARY = Effort(
    _ALL_DECADES,
    points=330,
    lattice=2000,
    descent=1000,
    valleys=0.4 * MILLION,
    reach=300,
    bits=3000,
    deep_bits=20_000,
    exact_bits=34,
)
SPECIAL = Effort(
    (1, 2, 3, 4, 6, 9, 20), points=140, lattice=400, descent=400, valleys=0.5 * MILLION, reach=100
)
FINITE_SUM = Effort((1, 2), points=100, lattice=60, descent=150, valleys=1.5 * MILLION, reach=30)
CALCULUS = Effort(
    (1, 2, 3), points=16, lattice=0, descent=70, valleys=0.4 * MILLION, reach=9, bits=380, deep_bits=600
)

_WITH_ORDERS = {function.node for function in FUNCTIONS.values() if function.rewrite == "never"} - {sp.beta}
# These take a few milliseconds at every order, as long as no argument is negative.
_ANY_ORDER = {FUNCTIONS[x].node for x in ("uppergamma", "lowergamma", "betainc", "betainc_regularized")}
_ANY_ORDER |= {sp.besseli, sp.besselk}
_QUICK = {function.node for function in FUNCTIONS.values() if function.rewrite in ("always", "symbolic")}


@lru_cache(maxsize=256)
def effort_for(sides: sp.Tuple) -> Effort:
    """Return the effort that suits the costliest part of the sides."""
    nodes = list(sp.preorder_traversal(sides))
    if enclosed := list(filter(is_enclosed, nodes)):
        is_finite = all(isinstance(x, sp.Sum | sp.Product) and not x.has(sp.oo, -sp.oo) for x in enclosed)
        return FINITE_SUM if is_finite else CALCULUS
    return ELEMENTARY if {x.func for x in nodes if x.is_Function} - {sp.Piecewise} <= _QUICK else SPECIAL


def is_affordable(sides: sp.Tuple, value: Callable[[sp.Expr], arb], large: bool) -> bool:
    """Tell whether the parameters of the special functions are small enough, given each formula's `value`.

    With `large`, those functions that have a method for all orders may take any.
    """
    total = arb(0)
    for call, orders, is_quick in _orders(sides):
        if not (large and is_quick and all(value(arg) >= 0 for arg in call.args)):
            total += sum(abs(value(order)) for order in orders)
    if 0 < total < MAX_ORDERS:  # their series have about so many terms, which FLINT does not count
        spend(ORDER_WORK * has_limited_orders(sides) + int(float(total)) // 2)
    return not total > MAX_ORDERS


def has_limited_orders(sides: sp.Tuple) -> bool:
    """Tell whether a special function is too slow at large values of a parameter that varies."""
    return not all(is_quick for *_, is_quick in _orders(sides))


@lru_cache(maxsize=256)
def _orders(sides: sp.Tuple) -> list[tuple[sp.Function, list[sp.Expr], bool]]:
    """Return each special function whose parameters vary, with those, and whether they may be of any size."""
    found, symbols = [], sides.free_symbols
    for call in (node for node in sp.ordered(sides.atoms(sp.Function)) if node.func in _WITH_ORDERS):
        orders = sp.flatten(call.args[1:] if isinstance(call, sp.harmonic) else call.args[:-1])
        if varying := [x for x in orders if set() < x.free_symbols <= symbols]:
            found.append((call, varying, call.func in _ANY_ORDER and call.free_symbols <= symbols))
    return found
