"""Inequalities that are false by a hair, and the prover alone on them, with no search for a counterexample.

Usage: python tests/false_inequalities.py [--seeds 0:3000] [--work MILLIONS]

Each starts from a true inequality that is tight somewhere: one from the literature, or a random one that is
built to vanish at a random point. A number in it is then changed a little, or its range is widened, or a
small term is taken off, or it is made strict. It is kept only if mpmath finds a point at which it fails.
"""

import argparse
import re
import sys
from collections import Counter
from itertools import product
from random import Random

import mpmath
import sympy as sp

from symgm.budget import MILLION
from symgm.claims.relation import Relation
from symgm.errors import Unreachable
from symgm.formula.read import parse_scalar_claim
from symgm.symbolic.prove.tactics import THOROUGH

KL = "x*log(x/y) + (1-x)*log((1-x)/(1-y))"
# A formula that is never negative, its conditions, and a point at which it is 0, if there is one.
TIGHT = [
    ("exp(x) - 1 - x", "x>-3", "0"),
    ("log(1+x) - 2*x/(2+x)", "x>=0", "0"),
    ("(1+x)*log(1+x) - x - x^2/(2+2/3*x)", "x>=0", "0"),
    ("exp(x^2/2) - cosh(x)", "Abs(x)<3", "0"),
    ("sin(x) - 2*x/pi", "x>=0, x<=pi/2", "pi/2"),
    ("sin(x)/x - (pi^2-x^2)/(pi^2+x^2)", "x!=0", "pi"),
    ("1/sqrt(x) - log(x)/(x-1)", "x>0, x!=1", None),
    ("pi*x/(2+y) - asin(x)", "x>=0, y>=0, y^2=1-x^2", "1 0"),
    ("atan(x) - 3*x/(1+2*y)", "x>=0, y>=0, y^2=1+x^2", "0 1"),
    ("7/5 - 3/5*x - 4/5*y - 2/5*x^2 - 2/5*y^2", "x^2+y^2=1", "3/5 4/5"),
    ("1 - x^3 - y^3", "x^2+y^2<=1", "1 0"),
    ("x^4*y^2 + x^2*y^4 + 1 - 3*x^2*y^2", "x>-2", "1 1"),
    ("x + y - 2*sqrt(x*y)", "x>=0, y>=0", "2 2"),
    ("2 - x^2", "x^2<=2", "sqrt(2)"),
    ("log(2)*2*sqrt(x*(1-x)) + x*log(x) + (1-x)*log(1-x)", "x>0, x<1", "1/2"),
    ("exp(-x^2/2) - erfc(x/sqrt(2))", "x>=0", "0"),
    ("sqrt(pi/2)*exp(x^2/2)*erfc(x/sqrt(2)) - x/(x^2+1)", "x>0", None),
    ("exp(-x*y-y^2/2)*erfc(x/sqrt(2)) - erfc((x+y)/sqrt(2))", "y>=0", "1 0"),
    ("y^2/8 + x*y - log(1-x+x*exp(y))", "x>=0, x<=1", "1/2 0"),
    (f"{KL} - 2*(x-y)^2", "x>0, x<1, y>0, y<1", "1/2 1/2"),
    (f"{KL} - (x-y)^2/(2*Max(x,y))", "x>0, x<1, y>0, y<1", "1/3 1/3"),
    ("x*log(x/y) - x + y", "x>0, y>0", "2 2"),
    ("x^y/y + (y-1)/y - x", "x>=0, y>1", "1 2"),
    ("(1+x)^y - 1 - x*y", "x>=-1, y>=1", "2 1"),
    ("(x+y)/2 - (x-y)/(log(x)-log(y))", "y>0, x>y", None),
    ("1 + x*y - exp(x*y+x^2*(log(1-y)+y))", "x>=-1, y>=0, y<1", "-1 1/2"),
    ("cosh(y) + x*sinh(y) - exp(x*y)", "x>=-1, x<=1", "1 2"),
    ("Abs(x-y) - Abs(sin(x)-sin(y))", "x>-3", "1 1"),
    ("2 + x^2 + y^2 - 2*cos(x*y)*exp(-y^2)", "Abs(x)<=2, Abs(y)<=2", "0 0"),
    ("x*(2 + sin(3*y)) + exp(-x*y) - 1", "x>=0, x<=1, y>=0, y<=1", "0 1/2"),
    ("digamma(x) - log(x-1/2)", "x>1/2", None),
    ("1/x + 1/(2*x^2) + 1/(6*x^3) - polygamma(1,x)", "x>0", None),
    ("sqrt(x+1/pi) - gamma(x+1)/gamma(x+1/2)", "x>=0", "0"),
    ("x^y*gamma(x) - gamma(x+y)", "x>0, y>=0, y<=1", "2 1"),
    ("log(sqrt(2*pi*n)) + n*log(n) - n + 1/(12*n) - log(factorial(n))", "n integer, n>=1", None),
    ("binomial(2*n,n)/4^n - 1/(2*sqrt(n))", "n integer, n>=1", "1"),
    ("factorial(n) - 2^(n-1)", "n integer, n>=1", "2"),
    ("2 - 1/n - Sum(1/k^2,(k,1,n))", "n integer, n>=1", "1"),
    ("1/sqrt(3*n+1) - Product(1-1/(2*k),(k,1,n))", "n integer, n>=1", "1"),
    ("(1-exp(-y))^x - lowergamma(x,y)/gamma(x)", "x>=1, y>0", "1 2"),
    ("besseli(x+1,y)/besseli(x,y) - y/(x+1/2+sqrt(y^2+(x+3/2)^2))", "x>=0, y>0", None),
]
INNER = (
    "x 2*x-y x*y x^2 x/y x+y sqrt(x) 1/x Abs(x-1) Max(x,y) log(x) exp(-x) atan(x) sin(x) x^y erf(x) tanh(x-y)"
)
OUTER = "({u})^2 exp({u})-1-({u}) cosh({u})-1 Abs({u}) log(1+({u})^2)"
OUTER += " ({u})*atan({u}) sqrt(1+({u})^2)-1 1-cos({u})"
RANGES = (
    "x>0,y>0 x>={x},y>0 x>0,x<={x},y>0 x>0,y>={y},y<9 x>0,y>0,x*y<={x}*{y} x>0,y>0,x^2+y^2={x}^2+{y}^2"
    " x>0,y>0,x!=7,Abs(y-{y})<1/9 x>1/9,x<9,y>1/9,y<9 x>0,y>0,x-y>={x}-{y} x>0,y={y} x>0,y>0,x/y={x}/{y}"
)
NUMBER = re.compile(r"(?<![\w^.,])\d+")
DIGITS = 150
SYMBOLS = dict(zip("xynk", sp.symbols("x y n k"), strict=True))


