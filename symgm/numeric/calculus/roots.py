"""The one zero of a function in a closed range, and the proof that there is no other.

The range is cut at its breakpoints, whose values are found exactly. Between them it is covered by the cells
of maxima.py, which are split until the function keeps its sign on each, or is monotone. A run of monotone
cells holds one zero if the signs at its two edges differ, and otherwise none. A cell that does neither may
hold a multiple zero or a pole. If that place can be written down, it becomes one more breakpoint.
An integral with the variable only in its limits has no cells, but the sign of its derivative may be proven.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import sympy as sp
from flint import arb, ctx, fmpq

from symgm.budget import spend
from symgm.errors import NO_VALUE, NotComputed, Undefined
from symgm.formula.derivatives import between_kinks, kinks_in
from symgm.formula.literal import add, collected, negative, replaced, simplified, where_defined
from symgm.formula.nodes import JUMPS
from symgm.functions.engines import Inconclusive, inconclusive, sign_of
from symgm.numeric.calculus.bracketing import Crossing, narrowed
from symgm.numeric.calculus.breakpoints import Piece, gap_sign, pieces, segments, written_zeros
from symgm.numeric.calculus.fallback import estimators
from symgm.numeric.calculus.maxima import MOST_REGIONS, EndCell, InnerCell, Region, short_place
from symgm.numeric.calculus.refine import PrecisionTooLow
from symgm.numeric.calculus.suprema import shown_positive, values_at
from symgm.numeric.calculus.univariate import Univariate, has_opaque_parts
from symgm.numeric.cost import rewriting_cost
from symgm.numeric.models.exact_constants import at_working_precision, ball, constant, rationals
from symgm.numeric.route import Balls
from symgm.precision import working_precision

EXTRA_BITS = (0, 300, 1200, 4800)  # that are tried in turn, where a sign cannot be told
NARROW, NARROWEST = 4, 400  # the relative widths, in bits, from and up to which a stubborn cell is examined
WIDE_CELL = 4  # towards MOST_REGIONS, a wide cell counts as so many narrow ones
PLAIN_DEPTH = 5  # the halvings of a cell at an end, before a germ takes its place
ZERO = fmpq(0)
SHORT_BITS = 64  # the height of a fraction that is tried as a multiple zero or a pole
PROBE_DEPTHS = (0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)  # a sign is sought at u = 2^±depth
SHIFT = sp.Rational(1, 1021)  # of the variable, if the zero cannot be told from 0


def root(piece: Piece, x: sp.Symbol, point: Balls) -> arb:
    """Return the only zero in the closed range. Raise Undefined if there certainly is none, or several."""
    expr, low, high = piece
    while isinstance(expr, sp.Abs) or (expr.is_Pow and expr.exp.is_Integer and expr.exp > 0):
        expr = expr.args[0]  # which has the same zeros, and may cross 0 at them
    try:
        return _at_rising_precision(Piece(expr, low, high), x, point)
    except _UnclearAtOrigin:
        moved = Piece(collected(replaced(expr, {x: add(x, SHIFT)})), add(low, -SHIFT), add(high, -SHIFT))
    try:
        return _at_rising_precision(moved, x, point) + ball(SHIFT, {})
    except NO_VALUE:  # whose message would give the places wrongly
        raise NotComputed(f"the function cannot be told from 0 at {x} = 0") from None


class _UnclearAtOrigin(PrecisionTooLow):
    """The sign at 0 cannot be told. That is always a breakpoint, though the function may be smooth there."""


def _at_rising_precision(piece: Piece, x: sp.Symbol, point: Balls) -> arb:
    bits = ctx.prec
    can_gain = len(rationals(point)) == len(point) and not has_opaque_parts(piece.expr, x)
    for extra in EXTRA_BITS if can_gain else EXTRA_BITS[:1]:
        try:
            with working_precision(bits + extra):
                place = _only_zero(piece, x, at_working_precision(point))
        except PrecisionTooLow as error:
            failure = error
            continue
        if not can_gain or extra == EXTRA_BITS[-1] or place.rel_accuracy_bits() > bits - 24:
            return place
    raise NotComputed(*failure.args) if can_gain and type(failure) is PrecisionTooLow else failure


def _only_zero(piece: Piece, x: sp.Symbol, point: Balls) -> arb:
    direction = gap_sign(piece.high, piece.low, point)
    if direction is None:
        raise PrecisionTooLow("the ends of the range cannot be told apart")
    if direction < 0:
        raise Undefined("the range of findroot is empty")
    parts = list(pieces(piece, x, point)) if direction else []
    cuts = [*(part.low for part in parts), piece.high]
    found = [ball(cut, point) for cut in cuts if _vanishes_at(piece.expr, x, cut, point)]
    rough: list[Piece] = []
    while parts and len(found) < 2:
        part = parts.pop(0)
        try:
            if has_opaque_parts(part.expr, x):
                found += _zeros_by_slope(part, x, point)
                continue
            search = ZeroSearch(part, x, point)
            if (cut := search.run(enough=2 - len(found))) is None:
                found += search.zeros(2 - len(found))
                continue
        except Inconclusive:
            rough.append(part)
            continue
        parts += [part._replace(high=cut), part._replace(low=cut)]
        found += [ball(cut, point)] if _vanishes_at(piece.expr, x, cut, point) else []
    if len(found) > 1:
        raise Undefined(f"the function has more than one zero in the range: {_listed(x, found)}")
    found += [zero for part in rough for zero in estimators().zeros(part, x, point)]
    if len(found) == 1:
        return found[0]
    if found:
        raise NotComputed(f"the function seems to have more than one zero in the range: {_listed(x, found)}")
    if rough:
        raise NotComputed("the function seems to have no zero in the range")
    raise Undefined("the function has no zero in the range")


def _listed(x: sp.Symbol, places: Sequence[arb]) -> str:
    """Name two places, with enough digits to tell them apart."""
    first, second, *_ = sorted(places, key=arb.mid)
    for digits in (6, 12, 25, 50, 100):
        texts = [place.str(digits, radius=False) for place in (first, second)]
        if texts[0] != texts[1] and not first.overlaps(second):
            return f"{x} = {texts[0]} and {x} = {texts[1]}"
    return f"two lie near {x} = {first.mid().str(6, radius=False)}"


def sign_at(expr: sp.Expr, x: sp.Symbol, place: sp.Expr, point: Balls) -> int | None:
    """Return the sign at a place that is written down; None if the function has no value there."""
    if place.is_infinite or not (at := arb(constant(place, point))).is_finite():
        return None
    with suppress(*NO_VALUE):
        if (value := ball(expr, {**point, x: at})).is_finite() and (sign := sign_of(value)) is not None:
            return sign
    for _, value in values_at(expr, x, point, [place], needed=expr.has(*JUMPS)):
        if (sign := sign_of(value)) is None:
            error = _UnclearAtOrigin if place == 0 else PrecisionTooLow
            raise error(f"the function cannot be told from 0 at {x} = {at.str(6, radius=False)}")
        return sign
    return None


def _vanishes_at(expr: sp.Expr, x: sp.Symbol, place: sp.Expr, point: Balls) -> bool:
    return sign_at(expr, x, place, point) == 0


def _zeros_by_slope(piece: Piece, x: sp.Symbol, point: Balls) -> list[arb]:
    """Return the inner zero, if any, of a monotone function whose integrals hold x only in limits."""
    function, way = Univariate(piece.expr, x, point), monotone_direction(piece, x, point)
    ends = [
        (end, k * way, sign_at(piece.expr, x, end, point)) for end, k in ((piece.low, -1), (piece.high, 1))
    ]
    if any(sign not in (None, needed) for _, needed, sign in ends):
        return []
    halves, places = segments(piece, x, point), []
    for (end, needed, sign), (curve, far) in zip(
        ends, halves[:: 1 if halves[0].curve.unit > 0 else -1], strict=True
    ):
        probes = (curve.position(arb(2) ** (depth if far else -depth)).mid() for depth in PROBE_DEPTHS)
        found = (place for place in probes if sign_of(function(place)) == needed)
        if (place := ball(end, point) if sign else next(found, None)) is None:
            raise Inconclusive
        places.append(place)
    return [narrowed(function, Crossing(places[0], places[1], way))]


def monotone_direction(piece: Piece, x: sp.Symbol, point: Balls) -> int:
    """Return the sign that the slope has throughout, if the integrals hold x only in their limits."""
    slope = _slope(piece.expr, x)
    ways = ((1, slope), (-1, negative(slope)))
    found = (way for way, rise in ways if shown_positive(piece._replace(expr=rise), x, point))
    return next(found, 0) or inconclusive()


def _slope(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Return the derivative, with no value wherever a part might jump; or raise Inconclusive."""
    integrals = [node for node in sp.ordered(expr.atoms(sp.Integral)) if x in node.free_symbols]
    rest = replaced(expr, dict.fromkeys(integrals, sp.pi))
    if any(x in node.function.free_symbols or len(node.limits) > 1 for node in integrals):
        raise Inconclusive
    if has_opaque_parts(rest, x) or any(kinks_in(expr, x)) or (slope := between_kinks(expr, x)) is None:
        raise Inconclusive
    for node in integrals:
        t, *ends = node.limits[0]
        moving = (end for end in ends if x in end.free_symbols)
        rest = add(rest, *(add(end, replaced(node.function, {t: end})) for end in moving))
    return where_defined(slope, rest)


