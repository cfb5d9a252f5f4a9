"""Splitting a goal into cases: by the solutions of its conditions, by its kinks, and by its factors."""

from collections.abc import Iterable, Iterator
from functools import cmp_to_key, partial
from itertools import combinations, pairwise, product
from operator import ne

import sympy as sp

from symgm.errors import NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.literal import Values, replaced, simplified
from symgm.formula.rewrite import relation
from symgm.functions.engines import NEGATIVE, POSITIVE, SIGNS
from symgm.numeric.compile import is_costly
from symgm.numeric.domains import NotReal
from symgm.numeric.exact import exactly_at
from symgm.numeric.truth import holds
from symgm.symbolic.domains import put_in
from symgm.symbolic.prove.proof import Attempt, Goal, because, listed, proofs_of, reduction
from symgm.symbolic.prove.signs import Known
from symgm.symbolic.prove.subject import Subject, within
from symgm.symbolic.ratio import ZERO, Ratio
from symgm.symbolic.signs import SideBound, of_constant

MOST_KINKS = 3  # in a condition that is solved


def put_exactly(node: sp.Basic, values: Values) -> sp.Basic:
    """Return `exactly_at`, but raise Undefined only if that is certain."""
    try:
        found = exactly_at(node, values)
    except NotReal:
        if any(values.get(x, x).free_symbols for x in node.free_symbols):
            raise NotComputed("the formula may be real at some points") from None
        raise
    left = () if is_costly(found) else found.atoms(sp.Piecewise)  # whose branch is still open
    return replaced(found, {x: put_in(x, values) for x in left}) if left else found


def without_equations(where: Conditions) -> tuple[dict[sp.Symbol, sp.Expr], Conditions]:
    """Return the symbols that linear equations fix, in terms of the others, and the conditions on those."""
    for equation in (need for need in where.relations if isinstance(need, sp.Eq)):
        symbols = sorted(
            equation.free_symbols, key=lambda x: (x in where.integers, x != equation.lhs, str(x))
        )
        for x in symbols:
            for _, value in Conditions((equation,)).bounds_on(x):
                left = where.keeping(partial(ne, equation))
                if (left := left.substituted({x: value}, put_exactly)).is_false:
                    raise Undefined("the conditions contradict each other")
                values, left = without_equations(left)
                return values | {x: put_exactly(value, values)}, left
    return {}, where


def by_signs_of(subject: Subject, fork: sp.Expr) -> Attempt:
    """Prove the goal for each sign that `fork`, which must have a value, can take."""
    operators = [op for op in "><=" if SIGNS[op] <= subject.known.sign_of(fork)]
    proofs = yield from proofs_of(subject.goal.given(fork, op) for op in operators)
    cases = (
        because("{} ({})", relation(fork, op, sp.S.Zero), x) for op, x in zip(operators, proofs, strict=True)
    )
    return because("The cases are {}.", listed(cases))


def by_kinks(subject: Subject) -> Iterator[Attempt]:
    """Split by the sign that an absolute value, a maximum, a branch or the base of a power depends on."""
    subject.known.ratio(subject.expr)
    # A test of a Piecewise may lack a value where another settles it, as in x < 0 | log(x) < 0.
    read = sp.Tuple(
        subject.expr, *(x for x in subject.where.relations + subject.where.domain if x.is_Relational)
    )
    are_defined = not (read.has(sp.And, sp.Or) or subject.known.has_added_poles)
    forks = [x for x in subject.known.forks if are_defined or subject.is_defined(x)]
    if forks:
        yield by_signs_of(subject, min(forks, key=sp.count_ops))


def by_sides_of_zero(subject: Subject) -> Iterator[Attempt]:
    """Split by the sign of a symbol that can have either."""
    yield from (by_signs_of(subject, x) for x in subject.symbols if {1, -1} <= {*subject.trials.signs(x)})


