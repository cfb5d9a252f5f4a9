"""Looking for a sense in which a relation holds: by itself, with its context, or in another reading."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from symgm.budget import MILLION, work_limit
from symgm.errors import NotComputed, OutOfWork
from symgm.manuscript.context.facts import Fact
from symgm.manuscript.context.knowledge import Knowledge
from symgm.manuscript.derivation import Derivation
from symgm.manuscript.judging.forms import Form, form_of
from symgm.manuscript.judging.rewriting import Rewriter, Rewriting
from symgm.manuscript.judging.rounding import has_rounded_numbers, rounding
from symgm.manuscript.models.setting import Assumption, NameKinds
from symgm.manuscript.models.shapes import ArrayShapes
from symgm.manuscript.models.trials import TOO_FEW, TrialSummary, always_diverges, evidence, is_empty, tried
from symgm.manuscript.notation.tree import AVERAGES, BINDERS, ZERO, Node, outline, relation

ATTEMPT_WORK, EXACT_WORK = 0.03 * MILLION, 0.12 * MILLION  # for one form of a relation
MOST_EXACT = 3  # forms of one relation whose integrals are computed


class Attempt(NamedTuple):
    """One form of a relation, and what its trials have shown."""

    written: Node
    form: Form
    rewriting: Rewriting
    tested: Node
    setting: NameKinds
    evidence: TrialSummary
    is_exact: bool = False
    rounding: str = ""  # "right" or "possible", if it only holds within the rounding of its numbers

    @property
    def holds(self) -> bool:
        return self.evidence.status == "holds" or self.rounding == "right"

    @property
    def is_wrong_number(self) -> bool:
        """Whether it has no names left, and fails by more than the rounding of its numbers."""
        return self.evidence.status == "fails" and not (self.tested.free or self.rounding)

    @property
    def is_formal(self) -> bool:
        """Whether an operator was taken as a sum over a few points."""
        return any(trial.model.is_formal for trial in self.evidence.trials)


class StepSearch:
    """The attempts on one relation. `reason` says why the first of them that could not be made was not."""

    def __init__(self, derivation: Derivation, link: Node, facts: Sequence[Fact], known: Knowledge) -> None:
        self.derivation, self.link, self.known = derivation, link, known
        self.rewriter = Rewriter(derivation, link, facts)
        # Independence is stated of a letter, and does not reach an X₃ that is defined by X₁.
        self._dependent = {
            x.left
            for x in facts
            if x.left.kind == "name" and x.left.args and any(y.name == x.left.name for y in x.right.free)
        }
        self.attempts: list[Attempt] = []
        self.reason = ""
        self._exact_left = MOST_EXACT

    def holding(self, link: Node | None = None, most: int = 100) -> Attempt | None:
        """Return the first attempt in which the relation, or this other reading of it, holds."""
        link = link or self.link
        waiting: list[Attempt] = []
        for _, rewriting in zip(range(most), self.rewriter.rewritings(link), strict=False):
            if _is_promising(rewriting) and (attempt := self.attempt(link, rewriting)):
                if attempt.holds:
                    return attempt
                if attempt.setting.shapes.may_take_order and (
                    ordered := self.attempt(link, rewriting, assumed="order")
                ):
                    if ordered.holds:
                        return ordered
                    attempt = ordered
                if not (attempt.is_formal and is_computable(attempt.tested)):
                    self.attempts.append(attempt)
                elif not all(own_names(rewriting.link)) and distance(rewriting.link) < 4:
                    waiting.append(attempt)
        for attempt in sorted(waiting, key=lambda own: distance(own.rewriting.link))[: self._exact_left]:
            self._exact_left -= 1
            if exact := self.attempt(link, attempt.rewriting, is_exact=True):
                if exact.holds:
                    return exact
                self.attempts.append(exact)
        return None

    def attempt(
        self, link: Node, rewriting: Rewriting, is_exact: bool = False, assumed: Assumption = ""
    ) -> Attempt | None:
        """Return what the trials of one form show, or None if they cannot be made."""
        # An inequality needs many trials, and a mean of a sum has many outcomes.
        has_sample = any(x.of_kind("sum") for x in rewriting.link.of_kind(*AVERAGES))
        is_long = link.name != "=" or (
            has_sample and len(rewriting.rules) < 3 and distance(rewriting.link) < 2
        )
        try:
            with work_limit(EXACT_WORK if is_exact else ATTEMPT_WORK * (4 if is_long else 1)):
                found = self._attempt(link, rewriting, is_exact, assumed)
            if found.holds and found.is_formal and _splits_divergent(found):
                raise NotComputed("it holds term by term, but one of its integrals or sums diverges")
            return found
        except OutOfWork:
            self.reason = self.reason or "it takes too much work to try"
        except NotComputed as error:
            self.reason = self.reason or str(error)
        return None

    def _attempt(self, link: Node, rewriting: Rewriting, is_exact: bool, assumed: Assumption) -> Attempt:
        if any(x.family in self.known.complex for x in link.free):
            raise NotComputed("complex numbers are not read")
        form = form_of(link, self.derivation)
        tested = form.tested(rewriting.link)
        needs = tuple(
            need for rule in rewriting.rules for need in rule.needs if need not in self.known.ranges
        )
        valued = {fact.left for fact in rewriting.facts if fact.left.kind == "name"}
        ranges = tuple(x for x in (*self.known.ranges, *needs) if valued.isdisjoint(x.free))
        setting = NameKinds(tested.args, replace(self.known, ranges=ranges), assumed, tested.name != "=")
        if setting.is_independent and any(x.name in setting.random for x in self._dependent & tested.free):
            raise NotComputed("a variable is defined by others that are said to be independent")
        found = evidence(tested, setting, is_exact or form.needs_values)
        if found.reason == TOO_FEW and setting.ranges:  # which may be those of several cases
            wider = NameKinds(tested.args, replace(self.known, ranges=needs), assumed, setting.is_compared)
            if (again := evidence(tested, wider, is_exact or form.needs_values)).status == "holds":
                setting, found = wider, again
        attempt = Attempt(link, form, rewriting, tested, setting, found, is_exact or form.needs_values)
        if form.needs_values and attempt.is_formal:
            raise NotComputed("an O-term of an unknown function cannot be checked")
        if found.status == "holds" and _is_degenerate(attempt):
            raise NotComputed("it holds only in a degenerate case of the earlier lines")
        if found.status == "holds" and attempt.is_formal and not _is_free_of_weights(attempt):
            return attempt._replace(evidence=TrialSummary("unknown", found.trials))
        if found.status == "unknown":
            self.reason = self.reason or found.reason
        if (
            found.status == "fails"
            and tested.name == "="
            and has_rounded_numbers(tested)
            and not attempt.is_formal
        ):
            own = rounding(tested, found.trials[-1])
            is_settled = not tested.free  # with symbols, one trial shows too little
            return attempt._replace(rounding="" if own == "wrong" else own if is_settled else "possible")
        return attempt

    def excuse(self) -> str | None:
        """Return the words for an unstated assumption under which the relation would hold, if any."""
        for attempt in self.attempts:
            if attempt.rounding:
                return "it may be right within the rounding of its numbers"
            if attempt.evidence.status == "partly" and attempt.tested.name == "=":
                return "it holds for some values of its names, and the text does not say that they are meant"
        for attempt in sorted(self.attempts, key=lambda own: distance(own.rewriting.link))[:2]:
            setting = attempt.setting
            squares = [
                x for x in setting.names if setting.shapes.is_square(x) and not setting.shapes.is_symmetric(x)
            ]
            # An author who writes a covariance or a conditional mean does not assume independence.
            averages = attempt.written.of_kind(*AVERAGES)
            is_marginal = bool(setting.random) and all(len(x.args) == 1 for x in averages)
            possible: dict[Assumption, bool] = {
                "symmetric": bool(squares),
                "independent": is_marginal and not setting.is_independent,
                "identically distributed": any(x.args and x.name in setting.random for x in setting.names),
                "continuous": bool(setting.random) and "relation" in setting.all.kinds,
            }
            for assumed, applies in possible.items():
                found = applies and self.attempt(
                    attempt.written, attempt.rewriting, attempt.is_exact, assumed
                )
                if found and found.holds:
                    things = "matrices" if assumed == "symmetric" else "variables"
                    return f"it holds if its {things} are {assumed}, which the text does not say"
        return None

    def joint_excuse(self) -> str | None:
        """Return the words for it, if the relation follows from several equations in scope together."""
        rewriting = self.rewriter.jointly(self.link)
        found = rewriting.facts[1:] and self.attempt(self.link, rewriting)
        lines = ", ".join(dict.fromkeys(str(x.line) for x in rewriting.facts))
        return f"it may follow from the lines {lines} together" if found and found.holds else None


def _is_degenerate(attempt: Attempt) -> bool:
    """Tell whether rewriting has made both sides 0, or was solved by making a name 0 or a matrix square."""
    link, rewriting, trials = attempt.written, attempt.rewriting, attempt.evidence.trials
    is_rewritten = attempt.form.words or any(rule.words for rule in rewriting.rules)
    if is_rewritten and all(is_empty(trial, link) for trial in trials):
        return True
    solved = [x for rule, parts in rewriting.applied if not rule.is_definition for x in parts or ()]
    for x in (x for x in solved if x.kind == "name"):
        if (found := tried(rewriting.again(relation(x, "=", ZERO)), trials[0].model)) and found.holds:
            return True
    if not (solved and (shapes := attempt.setting.shapes).found):
        return False
    written = ArrayShapes(link.args, attempt.setting.known)
    return any(written.of(x) and shapes.is_square(x) and not written.is_square(x) for x in link.free)


def _is_free_of_weights(attempt: Attempt) -> bool:
    """Tell whether a relation that held for a few weighted points holds for the operators themselves.

    A bound on one operator's size need not, nor a strict inequality, nor the exchange of a limit and a mean.
    """
    link = attempt.tested
    inner = [y for x in link.of_kind("integral", *AVERAGES) for y in x.of_kind("limit")]
    if inner and any(x.args[0].of_kind("integral", *AVERAGES) for x in link.of_kind("limit")):
        return False
    if link.name == "=":
        return True
    are_both = all(side.of_kind(*BINDERS) or side == ZERO for side in link.args)
    return link.name in ("<=", ">=") and (are_both or any(x.is_guess for x in attempt.rewriting.rules))


def _splits_divergent(attempt: Attempt) -> bool:
    """Tell whether an integral or a series is split into parts that have no values when they are computed."""
    link = attempt.tested
    if not is_computable(link) or len({len(side.of_kind("integral", "sum")) for side in link.args}) < 2:
        return False
    with suppress(NotComputed), work_limit(EXACT_WORK):
        return always_diverges(link, attempt.setting)
    return False


def name_key(node: Node) -> object:
    """Return what x, xᵢ and xⱼ have in common, and x₁ has not."""
    return node.name if all(index.labels for index in node.args) else node


def own_names(link: Node) -> tuple[set[object], set[object]]:
    """Return the keys of the names that only the left side has, and of those that only the right has."""
    indices = {index for x in link.free for index in x.args if index.name in ("i", "j")}
    left, right = ({name_key(x) for x in side.free - indices} for side in link.args)
    return left - right, right - left


def distance(link: Node) -> int:
    """Return the number of names that only one side has."""
    return sum(map(len, own_names(link)))


def _is_promising(rewriting: Rewriting) -> bool:
    """Tell whether the form is worth trying. It all but never holds if each side has names of its own."""
    count = sum(bool(rule.words) for rule in rewriting.rules)
    return not count or not all(own_names(rewriting.link)) or (distance(rewriting.link) == 2 and count == 1)


def is_computable(link: Node) -> bool:
    """Tell whether some operator has limits, and a body in which no unknown varies."""
    for node in link.of_kind(*BINDERS):
        body, x = node.args[:2]
        if (
            not node.name
            and not any(x in part.free for part in body.of_kind("call", "opaque"))
            and not any(x in y.free for y in body.free if y != x)
        ):
            return True
    return False


def is_trivial(link: Node) -> bool:
    """Tell whether the sides are the same, but for the order of their terms and factors."""
    return outline(link.args[0]) == outline(link.args[1])
