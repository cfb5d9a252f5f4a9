"""Removing one symbol by the derivative: the least value is at a known point, or at an end of the range.

The formula is followed along a line on which only x moves. The points of that line need not be allowed, so
the conditions on x give way to those bounds that hold all along it, and the formula must be smooth there.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from itertools import islice, product

import sympy as sp

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE, NotComputed, Undefined
from symgm.formula.conditions import Conditions, apart_from
from symgm.formula.literal import simplified
from symgm.formula.rewrite import relation
from symgm.functions.engines import SIGNS
from symgm.numeric.exact import exactly_at
from symgm.symbolic.limits.one_sided import OneSided
from symgm.symbolic.limits.series import Ambiguous
from symgm.symbolic.prove.facts import Needs, is_special, smoothness, value_needs
from symgm.symbolic.prove.methods.cases import put_exactly, roots_of, without_equations
from symgm.symbolic.prove.methods.forms import functions_in, logarithms, quotients
from symgm.symbolic.prove.proof import Attempt, Goal, Proof, Reason, because, listed, proofs_of
from symgm.symbolic.prove.signs import Impossible, Known
from symgm.symbolic.prove.subject import Bound, Subject, assuming, within
from symgm.symbolic.ratio import ZERO, Ratio
from symgm.symbolic.signs import SideBound
from symgm.symbolic.work import differentiate, spend_on

MOST_FORMS, MOST_ATTEMPTS = 5, 2  # for each symbol: that are looked at, and that are followed up
LIMIT_WORK = MILLION
LIMIT_SPLITS = 2  # into the cases that a limit depends on, one within another

Question = Callable[[OneSided], sp.Expr]


def _differentiable(subject: Subject, x: sp.Symbol) -> Iterator[tuple[Ratio, sp.Expr]]:
    """Yield the goal's forms that are smooth in x, with their formulas, the simplest derivative first."""
    known = subject.known

    def sums(form: Ratio) -> tuple[Ratio, ...]:
        """Return the factors of the derivative whose signs are likely to be open."""
        factors = Ratio(known.derivative(form, x).top).factors()[1]
        return tuple(factor for factor, _ in factors if len(factor.top) > 1 and known.moving(factor, x))

    def is_useful(form: Ratio) -> bool:
        kernels = [known.kernels[index] for index in known.moving(form, x)]
        if any(isinstance(kernel, sp.gamma) for kernel in kernels) and any(logarithms(subject)):
            return False  # Γ is better differentiated after its logarithm is taken
        return bool(kernels) and all(smoothness(kernel, x) is not None for kernel in kernels)

    forms: dict[tuple[Ratio, ...], Ratio] = {}
    for form in filter(is_useful, quotients(subject)):
        forms.setdefault(sums(form), form)
    sizes = {
        key: (sum(len(functions_in(subject, p)) for p in key), sum(p.size for p in key)) for key in forms
    }
    for key in sorted(forms, key=sizes.__getitem__)[:MOST_FORMS]:
        yield forms[key], known.written(forms[key])


def _all_differentiable(subject: Subject) -> Iterator[tuple[sp.Symbol, Ratio, sp.Expr]]:
    return ((x, form, f) for x in subject.symbols for form, f in _differentiable(subject, x))


def _named(subject: Subject, form: Ratio, f: sp.Expr) -> Reason:
    """Return the words that call the formula f."""
    if form == subject.ratio:
        return because("Call the left side $f$.")
    return because(
        "It is enough to consider $f$ = {}, which is the left side without a factor of known sign.", f
    )


def by_monotonicity(subject: Subject) -> Iterator[Attempt]:
    """Show that the formula grows, in one symbol, away from a point at which it is not negative."""
    for x in subject.symbols:
        yield from islice(_monotone_in(subject, x), MOST_ATTEMPTS)


def _monotone_in(subject: Subject, x: sp.Symbol) -> Iterator[Attempt]:
    for form, f in _differentiable(subject, x):
        slopes = subject.trials.signs(slope := differentiate(f, x, 1))
        for anchor in _anchors(subject, form, x, {*slopes} - {0}):
            if any(a * b < 0 for a, b in zip(slopes, subject.trials.signs(_away(x, anchor)), strict=True)):
                continue
            start = _value(f, x, anchor)
            if (start is None or subject.seems_true(start)) and value_needs(anchor) is not None:
                yield _from_anchor(subject, _named(subject, form, f), f, slope, x, anchor)
                break


