"""Proving that a formula is zero, or has a sign. False always means "not shown".

A proof speaks of the allowed points at which each part of the formula is defined and real. It is the
formula's normal form (normal_form.py) with the signs that this can have (signs.py); or a proof for each
sign of what a kink or a branch depends on; or, for one symbol, enclosures over intervals; or a value at some
point together with a proof that the formula grows away from there. Numbers only suggest what to try.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import ne

import sympy as sp
from mpmath.libmp import NoConvergence

from symgm.budget import MILLION, counted_cache, work_limit
from symgm.errors import NO_VALUE, Undefined
from symgm.formula.conditions import Conditions, tied_symbols
from symgm.formula.literal import simplified
from symgm.formula.rewrite import relation
from symgm.functions import RECORDS
from symgm.functions.engines import SIGNS
from symgm.heuristics.cross_checks import seems_negative
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.compile import is_enclosed
from symgm.numeric.exact import Point, exactly_at
from symgm.numeric.truth import is_positive_between
from symgm.symbolic.limits.one_sided import OneSided
from symgm.symbolic.prove.facts import smooth_if
from symgm.symbolic.prove.signs import Impossible, Known
from symgm.symbolic.ratio import ZERO, Ratio
from symgm.symbolic.work import spend_on

PROOF_WORK = 3 * MILLION  # for one proof
MAX_EFFORT = 80  # of one proof, where each goal costs 1
CALCULUS_EFFORT = 8  # of a derivative or a limit
MAX_DEPTH = 6  # splits into cases and derivatives, one within another
MAX_TERMS = 40  # of what is differentiated
SAMPLES = 5  # points at which a goal must not seem false, before more is tried


def prove_zero(expr: sp.Expr, where: Conditions) -> bool:
    """Tell whether expr is shown to be 0 at every allowed point at which it is defined and real."""
    return prove_relation(expr, "=", where)


def prove_sign(expr: sp.Expr, where: Conditions, strict: bool = False) -> bool:
    """Tell whether expr >= 0, or > 0 if `strict`, is shown wherever it is allowed, defined and real."""
    return prove_relation(expr, ">" if strict else ">=", where)


@counted_cache(maxsize=1024)
def prove_relation(expr: sp.Expr, operator: str, where: Conditions) -> bool:
    """Tell whether `expr operator 0` is shown, for "=", ">" or ">=", within PROOF_WORK."""
    if expr.is_Number:
        return expr is not sp.nan and int(sp.sign(expr)) in SIGNS[operator]
    where &= Conditions(domain=tuple(real_where(expr)))
    tied = set(tied_symbols(where, expr.free_symbols))
    where = where.keeping(lambda need: need.free_symbols & tied)
    try:
        with work_limit(PROOF_WORK):
            return _Proof().holds(expr, operator, where, MAX_DEPTH)
    except (*NO_VALUE, _TooLong, RecursionError, OverflowError, NoConvergence):  # SymPy raises the last three
        return False


def real_where(node: sp.Basic) -> Iterator[sp.Rel]:
    """Yield what a formula's functions and powers need in order to be real."""
    if not (node.is_Add or node.is_Mul or node.is_Pow or node.is_Function) or isinstance(node, sp.Piecewise):
        return
    if function := RECORDS.get(type(node)):
        needs = function.domain_at(node.args).necessary(node.args)
        yield from (relation(*need) for need in needs if need.value.free_symbols)
    elif node.is_Pow and node.exp.is_Rational and node.free_symbols and (node.exp < 0 or node.exp.q > 1):
        yield relation(node.base, "!=" if node.exp.is_Integer else ">" if node.exp < 0 else ">=", sp.S.Zero)
    for arg in () if is_enclosed(node) else node.args:
        yield from real_where(arg)


