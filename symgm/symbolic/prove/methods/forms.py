"""Passing to another formula: one of the same sign, one with fewer symbols, or a lower bound."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from symgm.errors import NO_VALUE
from symgm.formula.rewrite import relation
from symgm.formula.symbols import fresh_symbol
from symgm.functions.engines import POSITIVE, SIGNS
from symgm.numeric.exact import exactly_at
from symgm.symbolic.prove.facts import approximations
from symgm.symbolic.prove.methods.cases import by_signs_of
from symgm.symbolic.prove.proof import Attempt, Goal, listed, reduction
from symgm.symbolic.prove.subject import Subject
from symgm.symbolic.ratio import ZERO, Ratio

MAX_TERMS = 120  # of a normal form that is worth rewriting
ORDERS = 4  # of the two-sided bounds that are tried
MOST_POWER = 12  # to which an argument of a logarithm is raised, to be rid of the logarithm


def functions_in(subject: Subject, ratio: Ratio) -> list[int]:
    """Return the kernels that are neither symbols nor constants, the latest first."""
    kernels = subject.known.kernels
    return [i for i in reversed(ratio.degrees) if kernels[i].free_symbols and not kernels[i].is_Symbol]


def quotients(subject: Subject) -> list[Ratio]:
    """Return positive multiples of the core: first those in which a function stands alone.

    Such a function drops out of the derivative. The goal's own normal form comes next, and the core last.
    """
    core, found = subject.core, []
    if core.number is not None or len(core.top) > MAX_TERMS:
        return []
    for index in functions_in(subject, core):
        constant, *_, leading = core.coefficients(index)
        is_periodic = isinstance(subject.known.kernels[index], sp.sin | sp.cos | sp.exp)
        for weight in (leading, constant) if is_periodic else (leading,):
            if sign := subject.strict_sign(weight):
                found.append(core / weight * Ratio.of(sign))
    own = [subject.ratio] if subject.strict_sign(subject.ratio / core) > 0 else []
    forms: dict[Ratio, Ratio] = {}
    for form in (*found, *own, core):
        forms.setdefault(form / Ratio.of(abs(form.top.leading_coefficient())), form)
    return list(forms.values())


def _sides(subject: Subject) -> Iterator[tuple[Ratio, Ratio]]:
    """Yield ways to write the core as one product less another, where a logarithm would undo a function."""
    core, known = subject.core, subject.known
    for index in functions_in(subject, core) if len(core.top) <= MAX_TERMS else ():
        first, *middle, _ = core.coefficients(index)
        is_undone = isinstance(known.kernels[index], sp.exp | sp.gamma | sp.Pow)
        if is_undone and first != ZERO and all(c == ZERO for c in middle):
            yield from ((first, first - core), (core - first, -first))


def logarithms(subject: Subject) -> Iterator[tuple[Ratio, Ratio, Ratio]]:
    """Yield log A − log B with A and B, where the core is A − B and both are known to be positive."""
    known, seen = subject.known, set()
    for a, b in _sides(subject):
        if (a, b) not in seen and subject.strict_sign(a) > 0 and subject.strict_sign(b) > 0:
            seen.add((a, b))
            if subject.is_faithful(form := known.log(a) - known.log(b)):
                yield form, a, b


def by_logarithms(subject: Subject) -> Iterator[Attempt]:
    """Compare the logarithms of two positive sides, or the exponentials of two sums of logarithms."""
    known, goal = subject.known, subject.goal
    for form, a, b in logarithms(subject):
        words = "It is enough to compare the logarithms of {} and {}, which are positive ({})."
        yield reduction(words, known.factored(a), known.factored(b), goal._replace(expr=known.written(form)))
    for form in quotients(subject)[:1]:
        logs = [i for i in functions_in(subject, form) if isinstance(known.kernels[i], sp.log)]
        weights = [form.derivative(index).number for index in logs]
        is_pure = len(logs) > 1 and all(known.kernels[i].args[0].is_algebraic_expr() for i in logs)
        is_short = all(w is not None and max(abs(w.p), w.q) <= MOST_POWER for w in weights)
        if not (is_pure and is_short and logs == functions_in(subject, form)):
            return
        if subject.is_faithful(power := known.reduced(known.exp(form))):
            words = "It has the sign of {}, whose exponential is compared with 1 in {}."
            yield reduction(words, known.written(form), goal._replace(expr=known.factored(power) - 1))


def by_smaller_side(subject: Subject) -> Iterator[Attempt]:
    """Split by the sign of the smaller side, so that logarithms can be taken where it is positive."""
    known = subject.known
    for a, b in _sides(subject):
        is_simple = len(functions_in(subject, b)) < 2 and subject.strict_sign(a) > 0
        if is_simple and len(known.sign(b)) > 1 and 1 in known.sign(b):
            yield by_signs_of(subject, known.written(known.core(b, strict=True)))
            return


def by_bounds(subject: Subject) -> Iterator[Attempt]:
    """Put bounds from the records, such as Stirling's, in the place of all the calls of one function."""
    known, core = subject.known, subject.core
    kernels = {index: known.kernels[index] for index in functions_in(subject, core)}
    families = {i: (x.func, x.args[0].func is sp.gamma) for i, x in kernels.items()}
    for family in dict.fromkeys(families.values()) if len(core.top) <= MAX_TERMS else ():
        members = [index for index in kernels if families[index] == family]
        for order in range(ORDERS):
            lower, used = _bounded_below(subject, members, order)
            if used and subject.is_faithful(lower) and subject.seems_true(expr := known.written(lower)):
                is_strict = subject.is_strict and not any(need.rel_op in "<>" for need, sign in used if sign)
                words = "It has the sign of {}. The bounds {} give a lower bound for that, and {} its sign."
                goal = Goal(expr, ">" if is_strict else ">=", subject.where)
                yield reduction(words, known.written(core), listed(need for need, _ in used), goal)
                break


