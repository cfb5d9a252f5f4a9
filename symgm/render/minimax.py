"""A solved minimax problem as text, JSON, Markdown or LaTeX, and as a picture."""

import json
import sys
from typing import TextIO

import mpmath
import sympy as sp
from flint import arb

from symgm.budget import MILLION, work_limit
from symgm.errors import InputError, Unreachable
from symgm.formula.write.latex import to_latex
from symgm.formula.write.plain import to_text
from symgm.heuristics.estimate import approximate
from symgm.minimax.bayes_rule import SHOWN_DIGITS
from symgm.minimax.bound.linear_bound import Bound
from symgm.minimax.solution import Solution, WeightedMember, outwards
from symgm.numeric.evaluate import evaluate
from symgm.precision import bits_for, working_precision
from symgm.render.plots import Mark, Plot, PlotCurve
from symgm.render.table_formats import Math, escape, write_table
from symgm.timeout import time_limit

BOUND_WORK = 30 * MILLION  # for each of the paper's bounds
BOUND_SECONDS = 300  # the outer stop
NEGLIGIBLE_WEIGHT = 1e-8  # a member with less is listed only in JSON
GUARD_BITS, GUARD_DIGITS = 64, 3  # beyond those that are shown, for the ends of a bracket
JSON_DIGITS = 12  # of places and weights, at least
PLACE_DIGITS = 5  # shown to a reader, since the bracket depends but little on the rest

_COMPARED = ("linear_risk", "oracle_risk", "rho_star")
_ROUNDED = (
    f"It keeps this share of X at the squared length s, with constants rounded to {SHOWN_DIGITS} digits:"
)


def write_solution(stream: TextIO, bound: Bound, solution: Solution, format: str, digits: int) -> None:
    """Write the bracket on the minimax risk, the bounds to compare, and the least favorable mixture."""
    numbers = _numbers(bound, solution, digits)
    if format == "json":
        mixture = [_as_json(member, max(digits, JSON_DIGITS)) for member in solution.least_favorable]
        cut = {} if solution.cut == sp.oo else {"rule_stops_at": _cut(solution, digits)}
        found = {**numbers, "certified": solution.certified, "least_favorable": mixture, **cut}
        stream.write(json.dumps(found, indent=2) + "\n")
        return
    rows = [("minimax_risk", numbers["lower"], numbers["upper"])]
    rows += [("rho", numbers["rho_lower"], numbers["rho_upper"])] if "rho_lower" in numbers else []
    standing = "certified" if solution.certified else "estimated"
    write_table(stream, [standing, "at least", "at most"], rows, format)
    if others := [(name, numbers[name]) for name in _COMPARED if name in numbers]:
        stream.write("\n")
        write_table(stream, ["to compare", "value"], others, format)
    if solution.least_favorable[0].at:
        _write_mixture(stream, solution, format, digits)


def _write_mixture(stream: TextIO, solution: Solution, format: str, digits: int) -> None:
    shown = [member for member in solution.least_favorable if member.weight >= NEGLIGIBLE_WEIGHT]
    title = "The least favorable mixture"
    if left_out := len(solution.least_favorable) - len(shown):
        title += f", but for {left_out} of weight under {NEGLIGIBLE_WEIGHT:g}"
    stream.write(f"\n{escape(title, format)}:\n\n")
    cells = ([_short(x, PLACE_DIGITS) for x in (*at.values(), weight)] for at, weight in shown)
    write_table(stream, [*(Math(str(x), to_latex(x)) for x in shown[0].at), "weight"], cells, format)
    rule = "The minimax rule is this mixture's Bayes rule"
    if solution.cut != sp.oo:
        rule += f", but leaves X alone if its squared length exceeds {_cut(solution, digits)}"
    stream.write(f"\n{escape(rule, format)}.\n")
    if (share := solution.rule.rounded) is not None:
        stream.write(f"{escape(_ROUNDED, format)}\n\n{_displayed(share, format)}\n")


def _displayed(share: sp.Expr, format: str) -> str:
    if format == "text":
        return f"    h(s) ≈ {to_text(share)}"
    latex = rf"h(s) \approx {to_latex(share)}"
    return rf"\[ {latex} \]" if format == "latex" else f"$$ {latex} $$"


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
