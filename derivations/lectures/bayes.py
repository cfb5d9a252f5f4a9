"""Bayes rules, with proper and improper priors."""

import sympy as sp

from symgm import All, Equal, Holds, Skipped, normal_posterior, posterior, symbols

a, k, x, m11, m12, m22 = symbols("a k x m11 m12 m22")
theta, delta, m = (sp.ImmutableMatrix(symbols(f"{name}1 {name}2")) for name in ("theta", "delta", "m"))
M = sp.Matrix([[m11, m12], [m12, m22]])
DEFINITE = "m11>0, m11*m22>m12^2"


def loss(estimate: sp.Matrix) -> sp.Expr:
    return ((theta - estimate).T * M * (theta - estimate))[0]


# The difference of two losses is linear in θ, so its posterior mean is its value at θ = m = E[θ | x].
extra_loss = sp.expand(loss(delta) - loss(m))
hessian = sp.hessian(extra_loss, theta)
d1, d2 = delta - m
squares = ((m11 * d1 + m12 * d2) ** 2 + (m11 * m22 - m12**2) * d2**2) / m11

tilted = posterior("exp(a*theta)")


def risk(rule: sp.Expr) -> sp.Expr:
    """Return the risk of a rule x + constant, which is its variance plus its squared bias at each θ."""
    return rule.diff(x) ** 2 + sp.expand(rule - x) ** 2


claims = [
    Skipped("posterior-density", "Bayes's theorem, which here is the definition of the posterior"),
    All(
        "posterior-mean",
        [
            Equal("the extra loss is linear in θ", hessian, sp.zeros(2)),
            Equal("its mean is a sum of squares", extra_loss.subs(dict(zip(theta, m, strict=True))), squares),
            Holds("which is not negative", squares >= 0, where=DEFINITE),
        ],
        instances=True,
        says="The posterior mean is Bayes for each positive definite M; shown for n = 2 and any prior.",
    ),
    Equal("exp-prior-mean", tilted.mean[0], "x + a", says="The prior exp(aθ) has posterior mean X + a."),
    Holds(
        "exp-prior-not-bayes",
        sp.Lt(risk(x) - risk(tilted.mean[0]), 0, evaluate=False),
        where="a != 0",
        says="X has less risk than X + a at each θ, so the integrated difference is negative.",
    ),
    All(
        "q-extended-bayes",
        [
            Equal("X + a has a constant risk", risk(tilted.mean[0]), "1 + a^2"),
            Equal("so has X, which bounds each Bayes risk", risk(x), "1"),
            Holds(
                "so the gap stays at least a², as under N(0, k)",
                risk(tilted.mean[0]) - normal_posterior(0, k, where="k>0").expected_loss() > a**2,
                where="k>0, a != 0",
            ),
        ],
        says="The answer to the question: X + a is not extended Bayes.",
    ),
    Skipped("conj-hartigan", "an open conjecture about all rules"),
]
