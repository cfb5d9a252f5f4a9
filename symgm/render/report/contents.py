"""What the report says: a summary, and for each document its errata, derivations, tables and figures."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

import sympy as sp

from symgm.claims.exhibits import Curves, Grid
from symgm.claims.verdict import UPHELD, ProofStep, Verdict
from symgm.documents import Section
from symgm.errors import NO_VALUE
from symgm.formula.latex.identifiers import GREEK
from symgm.formula.read import Chain
from symgm.formula.write.latex import decimal_latex, to_latex
from symgm.minimax.bound.linear_bound import TYPESET
from symgm.render.plots import Plot, PlotCurve, can_typeset
from symgm.render.report.blocks import Display, Element, Figure, Heading, Paragraph, ReportTable, Span, Text
from symgm.render.statements import (
    LONGEST_FORMULA,
    NAMES,
    NEWLINE,
    clipped,
    explanation,
    prose,
    set_claim,
    set_latex,
    statement,
    with_math,
)
from symgm.render.verdicts import COPY_NOTE, count_table, mpmath_summary, tally, unread_places, verdicts_of
from symgm.symbolic.steps import Step
from symgm.tables.lambdify import lambdify

SAMPLES = 160  # steps along a figure's curve
VERDICT_SHARE = 0.125  # of the line's width, for a column that is headed by a verdict

_MEANINGS = (
    "A claim is proved if it was shown exactly for all allowed values. It is confirmed if it is an identity "
    "that held at every point tried, a true inequality between numbers, or a printed number that is right "
    "to its last digit. An inequality with symbols is unrefuted if it has no proof, but held at every point "
    "tried; it may still fail elsewhere. A claim is refuted if the enclosures of its two sides are apart at "
    "a witness. A relation in a manuscript is suspect if it fails as it stands, but would hold without one "
    "slip. Of an undecided or a skipped claim, nothing is asserted."
)
_SUSPECT = "The text may still excuse a suspect relation, and its repair is only one of those that would do."
_STRUCK_OUT = ", recomputed. Where the print is wrong, it is struck out below the right number."
_DECIMAL = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?", re.I)
_OUTCOMES = {x: Span("good" if x in UPHELD else "bad", x) for x in (*UPHELD, "refuted", "undecided")}
_OUTCOMES["suspect"] = Span("bad", "suspect")


def compose(sections: Sequence[Section]) -> Iterator[Element]:
    """Yield the report's blocks, in order."""
    documents = [(name, list(group)) for name, group in groupby(sections, lambda section: section.document)]
    yield Heading(0, prose("Verification report"))
    verdicts = verdicts_of(sections)
    yield Paragraph(prose(" ".join([tally(verdicts), *mpmath_summary(verdicts), _MEANINGS])))
    yield _summary([(name, verdicts_of(group)) for name, group in documents])
    for name, group in documents:
        yield Heading(1, prose(name))
        if len(group) > 1:
            yield _summary([(section.title, section.verdicts) for section in group])
        own = verdicts_of(group)
        yield from _flagged(own) if any(x.line for x in own) else _findings(own)
        for section in group:
            yield from _section(section, "All claims" if name.endswith(section.title) else section.title)


def _summary(groups: Sequence[tuple[str, Sequence[Verdict]]]) -> ReportTable:
    header, *rows = (_cells(*row) for row in count_table(groups, "–"))
    shares = [VERDICT_SHARE] * (len(header) - 1)
    return ReportTable([], header, rows, [1 - sum(shares), *shares])


