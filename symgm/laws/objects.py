"""Laws as Python objects: `Poisson(lam)` and its like, and the variables of sympy.stats."""

import sys
from collections.abc import Callable
from typing import Any

import sympy as sp

from symgm.errors import InputError
from symgm.formula.read import parse, parse_law
from symgm.formula.symbols import symbol
from symgm.laws.catalogue import PARAMETERS


def constructor(name: str) -> Callable[..., sp.Expr]:
    """The function that writes the law `name` as an expression, which can be weighted and added."""

    def law(*args: Any, **named: Any) -> sp.Expr:
        keywords = [
            sp.Eq(symbol("lambda" if key in ("lam", "lambda_") else key), _argument(value), evaluate=False)
            for key, value in named.items()
        ]
        return sp.Function(name)(*map(_argument, args), *keywords)

    law.__name__ = law.__qualname__ = name
    return law


def _argument(value: Any) -> sp.Basic:
    if isinstance(value, tuple | list):
        return sp.Tuple(*map(_argument, value))
    if isinstance(value, str):
        return parse_law(value)
    return from_random_variable(value) if isinstance(value, sp.Basic) else parse(value).expr


def own_symbols(source: Any) -> dict[sp.Symbol, sp.Symbol]:
    """The caller's symbols in an argument or a list of them, each under symgm's symbol of that name."""
    if isinstance(source, list | tuple):
        return {name: x for item in source for name, x in own_symbols(item).items()}
    symbols = source.atoms(sp.Symbol) if isinstance(source, sp.Basic | sp.MatrixBase) else ()
    return {symbol(x.name): x for x in symbols if type(x) is sp.Symbol and x != symbol(x.name)}


def from_random_variable(source: Any) -> Any:
    """a·X + b, for a variable X of sympy.stats, as a law in symgm's terms. Anything else is left alone."""
    if "sympy.stats" not in sys.modules or not isinstance(source, sp.Expr):
        return source
    variables = source.atoms(sys.modules["sympy.stats.rv"].RandomSymbol)
    if not variables:
        return source
    x, t = variables.pop(), sp.Dummy("t", real=True)
    value = source.xreplace({x: t})
    distribution: Any = getattr(x.pspace, "distribution", None)
    if variables or value.diff(t).has(t) or not hasattr(distribution, "set"):
        raise InputError(f"expected one sympy.stats variable X, or a*X + b, not {source}")
    if x.pspace.is_Finite and not getattr(distribution, "is_symbolic", False):
        law = sp.Add(*(chance * constructor("Point")(at) for at, chance in distribution.dict.items()))
    elif x.pspace.is_Finite:
        law = constructor("Mass")(_inside(distribution.pmf(t)), (t, distribution.low, distribution.high))
    else:
        support = t, distribution.set.inf, distribution.set.sup
        f = distribution.pdf(t)
        f = _inside(f) if distribution.set in (sp.S.Naturals, sp.S.Naturals0) else f
        law = constructor("Density" if x.pspace.is_Continuous else "Mass")(f, support)
    if value.diff(t) != 1:
        law = constructor("Scaled")(law, value.diff(t))
    return law if value.subs(t, 0) == 0 else constructor("Shifted")(law, value.subs(t, 0))


def _inside(f: sp.Expr) -> sp.Expr:
    """Without the branch that says the function is 0 outside its support."""
    return f.args[0].expr if isinstance(f, sp.Piecewise) and f.args[1:] == ((0, True),) else f


def __getattr__(name: str) -> Callable[..., sp.Expr]:
    if name not in PARAMETERS:
        raise AttributeError(f"there is no law called {name!r}")
    return constructor(name)
