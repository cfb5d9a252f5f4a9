"""Named laws as authors write them: X ∼ Bin(n, p), and the density N(x; μ, σ²)."""

import re
from collections.abc import Iterator
from functools import cache, partial, reduce
from typing import NamedTuple

import sympy as sp

from symgm.formula.read import parse_conditions, parse_law
from symgm.laws.catalogue import LAWS
from symgm.manuscript.context.conventions import letter_of
from symgm.manuscript.context.facts import Substitution, moment_rule, pattern_rule
from symgm.manuscript.context.knowledge import Knowledge
from symgm.manuscript.notation.cursor import Vocabulary
from symgm.manuscript.notation.parser import ManuscriptParser
from symgm.manuscript.notation.to_sympy import from_sympy
from symgm.manuscript.notation.tree import (
    AVERAGES,
    EVENTS,
    ONE,
    TWO,
    Node,
    add,
    mul,
    name,
    neg,
    power,
    substituted,
)
from symgm.manuscript.notation.write import write

# Authors' names for a law, and each convention for its parameters u and v, by what that makes the last one.
_SPELLINGS = {
    "N Normal Norm": {
        "variance": "Normal(u, sqrt(v))",
        "standard deviation": "Normal(u, v)",
        "precision": "Normal(u, 1/sqrt(v))",
    },
    "LogNormal Lognormal": {"variance": "LogNormal(u, sqrt(v))", "standard deviation": "LogNormal(u, v)"},
    "Gam Gamma Ga": {"rate": "Gamma(u, 1/v)", "scale": "Gamma(u, v)"},
    "Exp Exponential Expo": {"rate": "Gamma(1, 1/u)", "scale": "Gamma(1, u)"},
    "InvGamma IG InverseGamma": {"scale": "InverseGamma(u, v)", "rate": "InverseGamma(u, 1/v)"},
    "U Unif Uniform": {"upper end": "Uniform(u, v)", "largest whole value": "DiscreteUniform(u, v)"},
    "Chisq": {"": "Gamma(u/2, 2)"},
    "Bet Beta Be": {"": "Beta(u, v)"},
    "Bin Binom Binomial": {"": "Binomial(u, v)"},
    "Bern Ber Bernoulli": {"": "Binomial(1, u)"},
    "Po Poi Pois Poiss Poisson": {"": "Poisson(u)"},
}
_CONVENTIONS = {word: own for words, own in _SPELLINGS.items() for word in words.split()}
_U, _V, _T = name("u"), name("v"), name("t")
_MULTIVARIATE = r"\frac{\exp(-\frac12 (t - u)^\top v^{-1} (t - u))}{\sqrt{\det(2 \pi v)}}"


class NamedDensity(NamedTuple):
    """A law's density or mass at t, between its `ends`; and what its parameters must obey."""

    formula: Node
    operator: str  # "integral" or "sum"
    ends: tuple[Node, Node]
    needs: tuple[Node, ...]
    words: str = ""  # that say which convention this is, if there are several
    is_likely: bool = True

    def at(self, x: Node) -> Node:
        """Return the density at x."""
        return substituted(self.formula, {_VALUE: x})

    def mean(self, f: Node, x: Node, upper: Node | None = None) -> Node:
        """Return the mean of f, in which x has this law; or the part of it up to `upper`."""
        body = mul(substituted(f, {x: _VALUE}), self.formula)
        return Node(self.operator, "", body, _VALUE, self.ends[0], upper or self.ends[1])


_VALUE = name(r"\xi^{\circ}")  # the variable of a density


class StatedLaw(NamedTuple):
    """X ∼ law, at a line."""

    subject: Node
    law: Node
    line: int


@cache
def _template(typed: str) -> NamedDensity:
    """Return the density of a law of the catalogue, whose parameters are formulas in u and v."""
    call = parse_law(typed)
    record = LAWS[call.name]
    given = dict(zip(record.parameters.split(), call.args, strict=True))

    def leaf(x: sp.Symbol) -> Node:
        return from_sympy(given[x.name], lambda own: name(own.name)) if x.name in given else _VALUE

    form = parse_law(record.law)
    formula, low, high = (from_sympy(x, leaf) for x in (form.args[0], *form.args[1][1:]))
    needs = [from_sympy(x, leaf) for x in parse_conditions(record.domain).relations]
    plain = [x.with_args(_V, x.args[1]) if x.args[0].labels == {"v"} and x.name == ">" else x for x in needs]
    plain = [x.with_args(_U, x.args[1]) if x.args[0].labels == {"u"} and x.name == ">" else x for x in plain]
    return NamedDensity(formula, "sum" if form.name == "Mass" else "integral", (low, high), tuple(plain))


def _conventions(words: list[str], last: Node, known: Knowledge) -> dict[str, bool]:
    """Return the conventions that are possible for a law's `last` parameter, and whether each is likely."""
    role = {"mean": "scale", "deviation": "standard deviation"}.get(
        said := known.roles.get(last.family, ""), said
    )
    if role in words or last == ONE:
        return {role if role in words else words[0]: True}
    if words[0] == "rate":
        likely = {*words} & known.topics or ({"rate"} if last.letter in (r"\lambda", r"\mu") else {*words})
        return {word: word in likely for word in sorted(words, key=lambda word: word not in likely)}
    if words[0] == "variance" and last.kind not in ("name", "number"):  # such as σ² or σ²/n
        return {"variance": True}
    is_deviation = last.letter in (r"\sigma", "s")
    return {word: word == words[0] or (is_deviation and "deviation" in word) for word in words}


