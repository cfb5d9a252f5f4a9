"""One relation between two formulas as they were written, and what their enclosures say of it at a point."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import sympy as sp
from flint import arb

from symgm.errors import NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.literal import literal, put, renamed, replaced, simplified
from symgm.formula.nodes import FUNCTIONS, bound_variables, divergent_parts
from symgm.formula.rewrite import bit_size
from symgm.heuristics.estimate import Approximation, approximation_at
from symgm.numeric.calculus.dispatch import Infinite
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.numeric.enclose import GUARD_BITS, Enclosure, ball_at, is_tight, raise_if_undefined, refinements
from symgm.numeric.exact import Point
from symgm.precision import bits_for, working_precision
from symgm.symbolic.closed import with_closed_forms
from symgm.symbolic.domains import has_other_poles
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
_QUICK = {function.node for function in FUNCTIONS.values() if function.rewrite in ("always", "symbolic")}


class Gap(NamedTuple):
    """The sign of left − right; 0 if the sides agree, and then `exact` if they are certainly equal."""

    sign: int
    left: Approximation
    right: Approximation
    interval: arb
    exact: bool = False

    @property
    def certified(self) -> bool:
        return isinstance(self.left, Enclosure) and isinstance(self.right, Enclosure)

    @property
    def shared_digits(self) -> int:
        """About how many digits it takes to tell the sides apart."""
        digits = ((abs(self.left.interval) + abs(self.right.interval)) / abs(self.interval)).log_base(10)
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
        """The same, simplified and in closed form. It serves for proofs and searches, never for a witness."""
        left, right = (self._simplified(with_closed_forms(side, self.where)) for side in self.sides)
        return self if (left, right) == self.sides else replace(self, left=left, right=right)

    def _simplified(self, side: sp.Expr) -> sp.Expr:
        """A side stays as it is if something would cancel that may be infinite."""
        side = side if self._counts_infinities else _finite(side)
        return side if _cancels(side) else simplified(side)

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
        if _cancels(left) or _cancels(right):
            return False
        # A proof says nothing of the points at which only a closed form has no value.
        if is_costly(self.sides) and has_other_poles(self.closed.sides, self.sides, self.where):
            return False
        if {left, right} & {sp.oo, -sp.oo}:
            return left == right and 0 in SIGNS[self.operator]
        if self.operator == "=":
            return prove_zero(left - right, self.where)
        signs = SIGNS[self.operator]
        return any(prove_sign(sign * (left - right), self.where, 0 not in signs) for sign in signs - {0})

    def is_provable_at(self, point: Point, operator: str = "=") -> bool:
        left, right = replaced(self.sides, point)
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
                ball = left.interval - right.interval
            if left.interval == right.interval or (left.exact is not None and left.exact == right.exact):
                tie = Gap(0, left, right, arb(0))
                return tie._replace(exact=tie.certified)
            if deep and ball.contains(0) and ball.is_finite() and self._difference is not None:
                ball = approximation_at(self._difference, point, bits).interval
            if left.interval < right.interval or ball < 0 or left.interval > right.interval or ball > 0:
                return Gap(-1 if left.interval < right.interval or ball < 0 else 1, left, right, ball)
            agree = is_tight(left.interval, digits) and is_tight(right.interval, digits)
            if bits >= most or (agree and not deep):
                break
        # No precision gives significant digits of 0, so there agreement has to be absolute.
        if agree or (
            left.interval.contains(0) and right.interval.contains(0) and abs(ball) < arb(2) ** (-bits // 2)
        ):
            return Gap(0, left, right, ball)
        if jumps := dict(self._jumps(point)):
            exactly = replaced(self.sides, jumps)
            return replace(self, left=exactly[0], right=exactly[1]).gap(point, digits, deep)
        if not ball.is_finite():
            raise NotComputed("no enclosure was found; a side may be undefined or not real")
        raise NotComputed(
            f"the sides are only known to be {left.interval.str(10)} and {right.interval.str(10)}"
        )

    def _pinned(self, point: Point) -> sp.Tuple:
        """The sides with irrational values put into limits, sums and integrals, whose jumps no ball shows."""
        irrational = {x: value for x, value in point.items() if not value.is_Rational}
        pinned = {}
        for node in self.sides.atoms(sp.Limit, sp.Sum, sp.Integral):
            if node.free_symbols.isdisjoint(irrational):
                continue
            [k] = bound_variables(node)
            whole = sp.Dummy(integer=True) if isinstance(node, sp.Sum) else k  # so that sin(πk) is 0
            pinned[node] = renamed(put(renamed(node, {k: whole}), irrational), {whole: k})
        return replaced(self.sides, pinned)

    def _jumps(self, point: Point) -> Iterator[tuple[sp.Expr, sp.Expr]]:
        """No enclosure gives floor(log(8)/log(2)), but a proof that its argument is whole does."""
        for node in self.sides.atoms(sp.floor, sp.ceiling) if self.effort in (ELEMENTARY, SPECIAL) else ():
            ball = ball_at(node.args[0], point, 200).ball
            whole = ball.unique_fmpz() if ball.is_finite() else None
            for value in () if whole is None else [sp.Integer(int(whole))]:
                if Link(node.args[0], "=", value, Conditions()).is_provable_at(point):
                    yield node, value

    def _ladder(self, side: sp.Expr, point: Point, digits: int) -> Iterator[tuple[Approximation, int]]:
        """Ever better enclosures. One integral or sum of a side stands for ±∞ if it tends there."""
        longest = max((bit_size(x) for x in point.values() if x.is_Rational), default=0)
        try:
            if longest <= self.effort.exact_bits:
                yield from refinements(approximation_at, side, point, digits)
            else:
                yield from _doubling(side, point, digits)
        except Infinite as error:
            outer = [x for x in sp.preorder_traversal(side) if is_enclosed(x) and x.has(error.node)]
            if not self._counts_infinities or outer != [error.node] or _cancels(side):
                raise
            yield from _doubling(replaced(side, {error.node: error.value}), point, digits)

    @cached_property
    def _difference(self) -> sp.Expr | None:
        """left − right, if terms cancel in it, which may show a difference too small for any precision."""
        terms = [set(sp.Add.make_args(side)) for side in self.sides]
        numbers = all(any(term.is_Rational for term in group) for group in terms)
        return self.left - self.right if numbers or terms[0] & terms[1] else None


def _finite(expr: sp.Basic) -> sp.Basic:
    """The formula with no value in the cases in which a closed form is infinite."""
    if is_enclosed(expr) or expr.is_Relational or not expr.has(sp.oo, -sp.oo):
        return expr
    return literal(expr.func, [_finite(arg) for arg in expr.args]) if expr.args else sp.nan


def _cancels(side: sp.Expr) -> bool:
    """Whether simplifying would lose a part that may diverge, as in an integral less itself."""
    return not all(simplified(side).has(simplified(part)) for part in divergent_parts(side))


def agreement(sides: sp.Tuple) -> int:
    """The digits to which sides must agree: enough for each number that is written in them to be felt."""
    longest = max((bit_size(x) for x in sides.atoms(sp.Rational)), default=0)
    return min(max(AGREEMENT, longest // 3 + 15), MAX_DIGITS)


def _doubling(expr: sp.Expr, point: Point, digits: int) -> Iterator[tuple[Approximation, int]]:
    for bits in ((bits_for(digits) + GUARD_BITS) << step for step in count()):
        if (found := approximation_at(expr, point, bits)).interval.is_nan():
            raise_if_undefined(approximation_at, expr, point, bits)
        yield found, bits
