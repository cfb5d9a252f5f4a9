"""Suprema and their positions, over an interval or its whole numbers; and proofs of positivity."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce

import sympy as sp
from flint import arb, ctx

from symgm.budget import counted_cache
from symgm.errors import NotComputed, OnlyEstimated, Undefined
from symgm.formula.literal import add, literal, replaced
from symgm.formula.nodes import JUMPS, Sup, without_open_ends
from symgm.functions.engines import Inconclusive, is_integer
from symgm.numeric.calculus.breakpoints import Piece, Segment, gap_sign, pieces, segments
from symgm.numeric.calculus.fallback import estimators
from symgm.numeric.calculus.maxima import Peak, proven_peaks, stays_positive
from symgm.numeric.calculus.refine import PrecisionTooLow
from symgm.numeric.calculus.univariate import Keyed, expands_to_zero
from symgm.numeric.compile import is_costly
from symgm.numeric.models.exact_constants import ball, constant, exact_value_at, is_infinite, rationals
from symgm.numeric.route import Balls, Route, current_route
from symgm.precision import working_precision

PROOF_BITS = 256  # the precision of a proof of positivity
MAX_DEGREE = 200  # of a polynomial that is multiplied out
FEW_WHOLE, MOST_WHOLE = 32, 5000  # the whole numbers that are tried in turn: if smooth, and if not
MOST_SPLITS = 200  # of a range of whole numbers


def supremum(piece: Piece, x: sp.Symbol, point: Balls) -> arb:
    """Return the supremum over the closed range; +∞ if the function is unbounded."""
    return reduce(arb.max, (peak.value for peak in _highest_peaks(piece, x, point)))


def argmax(piece: Piece, x: sp.Symbol, point: Balls) -> arb:
    """Return the place at which the supremum is reached or approached. A tie is refused."""
    places = [peak.place for peak in _highest_peaks(piece, x, point)]
    place = places[0] if all(place == places[0] for place in places) else reduce(arb.union, places)
    if is_infinite(place) or place.rad() < abs(place.mid()) * 2.0**-20 + 2.0 ** -(ctx.prec // 8):
        return place
    sharp = {each.str(6, radius=False) for each in places if each.rel_accuracy_bits() > 20}
    where = ", ".join(sorted(sharp)[:5]) or "a plateau"
    raise PrecisionTooLow(f"the extremum is reached at more than one point, as far as can be told ({where})")


def _highest_peaks(piece: Piece, x: sp.Symbol, point: Balls) -> list[Peak]:
    # A function of floor(x) alone is level between whole numbers, and one less x − floor(x) falls there.
    whole, terms = sp.floor(x, evaluate=False), set(sp.Add.make_args(piece.expr))
    falls = {whole, -x} <= terms
    steps = add(*(terms - {whole, -x})) if falls else piece.expr
    if steps.has(whole) and x not in replaced(steps, {whole: sp.Dummy()}).free_symbols:
        with suppress(Inconclusive):
            peaks = _among_whole_numbers(piece._replace(expr=replaced(steps, {whole: x})), x, point)
            return _highest([Peak(x if falls else x.union(x + 1), value) for x, value in peaks])
    return _highest(_peaks(piece, x, point))


def _among_whole_numbers(piece: Piece, k: sp.Symbol, point: Balls) -> list[Peak]:
    """Return the candidates among whole k. A long range is cut where the function peaks over the reals."""
    expr, *ends = piece
    low, high = (constant(x if x.is_infinite else literal(sp.floor, [x]), point) for x in ends)
    if not all(is_integer(end) or is_infinite(end) for end in (low, high)) or high < low:
        raise Inconclusive
    ranges = [[sp.Integer(int(end)) if is_integer(end) else sp.oo * float(end) for end in (low, high)]]
    peaks: list[Peak] = []
    few = MOST_WHOLE if high - low < MOST_WHOLE and not is_smooth(expr, k) else FEW_WHOLE
    for _ in range(MOST_SPLITS):
        if not ranges and peaks:
            return peaks
        if not ranges:
            raise Undefined("the function has no value at any whole number of the range")
        a, b = ranges.pop()
        if b - a < few:
            peaks += values_at(expr, k, point, [sp.Integer(j) for j in range(a, b + 1)], needed=True)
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


def is_smooth(expr: sp.Expr, x: sp.Symbol) -> bool:
    """Tell whether the formula is plainly free of jumps in x. One can hide in an integral, or in 0^x."""
    powers = (power.base for power in expr.atoms(sp.Pow) if power.exp.has(x))
    return not (expr.has(*JUMPS) or is_costly(expr)) and all(base.is_positive for base in powers)


def _highest(peaks: list[Peak]) -> list[Peak]:
    best = max(peak.value.lower() for peak in peaks)
    return [peak for peak in peaks if not peak.value < best]


def _peaks(piece: Piece, x: sp.Symbol, point: Balls) -> list[Peak]:
    direction = gap_sign(piece.high, piece.low, point)
    if direction is None:
        raise PrecisionTooLow("the ends of the range cannot be told apart")
    if direction < 0:
        raise Undefined("the range of the extremum is empty")
    function = without_open_ends(Sup(piece.expr, (x, *piece[1:])))[0]
    may_jump = not (direction and is_smooth(function, x))
    piece = piece._replace(expr=_if_constant(piece.expr if may_jump else function, x, point))
    if not direction:
        return [Peak(ball(piece.low, point), exact_value_at(piece.expr, x, piece.low, point))]
    parts = list(pieces(piece, x, point))
    cuts = [*(part.low for part in parts), piece.high] if may_jump else []
    peaks = list(values_at(piece.expr, x, point, cuts, needed=piece.expr.has(*JUMPS)))
    halves = [half for part in parts for half in segments(part, x, point)]
    # Constants are evaluated before the cache is asked, so that it cannot hide an estimate among them.
    numbers = tuple(arb(n).repr() for curve, _ in halves for n in (curve.start, curve.unit, *curve.balls))
    key = tuple(parts), x, frozenset(rationals(point).items()), numbers, ctx.prec
    if (inner := _searched(Keyed(key, halves))) is None:
        inner = [peak for part in parts for peak in estimators().peaks(part, x, point)]
    return peaks + inner


@counted_cache(maxsize=16)  # so that sup and argmax share a search
def _searched(halves: Keyed[list[Segment]]) -> list[Peak] | None:
    with suppress(Inconclusive):
        return proven_peaks(halves.content)
    return None


def _if_constant(expr: sp.Expr, x: sp.Symbol, point: Balls) -> sp.Expr:
    """Multiply out a polynomial that is level, as a minimax rule's risk is, which no search could bound."""
    values = (ball(expr, {**point, x: arb(place)}) for place in (0.3, 0.8))
    if is_costly(expr) or not (next(values) - next(values)).abs_upper().mid() < 2.0 ** -(ctx.prec // 2):
        return expr
    exact = expr.xreplace(rationals(point))
    is_short = all(abs(power.exp) <= MAX_DEGREE for power in exact.atoms(sp.Pow) if power.exp.is_Number)
    if not (is_short and exact.is_polynomial(x)):
        return expr
    level = sp.expand(exact.replace(lambda node: node.is_Pow and node.is_number, sp.radsimp))
    return expr if level.has(x) else level


def values_at(
    expr: sp.Expr, x: sp.Symbol, point: Balls, places: Sequence[sp.Expr], needed: bool
) -> Iterator[Peak]:
    """Yield the values at the finite places, but for those that certainly do not exist.

    If one can be neither computed nor ruled out, the supremum is refused if it is `needed`. If it is not, the
    limits beside it stand in for it, which is only an estimate.
    """
    for cut in places:
        if not (place := ball(cut, point)).is_finite():
            continue
        try:
            if (value := exact_value_at(expr, x, cut, point)).is_nan():
                value = exact_value_at(_simplified_at(expr, x, cut, point), x, cut, point)
            if not (value.is_finite() or is_infinite(value)):
                raise PrecisionTooLow(f"the function's value at {x} = {cut} cannot be computed")
            yield Peak(place, value)
        except Undefined:
            continue
        except NotComputed:
            if needed:
                raise
            estimators()


def _simplified_at(expr: sp.Expr, x: sp.Symbol, place: sp.Expr, point: Balls) -> sp.Expr:
    """Put in the conditions that are decided at an irrational place, and the sums that vanish there."""
    around, known = {**point, x: ball(place, point)}, dict[sp.Basic, sp.Basic]()
    for node in expr.atoms(sp.Add, sp.Rel):
        if node.free_symbols <= around.keys() and not is_costly(node):
            if node.is_Relational and (truth := ball(node, around)) is not None:
                known[node] = sp.S(truth)
            elif node.is_Add and expands_to_zero(replaced(node, {x: place})):
                known[node] = sp.S.Zero
    return replaced(expr, known)


def shown_positive(piece: Piece, x: sp.Symbol, point: Balls, strict: bool = True) -> bool:
    """Tell whether the function is proven to be > 0, or ≥ 0 unless `strict`, on the open range."""
    without_estimators = Route(current_route().value)
    with working_precision(PROOF_BITS), without_estimators, suppress(Undefined, OnlyEstimated):
        if gap_sign(piece.high, piece.low, point) != 1:
            return False
        parts = list(pieces(piece, x, point))
        values = [exact_value_at(piece.expr, x, part.low, point) for part in parts[1:]]
        halves = (half for part in parts for half in segments(part, x, point))
        return all(x > 0 if strict else x >= 0 for x in values) and stays_positive(list(halves), strict)
    return False
