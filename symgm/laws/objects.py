"""What Python's callers give and get: laws such as `Poisson(lam)`, sympy.stats variables, and symbols."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import sympy as sp

from symgm.errors import InputError
from symgm.formula.literal import put
from symgm.formula.read import parse, parse_law
from symgm.formula.symbols import symbol
from symgm.timeout import time_limit

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

STOP_SECONDS = 120  # the outer stop of one call


class WrappedLaw(sp.Expr):
    """The base of `Distribution`. Its one argument is the law in undefined functions, such as Poisson(m)."""

    def as_written(self) -> sp.Expr:
        return self.args[0]


def law_call(name: str, *args: object, **named: object) -> sp.Expr:
    """Return a written law or class. Its arguments are numbers, text, SymPy expressions or laws."""
    keywords = [
        sp.Eq(symbol("lambda" if key in ("lam", "lambda_") else key), _argument(value), evaluate=False)
        for key, value in named.items()
    ]
    return sp.Function(name)(*map(_argument, args), *keywords)


def _argument(value: object) -> sp.Basic:
    if isinstance(value, tuple | list):
        return sp.Tuple(*map(_argument, value))
    if isinstance(value, str):
        return parse_law(value)
    return from_random_variable(value) if isinstance(value, sp.Basic) else parse(value).expr


def own_symbols(source: object) -> dict[sp.Symbol, sp.Symbol]:
    """Return the caller's symbols in an argument or a collection, each under symgm's symbol of that name."""
    source = [*source.items()] if isinstance(source, Mapping) else source
    if isinstance(source, list | tuple):
        return {name: x for item in source for name, x in own_symbols(item).items()}
    symbols = source.atoms(sp.Symbol) if isinstance(source, sp.Basic | sp.MatrixBase) else ()
    return {symbol(x.name): x for x in symbols if type(x) is sp.Symbol and x != symbol(x.name)}


def with_outer_stop(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function raise OutOfTime, and not hang, if a call takes more than STOP_SECONDS."""

    @wraps(function)
    def stopped(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        with time_limit(STOP_SECONDS):
            return function(*args, **options)

    return stopped


def entry_point(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Give a public function an outer stop, and make it answer in the symbols of its arguments."""
    return wraps(function)(_respelt(with_outer_stop(function), {}))


def _respelt(value: Any, own: dict[sp.Symbol, sp.Symbol]) -> Any:
    """Return a formula, a tuple, a function or a result with conditions in the caller's `own` symbols."""
    if isinstance(value, sp.Basic):
        return put(value, own) if own else value
    if isinstance(value, tuple):
        parts = [_respelt(part, own) for part in value]
        return value._make(parts) if hasattr(value, "_make") else tuple(parts)
    if callable(value):
        return lambda *args, **more: _respelt(value(*args, **more), own | own_symbols([args, more]))
    return _Respelt(value, own) if own and hasattr(value, "where") else value


@dataclass(frozen=True)
class _Respelt:
    """A proxy for a rule, a family or a posterior, which goes on working in symgm's symbols."""

    result: object
    own: dict[sp.Symbol, sp.Symbol]

    def __getattr__(self, name: str) -> Any:
        return _respelt(getattr(object.__getattribute__(self, "result"), name), self.own)


def from_random_variable(source: object) -> object:
    """Return the written law of a Distribution, or of a·X + b for a variable X of sympy.stats.

    Anything else is returned as it is.
    """
    if isinstance(source, sp.Basic):
        source = source.replace(lambda node: isinstance(node, WrappedLaw), lambda node: node.args[0])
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
        law = sp.Add(*(chance * law_call("Point", at) for at, chance in distribution.dict.items()))
    elif x.pspace.is_Finite:
        law = law_call("Mass", _inside(distribution.pmf(t)), (t, distribution.low, distribution.high))
    else:
        support = t, distribution.set.inf, distribution.set.sup
        f = distribution.pdf(t)
        f = _inside(f) if distribution.set in (sp.S.Naturals, sp.S.Naturals0) else f
        law = law_call("Density" if x.pspace.is_Continuous else "Mass", f, support)
    if value.diff(t) != 1:
        law = law_call("Scaled", law, value.diff(t))
    return law if value.subs(t, 0) == 0 else law_call("Shifted", law, value.subs(t, 0))


def _inside(f: sp.Expr) -> sp.Expr:
    """Return a density or a mass function without the branch that makes it 0 outside its support."""
    return f.args[0].expr if isinstance(f, sp.Piecewise) and f.args[1:] == ((0, True),) else f
