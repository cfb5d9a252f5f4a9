"""Each command and Python entry point, in multiples of `python -c "import sympy"`, with its peak memory.

Usage: python benchmarks/commands.py [TEXT], where TEXT keeps the rows that contain it.
"""

import os
import shlex
import sys
from random import Random
from tempfile import TemporaryDirectory

from timing import SYMGM, import_seconds, timed

CONTAMINATED = '"0.9*Point(1) + 0.1*Point(t)" --over "1<=t<=50"'

# Each with its target, if it has one.
COMMANDS = {
    "--help": 0.5,
    'check "log(1+x) >= x/(1+x)" --where "x>-1"': 3,
    r'check "\Gamma(a+1,x) = a\Gamma(a,x) + x^a e^{-x}" --where "a>0, x>0"': 3,
    'table "expint(n, x)" --at n=2,3 --at x=0.1:2:0.1 --digits 50': 3,
    'table "erfc(x)/(1+x)" --at x=0.00001:10:0.00001 --digits 20 -o million.csv': None,
    'derive "Poisson(lambda)" --over "0<lambda<=Lambda"': 5,
    'derive "InverseGamma(m/2, m*sigma^2/2)" --over "0<sigma<=S" --where "m>2"': 5,
    'derive "Gamma(k, s)"': 5,
    'derive "LogNormal(mu, sigma)"': 5,
    'plot rho_star --law "Uniform(0, m)" --over "0<m<=M" --at M=0.1:20:0.1 -o rho.pdf': None,
    f"minimax {CONTAMINATED}": 15,
    f"minimax {CONTAMINATED} --dim 10": 15,
    'minimax "Bounded(10)"': None,
    "shrink 18.csv --successes hits --trials trials": None,
    "shrink 100000.csv --successes hits --trials trials": None,
    "shrink values.csv --values y --variances v": None,
    "verify": 30,
    "report -o report.pdf": None,
}
PYTHON = (
    'check("sin(2*x) = 2*sin(x)*cos(x)")',
    'derive("Rayleigh(s)").rho_star',
    'lambdify("besselk(1/3, x)")(__import__("numpy").linspace(1, 9, 10_000))',
    'minimax_solution("Poisson(s)", "0<s<=3", dim=4)',
    'shrinkage_rule("1 - c/(s + 2)", dim=5).unbiased_risk',
    'exponential_family(variance="mu^3").transform',
    'table("erfc(y)/v", points=__import__("pandas").read_csv("values.csv")).to_pandas()',
    'posterior("exp(-Abs(theta))/2").mean',
)


def main() -> None:
    rows = {f"symgm {line}": ([SYMGM, *shlex.split(line)], target) for line, target in COMMANDS.items()}
    rows |= {
        f"symgm.{call}": ([sys.executable, "-c", f"import symgm; symgm.{call}"], None) for call in PYTHON
    }
    paper = "from symgm import cli, documents; documents.BUNDLED = documents.BUNDLED[:1]; cli.main()"
    rows["symgm verify, the paper alone"] = [sys.executable, "-c", paper, "verify"], 25
    random = Random(0)
    for count in (18, 100_000):
        with open(f"{count}.csv", "w") as file:
            file.writelines(["hits,trials\n", *(f"{random.randint(5, 20)},45\n" for _ in range(count))])
    with open("values.csv", "w") as file:
        file.writelines(
            ["y,v\n", *(f"{random.gauss(0, 2)},{random.uniform(1, 2)}\n" for _ in range(100_000))]
        )
    unit = import_seconds()
    print(f"One import is {unit:.2f} s.\n")
    print("| Command | Wall s | CPU s | Imports | Target | MB |\n|---|" + "---:|" * 5)
    for name, (command, target) in rows.items():
        if all(text in name for text in sys.argv[1:]):
            run = sorted(timed(*command) for _ in range(3))[1]
            figures = f"{run.wall:.2f} | {run.processor:.2f} | {run.wall / unit:.1f} | {target or ''}"
            print(f"| `{name}` | {figures} | {run.megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
