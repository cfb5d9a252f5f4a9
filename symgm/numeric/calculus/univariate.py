"""A formula as a function of one variable u, with x = origin + unit·u, ready for each kind of arithmetic.

What does not depend on x is computed once. Sums that vanish at the origin, such as 1 − x/s at x = s, are
rewritten in x − origin, so that they keep their accuracy there. Parts that the arithmetics cannot enter
(inner integrals, say) are *opaque*: only their values at points are known.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import repeat, tee, zip_longest
from typing import Any, Generic, TypeVar

import sympy as sp
from flint import acb, arb, ctx, fmpq

from symgm.budget import spend
from symgm.errors import NotComputed, Undefined
from symgm.formula.derivatives import differentiated
from symgm.formula.domain import lost_needs
from symgm.formula.literal import literal, multiply, power, replaced
from symgm.functions.distributions import TailProbability, chance
from symgm.functions.engines import UNIT_INTERVAL, Enclosing, Number
from symgm.numeric.compile import compile_ball, is_enclosed
from symgm.numeric.cost import evaluation_cost, rewriting_cost
from symgm.numeric.models.arithmetic import FUNCTIONS, can_enclose
from symgm.numeric.models.exact_constants import at_working_precision, ball, constant, log2
from symgm.numeric.route import Balls
from symgm.precision import RationalBall, working_precision

MOST_DEGREE = 8  # of a polynomial that is multiplied out
_SIMPLE_POWERS = {sp.Rational(n, 2) for n in (-6, -4, -2, -1, 1, 4, 6)}  # which compile to quicker code

Content = TypeVar("Content")


@dataclass(frozen=True)
class Keyed(Generic[Content]):
    """An argument of a cached function that holds balls, which cannot be compared, and a key that can."""

    key: Hashable
    content: Content = field(compare=False)


def shifted_coefficients(expr: sp.Expr, x: sp.Symbol, origin: sp.Expr = sp.S.Zero) -> list[sp.Expr] | None:
    """Return the coefficients in x − origin, lowest first, if `expr` is a polynomial of low degree."""
    if expr == x or x not in expr.free_symbols:
        return [origin, sp.S.One] if expr == x else [expr]
    is_power = expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= MOST_DEGREE
    if not (is_power or expr.is_Add or expr.is_Mul):
        return None
    total = [sp.S.Zero if expr.is_Add else sp.S.One]
    for arg in [expr.base] * int(expr.exp) if is_power else expr.args:
        part = shifted_coefficients(arg, x, origin)
        if part is None or (not expr.is_Add and len(total) + len(part) > MOST_DEGREE + 2):
            return None
        pairs = zip_longest(total, part, fillvalue=0)
        total = [a + b for a, b in pairs] if expr.is_Add else convolve(total, part)
    return total


def convolve(a: Sequence[sp.Expr], b: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Return the coefficients of the product of two polynomials."""
    degrees = range(len(a) + len(b) - 1)
    return [sp.Add(*(c * b[k - i] for i, c in enumerate(a) if 0 <= k - i < len(b))) for k in degrees]


def expands_to_zero(expr: sp.Expr) -> bool:
    """Tell whether a short formula is 0 once it is multiplied out."""
    if expr.is_Atom or any(x.exp.is_Number and abs(x.exp) > MOST_DEGREE for x in expr.atoms(sp.Pow)):
        return expr == 0
    return sp.expand(expr, power_base=False, log=False) == 0


def has_opaque_parts(expr: sp.Expr, x: sp.Symbol) -> bool:
    """Tell whether a part of the formula that depends on x can only be evaluated at points."""
    return bool(_Outline(expr, x, sp.S.Zero).opaque)


