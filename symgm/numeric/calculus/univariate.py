"""A formula as a function of one variable u, with x = origin + unit·u, ready for each kind of arithmetic.

What does not depend on x is computed once. Sums that vanish at the origin, such as 1 − x/s at x = s, are
rewritten in x − origin, so that they keep their accuracy there. Parts that the arithmetics cannot enter
(inner integrals, say) are *opaque*: only their values at points are known.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import zip_longest
from typing import Any

import sympy as sp
from flint import arb, ctx, fmpq

from symgm.budget import spend
from symgm.errors import NO_VALUE, NotComputed, OutOfTime, Undefined
from symgm.formula.derivatives import differentiated
from symgm.formula.domain import lost_needs
from symgm.formula.literal import literal, multiply, replaced
from symgm.numeric.calculus.critical_points import landmarks
from symgm.numeric.compile import compile_ball, is_enclosed
from symgm.numeric.cost import evaluation_cost, rewriting_cost
from symgm.numeric.models.arithmetic import FUNCTIONS, PARAMETRIC, Enclosing
from symgm.numeric.models.exact_constants import Number, ball, constant, log2, sharpened
from symgm.numeric.route import Balls
from symgm.numeric.special import NAN
from symgm.precision import RationalBall, working_precision

MOST_DEGREE = 8
_SIMPLE_POWERS = {sp.Rational(n, 2) for n in (-6, -4, -2, -1, 1, 4, 6)}  # which compile to quicker code


def polynomial(expr: sp.Expr, x: sp.Symbol, origin: sp.Expr = sp.S.Zero) -> list[sp.Expr] | None:
    """The coefficients in x − origin, lowest first, if `expr` is a polynomial of low degree."""
    if expr == x or x not in expr.free_symbols:
        return [origin, sp.S.One] if expr == x else [expr]
    is_power = expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= MOST_DEGREE
    if not (is_power or expr.is_Add or expr.is_Mul):
        return None
    total = [sp.S.Zero if expr.is_Add else sp.S.One]
    for arg in [expr.base] * int(expr.exp) if is_power else expr.args:
        part = polynomial(arg, x, origin)
        if part is None or (not expr.is_Add and len(total) + len(part) > MOST_DEGREE + 2):
            return None
        total = (
            [a + b for a, b in zip_longest(total, part, fillvalue=0)] if expr.is_Add else _times(total, part)
        )
    return total


def _times(a: Sequence[sp.Expr], b: Sequence[sp.Expr]) -> list[sp.Expr]:
    return [
        sp.Add(*(c * b[k - i] for i, c in enumerate(a) if 0 <= k - i < len(b)))
        for k in range(len(a) + len(b) - 1)
    ]


def is_zero(expr: sp.Expr) -> bool:
    """Whether a short formula is 0 once it is multiplied out."""
    if expr.is_Atom or any(
        power.exp.is_Number and abs(power.exp) > MOST_DEGREE for power in expr.atoms(sp.Pow)
    ):
        return expr == 0
    return sp.expand(expr, power_base=False, log=False) == 0


def _is_opaque(node: sp.Basic, x: sp.Symbol) -> bool:
    name = type(node).__name__
    if name in PARAMETRIC:
        return any(x in arg.free_symbols for arg in node.args[:-1])
    if name == "harmonic":
        return any(x in arg.free_symbols for arg in node.args[1:])
    return is_enclosed(node) or (isinstance(node, sp.Function) and name not in FUNCTIONS)


def _separated(node: sp.Integral | sp.Sum, x: sp.Symbol) -> sp.Expr | None:
    """An inner integral or sum as a product, if x is only in a factor that can be taken out."""
    bound = set(node.variables)
    factors = [
        part
        for factor in sp.Mul.make_args(node.function)
        for part in (
            [literal(sp.exp, [term]) for term in sp.Add.make_args(factor.exp)]
            if isinstance(factor, sp.exp)
            else [factor]
        )
    ]
    inside, outside = sp.sift(factors, lambda factor: bool(factor.free_symbols & bound), binary=True)
    inner = node.func(multiply(*inside), *node.limits)
    return None if x in inner.free_symbols or x in bound else multiply(*outside, inner)


@lru_cache(maxsize=512)
class _Outline:
    """The formula with symbols in place of its constant and its opaque parts, compiled."""

    def __init__(self, expr: sp.Basic, x: sp.Symbol, origin: sp.Expr) -> None:
        self.x, self.origin, self.offset = x, origin, sp.Dummy()
        self.constants: dict[sp.Basic, sp.Symbol] = {}
        self.opaque: dict[sp.Basic, sp.Symbol] = {}
        self.expr = self.outline(expr)
        self.symbols = (x, self.offset, *self.opaque.values(), *self.constants.values())

    @cached_property
    def real(self) -> Callable[..., Any]:
        return compile_ball(self.expr, self.symbols)

    @cached_property
    def enclosing(self) -> Callable[..., Any]:
        return compile_ball(self.expr, self.symbols, FUNCTIONS)

    def varies(self, node: sp.Basic) -> bool:
        return not node.free_symbols.isdisjoint((self.x, self.offset))

    def outline(self, node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Expr) and not self.varies(node):
            return self.constants.setdefault(node, sp.Dummy())
        if isinstance(node, sp.Derivative) and not is_enclosed(node):
            return self.outline(differentiated(node))
        if isinstance(node, sp.Integral | sp.Sum) and (product := _separated(node, self.x)) is not None:
            return self.outline(product)
        if _is_opaque(node, self.x):
            return self.opaque.setdefault(node, sp.Dummy())
        if self.origin != 0 and (shifted := self.shifted(node)) is not None:
            return self.outline(shifted)
        if node.is_Atom:
            return node
        if node.is_Pow and node.exp in _SIMPLE_POWERS:
            return sp.Pow(self.outline(node.base), node.exp, evaluate=False)
        if node.is_Add or node.is_Mul:
            varying, fixed = sp.sift(node.args, self.varies, binary=True)
            whole = literal(node.func, fixed)
            first = [whole if whole.is_Integer else self.outline(whole)] if fixed else []
            return node.func(*first, *map(self.outline, varying), evaluate=False)
        return literal(node.func, [self.outline(arg) for arg in node.args])

    def shifted(self, node: sp.Basic) -> sp.Expr | None:
        is_circular = isinstance(node, sp.sin | sp.cos | sp.tan | sp.cot | sp.sec | sp.csc)
        if not (node.is_Add or is_circular) or self.x not in node.free_symbols:
            return None
        terms = polynomial(node.args[0] if is_circular else node, self.x, self.origin)
        if terms is None or any(True for _ in lost_needs(node)):
            return None
        rest = sp.Add(*(term * self.offset**k for k, term in enumerate(terms) if k))
        if rest == 0:
            return None
        if is_circular:
            return node.func(terms[0] + rest)
        return rest if is_zero(terms[0]) else terms[0] + rest if len(terms) == 2 else None


class Curve:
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

    def along(self, expr: sp.Basic) -> "Curve":
        """Another formula on the same path, with its constants at the precision now in force."""
        return Curve(expr, self.x, sharpened(self.point), self.origin, self.unit)

    def landmarks(self, low: arb, high: arb, whole: bool = False) -> list[arb]:
        """Where the formula may peak between two values of x. Endless waves would give too many places."""
        is_endless = not (low.is_finite() and high.is_finite())
        waves = self.expr.atoms(sp.sin, sp.cos, sp.tan, sp.floor, sp.ceiling) if is_endless else ()
        formula = replaced(self.expr, {wave: sp.Dummy() for wave in waves if wave.has(self.x)})
        return landmarks(formula, self.x, low, high, self.point, whole)

    def position(self, u: Any) -> Any:
        return u * self.unit + self.start

    def opaque_at(self, u: arb) -> list[arb]:
        with working_precision(2 * ctx.prec + int(min(abs(log2(u)), 10**4))):  # so that x is not the origin
            point = {**self.point, self.x: self.position(u)}
        try:
            return [ball(part, point) for part in self.opaque]
        except Undefined as error:  # one point does not settle an integral or a supremum
            raise NotComputed(f"near {self.place(u)}, {error}") from error

    def opaque_at_origin(self) -> list[arb]:
        """The same at u = 0, where they need not exist."""
        try:
            return self.opaque_at(arb(0))
        except OutOfTime:
            raise
        except NO_VALUE:
            return [NAN] * len(self.opaque)

    def place(self, u: arb) -> str:
        x = self.position(u).mid()
        return f"{self.x} = {x.str(6, radius=False) if x.is_finite() else 'oo' if x > 0 else '-oo'}"

    def __call__(self, u: arb, opaque: Sequence[arb] = ()) -> arb:
        spend(self.cost)
        offset = u * self.unit
        if self.opaque and not opaque:
            opaque = self.opaque_at(u)
        return self.outline.real(offset + self.start, offset, *opaque, *self.balls)

    def enclose(self, u: Enclosing, opaque: Sequence[Any] = ()) -> Any:
        """The function in the arithmetic of `u`, given enclosures of the opaque parts."""
        spend(3 * self.cost + rewriting_cost(self.outline.expr) // 3)
        offset = u if self.unit == 1 else u * self.unit
        x = offset if self.start == 0 else offset + self.start
        value = self.outline.enclosing(x, offset, *map(u.like, opaque), *self.constants)
        return list(map(u.like, value)) if isinstance(value, list) else u.like(value)
