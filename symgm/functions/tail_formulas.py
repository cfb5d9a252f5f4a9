"""Formulas of the standard laws: densities, tails near their ends, finite sums, and guesses of quantiles.

The densities and the tails are written once, for SymPy, real and complex balls, power series and germs. A
guess takes the normal law's quantile z, and gives log x, or asinh x on the whole line.
"""

from collections.abc import Callable
from typing import Any

import sympy as sp
from flint import acb, arb, arb_series, fmpq

from symgm.functions import engines
from symgm.functions.balls.tails import LOWER, UPPER
from symgm.functions.balls.taylor import listed
from symgm.functions.engines import AsymptoticForm, Enclosing, Number
from symgm.functions.hypergeometric import HYPER, hyperu
from symgm.functions.record import FUNCTIONS

FEW_TERMS = 12  # of a tail that is written out as a sum


def _exp(z: Any) -> Any:
    return sp.exp(z) if isinstance(z, sp.Basic) else arb(z).exp() if isinstance(z, fmpq) else z.exp()


def _gamma(a: Any) -> Any:
    return sp.gamma(a, evaluate=False) if isinstance(a, sp.Basic) else arb(a).gamma()


def _beta(a: Any, b: Any) -> Any:
    return _gamma(a) * _gamma(b) / _gamma(a + b)


def _power(z: Any, exponent: Any) -> Any:
    if isinstance(z, sp.Basic | Enclosing):
        return z**exponent if isinstance(z, sp.Basic) else z.power(exponent)
    return _exp((arb(z) if isinstance(z, fmpq) else z).log() * arb(exponent))


def _hyper(upper: list[Any], lower: list[Any], z: Any) -> Any:
    if isinstance(z, sp.Basic | Enclosing):
        return HYPER(upper, lower, z) if isinstance(z, sp.Basic) else z.apply(sp.hyper, upper, lower)
    if isinstance(z, arb_series):
        outer = HYPER.coefficients([upper, lower], z[0], z.prec)
        return arb_series(outer)(arb_series([0, *listed(z, z.prec)[1:]])) if z.length() > 1 else outer[0]
    if isinstance(z, acb):
        return HYPER.on_box(upper, lower, z)  # type: ignore[misc]
    return HYPER.ball(list(map(arb, upper)), list(map(arb, lower)), z)


def _half(like: Any) -> Any:
    return sp.S.Half if isinstance(like, sp.Basic) else engines.HALF


def gamma_density(a: Any, x: Any) -> Any:
    """Return the density of the gamma law with scale 1."""
    return _power(x, a - 1) * _exp(-x) / _gamma(a)


def beta_prime_density(a: Any, b: Any, x: Any) -> Any:
    """Return the density of the beta prime law."""
    return _power(x, a - 1) * _power(1 + x, -a - b) / _beta(a, b)


def student_density(df: Any, x: Any) -> Any:
    """Return the density of Student's law."""
    return _power(1 + x * x / df, -(df + 1) / 2) / (_power(df, _half(df)) * _beta(_half(df), df / 2))


def noncentral_student_density(df: Any, shift: Any, x: Any) -> Any:
    """Return the density of the noncentral t law."""
    half = _half(df)
    root = x * shift * _power(2 * (df + x * x), -half)
    even = _hyper([(df + 1) / 2], [half], root * root)
    odd = (
        root * _hyper([df / 2 + 1], [1 + half], root * root) * (2 * _gamma(df / 2 + 1) / _gamma((df + 1) / 2))
    )
    return student_density(df, x) * (even + odd) * _exp(-shift * shift / 2)


def gamma_near_zero(a: Any, x: Any) -> Any:
    """Return the lower tail (DLMF 8.5.1)."""
    return _power(x, a) * _hyper([a], [a + 1], -x) / _gamma(a + 1)


def gamma_far_out(a: Any, x: Any) -> Any:
    """Return the upper tail (DLMF 8.5.3)."""
    tricomi = hyperu(1, 1 + a, x) if isinstance(x, sp.Basic) else x.apply(hyperu, fmpq(1), 1 + a)
    return _power(x, a) * _exp(-x) * tricomi / _gamma(a)


def beta_prime_near_zero(a: Any, b: Any, x: Any) -> Any:
    """Return the lower tail (DLMF 8.17.7, after a change of variable)."""
    return _power(x, a) * _hyper([a, a + b], [a + 1], -x) / (a * _beta(a, b))


def _is_whole(a: sp.Expr, most: float) -> bool:
    return bool(a.is_Integer and 0 < a <= most)


def gamma_terms(most: float, a: sp.Expr, x: sp.Expr) -> tuple[int, sp.Expr] | None:
    """Return a side, and its tail as a sum of at most so many terms; None if it is no such sum."""
    if x == 0:
        return LOWER, sp.S.Zero
    return (UPPER, sp.exp(-x) * _terms(a, lambda k: x / k)) if _is_whole(a, most) else None


