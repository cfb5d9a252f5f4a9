"""Which names of a relation are vectors or matrices, and which of their dimensions must be equal.

All other dimensions are kept apart, since X(XᵀX)⁻¹Xᵀ = I holds for every square X.
"""

from collections.abc import Iterable, Iterator, Sequence

from symgm.errors import NotComputed
from symgm.manuscript.context.knowledge import Knowledge, Shape
from symgm.manuscript.notation.tree import (
    ARITHMETIC,
    AVERAGES,
    BINDERS,
    DOT,
    ONE,
    ONES,
    ZERO,
    Node,
    factors_of,
    name,
    number,
    terms_of,
)
from symgm.manuscript.notation.write import write

OF_ARRAYS = ("transpose", "trace", "det", "norm", "inner", "matrix")
MOST_PROMOTIONS = 30

_SCALAR_LETTERS = {"n", "N", "k", r"\sigma", r"\tau", r"\lambda"}  # unless the text shows otherwise
_COVARIANCES = {r"\Sigma", r"\Lambda", r"\Omega", r"\Psi"}


class _Promotion(Exception):
    """Restarts the fitting of shapes, with the name that it carries taken as an array."""


def is_identity(node: Node) -> bool:
    """Tell whether the name is I or Iₙ."""
    return node.kind == "name" and node.name in ("I", r"\boldsymbol{I}") and len(node.args) <= 1


def shape_key(node: Node) -> object:
    """Return a key that names of one shape share. Σ₁₁ and Σ₁₂ may differ in shape, but xᵢ and xⱼ may not."""
    return node.family if any(index.labels for index in node.args) else node


def evident_arrays(sides: Iterable[Node]) -> Iterator[tuple[str, str]]:
    """Yield the family and the kind of each name that is bold, transposed, or under a trace or a norm."""
    for side in sides:
        marked = [arg for part in side.of_kind(*OF_ARRAYS[:-1]) for arg in part.args]
        barred = (
            x for part in side.of_kind("function") if part.name == "Abs" for x in factors_of(part.args[0])
        )
        marked += [x for x in barred if x.letter in _COVARIANCES]
        for x in (*marked, *(x for x in side.free if "boldsymbol" in x.name)):
            x = x.args[0] if x.kind in ("call", "pow") else x
            if x.kind == "name" and x.name != ONES:
                yield x.family, "matrix" if x.is_capital else "vector"


def evident_scalars(sides: Iterable[Node]) -> set[str]:
    """Return the families of the names that stand where only a number can."""
    places: list[Node] = []
    for part in (part for side in sides for part in side.parts):
        if part.kind in ("div", "pow"):
            places += [part.args[1], *[part.args[0]] * (part.kind == "pow" and _is_small(part.args[0]))]
        elif part.kind == "name" or (part.kind == "function" and part.name != "Abs"):
            places += part.args
        elif part.kind in BINDERS and not part.name:
            places += part.args[2:]
    is_plain = (x for x in places if x.kinds <= ARITHMETIC)
    return {x.family for place in is_plain for x in place.free}


def _is_small(node: Node) -> bool:
    return node.kind == "name" and not node.is_capital


