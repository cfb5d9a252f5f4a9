"""Arithmetic on asymptotic expansions as ε → 0⁺, with symbolic coefficients and exponents.

An expansion is a sum of monomials with coefficients, plus O(m) for each of its error monomials. Symbolic
exponents leave monomials only partly ordered, so nothing is compared until a leading term is asked for.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import accumulate, product
from math import factorial
from operator import itemgetter
from typing import NamedTuple

import sympy as sp
from flint import fmpq
from gmpy2 import mpq

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.symbolic.limits.coefficients import Coefficient, Coefficients, plus, times
from symgm.symbolic.limits.monomials import LOG, LOGLOG, ONE, PLAIN, Growth, Monomial
from symgm.symbolic.work import NODE_WORK, multiplied_out, spend_on

MULTIPLIED_POWER = 4  # a higher power goes through the binomial series
PRODUCT_WORK = 3  # of multiplying two terms with rational coefficients
ZERO, UNIT = fmpq(0), fmpq(1)

Terms = Iterable[tuple[Monomial, Coefficient]]


class TooFewTerms(Exception):
    """The answer is hidden in the error term."""


class Ambiguous(Exception):
    """The answer depends on the sign of args[0], which the conditions leave open."""


class Series(NamedTuple):
    """A coefficient for each monomial, plus O(m) for each monomial m in `errors`."""

    terms: dict[Monomial, Coefficient]
    errors: tuple[Monomial, ...] = ()  # no set, whose order would change the work from run to run

    def monomials(self) -> tuple[Monomial, ...]:
        return (*self.errors, *self.terms)

    def rows(self) -> list[list[tuple[Monomial, Coefficient]]]:
        """Return the terms, in one list for each Growth, with the largest first."""
        rows: dict[Growth, list[tuple[Monomial, Coefficient]]] = {}
        for term in sorted(self.terms.items(), key=lambda term: term[0].shift):
            rows.setdefault(term[0].growth, []).append(term)
        return list(rows.values())


class Arithmetic:
    """Expansions that keep `length` terms of each infinite series.

    `sign` gives a constant's sign or raises Ambiguous. A coefficient may hold x only in a sine or a cosine
    that oscillates.
    """

    def __init__(self, x: sp.Symbol, length: int, sign: Callable[[sp.Expr], int]) -> None:
        self.x, self.length, self.sign = x, length, sign
        self.field = Coefficients()
        self.orders: dict[Monomial, int | Ambiguous] = {}

    def term(self, coefficient: sp.Expr, monomial: Monomial = ONE) -> Series:
        """Return the expansion that is exactly one term."""
        return Series({monomial: value} if (value := self.field.read(coefficient)) != 0 else {})

    def order(self, a: Monomial, b: Monomial = ONE) -> int:
        """Return 1 if a outgrows b, −1 if b outgrows a, else 0."""
        if (ratio := a.over(b)).growth is PLAIN:
            return (ratio.shift < 0) - (ratio.shift > 0)
        spend(NODE_WORK)
        if ratio not in self.orders:
            try:
                self.orders[ratio] = self._order(ratio)
            except Ambiguous as ambiguity:
                self.orders[ratio] = ambiguity
        if isinstance(found := self.orders[ratio], Ambiguous):
            raise Ambiguous(*found.args)
        return found

    def _order(self, ratio: Monomial) -> int:
        own = ratio.growth
        if own.exponent and ratio != (alone := Monomial(growth=Growth(exponent=own.exponent))):
            fastest = self.order(alone)
        else:
            fastest = self.eventual_sign(self.add(*(self.term(c, m) for m, c in own.exponent)))
        return fastest or -self.sign(ratio.power) or self.sign(own.log) or self.sign(own.loglog)

    def add(self, *parts: Series) -> Series:
        is_covered, errors = self._cover(m for part in parts for m in part.errors)
        return _collected((x for part in parts for x in part.terms.items() if not is_covered(x[0])), errors)

    def multiply(self, a: Series, b: Series, beyond: Iterable[Monomial] = ()) -> Series:
        """Return the product, with further errors `beyond` its own."""
        left, right = a.rows(), b.rows()
        heads = [[row[0][0] for row in rows] for rows in (left, right)]
        pairs = (*product(a.errors, (*b.errors, *heads[1])), *product(heads[0], b.errors))
        is_covered, errors = self._cover([*beyond, *(m.times(n) for m, n in pairs)])

        def products() -> Iterator[tuple[Monomial, Coefficient]]:
            for (m, c), row in product(a.terms.items(), right):
                count = 0
                for count, (n, d) in enumerate(row):  # noqa: B007
                    if is_covered(monomial := m.times(n)):
                        break
                    yield monomial, times(c, d)
                spend(PRODUCT_WORK * (count + 1))

        return _collected(products(), errors)

    def power(self, base: Series, r: sp.Expr) -> Series:
        if r.is_Integer and 0 < r <= MULTIPLIED_POWER:
            return base if r == 1 else self.multiply(base, self.power(base, r - 1))
        if r.is_Rational and r > 0 and not base.terms:
            return Series({}, tuple(m.to(r) for m in base.errors))
        coefficient, monomial, rest = self._factored(base, positive=not r.is_Integer)
        if _is_plain(rest) and not (r.is_Integer and r >= 0):
            binomial = self._by_recurrence(rest, self.field.read(r), ZERO, UNIT)
        else:
            binomial = self.hypergeometric([-r], [], rest, -1)
        return self.multiply(self.term(coefficient**r, monomial.to(r)), binomial)

    def log(self, series: Series) -> Series:
        coefficient, monomial, rest = self._factored(series, positive=True)
        if (own := monomial.growth).loglog != 0:
            raise NotComputed("no rule expands three nested logarithms")
        weights = [fmpq((-1) ** (j + 1), j) if j else ZERO for j in range(self.length)]
        mercator = (
            self._by_recurrence(rest, ZERO, UNIT, UNIT) if _is_plain(rest) else self.compose(weights, rest)
        )
        parts = (ONE, sp.log(coefficient)), (LOG, -monomial.power), (LOGLOG, own.log), *own.exponent
        return self.add(*(self.term(c, m) for m, c in parts), mercator)

    def exp(self, series: Series) -> Series:
        series = self._settled(series)
        if any(self.order(m) >= 0 for m in series.errors):
            raise TooFewTerms
        large = {m: self.field.written(c) for m, c in series.terms.items() if self.order(m) >= 0}
        small = Series({m: c for m, c in series.terms.items() if m not in large}, series.errors)
        constant, logs, loglogs = (large.pop(m, sp.S.Zero) for m in (ONE, LOG, LOGLOG))
        if any(c != 0 and self.order(m, LOG) <= 0 for m, c in large.items()):
            raise NotComputed("no rule expands this exponential")
        first = self.term(sp.exp(constant), Monomial.of(-logs, loglogs, sp.S.Zero, large))
        if _is_plain(small):
            return self.multiply(first, self._by_recurrence(small, UNIT, ZERO, ZERO))
        return self.multiply(first, self.compose([fmpq(1, factorial(j)) for j in range(self.length)], small))

    def _by_recurrence(self, small: Series, a: Coefficient, b: fmpq, c: fmpq) -> Series:
        """Return the function y of u = small with (1 + c·u)·y′ = a·y + b and y(0) = 1 − b.

        This is Euler's recurrence for exp, log and powers, which takes n² products where `compose` takes n³.
        """
        steps = sorted(((m.shift, weight) for m, weight in small.terms.items()), key=itemgetter(0))
        end = min([steps[0][0] * self.length, *(error.shift for error in small.errors)])
        sums: dict[mpq, Coefficient] = {h: times(u, b * _rational(h)) for h, u in steps if h < end}
        sums[mpq(0)], found = 1 - b, {}
        while sums:
            g = min(sums)
            found[Monomial(g)] = y = times(sums.pop(g), 1 / _rational(g) if g else UNIT)
            reached, drag = [step for step in steps if g + step[0] < end], -c * _rational(g)
            spend(2 * PRODUCT_WORK * (len(reached) + 1))
            for h, u in reached:
                weight = times(u, plus(times(a, _rational(h)), drag))
                sums[g + h] = plus(sums.get(g + h, ZERO), times(weight, y))
        return _collected(found.items(), (Monomial(end),))

    def compose(self, weights: Sequence[Coefficient], small: Series, ends: bool = False) -> Series:
        """Return Σ weights[j]·small^j for an expansion that tends to 0, with a remainder unless it `ends`."""
        largest = () if ends else self._maximal(small.monomials())
        errors = tuple(m.to(sp.Integer(len(weights))) for m in largest)
        powers = accumulate(
            weights[1:], lambda a, _: self.multiply(a, small, errors), initial=Series({ONE: UNIT})
        )
        parts = [
            Series({m: times(c, weight) for m, c in power.terms.items()}, power.errors)
            for weight, power in zip(weights, powers, strict=False)
            if weight != 0
        ]
        return self.add(Series({}, errors), *parts)

    def hypergeometric(
        self, upper: Sequence[sp.Expr], lower: Sequence[sp.Expr], small: Series, sign: int = 1
    ) -> Series:
        """Return the hypergeometric series at sign·small. If it is a short polynomial, it is exact."""
        if not small.monomials():
            return Series({ONE: UNIT})
        above, below = ([self.field.read(sp.S(x)) for x in xs] for xs in (upper, (*lower, 1)))
        weights: list[Coefficient] = [UNIT]
        for j in map(fmpq, range(self.length)):
            top, bottom = (reduce(times, [UNIT, *(plus(x, j) for x in xs)]) for xs in (above, below))
            if top == 0:
                return self.compose(weights, small, ends=True)
            if bottom == 0:
                raise NotComputed("a coefficient of the expansion has a pole")
            weights.append(times(weights[-1], times(times(top, fmpq(sign)), bottom**-1)))
        return self.compose(weights[:-1], small)

    def limit(self, series: Series) -> sp.Expr:
        """Return the limit, which is finite or ±∞. Raises TooFewTerms if the error term hides it."""
        series = self._settled(series)
        if any(self.order(m) > 0 and self.sign(self.field.written(c)) for m, c in series.terms.items()):
            return self.eventual_sign(series) * sp.oo
        if any(self.order(m) >= 0 for m in series.errors):
            raise TooFewTerms
        return sp.Add(*(self.field.written(c) for m, c in series.terms.items() if self.order(m) == 0))

    def eventual_sign(self, series: Series) -> int:
        return self.sign(self.leading(series)[0])

    def leading(self, series: Series) -> tuple[sp.Expr, Monomial]:
        """Return the term that outgrows all others. Its coefficient is 0 only if the whole is exactly 0."""
        for monomial, coefficient in self.descending(series):
            if self.sign(value := self.field.written(coefficient)):
                return value, monomial
        return sp.S.Zero, ONE

    def descending(self, series: Series) -> Iterator[tuple[Monomial, Coefficient]]:
        """Yield the terms, of which some may be 0, from the largest down. TooFewTerms ends an inexact one."""
        series = self._settled(series)
        rows = series.rows()
        while rows := [row for row in rows if row]:
            heads = {row[0][0]: row for row in rows}
            first, *others = self._maximal(heads)
            # The others are incomparable with the first, so this raises Ambiguous or finds a tie.
            tied = [first, *(other for other in others if self.order(other, first) == 0)]
            coefficient = reduce(plus, (heads[m].pop(0)[1] for m in tied))
            if coefficient == 0:
                continue
            if not all(self.order(first, error) > 0 for error in series.errors):
                break
            yield first, coefficient
        if series.errors:
            raise TooFewTerms

    def _factored(self, series: Series, positive: bool) -> tuple[sp.Expr, Monomial, Series]:
        """Return c, m and u with series = c·m·(1 + u), where u → 0. If `positive`, c must be."""
        coefficient, monomial = self.leading(series)
        if coefficient == 0 or (positive and self.sign(coefficient) < 0):
            raise NotComputed("the formula is not real near the limit point")
        terms, errors = self._settled(series)
        rest = Series({m: c for m, c in terms.items() if self.order(m, monomial) < 0}, errors)
        first = reduce(plus, (c for m, c in terms.items() if self.order(m, monomial) == 0))
        if not coefficient.is_Atom:
            spend_on(coefficient, 5)
            coefficient = sp.factor_terms(sp.together(coefficient))
        return coefficient, monomial, self.multiply(rest, Series({ONE.over(monomial): first**-1}))

    def _settled(self, series: Series) -> Series:
        """Turn terms that oscillate into errors, unless sin² + cos² = 1 steadies them."""
        if not any(self.x in constant.free_symbols for constant in self.field.constants):
            return series
        parts = [Series({}, series.errors)]
        for monomial, coefficient in series.terms.items():
            if not (value := self.field.written(coefficient)).has(self.x):
                parts.append(Series({monomial: coefficient}))
                continue
            squares = {sine**2: 1 - sp.cos(sine.args[0]) ** 2 for sine in value.atoms(sp.sin)}
            value = multiplied_out(multiplied_out(value).subs(squares))
            parts.append(Series({}, (monomial,)) if value.has(self.x) else self.term(value, monomial))
        return self.add(*parts)

    def _cover(self, errors: Iterable[Monomial]) -> tuple[Callable[[Monomial], bool], tuple[Monomial, ...]]:
        """Return a test of whether these errors cover a monomial, and the largest of them."""
        largest = tuple(self._maximal(errors))
        return cache(lambda m: any(self._within(m, error) for error in largest)), largest

    def _maximal(self, monomials: Iterable[Monomial]) -> list[Monomial]:
        heads: dict[Growth, Monomial] = {}
        for m in sorted(monomials, key=lambda m: m.shift):
            heads.setdefault(m.growth, m)
        spend(NODE_WORK)
        largest: list[Monomial] = []
        for m in heads.values():
            if not any(self._within(m, other, strictly=True) for other in largest):
                largest = [other for other in largest if not self._within(other, m, strictly=True)] + [m]
        return largest

    def _within(self, a: Monomial, b: Monomial, strictly: bool = False) -> bool:
        """Tell whether a is shown to be O(b), or o(b) if `strictly`."""
        try:
            return self.order(a, b) < (0 if strictly else 1)
        except Ambiguous:
            return False


def _is_plain(small: Series) -> bool:
    """Tell whether an expansion has terms, and holds nothing but rational powers of ε."""
    return bool(small.terms) and all(m.growth is PLAIN for m in small.monomials())


def _rational(shift: mpq) -> fmpq:
    return fmpq(int(shift.numerator), int(shift.denominator))


def _collected(terms: Terms, errors: tuple[Monomial, ...]) -> Series:
    total: dict[Monomial, Coefficient] = {}
    for monomial, coefficient in terms:
        earlier = total.get(monomial)
        total[monomial] = coefficient if earlier is None else plus(earlier, coefficient)
    spend(PRODUCT_WORK * len(total))
    return Series({m: c for m, c in total.items() if c != 0}, errors)
