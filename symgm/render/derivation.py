"""A derivation as text, JSON, Markdown, or LaTeX to paste into a paper."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple, TextIO, TypeAlias

import sympy as sp

from symgm.budget import MILLION, work_limit
from symgm.derivation import Derived, is_closed_form
from symgm.errors import NO_VALUE, OutOfTime, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.nodes import Sup
from symgm.formula.read import Chain
from symgm.formula.symbols import fresh_symbol, symbol
from symgm.formula.write.latex import decimal_latex, to_latex
from symgm.formula.write.plain import to_text
from symgm.laws.catalogue import LAWS, usage
from symgm.laws.moment_classes import CLASSES
from symgm.minimax.bound.bound_limits import LimitAtEnd
from symgm.minimax.bound.linear_bound import QUANTITIES, TYPESET, Bound, WorstCase
from symgm.numeric.evaluate import Value, evaluate
from symgm.render.table_formats import aligned_display, escape, write_table
from symgm.symbolic.steps import BY_SYMPY, Step
from symgm.timeout import time_limit

NUMBER_WORK = 10 * MILLION  # for each number; one that needs more is left out
NUMBER_SECONDS = 120  # the outer stop
SHORT_RULE = 3  # the largest dimension in which the linear rule is written out as a matrix
LONG = 110  # typed characters of a formula that may not fit on one line

Side: TypeAlias = sp.Basic | Chain | Conditions | tuple[str, str]  # a formula, or its text and its LaTeX

_RELATIONS = {"": r"\quad", "<=": r"\le", ">=": r"\ge", "->": r"\to", "~": r"\sim", "≈": r"\approx"}


class _Entry(NamedTuple):
    """`left relation right`, with a remark."""

    left: Side
    relation: str
    right: Side
    remark: tuple[str, str] = ("", "")


class _Topic(NamedTuple):
    title: str
    lines: Sequence[_Entry]
    notes: Sequence[str] = ()
    stepwise: bool = False  # each remark then goes before its line


def write_derived(stream: TextIO, derived: Derived, format: str, digits: int = 10) -> bool:
    """Write a formula's closed form and its steps. Return False if its value could not be computed."""
    derived = derived.as_printed()
    wanted = not derived.result.free_symbols
    value = _number(derived.result, digits, must_exist=True) if wanted else None
    if value and any(BY_SYMPY in step.name for step in derived.steps):  # which is no proof
        value = replace(value, certified=False)
    notes = [*derived.notes, *["No closed form was found; this is the reduced form."] * (not derived.closed)]
    notes += ["Its value could not be computed."] * (wanted and value is None)
    if format == "json":
        report: dict[str, object] = {"formula": _formula(derived.formula), "where": to_text(derived.where)}
        report |= {"result": _formula(derived.result), **_with_digits(value), "notes": notes}
        _write_json(stream, report | {"steps": _steps_as_json(derived.steps)})
    else:
        lines = [_Entry(derived.formula, "=", derived.result)]
        if value and value.text != to_text(derived.result):
            lines.append(_Entry(("", ""), "≈", _digits(value)))
        where = [_Entry(("", ""), "", derived.where)] if derived.where.symbols else []
        _write_topics(
            stream, [_Topic("Result", lines, notes), _Topic("Where", where), _steps(derived.steps)], format
        )
    return value is not None or not wanted


def write_bound(stream: TextIO, bound: Bound, format: str, digits: int = 10) -> None:
    """Write the derivation of a bound, with the values of formulas without symbols to `digits` digits."""
    if format == "json":
        _write_json(stream, _as_json(bound, digits))
    else:
        _write_topics(stream, _sections(bound, digits), format)


def _write_json(stream: TextIO, report: dict[str, object]) -> None:
    stream.write(json.dumps(report, indent=2, ensure_ascii=False) + "\n")


def _write_topics(stream: TextIO, topics: Iterable[_Topic], format: str) -> None:
    sections = [section for section in topics if section.lines or section.notes]
    blocks = (_as_text(section) if format == "text" else _typeset(section, format) for section in sections)
    stream.write("\n\n".join("\n".join(block) for block in blocks) + "\n")


def write_catalogue(stream: TextIO, format: str) -> None:
    """Write each named law and class, with its parameters' domain and its definition."""
    rows = [(name, law.domain, law.law) for name, law in sorted(LAWS.items())]
    rows += [(name, domain, "a class") for name, (_, domain, _) in CLASSES.items()]
    write_table(stream, ("name", "where", "definition"), ((usage(row[0]), *row[1:]) for row in rows), format)


def _number(expr: sp.Expr, digits: int, must_exist: bool = False) -> Value | None:
    """Return the value of a formula without symbols, or None. A time-out is reported on standard error."""
    try:
        with time_limit(NUMBER_SECONDS), work_limit(NUMBER_WORK * (1 + 9 * must_exist)):
            return None if expr.free_symbols else evaluate(expr, {}, digits)
    except OutOfTime as error:
        print(f"symgm: no value for {to_text(expr)}: {error}", file=sys.stderr)
    except NO_VALUE as error:
        if must_exist and isinstance(error, Undefined):
            raise
    return None


