"""A function's supremum and where it lies, by branch and bound; and the proof that a function is positive.

The region that may reach highest is examined first. It is dropped if it stays below a value already seen, or
if the function is monotone or convex there. If it is concave, the interval Newton method finds its one peak.
Otherwise it is split. An end of the range is a region like any other, bounded by its germ.
See Hansen and Walster, Global Optimization Using Interval Analysis.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from flint import arb, ctx, fmpq

from symgm.errors import NotComputed
from symgm.functions.balls.taylor import listed, series_length
from symgm.functions.engines import Inconclusive, sign_of
from symgm.numeric.calculus.branch_and_bound import branch_and_bound
from symgm.numeric.calculus.breakpoints import Segment
from symgm.numeric.calculus.refine import PrecisionTooLow, tolerance_for
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.models.exact_constants import log2
from symgm.numeric.models.germs import Germ, largest
from symgm.numeric.models.taylor_form import Taylor
from symgm.numeric.special import NAN
from symgm.precision import working_precision

LENGTH = 7  # of a cell's Taylor series
MOST_REGIONS = 5000  # that are examined for a supremum; a fifth of them for a sign
SHORT_PLACE = 2**20  # a peak is tested for lying exactly at a multiple of 1/SHORT_PLACE
DEEPEST = 2048  # an end needs a germ by u = 2^±DEEPEST
INFINITY = arb.pos_inf()


class Peak(NamedTuple):
    """Where the supremum may be. `value` bounds the function there, and starts below the supremum."""

    place: arb
    value: arb


def short_place(place: arb) -> arb:
    """Return the nearest short binary number, at which a value may be exact."""
    return ((place.mid() * SHORT_PLACE + 0.5).floor().mid() / SHORT_PLACE).mid()


class _Shape(NamedTuple):
    """The first Taylor coefficients at a cell's centre, and over the cell. NaN where they are unknown."""

    near: Sequence[arb] = (NAN,) * 3
    wide: Sequence[arb] = (NAN,) * 3
    values: arb = NAN
    sign: int | None = None


def _shape(curve: Univariate, cell: arb, length: int = LENGTH) -> _Shape:
    """Expand the function on a cell. A wide one needs few bits, unless its slope is lost in them."""
    bits = 64 + 2 * max(0, cell.rel_accuracy_bits())
    if bits < ctx.prec:
        with working_precision(bits):
            shape = _expanded(curve, cell, length)
        is_clear = shape.near[1].rel_accuracy_bits() > 24 and not shape.near[1].is_zero()
        if is_clear or (not shape.values.is_finite() and bits < 72):
            return shape
    return _expanded(curve, cell, length)


def _expanded(curve: Univariate, cell: arb, length: int) -> _Shape:
    shape = _Shape()
    with series_length(length), suppress(Inconclusive):
        function = curve.enclose(Taylor.variable(cell.mid(), cell.rad()))
        shape = _Shape(values=function.span(), sign=sign_of(function.factor().span()))
        series = function.tight().series
        near, wide = listed(series[0], 3), listed(series[-1], 3)
        values = wide[0].intersection(shape.values) if shape.values.is_finite() else wide[0]
        shape = _Shape(near, wide, values, shape.sign or sign_of(values))
    return shape


