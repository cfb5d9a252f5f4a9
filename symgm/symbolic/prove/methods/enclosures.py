"""Proofs by enclosures: Taylor models on the range of one symbol, and interval arithmetic on boxes.

Enclosures cannot show a sign next to a zero. So a range is cut at each simple point where the formula
vanishes, and Taylor's theorem covers a stretch beside it.
"""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from symgm.errors import NO_VALUE
from symgm.formula.conditions import Conditions, tied_symbols
from symgm.formula.rewrite import relation
from symgm.functions.engines import POSITIVE
from symgm.numeric.calculus.boxes import cover
from symgm.numeric.enclose import ball_at
from symgm.numeric.exact import exactly_at
from symgm.numeric.truth import is_positive_between
from symgm.symbolic.prove.facts import smoothness
from symgm.symbolic.prove.methods.calculus import at_closed_ends, smooth_on
from symgm.symbolic.prove.methods.cases import by_signs_of
from symgm.symbolic.prove.proof import Attempt, Goal, because, listed, proofs_of
from symgm.symbolic.prove.subject import Bound, Subject, within
from symgm.symbolic.signs import SideBound, of_constant
from symgm.symbolic.work import differentiate

_SIZES = (sp.S.One, sp.S.Half, sp.Integer(2), sp.E, sp.pi / 4, sp.pi / 2, sp.pi)
SIMPLE_POINTS = (sp.S.Zero, *_SIZES, *(-size for size in _SIZES))
ZERO_BITS = 128  # at which a value that cannot be told from 0 is taken for a zero, which must then be proved
MOST_ORDER, HALVINGS = 10, 12  # of a zero, and of the stretch beside it
MOST_SYMBOLS = 8  # of a box


def by_enclosures(subject: Subject) -> Iterator[Attempt]:
    """Enclose a formula in one symbol over the whole of its range, or that range's two sides of a zero."""
    if len(subject.symbols) != 1:
        return
    [x] = subject.symbols
    ends = [subject.end(x, side) for side in (1, -1)]
    for point in _inner_zeros(subject, x, ends):
        yield by_signs_of(subject, x - point)
        return
    if is_positive_between(subject.expr, x, ends[0].value, ends[1].value, subject.is_strict):
        yield _with_ends(subject, x, ends)


def _inner_zeros(subject: Subject, x: sp.Symbol, ends: list[Bound]) -> Iterator[sp.Expr]:
    for point in SIMPLE_POINTS:
        gaps = (side * (point - end) for side, end, _ in ends if not end.is_infinite)
        if all(of_constant(gap) == POSITIVE for gap in gaps) and _vanishes(subject.expr, x, point):
            yield point


def _vanishes(expr: sp.Expr, x: sp.Symbol, point: sp.Expr) -> bool:
    with suppress(*NO_VALUE):
        ball = ball_at(expr, {x: point}, ZERO_BITS).ball
        return ball.is_finite() and ball.contains(0)
    return False


def _with_ends(subject: Subject, x: sp.Symbol, ends: list[Bound]) -> Attempt:
    inside = within(Conditions(), x, *(end._replace(closed=False) for end in ends))
    words = "Taylor models with proven remainders, in ball arithmetic, show this for {}."
    said = yield from at_closed_ends(subject, x, ends)
    return listed([because(words, inside if inside.relations else because("all {}", x)), *said], " ")


def by_taylor(subject: Subject) -> Iterator[Attempt]:
    """At an end where the formula vanishes, bound its first derivative that does not."""
    if len(subject.symbols) != 1 or smoothness(subject.expr, x := subject.symbols[0]) is None:
        return
    for end in (subject.end(x, side) for side in (1, -1)):
        derivatives = [subject.expr]
        while not end.value.is_infinite and _vanishes(derivatives[-1], x, end.value):
            if len(derivatives) > MOST_ORDER:
                return
            derivatives.append(end.side * differentiate(derivatives[-1], x, 1))
        if len(derivatives) > 1 and (cut := _stretch(derivatives[-1], x, end, subject.end(x, -end.side))):
            yield _beside_zero(subject, x, end, cut, derivatives)
            return


def _stretch(expr: sp.Expr, x: sp.Symbol, end: Bound, other: Bound) -> Bound | None:
    """Return the far end of a stretch from `end` on which the formula seems positive."""
    for step in (end.side * sp.Rational(1, 2**n) for n in range(1, HALVINGS)):
        is_inside = (
            other.value.is_infinite
            or of_constant(end.side * (other.value - end.value - 2 * step)) == POSITIVE
        )
        if is_inside and all(
            ball_at(expr, {x: end.value + step * k / 4}, ZERO_BITS).ball > 0 for k in range(6)
        ):
            return SideBound(-end.side, end.value + step, True)
    return None


def _beside_zero(
    subject: Subject, x: sp.Symbol, end: Bound, cut: Bound, derivatives: list[sp.Expr]
) -> Attempt:
    near, order = within(Conditions(), x, end._replace(closed=True), cut), len(derivatives) - 1
    smooth = yield from smooth_on(subject.expr, x, near)
    flat = yield from proofs_of(
        Goal(exactly_at(f, {x: end.value}), "=", Conditions()) for f in derivatives[:-1]
    )
    last = yield Goal(derivatives[-1], ">", near)
    rest = yield subject.goal._replace(where=within(subject.where, x, SideBound(end.side, cut.value, False)))
    words = (
        "At {}, the derivatives of order below {} vanish ({}). For {}, the next one has a fixed sign ({}),"
        " so by Taylor's theorem the left side is positive there, but for that point. The rest is {}."
    )
    said = because(words, relation(x, "=", end.value), str(order), listed(flat), near, last, rest)
    return listed([said, *smooth, *(yield from at_closed_ends(subject, x, [end]))], " ")


def by_boxes(subject: Subject) -> Iterator[Attempt]:
    """Cover the allowed points by boxes. Beside a face on which the formula vanishes, its slope is used."""
    symbols = tied_symbols(subject.where, subject.symbols)
    if not 0 < len(symbols) <= MOST_SYMBOLS:
        return
    ends = {(x, side): subject.end(x, side) for x in symbols for side in (1, -1)}
    values = {face: end.value for face, end in ends.items()}
    if found := cover(subject.expr, symbols, values, subject.where, subject.is_strict):
        yield _with_faces(subject, found.boxes, [(x, ends[x, side]) for x, side in found.faces])


def _with_faces(subject: Subject, boxes: int, faces: list[tuple[sp.Symbol, Bound]]) -> Attempt:
    said = [because("Interval arithmetic shows this on {} that cover the allowed points.", f"{boxes} boxes")]
    for x, (_, value, closed) in faces:
        expr = exactly_at(subject.expr, {x: value})
        proof = yield Goal(expr, subject.operator if closed else ">=", subject.without(x))
        words = "On some, it shows that the left side grows away from its value at {} ({})."
        said.append(because(words, relation(x, "=", value), proof))
    return listed(said, " ")
