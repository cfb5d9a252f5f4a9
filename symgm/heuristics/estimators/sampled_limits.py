"""An estimate of a limit that no rule gives, from the values at two unrelated points very near its point.

Such values can agree by accident. So formulas that may oscillate, jump or converge slowly are refused, and
each part whose limit a rule does give must already be near it.
"""

from contextlib import suppress
from functools import reduce
from itertools import product
from typing import Protocol, Self

import sympy as sp
from flint import arb, ctx

from symgm.budget import MILLION, work_limit
from symgm.errors import NotComputed, OutOfWork, Undefined
from symgm.formula.literal import replaced
from symgm.formula.nodes import JUMPS
from symgm.functions import FUNCTIONS
from symgm.numeric.compile import is_costly
from symgm.numeric.enclose import compare
from symgm.numeric.models.exact_constants import ball, rationals, scale_bits
from symgm.numeric.route import Balls
from symgm.precision import working_precision

SAMPLING_WORK = 10 * MILLION  # for one limit
SETTLED = 1e-6  # how near its own limit a part must be
NEAR = sp.Rational(1, 10**30)  # the distance at which a side is seen to have no values
CANCELLATION = 4  # a sample 2^-n from the point is computed to this many times n bits
AGREEMENT = 3  # the samples must share one in so many of the bits asked for
WIDENING = 4  # the estimate's radius grows by this many times the spread of the samples

_SPECIAL = {function.node for function in FUNCTIONS.values() if function.rewrite == "never"}
_ERRATIC = (*JUMPS, sp.Min, sp.Max, sp.sin, sp.cos, sp.tan, sp.cot, sp.sec, sp.csc)


class LimitNode(Protocol):
    """What is needed here of `symbolic.calculus.PointwiseLimit`, which lies above this module."""

    args: tuple[sp.Expr, sp.Symbol, sp.Expr, sp.Symbol]

    def func(self, *args: object) -> Self: ...

    def by_rule(self) -> sp.Expr | None: ...


def sampled_limit(node: LimitNode, point: Balls) -> arb:
    """Return an interval that seems to hold the limit, at the precision in force; or raise NotComputed."""
    function, x, to, _ = node.args
    slow = (inner for outer in function.atoms(sp.log) for inner in outer.args[0].atoms(sp.log))
    powers = (power for power in function.atoms(sp.Pow) if power.base.free_symbols <= point.keys())
    alternating = (power.exp for power in powers if not ball(power.base, point) > 0)
    if any(part.has(x) for part in (*function.atoms(*_ERRATIC), *slow, *alternating)):
        raise NotComputed("no rule gives this limit, and it cannot be estimated")
    bits, samples, values = ctx.prec, [], rationals(point)
    fixed = replaced(node, values) if len(values) == len(point) else None
    depth = bits + CANCELLATION * scale_bits(function, point)
    try:
        with working_precision(CANCELLATION * depth), work_limit(SAMPLING_WORK):
            # One distance is even and the other odd.
            for sign, far in product(_sides(node, fixed), (arb(2) ** depth, arb(3) ** depth)):
                near = -sign * far if to.is_infinite else ball(to, point) + sign / far
                samples.append(ball(function, {**point, x: near}))
                if fixed is not None:
                    _require_settled(fixed, sign, near)
    except (Undefined, OutOfWork) as error:
        raise NotComputed(f"no rule gives this limit, and near its point {error}") from error
    estimate = reduce(arb.union, samples)
    if not estimate.is_finite() or estimate.rel_accuracy_bits() < bits // AGREEMENT:
        raise NotComputed("no rule gives this limit, and the values near its point do not settle")
    return estimate + arb(0, WIDENING * estimate.rad())


def _sides(node: LimitNode, fixed: LimitNode | None) -> list[int]:
    """Return the signs of x − to to sample at. `fixed` is the node at its parameters, if they are exact."""
    signs = {"+": [1], "-": [-1], "+-": [1, -1]}[str(node.args[3])]
    if fixed is not None and len(signs) > 1:
        function, x, to, _ = fixed.args
        for sign in signs:
            try:
                with suppress(NotComputed):
                    compare(function, sp.S.Zero, {x: to + sign * NEAR}, 1)
            except Undefined:
                return [-sign]
    return signs


def _require_settled(node: LimitNode, sign: int, near: arb) -> None:
    """Raise NotComputed unless each part that the rules know is near its own limit at x = `near`."""
    function, x, to, _ = node.args
    for part in function.args:
        if not (isinstance(part, sp.Expr) and {x} <= part.free_symbols <= function.free_symbols):
            continue
        inner = node.func(part, x, to, "+" if sign > 0 else "-")
        if is_costly(part) or any(f.func in _SPECIAL for f in part.atoms(sp.Function)):
            _require_settled(inner, sign, near)
            continue
        found, sample = inner.by_rule(), ball(part, {x: near})
        value = arb.nan() if found is None else ball(found, {})
        if not (abs(sample - value) < SETTLED if value.is_finite() else sample * value > 0):
            raise NotComputed("no rule gives this limit, and a part of it settles too slowly to be sampled")
