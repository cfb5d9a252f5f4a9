"""A function's domain, stated once as what it excludes, and the conditions that follow from that.

An exclusion applies where all of its criteria hold. A criterion is (value, relation, bound) with one of
< <= = != >= >, or (value, membership) with "in Z", "in -N" (that is 0, −1, −2, …) or their "not in" forms:

    domain=lambda n, x: [pole((x, "=", 0), (n, "<", 0), (n, "not in Z")), cut((x, "<", 0), (n, "not in Z"))]

Put first the criterion that a formula is usually shown to fail. The function is analytic wherever each
exclusion has a criterion that fails, with room to spare.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

import sympy as sp

from symgm.functions.engines import ANY, SIGNS, ZERO

Stated = tuple[sp.Expr, str] | tuple[sp.Expr, str, Any]  # a criterion, as a record writes it
Shape = tuple[int | None, ...]  # for each argument: its length, if it is a list

_LISTS = (list, tuple, sp.Tuple)
_RELATIONS = {signs: relation for relation, signs in SIGNS.items()}
_CLEAR_OF = {"<": ">", "<=": ">", ">": "<", ">=": "<", "=": "!=", "!=": "="}
_CLEAR_OF |= {"in Z": "not in Z", "not in Z": "in Z", "in -N": "not in -N", "not in -N": "in -N"}


class Criterion(NamedTuple):
    """`value relation bound`; a membership has no bound."""

    value: sp.Expr
    relation: str
    bound: Any = 0

    @property
    def gap(self) -> sp.Expr:
        return self.value if self.bound == 0 else self.value - self.bound

    def cleared(self) -> "Criterion":
        """Return the criterion for lying outside the closure of this one's set."""
        return self._replace(relation=_CLEAR_OF[self.relation])


class Exclusion(NamedTuple):
    kind: Literal["pole", "cut", "unknown"]
    criteria: tuple[Criterion, ...]


def _exclusion(kind: Literal["pole", "cut", "unknown"]) -> Callable[..., Exclusion]:
    return lambda *criteria: Exclusion(kind, tuple(Criterion(*criterion) for criterion in criteria))


pole = _exclusion("pole")  # it is infinite or has no value there, though a formula with it may have a limit
cut = _exclusion("cut")  # it is not real there
unknown = _exclusion("unknown")  # nothing is claimed there: it may have a value, or it is not implemented


def between(low: int, high: int, z: sp.Expr) -> list[Exclusion]:
    """Return the domain of a function that is infinite at both ends of a range, and not real outside it."""
    return [pole((z, "=", low)), pole((z, "=", high)), cut((z, "<", low)), cut((z, ">", high))]


def flattened(args: Sequence[Any]) -> list[Any]:
    """Return the arguments, with the items of each list among them in its place."""
    return [x for arg in args for x in (arg if isinstance(arg, _LISTS) else [arg])]


def shape_of(args: Sequence[Any]) -> Shape:
    """Return what `placeholders` needs in order to imitate these arguments."""
    return tuple([len(arg) if isinstance(arg, _LISTS) else None for arg in args])


@lru_cache(maxsize=256)
def placeholders(shape: Shape) -> tuple[sp.Basic, ...]:
    """Return real symbols as arguments, on which a record's formulas are built once and for all."""
    fresh = partial(sp.Dummy, real=True)
    return tuple(fresh() if n is None else sp.Tuple(*(fresh() for _ in range(n))) for n in shape)


class Domain:
    """A record's exclusions, in `symbols` that stand for its flattened arguments."""

    def __init__(self, statement: Callable[..., Sequence[Exclusion]], shape: Shape) -> None:
        self.symbols = tuple(flattened(placeholders(shape)))
        self.exclusions = sorted(statement(*placeholders(shape)), key=lambda x: x.kind != "pole")
        self.simple = [x.criteria[0] for x in self.exclusions if _is_simple(x)]
        self.is_exact = len(self.simple) == len(self.exclusions)  # then `necessary` is also sufficient

    def necessary(self, args: Sequence[sp.Basic]) -> list[Criterion]:
        """Return the relations that hold wherever the function has a value at these arguments."""
        return list(self._outside(self.simple, args))

    def continuous_if(self, args: Sequence[sp.Basic]) -> list[Criterion]:
        """Return criteria under which the function has a value and, but for its jumps, is continuous."""
        return list(self._outside([x.criteria[0] for x in self.exclusions], args))

    def analytic_if(self, args: Sequence[sp.Basic]) -> list[Criterion]:
        """Return criteria under which a function that has a value is analytic in its last argument."""
        chosen = []
        for first, *others in (exclusion.criteria for exclusion in self.exclusions):
            usable = [first, *(criterion for criterion in others if criterion.relation != "!=")]
            chosen += [criterion for criterion in usable if criterion.value.has(self.symbols[-1])][:1]
        return list(self._outside(chosen, args, strictly=True))

    def _outside(
        self, criteria: Sequence[Criterion], args: Sequence[sp.Basic], strictly: bool = False
    ) -> Iterator[Criterion]:
        """Yield the negations at these arguments, with x ≥ 0 and x ≠ 0 joined to x > 0."""
        values = dict(zip(self.symbols, flattened(args), strict=True))
        allowed: dict[tuple[sp.Expr, Any], frozenset[int]] = {}
        for value, relation, bound in criteria:
            if relation in SIGNS:
                excluded = SIGNS[relation] | ZERO if strictly and relation != "!=" else SIGNS[relation]
                allowed[value, bound] = allowed.get((value, bound), ANY) - excluded
            else:
                yield Criterion(value.xreplace(values), _CLEAR_OF[relation])
        for (value, bound), signs in allowed.items():
            yield Criterion(value.xreplace(values), _RELATIONS[signs], sp.S(bound))


def _is_simple(exclusion: Exclusion) -> bool:
    """Tell whether the exclusion is one relation, so that its negation is one too."""
    first, *others = exclusion.criteria
    return exclusion.kind != "unknown" and not others and first.relation in SIGNS


domain_for = lru_cache(maxsize=1024)(Domain)
