"""The incomplete gamma functions (DLMF 8), and those that derive from them.

These are the exponential, sine and cosine integrals (DLMF 6), and the error functions (DLMF 7). Far from 0 an
error function is written by the tail, which keeps its digits.
"""

from collections.abc import Callable, Iterator
from functools import partial

import sympy as sp
from flint import acb, arb, arb_series, fmpq
from sympy import EulerGamma, S, exp, log, oo, pi, sqrt

from symgm.functions.balls import hypergeometric as balls
from symgm.functions.balls.expint import asymptotic, expint, far_out
from symgm.functions.balls.holonomic import Equation, HolonomicForm, Z, hypergeometric, with_slope
from symgm.functions.balls.taylor import by_series, from_arb
from symgm.functions.engines import HALF, POSITIVE, SIGNED, Expansion, Shown, positive_if
from symgm.functions.exclusions import cut, pole, unknown
from symgm.functions.gamma import GAMMA
from symgm.functions.hypergeometric import HYPER, U
from symgm.functions.record import Fusion, OwnNode, Recurrence, define

QUICK_EXPINT, QUICK_SERIES = 256, 64  # the |z| up to which `ball` beats a very long Taylor polynomial

_incomplete = partial(define, arities=[2], slow=True)
_circular_integral = partial(define, source="DLMF 6.2(ii)", slow=True)
_error_function = partial(define, source="DLMF 7.2", rewrite="always", slow=True)


class scaled_expint(OwnNode):
    """exp(z)·E_n(z) for z > 0. It is in the risks of gamma laws, and varies less than its factors."""


def _uppergamma_identity(shown: Shown, a: sp.Expr, x: sp.Expr) -> sp.Expr | None:
    return sqrt(pi) * (1 - sp.erf(sqrt(x))) if a == S.Half else GAMMA(a) if x == 0 else None


def _uppergamma_bounds(shown: Shown, a: sp.Expr, x: sp.Expr) -> Iterator[tuple[str, sp.Expr]]:
    """For a < 1, Γ(a, x) is x^a·exp(−x) times E[1/(x + G)], where G is a gamma variable with mean 1 − a."""
    if shown(x, ">") and shown(a - 1, "<"):
        yield ">", x**a * exp(-x) / (x + 1 - a)
        yield "<", x**a * exp(-x) / (x - a if shown(a, "<=") else x)
    if shown(x, ">") and shown(a, ">"):
        yield "<", GAMMA(a)


def _incomplete_equation(sign: int, within: int, a: arb) -> HolonomicForm:
    equation = Equation([0, Z + (1 - a), Z], [0])
    return with_slope(equation, lambda z, _: sign * z ** (a - 1) * (-z).exp(), within)


