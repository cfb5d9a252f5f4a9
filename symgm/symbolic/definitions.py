"""Elementary functions in terms of fewer, so that expansions and proofs need rules only for those."""

from collections.abc import Callable

import sympy as sp
from sympy import cos, exp, log, pi, sin, sqrt

ELEMENTARY: dict[str, Callable[..., sp.Expr]] = {
    "tan": lambda x: sin(x) / cos(x),
    "cot": lambda x: cos(x) / sin(x),
    "sec": lambda x: 1 / cos(x),
    "csc": lambda x: 1 / sin(x),
    "acos": lambda x: pi / 2 - sp.asin(x),
    "sinh": lambda x: (exp(x) - exp(-x)) / 2,
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "tanh": lambda x: sp.sinh(x) / sp.cosh(x),
    "coth": lambda x: sp.cosh(x) / sp.sinh(x),
    "sech": lambda x: 1 / sp.cosh(x),
    "csch": lambda x: 1 / sp.sinh(x),
    "asinh": lambda x: log(x + sqrt(x**2 + 1)),
    "acosh": lambda x: log(x + sqrt(x**2 - 1)),
    "atanh": lambda x: log((1 + x) / (1 - x)) / 2,
}
