"""Bayes rules, with proper and improper priors."""

import sympy as sp

from symgm import All, Equal, Holds, Skipped, normal_posterior, posterior, symbols

a, k, x = symbols("a k x")
LOSS = r"\mathbb{{E}}[({0} - {1})' M ({0} - {1})]"
THETA, RULE, POSTERIOR_MEAN = r"\theta", "d(X)", r"\mathbb{E}[\theta \mid X]"

tilted = posterior("exp(a*theta)")


def risk(rule: sp.Expr) -> sp.Expr:
    """Return the risk of a rule x + constant, which is its variance plus its squared bias at each θ."""
    return rule.diff(x) ** 2 + sp.expand(rule - x) ** 2


claims = [
    Holds(
        "posterior-density",
        r"\Pr(\theta = t \mid X = x)"
        r" = \frac{\Pr(X = x \mid \theta = t) \Pr(\theta = t)}{\mathbb{E}[\Pr(X = x \mid \theta)]}",
        where=r"X, \theta random",
        says="Bayes's theorem, for laws with masses in place of densities.",
    ),
    Equal(
        "posterior-mean",
        LOSS.format(THETA, RULE),
        f"{LOSS.format(THETA, POSTERIOR_MEAN)} + {LOSS.format(POSTERIOR_MEAN, RULE)}",
        where=r"M positive definite, d function, d vector, X, \theta random vector",
        says="The posterior mean is Bayes for each positive definite M, since the last term is not negative.",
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
