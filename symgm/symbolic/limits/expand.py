"""Rules that expand each function of the language near a point, a singularity or infinity.

A rule rewrites one node into simpler ones with an explicit remainder, until only sums, products, powers,
exp and log are left. Most special functions go through U, ₁F₁ and ₂F₁.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import sympy as sp
from sympy import exp, factorial, gamma, log, oo, pi, polygamma, sqrt

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.formula.nodes import Piecewise, hyperu
from symgm.formula.rewrite import relation
from symgm.symbolic.definitions import ELEMENTARY
from symgm.symbolic.limits.series import Arithmetic, Series, term

NODE_WORK = 300  # of expanding one node, for each term that is kept
HALF = sp.S.Half
_Z = sp.Dummy("z")


class BigO(sp.Function):
    """A remainder that is at most a constant times its argument."""


class Expander:
    """Expands formulas in x, given x's own expansion."""

    def __init__(self, arithmetic: Arithmetic, x: Series) -> None:
        self.arithmetic, self.x = arithmetic, arithmetic.x
        self.n, self.sign = arithmetic.length, arithmetic.sign
        self.known: dict[sp.Expr, Series] = {self.x: x}

    def __call__(self, node: sp.Expr) -> Series:
        if node not in self.known:
            spend(NODE_WORK * self.n)
            self.known[node] = self._expand(node)
        return self.known[node]

    def limit(self, node: sp.Expr) -> sp.Expr:
        return self.arithmetic.limit(self(node))

    def eventual_sign(self, node: sp.Expr) -> int:
        return self.arithmetic.eventual_sign(self(node))

    def _expand(self, node: sp.Expr) -> Series:
        if isinstance(node, sp.Piecewise):
            for value, condition in node.args:
                if self._eventually(condition):
                    return self(value)
            raise NotComputed("no branch of the Piecewise applies near the limit point")
        if not node.has(sp.Piecewise) and self.x not in node.free_symbols:
            if node.is_number and node.has(oo, -oo, sp.zoo, sp.nan) and not node.has(sp.Integral, sp.Sum):
                raise NotComputed("the formula is infinite or undefined near the limit point")
            return term(node)
        if node.is_Add:
            return self.arithmetic.add(*map(self, node.args))
        if node.is_Mul:
            return reduce(self.arithmetic.multiply, map(self, node.args))
        if node.is_Pow and not node.exp.has(self.x):
            return self.arithmetic.power(self(node.base), node.exp)
        if node.is_Pow:
            if self.eventual_sign(node.base) < 0:  # real only at whole exponents, where the sign alternates
                return self(BigO((-node.base) ** node.exp))
            return self.arithmetic.exp(self.arithmetic.multiply(self(node.exp), self._log(node.base)))
        if isinstance(node, exp):
            return self.arithmetic.exp(self(node.args[0]))
        if isinstance(node, log):
            return self._log(node.args[0])
        if isinstance(node, BigO):
            return Series({}, self(node.args[0]).monomials())
        if isinstance(node, sp.sin | sp.cos) and self.limit(node.args[0]).is_infinite:
            return term(node)
        return self(self._rewritten(node))

    def _log(self, node: sp.Expr) -> Series:
        return self.arithmetic.log(self(node))

    def _rewritten(self, node: sp.Expr) -> sp.Expr:
        name = type(node).__name__
        if name in DEFINITIONS:
            return DEFINITIONS[name](*node.args)
        if name in KINKS:
            return KINKS[name](self.eventual_sign, *node.args)
        if name in RULES:
            *parameters, z = node.args
            if not sp.Tuple(*parameters).has(self.x):
                at = self.limit(z)
                if (rewritten := RULES[name](self, at, *node.args)) is not None:
                    return rewritten
                if not at.is_infinite:
                    return self._taylor(node.func(*parameters, _Z), z, at)
        raise NotComputed(f"no rule expands {name} here")

    def _taylor(self, function: sp.Expr, z: sp.Expr, at: sp.Expr) -> sp.Expr:
        derivatives = [function]
        while len(derivatives) < self.n:
            derivatives.append(derivatives[-1].diff(_Z))
        values = [derivative.subs(_Z, at) for derivative in derivatives]
        return self.power_series(lambda j: values[j] / factorial(j), z - at)

    def power_series(self, coefficient: Callable[[int], sp.Expr], small: sp.Expr) -> sp.Expr:
        return sp.Add(*(coefficient(j) * small**j for j in range(self.n))) + BigO(small**self.n)

    def hypergeometric(self, upper: Sequence[sp.Expr], lower: Sequence[sp.Expr], small: sp.Expr) -> sp.Expr:
        return self.power_series(lambda j: _rising(upper, j) / _rising([*lower, 1], j), small)

    def _eventually(self, condition: sp.Basic) -> bool:
        if condition.is_Relational:
            return bool(condition.func(self.eventual_sign(condition.lhs - condition.rhs), 0))
        return bool(condition.func(*map(self._eventually, condition.args)))


