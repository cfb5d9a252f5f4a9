"""Example 4.2 and Table 2: Student priors, from inverse gamma laws."""

import sympy as sp

from symgm import All, Equal, Holds, derive, expectation, substitute, symbols
from symgm.claims.exhibits import Curves
from symgm.derivations.paper.model import below, phi_p, r, t
from symgm.derivations.paper.printed import Maxima, number

m, S, sigma, tau = symbols("m S sigma tau")
LAW = "InverseGamma(m/2, m*sigma^2/2)"
member = derive(LAW, where="m > 2, sigma > 0")
bound = derive(LAW, over="0 < sigma <= S", where="m > 2")

eq23 = "(m*sigma^2/2)^(m/2)*exp(m*sigma^2/2)*uppergamma(1-m/2, m*sigma^2/2)"
at_S = eq23.replace("sigma", "S")

table = Maxima(
    "Table 2",
    bound.rho_star,
    over=(S, 0, sp.oo),
    by=m,
    printed={
        3: ("1.46969", "0.44908 → 0.44902"),
        4: ("1.24333", "0.59973 → 0.59964"),
        5: ("1.16415", "0.68457 → 0.68455"),
        7: ("1.09932", "0.77822 → 0.77811"),
        10: ("1.06231", "0.84642 → 0.84632"),
        20: ("1.02776", "0.92399 → 0.92408"),
    },
)
peak, worst = table.maximum(5)

claims = [
    Equal(
        "ex4.2-student",
        expectation(phi_p(r**2, tau)),
        "gamma((m+p)/2)/(gamma(m/2)*(m*pi*sigma^2)^(p/2)) * (1 + r^2/(m*sigma^2))^(-(m+p)/2)",
        where=f"m, sigma, r > 0, p positive integer, tau ~ {LAW}",
        says="The inverse gamma mixture is the multivariate t law.",
    ),
    Equal("ex4.2-mean", member.mean, "m*sigma^2/(m-2)", where=member.where, says="Eτ."),
    Equal("eq23", member.oracle_risk, eq23, where=member.where, says="E[τ/(1+τ)]."),
    All(
        "ex4.2-increasing",
        [
            Holds(
                "σ² only scales τ",
                below(0, (sigma**2 * t / (1 + sigma**2 * t)).diff(sigma)),
                where="sigma, t > 0",
            ),
            Equal("the supremum", bound.oracle_risk, at_S, where=bound.where),
        ],
        says="(23) increases in σ, so its supremum is at S.",
    ),
    Equal("ex4.2-rL", bound.linear_risk, "m*S^2/(m*S^2+m-2)", where=bound.where, says="sup Eτ/(1+Eτ)."),
    All(
        "eq24",
        [
            Equal("the formula", bound.rho_star, f"(m*S^2/(m*S^2+m-2))/({at_S})", where=bound.where),
            Equal("its limit as S → 0", bound.limit(S, 0), "1", where="m > 2"),
            Equal("its limit as S → ∞", bound.limit(S, sp.oo), "1", where="m > 2"),
        ],
        says="ρ* for the Student class.",
    ),
    *table.claims(),
    number("ex4.2-S", worst, "0.68457 → 0.68455", "The worst S for m = 5, in the text."),
    number("ex4.2-rho", peak, "1.16415", "The largest ρ* for m = 5, in the text."),
    Holds(
        "ex4.2-percent",
        below(100 * (peak - 1), sp.Rational(165, 10)),
        says="For m = 5 the loss is below 16.5%.",
    ),
]

steps = bound
exhibits = [
    table.grid(),
    Curves(
        "Figure 1",
        S,
        sp.S(0),
        sp.S(4),
        {f"$m = {n}$": substitute(bound.rho_star, {m: n}) for n in (3, 5, 10)},
    ),
]
