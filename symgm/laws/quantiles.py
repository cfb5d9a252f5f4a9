"""A law's quantile: as a formula where its distribution function can be inverted, and otherwise by search.

The search rests on monotonicity alone. It first places the quantile among the atoms and the ends of the
parts, comparing exactly where balls cannot tell, and then solves in the continuous stretch that is left.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import sympy as sp
from flint import arb, ctx

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.literal import add, multiply, negative, replaced, simplified
from symgm.formula.nodes import Quantile
from symgm.formula.read import parse_conditions, parse_law
from symgm.formula.rewrite import relation
from symgm.formula.symbols import symbol
from symgm.formula.write.plain import to_text
from symgm.functions.balls import inverses
from symgm.functions.engines import sign_of
from symgm.laws import distribution
from symgm.laws.catalogue import LAWS, QUANTILES
from symgm.laws.distribution import ONE, ZERO, cases, part_range, part_support, probability
from symgm.laws.law import Atom, Density, Law, Mass
from symgm.laws.written import at_parameters, with_values
from symgm.numeric.calculus.breakpoints import Piece
from symgm.numeric.calculus.suprema import shown_positive
from symgm.numeric.compile import is_costly
from symgm.numeric.exact import exactly_at
from symgm.numeric.models.exact_constants import at_working_precision, ball, rationals
from symgm.numeric.route import Balls, SelfEnclosing
from symgm.precision import precisions, working_precision
from symgm.symbolic.calculus import with_closed_forms
from symgm.symbolic.domains import within
from symgm.symbolic.inverse import isolate
from symgm.symbolic.prove import prove_sign, prove_zero

X, Q = sp.Dummy("x", real=True), sp.Dummy("q", real=True)
CLOSE_BITS = 8192  # beyond the precision in force, at which a jump is still compared with q
MOST_DOUBLINGS = 4000  # in the search for a whole number


def allowed_probabilities(law: Law, q: sp.Expr) -> tuple[sp.Basic, ...]:
    """Return the conditions under which there may be a least x with P[X ≤ x] ≥ q."""
    is_bounded = any(
        part_support(part).high != sp.oo or not (part.named or part.source) for part in law.parts
    )
    return relation(q, ">", ZERO), relation(q, "<=" if is_bounded else "<", ONE)


def quantile(law: Law, q: sp.Expr, where: Conditions) -> sp.Expr:
    """Return the least x with P[X ≤ x] ≥ q, for a q that meets `allowed_probabilities`."""
    part, *others = law.parts
    if isinstance(part, Atom) and not others:
        return part.shift
    if isinstance(part, Density) and not others and (t := _by_inversion(part, q, where)) is not None:
        top = [(part_support(part).high, relation(q, "=", ONE))] * (part.high != sp.oo)
        return cases(where, *top, (add(part.shift, multiply(part.scale, t)), sp.true))
    names = sorted(law.symbols, key=sp.default_sort_key)
    return SearchedQuantile(_SearchLeaf(_search(law, tuple(names), where)), q, *names)


def _by_inversion(part: Density, q: sp.Expr, where: Conditions) -> sp.Expr | None:
    """Return the quantile of the part's own variable, if its distribution function can be solved for that."""
    if not distribution.has_short_cdf(part):
        inside = where & within(False, (X, part.low, part.high))
        lower = probability(Law((Density(part.f, part.low, part.high),)), "<=", X, inside)
        found = None if is_costly(lower) else isolate(simplified(lower), X, Q, inside)
        return found and replaced(found, {Q: q})
    side, level = (1, 1 - q) if q.is_Rational and 2 * q > 1 else (-1, q)
    if not part.named:  # a truncation keeps a stretch of the named law's probabilities
        side = distribution.far_side(part, where)
        first, last = (distribution.source_tail(part, side, end, where) for end in (part.low, part.high))
        level = add(multiply(add(ONE, negative(q)), first), multiply(q, last))
    found = _declared_inverse(distribution.source_of(part).name, side)
    return found and distribution.of_source(part, found, level)


