"""Any law as finitely many atoms, on which a smooth function of the state has nearly the same mean.

A mass function is listed outwards from its mode, until hardly any mass is lost; or, if that takes many terms,
it is crossed in `strides`. Both keep a proof. A density gives the nodes of Gauss's rule on panels that are
halved until two test functions settle. Where no proof is wanted or found, a long mass function is split by a
smooth window: its ends are summed, and the rest is integrated.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from math import ceil, log, pi, sqrt

import numpy as np
import sympy as sp
from flint import arb, ctx

from symgm.errors import NO_VALUE, NotComputed, Undefined
from symgm.formula.literal import put
from symgm.laws.law import Atom, Mass, Part, Spread, T, Transform
from symgm.minimax.bayes.brown import Atoms, gauss
from symgm.minimax.bayes.discrete_gauss import END_BITS, strides
from symgm.minimax.bayes.marginals import AnyKernel, Array, Normals, balls, middles
from symgm.minimax.bayes.staged_formulas import function_of_t
from symgm.minimax.estimates.transforms import transform_atoms
from symgm.numeric.calculus.breakpoints import Piece, pieces
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Curve
from symgm.numeric.compile import compile_ball
from symgm.numeric.models.exact_constants import ball, sharpened
from symgm.numeric.route import Balls
from symgm.precision import working_precision

Function = Callable[[arb], arb]
Weighted = tuple[Array, Array]  # weights, and values of T

MOST_TERMS = 25_000
FEW_TERMS = 300
MOST_PANELS = 20_000


def joined(priors: Sequence[Atoms], shares: Sequence[arb]) -> Atoms:
    """The mixture."""
    return Atoms(
        np.concatenate([prior.weights * share for prior, share in zip(priors, shares, strict=True)]),
        np.concatenate([prior.states for prior in priors]),
        all(prior.proven for prior in priors),
        balls(prior.rest for prior in priors) @ balls(shares),
        balls(prior.lost for prior in priors) @ balls(shares),
    )


def atoms(
    kernel: AnyKernel,
    parts: Sequence[Part],
    point: Balls,
    bits: int,
    most_terms: int = MOST_TERMS,
) -> Atoms:
    """The parts at these values of their parameters, with an error of about 2^−bits.

    With at most FEW_TERMS, no effort is made to keep a proof.
    """
    weights = [ball(part.weight, point) for part in parts]
    present = [(part, weight) for part, weight in zip(parts, weights, strict=True) if not weight.contains(0)]
    found = [_of_part(kernel, part, point, bits, most_terms) for part, _ in present]
    prior = joined(found, [weight for _, weight in present])
    if not all(x.is_finite() for x in (*prior.weights, *prior.states)):
        raise NotComputed("the law is undefined at these values of its parameters")
    if any(prior.weights < 0) or any(abs(2 * kernel.size(prior.states) - 1) > 1 + arb(2) ** -bits):
        raise Undefined("these parameters give no law of τ ≥ 0")
    sure = (prior.weights > 0).astype(bool)
    unsure = balls([*prior.weights[~sure], *(weight for weight in weights if weight.contains(0))])
    rest, lost = prior.rest + unsure.sum(), prior.lost + abs(unsure).sum()
    return Atoms(prior.weights[sure], prior.states[sure], prior.proven, rest, lost.abs_upper())


def _of_part(kernel: AnyKernel, part: Part, point: Balls, bits: int, most: int) -> Atoms:
    shift, scale = ball(part.shift, point), ball(part.scale, point)
    if isinstance(part, Atom) or scale.is_zero():
        return Atoms(balls([1]), balls([kernel.state(shift)]), True)

    def state(t: Array) -> Array:
        return kernel.state(t * scale + shift)

    if isinstance(part, Mass):
        listed = terms(part, point, bits, min(most, FEW_TERMS))
        if not listed and most > FEW_TERMS:
            if isinstance(kernel, Normals) and scale > 0 and (found := _crossed(kernel, part, point, bits)):
                return found
            listed = terms(part, point, bits, most)
        if listed:
            return Atoms(listed[0], state(listed[1]), True, rest := 1 - listed[0].sum(), rest)
    point = {x: value.mid() for x, value in point.items()}  # so that a higher precision helps
    if isinstance(part, Transform):
        laplace = compile_ball(sp.exp(-part.shift * T) * put(part.laplace, {T: part.scale * T}), (T, *point))
        return Atoms(*transform_atoms(kernel, lambda s: laplace(s, *point.values()), bits), False)
    assert isinstance(part, Spread)
    if heavy := isinstance(part, Mass) and _is_heavy(part, point):  # from some place on, all is as good as ∞
        part = replace(part, high=part.low + 4 ** (bits + 4) * int((1 / scale).upper().fmpq().ceil()))
    weights, places = _spread(part, point, _Quadrature(kernel, state, bits))
    if heavy and (rest := 1 - weights.sum()) > 0:
        weights, places = np.append(weights, rest), np.append(places, ball(part.high, point))
    if not abs(weights.sum() - 1) < arb(2) ** (6 - bits):
        raise NotComputed(f"of a law's mass, {arb(weights.sum()).str(8, radius=False)} was found")
    return Atoms(middles(weights), middles(state(places)), False)


def _is_heavy(part: Mass, point: Balls) -> bool:
    """Whether the tail falls more slowly than 1/k², and so is too long to integrate."""
    with working_precision(ctx.prec + 64):
        f, far = _function(part.f, point), arb(2) ** 64
        return part.high == sp.oo and f(2 * far) * 4 > f(far)


def _crossed(kernel: Normals, part: Mass, point: Balls, bits: int) -> Atoms | None:
    """Up to where the mass that is left is too small or too far out to matter."""
    with working_precision(ctx.prec + 2 * bits):  # far out, ratios of factorials cancel
        shift, scale, f = (
            ball(part.shift, point),
            ball(part.scale, point),
            _function(part.f, sharpened(point)),
        )

    def height(k: arb) -> arb:
        """A shrinking rule's risk is at most p·(1 + 3|1 + τ|)."""
        return f(k) * 13 * (1 + shift + scale * k)

    weights, places, rest = list[arb](), list[arb](), arb(1)
    with suppress(*NO_VALUE):
        for stride in strides(part, point, kernel.p, height, bits + 6):
            with working_precision(ctx.prec + abs(stride.end).bit_length() + 8):
                own = balls(map(f, stride.places)) * stride.counts
            weights, places = [*weights, *own], [*places, *stride.places]
            rest += arb(0, stride.error) - own.sum()
            faintness = kernel.faintness(kernel.state(shift + scale * stride.end))
            if rest.mid() * faintness < arb(2) ** -bits + rest.rad() * faintness:
                break
        if not (rest.overlaps(arb(0)) or _may_be_tail(rest, part, point, stride.end)):
            return None  # the other routes say what is wrong
        states = kernel.state(balls(places) * scale + shift)
        return Atoms(balls(weights), states, True, rest, rest.abs_upper() * faintness)
    return None


