"""A quadrature rule's sum over its nodes, as a function of the parameters.

What depends on the node alone is computed once. The sum is a closed form, so it can be bounded at complex
values of a parameter, which the integral that it stands for cannot.
"""

import operator
from collections.abc import Sequence
from functools import cached_property, lru_cache, reduce
from typing import Any, NamedTuple

import sympy as sp
from flint import acb, arb, ctx

from symgm.budget import spend
from symgm.formula.literal import literal, multiply
from symgm.formula.nodes import JUMPS
from symgm.functions import RECORDS
from symgm.functions.engines import Inconclusive
from symgm.numeric.calculus.univariate import Univariate, has_opaque_parts
from symgm.numeric.compile import compile_ball, is_costly, is_enclosed, with_names
from symgm.numeric.cost import evaluation_cost
from symgm.numeric.models.arithmetic import FUNCTIONS, can_enclose
from symgm.numeric.models.columns import ON_COLUMNS, Column, spread
from symgm.numeric.models.complex_box import Box
from symgm.numeric.models.exact_constants import exact_value_at
from symgm.numeric.special import Operation
from symgm.precision import working_precision

GROUP = 8  # neighboring nodes that share one bound
PER_BOX = 12  # the cost of a value on a box, over that on a ball


@lru_cache(maxsize=256)
class _Stages:
    """A formula as outer·weight·mixed. The first has no node, the second no parameter that varies.

    In `mixed`, each part that is free of those parameters has a name, and is one of the `fixed` formulas.
    """

    def __init__(self, expr: sp.Expr, nodes: tuple[sp.Symbol, ...], varying: tuple[sp.Symbol, ...]) -> None:
        self.varying, self.fixed = varying, dict[sp.Basic, sp.Symbol]()
        factors = sp.Mul.make_args(expr)
        moving, weight = sp.sift(factors, lambda x: not x.free_symbols.isdisjoint(varying), binary=True)
        outer, mixed = sp.sift(moving, lambda x: x.free_symbols.isdisjoint(nodes), binary=True)
        self.mixed, self.outer = (with_names(multiply(*x), varying, self.fixed) for x in (mixed, outer))
        if is_costly(self.mixed) or is_costly(self.outer):
            raise Inconclusive
        self.others = tuple(expr.free_symbols.difference(nodes, varying))
        self.formulas = sp.Tuple(multiply(*weight), *self.fixed)
        self.once = compile_ball(self.formulas, (*nodes, *self.others), ON_COLUMNS)
        self.each_time = compile_ball(sp.Tuple(self.outer, self.mixed), self.symbols, ON_COLUMNS)

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        return (*self.varying, *self.fixed.values())

    @cached_property
    def on_boxes(self) -> list[Operation]:
        """The outer and the mixed formula, for a complex value of the one parameter; or nothing."""
        parts = self.outer, self.mixed
        is_analytic = len(self.varying) == 1 and not any(has_opaque_parts(x, *self.varying) for x in parts)
        return [compile_ball(x, self.symbols, FUNCTIONS) for x in parts] if is_analytic else []


def _separable(node: sp.Basic, varying: Sequence[sp.Symbol]) -> sp.Basic:
    """Return an analytic integrand in a form that has more parts free of the parameters.

    A power becomes an exponential, and a function of which they are parameters becomes its definition.
    """
    if not node.args or is_enclosed(node) or node.free_symbols.isdisjoint(varying):
        return node
    args = [_separable(arg, varying) for arg in node.args]
    if node.is_Pow and node.base.free_symbols.isdisjoint(varying) and node.base.free_symbols:
        return literal(sp.exp, [multiply(args[1], literal(sp.log, [node.base]))])
    definition = RECORDS[type(node)].definition if type(node) in RECORDS else None
    if definition and not all(can_enclose(node, x) for x in varying):
        return definition(*args)
    return literal(node.func, args)


@lru_cache(maxsize=256)
def _integrand(expr: sp.Expr, varying: tuple[sp.Symbol, ...]) -> sp.Expr:
    return _separable(expr, varying)


