"""From a claim to its verdict.

Each link of a chain is first tried at a few points, then given to the prover, and, if there is no proof,
searched hard for a counterexample. Numbers have the last word: a proof counts only if they agree with it.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import sympy as sp

from symgm.claims.link import AGREEMENT, CALCULUS, Gap, Link
from symgm.claims.mend import mendings
from symgm.claims.printed import DIGITS, judge_printed, last_place
from symgm.claims.region import Region
from symgm.claims.search import Counterexample, Search
from symgm.claims.verdict import OUTCOMES, Verdict
from symgm.errors import Divergent, OutOfTime, Undefined, Unreachable
from symgm.formula.build import relation
from symgm.formula.conditions import Conditions
from symgm.formula.read import Chain, parse_number
from symgm.formula.text import to_text
from symgm.laws.expect import resolve
from symgm.numeric.evaluate import Enclosure, ball_at
from symgm.numeric.exact import Point
from symgm.numeric.precision import working_precision
from symgm.numeric.rounding import round_ball
from symgm.numeric.sampling import allows, holds, sample_points
from symgm.sheets import DECIMAL
from symgm.workers import time_limit

SECONDS = 60
MENDING_SECONDS = 5
FIRST_POINTS, POINTS_BESIDE_PROOF, POINTS_LISTED = 3, 4, 12


def decide(chain: Chain, digits: int | None = None) -> Verdict:
    """The verdict on a claim. Values are given to `digits` digits."""
    return replace(_decide(chain, {}, digits), read=to_text(chain), where=to_text(chain.where) or None)


def decide_row(chain: Chain, cells: Mapping[sp.Symbol, str], digits: int | None = None) -> Verdict:
    """The verdict on one row of a table. A cell whose name is alone on a side of = is a printed value."""
    given = {x: parse_number(text.removeprefix("+")) for x, text in cells.items()}
    decimals = {x: text for x, text in cells.items() if DECIMAL.fullmatch(text)}
    printed = tuple(decimals.get(side, text) for side, text in zip(chain.sides, chain.printed, strict=True))
    if not allows(replace(chain.where, domain=()), given):
        return Verdict("", "skipped", f"the row does not meet the conditions {to_text(chain.where)}")
    verdict = _decide(replace(chain, printed=printed), given, digits)
    if verdict.verdict != "refuted":
        return verdict
    return replace(
        verdict, witness={**(verdict.witness or {}), **{str(x): text for x, text in cells.items()}}
    )


def _decide(chain: Chain, given: Point, digits: int | None) -> Verdict:
    try:
        with time_limit(SECONDS):
            resolved = resolve(chain, closed=False)
            verdicts = []
            for index in range(len(chain.operators)):
                verdicts.append(_link_verdict(chain, resolved, index, given, digits))
                if verdicts[-1].verdict == "refuted":
                    break
    except Divergent as error:  # a limit does not exist
        is_plain = chain.operators == ("=",) and not sp.Tuple(*chain.sides).free_symbols
        return Verdict("", "refuted" if is_plain else "undecided", f"a side has no value: {error}")
    except Unreachable as error:
        return Verdict("", "undecided", str(error))
    index, worst = max(
        enumerate(verdicts), key=lambda pair: (OUTCOMES.index(pair[1].verdict), bool(pair[1].match))
    )
    if len(chain.operators) == 1 or worst.verdict == "proved":
        return worst
    part = Chain(
        chain.sides[index : index + 2], chain.operators[index : index + 1], chain.printed[index : index + 2]
    )
    return replace(worst, reason=f"link {index + 1}, {to_text(part)}: {worst.reason}")


def _link_verdict(written: Chain, chain: Chain, index: int, given: Point, digits: int | None) -> Verdict:
    (left, right), operator = chain.sides[index : index + 2], chain.operators[index]
    prints = [
        (text, other) for text, other in zip(chain.printed[index:], (right, left), strict=False) if text
    ]
    where = chain.where & Conditions(tuple(relation(x, "=", value) for x, value in given.items()))
    try:
        if operator == "=" and prints:
            text, expr = max(reversed(prints), key=lambda pair: last_place(pair[0]))
            if expr.free_symbols <= given.keys():
                return _printed_at(expr, text, given, chain.where, digits)
            return _printed_everywhere(Link(expr, "=", sp.S.Zero, where), text, digits)
        link = Link(left, operator, right, where, max(AGREEMENT, digits or 0))
        search = Search(link)
        try:
            return _upheld(search)
        except Counterexample as found:
            simplest = search.simplest(found)
        verdict = _refuted(simplest, digits or DIGITS)
        return verdict if given else _with_mending(verdict, link, simplest, written.sides[index : index + 2])
    except Unreachable as error:
        return Verdict("", "undecided", str(error))


def _printed_at(expr: sp.Expr, text: str, point: Point, where: Conditions, digits: int | None) -> Verdict:
    if not allows(where, point):
        raise Undefined("a formula is undefined, or not real")
    try:
        return judge_printed(expr, text, point, digits)
    except Divergent as error:
        return Verdict("", "refuted", f"there is no such value: {error}", printed=text, match="off")


def _printed_everywhere(link: Link, text: str, digits: int | None) -> Verdict:
    """A formula with symbols has to match the print whatever their values."""
    verdict, tried, failure = None, [], Unreachable("no point meets the conditions")
    for point in Region(link.where, link.symbols, link.effort.decades[:4], link.sides).points(
        link.effort.points
    ):
        try:
            found = judge_printed(link.left, text, point, digits)
        except Unreachable as error:
            failure = error
            continue
        if found.verdict == "refuted" and (found.units or link.symbols <= link.where.symbols):
            return replace(found, reason=f"{_at(point)}{found.reason}", witness=_named(point))
        if found.verdict == "confirmed":
            verdict, tried = verdict or found, [*tried, point]
    if verdict is None:
        raise failure
    return replace(verdict, points=tuple(map(_named, tried[:POINTS_LISTED])))


def _upheld(search: Search) -> Verdict:
    """The verdict if no counterexample turns up; that raises Counterexample."""
    link = search.link
    search.glance(FIRST_POINTS if link.effort is not CALCULUS else 2)
    is_settled = not search.region.symbols and search.certified and any(t.margin > 0 for t in search.trials)
    is_proved = is_settled or link.is_provable()
    if is_proved and link.closed.effort is not CALCULUS:
        search.glance(POINTS_BESIDE_PROOF)
    if not is_proved or not search.trials:
        search.scour()
    if not search.trials:
        point, error = search.failures[0] if search.failures else ({}, None)
        raise Unreachable(
            f"{_at(point)}{error}"
            if error
            else "no point was found that meets the conditions, and at which the formulas are real"
        )
    remark = _on_domain(link)
    if is_proved and not (search.doubt is not None and link.operator == "="):
        return Verdict("", "proved", remark and f"it holds {remark}")
    return _confirmed(search, remark)


def _confirmed(search: Search, remark: str | None) -> Verdict:
    link = search.link
    if search.doubt is not None:
        raise Unreachable(
            f"{_at(search.doubt)}the sides are too close for their order to be shown, and no proof was found"
        )
    points = list({tuple(trial.point.items()): trial.point for trial in search.trials}.values())
    lost = [(point, error) for point, error in search.failures if not isinstance(error, Undefined)]
    if len(points) < 3 and len(lost) > len(points):
        raise Unreachable(f"too few points could be tried: {_at(lost[0][0])}{lost[0][1]}")
    reason = f"the sides agree to {link.digits} digits" if link.operator == "=" else "it holds"
    if len(points) > 1:
        reason += f" at all {len(points)} points tried"
    if not search.certified:
        reason += ", by estimates on which two methods agree"
    listed = tuple(map(_named, points[:POINTS_LISTED])) if link.symbols else None
    return Verdict("", "confirmed", reason + (f", {remark}" if remark else ""), points=listed)


def _on_domain(link: Link) -> str | None:
    """A remark if the conditions allow points at which a formula is not real. An identity may not do so."""
    where = link.where
    needs = [
        need for need in where.domain if not isinstance(need, sp.Ne) and need.free_symbols & link.symbols
    ]
    for point in sample_points(replace(where, domain=()), link.symbols, 6) if needs else ():
        for need in needs:
            is_edge = need.is_Relational and holds(relation(need.lhs, "=", need.rhs), point)
            if need.free_symbols <= point.keys() and holds(need, point) is False and not is_edge:
                is_half_real = any(ball_at(side, point, 64).ball.is_finite() for side in link.closed.sides)
                if link.operator == "=" and need.free_symbols <= where.symbols and is_half_real:
                    raise Unreachable(
                        f"{_at(point)}which the conditions allow, a side is not real; it needs {to_text(need)}"
                    )
                return "wherever the formulas are real"
    return None


def _refuted(found: Counterexample, digits: int) -> Verdict:
    witness = _named(found.point) or None
    if (gap := found.gap) is None:
        return Verdict("", "refuted", f"{_at(found.point)}{found.cause}", witness=witness)
    left, right = _decimal(gap.left, digits), _decimal(gap.right, digits)
    if gap.sign == 0:
        reason = f"the sides are equal, with the value {left}"
    elif left == right:
        reason = f"both sides are about {left}, but left − right is {_decimal(Enclosure(gap.ball, True), 3)}"
    else:
        reason = f"the left side is {left} and the right side is {right}"
    return Verdict("", "refuted", _at(found.point) + reason, witness=witness, left=left, right=right)


def _with_mending(verdict: Verdict, link: Link, found: Counterexample, written: Sequence[sp.Expr]) -> Verdict:
    with suppress(OutOfTime), time_limit(MENDING_SECONDS):
        for words, mended in islice(mendings(link, found.point, found.gap), 3) if found.gap else ():
            with suppress(Counterexample, Unreachable):
                _upheld(Search(mended))
                sides = (
                    text if new == old else new
                    for text, old, new in zip(written, link.sides, mended.sides, strict=True)
                )
                correction = to_text(Chain(tuple(sides), (mended.operator,), (None, None)))
                return replace(
                    verdict, reason=f"{verdict.reason}; it holds if {words}", correction=correction
                )
    return verdict


def _decimal(enclosure: Enclosure, digits: int) -> str:
    """As many of the digits as are known, without the zeros that end an exact value."""
    ball, _, value = enclosure
    with working_precision(4 * digits + 64):
        text = next(filter(None, (round_ball(ball, n) for n in range(digits, 0, -1))), None)
    if text is None:
        return "0" if value == 0 else f"0 ± {ball.abs_upper().str(1, radius=False, more=True)}"
    is_short = ball.is_exact() and ball.bits() <= digits and "." in text and "e" not in text
    return text.rstrip("0").rstrip(".") if is_short else text


def _named(point: Point) -> dict[str, str]:
    return {str(x): _number(point[x]) for x in sorted(point, key=str)}


def _number(value: sp.Expr) -> str:
    """Exactly, and as a decimal where that is shorter than a fraction."""
    text = to_text(value)
    if (
        value.is_Rational
        and len(text) > 5
        and (scaled := value * 10 ** (places := value.q.bit_length())).is_Integer
    ):
        whole = to_text(scaled)
        digits = whole.rstrip("0")
        return min(
            text,
            str(Decimal(f"{digits}e{len(whole) - len(digits) - places}")).lower().replace("+", ""),
            key=len,
        )
    return text


def _at(point: Point) -> str:
    return f"at {', '.join(f'{x} = {value}' for x, value in _named(point).items())}, " if point else ""
