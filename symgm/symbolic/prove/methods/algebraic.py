"""Polynomial inequalities, decided by z3's procedure for the real numbers (Jovanović and de Moura's nlsat).

Each kernel of the normal form becomes an unknown. A root or an absolute value is tied to its argument by an
equation, and any other function is known only by its bounds. Whole numbers are treated as reals.
"""

from collections.abc import Iterator
from typing import Any

import sympy as sp

from symgm.budget import spend
from symgm.errors import OutOfTime
from symgm.formula.rewrite import relation
from symgm.functions.engines import SIGNS, Signs
from symgm.numeric.compile import is_costly
from symgm.numeric.enclose import ball_at
from symgm.numeric.models.intervals import span_of
from symgm.symbolic.prove.methods.forms import functions_in
from symgm.symbolic.prove.proof import Reason, because, listed
from symgm.symbolic.prove.subject import Subject
from symgm.symbolic.ratio import Ratio

RESOURCES = 400_000  # of z3's own count of its steps
SETUP_WORK, STEP_WORK = 20_000, 2
# z3 does not count the steps of a resultant, so the size of a problem is limited too.
MOST_UNKNOWNS, MOST_TERMS, MOST_DEGREES = 9, 300, {1: 200, 2: 24, 3: 12, 4: 8}
OUTER_STOP = 20_000  # milliseconds, since no signal interrupts z3

Constraint = tuple[Ratio, Signs]


def by_decision_procedure(subject: Subject) -> Iterator[Reason]:
    """Show that no real values of the kernels meet the conditions and break the goal."""
    known = subject.known
    constraints = [(subject.core, SIGNS["<=" if subject.is_strict else "<"])]
    for need in subject.where.relations + subject.where.domain:
        is_usable = need.is_Relational and not need.has(sp.oo, -sp.oo) and not is_costly(need)
        if is_usable and subject.is_faithful(gap := known.ratio(need.lhs - need.rhs)):
            constraints.append((gap, SIGNS[need.rel_op]))
    unknowns = [index for ratio, _ in constraints for index in ratio.degrees]
    unknowns, used = list(dict.fromkeys(unknowns)), []
    for index in unknowns:  # which grow by the kernels that these depend on
        for ratio, signs, said in _facts(subject, index, unknowns):
            if subject.is_faithful(ratio):
                constraints.append((ratio, signs))
                used += said
                unknowns += [other for other in ratio.degrees if other not in unknowns]
    kinds = {index in known.powers for index in functions_in(subject, subject.core)}
    if len(kinds) > 1 and any(known.kernels[index].is_Pow for index in subject.core.degrees):
        return  # a root beside a function that is only bounded seldom gives a proof, and may stall z3
    if _is_small(constraints, len(unknowns)) and _is_impossible(constraints):
        words = "It has the sign of {}. The decision procedure of z3 for polynomials shows that sign{}."
        yield because(words, known.written(subject.core), because(", given {}", listed(used)) if used else "")


def _facts(subject: Subject, index: int, unknowns: list[int]) -> Iterator[tuple[Ratio, Signs, list[sp.Rel]]]:
    """Yield what is known of one kernel, with the bounds that a reader would have to be told."""
    known = subject.known
    kernel, own = known.kernels[index], Ratio.unknown(index)
    yield own, known.sign(own), []
    if index in known.powers:
        yield own ** known.powers[index][0] - known.powers[index][1], SIGNS["="], []
    elif not kernel.free_symbols:
        for end, operator in zip(span_of(ball_at(kernel, {}, 64).ball), (">=", "<="), strict=True):
            if abs(end) < float("inf"):
                yield own - known.ratio(sp.Rational(end)), SIGNS[operator], []
    is_plain = kernel.is_Symbol or (index in known.powers and not isinstance(kernel, sp.sin))
    for side, value, closed in list(known.bounds_on(index)) if kernel.free_symbols else ():
        operator = (">" if side > 0 else "<") + "=" * closed
        if all(other in unknowns or known.kernels[other].is_Symbol for other in value.degrees):
            yield (
                own - value,
                SIGNS[operator],
                [] if is_plain else [relation(kernel, operator, known.written(value))],
            )


def _is_small(constraints: list[Constraint], unknowns: int) -> bool:
    factors = [factor.top for ratio, _ in constraints for factor, _ in ratio.factors()[1]]
    degree = max((int(factor.total_degree()) for factor in factors), default=0)
    return (
        unknowns <= MOST_UNKNOWNS
        and degree <= MOST_DEGREES.get(unknowns, 6)
        and sum(map(len, factors)) <= MOST_TERMS
    )


def _is_impossible(constraints: list[Constraint]) -> bool:
    import z3  # which takes a tenth of a second

    spend(SETUP_WORK)
    context = z3.Context()  # a new one, so that earlier problems change no count

    def term(coefficient: Any, powers: dict[int, int]) -> Any:
        unknowns = (z3.Real(f"k{index}", context) for index, n in powers.items() for _ in range(n))
        return z3.Product(z3.RealVal(str(coefficient), context), *unknowns)

    solver = z3.Tactic("qfnra-nlsat", context).solver()
    solver.set(rlimit=RESOURCES, timeout=OUTER_STOP)
    for ratio, signs in dict.fromkeys(constraints):
        constant, factors = ratio.factors()
        # No denominator vanishes, so a quotient has the sign of the product.
        parts = [
            z3.Sum([term(*x) for x in factor.terms()]) for factor, n in factors for _ in range(2 - n % 2)
        ]
        value = z3.Product(term(constant, {}), *parts)
        solver.add(z3.Or([(value == 0, value > 0, value < 0)[sign] for sign in sorted(signs)], context))
    answer = solver.check()
    if answer == z3.unknown and solver.reason_unknown() == "timeout":
        raise OutOfTime("the time limit was reached")
    statistics = solver.statistics()
    spend(STEP_WORK * min(statistics.get_key_value("rlimit count"), RESOURCES))
    return bool(answer == z3.unsat)