def _bounded_below(
    subject: Subject, members: list[int], order: int
) -> tuple[Ratio, list[tuple[sp.Rel, int]]]:
    """Return a lower bound of the core, and each bound that was used, with its weight's strict sign."""
    known, lower, used = subject.known, subject.core, []
    for index in members:
        if lower.degrees.get(index) != 1 or index in Ratio(lower.bottom).degrees:
            continue
        weight, kernel = lower.derivative(index), known.kernels[index]
        for operator, bound in approximations(kernel, order, known.shown):
            if known.sign(weight) <= SIGNS[operator[0] + "="] and subject.is_defined(bound):
                lower = known.reduced(lower + weight * (known.ratio(bound) - Ratio.unknown(index)))
                used.append((relation(kernel, operator, bound), subject.strict_sign(weight)))
                break
    return lower, used


def by_substitution(subject: Subject) -> Iterator[Attempt]:
    """Change the symbols so that one drops out: by homogeneity, or by naming a function's argument."""
    for values, names in _changes(subject) if len(subject.symbols) > 1 else ():
        try:
            where = subject.where.substituted(values, exactly_at)
            where = replace(where, integers=subject.where.integers.difference(values))
            changed = Subject(Goal(exactly_at(subject.expr, values), subject.operator, where), subject.prove)
            expr = changed.known.written(changed.core)
        except NO_VALUE:
            continue
        if len(expr.free_symbols) < len(subject.symbols):
            words = "In terms of {} it has the sign of a formula with fewer symbols ({})."
            yield reduction(words, listed(names), changed.goal._replace(expr=expr))
            return


def _changes(subject: Subject) -> Iterator[tuple[dict[sp.Symbol, sp.Expr], list[sp.Eq]]]:
    """Yield old symbols in terms of new ones, and the definitions of the new ones."""
    known, taken = subject.known, [subject.expr, *subject.where.all_symbols]
    for _ in subject.symbols:
        taken.append(fresh_symbol("uvw", *taken))
    fresh = taken[-len(subject.symbols) :]
    scaled = [x for x in subject.symbols if not _is_in_exponent(subject.expr, x)]
    for unit in [x for x in scaled if len(scaled) > 1 and known.sign_of(x) == POSITIVE][-1:]:
        pairs = list(zip((x for x in scaled if x != unit), fresh, strict=False))
        yield {x: u * unit for x, u in pairs}, [relation(u, "=", x / unit) for x, u in pairs]
    calls = (node for node in sp.preorder_traversal(subject.expr) if node.is_Function or node.is_Pow)
    inner = (node.args[0 if node.is_Pow else -1] for node in calls)
    for part in dict.fromkeys(x for x in inner if isinstance(x, sp.Expr) and len(x.free_symbols) > 1):
        ratio = known.ratio(part)
        for x in sorted(part.free_symbols, key=str) if subject.is_defined(part) else ():
            line, below = known.linear_in(Ratio(ratio.top), x), Ratio(ratio.bottom)
            is_linear = line and not known.moving(below, x) and 0 not in known.sign(line[1])
            if line and is_linear and subject.is_faithful(ratio):
                value = (fresh[0] * known.written(below) - known.written(line[0])) / known.written(line[1])
                yield {x: value}, [relation(fresh[0], "=", part)]
                break


def _is_in_exponent(expr: sp.Expr, x: sp.Symbol) -> bool:
    return any(power.exp.has(x) for power in expr.atoms(sp.Pow))
