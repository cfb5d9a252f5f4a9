"""The closed form of one integral or sum, checked against its definition before it is returned.

The named rules of `symgm.symbolic.rules` derive it. To catch a faulty rule, every case of a result must also
agree with quadrature or summation, at whole, half-integer and other values of its parameters.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import sympy as sp

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE
from symgm.formula.conditions import Conditions, apart_from
from symgm.formula.literal import renamed, replaced, simplified
from symgm.formula.nodes import Argmax, DerivativeAt, Root, Sup, all_bound_variables
from symgm.formula.rewrite import SMALL, is_huge_power, relation
from symgm.heuristics.cross_checks import agree, confirms, seems_infinite, seems_undefined
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.compile import is_costly
from symgm.numeric.exact import exactly_at
from symgm.symbolic.domains import keeps_domain, put_in, within
from symgm.symbolic.polynomials import as_power, coefficients_in, joined_powers
from symgm.symbolic.rules.cases import Case, as_piecewise, cases
from symgm.symbolic.rules.problem import NoRule, OpenSign, is_closed, new_variable
from symgm.symbolic.rules.strategy import by_tails
from symgm.symbolic.rules.values import INFINITE
from symgm.symbolic.signs import signs
from symgm.symbolic.steps import Closed, Step
from symgm.symbolic.tidy import GAMMA_LIKE, log_of_product, tidy

RULE_WORK = 5 * MILLION  # of the rules' search, over all cases
CHECK_WORK = 10 * MILLION  # of comparing a result with its definition
CHECK_POINTS = 3  # for each case
CHECK_DIGITS = 15
GRID = 12  # no rule treats an exponent apart that lies between two multiples of 1/GRID


class Method(NamedTuple):
    """A way to find the cases of a closed form, and the number of points at which each is checked."""

    find: Callable[[sp.Expr, Conditions], list[Case]]
    points: int


def _by_rules(node: sp.Expr, where: Conditions) -> list[Case]:
    if node.has(sp.Derivative, DerivativeAt, sp.Limit, Sup, Argmax, Root):  # the rules substitute freely
        raise NoRule
    with work_limit(RULE_WORK):
        return cases(node, where)


BY_RULES = Method(_by_rules, CHECK_POINTS)


def checked_value(node: sp.Expr, where: Conditions, methods: Sequence[Method] = (BY_RULES,)) -> Closed | None:
    """Return the first closed form of a written integral or sum that passes the check, or None.

    It is right wherever the node has a value and the conditions hold.
    """
    written = renamed(node, {})  # in symgm's own classes
    where &= Conditions(integers=_whole_limits(written))
    written = without_idle_cases(written, where)
    node = _with_joined_powers(simplified(written))
    if _has_huge_powers(node) or not keeps_domain(written, where):
        return None
    if awkward := [x for x in _exponents(node).atoms(sp.Rational) if x.q > SMALL and node.function.has(x)]:
        return _with_symbolic_exponent(node, where, min(awkward))
    for find, points in methods:
        with suppress(NoRule, *NO_VALUE):
            found = find(node, where)
            with work_limit(CHECK_WORK):
                checked = [_checked(x, written if x.node == node else x.node, points) for x in found]
                return _joined(node, checked)
    return None


def without_idle_cases(node: sp.Expr, where: Conditions) -> sp.Expr:
    """Drop the cases of equality that never apply in the range, or under an integral at only one point.

    A derivative has such a case for each factor that could vanish.
    """
    if len(node.limits) > 1 or len(node.limits[0]) < 3 or not node.function.has(sp.Eq, sp.Ne):
        return node
    t, low, high = limits = simplified(node.limits[0])
    inside = apart_from(where, {t})
    if -1 not in signs(high - low, where):
        inside &= within(isinstance(node, sp.Sum), limits)
    truths = {}
    for test in node.function.atoms(sp.Eq, sp.Ne):
        gap = simplified(test.lhs - test.rhs)
        line = coefficients_in(gap, t) or [] if isinstance(node, sp.Integral) else []
        is_own = gap.has(t) and not gap.free_symbols & all_bound_variables(node.function)
        if is_own and 0 not in signs(line[1] if len(line) == 2 else gap, inside):
            truths[test] = sp.S(isinstance(test, sp.Ne))
    return node.func(replaced(node.function, truths), *node.limits)


def lacks_value(node: sp.Expr, where: Conditions) -> bool:
    """Tell whether an integral was shown to be ∞ − ∞ wherever the conditions hold."""
    with suppress(NoRule, OpenSign, *NO_VALUE), work_limit(RULE_WORK):
        return by_tails(_with_joined_powers(simplified(node)), where) is sp.nan
    return False


def reduced(node: sp.Expr, where: Conditions) -> Closed | None:
    """Return an integral or sum as those of its terms that have closed forms, and a simpler rest."""
    [(t, low, high)], f = simplified(node).limits, simplified(node.function)
    if -1 in signs(high - low, where) or is_costly(f) or not keeps_domain(node, where):
        return None
    inside, found, rest = where & within(isinstance(node, sp.Sum), (t, low, high)), [], []
    with suppress(NoRule, OpenSign, *NO_VALUE), work_limit(RULE_WORK):
        f = put_in(f, {x: log_of_product(x.args[0], inside) for x in f.atoms(sp.log) if x.has(t)})
        sums = [x for x in sp.Mul.make_args(f) if x.is_Add and coefficients_in(x, t) is None]
        for term in sums[0].args if sums else ():
            part = checked_value(node.func(f / sums[0] * term, *node.limits), where)
            if part is None or part.expr.has(sp.Piecewise, *INFINITE):
                rest.append(term)
            else:
                found.append(part)
        f = tidy(f / sums[0] * sp.Add(*rest) if found else simplified(node.function), inside)
        constant, f = f.as_independent(t, as_Add=False)
        value = sp.Add(
            *(part.expr for part in found), constant * node.func(f, (t, low, high)) if constant != 0 else 0
        )
        name = "Take out the constant factors" + ", and the terms that have closed forms" * bool(found)
        return Closed(value, (Step(name, node, value),)) if value != node else None
    return None


def _with_joined_powers(node: sp.Expr) -> sp.Expr:
    """Return the node with t·t^a, which SymPy keeps apart, as t^(a+1), which the rules need."""
    return node.func(sp.Mul(*joined_powers(map(as_power, sp.Mul.make_args(node.function)))), *node.limits)


def _parts(node: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Return the constant factor of the node's function, and the rest."""
    return node.function.as_independent(*node.variables, as_Add=False)


