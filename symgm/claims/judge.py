"""The verdict on one relation.

It is first tried at a few points, then given to the prover, and, if there is no proof, searched hard for a
counterexample. Numbers have the last word: a proof counts only if they agree with it.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import sympy as sp
from flint import arb

from symgm.claims.corrections import mendings
from symgm.claims.counterexample import Counterexample, Search
from symgm.claims.relation import CALCULUS, Link
from symgm.claims.verdict import Verdict
from symgm.claims.wording import at, decimal, named
from symgm.errors import NO_VALUE, NotComputed, OutOfTime, Undefined
from symgm.formula.literal import simplified
from symgm.formula.read import Chain
from symgm.formula.rewrite import relation
from symgm.formula.write.plain import to_text
from symgm.heuristics.estimate import approximation_at
from symgm.heuristics.sample_points import sample_points
from symgm.heuristics.search.region import is_modest, rational
from symgm.numeric.exact import Point
from symgm.numeric.truth import holds
from symgm.timeout import time_limit

MENDING_SECONDS = 5
POINTS_LISTED = 12


def judge(link: Link, digits: int, written: Sequence[sp.Expr] = ()) -> Verdict:
    """The verdict, or Unreachable. Given the sides as `written`, a correction is looked for too."""
    search = Search(link)
    try:
        return _upheld(search)
    except Counterexample as counterexample:
        found = search.simplest(counterexample)
    verdict = _refuted(found, digits)
    return _with_correction(verdict, link, found, written) if written else verdict


def _upheld(search: Search) -> Verdict:
    """The verdict, unless a Counterexample is raised."""
    link = search.link
    search.glance(2 if link.effort is CALCULUS else 3)
    is_one_point = not (search.region.symbols or search.region.branches)
    is_settled = is_one_point and search.certified and any(t.margin > 0 for t in search.trials)
    is_proved = is_settled or link.is_provable()
    if is_proved and search.region.symbols and link.closed.effort is not CALCULUS:
        search.glance(4)
    if not (is_proved and search.trials):
        search.scour()
    is_too_close = search.doubt is not None and search.is_strict  # for numbers, but not for a proof
    if is_proved and (is_too_close or (search.trials and search.doubt is None)):
        search.require_as_written()
        remark = _on_domain(link) or _on_holes(search)
        return Verdict("", "proved", f"it holds{remark}" if remark else None)
    _require_evidence(search)
    search.require_as_written()
    points = list({tuple(trial.point.items()): trial.point for trial in search.trials}.values())
    is_searched = link.operator != "=" and not is_one_point
    reason = f"the sides agree to {link.digits} digits" if link.operator == "=" else "it holds"
    reason = "no proof was found, but it holds" if is_searched else reason
    reason += f" at all {len(points)} points tried" if len(points) > 1 else ""
    reason += _extent(points) if is_searched else ""
    reason += "" if search.certified else ", by estimates on which two methods agree"
    listed = tuple(map(named, points[:POINTS_LISTED])) if link.symbols else None
    reason += _on_domain(link) or _on_holes(search)
    return Verdict("", "unrefuted" if is_searched else "confirmed", reason, points=listed)


def _extent(points: Sequence[Point]) -> str:
    """Where a search looked: each symbol's least and greatest value."""
    spans = []
    for x in sorted({x for point in points for x in point if not x.is_Dummy}, key=str):
        values = sorted(rational(point[x]) for point in points if x in point)
        low, high = (decimal(arb(value), 3) for value in (values[0], values[-1]))
        spans += [f"{x} from {low} to {high}"] if low != high else []
    return f" ({', '.join(spans)})" if spans else ""