class _Cell(NamedTuple):
    """A region, and what is known there. One that is `clear` has no zero, and may lack a sign at a pole."""

    region: Region
    sign: int | None = None
    monotone: bool = False
    clear: bool = False

    @property
    def is_settled(self) -> bool:
        return self.clear or self.monotone


class ZeroSearch:
    """The zeros strictly inside a piece. `cells` covers it in order, from one end to the other."""

    def __init__(self, piece: Piece, x: sp.Symbol, point: Balls, most: int = MOST_REGIONS) -> None:
        self.piece, self.x, self.point, self.count, self.most = piece, x, point, 0, most
        self.first, self.second = halves = segments(piece, x, point)
        self.cells: list[_Cell] = []
        for curve, far in halves:
            self.cells += self.in_order(
                _with_germ(curve, far, 0) if far else [InnerCell(curve, ZERO, fmpq(1))]
            )

    def descends(self, curve: Univariate) -> bool:
        """Tell whether u falls along the cells of this segment."""
        return curve is self.second.curve and not self.second.far

    def in_order(self, regions: list[Region]) -> list[_Cell]:
        regions.sort(key=lambda r: r.low if isinstance(r, InnerCell) else r.edge * int(r.far))
        return [self.examined(region) for region in regions[:: -1 if self.descends(regions[0].curve) else 1]]

    def examined(self, region: Region) -> _Cell:
        self.count += (
            1 if isinstance(region, InnerCell) and region.ball.rel_accuracy_bits() > 16 else WIDE_CELL
        )
        sign = region.sign()
        if sign is None and isinstance(region, InnerCell) and region.seen.contains(0):
            sign = sign_of(region.curve(region.ball))  # its Taylor form may have too few bits
        if sign == 0:
            edge = region.high if isinstance(region, InnerCell) else region.edge
            raise Undefined(f"the function is 0 on a whole stretch, near {region.curve.place(arb(edge))}")
        if sign:
            return _Cell(region, sign, clear=True)
        if isinstance(region, InnerCell):
            if region.values.is_finite() or region.ball.rel_accuracy_bits() < NARROW:
                return _Cell(region, monotone=bool(sign_of(region.shape.wide[1])))
            return _Cell(region, clear=self.has_only_a_pole(region))
        closed = None if region.far else self.examined(InnerCell(region.curve, ZERO, region.edge))
        return closed if closed and closed.is_settled else _Cell(region)

    @cached_property
    def numerator(self) -> sp.Expr:
        spend(10 * rewriting_cost(self.piece.expr))
        return simplified(self.piece.expr).as_numer_denom()[0]

    def has_only_a_pole(self, cell: InnerCell) -> bool:
        """Tell whether the function, over a common denominator, has a numerator that is not 0 on the cell."""
        return bool(sign_of(ball(self.numerator, {**self.point, self.x: cell.curve.position(cell.ball)})))

    def run(self, enough: int) -> sp.Expr | None:
        """Split the cells until they are settled or show `enough` zeros; or return a further breakpoint."""
        while unsettled := [cell.region for cell in self.cells if not cell.is_settled]:
            if len(list(self.crossings())) >= enough:
                break
            if self.count > self.most:
                raise Inconclusive
            for region in (region for region in unsettled if isinstance(region, InnerCell) and region.low):
                if (cut := self.breakpoint_in(region)) is not None:
                    return cut
            self.cells = [
                part
                for cell in self.cells
                for part in ([cell] if cell.is_settled else self.in_order(_parts(cell.region)))
            ]
        return None

    def breakpoint_in(self, cell: InnerCell) -> sp.Expr | None:
        """Return a place in the cell at which the function is exactly 0 or has no value, if one is found."""
        (value, slope, _), bits = cell.shape.near, cell.ball.rel_accuracy_bits()
        is_lost = all(each.is_finite() and each.contains(0) for each in (value, slope))
        if value.contains(0) and not is_lost:
            edges = (cell.curve(arb(u)) for u in (cell.low, cell.high))
            is_lost = all(each.is_finite() and sign_of(each) is None for each in edges)
        if bits < NARROW and not is_lost:
            return None
        for place in self.short_places(cell):
            with suppress(PrecisionTooLow):
                is_inner = gap_sign(place, self.piece.low, self.point) == 1
                is_inner = is_inner and gap_sign(self.piece.high, place, self.point) == 1
                if is_inner and not sign_at(self.piece.expr, self.x, place, self.point):
                    return place
        if is_lost or bits > NARROWEST or (cell.is_tiny() and cell.values.is_finite()):
            where = cell.curve.place(cell.ball)
            error = NotComputed if bits > NARROWEST else PrecisionTooLow
            raise error(f"it cannot be told how many zeros lie near {where}")
        return None

    @cached_property
    def written_zeros(self) -> list[sp.Expr]:
        factors = sp.Mul.make_args(simplified(self.piece.expr))
        return [zero for f in factors for zero in written_zeros(f, self.x, self.point, self.piece) or ()]

    def short_places(self, cell: InnerCell) -> Iterator[sp.Expr]:
        """Yield the zeros of the formula's factors in the cell, and its simplest multiple of 1 or of π."""
        span = cell.curve.position(cell.ball)
        yield from (zero for zero in self.written_zeros if span.overlaps(ball(zero, self.point)))
        for unit in (sp.S.One, sp.pi)[: 1 + self.piece.expr.has(sp.sin, sp.cos, sp.tan, sp.pi)]:
            if (fraction := _simplest(span / ball(unit, {}))) is not None:
                yield unit * sp.Rational(int(fraction.p), int(fraction.q))

    def crossings(self) -> Iterator[Crossing]:
        """Yield a bracket for each run of monotone cells that certainly holds a zero."""
        cells = self.cells
        for monotone, group in groupby(range(len(cells)), lambda index: cells[index].monotone):
            if monotone:
                indices = list(group)
                (a, before), (b, after) = self.edge(indices[0], -1), self.edge(indices[-1], 1)
                if before is None or after is None:
                    if all(cell.is_settled for cell in cells):
                        place = (b if after is None else a).str(6, radius=False)
                        raise PrecisionTooLow(f"the function cannot be told from 0 at {self.x} = {place}")
                elif before * after < 0:
                    yield Crossing(a, b, after) if self.first.curve.unit > 0 else Crossing(b, a, before)

    def edge(self, index: int, side: int) -> tuple[arb, int | None]:
        """Return the place of a monotone cell's edge, and the sign that the function tends to there."""
        cell = self.cells[index].region
        assert isinstance(cell, InnerCell)
        curve = cell.curve
        u = arb(cell.low if (side < 0) != self.descends(curve) else cell.high)
        if u.is_zero():
            return arb(curve.start), sign_at(self.piece.expr, self.x, curve.origin, self.point)
        return curve.position(u), self.cells[index + side].sign or sign_of(curve(u))

    def zeros(self, most: int) -> list[arb]:
        """Return the first zeros that the cells show."""
        function, found = Univariate(self.piece.expr, self.x, self.point), []
        for crossing in list(self.crossings())[:most]:
            place = narrowed(function, crossing)
            is_short = place.contains(short := short_place(place)) and crossing.holds(short)
            found.append(short if is_short and function(short).is_zero() else place)
        return found


