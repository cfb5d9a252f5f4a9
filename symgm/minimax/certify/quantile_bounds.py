"""Bounds on the quantiles of all the mass functions f of a variable T whose parameters lie in a box.

If the likelihood ratio is monotone along each axis, the laws are stochastically ordered (Lehmann and Romano,
Testing Statistical Hypotheses, section 3.4). Their quantiles then lie between those at two corners of the
box. Failing that, or at an open end, they are only known to lie in the support.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile, tee

import sympy as sp
from flint import arb, ctx, fmpq

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE
from symgm.formula.conditions import Conditions
from symgm.laws.continuity import is_continuous_law
from symgm.laws.law import Law, Mass, T
from symgm.laws.stochastic_order import trend
from symgm.minimax.bayes.discrete_gauss import sum_panels, support_range
from symgm.minimax.members.axes import Axis, ParameterBox, interior
from symgm.numeric.models.exact_constants import ball
from symgm.precision import working_precision

ORDER_WORK = 10 * MILLION  # for the proof of an order
MAX_STEPS = 4000  # of a distribution function

Cdf = Iterator[tuple[int, arb]]  # increasing numbers k, each with P(T < k)


class QuantileBounds:
    """The quantiles of a part whose parameters are the `axes`, from probabilities good to about 2^−bits."""

    def __init__(self, part: Mass, axes: Sequence[Axis], bits: int) -> None:
        self.part, self.axes, self.bits = part, axes, bits
        self.first, self.stop = support_range(part, {})
        self.directions = [_direction(part, axis.symbol, interior(axes)) for axis in axes]
        self._cdfs: dict[tuple[fmpq, ...], Cdf] = {}

    def between(self, box: ParameterBox, below: arb, above: arb) -> tuple[int, int | None]:
        """Return bounds on all quantiles between the levels `below` and `above`, with None for ∞."""
        passed = takewhile(lambda step: step[1] <= below, self._extreme_cdf(box, -1))
        first = max((k for k, _ in passed), default=self.first)
        stop = next((k for k, mass in self._extreme_cdf(box, 1) if mass >= above), self.stop)
        return first, None if stop is None else stop - 1

    def _extreme_cdf(self, box: ParameterBox, side: int) -> Cdf:
        """Return that of the box's least law (side −1) or greatest (side 1). It is empty if none is known."""
        corner: tuple[fmpq, ...] = ()
        for axis, direction, ends in zip(self.axes, self.directions, box, strict=True):
            s = None if direction is None else ends[direction == side] if direction else fmpq(1, 2)
            if s is None or axis.leaves_out(s):
                return iter(())
            corner += (s,)
        self._cdfs[corner], copy = tee(self._cdfs.get(corner) or islice(self._cdf(corner), MAX_STEPS))
        return copy

    def _cdf(self, corner: Sequence[fmpq]) -> Cdf:
        point, mass, stop = {a.symbol: arb(s) for a, s in zip(self.axes, corner, strict=True)}, arb(0), 0

        def f(k: arb) -> arb:
            with working_precision(ctx.prec + abs(stop).bit_length()):
                return ball(self.part.f, {T: k, **point})

        with suppress(*NO_VALUE):
            for weights, nodes, start, stop, error in sum_panels(self.part, point, 0, f, self.bits):
                if len(nodes) == stop - start:
                    for k in range(start, stop):
                        yield k + 1, (mass := mass + f(arb(k)))
                else:
                    yield stop, (mass := mass + sum(weights * list(map(f, nodes))) + arb(0, error))
                if stop.bit_length() > 2 * self.bits or not mass.is_finite():
                    return


def _direction(part: Mass, x: sp.Symbol, where: Conditions) -> int | None:
    """Return 1 or −1 if T is proven to rise or fall stochastically with x, 0 if f lacks x, and else None."""
    if not part.f.has(x):
        return 0
    tilt = sp.Mul(*(factor for factor in sp.Mul.make_args(part.f) if {x, T} <= factor.free_symbols))
    with suppress(*NO_VALUE), work_limit(ORDER_WORK):  # other factors leave the likelihood ratios in order
        law = Law((Mass(tilt, part.low, part.high),))
        if is_continuous_law(law, x, where) and (found := trend(law, x, where, False)):
            return found.direction
    return None
