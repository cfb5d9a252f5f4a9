"""Any number of leading terms of a formula on one side of a point.

The expansion is lengthened until it shows them. If it stops giving new ones, its terms may have ended, which
no length can show. Then they are taken from the formula exactly, and what is left is expanded afresh: it may
be 0, or exponentially small. A coefficient counts as a term unless it is 0 on a region of the parameters.
"""

from collections.abc import Sequence
from contextlib import suppress
from math import ceil
from typing import NamedTuple

import sympy as sp

from symgm.budget import counted_cache, spend
from symgm.errors import NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.derivatives import switches
from symgm.formula.literal import add, negative
from symgm.formula.nodes import JUMPS, KINKS
from symgm.heuristics.cross_checks import seems_beyond_terms, seems_nonzero
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.exact import Point
from symgm.symbolic.limits.expand import Expander
from symgm.symbolic.limits.monomials import Monomial
from symgm.symbolic.limits.one_sided import CHECK_BITS, OneSided
from symgm.symbolic.limits.series import Ambiguous, TooFewTerms
from symgm.symbolic.polynomials import factored, short_product
from symgm.symbolic.tidy import size, tidy
from symgm.symbolic.work import EXPANSION_WORK, spend_on

SPARE_LENGTH = 40  # each series is taken to at most so many more terms than four times those asked for
TIDY_SIZE = 150  # a longer coefficient is only factored
POINTS, CHECKED_POINTS = 5, 2  # values of the parameters at which a coefficient is looked at, and the result
DISTANCES = (8, 2, 30, 1, 3, 200, 2000)  # the result is checked 10^-n from the point


class _Found(NamedTuple):
    """A term, as a formula in x."""

    monomial: Monomial
    formula: sp.Expr


def leading_terms(side: OneSided, count: int, near: Conditions) -> sp.Expr:
    """Return the sum of the first `count` nonzero terms, or of all if there are fewer. x meets `near`.

    Like the methods of OneSided, this must be called by its `solve`.
    """
    found, peers = _terms(side, side.expr, count, side.where & near)
    _check(side, [term.formula for term in found], [term.formula for term in peers])
    return add(*(term.formula for term in found))


def _terms(side: OneSided, expr: sp.Expr, count: int, near: Conditions) -> tuple[list[_Found], list[_Found]]:
    """Return the terms, and the later ones that are known and smaller than the last only by logarithms."""
    length, longest, earlier, tried = count + (count > 3), 4 * count + SPARE_LENGTH, -1, -1
    known: dict[Monomial, _Found | None] = {}
    while True:
        found, expander = list[_Found](), side.expander(length)
        spend_on(expr, length)
        with suppress(TooFewTerms):
            series, field = expander(expr), expander.arithmetic.field
            for monomial, coefficient in expander.arithmetic.descending(series):
                if monomial not in known:
                    known[monomial] = _term(side, monomial, field.factored(coefficient))
                if (term := known[monomial]) is not None:
                    found.append(term)
                if len(found) == count:
                    later = (m for m in series.terms if _is_peer(m, monomial) and m not in dict(found))
                    return found, [_Found(m, field.written(series.terms[m]) * side.written(m)) for m in later]
            return found, []
        if len(found) == earlier != tried:
            tried = earlier
            if (rest := _remainder(side, expr, found, expander, near)) is not None:
                more, peers = _terms(side, rest, count - len(found), near)
                return found + more, peers
        if length == longest:
            shown = f"only {len(found)} of the terms" if found else "no term"
            raise NotComputed(
                f"{shown} could be found: the rest oscillates, cancels, or has no known expansion"
            )
        needed = ceil(length * count / len(found)) if len(found) > max(earlier, count / 3) else 2 * length
        length, earlier = min(needed, longest), len(found)


def _is_peer(a: Monomial, b: Monomial) -> bool:
    return (a.shift, a.growth.power, a.growth.exponent) == (b.shift, b.growth.power, b.growth.exponent)


