"""Inferring the shape of each part of a general claim, by unification.

A dimension is a number, a formula that the user wrote, or a Dummy that may still be set equal to another.
"""

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from symgm.errors import InputError
from symgm.formula.general import nodes
from symgm.formula.general.hypotheses import Shape
from symgm.formula.general.nodes import DOT, Call, Subscripted, name_of
from symgm.formula.general.write import general_text
from symgm.formula.nodes import Sup

ONE = sp.S.One
NUMBER = (ONE, ONE)


class Mismatch(InputError):
    """Shapes do not fit at the `node`."""

    def __init__(self, node: sp.Basic, cause: str) -> None:
        super().__init__(node, cause)
        self.node, self.cause = node, cause

    def __str__(self) -> str:
        text = (
            general_text(self.node)
            if not isinstance(self.node, sp.Tuple)
            else " against ".join(map(general_text, self.node))
        )
        return f"the shapes do not fit in “{text}”: {self.cause}"


class Shapes:
    """The shapes of the names that are arrays, and what has been learnt of their dimensions."""

    def __init__(self, marks: set[sp.Symbol]) -> None:
        self.marks = marks  # the letters that, above a matrix, may mean its transpose
        self.of_names: dict[sp.Symbol, Shape] = {}
        self.equal: dict[sp.Expr, sp.Expr] = {}  # each Dummy that was set equal to another dimension
        self.long: set[sp.Expr] = set()  # the dimensions that may not be set to 1
        self.limits: dict[sp.Symbol, sp.Expr] = {}  # the upper limit of each index that is bound here
        self.within_bars: dict[sp.Basic, Shape] = {}  # the shape of what stands in each |…| and ‖…‖

    def new(self, is_long: bool = False) -> sp.Dummy:
        """Return a dimension of which nothing is known yet."""
        dimension = sp.Dummy("n", real=True)
        self.long |= {dimension} if is_long else set()
        return dimension

    def known(self, dimension: sp.Expr) -> sp.Expr:
        while dimension in self.equal:
            dimension = self.equal[dimension]
        if dimension.is_Add and dimension.has(sp.Dummy):  # of blocks, which keep their order
            return sp.Add(*map(self.known, dimension.args), evaluate=False)
        return dimension

    def unify(self, a: sp.Expr, b: sp.Expr) -> bool:
        """Set two dimensions equal, and tell whether they can be."""
        a, b = sorted((self.known(a), self.known(b)), key=lambda x: not x.is_Dummy)
        if a.is_Add and b.is_Add and len(a.args) == len(b.args) and (a + b).has(sp.Dummy):
            return all(map(self.unify, a.args, b.args))
        if not a.is_Dummy or b.has(a) or (b == 1 and a in self.long):
            return a.doit() == b.doit()
        self.equal[a] = b
        self.long |= {b} if a in self.long else set()
        return True

    def require(self, node: sp.Basic, found: Shape | None, wanted: Shape | None, cause: str) -> Shape | None:
        """Set two shapes equal, or raise Mismatch. None is the shape of 0, which fits any."""
        if found and wanted and not all(map(self.unify, found, wanted)):
            raise Mismatch(node, cause.format(self.described(found), self.described(wanted)))
        return found or wanted

    def described(self, shape: Shape) -> str:
        rows, columns = map(self.known, shape)
        if not (sp.Tuple(rows, columns).has(sp.Dummy) or rows == columns == 1):
            return f"{general_text(rows)} × {general_text(columns)}"
        words = {(True, True): "a number", (False, True): "a column", (True, False): "a row"}
        return words.get((rows == 1, columns == 1), "a square matrix" if rows == columns else "a matrix")

    def number(self, *formulas: sp.Basic, within: sp.Basic) -> Shape:
        """Require the formulas to be numbers."""
        for formula in formulas:
            self.require(within, self.of(formula), NUMBER, "{} stands where a number must")
        return NUMBER

    def alike(self, node: sp.Basic, cause: str) -> None:
        """Require the node's two arguments to have one shape."""
        self.require(node, self.of(node.args[0]), self.of(node.args[1]), cause)

    def square(self, node: sp.Basic) -> Shape:
        """Require the node's first argument to be square."""
        rows, columns = shape = self.of(node.args[0]) or NUMBER
        self.require(node, shape, (columns, rows), "{} is not square")
        return shape

    def column(self, node: sp.Basic, operand: sp.Basic) -> sp.Expr:
        """Require the operand to be a column or a number, and return its length."""
        shape = self.of(operand) or NUMBER
        self.require(node, shape, (shape[0], ONE), "{} stands where a vector must")
        return shape[0]

    def is_number(self, shape: Shape | None) -> bool:
        return shape is None or tuple(map(self.known, shape)) == NUMBER

    def of(self, node: sp.Basic) -> Shape | None:
        """Return the node's shape, and take note of what it needs of the dimensions."""
        match node:
            case sp.Symbol() | Subscripted() | Call():
                for arg in node.args[2:] if isinstance(node, Call) else ():
                    self.of(arg) if node.args[1] == 0 else self.number(arg, within=node)
                return self.of_names.get(name_of(node), NUMBER)
            case sp.Add() | sp.Piecewise():
                values = node.args if node.is_Add else [pair.expr for pair in node.args]
                self.number(*(() if node.is_Add else (pair.cond for pair in node.args)), within=node)
                shape = None
                for value in values:
                    shape = self.require(node, self.of(value), shape, "{} is added to {}")
                return shape
            case sp.Mul():
                shapes = [(x.is_Pow and x.exp == -1, self.of(x)) for x in node.args]
                arrays = [
                    shape for _, shape in sorted(shapes, key=lambda x: x[0]) if not self.is_number(shape)
                ]
                for shape in arrays[1:]:
                    self.require(node, shape, NUMBER, "one cannot divide by {}")
                return arrays[0] if arrays else None if 0 in node.args else NUMBER
            case nodes.MatrixProduct():
                return self._product(node)
            case sp.Pow() | nodes.MatrixPower():
                self.number(mark := node.args[1], within=node)
                if not self.is_number(shape := self.square(node)) and mark in self.marks:
                    raise InputError(
                        f"is {mark} a transpose or a power? Write \\top, or say “{mark} integer”"
                    )
                return shape
            case nodes.Transpose():
                if node.free_symbols.isdisjoint(self.of_names) and not node.has(*nodes.ARRAYS[1:]):
                    raise Mismatch(
                        node, "a number is transposed; declare a vector, or give a power T a range"
                    )
                return (shape := self.of(node.args[0])) and shape[::-1]
            case nodes.Trace() | nodes.Det():
                self.square(node)
                return NUMBER
            case nodes.Norm() | sp.Abs():
                self.within_bars[node] = self.of(node.args[0]) or NUMBER
                return self.number(*node.args[1:], within=node)
            case nodes.Inner():
                self.alike(node, "{} is paired with {}")
                return NUMBER
            case sp.Eq():
                self.alike(node, "{} is compared with {}")
                return NUMBER
            case nodes.Identity() | nodes.Ones():
                return node.args[0], node.args[0] if isinstance(node, nodes.Identity) else ONE
            case nodes.BlockMatrix():
                return self._blocks(node)
            case nodes.Element():
                return self._element(node)
            case nodes.Average():
                return self._average(node)
            case _ if isinstance(node, nodes.DIFFERENTIALS):
                return self._differential(node)
            case ExprWithLimits() | sp.Limit():
                return self._bound(node)
        return None if node == 0 else self.number(*node.args, within=node)

    def _product(self, node: sp.Basic) -> Shape:
        waiting: list[Shape] = []  # a row begins a number of its own, as in A·xᵀy
        shape = NUMBER
        for factor in node.args:
            if self.is_number(own := self.of(factor)) or own is None:
                continue
            if self.is_number(shape):
                shape = own
            elif self.unify(shape[1], own[0]):
                shape = shape[0], own[1]
            elif self.known(own[0]) == 1 and factor is not node.args[-1]:
                waiting, shape = [*waiting, shape], own
            else:
                raise Mismatch(node, f"{self.described(shape)} is multiplied by {self.described(own)}")
            shape = waiting.pop() if waiting and self.is_number(shape) else shape
        if waiting:
            raise Mismatch(node, f"{self.described(waiting[-1])} is multiplied by {self.described(shape)}")
        return shape

    def _blocks(self, node: sp.Basic) -> Shape:
        heights, widths = [self.new() for _ in node.args], [self.new() for _ in node.args[0]]
        for row, height in zip(node.args, heights, strict=True):
            for block, width in zip(row, widths, strict=True):
                self.require(node, self.of(block), (height, width), "{} stands where {} must")
        rows, columns = (self.known(sp.Add(*sizes, evaluate=False)) for sizes in (heights, widths))
        rows, columns = (size if size.has(sp.Dummy) else size.doit() for size in (rows, columns))
        return rows, columns

    def _element(self, node: sp.Basic) -> Shape:
        array, *indices = node.args
        shape = (self.of(array) or NUMBER) if indices[1:] else (self.column(node, array), ONE)
        if self.is_number(shape) or indices[2:]:
            raise Mismatch(node, f"{self.described(shape)} has no such entry")
        for index, dimension in zip(indices, shape, strict=False):
            if index in self.limits and self.limits[index].is_Symbol:
                self.unify(self.limits[index], dimension)  # a sum to n runs over all entries, if it can
        return self.number(*indices, within=node)

    def _average(self, node: nodes.Average) -> Shape | None:
        for given in node.given:
            self.of(given)
        if isinstance(node, nodes.Variance | nodes.Covariance):
            return self.column(node, node.args[0]), self.column(node, node.args[node.operands - 1])
        return self.of(node.args[0])

    def _differential(self, node: sp.Basic) -> Shape | None:
        f, x = node.args
        if isinstance(node, nodes.Differential):
            if self.is_number(shape := self.of(x)):
                return self.of(f)
            self.require(
                node, self.of(f), NUMBER, "the derivative of {} in an array needs a layout, such as jacobian"
            )
            return shape
        length = self.column(node, x)
        if isinstance(node, nodes.Jacobian):
            return self.column(node, f), length
        if isinstance(node, nodes.Divergence):
            self.require(node, self.of(f), (length, ONE), "{} stands where {} must")
            return NUMBER
        self.number(f, within=node)
        return (length, length) if isinstance(node, nodes.Hessian) else NUMBER

    def _bound(self, node: sp.Basic) -> Shape | None:
        x, low, high = (*node.args[1:3], node.args[2]) if isinstance(node, sp.Limit) else node.limits[0]
        is_point = isinstance(node, Sup) and low == high
        outer = self.of_names, self.limits
        own = (self.of(low) or NUMBER) if is_point else self.number(low, high, within=node)
        self.of_names = {**self.of_names, x: own}
        self.limits = {
            **self.limits,
            x: high if low == 1 and isinstance(node, nodes.OVER_INDICES) else DOT + 1,
        }
        if isinstance(node, sp.Product):
            shape: Shape | None = self.square(node)
        elif is_point or isinstance(node, sp.Sum | sp.Integral | sp.Limit):
            shape = self.of(node.args[0])
        else:
            shape = self.number(node.args[0], within=node)
        self.of_names, self.limits = outer
        return shape