def by_equation(subject: Subject) -> Iterator[Attempt]:
    """Solve an equation among the conditions for a symbol in which it is linear or quadratic."""
    known = subject.known
    for equation in (need for need in subject.where.relations if isinstance(need, sp.Eq)):
        if is_costly(equation) or not subject.is_faithful(gap := known.ratio(equation.lhs - equation.rhs)):
            continue
        rest = subject.goal._replace(where=subject.where.keeping(partial(ne, equation)))
        for x in sorted(equation.free_symbols, key=lambda x: (subject.expr.count(x), str(x))):
            if roots := _solutions(subject, Ratio(gap.top), x):
                yield _at_each(rest, x, roots, equation)


def _solutions(subject: Subject, polynomial: Ratio, x: sp.Symbol) -> list[sp.Expr]:
    """Return formulas of which x equals one wherever the polynomial vanishes, or else nothing."""
    known = subject.known
    if [known.kernels[index] for index in known.moving(polynomial, x)] != [x]:
        return []
    *lower, leading = polynomial.coefficients(known.kernels.index(x))
    if len(lower) > 2 or (0 in known.sign(leading) and (len(lower) == 2 or 0 in known.sign(lower[0]))):
        return []
    roots = roots_of(known, [*lower, leading])
    if len(lower) == 2 and lower[1] == ZERO and len(own := known.sign_of(x) - {0}) == 1:
        return roots[:1] if 1 in own else roots[1:]
    return roots


def roots_of(known: Known, coefficients: list[Ratio]) -> list[sp.Expr]:
    """Return the root of a linear polynomial, or the larger and the smaller one of a quadratic."""
    *lower, _ = (known.reduced(c / coefficients[-1]) for c in coefficients)
    if len(lower) == 1:
        return [known.written(-lower[0])]
    middle = -lower[1] / Ratio.of(2)
    step = sp.sqrt(known.factored(known.reduced(middle**2 - lower[0])))
    return [known.written(middle) + sign * step for sign in (1, -1) if not step.has(sp.I)]


def _at_each(goal: Goal, x: sp.Symbol, roots: list[sp.Expr], equation: sp.Eq) -> Attempt:
    real = Conditions(tuple(relation(r.base, ">=", sp.S.Zero) for r in _square_roots(roots[0], equation)))
    goal = goal._replace(where=goal.where & real)
    proofs = yield from proofs_of(goal.given(x, "=", root) for root in roots)
    cases = (because("{} ({})", relation(x, "=", r), proof) for r, proof in zip(roots, proofs, strict=True))
    return because("The condition {} means that {}.", equation, listed(cases, " or "))


def _square_roots(root: sp.Expr, equation: sp.Eq) -> list[sp.Pow]:
    found = root.atoms(sp.Pow) - equation.atoms(sp.Pow)
    return sorted((x for x in found if x.exp == sp.S.Half and x.free_symbols), key=str)


def by_intervals(subject: Subject) -> Iterator[Attempt]:
    """Solve the conditions on one symbol alone, such as |x| < 3, x² > 2 or x ≠ 1, into intervals."""
    for x in subject.symbols:
        own = [need for need in subject.where.relations + subject.where.domain if need.free_symbols == {x}]
        own = [need for need in own if not isinstance(need, sp.Ne) or _is_inside(subject, need)]
        marks = {need: found for need in own if (found := _sign_changes(need, x)) is not None}
        if all(_is_bound(need, x) for need in marks):
            continue
        ends = [-sp.oo, *_in_order({root for found in marks.values() for root in found}), sp.oo]
        pieces = [
            [SideBound(1, low, False), SideBound(-1, high, False)]
            for low, high in pairwise(ends)
            if _may_hold(marks, x, _inner_point(low, high))
        ]
        points = [end for end in ends[1:-1] if _may_hold(marks, x, end)]
        old = [subject.end(x, side).value for side in (1, -1)]
        if [[bound.value for bound in piece] for piece in pieces] != [old]:
            yield _on_each(subject, x, pieces, points, list(marks))
            return


def _is_inside(subject: Subject, need: sp.Ne) -> bool:
    """Tell whether the excluded points may have allowed ones on both sides."""
    return len({*subject.trials.signs(need.lhs - need.rhs)}) != 1 or len(subject.symbols) == 1


