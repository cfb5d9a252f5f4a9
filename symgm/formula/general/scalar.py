"""Claims in the general notation that are only about numbers and named laws, and so can be proved."""

import sympy as sp

from symgm.formula.abbreviations import moment, spelt_out
from symgm.formula.build import indicator
from symgm.formula.general import nodes
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.general.nodes import Average, General, Occurrence, parts, rebuilt
from symgm.formula.literal import multiply, power

_SCALAR = (Average, Occurrence, nodes.Indicator, nodes.MatrixProduct, nodes.MatrixPower, nodes.Differential)


def is_scalar(claim: GeneralClaim) -> bool:
    """Tell whether an interpreted claim needs no instances."""
    with_laws = {x for x, _ in claim.where.laws}
    for name, kind in claim.where.kinds.items():
        if kind.words - {"integer", "real", *["random", "independent"] * (name in with_laws)}:
            return False
    given = (x for node in parts(claim.formulas, Average) for x in node.given)
    is_plain = all(isinstance(node, _SCALAR) for node in parts(claim.formulas, General))
    is_plain &= not claim.formulas.has(nodes.Largest, nodes.Smallest)
    return is_plain and all(isinstance(x, Occurrence) and not x.has(sp.Eq) for x in given)


def as_scalar(formula: sp.Expr) -> sp.Expr:
    """Return such a claim's side in scalar nodes, where E[f] is the only average."""
    return spelt_out(as_written_scalar(formula))


def as_written_scalar(formula: sp.Expr) -> sp.Expr:
    """Return the side in scalar nodes, with Var, Cov and conditional means kept for display."""
    return rebuilt(formula, _scalar_node)


def _scalar_node(node: sp.Basic) -> sp.Basic:
    if isinstance(node, Occurrence | nodes.Indicator):
        return indicator(node.args[0]) if isinstance(node, Occurrence) else node.args[0]
    if isinstance(node, nodes.MatrixProduct | nodes.MatrixPower):
        return (multiply if isinstance(node, nodes.MatrixProduct) else power)(*node.args)
    if not isinstance(node, Average):
        return node
    return moment(node.args[: node.operands], node.given, isinstance(node, nodes.Variance | nodes.Covariance))
