"""One polynomial for a stretch of a parameter, from a few values at Chebyshev's points.

If |f| ≤ M on the ellipse whose foci are the stretch's ends and whose semi-axes add up to ρ half-widths, the
polynomial through n such points errs by at most 4·M/((ρ − 1)·ρ^(n − 1)) (Trefethen, Approximation Theory and
Approximation Practice, Theorems 4.1 and 8.2; the aliasing is the same for the points of the first kind).
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from math import ceil, inf
from math import log2 as float_log2
from typing import NamedTuple

from flint import acb, arb, arb_mat, arb_poly, ctx, fmpq, fmpz_poly

from symgm.budget import spend
from symgm.functions.engines import Inconclusive
from symgm.numeric.calculus.refine import tolerance_for
from symgm.numeric.models.complex_box import Box
from symgm.numeric.models.exact_constants import log2
from symgm.numeric.uniform.weighted_sum import UniformRule
from symgm.precision import working_precision

GUARD_BITS = 32  # of the values at the points, since the smallest value of a stretch sets the tolerance
WIDEST_BITS = 20  # the largest ratio of two values on one stretch
ELLIPSES = (3, 5, 10, 25, 100, 1000, 10**5)  # the values of ρ that are tried
MOST_POINTS = 400  # beyond which the polynomial costs a row as much as the nodes do
SAVING = 1.3  # the least ratio of rows to points that repays a polynomial


class Stretch(NamedTuple):
    """The values centre + t·radius for −1 ≤ t ≤ 1. Both numbers are exact."""

    centre: arb
    radius: arb

    @classmethod
    def around(cls, balls: Sequence[arb]) -> "Stretch":
        low, high = min(map(arb.lower, balls)), max(map(arb.upper, balls))
        centre = ((low + high) / 2).mid()
        return cls(centre, (high - centre).max(centre - low).upper())

    @property
    def ball(self) -> arb:
        return self.centre + arb(0, self.radius)

    def points(self, count: int) -> list[arb]:
        """Return the zeros of Chebyshev's polynomial of this degree."""
        return [self.centre + self.radius * arb.cos_pi_fmpq(fmpq(2 * k + 1, 2 * count)) for k in range(count)]

    def evaluate(self, polynomial: arb_poly, balls: Sequence[arb]) -> list[arb]:
        """Return the values of a polynomial in t."""
        centre, scale = self.centre, 1 / self.radius
        return [polynomial((ball - centre) * scale) for ball in balls]


def chebyshev_coefficients(values: Sequence[arb]) -> list[arb]:
    """Return those of the polynomial that has these values at a stretch's `points`."""
    spend(len(values) ** 2 // 4)
    first, *others = (_cosine_transform(len(values), ctx.prec) * arb_mat(len(values), 1, values)).entries()
    return [first / arb(len(values)).sqrt(), *(x * (arb(2) / len(values)).sqrt() for x in others)]


_cosine_transform = lru_cache(maxsize=4)(lambda count, bits: arb_mat.dct(count, count))


def in_powers(coefficients: Sequence[arb], negligible: arb) -> arb_poly:
    """Return a polynomial that holds the Chebyshev series for −1 ≤ t ≤ 1.

    Powers would magnify the radii, and the last terms if these are only rounding errors. So both are bounded.
    """
    count = max((k + 1 for k, x in enumerate(coefficients) if not abs(x) < negligible), default=0)
    error = arb(sum([*(x.rad() for x in coefficients[:count]), *map(abs, coefficients[count:])]))
    with working_precision(ctx.prec + 2 * count):
        terms = (arb_poly(fmpz_poly.chebyshev_t(k)) * x.mid() for k, x in enumerate(coefficients[:count]))
        return sum(terms, arb_poly([arb(0, error.upper())]))


def _fewest_points(rule: UniformRule, stretch: Stretch, tolerance: arb) -> tuple[float, arb]:
    """Return a number of points that interpolates within the tolerance, or ∞, and the bound on its error."""
    best = inf, arb.nan()
    with suppress(Inconclusive):
        for rho in ELLIPSES:
            axes = ((stretch.radius * fmpq(rho * rho + sign, 2 * rho)).upper() for sign in (1, -1))
            box = acb(*(arb(0, axis) for axis in axes)) + stretch.centre
            size = rule.on_box(Box(acb(0), 0, box)).abs_upper() * fmpq(4 * rho, rho - 1)
            if not (least := (log2(size) - log2(tolerance)) / float_log2(rho)) < best[0] - 2:
                break
            best = (count := 2 * ceil(max(least, 1) / 2)), (size / arb(rho) ** count).upper()
    return best


def values_along(rule: UniformRule, xs: Sequence[arb]) -> list[arb]:
    """Return the rule's values as its one parameter rises through `xs`, by polynomials where that pays."""
    if len(xs) >= ctx.prec // 5 and all(part.stages.on_boxes for part in rule.parts):
        sizes = [rule.weighted_sum([xs[k * (len(xs) - 1) // 2]]).abs_upper() for k in range(3)]
        stretch, count, tolerance = Stretch.around(xs), inf, tolerance_for(min(sizes))
        if all(size < min(sizes) * 2**WIDEST_BITS for size in sizes) and stretch.radius > 0:
            count, error = _fewest_points(rule, stretch, tolerance)
        if count <= min(MOST_POINTS, len(xs) / SAVING):
            with working_precision(ctx.prec + GUARD_BITS):
                values = [rule.weighted_sum([x]) for x in stretch.points(int(count))]
                polynomial = in_powers(chebyshev_coefficients(values), tolerance / 16)
            return stretch.evaluate(polynomial + (rule.rest + arb(0, error)), xs)
        if count > min(MOST_POINTS, ctx.prec):
            return values_along(rule, xs[: len(xs) // 2]) + values_along(rule, xs[len(xs) // 2 :])
    return [rule.at([x]) for x in xs]
