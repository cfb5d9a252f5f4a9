"""Whole `symgm table` commands beside PARI/GP and beside SymPy's lambdify with mpmath; then single calls.

Usage: python benchmarks/tables.py [TEXT], where TEXT keeps the cases whose names contain it. Needs `gp`.

Each program writes the same table of ρ* to a file; symgm's time is the median of three runs. mpmath does two
samples of every SAMPLE-th row, and the second, when its caches are warm, stands for each of the others.
PARI/GP works at just the digits asked for, and its rows must agree with symgm's to nearly all of them.
"""

import sys
import tempfile
import time
import timeit
from decimal import Decimal
from pathlib import Path
from random import Random
from statistics import geometric_mean
from typing import NamedTuple

import mpmath
from flint import arb, ctx
from timing import SYMGM, timed

import symgm

SAMPLE = 23

POISSON = "x^2/((x+1)*(x-1+exp(-x)))"
UNIFORM = "(x/(2+x))/(1-log(1+x)/x)"
STUDENT = "(m*x^2/(m*x^2+m-2))/((m*x^2/2)^(m/2)*exp(m*x^2/2)*uppergamma(1-m/2, m*x^2/2))"
GAMMA = "(m*x/(1+m*x))/(m*exp(1/x)*expint(m+1, 1/x))"
BETA = "(m+2)/((m*x+m+2)*hyper([1,m+1],[m+3],-x))"
IN_GP = {"uppergamma": "incgam", "hyper": "hypergeom", "expint(m+1, 1/x)": "x^-m*incgam(-m, 1/x)"}
STUDENT_BY_LAW = ["rho_star", "--law", "InverseGamma(m/2, m*s^2/2)", "--over", "0<s<=x"]


class Case(NamedTuple):
    name: str
    formula: str
    shapes: str
    end: int
    rows: tuple[int, int, int]  # for each shape, at 50, 100 and 1,000 digits
    how: str = "grid"  # or "law", or "points" for a file of scattered points


CASES = [
    Case("Poisson", POISSON, "1", 50, (500_000, 400_000, 20_000)),
    Case("uniform", UNIFORM, "1", 20, (500_000, 400_000, 20_000)),
    Case("Student, integer", STUDENT, "4,6,10", 4, (16_000, 8_000, 250)),
    Case("Student, half-integer, by --law", STUDENT, "3,5,7", 4, (16_000, 10_000, 400), "law"),
    Case("gamma, general", GAMMA, "0.7,2.3", 10, (25_000, 12_500, 800)),
    Case("Student, general, scattered", STUDENT, "3.4,7.7", 4, (20_000, 12_500, 500), "points"),
]
# Where neighboring rows share little work, and another special function. These have their own means.
FURTHER = [
    Case("uniform, scattered", UNIFORM, "1", 20, (250_000, 200_000, 20_000), "points"),
    Case("Student, long range", STUDENT, "4,10,20", 50, (40_000, 12_500, 100)),
    Case("Student, 40 shapes", STUDENT, ",".join(map(str, range(3, 43))), 5, (1000, 500, 20)),
    Case("beta", BETA, "2,0.7", 10, (4000, 2000, 50)),
]

GP = """default(realprecision, {digits}); f(m, x) = {formula};
out = fileopen("{out}", "w");
{rows}; fileclose(out);
"""
GP_ROW = 'filewrite(out, Str(m, ",", x, ",", f(m, x * 1.)))'
MPMATH = """import mpmath, sympy, sys, time
mpmath.mp.dps = {digits}
f = sympy.lambdify(sympy.symbols("m x"), sympy.sympify("{formula}"), "mpmath")
with open("{out}", "w") as out:
    for sample in sys.stdin:
        start = time.process_time()
        for line in sample.split():
            print(line, mpmath.nstr(f(*map(mpmath.mpf, line.split(","))), {digits}), sep=",", file=out)
print(time.process_time() - start)
"""


def seconds(command: list[str], given: str = "") -> tuple[float, float]:
    run = timed(*command, given=given)
    return run.wall, run.processor


