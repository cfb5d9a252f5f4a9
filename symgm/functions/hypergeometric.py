"""The hypergeometric functions pFq (DLMF 16, with 13 and 15), and Tricomi's U (DLMF 13).

Most other special functions are expanded and enclosed through these.
"""

from collections.abc import Sequence
from functools import partial
from math import factorial, prod
from typing import Any

import sympy as sp
from flint import acb, arb, ctx, fmpq
from sympy import exp, gamma, log, oo, polygamma

from symgm.functions import engines
from symgm.functions.balls import hypergeometric as balls
from symgm.functions.balls.bessel_series import hyper_at_many
from symgm.functions.balls.expint import expint
from symgm.functions.balls.holonomic import HolonomicForm, hypergeometric, with_slope
from symgm.functions.balls.taylor import from_ends, hyper_series, monotone_on_box, strict
from symgm.functions.engines import ANY, POSITIVE, SIGNS, BigO, Expansion, Form, Number, positive_if, rising
from symgm.functions.exclusions import Exclusion, cut, pole, unknown
from symgm.functions.record import Function, Fusion, OwnNode, define, is_count, is_short_integer
from symgm.precision import working_precision

MOST_FAR_TERMS = 1000  # that U's expansion at infinity may need before its remainder is bounded
RECURRENCE_BITS = ((1, 32), (2, 128), (4, 2048))  # precisions a·bits + b for U's Taylor coefficients
MOST_RECURRENCES = 6  # on the parameters of ₁F₁ at infinity; each doubles the work
RAISED_B = fmpq(1, 16)  # by which b is moved off the logarithmic case of U at 0

_LOG = sp.Dummy("L")  # in a coefficient of an expansion, the logarithm of the argument


class hyperu(OwnNode):
    """Tricomi's confluent hypergeometric function U(a, b, z)."""

    nargs = 3


class hyp2f1(OwnNode):
    """₂F₁, with the arguments a, b, c, a − b, a − c, b − c, a + b − c, z. The differences are exact."""


def _uncancelled(
    cls: type, upper: Any, lower: Any, z: sp.Expr, own: Any = sp.hyper.__new__, **options: Any
) -> sp.Expr:
    """Cancel only positive parameters, since another may be what ends the series."""
    is_safe = all(sp.S(a).is_positive for a in set(upper) & set(lower))
    return own(cls, upper, lower, z, evaluate=is_safe and options.get("evaluate", True))


def _hyper_slope(node: sp.hyper, argindex: int = 3, own: Any = sp.hyper.fdiff) -> sp.Expr:
    """The derivative is 0 where an upper parameter is, even if a lower one cancels that factor."""
    lost = [a for a in node.ap if a.free_symbols and any(sp.cancel(a / b).is_number for b in node.bq)]
    return sp.Piecewise(*((0, sp.Eq(a, 0)) for a in lost), (own(node, argindex), True))


sp.hyper.__new__, sp.hyper.fdiff = staticmethod(_uncancelled), _hyper_slope


def _is_pole(value: sp.Expr) -> bool:
    return bool(value.is_Integer and value <= 0)


def _gamma_ratio(c: sp.Expr, k: sp.Expr) -> sp.Expr:
    """Return Γ(c)/Γ(c − k)."""
    return rising([c - k], k) if k.is_Integer and k >= 0 else gamma(c) / gamma(c - k)