def _on_each(subject: Subject, x: sp.Symbol, pieces: list, points: list, solved: list) -> Attempt:
    rest = subject.where.keeping(lambda need: need not in solved)
    ranges = [within(Conditions(), x, *piece) for piece in pieces]
    ranges += [Conditions((relation(x, "=", point),)) for point in points]
    proofs = yield from proofs_of(subject.goal._replace(where=own & rest) for own in ranges)
    cases = [because("{} ({})", own, proof) for own, proof in zip(ranges, proofs, strict=True)]
    return because("The conditions on {} leave {}.", x, listed(cases, "; ") if cases else "no value")


def _is_bound(need: sp.Basic, x: sp.Symbol) -> bool:
    return any(operator != "!=" for operator, _ in Conditions((need,)).bounds_on(x))


def _sign_changes(need: sp.Basic, x: sp.Symbol) -> set[sp.Expr] | None:
    """Return points between which the condition's truth is constant, or None if they are not known."""
    if not need.is_Relational or need.has(sp.oo, -sp.oo) or is_costly(need):
        return None
    gap, known, found = simplified(need.lhs - need.rhs), Known(Conditions()), set()
    kinks = sorted((node for node in gap.atoms(sp.Abs) if node.has(x)), key=str)
    if len(kinks) > MOST_KINKS or any(kink.args[0].has(sp.Abs) for kink in kinks):
        return None
    parts = [kink.args[0] for kink in kinks]
    for choice in product((1, -1), repeat=len(kinks)):
        part = gap.xreplace({kink: sign * kink.args[0] for kink, sign in zip(kinks, choice, strict=True)})
        parts.append(part)
    if not all(part.is_rational_function(x) for part in parts):
        return None
    for factor, _ in (pair for part in parts for pair in known.ratio(part).factors()[1]):
        if known.moving(factor, x):
            if len(coefficients := factor.coefficients(known.kernels.index(x))) > 3:
                return None
            found.update(roots_of(known, coefficients))
    return found


def _in_order(numbers: Iterable[sp.Expr]) -> list[sp.Expr]:
    def compare(a: sp.Expr, b: sp.Expr) -> int:
        if (sign := of_constant(a - b)) not in (POSITIVE, NEGATIVE):
            raise NotComputed("two roots cannot be told apart")
        return min(sign)

    return sorted(sorted(numbers, key=str), key=cmp_to_key(compare))


def _inner_point(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """Return a point between two others, off the simple numbers at which a condition may have a hole."""
    share = sp.Rational(37, 101)
    if low == -sp.oo:
        return share if high == sp.oo else high - share
    return low + share * (1 if high == sp.oo else high - low)


def _may_hold(needs: Iterable[sp.Basic], x: sp.Symbol, value: sp.Expr) -> bool:
    return all(holds(need, {x: value}) is not False for need in needs)


def by_factors(subject: Subject) -> Iterator[Attempt]:
    """Find the sign of each factor, after a split by a simple formula if the factors change sign together."""
    known, (constant, powers) = subject.known, subject.core.factors()
    if len(powers) < 2 and all(n == 1 for _, n in powers):
        return
    factors = [known.written(factor) for factor, _ in powers]
    seen = [subject.trials.signs(factor) for factor in factors]
    signs = [1 if -1 not in own else -1 if 1 not in own else 0 for own in seen]
    needed = [i for i, (_, n) in enumerate(powers) if n % 2 or subject.is_strict]
    if all(signs[i] for i in needed):
        if (constant > 0) == (sum(signs[i] < 0 and powers[i][1] % 2 for i in needed) % 2 == 0):
            goals = [subject.goal._replace(expr=signs[i] * factors[i]) for i in needed]
            words = "It has the sign of {}. For its factors, see " + ", ".join(["{}"] * len(goals)) + "."
            yield reduction(words, known.factored(subject.core), *goals)
        return
    simple = [x for x, (factor, _) in zip(factors, powers, strict=True) if known.is_rational(factor)]
    simple += [x - y for x, y in (*product(subject.symbols, (0, 1)), *combinations(subject.symbols, 2))]
    for fork in simple:
        sides = subject.trials.signs(fork)
        is_shared = (len({a * b for a, b in zip(own, sides, strict=True)} - {0}) == 1 for own in seen)
        if {1, -1} <= {*sides} and any(shared and not signs[i] for i, shared in enumerate(is_shared)):
            yield by_signs_of(subject, fork)
            return