def _away(x: sp.Symbol, anchor: sp.Expr) -> sp.Expr:
    return -sp.sign(anchor) if anchor.is_infinite else x - anchor


def _anchors(subject: Subject, form: Ratio, x: sp.Symbol, slopes: set[int]) -> Iterator[sp.Expr]:
    """Yield points from which f may grow: an end of the range, or a zero at which the slope turns."""
    if len(slopes) == 1:
        [side] = slopes
        yield from [bound.value for bound in subject.bounds(x, side)] or [-side * sp.oo]
    elif slopes:
        yield from (sp.S.Zero, sp.S.One, *(sign * y for y in subject.symbols if y != x for sign in (1, -1)))
        with suppress(*NO_VALUE):
            yield from zeros(subject.known, subject.known.derivative(form, x), x)


def zeros(known: Known, ratio: Ratio, x: sp.Symbol, depth: int = 3) -> Iterator[sp.Expr]:
    """Yield values of x at which the ratio may vanish. They are only suggestions."""
    for factor in (factor for factor, n in ratio.factors()[1] if n > 0 and depth):
        moving = known.moving(factor, x)
        if len(moving) == 1 and len(coefficients := factor.coefficients(moving[0])) <= 3:
            kernel = known.kernels[moving[0]]
            for root in roots_of(known, coefficients):
                if kernel == x:
                    yield root
                elif kernel.is_Pow and kernel.exp.is_Rational:
                    yield from zeros(known, known.ratio(kernel.base - root ** (1 / kernel.exp)), x, depth - 1)
                elif isinstance(kernel, sp.log) or (isinstance(kernel, sp.exp) and known.shown(root, ">")):
                    inverse = sp.exp(root) if isinstance(kernel, sp.log) else sp.log(root)
                    yield from zeros(known, known.ratio(kernel.args[0] - inverse), x, depth - 1)
        elif moving and all(isinstance(known.kernels[index], sp.log) for index in moving):
            if (weight := factor.derivative(moving[0])).number is not None:
                yield from zeros(known, known.exp(factor / weight) - Ratio.of(1), x, depth - 1)
        elif moving and len(coefficients := factor.coefficients(moving[-1])) == 2:
            rest = known.log(coefficients[0]) - known.log(factor - coefficients[0])
            yield from zeros(known, rest, x, depth - 1)


def _value(f: sp.Expr, x: sp.Symbol, at: sp.Expr) -> sp.Expr | None:
    with suppress(*NO_VALUE):
        return None if at.is_infinite else exactly_at(f, {x: at})
    return None


def _from_anchor(
    subject: Subject, name: Reason, f: sp.Expr, slope: sp.Expr, x: sp.Symbol, anchor: sp.Expr
) -> Attempt:
    sides, said = subject.known.sign_of(_away(x, anchor)), [name]
    is_evident = anchor.is_infinite or subject.is_defined(anchor)
    if proofs := (yield from proofs_of_needs([] if is_evident else value_needs(anchor), subject.where)):
        said.append(because("The point {} exists ({}).", anchor, listed(proofs)))
    for side in sorted(sides - {0}, reverse=True):
        far, start = subject.bounds(x, -side), SideBound(side, anchor, False)
        others = subject.without(x)
        for bound in far:
            others = assuming(others, side * anchor, "<", side * bound.value)
        # One of the start and the slope must be strict if the goal is. A start that is never 0 is easier.
        value = _value(f, x, anchor) if subject.is_strict else None
        first = ">" if value is not None and {*subject.trials.signs(value)} == {1} else ">="
        way = within(others, x, start, *(bound._replace(closed=False) for bound in far))
        rise = yield Goal(side * slope, ">=" if first == ">" else subject.operator, way)
        said.append(
            because(
                "For {}, its derivative in {} is {} ({}).", _range(x, start, *far), x, _sign(rise, side), rise
            )
        )
        if _unshown(smoothness(f, x), within(others, x, start, *far)):
            said += yield from smooth_on(f, x, way)
            said += yield from at_closed_ends(subject, x, far)
        said.append((yield from at_end(subject, f, x, start, others, first)))
    if 0 in sides:
        said += yield from at_closed_ends(subject, x, [SideBound(1, anchor, True)])
    return listed(dict.fromkeys(said), " ")


def _range(x: sp.Symbol, *bounds: Bound) -> Conditions | Reason:
    where = within(
        Conditions(), x, *(bound._replace(closed=False) for bound in sorted(bounds, key=lambda b: -b.side))
    )
    return where if where.relations else because("all {}", x)