def _exponents(node: sp.Expr) -> sp.Tuple:
    """Return the parts of the node that its closed form may have as exponents."""
    f = _parts(node)[1]
    found = [power.exp for power in f.atoms(sp.Pow)] + [x for g in f.atoms(*GAMMA_LIKE) for x in g.args]
    if isinstance(node, sp.Sum) and sp.Tuple(*found).has(*node.variables):
        found += node.limits
    return sp.Tuple(*found)


def _has_huge_powers(node: sp.Expr) -> bool:
    """Tell whether the result could hold an exact power that SymPy would not finish writing out."""
    largest = max(map(abs, _exponents(node).atoms(sp.Rational)), default=sp.S.One)
    numbers = sp.Tuple(_parts(node)[1], 2, *node.limits).atoms(sp.Rational)
    return any(is_huge_power(x, largest) for x in numbers)


def _with_symbolic_exponent(node: sp.Expr, where: Conditions, number: sp.Rational) -> Closed | None:
    """Treat the fractional part of an exponent such as 2.345678 as a symbol: SymPy hangs on such roots."""
    x, fraction = new_variable(node, where), number % 1
    constant, f = _parts(node)
    numbers = {n for n in _exponents(node).atoms(sp.Rational) if fraction in (n % 1, -n % 1)}
    masks = {n: sp.floor(n) + (x if n % 1 == fraction else 1 - x) for n in numbers}
    low = sp.floor(GRID * fraction) / GRID
    near = Conditions((relation(x, ">", low), relation(x, "<", low + sp.Rational(1, GRID))))
    if (found := checked_value(node.func(put_in(f, masks), *node.limits), where & near)) is None:
        return None
    point = {x: fraction}
    roots = {
        z: put_in(z, point) for z in found.expr.atoms(sp.Pow) if z.exp.has(x)
    }  # `exactly_at` leaves these
    with suppress(*NO_VALUE):
        if is_closed(value := constant * exactly_at(put_in(found.expr, roots), point)) and not value.has(x):
            return _summary(node, value, found.steps)
    return None


def _whole_limits(node: sp.Expr) -> frozenset[sp.Symbol]:
    """Return the symbols that must be whole, as n must in a sum up to n + 1."""
    ends = (end.as_coeff_Add() for limits in node.limits for end in limits[1:] if isinstance(node, sp.Sum))
    return frozenset(x for shift, x in ends if x in node.free_symbols and shift.is_Integer)


def _checked(case: Case, definition: sp.Expr, points: int) -> Case:
    """Return the case if it passes the check. If not, a null set keeps its node; any other raises NoRule."""
    with suppress(*NO_VALUE):
        if _passes(case, definition, points):
            return case
    if case.is_open:
        raise NoRule
    return case._replace(closed=Closed(case.node, ()))


def _passes(case: Case, definition: sp.Expr, points: int) -> bool:
    value = case.closed.expr
    if not value.free_symbols <= definition.free_symbols:
        return False
    if value is sp.nan:
        return all(
            seems_undefined(definition, x) for x in sample_points(case.where, definition.free_symbols, 1)
        )
    if value in INFINITE:
        return seems_infinite(definition, value, case.where, points)
    # Only a rule has shown that the function has no pole, which the quick comparison could miss.
    compare = confirms if case.closed.is_by_rules else agree
    return value == case.node or compare(definition, value, case.where, points, CHECK_DIGITS)


def _joined(node: sp.Expr, found: list[Case]) -> Closed:
    """Return one closed form for all the cases."""
    if all(case.closed.expr is sp.nan for case in found):  # or the conditions contradict each other
        raise NoRule
    expr, general = as_piecewise(found), found[-1]
    steps = general.closed.steps
    if len(steps) == 1 or any(test.rel_op != "!=" for test in general.tests):
        return _summary(node, expr, [step for case in found if case.is_open for step in case.closed.steps])
    return Closed(expr, (*steps, Step("Collect the terms", node, expr)))


def _summary(node: sp.Expr, expr: sp.Expr, steps: Sequence[Step]) -> Closed:
    """Return `expr` with one step that names the rules, whose own would not hold under all the conditions."""
    return Closed(expr, (Step("; ".join(dict.fromkeys(step.name for step in steps)), node, expr),))
