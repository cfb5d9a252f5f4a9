"""The verdict on one step: it holds, it fails beyond excuse, it looks like a slip, or nothing can be said."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import sympy as sp

from symgm.budget import MILLION, work_limit
from symgm.claims.verdict import UPHELD, Verdict
from symgm.errors import NO_VALUE, InputError, OutOfWork
from symgm.formula.conditions import Conditions
from symgm.formula.read import Chain
from symgm.formula.rewrite import RELATIONS
from symgm.formula.write.plain import to_text
from symgm.manuscript.context.conventions import TOPIC_OF, letter_of, usual_function
from symgm.manuscript.context.facts import Fact
from symgm.manuscript.context.knowledge import Knowledge
from symgm.manuscript.derivation import APPROXIMATE, Derivation, Step, link_at, other_readings
from symgm.manuscript.judging import stated, wording
from symgm.manuscript.judging.rewriting import Rewriting
from symgm.manuscript.judging.search import Attempt, Search, is_trivial
from symgm.manuscript.judging.suspicion import Suspicion, find_slip
from symgm.manuscript.models.shapes import evident_scalars
from symgm.manuscript.notation.to_sympy import from_sympy, symbol_of
from symgm.manuscript.notation.tree import ATOMS, AVERAGES, BINDERS, Node, name, outline, relation
from symgm.manuscript.notation.write import write

DOUBTFUL_WORK = 3 * MILLION  # for a relation that may not be meant as a claim
PROOF_WORK = 0.03 * MILLION  # for a proof of what the trials have confirmed
SEARCH_WORK = 0.3 * MILLION  # for a counterexample to an inequality that the trials have upheld


def judge_step(step: Step, digits: int | None) -> Verdict:
    """Return the verdict on a step."""
    if step.derivation is None:
        return Verdict("", "skipped", step.reason)
    link = link_at(step.derivation, step.place)
    if isinstance(link, str):
        return Verdict("", "skipped", f"it defines {write(step.defined)}" if step.defined else link)
    verdict = StepJudge(step, step.derivation, link).verdict(digits)
    return verdict if verdict.read else replace(verdict, read=write(link), typeset=write(link))


def _skipped(reason: str) -> Verdict:
    return Verdict("", "skipped", reason)


class StepJudge:
    """Judges the relation `link` of one step."""

    def __init__(self, step: Step, derivation: Derivation, link: Node) -> None:
        self.step, self.derivation, self.link = step, derivation, link
        self.item = derivation.statement.relations[step.place]

    @cached_property
    def facts(self) -> list[Fact]:
        """The equations in scope, and the functions that are defined elsewhere; but not this chain's own result."""
        own, line = self.derivation, self.derivation.statement.relations[0].at.line
        labels, found = set(self.link.labels), list[Fact]()
        for _ in range(3):
            found = [x for label in sorted(labels & own.functions.keys()) for x in own.functions[label] if x.line != line]
            labels.update(*(x.right.labels for x in found))
        sides = [outline(side.node) for side in own.sides if side.node]
        facts = [*(x for x in found if x not in own.context.facts), *own.context.facts]
        facts = [x for x in facts if x is not self.repeated and (x.is_definition or not own.where.symbols)]
        return [x for x in facts if not (outline(x.left) == sides[0] and outline(x.right) in sides[2:] and self.step.place == 0)]

    @cached_property
    def known(self) -> Knowledge:
        """What is known of the names, with a comment's conditions in place of the text's."""
        own, known = self.derivation, self.derivation.context.known
        if not own.where.symbols:
            return known
        names = {symbol_of(x): x for y in (self.link, *(z.right for z in self.facts)) for x in y.free}
        ranges = list(own.premises)
        for need in own.where.relations:
            with suppress(InputError):
                if not need.has(sp.oo, -sp.oo):
                    ranges.append(from_sympy(need, lambda x: names.get(x, name(x.name))))
        ranged, whole = ({x.family for typed, x in names.items() if typed in group} for group in (own.where.symbols, own.where.integers))
        kept = [x for x in known.ranges if ranged.isdisjoint(y.family for y in x.free)]
        return replace(known, ranges=(*kept, *ranges), integers=known.integers - ranged | whole, scalars=known.scalars | ranged, reals=known.reals | ranged - whole)

    @cached_property
    def repeated(self) -> Fact | None:
        """The earlier equation that this one only says again, and so is no evidence for it."""
        link, sides = self.link, set(map(outline, self.link.args))
        alike = (x for x in self.derivation.context.facts if x.left.labels | x.right.labels == link.labels)
        return next((x for x in alike if link.name == "=" and {outline(x.left), outline(x.right)} == sides), None)

    @cached_property
    def search(self) -> Search:
        return Search(self.derivation, self.link, self.facts, self.known)

    @cached_property
    def doubt(self) -> str | None:
        """Why a failure of the relation would not show an error."""
        own, link = self.derivation, self.link
        if link.name == APPROXIMATE:
            return "≈ does not say how many digits are right; to have them checked, write ="
        if self.item.at.text == r"\equiv" and "congruences" in own.topics:
            return "≡ may be a congruence"
        if self.item.sign == ":=" or (own.is_announced and not self.step.place):
            return "it is a definition"
        if self.item.sign == r"\to" and link.args[1].free - link.args[0].free:
            return "what it tends to still varies"
        defined = {letter_of(x.left) for x in self.facts if x.left.kind in ("name", "call")}
        for letter in {letter_of(x) for x in link.of_kind("call", "name") if usual_function(x)} - defined:
            if TOPIC_OF.get(letter) not in (None, *own.topics) and letter not in "HIJKY":
                return f"{letter} may be the author's own, as the text never says “{TOPIC_OF[letter]}”"
        return own.statement.doubt or self.item.doubt or (own.supposition if not self.step.place else None)

    def verdict(self, digits: int | None) -> Verdict:
        if defined := self.step.defined:
            return _skipped(f"it defines {write(defined)}")
        if self.link in self.known.ranges and not self.derivation.where.symbols:
            return _skipped("it repeats a range")
        chain, strict = self._as_stated(digits)
        if strict and strict.verdict in UPHELD:
            return strict
        if strict and strict.verdict == "undecided" and not self.doubt and self.derivation.where.symbols:
            return strict
        found, reading = self._holding()
        if chain and strict and strict.verdict == "refuted":
            return self._refuted(chain, strict, found, reading)
        if found and not (found.rewriting.facts and self.repeated):
            return self._upheld(found, reading, digits)
        if self.repeated:
            return _skipped(f"it repeats line {self.repeated.line}")
        if reason := self.doubt or self.search.excuse():
            return _skipped(reason)
        if suspicion := self.suspicion:
            return self._unless_reported(suspicion) or wording.suspect(suspicion, self.search)
        return _skipped(self._why_unchecked())

    def _as_stated(self, digits: int | None) -> tuple[Chain | None, Verdict | None]:
        """Return the relation as a scalar claim and its verdict, if nothing about it has to be inferred."""
        own, link = self.derivation, self.link
        link = relation(link.args[0], "=", link.args[1]) if link.name == APPROXIMATE else link
        if link.name not in RELATIONS or not (own.where.symbols or len(link.free) <= len(link.of_kind("call"))):
            return None, None
        try:
            where = stated.with_side_conditions(own.where, own.statement.conditions) if own.where.symbols else Conditions()
            facts = self.facts if own.where.symbols else [x for x in self.facts if x.is_announced and x.left.kind == "call" and usual_function(x.left)]
            chain = stated.as_chain(stated.with_meanings(link, facts, where.symbols).link, where)
            if stated.unranged(chain, where):
                return None, None
            with work_limit(DOUBTFUL_WORK if self.doubt or not own.where.symbols else 1000 * MILLION):
                return chain, stated.decided(chain, digits)
        except (InputError, OutOfWork):
            return None, None

    def _holding(self) -> tuple[Attempt | None, str]:
        """Return an attempt in which the relation holds, and the words for the reading if that is not the likeliest."""
        if found := self.search.holding():
            return found, ""
        for words, link in other_readings(self.derivation, self.step.place):
            count = len(self.search.attempts)
            if link != self.link and (found := self.search.holding(link, most=4)):
                return found, words
            del self.search.attempts[count:]
        return None, ""

    def _upheld(self, found: Attempt, reading: str, digits: int | None) -> Verdict:
        """Return the verdict on what holds in its trials: proved if a proof is quickly found."""
        if is_trivial(found.written) and found.written.free and any(side.kind in ATOMS for side in found.written.args):
            return _skipped("its sides are the same")
        if found.written.name == APPROXIMATE and not found.rounding and found.tested.free:
            return _skipped(self.doubt or "")
        if capitals := self._possible_matrices(found):
            other = self.search.attempt(found.written, found.rewriting, assumed="matrices")
            if other and other.evidence.status in ("fails", "partly"):
                advice = f"if they are numbers, add “% symgm: where {', '.join(f'{x} real' for x in capitals)}”"
                return _skipped(f"it holds for numbers, but {', '.join(capitals)} may be matrices; {advice}")
        verdict = wording.upheld(found, reading)
        is_equation = found.tested.name == "="
        if found.rounding or found.setting.shapes.found or found.setting.random or found.form.words or found.is_formal:
            return verdict
        with suppress(InputError, OutOfWork), work_limit(PROOF_WORK if is_equation else SEARCH_WORK):
            strict = stated.decided(wording.abstracted(found), digits)
            if strict.verdict == "proved":
                return wording.upheld(found, reading, is_proved=True)
            if strict.verdict == "refuted":
                return _skipped(f"it holds at most values, but {strict.reason}")
        return verdict

    def _possible_matrices(self, found: Attempt) -> list[str]:
        """Return the capitals of a relation that was tried in numbers, if they may be matrices."""
        link, known = found.tested, self.known
        has_inverses = any(x.args[0].free and x.args[1].kind == "neg" for x in link.of_kind("pow"))
        if found.setting.shapes.found or not (has_inverses or "matrices" in self.derivation.topics):
            return []
        numbers = evident_scalars(link.args) | known.scalars | {x.args[0].family for x in link.of_kind("call")}
        capitals = {x for x in link.free if x.is_capital and x.family not in numbers and x.name not in found.setting.random}
        return sorted(str(symbol_of(x)) for x in capitals) if len(capitals) > 1 else []

    def _refuted(self, chain: Chain, verdict: Verdict, found: Attempt | None, reading: str) -> Verdict:
        """Return the refutation, unless something excuses the failure."""
        own, link = self.derivation, self.link
        if found and (found.rounding or (reading and not link.free)):
            return wording.upheld(found, reading)
        excuse = self.doubt
        if found and (reading or own.premises or any(rule.words for rule in found.rewriting.rules)):
            excuse = excuse or f"it fails as it stands, but holds {wording.sense(found, reading) or 'under the conditions of its sentence'}"
        if any(x.rounding for x in self.search.attempts):
            excuse = excuse or "it may be right within the rounding of its numbers"
        if own.is_renewed and not self.step.place:
            excuse = excuse or f"{write(link.args[0])} may have a new meaning here"
        if excuse := excuse or self._picks_values(chain, verdict):
            return replace(_skipped(excuse), read=verdict.read)
        return verdict if not self.suspicion else self._unless_reported(self.suspicion) or verdict

    def _picks_values(self, chain: Chain, verdict: Verdict) -> str | None:
        """Return a doubt if the relation's very form shows that it is an equation or a condition."""
        link, (left, right) = self.link, chain.sides
        constants = [x for x in link.of_kind("constant") if x.name != r"\infty"]
        is_linear = link.kinds <= {"relation", "constant", "number", "name", "add", "neg", "div", "mul"}
        if len(constants) == 1 and is_linear and (link.free or not left.is_number or abs(left - right) > abs(left) / 20):
            return f"{constants[0].name} may not be the constant here"
        if not link.free and r"\%" in "".join(self.derivation.statement.sides):
            return "its percentages may not be meant as fractions"
        written = {symbol_of(x) for x in link.free}
        for side, other, leads in ((left, right, not self.step.place), (right, left, False)):
            is_tied = any(need.has(side) and need.free_symbols & other.free_symbols for need in chain.where.relations)
            if side in written and (leads or other.is_number) and not (is_tied or other.has(side) or link.kinds & {*AVERAGES}):
                return f"it gives {side} a value or a range"
        if any(x.is_value and x.left == link.args[0] and x.right.kinds <= {"number", "neg"} for x in self.facts) and not link.args[1].free:
            return f"{write(link.args[0])} may have a new value here"
        if link.name != "=" or not link.free:
            return None
        if link.args[1].name == "0" and self.derivation.sides[0].node and "derivative" in self.derivation.sides[0].node.kinds:
            return "it may set a derivative to 0"
        is_plain = link.kinds.isdisjoint((*BINDERS, *AVERAGES, "derivative")) and written <= self.derivation.where.symbols
        if not is_plain or (self.derivation.statement.relations[1:] and not right.is_number) or self.suspicion:
            return None
        if right.is_number or stated.has_solutions(chain):
            is_rearranged = link.size > 20 and all(side.parts.count(x) for side in link.args for x in link.free)
            return None if is_rearranged else "it has the form of an equation to be solved"
        return None

    @cached_property
    def suspicion(self) -> Suspicion | None:
        """The slip that would explain why the relation fails in all its attempts."""
        return find_slip(self.search, self.derivation, self.step.place)

    def _unless_reported(self, suspicion: Suspicion) -> Verdict | None:
        """Return a verdict that passes the step over if it fails only through the slip of the step before."""
        place = self.step.place - 1
        if place < 0 or suspicion.slip.side or isinstance(link := link_at(self.derivation, place), str):
            return None
        at = self.derivation.statement.relations[place].at
        before = StepJudge(Step(at, self.derivation, place), self.derivation, link)
        if before.verdict(None).verdict in ("suspect", "refuted"):
            repaired = link.with_args(link.args[0], suspicion.slip.link.args[0])
            if before.search.holding(repaired, most=6):
                return _skipped(f"it fails only through the slip at line {at.line}")
        return None

    def _why_unchecked(self) -> str:
        attempts, left = self.search.attempts, self.link.args[0]
        if not any(x.evidence.status in ("fails", "partly") for x in attempts):
            return self.search.reason or "it could not be computed"
        if left.kind in ATOMS and self.link.name == "=" and left not in self.link.args[1].parts and not self.step.place:
            return f"it gives a formula for {write(left)}, which nothing before it implies"
        return "it is no identity in its names, nor one slip from being one; it may be an equation, or rest on what the text says"
