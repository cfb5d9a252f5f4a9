"""Integrals, sums, roots and maxima at many rows, which share one analysis.

The rows are halved until the methods of numeric/uniform succeed on the region that they span. A row that this
leaves without a value is NaN, and so goes to pointwise evaluation.
"""

from collections.abc import Sequence
from contextlib import suppress
from math import inf
from typing import Any

import sympy as sp
from flint import arb, ctx

from symgm.errors import NO_VALUE
from symgm.formula.literal import literal
from symgm.formula.nodes import bound_variables
from symgm.numeric.compile import compile_ball, is_enclosed
from symgm.numeric.models.columns import ON_COLUMNS, Column, spread, taken
from symgm.numeric.route import SelfEnclosing, current_route
from symgm.numeric.special import NAN, Operations
from symgm.numeric.uniform.interpolation import Stretch
from symgm.numeric.uniform.solver import SHARED, Solver, has_varying_order, rough_size, solver_for
from symgm.numeric.uniform.zeros import Points

FEWEST_ROWS = 4  # that repay the analysis of a region
TIMES_A_ROW = 3  # the most work for a region, over that for a single row
PROBED_DEPTHS = 3  # after so many halvings without success, single rows are tried again
NARROWING = 10  # a region's halves are tried if its rows would take as long as so many analyses
SAVING = 0.8  # and they are kept if their rules have at most this share of its nodes
ALIKE_BITS = 10  # values of sizes this close share a tolerance


def can_share(expr: sp.Basic) -> bool:
    """Tell whether each integral or the like that has symbols is of a kind that rows can share."""
    nodes = (node for node in sp.preorder_traversal(expr) if is_enclosed(node) and node.free_symbols)
    return all(isinstance(node, SHARED) and len(node.limits[-1]) == 3 for node in nodes)


def _at_rows(node: sp.Expr, point: Points) -> Any:
    count = max((len(x) for x in point.values() if type(x) is Column), default=0)
    if not count:
        with suppress(*NO_VALUE):
            return current_route().value(node, point)
        return NAN
    inner: dict[sp.Basic, sp.Symbol] = {}
    args = [_with_parameters(arg, set(point).difference(bound_variables(node)), inner) for arg in node.args]
    if inner:
        node = literal(node.func, args)
        values = compile_ball(sp.Tuple(*inner), tuple(point), ON_REGIONS)(*point.values())
        point = point | dict(zip(inner.values(), values, strict=True))
        return _at_rows(node, {x: point[x] for x in node.free_symbols})
    return _Rows(node, point, count).values()


def _with_parameters(part: sp.Basic, free: set[sp.Symbol], found: dict[sp.Basic, sp.Symbol]) -> sp.Basic:
    """Name the inner integrals, and the functions that wide balls do not suit, in these symbols alone."""
    if part.free_symbols <= free and (is_enclosed(part) or has_varying_order(part, free)):
        return found.setdefault(part, sp.Dummy(real=True))
    args = [_with_parameters(arg, free.difference(bound_variables(part)), found) for arg in part.args]
    return part if tuple(args) == part.args else literal(part.func, args)


ON_REGIONS = Operations({**ON_COLUMNS, SelfEnclosing: _at_rows}, ON_COLUMNS.of_record)


class _Rows:
    """The rows at which one node is wanted, and the values that have been found."""

    def __init__(self, node: sp.Expr, point: Points, count: int) -> None:
        self.node, self.point = node, dict(sorted(point.items(), key=lambda pair: pair[0].sort_key()))
        self.varying = tuple(x for x, value in self.point.items() if type(value) is Column)
        self.places = [list(map(float, point[x])) for x in self.varying]
        self.found, self.sizes = Column([NAN] * count), dict[int, arb | None]()
        self.allowed: float = inf
        self.failures = 0  # since the last success; each raises the number of rows that is worth a try

    def values(self) -> Column:
        finite = (map(arb.is_finite, spread(x, len(self.found))) for x in self.point.values())
        self.solve([i for i, row in enumerate(zip(*finite, strict=True)) if all(row)], 0)
        return self.found

    def at(self, rows: Sequence[int]) -> Points:
        return {x: taken(value, rows) for x, value in self.point.items()}

    def halves(self, rows: list[int], depth: int) -> list[list[int]]:
        """Cut the rows at the median of each coordinate in turn."""
        rows = sorted(rows, key=self.places[depth % len(self.places)].__getitem__)
        return [rows[: len(rows) // 2], rows[len(rows) // 2 :]]

    def solve(self, rows: list[int], depth: int, solver: Solver | None = None) -> None:
        if len(rows) < FEWEST_ROWS + self.failures * (solver is None):
            return
        if (solver := solver or self.solver(rows)) and self.solved_in_halves(rows, depth, solver):
            return
        self.failures = 0 if self.evaluate(rows, solver) else self.failures + 1
        rows = [i for i in rows if not self.found[i].is_finite()]
        if not rows or (self.failures and depth % PROBED_DEPTHS == 0 and not self.single_row_succeeds(rows)):
            return
        for half in self.halves(rows, depth):
            self.solve(half, depth + 1)

    def evaluate(self, rows: list[int], solver: Solver | None) -> bool:
        """Store the values at these rows, and tell whether there are any."""
        rows = sorted(rows, key=self.places[0].__getitem__)
        with suppress(*NO_VALUE):
            for i, value in zip(
                rows, solver.values(self.at(rows), len(rows)) if solver else (), strict=False
            ):
                self.found[i] = value if value.is_finite() else self.found[i]
        return solver is not None and any(self.found[i].is_finite() for i in rows)

    def solved_in_halves(self, rows: list[int], depth: int, solver: Solver) -> bool:
        """Solve the halves instead if that saves nodes, of which a wide region's loose bounds need more."""
        evaluations = min(len(rows), ctx.prec) if len(self.varying) == 1 else len(rows)
        if evaluations * solver.cost < NARROWING * solver.work or len(rows) < 2 * FEWEST_ROWS:
            return False
        halves = [(half, self.solver(half)) for half in self.halves(rows, depth)]
        if is_better := sum(x.cost if x else inf for _, x in halves) < 2 * SAVING * solver.cost:
            for half, narrower in halves:
                self.solve(half, depth + 1, narrower)
        return is_better

    def single_row_succeeds(self, rows: list[int]) -> bool:
        """Tell whether narrower regions may help. What a single row takes then limits the work on each."""
        self.allowed = inf
        for row in ([rows[len(rows) * k // 8]] for k in (4, 1, 7)):
            if (solver := self.solver(row)) and self.evaluate(row, solver):
                self.allowed = TIMES_A_ROW * solver.work
                return True
        return False

    def solver(self, rows: Sequence[int]) -> Solver | None:
        region = {x: Stretch.around(y).ball if type(y) is Column else y for x, y in self.at(rows).items()}
        return solver_for(
            self.node, region, self.varying, lambda: self.least_size(rows), self.allowed, ON_REGIONS
        )

    def least_size(self, rows: Sequence[int]) -> arb | None:
        """Return the size of the smallest value, as far as the rows at the region's edges show it."""
        sizes = [size for size in self.sizes.values() if size is not None]
        if len(sizes) < 2 or max(sizes) > min(sizes) * 2**ALIKE_BITS:
            edges = {pick(rows, key=places.__getitem__) for places in self.places for pick in (min, max)}
            for i in edges - self.sizes.keys():
                point = {x: y[i] if type(y) is Column else y for x, y in self.point.items()}
                self.sizes[i] = rough_size(self.node, point)
            sizes = [size for i in edges if (size := self.sizes[i]) is not None]
        return min(sizes, default=None)
