"""The coefficients of an expansion: rationals, or rational functions of the constants that it holds.

They are kept in lowest terms on FLINT, so they do not swell as SymPy's would. The constants, such as a, √2 or
Γ(a), are taken to be independent. So a coefficient that is 0 may not look it, but one that looks it is 0.
"""

from functools import reduce
from typing import TypeAlias

import sympy as sp
from flint import fmpq

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.functions.record import WRITTEN_OUT
from symgm.symbolic.polynomials import MAX_POWER, as_power, short_product, to_rational
from symgm.symbolic.ratio import Ratio
from symgm.symbolic.work import NODE_WORK, TERM_WORK

MOST_DEGREE = 1000  # a higher power of a constant is a constant of its own

Coefficient: TypeAlias = fmpq | Ratio


def plus(a: Coefficient, b: Coefficient) -> Coefficient:
    """Return the sum, as a rational if it is one."""
    if isinstance(a, fmpq) and isinstance(b, fmpq):
        return a + b
    return _lowered(_lifted(a) + _lifted(b))


def times(a: Coefficient, b: Coefficient) -> Coefficient:
    """Return the product, as a rational if it is one."""
    if isinstance(a, fmpq) and isinstance(b, fmpq):
        return a * b
    return _lowered(_lifted(a) * _lifted(b))


def _lifted(a: Coefficient) -> Ratio:
    return a if isinstance(a, Ratio) else Ratio.of(a)


def _lowered(a: Ratio) -> Coefficient:
    return a if a.number is None else a.number


class Coefficients:
    """Reads formulas as coefficients, and writes them back. It numbers the constants as it meets them."""

    def __init__(self) -> None:
        self.constants: list[sp.Expr] = []
        self.linear: list[Ratio] = []  # the linear factors that `factored` has found
        self.known: dict[sp.Expr, Coefficient] = {}

    def read(self, node: sp.Expr) -> Coefficient:
        if node.is_Rational:
            return fmpq(node.p, node.q)
        if node not in self.known:
            spend(NODE_WORK)
            self.known[node] = self._read(node)
        return self.known[node]

    def _read(self, node: sp.Expr) -> Coefficient:
        if node in (sp.nan, sp.zoo, sp.oo, -sp.oo):
            raise NotComputed("a coefficient of the expansion is infinite or undefined")
        if node.is_Add or node.is_Mul:
            return reduce(plus if node.is_Add else times, map(self.read, node.args))
        base, exponent = as_power(node)
        whole, rest = exponent.as_coeff_Add(rational=True)
        if exponent.is_Integer and exponent != 1 and (abs(exponent) <= MAX_POWER or not base.is_Add):
            if (value := self.read(base)) == 0:
                raise NotComputed("a coefficient of the expansion is infinite or undefined")
            if isinstance(value, Ratio) and abs(exponent) <= MOST_DEGREE:
                return value ** int(exponent)
        elif rest != 0 and 1 <= abs(whole) <= MAX_POWER and not base.is_zero:
            return times(self.read(base ** int(whole)), self.read(base ** (exponent - int(whole))))
        elif (count := exponent.as_coeff_Mul(rational=True)[0].p) != 1 and abs(count) <= MAX_POWER:
            if not exponent.is_Integer and (root := base ** (exponent / count)) ** count == node:
                return self.read(root) ** int(count)
        elif (
            isinstance(node, sp.gamma) and (z := node.args[0]).is_Rational and 0 < abs(z // 1) <= WRITTEN_OUT
        ):
            return self.read((z - 1) * sp.gamma(z - 1) if z > 1 else sp.gamma(z + 1) / z)
        self.constants.append(node)
        return Ratio.unknown(len(self.constants) - 1)

    def written(self, value: Coefficient) -> sp.Expr:
        """Return the coefficient as one quotient."""
        if isinstance(value, fmpq):
            return to_rational(value)
        return self._polynomial(Ratio(value.top)) / self._polynomial(Ratio(value.bottom))

    def factored(self, value: Coefficient) -> sp.Expr:
        """Return the coefficient as a product."""
        if isinstance(value, fmpq):
            return to_rational(value)
        # Successive coefficients share linear factors, and dividing is far quicker than factoring.
        shared = [factor for factor in self.linear if (value.top % factor.top).is_zero()]
        number, powers = reduce(Ratio.__truediv__, shared, value).factors()
        self.linear += [f for f, n in powers if n > 0 and f.top.total_degree() == 1 and f not in self.linear]
        powers += [(factor, 1) for factor in shared]
        return short_product(to_rational(number), *(self._polynomial(factor) ** n for factor, n in powers))

    def _polynomial(self, polynomial: Ratio) -> sp.Expr:
        spend(TERM_WORK * polynomial.size)
        return sp.Add(
            *(
                sp.Mul(to_rational(c), *(self.constants[index] ** n for index, n in powers.items()))
                for c, powers in polynomial.terms()
            )
        )
