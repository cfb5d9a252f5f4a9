"""The conditions of a general claim for instances: which hold for all i or all x, and what they imply."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import combinations, product
from typing import Literal, NamedTuple

import sympy as sp

from symgm.errors import InputError
from symgm.formula.conditions import Conditions, apart_from, whole_line
from symgm.formula.general import nodes
from symgm.formula.general.build import differentials
from symgm.formula.general.hypotheses import GeneralClaim, Link
from symgm.formula.general.nodes import (
    Call,
    Element,
    MatrixProduct,
    Subscripted,
    Use,
    name_of,
    parts,
    rebuilt,
    uses_in,
)
from symgm.formula.general.scalar import as_scalar
from symgm.formula.general.write import general_text
from symgm.formula.literal import literal, power, renamed, replaced, simplified
from symgm.formula.nodes import Sup, all_bound_variables
from symgm.formula.symbols import symbols
from symgm.laws.expectation import random_variables

WEIGHTS = sp.Dummy("weights", real=True)  # the name under which the outcomes' probabilities are drawn
VARIABLES = symbols("s t u x y z")  # as a function's argument in a condition, one may mean "for all"
_CONSTANT = re.compile(r"[a-dA-Z]|.*[\d_].*")  # as such an argument, a, b or x0 is one point
_ANY = sp.Dummy("t", real=True)
_EACH = tuple(sp.Dummy(letter, real=True) for letter in "ijkl")


# For what values a condition holds whose letter may be fixed: only as it must; for all, if it is a recursion
# or bounds f(x); or for all, wherever that could be meant.
Extent = Literal["least", "usual", "greatest"]


class Condition(NamedTuple):
    """A relation that holds for all its `indices` and `arguments` that meet the `guards`."""

    link: Link
    indices: tuple[sp.Symbol, ...] = ()
    arguments: tuple[sp.Symbol, ...] = ()
    guards: tuple[Link, ...] = ()
    apart: tuple[tuple[sp.Basic, sp.Basic], ...] = ()  # the pairs of indices that are to differ

    @property
    def names(self) -> frozenset[sp.Symbol]:
        """The names whose values it restricts."""
        return _names_in(self.link).difference(self.indices, self.arguments)


@lru_cache(maxsize=256)
def _names_in(link: Link) -> frozenset[sp.Symbol]:
    return frozenset(link.sides.free_symbols | ({WEIGHTS} if link.sides.has(nodes.Average) else set()))


def conditions_of(claim: GeneralClaim, extent: Extent) -> list[Condition]:
    """Return the stated conditions, and those that words such as "orthogonal" stand for.

    One on f(x) or on xₙ, where the claim has that letter too, holds to the given `extent`.
    """
    free, found = sp.Tuple(*claim.sides).free_symbols, []
    for link in (_of_members(link, claim) for link in (*claim.where.links, *_from_words(claim))):
        indices, arguments = _indices(link, claim, extent), _arguments(link, claim, extent)
        found.append(Condition(link, indices, tuple(arguments), apart=_different_indices(link, extent)))
    bound = {x for each in found for x in (*each.indices, *each.arguments)} - free
    guards = [each.link for each in found if each.names & bound and not (each.indices or each.arguments)]

    def guarded(each: Condition) -> Condition:
        own = (x for x in guards if x.sides.free_symbols & bound <= {*each.indices, *each.arguments})
        return each._replace(guards=tuple(own))

    # The range a ≤ x ≤ b is not empty.
    rising = [x.rising for x in guards if x.operator[0] in "<>"]
    ends = (Link(a.left, "<=", b.right) for a, b in product(rising, repeat=2) if a.right == b.left in bound)
    found += [Condition(x) for x in ends if x.sides.free_symbols and x.sides.free_symbols.isdisjoint(bound)]
    return [guarded(each) for each in found if each.link not in guards]


def _different_indices(link: Link, extent: Extent) -> tuple[tuple[sp.Basic, sp.Basic], ...]:
    """Return the i and j of Cov[Xᵢ, Xⱼ] = 0, which speaks of different members; but = sᵢⱼ speaks of all.

    So do ≤ c and = σᵢσⱼ, at the greatest extent.
    """
    singles = [node for node in parts(link.sides, (Subscripted, Element)) if len(node.args) == 2]
    elsewhere = rebuilt(link.sides, lambda x: x.args[0] if x in singles else x).free_symbols
    is_of_both = link.operator == "=" and all(side.has(*singles) for side in link.sides)
    if extent == "greatest" and 0 not in link.sides and (link.operator in ("<=", ">=") or is_of_both):
        return ()
    pairs = ((a.args[1], b.args[1]) for a, b in product(singles, repeat=2) if a.args[0] == b.args[0])
    return tuple(
        (i, j) for i, j in pairs if i != j and i.is_Symbol and j.is_Symbol and not {i, j} <= elsewhere
    )


def index_counts(claim: GeneralClaim) -> dict[sp.Symbol, int]:
    """Return the number of indices of each of the data."""
    return {node.args[0]: len(node.args) - 1 for node in parts(claim.formulas, Subscripted)}


def _arguments(link: Link, claim: GeneralClaim, extent: Extent) -> list[sp.Symbol]:
    """Return the variables, such as x, for all of whose values the link speaks of unknown functions."""
    sides, where = sp.Tuple(*claim.sides), claim.where
    bound = all_bound_variables(sides) - sides.free_symbols
    equated = [x.sides for x in where.links if x.operator == "=" and not x.sides.has(Call)]
    fixed = sp.Tuple(*equated, *where.laws).free_symbols - sides.free_symbols - bound
    fixed |= claim.names("random") | claim.names("data") | claim.names("order") | claim.names("length")

    def is_for_all(x: sp.Symbol) -> bool:
        is_inequality = link.operator != "=" and not _CONSTANT.fullmatch(x.name)
        if x in (*VARIABLES, _ANY, *bound):  # f′(x) = 0 is usually about one point
            return (
                x not in sides.free_symbols or extent == "greatest" or (extent == "usual" and is_inequality)
            )
        is_identity = link.sides.count(x) > 1 and not _is_crossing(link)  # as f(−v) = f(v) is
        return extent == "greatest" and (is_inequality or is_identity)

    return list(filter(is_for_all, sorted(_in_calls(link) - fixed, key=str)))


def _is_crossing(link: Link) -> bool:
    """Tell whether the link is like f(a) = a or f(a) = g(a), which tell where two curves meet."""
    calls = [side for side in link.sides if not side.is_Symbol]
    is_plain = all(isinstance(x, Call) and all(arg.is_Symbol for arg in x.args[2:]) for x in calls)
    return is_plain and len({x.args[1] for x in calls}) == 1


def _in_calls(link: Link) -> set[sp.Symbol]:
    """Return the free names that stand bare in the arguments of unknown functions, and are no indices."""
    arguments = sp.Tuple(*(call.args[2:] for call in parts(link.sides, Call)))
    indexed = sp.Tuple(*(node.args[1:] for node in parts(link.sides, (Subscripted, Element)))).free_symbols
    bare = {use.name for use in uses_in(arguments) if not use.is_indexed}
    return (bare & link.sides.free_symbols) - indexed - {call.args[0] for call in parts(link.sides, Call)}


def _from_words(claim: GeneralClaim) -> Iterator[Link]:
    for name, (words, shape) in claim.where.kinds.items():
        if "orthogonal" in words and shape:
            yield Link(MatrixProduct(nodes.Transpose(name), name), "=", nodes.Identity(shape[1]))
        if "idempotent" in words:
            yield Link(MatrixProduct(name, name), "=", name)
        if "invertible" in words:
            yield Link(nodes.Det(name), "!=", sp.S.Zero)
        if {"disjoint", "data"} <= words:
            yield Link(nodes.Both(*(Subscripted(name, i) for i in _EACH[:2])), "=", sp.S.Zero)
    for names in claim.where.together("disjoint"):
        yield from (Link(nodes.Both(a, b), "=", sp.S.Zero) for a, b in combinations(names, 2))


def _of_members(link: Link, claim: GeneralClaim) -> Link:
    """Return the link in which a sequence's bare name stands for each member, and ‖x‖ = c is squared."""
    counts, iid, in_claim = index_counts(claim), claim.names("iid"), set(uses_in(sp.Tuple(*claim.sides)))
    only_iid = link.sides.free_symbols & claim.names("random") <= iid  # then one member speaks for all
    sequences = {x for x in counts if not (only_iid if x in iid else Use(x) in in_claim)}
    variables = (sequences & _in_calls(link)) - claim.names("random") - claim.arrays  # f″(x) ≥ 0 beside xᵢ

    def of_members(node: sp.Basic) -> sp.Basic:
        if {node} == variables:
            return _ANY
        if node in sequences:
            return Subscripted(node, *_EACH[: counts[node]])
        is_leaf = isinstance(node, Subscripted) or not node.args
        return node if is_leaf else literal(node.func, list(map(of_members, node.args)))

    left, right = map(of_members, link.sides)
    if link.operator == "=" and isinstance(left, nodes.Norm) and right.is_Rational and right >= 0:
        left, right = power(left, sp.Integer(2)), right**2
    return Link(left, link.operator, right)


