"""Verdicts on steps, in words."""

from dataclasses import replace

import sympy as sp

from symgm.claims.verdict import Verdict
from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.cursor import Reading
from symgm.formula.read import Chain, chain_of
from symgm.formula.symbols import symbol
from symgm.manuscript.judging.search import Attempt, Search
from symgm.manuscript.judging.suspicion import Suspicion
from symgm.manuscript.models.trials import named_values, value_text, witness
from symgm.manuscript.notation.to_sympy import symbol_of, to_sympy
from symgm.manuscript.notation.tree import ZERO, Node, relation
from symgm.manuscript.notation.write import write

SHOWN_VALUES = 8  # of a witness, in a reason


def sense(attempt: Attempt, reading: str = "") -> str:
    """Return the words that say how the relation was taken, such as "with line 12"."""
    given = [x for x in dict.fromkeys([reading, *(rule.words for rule in attempt.rewriting.rules)]) if x]
    listed = " and ".join(filter(None, [", ".join(given[:-1]), *given[-1:]]))
    return ", ".join(filter(None, [attempt.form.words, listed and f"with {listed}"]))


def conditions(attempt: Attempt) -> str | None:
    """Return what the names were taken to be."""
    setting, shapes = attempt.setting, attempt.setting.shapes
    groups = {
        "matrix": [x for x in setting.names if shapes.kinds.get(x.family) == "matrix" and shapes.of(x) and not shapes.is_symmetric(x)],
        "positive definite": [x for x in setting.names if shapes.is_square(x) and shapes.is_symmetric(x)],
        "vector": [x for x in setting.names if shapes.kinds.get(x.family) == "vector" and shapes.of(x)],
        "independent" if setting.is_independent else "random": [Node("name", x) for x in sorted(setting.random - setting.events)],
    }
    kinds = [f"{', '.join(dict.fromkeys(map(write, names)))} {word}" for word, names in groups.items() if names]
    return ", ".join([*kinds, *map(write, setting.ranges)]) or None


def upheld(attempt: Attempt, reading: str, is_proved: bool = False) -> Verdict:
    """Return the verdict on a relation that has held in all its trials."""
    count, text = len(attempt.evidence.trials), write(attempt.written)
    if attempt.rounding:
        outcome, reason = "confirmed", "it is right within the rounding of its numbers"
    elif is_proved:
        outcome, reason = "proved", "it holds"
    elif attempt.tested.name == "=":
        outcome, reason = "confirmed", "the sides agree to 50 digits" + f" at all {count} points tried" * (count > 1)
    else:
        outcome, reason = ("unrefuted", f"no proof was found, but it holds at all {count} points tried") if attempt.tested.free else ("confirmed", "it holds")
    reason += ", with random weights in place of each integral, limit or endless sum" * attempt.is_formal
    given = sense(attempt, reading)
    reason = f"{given}, {reason}" if given else None if is_proved else reason
    return Verdict("", outcome, reason, read=text, typeset=text, where=conditions(attempt))


def suspect(suspicion: Suspicion, search: Search) -> Verdict:
    """Return the verdict on a relation that is one slip from holding."""
    failed, slip, _ = suspicion
    trial = witness(failed.tested, failed.setting, failed.is_exact) or failed.evidence.trials[-1]
    values, left, right = named_values(trial), value_text(trial.left), value_text(trial.right)
    listed = [f"{x} = {value}" for x, value in values.items()]
    place = f"at {', '.join(listed[:SHOWN_VALUES])}{', …' * (len(listed) > SHOWN_VALUES)}, " if listed else ""
    is_compared = failed.tested.args == failed.rewriting.link.args or not failed.form.words
    sides = f"the left side is {left} and the right side is {right}" if is_compared and failed.written.name != "~" else "it fails"
    weights = " (with random weights in place of each integral or endless sum)" * trial.model.is_formal
    reason = ", ".join(filter(None, [sense(failed), f"{place}{sides}{weights}; it holds if {slip.words}"]))
    text, repaired = write(failed.written), write(slip.link)
    return Verdict("", "suspect", reason, read=text, typeset=text, where=conditions(failed), witness=values or {"left": left, "right": right}, left=left, right=right, correction=repaired, latex=(text, repaired))


def abstracted(attempt: Attempt) -> Chain:
    """Return a relation as a scalar claim, with a symbol for each unknown; or raise InputError."""
    setting, symbols = attempt.setting, dict[Node, sp.Symbol]()

    def leaf(node: Node) -> sp.Expr:
        if node.kind != "name" or any(x.labels for x in node.args):
            raise InputError("an unknown function is no symbol")
        return symbols.setdefault(node, symbol_of(node))

    if setting.all.kinds & {"derivative", "integral", "limit", "sum", "product"} and attempt.tested.name == "=":
        raise InputError("its proof would take long")
    sides = tuple(to_sympy(side, leaf) for side in attempt.tested.args)
    positive = [relation(x, ">", ZERO) for x in symbols if setting.is_positive(x, False)]
    needs = [x for x in (*setting.ranges, *positive) if x.kinds.isdisjoint(("call", "opaque"))]
    relations = tuple(to_sympy(need, leaf) for need in needs)
    if len(set(symbols.values())) < len(symbols):
        raise InputError("two names are typed alike")
    whole = [x for x in symbols if x.family in setting.integers]
    where = Conditions(tuple(x for x in relations if x is not sp.true), frozenset(symbols[x] for x in whole))
    return chain_of(Reading(sides, (attempt.tested.name,), (None, None)), where)
