"""The generalized exponential integral E_n(x), on which most closed forms of the oracle risk rest.

Every method for it cancels, and would blow up the radii of its arguments. So the methods are given the
midpoints and more bits, and the radii are allowed for afterwards, by a bound on the derivatives.
"""

from collections.abc import Callable
from functools import lru_cache

from flint import arb, ctx, fmpq

from symgm.numeric.equations import UNIT, polynomial
from symgm.numeric.precision import working_precision

MANY_BITS = 600  # from which the methods here are quicker than Arb's
SERIES_REACH = 64


def expint(n: arb, x: arb) -> arb:
    bits, size, order = ctx.prec, float(x), float(n)
    if not ((size > 6 or bits > MANY_BITS or order > 50) and x > 0 and n.is_finite() and x.is_finite()):
        return x.expint(n)
    extra, reach = 16, 1 << int(size).bit_length() if size < bits else 0
    if bits > MANY_BITS:
        extra += 3 * reach  # the same for many x, so that they share a series
    elif reach and order < max(50, 4 * size):
        extra += int(3 * size)
    for _ in range(5):
        with working_precision(bits + extra):
            value = _at_exact(n.mid(), x.mid(), reach)
        if value.rel_accuracy_bits() > bits - 8:
            break
        extra = 2 * extra + bits
    if n.is_exact() and x.is_exact():
        return value
    # log E_n(x) falls by 1 + Eu in x and by at most Eu in n, where u has the density exp(−xu)·(1 + u)^−n.
    mean = (1 + (-n).max(0)) / x.lower()
    return value * arb(0, x.rad() * (1 + mean) + n.rad() * mean).exp()


def _at_exact(n: arb, x: arb, reach: int) -> arb:
    if (
        n > 50
        and n > 4 * x
        and (steps := (ctx.prec + 8) / float((n / (2 * x)).log() / arb.const_log2()) + 2) < n / 2
    ):
        scaled = (1 / x).union(0)  # which holds exp(x)·E(x) for every order, and each step shrinks the doubt
        for k in range(int(steps), 0, -1):
            scaled = (1 - x * scaled) / (n - k)
        return scaled * (-x).exp()
    if n > 1000 and x > ctx.prec / 8:
        return (-x).exp() / _continued_fraction(n, x)
    if ctx.prec < MANY_BITS or not (reach and 0 < n < 60) or n.is_integer():
        return x.expint(n)
    if (n + 0.5).is_integer():
        return _from_erfc(n, x)
    return _series(n.fmpq(), reach, ctx.prec)(x) if reach <= SERIES_REACH else x.expint(n)


def _continued_fraction(n: arb, x: arb) -> arb:
    """Stieltjes's fraction for exp(−x)/E_n(x) lies between what its two extreme tails give."""
    depth = 8
    while True:
        ends = [x, x + n + depth]
        for k in reversed(range(depth)):
            ends = [x + (n + k) / (1 + (k + 1) / tail) for tail in ends]
        if ends[0].overlaps(ends[1]) or depth > 8 * ctx.prec:
            return ends[0].union(ends[1])
        depth *= 3


def _from_erfc(n: arb, x: arb) -> arb:
    root, decay = x.sqrt(), (-x).exp()
    value = arb.const_sqrt_pi() * root.erfc() / root
    for k in range(int(float(n))):
        value = (decay - x * value) / (k + 0.5)
    return value


@lru_cache(maxsize=64)
def _series(order: fmpq, reach: int, bits: int) -> Callable[[arb], arb]:
    """E_n(x) = Γ(1 − n)·x^(n−1) − Σ (−x)^k/(k!·(k + 1 − n)) for 0 < x ≤ reach, with its coefficients kept."""
    n, size, small = arb(order), arb(1), arb(2) ** -bits
    terms: list[arb] = []
    while (k := len(terms)) < 2 * reach + n or not abs(size) < small:
        terms.append(size / (k + 1 - n))
        size = size * -reach / (k + 1)
    terms[0] += 2 * size * UNIT  # the rest falls by half a term
    factor, rest = (1 - n).gamma(), polynomial(terms)
    return lambda x: factor * x ** (n - 1) - rest(x / reach)