def _may_be_tail(rest: arb, part: Mass, point: Balls, start: int) -> bool:
    """A guard against a formula whose total is not 1 at these values of its parameters."""
    if part.high != sp.oo:
        return rest > 0 and ball(part.high, point) >= start
    tail = Tail(Curve(part.f, T, point), True, discrete=True).beyond(arb(start), 4)
    return rest > 0 if tail.is_nan() else rest.overlaps(tail)


def _function(formula: sp.Expr, point: Balls) -> Function:
    constant, rest = formula.as_independent(T, as_Add=False)  # which may be an integral
    factor, f = ball(constant, point), function_of_t(rest, point)
    return lambda t: factor * f(t)


def _ends(low: sp.Expr, high: sp.Expr, point: Balls) -> tuple[arb, arb]:
    if low.is_infinite:
        raise NotComputed("a law's variable must be bounded below")
    with working_precision(END_BITS + ctx.prec):
        return ball(low, point).mid(), ball(high, point).mid()


def terms(part: Mass, point: Balls, bits: int, most: int) -> Weighted | None:
    """The terms that hold all but 2^−bits of the mass, unless there are more than `most`."""
    f, (low, high) = _function(part.f, point), _ends(part.low, part.high, point)
    small, mode = arb(2) ** -bits, _mode(f, low, high)
    if mode + most < high and f(mode + most) > small:
        return None
    found, lost = [(f(mode), mode)], 1 - f(mode)
    fronts = {1: found[0], -1: found[0]}
    while lost.mid() > small and len(found) < most:
        open_sides = [side for side, (_, k) in fronts.items() if low <= k + side <= high]
        if not open_sides:
            break
        side = max(open_sides, key=lambda side: fronts[side][0].mid())
        k = fronts[side][1] + side
        fronts[side] = f(k), k
        found.append(fronts[side])
        lost -= found[-1][0]
    if len(found) == most:
        return None
    if not abs(lost.mid()) <= small + 2 * lost.rad():
        raise NotComputed(f"of a law's mass, {(1 - lost).str(8, radius=False)} was found")
    return balls(w for w, _ in found), balls(k for _, k in found)