def _sign(proof: Proof, side: int) -> str:
    is_strict = proof.goal.operator == ">"
    return (
        ("positive" if side > 0 else "negative") if is_strict else f"at {'least' if side > 0 else 'most'} 0"
    )


def _unshown(needs: Needs | None, where: Conditions) -> Needs:
    """Return the needs that the signs of normal forms do not settle."""
    if needs is None:
        raise NotComputed("the formula is not known to be smooth")
    try:
        known = Known(where) if needs else None
    except Impossible:
        return []
    return [(gap, op) for gap, op in needs if known and not known.sign_of(gap) <= SIGNS[op]]


def proofs_of_needs(needs: Needs | None, where: Conditions) -> Generator[Goal, Proof, list[Proof]]:
    """Prove the needs that are not evident. One that only excludes 0 is tried as a sign."""
    goals = []
    for gap, operator in _unshown(needs, where):
        is_negative = operator[0] == "<"
        if operator == "!=":
            is_negative = not Subject(Goal(gap, ">", where), lambda *_: False).seems_true(gap)
        elif operator[0] not in "<>":
            raise NotComputed("the formula is not known to be smooth")
        goals.append(Goal(-gap if is_negative else gap, ">=" if operator in ("<=", ">=") else ">", where))
    return (yield from proofs_of(goals))


def smooth_on(f: sp.Expr, x: sp.Symbol, where: Conditions) -> Generator[Goal, Proof, list[Reason]]:
    """Prove that f is smooth in x. Nothing is said if that is evident."""
    proofs = yield from proofs_of_needs(smoothness(f, x), where)
    return [because("It is smooth there ({}).", listed(proofs))] if proofs else []


def at_closed_ends(subject: Subject, x: sp.Symbol, ends: list[Bound]) -> Generator[Goal, Proof, list[Reason]]:
    """Prove the goal at each of these ends that x can reach."""
    values = [bound.value for bound in ends if bound.closed]
    proofs = yield from proofs_of(subject.goal.given(x, "=", value) for value in values)
    pairs = zip(values, proofs, strict=True)
    return [because("The case {} is {}.", relation(x, "=", value), proof) for value, proof in pairs]


def at_end(
    subject: Subject, f: sp.Expr, x: sp.Symbol, end: Bound, others: Conditions, operator: str = ">="
) -> Attempt:
    """Prove the sign of f's limit at one end of a range on which it is smooth."""
    with suppress(Undefined):
        if (value := _value(f, x, end.value)) is not None:
            needs = [(exactly_at(gap, {x: end.value}), op) for gap, op in smoothness(f, x) or ()]
            if not _unshown(needs, others):
                proof = yield Goal(value, operator, others)
                return because("At {}, $f$ is {} ({}).", relation(x, "=", end.value), _size(proof), proof)
    proofs = yield from _limits(subject, Goal(f, operator, others), x, end, OneSided.limit)
    size = _size(proofs[0]) if len(proofs) == 1 else _sign(Proof(Goal(f, operator, others), because("")), 1)
    return because("As {} tends to {}, the limit of $f$ is {} ({}).", x, end.value, size, listed(proofs))


def _size(proof: Proof) -> object:
    return proof.goal.expr if proof.goal.expr.is_Number else _sign(proof, 1)


def _limits(
    subject: Subject, goal: Goal, x: sp.Symbol, end: Bound, question: Question, splits: int = LIMIT_SPLITS
) -> Generator[Goal, Proof, list[Proof]]:
    """Prove the goal for its limit, or the answer to another question, in each case that this depends on."""
    try:
        values, others = without_equations(goal.where)
        f, at = (put_exactly(part, values) for part in (goal.expr, end.value))
        goal, known = Goal(f, goal.operator, others), Known(others)
    except (Undefined, Impossible):
        return []
    spend_on(f, 10)
    outer = Subject(goal, subject.prove)
    try:
        with work_limit(LIMIT_WORK):
            limit = question(OneSided.of(f, x, simplified(at), end.side, others, subject.prove))
    except Ambiguous as ambiguity:
        fork, proofs = ambiguity.args[0], []
        if not splits or not subject.is_defined(fork):
            raise NotComputed("the limit depends on too many cases") from None
        for op in (op for op in "><=" if SIGNS[op] <= known.sign_of(fork)):
            proofs += yield from _limits(
                subject, goal.given(fork, op), x, end._replace(value=at), question, splits - 1
            )
        return proofs
    if not (limit == sp.oo or outer.is_defined(limit)):
        raise NotComputed("the limit may have no value")
    return [(yield goal._replace(expr=limit))]


