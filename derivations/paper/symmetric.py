"""Remark 3.4a: classes for which the linear rule is Γ-minimax."""

import sympy as sp

from symgm import All, Equal, Holds, derive, in_closed_form, limit, symbols
from symgm.derivations.paper.model import below, least_linear_risk, normal_mean, p, t, theta, z

c, u, V = symbols("c u V")
inside = "0 < z < c"

any_law = derive("MeanAtMost(t0)")
classes = {name: derive(f"{name}(a, b)") for name in ("Symmetric", "SymmetricUnimodal")}

tau = c + u * z
given_z = sp.Integral(tau / (1 + tau) / 2, (u, -1, 1))
average = in_closed_form(given_z, inside)

# The risk of cX/(1+c), summed over the coordinates, with V = E‖θ‖².
square, _, constant = sp.Poly(normal_mean((c / (1 + c) * (theta + z) - theta) ** 2, z), theta).all_coeffs()
risk = square * V + p * constant

claims = [
    All(
        "rem3.4a-all",
        [
            Equal("sup E[τ/(1+τ)]", any_law.oracle_risk, "t0/(1+t0)", where="t0 > 0"),
            Equal("ρ*", any_law.rho_star, "1", where="t0 > 0"),
        ],
        says="If only Eτ ≤ t0 is known, ρ = ρ* = 1.",
    ),
    All(
        "rem3.4a-symmetric",
        [
            claim
            for name, bound in classes.items()
            for claim in (
                Equal(f"{name}: the midpoint", bound.oracle_risk, "((a+b)/2)/(1+(a+b)/2)", where=bound.where),
                Equal(f"{name}: ρ*", bound.rho_star, "1", where=bound.where),
            )
        ],
        says="For symmetric laws on [a, b], unimodal or not, the midpoint is least favorable and ρ* = 1.",
    ),
    All(
        "eq21",
        [
            # Khinchine: Z has the density −2z·f′(c + z), and given Z = z, τ is uniform on [c − z, c + z].
            Equal(
                f"the density {f}, at the distance t from c",
                sp.Integral(-2 * z * f.diff(z) / (2 * z), (z, t, 1)),
                f.subs(z, t),
                where="0 < t < 1",
            )
            for f in (1 - z, 3 * (1 - z**2) / 4, (1 + sp.cos(sp.pi * z)) / 2)
        ],
        instances=True,
        says="A symmetric unimodal τ is c + UZ, with U uniform on [−1, 1]. (The scan lacks this display.)",
    ),
    Equal(
        "rem3.4a-expectation",
        given_z,
        "1 - log((1+c+z)/(1+c-z))/(2*z)",
        where=inside,
        says="E[τ/(1+τ)] given Z = z.",
    ),
    All(
        "rem3.4a-decreasing",
        [
            Holds("its slope", below(average.diff(z), 0), where=inside),
            Equal("its limit at 0", limit(average, z, 0, inside), "1 - 1/(1+c)", where="c > 0"),
        ],
        says="That decreases in z, from 1 − 1/(1+c).",
    ),
    Equal(
        "rem3.4a-risk",
        risk,
        "V/(1+c) + p*c^2/(1+c)^2",
        correction="V/(1+c)^2 + p*c^2/(1+c)^2",
        where="c, V > 0, p positive integer",
        says="The Bayes risk of cX/(1+c), with V = E‖θ‖².",
    ),
    All(
        "rem3.4a-equalizer",
        [
            Equal("its risk when Eτ = c", risk.subs(V, p * c), "p*c/(1+c)", where="c > 0"),
            Equal("the Bayes risk of N(0, cI)", p * least_linear_risk(c), "p*c/(1+c)", where="c > 0"),
        ],
        says="That risk is pc/(1+c) throughout the class, so N(0, cI) is least favorable.",
    ),
]

steps = classes["SymmetricUnimodal"]
