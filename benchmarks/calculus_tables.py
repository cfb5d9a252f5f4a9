"""Tables of integrals, sums, roots and maxima beside PARI/GP; then scattered and single values beside mpmath.

Usage: python benchmarks/calculus_tables.py [TEXT], where TEXT keeps the parts whose names contain it: a
case, "values", "risks" or "memory". Needs `gp`.

Each table has as many rows as take PARI/GP about three seconds. PARI/GP gets its best method, with the nodes
made once, a bracket, and the derivative by hand. It works at just the digits asked for, and its rows must
agree with symgm's to about nine tenths of them. symgm's time is the median of three whole commands.
"""

import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path
from random import Random
from statistics import geometric_mean
from typing import NamedTuple

import mpmath
from timing import SYMGM, import_seconds, timed

import symgm

SECONDS = 3
COUNTS = [n * 10**k for k in range(1, 7) for n in (1, 2, 4, 5, 8)]  # with which each step is a decimal


class Case(NamedTuple):
    name: str
    formula: str
    in_gp: str
    setup: str = ""
    start: str = "0"
    width: str = "10"


NORMAL = "tab = intnuminit([-oo, 2], [oo, 2], {})"  # the last argument halves the step so many times
TUNED = [
    Case("normal mean of tanh²", "Integral(tanh(x)^2*exp(-(x-a)^2/2),(x,-oo,oo))",
         "intnum(x = [-oo, 2], [oo, 2], tanh(x + a)^2*exp(-x^2/2), tab)", NORMAL.format(1)),
    Case("exponential mean of a log", "Integral(exp(-x)*log(1+a*x)/(1+x^2),(x,0,oo))",
         "intnum(x = 0, [oo, 1], exp(-x)*log(1+a*x)/(1+x^2), tab)", "tab = intnuminit(0, [oo, 1])"),
    Case("singular end", "Integral(x^(a-1)*exp(-x)/(1+x),(x,0,oo))",
         "intnum(x = 0, [oo, 1], x^a*exp(-x)*(2+x)/(1+x)^2, tab)/a", "tab = intnuminit(0, [oo, 1])"),
    Case("moving limit", "Integral(exp(-x^3)*sqrt(x),(x,0,a))",
         "intnum(x = 0, a, exp(-x^3)*sqrt(x), tab)", "tab = intnuminit(0, 1)", width="3"),
    Case("Poisson mean of a root", "Sum(sqrt(k+3/8)*exp(-a)*a^k/factorial(k),(k,0,oo))",
         "my(t = exp(-a)); suminf(k = 0, if(k, t *= a/k); sqrt(k + 3/8)*t)"),
    Case("slow series", "Sum(log(k)/(k+a)^2,(k,1,oo))",
         "sumnum(k = 1, log(k)/(k+a)^2, tab)", "tab = sumnuminit([oo, -2])"),
    Case("mode", "argmax(x^a*exp(-x)/(1+x),(x,0,30))", "solve(x = 1e-9, 30, a - x - x/(1+x))"),
    Case("root", "findroot(x*exp(x)+log(1+x)-a,(x,0,oo))", "solve(x = 0, 3, x*exp(x) + log(1+x) - a)"),
]  # fmt: skip
# These were written after the tuning, and nothing was tuned to them.
LATER = [
    Case("logistic-normal mean", "Integral(log(1+exp(a*x))*exp(-(x-1)^2/2),(x,-oo,oo))",
         "intnum(x = [-oo, 2], [oo, 2], log(1+exp(a*(x+1)))*exp(-x^2/2), tab)", NORMAL.format(2), width="3"),
    Case("gamma mixture of normals", "Integral(t*exp(-t-a^2/(2*(1+t)))/sqrt(1+t),(t,0,oo))",
         "intnum(t = 0, [oo, 1], t*exp(-t-a^2/(2*(1+t)))/sqrt(1+t), tab)", "tab = intnuminit(0, [oo, 1])"),
    Case("beta mean of atan", "Integral(atan(a*x)*sqrt(x)*(1-x)^2,(x,0,1))",
         "intnum(x = 0, 1, atan(a*x)*sqrt(x)*(1-x)^2, tab)", "tab = intnuminit(0, 1)", width="4"),
    Case("heavy tail", "Integral(log(a+x^2)/(1+x^2)^2/(2+x),(x,0,oo))",
         "intnum(x = 0, oo, log(a+x^2)/(1+x^2)^2/(2+x), tab)", "tab = intnuminit(0, oo)", start="1"),
    Case("negative binomial mean", "Sum((k+1)*(k+2)*(a/(1+a))^k*log(1+k)/(1+a)^3/2,(k,0,oo))",
         "my(q = a/(1+a), t = 1/q); suminf(k = 0, t *= q; (k+1)*(k+2)*t*log(1+k))/(1+a)^3/2", width="4"),
    Case("lattice sum", "Sum(1/(k^2+a)^(3/2)/(1+1/k),(k,1,oo))",
         "sumnum(k = 1, 1/(k^2+a)^(3/2)/(1+1/k), tab)", "tab = sumnuminit([oo, -3])"),
    Case("largest value", "sup(log(1+a*x)*exp(-x),(x,0,oo))",
         "my(x = solve(x = 0, 1.01, a/(1+a*x) - log(1+a*x))); log(1+a*x)*exp(-x)"),
    Case("truncated Poisson estimate", "findroot(x/(1-exp(-x))-a,(x,0,oo))",
         "solve(x = 1e-3, 13, x/(1-exp(-x)) - a)", start="1.1"),
]  # fmt: skip
# These were the slowest of some further ones. Rows do not share the work of the last three.
HARD = [
    Case("oscillating tail", "Integral(cos(a*x)/(1+x^2)^(3/2)/(2+x),(x,0,oo))",
         "intnum(x = 0, [oo, I], cos(x)/(1+(x/a)^2)^(3/2)/(2+x/a), tab)/a",
         "tab = intnuminit(0, [oo, I], default(realprecision) > 60)", start="1", width="4"),
    Case("Poisson mixture of gamma laws", "Sum(exp(-a)*a^k/k!*lowergamma(k+3/2,4)/gamma(k+3/2),(k,0,oo))",
         "suminf(k = 0, exp(-a)*a^k/k!*incgamc(k+3/2, 4)/gamma(k+3/2))"),
    Case("infinite product", "Product(1+a/k^3,(k,1,oo))", "prodnumrat(1 + bestappr(a, 10^9)/x^3, 1)"),
    Case("von Mises estimate", "findroot(besseli(1,x)/besseli(0,x)-a,(x,0,oo))",
         "solve(x = 0.01, 20, besseli(1, x)/besseli(0, x) - a)", start="0.1", width="0.8"),
    Case("order of Bessel's K", "Integral(besselk(a,x)*exp(-x)*x^3/(1+x),(x,0,oo))",
         "intnum(x = 0, [oo, 2], besselk(a, x)*exp(-x)*x^3/(1+x), tab)", "tab = intnuminit(0, [oo, 2])",
         width="2"),
    Case("order of incomplete gamma", "Integral(uppergamma(a,x)/(1+x^2),(x,0,oo))",
         "intnum(x = 0, [oo, 1], incgam(a, x)/(1+x^2), tab)", "tab = intnuminit(0, [oo, 1])", "1", "4"),
    Case("double integral", "Integral(Integral(exp(-a*x*y)/(1+x+y^2),(y,0,1)),(x,0,1))",
         "intnumgauss(x = 0, 1, intnumgauss(y = 0, 1, exp(-a*x*y)/(1+x+y^2), tab), tab)",
         "tab = intnumgaussinit()"),
]  # fmt: skip

