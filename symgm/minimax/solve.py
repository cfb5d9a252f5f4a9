"""The Γ-minimax risk, between the Bayes risk of a mixture and the worst risk of that mixture's Bayes rule.

least_favorable/ suggests the mixture. If the members are discrete, certify/ then proves both bounds.
Otherwise they are computed twice, on different nodes, and widened by the difference, which is an estimate.
A `tolerance` is relative to the risk, while `bits` ask for an absolute error of about p·2^−bits.
"""

from contextlib import suppress
from dataclasses import replace
from math import ceil, log2, log10

import numpy as np
import sympy as sp
from flint import arb

from symgm.budget import MILLION, counted_cache, work_limit
from symgm.errors import NO_VALUE, InputError, NotComputed
from symgm.formula.symbols import symbol
from symgm.heuristics.estimate import approximate, estimating
from symgm.laws.prior_class import ParameterRange
from symgm.minimax.bayes.atoms import is_discrete
from symgm.minimax.bayes.marginals import base_priors
from symgm.minimax.certify.bracket import Candidate, feasible_share, proven_bracket
from symgm.minimax.least_favorable import column_generation as search
from symgm.minimax.least_favorable.column_generation import Iterate, highest
from symgm.minimax.least_favorable.columns import DOUBLE_BITS, BallColumns, Columns
from symgm.minimax.least_favorable.grids import columns_on_grids
from symgm.minimax.members.extreme_points import Splits, extreme_points, tied_to_means
from symgm.minimax.problem import RiskProblem
from symgm.minimax.solution import Solution, outwards
from symgm.numeric.enclose import Enclosure, proving, to_ball
from symgm.precision import bits_for, precisions, working_precision
from symgm.timeout import time_limit

SECONDS = 300  # the outer stop
CHECK_WORK = 50 * MILLION  # for each of the bounds that a solution is checked against
MAX_BITS = 450  # with which a tiny risk is told from 0
SPARE_BITS = 48  # of the working precision
GRID_MARGIN, MARGIN = 256, 16  # by which the grids' laws, and all errors, stay below the tolerance
MAX_SPLIT_ROUNDS = 12  # of splitting whole parameters
RETRY_NODES = 8  # more on each panel, if the bracket stays open
SECOND_ROUTE_BITS, SECOND_ROUTE_NODES = 10, 5  # more for the second of an estimate's two routes


@counted_cache(maxsize=16)
def solve(problem: RiskProblem, tolerance: float) -> Solution:
    """Return a bracket on the minimax risk, which is `closed` if it is within the `tolerance`."""
    problem.require_numbers()
    bits = DOUBLE_BITS + 2 * SPARE_BITS
    with time_limit(SECONDS), working_precision(bits), np.errstate(all="ignore"), estimating():
        if tied := tied_to_means(problem.family):
            return _checked(_with_fixed_ranges(_solution(problem, tolerance / 2), tied, tolerance), tolerance)
        return _checked(_solution(problem, tolerance), tolerance)


def _checked(found: Solution, tolerance: float) -> Solution:
    """Clip the bracket to the oracle and linear risks, or raise NotComputed if it contradicts them."""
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
            with work_limit(CHECK_WORK):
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


def _with_fixed_ranges(relaxed: Solution, tied: list[ParameterRange], tolerance: float) -> Solution:
    """Take the lower bound at one value of the `tied` ranges, where the bound on the mean holds exactly."""
    family, at = relaxed.problem.family, max(relaxed.least_favorable, key=lambda member: member.weight).at

    def fixed(r: ParameterRange) -> ParameterRange:
        value = min(max(sp.Rational(str(at[symbol(r.symbol.name)])), r.low), r.high)
        return ParameterRange(r.symbol, value, value, False, False)

    ranges = tuple(fixed(r) if r in tied else r for r in family.ranges)
    inner = _solution(replace(relaxed.problem, family=replace(family, ranges=ranges)), tolerance / 2)
    certified = relaxed.certified and inner.certified
    both = replace(relaxed, low=inner.low, certified=certified, closed=True, regret=arb.nan())
    both.require_within(tolerance, 12, f"as {tied[0].symbol} ranges, ")
    return both


def _solution(problem: RiskProblem, tolerance: float) -> Solution:
    """Solve the problem. While the mixture has a fractional whole parameter, branch on it and solve again."""
    base, splits = base_priors(problem.dim, problem.radius), Splits()
    for _ in range(MAX_SPLIT_ROUNDS):
        extremes = extreme_points(problem.family, problem.scale, splits)
        columns = columns_on_grids(base, extremes, min(DOUBLE_BITS, ceil(log2(GRID_MARGIN / tolerance))))
        bits = ceil(log2(MARGIN / tolerance / _risk_per_coordinate(columns)))
        rough = columns.with_bits(max(columns.bits, min(bits, DOUBLE_BITS)))
        best, wanted = _attempt(problem, rough, bits, tolerance)
        if best.closed or wanted <= splits:
            break
        splits |= wanted
    if best.closed or bits > DOUBLE_BITS:
        return best
    # A light member may need finer quadrature, and a multiplier more digits.
    bits = DOUBLE_BITS + 1 if columns.constraint_count else bits
    second, _ = _attempt(problem, columns.with_bits(DOUBLE_BITS, RETRY_NODES), bits, tolerance)
    return min(best, second, key=lambda found: (found.high - found.low).mid())


