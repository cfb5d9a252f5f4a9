"""The two families of base priors of which all priors on θ are mixtures, and the law of x = ‖X‖ under them.

A hyperparameter u picks a base prior: N(0, τI) with u = 1/(1 + τ), or the uniform law on the sphere of radius
u, for a bounded mean. Under a mixture over u, x has the density f = C·x^(p−1)·m(z), where p is the dimension,
z = x²/2, and C is a constant. The Bayes rule is (1 − h)·X with h = −m′/m (Brown, 1971). A rule that moves X
towards 0 by the distance ψ(x) has the risk p + D, where

    D = ∫ (ψ²·f − 2ψ·g) dx    and    g = x·h·f.

Both families have the same methods, whose contracts are stated in `NormalPriors`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import lgamma, log, sqrt
from typing import TypeVar

import numpy as np
import sympy as sp
from flint import acb, arb, arb_poly, ctx

from symgm.errors import NotComputed
from symgm.minimax.bayes.arrays import BallArray, Floats, Function, Reals, balls, exp
from symgm.minimax.bayes.exponential_sums import ExponentialSums
from symgm.numeric.special import REAL
from symgm.precision import working_precision

Marginal = Callable[[BallArray], BallArray]  # from an array of z to the rows m, −m′, …
Densities = Callable[[Floats, Floats], tuple[Floats, Floats]]  # from weights and values of u to f and g
Value = TypeVar("Value", arb, sp.Expr, Reals)

MAX_DIMENSION, MAX_RADIUS = 100_000, 20  # beyond these, a problem is refused
FEW_ATOMS = 12  # with more, it pays to pick out the significant terms of m
PANEL_LENGTH, PANEL_SHARE, SPHERE_PANEL = 0.5, 0.15, 0.75  # the least, the most over x, and that for spheres
LEAST_LOG = -700  # of a density in doubles, since underflow is slow


@dataclass(frozen=True)
class _Spherical:
    p: int

    def radial_factor(self, x: Value) -> Value:
        """Return C·x^(p−1)."""
        a = arb(self.p) / 2
        return x ** arb(self.p - 1) * (arb(2) ** (1 - a) * a.rgamma())

    def _log_radial_factor(self, x: Floats) -> Floats:
        return (self.p - 1) * np.log(x) - (self.p / 2 - 1) * log(2) - lgamma(self.p / 2)


class NormalPriors(_Spherical):
    """The priors N(0, τI), for which m(z) = E[u^(p/2)·exp(−zu)] and h decreases."""

    def hyperparameter(self, value: Value) -> Value:
        """Return u for a value of the variable that the user's law describes, here τ."""
        return 1 / (1 + value)

    def oracle_risk(self, u: Value) -> Value:
        """Return the risk per coordinate of the best linear rule, if u is known."""
        return 1 - u

    def stabilized(self, u: Reals) -> Reals:
        """Return u on a variance-stabilized scale, on which the data can just resolve a distance of 1."""
        return -np.log(u) * sqrt(self.p / 2 + 2)

    def panel_length(self, x: float) -> float:
        """Return a length near x over which a dozen Gauss nodes give most rules' D to double precision."""
        return max(PANEL_LENGTH, x * min(PANEL_SHARE, 1.5 / sqrt(self.p)))

    def scale_and_shift(self, u: Reals) -> tuple[Reals, Reals]:
        """Return a and b such that, given u, x ≤ a·‖Z‖ + b for a standard normal vector Z."""
        return 1 / np.sqrt(u), 0 * u

    def densities(self, x: Floats) -> Densities:
        """Return the function that gives a mixture's f and g at these x, in doubles."""
        logs, z = self._log_radial_factor(x)[:, None], x * x / 2

        def of(weights: Floats, u: Floats) -> tuple[Floats, Floats]:
            terms = np.exp(np.maximum(logs + self.p / 2 * np.log(u) - np.outer(z, u), LEAST_LOG))
            return terms @ weights, x * (terms @ (weights * u))

        return of

    def marginal(self, weights: BallArray, u: BallArray, rows: int = 2) -> Marginal:
        """Return the function that encloses m and −m′ for a mixture, and here m″ too if `rows` is 3."""
        at_zero, minus_u = weights * np.sqrt(u) ** self.p, -u[:, None]
        powers = np.array([at_zero * u**k for k in range(rows)])
        return (lambda z: powers @ exp(minus_u * z)) if len(u) <= FEW_ATOMS else ExponentialSums(powers, u)

    def excess_risk(self, x: BallArray, weights: BallArray, psi: BallArray) -> Function:
        """Return D as a function of u, by the quadrature rule with these nodes, weights and values of ψ."""
        scaled = weights * psi * self.radial_factor(x)
        sums = ExponentialSums(np.array([scaled * psi, scaled * x * 2]), x * x / 2)

        def at(u: arb) -> arb:
            [loss], [gain] = sums(balls([u]))
            return REAL[sp.Pow](u.nonnegative_part(), arb(self.p) / 2) * (loss - u * gain)

        return at

    def density_bound(self, u: arb) -> arb:
        """Return c such that, given u, f(x) ≤ c·x for all x, or f(x) ≤ c if p = 1."""
        return u.abs_upper() if self.p > 1 else u.abs_upper().sqrt()

    def excess_bound(self, widths: BallArray, x: BallArray, psi: BallArray) -> arb:
        """Return b with D(u) ≤ b·density_bound(u), if ψ ≤ `psi` on the intervals that end at the `x`."""
        return arb(widths @ (psi * psi * (x if self.p > 1 else 1))).upper()

    def detrending(self, x: arb, h: arb, radius: arb) -> tuple[BallArray, BallArray, arb]:
        """Describe m on the complex disc about x, where its trend at x + ζ is exp(−x·h·ζ − c·ζ²/2).

        Return two real z that bound the disc, the factors that remove the trend from m there, and c.
        """
        steps = balls([1, -1]) * (radius * (x + radius / 2))
        return steps + x * x / 2, exp(steps * h), h

    def complex_x_bounds(self, distance: arb) -> tuple[arb, arb]:
        """Return a further factor on |f|, and a bound on |g/f| − |x|, for all u and x this near the reals."""
        return arb(1), arb(0)

    def complex_u_factor(self, u: acb) -> arb:
        """Return a factor that makes bounds on |f| and |g| for real u hold at this complex u, or NaN."""
        if not (u.real > 0 and abs(u) < 2):
            return arb.nan()
        return 3 * (1 + (u.imag.abs_upper() / u.real.lower()) ** 2) ** (arb(self.p) / 4)

    @staticmethod
    def rule_integrands(p: sp.Expr, tau: sp.Expr, s: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """Return formulas in s = x² whose means over the law are m·(1 − h) and m, up to a common factor."""
        m = (1 + tau) ** (-p / 2) * sp.exp(-s / (2 * (1 + tau)))
        return tau / (1 + tau) * m, m


@dataclass(frozen=True)
class SpherePriors(_Spherical):
    """The uniform priors on spheres, for which m(z) = E[exp(−z − λ)·₀F₁(; p/2; λz)] with λ = u²/2.

    Given u, x is a mixture of chi laws with p + 2k degrees of freedom, where k is Poisson with mean λ.
    """

    max_radius: int

    def hyperparameter(self, value: Value) -> Value:
        return value

    def oracle_risk(self, u: Value) -> Value:
        return u * u / (u * u + self.p)

    def stabilized(self, u: Reals) -> Reals:
        return u * 2

    def panel_length(self, x: float) -> float:
        return SPHERE_PANEL

    def scale_and_shift(self, u: Reals) -> tuple[Reals, Reals]:
        return 0 * u + 1, u

    def _poisson_terms(self, bits: int) -> int:
        """Return how many values of k hold all but 2^−bits of the mass, by Bernstein's inequality."""
        return int(self.max_radius**2 / 2 + self.max_radius * sqrt(bits) + bits / 2)

    def densities(self, x: Floats) -> Densities:
        k, first = np.arange(self._poisson_terms(60)), self._log_radial_factor(x) - x * x / 2
        steps = np.log(np.outer(1 / (self.p + 2 * k[:-1]), x * x))
        chi = np.exp(np.vstack([first, first + steps.cumsum(axis=0)]))
        log_factorials = [lgamma(j + 1) for j in k]

        def of(weights: Floats, u: Floats) -> tuple[Floats, Floats]:
            mean = np.maximum(u * u / 2, 1e-300)[:, None]
            probabilities = weights @ np.exp(k * np.log(mean) - mean - log_factorials)
            f = probabilities @ chi
            return f, x * f - (2 * k * probabilities) @ chi / x

        return of

    def marginal(self, weights: BallArray, u: BallArray, rows: int = 2) -> Marginal:
        a, means, bits = arb(self.p) / 2, u * u / 2, ctx.prec
        terms, coefficients = weights * np.exp(-means), list[arb]()

        def at(z: BallArray) -> BallArray:
            nonlocal terms
            # From here on each term is under a quarter of the last, so one ball holds the remainder.
            geometric = sqrt(self.p**2 / 16 + 2 * self.max_radius**2 * float(max(abs(z)))) - self.p / 4 + 2
            with working_precision(bits):
                while (k := len(coefficients)) < geometric + bits / 2:
                    coefficients.append(terms.sum())
                    terms = terms * means / ((k + 1) * (a + k))
            series, decay = arb_poly([*coefficients, terms.sum() * arb(1, 1)]), np.exp(-z)
            m = balls(map(series, z)) * decay
            return np.array([m, m - balls(map(series.derivative(), z)) * decay])

        return at

    def excess_risk(self, x: BallArray, weights: BallArray, psi: BallArray) -> Function:
        squares, count = x * x, self._poisson_terms(ctx.prec)
        constant, per_k = weights * psi * (psi - x * 2), weights * psi * 4 / x
        chi, coefficients = self.radial_factor(x) * np.exp(squares / -2), []
        for k in range(count):
            coefficients.append((chi @ constant + k * (chi @ per_k)) / arb.fac_ui(k))
            chi = chi * squares / (self.p + 2 * k)
        series, largest = arb_poly(coefficients), weights @ (psi * psi + abs(psi) * x * 4)

        def at(u: arb) -> arb:
            high = (mean := u * u / 2).abs_upper()
            tail = (high / count) ** count * (count - high.min(count)).exp()  # Chernoff's bound on k ≥ count
            return series(mean) * (-mean).exp() + arb(0, (largest * tail).abs_upper())

        return at

    def density_bound(self, u: arb) -> arb:
        return arb(1)  # on f itself

    def excess_bound(self, widths: BallArray, x: BallArray, psi: BallArray) -> arb:
        return self.p + 2 * (x[-1] + self.max_radius) ** 2

    def detrending(self, x: arb, h: arb, radius: arb) -> tuple[BallArray, BallArray, arb]:
        steps = balls([radius, -radius])
        return (steps + x) ** 2 / 2, np.exp(steps * (x * h) + radius * radius / 2), arb(1)

    def complex_x_bounds(self, distance: arb) -> tuple[arb, arb]:
        return (distance * distance / 2).exp(), arb(self.max_radius)

    def complex_u_factor(self, u: acb) -> arb:
        return (u.imag.abs_upper() ** 2 / 2).exp() * (1 + abs(u))

    @staticmethod
    def rule_integrands(p: sp.Expr, u: sp.Expr, s: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        a, z, factor = p / 2, u**2 * s / 4, sp.exp(-(u**2) / 2)
        return factor * u**2 / p * sp.hyper([], [a + 1], z), factor * sp.hyper([], [a], z)


BasePriors = NormalPriors | SpherePriors


def base_priors(dim: sp.Expr, radius: sp.Expr | None = None) -> BasePriors:
    """Return the normal priors in `dim` dimensions, or those on spheres up to a `radius` if one is given."""
    if not (dim.is_Integer and 1 <= dim <= MAX_DIMENSION):
        raise NotComputed(f"the dimension must be a whole number from 1 to {MAX_DIMENSION:,}")
    if radius is not None and radius > MAX_RADIUS:
        raise NotComputed(f"a bounded mean is solved for m up to {MAX_RADIUS}")
    return NormalPriors(int(dim)) if radius is None else SpherePriors(int(dim), int(sp.ceiling(radius)))
