"""The hypergeometric family on Arb balls: Arb's own routines, and other routes where those fail or crawl."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod

from flint import acb, arb, ctx

from symgm.functions.balls.bessel import SECOND_KIND, of_large_order
from symgm.functions.balls.expint import expint
from symgm.functions.balls.holonomic import continued, hypergeometric
from symgm.functions.balls.tails import LOWER, UPPER, gamma_tail
from symgm.precision import working_precision

SERIES_RADIUS = 0.9  # beyond which p+1Fp is continued along its differential equation
LONG_SERIES, MOST_TERMS = 10**4, 10**6  # the z between which pFp is summed to a stated number of terms
LARGE = 100  # the parameters and arguments from which Arb's γ turns to quadrature
WIDE = 2.0**-20  # the relative radius from which a ball is taken by its ends
LARGE_KUMMER = 8  # those from which its ₁F₁ does so too, or loses all its digits
LARGE_GAUSS, LARGEST_GAUSS = 50, 10**4  # the parameters between which ₂F₁ is summed here
GAUSS_LEFT, GAUSS_RIGHT = (-20, -1), (0.7, 0.96)  # and the ranges of z
CANCELLING = (1 / 8, 1 / 2)  # the arguments, as shares of the precision, at which K and U lose too many bits


def hyper(upper: Sequence[arb], lower: Sequence[arb], z: arb) -> arb:
    """Return pFq(upper; lower; z)."""
    if ends := [-int(float(a)) for a in upper if a.is_integer() and -MOST_TERMS < a <= 0 and a in lower]:
        total = arb(1)  # Arb would go on to the term 0/0
        for k in reversed(range(min(ends))):
            total = 1 + total * z * prod(a + k for a in upper) / prod(b + k for b in lower) / (k + 1)
        return total
    if (len(upper), len(lower)) == (2, 1):
        return z.hypgeom_2f1(upper[0], upper[1], lower[0])
    if (len(upper), len(lower)) == (1, 1):
        return _kummer(upper[0], lower[0], z)
    if not upper and len(lower) == 1 and lower[0] > 0 and z > ctx.prec**2 // 4:
        return _large_0f1(lower[0], z)
    is_polynomial = any(a.is_integer() and a <= 0 for a in upper)
    if len(upper) == len(lower) + 1 > 2 and abs(z) > SERIES_RADIUS and z < 1 and not is_polynomial:
        start = arb(0.5 if z > 0 else -0.5)  # Arb has only the series, which is slow or diverges here
        return continued(hypergeometric(upper, lower), start, hyper_derivatives(upper, lower, start), z)
    if len(upper) == len(lower) > 1 and LONG_SERIES < z < MOST_TERMS:  # Arb would stop before the terms fall
        terms = int(float(z + 2 * (z * ctx.prec).sqrt() + 2 * z.min(sum(map(abs, [*upper, *lower])))))
        return acb(z).hypgeom(list(upper), list(lower), n=terms + ctx.prec).real
    return z.hypgeom(list(upper), list(lower))


def hyper_derivatives(upper: Sequence[arb], lower: Sequence[arb], z: arb, first: int = 0) -> list[arb]:
    """Return the derivatives of pFq from the `first` on, as far as they fix a solution of its equation."""
    return [
        prod(a.rising(j) for a in upper)
        * hyper([a + j for a in upper], [b + j for b in lower], z)
        / prod(b.rising(j) for b in lower)
        for j in range(first, len(lower) + 1)
    ]


def detrended(upper: Sequence[arb], lower: Sequence[arb], z: acb) -> tuple[arb, acb] | None:
    """Return a rate, and a box that holds exp(−rate·z)·F(z), for F = ₁F₁ with 0 < a < b or ₀F₁ with b > 0.

    Let φ(ζ) be F(c + ζ)/F(c) without its exponential trend at the real centre c, and let |ζ| ≤ R. For ₁F₁ it
    is the moment generating function of a variable with mean 0, so that |φ − 1| ≤ φ(R) + φ(−R) − 2. The zeros
    of ₀F₁ are all below −b, and by its product over them, |log φ| ≤ |(log F)″(c)|·R²/(2 − 2R/(b + c)).
    """
    if not (len(lower) == 1 and len(upper) < 2 and lower[0] > 0 and all(0 < a < lower[0] for a in upper)):
        return None
    centre, [b] = z.real.mid(), lower
    radius = (z - centre).abs_upper()
    if not (upper or (centre >= 0 and radius < b + centre)):
        return None
    value, slope = hyper_derivatives(upper, lower, centre)
    if not (trend := slope / value).is_finite():
        return None
    if upper:
        ends = (hyper(upper, lower, centre + step) * (-trend * step).exp() for step in (radius, -radius))
        error = sum(ends) / value - 2
    else:
        bend = trend * trend - hyper([], [b + 2], centre) / (b * (b + 1) * value)
        error = (bend * radius * radius / (2 - 2 * radius / (b + centre))).expm1()
    drift = arb(0, (radius * trend.rad()).upper())
    if z.imag.is_zero():  # log F is convex for ₁F₁, and concave for ₀F₁
        box = acb(arb(1).union(1 + error if upper else 1 / (1 + error)) * drift.exp())
    else:
        box = (1 + error * acb(arb(0, 1), arb(0, 1))) * acb(drift, drift).exp()
    box *= value * (-trend.mid() * centre).exp()
    return (trend.mid(), box) if box.is_finite() else None


def _large_0f1(b: arb, z: arb) -> arb:
    """Return ₀F₁ for b, z > 0, by Bessel's asymptotic series unless that cancels too much."""
    largest = (b * b / 4 + z).sqrt() - b / 2  # the index of the largest term
    if b * b < 16 * z.sqrt() or not largest < MOST_TERMS:
        return z.hypgeom_0f1(b)
    terms = int(float(largest + 2 * (largest * ctx.prec).sqrt())) + ctx.prec
    return acb(z).hypgeom([], [b], n=terms).real


