"""Integrals by Gauss–Legendre panels with proven errors, and by germs at singular or infinite ends.

The panels are Petras's method, as in Johansson, Numerical integration in arbitrary-precision ball arithmetic
(2018). If |f| ≤ M on the ellipse with foci at a panel's ends and semi-axes that add up to ρ half-widths, the
rule with n nodes errs by at most 64·M/(15·(ρ² − 1)·ρ^(2n − 2)) half-widths (Trefethen, Approximation Theory
and Approximation Practice, Theorem 19.3). Towards an end the variable is log u, in which algebraic
singularities are smooth and all scales look alike.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from math import ceil
from operator import mul
from typing import Self

import sympy as sp
from flint import acb, arb, ctx, fmpq

from symgm.budget import spend
from symgm.errors import NotComputed, Undefined
from symgm.formula.literal import put, simplified
from symgm.functions.balls.taylor import series_length
from symgm.functions.engines import Inconclusive
from symgm.numeric.calculus.breakpoints import Piece, gap_sign, pieces, segments
from symgm.numeric.calculus.fallback import estimators
from symgm.numeric.calculus.refine import PrecisionTooLow, Subrange, adaptive_total, tolerance_for
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Univariate, expands_to_zero, has_opaque_parts
from symgm.numeric.models.complex_box import Box
from symgm.numeric.models.exact_constants import ball, is_infinite, log2
from symgm.numeric.models.taylor_form import Taylor, full_length
from symgm.numeric.route import Balls
from symgm.precision import working_precision

RHO, BITS_PER_NODE = 4, 4  # the size of the ellipse, and 2·log₂ρ
SEMI_AXES = (RHO + 1 / RHO) / 2, (RHO - 1 / RHO) / 2
NARROW = 1 / 256  # the half-width below which a panel with no values is refused
WIDEST_TAYLOR = 1 / 16  # the largest half-width for which a Taylor polynomial is tried
ORIGIN_RADIUS = 2.0**-40  # a function that is analytic this far around u = 0 needs no germ there
DEEPEST = 2**20  # an end needs a germ by |log u| = DEEPEST
DEEPEST_OSCILLATING, LONGEST_OSCILLATING = 100, 60  # up to this depth, so many terms are preferred to panels

Nodes = Sequence[tuple[arb, arb]]  # the positive nodes of a symmetric rule on [−1, 1], with their weights


def plain_subranges(piece: Piece, x: sp.Symbol, point: Balls) -> list[Subrange]:
    """Return the first subranges of a piece between breakpoints."""
    if has_opaque_parts(piece.expr, x):
        return estimators().integral(piece, x, point)
    return [each for curve, far in segments(piece, x, point) for each in Panel.cover(curve, far)]


def integral(
    piece: Piece, x: sp.Symbol, point: Balls, subranges: Callable[..., list[Subrange]] = plain_subranges
) -> arb:
    """Return the integral over x, whose limits may be in either order; ±∞ if it certainly tends there."""
    expr, low, high = piece
    direction = gap_sign(high, low, point)
    if direction is None:  # the limits cannot be told apart
        a, b = ball(low, point), ball(high, point)
        return (b - a) * ball(expr, {**point, x: a.union(b)})
    if direction == 0:
        return arb(0)
    parts = list(pieces(piece if direction > 0 else Piece(expr, high, low), x, point))
    if any(part.expr is sp.nan for part in parts):  # no branch of a Piecewise applies
        raise Undefined("the integrand is undefined, or not real, on a part of the range")
    value = adaptive_total([each for part in parts for each in subranges(part, x, point)], "integral")
    return arb(0) if value.is_finite() and value.contains(0) and _is_odd(piece, x) else direction * value


def _is_odd(piece: Piece, x: sp.Symbol) -> bool:
    """Tell whether the function is odd about the middle of the range, since no ball shows an exact 0."""
    expr, low, high = piece
    mirrored = -x if low == -high else low + high - x
    is_plain = not (mirrored.has(sp.oo, -sp.oo) or expr.has(sp.Derivative))
    return is_plain and expands_to_zero(simplified(expr) + put(expr, {x: mirrored}))


@lru_cache(maxsize=256)
def gauss_legendre(nodes: int, bits: int) -> Nodes:
    """Return the positive nodes, largest first, and the weights of the rule on [−1, 1]; `nodes` is even."""
    with working_precision(bits):
        return [arb.legendre_p_root(nodes, k, weight=True) for k in range(nodes // 2)]


def node_count(least: float) -> int:
    """Round a number of nodes up to one of a few even numbers, so that rules are reused."""
    step = max(2, 2 ** (ceil(least).bit_length() - 3))
    return step * max(1, ceil(least / step))


class Panel:
    """The integral of a curve over low ≤ y ≤ high, where y is u; or log(u/base), if a base is given."""

    def __init__(self, curve: Univariate, low: fmpq, high: fmpq, base: fmpq | None = None) -> None:
        self.curve, self.low, self.high, self.base = curve, low, high, base
        self.centre, self.half = arb((low + high) / 2), arb((high - low) / 2)
        self.length = self.half * abs(arb(curve.unit))
        # Close to an origin other than 0, x takes more bits than u.
        extra = 0 if base is None or curve.start == 0 else min(int(-1.5 * float(low)), 4 * ctx.prec)
        self.bits, self.opaque = ctx.prec + extra, self.opaque_ranges()
        self.value = 2 * self.length * self.on_box(acb(arb(0, self.half))).real
        if not self.value.is_finite():
            self.value = 2 * self.length * self.at(self.centre + arb(0, self.half), self.opaque)

    @classmethod
    def cover(cls, curve: Univariate, far: bool, opaque: Sequence[arb] = ()) -> list[Subrange]:
        """Return the first subranges of a segment: one panel if it is finite, and analytic at u = 0."""
        if not far:
            with suppress(Inconclusive):
                curve.enclose(Box(acb(0), 0, acb(arb(0, ORIGIN_RADIUS))), opaque)
                return [cls(curve, fmpq(0), fmpq(1))]
        return cls.toward_end(curve, far, fmpq(1))

    @classmethod
    def toward_end(cls, curve: Univariate, far: bool, base: fmpq) -> list[Subrange]:
        """Return subranges that cover u ≥ base if `far`, and else 0 < u ≤ base."""
        tail = Tail(curve, far)
        proven = [] if curve.opaque else EndIntegral(tail, base).split()
        return proven or estimators().end_integral(tail, base)

    def opaque_ranges(self) -> list[arb]:
        """Return the ranges of the curve's opaque parts. Only a panel that estimates has any."""
        return []

    def u(self, y: arb) -> arb:
        return y if self.base is None else y.exp() * self.base

    def at(self, y: arb, opaque: Sequence[arb] = ()) -> arb:
        """Return the integrand in y, but for the constant factor dx/du."""
        value = self.curve.uncounted(u := self.u(y), opaque)
        return value if self.base is None else value * u

    def u_on_box(self, offsets: acb) -> Box:
        if self.base is None:
            return Box(offsets, 0, offsets + self.centre)
        return Box(offsets, 1, acb(self.u(self.centre)))

    def on_box(self, offsets: acb, curve: Univariate | None = None, opaque: Sequence[acb] = ()) -> acb:
        """Return the range of the same on a complex box around the centre; NaN unless it is analytic.

        Another `curve` on the same path may be given, with the ranges of its `opaque` parts.
        """
        with suppress(Inconclusive), working_precision(self.bits):
            function = (curve or self.curve).enclose(u := self.u_on_box(offsets), opaque or self.opaque)
            return (function if self.base is None else function * u).values()
        return acb(arb.nan())

    def by_rule(self, rule: Nodes) -> arb:
        """Return the rule's weighted sum, without its truncation error."""
        spend(2 * len(rule) * self.curve.cost)
        with working_precision(self.bits):
            us, weights = self._mapped(rule)
            return self.length * sum(map(mul, weights, self.curve.at_each(us)))

    def _mapped(self, rule: Nodes) -> tuple[list[arb], list[arb]]:
        """Return the values of u at all the nodes of a symmetric rule, and their weights times du/dy."""
        centre, steps, weights = self.centre, [self.half * x for x, _ in rule], [w for _, w in rule]
        ys = [*(centre - step for step in steps), *(centre + step for step in reversed(steps))]
        weights += weights[::-1]
        if self.base is None:
            return ys, weights
        return (us := list(map(self.u, ys))), list(map(mul, weights, us))

    def ellipse(self) -> acb:
        """Return a box of offsets from the centre, which holds the ellipse."""
        return acb(*(arb(0, self.half * axis) for axis in SEMI_AXES))

    def gauss_order(self, bound: acb, tolerance: arb) -> tuple[int, arb] | None:
        """Return a number of nodes and its error, from the bound on the ellipse; None to halve instead."""
        error = self.length * bound.abs_upper() * fmpq(64 * RHO**2, 15 * (RHO**2 - 1))
        if not (nodes := (log2(error) - log2(tolerance) + 2) / BITS_PER_NODE) <= ctx.prec / 3 + 8:
            return None
        return (count := node_count(max(nodes, 1))), (error / RHO ** (2 * count)).upper()

    def refine(self, tolerance: arb) -> arb | list[Subrange]:
        bound = self.on_box(self.ellipse())
        with suppress(Inconclusive):
            if bound.is_finite():
                if (sample := self.length * self.at(self.centre)).is_finite():
                    tolerance = max(tolerance, tolerance_for(sample), sample.rad())
                if order := self.gauss_order(bound, tolerance):
                    return self.by_gauss(*order, tolerance)
            elif self.needs_taylor():
                return self.by_taylor(tolerance)
        return self.halves()

    def by_gauss(self, nodes: int, error: arb, tolerance: arb) -> arb:
        """Return the integral by Gauss's rule, given the bound on its error."""
        return self.by_rule(gauss_legendre(nodes, ctx.prec)) + arb(0, error)

    def nodes(self, count: int) -> list[tuple[arb, arb]]:
        """Return the values of u and the weights of Gauss's rule, for an integral over x."""
        rule = gauss_legendre(count, ctx.prec)
        with working_precision(self.bits):
            return [(u, self.length * w) for u, w in zip(*self._mapped(rule), strict=True)]

    def needs_taylor(self) -> bool:
        """Tell whether the panel is narrow, and a few more halvings would not give a bound on the ellipse."""
        is_narrow = self.base is not None and not self.opaque and NARROW <= self.half <= WIDEST_TAYLOR
        return is_narrow and not self.on_box(self.ellipse() / 8).is_finite()

    def by_taylor(self, tolerance: arb) -> arb:
        """Integrate a Taylor polynomial, which is slower, but sees the cancellation in 1/(1 − cos x) at 0."""
        accuracy = tolerance_for(arb(1))
        extra = min(6 * abs(int(self.low.floor())), 8 * ctx.prec)
        with series_length(full_length()), working_precision(ctx.prec + extra):
            u = (Taylor.variable(self.centre, self.half).exp() * self.base).flat()
            function = self.curve.enclose(u) * u
            return function.total(lambda k: 2 * self.length * self.half**k / (k + 1), tolerance, accuracy)

    def seems_undefined(self) -> bool:
        points = (self.centre + self.half * t for t in (-0.5, 0.5))
        return self.half < NARROW and not any(self.at(y).is_finite() for y in points)

    def halves(self) -> arb | list[Subrange]:
        """Return the two halves; or the value as it is, if the precision allows no narrower panel."""
        middle = (self.low + self.high) / 2
        is_tiny = log2(self.half) < log2(abs(self.centre) + (self.base is not None)) - ctx.prec + 2
        if is_tiny and self.value.is_finite():
            return self.value
        if not self.value.is_finite() and (is_tiny or self.seems_undefined()):
            place = self.curve.place(self.u(self.centre))
            raise PrecisionTooLow(f"the integrand is unbounded, undefined or not real near {place}")
        upper = type(self)(self.curve, middle, self.high, self.base)
        if self.base is None and self.low == 0 and middle < fmpq(1, 4):
            return [upper, *self.toward_end(self.curve, False, middle)]
        return [upper, type(self)(self.curve, self.low, middle, self.base)]


