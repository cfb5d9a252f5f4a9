"""Examples 4.3 and 4.4: the true losses.

Two sentences speak of the true loss, where only a bound was computed.
"""

import sympy as sp

from symgm import All, Holds, Narrower, bayes_risk, derive
from symgm.derivations.paper.model import below
from symgm.derivations.paper.ratios import TrueRatio

UNIFORM = "Uniform(0, m)", "0 < m <= 3.4764"
CONTAMINATED = "0.9*Point(1) + 0.1*Point(t)"
PRINTED = "1.656235"  # the largest number that is printed as 1.65623


def for_short_ranges() -> sp.Basic:
    return below(derive(CONTAMINATED, "1 <= t <= T").rho_star, sp.Rational(PRINTED))


def for_long_ranges() -> sp.Basic:
    """Bound ρ by using that r_L < 1, and that r_Γ is at least the Bayes risk of any one member."""
    return below(1 / bayes_risk(CONTAMINATED.replace("(t)", "(25.889)")), sp.Rational(PRINTED))


claims = [
    Narrower(
        "ex4.3-worse",
        "as an upper bound on the loss",
        holds=TrueRatio("the loss is at most 11.6%", *UNIFORM, at_most="1.116"),
        fails=TrueRatio("the loss is 11.6% for p = 1", *UNIFORM, printed="1.116"),
        says="At the worst M, the linear rule is 11.6% worse.",
    ),
    Narrower(
        "ex4.4-uniform",
        "for p = 1",
        holds=All(
            "p = 1",
            [Holds("T ≤ 26", for_short_ranges, where="1 <= T <= 26"), Holds("T ≥ 26", for_long_ranges)],
        ),
        fails=TrueRatio("p = 3, T = 1000", CONTAMINATED, "1 <= t <= 1000", dim=3, at_most=PRINTED),
        says="ρ ≤ 1.65623 for all T.",
    ),
]
