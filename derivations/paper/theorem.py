"""Theorem 3.1: the bound ρ*.

Squared norms and traces are sums over entries, so each matrix statement is shown for one entry, which proves
it in any dimension. It is then checked on 3 × 3 matrices of symbols, which do not commute.
"""

import sympy as sp

from symgm import All, Equal, Holds, Step, derive, expectation, in_closed_form, symbol, symbols
from symgm.derivations.paper.model import (
    at_most,
    below,
    information,
    least_linear_risk,
    linear_bayes_risk,
    minimizer,
    normal_mean,
    on_instances,
    over_line,
    phi,
    phi_p,
)

a, b, d, h, p, r, s, t, t0, tau, theta, u, x, z = symbols("a b d h p r s t t0 tau theta u x z")
where = "t > 0, p positive integer"

# (a) The bound on r_Γ. In p dimensions, u is ‖θ‖², s is ‖x‖², and b is θ·x.
joint = phi_p(u, t) * phi_p(s - 2 * b + u, 1)
convolution = over_line(phi(theta, t) * phi(x - theta, 1), theta)
normal_information = information(phi_p(r**2, 1 + t))
fisher = in_closed_form(normal_information, where)
oracle = sp.factor(p - fisher).subs(t, tau)

# (b) The linear rule. One entry a of A, with the entry d of I, adds this to the worst Bayes risk.
entry_risk = normal_mean(((a - d) * sp.sqrt(t0) * theta + a * z) ** 2, theta, z)
best = minimizer(entry_risk, a)
linear_risk = p * least_linear_risk(t0)

A, identity = sp.MatrixSymbol("A", 3, 3), sp.Identity(3)
entries, change = (
    sp.ImmutableMatrix(3, 3, lambda i, j, n=n: symbol(f"{n}{i + 1}{j + 1}")) for n in ("A", "dA")
)
mean, noise = (sp.ImmutableMatrix(symbols(f"{n}1 {n}2 {n}3")) for n in ("theta", "z"))


def square(matrix: sp.MatrixBase) -> sp.Expr:
    return sp.Add(*(entry**2 for entry in matrix))


risk = normal_mean(square(entries * (mean + noise) - mean), *noise)
worst_risk = normal_mean(risk.xreplace({entry: sp.sqrt(t0) * entry for entry in mean}), *mean)
moved = sp.Poly(worst_risk.xreplace(dict(zip(entries, entries + h * change, strict=True))), h)
gradient = entries.applyfunc(worst_risk.diff)

poisson = derive("Poisson(lambda)")
sharper = on_instances(lambda law, risk: at_most(law.oracle_risk, risk))
convex = Holds("Lemma 2.1's key step", "g^2/f >= 2*c*g - c^2*f", where="f > 0")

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
            Equal("a coordinate's mean given τ = t", normal_mean(sp.sqrt(t) * z, z), "0", where="t > 0"),
            Equal("its square", over_line(theta**2 * phi(theta, t), theta), "t", where="t > 0"),
            Equal("a product of two", normal_mean(t * theta * z, theta, z), "0", where="t > 0"),
        ],
        says="θ has mean 0 and second moment (Eτ)I.",
    ),
    All(
        "thm3.1-risk",
        [
            Equal("a row of norm s and bias b", normal_mean((b + s * z) ** 2, z), "b^2 + s^2"),
            Equal("3 × 3", risk, square((entries - sp.eye(3)) * mean) + square(entries)),
        ],
        says="The risk of Ax is ‖(A−I)θ‖² + ‖A‖².",
    ),
    All(
        "eq17",
        [
            Equal("one entry", entry_risk, "t0*(a-d)^2 + a^2", where="t0 > 0"),
            Holds("it grows with Eτ", at_most(0, entry_risk.diff(t0))),
            Equal("3 × 3", worst_risk, t0 * square(entries - sp.eye(3)) + square(entries), where="t0 > 0"),
        ],
        says="The worst Bayes risk of Ax is t0‖A−I‖² + ‖A‖².",
    ),
    All(
        "thm3.1-differential",
        [
            Equal("one entry", entry_risk.diff(a), "2*((1+t0)*a - t0*d)"),
            Equal("3 × 3", moved.nth(1), 2 * (((1 + t0) * entries - t0 * sp.eye(3)).T * change).trace()),
        ],
        says="The first differential is 2 tr(((1+t0)A − t0·I)′dA).",
    ),
    Equal(
        "thm3.1-stationary",
        gradient / 2,
        (1 - t0) * A - t0 * identity,
        correction=(1 + t0) * A - t0 * identity,
        where="t0 > 0",
        says="What vanishes at the best A.",
    ),
    All(
        "thm3.1-Astar",
        [
            Equal("the best entry", best, "t0/(1+t0)*d", where="t0 > 0"),
            Holds("x/(1+x) increases", below(0, (x / (1 + x)).diff(x)), where="x >= 0"),
        ],
        says="The best A is t0/(1+t0)·I.",
    ),
    All(
        "thm3.1-second-differential",
        [
            Equal("one entry", entry_risk.diff(a, 2), "2*(1+t0)"),
            Equal("3 × 3", 2 * moved.nth(2), 2 * (1 + t0) * (change.T * change).trace()),
            Holds("its sign", at_most(0, entry_risk.diff(a, 2) * h**2), where="t0 > 0"),
        ],
        says="The second differential is 2(1+t0) tr(dA′dA) ≥ 0.",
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
    Step("its minimizer", a, best.subs(d, 1)),
    Step("its minimum", r_L, linear_risk),
    Step(
        "their ratio, at the law that makes the denominator largest",
        rho_star,
        linear_risk / p / expectation(oracle / p),
    ),
]
