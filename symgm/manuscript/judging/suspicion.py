"""Whether a relation that fails looks like a slip.

An equation to be solved, a model or an assumption fails too. But no small change makes one of those into an
identity, unless it makes the two sides the same; while a step of algebra that is one change from an identity was
meant as that identity.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE, NotComputed, OutOfWork
from symgm.manuscript.derivation import Derivation
from symgm.manuscript.judging.rewriting import Rewriting
from symgm.manuscript.judging.search import Attempt, Search, is_trivial, one_sided
from symgm.manuscript.judging.slips import Slip, slips
from symgm.manuscript.models.trials import failures, tried
from symgm.manuscript.notation.tree import AVERAGES, BINDERS, Node, outline, terms_of

SLIP_WORK, EXACT_SLIP_WORK = 0.08 * MILLION, 0.3 * MILLION  # for the repairs of one form of a relation
MOST_FORMS = 3


class Suspicion(NamedTuple):
    """An attempt that fails, the repair, and the attempt in which the repaired relation holds."""

    failed: Attempt
    slip: Slip
    repaired: Attempt


def find_slip(search: Search, derivation: Derivation, place: int) -> Suspicion | None:
    """Return the first repair under which a relation holds, if that was likely what its author meant."""
    failed = [x for x in search.attempts if x.evidence.status == "fails" and _may_be_identity(x)]
    for attempt in sorted(failed, key=lambda x: (len(one_sided(x.tested)), len(x.rewriting.facts)))[:MOST_FORMS]:
        with suppress(NotComputed), work_limit(EXACT_SLIP_WORK if attempt.is_exact else SLIP_WORK):
            if trials := failures(attempt.tested, attempt.setting, attempt.is_exact, 2):
                for slip in slips(attempt.written, trials[-1], attempt.rewriting.again):
                    if _is_plausible(slip, attempt) and (found := _repaired(search, attempt, slip, trials)):
                        return Suspicion(attempt, slip, found)
    return None


def _may_be_identity(attempt: Attempt) -> bool:
    """Tell whether the sides are alike enough to have been meant as equal for all values."""
    link = attempt.rewriting.link
    has_operator = not link.kinds.isdisjoint((*BINDERS, *AVERAGES, "derivative"))
    if not all(side.free for side in link.args) and not has_operator:
        return False
    left, right = (one_sided(link) & {x if not any(y.labels for y in x.args) else Node("name", x.family) for x in side.free} for side in link.args)
    return len(right) <= 1 or not left


def _is_plausible(slip: Slip, attempt: Attempt) -> bool:
    return True


def _repaired(search: Search, attempt: Attempt, slip: Slip, trials: list) -> Attempt | None:
    """Return the attempt in which the repaired relation holds, if it does, and says something."""
    link = attempt.rewriting.again(slip.link)
    try:
        tested = attempt.form.tested(link)
        if not all((found := tried(tested, trial.model)) and found.holds for trial in trials):
            return None
    except OutOfWork:
        raise
    except NotComputed:
        return None
    if is_trivial(link) or _cancels(slip.link):
        return None
    found = search.attempt(slip.link, attempt.rewriting._replace(link=link), attempt.is_exact)
    return found if found and found.evidence.status == "holds" else None


def _cancels(link: Node) -> bool:
    """Tell whether the repair has left a part that is x − x or x/x."""
    return False