def _mended(values: Any, formula: sp.Expr, curve: Univariate, ks: Column) -> Any:
    """Return a formula's values at whole numbers, by exact arithmetic where balls fail, as on a jump."""
    for i, value in enumerate(values) if type(values) is Column else ():
        if not value.is_finite() or (value.rel_accuracy_bits() < ctx.prec // 2 and formula.has(*JUMPS)):
            values[i] = exact_value_at(formula, curve.x, sp.Integer(int(ks[i].unique_fmpz())), curve.point)
    return values


class WeightedSum:
    """Σ weight·curve(u) over the nodes `us`, as a function of the `varying` symbols of the curve's point."""

    def __init__(
        self, curve: Univariate, us: Column, weights: Sequence[arb], varying: tuple[sp.Symbol, ...], bits: int
    ) -> None:
        """The nodes may need more `bits` than the values. A sum's terms have nodes with a `step`."""
        expr, outline = curve.outline.restored, curve.outline
        expr = _integrand(expr, varying) if us.step is None else expr
        self.stages = stages = _Stages(expr, (outline.x, outline.offset), varying)
        with working_precision(bits):
            offsets = us * arb(curve.unit)
            others = (curve.point[x] for x in stages.others)
            found = stages.once(xs := offsets + arb(curve.start), offsets, *others)
        if us.step is not None:
            found = [
                _mended(column, formula, curve, xs)
                for column, formula in zip(found, stages.formulas, strict=True)
            ]
        weight, *self.fixed = found
        self.weights = list(map(operator.mul, weights, spread(weight, len(us))))
        self.cost = len(us) * evaluation_cost(stages.mixed)
        self._groups: dict[tuple[int, int], tuple[tuple[arb, arb], list[arb]]] = {}
        spend(len(us) * curve.cost)

    def __call__(self, values: Sequence[arb]) -> arb:
        spend(self.cost)
        outer, mixed = self.stages.each_time(*values, *self.fixed)
        outer = spread(outer, 1)[0]  # a Piecewise makes a Column even if it is the same at all nodes
        return outer * sum(map(operator.mul, self.weights, spread(mixed, len(self.weights))))

    def on_box(self, z: Box) -> acb:
        """Return the range for all values of the one parameter in a box. It is analytic there."""
        if not self.stages.on_boxes:
            raise Inconclusive
        outer, mixed = self.stages.on_boxes

        def part(start: int, stop: int) -> acb:
            spend(PER_BOX * self.cost // len(self.weights))
            if (start, stop) not in self._groups:
                self._groups[start, stop] = self._group(start, stop)
            (above, below), fixed = self._groups[start, stop]
            try:
                values = z.like(mixed(z, *fixed)).values()
            except Inconclusive:
                if stop - start == 1:
                    raise
                return part(start, middle := (start + stop) // 2) + part(middle, stop)
            return above * values + below * values

        count = len(self.weights)
        total = sum((part(start, min(start + GROUP, count)) for start in range(0, count, GROUP)), acb(0))
        scalars = (x[0] if type(x) is Column else x for x in self.fixed)  # the outer factor has no others
        return total * z.like(outer(z, *scalars)).values()

    def _group(self, start: int, stop: int) -> tuple[tuple[arb, arb], list[arb]]:
        """Return the sums of the positive and of the negative weights, and the ranges of the fixed parts."""
        weights = self.weights[start:stop]
        totals = arb(sum(w.max(0) for w in weights)), arb(sum(w.min(0) for w in weights))
        return totals, [reduce(arb.union, x[start:stop]) if type(x) is Column else x for x in self.fixed]


class UniformRule(NamedTuple):
    """Throughout a region, an integral or a sum is the total of the `parts`, plus a number in `rest`."""

    parts: Sequence[WeightedSum]
    rest: arb

    def __add__(self, other: "UniformRule") -> "UniformRule":  # type: ignore[override]
        return UniformRule([*self.parts, *other.parts], self.rest + other.rest)

    def at(self, values: Sequence[arb]) -> arb:
        """Return the value, given one for each parameter that varies."""
        return self.weighted_sum(values) + self.rest

    def weighted_sum(self, values: Sequence[arb]) -> arb:
        """Return the value without the `rest`."""
        return sum((part(values) for part in self.parts), arb(0))

    def on_box(self, z: Box) -> acb:
        """Return its range on a box of the one parameter. Raise Inconclusive unless it is analytic."""
        return sum((part.on_box(z) for part in self.parts), acb(0))


NO_NODES = UniformRule((), arb(0))
