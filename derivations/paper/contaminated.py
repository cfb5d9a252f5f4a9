"""Example 4.4 and Table 3: a normal prior with a normal contamination."""

import sympy as sp

from symgm import All, Equal, Holds, argmax, bayes_risk, derive, sup, symbols
from symgm.claims.exhibits import Curves, Grid
from symgm.derivations.paper.model import below, t
from symgm.derivations.paper.printed import number

epsilon, T = symbols("epsilon T")
where = "0 < epsilon < 1, T > 1"
bound = derive("(1-epsilon)*Point(1) + epsilon*Point(t)", over="1 <= t <= T", where="0 < epsilon < 1")
eq25 = "((1-epsilon+epsilon*T)/(2-epsilon+epsilon*T))/(1/2 + epsilon/2 - epsilon/(1+T))"


def contaminated_by(name: str) -> sp.Expr:
    return derive(f"(1-epsilon)*Point(1) + epsilon*{name}(1, T)", where=where).rho_star


# The numbers are for ε = 0.1 and p = 1.
tenth = {epsilon: sp.Rational(1, 10)}
risk = bayes_risk("0.9*Point(1) + 0.1*Point(t)")
peak, worst = sup(risk, (t, 1, sp.oo)), argmax(risk, (t, 1, sp.oo))

COLUMNS = {
    "rstar": (r"$r^*_\Gamma$", "The largest Bayes risk"),
    "lower": ("bound (15)", "The bound (15)"),
    "rL": ("$r_L$", "r_L"),
    "ratio": (r"$r_L/r^*_\Gamma$", "r_L over the largest Bayes risk"),
    "rhostar": (r"$\rho^*$", "ρ*"),
}
TABLE = {
    "1": ("0.5", "0.5", "0.5", "1", "1"),
    "1.5": ("0.51217", "0.51", "0.51220", "1.00004", "1.00430"),
    "2": ("0.52353", "0.51667", "0.52381", "1.00053", "1.01388 → 1.01382"),
    "3": ("0.54277", "0.525", "0.54545", "1.00494", "1.03896"),
    "5": ("0.56799 → 0.56798", "0.53333", "0.58333", "1.02702", "1.09375"),
    "10": ("0.59307", "0.54090", "0.65517", "1.10472", "1.21124"),
    "20": ("0.60314 → 0.60313", "0.54524", "0.74359", "1.23288", "1.36388 → 1.36379"),
    "50": ("0.60378", "0.54804", "0.85507", "1.41620", "1.56024"),
}


def row(end: sp.Rational) -> tuple[sp.Expr, ...]:
    largest = sup(risk, (t, 1, end))
    lower, linear, rho = (
        x.subs({**tenth, T: end}) for x in (bound.oracle_risk, bound.linear_risk, bound.rho_star)
    )
    return largest, lower, linear, linear / largest, rho


claims = [
    All(
        "ex4.4-sharper",
        [
            Holds(
                f"t = {at}",
                below(
                    bound.oracle_risk.subs({**tenth, T: at}), bayes_risk(f"0.9*Point(1) + 0.1*Point({at})")
                ),
            )
            for at in (2, 20, 1000)
        ],
        instances=True,
        says="The exact information gives a sharper bound than (15).",
    ),
    number("ex4.4-rmax", peak, "0.60378", "The largest Bayes risk over all t."),
    number("ex4.4-T", worst, "25.888745 → 25.888743", "Where it is reached."),
    number("ex4.4-1.65623", 1 / peak, "1.65623", "Its reciprocal."),
    number("ex4.4-percent", 100 * (1 / peak - 1), "66", "That less 1, in percent."),
    Equal("eq25", bound.rho_star, eq25, where=where, says="ρ* for the contaminated class."),
    Holds("ex4.4-increasing", below(0, bound.rho_star.diff(T)), where=where, says="ρ* increases in T."),
    Equal("ex4.4-limit", bound.limit(T, sp.oo), "2/(1+epsilon)", where=where, says="Its limit as T → ∞."),
    number("ex4.4-1.81818", bound.limit(T, sp.oo).subs(tenth), "1.81818", "That limit for ε = 0.1."),
    *(
        number(f"table3-T{end}-{column}", derived, printed, f"{COLUMNS[column][1]}, for T = {end}.")
        for end, cells in TABLE.items()
        for column, derived, printed in zip(COLUMNS, row(sp.Rational(end)), cells, strict=True)
    ),
    Equal(
        "ex4.4-arbitrary",
        contaminated_by("Between"),
        eq25,
        where=where,
        says="Any contamination on [1, T] gives (25).",
    ),
    All(
        "ex4.4-symmetric",
        [
            Equal(name, contaminated_by(name), eq25.replace("T", "((T+1)/2)"), where=where)
            for name in ("Symmetric", "SymmetricUnimodal")
        ],
        says="Symmetric contamination gives (25) with (T+1)/2 for T.",
    ),
]

steps = bound
exhibits = [
    Grid(
        "Table 3",
        ["$T$", *(heading for heading, _ in COLUMNS.values())],
        [[end, *(f"table3-T{end}-{column}" for column in COLUMNS)] for end in TABLE],
    ),
    Curves("Figure 2", T, sp.S(1), sp.S(200), {r"$\epsilon = 0.1$": bound.rho_star.subs(tenth)}),
]
