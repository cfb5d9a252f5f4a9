"""A general claim and its conditions: what its names are, and the relations and laws that they obey."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from symgm.display import displayed

Shape = tuple[sp.Expr, sp.Expr]

SYMMETRIC = {"symmetric", "positive definite", "positive semidefinite", "diagonal"}
SQUARE = SYMMETRIC | {"square", "orthogonal", "idempotent", "invertible"}
CURVATURES = {"convex", "concave", "increasing", "decreasing", "nondecreasing", "nonincreasing"}
# What each word implies.
IMPLIED = dict.fromkeys(SQUARE, "matrix") | dict.fromkeys(CURVATURES, "function")
IMPLIED |= {"iid": "random", "event": "random", "disjoint": "event"}
IMPLIED |= {"nondecreasing": "increasing", "nonincreasing": "decreasing"}


class Kind(NamedTuple):
    """What a name is, in the words of the conditions, such as "random" and "vector", and its shape.

    Two words are not the user's: "bold", and "members" if it is each xᵢ that is an array, and not x.
    """

    words: frozenset[str] = frozenset()
    shape: Shape | None = None

    @property
    def is_array(self) -> bool:
        """Whether it is a vector or a matrix."""
        return bool(self.words & {"vector", "matrix"})

    def and_also(self, *words: str, shape: Shape | None = None) -> "Kind":
        """Return the kind with these words too, and with all that they imply."""
        found = self.words.union(words)
        while more := {IMPLIED[word] for word in found if word in IMPLIED} - found:
            found |= more
        return Kind(found, shape or self.shape)


_UNSAID = Kind()


class Link(NamedTuple):
    """One relation between two formulas, as they were written."""

    left: sp.Expr
    operator: str
    right: sp.Expr

    @classmethod
    def of(cls, relation: sp.Basic) -> "Link":
        """Return a SymPy relation as a link."""
        return cls(relation.lhs, relation.rel_op.replace("==", "="), relation.rhs)

    @property
    def sides(self) -> sp.Tuple:
        return sp.Tuple(self.left, self.right)

    @property
    def rising(self) -> "Link":
        """The same inequality, with its smaller side on the left."""
        return Link(self.right, self.operator.replace(">", "<"), self.left) if ">" in self.operator else self


@dataclass(frozen=True)
class Hypotheses:
    """Kinds, relations, laws, and the `groups` of names that are together independent, iid or disjoint."""

    kinds: Mapping[sp.Symbol, Kind] = field(default_factory=dict)
    links: tuple[Link, ...] = ()
    laws: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    groups: tuple[tuple[str, tuple[sp.Symbol, ...]], ...] = ()

    @cached_property
    def formulas(self) -> sp.Tuple:
        """The sides of all the relations, and the laws with their variables."""
        return sp.Tuple(*(link.sides for link in self.links), *(sp.Tuple(*pair) for pair in self.laws))

    def changed(self, change: Callable[[sp.Basic], sp.Basic]) -> "Hypotheses":
        """Return the conditions with `change` applied to each formula."""
        links = tuple(Link(change(left), operator, change(right)) for left, operator, right in self.links)
        return replace(self, links=links, laws=tuple((change(x), change(law)) for x, law in self.laws))

    def kind(self, name: sp.Basic | None) -> Kind:
        """Return what is said of a name."""
        return self.kinds.get(name, _UNSAID)

    def together(self, word: str) -> list[tuple[sp.Symbol, ...]]:
        """Return each group of names of which this word is said."""
        return [names for own, names in self.groups if own == word]

    @cached_property
    def ranged(self) -> set[sp.Symbol]:
        """The names that are shown to be numbers, by a range or by a word."""
        sides = (side for link in self.links if link.operator[0] in "<>" for side in link.sides)
        worded = (name for name, kind in self.kinds.items() if kind.words & {"integer", "real"})
        return {x for x in (*sides, *worded) if x.is_Symbol and not self.kind(x).is_array}

    def is_undeclared(self, name: sp.Symbol) -> bool:
        """Tell whether no word of the user's says what the name is."""
        return self.kind(name).words <= {"bold", "data"}

    def is_identity(self, name: sp.Symbol) -> bool:
        """Tell whether the name is I or Iₙ, and nothing else is said of it."""
        is_spelt = name.name.rstrip("0123456789") == "I" or (name.name[:2], len(name.name)) == ("I_", 3)
        return is_spelt and self.is_undeclared(name) and name not in self.ranged


@displayed
@dataclass(frozen=True)
class GeneralClaim:
    """A chain of relations as it was written, with its conditions. `printed` is as in a Chain."""

    sides: tuple[sp.Expr, ...]
    operators: tuple[str, ...]
    printed: tuple[str | None, ...]
    where: Hypotheses

    @cached_property
    def formulas(self) -> sp.Tuple:
        """The sides, and all the formulas of the conditions."""
        return sp.Tuple(*self.sides, *self.where.formulas)

    def changed(self, change: Callable[[sp.Basic], sp.Basic]) -> "GeneralClaim":
        """Return the claim with `change` applied to each side, and to each formula of the conditions."""
        return replace(self, sides=tuple(map(change, self.sides)), where=self.where.changed(change))

    def declaring(self, names: Iterable[sp.Symbol], *words: str) -> "GeneralClaim":
        """Return the claim in which these words are said of the names too."""
        return self.with_kinds(
            {name: self.where.kind(name).and_also(*words) for name in sorted(names, key=str)}
        )

    def with_kinds(self, kinds: Mapping[sp.Symbol, Kind]) -> "GeneralClaim":
        """Return the claim in which some names have other kinds."""
        return replace(self, where=replace(self.where, kinds={**self.where.kinds, **kinds}))

    def assuming(self, links: Iterable[Link]) -> "GeneralClaim":
        """Return the claim under these further conditions."""
        return replace(
            self, where=replace(self.where, links=tuple(dict.fromkeys([*self.where.links, *links])))
        )

    @property
    def arrays(self) -> set[sp.Symbol]:
        """The names that are said to be vectors or matrices."""
        return self.names("vector") | self.names("matrix")

    def names(self, word: str) -> set[sp.Symbol]:
        """Return the names of which the word is said."""
        return {name for name, kind in self.where.kinds.items() if word in kind.words}
