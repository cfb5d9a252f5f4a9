"""The elementary functions (DLMF 4), with Lambert's W.

Every engine has its own rules for exp and log. The rest are reduced to those and to sin, cos, asin and atan.
"""

from collections.abc import Callable, Iterator
from functools import partial

import sympy as sp
from flint import acb, arb, arb_series, fmpq_series
from sympy import cos, cosh, exp, log, pi, sin, sinh, sqrt

from symgm.functions.balls.holonomic import Equation, HolonomicForm, Z, with_slope
from symgm.functions.balls.taylor import by_exact_series, by_series, from_arb, strict
from symgm.functions.engines import (
    ANY,
    HALF,
    POSITIVE,
    SIGNS,
    Expansion,
    Shown,
    Signs,
    SignsOf,
    positive_if,
    strict_unless_zero,
)
from symgm.functions.exclusions import Exclusion, cut, pole, unknown
from symgm.functions.record import RECORDS, Fusion, OwnNode, define

_exponential = partial(define, source="DLMF 4.2", rewrite="always")
_circular = partial(define, source="DLMF 4.14", rewrite="always")
_hyperbolic = partial(define, source="DLMF 4.28", rewrite="always")
_inverse = partial(define, source="DLMF 4.23 and 4.37", rewrite="always")


class log1p(OwnNode):
    """log(1 + x), which keeps its digits for small x."""


class large_power(OwnNode):
    """A power of a positive number that SymPy must not write out, as it would have too many digits."""

    def as_written(self) -> sp.Expr:
        return sp.Pow(*self.args, evaluate=False)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        base, exponent = self.args
        return exponent * large_power(base, exponent - 1) if argindex == 1 else self * log(base)


class acot(sp.acot):
    """The inverse cotangent. SymPy's takes itself for an odd function, which it is not at 0."""

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return sp.acot.eval(x) if x.is_Number else None


def _exp_bounds(shown: Shown, x: sp.Expr) -> Iterator[tuple[str, sp.Expr]]:
    yield strict_unless_zero(shown, ">", x), 1 + x
    if shown(1 - x, ">"):
        yield strict_unless_zero(shown, "<", x), 1 / (1 - x)


def _log_bounds(shown: Shown, x: sp.Expr) -> Iterator[tuple[str, sp.Expr]]:
    yield strict_unless_zero(shown, ">", x - 1), 1 - 1 / x
    yield strict_unless_zero(shown, "<", x - 1), x - 1


def _as_log1p(node: sp.Expr) -> sp.Expr | None:
    terms = sp.Add.make_args(node.args[0])
    return log1p(terms[1]) if len(terms) == 2 and terms[0] == 1 else None


_exponential(
    exp,
    ball=arb.exp,
    sign=lambda signs, x: POSITIVE,
    bounds=_exp_bounds,
    equation=lambda: HolonomicForm(Equation([-1, 1]), lambda _, y: [y]),
)
_exponential(
    log,
    ball=arb.log,
    arities=[1, 2],  # the reader turns log(x, base) into a quotient
    word="ln",
    domain=lambda x: [pole((x, "=", 0)), cut((x, "<", 0))],
    increasing_from=1,
    bounds=_log_bounds,
    equation=lambda: with_slope(Equation([0, 1, Z], [0]), lambda z, _: 1 / z),
)
_exponential(
    log1p,
    ball=arb.log1p,
    typed=False,
    domain=lambda x: [pole((x, "=", -1)), cut((x, "<", -1))],
    fusion=Fusion(log, _as_log1p),
    equation=lambda: with_slope(Equation([0, 1, Z + 1], [-1]), lambda z, _: 1 / (1 + z)),
)
define(
    large_power,
    "DLMF 4.2(iv)",
    lambda base, exponent: base**exponent if base > 0 or (base.is_zero() and exponent > 0) else arb.nan(),
    typed=False,
    arities=[2],
    variables=[0, 1],
    mpmath="power",
    domain=lambda base, exponent: [unknown((base, "<=", 0))],
    representations=lambda base, exponent: [(exp(exponent * log(base), evaluate=False),)],
    sign=lambda signs, base, exponent: positive_if(signs, base),
)
define(
    sp.LambertW,
    "DLMF 4.13, the principal branch",
    **from_arb("lambertw"),
    expansion=lambda near, at, z: (
        z * near.power_series(lambda j: (-1 - j) ** j / sp.factorial(j + 1), z) if at == 0 else None
    ),
    domain=lambda x: [cut((x, "<", -exp(-1)))],
)


