"""Laws as Python objects, such as `Normal(0, 1)`, with their densities, quantiles and moments."""

from collections.abc import Callable
from typing import Any

import mpmath
import sympy as sp

from symgm.derivation import derive_formula
from symgm.display import own_latex
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put, simplified
from symgm.formula.nodes import Cdf, Expectation, LawCall, Pdf, Quantile
from symgm.formula.read import Formula, parse, parse_law
from symgm.formula.symbols import fresh_symbol
from symgm.laws.catalogue import PARAMETERS, usage
from symgm.laws.distribution import Support, require_reached_ends, support
from symgm.laws.objects import WrappedLaw, from_random_variable, law_call, own_symbols, with_outer_stop
from symgm.laws.read import read_law
from symgm.laws.resolve import plain_law, resolve
from symgm.numeric.rounding import Decimals, to_mpf
from symgm.tables.pointwise import pointwise_value
from symgm.tables.quantity import Quantity

DIGITS = 17  # the least that are computed, so that all are right which mpmath shows by default


class Distribution(WrappedLaw):
    """A law, or a class of laws. It may be weighted, added to others, and given to any function of symgm.

    A method returns an mpmath number if no symbol is left, and otherwise a formula.

    >>> from symgm import Normal, Point, Poisson, StudentT
    >>> print(StudentT(10).quantile(0.975), Normal("mu", 2).cdf("x"))
    2.22813885198627 Phi(-mu/2 + x/2)
    >>> mixture = Point(0) / 4 + 3 * Poisson("m") / 4
    >>> mixture.mean, mixture.support
    (3*m/4, Support(low=0, high=oo))
    """

    _op_priority = 20.0  # above SymPy's own, so that a weight times a law is a Distribution again
    is_commutative, is_number = True, False

    def _sympystr(self, printer: Any) -> str:
        return printer._print(self.args[0])

    _latex = own_latex

    def __add__(self, other: Any) -> "Distribution":
        return Distribution(self.args[0] + from_random_variable(other))

    def __mul__(self, other: Any) -> "Distribution":
        return Distribution(self.args[0] * from_random_variable(other))

    def __truediv__(self, other: Any) -> "Distribution":
        return Distribution(self.args[0] / other)

    __radd__, __rmul__ = __add__, __mul__

    def pdf(self, x: object, where: object = "", digits: int = DIGITS) -> sp.Expr | mpmath.mpf:
        """Return the density at x, or the mass there if the law is discrete."""
        return self._at(Pdf, x, where, digits)

    def cdf(self, x: object, where: object = "", digits: int = DIGITS) -> sp.Expr | mpmath.mpf:
        """Return P[X ≤ x]."""
        return self._at(Cdf, x, where, digits)

    def quantile(self, q: object, where: object = "", digits: int = DIGITS) -> sp.Expr | mpmath.mpf:
        """Return the least x with P[X ≤ x] ≥ q."""
        return self._at(Quantile, q, where, digits)

    @property
    def mean(self) -> sp.Expr:
        """E[X], in closed form or else as an integral or a sum. Raises Undefined if there is none."""
        return self._moment(Expectation)

    @property
    def variance(self) -> sp.Expr:
        """Var[X], in the same way."""
        return self._moment(lambda x: Expectation(x**2) - Expectation(x) ** 2)

    @property
    @with_outer_stop
    def support(self) -> Support:
        """The least and the greatest value, or their limits."""
        read = self._read()
        require_reached_ends(law := read_law(plain_law(read.expr, read.where), read.where, signed=True))
        return Support(*map(self._for_caller, support(law)))

    def _read(self, where: object = "") -> Formula:
        return parse(self.args[0], where)

    def _for_caller(self, expr: sp.Expr, *more: object) -> sp.Expr:
        return put(simplified(expr), own_symbols([self, *more]))

    @with_outer_stop
    def _at(self, kind: type[LawCall], argument: object, where: object, digits: int) -> sp.Expr | mpmath.mpf:
        law = self._read(where)
        x = parse(argument, law.where)
        found = resolve(Formula(kind(law.written, x.written), x.where))
        if found.written.free_symbols:
            return self._for_caller(found.written, argument)
        value = pointwise_value(Quantity(found.written, found.where, ()), {}, Decimals(max(digits, DIGITS)))[
            1
        ]
        return to_mpf(value.interval)

    @with_outer_stop
    def _moment(self, of: Callable[[sp.Symbol], sp.Expr]) -> sp.Expr:
        law = self._read()
        x = fresh_symbol("XYZ", law.written)
        where = law.where & Conditions(laws=((x, law.expr),))
        return self._for_caller(derive_formula(Formula(of(x), where)).result)


def distribution(law: object) -> Distribution:
    """Return the law that is written as text, or that a variable of sympy.stats has.

    >>> print(distribution("Truncated(Exponential(1), 1, oo)").mean)
    2
    """
    return Distribution(parse_law(from_random_variable(law)))


def __getattr__(name: str) -> Callable[..., Distribution]:
    if name not in PARAMETERS:
        raise AttributeError(f"there is no law called {name!r}")

    def law(*args: object, **named: object) -> Distribution:
        """Its arguments are numbers, text, SymPy expressions or laws, by place or by name; `lam` is lambda.

        >>> from symgm import Gamma, Point, derive
        >>> derive(Point(1) / 2 + Gamma(shape=3, rate="r") / 2).mean
        1/2 + 3/(2*r)
        """
        return Distribution(law_call(name, *args, **named))

    law.__name__ = law.__qualname__ = name
    law.__doc__ = f"Return the Distribution {usage(name)}.\n\n{law.__doc__}"
    return law
