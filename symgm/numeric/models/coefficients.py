"""A function's Taylor coefficients, from its record, each enclosing its values over a whole real ball."""

from collections.abc import Sequence
from typing import Any

from flint import arb

from symgm.functions import RECORDS
from symgm.functions.engines import Inconclusive


def coefficients(kind: type, parameters: Sequence[Any], z: arb, length: int) -> list[arb]:
    """Return so many coefficients at z of the function of this SymPy class, or raise Inconclusive."""
    taylor = RECORDS[kind].taylor
    if taylor is None or not all(map(arb.is_finite, found := taylor(*parameters, z, length))):
        raise Inconclusive
    return found