GP = """default(realprecision, {digits}); {case.setup}; f(a) = {case.in_gp};
out = fileopen("{out}", "w"); started = getabstime();
for(k = 1, {rows}, a = {case.start} + k*{case.width}/{rows}*1.; filewrite(out, Str(a, ",", f(a))));
fileclose(out); print(getabstime() - started);
"""


def in_gp(case: Case, digits: int, rows: int, out: Path) -> tuple[float, float]:
    """The wall time of the whole program, and that of its rows alone."""
    run = timed("gp", "-q", "-s", "1G", given=GP.format(case=case, digits=digits, rows=rows, out=out))
    return run.wall, int(run.output) / 1000


def command(formula: str, start: str, width: str, rows: int, digits: int, out: Path) -> list[str]:
    step = Decimal(width) / rows
    axis = f"a={Decimal(start) + step:f}:{Decimal(start) + Decimal(width)}:{step:f}"
    return [SYMGM, "table", formula, "--at", axis, "--digits", str(digits), "--format", "csv", "-o", str(out)]


def measure(case: Case, digits: int, folder: Path) -> tuple[int, float, float, float]:
    """The rows, symgm's wall and processor time, and PARI/GP's wall time."""
    ours, theirs = folder / "symgm.csv", folder / "gp.csv"
    rows = 20
    while (seconds := in_gp(case, digits, rows, theirs)[1]) < SECONDS / 20:
        rows *= 5
    rows = min(COUNTS, key=lambda count: abs(count * seconds / rows - SECONDS))
    run = sorted(timed(*command(case.formula, case.start, case.width, rows, digits, ours)) for _ in range(3))[
        1
    ]
    pari = in_gp(case, digits, rows, theirs)[0]
    for a, b in zip(ours.read_text().splitlines()[1:], theirs.read_text().splitlines(), strict=True):
        (_, value, certified), other = a.split(","), Decimal(b.split(",")[1].replace(" E", "e"))
        if certified != "true" or abs(Decimal(value) - other) > abs(other) * Decimal(10) ** (
            -digits * 9 // 10 + 1
        ):
            raise SystemExit(f"{case.name}: symgm and PARI/GP differ:\n{a}\n{b}")
    return rows, run.wall, run.processor, pari


