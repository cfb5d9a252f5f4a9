"""Limits and leading terms, from expansions, checked against the formula's own values near the point.

Where the answer depends on a parameter, as the rate does on whether a shape is below 2, each case is worked
out separately, and the result is a Piecewise.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from itertools import product

import sympy as sp
from flint import arb, ctx

from symgm.errors import Divergent, OutOfTime, Undefined, Unreachable
from symgm.formula.build import relation
from symgm.formula.conditions import Conditions
from symgm.formula.functions import JUMPS, differentiated
from symgm.numeric.analysis.constants import ball, rationals, reach
from symgm.numeric.compile import is_costly
from symgm.numeric.evaluate import ball_at, compare
from symgm.numeric.exact import Point, substitute
from symgm.numeric.precision import mark_estimated, working_precision
from symgm.numeric.sampling import allows, sample_points
from symgm.symbolic.expansions import Expander
from symgm.symbolic.prove import prove_sign, prove_zero
from symgm.symbolic.series import EPSILON, ONE, Ambiguous, Arithmetic, Series, TooFewTerms
from symgm.symbolic.signs import signs
from symgm.symbolic.tidy import tidy
from symgm.workers import time_limit

SECONDS = 10
LENGTHS = (1, 2, 3, 4, 6, 9, 14)
MAX_CASES_DEEP = 5
SMALL = 0.01
NEAR = (12, 3, 60, 400, 3000)  # results are checked at 10^-n from the point; logarithms need the last
_ERRATIC = (*JUMPS, sp.Min, sp.Max, sp.sin, sp.cos, sp.tan, sp.cot, sp.sec, sp.csc)


def limit(expr: sp.Expr, x: sp.Symbol, to: sp.Expr, where: Conditions, side: str | None = None) -> sp.Expr:
    """The limit from `side`, "+" or "-", or from each side on which the formula is real and allowed."""
    approaches = _approaches(expr, x, to, where, side)
    try:
        values = [approach.solve(Approach.limit) for approach in approaches]
    except Unreachable:
        if any(_oscillates(approach, x in where.integers) for approach in approaches):
            raise Divergent("there is no limit: the formula oscillates without end") from None
        raise
    if values[0] == values[-1] or (
        not sp.Tuple(*values).has(sp.oo, -sp.oo) and prove_zero(values[0] - values[1], where)
    ):
        return values[0]
    if all(value.is_number for value in values) and compare(values[0], values[1], {}).sign:
        raise Divergent("the limits from the two sides differ")
    raise Unreachable("the limits from the two sides were not shown to be equal")


def leading_term(
    expr: sp.Expr, x: sp.Symbol, to: sp.Expr, where: Conditions, side: str | None = None
) -> sp.Expr:
    """The simple formula whose ratio to `expr` tends to 1; from above, if both sides are allowed."""
    return _approaches(expr, x, to, where, side)[0].solve(Approach.leading_term)


def resolve_limits(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Replace each Limit by its value or, if no rule gives that, by a node that seeks it later."""

    def value(node: sp.Limit) -> sp.Expr:
        function, x, to, side = node.args
        # What the formula needs of a free x elsewhere says nothing of this one.
        own = replace(where, domain=tuple(need for need in where.domain if not need.has(x)))
        found = _by_rule(node, own)
        if found is not None and not isinstance(found, sp.Piecewise):
            return found
        if to == sp.oo and isinstance(function, sp.Sum | sp.Integral) and function.limits[-1][2:] == (x,):
            endless = function.func(function.function, *function.limits[:-1], (*function.limits[-1][:2], to))
            if found is None and x not in endless.free_symbols:  # a series or improper integral
                return endless
        if str(side) == "+-":
            sides = [s for s in (1, -1) if _is_open(Approach(function, x, to, s, _without(own, x)), own)]
            side = "+" if sides == [1] else "-" if sides == [-1] else side
        later = (SequenceLimit if x in where.integers else PointwiseLimit)(function, x, to, side)
        return later if found is None else sp.Piecewise(*found.args, (later, True))  # for cases left out

    return expr.replace(lambda node: type(node) is sp.Limit, value) if expr.has(sp.Limit) else expr


@lru_cache(maxsize=64)
def _by_rule(node: sp.Limit, where: Conditions) -> sp.Expr | None:
    function, x, to, side = node.args
    try:
        return limit(function, x, to, where, None if str(side) == "+-" or to.is_infinite else str(side))
    except Unreachable as error:
        if isinstance(error, Undefined if not node.free_symbols else Divergent):
            raise
        return None


