"""Members of a class as columns of numbers, in which a rule's risk is linear.

A member's column holds its mass, what it adds to the constraints, and its functions f and g of x = ‖X‖
(bayes/marginals.py) at the nodes of a quadrature rule. A mixture's column is that mixture of columns. In p
dimensions, a rule with the shrinkage ψ has the risk p·mass + ∫ (ψ²·f − 2ψ·g) dx: the column's product with
the rule's *loss* vector. Distances between members count the *spacings* of a grid on each axis (grids.py).
"""

from bisect import bisect
from collections.abc import Iterable
from fractions import Fraction
from itertools import combinations, product
from math import sqrt

import numpy as np
from flint import arb

from symgm.budget import spend
from symgm.minimax.bayes.arrays import Floats, Real, Reals, midpoints
from symgm.minimax.bayes.atoms import DiscretePrior
from symgm.minimax.bayes.brown import TabulatedRule
from symgm.minimax.bayes.marginals import BasePriors
from symgm.minimax.estimates.quadrature import approximate_prior
from symgm.minimax.members.extreme_points import ExtremePoints, Member

DOUBLE_BITS = 46  # doubles resolve a risk to about p·2^−this
PANEL_NODES = 12  # of the Gauss–Legendre rule on each panel
COVERED = 0.999  # the share of a member's data over which the panels must reach, for its column to count
TINY = 1e-300  # keeps divisors from 0