def without_equations(where: Conditions) -> tuple[dict[sp.Symbol, sp.Expr], Conditions]:
    """Return the symbols that linear equations fix, in terms of the others, and the conditions on those."""
    for equation in (need for need in where.relations if isinstance(need, sp.Eq)):
        symbols = sorted(
            equation.free_symbols, key=lambda x: (x in where.integers, x != equation.lhs, str(x))
        )
        for x in symbols:
            for _, value in Conditions((equation,)).bounds_on(x):
                left = where.keeping(partial(ne, equation))
                if (left := left.substituted({x: value}, exactly_at)).is_false:
                    raise Undefined("the conditions contradict each other")
                values, left = without_equations(left)
                return values | {x: exactly_at(value, values)}, left
    return {}, where


def _given(where: Conditions, left: sp.Expr, operator: str, right: sp.Expr = sp.S.Zero) -> Conditions:
    return Conditions((relation(left, operator, right),)) & where


class _TooLong(Exception):
    """The attempt is given up. Unlike NotComputed, this is not caught in order to try another tactic."""


class _Proof:
    """One attempt, which raises _TooLong once its effort is used up."""

    def __init__(self) -> None:
        self.effort = 0

    def _spend(self, effort: int) -> None:
        self.effort += effort
        if self.effort > MAX_EFFORT:
            raise _TooLong

    def holds(self, expr: sp.Expr, operator: str, where: Conditions, depth: int) -> bool:
        """Tell whether `expr operator 0` is shown, with at most `depth` nested splits and derivatives."""
        self._spend(1)
        spend_on(expr, 2)
        try:
            values, where = without_equations(where)
            expr = exactly_at(expr, values) if values else expr
            known = Known(where)
        except (Undefined, Impossible):
            return True  # there is no such point
        if _is_zero(known, expr) if operator == "=" else known.sign_of(expr) <= SIGNS[operator]:
            return True
        if depth == 0 or any(map(is_enclosed, sp.preorder_traversal(expr))):
            return False
        is_rational = all(kernel.is_Symbol for kernel in known.kernels)  # then no more can be done
        points = () if operator == "=" or is_rational else sample_points(where, expr.free_symbols, SAMPLES)
        if seems_negative(expr, points):
            return False
        if points and depth == MAX_DEPTH and self._by_intervals(expr, operator, where):
            return True
        if known.forks:
            fork = min(known.forks, key=sp.count_ops)
            return all(self.holds(expr, operator, _given(where, fork, op), depth - 1) for op in "><=")
        return bool(points) and self._is_monotone(known, expr, operator, points, depth - 1)

    def _by_intervals(self, expr: sp.Expr, operator: str, where: Conditions) -> bool:
        """Tell whether enclosures over the range of its one symbol show the formula's sign."""
        if len(expr.free_symbols) != 1:
            return False
        [x] = expr.free_symbols
        low, high, *_ = where.keeping(lambda need: need.free_symbols == {x}).range_of(x)
        ends = (_given(where, x, "=", end) for end in (low, high) if not end.is_infinite)
        with suppress(*NO_VALUE):
            inside = is_positive_between(expr, x, low, high, operator == ">")
            return inside and all(self.holds(expr, operator, end, 0) for end in ends)
        return False

    def _is_monotone(
        self, known: Known, expr: sp.Expr, operator: str, points: Sequence[Point], depth: int
    ) -> bool:
        """Tell whether the formula is shown to grow, in some symbol, away from a point where it is >= 0."""
        where, core = known.where, known.core(known.ratio(expr), operator == ">")
        is_short = core.number is None and len(core.top) <= MAX_TERMS
        for form in _with_kernel_alone(known, core) if is_short else ():
            f = known.expr(form)
            for x in (x for x in sorted(f.free_symbols, key=str) if _smoothness(f, x) is not None):
                slope = known.derivative(form, x)
                for anchor in _anchors(known, slope, x):
                    away = -sp.sign(anchor) if anchor.is_infinite else x - anchor
                    if seems_negative(away * known.expr(slope), points):
                        continue
                    signs = known.sign_of(away)
                    if all(
                        self._rises(f, x, anchor, side, operator, where, depth) for side in signs - {0}
                    ) and (0 not in signs or self.holds(expr, operator, _given(where, away, "="), depth)):
                        return True
        return False

    def _rises(
        self,
        f: sp.Expr,
        x: sp.Symbol,
        anchor: sp.Expr,
        side: int,
        operator: str,
        where: Conditions,
        depth: int,
    ) -> bool:
        """Tell whether f starts at or above 0 at the anchor, and grows from there on one side.

        The way to an allowed point need not be allowed, so of the conditions on x only far bounds are kept.
        """
        self._spend(CALCULUS_EFFORT)
        beyond, before = (">", "<")[::side]
        far = tuple(relation(x, op, value) for op, value in where.bounds_on(x) if op[0] == before)
        way = where.keeping(lambda need: not need.has(x)) & Conditions(far)
        way = replace(way, integers=where.integers - {x})
        closed, way = (_given(way, x, op, anchor) for op in (beyond + "=", beyond))
        try:
            known = Known(way)
            if not _is_smooth(f, x, known):
                return False
            slope = side * known.expr(known.derivative(known.ratio(f), x))
            if not anchor.is_infinite and _is_smooth(f, x, Known(closed)):
                start = exactly_at(f, {x: anchor})
                return self.holds(start, ">=", way, depth) and self.holds(slope, operator, way, depth)
            if not self.holds(slope, operator, way, depth):
                return False
            self._spend(CALCULUS_EFFORT)
            start = OneSided.of(f, x, simplified(anchor), side, way, prove_relation).solve(OneSided.limit)
            return self.holds(start, ">=", way, depth)
        except Impossible:
            return True
        except NO_VALUE:
            return False


