"""Example 4.1: Poisson laws with mean below Λ."""

import sympy as sp

from symgm import Equal, Narrower, derive, leading_term, symbol

Lam = symbol("Lambda")
bound = derive("Poisson(lambda)", over="0 < lambda < Lambda", dim="p")


def per_coordinate(id: str, derived: sp.Expr, printed: str, says: str) -> Narrower:
    return Narrower(
        id,
        "per coordinate: the factor p is left out",
        holds=Equal("for one coordinate", derived / bound.dim, printed, where=bound.where),
        fails=Equal("it is the total in any dimension", derived, printed, where=bound.where),
        says=says,
    )


claims = [
    per_coordinate("ex4.1-rL", bound.linear_risk, "Lambda/(1+Lambda)", "r_L = Λ/(1+Λ)."),
    per_coordinate(
        "ex4.1-lower", bound.oracle_risk, "(Lambda-1+exp(-Lambda))/Lambda", "r_Γ ≥ (Λ − 1 + exp(−Λ))/Λ."
    ),
    Equal(
        "ex4.1-rhostar",
        bound.rho_star,
        "Lambda^2/((Lambda+1)*(Lambda-1+exp(-Lambda)))",
        where=bound.where,
        says="ρ* for the Poisson class.",
    ),
    Equal("ex4.1-limit-inf", bound.limit(Lam, sp.oo), "1", says="The limit of ρ* as Λ → ∞."),
    Equal(
        "ex4.1-expansion",
        leading_term(Lam * bound.oracle_risk / bound.dim, Lam, 0, bound.where),
        "Lambda^2/2",
        where=bound.where,
        says="The leading term of Λ − 1 + exp(−Λ) at 0.",
    ),
    Equal("ex4.1-limit-0", bound.limit(Lam, 0), "2", says="The limit of ρ* as Λ → 0."),
]

steps = bound
