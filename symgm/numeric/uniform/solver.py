"""From an integral, a sum, a product, a root or a maximum, to the function for its values on a region."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from math import inf
from typing import NamedTuple

import sympy as sp
from flint import arb, ctx

from symgm.budget import work_done, work_limit
from symgm.errors import NO_VALUE
from symgm.formula.literal import literal
from symgm.formula.nodes import Argmax, Root, Sum, Sup
from symgm.functions import RECORDS
from symgm.numeric.calculus.operands import operands
from symgm.numeric.calculus.refine import tolerance_for
from symgm.numeric.models.arithmetic import can_enclose
from symgm.numeric.models.columns import ON_COLUMNS
from symgm.numeric.models.exact_constants import ball, scale_bits
from symgm.numeric.route import Balls
from symgm.numeric.special import Operations
from symgm.numeric.uniform.interpolation import values_along
from symgm.numeric.uniform.oscillations import oscillating_rule
from symgm.numeric.uniform.sums import sum_rule
from symgm.numeric.uniform.weighted_sum import UniformRule
from symgm.numeric.uniform.zeros import LocalMaxima, Points, only_zero
from symgm.precision import working_precision

SHARED = (sp.Integral, sp.Sum, sp.Product, Root, Sup, Argmax)
ROUGH_BITS = 32  # of a value that only sets a tolerance
MOST_PARTS = 256  # each subrange may use up a rule's tolerance, which is therefore divided by this
WORK_A_BIT = 10_000  # the most that the analysis of one region may take

Values = Callable[[Points, int], list[arb]]  # from rows in the order of their first Column, and their number


class Solver(NamedTuple):
    """The `values` in a region, the `cost` of one by a weighted sum, and the `work` of the analysis."""

    values: Values
    cost: int
    work: int


def solver_for(
    node: sp.Expr,
    region: Balls,
    varying: tuple[sp.Symbol, ...],
    size: Callable[[], arb | None],
    most_work: float = inf,
    arithmetic: Operations = ON_COLUMNS,
) -> Solver | None:
    """Return the method for a region, if there is one. A rule's tolerance is relative to `size()`.

    The `arithmetic` evaluates the integrals in a function whose root is sought.
    """
    if any_order_varies(node, varying):
        return None
    if isinstance(node, sp.Product):
        return _by_logarithms(node, region, varying, most_work)
    least = size() if isinstance(node, sp.Integral | sp.Sum) else arb(0)
    before, cost = work_done(), 0
    if least is None:
        return None
    with suppress(*NO_VALUE), work_limit(min(most_work, WORK_A_BIT * ctx.prec)):
        if isinstance(node, Root):
            values: Values = only_zero(*operands(node, region), region, arithmetic)
        elif isinstance(node, Sup | Argmax):
            values = partial(
                LocalMaxima(*operands(node, region), region), place_wanted=isinstance(node, Argmax)
            )
        else:
            rule = rule_for(node, region, varying, tolerance_for(least) / MOST_PARTS)
            values, cost = partial(_by_rule, rule, varying), sum(part.cost for part in rule.parts)
        return Solver(values, cost, work_done() - before)
    return None


def _by_logarithms(
    node: sp.Product, region: Balls, varying: tuple[sp.Symbol, ...], most_work: float
) -> Solver | None:
    """Return the method for a product, which gives values where all the factors are positive.

    The rule of an infinite one takes factors that differ from 1 by far less than the tolerance, and gives
    their logarithms huge weights. So it needs more bits than its result has, unless they are log(1 + t).
    """
    logarithm = Sum(literal(sp.log, [node.function]), *node.limits)
    is_log1p = sp.Add.make_args(node.function)[:-1] == (1,)
    extra = 2 * ctx.prec if node.limits[-1].has(sp.oo, -sp.oo) and not is_log1p else 0
    with working_precision(bits := ctx.prec + extra):
        found = solver_for(logarithm, region, varying, lambda: arb(2) ** extra, most_work)

    def exponentials(values: Values, point: Points, count: int) -> list[arb]:
        with working_precision(bits):
            return list(map(arb.exp, values(point, count)))

    return found and found._replace(values=partial(exponentials, found.values))


def has_varying_order(call: sp.Basic, varying: Iterable[sp.Symbol]) -> bool:
    """Tell whether a special function's parameter varies. Arb's bounds for a wide one are loose, and slow."""
    is_special = type(call) in RECORDS and not RECORDS[type(call)].definition
    return is_special and any(x in call.free_symbols and not can_enclose(call, x) for x in varying)


def any_order_varies(node: sp.Expr, varying: tuple[sp.Symbol, ...]) -> bool:
    """Tell whether some call in the formula has a varying order, so that no rule should be sought."""
    return any(has_varying_order(call, varying) for call in node.atoms(sp.Function))


def rule_for(node: sp.Expr, region: Balls, varying: tuple[sp.Symbol, ...], tolerance: arb) -> UniformRule:
    """Return the rule for an integral or a sum, or raise NotComputed."""
    make = oscillating_rule if isinstance(node, sp.Integral) else sum_rule
    return make(*operands(node, region), region, varying, tolerance)


def _by_rule(rule: UniformRule, varying: tuple[sp.Symbol, ...], point: Points, _: int) -> list[arb]:
    columns = [point[x] for x in varying]
    return (
        values_along(rule, *columns) if len(columns) == 1 else list(map(rule.at, zip(*columns, strict=True)))
    )


def rough_value(node: sp.Expr, point: Balls, extra_bits: int = 0) -> arb:
    """Return a few bits of the value by the route in force. A small number in it may cancel as many more."""
    bits = ROUGH_BITS + extra_bits + min(scale_bits(node, point), ctx.prec)
    with work_limit(WORK_A_BIT * ctx.prec), working_precision(bits):
        return ball(node, point)


def rough_size(node: sp.Expr, point: Balls) -> arb | None:
    """Return about the absolute value at a point; None if it is 0 or is not found."""
    with suppress(*NO_VALUE):
        if (value := rough_value(node, point)).is_finite() and not value.is_zero():
            return value.abs_upper()
    return None