def _by_barnes(near: Expansion, a: sp.Expr, b: sp.Expr, lower: Sequence[sp.Expr], w: sp.Expr) -> sp.Expr:
    """Expand ₂F₀(a, b; −w) or ₂F₁(a, b; c; −w) as w → ∞, by the poles of Γ(a+s)Γ(b+s) in Barnes's integral.

    The two rows of poles meet where b − a is whole, and then logarithms appear.
    """
    if _is_pole(a) or _is_pole(b):
        degree = -max(x for x in (a, b) if _is_pole(x))
        return sp.Add(*(rising([a, b], j) / rising([*lower, 1], j) * (-w) ** j for j in range(degree + 1)))
    if near.sign(b - a) < 0:
        a, b = b, a
    gap = sp.expand(b - a)

    def weight(a: sp.Expr, b: sp.Expr, j: int) -> sp.Expr:
        return (-1) ** j * rising([a], j) / (factorial(j) * gamma(b))

    def simple(a: sp.Expr, b: sp.Expr, j: int) -> sp.Expr:
        return weight(a, b, j) * gamma(b - a - j) * sp.Mul(*(_gamma_ratio(c, a + j) for c in lower))

    def double(j: int) -> sp.Expr:
        residue = _LOG + polygamma(0, j + 1) + polygamma(0, j - gap + 1) - polygamma(0, a + j)
        for c in lower:
            z = sp.expand(c - a - j)
            regular = (residue - polygamma(0, z)) * _gamma_ratio(c, a + j)
            residue = gamma(c) * (-1) ** z * sp.factorial(-z) if _is_pole(z) else regular
        return weight(a, b, j) * (-1) ** (j - gap) / sp.factorial(j - gap) * residue

    ahead = [near.sign(gap - j) for j in range(near.length)]
    remainder = BigO(w ** (-a - near.length) * log(w))
    if 0 in ahead:
        both = [simple(a, b, j) if j < gap else double(j) for j in range(near.length)]
        plain = near.power_series(lambda j: both[j].xreplace({_LOG: 0}), 1 / w)
        return w**-a * (plain + log(w) * near.power_series(lambda j: both[j].diff(_LOG), 1 / w)) + remainder
    second = w**-b * near.power_series(partial(simple, b, a), 1 / w) if -1 in ahead else BigO(w**-b * log(w))
    return w**-a * near.power_series(partial(simple, a, b), 1 / w) + second + remainder


def _hyper_domain(upper: sp.Tuple, lower: sp.Tuple, z: sp.Expr) -> list[Exclusion]:
    endless = [(a, "not in -N") for a in upper]  # the series is no polynomial
    found = [  # a denominator vanishes before any numerator does
        pole((b, "in -N"), (z, "!=", 0), *((sp.rf(a, 1 - b, evaluate=False), "!=", 0) for a in upper))
        for b in lower
    ]
    found += [unknown((b, "in -N")) for b in lower]
    if len(upper) > len(lower) + 1:
        return [*found, pole((z, "!=", 0), *endless)]
    if len(upper) > len(lower):
        found += [pole((z, "=", 1), *endless, (sum(upper) - sum(lower), ">=", 0)), unknown((z, ">=", 1))]
    if len(upper) > len(lower) > 0:  # it may be algebraic, as (1 − z)^−a is, if some a − b is 0, 1, 2, …
        found.append(cut((z, ">", 1), *endless, *((b - a, "not in -N") for a in upper for b in lower)))
    return found


def _exact_hyper(upper: sp.Tuple, lower: sp.Tuple, z: sp.Expr) -> sp.Expr | None:
    if not all(x.is_Rational for x in (*upper, *lower, z)):
        return None
    if ends := [-a for a in upper if is_count(-a)]:
        total = sp.S.One
        for k in reversed(range(min(ends))):
            total = 1 + total * z * prod(a + k for a in upper) / prod(b + k for b in (*lower, 1))
        return total
    if z == 1 and len(upper) > len(lower) > 1:  # Arb cannot bound so slow a series
        k = sp.Dummy("k", real=True)
        above, below = (sp.Mul(*(sp.rf(x, k, evaluate=False) for x in xs)) for xs in (upper, (*lower, 1)))
        return sp.Sum(above / below, (k, 0, oo))
    return None


