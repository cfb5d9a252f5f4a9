"""Whether a relation that fails looks like a slip.

An equation to be solved, a model or an assumption fails too. But no small change makes one of those into an
identity, except one that leaves it empty: the sides become the same, a term vanishes, or a mean has nothing
left to average. A step that is one change from an identity with some content was meant as that identity.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from flint import arb

from symgm.budget import MILLION, work_limit
from symgm.errors import NotComputed, OutOfWork
from symgm.manuscript.judging.search import Attempt, StepSearch, distance, is_trivial, name_key, own_names
from symgm.manuscript.judging.slips import Slip, slips
from symgm.manuscript.models.model import is_counted
from symgm.manuscript.models.trials import TrialResult, failures, tried
from symgm.manuscript.notation.tree import (
    ATOMS,
    AVERAGES,
    BINDERS,
    EULER,
    EXTREMA,
    ONE,
    ZERO,
    Node,
    name,
    outline,
    relation,
    terms_of,
)

SLIP_WORK, EXACT_SLIP_WORK = 0.06 * MILLION, 0.15 * MILLION  # for the repairs of one form of a relation
PART_WORK, MOST_FORMS = 1500, 2
MOST_COPIED = 60  # parts of a relation that may state a property
OPERATORS = (*BINDERS, *AVERAGES, "derivative")

_STRONG = ("sign", "factor", "exponent", "order", "function")  # the slips that no unstated fact would mimic


class Suspicion(NamedTuple):
    """An attempt that fails, the repair, and the attempt in which the repaired relation holds."""

    failed: Attempt
    slip: Slip
    repaired: Attempt


def find_slip(search: StepSearch, is_total: bool = False) -> Suspicion | None:
    """Return the first repair under which a relation holds, if that was likely what its author meant.

    If the relation `is_total`, as in ∫f = 1, only f can hold the slip.
    """
    failed = [x for x in search.attempts if x.evidence.status == "fails" and _may_be_identity(x, search)]
    failed.sort(key=lambda x: (distance(x.rewriting.link), len(x.rewriting.facts)))

    def chosen(own: Iterator[Slip]) -> Iterator[Slip]:
        return (x for x in own if not is_total or _within_total(x, search.link))

    for attempt in failed[:MOST_FORMS]:
        # Most repairs hold whatever the integrals are, and are found far sooner without computing those.
        is_paired = attempt.is_exact and all(x.of_kind(*BINDERS) for x in attempt.tested.args)
        formal = is_paired and search.attempt(
            attempt.written, attempt.rewriting, assumed=attempt.setting.assumed
        )
        if found := (formal and _first_repair(search, formal, chosen)) or _first_repair(
            search, attempt, chosen
        ):
            return None if _is_property(search, attempt) else found._replace(failed=attempt)
    return None


def _is_property(search: StepSearch, attempt: Attempt) -> bool:
    """Tell whether one slip would make it a mere copy. It then states a property, or another case."""
    if attempt.written.name != "=" or attempt.rewriting.link.size > MOST_COPIED:
        return False
    again, trial = attempt.rewriting.again, attempt.evidence.trials[-1]
    changes = takewhile(lambda x: x.kind != "symbol", slips(attempt.written, trial, again))
    return any(_is_copy(search, x, attempt, again(x.link)) for x in changes)


def harmless_slip(search: StepSearch, found: Attempt) -> Suspicion | None:
    """Return a wrong sign or factor in a step that still holds, since its context makes that term 0."""
    bare = next((x for x in search.attempts if not x.rewriting.rules and x.evidence.status == "fails"), None)
    if bare is None or bare.written.name != "=" or any(x.is_value for x in found.rewriting.facts):
        return None
    if distance(bare.written) or bare.is_exact or bare.form.words or bare.written.size < 20:
        return None
    return _first_repair(search, bare, lambda own: takewhile(lambda x: x.kind in ("sign", "factor"), own))


def _first_repair(
    search: StepSearch, attempt: Attempt, chosen: Callable[[Iterator[Slip]], Iterator[Slip]]
) -> Suspicion | None:
    work = EXACT_SLIP_WORK if attempt.is_exact else SLIP_WORK
    if not distance(attempt.written):  # a long step with the same names on both sides is worth more
        work = max(work, min(attempt.written.size, 300) * PART_WORK)
    with suppress(NotComputed), work_limit(work):
        if trials := failures(attempt.tested, attempt.setting, attempt.is_exact, 2):
            possible = chosen(slips(attempt.written, trials[-1], attempt.rewriting.again))
            if attempt.is_exact or attempt.setting.random:  # those that change no operator cost least
                known = set(attempt.written.of_kind(*OPERATORS))
                possible = iter(
                    sorted(possible, key=lambda x: not known.issuperset(x.link.of_kind(*OPERATORS)))
                )
            for slip in possible:
                if _is_plausible(slip, attempt) and (found := _repaired(search, attempt, slip, trials)):
                    return Suspicion(attempt, slip, found)
    return None


def _within_total(slip: Slip, link: Node) -> bool:
    """Tell whether the repair is one of the formula under the operator, or a factor of it."""
    total, changed = link.args[0], slip.link.args[0]
    if slip.side or slip.kind == "symbol":
        return False
    if total in changed.parts:
        return slip.kind in ("factor", "lost")
    return changed.kind == total.kind and changed.args[1:] == total.args[1:] and not slip.name


def _may_be_identity(attempt: Attempt, search: StepSearch) -> bool:
    """Tell whether the sides are alike enough to have been meant as equal for all values."""
    link, rules = attempt.rewriting.link, attempt.rewriting.rules
    if any(rule.is_guess or rule.is_excuse for rule in rules):
        return False
    if link.name in "<=>=" and link.name != "=":
        is_known = link.kinds.isdisjoint(("call", "opaque"))
        return (
            is_known
            and not rules
            and not attempt.setting.ranges
            and all(x.size > 2 and x.free for x in link.args)
        )
    indices = {index for x in link.of_kind("name") for index in x.args}
    if name("i") in link.free - indices and EULER in link.parts:
        return False  # i may be the imaginary unit
    if rules and "cases" in attempt.written.kinds:
        return False
    operators = [(_has_sampled_operator(side), side.kinds & {"limit", *EXTREMA}) for side in link.args]
    if attempt.is_formal and operators[0] != operators[1]:
        return False  # the random weights alone may have made it fail
    solved = [x.fact for x in rules if x.fact and not x.is_definition and x.fact.left.kind not in AVERAGES]
    if solved[1:] or any(x.sentence < search.derivation.sentence - 3 for x in solved):
        return False
    if not all(side.free for side in link.args) and link.kinds.isdisjoint(OPERATORS):
        return not link.free and not rules
    old, new = own_names(link)
    return len(new) <= 1 or (not old and len(new) == 2)


def _has_sampled_operator(side: Node) -> bool:
    """Tell whether a trial may take an operator at a few random points, as it never does a finite sum."""
    return not all(map(is_counted, side.of_kind(*BINDERS)))


def _is_plausible(slip: Slip, attempt: Attempt) -> bool:
    """Tell whether the repair is one that the relation's form and its context leave room for."""
    link, facts, old, new = attempt.written, attempt.rewriting.facts, slip.old, slip.new
    if ZERO in link.args and slip.kind not in ("sign", "direction"):
        return False
    if (
        slip.kind == "exponent"
        and "binary" in attempt.setting.known.topics
        and "name" in (old.kind, new.kind)
    ):
        return False  # y² may be y
    is_of_matrices = slip.kind in ("lost", "exponent") and attempt.setting.shapes.found
    if (
        is_of_matrices
        and "projections" in attempt.setting.known.topics
        and new.free == old.free
        and not facts
    ):
        return False  # P² may be P
    if any(x.args[0] in x.args[1:] for x in slip.link.of_kind("mean")):
        return False
    if any(x.args[0] == ONE and x not in link.parts for x in slip.link.of_kind("pow")):
        return False  # a power of 1 is a constant that was dropped
    has_number = slip.kind in ("number", "factor") and not all(side.free for side in link.args)
    is_worked = has_number or not attempt.rewriting.link.free
    if is_worked and facts and slip.kind != "sign":
        return False  # with numbers alone, some change always fits
    if slip.kind == "lost":  # a name that only one side has may be 1, or stand for a factor that was dropped
        is_shared = slip.name and all(
            name_key(slip.name) not in own for own in own_names(attempt.rewriting.link)
        )
        return (
            not slip.name or bool(is_shared and len(facts) < 2) or (link.args[1] == ONE and attempt.is_exact)
        )
    if slip.kind == "exponent" and slip.name and slip.name not in slip.link.free:
        return False  # and so may one in an exponent
    if slip.kind != "symbol" and not old.kind == new.kind == "name":
        return slip.kind in _STRONG or len(facts) < 2
    if old.kind == "call":  # whose arguments must be strangers to the other side
        strangers = own_names(attempt.rewriting.link)[slip.side]
        return (
            not facts and "|" not in old.name + new.name and any(name_key(x) in strangers for x in old.free)
        )
    bound = {x.args[1] for x in link.of_kind(*BINDERS, "derivative")}
    are_alike = old.letter.lower() == new.letter.lower()
    is_given = any("|" in x.name and old in x.args for x in link.of_kind("call"))
    random = attempt.setting.random | attempt.setting.known.random
    is_random = bool(link.of_kind(*AVERAGES)) and not random.isdisjoint((old.name, new.name))
    if is_random and old.letter != new.letter and are_alike:  # as where X is given to be x
        return False
    is_freed = old.free & bound != new.free & bound and (old.letter == new.letter or not are_alike)
    if is_freed or new in old.args or (old.name == new.name and old.args == new.args[::-1]):
        return False
    apart = own_names(attempt.rewriting.link)
    if all(name_key(x) in apart[slip.side] for x in (old, new)):
        return False  # both would cancel, as they do under a hypothesis that they are equal
    is_renamed = apart[slip.side] == {name_key(old)} and apart[1 - slip.side] == {name_key(new)}
    return ((are_alike or (is_renamed and not is_random)) and len(facts) < 2) or not (
        facts or is_given or is_random
    )


