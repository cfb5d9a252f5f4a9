"""The Γ-minimax risk, between the Bayes risk of a mixture and the worst risk of that mixture's Bayes rule.

The mixture is found in doubles, and polished in balls if doubles are too coarse. Where the members are
discrete, both bounds are then proven. Otherwise they are computed twice, on different nodes, and widened by
the difference.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil, log2, log10
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb

from symgm.errors import NO_VALUE, InputError, NotComputed
from symgm.formula.symbols import symbol
from symgm.heuristics.estimate import approximate, estimating
from symgm.laws.law import Atom, Mass
from symgm.laws.prior_class import Ranging
from symgm.minimax.bayes.atoms import FEW_TERMS, MOST_TERMS, atoms, joined
from symgm.minimax.bayes.brown import GENEROUS, Atoms, bayes_risk, nodes, reach_of, risk_from
from symgm.minimax.bayes.marginals import Array, middles
from symgm.minimax.bayes.risk_function import RuleRisk
from symgm.minimax.brackets import outwards
from symgm.minimax.certify.worst_risk import Ceiling
from symgm.minimax.least_favorable.column_generation import (
    Mixture,
    Result,
    by_branch,
    first_members,
    highest,
    measured,
    search,
    tidied,
)
from symgm.minimax.least_favorable.columns import DOUBLE_BITS, FineSpace, Member, Space
from symgm.minimax.members.extreme_points import Gaps, members_of, tied_to_means
from symgm.minimax.problem import Problem
from symgm.minimax.solution import Solution
from symgm.numeric.enclose import Enclosure, proving, to_ball
from symgm.precision import bits_for, working_precision
from symgm.timeout import time_limit

MOST_BITS = 450
SPARE_BITS = 48
FURTHER_BITS = 12
SECONDS = 300
BOUND_SECONDS = 20  # for each of the bounds that a solution is checked against
MOST_ROUNDS = 12


def solve(problem: Problem, tolerance: float) -> Solution:
    """A bracket, which is within the relative `tolerance` if that could be reached."""
    problem.require_numbers()
    with (
        time_limit(SECONDS),
        working_precision(DOUBLE_BITS + 2 * SPARE_BITS),
        np.errstate(all="ignore"),
        estimating(),
    ):
        if tied := tied_to_means(problem.family):
            return _checked(_pinned(_solution(problem, tolerance / 2), tied, tolerance), tolerance)
        return _checked(_solution(problem, tolerance), tolerance)


def _checked(found: Solution, tolerance: float) -> Solution:
    """The minimax risk lies between the oracle risk and the linear risk, which are found by other means.

    A bracket that misses them is refused, and one that reaches beyond them is cut back.
    """
    bound, digits = found.problem.bound, ceil(-log10(tolerance)) + 2

    def require(is_in_order: bool, other: str) -> None:
        if not is_in_order:
            lower, upper = outwards(found.low, found.high, 10)
            raise NotComputed(
                f"the bounds {lower} and {upper} on the minimax risk contradict {other}, "
                "so a search has missed a part of the class"
            )

    require(found.low <= found.high, "each other")
    for name, side in [("linear_risk", 1), ("oracle_risk", -1)][: 1 if bound.family.bounded else 2]:
        try:
            with time_limit(BOUND_SECONDS):
                risk = approximate(bound.formula(name), found.problem.point, digits)
        except NO_VALUE:
            continue
        limit, certified = risk.interval, isinstance(risk, Enclosure)
        with working_precision(bits_for(digits) + SPARE_BITS):
            near, far = (side * (end - limit) > limit * tolerance for end in (found.low, found.high)[::side])
            require(not near, f"the {name} of {limit.str(10, radius=False)}")
            if far and (certified or not found.certified):
                high, low = limit.upper().max(found.low), limit.lower().min(found.high)
                found = replace(found, high=high.upper()) if side > 0 else replace(found, low=low.lower())
    return found


def _solution(problem: Problem, tolerance: float) -> Solution:
    """If the mixture wants a whole parameter between two values, a gap is left there in the next round."""
    gaps: Gaps = frozenset()
    for _ in range(MOST_ROUNDS):
        members = members_of(problem.family, problem.scale, gaps=gaps)
        scout = Space(problem.kernel(), members.blocks, min(DOUBLE_BITS, ceil(log2(256 / tolerance))))
        scout.set_ticks()
        bits = ceil(log2(16 / tolerance / _size(scout)))
        best = _bracket(scout.like(max(scout.bits, min(bits, DOUBLE_BITS))), bits)
        wanted = frozenset(gap for m in best.moved for gap in members.gaps_at(m.block, m.place))
        if best.is_within(tolerance) or wanted <= gaps:
            break
        gaps |= wanted
    if not best.is_within(tolerance) and bits <= DOUBLE_BITS:
        # A light member may need finer quadrature, and a price more digits.
        bits = DOUBLE_BITS + 1 if len(best.mixture.prices) else bits
        second = _bracket(scout.like(DOUBLE_BITS, more_nodes=8), bits)
        best = min(best, second, key=lambda found: (found.upper - found.lower).mid())
    with working_precision(bits + SPARE_BITS):
        noise, closed = to_ball(problem.noise), best.is_within(tolerance)
        lower, upper = (best.lower * noise).lower(), (best.upper * noise).upper()
    return Solution(lower, upper, best.proven, closed, problem, members, best.space, best.mixture)


def _pinned(pooled: Solution, tied: list[Ranging], tolerance: float) -> Solution:
    """The mean was only bounded on average over these ranges, so they are fixed for the lower bound."""
    family, at = pooled.problem.family, max(pooled.least_favorable, key=lambda member: member.weight).at

    def pinned(r: Ranging) -> Ranging:
        value = min(max(sp.Rational(str(at[symbol(r.symbol.name)])), r.low), r.high)
        return Ranging(r.symbol, value, value, False, False)

    ranges = tuple(pinned(r) if r in tied else r for r in family.ranges)
    inner = _solution(replace(pooled.problem, family=replace(family, ranges=ranges)), tolerance / 2)
    if not pooled.high - inner.low <= inner.low * tolerance:
        lower, upper = outwards(inner.low, pooled.high, 12)
        raise NotComputed(
            f"as {tied[0].symbol} ranges, the minimax risk is only known to lie between {lower} and {upper}"
        )
    return replace(pooled, low=inner.low, certified=pooled.certified and inner.certified, closed=True)


class _Bracket(NamedTuple):
    lower: arb
    upper: arb
    proven: bool
    space: Space
    mixture: Mixture
    moved: list[Member]  # as they were before their whole parameters were rounded

    def is_within(self, tolerance: float) -> bool:
        return bool(self.upper - self.lower <= self.lower * tolerance)


def _bracket(rough: Space, bits: int) -> _Bracket:
    """To within about p·2^(4−bits)."""
    start, proof = search(rough, rough.kernel.p * 2.0 ** (3 - min(bits, DOUBLE_BITS))), None
    with working_precision(bits + SPARE_BITS):
        space, found = (rough, start) if bits <= DOUBLE_BITS else _refined(rough, start.mixture, bits)
        busy, found = found.mixture.only(~found.mixture.idle).members, _settled(space, found, bits)
        moved = [member for member in busy if member not in found.mixture.members]
        if all(isinstance(part, Atom | Mass) for block in space.blocks for part in block.parts):
            with suppress(*NO_VALUE), proving():  # else the bracket is marked as an estimate
                proof = _proven(space, found, bits)
        lower, upper = proof or _estimated(space, found, bits)
        lower = (lower * _feasible_share(space, found.mixture)).lower()
        upper = upper.min(space.kernel.p).upper()
    return _Bracket(lower, upper, bool(proof), space, found.mixture, moved)


def _settled(space: Space, found: Result, bits: int) -> Result:
    """With whole parameters rounded; and with prices a little higher, since too low a one costs much more."""
    mixture, step = found.mixture, space.kernel.p * 2.0**-bits
    members = tuple(Member(m.block, space.blocks[m.block].rounded(m.place)) for m in mixture.members)
    if members == mixture.members and not len(mixture.prices):
        return found
    savings = _savings(space)
    prices = mixture.prices + np.where((mixture.prices.astype(float) > 0) & (savings > 0), step / savings, 0)
    return measured(space, replace(mixture, members=members, prices=space.numbers(prices)), 8 * step)


def _savings(space: Space) -> Array:
    """How far below 0 each cost can be."""
    costs = [space.cost(member) for block in range(len(space.blocks)) for member in space.scan(block)]
    return -np.min(np.array(costs).astype(float), axis=0)


def _size(space: Space) -> float:
    """About the minimax risk a coordinate."""
    first = first_members(space)
    while not (size := sum(map(space.size, first))) > arb(2) ** (8 - space.bits):
        if all(space.prior(member).is_exact for member in first) and size == 0:
            raise InputError("τ is 0 under each law of the class, so there is nothing to estimate")
        if 2 * space.bits > MOST_BITS:
            raise NotComputed("the risks are too small to be told from 0")
        space = space.like(2 * space.bits)
        with working_precision(space.bits + SPARE_BITS):
            first = first_members(space)
    return float(size)


def _shares(space: Space, mixture: Mixture) -> Sequence[arb]:
    """The weights, scaled so that they balance exactly."""
    weights, blocks = middles(mixture.weights), np.array([m.block for m in mixture.members])
    branches = [own for own in by_branch(space) if own[0] in blocks]
    total, shares = sum(weights[blocks == own[0]].sum() for own in branches), weights.copy()
    for own in branches:
        for block in own:
            shares[blocks == block] *= (
                weights[blocks == own[0]].sum() / total / weights[blocks == block].sum()
            )
    return shares


def _prior(space: Space, mixture: Mixture, bits: int, most_terms: int) -> Atoms:
    priors = [
        atoms(space.kernel, space.blocks[m.block].parts, space.point(m), bits, most_terms)
        for m in mixture.members
    ]
    return joined(priors, _shares(space, mixture))


def _feasible_share(space: Space, mixture: Mixture) -> arb:
    """Mixing in the thriftiest member mends a mean that is too large, and keeps this share of the risk."""
    kept = arb(1)
    for index in range(space.costs.stop - 1):
        excess = sum(
            w * space.exact_cost(m)[index]
            for w, m in zip(_shares(space, mixture), mixture.members, strict=True)
        )
        kept -= 0 if excess <= 0 else arb(excess).upper() / (_savings(space)[index] / 2)
    return kept.max(0)


def _fine(space: Space, mixture: Mixture, bits: int) -> FineSpace:
    prior = _prior(space, mixture, bits, FEW_TERMS)
    enough = reach_of(space.kernel, prior, bits) <= space.cut  # beyond it, the rule is untried
    cut = space.cut if enough and not len(mixture.prices) else reach_of(space.kernel, prior, bits, GENEROUS)
    return FineSpace(space, bits, nodes(space.kernel, prior, cut, bits, any_state=True), cut)


def _refined(rough: Space, mixture: Mixture, bits: int) -> tuple[Space, Result]:
    """Idle members add their weight to the gap, so they are made as faint as the rule can bear."""
    tolerance, tried = rough.kernel.p * 2.0 ** (3 - bits), []
    starts = [
        replace(
            mixture,
            weights=mixture.weights * np.where(mixture.idle, 2.0 ** (power * (DOUBLE_BITS - bits)), 1),
        )
        for power in ((1, 0.5, 0) if mixture.idle.any() else (0,))
    ]
    if len(mixture.prices):  # doubles cannot tell Jensen's best member from others, if the mean is tiny
        first = first_members(rough)
        starts.insert(
            0, Mixture(tuple(first), np.ones(len(first)), mixture.prices, np.full(len(first), False))
        )
    for start in starts:
        start = replace(start, weights=middles(start.weights), prices=middles(start.prices))
        space = _fine(rough, start, bits)
        tried.append((space, tidied(space, start, tolerance, True) or measured(space, start, tolerance)))
        if tried[-1][1].gap < tolerance:
            break
    return min(tried, key=lambda pair: pair[1].gap)


def _proven(space: Space, found: Result, bits: int) -> tuple[arb, arb] | None:
    kernel, mixture = space.kernel, found.mixture
    prior = _prior(space, mixture, space.bits, MOST_TERMS)  # the very terms from which the rule was made
    if not prior.proven:
        return None
    rule = nodes(kernel, prior, space.cut, bits, any_state=True)
    risk, upper = RuleRisk(kernel, rule, bits), arb(0)
    for blocks in by_branch(space):
        peaks = [arb(highest(found.peaks[block])).mid() for block in blocks]
        leeway = (arb(found.risk) - sum(peaks)).max(0) / len(blocks)
        ceilings = (Ceiling(risk, space.blocks[block], mixture.prices) for block in blocks)
        upper = upper.max(
            sum(c.maximum(c.whole(), peak + leeway) for c, peak in zip(ceilings, peaks, strict=True))
        )
    lower = risk_from(kernel, prior, rule).lower()
    if prior.lost > 0 and upper - lower > kernel.p * arb(2) ** (3 - bits):  # the mass left out may be why
        with suppress(*NO_VALUE):
            longer = _prior(space, mixture, space.bits + FURTHER_BITS, MOST_TERMS)
            lower = max(lower, bayes_risk(kernel, longer, bits).lower()) if longer.proven else lower
    return lower, upper


def _estimated(space: Space, found: Result, bits: int) -> tuple[arb, arb]:
    mixture = replace(found.mixture, weights=space.numbers(_shares(space, found.mixture)))
    if isinstance(space, FineSpace):
        second: Space = _fine(space, mixture, bits + 10)
    else:
        second = space.like(space.bits + 10, more_nodes=5)
        second.cover(space.cut)
    brackets = []
    for route in (space, second):
        column = mixture.column(route)
        loss = route.loss(column, mixture.prices)
        worst = [
            arb(sum(highest({m: route.column(m) @ loss for m in found.peaks[b]}) for b in own))
            for own in by_branch(space)
        ]
        brackets.append((arb(route.risk(column)), max(x.mid() for x in worst)))
    (lower, upper), margin = brackets[1], space.kernel.p * arb(2) ** (1 - bits)
    lower, upper = lower - 2 * abs(lower - brackets[0][0]), upper + 2 * abs(upper - brackets[0][1])
    return lower.lower() - margin, upper.upper() + margin
