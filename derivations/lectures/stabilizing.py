"""Variance-stabilizing transformations.

V′ and V″ are the same function for the Poisson family, so each formula is tried on other families too.
"""

from functools import partial

import sympy as sp

from symgm import All, Claim, Equal, Skipped, exponential_family, limit, symbols

a, c, K, mu, S, theta, u, z = symbols("a c K mu S theta u z")

CUMULANTS = {"Poisson": sp.exp(theta), "Bernoulli": sp.log(1 + sp.exp(theta)), "exponential": -sp.log(-theta)}
families = {
    name: exponential_family(cumulant=V, where="theta<0" if name == "exponential" else "")
    for name, V in CUMULANTS.items()
}
bernoulli = families["Bernoulli"]


def moment(name: str, f: sp.Expr) -> sp.Expr:
    """Return E[f] for the statistic u, from the density exp(θu − V(θ)) itself."""
    weighted = f * sp.exp(theta * u - CUMULANTS[name])
    if name == "Poisson":
        return sp.Sum(weighted / sp.factorial(u), (u, 0, sp.oo))
    return (
        weighted.subs(u, 0) + weighted.subs(u, 1)
        if name == "Bernoulli"
        else sp.Integral(weighted, (u, 0, sp.oo))
    )


def normal_limit(name: str, offsets: tuple[sp.Expr, sp.Expr]) -> Claim:
    """Return the claim that the scaled transform tends to z, if S = Kμ + z·√(K·I) with z nearly N(0, 1)."""
    family = families[name]
    stabilized = family.stabilized(offsets).subs(S, K * mu + z * sp.sqrt(K * family.variance))
    scaled = sp.sqrt(K) * (stabilized - family.transform)
    return Equal(name, lambda: limit(scaled, K, sp.oo, [family.means, "K>0"]), z, where=family.means)


V = CUMULANTS["Bernoulli"]
spread = 1 / sp.sqrt(bernoulli.variance)
information, slope, F = sp.Function("I")(theta), sp.Function("V")(theta).diff(theta), sp.Function("F")(mu)
equation = partial(sp.Eq, evaluate=False)

claims = [
    All(
        "mean-V1",
        [
            Equal(name, moment(name, u), CUMULANTS[name].diff(theta), where=f.where)
            for name, f in families.items()
        ],
        instances=True,
        says="The mean of U is V′(θ).",
    ),
    Equal(
        "sufficiency",
        r"\prod_{i=1}^K e^{\theta U(x_i) - V(\theta)} h(x_i)",
        r"\exp\left(\theta \sum_{i=1}^K U(x_i) - K V(\theta)\right) \prod_{i=1}^K h(x_i)",
        where="U, V, h function, theta real",
        says="The likelihood factors through the sum of the U(xᵢ), which is therefore sufficient.",
    ),
    Equal(
        "info-V2",
        moment("Bernoulli", (u - bernoulli.mean) ** 2),
        sp.Derivative(V, theta),
        correction=sp.Derivative(V, (theta, 2)),
        quoted=(equation(information, slope), equation(information, slope.diff(theta))),
        says="The variance of U is V′(θ). It is V″(θ), as the Bernoulli family shows.",
    ),
    Skipped("clt", "the central limit theorem, which no finite computation checks"),
    Equal(
        "vst-definition",
        bernoulli.transform,
        spread,
        where=bernoulli.means,
        correction=sp.Integral(spread.subs(mu, u), (u, sp.S.Half, mu)),
        quoted=(equation(F, 1 / sp.sqrt(information)), equation(F.diff(mu), 1 / sp.sqrt(information))),
        says="The transform F is I^(−1/2). That is F′, and F is its integral, as for the Bernoulli family.",
    ),
    All(
        "vst-delta",
        [normal_limit(name, (sp.S.Zero, sp.S.Zero)) for name in families],
        instances=True,
        says="√K·(F(S/K) − F(μ)) tends to N(0, 1).",
    ),
    All(
        "vst-offsets",
        [normal_limit(name, (a, c)) for name in families],
        instances=True,
        says="Offsets a and c in F((S + a)/(K + c)) leave that limit as it is.",
    ),
]
