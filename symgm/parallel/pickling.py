"""Pickling that changes nothing. By itself, SymPy simplifies a tree as it rebuilds it, and a ball fails."""

import copyreg
import io
import pickle
from functools import cache
from typing import Any

import sympy as sp
from flint import arb

Exact = tuple[int, int] | float  # a mantissa and an exponent, or else infinity or NaN


def dumps(value: object, with_code: bool = False) -> bytes:
    """Return a pickle from which `pickle.loads` gives written trees and balls back as they were.

    `with_code` is for another program to read: lambdas, closures and what a script defines are included.

    >>> pickle.loads(dumps(sp.parse_expr("x/x", evaluate=False)))
    x/x
    """
    _pickler(with_code)(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


@cache
def _pickler(with_code: bool) -> type[pickle.Pickler]:
    base: Any = pickle
    if with_code:
        import cloudpickle as base  # type: ignore[no-redef]  # slow to import

    class ExactPickler(base.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, sp.Dummy):
                return _dummy, value.__getnewargs_ex__()
            if isinstance(value, sp.Basic) and value._args:
                state: Any = object.__getstate__(value)
                attributes = (state[0] or {}) | state[1] | {"_mhash": None}
                return _node, (type(value), dict(attributes.pop("_assumptions")), attributes)
            if isinstance(value, arb):
                parts = _exact(value.mid()), _exact(value.rad())
                return _ball, (type(value), *parts, getattr(value, "__dict__", {}))
            is_registered = type(value) in copyreg.dispatch_table  # as SymPy's undefined functions are
            return super().reducer_override(value) if with_code and not is_registered else NotImplemented

    return ExactPickler


def _dummy(args: tuple[str, int], assumptions: dict[str, bool]) -> sp.Dummy:
    """Rebuild a Dummy. Those made later must differ from it and sort after it, as in its own process."""
    sp.Dummy._base_dummy_index = max(sp.Dummy._base_dummy_index, args[1] + 1 - sp.Dummy._count)
    return sp.Dummy(*args, **assumptions)


def _node(kind: type[sp.Basic], facts: dict[str, bool | None], attributes: dict[str, object]) -> sp.Basic:
    node = object.__new__(kind)
    node._assumptions = kind.default_assumptions.copy()
    node._assumptions.update(facts)
    for name, value in attributes.items():
        setattr(node, name, value)
    return node


def _exact(number: arb) -> Exact:
    if not number.is_finite():
        return float(number)
    mantissa, exponent = number.man_exp()
    return int(mantissa), int(exponent)


def _ball(kind: Any, middle: Exact, radius: Exact, attributes: dict[str, object]) -> arb:
    arb.__init__(ball := kind.__new__(kind), middle, radius)
    getattr(ball, "__dict__", {}).update(attributes)
    return ball