def _oscillates(approach: "Approach", whole: bool) -> bool:
    """Whether a wave in the formula is 1 and −1 ever closer to the point, with two different limits."""
    expr, x = approach.expr, approach.x

    def limit_of(part: sp.Expr) -> sp.Expr:
        return replace(approach, expr=part).solve(Approach.limit)

    waves: dict[sp.Expr, sp.Expr] = {}  # each with its amplitude
    with suppress(Unreachable):
        for node in expr.atoms(sp.Pow) if approach.to.is_infinite else ():
            if node.base.is_negative and (node.exp - x).is_Integer:
                waves[node] = (-node.base) ** node.exp
        for node in () if whole or expr.has(*JUMPS) else expr.atoms(sp.sin, sp.cos):
            if node.has(x) and limit_of(node.args[0]).is_infinite:
                waves[node] = sp.S.One
        if len(waves) == 1 and expr.free_symbols == {x}:
            [(wave, size)] = waves.items()
            high, low = (limit_of(expr.xreplace({wave: sign * size})) for sign in (1, -1))
            return high != low and bool(compare(high, low, {}).sign)
    return False


@dataclass(frozen=True)
class Approach:
    """A formula as x tends to a point from one side, under conditions on the other symbols."""

    expr: sp.Expr
    x: sp.Symbol
    to: sp.Expr
    direction: int  # the sign of x − to
    where: Conditions
    signs: dict[sp.Expr, int | None] = field(default_factory=dict)

    def solve(self, question: Callable[["Approach"], sp.Expr]) -> sp.Expr:
        with time_limit(SECONDS):
            return self._by_cases(question, MAX_CASES_DEEP)

    def limit(self) -> sp.Expr:
        value = tidy(self._ask(Arithmetic.limit), self.where)
        if value.is_infinite:
            self._check(self.expr / self.leading_term() - 1)
        else:
            self._check((self.expr - value) / sp.sqrt(1 + value**2))
        return value

    def leading_term(self) -> sp.Expr:
        coefficient, monomial = self._ask(Arithmetic.leading)
        distance = self.direction * (self.x - self.to) if self.to.is_finite else -self.direction * self.x
        epsilon = sp.Dummy(positive=True)
        sign = 1 if self.to.is_finite else -1
        written = sp.powdenest(monomial.written(epsilon**sign, -sign * sp.log(epsilon)))
        leading = tidy(coefficient, self.where) * written.xreplace({epsilon: distance})
        self._check(self.expr / leading - 1 if leading != 0 else self.expr)
        return leading

    def sign(self, value: sp.Expr) -> int:
        if value.is_Number:
            return int(sp.sign(value))
        if value not in self.signs:
            self.signs[value] = self._find_sign(value)
        if (sign := self.signs[value]) is not None:
            return sign
        # Cases are split on the simplest factor that is in doubt.
        value = sp.factor(tidy(value, self.where))
        if value.is_Mul:
            return math.prod(map(self.sign, value.args))
        if value.is_Pow and (self.sign(value.base) > 0 or value.exp.is_Integer):
            return self.sign(value.base) ** (abs(int(value.exp)) if value.exp.is_Integer else 1)
        if isinstance(value, sp.gamma) and (sign := self.sign(z := value.args[0])):
            return 1 if sign > 0 else -self.sign(sp.gamma(z + 1))
        raise Ambiguous(value)

    def _find_sign(self, value: sp.Expr) -> int | None:
        """Numbers suggest the sign, so that only one proof need be tried."""
        if len(possible := signs(value, self.where)) == 1:
            return next(iter(possible))
        points = sample_points(self.where, value.free_symbols, 3) if value.free_symbols else [{}]
        seen = {compare(value, sp.S.Zero, point, 15).sign for point in points}
        if seen == {0} and prove_zero(value, self.where):
            return 0
        for sign in seen - {0} if len(seen) == 1 else ():
            if not value.free_symbols or prove_sign(sign * value, self.where, strict=True):
                return sign
        if not value.free_symbols:
            raise Unreachable("a coefficient of the expansion cannot be told from 0")
        return None

    def _ask(self, question: Callable) -> sp.Expr:
        sign = sp.Integer(self.direction)
        x = {ONE: self.to, EPSILON: sign} if self.to.is_finite else {EPSILON.to(sp.S.NegativeOne): -sign}
        for length in LENGTHS:
            arithmetic = Arithmetic(self.x, length, self.sign)
            try:
                return question(arithmetic, Expander(arithmetic, arithmetic.add(Series(x)))(self.expr))
            except TooFewTerms:
                if length == 3 and prove_zero(self.expr, self.where):
                    return question(arithmetic, Series({}))
        raise Unreachable("the expansion did not settle; the formula may oscillate")

    def _by_cases(self, question: Callable[["Approach"], sp.Expr], depth: int) -> sp.Expr:
        try:
            return question(self)
        except Ambiguous as ambiguity:
            value = ambiguity.args[0]
        if depth == 0:
            raise Unreachable(f"the answer depends on too many cases, such as the sign of {value}")
        answers: dict[sp.Expr | None, set[int]] = {}
        for sign, case in self._cases(value):
            answers.setdefault(case and case._by_cases(question, depth - 1), set()).add(sign)
        if len(answers) > 1 and (root := _root(value)):  # the general formula may give the special case too
            special = next((answer for answer, seen in answers.items() if seen == {0}), None)
            for answer, seen in answers.items():
                if answer is not None and 0 not in seen and answer.subs(root) == special:
                    seen |= answers.pop(special)
                    break
        if len(answers) == 1 and None not in answers:
            return next(iter(answers))
        return _joined(
            [(answer, _when(value, seen)) for answer, seen in answers.items() if answer is not None]
        )

    def _cases(self, value: sp.Expr) -> Iterator[tuple[int, "Approach | None"]]:
        """The three signs of `value`, less the impossible. None stands for one that cannot be followed up."""
        for sign in (1, -1):
            if not prove_sign(-sign * value, self.where):
                known: dict = {key: s for key, s in self.signs.items() if s is not None} | {value: sign}
                case = replace(self, where=self.where & Conditions((_when(value, {sign}),)), signs=known)
                yield sign, case if sample_points(case.where, value.free_symbols, 1) else None
        if not (root := _root(value)):
            yield 0, None
        elif (where := _substituted(self.where, root)) is not None:
            yield 0, Approach(self.expr.subs(root), self.x, self.to.subs(root), self.direction, where)

    def _check(self, vanishing: sp.Expr) -> None:
        """Raise unless the formula is seen to tend to 0."""
        symbols = (self.expr.free_symbols | self.to.free_symbols) - {self.x}
        for point in sample_points(self.where, symbols, 2):
            if not any(self._is_small(vanishing, point, digits) for digits in NEAR):
                raise Unreachable("the numbers do not bear out the expansion")

    def near(self, point: Point, digits: int) -> Point:
        epsilon = sp.Rational(1, 10**digits)
        to = self.to.xreplace(point)
        return {
            **point,
            self.x: to + self.direction * epsilon if self.to.is_finite else -self.direction / epsilon,
        }

    def _is_small(self, expr: sp.Expr, point: Point, digits: int) -> bool:
        for bits in (16 * digits, 16 * digits + 4000):
            size = abs(ball_at(expr, self.near(point, digits), bits).ball)
            if size < SMALL or size > SMALL:
                return size < SMALL
        return False


