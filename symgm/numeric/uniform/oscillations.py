"""One quadrature rule for an integral whose tail oscillates, with an amplitude that falls like a power.

The variable is scaled so that a half period is 1, whatever the parameters. The integrals over the half
periods then make an alternating series, which Euler's transformation sums as in sums.py.
"""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from flint import arb, fmpq

from symgm.formula.literal import add, divide, literal, multiply, negative, replaced
from symgm.functions.engines import SIGNED, Inconclusive, inconclusive, sign_of
from symgm.numeric.calculus.breakpoints import Piece
from symgm.numeric.calculus.tails import BOUND_LENGTH, Tail
from symgm.numeric.calculus.univariate import Univariate, has_opaque_parts
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.route import Balls
from symgm.numeric.uniform.integrals import UniformPanel, covered, fixed_pieces, integral_rule
from symgm.numeric.uniform.sums import euler_remainder, euler_weights, starts_and_neighbors
from symgm.numeric.uniform.weighted_sum import NO_NODES, UniformRule

FAR = 2**40  # where the amplitude is examined, to tell a power from an exponential

_TURN = sp.Dummy("turn", real=True)  # the linear part of the phase, reduced to [−π, π]


def oscillating_rule(
    piece: Piece, x: sp.Symbol, region: Balls, varying: tuple[sp.Symbol, ...], tolerance: arb
) -> UniformRule:
    """Return what `integral_rule` does, also if a sine or cosine is a factor of a slowly falling tail."""
    is_endless = piece.low.is_infinite or piece.high.is_infinite
    if not (is_endless and any(_waves(piece.expr, x))) or has_opaque_parts(piece.expr, x):
        return integral_rule(piece, x, region, varying, tolerance)
    rule = NO_NODES
    for part in fixed_pieces(piece, x, region, varying):
        if part.low == -sp.oo:
            part = Piece(replaced(part.expr, {x: negative(x)}), negative(part.high), sp.oo)
        is_slow = part.high == sp.oo and _falls_slowly(Univariate(part.expr, x, region))
        rule += (_by_half_periods if is_slow else integral_rule)(part, x, region, varying, tolerance)
    return rule


def _falls_slowly(curve: Univariate) -> bool:
    tail = Tail(curve, True)
    return tail.beyond(arb(FAR), BOUND_LENGTH).is_finite() and tail.oscillates and not tail.exponential


def _waves(expr: sp.Expr, x: sp.Symbol) -> Iterator[tuple[sp.Expr, sp.Expr, sp.Expr]]:
    """Yield each factor that is the sine or cosine of frequency·x + rest, with that frequency and rest."""
    for factor in sp.Mul.make_args(expr):
        if isinstance(factor, sp.sin | sp.cos):
            frequency, rest = _linear_part(factor.args[0], x)
            yield from [(factor, frequency, rest)] * (frequency != 0)


def _linear_part(phase: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """Return a constant c and a rest with phase = c·x + rest. No part of the formula is cancelled."""
    if phase == x:
        return sp.S.One, sp.S.Zero
    if phase.is_Add:
        slopes, rests = zip(*(_linear_part(term, x) for term in phase.args), strict=True)
        return add(*slopes), add(*rests)
    moving, fixed = sp.sift(sp.Mul.make_args(phase), lambda f: x in f.free_symbols, binary=True)
    if not (fixed and len(moving) == 1):
        return sp.S.Zero, phase
    slope, rest = (sp.S.Zero if f == 0 else multiply(*fixed, f) for f in _linear_part(moving[0], x))
    return slope, rest


def _by_half_periods(
    piece: Piece, x: sp.Symbol, region: Balls, varying: tuple[sp.Symbol, ...], tolerance: arb
) -> UniformRule:
    """Return the rule from a fixed lower limit to ∞. If another factor oscillates too, no bound is found."""
    wave, frequency, rest = next(_waves(piece.expr, x), None) or inconclusive()
    way = sp.S(sign_of(ball(frequency, region)) or inconclusive())
    step, others = divide(multiply(way, sp.pi), frequency), list(sp.Mul.make_args(piece.expr))
    others.remove(wave)
    place = {x: add(piece.low, multiply(step, x))}
    shift = add(replaced(rest, place), *[multiply(frequency, piece.low)] * (piece.low != 0))
    amplitude = multiply(step, replaced(multiply(*others), place))
    scaled, envelope = (
        multiply(amplitude, literal(wave.func, [add(turn, shift)]))
        for turn in (multiply(way, sp.pi, x), _TURN)
    )
    curve, smooth = (
        Univariate(scaled, x, region),
        Univariate(envelope, x, {**region, _TURN: SIGNED * arb.pi()}),
    )
    for start, m in starts_and_neighbors(0):
        with suppress(Inconclusive):
            if (
                abs(remainder := euler_remainder(smooth, Tail(curve, True), m, start, tolerance))
                < 2**8 * tolerance
            ):
                head = integral_rule(Piece(scaled, sp.S.Zero, sp.S(start - m)), x, region, varying, tolerance)
                return (
                    head + _averaged(curve, start - m, 2 * m, varying, tolerance) + UniformRule([], remainder)
                )
    raise Inconclusive


def _averaged(
    curve: Univariate, first: int, count: int, varying: tuple[sp.Symbol, ...], tolerance: arb
) -> UniformRule:
    """Return the rule for so many half periods, with Euler's weights, which lie between 0 and 1."""
    weights = euler_weights(count)
    cover = covered(
        (UniformPanel(curve, fmpq(k), fmpq(k + 1)) for k in range(first, first + count)), tolerance
    )
    rest = SIGNED * sum((abs(part.value) for part in cover.negligible), cover.rest.rad())
    return cover._replace(rest=rest).rule(varying, lambda panel: weights[int(panel.low.floor()) - first])
