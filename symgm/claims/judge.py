"""The verdict on one relation.

It is first tried at a few points, then given to the quick prover, and, if there is no proof, searched hard
for a counterexample. If there is none, an inequality goes to all the methods of proof. Numbers have the last
word: a proof counts only if they agree with it.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import sympy as sp
from flint import arb

from symgm.budget import MILLION, work_limit
from symgm.claims.corrections import corrections
from symgm.claims.counterexample import Search
from symgm.claims.effort import CALCULUS, effort_for
from symgm.claims.evidence import Counterexample
from symgm.claims.relation import Argument, Relation
from symgm.claims.verdict import Verdict
from symgm.claims.wording import at, decimal, named
from symgm.errors import NO_VALUE, NotComputed, OutOfWork, Undefined
from symgm.formula.literal import simplified
from symgm.formula.read import Chain
from symgm.formula.rewrite import relation
from symgm.formula.write.plain import to_text
from symgm.heuristics.estimate import approximation_at
from symgm.heuristics.sample_points import sample_points
from symgm.heuristics.search.simple_numbers import has_small_height, rational
from symgm.numeric.calculus.dispatch import Infinite
from symgm.numeric.exact import Point
from symgm.numeric.models.exact_constants import is_infinite
from symgm.numeric.truth import holds
from symgm.symbolic.prove.tactics import QUICK, THOROUGH

CORRECTION_WORK, CORRECTIONS = 5 * MILLION, 3  # for all the corrections that are tried, and their number
POINTS_LISTED = 12
DOMAIN_POINTS = 6  # at which the conditions are compared with the formulas' domain
FEW_TRIALS = 3  # fewer cannot outweigh the points that gave no answer


def judge(claim: Relation, digits: int, written: Sequence[sp.Expr] = ()) -> Verdict:
    """Return the verdict, or raise NotComputed. Given the sides as `written`, also seek a correction."""
    search = Search(claim)
    try:
        verdict = _upheld(search)
        return replace(verdict, arguments=tuple(x._replace(written=written) for x in verdict.arguments))
    except Counterexample as counterexample:
        found = search.simplest(counterexample)
    verdict = _refuted(found, digits)
    return _with_correction(verdict, claim, found, written) if written else verdict


def _upheld(search: Search) -> Verdict:
    """Return `proved`, `confirmed` or `unrefuted`; or raise Counterexample or NotComputed."""
    claim = search.claim
    search.try_simple_points(2 if effort_for(claim.sides) is CALCULUS else 3)
    is_one_point = search.region.solved.is_one_point
    # Where only one point is allowed, enclosures that lie apart are a proof.
    is_settled = is_one_point and search.certified and any(t.margin > 0 for t in search.trials)
    argument = Argument(claim, None, is_closed=False) if is_settled else claim.argument(QUICK)
    if argument and search.region.symbols and effort_for(claim.closed.sides) is not CALCULUS:
        search.try_simple_points(4)
    if not (argument and search.trials):
        search.try_everything()
    # The long search for a proof comes last, and is left out where a limit on work could cut it short.
    if not argument and claim.operator != "=" and THOROUGH.is_affordable():
        argument = claim.argument(THOROUGH)
    is_too_close = search.unresolved is not None and claim.is_strict  # for numbers, but not for a proof
    if argument and (is_too_close or (search.trials and search.unresolved is None)):
        search.require_as_written()
        remark = _remark_on_domain(claim) or _remark_on_poles(search)
        return Verdict("", "proved", f"it holds{remark}" if remark else None, arguments=(argument,))
    _require_evidence(search)
    search.require_as_written()
    points = list({tuple(trial.point.items()): trial.point for trial in search.trials}.values())
    is_searched = claim.operator != "=" and not is_one_point
    reason = f"the sides agree to {claim.digits} digits" if claim.operator == "=" else "it holds"
    reason = "no proof was found, but it holds" if is_searched else reason
    reason += f" at all {len(points)} points tried" if len(points) > 1 else ""
    reason += _extent(points) if is_searched else ""
    reason += "" if search.certified else ", by estimates on which two methods agree"
    listed = tuple(map(named, points[:POINTS_LISTED])) if claim.symbols else None
    reason += _remark_on_domain(claim) or _remark_on_poles(search)
    return Verdict("", "unrefuted" if is_searched else "confirmed", reason, points=listed)


def _extent(points: Sequence[Point]) -> str:
    """Say where a search looked, by each symbol's least and greatest value."""
    spans = []
    for x in sorted({x for point in points for x in point if not x.is_Dummy}, key=str):
        values = sorted(rational(point[x]) for point in points if x in point)
        low, high = (decimal(arb(value), 3) for value in (values[0], values[-1]))
        spans += [f"{x} from {low} to {high}"] if low != high else []
    return f" ({', '.join(spans)})" if spans else ""


