"""What the methods of proof know of one goal: its normal form, its symbols' ranges, and its trial points.

A goal speaks only of the points at which its formula is defined. So a method may pass to another formula only
if that is defined wherever the first is; `is_defined` and `is_faithful` make sure of it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product

import sympy as sp

from symgm.errors import NotComputed
from symgm.formula.conditions import Conditions, tied_symbols
from symgm.formula.rewrite import relation
from symgm.functions.engines import NEGATIVE, POSITIVE, SIGNS
from symgm.numeric.compile import is_costly
from symgm.symbolic.prove.facts import defined_if, real_where
from symgm.symbolic.prove.proof import Goal
from symgm.symbolic.prove.signs import Known
from symgm.symbolic.prove.trials import Trials, trials_of
from symgm.symbolic.ratio import Ratio
from symgm.symbolic.signs import SideBound, signs

Bound = SideBound[sp.Expr]
Prover = Callable[[sp.Expr, str, Conditions], bool]


class Subject:
    """A goal under study. `prove` is the quick prover, which limits need for their coefficients' signs."""

    def __init__(self, goal: Goal, prove: Prover) -> None:
        self.expr, self.operator, self.prove = goal.expr, goal.operator, prove
        self.is_strict = goal.operator == ">"
        self.symbols = sorted(goal.expr.free_symbols, key=str)
        self.where = goal.where & Conditions(domain=tuple(real_where(goal.expr)))
        self.goal = goal._replace(where=self.where)
        self._bounds: dict[sp.Symbol, tuple[list[Bound], Conditions]] = {}

    @cached_property
    def known(self) -> Known:
        known = Known(self.where, lambda kernel: self.trials.values(kernel))
        known.may_add_poles = self.operator == "="
        return known

    @cached_property
    def trials(self) -> Trials:
        return trials_of(self.where, tuple(tied_symbols(self.where, self.symbols)))

    @cached_property
    def ratio(self) -> Ratio:
        """The normal form. Raises NotComputed if it may lack a value where the formula has one."""
        if not self.is_faithful(ratio := self.known.ratio(self.expr)):
            raise NotComputed("the normal form has poles of its own")
        return ratio

    @cached_property
    def core(self) -> Ratio:
        """The normal form without its factors of known sign, and with its denominators cleared."""
        return self.known.core(self.ratio, self.is_strict)

    def forget(self) -> None:
        """Drop the normal forms, which an interrupted step may have left incomplete."""
        for name in ("known", "ratio", "core"):
            self.__dict__.pop(name, None)

    def seems_true(self, expr: sp.Expr) -> bool:
        """Tell whether the formula is negative at none of the trial points."""
        return -1 not in self.trials.signs(expr)

    def strict_sign(self, ratio: Ratio) -> int:
        """Return 1 or −1 if the ratio is known to have that sign throughout, and else 0."""
        return {POSITIVE: 1, NEGATIVE: -1}.get(self.known.sign(ratio), 0)

    def is_defined(self, expr: sp.Expr) -> bool:
        """Tell whether the formula is shown to have a real value wherever the goal's has one."""
        if expr.is_Atom or expr in self._parts:
            return not expr.is_Atom or expr.is_Symbol or bool(expr.is_real)
        needs = defined_if(expr) if all(map(self.is_defined, expr.args)) else None
        return needs is not None and all(self.known.sign_of(gap) <= SIGNS[op] for gap, op in needs)

    def is_faithful(self, ratio: Ratio) -> bool:
        """Tell the same of a normal form."""
        below = (factor for factor, _ in Ratio(ratio.bottom).factors()[1])
        kernels = (self.known.kernels[index] for index in ratio.degrees)
        return all(map(self.is_defined, kernels)) and all(0 not in self.known.sign(x) for x in below)

    def bounds(self, x: sp.Symbol, side: int) -> list[Bound]:
        """Return the lower (side 1) or upper bounds on x that no other is known to improve on."""
        return [bound for bound in self._solved(x)[0] if bound.side == side]

    def end(self, x: sp.Symbol, side: int) -> Bound:
        """Return a bound on x without symbols, which is infinite if there is no other."""
        fixed = [bound for bound in self._all_bounds(x) if bound.side == side and bound.value.is_number]
        return next(iter(self._sharpest(fixed)), SideBound(side, -side * sp.oo, False))

    def without(self, x: sp.Symbol) -> Conditions:
        """Return conditions on the other symbols that hold at each allowed point."""
        return self._solved(x)[1]

    def _solved(self, x: sp.Symbol) -> tuple[list[Bound], Conditions]:
        if x not in self._bounds:
            bounds = self._sharpest(self._all_bounds(x))
            others = self.where.keeping(lambda need: not need.has(x))
            others = replace(others, integers=others.integers - {x})
            for low, high in product(bounds, bounds):
                if low.side > high.side:
                    others = assuming(
                        others, low.value, "<=" if low.closed and high.closed else "<", high.value
                    )
            self._bounds[x] = bounds, others
        return self._bounds[x]

    def _all_bounds(self, x: sp.Symbol) -> list[Bound]:
        stated = (bound for bound in self.where.bounds_on(x) if bound.operator[0] in "<>")
        bounds = [SideBound(1 if op[0] == ">" else -1, end, "=" in op) for op, end in stated]
        with suppress(NotComputed):
            bounds += self._implied_bounds(x)
        return [
            SideBound(side, end + side, True) if x in self.where.integers and end.is_Integer and not closed
            else SideBound(side, end, closed)
            for side, end, closed in dict.fromkeys(bounds)
            if not end.has(sp.oo, -sp.oo) and not is_costly(end)
        ]  # fmt: skip

    def _implied_bounds(self, x: sp.Symbol) -> Iterator[Bound]:
        """Yield a bound for each factor of a condition that is linear in x and has a known sign."""
        known = self.known
        needs = (need for need in self.where.relations + self.where.domain if need.is_Relational)
        for need in needs:
            is_plain = not need.has(x) or any(Conditions((need,)).bounds_on(x))
            if is_plain or need.has(sp.oo, -sp.oo) or is_costly(need):
                continue
            for factor, _ in known.ratio(need.lhs - need.rhs).factors()[1]:
                parts = known.linear_in(factor, x)
                if parts and (slope := self.strict_sign(parts[1])) and self.is_faithful(factor):
                    own = known.sign(factor)
                    for sign in own - {0} if len(own - {0}) == 1 else ():
                        yield SideBound(sign * slope, known.written(-parts[0] / parts[1]), 0 in own)

    def _sharpest(self, bounds: list[Bound]) -> list[Bound]:
        def improves(one: Bound, other: Bound) -> bool:
            if one.side != other.side:
                return False
            gap = one.side * (one.value - other.value)
            seen = signs(gap, Conditions()) if gap.is_number else self.known.sign_of(gap)
            return seen <= SIGNS[">" if one.closed and not other.closed else ">="]

        kept: list[Bound] = []
        for bound in bounds:
            if not any(improves(other, bound) for other in kept):
                kept = [*(other for other in kept if not improves(bound, other)), bound]
        return kept

    @cached_property
    def _parts(self) -> set[sp.Basic]:
        """The parts of the formula that must have a value if it is to have one."""
        found, rest = set(), [self.expr]
        while rest:
            found.add(node := rest.pop())
            is_plain = node.is_Add or node.is_Mul or node.is_Pow or node.is_Function
            rest += node.args if is_plain and not isinstance(node, sp.Piecewise) else ()
        return {node for node in found if not node.is_Atom}


def assuming(where: Conditions, left: sp.Expr, operator: str, right: sp.Expr) -> Conditions:
    """Return the conditions with one more, unless it plainly follows from them."""
    if (left - right).has(sp.oo, -sp.oo) or signs(left - right, where) <= SIGNS[operator]:
        return where
    return where & Conditions((relation(left, operator, right),))


def within(where: Conditions, x: sp.Symbol, *bounds: Bound) -> Conditions:
    """Return the conditions with these bounds on x, of which the infinite ones say nothing."""
    finite = (bound for bound in bounds if not bound.value.is_infinite)
    stated = (relation(x, (">" if side > 0 else "<") + "=" * closed, end) for side, end, closed in finite)
    return where & Conditions(tuple(stated))
