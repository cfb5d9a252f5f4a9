"""A formula's behaviour on one side of a point, from its asymptotic expansion.

Where the answer depends on a parameter, as the rate does on whether a shape is below 2, each case is worked
out separately, and the result is a Piecewise. Values near the point may then reject the result.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TypeVar

import sympy as sp

from symgm.budget import MILLION, counted_cache, counting_calls, work_limit
from symgm.errors import NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.literal import simplified
from symgm.formula.rewrite import relation
from symgm.heuristics.cross_checks import seems_small
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.enclose import compare
from symgm.numeric.exact import Point, exactly_at
from symgm.symbolic.domains import put_in
from symgm.symbolic.limits.expand import Expander
from symgm.symbolic.limits.monomials import EPSILON, ONE, Monomial
from symgm.symbolic.limits.series import Ambiguous, Arithmetic, Series, TooFewTerms
from symgm.symbolic.signs import signs
from symgm.symbolic.tidy import tidy
from symgm.symbolic.work import spend_on

LIMIT_WORK = 10 * MILLION  # for one side, over all cases
FACTOR_WORK = 2 * MILLION  # calls within SymPy, to factor a coefficient whose sign is open
LENGTHS = (1, 2, 3, 4, 6, 9, 14)  # the numbers of terms of each series that are tried in turn
ZERO_TEST_LENGTH = 3  # if so many terms cancel, the formula may be 0
FEW_SYMBOLS = 8  # that are numbered in alphabetical order
MAX_CASES_DEEP = 5  # splits into cases, one within another
SIGN_POINTS, SIGN_DIGITS = 3, 15  # of the numbers that suggest a coefficient's sign
CHECK_POINTS = 2  # values of the other symbols at which a result is checked
CHECK_DISTANCES = (12, 3, 60, 400, 3000)  # it is checked 10^-n from the point; logarithms need the last
CHECK_BITS = 16  # of precision, for each of those n digits

Answer = TypeVar("Answer")
Prover = Callable[[sp.Expr, str, Conditions], bool]


@dataclass(frozen=True)
class OneSided:
    """A formula as x tends to a point from one side, under conditions on the other symbols.

    `prove(expr, operator, where)` shows the signs of coefficients. It is passed in, since it takes limits.
    """

    expr: sp.Expr
    x: sp.Symbol
    to: sp.Expr
    direction: int  # the sign of x − to
    where: Conditions
    prove: Prover
    signs: dict[sp.Expr, int | None] = field(default_factory=dict)

    @staticmethod
    def of(
        written: sp.Expr, x: sp.Symbol, to: sp.Expr, direction: int, where: Conditions, prove: Prover
    ) -> "OneSided":
        """Return one side of a formula that is real there. The conditions `where` may still mention x."""
        expr = simplified(written)
        if to == sp.oo or (to == -sp.oo and x in where.integers):  # sin(πx) and (−1)^(2x) become constant
            whole = sp.Dummy(integer=True, positive=True) if to == sp.oo else sp.Dummy(integer=True)
            periodic = [power for power in expr.atoms(sp.Pow) if power.base in (0, -1)]
            periodic += expr.atoms(sp.sin, sp.cos) if x in where.integers else []
            expr = put_in(expr, {f: put_in(put_in(f, {x: whole}), {whole: x}) for f in periodic})
        return OneSided(expr, x, to, direction, _without(where, x), prove)

    def solve(self, question: Callable[["OneSided"], sp.Expr], by_cases: bool = True) -> sp.Expr:
        """Return the answer to a question such as `OneSided.limit`; a Piecewise, if cases are needed."""
        with work_limit(LIMIT_WORK):
            return self._by_cases(question, MAX_CASES_DEEP if by_cases else 0)

    def limit(self) -> sp.Expr:
        """Return the limit. Like the methods below, this raises Ambiguous unless it is called by `solve`."""
        value = tidy(self.limit_of(self.expr), self.where)
        self.exclude_poles(value)
        if value.is_infinite:
            self._check(self.expr / self.leading_term() - 1)
        else:
            self._check((self.expr - value) / sp.sqrt(1 + value**2))
        return value

    def leading_term(self) -> sp.Expr:
        """Return a coefficient times a monomial in x, whose ratio to the formula tends to 1."""
        coefficient, monomial = self._ask(Arithmetic.leading, self.expr)
        leading = tidy(coefficient, self.where) * self.written(monomial)
        self._check(self.expr / leading - 1 if leading != 0 else self.expr)
        return leading

    def written(self, monomial: Monomial) -> sp.Expr:
        """Return the monomial as a formula in x."""
        if self.to.is_infinite:
            return monomial.written(-self.direction * self.x, -1)
        return monomial.written(self.direction * (self.x - self.to), 1)

    def expander(self, length: int) -> Expander:
        """Return what expands formulas on this side, to so many terms of each infinite series."""
        arithmetic, sign = Arithmetic(self.x, length, self.sign), sp.Integer(self.direction)
        for symbol in sorted(self.expr.free_symbols - {self.x}, key=str)[:FEW_SYMBOLS]:
            arithmetic.field.read(symbol)  # in this order, a factor comes out as a − b and not as b − a
        if self.to.is_infinite:
            return Expander(arithmetic, arithmetic.term(-sign, ONE.over(EPSILON)))
        return Expander(arithmetic, arithmetic.add(arithmetic.term(self.to), arithmetic.term(sign, EPSILON)))

    def limit_of(self, expr: sp.Expr) -> sp.Expr:
        """Return the limit of any formula on this side, neither tidied nor checked."""
        return self._ask(Arithmetic.limit, expr)

    def eventual_sign(self, expr: sp.Expr) -> int:
        """Return the sign that any formula has on this side, near enough to the point."""
        return self._ask(Arithmetic.eventual_sign, expr)

    def sign(self, value: sp.Expr) -> int:
        """Return the sign of a formula without x, or raise Ambiguous for its simplest factor in doubt."""
        if value.is_Number:
            return int(sp.sign(value))
        if value not in self.signs:
            self.exclude_poles(value)
            self.signs[value] = self._find_sign(value)
        if (sign := self.signs[value]) is not None:
            return sign
        value = _factored(tidy(value, self.where))
        if value.is_Mul:
            return math.prod(map(self.sign, value.args))
        if value.is_Pow and (self.sign(value.base) > 0 or value.exp.is_Integer):
            return self.sign(value.base) ** (abs(int(value.exp)) if value.exp.is_Integer else 1)
        if isinstance(value, sp.gamma) and (sign := self.sign(z := value.args[0])):
            return 1 if sign > 0 else -self.sign(sp.gamma(z + 1))
        raise Ambiguous(value)

    def near(self, point: Point, digits: int) -> Point:
        """Return `point`, which gives the other symbols, with x at 10^-digits from the limit point."""
        epsilon, to = sp.Rational(1, 10**digits), put_in(self.to, point)
        x = to + self.direction * epsilon if self.to.is_finite else -self.direction / epsilon
        return {**point, self.x: x}

    def exclude_poles(self, value: sp.Expr) -> None:
        """Split off the parameters at which a coefficient has a pole of Γ that the formula lacks."""
        own = {node.args[0] for node in self.expr.atoms(sp.gamma)}
        for z in sp.ordered(node.args[0] for node in value.atoms(sp.gamma) if node.free_symbols):
            while not any((gap := z - other).is_Integer and gap >= 0 for other in own) and self.sign(z) < 1:
                if self.sign(z) == 0:
                    raise NotComputed("a coefficient of the expansion has a pole")
                z += 1

    def _find_sign(self, value: sp.Expr) -> int | None:
        """Return the proven sign, or None. Enclosures at points suggest it, so that one proof is tried."""
        if len(possible := signs(value, self.where)) == 1:
            return next(iter(possible))
        points = sample_points(self.where, value.free_symbols, SIGN_POINTS) if value.free_symbols else [{}]
        seen = {compare(value, sp.S.Zero, point, SIGN_DIGITS).sign for point in points}
        if seen == {0} and self.prove(value, "=", self.where):
            return 0
        for sign in seen - {0} if len(seen) == 1 else ():
            if not value.free_symbols or self.prove(sign * value, ">", self.where):
                return sign
        if not value.free_symbols:
            raise NotComputed("a coefficient of the expansion cannot be told from 0")
        return None

    def _ask(self, question: Callable[[Arithmetic, Series], Answer], expr: sp.Expr) -> Answer:
        """Expand the formula to ever more terms, until they answer the question."""
        for length in LENGTHS:
            spend_on(expr, length)
            arithmetic = (expander := self.expander(length)).arithmetic
            try:
                return question(arithmetic, expander(expr))
            except TooFewTerms:
                if length == ZERO_TEST_LENGTH and self.prove(expr, "=", self.where):
                    return question(arithmetic, Series({}))
        raise NotComputed("the expansion did not settle; the formula may oscillate")

    def _by_cases(self, question: Callable[["OneSided"], sp.Expr], depth: int) -> sp.Expr:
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
        return _joined([(x, _when(value, seen)) for x, seen in answers.items() if x is not None])

    def _cases(self, value: sp.Expr) -> Iterator[tuple[int, "OneSided | None"]]:
        """Yield each possible sign of `value` with its case, or with None if it cannot be followed up."""
        for sign in (1, -1):
            if not self.prove(-sign * value, ">=", self.where):
                known: dict = {key: s for key, s in self.signs.items() if s is not None} | {value: sign}
                case = replace(self, where=self.where & Conditions((_when(value, {sign}),)), signs=known)
                yield sign, case if sample_points(case.where, value.free_symbols, 1) else None
        if not (root := _root(value)):
            yield 0, None
            return
        try:
            where = self.where.substituted(root, exactly_at)
        except Undefined:
            return
        if not where.is_false:
            expr, to = put_in(self.expr, root), put_in(self.to, root)
            yield 0, replace(self, expr=expr, to=to, where=where, signs={})

    def _check(self, vanishing: sp.Expr) -> None:
        """Raise NotComputed unless this formula seems to tend to 0."""
        symbols = (self.expr.free_symbols | self.to.free_symbols) - {self.x}
        for point in sample_points(self.where, symbols, CHECK_POINTS):
            if not any(seems_small(vanishing, self.near(point, n), CHECK_BITS * n) for n in CHECK_DISTANCES):
                raise NotComputed("the numbers do not bear out the expansion")


@counted_cache(maxsize=1024)
def _factored(value: sp.Expr) -> sp.Expr:
    with work_limit(FACTOR_WORK), counting_calls():
        return sp.factor(value)


def _without(where: Conditions, x: sp.Symbol) -> Conditions:
    """Return the conditions on the other symbols, with what follows from there being room for x."""
    lows, highs = ([value for op, value in where.bounds_on(x) if op[0] == sign] for sign in "><")
    room = [relation(a, "<", b) for a, b in product(lows, highs) if (a - b).free_symbols]
    others = where.keeping(lambda need: not need.has(x))
    return Conditions((*others.relations, *room), where.integers - {x}, domain=others.domain)


def _when(value: sp.Expr, allowed: set[int]) -> sp.Basic:
    """Return the condition that `value` has one of these signs."""
    constant, rest = value.as_coeff_Add()
    operator = "".join(mark for sign, mark in ((1, ">"), (-1, "<"), (0, "=")) if sign in allowed)
    return relation(rest, operator.replace("><", "!="), -constant).canonical


def _root(value: sp.Expr) -> dict[sp.Symbol, sp.Expr]:
    """Return value = 0 solved for a symbol in which it is linear, or nothing."""
    zero = Conditions((_when(value, {0}),))
    return next(({x: root} for x in sorted(value.free_symbols, key=str) for _, root in zero.bounds_on(x)), {})


def _gives(general: sp.Expr | None, root: Point, special: sp.Expr | None) -> bool:
    """Tell whether the general answer, at the root, is the special one."""
    try:
        return general is not None and exactly_at(general, root) == special
    except Undefined:
        return False


def _joined(cases: list[tuple[sp.Expr, sp.Basic]]) -> sp.Expr:
    """Return one Piecewise, without the conditions that inner ones imply."""
    flat = []
    for answer, outer in cases:
        for value, inner in answer.args if isinstance(answer, sp.Piecewise) else [(answer, sp.true)]:
            found = signs(outer.lhs - outer.rhs, Conditions(tuple(sp.And.make_args(inner))))
            flat.append((value, inner if all(outer.func(sign, 0) for sign in found) else inner & outer))
    return sp.Piecewise(*flat)
