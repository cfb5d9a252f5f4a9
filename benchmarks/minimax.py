"""Bayes risks beside mpmath.quad of Brown's identity, and `symgm minimax` beside importing SymPy.

Usage: python benchmarks/minimax.py. Both tools are timed after one run on another law, and must agree.
"""

import time
from collections.abc import Callable
from statistics import median

import mpmath as mp
from timing import SYMGM, import_seconds, timed

from symgm import bayes_risk
from symgm.numeric.evaluate import evaluate

Marginal = Callable[[mp.mpf], tuple[mp.mpf, mp.mpf]]  # −x²/2 to m and its slope


def brown(marginal: Marginal, p: int) -> mp.mpf:
    """p minus the information of the marginal, as a function of the radius."""

    def integrand(x: mp.mpf) -> mp.mpf:
        m, slope = marginal(-x * x / 2)
        return x ** (p + 1) * slope**2 / m if m else m

    # At its default depth, quad stops short of 50 digits on some laws, without a word.
    information = mp.quad(integrand, [0, mp.inf], **({"maxdegree": 10} if mp.mp.dps > 15 else {}))
    return p - information / (2 ** (mp.mpf(p) / 2 - 1) * mp.gamma(mp.mpf(p) / 2))


def two_point(far: int, p: int) -> Marginal:
    """With the constants worked out once, and each exponential shared."""
    with mp.workdps(60):
        heights = 9 / mp.sqrt(2) ** p / 10, 1 / mp.sqrt(1 + far) ** p / 10

    def marginal(y: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
        a, b = heights[0] * mp.exp(y / 2), heights[1] * mp.exp(y / (1 + far))
        return a + b, a / 2 + b / (1 + far)

    return marginal


def continuous(density: Callable[[mp.mpf], mp.mpf], end: mp.mpf, p: int) -> Marginal:
    def moment(y: mp.mpf, k: int) -> mp.mpf:
        return mp.quad(lambda t: density(t) * mp.exp(y / (1 + t)) / (1 + t) ** (p / 2 + k), [0, end])

    return lambda y: (moment(y, 0), moment(y, 1))


def compare(law: str, p: int, digits: int, marginal: Marginal, theirs: int) -> None:
    before = time.process_time()
    risk, start = bayes_risk(law, dim=p), time.process_time()
    found = evaluate(risk, {}, digits)
    middle = time.process_time()
    with mp.workdps(theirs):
        agree = -mp.log10(abs(brown(marginal, p) / found.mpf - 1) + mp.eps)
    ours, other = middle - start, time.process_time() - middle
    print(
        f"{law}, p={p}: read in {start - before:.3f} s, {digits} digits in {ours:.4f} s; "
        f"mpmath {theirs} digits in {other:.3f} s "
        f"({float(agree):.0f} right); {other / ours:.1f} times as fast, "
        f"or {other / (middle - before):.1f} with the reading"
    )


def main() -> None:
    print("warming up: ", end="")
    compare("0.9*Point(1) + 0.1*Point(15)", 2, 50, two_point(15, 2), 50)
    for far, p in ((20, 1), (10, 10), (50, 3), (4, 1)):
        compare(f"0.9*Point(1) + 0.1*Point({far})", p, 50, two_point(far, p), 50)
    compare("Uniform(0, 3)", 3, 30, continuous(lambda t: mp.mpf(1) / 3, 3, 3), 15)
    compare("Gamma(2, 1)", 1, 30, continuous(lambda t: t * mp.exp(-t), mp.inf, 1), 15)
    compare("InverseGamma(2, 1)", 1, 30, continuous(lambda t: mp.exp(-1 / t) / t**3, mp.inf, 1), 15)
    unit = import_seconds()
    for p in (1, 3, 10):
        command = SYMGM, "minimax", "0.9*Point(1) + 0.1*Point(t)", "--over", "1<=t<=50", "--dim", str(p)
        wall = median(timed(*command).wall for _ in range(3))
        print(f"symgm minimax, Example 4.4, p={p}: {wall:.2f} s, {wall / unit:.1f} times importing SymPy")


if __name__ == "__main__":
    main()