def _rising(bases: Sequence[Any], j: int) -> sp.Expr:
    return sp.Mul(*(base + i for base in bases for i in range(j)))


def _is_pole(value: sp.Expr) -> bool:
    return bool(value.is_Integer and value <= 0)


def _gamma_ratio(c: sp.Expr, k: sp.Expr) -> sp.Expr:
    """Γ(c)/Γ(c − k)."""
    return _rising([c - k], k) if k.is_Integer and k >= 0 else gamma(c) / gamma(c - k)


def _far_left(ex: Expander, a: sp.Expr, b: sp.Expr, lower: Sequence[sp.Expr], w: sp.Expr) -> sp.Expr:
    """₂F₀(a, b; −w) or ₂F₁(a, b; c; −w) as w → ∞, from the poles of Γ(a+s)Γ(b+s) in Barnes's integral.

    The two rows of poles meet where b − a is whole, and then logarithms appear.
    """
    if _is_pole(a) or _is_pole(b):
        degree = -max(x for x in (a, b) if _is_pole(x))
        return sp.Add(*(_rising([a, b], j) / _rising([*lower, 1], j) * (-w) ** j for j in range(degree + 1)))
    if ex.sign(b - a) < 0:
        a, b = b, a
    gap = sp.expand(b - a)

    def weight(a: sp.Expr, b: sp.Expr, j: int) -> sp.Expr:
        return (-1) ** j * _rising([a], j) / (factorial(j) * gamma(b)) * w ** (-a - j)

    def simple(a: sp.Expr, b: sp.Expr, j: int) -> sp.Expr:
        return weight(a, b, j) * gamma(b - a - j) * sp.Mul(*(_gamma_ratio(c, a + j) for c in lower))

    def double(j: int) -> sp.Expr:
        residue = log(w) + polygamma(0, j + 1) + polygamma(0, j - gap + 1) - polygamma(0, a + j)
        for c in lower:
            z = sp.expand(c - a - j)
            regular = (residue - polygamma(0, z)) * _gamma_ratio(c, a + j)
            residue = gamma(c) * (-1) ** z * factorial(-z) if _is_pole(z) else regular
        return weight(a, b, j) * (-1) ** (j - gap) / factorial(j - gap) * residue

    ahead = [ex.sign(gap - j) for j in range(ex.n)]
    remainder = BigO(w ** (-a - ex.n) * log(w))
    if 0 in ahead:
        return sp.Add(*(simple(a, b, j) if j < gap else double(j) for j in range(ex.n))) + remainder
    second = [simple(b, a, j) for j in range(ex.n)] if -1 in ahead else [BigO(w**-b * log(w))]
    return sp.Add(*(simple(a, b, j) for j in range(ex.n)), *second) + remainder