UPPERGAMMA = _incomplete(
    sp.uppergamma,
    "DLMF 8.2",
    balls.uppergamma,
    mpmath="gammainc",
    letter="Gamma",
    domain=lambda a, x: [pole((x, "=", 0), (a, "<=", 0)), cut((x, "<", 0), (1 - a, "not in -N"))],
    representations=lambda a, x: [(x**a * exp(-x) * U(1, 1 + a, x),)],
    identity=_uppergamma_identity,
    recurrence=lambda shown, v, a, x: (
        Recurrence(0, (v, -S.One), -(x**v) * exp(-x)) if shown(x, ">") else None
    ),
    sign=lambda signs, a, x: positive_if(signs, x),
    bounds=_uppergamma_bounds,
    equation=partial(_incomplete_equation, -1, QUICK_EXPINT),
)
_incomplete(
    sp.lowergamma,
    "DLMF 8.2",
    balls.lowergamma,
    mpmath=lambda mp, a, x: mp.gammainc(a, 0, x),
    letter="gamma",
    domain=lambda a, x: [
        pole((a, "in -N")),
        pole((x, "=", 0), (a, "<", 0)),
        cut((x, "<", 0), (a, "not in Z")),
    ],
    representations=lambda a, x: [
        (GAMMA(a) - UPPERGAMMA(a, x), (x, ">", sp.Abs(a))),
        (x**a * exp(-x) * HYPER([1], [a + 1], x) / a,),
    ],
    identity=lambda shown, a, x: GAMMA(a) - UPPERGAMMA(a, x),
    sign=positive_if,
    equation=partial(_incomplete_equation, 1, 0),
)
EXPINT = _incomplete(
    sp.expint,
    "DLMF 8.19",
    expint,
    letter="E_",
    domain=lambda n, x: [pole((x, "=", 0), (n, "<=", 1)), cut((x, "<", 0), (n, "not in -N"))],
    representations=lambda n, x: [(exp(-x) * U(1, 2 - n, x),)],
    exact=lambda n, x: 1 / (n - 1) if x == 0 and n.is_Rational else None,
    identity=lambda shown, n, x: x ** (n - 1) * UPPERGAMMA(1 - n, x) if shown(x, ">") else None,
    sign=lambda signs, n, x: positive_if(signs, x),
    equation=lambda n: with_slope(
        Equation([1 - n, Z + (2 - n), Z], [0]), lambda z, y: ((n - 1) * y - (-z).exp()) / z, QUICK_EXPINT
    ),
)


def _with_scaled_expint(product: sp.Expr) -> sp.Expr | None:
    """Return the product with exp(z)·E_n(z) made one factor, or exp(z)·Γ(a, z) made z^a times that."""
    for factor in product.args:
        call, k = factor.as_base_exp()
        if not (isinstance(call, sp.expint | sp.uppergamma) and k.is_Integer and call.args[1].free_symbols):
            continue
        order, z = call.args
        if (growth := exp(k * z, evaluate=False)) not in product.args:
            continue
        rest = list(product.args)
        for used in (factor, growth):
            rest.remove(used)
        if isinstance(call, sp.uppergamma):
            powers = [x for x in rest if x.is_Pow and x.base == z]
            rest = [x for x in rest if x not in powers]
            rest.append(sp.Pow(z, k * order + sum(x.exp for x in powers), evaluate=False))
            order = 1 - order
        return sp.Mul(*rest, scaled_expint(order, z) ** k, evaluate=False)
    return None


def _scaled_equation(n: arb) -> HolonomicForm:
    form = with_slope(hypergeometric([arb(1)], [2 - n]), lambda z, y: y + ((n - 1) * y - 1) / z, QUICK_EXPINT)
    return form._replace(far=(far_out(n), partial(asymptotic, n))) if n > 0 else form


_incomplete(
    scaled_expint,
    "DLMF 8.19",
    lambda n, z: z.exp() * expint(n, z) if z > 0 else arb.nan(),
    typed=False,
    mpmath=lambda mp, n, z: mp.exp(z) * mp.expint(n, z),
    domain=lambda n, z: [unknown((z, "<=", 0))],
    fusion=Fusion(sp.Mul, _with_scaled_expint, only_in_tables=True),
    equation=_scaled_equation,
)


