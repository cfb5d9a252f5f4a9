"""Example 4.3: uniform laws on [0, m], with m at most M."""

import sympy as sp

from symgm import Equal, argmax, derive, sup, symbol
from symgm.derivations.paper.printed import number

M = symbol("M")
bound = derive("Uniform(0, m)", over="0 < m <= M")
peak, worst = sup(bound.rho_star, (M, 0, sp.oo)), argmax(bound.rho_star, (M, 0, sp.oo))

claims = [
    Equal(
        "ex4.3-rhostar",
        bound.rho_star,
        "(M/(2+M))/(1 - log(1+M)/M)",
        where="M > 0",
        says="ρ* for the uniform class.",
    ),
    Equal("ex4.3-limit-0", bound.limit(M, 0), "1", says="The limit of ρ* as M → 0."),
    Equal("ex4.3-limit-inf", bound.limit(M, sp.oo), "1", says="The limit of ρ* as M → ∞."),
    number("ex4.3-M", worst, "3.4764 → 3.4767", "The worst M."),
    number("ex4.3-percent", 100 * (peak - 1), "11.6", "The largest ρ* − 1, in percent."),
    Equal(
        "ex4.3-special-case",
        derive("Unimodal(0, M/2)", where="M > 0").rho_star,
        bound.rho_star,
        where="M > 0",
        says="This is Remark 3.4b with c = 0 and Z = M.",
    ),
]

steps = bound
