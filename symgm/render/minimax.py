"""A solved minimax problem as text, JSON, Markdown or LaTeX, and as a picture."""

import json
import re
import sys
from typing import TextIO

import mpmath
import sympy as sp
from flint import arb

from symgm.budget import MILLION, work_limit
from symgm.errors import InputError, Unreachable
from symgm.formula.write.latex import decimal_latex, to_latex
from symgm.formula.write.order import ordered_terms
from symgm.formula.write.plain import to_text
from symgm.heuristics.estimate import approximate
from symgm.minimax.bayes_rule import SHOWN_DIGITS
from symgm.minimax.bound.linear_bound import TYPESET, Bound
from symgm.minimax.solution import Solution, WeightedMember, outwards
from symgm.numeric.evaluate import evaluate
from symgm.precision import bits_for, working_precision
from symgm.render.plots import Mark, Plot, PlotCurve
from symgm.render.table_formats import Math, aligned_display, escape, write_table
from symgm.timeout import time_limit

BOUND_WORK = 30 * MILLION  # for each of the paper's bounds
BOUND_SECONDS = 300  # the outer stop
NEGLIGIBLE_WEIGHT = 1e-8  # a member with less is listed only in JSON
GUARD_BITS, GUARD_DIGITS = 64, 3  # beyond those that are shown, for the ends of a bracket
JSON_DIGITS = 12  # of places and weights, at least
PLACE_DIGITS = 5  # of places and weights outside JSON; further digits hardly affect the bracket
SHORT_BOUND, LINE_DIGITS = 28, 50  # characters of a bound of which two fit on a line, and digits on one line
LONG_SHARE, LONG_SUM = 110, 75  # typed characters of a quotient, and of a sum, that fit on a line

_COMPARED = ("linear_risk", "oracle_risk", "rho_star")
_TYPESET = TYPESET | {"minimax_risk": r"r_\Gamma", "rho": r"\rho"}
_MEANINGS = {
    "linear_risk": "the best linear rule's risk",
    "oracle_risk": "the oracle's risk",
    "rho_star": r"the upper bound on $\rho$",
}


def write_solution(stream: TextIO, bound: Bound, solution: Solution, format: str, digits: int) -> None:
    """Write the bracket on the minimax risk, the bounds to compare, and the least favorable mixture."""
    numbers = _numbers(bound, solution, digits)
    if format == "json":
        mixture = [_as_json(member, max(digits, JSON_DIGITS)) for member in solution.least_favorable]
        cut = {} if solution.cut == sp.oo else {"rule_stops_at": _cut(solution, digits)}
        found = {**numbers, "certified": solution.certified, "least_favorable": mixture, **cut}
        stream.write(json.dumps(found, indent=2) + "\n")
        return
    brackets = {"minimax_risk": ("lower", "upper"), "rho": ("rho_lower", "rho_upper")}
    rows = [(_named(x), numbers[low], numbers[high]) for x, (low, high) in brackets.items() if low in numbers]
    others = [(_named(name), numbers[name]) for name in _COMPARED if name in numbers]
    if format == "latex":
        stream.write(_bounds_latex(rows, others, solution.certified))
    else:
        write_table(
            stream, ["certified" if solution.certified else "estimated", "at least", "at most"], rows, format
        )
        if others:
            stream.write("\n")
            write_table(stream, ["to compare", "value"], others, format)
    write_mixture(stream, solution, format, digits)


def _named(name: str) -> Math:
    return Math(name, _TYPESET[name])


def _bounds_latex(rows: list[tuple[Math, str, str]], others: list[tuple[Math, str]], certified: bool) -> str:
    """Return the brackets and the bounds to compare as two displays. A long bracket takes two lines."""
    lines = []
    for name, low, high in rows:
        if len(low) > SHORT_BOUND:
            lines += [rf"{name.latex} &\ge {_broken(low)}", rf"{name.latex} &\le {_broken(high)}"]
        else:
            lines.append(rf"{_broken(low)} &\le {name.latex} \le {_broken(high)}")
    subject = r"The $\Gamma$-minimax risk $r_\Gamma$ "
    subject += r"and the ratio $\rho = r_L/r_\Gamma$ are" if rows[1:] else "is"
    text = f"{subject} {'proven' if certified else 'estimated'} to satisfy\n{_punctuated(lines)}"
    if others:
        *first, last = (_MEANINGS[name] for name, _ in others)
        subject = f"{', '.join(first)} and {last} are" if first else f"{last} is"
        values = [rf"{name.latex} &\approx {_broken(value)}" for name, value in others]
        text += f"For comparison, {subject}\n{_punctuated(values)}"
    return "% needs \\usepackage{amsmath}\n" + text


def _broken(number: str) -> str:
    """Return a decimal for an aligned display, on as many lines as it needs."""
    return re.sub(rf"\d{{{LINE_DIGITS}}}(?=\d)", r"\g<0> \\\\ &\\qquad ", decimal_latex(number))


def _punctuated(lines: list[str]) -> str:
    """Return the lines as a display that ends a sentence, with commas between them."""
    return aligned_display([*(f"{line}," for line in lines[:-1]), f"{lines[-1]}."], "latex") + "\n"


