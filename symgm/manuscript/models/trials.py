"""Trying a relation in several models, and saying what they show."""

from collections.abc import Iterator
from itertools import chain, cycle, islice
from typing import Literal, NamedTuple

from flint import arb, arb_mat

from symgm.claims.wording import decimal
from symgm.errors import NotComputed, OutOfWork, Undefined
from symgm.manuscript.models.arithmetic import as_number, entries, plus, whole_number
from symgm.manuscript.models.averages import holds
from symgm.manuscript.models.draws import GRID, Draws, Spread, Value
from symgm.manuscript.models.model import RandomModel, precision_for
from symgm.manuscript.models.setting import NameKinds
from symgm.manuscript.notation.tree import ATOMS, AVERAGES, BINDERS, ZERO, Node
from symgm.manuscript.notation.write import write
from symgm.precision import working_precision

AGREEMENT = 1e-50
WITNESS_DIGITS, WITNESS_NAMES = 6, 14
# The trials that must agree: for a smooth equation, for one with kinks, and for an inequality.
SMOOTH, ROUGH, INEQUALITY = 3, 14, 30
TOO_FEW = "too few values were found at which both sides are real"

_POSITIVE: tuple[Spread, ...] = ("unit", "large", "mixed")
_ANY: tuple[Spread, ...] = ("signed", "wide", "signed", "close")


class TrialResult(NamedTuple):
    """A model, the two sides in it, and whether the relation holds there."""

    model: RandomModel
    left: Value
    right: Value
    holds: bool


class TrialSummary(NamedTuple):
    """What the trials show. A relation that holds in some and fails in others holds "partly"."""

    status: Literal["holds", "fails", "partly", "unknown"]
    trials: list[TrialResult]
    reason: str = ""  # why it is unknown


def tried(link: Node, model: RandomModel, is_strict: bool = False) -> TrialResult | None:
    """Return what one model shows, or None if a side has no value in it or the sides are too close to tell.

    If it `is_strict`, an equation fails where just one of its sides is a real number.
    """
    with working_precision(precision_for(model.setting)):
        try:
            cheap = [model.value(x) for x in link.args if model.is_exact and x.kinds.isdisjoint(BINDERS)]
            if any(isinstance(x, arb) and not x.is_finite() for x in cheap):
                return None  # before an integral is tried that may diverge
            left, right = map(model.value, link.args)
            truth = _truth(link.name, left, right)
        except (Undefined, ZeroDivisionError):
            return None
    if (
        is_strict
        and isinstance(left, arb)
        and isinstance(right, arb)
        and left.is_finite() != right.is_finite()
    ):
        truth = False
    return None if truth is None else TrialResult(model, left, right, truth)


def _truth(sign: str, left: Value, right: Value) -> bool | None:
    gaps, size = entries(plus(left, -right)), sum(map(abs, entries(left)), arb(0))
    if gaps[1:] and sign != "=":
        raise NotComputed("an inequality between matrices is not read")
    if not all(x.is_finite() for x in gaps):
        return None
    if any(x > 0 or x < 0 for x in gaps):
        return sign != "=" and holds(gaps[0], sign)
    is_tight = all(x.rad() <= AGREEMENT * (1 if size.contains(0) else size.lower()) for x in gaps)
    return sign in ("=", "<=", ">=") if is_tight else None


def models(
    setting: NameKinds, spreads: Iterator[Spread], is_exact: bool, first_seed: int = 0
) -> Iterator[RandomModel]:
    """Yield a model of each spread, if it meets the ranges."""
    for seed, spread in enumerate(spreads, first_seed):
        model = RandomModel(setting, Draws(seed, spread), is_exact)
        with working_precision(precision_for(setting)):
            try:
                is_allowed = all(map(model.occurs, setting.ranges))
            except Undefined:
                is_allowed = False
        if is_allowed:
            yield model


