"""The search for a least favorable mixture.

The Bayes risk is concave in the weights, and its slope towards a member is the Bayes rule's risk there. So an
interior point method finds the best weights on given members; those at which the rule then does worst join
them; and so on. That leaves clusters, which are merged and moved to their exact places by Newton's method.

The barrier keeps a tiny weight on some members that only keep the rule from doing badly far from the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from symgm.minimax.bayes.brown import GENEROUS, Atoms, reach_of
from symgm.minimax.bayes.marginals import Array
from symgm.minimax.least_favorable.columns import FLOOR, Member, Space

MOST_ROUNDS = 60
MOST_AT_HAND = 300
NEW_BRANCHES = 6  # that may join in one round


@dataclass(frozen=True)
class Mixture:
    """Each block's weights add up to its branch's. `prices` are the costs' Lagrange multipliers."""

    members: tuple[Member, ...]
    weights: Array
    prices: Array
    idle: Array  # whether each member owes its weight to the barrier alone

    def column(self, space: Space) -> Array:
        return space.numbers(self.weights) @ np.array([space.column(member) for member in self.members])

    def only(self, kept: Array) -> "Mixture":
        members = tuple(member for member, keep in zip(self.members, kept, strict=True) if keep)
        return Mixture(members, self.weights[kept], self.prices, self.idle[kept])


class Result(NamedTuple):
    """A mixture, its Bayes risk, how much worse its rule does at most, and each block's worst places."""

    mixture: Mixture
    risk: Any
    gap: float
    peaks: list[dict[Member, Any]]


def by_branch(space: Space) -> Iterator[list[int]]:
    """The blocks of each branch."""
    return (list(group) for _, group in groupby(range(len(space.blocks)), lambda i: space.blocks[i].branch))


def first_members(space: Space) -> list[Member]:
    """The affordable member with the largest oracle risk."""

    def best(block: int) -> Member:
        return max(space.scan(block), key=lambda m: (max(space.cost(m), default=0) < 1e-14, space.size(m)))

    return max(
        ([best(block) for block in blocks] for blocks in by_branch(space)),
        key=lambda ms: arb(sum(map(space.size, ms))).mid(),
    )


def search(space: Space, tolerance: float) -> Result:
    """The best mixture that was found, with a gap under the absolute `tolerance` if possible."""
    support, results = first_members(space), []
    thrifty = [min(space.scan(member.block), key=lambda m: space.cost(m).sum()) for member in support]
    thrifty = [member for member in thrifty if space.cost(member).any() and member not in support]
    for _ in range(MOST_ROUNDS):
        mixture = _weighted(space, list(dict.fromkeys(support + thrifty)), tolerance)
        results.append(found := measured(space, mixture, tolerance))
        if found.gap < 1e-3 * found.risk or len(results) == 1:
            tidy = tidied(space, _merged(space, found), tolerance, keep_idle=found.gap < 1e-6 * found.risk)
            if tidy and tidy.gap < tolerance:
                return tidy
        if found.gap < tolerance:
            break
        support = _completed(space, [*_useful(space, mixture), *_offenders(space, found)], found)
        if len(results) == 2:
            support += _at_hand(space, support)
    return min(results[-10:], key=lambda result: result.gap)


def _at_hand(space: Space, support: list[Member]) -> list[Member]:
    """The scanned members of the same blocks, as far as the nodes reach, unless they are very many."""
    scans = [member for block in {member.block for member in support} for member in space.scan(block)]
    reached = [
        m for m in scans if space.split(space.column(m))[0] @ space.weights > 0.999 * space.column(m)[0]
    ]
    return reached if len(reached) < MOST_AT_HAND else []


