"""The supremum of an expectation over a class of laws of τ, one ranging parameter after another.

An end of a range is used only once the expectation is shown to move towards it, by a stochastic order or by
the sign of its derivative. A single turning point is found likewise. Both need the formulas to be proven
continuous on the whole range, which is otherwise cut at its poles and jumps. What is left is a Sup node,
which is evaluated to any precision by search.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce

import sympy as sp

from symgm.errors import NO_VALUE, InputError, NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.literal import folded, provided, put, simplified
from symgm.formula.nodes import KINKS, Sup
from symgm.formula.rewrite import relation
from symgm.formula.write.plain import to_text
from symgm.heuristics.cross_checks import agree, seems_negative
from symgm.heuristics.sample_points import sample_points
from symgm.laws import continuity
from symgm.laws.constraints import larger, smaller
from symgm.laws.continuity import RangePiece, has_jumps, is_continuous, is_continuous_law
from symgm.laws.law import TAU, Atom, Law, T, formulas_of
from symgm.laws.prior_class import ParameterRange
from symgm.laws.stochastic_order import Trend, end_derivatives, trend
from symgm.minimax.bound.bound_limits import MASS_DIGITS, RatioLimit
from symgm.minimax.model import Model
from symgm.numeric.compile import is_costly
from symgm.numeric.enclose import compare
from symgm.symbolic.calculus import limit, with_closed_forms
from symgm.symbolic.polynomials import factors
from symgm.symbolic.prove import prove_sign
from symgm.symbolic.steps import Step
from symgm.symbolic.tidy import tidy

MAX_LISTED = 200  # whole values that are compared one by one
TIE_DIGITS = 20  # integrals that agree so far are both kept in a Max
SIGN_POINTS = 6  # the samples that suggest which sign to prove

Found = tuple[str, sp.Expr] | None  # a reason and the supremum over one range, if the method applies


@dataclass
class Supremum:
    """The supremum of `value` over the `ranges`, innermost first. `solve` removes them and updates `value`.

    With a `law`, the value is its mean of τ, or of the `model`'s risk if given; else it is any formula.
    """

    value: sp.Expr
    ranges: tuple[ParameterRange, ...]
    where: Conditions
    law: Law | None = None
    model: Model | None = None
    steps: list[Step] = field(default_factory=list)
    inside: Conditions = field(default_factory=Conditions)  # `where`, and the ranges

    def solve(self) -> "Supremum":
        """Take the supremum, and return self. `law` is then fixed at each parameter where it is attained."""
        while self.ranges:
            # Where nothing jumps, what holds inside a range holds at its ends too.
            own = (r.conditions(not (r.whole or has_jumps(self._formulas, r.symbol))) for r in self.ranges)
            self.inside = reduce(Conditions.__and__, own, self.where)
            r, end = self._widest_end() or (self.ranges[0], None)
            if r.symbol in self.value.free_symbols:
                if not (found := self._by_shape(r) or self._by_listing(r)) and self._by_pieces(r):
                    break
                found = found or self._by_growth(r) or self._by_inner_formula(r)
                self._record_step([r], *(found or ("", sup_node(self.value, r))))
            is_nested = sp.Tuple(r.low, r.high).has(*(other.symbol for other in self.ranges))
            if self.law and r.symbol in self.law.symbols and is_nested:
                self.law = None  # its order says nothing of a supremum whose range moves
            others = self._others(r.symbol)
            self.ranges = others if end is None else tuple(_at_widest(other, r, end) for other in others)
        return self

    @property
    def _formulas(self) -> sp.Tuple:
        return sp.Tuple(self.value, *(formulas_of(self.law.parts) if self.law else ()))

    def _others(self, x: sp.Symbol) -> tuple[ParameterRange, ...]:
        return tuple(r for r in self.ranges if r.symbol != x)

    def _along(self, r: ParameterRange, interior: bool = False) -> Conditions:
        """Return the conditions while r's symbol takes all real values in r, or in its `interior`."""
        [own] = (other for other in self.ranges if other.symbol == r.symbol)
        stated = own.conditions().relations + own.conditions(True).relations
        rest = tuple(need for need in self.inside.relations if need not in stated)
        others = replace(self.inside, relations=rest, integers=self.inside.integers - {r.symbol})
        return others & r.real.conditions(interior)

    def _without(self, r: ParameterRange) -> Conditions:
        """Return the conditions on all other symbols, if r is the innermost range."""
        return self._along(ParameterRange(r.symbol, -sp.oo, sp.oo, True, True))

    def _record_step(self, ranges: Iterable[ParameterRange], reason: str, value: sp.Expr) -> None:
        if value != (before := reduce(sup_node, ranges, self.value)):
            self.steps.append(Step(reason[:1].upper() + reason[1:], before, value))
        self.value = value

    def _widest_end(self) -> tuple[ParameterRange, sp.Expr] | None:
        """Return the last range and its best end, if other ranges depend on it and widen towards that end."""
        r = self.ranges[-1]
        all_ends = (pair for other in self.ranges for pair in ((-1, other.low), (1, other.high)))
        ends = [(side, end) for side, end in all_ends if end.has(r.symbol)]
        if not ends or not all(is_continuous(end, r.symbol, self._along(r)) for _, end in ends):
            return None
        if found := self._trend(r):
            end = r.high if found.direction > 0 else r.low
            widening = (side * rate for side, moving in ends for rate in end_derivatives(moving, r.symbol))
            if all(prove_sign(found.direction * rate, self.inside) for rate in widening):
                with suppress(*NO_VALUE):
                    self._at(r, end)  # a search over this range would have to come last
                    return r, end
        return None

    def _by_shape(self, r: ParameterRange) -> Found:
        """Use that the value is monotone, has a single turning point, or is convex."""
        x, ends = r.symbol, (self._at(r, end)[0] for end in (r.low, r.high))
        with suppress(*NO_VALUE):  # the value at an end has no rule, and is left to the search
            if found := self._trend(r):
                how = "increasing" if found.direction > 0 else "decreasing"
                end = r.high if found.direction > 0 else r.low
                return f"{how} in {x} ({found.reason})", self._fix_law_at(r, end)
            for turn in self._turning_points(r):
                sides = [self._trend(r, relation(x, op, turn)) for op in "<>"]
                if (directions := [side and side.direction for side in sides]) == [1, -1]:
                    peak = smaller(larger(turn, r.low, self.inside), r.high, self.inside)
                    reason = f"increasing up to {x} = {to_text(turn)}, then decreasing"
                    if not r.whole:
                        return reason, self._fix_law_at(r, peak)
                    if peak.is_number and r.high.is_number and r.low.is_number:
                        nearest = sp.floor(peak), sp.ceiling(peak)
                        return reason, self._largest(self._at(r, k)[0] for k in nearest)
                if directions == [-1, 1]:
                    return f"decreasing up to {x} = {to_text(turn)}, then increasing", self._largest(ends)
            slope, interior = self._slope(r), self._along(r, True)
            # A cusp, at which the slope is not continuous, could bend it the other way.
            if _proven_sign(_derivative(slope, x), interior) == 1 and is_continuous(slope, x, interior):
                return f"convex in {x}, so largest at an end", self._largest(ends)
        return None

    def _by_listing(self, r: ParameterRange) -> Found:
        if not (r.whole and (r.high - r.low).is_Integer and r.high - r.low <= MAX_LISTED):
            return None
        members = (self._with_value(r.symbol, r.low + step) for step in range(r.high - r.low + 1))
        return f"the largest over each {r.symbol}", self._largest(x.value for x in members if x)

    def _with_value(self, x: sp.Symbol, place: sp.Expr) -> "Supremum | None":
        """Return the problem at x = place, or None if there is no law there."""
        if self.law and not continuity.has_member(self.law.parts, x, place):
            return None
        law, value = self.law and self.law.subs({x: place}), continuity.value_at(self.value, x, place)
        if value is None and law and law.symbols <= self.inside.symbols | self.value.free_symbols:
            function = self.model.risk if self.model else TAU  # a closed form may fail where the law does not
            value = simplified(with_closed_forms(law.expectation(function, TAU), self.inside))
        return None if value is None else replace(self, value=value, ranges=self._others(x), law=law)

    def _by_pieces(self, r: ParameterRange) -> bool:
        """Tell whether the innermost range r has smooth pieces, and if so finish by solving on each."""
        open_ends = (end for end in (r.low, r.high) if _is_open(r, end))
        if has_jumps(self._formulas, r.symbol) and any(isinstance(end, sp.Min | sp.Max) for end in open_ends):
            raise NotComputed(f"the law jumps with {r.symbol}, so its range needs one bound on each side")
        pieces = self._as_whole_parameter(r) or continuity.remainders(r, self._formulas)
        pieces = pieces or continuity.cut(r, self._formulas, self._without(r))
        if [(piece, put(self._formulas, changes)) for piece, changes in pieces] == [(r, self._formulas)]:
            return False
        found = []
        for piece, changes in pieces:
            where, value = self._along(piece), put(self.value, changes)
            law = self.law and replace(self.law.subs(changes), where=where)
            if value != self.value:  # a branch may have the closed form that the whole lacks
                value = simplified(with_closed_forms(value, where))
            part = replace(self, value=value, ranges=(piece, *self._others(r.symbol)), law=law, steps=[])
            if member := part._with_value(r.symbol, piece.low) if piece.low == piece.high else part:
                found.append(member.solve())
        self.inside, self.law = self.where, found[0].law if len(found) == 1 else None
        self.steps += found[0].steps if len(found) == 1 else []
        where, values = self.where, (x.value for x in found)
        tidied = (x if x.has(Sup) else tidy(simplified(with_closed_forms(x, where)), where) for x in values)
        self._record_step(self.ranges, f"piece by piece in {r.symbol}", self._largest(tidied))
        return True

    def _as_whole_parameter(self, r: ParameterRange) -> list[RangePiece]:
        """Return a whole range, if r acts only through the floor or ceiling of a monotone formula."""
        x, formulas, interior = r.symbol, self._formulas, self._along(r, True)
        for node in () if r.whole else formulas.atoms(sp.floor, sp.ceiling):
            if formulas.xreplace({node: sp.Dummy()}).has(x) or node.has(T):
                continue
            flip = 1 if isinstance(node, sp.floor) else -1  # ceiling(g) is −floor(−g)
            inner = replace(self, value=flip * node.args[0], law=None, model=None)
            way = _proven_sign(slope := inner._slope(r), interior)
            if slope is not None and way and prove_sign(way * slope, interior, True):
                with suppress(*NO_VALUE):
                    start, end = (r.low, r.high)[::way]
                    low, most = sp.floor(inner._at(r, start)[0]), inner._at(r, end)[0]
                    high = sp.ceiling(most) - 1 if _is_open(r, end) else sp.floor(most)
                    return [
                        (ParameterRange(x, low, high, low == -sp.oo, high == sp.oo, True), {node: flip * x})
                    ]
        return []

    def _by_growth(self, r: ParameterRange) -> Found:
        """Find that a mean grows without bound towards an open end. A risk never does."""
        for end in () if self.model or is_costly(self.value) else (r.low, r.high):
            with suppress(*NO_VALUE):
                if _is_open(r, end) and self._at(r, end)[0] == sp.oo:
                    return f"unbounded as {r.symbol} tends to {to_text(end)}", sp.oo
        return None

    def _by_inner_formula(self, r: ParameterRange) -> Found:
        """Maximize or minimize a formula that orders the laws, if r acts only through that."""
        x, formulas, u = r.symbol, self._formulas, sp.Dummy("u", real=True)
        if not self.law or all(isinstance(part, Atom) for part in self.law.parts):
            return None
        nodes = (node for node in sp.preorder_traversal(formulas[1:]) if isinstance(node, sp.Expr))
        for inner in dict.fromkeys(node for node in nodes if node.free_symbols == {x} and node != x):
            constant, varying = inner.as_independent(x, as_Add=True)
            changes = dict(zip(formulas, formulas.subs(varying, u - constant), strict=True))
            where = self.law.where & self.inside
            if sp.Tuple(*changes.values()).has(x) or not prove_sign(inner, where, True):
                continue
            high = sp.S.One if prove_sign(1 - inner, self.inside, True) else sp.oo
            hull, law = ParameterRange(u, sp.S.Zero, high, True, True), self.law.subs(changes)
            inside = self.inside & hull.conditions()
            outer = replace(self, value=changes[self.value], law=law, ranges=(hull,), inside=inside)
            if found := outer._trend(hull):
                way = found.direction
                best = way * Supremum(way * inner, (r,), self._without(r)).solve().value
                with suppress(*NO_VALUE):
                    value = put(outer.value, {u: best}) if best.has(Sup) else outer._at(hull, best)[0]
                    return f"monotone in {to_text(inner)} ({found.reason})", value
        return None

    def _largest(self, values: Iterable[sp.Expr]) -> sp.Expr:
        """Return the largest value. Values that hold a Sup stay in a Max, to be compared when evaluated."""
        sought, known = sp.sift(list(dict.fromkeys(values)), lambda value: value.has(Sup), binary=True)
        if sp.oo in known:
            return sp.oo
        best = [reduce(self._larger, known)] if known else []
        if not best + sought:
            raise InputError("the law has no value anywhere in the ranges")
        return sp.Max(*best, *sought, evaluate=False)

    def _larger(self, a: sp.Expr, b: sp.Expr) -> sp.Expr:
        """Return the larger. Integrals that seem equal are both kept, as more digits would settle nothing."""
        if not (a - b).free_symbols and is_costly(a - b) and not compare(a, b, {}, TIE_DIGITS).sign:
            return sp.Max(a, b, evaluate=False)
        return larger(a, b, self.inside)

    def _trend(self, r: ParameterRange, *side: sp.Basic) -> Trend | None:
        """Return the direction in which the value is proven to move over r, where `side` holds."""
        x, where = r.symbol, self._along(r, True) & Conditions(side)
        if not sample_points(where, [x], 1):
            return None
        is_ordered = self.law and is_continuous_law(self.law, x, self._along(r))
        if self.law and is_ordered and (found := trend(self.law, x, where, bool(self.model))):
            return found
        sign = _proven_sign(self._slope(r), where)
        return Trend(sign, "sign of the derivative") if sign else None

    def _slope(self, r: ParameterRange) -> sp.Expr | None:
        """Return the derivative if the value is continuous, as a bounded risk is if the law is."""
        x, along, slope = r.symbol, self._along(r), _derivative(self.value, r.symbol)
        law = self.law if self.model and not r.whole else None
        if slope is None or (law and law.symbols <= along.symbols and is_continuous_law(law, x, along)):
            return slope
        return slope if is_continuous(self.value, x, along) else None

    def _turning_points(self, r: ParameterRange) -> Iterator[sp.Expr]:
        """Yield the roots of the derivative's linear and quadratic factors."""
        x, slope = r.symbol, _derivative(self.value, r.symbol)
        for base, power in [] if slope is None else factors(slope)[1]:
            if power > 0 and base.is_polynomial(x) and sp.degree(base, x) in (1, 2):
                yield from (root for root in sp.roots(base, x) if not root.has(sp.I))

    def _fix_law_at(self, r: ParameterRange, end: sp.Expr) -> sp.Expr:
        value, regular = self._at(r, end)
        if regular and self.law:
            self.law = self.law.subs({r.symbol: end})
        return value

    def _at(self, r: ParameterRange, end: sp.Expr) -> tuple[sp.Expr, bool]:
        """Return the value or limit at a point or end of r, and whether plain substitution gave it."""
        if _is_open(r, end) and isinstance(end, sp.Min | sp.Max):
            return self._at_min_or_max(r, end), False
        if not end.is_infinite:
            value = put(self.value, {r.symbol: end})
            if not value.has(sp.nan, sp.zoo) and (not _is_open(r, end) or self._is_continuous_at(r, end)):
                return tidy(value, self.inside), True
        toward = r.symbol, end, None if end.is_infinite else "+" if end == r.low else "-", self.inside
        if self.law and self.model:
            inverse = RatioLimit(1 / self.value, sp.S.One, self.law, self.model, *toward).value
            return tidy(folded(1 / inverse), self.inside), False
        return limit(self.value, r.symbol, end, self.inside, toward[2]), False

    def _at_min_or_max(self, r: ParameterRange, end: sp.Expr) -> sp.Expr:
        """Return a case for each bound in an open end. Those where the law degenerates take the ties."""
        side, tighter = ("low", ">") if end == r.low else ("high", "<")
        found = []
        for x in end.args:
            case = Conditions(tuple(relation(x, tighter, y) for y in end.args if y != x))
            found.append((x, *replace(self, inside=self.inside & case)._at(r._replace(**{side: x}), x)))
        bounds, values, _ = zip(*sorted(found, key=lambda item: not item[2]), strict=True)
        cases = (sp.And(*(relation(x, tighter, y) for y in bounds[n + 1 :])) for n, x in enumerate(bounds))
        return sp.Piecewise(*zip(values, cases, strict=True))

    def _is_continuous_at(self, r: ParameterRange, end: sp.Expr) -> bool:
        """Tell whether the value is continuous up to and at an open end."""
        closed = self._along(r._replace(**{"low_open" if end == r.low else "high_open": False}))
        if is_continuous(self.value, r.symbol, closed):
            return True
        if not (self.law and is_continuous_law(self.law, r.symbol, closed)):
            return False
        if not (self.model or self.value.has(sp.Integral, sp.Sum)):
            return False
        # By Scheffé's lemma, densities that converge keep their expectations unless mass is lost.
        total = self.law.subs({r.symbol: end}).expectation(sp.S.One, TAU)
        return not total.has(sp.nan, sp.zoo) and agree(total, sp.S.One, self.inside, 1, MASS_DIGITS)


