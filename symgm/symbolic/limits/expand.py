"""Expanding a formula near a point, a singularity or infinity.

Each function is rewritten by its record into simpler ones with an explicit remainder, until only sums,
products, powers, exp and log are left. In turn, these are tried: its branch, its definition, its own
expansion, Taylor's theorem where its domain makes it analytic, its representations and its identity.
"""

from collections.abc import Callable, Sequence
from copy import copy
from functools import reduce
from itertools import accumulate
from typing import Any

import sympy as sp
from flint import fmpq
from sympy import exp, log, oo

from symgm.errors import NotComputed
from symgm.formula.literal import simplified
from symgm.functions import RECORDS, Function
from symgm.functions.engines import SIGNS, BigO, Expansion
from symgm.functions.exclusions import Criterion
from symgm.symbolic.limits.coefficients import Coefficient, times
from symgm.symbolic.limits.monomials import EPSILON, PLAIN
from symgm.symbolic.limits.series import Ambiguous, Arithmetic, Series

FEW_DERIVATIVES = 3  # up to so many Taylor coefficients come from SymPy's derivatives, which then swell


class _Expanded(sp.Function):
    """In a rule's formula, a function of x whose expansion is known already. It is told by a number."""


class Expander(Expansion):
    """Expands formulas in x, given x's own expansion."""

    def __init__(self, arithmetic: Arithmetic, x: Series) -> None:
        self.arithmetic, self.x = arithmetic, arithmetic.x
        self.length, self.sign = arithmetic.length, arithmetic.sign
        self.known: dict[sp.Expr, Series] = {self.x: x}
        self.pending: set[sp.Expr] = set()
        self.taylor_series: dict[tuple[sp.Expr, sp.Expr], tuple[int, list[Coefficient]]] = {}

    def __call__(self, node: sp.Expr) -> Series:
        if node in self.pending:  # the rules have led back to it
            raise NotComputed(f"no rule expands {type(node).__name__} here")
        if node not in self.known:
            self.pending.add(node)
            try:
                self.known[node] = self._expand(node)
            finally:
                self.pending.remove(node)
        return self.known[node]

    def limit(self, node: sp.Expr) -> sp.Expr:
        """Return the formula's limit, which is finite or ±∞."""
        return self.arithmetic.limit(self(node))

    def eventual_sign(self, node: sp.Expr) -> int:
        return self.arithmetic.eventual_sign(self(node))

    def power_series(self, coefficient: Callable[[int], sp.Expr], small: sp.Expr) -> sp.Expr:
        weights = [self.arithmetic.field.read(sp.S(coefficient(j))) for j in range(self.length)]
        return self._named(self.arithmetic.compose(weights, self._vanishing(small)))

    def hypergeometric(self, upper: Sequence[Any], lower: Sequence[Any], small: sp.Expr) -> sp.Expr:
        return self._named(self.arithmetic.hypergeometric(upper, lower, self._vanishing(small)))

    def _vanishing(self, node: sp.Expr) -> Series:
        """Expand a formula that tends to 0, and so drop the larger terms, which only look nonzero."""
        terms, errors = self(node)
        return Series({m: c for m, c in terms.items() if self.arithmetic.order(m) < 0}, errors)

    def _named(self, series: Series) -> sp.Expr:
        self.known[node := _Expanded(self.x, len(self.known))] = series
        return node

    def _expand(self, node: sp.Expr) -> Series:
        if isinstance(node, sp.Piecewise):
            for value, condition in node.args:
                if self._eventually(condition):
                    return self(value)
            raise NotComputed("no branch of the Piecewise applies near the limit point")
        if not node.has(sp.Piecewise, BigO) and self.x not in node.free_symbols:
            if node.is_number and node.has(oo, -oo, sp.zoo, sp.nan) and not node.has(sp.Integral, sp.Sum):
                raise NotComputed("the formula is infinite or undefined near the limit point")
            return self.arithmetic.term(node)
        if node.is_Add:
            return self.arithmetic.add(*map(self, node.args))
        if node.is_Mul:
            return reduce(self.arithmetic.multiply, map(self, node.args))
        if node.is_Pow and not node.exp.has(self.x):
            return self.arithmetic.power(self(node.base), node.exp)
        if node.is_Pow:
            if self.eventual_sign(node.base) < 0:  # real only at whole exponents, where the sign alternates
                return self(BigO((-node.base) ** node.exp))
            return self.arithmetic.exp(self.arithmetic.multiply(self(node.exp), self._log(node.base)))
        if isinstance(node, exp):
            return self.arithmetic.exp(self(node.args[0]))
        if isinstance(node, log):
            return self._log(node.args[0])
        if isinstance(node, BigO):
            return Series({}, self(node.args[0]).monomials())
        if isinstance(node, sp.sin | sp.cos) and self.limit(node.args[0]).is_infinite:
            return self.arithmetic.term(node)
        return self(self._rewritten(node))

    def _log(self, node: sp.Expr) -> Series:
        return self.arithmetic.log(self(node))

    def _rewritten(self, node: sp.Expr) -> sp.Expr:
        function = RECORDS.get(type(node))
        if function and function.branch:
            return sp.S(function.branch(self.eventual_sign, *node.args))
        if function and function.definition:
            return simplified(function.definition(*node.args))
        if function and (found := self._in_one_argument(function, node.args)) is not None:
            return found
        if function and function.identity:
            found = function.identity(lambda gap, way: self._is_certain(Criterion(gap, way)), *node.args)
            if found is not None and not found.has(node):
                return simplified(found)
        raise NotComputed(f"no rule expands {type(node).__name__} here")

    def _in_one_argument(self, function: Function, args: tuple[sp.Expr, ...]) -> sp.Expr | None:
        parameters = list(args)
        z = parameters.pop(next((k for k in function.variables if args[k].has(self.x)), -1))
        if sp.Tuple(*parameters).has(self.x):
            return None
        at = self.limit(z)
        if function.expansion and (found := function.expansion(self, at, *args)) is not None:
            return found
        needs = (
            None if at.is_infinite or len(function.variables) > 1 else function.smooth_if([*parameters, at])
        )
        if needs is not None and all(self.sign(gap) in SIGNS[relation] for gap, relation in needs):
            weights = self._taylor(function.node(*parameters, self.x), at)
            return self._named(self.arithmetic.compose(weights, self._vanishing(z - at)))
        for formula, *criteria in function.representations(*args) if function.representations else ():
            if all(self._is_certain(Criterion(*criterion)) for criterion in criteria):
                return simplified(formula)
        return None

    def _is_certain(self, criterion: Criterion) -> bool:
        if criterion.relation not in SIGNS:
            return criterion.relation == "in Z" and criterion.value.is_Integer
        try:
            return self.eventual_sign(criterion.gap) in SIGNS[criterion.relation]
        except Ambiguous:  # a later representation needs no split into cases
            return False

    def _taylor(self, function: sp.Expr, at: sp.Expr) -> list[Coefficient]:
        """Return up to `length` coefficients at x = at, by integrating the expansion of the derivative."""
        read = self.arithmetic.field.read
        if self.length <= FEW_DERIVATIVES:
            derivatives = accumulate(range(1, self.length), lambda f, k: f.diff(self.x) / k, initial=function)
            return [read(_value(derivative.subs(self.x, at))) for derivative in derivatives]
        if self.taylor_series.get((function, at), (0, []))[0] < self.length:
            arithmetic = copy(self.arithmetic)
            arithmetic.length -= 1
            inner = Expander(
                arithmetic, arithmetic.add(arithmetic.term(at), arithmetic.term(sp.S.One, EPSILON))
            )
            inner.taylor_series = self.taylor_series
            terms, errors = slope = inner(function.diff(self.x))
            if any(m.growth is not PLAIN for m in slope.monomials()):
                raise NotComputed(f"no rule expands {type(function).__name__} here")
            powers = range(min([arithmetic.length, *(int(m.shift) for m in errors)]))
            later = (times(terms.get(EPSILON.to(sp.S(k)), fmpq(0)), fmpq(1, k + 1)) for k in powers)
            self.taylor_series[function, at] = self.length, [read(_value(function.subs(self.x, at))), *later]
        return self.taylor_series[function, at][1][: self.length]

    def _eventually(self, condition: sp.Basic) -> bool:
        if condition.is_Relational:
            return bool(condition.func(self.eventual_sign(condition.lhs - condition.rhs), 0))
        return bool(condition.func(*map(self._eventually, condition.args)))


def _value(node: sp.Expr) -> sp.Expr:
    """Return the exact value of a call, if its record knows a short one."""
    function = RECORDS.get(type(node))
    value = function.exact(*node.args) if function and function.exact else None
    return node if value is None or value.has(sp.Sum) else value
