"""Arithmetic on asymptotic expansions as ε → 0⁺, with symbolic coefficients and exponents.

A monomial is ε^a · L^b · (log L)^c · exp(q), where L = log(1/ε) and q is a sum of monomials that outgrow L.
An expansion is a sum of monomials with coefficients, plus O(m) for each of its error monomials. Symbolic
exponents leave monomials only partly ordered, so nothing is compared until a leading term is asked for.
This is a part of the scale of logarithmico-exponential functions in Hardy, "Orders of Infinity" (1910).
"""

from collections.abc import Callable, Iterable
from itertools import product
from typing import NamedTuple

import sympy as sp

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.symbolic.work import NODE_WORK, multiplied_out, spend_on, spend_on_expansion

MULTIPLIED_POWER = 4  # a higher power goes through the binomial series


class TooFewTerms(Exception):
    """The answer is hidden in the error term."""


class Ambiguous(Exception):
    """The answer depends on the sign of args[0], which the conditions leave open."""


class Monomial(NamedTuple):
    """ε^power · L^log · (log L)^loglog · exp(exponent)."""

    power: sp.Expr = sp.S.Zero
    log: sp.Expr = sp.S.Zero
    exponent: frozenset = frozenset()  # of pairs (monomial, coefficient)
    loglog: sp.Expr = sp.S.Zero

    def times(self, other: "Monomial") -> "Monomial":
        spend(NODE_WORK)
        exponent = frozenset(_collect([*self.exponent, *other.exponent], _normal).items())
        return Monomial(
            _normal(self.power + other.power), self.log + other.log, exponent, self.loglog + other.loglog
        )

    def to(self, r: sp.Expr) -> "Monomial":
        exponent = frozenset((m, _normal(c * r)) for m, c in self.exponent if r != 0)
        return Monomial(_normal(self.power * r), self.log * r, exponent, self.loglog * r)

    def written(self, epsilon: sp.Expr, log: sp.Expr) -> sp.Expr:
        exponent = sp.Add(*(c * m.written(epsilon, log) for m, c in self.exponent))
        return epsilon**self.power * log**self.log * sp.log(log) ** self.loglog * sp.exp(exponent)


ONE, EPSILON = Monomial(), Monomial(power=sp.S.One)
LOG, LOGLOG = Monomial(log=sp.S.One), Monomial(loglog=sp.S.One)


class Series(NamedTuple):
    """A coefficient for each monomial, plus O(m) for each monomial m in `errors`."""

    terms: dict[Monomial, sp.Expr]
    errors: tuple[Monomial, ...] = ()  # no set, whose order would change the work from run to run

    def monomials(self) -> tuple[Monomial, ...]:
        return (*self.errors, *self.terms)


def term(coefficient: sp.Expr | int, monomial: Monomial = ONE) -> Series:
    """Return the expansion that is exactly one term."""
    return Series({monomial: sp.S(coefficient)} if coefficient != 0 else {})


def _normal(expr: sp.Expr) -> sp.Expr:
    """Return an exponent in a canonical form, so that equal monomials compare equal."""
    if expr.is_Atom:
        return expr
    spend_on_expansion(expr)
    return sp.expand(expr) if expr.is_polynomial() else sp.cancel(expr)


def _collect(
    pairs: Iterable[tuple[Monomial, sp.Expr]], tidy: Callable = lambda c: c
) -> dict[Monomial, sp.Expr]:
    parts: dict[Monomial, list[sp.Expr]] = {}
    for monomial, coefficient in pairs:
        parts.setdefault(monomial, []).append(coefficient)
    return {m: total for m, cs in parts.items() if (total := tidy(sp.Add(*cs))) != 0}


