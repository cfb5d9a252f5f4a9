"""One quadrature rule for an integral at all parameters in a region.

The panels and their errors are those of calculus/quadrature.py. An end of the range is not integrated term by
term, since the terms would differ from point to point. It is pushed out until it is negligible.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Self

import sympy as sp
from flint import arb, ctx, fmpq

from symgm.formula.literal import add, collected, multiply, negative, replaced
from symgm.functions.engines import Inconclusive, inconclusive
from symgm.numeric.calculus.breakpoints import Piece, gap_sign, pieces, segments
from symgm.numeric.calculus.quadrature import EndIntegral, Panel
from symgm.numeric.calculus.refine import Subrange
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Univariate, has_opaque_parts
from symgm.numeric.models.columns import Column
from symgm.numeric.models.exact_constants import is_infinite
from symgm.numeric.route import Balls
from symgm.numeric.uniform.weighted_sum import NO_NODES, UniformRule, WeightedSum

NARROWEST = 2.0**-24  # the half-width below which a panel is given up
MOST_SUBRANGES, SUBRANGES_PER_BIT = 300, 3  # that are examined, and how that grows with the precision
LONGEST_GERM, DEEPEST = 6, 2**14  # an end needs a bound from so many terms, by |log u| = DEEPEST
MOST_SUBSTITUTIONS = 3  # for limits that move; a kink may become such a limit in turn


def integral_rule(
    piece: Piece, x: sp.Symbol, region: Balls, varying: tuple[sp.Symbol, ...], tolerance: arb
) -> UniformRule:
    """Return a rule whose error is about the absolute `tolerance`, or raise NotComputed."""
    return covered(first_subranges(piece, x, region, varying), tolerance).rule(varying)


def first_subranges(
    piece: Piece, x: sp.Symbol, region: Balls, varying: Sequence[sp.Symbol]
) -> list[Subrange]:
    """Return panels and ends that cover the range, or raise Inconclusive."""
    if has_opaque_parts(piece.expr, x):
        raise Inconclusive
    halves = (half for part in fixed_pieces(piece, x, region, varying) for half in segments(part, x, region))
    return [each for curve, far in halves for each in UniformPanel.cover(curve, far)]


def fixed_pieces(
    piece: Piece, x: sp.Symbol, region: Balls, varying: Sequence[sp.Symbol], depth: int = 0
) -> Iterator[Piece]:
    """Yield pieces whose integrals add up to the given one, and whose rising limits do not vary."""
    expr, low, high = piece
    direction = gap_sign(high, low, region)
    if direction == 0:
        return
    if direction == -1:
        piece = Piece(negative(expr), high, low)
    for part in [piece] if direction is None else pieces(piece, x, region, at_zero=False):
        if not sp.Tuple(part.low, part.high).has(*varying):
            yield from pieces(part, x, region) if direction else inconclusive()  # which only cuts at 0
        elif depth < MOST_SUBSTITUTIONS:
            yield from fixed_pieces(on_fixed_range(part, x), x, region, varying, depth + 1)
        else:
            raise Inconclusive


def on_fixed_range(piece: Piece, x: sp.Symbol) -> Piece:
    """Return the same integral from 0 to 1, or from 0 to ∞. At least one limit is finite."""
    expr, low, high = piece
    if low == -sp.oo or high == sp.oo:
        place = add(low, x) if high == sp.oo else add(high, negative(x))
        return Piece(collected(replaced(expr, {x: place})), sp.S.Zero, sp.oo)
    width = add(high, negative(low))
    moved = replaced(expr, {x: add(low, multiply(width, x))})
    return Piece(collected(multiply(width, moved)), sp.S.Zero, sp.S.One)


class UniformPanel(Panel):
    """A panel whose ends are only bounded."""

    @classmethod
    def toward_end(cls, curve: Univariate, far: bool, base: fmpq) -> list[Subrange]:
        return BoundedEnd(Tail(curve, far), base).split() or inconclusive()


class BoundedEnd(EndIntegral):
    """An end of which only a bound is needed, and so only a few terms of its germ."""

    def deepest(self) -> tuple[int, int]:
        return DEEPEST, DEEPEST

    def deeper(self) -> Self:
        length = self.length + (self.depth > 0 and not self.value.is_finite())
        return type(self)(self.tail, self.base, max(4, 2 * self.depth), min(length, LONGEST_GERM))

    def panel(self, low: int, high: int) -> Panel:
        return UniformPanel(self.tail.whole, fmpq(low), fmpq(high), self.base)


class Cover(NamedTuple):
    """The panels that need a rule, with their numbers of nodes; the other subranges; and all that is left."""

    panels: list[tuple[Panel, int]]
    negligible: list[Subrange]
    rest: arb

    def rule(
        self, varying: tuple[sp.Symbol, ...], factor: Callable[[Panel], fmpq | int] = lambda _: 1
    ) -> UniformRule:
        """Return the rule, in which each panel's weights are multiplied by its `factor`."""
        rule = NO_NODES._replace(rest=self.rest)
        for curve, group in groupby(self.panels, lambda pair: pair[0].curve):
            panels = list(group)
            nodes = ((u, w * factor(panel)) for panel, count in panels for u, w in panel.nodes(count))
            us, weights = zip(*nodes, strict=True)
            bits = max(panel.bits for panel, _ in panels)
            rule += UniformRule([WeightedSum(curve, Column(us), weights, varying, bits)], arb(0))
        return rule


def covered(
    subranges: Iterable[Subrange], tolerance: arb, factor: Callable[[Panel], arb | int] = lambda _: 1
) -> Cover:
    """Split the subranges until each is negligible, or has a Gauss rule that is within the tolerance.

    The rules also serve for the integrand times any function that `factor` bounds on the ellipses.
    """
    pending, rest = list(subranges), arb(0)
    panels, negligible = list[tuple[Panel, int]](), list[Subrange]()
    for _ in range(MOST_SUBRANGES + SUBRANGES_PER_BIT * ctx.prec):
        if not pending:
            return Cover(panels, negligible, rest)
        part = pending.pop()
        if abs(part.value) <= tolerance:
            negligible.append(part)
            rest += part.value
        elif is_infinite(part.value):
            break
        elif not isinstance(part, Panel):
            assert isinstance(part, EndIntegral)
            pending += part.refine(tolerance)
        elif order := part.gauss_order(part.on_box(part.ellipse()) * factor(part), tolerance):
            panels.append((part, order[0]))
            rest += arb(0, order[1])
        elif part.half > NARROWEST and isinstance(halves := part.halves(), list):
            pending += halves
        else:
            break
    raise Inconclusive
