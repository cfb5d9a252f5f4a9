"""The other meanings that a general claim may have, which are tried before it is called refuted."""

from collections.abc import Iterator
from functools import partial
from itertools import islice, permutations
from typing import NamedTuple

import sympy as sp

from symgm.formula.general.hypotheses import GeneralClaim, Kind
from symgm.formula.general.nodes import UNSAID_NORM, Norm, parts, rebuilt
from symgm.formula.literal import replaced
from symgm.formula.symbols import symbols
from symgm.instances.conditions import function_arguments
from symgm.instances.problem import GeneralProblem

ORDER_NAMES = symbols("n p d k m q r N")
MAX_ORDERINGS = 6  # ways in which such names are tried as dimensions


class OtherReading(NamedTuple):
    """Another meaning. A claim that holds in it is upheld if it `is_likely`, and is otherwise undecided."""

    words: str
    problem: GeneralProblem
    is_likely: bool


def other_readings(claim: GeneralClaim) -> Iterator[OtherReading]:
    """Yield each other meaning of an explicit claim."""
    problem = GeneralProblem(claim)
    pointwise = [x.link for x in problem.conditions if function_arguments(x.link, claim) and not x.arguments]
    if pointwise:
        words = f"if the conditions hold for all {function_arguments(pointwise[0], claim)[0]}"
        is_likely = all(link.operator != "=" for link in pointwise)  # f′(x) = 0 is usually about one point
        yield OtherReading(words, GeneralProblem(claim, everywhere=True), is_likely)
    if any(node.args[1:] == (UNSAID_NORM,) for node in parts(claim.formulas, Norm)):
        spectral = GeneralProblem(claim.changed(partial(rebuilt, change=_as_spectral)))
        yield OtherReading("with the spectral norm, and not that of Frobenius", spectral, False)
    for names in islice(_names_for_dimensions(problem), MAX_ORDERINGS):
        shapes = {
            x: replaced(sp.Tuple(*kind.shape), names).args
            for x, kind in claim.where.kinds.items()
            if kind.shape
        }
        named = claim.with_kinds({x: Kind(claim.where.kind(x).words, shape) for x, shape in shapes.items()})
        named = named.changed(partial(replaced, values=names)).declaring(names.values(), "order", "integer")
        words = " and ".join(f"{new} as the {_dimension(claim, old)}" for old, new in names.items())
        yield OtherReading(f"with {words}", GeneralProblem(named), True)


def _as_spectral(node: sp.Basic) -> sp.Basic:
    return (
        Norm(node.args[0], sp.Integer(2)) if isinstance(node, Norm) and node.args[-1] == UNSAID_NORM else node
    )


def _names_for_dimensions(problem: GeneralProblem) -> Iterator[dict[sp.Symbol, sp.Symbol]]:
    """Yield the ways in which an n or a p, as in det(cA) = cⁿ·det(A), can be dimensions that have no name."""
    unnamed = [x for x in problem.names if x.is_Dummy and problem.has(x, "order")]
    real = {link.left for link in problem.claim.where.links if link.right is -sp.oo}
    loose = [x for x in problem.names if x in ORDER_NAMES and x not in real and not problem.has(x, "order")]
    loose = list(filter(problem.is_scalar, loose))
    if len(unnamed) >= len(loose) > 0:
        yield from (dict(zip(own, loose, strict=True)) for own in permutations(unnamed, len(loose)))
    elif unnamed and loose:
        yield from (dict(zip(unnamed, own, strict=True)) for own in permutations(loose, len(unnamed)))


def _dimension(claim: GeneralClaim, dimension: sp.Symbol) -> str:
    for name, (words, shape) in claim.where.kinds.items():
        if shape and dimension in shape:
            side = (
                "order"
                if shape[0] == shape[1]
                else f"number of {('rows', 'columns')[shape.index(dimension)]}"
            )
            return f"{'length' if 'vector' in words else side} of {name}"
    return "order of I"
