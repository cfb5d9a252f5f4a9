"""The normal distribution function Φ, and the inverse error functions (DLMF 7.17)."""

import sympy as sp
from flint import arb
from sympy import exp, pi, sqrt

from symgm.functions import engines
from symgm.functions.record import OwnNode, define


class Phi(OwnNode):
    """The distribution function of the standard normal law."""


define(
    Phi,
    "DLMF 7.20(iii)",
    lambda x: (-x / arb(2).sqrt()).erfc() / 2,
    letter="Phi",
    mpmath="ncdf",
    definition=lambda x: sp.erfc(-x / sqrt(2), evaluate=False) / 2,
    derivative=lambda x: exp(-(x**2) / 2) / sqrt(2 * pi),
    sign=lambda signs, x: engines.POSITIVE,
)