def _require_evidence(search: Search) -> None:
    """Raise if the claim seemed to fail somewhere, or if too few points gave an answer."""
    if search.doubt is not None:
        raise NotComputed(
            f"{at(search.doubt)}the sides are too close to be told apart, and not provably equal"
        )
    if search.unsolved:
        raise NotComputed(f"not all the solutions of {to_text(search.unsolved[0])} could be found and tried")
    lost = [(point, error) for point, error in search.failures if not isinstance(error, Undefined)]
    answered = len(search.trials)
    if search.link.is_stated:  # so that no lost point is excused by lying outside the domain
        lost = [(point, error) for point, error in lost if is_modest(point)]
        answered = sum(is_modest(trial.point) for trial in search.trials)
    # An integral or a series that is out of reach at a simple point may diverge there.
    may_diverge = search.link.operator == "=" and search.link.is_stated and search.link.effort is CALCULUS
    if failed := [
        (point, error) for point, error in lost if may_diverge and not isinstance(error, OutOfTime)
    ]:
        raise NotComputed(f"{at(failed[0][0])}{failed[0][1]}")
    if len(lost) > answered and (answered < 3 or search.link.is_stated):
        raise NotComputed(f"{at(lost[0][0])}{lost[0][1]}")
    if search.failures and not search.trials:
        raise NotComputed(f"{at(search.failures[0][0])}{search.failures[0][1]}")
    if not search.trials:
        raise NotComputed("no point was found that meets the conditions and at which the formulas are real")


def _on_holes(search: Search) -> str:
    holes = [point for point, _ in search.failures if is_modest(point)]
    is_notable = holes and search.link.is_stated and search.doubt is None
    return f", though {at(holes[0])}a side could not be evaluated" if is_notable else ""


def _on_domain(link: Link) -> str:
    """A remark, if the conditions allow points at which a formula is not real.

    An identity is not upheld if its stated ranges hold points at which just one side is real.
    """
    where = link.where
    needs = [
        need for need in where.domain if not isinstance(need, sp.Ne) and need.free_symbols & link.symbols
    ]
    for point in sample_points(replace(where, domain=()), link.symbols, 6) if needs else ():
        for need in (need for need in needs if holds(need, point) is False):
            if need.is_Relational and holds(relation(need.lhs, "=", need.rhs), point):
                continue  # only an edge
            is_half_real = any(approximation_at(x, point, 64).interval.is_finite() for x in link.closed.sides)
            if link.operator == "=" and need.free_symbols <= where.symbols and is_half_real:
                raise NotComputed(
                    f"{at(point)}which is allowed, a side is not real; it needs {to_text(need)}"
                )
            return ", wherever the formulas are real"
    return ""


def _refuted(found: Counterexample, digits: int) -> Verdict:
    witness = named(found.point) or None
    if (gap := found.gap) is None:
        return Verdict("", "refuted", at(found.point) + found.cause, witness=witness)
    left, right = decimal(gap.left.interval, digits), decimal(gap.right.interval, digits)
    if gap.sign == 0:
        reason = f"the sides are equal, with the value {left}"
    elif gap.left.interval.overlaps(gap.right.interval) or left == right or gap.shared_digits >= digits:
        reason = f"both sides are about {left}, but left − right is {decimal(gap.interval, 3)}"
    else:
        reason = f"the left side is {left} and the right side is {right}"
    return Verdict("", "refuted", at(found.point) + reason, witness=witness, left=left, right=right)


def _with_correction(
    verdict: Verdict, link: Link, found: Counterexample, written: Sequence[sp.Expr]
) -> Verdict:
    link = replace(link, left=simplified(link.left), right=simplified(link.right))
    with suppress(OutOfTime), time_limit(MENDING_SECONDS):
        for words, mended in islice(mendings(link, found.point, found.gap), 3) if found.gap else ():
            with suppress(Counterexample, *NO_VALUE):
                _upheld(Search(mended))
                triples = zip(written, link.sides, mended.sides, strict=True)
                sides = tuple(as_written if new == old else new for as_written, old, new in triples)
                text = to_text(Chain(sides, (mended.operator,), (None, None)))
                return replace(verdict, reason=f"{verdict.reason}; it holds if {words}", correction=text)
    return verdict
