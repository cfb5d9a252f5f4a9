"""Where to look at a formula, so as not to step over a narrow or remote feature of it.

A spike or a kink lies where some part of the formula turns or changes sign, as t − c does in
exp(−10⁸(t − c)²), and that shows on a coarse grid. So the parts are taken from the inside out, and each is
examined on the grid and at the places that the parts before it gave. Nothing here is proven.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

import sympy as sp
from flint import arb, ctx

from symgm.budget import spend
from symgm.formula.derivatives import switches
from symgm.formula.literal import replaced
from symgm.numeric.compile import compile_ball, is_costly
from symgm.numeric.cost import evaluation_cost
from symgm.numeric.route import Balls

MOST_OF_A_PART = 24
DENOMINATOR = 10**18
_POWERS = [2 ** (k / 4) for k in (*range(-160, 161), 200, 300, 400)]
_SHARES = sorted(
    {k / 128 for k in range(1, 128)} | {s for x in _POWERS[::2] if x < 1 / 128 for s in (x, 1 - x)}
)


class Sample(NamedTuple):
    place: arb
    value: arb


def grid(low: arb, high: arb) -> list[arb]:
    """Points throughout a range, on every scale near its ends."""
    if low.is_finite() and high.is_finite():
        return [(low + (high - low) * share).mid() for share in _SHARES]
    starts = [(end, side) for end, side in ((low, 1), (high, -1)) if end.is_finite()]
    return sorted(
        (end + side * x).mid() for end, side in starts or [(arb(0), 1), (arb(0), -1)] for x in _POWERS
    )


def landmarks(
    formula: sp.Basic, x: sp.Symbol, low: arb, high: arb, point: Balls, whole: bool = False
) -> list[arb]:
    """The places at which parts of the formula turn or change sign, and those midway between them.

    If x is `whole`, they are only found to within a half.
    """
    finest = 0.5 * whole
    coarse, found = grid(low, high), list[arb]()
    for part in dict.fromkeys(_parts(formula)):
        if x in part.free_symbols and part.free_symbols <= {x, *point} and not is_costly(part):
            f = along(part, x, point)
            seen = sampled(f, coarse + _with_middles(found))
            crossings = [
                (a, b) for a, b in pairwise(s for s in seen if s.value != 0) if a.value * b.value < 0
            ]
            new = [_zero(f, a, b, finest) for a, b in crossings[:MOST_OF_A_PART]]
            new += [_turn(f, *trio, finest) for trio in turns(seen)[:MOST_OF_A_PART]]
            found += [a for a in new if not any(abs(a - b) <= abs(a) * 2.0 ** (8 - ctx.prec) for b in found)]
    return _with_middles(found)


def short_rational(place: arb) -> sp.Rational:
    """A short fraction near the place, which is the place itself if that was a short fraction."""
    exact = place.mid().fmpq()
    value = sp.Rational(int(exact.p), int(exact.q))
    return value.limit_denominator(DENOMINATOR * max(1, value.q // max(1, abs(value.p))))


def along(formula: sp.Expr, x: sp.Symbol, point: Balls) -> Callable[[arb], arb]:
    others = {y: value for y, value in point.items() if y != x}
    f = compile_ball(formula, (x, *others))
    cost = evaluation_cost(formula)

    def value(place: arb) -> arb:
        spend(cost)
        return f(place, *others.values())

    return value


def sampled(f: Callable[[arb], arb], places: Iterable[arb]) -> list[Sample]:
    """The values in order, but for those that are missing or cannot be told from the one before."""
    seen: list[Sample] = []
    for place in sorted(places):
        if (value := f(place)).is_finite() and not (seen and value.overlaps(seen[-1].value)):
            seen.append(Sample(place, value))
    return seen


def turns(seen: Sequence[Sample]) -> list[tuple[Sample, Sample, Sample]]:
    """Each peak or dip between its neighbours; the highest peaks and the deepest dips come first."""
    trios = list(zip(seen, seen[1:], seen[2:], strict=False))
    trios.sort(key=lambda trio: trio[1].value.mid())
    peaks = [(a, b, c) for a, b, c in reversed(trios) if a.value < b.value > c.value]
    dips = [(a, b, c) for a, b, c in trios if a.value > b.value < c.value]
    return [trio for pair in zip_longest(peaks, dips) for trio in pair if trio]


def _parts(formula: sp.Basic) -> Iterator[sp.Expr]:
    """Innermost first. A power or an exponential has the landmarks of what is in it.

    The variable of an inner integral or sum is put at each end of its range.
    """
    for node in sp.postorder_traversal(formula):
        if isinstance(node, sp.Integral | sp.Sum | sp.Product):
            (t, *ends), parts = node.limits[0], list(_parts(node.function))
            yield from (replaced(x, {t: end}) for x in parts for end in ends if x.has(t) and end.is_finite)
        elif node.is_Relational or isinstance(node, sp.Min | sp.Max):
            yield from switches(node)
        elif isinstance(node, sp.floor | sp.ceiling):
            yield sp.sin(sp.pi * node.args[0], evaluate=False)
        elif isinstance(node, sp.Expr) and not (
            isinstance(node, sp.exp) or (node.is_Pow and node.exp.is_number)
        ):
            yield node


def _with_middles(places: Iterable[arb]) -> list[arb]:
    places = sorted(places)
    return sorted([*places, *(((a + b) / 2).mid() for a, b in pairwise(places))])


def _between(f: Callable[[arb], arb], a: Sample, b: Sample) -> Sample:
    place = ((a.place + b.place) / 2).mid()
    return Sample(place, f(place))


def _zero(f: Callable[[arb], arb], a: Sample, b: Sample, finest: float) -> arb:
    for _ in range(ctx.prec):
        middle = _between(f, a, b)
        if middle.value.contains(0) or middle.value.is_nan() or b.place - a.place < finest:
            break
        a, b = (middle, b) if middle.value * a.value > 0 else (a, middle)
    return middle.place


def _turn(f: Callable[[arb], arb], a: Sample, b: Sample, c: Sample, finest: float) -> arb:
    side = 1 if b.value > a.value else -1
    for _ in range(ctx.prec):
        left, right = (_between(f, end, b) for end in (a, c))
        if side * left.value > side * b.value:
            b, c = left, b
        elif side * right.value > side * b.value:
            a, b = b, right
        elif c.place - a.place < finest or (left.value.overlaps(b.value) and right.value.overlaps(b.value)):
            break
        else:
            a, c = left, right
    return b.place