def _ranges(subject: Subject, x: sp.Symbol) -> Iterator[tuple[list[Bound], Conditions]]:
    """Yield pairs of bounds on x, each with the conditions that x is strictly between them."""
    lows, highs = (subject.bounds(x, side) or [SideBound(side, -side * sp.oo, False)] for side in (1, -1))
    for low, high in product(lows, highs):
        others = assuming(subject.without(x), low.value, "<", high.value)
        yield [low, high], within(others, x, low._replace(closed=False), high._replace(closed=False))


def by_single_peak(subject: Subject) -> Iterator[Attempt]:
    """Show that the formula rises and then falls in one symbol, as a concave one does, and try both ends."""
    for x, form, f in _all_differentiable(subject):
        if not {1, -1} <= {*subject.trials.signs(slope := differentiate(f, x, 1))}:
            continue
        for ends, way in _ranges(subject, x):
            with suppress(Impossible, *NO_VALUE):
                rise = Subject(Goal(slope, ">", way), subject.prove)
                for shape in (*(found[0] for found in logarithms(rise)), *quotients(rise)):
                    g = rise.known.written(shape)
                    if smoothness(g, x) is not None and rise.seems_true(fall := -differentiate(g, x, 1)):
                        goal = Goal(fall, subject.operator, way)
                        yield _between_ends(subject, _named(subject, form, f), f, g, goal, x, list(ends))


def _between_ends(
    subject: Subject, name: Reason, f: sp.Expr, g: sp.Expr, fall: Goal, x: sp.Symbol, ends: list[Bound]
) -> Attempt:
    words = (
        "For {}, its derivative in {} has the sign of {}, which decreases ({}). So $f$ is least at an end."
    )
    said = [name, because(words, _range(x, *ends), x, g, (yield fall))]
    for part in (f, g):
        said += yield from smooth_on(part, x, fall.where)
    for end in ends:
        said.append((yield from at_end(subject, f, x, end, apart_from(fall.where, {x}))))
    said += yield from at_closed_ends(subject, x, ends)
    return listed(said, " ")


def by_first_zero(subject: Subject) -> Iterator[Attempt]:
    """Show that the formula starts out positive, and could only cross 0 upwards.

    This compares a function with a solution of its differential equation, as a ratio of Bessel functions is.
    """
    for x, form, f in _all_differentiable(subject):
        for ends, way in _ranges(subject, x) if is_special(f, x) else ():
            along = Subject(Goal(f, ">", way), subject.prove)
            if (slope := _slope_at_zeros(along, x)) is not None:
                for end in (end for end in ends if along.seems_true(end.side * slope)):
                    goal = Goal(end.side * slope, ">", way)
                    yield _without_zero(subject, _named(subject, form, f), f, goal, x, end, ends)
                    return


def _slope_at_zeros(subject: Subject, x: sp.Symbol) -> sp.Expr | None:
    """Return the derivative where the formula is 0, with one special function eliminated by that equation."""
    known, ratio = subject.known, subject.ratio
    slope = known.derivative(ratio, x)
    for index in (i for i in known.moving(ratio, x) if is_special(known.kernels[i], x)):
        rest, *weights = ratio.coefficients(index)
        if len(weights) == 1 and subject.strict_sign(weights[0]) and subject.is_faithful(slope):
            parts = (Ratio(part).coefficients(index) for part in (slope.top, slope.bottom))
            top, bottom = (
                sum((c * (-rest / weights[0]) ** n for n, c in enumerate(part)), ZERO) for part in parts
            )
            return known.written(known.reduced(top / bottom))
    return None


def _without_zero(
    subject: Subject, name: Reason, f: sp.Expr, rise: Goal, x: sp.Symbol, start: Bound, ends: list[Bound]
) -> Attempt:
    def first_sign(side: OneSided) -> sp.Expr:
        return sp.Integer(side.eventual_sign(side.expr))

    crossing = yield rise
    smooth = yield from smooth_on(f, x, rise.where)
    yield from _limits(subject, Goal(f, ">", apart_from(rise.where, {x})), x, start, first_sign)
    words = (
        "By its expansion, $f$ is positive for {} near {}. It would have to fall to its nearest zero; but"
        " wherever it is 0, it is rising away from that end ({}). So it has no zero for {}."
    )
    said = [name, because(words, x, start.value, crossing, _range(x, *ends)), *smooth]
    return listed([*said, *(yield from at_closed_ends(subject, x, ends))], " ")