def _require_evidence(search: Search) -> None:
    """Raise NotComputed if the claim seemed to fail somewhere, or if too few points gave an answer."""
    if search.unresolved is not None:
        raise NotComputed(
            f"{at(search.unresolved)}the sides are too close to be told apart, and not provably equal"
        )
    if search.unsolved:
        raise NotComputed(f"not all the solutions of {to_text(search.unsolved[0])} could be found and tried")
    lost = [(point, error) for point, error in search.failures if not isinstance(error, Undefined)]
    answered = len(search.trials)
    if search.claim.has_ranges:  # so that no lost point is excused by lying outside the domain
        lost = [(point, error) for point, error in lost if has_small_height(point)]
        answered = sum(has_small_height(trial.point) for trial in search.trials)
    # Where an integral or a series is out of reach at a simple point, it may diverge or its formula change.
    may_differ = search.claim.operator == "=" and effort_for(search.claim.sides) is CALCULUS
    fatal = [
        (point, error)
        for point, error in lost
        if may_differ and has_small_height(point) and not isinstance(error, OutOfWork)
    ]
    if len(lost) > answered and (answered < FEW_TRIALS or search.claim.has_ranges):
        fatal += lost
    for point, error in fatal if search.trials else [*fatal, *search.failures]:
        raise NotComputed(f"{at(point)}{error}")
    if not search.trials:
        raise NotComputed("no point was found that meets the conditions and at which the formulas are real")


def _remark_on_poles(search: Search) -> str:
    """Return a remark if a side had no value at a simple point within the stated ranges."""
    holes = [point for point, _ in search.failures if has_small_height(point)]
    is_notable = holes and search.claim.has_ranges and search.unresolved is None
    return f", though {at(holes[0])}a side could not be evaluated" if is_notable else ""


def _remark_on_domain(claim: Relation) -> str:
    """Return a remark if the conditions allow points at which a formula is not real.

    An identity is not upheld if its stated ranges hold points at which just one side is real.
    """
    where = claim.where
    needs = [
        need for need in where.domain if not isinstance(need, sp.Ne) and need.free_symbols & claim.symbols
    ]
    for point in sample_points(replace(where, domain=()), claim.symbols, DOMAIN_POINTS) if needs else ():
        for need in (need for need in needs if holds(need, point) is False):
            if need.is_Relational and holds(relation(need.lhs, "=", need.rhs), point):
                continue  # only an edge
            is_half_real = any(_has_value(side, point) for side in claim.closed.sides)
            if claim.operator == "=" and need.free_symbols <= where.symbols and is_half_real:
                raise NotComputed(
                    f"{at(point)}which is allowed, a side is not real; it needs {to_text(need)}"
                )
            return ", wherever the formulas are real"
    return ""


def _has_value(side: sp.Expr, point: Point) -> bool:
    """Tell whether the side is real at the point, or is certainly infinite, as a mean may be."""
    try:
        return (value := approximation_at(side, point, 64).interval).is_finite() or is_infinite(value)
    except Undefined as error:
        return isinstance(error, Infinite)


def _refuted(found: Counterexample, digits: int) -> Verdict:
    witness = named(found.point) or None
    if (difference := found.difference) is None:
        return Verdict("", "refuted", at(found.point) + found.cause, witness=witness)
    left, right = decimal(difference.left.interval, digits), decimal(difference.right.interval, digits)
    if difference.sign == 0:
        reason = f"the sides are equal, with the value {left}"
    elif (
        difference.left.interval.overlaps(difference.right.interval)
        or left == right
        or difference.shared_digits >= digits
    ):
        reason = f"both sides are about {left}, but left − right is {decimal(difference.interval, 3)}"
    else:
        reason = f"the left side is {left} and the right side is {right}"
    return Verdict("", "refuted", at(found.point) + reason, witness=witness, left=left, right=right)


def _with_correction(
    verdict: Verdict, claim: Relation, found: Counterexample, written: Sequence[sp.Expr]
) -> Verdict:
    """Return the verdict with the first correction that is upheld like any claim, if there is one."""
    as_written = claim.with_sides(sp.Tuple(*written))
    claim = replace(claim, left=simplified(claim.left), right=simplified(claim.right))
    with suppress(OutOfWork), work_limit(CORRECTION_WORK):
        for words, corrected, shown in islice(corrections(claim, as_written, found), CORRECTIONS):
            with suppress(Counterexample, *NO_VALUE):
                _upheld(Search(corrected))
                text = to_text(Chain((shown.left, shown.right), (shown.operator,), (None, None)))
                return replace(verdict, reason=f"{verdict.reason}; it holds if {words}", correction=text)
    return verdict