def _parts(region: Region) -> list[Region]:
    """Split a region. At a finite end, a few plain cells are tried first, since a germ costs far more."""
    if isinstance(region, EndCell) or region.low:
        return region.parts()
    depth = region.high.q.bit_length() - 1
    if depth < PLAIN_DEPTH and sign_of(region.curve(arb(0))):
        return [
            InnerCell(region.curve, ZERO, half := region.high / 2),
            InnerCell(region.curve, half, region.high),
        ]
    return _with_germ(region.curve, False, depth)


def _with_germ(curve: Univariate, far: bool, depth: int) -> list[Region]:
    """Return regions that cover the end of a segment from u = 2^±depth on."""
    end = EndCell(curve, far, depth + 2, length=2)
    return [end, InnerCell(curve, *sorted((end.edge, fmpq(2) ** (depth if far else -depth))))]


def _simplest(span: arb) -> fmpq | None:
    """Return the first convergent of the midpoint's continued fraction in the ball, if it is short."""
    if not (span.is_finite() and 2.0**-SHORT_BITS < abs(span) < 2.0**SHORT_BITS):
        return None
    rest, (p, q, earlier_p, earlier_q) = span.mid().fmpq(), (1, 0, 0, 1)
    while True:
        whole = int(rest.floor())
        p, q, earlier_p, earlier_q = whole * p + earlier_p, whole * q + earlier_q, p, q
        if q.bit_length() > SHORT_BITS:
            return None
        if rest == whole or span.overlaps(arb(fmpq(p, q))):
            return fmpq(p, q)
        rest = 1 / (rest - whole)
