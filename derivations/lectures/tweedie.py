"""Bayes rules from the marginal.

X is N(θ, Σ), θ has any prior, and g is the marginal density of X.
"""

from symgm import All, Equal, Holds, Skipped, shrinkage_rule, symbols

PHI = r"\frac{\exp(-(x - \theta)' \Sigma^{-1} (x - \theta)/2)}{\sqrt{\det(2\pi\Sigma)}}"
NORMAL = r"\Sigma positive definite, X \sim N(\theta, \Sigma), x vector"
ANY_PRIOR = rf"{NORMAL}, \theta random vector, g function, g(x) = \mathbb{{E}}\left[{PHI}\right]"
CONJUGATE = rf"{NORMAL}, \mu vector, \theta \sim N(\mu, \Gamma)"

MEAN = r"\mathbb{E}[\theta \mid X = x]"
COVARIANCE = r"\operatorname{Cov}(\theta \mid X = x)"
SECOND_MOMENT = r"\mathbb{E}[(\theta - x)(\theta - x)' \mid X = x]"
SHIFT_SQUARED = rf"({MEAN} - x)({MEAN} - x)'"
SCORE = r"(\nabla \log g(x))"

(s,) = symbols("s")
inner, outside = shrinkage_rule("Max(0, 1-C/s)", where="C>0").pieces
kink = (outside.formula - inner.formula).diff(s).subs(s, inner.high)

claims = [
    Equal("tweedie-mean", MEAN, rf"x + \Sigma {SCORE}", where=ANY_PRIOR, says="Tweedie's formula."),
    Equal(
        "tweedie-cov",
        COVARIANCE,
        r"\Sigma + \Sigma (\nabla^2 \log g(x))",
        correction=r"\Sigma + \Sigma (\nabla^2 \log g(x)) \Sigma",
        where=ANY_PRIOR,
        says="The posterior covariance. The Hessian needs Σ on its right too.",
    ),
    Skipped("marginal-analytic", "a general theorem of analysis, about all priors"),
    Equal(
        "grad-marginal",
        r"\nabla g(x)",
        rf"\mathbb{{E}}\left[\Sigma^{{-1}} (\theta - x) {PHI}\right]",
        where=ANY_PRIOR,
        says="The gradient of the marginal.",
    ),
    Equal(
        "mean-ratio",
        MEAN,
        r"x + \Sigma \frac{\nabla g(x)}{g(x)}",
        where=ANY_PRIOR,
        says="The posterior mean.",
    ),
    Equal(
        "cov-shift",
        COVARIANCE,
        f"{SECOND_MOMENT} - {SHIFT_SQUARED}",
        where=ANY_PRIOR,
        says="The covariance is the second moment about x, less the outer square of the mean's shift.",
    ),
    Equal(
        "cov-shift-score",
        SHIFT_SQUARED,
        rf"\Sigma {SCORE} {SCORE}' \Sigma",
        where=ANY_PRIOR,
        says="That square, from the marginal.",
    ),
    Equal(
        "second-moment",
        SECOND_MOMENT,
        r"\Sigma (\nabla^2 g(x)) \Sigma + g(x) \Sigma",
        correction=r"\Sigma \frac{\nabla^2 g(x)}{g(x)} \Sigma + \Sigma",
        where=ANY_PRIOR,
        says="The second moment about x. It has to be divided by g.",
    ),
    Equal(
        "conjugate-mean",
        MEAN,
        r"\mu + \Gamma\, (\Sigma + \Gamma)^{-1} (x - \mu)",
        where=CONJUGATE,
        says="The posterior mean under the prior N(μ, Γ).",
    ),
    Equal(
        "conjugate-cov",
        COVARIANCE,
        r"\Gamma\, (\Sigma + \Gamma)^{-1} \Sigma",
        where=CONJUGATE,
        says="Its covariance.",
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