def _separated(node: sp.Integral | sp.Sum, x: sp.Symbol) -> sp.Expr | None:
    """Return an inner integral or sum as a product, if x is only in a factor that can be taken out."""
    bound = set(node.variables)
    factors: list[sp.Expr] = []
    for factor in sp.Mul.make_args(node.function):
        is_exp = isinstance(factor, sp.exp)
        factors += [literal(sp.exp, [term]) for term in sp.Add.make_args(factor.exp)] if is_exp else [factor]
    inside, outside = sp.sift(factors, lambda factor: bool(factor.free_symbols & bound), binary=True)
    inner = node.func(multiply(*inside), *node.limits)
    return None if x in inner.free_symbols or x in bound else multiply(*outside, inner)


def _reciprocals(divisor: sp.Expr) -> list[sp.Expr]:
    """Return the reciprocals of a product's or a power's factors, which have the same domain; or nothing.

    A box about a product may hold 0, and so fail to divide, where those about its factors do not.
    """

    def is_power(x: sp.Expr) -> bool:
        return bool(x.is_Pow and x.exp.is_Rational and x.exp > 0)

    factors = sp.Mul.make_args(divisor) if divisor.is_Mul or is_power(divisor) else ()
    return [power(x.base, -x.exp) if is_power(x) else power(x, sp.S.NegativeOne) for x in factors]


@lru_cache(maxsize=512)
class _Outline:
    """The formula with symbols in place of its constant and its opaque parts, compiled."""

    def __init__(self, expr: sp.Basic, x: sp.Symbol, origin: sp.Expr) -> None:
        self.x, self.origin, self.offset = x, origin, sp.Dummy()
        self.constants: dict[sp.Basic, sp.Symbol] = {}
        self.opaque: dict[sp.Basic, sp.Symbol] = {}
        self.expr = self.outline(expr)
        self.overhead = rewriting_cost(self.expr) // 3  # what Python adds in any arithmetic but that of balls
        self.symbols = (x, self.offset, *self.opaque.values(), *self.constants.values())

    @cached_property
    def real(self) -> Callable[..., Any]:
        return compile_ball(self.expr, self.symbols)

    @cached_property
    def enclosing(self) -> Callable[..., Any]:
        return compile_ball(self.expr, self.symbols, FUNCTIONS)

    @cached_property
    def restored(self) -> sp.Expr:
        """The formula in x and the offset, with its constant and its opaque parts put back."""
        return replaced(self.expr, {name: part for part, name in (self.constants | self.opaque).items()})

    def varies(self, node: sp.Basic) -> bool:
        return not node.free_symbols.isdisjoint((self.x, self.offset))

    def outline(self, node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Expr) and not self.varies(node):
            return self.constants.setdefault(node, sp.Dummy())
        if isinstance(node, sp.Derivative) and not is_enclosed(node):
            return self.outline(differentiated(node))
        if isinstance(node, sp.Integral | sp.Sum) and (product := _separated(node, self.x)) is not None:
            return self.outline(product)
        if is_enclosed(node) or not can_enclose(node, self.x):
            return self.opaque.setdefault(node, sp.Dummy())
        if self.origin != 0 and (shifted := self.shifted(node)) is not None:
            return self.outline(shifted)
        if node.is_Atom:
            return node
        if node.is_Pow and node.exp == -1 and (factors := _reciprocals(node.base)):
            return self.outline(multiply(*factors))
        if node.is_Pow and node.exp in _SIMPLE_POWERS:
            return sp.Pow(self.outline(node.base), node.exp, evaluate=False)
        if node.is_Add or node.is_Mul:
            varying, fixed = sp.sift(node.args, self.varies, binary=True)
            whole = literal(node.func, fixed)
            first = [whole if whole.is_Integer else self.outline(whole)] if fixed else []
            return node.func(*first, *map(self.outline, varying), evaluate=False)
        return literal(node.func, [self.outline(arg) for arg in node.args])

    def shifted(self, node: sp.Basic) -> sp.Expr | None:
        """Rewrite a polynomial, or a circular function of one, in x − origin if that gains accuracy."""
        is_circular = isinstance(node, sp.sin | sp.cos | sp.tan | sp.cot | sp.sec | sp.csc)
        if not (node.is_Add or is_circular) or self.x not in node.free_symbols:
            return None
        terms = shifted_coefficients(node.args[0] if is_circular else node, self.x, self.origin)
        if terms is None or lost_needs(node):
            return None
        rest = sp.Add(*(term * self.offset**k for k, term in enumerate(terms) if k))
        if rest == 0:
            return None
        if is_circular:
            return node.func(terms[0] + rest)
        return rest if expands_to_zero(terms[0]) else terms[0] + rest if len(terms) == 2 else None


