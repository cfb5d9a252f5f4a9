"""Double integrals and sums, with a proven error.

On each panel of the outer integral, its variable is a parameter of the inner one. So that becomes a weighted
sum, which is analytic, plus a small rest, and the panel's own error is bounded as for any closed form. The
terms of an outer sum are taken one by one. The outer ends are bounded by a majorant.
"""

from contextlib import suppress
from itertools import combinations

import sympy as sp
from flint import acb, arb, ctx, fmpq

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE
from symgm.formula.literal import add, replaced, simplified
from symgm.formula.nodes import Integral
from symgm.functions.engines import SIGNED, Inconclusive, inconclusive
from symgm.numeric.calculus.breakpoints import Piece, gap_sign, inner_point, linear_kinks, pieces, segments
from symgm.numeric.calculus.operands import operands
from symgm.numeric.calculus.quadrature import NARROW, Panel, integral, plain_subranges
from symgm.numeric.calculus.refine import Subrange, tolerance_for
from symgm.numeric.calculus.summation import SHORT, Terms, runs_of_terms, whole_limits
from symgm.numeric.calculus.suprema import shown_positive
from symgm.numeric.calculus.tails import BOUND_LENGTH, Tail
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.models.exact_constants import log2
from symgm.numeric.route import Balls, Route, current_route
from symgm.numeric.uniform.integrals import BoundedEnd
from symgm.numeric.uniform.interpolation import Stretch
from symgm.numeric.uniform.majorant import VariableRange, majorant
from symgm.numeric.uniform.solver import any_order_varies, rough_value, rule_for
from symgm.numeric.uniform.weighted_sum import UniformRule
from symgm.precision import working_precision

WORK_AT_128_BITS = 12 * MILLION  # after which the value is left to an estimate; it grows as the square
INNER_BITS = 24  # by which an inner value is more accurate than the panel needs
PANEL_WORK = 2000  # for each bit: the most that one inner rule may take
MOST_OUTER_TERMS = 4096  # of a series
LEEWAY = 16  # an inner value's range is widened by this part of its size, which bounds the slope in it


def nested_value(node: sp.Expr, piece: Piece, x: sp.Symbol, point: Balls) -> arb | None:
    """Return the value if the function holds integrals or sums that depend on x, and there is a proof."""
    inner = Univariate(piece.expr, x, point).opaque if piece.expr.has(sp.Integral, sp.Sum) else ()
    if not inner or not all(
        isinstance(part, sp.Integral | sp.Sum) and len(part.limits) == 1 for part in inner
    ):
        return None
    if isinstance(node, sp.Sum) and not sp.Tuple(piece.low, piece.high).has(sp.oo, -sp.oo):
        return None  # its terms are simply added
    without_estimators = Route(current_route().value)
    with suppress(*NO_VALUE), without_estimators, work_limit(WORK_AT_128_BITS * (ctx.prec / 128) ** 2):
        if isinstance(node, sp.Integral):
            return integral(piece, x, point, _subranges)
        runs = runs_of_terms(piece, x, point, *whole_limits(piece, point, "sum") or inconclusive())
        return sum(
            (terms.finite(a, b) if b is not None else _series(terms, a) for terms, a, b in runs), arb(0)
        )
    return None


