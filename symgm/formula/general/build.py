"""What the two readers of general claims share: the calls, products and powers that they build."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from symgm.errors import InputError
from symgm.formula.build import Builder
from symgm.formula.general import nodes
from symgm.formula.general.hypotheses import Kind
from symgm.formula.general.nodes import DOT, FROBENIUS, Call, MatrixPower, Occurrence, ordered_product
from symgm.formula.literal import power
from symgm.formula.symbols import symbol

AVERAGES = {"E": nodes.Mean, "P": nodes.Probability, "Var": nodes.Variance, "Cov": nodes.Covariance}
AVERAGES |= {"Pr": nodes.Probability, "var": nodes.Variance, "cov": nodes.Covariance}
# The typed name of each node, and its numbers of arguments.
CALLS: dict[str, tuple[type, tuple[int, ...]]] = {
    "transpose": (nodes.Transpose, (1,)),
    "trace": (nodes.Trace, (1,)),
    "det": (nodes.Det, (1,)),
    "norm": (nodes.Norm, (1, 2)),
    "inner": (nodes.Inner, (2,)),
    "ones": (nodes.Ones, (0, 1)),
    "eye": (nodes.Identity, (1,)),
    "gradient": (nodes.Differential, (2,)),
    "jacobian": (nodes.Jacobian, (2,)),
    "hessian": (nodes.Hessian, (2,)),
    "divergence": (nodes.Divergence, (2,)),
    "laplacian": (nodes.Laplacian, (2,)),
}
SPELLINGS = {"tr": "trace", "Tr": "trace", "Trace": "trace", "Det": "det", "Transpose": "transpose"}
SPELLINGS |= {"dot": "inner", "grad": "gradient", "div": "divergence", "Identity": "eye"}
OVER_EVENTS = {"And": nodes.Both, "Or": nodes.Either, "Not": nodes.Complement}
EXTREMES = {"Max": nodes.Largest, "Min": nodes.Smallest, "Or": nodes.AnyOf, "And": nodes.AllOf}


class GeneralBuilder(Builder):
    """Builds one general formula, in which some names have been declared to be of these `kinds`."""

    def __init__(self, kinds: Mapping[sp.Symbol, Kind], variables: Iterable[sp.Symbol], laws: bool = False):
        super().__init__({*variables, *kinds}, laws)
        self.kinds = kinds
        self.functions = {name for name, kind in kinds.items() if "function" in kind.words}
        self.bold: set[sp.Symbol] = set()  # the names that were written in bold

    def has_array(self, formula: sp.Basic) -> bool:
        """Tell whether the formula holds a name that is declared to be a vector or a matrix, or is bold."""
        return any(x in self.bold or self.kinds.get(x, Kind()).is_array for x in formula.free_symbols)

    def is_number(self, name: sp.Symbol) -> bool:
        """Tell whether the name is one of the known variables, and is no array."""
        return name in self.variables and not self.has_array(name)

    def product(self, *factors: sp.Expr) -> sp.Expr:
        return ordered_product(*factors)

    def power(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        is_inverse = base.free_symbols and exponent.as_coeff_Mul()[0] < 0
        return MatrixPower(base, exponent) if is_inverse else power(base, exponent)

    def call(self, name: str, args: Sequence[Any]) -> Any:
        if symbol(name) in self.functions:
            return Call(symbol(name), sp.S.Zero, *_formulas(name, args, range(1, len(args) + 1)))
        name, capitalized = SPELLINGS.get(name, name), name.capitalize()
        if name in CALLS:
            kind, counts = CALLS[name]
            if kind is nodes.Norm and list(args[1:]) == [symbol("fro")]:
                return kind(*_formulas(name, args[:1], counts), FROBENIUS)
            if kind is nodes.Norm and args[1:] and not self._is_norm_index(args[1]):
                raise InputError("a norm's index must be a positive number, p, q, or a name with a range")
            if kind in nodes.DIFFERENTIALS and not (args[1:] and _is_variable(args[1])):
                raise InputError(f"{name} takes (f, x), where x is a name")
            return kind(*_formulas(name, args, counts))
        if name in ("inv", "inverse", "Inverse"):
            return MatrixPower(*_formulas(name, args, [1]), sp.S.NegativeOne)
        if name == "Indicator":
            return nodes.Indicator(*_formulas(name, list(map(event, args)), [1]))
        if name in ("Sum", "Product") and len(args) == 2 and isinstance(args[1], sp.Symbol):
            args = [args[0], sp.Tuple(args[1], 1, DOT)]
        if capitalized in EXTREMES and len(args) == 2 and isinstance(args[1], sp.Tuple):
            body = event(args[0]) if name in OVER_EVENTS else args[0]
            limits = args[1] if args[1][1:] else sp.Tuple(*args[1], 1, DOT)
            return EXTREMES[capitalized](*super().call("Sum", [body, limits]).args)
        if name in OVER_EVENTS and any(isinstance(arg, sp.Expr) for arg in args):
            return OVER_EVENTS[name](
                *_formulas(name, list(map(event, args)), [1 if name == "Not" else len(args)])
            )
        if name == "diff" and len(args) == 2 and isinstance(args[1], nodes.Subscripted):
            return nodes.Differential(*_formulas(name, args, [2]))
        if name == "Matrix" and len(args) == 1:
            return matrix_of(args[0])
        return super().call(name, args)

    def _is_norm_index(self, index: Any) -> bool:
        """Tell whether the index is that of a p-norm, and not a matrix of weights or a word."""
        if not isinstance(index, sp.Expr) or index.is_negative or self.has_array(index):
            return False
        return all(x.name in "pqr" or (x in self.variables and x.name.islower()) for x in index.free_symbols)

    def average(self, name: str, operands: Sequence[Any], given: Sequence[Any]) -> sp.Expr:
        """Return E, P, Var or Cov of the operands. In P and after the bar, a comma means "and"."""
        kind = AVERAGES[name]
        if kind is nodes.Probability and operands:
            operands = [event(self.call("And", operands) if operands[1:] else operands[0])]
        kind = nodes.Variance if kind is nodes.Covariance and len(operands) == 1 else kind
        operands = _formulas(name, operands, [kind.operands])
        return kind(*operands, *map(event, given))


def event(item: Any) -> sp.Expr:
    """Return a condition as an event, and a formula as it is."""
    if not isinstance(item, sp.Expr | Boolean):
        raise InputError("expected an event, such as A or X > 0")
    return item if isinstance(item, sp.Expr) else Occurrence(item)


def differentials(f: sp.Expr, *variables: sp.Expr) -> sp.Expr:
    """Return the derivative of f in each of the variables in turn."""
    return reduce(nodes.Differential, variables, f)


def matrix_of(rows: Any) -> sp.Expr:
    """Return the matrix that has these rows of formulas. A plain list is a column."""
    rows = (
        [row if isinstance(row, sp.Tuple) else sp.Tuple(row) for row in rows]
        if isinstance(rows, sp.Tuple)
        else []
    )
    if len({len(row) for row in rows}) != 1 or not rows[0]:
        raise InputError("a matrix needs rows of one length, as in [[1, 2], [3, 4]]")
    return nodes.BlockMatrix(*(sp.Tuple(*_formulas("a matrix", row, [len(row)])) for row in rows))


def _is_variable(node: Any) -> bool:
    return isinstance(node, sp.Symbol | nodes.Subscripted)


def _formulas(name: str, args: Sequence[Any], counts: Sequence[int]) -> Sequence[sp.Expr]:
    if len(args) not in counts or not all(isinstance(arg, sp.Expr) for arg in args):
        wanted = " or ".join(map(str, counts[:2])) or "1"
        raise InputError(f"{name} takes {wanted} formula{'s' * (wanted != '1')}")
    return args
