"""The exact numbers of an instance: fractions, polynomials, and scalar formulas as they were written.

Each operation returns the simplest of the three that holds its result. Their variables are numbered; one may
be that of an integral or a derivative, a normal variable, or an unknown that a condition is solved for.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache, reduce
from math import gcd, prod
from operator import add as plus
from operator import floordiv, mod
from operator import mul as times
from typing import NamedTuple

import sympy as sp
from flint import fmpq, fmpz

from symgm.budget import spend
from symgm.errors import NotComputed, OutOfWork
from symgm.formula.constants import constant_ball
from symgm.formula.literal import add, literal, multiply, replaced
from symgm.formula.literal import power as written_power
from symgm.formula.nodes import DerivativeAt, Expectation, bound_variables
from symgm.numeric.truth import holds
from symgm.precision import working_precision

Monomial = tuple[int, tuple[int, ...]]  # a whole number under a root, and the variables with repeats

ZERO, ONE, HALF = fmpq(0), fmpq(1), fmpq(1, 2)
FACTOR_BITS = 12  # of the primes whose squares are taken out of a root
MAX_POWER = 64  # a higher power of a polynomial is left as a formula
MAX_BITS = 10**6  # of a power of a fraction
SIGN_BITS = 64
FORMULA_WORK = 25  # for each node of a formula that is built


class NoPolynomial(NotComputed):
    """A polynomial was needed, and a formula was given."""


class _Arithmetic:
    """The operators that follow from `_sum` and `_product`, with fractions on either side."""

    def __add__(self, other: "Number") -> "Number":
        return _sum(self, other) if isinstance(other, NUMBERS) else NotImplemented  # type: ignore[arg-type]

    def __mul__(self, other: "Number") -> "Number":
        return _product(self, other) if isinstance(other, NUMBERS) else NotImplemented  # type: ignore[arg-type]

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Number":
        return self * -ONE

    def __sub__(self, other: "Number") -> "Number":
        return self + -other

    def __rsub__(self, other: "Number") -> "Number":
        return -self + other


class Polynomial(_Arithmetic):
    """A polynomial whose coefficients are fractions times square roots.

    Equal `terms` show equality. Different ones do not show a difference, since large squares stay in roots.
    """

    def __init__(self, terms: Mapping[Monomial, fmpq]) -> None:
        self.terms = terms

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms))


class Written(_Arithmetic):
    """A scalar formula, which may lack a value."""

    def __init__(self, formula: sp.Expr) -> None:
        spend(FORMULA_WORK)
        self.formula = formula

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Written) and self.formula == other.formula

    def __hash__(self) -> int:
        return hash(self.formula)


Number = fmpq | Polynomial | Written
NUMBERS = (fmpq, Polynomial, Written, int)
UNDEFINED = Written(sp.nan)


def variable(number: int) -> Polynomial:
    """Return the variable that has this number."""
    return Polynomial({(1, (number,)): ONE})


@cache
def symbol_of(number: int) -> sp.Symbol:
    """Return the symbol that stands for a variable in formulas."""
    return sp.Symbol(f"z{number}", real=True)


def variables_in(value: Number) -> set[int]:
    """Return the numbers of the free variables."""
    if isinstance(value, Written):
        return set(summary(value.formula).variables)
    return {x for _, variables in terms_of(value) for x in variables}


class FormulaSummary(NamedTuple):
    """A formula's free variables, its number of nodes as a tree, and whether it holds only arithmetic."""

    variables: frozenset[int]
    size: int
    is_algebraic: bool


@lru_cache(maxsize=2**16)
def summary(formula: sp.Basic) -> FormulaSummary:
    """Return a formula's summary. Parts are shared so often that walking the whole tree would be slow."""
    parts = list(map(summary, formula.args))
    if formula.is_Symbol or bound_variables(formula):
        variables = frozenset(int(x.name[1:]) for x in formula.free_symbols if x.name[1:].isdigit())
    else:
        variables = frozenset().union(*(part.variables for part in parts))
    is_arithmetic = formula.is_Rational or isinstance(formula, sp.Symbol | sp.Add | sp.Mul | sp.Pow)
    is_algebraic = is_arithmetic and all(part.is_algebraic for part in parts)
    return FormulaSummary(variables, 1 + sum(part.size for part in parts), is_algebraic)


