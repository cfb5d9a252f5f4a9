"""A second opinion on a printed number: the same formula, recomputed in mpmath."""

from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

import mpmath
import sympy as sp

from symgm.claims.printed_digits import SPARE_DIGITS, last_place
from symgm.claims.verdict import Verdict
from symgm.errors import NO_VALUE, NotComputed
from symgm.formula.build import NUMBER
from symgm.formula.read import Chain, Formula, parse_number
from symgm.heuristics.mpmath_backend import NO_OPINION, second_opinion
from symgm.laws.resolve import Closing, resolve

MOST_DIGITS = 50  # unless the print itself has more
DISTANCES = {"rounded": (0, 0.5), "truncated": (0.5, 1), "off": (0.5, mpmath.inf)}  # from the print, in units
SLACK = 0.001  # of a unit, since mpmath may fall on either side of a tie


def recomputed(verdict: Verdict, chain: Chain) -> Verdict:
    """Add mpmath's value to a verdict on a printed number, or make it `undecided` if that value differs."""
    if not (verdict.match and verdict.printed):
        return verdict
    if not (verdict.value and NUMBER.fullmatch(verdict.value.removeprefix("-"))):
        return replace(verdict, reason=f"{verdict.reason}; {NO_OPINION}: there are no digits to compare")
    value, printed, (least, most) = verdict.value, verdict.printed, DISTANCES[verdict.match]
    digits = max(min(_length(value), MOST_DIGITS), _length(printed) + SPARE_DIGITS)
    # A value of 0 has no last digit of its own.
    last = Decimal(value).adjusted() + 1 - min(_length(value), digits) if Decimal(value) else None

    def is_right(found: mpmath.mpf) -> bool:
        apart = _units(found, value, last_place(printed) - digits if last is None else last)
        off = _units(found, printed, last_place(printed))
        return apart <= 0.5 + SLACK and least - SLACK <= off <= most + SLACK

    try:
        expr = resolve(Formula(_derived(chain, printed), chain.where), Closing.INNER).written
        place = verdict.points[0] if verdict.points else verdict.witness or {}
        opinion = second_opinion(
            expr, {x: parse_number(place[x.name]) for x in expr.free_symbols}, digits, is_right
        )
    except NO_VALUE as error:
        return replace(verdict, reason=f"{verdict.reason}; {error}")
    found = mpmath.nstr(opinion.value, digits, strip_zeros=False)
    if opinion.agrees:
        return replace(verdict, mpmath=found)
    reason = f"the two routes differ: Arb gives {value}, and mpmath {found}"
    return Verdict(
        "", "undecided", reason, read=verdict.read, where=verdict.where, printed=printed, mpmath=found
    )


def _derived(chain: Chain, printed: str) -> sp.Expr:
    """Return the side whose value the number is said to be."""
    links = zip(chain.operators, pairwise(chain.sides), pairwise(chain.printed), strict=True)
    sides = [pair[texts[0] == printed] for sign, pair, texts in links if sign == "=" and printed in texts]
    if len(sides) != 1:
        raise NotComputed(f"{NO_OPINION}: the number stands for several formulas")
    return sides[0]


def _length(number: str) -> int:
    return len(Decimal(number).as_tuple().digits)


def _units(found: mpmath.mpf, number: str, place: int) -> float:
    """Return how far apart the two are, in units of 10^place."""
    exact = mpmath.mpf(number, dps=len(number) + MOST_DIGITS)
    return float(abs(found - exact) / mpmath.mpf(10) ** place)
