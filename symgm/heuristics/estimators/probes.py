"""Looking at a function beside its samples, for a peak or a gap in its domain that they would miss."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import sympy as sp
from flint import arb

from symgm.errors import NO_VALUE
from symgm.formula.domain import is_partial, margin_of
from symgm.formula.literal import replaced
from symgm.functions import RECORDS
from symgm.functions.engines import Inconclusive
from symgm.heuristics.critical_points import critical_points
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.compile import is_enclosed
from symgm.numeric.models.arithmetic import can_enclose
from symgm.numeric.models.exact_constants import scale_bits
from symgm.numeric.models.germs import Germ
from symgm.precision import working_precision

GERM_LENGTH = 6  # the terms with which a tail is bounded
REMOTE = 1024  # the logarithm of a place that is taken to be beyond every peak
STEADY = 0.99  # remote samples that keep this share of their size do not die away
SURPRISE = 1024  # a bound this many times what the samples suggest means a peak between them


def places_to_sample(curve: Univariate, low: arb, high: arb, whole: bool = False) -> list[arb]:
    """Return where the formula may peak for low < x < high. Endless oscillations would give too many."""
    is_endless = not (low.is_finite() and high.is_finite())
    periodic = curve.expr.atoms(sp.sin, sp.cos, sp.tan, sp.floor, sp.ceiling) if is_endless else ()
    formula = replaced(curve.expr, {node: sp.Dummy() for node in periodic if node.has(curve.x)})
    # A special function of a varying parameter is too slow for the fine grid, so only its arguments go there.
    calls = ((node, RECORDS.get(type(node))) for node in formula.atoms(sp.Function))
    slow = (node for node, function in calls if function and (function.slow or not function.typed))
    masks = {node: sp.Dummy() for node in slow if not can_enclose(node, curve.x)}
    inside = (arg for node in sp.ordered(masks) for arg in node.args)
    formula = sp.Tuple(*(replaced(part, masks) for part in (*inside, formula)))
    return critical_points(formula, curve.x, low, high, curve.point, whole)


def opaque_at_origin(curve: Univariate) -> list[arb]:
    """Return the values of the opaque parts at u = 0; NaN if they have none."""
    with suppress(*NO_VALUE):
        return curve.opaque_at(arb(0))
    return [arb.nan()] * len(curve.opaque)


def dies_away(tail: Tail, start: arb, sizes: Sequence[arb], factor: int) -> bool:
    """Tell whether samples beyond X = start fall steadily, by `factor` in all, and the formula is real."""
    curve, germ = tail.whole, Germ.variable(tail.far, start.log(), 4)
    if not (all(b <= a for a, b in pairwise(sizes)) and factor * sizes[-1] <= sizes[0]):
        return False
    further = range(2, 2 * min(scale_bits(curve.expr, curve.point), 30) + 6, 2)

    def sample(part: Univariate, doublings: int, bits: int = 64) -> arb:
        """Return the value times the distance u, so many doublings further out."""
        with working_precision(bits):
            place = (start * 2**doublings).floor().mid()
            return part(u := place if tail.far else 1 / place) * u

    with suppress(Inconclusive, *NO_VALUE):  # a tiny term may take over far beyond the samples
        remote = [] if curve.opaque else [abs(sample(curve, k, 192)) for k in further[-3:]]
        if len(remote) > 1 and all(b > a * STEADY for a, b in pairwise(remote)):
            return False

    def has_values(part: sp.Expr) -> bool:
        with suppress(Inconclusive):
            if (margin := margin_of(part)) is not None:
                argument = curve.along(margin)
                if argument.opaque:
                    return not any(sample(argument, k) < 0 for k in further)
                if not margin.has(curve.x) or argument.enclose(germ).exceeds(0):
                    return True
        with suppress(Inconclusive):
            return bool((own := curve.along(part)).opaque) or own.enclose(germ) is not None
        return False

    parts = (x for x in sp.preorder_traversal(curve.expr) if is_partial(x) and x.has(curve.x))
    known = {curve.x, *curve.point}
    return all(has_values(x) for x in parts if x.free_symbols <= known and not is_enclosed(x))


def missed_mass(tail: Tail, start: arb, opaque: Sequence[arb], expected: arb) -> arb:
    """Return the mass that samples may miss beyond X = start, with the opaque parts held at these values."""
    rest = tail.beyond(start, GERM_LENGTH, opaque)
    if rest.is_nan():  # if it can be bounded further out, then `start` is too early
        return rest if tail.beyond(arb(REMOTE).exp(), GERM_LENGTH, opaque).is_finite() else arb(0)
    return arb(0) if not rest.is_finite() or abs(rest) < SURPRISE * expected else rest.abs_upper()