def _when(value: sp.Expr, allowed: set[int]) -> sp.Basic:
    """The condition that `value` has one of these signs."""
    constant, rest = value.as_coeff_Add()
    operator = "".join(mark for sign, mark in ((1, ">"), (-1, "<"), (0, "=")) if sign in allowed)
    return relation(rest, operator.replace("><", "!="), -constant).canonical


def _root(value: sp.Expr) -> dict[sp.Symbol, sp.Expr]:
    """value = 0 solved for a symbol in which it is linear, or nothing."""
    zero = Conditions((_when(value, {0}),))
    return next(({x: root} for x in sorted(value.free_symbols, key=str) for _, root in zero.bounds_on(x)), {})


def _joined(cases: list[tuple[sp.Expr, sp.Basic]]) -> sp.Expr:
    """One Piecewise, without the conditions that inner ones imply."""
    flat = []
    for answer, outer in cases:
        for value, inner in answer.args if isinstance(answer, sp.Piecewise) else [(answer, sp.true)]:
            found = signs(outer.lhs - outer.rhs, Conditions(tuple(sp.And.make_args(inner))))
            flat.append((value, inner if all(outer.func(sign, 0) for sign in found) else inner & outer))
    return sp.Piecewise(*flat)


def _approaches(
    expr: sp.Expr, x: sp.Symbol, to: sp.Expr, where: Conditions, side: str | None
) -> list[Approach]:
    expr, to = _prepared(expr, where), sp.S(to)
    if x in where.integers and to.is_infinite:  # so that sin(πx) is 0
        whole = sp.Dummy(integer=True)
        expr = expr.xreplace({f: f.subs(x, whole).subs(whole, x) for f in expr.atoms(sp.sin, sp.cos)})
    if to.is_infinite or side:
        directions = [-int(sp.sign(to)) if to.is_infinite else 1 if side == "+" else -1]
        return [Approach(expr, x, to, direction, _without(where, x)) for direction in directions]
    both = [Approach(expr, x, to, direction, _without(where, x)) for direction in (1, -1)]
    if allowed := [approach for approach in both if _is_open(approach, where)]:
        return allowed
    raise Undefined("the formula is not real, or not allowed, on either side of the limit point")


