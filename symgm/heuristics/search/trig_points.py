"""Where a claim with sines and cosines is likely to fail: at their extremes and zeros, and where those meet.

Terms whose frequencies are incommensurable come arbitrarily near to any joint phases, but only far out
(Kronecker's theorem). Lattice reduction (Lenstra, Lenstra and Lovász, 1982) gives near-periods, after which
each term is almost as it was, and steps of those lengths tune the phases.
"""

from collections.abc import Iterator

import sympy as sp
from flint import arb, fmpq, fmpz_mat

from symgm.heuristics.search.region import SearchRegion
from symgm.heuristics.search.simple_numbers import rational
from symgm.numeric.enclose import ball_at
from symgm.numeric.exact import Point
from symgm.symbolic.polynomials import coefficients_in

MAX_ANGLES = 4
FREQUENCIES = 1e-20, 1e20  # the least and the greatest that are followed
QUARTER_TURNS = range(-4, 6)  # that are tried around a point
PHASE_BITS = 36  # to which the phases are tuned


def extremes_and_zeros(region: SearchRegion, sides: sp.Basic, start: Point) -> Iterator[Point]:
    """Yield the points near `start` at which a sine or a cosine is exactly 0, 1 or −1."""
    for x in region.symbols:
        for phase, frequency in _linear_angles(sides, x, start):
            nearest = rational((phase + frequency * start[x]) * 2 / sp.pi).floor()
            places = (((int(nearest) + n) * sp.pi / 2 - phase) / frequency for n in QUARTER_TURNS)
            yield from filter(None, (region.moved(start, {x: place}) for place in places))


def near_periods(sides: sp.Basic, x: sp.Symbol, point: Point, whole: bool) -> Iterator[list[fmpq]]:
    """Yield lists of steps in x that change all phases less and less; none if there is a common period."""
    frequencies = [2 * sp.pi] * whole + [frequency for _, frequency in _linear_angles(sides, x, point)]
    ratios = [ratio for a in frequencies if not (ratio := a / frequencies[0]).is_Rational]
    if not ratios:
        return
    period, size = abs(rational(2 * sp.pi / frequencies[0])), len(ratios)
    for bits in range(1, PHASE_BITS):
        weight = 2 ** (bits * (size + 1))
        first = [1, *((weight * rational(ratio)).round() for ratio in ratios)]
        turns = [[weight * (i == j) for j in range(size + 1)] for i in range(1, size + 1)]
        steps = [period * row[0] for row in fmpz_mat([first, *turns]).lll().tolist() if row[0]]
        yield steps if whole else [*steps, period / 2 ** (bits + 2)]


def _linear_angles(sides: sp.Basic, x: sp.Symbol, point: Point) -> list[tuple[sp.Expr, sp.Expr]]:
    """Return the phase and the frequency of each angle that is linear in x, at the other symbols' values."""
    others, (least, most) = {y: value for y, value in point.items() if y != x}, FREQUENCIES
    angles = sorted({call.args[0] for call in sides.atoms(sp.sin, sp.cos, sp.tan) if call.has(x)}, key=str)
    found = (coefficients_in(angle, x) for angle in angles if angle.free_symbols <= point.keys())
    lines = [(b.xreplace(others), a.xreplace(others)) for b, a in (x for x in found if x and len(x) == 2)]
    return [(b, a) for b, a in lines if _ball(b).is_finite() and least < abs(_ball(a)) < most][:MAX_ANGLES]


def _ball(number: sp.Expr) -> arb:
    return ball_at(number, {}, 64).ball