class Univariate:
    """`expr` at x = origin + unit·u. A Tuple of formulas gives lists of values."""

    def __init__(
        self, expr: sp.Basic, x: sp.Symbol, point: Balls, origin: sp.Expr = sp.S.Zero, unit: Number | int = 1
    ) -> None:
        self.expr, self.x, self.point, self.origin, self.unit = expr, x, point, origin, unit
        self.outline = _Outline(expr, x, origin)
        self.cost = evaluation_cost(self.outline.expr)
        self.opaque = tuple(self.outline.opaque)
        self.start = constant(origin, point)
        self.constants = [constant(part, point) for part in self.outline.constants]
        self.balls = [RationalBall(c) if isinstance(c, fmpq) else arb(c) for c in self.constants]

    @cached_property
    def bounds(self) -> list[arb]:
        """Balls that hold the opaque parts everywhere, if all of them are probabilities."""
        are_chances = all(isinstance(part, TailProbability | chance) for part in self.opaque)
        return [UNIT_INTERVAL] * len(self.opaque) if are_chances else []

    def along(self, expr: sp.Basic) -> "Univariate":
        """Return another formula on the same path, with its constants at the precision now in force."""
        return Univariate(expr, self.x, at_working_precision(self.point), self.origin, self.unit)

    def position(self, u: arb) -> arb:
        return u * self.unit + self.start

    def opaque_at(self, u: arb) -> list[arb]:
        """Return the values of the opaque parts at a point."""
        with working_precision(2 * ctx.prec + int(min(abs(log2(u)), 10**4))):  # so that x is not the origin
            point = {**self.point, self.x: self.position(u)}
        try:
            return [ball(part, point) for part in self.opaque]
        except Undefined as error:  # one point does not settle an integral or a supremum
            raise NotComputed(f"near {self.place(u)}, {error}") from error

    def place(self, u: arb) -> str:
        """Return "x = …", for a message."""
        x = self.position(u).mid()
        return f"{self.x} = {x.str(6, radius=False) if x.is_finite() else 'oo' if x > 0 else '-oo'}"

    def __call__(self, u: arb, opaque: Sequence[arb] = ()) -> arb:
        spend(self.cost)
        return self.uncounted(u, opaque)

    def uncounted(self, u: arb, opaque: Sequence[arb] = ()) -> arb:
        """Return the value, for a loop that itself spends `cost` for each one."""
        offset = u * self.unit
        if self.opaque and not opaque:
            opaque = self.opaque_at(u)
        return self.outline.real(offset + self.start, offset, *opaque, *self.balls)

    def at_each(self, us: Iterable[arb]) -> Iterable[arb]:
        """Return the same as `uncounted` for each u, with less overhead."""
        if self.opaque:
            return map(self.uncounted, us)
        offsets, xs = tee(us if self.unit == 1 else map(arb(self.unit).__mul__, us))
        xs = xs if self.start == 0 else map(arb(self.start).__add__, xs)
        return map(self.outline.real, xs, offsets, *map(repeat, self.balls))

    def enclose(self, u: Enclosing, opaque: Sequence[arb | acb] = ()) -> Any:
        """Return the function in the arithmetic of `u`, given the ranges of the opaque parts."""
        spend(3 * self.cost + self.outline.overhead)
        offset = u if self.unit == 1 else u * self.unit
        x = offset if self.start == 0 else offset + self.start
        inner = map(u.like, opaque) if opaque else map(u.within, self.bounds)
        value = self.outline.enclosing(x, offset, *inner, *self.constants)
        return list(map(u.like, value)) if isinstance(value, list) else u.like(value)
