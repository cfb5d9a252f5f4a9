"""The monomials of an asymptotic expansion as ε → 0⁺: ε^a · L^b · (log L)^c · exp(q).

Here L = log(1/ε), and q is a sum of monomials that outgrow L. This is a part of the scale of
logarithmico-exponential functions in Hardy, "Orders of Infinity" (1910). The monomials of one expansion
mostly differ by rational powers of ε. So that power is kept apart, as a plain number, from the rest.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import sympy as sp
from gmpy2 import mpq

from symgm.budget import counted_cache
from symgm.symbolic.work import spend_on_expansion


@dataclass(frozen=True)
class Growth:
    """ε^power · L^log · (log L)^loglog · exp(exponent), where `power` has no rational term."""

    power: sp.Expr = sp.S.Zero
    log: sp.Expr = sp.S.Zero
    loglog: sp.Expr = sp.S.Zero
    exponent: frozenset = frozenset()  # of pairs (monomial, coefficient)

    @cached_property
    def _hash(self) -> int:
        return hash((self.power, self.log, self.loglog, self.exponent))

    def __hash__(self) -> int:
        return self._hash


PLAIN = Growth()


class Monomial(NamedTuple):
    """ε^shift times a Growth."""

    shift: mpq = mpq(0)
    growth: Growth = PLAIN

    @staticmethod
    def of(power: sp.Expr, log: sp.Expr, loglog: sp.Expr, exponent: dict["Monomial", sp.Expr]) -> "Monomial":
        """Return the monomial with these exponents, in a form that equal ones share."""
        shift, rest = _normal(power).as_coeff_Add(rational=True)
        pairs = frozenset((m, weight) for m, c in exponent.items() if (weight := _normal(c)) != 0)
        growth = Growth(rest, _normal(log), _normal(loglog), pairs)
        return Monomial(mpq(shift.p, shift.q), PLAIN if growth == PLAIN else growth)

    @property
    def power(self) -> sp.Expr:
        """The whole exponent of ε."""
        return sp.Rational(int(self.shift.numerator), int(self.shift.denominator)) + self.growth.power

    def times(self, other: "Monomial") -> "Monomial":
        if self.growth is PLAIN or other.growth is PLAIN:
            return Monomial(self.shift + other.shift, other.growth if self.growth is PLAIN else self.growth)
        shift, growth = _product(self.growth, other.growth)
        return Monomial(self.shift + other.shift + shift, growth)

    def over(self, other: "Monomial") -> "Monomial":
        if self.growth is other.growth:
            return Monomial(self.shift - other.shift)
        return self.times(other.to(sp.S.NegativeOne))

    def to(self, r: sp.Expr) -> "Monomial":
        if not r.is_Rational:
            return _raised(self, r)
        shift = Monomial(self.shift * mpq(r.p, r.q))
        return shift if self.growth is PLAIN else shift.times(_raised(Monomial(growth=self.growth), r))

    def written(self, size: sp.Expr, way: int) -> sp.Expr:
        """Return the formula, where ε is size^way and `way` is ±1."""
        own, log = self.growth, -way * sp.log(size)
        if own is PLAIN:
            return size ** (way * self.power)
        powers, rest = [log**own.log, sp.log(log) ** own.loglog], []
        for term in (part * m.written(size, way) for m, c in own.exponent for part in sp.Add.make_args(c)):
            logs = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log)]
            if len(logs) == 1:  # xˣ, and not exp(x·log x)
                powers.append(logs[0].args[0] ** (term / logs[0]))
            else:
                rest.append(term)
        return sp.Mul(size ** (way * self.power), *powers, sp.exp(sp.Add(*rest)))


ONE, EPSILON = Monomial(), Monomial(mpq(1))
LOG, LOGLOG = Monomial(growth=Growth(log=sp.S.One)), Monomial(growth=Growth(loglog=sp.S.One))


@counted_cache(maxsize=4096)
def _product(a: Growth, b: Growth) -> Monomial:
    exponent = dict(a.exponent)
    for monomial, weight in b.exponent:
        exponent[monomial] = exponent.get(monomial, 0) + weight
    return Monomial.of(a.power + b.power, a.log + b.log, a.loglog + b.loglog, exponent)


@counted_cache(maxsize=4096)
def _raised(monomial: Monomial, r: sp.Expr) -> Monomial:
    own = monomial.growth
    return Monomial.of(monomial.power * r, own.log * r, own.loglog * r, {m: c * r for m, c in own.exponent})


def _normal(expr: sp.Expr) -> sp.Expr:
    """Return an exponent in a canonical form."""
    if expr.is_Atom:
        return expr
    spend_on_expansion(expr)
    return sp.expand(expr if expr.is_polynomial() else sp.cancel(expr), deep=expr.is_polynomial())
