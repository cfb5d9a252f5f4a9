"""From SymPy's matrix expressions, indexed names and undefined functions to the nodes of general claims."""

from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from symgm.errors import InputError
from symgm.formula.abbreviations import spelt_out
from symgm.formula.conditions import Conditions, apart_from
from symgm.formula.cursor import Reading
from symgm.formula.general import nodes
from symgm.formula.general.build import differentials, matrix_of
from symgm.formula.general.hypotheses import Kind
from symgm.formula.literal import add, literal
from symgm.formula.nodes import Expectation, Sup, all_bound_variables
from symgm.formula.read import Formula, parse
from symgm.formula.symbols import symbol

_SAME = {sp.Transpose: nodes.Transpose, sp.Adjoint: nodes.Transpose, sp.Trace: nodes.Trace}
_SAME |= {sp.Determinant: nodes.Det, sp.Identity: nodes.Identity, Expectation: nodes.Mean}
_SAME |= {sp.MatPow: nodes.MatrixPower, sp.MatAdd: sp.Add}


def from_sympy(source: Any) -> tuple[Reading, dict[sp.Symbol, Kind], Conditions]:
    """Return a formula or a relation as it is read, the kinds of its names, and their assumptions."""
    reader, source = _Converter(), spelt_out(source) if isinstance(source, sp.Basic) else source
    is_relation = getattr(source, "is_Relational", False)
    sides = tuple(map(reader.converted, source.args if is_relation else [source]))
    operators = (source.rel_op.replace("==", "="),) if is_relation else ()
    bound = all_bound_variables(sp.Tuple(*sides)) - sp.Tuple(*sides).free_symbols  # their limits say more
    return Reading(sides, operators, (None,) * len(sides)), reader.kinds, apart_from(reader.where, bound)


class _Converter:
    def __init__(self) -> None:
        self.kinds: dict[sp.Symbol, Kind] = {}
        self.where = Conditions()
        self.atoms: dict[object, Formula] = {}  # so that a Dummy stays one symbol

    def converted(self, node: object) -> sp.Basic:
        if isinstance(node, sp.MatrixBase | sp.BlockMatrix):
            rows = getattr(node, "blocks", node).tolist()
            return matrix_of(sp.Tuple(*(sp.Tuple(*map(self.converted, row)) for row in rows)))
        if isinstance(node, sp.MatrixSymbol):
            rows, columns = map(self.converted, node.shape)
            return self._named(
                node.name, Kind(frozenset(["vector" if columns == 1 else "matrix"]), (rows, columns))
            )
        if isinstance(node, sp.Idx | sp.IndexedBase):
            assumptions = {"integer": True} if isinstance(node, sp.Idx) else node.assumptions0
            name = self.converted(sp.Symbol(node.name, **assumptions))
            if isinstance(node, sp.Idx) and node.lower is not None:
                self.where &= Conditions(
                    (name >= self.converted(node.lower), name <= self.converted(node.upper))
                )
            return name
        if not isinstance(node, sp.Basic):
            return parse(node).written
        if isinstance(node, sp.Symbol | sp.Float):
            if node not in self.atoms:
                self.atoms[node] = formula = parse(node)
                self.where &= formula.where
            return self.atoms[node].written
        if isinstance(node, sp.Limit):
            return sp.Limit(*map(self.converted, node.args[:3]), node.args[3])
        return self._with_arguments(node, [self.converted(arg) for arg in node.args]) if node.args else node

    def _with_arguments(self, node: sp.Basic, args: list[sp.Basic]) -> sp.Basic:
        match node:
            case sp.MatMul() | sp.Mul():
                return nodes.ordered_product(*args)
            case sp.Inverse():
                return nodes.MatrixPower(args[0], sp.S.NegativeOne)
            case sp.ZeroMatrix():
                return sp.S.Zero
            case sp.OneMatrix():
                return nodes.MatrixProduct(nodes.Ones(args[0]), nodes.Transpose(nodes.Ones(args[1])))
            case MatrixElement():  # SymPy counts from 0
                return nodes.Element(args[0], *(add(index, sp.S.One) for index in args[1:]))
            case sp.Indexed():
                return nodes.Subscripted(*args)
            case AppliedUndef() if set(node.func._kwargs) <= {"real"}:
                return nodes.Call(self._named(node.name, Kind(frozenset(["function"]))), sp.S.Zero, *args)
            case sp.Derivative() if all(order.is_Integer for _, order in args[1:]):
                return differentials(args[0], *(x for x, order in args[1:] for _ in range(order)))
            case sp.Subs():
                return Sup(args[0], *((x, at, at) for x, at in zip(*args[1:], strict=True)))
            case sp.MatrixExpr() | sp.Derivative() | AppliedUndef() if type(node) not in _SAME:
                raise InputError(f"{node} is not notation that symgm reads")
        return literal(_SAME.get(type(node), node.func), args)

    def _named(self, name: str, kind: Kind) -> sp.Symbol:
        if self.kinds.setdefault(symbol(name), kind) != kind:
            raise InputError(f"two different things are called {name}")
        return symbol(name)
