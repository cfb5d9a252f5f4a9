"""A law of τ, as a weighted sum of parts.

Each part is the law of shift + scale·T, where T is 0 (an atom) or has a density, a mass function or a
Laplace transform, written in the one variable `T`. Each part has total mass 1, so weights are probabilities.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Self

import sympy as sp

from symgm.errors import NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.domain import domain_of, lost_needs
from symgm.formula.literal import multiply, put, replaced, simplified
from symgm.formula.nodes import JUMPS, KINKS, Integral, Sum
from symgm.formula.rewrite import relation
from symgm.formula.symbols import fresh_symbol
from symgm.formula.write.plain import to_text
from symgm.symbolic.calculus import limit
from symgm.symbolic.domains import follows
from symgm.symbolic.signs import is_positive, signs

T = sp.Dummy("t", real=True)
TAU = sp.Dummy("tau", real=True)
NON_SMOOTH = (*KINKS, *JUMPS)
LARGEST_EXPANDED = 20  # number under a gamma function that SymPy may write out as a product of factors


def log_derivative(f: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Return f′/f, factor by factor, so that it is rational wherever it can be."""
    if x not in f.free_symbols:
        return sp.S.Zero
    if f.is_Mul:
        return sp.Add(*(log_derivative(factor, x) for factor in f.args))
    base, power = f.as_base_exp()
    if power == 1:
        return f.diff(x) / f
    return power * log_derivative(base, x) + (power.diff(x) * sp.log(base) if power.has(x) else 0)


@dataclass(frozen=True, kw_only=True)
class Part:
    """The law of shift + scale·T, with its `weight` in a mixture."""

    weight: sp.Expr = sp.S.One
    shift: sp.Expr = sp.S.Zero
    scale: sp.Expr = sp.S.One
    named: bool = field(default=False, compare=False)  # from the catalogue, and not the user's own
    source: sp.Basic | None = None  # the named law whose short formulas describe T, before any truncation

    @property
    def value(self) -> sp.Expr:
        """τ in terms of T."""
        return self.shift + self.scale * T

    @property
    def support(self) -> Conditions:
        """What is known of T, almost surely."""
        return Conditions((relation(T, ">=", sp.S.Zero),))

    @property
    def formulas(self) -> dict[str, sp.Expr]:
        """The fields that are formulas, by name."""
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, sp.Basic)}

    def has(self, x: sp.Symbol) -> bool:
        """Tell whether the part, apart from its weight, depends on x."""
        return any(x in formula.free_symbols for name, formula in self.formulas.items() if name != "weight")

    def subs(self, values: Mapping[sp.Symbol, sp.Expr]) -> Self:
        """Return the part at these values of its parameters."""
        return replace(self, **{name: put(formula, values) for name, formula in self.formulas.items()})

    def moved(self, scale: sp.Expr, shift: sp.Expr) -> Self:
        """Return the law of shift + scale·τ."""
        return replace(self, shift=shift + scale * self.shift, scale=scale * self.scale)

    def expectation(self, f: sp.Expr, tau: sp.Symbol, where: Conditions) -> sp.Expr:
        """Return E f(τ) under this part alone, as its definition, in which f stays as it was written."""
        raise NotImplementedError

    def _new_variable(self, names: str, f: sp.Expr, where: Conditions) -> sp.Symbol:
        taken = sp.Tuple(f, *self.formulas.values()).atoms(sp.Symbol) | where.symbols
        return fresh_symbol(names, *taken - {T})


@dataclass(frozen=True, kw_only=True)
class Atom(Part):
    """All mass at `shift`."""

    scale: sp.Expr = sp.S.Zero

    def expectation(self, f: sp.Expr, tau: sp.Symbol, where: Conditions) -> sp.Expr:
        return replaced(f, {tau: self.shift})


@dataclass(frozen=True)
class DensityOrMass(Part):
    """T lies between `low` and `high`, where it has the density or mass function `f`."""

    f: sp.Expr
    low: sp.Expr
    high: sp.Expr

    @property
    def support(self) -> Conditions:
        whole = isinstance(self, Mass)
        ends = [relation(a, "<=" if whole else "<", b) for a, b in ((self.low, T), (T, self.high))]
        return Conditions(tuple(end for end in ends if not end.has(sp.oo, -sp.oo)), frozenset([T] * whole))

    def expectation(self, f: sp.Expr, tau: sp.Symbol, where: Conditions) -> sp.Expr:
        t = self._new_variable("tuv", f, where)
        constant, rest = self.f.as_independent(T, as_Add=False)
        outside = constant if constant.has(sp.Integral, sp.Sum) else sp.S.One  # as after a truncation
        value, weight = put(self.value, {T: t}), put(rest if outside != 1 else self.f, {T: t})
        term, node = multiply(replaced(f, {tau: value}), weight), Sum if isinstance(self, Mass) else Integral
        return multiply(outside, node(term, (t, self.low, self.high)))


class Density(DensityOrMass):
    """T is continuous."""

    @property
    def slope(self) -> sp.Expr:
        """f′/f."""
        return log_derivative(self.f, T)