def _hyper_expansion(
    near: Expansion, at: sp.Expr, upper: sp.Tuple, lower: sp.Tuple, z: sp.Expr
) -> sp.Expr | None:
    shape = len(upper), len(lower)
    if ends := [-a for a in upper if is_short_integer(a) and a <= 0]:
        return sp.Add(*(rising(upper, j) / rising([*lower, 1], j) * z**j for j in range(min(ends) + 1)))
    is_origin = not at.is_infinite and near.sign(at) == 0
    # Where a lower parameter is 0, −1, …, it may be a polynomial, for which the rules below fail.
    doubtful = (b for b in lower if not is_origin or b.free_symbols & upper.free_symbols)
    if any(_is_pole(b) if b.is_Rational else near.sign(b) <= 0 for b in doubtful):
        return None
    if is_origin:
        return near.hypergeometric(upper, lower, z)
    if shape == (1, 1) and at == -oo:  # Kummer's transformation
        return exp(z) * sp.hyper([lower[0] - upper[0]], lower, -z)
    if shape == (1, 1) and at == oo:
        (a,), (b,) = upper, lower
        growing = gamma(b) / gamma(a) * exp(z) * z ** (a - b) * near.hypergeometric([b - a, 1 - a], [], 1 / z)
        if _is_pole(b - a):
            return growing
        if not a.is_Integer:
            return growing + BigO(z**-a)
        # The first series ends, and so the second one shows (DLMF 13.7.2).
        return growing + _gamma_ratio(b, a) * (-z) ** -a * near.hypergeometric([a, a - b + 1], [], -1 / z)
    if shape == (0, 1) and at == oo:
        return gamma(lower[0]) * z ** ((1 - lower[0]) / 2) * sp.besseli(lower[0] - 1, 2 * sp.sqrt(z))
    if shape == (2, 1) and at == -oo:
        return _by_barnes(near, upper[0], upper[1], lower, -z)
    if shape == (2, 1) and at != oo and near.sign(1 - at) == 0 and near.eventual_sign(1 - z) > 0:  # Pfaff's
        return (1 - z) ** -upper[0] * _by_barnes(near, upper[0], lower[0] - upper[1], lower, z / (1 - z))
    return None


def _hyper_sign(signs: engines.SignsOf, upper: sp.Tuple, lower: sp.Tuple, z: sp.Expr) -> engines.Signs:
    if positive_if(signs, *upper, *lower) == ANY:
        return ANY
    if len(lower) == 1 and len(upper) < 3 and any(signs(lower[0] - a) <= SIGNS[">="] for a in upper):
        return POSITIVE if len(upper) == 1 else positive_if(signs, 1 - z)  # by Euler's integral
    return POSITIVE if len(upper) <= len(lower) and signs(z) <= SIGNS[">="] else ANY


def _hyper_taylor(upper: Sequence[Number], lower: Sequence[Number], z: arb, length: int) -> list[arb]:
    def at(z: arb) -> list[arb]:
        return [
            weight * balls.hyper([arb(a + k) for a in upper], [arb(b + k) for b in lower], z)
            for k, weight in enumerate(hyper_series(upper, lower, length))
        ]

    is_monotone = len(upper) == len(lower) == 1 and 0 < upper[0] < lower[0]  # with all its derivatives
    return from_ends(at, z) if is_monotone and z.rad() > balls.WIDE else at(z)


def _hyper_on_box(upper: list[Any], lower: list[Any], z: acb) -> acb:
    if (len(upper), len(lower)) == (2, 1):
        return z.hypgeom_2f1(*upper, *lower)
    return z.hypgeom_1f1(*upper, *lower) if len(upper) == len(lower) == 1 else z.hypgeom(upper, lower)


def _hyper_far_out(upper: Sequence[Number], lower: Sequence[Number], z: Form) -> Form:
    """Bound ₁F₁ or ₀F₁. The latter falls as b grows, is cosh(2√z) at b = 1/2, and has a recurrence in b."""
    if len(upper) == len(lower) == 1:
        return z.exp() * _kummer_far_left([lower[0] - upper[0]], lower, -z)
    if upper or len(lower) != 1 or not lower[0] > 0:
        raise engines.Inconclusive
    rate = arb(2) if lower[0] >= engines.HALF else 2 + 2 / arb(lower[0]).sqrt()
    return (z.within(engines.UNIT_INTERVAL * rate) * z.power(engines.HALF)).exp()


def _kummer_far_left(upper: Sequence[Number], lower: Sequence[Number], z: Form) -> Form:
    """Bound ₁F₁(a; a + c; −x). If a, c > 0, it is Γ(a + c)/Γ(c)/x^a times a mean that tends to 1.

    That is E[(1 − G/x)^(c − 1); G < x] for a gamma variable G of shape a, by Euler's integral. Other a and c
    are brought there by DLMF 13.3.4.
    """
    if not (len(upper) == len(lower) == 1 and lower[0] > 0):
        raise engines.Inconclusive
    a, b, c, x = upper[0], lower[0], lower[0] - upper[0], -z
    if a == 0 or c == 0:
        return z.like(1) if a == 0 else z.exp()
    if -MOST_RECURRENCES < c < 0:
        return _kummer_far_left([a - 1], [b], z) + z / b * _kummer_far_left([a], [b + 1], z)
    if -MOST_RECURRENCES < a < 0:
        return _kummer_far_left([a + 1], [b], z) - z / b * _kummer_far_left([a + 1], [b + 1], z)
    if not (a > 0 and c > 0):
        raise engines.Inconclusive
    beyond_half = z.within(engines.UNIT_INTERVAL * 2 * arb(a).rgamma() / c) * x.power(a) * (z / 2).exp()
    mean = 1 + z.within(engines.SIGNED * a * (c + 2)) / x + beyond_half
    return x.power(-a) * mean * (arb(b).gamma() * arb(c).rgamma())