def _kummer(a: arb, b: arb, z: arb) -> arb:
    if not (b > LARGE_KUMMER and 0 < a < b and LARGE_KUMMER < abs(z) < (4 * b + LARGE).min(arb(MOST_TERMS))):
        return z.hypgeom_1f1(a, b)
    if z < 0:  # so that the terms are positive
        return z.exp() * _kummer(b - a, b, -z)
    terms = int(float((z + a - b).max(0) + 2 * (z * ctx.prec).sqrt())) + ctx.prec
    return acb(z).hypgeom([a], [b], n=terms + int(float(b.min(z)))).real  # Arb bounds a tail only past z


def lowergamma(a: arb, x: arb) -> arb:
    """Return γ(a, x)."""
    if a > 0 and x.is_finite() and x.rad() > WIDE * abs(x.mid()) and not x < 0:  # Arb would crawl
        is_real = x >= 0 or a.is_integer()
        inner = [arb(0)] if x.contains(0) else []  # it is monotone on each side of 0
        ends = (lowergamma(a, end) for end in (x.lower(), x.upper(), *inner))
        return reduce(arb.union, ends) if is_real else arb.nan()
    if a > LARGE and x >= 0 and x.is_finite():
        return a.gamma() * gamma_tail(LOWER, a, x)
    return x.gamma_lower(a)


def uppergamma(a: arb, x: arb) -> arb:
    """Return Γ(a, x)."""
    if a > LARGE and x >= 0 and x.is_finite():
        return a.gamma() * gamma_tail(UPPER, a, x)
    return x**a * expint(1 - a, x) if x > 0 and a < 1 else x.gamma_upper(a)


def besselk(n: arb, x: arb) -> arb:
    """Return K_n(x)."""
    if (found := of_large_order(SECOND_KIND, abs(n), x)) is not None:
        return found
    if not (_cancels(x) and abs(n) < x):
        return x.bessel_k(n)
    return _between(arb.bessel_k, (x.upper(), n.abs_lower()), (x.lower(), n.abs_upper()), 2 * x + abs(n))


def hyperu(a: arb, b: arb, z: arb) -> arb:
    """Return U(a, b, z)."""
    if z.contains(0) and not (a.is_integer() and a <= 0):  # Arb gives a finite ball at the pole too
        return (1 - b).gamma() * (a - b + 1).rgamma() if z.is_zero() and b < 1 else arb.nan()
    if not (_cancels(z) and a > 0 and a + abs(b) < z):
        return z.hypgeom_u(a, b)
    corners = (z.upper(), a.upper(), b.lower()), (z.lower(), a.lower(), b.upper())
    decay = z + (2 * a + abs(b)) * z.log()
    return _between(lambda z, a, b: z.hypgeom_u(a, b) * a.gamma(), *corners, decay) * a.rgamma()


def _cancels(x: arb) -> bool:
    return CANCELLING[0] * ctx.prec < x < CANCELLING[1] * ctx.prec


def _between(monotone: Callable[..., arb], least: Sequence[arb], most: Sequence[arb], decay: arb) -> arb:
    """Enclose a monotone function, whose series cancels by about exp(decay), from two corners.

    Unless its arguments are exact and half its bits survive, Arb turns to quadrature, which is far slower.
    """
    with working_precision(ctx.prec + int(2.5 * float(decay))):
        return monotone(*least).union(monotone(*most))


def gauss(a: arb, b: arb, c: arb, a_b: arb, a_c: arb, b_c: arb, ab_c: arb, z: arb) -> arb:
    """Return ₂F₁, given the exact differences of its parameters: Arb needs to know which are integers."""
    small, large = (a, b) if a < b else (b, a)
    if small > 0 and LARGE_GAUSS < large < c < LARGEST_GAUSS:  # near |z| = 1, Arb would use quadrature
        if GAUSS_LEFT[0] < z < GAUSS_LEFT[1]:  # Pfaff's transformation makes the terms positive
            return (1 - z) ** -small * _summed(small, c - large, c, z / (z - 1))
        if GAUSS_RIGHT[0] < z < GAUSS_RIGHT[1]:
            return _summed(large, small, c, z)
    ab, ac, bc, abc = (gap.is_integer() for gap in (a_b, a_c, b_c, ab_c))
    return z.hypgeom_2f1(a, b, c, ab=ab, ac=ac, bc=bc, abc=abc)


def _summed(a: arb, b: arb, c: arb, z: arb) -> arb:
    """Return ₂F₁ by its series, for 0 < z < 1. Arb bounds the tail only far out."""
    terms = (ctx.prec + 2 * (abs(a - c) + abs(b - 1))) / (1 - z.mid())
    return acb(z).hypgeom([a, b], [c], n=int(float(terms))).real
