"""Theorem 3.1: the bound ρ*."""

import sympy as sp

from symgm import All, Equal, Holds, Step, derive, expectation, in_closed_form, symbol, symbols
from symgm.derivations.paper.model import (
    at_most,
    below,
    information,
    least_linear_risk,
    linear_bayes_risk,
    minimizer,
    on_instances,
    over_line,
    phi,
    phi_p,
)

a, b, p, r, s, t, t0, tau, theta, u, x = symbols("a b p r s t t0 tau theta u x")
where = "t > 0, p positive integer"

# (a) The bound on r_Γ. In p dimensions, u is ‖θ‖², s is ‖x‖², and b is θ·x.
joint = phi_p(u, t) * phi_p(s - 2 * b + u, 1)
convolution = over_line(phi(theta, t) * phi(x - theta, 1), theta)
normal_information = information(phi_p(r**2, 1 + t))
fisher = in_closed_form(normal_information, where)
oracle = sp.factor(p - fisher).subs(t, tau)

# (b) The linear rule AX. The prior is any mixture of N(0, τI), and the worst one has Eτ = t0.
GIVEN_THETA = r"A matrix, \theta vector, X \sim N(\theta, I)"
PRIOR = r"\tau random, \tau > 0, \theta random vector, \theta \sim N(0, \tau I)"
WORST = rf"A matrix, {PRIOR}, E[\tau] = t_0, X \sim N(\theta, I)"
WORST_RISK = r"t_0 \|A - I\|^2 + \|A\|^2"
MOVED_RISK = r"t_0 \|A + hD - I\|^2 + \|A + hD\|^2"  # D is the paper's dA
LINEAR = "A, D matrix, t0 > 0"
linear_risk = p * least_linear_risk(t0)

poisson = derive("Poisson(lambda)")
sharper = on_instances(lambda law, risk: at_most(law.oracle_risk, risk))
convex = Holds("Lemma 2.1 at each x, for any law", "E[G]^2/E[F] <= E[G^2/F]", where="F > 0")

claims = [
    All(
        "eq13",
        [
            Equal(
                "r_L over the bound (15)",
                linear_risk / oracle,
                "(t0/(1+t0))/(tau/(1+tau))",
                where="t0, tau > 0",
            ),
            *on_instances(lambda law, risk: at_most(law.linear_risk / risk, law.rho_star)),
        ],
        instances=True,
        says="ρ is at most sup Eτ/(1+Eτ) over sup E[τ/(1+τ)].",
    ),
    Equal(
        "thm3.1-product",
        joint,
        "exp(-(u - 2*b*t/(t+1) + s*(t/(t+1))^2)/(2*t/(t+1)))/((2*pi)^(p/2)*(t/(t+1))^(p/2))"
        " * exp(-s/(2*(t+1)))/((2*pi)^(p/2)*(t+1)^(p/2))",
        where=where,
        says="Prior times likelihood is posterior times marginal.",
    ),
    Equal(
        "eq14",
        convolution,
        phi(x, t + 1),
        where="t > 0",
        says="Given τ = t, each coordinate of X is N(0, 1+t).",
    ),
    All(
        "thm3.1-chain",
        [convex, *sharper],
        instances=True,
        says="The Bayes risk p − I(m) is at least p less the mean information given τ.",
    ),
    Equal(
        "thm3.1-fisher", normal_information, "p/(t+1)", where=where, says="The information of N(0, (1+t)I)."
    ),
    All(
        "eq15",
        [Equal("p less the information given τ", oracle, "p*tau/(1+tau)", where="tau >= 0"), *sharper],
        instances=True,
        says="r_Γ ≥ p·sup E[τ/(1+τ)].",
    ),
    All(
        "thm3.1-moments",
        [
            Holds("the mean", r"\mathbb{E}[\theta] = 0", where=PRIOR),
            Holds("the second moment", r"\mathbb{E}[\theta\theta'] = \mathbb{E}[\tau]\, I", where=PRIOR),
        ],
        says="θ has mean 0 and second moment (Eτ)I.",
    ),
    Holds(
        "thm3.1-risk",
        r"\mathbb{E}\|AX - \theta\|^2 = \|(A - I)\theta\|^2 + \|A\|^2",
        where=GIVEN_THETA,
        says="The risk of Ax.",
    ),
    Equal(
        "eq17", r"\mathbb{E}\|AX - \theta\|^2", WORST_RISK, where=WORST, says="The worst Bayes risk of Ax."
    ),
    Equal(
        "thm3.1-differential",
        rf"\left.\frac{{d}}{{dh}}\left[{MOVED_RISK}\right]\right|_{{h=0}}",
        r"2 \operatorname{tr}[((1 + t_0)A - t_0 I)' D]",
        where=LINEAR,
        says="The first differential, in the direction dA = D.",
    ),
    Equal(
        "thm3.1-stationary",
        rf"\frac12 \frac{{\partial}}{{\partial A}}\left[{WORST_RISK}\right]",
        "(1 - t0)*A - t0*I",
        correction="(1 + t0)*A - t0*I",
        where=LINEAR,
        says="What vanishes at the best A.",
    ),
    All(
        "thm3.1-Astar",
        [
            Holds(
                "the risk exceeds its value there by a square",
                rf"{WORST_RISK} = \frac{{p\,t_0}}{{1 + t_0}}"
                r" + (1 + t_0)\left\|A - \frac{t_0}{1 + t_0} I\right\|^2",
                where="A matrix(p, p), t0 > 0",
            ),
            Holds("x/(1+x) increases", below(0, (x / (1 + x)).diff(x)), where="x >= 0"),
        ],
        says="The best A is t0/(1+t0)·I.",
    ),
    Holds(
        "thm3.1-second-differential",
        rf"\frac{{d^2}}{{dh^2}}\left[{MOVED_RISK}\right]"
        r" = 2(1 + t_0) \operatorname{tr}(D'D) = 2(1 + t_0) \|D\|^2",
        where=LINEAR,
        says="The second differential, which is not negative.",
    ),
    Equal(
        "eq18", linear_risk, "p*t0/(1+t0)", where="t0 > 0, p positive integer", says="The linear risk r_L."
    ),
    Equal(
        "eq19",
        poisson.oracle_risk,
        "E[tau/(1+E[tau])]",
        correction="E[tau/(1+tau)]",
        where="tau ~ Poisson(lambda)",
        says="What the denominator of ρ* maximizes.",
    ),
]

r_L, rho_star = symbols("r_L rho_star")
steps = [
    Step("the marginal of a coordinate, given τ = t", convolution, in_closed_form(convolution, "t > 0")),
    Step("its information in p dimensions", normal_information, fisher),
    Step("Brown's identity and Lemma 2.1", symbol("r_Gamma"), expectation(oracle), ">="),
    Step("the worst Bayes risk of aX", symbol("r"), sp.collect(p * linear_bayes_risk(a, t0), t0, sp.factor)),
    Step("its minimizer", a, minimizer(linear_bayes_risk(a, t0), a)),
    Step("its minimum", r_L, linear_risk),
    Step(
        "their ratio, at the law that makes the denominator largest",
        rho_star,
        linear_risk / p / expectation(oracle / p),
    ),
]
