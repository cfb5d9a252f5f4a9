"""Integrals, sums, roots and maxima in a function that is called again and again, as in a loop or a search.

Each coordinate's axis is cut into cells of equal relative width. When a call comes back to a cell, the whole
cell is analyzed as a region, and later calls there need only the weighted sum or a few Newton steps.
"""

from collections.abc import Hashable
from math import floor, frexp, ldexp

import sympy as sp
from flint import arb, ctx

from symgm.numeric.enclose import proving
from symgm.numeric.models.columns import Column
from symgm.numeric.route import Balls
from symgm.numeric.special import NAN
from symgm.numeric.uniform.solver import Solver, rough_size, solver_for

CELLS_AN_OCTAVE = (1, 4, 16)  # each is tried where the one before has failed
MOST_CELLS = 128  # that are remembered
MARGIN = 2.0**-20  # by which a cell is widened, relatively, so that it holds the balls at its edges


class VisitedCells:
    """The regions that earlier calls have been in. `value` is a route's method, and NaN if none serves."""

    def __init__(self) -> None:
        self.solvers: dict[Hashable, Solver | None] = {}
        self.seen: set[Hashable] = set()
        self.last: dict[sp.Expr, dict[sp.Symbol, float]] = {}

    def value(self, node: sp.Expr, point: Balls) -> arb:
        places = {x: float(point[x]) for x in sorted(point, key=sp.default_sort_key)}
        before, self.last[node] = self.last.get(node, {}), places
        # A whole number may be an order or a limit, for which a wide ball will not do.
        varying = tuple(x for x, at in places.items() if before.get(x) != at and not point[x].is_integer())
        if not varying or not all(1e-300 < abs(places[x]) < 1e300 for x in varying):
            return NAN
        if len(self.seen) > MOST_CELLS:
            self.seen, self.solvers = set(), {}
        with proving():
            for count in CELLS_AN_OCTAVE:
                region = {x: _cell(at, count) if x in varying else point[x] for x, at in places.items()}
                if (key := (node, ctx.prec, varying, *map(arb.repr, region.values()))) not in self.seen:
                    self.seen.add(key)
                    break
                if key not in self.solvers:
                    self.solvers[key] = solver_for(node, region, varying, lambda: rough_size(node, point))
                if (solver := self.solvers[key]) and all(region[x].contains(point[x]) for x in varying):
                    return solver.values(
                        {x: Column([point[x]]) if x in varying else point[x] for x in region}, 1
                    )[0]
        return NAN


def _cell(place: float, count: int) -> arb:
    mantissa, exponent = frexp(place)
    middle = (floor(2 * count * mantissa) + 0.5) / (2 * count)
    return arb(ldexp(middle, exponent), ldexp(1 / (4 * count) + MARGIN, exponent))
