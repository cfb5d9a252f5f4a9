"""Remark 3.4b and Table 1: laws that are unimodal about c."""

import sympy as sp

from symgm import All, Equal, Holds, Narrower, derive, in_closed_form, limit, symbols
from symgm.derivations.paper.model import at_most, below, t, t0, z
from symgm.derivations.paper.printed import Maxima

c, u = symbols("c u")
above, between = "c >= 0, t0 > c", "c > 0, c/2 <= t0 < c"
bound = derive("Unimodal(c, t0)", where=above)
lower = derive("Unimodal(c, t0)", where=between)

tau = c + u * z
given_z = sp.Integral(tau / (1 + tau), (u, 0, 1))
mean = in_closed_form(sp.Integral(tau, (u, 0, 1)), "c > 0")
average = in_closed_form(given_z, "c, z > 0")
slope, curvature = ((tau / (1 + tau)).diff(z, order) for order in (1, 2))
pointwise = "c > 0, z >= -c, 0 < u < 1"

printed_oracle = "1 + log((1+c)/(1+2*t0-c))/(2*(t0-c))"
printed_rho = f"(t0/(1+t0))/({printed_oracle})"

table = Maxima(
    "Table 1",
    bound.rho_star,
    over=(t0, c, sp.oo),
    by=c,
    printed={
        0: ("1.11593 → 1.11591", "1.7382 → 1.7383"),
        1: ("1.04439", "6.6368 → 6.6367"),
        3: ("1.02024", "15.8827 → 15.8835"),
        4: ("1.01593", "20.4786 → 20.4801"),
        10: ("1.00699", "48.0086 → 48.0050"),
    },
)

claims = [
    Narrower(
        "rem3.4b-strict",
        "for t0 ≠ c",
        holds=Holds("ρ* > 1", below(1, bound.rho_star), where=above),
        fails=Holds("ρ* > 1 at t0 = c", below(1, derive("Unimodal(c, c)").rho_star), where="c > 0"),
        says="ρ* > 1 for laws unimodal about c.",
    ),
    All(
        "eq22",
        [
            # Khinchine: Z has the density −z·f′(c + z), and given Z = z, τ is uniform between c and c + z.
            Equal(
                f"the density {f}, at the distance t above c",
                sp.Integral(-z * f.diff(z) / z, (z, t, sp.oo)),
                f.subs(z, t),
                where="t > 0",
            )
            for f in (sp.exp(-z), 2 / (1 + z) ** 3)
        ],
        instances=True,
        says="A unimodal τ is c + UZ, with U uniform on [0, 1]. (The scan lacks this display.)",
    ),
    Narrower(
        "rem3.4b-range",
        "with Z ≥ −c as well, which τ ≥ 0 requires, so that Eτ ≥ c/2",
        holds=All(
            "the ends",
            [
                Equal("Eτ at EZ = 2(t0 − c)", mean.subs(z, 2 * (t0 - c)), "t0"),
                Equal("Eτ at EZ = −2c", mean.subs(z, -2 * c), "0"),
                Holds("Eτ ≥ c/2", at_most(c / 2, mean), where="c > 0, z >= -c"),
            ],
        ),
        fails=Holds("τ ≥ 0 whenever Z ≥ −2c", at_most(0, tau), where="c > 0, z >= -2*c, 0 <= u <= 1"),
        says="0 ≤ Eτ ≤ t0 is equivalent to −2c ≤ EZ ≤ 2(t0 − c).",
    ),
    Narrower(
        "rem3.4b-analogous",
        "for t0 ≥ c/2, below which the class is empty",
        holds=Equal("the same formula", lower.rho_star, printed_rho, where=between),
        fails=Holds("the least mean, c/2, is at most t0", at_most(mean.subs(z, -c), t0), where="0 < t0 < c"),
        says="The case t0 ≤ c is analogous.",
    ),
    All(
        "rem3.4b-expectation",
        [
            Equal("z > 0", given_z, "1 - log((1+c+z)/(1+c))/z", where="c, z > 0"),
            Equal("z < 0", given_z, "1 - log((1+c+z)/(1+c))/z", where="-c < z < 0"),
            Equal("z = 0", limit(average, z, 0, "c, z > 0"), "c/(1+c)", where="c > 0"),
        ],
        says="E[τ/(1+τ)] given Z = z.",
    ),
    Holds(
        "rem3.4b-increasing",
        below(0, slope),
        where=pointwise,
        says="That increases in z, as τ/(1+τ) does for each value u of U.",
    ),
    Narrower(
        "rem3.4b-moment-problem",
        "because the function is also concave",
        holds=Holds("concave for each value u of U", below(curvature, 0), where=pointwise),
        fails=Holds(
            "a constant Z is best for the increasing function z² too",
            "E[Z^2] <= E[Z]^2",
            where="Z ~ Uniform(0, m)",
        ),
        says="As the function increases, the constant Z = 2(t0 − c) is best.",
    ),
    All(
        "rem3.4b-uniform",
        [
            Equal("the supremum", bound.oracle_risk, printed_oracle, where=above),
            Equal(
                "at the uniform law",
                sp.Integral(t / (1 + t), (t, c, 2 * t0 - c)) / (2 * (t0 - c)),
                printed_oracle,
                where=above,
            ),
        ],
        says="The supremum of E[τ/(1+τ)] is at the uniform law on [c, 2t0 − c].",
    ),
    Equal("rem3.4b-rhostar", bound.rho_star, printed_rho, where=above, says="ρ* for the unimodal class."),
    *table.claims(),
]

steps = bound
exhibits = [table.grid()]