def _sine_sign(signs: SignsOf, x: sp.Expr) -> Signs:
    if not (signs(x) <= SIGNS[">="] and signs(pi - x) <= SIGNS[">="]):
        return ANY
    return POSITIVE | signs(x) | signs(pi - x)


def _circular_expansion(first: int, near: Expansion, at: sp.Expr, z: sp.Expr) -> sp.Expr:
    """Expand the derivative of the sine that has the order `first`."""
    cycle = sin(at), cos(at), -sin(at), -cos(at)
    return near.power_series(lambda j: cycle[(first + j) % 4] / sp.factorial(j), z - at)


def _poles_at(offset: sp.Expr) -> Callable[[sp.Expr], list[Exclusion]]:
    return lambda x: [pole((x / pi + offset, "in Z"))]


_circular(
    sin,
    **from_arb("sin"),
    expansion=partial(_circular_expansion, 0),
    sign=_sine_sign,
    bounds=lambda shown, x: [(strict_unless_zero(shown, "<", x), x)] if shown(x, ">=") else [],
    maclaurin=by_exact_series(fmpq_series.sin),
    amplitude=1,
    equation=lambda: with_slope(Equation([1, 0, 1]), lambda z, _: z.cos()),
)
_circular(
    cos,
    **from_arb("cos"),
    expansion=partial(_circular_expansion, 1),
    sign=lambda signs, x: _sine_sign(signs, x + pi / 2),
    maclaurin=by_exact_series(fmpq_series.cos),
    amplitude=1,
    equation=lambda: with_slope(Equation([1, 0, 1]), lambda z, _: -z.sin()),
)
_circular(sp.tan, ball=arb.tan, domain=_poles_at(sp.S.Half), definition=lambda x: sin(x) / cos(x))
_circular(sp.cot, ball=arb.cot, domain=_poles_at(sp.S.Zero), definition=lambda x: cos(x) / sin(x))
_circular(sp.sec, ball=arb.sec, domain=_poles_at(sp.S.Half), definition=lambda x: 1 / cos(x))
_circular(sp.csc, ball=arb.csc, domain=_poles_at(sp.S.Zero), definition=lambda x: 1 / sin(x))


def _not_at_zero(x: sp.Expr) -> list[Exclusion]:
    return [pole((x, "=", 0))]


_hyperbolic(
    sinh,
    ball=arb.sinh,
    definition=lambda x: (exp(x) - exp(-x)) / 2,
    increasing_from=0,
    equation=lambda: with_slope(Equation([-1, 0, 1]), lambda z, _: z.cosh()),
)
_hyperbolic(
    cosh,
    ball=arb.cosh,
    definition=lambda x: (exp(x) + exp(-x)) / 2,
    sign=lambda signs, x: POSITIVE,
    equation=lambda: with_slope(Equation([-1, 0, 1]), lambda z, _: z.sinh()),
)
_hyperbolic(
    sp.tanh,
    ball=arb.tanh,
    definition=lambda x: sinh(x) / cosh(x),
    representations=lambda x: [(2 / (exp(-2 * x) + 1) - 1, (x, ">", 1)), (1 - 2 / (exp(2 * x) + 1),)],
    increasing_from=0,
)
_hyperbolic(
    sp.coth,
    ball=arb.coth,
    domain=_not_at_zero,
    definition=lambda x: cosh(x) / sinh(x),
    representations=lambda x: [(1 / sp.tanh(x),)],
)
_hyperbolic(sp.sech, ball=arb.sech, definition=lambda x: 1 / cosh(x))
_hyperbolic(sp.csch, ball=arb.csch, domain=_not_at_zero, definition=lambda x: 1 / sinh(x))


def _within_one(x: sp.Expr) -> list[Exclusion]:
    return [cut((x, "<", -1)), cut((x, ">", 1))]


def _beyond_one(x: sp.Expr) -> list[Exclusion]:
    return [cut((sp.Abs(x), "<", 1))]