def _hyper_equation(upper: Sequence[arb], lower: Sequence[arb]) -> HolonomicForm | None:
    if len(upper) > len(lower) + 1:
        return None
    derivatives = partial(balls.hyper_derivatives, upper, lower, first=1)
    return HolonomicForm(hypergeometric(upper, lower), lambda z, y: [y, *derivatives(z)])


HYPER = define(
    sp.hyper,
    "DLMF 16.2",
    balls.hyper,
    arities=[3],
    rewrite="never",  # cancelling parameters can turn a polynomial into a series
    domain=_hyper_domain,
    exact=_exact_hyper,
    expansion=_hyper_expansion,
    sign=_hyper_sign,
    taylor=_hyper_taylor,
    on_box=_hyper_on_box,
    detrended=lambda upper, lower, z: balls.detrended([*map(arb, upper)], [*map(arb, lower)], z),
    maclaurin=hyper_series,
    far_out=_hyper_far_out,
    far_left=_kummer_far_left,
    equation=_hyper_equation,
    at_many=hyper_at_many,
    slow=True,
)


def _as_gauss(node: sp.hyper) -> sp.Expr | None:
    if (len(node.ap), len(node.bq)) != (2, 1):
        return None
    (a, b), (c,), z = node.args
    return hyp2f1(a, b, c, a - b, a - c, b - c, a + b - c, z)


def _gauss_equation(a: arb, b: arb, c: arb, a_b: arb, a_c: arb, b_c: arb, ab_c: arb) -> HolonomicForm:
    shifted = partial(balls.gauss, a + 1, b + 1, c + 1, a_b, a_c, b_c, ab_c + 1)
    return with_slope(hypergeometric([a, b], [c]), lambda z, _: a * b / c * shifted(z))


define(
    hyp2f1,
    "DLMF 15.2",
    balls.gauss,
    arities=[8],
    typed=False,
    mpmath=lambda mp, *args: mp.hyp2f1(*args[:3], args[-1]),
    domain=lambda a, b, c, *rest: _hyper_domain((a, b), (c,), rest[-1]),
    fusion=Fusion(sp.hyper, _as_gauss),
    equation=_gauss_equation,
    slow=True,
)


def _u_domain(a: sp.Expr, b: sp.Expr, z: sp.Expr) -> list[Exclusion]:
    cuts = cut((z, "<", 0), (a, "not in Z")), cut((z, "<", 0), (a, ">", 0), (a - b + 1, "not in -N"))
    return [pole((z, "=", 0), (b, ">=", 1), (a, "not in -N")), *cuts, unknown((z, "<=", 0))]