def _term(side: OneSided, monomial: Monomial, coefficient: sp.Expr) -> _Found | None:
    """Return the term with this coefficient, which is a product; or None if that is 0."""
    side.exclude_poles(coefficient)
    if not all(_is_nonzero(side, factor) for factor in sp.Mul.make_args(coefficient)):
        return None
    if not _is_rational_function(coefficient) and size(coefficient) < TIDY_SIZE:
        coefficient = tidy(coefficient, side.where)
    parts = (part for factor in sp.Mul.make_args(coefficient) for part in _with_sign_outside(factor))
    return _Found(monomial, short_product(*parts, side.written(monomial)))


def _with_sign_outside(factor: sp.Expr) -> tuple[sp.Expr, ...]:
    """Split −1 off a sum such as 6 − p, so that the factors of successive terms look alike."""
    is_reversed = factor.is_Add and len(factor.args) == 2 and factor.args[1].could_extract_minus_sign()
    return (sp.S.NegativeOne, -factor) if is_reversed and factor.args[0].is_Rational else (factor,)


def _is_nonzero(side: OneSided, factor: sp.Expr) -> bool:
    """Tell whether a factor is nonzero but for a null set of the parameters. If not, it is 0 throughout."""
    if factor.is_Pow and factor.exp.is_Rational:
        return factor.exp < 0 or _is_nonzero(side, factor.base)
    if factor.is_Rational or not factor.free_symbols:
        return bool(side.sign(factor))
    points = _points(side.where, frozenset(factor.free_symbols))
    if _is_rational_function(factor) and any(seems_nonzero(factor, point) for point in points[::-1]):
        return True
    # An analytic function is 0 on a region or nearly nowhere. The first points are special: whole or half.
    alternates = factor.has(sp.sin, sp.cos) or any(power.base.is_negative for power in factor.atoms(sp.Pow))
    is_analytic = not (factor.has(*JUMPS, *KINKS) or (alternates and side.where.integers))
    if is_analytic and points and all(seems_nonzero(factor, point) for point in points[2:] or points):
        return True
    with suppress(Ambiguous):
        return bool(side.sign(factor))
    for gap in (gap for node in sp.postorder_traversal(factor) for gap in switches(node)):
        side.sign(gap)  # which splits into cases
    raise NotComputed(f"the terms depend on whether {factor} is 0")


@counted_cache(maxsize=64)
def _points(where: Conditions, symbols: frozenset[sp.Symbol]) -> Sequence[Point]:
    return sample_points(where, symbols, POINTS)


def _is_rational_function(expr: sp.Expr) -> bool:
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
        return all(map(_is_rational_function, expr.args))
    return bool(expr.is_Symbol or expr.is_Rational)


def _remainder(
    side: OneSided, expr: sp.Expr, found: list[_Found], expander: Expander, near: Conditions
) -> sp.Expr | None:
    """Return the formula less its terms, if that is shown to be smaller than the expansion's error."""
    total, arithmetic = sp.Add(*(term.formula for term in found)), expander.arithmetic

    def is_hidden(part: sp.Expr) -> bool:
        with suppress(TooFewTerms):
            errors, own = expander(expr).errors, expander(part).monomials()
            return all(
                any(arithmetic.order(m, e) < 0 and not _is_power_apart(m, e) for e in errors) for m in own
            )
        return False

    spend(EXPANSION_WORK * size(expr))
    hidden, others = sp.sift(sp.Add.make_args(sp.expand_mul(expr, deep=False)), is_hidden, binary=True)
    if others and side.prove(sp.Add(*others) - total, "=", near):
        return sp.Add(*hidden)
    rest = factored(expr - total)
    return rest if rest != expr and is_hidden(rest) else None


def _is_power_apart(a: Monomial, b: Monomial) -> bool:
    return not a.over(b).growth.exponent


def _check(side: OneSided, terms: list[sp.Expr], peers: list[sp.Expr]) -> None:
    """Raise NotComputed unless what the terms leave of the formula seems small beside the last of them."""
    symbols = (side.expr.free_symbols | side.to.free_symbols) - {side.x}
    rest = add(side.expr, *map(negative, terms + peers))
    points = _points(side.where, frozenset(symbols))[::-1][:CHECKED_POINTS] if terms else []
    for point in points:
        if not any(
            seems_beyond_terms(rest, terms, side.near(point, n), CHECK_BITS * (n + 8)) for n in DISTANCES
        ):
            raise NotComputed("the numbers do not bear out the expansion")
