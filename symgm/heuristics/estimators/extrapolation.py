"""Series from their partial sums (DLMF 3.9), and derivatives from divided differences."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate, combinations, pairwise
from math import ceil, comb, factorial

import sympy as sp
from flint import arb, ctx

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.heuristics.estimators.probes import dies_away, missed_mass, places_to_sample
from symgm.numeric.calculus.refine import tolerance_for
from symgm.numeric.calculus.summation import MOST_TERMS
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.cost import series_cost
from symgm.numeric.models.exact_constants import at_working_precision, ball
from symgm.numeric.route import Balls
from symgm.precision import RationalBall, working_precision

MOST_DOUBLINGS = 10  # of the number of terms


def extrapolated_series(curve: Univariate, tail: Tail, first: int, finite: Callable[[int, int], arb]) -> arb:
    """Return the sum from u = first on. The terms up to their last peak are added by `finite`.

    Two of Levin's, Richardson's and Euler's extrapolations must agree on the rest.
    """
    low, high = sorted(curve.position(u) for u in (arb(first), arb.pos_inf()))
    furthest = max([0.0, *(float(x * curve.unit) for x in places_to_sample(curve, low, high, whole=True))])
    if furthest > MOST_TERMS:
        raise NotComputed("the terms have no known expansion, and may peak too far out to be added up")
    start = max(first, ceil(furthest))
    return finite(first, start - 1) + _extrapolated(curve, tail, start)


def _extrapolated(curve: Univariate, tail: Tail, first: int) -> arb:
    bits, unit = ctx.prec, tolerance_for(arb(1))
    with working_precision(2 * bits + 32):
        curve, terms = curve.along(curve.expr), list[arb]()
        for doubling in range(MOST_DOUBLINGS):
            count = 4 * (bits // 6) << doubling
            terms += [curve(arb(first + k)) for k in range(len(terms), count)]
            spend(2 * series_cost(count))
            if not (sums := list(accumulate(terms)))[-1].is_finite():
                raise NotComputed("a term of the sum is undefined or not real")
            for a, b in combinations(_extrapolations(terms, sums, bits), 2):
                agree = (a - b).is_finite() and abs(a - b).lower() <= unit * abs(a).lower()
                if agree and not a.is_zero() and _seems_convergent(curve, tail, first + count, unit * abs(a)):
                    return a.union(b) + arb(0, (unit * a).abs_upper())
    raise NotComputed("the terms have no known expansion, and extrapolations of the sum do not agree")


def _extrapolations(terms: Sequence[arb], sums: Sequence[arb], bits: int) -> list[arb]:
    """Return the three extrapolations, each of which is a weighted mean of the last partial sums."""
    count = len(terms)
    order = min(count // 4, bits // 3)
    steps = [(count - j, (-1) ** j * comb(order, j)) for j in range(order + 1)]
    levin = [(sums[n - 1], c * arb(n) ** (order - 2) / terms[n - 1]) for n, c in steps]
    richardson = [(sums[2 * n - count - 1], c * arb(2 * n - count) ** order) for n, c in steps]
    euler = [(sums[n - 1], arb(abs(c))) for n, c in steps]
    return [arb(sum(s * w for s, w in x)) / sum(w for _, w in x) for x in (euler, levin, richardson)]


def _seems_convergent(curve: Univariate, tail: Tail, start: int, tolerance: arb) -> bool:
    """Look beyond `start`, since extrapolations also sum divergent series, and miss a second peak."""
    sizes = [max(curve(arb(start * k + j)).abs_upper() for j in (0, 1)) for k in (1, 2, 4, 16)]
    if not dies_away(tail, arb(start), sizes, 2):
        return False
    return missed_mass(tail, arb(start), tail.whole.opaque_at(arb(start)), start * sizes[0]) < tolerance


def divided_differences(node: sp.Derivative, point: Balls) -> arb:
    """Return what the differences on the left, on the right and across the point have in common, or NaN."""
    (x, order), *others = node.variable_count
    function = sp.Derivative(node.expr, *others) if others else node.expr
    step = (abs(point[x].mid()) if point[x] != 0 else 1) * arb(2) ** -ctx.prec
    with working_precision((int(order) + 2) * ctx.prec):
        point = {
            s: b if isinstance(b, RationalBall) else b.mid() for s, b in at_working_precision(point).items()
        }
        # Unequal steps on the two sides, or their errors might agree.
        offsets = [step.mid() * max(k, 3 * k) for k in range(-order, order + 1)]
        row = [ball(function, {**point, x: point[x] + h if h != 0 else point[x]}) for h in offsets]
        for k in range(1, order + 1):
            row = [(b - a) / (offsets[i + k] - offsets[i]) for i, (a, b) in enumerate(pairwise(row))]
    estimate = reduce(arb.union, row) * factorial(order)
    if not 1000 * estimate.rad() < 1 + abs(estimate.mid()):  # so there may be no derivative
        return arb.nan()
    return estimate + arb(0, 4 * estimate.rad())
