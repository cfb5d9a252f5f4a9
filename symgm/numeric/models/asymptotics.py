"""A function of a germ: by Taylor's theorem where it is smooth, and otherwise by its record's expansions."""

from collections.abc import Sequence
from typing import Any

from flint import arb

from symgm.functions import RECORDS
from symgm.functions.engines import Form, Inconclusive


def primitive(kind: type, parameters: Sequence[Any], z: Form) -> Form:
    """Return the function of this SymPy class at z, with a proven remainder, or raise Inconclusive."""
    function, (large, bounded, small) = RECORDS[kind], z.parts()
    if large.terms:
        if function.odd and (-z).exceeds(0):
            return -primitive(kind, parameters, -z)
        if function.far_out and z.exceeds(1):
            return function.far_out(*parameters, z)
        if function.amplitude:
            return z.within(arb(0, function.amplitude))
        raise Inconclusive
    if not bounded.terms and function.near_zero:
        return function.near_zero(*parameters, z)
    order = z.length - 1
    last = function.coefficients(parameters, z.span(), order + 1)[order]
    if not bounded.terms and function.maclaurin:
        return small.series(function.maclaurin(*parameters, order), last)
    if not all(term.steady for term in bounded.terms):
        return z.within(function.coefficients(parameters, z.span(), 1)[0])
    return small.series(function.coefficients(parameters, bounded.span(), order), last)
