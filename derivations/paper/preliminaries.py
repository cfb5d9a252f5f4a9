"""Section 2: the information inequality and Brown's identity."""

from itertools import combinations

import sympy as sp

from symgm import All, Claim, Equal, Holds, Narrower, Step, bayes_risk, derive, symbols
from symgm.derivations.paper.model import (
    at_most,
    information,
    least_linear_risk,
    linear_bayes_risk,
    on_instances,
    over_space,
    phi_p,
)

c, f, g, p, r, t, t0, x = symbols("c f g p r t t0 x")

# Averaging this over G, with c = (E g)/(E f), gives (E g)²/E f ≤ E(g²/f).
tangent = [
    Holds("g²/f lies above its tangents", at_most(2 * c * g - c**2 * f, g**2 / f), where="f > 0"),
    Equal("the tangent at c = g/f", (2 * c * g - c**2 * f).subs(c, g / f), g**2 / f, where="f > 0"),
]
# At each x, F is the density given τ, and G is its derivative.
at_each_x = Holds("for any law of τ", r"\mathbb{E}[G]^2/\mathbb{E}[F] \le \mathbb{E}[G^2/F]", where="F > 0")


def mixture_information(weights: dict[int, sp.Expr], dim: int) -> sp.Expr:
    return information(sum(weight * phi_p(r**2, 1 + at, dim) for at, weight in weights.items()), dim)


def lemma(weights: dict[int, sp.Expr], dim: int) -> Claim:
    average = sum(weight * information(phi_p(r**2, 1 + at, dim), dim) for at, weight in weights.items())
    return Holds(f"τ in {set(weights)}, p = {dim}", at_most(mixture_information(weights, dim), average))


def posterior_risk(weights: dict[int, sp.Expr], dim: int) -> sp.Expr:
    """Return r(π) as p·E[τ/(1+τ)] + E[‖X‖²·Var(τ/(1+τ) | X)], since `bayes_risk` uses Brown's identity."""
    joint = {least_linear_risk(sp.S(at)): weight * phi_p(r**2, 1 + at, dim) for at, weight in weights.items()}
    spread = sum(joint[one] * joint[other] * (one - other) ** 2 for one, other in combinations(joint, 2))
    given_tau = sum(weight * share for share, weight in zip(joint, weights.values(), strict=True))
    return dim * given_tau + over_space(r**2 * spread / sum(joint.values()), dim)


def browns_identity(weights: dict[int, sp.Expr], dim: int) -> Claim:
    law = " + ".join(f"{weight}*Point({at})" for at, weight in weights.items())
    return Equal(
        f"τ ~ {law}, p = {dim}", posterior_risk(weights, dim), dim - mixture_information(weights, dim)
    )


# Stein's lemma estimates the risk of the Bayes rule x + m′/m without bias. Weighted by the marginal m, the
# estimate integrates to 1 − I(m), since m integrates to 1 and m″ to 0.
stein = [
    Holds(
        "Stein's lemma",
        r"\mathbb{E}\|X + g(X) - \theta\|^2 = p + \mathbb{E}[2\,\nabla\cdot g(X) + \|g(X)\|^2]",
        where=r"g function, \theta vector(p), X \sim N(\theta, I)",
    ),
    Holds(
        "its estimate for g = m′/m, weighted by m",
        r"m(x)\left(1 + 2\frac{d}{dx}\left[\frac{m'(x)}{m(x)}\right] + \frac{m'(x)^2}{m(x)^2}\right)"
        r" = m(x) + 2m''(x) - \frac{m'(x)^2}{m(x)}",
        where="m function",
    ),
]

half, tenth = sp.Rational(1, 2), sp.Rational(1, 10)
rare, even, three = {1: 1 - tenth, 20: tenth}, {0: half, 4: half}, {0: half, 2: half - tenth, 9: tenth}

separate = sp.Max(bayes_risk("Point(2)"), bayes_risk("0.5*Point(0) + 0.5*Point(10)"), evaluate=False)

claims = [
    All(
        "eq8",
        [*tangent, lemma(rare, 1), lemma(even, 10), lemma(three, 3)],
        instances=True,
        says="Lemma 2.1: the information of a mixture is at most the mixture of the informations.",
    ),
    All("eq9", [*tangent, at_each_x], says="The same inequality at each x."),
    All(
        "eq10",
        [*stein, browns_identity(rare, 1)],
        instances=True,
        says="Brown's identity: the Bayes risk is 1 less the information of the marginal.",
    ),
    All(
        "eq11",
        [
            Equal(
                "a normal prior",
                p * least_linear_risk(t),
                p - information(phi_p(r**2, 1 + t)),
                where="t > 0, p positive integer",
            ),
            browns_identity(three, 3),
        ],
        instances=True,
        says="Brown's identity in p dimensions.",
    ),
    All(
        "eq12",
        [
            Holds(
                "no rule has less Bayes risk than the posterior mean",
                r"\mathbb{E}[(d(X) - \theta)^2] = \mathbb{E}[\operatorname{Var}(\theta \mid X)]"
                r" + \mathbb{E}[(d(X) - \mathbb{E}[\theta \mid X])^2]",
                where=r"d function, X, \theta random",
            ),
            *on_instances(lambda law, risk: at_most(risk, law.linear_risk)),
        ],
        instances=True,
        says="No rule's worst risk is below a Bayes risk of the class.",
    ),
    Narrower(
        "eq12-equality",
        "for a convex class",
        holds=All(
            "equality",
            [
                Equal(
                    "the convex class Eτ ≤ t0, where a rule's worst risk is a Bayes risk",
                    linear_bayes_risk(derive("MeanAtMost(t0)").linear_rule, t0),
                    1 - information(phi_p(r**2, 1 + t0, 1), 1),
                    where="t0 > 0",
                )
            ],
            instances=True,
        ),
        # A rule's worst risk over two laws is at least the Bayes risk of their mixture.
        fails=Holds(
            "mixing Point(2) with 0.5*Point(0) + 0.5*Point(10) does not raise the Bayes risk",
            at_most(bayes_risk("0.5*Point(2) + 0.25*Point(0) + 0.25*Point(10)"), separate),
        ),
        says="Equality holds in (12) in regular cases.",
    ),
]

m = sp.Function("m")(x)
estimate = 1 + 2 * (m.diff(x) / m).diff(x) + (m.diff(x) / m) ** 2
steps = [Step("Stein's risk estimate, times the marginal m", m * estimate, sp.expand(m * estimate))]