class Mass(DensityOrMass):
    """T is a whole number."""

    @property
    def slope(self) -> sp.Expr:
        """f(T + 1)/f(T) − 1."""
        f = self.f.as_independent(T, as_Add=False)[1]
        calls = sp.Tuple(*f.atoms(sp.gamma, sp.beta, sp.binomial, sp.factorial))
        hidden = {n: sp.Dummy() for n in calls.atoms(sp.Rational) if abs(n) > LARGEST_EXPANDED}
        f = put(f, hidden).replace(sp.beta, lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b))
        f = f.rewrite(sp.gamma)
        ratio = sp.powsimp(sp.expand_func(f.subs(T, T + 1) / f))
        return put(ratio, {name: n for n, name in hidden.items()}) - 1


@dataclass(frozen=True)
class Transform(Part):
    """`laplace` is E exp(−sX) at s = T, and τ = shift + scale·X."""

    laplace: sp.Expr

    def expectation(self, f: sp.Expr, tau: sp.Symbol, where: Conditions) -> sp.Expr:
        inside = where & Conditions((relation(tau, ">=", sp.S.Zero),), domain=domain_of(simplified(f)))
        if not all(follows(need, inside) for need in lost_needs(f)):
            raise NotComputed(f"{to_text(f)} may have no value on a part of the law's support")
        terms = (term.as_independent(tau, as_Add=False) for term in _fractions(simplified(f), tau))
        return sp.Add(*(constant * self._term(term, tau, where) for constant, term in terms))

    def _term(self, term: sp.Expr, tau: sp.Symbol, where: Conditions) -> sp.Expr:
        """Return E[term]: a factor τ differentiates the transform, and (a + bτ)^−r mixes exp(−bτu)."""
        u = self._new_variable("uvw", term, where)
        transform, at, poles = sp.exp(-self.shift * u) * put(self.laplace, {T: self.scale * u}), sp.S.Zero, []
        for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(term) if factor != 1):
            if base is sp.E:
                at -= power / tau
                continue
            if base == tau and power.is_Rational and power > 0:
                transform = (-1) ** sp.ceiling(power) * transform.diff(u, sp.ceiling(power))
                power -= sp.ceiling(power)
            if power != 0:
                poles.append((base.subs(tau, 0), base.diff(tau), -power))
        if len(poles) > 1 or any(x.has(tau) or -1 in signs(x, where) for x in chain([at], *poles)):
            raise NotComputed(f"no rule gives E[{to_text(term)}] from a Laplace transform")
        if not poles:
            return put(transform, {u: at}) if is_positive(at, where) else limit(transform, u, at, where, "+")
        [(a, b, r)] = poles
        mixed = u ** (r - 1) * sp.exp(-a * u) * put(transform, {u: at + b * u})
        if any(x.base.has(u) and x.exp == sp.S.Half for x in transform.atoms(sp.Pow)):  # u² is smoother
            root = sp.Dummy(positive=True)
            mixed = 2 * u * put(put(mixed, {u: root**2}), {root: u})
        mixed = mixed.replace(sp.Abs, lambda x: x if is_positive(x, where) else sp.Abs(x))
        return Integral(mixed, (u, 0, sp.oo)) / sp.gamma(r)


def _fractions(f: sp.Expr, tau: sp.Symbol) -> list[sp.Expr]:
    """Return the terms of f, with its rational factors in partial fractions."""
    terms = []
    for term in sp.Add.make_args(sp.expand(f, deep=False, power_base=False)):
        factors = sp.Mul.make_args(term)
        rational, others = sp.sift(factors, lambda x: x.is_rational_function(tau) is True, binary=True)
        terms += [part * sp.Mul(*others) for part in sp.Add.make_args(sp.apart(sp.Mul(*rational), tau))]
    return terms


@dataclass(frozen=True)
class Law:
    """The parts, the conditions under which they make a law, and how it was written."""

    parts: tuple[Part, ...]
    where: Conditions = field(default_factory=Conditions)
    written: sp.Expr | None = field(default=None, compare=False)

    @property
    def symbols(self) -> set[sp.Symbol]:
        """The parameters."""
        return {x for part in self.parts for f in part.formulas.values() for x in f.free_symbols} - {T}

    @property
    def shapes(self) -> set[sp.Symbol]:
        """The parameters that stand in an exponent or under a gamma function."""
        formulas = formulas_of(self.parts)
        exponents = (power.exp for power in formulas.atoms(sp.Pow))
        return sp.Tuple(*exponents, *formulas.atoms(sp.gamma, sp.beta, sp.binomial)).free_symbols - {T}

    def subs(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Law":
        """Return the law at these values of its parameters, which the caller has checked against `where`."""
        parts = tuple(part.subs(values) for part in self.parts if put(part.weight, values) != 0)
        return Law(parts, remaining_conditions(self.where, values), self.written)

    def expectation(self, f: sp.Expr, tau: sp.Symbol) -> sp.Expr:
        """Return E f(τ) as its definition, in integrals and sums."""
        return sp.Add(*(x.weight * simplified(x.expectation(f, tau, self.where)) for x in self.parts))


def formulas_of(parts: Iterable[Part]) -> sp.Tuple:
    """Return all the formulas that state these parts of a law."""
    return sp.Tuple(*(formula for part in parts for formula in part.formulas.values()))


def remaining_conditions(where: Conditions, values: Mapping[sp.Symbol, sp.Expr]) -> Conditions:
    """Return what the conditions say of the other symbols, once these have values, whole or not."""
    real = replace(where, integers=where.integers.difference(values))
    return real.substituted(values, put).keeping(lambda need: need.free_symbols)