def _has_short_rule(bound: Bound) -> bool:
    return bound.model.psi is None or bound.dim <= SHORT_RULE


def _notes(bound: Bound, values: Mapping[str, Value | None]) -> Iterator[str]:
    if (infinite := bound.infinite_mean) is not sp.false and not infinite.has(Sup):
        when = "" if infinite is sp.true else f" where {to_text(infinite)}"
        rule = "the best linear rule is X itself"
        yield f"The mean is infinite{when}. That lies outside the paper's condition (2), and {rule}."
    if not _has_short_rule(bound):
        yield "The best linear rule is (I - Sigma*(Sigma + mean*Psi)^(-1))*X."
    for name in ("mean", "oracle_risk"):
        if not is_closed_form(formula := bound.formula(name)):
            hint = "; for its values, try symgm table" if formula.free_symbols else ""
            is_lacking = not formula.free_symbols and values[name] is None
            yield f"No closed form was found for {name}{hint}{', and no value either' * is_lacking}."


def _values(bound: Bound, digits: int) -> dict[str, Value | None]:
    return {name: _number(bound.formula(name), digits) for name in QUANTITIES}


def _over(bound: Bound) -> Iterator[Chain]:
    for r in bound.family.ranges:
        operators = tuple("<" if is_open else "<=" for is_open in (r.low_open, r.high_open))
        yield Chain((r.low, r.symbol, r.high), operators, (None,) * 3)


def _formula(expr: sp.Expr) -> dict[str, object]:
    return {"text": to_text(expr), "latex": to_latex(expr), "closed": is_closed_form(expr)}


def _with_digits(value: Value | None) -> dict[str, object]:
    return {"value": value.text, "certified": value.certified} if value else {}


def _steps_as_json(steps: Sequence[Step]) -> list[dict[str, object]]:
    return [
        {"name": s.name, "left": _formula(s.left), "relation": s.relation, "right": _formula(s.right)}
        for s in steps
    ]


def _steps(steps: Sequence[Step]) -> _Topic:
    return _Topic(
        "Steps", [_Entry(x.left, x.relation, x.right, _words(x.name)) for x in steps], stepwise=True
    )


def _as_json(bound: Bound, digits: int) -> dict[str, object]:
    def valued(expr: sp.Expr, wanted: bool = True) -> dict[str, object]:
        return _formula(expr) | _with_digits(_number(expr, digits) if wanted else None)

    def limit(end: LimitAtEnd) -> dict[str, object]:
        found = {name: _formula(x) for name, x in (("value", end.value), ("rate", end.rate)) if x is not None}
        return {"symbol": to_text(end.symbol), "to": to_text(end.to), **(found if "value" in found else {})}

    def peak(worst: WorstCase) -> dict[str, object]:
        value = valued(worst.value)
        return {"symbol": to_text(worst.symbol), "value": value, "at": valued(worst.at, "value" in value)}

    values = _values(bound, digits)
    return {
        "law": to_text(bound.family.law.written),
        "over": ", ".join(map(to_text, _over(bound))),
        "where": to_text(bound.where),
        "dim": to_text(bound.dim),
        **{name: _formula(bound.formula(name)) | _with_digits(values[name]) for name in QUANTITIES},
        "linear_rule": _formula(bound.linear_rule) if _has_short_rule(bound) else None,
        "limits": [limit(end) for end in bound.limits if end.value is not None],
        "limits_not_found": [limit(end) for end in bound.limits if end.value is None],
        "worst": bound.worst and peak(bound.worst),
        "notes": list(_notes(bound, values)),
        "steps": _steps_as_json(bound.steps),
    }


def _sections(bound: Bound, digits: int) -> Iterator[_Topic]:
    yield _Topic("Class", list(_setting(bound)))
    results, values = [], _values(bound, digits)
    for name in QUANTITIES:
        if name == "linear_risk" and _has_short_rule(bound):
            results.append(_Entry(("linear_rule", "A^*"), "=", bound.linear_rule))
        results.append(_Entry(symbol(name), "=", value := bound.formula(name)))
        if not value.is_Number and (found := values[name]):
            results.append(_Entry(("", ""), "≈", _digits(found)))
    yield _Topic("Results", results, list(_notes(bound, values)))
    missing = [f"{to_text(end.symbol)} -> {to_text(end.to)}" for end in bound.limits if end.value is None]
    lines = [line for end in bound.limits for line in _limit(end)]
    yield _Topic("Limits", lines, [f"Not found as {', '.join(missing)}."] if missing else [])
    yield _worst(bound, digits)
    yield _steps(bound.steps)


def _setting(bound: Bound) -> Iterator[_Entry]:
    yield _Entry(symbol("tau"), "~", bound.family.law.written)
    yield from (_Entry(_words("over"), "", chain) for chain in _over(bound))
    if bound.where.symbols:
        yield _Entry(_words("where"), "", bound.where)
    yield _Entry(_words("dimension"), "=", bound.dim)
    for name, matrix in (("Psi", bound.model.psi), ("Sigma", bound.model.sigma)):
        if matrix is not None:
            yield _Entry(symbol(name), "=", matrix)