def measured(space: Space, mixture: Mixture, tolerance: float) -> Result:
    column = mixture.column(space)
    loss, risk, busy = (
        space.loss(column, mixture.prices),
        space.risk(column),
        mixture.only(~mixture.idle).members,
    )
    peaks = [
        space.peaks(block, loss, [member for member in busy if member.block == block], tolerance / 16)
        for block in range(len(space.blocks))
    ]
    worst = [sum(highest(peaks[block]) for block in blocks) for blocks in by_branch(space)]
    return Result(mixture, risk, max(float(total - risk) for total in worst), peaks)


def highest(peaks: dict[Member, Any]) -> Any:
    return max(peaks.values(), key=lambda risk: arb(risk).mid())


def _offenders(space: Space, found: Result) -> Iterator[Member]:
    """The places where the rule's risk exceeds the Bayes risk."""
    excess = [
        (sum(highest(found.peaks[b]) for b in blocks) - found.risk, blocks) for blocks in by_branch(space)
    ]
    for above, blocks in sorted(excess, reverse=True)[:NEW_BRANCHES]:
        for peaks in (found.peaks[block] for block in blocks):
            yield from (member for member, risk in peaks.items() if highest(peaks) - risk < above)


def _completed(space: Space, members: list[Member], found: Result) -> list[Member]:
    """With a member for every block of each branch that has any."""
    present = {member.block for member in members}
    missing = [
        b for blocks in by_branch(space) if present.intersection(blocks) for b in blocks if b not in present
    ]
    return members + [max(found.peaks[block], key=found.peaks[block].__getitem__) for block in missing]


def _useful(space: Space, mixture: Mixture) -> Sequence[Member]:
    return mixture.only(~mixture.idle | _guards(space, mixture, 1e-4) | (mixture.weights > 1e-8)).members


def _guards(space: Space, mixture: Mixture, share: float) -> Array:
    """Whether each member has this share of the density somewhere."""
    columns = np.array([space.column(member) for member in mixture.members])
    f = (space.split(columns)[0].astype(float)) * mixture.weights.astype(float)[:, None]
    return (f / (f.sum(axis=0) + FLOOR)).max(axis=1) > share


def _balance(space: Space, members: Sequence[Member]) -> tuple[Array, Array]:
    """A and b in A·w = b: the branches weigh 1 in all, and each block as much as the first of its branch."""
    blocks = np.array([member.block for member in members])
    branches = [own for own in by_branch(space) if np.isin(own, blocks).any()]
    rows = [np.isin(blocks, [own[0] for own in branches]) * 1.0]
    rows += [(blocks == block) * 1.0 - (blocks == own[0]) for own in branches for block in own[1:]]
    return np.array(rows), np.eye(len(rows))[0]


def _curvature(space: Space, mixture: Array, directions: Array) -> Array:
    """Minus the second derivatives of the Bayes risk, at one column and along others."""
    (f, g), (df, dg) = space.split(mixture.astype(float)), space.split(directions.astype(float))
    changes = (dg - df * (g / (f + FLOOR))) * np.sqrt(2 * space.weights.astype(float) / (f + FLOOR))
    changes[abs(changes) < 1e-140] = 0  # underflow is slow
    return changes @ changes.T


def _weighted(space: Space, members: list[Member], tolerance: float) -> Mixture:
    """The best weights, on nodes that reach as far as the mixture does."""
    parts = [space.doubles(member) for member in members]

    def reach(shares: Array) -> float:
        weights = np.concatenate([share * own for share, (own, _) in zip(shares, parts, strict=True)]) + FLOOR
        prior = Atoms(weights, np.concatenate([states for _, states in parts]), False)
        return reach_of(space.kernel, prior, space.bits - 4, GENEROUS)

    if not space.cut:
        space.cover(reach(np.ones(len(members))))
    while space.cover(reach((mixture := _interior_point(space, members, tolerance)).weights)):
        pass
    return mixture