def _flagged(verdicts: Sequence[Verdict]) -> Iterator[Element]:
    """Yield each flagged relation of a manuscript, and then the places that were not read."""
    flagged = [x for x in verdicts if x.verdict in ("refuted", "suspect")]
    yield Heading(2, prose("Flagged relations"))
    if not flagged:
        yield Paragraph(prose("None was refuted, and none is suspect."))
    elif any(x.verdict == "suspect" for x in flagged):
        yield Paragraph(prose(_SUSPECT))
    for verdict in flagged:
        place = f"{Path(verdict.file or '').name}, line {verdict.line}: "
        yield Heading(3, [Span("plain", place), _OUTCOMES[verdict.verdict]])
        yield Display(prose("It was read as"), statement(verdict))
        if verdict.source:
            yield Paragraph([Span("note", "The source has "), Span("code", clipped(verdict.source))])
        witness, _, repair = (verdict.reason or "").partition("; it holds if ")
        said = with_math if verdict.verdict == "suspect" else prose
        yield Paragraph([Span("plain", "Witness: "), *said(f"{witness}.")])
        if verdict.latex:
            yield Display(
                [Span("plain", "Repair: it holds if "), *with_math(f"{repair}:")], set_latex(verdict.latex[1])
            )
        elif repair or verdict.correction:
            yield Paragraph(
                prose(f"Repair: it holds if {repair}." if repair else f"Repair: {verdict.correction}.")
            )
    if places := unread_places(verdicts):
        yield Heading(2, prose("Not read"))
        yield from (Paragraph([Span("plain", clipped(line))]) for line in places)


def _findings(verdicts: Sequence[Verdict]) -> Iterator[Element]:
    """Yield the errata, with printed and correct side by side; and what holds more narrowly than stated."""
    wrong = [verdict for verdict in verdicts if verdict.verdict == "refuted"]
    if wrong:
        yield Heading(2, prose("Errata"))
    if wrong and not any(verdict.file for verdict in verdicts):
        yield Paragraph(prose(COPY_NOTE))
    if rows := [[[Span("code", v.id)], *_printed_and_correct(v)] for v in wrong if not v.match]:
        corrected = all(v.correction for v in wrong if not v.match)
        header = _cells("formula", "printed", "correct" if corrected else "correct, or where it fails")
        yield ReportTable([], header, rows, (0.2, 0.4, 0.4))
    numbers = [(v.id, v.printed, v.correction, v.value, v.units) for v in wrong if v.match]
    if rows := [[[Span("code", id)], *map(_number, cells)] for id, *cells in numbers]:
        header = _cells("number", "printed", "correct", "value", "units off")
        yield ReportTable([], header, rows, (0.27, 0.15, 0.15, 0.32, 0.11))
    if narrower := [verdict for verdict in verdicts if verdict.condition]:
        yield Heading(2, prose("Narrower than stated"))
        rows = [[[Span("code", v.id)], statement(v), prose(v.condition or "")] for v in narrower]
        yield ReportTable([], _cells("claim", "statement", "holds only"), rows, (0.2, 0.4, 0.4))


def _printed_and_correct(verdict: Verdict) -> tuple[Text, Text]:
    if verdict.latex:
        return set_latex(verdict.latex[0]), set_latex(verdict.latex[1])
    printed = verdict.printed if verdict.erratum else verdict.read
    correct = (
        set_claim(verdict.correction, verdict) if verdict.correction else [Span("note", verdict.reason or "")]
    )
    return set_claim(printed, verdict) if printed else statement(verdict), correct


def _section(section: Section, title: str) -> Iterator[Element]:
    yield Heading(2, prose(title))
    by_id = {verdict.id: verdict for verdict in section.verdicts}
    grids = [exhibit for exhibit in section.exhibits if isinstance(exhibit, Grid)]
    shown = {x for grid in grids for row in grid.rows for x in row if x in by_id and by_id[x].match}
    if rows := [_claim(verdict) for verdict in section.verdicts if verdict.id not in shown]:
        yield ReportTable([], _cells("claim", "verdict", "statement"), rows, (0.2, 0.125, 0.675))
    for verdict in (x for x in section.verdicts if x.proof and _is_worth_printing(x.proof)):
        yield Heading(3, [Span("plain", "Proof of "), Span("code", verdict.id)])
        for step in verdict.proof or ():
            pieces = (set_latex(text) if is_math else [Span("plain", text)] for is_math, text in step.typeset)
            yield Display([Span("plain", f"Step {step.step}:")], [span for piece in pieces for span in piece])
    if section.steps:
        yield Heading(3, prose("Derivation"))
    yield from (_step(number, step) for number, step in enumerate(section.steps, 1))
    for exhibit in section.exhibits:
        yield _grid(exhibit, by_id) if isinstance(exhibit, Grid) else _figure(exhibit)


