"""What the symbolic tools share: conditions that a derivation adds, and answers in the caller's symbols."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import sympy as sp

from symgm.formula.conditions import Conditions
from symgm.formula.rewrite import relation
from symgm.laws.constraints import Needs
from symgm.laws.objects import own_symbols

P = ParamSpec("P")
Result = TypeVar("Result")


def requiring(where: Conditions, positive: sp.Expr, otherwise: str) -> Conditions:
    """The conditions, with positive > 0. If no point allows that, the input is refused with `otherwise`."""
    needs = Needs(where)
    needs.require(relation(positive, ">", sp.S.Zero), otherwise)
    return needs.where


def spelt_like_arguments(function: Callable[P, Result]) -> Callable[P, Result]:
    """Make a function answer in the SymPy symbols that come with its arguments."""
    return wraps(function)(_respelt(function, {}))


def _respelt(value: Any, own: dict[sp.Symbol, sp.Symbol]) -> Any:
    if isinstance(value, sp.Basic):
        return value.xreplace(own)
    if isinstance(value, tuple):
        parts = [_respelt(part, own) for part in value]
        return value._make(parts) if hasattr(value, "_make") else tuple(parts)
    if callable(value):
        return lambda *args, **more: _respelt(
            value(*args, **more), own | own_symbols([args, [*more.values()]])
        )
    return _Respelt(value, own) if own and hasattr(value, "where") else value


@dataclass(frozen=True)
class _Respelt:
    """Stands for a rule, a family or a posterior, which goes on working in symgm's own symbols."""

    result: Any
    own: dict[sp.Symbol, sp.Symbol]

    def __getattr__(self, name: str) -> Any:
        return _respelt(getattr(object.__getattribute__(self, "result"), name), self.own)
