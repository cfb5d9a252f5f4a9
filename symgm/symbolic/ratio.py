"""Rational functions with rational coefficients, in lowest terms, on FLINT.

The unknowns are numbered. Sizes are checked before each product, since nothing can interrupt FLINT.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from math import comb

from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx, fmpz

from symgm.budget import spend
from symgm.errors import NotComputed

UNKNOWNS = 64  # of the ring that the prover works in
MAX_TERMS, MAX_DEGREE = 20_000, 2000  # beyond which a ratio raises NotComputed
CANCELLING = 100  # a product is tried if it forms at most this many times MAX_TERMS terms
MAX_FACTORED_DEGREE = 100  # beyond which only repeated factors are split off
RATIO_WORK = 6  # of making a ratio, apart from its terms
TERMS_A_UNIT, PRODUCTS_A_UNIT, BITS_A_UNIT = 4, 16, 1000  # what FLINT copies, multiplies or writes for a unit

_RING = fmpq_mpoly_ctx.get(("k", UNKNOWNS), "lex")
_ONE = _RING.constant(1)


class Ratio:
    """top/bottom, where the two have no common factor and the bottom's leading coefficient is 1.

    A polynomial of another ring than the prover's must be given its bottom.
    """

    def __init__(self, top: fmpq_mpoly, bottom: fmpq_mpoly = _ONE) -> None:
        if bottom.is_zero():
            raise NotComputed("division by zero")
        self.size = len(top) + len(bottom)
        _check_size(self.size, max(top.total_degree(), bottom.total_degree()))
        spend(RATIO_WORK + self.size // TERMS_A_UNIT)
        if not bottom.is_one():
            common = top.gcd(bottom) * bottom.leading_coefficient()
            top, bottom = top / common, bottom / common
        self.top, self.bottom = top, bottom

    @staticmethod
    def of(number: int | fmpq) -> "Ratio":
        """Return a constant of the prover's ring."""
        return Ratio(_RING.constant(number))

    @staticmethod
    def unknown(index: int) -> "Ratio":
        """Return an unknown of the prover's ring."""
        if index >= UNKNOWNS:
            raise NotComputed("too many different functions")
        return Ratio(_RING.gen(index))

    def __add__(self, other: "Ratio") -> "Ratio":
        if self.bottom == other.bottom:
            return Ratio(self.top + other.top, self.bottom)
        top = _times(self.top, other.bottom) + _times(other.top, self.bottom)
        return Ratio(top, _times(self.bottom, other.bottom))

    def __neg__(self) -> "Ratio":
        return Ratio(-self.top, self.bottom)

    def __sub__(self, other: "Ratio") -> "Ratio":
        return self + -other

    def __mul__(self, other: "Ratio") -> "Ratio":
        bottom = self.bottom if other.bottom.is_one() else _times(self.bottom, other.bottom)
        return Ratio(_times(self.top, other.top), bottom)

    def __truediv__(self, other: "Ratio") -> "Ratio":
        return self * other**-1

    def __pow__(self, n: int) -> "Ratio":
        top, bottom = (self.top, self.bottom) if n >= 0 else (self.bottom, self.top)
        if abs(n) > 1:
            _check_size(0, abs(n) * max(int(top.total_degree()), int(bottom.total_degree()), 1))
            _check_size((terms := comb(max(len(top), len(bottom)) + abs(n) - 1, abs(n))) // CANCELLING, 0)
            bits = max(map(fmpq.height_bits, top.coeffs() + bottom.coeffs()))
            spend(min(terms, MAX_TERMS) * abs(n) * bits // BITS_A_UNIT)
        return Ratio(top ** abs(n), bottom ** abs(n))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ratio) and self.top == other.top and self.bottom == other.bottom

    def __hash__(self) -> int:
        return hash((len(self.top), str(self.top)[:80]))

    @cached_property
    def number(self) -> fmpq | None:
        """The value, if it is a constant."""
        if not (self.top.is_constant() and self.bottom.is_one()):
            return None
        return fmpq(0) if self.top.is_zero() else self.top.leading_coefficient()

    @cached_property
    def degrees(self) -> dict[int, int]:
        """The degree in each unknown that occurs, in the top or the bottom."""
        both = zip(self.top.degrees(), self.bottom.degrees(), strict=True)
        return {index: int(max(pair)) for index, pair in enumerate(both) if pair[0] > 0 or pair[1]}

    def factors(
        self, is_hard: Callable[[fmpq_mpoly], bool] = lambda p: p.total_degree() > MAX_FACTORED_DEGREE
    ) -> tuple[fmpq, list[tuple["Ratio", int]]]:
        """Return a constant, and polynomials with their powers, which are negative for those of the bottom.

        Of a top or a bottom that `is_hard`, only the repeated factors are split off.
        """
        parts, one = (self.top, self.bottom), self.top.context().constant(1)
        spend(
            3 * RATIO_WORK + sum(len(p) * min(int(p.total_degree()), MAX_FACTORED_DEGREE) for p in parts) // 2
        )
        spend(sum((c.height_bits() // BITS_A_UNIT) ** 2 for p in parts for c in p.coeffs()))
        (above, tops), (below, bottoms) = (_factored(p, is_hard(p)) for p in parts)
        powers = [*tops, *((factor, -n) for factor, n in bottoms)]
        return above / below, [(Ratio(factor, one), int(n)) for factor, n in powers]

    def coefficients(self, index: int) -> list["Ratio"]:
        """Return the coefficients of the top as a polynomial in one unknown, from the constant term up."""
        found, rest = [], self.top
        while not rest.is_zero():
            rest, coefficient = divmod(rest, _RING.gen(index))
            found.append(Ratio(coefficient))
        return found

    def derivative(self, index: int) -> "Ratio":
        """Return the partial derivative in one unknown."""
        top, bottom = self.top, self.bottom
        slope = _times(top.derivative(index), bottom) - _times(top, bottom.derivative(index))
        return Ratio(slope, _times(bottom, bottom))

    def terms(self) -> Iterator[tuple[fmpq, dict[int, int]]]:
        """Yield the top's coefficients, each with the powers of the unknowns that it multiplies."""
        for powers, coefficient in self.top.terms():
            yield coefficient, {index: int(powers[index]) for index in self.degrees if powers[index]}


def combination(target: Ratio, basis: Sequence[Ratio]) -> list[fmpq] | None:
    """Return the rational weights with which independent ratios add up to `target`, if there are any."""
    common = _ONE
    for ratio in (*basis, target):
        common = _times(common, ratio.bottom / common.gcd(ratio.bottom))
    columns = [_times(ratio.top, common / ratio.bottom).to_dict() for ratio in (*basis, target)]
    rows = [[column.get(monomial, 0) for column in columns] for monomial in set().union(*columns)]
    echelon, rank = fmpq_mat(rows).rref()
    if rank > len(basis) or any(echelon[i, i] != 1 for i in range(len(basis))):
        return None
    return [echelon[i, len(basis)] for i in range(len(basis))]


def _factored(p: fmpq_mpoly, only_repeated: bool) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    """Factor in a ring of just the unknowns that occur, where FLINT is up to 30 times as fast."""
    if len(p) < 2:
        return p.factor_squarefree() if only_repeated else p.factor()
    ring, used = p.context(), [k for k, degree in enumerate(p.degrees()) if degree]
    small = fmpq_mpoly_ctx.get(("k", len(used)), ring.ordering())
    p = p.project_to_context(small, {k: place for place, k in enumerate(used)})
    constant, powers = p.factor_squarefree() if only_repeated else p.factor()
    return constant, [(factor.project_to_context(ring, dict(enumerate(used))), n) for factor, n in powers]


def _times(a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
    if (products := len(a) * len(b)) >= PRODUCTS_A_UNIT:
        _check_size(products // CANCELLING, 0)
        spend(products // PRODUCTS_A_UNIT)
    return a * b


def _check_size(terms: int, degree: int | fmpz) -> None:
    if terms > MAX_TERMS or degree > MAX_DEGREE:
        raise NotComputed("the polynomials are too large")


ZERO, ONE = Ratio.of(0), Ratio.of(1)
