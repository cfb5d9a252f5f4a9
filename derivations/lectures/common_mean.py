"""Shrinking toward a common mean.

X is N(θ, σ²I) in n dimensions. Dividing by σ leaves σ = 1, and multiplies each risk by σ².
"""

import sympy as sp

from symgm import All, Claim, Equal, Holds, Step, parse, shrinkage_rule, symbols
from symgm.claims.exhibits import Curves

n, C, s, lam, sigma = symbols("n C s lambda sigma")
h = 1 - C / s
rule = shrinkage_rule(h, n, toward_mean=True)
constants = rule.constants(C)
THEOREM = "n>3, 0<C<=2*(n-3), lambda>=0"
risk = parse("lindley_risk(n, C, lambda)").expr

# The risk of h(s)·x is λ + E[h²·S] − 2λ·E[h(S′)], and clipping h changes the integrands only where s < C.
clipping: list[Claim] = [
    Holds("clipping lowers the first integrand", h**2 * s > 0, where="0<s<C"),
    Holds("and does not raise the second", -2 * lam * h >= 0, where="0<s<C, lambda>=0"),
    *(
        Holds(f"the risks at n, C, λ = {at}", f"lindley_plus_risk{at} < lindley_risk{at}")
        for at in ((4, 1, 0), (18, 15, 30), (10, 14, 100))
    ),
]

# Lindley's rule is x + g(x), where g(x) = −C·Px/‖Px‖² and P centers a vector.
CENTERED = r"\left(x - \frac{\mathbf{1}\mathbf{1}'x}{n}\right)"
SHIFT = rf"g function, g vector(n), g(x) = -C \frac{{{CENTERED}}}{{\|{CENTERED}\|^2}}, x vector(n), C real"
stein: list[Claim] = [
    Holds(
        "Stein's lemma",
        r"\mathbb{E}[(X - \theta)' g(X)] = \sigma^2\, \mathbb{E}[\nabla\cdot g(X)]",
        where=r"g function, \theta vector, X \sim N(\theta, \sigma^2 I)",
    ),
    Holds(
        "its estimate of the risk, in the data",
        r"2\,\nabla\cdot g(x) + \|g(x)\|^2 = \frac{C^2 - 2C(n - 3)}{\sum_{i=1}^n (x_i - \bar x)^2}",
        where=SHIFT,
    ),
]

claims = [
    All(
        "lindley-dim",
        [
            Equal("the constants that dominate X start at 0", constants.low, "0"),
            Equal("they end at 2(n − 3)", constants.high, "2*(n-3)"),
            Equal("the least n that leaves any", sp.floor(sp.solve(constants.high, n)[0]) + 1, "4"),
        ],
        says="There are constants 0 < C ≤ 2(n − 3) exactly when n ≥ 4.",
    ),
    All(
        "lindley-dominates",
        [
            *stein,
            Equal("Stein's identity gives the risk", rule.risk, risk, where=THEOREM),
            Holds(
                "its unbiased estimate is at most nσ²",
                sigma**2 * rule.unbiased_risk <= n * sigma**2,
                where=f"{THEOREM}, s>0, sigma>0",
            ),
        ],
        says="For those C, shrinking toward the mean has risk at most nσ².",
    ),
    All("lindley-plus", clipping, says="Clipping the factor at 0 lowers the risk for every θ."),
]

steps = [Step("Stein's identity, with the mean of 1/S", risk, rule.risk)]

exhibits = [
    Curves(
        "The risk of shrinking 18 means with C = 15",
        lam,
        sp.S.Zero,
        sp.Integer(60),
        {
            "Lindley": parse("lindley_risk(18, 15, lambda)").expr,
            "positive part": parse("lindley_plus_risk(18, 15, lambda)").expr,
        },
        y_label="risk",
    )
]
