"""Roots and maxima at all parameters in a region, from one proof of where the zeros lie.

The cells of calculus/roots.py show that each of a few brackets holds one simple zero, and that there is no
other. A point then needs only the interval Newton method: if x − f(x)/f′(X) lies in a ball X about x, it
holds a zero (Moore, Kearfott and Cloud, Introduction to Interval Analysis, chapter 8). A maximum lies at a
zero of the derivative or at an end, and each point compares those candidates for itself.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import product
from typing import Any

import sympy as sp
from flint import arb, ctx, fmpq

from symgm.budget import spend
from symgm.formula.derivatives import between_kinks, kinks_in
from symgm.formula.literal import add, collected, literal, multiply, replaced, simplified, where_defined
from symgm.formula.nodes import Sup, without_open_ends
from symgm.functions.engines import Inconclusive, inconclusive
from symgm.functions.record import FUSIONS
from symgm.numeric.calculus.bracketing import Crossing, narrowed
from symgm.numeric.calculus.breakpoints import Piece, Segment, gap_sign, inner_point, pieces, segments
from symgm.numeric.calculus.maxima import EndCell, InnerCell
from symgm.numeric.calculus.roots import ZeroSearch, monotone_direction, root, sign_at
from symgm.numeric.calculus.suprema import is_smooth
from symgm.numeric.calculus.univariate import has_opaque_parts
from symgm.numeric.compile import compile_ball
from symgm.numeric.cost import evaluation_cost
from symgm.numeric.models.columns import ON_COLUMNS, Column, spread, taken
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.route import Balls
from symgm.numeric.special import NAN, Operations
from symgm.numeric.uniform.interpolation import Stretch, chebyshev_coefficients, in_powers
from symgm.precision import working_precision

Points = dict[sp.Symbol, Any]  # a Column for each parameter that varies, and a ball for each of the others

MOST_CELLS = 600  # that are examined for one piece, as ZeroSearch counts them
MOST_STEPS = 30  # of Newton's method
STEP_BITS = 6  # the ball X is so much narrower than half the precision, which one step doubles
START_BITS = 40  # of a first guess that takes integrals
ROWS_A_POINT = 6  # from which first guesses are interpolated
END_DEPTHS = (2, 3, 4, 8, 32)  # at which a germ is asked for a bound or a limit at an end


class BracketedZero:
    """The one zero of a function in a bracket, on which it is smooth and monotone for the whole region."""

    def __init__(
        self,
        expr: sp.Expr,
        x: sp.Symbol,
        region: Balls,
        crossing: Crossing,
        arithmetic: Operations = ON_COLUMNS,
    ) -> None:
        slope = between_kinks(expr, x)
        if slope is None or has_opaque_parts(slope, x):
            raise Inconclusive
        self.function, self.slope = (compile_ball(f, (x, *region), arithmetic) for f in (expr, slope))
        self.crossing = crossing._replace(low=crossing.low.upper(), high=crossing.high.lower())
        self.cost = evaluation_cost(expr) + evaluation_cost(slope)

    def __call__(self, point: Points, count: int) -> list[arb]:
        """Return the zero at each row, or NaN. If just one parameter varies, it must rise."""
        args = list(point.values())
        varying = [i for i, arg in enumerate(args) if type(arg) is Column]
        start = self.start({y: arg[count // 2] if type(arg) is Column else arg for y, arg in point.items()})
        guesses = self.interpolated(args, varying[0], start) if len(varying) == 1 else [start] * count
        return self.newton(args, guesses)

    def start(self, point: Balls) -> arb:
        """Return about the zero at one row."""
        return narrowed(lambda x: self.function(x, *point.values()), self.crossing).mid()

    def interpolated(self, args: list[Any], place: int, start: arb) -> list[arb]:
        """Return guesses that are good to half the precision, from the zeros at Chebyshev's points."""
        xs, count = args[place], ctx.prec // 4
        if len(xs) < ROWS_A_POINT * count or not (stretch := Stretch.around(xs)).radius > 0:
            return [start] * len(xs)

        def at(values: Sequence[arb]) -> list[Any]:
            return [*args[:place], Column(values), *args[place + 1 :]]

        zeros = self.newton(at(stretch.points(count)), [start] * count)
        coefficients = chebyshev_coefficients([zero.mid() for zero in zeros])
        small = min(map(arb.abs_upper, zeros)) * arb(2) ** -(ctx.prec // 2 + 2 * STEP_BITS)
        if all(abs(last) < small for last in coefficients[-2:]):
            return list(map(arb.mid, stretch.evaluate(in_powers(coefficients, small), xs)))
        halves = zip(
            (xs[: len(xs) // 2], xs[len(xs) // 2 :]), (zeros[3 * count // 4], zeros[count // 4]), strict=True
        )
        return [
            x
            for half, near in halves
            for x in self.interpolated(at(half), place, near.mid() if near.is_finite() else start)
        ]

    def newton(self, args: list[Any], guesses: list[arb]) -> list[arb]:
        """Return the zero at each row, by the interval Newton method from exact guesses; or NaN."""
        zeros, rows = [NAN] * len(guesses), list(range(len(guesses)))
        (low, high, _), widening = self.crossing, arb(1, arb(2) ** -(ctx.prec // 2 + STEP_BITS))
        for _ in range(MOST_STEPS):
            spend(len(rows) * self.cost)
            xs = Column(guesses)
            balls = xs * widening
            values, slopes = (
                spread(self.function(xs, *args), len(xs)),
                spread(self.slope(balls, *args), len(xs)),
            )
            left, guesses = [], []
            for i, (x, around, value, slope) in enumerate(zip(xs, balls, values, slopes, strict=True)):
                if around.contains(step := x - value / slope) and low < around < high:
                    zeros[rows[i]] = step
                elif step.is_finite() and not value.contains(0):
                    left.append(i)
                    guesses.append(_damped(x, step.mid(), high if step > x else low))
            if not left:
                break
            rows, args = [rows[i] for i in left], [taken(arg, left) for arg in args]
        return zeros


def _damped(x: arb, step: arb, end: arb) -> arb:
    """Return Newton's next guess, but go at most halfway to the bracket's end, or a few times as far out."""
    farthest = ((x + end) / 2 if end.is_finite() else x + end.sgn() * (1 + 2 * abs(x))).mid()
    is_inside = abs(step - x) < abs((end if end.is_finite() else farthest) - x)
    return step if is_inside else farthest


def _searches(piece: Piece, x: sp.Symbol, region: Balls) -> list[ZeroSearch]:
    """Return a finished search for each smooth part of the range."""
    if has_opaque_parts(piece.expr, x) or gap_sign(piece.high, piece.low, region) != 1:
        raise Inconclusive
    searches = [ZeroSearch(part, x, region, MOST_CELLS) for part in pieces(piece, x, region)]
    if any(search.run(enough=MOST_CELLS) is not None for search in searches):
        raise Inconclusive
    return searches


class _ZeroOfIntegral(BracketedZero):
    """The zero, if any, of a function that is monotone on its whole range, which serves as the bracket."""

    def __init__(self, piece: Piece, x: sp.Symbol, region: Balls, arithmetic: Operations) -> None:
        low, high = (ball(end, region) for end in (piece.low, piece.high))
        super().__init__(
            piece.expr, x, region, Crossing(low, high, monotone_direction(piece, x, region)), arithmetic
        )
        self.piece, self.x = piece, x

    def start(self, point: Balls) -> arb:
        with working_precision(START_BITS):
            return root(self.piece, self.x, point).mid()


def only_zero(piece: Piece, x: sp.Symbol, region: Balls, arithmetic: Operations) -> BracketedZero:
    """Return the one zero in the closed range, or raise NotComputed unless it stays within a smooth part.

    The `arithmetic` on columns is for the integrals whose limit is x, as in a quantile.
    """
    if has_opaque_parts(piece.expr, x):
        cuts = [piece.low, piece.high]
        zero: BracketedZero = _ZeroOfIntegral(piece, x, region, arithmetic)
    else:
        searches = _searches(piece, x, region)
        cuts = [*(search.piece.low for search in searches), piece.high]
        found = [(search.piece.expr, crossing) for search in searches for crossing in search.crossings()]
        zero = BracketedZero(found[0][0], x, region, found[0][1]) if len(found) == 1 else inconclusive()
    return inconclusive() if any(sign_at(piece.expr, x, cut, region) == 0 for cut in cuts) else zero


class LocalMaxima:
    """Where a smooth function may be highest: at its peaks, and at the ends towards which it rises."""

    def __init__(self, piece: Piece, x: sp.Symbol, region: Balls) -> None:
        function = without_open_ends(Sup(piece.expr, (x, piece.low, piece.high)))[0]
        if not is_smooth(function, x) or any(kinks_in(function, x)):
            raise Inconclusive
        # A tail such as 1 − Φ(x) is made one function first, or its terms would part and then cancel.
        sums = product(function.atoms(sp.Add), (each for each in FUSIONS.values() if each.kind is sp.Add))
        tails = {node: tail for node, each in sums if (tail := each.rewrite(node))}
        function = collected(replaced(function, tails))
        piece = _without_low_tails(piece._replace(expr=function), x, region)
        slope = _scaled_slope(function, x, {**region, x: inner_point(piece, region)})
        searches = _searches(piece._replace(expr=where_defined(slope, function)), x, region)
        cells = [cell for search in searches for cell in search.cells]
        inner = [
            ball(search.piece.expr, {**region, x: ball(search.piece.low, region)}) for search in searches[1:]
        ]
        if not all(cell.sign or cell.monotone for cell in cells) or not all(value != 0 for value in inner):
            raise Inconclusive  # a pole, or a peak that may lie at a cut
        self.function = compile_ball(function, (x, *region), ON_COLUMNS)
        crossings = (crossing for search in searches for crossing in search.crossings())
        self.peaks = [BracketedZero(slope, x, region, each) for each in crossings if each.sign < 0]
        self.ends = list(_rising_ends(searches, function, x, region))

    def __call__(self, point: Points, count: int, place_wanted: bool) -> list[arb]:
        """Return the supremum at each row, or its place; NaN where that is not clear."""
        places: list[Any] = [Column(peak(point, count)) for peak in self.peaks]
        places += [
            compile_ball(end, tuple(point), ON_COLUMNS)(*point.values())
            for end, limit in self.ends
            if limit is None
        ]
        if place_wanted and len(places) == 1 == len(self.peaks) + len(self.ends):
            return spread(places[0], count)
        values = [spread(self.function(place, *point.values()), count) for place in places]
        for limit in (limit for _, limit in self.ends if limit is not None):
            places, values = [*places, NAN], [*values, [limit] * count]
        rows = zip(
            zip(*values, strict=True), zip(*(spread(x, count) for x in places), strict=True), strict=True
        )
        return [_highest_place(*row) if place_wanted else _highest(row[0]) for row in rows]


def _without_low_tails(piece: Piece, x: sp.Symbol, region: Balls) -> Piece:
    """Return the range without the infinite ends on which the function stays below a value that it takes.

    The sign of the slope does not matter there, and may be hard to find.
    """
    parts = pieces(piece, x, region) if gap_sign(piece.high, piece.low, region) == 1 else ()
    halves = [half for part in parts for half in segments(part, x, region) if not half.curve.opaque]
    samples = (
        curve(arb(2) ** (depth if far else -depth)) for curve, far in halves for depth in range(END_DEPTHS[2])
    )
    best = max((value.lower() for value in samples if value.is_finite()), default=NAN)
    for curve in (curve for curve, far in halves if far and best.is_finite()):
        if depth := next((depth for depth in END_DEPTHS if EndCell(curve, True, depth, 2).upper < best), 0):
            edge, step = fmpq(2) ** depth, fmpq(3, 4)
            while edge > 2 and InnerCell(curve, edge * step, edge).upper < best:
                edge *= step
            end = sp.Rational(str(edge * curve.unit))
            piece = piece._replace(high=end) if end > 0 else piece._replace(low=end)
    return piece


def _highest(values: Sequence[arb]) -> arb:
    return reduce(arb.max, values) if all(map(arb.is_finite, values)) else NAN


def _highest_place(values: Sequence[arb], places: Sequence[arb]) -> arb:
    best = max(range(len(values)), key=lambda i: values[i].mid())
    return places[best] if all(i == best or value < values[best] for i, value in enumerate(values)) else NAN


def _scaled_slope(function: sp.Expr, x: sp.Symbol, inside: Balls) -> sp.Expr:
    """Return the derivative over some positive factors, in which a region's balls widen far less.

    They are chosen by their values at a point `inside`. The result has no value where one is not positive.
    """
    rates, others = [], []
    for factor in sp.Mul.make_args(function):
        if isinstance(factor, sp.exp):
            rates.append(factor.args[0])
        elif (
            factor.is_Pow and not (factor.exp.is_Integer and factor.exp > 0) and ball(factor.base, inside) > 0
        ):
            rates.append(multiply(factor.exp, literal(sp.log, [factor.base])))
        else:
            others.append(factor)
    rest = multiply(*others)
    rate, slope = between_kinks(add(*rates), x), between_kinks(rest, x)
    if rate is None or slope is None:
        raise Inconclusive
    positive = add(*(log for term in rates for log in sp.Mul.make_args(term) if isinstance(log, sp.log)))
    return collected(where_defined(add(slope, multiply(simplified(rest), rate)), positive))


def _rising_ends(
    searches: Sequence[ZeroSearch], function: sp.Expr, x: sp.Symbol, region: Balls
) -> Iterator[tuple[sp.Expr, arb | None]]:
    """Yield each end towards which the function rises, with its limit there unless it has a value."""
    for search, side in ((searches[0], -1), (searches[-1], 1)):
        is_first = (search.first.curve.unit > 0) == (side < 0)  # the cells start at a finite end
        index = 0 if is_first else len(search.cells) - 1
        sign = search.cells[index].sign or search.edge(index, -1 if is_first else 1)[1] or inconclusive()
        if sign == side:
            end = search.piece.low if side < 0 else search.piece.high
            if end.is_finite is not False and ball(function, {**region, x: ball(end, region)}).is_finite():
                yield end, None
            else:
                yield end, _limit(search.first if is_first else search.second, function)


def _limit(segment: Segment, function: sp.Expr) -> arb:
    for depth in END_DEPTHS:
        with suppress(Inconclusive):
            if (limit := EndCell(segment.curve.along(function), segment.far, depth).seen).is_finite():
                return limit
    raise Inconclusive
