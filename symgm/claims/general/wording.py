"""The verdicts that a search through instances supports, with their reasons."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import sympy as sp

from symgm.claims.general.search import FEW_INSTANCES, InstanceSearch
from symgm.claims.general.trial import InstanceTrial, Unresolved
from symgm.claims.verdict import Verdict
from symgm.errors import OutOfWork
from symgm.formula.general.nodes import Call, parts
from symgm.instances.constraints import NotMet, NotSolved
from symgm.instances.witness import described, value_text

MAX_LOST = 0.5  # instances without an answer, for each with one; the claim may fail on just those
MAX_UNSOLVED = 30  # failures to solve the conditions, for each success; the rest were then lucky, and special
LEAST_SIZE = 3  # that some instance must reach


def upheld(search: InstanceSearch) -> Verdict:
    """Return `confirmed` or `unrefuted`; or `undecided` if the instances were too few or too special."""
    trials, tester = [trial for trial in search.trials if not trial.is_degenerate], search.tester
    if unresolved := [error for error in search.lost if isinstance(error, Unresolved)]:
        return Verdict("", "undecided", f"it seems to fail on an instance, but {unresolved[0]}")
    if lack := _lack_of_evidence(search, trials):
        undefined = [error for error in search.outside if not isinstance(error, NotMet)]
        errors: Sequence[Exception] = search.lost or undefined or search.outside
        causes = [text for text, _ in Counter(map(str, errors)).most_common(1)]
        return Verdict("", "undecided", ": ".join([lack, *causes]))
    tried = f"on all {len(trials)} instances tried{_extent(trials)}"
    if tester.operator != "=":
        return Verdict("", "unrefuted", f"it is not proved, but it holds {tried}")
    digits = "the printed" if any(tester.problem.claim.printed) else tester.agreement
    is_exact = all(trial.is_exact for trial in trials) and digits == tester.agreement
    return Verdict(
        "", "confirmed", f"the sides {'are equal' if is_exact else f'agree to {digits} digits'} {tried}"
    )


def _lack_of_evidence(search: InstanceSearch, trials: list[InstanceTrial]) -> str | None:
    problem = search.problem
    if len(trials) < FEW_INSTANCES:
        return "too few instances gave an answer" if trials else "no instance gave an answer"
    # Most functions have no integral over an infinite range, which is seldom shown.
    is_improper = any(
        x.has(Call) and x.limits[0].has(sp.oo, -sp.oo) for x in parts(problem.sides, sp.Integral)
    )
    if (
        sum(not isinstance(error, OutOfWork) for error in search.lost) > MAX_LOST * len(trials)
        and not is_improper
    ):
        return "many instances gave no answer"
    if sum(isinstance(error, NotSolved) for error in search.outside) > MAX_UNSOLVED * len(trials):
        return "only special instances met the conditions"
    unnamed = (x for x in problem.names if problem.is_size(x) and x.is_Dummy)
    is_small = any(all(trial.evaluator.whole(x) == 1 for trial in trials) for x in unnamed)
    if is_small or all(trial.instance.style.size < LEAST_SIZE for trial in trials):
        return "only the smallest instances gave an answer"
    paired = problem.claim.where.together("iid")
    for x, y in (pair for own in problem.cliques for pair in combinations(own, 2)):
        if problem.has(x, "iid") and problem.has(y, "iid") and not any({x, y} <= {*own} for own in paired):
            return f"{x} and {y} were only tried as iid pairs; say “{x}, {y} iid” or “{x}, {y} independent”"
    if problem.mixable and not any(trial.evaluator.is_mixed for trial in trials):
        return "only instances with independent variables gave an answer"
    return None


def _extent(trials: list[InstanceTrial]) -> str:
    """Say what the instances were."""
    found = defaultdict[str, list[int]](list)
    for evaluator in (trial.evaluator for trial in trials):
        for (name, _), value in evaluator.instance.members.items():
            if evaluator.problem.is_size(name):
                found["dimensions {}" if name.is_Dummy else f"{name} = {{}}"].append(int(value.item().p))
        for probabilities in evaluator.joint_law.probabilities.values():
            found["laws on {} points"].append(len(probabilities))
        for terms in evaluator.functions.terms.values():
            degrees = [term.phi.degree for term in terms]
            words = "other smooth functions" if None in degrees else "polynomials of degree {}"
            found[words].append(max(degree or 0 for degree in degrees))
    spans = (x.format(" to ".join(map(str, sorted({min(own), max(own)})))) for x, own in found.items())
    return f" ({', '.join(spans)})" if found else ""


def refuted(found: InstanceTrial) -> Verdict:
    """Return the verdict that a counterexample gives."""
    witness = described(found.evaluator, found.normals)
    pieces = (f"{name} {'is' if 'probability' in text else '='} {text}" for name, text in witness.items())
    place = (f"where {'; '.join(pieces)}, " if witness else "") + "at one outcome " * found.is_random
    if scalar := found.margin.verdict:
        entry = "in one entry " * (found.sides[0].size > 1)
        return replace(scalar, reason=f"{place}{entry}{scalar.reason}", witness=witness or scalar.witness)
    left, right = map(value_text, found.sides)
    reason = f"the left side is {left} and the right side is {right}"
    reason = f"the sides are equal, with the value {left}" if left == right else reason
    return Verdict(
        "",
        "refuted",
        place + reason,
        witness=witness or {"left": left, "right": right},
        left=left,
        right=right,
    )
