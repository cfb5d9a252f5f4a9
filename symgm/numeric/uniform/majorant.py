"""A bound on a function that holds an inner integral or sum, by a formula that holds none.

The inner function f(x, y) is bounded by a sum of products A(x)·B(y), so its integral over y is at most the
sum of the A(x)·∫B. The bounds are crude, since they serve only to show that an end is negligible. Where a
bound is found, the function is also shown to have a value.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import product
from typing import NamedTuple

import sympy as sp
from flint import arb

from symgm.formula.literal import add, divide, literal, multiply, negative, power, simplified, where_defined
from symgm.formula.nodes import Integral, Sum
from symgm.functions import RECORDS
from symgm.functions.distributions import TailProbability, chance
from symgm.functions.engines import ANY, NEGATIVE, POSITIVE, SIGNS, Inconclusive, Signs, inconclusive, sign_of
from symgm.functions.normal import Phi
from symgm.numeric.calculus.breakpoints import Piece, gap_sign
from symgm.numeric.calculus.operands import operands
from symgm.numeric.calculus.suprema import shown_positive
from symgm.numeric.calculus.univariate import has_opaque_parts
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.route import Balls
from symgm.numeric.uniform.integrals import on_fixed_range
from symgm.numeric.uniform.solver import ROUGH_BITS
from symgm.precision import working_precision

MOST_TERMS = 24  # of a bound
MOST_DEGREE = 4  # of a power in an exponent that is multiplied out
LOG_POWER = sp.Rational(1, 8)  # |log u| ≤ (u^ε + u^−ε)/ε for each ε > 0
BELOW_TWO = (
    sp.sin,
    sp.cos,
    sp.tanh,
    sp.sech,
    sp.atan,
    sp.erf,
    sp.erfc,
    sp.sign,
    Phi,
    TailProbability,
    chance,
)
_NONNEGATIVE, _NONPOSITIVE = SIGNS[">="], SIGNS["<="]


class VariableRange(NamedTuple):
    """The values of a variable. The ends are among them only if it is `whole`."""

    low: sp.Expr
    high: sp.Expr
    whole: bool


def majorant(expr: sp.Expr, x: sp.Symbol, span: VariableRange, point: Balls) -> sp.Expr:
    """Return a formula that is at least |expr| on the span, or raise NotComputed."""
    bound = add(*_Bounds({x: span}, point).upper(expr))
    return inconclusive() if has_opaque_parts(bound, x) else bound


def _absolute(expr: sp.Expr) -> sp.Expr:
    return expr if isinstance(expr, sp.exp) else literal(sp.Abs, [expr])


def _rounded_up(value: arb) -> sp.Expr:
    bound = value.abs_upper().fmpq() if abs(value) < arb(2) ** 1000 else inconclusive()
    return sp.Rational(int(bound.p), int(bound.q))


class _Bounds:
    """Bounds on the `spans` of one or two variables. Each is a product of factors in one variable."""

    def __init__(self, spans: dict[sp.Symbol, VariableRange], point: Balls) -> None:
        self.spans, self.point, self.known = spans, point, dict[sp.Expr, Signs]()

    def variables(self, expr: sp.Basic) -> set[sp.Symbol]:
        return expr.free_symbols & self.spans.keys()

    def is_simple(self, expr: sp.Basic) -> bool:
        """Tell whether the formula is a constant, or a closed form in one variable."""
        count = len(self.variables(expr))
        return not count or (count == 1 and not is_costly(expr))

    def signs(self, expr: sp.Expr) -> Signs:
        if expr not in self.known:
            found = self.signs_by_parts(expr)
            self.known[expr] = self.signs_on_span(expr) if found == ANY and self.is_simple(expr) else found
        return self.known[expr]

    def signs_by_parts(self, expr: sp.Expr) -> Signs:
        if not self.variables(expr):
            return ANY if (sign := sign_of(ball(expr, self.point))) is None else frozenset([sign])
        if expr.is_Mul:
            return reduce(lambda a, b: frozenset(s * t for s in a for t in b), map(self.signs, expr.args))
        if expr.is_Add:
            parts = list(map(self.signs, expr.args))
            for weak, strict in ((_NONNEGATIVE, POSITIVE), (_NONPOSITIVE, NEGATIVE)):
                if all(part <= weak for part in parts):
                    return strict if strict in parts else weak
        if expr.is_Pow:
            base = self.signs(expr.base)
            if expr.exp.is_Integer and expr.exp:
                return frozenset(sign ** abs(int(expr.exp % 2 or 2)) for sign in base)
            return base if base == POSITIVE else _NONNEGATIVE if base <= _NONNEGATIVE else ANY
        rule = RECORDS[type(expr)].sign if type(expr) in RECORDS else None
        return rule(self.signs, *expr.args) if rule else ANY

    def signs_on_span(self, expr: sp.Expr) -> Signs:
        for x in self.variables(expr):
            low, high, whole = self.spans[x]
            ends = [
                {**self.point, x: ball(end, self.point)}
                for end in (low, high)
                if whole and not end.is_infinite
            ]
            for sign, strict in product((1, -1), (True, False)):
                signed = multiply(sp.S(sign), expr)
                at_ends = all(ball(signed, end) > 0 if strict else ball(signed, end) >= 0 for end in ends)
                if at_ends and shown_positive(Piece(signed, low, high), x, self.point, strict):
                    return frozenset([sign] if strict else [sign, 0])
        return ANY

    def simple_parts(self, expr: sp.Basic) -> Iterator[sp.Expr]:
        """Yield the parts in one variable. Raise Inconclusive unless it has a value where they do."""
        if isinstance(expr, sp.Expr) and self.is_simple(expr):
            yield expr
            return
        if expr.is_Pow:
            needs = (
                []
                if expr.exp.is_Integer and expr.exp > 0
                else [(expr.base, ">=" if self.signs(expr.exp) == POSITIVE else ">")]
            )
        elif type(expr) in RECORDS:
            needs = [
                (x.gap, x.relation) for x in RECORDS[type(expr)].domain_at(expr.args).continuous_if(expr.args)
            ]
        elif is_enclosed(expr) or (expr.is_Piecewise and expr.args[-1].cond is not sp.true):
            raise Inconclusive
        else:
            needs = []
        if not all(
            self.signs(gap) <= SIGNS.get(relation, POSITIVE if relation == "not in -N" else frozenset())
            for gap, relation in needs
        ):
            raise Inconclusive
        for arg in expr.args:
            yield from self.simple_parts(arg)

    def upper(self, expr: sp.Expr) -> list[sp.Expr]:
        """Return terms whose sum is at least |expr|."""
        terms = self.terms(expr)
        return terms if len(terms) <= MOST_TERMS else inconclusive()

    def terms(self, expr: sp.Expr) -> list[sp.Expr]:
        # The absolute value of a sine would have endless kinks.
        if self.is_simple(expr) and not (self.variables(expr) and (expr.is_Mul or expr.has(sp.sin, sp.cos))):
            return [_absolute(expr)]
        if len(self.spans) == 1 and not (expr.is_Add or expr.is_Mul or isinstance(expr, Integral | Sum)):
            is_plain = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0
            if not is_plain:  # then nothing would show that it has a value
                return [_absolute(expr)] if self.is_simple(expr) else inconclusive()
        if expr.is_Mul:
            growths, others = sp.sift(expr.args, lambda x: isinstance(x, sp.exp), binary=True)
            factors = [[self.exponential(add(*(x.args[0] for x in growths)))], *map(self.upper, others)]
            return reduce(lambda a, b: [multiply(s, t) for s, t in product(a, b)][: MOST_TERMS + 1], factors)
        if expr.is_Add or isinstance(expr, sp.Abs | sp.Min | sp.Max | sp.Piecewise):
            parts = [pair.expr for pair in expr.args] if expr.is_Piecewise else expr.args
            return [term for part in parts for term in self.upper(part)]
        if expr.is_Pow:
            return self.of_power(*expr.args)
        if isinstance(expr, sp.exp):
            return [self.exponential(expr.args[0])]
        if isinstance(expr, sp.log):
            both = (term for sign in (1, -1) for term in self.of_power(expr.args[0], sign * LOG_POWER))
            return [divide(term, LOG_POWER) for term in both]
        if isinstance(expr, BELOW_TWO):
            return [sp.S(2)]
        if isinstance(expr, Integral | Sum) and len(self.spans) == 1:
            return self.of_inner(expr)
        definition = RECORDS[type(expr)].definition if isinstance(expr, sp.sinh | sp.cosh) else None
        return self.upper(definition(*expr.args)) if definition else inconclusive()

    def of_power(self, base: sp.Expr, exponent: sp.Expr) -> list[sp.Expr]:
        if self.variables(exponent):
            logarithm = literal(sp.log, [_absolute(base)])
            return (
                [self.exponential(multiply(exponent, logarithm))]
                if self.signs(base) == POSITIVE
                else inconclusive()
            )
        if self.signs(exponent) == NEGATIVE:
            return [_raised(self.lower(base), exponent)]
        terms = self.upper(base) if self.signs(exponent) == POSITIVE else inconclusive()
        return [multiply(power(sp.S(len(terms)), exponent), _raised(term, exponent)) for term in terms]

    def lower(self, expr: sp.Expr) -> sp.Expr:
        """Return a product that is at most |expr|."""
        if self.is_simple(expr):
            return _absolute(expr)
        if expr.is_Mul:
            return multiply(*map(self.lower, expr.args))
        if expr.is_Pow and not self.variables(expr.exp) and self.signs(expr.exp) == POSITIVE:
            return _raised(self.lower(expr.base), expr.exp)
        if isinstance(expr, sp.cosh):
            return sp.S.One
        if not (expr.is_Add and all(self.signs(term) <= _NONNEGATIVE for term in expr.args)):
            return (
                _raised(self.exponential(negative(expr.args[0])), -sp.S.One)
                if isinstance(expr, sp.exp)
                else inconclusive()
            )
        # The sum is at least each variable's terms with the constant, and so at least their geometric mean.
        sums = [
            add(*(t for t in expr.args if self.is_simple(t) and self.variables(t) <= {x})) for x in self.spans
        ]
        sums = [each for each in sums if each != 0] or inconclusive()
        return multiply(*(power(each, sp.Rational(1, len(sums))) for each in sums))

    def exponential(self, exponent: sp.Expr) -> sp.Expr:
        """Return a product that is at least exp(exponent)."""
        if not self.is_simple(exponent):
            is_long = any(x.exp.is_Number and abs(x.exp) > MOST_DEGREE for x in exponent.atoms(sp.Pow))
            if is_long or len(self.spans) == 1:  # then it holds an integral, which may have no value
                raise Inconclusive
            exponent = sp.expand(simplified(exponent), power_base=False, power_exp=False, log=False)
        simple, mixed = sp.sift(sp.Add.make_args(exponent), self.is_simple, binary=True)
        growing = (term for term in mixed if not self.signs(term) <= _NONPOSITIVE)
        terms = [*simple, *(part for term in growing for part in self.split(term, simple))]
        groups = sp.sift(terms, lambda term: frozenset(self.variables(term))).values()
        return multiply(*(literal(sp.exp, [add(*group)]) for group in groups))

    def split(self, term: sp.Expr, others: Sequence[sp.Expr]) -> list[sp.Expr]:
        """Return terms in one variable whose sum is at least c·p(x)·q(y), given the exponent's `others`."""
        factors = sp.Mul.make_args(term)
        if not all(map(self.is_simple, factors)):
            raise Inconclusive
        c, p, q = (
            multiply(*(f for f in factors if self.variables(f) == set(xs))) for xs in ([], *zip(self.spans))
        )
        for x, (bounded, other) in zip(self.spans, ((p, q), (q, p)), strict=True):
            values = arb.union(*(ball(end, self.point) for end in self.spans[x][:2]))
            with suppress(Inconclusive):
                if values.is_finite():
                    return [
                        multiply(
                            _rounded_up(ball(multiply(c, bounded), {**self.point, x: values})),
                            _absolute(other),
                        )
                    ]
        # 2·|p·q| ≤ w·p² + q²/w, and this w takes the same share of the exponent's own two squares.
        rates = [
            sp.Add(*(r for t in others if not self.variables(r := simplified(t) / simplified(f) ** 2)))
            for f in (p, q)
        ]
        with working_precision(ROUGH_BITS):
            ratio = ball(rates[0], self.point) / ball(rates[1], self.point)
            weight = _rounded_up(ratio.sqrt().mid()) if ratio > 0 else sp.S.One
        half = divide(_absolute(c), sp.S(2))
        return [multiply(half, weight, p, p), divide(multiply(half, q, q), weight)]

    def of_inner(self, node: sp.Expr) -> list[sp.Expr]:
        [x], is_sum = self.spans, isinstance(node, Sum)
        piece, y = operands(node, {**self.point, x: arb.nan()})  # so that y is not x, if they have one name
        if sp.Tuple(piece.low, piece.high).has(x):
            piece = on_fixed_range(piece, y) if not is_sum else inconclusive()
        if gap_sign(piece.high, piece.low, self.point) != 1:
            raise Inconclusive
        both = _Bounds({**self.spans, y: VariableRange(piece.low, piece.high, is_sum)}, self.point)
        in_y, in_x = sp.sift(
            set(both.simple_parts(piece.expr)), lambda part: y in part.free_symbols, binary=True
        )
        found = list[sp.Expr]()
        for term in both.upper(piece.expr):
            inner, outer = sp.sift(sp.Mul.make_args(term), lambda f: y in f.free_symbols, binary=True)
            function = reduce(where_defined, [] if found else in_y, multiply(*inner))
            with working_precision(ROUGH_BITS):
                total = ball((Sum if is_sum else Integral)(function, (y, piece.low, piece.high)), self.point)
            found.append(multiply(_rounded_up(total), *outer))
        return [reduce(where_defined, in_x, found[0]), *found[1:]]


def _raised(term: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """Return the power of a product of factors that are not negative, as such a product."""
    return multiply(*(power(factor, exponent) for factor in sp.Mul.make_args(term)))