def _indices(link: Link, claim: GeneralClaim, extent: Extent) -> tuple[sp.Symbol, ...]:
    """Return the indices for all of whose values the link holds. One that the claim has may be fixed."""
    members, sides = list(parts(link.sides, (Subscripted, Element))), sp.Tuple(*claim.sides)
    written = (x for node in members for x in parts(sp.Tuple(*node.args[1:]), sp.Symbol))
    letters = [x for x in dict.fromkeys(written) if x in link.sides.free_symbols - claim.names("order")]
    summed = {x for node in parts(sides, nodes.OVER_INDICES) for x in node.variables}
    is_general = link.operator != "=" or link.sides.has(nodes.Average)
    is_joining = len({node.args[0] for node in members}) > 1  # no one means rᵢ = yᵢ − ȳ for just one i

    def is_for_all(x: sp.Symbol) -> bool:
        if x in claim.names("random") or x in claim.names("data"):
            return False
        own = [node for node in members if node.has(x)]
        is_limit = any(node.limits[0].has(x) for node in parts(link.sides, nodes.OVER_INDICES))
        is_recursion = is_limit or len({node.args[0] for node in own}) < len(set(own))
        is_of_each = x not in claim.names("length") and any(x in node.args for node in own) and is_general
        is_of_each &= len(letters) == 1 or link.sides.has(nodes.Average)
        if (extent != "least" and is_recursion and len(letters) == 1) or (
            extent == "greatest" and is_of_each
        ):
            return True
        if x in claim.names("length") or is_joining:
            return x not in claim.names("length")
        if x not in sides.free_symbols - summed:  # but x_N = 0 and x_k = max xᵢ speak of one member
            is_extreme = link.sides.has(nodes.Largest, nodes.Smallest)
            return is_general or not (is_extreme or x.name == "m" or nodes.is_capital(x))
        return is_general and x.name in ("i", "j")

    return tuple(filter(is_for_all, letters))


