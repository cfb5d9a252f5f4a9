"""The verdict on one step: it holds, it fails beyond excuse, it looks like a slip, or nothing can be said."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from symgm.budget import MILLION, work_limit
from symgm.claims.verdict import UPHELD, Verdict
from symgm.errors import InputError, OutOfWork
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.read import Chain
from symgm.manuscript.context.conventions import BAR, usual_function
from symgm.manuscript.context.facts import Fact
from symgm.manuscript.context.knowledge import Knowledge
from symgm.manuscript.derivation import APPROXIMATE, ChainStep, Derivation, link_at, other_readings
from symgm.manuscript.judging import excuses, stated, wording
from symgm.manuscript.judging.densities import is_ever_negative, totals
from symgm.manuscript.judging.search import Attempt, StepSearch, distance, is_trivial
from symgm.manuscript.judging.suspicion import Suspicion, find_slip, harmless_slip
from symgm.manuscript.models.arithmetic import as_number
from symgm.manuscript.models.shapes import evident_scalars
from symgm.manuscript.notation.cursor import EXCUSING
from symgm.manuscript.notation.to_sympy import symbol_of
from symgm.manuscript.notation.tree import (
    ARITHMETIC,
    ATOMS,
    AVERAGES,
    BINDERS,
    ONE,
    ZERO,
    Node,
    outline,
    relation,
)
from symgm.manuscript.notation.write import write

DOUBTFUL_WORK = 3 * MILLION  # for a relation that may not be meant as a claim
STATED_WORK = 1000 * MILLION  # for one under a comment's conditions
PROOF_WORK = 0.03 * MILLION  # for a proof of what the trials have confirmed
SEARCH_WORK = 0.3 * MILLION  # for a counterexample to an inequality that the trials have upheld
FAR_OFF = 0.1  # the relative error beyond which ≈ is suspect
FLAGGED = ("suspect", "refuted")


def judge_step(step: ChainStep, digits: int | None) -> Verdict:
    """Return the verdict on a step."""
    if step.derivation is None:
        return _not_checked(step.reason)
    link = link_at(step.derivation, step.place)
    if isinstance(link, str) and step.defined:
        return _skipped(f"it defines {write(step.defined)}")
    if isinstance(link, str):
        return _not_checked(link)
    verdict = StepJudge(step, step.derivation, link).verdict(digits)
    if verdict.verdict in FLAGGED:
        left, right = step.derivation.statement.sides[step.place : step.place + 2]
        verdict = replace(verdict, source=f"{left} {step.at.text} {right}")
    if verdict.read and (step.derivation.comment or step.derivation.comment.general or link.free):
        return verdict
    return replace(verdict, read=write(link), typeset=write(link))  # and not as SymPy has simplified it


def _skipped(reason: str) -> Verdict:
    return Verdict("", "skipped", reason)


def _not_checked(reason: str) -> Verdict:
    return replace(_skipped(reason), unread="formula" if reason.startswith("not read") else None)


def _is_range(link: Node) -> bool:
    return bool(link.free) and all(x.kind in ("name", "call") or not x.free for x in link.args)


def _is_condition(found: Attempt) -> bool:
    """Tell whether an inequality, such as P(B) > 0, holds only as the drawn unknowns happen to obey it."""
    link = found.tested
    has_number = any(not side.free for side in link.args)
    if link.name in ("<", ">"):  # the trials have no degenerate laws
        return bool(link.of_kind(*AVERAGES)) or (has_number and bool(link.of_kind("call", "opaque")))
    return has_number and not link.kinds.isdisjoint(AVERAGES) and not {ZERO, ONE} & set(link.args)


class StepJudge:
    """Judges the relation `link` of one step."""

    def __init__(self, step: ChainStep, derivation: Derivation, link: Node) -> None:
        self.step, self.derivation, self.link = step, derivation, link

    @cached_property
    def facts(self) -> list[Fact]:
        """The equations in scope and the functions defined elsewhere, but not the chain's own result."""
        own, line = self.derivation, self.derivation.statement.relations[0].at.line
        labels, found = set(self.link.labels), list[Fact]()
        for _ in range(3):
            named = sorted(labels & own.functions.keys())
            found = [x for label in named for x in own.functions[label] if x.line != line]
            labels.update(*(x.right.labels for x in found))
        facts = [*(x for x in found if x not in own.context.facts), *own.context.facts]
        facts = [x for x in facts if x is not self.repeated and (x.is_definition or not own.comment)]
        head, *later = [outline(side.node) for side in own.sides if side.node]
        if self.step.place or not later[1:]:
            return facts
        return [x for x in facts if not (outline(x.left) == head and outline(x.right) in later[1:])]

    @cached_property
    def known(self) -> Knowledge:
        """What is known of the names, with a comment's conditions in place of the text's."""
        own, names = self.derivation, (x for y in (self.link, *(z.right for z in self.facts)) for x in y.free)
        if not (own.comment or own.comment.general):
            return own.context.known
        return own.comment.overruling(own.context.known, names, own.premises)

    @cached_property
    def values(self) -> dict[Node, Node]:
        """The numbers that the text has given to the relation's names, unless a comment is in force."""
        given = (x for x in self.facts if x.is_value and x.is_announced and x.left in self.link.free)
        return {} if self.derivation.comment else {x.left: x.right for x in given}

    @cached_property
    def repeated(self) -> Fact | None:
        """The earlier equation that this one only says again, and so is no evidence for it."""
        link, sides = self.link, set(map(outline, self.link.args))
        alike = (x for x in self.derivation.context.facts if x.left.labels | x.right.labels == link.labels)
        return next(
            (x for x in alike if link.name == "=" and {outline(x.left), outline(x.right)} == sides), None
        )

    @cached_property
    def search(self) -> StepSearch:
        return StepSearch(self.derivation, self.link, self.facts, self.known)

    @cached_property
    def doubt(self) -> str | None:
        """Why a failure of the relation would not show an error."""
        return excuses.doubt_of(self.derivation, self.step.place, self.link)

    @cached_property
    def suspicion(self) -> Suspicion | None:
        """The slip that would explain why the relation fails in all its attempts."""
        return None if self.derivation.comment.general else find_slip(self.search)

    def verdict(self, digits: int | None) -> Verdict:
        if defined := self.step.defined:
            return self._as_density() or _skipped(f"it defines {write(defined)}")
        if self.link in self.known.ranges and not self.derivation.comment:
            return _skipped("it repeats a range")
        claim, strict = self._as_stated(digits)
        if strict and strict.verdict in UPHELD:
            return wording.at_values(strict, self.link, self.values) if self.values else strict
        if strict and strict.verdict == "undecided" and not self.doubt and self.derivation.comment:
            return strict
        found, reading = self._holding()
        if claim and strict and strict.verdict == "refuted":
            return self._refuted(claim, strict, found, reading)
        if found and self.repeated and found.rewriting.facts:
            return _skipped(f"it repeats line {self.repeated.line}")
        if found and (doubtful := self._doubtful_premise(found)):
            return _skipped(f"it holds with line {doubtful.line}, but that is no identity")
        is_unlikely = found and any(rule.is_excuse for rule in found.rewriting.rules)
        if found and (is_unlikely or (reading and (reading in EXCUSING or self.suspicion))):
            return _skipped(f"it fails as it stands, but holds {wording.sense(found, reading)}")
        if found:
            harmless = None if reading or self.doubt else harmless_slip(self.search, found)
            return wording.harmless(harmless, found) if harmless else self._upheld(found, reading, digits)
        if self.repeated and (self.doubt or not self.suspicion):
            return _skipped(f"it repeats line {self.repeated.line}")
        if reason := self.doubt or self.search.excuse():
            return self._as_density() or _skipped(reason)
        if suspicion := self.suspicion:
            failed = suspicion.failed.rewriting
            letter = any(not x.words for x in failed.rules) and excuses.own_letter(
                self.derivation, self.link, self.facts
            )
            excuse = letter or self.search.joint_excuse()
            return _skipped(excuse) if excuse else self._unless_reported() or wording.suspect(suspicion)
        return self._as_density() or _skipped(self._why_unchecked())

    def _as_stated(self, digits: int | None) -> tuple[Chain | GeneralClaim | None, Verdict | None]:
        """Return the relation as a claim and its verdict, if nothing about it has to be inferred."""
        own, link = self.derivation, self.link
        link = relation(link.args[0], "=", link.args[1]) if link.name == APPROXIMATE else link
        with suppress(InputError, OutOfWork):
            if claim := stated.as_claim(link, own.comment, own.statement.conditions, self.facts):
                with work_limit(DOUBTFUL_WORK if self.doubt or not own.comment else STATED_WORK):
                    return claim, stated.decided(claim, digits)
        return None, None

    def _holding(self) -> tuple[Attempt | None, str]:
        """Return an attempt in which the relation holds, and the words for an unlikely reading of it."""
        if self.link.name == "!=":  # any two formulas differ at random values
            return None, ""
        if found := self.search.holding():
            return found, ""
        for words, link in other_readings(self.derivation, self.step.place):
            count = len(self.search.attempts)
            if link != self.link and (found := self.search.holding(link, most=4)):
                return found, words
            del self.search.attempts[count:]
        return None, ""

    def _doubtful_premise(self, found: Attempt) -> Fact | None:
        """Return an equation that was used, if it has the form of an identity and yet fails in its trials."""
        for fact in dict.fromkeys(found.rewriting.facts):
            link = relation(fact.left, "=", fact.right)
            is_computed = fact.left.kind in (*BINDERS, *AVERAGES) or usual_function(fact.left)
            is_known = all(map(usual_function, link.of_kind("call")))
            has_same_names = link.free and distance(link) <= len(link.of_kind("call")[:1])
            if is_computed and is_known and has_same_names and not fact.is_announced:
                search = StepSearch(
                    self.derivation, link, [x for x in self.facts if x.is_announced], self.known
                )
                if not search.holding(most=3) and any(x.evidence.status == "fails" for x in search.attempts):
                    return fact
        return None

    def _upheld(self, found: Attempt, reading: str, digits: int | None) -> Verdict:
        """Return the verdict on what holds in its trials: proved if a proof is quickly found."""
        written, is_equation = found.written, found.tested.name == "="
        if is_trivial(written) and written.free and any(side.kind in ATOMS for side in written.args):
            return _skipped("its sides are the same")
        if is_trivial(found.tested) and any(x.is_guess or x.words == BAR for x in found.rewriting.rules[:1]):
            return _skipped("it says what a mean is")
        if is_trivial(found.tested) and not (
            found.rewriting.rules or is_trivial(written) or found.form.words
        ):
            return _skipped("its sides differ only in limits that one of them leaves out")
        if written.name == APPROXIMATE and not found.rounding and found.tested.free:
            return _skipped(self.doubt or "")
        if not is_equation and (_is_range(found.tested) or _is_condition(found)):
            return _skipped("it gives a range")
        if capitals := self._possible_matrices(found):
            other = self.search.attempt(written, found.rewriting, assumed="matrices")
            if other and other.evidence.status in ("fails", "partly"):
                comment = f"% symgm: where {', '.join(f'{x} real' for x in capitals)}"
                reason = f"it holds for numbers, but {', '.join(capitals)} may be matrices"
                return _skipped(f"{reason}; if they are numbers, add “{comment}”")
        setting = found.setting
        if not (
            found.rounding or setting.shapes.found or setting.random or found.form.words or found.is_formal
        ):
            with suppress(InputError, OutOfWork), work_limit(PROOF_WORK if is_equation else SEARCH_WORK):
                strict = stated.decided(stated.abstracted(found.tested, setting), digits)
                if strict.verdict == "proved":
                    return wording.upheld(found, reading, is_proved=True)
                if strict.verdict == "refuted":
                    return _skipped(f"it holds at most values, but {strict.reason}")
        return wording.upheld(found, reading)

    def _possible_matrices(self, found: Attempt) -> list[str]:
        """Return the capitals of a relation that was tried in numbers, if they may be matrices."""
        link, setting = found.tested, found.setting
        has_inverses = any(x.args[0].free and x.args[1].kind == "neg" for x in link.of_kind("pow"))
        if setting.shapes.found or not (has_inverses or "matrices" in self.derivation.topics):
            return []
        numbers = evident_scalars(link.args) | self.known.scalars
        numbers |= {x.args[0].family for x in link.of_kind("call")}
        capitals = {x for x in link.free if x.is_capital and x.family not in numbers}
        capitals = {x for x in capitals if x.name not in setting.random}
        return sorted(str(symbol_of(x)) for x in capitals) if len(capitals) > 1 else []

    def _as_density(self) -> Verdict | None:
        """Return the verdict on the total of the density that the relation defines, if it may define one."""
        own = self.derivation
        if self.step.place or self.link.name != "=" or own.statement.doubt:
            return None
        if not self.step.defined and any("the law" in wording.sense(x) for x in self.search.attempts):
            return None  # the text says more of it than that it is a density
        for total in totals(own, self.link, self.known):
            search = StepSearch(own, total.link, [x for x in self.facts if x.is_announced], self.known)
            if found := search.holding(most=2):
                verdict = wording.normalized(found, self.link)
                return None if is_ever_negative(found) else verdict
            failed = [x for x in search.attempts if not x.is_formal and x.evidence.status == "fails"]
            if total.is_stated and failed and not (own.supposition or search.excuse()):
                suspicion = find_slip(search, is_total=True)
                return wording.unnormalized(failed[0], self.link, suspicion)
        return None

    def _refuted(
        self, claim: Chain | GeneralClaim, verdict: Verdict, found: Attempt | None, reading: str
    ) -> Verdict:
        """Return the refutation, unless something excuses the failure."""
        if found and (found.rounding or (reading and not self.link.free)):
            return wording.upheld(found, reading)
        if not found and self._is_far_off():
            return wording.at_values(verdict, self.link, self.values)
        if excuse := self._excuse(claim, found, reading):
            return replace(_skipped(excuse), read=verdict.read, typeset=verdict.typeset)
        is_uncertain = isinstance(claim, Chain) and excuses.may_be_own_function(self.link, claim)
        if (
            self.link.kinds <= {*ARITHMETIC, "relation"}
            and "multiplied" in (verdict.reason or "")
            and not self.link.free
        ):
            reason = (verdict.reason or "").partition("; it holds if")[0]  # some factor always fits numbers
            verdict = replace(verdict, reason=reason, correction=None, latex=())
        if self.values or (is_uncertain and not self.derivation.comment):
            verdict = wording.at_values(verdict, self.link, self.values)
        elif self.link.free and not verdict.correction and self.suspicion:
            verdict = wording.with_repair(verdict, self.suspicion)
        return self._unless_reported() or verdict

    def _is_far_off(self) -> bool:
        """Tell whether plain arithmetic is said to be ≈ a decimal that is off by far more than rounding."""
        own, (left, right) = self.derivation, self.link.args
        is_worked = (
            left.kinds <= {*ARITHMETIC, "function"} and left.free <= self.values.keys() and left.size > 1
        )
        if self.link.name != APPROXIMATE or not is_worked or right.kind != "number" or "." not in right.name:
            return False
        trials = [x.evidence.trials[-1] for x in self.search.attempts if x.is_wrong_number]
        is_off = any(abs(as_number(x.left) / as_number(x.right) - 1) > FAR_OFF for x in trials)
        return is_off and not (own.supposition or own.statement.doubt)

    def _excuse(self, claim: Chain | GeneralClaim, found: Attempt | None, reading: str) -> str | None:
        """Return why a relation that is false as it was stated may still be no error."""
        own, link, place = self.derivation, self.link, self.step.place
        if excuse := self.doubt or excuses.own_letter(own, link, self.facts):
            return excuse
        if found and (reading or own.premises or any(rule.words for rule in found.rewriting.rules)):
            sense = wording.sense(found, reading) or "under the conditions of its sentence"
            return f"it fails as it stands, but holds {sense}"
        if self.values and _is_range(link):
            return "it may be a condition"
        worked = [x for x in self.search.attempts if not x.tested.free] or self.search.attempts
        if any(x.rounding for x in worked):
            return "it may be right within the rounding of its numbers"
        if own.is_renewed and not place:
            return f"{write(link.args[0])} may have a new meaning here"
        if isinstance(claim, GeneralClaim):
            is_alone = not own.statement.relations[1:] and link.args[0].free != link.args[1].free
            is_model = link.args[0].kind == "name" or not link.args[1].free
            return "it may be a model or a condition" if is_alone and is_model else None
        if excuse := excuses.gives_value(own, place, link, claim, self.facts):
            return excuse
        is_equation = excuses.is_to_be_solved(own, link, claim) and not self.suspicion
        return "it has the form of an equation to be solved" if is_equation else None

    def _unless_reported(self) -> Verdict | None:
        """Return a verdict that passes the step over if it fails only through a slip in the step before."""
        own, place = self.derivation, self.step.place - 1
        if place < 0 or isinstance(link := link_at(own, place), str) or {link.name, self.link.name} != {"="}:
            return None
        before = StepJudge(ChainStep(own.statement.relations[place].at, own, place), own, link)
        if before.verdict(None).verdict not in FLAGGED:
            return None
        starts = [link.args[0], *([before.suspicion.slip.link.args[1]] if before.suspicion else [])]
        links = (relation(start, "=", self.link.args[1]) for start in dict.fromkeys(starts))
        is_shared = [x.slip.side if x else None for x in (before.suspicion, self.suspicion)] == [1, 0]
        if is_shared or any(StepSearch(own, x, self.facts, self.known).holding(most=6) for x in links):
            return _skipped(f"it fails only through the slip at line {before.step.at.line}")
        return None

    def _why_unchecked(self) -> str:
        link, left = self.link, self.link.args[0]
        if link.name == "!=":
            return "≠ is checked only under a comment's conditions"
        if link.name in ("<", "<=", ">", ">=") and _is_range(link):
            return "it gives a range"
        if not any(x.evidence.status in ("fails", "partly") for x in self.search.attempts):
            return self.search.reason or "it could not be computed"
        if left.kind in ATOMS and link.name == "=" and left not in link.args[1].parts and not self.step.place:
            return f"it gives a formula for {write(left)}, which nothing before it implies"
        return "it is no identity, and no one slip explains that; it may rest on what the text says"