def _prepared(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Work out derivatives, and the integrals and sums that have closed forms."""

    def closed(node: sp.Expr) -> sp.Expr:
        from symgm.symbolic.closed import closed_form

        found = closed_form(node, where)
        return node if found is None else found.expr

    return differentiated(expr).replace(lambda node: isinstance(node, sp.Integral | sp.Sum), closed)


def _is_open(approach: Approach, where: Conditions) -> bool:
    """Whether the formula has values on this side."""
    x = approach.x
    symbols = (approach.expr.free_symbols | approach.to.free_symbols) - {x}
    for point in sample_points(approach.where, symbols, 3):
        near = approach.near(point, 30)
        if allows(replace(where, integers=where.integers - {x}), near):
            try:
                compare(approach.expr, sp.S.Zero, near, 5)
            except Undefined:
                continue
            except Unreachable:
                pass
            return True
    return False


def _without(where: Conditions, x: sp.Symbol) -> Conditions:
    """The conditions on the other symbols, with what follows from there being room for x."""
    lows, highs = ([value for op, value in where.bounds_on(x) if op[0] == sign] for sign in "><")
    room = [relation(a, "<", b) for a, b in product(lows, highs) if (a - b).free_symbols]
    relations, domain = ([r for r in group if not r.has(x)] for group in (where.relations, where.domain))
    return Conditions((*relations, *room), where.integers - {x}, domain=tuple(domain))


def _substituted(where: Conditions, value: dict[sp.Symbol, sp.Expr]) -> Conditions | None:
    """The conditions once a symbol is fixed, or None if that breaks them."""
    [(x, root)] = value.items()
    try:
        relations, domain = (
            [substitute(r, value) for r in group] for group in (where.relations, where.domain)
        )
    except Undefined:
        return None
    if sp.false in relations + domain or (x in where.integers and root.is_Rational and not root.is_Integer):
        return None
    relations, domain = ([r for r in group if r is not sp.true] for group in (relations, domain))
    return Conditions(tuple(relations), where.integers - {x}, domain=tuple(domain))


class PointwiseLimit(sp.Limit):
    """A limit that no rule gives for all its parameters' values. At given ones a rule may; else it is
    estimated where the values at two unrelated, very near points agree."""

    whole = False

    def enclose(self, point: Mapping[sp.Symbol, arb]) -> arb:
        function, x, to, side = self.args
        values = rationals(point)
        if values and len(values) == len(point) and x not in point and not is_costly(function):
            fixed = sp.Limit(substitute(function, values).xreplace(values), x, to.xreplace(values), side)
            if (found := _by_rule(fixed, Conditions(integers=frozenset([x] * self.whole)))) is not None:
                return ball(found, {})
        # No sample shows where a wave, a jump or an iterated logarithm ends up.
        slow = (inner for outer in function.atoms(sp.log) for inner in outer.args[0].atoms(sp.log))
        if any(node.has(x) for node in (*function.atoms(*_ERRATIC), *slow)):
            raise Unreachable("no rule gives this limit, and it cannot be estimated")
        signs = (1, -1) if str(side) == "+-" else (1 if str(side) == "+" else -1,)
        bits, samples = ctx.prec, []
        depth = bits + 4 * reach(function, point)
        try:
            with working_precision(4 * depth), time_limit(SECONDS):
                for sign, far in product(signs, (arb(2) ** depth, arb(3) ** depth)):  # one even, one odd
                    near = -sign * far if to.is_infinite else ball(to, point) + sign / far
                    samples.append(ball(function, {**point, x: near}))
        except (Undefined, OutOfTime) as error:
            raise Unreachable(f"no rule gives this limit, and near its point {error}") from error
        estimate = reduce(arb.union, samples)
        if not estimate.is_finite() or estimate.rel_accuracy_bits() < bits // 3:
            raise Unreachable("no rule gives this limit, and the values near its point do not settle")
        mark_estimated()
        return estimate + arb(0, 4 * estimate.rad())


class SequenceLimit(PointwiseLimit):
    """The same through the integers."""

    whole = True