def tables(only: str, folder: Path) -> None:
    everything = []
    for title, cases in (("tuned", TUNED), ("later", LATER), ("hard", HARD)):
        ratios = []
        for case in (case for case in cases if only in f"{title} {case.name}"):
            cells = [case.name]
            for digits in (30, 100):
                rows, wall, processor, pari = measure(case, digits, folder)
                ratios.append(pari / wall)
                cells += [f"{rows:,}", f"{wall:.2f} / {processor:.2f}", f"{pari:.2f}", f"{ratios[-1]:.1f}"]
            print("|", " | ".join(cells), "|", flush=True)
        everything += ratios
        if ratios:
            print(f"The {title} ones: {geometric_mean(ratios):.2f} × PARI/GP, least {min(ratios):.2f}")
    if everything:
        print(f"All: {geometric_mean(everything):.2f} × PARI/GP\n")


def by_quad(function, *points):
    return lambda a, b: mpmath.quad(lambda x: function(x, a, b), points)


def by_nsum(function, first):
    return lambda a, b: mpmath.nsum(lambda k: function(k, a, b), [first, mpmath.inf])


mp = mpmath
TWO_PARAMETERS = {
    "Integral(tanh(b*x)^2*exp(-(x-a)^2/2),(x,-oo,oo))":
        by_quad(lambda x, a, b: mp.tanh(b * (x + a)) ** 2 * mp.exp(-x * x / 2), -mp.inf, 0, mp.inf),
    "Integral(exp(-b*x)*log(1+a*x)/(1+x^2),(x,0,oo))":
        by_quad(lambda x, a, b: mp.exp(-b * x) * mp.log(1 + a * x) / (1 + x * x), 0, mp.inf),
    "Integral(x^a*(1-x)^b/(1+x^2),(x,0,1))": by_quad(lambda x, a, b: x**a * (1 - x) ** b / (1 + x * x), 0, 1),
    "Sum(sqrt(k+b)*exp(-a)*a^k/factorial(k),(k,0,oo))":
        by_nsum(lambda k, a, b: mp.sqrt(k + b) * mp.exp(-a) * a**k / mp.factorial(k), 0),
    "Sum(1/((k+a)*(k+b)^2),(k,1,oo))": by_nsum(lambda k, a, b: 1 / ((k + a) * (k + b) ** 2), 1),
}  # fmt: skip


def each_ms(work, count: int) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000 / count


def values(formula: str, rival, count: int = 1000, few: int = 20) -> list[float]:
    """Milliseconds of processor time a value, at 30 digits: scattered, in a loop, alone, and by mpmath."""
    random = Random(0)
    points = [(f"{random.uniform(0.1, 5):.6f}", f"{random.uniform(0.5, 3):.6f}") for _ in range(count)]
    first, on_arrays, in_loop, *new = (symgm.lambdify(formula, "a b", digits=30) for _ in range(few + 3))
    first("1.1", "1.2")  # which compiles the formula
    with mpmath.workdps(30):
        rival(mpmath.mpf(1), mpmath.mpf(2))  # which makes its nodes
        return [
            each_ms(lambda: on_arrays(*map(list, zip(*points, strict=True))), count),
            each_ms(lambda: [in_loop(a, "1.7") for a, _ in points[: 10 * few]], 10 * few),
            each_ms(lambda: [f(*point) for f, point in zip(new, points, strict=False)], few),
            each_ms(lambda: [rival(*map(mpmath.mpf, point)) for point in points[:few]], few),
        ]


RISKS = {
    "harmonic": ["shrinkage_risk(1 - 2*lowergamma(5/2, s/2)/(s*lowergamma(3/2, s/2)), s, 5, a)"],
    "horseshoe": ["shrinkage_risk(hyper([3/2], [9/2], s/2)/(7*hyper([1/2], [7/2], s/2)), s, 5, a)"],
    "horseshoe, by --law": ["rule_risk(a)", "--law", "HorseshoeMixing(1)", "--dim", "5"],
}


def main(only: str, folder: Path) -> None:
    # Memory comes first, since a child's peak starts from this process's size.
    for case in (TUNED[1], TUNED[6]) if only in "memory" else ():
        runs = (
            timed(*command(case.formula, "0", "10", rows, 30, folder / "long.csv")) for rows in (10**5, 10**6)
        )
        print(f"{case.name}, 10⁵ and 10⁶ rows:", ", ".join(f"{run.megabytes:.0f} MB" for run in runs))
    tables(only, folder)
    for formula, rival in TWO_PARAMETERS.items() if only in "values" else ():
        print(f"| `{formula}` |", " | ".join(f"{x:.2f}" for x in values(formula, rival)), "|", flush=True)
    for name, (formula, *options) in RISKS.items() if only in "risks" else ():
        runs = sorted(
            timed(*command(formula, "0", "40", 200, 15, folder / "risk.csv"), *options) for _ in range(3)
        )
        print(f"{name}: {runs[1].wall / import_seconds():.1f} imports")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(sys.argv[1] if sys.argv[1:] else "", Path(name))
