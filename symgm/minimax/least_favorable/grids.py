"""A grid on each axis of a class, and the search from it for the members at which a rule does worst.

The grid holds the peaks and dips of the law's formulas, and is refined until the data can hardly tell the
laws at neighbouring points apart. A rule's risk is computed on the grid, and each local maximum is then
improved by Newton's method. In column generation this is called pricing. A narrow maximum can be missed.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, product
from math import prod, sqrt

import numpy as np
import sympy as sp
from flint import arb

from symgm.errors import NO_VALUE
from symgm.heuristics.critical_points import critical_points, function_of, grid, sampled, turning_points
from symgm.laws.law import Atom, Mass, T, formulas_of
from symgm.minimax.bayes.arrays import Floats, Real, Reals
from symgm.minimax.bayes.marginals import BasePriors
from symgm.minimax.least_favorable.columns import DOUBLE_BITS, TINY, Columns
from symgm.minimax.members.extreme_points import ExtremePoints, Member, TermGroup
from symgm.numeric.compile import is_costly, is_enclosed

Maxima = dict[Member, Real]  # local maxima of a rule's risk, and its values there

SPACING = 0.4  # between the laws at neighbouring points, on the variance-stabilized scale
MAX_POINTS, MAX_COSTLY_POINTS = 1500, 200  # of a group's grid, if its parts are atoms and if they are not
FAR_ENDS = (2.0**50, 2.0**25, 2.0**12)  # an unbounded axis ends at the first at which the law has a value
MAX_RATIO, RATIO_UP_TO = 16, 2**24  # of a parameter at neighbouring points, while it is below the second
MAX_TURNS, FLANK_POINTS, FLANK_HALVINGS = 12, 4, 48  # of a formula; kept on a flank, and sampled there
SATURATED, COARSENING = 1 - 1e-10, 10  # above this oracle risk, the grid is coarser by this factor
MAX_STARTS, NEWTON_STEPS = 40, 30  # local maxima on a grid that are improved, and the steps for each


def columns_on_grids(base: BasePriors, extremes: ExtremePoints, bits: int) -> Columns:
    """Return the class's columns, with their grids chosen."""
    columns = Columns(base, extremes, bits)
    columns.grids = [_grids(columns, index, group) for index, group in enumerate(extremes.groups)]
    return columns


def _grids(columns: Columns, index: int, group: TermGroup) -> list[list[float]]:
    """Return the group's grids, in which the step that changes the law most is halved until all are small."""
    fixed_atoms = all(isinstance(part, Mass) and part.value.free_symbols == {T} for part in group.parts)

    def member(axis: int, s: float, others: float) -> Member:
        return Member(index, tuple(s if i == axis else others for i in range(len(group.axes))))

    def far_end(axis: int) -> float:
        for s in FAR_ENDS:
            with suppress(*NO_VALUE):
                columns.prior(member(axis, s, 0.5))
                break
        return s

    def step(axis: int, a: float, b: float) -> tuple[float, int, float, float]:
        """Return how much the law changes from a to b, followed by the arguments."""
        span = group.axes[axis].span
        unit = 1 / abs(float(span)) if span.is_number and span != 0 else 1
        # Laws that are alike may have others between them, if the parameter grows manyfold.
        changes = [1.01 * SPACING * (a < unit * RATIO_UP_TO and unit + b > MAX_RATIO * (unit + a))]
        for others in (0.5, 1):
            left, right = (_summary(columns, member(axis, s, others)) for s in (a, b))
            _, deviation, oracle_risk = np.minimum(left, right)
            blur = max(1, deviation) if fixed_atoms else 1  # wide laws then change smoothly
            coarser = COARSENING if oracle_risk > SATURATED else 1
            changes.append(abs(left - right)[:2].sum() / blur / coarser)
        return max(changes), axis, a, b

    grids = []
    for i, axis in enumerate(group.axes):
        first = [0, 0.25, 0.5, 0.75, 1] if axis.finite else [0, 0.5, 1, 2, far_end(i)]
        grids.append(sorted({*first, *(s for s in _features(group, i) if s < first[-1])}))
    most = MAX_POINTS if all(isinstance(part, Atom) for part in group.parts) else MAX_COSTLY_POINTS
    steps = [step(i, a, b) for i, points in enumerate(grids) for a, b in pairwise(points)]
    while steps and max(steps)[0] > SPACING and prod(map(len, grids)) < most:
        _, i, a, b = steps.pop(steps.index(max(steps)))
        if a < (middle := b / 4 if a == 0 else sqrt(a * b) if b > 4 * a else (a + b) / 2) < b:
            grids[i] = sorted([*grids[i], middle])
            steps += step(i, a, middle), step(i, middle, b)
    return grids


