"""The integral or the sum of a function over all X ≥ start, term by term from its germ.

A function is first written as Σ amplitude·cos(phase), so that sin(x)/x and (−1)ᵏ/k converge here too.
Each term is then X^p·(log X)^q·exp(iωX). For ω = 0 its integral is an incomplete gamma function. The rest is
repeated integration by parts, which for a sum is the Euler–Maclaurin formula (DLMF 2.10(i)).
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import log2 as float_log2
from typing import NamedTuple

import sympy as sp
from flint import acb, acb_series, arb, arb_series, ctx, fmpq

from symgm.budget import spend
from symgm.errors import Divergent
from symgm.functions.balls.taylor import series_length
from symgm.functions.engines import SIGNED, UNIT_INTERVAL, Inconclusive, Number, is_integer, sign_of
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.cost import series_cost
from symgm.numeric.models.exact_constants import exact_power, log2, pi
from symgm.numeric.models.germs import LOG, Germ, GermTerm, Scale, X, largest
from symgm.numeric.special import NAN, REAL

MOST_HARMONICS = 40  # the longest trigonometric sum that a product is multiplied out to
BOUND_LENGTH = 2  # the terms of a germ that are tried first
TrigonometricSum = dict[tuple[sp.Expr, int], sp.Expr]


@lru_cache(maxsize=512)
def trigonometric_terms(expr: sp.Expr, x: sp.Symbol) -> TrigonometricSum:
    """Return {(phase, q): amplitude}, with expr = Σ amplitude·cos(phase − qπ/2)."""
    plain = {(sp.S.Zero, 0): expr}
    if not any(x in node.free_symbols for node in expr.atoms(sp.sin, sp.cos)):
        return plain
    if isinstance(expr, sp.sin | sp.cos):
        return {(expr.args[0], int(isinstance(expr, sp.sin))): sp.S.One}
    if expr.is_Add:
        return _gathered(item for term in expr.args for item in trigonometric_terms(term, x).items())
    is_power = expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp < MOST_HARMONICS
    if not (is_power or expr.is_Mul):
        return plain
    total: TrigonometricSum = {(sp.S.Zero, 0): sp.S.One}
    for factor in [expr.base] * int(expr.exp) if is_power else expr.args:
        total = _gathered(
            ((a + sign * b, q + sign * r), first * second / 2)
            for (a, q), first in total.items()
            for (b, r), second in trigonometric_terms(factor, x).items()
            for sign in (1, -1)
        )
        if len(total) > MOST_HARMONICS:
            return plain
    return total


def _gathered(items: Iterator[tuple[tuple[sp.Expr, int], sp.Expr]]) -> TrigonometricSum:
    found: TrigonometricSum = {}
    for (phase, quarters), amplitude in items:
        if phase.could_extract_minus_sign():
            phase, quarters = -phase, -quarters
        if phase != 0 or quarters % 2 == 0:
            key = (phase, quarters % 2)
            found[key] = found.get(key, 0) + (amplitude if quarters % 4 < 2 else -amplitude)
    return found


class Oscillation(NamedTuple):
    """The function amplitude·cos(frequency·X^power − quarters·π/2)."""

    amplitude: Germ
    frequency: Number = fmpq(0)
    power: Number = fmpq(1)
    quarters: int = 0


class Tail:
    """The end of a curve, where X = u if `far` and X = 1/u if not. If `discrete`, X runs over integers."""

    def __init__(self, curve: Univariate, far: bool, discrete: bool = False) -> None:
        self.whole, self.far, self.discrete = curve, far, discrete
        found = trigonometric_terms(curve.expr, curve.x)
        self.quarters = [quarters for _, quarters in found]
        parts = sp.Tuple(*(part for (phase, _), amplitude in found.items() for part in (amplitude, phase)))
        self.parts = curve.along(parts) if any(phase != 0 for phase, _ in found) else None
        # Of the latest expansion: whether it oscillates, decays exponentially, or is a mere bound.
        self.oscillates = self.exponential = self.crude = False
        self.may_be_exponential = True

    def beyond(self, start: arb, length: int, opaque: Sequence[arb] = ()) -> arb:
        """Return the integral or sum over X ≥ start, from `length` terms: ±∞ if it diverges, NaN if unknown.

        `opaque` gives the ranges of the curve's opaque parts. An endless oscillation raises Divergent.
        """
        if length > BOUND_LENGTH and self.may_be_exponential:  # which is only bounded, by any number of terms
            if (bound := self.beyond(start, BOUND_LENGTH, opaque)).is_finite() and self.exponential:
                return bound
            self.may_be_exponential = not bound.is_finite()
        self.exponential = self.crude = False
        try:
            found = list(self.expanded(start.log(), length, opaque))
            leads = [wave.amplitude.leading() for wave in found]
        except Inconclusive:
            return NAN
        self.oscillates = any(wave.frequency != 0 for wave in found)
        self.exponential = all(scale.exponent and scale.growth() for scale, _, _ in leads)
        firsts = (term for wave in found for term in wave.amplitude.terms[:1])
        self.crude = any(not (term.steady or term.scale.exponent) for term in firsts)
        values = [self.total(wave, start) for wave in found]
        unbounded = [wave for wave, value in zip(found, values, strict=True) if not value.is_finite()]
        if len(unbounded) == 1 and _diverges(unbounded[0], self.discrete):
            if unbounded[0].frequency == 0:
                return arb.pos_inf() * unbounded[0].amplitude.sign()
            raise Divergent(f"the {'sum' if self.discrete else 'integral'} oscillates without end")
        return NAN if unbounded else sum(values, arb(0))

    def expanded(self, log_start: arb, length: int, opaque: Sequence[arb]) -> Iterator[Oscillation]:
        """Yield oscillations that add up to the function times |du/dX|, for log X ≥ log_start."""
        u = Germ.variable(self.far, log_start, length)
        measure = u.lift(fmpq(1)) if self.far else u * u
        germs = self.parts.enclose(u) if self.parts and not self.whole.opaque else []
        phases = [phase.parts() for phase in germs[1::2]]
        if not any(large.terms for large, _, _ in phases):
            yield Oscillation(self.whole.enclose(u, opaque) * measure)
            return
        terms = zip(germs[::2], phases, self.quarters, strict=True)
        for amplitude, (large, bounded, small), quarters in terms:
            shift, amplitude = bounded + small, amplitude * measure
            if not self.is_regular(large):
                yield Oscillation(amplitude * (large + shift).apply(sp.sin if quarters else sp.cos))
                continue
            [(scale, frequency, _)] = large.terms
            for kind, turned in ((sp.cos, quarters), (sp.sin, quarters - 1)):
                wave = Oscillation(amplitude * shift.apply(kind), frequency, scale.power, turned)
                yield from _at_integers(wave) if self.discrete else [wave]

    def is_regular(self, phase: Germ) -> bool:
        """Tell whether the phase is exactly a multiple of a power of X; in a sum, of X itself."""
        if len(phase.terms) != 1:
            return False
        [(scale, frequency, steady)] = phase.terms
        is_power = scale.power == 1 if self.discrete else scale.power > 0
        return steady and is_power and scale.log == 0 and not scale.exponent and frequency != 0

    def total(self, wave: Oscillation, start: arb) -> arb:
        try:
            return sum((self.term_total(term, wave, start) for term in wave.amplitude.terms), arb(0))
        except Inconclusive:
            return NAN

    def term_total(self, term: GermTerm, wave: Oscillation, start: arb) -> arb:
        scale, weight, steady = term
        if wave.frequency == 0 and not scale.exponent:
            extra = _by_parts(scale, start, arb(0), True).real if self.discrete else 0
            return weight * (_integral(scale, start) + extra)
        if scale.exponent or not steady:
            return weight * _upper_bound(scale, start) * (UNIT_INTERVAL if wave.frequency == 0 else SIGNED)
        # With T = X^m, the integral of X^p·(log X)^q dX is that of T^((p+1)/m − 1)·(log T)^q dT/m^(q+1).
        m = wave.power
        scale, start = Scale((scale.power + 1) / m - 1, scale.log), start**m
        if scale.growth() != -1:
            raise Inconclusive
        turn = acb(0, -1) ** (wave.quarters % 4)
        turned = _by_parts(scale, start, arb(wave.frequency), self.discrete) * turn
        return weight * turned.real / arb(m) ** (scale.log + 1)


def _half_turns(frequency: Number) -> fmpq | None:
    """Return frequency/π, if it is known to be an integer."""
    halves = frequency * exact_power(pi(), fmpq(-1))
    return halves if is_integer(halves) else None


def _at_integers(wave: Oscillation) -> list[Oscillation]:
    """Simplify an oscillation at the integers, where sin(πk) is 0 and cos(2πk) is 1."""
    halves = _half_turns(wave.frequency)
    if halves is None:
        return [wave]
    return [] if wave.quarters % 2 else [Oscillation(wave.amplitude) if is_integer(halves / 2) else wave]


def _diverges(wave: Oscillation, discrete: bool) -> bool:
    """Tell whether the amplitude keeps one sign, and is at least 1/(X log X) or oscillates undamped."""
    scale, weight, _ = wave.amplitude.leading()
    if wave.frequency == 0:
        least = X.times(LOG).to(-1)
    elif discrete and arb(wave.frequency).sin().contains(0) and not _half_turns(wave.frequency):
        return False  # it may vanish at the integers
    else:
        least = Scale(wave.power - 1)
    return bool(sign_of(weight)) and scale.over(least).growth() in (0, 1)


def _integral(scale: Scale, start: arb) -> arb:
    """Return the integral of X^p·(log X)^q from start to ∞. Raise Inconclusive unless it converges."""
    rate, q, log_start = -1 - scale.power, scale.log, start.log()
    if rate == 0 and q < -1:
        return log_start ** (q + 1) / (-1 - q)
    if not rate > 0:
        raise Inconclusive
    if q == 0:
        return start**-rate / rate
    return log_start ** (q + 1) * REAL[sp.expint](arb(-q), log_start * rate)


def _upper_bound(scale: Scale, start: arb) -> arb:
    """Return an upper bound on both the integral and the sum of a scale."""
    if scale.exponent:
        return 2 * largest(scale.times(X.to(2)), start.log()) / start
    return _integral(scale, start) + largest(scale, start.log())


def _by_parts(scale: Scale, start: arb, frequency: arb, discrete: bool) -> acb:
    """Return the integral or sum of m(X)·exp(iωX), m a power; for ω = 0, the sum less the integral.

    After n steps the rest is at most 4·∫|m⁽ⁿ⁾|/dⁿ, where d is |ω|, or for a sum its distance from the other
    multiples of 2π. Cauchy's estimate on a disc of radius X/2 gives |m⁽ⁿ⁾| ≤ n!·(2/X)ⁿ·2^(|p|+|q|)·m.
    """
    turn = 2 * arb.pi()
    nearest = (frequency / turn + 0.5).mid().floor() if discrete else 0
    distance = turn if frequency.is_zero() else abs(frequency - turn * nearest)
    if not (distance > 0 and start > 4):
        raise Inconclusive
    steps, bits, gain = 2, 0.0, log2(distance * start) - 2
    while bits < ctx.prec + 16 and float_log2(steps) < gain:
        steps, bits = steps + 1, bits + gain - float_log2(steps)
    spend(3 * series_cost(steps + 2))
    with series_length(steps + 2):
        t, x = acb_series([0, 1]), arb_series([start, 1])
        wave = acb(0, frequency)
        weights: list[acb] | acb_series
        if frequency.is_zero():
            weights = [-acb(fmpq.bernoulli(k + 1)) / arb.fac_ui(k + 1) for k in range(steps)]
        else:
            weights = 1 / (1 - (t + wave).exp()) if discrete else -1 / (t + wave)
        series = (x.log() * arb(scale.power) + x.log().log() * arb(scale.log)).exp()
    total = sum(weights[k] * series[k] * arb.fac_ui(k) for k in range(steps))
    growth = arb(2) ** (abs(arb(scale.power)) + abs(arb(scale.log)))
    factor = 4 * arb.fac_ui(steps) * (2 / distance) ** steps * growth
    error = arb(0, (factor * _integral(scale.times(X.to(-steps)), start)).abs_upper())
    return total * (wave * start).exp() + acb(error, error)
