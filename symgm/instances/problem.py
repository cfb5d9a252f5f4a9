"""What all the instances of a general claim share: its names, its conditions, and what may depend on what."""

from functools import cache, cached_property
from itertools import combinations, product

import sympy as sp
from sympy.core.relational import Relational

from symgm.errors import InputError
from symgm.formula.general import nodes
from symgm.formula.general.hypotheses import SYMMETRIC, GeneralClaim
from symgm.formula.general.nodes import Call, Element, Subscripted, Use, name_of, parts, uses_in
from symgm.formula.nodes import all_bound_variables
from symgm.instances import conditions
from symgm.instances.conditions import WEIGHTS

# The shape of f for each order of a derivative that is said to be below 0, or above it.
_SHAPES = (("negative", "positive"), ("decreasing", "increasing"), ("concave", "convex"))


class GeneralProblem:
    """An explicit claim, prepared for instances. `extent` is as in `conditions_of`."""

    def __init__(self, claim: GeneralClaim, extent: conditions.Extent = "least") -> None:
        conditions.refuse_moving_definitions(claim)
        self.claim = claim = conditions.with_conditions_of_laws(conditions.with_definitions(claim, extent))
        self.sides, self.kind = sp.Tuple(*claim.sides), claim.where.kind
        self.random, self.arrays, self.counts = (
            claim.names("random"),
            claim.arrays,
            conditions.index_counts(claim),
        )
        self.bound = all_bound_variables(claim.formulas)
        self.conditions = conditions.conditions_of(claim, extent)
        self.equated = set().union(*(x.names for x in self.conditions if x.link.operator == "="))
        self.laws = {name_of(x): law for x, law in claim.where.laws}
        self.law_indices = {name_of(x): x.args[1:] or _free_indices(law) for x, law in claim.where.laws}
        if len(self.laws) < len(claim.where.laws) or not all(
            i.is_Symbol for x, _ in claim.where.laws for i in x.args[1:]
        ):
            raise InputError("a variable may have only one law, and the members of a sequence share theirs")
        if any(isinstance(arg, sp.Tuple) for law in self.laws.values() for arg in law.args):
            raise InputError("a law that is given by its density can only stand in a scalar claim")
        self.in_laws = sp.Tuple(*self.laws.values()).free_symbols
        self.names = self._names()
        self._bare = {use.name for use in uses_in(self.sides) if use == Use(use.name)}
        self.structure, self.shapes_of = cache(self._structure), cache(self._shapes_of)
        self.mixed_with = cache(self._mixed_with)
        self.reach = cache(
            lambda node: node.free_symbols | self.in_laws
        )  # the names that a value may depend on

    def _names(self) -> list[sp.Symbol]:
        """Return the free names, in an order that is the same in every run."""
        free = self.sides.free_symbols
        used = (use.name for use in uses_in(self.sides) if use.name in free)
        restricted = (x for condition in self.conditions for x in sorted(condition.names, key=str))
        shapes = sp.Tuple(*(kind.shape or () for kind in self.claim.where.kinds.values())).free_symbols
        others = sorted(shapes | self.in_laws, key=lambda x: (x.name, getattr(x, "dummy_index", 0)))
        return [x for x in dict.fromkeys([*used, *restricted, *others]) if x != WEIGHTS]

    def has(self, name: sp.Symbol | None, *words: str) -> bool:
        """Tell whether any of the words is said of the name."""
        return not self.kind(name).words.isdisjoint(words)

    def is_size(self, name: sp.Symbol) -> bool:
        """Tell whether the name is a dimension or a sum's limit, which must be known before all else."""
        return self.has(name, "order", "length") and name not in self.random

    def is_scalar(self, name: sp.Symbol) -> bool:
        """Tell whether the name is one constant number."""
        is_data = self.has(name, "data") and name not in self._bare
        return not (name == WEIGHTS or is_data or self.has(name, "vector", "matrix", "random", "function"))

    def is_event(self, node: sp.Basic) -> bool:
        """Tell whether the node, where it is given, is an event that occurs, and not a variable."""
        factors = node.args if isinstance(node, nodes.MatrixProduct) else [node]
        return all(isinstance(x, nodes.EVENTS) or self.has(name_of(x), "event") for x in factors)

    def _structure(self, name: sp.Symbol) -> set[str]:
        """Return the words with which a name is drawn: those that are said, and those likely to help."""
        words, pairs = set(self.kind(name).words), [{*x.link.sides} for x in self.conditions]
        if {name, nodes.MatrixProduct(name, name)} in pairs or {name, name**2} in pairs:
            words.add("idempotent")
        if words & SYMMETRIC or {name, nodes.Transpose(name)} in pairs:
            words.add("symmetric")
        powers = parts(self.claim.formulas, (sp.Pow, nodes.MatrixPower))
        return words | {"rooted" for x in powers if x.args[0] == name and not x.args[1].is_Integer}

    def _shapes_of(self, name: sp.Symbol, beyond_guards: bool) -> set[str]:
        """Return the shapes with which a function is drawn: those that are said, and those likely to help.

        With `beyond_guards`, one that a condition asks for only on some range is had everywhere.
        """
        found = set(self.kind(name).words & {shape for pair in _SHAPES[1:] for shape in pair})
        stated = (x.link for x in self.conditions if x.arguments and (beyond_guards or not x.guards))
        for left, operator, right in (link for link in stated if link.operator[0] in "<>"):
            for call, other, above in ((left, right, ">"), (right, left, "<")):
                if (
                    isinstance(call, Call)
                    and call.args[0] == name
                    and other == 0
                    and call.args[1] in (0, 1, 2)
                ):
                    found.add(_SHAPES[call.args[1]][operator[0] == above])
        return found

    def are_independent(self, a: sp.Symbol, b: sp.Symbol) -> bool:
        """Tell whether two names are said to be independent, or variables whose laws depend on them are."""
        pairs = (
            {x, y} for x, y in product(self._with_dependents(a), self._with_dependents(b)) if x != y or a == b
        )
        return any(pair <= set(names) for pair in pairs for names in self.claim.where.together("independent"))

    def _with_dependents(self, name: sp.Symbol) -> set[sp.Symbol]:
        return {name}.union(*(self._with_dependents(x) for x, law in self.laws.items() if law.has(name)))

    def has_independent_members(self, name: sp.Symbol) -> bool:
        """Tell whether the members of a random sequence are independent of one another."""
        return self.has(name, "iid", "independent") or (
            name in self.counts and self.are_independent(name, name)
        )

    @cached_property
    def unknown_laws(self) -> list[sp.Symbol]:
        """The random names that have no named law."""
        return [x for x in self.names if x in self.random and x not in self.laws]

    @cached_property
    def cliques(self) -> list[tuple[sp.Symbol, ...]]:
        """Largest sets of those names of which no two are independent, enough to hold each such pair."""
        names, found = self.unknown_laws, []
        pairs = (pair for pair in combinations(names, 2) if not self.are_independent(*pair))
        for clique in (*map(set, pairs), *({x} for x in names)):
            for x in names:
                if x not in clique and not any(self.are_independent(x, y) for y in clique):
                    clique.add(x)
            found.append(tuple(x for x in names if x in clique))
        return list(dict.fromkeys(found))

    @cached_property
    def mixable(self) -> list[tuple[sp.Symbol, sp.Symbol]]:
        """Each unknown variable that may depend on one with a named law, and that one."""
        pairs = (
            (y, x) for y in self.unknown_laws if y not in self.in_laws for x in self.laws if x in self.names
        )
        return [(y, x) for y, x in pairs if not self.are_independent(x, y)]

    @cached_property
    def thresholds(self) -> list[sp.Rational]:
        """The numbers that events compare with, and the ends of sums. Rare values lie about them."""
        relations = (side for node in parts(self.sides, Relational) for side in node.args)
        ends = (node.limits[0][2] for node in parts(self.sides, nodes.OVER_INDICES))
        return sorted({x for x in (*relations, *ends) if x.is_Rational} - {0})

    @cached_property
    def bounds_a_tie(self) -> bool:
        """Whether the claim is an inequality on something like P[X = Y], which continuous laws make 0."""
        events = (node.args[0] for node in parts(self.sides, nodes.Probability))
        return self.claim.operators != ("=",) and any(x.has(sp.Eq, sp.Ne) for x in events)

    @cached_property
    def has_function_of_normal_vector(self) -> bool:
        """Whether an unknown function is applied to a normal vector, the only kind with a named law."""
        return any(x.free_symbols & self.arrays & self.laws.keys() for x in parts(self.sides, Call))

    @cached_property
    def highest_derivative(self) -> int:
        """The highest order that is written as a number on a function."""
        return max((int(x.args[1]) for x in parts(self.sides, Call) if x.args[1].is_Integer), default=0)

    def can_copy(self, y: sp.Symbol, x: sp.Symbol) -> bool:
        """Tell whether such a y may even be equal to x."""
        varies = self.has(y, "iid") and self.laws[x].has(Subscripted, Element)
        return not varies and self.laws[x].free_symbols.isdisjoint(self.random)

    def _mixed_with(self, name: sp.Symbol, turn: int) -> list[sp.Symbol]:
        """Return the variables with named laws on which an unknown one depends, in this turn.

        Of two unknown variables that are independent, only one does so.
        """
        pairs = [pair for pair in self.mixable if self._can_mix(*pair)]
        start, mixed = turn % max(len(pairs), 1), set[sp.Symbol]()
        for y, _ in (*pairs[start:], *pairs[:start]):
            if not any(self.are_independent(y, other) for other in mixed - {y}):
                mixed.add(y)
        return [x for y, x in pairs if y == name and y in mixed]

    def _can_mix(self, y: sp.Symbol, x: sp.Symbol) -> bool:
        """Tell whether adding x's noise to such a y keeps all that is said of y, apart from its relations."""
        is_normal = getattr(self.laws[x], "name", "") in ("N", "Normal")  # whose noise has one law for all i
        if self.has(y, "integer", "matrix") or (
            self.has(y, "iid") and self.laws[x].has(Subscripted) and not is_normal
        ):
            return False
        return not self.has_independent_members(y) or self.counts.get(y, 0) == self.counts.get(x)


def _free_indices(law: sp.Expr) -> tuple[sp.Symbol, ...]:
    """Return the indices in a sequence's law, such as the i of N(μᵢ, 1)."""
    indices = (x for node in parts(law, (Subscripted, Element)) for x in node.args[1:])
    return tuple(dict.fromkeys(x for x in indices if x in law.free_symbols))