def _risk_per_coordinate(columns: Columns) -> float:
    """Return the order of magnitude of the minimax risk over p, from the largest oracle risk."""
    for bits in precisions(columns.bits, MAX_BITS):
        with working_precision(max(bits, DOUBLE_BITS + SPARE_BITS) + SPARE_BITS):
            first = search.first_members(columns := columns.with_bits(bits))
        if (risk := sum(map(columns.oracle_risk, first))) > arb(2) ** (8 - bits):
            return float(risk)
        if risk == 0 and all(columns.prior(member).is_exact for member in first):
            raise InputError("τ is 0 under each law of the class, so there is nothing to estimate")
    raise NotComputed("the risks are too small to be told from 0")


def _attempt(problem: RiskProblem, columns: Columns, bits: int, tolerance: float) -> tuple[Solution, Splits]:
    """Search once, and prove or estimate. Return the solution, and the splits that its mixture asks for."""
    base, extremes, proof = columns.base, columns.extremes, None
    found = search.generate_columns(columns, base.p * 2.0 ** (3 - min(bits, DOUBLE_BITS)))
    with working_precision(bits + SPARE_BITS):
        if bits > DOUBLE_BITS:
            columns, found = search.refine_in_balls(columns, found.mixture, bits)
        active = found.mixture.restricted_to(found.mixture.active).members
        splits = frozenset(x for m in active if extremes.rounded(m) != m for x in extremes.splits_at(m))
        found, candidate = _candidate(columns, found, bits)
        if all(is_discrete(group.parts) for group in extremes.groups):
            with suppress(*NO_VALUE), proving():  # a formula may also be Undefined at the edge of a box
                proof = proven_bracket(base, extremes, candidate, bits)
        share = feasible_share(extremes, candidate)
        lower, upper = proof or _estimated_bracket(columns, found, share, bits)
        lower, upper = lower.lower(), upper.min(base.p).upper()
        closed, noise = upper - lower <= lower * tolerance, to_ball(problem.noise)
        low, high = (lower * noise).lower(), (upper * noise).upper()
        regret = ((upper - lower) / share).abs_upper()
    return Solution(low, high, bool(proof), closed, problem, columns, found.mixture, regret), splits


def _candidate(columns: Columns, found: Iterate, bits: int) -> tuple[Iterate, Candidate]:
    """Round the whole parameters, and raise the multipliers slightly.

    A multiplier that is too low loosens the upper bound far more than one that is too high.
    """
    extremes, mixture, step = columns.extremes, found.mixture, columns.base.p * 2.0**-bits
    members, slackest = tuple(map(extremes.rounded, mixture.members)), []
    if columns.constraint_count:
        on_grids = [member for group in range(len(extremes.groups)) for member in columns.on_grid(group)]
        slacks = -np.array([columns.constraints(member) for member in on_grids]).astype(float)
        slackest, most = [on_grids[i] for i in slacks.argmax(axis=0)], slacks.max(axis=0)
        rises = np.where((mixture.multipliers.astype(float) > 0) & (most > 0), step / most, 0)
        mixture = replace(mixture, multipliers=columns.numbers(mixture.multipliers + rises))
    if members != mixture.members or columns.constraint_count:
        found = search.assess(columns, replace(mixture, members=members), 8 * step)
    targets = []
    for own in extremes.subfamilies:  # the groups share what their subfamily lacks of the Bayes risk
        worst = [arb(highest(found.maxima[group])).mid() for group in own]
        targets += [risk + (arb(found.risk) - sum(worst)).max(0) / len(own) for risk in worst]
    weights, multipliers = ([arb(x) for x in xs] for xs in (mixture.weights, mixture.multipliers))
    return found, Candidate(members, weights, multipliers, slackest, columns.cutoff, columns.bits, targets)


def _estimated_bracket(columns: Columns, found: Iterate, share: arb, bits: int) -> tuple[arb, arb]:
    """Return `share` of the Bayes risk, and the worst risk, each widened by its change on finer nodes."""
    weights = columns.extremes.balanced(found.mixture.members, found.mixture.weights)
    mixture, brackets = replace(found.mixture, weights=columns.numbers(weights)), []
    if isinstance(columns, BallColumns):
        finer: Columns = search.ball_columns(columns, mixture, bits + SECOND_ROUTE_BITS)
    else:
        finer = columns.with_bits(columns.bits + SECOND_ROUTE_BITS, SECOND_ROUTE_NODES)
        finer.extend(columns.cutoff)
    for route in (columns, finer):
        loss = route.loss(column := mixture.column(route), mixture.multipliers)
        risks = [{member: np.dot(route[member], loss) for member in maxima} for maxima in found.maxima]
        totals = (arb(worst).mid() for worst in search.worst_risks(route, risks))
        brackets.append((arb(route.bayes_risk(column)), max(totals)))
    [(first_lower, first_upper), (lower, upper)], margin = brackets, columns.base.p * arb(2) ** (1 - bits)
    lower, upper = lower - 2 * abs(lower - first_lower), upper + 2 * abs(upper - first_upper)
    return (lower.lower() - margin) * share, upper.upper() + margin
