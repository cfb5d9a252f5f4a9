"""Integrals, sums, zeros, maxima and risks in mpmath. Nothing here is proven, and nothing uses Arb.

Each function takes an mpmath context first, and works at its precision. Scans grow finer with it. Limits may
be infinite, and those of an integral, a sum or a product may be in either order.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import combinations, pairwise

from mpmath import MPContext, mpf

from symgm.budget import counted_cache, spend

Function = Callable[[mpf], mpf]

FAILURES = (ArithmeticError, TypeError, ValueError)  # how mpmath says that there is no real value
OCTAVES = range(-8, 13)  # the distances from an end at which a function is scanned
PER_VALUE = 20  # the work of one value of a short formula, at a low precision
PEAKS = 3  # the highest of a scan, which are refined


def _counted(mp: MPContext, f: Function) -> Function:
    """Return f, made to spend about what a short formula costs in mpmath."""

    def counted(x: mpf) -> mpf:
        spend(PER_VALUE + mp.prec // 8)
        return f(x)

    return counted


def integral(mp: MPContext, f: Function, low: mpf, high: mpf, switches: list[Function]) -> mpf:
    """Integrate f between the places at which a scan finds that one of the `switches` changes sign."""
    if high <= low:
        return -integral(mp, f, high, low, switches) if high < low else mp.zero
    cuts = {low, high} if mp.isfinite(high - low) else {low, high, _mode(mp, f, low, high)}
    for switch in switches:
        places = (low, *_grid(mp, low, high), high)
        scan = [(x, y) for x in places if (y := _real_value(mp, switch, x)) is not None]
        changes = [(a, b) for (a, before), (b, after) in pairwise(scan) if before * after < 0]
        cuts |= {x for x, y in scan if not y} | {_root(mp, switch, *cell, mp.eps) for cell in changes}
    return mp.quad(_counted(mp, f), sorted(cuts))


def total(mp: MPContext, f: Function, low: mpf, high: mpf) -> mpf:
    """Return the sum of f. A series is extrapolated only from well beyond its largest term."""
    if high < low - 1:
        return -total(mp, f, high + 1, low - 1)
    if mp.isfinite(high - low):
        return mp.fsum(map(_counted(mp, f), (low + k for k in range(int(high - low) + 1))))
    if not mp.isfinite(low):
        middle = min(high, mp.zero)
        return total(mp, lambda k: f(-k), -middle, -low) + total(mp, f, middle + 1, high)
    last = low + 2 * mp.nint(_mode(mp, f, low, high) - low)
    return total(mp, f, low, last) + mp.nsum(
        _counted(mp, f), [last + 1, high], method="richardson+shanks+levin"
    )


def product(mp: MPContext, f: Function, low: mpf, high: mpf) -> mpf:
    """Return the product of f over the whole numbers from `low` to `high`."""
    if high < low - 1:
        return 1 / product(mp, f, high + 1, low - 1)
    if mp.isfinite(high - low):
        return mp.fprod(map(_counted(mp, f), (low + k for k in range(int(high - low) + 1))))
    return mp.nprod(_counted(mp, f), [low, high])


def _mode(mp: MPContext, f: Function, low: mpf, high: mpf) -> mpf:
    """Return where |f| is largest, since mpmath overlooks a distant peak; or else any finite place."""
    with suppress(*FAILURES):
        if mp.isfinite(place := maximum(mp, lambda x: mp.log(abs(f(x))), low, high)[1]):
            return place
    return min(max(low, mp.zero), high)


def _root(mp: MPContext, f: Function, low: mpf, high: mpf, tolerance: mpf) -> mpf:
    return mp.findroot(f, (low, high), solver="anderson", tol=tolerance, maxsteps=mp.prec, verify=False)


def zero(mp: MPContext, f: Function, low: mpf, high: mpf) -> mpf:
    """Return the one zero that a scan shows; NaN if it shows none or several."""
    remote = [mp.ldexp(1, way << k) for k in range(4, min(mp.prec // 16, 11)) for way in (1, -1)]
    places = {low, high, *_grid(mp, low, high)}
    for more in ([mp.zero], remote):  # which may be slow, and so are tried last
        places |= {side * x for x in more for side in (1, -1) if low < side * x < high}
        scan = [(x, y) for x in sorted(places) if (y := _real_value(mp, f, x)) is not None]
        changes = [(a, b) for (a, y), (b, z) in pairwise(pair for pair in scan if pair[1]) if y * z < 0]
        found = [x for a, b in changes if (x := _crossing(mp, _counted(mp, f), a, b)) is not None]
        if found := found or [x for x, y in scan if not y]:
            break
    return found[0] if len(found) == 1 else mp.nan


def _crossing(mp: MPContext, f: Function, a: mpf, b: mpf) -> mpf:
    """Return where f changes sign between the two; None if that is a jump or a pole."""
    before, size = f(a), min(abs(f(a)), abs(f(b)))
    while (b - a) * 16 > min(abs(a), abs(b)):
        middle = mp.zero if a * b < 0 else mp.sign(a) * mp.sqrt(a * b) if a * b else (a + b) / 256
        if not (value := _real_value(mp, f, middle)):
            return None if value is None else middle
        a, b = (middle, b) if value * before > 0 else (a, middle)
    scale = abs(f(b) - f(a))
    place = a + (b - a) * _root(mp, lambda t: f(a + t * (b - a)) / scale, mp.zero, mp.one, mp.eps)
    return place if abs(f(place)) <= size * mp.sqrt(mp.eps) else None


def maximum(mp: MPContext, f: Function, low: mpf, high: mpf) -> tuple[mpf, mpf]:
    """Return the largest value of f and its place, from a scan whose highest peaks are refined.

    The place is right to about two thirds of the working precision.
    """
    if low == high:
        return f(low), low
    with mp.workprec(mp.prec // 2):
        scan = [(value, x) for x in _grid(mp, low, high) if (value := _real_value(mp, f, x)) is not None]
    near = mp.cbrt(mp.eps)  # an end at which f has no value is approached this closely
    places = [_inside(mp, low, near), *(x for _, x in scan), _inside(mp, high, -near)]
    peaks = [i for i, (value, _) in enumerate(scan) if value >= max(scan[max(i - 1, 0) : i + 2])[0]]
    found = []
    for i in sorted(peaks, key=scan.__getitem__)[-PEAKS:]:
        before, place, after = places[i : i + 3]
        if (level := _stationary_point(mp, f, before, after)) is not None:
            found.append((f(level), level))
            continue
        found.append((f(place), place))
        for end, beside in [(low, before)] * (i == 0) + [(high, after)] * (i == len(scan) - 1):
            value = _real_value(mp, f, end)
            found.append((f(beside) if value is None else value, end))
    return max(found)


def _grid(mp: MPContext, low: mpf, high: mpf) -> list[mpf]:
    start, way = (low, 1) if mp.isfinite(low) else (high, -1) if mp.isfinite(high) else (mp.zero, 1)
    steps = {side * mp.ldexp(1, k) for k in OCTAVES for side in (1, -1)}
    if mp.isfinite(width := high - low):
        cells = mp.prec // 5
        step = mp.ldexp(1, mp.mag(width / cells) - 1)
        steps |= {k * step for k in range(2 * cells)}
    points = (mp.fadd(start, way * step, exact=True) for step in steps | {0})
    return sorted(x for x in points if low < x < high)


def _inside(mp: MPContext, end: mpf, step: mpf) -> mpf:
    return end + step * max(abs(end), 1) if mp.isfinite(end) else -1 / step


def _real_value(mp: MPContext, f: Function, x: mpf) -> mpf:
    try:
        return value if mp.isfinite(x) and mp.isfinite(value := mp.mpf(_counted(mp, f)(x))) else None
    except FAILURES:
        return None


def _stationary_point(mp: MPContext, f: Function, low: mpf, high: mpf) -> mpf:
    """Return where the central difference of f falls through 0, if it does so between the two."""
    unit = mp.cbrt(mp.eps)

    @lru_cache
    def rise(x: mpf) -> mpf:
        step = unit * min(max(abs(x), 1), high - low) / 2
        above, below = f(x + step), f(x - step)
        return (above - below) / (abs(above) + abs(below) or 1) / unit

    return _root(mp, rise, low, high, 16 * unit**2) if rise(high) < 0 < rise(low) else None


def normal_mixture_risk(mp: MPContext, p: mpf, weights: tuple[mpf, ...], taus: tuple[mpf, ...]) -> mpf:
    """Return the Bayes risk p·E[B] + E[S·Var(B | S)], where B = τ/(1+τ) takes finitely many values."""
    return _mixture_risk(mp, mp.prec, p, weights, taus)


@counted_cache(maxsize=256)  # the suprema of a table's rows scan the same points
def _mixture_risk(mp: MPContext, bits: int, p: mpf, weights: tuple[mpf, ...], taus: tuple[mpf, ...]) -> mpf:
    """Apply the trapezoid rule in u, where S ∝ exp(u − exp(−u)). Halving the step squares its error."""
    shares, half = [tau / (1 + tau) for tau in taus], p / 2
    parts = [(w / (2 + 2 * tau) ** half, -1 / (2 + 2 * tau)) for w, tau in zip(weights, taus, strict=True)]
    gaps = [(a - b) ** 2 for a, b in combinations(shares, 2)]
    scale, power = p * (1 + min(taus)), half + 1
    # With no second value of τ that is likely, the variance is negligible.
    farthest = (1 + sorted(taus)[-2]) * 2 * (p + bits)
    first, last = -mp.log(bits), mp.log(farthest / scale)

    def total(cells: int, shift: float) -> mpf:
        terms = []
        for s, weight in _mixture_nodes(mp, bits, scale, power, first, last, cells, shift):
            densities = [factor * mp.exp(rate * s) for factor, rate in parts]
            spread = mp.fdot(gaps, [a * b for a, b in combinations(densities, 2)])
            terms.append(weight * spread / mp.fsum(densities))
        return mp.fsum(terms)

    oracle, norm = p * mp.fdot(weights, shares), mp.rgamma(half)
    cells = 8 * int(mp.sqrt(bits / 4) + mp.sqrt(p))
    step = (last - first) / cells
    area = norm * step * total(cells, 0)
    while True:
        spend(cells * len(taus) * (PER_VALUE + mp.prec // 8) // 2)
        change = (norm * step * total(cells, 0.5) - area) / 2
        area, step, cells = area + change, step / 2, 2 * cells
        if change**2 <= mp.eps * area * (oracle + area):
            return oracle + area


@lru_cache(maxsize=16)  # while only the largest τ moves, the nodes stay
def _mixture_nodes(
    mp: MPContext, bits: int, scale: mpf, power: mpf, first: mpf, last: mpf, cells: int, shift: float
) -> list[tuple[mpf, mpf]]:
    """Return S, and its power times d(log S)/du, at this `shift` within each cell."""
    us = (first + (k + shift) * (last - first) / cells for k in range(cells))
    pairs = ((scale * mp.exp(u - (bend := mp.exp(-u))), bend) for u in us)
    return [(s, s**power * (1 + bend)) for s, bend in pairs]
