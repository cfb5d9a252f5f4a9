"""Suprema and their positions, over an interval or its whole numbers; and proofs of positivity."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce

import sympy as sp
from flint import arb, ctx

from symgm.budget import counted_cache
from symgm.errors import NO_VALUE, OnlyEstimated, OutOfTime, Undefined
from symgm.formula.literal import add, literal, replaced
from symgm.formula.nodes import JUMPS, Sup, without_open_ends
from symgm.heuristics.extrapolation import scan
from symgm.numeric.calculus.breakpoints import Piece, gap_sign, pieces, stretches
from symgm.numeric.calculus.maxima import Peak, search, stays_positive
from symgm.numeric.calculus.refine import Blurred
from symgm.numeric.calculus.univariate import Curve
from symgm.numeric.compile import is_costly
from symgm.numeric.models.arithmetic import Inconclusive
from symgm.numeric.models.exact_constants import (
    ball,
    constant,
    fingerprint,
    is_infinite,
    is_integer,
    rationals,
    sign_of,
    value_at,
)
from symgm.numeric.route import Balls
from symgm.precision import estimates, mark_estimated, may_estimate, working_precision

PROOF_BITS = 256
MAX_DEGREE = 200  # of a polynomial that is multiplied out
FEW_WHOLE, MOST_WHOLE, MOST_SPLITS = 32, 5000, 200


def supremum(piece: Piece, x: sp.Symbol, point: Balls) -> arb:
    return reduce(arb.max, (peak.value for peak in _highest_peaks(piece, x, point)))


def argmax(piece: Piece, x: sp.Symbol, point: Balls) -> arb:
    places = [peak.place for peak in _highest_peaks(piece, x, point)]
    place = places[0] if all(place == places[0] for place in places) else reduce(arb.union, places)
    if is_infinite(place) or place.rad() < abs(place.mid()) * 2.0**-20 + 2.0 ** -(ctx.prec // 8):
        return place
    where = ", ".join(
        sorted({each.str(6, radius=False) for each in places if each.rel_accuracy_bits() > 20})[:5]
    )
    raise Blurred(
        f"the supremum is reached at more than one point, as far as can be told ({where or 'a plateau'})"
    )


def _highest_peaks(piece: Piece, x: sp.Symbol, point: Balls) -> list[Peak]:
    # A function of floor(x) alone is level between whole numbers, and one less x − floor(x) falls there.
    whole, terms = sp.floor(x, evaluate=False), set(sp.Add.make_args(piece.expr))
    falls = {whole, -x} <= terms
    steps = add(*(terms - {whole, -x})) if falls else piece.expr
    if steps.has(whole) and x not in replaced(steps, {whole: sp.Dummy()}).free_symbols:
        with suppress(Inconclusive):
            peaks = _among_whole_numbers(piece._replace(expr=replaced(steps, {whole: x})), x, point)
            return _highest([Peak(x if falls else x.union(x + 1), value) for x, value in peaks])
    peaks, estimated = _peaks(_Question(piece, x, fingerprint(point), ctx.prec, may_estimate(), point))
    if estimated:
        mark_estimated()
    return _highest(peaks)


def _among_whole_numbers(piece: Piece, k: sp.Symbol, point: Balls) -> list[Peak]:
    """Branch and bound: a long range is cut where the function peaks over the reals, if that is high."""
    expr, *ends = piece
    low, high = (constant(x if x.is_infinite else literal(sp.floor, [x]), point) for x in ends)
    if not all(is_integer(end) or is_infinite(end) for end in (low, high)) or high < low:
        raise Inconclusive
    ranges = [[sp.Integer(int(end)) if is_integer(end) else sp.oo * sign_of(end) for end in (low, high)]]
    peaks: list[Peak] = []
    few = (
        MOST_WHOLE if high - low < MOST_WHOLE and (is_costly(expr) or not _is_smooth(expr, k)) else FEW_WHOLE
    )
    for _ in range(MOST_SPLITS):
        if not ranges and peaks:
            return peaks
        if not ranges:
            raise Undefined("the function has no value at any whole number of the range")
        a, b = ranges.pop()
        if b - a < few:
            peaks += _at_cuts(expr, k, point, [sp.Integer(j) for j in range(a, b + 1)])
            continue
        [top, *_] = _highest_peaks(Piece(expr, a, b), k, point)
        if is_infinite(top.place):
            peaks.append(top)  # which the whole numbers approach too
        elif not any(top.value < peak.value for peak in peaks):
            if not top.place.is_finite():
                raise Inconclusive
            middle = sp.Integer(int(top.place.mid().floor().fmpz()))
            ranges += [[a, middle - 2], [middle + 3, b], [max(a, middle - 1), min(b, middle + 2)]]
    raise Inconclusive


def _is_smooth(expr: sp.Expr, x: sp.Symbol) -> bool:
    """Whether the formula is plainly free of jumps in x. One can hide in an integral, or in 0^x."""
    powers = (power.base for power in expr.atoms(sp.Pow) if power.exp.has(x))
    return not (expr.has(*JUMPS) or is_costly(expr)) and all(base.is_positive for base in powers)


def _highest(peaks: list[Peak]) -> list[Peak]:
    best = max(peak.value.lower() for peak in peaks)
    return [peak for peak in peaks if not peak.value < best]


@dataclass(frozen=True)
class _Question:
    piece: Piece
    x: sp.Symbol
    key: Hashable
    bits: int
    may_estimate: bool
    point: Balls = field(compare=False)


@counted_cache(maxsize=16)  # so that sup and argmax share a search
def _peaks(question: _Question) -> tuple[list[Peak], bool]:
    piece, x, point = question.piece, question.x, question.point
    direction = gap_sign(piece.high, piece.low, point)
    if direction is None:
        raise Blurred("the ends of the range cannot be told apart")
    if direction < 0:
        raise Undefined("the range of the supremum is empty")
    function = without_open_ends(Sup(piece.expr, (x, *piece[1:])))[0]
    may_jump = not (direction and _is_smooth(function, x))
    piece = piece._replace(expr=_if_constant(piece.expr if may_jump else function, x, point))
    with estimates(question.may_estimate) as record:
        parts = list(pieces(piece, x, point)) if direction else []
        cuts = [*(part.low for part in parts), *(part.high for part in parts[-1:])]
        peaks = list(_at_cuts(piece.expr, x, point, cuts if may_jump else []))
        if not parts:
            peaks = [Peak(ball(piece.low, point), value_at(piece.expr, x, piece.low, point))]
        else:
            try:
                peaks += search([stretch for part in parts for stretch in stretches(part, x, point)])
            except Inconclusive:
                for part in parts:
                    peaks += scan(Curve(part.expr, x, point), stretches(part, x, point))
    return peaks, record.used


def _if_constant(expr: sp.Expr, x: sp.Symbol, point: Balls) -> sp.Expr:
    """A polynomial that is level, as a minimax rule's risk is, multiplied out: no search could bound it."""
    values = (ball(expr, {**point, x: arb(place)}) for place in (0.3, 0.8))
    if is_costly(expr) or not (next(values) - next(values)).abs_upper().mid() < 2.0 ** -(ctx.prec // 2):
        return expr
    exact = expr.xreplace(rationals(point))
    is_short = all(abs(power.exp) <= MAX_DEGREE for power in exact.atoms(sp.Pow) if power.exp.is_Number)
    if not (is_short and exact.is_polynomial(x)):
        return expr
    level = sp.expand(exact.replace(lambda node: node.is_Pow and node.is_number, sp.radsimp))
    return expr if level.has(x) else level


def _at_cuts(expr: sp.Expr, x: sp.Symbol, point: Balls, cuts: Sequence[sp.Expr]) -> Iterator[Peak]:
    """A function that jumps may be higher at a cut than on either side of it."""
    for cut in cuts:
        if (place := ball(cut, point)).is_finite():
            try:
                if (value := value_at(expr, x, cut, point)).is_finite():
                    yield Peak(place, value)
            except (OutOfTime, OnlyEstimated):
                raise
            except NO_VALUE:  # as where an inner integral's formula divides by zero
                continue


def shown_positive(
    expr: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr, strict: bool = True, point: Balls | None = None
) -> bool:
    """Whether `expr` > 0, or ≥ 0 unless `strict`, is proven for all low < x < high. False means not shown."""
    point = point or {}
    with working_precision(PROOF_BITS), estimates(allowed=False), suppress(Undefined, OnlyEstimated):
        if gap_sign(high, low, point) != 1:
            return False
        parts = list(pieces(Piece(expr, low, high), x, point))
        values = [value_at(expr, x, part.low, point) for part in parts[1:]]
        return all(value > 0 if strict else value >= 0 for value in values) and stays_positive(
            [stretch for part in parts for stretch in stretches(part, x, point)], strict
        )
    return False
