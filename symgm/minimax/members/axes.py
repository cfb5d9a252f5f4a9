"""The axes along which a class's parameters range, and boxes in their product."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import sympy as sp
from flint import acb, arb, fmpq

from symgm.formula.conditions import Conditions
from symgm.formula.literal import put
from symgm.functions.engines import Inconclusive
from symgm.laws.prior_class import ParameterRange
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.route import Balls

ParameterBox = tuple[tuple[fmpq, fmpq | None], ...]  # the ends on each axis, with None for ∞
BoundedBox = tuple[tuple[fmpq, fmpq], ...]


class Axis(NamedTuple):
    """A coordinate s that runs from 0 to 1 if `finite`, and else to ∞. A parameter is its start + span·s."""

    symbol: sp.Symbol
    finite: bool
    low_open: bool
    high_open: bool
    span: sp.Expr
    whole: bool = False  # whether only the parameter's whole values are in the class

    def leaves_out(self, s: arb | fmpq) -> bool:
        """Tell whether s is an open end, where there may be no law."""
        return (self.low_open and s == 0) or (self.high_open and s == 1)


def interior(axes: Iterable[Axis]) -> Conditions:
    """Return the conditions that each coordinate lies strictly between its ends."""
    ranges = (ParameterRange(a.symbol, sp.S.Zero, sp.S.One if a.finite else sp.oo, True, True) for a in axes)
    return reduce(Conditions.__and__, (r.conditions() for r in ranges), Conditions())


def bounded(box: ParameterBox) -> BoundedBox:
    """Return the box, or raise Inconclusive if it reaches to ∞."""
    if len(sides := tuple((low, high) for low, high in box if high is not None)) < len(box):
        raise Inconclusive
    return sides


def centre_of(box: BoundedBox) -> BoundedBox:
    """Return the box that holds only this one's centre."""
    return tuple(((low + high) / 2, (low + high) / 2) for low, high in box)


def real_balls(box: ParameterBox) -> list[arb]:
    """Return a ball for each side of the box. It holds the coordinate s, or 1/s if the side is unbounded."""
    ends = ((arb(low), arb(high)) if high is not None else (1 / arb(low), arb(0)) for low, high in box)
    return [a.union(b).nonnegative_part() for a, b in ends]


def ball_on(formula: sp.Expr, symbols: Sequence[sp.Symbol], box: ParameterBox, fixed: Balls) -> arb:
    """Return a ball that holds the formula's values on the box, with other symbols at `fixed` values."""
    far = tuple(x for x, (_, high) in zip(symbols, box, strict=True) if high is None and formula.has(x))
    point = {**fixed, **dict(zip(symbols, real_balls(box), strict=True))}
    return ball(_inverted(formula, far) if far else formula, point)


@lru_cache(maxsize=256)
def _inverted(formula: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> sp.Expr:
    return sp.together(put(formula, {x: 1 / x for x in symbols}))


def complex_balls(box: BoundedBox, margin: arb) -> list[acb]:
    """Return a complex ball for each side, which reaches `margin` half widths beyond it in all directions."""
    sides = ((arb((a + b) / 2), arb((b - a) / 2)) for a, b in box)
    return [acb(middle + arb(0, 1 + margin) * half, arb(0, margin) * half) for middle, half in sides]