def _limit(end: LimitAtEnd) -> Iterator[_Entry]:
    when = f"as {to_text(end.symbol)} -> {to_text(end.to)}", rf"{to_latex(end.symbol)} \to {to_latex(end.to)}"
    if end.value is not None:
        yield _Entry(symbol("rho_star"), "->", end.value, when)
    if end.value is not None and end.rate is not None:
        name, value = ("rho_star", TYPESET["rho_star"]), end.value if end.value.is_Atom else _words("limit")
        gap = name if end.value == sp.oo else (f"{name[0]} - {_text(value)}", f"{name[1]} - {_latex(value)}")
        yield _Entry(gap, "~", end.rate)


def _worst(bound: Bound, digits: int) -> _Topic:
    if not (worst := bound.worst):
        return _Topic("Worst case", [])
    if others := sorted(map(str, worst.value.free_symbols)):
        formula = f"sup(rho_star, {to_text(worst.value.limits[0])})"
        note = f"It depends on {', '.join(others)}; for its values, try symgm table on {formula}."
        return _Topic("Worst case", [], [note])
    if not (value := _number(worst.value, digits)):
        return _Topic("Worst case", [], ["It was not found."])
    lines = [_Entry(("sup rho_star", r"\sup \rho^*"), "=" if value.text == "oo" else "≈", _digits(value))]
    if at := _number(worst.at, digits):
        lines.append(_Entry(worst.symbol, "->" if at.text in ("0", "oo", "-oo") else "≈", _digits(at)))
    return _Topic("Worst case", lines)


def _digits(value: Value) -> tuple[str, str]:
    remark = ("", "") if value.certified else _words(" (an estimate)")
    return value.text + remark[0], decimal_latex(value.text) + remark[1]


def _words(text: str) -> tuple[str, str]:
    return text, rf"\text{{{escape(text, 'latex')}}}"


def _latex(side: Side) -> str:
    return side[1] if isinstance(side, tuple) else to_latex(side)


def _text(side: Side) -> str:
    return side[0] if isinstance(side, tuple) else to_text(side)


def _as_text(section: _Topic) -> Iterator[str]:
    yield section.title
    if section.stepwise:
        for number, line in enumerate(section.lines, 1):
            yield f"  {number}. {line.remark[0]}"
            yield f"     {_text(line.left)} {line.relation} {_text(line.right)}"
        return
    width = max((len(_text(line.left)) for line in section.lines), default=0)
    for left, relation, right, (remark, _) in section.lines:
        yield f"  {_text(left):>{width}} {relation or ' '} {_text(right)}   {remark}".rstrip()
    yield from (f"  {note}" for note in section.notes)


def _typeset(section: _Topic, format: str) -> Iterator[str]:
    yield rf"\paragraph{{{section.title}.}}" if format == "latex" else f"## {section.title}\n"
    if section.stepwise:
        for line in section.lines:
            yield escape(line.remark[0], format) + ":"
            yield _display([line._replace(remark=("", ""))], format)
    else:
        yield from (_display(list(lines), format) for _, lines in groupby(section.lines, _is_long))
    yield from (escape(note, format) for note in section.notes)


def _is_long(line: _Entry) -> bool:
    return len(_text(line.left) + _text(line.right)) > LONG


def _cases_apart(line: _Entry) -> Iterator[_Entry]:
    """Give long cases a name, and then a line each, since TeX cannot break a line inside them."""
    names: dict[sp.Piecewise, sp.Symbol] = {}

    def named(node: sp.Piecewise) -> sp.Symbol:
        return names.setdefault(node, fresh_symbol("CDF", line.right, *names.values()))

    def is_wide(node: sp.Basic) -> bool:
        return isinstance(node, sp.Piecewise) and len(to_text(node)) > LONG

    yield line._replace(right=line.right.replace(is_wide, named)) if isinstance(line.right, sp.Expr) else line
    for node, name in reversed(names.items()):
        for value, case in node.args:
            when = r"\text{otherwise}" if case is sp.true else rf"\text{{if }} {to_latex(case)}"
            yield _Entry(name, "=", value, ("", when))


def _display(lines: list[_Entry], format: str) -> str:
    breakable = format == "latex" and _is_long(lines[0])  # TeX breaks only inline formulas
    if breakable:
        lines = [x for line in lines for x in _cases_apart(line)]
    lefts = [TYPESET.get(_text(x.left)) or _latex(x.left) for x in lines]
    rows = [
        (left, _RELATIONS.get(x.relation, x.relation), _latex(x.right), x.remark[1])
        for left, x in zip(lefts, lines, strict=True)
    ]
    if breakable:
        body = " \\\\\n".join(rf"$\displaystyle {a} {op} {b} \quad {note}$" for a, op, b, note in rows)
        return f"\\begin{{flushleft}}\n{body}\n\\end{{flushleft}}"
    return aligned_display((f"{a} &{op} {b}{note and ' && ' + note}" for a, op, b, note in rows), format)
