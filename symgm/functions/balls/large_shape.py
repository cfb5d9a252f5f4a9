"""The tails of a gamma law with a large shape a, near its mean, by Temme's uniform expansion (DLMF 8.12).

Let x = a·(1 + μ) and ζ²/2 = μ − log(1 + μ), where ζ has the sign of μ. Then ζ has a density proportional to
exp(−aζ²/2)·f(ζ) with f = ζ/μ, and the Maclaurin series of f is integrated term by term.

On |μ| = 0.6, |f² − 1| < 0.76. So by Rouché's theorem f is analytic for |ζ| ≤ 1/4, and |f| < 4/3 there. With
0 < f ≤ 1 + |ζ| on the real line, it follows that n terms leave less than 4·|8ζ|ⁿ at every real ζ.
"""

from functools import cache
from math import log2, sqrt

from flint import arb, ctx, fmpq

from symgm.budget import spend

MOST_TERMS = 120


def near_mean(side: int, a: arb, x: arb) -> arb:
    """Return the upper tail if `side` is 1, and the lower one if it is −1; or NaN if that would be slow."""
    excess = (x - a) / a
    distance, inverse = float(excess.abs_upper()), float(1 / a.lower()) + 1e-300
    counts = range(2, MOST_TERMS, 2)
    count = next((n for n in counts if n * log2(8 * (distance + sqrt(n * inverse))) < -ctx.prec), 0)
    if not count:
        return arb.nan()
    spend(count * (2 + ctx.prec // 400))
    start = side * excess * (-excess).hypgeom_2f1(1, 2, 3).sqrt()
    edge = (-a * start * start / 2).exp()
    moment, following = (arb.pi() / (2 * a)).sqrt() * (start * (a / 2).sqrt()).erfc(), edge / a
    total = arb(0)
    for n in range(count):  # `moment` is the integral of ζⁿ·exp(−aζ²/2) from `start` on
        total += side**n * moment * ((n + 1) * _excess_coefficient(n + 1) - int(n == 1))  # f = μ′ − ζ
        edge *= start
        moment, following = following, (edge + (n + 1) * moment) / a
    return (total + arb(0, (4 * 8**count * moment).abs_upper())) * (a * a.log() - a - a.lgamma()).exp()


@cache
def _excess_coefficient(k: int) -> fmpq:
    """Return the coefficient of ζᵏ in μ, from μ·μ′ = ζ·(1 + μ)."""
    if k == 1:
        return fmpq(1)
    products = (j * _excess_coefficient(j) * _excess_coefficient(k + 1 - j) for j in range(2, k))
    return (_excess_coefficient(k - 1) - sum(products)) / (k + 1)
