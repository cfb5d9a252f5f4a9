"""Functions as solutions of linear differential equations, by the names of their SymPy classes.

A rule takes the function's parameters and a point z. It gives the equation, and a way to get the function's
first derivatives at z from its value y there.
"""

from collections.abc import Callable, Sequence
from typing import Any

from flint import arb, arb_poly

from symgm.functions.balls.holonomic import ONE, UNIT, Equation, Z, hypergeometric
from symgm.functions.balls.hypergeometric import hyper_derivatives
from symgm.numeric.special import REAL

Rule = tuple[Equation, Callable[[arb, arb], list[arb]]]

# The oracle risks of gamma laws and their kin hold exp(z)·E_n(z), which varies much less than its factors.
ON_BALLS: dict[str, Callable[..., Any]] = REAL | {
    "scaled_expint": lambda n, z: z.exp() * REAL["expint"](n, z) if z > 0 else arb.nan()
}


def _slope(equation: Equation, slope: Callable[[arb, arb], arb]) -> Rule:
    return equation, lambda z, y: [y, slope(z, y)]


def _erf(sign: int, growth: int) -> Rule:
    equation = Equation([0, -2 * growth * Z, 1])
    return _slope(equation, lambda z, _: sign * 2 * (growth * z * z).exp() / arb.const_sqrt_pi())


def _incomplete_gamma(sign: int, a: arb) -> Rule:
    return _slope(Equation([0, Z + (1 - a), Z], [0]), lambda z, _: sign * z ** (a - 1) * (-z).exp())


def _bessel(name: str, square: int, sign: int, n: arb) -> Rule:
    equation = Equation([square * Z * Z - n * n, Z, Z * Z], [0])
    return _slope(equation, lambda z, y: n * y / z + sign * REAL[name](n + 1, z))


def _sine_integral(f: Callable[[arb], arb], slope: Callable[[arb], arb]) -> Rule:
    return Equation([0, Z, 2, Z], [0]), lambda z, y: [y, f(z) / z, (slope(z) - f(z) / z) / z]


def _hyper(upper: Sequence[arb], lower: Sequence[arb]) -> Rule | None:
    if len(upper) > len(lower) + 1:
        return None
    return hypergeometric(upper, lower), lambda z, y: [y, *hyper_derivatives(upper, lower, z, first=1)]


def _gauss(a: arb, b: arb, c: arb, *gaps: arb) -> Rule:
    def slope(z: arb, _: arb) -> arb:
        return a * b / c * REAL["hyp2f1"](a + 1, b + 1, c + 1, *gaps[:3], gaps[3] + 1, z)

    return _slope(hypergeometric([a, b], [c]), slope)


# Arb needs many operations for one of these, so that a few neighbors already share an expansion with profit.
SLOW: dict[str, Callable[..., Rule | None]] = {
    "expint": lambda n: _slope(
        Equation([1 - n, Z + (2 - n), Z], [0]), lambda z, y: ((n - 1) * y - (-z).exp()) / z
    ),
    "scaled_expint": lambda n: _slope(
        hypergeometric([arb(1)], [2 - n]), lambda z, y: y + ((n - 1) * y - 1) / z
    ),
    "uppergamma": lambda a: _incomplete_gamma(-1, a),
    "lowergamma": lambda a: _incomplete_gamma(1, a),
    "Ei": lambda: _slope(Equation([0, 1 - Z, Z], [0]), lambda z, _: z.exp() / z),
    "Si": lambda: _sine_integral(arb.sin, arb.cos),
    "Ci": lambda: _sine_integral(arb.cos, lambda z: -z.sin()),
    "erf": lambda: _erf(1, -1),
    "erfc": lambda: _erf(-1, -1),
    "erfi": lambda: _erf(1, 1),
    "besseli": lambda n: _bessel("besseli", -1, 1, n),
    "besselk": lambda n: _bessel("besselk", -1, -1, n),
    "besselj": lambda n: _bessel("besselj", 1, -1, n),
    "bessely": lambda n: _bessel("bessely", 1, -1, n),
    "hyper": _hyper,
    "hyp2f1": _gauss,
    "hyperu": lambda a, b: _slope(
        hypergeometric([a], [b]), lambda z, _: -a * REAL["hyperu"](a + 1, b + 1, z)
    ),
}

QUICK: dict[str, Callable[..., Rule | None]] = {
    "exp": lambda: (Equation([-1, 1]), lambda _, y: [y]),
    "power": lambda a: (Equation([-a, Z], [0]), lambda _, y: [y]),
    "log": lambda: _slope(Equation([0, 1, Z], [0]), lambda z, _: 1 / z),
    "log1p": lambda: _slope(Equation([0, 1, Z + 1], [-1]), lambda z, _: 1 / (1 + z)),
    "sin": lambda: _slope(Equation([1, 0, 1]), lambda z, _: z.cos()),
    "cos": lambda: _slope(Equation([1, 0, 1]), lambda z, _: -z.sin()),
    "sinh": lambda: _slope(Equation([-1, 0, 1]), lambda z, _: z.cosh()),
    "cosh": lambda: _slope(Equation([-1, 0, 1]), lambda z, _: z.sinh()),
    "atan": lambda: _slope(Equation([0, 2 * Z, 1 + Z * Z], [1j]), lambda z, _: 1 / (1 + z * z)),
    "asinh": lambda: _slope(Equation([0, Z, 1 + Z * Z], [1j]), lambda z, _: (1 + z * z).rsqrt()),
    "atanh": lambda: _slope(Equation([0, -2 * Z, 1 - Z * Z], [-1, 1]), lambda z, _: 1 / (1 - z * z)),
    "asin": lambda: _slope(Equation([0, -Z, 1 - Z * Z], [-1, 1]), lambda z, _: (1 - z * z).rsqrt()),
    "acos": lambda: _slope(Equation([0, -Z, 1 - Z * Z], [-1, 1]), lambda z, _: -(1 - z * z).rsqrt()),
}


def expansion(
    name: str, parameters: Sequence[Any], top: arb_poly, bottom: arb_poly = ONE
) -> list[arb] | None:
    """Balls c_k for which Σ c_k·t^k holds f(top(t)/bottom(t)) whenever −1 ≤ t ≤ 1."""
    rule = (SLOW.get(name) or QUICK[name])(*parameters)
    if rule is None:
        return None
    (equation, derivatives), center = rule, top[0] / bottom[0]
    value = REAL["Pow"](center, *parameters) if name == "power" else ON_BALLS[name](*parameters, center)
    found = equation.expand(top, bottom, derivatives(center, value))
    if found is None:
        return None
    terms, error = found
    small = terms[0].rad() + error
    while len(terms) > 1 and abs(terms[-1]) < small:
        error += abs(terms.pop())
    return [terms[0] + error * UNIT, *terms[1:]]