def _exact_u(a: sp.Expr, b: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if not (is_count(-a) and b.is_Rational and z.is_Rational):
        return None
    return sum(sp.binomial(-a, k) * sp.rf(b + k, -a - k) * (-z) ** k for k in range(1 - a)) * (-1) ** a


def _u_expansion(near: Expansion, at: sp.Expr, a: sp.Expr, b: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if at == oo:
        return z**-a * near.hypergeometric([a, a - b + 1], [], -1 / z)
    return z**-a * _by_barnes(near, a, a - b + 1, [], 1 / z) if near.at_edge(at, z) else None


def _u_identity(shown: engines.Shown, a: sp.Expr, b: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if a not in (1, b) or not shown(z, ">"):
        return None
    power, order = (1 - b, b - 1) if a == 1 else (0, 1 - a)
    return z**power * exp(z) * sp.uppergamma(order, z, evaluate=False)


def _by_kummers_equation(a: Number, b: Number, length: int, z: arb) -> list[arb]:
    """Return U's Taylor coefficients. The recurrence cancels, so the precision is raised to make up."""
    bits, wanted = ctx.prec, ctx.prec - 8
    for times, more in RECURRENCE_BITS:
        with working_precision(times * bits + more):
            if a == 1:
                value = z.exp() * expint(arb(2 - b), z)
                found = [value, value + ((1 - b) * value - 1) / z]
            else:
                found = [U.ball(arb(a), arb(b), z), -a * U.ball(arb(a + 1), arb(b + 1), z)]
            for k in range(length - 2):
                step = (z - b - k) * (k + 1) * found[k + 1] + (a + k) * found[k]
                found.append(step / (z * (k + 1) * (k + 2)))
        is_tight = found[0].rel_accuracy_bits() >= wanted and found[-1].rel_accuracy_bits() >= wanted // 2
        if is_tight or not z.is_exact():
            break
    return found[:length]


def _u_taylor(a: Number, b: Number, z: arb, length: int) -> list[arb]:
    """For a > 0, U is a Laplace transform (DLMF 13.4.4), and so all its derivatives are monotone."""
    if not z > 0:
        raise engines.Inconclusive
    at = partial(_by_kummers_equation, a, b, length)
    return from_ends(at, z) if a > 0 else at(z)


def _u_far_out(a: Number, b: Number, z: Form) -> Form:
    """By Taylor's theorem under that integral, the remainder lies between 0 and the first term left out."""
    excess = b - a - 1
    if not (a > 0 and excess < MOST_FAR_TERMS):
        raise engines.Inconclusive
    count = max(z.length, int(float(arb(excess).upper())) + 2)
    *weights, last = hyper_series([a, -excess], [], count)
    return z.power(-a) * (-1 / z).series(weights, engines.UNIT_INTERVAL * last)


def _u_near_zero(a: Number, b: Number, z: Form) -> Form:
    if a > 0 and engines.is_integer(b - a) and 0 < b - a < z.length:  # the expansion at infinity ends
        return _u_far_out(a, b, z)
    if a == 1:
        return z.exp() * _expint_near_zero(2 - b, z)
    if not arb(b).contains_integer():
        regular = z.apply(sp.hyper, [a], [b]) * (arb(1 - b).gamma() * arb(a - b + 1).rgamma())
        singular = z.apply(sp.hyper, [a - b + 1], [2 - b]) * (arb(b - 1).gamma() * arb(a).rgamma())
        return regular + singular * z.power(1 - b)
    if not (a > 0 and engines.is_integer(b)):
        raise engines.Inconclusive
    return z.within(engines.UNIT_INTERVAL) * _u_near_zero(a, b + RAISED_B, z)  # only a bound: U rises with b


def _expint_near_zero(order: Number, z: Form) -> Form:
    """DLMF 8.19.8 and 8.19.10."""
    count, nearest = z.length, (arb(order).mid() + engines.HALF).floor()
    weights = [fmpq(0) if order == k + 1 else 1 / ((order - k - 1) * factorial(k)) for k in range(count)]
    gap = 1 if engines.is_integer(order) else abs(order - nearest)
    regular = (-z).series(weights, engines.SIGNED * z.span().exp() / (gap * factorial(count)))
    if engines.is_integer(order) and order > 0:
        return regular + (-z).power(order - 1) * arb(order).rgamma() * (arb(order).digamma() - z.log())
    return regular + z.power(order - 1) * arb(1 - order).gamma()


U: Function = define(
    hyperu,
    "DLMF 13.2",
    strict(balls.hyperu),
    arities=[3],
    letter="U",
    domain=_u_domain,
    derivative=lambda a, b, z: -a * hyperu(a + 1, b + 1, z),
    exact=_exact_u,
    expansion=_u_expansion,
    identity=_u_identity,
    sign=lambda signs, a, b, z: positive_if(signs, a, z),
    taylor=_u_taylor,
    on_box=lambda a, b, z: monotone_on_box(partial(_u_taylor, a, b), z) if a > 0 else z.hypgeom_u(a, b),
    near_zero=_u_near_zero,
    far_out=_u_far_out,
    equation=lambda a, b: with_slope(hypergeometric([a], [b]), lambda z, _: -a * U.ball(a + 1, b + 1, z)),
    slow=True,
)
