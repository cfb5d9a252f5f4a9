"""The tail probabilities of the gamma, beta prime and t laws, and of their noncentral forms, on Arb balls.

Each function takes a `side`, which is LOWER for P[X ≤ x] and UPPER for P[X > x], and keeps the relative
accuracy of a tiny tail. Arb's routines and series serve where they are quick. Elsewhere the density of log
X, which is log-concave, is integrated. A noncentral law is a Poisson mixture of central ones, whose tails
follow by a recurrence (Benton and Krishnamoorthy, Computational Statistics & Data Analysis 43, 2003).
"""

from collections.abc import Callable, Iterator, Sequence
from math import lgamma, log, sqrt
from typing import Any

from flint import acb, arb, arb_poly, arb_series, ctx

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.functions.balls.large_shape import near_mean
from symgm.functions.balls.taylor import listed, series_length
from symgm.precision import working_precision

LOWER, UPPER = -1, 1
NAN, ZERO, ONE, HALF = arb.nan(), arb(0), arb(1), arb(0.5)
MODERATE, NEAR_1 = 100, 0.9995  # the shapes, and the share, beyond which Arb's routines may be very slow
LONGEST_SERIES = 4000  # terms, beside a few for each bit, from which an integral is quicker
GUARD_BITS, LOST_BITS = 16, 20  # that are added for an attempt; and that its result may lack of its inputs'
MOST_PANELS, MOST_TERMS = 400, 3_000_000  # of an integral, and of a Poisson mixture
TAIL_WORK = 40  # of one of Arb's routines at a low precision

Tail = Callable[..., arb]  # (side, parameters…, x)


def accuracy(*balls: arb) -> int:
    """Return the bits to which all the balls are known, up to the precision in force."""
    return min(ctx.prec, *(ball.rel_accuracy_bits() for ball in balls))


