"""The real functions of the formula language on Arb balls, by the names of their SymPy classes.

Each returns a ball that holds the value at every point of its arguments' balls, or NaN if it cannot:
where the value is undefined or not real, or where the balls are too wide to tell.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import sympy as sp
from flint import arb

from symgm.functions.balls import hypergeometric, risks
from symgm.functions.balls.expint import expint
from symgm.numeric.route import current_route

NAN = arb.nan()
Truth = bool | None  # None: the balls are too wide to tell


def _strict(function: Callable[..., arb]) -> Callable[..., arb]:
    """Keep Arb from giving an undefined argument a value, as it does in NaN^0 and sign(NaN)."""
    return lambda *args: NAN if any(x.is_nan() for x in args) else function(*args)


def _power(base: arb, exponent: arb) -> arb:
    value = base**exponent if not (base.is_nan() or exponent.is_nan()) else NAN
    if value.is_finite() or base.is_nan() or not exponent > 0 or not base.contains(0):
        return value
    size = base.abs_upper() ** exponent
    if exponent.is_integer():
        return size.union(-size)
    return size.union(arb(0)) if base >= 0 else NAN


def _binomial(n: arb, k: arb) -> arb:
    if k.is_integer() and k < 0:
        return arb(0)
    if k.is_integer() and (k < 1000 or not n + 1 > 0):
        return (n - k + 1).rising(k) * (k + 1).rgamma()
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def _harmonic(n: arb, order: arb | None = None) -> arb:
    if n.is_zero():
        return n
    if order is None or order == 1:
        return (n + 1).digamma() + arb.const_euler()
    return order.zeta() - _zeta(order, n + 1)


def _polygamma(order: arb, x: arb) -> arb:
    if order.is_zero():
        return x.digamma()
    if not (order.is_integer() and order > 0):
        return NAN
    return (-1) ** (order + 1) * (order + 1).gamma() * _zeta(order + 1, x)


def _zeta(s: arb, a: arb | None = None) -> arb:
    if a is None:
        return s.zeta()
    if not (a < 0 and s.is_integer() and s > 1):
        return s.zeta(a)
    part = a - a.floor()  # the negative terms are a difference of two sums of positive ones
    return s.zeta(part) + (-1) ** s * (s.zeta(1 - part) - s.zeta(1 - a)) if part > 0 and part < 1 else NAN


def _polylog(s: arb, z: arb) -> arb:
    if not abs(s) < 1e6:  # for which FLINT would end the process
        return NAN
    return s.zeta() if z == 1 and s > 1 else z.polylog(s)


def _less(a: arb, b: arb) -> Truth:
    return True if a < b else False if a >= b else None


def _equal(a: arb, b: arb) -> Truth:
    return True if a == b else False if a < b or a > b else None


def _not(truth: Truth) -> Truth:
    return None if truth is None else not truth


def _and(*truths: Truth) -> Truth:
    return False if False in truths else None if None in truths else True


def _piecewise(branches: Sequence[Sequence[Callable[..., Any]]], *args: arb) -> arb:
    """The union of the branches that may apply; but no value if a condition may have none."""
    possible = []
    for value, condition, sides in branches:
        applies = condition(*args)
        if applies is None and any(side.is_nan() for side in sides(*args)):
            return NAN
        if applies is not False:
            possible.append(value(*args))
        if applies:
            return reduce(arb.union, possible)
    return NAN


_AS_IN_ARB = "exp log sqrt sin cos tan cot sec csc asin acos atan sinh cosh tanh coth sech csch"
_AS_IN_ARB += " asinh acosh atanh erf erfc erfi gamma floor log1p"

REAL: dict[str, Callable[..., Any]] = {
    **{name: getattr(arb, name) for name in _AS_IN_ARB.split()},
    "Pow": _power,
    "acot": lambda x: arb.pi() / 2 if x.is_zero() else (1 / x).atan(),
    "asec": lambda x: (1 / x).acos(),
    "acsc": lambda x: (1 / x).asin(),
    "acoth": lambda x: (1 / x).atanh(),
    "atan2": _strict(lambda y, x: NAN if y.contains(0) and x.contains(0) else arb.atan2(y, x)),
    "Abs": abs,
    "sign": _strict(arb.sgn),
    "Heaviside": _strict(lambda x, at_zero: at_zero if x.is_zero() else (1 + x.sgn()) / 2),
    "DiracDelta": lambda x, *_: arb(0) if x != 0 else NAN,
    "ceiling": arb.ceil,
    "Min": _strict(lambda *args: reduce(arb.min, args)),
    "Max": _strict(lambda *args: reduce(arb.max, args)),
    "factorial": lambda n: (n + 1).gamma(),
    "loggamma": arb.lgamma,
    "binomial": _strict(_binomial),
    "RisingFactorial": _strict(arb.rising),
    "beta": lambda a, b: a.gamma() * b.gamma() * (a + b).rgamma(),
    "polygamma": _polygamma,
    "harmonic": _strict(_harmonic),
    "zeta": _zeta,
    "polylog": _strict(_polylog),
    "LambertW": arb.lambertw,
    "uppergamma": hypergeometric.uppergamma,
    "lowergamma": hypergeometric.lowergamma,
    "expint": expint,
    "Ei": arb.ei,
    "Si": arb.si,
    "Ci": arb.ci,
    "besseli": _strict(lambda n, x: x.bessel_i(n)),
    "besselk": hypergeometric.besselk,
    "besselj": _strict(lambda n, x: x.bessel_j(n)),
    "bessely": lambda n, x: x.bessel_y(n),
    "hyper": hypergeometric.hyper,
    "hyp2f1": hypergeometric.gauss,
    "hyperu": _strict(hypergeometric.hyperu),
    "james_stein_risk": risks.james_stein_risk,
    "james_stein_plus_risk": risks.james_stein_plus_risk,
    "lindley_risk": risks.lindley_risk,
    "lindley_plus_risk": risks.lindley_plus_risk,
    "chi2_tail_moment": risks.chi2_tail_moment,
    "StrictLessThan": _less,
    "StrictGreaterThan": lambda a, b: _less(b, a),
    "LessThan": lambda a, b: _not(_less(b, a)),
    "GreaterThan": lambda a, b: _not(_less(a, b)),
    "Equality": _equal,
    "Unequality": lambda a, b: _not(_equal(a, b)),
    "Not": _not,
    "And": _and,
    "Or": lambda *truths: _not(_and(*map(_not, truths))),
    "Piecewise": _piecewise,
    "enclosed": lambda node, point: current_route().value(node, point),
}

CONSTANTS: dict[sp.Basic, Callable[[], Any]] = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.oo: arb.pos_inf,
    -sp.oo: arb.neg_inf,
    sp.I: arb.nan,
    sp.zoo: arb.nan,
    sp.nan: arb.nan,
    sp.true: lambda: True,
    sp.false: lambda: False,
}