def beta_prime_terms(most: float, a: sp.Expr, b: sp.Expr, x: sp.Expr) -> tuple[int, sp.Expr] | None:
    """Return the same for the beta prime law."""
    if x == 0 or (a == b and x == 1):
        return LOWER, x / 2
    sides = (UPPER, a, b, 1 / (1 + x)), (LOWER, b, a, x / (1 + x))
    is_short = not (x.is_Rational and (a + b).is_Rational) or a + b <= max(most, 1000)
    if not (is_short and (whole := [side for side in sides if _is_whole(side[1], most)])):
        return None
    side, count, other, share = min(whole, key=lambda side: side[1])
    return side, share**other * _terms(count, lambda k: (other + k - 1) * (1 - share) / k)


def student_terms(most: float, df: sp.Expr, x: sp.Expr) -> tuple[int, sp.Expr] | None:
    """Abramowitz and Stegun, 26.7.3 and 26.7.4."""
    if x == 0 or not _is_whole(df, min(most + 1, FEW_TERMS)):
        return (LOWER, sp.S.Half) if x == 0 else None
    odd, share = df % 2, df / (df + x * x)
    total = _terms(df // 2, lambda k: share * (2 * k - 1 + odd) / (2 * k + odd)) if df > 1 else 0
    if odd:
        return LOWER, sp.S.Half + (sp.atan(x / sp.sqrt(df)) + x * share * total / sp.sqrt(df)) / sp.pi
    return LOWER, (1 + x * total / sp.sqrt(df + x * x)) / 2


def _terms(count: sp.Expr, ratio: Callable[[int], sp.Expr]) -> sp.Expr:
    """Return the sum of `count` terms. The first is 1, and the kth is ratio(k) times the one before."""
    terms = [sp.S.One]
    for k in range(1, count):
        terms.append(terms[-1] * ratio(k))
    return sp.Add(*terms)


def gamma_reach(a: Number, mean: Number, q: AsymptoticForm) -> AsymptoticForm:
    """By Markov's inequality, since E exp(X/2) = 2^a·exp(mean)."""
    return 2 * (a + mean - q.log())


def beta_prime_reach(a: Number, b: Number, mean: Number, q: AsymptoticForm) -> AsymptoticForm:
    """The upper tail is at most x^−b·E[(a + b + K)^b]/Γ(b + 1), for the Poisson variable K of the mixture."""
    return q.power(-1 / b) * ((a + b) * ((2 * mean - arb(b + 1).lgamma()) / b).exp())


def student_reach(df: Number, shift: Number, q: AsymptoticForm) -> AsymptoticForm:
    """The square of a t variable, divided by df, is beta prime."""
    return (beta_prime_reach(engines.HALF, df / 2, shift * shift / 2, q) * df).power(engines.HALF)


def gamma_guess(z: arb, a: arb) -> arb:
    """Wilson and Hilferty's cube, where that is positive."""
    cube = 1 - 1 / (9 * a) + z / (3 * a.sqrt())
    return a.log() + 3 * cube.log() if cube > 0.2 else a.log() - 5


def beta_prime_guess(z: arb, a: arb, b: arb) -> arb:
    """Cornish and Fisher's expansion (Abramowitz and Stegun, 26.5.22), where it applies."""
    if not (a > 0.75 < b and abs(z) < 5):
        return (a / b).log() + z * (1 / a + 1 / b).sqrt()
    first, second, bend = 1 / (2 * a - 1), 1 / (2 * b - 1), (z * z - 3) / 6
    mean = 2 / (first + second)
    return (
        (a / b).log()
        + 2 * z * (mean + bend).sqrt() / mean
        + 2 * (second - first) * (bend + 5 / 6 - 2 / (3 * mean))
    )


def student_guess(z: arb, df: arb, shift: arb) -> arb:
    """The first terms of the expansion in 1/df (Abramowitz and Stegun, 26.7.5, for the central law)."""
    if not (df > 1 and abs(z) < 5):
        return (shift + z).asinh()
    first = (z**3 + z + (2 * z * z + 1) * shift + z * shift * shift) / (4 * df)
    return (shift + z + first + z * (3 + z * z * (16 + 5 * z * z)) / (96 * df * df)).asinh()


def usual_beta(side: sp.Expr, a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr:
    """Return a tail of the beta prime law as an incomplete beta function."""
    share = sp.cancel(x / (1 + x)) if x.is_rational_function() else x / (1 + x)
    return FUNCTIONS["betainc_regularized"](a, b, *((0, share) if side == LOWER else (share, 1)))


def noncentral_gamma_density(a: Any, mean: Any, x: Any) -> Any:
    """Return the density of the gamma law with the shape a + K, where K is Poisson."""
    return gamma_density(a, x) * _hyper([], [a], x * mean) * _exp(-mean)


def noncentral_beta_prime_density(a: Any, b: Any, mean: Any, x: Any) -> Any:
    """Return the density of the beta prime law with the shapes a + K and b."""
    return beta_prime_density(a, b, x) * _hyper([a + b], [a], x * _power(1 + x, -1) * mean) * _exp(-mean)


def student_far_out(df: Any, x: Any) -> Any:
    """Return the upper tail, for x > 0."""
    return beta_prime_near_zero(df / 2, _half(df), df / (x * x)) / 2


def usual_gamma(side: sp.Expr, a: sp.Expr, x: sp.Expr) -> sp.Expr:
    """Return a tail of the gamma law as an incomplete gamma function."""
    return (sp.lowergamma if side == LOWER else sp.uppergamma)(a, x, evaluate=False) / _gamma(a)
