"""The risks of the James–Stein and Lindley rules on Arb balls; NaN where a risk is infinite or undefined.

S = ‖X‖² is central χ² with p + 2K degrees of freedom, where K is Poisson with mean λ/2. A moment of S is
then a confluent hypergeometric function, and its part below C a Poisson sum of incomplete gamma functions.
Only the terms that matter are added: those before them are bounded by Chernoff's inequality, and those after
them by a geometric series. So a large λ costs little. Series are summed directly, since Arb's own choice of
method fails, and slowly, where p is large or a ball is wide.

Below, a = p/2, x = C/2 and mean = λ/2.
"""

from collections.abc import Callable
from typing import Any

from flint import acb, arb, ctx

from symgm.functions.balls.hypergeometric import hyper

NAN = arb.nan()
LARGEST = 10**6  # of a Poisson mean over whose likely values a sum has to run
LARGEST_POWER = 1000  # of S


def stein_risk(p: Any, C: Any, inverse_mean: Any) -> Any:
    """Return the risk of (1 − C/S)·X, from E[1/S]."""
    return p - C * (2 * (p - 2) - C) * inverse_mean


def stein_plus_risk(p: Any, C: Any, lam: Any, tail: Callable[[int], Any]) -> Any:
    """Return the risk of its positive part, from tail(j) = E[S^j; S > C]."""
    return lam - tail(1) + 2 * p * tail(0) - C * (2 * (p - 2) - C) * tail(-1)


def james_stein_risk(p: arb, C: arb, lam: arb) -> arb:
    """Return the risk of (1 − C/S)·X in dimension p, at the noncentrality λ."""
    if not _allowed(p, C, lam):
        return NAN
    if C.is_zero():
        return p
    return stein_risk(p, C, _moment(arb(-1), p / 2, lam / 2, 0)) if p > 2 else NAN


def james_stein_plus_risk(p: arb, C: arb, lam: arb) -> arb:
    """Return the same for the positive part of that rule."""
    if C <= 0:
        return james_stein_risk(p, C, lam)
    return stein_plus_risk(p, C, lam, lambda j: chi2_tail_moment(arb(j), p, C, lam))


def chi2_density(p: arb, lam: arb, s: arb) -> arb:
    """Return the density of S at s."""
    if not (p > 0 and s > 0):
        return NAN
    a, x = p / 2, s / 2
    return ((a - 1) * x.log() - x - lam / 2 - a.lgamma()).exp() * hyper([], [a], lam * x / 2) / 2


def chi2_density_on_box(p: arb, lam: arb, s: acb) -> acb:
    """Return a box about 0 that holds the density f at all these complex s, whose real parts are positive.

    As in each central density, |f(s)| ≤ f(|s|)·exp((|s| − Re s)/2). And f(r) is r^(a − 1) times a log-concave
    function, which lies below its tangent at the r that is nearest to the mode.
    """
    # But for the factor exp(−λ/2), the terms of the Poisson sum rise with |λ|.
    growth, lam = (lam.abs_upper() - lam.lower()) / 2, lam.abs_upper()
    low, high, height = s.abs_lower(), s.abs_upper(), s.imag.abs_upper()
    r = (p + lam - 2).max(low).min(high).mid()
    value = chi2_density(p, lam, r)
    slope = (lam * chi2_density(p + 2, lam, r) / (r * value) - 1) / 2
    rise = arb(0)
    for end in (low, high):
        rise = rise.max(slope * (end - r) + (p / 2 - 1) * (end / r - 1 if p > 2 else (end / r).log()))
    rise += growth
    rise += 0 if p > 2 or p <= 2 else p.rad() * (high / low)  # at p = 2, either form may be the larger
    bound = (value * (rise + height.min(height * height / (2 * s.real.lower())) / 2).exp()).abs_upper()
    return acb(arb(0, bound), arb(0, bound)) if bound.is_finite() and s.real > 0 else acb(NAN)


def chi2_tail_moment(j: arb, p: arb, C: arb, lam: arb) -> arb:
    """Return E[S^j; S > C]."""
    if not (_allowed(p, C, lam) and (-LARGEST_POWER < j < 0 or 0 <= j < LARGEST_POWER)):
        return NAN
    if not C > 0 and not C <= 0:  # it falls as C grows
        return chi2_tail_moment(j, p, arb(0), lam).union(chi2_tail_moment(j, p, C.upper(), lam))
    a, x, mean = p / 2, C / 2, lam / 2
    first = 0 if a + j > 0 else _whole_part(-(a + j)) + 2  # for K under this, S^j may have no mean
    if C <= 0:
        return NAN if first else _moment(j, a, mean, 0)
    head = sum(_poisson(k, mean) * x.gamma_upper(a + j + k) * (a + k).rgamma() for k in range(first))
    return _moment(j, a, mean, first) + 2**j * (head - _sum_below(j, a, x, mean, first))