def _is_zero(known: Known, expr: sp.Expr) -> bool:
    if known.ratio(expr) == ZERO:
        return True
    if known.orders:  # a second reading knows all the angles and the arguments of Γ that occur
        known.ratios.clear()
    return known.ratio(expr) == ZERO or (SIGNS["="] in known.facts.values() and known.shown(expr, "="))


def _with_kernel_alone(known: Known, core: Ratio) -> list[Ratio]:
    """Return forms to differentiate: one in which a function stands alone, and so drops out; then `core`."""
    index = known.last_kernel(core)
    *_, leading = core.coefficients(index)
    if known.kernels[index].is_Symbol:
        return []
    if leading.number is not None or known.sign(leading) not in (SIGNS["<"], SIGNS[">"]):
        return [core]
    return [core / leading * Ratio.of(*known.sign(leading)), core]


def _anchors(known: Known, slope: Ratio, x: sp.Symbol) -> list[sp.Expr]:
    """Return points from which f may grow: zeros of the slope's simple factors, and the ends of x's range."""
    factors = (known.expr(factor) for factor, n in slope.factors()[1] if n > 0)
    flat = Conditions(tuple(relation(factor, "=", sp.S.Zero) for factor in factors))
    finite = [value for _, value in (*flat.bounds_on(x), *known.where.bounds_on(x)) if not value.is_infinite]
    return list(dict.fromkeys([*finite, sp.S.Zero, sp.S.One, sp.oo, -sp.oo]))


def _smoothness(f: sp.Expr, x: sp.Symbol) -> list[tuple[sp.Expr, str]] | None:
    """Return the pairs (formula, operator) under which f is smooth in x, or None if they are not known."""
    needs = [smooth_if(node, x) for node in sp.preorder_traversal(f) if node.has(x)]
    return None if None in needs else [need for group in needs for need in group or ()]


def _is_smooth(f: sp.Expr, x: sp.Symbol, known: Known) -> bool:
    needs = _smoothness(f, x)
    return needs is not None and all(known.sign_of(expr) <= SIGNS[op] for expr, op in needs)