def _mode(f: Function, low: arb, high: arb) -> arb:
    """Where the terms stop rising, by doubling and then halving the step."""
    step = arb(1)

    def rises(k: arb) -> bool:
        return k <= high and f(k) > f(k - 1)

    while rises(low + step) and step < 2**60:
        low, step = low + step, step * 2
    while step > 1:
        step /= 2
        low = low + step if rises(low + step) else low
    return low


def _spread(part: Spread, point: Balls, rule: "_Quadrature") -> Weighted:
    whole, found = Piece(part.f, part.low, part.high), list[Weighted]()
    for formula, low, high in [whole] if isinstance(part, Mass) else pieces(whole, T, point):
        with working_precision(2 * ctx.prec):
            f, ends = _function(formula, point), _ends(low, high, point)
        if isinstance(part, Mass):
            found += _windowed(f, *ends, rule)
        else:
            found += rule.panels(f, *ends, formula.is_polynomial(T) is True and ends[1].is_finite())
    weights, places = map(np.concatenate, zip(*found, strict=True))
    matter = (weights > arb(2) ** -rule.bits / (8 * len(weights))).astype(bool)
    return weights[matter], places[matter]


def _windowed(f: Function, low: arb, high: arb, rule: "_Quadrature") -> Iterator[Weighted]:
    """By Poisson's summation formula, the sum of a function that varies slowly is its integral."""
    nats = rule.bits * log(2)
    width = 1.5 * sqrt(nats) / pi
    middle = ceil(width * sqrt(nats) + sqrt(nats * rule.kernel.p) / 2)
    edge = 2 * middle

    def window(t: arb) -> arb:
        rising = ((low + middle - t) / width).erfc() / 2
        return rising * ((t - high + middle) / width).erfc() / 2 if high.is_finite() else rising

    if high - low < 2 * edge:
        whole = balls(low + k for k in range(int(float(high - low)) + 1))
        yield balls(map(f, whole)), whole
        return
    whole = balls(
        end + side * k for end, side in ((low, 1), (high, -1)) for k in range(edge) if end.is_finite()
    )
    yield balls(f(k) * (1 - window(k)) for k in whole), whole
    yield from rule.panels(lambda t: f(t) * window(t), low, high, False)


