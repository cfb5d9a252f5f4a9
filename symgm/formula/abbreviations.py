"""Var, Cov and conditional means, which are printed as they were written and computed from plain means."""

from collections.abc import Sequence
from typing import TypeVar

import sympy as sp

from symgm.formula.literal import add, divide, multiply, negative, power, replaced
from symgm.formula.nodes import Abbreviation, CovarianceOf, Expectation, MeanGiven, VarianceOf

Node = TypeVar("Node", bound=sp.Basic)


def moment(operands: Sequence[sp.Expr], given: Sequence[sp.Expr], central: bool) -> sp.Expr:
    """Return a mean or, if `central`, a variance or a covariance, given the events with these indicators."""
    if central:
        return (CovarianceOf if operands[1:] else VarianceOf)(*operands, *given)
    return (MeanGiven if given else Expectation)(*operands, *given)


def spelt_out(formula: Node) -> Node:
    """Return the formula with E[f] as its only kind of average."""
    if not formula.has(Abbreviation):  # which SymPy remembers
        return formula
    return replaced(formula, {node: _in_means(node) for node in formula.atoms(Abbreviation)})


def _in_means(node: Abbreviation) -> sp.Expr:
    args = list(map(spelt_out, node.args))
    first, last, given = args[0], args[node.operands - 1], args[node.operands :]

    def mean(f: sp.Expr) -> sp.Expr:
        total = Expectation(multiply(f, *given))
        return divide(total, Expectation(multiply(*given))) if given else total

    def times(a: sp.Expr, b: sp.Expr) -> sp.Expr:
        return power(a, sp.Integer(2)) if a == b else multiply(a, b)

    if isinstance(node, MeanGiven):
        return mean(first)
    return add(mean(times(first, last)), negative(times(mean(first), mean(last))))
