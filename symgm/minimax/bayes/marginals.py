"""The two kinds of spherical prior of which all others here are mixtures, and the law of x = ‖X‖.

A *state* picks one prior: the normal law N(0, τI), by u = 1/(1 + τ), or the uniform law on a sphere, by its
radius. Under a mixture of states, x has the density f = C·x^(p−1)·m(z), with z = x²/2, and the Bayes rule
takes off the share h = −m′/m of X. A rule that pulls X towards 0 by the distance ψ(x) has the risk

    p + ∫ (ψ²·f − 2ψ·g) dx,    where g = x·h·f.

Arrays hold doubles while searching, and Arb balls while proving.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import lgamma, log, sqrt
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, arb, arb_poly, ctx

from symgm.minimax.bayes.exponential_sums import ManyExponentials, exp
from symgm.numeric.special import REAL
from symgm.precision import working_precision

Array = Any  # of doubles, or of balls
Marginal = Callable[[Array], Array]  # z to m, −m′ and, if asked for, m″
Densities = Callable[[Array, Array], tuple[Array, Array]]  # weights and states to f and g, in doubles
Risk = Callable[[arb], arb]  # a state to a rule's risk there, less p

FEW = 12  # states; among more, it pays to pick out those that matter


def balls(values: Any) -> Array:
    return np.array([arb(value) for value in values], dtype=object)


def middles(values: Any) -> Array:
    return balls(arb(value).mid() for value in values)


@dataclass(frozen=True)
class Kernel:
    p: int

    def radial(self, x: Array) -> Array:
        """C·x^(p−1)."""
        a = arb(self.p) / 2
        return x ** arb(self.p - 1) * (arb(2) ** (1 - a) * a.rgamma())

    def _log_radial(self, x: Array) -> Array:
        """Its logarithm, in doubles."""
        a = self.p / 2
        return (2 * a - 1) * np.log(x) - (a - 1) * log(2) - lgamma(a)


@dataclass(frozen=True)
class Normals(Kernel):
    """m(z) = E[u^(p/2)·exp(−zu)]."""

    def state(self, tau: Any) -> Any:
        return 1 / (1 + tau)

    def size(self, u: Any) -> Any:
        """About the Bayes risk a coordinate, if the state is known."""
        return 1 - u

    def faintness(self, u: arb) -> arb:
        """The density of x is at most this, times x if p > 1."""
        return u.abs_upper() if self.p > 1 else u.abs_upper().sqrt()

    def position(self, u: Any) -> Any:
        """A scale on which the data can just tell states apart that differ by 1."""
        return -np.log(u) * sqrt(self.p / 2 + 2)

    def panel(self, x: float) -> float:
        """A length over which a dozen nodes integrate most rules' losses to the accuracy of doubles."""
        return max(0.5, x * min(0.15, 1.5 / sqrt(self.p)))

    def stretch_and_shift(self, u: Array) -> tuple[Array, Array]:
        """x ≤ shift + stretch·‖Z‖ for a standard normal Z."""
        return 1 / np.sqrt(u), 0 * u

    def densities(self, x: Array) -> Densities:
        logs, z = self._log_radial(x)[:, None], x * x / 2

        def of(weights: Array, u: Array) -> tuple[Array, Array]:
            terms = np.exp(
                np.maximum(logs + self.p / 2 * np.log(u) - np.outer(z, u), -700)
            )  # underflow is slow
            return terms @ weights, x * (terms @ (weights * u))

        return of

    def marginal(self, weights: Array, u: Array, count: int = 2) -> Marginal:
        heights, minus_u = weights * np.sqrt(u) ** self.p, -u[:, None]
        powers = np.array([heights * u**k for k in range(count)])
        return (lambda z: powers @ exp(minus_u * z)) if len(u) <= FEW else ManyExponentials(powers, u)

    def beside(self, x: arb, h: arb, reach: arb) -> tuple[Array, Array]:
        """Two points z, and factors on m there that take out its trend over the disc about x."""
        sides = balls([1, -1]) * (reach * (x + reach / 2))
        return sides + x * x / 2, exp(sides * h)

    def bend(self, h: arb) -> arb:
        """The trend is exp(−x·h·ζ − bend·ζ²/2) at x + ζ."""
        return h

    def off_axis(self, reach: arb) -> tuple[arb, arb]:
        """For all states, at a complex x: a further factor on |f|, and a bound on |g/f| − |x|."""
        return arb(1), arb(0)

    def growth(self, u: acb) -> arb:
        """A factor that makes the bounds for real states hold for a complex one, or else NaN."""
        if not (u.real > 0 and abs(u) < 2):
            return arb.nan()
        return 3 * (1 + (u.imag.abs_upper() / u.real.lower()) ** 2) ** (arb(self.p) / 4)

    def risk(self, x: Array, weights: Array, pull: Array) -> Risk:
        """The sum that stands for ∫ (ψ²·f − 2ψ·g) dx."""
        scaled = weights * pull * self.radial(x)
        sums = ManyExponentials(np.array([scaled * pull, scaled * x * 2]), x * x / 2)

        def at(u: arb) -> arb:
            [cost], [gain] = sums(balls([u]))
            return REAL["Pow"](u.nonnegative_part(), arb(self.p) / 2) * (cost - u * gain)

        return at

    def terms(self, tau: sp.Expr, s: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """Formulas in s = x² whose expectations are m·(1 − h) and m, up to a common factor."""
        m = (1 + tau) ** sp.Rational(-self.p, 2) * sp.exp(-s / (2 * (1 + tau)))
        return tau / (1 + tau) * m, m


@dataclass(frozen=True)
class Spheres(Kernel):
    """m(z) = E[exp(−z − λ)·₀F₁(; p/2; λz)], with λ = r²/2 for radii r up to `largest`.

    Given r, x is a mixture of chi laws with p + 2k degrees of freedom, where k is Poisson with mean λ.
    """

    largest: int

    def state(self, radius: Any) -> Any:
        return radius

    def size(self, r: Any) -> Any:
        return r * r / (r * r + self.p)

    def position(self, r: Any) -> Any:
        return r * 2

    def panel(self, x: float) -> float:
        return 0.75

    def stretch_and_shift(self, r: Array) -> tuple[Array, Array]:
        return 0 * r + 1, r

    def _counts(self, bits: int) -> int:
        """How many values of k matter, by Bernstein's inequality."""
        return int(self.largest**2 / 2 + self.largest * sqrt(bits) + bits / 2)

    def densities(self, x: Array) -> Densities:
        k, first = np.arange(self._counts(60)), self._log_radial(x) - x * x / 2
        steps = np.log(np.outer(1 / (self.p + 2 * k[:-1]), x * x))
        chi, log_factorials = (
            np.exp(np.vstack([first, first + steps.cumsum(axis=0)])),
            [lgamma(j + 1) for j in k],
        )

        def of(weights: Array, r: Array) -> tuple[Array, Array]:
            mean = np.maximum(r * r / 2, 1e-300)[:, None]
            shares = weights @ np.exp(k * np.log(mean) - mean - log_factorials)
            f = shares @ chi
            return f, x * f - (2 * k * shares) @ chi / x

        return of

    def marginal(self, weights: Array, r: Array) -> Marginal:
        a, means, bits = arb(self.p) / 2, r * r / 2, ctx.prec
        terms, coefficients = weights * np.exp(-means), list[arb]()

        def at(z: Array) -> tuple[Array, Array]:
            """Once `settled`, each term is under a quarter of the last, so one ball holds the rest."""
            nonlocal terms
            settled = sqrt(self.p**2 / 16 + 2 * self.largest**2 * float(max(abs(z)))) - self.p / 4 + 2
            with working_precision(bits):
                while (k := len(coefficients)) < settled + bits / 2:
                    coefficients.append(terms.sum())
                    terms = terms * means / ((k + 1) * (a + k))
            series, decay = arb_poly([*coefficients, terms.sum() * arb(1, 1)]), np.exp(-z)
            m = balls(map(series, z)) * decay
            return m, m - balls(map(series.derivative(), z)) * decay

        return at

    def beside(self, x: arb, h: arb, reach: arb) -> tuple[Array, Array]:
        sides = balls([reach, -reach])
        return (sides + x) ** 2 / 2, np.exp(sides * (x * h) + reach * reach / 2)

    def bend(self, h: arb) -> arb:
        return arb(1)

    def off_axis(self, reach: arb) -> tuple[arb, arb]:
        return (reach * reach / 2).exp(), arb(self.largest)

    def growth(self, r: acb) -> arb:
        return (r.imag.abs_upper() ** 2 / 2).exp() * (1 + abs(r))

    def risk(self, x: Array, weights: Array, pull: Array) -> Risk:
        squares, count = x * x, self._counts(ctx.prec)
        cost, gain = weights * pull * (pull - x * 2), weights * pull * 4 / x
        chi, coefficients = self.radial(x) * np.exp(squares / -2), []
        for k in range(count):
            coefficients.append((chi @ cost + k * (chi @ gain)) / arb.fac_ui(k))
            chi = chi * squares / (self.p + 2 * k)
        series, most = arb_poly(coefficients), weights @ (pull * pull + abs(pull) * x * 4)

        def at(r: arb) -> arb:
            mean = r * r / 2
            beyond = (mean.abs_upper() / count) ** count * (
                count - mean.abs_upper().min(count)
            ).exp()  # Chernoff
            return series(mean) * (-mean).exp() + arb(0, (most * beyond).abs_upper())

        return at

    def terms(self, r: sp.Expr, s: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        a, z, height = sp.Rational(self.p, 2), r**2 * s / 4, sp.exp(-(r**2) / 2)
        return height * r**2 / self.p * sp.hyper([], [a + 1], z), height * sp.hyper([], [a], z)


AnyKernel = Normals | Spheres