@lru_cache(maxsize=128)
def _declared_inverse(name: str, side: int) -> sp.Expr | None:
    """Return the place at which a named law's tail is t."""
    t = symbol("t")
    if name in QUANTILES:
        return replaced(parse_law(QUANTILES[name]), {t: t if side < 0 else 1 - t})
    inside = parse_conditions(LAWS[name].domain) & within(False, (t, *distribution.declared_range(name)))
    found = isolate(distribution.declared_tail(name, side), t, Q, inside)
    return found and replaced(found, {Q: t})


class _Search(NamedTuple):
    """What the search needs of a law, as formulas in `x` and the law's `symbols`."""

    written: sp.Expr
    symbols: tuple[sp.Symbol, ...]
    x: sp.Symbol
    at_most: sp.Expr  # P[X ≤ x]
    above: sp.Expr
    below: sp.Expr
    density: sp.Expr  # of the continuous parts
    ends: tuple[sp.Expr, ...]  # the atoms, and the finite ends of the parts
    lattices: tuple[tuple[sp.Expr, ...], ...]  # of each mass function: its shift and scale, and T's range
    is_steady: bool  # whether the law has one density, which is positive throughout its range


def _search(law: Law, names: tuple[sp.Symbol, ...], where: Conditions) -> _Search:
    is_continuous = all(isinstance(part, Density) for part in law.parts)
    at_most, above = (probability(law, operator, X, where, closed=is_continuous) for operator in ("<=", ">"))
    below = at_most if is_continuous else probability(law, "<", X, where, closed=False)
    ends = {end for part in law.parts for end in part_support(part) if not end.is_infinite}
    lattices = ((x.shift, x.scale, *part_range(x)) for x in law.parts if isinstance(x, Mass))
    slope = distribution.continuous_density(law, X, where)
    part, *others = law.parts
    is_steady = not (others or isinstance(part, Mass)) and (
        not isinstance(part, Density) or part.named or prove_sign(part.f, where & part.support, strict=True)
    )
    places = ZERO, *sp.ordered(ends)
    return _Search(law.written, names, X, at_most, above, below, slope, places, (*lattices,), is_steady)


class _SearchLeaf(sp.Atom):
    """Holds a search within a formula, where nothing can rewrite it."""

    __slots__ = ("search",)
    search: _Search

    def __new__(cls, search: _Search) -> "_SearchLeaf":
        leaf = super().__new__(cls)
        leaf.search = search
        return leaf

    def __getnewargs__(self) -> tuple[_Search]:
        return (self.search,)

    def _hashable_content(self) -> tuple[sp.Basic, ...]:
        return self.search.written, self.search.at_most


class SearchedQuantile(sp.Expr, SelfEnclosing):
    """The arguments are the search, the probability, and a formula for each of the law's symbols."""

    is_commutative = is_real = True
    is_number = False
    name = "quantile"

    def as_written(self) -> sp.Expr:
        leaf, q, *values = self.args
        return Quantile(
            with_values(leaf.search.written, dict(zip(leaf.search.symbols, values, strict=True))), q
        )

    @property
    def may_jump(self) -> bool:  # type: ignore[override]
        return not self.args[0].search.is_steady

    def _sympystr(self, _: object) -> str:
        return to_text(self)

    def _eval_derivative(self, x: sp.Symbol) -> None:
        """Leave the derivative unevaluated."""

    def enclose(self, point: Balls) -> arb:
        leaf, q, *values = self.args
        return _Solver(leaf.search, q, dict(zip(leaf.search.symbols, values, strict=True)), point).solve()


class _TooClose(Exception):
    """The probability cannot be told from a value of the distribution function."""


