"""The search for a least favorable mixture, by column generation (for priors: Kempthorne, 1987).

The best weights are found on a few members (master_problem.py). The members at which that mixture's Bayes
rule does worse than its Bayes risk are added (grids.py), and so on. The *gap* between the rule's worst risk
and the Bayes risk measures how far the mixture is from the best. This leaves clusters of members, which are
merged and polished; in balls, if doubles are too coarse. Tolerances are absolute, and p is the dimension.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import arb
from numpy.typing import NDArray

from symgm.minimax.bayes.arrays import Floats, Real, midpoints
from symgm.minimax.bayes.atoms import DiscretePrior, mixed
from symgm.minimax.bayes.brown import cutoff_for, tabulate_rule
from symgm.minimax.estimates.quadrature import approximate_prior
from symgm.minimax.least_favorable.columns import DOUBLE_BITS, TINY, BallColumns, Columns
from symgm.minimax.least_favorable.grids import Maxima, local_maxima
from symgm.minimax.least_favorable.master_problem import Mixture, best_weights, polished
from symgm.minimax.members.extreme_points import Member

MAX_ROUNDS, LAST_ROUNDS = 60, 10  # the best of the last few is taken, if none closes the gap
NEW_SUBFAMILIES = 6  # that may join in one round
MAX_FROM_GRID = 300  # members that join at once, after the second round
POLISH_GAP, KEEP_INACTIVE_GAP = 1e-3, 1e-6  # relative gaps below which to polish, and with inactive members
KEPT_WEIGHT, KEPT_SHARE, POLISHED_SHARE = 1e-8, 1e-4, 1e-3  # see `_has_share`; for inactive members
MERGED, MERGED_ON_ONE_PEAK = 1.01, 6  # spacings within which members are merged
ROUNDING = 1e-14  # by which a constraint may be positive at a feasible member
WIDENING = 1.45  # over √2, since a cutoff harms only members with less than twice the variance expected


class Iterate(NamedTuple):
    """A mixture, its Bayes risk and its gap; and for each group, the local maxima of its rule's risk."""

    mixture: Mixture
    risk: Real
    gap: float
    maxima: list[Maxima]


def highest(risks: Maxima) -> Real:
    """Return the largest of the risks, which may be balls."""
    return max(risks.values(), key=lambda risk: arb(risk).mid())


def worst_risks(columns: Columns, maxima: list[Maxima]) -> list[Real]:
    """Return each subfamily's worst risk, from the local maxima of each group."""
    return [sum(highest(maxima[group]) for group in own) for own in columns.extremes.subfamilies]


def first_members(columns: Columns) -> list[Member]:
    """Return the feasible law on the grids with the largest oracle risk, as a member of each group."""

    def merit(member: Member) -> tuple[bool, arb]:
        return max(columns.constraints(member), default=0) < ROUNDING, columns.oracle_risk(member)

    laws = ([max(columns.on_grid(group), key=merit) for group in own] for own in columns.extremes.subfamilies)
    return max(laws, key=lambda members: arb(sum(map(columns.oracle_risk, members))).mid())


def generate_columns(columns: Columns, tolerance: float) -> Iterate:
    """Return the best mixture that was found in doubles, with a gap under `tolerance` if possible."""
    support, iterates = first_members(columns), []
    slackest = [min(columns.on_grid(m.group), key=lambda m: columns.constraints(m).sum()) for m in support]
    slackest = [m for m in slackest if columns.constraints(m).any()]  # they keep the problem feasible
    for _ in range(MAX_ROUNDS):
        mixture = _reweighted(columns, list(dict.fromkeys(support + slackest)), tolerance)
        iterates.append(found := assess(columns, mixture, tolerance))
        if found.gap < POLISH_GAP * found.risk or len(iterates) == 1:
            keep_inactive = found.gap < KEEP_INACTIVE_GAP * found.risk
            best = _polish(columns, _merged(columns, found), tolerance, keep_inactive)
            if best and best.gap < tolerance:
                return best
        if found.gap < tolerance:
            break
        kept = mixture.active | _has_share(columns, mixture, KEPT_SHARE) | (mixture.weights > KEPT_WEIGHT)
        support = [*mixture.restricted_to(kept).members, *_violators(columns, found)]
        present = {member.group for member in support}
        for own in filter(present.intersection, columns.extremes.subfamilies):  # each group needs a member
            support += [max(x, key=x.__getitem__) for x in (found.maxima[i] for i in own if i not in present)]
        if len(iterates) == 2:
            on_grid = (m for group in {member.group for member in support} for m in columns.on_grid(group))
            covered = [member for member in on_grid if columns.covers(member)]
            support += covered if len(covered) < MAX_FROM_GRID else []
    return min(iterates[-LAST_ROUNDS:], key=lambda iterate: iterate.gap)


def assess(columns: Columns, mixture: Mixture, tolerance: float) -> Iterate:
    """Return the mixture with its Bayes risk, and its gap to well within `tolerance`."""
    column, active = mixture.column(columns), mixture.restricted_to(mixture.active).members
    loss, risk = columns.loss(column, mixture.multipliers), columns.bayes_risk(column)
    maxima = [
        local_maxima(columns, group, loss, [m for m in active if m.group == group], tolerance / 16)
        for group in range(len(columns.grids))
    ]
    return Iterate(mixture, risk, max(float(worst - risk) for worst in worst_risks(columns, maxima)), maxima)