def _is_open(r: ParameterRange, end: sp.Expr) -> bool:
    return (end == r.low and r.low_open) or (end == r.high and r.high_open)


def _at_widest(inner: ParameterRange, r: ParameterRange, end: sp.Expr) -> ParameterRange:
    """Return the union of the inner ranges as r tends to `end`. An end that is only approached is open."""
    x, widest = r.symbol, inner.subs({r.symbol: end})

    def approaches(moving: sp.Expr, kind: type[sp.Min | sp.Max]) -> bool:
        bounds = (put(bound, {x: end}) for bound in kind.make_args(moving) if bound.has(x))
        return _is_open(r, end) and any(bound in kind.make_args(put(moving, {x: end})) for bound in bounds)

    low_open = inner.low_open or approaches(inner.low, sp.Max)
    return widest._replace(low_open=low_open, high_open=inner.high_open or approaches(inner.high, sp.Min))


def sup_node(value: sp.Expr, r: ParameterRange) -> sp.Expr:
    """Return the supremum over r as a Sup node. A function that may jump is given no value at an open end."""
    x = r.symbol
    if r.whole:
        return Sup(put(value, {x: sp.floor(x)}), (x, r.low, r.high))
    if has_jumps(value, x) and (open_ends := [end for end in r.conditions().relations if end.rel_op == "<"]):
        value = provided(value, open_ends)
    return Sup(value, (x, r.low, r.high))


def _derivative(value: sp.Expr | None, x: sp.Symbol) -> sp.Expr | None:
    """Return the derivative, apart from isolated special cases, if it is a plain formula."""
    if value is None:
        return None
    value = value.replace(lambda node: isinstance(node, sp.Eq | sp.Ne), lambda eq: sp.S(eq.rel_op == "!="))
    rough = value.atoms(sp.Integral, sp.Sum, Sup, *KINKS)
    if has_jumps(value, x) or any(x in node.free_symbols for node in rough):
        return None
    derivative = value.diff(x)
    return None if derivative.has(sp.Derivative, sp.Subs, sp.meijerg) else derivative


def _proven_sign(value: sp.Expr | None, where: Conditions) -> int | None:
    """Return 1 if value ≥ 0 is proven, −1 if value ≤ 0 is, or None. Samples say which proof to try."""
    if value is None:
        return None
    points = sample_points(where, value.free_symbols, SIGN_POINTS)
    sign = next((sign for sign in (1, -1) if not seems_negative(sign * value, points)), None)
    return sign if sign and prove_sign(sign * value, where) else None
