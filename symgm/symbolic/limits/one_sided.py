"""A formula's behaviour on one side of a point, from its expansion, checked against its own values there.

Where the answer depends on a parameter, as the rate does on whether a shape is below 2, each case is worked
out separately, and the result is a Piecewise.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import sympy as sp

from symgm.budget import MILLION, counting_calls, work_limit
from symgm.errors import NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.rewrite import relation
from symgm.heuristics.estimate import approximation_at
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.enclose import compare
from symgm.numeric.exact import Point, substitute
from symgm.symbolic.limits.expand import Expander
from symgm.symbolic.limits.series import EPSILON, ONE, Ambiguous, Arithmetic, Series, TooFewTerms
from symgm.symbolic.prove import prove_sign, prove_zero
from symgm.symbolic.signs import signs
from symgm.symbolic.tidy import tidy
from symgm.symbolic.work import spend_on

LIMIT_WORK = 10 * MILLION
FACTOR_WORK = 2 * MILLION
LENGTHS = (1, 2, 3, 4, 6, 9, 14)
MAX_CASES_DEEP = 5
SMALL = 0.01
NEAR = (12, 3, 60, 400, 3000)  # results are checked at 10^-n from the point; logarithms need the last


@dataclass(frozen=True)
class Approach:
    """A formula as x tends to a point from one side, under conditions on the other symbols."""

    expr: sp.Expr
    x: sp.Symbol
    to: sp.Expr
    direction: int  # the sign of x − to
    where: Conditions
    signs: dict[sp.Expr, int | None] = field(default_factory=dict)

    def solve(self, question: Callable[["Approach"], sp.Expr], by_cases: bool = True) -> sp.Expr:
        with work_limit(LIMIT_WORK):
            return self._by_cases(question, MAX_CASES_DEEP if by_cases else 0)

    def limit(self) -> sp.Expr:
        value = tidy(self._ask(Arithmetic.limit), self.where)
        self._exclude_poles(value)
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
            self._exclude_poles(value)
            self.signs[value] = self._find_sign(value)
        if (sign := self.signs[value]) is not None:
            return sign
        # Cases are split on the simplest factor that is in doubt.
        value = tidy(value, self.where)
        with work_limit(FACTOR_WORK), counting_calls():
            value = sp.factor(value)
        if value.is_Mul:
            return math.prod(map(self.sign, value.args))
        if value.is_Pow and (self.sign(value.base) > 0 or value.exp.is_Integer):
            return self.sign(value.base) ** (abs(int(value.exp)) if value.exp.is_Integer else 1)
        if isinstance(value, sp.gamma) and (sign := self.sign(z := value.args[0])):
            return 1 if sign > 0 else -self.sign(sp.gamma(z + 1))
        raise Ambiguous(value)

    def _exclude_poles(self, value: sp.Expr) -> None:
        """Split off the parameters at which a coefficient has a pole of Γ that the formula lacks."""
        own = {node.args[0] for node in self.expr.atoms(sp.gamma)}
        for z in (node.args[0] for node in value.atoms(sp.gamma) if node.free_symbols):
            while not any((gap := z - other).is_Integer and gap >= 0 for other in own) and self.sign(z) < 1:
                if self.sign(z) == 0:
                    raise NotComputed("a coefficient of the expansion has a pole")
                z += 1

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
            raise NotComputed("a coefficient of the expansion cannot be told from 0")
        return None

    def _ask(self, question: Callable) -> sp.Expr:
        sign = sp.Integer(self.direction)
        x = {ONE: self.to, EPSILON: sign} if self.to.is_finite else {EPSILON.to(sp.S.NegativeOne): -sign}
        for length in LENGTHS:
            spend_on(self.expr, 3 * length)
            arithmetic = Arithmetic(self.x, length, self.sign)
            try:
                return question(arithmetic, Expander(arithmetic, arithmetic.add(Series(x)))(self.expr))
            except TooFewTerms:
                if length == 3 and prove_zero(self.expr, self.where):
                    return question(arithmetic, Series({}))
        raise NotComputed("the expansion did not settle; the formula may oscillate")

    def _by_cases(self, question: Callable[["Approach"], sp.Expr], depth: int) -> sp.Expr:
        try:
            return question(self)
        except Ambiguous as ambiguity:
            value = ambiguity.args[0]
        if depth == 0:
            raise NotComputed(f"the answer depends on too many cases, such as the sign of {value}")
        answers: dict[sp.Expr | None, set[int]] = {}
        for sign, case in self._cases(value):
            answers.setdefault(case and case._by_cases(question, depth - 1), set()).add(sign)
        if len(answers) > 1 and (root := _root(value)):  # the general formula may give the special case too
            special = next((answer for answer, seen in answers.items() if seen == {0}), None)
            for answer, seen in answers.items():
                if 0 not in seen and _gives(answer, root, special):
                    seen |= answers.pop(special)
                    break
        if not answers.keys() - {None}:
            raise NotComputed(f"the answer depends on the sign of {value}, which could not be followed up")
        if len(answers) == 1:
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
                raise NotComputed("the numbers do not bear out the expansion")

    def near(self, point: Point, digits: int) -> Point:
        epsilon = sp.Rational(1, 10**digits)
        to = self.to.xreplace(point)
        return {
            **point,
            self.x: to + self.direction * epsilon if self.to.is_finite else -self.direction / epsilon,
        }

    def _is_small(self, expr: sp.Expr, point: Point, digits: int) -> bool:
        for bits in (16 * digits, 16 * digits + 4000):
            size = abs(approximation_at(expr, self.near(point, digits), bits).interval)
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


def _gives(general: sp.Expr | None, root: Point, special: sp.Expr | None) -> bool:
    try:
        return general is not None and substitute(general, root) == special
    except Undefined:
        return False


def _joined(cases: list[tuple[sp.Expr, sp.Basic]]) -> sp.Expr:
    """One Piecewise, without the conditions that inner ones imply."""
    flat = []
    for answer, outer in cases:
        for value, inner in answer.args if isinstance(answer, sp.Piecewise) else [(answer, sp.true)]:
            found = signs(outer.lhs - outer.rhs, Conditions(tuple(sp.And.make_args(inner))))
            flat.append((value, inner if all(outer.func(sign, 0) for sign in found) else inner & outer))
    return sp.Piecewise(*flat)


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
