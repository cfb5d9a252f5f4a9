"""The model X | θ ~ N(θ, I), θ | τ ~ N(0, τI), and the calculations that the sections share.

Everything starts from the normal density in one dimension.
"""

from collections.abc import Callable
from functools import cache, partial

import sympy as sp

from symgm import Claim, Holds, bayes_risk, derive, in_closed_form, symbols

a, p, r, t, t0, theta, x, z = symbols("a p r t t0 theta x z")

# Laws and dimensions on which general statements are tried.
INSTANCES = (("0.9*Point(1) + 0.1*Point(20)", 1), ("0.5*Point(0) + 0.5*Point(4)", 10), ("Poisson(1/2)", 3))


def phi(value: sp.Expr, variance: sp.Expr) -> sp.Expr:
    """Return the density of N(0, variance)."""
    return sp.exp(-(value**2) / (2 * variance)) / sp.sqrt(2 * sp.pi * variance)


def phi_p(square: sp.Expr, variance: sp.Expr, dim: sp.Expr = p) -> sp.Expr:
    """Return the product of `dim` such densities at a point of squared length `square`."""
    return phi(sp.S.Zero, variance) ** (dim - 1) * phi(z, variance).subs(z**2, square)


def over_line(f: sp.Expr, variable: sp.Symbol) -> sp.Integral:
    """Return the integral of f over the real line."""
    return sp.Integral(f, (variable, -sp.oo, sp.oo))


def over_space(f: sp.Expr, dim: sp.Expr = p) -> sp.Integral:
    """Return the integral over `dim` dimensions of a function of the radius r."""
    sphere = 2 * sp.pi ** (dim / sp.S(2)) / sp.gamma(dim / sp.S(2))
    return sp.Integral(sphere * r ** (dim - 1) * f, (r, 0, sp.oo))


def information(density: sp.Expr, dim: sp.Expr = p) -> sp.Integral:
    """Return the Fisher information (7), for a density that depends on the radius r."""
    return over_space(density.diff(r) ** 2 / density, dim)


@cache
def _normal_moment(power: int) -> sp.Expr:
    return in_closed_form(over_line(z**power * phi(z, 1), z))


def normal_mean(polynomial: sp.Expr, *noise: sp.Symbol) -> sp.Expr:
    """Return the mean of a polynomial in independent standard normal variables."""
    terms = sp.Poly(polynomial, *noise).terms()
    return sp.Add(*(coefficient * sp.Mul(*map(_normal_moment, powers)) for powers, coefficient in terms))


def linear_bayes_risk(factor: sp.Expr, variance: sp.Expr, noise: sp.Expr = 1) -> sp.Expr:
    """Return the Bayes risk of factor·X in one coordinate, if θ has this `variance` and X − θ `noise`."""
    parameter = sp.sqrt(variance) * theta
    return normal_mean((factor * (parameter + sp.sqrt(noise) * z) - parameter) ** 2, theta, z)


def minimizer(quadratic: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """Return the place at which a convex quadratic is least."""
    square, linear, _ = sp.Poly(quadratic, variable).all_coeffs()
    return sp.factor(-linear / (2 * square))


def least_linear_risk(variance: sp.Expr, noise: sp.Expr = 1) -> sp.Expr:
    """Return the least Bayes risk of a linear rule, in one coordinate."""
    risk = linear_bayes_risk(a, variance, noise)
    return sp.factor(risk.subs(a, minimizer(risk, a)))


def on_instances(relation: Callable[..., sp.Basic]) -> list[Claim]:
    """Return one claim for each instance. `relation` takes what `derive` gives for it, and its Bayes risk."""

    def stated(law: str, dim: int) -> sp.Basic:
        return relation(derive(law, dim=dim), bayes_risk(law, dim=dim))

    return [Holds(f"τ ~ {law}, p = {dim}", partial(stated, law, dim)) for law, dim in INSTANCES]


def at_most(small: sp.Expr, large: sp.Expr) -> sp.Basic:
    """Return small ≤ large, which SymPy is kept from deciding."""
    return sp.Le(small, large, evaluate=False)


def below(small: sp.Expr, large: sp.Expr) -> sp.Basic:
    """Return small < large, which SymPy is kept from deciding."""
    return sp.Lt(small, large, evaluate=False)
