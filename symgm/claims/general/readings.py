"""The other meanings that a general claim may have, which are tried before it is called refuted."""

from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise, permutations
from typing import NamedTuple

import sympy as sp

from symgm.formula.general.hypotheses import GeneralClaim, Kind
from symgm.formula.general.nodes import (
    UNSAID_NORM,
    Average,
    MatrixProduct,
    Mean,
    Norm,
    Occurrence,
    parts,
    rebuilt,
)
from symgm.formula.literal import replaced
from symgm.formula.symbols import symbol, symbols
from symgm.instances.problem import GeneralProblem

ORDER_NAMES = symbols("n p d k m q r N")
MAX_ORDERINGS = 6  # ways in which such names are tried as dimensions


class OtherReading(NamedTuple):
    """Another meaning. A claim that holds in it is upheld if it `is_likely`, and is otherwise undecided."""

    words: str
    problem: GeneralProblem
    is_likely: bool


def other_readings(claim: GeneralClaim, problem: GeneralProblem) -> Iterator[OtherReading]:
    """Yield each other meaning of an explicit claim, whose first one is the `problem`."""
    yield from _with_wider_conditions(claim, problem)
    for x in _design_matrices(problem):
        kind = claim.where.kind(x)
        fixed = claim.with_kinds({x: kind._replace(words=kind.words - {"random"})})
        yield OtherReading(f"if {x} is constant", GeneralProblem(fixed), False)
    if any(node.args[1:] == (UNSAID_NORM,) for node in parts(claim.formulas, Norm)):
        spectral = GeneralProblem(claim.changed(partial(rebuilt, change=_as_spectral)))
        yield OtherReading("with the spectral norm, and not that of Frobenius", spectral, False)
    if (whole := claim.changed(partial(rebuilt, change=partial(_with_wider_mean, problem)))) != claim:
        yield OtherReading("if E covers the whole product after it", GeneralProblem(whole), False)
    for names in islice(_names_for_dimensions(problem), MAX_ORDERINGS):
        shapes = {
            x: replaced(sp.Tuple(*kind.shape), names).args
            for x, kind in claim.where.kinds.items()
            if kind.shape
        }
        named = claim.with_kinds({x: Kind(claim.where.kind(x).words, shape) for x, shape in shapes.items()})
        named = named.changed(partial(replaced, values=names)).declaring(names.values(), "order", "integer")
        words = " and ".join(f"{new} as the {_dimension(claim, old)}" for old, new in names.items())
        is_likely = all(_is_usual(claim, new, old) for old, new in names.items())
        yield OtherReading(f"with {words}", GeneralProblem(named), is_likely)


def _is_usual(claim: GeneralClaim, name: sp.Symbol, dimension: sp.Symbol) -> bool:
    """Tell whether the letter is usual for that dimension. An n alone seldom counts a matrix's columns."""
    if name.name in "qr" or (name.name == "k" and name in claim.where.ranged - claim.names("integer")):
        return False
    is_of_columns = _dimension(claim, dimension).startswith("number of columns")
    return not (name.name in "nN" and is_of_columns and symbol("m") not in claim.formulas.free_symbols)


def _with_wider_conditions(claim: GeneralClaim, narrow: GeneralProblem) -> Iterator[OtherReading]:
    """Yield the readings in which conditions hold for all the values of a letter, and not for one."""
    for wide, is_likely in (
        (GeneralProblem(claim, "usual"), True),
        (GeneralProblem(claim, "greatest"), False),
    ):
        if wide.conditions != narrow.conditions:
            new = (x for x in wide.conditions if x not in narrow.conditions)
            letters = ", ".join(sorted({x.name for own in new for x in (*own.indices, *own.arguments)}))
            yield OtherReading(f"if the conditions hold for all {letters or 'arguments'}", wide, is_likely)
        narrow = wide


def _design_matrices(problem: GeneralProblem) -> list[sp.Symbol]:
    """Return the random arrays that stand before a constant, and of which no moment is taken alone.

    The X of Var[Xβ + ε] is one.
    """
    operands = (arg.free_symbols for node in parts(problem.claim.formulas, Average) for arg in node.args)
    alone = {x for own in operands if len(own) == 1 for x in own}
    tied = {x for _, names in problem.claim.where.groups for x in names}
    pairs = (pair for node in parts(problem.sides, MatrixProduct) for pair in pairwise(node.args))
    leading = {x for x, following in pairs if following.is_Symbol and following not in problem.random}
    return [x for x in problem.unknown_laws if x in (leading & problem.arrays) - alone - tied]


def name_for_all(problem: GeneralProblem) -> sp.Symbol | None:
    """Return a name such as the t of P[X > t] ≤ e⁻ᵗ, or an x in xᵀAx > 0 that the claim does not have.

    Instances meet such a condition at one value, but it is usually meant for all.
    """
    for condition in problem.conditions:
        sides = condition.link.sides
        within = sp.Tuple(*parts(sides, Average)).free_symbols
        if condition.link.operator[0] in "<>":
            within |= {
                x for x in problem.claim.names("vector") if sides.count(x) > 1 and sides.has(MatrixProduct)
            }
        others = (x.link.sides for x in problem.conditions if x.link.operator == "=" and x is not condition)
        in_claim = problem.sides.free_symbols
        if (
            condition.link.operator[0] in "<>"
            and sides.has(Occurrence)
            and _thresholds(problem.sides) - _thresholds(sides)
        ):
            in_claim -= sides[0].free_symbols & sides[1].free_symbols
        fixed = in_claim | sp.Tuple(*others).free_symbols | problem.in_laws | problem.random
        loose = (
            x for x in within & condition.names - fixed if not problem.has(x, "function", "data", "length")
        )
        if name := min(loose, key=str, default=None):
            return name
    return None


def _thresholds(formulas: sp.Tuple) -> set[sp.Basic]:
    """Return what the events compare."""
    return {side for node in parts(formulas, Occurrence) for side in node.args[0].args}


def _with_wider_mean(problem: GeneralProblem, node: sp.Basic) -> sp.Basic:
    """Return E(X − μ)(X − μ)ᵀ as one mean, as some books intend it."""
    match node:
        case MatrixProduct(args=(Mean(args=(first,)), *rest)) if first.is_Add or rest[0].has(sp.Add):
            if not (rest[0].has(Average) or rest[0].free_symbols.isdisjoint(problem.random)):
                return Mean(MatrixProduct(first, *rest))
    return node


def _as_spectral(node: sp.Basic) -> sp.Basic:
    return (
        Norm(node.args[0], sp.Integer(2)) if isinstance(node, Norm) and node.args[-1] == UNSAID_NORM else node
    )


def _names_for_dimensions(problem: GeneralProblem) -> Iterator[dict[sp.Symbol, sp.Symbol]]:
    """Yield the ways in which an n or a p, as in det(cA) = cⁿ·det(A), can be dimensions that have no name."""
    unnamed = [x for x in problem.names if x.is_Dummy and problem.has(x, "order")]
    real = {link.left for link in problem.claim.where.links if link.right is -sp.oo}
    real |= sp.Tuple(*(node.args[1:] for node in parts(problem.sides, Norm))).free_symbols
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
