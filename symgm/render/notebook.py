"""Results as a notebook shows them: Markdown, with mathematics between dollar signs.

Showing a result only writes down what it holds. Nothing that is slow, or that may fail, is derived for it.
"""

from collections.abc import Iterable, Sequence
from functools import singledispatch
from io import StringIO
from typing import Any

import sympy as sp

from symgm.claims.check import TableVerdicts
from symgm.claims.verdict import UPHELD, Verdict, Verdicts
from symgm.derivation import Derived
from symgm.formula.conditions import Conditions
from symgm.formula.general.hypotheses import GeneralClaim, Hypotheses
from symgm.formula.read import Chain, Formula
from symgm.formula.write.latex import RELATIONS, decimal_latex, to_latex
from symgm.formula.write.plain import to_text
from symgm.minimax.bayes_rule import BayesRule
from symgm.minimax.solution import Solution, outwards
from symgm.numeric.rounding import round_rational
from symgm.render.minimax import write_mixture
from symgm.render.table_formats import Label, Math, escape, write_table
from symgm.render.table_layout import Layout, typeset, typeset_cells, write_values
from symgm.render.verdicts import tally, verdict_paragraph
from symgm.shrinkage.james_stein import Shrunk
from symgm.shrinkage.stein import ShrinkageRule
from symgm.shrinkage.tweedie import Posterior
from symgm.shrinkage.variance_stabilizing import ExponentialFamily, theta
from symgm.symbolic.steps import Step
from symgm.tables.chunks import Chunk
from symgm.tables.lambdify import Evaluator
from symgm.tables.table import Table

END_ROWS = 15  # that are shown at each end of a long table
MOST_VERDICTS = 100  # that are shown of a list
BRACKET_DIGITS = 12


@singledispatch
def as_markdown(result: Any) -> str:
    """Return the result as Markdown. Unless it has a writer below, it is a named tuple of formulas."""
    pairs = result._asdict().items()
    return ", ".join(f"{name} = {_math(to_latex(value))}" for name, value in pairs)


def _math(latex: str) -> str:
    return escape(Math("", latex), "markdown")


def _where(conditions: Any) -> str:
    if isinstance(conditions, Hypotheses):  # which are partly words
        return f", where {_words(text)}" if (text := to_text(conditions)) else ""
    return f", where {_math(latex)}" if (latex := to_latex(conditions)) else ""


def _words(text: object) -> str:
    return escape(str(text), "markdown")


def _table(header: Sequence[str], count: int, row: Any) -> str:
    """Return a table of `count` rows, of which `row` gives each by its place. A long one shows its ends."""
    is_long = count > 2 * END_ROWS + 1
    places = [*range(END_ROWS), None, *range(count - END_ROWS, count)] if is_long else range(count)
    stream = StringIO()
    write_table(stream, header, (["⋮"] * len(header) if i is None else row(i) for i in places), "markdown")
    return stream.getvalue() + f"\n{count:,} rows\n" * is_long


def _paragraphs(parts: Iterable[str]) -> str:
    return "\n\n".join(part.strip("\n") for part in parts if part)


@as_markdown.register
def _verdict(verdict: Verdict) -> str:
    return verdict_paragraph(verdict, "markdown")


@as_markdown.register
def _verdicts(result: Verdicts | TableVerdicts) -> str:
    verdicts = result.verdicts if isinstance(result, TableVerdicts) else result
    is_short = len(verdicts) <= END_ROWS
    shown = [x for x in verdicts if is_short or x.verdict not in (*UPHELD, "skipped")]
    more = f"{len(shown) - MOST_VERDICTS:,} more need attention." * (len(shown) > MOST_VERDICTS)
    paragraphs = (verdict_paragraph(x, "markdown", with_proof=False) for x in shown[:MOST_VERDICTS])
    return _paragraphs([tally(verdicts), *paragraphs, more])


@as_markdown.register
def _conditions(result: Conditions) -> str:
    return _math(latex) if (latex := to_latex(result)) else "no conditions"


@as_markdown.register
def _formula(result: Formula | Chain | GeneralClaim) -> str:
    return _math(to_latex(result.written if isinstance(result, Formula) else result)) + _where(result.where)


