"""Which names of a general claim are vectors or matrices, from the conditions and from their use."""

from collections.abc import Iterator

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from symgm.formula.general import nodes
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.general.nodes import (
    MatrixProduct,
    Subscripted,
    Transpose,
    Use,
    is_capital,
    parts,
    use_of,
    uses_in,
)
from symgm.formula.nodes import Sup
from symgm.formula.symbols import symbol

_OF_ARRAYS = (Transpose, nodes.Trace, nodes.Det, nodes.Norm, nodes.Inner, nodes.Element)
_NUMBERS: tuple[type, ...] = (
    *_OF_ARRAYS[1:],
    nodes.Event,
    nodes.Indicator,
    nodes.Probability,
    nodes.Divergence,
    nodes.Laplacian,
    sp.Function,
)


class Arrays:
    """The uses of names that are `certain`ly arrays, those `found` likely to be so, and those of `numbers`.

    What is transposed, bold, or under a trace, a determinant or a norm is an array. So is a capital that
    multiplies an array, and a name that follows a matrix or a row. shaping.py tries others if need be.
    """

    def __init__(self, claim: GeneralClaim) -> None:
        self.claim, self.found = claim, set(_stated(claim))
        formulas = claim.formulas
        numbers = (*claim.where.ranged, *_used_as_numbers(formulas), *claim.names("event"))
        self.numbers = set(map(Use, numbers)) - self.found
        for node in parts(formulas, _OF_ARRAYS):
            for operand in filter(use_of, node.args[: 1 + isinstance(node, nodes.Inner)]):
                self._mark(operand)
        identities = {use for use in uses_in(formulas) if claim.where.is_identity(use.name)} - self.numbers
        self.found |= identities & {use for _, law in claim.where.laws for use in uses_in(law)}
        self.certain, count = set(self.found), -1
        for x, variance in _variances(claim):  # of which Σ and I are matrices
            uses = set(uses_in(variance)) - self.numbers
            if own := {use for use in uses if use in identities or use == Use(symbol("Sigma"))}:
                self.found |= own | ({*filter(None, [use_of(x)])} - set(map(Use, claim.names("iid"))))
        while count < (count := len(self.found)):
            self._spread(formulas)
        self.found |= identities if self.found or formulas.has(nodes.BlockMatrix) else set()

    def index_counts(self) -> dict[sp.Symbol, int]:
        """Return how many indices an entry of each bare array is likely to have."""
        bare = [name for name, is_indexed in self.found if not is_indexed]
        vectors = self.claim.names("vector") | {x for x, _ in self.claim.where.laws}
        vectors |= {x for x, _ in _variances(self.claim)}
        counts = {x: 2 if is_capital(x) and x not in vectors else 1 for x in bare}
        return {symbol(x.name.lower()): 2 for x in bare if counts[x] == 2} | counts  # a₁₂ is an entry of A

    def _spread(self, formulas: sp.Tuple) -> None:
        for x, law in self.claim.where.laws:
            if any(map(self._is_array, law.args)) and x not in self.claim.names("iid"):
                self._mark(x)
        for node in sp.postorder_traversal(formulas):
            if isinstance(node, (*_OF_ARRAYS, nodes.Divergence, nodes.Jacobian)):
                for operand in node.args[: 1 + isinstance(node, nodes.Inner)]:
                    self._mark(operand)
            if isinstance(node, MatrixProduct) and any(map(self._is_array, node.args)):
                for before, factor in zip((sp.S.One, *node.args), node.args, strict=False):
                    if self._has_capital(factor) or (self._takes_vector(before) and self._is_plain(factor)):
                        self._mark(factor)

    def _mark(self, node: sp.Basic) -> None:
        """Record that the node is an array."""
        if use := use_of(node):
            self.found |= {use} - self.numbers
        elif not (node.is_Mul or isinstance(node, MatrixProduct)):
            for operand in _operands(node):
                self._mark(operand)
        elif not any(map(self._is_array, node.args)):
            capitals = [*filter(self._has_capital, node.args)]
            for factor in capitals or [*filter(self._is_plain, node.args)][-1:]:
                self._mark(factor)

    def _is_array(self, node: sp.Basic) -> bool:
        if use := use_of(node):
            return use in self.found
        is_gradient = isinstance(node, nodes.Differential) and self._is_array(node.args[1])
        return is_gradient or isinstance(node, nodes.ARRAYS) or any(map(self._is_array, _operands(node)))

    def _is_plain(self, node: sp.Basic) -> bool:
        """Tell whether the node could be a vector, being a name or a sum of multiples of names."""
        if use := use_of(node):
            return use not in self.numbers
        if node.is_Mul or isinstance(node, MatrixProduct):
            return any(map(self._is_plain, node.args))
        return not node.is_Pow and bool(operands := _operands(node)) and all(map(self._is_plain, operands))

    def _has_capital(self, node: sp.Basic) -> bool:
        """Tell whether a capital letter gives the node its shape."""
        if use := use_of(node):
            is_entry = use.is_indexed and Use(use.name) in self.found
            return is_capital(use.name) and not (
                use in self.numbers or is_entry or isinstance(node, nodes.Call)
            )
        is_number = any(term.is_Number or self._is_form(term) for term in sp.Add.make_args(node))
        return not is_number and any(map(self._has_capital, _operands(node)))

    def _is_form(self, node: sp.Basic) -> bool:
        """Tell whether the node begins with a row and ends with a column, as xᵀAy does."""
        is_row_first = isinstance(node, MatrixProduct) and isinstance(node.args[0], Transpose)
        return is_row_first and not (self._has_capital(node.args[0]) or self._has_capital(node.args[-1]))

    def _takes_vector(self, node: sp.Basic) -> bool:
        """Tell whether the node looks like a matrix or a row, so that a name after it is a vector."""
        is_wide = isinstance(node, Transpose | nodes.Hessian | nodes.Identity) or self._has_capital(node)
        return is_wide and self._is_array(node)


