"""The critical points of a formula's parts, where it is sampled so as to miss no narrow or remote feature.

A spike or a kink lies where some part of the formula turns or changes sign, as t − c does in
exp(−10⁸(t − c)²), and that shows on a coarse grid. So the parts are taken from the inside out, and each is
examined on the grid and at the places that the parts before it gave. Nothing here is proven.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise, zip_longest

import sympy as sp
from flint import arb, ctx

from symgm.budget import spend
from symgm.formula.derivatives import switches
from symgm.formula.literal import replaced
from symgm.heuristics.local_maximum import Bracket, Sample, halved
from symgm.numeric.compile import compile_ball, is_costly
from symgm.numeric.cost import evaluation_cost
from symgm.numeric.route import Balls

MOST_OF_A_PART = 24  # the zeros, and the turning points, that are taken from one part
WIDE = 2**20  # the width from which a range gets points on absolute scales too
DENOMINATOR = 10**18  # the largest that a short fraction has
_POWERS = [2 ** (k / 4) for k in (*range(-160, 161), 200, 300, 400)]
_SHARES = sorted(
    {k / 128 for k in range(1, 128)} | {s for x in _POWERS[::2] if x < 1 / 128 for s in (x, 1 - x)}
)


def grid(low: arb, high: arb) -> list[arb]:
    """Return points throughout a range, on every scale near its ends."""
    starts = [(end, side) for end, side in ((low, 1), (high, -1)) if end.is_finite()]
    from_0 = [(arb(0), 1), (arb(0), -1)]
    if len(starts) < 2:
        return sorted((end + side * x).mid() for end, side in starts or from_0 for x in _POWERS)
    places = [(low + (high - low) * share).mid() for share in _SHARES]
    if high - low > WIDE:  # its shares would pass over all numbers of ordinary size
        ordinary = ((end + side * x).mid() for end, side in starts + from_0 for x in _POWERS[::2])
        places = sorted(places + [place for place in ordinary if low < place < high])
    return places


def critical_points(
    formula: sp.Basic, x: sp.Symbol, low: arb, high: arb, point: Balls, whole: bool = False
) -> list[arb]:
    """Return the places at which parts of the formula turn or change sign, and those midway between them.

    If x is `whole`, they are only found to within a half.
    """
    finest = 0.5 * whole
    coarse, found = grid(low, high), list[arb]()
    for part in dict.fromkeys(_parts(formula)):
        if x in part.free_symbols and part.free_symbols <= {x, *point} and not is_costly(part):
            f = function_of(part, x, point)
            seen = sampled(f, coarse + _with_middles(found))
            crossings = [
                (a, b) for a, b in pairwise(s for s in seen if s.value != 0) if a.value * b.value < 0
            ]
            new = [_zero(f, a, b, finest) for a, b in crossings[:MOST_OF_A_PART]]
            new += [_turn(f, bracket, finest) for bracket in turning_points(seen)[:MOST_OF_A_PART]]
            found += [a for a in new if not any(abs(a - b) <= abs(a) * 2.0 ** (8 - ctx.prec) for b in found)]
    return _with_middles(found)


def short_rational(place: arb) -> sp.Rational:
    """Return a short fraction near the place, which is the place itself if that was a short fraction."""
    exact = place.mid().fmpq()
    value = sp.Rational(int(exact.p), int(exact.q))
    return value.limit_denominator(DENOMINATOR * max(1, value.q // max(1, abs(value.p))))


def function_of(formula: sp.Expr, x: sp.Symbol, point: Balls) -> Callable[[arb], arb]:
    """Return the formula as a function of x alone, with its other symbols at the point."""
    others = {y: value for y, value in point.items() if y != x}
    f = compile_ball(formula, (x, *others))
    cost = evaluation_cost(formula)

    def value(place: arb) -> arb:
        spend(cost)
        return f(place, *others.values())

    return value


def sampled(f: Callable[[arb], arb], places: Iterable[arb]) -> list[Sample]:
    """Return the `distinct` samples of f at the places."""
    return distinct(Sample(place, f(place)) for place in places)


def distinct(samples: Iterable[Sample]) -> list[Sample]:
    """Return the samples in order, but for those that have no value or cannot be told from the one before."""
    seen: list[Sample] = []
    for sample in sorted(samples, key=lambda sample: sample.place):
        if sample.value.is_finite() and not (seen and sample.value.overlaps(seen[-1].value)):
            seen.append(sample)
    return seen


def turning_points(seen: Sequence[Sample]) -> list[Bracket]:
    """Return each peak or dip between its neighbours; the highest peaks and the deepest dips come first."""
    trios = list(zip(seen, seen[1:], seen[2:], strict=False))
    trios.sort(key=lambda trio: trio[1].value.mid())
    peaks = [(a, b, c) for a, b, c in reversed(trios) if a.value < b.value > c.value]
    dips = [(a, b, c) for a, b, c in trios if a.value > b.value < c.value]
    return [trio for pair in zip_longest(peaks, dips) for trio in pair if trio]


def _parts(formula: sp.Basic) -> Iterator[sp.Expr]:
    """Yield the parts, innermost first. A power or an exponential turns where what is in it does.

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


def _turn(f: Callable[[arb], arb], bracket: Bracket, finest: float) -> arb:
    side = 1 if bracket[1].value > bracket[0].value else -1
    for _ in range(ctx.prec):
        low, before, high = bracket
        a, b, c = bracket = halved(bracket, partial(_between, f), side)
        is_level = a.value.overlaps(b.value) and c.value.overlaps(b.value)
        if b is before and (is_level or high.place - low.place < finest):
            break
    return b.place
