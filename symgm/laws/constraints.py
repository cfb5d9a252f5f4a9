"""The constraints that a law puts on its parameters, and the refusal of what cannot meet them.

Constraints are kept short, and are checked against the conditions already stated. That a user's own formula
is a law is the user's premise: its sign and its total mass are proved if they can be, and otherwise
`heuristics/law_checks.py` searches for a fault. A search that finds none proves nothing.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import sympy as sp

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE, InputError
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put, simplified
from symgm.formula.nodes import KINKS
from symgm.formula.rewrite import relation
from symgm.formula.write.plain import to_text
from symgm.heuristics.law_checks import described, mass_fault, sign_fault, transform_fault, trial_points
from symgm.heuristics.sample_points import sample_points
from symgm.laws.law import DensityOrMass, Law, Mass, T, Transform
from symgm.numeric.exact import Point
from symgm.numeric.truth import holds
from symgm.symbolic.calculus import limit, with_closed_forms
from symgm.symbolic.prove import prove_sign, prove_zero

SIGN_POINTS, MASS_POINTS = 12, 3  # the ordinary points of the parameters at which each is tried
FIRST_SEARCH_WORK = 10 * MILLION  # for the thorough search at the first of them
SEARCH_WORK = MILLION // 2  # for one search at a later point, where the parameters may be extreme
# The bounds that a parameter with no condition may be given, each with a value just beyond it.
USUAL_BOUNDS = ((">", sp.S.Zero, sp.Rational(-1, 997)), ("<", sp.S.One, sp.Rational(998, 997)))


def is_implied(condition: sp.Basic, where: Conditions) -> bool:
    """Tell whether an inequality was proved to follow from the conditions."""
    gap, strict = slack_of(condition)
    if gap.is_Rational:
        return bool(gap > 0 if strict else gap >= 0)
    if gap.is_number or gap.is_infinite:
        return bool(holds(condition, {})) if gap.is_finite is not False else gap == sp.oo
    return prove_sign(gap, where, strict)


def slack_of(condition: sp.Basic) -> tuple[sp.Expr, bool]:
    """Return an inequality's larger side less its smaller, and whether the inequality is strict."""
    gap = sp.S.Zero if condition.gts == condition.lts else condition.gts - condition.lts
    return gap, condition.rel_op in ("<", ">")


def smaller(a: sp.Expr, b: sp.Expr, where: Conditions) -> sp.Expr:
    """Return Min(a, b), worked out if the conditions allow."""
    if is_implied(relation(a, "<=", b), where):
        return a
    return b if is_implied(relation(b, "<=", a), where) else sp.Min(a, b, evaluate=False)


def larger(a: sp.Expr, b: sp.Expr, where: Conditions) -> sp.Expr:
    """Return Max(a, b), worked out if the conditions allow."""
    return {a: b, b: a}.get(smaller(a, b, where), sp.Max(a, b, evaluate=False))


def sign_condition(gap: sp.Expr, strict: bool, where: Conditions) -> sp.Basic:
    """Return gap > 0, or gap ≥ 0 unless `strict`, in a short form: m > 2 for m/2 − 1, s ≠ 0 for m·s²."""
    factors = sp.Mul.make_args(sp.factor_terms(gap, clear=True))
    gap = sp.Mul(*(x for x in factors if not where.assumed(x)[0].is_positive))
    if strict and gap.is_Pow and gap.exp.is_Integer:
        return (
            sign_condition(gap.base, True, where) if gap.exp.is_odd else relation(gap.base, "!=", sp.S.Zero)
        )
    below, above = sp.sift(sp.Add.make_args(gap), lambda term: term.could_extract_minus_sign(), binary=True)
    large, small, equal = sp.Add(*above), -sp.Add(*below), "" if strict else "="
    return relation(large, ">" + equal, small) if large.free_symbols else relation(small, "<" + equal, large)


@dataclass
class Constraints:
    """The conditions `where`, which grow as input is read. Some sample point must always meet them."""

    where: Conditions

    def __post_init__(self) -> None:
        if not self._is_feasible(self.where):
            raise InputError(f"the conditions contradict each other: no values meet {to_text(self.where)}")

    def require(self, condition: sp.Basic, why: str) -> None:
        """Add an inequality, or raise InputError with the message `why` if it cannot be met."""
        if is_implied(condition, self.where):
            return
        gap, strict = slack_of(condition)
        if gap.is_number or gap.is_infinite:
            raise InputError(why)
        self._add(Conditions((sign_condition(gap, strict, self.where),)), why)

    def require_whole(self, value: sp.Expr, why: str) -> None:
        """Make the value's symbols integers, or raise InputError if even then it need not be one."""
        if not (value.is_infinite or self.where.assumed(value)[0].is_integer):
            whole = Conditions(integers=frozenset(value.free_symbols))
            if not whole.assumed(value)[0].is_integer:
                raise InputError(why)
            self._add(whole, why)

    def _add(self, more: Conditions, why: str) -> None:
        if not self._is_feasible(self.where & more):
            raise InputError(why + (f", given {to_text(self.where)}" if self.where.symbols else ""))
        self.where &= more

    @staticmethod
    def _is_feasible(where: Conditions) -> bool:
        stated = Conditions(where.relations, where.integers)
        return bool(sample_points(stated, stated.symbols, 1))