class EndIntegral:
    """The integral over |log(u/base)| ≥ depth towards a tail's end, from `length` terms of its germ."""

    def __init__(self, tail: Tail, base: fmpq, depth: int = 0, length: int = 2) -> None:
        self.tail, self.base, self.depth, self.length = tail, base, depth, length
        self.start = arb(depth).exp() * (base if tail.far else 1 / base)  # in the tail's variable X
        self.value = self.rest() * abs(arb(tail.whole.unit)) if depth else arb.nan()

    def rest(self) -> arb:
        """Return the integral, but for the constant factor dx/du."""
        return self.tail.beyond(self.start, self.length)

    def deepest(self) -> tuple[int, int]:
        """Return the depths by which the integral must be bounded, and must be negligible."""
        return DEEPEST, 2 ** (ctx.prec // 2)

    def deeper(self) -> Self:
        tail, depth, length = self.tail, self.depth, self.length
        if tail.parts and (tail.oscillates or not depth) and depth < DEEPEST_OSCILLATING:
            depth = max(2, depth + 1)  # since each oscillation takes nodes
            length = length if tail.exponential else min(length + 5, LONGEST_OSCILLATING)
        else:
            depth = max(5 if tail.far else 8, 2 * depth)
            length = min(length if tail.exponential else length + 2, 12 + ctx.prec // 100)
        return type(self)(tail, self.base, depth, length)

    def panel(self, low: int, high: int) -> Panel:
        return Panel(self.tail.whole, fmpq(low), fmpq(high), self.base)

    def split(self) -> list[Subrange]:
        """Return a panel up to the next end that has an enclosure, and that end; nothing if there is none."""
        end = self.deeper()
        while not (end.value.is_finite() or is_infinite(end.value)):
            if end.depth > self.deepest()[0]:
                return []
            end = end.deeper()
        low, high = (self.depth, end.depth) if self.tail.far else (-end.depth, -self.depth)
        return [self.panel(low, high), end]

    def refine(self, tolerance: arb) -> list[Subrange]:
        if self.depth > self.deepest()[1]:
            raise NotComputed("the integral converges too slowly")
        if not (parts := self.split()):
            place = self.tail.whole.place(arb.pos_inf() if self.tail.far else arb(0))
            raise NotComputed(f"the integral cannot be shown to converge at {place}")
        return parts
