"""The zeros of a function that cannot be bounded: a scan on a grid, and a search in each change of sign.

The grid is geometric towards the ends, and holds the formula's critical points. Wherever the samples turn
back short of 0, or head for it at an end, they are followed until they clearly stay away or cross it.
"""

from collections.abc import Callable
from itertools import pairwise

import sympy as sp
from flint import arb, ctx

from symgm.budget import counted_cache
from symgm.errors import NotComputed
from symgm.functions.engines import sign_of
from symgm.heuristics.critical_points import distinct, turning_points
from symgm.heuristics.estimators.probes import opaque_at_origin, places_to_sample
from symgm.heuristics.estimators.sampled_suprema import Sampler, scan_depths
from symgm.heuristics.local_maximum import Bracket, Sample, halved
from symgm.numeric.calculus.bracketing import Crossing, narrowed
from symgm.numeric.calculus.breakpoints import Piece, segments
from symgm.numeric.calculus.univariate import Keyed, Univariate
from symgm.numeric.models.exact_constants import point_key, scale_bits
from symgm.numeric.route import Balls
from symgm.precision import working_precision

SIGN_BITS = 32  # the accuracy of the samples on the grid
MOST_DIPS, MOST_HALVINGS = 6, 60  # with more dips, the grid may well be missing others
DEEPEST = 256  # an end is followed at least to u = 2^±DEEPEST
WIDER = 2**16  # on a bracket that is so much wider, a continuous function changes far more

_FAR_GRID = [arb(m << k) / 2 for k in range(6) for m in (3, 4)] + [arb(2**k) for k in (7, 8, 10)]
_NEAR_GRID = [arb(k / 8) for k in range(7, 0, -1)] + [arb(2.0**-k) for k in (4, 5, 7, 10)]


def sampled_zeros(piece: Piece, x: sp.Symbol, point: Balls) -> list[arb]:
    """Return the zeros that show strictly inside the piece; only two, if there are more."""
    sample = Sampler(Univariate(piece.expr, x, point), SIGN_BITS)
    samples = list(_scanned(Keyed(point_key(point), point), piece, x))

    def value(place: arb) -> arb:
        return sample.at_precision(place, ctx.prec)

    def recorded(place: arb) -> arb:
        if (found := value(place)).rel_accuracy_bits() > 8 and not found.is_zero():
            samples.append(Sample(place, found))
        return found

    crossings = _crossings(samples, sample)
    if len(crossings) == 1:
        zero = narrowed(recorded, crossings[0])
        if len(crossings := _crossings(samples, sample)) == 1:  # the new samples may show more
            if not _passes_through(value, zero):
                place = sample.curve.place(zero)
                raise NotComputed(f"the function seems to jump across 0 at {place}, and a jump is no zero")
            return [zero]
    with working_precision(2 * SIGN_BITS):
        return [narrowed(value, crossing) for crossing in crossings[:2]]


def _passes_through(f: Callable[[arb], arb], zero: arb) -> bool:
    """Tell whether the values just beside the ball differ in sign, and are as small as continuity needs."""
    step = (2 * zero.rad()).max(abs(zero) * arb(2) ** (8 - ctx.prec)).mid()
    (a, b), (c, d) = ((f(zero.mid() - h), f(zero.mid() + h)) for h in (step, WIDER * step))
    return not a * b > 0 and abs(d - c) > 8 * abs(b - a).mid()


@counted_cache(maxsize=16)  # so that a higher precision repeats only the last steps
def _scanned(at: Keyed[Balls], piece: Piece, x: sp.Symbol) -> list[Sample]:
    point = at.content
    depths, reach = scan_depths(piece, x, point), arb(4) ** scale_bits(piece.expr, point)
    sample, halves = Sampler(Univariate(piece.expr, x, point), SIGN_BITS), segments(piece, x, point)
    samples = [sample(halves[0].curve.position(arb(1)))]
    for curve, far in halves:
        outward: list[Sample] = []
        for u in _FAR_GRID if far else _NEAR_GRID:
            if not (far and _has_levelled(outward, reach)):
                outward.append(sample(curve.position(u)))
        last = arb.nan() if far else curve(arb(0), opaque_at_origin(curve))
        has_end = last.is_finite() and bool(sign_of(last))
        for depth in depths:
            if has_end and abs(outward[-1].place - curve.start) * 64 < abs(arb(curve.start)):
                break  # on the scale of the end itself, the grid is fine enough
            if far and _has_levelled(outward, reach):
                break
            outward.append(sample(_towards_end(curve, far, depth)))
        if has_end and (outward[-1].value * last < 0 or abs(outward[-1].value - last) * 4 < abs(last)):
            outward.append(Sample(arb(curve.start).mid(), last))
        elif not (far and _has_levelled(outward, reach)):
            _follow_to_end(sample, curve, far, outward, depths[-1])
        samples += outward
    low, high = sorted(_towards_end(curve, far, depths[-1]).mid() for curve, far in halves)
    return samples + [sample(place) for place in places_to_sample(sample.curve, low, high)]