class _Solver:
    """The search at one point. The quantile is known to lie in low < x ≤ high."""

    def __init__(self, search: _Search, q: sp.Expr, values: dict[sp.Symbol, sp.Expr], point: Balls) -> None:
        self.search, self.point, self.x = search, point, search.x
        self.at = partial(replaced, values={x: value for x, value in values.items() if x != value})
        self.q = replaced(q, rationals(point))
        self.rest = simplified(add(ONE, negative(self.q)))
        self.side = 1 if ball(self.q, point) > 0.5 else -1
        self.excess = [  # P[X ≤ x] − q in two forms, of which the first keeps its digits
            add(self.rest, negative(self.at(search.above))),
            add(self.at(search.at_most), negative(self.q)),
        ][:: self.side]
        self.low, self.high = -sp.oo, sp.oo

    def solve(self) -> arb:
        try:
            for end in map(self.at, self.search.ends):
                self.narrow(end)
            if self.high == sp.oo and self.rest == 0:
                raise NotComputed("the distribution function was not found to reach 1")
            for lattice in self.search.lattices:
                self.search_lattice(*map(self.at, lattice))
            is_atom = self.search.density == 0 or (self.high != sp.oo and self.is_atom())
        except _TooClose:
            return arb.nan()
        if is_atom:
            return ball(self.high, self.point)
        wanted = ctx.prec
        for bits in precisions(wanted, wanted + CLOSE_BITS * (not is_costly(self.search.at_most)), 4):
            with working_precision(bits):
                self.point = at_working_precision(self.point)
                if (found := self.between()).rel_accuracy_bits() > 0.8 * wanted:
                    break
        return found

    def sign(self, forms: list[sp.Expr], place: sp.Expr) -> int:
        """Return the sign at a place of a formula that is given in several forms."""
        if (sign := sign_of(self.value(forms[0], ball(place, self.point)))) is not None:
            return sign
        known = rationals(self.point)
        exact = [
            exactly_at(at_parameters(form, {**known, self.x: replaced(place, known)}), known)
            for form in forms
        ]
        for step, bits in enumerate(precisions(ctx.prec, ctx.prec + CLOSE_BITS, 4)):
            with working_precision(bits):
                if (sign := sign_of(ball(exact[0], at_working_precision(self.point)))) is not None:
                    return sign
            closed = (simplified(with_closed_forms(replaced(x, known), Conditions())) for x in exact)
            if not step and any(prove_zero(x, Conditions()) for x in closed):
                return 0
            if step and is_costly(exact[0]):
                break
        raise _TooClose

    def value(self, formula: sp.Expr, x: arb) -> arb:
        return ball(formula, {**self.point, self.x: x})

    def narrow(self, place: sp.Expr) -> bool:
        """Tell whether the quantile is at most this place, and keep the place as a bound if it is better."""
        x, low, high = (ball(each, self.point) for each in (place, self.low, self.high))
        if x <= low or x >= high:
            return bool(x >= high)
        if is_reached := self.sign(self.excess, place) >= 0:
            self.high = place if x < high else sp.Min(place, self.high, evaluate=False)
        else:
            self.low = place if x > low else sp.Max(place, self.low, evaluate=False)
        return is_reached

    def search_lattice(self, shift: sp.Expr, scale: sp.Expr, *ends: sp.Expr) -> None:
        """Find the neighbors among the places shift + scale·k, by doubling a stride and then by bisection."""

        def is_reached(k: int) -> bool:
            spend(50)
            return self.narrow(add(shift, multiply(scale, sp.Integer(k))))

        finite = [ball(end, self.point).unique_fmpz() for end in ends if not end.is_infinite]
        near = int(finite[0] or 0) if finite else 0
        way = -1 if is_reached(near) else 1
        for doubling in range(MOST_DOUBLINGS):
            if is_reached(far := near + way * 2**doubling) != (way < 0):
                break
            near = far
        else:
            raise NotComputed("the quantile is too large to be found")
        low, high = sorted((near, far))
        while high - low > 1:
            low, high = (low, middle) if is_reached(middle := (low + high) // 2) else (middle, high)

    def is_atom(self) -> bool:
        """Tell whether the distribution function stays below q right up to `high`."""
        sign = self.sign([add(self.at(self.search.below), negative(self.q))], self.high)
        if sign == 0:  # then it must still be rising there
            just_below = add(self.high, -(sp.S.Half**ctx.prec))
            return shown_positive(
                Piece(self.at(self.search.density), just_below, self.high), self.x, self.point
            )
        return sign < 0

    def between(self) -> arb:
        low, high = (ball(end, self.point) for end in (self.low, self.high))
        tail = partial(self.value, self.at(self.search.above if self.side > 0 else self.search.at_most))
        level = ball(self.rest if self.side > 0 else self.q, self.point)
        density = partial(self.value, self.at(self.search.density))
        found = inverses.quantile(tail, density, self.side, level, inverses.OpenRange(low, high), arb(0), 8)
        return found if low < found < high else arb.nan()