def read(text):
    return sp.sympify(text.replace("^", "**"), SYMBOLS, rational=True)


def random_tight(random):
    x, y = (f"({random.choice(['1', '2', '1/2', '3', '5/3', '37/100', '1/7'])})" for _ in "xy")
    terms = []
    for _ in range(random.choice((1, 1, 2))):
        inner = random.choice(INNER.split())
        at = re.sub(r"\b[xy]\b", lambda name: x if name[0] == "x" else y, inner)
        terms.append(f"({random.choice(OUTER.split()).format(u=f'{inner}-({at})')})")
    weight = random.choice(["", "", "x*", "exp(-y)*", "1/(1+x)*"])
    return weight + f"({'+'.join(terms)})", random.choice(RANGES.split()).format(x=x, y=y), f"{x} {y}"


def spoiled(formula, where, random):
    """Return the formula and the conditions with one small change, and its size."""
    hair = sp.Rational(1, 10 ** random.choice((3, 5, 8, 12, 20)))
    kind, names = random.choice("nnnrtt"), re.findall(r"\b[xyn]\b", formula)
    if kind == "t":
        term = random.choice(["1", "{0}", "{0}^2", "1/(1+{0}^2)", "Abs({0}-1)"]).format(random.choice(names))
        return f"{formula} - {hair}*{term}", where, hair
    text = formula if kind == "n" else where
    if numbers := list(NUMBER.finditer(text)):
        at = random.choice(numbers)
        text = f"{text[: at.start()]}({at[0]}{random.choice('+-')}{hair}){text[at.end() :]}"
    return (text, where, hair) if kind == "n" else (formula, text, hair)