@as_markdown.register
def _derived(derived: Derived) -> str:
    equation = _math(rf"\displaystyle {to_latex(derived.formula)} = {to_latex(derived.as_printed().result)}")
    return _paragraphs([equation + _where(derived.where), *map(_words, derived.notes)])


@as_markdown.register
def _step(step: Step) -> str:
    relation = RELATIONS.get(step.relation, step.relation)
    return f"{_words(step.name)}: {_math(f'{to_latex(step.left)} {relation} {to_latex(step.right)}')}"


@as_markdown.register
def _function(function: Evaluator) -> str:
    return _math(rf"({', '.join(map(to_latex, function.variables))}) \mapsto {to_latex(function.written)}")


@as_markdown.register
def _values(table: Table) -> str:
    header = [typeset(table.plan, name) for name in table.header]
    return _table(header, len(table.rows), lambda i: typeset_cells(table.rows[i]))


def table_latex(table: Table) -> str:
    """Return the whole table as LaTeX."""
    stream, block = StringIO(), Chunk(list(map(list, zip(*table.rows, strict=True))), False)
    write_values(stream, table.plan, [block], Layout("latex"))
    return stream.getvalue()


@as_markdown.register
def _shrunk(result: Shrunk) -> str:
    texts = result.texts

    def row(i: int) -> list[str]:
        label = Label(i + 1 if result.index is None else result.index[i])
        return [label, round_rational(texts.raw[i], texts.digits), texts.factors[i], texts.estimates[i]]

    center, factor = (_math(decimal_latex(x)) for x in (texts.center, texts.factor))
    summary = f"By the {_words(texts.method)}. The center is {center}, and the mean factor {factor}."
    return _paragraphs([summary, _table(["", "raw", "factor", "estimate"], len(texts.raw), row)])


@as_markdown.register
def _solution(solution: Solution) -> str:
    lower, upper = map(decimal_latex, outwards(solution.low, solution.high, BRACKET_DIGITS))
    bracket = _math(rf"{lower} \le r_\Gamma \le {upper}")
    standing = "certified" if solution.certified else "estimated"
    stream = StringIO()
    write_mixture(stream, solution, "markdown", BRACKET_DIGITS)
    wide = "; the bracket is wider than was asked for" * (not solution.closed)
    return _paragraphs([f"{bracket} ({standing}{wide})", stream.getvalue()])


@as_markdown.register
def _bayes_rule(rule: BayesRule) -> str:
    share = rule.rounded if rule.found else rule.share
    if share is None:
        return _words(repr(rule)[1:-1])
    if not rule.found:
        return _rule(share)
    end = rule.problem.cut * rule.problem.noise
    stop = "" if end == sp.oo else f" It leaves $x$ alone for {_math(f's > {to_latex(end)}')}."
    return _rule(share, r"\approx") + f". Its constants are rounded.{stop}"


@as_markdown.register
def _shrinkage_rule(rule: ShrinkageRule) -> str:
    dimension = f", in {_math(to_latex(rule.dim))} dimensions"
    return _rule(rule.share, toward_mean=bool(rule.kept)) + dimension + _where(rule.where)


def _rule(share: sp.Expr, relation: str = "=", toward_mean: bool = False) -> str:
    rule, x = (r"\bar x + h(s)\,(x - \bar x)", r"x - \bar x") if toward_mean else (r"h(s)\,x", "x")
    parts = rf"\delta(x) = {rule}", rf"s = \|{x}\|^2", rf"\displaystyle h(s) {relation} {to_latex(share)}"
    return "{} with {} and {}".format(*map(_math, parts))


@as_markdown.register
def _posterior(result: Posterior) -> str:
    marginal = _math(rf"\displaystyle g(x) \propto {to_latex(result.marginal)}")
    mean = _math(r"\mathbb{E}[\theta \mid x] = x + \Sigma \nabla \log g(x)")
    sigma = _math(rf"\Sigma = {to_latex(result.sigma[0] if result.sigma.rows == 1 else result.sigma)}")
    return f"The posterior mean is {mean} with {marginal} and {sigma}{_where(result.where)}"


@as_markdown.register
def _family(family: ExponentialFamily) -> str:
    kind, name = ("cumulant", r"V(\theta)") if family.variable == theta else ("variance", r"v(\mu)")
    given = _math(f"{name} = {to_latex(family.given)}")
    return f"The exponential family with the {kind} function {given}{_where(family.where)}"