def _is_worth_printing(proof: Sequence[ProofStep]) -> bool:
    """Tell whether a proof says more than that the sides are the same, and its formulas fit on a page."""
    fits = all(len(text) <= LONGEST_FORMULA for step in proof for _, text in step.typeset)
    return fits and (len(proof) > 1 or not proof[0].reason.startswith("The sides"))


def _claim(verdict: Verdict) -> list[Text]:
    said = statement(verdict)
    reason = explanation(verdict)
    outcome = _OUTCOMES.get(verdict.verdict, Span("plain", verdict.verdict))
    return [[Span("code", verdict.id)], [outcome], [*said, *[NEWLINE] * bool(said and reason), *reason]]


def _step(number: int, step: Step) -> Display:
    left = TYPESET.get(step.left.name) if isinstance(step.left, sp.Symbol) else None
    latex = to_latex(Chain((step.left, step.right), (step.relation,), (None, None)))
    latex = latex.replace(to_latex(step.left), left, 1) if left else latex
    name = re.sub(r"^[a-z](?=[a-z])", lambda letter: letter[0].upper(), step.name)
    greek = {x.name: to_latex(x) for x in step.left.atoms(sp.Symbol) if x.name in GREEK - {"gamma", "beta"}}
    return Display(prose(f"{number}. {name}:", NAMES | greek), set_latex(latex))


def _grid(grid: Grid, by_id: Mapping[str, Verdict]) -> ReportTable:
    def cell(text: str) -> Text:
        verdict = by_id.get(text)
        if verdict is None:
            return _number(text) if _DECIMAL.fullmatch(text) else with_math(text)
        if verdict.match == "off":
            correct = (verdict.correction or verdict.value or "no value").replace("-", "−")
            return [Span("bad", correct), NEWLINE, Span("struck", (verdict.printed or "").replace("-", "−"))]
        return _number(verdict.printed) if verdict.match else [Span("note", verdict.verdict)]

    rows = [list(map(cell, row)) for row in grid.rows]
    marked = any(NEWLINE in cell for row in rows for cell in row)
    note = _STRUCK_OUT if marked else "."
    return ReportTable(with_math(grid.title.rstrip(".") + note), list(map(with_math, grid.header)), rows)


def _figure(curves: Curves) -> Figure:
    low, high = float(curves.low), float(curves.high)
    xs = [low + (high - low) * (k / SAMPLES) ** 2 for k in range(SAMPLES + 1)]  # most bend near their start
    drawn = []
    for label, formula in curves.curves.items():
        function = lambdify(formula, [curves.x])
        drawn.append(PlotCurve(_label(label), xs, [_height(function, x) for x in xs]))
    plot = Plot(drawn, _label(f"${to_latex(curves.x)}$"), _label(curves.y_label))
    return Figure(with_math(curves.title.rstrip(".") + "."), plot)


def _height(function: Callable[[float], float], x: float) -> float:
    try:
        return function(x)
    except NO_VALUE:
        return math.nan  # a gap in the curve


def _label(text: str) -> str:
    return text if can_typeset(text) else text.replace("$", r"\$")


def _cells(*texts: str) -> list[Text]:
    return list(map(prose, texts))


def _number(text: str | None) -> Text:
    return set_latex(decimal_latex(text)) if text and _DECIMAL.fullmatch(text) else prose(text or "")
