"""The operations of general formulas, on the values of their arguments."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
import sympy as sp
from flint import fmpq

from symgm.errors import NotComputed
from symgm.formula.general import nodes
from symgm.formula.general.hypotheses import Link
from symgm.formula.literal import literal
from symgm.formula.nodes import Piecewise
from symgm.formula.rewrite import relation
from symgm.functions.engines import SIGNS
from symgm.instances import matrices, numbers
from symgm.instances.matrices import Value, added, array, by_outcome, entries, entrywise, product, total
from symgm.instances.numbers import HALF, ONE, UNDEFINED, ZERO, Number, Written, applied, as_formula


def combined(node: sp.Basic, args: list[Value]) -> Value:
    """Return the value of a node that depends only on those of its arguments."""
    match node:
        case sp.Add():
            return reduce(added, args)
        case (
            sp.Mul()
            | nodes.MatrixProduct()
            | nodes.Both()
            | sp.And()
            | nodes.Indicator()
            | nodes.Occurrence()
        ):
            return product(args)
        case sp.Pow() | nodes.MatrixPower() if matrices.is_number(args[0]):
            return entrywise(numbers.power, *args)
        case sp.Pow() | nodes.MatrixPower():
            exponent = args[1].item() if args[1].size == 1 else UNDEFINED
            return by_outcome(partial(matrices.matrix_power, exponent=exponent), args[0])
        case nodes.Transpose():
            return matrices.transposed(args[0])
        case nodes.Trace():
            return matrices.trace(args[0])
        case nodes.Det():
            return by_outcome(matrices.determinant, args[0])
        case nodes.Inner():
            return total(args[0] * args[1])
        case nodes.Norm():
            return _norm(args[0], node.args[1] if args[1:] else nodes.FROBENIUS, args[-1])
        case nodes.Either() | sp.Or():
            return array([ONE]) - product([array([ONE]) - x for x in args])
        case nodes.Complement() | sp.Not():
            return array([ONE]) - args[0]
        case _ if node.is_Relational:
            return product(entries(entrywise(partial(indicator, Link.of(node).operator), args[0] - args[1])))
    return entrywise(partial(applied, node.func), *args)


def _norm(x: Value, index: sp.Expr, p: Value) -> Value:
    """Return the norm with this index, whose value is p."""
    is_vector = 1 in x.shape[-2:]
    if index in (nodes.FROBENIUS, nodes.UNSAID_NORM) or (index == 2 and is_vector):
        return entrywise(numbers.power, total(x * x), array([HALF]))
    if index == 2:
        return by_outcome(matrices.spectral_norm, x)
    sizes = entrywise(partial(applied, sp.Abs), x)
    if index == sp.oo or (index == 1 and not is_vector):
        sums = sizes if is_vector else sizes.sum(axis=-1 if index == sp.oo else -2, keepdims=True)
        return entrywise(partial(applied, sp.Max), *entries(sums))
    if not is_vector:
        raise NotComputed("a matrix has the norms 1, 2, ∞ and F")
    root = entrywise(numbers.quotient, array([ONE]), p)
    return entrywise(numbers.power, total(entrywise(numbers.power, sizes, p)), root)


def block_matrix(rows: list[list[Value]]) -> Value:
    """Return the matrix of these blocks, among which a 0 has whatever shape fits."""
    heights = [max(block.shape[-2] for block in row) for row in rows]
    widths = [max(block.shape[-1] for block in column) for column in zip(*rows, strict=True)]
    outcomes = np.broadcast_shapes(*(block.shape[:-2] for row in rows for block in row))
    shaped = (
        [np.broadcast_to(x, (*outcomes, heights[i], widths[j])) for j, x in enumerate(row)]
        for i, row in enumerate(rows)
    )
    return np.block(list(shaped))


def over_indices(node: sp.Basic, terms: Sequence[Value], included: Sequence[Value]) -> Value:
    """Return the sum, product, largest or smallest of the terms, each where it is `included`."""
    is_sum, is_product = isinstance(node, sp.Sum | nodes.AnyOf), isinstance(node, sp.Product | nodes.AllOf)
    empty = array([ZERO if is_sum else ONE if is_product else UNDEFINED])
    terms = [
        term if mask.all() else np.where(mask, term, empty)
        for term, mask in zip(terms, included, strict=True)
    ]
    if isinstance(node, sp.Sum | sp.Product) or not terms:
        return (reduce(added, terms) if is_sum else product(terms)) if terms else empty
    return reduce(
        partial(entrywise, partial(applied, sp.Max if isinstance(node, nodes.Largest) else sp.Min)), terms
    )


def bound(node: sp.Basic, x: int, f: Number, *ends: Number) -> Number:
    """Return an integral, a limit, a supremum or a series of f in the variable x, like the node."""
    if any(value is UNDEFINED for value in (f, *ends)):
        return UNDEFINED
    if not (isinstance(f, Written) or any(isinstance(end, Written) for end in ends)):
        if isinstance(node, sp.Limit):
            return numbers.substituted(f, {x: ends[0]})
        if isinstance(node, sp.Integral):
            low, high = (numbers.substituted(numbers.antiderivative(f, x), {x: end}) for end in ends)
            return high - low
    function, limits = as_formula(f), sp.Tuple(numbers.symbol_of(x), *map(as_formula, ends))
    is_limit = isinstance(node, sp.Limit)
    return Written(
        sp.Limit(function, *limits, node.args[3]) if is_limit else literal(node.func, [function, limits])
    )


def indicator(operator: str, difference: Number) -> Number:
    """Return 1 where `difference operator 0` holds, and 0 elsewhere."""
    if difference is UNDEFINED:
        return difference
    if (own := numbers.sign(difference)) is not None:
        return fmpq(own in SIGNS[operator])
    return Written(Piecewise((1, relation(as_formula(difference), operator, sp.S.Zero)), (0, True)))


def if_it_occurs(occurs: Number, value: Number, otherwise: Number = ZERO) -> Number:
    """Return `value` where an indicator is 1, and `otherwise` where it is 0."""
    if isinstance(occurs, fmpq) or occurs is UNDEFINED:
        return value if occurs == ONE else otherwise if occurs == ZERO else UNDEFINED
    formula = as_formula(occurs)
    is_plain = isinstance(formula, Piecewise) and [pair.expr for pair in formula.args] == [1, 0]
    condition = formula.args[0].cond if is_plain else relation(formula, ">", sp.S.Half)
    return Written(Piecewise((as_formula(value), condition), (as_formula(otherwise), True)))