def as_call(law: Node) -> Node:
    """Return a law as a call of its name, which χ²ₖ and χ²(k) are not."""
    if law.kind != "pow" or law.args[1] != TWO or letter_of(base := law.args[0]) != r"\chi":
        return law
    degrees = (
        base.args[1:]
        if base.kind == "call"
        else [name(x.name) if x.kind == "label" else x for x in base.args]
    )
    return Node("call", "", name(r"\mathrm{Chisq}"), *degrees)


def has_number(x: Node) -> bool:
    """Tell whether a name is like X₁, and so stands for one variable."""
    return any(index.kind == "number" for index in x.args)


def densities(head: Node, parameters: tuple[Node, ...], known: Knowledge) -> list[NamedDensity]:
    """Return the density of a named law by each convention that the text leaves open, the likeliest first."""
    spelt = _CONVENTIONS.get(head.letter, {}) if parameters and not head.args else {}
    if not spelt or len(set(re.findall(r"\b[uv]\b", min(spelt.values())))) != len(parameters):
        return []
    found, last = [], parameters[-1]
    for word, is_likely in _conventions(list(spelt), last, known).items():
        own, values = _template(spelt[word]), dict(zip((_U, _V), parameters, strict=False))
        low, high, formula, *needs = (substituted(x, values) for x in (*own.ends, own.formula, *own.needs))
        words = (
            ""
            if word in ("", "variance", "upper end") or last == ONE
            else f", with ${write(last)}$ as its {word}"
        )
        needed = tuple(x for x in needs if x.free)
        found.append(NamedDensity(formula, own.operator, (low, high), needed, words, is_likely))
    return found


def named_density_rules(link: Node, known: Knowledge) -> Iterator[Substitution]:
    """Yield a rule for each convention by which calls such as N(x; μ, σ²) are densities."""
    choices = [own for call in link.of_kind("call") if (own := _named_densities(call, known))]
    for choice in range(max(map(len, choices), default=0)):
        chosen = [own[: choice + 1][-1] for own in choices]
        needs = tuple(need for density in chosen for need in density.needs if not need.args[0].is_capital)
        words = next((density.words for density in chosen if density.words), "")
        rule = pattern_rule(f"the usual density{words}", partial(_as_formula, choice, known), needs)
        yield rule._replace(is_excuse=not all(density.is_likely for density in chosen))


def _named_densities(node: Node, known: Knowledge) -> list[NamedDensity]:
    is_named = node.kind == "call" and node.name[:1] in (";", "|")
    return densities(node.args[0], node.args[2:], known) if is_named else []


def _as_formula(choice: int, known: Knowledge, call: Node) -> Node | None:
    if not (own := _named_densities(call, known)):
        return None
    if call.args[0].letter[0] == "N" and any(x.is_capital and x.letter != "N" for x in call.args[3].free):
        values = dict(zip((_T, _U, _V), call.args[1:], strict=True))
        return substituted(ManuscriptParser(_MULTIVARIATE, Vocabulary()).read(), values)
    return own[: choice + 1][-1].at(call.args[1])


def law_rules(stated: StatedLaw, others: set[str], known: Knowledge) -> Iterator[Substitution]:
    """Yield the rules that a variable's law gives. `others` are the labels of the other random variables."""
    x, law = stated.subject, stated.law
    for density in densities(law.args[0], law.args[1:], known) if law.kind == "call" else ():
        words, is_normal = f"the law at line {stated.line}{density.words}", law.args[0].letter[0] == "N"
        rule = pattern_rule(words, partial(_under_law, x=x, density=density, others=others), density.needs)
        yield rule._replace(is_excuse=not density.is_likely)
        if density.is_likely:  # among other variables, only its mean and its variance are kept
            mean = law.args[1] if is_normal else density.mean(x, x)
            spread = density.mean(power(add(x, neg(mean)), TWO), x)
            moments = {"mean": mean, "variance": law.args[2] if is_normal and not density.words else spread}
            rules = [moment_rule(words, Node(kind, "", x), value) for kind, value in moments.items()]
            yield Substitution(words, rules[0].targets, partial(_in_turn, rules), density.needs, None, False)


def _in_turn(rules: list[Substitution], node: Node, only: set[Node] | None) -> Node:
    return reduce(lambda found, rule: rule.change(found, None), rules, node)


def _under_law(node: Node, x: Node, density: NamedDensity, others: set[str]) -> Node | None:
    """Return an average of x alone, or its density f_X or its distribution function F_X, as a formula."""
    if node.kind == "call" and len(node.args) == 2 and [y.name for y in node.args[0].args] == [x.name]:
        letter, point = node.args[0].name, node.args[1]
        return (
            density.at(point) if letter in "fp" else density.mean(mul(), x, point) if letter == "F" else None
        )
    if node.kind not in AVERAGES or node.kind == "covariance" or node.args[1:] or node.labels & others:
        return None
    own, f = {y for y in node.free if y.name == x.name}, node.args[0]
    if (
        len(own) != 1
        or f.of_kind(*AVERAGES, "transpose")
        or any(y.is_capital and y not in own and y.letter in "STUVWXYZ" for y in f.free)
    ):
        return None
    [y] = own
    if not y.free <= node.free:  # a sum over the Xᵢ holds several variables
        return None
    if y != x and (has_number(x) or not density.formula.free.isdisjoint(x.args)):
        return None
    if node.kind == "probability":
        if f.kind == "relation" and f.name == "=" and f.args[0] == y and density.operator == "sum":
            return density.at(f.args[1])
        if (
            f.kind == "relation"
            and f.args[0] == y
            and f.name in ("<=", "<" if density.operator == "integral" else "")
        ):
            return density.mean(mul(), y, f.args[1])
        return density.mean(Node("indicator", "", f), y) if f.kind in EVENTS else None
    if node.kind == "mean":
        return density.mean(f, y)
    return add(density.mean(power(f, TWO), y), neg(power(density.mean(f, y), TWO)))
