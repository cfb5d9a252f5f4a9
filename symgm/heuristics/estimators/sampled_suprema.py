"""The peaks of a function that cannot be bounded: a scan on a grid, and a local search from each high sample.

The grid is geometric towards the ends. The values on both sides of a peak must confirm it.
"""

import sympy as sp
from flint import arb, ctx

from symgm.budget import counted_cache
from symgm.errors import NotComputed
from symgm.formula.nodes import JUMPS
from symgm.heuristics.critical_points import distinct, turning_points
from symgm.heuristics.estimators.probes import opaque_at_origin, places_to_sample
from symgm.heuristics.local_maximum import Bracket, Sample, halved, vertex_offset
from symgm.numeric.calculus.breakpoints import Piece, segments
from symgm.numeric.calculus.maxima import INFINITY, Peak
from symgm.numeric.calculus.refine import tolerance_for
from symgm.numeric.calculus.univariate import Keyed, Univariate
from symgm.numeric.models.exact_constants import log2, point_key, scale_bits
from symgm.numeric.route import Balls
from symgm.precision import precisions, working_precision

SCAN_BITS = 48  # the accuracy of the samples on the grid
MOST_PEAKS = 6  # with more, the grid may well be missing others
MOST_HALVINGS, NEAR_PEAK = 100, 2.0**-12  # a bracket is halved until its drop has shrunk by this factor

_FAR_GRID = [arb(m << k) / 2 for k in range(8) for m in (3, 4)] + [arb(2**10)]
_NEAR_GRID = [arb(k / 16) for k in range(15, 0, -1)] + [arb(2.0**-k) for k in (5, 6, 8, 10)]


def sampled_peaks(piece: Piece, x: sp.Symbol, point: Balls) -> list[Peak]:
    """Return the peaks that show on the grid, and the limits at ends towards which the function rises."""
    return _scanned(Keyed(point_key(point), point), piece, x, ctx.prec)


def scan_depths(piece: Piece, x: sp.Symbol, point: Balls) -> range:
    """Return the k for which a scan goes on to u = 2^±k. Raise NotComputed if no scan would do."""
    sums = (node for node in piece.expr.atoms(sp.Sum, sp.Product) if x in node.free_symbols)
    if any(jump.has(x) for node in sums for jump in node.atoms(*JUMPS)):
        raise NotComputed("the function has too many jumps to be judged from samples")
    return range(12, 21 + min(max(0, 2 * scale_bits(piece.expr, point) - 12), 1000), 4)


@counted_cache(maxsize=16)  # so that sup and argmax share a scan
def _scanned(at: Keyed[Balls], piece: Piece, x: sp.Symbol, bits: int) -> list[Peak]:
    point = at.content
    depths = scan_depths(piece, x, point)
    sample, halves = Sampler(Univariate(piece.expr, x, point)), segments(piece, x, point)
    peaks, samples = [], [sample(halves[0].curve.position(arb(1)))]
    for curve, far in halves:
        grid = (_FAR_GRID if far else _NEAR_GRID) + [arb(2) ** (k if far else -k) for k in depths]
        outward = [sample(curve.position(u)) for u in grid]
        peaks += _follow_to_end(sample, curve, far, outward, depths[-1])
        samples += outward
    samples += map(sample, places_to_sample(sample.curve, min(samples).place, max(samples).place))
    brackets = [(a, b, c) for a, b, c in turning_points(distinct(samples)) if b.value > a.value]
    if len(brackets) > MOST_PEAKS:
        raise NotComputed("the function has too many peaks or dips for its extremum to be estimated")
    peaks += [_peak_in(sample, bracket) for bracket in sorted(brackets)]
    if not all(any(not peak.value < each.value for peak in peaks) for each in samples):
        raise NotComputed("the function is too flat, or too rough, for its extremum to be estimated")
    return peaks


