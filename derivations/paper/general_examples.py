"""Examples 5.1 and 5.2: symmetric unimodal and Student classes, for general Ψ.

Each formula is derived for one eigenvalue λ, and the printed sums over i = 1, …, p are compared term by term.
"""

import sympy as sp

from symgm import All, Equal, Holds, derive, in_closed_form, symbols
from symgm.derivations.paper.model import below, t, z

c, lam, m, sigma, u = symbols("c lambda m sigma u")
LAW = "InverseGamma(m/2, m*sigma^2/2)"

symmetric = derive("SymmetricUnimodal(c-h, c+h)", where="0 < h < c", psi="diag(lambda)")
tau = c + u * z
inside = "0 < z < c, lambda > 0"
given_z = sp.Integral(1 / (1 + tau * lam) / 2, (u, -1, 1))
pair = 1 / (1 + tau * lam) + 1 / (1 + tau.subs(u, -u) * lam)

student, two = (
    derive(LAW, over="0 < sigma <= S", where="m > 2", psi=psi)
    for psi in ("diag(lambda)", "diag(lambda1, lambda2)")
)
kernel = sp.Integral(t ** (-1 - m / 2) * sp.exp(-m * sigma**2 / (2 * t)), (t, 0, sp.oo))

linear_term = "(m-2)/(m-2+m*S^2*lambda)"
oracle_term = "(m*S^2*lambda/2)^(m/2)*(m/2)*exp(m*S^2*lambda/2)*uppergamma(-m/2, m*S^2*lambda/2)"


def over_two(term: str) -> str:
    return f"(2 - {term.replace('lambda', 'lambda1')} - {term.replace('lambda', 'lambda2')})"


claims = [
    Equal(
        "ex5.1-rL",
        symmetric.linear_risk,
        "1 - 1/(1+c*lambda)",
        where=symmetric.where,
        says="Each term of r_L.",
    ),
    Equal(
        "ex5.1-lower",
        given_z,
        "log((1+c*lambda+z*lambda)/(1+c*lambda-z*lambda))/(2*z*lambda)",
        where=inside,
        says="Each term of the bound on r_Γ, given Z = z.",
    ),
    All(
        "ex5.1-sup",
        [
            Holds("each term grows with z, for U = ±u", below(0, pair.diff(z)), where=f"{inside}, 0 < u < 1"),
            Equal("the supremum", symmetric.oracle_risk, "1 - 1/(1+c*lambda)", where=symmetric.where),
            Equal("ρ*", symmetric.rho_star, "1", where=symmetric.where),
        ],
        says="The supremum is at Z = 0, so ρ* = 1.",
    ),
    Equal(
        "ex5.2-rL", student.linear_risk, f"1 - {linear_term}", where=student.where, says="Each term of r_L."
    ),
    Equal(
        "ex5.2-integral",
        1 / in_closed_form(kernel, "m > 2, sigma > 0"),
        "(m*sigma^2/2)^2/gamma(m/2)",
        correction="(m*sigma^2/2)^(m/2)/gamma(m/2)",
        where="m > 2, sigma > 0",
        says="The constant of the inverse gamma density.",
    ),
    Equal(
        "ex5.2-lower",
        student.oracle_risk,
        f"1 - {oracle_term}",
        where=student.where,
        says="Each term of the bound on r_Γ.",
    ),
    Equal(
        "ex5.2-rhostar",
        two.rho_star,
        f"{over_two(linear_term)}/{over_two(oracle_term)}",
        where=two.where,
        says="ρ* is the ratio of those sums, written out here for two eigenvalues.",
    ),
]

steps = student
