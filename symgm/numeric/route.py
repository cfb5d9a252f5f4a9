"""How a compiled formula gets the value of an integral, a sum, a supremum or the like.

Those methods compile formulas themselves, so the compiler cannot import them. It asks the route in force,
which whoever starts an evaluation has set: `enclose.proving` or `heuristics.estimate.estimating`.
"""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass

import sympy as sp
from flint import arb

from symgm.errors import NotComputed
from symgm.timeout import uninterrupted

Balls = Mapping[sp.Symbol, arb]


class SelfEnclosing:
    """A base class for SymPy nodes that know their own numerical method."""

    may_jump = False  # as its symbols move, at places that no sample would show

    def enclose(self, point: Balls) -> arb:
        """Return the node's value at the precision in force, given a ball for each of its free symbols."""
        raise NotImplementedError

    def extremum(self, node: sp.Expr, point: Balls) -> arb | None:
        """Return the value of `node`, a Sup or Argmax of this node; or None to leave it to the search."""
        return None


@dataclass
class Route:
    """The proven methods. `with Route(value):` puts them in force in this thread; make one for each use."""

    value: Callable[[sp.Expr, Balls], arb]  # of a node, given a ball for each of its free symbols

    @uninterrupted
    def __enter__(self) -> None:
        self.token = _in_force.set(self)

    @uninterrupted
    def __exit__(self, *_: object) -> None:
        _in_force.reset(self.token)


def require_no_hidden_jumps(expr: sp.Basic, x: sp.Symbol) -> None:
    """Raise NotComputed if a part of the formula may jump unseen as x moves, so that it cannot be sampled."""
    for node in sp.preorder_traversal(expr):
        if getattr(node, "may_jump", False) and x in node.free_symbols:
            raise NotComputed(f"the {node.name} may jump as {x} moves, at places that are not known")


_in_force: ContextVar[Route] = ContextVar("route, which `proving` or `estimating` must set")
current_route = _in_force.get  # to have none, and give no default, is a fault of the caller: a LookupError
