"""Series, suprema and derivatives of functions that can only be sampled. Nothing here is proven."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from itertools import accumulate, combinations, pairwise
from math import comb, factorial

import sympy as sp
from flint import arb, ctx

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.formula.nodes import JUMPS
from symgm.numeric.calculus.breakpoints import Stretch
from symgm.numeric.calculus.critical_points import Sample
from symgm.numeric.calculus.maxima import INFINITY, Peak
from symgm.numeric.calculus.refine import precise
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Curve
from symgm.numeric.cost import series_cost
from symgm.numeric.models.exact_constants import ball, fingerprint, log2, reach, sharpened
from symgm.numeric.route import Balls
from symgm.precision import RationalBall, mark_estimated, working_precision

MOST_DOUBLINGS = 10
MOST_HILLS = 6
SCAN_BITS = 48


def extrapolate(curve: Curve, tail: Tail, first: int) -> arb:
    """The sum from u = first on, where two of Levin's, Richardson's and Euler's extrapolations agree."""
    mark_estimated()
    bits, unit = ctx.prec, precise(arb(1))
    with working_precision(2 * bits + 32):
        curve = curve.along(curve.expr)
        terms: list[arb] = []
        for doubling in range(MOST_DOUBLINGS):
            count = 4 * (bits // 6) << doubling
            terms += [curve(arb(first + k)) for k in range(len(terms), count)]
            spend(2 * series_cost(count))
            sums = list(accumulate(terms))
            if not sums[-1].is_finite():
                raise NotComputed("a term of the sum is undefined or not real")
            for a, b in combinations(_extrapolations(terms, sums, bits), 2):
                agree = (a - b).is_finite() and abs(a - b).lower() <= unit * abs(a).lower()
                if agree and not a.is_zero() and _falls(curve, tail, first + count, unit * abs(a)):
                    return a.union(b) + arb(0, (unit * a).abs_upper())
    raise NotComputed("the terms have no known expansion, and extrapolations of the sum do not agree")


def _extrapolations(terms: Sequence[arb], sums: Sequence[arb], bits: int) -> list[arb]:
    count = len(terms)
    order = min(count // 4, bits // 3)
    steps = [(count - j, (-1) ** j * comb(order, j)) for j in range(order + 1)]
    levin = [(sums[n - 1], c * arb(n) ** (order - 2) / terms[n - 1]) for n, c in steps]
    richardson = [(sums[2 * n - count - 1], c * arb(2 * n - count) ** order) for n, c in steps]
    euler = [(sums[n - 1], arb(abs(c))) for n, c in steps]
    return [sum(s * w for s, w in mean) / sum(w for _, w in mean) for mean in (euler, levin, richardson)]


def _falls(curve: Curve, tail: Tail, start: int, tolerance: arb) -> bool:
    """Extrapolations also sum divergent series, and know nothing of a second peak further out."""
    sizes = [max(curve(arb(start * k + j)).abs_upper() for j in (0, 1)) for k in (1, 2, 4, 16)]
    falling = all(later <= earlier for earlier, later in pairwise(sizes)) and 2 * sizes[-1] <= sizes[0]
    falling = falling and tail.is_real(arb(start))
    return falling and tail.hidden(arb(start), tail.whole.opaque_at(arb(start)), start * sizes[0]) < tolerance


def differences(node: sp.Derivative, point: Balls) -> arb:
    """What the divided differences on the left, on the right and across the point have in common."""
    mark_estimated()
    (x, order), *others = node.variable_count
    function = sp.Derivative(node.expr, *others) if others else node.expr
    step = (abs(point[x].mid()) if point[x] != 0 else 1) * arb(2) ** -ctx.prec
    with working_precision((int(order) + 2) * ctx.prec):
        point = {s: b if isinstance(b, RationalBall) else b.mid() for s, b in sharpened(point).items()}
        # Unequal steps on the two sides, or their errors might agree.
        offsets = [step.mid() * max(k, 3 * k) for k in range(-order, order + 1)]
        row = [ball(function, {**point, x: point[x] + h if h != 0 else point[x]}) for h in offsets]
        for k in range(1, order + 1):
            row = [(b - a) / (offsets[i + k] - offsets[i]) for i, (a, b) in enumerate(pairwise(row))]
    estimate = reduce(arb.union, row) * factorial(order)
    if not 1000 * estimate.rad() < 1 + abs(estimate.mid()):  # so there may be no derivative
        return arb.nan()
    return estimate + arb(0, 4 * estimate.rad())


def scan(whole: Curve, stretches: Sequence[Stretch]) -> list[Peak]:
    """The peaks of one piece that show on a grid, which is geometric towards the ends."""
    mark_estimated()
    sums = (node for node in whole.expr.atoms(sp.Sum, sp.Product) if whole.x in node.free_symbols)
    if any(jump.has(whole.x) for node in sums for jump in node.atoms(*JUMPS)):
        raise NotComputed("the function has too many jumps for its supremum to be estimated")
    peaks, samples = [], [_sample(whole, stretches[0].curve.position(arb(1)))]
    deep = range(12, 21 + min(max(0, 2 * reach(whole.expr, whole.point) - 12), 1000), 4)
    for curve, far in stretches:
        steps = [10, *deep] if far else [-k for k in (5, 6, 8, 10, *deep)]
        grid = (
            [arb(m << k) / 2 for k in range(8) for m in (3, 4)]
            if far
            else [arb(k) / 16 for k in range(15, 0, -1)]
        )
        outward = [_sample(whole, curve.position(u)) for u in (*grid, *(arb(2) ** step for step in steps))]
        peaks += _follow_to_end(whole, curve, far, outward, deep[-1])
        samples += outward
    low, high = min(x for x, _ in samples), max(x for x, _ in samples)
    samples += [_sample(whole, x) for x in whole.landmarks(low, high)]
    distinct: list[Sample] = []
    for sample in sorted(samples, key=lambda sample: sample.place):
        distinct += [] if distinct and sample.value.overlaps(distinct[-1].value) else [sample]
    rows = zip(distinct, distinct[1:], distinct[2:], strict=False)
    hills = [(a, b, c) for a, b, c in rows if a.value < b.value > c.value]
    if len(hills) > MOST_HILLS:
        raise NotComputed("the function has too many peaks for its supremum to be estimated")
    peaks += [_climb(whole, *hill) for hill in hills]
    if not all(any(not peak.value < sample.value for peak in peaks) for sample in samples):
        raise NotComputed("the function is too flat, or too rough, for its supremum to be estimated")
    return peaks


@dataclass
class _Record:
    """A function's samples so far, by place and bits, and the bits that cancelled in the last."""

    values: dict[tuple, arb] = field(default_factory=dict)
    lost: int = 0


@lru_cache(maxsize=4)  # so that a scan at a higher precision repeats only its last steps
def _record(expr: sp.Expr, x: sp.Symbol, point: Hashable) -> _Record:
    return _Record()


def _sample(curve: Curve, x: arb, bits: int = SCAN_BITS) -> Sample:
    """A value with about so many correct bits."""
    record, place = _record(curve.expr, curve.x, fingerprint(curve.point)), (x.mid().man_exp(), bits)
    if place in record.values:
        return Sample(x.mid(), record.values[place])
    for extra in (min(record.lost, 48) + 12, 64, 256, 1024):
        with working_precision(bits + extra):
            value = curve.along(curve.expr)(x.mid())  # constants may cancel too
        if value.rel_accuracy_bits() >= bits:
            record.values[place], record.lost = value, max(bits + extra - value.rel_accuracy_bits() - 9, 0)
        if place in record.values or (value.is_finite() and extra > 12 + ctx.prec):
            return Sample(x.mid(), value)
    raise NotComputed(f"the function is undefined or not real near {curve.place(x)}")


def _follow_to_end(whole: Curve, curve: Curve, far: bool, outward: list[Sample], depth: int) -> list[Peak]:
    """The limit at an end, if the samples rise towards it. Those taken on the way are added to `outward`."""
    bits, end = ctx.prec, curve.position(INFINITY if far else arb(0))
    if outward[-1].value < outward[-2].value:
        return []
    if not far and (value := curve(arb(0), curve.opaque_at_origin())).is_finite():
        last, earlier = outward[-1].value, outward[-3].value
        if abs(value - last).lower() <= abs(last - earlier).upper():  # the samples lead there
            return [Peak(end, value)]
    deepest = 8 * bits + depth
    while depth < deepest:
        depth *= 2
        with working_precision(bits + depth):
            x = curve.position(arb(2) ** (depth if far else -depth))
        last, sample = outward[-1].value, _sample(whole, x, bits)
        outward.append(sample)
        if (sample.value - last).abs_upper() <= precise(last):
            return [Peak(end, sample.value.union(last))]
        if sample.value < last:
            return []
    raise NotComputed(
        f"the function rises towards {curve.place(INFINITY if far else arb(0))} with no clear limit"
    )


def _climb(curve: Curve, left: Sample, middle: Sample, right: Sample) -> Peak:
    """Bisection to near the peak, Newton's method on differences, and a check that both sides are lower."""
    drop = middle.value - left.value.max(right.value)
    for _ in range(100):
        probes = [_sample(curve, _between(side.place, middle.place)) for side in (left, right)]
        row = [left, probes[0], middle, probes[1], right]
        top = max((1, 2, 3), key=lambda k: row[k].value.mid())
        left, middle, right = row[top - 1 : top + 2]
        if not middle.value - left.value.min(right.value) > drop * 2.0**-12:
            break
    width = right.place - left.place
    x, bits = middle.place, ctx.prec
    flatness = int(
        min(max(log2(middle.value) - log2(drop), 12), 2 * SCAN_BITS)
    )  # the bits that show no slope
    for accuracy in (2**n for n in range(3, (bits - 1).bit_length())):
        needed = min(bits + 12, 3 * accuracy // 2 + 24 + flatness)
        with working_precision(needed + int(max(log2(x) - log2(width), 0))):
            step = width * arb(2) ** (-accuracy // 2)
            a, b, c = (_sample(curve, x + k * step, needed).value for k in (-1, 0, 1))
            if a + c < 2 * b:
                x = (x + step * (c - a) / (2 * (2 * b - a - c))).mid()
    value = _sample(curve, x, bits).value
    for lost in (16, 24, 40):
        step = width * arb(2) ** (lost - bits // 2)
        a, c = (_sample(curve, x + k * step, bits).value for k in (-1, 1))
        rise = (c - a) * (c - a) / (2 * value - a - c)  # 8 times that of the parabola through the three
        if a < value and c < value and rise.is_finite():
            return Peak(x + arb(0, step.upper()), value + arb(0, rise.abs_upper()))
    raise NotComputed(f"the peak near {curve.place(x)} is not smooth enough to be estimated")


def _between(a: arb, b: arb) -> arb:
    return (a * b).sqrt() * a.sgn() if a * b > 0 and not 0.25 < a / b < 4 else (a + b) / 2