def _interior_point(space: Space, members: list[Member], tolerance: float) -> Mixture:
    """Primal and dual steps, in relative changes of the weights. A cost's slack is a massless member."""
    columns, count, limits = (
        np.array([space.column(member) for member in members]),
        len(members),
        space.costs.stop - 1,
    )
    rows, totals = _balance(space, members)
    rows = np.block([[rows, np.zeros((len(rows), limits))], [columns[:, space.costs].T, np.eye(limits)]])
    totals, columns = (
        np.append(totals, np.zeros(limits)),
        np.vstack([columns, np.zeros((limits, columns.shape[1]))]),
    )
    w = 1 / (count * (1 + np.maximum(rows[len(rows) - limits :], 0).sum(axis=0)))
    last, barrier = tolerance / (8 * len(w)), 0.1 * space.risk(w @ columns) / len(w)
    slack, duals = barrier / w, np.zeros(len(rows))
    for _ in range(300):
        mixture, scaled, barrier = w @ columns, rows * w, max(barrier, last)
        slopes, lacking = columns @ space.loss(mixture, [0] * limits), totals - rows @ w
        curvature = _curvature(space, mixture, columns * w[:, None]) + np.diag(w * slack)
        uphill = w * (slopes - duals @ rows) + barrier
        step, change = _newton(curvature, scaled, uphill, lacking)
        duals, gain = duals + change, step @ curvature @ step
        length = min(1, 0.95 / max(-step.min(), FLOOR))
        if feasible := abs(lacking).max() < 1e-11:
            height = space.risk(mixture) - 1e-15 * space.kernel.p
            while (
                length > 1e-6
                and space.risk(w * (1 + length * step) @ columns) + barrier * np.log1p(length * step).sum()
                < height
            ):
                length /= 2
        slack = np.maximum(barrier / w - slack * step, slack / 20)
        w = w * (1 + length * step)
        slack = np.clip(slack, barrier / w / 1000, barrier / w * 1000)
        if feasible and barrier == last and abs(step).max() < 0.02 and gain < last:
            break
        if feasible and gain < barrier * len(w) and length == 1:
            barrier /= 15
    idle = w * max(space.risk(w @ columns), 1e4 * tolerance) < slack
    return Mixture(tuple(members), w[:count], np.maximum(duals[len(rows) - limits :], 0), idle[:count])


def _newton(curvature: Array, rows: Array, uphill: Array, lacking: Array) -> tuple[Array, Array]:
    """The step, and the change in the multipliers."""
    matrix = np.block([[curvature, rows.T], [rows, np.zeros((len(rows), len(rows)))]])
    sizes = np.ones(len(matrix))
    for _ in range(4):
        sizes /= np.sqrt(abs(matrix * sizes * sizes[:, None]).max(axis=1) + 1e-60)
    scaled = matrix * sizes * sizes[:, None] + np.diag(np.repeat([1e-15, -1e-15], [len(uphill), len(rows)]))
    solution = sizes * np.linalg.solve(scaled, sizes * np.concatenate([uphill, lacking]))
    return solution[: len(uphill)], solution[len(uphill) :]


def tidied(space: Space, mixture: Mixture, tolerance: float, keep_idle: bool) -> Result | None:
    """The first polished mixture that is good enough, or else the best; fewer members come first."""
    results, busy, telling = [], ~mixture.idle, _guards(space, mixture, 1e-3)
    for kept in dict.fromkeys(map(tuple, (busy & telling, busy, busy | (telling & keep_idle)))):
        if any(kept) and (polished := _polished(space, mixture.only(np.array(kept)), tolerance)):
            results.append(measured(space, polished, tolerance))
            if results[-1].gap < tolerance:
                break
    return min(results, key=lambda result: result.gap, default=None)


