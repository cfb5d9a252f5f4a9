"""What is known of a formula's symbols."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from symgm.display import displayed
from symgm.formula.literal import Values, replaced
from symgm.formula.nodes import Expectation
from symgm.formula.rewrite import REVERSED


class SymbolBound(NamedTuple):
    """One bound on a symbol: `symbol operator value`."""

    operator: str
    value: sp.Expr


class Range(NamedTuple):
    """The interval to which a symbol is confined. An infinite end is open."""

    low: sp.Expr
    high: sp.Expr
    low_open: bool
    high_open: bool


@displayed
@dataclass(frozen=True)
class Conditions:
    """Stated relations, integers and laws, and the `domain` on which the formulas as written are real.

    Relations are single and undecided. The domain may also hold disjunctions.
    """

    relations: tuple[Boolean, ...] = ()
    integers: frozenset[sp.Symbol] = frozenset()
    laws: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()
    domain: tuple[Boolean, ...] = ()

    def __and__(self, other: "Conditions") -> "Conditions":
        return Conditions(
            tuple(dict.fromkeys(self.relations + other.relations)),
            self.integers | other.integers,
            tuple(dict.fromkeys(self.laws + other.laws)),
            tuple(dict.fromkeys(self.domain + other.domain)),
        )

    @cached_property
    def symbols(self) -> frozenset[sp.Symbol]:
        """The symbols of which something is stated."""
        in_laws = (sp.Tuple(*pair).free_symbols for pair in self.laws)
        return self.integers.union(*(relation.free_symbols for relation in self.relations), *in_laws)

    @cached_property
    def all_symbols(self) -> frozenset[sp.Symbol]:
        """The symbols of which something is stated, and those that only the domain mentions."""
        return self.symbols.union(*(need.free_symbols for need in self.domain))

    @property
    def is_false(self) -> bool:
        """Whether a substitution has broken a condition. Contradictions among symbols are not looked for."""
        return sp.false in self.relations + self.domain

    def substituted(
        self, values: Values, substitute: Callable[[sp.Basic, Values], sp.Basic] = replaced
    ) -> "Conditions":
        """Return the conditions with `values`, which are formulas or new symbols, in place of some symbols.

        Each relation is changed by `substitute`; the default keeps it as written. Those that become true are
        dropped. If one becomes false, or an integer is given a fraction, the result `is_false`. A symbol that
        replaces an integer is an integer. The laws are left as they are.
        """
        relations, domain = (
            tuple(new for old in group if (new := substitute(old, values)) is not sp.true)
            for group in (self.relations, self.domain)
        )
        whole = [values.get(x, x) for x in self.integers]
        if any(value.is_Rational and not value.is_Integer for value in whole):
            relations += (sp.false,)
        return Conditions(relations, frozenset(x for x in whole if x.is_Symbol), self.laws, domain)

    def keeping(self, wanted: Callable[[Boolean], object]) -> "Conditions":
        """Return the conditions with only the relations and parts of the domain that `wanted` accepts."""
        relations, domain = tuple(filter(wanted, self.relations)), tuple(filter(wanted, self.domain))
        return replace(self, relations=relations, domain=domain)

    def bounds_on(self, x: sp.Symbol) -> Iterator[SymbolBound]:
        """Yield each relation that is linear in x with a numerical slope, solved for x, as by "<" or "=="."""
        for relation in self.relations + self.domain:
            if bound := _solved(relation, x):
                yield bound

    def fixed_values(self) -> dict[sp.Symbol, sp.Expr]:
        """Return the numbers that conditions such as n = 3 give to symbols."""
        bounds = ((x, bound) for x in self.symbols for bound in self.bounds_on(x))
        return {x: value for x, (operator, value) in bounds if operator == "==" and value.is_number}

    def range_of(self, x: sp.Symbol) -> Range:
        """Return the interval to which those bounds confine x. Its ends may hold other symbols."""
        bounds = list(self.bounds_on(x))
        low = sp.Max(-sp.oo, *(value for operator, value in bounds if operator in (">", ">=", "==")))
        high = sp.Min(sp.oo, *(value for operator, value in bounds if operator in ("<", "<=", "==")))
        return Range(low, high, low == -sp.oo or (">", low) in bounds, high == sp.oo or ("<", high) in bounds)

    def assumed(self, expr: sp.Basic) -> tuple[sp.Basic, dict[sp.Symbol, sp.Symbol]]:
        """Return `expr` in symbols with SymPy's assumptions of sign and wholeness, and the map back."""
        back = {new: old for old, new in self._with_assumptions.items()}
        return expr.xreplace(self._with_assumptions), back

    @cached_property
    def _with_assumptions(self) -> dict[sp.Symbol, sp.Symbol]:
        bounds = {x: list(self.bounds_on(x)) for x in self.all_symbols}
        assuming: dict[sp.Symbol, sp.Symbol] = {}
        while True:  # each round can only add facts, as when a > 0 and b > a make b positive
            known = {}
            for x in bounds:
                whole = {"integer": True} if x in self.integers else {}
                if facts := _sign_assumption(bounds[x], assuming) | whole:
                    known[x] = sp.Symbol(x.name, real=True, **facts)
            if known == assuming:
                return assuming
            assuming = known


def whole_line(symbols: Iterable[sp.Symbol]) -> Conditions:
    """Return conditions that give each symbol a range, which is all the reals."""
    return Conditions(tuple(sp.Gt(x, -sp.oo, evaluate=False) for x in symbols))


def apart_from(where: Conditions, variables: Collection[sp.Symbol]) -> Conditions:
    """Return the conditions without their laws, and without those on `variables` or on an expectation."""
    kept = where.keeping(lambda need: need.free_symbols.isdisjoint(variables) and not need.has(Expectation))
    return replace(kept, integers=where.integers.difference(variables), laws=())


@lru_cache(maxsize=4096)
def _solved(relation: Boolean, x: sp.Symbol) -> SymbolBound | None:
    if not (relation.is_Relational and x in relation.free_symbols):
        return None
    rest, part = (relation.lhs - relation.rhs).as_independent(x, as_Add=True)
    slope, variable = part.as_coeff_Mul()
    operator = relation.rel_op if slope > 0 else REVERSED.get(relation.rel_op, relation.rel_op)
    return SymbolBound(operator, -rest / slope) if variable == x else None


def _sign_assumption(bounds: list[SymbolBound], assuming: dict[sp.Symbol, sp.Symbol]) -> dict[str, bool]:
    """Return the strongest of SymPy's assumptions on sign that one of a symbol's bounds implies."""
    weak: dict[str, bool] = {}
    for operator, bound in bounds:
        for direction, name, side in ((1, "positive", ">"), (-1, "negative", "<")):
            if operator in (side, side + "=", "=="):
                value = direction * bound.xreplace(assuming)
                if value.is_positive or (value.is_nonnegative and operator == side):
                    return {name: True}
                if value.is_nonnegative:
                    weak = {"nonnegative" if direction > 0 else "nonpositive": True}
    return weak


def tied_symbols(where: Conditions, symbols: Iterable[sp.Symbol]) -> list[sp.Symbol]:
    """Return the symbols, and all that conditions link them to, in the order of their names."""
    tied = set(symbols)
    groups = [need.free_symbols for need in where.relations + where.domain]
    while more := set().union(*(group for group in groups if group & tied)) - tied:
        tied |= more
    return sorted(tied, key=str)
