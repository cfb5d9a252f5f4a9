"""The smooth functions that stand in for unknown ones: sums of terms c·φ(a·x + b), with φ from a short list.

If each φ is convex and each c ≥ 0, the sum is convex; and likewise for the other shapes, with a > 0 for
monotone ones.
"""

from collections.abc import Callable, Collection, Iterator
from functools import reduce
from itertools import product as choices
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import fmpq

from symgm.formula.build import MAX_DERIVATIVE
from symgm.instances.draws import Bounds
from symgm.instances.instance import Index, Instance
from symgm.instances.matrices import Value, added, array, entrywise, product
from symgm.instances.numbers import HALF, ONE, ZERO, Number, applied, power, sign

MAX_DEGREES = {1: 8, 2: 4, 3: 3}  # of a polynomial, by its number of variables; and 2 beyond these
STEEP = 100

_MONOTONE = {"increasing", "decreasing"}
_OPPOSITE = {"convex": "concave", "increasing": "decreasing", "positive": "negative"}
_OPPOSITE |= {b: a for a, b in _OPPOSITE.items()}


class Profile(NamedTuple):
    """The function outer·φ(inner·u). It has the `shapes`, weakly, everywhere. A power has a `degree`."""

    phi: Callable[[Number], Number]
    shapes: frozenset[str]
    degree: int | None = None
    outer: fmpq = ONE
    inner: fmpq = ONE

    def at(self, u: Number) -> Number:
        """Return the function's value."""
        return self.phi(u * self.inner) * self.outer

    def images(self) -> Iterator["Profile"]:
        """Yield φ(u), −φ(u), φ(−u) and −φ(−u)."""
        for inner, outer in choices((ONE, -ONE), repeat=2):
            shapes = {_OPPOSITE[x] if x in _MONOTONE and inner < 0 else x for x in self.shapes}
            shapes = {_OPPOSITE[x] if outer < 0 else x for x in shapes}
            yield self._replace(shapes=frozenset(shapes), outer=outer, inner=inner)


def monomial(degree: int) -> Profile:
    """Return the profile uᵈ."""
    shapes = {"increasing"} if degree % 2 else {"convex", "positive"}
    shapes |= (
        {"convex", "concave", *_MONOTONE} if degree == 0 else {"convex", "concave"} if degree == 1 else set()
    )
    return Profile(lambda u: power(u, fmpq(degree)), frozenset(shapes), degree)


CURVED = (
    Profile(lambda u: applied(sp.exp, u), frozenset({"convex", "increasing", "positive"})),
    Profile(lambda u: applied(sp.sin, u), frozenset()),
    Profile(lambda u: applied(sp.exp, -u * u), frozenset({"positive"})),
    Profile(lambda u: applied(sp.atan, u) + fmpq(2), frozenset({"increasing", "positive"})),
    Profile(lambda u: u * applied(sp.exp, -u * u), frozenset()),
    Profile(lambda u: power(u * u + ONE, HALF), frozenset({"convex", "positive"})),
    Profile(lambda u: power(u * u + ONE, HALF) + u, frozenset({"convex", "increasing", "positive"})),
)


class Ridge(NamedTuple):
    """The term c·φ(a·x + b)."""

    phi: Profile
    c: Number
    b: Number
    a: list[Number]


