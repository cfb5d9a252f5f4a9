"""The error functions (DLMF 7). Far from 0 they are written by the tail, which keeps its digits."""

from functools import partial

import sympy as sp
from flint import acb, arb, arb_series
from sympy import S, pi, sqrt

from symgm.functions.balls.holonomic import Equation, HolonomicForm, Z, with_slope
from symgm.functions.balls.taylor import by_series
from symgm.functions.engines import POSITIVE
from symgm.functions.exponential_integrals import QUICK_SERIES, UPPERGAMMA
from symgm.functions.record import Fusion, define

_error_function = partial(define, source="DLMF 7.2", rewrite="always", slow=True)


def _equation(sign: int, growth: int) -> HolonomicForm:
    """Return the equation of the function whose derivative is sign·2·exp(growth·z²)/√π."""
    equation, factor = Equation([0, -2 * growth * Z, 1]), 2 * sign
    return with_slope(
        equation, lambda z, _: factor * (growth * z * z).exp() / arb.const_sqrt_pi(), QUICK_SERIES
    )


def _by_tails(z: sp.Expr, right: int, left: int, factor: int) -> list[tuple]:
    """Return the representations of what tends to `right` and `left`, with factor·erfc(z) left at +∞."""
    tail, is_far = factor * UPPERGAMMA(S.Half, z**2) / sqrt(pi), (z**2, ">", 1)  # on a complex box too
    return [(right + tail, (z, ">", 1), is_far), (left - tail, (z, "<", -1), is_far)]


def _as_erfc(total: sp.Expr) -> sp.Expr | None:
    sign, rest = total.args[-1].as_coeff_Mul()
    is_match = len(total.args) == 2 and total.args[0] == 1 and sign == -1 and isinstance(rest, sp.erf)
    return sp.erfc(*rest.args, evaluate=False) if is_match else None


_error_function(
    sp.erf,
    ball=arb.erf,
    representations=lambda z: _by_tails(z, 1, -1, -1),
    increasing_from=0,
    bounds=lambda shown, x: [(">", -1), ("<", 1)],
    taylor=by_series(arb_series.erf),
    on_box=acb.erf,
    equation=lambda: _equation(1, -1),
)
_error_function(
    sp.erfc,
    ball=arb.erfc,
    representations=lambda z: [*_by_tails(z, 0, 2, 1), (1 - sp.erf(z),)],
    fusion=Fusion(sp.Add, _as_erfc),
    identity=lambda shown, x: 1 - sp.erf(x),
    sign=lambda signs, x: POSITIVE,
    equation=lambda: _equation(-1, -1),
)
_error_function(
    sp.erfi,
    ball=arb.erfi,
    expansion=lambda _, at, z: (
        2 * z / sqrt(pi) * sp.hyper([S.Half], [3 * S.Half], z**2) if at.is_infinite else None
    ),
    increasing_from=0,
    taylor=by_series(arb_series.erfi),
    on_box=acb.erfi,
    equation=lambda: _equation(1, 1),
)