def _repaired(
    search: StepSearch, attempt: Attempt, slip: Slip, trials: Sequence[TrialResult]
) -> Attempt | None:
    """Return the attempt in which the repaired relation holds, if it does, and has some content."""
    link = attempt.rewriting.again(slip.link)
    try:
        tested = attempt.form.tested(link)
        if not all((own := tried(tested, trial.model)) and own.holds for trial in trials):
            return None
        if _is_copy(search, slip, attempt, link) or _vanishes(slip, attempt, trials):
            return None
    except OutOfWork:
        raise
    except NotComputed:
        return None
    found = search.attempt(
        slip.link, attempt.rewriting._replace(link=link), attempt.is_exact, attempt.setting.assumed
    )
    return found if found and found.evidence.status == "holds" else None


def _is_copy(search: StepSearch, slip: Slip, attempt: Attempt, link: Node) -> bool:
    """Tell whether the repaired relation, which the rules have made into `link`, would be a mere copy.

    A name's second formula may be meant to differ from its first, but a substitution is not.
    """
    facts, sides = attempt.rewriting.facts, attempt.written.args
    left, right = slip.link.args
    if any(x.left == left and outline(x.right) == outline(right) for x in search.rewriter.facts):
        return True
    is_restated = sides[0].kind in ATOMS - {*BINDERS} or any(x.left in sides for x in facts)
    is_substitution = facts[1:] or (min(side.size for side in sides) > 8 and not is_restated)
    return is_trivial(slip.link) or (is_trivial(link) and not is_substitution)


def _vanishes(slip: Slip, attempt: Attempt, trials: Sequence[TrialResult]) -> bool:
    """Tell whether some term that the repair has changed is now 0."""
    side = slip.link.args[slip.side]
    for term in dict.fromkeys([*terms_of(side), side]):
        if term in terms_of(attempt.written.args[slip.side]) or (term == side and ZERO in slip.link.args):
            continue
        link = attempt.rewriting.again(relation(term, "=", ZERO))
        if all((own := tried(link, x.model)) and own.holds and isinstance(own.left, arb) for x in trials):
            return True
    return False