class InnerCell:
    """The region low ≤ u ≤ high. The function is at most `upper` there, and takes the value `seen`."""

    def __init__(self, curve: Univariate, low: fmpq, high: fmpq) -> None:
        self.curve, self.low, self.high = curve, low, high
        self.ball = arb(low).union(arb(high))
        self.shape = _shape(curve, self.ball) if not 0 < 4 * low < high else _Shape()
        self.values = self.shape.values if self.shape.values.is_finite() else curve(self.ball)
        self.upper = self.values.upper() if self.values.is_finite() else INFINITY
        self.seen = self.shape.near[0]

    def sign(self) -> int | None:
        return self.shape.sign or sign_of(self.values)

    def peaks(self, best: arb) -> list[Peak] | None:
        """Return the peaks inside that may exceed `best`; None if the cell must be split to tell."""
        _, slope, bend = self.shape.wide
        if slope > 0 or slope < 0 or bend > 0 or (self.shape.sign == -1 and best >= 0):
            return []
        if bend < 0 and (found := self.newton()) is not None:
            return found
        (value, slope, _), values = self.shape.near, self.values
        is_flat = values.rad() <= tolerance_for(value) + 4 * value.rad()
        is_level = is_flat and slope.is_finite() and slope.contains(0)
        if is_level or (values.is_finite() and self.is_tiny()):
            return [Peak(self.curve.position(self.ball), values)]
        return None

    def is_tiny(self) -> bool:
        return self.ball.rel_accuracy_bits() > ctx.prec - 6

    def seems_undefined(self) -> bool:
        points = (arb((self.low * k + self.high * (4 - k)) / 4) for k in (1, 3))
        return not self.values.is_finite() and not any(self.curve(u).is_finite() for u in points)

    def newton(self) -> list[Peak] | None:
        """Return the peak of a concave cell, if it has one; None if Newton's method does not contract."""
        place, shape = self.ball, self.shape
        while True:
            slope = shape.near[1]
            if not (slope.is_finite() and shape.wide[2] < 0):
                return None
            step = place.mid() - slope / (2 * shape.wide[2])
            if not step.overlaps(place):
                return []
            narrower = place.intersection(step)
            is_last = slope.contains(0) or narrower.rel_accuracy_bits() > ctx.prec - 8
            if not (is_last or narrower.rad() < place.rad() * 0.75):
                return None
            place = self.snapped(narrower) if is_last else narrower
            shape = _shape(self.curve, place, 4)
            if is_last:
                return [Peak(self.curve.position(place), shape.values)] if shape.values.is_finite() else None

    def snapped(self, place: arb) -> arb:
        """Return the peak's exact place if that is a short binary number, so that a supremum of 0 shows."""
        short = short_place(place)
        return short if place.contains(short) and _shape(self.curve, short, 3).near[1].is_zero() else place

    def parts(self) -> list["Region"]:
        low, high = self.low, self.high
        if self.is_tiny() or (high < 2 * low and self.seems_undefined()):
            place = self.curve.place(self.ball)
            raise PrecisionTooLow(f"the function is unbounded, undefined or not real near {place}")
        middle = (low + high) / 2
        if high > 4 * low:
            middle = fmpq(2) ** (int(log2(arb(low)) + log2(arb(high))) // 2 - 1)
        return [InnerCell(self.curve, low, middle), InnerCell(self.curve, middle, high)]


class EndCell:
    """The region u ≥ 2^depth if `far`, and else 0 < u ≤ 2^−depth, bounded by `length` terms of its germ."""

    def __init__(self, curve: Univariate, far: bool, depth: int = 2, length: int = 4) -> None:
        self.curve, self.far, self.depth, self.length = curve, far, depth, length
        self.edge = fmpq(2) ** (depth if far else -depth)
        self.upper, self.seen, self.germ = INFINITY, NAN, None
        self.excess: int | None = None  # the sign of the function less its limit, which is `seen`
        with suppress(Inconclusive):
            self.germ = curve.enclose(Germ.variable(far, depth * arb.const_log2(), length))
            self.read(self.germ)
        if self.upper.is_nan():
            self.upper, self.excess = INFINITY, None

    def read(self, germ: Germ) -> None:
        """Set the upper bound, the limit and the side from which it is approached."""
        large, bounded, small = germ.parts()
        if large.terms:
            scale, weight, _ = germ.leading()
            if scale.growth() == 1 and sign_of(weight):
                self.seen, self.excess = INFINITY * germ.sign(), -germ.sign()
                if weight < 0:
                    self.upper = (weight / largest(scale.to(-1), germ.log_start)).upper()
            return
        self.upper = germ.span().upper()
        if all(term.steady for term in bounded.terms):
            self.seen = bounded.span()
            self.excess = small.sign()

    def sign(self) -> int | None:
        with suppress(Inconclusive):
            return self.germ and self.germ.sign()
        return None

    def peaks(self, best: arb) -> list[Peak] | None:
        end = self.curve.position(INFINITY if self.far else arb(0))
        if self.excess == -1:
            return [Peak(end, self.seen)]
        if self.excess == 0 or self.upper <= best + tolerance_for(best):
            place = NAN if self.far else end.union(self.curve.position(arb(self.edge)))
            return [Peak(place, self.seen if self.excess == 0 else self.upper.union(best))]
        return None

    def parts(self) -> list["Region"]:
        if self.depth > DEEPEST:
            raise Inconclusive
        depth = self.depth + max(1, self.depth // 2)
        # More terms are of use only if those that there are have cancelled.
        leads = [term for term in self.germ.terms if term.scale.growth() != 0][:1] if self.germ else []
        is_clear = self.excess is not None or any(term.steady and sign_of(term.weight) for term in leads)
        length = self.length if is_clear else min(self.length + 2, 16 if self.germ else 10)
        end = EndCell(self.curve, self.far, depth, length)
        return [InnerCell(self.curve, *sorted((self.edge, end.edge))), end]


Region = InnerCell | EndCell


def _regions(segments: Iterable[Segment]) -> Iterator[Region]:
    for curve, far in segments:
        if curve.opaque:
            raise Inconclusive
        end = EndCell(curve, far)
        yield from (end, InnerCell(curve, *sorted((end.edge, fmpq(1)))))


def proven_peaks(segments: Iterable[Segment]) -> list[Peak]:
    """Return every place where the supremum may be. Raise Inconclusive if some part cannot be bounded."""
    peaks, best = list[Peak](), -INFINITY

    def admitted(regions: Iterable[Region]) -> Iterator[Region]:
        nonlocal best
        for region in regions:
            best = max(best, region.seen.lower()) if region.seen.is_finite() else best
            yield region

    def branch(region: Region) -> Iterable[Region]:
        nonlocal best
        if best == INFINITY and (isinstance(region, InnerCell) or region.depth > DEEPEST):
            return ()  # all that is still sought is a second unbounded end
        if (found := region.peaks(best)) is None:
            return admitted(region.parts())
        peaks.extend(found)
        best = max([best, *(peak.value.lower() for peak in found)])
        return ()

    regions, steps = admitted(_regions(segments)), MOST_REGIONS + 4 * ctx.prec
    if branch_and_bound(regions, lambda x: x.upper, lambda x: x.upper < best, branch, steps) is None:
        raise NotComputed("the search for the extremum needs too many subdivisions")
    return peaks


def stays_positive(segments: Iterable[Segment], strict: bool) -> bool:
    """Tell whether the function is shown to be positive, or not negative unless `strict`, on the segments."""
    with suppress(Inconclusive, PrecisionTooLow):
        regions = list(_regions(segments))
        for _ in range(MOST_REGIONS // 5):
            if not regions:
                return True
            region = regions.pop()
            sign = region.sign()
            if sign is None and not region.seen < 0:
                regions += region.parts()
            elif sign != 1 and (strict or sign != 0):
                return False
    return False
