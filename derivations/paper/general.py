"""Section 5: general covariance matrices.

Along each eigenvector of Ψ the model is that of Section 3 with λτ for τ, which is how `derive` works.
"""

import sympy as sp

from symgm import (
    All,
    Equal,
    Holds,
    Narrower,
    Step,
    bayes_risk,
    derive,
    expectation,
    in_closed_form,
    symbol,
    symbols,
)
from symgm.derivations.paper.model import (
    at_most,
    below,
    information,
    least_linear_risk,
    over_line,
    phi,
    phi_p,
)

lam, p, r, t, t0, tau, theta, v, x = symbols("lambda p r t t0 tau theta v x")
Psi, identity = sp.MatrixSymbol("Psi", p, p), sp.Identity(p)

# Given τ = t; and the worst prior for a linear rule, which has Eτ = t0.
MODEL = r"\Psi positive definite matrix(p, p), \theta \sim N(0, {}\Psi), X \sim N(\theta, I)"
GIVEN_TAU = MODEL.format("t") + ", t > 0"
WORST = MODEL.format(r"\tau") + r", \tau random, \tau > 0, E[\tau] = t_0"
BEST = r"(I + (t_0\Psi)^{-1})^{-1}"

oracle = 1 - in_closed_form(information(phi_p(r**2, 1 + lam * tau, 1), 1), "lambda, tau > 0")

COIN = "0.5*Point(0) + 0.5*Point(2)"
full = derive(COIN, psi="[[2, 1], [1, 3]]")
inverses = [(sp.eye(2) + at * sp.Matrix([[2, 1], [1, 3]])).inv().trace() for at in (0, 1, 2)]
doubled = derive(COIN, psi="diag(2, 2)"), bayes_risk("0.5*Point(0) + 0.5*Point(4)", dim=2)
r_Gamma, general_oracle = symbol("r_Gamma"), expectation(p - sp.Trace(sp.Inverse(identity + tau * Psi)))

claims = [
    Narrower(
        "sec5-rescale",
        "if the loss is rescaled too, or Σ is a multiple of I",
        holds=Equal(
            "Σ = vI only scales the risks",
            least_linear_risk(t0, v) / v,
            least_linear_risk(t0 / v),
            where="t0, v > 0",
        ),
        fails=Equal(
            "rescaling Σ = diag(1, 4) to I keeps ρ*, for τ = 0 or 2",
            derive(COIN, sigma="diag(1, 4)").rho_star,
            derive(COIN, psi="diag(1, 1/4)").rho_star,
        ),
        says="Taking Σ = I loses no generality.",
    ),
    All(
        "sec5-marginal",
        [
            Equal(
                "along one eigenvector",
                over_line(phi(theta, lam * t) * phi(x - theta, 1), theta),
                phi(x, 1 + lam * t),
                where="lambda, t > 0",
            ),
            Holds("the covariance", r"\operatorname{Var}(X) = I + t\Psi", where=GIVEN_TAU),
        ],
        says="Given τ = t, X is N(0, I + tΨ).",
    ),
    # A class of one law has r_Γ = r(π). Here Ψ = 2I, p = 2, and τ is 0 or 2.
    Holds(
        "eq27",
        at_most(doubled[1], doubled[0].oracle_risk),
        correction=sp.Ge(doubled[1], doubled[0].oracle_risk, evaluate=False),
        quoted=(at_most(r_Gamma, general_oracle), sp.Ge(r_Gamma, general_oracle, evaluate=False)),
        says="The direction of the bound on r_Γ, tried with Ψ = 2I, p = 2 and τ = 0 or 2.",
    ),
    Equal(
        "sec5-estimator",
        r"\mathbb{E}[\theta X']\, \mathbb{E}[XX']^{-1}",  # which solves the normal equations
        r"((I + t_0\Psi)^{-1})^{-1}",
        correction=BEST,
        where=WORST,
        says="The matrix of the best linear rule.",
    ),
    Equal(
        "eq28",
        rf"\mathbb{{E}}\|{BEST} X - \theta\|^2",
        r"p - \operatorname{tr}[(I + t_0\Psi)^{-1}]",
        where=WORST,
        says="The linear risk r_L.",
    ),
    All(
        "eq29",
        [
            Equal(
                "the denominator along one eigenvector",
                oracle,
                "1 - 1/(1 + tau*lambda)",
                where="lambda, tau > 0",
            ),
            Equal(
                "a full Ψ, and τ = 0 or 2",
                full.rho_star,
                (2 - inverses[1]) / (2 - (inverses[0] + inverses[2]) / 2),
            ),
        ],
        says="ρ* is (28) over the right side of (27).",
    ),
    Holds(
        "sec5-dimension",
        below(derive(COIN, psi="diag(1)").rho_star, derive(COIN, psi="diag(1, 4)").rho_star),
        says="(29) depends on p: it grows when Ψ = (1) gains the eigenvalue 4.",
    ),
]

steps = [
    Step("the linear risk along an eigenvector", symbol("r_L"), least_linear_risk(lam * t0)),
    Step("the Bayes risk along it, given τ", symbol("r"), sp.factor(oracle)),
]
