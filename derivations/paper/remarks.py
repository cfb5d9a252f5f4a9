"""Remarks 3.1 to 3.3: what bounds ρ*."""

import sympy as sp

from symgm import All, Equal, Holds, derive, symbols
from symgm.derivations.paper.model import at_most, below, least_linear_risk, p, t, t0, x

c, w = symbols("c w")
ANY_LAW = "tau random, tau >= 0"
gain = least_linear_risk(x)  # x/(1+x)

two_points = derive("(1-w)*Point(a) + w*Point(b)", where="0 < w < 1, 0 < a < b")
exponential = derive("Exponential(s)")
uniform = derive("Uniform(0, m)")
in_dimension = derive("Poisson(lambda)", dim=p)
above_the_mean = Holds("x/(1+x) is larger above Eτ = c", at_most(gain.subs(x, c), gain), where="0 < c <= x")

claims = [
    All(
        "rem3.1",
        [
            Equal("p cancels", (p * gain.subs(x, t0) / (p * gain.subs(x, t))).diff(p), "0"),
            Equal(
                "as for the Poisson law",
                in_dimension.linear_risk / in_dimension.oracle_risk,
                derive("Poisson(lambda)").rho_star,
                where=in_dimension.where,
            ),
        ],
        says="ρ* does not depend on p.",
    ),
    Holds(
        "eq20-first",
        "A/B <= K",
        where="A > 0, 0 < b <= B, K >= A/b",
        says="A ratio of suprema A/B is at most any bound K on the ratios; A/b is one law's ratio.",
    ),
    All(
        "eq20-second",
        [
            above_the_mean,
            Holds("any law", "P[tau >= E[tau]]*E[tau]/(1+E[tau]) <= E[tau/(1+tau)]", where=ANY_LAW),
            Holds("two points", at_most(two_points.rho_star, 1 / w), where=two_points.where),
            Holds("uniform", at_most(uniform.rho_star, 2), where=uniform.where),
            Holds("exponential", at_most(exponential.rho_star, sp.E), where=exponential.where),
        ],
        says="ρ* ≤ 1/inf P(τ ≥ Eτ).",
    ),
    All(
        "rem3.2-footnote",
        [
            # Y is f(X), and b is f(c). That f does not decrease gives Y ≥ b wherever X ≥ c.
            Holds(
                "any law, and any such f",
                "P[X >= c] <= E[Y]/b",
                where="b > 0, Y >= Piecewise((b, X >= c), (0, True))",
            ),
            Holds("exponential X, f(x) = x²", "exp(-c/s) <= E[X^2]/c^2", where="c > 0, X ~ Exponential(s)"),
            Holds(
                "uniform X, f(x) = x/(1+x)",
                "1 - c <= E[X/(1+X)]*(1+c)/c",
                where="0 < c < 1, X ~ Uniform(0, 1)",
            ),
        ],
        says="P(X ≥ c) ≤ E f(X)/f(c) for nonnegative nondecreasing f.",
    ),
    Equal(
        "rem3.2-point-masses",
        derive("Point(t)", over="0 < t <= T").rho_star,
        "1",
        where="T > 0",
        says="For point masses ρ* = 1, which is the bound (20).",
    ),
    All(
        "rem3.3",
        [
            Holds("x/(1+x) is concave", below(gain.diff(x, 2), 0), where="x >= 0"),
            Holds(
                "so it lies below its tangent at Eτ = c, whose mean is c/(1+c)",
                at_most(gain, gain.subs(x, c) + gain.diff(x).subs(x, c) * (x - c)),
                where="x >= 0, c > 0",
            ),
            Holds("any law", "E[tau/(1+tau)] <= E[tau]/(1+E[tau])", where=ANY_LAW),
            Holds("two points", at_most(1, two_points.rho_star), where=two_points.where),
        ],
        says="ρ* ≥ 1, by Jensen's inequality.",
    ),
]
