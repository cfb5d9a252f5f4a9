"""The nodes of general claims. Their names are plain symbols, whose kinds are kept apart from the formula.

SymPy must never simplify such a tree, since it would let the factors commute.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy as sp
from sympy.printing.precedence import PRECEDENCE

from symgm.formula.literal import literal, multiply
from symgm.formula.nodes import Binder

DOT = sp.Symbol("dot", real=True)  # an index that is averaged over, as in x̄_{i·}; or a limit left unsaid
# As a norm's index: that of Frobenius; and none, on a matrix, where some authors mean the spectral norm.
FROBENIUS, UNSAID_NORM = sp.Integer(-2), sp.Integer(-1)


class General(sp.Expr):
    """A node that SymPy can hold, but not evaluate."""

    is_commutative, is_number = True, False

    def _eval_evalf(self, bits: int) -> None:
        """It has no value before an instance is put in."""


class MatrixProduct(General):
    """Factors in their order. Any of them may be a number, or a 1 × 1 matrix."""

    precedence = PRECEDENCE["Mul"]


class MatrixPower(General):
    """(A, k) with a negative k. A `Pow` with the exponent −1 is always a division by a number."""

    precedence = PRECEDENCE["Pow"]


class Transpose(General):
    """(A,)."""


class Trace(General):
    """(A,)."""


class Det(General):
    """(A,)."""


class Norm(General):
    """(x,) or (x, p). Without p it is Euclidean, and for a matrix that of Frobenius."""


class Inner(General):
    """(x, y): the sum of the products of their entries."""


class BlockMatrix(General):
    """Its rows, each a Tuple of numbers or of matrices."""


class Identity(General):
    """(n,): the identity matrix of order n."""


class Ones(General):
    """(n,): a column of n ones. As it is read, it may lack n."""


class Element(General):
    """(A, i, j) or (x, i): an entry of a matrix or a vector, counted from 1."""


class Subscripted(General):
    """(x, i, …): a member of the data, or of the sequence of variables, called x."""


class Call(General):
    """(f, k, x, …): the kth derivative of the unknown function f at these arguments."""


class Differential(General):
    """(f, x): the derivative. If x is a vector or a matrix, f is a number, and the result has x's shape."""


class Jacobian(General):
    """(g, x): the matrix of ∂gᵢ/∂xⱼ."""


class Hessian(General):
    """(f, x): the Jacobian of the gradient."""


class Divergence(General):
    """(g, x): the trace of the Jacobian."""


class Laplacian(General):
    """(f, x): the trace of the Hessian."""


class Average(General):
    """A node whose first `operands` arguments are averaged, given its other arguments."""

    operands = 1

    @property
    def given(self) -> tuple[sp.Expr, ...]:
        return self.args[self.operands :]


class Mean(Average):
    """E[f | …]."""


class Probability(Average):
    """P[event | …]."""


class Variance(Average):
    """Var[f | …], which for a vector is its covariance matrix."""


class Covariance(Average):
    """Cov[f, g | …]."""

    operands = 2


class Event(General):
    """A node whose value is 1 where an event occurs, and 0 elsewhere."""


class Occurrence(Event):
    """(condition,): the event that it holds."""


class Indicator(General):
    """(A,): an event's indicator. Where it is given, it is a variable, and the event need not occur."""


class Both(Event):
    """The intersection of events."""


class Either(Event):
    """The union of events."""


class Complement(Event):
    """(A,)."""


class Largest(Binder):
    """(f, (i, a, b)): the largest f at a whole i from a to b."""

    is_number = False


class Smallest(Binder):
    """(f, (i, a, b)): the smallest such f."""

    is_number = False


class AnyOf(Largest):
    """(A, (i, a, b)): the union of these events."""


class AllOf(Smallest):
    """(A, (i, a, b)): their intersection."""


OVER_INDICES = (sp.Sum, sp.Product, Largest, Smallest)
EVENTS = (Event, AnyOf, AllOf)
ARRAYS = (Transpose, Identity, Ones, BlockMatrix, Hessian, Jacobian)  # whose values are no numbers
DIFFERENTIALS = (Differential, Jacobian, Hessian, Divergence, Laplacian)


def ordered_product(*factors: sp.Expr) -> sp.Expr:
    """Return the product with its factors in this order. Numbers, and divisions, stand outside of it."""
    parts = [part for factor in factors for part in sp.Mul.make_args(factor)]
    outside = [part for part in parts if not part.free_symbols and not part.has(General)]
    outside += [part for part in parts if part.is_Pow and part.exp == -1 and part not in outside]
    inside = [part for part in parts if part not in outside]
    return multiply(*outside, *([MatrixProduct(*inside)] if inside[1:] else inside))


def rebuilt(node: sp.Basic, change: Callable[[sp.Basic], sp.Basic]) -> sp.Basic:
    """Return the tree with `change` applied to each node, from the leaves upwards."""
    args = tuple(rebuilt(arg, change) for arg in node.args)
    return change(node if args == node.args else literal(node.func, args))


def name_of(node: sp.Basic) -> sp.Symbol | None:
    """Return the name that the node stands for: x for x, for xᵢ and for x(t). None for any other node."""
    if isinstance(node, Subscripted | Call):
        return node.args[0]
    return node if node.is_Symbol else None


class Use(NamedTuple):
    """A name as it is used: bare, or with indices. A vector x has numbers xᵢ, but data may be vectors too."""

    name: sp.Symbol
    is_indexed: bool = False


def use_of(node: sp.Basic) -> Use | None:
    """Return the use that a node makes of a name, or None if it is no name."""
    return None if (name := name_of(node)) is None else Use(name, isinstance(node, Subscripted))


def uses_in(node: sp.Basic) -> Iterator[Use]:
    """Yield each use of a name, in the order of the tree."""
    if use := use_of(node):
        yield use
    for arg in node.args[1:] if use else node.args[:3] if isinstance(node, sp.Limit) else node.args:
        yield from uses_in(arg)


def is_capital(name: sp.Symbol) -> bool:
    """Tell whether the name is a capital letter, Latin or Greek, with any marks."""
    return name.name[0].isupper()


def parts(tree: sp.Basic, kind: type | tuple[type, ...]) -> Iterator[sp.Basic]:
    """Yield the nodes of this kind, in the order of the tree."""
    return (node for node in _nodes(tree) if isinstance(node, kind))


@lru_cache(maxsize=1024)
def _nodes(tree: sp.Basic) -> list[sp.Basic]:
    return list(sp.preorder_traversal(tree))
