"""In words, what the normal form has shown. It is worked out again, since most proofs are never read."""

import sympy as sp

from symgm.formula.conditions import Conditions
from symgm.formula.rewrite import relation
from symgm.functions import RECORDS
from symgm.functions.engines import ANY, SIGNS
from symgm.symbolic.prove.proof import Goal, Reason, because, listed
from symgm.symbolic.prove.signs import Known
from symgm.symbolic.prove.subject import Subject
from symgm.symbolic.ratio import ZERO, Ratio
from symgm.symbolic.signs import of_product

MOST_TERMS = 60  # of a normal form that is written out
_OPERATORS = {signs: operator for operator, signs in SIGNS.items()}
_RULES = {
    "_by_facts": "by the conditions",
    "_by_square_root": "by comparing the squares of its terms with and without {}",
    "_by_discriminant": "by its discriminant as a quadratic in {}",
    "_by_roots": "since it has no real root within the range of {}",
    "_by_bounds": "by the signs of its coefficients in the distance of {} from {}",
}


def why_equal(left: sp.Expr, right: sp.Expr, where: Conditions) -> Reason:
    """Say what both sides of an identity reduce to, and by which laws."""
    if left == right:
        return because("The sides are the same, once like terms are collected.")
    known = Subject(Goal(left - right, "=", where), lambda *_: False).known
    sides = [known.ratio(side) for side in (left, right)]
    laws = _laws(sp.Tuple(left, right))
    if sides[0] == sides[1] and sides[0].size <= MOST_TERMS:
        return because("{}, both sides reduce to {}.", laws, known.factored(sides[0]))
    return because("{}, the difference of the sides reduces to 0 under the conditions.", laws)


def _laws(formula: sp.Basic) -> str:
    calls = {type(call) for call in formula.atoms(sp.Function)} & RECORDS.keys()
    is_used = {
        "the laws of exponents": sp.exp in calls or any(not x.exp.is_Integer for x in formula.atoms(sp.Pow)),
        "the laws of logarithms": sp.log in calls,
        "the addition formulas": bool(calls & {sp.sin, sp.cos, sp.tan, sp.cot}),
    }
    own = sorted(
        RECORDS[x].name
        for x in calls
        if RECORDS[x].definition or RECORDS[x].identity or RECORDS[x].recurrence
    )
    laws = [name for name, used in is_used.items() if used]
    laws += [f"the definitions and recurrences of {', '.join(own)}"] if own else []
    return "By " + (" and ".join(laws) or "algebra")


def shortest(goal: Goal) -> Goal:
    """Return the same goal with its formula written as briefly as the normal form can."""
    subject = Subject(goal, lambda *_: False)
    if subject.ratio.size > MOST_TERMS:
        return goal
    forms = (goal.expr, subject.known.written(subject.ratio), subject.known.factored(subject.ratio))
    return goal._replace(expr=min(forms, key=sp.count_ops))


def why_signed(goal: Goal) -> Reason:
    """Say how the formula factors, and why each factor has its sign."""
    known = Subject(goal, lambda *_: False).known
    if (ratio := known.ratio(goal.expr)) == ZERO or goal.operator == "=":
        return because("{}, it reduces to 0.", _laws(goal.expr))
    if not goal.expr.free_symbols:
        return because("An enclosure of this number, in ball arithmetic, shows it.")
    if not known.sign(ratio) <= SIGNS[goal.operator]:
        return because("This follows from the signs of its terms and factors as they stand.")
    if ratio.size > MOST_TERMS:
        return because(
            "Its normal form has {} terms, and each factor of that has a known sign.", str(ratio.size)
        )
    product = known.factored(ratio)
    said = [] if product == goal.expr else [because("It equals {}.", product)]
    factors = (
        factor for factor, n in ratio.factors()[1] if len(factor.top) > 1 and (n % 2 or goal.operator == ">")
    )
    signs = [_sign_of(known, factor) for factor in factors if known.sign(factor) != ANY]
    return listed(
        [*said, because("Here {}.", listed(signs, "; ")) if signs else "Its factors have known signs."], " "
    )


def _sign_of(known: Known, factor: Ratio) -> Reason:
    stated = relation(known.written(factor), _OPERATORS.get(known.sign(factor), "="), sp.S.Zero)
    index = known.last_kernel(factor)
    if (words := _RULES.get(known.rules.get(factor, ""))) is None:
        return because("{}", stated)
    is_linear = known.rules[factor] == "_by_bounds" and factor.degrees[index] == 1
    useful = of_product([known.sign(factor), known.sign(factor.derivative(index))]) if is_linear else ANY
    bounds = [
        relation(known.kernels[index], (">" if side > 0 else "<") + "=" * closed, known.written(value))
        for side, value, closed in known.bounds_on(index)
        if side in useful
    ]
    if is_linear and bounds:
        return because("{}, since {}", stated, listed(dict.fromkeys(bounds), " and "))
    ends = because("its bounds, {}", listed(dict.fromkeys(bounds), " and ")) if bounds else "0"
    return because("{}, " + words, stated, known.kernels[index], ends)
