"""Writing general claims as LaTeX, so that they read back the same."""

import re

import sympy as sp

from symgm.formula.general import nodes
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.general.nodes import DOT, FROBENIUS, General, MatrixProduct, name_of
from symgm.formula.general.write import TYPED_NAMES, OwnMethods, written_limits
from symgm.formula.latex.identifiers import write_name
from symgm.formula.write.latex import LatexWriter, chain_latex, fence, to_latex

_SIGNS: dict[type, str] = {nodes.Mean: r"\mathbb{E}", nodes.Probability: r"\mathbb{P}", nodes.Det: r"\det"}
_SIGNS |= {nodes.Trace: r"\operatorname{tr}", sp.Sum: r"\sum", sp.Product: r"\prod"}
_SIGNS |= {nodes.AnyOf: r"\bigcup", nodes.AllOf: r"\bigcap", nodes.Largest: r"\max", nodes.Smallest: r"\min"}
_CLOSED = (nodes.Subscripted, nodes.Call, nodes.Norm, nodes.BlockMatrix, nodes.Ones, nodes.Det, nodes.Average)
_OPEN_ENDED = (nodes.Largest, nodes.Smallest, nodes.Hessian)  # each takes in the factors that follow it


@to_latex.register
def _claim_latex(claim: GeneralClaim) -> str:
    return chain_latex(claim, _GeneralWriter(sp.Tuple(*claim.sides)))


def _sign(node: sp.Basic) -> str:
    own = next((_SIGNS[kind] for kind in type(node).__mro__ if kind in _SIGNS), None)
    return own or rf"\operatorname{{{TYPED_NAMES[type(node)]}}}"


class _GeneralWriter(OwnMethods, LatexWriter):
    def __init__(self, formula: sp.Basic) -> None:
        super().__init__(formula)
        self.indices = set()  # an indexed name is data here, so none need be spelt as a word

    def base(self, node: sp.Expr) -> str:
        is_unclear = (isinstance(node, nodes.Mean) and node.args[0].is_Add) or self._print(node).endswith(
            "*}"
        )
        return self._print(node) if isinstance(node, _CLOSED) and not is_unclear else super().base(node)

    def _print_General(self, node: General) -> str:
        return _sign(node) + fence(self.listed(node.args))

    def _print_MatrixProduct(self, node: MatrixProduct) -> str:
        last = len(node.args) - 1
        fenced = (
            isinstance(x, MatrixProduct) or (isinstance(x, _OPEN_ENDED) and k < last)
            for k, x in enumerate(node.args)
        )
        return self.juxtaposed(
            [sp.UnevaluatedExpr(x) if own else x for x, own in zip(node.args, fenced, strict=True)]
        )

    def _print_UnevaluatedExpr(self, node: sp.Basic) -> str:
        return fence(self._print(node.args[0]))

    def _print_MatrixPower(self, node: General) -> str:
        return f"{self.base(node.args[0])}^{{{self.script(node.args[1])}}}"

    def _print_Transpose(self, node: General) -> str:
        return self.base(node.args[0]) + r"^{\top}"

    def _print_Norm(self, node: General) -> str:
        index = "".join(f"_{{{'F' if x == FROBENIUS else self.script(x)}}}" for x in node.args[1:])
        return rf"\lVert {self._print(node.args[0])} \rVert{index}"

    def _print_Inner(self, node: General) -> str:
        return rf"\langle {self.listed(node.args)} \rangle"

    def _print_BlockMatrix(self, node: General) -> str:
        rows = (" & ".join(map(self._print, row)) for row in node.args)
        return r"\begin{pmatrix} " + r" \\ ".join(rows) + r" \end{pmatrix}"

    def _print_Identity(self, node: General) -> str:
        letter = "I" if isinstance(node, nodes.Identity) else r"\mathbf{1}"
        return letter + "".join(f"_{{{self.script(n)}}}" for n in node.args)

    _print_Ones = _print_Identity

    def _print_Subscripted(self, node: General) -> str:
        indices = ",".join(r"\cdot" if index == DOT else self.script(index) for index in node.args[1:])
        if isinstance(node, nodes.Element):
            return f"{fence(self._print(node.args[0]))}_{{{indices}}}"
        name, star = re.subn("_star$", "", node.args[0].name)
        return f"{write_name(name)}_{{{indices}}}" + "^{*}" * star

    _print_Element = _print_Subscripted

    def _print_Call(self, node: General) -> str:
        name, order, *args = node.args
        marks = "'" * order if order.is_Integer and order < 4 else f"^{{({self.script(order)})}}"
        return write_name(name.name) + marks + fence(self.listed(args))

    def _print_Differential(self, node: General) -> str:
        f, x = map(self._print, node.args)
        operator = (
            rf"\frac{{\partial}}{{\partial {x}}}"
            if isinstance(node, nodes.Differential)
            else rf"\nabla_{{{x}}}^{{2}}"
        )
        return operator + fence(f, "[", "]")

    _print_Hessian = _print_Differential

    def _print_Average(self, node: nodes.Average) -> str:
        operands = map(
            self._event if isinstance(node, nodes.Probability) else self._print, node.args[: node.operands]
        )
        given = r" \mid " + ", ".join(map(self._event, node.given)) if node.given else ""
        return _sign(node) + fence(
            ", ".join(operands) + given, *"[]" if isinstance(node, nodes.Mean) else "()"
        )

    def _event(self, node: sp.Basic) -> str:
        return self._print(node.args[0] if isinstance(node, nodes.Occurrence) else node)

    def _set(self, node: sp.Basic) -> str:
        """Write an event as an operand of a union or an intersection."""
        if isinstance(node, nodes.Occurrence):
            return fence(self._event(node), r"\{", r"\}")
        is_closed = name_of(node) or isinstance(node, nodes.Complement)
        return self._event(node) if is_closed else fence(self._event(node))

    def _print_Indicator(self, node: General) -> str:
        return r"\mathbf{1}_{" + fence(self._event(node.args[0]), r"\{", r"\}") + "}"

    _print_Occurrence = _print_Indicator

    def _print_Both(self, node: General) -> str:
        return (r" \cap " if isinstance(node, nodes.Both) else r" \cup ").join(map(self._set, node.args))

    _print_Either = _print_Both

    def _print_Complement(self, node: General) -> str:
        inner = self._set(node.args[0])
        return (fence(inner) if isinstance(node.args[0], nodes.Complement) else inner) + "^{c}"

    def _print_Sum(self, node: sp.Basic) -> str:
        index, *ends = map(self.script, written_limits(node))
        if ends and isinstance(node, sp.Sum | sp.Product):
            return super()._print_Sum(node)
        below = rf"{ends[0]} \le {index} \le {ends[1]}" if ends else index
        body = self._set(node.function) if isinstance(node, nodes.EVENTS) else self.operand(node.function)
        return f"{_sign(node)}_{{{below}}} {body}"

    _print_Product = _print_Largest = _print_Smallest = _print_Sum
