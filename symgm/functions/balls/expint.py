"""The generalized exponential integral E_n(x), on which most closed forms of the oracle risk rest.

Every method for it cancels, and would blow up the radii of its arguments. So the methods are given the
midpoints and more bits, and the radii are allowed for afterwards, by a bound on the derivatives.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, repeat
from math import isqrt, lcm, lgamma, log, log2, sqrt
from operator import mul

from flint import arb, arb_mat, ctx, fmpq

from symgm.functions.balls.holonomic import UNIT, polynomial
from symgm.precision import working_precision

MANY_BITS = 600  # from which the series here is quicker than Arb's
LEVELS = 8  # of the continued fraction, that are done at one precision
CANCELLING_X, HIGH_ORDER = 6, 50  # beyond which Arb's own routine is not used as it is
SERIES_ORDER = 60  # below which the series here is used
GUARD_BITS, TRIES = 16, 5  # added to those that a method is known to lose; and how often that is doubled


def expint(n: arb, x: arb) -> arb:
    """Return E_n(x) (DLMF 8.19)."""
    bits, size, order = ctx.prec, float(x), float(n)
    is_hard = size > CANCELLING_X or bits > MANY_BITS or order > HIGH_ORDER
    if not (is_hard and x > 0 and n.is_finite() and x.is_finite()):
        return x.expint(n)
    method, extra = _method(n, size, bits)
    for _ in range(TRIES):
        with working_precision(bits + extra):
            value = method(n.mid(), x.mid())
        if value.rel_accuracy_bits() > bits - 8:
            break
        extra = 2 * extra + bits
    if n.is_exact() and x.is_exact():
        return value
    # log E_n(x) falls by 1 + Eu in x and by at most Eu in n, where u has the density exp(−xu)·(1 + u)^−n.
    mean = (1 + (-n).max(0)) / x.lower()
    return value * arb(0, x.rad() * (1 + mean) + 2 * n.rad() * mean).exp()


def _method(n: arb, x: float, bits: int) -> tuple[Callable[[arb, arb], arb], int]:
    """Return the quickest method, and the bits that it loses. Between its series, Arb uses quadrature."""
    order = float(n)
    if x > far_out(n):
        return _by_arb, GUARD_BITS
    if order > max(HIGH_ORDER, 4 * x) and _steps_down(n, x, bits + GUARD_BITS) < order / 2:
        return _from_lower_orders, GUARD_BITS
    if n > 0 and x > bits / 6:
        return _continued_fraction, GUARD_BITS
    lost = GUARD_BITS + 3 * int(min(x, bits))
    if bits > MANY_BITS and 0 < order < SERIES_ORDER:
        if (n + 0.5).is_integer():
            return _from_erfc, lost
        if simple := _simple_order(n):
            return lambda _, x: _series(simple, x), lost
    return _by_arb, lost


def far_out(n: arb) -> float:
    """Return the x beyond which the asymptotic series reaches the precision in force."""
    return ctx.prec + 4 * abs(float(n))


def asymptotic(n: arb, least: arb) -> Callable[[arb], arb]:
    """Return exp(x)·E_n(x) for n, x > 0, tight from `least` on. Σ (−1)^k·(n)_k/x^(k+1) errs by < 1 term."""
    terms, small = [arb(1)], arb(2) ** -ctx.prec
    while abs(terms[-1]) > small and n + len(terms) < least:
        terms.append(terms[-1] * (1 - n - len(terms)) / least)
    at = polynomial([*terms[:-1], terms[-1] * UNIT])
    return lambda x: at(least / x) / x if x > 0 else arb.nan()


def _by_arb(n: arb, x: arb) -> arb:
    return x.expint(n)


def _steps_down(n: arb, x: float, bits: int) -> float:
    return (bits + 8) / float((n / max(2 * x, 1e-300)).log() / arb.const_log2()) + 2


def _from_lower_orders(n: arb, x: arb) -> arb:
    scaled = arb(0, 1)  # which holds exp(x)·E(x) for every order from 2 on, and each step shrinks the doubt
    for k in range(int(min(_steps_down(n, float(x), ctx.prec), float(n) / 2)), 0, -1):
        scaled = (1 - x * scaled) / (n - k)
    return scaled * (-x).exp()


def _continued_fraction(n: arb, x: arb) -> arb:
    """Stieltjes's fraction for exp(−x)/E_n(x). Whatever its tail is, each level shrinks the doubt."""
    bits, order, size = ctx.prec, min(float(n), 1e100), min(float(x), 1e100)
    gains = [0.0]  # in bits, over all the levels above each LEVELS-th
    while gains[-1] < bits + 8:
        k = LEVELS * len(gains)
        ratio = 4 * k * (order + k) / (size + order + 2 * k) ** 2
        gains.append(gains[-1] + LEVELS * log2((1 + sqrt(1 - ratio)) ** 2 / ratio))
    depth = LEVELS * (len(gains) - 1)
    tails = [x, x + n + depth]
    with working_precision(bits):
        for index in reversed(range(len(gains) - 1)):
            ctx.prec = min(bits, bits + 32 - int(gains[index]))
            for k in reversed(range(index * LEVELS, (index + 1) * LEVELS)):
                tails = [x + (n + k) / (1 + (k + 1) / tail) for tail in tails]
            tails = [tails[0].union(tails[-1])]
    return (-x).exp() / tails[0]