def _merged(space: Space, found: Result) -> Mixture:
    """Members that are neighbours, or share a peak, at their centre of mass; or at the end of a range."""

    def peak(member: Member) -> Member:
        return min(found.peaks[member.block], key=lambda top: abs(space.apart(member, top)).sum())

    mixture, members = found.mixture, list(found.mixture.members)
    weights, leaders = mixture.weights.copy(), dict[int, Member]()
    for i in np.argsort(-weights):
        member, top = members[i], peak(members[i])
        for j in leaders:
            if space.is_near(member, members[j], 6 if top == leaders[j] and not mixture.idle[i] else 1.01):
                weights[j] += weights[i]
                towards = space.apart(member, members[j]) * (space.at_ends(members[j]) == 0)
                members[j], weights[i] = space.shifted(members[j], towards * weights[i] / weights[j]), 0
                break
        else:
            leaders[i] = top
    return replace(mixture, members=tuple(members), weights=weights).only(weights > 0)


def _polished(space: Space, mixture: Mixture, tolerance: float) -> Mixture | None:
    """Newton's method on the weights, places and prices. Only the residuals need more than doubles."""
    busy, (rows, totals) = np.flatnonzero(~mixture.idle), _balance(space, mixture.members)
    unused = -mixture.column(space)[space.costs].astype(float)
    binding = mixture.prices.astype(float) > unused
    duals, mixture = (
        space.numbers([0] * len(rows)),
        replace(mixture, prices=space.numbers(mixture.prices * binding)),
    )
    for attempt in range(12 + space.bits // 10):
        members, w, column = list(mixture.members), mixture.weights, mixture.column(space)
        loss = space.loss(column, mixture.prices)
        moves, directions, bends = _directions(space, mixture, busy, loss)
        uphill = directions @ loss - np.append((duals @ rows * w)[busy], [0] * (len(directions) - len(busy)))
        balance = np.hstack(
            [(rows * w.astype(float))[:, busy], np.zeros((len(rows), len(directions) - len(busy)))]
        )
        limits = np.vstack([balance, directions[:, space.costs].astype(float).T[binding]])
        lacking = np.append(totals - rows @ w, -column[space.costs][binding]).astype(float)
        step, change = _newton(
            _curvature(space, column, directions) - bends, limits, uphill.astype(float), lacking
        )
        size = abs(step).max(initial=0)
        if not size < 30:
            return None
        step /= max(1, 2 * size)
        w, prices = w.copy(), mixture.prices.copy()
        w[busy] += w[busy] * step[: len(busy)]
        prices[binding] += change[len(rows) :]
        for i, free, start in moves:
            shift = np.zeros(len(free))
            shift[free] = step[start : start + free.sum()]
            members[i] = space.shifted(members[i], shift)
        duals = space.numbers(duals + change[: len(rows)])
        mixture = Mixture(tuple(members), space.numbers(w), space.numbers(prices), mixture.idle)
        settled = all(
            abs(change[len(rows) :])
            <= max(tolerance, 1e-12 * (w.dtype == float)) * abs(prices[binding].astype(float))
        )
        if (
            attempt
            and settled
            and size**2 < tolerance / 100
            and size < max(tolerance * 1e4, 2.0**-space.bits)
        ):
            break
    return mixture if size < 0.01 and (mixture.prices.astype(float) >= 0).all() else None


def _directions(
    space: Space, mixture: Mixture, busy: Array, loss: Array
) -> tuple[list[tuple[int, Array, int]], Array, Array]:
    """How the column changes with each weight and each free axis, and the risk's second derivatives."""
    directions = [space.column(mixture.members[i]) * mixture.weights[i] for i in busy]
    moves, blocks = [], []
    for row, i in enumerate(busy):
        if (free := space.at_ends(mixture.members[i]) == 0).any():
            first, second = (x * mixture.weights[i] for x in space.derivatives(mixture.members[i]))
            moves.append((i, free, len(directions)))
            blocks.append(
                (
                    row,
                    slice(len(directions), len(directions) + free.sum()),
                    first[free] @ loss,
                    (second @ loss)[np.ix_(free, free)],
                )
            )
            directions += list(first[free])
    bends = np.zeros((len(directions), len(directions)))
    for row, own, slope, curve in blocks:
        bends[row, own] = bends[own, row] = slope.astype(float)
        bends[own, own] = curve.astype(float)
    return moves, np.array(directions), bends
