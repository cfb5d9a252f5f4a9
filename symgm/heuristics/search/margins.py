"""Quick measures of how nearly an inequality fails at a point. They only guide a search.

The plain measure is the logarithm of the ratio of the sides. It is 0 wherever the inequality is tight, as
Pinsker's is all along p = q, and so does not show where a constant is slightly too good. The others are each
the relative change in one constant or one term that would break the inequality at the point.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import Any

import sympy as sp
from flint import arb

from symgm.budget import spend, work_limit
from symgm.errors import NO_VALUE, OutOfWork
from symgm.formula.literal import add, literal, multiply
from symgm.heuristics.estimate import estimating
from symgm.heuristics.search.long_sums import quick_value
from symgm.heuristics.search.region import SearchRegion
from symgm.numeric.compile import compile_ball
from symgm.numeric.cost import evaluation_cost
from symgm.precision import precisions, working_precision

FAILS, UNKNOWN = -inf, inf  # the measures where the inequality fails, and where it has no value or is a tie
FIRST_BITS, USEFUL_BITS = 80, 14  # the least precision, and the bits of a measure that must be right
NUDGE = 1 + sp.Rational(1, 2**24)  # the factor by which a constant is changed
FAR_APART = 1e4  # added to the measure where the sides have opposite signs, and so no ratio
PER_VALUE = 20  # the work that Python adds

Affordable = Callable[[Callable[[sp.Expr], arb]], bool]  # which is given the value of any formula


class Margins:
    """The measures of `sides`, of which the first should be the smaller, at values of a region's symbols.

    A point is given up at a precision of `most_bits`, after `most_work`, or unless it `is_affordable`.
    """

    def __init__(
        self,
        region: SearchRegion,
        sides: sp.Tuple,
        is_affordable: Affordable,
        most_bits: int,
        most_work: float,
    ) -> None:
        self.sides, self._is_affordable = sides, is_affordable
        self._most_bits, self._most_work, self._bits = most_bits, most_work, FIRST_BITS
        self._symbols = (*region.symbols, *region.solved.fixed)
        self._fixed = [compile_ball(value, region.symbols) for value in region.solved.fixed.values()]
        needs = (*region.where.relations, *region.where.domain)
        self._needs = sp.Tuple(
            *(x for x in needs if x.free_symbols <= set(self._symbols) and x.func != sp.Eq)
        )
        self._whole = [i for i, x in enumerate(region.symbols) if x in region.where.integers]
        self._too_costly: list[list[arb]] = []  # the sizes of the whole symbols wherever work ran out

    def at(self, point: Sequence[arb], nudged: sp.Tuple | None = None) -> float:
        """Return the logarithm of the plain measure, or of that for the constant which has been `nudged`."""
        spend(PER_VALUE)
        sizes = [abs(point[i]) for i in self._whole]
        is_costly = any(all(a >= b for a, b in zip(sizes, seen, strict=True)) for seen in self._too_costly)
        if is_costly or not all(x.is_finite() for x in point):
            return UNKNOWN
        try:
            with work_limit(self._most_work), replace(estimating(), value=quick_value):
                for bits in precisions(self._bits, self._most_bits):
                    with working_precision(bits):
                        if (found := self._measure(point, nudged)) is not None:
                            self._bits = max(FIRST_BITS, bits * 7 // 8 // 16 * 16)  # the next point is near
                            return found
        except OutOfWork:
            self._too_costly += [sizes] if any(size > 100 for size in sizes) else []
        except NO_VALUE:
            pass
        return UNKNOWN

    def _measure(self, point: Sequence[arb], nudged: sp.Tuple | None) -> float | None:
        """Return None if it takes a higher precision."""
        values = [*point, *(fixed(*point) for fixed in self._fixed)]

        def value(expr: sp.Basic) -> Any:
            spend(evaluation_cost(expr))
            return compile_ball(expr, self._symbols)(*values)

        if False in (truths := value(self._needs)) or any(x.is_nan() for x in values):
            return UNKNOWN
        if None in truths:
            return None
        if not self._is_affordable(value):
            return UNKNOWN
        small, large = value(self.sides)
        if small > large:
            return FAILS
        if small == large:
            return UNKNOWN
        margins, shift = [large - small], 0.0
        if small * large > 0:
            margins.append(abs((large / small).log()))
        if nudged is None:
            measure, shift = margins[-1], 0.0 if margins[1:] else FAR_APART
        else:
            a, b = value(nudged)
            if a == small and b == large:
                return UNKNOWN
            changes = [b - a - margins[0], (b / large * small / a).log()]
            # The second is far too small where a side is near 0, and the first for a large exponent.
            ratios = [abs(margin / change) for margin, change in zip(margins, changes, strict=False)]
            measure = ratios[0].max(ratios[-1])
        if measure.rel_accuracy_bits() < USEFUL_BITS:
            return None
        return shift + float(measure.log()) if measure.is_finite() and measure > 0 else UNKNOWN


def nudged_forms(sides: sp.Tuple) -> Iterator[sp.Tuple]:
    """Yield the sides with one constant slightly changed, the longest first; and then with one term so."""
    parents = sides.atoms(sp.Add, sp.Mul, sp.Pow)
    numbers = {abs(x) for node in parents for x in node.args if _is_constant(x, node)}
    numbers |= {abs(side) for side in sides if side.is_Rational}
    for number in sorted(numbers - {0, 1}, key=lambda x: (-x.p - x.q, x)):
        yield _nudged(sides, number)
    for place, side in enumerate(sides):
        for term in side.args if side.is_Add else ():
            changed = add(*(multiply(NUDGE, x) if x is term else x for x in side.args))
            yield sp.Tuple(*(changed if i == place else x for i, x in enumerate(sides)))


def _is_constant(number: sp.Basic, parent: sp.Basic) -> bool:
    """Tell whether this is a number that may vary, unlike a whole exponent or the order of a function."""
    return bool(number.is_Rational and (parent.is_Add or parent.is_Mul or (parent.is_Pow and number.q > 1)))


def _nudged(node: sp.Basic, number: sp.Rational, is_top: bool = True) -> sp.Basic:
    if not node.has(number, -number) or node.is_Atom or (isinstance(node, sp.Tuple) and not is_top):
        return node
    args = [
        x * NUDGE
        if x in (number, -number) and (is_top or _is_constant(x, node))
        else _nudged(x, number, False)
        for x in node.args
    ]
    return literal(node.func, args)
