"""Integrals by Gauss–Legendre panels with proven errors, and by germs at singular or infinite ends.

If |f| ≤ M on the ellipse with foci at a panel's ends and semi-axes that add up to ρ half-widths, the rule
with n nodes errs by at most 64·M/(15·(ρ² − 1)·ρ^(2n − 2)) half-widths (Trefethen, Approximation Theory and
Approximation Practice, Theorem 19.3). Towards an end the variable is log u, in which algebraic singularities
are smooth and all scales look alike.

A panel with opaque parts is only estimated: Gauss's and Lobatto's rules must agree on it. So is an end that
has no germ, from samples further out.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from itertools import pairwise
from math import ceil, inf

from flint import acb, arb, ctx, fmpq

from symgm.errors import NotComputed
from symgm.numeric.calculus.breakpoints import Stretch
from symgm.numeric.calculus.refine import Blurred, Region, precise, total
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Curve
from symgm.numeric.models.arithmetic import SIGNED, Inconclusive
from symgm.numeric.models.coefficients import series_length
from symgm.numeric.models.complex_box import Box
from symgm.numeric.models.exact_constants import is_infinite, log2
from symgm.numeric.models.taylor_form import Taylor, full_length
from symgm.numeric.special import NAN
from symgm.precision import mark_estimated, working_precision

RHO = 4
AXES = (RHO + 1 / RHO) / 2, (RHO - 1 / RHO) / 2
BITS_PER_NODE = 4
Rule = Sequence[tuple[arb, arb]]  # the positive nodes of a symmetric rule on [−1, 1], with their weights


def integrate(stretches: Sequence[Stretch]) -> arb:
    regions: list[Region] = []
    for curve, far in stretches:
        regions += _toward_end(curve, far, fmpq(1)) if far else _from_origin(curve, fmpq(1))
    return total(regions, "integral")


@lru_cache(maxsize=256)
def gauss_legendre(nodes: int, bits: int) -> Rule:
    """Return the positive nodes, largest first, and the weights of the rule on [−1, 1]; `nodes` is even."""
    with working_precision(bits):
        return [arb.legendre_p_root(nodes, k, weight=True) for k in range(nodes // 2)]


@lru_cache(maxsize=64)
def _lobatto(nodes: int, bits: int) -> Rule:
    """With nodes + 2 points: the ends, and the extrema of a Legendre polynomial by Newton's method."""
    n = nodes + 1
    rule = [(arb(1), arb(2) / (n * (n + 1)))]
    with working_precision(bits + 2 * n + 32):
        for k in range(1, nodes // 2 + 1):
            x = arb.cos_pi_fmpq(fmpq(4 * k + 1, 4 * n + 2)).mid()
            for _ in range(bits.bit_length() + 1):
                value = x.legendre_p(n)
                x = (x - (x * value - x.legendre_p(n - 1)) / ((n + 1) * value)).mid()
            rule.append((x, (2 / (n * (n + 1) * x.legendre_p(n) ** 2)).mid()))
    return rule


def _rough_bits() -> int:
    return max(40, ctx.prec // 3)


def _rounded_up(nodes: float) -> int:
    """One of a few even numbers, so that rules are reused."""
    step = max(2, 2 ** (ceil(nodes).bit_length() - 3))
    return step * max(1, ceil(nodes / step))


class Panel:
    """low ≤ u ≤ high, or the same in y = log(u/base) if a base is given."""

    def __init__(self, curve: Curve, low: fmpq, high: fmpq, base: fmpq | None = None) -> None:
        self.curve, self.low, self.high, self.base = curve, low, high, base
        self.centre, self.half = arb((low + high) / 2), arb((high - low) / 2)
        self.length = self.half * abs(curve.unit)
        # Close to an origin other than 0, x takes more bits than u.
        self.bits = ctx.prec + (
            0 if base is None or curve.start == 0 else min(int(-1.5 * float(low)), 4 * ctx.prec)
        )
        self.frozen = self.sampled() if curve.opaque else []
        self.value = 2 * self.length * self.on_box(acb(arb(0, self.half))).real
        if not self.value.is_finite():
            self.value = 2 * self.length * self.at(self.centre + arb(0, self.half), self.frozen)

    def u(self, y: arb) -> arb:
        return y if self.base is None else y.exp() * self.base

    def at(self, y: arb, opaque: Sequence[arb] = ()) -> arb:
        u = self.u(y)
        return self.curve(u, opaque) if self.base is None else self.curve(u, opaque) * u

    def sampled(self) -> list[arb]:
        """A guess at the ranges of the opaque parts."""
        mark_estimated()
        with working_precision(_rough_bits()):
            samples = [self.curve.opaque_at(self.u(self.centre + self.half * t)) for t in (-0.97, 0.1, 0.99)]
            if self.base is None and self.low == 0:  # the range was cut where the function may peak
                samples.append(self.curve.opaque_at_origin())
        return [reduce(arb.union, values) for values in zip(*samples, strict=True)]

    def on_box(self, offsets: acb) -> acb:
        try:
            with working_precision(self.bits):
                if self.base is None:
                    return self.curve.enclose(Box(offsets, 0, offsets + self.centre), self.frozen).values()
                u = Box(offsets, 1, acb(self.u(self.centre)))
                return (self.curve.enclose(u, self.frozen) * u).values()
        except Inconclusive:
            return acb(NAN)

    def by(self, rule: Rule) -> arb:
        at, centre, half = self.at, self.centre, self.half
        with working_precision(self.bits):
            return self.length * sum(w * (at(centre + half * x) + at(centre - half * x)) for x, w in rule)

    def refine(self, tolerance: arb) -> arb | list[Region]:
        bound = self.on_box(acb(*(arb(0, self.half * axis) for axis in AXES)))
        if bound.is_finite():
            sample = self.length * self.at(self.centre)
            if sample.is_finite():
                tolerance = max(tolerance, precise(sample), sample.rad())
            error = self.length * bound.abs_upper() * fmpq(64 * RHO**2, 15 * (RHO**2 - 1))
            nodes = (log2(error) - log2(tolerance) + 2) / BITS_PER_NODE
            if nodes <= ctx.prec / 3 + 8:
                nodes = _rounded_up(max(nodes, 1))
                if not self.frozen:
                    return self.by(gauss_legendre(nodes, ctx.prec)) + arb(
                        0, (error / RHO ** (2 * nodes)).upper()
                    )
                if (estimate := self.estimate(nodes, tolerance)).is_finite():
                    return estimate
        elif self.base is not None and not self.frozen and 1 / 256 <= self.half <= 1 / 16:
            with suppress(Inconclusive):
                return self.by_taylor(tolerance)
        return self.halves()

    def by_taylor(self, tolerance: arb) -> arb:
        """Slower, but it sees through cancellation that no box does, as in 1/(1 − cos x) near 0."""
        accuracy = precise(arb(1))
        extra = min(6 * abs(int(self.low.floor())), 8 * ctx.prec)
        with series_length(full_length()), working_precision(ctx.prec + extra):
            u = (Taylor.variable(self.centre, self.half).exp() * self.base).flat()
            function = self.curve.enclose(u) * u
            return function.total(lambda k: 2 * self.length * self.half**k / (k + 1), tolerance, accuracy)

    def estimate(self, least: int, tolerance: arb) -> arb:
        """What two rules agree on. A small pair tells how fast they converge, and so how large to go."""
        nodes = 4
        for _ in range(3):
            first, second = self.by(gauss_legendre(nodes, ctx.prec)), self.by(_lobatto(nodes, ctx.prec))
            gap = first - second
            if not gap.is_finite():
                break
            if nodes >= least and abs(gap.mid()) <= max(tolerance, gap.rad()):
                return first + arb(0, (4 * gap).abs_upper())
            size = max(log2(first), log2(self.value.rad()) - 8)
            gained = size - log2(gap)
            needed = nodes * (size - log2(tolerance) + 4) / gained if gained > 0 else inf
            if not needed <= ctx.prec / 2.5 + 8:
                break
            nodes = _rounded_up(max(needed, least, nodes + 2))
        return NAN

    def is_void(self) -> bool:
        """Whether a narrow panel seems to have no values at all."""
        points = (self.centre + self.half * t for t in (-0.5, 0.5))
        return self.half < 1 / 256 and not any(self.at(y).is_finite() for y in points)

    def halves(self) -> arb | list[Region]:
        middle = (self.low + self.high) / 2
        is_tiny = log2(self.half) < log2(abs(self.centre) + (self.base is not None)) - ctx.prec + 2
        if is_tiny and self.value.is_finite():
            return self.value
        if not self.value.is_finite() and (is_tiny or self.is_void()):
            place = self.curve.place(self.u(self.centre))
            raise Blurred(f"the integrand is unbounded, undefined or not real near {place}")
        upper = Panel(self.curve, middle, self.high, self.base)
        if self.base is None and self.low == 0 and middle < fmpq(1, 4):
            return [upper, *_toward_end(self.curve, False, middle)]
        return [upper, Panel(self.curve, self.low, middle, self.base)]


def _from_origin(curve: Curve, high: fmpq) -> list[Region]:
    """0 < u ≤ high: one panel if the function seems smooth at 0."""
    with working_precision(_rough_bits()):
        opaque = curve.opaque_at_origin() if curve.opaque else []
    try:
        curve.enclose(Box(acb(0), 0, acb(arb(0, 2.0**-40))), opaque)
    except Inconclusive:
        return _toward_end(curve, False, high)
    return [Panel(curve, fmpq(0), high)]


def _toward_end(curve: Curve, far: bool, base: fmpq) -> list[Region]:
    return End(Tail(curve, far), base).further()


class End:
    """All that lies beyond y = ±depth, with u = base·exp(y)."""

    def __init__(self, tail: Tail, base: fmpq, depth: int = 0, length: int = 2, proven: bool = True) -> None:
        self.tail, self.base, self.depth, self.length = tail, base, depth, length
        self.proven = proven and not tail.whole.opaque
        self.value = NAN
        if depth:
            rest = tail.beyond(self.start(), length) if self.proven else self.guessed()
            self.value = rest * abs(tail.whole.unit)

    def start(self) -> arb:
        return arb(self.depth).exp() * (self.base if self.tail.far else 1 / self.base)

    def guessed(self) -> arb:
        """About 0, if samples further out fall steadily and fast."""
        mark_estimated()
        curve, direction = self.tail.whole, 1 if self.tail.far else -1
        sizes: list[arb] = []
        opaque: list[list[arb]] = []
        for quarters in (4, 5, 6, 8):
            u = (arb(direction * self.depth * quarters / 4).exp() * self.base).mid()
            with working_precision(_rough_bits()):
                opaque.append(curve.opaque_at(u))
            with working_precision(ctx.prec + 3 * self.depth):
                sizes.append((curve(u, opaque[-1]) * u).abs_upper())
            if sizes[-1] < precise(sizes[0]):  # further out, opaque parts are slow
                break
        falling = all(later <= earlier for earlier, later in pairwise(sizes)) and 4 * sizes[-1] <= sizes[0]
        if not self.tail.far:  # the range was cut where the function may peak
            with working_precision(_rough_bits()):
                at_end = curve(arb(0), curve.opaque_at_origin()) / self.start()
            sizes[0] = sizes[0].max(at_end.abs_upper()) if at_end.is_finite() else sizes[0]
        size, falling = sizes[0] * self.depth, falling and self.tail.is_real(self.start())
        return SIGNED * (size + self.tail.hidden(self.start(), opaque[0], size)) if falling else NAN

    def deeper(self) -> "End":
        tail, depth, length = self.tail, self.depth, self.length
        if not self.proven:
            depth = max(4, depth * 3 // 2)
        elif tail.parts and (tail.oscillates or not depth) and depth < 100:  # each oscillation takes nodes
            depth, length = max(2, depth + 1), length if tail.exponential else min(length + 5, 60)
        else:
            depth, length = max(8, 2 * depth), length if tail.exponential else length + 2
            length = min(length, 12 + ctx.prec // 100)
        return End(tail, self.base, depth, length, self.proven)

    def further(self) -> list[Region]:
        """The next end that has an enclosure, and a panel up to it."""
        end = self.deeper()
        while not (end.value.is_finite() or is_infinite(end.value)):
            if end.proven and end.depth > 2**20 and not self.value.is_finite():
                end = End(self.tail, self.base, self.depth, proven=False)
            elif end.depth > (2**20 if end.proven else 4 * ctx.prec):
                place = self.tail.whole.place(arb.pos_inf() if self.tail.far else arb(0))
                raise NotComputed(f"the integral cannot be shown to converge at {place}")
            end = end.deeper()
        low, high = (self.depth, end.depth) if self.tail.far else (-end.depth, -self.depth)
        return [Panel(self.tail.whole, fmpq(low), fmpq(high), self.base), end]

    def refine(self, tolerance: arb) -> list[Region]:
        if self.depth > (2 ** (ctx.prec // 2) if self.proven else 64 * ctx.prec):
            raise NotComputed("the integral converges too slowly")
        return self.further()
