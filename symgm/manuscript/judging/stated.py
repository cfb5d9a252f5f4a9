"""Relations that leave nothing to be inferred: each name has a range from a comment, or there is no name.

They are judged as `symgm check` would judge them, and only they can be refuted.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import sympy as sp

from symgm.claims.decide import decide
from symgm.claims.verdict import Verdict
from symgm.errors import InputError, OutOfTime
from symgm.formula.conditions import Conditions
from symgm.formula.cursor import Reading
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.general.read import parse_claim
from symgm.formula.nodes import Expectation
from symgm.formula.read import Chain, chain_of, parse_conditions
from symgm.formula.rewrite import RELATIONS
from symgm.formula.symbols import COUNTERS
from symgm.manuscript.context.comments import Comment
from symgm.manuscript.context.conventions import usual_function
from symgm.manuscript.context.facts import Fact
from symgm.manuscript.judging.rewriting import MOST_PARTS, Rewriting, with_usual_functions
from symgm.manuscript.models.setting import NameKinds
from symgm.manuscript.models.shapes import is_identity
from symgm.manuscript.notation.to_sympy import symbol_of, to_sympy
from symgm.manuscript.notation.tree import ZERO, Node, relation
from symgm.manuscript.notation.write import write

MOST_DEFINITIONS = 40  # that are put into one relation


def decided(chain: Chain | GeneralClaim, digits: int | None = None) -> Verdict:
    """Return the verdict, or raise OutOfTime if the clock decided it, since nothing may follow from that."""
    verdict = decide(chain, digits)
    if verdict.verdict == "undecided" and "time limit" in (verdict.reason or ""):
        raise OutOfTime(verdict.reason)
    return verdict


def as_claim(
    link: Node, comment: Comment, conditions: Sequence[str], facts: Sequence[Fact]
) -> Chain | GeneralClaim | None:
    """Return the relation as a claim, or None if something about it is left open. It may raise InputError.

    `conditions` are those of its own display.
    """
    if link.name not in RELATIONS:
        return None
    if comment.general and (named := comment.general.kinds.keys() & {*map(symbol_of, link.free)}):
        kept = frozenset(comment.general.kinds) | comment.general.formulas.free_symbols
        link = with_meanings(link, facts, kept).link
        is_open = any(symbol_of(x) not in kept and not is_identity(x) for x in link.free)
        where = [comment.text, *(f"${x}$" for x in conditions)]
        return None if is_open or not named else parse_claim(f"${write(link)}$", where)
    if not comment:  # an author's own Γ must not be taken for the usual one
        facts = [x for x in facts if x.is_announced and (x.is_value or usual_function(x.left))]
        if len(link.free - {x.left for x in facts}) > len(link.of_kind("call")):
            return None
    stated = with_side_conditions(comment.scalars, conditions) if comment else Conditions()
    chain = as_chain(with_meanings(link, facts, stated.symbols).link, stated)
    return None if unranged(chain, stated) else chain


def abstracted(link: Node, setting: NameKinds) -> Chain:
    """Return a relation as a scalar claim, with a symbol for each unknown; or raise InputError."""
    symbols = dict[Node, sp.Symbol]()

    def leaf(node: Node) -> sp.Expr:
        if node.kind != "name" or any(x.labels for x in node.args):
            raise InputError("an unknown function is no symbol")
        return symbols.setdefault(node, symbol_of(node))

    if link.kinds & {"derivative", "integral", "limit", "sum", "product"} and link.name == "=":
        raise InputError("its proof would take long")
    sides = tuple(to_sympy(side, leaf) for side in link.args)
    positive = [relation(x, ">", ZERO) for x in symbols if setting.is_positive(x, False)]
    needs = [
        to_sympy(x, leaf) for x in (*setting.ranges, *positive) if x.kinds.isdisjoint(("call", "opaque"))
    ]
    if len(set(symbols.values())) < len(symbols):
        raise InputError("two names are typed alike")
    whole = frozenset(typed for x, typed in symbols.items() if x.family in setting.integers)
    where = Conditions(tuple(x for x in needs if x is not sp.true), whole)
    return chain_of(Reading(sides, (link.name,), (None, None)), where)


def with_side_conditions(where: Conditions, texts: Sequence[str]) -> Conditions:
    """Return a comment's conditions with a display's own, in which n is whole; or raise InputError."""
    stated = parse_conditions([f"${text}$" for text in texts])
    whole = {x for x in stated.symbols - where.symbols if x.name in {*COUNTERS, "m", "N"}}
    return where & stated & Conditions(integers=frozenset(whole))


def with_meanings(node: Node, facts: Sequence[Fact], kept: frozenset[sp.Symbol]) -> Rewriting:
    """Return the formula with each name, but for those to be `kept`, replaced by its meaning.

    That is its first formula, among those whose own names have ranges or meanings.
    """
    definitions = [x for x in facts if x.is_definition and x.left.kind in ("name", "call")]
    definitions = [x for x in definitions if x.left.kind == "call" or symbol_of(x.left) not in kept]
    labels = {(x.left.args[0] if x.left.kind == "call" else x.left).name for x in definitions}

    announced = [x for x in facts if x.is_announced and x.left.kind == "call"]

    def lacking(fact: Fact) -> tuple[int, bool]:
        own = with_usual_functions(Rewriting(fact.right), announced).link
        names = [x for x in own.free - fact.variables if x.name not in labels and symbol_of(x) not in kept]
        return len(names), own.kind == "number" and "." in own.name

    found, rules = Rewriting(node), [next(x.rules()) for x in sorted(definitions, key=lacking)]
    for _ in range(MOST_DEFINITIONS):
        found = with_usual_functions(found, facts)
        if (rule := next((x for x in rules if x.targets(found.link)), None)) is None:
            return found
        if (found := found.then(rule)).link.size > MOST_PARTS:
            raise InputError(f"with its definitions put in, it has over {MOST_PARTS:,} parts")
    raise InputError(
        f"{write(rule.fact.left)} is defined in terms of itself" if rule and rule.fact else "it is too large"
    )


def as_formula(node: Node) -> sp.Expr:
    """Return a scalar formula in which each unknown is a plain name, or raise InputError."""

    def leaf(part: Node) -> sp.Expr:
        if part.kind != "name":
            raise InputError(f"no formula says what {write(part)} is")
        return symbol_of(part)

    if not isinstance(found := to_sympy(node, leaf), sp.Expr):
        raise InputError("a condition is no number")
    return found


def as_chain(found: Node, where: Conditions) -> Chain:
    """Return a scalar relation, or a chain, as a claim under these conditions; or raise InputError."""
    links = found.args if found.kind == "and" else (found,)
    if any(x.kind != "relation" for x in links) or any(a.args[1] != b.args[0] for a, b in pairwise(links)):
        raise InputError(f"a claim needs =, <, <=, > or >=, and “{write(found)}” has none")
    sides = [links[0].args[0], *(x.args[1] for x in links)]
    reading = Reading(
        tuple(map(as_formula, sides)), tuple(x.name for x in links), tuple(map(_printed, sides))
    )
    return chain_of(reading, where, in_latex=True)


def _printed(side: Node) -> str | None:
    """Return a side as typed text, if it is a lone decimal."""
    if side.kind == "neg":
        return (text := _printed(side.args[0])) and f"-{text}"
    if (
        side.kind == "mul"
        and len(side.args) == 2
        and side.args[1].kind == "pow"
        and side.args[1].args[0].name == "10"
    ):
        text, exponent = _printed(side.args[0]), write(side.args[1].args[1])
        return f"{text}e{exponent}" if text and exponent.lstrip("-").isdigit() else None
    return side.name if side.kind == "number" and "." in side.name else None


def unranged(chain: Chain, where: Conditions) -> list[sp.Symbol]:
    """Return the symbols that lack a range, or that lack a law although they are averaged."""
    sides, random = sp.Tuple(*chain.sides), {x for x, _ in where.laws}
    lawless = [mean for mean in sides.atoms(Expectation) if not mean.free_symbols & random]
    return sorted(sp.Tuple(*lawless).free_symbols | (sides.free_symbols - where.symbols), key=str)


def has_solutions(chain: Chain) -> bool:
    """Tell whether each side of the equation is the larger somewhere."""
    with suppress(InputError):
        return all(
            decided(replace(chain, operators=(sign,), printed=(None, None))).verdict == "refuted"
            for sign in ("<=", ">=")
        )
    return True
