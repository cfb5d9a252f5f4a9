"""Sums: short blocks term by term, long ones by Taylor's theorem, and the tail from its germ.

A block that is provably negligible is never visited, so the mass may lie far out. A long product is the
exponential of the sum of its logarithms.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import isqrt, prod

import sympy as sp
from flint import arb, ctx, fmpq

from symgm.budget import spend
from symgm.errors import NotComputed, Undefined
from symgm.formula.literal import add, multiply, negative, replaced, simplified
from symgm.formula.nodes import JUMPS, all_bound_variables
from symgm.functions import RECORDS
from symgm.functions.balls.tails import LOWER, UPPER
from symgm.functions.balls.taylor import series_length
from symgm.functions.distributions import GAMMA_TAIL, chance
from symgm.functions.engines import Inconclusive, Number, is_integer
from symgm.functions.exclusions import Criterion
from symgm.functions.gamma import GAMMA
from symgm.numeric.calculus.breakpoints import Piece
from symgm.numeric.calculus.fallback import estimators
from symgm.numeric.calculus.refine import Subrange, adaptive_total, tolerance_for
from symgm.numeric.calculus.suprema import shown_positive
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.compile import is_costly
from symgm.numeric.domains import is_certain
from symgm.numeric.models.arithmetic import can_enclose
from symgm.numeric.models.exact_constants import ball, constant, exact_value_at, is_infinite
from symgm.numeric.models.taylor_form import Taylor, full_length
from symgm.numeric.route import Balls

SHORT, LONG = 64, 2048  # blocks up to SHORT are never split, and those up to LONG never expanded
MOST_TERMS = 3_000_000  # that are added one by one
FURTHEST_GERM = 2**200  # a series needs a germ from this index on
SHORT_PRODUCT = 2000  # so many factors are simply multiplied
FACTOR_BATCHES = (1, 8, 64, 512, 4096, 32_768)  # after each, those that are left are tested for positivity
MARGIN = sp.Rational(1, 1024)  # by which a range is widened, so that what holds inside it holds at its ends
_SIDES = {sp.lowergamma: LOWER, sp.uppergamma: UPPER}


def sum_of(piece: Piece, k: sp.Symbol, point: Balls) -> arb:
    """Return the sum over whole k, whose limits may be infinite; ±∞ if it certainly tends there."""
    if (whole := whole_limits(piece, point, "sum")) is None:
        return arb.nan()
    runs = runs_of_terms(piece, k, point, *whole)
    return sum((terms.infinite(a) if b is None else terms.finite(a, b) for terms, a, b in runs), arb(0))


def runs_of_terms(
    piece: Piece, k: sp.Symbol, point: Balls, a: Number, b: Number
) -> list[tuple["Terms", int, int | None]]:
    """Return one or two runs that add up to the sum from a to b, each with its first and last u, if any."""
    expr, low, high = piece
    if b < a - 1:  # as in SymPy, so that Σ(a, b) + Σ(b + 1, c) = Σ(a, c) always
        return runs_of_terms(Piece(negative(expr), high + 1, low - 1), k, point, b + 1, a - 1)
    for factor in sp.Mul.make_args(expr):
        if (n := _last_index(factor, k, point)) is not None:
            others = multiply(*(other for other in sp.Mul.make_args(expr) if other != factor))
            if a < 0 and not factor.is_Pow and _has_no_pole(Piece(others, -sp.oo, -sp.S.Half), k, point):
                a = fmpq(0)
            last = max(n, a - 1) if is_integer(a) else n
            if b > n and _has_no_pole(Piece(others, int(last) + sp.S.Half, sp.oo), k, point):
                b = last
            if is_infinite(a) or is_infinite(b):
                raise NotComputed(f"where one factor is 0, another may have a pole in {k}")
    expr = expr if b - a < SHORT else _with_probabilities(piece, k, point)
    if is_integer(a):
        return [(Terms(expr, k, point), int(a), int(b) if is_integer(b) else None)]
    down = Terms(expr, k, point, -1), -int(b) if is_integer(b) else 1, None
    return [down] if is_integer(b) else [(Terms(expr, k, point), 0, None), down]


def _with_probabilities(piece: Piece, k: sp.Symbol, point: Balls) -> sp.Expr:
    """Return the terms with each incomplete gamma or beta function whose order holds k as a probability.

    Nothing else is known of such a function for all k at once, but that bound serves for a tail.
    """
    around, found = (add(piece.low, -MARGIN), add(piece.high, MARGIN)), {}
    for call in piece.expr.atoms(*_SIDES, sp.betainc_regularized):
        if call.free_symbols.isdisjoint(all_bound_variables(piece.expr)) and not can_enclose(call, k):
            formula, positive = _as_probability(call)
            if all(shown_positive(Piece(x, *around), k, point) for x in positive):
                found[call] = formula
    return replaced(piece.expr, found)


def _as_probability(call: sp.Expr) -> tuple[sp.Expr, Sequence[sp.Expr]]:
    """Return a formula in a probability, and what must be positive for it to equal the call."""
    if type(call) in _SIDES:
        return multiply(GAMMA(call.args[0]), GAMMA_TAIL(sp.S(_SIDES[type(call)]), *call.args)), call.args
    a, b, low, high = call.args
    gaps = [low] * (low != 0) + [add(sp.S.One, negative(high))] * (high != 1)
    return chance(call), [a, b, add(high, negative(low)), *gaps]


def product_of(piece: Piece, k: sp.Symbol, point: Balls) -> arb:
    """Return the product over whole k: factor by factor, until those that are left are positive."""
    if (whole := whole_limits(piece, point, "product")) is None:
        return arb.nan()
    (expr, low, high), (a, b) = piece, whole
    if b < a - 1:
        return 1 / product_of(Piece(expr, high + 1, low - 1), k, point)
    if not is_integer(a):
        raise NotComputed("a product needs a first factor")
    terms, first, value = Terms(expr, k, point), int(a), arb(1)

    def up_to(last: int) -> arb:  # no ball shows that a factor is exactly 0
        factors = enumerate(terms.each(first, last), first)
        exact = (exact_value_at(expr, k, sp.S(j), point) if f.contains(0) else f for j, f in factors)
        return value * prod(exact)

    for count in FACTOR_BATCHES:
        if is_integer(b) and b - first < max(count, SHORT_PRODUCT):
            return up_to(int(b))
        value, first = up_to(first + count - 1), first + count
        if shown_positive(Piece(expr, first - sp.S.Half, high + sp.S.Half), k, point):
            logarithm = sp.log(expr, evaluate=False)
            return value * sum_of(Piece(logarithm, sp.Integer(first), high), k, point).exp()
    raise NotComputed("the factors of the product were not shown to become positive")


def whole_limits(piece: Piece, point: Balls, name: str) -> tuple[Number, Number] | None:
    """Return the limits of a sum or a product, each an integer or ±∞; None if that cannot be told."""
    a, b = constant(piece.low, point), constant(piece.high, point)
    for end in (a, b):
        if not (is_infinite(end) or is_integer(end)):
            if arb(end).contains_integer():
                return None
            raise Undefined(f"a limit of the {name} is not an integer")
    if is_infinite(a) and a == b:
        raise Undefined(f"both limits of the {name} are the same infinity")
    return a, b


def _last_index(factor: sp.Expr, k: sp.Symbol, point: Balls) -> fmpq | None:
    """Return the index beyond which a factor is 0: binomial(n, k) with a whole number n, or 0^(k − n)."""
    if isinstance(factor, sp.binomial) and factor.args[1] == k and not factor.args[0].has(k):
        return n if is_integer(n := constant(factor.args[0], point)) and n >= 0 else None
    is_power = factor.is_Pow and not factor.base.has(k) and (k - simplified(factor.exp)).is_Integer
    return fmpq(int(k - simplified(factor.exp))) if is_power and constant(factor.base, point) == 0 else None


def _has_no_pole(piece: Piece, k: sp.Symbol, point: Balls) -> bool:
    """Tell whether the function certainly has a value at each whole k in the range."""
    node, low, high = piece

    def is_above_0(expr: sp.Expr) -> bool:
        return shown_positive(Piece(expr, low, high), k, point) if expr.has(k) else ball(expr, point) > 0

    def is_met(need: Criterion) -> bool:
        if not need.value.has(k):
            return is_certain(need.relation, ball(need.gap, point))
        return need.relation in (">", ">=", "!=", "not in -N") and is_above_0(need.gap)

    if node.is_Atom or not node.has(k):
        return True
    inner = node.args
    if node.is_Pow and node.exp.is_negative and isinstance(node.base, sp.gamma | sp.factorial):
        inner, is_safe = node.base.args, True
    elif node.is_Pow:
        is_safe = any(map(is_above_0, (node.exp, node.base, -node.base)))
    elif isinstance(node, sp.binomial) or (isinstance(node, sp.rf) and inner[1] == k and is_above_0(k)):
        is_safe = True  # a finite product
    elif function := RECORDS.get(type(node)):
        is_safe = all(map(is_met, function.domain_at(inner).continuous_if(inner)))
    else:
        is_safe = node.is_Add or node.is_Mul
    return is_safe and all(_has_no_pole(Piece(arg, low, high), k, point) for arg in inner)


class Terms:
    """The terms of a sum, at k = direction·u. The methods take whole values of u, and include both ends."""

    def __init__(self, expr: sp.Expr, k: sp.Symbol, point: Balls, direction: int = 1) -> None:
        self.curve, self.direction = Univariate(expr, k, point, unit=direction), direction
        self.added, self.jumps = 0, expr.has(*JUMPS)
        self.is_bounded = bool(self.curve.bounds) or not self.curve.opaque

    def finite(self, first: int, last: int) -> arb:
        is_short = last - first < SHORT
        return self.one_by_one(first, last) if is_short else adaptive_total([Run(self, first, last)], "sum")

    def tail(self) -> Tail:
        curve = self.curve
        return Tail(curve.along(_with_cosines(curve.expr, curve.x, curve.point)), True, discrete=True)

    def infinite(self, first: int) -> arb:
        tail = self.tail()
        parts = _Remainder(self, tail, first).split() if self.is_bounded else []
        if parts and not (tail.crude and _is_too_crude(tail, first)):
            return adaptive_total(parts, "sum")
        return estimators().series(self.curve, tail, first, self.finite)

    def one_by_one(self, first: int, last: int) -> arb:
        self.added += last - first + 1
        if self.added > MOST_TERMS:
            raise NotComputed(f"the sum needs more than {MOST_TERMS:,} terms one by one")
        return sum(self.each(first, last), arb(0))

    def each(self, first: int, last: int) -> Iterator[arb]:
        spend((last - first + 1) * self.curve.cost)
        return map(self.checked, range(first, last + 1), self.curve.at_each(map(arb, range(first, last + 1))))

    def checked(self, u: int, term: arb) -> arb:
        """Return the term, by exact arithmetic if its ball fails, as on a jump. A pole raises Undefined."""
        curve = self.curve
        if term.is_finite() and (not self.jumps or term.rel_accuracy_bits() > ctx.prec / 2):
            return term
        k = sp.Integer(u * self.direction)
        try:
            return exact_value_at(curve.expr, curve.x, k, curve.point)
        except Undefined as error:
            raise Undefined(f"in the term with {curve.x} = {k}, {error}") from error


def _is_too_crude(tail: Tail, first: int) -> bool:
    """Tell whether the tail is merely bounded, and still matters after as many terms as can be added up."""
    near, far = (tail.beyond(arb(max(first, 1) + count), 16) for count in (SHORT, MOST_TERMS))
    head = sum(abs(tail.whole(arb(first + k))) for k in range(4))
    return tail.crude and far.is_finite() and far.rad() > tolerance_for(near + head)


def _with_cosines(node: sp.Basic, k: sp.Symbol, point: Balls) -> sp.Basic:
    """Rewrite (−c)ⁿ as cⁿ·cos(πn), which is the same for integer n and has a germ."""
    for power in node.atoms(sp.Pow):
        base, exponent = power.args
        if k in exponent.free_symbols and base.free_symbols <= point.keys() and constant(base, point) < 0:
            node = replaced(node, {power: (-base) ** exponent * sp.cos(sp.pi * exponent, evaluate=False)})
    return node


class Run:
    """The sum of a block of consecutive terms."""

    def __init__(self, terms: Terms, first: int, last: int) -> None:
        self.terms, self.first, self.last, self.count = terms, first, last, last - first + 1
        self.value = arb.nan()
        if self.count > SHORT // 4 and terms.is_bounded:
            with series_length(3), suppress(Inconclusive):
                self.value = self.count * self.expanded().span()

    def expanded(self) -> Taylor:
        centre, radius = arb(fmpq(self.first + self.last, 2)), arb(fmpq(self.count - 1, 2))
        curve = self.terms.curve
        is_quick = curve.opaque and not is_costly(curve.expr)
        ranges = curve.opaque_at(arb(self.first).union(arb(self.last))) if is_quick else curve.bounds
        ranges = [x if x.is_finite() else bound for x, bound in zip(ranges, curve.bounds, strict=True)]
        return curve.enclose(Taylor.variable(centre, radius.upper()), ranges)

    def refine(self, tolerance: arb) -> arb | list[Subrange]:
        terms, first, last = self.terms, self.first, self.last
        if self.count <= SHORT or not terms.is_bounded:
            return terms.one_by_one(first, last)
        if self.count <= LONG:
            if not any(abs(terms.curve(arb(u))) < tolerance for u in (first, last)):
                return terms.one_by_one(first, last)
        elif self.value.is_finite() and not terms.curve.opaque:
            edge, accuracy = arb(fmpq(self.count + 1, 2)), tolerance_for(arb(1))
            with suppress(Inconclusive), series_length(full_length()):
                # Powers of the distance from the centre add up to Bernoulli polynomials.
                function = self.expanded()
                return function.total(lambda j: 2 * edge.bernoulli_poly(j + 1) / (j + 1), tolerance, accuracy)
        return [*self.halves()]

    def halves(self) -> list["Run"]:
        terms, first, last = self.terms, self.first, self.last
        middle = (first + last) // 2
        if first > 0 and last > 16 * first:  # then about the geometric mean
            middle = 2 ** ((first.bit_length() + last.bit_length() - 1) // 2)
        return [Run(terms, first, middle), Run(terms, middle + 1, last)]


class _Remainder:
    """The sum of the terms from `first` on, from `length` terms of their germ."""

    def __init__(self, terms: Terms, tail: Tail, first: int, length: int = 0) -> None:
        self.terms, self.tail, self.first, self.length = terms, tail, first, length
        self.value = tail.beyond(arb(first), length) if length else arb.nan()

    def deeper(self) -> "_Remainder":
        first = max(SHORT, 4 * self.first if self.first < 2**24 else self.first * isqrt(self.first))
        more = 0 if self.tail.exponential else max(4, ctx.prec // 100)
        length = min(self.length + more, 32 + ctx.prec // 12)
        return _Remainder(self.terms, self.tail, first, max(length, 6))

    def split(self) -> list[Subrange]:
        """Return a block up to the next remainder that has an enclosure, and that; or else nothing."""
        rest = self.deeper()
        while not (rest.value.is_finite() or is_infinite(rest.value)):
            if rest.first > FURTHEST_GERM:
                return []
            rest.length = min(rest.length, 10)  # more terms seldom help here, and are slow
            rest = rest.deeper()
        return [Run(self.terms, self.first, rest.first - 1), rest]

    def refine(self, tolerance: arb) -> list[Subrange]:
        if self.first.bit_length() >= 4 * ctx.prec or not (parts := self.split()):
            raise NotComputed("the sum converges too slowly")
        return parts