def _has_levelled(outward: list[Sample], reach: arb) -> bool:
    """Tell whether the last samples agree, beyond the formula's own scale. Further ones may be very slow."""
    last = [each.value for each in outward[-3:]]
    is_beyond = len(last) == 3 and abs(outward[-1].place) > reach
    return is_beyond and all(abs(value - last[-1]) * 2**SIGN_BITS < 4 * abs(value) for value in last)


def _towards_end(curve: Univariate, far: bool, depth: int) -> arb:
    with working_precision(ctx.prec + depth):
        return curve.position(arb(2) ** (depth if far else -depth))


def _follow_to_end(sample: Sampler, curve: Univariate, far: bool, outward: list[Sample], depth: int) -> None:
    """Add samples for as long as they head for 0, unless they level off short of it or only tend to it."""
    deepest, earlier_drop = max(DEEPEST, 2 * depth), arb(0)
    while True:
        before, last = (each.value for each in outward[-2:])
        drop = abs(before) - abs(last)
        if not (before * last > 0 and drop > 0) or (2 * drop < earlier_drop and 4 * drop < abs(last)):
            return
        if depth >= deepest:
            if abs(last) * 2**16 < abs(before):
                return
            end = curve.place(arb.pos_inf() if far else arb(0))
            raise NotComputed(f"the function heads for 0 towards {end}, and may still reach it")
        depth, earlier_drop = 2 * depth, drop
        outward.append(sample(_towards_end(curve, far, depth)))


def _crossings(samples: list[Sample], sample: Sampler) -> list[Crossing]:
    """Return the changes of sign, after examining each dip towards 0. New samples are added to `samples`."""
    signed = (each for each in samples if sign_of(each.value))
    turns = (trio for trio in turning_points(distinct(signed)) if trio[0].value * trio[1].value > 0)
    dips = [(a, b, c) for a, b, c in turns if abs(b.value) < abs(a.value)]
    if len(dips) > MOST_DIPS:
        raise NotComputed("the function turns too often for its zero to be estimated")
    for dip in dips:
        _examine(dip, samples, sample)
    ordered = sorted({each.place.man_exp(): each for each in samples}.values(), key=lambda each: each.place)
    found = []
    signs = [(index, sign) for index, each in enumerate(ordered) if (sign := sign_of(each.value))]
    for (i, before), (j, after) in pairwise([(-1, 0), *signs, (len(ordered), 0)]):
        if j - i > (2 if before * after < 0 else 1):
            place = sample.curve.place(ordered[i + 1].place)
            raise NotComputed(f"the function cannot be told from 0 near {place}, and may not cross it there")
        if before * after < 0:
            found.append(Crossing(ordered[i].place, ordered[j].place, after))
    return found


def _examine(dip: Bracket, samples: list[Sample], sample: Sampler) -> None:
    """Close in on the bottom of a dip, until it is level well short of 0 or the sign changes."""
    sign = sign_of(dip[1].value) or 0

    def between(first: Sample, second: Sample) -> Sample:
        samples.append(sample.between(first, second))
        return samples[-1]

    for _ in range(MOST_HALVINGS):
        left, bottom, right = (sign * each.value for each in dip)
        if not bottom > 0 or 8 * (left.max(right) - bottom) < bottom:
            return
        dip = halved(dip, between, -sign)
    raise NotComputed(f"the function may touch 0 near {sample.curve.place(dip[1].place)}")
