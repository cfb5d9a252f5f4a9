"""How a compiled formula gets the value of an integral, a sum, a supremum or the like.

Those methods compile formulas themselves, so the compiler cannot import them. It asks the route in force,
which whoever starts an evaluation has set: `enclose.proving` or `heuristics.estimate.estimating`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextvars import ContextVar

import sympy as sp
from flint import arb

from symgm.timeout import uninterrupted

Balls = Mapping[sp.Symbol, arb]


class SelfEnclosing:
    """A base class for SymPy nodes that know their own numerical method."""

    __slots__ = ()

    def enclose(self, point: Balls) -> arb:
        """Return the node's value at the precision in force, given a ball for each of its free symbols."""
        raise NotImplementedError

    def extremum(self, node: sp.Expr, point: Balls) -> arb | None:
        """Return the value of `node`, a Sup or Argmax of this node; or None to leave it to the search."""
        return None


class Route(ABC):
    """A set of methods for the nodes that no function of their arguments' values gives."""

    @abstractmethod
    def value(self, node: sp.Expr, point: Balls) -> arb:
        """Return the node's value at the precision in force, given a ball for each of its free symbols."""

    @property
    def proven(self) -> "Route":
        """The same route without any method that only estimates."""
        return self


_route: ContextVar[Route | None] = ContextVar("route", default=None)


class following:
    """`with following(route):` puts a route in force, in this thread only."""

    def __init__(self, route: Route) -> None:
        self.route = route

    @uninterrupted
    def __enter__(self) -> None:
        self.token = _route.set(self.route)

    @uninterrupted
    def __exit__(self, *_: object) -> None:
        _route.reset(self.token)


def current_route(default: Route | None = None) -> Route:
    """Return the route in force, or else the default. To have neither is a fault of the caller."""
    if (route := _route.get() or default) is None:
        raise RuntimeError("an integral or the like was evaluated outside `proving` and `estimating`")
    return route
