"""Expanding a formula near a point, a singularity or infinity.

Each function is rewritten by its record into simpler ones with an explicit remainder, until only sums,
products, powers, exp and log are left. In turn, these are tried: its branch, its definition, its own
expansion, Taylor's theorem where its domain makes it analytic, and its representations.
"""

from functools import reduce

import sympy as sp
from sympy import exp, log, oo

from symgm.errors import NotComputed
from symgm.formula.literal import simplified
from symgm.functions import RECORDS, Function
from symgm.functions.engines import SIGNS, BigO, Expansion
from symgm.functions.exclusions import Criterion
from symgm.symbolic.limits.series import Ambiguous, Arithmetic, Series, term

_Z = sp.Dummy("z")


class Expander(Expansion):
    """Expands formulas in x, given x's own expansion."""

    def __init__(self, arithmetic: Arithmetic, x: Series) -> None:
        self.arithmetic, self.x = arithmetic, arithmetic.x
        self.length, self.sign = arithmetic.length, arithmetic.sign
        self.known: dict[sp.Expr, Series] = {self.x: x}

    def __call__(self, node: sp.Expr) -> Series:
        if node not in self.known:
            self.known[node] = self._expand(node)
        return self.known[node]

    def limit(self, node: sp.Expr) -> sp.Expr:
        """Return the formula's limit, which is finite or ±∞."""
        return self.arithmetic.limit(self(node))

    def eventual_sign(self, node: sp.Expr) -> int:
        return self.arithmetic.eventual_sign(self(node))

    def _expand(self, node: sp.Expr) -> Series:
        if isinstance(node, sp.Piecewise):
            for value, condition in node.args:
                if self._eventually(condition):
                    return self(value)
            raise NotComputed("no branch of the Piecewise applies near the limit point")
        if not node.has(sp.Piecewise) and self.x not in node.free_symbols:
            if node.is_number and node.has(oo, -oo, sp.zoo, sp.nan) and not node.has(sp.Integral, sp.Sum):
                raise NotComputed("the formula is infinite or undefined near the limit point")
            return term(node)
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
            return term(node)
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
        raise NotComputed(f"no rule expands {type(node).__name__} here")

    def _in_one_argument(self, function: Function, args: tuple[sp.Expr, ...]) -> sp.Expr | None:
        parameters = list(args)
        z = parameters.pop(function.variables[0])
        if sp.Tuple(*parameters).has(self.x):
            return None
        at = self.limit(z)
        if function.expansion and (found := function.expansion(self, at, *args)) is not None:
            return found
        needs = None if at.is_infinite else function.smooth_if([*parameters, at])
        if needs is not None and all(self.sign(gap) in SIGNS[relation] for gap, relation in needs):
            return self._taylor(function.node(*parameters, _Z), z, at)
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

    def _taylor(self, function: sp.Expr, z: sp.Expr, at: sp.Expr) -> sp.Expr:
        derivatives = [function]
        while len(derivatives) < self.length:
            derivatives.append(derivatives[-1].diff(_Z))
        values = [derivative.subs(_Z, at) for derivative in derivatives]
        return self.power_series(lambda j: values[j] / sp.factorial(j), z - at)

    def _eventually(self, condition: sp.Basic) -> bool:
        if condition.is_Relational:
            return bool(condition.func(self.eventual_sign(condition.lhs - condition.rhs), 0))
        return bool(condition.func(*map(self._eventually, condition.args)))
