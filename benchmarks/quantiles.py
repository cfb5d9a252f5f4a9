"""Tables of quantiles to 50 digits, beside PARI/GP's `solve` and `mpmath.findroot`.

Usage: python benchmarks/quantiles.py [TEXT], where TEXT keeps the cases whose names contain it. Needs `gp`.

Each program solves for the same rows, and symgm's time is that of the whole command, the median of three. The
others are helped with a bracket from two thirds of the answer to three halves of it. PARI/GP has the
incomplete beta function as a continued fraction, which is quicker than its `hypergeom`, and both have the
noncentral laws as Poisson sums with the usual recurrence. mpmath does every SAMPLE-th row, and its time is
scaled up.
"""

import sys
import time
from decimal import Decimal
from typing import NamedTuple

from mpmath import mp
from timing import SYMGM, timed

DIGITS, SAMPLE = 50, 61

GP = """default(realprecision, 50);
B(a, b) = exp(lngamma(a) + lngamma(b) - lngamma(a + b));
fraction(a, b, x) = my(c = 1, d = 1/(1 - (a + b)*x/(a + 1)), h = d, k = 0, e); \\
  until(abs(c*d - 1) < 1e-52, k++; \\
    e = k*(b - k)*x/((a + 2*k - 1)*(a + 2*k)); d = 1/(1 + e*d); c = 1 + e/c; h *= c*d; \\
    e = -(a + k)*(a + b + k)*x/((a + 2*k)*(a + 2*k + 1)); d = 1/(1 + e*d); c = 1 + e/c; h *= c*d); h;
ibeta(a, b, x) = if(x > (a + 1)/(a + b + 2), 1 - ibeta(b, a, 1 - x), \\
  x^a*(1 - x)^b/(a*B(a, b))*fraction(1.*a, 1.*b, 1.*x));
mix(F, e, w, m, k, a, u, v) = my(s = w*F); \
  while(k < m || w > 1e-52, F -= e; e *= (u + v*a)/(a + 1); a++; k++; w *= m/k; s += w*F); s;
nchi(a, m, x) = mix(1 - incgam(a, x)/gamma(a), x^a*exp(-x)/gamma(a + 1), exp(-m), m, 0, a, x, 0);
nbeta(a, b, m, x, k) = \
  mix(ibeta(a, b, x), x^a*(1 - x)^b/(a*B(a, b)), exp(-m)*m^k/gamma(k + 1), m, k, a, x*b, x);
nt(n, d, t) = my(x = t^2/(n + t^2)); \
  erfc(d/sqrt(2))/2 + (nbeta(1/2, n/2, d^2/2, x, 0) + nbeta(1, n/2, d^2/2, x, 1/2))/2;
"""


def mix(lower, step, mean, k, a, u, v):
    weight = mp.exp(-mean) * mean**k / mp.gamma(k + 1)
    total = weight * lower
    while k < mean or weight > mp.eps:
        lower, step, a, k = lower - step, step * (u + v * a) / (a + 1), a + 1, k + 1
        weight *= mean / k
        total += weight * lower
    return total


def ibeta(a, b, x):
    return mp.betainc(a, b, 0, x, regularized=True)


def igamma(a, x):
    return mp.gammainc(a, 0, x, regularized=True)


def nchi(a, mean, x):
    return mix(igamma(a, x), x**a * mp.exp(-x) / mp.gamma(a + 1), mean, mp.zero, a, x, 0)


def nbeta(a, b, mean, x, k):
    return mix(ibeta(a, b, x), x**a * (1 - x) ** b / (a * mp.beta(a, b)), mean, mp.mpf(k), a, x * b, x)


def nt(n, shift, t):
    rest = n / 2, mp.mpf(shift) ** 2 / 2, t * t / (n + t * t)
    return mp.ncdf(-shift) + (nbeta(mp.mpf(0.5), *rest, 0) + nbeta(mp.one, *rest, 0.5)) / 2


