"""A formula's values at many points at once, by ball arithmetic on columns of them."""

from collections.abc import Callable, Sequence
from typing import Any

from flint import arb

from symgm.numeric.models.columns import Column, each, spread
from symgm.numeric.rounding import Target
from symgm.precision import bits_for, working_precision
from symgm.tables.regions import FEWEST_ROWS

GUARD_BITS = 26  # beyond the digits asked for
RETRIES = ((0, 0), (150, 0.25), (600, 1))  # each pass adds a + b·bits, for the points that are left
COSTLY_RETRIES = ((0, 0), (40, 0), (200, 0))  # the same for integrals and the like


def sweep(
    formula: Callable[..., Sequence[Any]],
    columns: Sequence[Sequence[Any]],
    to_ball: Callable[[Any], arb],
    target: Target,
    costly: bool,
) -> list[Any]:
    """Return the answer at each point, or None where it takes more care.

    `formula` is compiled for columns, and gives a value and the truths that it needs. `columns` hold the
    coordinates, in any form that `to_ball` reads. It is `costly` if it has an integral or the like.
    """
    answers: list[Any] = [None] * len(columns[0])
    waiting: Sequence[int] = range(len(answers))
    bits = bits_for(target.digits) + GUARD_BITS
    for fixed, share in COSTLY_RETRIES if costly else RETRIES:
        if len(waiting) < (FEWEST_ROWS if costly else 1):
            break
        with working_precision(bits + fixed + int(share * bits)):
            values, *truths = formula(*(_balls([column[i] for i in waiting], to_ball) for column in columns))
            for truth in truths:
                if not (all(truth) if type(truth) is Column else truth):
                    values = each(lambda value, holds: value if holds else arb.nan(), values, truth)
            values = spread(values, len(waiting))
            for i, answer in zip(waiting, target.balls(values), strict=True):
                answers[i] = answer
        waiting = [i for i, x in zip(waiting, values, strict=True) if answers[i] is None and x.is_finite()]
    return answers


def _balls(column: list[Any], to_ball: Callable[[Any], arb]) -> arb | Column:
    distinct = set(column)
    if len(distinct) == 1:
        return to_ball(column[0])
    if 2 * len(distinct) > len(column):
        return Column(map(to_ball, column))
    return Column(map({x: to_ball(x) for x in distinct}.get, column))