def _tricomi(ex: Expander, at: sp.Expr, a: sp.Expr, b: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if at == oo:
        return z**-a * ex.hypergeometric([a, a - b + 1], [], -1 / z)
    return z**-a * _far_left(ex, a, a - b + 1, [], 1 / z) if _at_edge(ex, at, z) else None


def _at_edge(ex: Expander, at: sp.Expr, z: sp.Expr) -> bool:
    """Whether a positive argument tends to 0 or ∞."""
    if ex.eventual_sign(z) <= 0:
        raise NotComputed("no rule expands this function at negative arguments")
    return at == oo or ex.sign(at) == 0


def _on_edges(rewrite: Callable[..., sp.Expr]) -> Callable[..., sp.Expr | None]:
    return lambda ex, at, *args: rewrite(*args) if _at_edge(ex, at, args[-1]) else None


def _hyper(ex: Expander, at: sp.Expr, upper: sp.Tuple, lower: sp.Tuple, z: sp.Expr) -> sp.Expr | None:
    shape = len(upper), len(lower)
    if not at.is_infinite and ex.sign(at) == 0:
        return ex.hypergeometric(upper, lower, z)
    if shape == (1, 1) and at == -oo:
        return exp(z) * sp.hyper([lower[0] - upper[0]], lower, -z)
    if shape == (1, 1) and at == oo:
        (a,), (b,) = upper, lower
        growing = gamma(b) / gamma(a) * exp(z) * z ** (a - b) * ex.hypergeometric([b - a, 1 - a], [], 1 / z)
        return growing + BigO(z**-a)
    if shape == (2, 1) and at == -oo:
        return _far_left(ex, upper[0], upper[1], lower, -z)
    if at.is_infinite or (shape[0] <= shape[1] or (shape[0] == shape[1] + 1 and ex.sign(1 - at) > 0)):
        return None
    if shape == (2, 1) and ex.sign(1 - at) == 0 and ex.eventual_sign(1 - z) > 0:  # Pfaff's transformation
        return (1 - z) ** -upper[0] * _far_left(ex, upper[0], lower[0] - upper[1], lower, z / (1 - z))
    raise NotComputed("no rule expands this hypergeometric function here")


def _stirling(ex: Expander, z: sp.Expr, derivative: int = 0) -> sp.Expr:
    """log Γ(z), or one of its derivatives, as z → ∞."""
    tail = sum(sp.bernoulli(k) / (k * (k - 1) * _Z ** (k - 1)) for k in range(2, ex.n + 1, 2))
    series = ((_Z - HALF) * log(_Z) - _Z + log(2 * pi) / 2 + tail).diff(_Z, derivative)
    return series.xreplace({_Z: z}) + BigO(z ** (-ex.n - derivative))


def _gamma(ex: Expander, at: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if at.is_infinite:
        return exp(_stirling(ex, z)) if at == oo else None
    return gamma(z + 1) / z if ex.sign(at) <= 0 else None


def _polygamma(ex: Expander, at: sp.Expr, k: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if not (k.is_Integer and k >= 0):
        raise NotComputed("no rule expands polygamma of this order")
    if at.is_infinite:
        return _stirling(ex, z, k + 1) if at == oo else None
    return polygamma(k, z + 1) - (-1) ** k * factorial(k) / z ** (k + 1) if ex.sign(at) <= 0 else None


def _zeta(ex: Expander, at: sp.Expr, *args: sp.Expr) -> sp.Expr | None:
    s, z = args[0], args[-1]
    if len(args) == 2 and _at_edge(ex, at, z):
        if at != oo:
            return z**-s + sp.zeta(s, z + 1)
        tail = ex.power_series(lambda j: sp.bernoulli(j, 1) * _rising([s - 1], j) / factorial(j), 1 / z)
        return z ** (1 - s) * tail / (s - 1)
    if len(args) == 1 and at == oo:
        return sp.Add(*(sp.Integer(k) ** -s for k in range(1, ex.n + 1))) + BigO((ex.n + 1) ** -s)
    if len(args) == 1 and at != -oo and ex.sign(at - 1) == 0:
        return 1 / (s - 1) + sp.EulerGamma + BigO(s - 1)
    return None


def _polylog(ex: Expander, at: sp.Expr, s: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if at.is_infinite or ex.sign(1 - at) > 0:
        return z * ex.power_series(lambda j: (j + 1) ** -s, z) if at == 0 else None
    if ex.sign(1 - at) < 0 or ex.sign(s - 1) <= 0:
        raise NotComputed("no rule expands polylog here")
    return sp.zeta(s) + BigO((1 - z) * log(1 - z)) + BigO((1 - z) ** (s - 1))


def _exponential_integral(ex: Expander, at: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if ex.eventual_sign(z) < 0:
        return -sp.expint(1, -z)
    if at == oo:
        return exp(z) / z * ex.hypergeometric([1, 1], [], 1 / z)
    return sp.EulerGamma + log(z) + z * ex.hypergeometric([1, 1], [2, 2], z) if ex.sign(at) == 0 else None


def _auxiliary(ex: Expander, z: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The functions f and g in which Si and Ci are written at infinity."""
    return tuple(ex.hypergeometric([1, 1, k], [], -4 / z**2) / z**i for i, k in ((1, HALF), (2, 3 * HALF)))


def _sine_integral(ex: Expander, at: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if not at.is_infinite:
        return z * ex.hypergeometric([HALF], [3 * HALF] * 2, -(z**2) / 4) if ex.sign(at) == 0 else None
    f, g = _auxiliary(ex, z)
    return sp.sign(at) * pi / 2 - f * sp.cos(z) - g * sp.sin(z)


def _cosine_integral(ex: Expander, at: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if not _at_edge(ex, at, z):
        return None
    if at != oo:
        return sp.EulerGamma + log(z) - z**2 / 4 * ex.hypergeometric([1, 1], [2, 2, 3 * HALF], -(z**2) / 4)
    f, g = _auxiliary(ex, z)
    return f * sp.sin(z) - g * sp.cos(z)


def _at_infinity(rewrite: Callable[[int, sp.Expr], sp.Expr]) -> Callable[..., sp.Expr | None]:
    return lambda ex, at, z: rewrite(sp.sign(at), z) if at.is_infinite else None


def _erfc_tail(side: int, z: sp.Expr) -> sp.Expr:
    return 1 - side + side * exp(-(z**2)) * hyperu(HALF, HALF, z**2) / sqrt(pi)


def _arcsine(ex: Expander, at: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    return 2 * sp.atan(z / (1 + sqrt(1 - z**2))) if at.is_infinite or ex.sign(1 - at**2) <= 0 else None


def _floor(ex: Expander, at: sp.Expr, z: sp.Expr) -> sp.Expr:
    if at.is_infinite:
        return z + BigO(z / (z + 1))
    if not at.is_Rational:
        raise NotComputed("no rule expands floor here")
    return at - 1 if at.is_Integer and ex.eventual_sign(z - at) < 0 else sp.floor(at)


def _bessel_i(ex: Expander, at: sp.Expr, n: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if not _at_edge(ex, at, z):
        return None
    if at == oo:
        return exp(z) / sqrt(2 * pi * z) * ex.hypergeometric([HALF + n, HALF - n], [], 1 / (2 * z))
    return (z / 2) ** n / gamma(n + 1) * sp.hyper([], [n + 1], z**2 / 4)


def _lower_gamma(ex: Expander, at: sp.Expr, a: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if not _at_edge(ex, at, z):
        return None
    return gamma(a) - _upper_gamma(a, z) if at == oo else z**a / a * ex.hypergeometric([a], [a + 1], -z)


def _upper_gamma(a: sp.Expr, z: sp.Expr) -> sp.Expr:
    return z**a * exp(-z) * hyperu(1, 1 + a, z)


def _largest(sign: Callable[[sp.Expr], int], *args: sp.Expr) -> sp.Expr:
    return reduce(lambda a, b: a if sign(a - b) >= 0 else b, args)


DEFINITIONS: dict[str, Callable[..., sp.Expr]] = {
    **ELEMENTARY,
    "acot": lambda z: Piecewise((pi / 2, relation(z, "=", sp.S.Zero)), (sp.atan(1 / z), True)),
    "acoth": lambda z: log((z + 1) / (z - 1)) / 2,
    "ceiling": lambda z: -sp.floor(-z),
    "factorial": lambda n: gamma(n + 1),
    "loggamma": lambda z: log(gamma(z)),
    "binomial": lambda n, k: gamma(n + 1) / (gamma(k + 1) * gamma(n - k + 1)),
    "RisingFactorial": lambda a, n: gamma(a + n) / gamma(a),
    "beta": lambda a, b: gamma(a) * gamma(b) / gamma(a + b),
    "harmonic": lambda n, s=1: (
        polygamma(0, n + 1) + sp.EulerGamma if s == 1 else sp.zeta(s) - sp.zeta(s, n + 1)
    ),
}

KINKS: dict[str, Any] = {
    "Abs": lambda sign, z: sign(z) * z,
    "sign": lambda sign, z: sp.Integer(sign(z)),
    "Heaviside": lambda sign, z, at_zero: (at_zero, sp.S.One, sp.S.Zero)[sign(z)],
    "DiracDelta": lambda sign, z, *_: sp.S.Zero if sign(z) else sp.nan,
    "Max": _largest,
    "Min": lambda sign, *args: -_largest(sign, *(-arg for arg in args)),
}

# Each takes the expander, the limit of the last argument, and the arguments. None means "analytic there".
RULES: dict[str, Callable[..., sp.Expr | None]] = {
    "sin": lambda ex, at, z: None,
    "cos": lambda ex, at, z: None,
    "asin": _arcsine,
    "atan": _at_infinity(lambda side, z: side * pi / 2 - sp.atan(1 / z)),
    "erf": _at_infinity(lambda side, z: 1 - _erfc_tail(side, z)),
    "erfc": _at_infinity(_erfc_tail),
    "erfi": _at_infinity(lambda side, z: 2 * z / sqrt(pi) * sp.hyper([HALF], [3 * HALF], z**2)),
    "floor": _floor,
    "gamma": _gamma,
    "polygamma": _polygamma,
    "zeta": _zeta,
    "polylog": _polylog,
    "Ei": _exponential_integral,
    "Si": _sine_integral,
    "Ci": _cosine_integral,
    "expint": _on_edges(lambda n, z: exp(-z) * hyperu(1, 2 - n, z)),
    "uppergamma": _on_edges(_upper_gamma),
    "lowergamma": _lower_gamma,
    "besseli": _bessel_i,
    "besselk": _on_edges(lambda n, z: sqrt(pi) * exp(-z) * (2 * z) ** n * hyperu(n + HALF, 2 * n + 1, 2 * z)),
    "hyperu": _tricomi,
    "hyper": _hyper,
}
