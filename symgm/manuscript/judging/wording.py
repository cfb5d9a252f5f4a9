"""Verdicts on steps, in words. Where a relation holds or is suspect, formulas stand between dollar signs."""

from collections.abc import Mapping
from dataclasses import replace

from symgm.claims.verdict import Outcome, Verdict
from symgm.manuscript.judging.search import Attempt
from symgm.manuscript.judging.suspicion import Suspicion
from symgm.manuscript.models.trials import named_values, value_text, witness
from symgm.manuscript.notation.tree import ONE, ZERO, Node, relation, substituted
from symgm.manuscript.notation.write import write

SHOWN_VALUES = 8  # of a witness, in a reason
_FORMAL = "with random weights in place of each integral, limit or endless sum"


def sense(attempt: Attempt, reading: str = "") -> str:
    """Return the words that say how the relation was taken, such as "with line 12"."""
    order = "the matrices' order as the letter for it" * (attempt.setting.assumed == "order")
    given = [x for x in dict.fromkeys([reading, order, *(x.words for x in attempt.rewriting.rules)]) if x]
    listed = " and ".join(filter(None, [", ".join(given[:-1]), *given[-1:]]))
    return ", ".join(filter(None, [attempt.form.words, listed and f"with {listed}"]))


def conditions(attempt: Attempt) -> str | None:
    """Return what the names were taken to be."""
    setting, shapes = attempt.setting, attempt.setting.shapes
    groups: dict[str, list[Node]] = {}
    for x in filter(shapes.of, setting.names):
        is_definite = shapes.is_square(x) and shapes.is_symmetric(x)
        kind = "row vector" if (shapes.of(x) or ())[:1] == (ONE,) else shapes.kinds.get(x.family, "")
        is_definite &= x.family not in setting.known.indefinite
        groups.setdefault("positive definite" if is_definite else kind, []).append(x)
    variables = [Node("name", x) for x in sorted(setting.random - setting.events)]
    groups["independent" if setting.is_independent else "random"] = variables
    listed = {word: ", ".join(dict.fromkeys(map(write, names))) for word, names in groups.items()}
    kinds = [f"${names}$ {word}" for word, names in listed.items() if word and names]
    is_signed = setting.is_compared or bool(setting.all.of_kind("function"))  # or else signs do not matter
    usual = (x for x in setting.names if is_signed and setting.is_positive(x, False) and not shapes.of(x))
    ranges = [*setting.ranges, *(relation(x, ">", ZERO) for x in usual if x.name not in setting.random)]
    return ", ".join([*kinds, *(f"${write(x)}$" for x in ranges)]) or None


def upheld(attempt: Attempt, reading: str, is_proved: bool = False) -> Verdict:
    """Return the verdict on a relation that has held in all its trials."""
    count, text = len(attempt.evidence.trials), write(attempt.written)
    outcome: Outcome = "proved" if is_proved else "confirmed"
    if attempt.rounding:
        reason = "it is right within the rounding of its numbers"
    elif is_proved or not (attempt.tested.free or attempt.tested.name == "="):
        reason = "it holds"
    elif attempt.tested.name == "=":
        reason = "the sides agree to 50 digits" + f" at all {count} points tried" * (count > 1)
    else:
        outcome, reason = "unrefuted", f"no proof was found, but it holds at all {count} points tried"
    given = sense(attempt, reading)
    words = ", ".join(
        filter(None, [given, reason, f"{_FORMAL}, provided that these converge" * attempt.is_formal])
    )
    is_plain = is_proved and not given
    return Verdict(
        "", outcome, None if is_plain else words, read=text, typeset=text, where=conditions(attempt)
    )


def suspect(suspicion: Suspicion) -> Verdict:
    """Return the verdict on a relation that is one slip from holding."""
    return with_repair(failing(suspicion.failed), suspicion)


def failing(failed: Attempt) -> Verdict:
    """Return the verdict that a relation is suspect, with a witness."""
    trial = witness(failed.tested, failed.setting, failed.is_exact) or failed.evidence.trials[-1]
    values, left, right = named_values(trial), value_text(trial.left), value_text(trial.right)
    listed = [f"${x}$ = {value}" for x, value in values.items()]
    place = f"at {', '.join(listed[:SHOWN_VALUES])}{', …' * (len(listed) > SHOWN_VALUES)}" if listed else ""
    is_compared = (
        failed.tested.args == failed.rewriting.link.args or not failed.form.words
    ) and failed.written.name != "~"
    sides = f"the left side is {left} and the right side is {right}" if is_compared else "it fails"
    reason = ", ".join(filter(None, [sense(failed), _FORMAL * trial.model.is_formal, place, sides]))
    text, shown = write(failed.written), values or {"left": left, "right": right}
    found = Verdict("", "suspect", reason, read=text, typeset=text, witness=shown, left=left, right=right)
    return replace(found, where=conditions(failed))


def at_values(verdict: Verdict, link: Node, values: Mapping[Node, Node]) -> Verdict:
    """Return the verdict on a relation at the values that the text gave, and may since have changed."""
    witness, text = {write(x): write(value) for x, value in values.items()}, write(link)
    if place := ", ".join(f"${x} = {value}$" for x, value in witness.items()):
        verdict = replace(verdict, reason=f"at {place}, {verdict.reason or 'it holds'}")
    if verdict.verdict == "refuted":
        shown = witness or {"left": verdict.value or verdict.left or "", "right": write(link.args[1])}
        verdict = replace(verdict, verdict="suspect", witness=shown)
    return replace(verdict, read=text, typeset=text)


def harmless(suspicion: Suspicion, holding: Attempt) -> Verdict:
    """Return the verdict on a step with a slip in a term that its context makes 0."""
    verdict = suspect(suspicion)
    return replace(
        verdict, reason=f"it holds {sense(holding)}, but only as a term is then 0; {verdict.reason}"
    )


def with_repair(verdict: Verdict, suspicion: Suspicion) -> Verdict:
    """Return the verdict with the repair under which its relation holds."""
    written, repaired = write(suspicion.failed.written), write(suspicion.slip.link)
    reason, words = verdict.reason or "", suspicion.slip.words(suspicion.failed.written)
    reason = f"{reason.partition('; it holds if')[0]}; it holds if {words}"
    return replace(verdict, reason=reason, correction=repaired, latex=(written, repaired))


def normalized(total: Attempt, definition: Node) -> Verdict:
    """Return the verdict on a density's total, which is 1. Nothing more is said of the `definition`."""
    verdict = upheld(total, "")
    return replace(verdict, reason=f"this is the total of ${write(definition.args[0])}$; {verdict.reason}")


def unnormalized(total: Attempt, definition: Node, suspicion: Suspicion | None) -> Verdict:
    """Return the verdict on the definition of a density whose total is not 1, with any repair."""
    verdict, text = failing(suspicion.failed if suspicion else total), write(definition)
    reason = f"as a density, it must have ${verdict.typeset}$: {verdict.reason}"
    verdict = replace(verdict, reason=reason, read=text, typeset=text)
    if suspicion is None:
        return verdict
    repaired = suspicion.slip.link.args[0]
    bodies = {x: x.args[0] for x in repaired.of_kind("sum", "integral")[:1]}
    correction = write(relation(definition.args[0], "=", substituted(repaired, bodies)))
    reason = f"{reason}; it holds if the density is changed"
    return replace(verdict, reason=reason, correction=correction, latex=(text, correction))
