"""The normal distribution function Φ, and the inverse error functions (DLMF 7.17)."""

from typing import Any

import sympy as sp
from flint import arb
from sympy import exp, pi, sqrt

from symgm.functions import engines
from symgm.functions.balls.inverses import inverse_on_box, inverse_series
from symgm.functions.balls.taylor import from_ends
from symgm.functions.engines import Form
from symgm.functions.exclusions import between
from symgm.functions.record import Fusion, OwnNode, define


class Phi(OwnNode):
    """The distribution function of the standard normal law."""


def _as_upper_tail(total: sp.Expr) -> sp.Expr | None:
    """Return Φ(−x) for 1 − Φ(x), whose terms cancel far out."""
    match total.args:
        case (sp.S.One, sp.Mul(args=(sp.S.NegativeOne, Phi(args=(x,))))):
            return Phi(sp.Mul(-1, x, evaluate=False))
    return None


def _erfcinv(z: arb) -> arb:
    return from_ends(lambda end: [end.erfcinv()], z)[0] if 0 < z < 2 else arb.nan()


def _erfc_slope(x: Any) -> Any:
    return (-x * x).exp() * (-2 / arb.const_sqrt_pi())


def _erfcinv_near_zero(z: Form) -> Form:
    """For x ≥ 0, erfc x ≤ exp(−x²); so x² ≤ −log z."""
    if not (1 - z).exceeds(0):
        raise engines.Inconclusive
    return z.within(engines.UNIT_INTERVAL) * (-z.log()).power(engines.HALF)


def _erfcinv_in_mpmath(mp: Any, z: Any) -> Any:
    with mp.extraprec(max(0, -mp.mag(z))):
        return mp.erfinv(1 - z)


define(
    Phi,
    "DLMF 7.20(iii)",
    lambda x: (-x / arb(2).sqrt()).erfc() / 2,
    letter="Phi",
    mpmath="ncdf",
    fusion=Fusion(sp.Add, _as_upper_tail),
    definition=lambda x: sp.erfc(-x / sqrt(2), evaluate=False) / 2,
    derivative=lambda x: exp(-(x**2) / 2) / sqrt(2 * pi),
    sign=lambda signs, x: engines.POSITIVE,
)
ERFCINV = define(
    sp.erfcinv,
    "DLMF 7.17",
    _erfcinv,
    mpmath=_erfcinv_in_mpmath,
    domain=lambda z: between(0, 2, z),
    representations=lambda z: [(-sp.erfcinv(2 - z, evaluate=False), (z, ">", sp.Rational(5, 4)))],
    identity=lambda shown, z: sp.erfinv(1 - z, evaluate=False),
    sign=lambda signs, z: signs(1 - z),
    taylor=lambda z, length: inverse_series(_erfc_slope, _erfcinv(z), length),
    on_box=lambda z: inverse_on_box(_erfc_slope, _erfcinv, z),
    near_zero=_erfcinv_near_zero,
)
define(
    sp.erfinv,
    "DLMF 7.17",
    lambda z: from_ends(lambda end: [end.erfinv()], z)[0] if abs(z) < 1 else arb.nan(),
    domain=lambda z: between(-1, 1, z),
    representations=lambda z: [(ERFCINV(1 - z),)],
    identity=lambda shown, z: -sp.erfinv(-z, evaluate=False) if z.could_extract_minus_sign() else None,
    increasing_from=0,
)
