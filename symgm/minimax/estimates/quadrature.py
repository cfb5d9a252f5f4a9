"""Approximate atoms for any law: the nodes of a quadrature rule, on which smooth functions keep their means.

A part is the law of shift + scale·T, and an atom is a value of the hyperparameter u. A density f of T gives
Gauss–Legendre nodes, on panels that are halved until three test integrals settle. A long mass function is
split by a smooth window: its ends are summed, and the rest is integrated, which by Poisson's summation
formula is the same as summing it. The error is about 2^−bits, but that is not proven.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil, log, pi, sqrt

import numpy as np
import sympy as sp
from flint import arb, ctx

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.formula.literal import put
from symgm.laws.law import DensityOrMass, Mass, Part, T, Transform
from symgm.minimax.bayes.arrays import BallArray, Function, balls, midpoints
from symgm.minimax.bayes.atoms import FEW_TERMS, DiscretePrior, discretize
from symgm.minimax.bayes.brown import legendre_rule
from symgm.minimax.bayes.discrete_gauss import END_BITS, support_ends
from symgm.minimax.bayes.marginals import BasePriors
from symgm.minimax.bayes.staged_formulas import function_of_t
from symgm.minimax.estimates.transforms import transform_atoms
from symgm.numeric.calculus.breakpoints import Piece, pieces
from symgm.numeric.compile import compile_ball
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.route import Balls
from symgm.precision import precisions, working_precision

Nodes = tuple[BallArray, BallArray]  # weights, and values of T

MAX_PANELS, LAST_EDGE = 20_000, 2**200  # beyond these, a density is refused
FIRST_EDGES = (-32, -16, -8, -4, -2, 0, 2, 4, 8, 16, 32)  # of panels, in a variable that is like log T
FAR_TERM = arb(2**64)  # at which the decay of a mass function is measured
SHARP_PEAK = 1000  # an edge at which the density is so many times that at a neighbour gets closer neighbours


def approximate_prior(
    base: BasePriors, parts: Sequence[Part], point: Balls, bits: int, max_terms: int = FEW_TERMS
) -> DiscretePrior:
    """Return what `discretize` does, but for any law. If some part needs quadrature, it is not `proven`."""
    return discretize(base, parts, point, bits, max_terms, fallback=_of_part)


def _of_part(base: BasePriors, part: Part, point: Balls, bits: int) -> DiscretePrior:
    rule = _AdaptiveRule(base, ball(part.shift, point), ball(part.scale, point), bits)
    point = {x: value.mid() for x, value in point.items()}  # so that a higher precision helps
    if isinstance(part, Transform):
        laplace = compile_ball(sp.exp(-part.shift * T) * put(part.laplace, {T: part.scale * T}), (T, *point))
        return DiscretePrior(*transform_atoms(base, lambda s: laplace(s, *point.values()), bits), False)
    assert isinstance(part, DensityOrMass)
    with working_precision(ctx.prec + 64):  # terms that fall more slowly than 1/k² are too many to integrate
        heavy = isinstance(part, Mass) and part.high == sp.oo
        heavy = heavy and (f := function_of_t(part.f, point))(2 * FAR_TERM) * 4 > f(FAR_TERM)
    if heavy:  # from here on, τ is as good as ∞
        part = replace(part, high=part.low + 4 ** (bits + 4) * int((1 / rule.scale).upper().fmpq().ceil()))
    weights, nodes = map(np.concatenate, zip(*rule.nodes(part, point), strict=True))
    kept = (weights > arb(2) ** -bits / (8 * len(weights))).astype(bool)
    weights, nodes = weights[kept], nodes[kept]
    if heavy and (tail := 1 - weights.sum()) > 0:
        weights, nodes = balls([*weights, tail]), balls([*nodes, ball(part.high, point)])
    if not abs(weights.sum() - 1) < arb(2) ** (6 - bits):
        raise NotComputed(f"of a law's mass, {arb(weights.sum()).str(8, radius=False)} was found")
    return DiscretePrior(midpoints(weights), midpoints(rule.atoms(nodes)), False)


class _AdaptiveRule:
    def __init__(self, base: BasePriors, shift: arb, scale: arb, bits: int) -> None:
        self.base, self.shift, self.scale, self.bits = base, shift, scale, bits
        self.negligible = arb(2) ** (-bits - 3)

    def atoms(self, t: BallArray) -> BallArray:
        return self.base.hyperparameter(t * self.scale + self.shift)

    def nodes(self, part: DensityOrMass, point: Balls) -> Iterator[Nodes]:
        """Yield the nodes of each panel. A density is first cut at its kinks and jumps."""
        whole = Piece(part.f, part.low, part.high)
        for formula, a, b in [whole] if isinstance(part, Mass) else pieces(whole, T, point):
            with working_precision(2 * ctx.prec):
                f, (low, high) = function_of_t(formula, point), (x.mid() for x in support_ends(a, b, point))
            if isinstance(part, Mass):
                yield from self._of_sum(f, low, high)
            else:
                yield from self._of_integral(f, low, high, formula.is_polynomial(T) and high.is_finite())

    def _of_sum(self, f: Function, low: arb, high: arb) -> Iterator[Nodes]:
        nats = self.bits * log(2)
        width = 1.5 * sqrt(nats) / pi  # at which the window's Fourier transform is negligible at 2π
        middle = ceil(width * sqrt(nats) + sqrt(nats * self.base.p) / 2)

        def window(t: arb) -> arb:
            rising = ((low + middle - t) / width).erfc() / 2
            return rising * ((t - high + middle) / width).erfc() / 2 if high.is_finite() else rising

        if high - low < 4 * middle:
            singles = balls(low + k for k in range(int(float(high - low)) + 1))
            yield balls(map(f, singles)), singles
            return
        ends = [(end, inwards) for end, inwards in ((low, 1), (high, -1)) if end.is_finite()]
        singles = balls(end + inwards * k for end, inwards in ends for k in range(2 * middle))
        yield balls(f(k) * (1 - window(k)) for k in singles), singles
        yield from self._of_integral(lambda t: f(t) * window(t), low, high, False)

    def _of_integral(self, f: Function, low: arb, high: arb, is_polynomial: bool) -> Iterator[Nodes]:
        """Unless f is a polynomial, it is taken in a variable s that sends both ends to infinity."""

        def substituted(s: arb) -> tuple[arb, arb]:
            if is_polynomial:
                return low + (high - low) * s, high - low
            if high.is_finite():
                share = 1 / (1 + (-s).exp())
                return low + (high - low) * share, (high - low) * share / (1 + s.exp())
            return low + s.exp(), s.exp()

        def density_and_t(s: arb) -> tuple[arb, arb]:
            for bits in precisions(ctx.prec, 2 * END_BITS + 4 * self.bits):
                with working_precision(bits):
                    t, slope = substituted(s)
                    density = f(t) * slope
                if density.rad() < self.negligible * (abs(density.mid()) + self.negligible):
                    return density.mid(), t
            raise NotComputed(f"a law's density could not be evaluated near {t.str(8, radius=False)}")

        edges = [arb(0), arb(1)] if is_polynomial else self._edges(lambda s: density_and_t(s)[0])
        return self._bisected(density_and_t, edges)

    def _edges(self, density: Function) -> list[arb]:
        """Return edges of panels, which reach to where the density is negligible, and close in on peaks."""
        seen = [(s, density(s)) for s in balls(FIRST_EDGES)]
        for _ in range(2):  # to the right, and then to the left
            while seen[-1][1] * abs(seen[-1][0]) > self.negligible or 2 * seen[-1][1] > seen[-2][1]:
                if abs(seen[-1][0]) > LAST_EDGE:
                    raise NotComputed("a law's tail is too heavy")
                seen.append((2 * seen[-1][0], density(2 * seen[-1][0])))
            seen.reverse()
        for _ in range(ctx.prec):
            peaks = ((a, b, c) for (a, b), (_, c) in pairwise(pairwise(seen)) if a[1] <= b[1] > c[1])
            sharp = ((a, b, c) for a, b, c in peaks if min(a[1], c[1]) * SHARP_PEAK < b[1])
            if not (closer := [((b[0] + x[0]) / 2).mid() for a, b, c in sharp for x in (a, c)]):
                break
            seen = sorted(seen + [(s, density(s)) for s in closer], key=lambda pair: pair[0])
        kept = [i for i, (s, w) in enumerate(seen) if w * (1 + abs(s)) > self.negligible] or [0]
        return [s for s, _ in seen[max(kept[0] - 1, 0) : kept[-1] + 2]]

    def _bisected(self, density_and_t: Callable[[arb], tuple[arb, arb]], edges: list[arb]) -> Iterator[Nodes]:
        x, w = legendre_rule(2 * ceil(self.bits / 10) + 4, ctx.prec)

        def panel(a: arb, b: arb) -> tuple[arb, arb, BallArray, BallArray]:
            spend(20 * len(x))
            densities, t = zip(*map(density_and_t, midpoints(x * ((b - a) / 2) + (a + b) / 2)), strict=True)
            return a, b, balls(densities) * w * ((b - a) / 2), balls(t)

        pending = [panel(a, b) for a, b in pairwise(edges)]
        for _ in range(MAX_PANELS):
            if not pending:
                return
            a, b, weights, t = pending.pop()
            left, right = panel(a, ((a + b) / 2).mid()), panel(((a + b) / 2).mid(), b)
            difference = np.concatenate([-weights, left[2], right[2]])
            if self._is_negligible(difference, self.atoms(np.concatenate([t, left[3], right[3]]))):
                yield weights, t
            else:
                pending += left, right
        raise NotComputed("a law's density is too irregular to be integrated")

    def _is_negligible(self, signed: BallArray, u: BallArray) -> bool:
        """Tell whether signed weights cancel on 1, the oracle risk, and the narrowest bump that data see."""
        if not (mass := abs(signed).sum()) > self.negligible:
            return True
        positions = self.base.stabilized(u)
        offsets = positions - (abs(signed) @ positions / mass).mid()
        tests = signed.sum(), signed @ self.base.oracle_risk(u), signed @ np.exp(offsets * offsets / -2)
        return all(abs(test.mid()) < self.negligible for test in tests)
