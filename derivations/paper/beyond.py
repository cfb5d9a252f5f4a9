"""Beyond the paper: the true ρ of Examples 4.1 to 4.4.

The numbers here were never printed. They are recorded from the solver, and recomputed like any others.
"""

from functools import partial

import sympy as sp

from symgm import derive, symbol, to_latex
from symgm.claims.exhibits import Grid
from symgm.derivations.paper.printed import number
from symgm.derivations.paper.ratios import TrueRatio

DIMENSIONS = (1, 3, 10)
EXAMPLES = {  # the class, ρ in each dimension, and ρ*
    "4.1": ("Poisson(lambda)", "0 < lambda <= 0.1", ("1.0743", "1.1197", "1.2590"), "1.8793"),
    "4.2": (
        "InverseGamma(5/2, 5*sigma^2/2)",
        "0 < sigma <= 0.68457",
        ("1.0398", "1.0544", "1.0831"),
        "1.1641",
    ),
    "4.3": ("Uniform(0, m)", "0 < m <= 3.4764", ("1.0128", "1.0212", "1.0459"), "1.1159"),
    "4.4": ("0.9*Point(1) + 0.1*Point(t)", "1 <= t <= 50", ("1.4162", "1.4899", "1.5541"), "1.5602"),
}


def rho_star(law: str, over: str) -> sp.Expr:
    return derive(law, over).rho_star


def typeset(over: str) -> str:
    """Return a range such as 0 < m <= 3.4764 in LaTeX."""
    low, above, name, below, high = over.replace("<=", r"\le").split()
    return f"{low} {above} {to_latex(symbol(name))} {below} {high}"


claims = [
    claim
    for name, (law, over, ratios, bound) in EXAMPLES.items()
    for claim in (
        *(
            TrueRatio(
                f"beyond-ex{name}-p{p}",
                law,
                over,
                dim=p,
                printed=rho,
                tolerance=1e-6,
                says=f"The true ρ for {law}, {over}, p = {p}.",
            )
            for p, rho in zip(DIMENSIONS, ratios, strict=True)
        ),
        number(f"beyond-ex{name}-bound", partial(rho_star, law, over), bound, "The bound ρ* for that class."),
    )
]

exhibits = [
    Grid(
        "The true ratio beside its bound",
        ["Example", "Range", *(rf"$\rho$, $p = {p}$" for p in DIMENSIONS), r"$\rho^*$"],
        [
            [
                name,
                f"${typeset(over)}$",
                *(f"beyond-ex{name}-p{p}" for p in DIMENSIONS),
                f"beyond-ex{name}-bound",
            ]
            for name, (_, over, _, _) in EXAMPLES.items()
        ],
    )
]