class ArrayShapes:
    """The shapes of a relation's names. Raises NotComputed if none fit.

    With `are_capitals_matrices`, each capital that could be a matrix is one.
    """

    def __init__(self, sides: Sequence[Node], known: Knowledge, are_capitals_matrices: bool = False) -> None:
        self.known, self.found = known, dict[object, Shape]()
        self._orders = {x for side in sides for x in side.free if x.name in "npkdND" and not x.args}
        self._orders |= {
            name(x.args[0].name) for side in sides for x in side.free if is_identity(x) and x.args
        }
        self.entries: dict[str, Node] = {}  # by the family of xᵢ, the array x
        names = {x for side in sides for x in side.of_kind("name")}
        families = {x.family for x in names}
        shown = dict(evident_arrays(sides))
        self.kinds = {x: kind for x, kind in known.arrays.items() if x in families}
        has_identity = "matrices" in known.topics and any(map(is_identity, names))
        has_marks = any(not side.kinds.isdisjoint(OF_ARRAYS) for side in sides)
        if not (self.kinds or shown or has_marks or has_identity or are_capitals_matrices):
            return
        self.scalars = (evident_scalars(sides) | known.scalars) - shown.keys()
        matrices = {x for x, kind in self.kinds.items() if kind == "matrix" and x not in known.scalars}
        if matrices & self.scalars and len({x.family for x in names if x.is_capital}) > 1:
            raise NotComputed("a function of a matrix is not read, and matrices need not commute")
        self.kinds = {x: kind for x, kind in self.kinds.items() if x not in self.scalars}
        self.kinds = shown | self.kinds
        self.evident = set(self.kinds)
        if are_capitals_matrices:
            self.kinds |= {x.family: "matrix" for x in names if x.is_capital and self._may_be_array(x)}
        self.bare = {x.letter: x for x in names if not x.args and "^" not in x.name and "hat" not in x.name}
        self.transposed = {x.args[0] for side in sides for x in side.of_kind("transpose")}
        for _ in range(MOST_PROMOTIONS):
            try:
                self._fit(sides)
                return
            except _Promotion as promotion:
                self.kinds[promotion.args[0].family] = "matrix" if promotion.args[0].is_capital else "vector"
        raise NotComputed("the shapes of its matrices could not be told")

    def of(self, node: Node) -> Shape | None:
        """Return the dimensions of a name, or None for a number."""
        shape = self.found.get(shape_key(node)) if self.found else None
        return shape and self._collapsed(shape)

    def is_square(self, node: Node) -> bool:
        """Tell whether the name must be a square matrix."""
        return bool((shape := self.of(node)) and shape[0] == shape[1])

    def is_symmetric(self, node: Node) -> bool:
        """Tell whether the text, or custom, makes the name a covariance matrix or the like. Σ₁₂ is none."""
        is_usual = node.letter in _COVARIANCES and node not in self.transposed
        is_usual &= node.family not in self.known.asymmetric
        return (is_usual or node.family in self.known.symmetric) and len(set(node.args)) < 2

    @property
    def dimensions(self) -> set[Node]:
        """The names of all the dimensions."""
        return {self._root(x) for shape in self.found.values() for x in shape if self._root(x).kind == "name"}

    @property
    def may_take_order(self) -> bool:
        """Whether there is one letter such as n, and square matrices of one order that is not stated."""
        return len(self._orders) == 1 and bool(self.found) and len(self._unstated) == 1

    def take_order(self) -> None:
        """Take the one letter such as n for the order of the square matrices, as in det(cA) = cⁿ det(A)."""
        if self.may_take_order:
            self._join(*self._unstated, *self._orders)

    @property
    def _unstated(self) -> set[Node]:
        roots = ((self._root(rows), self._root(columns)) for rows, columns in self.found.values())
        return {rows for rows, columns in roots if rows == columns and rows.name.startswith("#")}

    def _fit(self, sides: Sequence[Node]) -> None:
        self.found, self.entries, self._parents, self._count = {}, {}, dict[Node, Node](), 0
        self._limits: dict[Node, Node] = {}
        self._same(sides)
        for key, shape in self.found.items():
            family = key.family if isinstance(key, Node) else key
            if family in self.evident and self._collapsed(shape) is None:
                raise NotComputed("no shapes fit its vectors and matrices")

    def _root(self, dimension: Node) -> Node:
        while dimension in self._parents:
            dimension = self._parents[dimension]
        return dimension

    def _join(self, a: Node, b: Node) -> None:
        a, b = sorted(
            (self._root(a), self._root(b)), key=lambda x: (x.kind == "name", x.name.startswith("#"))
        )
        if a != b and not b.name.startswith("#"):
            raise NotComputed(f"it needs the dimensions {write(a)} and {write(b)} to be equal")
        if a != b:
            self._parents[b] = a

    def _fresh(self) -> Node:
        self._count += 1
        return name(f"#{self._count}")

    def _collapsed(self, shape: Shape) -> Shape | None:
        rows, columns = map(self._root, shape)
        return None if rows == columns == ONE else (rows, columns)

    def _has_array(self, node: Node) -> bool:
        return any(x.family in self.kinds for x in node.free)

    def _may_be_array(self, node: Node) -> bool:
        is_new = node.family not in self.kinds and node.family not in self.scalars and not is_identity(node)
        is_letter = not node.name.startswith(r"\mathrm") or node.letter in ("diag", "vec")
        return is_new and is_letter and node.letter not in _SCALAR_LETTERS and node.family not in self.entries

    def _promote(self, node: Node, is_capital: bool | None = None) -> None:
        """Start again with one more array, if a formula without any has a name that could be one."""
        if node.kind in ("add", "mul", "neg"):
            for part in node.args[:: -1 if node.kind == "mul" else 1]:
                self._promote(part, is_capital)
        elif node.kind in ("div", "pow", "call", "mean", "variance", "sum", "integral", "transpose", "limit"):
            self._promote(node.args[0], True if node.kind == "pow" else is_capital)
        elif node.kind == "name" and self._may_be_array(node) and is_capital in (None, node.is_capital):
            raise _Promotion(node)

    def _same(self, nodes: Sequence[Node]) -> Shape | None:
        """Return the one shape of the terms of a sum, or of the sides."""
        shapes = [(x, self._shape(x)) for x in nodes if x != ZERO]
        arrays = [shape for _, shape in shapes if shape]
        for rows, columns in arrays[1:]:
            self._join(rows, arrays[0][0])
            self._join(columns, arrays[0][1])
        for node in (node for node, shape in shapes if arrays and not shape and self._collapsed(arrays[0])):
            if not (node.of_kind(*OF_ARRAYS) or self._has_array(node)):
                self._promote(node, is_capital=True)
                self._promote(node)
            for dimension in arrays[0]:
                self._join(dimension, ONE)
        return self._collapsed(arrays[0]) if arrays else None

    def _square(self, node: Node) -> Shape | None:
        if shape := self._shape(node):
            self._join(*shape)
        return shape

    def _number(self, node: Node) -> None:
        for dimension in self._shape(node) or ():
            self._join(dimension, ONE)

    def _array(self, node: Node) -> Shape | None:
        """Return the shape of what is transposed, or is under a trace or a norm."""
        if not (shape := self._shape(node)) and not self._has_array(node):
            self._promote(node, is_capital=True)
            self._promote(node)
        return shape

    def _name(self, node: Node) -> Shape | None:
        if is_identity(node):
            order = node.args[0] if node.args and node.args[0].kind != "label" else None
            order = name(node.args[0].name) if node.args and not order else order
            if order and order.kind in ("name", "number"):
                return self.found.setdefault(shape_key(node), (order, order))
            return (order := self._fresh()), order
        whole = self.bare.get(node.letter)
        is_counted = all(x.name in "ij" or x in self._limits for x in node.args) and node.args
        if whole and is_counted and whole.family in self.kinds and node.family not in self.evident:
            shape = self._name(whole) or (ONE, ONE)
            if "\\" not in node.name.replace(node.letter, "") and (
                len(node.args) == 2 or self._root(shape[1]) == ONE or not whole.is_capital
            ):
                for index, dimension in zip(node.args, shape, strict=False):
                    self._join(dimension, self._limits.get(index, dimension))
                self.entries[node.family] = whole
                return None
        kind = "vector" if node.name == ONES else self.kinds.get(node.family)
        if kind and shape_key(node) not in self.found:
            rows = self._fresh()
            shape = rows, ONE if kind == "vector" else rows if self.is_symmetric(node) else self._fresh()
            stated = self.known.shapes.get(node.family, ())
            if node.name == ONES and node.args and node.args[0].kind == "name":
                stated = node.args[0], ONE
            for own, given in zip(shape, stated, strict=False):
                self._join(own, given)
            self.found[shape_key(node)] = shape
        return self._collapsed(self.found[shape_key(node)]) if kind else None

    def _product(self, factors: tuple[Node, ...], is_dotted: bool) -> Shape | None:
        shapes, found = [self._shape(x) for x in factors], None
        for place, (factor, shape) in enumerate(zip(factors, shapes, strict=True)):
            if not shape and any(shapes) and not self._has_array(factor):
                self._promote(factor, is_capital=True)
                is_last = place + 1 == len(factors) or factors[place + 1].kind == "transpose"
                if found and self._root(found[1]) != ONE and is_last and factor.kind != "div":
                    self._promote(factor)
            if shape and found:
                are_columns = is_dotted and self._root(found[1]) == self._root(shape[1]) == ONE
                self._join(found[not are_columns], shape[0])
                found = None if are_columns else self._collapsed((found[0], shape[1]))
            else:
                found = found or shape
        return found

    def _shape(self, node: Node) -> Shape | None:
        kind, args = node.kind, node.args
        if kind == "name":
            return self._name(node)
        if kind == "call" and node.name == "_":
            return self._entry(node)
        if kind in ("call", "opaque"):
            for arg in args[kind == "call" :]:
                self._shape(arg)
            is_array = kind == "call" and args[0].family in self.kinds and not is_identity(args[0])
            return self._name(args[0]) if is_array else None
        if kind in ("add", "cases"):
            return self._same(args if kind == "add" else args[::2])
        if kind == "mul":
            return self._product(args, node.name == DOT)
        if kind == "pow" and args[0].is_capital and args[1] == number(-1) and self.kinds:
            self._promote(args[0], is_capital=True)
        if kind in ("div", "pow"):
            self._number(args[1])
            return (self._shape if kind == "div" else self._square)(args[0])
        if kind in OF_ARRAYS or (kind == "function" and node.name == "Abs"):
            return self._of_arrays(node)
        if kind == "derivative":
            value, variable = map(self._shape, args)
            if value and variable:
                raise NotComputed("the layout of this derivative is not plain")
            return value or variable
        if kind in BINDERS:
            if kind == "sum" and args[2:3] == (ONE,) and args[3].kind == "name":
                self._limits[args[1]] = args[3]
            variable = self._shape(args[1])
            body = self._square(args[0]) if kind == "product" else self._shape(args[0])
            if kind == "at":
                self._same(args[1:])
            return variable if kind.startswith("arg") else body
        if kind in AVERAGES and kind != "probability":
            first, second = self._shape(args[0]), self._shape(args[AVERAGES[kind] - 1])
            if kind == "mean" or not (first or second):
                return first
            for shape in filter(None, (first, second)):
                self._join(shape[1], ONE)
            return (first or (ONE,))[0], (second or (ONE,))[0]
        if kind == "neg":
            return self._shape(args[0])
        for arg in args:
            (self._number if kind == "function" else self._shape)(arg)
        return None

    def _entry(self, node: Node) -> Shape | None:
        """Fit an entry such as (Ax)ᵢ, which is a number."""
        indices, shape = node.args[0].args, self._array(node.args[1])
        if not shape or len(indices) != 1 + (self._root(shape[1]) != ONE):
            raise NotComputed("it is not plain what this subscript of a bracket means")
        for index, dimension in zip(indices, shape, strict=False):
            self._join(dimension, self._limits.get(index, dimension))
        return None

    def _of_arrays(self, node: Node) -> Shape | None:
        kind, args = node.kind, node.args
        if kind == "matrix":
            if any(map(self._shape, args)) or any(x.is_capital or "..." in x.name for x in args):
                raise NotComputed("a matrix of blocks is not read")
            return self._collapsed((number(len(args) // int(node.name)), number(node.name)))
        if kind == "inner":
            self._array(args[0])
            self._same(args)
            return None
        shape = self._shape(args[0]) if kind == "function" else self._array(args[0])
        if kind == "transpose":
            return shape and shape[::-1]
        is_plain_identity = all(
            is_identity(x) and not x.args for term in terms_of(args[0]) for x in factors_of(term)[-1:]
        )
        if shape and is_plain_identity:
            raise NotComputed("the order of I is not stated")
        if shape and kind != "norm" and not (kind == "function" and self._root(shape[1]) == ONE):
            self._join(*shape)
        return None
