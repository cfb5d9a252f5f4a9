"""How a standard law's few formulas serve each engine, for its tails and for its quantiles."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import sympy as sp
from flint import acb, arb, arb_series

from symgm.functions import engines
from symgm.functions.balls import inverses, tails
from symgm.functions.balls.tails import LOWER, UPPER
from symgm.functions.balls.taylor import by_mean_value, from_ends, listed, series_length
from symgm.functions.engines import AsymptoticForm, Expansion, Inconclusive, Number
from symgm.functions.exclusions import Exclusion, pole, unknown
from symgm.functions.tail_formulas import FEW_TERMS
from symgm.precision import working_precision

EXACT_BITS = 56_000  # the most terms of an exact value, times the bits of its arguments


@dataclass(frozen=True)
class Family:
    """A standard law, on x ≥ 0 if it has no `mirror`. Each rule takes the parameters, and then x."""

    law: str  # its name in the formula language
    written: Callable[..., Sequence[sp.Expr]]  # the arguments of that law, and the variable on its scale
    shapes: int  # how many of the parameters are shapes, which are positive; any other is a noncentrality
    count: int  # of the parameters
    tail: tails.Tail
    density: Callable[..., Any]
    guess: Callable[..., arb]  # of the quantile's coordinate, from the normal law's quantile
    reach: Callable[..., AsymptoticForm]  # a bound on the size of a quantile far out, from its probability
    in_mpmath: Callable[..., Any]
    mirror: Callable[..., Sequence[Any]] | None = None  # the parameters of −X
    near_zero: Callable[..., Any] | None = None  # the lower tail, in a form that can be expanded there
    far_out: Callable[..., Any] | None = None  # the upper tail, likewise
    as_sum: Callable[..., tuple[int, sp.Expr] | None] | None = None  # (most terms, …) one side, and its tail
    score: Callable[..., acb] | None = None  # the density's logarithmic derivative
    usual: Callable[..., sp.Expr] | None = None  # (side, …) the tail in the usual special functions

    def exclusions(self, side: sp.Expr, *parameters: sp.Expr) -> list[Exclusion]:
        found = [unknown((side**2, "!=", 1)), *(pole((a, "<=", 0)) for a in parameters[: self.shapes])]
        return found + [pole((mean, "<", 0)) for mean in parameters[self.shapes :] if not self.mirror]

    def sign(self, signs: engines.SignsOf, side: sp.Expr, *args: sp.Expr) -> engines.Signs:
        """Return the signs of a tail, which is positive within the support if the parameters are allowed."""
        means, needed = args[self.shapes : self.count], [*args[: self.shapes], *args[self.count :]]
        is_allowed = side in (LOWER, UPPER) and (self.mirror or all(-1 not in signs(x) for x in means))
        return (
            engines.positive_if(signs, *needed[: 1 if self.mirror else None]) if is_allowed else engines.ANY
        )

    def slope(self, side: Any, *args: Any) -> Any:
        """Return the derivative of a tail. Student's densities have their cuts on the imaginary axis."""
        *parameters, x = args
        if isinstance(x, acb) and not (arb(parameters[0]) + x * x if self.mirror else x).real > 0:
            return acb(tails.NAN)
        if not isinstance(x, sp.Basic):
            side, *parameters = map(arb, (side, *parameters))
        if isinstance(x, acb) and self.score:  # at large shapes, the density's factors vary far more than it
            centre = x.real.mid()
            return (
                self.density(*parameters, centre) * (self.score(*parameters, x) * (x - centre)).exp() * -side
            )
        return self.density(*parameters, x) * -side

    def probability(self, side: arb, *args: arb) -> arb:
        return self.tail(_whole(side), *args) if abs(side) == 1 else tails.NAN

    def taylor(self, side: Number, *args: Any) -> list[arb]:
        *parameters, x, length = args
        with series_length(length):
            slopes = listed(self.slope(side, *parameters, arb_series([x, 1])), length - 1)
        value = self.probability(*map(arb, (side, *parameters)), x)
        return [value, *(slope / (k + 1) for k, slope in enumerate(slopes))]

    def on_box(self, side: Number, *args: Any) -> acb:
        *parameters, box = args
        value = self.probability(*map(arb, (side, *parameters)), box.real.mid())
        return by_mean_value(value, self.slope(side, *parameters, box).abs_upper(), box)

    def germ(self, end: int, side: Number, *args: Any) -> AsymptoticForm:
        """Return the tail as x tends to 0 or ∞. Without an expansion, its value at the edge bounds it."""
        *parameters, x = args
        small, expansion = None, self.far_out if end == UPPER else self.near_zero
        with suppress(Inconclusive):
            small = expansion and expansion(*parameters, x)
        if small is None:
            edge = x.span().upper() if end == LOWER else (1 / (1 / x).span().upper()).lower()
            if not x.exceeds(0):
                raise Inconclusive
            small = x.within(self.tail(end, *map(arb, parameters), edge).union(arb(0)))
        return small if side == end else 1 - small

    def expansion(self, near: Expansion, at: sp.Expr, side: sp.Expr, *args: sp.Expr) -> sp.Expr | None:
        is_zero = not (self.mirror or at.is_infinite) and near.at_edge(at, args[-1])
        end, formula = (LOWER, self.near_zero) if is_zero else (UPPER, self.far_out)
        if not (formula and (is_zero or at == sp.oo)):
            return None
        return formula(*args) if side == end else 1 - formula(*args)

    def written_out(self, most: float, side: sp.Expr, *args: sp.Expr) -> sp.Expr | None:
        """Return the tail as a sum of at most so many terms, if it is one."""
        found = self.as_sum(most, *args) if self.as_sum else None
        return found and (found[1] if side == found[0] else 1 - found[1])

    def exact(self, *args: sp.Expr) -> sp.Expr | None:
        bits = sum(max(abs(x.p), x.q).bit_length() + 8 for x in args if x.is_Rational)
        are_rational = all(x.is_Rational for x in args)
        return self.written_out(EXACT_BITS / bits if are_rational else FEW_TERMS, *args)

    def identity(self, _: engines.Shown | None, *args: sp.Expr) -> sp.Expr | None:
        found = self.written_out(FEW_TERMS, *args)
        return self.usual(*args) if found is None and self.usual else found

    def quantile(self, side: arb, *args: arb) -> arb:
        *parameters, q = args
        if not (abs(side) == 1 and 0 < q < 1 and all(a > 0 for a in parameters[: self.shapes])):
            return tails.NAN
        if tails.accuracy(*(x for x in parameters if not x.contains(0)), tails.ONE) < 2 * tails.LOST_BITS:
            return tails.NAN
        if tails.accuracy(inverses.smaller_side(LOWER, q)[1]) < 2 * tails.LOST_BITS:
            return from_ends(lambda end: [self.quantile(side, *parameters, end)], q)[0]
        way, q = inverses.smaller_side(_whole(side), q)
        with working_precision(inverses.FIRST_BITS + tails.size_bits(*parameters)):
            start = self.guess(way * (2 * q).mid().erfcinv() * 2**0.5, *parameters)
        support = inverses.OpenRange() if self.mirror else inverses.OpenRange(tails.ZERO)
        tail, density = partial(self.tail, way, *parameters), partial(self.density, *parameters)
        if not start.is_finite():
            return tails.NAN
        return inverses.quantile(tail, density, way, q, support, start, tails.size_bits(*parameters))

    def quantile_germ(self, side: Number, *args: Any) -> AsymptoticForm:
        """Bound the quantile as q tends to 0."""
        *parameters, q = args
        if not (q.exceeds(0) and (engines.HALF - q).exceeds(0)):
            raise Inconclusive
        if side == LOWER and not self.mirror:
            return q.within(self.quantile(*map(arb, (side, *parameters)), q.span().upper()).union(tails.ZERO))
        return q.within(engines.SIGNED if self.mirror else engines.UNIT_INTERVAL) * self.reach(*parameters, q)

    def quantile_taylor(self, side: Number, *args: Any) -> list[arb]:
        *parameters, q, length = args
        x = self.quantile(*map(arb, (side, *parameters)), q)
        return inverses.inverse_series(partial(self.slope, side, *parameters), x, length)

    def quantile_on_box(self, side: Number, *args: Any) -> acb:
        *parameters, box = args
        inverse = partial(self.quantile, *map(arb, (side, *parameters)))
        return inverses.inverse_on_box(partial(self.slope, side, *parameters), inverse, box)


def _whole(side: arb) -> int:
    return UPPER if side > 0 else LOWER
