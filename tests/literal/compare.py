"""One seed, one comparison of symgm with the interpreter: a value, a closed form or a verdict."""

import shlex
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import sympy as sp

import symgm
from literal import field
from literal.field import CannotTell, Divergent, Infinite, Infinitesimal, Undefined, to_mpf
from literal.generator import NUMBERS, Generator, typed
from literal.interpreter import value
from symgm.numeric.truth import allows
from symgm.symbolic.closed import closed_form

DIGITS = 20
SHARES = {"value": 72, "closed form": 12, "verdict at a point": 9, "verdict on a range": 7}
RIGHT, WRONG, OPEN, UNTOLD = "right", "wrong", "not answered", "not counted"
NO_VALUE = "where a side has no value"


class Result(NamedTuple):
    kind: str
    outcome: str
    command: str = ""
    detail: str = ""


class Mismatch(Exception):
    """symgm's answer is wrong."""


def kind_of(generator):
    return generator.random.choices(list(SHARES), list(SHARES.values()))[0]


def compare(seed):
    generator = Generator(seed)
    kind = kind_of(generator)
    command, judge = _trial(generator, kind)
    try:
        return Result(kind, judge(), command)
    except CannotTell as reason:
        return Result(kind, UNTOLD, command, str(reason))
    except (symgm.InputError, symgm.Unreachable) as refusal:
        return Result(kind, WRONG if _is_fault(refusal) else OPEN, command, str(refusal))
    except Mismatch as mismatch:
        return Result(kind, WRONG, command, str(mismatch))
    except Exception as error:  # noqa: BLE001 - any other exception is what is looked for
        return Result(kind, WRONG, command, f"raised {error!r}")


def _is_fault(reason):
    return "fault in symgm" in str(reason)


def _trial(generator, kind):
    """A command that repeats the comparison, and the function that makes it."""
    while True:
        case = generator.case(["Sum", "Integral"]) if kind == "closed form" else generator.case()
        try:
            truth = _value_or_none(case, case.point)
            if truth is None and generator.chance(0.5):
                continue  # or too many formulas would have no value
            if kind == "value":
                at = [word for x in case.free for word in ("--at", f"{x}={case.point[x]}")]
                return _command("table", case.formula, case, *at), lambda c=case, t=truth: judge_value(c, t)
            if not case.allows(case.point):
                continue
            if kind == "closed form":
                if not case.laws and "E[" not in case.formula:
                    points = _points(generator, case)
                    return _command("derive", case.formula, case), lambda c=case, p=points: judge_closed(c, p)
                continue
            case, claim = _claim(generator, case, truth, kind == "verdict on a range")
            points = _points(generator, case)
            return _command("check", claim, case), lambda c=case, t=claim, p=points: judge_verdict(c, t, p)
        except CannotTell:
            continue


def _command(name, text, case, *options):
    return shlex.join(["symgm", name, text, *["--where", case.where] * bool(case.where), *options])


def _value_or_none(case, point, text=None):
    try:
        return case.value(point, text)
    except Undefined:
        return None


def _shown(x):
    return "undefined" if x is None else str(x) if isinstance(x, Fraction) else field.mp.nstr(x.value, 30)


def _place(case, point):
    return ", ".join(f"{x} = {_shown(point[x])}" for x in case.free) or "any point"


def _told(function, items):
    """The pairs of an item and its result, as far as the interpreter can tell."""
    for item in items:
        try:
            yield item, function(item)
        except CannotTell:
            continue


def _points(generator, case):
    """The case's own point, and others that the conditions allow."""
    grid = list(product(sorted({*NUMBERS, Fraction(-2), Fraction(5, 7)}), repeat=len(case.free)))
    generator.random.shuffle(grid)
    points = [case.point | dict(zip(case.free, values, strict=True)) for values in grid]
    allowed = [point for point, fits in _told(case.allows, points) if fits and point != case.point]
    return [case.point, *allowed[:12]]


def judge_value(case, truth):
    function = symgm.lambdify(case.formula, case.free, DIGITS, where=case.where)
    text = function.value(*(case.point[x] for x in case.free)).text
    if "oo" in text or "inf" in text:
        if truth is None:
            return RIGHT
    elif all(_is_rounded(text, x) for x in (_gap_limits(case) if truth is None else [truth])):
        return RIGHT
    raise Mismatch(f"gave {text}, but it is {_shown(truth)}")


def _is_rounded(text, truth):
    if truth is None:
        return False
    mantissa, _, exponent = text.partition("e")
    unit = Fraction(10) ** (int(exponent or 0) - len(mantissa.partition(".")[2])) if Fraction(text) else 0
    error = Fraction(text) - truth
    return (
        abs(error) <= unit / 2
        if isinstance(error, Fraction)
        else abs(error.value) <= to_mpf(unit) / 2 + field.NOISE
    )