def _summary(columns: Columns, member: Member) -> Floats:
    """Return the mean and deviation of the stabilized atoms, and the oracle risk per coordinate."""
    weights, u = columns.float_prior(member)
    weights, positions = weights / (weights.sum() + TINY), columns.base.stabilized(u)
    mean = weights @ positions
    return np.array([mean, sqrt(weights @ (positions - mean) ** 2), weights @ columns.base.oracle_risk(u)])


def _features(group: TermGroup, axis: int) -> Iterator[float]:
    """Yield the coordinates where a formula in the axes has a peak or a dip, and the flanks of sharp ones."""
    x, point = group.axes[axis].symbol, {a.symbol: arb(0.5) for a in group.axes}
    ends = arb(0), arb(1) if group.axes[axis].finite else arb.pos_inf()
    for formula in dict.fromkeys(_nonlinear_parts(formulas_of(group.parts), set(point), x)):
        f = function_of(formula, x, point)
        seen = sampled(f, grid(*ends) + critical_points(formula, x, *ends, point))
        for _, (place, value), _ in turning_points(seen)[:MAX_TURNS]:
            yield float(place)
            for side in (-1, 1):
                width = side * min(place, ends[1] - place) / 8
                flank = sampled(f, ((place + width / 2**k).mid() for k in range(FLANK_HALVINGS)))[::-side]
                shares = [(s, (y - flank[0].value) / (value - flank[0].value)) for s, y in flank]
                steep = [float(s) for s, share in shares if 0.05 < share < 0.95]
                yield from steep[:FLANK_POINTS] if steep and abs(steep[0] - place) < abs(width) / 4 else ()


def _nonlinear_parts(node: sp.Basic, symbols: set[sp.Symbol], x: sp.Symbol) -> Iterator[sp.Expr]:
    """Yield the largest subexpressions in just these symbols that are cheap, and not linear in x."""
    if x not in node.free_symbols or is_enclosed(node):
        return
    if not (isinstance(node, sp.Expr) and node.free_symbols <= symbols) or is_costly(node):
        yield from (inner for arg in node.args for inner in _nonlinear_parts(arg, symbols, x))
    elif not (node.is_polynomial(x) and not node.diff(x).has(x)):
        yield node


def local_maxima(columns: Columns, group: int, loss: Reals, starts: list[Member], small: float) -> Maxima:
    """Return the local maxima of a rule's risk, found from the grid and from `starts` to within `small`."""
    maxima: Maxima = {}
    noise = small if columns.in_doubles is columns else columns.base.p * 2.0**-DOUBLE_BITS
    for start in (*_grid_maxima(columns.in_doubles, group, loss.astype(float), noise), *starts):
        if start not in starts or not any(columns.is_near(start, other, 1) for other in maxima):
            member, risk = _newton_ascent(columns, start, loss, small)
            twin = next((other for other in maxima if columns.is_near(member, other, 0.1)), member)
            pair = (twin, maxima.pop(twin, risk)), (member, risk)
            maxima.update([max(pair, key=lambda item: arb(item[1]).mid())])
    return maxima


def _grid_maxima(columns: Columns, group: int, loss: Floats, noise: float) -> list[Member]:
    """Return the grid's worst member, and those that are worse than their neighbours."""
    members = columns.on_grid(group)
    risks = np.reshape([columns[member] @ loss for member in members], list(map(len, columns.grids[group])))
    highest = lowest = risks
    for axis, by in product(range(risks.ndim), (-1, 1)):
        beside = risks.take(np.arange(risks.shape[axis]) + by, axis, mode="clip")
        highest, lowest = np.maximum(highest, beside), np.minimum(lowest, beside)
    found = np.flatnonzero((risks == highest) & (risks - lowest > noise))
    best = found[np.argsort(-risks.flat[found])][:MAX_STARTS]
    return [members[i] for i in dict.fromkeys([risks.argmax(), *best])]


def _newton_ascent(columns: Columns, member: Member, loss: Reals, small: float) -> tuple[Member, Real]:
    """Return a local maximum and its risk, by Newton steps that are at most a spacing and go uphill."""
    risk = np.dot(columns[member], loss)
    for _ in range(NEWTON_STEPS if member.at else 0):
        gradient, hessian = ((x @ loss).astype(float) for x in columns.derivatives(member))
        free, step = columns.at_ends(member) * gradient <= 0, np.zeros(len(gradient))
        curvatures, vectors = np.linalg.eigh(-hessian[np.ix_(free, free)])
        slopes = vectors.T @ gradient[free]
        step[free] = vectors @ (slopes / (np.maximum(curvatures, abs(slopes)) + TINY))
        while gradient @ step > small:
            trial = columns.shifted(member, step)
            if float((higher := np.dot(columns[trial], loss)) - risk) > 0:
                member, risk = trial, higher
                break
            step /= 4
        else:
            break
    return member, risk
