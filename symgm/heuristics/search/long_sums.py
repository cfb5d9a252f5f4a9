"""Quick estimates of finite sums and products, with which a search can follow a margin to 10³⁰ terms.

A block of terms is replaced by the polynomial through a few of them, near the Chebyshev points, whose sum is
known. Half of those terms give a second estimate, and the block in which the two differ most is halved. The
radius of the result is a guess, so a counterexample is always computed again by the proven methods.
"""

from collections.abc import Callable
from functools import lru_cache
from heapq import heapify, heappop, heappush
from operator import mul
from typing import NamedTuple

import sympy as sp
from flint import arb, arb_mat, ctx, fmpq

from symgm.budget import spend
from symgm.numeric.calculus.dispatch import node_value
from symgm.numeric.compile import compile_ball, is_costly
from symgm.numeric.cost import evaluation_cost
from symgm.numeric.route import Balls
from symgm.precision import working_precision

LOW_BITS, DEGREES = 128, (20, 40)  # of the polynomials, up to that precision and beyond it
MOST_TERMS = 2**110


class _EstimatedBlock(NamedTuple):
    """The sum of 2^`level` terms. The blocks with the most doubt come first."""

    priority: arb
    first: int
    level: int
    value: arb


def quick_value(node: sp.Expr, point: Balls) -> arb:
    """Estimate a finite sum, or a product of positive factors; leave anything else to `node_value`."""
    if not (isinstance(node, sp.Sum | sp.Product) and len(node.limits) == 1) or is_costly(node.function):
        return node_value(node, point)
    k, *ends = node.limits[0]
    others = {x: point[x] for x in sorted(point, key=str) if x != k}
    low, high = (compile_ball(end, tuple(point))(*point.values()) for end in ends)
    if not (low.is_integer() and high.is_integer() and 0 <= high - low < MOST_TERMS):
        return node_value(node, point)
    formula, cost = compile_ball(node.function, (k, *others)), evaluation_cost(node.function)
    values, is_sum = tuple(others.values()), isinstance(node, sp.Sum)

    def terms(indices: list[int]) -> list[arb]:
        spend(len(indices) * cost)
        found = [formula(arb(j), *values) for j in indices]
        return found if is_sum else list(map(arb.log, found))

    total = _estimate(terms, int(low.fmpz()), int(high.fmpz()))
    return (total if is_sum else total.exp()) if total.is_finite() else node_value(node, point)


def _estimate(terms: Callable[[list[int]], list[arb]], first: int, last: int) -> arb:
    degree, count = DEGREES[ctx.prec > LOW_BITS], last - first + 1

    def block(start: int, level: int) -> _EstimatedBlock:
        if 2**level < degree**2 // 2:  # too few for the points to be distinct
            return _EstimatedBlock(
                arb(0), start, level, sum(terms(list(range(start, start + 2**level))), arb(0))
            )
        places, fine, coarse = _rule(level, degree)
        found = terms([start + place for place in places])
        value, size = sum(map(mul, fine, found), arb(0)), sum(map(abs, map(mul, fine, found)), arb(0))
        gap = (value - sum(map(mul, coarse, found[::2]))).abs_lower()
        doubt = (gap * (gap / size.abs_upper()).sqrt()).mid() if gap > 0 else arb(0)  # as in QUADPACK
        return _EstimatedBlock(-doubt, start, level, value)

    levels = (level for level in range(count.bit_length()) if count >> level & 1)
    blocks = [block(first + count % 2**level, level) for level in levels]
    heapify(blocks)
    small = arb(2) ** (-2 * degree)
    while -blocks[0].priority > small * sum(abs(part.value) for part in blocks):
        spend(len(blocks) // 4)
        _, start, level, _ = heappop(blocks)
        for half in (start, start + 2 ** (level - 1)):
            heappush(blocks, block(half, level - 1))
    return sum((part.value + arb(0, part.priority) for part in blocks), arb(0))


@lru_cache(maxsize=256)
def _rule(level: int, degree: int) -> tuple[list[int], list[arb], list[arb]]:
    """Return places among 2^level terms, their weights, and those for every second place."""
    with working_precision(20 * degree + level):
        radius = arb(2**level - 1) / 2
        shares = (1 - arb.cos_pi_fmpq(fmpq(j, degree)) for j in range(degree + 1))
        places = [int((radius * share + 0.5).mid().floor().fmpz()) for share in shares]
        # Even powers of the distance from the centre add up to Bernoulli polynomials, and odd ones to 0.
        totals = [
            (1 + (-1) ** i) * (radius + 1).bernoulli_poly(i + 1) / (i + 1) / radius**i
            for i in range(degree + 1)
        ]

        def weights(chosen: list[int]) -> list[arb]:
            scaled = [(place - radius) / radius for place in chosen]
            powers = arb_mat([[x**i for x in scaled] for i in range(len(chosen))])
            return powers.solve(arb_mat(len(chosen), 1, totals[: len(chosen)])).entries()

        return places, weights(places), weights(places[::2])
