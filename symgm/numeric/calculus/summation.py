"""Sums: short blocks term by term, long ones by Taylor's theorem, and the tail from its germ.

A block that is provably negligible is never visited, so the mass may lie far out. A series whose terms have
no germ is only estimated, from two extrapolations of its partial sums.
"""

import math
from contextlib import suppress

import sympy as sp
from flint import arb, ctx, fmpq

from symgm.errors import NotComputed, Undefined
from symgm.formula.literal import replaced
from symgm.formula.nodes import JUMPS
from symgm.heuristics.extrapolation import extrapolate
from symgm.numeric.calculus.refine import Region, precise, total
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Curve
from symgm.numeric.models.arithmetic import Inconclusive
from symgm.numeric.models.coefficients import series_length
from symgm.numeric.models.exact_constants import constant, is_infinite, value_at
from symgm.numeric.models.taylor_form import Taylor, full_length
from symgm.numeric.route import Balls
from symgm.numeric.special import NAN

SHORT, LONG = 64, 2048  # blocks up to SHORT are never bounded, and those up to LONG never expanded
MOST_TERMS = 3_000_000


class Series:
    """The terms at k = direction·u."""

    def __init__(self, expr: sp.Expr, k: sp.Symbol, point: Balls, direction: int = 1) -> None:
        self.curve = Curve(expr, k, point, unit=direction)
        self.budget, self.jumps = MOST_TERMS, expr.has(*JUMPS)

    def finite(self, first: int, last: int) -> arb:
        return self.direct(first, last) if last - first < SHORT else total([Block(self, first, last)], "sum")

    def infinite(self, first: int) -> arb:
        curve = self.curve
        tail = Tail(curve.along(_with_cosines(curve.expr, curve.x, curve.point)), True, discrete=True)
        if not curve.opaque:
            regions = Rest(self, tail, first).further()
            if regions and not (tail.crude and _is_hopeless(tail, first)):
                return total(regions, "sum")
        # An extrapolation knows nothing of a peak beyond the terms that it has seen.
        ends = sorted(curve.position(u) for u in (arb(first), arb.pos_inf()))
        furthest = max([0.0, *(float(x * curve.unit) for x in curve.landmarks(ends[0], ends[1], whole=True))])
        if furthest > MOST_TERMS:
            raise NotComputed("the terms have no known expansion, and may peak too far out to be added up")
        start = max(first, math.ceil(furthest))
        return self.finite(first, start - 1) + extrapolate(curve, tail, start)

    def direct(self, first: int, last: int) -> arb:
        self.budget -= last - first + 1
        if self.budget < 0:
            raise NotComputed(f"the sum needs more than {MOST_TERMS:,} terms one by one")
        return sum(map(self.term, range(first, last + 1)), arb(0))

    def term(self, u: int) -> arb:
        """By exact arithmetic where balls fail, as they do on a jump. A pole raises Undefined."""
        curve = self.curve
        if (term := curve(arb(u))).is_finite() and (
            not self.jumps or term.rel_accuracy_bits() > ctx.prec / 2
        ):
            return term
        k = sp.Integer(u * curve.unit)
        try:
            return value_at(curve.expr, curve.x, k, curve.point)
        except Undefined as error:
            raise Undefined(f"in the term with {curve.x} = {k}, {error}") from error


def _is_hopeless(tail: Tail, first: int) -> bool:
    """Whether the tail is merely bounded, and still matters after as many terms as can be added up."""
    near, far = (tail.beyond(arb(max(first, 1) + count), 16) for count in (SHORT, MOST_TERMS))
    head = sum(abs(tail.whole(arb(first + k))) for k in range(4))
    return tail.crude and far.is_finite() and far.rad() > precise(near + head)


def _with_cosines(node: sp.Basic, k: sp.Symbol, point: Balls) -> sp.Basic:
    """(−c)ⁿ as cⁿ·cos(πn), which is the same for integer n and has a germ."""
    for power in node.atoms(sp.Pow):
        base, exponent = power.args
        if k in exponent.free_symbols and base.free_symbols <= point.keys() and constant(base, point) < 0:
            node = replaced(node, {power: (-base) ** exponent * sp.cos(sp.pi * exponent, evaluate=False)})
    return node


class Block:
    def __init__(self, series: Series, first: int, last: int) -> None:
        self.series, self.first, self.last, self.count = series, first, last, last - first + 1
        self.value = NAN
        if self.count > SHORT // 4 and not series.curve.opaque:
            with series_length(3), suppress(Inconclusive):
                self.value = self.count * self.expanded().span()

    def expanded(self) -> Taylor:
        centre, radius = arb(fmpq(self.first + self.last, 2)), arb(fmpq(self.count - 1, 2))
        return self.series.curve.enclose(Taylor.variable(centre, radius.upper()))

    def by_taylor(self, tolerance: arb) -> arb:
        """Powers of the distance from the centre add up to Bernoulli polynomials."""
        edge = arb(fmpq(self.count + 1, 2))
        with series_length(full_length()):
            return self.expanded().total(
                lambda j: 2 * edge.bernoulli_poly(j + 1) / (j + 1), tolerance, precise(arb(1))
            )

    def refine(self, tolerance: arb) -> arb | list[Region]:
        series, first, last = self.series, self.first, self.last
        if self.count <= SHORT or series.curve.opaque:
            return series.direct(first, last)
        if self.count <= LONG:
            if not any(abs(series.curve(arb(u))) < tolerance for u in (first, last)):
                return series.direct(first, last)
        elif self.value.is_finite():
            with suppress(Inconclusive):
                return self.by_taylor(tolerance)
        middle = (first + last) // 2
        if first > 0 and last > 16 * first:
            middle = 2 ** ((first.bit_length() + last.bit_length() - 1) // 2)
        return [Block(series, first, middle), Block(series, middle + 1, last)]


class Rest:
    """The terms from `first` on."""

    def __init__(self, series: Series, tail: Tail, first: int, length: int = 0) -> None:
        self.series, self.tail, self.first, self.length = series, tail, first, length
        self.value = tail.beyond(arb(first), length) if length else NAN

    def deeper(self) -> "Rest":
        first = max(64, 4 * self.first if self.first < 2**24 else self.first * math.isqrt(self.first))
        more = 0 if self.tail.exponential else max(4, ctx.prec // 100)
        length = min(self.length + more, 32 + ctx.prec // 12)
        return Rest(self.series, self.tail, first, max(length, 6))

    def further(self) -> list[Region]:
        """The next rest that has an enclosure, and the block up to it; nothing if there is none."""
        rest = self.deeper()
        while not (rest.value.is_finite() or is_infinite(rest.value)):
            if rest.first > 2**200:
                return []
            rest.length = min(rest.length, 10)  # more terms seldom help here, and are slow
            rest = rest.deeper()
        return [Block(self.series, self.first, rest.first - 1), rest]

    def refine(self, tolerance: arb) -> list[Region]:
        regions = self.further() if self.first.bit_length() < 4 * ctx.prec else []
        if not regions:
            raise NotComputed("the sum converges too slowly")
        return regions
