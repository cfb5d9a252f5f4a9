"""Claims, reasons and formulas as runs of words and mathematics, which any format can then write."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from symgm.claims.verdict import UPHELD, Verdict
from symgm.errors import InputError
from symgm.formula.general.read import parse_claim
from symgm.formula.read import parse, parse_conditions, parse_scalar_claim
from symgm.formula.write.latex import to_latex
from symgm.render.report.blocks import Span, Text
from symgm.render.table_formats import Math, escape

LONGEST_FORMULA = 2500  # characters of LaTeX; a table's row cannot run over a page
LONGEST_TEXT = 1500  # characters of prose, likewise
NAMES = {"ρ*": r"\rho^*", "r_L": "r_L", "r_Γ": r"r_\Gamma", "t0": "t_0"}  # as the bundled prose spells them
NEWLINE = Span("newline")


def statement(verdict: Verdict) -> Text:
    """Return the claim that the verdict is about, with its conditions."""
    if verdict.says or not verdict.read:
        return [*prose(verdict.says or ""), *_printed(verdict)]
    text = verdict.where or ""
    conditions = with_math(text) if _is_worded(verdict) else set_typed(text, parse_conditions) if text else []
    where = [Span("plain", ", where "), *conditions] if text else []
    return [*(set_latex(verdict.typeset) if verdict.typeset else set_claim(verdict.read, verdict)), *where]


def _is_worded(verdict: Verdict) -> bool:
    return bool(verdict.line) and (verdict.where or "").startswith("$")


def set_claim(text: str, verdict: Verdict) -> Text:
    """Set a claim or a formula under the verdict's conditions, which say what is random or a matrix."""
    return set_typed(text, partial(_formula, where="" if _is_worded(verdict) else verdict.where or ""))


def explanation(verdict: Verdict) -> Text:
    """Return the reason for a verdict, unless it adds nothing."""
    explained = verdict.reason and not (verdict.says and verdict.verdict == "proved")
    again = f"; mpmath gives {verdict.mpmath}" if verdict.mpmath and verdict.match else ""
    reason = [Span("note", clipped(verdict.reason or "") + again)] if explained else []
    if explained and verdict.line and verdict.verdict in (*UPHELD, "suspect"):
        reason = [
            x._replace(style="note") if x.style == "plain" else x for x in with_math(verdict.reason or "")
        ]
    return reason


def _printed(verdict: Verdict) -> Text:
    """Return the printed formula, if it is the very one that was checked, and not, say, a matrix."""
    if verdict.typeset and not (verdict.erratum or verdict.condition):
        return [NEWLINE, *set_latex(verdict.typeset)]
    if verdict.printed and verdict.read and not (verdict.match or verdict.condition or verdict.typeset):
        with suppress(InputError):
            printed = parse(verdict.printed).expr
            if printed.free_symbols and printed == parse_scalar_claim(verdict.read).sides[-1]:
                return [NEWLINE, *set_latex(to_latex(printed))]
    return []


def clipped(text: str) -> str:
    """Return the text, cut short if it could not fit on a page."""
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + " …"


def prose(text: str, names: Mapping[str, str] = NAMES) -> Text:
    """Set text, in which the `names` become the formulas that they stand for."""
    parts = re.split(rf"(?<![\w\\/.-])({'|'.join(map(re.escape, names))})(?![\w(]|\.\w)", clipped(text))
    return [Span("math", names[x]) if i % 2 else Span("plain", x) for i, x in enumerate(parts) if x]


def with_math(text: str) -> Text:
    """Set an exhibit's text, in which mathematics stands between dollar signs."""
    parts = re.split(r"\$([^$]+)\$", text)
    return [
        span for index, part in enumerate(parts) for span in (set_latex(part) if index % 2 else prose(part))
    ]


def set_latex(latex: str) -> Text:
    """Set a formula, unless it could not fit on a page."""
    return [Span("math", latex) if len(latex) <= LONGEST_FORMULA else Span("note", "(too long to set)")]


def _formula(text: str, where: str) -> object:
    for conditions in (where, ""):
        with suppress(InputError):
            return parse_claim(text, conditions)
    return parse(text).expr


def set_typed(text: str, read: Callable[[str], object]) -> Text:
    """Set typed text as mathematics; or as it is, if it uses names that only its own module knows."""
    try:
        return set_latex(to_latex(read(text)))
    except InputError:
        return [Span("code", clipped(text))]


def written(text: Text, format: str) -> str:
    """Return the run as LaTeX or Markdown, with all but its mathematics escaped."""
    pieces = (Math("", x.text) if x.style == "math" else " " if x == NEWLINE else x.text for x in text)
    return "".join(escape(piece, format) for piece in pieces)
