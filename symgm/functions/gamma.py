"""The gamma function, its logarithmic derivatives, and the quotients of gamma functions (DLMF 5).

In Stirling's series for log Γ and ψ⁽ⁿ⁾ at +∞, the remainder lies between 0 and the first term that is left
out (DLMF 5.11(ii)).
"""

from functools import partial
from math import factorial

import sympy as sp
from flint import acb, arb, arb_series, fmpq
from sympy import exp, log, oo, pi

from symgm.errors import NotComputed
from symgm.functions import engines
from symgm.functions.balls.taylor import by_mean_value, by_series, from_ends, monotone_on_box, strict
from symgm.functions.engines import ANY, NEGATIVE, POSITIVE, Expansion, Form, Number, Signs, SignsOf
from symgm.functions.exclusions import cut, pole, unknown
from symgm.functions.record import WRITTEN_OUT, OwnNode, Recurrence, define, is_count, is_short_integer

MOST_FACTORS = 1000  # of a binomial coefficient that is computed as a product


class rgamma(OwnNode):
    """1/Γ(z), which is entire."""


def _stirling(near: Expansion, z: sp.Expr, derivative: int = 0) -> sp.Expr:
    """Return log Γ(z), or one of its derivatives, as z → ∞."""

    def weight(j: int) -> sp.Expr:
        return sp.bernoulli(j + 1) * factorial(j + derivative - 1) / factorial(j + 1) if j else sp.S.Zero

    w = sp.Dummy("z")
    first = ((w - sp.S.Half) * log(w) - w + log(2 * pi) / 2).diff(w, derivative).xreplace({w: z})
    return first + (-1 / z) ** derivative * near.power_series(weight, 1 / z)


def _stirling_bounds(shown: engines.Shown, order: int, z: sp.Expr, n: int = -1) -> list[tuple[str, sp.Expr]]:
    """Bound ψ⁽ⁿ⁾(z), or log Γ(z) if n is −1, by two successive partial sums of Stirling's series.

    The series is poor near 0, so at the odd orders it is taken at z + 1.
    """
    if not shown(z, ">"):
        return []
    w, shift, length = sp.Dummy(positive=True), order % 2, order // 2 + order % 2
    terms = [sp.bernoulli(2 * k) / (2 * k * (2 * k - 1)) / w ** (2 * k - 1) for k in range(1, length + 2)]
    sums = ((w - sp.S.Half) * log(w) - w + log(2 * pi) / 2 + sum(terms[:k]) for k in (length, length + 1))
    bounds = ((x.subs(w, w + shift) - shift * log(w)) for x in sums)
    relations = "><" if (length + n) % 2 else "<>"  # by the sign of the first term that is left out
    return [(op, x.diff(w, n + 1).xreplace({w: z})) for op, x in zip(relations, bounds, strict=True)]