def _ei_expansion(near: Expansion, at: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if near.eventual_sign(z) < 0:
        return -sp.expint(1, -z)
    if at == oo:
        return exp(z) / z * near.hypergeometric([1, 1], [], 1 / z)
    return EulerGamma + log(z) + z * near.hypergeometric([1, 1], [2, 2], z) if near.sign(at) == 0 else None


def _auxiliary(near: Expansion, z: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Return the functions f and g in which Si and Ci are written at infinity (DLMF 6.12(ii))."""
    f, g = (near.hypergeometric([1, 1, k * S.Half], [], -4 / z**2) for k in (1, 3))
    return f / z, g / z**2


def _si_expansion(near: Expansion, at: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if at.is_infinite:
        f, g = _auxiliary(near, z)
        return sp.sign(at) * pi / 2 - f * sp.cos(z) - g * sp.sin(z)
    return z * near.hypergeometric([S.Half], [3 * S.Half] * 2, -(z**2) / 4) if near.sign(at) == 0 else None


def _ci_expansion(near: Expansion, at: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if not near.at_edge(at, z):
        return None
    if at != oo:
        return EulerGamma + log(z) - z**2 / 4 * near.hypergeometric([1, 1], [2, 2, 3 * S.Half], -(z**2) / 4)
    f, g = _auxiliary(near, z)
    return f * sp.sin(z) - g * sp.cos(z)


def _integral_of(f: Callable[[arb], arb], slope: Callable[[arb], arb]) -> HolonomicForm:
    """Return the equation of the integral of f(z)/z, where f″ = −f and `slope` is f′."""
    equation = Equation([0, Z, 2, Z], [0])
    return HolonomicForm(equation, lambda z, y: [y, f(z) / z, (slope(z) - f(z) / z) / z], QUICK_SERIES)


define(
    sp.Ei,
    "DLMF 6.2(i)",
    arb.ei,
    mpmath="ei",
    domain=lambda x: [pole((x, "=", 0))],
    representations=lambda x: [(-EXPINT(1, -x), (x, "<", 0))],
    expansion=_ei_expansion,
    identity=lambda shown, x: -UPPERGAMMA(0, -x) if shown(x, "<") else None,
    taylor=by_series(arb_series.ei),
    on_box=lambda z: z.ei() if z.real > 0 else acb(arb.nan()),  # on the left, Arb's has a cut
    near_zero=lambda z: z.log() + arb.const_euler() + z * z.apply(sp.hyper, [fmpq(1)] * 2, [fmpq(2)] * 2),
    equation=lambda: with_slope(Equation([0, 1 - Z, Z], [0]), lambda z, _: z.exp() / z, QUICK_SERIES),
    slow=True,
)
_circular_integral(
    sp.Si,
    **from_arb("si"),
    rewrite="always",
    expansion=_si_expansion,
    sign=lambda signs, x: signs(x),
    far_out=lambda z: z.pi() * HALF + z.within(2 * SIGNED) / z,
    odd=True,
    equation=lambda: _integral_of(arb.sin, arb.cos),
)
_circular_integral(
    sp.Ci,
    **from_arb("ci"),
    domain=lambda x: [pole((x, "=", 0)), cut((x, "<", 0))],
    expansion=_ci_expansion,
    far_out=lambda z: z.within(2 * SIGNED) / z,
    equation=lambda: _integral_of(arb.cos, lambda z: -z.sin()),
)


def _error_equation(sign: int, growth: int) -> HolonomicForm:
    """Return the equation of the function whose derivative is sign·2·exp(growth·z²)/√π."""
    ode, factor = Equation([0, -2 * growth * Z, 1]), 2 * sign
    return with_slope(ode, lambda z, _: factor * (growth * z * z).exp() / arb.const_sqrt_pi(), QUICK_SERIES)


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
    **from_arb("erf"),
    representations=lambda z: _by_tails(z, 1, -1, -1),
    increasing_from=0,
    bounds=lambda shown, x: [(">", -1), ("<", 1)],
    equation=lambda: _error_equation(1, -1),
)
_error_function(
    sp.erfc,
    ball=arb.erfc,
    representations=lambda z: [*_by_tails(z, 0, 2, 1), (1 - sp.erf(z),)],
    fusion=Fusion(sp.Add, _as_erfc),
    identity=lambda shown, x: 1 - sp.erf(x),
    sign=lambda signs, x: POSITIVE,
    equation=lambda: _error_equation(-1, -1),
)
_error_function(
    sp.erfi,
    **from_arb("erfi"),
    expansion=lambda _, at, z: (
        2 * z / sqrt(pi) * sp.hyper([S.Half], [3 * S.Half], z**2) if at.is_infinite else None
    ),
    increasing_from=0,
    equation=lambda: _error_equation(1, 1),
)
