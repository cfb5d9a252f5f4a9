"""Bounds on the quantiles of all the mass functions in a cell of a block's range.

If the likelihood ratio is monotone along each axis, the laws are stochastically ordered. Their quantiles then
lie between those at two corners of the cell. Failing that, or at an open end, they lie in the support.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, tee

import sympy as sp
from flint import arb, ctx, fmpq

from symgm.errors import NO_VALUE
from symgm.formula.conditions import Conditions
from symgm.laws.continuity import is_continuous_law
from symgm.laws.law import Law, Mass, T
from symgm.laws.stochastic_order import trend
from symgm.minimax.bayes.discrete_gauss import strides, whole_ends
from symgm.minimax.bayes.marginals import balls
from symgm.minimax.members.axes import Axis, Sides, interior
from symgm.numeric.models.exact_constants import ball
from symgm.precision import working_precision
from symgm.timeout import time_limit

SECONDS = 5  # for the proof of an order
MOST_STEPS = 4000

Steps = Iterator[tuple[int, arb]]  # some numbers, and the mass below each


class Quantiles:
    def __init__(self, part: Mass, axes: Sequence[Axis], bits: int) -> None:
        self.part, self.axes, self.bits = part, axes, bits
        self.first, self.stop = whole_ends(part, {})
        self.directions = [_direction(part, axis.symbol, interior(axes)) for axis in axes]
        self._steps: dict[tuple, Steps] = {}

    def between(self, sides: Sides, below: arb, above: arb) -> tuple[int, int | None]:
        """The least and the greatest T between these two levels of probability; None for ∞."""
        first = self.first
        for end, mass in self._at_corner(sides, -1):
            if not mass <= below:
                break
            first = end
        stop = next((end for end, mass in self._at_corner(sides, 1) if mass >= above), self.stop)
        return first, None if stop is None else stop - 1

    def _at_corner(self, sides: Sides, side: int) -> Steps:
        """Under the cell's lowest or highest law, if it has one."""
        corner = []
        for axis, direction, ends in zip(self.axes, self.directions, sides, strict=True):
            s = None if direction is None else ends[direction == side] if direction else fmpq(1, 2)
            if s is None or (axis.low_open and s == 0) or (axis.high_open and s == 1):
                return iter(())
            corner.append(s)
        key = tuple(corner)
        self._steps[key], copy = tee(self._steps.get(key) or islice(self._climbed(key), MOST_STEPS))
        return copy

    def _climbed(self, corner: Sequence[fmpq]) -> Steps:
        point, mass, end = {a.symbol: arb(s) for a, s in zip(self.axes, corner, strict=True)}, arb(0), 0

        def f(k: arb) -> arb:
            with working_precision(ctx.prec + abs(end).bit_length()):
                return ball(self.part.f, {T: k, **point})

        with suppress(*NO_VALUE):
            for counts, places, start, end, error in strides(self.part, point, 0, f, self.bits):
                if len(places) == end - start:
                    for k in range(start, end):
                        yield k + 1, (mass := mass + f(arb(k)))
                else:
                    yield end, (mass := mass + counts @ balls(map(f, places)) + arb(0, error))
                if end.bit_length() > 2 * self.bits or not mass.is_finite():
                    return


def _direction(part: Mass, x: sp.Symbol, where: Conditions) -> int | None:
    """Whether T rises or falls with x: 0 if it stays, and None if that is not known."""
    if not part.f.has(x):
        return 0
    tilt = sp.Mul(*(factor for factor in sp.Mul.make_args(part.f) if {x, T} <= factor.free_symbols))
    with suppress(*NO_VALUE), time_limit(SECONDS):  # the other factors leave the likelihood ratios in order
        law = Law((Mass(tilt, part.low, part.high),))
        if is_continuous_law(law, x, where) and (found := trend(law, x, where, False)):
            return found.direction
    return None
