"""The best mixture of given members, which column generation calls the restricted master problem.

The Bayes risk is concave in the weights w, and its derivative towards a member is the Bayes rule's risk
there. The constraints are linear. `best_weights` maximizes it by a primal-dual interior-point method with a
logarithmic barrier (Nocedal and Wright, Numerical Optimization, chapter 19). `polished` then moves the
members too, by Newton's method on the Karush–Kuhn–Tucker equations. Steps in w are relative changes.

A member is *inactive* if it owes its tiny weight to the barrier alone. Such members are useful: they keep the
rule from doing badly where the others put no data.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from symgm.budget import spend
from symgm.minimax.bayes.arrays import Floats, Reals
from symgm.minimax.least_favorable.columns import TINY, Columns
from symgm.minimax.members.extreme_points import Member

_Move = tuple[int, NDArray[np.bool_], slice]  # a member's index, its free axes, and their variables

MAX_STEPS, POLISH_STEPS = 300, 12  # of the two methods; polishing takes one more for each 10 bits
FIRST_BARRIER, BARRIER_FACTOR = 0.1, 15  # its share of the risk at the start, and by what it is then divided
TO_BOUNDARY, SHORTEST_STEP = 0.95, 1e-6  # the share of a weight that a step may remove; the line search's end
DUAL_FALL, DUAL_SPREAD = 20, 1000  # factors by which a weight's dual may fall, and stray from barrier/w
FEASIBLE, CONVERGED = 1e-11, 0.02  # the largest residual of a constraint, and the largest last step
ROUNDING = 1e-15  # the relative error of a risk, and the regularization of a linear system
DIVERGED, POLISHED = 30, 0.01  # the Newton steps at which polishing is given up, and still accepted


@dataclass(frozen=True)
class Mixture:
    """Members whose weights add up, in each group, to the subfamily's; and the constraints' multipliers."""

    members: tuple[Member, ...]
    weights: Reals
    multipliers: Reals
    active: NDArray[np.bool_]

    def column(self, columns: Columns) -> Reals:
        """Return the weighted sum of the members' columns."""
        return columns.numbers(self.weights) @ np.array([columns[member] for member in self.members])

    def restricted_to(self, kept: NDArray[np.bool_]) -> "Mixture":
        members = tuple(compress(self.members, kept))
        return Mixture(members, self.weights[kept], self.multipliers, self.active[kept])


def best_weights(columns: Columns, members: Sequence[Member], tolerance: float) -> Mixture:
    """Return the mixture of these members whose Bayes risk is within the absolute `tolerance` of the best."""
    matrix, count, extra = np.array([columns[m] for m in members]), len(members), columns.constraint_count
    rows, totals = _balance(columns, members)
    # Each constraint becomes an equation, with a slack variable that is a member without mass.
    constraints = matrix[:, columns.constraint_rows].T
    rows = np.block([[rows, np.zeros((len(rows), extra))], [constraints, np.eye(extra)]])
    totals, matrix = np.pad(totals, (0, extra)), np.pad(matrix, ((0, extra), (0, 0)))
    w = 1 / (count * (1 + np.maximum(rows[len(rows) - extra :], 0).sum(axis=0)))
    last, barrier = tolerance / (8 * len(w)), FIRST_BARRIER * columns.bayes_risk(w @ matrix) / len(w)
    w_duals, row_duals = barrier / w, np.zeros(len(rows))
    for _ in range(MAX_STEPS):
        column, barrier, residuals = w @ matrix, max(barrier, last), totals - rows @ w
        curvature = _curvature(columns, column, matrix * w[:, None]) + np.diag(w * w_duals)
        gradient = w * (matrix @ columns.loss(column) - row_duals @ rows) + barrier
        step, change = _newton_step(curvature, rows * w, gradient, residuals)
        row_duals, gain = row_duals + change, step @ curvature @ step
        length = min(1, TO_BOUNDARY / max(-step.min(), TINY))
        feasible = abs(residuals).max() < FEASIBLE
        level = columns.bayes_risk(column) - ROUNDING * columns.base.p
        while feasible and length > SHORTEST_STEP:
            risk = columns.bayes_risk(w * (1 + length * step) @ matrix)
            if not risk + barrier * np.log1p(length * step).sum() < level:
                break
            length /= 2
        w, w_duals = w * (1 + length * step), np.maximum(barrier / w - w_duals * step, w_duals / DUAL_FALL)
        w_duals = np.clip(w_duals, barrier / w / DUAL_SPREAD, barrier / w * DUAL_SPREAD)
        if feasible and barrier == last and abs(step).max() < CONVERGED and gain < last:
            break
        if feasible and gain < barrier * len(w) and length == 1:
            barrier /= BARRIER_FACTOR
    inactive = w * max(columns.bayes_risk(w @ matrix), 1e4 * tolerance) < w_duals  # by complementarity
    multipliers = np.maximum(row_duals[len(rows) - extra :], 0)
    return Mixture(tuple(members), w[:count], multipliers, ~inactive[:count])