class Sampler:
    """Samples a function to a given relative accuracy, starting from the precision that the last one took."""

    def __init__(self, curve: Univariate, bits: int = SCAN_BITS) -> None:
        self.curve, self.key, self.lost = curve, (curve.expr, curve.x, point_key(curve.point)), 0
        self.bits = bits

    def at_precision(self, x: arb, bits: int) -> arb:
        """Return the value that one evaluation gives."""
        return _value(Keyed((self.key, x.mid().man_exp()), (self.curve, x.mid())), bits)

    def __call__(self, x: arb, bits: int = 0) -> Sample:
        bits = bits or self.bits
        for extra in (min(self.lost, 48) + 12, *precisions(64, 1024, 4)):
            value = self.at_precision(x, bits + extra)
            if is_accurate := value.rel_accuracy_bits() >= bits:
                self.lost = max(bits + extra - value.rel_accuracy_bits() - 9, 0)
            if is_accurate or (value.is_finite() and extra > 12 + ctx.prec):
                return Sample(x.mid(), value)
        raise NotComputed(f"the function is undefined or not real near {self.curve.place(x)}")

    def between(self, first: Sample, second: Sample) -> Sample:
        a, b = first.place, second.place
        return self((a * b).sqrt() * a.sgn() if a * b > 0 and not 0.25 < a / b < 4 else (a + b) / 2)


@counted_cache(maxsize=2048)  # so that a scan at a higher precision repeats only its last steps
def _value(request: Keyed[tuple[Univariate, arb]], bits: int) -> arb:
    curve, x = request.content
    with working_precision(bits):
        return curve.along(curve.expr)(x)  # constants may cancel too


def _follow_to_end(
    sample: Sampler, curve: Univariate, far: bool, outward: list[Sample], depth: int
) -> list[Peak]:
    """Return the limit at an end, if the samples rise towards it. New samples are added to `outward`."""
    bits, end = ctx.prec, INFINITY if far else arb(0)
    if outward[-1].value < outward[-2].value:
        return []
    if not far and (value := curve(end, opaque_at_origin(curve))).is_finite():
        last, earlier = outward[-1].value, outward[-3].value
        if abs(value - last).lower() <= abs(last - earlier).upper():  # the samples lead there
            return [Peak(curve.position(end), value)]
    deepest = 8 * bits + depth
    while depth < deepest:
        depth *= 2
        with working_precision(bits + depth):
            x = curve.position(arb(2) ** (depth if far else -depth))
        outward.append(sample(x, bits))
        last, value = outward[-2].value, outward[-1].value
        if (value - last).abs_upper() <= tolerance_for(last):
            return [Peak(curve.position(end), value.union(last))]
        if value < last:
            return []
    raise NotComputed(f"the extremum seems to lie towards {curve.place(end)}, with no clear limit")


def _peak_in(sample: Sampler, bracket: Bracket) -> Peak:
    """Halve the bracket, take Newton's steps at rising precision, and check that both sides are lower."""
    left, middle, right = bracket
    drop = middle.value - left.value.max(right.value)
    for _ in range(MOST_HALVINGS):
        left, middle, right = halved((left, middle, right), sample.between)
        if not middle.value - left.value.min(right.value) > drop * NEAR_PEAK:
            break
    x, width, bits = middle.place, right.place - left.place, ctx.prec
    level_bits = int(min(max(log2(middle.value) - log2(drop), 12), 2 * SCAN_BITS))  # which show no slope
    for accuracy in precisions(8, 2 ** ((bits - 1).bit_length() - 1)):
        needed = min(bits + 12, 3 * accuracy // 2 + 24 + level_bits)
        with working_precision(needed + int(max(log2(x) - log2(width), 0))):
            step = width * arb(2) ** (-accuracy // 2)
            a, b, c = (sample(x + k * step, needed).value for k in (-1, 0, 1))
            if a + c < 2 * b and (offset := vertex_offset(a, b, c)).is_finite():
                x = (x + step * offset).mid()
    value = sample(x, bits).value
    for lost in (16, 24, 40):
        step = width * arb(2) ** (lost - bits // 2)
        a, c = (sample(x + k * step, bits).value for k in (-1, 1))
        rise = (c - a) * (c - a) / (2 * value - a - c)  # 8 times that of the parabola through the three
        if a < value and c < value and rise.is_finite():
            return Peak(x + arb(0, step.upper()), value + arb(0, rise.abs_upper()))
    raise NotComputed(f"the extremum near {sample.curve.place(x)} is not smooth enough to be estimated")
