"""Where formulas and laws are continuous in a parameter, and how to cut its range where they are not.

Each function is smooth as long as a few formulas in its arguments keep their signs, as a denominator must.
Those signs are proved. SymPy's solver only suggests where to cut, so a zero that it misses costs a proof,
and nothing else.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import sympy as sp

from symgm.budget import MILLION, counting_calls, work_limit
from symgm.errors import NO_VALUE, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put
from symgm.formula.nodes import JUMPS
from symgm.formula.rewrite import relation
from symgm.functions import RECORDS
from symgm.heuristics.sample_points import sample_points
from symgm.laws.constraints import is_implied
from symgm.laws.law import Law, Part, T, formulas_of
from symgm.laws.prior_class import ParameterRange
from symgm.numeric.compile import is_costly
from symgm.numeric.enclose import ball_at
from symgm.numeric.exact import exactly_at
from symgm.symbolic.prove import prove_sign

MOST_CUTS = 40  # of one range
MOST_REMAINDERS = 6  # the longest period of a whole parameter that is tried
MOST_OPERATIONS = 20  # in the formula for a cut
SOLVER_WORK = 2 * MILLION  # of SymPy's solver, on one formula
GUESS_POINTS, GUESS_BITS = 3, 100  # at which a formula's floor is guessed

Need = tuple[sp.Expr, str]  # a formula, and its relation to 0: ">", ">=" or "!="
RangePiece = tuple[ParameterRange, dict[sp.Basic, sp.Basic]]  # a subrange, and each formula's form on it


def is_continuous(node: sp.Basic, x: sp.Symbol, where: Conditions) -> bool:
    """Tell whether the formula is shown to have a value, and to be continuous in x, at each allowed point."""
    if node == x or x not in node.free_symbols:
        return True
    if isinstance(node, sp.Piecewise):
        return all(
            x not in case.free_symbols
            and is_continuous(value, x, where & Conditions((case,) if case.is_Relational else ()))
            for value, case in node.args
        )
    if not all(is_continuous(arg, x, where) for arg in node.args):
        return False
    needs = _needs(node, where, kinks=False)
    return needs is not None and all(_sign(gap, need, where) for gap, need in needs)


def is_continuous_law(law: Law, x: sp.Symbol, where: Conditions) -> bool:
    """Tell whether the law is shown to be continuous in x, in distribution.

    That is by Scheffé's lemma. A density's constant factor is fixed by the rest of it.
    """
    for part in law.parts:
        for name, formula in part.formulas.items():
            inside = where & part.support if name in ("f", "laplace") else where
            if name == "f":
                constant, formula = formula.as_independent(T, as_Add=False)
                if has_jumps(constant, x):
                    return False
            elif name == "laplace":
                inside &= Conditions((relation(T, ">", sp.S.Zero),))
            if not is_continuous(formula, x, inside):
                return False
    return True


def has_jumps(formula: sp.Basic, x: sp.Symbol) -> bool:
    """Tell whether x stands in a function that can jump, or in the condition of a case."""
    cases = (case for node in formula.atoms(sp.Piecewise) for _, case in node.args)
    steps = (node for node in formula.atoms(*JUMPS) if not isinstance(node, sp.Piecewise))
    return any(x in node.free_symbols for node in (*cases, *steps))


def cut(r: ParameterRange, formulas: sp.Tuple, where: Conditions) -> list[RangePiece]:
    """Return the range in open pieces and single points, with a branch of each kink and jump chosen on each.

    A formula may have no value at a single point. With too many cuts, the range is left whole.
    """
    x, found = r.symbol, list[RangePiece]()
    own = sp.Tuple(*(formula for formula in formulas if x in formula.free_symbols))
    pending, cuts = [(r, own)], 0
    while pending and cuts <= MOST_CUTS:
        piece, now = pending.pop()
        inside = where & piece.real.conditions()
        match None if piece.low == piece.high else next(_changes(piece, now, inside), None):
            case dict(branch):
                pending.append((piece, put(now, branch)))
            case list(parts):
                pending, cuts = pending + [(part, now) for part in parts], cuts + 1
            case None:
                found.append((piece, dict(zip(own, now, strict=True))))
    return [(r, {})] if pending else found[::-1]


def remainders(r: ParameterRange, formulas: sp.Tuple) -> list[RangePiece]:
    """Split a whole x as period·x + rest, if that does away with what repeats, as (−1)^x or floor(x/3) do."""
    x, k = r.symbol, sp.Dummy(integer=True)

    def repeats(expr: sp.Basic) -> bool:
        signs = (node for node in expr.atoms(sp.Pow) if node.base.is_negative)
        return any(node.has(x, k) for node in (*signs, *expr.atoms(sp.sin, sp.cos, sp.floor, sp.ceiling)))

    def piece(period: int, rest: int) -> RangePiece:
        moved = formulas.xreplace({x: period * k + rest})
        moved = moved.xreplace({z: z.func(z.args[0].expand()) for z in moved.atoms(sp.sin, sp.cos)})
        own = r._replace(low=sp.ceiling((r.low - rest) / period), high=sp.floor((r.high - rest) / period))
        return own, dict(zip(formulas, moved.xreplace({k: x}), strict=True))

    if r.whole and r.low.is_number and r.high.is_number and repeats(formulas):
        for period in range(2, MOST_REMAINDERS + 1):
            pieces = [piece(period, rest) for rest in range(period)]
            if not any(repeats(formula) for _, now in pieces for formula in now.values()):
                return pieces
    return []


def value_at(formula: sp.Basic, x: sp.Symbol, place: sp.Expr) -> sp.Basic | None:
    """Return the formula at this value of x, or None if it has no value there."""
    try:
        value = put(exactly_at(formula, {x: place}), {x: place})
    except Undefined:
        return None
    return None if value.has(sp.nan, sp.zoo, sp.AccumBounds) else value


def has_member(parts: Iterable[Part], x: sp.Symbol, place: sp.Expr) -> bool:
    """Tell whether the formulas of each part with some weight have a value at this value of x."""
    present = formulas_of(part for part in parts if put(part.weight, {x: place}) != 0)
    return value_at(present, x, place) is not None


def _changes(
    r: ParameterRange, formulas: sp.Tuple, where: Conditions
) -> Iterator[dict | list[ParameterRange]]:
    """Yield, innermost nodes first, a branch that holds throughout, or the parts of a cut range."""
    x, bound = r.symbol, formulas.atoms(sp.Symbol) - formulas.free_symbols | {T}
    for node in dict.fromkeys(sp.postorder_traversal(formulas)):
        if x not in node.free_symbols or node.free_symbols & bound or is_costly(node):
            continue
        needs = _needs(node, where) or []
        signs = [_sign(gap, need.replace(">=", ">"), where) for gap, need in needs]  # a root has a cusp
        if signs and all(signs) and (branch := _branch(node, needs, signs)) is not None:
            yield {node: branch}
        for gap in (gap for (gap, _), sign in zip(needs, signs, strict=True) if not sign):
            is_root = node.is_Pow and node.exp.is_Rational and not node.exp.is_Integer
            is_needed = not any(cases.has(node) for cases in formulas.atoms(sp.Piecewise))
            if (is_root or isinstance(node, sp.log)) and is_needed and prove_sign(-gap, where, True):
                yield []  # nothing is real here
            if zeros := [zero for zero in _zeros(gap, r) if _is_member(zero, r, where)]:
                yield r.around(zeros[len(zeros) // 2])


def _needs(node: sp.Basic, where: Conditions, kinks: bool = True) -> list[Need] | None:
    """Return what makes the node continuous, and free of `kinks` too; or None if that is not known."""
    if node.is_Relational:
        return [(node.lhs - node.rhs, "!=")]
    if node.is_Pow and node.exp.is_Integer:
        return [(node.base, "!=")] if node.exp < 0 else []
    if node.is_Pow:
        return [(node.base, ">=" if prove_sign(node.exp, where, True) else ">")]
    if (function := RECORDS.get(type(node))) is None:
        return [] if isinstance(node, sp.Add | sp.Mul | sp.Tuple) else None
    switches = function.switches_at(node.args) if kinks or function.jumps else []
    needs: list[Need] = []
    for criterion in function.domain_at(node.args).continuous_if(node.args) + [x.cleared() for x in switches]:
        match criterion.gap, criterion.relation:
            case gap, ">" | ">=" | "!=" | "<" | "<=" as operator:
                needs.append((-gap if "<" in operator else gap, operator.replace("<", ">")))
            case gap, "not in -N" if prove_sign(gap, where, True) or _whole_part(gap, where) >= 0:
                needs.append((gap, ">"))
            case gap, "not in -N" | "not in Z":
                below = gap - _whole_part(gap, where)
                needs += [(below, ">"), (1 - below, ">")]
            case gap, operator if not (operator == "in -N" and gap.is_Integer and gap <= 0):
                return None
    return needs


def _whole_part(formula: sp.Expr, where: Conditions) -> int:
    """Return its floor at some allowed point, as a guess at its floor throughout."""
    for point in sample_points(where, formula.free_symbols, GUESS_POINTS):
        with suppress(*NO_VALUE):
            if abs(ball := ball_at(formula, point, GUESS_BITS).ball) < 2**60:
                return int(ball.mid().floor().fmpz())
    return 0


def _sign(gap: sp.Expr, need: str, where: Conditions) -> int:
    """Return the sign that the gap is shown to keep, if that meets the need; else 0."""
    signs = (1, -1) if need == "!=" else (1,)
    return next((sign for sign in signs if prove_sign(sign * gap, where, need != ">=")), 0)


def _branch(node: sp.Basic, needs: list[Need], signs: list[int]) -> sp.Basic | None:
    """Return a simpler form of the node, if it has one while the formulas of its needs have these signs."""
    if node.is_Relational:
        return node.func(signs[0], 0)
    if isinstance(node, sp.floor | sp.ceiling):
        return node.args[0] - needs[0][0] + int(isinstance(node, sp.ceiling))
    if isinstance(node, sp.gamma) and len(needs) == 2:  # its poles are then those of a rational function
        a = node.args[0]
        return sp.gamma(needs[0][0] + 1) / sp.rf(a, needs[0][0] - a + 1)
    branch = type(node) in RECORDS and RECORDS[type(node)].branch
    known = {gap: sign for (gap, _), sign in zip(needs, signs, strict=True)}
    return sp.S(branch(known.__getitem__, *node.args)) if branch else None


def _zeros(gap: sp.Expr, r: ParameterRange) -> list[sp.Expr]:
    """Return some places at which the gap may vanish."""
    x = r.symbol
    if linear := [value for _, value in Conditions((relation(gap, "=", sp.S.Zero),)).bounds_on(x)]:
        return linear
    if gap.free_symbols == {x} and (gap.count(x) == 1 or gap.is_rational_function(x)):
        low, high = (end if end.is_number else side * sp.oo for side, end in ((-1, r.low), (1, r.high)))
        with (
            suppress(*NO_VALUE, NotImplementedError, TypeError, ValueError),  # the last three are SymPy's
            work_limit(SOLVER_WORK),
            counting_calls(),
        ):
            if isinstance(zeros := sp.solveset(gap, x, sp.Interval(low, high)), sp.FiniteSet):
                return [
                    z for z in zeros if sp.count_ops(z) <= MOST_OPERATIONS and not z.has(sp.CRootOf, sp.I)
                ]
    return []


def _is_member(place: sp.Expr, r: ParameterRange, where: Conditions) -> bool:
    if place in (r.low, r.high):
        return not (r.low_open if place == r.low else r.high_open)
    return is_implied(relation(r.low, "<", place), where) and is_implied(relation(place, "<", r.high), where)