def evidence(link: Node, setting: NameKinds, is_exact: bool = False) -> TrialSummary:
    """Try the relation until it fails or has held often enough, at positive values and then at any."""
    is_on_whole_line = (
        not is_exact and bool(link.free) and {x.family for x in link.free} <= setting.known.reals
    )
    needed = INEQUALITY if link.name != "=" else ROUGH if setting.is_rough or is_on_whole_line else SMOOTH
    attempts = (2 if is_exact else 6) * needed + (4 if is_exact or not setting.ranges else 20)
    if not setting.all.free and not setting.all.kinds & {"opaque", "sum", "integral"}:
        needed = attempts = 1
    trials: list[TrialResult] = []
    try:
        for spreads, wanted in ((_POSITIVE, needed), (_ANY, 1 + needed // 2)):
            score, start = 0.0, len(trials)
            count, first_seed = (2 * wanted + 1, 100) if start else (attempts, 0)
            for model in models(setting, islice(cycle(spreads), count), is_exact, first_seed):
                trial = tried(link, model, is_strict=is_on_whole_line)
                if trial is None and model.has_diverged and _has_ranges(setting):
                    return TrialSummary("unknown", trials, "it diverges for some values in the stated ranges")
                if trial:
                    trials.append(trial)
                    if not trial.holds:
                        has_held = any(x.holds and not is_empty(x, link) for x in trials)
                        return TrialSummary("partly" if has_held else "fails", trials)
                    score += 0.4 if is_empty(trial, link) else 1
                    if score >= wanted:
                        break
            if not start and score < needed and (needed > 1 or not trials):
                if not trials and (one_sided := _with_one_real_side(link, setting)):
                    return TrialSummary("fails", one_sided)
                return TrialSummary("unknown", trials, TOO_FEW)
            if needed == 1 or (
                is_exact and not setting.is_rough and link.name == "=" and not setting.known.reals
            ):
                break
    except OutOfWork:
        raise
    except NotComputed as error:
        return TrialSummary("unknown", trials, str(error))
    return TrialSummary("holds", trials)


def always_diverges(link: Node, setting: NameKinds) -> bool:
    """Tell whether an operator diverges in each of a few trials in which the operators are computed."""
    own = list(models(setting, islice(cycle(_POSITIVE), SMOOTH), True))
    return bool(own) and all(tried(link, model) is None and model.has_diverged for model in own)


def _has_ranges(setting: NameKinds) -> bool:
    """Tell whether the text or custom gives a range to each name, so that all values in it are claimed."""
    said = setting.bounds.keys() | setting.known.reals
    return bool(said & {x.family for x in setting.all.free}) and all(
        x.family in said or setting.is_positive(x, False) for x in setting.all.free
    )


def _with_one_real_side(link: Node, setting: NameKinds) -> list[TrialResult]:
    """Return two trials in which one side of an elementary equation is real, if the other never is."""
    is_elementary = all(x.name in ("log", "sqrt") for x in link.of_kind("function"))
    if link.name != "=" or not is_elementary or setting.shapes.found or link.kinds & (ATOMS - {"name"}):
        return []
    spreads = chain[Spread](_POSITIVE * 4, _ANY * 6)
    trials = [found for model in models(setting, spreads, False) if (found := tried(link, model, True))]
    ends = {(as_number(x.left).is_finite(), as_number(x.right).is_finite()) for x in trials}
    return trials[:2] if trials[2:] and ends in ({(True, False)}, {(False, True)}) else []


def is_empty(trial: TrialResult, link: Node) -> bool:
    """Tell whether both sides vanish, which may only be because a factor does."""
    return ZERO not in link.args and all(
        x.contains(0) for side in (trial.left, trial.right) for x in entries(side)
    )


def failures(link: Node, setting: NameKinds, is_exact: bool, count: int) -> list[TrialResult]:
    """Return `count` trials of different spreads if the relation fails in each, or else an empty list."""
    found = []
    for model in models(setting, islice(cycle(_POSITIVE), 6 * count), is_exact):
        if (trial := tried(link, model)) and not is_empty(trial, link):
            if trial.holds:
                return []
            found.append(trial)
        if len(found) == count:
            return found
    return [] if found else _with_one_real_side(link, setting)


def witness(link: Node, setting: NameKinds, is_exact: bool) -> TrialResult | None:
    """Return a trial in which the relation fails, with simple numbers if some are quickly found."""
    spreads = chain[Spread](["simple"] * 8, _POSITIVE * 6, _ANY * 10)
    trials = (tried(link, model) for model in models(setting, spreads, is_exact))
    return next((trial for trial in trials if trial and not trial.holds), None)


def named_values(trial: TrialResult) -> dict[str, str]:
    """Return the values that a trial gave to the unknowns. A random variable has a list of them."""
    model, found = trial.model, dict[str, list[str]]()
    measures = {x.name for x in model.setting.all.of_kind(*AVERAGES)}
    with working_precision(precision_for(model.setting)):
        for key, (node, args) in model.shown.items():
            if node.kind == "name" and node.name[0] != "#" and "probe" not in repr(key):
                count = sum(x.kind != "label" for x in node.args)
                if model.setting.is_smooth and args:
                    found[node.name] = ["a smooth function"]
                    continue
                texts = iter(map(value_text, args[:count]))
                indices = (x if x.kind == "label" else Node("label", next(texts)) for x in node.args)
                label = write(node.with_args(*indices))
                label += f"({', '.join(map(value_text, args[count:]))})" if args[count:] else ""
                text = value_text(model.drawn[key])
                if key in model.outcomes and len(measures) == 1:
                    chance = model.law.marginal(*model.outcomes[key], min(measures))
                    text += f" (probability {value_text(arb(chance))})"
                found.setdefault(label, []).append(text)
    return {label: " or ".join(texts) for label, texts in sorted(found.items())[: 4 * WITNESS_NAMES]}


def value_text(value: Value) -> str:
    """Return a value as a fraction if it has a small denominator, or else as a short decimal."""
    if isinstance(value, arb_mat):
        rows = [[value_text(value[i, j]) for j in range(value.ncols())] for i in range(value.nrows())]
        return "[" + ", ".join(row[0] if len(row) == 1 else f"[{', '.join(row)}]" for row in rows) + "]"
    if not value.is_finite():
        return "no real number"
    with working_precision(256):
        for denominator in (*range(1, 61), GRID) if value.rad() < AGREEMENT and abs(value) < 10**9 else ():
            if (top := whole_number(value * denominator)) is not None:
                return f"{top}/{denominator}" if denominator > 1 else str(top)
    return decimal(value, WITNESS_DIGITS)