def _gap_limits(case):
    """The formula's limits along rays to the point, of which a table may give the common one."""
    names, limits = case.free, []
    for slopes in product([0, 1, -1, Fraction(3, 7), Fraction(-3, 7)], repeat=len(names)):
        h = Infinitesimal()
        point = case.point | {
            x: case.point[x] + slope * h.value for x, slope in zip(names, slopes, strict=True)
        }
        if all(
            case.value(point, condition) for condition in case.conditions.values() if " = " not in condition
        ):
            near = _value_or_none(case, point)
            try:
                limits += [] if near is None else [field.limit(near, h)]
            except Divergent:
                return [None]
    return limits or [None]


def judge_closed(case, points):
    formula = symgm.parse(case.formula, case.where)
    if not hasattr(formula.expr, "limits") or (closed := closed_form(formula.expr, formula.where)) is None:
        return OPEN
    text, outcome = symgm.to_text(closed.expr), UNTOLD
    for point, (truth, found) in _told(lambda p: [_value_or_none(case, p, t) for t in (None, text)], points):
        # The conditions on a sum's terms are the formula's too, even where the sum is empty.
        exact = {symgm.symbol(x): sp.Rational(at) for x, at in point.items()}
        if truth is not None and (found is not None or allows(formula.where, exact)):
            if found is None or abs(to_mpf(found - truth)) > field.NOISE:
                raise Mismatch(f"gave {text}: at {_place(case, point)}, {_shown(found)} for {_shown(truth)}")
            outcome = RIGHT
    return outcome


def _claim(generator, case, truth, ranging):
    """A claim that is true or nearly so. All free names are fixed by conditions, or all but one."""
    right, fixed = truth if truth is not None else generator.pick(NUMBERS), case.free
    if not isinstance(right, Fraction):
        raise CannotTell("the value cannot be typed")
    right = typed(right)
    if ranging and fixed:
        x = generator.pick(fixed)
        fixed = [y for y in fixed if y != x]
        h = Infinitesimal()
        if (near := _value_or_none(case, case.point | {x: case.point[x] + h.value})) is not None:
            right = _typed_germ(near, h, f"({x} - {typed(case.point[x])})")
    relation = generator.pick(["=", "=", "=", "=", "<=", ">=", "<", ">", "!="])
    shift = generator.pick(["", "", "", " + 1", " - 1/3"])
    conditions = case.conditions | {x: f"{x} = {case.point[x]}" for x in fixed}
    return replace(case, conditions=conditions), f"{case.formula} {relation} {right}{shift}"


def _typed_germ(germ, h, step):
    """The rational function that the formula equals just above the point."""
    top, bottom = field.parts(germ, h)
    if not all(isinstance(c, Fraction) for c in top):
        raise CannotTell("the value cannot be typed")
    top, bottom = (
        " + ".join(typed(c) + f"*{step}^{k}" * bool(k) for k, c in enumerate(p) if c) or "0"
        for p in (top, bottom)
    )
    return top if bottom == "1" else f"({top})/({bottom})"


def judge_verdict(case, claim, points):
    verdict = symgm.check(claim, case.where)
    if _is_fault(verdict.reason):
        raise Mismatch(verdict.reason)
    if verdict.verdict == "refuted":
        if "oo" in (verdict.reason or "") and not any(_value_or_none(case, p) is not None for p in points):
            raise CannotTell("the interpreter does not compute with infinite values")
        return _judge_witness(case, claim, verdict.witness or {}, points)
    if verdict.verdict not in ("proved", "confirmed"):
        return OPEN
    truths = list(_told(lambda point: _value_or_none(case, point, claim), points))
    for point, truth in truths:
        if truth is False:
            raise Mismatch(f"{verdict.verdict}, but it fails at {_place(case, point)}")
    if any(truth for _, truth in truths):
        return RIGHT
    if (
        _is_one_point(case)
        and None in _gap_limits(case)
        and not (" = " not in claim[len(case.formula) :] and _is_infinite(case))
    ):
        raise Mismatch(f"{verdict.verdict}, but the left side has no value")
    return UNTOLD


def _judge_witness(case, claim, witness, points):
    """A witness may leave out a name that does not matter. Then any allowed value may stand in."""
    given = {x: value(witness[x]) for x in case.free if x in witness}
    complaints = [_complaint(case, claim, point | given) for point in points]
    if all(complaints):
        if len(given) < len(case.free) and not _is_one_point(case) and NO_VALUE in complaints:
            raise CannotTell("no value was found for a name that the witness leaves out")
        raise Mismatch(f"refuted at {witness}, {complaints[0]}")
    return RIGHT


def _complaint(case, claim, point):
    if not replace(case, laws={}).allows(point):
        return "which is outside the conditions"
    try:
        return "where it holds" if case.value(point, claim) else None
    except Divergent:
        return None
    except Undefined:
        return NO_VALUE


def _is_infinite(case):
    try:
        case.value(case.point)
    except Undefined as error:
        return isinstance(error, Infinite)
    return False


def _is_one_point(case):
    return all(" = " in case.conditions.get(x, "") for x in case.free)