class _Quadrature:
    def __init__(self, kernel: AnyKernel, state: Callable[[Array], Array], bits: int) -> None:
        self.kernel, self.state, self.bits = kernel, state, bits
        self.small = arb(2) ** (-bits - 3)

    def panels(self, f: Function, low: arb, high: arb, plain: bool) -> Iterator[Weighted]:
        """Unless f is `plain`, it is taken in a variable s that sends both ends to infinity."""

        def at(s: arb) -> tuple[arb, arb]:
            if plain:
                t, slope = low + (high - low) * s, high - low
            elif high.is_finite():
                share = 1 / (1 + (-s).exp())
                t, slope = low + (high - low) * share, (high - low) * share / (1 + s.exp())
            else:
                t, slope = low + s.exp(), s.exp()
            return f(t) * slope, t

        def accurately(s: arb) -> tuple[arb, arb]:
            weight, t, bits = *at(s), ctx.prec
            while not (weight.rad() < self.small * (abs(weight.mid()) + self.small)):
                if (bits := 2 * bits) > 2 * END_BITS + 4 * self.bits:
                    raise NotComputed(f"a law's density could not be evaluated near {t.str(8, radius=False)}")
                with working_precision(bits):
                    weight, t = at(s)
            return weight.mid(), t

        edges = [arb(0), arb(1)] if plain else self._edges(lambda s: accurately(s)[0])
        return self._halved(accurately, edges)

    def _edges(self, weight: Function) -> list[arb]:
        """Points out to where the weight is negligible, which close in on each peak."""
        seen = [(s, weight(s)) for s in balls([-32, -16, -8, -4, -2, 0, 2, 4, 8, 16, 32])]
        for _ in range(2):
            while seen[-1][1] * abs(seen[-1][0]) > self.small or 2 * seen[-1][1] > seen[-2][1]:
                if abs(seen[-1][0]) > 2**200:
                    raise NotComputed("a law's tail is too heavy")
                seen.append((2 * seen[-1][0], weight(2 * seen[-1][0])))
            seen.reverse()
        for _ in range(ctx.prec):
            trios = zip(seen, seen[1:], seen[2:], strict=False)
            sharp = [(a, b, c) for a, b, c in trios if a[1] <= b[1] > c[1] and min(a[1], c[1]) * 1000 < b[1]]
            if not sharp:
                break
            closer = [((b[0] + x[0]) / 2).mid() for a, b, c in sharp for x in (a, c)]
            seen = sorted(seen + [(s, weight(s)) for s in closer], key=lambda pair: pair[0])
        matter = [i for i, (s, w) in enumerate(seen) if w * (1 + abs(s)) > self.small] or [0]
        return [s for s, _ in seen[max(matter[0] - 1, 0) : matter[-1] + 2]]

    def _halved(self, at: Callable[[arb], tuple[arb, arb]], edges: list[arb]) -> Iterator[Weighted]:
        x, w = gauss(2 * ceil(self.bits / 10) + 4, ctx.prec)

        def rule(a: arb, b: arb) -> tuple[arb, arb, Array, Array]:
            weights, places = zip(*map(at, middles(x * ((b - a) / 2) + (a + b) / 2)), strict=True)
            return a, b, balls(weights) * w * ((b - a) / 2), balls(places)

        pending = [rule(a, b) for a, b in pairwise(edges)]
        for _ in range(MOST_PANELS):
            if not pending:
                return
            a, b, weights, places = pending.pop()
            halves = rule(a, ((a + b) / 2).mid()), rule(((a + b) / 2).mid(), b)
            signed = np.concatenate([-weights, *(half[2] for half in halves)])
            states = self.state(np.concatenate([places, *(half[3] for half in halves)]))
            if self._cancels(signed, states):
                yield weights, places
            else:
                pending += halves
        raise NotComputed("a law's density is too irregular to be integrated")

    def _cancels(self, signed: Array, states: Array) -> bool:
        """Whether two rules agree on the mass, the oracle risk, and a bump as narrow as the data can see."""
        if not (mass := abs(signed).sum()) > self.small:
            return True
        positions = self.kernel.position(states)
        offsets = positions - (abs(signed) @ positions / mass).mid()
        tests = (signed.sum(), signed @ self.kernel.size(states), signed @ np.exp(offsets * offsets / -2))
        return all(abs(test.mid()) < self.small for test in tests)