def _monotone(
    quick: Callable[..., Iterator[arb]], slow: Tail, side: int, args: Sequence[arb], rises: str
) -> arb:
    """Return the first accurate one of the `quick` attempts, or else the `slow` one at exact arguments.

    Balls are replaced by their two extreme corners. `rises` has a + for each argument with which the lower
    tail rises, and a − for the others.
    """
    wanted, is_exact = accuracy(*args) - LOST_BITS, all(map(arb.is_exact, args))
    if args[-1].is_zero():
        return _either(side, LOWER, ZERO)
    for more in (GUARD_BITS, ctx.prec + 4 * GUARD_BITS)[: 2 if is_exact else wanted > LOST_BITS]:
        spend(TAIL_WORK + ctx.prec // 4)
        with working_precision(ctx.prec + more):
            for value in quick(side, *args):
                if value.rel_accuracy_bits() >= wanted:
                    return value
    if is_exact:
        return slow(side, *args)
    return _at_corners(lambda *corner: _monotone(quick, slow, side, corner, rises), args, rises)


def _are_wide(*args: arb) -> bool:
    return accuracy(*args) < 2 * LOST_BITS and not all(map(arb.is_exact, args))


def _at_corners(function: Callable[..., arb], args: Sequence[arb], rises: str) -> arb:
    corners = (
        [x.upper() if way == sign else x.lower() for x, way in zip(args, rises, strict=True)] for sign in "+-"
    )
    return arb.union(*(function(*corner) for corner in corners))


def _either(side: int, known: int, tail: arb) -> arb:
    return tail if side == known else 1 - tail


def gamma_tail(side: int, a: arb, x: arb) -> arb:
    """Return a tail of the law with density proportional to x^(a−1)·exp(−x), at x ≥ 0."""
    return _monotone(_gamma_attempts, _gamma_integral, side, (a, x), "-+") if _are_allowed([a], [x]) else NAN


def beta_prime_tail(side: int, a: arb, b: arb, x: arb) -> arb:
    """Return a tail of the law with density proportional to x^(a−1)·(1 + x)^(−a−b), at x ≥ 0."""
    return (
        _monotone(_beta_attempts, _beta_integral, side, (a, b, x), "-++")
        if _are_allowed([a, b], [x])
        else NAN
    )


def _are_allowed(positive: Sequence[arb], nonnegative: Sequence[arb]) -> bool:
    return all(x > 0 and x.is_finite() for x in positive) and all(
        x >= 0 and x.is_finite() for x in nonnegative
    )


def _gamma_attempts(side: int, a: arb, x: arb) -> Iterator[arb]:
    if a > MODERATE**2:
        known = UPPER if x > a else LOWER
        with working_precision(ctx.prec + size_bits(a.lgamma())):
            tail = near_mean(known, a, x)
        yield _either(side, known, tail)
    if a < MODERATE:
        for known in (side, -side):
            yield _either(side, known, (x.gamma_upper if known == UPPER else x.gamma_lower)(a, regularized=1))
    elif x > 1.1 * a and (a > ctx.prec or x > 4 * ctx.prec):
        yield _either(side, UPPER, _falling_series(a, x) * ((a - 1) * x.log() - x - a.lgamma()).exp())
    elif x > a - 3 * a.sqrt():
        if a < MODERATE**3:
            yield _either(side, UPPER, x.gamma_upper(a, regularized=1))
    elif a < 4 * ctx.prec**2 or x < 0.9 * a:  # DLMF 8.7.1
        total, term, shape, small = ONE, ONE, a, arb(2) ** -ctx.prec
        while term > small:
            spend(4)
            for _ in range(8):
                shape += 1
                term *= x / shape
                total += term
        total += _geometric(term, x / shape).union(ZERO) if x < shape else NAN
        yield _either(side, LOWER, total * (a * x.log() - x - (a + 1).lgamma()).exp())


def _falling_series(a: arb, x: arb) -> arb:
    """Return Γ(a, x)·exp(x)/x^(a−1) for x > a, by DLMF 8.11.2.

    Once a has fallen to s, the rest is a term times E[(1 + T/x)^(s−1)], where T is standard exponential.
    """
    total, term, shape, small = ZERO, ONE, a, arb(2) ** -ctx.prec
    while abs(term) > small and shape > -x:
        spend(4)
        for _ in range(8):
            total += term
            shape -= 1
            term *= shape / x
    return total + (term / (1 - shape.max(ZERO) / x)).union(ZERO)


def _gamma_integral(side: int, a: arb, x: arb) -> arb:
    with working_precision(ctx.prec + size_bits(a * x.log(), x, a.lgamma())):
        constant, known = a.lgamma(), UPPER if x > a else LOWER
        return _either(
            side, known, _log_concave(lambda y: y * a - y.exp() - constant, acb.exp, x.log(), known)
        )


def _beta_attempts(side: int, a: arb, b: arb, x: arb) -> Iterator[arb]:
    for known in (LOWER, UPPER) if x < 1 else (UPPER, LOWER):  # the shorter series first
        first, second, share = (a, b, x / (1 + x)) if known == LOWER else (b, a, 1 / (1 + x))
        if a + b < MODERATE and share < NEAR_1:
            yield _either(side, known, share.beta_lower(first, second, regularized=1))
        elif terms := _series_length(first, second, share):  # DLMF 8.17.8
            spend(terms // 4)
            factor = (a * x.log() - (a + b) * x.log1p() - log_beta(a, b)).exp() / first
            yield _either(side, known, factor * acb(share).hypgeom([a + b, 1], [first + 1], n=terms).real)


def _series_length(a: arb, b: arb, x: arb) -> int | None:
    """Return after about how many terms Σ (a + b)ₙ·xⁿ/(a + 1)ₙ is negligible; None if they are too many."""
    if not (a + b < MODERATE**6 and 2.0**-1000 < x < NEAR_1):
        return 8 if (a + b) * x < arb(2) ** -ctx.prec else None
    top, bottom, rate, terms = float(a + b), float(a + 1), float(x.log()), ctx.prec // 4
    goal = lgamma(top) - lgamma(bottom) - ctx.prec * log(2)
    while terms < LONGEST_SERIES + 8 * ctx.prec:
        if lgamma(top + terms) - lgamma(bottom + terms) + terms * rate < goal:
            return terms
        terms += terms // 4
    return None


def _beta_integral(side: int, a: arb, b: arb, x: arb) -> arb:
    def exponent(y: arb_series) -> arb_series:
        shape, y = (a, y) if y[0].mid() < 0 else (b, -y)  # so that the series does not cancel
        return y * shape - (1 + y.exp()).log() * (a + b) - constant

    def bend(y: acb) -> acb:
        small = (y if y.real.mid() < 0 else -y).exp()
        return (a + b) * small / (1 + small) ** 2

    with working_precision(ctx.prec + size_bits((a + b) * x.log(), (a + b).lgamma())):
        constant, known = log_beta(a, b), UPPER if x * b > a else LOWER
        return _either(side, known, _log_concave(exponent, bend, x.log(), known))


def log_beta(a: arb, b: arb) -> arb:
    """Return log B(a, b), for positive a and b."""
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


def size_bits(*terms: arb) -> int:
    """Return about how many bits are lost if these terms cancel."""
    return int(1.5 * float(sum(map(abs, terms), arb(2)).log()))


def _log_concave(exponent: Callable[[Any], Any], bend: Callable[[acb], acb], y: arb, side: int) -> arb:
    """Integrate exp(φ) from y outwards, where the concave `exponent` φ falls and |φ″| = |bend|.

    On each panel a Taylor polynomial is integrated. Its remainder follows from Cauchy's bound on a disc four
    times as wide, where |φ − φ(c)| ≤ |φ′(c)|·r + max|φ″|·r²/2. What lies beyond is at most exp(φ)/|φ′|.
    """

    def tangent(at: arb) -> list[arb]:
        with series_length(2):
            return listed(exponent(arb_series([at, 1])), 2)

    bits, total = ctx.prec, ZERO
    half = (bits / (abs(tangent(y)[1]) + (bits * abs(bend(acb(y)))).sqrt()) / 32).mid()
    with working_precision(bits + bits // 5):
        for _ in range(MOST_PANELS):
            half = 4 * half
            for _ in range(MOST_PANELS):
                centre, radius = y + side * half, 4 * half
                (height, slope), disc = tangent(centre), acb(centre + arb(0, radius), arb(0, radius))
                growth = (abs(slope) * radius + bend(disc).abs_upper() * radius**2 / 2).abs_upper()
                if growth < bits / 3:
                    break
                half = (half * 0.625).mid()
                spend(10)
            else:
                break
            size = 3 * half * (height + growth).exp()
            needed = bits * log(2) + (size / (total + half * height.exp())).log()
            if not needed < 2 * bits:
                break
            length = max(int(float(needed) / log(4)), 0) + 2
            spend(length * (4 + bits // 64))
            with series_length(length):
                series = exponent(arb_series([centre, half])).exp()
            area = arb_poly(listed(series, length)).integral()
            total += half * (area(1) - area(-1)) + arb(0, (size / 4**length).abs_upper())
            y = centre + side * half
            height, slope = tangent(y)
            if (rest := height.exp() / (-side * slope)) > 0 and rest < total * arb(2) ** -bits:
                return total + rest.union(ZERO)
    return NAN


def student_tail(side: int, df: arb, x: arb) -> arb:
    """Return a tail of Student's law."""
    return noncentral_student_tail(side, df, ZERO, x)


def noncentral_gamma_tail(side: int, a: arb, mean: arb, x: arb) -> arb:
    """Return a tail of the gamma law with the shape a + K, where K is Poisson with this mean."""
    if not _are_allowed([a], [mean, x]):
        return NAN
    if _are_wide(a, mean, x):
        return _at_corners(lambda *corner: noncentral_gamma_tail(side, *corner), (a, mean, x), "--+")
    if x.is_zero() or mean.is_zero():
        return gamma_tail(side, a, x)

    def start(shape: arb) -> tuple[arb, arb]:
        return gamma_tail(side, shape, x), (shape * x.log() - x - (shape + 1).lgamma()).exp()

    return _poisson_mixture(side, a, mean, ZERO, start, x, ZERO)


def noncentral_beta_prime_tail(side: int, a: arb, b: arb, mean: arb, x: arb, offset: arb = ZERO) -> arb:
    """Return a tail of the beta prime law with the shapes a + K and b, where K is Poisson with this mean.

    With an `offset`, K runs over offset, offset + 1, … with the weights exp(−mean)·mean^K/Γ(K + 1).
    """
    if not _are_allowed([a, b], [mean, x]):
        return NAN
    if _are_wide(a, b, mean, x) and offset.is_zero():
        return _at_corners(lambda *corner: noncentral_beta_prime_tail(side, *corner), (a, b, mean, x), "-+-+")
    if x.is_zero() or mean.is_zero():
        return beta_prime_tail(side, a, b, x)
    share, log_rest = x / (1 + x), -x.log1p()

    def start(shape: arb) -> tuple[arb, arb]:
        step = (shape * (x.log() + log_rest) + b * log_rest - log_beta(shape, b)).exp() / shape
        return beta_prime_tail(side, shape, b, x), step

    return _poisson_mixture(side, a, mean, offset, start, share * b, share)


def noncentral_student_tail(side: int, df: arb, shift: arb, x: arb) -> arb:
    """Return a tail of the law of (Z + shift)/√(χ²/df), by the series of Guenther (1978)."""
    if not (_are_allowed([df], []) and shift.is_finite() and x.is_finite()):
        return NAN
    if _are_wide(shift, x):
        return _at_corners(lambda *corner: noncentral_student_tail(side, df, *corner), (shift, x), "-+")
    if x < 0:
        return noncentral_student_tail(-side, df, -shift, -x)
    if x.is_zero():
        return (-side * shift / arb(2).sqrt()).erfc() / 2
    if shift.is_zero():
        return _either(side, UPPER, beta_prime_tail(UPPER, HALF, df / 2, x * x / df) / 2)
    if _are_wide(df):
        return HALF + arb(0, HALF)
    args = HALF, df / 2, shift * shift / 2, x * x / df
    even, odd = (noncentral_beta_prime_tail(side, *args, offset) for offset in (ZERO, HALF))
    beyond_0 = (even + odd if shift > 0 else even - odd) / 2
    return beyond_0 if side == UPPER else beyond_0 + noncentral_student_tail(LOWER, df, shift, ZERO)


def _poisson_mixture(
    side: int, a: arb, mean: arb, offset: arb, start: Callable[[arb], tuple[arb, arb]], u: arb, v: arb
) -> arb:
    """Return Σ P[K = k]·T(a + k), where the upper tail T rises by a step e(s) from the shape s to s + 1.

    `start` gives T(s) and e(s), and e(s + 1) = e(s)·(u + v·s)/(s + 1). The sum runs the way in which the tail
    rises, so that nothing cancels, and starts where the Poisson weights before it are negligible.
    """
    k, small = offset + _negligible_from(mean, -side), arb(2) ** -ctx.prec
    weight, (tail, step) = (k * mean.log() - mean - (k + 1).lgamma()).exp(), start(a + k)
    ratio = k / mean if side == UPPER else mean / (k + 1)
    total, shape = weight * tail, a + k
    if side == LOWER or k > offset:
        total += (total * ratio / (1 - ratio)).union(ZERO)
    for _ in range(MOST_TERMS // 8):
        spend(12 + ctx.prec // 32)
        if side == UPPER:
            for _ in range(8):
                tail, k, step = tail + step, k + 1, step * (u + v * shape)
                shape += 1
                weight, step = weight * mean / k, step / shape
                total += weight * tail
            # The tail is at most 1; and it is at least its last step, which bounds its growth.
            ratio, growth = mean / (k + 1), 1 + ((u + v * (shape - 1)) / shape).max(v)
            rest = _geometric(weight, ratio).min(_geometric(weight * tail, ratio * growth))
        else:
            for _ in range(8):
                if k < 1:
                    return total
                weight, k, step = weight * k / mean, k - 1, step * shape
                shape -= 1
                step /= u + v * shape
                tail += step
                total += weight * tail
            rest = _geometric(weight, k / mean)
        if not total.is_finite():
            return NAN
        if rest < total.abs_upper() * small:
            return total + rest.union(ZERO)
    raise NotComputed(f"this tail of a noncentral law needs more than {MOST_TERMS:,} terms")


def _geometric(term: arb, ratio: arb) -> arb:
    """Return a bound on the terms after this one, if each is at most `ratio` times the one before."""
    return (term * ratio / (1 - ratio)).upper() if ratio < 1 else arb(2)


def _negligible_from(mean: arb, side: int) -> int:
    """Return where the Poisson weights on one side become negligible. It need not be exact."""
    nats = ctx.prec * log(2) + 4
    if not mean * nats < MOST_TERMS**2 / 10:
        raise NotComputed("the noncentrality is too large")
    m = max(float(mean), 1e-300)
    if side == LOWER:
        return max(int(m - sqrt(2 * m * nats)), 0)
    k = m + sqrt(2 * m * nats) + nats
    for _ in range(3):  # Newton's method, on Chernoff's bound
        k = (nats + k - m) / log(k / m)
    return int(k) + 2
