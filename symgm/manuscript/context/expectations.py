"""Sums and integrals against a density that has no formula: its total is 1, and they are means."""

import re
from collections.abc import Iterator

from symgm.manuscript.context.facts import Substitution
from symgm.manuscript.notation.tree import (
    AVERAGES,
    INFINITY,
    UNSAID,
    ZERO,
    Node,
    div,
    factors_of,
    mul,
    neg,
    substituted,
)

_DENSITIES = ("f", "g", "p", "q", r"\pi")
_SPACE, _SPACES = re.compile(r"\\math(?:cal|bb)"), (r"\Omega", r"\Theta")  # other sets may be parts of these
_SUPPORTS = ((neg(INFINITY), INFINITY), (ZERO, INFINITY))


def density_rules(link: Node) -> Iterator[Substitution]:
    """Yield the rule by which ∫ h(x) f(x) dx is E[h(X)], or at least is h if that is constant."""
    random = sorted({x for y in link.of_kind(*AVERAGES) for x in y.free if x.is_capital}, key=repr)

    def targets(node: Node) -> set[Node]:
        return {x for x in node.of_kind("sum", "integral") if _density(x)}

    def change(node: Node, only: set[Node] | None = None) -> Node:
        density = _density(node) if node.kind in ("sum", "integral") else None
        if density and (variable := _variable(density, node.args[1], random)):
            factors = list(_factors(node.args[0]))
            factors.remove(density)
            if variable not in (rest := mul(*factors)).free and rest.kinds.isdisjoint(("sum", "integral")):
                return Node("mean", "", substituted(rest, {node.args[1]: variable}))
        found = node.with_args(*map(change, node.args)) if node.of_kind("sum", "integral") else node
        return div(found, node.with_args(density, *node.args[1:])) if density else found

    if targets(link):
        yield Substitution(
            "each density as one with the total 1", targets, change, is_definition=False, is_guess=True
        )


def _factors(node: Node) -> Iterator[Node]:
    for factor in factors_of(node):
        yield from _factors(factor) if factor.kind == "mul" else [factor]


def _density(operator: Node) -> Node | None:
    """Return the one factor like f(x), p(x | y) or P(X = x) of an operator that may run over all of x."""
    body, x, *limits = operator.args
    is_all = operator.name == UNSAID or _SPACE.search(operator.name) or any(y.name in _SPACES for y in limits)
    if not (is_all if operator.name else tuple(limits) in _SUPPORTS):
        return None
    found = []
    for factor in _factors(body):
        if factor.kind == "call" and factor.args[0].letter in _DENSITIES and factor.name[:1] != ",":
            is_entry = len(factor.args[0].args) > 1  # as pᵢⱼ(n) is, of a Markov chain
            found += [factor] * (
                factor.args[1] == x and not is_entry and all(x not in y.free for y in factor.args[2:])
            )
        elif (
            factor.kind == "probability" and operator.kind == "sum" and (event := factor.args[0]).name == "="
        ):
            found += [factor] * (event.args[1] == x and x not in event.args[0].free)
    named = [y for y in found if y.kind == "probability" or y.args[0].letter != "g"]
    return own[0] if len(own := named or found) == 1 else None


def _variable(density: Node, x: Node, random: list[Node]) -> Node | None:
    """Return the random variable whose density this is, if the relation shows that."""
    if density.kind == "probability":
        variable = density.args[0].args[0]
        return variable if variable.kind == "name" and not density.args[1:] else None
    said = [y.name for y in density.args[0].args] or [x.name.upper()]
    return next((y for y in random if [y.name] == said and not y.args and not density.name), None)
