"""Why a function has no real value: what a NaN from Arb cannot say.

Each test is true only if it certainly holds of the whole balls.
"""

from collections.abc import Callable, Sequence
from typing import Any

from flint import arb

from symgm.errors import Undefined

NO_BRANCH = "no branch applies, as at a kink of what is differentiated"


class NotReal(Undefined):
    """The value is not real here, nor nearby; or no branch applies. No limit can stand in for it."""


def check_domain(name: str, args: Sequence[Any]) -> None:
    """Raise Undefined if the function of this SymPy class certainly has no real value at the arguments."""
    if name == "Pow" and _POLE[name](*args):
        raise Undefined("division by zero")
    if name in _POLE and _POLE[name](*args):
        raise Undefined(f"{_SPOKEN.get(name, name)} is infinite or has no value here")
    if name in _NOT_REAL and _NOT_REAL[name](*args):
        raise NotReal(f"{_SPOKEN.get(name, name)} is not real here")


def _fractional(x: arb) -> bool:
    return not x.contains_integer()


def _is_pole(x: arb) -> bool:
    """Of the gamma function."""
    return x.is_integer() and x <= 0


def _goes_on(upper: Sequence[arb]) -> bool:
    """Whether a hypergeometric series is no polynomial."""
    return all(a > 0 or _fractional(a) for a in upper)


def _hyper_diverges(upper: Sequence[arb], lower: Sequence[arb], z: arb) -> bool:
    if any(_is_pole(b) and all(_goes_on([a]) or a < b for a in upper) for b in lower):
        return z != 0
    excess = len(upper) - len(lower)
    return _goes_on(upper) and (z != 0 if excess > 1 else excess == 1 and z == 1 and sum(upper) >= sum(lower))


def _hyper_is_cut(upper: Sequence[arb], lower: Sequence[arb], z: arb) -> bool:
    """Beyond z = 1, unless the function may be algebraic there, as (1 − z)^−a is."""
    plain = all(a < b or _fractional(a - b) for a in upper for b in lower)
    return len(upper) == len(lower) + 1 > 1 and z > 1 and _goes_on(upper) and plain


_SPOKEN = {"Pow": "a power of a negative number", "RisingFactorial": "rf"}

_POLE: dict[str, Callable[..., bool]] = {
    **dict.fromkeys(("log", "Ei", "Ci", "cot", "csc", "coth", "csch"), lambda x: x == 0),
    **dict.fromkeys(("atanh", "acoth"), lambda x: abs(x) == 1),
    **dict.fromkeys(("gamma", "loggamma"), _is_pole),
    **dict.fromkeys(("besselk", "bessely"), lambda _, x: x == 0),
    **dict.fromkeys(("besseli", "besselj"), lambda n, x: x == 0 and n < 0 and _fractional(n)),
    "Pow": lambda x, y: x == 0 and y < 0,
    "atan2": lambda y, x: y == 0 and x == 0,
    "factorial": lambda x: _is_pole(x + 1),
    "binomial": lambda n, k: _is_pole(n + 1) and _fractional(k),
    "RisingFactorial": lambda x, k: _is_pole(x + k) and _goes_on([x]),
    "beta": lambda a, b: _is_pole(a) or _is_pole(b),
    "polygamma": lambda n, x: n >= 0 and _is_pole(x),
    "harmonic": lambda n, order=1: order > 0 and _is_pole(n + 1),
    "zeta": lambda s, a=None: s == 1 or (a is not None and s > 0 and _is_pole(a)),
    "polylog": lambda s, z: z == 1 and s <= 1,
    "expint": lambda n, x: x == 0 and n <= 1,
    "uppergamma": lambda a, x: x == 0 and a <= 0,
    "lowergamma": lambda a, x: _is_pole(a) or (x == 0 and a < 0),
    "hyperu": lambda a, b, z: z == 0 and b >= 1 and _goes_on([a]),
    "hyper": _hyper_diverges,
    "james_stein_risk": lambda p, C, lam: p <= 0 or lam < 0 or (p <= 2 and C != 0),
    "james_stein_plus_risk": lambda p, C, lam: p <= 0 or lam < 0 or (p <= 2 and C < 0),
    "lindley_risk": lambda n, *rest: _POLE["james_stein_risk"](n - 1, *rest),
    "lindley_plus_risk": lambda n, *rest: _POLE["james_stein_plus_risk"](n - 1, *rest),
}

_NOT_REAL: dict[str, Callable[..., bool]] = {
    **dict.fromkeys(("log", "Ci", "loggamma"), lambda x: x < 0),
    **dict.fromkeys(("asin", "acos", "atanh"), lambda x: abs(x) > 1),
    **dict.fromkeys(("asec", "acsc", "acoth"), lambda x: abs(x) < 1),
    **dict.fromkeys(("besselk", "bessely"), lambda _, x: x < 0),
    **dict.fromkeys(("besseli", "besselj", "lowergamma"), lambda n, x: x < 0 and _fractional(n)),
    "Pow": lambda x, y: x < 0 and _fractional(y),
    "acosh": lambda x: x < 1,
    "LambertW": lambda x: x * arb.const_e() < -1,
    "zeta": lambda s, a=1: a < 0 and _fractional(s),
    "harmonic": lambda n, order=None: order is not None and n < -1 and _fractional(order),
    "polylog": lambda s, z: z > 1 and _goes_on([s]),
    "expint": lambda n, x: x < 0 and _goes_on([n]),
    "uppergamma": lambda a, x: x < 0 and (a <= 0 or _fractional(a)),
    "hyperu": lambda a, b, z: z < 0 and (_fractional(a) or (a > 0 and _goes_on([a - b + 1]))),
    "hyper": _hyper_is_cut,
}

CHECKED = frozenset(_POLE | _NOT_REAL)
