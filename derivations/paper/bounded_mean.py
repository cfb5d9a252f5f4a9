"""Section 1: the bounded normal mean.

The two quoted bounds are confirmed at points, among them those where ρ is largest, and not for all m.
"""

from collections.abc import Callable

import sympy as sp

from symgm import All, Equal, Holds, minimax_solution
from symgm.derivations.paper.model import below, over_line, phi, z
from symgm.derivations.paper.ratios import TrueRatio


def at_points(name: str, points: str, most: str) -> list[TrueRatio]:
    return [TrueRatio(f"m = {m}", f"{name}({m})", at_most=most) for m in points.split()]


def two_point_risk(m: str, share: int) -> sp.Expr:
    """Return the risk at θ = share·m of m·tanh(m·X), the Bayes rule for equal masses at ±m."""
    end = sp.Rational(m)
    return over_line((end * sp.tanh(end * (share * end + z)) - share * end) ** 2 * phi(z, 1), z)


def radii(m: str) -> Callable[[], int]:
    return lambda: len(minimax_solution(f"Bounded({m})", tolerance=1e-7).least_favorable)


claims = [
    All(
        "intro-1.25",
        at_points("Bounded", "0.5 1 1.4 1.6026 1.8 2.2 3 5", "1.25"),
        instances=True,
        says="For a bounded normal mean, ρ ≤ 1.25.",
    ),
    All(
        "intro-1.074",
        at_points("BoundedUnimodal", "1 2.5 3.7 5", "1.074"),
        instances=True,
        says="For symmetric unimodal priors on [−m, m], ρ ≤ 1.074.",
    ),
    All(
        "bounded-1.0567",
        [
            Holds("below it, the risk at 0 is less", below(*(two_point_risk("1.05665", k) for k in (0, 1)))),
            Holds("above it, the risk at 0 is more", below(*(two_point_risk("1.05675", k) for k in (1, 0)))),
            Equal("below it, the solver finds only ±m", radii("1.05665"), "1"),
            Equal("above it, the solver adds a third point", radii("1.05675"), "2"),
        ],
        instances=True,
        says="Equal masses at ±m stop being least favorable at m = 1.0567 (Casella and Strawderman).",
    ),
]