def _allowed(p: arb, C: arb, lam: arb) -> bool:
    """A ball around an interval that starts at λ = 0 reaches just below 0, so that is let through."""
    return p > 0 and p.rad() < 1e-6 and C.is_finite() and lam.is_finite() and not lam < 0


def _moment(j: arb, a: arb, mean: arb, first: int) -> arb:
    """Return E[S^j; K ≥ first]."""
    if not first and (j == 0 or j == 1):
        return 2 * (a + mean) if j == 1 else arb(1)
    if not first and not mean.is_exact():  # it is monotone in λ
        return _moment(j, a, mean.lower().max(arb(0)), 0).union(_moment(j, a, mean.upper(), 0))
    central = 2**j * (a + first).rising(j)
    if not first and mean > 4 * (a + abs(j)) + ctx.prec:  # where Arb has an asymptotic series
        return central * (-mean).hypgeom_1f1(-j, a)
    if not mean < LARGEST:
        return NAN
    terms = -1 if mean < 20 else _whole_part(mean + _spread(mean) + abs(j))
    series = acb(mean).hypgeom([a + first + j, 1], [a + first, first + 1], n=terms)
    return central * _poisson(first, mean) * series.real


def _sum_below(j: arb, a: arb, x: arb, mean: arb, first: int) -> arb:
    """Return Σ P(K = k)·γ(a + k + j, x)/Γ(a + k) over k ≥ first, to the absolute precision in force."""
    small, least = arb(2) ** -ctx.prec, mean.lower().max(arb(0))
    k = max(first, _whole_part(least - (2 * least * ctx.prec).sqrt()))
    total = arb(0)
    if k > first:
        largest = x**j if j >= 0 else (a + first).rising(j)
        total = total.union(largest * (-((least - k) ** 2) / (2 * least)).exp())

    def ratio(k: int) -> arb:
        """Bound each later term over the one before, by γ(s + 1, x) ≤ min(x, s)·γ(s, x)."""
        return mean * x.min(a + k + abs(j)) / ((k + 1) * (a + k))

    if not ((mean < LARGEST or ratio(k) < 0.99) and mean.rad() < 100):
        return NAN
    weight, shape = _poisson(k, mean), a + k
    below, edge = _lower_gamma(shape, j, x)
    while (term := weight * below).is_finite():
        if k % 8 == 0 and (shrinking := ratio(k)) < 1:
            rest = term.abs_upper() / (1 - shrinking)
            if rest < small + total.rad():
                return total + rest.union(arb(0))
        total += term
        k += 1
        weight, below, edge = weight * mean / k, ((shape + j) * below - edge) / shape, edge * x / shape
        shape += 1
    return NAN


def _lower_gamma(shape: arb, j: arb, x: arb) -> tuple[arb, arb]:
    """Return γ(s, x) and x^s·exp(−x) for s = shape + j, each divided by Γ(shape)."""
    s = shape + j
    edge = (s * x.log() - x - shape.lgamma()).exp()
    if x - s > _spread(x):  # Γ(s, x) ≤ x^s·exp(−x)/(x − s)
        return shape.rising(j) - (edge / (x - s)).union(arb(0)), edge
    if not (edge.is_finite() and x.rad() < 100 and (x < 100 * LARGEST or x < 0.99 * s)):
        return NAN, NAN
    total, term, small = arb(0), edge / s, arb(2) ** -ctx.prec
    while not (x < s and (rest := term * s / (s - x)).abs_upper() < total.abs_upper() * small):
        for _ in range(8):
            total, s = total + term, s + 1
            term *= x / s
    return total + rest.union(arb(0)), edge


def _spread(mean: arb) -> arb:
    """Return how far past its mean a Poisson weight is negligible. Only speed and width depend on it."""
    return (2 * mean.upper() * ctx.prec).sqrt() + ctx.prec


def _poisson(k: int, mean: arb) -> arb:
    power = mean**k if mean > 0 or not k else (mean.upper() ** k).union(arb(0))
    return power * (-mean).exp() * arb(k + 1).rgamma()


def _whole_part(x: arb) -> int:
    return int(x.mid().floor().mid().fmpz())
