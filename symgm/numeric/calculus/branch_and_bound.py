"""Best-first branch and bound (Moore, Kearfott and Cloud, Introduction to Interval Analysis).

Integrals and sums refine the region with the widest enclosure, and maxima that with the highest upper bound.
"""

import heapq
from collections.abc import Callable, Iterable
from itertools import count
from math import inf
from typing import TypeVar

from flint import arb

from symgm.budget import spend

PER_STEP = 30  # the work of one step, apart from evaluating the function

Item = TypeVar("Item")


def branch_and_bound(
    regions: Iterable[Item],
    bound: Callable[[Item], arb | float],
    is_settled: Callable[[Item], bool],
    branch: Callable[[Item], Iterable[Item]],
    most_steps: float = inf,
    newest_first: bool = True,
) -> list[Item] | None:
    """Replace the region of the highest `bound` by its `branch`es, until that region `is_settled`.

    Return the regions that are left, the highest first; or None if `most_steps` do not suffice. A bound is an
    exact number or ∞. If ties go to the newest region, a pole is reached, and refused, without delay.
    """
    heap: list[tuple[arb | float, int, Item]] = []
    order, steps = count(0, -1 if newest_first else 1), 0
    while (steps := steps + 1) <= most_steps:
        spend(PER_STEP)
        for region in regions:
            heapq.heappush(heap, (-bound(region), next(order), region))
        if not heap or is_settled(heap[0][2]):
            return [region for *_, region in heap]
        regions = branch(heapq.heappop(heap)[2])
    return None
