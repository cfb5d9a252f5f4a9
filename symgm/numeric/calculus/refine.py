"""Adding up regions, always refining the one whose enclosure is widest."""

import heapq
from collections.abc import Iterable
from itertools import count
from typing import Protocol

from flint import arb, ctx

from symgm.budget import spend
from symgm.errors import Divergent, NotComputed
from symgm.numeric.models.exact_constants import is_infinite, log2
from symgm.numeric.special import NAN

SPARE_BITS = 6  # the result may be this much less accurate than the working precision


class Blurred(NotComputed):
    """The working precision cannot separate two things. A higher one may."""


class Region(Protocol):
    value: arb  # NaN if nothing is known yet

    def refine(self, tolerance: arb) -> "arb | list[Region]":
        """The value to about the tolerance, or else smaller regions."""


def precise(size: arb) -> arb:
    """The error that is accepted in a quantity of this size."""
    return (size.abs_upper() * arb(2) ** (SPARE_BITS - ctx.prec)).upper()


def total(regions: Iterable[Region], what: str) -> arb:
    heap: list[tuple[float, int, Region]] = []
    newest_first = count(0, -1)  # so that a pole is reached, and refused, without delay
    done, tolerance = arb(0), arb(0)
    for _ in range(10_000 + 20 * ctx.prec):
        for region in regions:
            if is_infinite(region.value):  # the others now need only be bounded
                done, tolerance = done + region.value, arb.pos_inf()
                if done.is_nan():
                    raise Divergent(f"the {what} diverges to both +oo and -oo")
                continue
            width = log2(region.value.rad() if region.value.is_finite() else region.value)
            heapq.heappush(heap, (-width, next(newest_first), region))
            if region.value.is_finite():
                tolerance = max(tolerance, precise(region.value.abs_lower()))
        if not heap or (heap[0][2].value.is_finite() and heap[0][2].value.rad() <= tolerance):
            return sum((region.value for *_, region in heap), done)
        spend(40)
        refined = heapq.heappop(heap)[2].refine(tolerance)
        regions = refined if isinstance(refined, list) else []
        if isinstance(refined, arb):
            if not refined.is_finite():
                return NAN
            done += refined
            tolerance = max(tolerance, precise(refined), refined.rad() / 4)
    raise NotComputed(f"the {what} needs too many subdivisions: it varies too fast, or converges too slowly")
