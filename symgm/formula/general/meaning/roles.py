"""Which names of a general claim are events, and which are random, where the conditions do not say."""

from collections.abc import Iterable, Iterator

import sympy as sp

from symgm.errors import InputError
from symgm.formula.general import nodes
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.general.meaning.data import data_of
from symgm.formula.general.nodes import EVENTS, Average, Call, Subscripted, is_capital, name_of, parts
from symgm.formula.general.write import general_text
from symgm.formula.latex.identifiers import GREEK
from symgm.formula.nodes import all_bound_variables

_VARIABLES = "NSTUVWXYZ"


def with_events(claim: GeneralClaim) -> GeneralClaim:
    """Return the claim in which each name that stands where an event must is declared to be one."""
    events, where = claim.names("event"), claim.where
    with_laws = {name_of(x) for x, _ in where.laws}

    def mark(node: sp.Basic) -> None:
        if isinstance(node, nodes.MatrixProduct):  # AB is A ∩ B
            for factor in node.args:
                mark(factor)
        elif (name := name_of(node)) is None:
            if isinstance(node, sp.Expr) and not isinstance(node, EVENTS):
                raise InputError(f"“{general_text(node)}” is no event")
        elif name not in events:
            words = where.kind(name).words - {"independent", "bold"}
            if (words and words != {"iid", "random"}) or name in with_laws or not is_capital(name):
                raise InputError(f"{name} is no event; write one such as {name} > 0, or say “{name} event”")
            events.add(name)

    for node in parts(claim.formulas, (*EVENTS, nodes.Probability, nodes.Indicator)):
        for operand in node.args if isinstance(node, nodes.Event) else node.args[:1]:
            mark(operand)
    for node in parts(claim.formulas, nodes.Probability):
        for given in node.given if _names(node.args[0]) <= events else ():  # the B of P(A | B)
            if (
                (name := name_of(given))
                and where.kind(name).words <= {"independent"}
                and name not in with_laws
            ):
                mark(given)
    return claim.declaring(events | set(filter(None, map(data_of, events))), "event")


def with_random_names(claim: GeneralClaim, arrays: set[sp.Symbol]) -> GeneralClaim:
    """Return the claim in which each name that is meant to be random is declared to be so.

    A capital within an average is random. But a Greek matrix is not, and unless a capital is averaged or
    given all alone, these are signs of a constant: it also stands outside all averages; it does so as a
    matrix; there are named laws; it has a range. One is enough, but the letters usual for variables need two.
    """
    where, averages = claim.where, list(parts(claim.formulas, Average))
    random = claim.names("random") | claim.names("independent") | {name_of(x) for x, _ in where.laws}
    random |= {name for _, names in where.groups for name in names}
    inside = sp.Tuple(*averages).free_symbols - set(_constants(claim))
    capitals = set(filter(is_capital, inside))
    alone = {x for node in averages for arg in node.args if len(own := _names(arg)) == 1 for x in own}
    with_moments = {name_of(node.args[0]) for node in parts(where.formulas, Average)}
    outside = set(_outside_averages([*claim.sides, *(x.sides for x in where.links if x.sides.has(Average))]))
    signs = (outside, capitals if where.laws else set(), where.ranged, outside & arrays)
    constant = {x for x in capitals if sum(x in own for own in signs) > (x.name[0] in _VARIABLES)}
    constant |= {x for x in capitals & arrays if x.name.split("_")[0].rstrip("0123456789") in GREEK}
    random |= (capitals & alone) | (inside & with_moments) | (capitals - constant)
    if not (random := random or capitals) and averages:
        raise InputError(f"nothing in {general_text(averages[0])} is random; give a law, or say “x random”")
    for link in (link for link in where.links if link.operator == "="):
        for side, other in (link.sides, link.sides[::-1]):  # as y is in y = Xβ + ε
            if (name := name_of(side)) and not random.isdisjoint(_outside_averages([other])):
                random.add(name)
    return claim.declaring(random - claim.names("function"), "random")


def _constants(claim: GeneralClaim) -> Iterator[sp.Symbol]:
    """Yield the names of which something else is declared, and the parameters of laws and of sums."""
    where = claim.where
    yield from (x for x in where.kinds if not where.is_undeclared(x))
    yield from filter(where.is_identity, claim.formulas.free_symbols)
    yield from (link.left for link in where.links if link.right is -sp.oo)  # which is said to be real
    yield from (x for _, law in where.laws for x in law.free_symbols)
    yield from all_bound_variables(claim.formulas)
    yield from sp.Tuple(*(node.limits[0] for node in parts(claim.formulas, nodes.OVER_INDICES))).free_symbols


def _names(node: sp.Basic) -> set[sp.Symbol]:
    """Return the free names, apart from indices and functions."""
    indices = sp.Tuple(*(member.args[1:] for member in parts(node, Subscripted))).free_symbols
    return node.free_symbols - indices - {call.args[0] for call in parts(node, Call)}


def _outside_averages(formulas: Iterable[sp.Basic]) -> Iterator[sp.Symbol]:
    for node in formulas:
        inner = node.given if isinstance(node, Average) else node.args
        yield from [node] if node.is_Symbol else _outside_averages(inner)
