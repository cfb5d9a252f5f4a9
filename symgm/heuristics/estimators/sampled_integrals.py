"""Integrals of functions with opaque parts, or with an end that has no germ.

The panels are those of the proven method, but the ranges of the opaque parts are guessed from samples, and
the error is the gap between Gauss's and Lobatto's rules. An end is dropped once samples beyond it die away.
"""

from functools import lru_cache, reduce
from itertools import pairwise
from math import inf
from typing import Self

import sympy as sp
from flint import arb, ctx, fmpq

from symgm.functions.engines import SIGNED, Inconclusive
from symgm.heuristics.critical_points import short_rational
from symgm.heuristics.estimators.probes import dies_away, missed_mass, opaque_at_origin, places_to_sample
from symgm.numeric.calculus.breakpoints import Piece, gap_sign, segments
from symgm.numeric.calculus.quadrature import EndIntegral, Nodes, Panel, gauss_legendre, node_count
from symgm.numeric.calculus.refine import Subrange, tolerance_for
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.models.exact_constants import ball, log2
from symgm.numeric.route import Balls
from symgm.precision import working_precision

SAMPLED_AT = (-0.97, 0.1, 0.99)  # where in a panel the opaque parts are sampled, in half-widths
PAIRS_OF_RULES = 3  # that are tried on one panel, before it is halved
DEPTHS_PER_BIT = 4, 64  # by which an end's samples must fall, and must be negligible


def sampled_piece(piece: Piece, x: sp.Symbol, point: Balls) -> list[Subrange]:
    """Return the first subranges of an integrand with opaque parts, cut wherever it may peak."""
    (expr, low, high), found = piece, list[Subrange]()
    places = places_to_sample(Univariate(expr, x, point), ball(low, point), ball(high, point))
    cuts = [low]
    for place in map(short_rational, places):
        if gap_sign(place, cuts[-1], point) == gap_sign(high, place, point) == 1:
            cuts.append(place)
    for ends in pairwise([*cuts, high]):
        for curve, far in segments(Piece(expr, *ends), x, point):
            with _low_precision():
                opaque = [] if far else opaque_at_origin(curve)
            found += _SampledPanel.cover(curve, far, opaque)
    return found


def sampled_end(tail: Tail, base: fmpq) -> list[Subrange]:
    """Return the first subranges from u = base to the tail's end, where no germ bounds the function."""
    return _SampledEnd(tail, base).refine(arb(0))


def _low_precision() -> working_precision:
    return working_precision(max(40, ctx.prec // 3))


@lru_cache(maxsize=64)
def _lobatto(nodes: int, bits: int) -> Nodes:
    """Return the rule with nodes + 2 points: the ends, and the extrema of a Legendre polynomial."""
    n = nodes + 1
    rule = [(arb(1), arb(2) / (n * (n + 1)))]
    with working_precision(bits + 2 * n + 32):
        for k in range(1, nodes // 2 + 1):
            x = arb.cos_pi_fmpq(fmpq(4 * k + 1, 4 * n + 2)).mid()
            for _ in range(bits.bit_length() + 1):  # Newton's method
                value = x.legendre_p(n)
                x = (x - (x * value - x.legendre_p(n - 1)) / ((n + 1) * value)).mid()
            rule.append((x, (2 / (n * (n + 1) * x.legendre_p(n) ** 2)).mid()))
    return rule


class _SampledPanel(Panel):
    def opaque_ranges(self) -> list[arb]:
        with _low_precision():
            samples = [self.curve.opaque_at(self.u(self.centre + self.half * t)) for t in SAMPLED_AT]
            if self.base is None and self.low == 0:  # the range was cut where the function may peak
                samples.append(opaque_at_origin(self.curve))
        return [reduce(arb.union, values) for values in zip(*samples, strict=True)]

    def by_gauss(self, nodes: int, error: arb, tolerance: arb) -> arb:
        """Return what two rules of at least so many nodes agree on. A small pair tells how large to go."""
        count = 4
        for _ in range(PAIRS_OF_RULES):
            first = self.by_rule(gauss_legendre(count, ctx.prec))
            if not (gap := first - self.by_rule(_lobatto(count, ctx.prec))).is_finite():
                break
            if count >= nodes and abs(gap.mid()) <= max(tolerance, gap.rad()):
                return first + arb(0, (4 * gap).abs_upper())
            size = max(log2(first), log2(self.value.rad()) - 8)
            gained = size - log2(gap)
            needed = count * (size - log2(tolerance) + 4) / gained if gained > 0 else inf
            if not needed <= ctx.prec / 2.5 + 8:
                break
            count = node_count(max(needed, nodes, count + 2))
        raise Inconclusive


class _SampledEnd(EndIntegral):
    def rest(self) -> arb:
        """Return a small ball around 0 if samples further out fall steadily and fast, and else NaN."""
        tail, curve, sizes, opaque = self.tail, self.tail.whole, list[arb](), list[list[arb]]()
        for quarters in (4, 5, 6, 8):
            u = (arb((1 if tail.far else -1) * self.depth * quarters / 4).exp() * self.base).mid()
            with _low_precision():
                opaque.append(curve.opaque_at(u))
            with working_precision(ctx.prec + 3 * self.depth):
                sizes.append((curve(u, opaque[-1]) * u).abs_upper())
            if sizes[-1] < tolerance_for(sizes[0]):  # further out, opaque parts are slow
                break
        if not dies_away(tail, self.start, sizes, 4):
            return arb.nan()
        if not tail.far:  # the range was cut where the function may peak
            with _low_precision():
                at_end = curve(arb(0), opaque_at_origin(curve)) / self.start
            sizes[0] = sizes[0].max(at_end.abs_upper()) if at_end.is_finite() else sizes[0]
        size = sizes[0] * self.depth
        return SIGNED * (size + missed_mass(tail, self.start, opaque[0], size))

    def deepest(self) -> tuple[int, int]:
        return DEPTHS_PER_BIT[0] * ctx.prec, DEPTHS_PER_BIT[1] * ctx.prec

    def deeper(self) -> Self:
        return type(self)(self.tail, self.base, max(4, self.depth * 3 // 2))

    def panel(self, low: int, high: int) -> Panel:
        curve = self.tail.whole
        return (_SampledPanel if curve.opaque else Panel)(curve, fmpq(low), fmpq(high), self.base)
