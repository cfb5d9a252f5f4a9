"""The tails and quantiles of the standard laws in plain mpmath, for the second opinion. Nothing is proven.

Each function takes an mpmath context, and then the arguments of its twin in tails.py.
"""

from collections.abc import Callable
from itertools import count
from typing import Any

from symgm.budget import spend

TERM_WORK = 200  # of one incomplete gamma or beta function, for each 100 bits
FURTHEST = 2**20  # the logarithm of a quantile that is sought

Tail = Callable[..., Any]


def gamma_tail(mp: Any, side: int, a: Any, x: Any) -> Any:
    """Return a tail of the gamma law."""
    spend(TERM_WORK * (1 + mp.prec // 100))
    return mp.gammainc(a, *((0, x) if side < 0 else (x, mp.inf)), regularized=True)


def beta_prime_tail(mp: Any, side: int, a: Any, b: Any, x: Any) -> Any:
    """Return a tail of the beta prime law."""
    spend(TERM_WORK * (1 + mp.prec // 100))
    first, second, share = (a, b, x / (1 + x)) if side < 0 else (b, a, 1 / (1 + x))
    return mp.betainc(first, second, 0, share, regularized=True)


def poisson_mixture(tail: Tail, mp: Any, side: int, a: Any, *args: Any, offset: float = 0) -> Any:
    """Return the mean of a central tail whose first shape is a + K, where K is Poisson."""
    *others, mean, x = args
    total = mp.zero
    for k in count(mp.mpf(offset)):
        term = mp.exp(-mean) * mean**k * mp.rgamma(k + 1) * tail(mp, side, a + k, *others, x)
        total += term
        if k > mean and term <= mp.eps * total:
            break
    return total


def noncentral_student_tail(mp: Any, side: int, df: Any, shift: Any, x: Any) -> Any:
    """Return a tail of the noncentral t law."""
    if x < 0:
        return noncentral_student_tail(mp, -side, df, -shift, -x)
    args = beta_prime_tail, mp, side, 0.5, df / 2, mp.mpf(shift) ** 2 / 2, x * x / df
    beyond_0 = (poisson_mixture(*args) + mp.sign(shift) * poisson_mixture(*args, offset=0.5)) / 2
    return beyond_0 if side > 0 else beyond_0 + mp.ncdf(-shift)


def quantile(tail: Tail, is_signed: bool, mp: Any, side: int, *args: Any) -> Any:
    """Return the x at which the tail is the last argument. x is sinh y if `is_signed`, and else exp y."""
    *parameters, q = args
    side, q = (-side, 1 - q) if q > 0.5 else (side, q)
    place = mp.sinh if is_signed else mp.exp

    def gap(y: Any) -> Any:  # which rises
        return side * mp.log(q / tail(mp, side, *parameters, place(y)))

    near, far = mp.zero, -mp.sign(first := gap(mp.zero)) / 2
    while first * gap(far) > 0 and abs(far) < FURTHEST:
        near, far = far, 1.5 * far
    return place(first and mp.findroot(gap, (near, far), solver="anderson", maxsteps=mp.prec, verify=False))
