"""One relation between two formulas, and what their enclosures say of it at a point."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import sympy as sp
from flint import arb
from sympy.concrete.expr_with_limits import ExprWithLimits

from symgm.errors import Unreachable
from symgm.formula.conditions import Conditions
from symgm.formula.functions import FUNCTIONS, Naught, differentiated
from symgm.laws.law import put
from symgm.numeric.calculus import Infinite
from symgm.numeric.compile import is_enclosed
from symgm.numeric.evaluate import GUARD_BITS, Enclosure, ball_at, is_tight, refinements
from symgm.numeric.exact import Point
from symgm.numeric.precision import bits_for, working_precision
from symgm.symbolic.closed import closed_form
from symgm.symbolic.prove import prove_sign, prove_zero
from symgm.symbolic.signs import SIGNS

AGREEMENT = 50  # digits
MAX_DIGITS = 4000
MAX_ORDERS = 5000


class Effort(NamedTuple):
    """How hard a claim is tried. These are counts, not times, so that every run tries the same points."""

    decades: tuple[int, ...]  # the powers of ten that are tried, large and small
    points: int
    lattice: int  # further points, at consecutive whole numbers
    descent: int  # further evaluations, to minimize an inequality's margin
    bits: int  # the precision at which a point is given up
    deep_bits: int  # the same for the few points at which a tiny difference is looked for
    exact_bits: int  # longer numbers are only put in as balls, since SymPy would take long over them


ELEMENTARY = Effort((1, 2, 3, 4, 5, 6, 9, 12, 20, 30), 330, 2000, 1000, 3000, 20_000, 34)
SPECIAL = Effort((1, 2, 3, 4, 6, 9, 20), 140, 400, 400, 700, 3000, 6)
FINITE_SUM = Effort((1, 2), 100, 60, 150, 700, 3000, 6)
CALCULUS = Effort((1, 2, 3), 16, 0, 70, 380, 600, 6)

_WITH_ORDERS = {function.node for function in FUNCTIONS.values() if function.rewrite == "never"} - {sp.beta}
_BINDING = (sp.Limit, ExprWithLimits)
_NO_INFINITY = {sp.oo: sp.nan, -sp.oo: sp.nan}
_QUICK = {function.node for function in FUNCTIONS.values() if function.rewrite in ("always", "symbolic")}


class Gap(NamedTuple):
    """The sign of left − right; 0 if the sides agree, and then `exact` if they are certainly equal."""

    sign: int
    left: Enclosure
    right: Enclosure
    ball: arb
    exact: bool = False

    @property
    def certified(self) -> bool:
        return self.left.certified and self.right.certified

    @property
    def shared_digits(self) -> int:
        """About how many digits it takes to tell the sides apart."""
        digits = ((abs(self.left.ball) + abs(self.right.ball)) / abs(self.ball)).log_base(10)
        return int(min(float(digits), MAX_DIGITS)) if digits.is_finite() else 0


@dataclass(frozen=True)
class Link:
    left: sp.Expr
    operator: str
    right: sp.Expr
    where: Conditions
    digits: int = AGREEMENT

    @cached_property
    def sides(self) -> sp.Tuple:
        return sp.Tuple(self.left, self.right)

    @cached_property
    def symbols(self) -> set[sp.Symbol]:
        return self.sides.free_symbols

    @property
    def is_stated(self) -> bool:
        """Whether no symbol is merely "any real at which the formulas are defined"."""
        return self.symbols <= self.where.symbols

    @property
    def _counts_infinities(self) -> bool:
        """Otherwise a point at which an integral or a sum is infinite lies outside the claim's domain."""
        return self.is_stated or bool({*self.sides} & {sp.oo, -sp.oo})

    @cached_property
    def effort(self) -> Effort:
        nodes = list(sp.preorder_traversal(self.sides))
        if enclosed := list(filter(is_enclosed, nodes)):
            finite = all(
                isinstance(node, sp.Sum | sp.Product) and not node.has(sp.oo, -sp.oo) for node in enclosed
            )
            return FINITE_SUM if finite else CALCULUS
        functions = {node.func for node in nodes if node.is_Function} - {sp.Piecewise}
        return ELEMENTARY if functions <= _QUICK else SPECIAL

    @cached_property
    def closed(self) -> "Link":
        """The same with the closed forms of its integrals and sums, which are quicker to search."""
        if self.effort in (ELEMENTARY, SPECIAL):
            return self
        sides = differentiated(self.sides)  # first, since a closed form's derivative may be wrong at a kink
        forms, walk = {}, sp.preorder_traversal(sides)
        for node in filter(is_enclosed, walk):
            if not isinstance(node, Naught):
                walk.skip()
            if isinstance(node, sp.Integral | sp.Sum) and (
                found := closed_form(node, self.where, sympy=False)
            ):
                forms[node] = found.expr if self._counts_infinities else put(found.expr, _NO_INFINITY)
        left, right = put(sides, forms)
        return replace(self, left=left, right=right) if forms else self

    @cached_property
    def _orders(self) -> sp.Expr:
        """The total size of the special functions' parameters, as far as they vary."""
        calls = (node for node in self.sides.atoms(sp.Function) if node.func in _WITH_ORDERS)
        orders = sp.flatten([x.args[1:] if isinstance(x, sp.harmonic) else x.args[:-1] for x in calls])
        return sp.Add(
            *(sp.Abs(x, evaluate=False) for x in orders if x.free_symbols and x.free_symbols <= self.symbols)
        )

    def is_affordable(self, point: Point) -> bool:
        """At huge orders one call into FLINT can take minutes, and cannot be interrupted."""
        return self._orders == 0 or not ball_at(self._orders, point, 64).ball > MAX_ORDERS

    def breaks(self, gap: Gap) -> bool:
        return gap.sign not in SIGNS[self.operator] and (gap.sign != 0 or gap.exact)

    def is_provable(self) -> bool:
        left, right = self.closed.sides
        if {left, right} & {sp.oo, -sp.oo}:
            return left == right and 0 in SIGNS[self.operator]
        if self.operator == "=":
            return prove_zero(left - right, self.where)
        signs = SIGNS[self.operator]
        return any(prove_sign(sign * (left - right), self.where, 0 not in signs) for sign in signs - {0})

    def is_provable_at(self, point: Point, operator: str = "=") -> bool:
        sides = differentiated(self.sides)
        left, right = put(sides, point) if self.effort in (ELEMENTARY, SPECIAL) else sides.subs(point)
        return Link(left, operator, right, Conditions()).is_provable()

    def gap(self, point: Point, digits: int | None = None, deep: bool = False) -> Gap:
        """Raise the precision until the sides part, or agree to `digits`; if `deep`, go on past agreement."""
        digits = digits or self.digits
        most = max(self.effort.deep_bits if deep else self.effort.bits, 2 * bits_for(digits))
        if (sides := self._pinned(point)) != self.sides:
            return replace(self, left=sides[0], right=sides[1]).gap(point, digits, deep)
        ladders = (self._ladder(side, point, digits) for side in self.sides)
        for (left, bits), (right, _) in zip(*ladders, strict=False):
            with working_precision(bits):
                ball = left.ball - right.ball
            if left.ball == right.ball or (left.exact is not None and left.exact == right.exact):
                return Gap(0, left, right, arb(0), exact=left.certified and right.certified)
            if deep and ball.contains(0) and ball.is_finite() and self._difference is not None:
                ball = ball_at(self._difference, point, bits).ball
            if left.ball < right.ball or ball < 0 or left.ball > right.ball or ball > 0:
                return Gap(-1 if left.ball < right.ball or ball < 0 else 1, left, right, ball)
            agree = is_tight(left.ball, digits) and is_tight(right.ball, digits)
            if bits >= most or (agree and not deep):
                break
        # No precision gives significant digits of 0, so there agreement has to be absolute.
        if agree or (left.ball.contains(0) and right.ball.contains(0) and abs(ball) < arb(2) ** (-bits // 2)):
            return Gap(0, left, right, ball)
        if jumps := dict(self._jumps(point)):
            exactly = put(self.sides, jumps)
            return replace(self, left=exactly[0], right=exactly[1]).gap(point, digits, deep)
        if not ball.is_finite():
            raise Unreachable("no enclosure was found; a side may be undefined or not real")
        raise Unreachable(f"the sides are only known to be {left.ball.str(10)} and {right.ball.str(10)}")

    def _pinned(self, point: Point) -> sp.Tuple:
        """The sides with irrational values put into limits and series, whose jumps no ball can show."""
        irrational = {x: value for x, value in point.items() if not value.is_Rational}
        if not irrational or self.sides.has(sp.Derivative):
            return self.sides
        bound = [x.args[1] if isinstance(x, sp.Limit) else x.variables for x in self.sides.atoms(*_BINDING)]
        values = {x: value for x, value in irrational.items() if x not in sp.flatten(bound)}
        pinned = {}
        for node in (node for node in self.sides.atoms(sp.Limit, sp.Sum) if node.has(*values)):
            whole = {k: sp.Dummy(integer=True) for k in getattr(node, "variables", ())}  # sin(πk) is 0
            pinned[node] = put(put(node, values | whole), {new: k for k, new in whole.items()})
        return self.sides.xreplace(pinned)

    def _jumps(self, point: Point) -> Iterator[tuple[sp.Expr, sp.Expr]]:
        """No enclosure gives floor(log(8)/log(2)), but a proof that its argument is whole does."""
        for node in self.sides.atoms(sp.floor, sp.ceiling) if self.effort in (ELEMENTARY, SPECIAL) else ():
            ball = ball_at(node.args[0], point, 200).ball
            whole = ball.unique_fmpz() if ball.is_finite() else None
            for value in () if whole is None else [sp.Integer(int(whole))]:
                if Link(node.args[0], "=", value, Conditions()).is_provable_at(point):
                    yield node, value

    def _ladder(self, side: sp.Expr, point: Point, digits: int) -> Iterator[tuple[Enclosure, int]]:
        """Ever better enclosures. One integral or sum of a side stands for ±∞ if it tends there."""
        longest = max((max(abs(x.p), x.q).bit_length() for x in point.values() if x.is_Rational), default=0)
        try:
            yield from (refinements if longest <= self.effort.exact_bits else _doubling)(side, point, digits)
        except Infinite as error:
            nodes = list(filter(is_enclosed, sp.preorder_traversal(side)))
            if not self._counts_infinities or [node for node in nodes if node.has(error.node)] != [
                error.node
            ]:
                raise
            value = sp.Dummy() if nodes[1:] else error.value  # SymPy would not look at the others beside oo
            extra = {value: error.value} if nodes[1:] else {}
            yield from _doubling(put(side, {error.node: value}), {**point, **extra}, digits)

    @cached_property
    def _difference(self) -> sp.Expr | None:
        """left − right, if terms cancel in it, which may show a difference too small for any precision."""
        terms = [set(sp.Add.make_args(side)) for side in self.sides]
        numbers = all(any(term.is_Rational for term in group) for group in terms)
        return self.left - self.right if numbers or terms[0] & terms[1] else None


def agreement(sides: sp.Tuple) -> int:
    """The digits to which sides must agree: enough for each number that is written in them to be felt."""
    longest = max((max(abs(x.p), x.q).bit_length() for x in sides.atoms(sp.Rational)), default=0)
    return min(max(AGREEMENT, longest // 3 + 15), MAX_DIGITS)


def _doubling(expr: sp.Expr, point: Point, digits: int) -> Iterator[tuple[Enclosure, int]]:
    precisions = ((bits_for(digits) + GUARD_BITS) << step for step in count())
    return ((ball_at(expr, point, bits), bits) for bits in precisions)
