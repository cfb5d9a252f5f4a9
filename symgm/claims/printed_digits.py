"""Judging a printed number by its own last digit.

With the true value q and the print p both counted in units of that digit, the print is rounded if
|q − p| ≤ 1/2 (a tie may go either way), truncated if q lies less than one unit further from 0, and
otherwise off.
"""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Literal

import sympy as sp
from flint import arb, fmpq, fmpz

from symgm.claims.difference import difference_at
from symgm.claims.effort import effort_for
from symgm.claims.judge import POINTS_LISTED
from symgm.claims.relation import AGREEMENT, Relation
from symgm.claims.verdict import Verdict
from symgm.claims.wording import at, named
from symgm.errors import NO_VALUE, Divergent, NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.read import parse_number
from symgm.heuristics.estimate import Approximation, approximation_at
from symgm.heuristics.search.region import SearchRegion
from symgm.numeric.enclose import Enclosure, is_tight, refinements
from symgm.numeric.exact import Point
from symgm.numeric.rounding import round_ball, round_rational
from symgm.precision import working_precision

DIGITS = 20  # of the values in a verdict, by default
SPARE_DIGITS = 4  # shown beyond the print
TIE_DIGITS = 20  # computed beyond the print, where the value may lie on a boundary
ZERO_STEPS = 5  # doublings of the precision, after which a value may pass for 0


def last_place(text: str) -> int:
    """Return the power of ten of a printed number's last digit."""
    parse_number(text)  # refuses what is too large
    return int(Decimal(text).as_tuple().exponent)


def judge_printed_everywhere(claim: Relation, text: str, digits: int | None) -> Verdict:
    """Judge a print against a left side with symbols, which must match it whatever their values."""
    matches, effort = [], effort_for(claim.sides)
    failure: NotComputed | Undefined = NotComputed("no point was found that meets the conditions")
    region = SearchRegion(claim.where, claim.symbols, effort.decades[:4], claim.sides)
    for point in region.points(effort.points // 3 + 1):
        try:
            found = judge_printed(claim.left, text, point, digits)
        except NO_VALUE as error:
            failure = error
            continue
        if found.verdict == "confirmed":
            matches.append((found, named(point)))
        elif found.units or claim.has_ranges:  # or else it diverges, outside its domain
            return replace(found, reason=f"{at(point)}{found.reason}", witness=named(point))
    if not matches:
        raise failure
    return replace(matches[0][0], points=tuple(point for _, point in matches[:POINTS_LISTED]))


def judge_printed(expr: sp.Expr, text: str, point: Point, digits: int | None) -> Verdict:
    """Judge whether `text` is the formula's value at the point, and give that value to `digits` digits."""
    place, unit = last_place(text), sp.Rational(10) ** last_place(text)
    printed = int(parse_number(text) / unit)
    needed = len(Decimal(text).as_tuple().digits) + SPARE_DIGITS
    digits = digits or max(DIGITS, needed)
    try:
        found, bits = _enclosure(expr, point, max(digits, needed))
    except Divergent as error:
        return Verdict("", "refuted", f"there is no such value: {error}", printed=text, match="off")
    with working_precision(bits):
        if found.interval.is_nan():
            raise NotComputed("no enclosure was found; the value may be undefined or not real")
        value = _value(expr, point, found, digits)
        if not found.interval.is_finite():
            return Verdict("", "refuted", f"the value is {value}", value=value, printed=text, match="off")
        units = found.interval * arb(10) ** -place

        def side_of(halves: int) -> int | None:
            """Return the sign of q − halves/2; None if the two only agree, to many digits."""
            if not units.overlaps(mark := arb(fmpq(halves, 2))):
                return 1 if units > mark else -1
            claim = Relation(expr, "=", halves * unit / 2, Conditions(), max(AGREEMENT, needed + TIE_DIGITS))
            difference = difference_at(claim, point, deep=True)
            if difference.sign or difference.exact:
                return difference.sign
            return next((sign for sign in (0, 1, -1) if claim.is_provable_at(point, "=><"[sign])), None)

        match = _match(printed, side_of)
        if match != "off":
            estimate = "" if isinstance(found, Enclosure) else ", by an estimate on which two methods agree"
            reason = f"{text} is the value {value or 'of the formula'} {match}{estimate}"
            return Verdict("", "confirmed", reason, value=value, printed=text, match=match)
        off, correction = _error(units, printed, place, "e" in text.lower())
    by = f"{off} unit{'' if off == '1' else 's'}"
    reason = f"the value is {value or 'nearly 0'}, so {text} is off by {by} in its last digit"
    return Verdict(
        "", "refuted", reason, value=value, printed=text, match="off", units=off, correction=correction
    )


def _enclosure(expr: sp.Expr, point: Point, digits: int) -> tuple[Approximation, int]:
    """Return a tight enclosure, or the best of several if there is none, as for a value of 0."""
    for step, (found, bits) in enumerate(refinements(approximation_at, expr, point, digits + SPARE_DIGITS)):
        if is_tight(found.interval, digits + SPARE_DIGITS) or (
            step >= ZERO_STEPS and abs(found.interval) < arb(2) ** (-bits // 2) and found.interval.contains(0)
        ):
            break
    return found, bits


def _value(expr: sp.Expr, point: Point, found: Approximation, digits: int) -> str | None:
    """Return the value to so many digits, or to one more if it lies on a tie."""
    if isinstance(found.exact, sp.Rational):
        return round_rational(found.exact, digits)
    text = round_ball(found.interval, digits) or round_ball(found.interval, digits + 1)
    may_vanish = text is None and found.interval.contains(0)
    return "0" if may_vanish and Relation(expr, "=", sp.S.Zero, Conditions()).is_provable_at(point) else text


def _match(printed: int, side_of: Callable[[int], int | None]) -> Literal["rounded", "truncated", "off"]:
    """Classify the print p, given a function that tells on which side of a number of half units q lies."""
    if side_of(2 * printed - 1) == -1:
        away = -1
    elif side_of(2 * printed + 1) == 1:
        away = 1
    else:
        return "rounded"
    if away * printed < 0:
        return "off"
    if (side := side_of(2 * (printed + away))) is None:
        raise NotComputed("the value cannot be told from the next number that could have been printed")
    return "truncated" if side == -away else "off"


def _error(units: arb, printed: int, place: int, scientific: bool) -> tuple[str | None, str | None]:
    """Return by how many units the print is off, and the right print."""
    if not units.rad() < 0.01:  # the print is wrong by many powers of ten
        return f"about {round_ball(units - printed, 2) or 'many'}".replace("about -", "about "), None
    nearest = fmpz((units.mid() + arb(0.5)).floor().mid().fmpz())
    number = Decimal(f"{nearest}e{place}")
    return str(abs(nearest - printed)), format(number, "e" if scientific else "f")
