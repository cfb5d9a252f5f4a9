"""The difference of a relation's sides at one point, from enclosures or, failing those, from estimates."""

from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp
from flint import arb

from symgm.claims.effort import ELEMENTARY, SPECIAL, effort_for
from symgm.claims.relation import AGREEMENT, Relation, loses_divergence
from symgm.errors import NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put, renamed, replaced
from symgm.formula.nodes import bound_variables
from symgm.formula.rewrite import bit_size
from symgm.heuristics.estimate import Approximation, approximation_at
from symgm.heuristics.search.simple_numbers import BITS
from symgm.numeric.calculus.dispatch import Infinite
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.numeric.enclose import GUARD_BITS, Enclosure, ball_at, is_tight, raise_if_undefined, refinements
from symgm.numeric.exact import Point
from symgm.precision import bits_for, precisions, working_precision

MAX_DIGITS = 4000
SPARE_DIGITS = 15  # of agreement, beyond the longest number that is written in a claim
MAX_BITS = 2**20  # more than any effort reaches


class Difference(NamedTuple):
    """The sides at a point, and left − right. `sign` is 0 if they agree, and `exact` if they are equal."""

    sign: int
    left: Approximation
    right: Approximation
    interval: arb
    exact: bool = False

    @property
    def certified(self) -> bool:
        return isinstance(self.left, Enclosure) and isinstance(self.right, Enclosure)

    @property
    def size(self) -> arb:
        return abs(self.left.interval) + abs(self.right.interval)

    @property
    def shared_digits(self) -> int:
        """About how many digits it takes to tell the sides apart."""
        digits = (self.size / abs(self.interval)).log_base(10)
        return int(min(float(digits), MAX_DIGITS)) if digits.is_finite() else 0


def required_agreement(sides: sp.Tuple) -> int:
    """Return the digits to which sides must agree, so that each number in them has an effect."""
    longest = max((bit_size(x) for x in sides.atoms(sp.Rational)), default=0)
    return min(max(AGREEMENT, longest // 3 + SPARE_DIGITS), MAX_DIGITS)


def difference_at(claim: Relation, point: Point, digits: int | None = None, deep: bool = False) -> Difference:
    """Raise the precision until the sides are apart or agree to `digits`; if `deep`, go past agreement."""
    digits, effort = digits or claim.digits, effort_for(claim.sides)
    most = max(effort.deep_bits if deep else effort.bits, 2 * bits_for(digits))
    if (sides := _with_irrationals(claim.sides, point)) != claim.sides:
        return difference_at(claim.with_sides(sides), point, digits, deep)
    both = zip(*(_values(claim, side, point, digits) for side in claim.sides), strict=False)
    for (left, bits), (right, _) in both:
        a, b = left.interval, right.interval
        with working_precision(bits):
            ball = a - b
        if a == b or (left.exact is not None and left.exact == right.exact):
            tie = Difference(0, left, right, arb(0))
            return tie._replace(exact=tie.certified)
        if deep and ball.contains(0) and ball.is_finite() and _shares_terms(claim):
            ball = approximation_at(claim.left - claim.right, point, bits).interval
        if a < b or ball < 0 or a > b or ball > 0:
            return Difference(-1 if a < b or ball < 0 else 1, left, right, ball)
        agree = is_tight(a, digits) and is_tight(b, digits)
        if bits >= most or (agree and not deep):
            break
    # No precision gives significant digits of 0, so there agreement has to be absolute.
    if agree or (a.contains(0) and b.contains(0) and abs(ball) < arb(2) ** (-bits // 2)):
        return Difference(0, left, right, ball)
    if effort in (ELEMENTARY, SPECIAL) and (jumps := dict(_exact_jumps(claim.sides, point))):
        return difference_at(claim.with_sides(replaced(claim.sides, jumps)), point, digits, deep)
    if not ball.is_finite():
        raise NotComputed("no enclosure was found; a side may be undefined or not real")
    raise NotComputed(f"the sides are only known to be {a.str(10)} and {b.str(10)}")


def _with_irrationals(sides: sp.Tuple, point: Point) -> sp.Tuple:
    """Put the irrational values into limits, sums and integrals exactly, since no ball shows their jumps."""
    irrational, pinned = {x: value for x, value in point.items() if not value.is_Rational}, {}
    for node in sides.atoms(sp.Limit, sp.Sum, sp.Integral) if irrational and is_costly(sides) else ():
        if not node.free_symbols.isdisjoint(irrational):
            [k] = bound_variables(node)
            whole = sp.Dummy(integer=True) if isinstance(node, sp.Sum) else k  # so that sin(πk) is 0
            pinned[node] = renamed(put(renamed(node, {k: whole}), irrational), {whole: k})
    return replaced(sides, pinned) if pinned else sides


def _exact_jumps(sides: sp.Tuple, point: Point) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Yield each floor or ceiling whose argument is provably whole, as log(8)/log(2) is, with its value."""
    for node in sides.atoms(sp.floor, sp.ceiling):
        ball = ball_at(node.args[0], point, BITS).ball
        if ball.is_finite() and (whole := ball.unique_fmpz()) is not None:
            value = sp.Integer(int(whole))
            if Relation(node.args[0], "=", value, Conditions()).is_provable_at(point):
                yield node, value


def _shares_terms(claim: Relation) -> bool:
    """Tell whether terms cancel in left − right, which may show a difference too small for any precision."""
    left, right = (set(sp.Add.make_args(side)) for side in claim.sides)
    return bool(left & right) or all(any(term.is_Rational for term in terms) for terms in (left, right))


def _values(claim: Relation, side: sp.Expr, point: Point, digits: int) -> Iterator[tuple[Approximation, int]]:
    """Yield ever better values with their precisions. A lone divergent integral or sum stands for ±∞."""
    longest = max((bit_size(x) for x in point.values() if x.is_Rational), default=0)
    try:
        if longest <= effort_for(claim.sides).exact_bits:
            yield from refinements(approximation_at, side, point, digits)
        else:
            yield from _from_balls(side, point, digits)
    except Infinite as error:
        outer = [x for x in sp.preorder_traversal(side) if is_enclosed(x) and x.has(error.node)]
        if not claim.counts_infinities or outer != [error.node] or loses_divergence(side):
            raise
        yield from _from_balls(replaced(side, {error.node: error.value}), point, digits)


def _from_balls(expr: sp.Expr, point: Point, digits: int) -> Iterator[tuple[Approximation, int]]:
    """Yield ever better values without putting the point into the formula exactly."""
    for bits in precisions(bits_for(digits) + GUARD_BITS, MAX_BITS):
        if (found := approximation_at(expr, point, bits)).interval.is_nan():
            raise_if_undefined(approximation_at, expr, point, bits)
        yield found, bits
