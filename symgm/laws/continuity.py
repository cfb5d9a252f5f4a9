"""Where formulas and laws are continuous in a parameter, and how to cut its range where they are not.

Each function is smooth as long as a few formulas in its arguments keep their signs, as a denominator must.
Those signs are proved. SymPy's solver only suggests where to cut, so a zero that it misses costs a proof,
and nothing else.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import combinations

import sympy as sp

from symgm.errors import NO_VALUE, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put
from symgm.formula.nodes import JUMPS
from symgm.formula.rewrite import relation
from symgm.heuristics.sample_points import sample_points
from symgm.laws.constraints import is_shown
from symgm.laws.law import Law, Part, T
from symgm.laws.prior_class import Ranging
from symgm.numeric.compile import is_costly
from symgm.numeric.enclose import ball_at
from symgm.numeric.exact import substitute
from symgm.symbolic.prove import prove_sign
from symgm.timeout import time_limit

MOST_CUTS = 40
MOST_REMAINDERS = 6
MOST_OPERATIONS = 20  # in the formula for a cut
SOLVER_SECONDS = 2

Need = tuple[sp.Expr, str]  # a formula that must be "> 0", ">= 0", "!= 0", or "not whole"
Piece = tuple[Ranging, dict[sp.Basic, sp.Basic]]  # a part of a range, and what each formula is on it


def _for(names: str, needs: Callable[..., list[Need]]) -> dict[str, Callable[..., list[Need]]]:
    return dict.fromkeys(names.split(), needs)


_NEEDS: dict[str, Callable[..., list[Need]]] = {
    **_for(
        "Add Mul Tuple TupleArg exp sin cos atan sinh cosh tanh sech asinh erf erfc erfi Si", lambda *_: []
    ),
    **_for("log Ci loggamma expint uppergamma hyperu", lambda *args: [(args[-1], "> 0")]),
    **_for("besseli besselk besselj bessely", lambda _, x: [(x, "> 0")]),
    **_for("beta lowergamma", lambda a, b: [(a, "> 0"), (b, "> 0")]),
    **_for("Ei acot coth csch Abs sign atan2", lambda x, *_: [(x, "!= 0")]),
    **_for("Min Max", lambda *args: [(a - b, "!= 0") for a, b in combinations(args, 2)]),
    **_for("floor ceiling", lambda x: [(x, "not whole")]),
    **_for("tan sec", lambda x: [(x / sp.pi + sp.S.Half, "not whole")]),
    **_for("cot csc", lambda x: [(x / sp.pi, "not whole")]),
    **_for("asin acos", lambda x: [(1 - x**2, ">= 0")]),
    **_for("binomial harmonic", lambda n, *_: [(n + 1, "> 0")]),
    "atanh": lambda x: [(1 - x**2, "> 0")],
    "acosh": lambda x: [(x - 1, ">= 0")],
    "LambertW": lambda x: [(x + 1 / sp.E, ">= 0")],
    "RisingFactorial": lambda x, k: [(x + k, "> 0")],
    "zeta": lambda s, a=sp.S.One: [(s - 1, "!= 0"), (a, "> 0")],
    "polylog": lambda _, z: [(1 - z, "> 0")],
    "hyper": lambda a, b, z: [(x, "> 0") for x in (*b, *[1 - z] * (len(a) > len(b)))],
}


def is_continuous(node: sp.Basic, x: sp.Symbol, where: Conditions) -> bool:
    """Whether the formula is shown to have a value, and to be continuous in x, at each allowed point."""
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
    if isinstance(node, sp.Abs | sp.Min | sp.Max):
        return True
    needs = None if isinstance(node, sp.floor | sp.ceiling | sp.sign) else _needs(node, where)
    return needs is not None and all(_sign(gap, need, where) for gap, need in needs)


def is_continuous_law(law: Law, x: sp.Symbol, where: Conditions) -> bool:
    """In distribution, by Scheffé's lemma. A density's constant factor is fixed by the rest of it."""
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


def formulas_of(parts: Iterable[Part]) -> sp.Tuple:
    return sp.Tuple(*(formula for part in parts for formula in part.formulas.values()))


def has_jumps(formula: sp.Basic, x: sp.Symbol) -> bool:
    """Whether x stands in a function that can jump, or in the condition of a case."""
    cases = (case for node in formula.atoms(sp.Piecewise) for _, case in node.args)
    steps = (node for node in formula.atoms(*JUMPS) if not isinstance(node, sp.Piecewise))
    return any(x in node.free_symbols for node in (*cases, *steps))


def cut(r: Ranging, formulas: sp.Tuple, where: Conditions) -> list[Piece]:
    """The range in open pieces and single points, with a branch of each kink and jump chosen on each.

    A formula may have no value at a single point. With too many cuts, the range is left whole.
    """
    x, found = r.symbol, list[Piece]()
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


def remainders(r: Ranging, formulas: sp.Tuple) -> list[Piece]:
    """A whole x as period·x + rest, if that does away with what repeats, such as (−1)^x or floor(x/3)."""
    x, k = r.symbol, sp.Dummy(integer=True)

    def repeats(expr: sp.Basic) -> bool:
        signs = (node for node in expr.atoms(sp.Pow) if node.base.is_negative)
        return any(node.has(x, k) for node in (*signs, *expr.atoms(sp.sin, sp.cos, sp.floor, sp.ceiling)))

    def piece(period: int, rest: int) -> Piece:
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
    """The formula at this value of x, or None if it has no value there."""
    try:
        value = put(substitute(formula, {x: place}), {x: place})
    except Undefined:
        return None
    return None if value.has(sp.nan, sp.zoo, sp.AccumBounds) else value


def has_member(parts: Iterable[Part], x: sp.Symbol, place: sp.Expr) -> bool:
    """Whether the formulas of each part with some weight have a value at this value of x."""
    present = formulas_of(part for part in parts if put(part.weight, {x: place}) != 0)
    return value_at(present, x, place) is not None


def _changes(r: Ranging, formulas: sp.Tuple, where: Conditions) -> Iterator[dict | list[Ranging]]:
    """For the innermost nodes first: the branch that holds throughout, or the parts of a cut range."""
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


def _needs(node: sp.Basic, where: Conditions) -> list[Need] | None:
    """What makes the node smooth in its arguments; None if that is not known."""
    if node.is_Relational:
        return [(node.lhs - node.rhs, "!= 0")]
    if node.is_Pow and node.exp.is_Integer:
        return [(node.base, "!= 0")] if node.exp < 0 else []
    if node.is_Pow:
        return [(node.base, ">= 0" if prove_sign(node.exp, where, True) else "> 0")]
    if isinstance(node, sp.gamma | sp.factorial | sp.polygamma):
        a = node.args[-1] + int(isinstance(node, sp.factorial))
        needs = [(a, "> 0" if prove_sign(a, where, True) or _whole_part(a, where) >= 0 else "not whole")]
    elif type(node).__name__ in _NEEDS:
        needs = _NEEDS[type(node).__name__](*node.args)
    else:
        return None
    if needs and needs[0][1] == "not whole":
        below = needs[0][0] - _whole_part(needs[0][0], where)
        return [(below, "> 0"), (1 - below, "> 0")]
    return needs


def _whole_part(formula: sp.Expr, where: Conditions) -> int:
    """Its floor at some allowed point, as a guess at its floor throughout."""
    for point in sample_points(where, formula.free_symbols, 3):
        with suppress(*NO_VALUE):
            if abs(ball := ball_at(formula, point, 100).ball) < 2**60:
                return int(ball.mid().floor().unique_fmpz())
    return 0


def _sign(gap: sp.Expr, need: str, where: Conditions) -> int:
    """The sign that the gap is shown to keep, if that meets the need; else 0."""
    signs = (1, -1) if need == "!= 0" else (1,)
    return next((sign for sign in signs if prove_sign(sign * gap, where, need != ">= 0")), 0)


def _branch(node: sp.Basic, needs: list[Need], signs: list[int]) -> sp.Basic | None:
    """A simpler form of the node, while the formulas of its needs have these signs."""
    if node.is_Relational:
        return node.func(signs[0], 0)
    if isinstance(node, sp.Min | sp.Max):
        loser = int((signs[0] > 0) == isinstance(node, sp.Max))
        return node.func(*node.args[:loser], *node.args[loser + 1 :], evaluate=False)
    if isinstance(node, sp.floor | sp.ceiling):
        return node.args[0] - needs[0][0] + int(isinstance(node, sp.ceiling))
    if isinstance(node, sp.gamma) and len(needs) == 2:  # its poles are then those of a rational function
        a = node.args[0]
        return sp.gamma(needs[0][0] + 1) / sp.rf(a, needs[0][0] - a + 1)
    return {sp.Abs: signs[0] * node.args[0], sp.sign: sp.Integer(signs[0])}.get(node.func)


def _zeros(gap: sp.Expr, r: Ranging) -> list[sp.Expr]:
    """Some places at which the gap may vanish."""
    x = r.symbol
    if linear := [value for _, value in Conditions((relation(gap, "=", sp.S.Zero),)).bounds_on(x)]:
        return linear
    if gap.free_symbols == {x} and (gap.count(x) == 1 or gap.is_rational_function(x)):
        low, high = (end if end.is_number else side * sp.oo for side, end in ((-1, r.low), (1, r.high)))
        with (
            suppress(*NO_VALUE, NotImplementedError, TypeError, ValueError),  # the last three are SymPy's
            time_limit(SOLVER_SECONDS),
        ):
            if isinstance(zeros := sp.solveset(gap, x, sp.Interval(low, high)), sp.FiniteSet):
                return [
                    z for z in zeros if sp.count_ops(z) <= MOST_OPERATIONS and not z.has(sp.CRootOf, sp.I)
                ]
    return []


def _is_member(place: sp.Expr, r: Ranging, where: Conditions) -> bool:
    if place in (r.low, r.high):
        return not (r.low_open if place == r.low else r.high_open)
    return is_shown(relation(r.low, "<", place), where) and is_shown(relation(place, "<", r.high), where)