def _stated(claim: GeneralClaim) -> Iterator[Use]:
    """Yield the uses that a condition or bold type shows to be of arrays."""
    uses, of_members = set(uses_in(claim.formulas)), claim.names("iid") | claim.names("members")
    doubly_indexed = {node.args[0] for node in parts(claim.formulas, Subscripted) if node.args[2:]}
    for name in claim.arrays | claim.names("bold"):
        is_bare = name in claim.arrays or Use(name) in uses or name in doubly_indexed
        yield from [Use(name)] * is_bare + [Use(name, True)] * (name in of_members or not is_bare)


def _variances(claim: GeneralClaim) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Yield each variable whose variance a condition or a normal law gives, with that variance."""
    yield from (
        (x, law.args[1]) for x, law in claim.where.laws if getattr(law, "name", "") == "N" and law.args[1:]
    )
    for link in (x for x in claim.where.links if isinstance(x.left, nodes.Variance) and x.operator == "="):
        yield link.left.args[0], link.right


def _operands(node: sp.Basic) -> tuple[sp.Basic, ...]:
    """Return the arguments that give the node its shape."""
    if isinstance(node, _NUMBERS) or (node.is_Pow and node.exp == -1):
        return ()
    if node.is_Add or node.is_Mul or isinstance(node, MatrixProduct):
        return node.args
    return node.args[: node.operands if isinstance(node, nodes.Average) else 1]


def _used_as_numbers(formulas: sp.Tuple) -> Iterator[sp.Symbol]:
    """Yield the names that are divisors, exponents, indices, or the variables and limits of integrals."""
    for node in sp.preorder_traversal(formulas):
        if isinstance(node, sp.Pow | nodes.MatrixPower):
            own = node.args if node.is_Pow and node.exp == -1 else node.args[1:]
            yield from (x for x in own if x.is_Symbol)
        elif isinstance(node, Subscripted | nodes.Element | nodes.Norm):
            yield from sp.Tuple(*node.args[1:]).free_symbols
        elif isinstance(node, ExprWithLimits) and not isinstance(node, Sup):
            yield from (x for x in node.limits[0] if x.is_Symbol)