class Case(NamedTuple):
    law: str
    in_gp: str  # the distribution function at x
    in_mpmath: object


CASES = {
    "t": Case(
        "StudentT(n)",
        "1 - ibeta(n/2, 1/2, n/(n + x^2))/2",
        lambda n, x: 1 - ibeta(n / 2, 0.5, n / (n + x * x)) / 2,
    ),
    "χ²": Case("ChiSquared(n)", "1 - incgam(n/2, x/2)/gamma(n/2)", lambda n, x: igamma(n / 2, x / 2)),
    "F": Case(
        "FisherF(5, n)", "ibeta(5/2, n/2, 5*x/(5*x + n))", lambda n, x: ibeta(2.5, n / 2, 5 * x / (5 * x + n))
    ),
    "noncentral χ²": Case(
        "NoncentralChiSquared(n, 6)", "nchi(n/2, 3, x/2)", lambda n, x: nchi(n / 2, mp.mpf(3), x / 2)
    ),
    "noncentral F": Case(
        "NoncentralF(5, n, 6)",
        "nbeta(5/2, n/2, 3, 5*x/(5*x + n), 0)",
        lambda n, x: nbeta(mp.mpf(2.5), n / 2, mp.mpf(3), 5 * x / (5 * x + n), 0),
    ),
    "noncentral t": Case("NoncentralT(n, 2)", "nt(n, 2, x)", lambda n, x: nt(n, 2, x)),
}
GRID = "--at", "n=1:100:1", "--at", "q=0.6:0.995:0.005"


def measure(case: Case) -> tuple[int, list[float]]:
    """Return the number of rows, symgm's wall and processor time, and the times of PARI/GP and mpmath."""
    command = SYMGM, "table", f"quantile({case.law}, q)", *GRID, "--digits", str(DIGITS), "--format", "csv"
    ours = sorted((timed(*command) for _ in range(3)), key=lambda run: run.wall)[1]
    rows = [line.split(",") for line in ours.output.splitlines()[1:]]
    script = f"f(n, q, near) = print(solve(x = near*2/3, near*3/2, {case.in_gp} - q));\n"
    script += "".join(f"f({n}, {q}, {float(x):.3f});\n" for n, q, x in rows)
    pari = timed("gp", "-q", "-s", "1G", given=GP + script)

    def root(n: str, q: str, x: str):
        bracket = float(x) * 2 / 3, float(x) * 3 / 2
        return mp.findroot(
            lambda y: case.in_mpmath(mp.mpf(n), y) - mp.mpf(q), bracket, solver="anderson", maxsteps=200
        )

    start = time.process_time()
    with mp.workdps(DIGITS):
        found = [str(root(*row)) for row in rows[::SAMPLE]]
    plain = (time.process_time() - start) * len(rows) / len(found)
    for row, other in (
        *zip(rows, pari.output.split(), strict=True),
        *zip(rows[::SAMPLE], found, strict=True),
    ):
        if abs(Decimal(row[2]) - Decimal(other)) > Decimal(row[2]) * Decimal(10) ** (8 - DIGITS):
            raise SystemExit(f"the programs differ on {case.law}: {row} and {other}")
    return len(rows), [ours.wall, ours.processor, pari.wall, plain]


def main() -> None:
    print("| Law | Rows | symgm, wall / CPU s | PARI/GP | mpmath | × PARI/GP | × mpmath |")
    print("|---|" + "---:|" * 6)
    for name, case in CASES.items():
        if "".join(sys.argv[1:]) in name:
            rows, (wall, processor, pari, plain) = measure(case)
            times = f"{wall:.2f} / {processor:.2f} | {pari:.2f} | {plain:.0f}"
            print(f"| {name} | {rows:,} | {times} | {pari / wall:.1f} | {plain / wall:.0f} |", flush=True)


if __name__ == "__main__":
    main()