def measure(case: Case, digits: int, count: int, folder: Path) -> list[tuple[float, float]]:
    """The times of symgm, PARI/GP and mpmath."""
    step, shapes = Decimal(case.end) / count, case.shapes.split(",")
    lines = [f"{m},{k * step}" for m in shapes for k in range(1, count + 1)]
    arguments = [case.formula, "--at", f"m={case.shapes}", "--at", f"x={step}:{case.end}:{step}"]
    exact = ",".join("{}/{}".format(*Decimal(x).as_integer_ratio()) for x in shapes)
    loop = f"foreach([{exact}], m, for(k = 1, {count}, x = k * {case.end}/{count}; {GP_ROW}))"
    if case.how == "law":
        arguments[:1] = STUDENT_BY_LAW
    if case.how == "points":
        random = Random(0)
        lines = [f"{random.choice(shapes)},{random.uniform(0.001, case.end):.9f}" for _ in lines]
        (folder / "points.csv").write_text("\n".join(["m,x", *lines, ""]))
        arguments[1:] = ["--points", str(folder / "points.csv")]
        loop = f'foreach(readstr("{arguments[2]}")[^1], s, [m, x] = eval(Str("[", s, "]")); {GP_ROW})'
    program = [SYMGM, "table", *arguments, "--digits", str(digits)]
    program += ["--format", "csv", "-o", str(folder / "symgm.csv")]
    ours = sorted(seconds(program) for _ in range(3))[1]
    formula = case.formula
    for name, own in IN_GP.items():
        formula = formula.replace(name, own)
    script = GP.format(digits=digits, formula=formula, out=folder / "gp.csv", rows=loop)
    pari = seconds(["gp", "-q", "-s", "1G"], script)
    check_agreement(folder, digits)
    plain = [sys.executable, "-c", MPMATH.format(digits=digits, formula=case.formula, out=folder / "mp.csv")]
    first, second = lines[::SAMPLE], lines[SAMPLE // 2 :: SAMPLE]
    run = timed(*plain, given=f"{' '.join(first)}\n{' '.join(second)}\n")
    rest = float(run.output) * ((len(lines) - len(first)) / len(second) - 1)
    return [ours, pari, (run.wall + rest, run.processor + rest)]


def check_agreement(folder: Path, digits: int) -> None:
    ours, theirs = ((folder / name).read_text().splitlines() for name in ("symgm.csv", "gp.csv"))
    for a, b in list(zip(ours[1:], theirs, strict=True))[::SAMPLE]:
        if abs(Decimal(a.split(",")[-1]) - Decimal(b.split(",")[-1])) > Decimal(10) ** (12 - digits):
            raise SystemExit(f"symgm and PARI/GP differ:\n{a}\n{b}")


def tables(cases: list[Case], only: str) -> None:
    print("| Case | Digits | Rows | symgm, wall / CPU s | PARI/GP | mpmath | × PARI/GP | × mpmath |")
    print("|---|" + "---:|" * 7)
    ratios = []
    for case in (case for case in cases if only in case.name):
        for digits, count in zip((50, 100, 1000), case.rows, strict=True):
            with tempfile.TemporaryDirectory() as folder:
                times = measure(case, digits, count, Path(folder))
            ratios.append([other[0] / times[0][0] for other in times[1:]])
            cells = [case.name, digits, f"{count * len(case.shapes.split(',')):,}"]
            cells += [f"{wall:.2f} / {cpu:.2f}" for wall, cpu in times] + [f"{x:.1f}" for x in ratios[-1]]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
    if ratios:
        pari, plain = zip(*ratios, strict=True)
        means = f"{geometric_mean(pari):.2f} × PARI/GP (least {min(pari):.2f})"
        print(f"\nGeometric means of wall time: {means}, {geometric_mean(plain):.1f} × mpmath\n")


def by_hand(formula, digits):
    """What a careful user of python-flint writes: raise the precision until the digits are there."""

    def call(*args):
        saved, ctx.prec = ctx.prec, int(digits * 3.33) + 20
        try:
            while (value := formula(*map(arb, args))).rel_accuracy_bits() < digits * 3.33:
                ctx.prec *= 2
            mantissa, exponent = value.mid().man_exp()
            return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(int(mantissa), int(exponent)))
        finally:
            ctx.prec = saved

    return call


def student(m, x):
    z = m * x * x / 2
    return 2 * z / (2 * z + m - 2) / (z ** (m / 2) * z.exp() * z.gamma_upper(1 - m / 2))


def single_calls() -> None:
    print("| One call | Digits | symgm, µs | python-flint by hand, µs | Ratio |\n|---|" + "---:|" * 4)
    for name, text, formula, args in (
        ("Poisson", POISSON, lambda x: x * x / ((x + 1) * (x - 1 + (-x).exp())), [1.7]),
        ("Student, m=5", STUDENT, student, [5, 0.68]),
        ("Student, m=7.7", STUDENT, student, [7.7, 1.9]),
        ("expint", "expint(n, x)", lambda n, x: x.expint(n), [3, 4.2]),
    ):
        for digits in (15, 50, 1000):
            calls = symgm.lambdify(text, digits=digits), by_hand(formula, digits)
            timers = [timeit.Timer(lambda f=f, args=args: f(*args), timer=time.process_time) for f in calls]
            number = 10 if digits > 100 else 500
            ours, theirs = map(
                min, zip(*([t.timeit(number) / number for t in timers] for _ in range(7)), strict=True)
            )
            print(f"| {name} | {digits} | {ours * 1e6:.1f} | {theirs * 1e6:.1f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    only = sys.argv[1] if sys.argv[1:] else ""
    tables(CASES, only)
    tables(FURTHER, only)
    if only in "single calls":
        single_calls()
