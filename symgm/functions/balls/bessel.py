"""The modified Bessel functions I and K of a large order, by Debye's expansion (DLMF 10.41.3 and 10.41.4).

It holds uniformly in x > 0, and the larger the order is, the fewer terms it needs. The bound on its error is
Olver's (Asymptotics and Special Functions, chapter 10, section 7).
"""

from functools import cache, lru_cache

from flint import arb, arb_poly, ctx, fmpq, fmpq_poly

from symgm.budget import spend
from symgm.functions.balls.tails import GUARD_BITS, accuracy, size_bits
from symgm.precision import working_precision

FIRST_KIND, SECOND_KIND = 1, -1
LARGE_ORDER, MOST_TERMS = 200, 250
TERMS_PER_ORDER = 0.05  # Arb is quicker than an expansion with more terms
NARROW_BITS = 30  # the polynomials would blow up the radius of a wider ball


def besseli(n: arb, x: arb) -> arb:
    """Return I_n(x)."""
    found = of_large_order(FIRST_KIND, n, x)
    return x.bessel_i(n) if found is None else found


def of_large_order(kind: int, n: arb, x: arb) -> arb | None:
    """Return I_n(x) or K_n(x), or None if the expansion does not reach the precision in force."""
    if not (n > LARGE_ORDER and x > 0 and n.is_finite() and x.is_finite()):
        return None
    if (count := _terms_needed(int(float(4 * n.lower().log())), ctx.prec + GUARD_BITS)) is None:
        return None
    if accuracy(n, x) < min(NARROW_BITS, ctx.prec):  # both functions are monotone in each argument
        corners = (n.lower(), x.upper()), (n.upper(), x.lower())
        return arb.union(*(_debye(kind, *corner, count) for corner in corners))
    return _debye(kind, n, x, count)


def _debye(kind: int, n: arb, x: arb, count: int) -> arb:
    bits = ctx.prec + GUARD_BITS
    spend(count * (3 + count * bits // 4000))
    with working_precision(bits + size_bits(n * (x / n).log(), n, x)):
        root = (n * n + x * x).sqrt()
        p, total = n / root, arb(0)
        for k in reversed(range(count)):
            total = total * kind / n + arb_poly(_polynomial(k))(p)
        error = arb(0, 2 * (2 * arb(_variation(1)) / n).exp() * _variation(count) / n**count)
        value = (kind * (root - n * (n / x).asinh())).exp() / (2 * root).sqrt() * (total + error)
        return value / arb.const_sqrt_pi() ** kind / (1 + error if kind == FIRST_KIND else 1)


@lru_cache(maxsize=1024)
def _terms_needed(log_order: int, bits: int) -> int | None:
    """Return how many terms give so many bits, at an order of at least exp(log_order/4)."""
    order, small = (arb(log_order) / 4).exp(), arb(2) ** -bits
    counts = range(1, int(min(MOST_TERMS, TERMS_PER_ORDER * float(order))))
    return next((k for k in counts if _variation(k) / order**k < small), None)


@cache
def _polynomial(k: int) -> fmpq_poly:
    """Return U_k(p) (DLMF 10.41.9)."""
    if k == 0:
        return fmpq_poly([1])
    last, p = _polynomial(k - 1), fmpq_poly([0, 1])
    return p**2 * (1 - p**2) * last.derivative() / 2 + ((1 - 5 * p**2) * last).integral() / 8


@cache
def _variation(k: int) -> fmpq:
    """Return a bound on the total variation of U_k on [0, 1], where each power of p varies by 1."""
    return fmpq(sum(map(abs, _polynomial(k).numer().coeffs())), _polynomial(k).denom())
