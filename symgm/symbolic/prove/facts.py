"""All that the prover knows of particular functions: definitions, recurrences, bounds and smoothness.

A fact that needs a condition asks `shown(formula, operator)`, which tells whether `formula operator 0` is
certain. The tests check each fact numerically.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import sympy as sp
from sympy import EulerGamma, S, cos, erf, exp, gamma, log, pi, sin, sqrt

from symgm.formula.rewrite import apply
from symgm.symbolic.definitions import ELEMENTARY

Shown = Callable[[sp.Expr, str], bool]
Bounds = Iterator[tuple[str, sp.Expr]]
SMALL = 60  # whole numbers up to this are worth writing out


def definition(node: sp.Expr, shown: Shown) -> sp.Expr | None:
    """The same value in more basic functions, wherever the node is defined and real."""
    name = type(node).__name__
    if name in _ALWAYS:
        return _ALWAYS[name](*node.args)
    match _call(node):
        case "binomial", n, k if _is_small(k) and k >= 0:
            return sp.Mul(*(n - j for j in range(k))) / sp.factorial(k)
        case "binomial", n, k if shown(n + 1, ">"):
            return _gamma(n + 1) / (_gamma(k + 1) * _gamma(n - k + 1))
        case "RisingFactorial", a, n if shown(a, ">"):
            return _gamma(a + n) / _gamma(a)
        case "loggamma", a if shown(a, ">"):
            return log(_gamma(a))
        case "harmonic", n:
            return apply("polygamma", [S.Zero, n + 1]) + EulerGamma
        case "polygamma", n, a if _is_small(n) and n >= 0 and a in (1, S.Half):
            return sp.polygamma(n, a)
        case "zeta", s if _is_small(s) and (s <= 0 or s.is_even):
            return sp.zeta(s)
        case "expint", n, x if shown(x, ">"):
            return x ** (n - 1) * _upper(1 - n, x)
        case "Ei", x if shown(x, "<"):
            return -_upper(S.Zero, -x)
        case "uppergamma", a, x if a == S.Half:
            return sqrt(pi) * (1 - erf(sqrt(x)))
        case "uppergamma", a, x if x == 0:
            return _gamma(a)
        case "hyperu", a, b, x if a in (1, b) and shown(x, ">"):
            return x ** (1 - b) * exp(x) * _upper(b - 1, x) if a == 1 else exp(x) * _upper(1 - a, x)
        case "besselk", n, x if n.could_extract_minus_sign():
            return apply("besselk", [-n, x])
        case "besseli" | "besselk" | "besselj", n, x if n in (S.Half, S(3) / 2):
            f = {"besseli": sp.sinh(x), "besselk": pi * exp(-x) / 2, "besselj": sin(x)}[name]
            following = {"besseli": sp.cosh(x) - f / x, "besselk": f + f / x, "besselj": f / x - cos(x)}[name]
            return sqrt(2 / (pi * x)) * (f if n < 1 else following)
    return None


_ALWAYS: dict[str, Callable[..., sp.Expr]] = {
    **ELEMENTARY,
    "erfc": lambda x: 1 - erf(x),
    "Max": lambda a, *rest: (a + (b := apply("Max", rest)) + apply("Abs", [a - b])) / 2 if rest else a,
    "Min": lambda *args: -apply("Max", [-x for x in args]),
    "ceiling": lambda x: -apply("floor", [-x]),
    "factorial": lambda n: _gamma(n + 1),
    "beta": lambda a, b: _gamma(a) * _gamma(b) / _gamma(a + b),
    "lowergamma": lambda a, x: _gamma(a) - _upper(a, x),
}


class Recurrence(NamedTuple):
    """Σ weights[j]·F(v + j) = rest, where v is the argument at `position`."""

    position: int
    weights: tuple[sp.Expr, ...]
    rest: sp.Expr = S.Zero


def recurrence(node: sp.Expr, v: sp.Expr, shown: Shown) -> Recurrence | None:
    match _call(node):
        case "gamma", _:
            return Recurrence(0, (v, -S.One))
        case "uppergamma", _, x if shown(x, ">"):
            return Recurrence(0, (v, -S.One), -(x**v) * exp(-x))
        case "polygamma", n, _ if _is_small(n) and n >= 0:
            return Recurrence(1, (-S.One, S.One), (-1) ** n * sp.factorial(n) / v ** (n + 1))
        case "besseli", _, x:
            return Recurrence(0, (x, -2 * (v + 1), -x))
        case "besselk", _, x:
            return Recurrence(0, (x, 2 * (v + 1), -x))
        case "besselj" | "bessely", _, x:
            return Recurrence(0, (x, -2 * (v + 1), x))
    return None


def bounds(node: sp.Expr, shown: Shown) -> Bounds:
    """Pairs (operator, bound) for which `node operator bound` holds."""

    def touching(operator: str, gap: sp.Expr) -> str:
        return operator if shown(gap, "!=") else operator + "="

    name = type(node).__name__
    if name in ("erf", "erfi", "asin", "atan", "Si"):
        yield from ((op, S.Zero) for op in (">", "<", ">=", "<=") if shown(node.args[0], op))
    match _call(node):
        case "exp", x:
            yield from ((">", S.Zero), (touching(">", x), 1 + x))
            if shown(1 - x, ">"):
                yield touching("<", x), 1 / (1 - x)
        case "log", x:
            yield from ((touching(">", x - 1), 1 - 1 / x), (touching("<", x - 1), x - 1))
        case "Pow", -1, _:
            yield from ((">=", -S.One), ("<=", S.One))
        case "Pow", x, y if y.is_Rational or shown(x, ">="):
            yield touching(">", x), S.Zero
        case "Abs", x:
            yield touching(">", x), S.Zero
        case "sin" | "cos" | "sign", x:
            yield from ((">=", -S.One), ("<=", S.One))
            angle = x if name == "sin" else x + pi / 2
            if name != "sign" and shown(angle, ">=") and shown(angle - pi, "<="):
                yield touching(">", angle * (angle - pi)), S.Zero
            if name == "sin" and shown(x, ">="):
                yield touching("<", x), x
        case "erf" | "atan", _:
            most = S.One if name == "erf" else pi / 2
            yield from ((">", -most), ("<", most))
        case "floor", x:
            yield from ((">", x - 1), ("<=", x))
        case "uppergamma", a, x if shown(x, ">"):
            yield from _upper_gamma_bounds(a, x, shown)
        case "polygamma", n, x if _is_small(n) and n > 0 and shown(x, ">"):
            yield ">" if n.is_odd else "<", S.Zero
        case "zeta", s if shown(s - 1, ">"):
            yield ">", S.One
        case _ if _is_positive(node, shown):
            yield ">", S.Zero


def _upper_gamma_bounds(a: sp.Expr, x: sp.Expr, shown: Shown) -> Bounds:
    """For a < 1, Γ(a, x) is x^a·exp(−x) times E[1/(x + G)], where G is a gamma variable with mean 1 − a."""
    yield ">", S.Zero
    if shown(a - 1, "<"):
        yield ">", x**a * exp(-x) / (x + 1 - a)
        yield "<", x**a * exp(-x) / (x - a if shown(a, "<=") else x)
    if shown(a, ">"):
        yield "<", _gamma(a)


def _is_positive(node: sp.Expr, shown: Shown) -> bool:
    match _call(node):
        case ("gamma", x) | ("besselk", _, x):
            return shown(x, ">")
        case "besseli", n, x:
            return shown(n + 1, ">") and shown(x, ">")
        case "hyperu", a, _, x:
            return shown(a, ">") and shown(x, ">")
        case "hyper", upper, lower, x if all(shown(a, ">") for a in (*upper, *lower)):
            if len(lower) == 1 and any(shown(lower[0] - a, ">=") for a in upper):  # by Euler's integral
                return len(upper) == 1 or (len(upper) == 2 and shown(x - 1, "<"))
            return len(upper) <= len(lower) and shown(x, ">=")
    return False


def smooth_if(node: sp.Expr) -> list[tuple[sp.Expr, str]] | None:
    """Pairs (formula, operator): where each `formula operator 0` holds, the node is smooth in its arguments.

    Only functions with elementary derivatives are listed, since differentiating the others leads nowhere.
    """
    match _call(node):
        case "Symbol" | "Add" | "Mul" | "exp" | "sin" | "cos" | "atan" | "erf" | "erfi" | "Si", *_:
            return []
        case "Pow", x, y if y.is_Integer:
            return [(x, "!=")] if y < 0 else []
        case ("Pow", x, _) | ("log" | "Ei" | "Ci", x) | ("uppergamma", _, x):
            return [(x, ">")]
        case "asin", x:
            return [(1 - x**2, ">")]
    return None


def _call(node: sp.Expr) -> tuple[Any, ...]:
    return type(node).__name__, *node.args


def _is_small(n: sp.Expr) -> bool:
    return bool(n.is_Integer and abs(n) <= SMALL)


def _gamma(a: sp.Expr) -> sp.Expr:
    return gamma(a, evaluate=False)


def _upper(a: sp.Expr, x: sp.Expr) -> sp.Expr:
    return apply("uppergamma", [a, x])
