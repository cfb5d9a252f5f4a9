"""Solving the equations among a claim's conditions, so that the allowed points can be listed.

An equation is factored, and each factor is solved for one symbol: by formula if it is linear or quadratic in
that symbol, and otherwise by undoing the functions around the symbol's only occurrence.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import sympy as sp

from symgm.formula.conditions import Conditions, tied_symbols
from symgm.formula.literal import put
from symgm.formula.rewrite import relation
from symgm.symbolic.polynomials import coefficients_in
from symgm.symbolic.prove import prove_sign
from symgm.symbolic.prove.facts import real_where
from symgm.symbolic.prove.methods.cases import without_equations


class SolvedConditions:
    """Conditions whose equations give some symbols (`fixed`) as formulas in the others (`free`).

    The free symbols are bound by `where`. Every allowed point is of this form, or meets the conditions of one
    of the `branches`, or solves one of the `unsolved` equations. The `inverted` equations may have gained
    extraneous roots, as x = y² is for √x = y if y < 0, so they must be checked at each point.
    """

    def __init__(self, where: Conditions, symbols: Iterable[sp.Symbol]) -> None:
        linear, self.where = without_equations(where)
        self._tied = tied_symbols(where, symbols)
        self.fixed = {x: linear[x] for x in self._tied if x in linear}
        self.branches: list[Conditions] = []
        self.unsolved: list[sp.Eq] = []
        self.inverted: list[sp.Eq] = []
        stated = (*self.where.relations, *(relation(x, "=", value) for x, value in linear.items()))
        for equation in [x for x in self.where.relations if isinstance(x, sp.Eq) and x.has(*self._tied)]:
            # A factor's zero is no solution unless the whole equation is defined and real there.
            defined = Conditions(domain=(relation(equation.lhs - equation.rhs, "<", sp.S.One),))
            others = self._solve(equation)
            self.where, where = self.where & defined, where & defined
            for zeros in others:
                needs = [relation(x, "=", sp.S.Zero) for x in zeros if x != 0]
                self.branches.append(
                    replace(where, relations=(*needs, *(x for x in stated if x != equation)))
                )
        self.free = [x for x in tied_symbols(self.where, self._tied) if x not in self.fixed]
        self.where &= Conditions(integers=where.integers)

    @property
    def is_one_point(self) -> bool:
        """Whether the conditions allow no point but the one that `fixed` gives."""
        return not (self.free or self.branches or self.unsolved)

    def _solve(self, equation: sp.Eq) -> list[list[sp.Expr]]:
        """Fix one more symbol by the equation's first factor, and return its other solutions.

        Each of those is a list of formulas that vanish, such as [x] for a·x = 0. A new whole symbol, 0 or 1,
        chooses between two roots.
        """
        where, difference = self.where, sp.factor(equation.lhs - equation.rhs)
        above = (x for x in sp.Mul.make_args(difference) if not (x.is_Pow and x.exp.is_negative))
        bases = (x.base if x.is_Pow and x.exp.is_positive else x for x in above)
        first, *factors = [base for base in bases if _may_vanish(base, where)] or [difference]
        for x in sorted(self._tied, key=lambda x: x in where.integers):
            found = [] if x in self.fixed else list(special_values([first], x))
            if not (roots := found[:2]) or sp.Tuple(*roots).free_symbols & self.fixed.keys():
                continue
            choice = sp.Dummy(dummy_index=len(self.fixed), name="choice", real=True)
            root = roots[0] + choice * (roots[-1] - roots[0])
            self.fixed = {y: put(value, {x: root}) for y, value in self.fixed.items()} | {x: root}
            needs = [need for need in where.relations if need != equation]
            if root.has(choice):
                needs += [choice >= 0, choice <= 1]
                self._tied.append(choice)
            self.where = replace(where, relations=tuple(needs), integers=where.integers | {choice})
            self.where &= Conditions(domain=tuple(real_where(root)))
            others = [[factor] for factor in factors]
            if len(polynomial := coefficients_in(first, x) or []) not in (2, 3):
                self.inverted.append(equation)
                self.unsolved += [] if found == roots and _is_invertible(first, x) else [equation]
            elif polynomial[-1].free_symbols:  # the formula fails where the leading coefficient vanishes
                others.append([polynomial[-1], sp.Add(*(c * x**n for n, c in enumerate(polynomial[:-1])))])
            return others
        self.unsolved.append(equation)
        return []


def special_values(parts: Iterable[sp.Expr], x: sp.Symbol) -> Iterator[sp.Expr]:
    """Yield values of x at which a part vanishes; after the two roots of a quadratic, also its vertex.

    >>> x = sp.Symbol("x", real=True)
    >>> list(special_values([x**2 - 4, sp.exp(x) - 3], x))
    [2, -2, 0, log(3)]
    """
    for part in parts:
        match coefficients_in(part, x):
            case [b, a]:
                yield -b / a
            case [c, b, a]:
                root = sp.sqrt(b**2 - 4 * a * c)
                yield from ((-b + step) / (2 * a) for step in (root, -root, 0))
            case _ if part.count(x) == 1:
                yield from _isolated(part, sp.S.Zero, x)


def _may_vanish(part: sp.Expr, where: Conditions) -> bool:
    bounds = replace(where, relations=tuple(x for x in where.relations if not isinstance(x, sp.Eq)))
    return bool(part.free_symbols) and not prove_sign(part, bounds, strict=True)


def _isolated(left: sp.Expr, right: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    """Yield solutions of left = right, by undoing the operations around the only x."""
    if left == x:
        yield right
        return
    [inner] = (arg for arg in left.args if arg.has(x))
    others = [arg for arg in left.args if arg is not inner]
    if left.is_Add or left.is_Mul:
        values = [right - sp.Add(*others) if left.is_Add else right / sp.Mul(*others)]
    elif left.is_Pow and inner is left.exp:
        values = [sp.log(right, left.base)]
    elif left.is_Pow and left.exp.is_odd:
        values = [sp.sign(right) * abs(right) ** (1 / left.exp)]
    elif left.is_Pow:
        values = [sign * right ** (1 / left.exp) for sign in ((1, -1) if left.exp.is_even else (1,))]
    elif isinstance(left, sp.sin | sp.cos):
        angle = sp.asin(right) if isinstance(left, sp.sin) else sp.acos(right)
        values = [angle, (sp.pi if isinstance(left, sp.sin) else 2 * sp.pi) - angle]
    else:
        values = [left.inverse()(right)] if isinstance(left, sp.exp | sp.log) else []
    for value in dict.fromkeys(values):
        yield from _isolated(inner, value, x)


def _is_invertible(node: sp.Expr, x: sp.Symbol) -> bool:
    """Tell whether `_isolated` yields every real solution, whatever values the other symbols have."""
    if node == x:
        return True
    [inner] = (arg for arg in node.args if arg.has(x))
    is_constant = all(arg.is_number for arg in node.args if arg is not inner)
    is_power = node.is_Pow and (inner is node.base or node.base.is_positive)
    is_undone = (
        node.is_Add or isinstance(node, sp.exp | sp.log) or (is_constant and (node.is_Mul or is_power))
    )
    return bool(is_undone) and _is_invertible(inner, x)