class SmoothFunctions:
    """Draws an instance's functions, and evaluates them."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.terms: dict[
            tuple[sp.Symbol, Index, int], list[Ridge]
        ] = {}  # by name, entry and number of arguments

    def value(self, name: sp.Symbol, shape: tuple[int, int], at: Value) -> Value:
        """Return a function's value at a column of arguments."""
        entries = []
        for entry in np.ndindex(shape):
            if (key := (name, entry, at.shape[-2])) not in self.terms:
                self.terms[key] = list(self._drawn(*key))
            values = [at[..., :1, :] * array([ZERO])]  # which has no value where the argument has none
            for phi, c, b, a in (term for term in self.terms[key] if term.c != ZERO):
                values.append(array([c]) * entrywise(phi.at, product([array(a, (1, -1)), at]) + array([b])))
            entries.append(reduce(added, values))
        return np.concatenate(entries, axis=-1).reshape(*at.shape[:-2], *shape)

    def have_their_shapes(self) -> bool:
        """Tell whether the numbers, as they were chosen or solved for, give the shapes that are said."""
        for (name, *_), terms in self.terms.items():
            shapes = self._shapes(name)
            if shapes and not {sign(term.c) for term in terms} <= {0, 1}:
                return False
            signs = {sign(a) for x in terms if x.phi.degree != 0 and x.c != ZERO for a in x.a}
            if shapes & _MONOTONE and signs != {1} and (signs or not self._may_be_constant(name)):
                return False
        return True

    def _shapes(self, name: sp.Symbol) -> set[str]:
        return self.instance.problem.shapes_of(name, self.instance.style.seed % 4 == 0)

    def _may_be_constant(self, name: sp.Symbol) -> bool:
        """One that is called increasing may not, which suits either sense of that word."""
        has = self.instance.problem.has
        return has(name, "nondecreasing", "nonincreasing") or not has(name, *_MONOTONE)

    def _drawn(self, name: sp.Symbol, entry: Index, arity: int) -> Iterator[Ridge]:
        shapes, draws = self._shapes(name), self.instance.draws(name, entry, Bounds())
        profiles = self._profiles(name, arity, shapes)
        rng = self.instance.random(name, entry, "terms")
        kept = rng.choice([place for place, phi in enumerate(profiles) if phi.degree != 0] or [0])
        kept = -1 if self.instance.style.pattern == "sparse" and self._may_be_constant(name) else kept
        for place, phi in enumerate(profiles):
            c = next(draws) or fmpq(place + 1 == len(profiles) or phi.degree is None)
            b, a = next(draws), [next(draws) or fmpq(k == place % arity) for k in range(arity)]
            if shapes:  # many terms would hide what a single one can do
                is_left_out = rng.random() < 1 / 2 and place != kept
                c = ZERO if is_left_out else abs(c) or ONE
            a = [abs(x) or ONE for x in a] if shapes & _MONOTONE else a
            a = [x * STEEP for x in a] if self.instance.style.pattern == "steep" else a
            # Conditions are solved for the c alone, in which they are usually linear.
            own = self.instance.number((name, entry, (arity, place, 0)), c)
            if arity == 1 and phi.degree is not None and not shapes:
                yield Ridge(phi, own, ZERO, [ONE])
            else:
                slots = (((name, entry, (arity, place, k)), x) for k, x in enumerate([b, *a], 1))
                shift, *slopes = (self.instance.number(slot, x, is_solvable=False) for slot, x in slots)
                yield Ridge(phi, own, shift, slopes)

    def _profiles(self, name: sp.Symbol, arity: int, shapes: Collection[str]) -> list[Profile]:
        size, _, pattern, seed, _ = self.instance.style
        highest = min(size + (size > 2) * (seed % 3), MAX_DEGREES.get(arity, 2))
        highest += max(min(self.instance.problem.highest_derivative, MAX_DERIVATIVE) - 2, 0)
        degrees = [d for d in range(highest + 1) for _ in range(1 if arity == 1 or d == 0 else 2)]
        powers, curved = _with_shapes(list(map(monomial, degrees)), shapes), _with_shapes(CURVED, shapes)
        if not curved or (pattern not in ("curved", "steep") and any(phi.degree for phi in powers)):
            return powers
        turn = seed + self.instance.problem.names.index(name) * (seed // len(CURVED))
        # Equations need coefficients to be solved for.
        others = powers if name in self.instance.problem.equated else powers[: 2 * (seed % 4 == 1)]
        return [curved[turn % len(curved)], *others]


def _with_shapes(profiles: Collection[Profile], shapes: Collection[str]) -> list[Profile]:
    """Return those of the profiles, and of their mirror images, that have all the shapes."""
    found: list[Profile] = []
    for profile in profiles:
        fitting = [image for image in profile.images() if image.shapes >= set(shapes)]
        found += fitting[: 2 if shapes and profile.degree in (None, 0, 1) else 1]
    return found