def polished(columns: Columns, mixture: Mixture, tolerance: float) -> Mixture | None:
    """Return the mixture at a stationary point in its active members' weights and places, or else None."""
    active, (rows, totals) = np.flatnonzero(mixture.active), _balance(columns, mixture.members)
    slacks = -mixture.column(columns)[columns.constraint_rows].astype(float)
    binding = mixture.multipliers.astype(float) > slacks
    mixture = replace(mixture, multipliers=columns.numbers(mixture.multipliers * binding))
    duals, constraints = columns.numbers([0] * len(rows)), 1 + np.flatnonzero(binding)
    for attempt in range(POLISH_STEPS + columns.bits // 10):
        members, w, column = list(mixture.members), mixture.weights.copy(), mixture.column(columns)
        loss, multipliers = columns.loss(column, mixture.multipliers), mixture.multipliers.copy()
        moves, directions, hessian = _directions(columns, mixture, loss)
        places = len(directions) - len(active)
        gradient = (directions @ loss - np.append((duals @ rows * w)[active], [0] * places)).astype(float)
        balance = np.hstack([(rows * w.astype(float))[:, active], np.zeros((len(rows), places))])
        jacobian = np.vstack([balance, directions[:, constraints].astype(float).T])
        residuals = np.append(totals - rows @ w, -column[constraints]).astype(float)
        curvature = _curvature(columns, column, directions) - hessian  # only residuals need more than doubles
        step, change = _newton_step(curvature, jacobian, gradient, residuals)
        if not (size := abs(step).max(initial=0)) < DIVERGED:
            return None
        step /= max(1, 2 * size)
        w[active] += w[active] * step[: len(active)]
        multipliers[binding] += change[len(rows) :]
        for i, free, own in moves:
            members[i] = columns.shifted(members[i], np.eye(len(free))[:, free] @ step[own])
        duals = columns.numbers(duals + change[: len(rows)])
        mixture = Mixture(tuple(members), columns.numbers(w), columns.numbers(multipliers), mixture.active)
        resolution = max(tolerance, 1e-12 * (w.dtype == float)) * abs(multipliers[binding].astype(float))
        settled = attempt and all(abs(change[len(rows) :]) <= resolution)
        if settled and size**2 < tolerance / 100 and size < max(tolerance * 1e4, 2.0**-columns.bits):
            break
    return mixture if size < POLISHED and (mixture.multipliers.astype(float) >= 0).all() else None


def _directions(columns: Columns, mixture: Mixture, loss: Reals) -> tuple[list[_Move], Reals, Floats]:
    """Linearize in the variables: the active members' weights, and then their coordinates that are free.

    Return the moves, the derivatives of the mixture's column, and the Hessian of the fixed `loss`'s risk.
    """
    active = np.flatnonzero(mixture.active)
    frees = [columns.at_ends(mixture.members[i]) == 0 for i in active]
    directions, moves = [columns[mixture.members[i]] * mixture.weights[i] for i in active], []
    hessian = np.zeros((len(active) + sum(map(sum, frees)),) * 2)
    for row, (i, free) in enumerate(zip(active, frees, strict=True)):
        if free.any():
            first, second = (x * mixture.weights[i] for x in columns.derivatives(mixture.members[i]))
            moves.append((int(i), free, own := slice(len(directions), len(directions) + free.sum())))
            hessian[row, own] = hessian[own, row] = (first[free] @ loss).astype(float)
            hessian[own, own] = (second @ loss)[np.ix_(free, free)].astype(float)
            directions += list(first[free])
    return moves, np.array(directions), hessian


def _balance(columns: Columns, members: Sequence[Member]) -> tuple[Floats, Floats]:
    """Return A and b of the equations A·w = b: the subfamilies weigh 1 in all, and their groups alike."""
    groups = np.array([member.group for member in members])
    present = [own for own in columns.extremes.subfamilies if np.isin(own, groups).any()]
    rows = [np.isin(groups, [own[0] for own in present]) * 1.0]
    rows += [(groups == group) * 1.0 - (groups == own[0]) for own in present for group in own[1:]]
    return np.array(rows), np.eye(len(rows))[0]


def _curvature(columns: Columns, column: Reals, directions: Reals) -> Floats:
    """Return minus the Hessian of the Bayes risk, p − ∫ g²/f dx, at `column` and along the `directions`."""
    spend(200 + directions.size * len(directions) // 1000)
    (f, g), (df, dg) = columns.split(column.astype(float)), columns.split(directions.astype(float))
    changes = (dg - df * (g / (f + TINY))) * np.sqrt(2 * columns.weights.astype(float) / (f + TINY))
    changes[abs(changes) < 1e-140] = 0  # underflow is slow
    return changes @ changes.T


def _newton_step(curvature: Floats, rows: Floats, gradient: Floats, residuals: Floats) -> list[Floats]:
    """Return the step and the change in the multipliers, from the equilibrated Karush–Kuhn–Tucker system."""
    matrix = np.block([[curvature, rows.T], [rows, np.zeros((len(rows), len(rows)))]])
    scales = np.ones(len(matrix))
    for _ in range(4):
        scales /= np.sqrt(abs(matrix * scales * scales[:, None]).max(axis=1) + 1e-60)
    ridge = np.diag(np.repeat([ROUNDING, -ROUNDING], [len(gradient), len(rows)]))
    scaled, right = matrix * scales * scales[:, None] + ridge, scales * np.append(gradient, residuals)
    return np.split(scales * np.linalg.solve(scaled, right), [len(gradient)])