def refuse_moving_definitions(claim: GeneralClaim) -> None:
    """Refuse a derivative in μ under E[X] = μ, since an instance's X would not move with it."""
    sides = sp.Tuple(*claim.sides)
    moving = {name_of(node.args[1]) or node.args[1].args[0] for node in parts(sides, nodes.DIFFERENTIALS)}
    for link in (x for x in claim.where.links if x.operator == "=" and not x.sides.has(Call)):
        names = link.sides.free_symbols & sides.free_symbols - claim.names("integer")
        if names & moving and len(names) > 1:
            x, stated = min(names & moving, key=str), " = ".join(map(general_text, link.sides))
            raise InputError(f"does the derivative in {x} respect {stated}? Put that into the claim")


def with_definitions(claim: GeneralClaim, extent: Extent) -> GeneralClaim:
    """Return the claim in which each function or random variable that is defined gives way to its formula."""
    for link in (link for link in claim.where.links if link.operator == "="):
        for defined, formula in (link.sides, link.sides[::-1]):
            if _defines(claim, defined, formula, extent):
                links = tuple(other for other in claim.where.links if other != link)
                rest = replace(claim, where=replace(claim.where, links=links))
                return with_definitions(rest.changed(partial(_put_in, defined, formula)), extent)
    return claim