def _violators(columns: Columns, found: Iterate) -> Iterator[Member]:
    """Yield the local maxima where, with the other groups at their worst, the Bayes risk is exceeded."""
    gaps = [worst - found.risk for worst in worst_risks(columns, found.maxima)]
    for gap, own in sorted(zip(gaps, columns.extremes.subfamilies, strict=True))[::-1][:NEW_SUBFAMILIES]:
        for maxima in (found.maxima[group] for group in own):
            yield from (member for member, risk in maxima.items() if highest(maxima) - risk < gap)


def _has_share(columns: Columns, mixture: Mixture, share: float) -> NDArray[np.bool_]:
    """Tell for each member whether it has this share of the marginal density somewhere, and so shapes ψ."""
    f = columns.split(np.array([columns[member] for member in mixture.members]))[0].astype(float)
    f *= mixture.weights.astype(float)[:, None]
    return (f / (f.sum(axis=0) + TINY)).max(axis=1) > share


def _reweighted(columns: Columns, members: list[Member], tolerance: float) -> Mixture:
    """Return the best mixture of the members, and extend the panels until they reach as far as it does."""
    weights, atoms = zip(*map(columns.float_prior, members), strict=True)

    def cutoff(shares: Floats) -> float:
        mixed_weights = np.concatenate([share * own for share, own in zip(shares, weights, strict=True)])
        prior = DiscretePrior(mixed_weights + TINY, np.concatenate(atoms), False)
        return cutoff_for(columns.base, prior, columns.bits - 4, WIDENING)

    if not columns.cutoff:
        columns.extend(cutoff(np.ones(len(members))))
    while columns.extend(cutoff((mixture := best_weights(columns, members, tolerance)).weights)):
        pass
    return mixture


def _merged(columns: Columns, found: Iterate) -> Mixture:
    """Merge each cluster at its centre of mass, or at an axis's end if its heaviest member is there."""
    mixture, members = found.mixture, list(found.mixture.members)
    weights, peaks = mixture.weights.copy(), dict[int, Member]()  # of each cluster's heaviest member
    for i in np.argsort(-weights):
        peak = min(found.maxima[members[i].group], key=lambda top: abs(columns.offset(members[i], top)).sum())
        for j in peaks:
            reach = MERGED_ON_ONE_PEAK if peak == peaks[j] and mixture.active[i] else MERGED
            if columns.is_near(members[i], members[j], reach):
                weights[j] += weights[i]
                towards = columns.offset(members[i], members[j]) * (columns.at_ends(members[j]) == 0)
                members[j], weights[i] = columns.shifted(members[j], towards * weights[i] / weights[j]), 0
                break
        else:
            peaks[i] = peak
    return replace(mixture, members=tuple(members), weights=weights).restricted_to(weights > 0)


def _polish(columns: Columns, mixture: Mixture, tolerance: float, keep_inactive: bool) -> Iterate | None:
    """Polish ever larger parts of the mixture, and return the first that closes the gap, or else the best."""
    found, active, shaping = [], mixture.active, _has_share(columns, mixture, POLISHED_SHARE)
    for kept in dict.fromkeys(map(tuple, (active & shaping, active, active | (shaping & keep_inactive)))):
        if any(kept) and (better := polished(columns, mixture.restricted_to(np.array(kept)), tolerance)):
            found.append(assess(columns, better, tolerance))
            if found[-1].gap < tolerance:
                break
    return min(found, key=lambda iterate: iterate.gap, default=None)


def refine_in_balls(rough: Columns, mixture: Mixture, bits: int) -> tuple[Columns, Iterate]:
    """Polish a mixture that was found in doubles, until its gap is about p·2^(3−bits)."""
    tolerance, tried, starts = rough.base.p * 2.0 ** (3 - bits), [], []
    if rough.constraint_count:  # if the mean is tiny, doubles cannot tell the best member from others
        ones = np.ones(len(first := first_members(rough)))
        starts.append(Mixture(tuple(first), ones, mixture.multipliers, ones > 0))
    for power in (0,) if mixture.active.all() else (1, 0.5, 0):  # inactive weights add to the gap
        factors = np.where(mixture.active, 1, 2.0 ** (power * (DOUBLE_BITS - bits)))
        starts.append(replace(mixture, weights=mixture.weights * factors))
    # Last, let the rule stop sooner. Far out it may do badly for want of members too light for doubles.
    for start, widening in [*((start, WIDENING) for start in starts), (starts[-1], 1)]:
        start = replace(start, weights=midpoints(start.weights), multipliers=midpoints(start.multipliers))
        columns = ball_columns(rough, start, bits, widening)
        tried.append((columns, _polish(columns, start, tolerance, True) or assess(columns, start, tolerance)))
        if tried[-1][1].gap < tolerance:
            break
    return min(tried, key=lambda pair: pair[1].gap)


def ball_columns(rough: Columns, mixture: Mixture, bits: int, widening: float = WIDENING) -> BallColumns:
    """Return columns in balls, at nodes that suit this mixture's Bayes rule."""
    base, extremes, cutoff = rough.base, rough.extremes, rough.cutoff
    priors = [approximate_prior(base, *extremes.law(member, rough.bits), bits) for member in mixture.members]
    prior = mixed(priors, extremes.balanced(mixture.members, mixture.weights))
    if rough.constraint_count or cutoff_for(base, prior, bits) > cutoff:  # else keep to what was tried
        cutoff = cutoff_for(base, prior, bits, widening)
    return BallColumns(rough, bits, tabulate_rule(base, prior, cutoff, bits, every_u=True))
