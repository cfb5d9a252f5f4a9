"""The chance of an event, from the distribution functions of its variables' laws.

An event is cut into disjoint cases, each of which bounds one variable from below and from above, or fixes it.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import sympy as sp
from sympy.logic.boolalg import Boolean

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.formula.build import indicator
from symgm.formula.conditions import Conditions
from symgm.formula.domain import is_partial, lost_needs, needs_of
from symgm.formula.literal import add, literal, multiply, negative, replaced, simplified
from symgm.formula.nodes import Piecewise
from symgm.formula.rewrite import relation
from symgm.laws.distribution import ONE, ZERO, almost_surely, cases, density, has_short_cdf, probability
from symgm.laws.law import Atom, Law, Mass
from symgm.laws.read import read_law
from symgm.symbolic.domains import follows
from symgm.symbolic.polynomials import coefficients_in
from symgm.symbolic.signs import signs

MOST_CASES = 16  # of one event
# The laws of which a sum has the same kind, each with the places of the parameters that add up.
ADDITIVE = {
    "Poisson": [0],
    "Gamma": [0],
    "Binomial": [0],
    "NegativeBinomial": [0],
    "NoncentralChiSquared": [0, 1],
}

Bound = tuple[str, sp.Expr]  # x operator value


def is_indicator(f: sp.Expr) -> bool:
    """Tell whether the formula is the indicator of an event, or a product of several."""
    return all(isinstance(x, sp.Piecewise) and x == indicator(x.args[0].cond) for x in sp.Mul.make_args(f))


def with_sums_merged(
    f: sp.Expr, laws: Mapping[sp.Symbol, Law], where: Conditions
) -> tuple[sp.Expr, Mapping[sp.Symbol, Law]]:
    """Return f and the laws with one variable for two, if only their sum matters and it has a named law."""
    parameters = set().union(*(law.symbols for law in laws.values()))
    plain = [x for x in laws if x in f.free_symbols - parameters and not laws[x].symbols & laws.keys()]
    if len(squares := _laws_of_squares(f, {x: laws[x] for x in plain})) > 1:
        own = {x: read_law(law, where, signed=True) for x, law in squares.items()}
        found = with_sums_merged(replaced(f, {x**2: x for x in own}), {**laws, **own}, where)
        if len(found[1]) < len(laws):
            return found
    for x, y in combinations(plain, 2):
        if (total := _sum_of(laws[x], laws[y])) is None or lost_needs(f):
            continue
        sums = (node.lhs - node.rhs if node.is_Relational else node for node in _linear_parts(f, x, y))
        if all(node.diff(x) == node.diff(y) and node.diff(x).is_number for node in map(simplified, sums)):
            merged = {z: law for z, law in laws.items() if z != y} | {x: read_law(total, where, signed=True)}
            return with_sums_merged(replaced(f, {y: ZERO}), merged, where)
    return f, laws


def _laws_of_squares(f: sp.Expr, laws: Mapping[sp.Symbol, Law]) -> dict[sp.Symbol, sp.Expr]:
    """Return the law of x² for the normal variables x that f holds only as squares, all of one family."""
    sources = {x: _source(law) for x, law in laws.items() if not replaced(f, {x**2: ONE}).has(x)}
    normals = {x: law.args for x, law in sources.items() if law is not None and law.name == "Normal"}
    if all(mean == 0 for mean, _ in normals.values()):
        return {x: sp.Function("Gamma")(sp.S.Half, 2 * sd**2) for x, (_, sd) in normals.items()}
    noncentral = sp.Function("NoncentralChiSquared")
    return {x: noncentral(1, mean**2) for x, (mean, sd) in normals.items() if sd == 1}


def _source(law: Law) -> sp.Expr | None:
    """Return the named law that this one is, with no shift or scale, or None."""
    part, *others = law.parts
    return part.source if not others and part.named and (part.shift, part.scale) == (0, 1) else None


def _linear_parts(node: sp.Basic, *variables: sp.Symbol) -> Iterator[sp.Basic]:
    """Yield the largest parts that hold the variables and are polynomials in them, or compare such."""
    sides = node.args if node.is_Relational else [node]
    if all(
        isinstance(side, sp.Expr) and not side.has(sp.Piecewise) and side.is_polynomial(*variables)
        for side in sides
    ):
        yield from [node] * node.has(*variables)
    else:
        yield from (part for arg in node.args for part in _linear_parts(arg, *variables))


def _sum_of(*laws: Law) -> sp.Expr | None:
    if not all(sources := list(map(_source, laws))):
        return None
    gammas = {"Exponential": lambda scale: sp.Function("Gamma")(1, scale)}
    first, second = (gammas.get(x.name, x.func)(*x.args) for x in sources if x)
    if first.name != second.name or not (places := ADDITIVE.get(first.name)):
        return None
    pairs = list(enumerate(zip(first.args, second.args, strict=True)))
    is_alike = all(a == b for place, (a, b) in pairs if place not in places)
    return first.func(*(a + b if place in places else a for place, (a, b) in pairs)) if is_alike else None


def by_distribution(f: sp.Expr, x: sp.Symbol, law: Law, where: Conditions) -> sp.Expr | None:
    """Return the mean of f over x, if x stands only in indicators, or one of them fixes it; else None."""
    if not (short := list(filter(has_short_cdf, law.parts))) or not all(
        part in short or isinstance(part, Atom) for part in law.parts
    ):
        return None
    own, others = sp.sift(sp.Mul.make_args(f), lambda y: x in y.free_symbols and is_indicator(y), binary=True)
    tests = [factor.args[0].cond for factor in own]
    sure = where & almost_surely(law, x)
    if not tests or not all(follows(need, sure) for test in tests for need in needs_of(test)):
        return None
    try:
        found = [case for _, case in zip(range(MOST_CASES + 1), _cases(tests, x, where), strict=False)]
        terms = [_term(multiply(*others, *fixed), bounds, x, law, where) for fixed, bounds in found]
    except NotComputed:
        return None
    return add(*terms) if len(found) <= MOST_CASES else None


def _cases(
    tests: Sequence[Boolean], x: sp.Symbol, where: Conditions
) -> Iterator[tuple[list[sp.Expr], list[Bound]]]:
    """Yield the disjoint cases of the event that all tests hold: indicators without x, and bounds on x."""
    if not tests:
        yield [], []
        return
    test, *rest = tests
    spend(50)
    if test in (sp.true, sp.false):
        yield from _cases(rest, x, where) if test else ()
    elif x not in test.free_symbols:
        yield from (([indicator(test), *fixed], bounds) for fixed, bounds in _cases(rest, x, where))
    elif (alternatives := _alternatives(test, x)) is not None:
        for alternative in alternatives:
            yield from _cases([*alternative, *rest], x, where)
    else:
        line = coefficients_in(simplified(test.lhs) - simplified(test.rhs), x) or []
        if len(line) != 2 or (way := signs(line[1], where)) not in ({1}, {-1}):
            raise NotComputed("the event is not linear in its variable")
        bound = (test if way == {1} else test.reversed).rel_op, -line[0] / line[1]
        yield from ((fixed, [bound, *bounds]) for fixed, bounds in _cases(rest, x, where))


def _alternatives(test: Boolean, x: sp.Symbol) -> list[list[Boolean]] | None:
    """Return lists of simpler tests, of which exactly one holds where this one does; None if it is simple."""
    first, *others = test.args
    if isinstance(test, sp.And | sp.Not):
        return [list(test.args) if others else [_negated(first)]]
    if isinstance(test, sp.Or):
        return [[first], [_negated(first), literal(sp.Or, others)]]
    if test.rel_op == "!=":
        return [[relation(first, operator, others[0])] for operator in "<>"]
    for kink in sp.preorder_traversal(test):
        if isinstance(kink, sp.Abs | sp.Min | sp.Max) and x in kink.free_symbols:
            a, *more = kink.args
            b = kink.func(*more, evaluate=False) if more[1:] else more[0] if more else negative(a)
            wins = relation(a, "<=" if isinstance(kink, sp.Min) else ">=", b)
            return [[wins, replaced(test, {kink: a})], [_negated(wins), replaced(test, {kink: b})]]
    return None


def _negated(test: Boolean) -> Boolean:
    if isinstance(test, sp.And | sp.Or):
        return literal(sp.Or if isinstance(test, sp.And) else sp.And, list(map(_negated, test.args)))
    return test.args[0] if isinstance(test, sp.Not) else test.negated


def _term(f: sp.Expr, bounds: list[Bound], x: sp.Symbol, law: Law, where: Conditions) -> sp.Expr:
    """Return the mean of f where x meets the bounds."""
    at = next((value for operator, value in bounds if operator == "=="), None)
    if at is not None and all(isinstance(part, Atom | Mass) for part in law.parts):
        if any(map(is_partial, sp.preorder_traversal(f))):  # it may have no value where there is no mass
            f = Piecewise((f, relation(density(law, at, where), ">", ZERO)), (ZERO, sp.true))
        tests = [relation(at, operator.replace("==", "="), value) for operator, value in bounds]
        term = multiply(replaced(f, {x: at}), density(law, at, where))
        return cases(where, (term, literal(sp.And, tests)), (ZERO, sp.true))
    if at is not None or x in f.free_symbols:
        raise NotComputed("the mean is more than a probability")
    return multiply(f, _between(bounds, law, where))


def _between(bounds: list[Bound], law: Law, where: Conditions) -> sp.Expr:
    for first, second in combinations(sorted(bounds, key=lambda bound: len(bound[0])), 2):
        if first[0][0] == second[0][0]:  # the tighter one counts; at a tie the first, which may be strict
            kept = ([x for x in bounds if x is not dropped] for dropped in (second, first))
            tests = relation(first[1], first[0][0] + "=", second[1]), sp.true
            return cases(
                where, *((_between(own, law, where), test) for own, test in zip(kept, tests, strict=True))
            )
    if len(bounds) < 2:
        return probability(law, *bounds[0], where) if bounds else ONE
    (below, high), (above, low) = sorted(bounds, key=lambda bound: bound[0][0])
    outside = probability(law, {">": "<=", ">=": "<"}[above], low, where)
    is_open = relation(low, "<=" if "=" in below and "=" in above else "<", high)
    return cases(
        where, (add(probability(law, below, high, where), negative(outside)), is_open), (ZERO, sp.true)
    )
