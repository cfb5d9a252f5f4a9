"""A formula's digits for a user, marked as proven or as estimated.

This is the one module of `numeric` that may use estimates, and so no other module of it imports this one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import mpmath
import sympy as sp

from symgm.heuristics.estimate import Approximation, approximation_at
from symgm.numeric.enclose import Enclosure, out_of_reach, refinements, short_decimal, to_ball
from symgm.numeric.exact import Point, exactly_at
from symgm.numeric.rounding import Decimals, Target, to_mpf
from symgm.precision import working_precision

TRIES_BEFORE_PROOF = 4  # the precisions that are tried before a value is suspected of being exact


@dataclass(frozen=True)
class Value:
    """A correctly rounded decimal, the same with a few more digits, and whether the digits are proven."""

    text: str
    mpf: mpmath.mpf
    certified: bool


def evaluate(expr: sp.Expr, point: Point, digits: int) -> Value:
    """Return the value at the point, correctly rounded to `digits` significant digits.

    >>> evaluate(sp.pi, {}, 5).text
    '3.1416'
    """
    text, found = settle(expr, point, Decimals(digits))
    return Value(text, to_mpf(found.interval), isinstance(found, Enclosure))


def settle(
    expr: sp.Expr, point: Point, target: Target, is_zero: Callable[[sp.Expr], bool] | None = None
) -> tuple[Any, Approximation]:
    """Return the answer that `target` asks for, and the value that settles it.

    No ball can show a value to be exactly 0 or on a tie. `is_zero` is asked to prove it, when it seems so.
    """
    steps = refinements(approximation_at, expr, point, target.digits)
    for stage in (islice(steps, TRIES_BEFORE_PROOF), steps):
        for found, bits in stage:
            ball, exact = found
            with working_precision(bits):
                answer = target.rational(exact) if isinstance(exact, sp.Rational) else target.ball(ball)
            if answer is not None:
                return answer, found
        suspect = short_decimal(ball, target.digits + 20) if is_zero and stage is not steps else None
        if is_zero and suspect is not None and is_zero(exactly_at(expr, point) - suspect):
            with working_precision(bits):
                return target.rational(suspect), Enclosure(to_ball(suspect), suspect)
    raise out_of_reach(ball)