class Columns:
    """The columns of a class in doubles, with its laws taken to 2^−bits, on Gauss panels up to `cutoff`."""

    def __init__(self, base: BasePriors, extremes: ExtremePoints, bits: int) -> None:
        self.base, self.extremes, self.bits, self.panel_nodes = base, extremes, bits, PANEL_NODES
        self.constraint_count = len(extremes.groups[0].constraints)
        self.constraint_rows = slice(1, 1 + self.constraint_count)
        self.cutoff, self.x, self.weights = 0.0, self.numbers([]), self.numbers([])
        self.grids: list[list[list[float]]] = []  # for each axis of each group; the caller sets them
        self.in_doubles = self  # the same columns, for quick comparisons on the grids
        self._priors: dict[Member, DiscretePrior] = {}
        self._columns: dict[Member, Reals] = {}

    def with_bits(self, bits: int, more_nodes: int = 0) -> "Columns":
        """Return columns on the same grids, with no panels yet, and `more_nodes` on each future panel."""
        other = Columns(self.base, self.extremes, bits)
        other.grids, other._priors = self.grids, self._priors if bits == self.bits else {}
        other.panel_nodes = self.panel_nodes + more_nodes
        return other

    def numbers(self, values: Iterable[arb | float]) -> Reals:
        """Return the values in this class's arithmetic."""
        return np.array(list(values), dtype=float)

    def _plus(self, s: float | Fraction, step: float) -> float | Fraction:
        return float(s + step)

    def prior(self, member: Member) -> DiscretePrior:
        """Return the member's atoms, whose weights add up to the weight of its terms in the law."""
        if member not in self._priors:
            parts, point = self.extremes.law(member, self.bits)
            self._priors[member] = approximate_prior(self.base, parts, point, self.bits)
        return self._priors[member]

    def float_prior(self, member: Member) -> tuple[Floats, Floats]:
        """Return the weights and atoms of `prior` as doubles."""
        prior = self.prior(member)
        return prior.weights.astype(float), np.maximum(prior.atoms.astype(float), TINY)

    def oracle_risk(self, member: Member) -> arb:
        """Return the risk per coordinate if the atom were known, a cheap proxy for the Bayes risk."""
        prior = self.prior(member)
        return arb(prior.weights @ self.base.oracle_risk(prior.atoms)).mid()

    def constraints(self, member: Member) -> Reals:
        """Return what the member adds to each constraint."""
        return self.numbers(self.extremes.constraints(member, self.bits))

    def __getitem__(self, member: Member) -> Reals:
        if member not in self._columns:
            spend(100 + len(self.x) * len((prior := self.prior(member)).atoms) // 50)
            head = self.numbers([prior.weights.sum(), *self.constraints(member)])
            self._columns[member] = np.concatenate([head, *self._f_and_g(member)])
        return self._columns[member]

    def _f_and_g(self, member: Member) -> tuple[Reals, Reals]:
        return self._densities(*self.float_prior(member))

    def extend(self, cutoff: float) -> bool:
        """Extend the panels to `cutoff`, and tell whether that was needed."""
        if cutoff <= self.cutoff:
            return False
        edges = [max(0.0, sqrt(self.base.p) - 10)]  # ‖X‖ is hardly ever smaller
        while edges[-1] < cutoff or len(edges) < 2:
            edges.append(edges[-1] + self.base.panel_length(edges[-1]))
        x, weights = np.polynomial.legendre.leggauss(self.panel_nodes)
        starts, halves = np.array(edges[:-1])[:, None], np.diff(edges)[:, None] / 2
        self._set_nodes((starts + halves * (1 + x)).ravel(), (halves * weights).ravel(), edges[-1])
        return True

    def _set_nodes(self, x: Floats, weights: Floats, cutoff: float) -> None:
        self.x, self.weights, self.cutoff = x, weights, cutoff
        self._columns, self._densities = {}, self.base.densities(x)

    def split(self, columns: Reals) -> tuple[Reals, Reals]:
        """Return f and g from one column, or from each of several."""
        start, count = self.constraint_rows.stop, len(self.x)
        return columns[..., start : start + count], columns[..., start + count :]

    def covers(self, member: Member) -> bool:
        """Tell whether the panels reach over nearly all of the member's data."""
        return self.split(self[member])[0] @ self.weights > COVERED * self[member][0]

    def loss(self, column: Reals, multipliers: Reals | None = None) -> Reals:
        """Return the loss vector of this column's Bayes rule, minus the constraints times `multipliers`."""
        f, g = self.split(column)
        psi = g / (f + TINY)
        penalties = np.zeros(self.constraint_count) if multipliers is None else -multipliers
        head = self.numbers([self.base.p, *penalties])
        return np.concatenate([head, self.weights * psi * psi, self.weights * psi * -2])

    def bayes_risk(self, column: Reals) -> Real:
        """Return the Bayes risk of the mixture with this column."""
        return np.dot(self.loss(column), column)

    def on_grid(self, group: int) -> list[Member]:
        """Return the group's members at all points of its grid."""
        return [Member(group, at) for at in product(*self.grids[group])]

    def _spacings(self, member: Member) -> Floats:
        grids = self.grids[member.group]
        above = (min(bisect(grid, s), len(grid) - 1) for grid, s in zip(grids, member.at, strict=True))
        return np.array([grid[i] - grid[i - 1] for grid, i in zip(grids, above, strict=True)])

    def offset(self, member: Member, origin: Member) -> Floats:
        """Return how many spacings lead from `origin` to `member`, on each axis."""
        return (np.array(member.at) - origin.at).astype(float) / self._spacings(origin)

    def is_near(self, member: Member, other: Member, spacings: float) -> bool:
        return member.group == other.group and bool((abs(self.offset(member, other)) < spacings).all())

    def shifted(self, member: Member, spacings: Floats) -> Member:
        """Return the member so many spacings away on each axis, or the nearest within the grid."""
        moves = zip(member.at, spacings * self._spacings(member), self.grids[member.group], strict=True)
        return Member(member.group, tuple(min(max(self._plus(s, by), 0), grid[-1]) for s, by, grid in moves))

    def at_ends(self, member: Member) -> Floats:
        """Return −1 or 1 for each axis at whose lower or upper end the member is, and 0 for the others."""
        pairs = zip(member.at, self.grids[member.group], strict=True)
        return np.array([(s == grid[-1]) - (s == 0) for s, grid in pairs])

    def derivatives(self, member: Member) -> tuple[Reals, Reals]:
        """Return the column's gradient and Hessian per spacing, by central differences inside the range."""
        step, count = 2.0 ** (-self.bits / 4), len(member.at)
        steps, grids = step * self._spacings(member), self.grids[member.group]
        ranges = zip(member.at, steps, grids, strict=True)
        inwards = np.array([(s < h) - int(s > grid[-1] - h) for s, h, grid in ranges], dtype=float)

        def at(offsets: Floats) -> Reals:
            return self[Member(member.group, tuple(map(self._plus, member.at, (offsets + inwards) * steps)))]

        units, centre = np.eye(count), at(np.zeros(count))
        first = np.array([(at(unit) - at(-unit)) / 2 for unit in units])
        second = np.empty((count, count, len(centre)), dtype=centre.dtype)
        for i, unit in enumerate(units):
            second[i, i] = at(unit) + at(-unit) - centre * 2
        for i, j in combinations(range(count), 2):
            both = at(units[i] + units[j]) + at(-units[i] - units[j]) - centre * 2
            second[i, j] = second[j, i] = (both - second[i, i] - second[j, j]) / 2
        return (first - inwards @ second) / step, second / step**2


class BallColumns(Columns):
    """Columns in balls, for more digits than doubles hold, at the nodes of a rule that is nearly the best."""

    def __init__(self, rough: Columns, bits: int, rule: TabulatedRule) -> None:
        super().__init__(rough.base, rough.extremes, bits)
        self.grids, self.cutoff, self.x, self.weights = rough.grids, rule.cutoff, rule.x, rule.weights
        self.in_doubles = rough.with_bits(DOUBLE_BITS)
        self.in_doubles._set_nodes(self.x.astype(float), self.weights.astype(float), self.cutoff)

    def numbers(self, values: Iterable[arb | float]) -> Reals:
        return midpoints(values)

    def _plus(self, s: float | Fraction, step: float) -> Fraction:
        return Fraction(s) + Fraction(step)

    def _f_and_g(self, member: Member) -> tuple[Reals, Reals]:
        prior, radial = self.prior(member), self.base.radial_factor(self.x)
        spend(5 * len(self.x) * len(prior.atoms))
        if not len(prior.atoms):
            return radial * 0, radial * 0
        m, slope = self.base.marginal(prior.weights, prior.atoms)(self.x * self.x / 2)
        return radial * m, radial * self.x * slope
