"""What work on a formula costs, in the units of `symgm.budget`, and SymPy's expansion at that cost.

SymPy counts no work. So each of its steps is paid for beforehand, by the size of the formula, and a limit on
work then refuses a step that would not end.
"""

from contextlib import nullcontext
from functools import lru_cache
from math import comb
from typing import NamedTuple

import sympy as sp

from symgm.budget import counting_calls, spend
from symgm.formula.rewrite import bit_size

NODE_WORK = 10  # of rebuilding one node of a formula
TERM_WORK = 60  # of writing one term of a polynomial
EXPANSION_WORK = 400  # of one term that `sympy.expand` forms, since it passes over each many times
NODE_BITS = 256  # a number of so many bits counts as one more node
LOW_ORDER = 3  # up to which a derivative costs a few passes over the formula
COUNTLESS = 10**9  # terms, beyond which counting stops


def spend_on(expr: sp.Basic, passes: int = 1) -> None:
    """Count the work of rebuilding the formula `passes` times."""
    spend(passes * NODE_WORK * _nodes(expr))


def spend_on_expansion(expr: sp.Basic) -> None:
    """Count the work of multiplying out the formula and the arguments of its functions."""
    spend(NODE_WORK * _nodes(expr) + EXPANSION_WORK * _expansion(expr).formed)


def multiplied_out(expr: sp.Expr, **hints: bool) -> sp.Expr:
    """Return `sympy.expand(expr, **hints)`, after counting its work."""
    spend_on_expansion(expr)
    return sp.expand(expr, **hints)


def differentiate(expr: sp.Expr, x: sp.Symbol, order: int) -> sp.Expr:
    """Return `expr.diff(x, order)`. A higher derivative can grow exponentially, so its work is counted."""
    spend_on(expr, int(order) * LOW_ORDER)
    with counting_calls() if order > LOW_ORDER else nullcontext():
        return expr.diff(x, order)


@lru_cache(maxsize=16384)
def _nodes(expr: sp.Basic) -> int:
    return 1 + (bit_size(expr) // NODE_BITS if expr.is_Rational else sum(map(_nodes, expr.args)))


class _Expansion(NamedTuple):
    """Upper bounds for a formula that is multiplied out, as a polynomial in its other parts."""

    terms: int
    degree: int
    unknowns: frozenset[sp.Basic]
    formed: int  # the terms that are formed on the way, before like ones are collected


@lru_cache(maxsize=4096)
def _expansion(expr: sp.Basic) -> _Expansion:
    parts = [_expansion(arg) for arg in expr.args]
    formed, unknowns = sum(x.formed for x in parts), frozenset().union(*(x.unknowns for x in parts))
    if expr.is_Add:
        return _Expansion(sum(x.terms for x in parts), max(x.degree for x in parts), unknowns, formed)
    if expr.is_Mul:
        terms, degree = 1, 0
        for part in parts:
            formed, degree = formed + terms * part.terms - 1, degree + part.degree
            terms = min(terms * part.terms, _monomials(len(unknowns), degree))
        return _Expansion(terms, degree, unknowns, formed)
    if expr.is_Pow and (n := int(abs(expr.exp.as_coeff_Add(rational=True)[0]))):
        terms, degree = _monomials(parts[0].terms - 1, n), n * parts[0].degree
        return _Expansion(min(terms, _monomials(len(unknowns), degree)), degree, unknowns, formed + terms - 1)
    return _Expansion(1, 0, unknowns, 0) if expr.is_Rational else _Expansion(1, 1, frozenset([expr]), formed)


def _monomials(unknowns: int, degree: int) -> int:
    """Return the number of monomials of at most this degree."""
    few, many = sorted((unknowns, degree))
    return COUNTLESS if few >= COUNTLESS.bit_length() else min(comb(few + many, few), COUNTLESS)