def _defines(claim: GeneralClaim, defined: sp.Basic, formula: sp.Basic, extent: Extent) -> bool:
    """Tell whether `defined` = `formula` is like Y = Xβ + ε or g(x) = x², and its name is otherwise free."""
    name, where = name_of(defined), claim.where
    tied = {x for _, names in where.groups for x in names} | {name_of(x) for x, _ in where.laws}
    words = where.kind(name).words - {"vector", "matrix", "data"}
    if name in tied | formula.free_symbols or words not in ({"random"}, {"function"}):
        return False
    if not isinstance(defined, Call):
        return all(x.is_Symbol for x in defined.args) and bool(defined.args) == (name in claim.names("data"))
    _, order, *args = defined.args
    if order != 0 or len({x for x in args if x.is_Symbol and x not in claim.names("random")}) < len(args):
        return False
    link = Link(defined, "=", formula)
    if set(args) <= set(_arguments(link, claim, extent)):
        return True
    equations = [x for x in where.links if x.operator == "=" and {*x.sides} != {*link.sides}]
    if (
        _is_crossing(link)
        or set(args) - formula.free_symbols
        or any(name in map(name_of, x.sides) for x in equations)
    ):
        return False
    # A scalar formula, as in f(a) = 1 − a or g(μ) = μ², may give just one value.
    fixed = sp.Tuple(*(x.sides for x in equations), *where.laws).free_symbols
    if formula.has(Call, Subscripted, nodes.Average, nodes.Trace, nodes.Norm, nodes.Transpose):
        return True
    return not any(_CONSTANT.fullmatch(x.name) or (x in fixed and not formula.has(sp.Function)) for x in args)


def _put_in(defined: sp.Basic, formula: sp.Basic, node: sp.Basic) -> sp.Basic:
    args = [_put_in(defined, formula, arg) for arg in node.args[bool(name_of(node)) :]]
    if name_of(node) != name_of(defined):
        return literal(node.func, [*node.args[: len(node.args) - len(args)], *args]) if args else node
    own = defined.args[1 + isinstance(defined, Call) :]
    fresh = {
        x: sp.Dummy(x.name, real=True) for x in {*own} | all_bound_variables(formula) - formula.free_symbols
    }
    body = renamed(formula, fresh)
    if not isinstance(node, Call):
        return replaced(body, dict(zip(map(fresh.get, own), args or [sp.S.One] * len(own), strict=True)))
    if len(args) != len(own) + 1 or not args[0].is_Integer:
        raise InputError(f"{general_text(node)} does not fit the definition of {general_text(defined)}")
    body = differentials(body, *[fresh[own[0]]] * args[0])
    return Sup(body, *((fresh[x], at, at) for x, at in zip(own, args[1:], strict=True)))


def with_conditions_of_laws(claim: GeneralClaim) -> GeneralClaim:
    """Return the claim with what its laws need of their parameters, as Bernoulli(p) needs 0 ≤ p ≤ 1."""
    with_laws = {name_of(x) for x, _ in claim.where.laws}
    for law in (as_scalar(law) for _, law in claim.where.laws if law.free_symbols.isdisjoint(claim.arrays)):
        if not law.has(nodes.General):
            real = whole_line(sorted(law.free_symbols, key=str))
            _, needs = random_variables(real & Conditions(laws=((_EACH[0], simplified(law)),)))
            needs = apart_from(needs, with_laws)
            claim = claim.assuming(map(Link.of, needs.relations)).declaring(needs.integers, "integer")
    return claim
