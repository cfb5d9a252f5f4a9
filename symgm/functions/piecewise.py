"""The functions with kinks and jumps, which are polynomials between their switches."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from itertools import combinations
from typing import Any

import sympy as sp
from flint import arb

from symgm.errors import NotComputed
from symgm.functions.balls.taylor import strict
from symgm.functions.engines import HALF, SIGNED, UNIT_INTERVAL, BigO, Enclosing, Expansion, Inconclusive
from symgm.functions.exclusions import pole
from symgm.functions.record import Function, define

MOST_ARGUMENTS = 100  # of Min and Max

_at_zero = partial(define, source="elementary", rewrite="symbolic", switches=lambda x, *_: [(x, "=", 0)])
_at_integers = partial(_at_zero, switches=lambda x: [(x, "in Z")], jumps=True)

ABS = _at_zero(
    sp.Abs,
    ball=abs,
    aliases=["abs"],
    mpmath="fabs",
    fences=("|", "|"),
    branch=lambda sign, x: sign(x) * x,
    sign=lambda signs, x: frozenset(map(abs, signs(x))),
    across_switches=lambda x: x * x.within(SIGNED),
)
_at_zero(
    sp.sign,
    ball=strict(arb.sgn),
    aliases=["sgn"],
    jumps=True,
    branch=lambda sign, x: sign(x),
    sign=lambda signs, x: signs(x),
    amplitude=1,
    across_switches=lambda x: x.within(SIGNED),
)
_at_zero(
    sp.Heaviside,
    ball=strict(lambda x, at_zero: at_zero if x.is_zero() else (1 + x.sgn()) / 2),
    arities=[2],
    typed=False,
    mpmath=lambda mp, x, at_zero: (1 + mp.sign(x)) / 2 if x else at_zero,
    jumps=True,
    branch=lambda sign, x, at_zero: (at_zero, 1, 0)[sign(x)],
    variables=[0],
)
define(
    sp.DiracDelta,
    "DLMF 1.17",
    lambda x, *_: arb(0) if x != 0 else arb.nan(),
    typed=False,
    mpmath=lambda mp, x, *_: mp.zero if x else mp.nan,
    domain=lambda x, *_: [pole((x, "=", 0))],
    expansion=lambda near, _, x, *order: sp.S.Zero if near.eventual_sign(x) else sp.nan,
    variables=[0],
)


def _enclosed_floor(z: Enclosing) -> Enclosing:
    with suppress(Inconclusive):
        nearest = (z.span().mid() + HALF).floor()
        below = nearest - int((z - nearest).sign() < 0)
        if (below + 1 - z).exceeds(0) and (z - below).sign() >= 0:
            return z.lift(below)
    return z - z.within(UNIT_INTERVAL)


def _floor_expansion(near: Expansion, at: sp.Expr, z: sp.Expr) -> sp.Expr:
    if at.is_infinite:
        return z + BigO(z / (z + 1))
    if not at.is_Rational:
        raise NotComputed("no rule expands floor here")
    return at - 1 if at.is_Integer and near.eventual_sign(z - at) < 0 else sp.floor(at)


FLOOR = _at_integers(
    sp.floor,
    ball=arb.floor,
    fences=(r"\lfloor", r"\rfloor"),
    expansion=_floor_expansion,
    bounds=lambda shown, x: [(">", x - 1), ("<=", x)],
    across_switches=_enclosed_floor,
)
_at_integers(
    sp.ceiling,
    ball=arb.ceil,
    aliases=["ceil"],
    mpmath="ceil",
    fences=(r"\lceil", r"\rceil"),
    definition=lambda x: -FLOOR(-x),
    across_switches=lambda x: -_enclosed_floor(-x),
)


def _extremum(node: type, pick: Callable[..., Any], of_balls: Callable[[arb, arb], arb]) -> Function:
    side = pick(-1, 1)

    def definition(a: sp.Expr, *rest: sp.Expr) -> sp.Expr:
        return (a + (b := node(*rest, evaluate=False)) + side * ABS(a - b)) / 2 if rest else a

    return _at_zero(
        node,
        ball=strict(lambda *args: reduce(of_balls, args)),
        word=pick.__name__,
        arities=range(1, MOST_ARGUMENTS + 1),
        mpmath=lambda _, *args: pick(args),
        switches=lambda *args: [(a - b, "=", 0) for a, b in combinations(args, 2)],
        branch=lambda sign, *args: reduce(lambda a, b: a if side * sign(a - b) >= 0 else b, args),
        definition=definition,
        sign=lambda signs, *args: reduce(
            lambda left, right: frozenset(pick(a, b) for a in left for b in right), map(signs, args)
        ),
        variables=range(MOST_ARGUMENTS),
    )


_extremum(sp.Max, max, arb.max)
_extremum(sp.Min, min, arb.min)
