"""Random allowed points, at which a goal is tried before any work is spent on its proof.

They only choose among methods. No step of a proof rests on them.
"""

from contextlib import suppress
from math import ceil, floor, inf, isfinite
from random import Random

import sympy as sp
from flint import arb

from symgm.budget import counted_cache, spend
from symgm.errors import NO_VALUE, NotComputed
from symgm.formula.conditions import Conditions
from symgm.numeric.compile import compile_ball, is_costly
from symgm.numeric.cost import evaluation_cost, rewriting_cost
from symgm.precision import working_precision

POINTS, DRAWS = 40, 300  # that are wanted, and that may be drawn for them
DECADES = 2.5  # on each side of 1, over which the distances from the ends of a range are spread
BITS = 160
DRAW_WORK, COMPILING = 8, 3  # of one coordinate; and the passes over a formula that compiling it takes


class Trials:
    """Points that meet the conditions, spread over the middle of each range and towards its ends."""

    def __init__(self, where: Conditions, symbols: tuple[sp.Symbol, ...]) -> None:
        self.symbols, self.points = symbols, list[list[arb]]()
        where = where.keeping(lambda need: need.free_symbols <= {*symbols} and not is_costly(need))
        with working_precision(BITS), suppress(*NO_VALUE):
            self._draw(where)

    def values(self, expr: sp.Expr) -> list[arb]:
        """Return the formula's enclosure at each point. It is NaN where there is none."""
        with working_precision(BITS), suppress(*NO_VALUE):
            if is_costly(expr):
                raise NotComputed("integrals and the like take too long")
            spend(COMPILING * rewriting_cost(expr) + len(self.points) * (3 + evaluation_cost(expr)))
            function = compile_ball(expr, self.symbols)
            return [function(*point) for point in self.points]
        return [arb.nan()] * len(self.points)

    def signs(self, expr: sp.Expr) -> list[int]:
        """Return the formula's sign at each point, or 0 where it cannot be told."""
        return [1 if value > 0 else -1 if value < 0 else 0 for value in self.values(expr)]

    def _draw(self, where: Conditions) -> None:
        random, needs = Random(0), sp.Tuple(*where.relations, *where.domain)
        spend(COMPILING * rewriting_cost(needs))
        tests = [compile_ball(need, self.symbols) for need in needs]
        bounds = {
            x: [(op, end.free_symbols, compile_ball(end, self.symbols)) for op, end in where.bounds_on(x)]
            for x in self.symbols
        }
        for _ in range(DRAWS if self.symbols else 1):
            spend(DRAW_WORK * len(self.symbols) + evaluation_cost(needs))
            point, drawn = dict.fromkeys(self.symbols, arb(0)), set[sp.Symbol]()
            for x in random.sample(self.symbols, len(self.symbols)):
                ends = [(op, float(end(*point.values()))) for op, used, end in bounds[x] if used <= drawn]
                low = max((end for op, end in ends if op[0] == ">" and isfinite(end)), default=-inf)
                high = min((end for op, end in ends if op[0] == "<" and isfinite(end)), default=inf)
                value = _between(low, high, random)
                is_whole = x in where.integers and isfinite(value)
                point[x] = arb(random.choice((floor, ceil))(value) if is_whole else value)
                drawn.add(x)
            if all(test(*point.values()) for test in tests):
                self.points.append(list(point.values()))
            if len(self.points) == POINTS:
                return


def _between(low: float, high: float, random: Random) -> float:
    distance = 10 ** (random.uniform(-1, 1) * random.choice((DECADES, 0.7)))
    if low == -inf:
        return random.choice((distance, -distance)) if high == inf else high - distance
    return low + distance if high == inf else low + (high - low) * distance / (1 + distance)


trials_of = counted_cache(maxsize=256)(Trials)