def _bernoulli_terms(order: int, z: Form) -> Form:
    """Enclose the terms with Bernoulli numbers in Stirling's series for ψ⁽ⁿ⁾; the order −1 is log Γ."""
    *weights, last = (
        fmpq.bernoulli(2 * k) * fmpq(factorial(2 * k + order - 1), factorial(2 * k))
        for k in range(1, z.length // 2 + 2)
    )
    return z.power(fmpq(-2)).series(weights, engines.UNIT_INTERVAL * last) * z.power(fmpq(-2 - order))


def _is_few_steps_below(near: Expansion, at: sp.Expr) -> bool:
    """Tell whether the recurrence is the way from this point to a positive one."""
    return near.sign(at) <= 0 and not (at.is_number and near.sign(at + WRITTEN_OUT) < 0)


def _gamma_expansion(near: Expansion, at: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if at == -oo:
        raise NotComputed("no rule expands gamma here")
    if at == oo:
        return exp(_stirling(near, z))
    return sp.gamma(z + 1) / z if _is_few_steps_below(near, at) else None


def _gamma_sign(signs: SignsOf, x: sp.Expr) -> Signs:
    own = signs(x)
    return own if own == POSITIVE or (own == NEGATIVE and signs(x + 1) == POSITIVE) else ANY


def _by_loggamma(z: sp.Expr, power: int) -> list[tuple]:
    """Return the representations of Γ(z) or 1/Γ(z). The second is the reflection formula, DLMF 5.5.3."""
    reflected = (pi / sp.sin(pi * z)) ** power * exp(-power * LOGGAMMA(1 - z))
    return [(exp(power * LOGGAMMA(z)), (z, ">", 0)), (reflected,)]


def _loggamma_taylor(z: arb, length: int) -> list[arb]:
    if not z > 0:
        raise engines.Inconclusive
    found = from_ends(lambda end: by_series(arb_series.lgamma)(end, length), z)
    return found if z > 2 or z.is_exact() else [z.lgamma(), *found[1:]]  # its minimum may lie inside


GAMMA = define(
    sp.gamma,
    "DLMF 5.2",
    arb.gamma,
    rewrite="small",
    letter="Gamma",
    domain=lambda x: [pole((x, "in -N"))],
    representations=lambda z: _by_loggamma(z, 1),
    expansion=_gamma_expansion,
    recurrence=lambda shown, v, x: Recurrence(0, (v, -sp.S.One)),
    sign=_gamma_sign,
)
define(rgamma, "DLMF 5.2", arb.rgamma, typed=False, representations=lambda z: _by_loggamma(z, -1))
LOGGAMMA = define(
    sp.loggamma,
    "DLMF 5.2",
    arb.lgamma,
    domain=lambda x: [pole((x, "in -N")), cut((x, "<", 0))],
    definition=lambda x: log(GAMMA(x)),
    approximations=_stirling_bounds,
    taylor=_loggamma_taylor,
    # |ψ(z) − log z| ≤ 1/Re z
    on_box=lambda z: by_mean_value(z.real.mid().lgamma(), abs(z.log()) + 1 / z.real.lower(), z),
    near_zero=lambda z: (z + 1).apply(sp.loggamma) - z.log(),
    far_out=lambda z: (z - engines.HALF) * z.log() - z + (2 * arb.pi()).log() / 2 + _bernoulli_terms(-1, z),
)


def hurwitz_zeta(s: arb, a: arb) -> arb:
    """Return ζ(s, a), also for negative a if s is whole."""
    if not (a < 0 and s.is_integer() and s > 1):
        return s.zeta(a)
    part = a - a.floor()  # the negative terms are a difference of two sums of positive ones
    return s.zeta(part) + (-1) ** s * (s.zeta(1 - part) - s.zeta(1 - a)) if 0 < part < 1 else arb.nan()


def _polygamma(order: arb, x: arb) -> arb:
    if order.is_zero():
        return x.digamma()
    if not (order.is_integer() and order > 0):
        return arb.nan()
    return (-1) ** (order + 1) * (order + 1).gamma() * hurwitz_zeta(order + 1, x)


def _polygamma_taylor(order: Number, z: arb, length: int) -> list[arb]:
    def at(x: arb) -> list[arb]:
        return [_polygamma(arb(order + k), x) / factorial(k) for k in range(length)]

    return from_ends(at, z) if z > 0 else at(z)


def _polygamma_on_box(order: Number, z: acb) -> acb:
    return monotone_on_box(partial(_polygamma_taylor, order), z) if z.real > 0 else z.polygamma(acb(order))


def _polygamma_far_out(order: Number, z: Form) -> Form:
    if not engines.is_integer(order) or order < 0:
        raise engines.Inconclusive
    n = int(order)
    first = z.power(-order) * factorial(n - 1) if n else -z.log()
    return (first + z.power(-order - 1) * fmpq(factorial(n), 2) + _bernoulli_terms(n, z)) * (-1) ** (n + 1)


def _polygamma_expansion(near: Expansion, at: sp.Expr, n: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if not (n.is_Integer and n >= 0):
        raise NotComputed("no rule expands polygamma of this order")
    if at.is_infinite:
        return _stirling(near, z, n + 1) if at == oo else None
    if near.sign(at) > 0:
        return near.power_series(lambda j: sp.polygamma(n + j, at) / factorial(j), z - at)
    return sp.polygamma(n, z + 1) - _step(n, z) if _is_few_steps_below(near, at) else None


def _step(n: sp.Expr, z: sp.Expr) -> sp.Expr:
    """Return ψ⁽ⁿ⁾(z + 1) − ψ⁽ⁿ⁾(z)."""
    return (-1) ** n * sp.factorial(n) / z ** (n + 1)


def _polygamma_sign(signs: SignsOf, n: sp.Expr, x: sp.Expr) -> Signs:
    return ANY if not (n.is_Integer and n > 0 and signs(x) == POSITIVE) else POSITIVE if n % 2 else NEGATIVE


POLYGAMMA = define(
    sp.polygamma,
    "DLMF 5.15",
    _polygamma,
    arities=[2],
    domain=lambda n, x: [pole((x, "in -N"), (n, ">=", 0)), unknown((-n, "not in -N"))],
    expansion=_polygamma_expansion,
    identity=lambda shown, n, x: (
        sp.polygamma(n, x) if is_short_integer(n) and n >= 0 and x in (1, sp.S.Half) else None
    ),
    recurrence=lambda shown, v, n, x: (
        Recurrence(1, (-sp.S.One, sp.S.One), _step(n, v)) if is_short_integer(n) and n >= 0 else None
    ),
    sign=_polygamma_sign,
    approximations=lambda shown, order, n, x: (
        _stirling_bounds(shown, order, x, int(n)) if is_short_integer(n) and n >= 0 else []
    ),
    taylor=_polygamma_taylor,
    on_box=_polygamma_on_box,
    near_zero=lambda n, z: (z + 1).apply(sp.polygamma, n) + (-z).power(-n - 1) * arb(n + 1).gamma(),
    far_out=_polygamma_far_out,
)


def _binomial(n: arb, k: arb) -> arb:
    if k.is_integer() and k < 0:
        return arb(0)
    if k.is_integer() and (k < MOST_FACTORS or not n + 1 > 0):
        return (n - k + 1).rising(k) * (k + 1).rgamma()
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def _binomial_by_gammas(n: sp.Expr, k: sp.Expr) -> sp.Expr:
    return GAMMA(n + 1) / (GAMMA(k + 1) * GAMMA(n - k + 1))


def _binomial_identity(shown: engines.Shown, n: sp.Expr, k: sp.Expr) -> sp.Expr | None:
    if is_short_integer(k) and k >= 0:
        return sp.Mul(*(n - j for j in range(k))) / sp.factorial(k)
    return _binomial_by_gammas(n, k) if shown(n + 1, ">") else None


def _rising_by_gammas(a: sp.Expr, n: sp.Expr) -> sp.Expr:
    """At a pole of Γ(a) the quotient is 0, which is wrong if a parameter can hold n still, as in (0)ₚₓ."""
    return sp.nan if a.is_Integer and a <= 0 and len(n.free_symbols) > 1 else GAMMA(a + n) / GAMMA(a)


def _exact_beta(a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
    whole, other = (a, b) if is_count(a) else (b, a)
    return sp.factorial(whole - 1) / sp.rf(other, whole) if is_count(whole) and other.is_Rational else None


# An enclosure divides by rgamma, so that it holds across the poles of a gamma function below the line.
_quotient = partial(define, arities=[2], variables=[0, 1], rewrite="small")

define(
    sp.factorial,
    "DLMF 5.4",
    lambda n: (n + 1).gamma(),
    rewrite="small",
    domain=lambda n: [pole((n + 1, "in -N"))],
    definition=lambda n: GAMMA(n + 1),
    sign=lambda signs, n: engines.positive_if(signs, n + 1),
)
_quotient(
    sp.binomial,
    "DLMF 1.2(i)",
    strict(_binomial),
    domain=lambda n, k: [pole((n + 1, "in -N"), (k, "not in Z"))],
    definition=_binomial_by_gammas,
    representations=lambda n, k: [(GAMMA(n + 1) * rgamma(k + 1) * rgamma(n - k + 1),)],
    identity=_binomial_identity,
    sign=lambda signs, n, k: engines.positive_if(signs, n + 1, k + 1, n - k + 1),
)
_quotient(
    sp.RisingFactorial,
    "DLMF 5.2(iii)",
    strict(arb.rising),
    name="rf",
    domain=lambda a, n: [pole((a + n, "in -N"), (a, "not in -N")), unknown((a + n, "in -N"))],
    definition=_rising_by_gammas,
    representations=lambda a, n: [(GAMMA(a + n) * rgamma(a),)],
    identity=lambda shown, a, n: GAMMA(a + n) / GAMMA(a) if shown(a, ">") else None,
    sign=lambda signs, a, n: engines.positive_if(signs, a, n),
)
_quotient(
    sp.beta,
    "DLMF 5.12",
    lambda a, b: a.gamma() * b.gamma() * (a + b).rgamma(),
    rewrite="never",
    letter="B",
    domain=lambda a, b: [pole((a, "in -N")), pole((b, "in -N"))],
    definition=lambda a, b: GAMMA(a) * GAMMA(b) / GAMMA(a + b),
    representations=lambda a, b: [(GAMMA(a) * GAMMA(b) * rgamma(a + b),)],
    exact=_exact_beta,
    sign=engines.positive_if,
)