def write_mixture(stream: TextIO, solution: Solution, format: str, digits: int) -> None:
    """Write the least favorable mixture and its rule, unless the class is one law."""
    if not solution.least_favorable[0].at:
        return
    shown = [member for member in solution.least_favorable if member.weight >= NEGLIGIBLE_WEIGHT]
    title = "The least favorable mixture"
    if left_out := len(solution.least_favorable) - len(shown):
        title += f", but for {left_out} of weight under {_inline(f'{NEGLIGIBLE_WEIGHT:g}', format)}"
    opening, closing = ("\\begin{center}\n", "\\end{center}\n") if format == "latex" else ("\n", "")
    stream.write(f"\n{title}:\n{opening}")
    cells = ([_short(x, PLACE_DIGITS) for x in (*at.values(), weight)] for at, weight in shown)
    write_table(stream, [*(Math(str(x), to_latex(x)) for x in shown[0].at), "weight"], cells, format)
    rule = "The minimax rule is this mixture's Bayes rule"
    X, s = (_inline(name, format) for name in "Xs")
    if solution.cut != sp.oo:
        rule += (
            f", but leaves {X} alone if its squared length exceeds {_inline(_cut(solution, digits), format)}"
        )
    stream.write(f"{closing}\n{rule}.\n")
    if (share := solution.rule.rounded) is not None:
        rounded = f"with constants rounded to {SHOWN_DIGITS} digits"
        stream.write(
            f"It keeps this share of {X} at the squared length {s}, {rounded}:\n{_displayed(share, format)}\n"
        )


def _inline(text: str, format: str) -> str:
    """Return a letter or a decimal as it stands in a sentence."""
    return escape(Math(text, decimal_latex(text)), format)


def _displayed(share: sp.Expr, format: str) -> str:
    if format == "text":
        return f"\n    h(s) ≈ {to_text(share)}"
    top, bottom = sp.fraction(share)
    if len(to_text(share)) <= LONG_SHARE or not (top.is_Add and bottom.is_Add):
        lines = [rf"h(s) &\approx {to_latex(share)}"]
    else:  # a fraction cannot be broken across lines, but its two sums can
        lines = [r"h(s) &\approx N(s)/D(s),", *_sum_lines("N(s)", top), *_sum_lines("D(s)", bottom)]
    return ("" if format == "latex" else "\n") + aligned_display(lines, format)


def _sum_lines(name: str, total: sp.Add) -> list[str]:
    lines, used = [f"{name} &="], 0
    for place, term in enumerate(ordered_terms(total)):
        latex, size = to_latex(term), len(to_text(term))
        if place and used + size > LONG_SUM:
            lines, used = [*lines, r"&\quad"], 0
        lines[-1] += f" {'+ ' * (place > 0 and not latex.startswith('-'))}{latex}"
        used += size
    return lines


def _numbers(bound: Bound, solution: Solution, digits: int) -> dict[str, str]:
    """Return the brackets and the paper's bounds as text. Say on standard error why any is missing."""
    with working_precision(bits_for(digits) + GUARD_BITS):
        numbers = dict(zip(("lower", "upper"), outwards(solution.low, solution.high, digits), strict=True))
    for name in _COMPARED[:1] if bound.family.bounded else _COMPARED:
        try:
            with time_limit(BOUND_SECONDS), work_limit(BOUND_WORK):
                value = evaluate(bound.formula(name), {}, digits)
            numbers[name] = value.text
            if not value.certified:
                also = ", and so is rho" if name == "linear_risk" else ""
                print(f"symgm: {name} is an estimate{also}", file=sys.stderr)
        except Unreachable as error:
            print(f"symgm: no {name}: {error}", file=sys.stderr)
    if "linear_risk" in numbers and solution.low > 0:
        linear = approximate(bound.formula("linear_risk"), {}, digits + GUARD_DIGITS).interval
        with working_precision(bits_for(digits) + GUARD_BITS):
            ends = outwards(max((linear / solution.high).lower(), arb(1)), linear / solution.low, digits)
        numbers |= zip(("rho_lower", "rho_upper"), ends, strict=True)
    return numbers


def _as_json(member: WeightedMember, digits: int) -> dict[str, object]:
    at = {str(x): _short(value, digits) for x, value in member.at.items()}
    return {"at": next(iter(at.values())) if len(at) == 1 else at, "weight": _short(member.weight, digits)}


def _short(value: mpmath.mpf, digits: int) -> str:
    return mpmath.nstr(value, digits, min_fixed=-5).replace(".0e", "e").removesuffix(".0")


def _cut(solution: Solution, digits: int) -> str:
    return evaluate(solution.cut * solution.problem.noise, {}, digits).text


def risk_plot(solution: Solution) -> Plot:
    """Plot the minimax rule's risk across the class, with the least favorable members and their weights."""
    profiles = list(solution.profiles())
    if not profiles:
        cause = "the picture needs a term of the class that moves smoothly with exactly one parameter"
        raise InputError(cause)
    names = list(dict.fromkeys(f"${to_latex(profile.parameter)}$" for profile in profiles))
    curves = []
    for name, values, risks, members in profiles:
        marks = [Mark(value, risk, f"{weight:.3g}") for value, risk, weight in members]
        curves.append(PlotCurve(f"${to_latex(name)}$" if len(profiles) > 1 else "", values, risks, marks))
    is_priced = solution.has_binding_constraint
    label = "risk, less the price of the mean" if is_priced else "risk of the minimax rule"
    return Plot(curves, ", ".join(names), label, "The least favorable members, and their weights")
