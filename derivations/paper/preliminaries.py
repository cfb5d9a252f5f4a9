"""Section 2: the information inequality and Brown's identity."""

from itertools import combinations

import sympy as sp

from symgm import All, Claim, Equal, Holds, Narrower, Step, bayes_risk, derive, symbols
from symgm.derivations.paper.model import (
    at_most,
    information,
    least_linear_risk,
    linear_bayes_risk,
    normal_mean,
    on_instances,
    over_space,
    phi,
    phi_p,
)

a, c, f, g, m0, m1, m2, mu, p, r, t, t0, v, w, x, z = symbols("a c f g m0 m1 m2 mu p r t t0 v w x z")

# Averaging this over G, with c = (E g)/(E f), gives (E g)²/E f ≤ E(g²/f).
tangent = [
    Holds("g²/f lies above its tangents", at_most(2 * c * g - c**2 * f, g**2 / f), where="f > 0"),
    Equal("the tangent at c = g/f", (2 * c * g - c**2 * f).subs(c, g / f), g**2 / f, where="f > 0"),
]


def lemma_at_each_x(first: int, second: int) -> Claim:
    parts = [(w, phi(x, 1 + first)), (1 - w, phi(x, 1 + second))]
    mixture = sp.Add(*(weight * part for weight, part in parts))
    average = sum(weight * part.diff(x) ** 2 / part for weight, part in parts)
    relation = at_most(mixture.diff(x) ** 2 / mixture, average)
    return Holds(f"τ = {first} or {second}", relation, where="0 < w < 1")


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


# Stein's unbiased estimate of the risk of the Bayes rule x + m′/m, in one coordinate. Weighted by the
# marginal m, it integrates to 1 − I(m), since m integrates to 1 and m″ to 0.
m = sp.Function("m")(x)
score = m.diff(x) / m
estimate = (1 + 2 * score.diff(x) + score**2).subs(m.diff(x, 2), m2).subs(m.diff(x), m1).subs(m, m0)
stein = Equal("Stein's estimate, weighted by m", m0 * estimate, m0 + 2 * m2 - m1**2 / m0, where="m0 > 0")

half, tenth = sp.Rational(1, 2), sp.Rational(1, 10)
rare, even, three = {1: 1 - tenth, 20: tenth}, {0: half, 4: half}, {0: half, 2: half - tenth, 9: tenth}

posterior_loss = normal_mean((a - mu - sp.sqrt(v) * z) ** 2, z)  # of the estimate a, if θ | x has mean μ
separate = sp.Max(bayes_risk("Point(2)"), bayes_risk("0.5*Point(0) + 0.5*Point(10)"), evaluate=False)

claims = [
    All(
        "eq8",
        [*tangent, lemma(rare, 1), lemma(even, 10), lemma(three, 3)],
        instances=True,
        says="Lemma 2.1: the information of a mixture is at most the mixture of the informations.",
    ),
    All(
        "eq9",
        [*tangent, lemma_at_each_x(0, 3), lemma_at_each_x(1, 7)],
        instances=True,
        says="The same inequality at each x.",
    ),
    All(
        "eq10",
        [stein, browns_identity(rare, 1)],
        instances=True,
        says="Brown's identity: the Bayes risk is 1 less the information of the marginal.",
    ),
    All(
        "eq11",
        [
            stein,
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
            Holds("no estimate beats the posterior mean", at_most(v, posterior_loss), where="v > 0"),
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

steps = [
    Step("Stein's risk estimate, times the marginal m0 with derivatives m1, m2", stein.derived, stein.printed)
]