def candidates(names, tight, hair, random):
    """Yield points: the tight one, some near it, and some near the ends of ranges."""
    if "n" in names:
        yield from ([sp.Integer(n)] for n in (1, 2, 3, 10, 1000))
        return
    steps = [0, *(sign * size for size in (hair / 2, hair**2, sp.Rational(1, 10**4)) for sign in (1, -1))]
    near = [[value + step for step in steps] for value in tight]
    yield from product(*near) if tight else ()
    far = [hair**2, hair / 9, 1 + hair / 9, 1 - hair / 9, 1, sp.S.Half, 3, 1000, 10**7]
    yield from ([sp.S(random.choice(far)) for _ in names] for _ in range(12))


def margin(formula, where, names):
    """Return the formula by mpmath, as a function that gives None where the point is not allowed."""
    symbols, formula = [SYMBOLS[x] for x in names], read(formula)
    value = None if formula.has(sp.Sum, sp.Product) else sp.lambdify(symbols, formula, "mpmath")
    needs = [re.split(r"(<=|>=|!=|<|>|=)", need) for need in where.split(",") if "integer" not in need]
    tests = [(read(left) - read(right), op.replace("!=", "<>")) for left, op, right in needs]

    def at(point):
        given = dict(zip(symbols, point, strict=True))
        if not all("=><"[int(sp.sign(gap.xreplace(given)))] in op for gap, op in tests):
            return None
        try:
            if value is None:
                return mpmath.mpf(formula.subs(given).doit().evalf(DIGITS)) if max(point) < 20 else None
            found = value(*(mpmath.mpf(x.evalf(DIGITS)) for x in point))
        except (ZeroDivisionError, ValueError, OverflowError, TypeError, mpmath.libmp.NoConvergence):
            return None
        return found if isinstance(found, mpmath.mpf | int) and mpmath.isfinite(found) else None

    return at


def false_inequality(seed):
    """Return a false claim, its conditions, and a point at which it fails."""
    random = Random(seed)
    while True:
        formula, where, tight = random.choice(TIGHT) if seed % 2 else random_tight(random)
        names = sorted(set(re.findall(r"\b[xyn]\b", f"{formula} {where}")))
        tight = [read(value) for value in (tight or "").split()]
        with mpmath.workdps(DIGITS):
            tiny = mpmath.mpf(10) ** (-DIGITS * 2 // 3)
            if tight and random.random() < 0.15:
                if (value := margin(formula, where, names)(tight)) is not None and abs(value) < tiny:
                    return f"{formula} > 0", where, tight
                continue
            formula, where, hair = spoiled(formula, where, random)
            at = margin(formula, where, names)
            for point in candidates(names, tight, hair, random):
                is_cheap = max(map(abs, point)) <= 1000 or not re.search(
                    r"bessel|lower|exp|\^[xy]|cosh", formula
                )
                if is_cheap and (value := at(point)) is not None and -hair * 1000 < value < -tiny:
                    return f"{formula} >= 0", where, list(point)


def is_proved(claim, where, work=THOROUGH.work):
    """Tell whether the prover, by all its methods, proves the claim."""
    chain = parse_scalar_claim(claim, where)
    relation = Relation(chain.sides[0], chain.operators[0], chain.sides[1], chain.where)
    try:
        return relation.argument(THOROUGH._replace(work=work)) is not None
    except Unreachable:
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", default="0:3000")
    parser.add_argument("--work", type=float, default=THOROUGH.work / MILLION, help="for each, in millions")
    options, counts, seen = parser.parse_args(), Counter(), set()
    for seed in range(*map(int, options.seeds.split(":"))):
        claim, where, point = false_inequality(seed)
        if (claim, where) not in seen:
            seen.add((claim, where))
            counts[wrong := is_proved(claim, where, int(options.work * MILLION))] += 1
            if wrong:
                print(f"seed {seed}: proved {claim} where {where}, which fails at {point}", flush=True)
        if seed % 100 == 99:
            print(f"up to seed {seed}: {len(seen)} tried, {counts[True]} proved", file=sys.stderr, flush=True)
    print(f"{len(seen)} different false inequalities, of which {counts[True]} were proved")
    return int(counts[True] > 0)


if __name__ == "__main__":
    sys.exit(main())
