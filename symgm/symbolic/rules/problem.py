"""What a rule is given, and what it may ask.

A rule takes a Problem and returns an equal expression, which may hold simpler integrals or sums, or None if
it does not apply. It never assumes a sign: it asks, and if the conditions leave the sign open, the whole
search starts again once for each answer.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from symgm.formula.conditions import Conditions
from symgm.formula.domain import needs_of
from symgm.formula.nodes import JUMPS, Integral
from symgm.formula.symbols import fresh_symbol
from symgm.functions import FUNCTIONS
from symgm.functions.distributions import StandardLaw
from symgm.functions.engines import POSITIVE, ZERO
from symgm.symbolic.domains import follows, put_in, within
from symgm.symbolic.signs import signs
from symgm.symbolic.tidy import tidy

# Small changes of exponents, by which an integral is differentiated. They never change a strict sign.
EPSILONS = tuple(sp.Dummy("epsilon", real=True) for _ in range(3))

_LANGUAGE = (*(f.node for f in FUNCTIONS.values() if isinstance(f.node, type)), sp.Piecewise, StandardLaw)


class NoRule(Exception):
    """No rule leads to a closed form."""


class OpenSign(Exception):
    """The answer depends on whether `expr` is positive."""

    def __init__(self, expr: sp.Expr) -> None:
        self.expr = expr


@dataclass(frozen=True)
class Problem:
    """The integral or sum of f over low ≤ t ≤ high. If `principal`, poles inside count by principal value."""

    node: sp.Expr
    where: Conditions
    solver: Callable[[sp.Expr, Conditions, bool], sp.Expr]
    principal: bool = False

    @cached_property
    def f(self) -> sp.Expr:
        return self.node.function

    @cached_property
    def t(self) -> sp.Symbol:
        return self.node.limits[0][0]

    @cached_property
    def low(self) -> sp.Expr:
        return self.node.limits[0][1]

    @cached_property
    def high(self) -> sp.Expr:
        return self.node.limits[0][2]

    @property
    def is_sum(self) -> bool:
        return isinstance(self.node, sp.Sum)

    @cached_property
    def inside(self) -> Conditions:
        """The conditions, and that t lies in the range."""
        return self.where & within(self.is_sum, self.node.limits[0])

    @cached_property
    def u(self) -> sp.Symbol:
        """A new variable."""
        return new_variable(self.node, self.where)

    def is_continuous(self, f: sp.Expr) -> bool:
        """Tell whether `f` was shown to have a value, and no jump, everywhere inside the range."""
        needs = (need for need in needs_of(f) if need.has(self.t))
        return not any(x.has(self.t) for x in f.atoms(*JUMPS)) and all(follows(x, self.inside) for x in needs)

    def at(self, expr: sp.Expr, value: sp.Expr | int) -> sp.Expr:
        """Return `expr` with this value for the variable."""
        return put_in(expr, {self.t: sp.S(value)})

    def of(self, f: sp.Expr) -> "Problem":
        """Return the problem with another function, such as a factor that `read_term` is to read."""
        return replace(self, node=self.node.func(f, *self.node.limits))

    def over(self, f: sp.Expr, low: sp.Expr | None = None, high: sp.Expr | None = None) -> sp.Expr:
        """Return the same kind of node for another function or range, with constant factors in front."""
        constant, rest = f.as_independent(self.t, as_Add=False)
        limits = (self.t, self.low if low is None else low, self.high if high is None else high)
        return constant * self.node.func(rest, limits)

    def substituted(self, t: sp.Expr, ends: Iterable[sp.Expr | int], f: sp.Expr | None = None) -> sp.Expr:
        """Return the integral in u, for a monotonic t(u). `ends` are the lower and the upper limit of u."""
        limits = (self.u, *(tidy(sp.S(end), self.where) for end in ends))
        inside = self.where & within(False, limits)
        slope = t.diff(self.u)
        if (direction := signs(slope, inside)) not in ({1}, {-1}):
            raise NoRule
        integrand = self.at(self.f if f is None else f, t) * slope * min(direction)
        constant, rest = tidy(integrand, inside).as_independent(self.u, as_Add=False)
        return constant * Integral(rest, limits)

    def solve(self, expr: sp.Expr, principal: bool = False) -> sp.Expr:
        """Return `expr` in closed form, with no steps recorded."""
        return self.solver(expr, self.where, principal or self.principal)

    def positive(self, expr: sp.Expr) -> bool:
        """Tell whether expr > 0. If the conditions leave that open, the search is redone for each answer."""
        expr = sp.S(expr)
        near = put_in(expr, dict.fromkeys(EPSILONS, sp.S.Zero))
        found = signs(near, self.where)
        if expr.has(*EPSILONS) and found == ZERO:
            raise NoRule
        if found == POSITIVE or 1 not in found:
            return found == POSITIVE
        raise OpenSign(near)

    def sign(self, expr: sp.Expr) -> int:
        """Return −1, 0 or 1, in the same way."""
        return 1 if self.positive(expr) else -1 if self.positive(-expr) else 0


@dataclass(frozen=True)
class Rule:
    """A way to rewrite an integral or a sum, with the name that a derivation shows."""

    name: str
    apply: Callable[[Problem], sp.Expr | None]


def rule(name: str) -> Callable[[Callable[[Problem], sp.Expr | None]], Rule]:
    """Make a function a rule. The name is what a derivation shows."""
    return lambda function: Rule(name, function)


def is_closed(expr: sp.Expr) -> bool:
    """Tell whether the formula holds only real numbers and the functions of the formula language."""
    foreign = (sp.nan, sp.zoo, sp.I, sp.Integral, sp.Sum, sp.Derivative, sp.Limit)
    return not expr.has(*foreign) and all(isinstance(f, _LANGUAGE) for f in expr.atoms(sp.Function))


def new_variable(node: sp.Expr, where: Conditions) -> sp.Symbol:
    """Return a symbol with a short name that neither the integral or sum nor its conditions use."""
    return fresh_symbol("jim" if isinstance(node, sp.Sum) else "uvw", node, *where.all_symbols)
