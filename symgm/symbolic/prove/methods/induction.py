"""Steps of 1 in one symbol: induction on a whole number, and descent to a limit at infinity."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from symgm.errors import NotComputed
from symgm.formula.literal import put, replaced, simplified
from symgm.formula.rewrite import relation
from symgm.formula.symbols import fresh_symbol
from symgm.numeric.compile import is_costly
from symgm.numeric.exact import exactly_at
from symgm.symbolic.prove.facts import smoothness, value_needs
from symgm.symbolic.prove.methods.calculus import at_end, proofs_of_needs, smooth_on
from symgm.symbolic.prove.methods.forms import functions_in, quotients
from symgm.symbolic.prove.proof import Attempt, Goal, because, listed, reduction
from symgm.symbolic.prove.subject import Subject, within
from symgm.symbolic.ratio import Ratio
from symgm.symbolic.signs import SideBound

FEW_VALUES = 12  # of a whole number, that are tried one by one
FIRST_VALUES = 3  # that may come before an induction starts


def by_first_values(subject: Subject) -> Iterator[Attempt]:
    """Try a whole number's first value alone, if the range is short or the goal fails between integers."""
    for n in (x for x in subject.symbols if x in subject.where.integers):
        low, high = (subject.end(n, side).value for side in (1, -1))
        if not low.is_Integer:
            continue
        if len(subject.symbols) == 1:
            between = (low + k + sp.S.Half for k in range(FEW_VALUES))
            fails = any(not subject.seems_true(replaced(subject.expr, {n: value})) for value in between)
        else:
            real = replace(subject.where, integers=subject.where.integers - {n})
            fails = not Subject(subject.goal._replace(where=real), subject.prove).seems_true(subject.expr)
        if (high.is_Rational and high - low < FEW_VALUES) or fails:
            first, rest = subject.goal.given(n, "=", low), subject.goal.given(n, ">=", low + 1)
            yield reduction("The case {} is {}, and the others are {}.", relation(n, "=", low), first, rest)
            return


def by_induction(subject: Subject) -> Iterator[Attempt]:
    """Induct on the upper limit of sums or of a product. The step must then be free of them."""
    totals = sorted(subject.expr.atoms(sp.Sum, sp.Product), key=str)
    for n in (x for x in subject.symbols if x in subject.where.integers and totals):
        low = subject.end(n, 1).value
        if low.is_Integer and all(_grows_with(total, n, low) for total in totals):
            for start in range(low, low + FIRST_VALUES):
                yield _inducted(subject, totals, n, low, sp.Integer(start))


def _grows_with(total: sp.Expr, n: sp.Symbol, low: sp.Integer) -> bool:
    """Tell whether each step of n, from `low` on, adds terms at the top and changes no other."""
    if len(total.limits) > 1 or total.function.has(n) or is_costly(total.function):
        return False
    _, first, last = simplified(total.limits[0])
    is_stepping = first.is_Integer and (last - n).is_Integer
    return bool(is_stepping and -1 <= last.subs(n, low) - first < FEW_VALUES)


def _inducted(
    subject: Subject, totals: list[sp.Expr], n: sp.Symbol, low: sp.Integer, start: sp.Integer
) -> Attempt:
    names: dict[sp.Expr, sp.Symbol] = {}
    for total in totals:
        names[total] = fresh_symbol("SPQ", subject.expr, *subject.where.all_symbols, *names.values())
    f, others = replaced(subject.expr, names), subject.without(n)
    room = (bound._replace(value=bound.value - 1) for bound in subject.bounds(n, -1))
    later = replace(within(others, n, SideBound(1, start, True), *room), integers=others.integers | {n})
    terms = {total: _term(total, total.limits[0][2] + 1) for total in totals}
    grown = {S: S + terms[x] if isinstance(x, sp.Sum) else S * terms[x] for x, S in names.items()}
    after, first = put(f, {n: n + 1, **grown}), names[totals[0]]
    # The step is after ≥ weight·f, with the weight that makes the sums drop out.
    ratios = Subject(Goal(after + f, ">=", later), subject.prove)
    known = ratios.known
    slopes = [known.derivative(known.ratio(x), first) for x in (after, f)]
    step = known.ratio(after) - (weight := slopes[0] / slopes[1]) * known.ratio(f)
    if not all(ratios.is_faithful(x) and not known.written(x).has(*grown) for x in (step, weight)):
        raise NotComputed("the sums do not drop out of the step")
    needs = value_needs(sp.Tuple(f, *terms.values()))
    needs = needs and [(gap, op) for gap, op in needs if gap.has(n, *grown)]
    rise = yield Goal(known.written(step), ">=", later)
    sign = yield Goal(known.written(weight), subject.operator, later)
    defined = yield from proofs_of_needs(needs, later)
    bases = []
    for value in map(sp.Integer, range(low, start + 1)):
        at = {S: _written_out(total, n, value) for total, S in names.items()}
        bases.append((yield Goal(exactly_at(f, {n: value, **at}), subject.operator, others)))
    words = (
        "By induction on {}, with the left side as $f$. It holds up to {} ({}). From there on, $f$ at {} is"
        " at least {} times $f$ at {} ({}), and that factor keeps the sign ({})."
    )
    said = because(
        words, n, relation(n, "=", start), listed(bases), n + 1, known.written(weight), n, rise, sign
    )
    return because("{} All these are defined ({}).", said, listed(defined)) if defined else said


def _term(total: sp.Expr, index: sp.Expr) -> sp.Expr:
    return simplified(replaced(total.function, {total.limits[0][0]: index}))


def _written_out(total: sp.Expr, n: sp.Symbol, value: sp.Integer) -> sp.Expr:
    _, first, last = simplified(total.limits[0])
    terms = (_term(total, sp.Integer(k)) for k in range(first, last.subs(n, value) + 1))
    return (sp.Add if isinstance(total, sp.Sum) else sp.Mul)(*terms)


def by_descent(subject: Subject) -> Iterator[Attempt]:
    """Show that f(x) ≥ f(x + 1), where recurrences remove the gamma functions, and that the limit is ≥ 0."""
    known = subject.known
    for form in quotients(subject)[:2] if subject.expr.has(sp.gamma, sp.polygamma, sp.loggamma) else ():
        f = known.written(form)
        for x in (x for x in subject.symbols if f.has(x) and not subject.bounds(x, -1)):
            fall = known.ratio(f - put(f, {x: x + 1}))
            is_simpler = _gammas(subject, fall) < _gammas(subject, form) and smoothness(f, x) is not None
            if is_simpler and subject.seems_true(known.written(fall)):
                yield _descending(subject, f, x)


def _gammas(subject: Subject, ratio: Ratio) -> int:
    return sum(subject.known.kernels[i].has(sp.gamma, sp.polygamma) for i in functions_in(subject, ratio))


def _descending(subject: Subject, f: sp.Expr, x: sp.Symbol) -> Attempt:
    others = subject.without(x)
    way = within(others, x, *subject.bounds(x, 1))
    fall = yield Goal(f - put(f, {x: x + 1}), subject.operator, way)
    smooth = yield from smooth_on(f, x, way)
    limit = yield from at_end(subject, f, x, SideBound(-1, sp.oo, False), others)
    words = "It is enough to consider $f$ = {}. This falls with each step of 1 in {} ({})."
    return listed([because(words, f, x, fall), *smooth, limit], " ")
