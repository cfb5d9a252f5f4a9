"""The indexed names of a general claim: which are data, over what their indices run, and their means."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import sympy as sp

from symgm.errors import InputError
from symgm.formula.general.build import differentials
from symgm.formula.general.hypotheses import GeneralClaim, Link
from symgm.formula.general.nodes import DOT, OVER_INDICES, Subscripted, parts, rebuilt
from symgm.formula.literal import divide, literal, replaced
from symgm.formula.nodes import DerivativeAt, Sum, Sup, bound_variables
from symgm.formula.symbols import symbol

Limits = tuple[sp.Expr, sp.Expr]

_SUBSCRIPT = re.compile(r"(?P<base>.+?)(?:(?P<digits>\d+)|_(?P<index>[a-zA-Z\d]{1,3}|\w_\w))(?P<star>_star)?")
_MEAN = re.compile(r"(.+?)_?bar")


def with_subscripts(claim: GeneralClaim, arrays: Mapping[sp.Symbol, int]) -> GeneralClaim:
    """Return the claim in which x_n and x1 are members of x, if x is data or one of the `arrays`.

    `arrays` gives the number of indices that each takes. Derivatives become general nodes too, since the
    variable of one may be such a member.
    """
    claim = claim.changed(lambda formula: rebuilt(formula, _as_differential))
    counts = dict.fromkeys(claim.names("iid") | claim.names("independent"), 1)
    counts |= {node.args[0]: len(node.args) - 1 for node in parts(claim.formulas, Subscripted)}
    counts = dict.fromkeys(_sequences_by_letter(claim), 1) | counts
    summed = {x.name for node in parts(claim.formulas, OVER_INDICES) for x in node.variables}
    sizes = sp.Tuple(*(node.limits[0] for node in parts(claim.formulas, OVER_INDICES))).free_symbols
    letters = {*"ijkn", *(x.name for x in sizes), *(x.name for x in claim.names("integer"))}

    def member(node: sp.Basic) -> sp.Basic:
        is_own = not node.is_Symbol or claim.where.kind(node).words - {"bold", "integer"}
        if is_own or not (found := _SUBSCRIPT.fullmatch(node.name)):
            return node
        base, text = symbol(found["base"] + (found["star"] or "")), found["digits"] or found["index"]
        count = counts.get(base) or counts.get(data_of(base)) or (node not in arrays and arrays.get(base))
        pieces = [text] if count == 1 and text.isdigit() else list(text.replace("_", ""))
        is_one_letter = count == len(text) == 1 and (base in counts or data_of(base) in counts)
        if not (is_one_letter or all(piece.isdigit() or piece in letters for piece in pieces)):
            return node
        is_entry = len(pieces) == count and (base in counts or "0" not in pieces)
        is_mean = data_of(base) in counts
        if (
            is_entry
            or is_mean
            or (summed & set(pieces) and text not in letters - summed)
            or set(text) <= {"i", "j"}
        ):
            return Subscripted(base, *(sp.Integer(x) if x.isdigit() else symbol(x) for x in pieces))
        return node

    whole = {x: member(x) for x in claim.names("integer") if member(x) != x}
    if single := [x for x, own in whole.items() if not all(index.is_Symbol for index in own.args)]:
        raise InputError(f"{min(single, key=str)} cannot be whole alone; say it of all, as in “x_i integer”")
    kinds = {x: kind for x, kind in claim.where.kinds.items() if x not in whole}
    claim = replace(claim, where=replace(claim.where, kinds=kinds))
    claim = claim.declaring({own.args[0] for own in whole.values()}, "integer")
    return claim.changed(lambda formula: rebuilt(formula, member))


def _sequences_by_letter(claim: GeneralClaim) -> Iterator[sp.Symbol]:
    """Yield the X of a condition on X_t, if X has another subscript too."""
    free = claim.formulas.free_symbols
    found = {x: own for x in free if (own := _SUBSCRIPT.fullmatch(x.name)) and claim.where.is_undeclared(x)}
    for x in claim.where.formulas.free_symbols & found.keys():
        base, letter = found[x]["base"], found[x]["index"]
        is_index = letter in ("k", "m", "n") or (letter in ("s", "t") and symbol(letter) not in free)
        if is_index and sum(own["base"] == base for own in found.values()) > 1:
            yield symbol(base)


def with_data(claim: GeneralClaim) -> GeneralClaim:
    """Return the claim in which the names that have indices, or a mean, are said to be data."""
    indexed = {node.args[0] for node in parts(claim.formulas, Subscripted)}
    averaged = (indexed | claim.names("random") | claim.arrays) - claim.names("event")
    means = {x: data_of(x) for x in claim.formulas.free_symbols if data_of(x) in averaged}
    for x, name in means.items():  # what is known of x̄ holds of x
        claim = claim.declaring([name], *claim.where.kind(x).words & {"random", "bold", "vector"})
    kinds = {x: kind for x, kind in claim.where.kinds.items() if x not in means}
    claim = replace(claim, where=replace(claim.where, kinds=kinds))
    return claim.declaring((indexed - means.keys()).union(means.values()), "data")


def within_data(claim: GeneralClaim) -> Iterator[Link]:
    """Yield, for x₂ or a free xⱼ beside a sum of x from 1 to n, that this index lies in that range."""
    summed: dict[tuple[sp.Symbol, int], set[Limits]] = defaultdict(set)
    single: dict[tuple[sp.Symbol, int, sp.Expr], None] = {}
    for node, ranges in _members(sp.Tuple(*claim.sides), {}):
        for place, index in enumerate(node.args[1:]):
            if index in ranges and not sp.Tuple(*ranges[index]).free_symbols & ranges.keys():
                summed[node.args[0], place].add(ranges[index])
            elif index.is_Integer or (index.is_Symbol and index not in (*ranges, *claim.names("length"))):
                single[node.args[0], place, index] = None
    for name, place, index in single:
        for low, high in summed[name, place] if len(summed[name, place]) == 1 else ():
            if index.is_Symbol:
                yield Link(index, ">=", low)
            if high not in claim.names("random") and (high.is_Symbol or index.is_Symbol):
                yield Link(index, "<=", high)


def data_of(name: sp.Symbol) -> sp.Symbol | None:
    """Return x for the name x̄, and None for a name without a bar."""
    return symbol(found[1]) if (found := _MEAN.fullmatch(name.name)) else None


def _as_differential(node: sp.Basic) -> sp.Basic:
    if isinstance(node, DerivativeAt):
        x, at, order = node.limits[0]
        return Sup(differentials(node.function, *[x] * order), (x, at, at))
    if not isinstance(node, sp.Derivative):
        return node
    return differentials(node.expr, *(x for x, order in node.variable_count for _ in range(order)))


def _members(
    node: sp.Basic, ranges: Mapping[sp.Symbol, Limits]
) -> Iterator[tuple[sp.Expr, dict[sp.Symbol, Limits]]]:
    """Yield each indexed name, with the limits of the indices that are bound around it."""
    if isinstance(node, Subscripted):
        yield node, dict(ranges)
    inner = {
        **ranges,
        **{x: node.limits[0][1:] for x in bound_variables(node) if isinstance(node, OVER_INDICES)},
    }
    for place, arg in enumerate(node.args):
        yield from _members(arg, ranges if place else inner)


class Extents:
    """How many indices each of the data has, and the range of each, as the claim's own sums show it."""

    def __init__(self, formulas: sp.Tuple, sequences: Collection[sp.Symbol]) -> None:
        self.counts = dict.fromkeys(sequences, 1)
        self.ranges: dict[tuple[sp.Symbol, int], list[Limits]] = defaultdict(list)
        self.letters: dict[tuple[sp.Symbol, sp.Expr], int] = {}  # the place at which an index is used
        self.own = [sp.Dummy(letter, real=True) for letter in "ijkl"]  # the index at each place
        found = list(_members(formulas, {}))
        self.counts |= {node.args[0]: len(node.args) - 1 for node, _ in found}
        for (name, *indices), ranges in ((node.args, ranges) for node, ranges in found):
            if data_of(name) in self.counts:
                continue
            if len(indices) != self.counts[name] or len(indices) > len(self.own) or DOT in indices:
                raise InputError(
                    f"{name} needs the same number of indices throughout: at most 4, and no dots"
                )
            for place, index in enumerate(indices):
                self.letters.setdefault((name, index), place)
                limits = replaced(
                    sp.Tuple(*ranges.get(index, ())), dict(zip(indices[:place], self.own, strict=False))
                )
                is_triangular = any(
                    end.free_symbols & set(self.own) and not end.has(Subscripted) for end in limits
                )
                if limits and not (is_triangular or limits.free_symbols & ranges.keys()):
                    self.ranges[name, place].append(limits.args)

    def limits(self, name: sp.Symbol, place: int) -> Limits:
        """Return the widest range of one index. Its end is DOT if no sum gives one."""
        ranges = [limits for limits in self.ranges[name, place] if limits[1] != DOT] or [(sp.S.One, DOT)]
        low, high = sp.Min(*(low for low, _ in ranges)), sp.Max(*(high for _, high in ranges))
        if isinstance(low, sp.Min) or isinstance(high, sp.Max):
            raise InputError(
                f"over which range is {name} averaged? Write the mean as a sum, or as \\bar {name}_n"
            )
        return (sp.S.One if low.is_Integer and low > 1 else low), high

    def mean(self, node: sp.Basic) -> sp.Basic:
        """Return x̄, x̄ₙ or x̄_{i·} as a quotient of sums. Any other node stays as it is."""
        label, *indices = node.args if isinstance(node, Subscripted) else [node]
        if not label.is_Symbol or (name := data_of(label)) not in self.counts:
            return node
        count = self.counts[name]
        if len(indices) == 1 and count > 1 and indices != [DOT]:
            place = self.letters.get((name, indices[0]), 0)
            indices = [indices[0] if own == place else DOT for own in range(count)]
        indices = indices if set(indices) - {DOT} else [DOT] * count
        if len(indices) != count or (count > 1 and DOT not in indices):
            raise InputError(f"the mean of {name} needs a dot for each index that it averages over")
        if DOT not in indices:
            return divide(Sum(Subscripted(name, self.own[0]), (self.own[0], 1, indices[0])), indices[0])
        at = [own if index == DOT else index for own, index in zip(self.own, indices, strict=False)]
        total, number = Subscripted(name, *at), sp.S.One
        for place in reversed([place for place in range(count) if indices[place] == DOT]):
            limits = replaced(sp.Tuple(*self.limits(name, place)), dict(zip(self.own, at, strict=False)))
            total, number = (Sum(f, (at[place], *limits)) for f in (total, number))
        return divide(total, number)

    def with_means(self, node: sp.Basic) -> sp.Basic:
        """Return the formula with each mean written out."""
        if (mean := self.mean(node)) != node or isinstance(node, Subscripted) or not node.args:
            return mean
        return literal(node.func, [self.with_means(arg) for arg in node.args])
