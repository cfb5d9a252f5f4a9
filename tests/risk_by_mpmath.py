"""The risk of a rule by mpmath's quadrature over ‖X‖, with Bessel's form of the density and none of symgm."""

import mpmath

mp = mpmath.MPContext()
mp.dps = 25


def risk(share, p, lam, kinks=(), reach=13):
    """E‖share(S)·X − θ‖². Given ‖X‖ = x, the mean of θ·X is x·‖θ‖ times a ratio of Bessel functions."""
    p, lam = mp.mpf(p), mp.mpf(lam)
    norm, centre = mp.sqrt(lam), mp.sqrt(lam + p)

    def loss(x):
        h = share(x * x)
        if not lam:
            return (h * x) ** 2 * 2 * (x * x / 2) ** (p / 2) / x * mp.exp(-x * x / 2) / mp.gamma(p / 2)
        own, next_ = (mp.besseli(p / 2 + k, norm * x, maxterms=10**6) for k in (-1, 0))
        weight = x * (x / norm) ** (p / 2 - 1) * mp.exp(-(x * x + lam) / 2)
        return weight * (((h * x) ** 2 + lam) * own - 2 * h * x * norm * next_)

    low, high = max(centre - reach, 0), centre + reach
    inner = [mp.sqrt(s) for s in kinks if low < mp.sqrt(s) < high]
    return mp.quad(loss, sorted([*mp.linspace(low, high, 9), *inner]))


def mixture_share(atoms, p):
    """The share that the Bayes rule keeps, if τ has these pairs (value, weight)."""
    terms = [(1 / (1 + mp.mpf(tau)), w * (1 + mp.mpf(tau)) ** (-mp.mpf(p) / 2)) for tau, w in atoms]

    def share(s):
        posterior = [w * mp.exp(-u * s / 2) for u, w in terms]
        return mp.fdot(posterior, [1 - u for u, _ in terms]) / mp.fsum(posterior)

    return share
