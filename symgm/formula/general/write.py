"""Writing general claims and their conditions as typed text, so that they read back the same."""

from typing import Any

import sympy as sp
from sympy.printing.precedence import PRECEDENCE

from symgm.formula.general import nodes
from symgm.formula.general.build import AVERAGES, CALLS, EXTREMES, OVER_EVENTS
from symgm.formula.general.hypotheses import CURVATURES, SQUARE, GeneralClaim, Hypotheses, Kind
from symgm.formula.general.nodes import DOT, FROBENIUS, UNSAID_NORM, General, MatrixProduct
from symgm.formula.literal import in_language
from symgm.formula.symbols import fresh_symbol
from symgm.formula.write.order import ordered_terms
from symgm.formula.write.plain import CompactPrinter, chain_text, to_text

TYPED_NAMES: dict[type, str] = {kind: name for name, (kind, _) in CALLS.items()}
TYPED_NAMES |= {
    kind: name for table in (OVER_EVENTS, EXTREMES, AVERAGES) for name, kind in reversed(table.items())
}
TYPED_NAMES |= {nodes.Indicator: "Indicator", nodes.Occurrence: "Indicator", nodes.Differential: "diff"}
_ADJECTIVES = (*sorted(SQUARE | CURVATURES), "disjoint", "independent", "iid", "random", "integer")


def general_text(node: sp.Basic) -> str:
    """Return a part of a general claim as typed text."""
    return _GeneralPrinter({"order": "none"}).doprint(in_language(node)).replace("**", "^")


@to_text.register
def _claim_text(claim: GeneralClaim) -> str:
    return chain_text(claim, general_text)


@to_text.register
def _conditions_text(where: Hypotheses) -> str:
    names: dict[sp.Basic, sp.Basic] = {}  # for the dimensions that have none
    for x in nodes.parts(
        sp.Tuple(*(where.kinds[x].shape or () for x in sorted(where.kinds, key=str))), sp.Dummy
    ):
        names.setdefault(x, fresh_symbol(["n1", "n2", "n3"], where.formulas, *where.kinds, *names.values()))
    lists: dict[tuple[str, object], list[str]] = {}
    for name in sorted(where.kinds, key=str):
        kind = where.kinds[name]
        is_apart = kind.words & {"iid", "independent", "disjoint"}  # of a list, these would say more
        if words := _declaration(kind, names):
            lists.setdefault((words, is_apart and name), []).append(
                name.name + "_i" * ("members" in kind.words)
            )
    pieces = [f"{', '.join(own)} {words}" for (words, _), own in lists.items()]
    pieces += [f"{', '.join(map(str, own))} {word}" for word, own in where.groups]
    for link in where.links:
        is_real = link.right is -sp.oo and link.left.is_Symbol
        pieces.append(
            f"{link.left} real" if is_real else f" {link.operator} ".join(map(general_text, link.sides))
        )
    return ", ".join([*pieces, *(" ~ ".join(map(general_text, law)) for law in where.laws)])


def _declaration(kind: Kind, names: dict[sp.Basic, sp.Basic]) -> str:
    """Return the words that declare a kind, without those that others imply."""
    words = [x for x in (*_ADJECTIVES, "vector", "matrix", "function", "event") if x in kind.words]
    words = [x for x in words if not any(x in Kind().and_also(other).words for other in words if other != x)]
    if not kind.shape or (set(kind.shape) == names.keys() and len(names) == 1):
        return " ".join(words)
    noun, count = ("vector", 1) if "vector" in kind.words else ("matrix", 2)
    sizes = ", ".join(general_text(x.xreplace(names)) for x in kind.shape[:count])
    return " ".join([*(word for word in words if word != noun), f"{noun}({sizes})"])


def written_limits(node: sp.Basic) -> sp.Tuple:
    """Return a sum's index and limits, or the index alone if it was written so."""
    return node.limits[0][:1] if node.limits[0][1:] == (1, DOT) else node.limits[0]


class OwnMethods:
    """Sends a general node to the printer's own method, and not to SymPy's for a class of the same name."""

    def _print(self, node: Any, **options: Any) -> str:
        names = (f"_print_{kind.__name__}" for kind in type(node).__mro__ if issubclass(kind, General))
        own = next((name for name in names if name in vars(type(self))), None)
        return getattr(self, own)(node) if own else super()._print(node, **options)  # type: ignore[misc]


class _GeneralPrinter(OwnMethods, CompactPrinter):
    def _as_ordered_terms(self, node: sp.Add, order: object = None) -> list[sp.Expr]:
        return ordered_terms(node)

    def _print_General(self, node: General) -> str:
        args = (x.args[0] if isinstance(x, nodes.Occurrence) else x for x in node.args)
        return self.call(TYPED_NAMES[type(node)], *args)

    def _print_Norm(self, node: General) -> str:
        index = ("fro" if x == FROBENIUS else x for x in node.args[1:] if x != UNSAID_NORM)
        return self.call("norm", node.args[0], *index)

    def _print_MatrixProduct(self, node: MatrixProduct) -> str:
        return "*".join(self.parenthesize(factor, PRECEDENCE["Mul"]) for factor in node.args)

    def _print_Mul(self, node: sp.Mul) -> str:
        product = next((x for x in node.args if isinstance(x, MatrixProduct)), None)
        # Above the line, a product needs no brackets.
        factors = [sp.Symbol(self._print(x)) if x is product else x for x in node.args]
        return super()._print_Mul(sp.Mul._from_args(factors))

    def _print_MatrixPower(self, node: General) -> str:
        base, exponent = self.parenthesize(node.args[0], PRECEDENCE["Pow"]), self._print(node.args[1])
        return f"{base}^{exponent}" if node.args[1].is_Integer else f"{base}^({exponent})"

    def _print_Subscripted(self, node: General) -> str:
        return f"{self.parenthesize(node.args[0], PRECEDENCE['Pow'])}[{self.stringify(node.args[1:], ', ')}]"

    _print_Element = _print_Subscripted

    def _print_BlockMatrix(self, node: General) -> str:
        return self._print([list(row) for row in node.args])

    def _print_Call(self, node: General) -> str:
        name, order, *args = node.args
        marks = "'" * order if order in range(4) else f"^({self._print(order)})"
        return self.call(name.name + marks, *args)

    def _print_Average(self, node: nodes.Average) -> str:
        operands = map(
            self._event if isinstance(node, nodes.Probability) else self._print, node.args[: node.operands]
        )
        given = " | " + ", ".join(map(self._event, node.given)) if node.given else ""
        return f"{TYPED_NAMES[type(node)]}[{', '.join(operands)}{given}]"

    def _event(self, node: sp.Basic) -> str:
        if not isinstance(node, nodes.Occurrence):
            return self._print(node)
        return f"({self._print(node.args[0])})" if node.has(sp.Or) else self._print(node.args[0])

    def _print_Sum(self, node: sp.Basic) -> str:
        index, *ends = written_limits(node)
        alone = index if isinstance(node, sp.Sum | sp.Product) else [index]
        name = TYPED_NAMES.get(type(node), type(node).__name__)
        return self.call(name, node.function, sp.Tuple(index, *ends) if ends else alone)

    _print_Product = _print_Largest = _print_Smallest = _print_Sum
