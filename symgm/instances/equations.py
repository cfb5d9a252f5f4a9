"""Exact solutions of the polynomial equations that conditions give, near the numbers that were drawn.

Linear equations are solved together, by the least relative change. Others are taken in blocks of unknowns, as
in the Gram–Schmidt process. A column of length 1 that is orthogonal to those before it, or a variable with a
given mean, covariances and variance, needs only linear equations and one square root.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import sympy as sp
from flint import fmpq

from symgm.budget import spend
from symgm.instances import numbers
from symgm.instances.numbers import HALF, ONE, ZERO, Number, Written, derivative, quotient, substituted

Values = dict[int, Number]

CLEARING_WORK, MAX_NODES = 5000, 300  # that is counted for clearing denominators, and of such a formula


def solution(gaps: Sequence[Number], start: Mapping[int, fmpq], fresh: Iterator[int]) -> Values | None:
    """Return values of the unknowns in `start` that make the gaps 0 for all other variables; or None."""
    try:
        return _solved([x for gap in dict.fromkeys(gaps) for x in _coefficients(gap, start)], start, fresh)
    except numbers.NoPolynomial:
        return None


def _solved(equations: list[Number], start: Mapping[int, fmpq], fresh: Iterator[int]) -> Values | None:
    point: Values = {}
    while equations := [
        x for x in dict.fromkeys(_without_root(substituted(x, point)) for x in equations) if x != ZERO
    ]:
        unknowns = {x: numbers.variables_in(x) for x in equations}
        if not all(unknowns.values()):
            return None
        curved = sorted((x for x in equations if numbers.degree(x) > 1), key=lambda x: len(unknowns[x]))
        block = unknowns[curved[0]] if curved else set().union(*unknowns.values())
        flat = [x for x in equations if unknowns[x] <= block and x not in curved]
        curved = [x for x in curved if unknowns[x] <= block]
        if curved[1:] or (curved and numbers.degree(curved[0]) > 2):
            point[min(block)] = start[min(block)]  # it is too hard as it is, so one unknown keeps its value
            continue
        found = _nearest(flat, {x: start[x] for x in sorted(block)})
        if found is None or (curved and (found := _on_quadric(curved[0], flat, found, fresh)) is None):
            return None
        point |= found or {}
    return {**start, **point}


def _without_root(equation: Number) -> Number:
    """Return the equation without any square root that all its terms share."""
    terms = numbers.terms_of(equation)
    is_shared = len({radicand for radicand, _ in terms}) == 1
    return numbers.from_terms(((1, own), c) for (_, own), c in terms.items()) if is_shared else equation


def _coefficients(gap: Number, unknowns: Mapping[int, fmpq]) -> list[Number]:
    """Return the coefficients of the gap's numerator, as a polynomial in the other variables."""
    if (
        isinstance(gap, Written)
        and (found := numbers.summary(gap.formula)).is_algebraic
        and found.size < MAX_NODES
    ):
        spend(CLEARING_WORK)
        gap = numbers.from_formula(sp.together(gap.formula).as_numer_denom()[0])
    groups = defaultdict[tuple[int, ...], list[tuple[numbers.Monomial, fmpq]]](list)
    for (radicand, variables), c in numbers.terms_of(gap).items():
        own = tuple(x for x in variables if x in unknowns)
        groups[tuple(x for x in variables if x not in unknowns)].append(((radicand, own), c))
    return [numbers.from_terms(terms) for terms in groups.values()]


def _nearest(equations: Sequence[Number], start: Values) -> Values | None:
    """Return the solution of linear equations that changes `start` least, in proportion to each size.

    So weights that are to sum to 1 are just divided by their sum, and keep their signs.
    """
    rows = [{x: derivative(equation, x) for x in numbers.variables_in(equation)} for equation in equations]
    sizes = {x: abs(value) if isinstance(value, fmpq) else ONE for x, value in start.items()}
    for scale in (sizes, dict.fromkeys(start, ONE)):
        point, done = dict(start), list[tuple[Values, Number]]()
        for equation, row in zip(equations, rows, strict=True):
            for other, norm in done:  # the row is made orthogonal to those before it
                if (share := quotient(_inner(row, other, scale), norm)) != ZERO:
                    row = {
                        x: row.get(x, ZERO) - share * other.get(x, ZERO) for x in row.keys() | other.keys()
                    }
            if (norm := _inner(row, row, scale)) != ZERO:
                step = quotient(substituted(equation, point), norm)
                point |= {x: point[x] - step * scale[x] * slope for x, slope in row.items()}
                done.append((row, norm))
        is_lost = scale is sizes and all(x == ZERO for x in point.values())  # as a sum of 0 does to one sign
        if not is_lost and all(substituted(equation, point) == ZERO for equation in equations):
            return point
    return None


def _inner(a: Values, b: Values, scale: Mapping[int, Number]) -> Number:
    spend(2 + len(a))
    total = sum((a[x] * b[x] * scale[x] for x in a.keys() & b.keys()), ZERO)
    numbers.terms_of(total)  # which refuses a formula
    return total


def _on_quadric(
    quadratic: Number, flat: Sequence[Number], through: Values, fresh: Iterator[int]
) -> Values | None:
    """Return a zero of the quadratic and the linear equations, on a line from its centre to a point."""
    multipliers = {next(fresh): equation for equation in flat}
    lagrangian = quadratic + sum((numbers.variable(k) * x for k, x in multipliers.items()), ZERO)
    origin: Values = dict.fromkeys([*through, *multipliers], ZERO)
    centre = _nearest([derivative(lagrangian, x) for x in origin], origin) or _nearest(flat, origin)
    if centre is None:
        return None
    t = next(fresh)
    line = {x: centre[x] + (through[x] - centre[x]) * numbers.variable(t) for x in through}
    slope = derivative(along := substituted(quadratic, line), t)
    a, b, c = (substituted(x, {t: ZERO}) for x in (derivative(slope, t) * HALF, slope, along))
    root = numbers.power(b * b - a * c * fmpq(4), HALF) * (-ONE if numbers.sign(a) == -1 else ONE)
    at = quotient(-c, b) if a == ZERO else quotient((root - b) * HALF, a)
    return None if isinstance(at, Written) else {x: substituted(value, {t: at}) for x, value in line.items()}
