"""Where a claim with sines and cosines is likely to fail: at their crests and zeros, and where they line up.

Waves whose frequencies have no common measure come arbitrarily near to any phases, but only far out. A
reduced lattice basis gives steps after which each wave is almost as it was, and these fine-tune the phases.
"""

from collections.abc import Iterator

import sympy as sp
from flint import arb, fmpq, fmpz_mat

from symgm.heuristics.search.region import Region, rational
from symgm.numeric.enclose import ball_at
from symgm.numeric.exact import Point
from symgm.symbolic.polynomials import coefficients

MAX_WAVES = 4
QUARTERS = range(-4, 6)  # of a turn, on either side of a point
FINEST = 36  # binary places of a phase


def _lines(sides: sp.Basic, x: sp.Symbol, point: Point) -> list[tuple[sp.Expr, sp.Expr]]:
    """The phase and the frequency of each wave that is linear in x, at the other symbols' values."""
    others = {y: value for y, value in point.items() if y != x}
    angles = {wave.args[0] for wave in sides.atoms(sp.sin, sp.cos, sp.tan) if wave.has(x)}
    found = (
        coefficients(angle, x) for angle in sorted(angles, key=str) if angle.free_symbols <= point.keys()
    )
    lines = [(b.xreplace(others), a.xreplace(others)) for b, a in (x for x in found if x and len(x) == 2)]
    return [(b, a) for b, a in lines if _ball(b).is_finite() and 1e-20 < abs(_ball(a)) < 1e20][:MAX_WAVES]


def _ball(number: sp.Expr) -> arb:
    return ball_at(number, {}, 64).ball


def crests(region: Region, sides: sp.Basic, start: Point) -> Iterator[Point]:
    """The points near `start` at which a wave is exactly 0, 1 or −1."""
    for x in region.symbols:
        for phase, frequency in _lines(sides, x, start):
            nearest = rational((phase + frequency * start[x]) * 2 / sp.pi).floor()
            places = (((int(nearest) + n) * sp.pi / 2 - phase) / frequency for n in QUARTERS)
            yield from filter(None, (region.moved(start, {x: place}) for place in places))


def strides(sides: sp.Basic, x: sp.Symbol, point: Point, whole: bool) -> Iterator[list[fmpq]]:
    """Steps in x that change the waves' phases less and less, in rounds; none if they share a period."""
    frequencies = [2 * sp.pi] * whole + [frequency for _, frequency in _lines(sides, x, point)]
    ratios = [ratio for a in frequencies if not (ratio := a / frequencies[0]).is_Rational]
    if not ratios:
        return
    period, size = abs(rational(2 * sp.pi / frequencies[0])), len(ratios)
    for places in range(1, FINEST):
        weight = 2 ** (places * (size + 1))
        first = [1, *((weight * rational(ratio)).round() for ratio in ratios)]
        turns = [[weight * (i == j) for j in range(size + 1)] for i in range(1, size + 1)]
        steps = [period * row[0] for row in fmpz_mat([first, *turns]).lll().tolist() if row[0]]
        yield steps if whole else [*steps, period / 2 ** (places + 2)]
