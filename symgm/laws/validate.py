"""Refusing what a user defines as a law, if it is none for some allowed values of its parameters.

That it is a law is the user's premise. Its sign and its total mass are proved if they can be, and otherwise
`heuristics/law_checks.py` searches for a fault. A search that finds none proves nothing.
"""

from contextlib import suppress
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
from symgm.laws.constraints import Needs
from symgm.laws.law import Law, Mass, Spread, T, Transform
from symgm.numeric.exact import Point
from symgm.symbolic.closed import partly_closed
from symgm.symbolic.limits.limit import limit
from symgm.symbolic.prove import prove_sign, prove_zero

SIGN_POINTS, MASS_POINTS = 12, 3  # the ordinary points of the parameters at which each is tried
FIRST_SEARCH_WORK = 10 * MILLION  # for the thorough search at the first of them
SEARCH_WORK = MILLION // 2  # for one search at a later point, where the parameters may be extreme
# The bounds that a parameter with no condition may be given, each with a value just beyond it.
USUAL_BOUNDS = ((">", sp.S.Zero, sp.Rational(-1, 997)), ("<", sp.S.One, sp.Rational(998, 997)))


def check_weights(weights: list[sp.Expr], where: Conditions) -> None:
    """Raise InputError if the weights of a mixture are seen not to add up to 1."""
    total = sp.Add(*weights)
    is_proved = total == 1 or prove_zero(total - 1, where)
    if not is_proved and any(mass_fault(total, at) for at in trial_points(where, total, SIGN_POINTS, T)):
        raise InputError(f"the total mass must be 1, but the weights add up to {to_text(total)}")


def check_part(part: Spread | Transform, constraints: Needs, name: str) -> None:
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
            total if isinstance(part, Spread) else limit(put(total, point), T, sp.S.Zero, Conditions(), "+")
        )
        refuse(mass_fault(mass, point), point)

    point: Point
    for point in sample_points(where, parameters, SIGN_POINTS):
        refuse(_fault(part, point), point)
    total = simplified(part.expectation(sp.S.One, T, where)) if isinstance(part, Spread) else part.laplace
    total = partly_closed(total, where).expr if parameters else total
    has_sign = isinstance(part, Spread) and prove_sign(part.f, where & part.support)
    has_mass = bool(parameters) and isinstance(part, Spread) and prove_zero(total - 1, where)
    points = () if has_sign and has_mass else trial_points(where, _searched(part, total), MASS_POINTS, T)
    for index, point in enumerate(points):
        with suppress(*NO_VALUE), work_limit(SEARCH_WORK if index else FIRST_SEARCH_WORK):
            refuse(None if has_sign else _fault(part, point, thorough=True), point)
        if not has_mass and index < MASS_POINTS:
            check_mass(point)
        elif not has_mass:
            with suppress(*NO_VALUE), work_limit(SEARCH_WORK):
                check_mass(point)


def _fault(part: Spread | Transform, point: Point, thorough: bool = False) -> str | None:
    """Return why the part has a wrong sign at this point of its parameters, if a search shows that."""
    if isinstance(part, Transform):
        return transform_fault(part.laplace, T, point)
    return sign_fault(part.f, sp.Tuple(T, part.low, part.high), isinstance(part, Mass), point, thorough)


def _searched(part: Spread | Transform, total: sp.Expr) -> sp.Tuple:
    """Return the formulas whose critical points are tried. One is where a kink meets the support's end."""
    cases = (case for case in total.atoms(sp.Rel) if case.free_symbols <= total.free_symbols)
    found = [*cases, *part.formulas.values()]
    if isinstance(part, Spread):
        kinks = (node for node in part.f.atoms(sp.Rel, *KINKS) if node.has(T))
        found += [put(x, {T: end}) for x in kinks for end in (part.low, part.high) if not end.is_infinite]
    return sp.Tuple(*(formula for formula in found if not formula.has(sp.nan, sp.zoo)))


def _bound_free_parameters(part: Spread | Transform, free: list[sp.Symbol], constraints: Needs) -> None:
    """Take each `free` parameter to be above 0, below 1, or not 0, if the law ends just there."""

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