_inverse(
    sp.asin,
    ball=arb.asin,
    word="arcsin",
    domain=_within_one,
    representations=lambda x: [(2 * sp.atan(x / (1 + sqrt((1 - x) * (1 + x)))),)],
    increasing_from=0,
    equation=lambda: with_slope(Equation([0, -Z, 1 - Z * Z], [-1, 1]), lambda z, _: (1 - z * z).rsqrt()),
)
_inverse(
    sp.acos,
    ball=arb.acos,
    word="arccos",
    domain=_within_one,
    definition=lambda x: pi / 2 - sp.asin(x),
    equation=lambda: with_slope(Equation([0, -Z, 1 - Z * Z], [-1, 1]), lambda z, _: -(1 - z * z).rsqrt()),
)
_inverse(sp.asec, ball=lambda x: (1 / x).acos(), domain=_beyond_one, definition=lambda x: sp.acos(1 / x))
_inverse(sp.acsc, ball=lambda x: (1 / x).asin(), domain=_beyond_one, definition=lambda x: sp.asin(1 / x))
_inverse(
    sp.atan,
    ball=arb.atan,
    word="arctan",
    expansion=lambda _, at, z: sp.sign(at) * pi / 2 - sp.atan(1 / z) if at.is_infinite else None,
    increasing_from=0,
    bounds=lambda shown, x: [(">", -pi / 2), ("<", pi / 2)],
    taylor=by_series(arb_series.atan),
    on_box=lambda z: z.atan() if abs(z.imag) < 1 or not z.real.contains(0) else acb(arb.nan()),  # cuts at ±i
    maclaurin=by_exact_series(fmpq_series.atan),
    far_out=lambda z: z.pi() * HALF - (1 / z).apply(sp.atan),
    odd=True,
    equation=lambda: with_slope(Equation([0, 2 * Z, 1 + Z * Z], [1j]), lambda z, _: 1 / (1 + z * z)),
)
RECORDS[sp.acot] = _inverse(  # SymPy's own class, which its rewriting makes, has the same values
    acot,
    ball=lambda x: arb.pi() / 2 if x.is_zero() else (1 / x).atan(),
    aliases=["arccot"],
    switches=lambda x: [(x, "=", 0)],
    jumps=True,
    representations=lambda x: [(sp.atan(1 / x),)],
    expansion=lambda near, _, z: sp.atan(1 / z) if near.eventual_sign(z) else pi / 2,
)
_inverse(
    sp.atan2,
    ball=strict(lambda y, x: arb.nan() if y.contains(0) and x.contains(0) else arb.atan2(y, x)),
    arities=[2],
    rewrite="never",
    domain=lambda y, x: [pole((y, "=", 0), (x, "=", 0))],
    switches=lambda y, x: [(y, "=", 0)],
    jumps=True,
)
_inverse(
    sp.asinh,
    ball=arb.asinh,
    aliases=["arcsinh", "arsinh"],
    definition=lambda x: log(x + sqrt(x**2 + 1)),
    representations=lambda x: [(-log(sqrt(x**2 + 1) - x), (x, "<", -1))],
    increasing_from=0,
    equation=lambda: with_slope(Equation([0, Z, 1 + Z * Z], [1j]), lambda z, _: (1 + z * z).rsqrt()),
)
_inverse(
    sp.acosh,
    ball=arb.acosh,
    aliases=["arccosh", "arcosh"],
    domain=lambda x: [cut((x, "<", 1))],
    definition=lambda x: log(x + sqrt(x**2 - 1)),
    representations=lambda x: [(log(x + sqrt(x - 1) * sqrt(x + 1)),)],
)
_inverse(
    sp.atanh,
    ball=arb.atanh,
    aliases=["arctanh", "artanh"],
    domain=lambda x: [pole((x, "=", -1)), pole((x, "=", 1)), *_within_one(x)],
    definition=lambda x: log((1 + x) / (1 - x)) / 2,
    representations=lambda x: [(log(1 + x) / 2 - log(1 - x) / 2,)],
    increasing_from=0,
    equation=lambda: with_slope(Equation([0, -2 * Z, 1 - Z * Z], [-1, 1]), lambda z, _: 1 / (1 - z * z)),
)
_inverse(
    sp.acoth,
    ball=lambda x: (1 / x).atanh(),
    domain=lambda x: [pole((sp.Abs(x), "=", 1)), *_beyond_one(x)],
    definition=lambda x: log((x + 1) / (x - 1)) / 2,
)