class Arithmetic:
    """Expansions that keep `length` terms of each infinite series.

    `sign` gives a constant's sign or raises Ambiguous. A coefficient may hold x only in a sine or a cosine
    that oscillates.
    """

    def __init__(self, x: sp.Symbol, length: int, sign: Callable[[sp.Expr], int]) -> None:
        self.x, self.length, self.sign = x, length, sign

    def order(self, a: Monomial, b: Monomial = ONE) -> int:
        """Return 1 if a outgrows b, −1 if b outgrows a, else 0."""
        spend(NODE_WORK)
        ratio = a.times(b.to(sp.S.NegativeOne)) if b != ONE else a
        if ratio.exponent and (growth := self.eventual_sign(Series(dict(ratio.exponent)))):
            return growth
        return -self.sign(ratio.power) or self.sign(ratio.log) or self.sign(ratio.loglog)

    def add(self, *parts: Series) -> Series:
        pairs = [pair for part in parts for pair in part.terms.items()]
        return self._pruned(pairs, [m for part in parts for m in part.errors])

    def multiply(self, a: Series, b: Series) -> Series:
        spend(3 * NODE_WORK * len(a.terms) * len(b.terms))
        pairs = [(m.times(n), c * d) for (m, c), (n, d) in product(a.terms.items(), b.terms.items())]
        errors = [*product(a.errors, b.monomials()), *product(a.terms, b.errors)]
        return self._pruned(pairs, [m.times(n) for m, n in errors])

    def power(self, base: Series, r: sp.Expr) -> Series:
        if r.is_Integer and 0 < r <= MULTIPLIED_POWER:
            return base if r == 1 else self.multiply(base, self.power(base, r - 1))
        if r.is_Rational and r > 0 and not base.terms:
            return Series({}, tuple(m.to(r) for m in base.errors))
        coefficient, monomial, rest = self._factored(base, positive=not r.is_Integer)
        binomial = self._compose(rest, lambda j: sp.Mul(*(r - i for i in range(j))) / sp.factorial(j))
        return self.multiply(term(coefficient**r, monomial.to(r)), binomial)

    def log(self, series: Series) -> Series:
        coefficient, monomial, rest = self._factored(series, positive=True)
        if monomial.loglog != 0:
            raise NotComputed("no rule expands three nested logarithms")
        mercator = self._compose(rest, lambda j: sp.Rational((-1) ** (j + 1), j) if j else sp.S.Zero)
        parts = term(sp.log(coefficient)), term(-monomial.power, LOG), term(monomial.log, LOGLOG)
        return self.add(*parts, Series(dict(monomial.exponent)), mercator)

    def exp(self, series: Series) -> Series:
        series = self._settled(series)
        if any(self.order(m) >= 0 for m in series.errors):
            raise TooFewTerms
        large = {m: c for m, c in series.terms.items() if self.order(m) >= 0}
        small = Series({m: c for m, c in series.terms.items() if m not in large}, series.errors)
        constant, logs, loglogs = (large.pop(m, sp.S.Zero) for m in (ONE, LOG, LOGLOG))
        if any(self.order(m, LOG) <= 0 for m in large):
            raise NotComputed("no rule expands this exponential")
        scale = Monomial(_normal(-logs), loglogs, frozenset(large.items()))
        return self.multiply(
            term(sp.exp(constant), scale), self._compose(small, lambda j: 1 / sp.factorial(j))
        )

    def limit(self, series: Series) -> sp.Expr:
        """Return the limit, which is finite or ±∞. Raises TooFewTerms if the error term hides it."""
        series = self._settled(series)
        if any(self.order(m) > 0 and self.sign(c) for m, c in series.terms.items()):
            return self.eventual_sign(series) * sp.oo
        if any(self.order(m) >= 0 for m in series.errors):
            raise TooFewTerms
        return sp.Add(*(c for m, c in series.terms.items() if self.order(m) == 0))

    def eventual_sign(self, series: Series) -> int:
        return self.sign(self.leading(series)[0])

    def leading(self, series: Series) -> tuple[sp.Expr, Monomial]:
        """Return the term that outgrows all others. Its coefficient is 0 only if the whole is exactly 0."""
        terms, errors = self._settled(series)
        terms = dict(terms)
        while terms:
            first, *others = self._maximal(terms)
            for other in others:  # these are incomparable, so this raises Ambiguous or finds a tie
                if self.order(other, first) == 0:
                    terms[first] += terms.pop(other)
            if self.sign(terms[first]) == 0:
                del terms[first]
            elif all(self.order(first, error) > 0 for error in errors):
                return terms[first], first
            else:
                break
        if errors:
            raise TooFewTerms
        return sp.S.Zero, ONE

    def _factored(self, series: Series, positive: bool) -> tuple[sp.Expr, Monomial, Series]:
        """Return c, m and u with series = c·m·(1 + u), where u → 0. If `positive`, c must be."""
        coefficient, monomial = self.leading(series)
        if coefficient == 0 or (positive and self.sign(coefficient) < 0):
            raise NotComputed("the formula is not real near the limit point")
        terms, errors = self._settled(series)
        rest = Series({m: c for m, c in terms.items() if self.order(m, monomial) < 0}, errors)
        spend_on(coefficient, 5)
        coefficient = sp.factor_terms(sp.together(coefficient))
        return (
            coefficient,
            monomial,
            self.multiply(rest, term(1 / coefficient, monomial.to(sp.S.NegativeOne))),
        )

    def _compose(self, small: Series, coefficient: Callable[[int], sp.Expr]) -> Series:
        """Return the power series with these coefficients, at an expansion that tends to 0."""
        errors = tuple(m.to(sp.Integer(self.length)) for m in small.monomials())
        parts, power = [Series({}, errors)], term(1)
        for j in range(self.length):
            parts.append(self.multiply(term(coefficient(j)), power))
            if j + 1 < self.length:
                power = self.add(self.multiply(power, small), parts[0])
        return self.add(*parts)

    def _settled(self, series: Series) -> Series:
        """Turn terms that oscillate into errors, unless sin² + cos² = 1 steadies them."""
        terms, errors = {}, list(series.errors)
        for monomial, coefficient in series.terms.items():
            if coefficient.has(self.x):
                squares = {sine**2: 1 - sp.cos(sine.args[0]) ** 2 for sine in coefficient.atoms(sp.sin)}
                coefficient = multiplied_out(multiplied_out(coefficient).subs(squares))
            if coefficient.has(self.x):
                errors.append(monomial)
            else:
                terms[monomial] = coefficient
        return series if terms == series.terms else self._pruned(terms.items(), errors)

    def _pruned(self, pairs: Iterable[tuple[Monomial, sp.Expr]], errors: Iterable[Monomial]) -> Series:
        """Return the sum of these terms and errors, without those that an error term covers."""
        largest = self._maximal(errors)
        terms = {m: c for m, c in _collect(pairs).items() if not any(self._within(m, e) for e in largest)}
        return Series(terms, tuple(largest))

    def _maximal(self, monomials: Iterable[Monomial]) -> list[Monomial]:
        largest: list[Monomial] = []
        for m in sorted(dict.fromkeys(monomials), key=lambda m: sp.default_sort_key(m.power)):
            if not any(self._within(m, other, strictly=True) for other in largest):
                largest = [other for other in largest if not self._within(other, m, strictly=True)] + [m]
        return largest

    def _within(self, a: Monomial, b: Monomial, strictly: bool = False) -> bool:
        """Tell whether a is shown to be O(b), or o(b) if `strictly`."""
        try:
            return self.order(a, b) < (0 if strictly else 1)
        except Ambiguous:
            return False