def _from_erfc(n: arb, x: arb) -> arb:
    root, decay = x.sqrt(), (-x).exp()
    value = arb.const_sqrt_pi() * root.erfc() / root
    for k in range(int(float(n))):
        value = (decay - x * value) / (k + 0.5)
    return value


def _simple_order(n: arb) -> fmpq | None:
    """Return a short fraction in the ball, if there is one."""
    exact = Fraction(float(n))
    near = (fmpq(*x.as_integer_ratio()) for x in (exact.limit_denominator(10**6), exact))
    with working_precision(2 * ctx.prec):
        return next((x for x in near if n.contains(arb(x))), None)


def _series(order: fmpq, x: arb) -> arb:
    """E_n(x) = Γ(1 − n)·x^(n−1) − Σ (−x)^k/(k!·(k + 1 − n)), summed a block of terms at a time."""
    bits, near, p, q = ctx.prec, max(float(x), 1e-300), int(order.p), int(order.q)
    width, sizes = min(64, 4 * isqrt(bits // 128)), [0.0]  # log₂ of x^k/k! at each block's first k
    while (count := width * (len(sizes) - 1)) < 2 * near + p / q or sizes[-1] > -bits:
        sizes.append((count + width) * log2(near) - lgamma(count + width + 1) / log(2))
    *powers, stride = accumulate(repeat(x, width), mul, initial=arb(1))
    column, total = arb_mat(width, 1, powers), 2 * UNIT  # from here on, the terms at least halve
    with working_precision(bits):
        for index in reversed(range(len(sizes) - 1)):
            integers, denominator, step = _block(p, q, index * width, width)
            ctx.prec = min(bits, 64 + max(0, bits + int(sizes[index])))  # small terms need fewer bits
            total = total * stride / step + (integers * column)[0, 0] / denominator
    n, constant = arb(order), _constant(p, q, bits | 1023)  # rounded up, so that many x share it
    if q > 1:
        return constant * x ** (n - 1) - total
    return (-x) ** (n - 1) / n.gamma() * (constant - x.log()) - total  # Γ's pole cancels that of a term


@lru_cache(maxsize=4096)
def _block(p: int, q: int, start: int, width: int) -> tuple[arb_mat, arb, arb]:
    """Coefficients for the order p/q, times (−1)^start·start!, as integers and their denominator; then the
    ratio of that factor in the next block to this one's. All are short, and so cheap to multiply by.
    """
    shares = list(accumulate(range(-start - 1, -start - width - 1, -1), mul, initial=1))
    gaps = range(q * (start + 1) - p, q * (start + width + 1) - p, q)
    denominator = shares[-1] * lcm(*filter(None, gaps))
    integers = [q * denominator // (a * b) if b else 0 for a, b in zip(shares, gaps, strict=False)]
    return arb_mat([integers]), arb(denominator), arb(shares[-1])


@lru_cache(maxsize=256)
def _constant(p: int, q: int, bits: int) -> arb:
    """Return Γ(1 − n) or, for a whole order, ψ(n)."""
    with working_precision(bits):
        return arb.gamma_fmpq(fmpq(q - p, q)) if q > 1 else arb(p).digamma()
