"""The supremum of an expectation over a class, one ranging parameter after another.

An end of a range is used only once the expectation is shown to move towards it, by an order of the laws or by
the sign of its derivative. A single turning point is found likewise. Otherwise the result is a Sup node,
which is evaluated to any precision by search.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce

import sympy as sp

from symgm.errors import Unreachable
from symgm.formula.build import relation
from symgm.formula.conditions import Conditions
from symgm.formula.functions import Sup
from symgm.formula.text import to_text
from symgm.laws.family import Ranging
from symgm.laws.law import ROUGH, TAU, Law, put
from symgm.laws.needs import larger, smaller
from symgm.laws.order import Trend, rates_of, trend
from symgm.minimax.ends import Approach
from symgm.minimax.model import Model
from symgm.numeric.evaluate import ball_at
from symgm.numeric.sampling import agree, sample_points
from symgm.symbolic.limits import limit
from symgm.symbolic.polynomials import factors
from symgm.symbolic.prove import prove_sign
from symgm.symbolic.steps import Step
from symgm.symbolic.tidy import tidy

MAX_LISTED = 200  # whole values that are compared one by one


@dataclass
class Supremum:
    """`value`, which `solve` raises to its supremum over the `ranges`.

    It is the mean under `law`, or the `model`'s risk if there is one, or anything if `law` is None.
    """

    value: sp.Expr
    ranges: tuple[Ranging, ...]
    where: Conditions
    law: Law | None = None
    model: Model | None = None
    steps: list[Step] = field(default_factory=list)
    inside: Conditions = field(default_factory=Conditions)  # `where`, and the interior of the ranges

    def solve(self) -> "Supremum":
        """Afterwards `law` is the member that attains the supremum, unless some parameter still ranges."""
        while self.ranges:
            self.inside = reduce(
                Conditions.__and__, (r.conditions(not r.whole) for r in self.ranges), self.where
            )
            r, end = self._widest() or (self.ranges[0], None)
            if r.symbol in self.value.free_symbols:
                before = Sup(self.value, (r.symbol, r.low, r.high))
                reason, self.value = self._eliminate(r)
                if self.value != before:
                    self.steps.append(Step(reason[:1].upper() + reason[1:], before, self.value))
            if self.law and r.symbol in self.law.symbols and self._depends_on_others(r):
                self.law = None  # its order says nothing of a supremum whose range moves
            fixed = {} if end is None else {r.symbol: end}
            self.ranges = tuple(other.subs(fixed) for other in self.ranges if other != r)
        return self

    def _widest(self) -> tuple[Ranging, sp.Expr] | None:
        """The last range and its best end, if other ranges depend on it and widen towards that end."""
        r = self.ranges[-1]
        ends = [(side, end) for q in self.ranges for side, end in ((-1, q.low), (1, q.high))]
        widening = [
            side * rate for side, end in ends if end.has(r.symbol) for rate in rates_of(end, r.symbol)
        ]
        if widening and (found := self._trend(r.symbol, self.inside)):
            end = r.high if found.direction > 0 else r.low
            if all(prove_sign(found.direction * rate, self.inside) for rate in widening):
                with suppress(Unreachable):
                    self._at(r, end)  # a search over this range would have to come last
                    return r, end
        return None

    def _depends_on_others(self, r: Ranging) -> bool:
        return sp.Tuple(r.low, r.high).has(*(other.symbol for other in self.ranges))

    def _eliminate(self, r: Ranging) -> tuple[str, sp.Expr]:
        x = r.symbol
        try:
            if found := self._trend(x, self.inside):
                how = "increasing" if found.direction > 0 else "decreasing"
                return f"{how} in {x} ({found.reason})", self._attain(
                    r, r.high if found.direction > 0 else r.low
                )
            for turn in () if r.whole else self._turning_points(x):
                sides = [self._trend(x, self.inside & Conditions((relation(x, op, turn),))) for op in "<>"]
                if [side and side.direction for side in sides] == [1, -1]:
                    peak = smaller(larger(turn, r.low, self.inside), r.high, self.inside)
                    return f"increasing up to {x} = {to_text(turn)}, then decreasing", self._attain(r, peak)
                if [side and side.direction for side in sides] == [-1, 1]:
                    return f"decreasing up to {x} = {to_text(turn)}, then increasing", self._larger_end(r)
            if self._sign(self._derivative(self._derivative(self.value, x), x), self.inside) == 1:
                return f"convex in {x}, so largest at an end", self._larger_end(r)
        except Unreachable:  # the value at an end has no rule, and is left to the search
            pass
        if not r.whole:
            return "", Sup(self.value, (x, r.low, r.high))
        if not (r.high - r.low).is_Integer or r.high - r.low > MAX_LISTED:
            return f"{x} is a whole number", Sup(put(self.value, {x: sp.floor(x)}), (x, r.low, r.high))
        values = [put(self.value, {x: r.low + step}) for step in range(r.high - r.low + 1)]
        return f"the largest over each {x}", reduce(lambda a, b: larger(a, b, self.inside), values)

    def _trend(self, x: sp.Symbol, where: Conditions) -> Trend | None:
        if not sample_points(where, [x], 1):
            return None
        if self.law and (found := trend(self.law, x, where, bool(self.model))):
            return found
        sign = self._sign(self._derivative(self.value, x), where)
        return Trend(sign, "sign of the derivative") if sign else None

    @staticmethod
    def _derivative(value: sp.Expr | None, x: sp.Symbol) -> sp.Expr | None:
        """The derivative, apart from isolated special cases, if it is a plain formula."""
        if value is None:
            return None
        value = value.replace(
            lambda node: isinstance(node, sp.Eq | sp.Ne), lambda node: sp.S(node.rel_op == "!=")
        )
        if any(x in node.free_symbols for node in value.atoms(sp.Integral, sp.Sum, Sup, *ROUGH)):
            return None
        derivative = value.diff(x)
        return None if derivative.has(sp.Derivative, sp.Subs, sp.meijerg) else derivative

    @staticmethod
    def _sign(value: sp.Expr | None, where: Conditions) -> int | None:
        """Numbers suggest the sign, so that at most one proof is tried. Zero counts as positive."""
        if value is None:
            return None
        balls = [ball_at(value, point, 100).ball for point in sample_points(where, value.free_symbols, 6)]
        signs = {1 if ball > 0 else -1 for ball in balls if ball > 0 or ball < 0} or {1}
        return sign if len(signs) == 1 and prove_sign((sign := signs.pop()) * value, where) else None

    def _turning_points(self, x: sp.Symbol) -> list[sp.Expr]:
        """The roots of the derivative's linear and quadratic factors."""
        derivative = self._derivative(self.value, x)
        found = [] if derivative is None else [base for base, power in factors(derivative)[1] if power > 0]
        simple = [base for base in found if base.is_polynomial(x) and sp.degree(base, x) in (1, 2)]
        return [root for base in simple for root in sp.roots(base, x) if not root.has(sp.I)]

    def _larger_end(self, r: Ranging) -> sp.Expr:
        return larger(self._at(r, r.low)[0], self._at(r, r.high)[0], self.inside)

    def _attain(self, r: Ranging, end: sp.Expr) -> sp.Expr:
        value, regular = self._at(r, end)
        if regular and self.law:
            self.law = self.law.subs({r.symbol: end})
        return value

    def _at(self, r: Ranging, end: sp.Expr) -> tuple[sp.Expr, bool]:
        """The value at a point of the range or at its end, and whether plain substitution gave it."""
        if self._is_open(r, end) and isinstance(end, sp.Min | sp.Max):
            return self._at_tightest(r, end), False
        if not end.is_infinite:
            value = put(self.value, {r.symbol: end})
            if not value.has(sp.nan, sp.zoo) and self._is_continuous(r, end, value):
                return tidy(value, self.inside), True
        toward = r.symbol, end, None if end.is_infinite else "+" if end == r.low else "-", self.inside
        if self.law and self.model:
            inverse = Approach(1 / self.value, sp.S.One, self.law, self.model, *toward).value
            return tidy(sp.piecewise_fold(1 / inverse), self.inside), False
        return limit(self.value, r.symbol, end, self.inside, toward[2]), False

    def _at_tightest(self, r: Ranging, end: sp.Expr) -> sp.Expr:
        """The law may degenerate at only some of the bounds. Those come last, and so take the ties."""
        side, tighter = ("low", ">") if end == r.low else ("high", "<")
        found = []
        for x in end.args:
            case = Conditions(tuple(relation(x, tighter, y) for y in end.args if y != x))
            found.append((x, *replace(self, inside=self.inside & case)._at(r._replace(**{side: x}), x)))
        bounds, values, _ = zip(*sorted(found, key=lambda item: not item[2]), strict=True)
        cases = (sp.And(*(relation(x, tighter, y) for y in bounds[n + 1 :])) for n, x in enumerate(bounds))
        return sp.Piecewise(*zip(values, cases, strict=True))

    @staticmethod
    def _is_open(r: Ranging, end: sp.Expr) -> bool:
        return (end == r.low and r.low_open) or (end == r.high and r.high_open)

    def _is_continuous(self, r: Ranging, end: sp.Expr, value: sp.Expr) -> bool:
        if not self._is_open(r, end):
            return True
        if not self.value.has(sp.Integral, sp.Sum):
            [point] = sample_points(self.inside, value.free_symbols, 1)
            return ball_at(value, point, 100).ball.is_finite()
        # By Scheffé's lemma, densities that converge keep their expectations unless mass is lost.
        total = self.law.subs({r.symbol: end}).expectation(sp.S.One, TAU) if self.law else sp.nan
        return not total.has(sp.nan, sp.zoo) and agree(total, sp.S.One, self.inside, count=1, digits=10)