def _series(terms: Terms, first: int) -> arb:
    curve, stop = terms.curve, max(SHORT // 2, first + 1)
    span = (
        VariableRange(sp.S(stop), sp.oo, True)
        if terms.direction > 0
        else VariableRange(-sp.oo, sp.S(-stop), True)
    )
    tail = Tail(curve.along(majorant(curve.expr, curve.x, span, curve.point)), True, discrete=True)
    total = terms.one_by_one(first, stop - 1)
    if not abs(tail.beyond(arb(stop + MOST_OUTER_TERMS), BOUND_LENGTH)) <= tolerance_for(total):
        raise Inconclusive
    while not abs(rest := tail.beyond(arb(stop), BOUND_LENGTH)) <= tolerance_for(total):
        if stop > first + 2 * MOST_OUTER_TERMS:
            raise Inconclusive
        total, stop = total + terms.one_by_one(stop, stop + stop // 2 - 1), stop + stop // 2
    return total + SIGNED * rest


class _Majorant(Univariate):
    """A bound on the `function` along its segment. It is NaN if none was found."""

    def __init__(self, function: Univariate, bound: sp.Expr) -> None:
        super().__init__(bound, function.x, function.point, function.origin, function.unit)
        self.function = function


def _cut_at_kinks(node: sp.Integral, outer: Piece, x: sp.Symbol, point: Balls) -> sp.Expr:
    """Return an inner integral as a sum of smooth ones, if its kinks keep their order on the outer range.

    A panel could not tell that order next to an end at which a kink meets a limit, as x does in |x − y|.
    """
    inside = {**point, x: inner_point(outer, point)}
    piece, y = operands(node, {**point, x: arb.nan()})  # so that nothing is written out for one x alone
    kinks = None if piece.low.is_infinite and piece.high.is_infinite else linear_kinks(piece.expr, y)
    if not kinks or any(slope.has(x) for _, slope in kinks) or gap_sign(piece.high, piece.low, inside) != 1:
        return node
    parts = list(pieces(piece, y, inside, at_zero=False))
    places = {*(place for place, _ in kinks), *(part.low for part in parts), piece.high} - {sp.oo, -sp.oo}
    for a, b in combinations(places, 2):
        if (gap := simplified(a - b)).has(x):
            sign = gap_sign(a, b, inside)
            if not (sign and shown_positive(outer._replace(expr=sign * gap), x, point)):
                return node
    return add(*(Integral(part.expr, (y, part.low, part.high)) for part in parts if part.expr != 0))


def _subranges(piece: Piece, x: sp.Symbol, point: Balls) -> list[Subrange]:
    inner = (node for node in Univariate(piece.expr, x, point).opaque if isinstance(node, sp.Integral))
    smooth = piece._replace(
        expr=replaced(piece.expr, {node: _cut_at_kinks(node, piece, x, point) for node in inner})
    )
    halves, bound = segments(smooth, x, point), sp.nan
    if not halves[0].curve.opaque:
        return plain_subranges(smooth, x, point)
    with suppress(*NO_VALUE):
        bound = majorant(piece.expr, x, VariableRange(piece.low, piece.high, False), point)
    found = list[Subrange]()
    for curve, far in halves:
        bounded = _Majorant(curve, bound)
        found += (
            _OuterPanel.toward_end(bounded, True, fmpq(1))
            if far
            else [_OuterPanel(bounded, fmpq(0), fmpq(1))]
        )
    return found


class _OuterEnd(BoundedEnd):
    def rest(self) -> arb:
        return SIGNED * super().rest()

    def panel(self, low: int, high: int) -> Panel:
        return _OuterPanel(self.tail.whole, fmpq(low), fmpq(high), self.base)


class _OuterPanel(Panel):
    """A panel whose `curve`, and so whose first `value`, is only the majorant."""

    curve: _Majorant

    def __init__(self, curve: Univariate, low: fmpq, high: fmpq, base: fmpq | None = None) -> None:
        super().__init__(curve, low, high, base)
        self.value = SIGNED * self.value

    @classmethod
    def toward_end(cls, curve: Univariate, far: bool, base: fmpq) -> list[Subrange]:
        return (curve.expr is not sp.nan and _OuterEnd(Tail(curve, far), base).split()) or inconclusive()

    def refine(self, tolerance: arb) -> arb | list[Subrange]:
        with suppress(*NO_VALUE):
            return self.by_inner_rules(tolerance)
        return self.halves() if self.half > NARROW / 4 else inconclusive()

    def by_inner_rules(self, tolerance: arb) -> arb:
        """Return the integral by Gauss's rule, with a weighted sum for each inner integral or sum."""
        function = self.curve.function
        if any_order_varies(sp.Tuple(*function.opaque), (function.x,)):
            raise Inconclusive
        rough, mass = self._rough_values()
        if not (mass.is_finite() and (tolerance := max(tolerance, tolerance_for(mass))) > 0):
            raise Inconclusive
        bits = int(min(max(log2(mass) - log2(tolerance), -4 * ctx.prec), ctx.prec)) + INNER_BITS
        precision = max(bits, INNER_BITS) + INNER_BITS // 2 + self.bits - ctx.prec
        with working_precision(precision), work_limit(PANEL_WORK * (ctx.prec + 128)):
            rules = self._inner_rules([value.abs_upper() * arb(2) ** -bits for value in rough])
            bound, inner_error = self._bounds(rules)
        count, error = self.gauss_order(bound, tolerance) or inconclusive()
        if not (error := error + inner_error) < 4 * tolerance:
            raise Inconclusive
        nodes = self.nodes(count)
        with working_precision(precision):
            terms = (
                w * function(u, [rule.weighted_sum([function.position(u)]) for rule in rules])
                for u, w in nodes
            )
            return sum(terms, SIGNED * error)

    def _rough_values(self) -> tuple[list[arb], arb]:
        """Return a few bits of the inner values at the centre, and the size of the integral by these."""
        function, extra = self.curve.function, self.bits - ctx.prec
        with working_precision(self.bits):
            point = {**function.point, function.x: function.position(centre := self.u(self.centre))}
        rough = [rough_value(part, point, extra) for part in function.opaque]
        with working_precision(self.bits):
            return rough, self.length * function(centre, rough) * (1 if self.base is None else centre)

    def _inner_rules(self, errors: list[arb]) -> list[UniformRule]:
        """Return a rule for each inner integral or sum, which has at most its error throughout the panel."""
        function = self.curve.function
        with working_precision(self.bits):
            ends = [function.position(self.u(self.centre + self.half * t)) for t in (-1, 1)]
            region = {**function.point, function.x: Stretch.around(ends).ball}
        pairs = zip(function.opaque, errors, strict=True)
        return [rule_for(part, region, (function.x,), error) for part, error in pairs]

    def _bounds(self, rules: list[UniformRule]) -> tuple[acb, arb]:
        """Return the integrand's range on the ellipse, and the error that the rules' rests can cause."""
        function = self.curve.function
        places = self.u_on_box(self.ellipse()) * function.unit + function.start
        ranges, rests = [rule.on_box(places) for rule in rules], [rule.rest.abs_upper() for rule in rules]
        leeways = [(abs(x) / LEEWAY + 2 * rest).abs_upper() for x, rest in zip(ranges, rests, strict=True)]
        widened = [x + acb(SIGNED, SIGNED) * leeway for x, leeway in zip(ranges, leeways, strict=True)]
        size, error = self.on_box(acb(SIGNED * self.half), function, widened).abs_upper(), arb(0)
        for rest, leeway in zip(rests, leeways, strict=True):  # by Cauchy's estimate in the inner value
            slope = size / (leeway - rest)
            error += 2 * self.length * slope * rest if slope > 0 else inconclusive()
        return self.on_box(self.ellipse(), function, widened), error