def terms_of(value: Number | int) -> Mapping[Monomial, fmpq]:
    """Return the coefficient of each monomial, or raise NoPolynomial."""
    if isinstance(value, Written):
        raise NoPolynomial("a formula is no polynomial")
    return value.terms if isinstance(value, Polynomial) else {(1, ()): fmpq(value)} if value else {}


def from_terms(terms: Iterable[tuple[Monomial, fmpq]]) -> fmpq | Polynomial:
    """Return the sum of monomials with coefficients."""
    total: dict[Monomial, fmpq] = {}
    for monomial, coefficient in terms:
        total[monomial] = total[monomial] + coefficient if monomial in total else coefficient
    total = {monomial: coefficient for monomial, coefficient in total.items() if coefficient}
    return total.get((1, ()), ZERO) if total.keys() <= {(1, ())} else Polynomial(total)


def _sum(a: Number, b: Number) -> Number:
    if a is UNDEFINED or (isinstance(b, fmpq) and not b):
        return a
    if isinstance(a, Written) or isinstance(b, Written):
        return _kept(add(as_formula(a), as_formula(b)))
    spend(2 + len(first := terms_of(a)) + len(second := terms_of(b)))
    return from_terms([*first.items(), *second.items()])


def _product(a: Number, b: Number) -> Number:
    if isinstance(a, Written) or isinstance(b, Written):
        return a if a is UNDEFINED or b == ONE else _kept(multiply(as_formula(a), as_formula(b)))
    spend(2 + 2 * len(first := terms_of(a)) * len(second := terms_of(b)))
    if isinstance(b, fmpq):
        return Polynomial({monomial: c * b for monomial, c in first.items()}) if b else ZERO
    return from_terms(
        ((r * s // (shared := gcd(r, s)) ** 2, tuple(sorted(xs + ys))), c * d * shared)
        for (r, xs), c in first.items()
        for (s, ys), d in second.items()
    )


def _kept(formula: sp.Expr) -> Number:
    if formula.is_Rational:
        return fmpq(formula.p, formula.q)
    return UNDEFINED if formula in (sp.nan, sp.zoo) else Written(formula)


def as_formula(value: Number | int) -> sp.Expr:
    """Return the number as a scalar formula."""
    if isinstance(value, Written):
        return value.formula
    if isinstance(value, fmpq):
        return sp.Rational.from_coprime_ints(int(value.p), int(value.q))
    monomials = []
    for (radicand, variables), c in terms_of(value).items():
        powers = (written_power(symbol_of(x), sp.Integer(variables.count(x))) for x in set(variables))
        roots = [sp.Pow(radicand, sp.S.Half, evaluate=False)] if radicand > 1 else []
        spend(FORMULA_WORK * (len(variables) + len(roots)))
        monomials.append(multiply(as_formula(c), *roots, *powers))
    return add(*monomials)


def from_formula(formula: sp.Expr) -> Number:
    """Return a scalar formula in the variables' symbols as a number."""
    if formula.is_Symbol:
        return variable(int(formula.name[1:]))
    if formula.args and summary(formula).is_algebraic:
        parts = [from_formula(arg) for arg in formula.args]
        return power(*parts) if formula.is_Pow else reduce(plus if formula.is_Add else times, parts)
    return _kept(formula)


def applied(kind: type, *args: Number) -> Number:
    """Return the function of this SymPy class at the arguments."""
    if any(arg is UNDEFINED for arg in args):
        return UNDEFINED
    if kind is sp.log and sign(args[0]) in (0, -1):
        return UNDEFINED
    if kind is sp.Abs and (own := sign(args[0])) is not None:
        return args[0] * fmpq(own)
    if kind in (sp.Max, sp.Min) and all(isinstance(arg, fmpq) for arg in args):
        return max(args) if kind is sp.Max else min(args)  # type: ignore[type-var]
    return _kept(literal(kind, [as_formula(arg) for arg in args]))


def power(base: Number, exponent: Number) -> Number:
    """Return the power. It has no value at a pole, and where it is not real."""
    if base is UNDEFINED or exponent is UNDEFINED:
        return UNDEFINED
    if isinstance(exponent, fmpq) and isinstance(base, fmpq):
        if (base == 0 and exponent < 0) or (base < 0 and exponent.q > 1):
            return UNDEFINED
        if abs(exponent.p) * (base.height_bits() - 1) > MAX_BITS:
            raise OutOfWork("a power is too large to work out")
        if exponent.q == 1:
            return base ** int(exponent.p)
        if exponent.q == 2:
            return power(_root(base), fmpq(exponent.p))
    if (
        isinstance(base, Polynomial)
        and isinstance(exponent, fmpq)
        and exponent.q == 1
        and abs(exponent) <= MAX_POWER
    ):
        factor = base if exponent >= 0 else _reciprocal(base)
        if factor is not None:
            return reduce(times, [factor] * abs(int(exponent.p)), ONE)
    return _kept(written_power(as_formula(base), as_formula(exponent)))


def quotient(top: Number, bottom: Number) -> Number:
    """Return top/bottom."""
    return top * power(bottom, -ONE)


def _root(value: fmpq) -> Number:
    factors = (
        [(int(x), count) for x, count in (value.p * value.q).factor_smooth(FACTOR_BITS)]
        if value
        else [(0, 2)]
    )
    spend(FORMULA_WORK)
    radicand, whole = (prod(x ** part(count, 2) for x, count in factors) for part in (mod, floordiv))
    root, rest = fmpz(radicand).sqrtrem()
    return from_terms([((radicand, ()), whole / fmpq(value.q))]) if rest else root * whole / fmpq(value.q)


def _reciprocal(value: Polynomial) -> Number | None:
    """Return 1/value by multiplying with its conjugate, or None if it has variables or several roots."""
    conjugate = from_terms((key, c if key[0] == 1 else -c) for key, c in value.terms.items())
    is_simple = not variables_in(value) and isinstance(norm := value * conjugate, fmpq)
    return conjugate * power(norm, -ONE) if is_simple else None


def sign(value: Number) -> int | None:
    """Return −1, 0 or 1; or None if the number has variables, or no value, or is too near 0 to tell."""
    if isinstance(value, fmpq):
        return (value > 0) - (value < 0)
    if value is UNDEFINED or variables_in(value):
        return None
    formula = as_formula(value)
    with working_precision(SIGN_BITS):
        spend(FORMULA_WORK)
        if (ball := constant_ball(formula)) > 0 or ball < 0:
            return 1 if ball > 0 else -1
    spend(FORMULA_WORK * (10 + summary(formula).size))
    if formula.has(sp.Limit, DerivativeAt, Expectation):  # which only the scalar machinery resolves
        return None
    positive = holds(sp.Gt(formula, 0, evaluate=False), {})
    return (
        1 if positive else -1 if positive is False and holds(sp.Lt(formula, 0, evaluate=False), {}) else None
    )


def substituted(value: Number, values: Mapping[int, Number]) -> Number:
    """Return the number with `values` in place of some variables."""
    if isinstance(value, Written):
        spend(summary(value.formula).size)
        return from_formula(replaced(value.formula, {symbol_of(x): as_formula(v) for x, v in values.items()}))
    return by_powers(value, values.keys(), lambda x, count: power(values[x], fmpq(count)))


def by_powers(value: Number, variables: Iterable[int], image: Callable[[int, int], Number]) -> Number:
    """Return the polynomial with `image`(x, k) in place of each power xᵏ of these variables, for k ≥ 1."""
    variables, groups = set(variables), dict[tuple[int, ...], list[tuple[Monomial, fmpq]]]()
    for (radicand, own), c in terms_of(value).items():
        rest = tuple(x for x in own if x not in variables)
        groups.setdefault(tuple(x for x in own if x in variables), []).append(((radicand, rest), c))
    total: Number = ZERO
    for own, terms in groups.items():
        spend(3 + len(terms))
        total += reduce(times, (image(x, own.count(x)) for x in set(own)), from_terms(terms))
    return total


def degree(value: Number) -> int:
    """Return the total degree in the variables."""
    return max((len(variables) for _, variables in terms_of(value)), default=0)


def derivative(value: Number, x: int) -> Number:
    """Return the polynomial's derivative in the variable x."""
    own = ((r, xs, xs.index(x), c) for (r, xs), c in terms_of(value).items() if x in xs)
    return from_terms(((r, xs[:at] + xs[at + 1 :]), c * xs.count(x)) for r, xs, at, c in own)


def antiderivative(value: Number, x: int) -> Number:
    """Return the polynomial's antiderivative in the variable x."""
    terms = terms_of(value).items()
    return from_terms(((r, tuple(sorted((*xs, x)))), c / (xs.count(x) + 1)) for (r, xs), c in terms)
