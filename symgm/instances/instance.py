"""The numbers of one instance of a general claim. They are drawn when they are first needed, from a seed.

Each number has a slot: a name, a member's indices, and a place within that member. Whoever wants another
instance like this one, to climb towards a counterexample or to simplify one, chooses some slots' values.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import count
from math import prod
from random import Random

import numpy as np
import sympy as sp
from flint import fmpq

from symgm.budget import spend
from symgm.formula.general.hypotheses import SYMMETRIC
from symgm.formula.symbols import COUNTERS
from symgm.instances import matrices
from symgm.instances.draws import Bounds, Style, draw_numbers, draw_size, with_structure
from symgm.instances.matrices import Value, array
from symgm.instances.numbers import ONE, ZERO, Number, sign, variable
from symgm.instances.problem import GeneralProblem

Index = tuple[int, ...]
Member = tuple[sp.Symbol, Index]
Slot = tuple[sp.Symbol, Hashable, tuple[int, ...]]

GENERATOR_WORK = 12  # for seeding a random generator


class Instance:
    """The numbers of all names, and the values of the constant ones.

    `bounds` gives the interval, as far as it is known, from which a member's numbers are drawn.
    """

    def __init__(self, problem: GeneralProblem, style: Style, chosen: Mapping[Slot, fmpq]) -> None:
        self.problem, self.style, self.chosen = problem, style, chosen
        self.drawn: dict[Slot, fmpq] = {}  # each number before any condition was solved for it
        self.solved: dict[Slot, Number] = {}
        self.unknown: sp.Symbol | None = None  # the name whose numbers are variables for now
        self.unknowns: dict[Slot, int] = {}  # their variables
        self.members: dict[Member, Value] = {}  # of the constant names, and of the random ones with no law
        self.bounds: Callable[[sp.Symbol, Index], Bounds] = lambda name, index: Bounds()
        self.variables = count(1)

    def random(self, name: object, *key: object) -> Random:
        """Return a generator that depends on the seed, a name and a key, but not on what was drawn before."""
        spend(GENERATOR_WORK)
        names = self.problem.names
        return Random(f"{self.style.seed} {names.index(name) if name in names else name} {key}")

    def number(self, slot: Slot, drawn: fmpq, is_solvable: bool = True) -> Number:
        """Return the number in a slot: as it was chosen or solved for, and otherwise as it is `drawn`."""
        drawn = self.drawn.setdefault(slot, self.chosen.get(slot, drawn))
        if slot[0] == self.unknown and is_solvable:
            return variable(self.unknowns.get(slot) or self.unknowns.setdefault(slot, next(self.variables)))
        return self.solved.get(slot, drawn)

    def draws(self, name: sp.Symbol, index: Index, bounds: Bounds) -> Iterator[fmpq]:
        """Yield numbers for a member. In every third instance, some lie about the claim's own numbers."""
        is_alike = self.style.pattern in ("equal", "diagonal")
        usual = fmpq(self.random(name).randint(1, self.style.spread)) if is_alike else ZERO
        usual = fmpq(1, max(sum(index), 1)) if self.style.pattern == "decaying" else usual
        rng, is_whole = self.random(name, index), self.problem.has(name, "integer")
        thresholds = self.problem.thresholds if self.style.seed % 3 == 2 else []
        exact = (fmpq(x.p, x.q) for x in thresholds)
        near = (y for x in exact for y in (x, x, x + 1, x - 1, -x, 3 * x))
        rare = [x for x in near if bounds.surround(x) and (x.q == 1 or not is_whole)]
        for x in draw_numbers(rng, self.style, bounds, is_whole, usual):
            yield rng.choice(rare) if rare and rng.random() < 1 / 2 else x

    def constant(self, name: sp.Symbol, index: Index, shape: tuple[int, int]) -> Value:
        """Draw the value of a member that is not random."""
        problem, bounds = self.problem, self.bounds(name, index)
        if problem.is_size(name):
            may_vary = bool(index) or name != next(filter(problem.is_size, problem.names), None)
            size = draw_size(
                self.random(name, index), self.style, bounds, problem.has(name, "order"), may_vary
            )
            return array([self.number((name, index, (0, 0)), size)])
        if problem.has(name, "integer") and name.name in COUNTERS - {"n"} and bounds == Bounds():
            bounds = Bounds(ONE, fmpq(self.style.size))  # it is likely to be an index
        return self.matrix(name, index, (), shape, self.draws(name, index, bounds))

    def matrix(
        self, name: sp.Symbol, index: Index, at: Index, shape: tuple[int, int], draws: Iterator[fmpq]
    ) -> Value:
        """Draw a member's matrix, at one outcome, with the structure that the name is said to have."""
        drawn, words = array([next(draws) for _ in range(prod(shape))], shape), self.problem.structure(name)
        if "matrix" in words:
            drawn = with_structure(self.random(name, "rank"), self.style, drawn, words)
        entries = []
        for place in np.ndindex(shape):
            own = tuple(sorted(place)) if self.problem.has(name, *SYMMETRIC) else place
            is_zero = "diagonal" in words and place[0] != place[1]
            entries.append(ZERO if is_zero else self.number((name, index, (*at, *own)), drawn[own]))
        return array(entries, shape)

    def has_structure(self) -> bool:
        """Tell whether the members, as chosen or solved for, are what their names are said to be."""
        return all(
            _is_of_kind(value, self.problem.kind(name).words) for (name, _), value in self.members.items()
        )


def _is_of_kind(value: Value, words: frozenset[str]) -> bool:
    if "integer" in words and not all(isinstance(x, fmpq) and x.q == 1 for x in value.flat):
        return False
    if "event" in words:
        return {*value.flat} <= {ZERO, ONE}
    if words.isdisjoint({"positive definite", "positive semidefinite"}):
        return True
    allowed = {1} if "positive definite" in words else {0, 1}
    factored = map(matrices.ldl, value.reshape(-1, *value.shape[-2:]))
    return all(found is not None and set(map(sign, found[1])) <= allowed for found in factored)
