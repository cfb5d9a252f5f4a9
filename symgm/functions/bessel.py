"""The Bessel functions J and Y (DLMF 10.2), and the modified ones I and K (DLMF 10.25)."""

from collections.abc import Callable
from functools import partial
from math import comb, factorial

import sympy as sp
from flint import acb, arb, fmpq
from sympy import S, exp, oo, pi, sqrt

from symgm.functions import engines
from symgm.functions.balls.bessel import besseli
from symgm.functions.balls.holonomic import Equation, HolonomicForm, Z, with_slope
from symgm.functions.balls.hypergeometric import besselk, detrended
from symgm.functions.balls.taylor import strict
from symgm.functions.engines import HALF, SIGNED, UNIT_INTERVAL, Expansion, Form, Number, inconclusive
from symgm.functions.exclusions import Exclusion, cut, pole
from symgm.functions.hypergeometric import HYPER, U
from symgm.functions.record import Recurrence, define

WIDE_BALL, WIDE_BOX = 2**-16, 1 / 2  # the radii from which Arb is slow and loose
FAST_GROWTH = 8  # the order, or the excess of z over it, from which I is split into factors

Ball = Callable[[arb, arb], arb]

_bessel = partial(define, source="DLMF 10.2", arities=[2], slow=True)
_ordinary = partial(_bessel, recurrence=lambda shown, v, n, x: Recurrence(0, (x, -2 * (v + 1), x)))
_modified = partial(_bessel, source="DLMF 10.25")
_i, _j = strict(besseli), strict(lambda n, x: x.bessel_j(n))


def _y(n: arb, x: arb) -> arb:
    return x.bessel_y(n)


def _first_kind(n: sp.Expr, x: sp.Expr) -> list[Exclusion]:
    return [pole((x, "=", 0), (n, "<", 0), (n, "not in Z")), cut((x, "<", 0), (n, "not in Z"))]


def _second_kind(n: sp.Expr, x: sp.Expr) -> list[Exclusion]:
    return [pole((x, "=", 0)), cut((x, "<", 0))]


def _elementary(n: sp.Expr, x: sp.Expr, first: sp.Expr, second: sp.Expr) -> sp.Expr | None:
    """Return the function of order 1/2 or 3/2, given each of them divided by √(2/(πx))."""
    return sqrt(2 / (pi * x)) * (first if n < 1 else second) if n in (S.Half, 3 * S.Half) else None


def _taylor(ball: Ball, sign: int, order: Number, z: arb, length: int) -> list[arb]:
    """Return the coefficients by 2f′ₙ = fₙ₋₁ + sign·fₙ₊₁ (DLMF 10.6.7 and 10.29.5)."""
    values = [ball(arb(order + shift), z) for shift in range(1 - length, length)]
    return [
        sum((sign**j * comb(k, j) * values[length - 1 - k + 2 * j] for j in range(k + 1)), arb(0))
        / (2**k * factorial(k))
        for k in range(length)
    ]


def _i_from_ends(order: arb, z: arb) -> arb:
    """Return I from the ends of a wide ball, since I rises and K falls. Arb can take seconds over one."""
    if z < 0 and z.rad() > WIDE_BALL and order.is_integer():
        return order.cos_pi() * _i_from_ends(order, -z)
    if not (z > 0 and z.rad() > WIDE_BALL and (order >= 0 or order < 0)):
        return _i(order, z)
    both = (ball(abs(order), z.lower()).union(ball(abs(order), z.upper())) for ball in (_i, besselk))
    i = next(both)
    return i if order >= 0 or order.is_integer() else i - 2 * order.sin_pi() * next(both) / arb.pi()


def _on_box(function: Callable[..., acb], growth: arb, order: Number, z: acb) -> acb:
    """Enclose I or J; on a wide box by DLMF 10.14.4, where `growth` is Re z or Im z."""
    if not (z.rad() > WIDE_BOX and 2 * order >= -1):
        return function(z, order)
    power = (z.abs_upper() / 2) ** order
    power = power if order >= 0 else power.max((z.abs_lower() / 2) ** order)
    size = power * growth.abs_upper().exp() * arb(order + 1).rgamma()
    return acb(SIGNED * size, SIGNED * size)


def _near_zero(sign: int, order: Number, z: Form) -> Form:
    series = (z * z * fmpq(sign, 4)).apply(sp.hyper, [], [order + 1])
    return (z / 2).power(order) * series * arb(order + 1).rgamma()


def _i_representations(n: sp.Expr, z: sp.Expr) -> list[tuple]:
    """Show the factor by which I grows fastest, eᶻ or zⁿ. In a ratio it then cancels before it is bounded."""
    by_kummer = (z / 2) ** n * exp(z) * HYPER([n + S.Half], [2 * n + 1], -2 * z) / sp.gamma(n + 1)
    return [
        (by_kummer, (n + S.Half, ">", 0), (z - n, ">", FAST_GROWTH)),  # DLMF 10.39.5
        (_by_power_series(1, n, z), (n, ">", FAST_GROWTH), (z, ">", 0)),
    ]


def _i_detrended(order: Number, z: acb) -> tuple[arb, acb] | None:
    """DLMF 10.39.5."""
    n = arb(order)
    if not (z.real > 0 and (found := detrended([n + HALF], [2 * n + 1], 2 * z))):
        return None
    return 2 * found[0] - 1, found[1] * (z / 2) ** n * (n + 1).rgamma()


