"""Bayes rules from the marginal.

The general formulas are tried in two dimensions, for all x, with a prior on three points and a Σ that
commutes with none of the other matrices. Σ = I would hide the erratum in the covariance. What is derived is
the posterior's own moments, from its three weights; what is printed is a formula in the marginal g.
"""

import sympy as sp
from sympy import ImmutableMatrix as Matrix

from symgm import All, Claim, Equal, Holds, Skipped, posterior, shrinkage_rule, symbols

SIGMA, GAMMA = Matrix([[2, 1], [1, 3]]), Matrix([[4, -1], [-1, 1]])
PRIOR = {(0, 0): sp.Rational(1, 2), (2, 1): sp.Rational(1, 3), (1, 3): sp.Rational(1, 6)}
x, theta, mu = (Matrix(symbols(f"{name}1 {name}2")) for name in ("x", "theta", "mu"))
bayes = posterior(PRIOR, sigma=SIGMA)
g = bayes.marginal


def normal_density(deviation: Matrix, covariance: Matrix) -> sp.Expr:
    """Return the density of N(0, covariance) in two dimensions."""
    exponent = -(deviation.T * covariance.inv() * deviation)[0] / 2
    return sp.exp(exponent) / (2 * sp.pi * sp.sqrt(covariance.det()))


def likelihood_ratio(point: Matrix) -> sp.Expr:
    """Return φ(x − point)/φ(x), where φ is the density of N(0, Σ)."""
    return sp.exp(sp.expand((point.T * SIGMA.inv() * (x - point / 2))[0]))


def integral(f: Matrix) -> Matrix:
    """Return ∫ f(θ)·φ(x − θ) G(dθ), without the factor φ(x) that all its terms share."""
    terms = (
        weight * likelihood_ratio(Matrix(point)) * f.subs(dict(zip(theta, point, strict=True)))
        for point, weight in PRIOR.items()
    )
    return sum(terms, sp.zeros(*f.shape))


def outer(v: Matrix) -> Matrix:
    return v * v.T


total = integral(Matrix([1]))[0]
mean = integral(theta) / total
covariance = integral(outer(theta)) / total - outer(mean)
second_moment = integral(outer(theta - x)) / total
gradient = Matrix([g]).jacobian(x).T

Sigma, Gamma, Hlog, H = (
    sp.MatrixSymbol(name, 2, 2) for name in ("Sigma", "Gamma", "hessian_log_g", "hessian_g")
)
X, Mu, score, grad = (sp.MatrixSymbol(name, 2, 1) for name in ("x", "mu", "grad_log_g", "grad_g"))
G, s = symbols("g s")
AT = {
    Sigma: SIGMA,
    Gamma: GAMMA,
    X: x,
    Mu: mu,
    G: g,
    grad: gradient,
    H: gradient.jacobian(x),
    score: bayes.score,
    Hlog: bayes.score.jacobian(x),
}


def instance(name: str, derived: Matrix, printed: sp.MatrixExpr, says: str) -> Claim:
    part = Equal("with a Σ that is not diagonal", derived, printed, at=AT)
    return All(name, [part], instances=True, says=says)


conjugate = posterior(normal_density(theta - mu, GAMMA), sigma=SIGMA)

inner, outside = shrinkage_rule("Max(0, 1-C/s)", where="C>0").pieces
kink = (outside.formula - inner.formula).diff(s).subs(s, inner.high)

claims = [
    instance("tweedie-mean", mean, X + Sigma * score, "E(θ | x) = x + Σ∇log g."),
    Equal(
        "tweedie-cov",
        covariance,
        Sigma + Sigma * Hlog,
        correction=Sigma + Sigma * Hlog * Sigma,
        at=AT,
        says="Cov(θ | x) = Σ + Σ∇₂log g. The Hessian needs Σ on its right too.",
    ),
    Skipped("marginal-analytic", "a general theorem of analysis, about all priors"),
    instance(
        "grad-marginal",
        gradient,
        Sigma.I * (normal_density(x, SIGMA) * integral(theta - x)),
        "∇g is the integral of Σ⁻¹(θ − x)·φ(x − θ) under the prior.",
    ),
    instance("mean-ratio", mean, X + Sigma * grad / G, "E(θ | x) = x + Σ∇g/g."),
    instance(
        "cov-shift",
        covariance,
        second_moment - outer(mean - x),
        "The covariance is the second moment about x, less the outer square of the mean's shift.",
    ),
    instance(
        "cov-shift-score",
        outer(mean - x),
        Sigma * score * score.T * Sigma,
        "That square is Σ∇log g·∇log gᵀΣ.",
    ),
    Equal(
        "second-moment",
        second_moment,
        Sigma * H * Sigma + G * Sigma,
        correction=Sigma * H * Sigma / G + Sigma,
        at=AT,
        says="The second moment about x is Σ∇₂g·Σ + gΣ. That has to be divided by g.",
    ),
    instance(
        "conjugate-mean",
        conjugate.mean,
        Mu + Gamma * (Sigma + Gamma).I * (X - Mu),
        "Under the prior N(μ, Γ), the posterior mean is μ + Γ(Σ + Γ)⁻¹(x − μ).",
    ),
    instance(
        "conjugate-cov",
        conjugate.covariance,
        Gamma * (Sigma + Gamma).I * Sigma,
        "Its covariance is Γ(Σ + Γ)⁻¹Σ.",
    ),
    All(
        "q-jsplus-genbayes",
        [Holds("the slope of its factor jumps at ‖x‖² = C", kink > 0, where="C>0")],
        instances=True,  # the rest of the argument is marginal-analytic, which is not checked
        says="The answer to the question: the positive-part rule is not analytic, so not generalized Bayes.",
    ),
    Skipped("conj-brown", "an open conjecture about all generalized Bayes rules"),
    Skipped("q-jsplus-stein-adm", "an open question of admissibility, which compares with all rules"),
]
