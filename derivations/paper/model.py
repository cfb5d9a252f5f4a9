"""The model X | θ ~ N(θ, I), θ | τ ~ N(0, τI), and the calculations that the sections share.

Everything starts from the normal density in one dimension.
"""

from functools import cache, partial
from typing import Any

import sympy as sp

from symgm import Holds, Unreachable, bayes_risk, derive, symbols, to_text
from symgm.claims.kinds import Claim
from symgm.formula.read import parse_conditions
from symgm.symbolic.closed import closed_form

a, p, r, t, t0, theta, x, z = symbols("a p r t t0 theta x z")

# Laws and dimensions on which general statements are tried.
INSTANCES = (("0.9*Point(1) + 0.1*Point(20)", 1), ("0.5*Point(0) + 0.5*Point(4)", 10), ("Poisson(1/2)", 3))


def phi(value: Any, variance: Any) -> sp.Expr:
    """The density of N(0, variance)."""
    return sp.exp(-(value**2) / (2 * variance)) / sp.sqrt(2 * sp.pi * variance)


def phi_p(square: Any, variance: Any, dim: Any = p) -> sp.Expr:
    """The product of `dim` such densities at a point of squared length `square`."""
    return phi(sp.S.Zero, variance) ** (dim - 1) * phi(z, variance).subs(z**2, square)


def over_line(f: sp.Expr, variable: sp.Symbol) -> sp.Integral:
    return sp.Integral(f, (variable, -sp.oo, sp.oo))


def over_space(f: sp.Expr, dim: Any = p) -> sp.Integral:
    """The integral over `dim` dimensions of a function of the radius r."""
    sphere = 2 * sp.pi ** (dim / sp.S(2)) / sp.gamma(dim / sp.S(2))
    return sp.Integral(sphere * r ** (dim - 1) * f, (r, 0, sp.oo))


def information(density: sp.Expr, dim: Any = p) -> sp.Integral:
    """The paper's (7), for a density that depends on the radius r."""
    return over_space(density.diff(r) ** 2 / density, dim)


def worked_out(integral: sp.Expr, where: str) -> sp.Expr:
    found = closed_form(integral, parse_conditions(where))
    if found is None:
        raise Unreachable(f"no rule gives {to_text(integral)}")
    return found.expr


@cache
def _normal_moment(power: int) -> sp.Expr:
    return worked_out(over_line(z**power * phi(z, 1), z), "")


def normal_mean(polynomial: sp.Expr, *noise: sp.Symbol) -> sp.Expr:
    """The mean of a polynomial in independent standard normal variables."""
    terms = sp.Poly(polynomial, *noise).terms()
    return sp.Add(*(coefficient * sp.Mul(*map(_normal_moment, powers)) for powers, coefficient in terms))


def linear_bayes_risk(factor: sp.Expr, variance: sp.Expr, noise: Any = 1) -> sp.Expr:
    """The Bayes risk of factor·X in one coordinate, if θ has this variance and X − θ that one."""
    parameter = sp.sqrt(variance) * theta
    return normal_mean((factor * (parameter + sp.sqrt(noise) * z) - parameter) ** 2, theta, z)


def minimizer(quadratic: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    square, linear, _ = sp.Poly(quadratic, variable).all_coeffs()
    return sp.factor(-linear / (2 * square))


def least_linear_risk(variance: sp.Expr, noise: Any = 1) -> sp.Expr:
    """The risk of the best factor, in one coordinate."""
    risk = linear_bayes_risk(a, variance, noise)
    return sp.factor(risk.subs(a, minimizer(risk, a)))


def on_instances(relation: Any) -> list[Claim]:
    """One claim for each instance. `relation` is a function of its Bound and its Bayes risk."""

    def stated(law: str, dim: int) -> Any:
        return relation(derive(law, dim=dim), bayes_risk(law, dim=dim))

    return [Holds(f"τ ~ {law}, p = {dim}", partial(stated, law, dim)) for law, dim in INSTANCES]


def at_most(small: Any, large: Any) -> sp.Basic:
    return sp.Le(small, large, evaluate=False)


def below(small: Any, large: Any) -> sp.Basic:
    return sp.Lt(small, large, evaluate=False)
