"""Section 1: the model."""

import sympy as sp

from symgm import All, Equal, Holds, Narrower, symbols
from symgm.derivations.paper.model import a, below, normal_mean, over_space, p, phi_p, r, t, theta, z

B, u = symbols("B u")
density = phi_p(r**2, t)
where = "t > 0, p positive integer"

loss = (a * (theta + z) + B - theta) ** 2
risk = normal_mean(loss, z)
bayes_risk = normal_mean(risk.subs(theta, sp.sqrt(t) * u), u)  # only θ's first two moments enter

claims = [
    All(
        "eq4",
        [
            Equal(
                "a product of normal densities",
                density,
                "exp(-r^2/(2*t))/((2*pi)^(p/2)*t^(p/2))",
                where=where,
            ),
            Equal("its total mass", over_space(density), "1", where=where),
            Equal("its variance", over_space(r**2 * density) / p, "t", where=where),
        ],
        says="(4) is the density of N(0, tI).",
    ),
    Narrower(
        "intro-intercept",
        "for the Bayes risk under priors with mean 0",
        holds=Holds(
            "B adds to the Bayes risk", below(bayes_risk.subs(B, 0), bayes_risk), where="t > 0, B != 0"
        ),
        fails=Holds("B adds to the risk at each θ", below(risk.subs(B, 0), risk), where="0 < a < 1, B > 0"),
        says="An intercept B ≠ 0 in Ax + B is inadmissible.",
    ),
]