def _i_far_out(order: Number, z: Form) -> Form:
    """I(ν, z) ≤ I(0, z) ≤ eᶻ/(2√z) for ν ≥ 0, and the recurrence carries a bound down to ν > −1.

    Further out, DLMF 10.39.5 gives a lower bound too, so that I can divide.
    """
    if not order > -1:
        return inconclusive()
    if not z.exceeds(16 * (order + 3) ** 2):
        return z.within(2 * UNIT_INTERVAL) * z.exp() / z.power(HALF)
    if not order > -HALF:
        return _i_far_out(order + 2, z) + _i_far_out(order + 1, z) * (2 * order + 2) / z
    kummer = (-2 * z).apply(sp.hyper, [order + HALF], [2 * order + 1])
    return (z / 2).power(order) * z.exp() * kummer * arb(order + 1).rgamma()


def _equation(ball: Ball, square: int, sign: int, n: arb) -> HolonomicForm:
    """Return z²f″ + zf′ + (square·z² − n²)f = 0, with f′ₙ = n·fₙ/z + sign·fₙ₊₁."""
    equation = Equation([square * Z * Z - n * n, Z, Z * Z], [0])
    return with_slope(equation, lambda z, y: n * y / z + sign * ball(n + 1, z))


def _i_expansion(near: Expansion, at: sp.Expr, n: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if not near.at_edge(at, z):
        return None
    if at == oo:
        total = exp(z) * near.hypergeometric([S.Half + n, S.Half - n], [], 1 / (2 * z))
        if (n - S.Half).is_Integer:  # that series ends, and so the next one shows (DLMF 10.49.8)
            total -= (
                sp.sin(pi * n) * exp(-z) * near.hypergeometric([S.Half + n, S.Half - n], [], -1 / (2 * z))
            )
        return total / sqrt(2 * pi * z)
    return _by_power_series(1, n, z)


def _by_power_series(sign: int, n: sp.Expr, z: sp.Expr) -> sp.Expr:
    """Return I if the sign is 1, and J if it is −1."""
    if n.is_Integer and n < 0:
        return sign**-n * _by_power_series(sign, -n, z)
    return (z / 2) ** n / sp.gamma(n + 1) * sp.hyper([], [n + 1], sign * z**2 / 4)


def _k_expansion(near: Expansion, at: sp.Expr, n: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    """DLMF 10.27.4, which has shorter coefficients than the route through U."""
    if not (at == 0 and n.is_Rational and n.q > 2 and near.at_edge(at, z)):
        return None
    return sum(sp.gamma(v) * (z / 2) ** -v * sp.hyper([], [1 - v], z**2 / 4) for v in (n, -n)) / 2


def _k_by_u(n: sp.Expr, z: sp.Expr) -> sp.Expr:
    """DLMF 10.39.6."""
    return sqrt(pi) * exp(-z) * sp.Pow(2 * z, n, evaluate=False) * U(n + S.Half, 2 * n + 1, 2 * z)


def _k_identity(_: object, n: sp.Expr, x: sp.Expr) -> sp.Expr | None:
    if n.could_extract_minus_sign():
        return sp.besselk(-n, x, evaluate=False)
    return _elementary(n, x, first := pi * exp(-x) / 2, first + first / x)


_ordinary(
    sp.besselj,
    ball=_j,
    letter="J_",
    domain=_first_kind,
    expansion=lambda near, at, n, z: (
        _by_power_series(-1, n, z) if at == 0 and near.eventual_sign(z) > 0 else None
    ),
    identity=lambda shown, n, x: _elementary(n, x, sp.sin(x), sp.sin(x) / x - sp.cos(x)),
    taylor=partial(_taylor, _j, -1),
    on_box=lambda n, z: _on_box(acb.bessel_j, z.imag, n, z),
    near_zero=partial(_near_zero, -1),
    far_out=lambda n, z: z.within(SIGNED) if n >= 0 else inconclusive(),
    equation=partial(_equation, _j, 1, -1),
)
_ordinary(
    sp.bessely,
    ball=_y,
    letter="Y_",
    domain=_second_kind,
    taylor=partial(_taylor, _y, -1),
    on_box=lambda n, z: z.bessel_y(n),
    equation=partial(_equation, _y, 1, -1),
)
_modified(
    sp.besseli,
    ball=lambda n, x: _i_from_ends(n, x) if n.is_exact() else _i(n, x),
    letter="I_",
    domain=_first_kind,
    representations=_i_representations,
    expansion=_i_expansion,
    identity=lambda shown, n, x: _elementary(n, x, sp.sinh(x), sp.cosh(x) - sp.sinh(x) / x),
    recurrence=lambda shown, v, n, x: Recurrence(0, (x, -2 * (v + 1), -x)),
    sign=lambda signs, n, x: engines.positive_if(signs, n + 1, x),
    taylor=partial(_taylor, _i_from_ends, 1),
    on_box=lambda n, z: _on_box(acb.bessel_i, z.real, n, z),
    near_zero=partial(_near_zero, 1),
    detrended=_i_detrended,
    far_out=_i_far_out,
    equation=partial(_equation, _i, -1, 1),
)
_modified(
    sp.besselk,
    ball=besselk,
    letter="K_",
    domain=_second_kind,
    representations=lambda n, z: [(_k_by_u(-n, z), (n, "<", 0)), (_k_by_u(n, z),)],
    expansion=_k_expansion,
    identity=_k_identity,
    recurrence=lambda shown, v, n, x: Recurrence(0, (x, 2 * (v + 1), -x)),
    sign=lambda signs, n, x: engines.positive_if(signs, x),
    equation=partial(_equation, besselk, -1, -1),
)
