"""Adaptive integration and summation: add up subranges, always refining the one with the widest enclosure."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from flint import arb, ctx

from symgm.errors import Divergent, NotComputed
from symgm.numeric.calculus.branch_and_bound import branch_and_bound
from symgm.numeric.models.exact_constants import is_infinite, log2

SPARE_BITS = 6  # the result may be this much less accurate than the working precision
MOST_STEPS, STEPS_PER_BIT = 10_000, 20  # the limit on refinements, and how it grows with the precision


class PrecisionTooLow(NotComputed):
    """The working precision cannot separate two things, such as a pole and a spike. A higher one may."""


class Subrange(Protocol):
    """A part of the range of an integral or a sum."""

    value: arb  # its contribution: ±∞ if that certainly diverges, and NaN if nothing is known yet

    def refine(self, tolerance: arb) -> "arb | list[Subrange]":
        """Return the contribution to about the absolute tolerance, or else smaller subranges."""


def tolerance_for(size: arb) -> arb:
    """Return the absolute error that is accepted, at the precision in force, in a quantity of this size."""
    return (size.abs_upper() * arb(2) ** (SPARE_BITS - ctx.prec)).upper()


def adaptive_total(subranges: Iterable[Subrange], what: str) -> arb:
    """Return the sum of the contributions. `what` is "integral" or "sum", for the messages."""
    done, tolerance = arb(0), arb(0)

    def admitted(parts: Iterable[Subrange]) -> Iterator[Subrange]:
        nonlocal done, tolerance
        for part in parts:
            if is_infinite(part.value):  # the others then need only be bounded
                done, tolerance = done + part.value, arb.pos_inf()
                if done.is_nan():
                    raise Divergent(f"the {what} diverges to both +oo and -oo")
                continue
            if part.value.is_finite():
                tolerance = max(tolerance, tolerance_for(part.value.abs_lower()))
            yield part

    def branch(part: Subrange) -> Iterable[Subrange]:
        nonlocal done, tolerance
        if isinstance(refined := part.refine(tolerance), list):
            return admitted(refined)
        done = done + refined if refined.is_finite() else arb.nan()
        tolerance = max(tolerance, tolerance_for(refined), refined.rad() / 4)
        return ()

    left = branch_and_bound(
        admitted(subranges),
        lambda part: log2(part.value.rad() if part.value.is_finite() else part.value),
        lambda part: done.is_nan() or (part.value.is_finite() and part.value.rad() <= tolerance),
        branch,
        MOST_STEPS + STEPS_PER_BIT * ctx.prec,
    )
    if left is None:
        reason = "it varies too fast, or converges too slowly"
        raise NotComputed(f"the {what} needs too many subdivisions: {reason}")
    return sum((part.value for part in left), done)