def requiring(where: Conditions, positive: sp.Expr, otherwise: str) -> Conditions:
    """Return the conditions with `positive` > 0, or raise InputError with the message `otherwise`."""
    constraints = Constraints(where)
    constraints.require(relation(positive, ">", sp.S.Zero), otherwise)
    return constraints.where


def check_weights(weights: list[sp.Expr], where: Conditions) -> None:
    """Raise InputError if the weights of a mixture are seen not to add up to 1."""
    total = sp.Add(*weights)
    is_proved = total == 1 or prove_zero(total - 1, where)
    if not is_proved and any(mass_fault(total, at) for at in trial_points(where, total, SIGN_POINTS, T)):
        raise InputError(f"the total mass must be 1, but the weights add up to {to_text(total)}")


def check_part(part: DensityOrMass | Transform, constraints: Constraints, name: str) -> None:
    """Raise InputError if the part, called `name`, is seen to be no law. May add to the constraints."""
    parameters = Law((part,)).symbols
    _bound_free_parameters(part, sorted(parameters - constraints.where.symbols, key=str), constraints)
    where = constraints.where

    def refuse(fault: str | None, point: Point) -> None:
        if fault:
            at = described(point, parameters)
            hint = f" when {at}; state the parameters' conditions if that is not meant" if at else ""
            raise InputError(f"{name} is no law: {fault}{hint}")

    def check_mass(point: Point) -> None:
        mass = (
            total
            if isinstance(part, DensityOrMass)
            else limit(put(total, point), T, sp.S.Zero, Conditions(), "+")
        )
        refuse(mass_fault(mass, point), point)

    point: Point
    for point in sample_points(where, parameters, SIGN_POINTS):
        refuse(_fault(part, point), point)
    total = (
        simplified(part.expectation(sp.S.One, T, where)) if isinstance(part, DensityOrMass) else part.laplace
    )
    total = simplified(with_closed_forms(total, where)) if parameters else total
    has_sign = isinstance(part, DensityOrMass) and prove_sign(part.f, where & part.support)
    has_mass = bool(parameters) and isinstance(part, DensityOrMass) and prove_zero(total - 1, where)
    points = () if has_sign and has_mass else trial_points(where, _searched(part, total), MASS_POINTS, T)
    for index, point in enumerate(points):
        with suppress(*NO_VALUE), work_limit(SEARCH_WORK if index else FIRST_SEARCH_WORK):
            refuse(None if has_sign else _fault(part, point, thorough=True), point)
        if not has_mass and index < MASS_POINTS:
            check_mass(point)
        elif not has_mass:
            with suppress(*NO_VALUE), work_limit(SEARCH_WORK):
                check_mass(point)


def _fault(part: DensityOrMass | Transform, point: Point, thorough: bool = False) -> str | None:
    """Return why the part has a wrong sign at this point of its parameters, if a search shows that."""
    if isinstance(part, Transform):
        return transform_fault(part.laplace, T, point)
    return sign_fault(part.f, sp.Tuple(T, part.low, part.high), isinstance(part, Mass), point, thorough)


def _searched(part: DensityOrMass | Transform, total: sp.Expr) -> sp.Tuple:
    """Return the formulas whose critical points are tried. One is where a kink meets the support's end."""
    cases = (case for case in total.atoms(sp.Rel) if case.free_symbols <= total.free_symbols)
    found = [*cases, *part.formulas.values()]
    if isinstance(part, DensityOrMass):
        kinks = (node for node in part.f.atoms(sp.Rel, *KINKS) if node.has(T))
        found += [put(x, {T: end}) for x in kinks for end in (part.low, part.high) if not end.is_infinite]
    return sp.Tuple(*(formula for formula in found if not formula.has(sp.nan, sp.zoo)))


def _bound_free_parameters(
    part: DensityOrMass | Transform, free: list[sp.Symbol], constraints: Constraints
) -> None:
    """Require each `free` parameter to be above 0, below 1, or not 0, if the part is no law otherwise."""

    def fails(point: Point) -> bool:
        try:
            return bool(_fault(part, point))
        except NO_VALUE:  # a law that cannot be evaluated is of no more use than one that is undefined
            return True

    usual = Conditions(tuple(relation(x, op, end) for x in free for op, end, _ in USUAL_BOUNDS))
    for point in sample_points(constraints.where & usual, Law((part,)).symbols, 1) if free else ():
        for x, (operator, end, beyond) in product(free, USUAL_BOUNDS):
            if not fails(point) and fails({**point, x: beyond}):
                constraints.where &= Conditions((relation(x, operator, end),))
        for x in (x for x in free if x not in constraints.where.symbols and fails({**point, x: sp.S.Zero})):
            constraints.where &= Conditions((relation(x, "!=", sp.S.Zero),))
