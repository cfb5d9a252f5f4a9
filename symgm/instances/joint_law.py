"""The joint law of an instance's unknown random variables, on finitely many outcomes.

Each largest set of variables of which no two are independent has a source of chance, and each variable is a
table of the sources that it shares. The members of an independent sequence have a source each.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import fmpq

from symgm.errors import OutOfWork
from symgm.formula.general.nodes import Subscripted, parts
from symgm.instances.conditions import WEIGHTS
from symgm.instances.draws import PLAIN_SEEDS, Bounds
from symgm.instances.instance import Index, Instance
from symgm.instances.matrices import Value, array
from symgm.instances.numbers import HALF, ONE, ZERO, Number, sign

MAX_SOURCES = 30  # NumPy broadcasts arrays of at most 32 axes
MAX_DIFFERENT = 6  # members of a sequence; the sample space has this number to its own power
FAIR = -1  # in place of a clique's number, for a fair coin
COINS = (1, 2, 3, 1, 2, 3, 4, 7)  # sets of three coins, as bits, from which each variable draws one


class ChanceSource(NamedTuple):
    """One of the independent sources: that of a clique, or of the members with this index in it."""

    clique: int
    member: Index


class JointLaw:
    """Draws random variables. A value has an axis for each source that it depends on, before its rows."""

    def __init__(self, instance: Instance) -> None:
        self.instance, self.problem, self.style = instance, instance.problem, instance.style
        self.sources: list[ChanceSource] = []  # by the distance of their axes from the rows
        self.probabilities: dict[ChanceSource, list[Number]] = {}  # which iid members share

    def variable(self, name: sp.Symbol, index: Index, shape: tuple[int, int]) -> Value:
        """Draw a member, as a table with a matrix for each outcome of its sources."""
        instance, has = self.instance, self.problem.has
        own = () if has(name, "iid") else index  # iid members share their table
        sources = self._sources_of(name, index)
        sizes, bounds = list(map(self._outcomes, sources)), instance.bounds(name, index)
        bounds = Bounds(ONE) if has(name, "length") and bounds.low is None else bounds
        table_sizes = [2] if self._coins else sizes
        draws = (
            self._occurrences(name, own, prod(table_sizes))
            if has(name, "event")
            else instance.draws(name, own, bounds)
        )
        table = [instance.matrix(name, own, at, shape, draws) for at in np.ndindex(*table_sizes)]
        if self._coins:
            table = [table[sum(at) % 2] for at in np.ndindex(*sizes)]
        self.sources += [source for source in sources if source not in self.sources]
        if len(self.sources) > MAX_SOURCES:
            raise OutOfWork("the sample space is too large")
        places = [self.sources.index(source) for source in sources]
        value = np.stack(table).reshape(*[1] * (max(places) + 1 - len(places)), *sizes, *shape)
        return np.moveaxis(value, range(-2 - len(places), -2), [-3 - place for place in places])

    def weights(self, place: int) -> Value:
        """Return the probabilities of the outcomes of one source, along its axis."""
        source, (_, spread, pattern, *_) = self.sources[place], self.style
        names = self.problem.cliques[source.clique]
        if source.clique != FAIR and source.member and any(self.problem.has(x, "iid") for x in names):
            source = source._replace(member=(0,))
        if source not in self.probabilities:
            rng, outcomes = self.instance.random(WEIGHTS, *source), range(self._outcomes(source))
            shares = [
                10 ** rng.randint(0, 3) if pattern == "skewed" else rng.randint(1, spread) for _ in outcomes
            ]
            drawn = [fmpq(share, sum(shares)) for share in shares[:-1]]
            own = (
                [HALF]
                if source.clique == FAIR
                else [self.instance.number((WEIGHTS, source, (k,)), x) for k, x in enumerate(drawn)]
            )
            self.probabilities[source] = [*own, ONE - sum(own, ZERO)]
        return array(self.probabilities[source], (-1, *[1] * (2 + place)))

    def is_law(self) -> bool:
        """Tell whether each outcome has a positive probability."""
        return all(sign(p) == 1 for place in range(len(self.sources)) for p in self.weights(place).flat)

    def _sources_of(self, name: sp.Symbol, index: Index) -> list[ChanceSource]:
        if self._coins:
            return [ChanceSource(FAIR, (coin,)) for coin in range(3) if self._coins[name] >> coin & 1]
        found, counts = [], self.problem.counts
        for number, clique in enumerate(self.problem.cliques):
            sequences = [x for x in clique if self.problem.has_independent_members(x)]
            if name in sequences:
                found.append(ChanceSource(number, index or (1,)))
            elif name in clique:  # it may depend on the first two members of a sequence, and on one more
                firsts = {(k,) * counts.get(x, 1) for x in sequences for k in (1, 2, self._later_member)}
                found += [ChanceSource(number, member) for member in ((), *sorted(firsts))]
        return found

    @cached_property
    def _later_member(self) -> int:
        """In every other instance, an index that the claim names, by a number or by a letter."""
        indices = (x for node in parts(self.problem.sides, Subscripted) for x in node.args[1:])
        named = {int(x) for x in indices if x.is_Integer}
        constants = (x for (name, _), x in self.instance.members.items() if self.problem.is_scalar(name))
        named |= {int(x.p) for own in constants for x in own.flat if isinstance(x, fmpq) and x.q == 1}
        later, seed = sorted(k for k in named if k > 2), self.style.seed
        return later[seed // 2 % len(later)] if later and seed % 2 else 1

    @cached_property
    def _coins(self) -> Mapping[sp.Symbol, int]:
        """In some instances, the fair coins on whose parity each variable depends.

        Such variables can be independent in pairs without being so all together.
        """
        names, groups = self.problem.unknown_laws, self.problem.claim.where.together("independent")
        if (
            len(groups) < 2
            or self.style.seed % 3 != 2
            or any(map(self.problem.has_independent_members, names))
        ):
            return {}
        rng = self.instance.random("coins")
        coins = {x: rng.choice(COINS) for x in names}
        for group in groups:
            spanned = {0}
            for own in (coins[x] for x in group if x in coins):
                if own in spanned:  # the parities are linearly dependent, and so not independent
                    return {}
                spanned |= {other ^ own for other in spanned}
        return coins

    def _outcomes(self, source: ChanceSource) -> int:
        if source.clique == FAIR:
            return 2
        problem, (size, spread, _, seed, _) = self.problem, self.style
        clique = problem.cliques[source.clique]
        dependent = {x for x in problem.counts if not problem.has_independent_members(x)}
        if problem.equated & (problem.arrays | dependent) & set(clique):
            return size + 1 + seed % 2  # so that a covariance matrix can have full rank
        if any(map(problem.has_independent_members, clique)):  # whose outcomes multiply
            if seed >= PLAIN_SEEDS and not any(map(problem.is_size, problem.names)):
                members = set(parts(problem.sides, Subscripted))  # which can then all differ
                return max(size + seed % 2, 2, len(members) * (len(members) <= MAX_DIFFERENT))
            return 2 + (size <= 4 and seed % 2) + (size == 2 and spread > 3)
        is_plain = len(problem.cliques) > 1 or seed < PLAIN_SEEDS
        return max(size if is_plain else size + (len(clique) - 1) * (seed % 3), 2)

    def _occurrences(self, name: sp.Symbol, index: Index, outcomes: int) -> Iterator[fmpq]:
        """Yield for each outcome whether an event occurs. It is seldom certain or impossible."""
        rng, chance = self.instance.random(name, index), 0.25 if self.style.pattern == "sparse" else 0.5
        occurs = [fmpq(rng.random() < chance) for _ in range(outcomes)]
        if self.style.pattern != "equal":
            first, second = rng.sample(range(outcomes), 2)
            occurs[first], occurs[second] = ONE, ZERO
        return iter(occurs)
