"""What a record's rule may ask of the engine that calls it. The engines themselves lie in higher layers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self, TypeAlias, TypeGuard, TypeVar

import sympy as sp
from flint import arb, fmpq

from symgm.errors import NotComputed

# Proofs: the signs that a formula can take, and the two questions that a rule may ask about one.
Signs = frozenset[int]
POSITIVE, NEGATIVE, ZERO, ANY = frozenset({1}), frozenset({-1}), frozenset({0}), frozenset({-1, 0, 1})
SIGNS = {">": POSITIVE, ">=": POSITIVE | ZERO, "<": NEGATIVE, "<=": NEGATIVE | ZERO, "==": ZERO, "=": ZERO}
SIGNS["!="] = POSITIVE | NEGATIVE
SignsOf = Callable[[sp.Expr], Signs]
Shown = Callable[[sp.Expr, str], bool]  # whether `formula relation 0` is certain

# Enclosures: a constant is a rational if it is known to be one.
Number: TypeAlias = fmpq | arb
HALF = fmpq(1, 2)
SIGNED, UNIT_INTERVAL = arb(0, 1), arb(0).union(arb(1))


def positive_if(signs: SignsOf, *parts: sp.Expr) -> Signs:
    """Return the signs of a function that is positive where all these formulas are."""
    return POSITIVE if all(signs(part) == POSITIVE for part in parts) else ANY


def strict_unless_zero(shown: Shown, relation: str, gap: sp.Expr) -> str:
    """Return "<" or ">" for a bound that is reached only where the gap is 0; weakened, if it may be."""
    return relation if shown(gap, "!=") else relation + "="


def is_integer(number: Number | int) -> TypeGuard[fmpq]:
    """Tell whether the number is known exactly, and is whole."""
    return isinstance(number, fmpq) and number.q == 1


def sign_of(number: Number) -> int | None:
    """Return the sign, or None if the ball is too wide to tell."""
    return 1 if number > 0 else -1 if number < 0 else 0 if number == 0 else None


class Inconclusive(NotComputed):
    """The function cannot be bounded on this region. On a smaller one it may be."""


def inconclusive() -> NoReturn:
    """Raise Inconclusive, from within an expression."""
    raise Inconclusive


class Enclosing(ABC):
    """A function that is defined and real on a region. An operation that may spoil that is Inconclusive."""

    @abstractmethod
    def lift(self, number: Number) -> Self:
        """Return a constant function on the same region."""

    @abstractmethod
    def plus(self, other: Self) -> Self: ...

    @abstractmethod
    def times(self, other: Self) -> Self: ...

    @abstractmethod
    def power(self, exponent: Number) -> Self: ...

    @abstractmethod
    def exp(self) -> Self: ...

    @abstractmethod
    def log(self) -> Self: ...

    @abstractmethod
    def apply(self, kind: type, *parameters: Any) -> Self:
        """Return the function of this SymPy class, whose record has `taylor`, with self as last argument."""

    @abstractmethod
    def span(self) -> arb:
        """Return a ball that holds every value."""

    def within(self, ball: arb) -> Self:
        """Return a function of which only the range is known, if the arithmetic can hold a rough one."""
        raise Inconclusive

    def sign(self) -> int:
        """Return the sign that every value has."""
        return inconclusive() if (sign := sign_of(self.span())) is None else sign

    def exceeds(self, bound: Number | int) -> bool:
        """Tell whether every value is certainly above the bound."""
        try:
            return (self - bound).sign() > 0
        except Inconclusive:
            return False

    def like(self, other: Any) -> Self:
        """Return a number, or a function on the same region, as such a function."""
        return other if isinstance(other, type(self)) else self.lift(other)

    def __add__(self, other: Any) -> Self:
        return self.plus(self.like(other))

    def __mul__(self, other: Any) -> Self:
        return self.times(self.like(other))

    def __neg__(self) -> Self:
        return self * -1

    def __sub__(self, other: Any) -> Self:
        return self + -other

    def __rsub__(self, other: Any) -> Self:
        return -self + other

    def __truediv__(self, other: Any) -> Self:
        return self * self.like(other).power(fmpq(-1))

    def __rtruediv__(self, other: Any) -> Self:
        return self.power(fmpq(-1)) * other

    __radd__, __rmul__ = __add__, __mul__


class AsymptoticForm(Enclosing):
    """An Enclosing on all the way to an end of a range: an expansion whose last term bounds all the rest."""

    length: int  # the most terms that are kept
    terms: Sequence[Any]  # largest first; a term that is not `steady` is only a bound

    @abstractmethod
    def parts(self) -> tuple[Self, Self, Self]:
        """Return the terms that may grow, the bounded one, and those that tend to 0."""

    @abstractmethod
    def series(self, weights: Sequence[Number], last: arb) -> Self:
        """Return Σ weights[k]·selfᵏ + θ·selfⁿ, with θ in `last` and n = len(weights)."""

    @abstractmethod
    def pi(self) -> Number:
        """Return π, in a form that cancels exactly against the formula's own."""


Form = TypeVar("Form", bound=AsymptoticForm)


class BigO(sp.Function):
    """In a limit's expansion, a remainder that is at most a constant times its argument."""


class Expansion(ABC):
    """The taking of one limit. A rule gives it a formula with BigO remainders, or None if it has none."""

    length: int  # the terms to keep of each series
    sign: Callable[[sp.Expr], int]  # of a constant

    @abstractmethod
    def eventual_sign(self, formula: sp.Expr) -> int:
        """Return the sign that the formula has near the limit point."""

    @abstractmethod
    def power_series(self, coefficient: Callable[[int], sp.Expr], small: sp.Expr) -> sp.Expr:
        """Return Σ coefficient(j)·small^j with its remainder, for a formula that tends to 0."""

    @abstractmethod
    def hypergeometric(self, upper: Sequence[Any], lower: Sequence[Any], small: sp.Expr) -> sp.Expr:
        """Return the same for the hypergeometric series with these parameters. It is exact if it ends."""

    def at_edge(self, at: sp.Expr, z: sp.Expr) -> bool:
        """Tell whether z, which tends to `at`, goes to 0 or ∞. Raises NotComputed unless it is positive."""
        if self.eventual_sign(z) <= 0:
            raise NotComputed("no rule expands this function at negative arguments")
        return at == sp.oo or self.sign(at) == 0


def rising(bases: Sequence[Any], j: int) -> sp.Expr:
    """Return the product of the rising factorials (base)_j, written out."""
    return sp.Mul(*(base + i for base in bases for i in range(j)))
