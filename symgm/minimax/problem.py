"""A class and a model with a number for every symbol, rescaled so that X has the covariance I.

With Σ = σ²I and Ψ = ψI, the risks are σ² times those of the law of τ·ψ/σ² under Σ = Ψ = I.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from symgm.errors import InputError, NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put
from symgm.formula.write.plain import to_text
from symgm.laws.law import Atom, Density, Law
from symgm.laws.moment_classes import Z
from symgm.laws.prior_class import Family, Ranging
from symgm.minimax.bound.linear_bound import Bound
from symgm.symbolic.prove import prove_zero

MOST_DIMENSIONS = 100_000
MOST_RADIUS = 20


@dataclass(frozen=True)
class Problem:
    """In a class of bounded priors, the `family` is one of laws of ‖θ‖, which is at most `radius`.

    The `bound` is that of the class as it was given, whose symbols have since taken the values in `point`.
    """

    family: Family
    dim: sp.Expr
    noise: sp.Expr
    scale: sp.Expr
    radius: sp.Expr | None
    bound: Bound = field(compare=False, repr=False)
    point: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict, compare=False, repr=False)

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        """Those that still need a value."""
        family = self.family
        parts = (*family.law.parts, *family.classes, *(x for term in family.classes for x in term.extreme))
        others = sp.Tuple(
            self.dim, self.noise, self.scale, *(end for r in family.ranges for end in (r.low, r.high))
        )
        found = (Law(parts).symbols | others.free_symbols) - {Z, *(r.symbol for r in family.ranges)}
        return tuple(sorted(found, key=str))

    def subs(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Problem":
        dim, noise, scale, radius = (
            x if x is None else put(x, values) for x in (self.dim, self.noise, self.scale, self.radius)
        )
        return Problem(
            self.family.subs(values), dim, noise, scale, radius, self.bound, {**self.point, **values}
        )

    def kernel(self) -> Any:
        from symgm.minimax.bayes.marginals import Normals, Spheres  # which import NumPy

        if not (self.dim.is_Integer and 1 <= self.dim <= MOST_DIMENSIONS):
            raise NotComputed(f"the dimension must be a whole number from 1 to {MOST_DIMENSIONS:,}")
        if self.radius is None:
            return Normals(int(self.dim))
        if self.radius > MOST_RADIUS:
            raise NotComputed(f"a bounded mean is solved for m up to {MOST_RADIUS}")
        return Spheres(int(self.dim), int(sp.ceiling(self.radius)))

    def require_numbers(self) -> None:
        if self.symbols:
            names = ", ".join(map(str, self.symbols))
            raise InputError(f"a risk is computed from numbers: give a value or a range to {names}")


def problem_of(bound: Bound) -> Problem:
    psi, noise = (
        _multiple(name, matrix, bound.where)
        for name, matrix in zip("ΨΣ", (bound.model.psi, bound.model.sigma), strict=True)
    )
    if not (bounded := bound.family.bounded):
        return Problem(bound.family, bound.dim, noise, psi / noise, None, bound)
    radius, one = bounded.radius, sp.S.One
    r = sp.Dummy("radius", real=True)
    member = Density(one, sp.S.Zero, one, scale=r) if bounded.unimodal else Atom(shift=r)
    family = Family(Law((member,)), (Ranging(r, sp.S.Zero, radius, False, False),), (), None, bound.where)
    return Problem(family, bound.dim, one, one, radius, bound)


def _multiple(name: str, matrix: sp.MatrixBase | None, where: Conditions) -> sp.Expr:
    if matrix is None:
        return sp.S.One
    if not (
        matrix.is_diagonal()
        and all(x == matrix[0] or prove_zero(x - matrix[0], where) for x in matrix.diagonal())
    ):
        raise InputError(
            f"exact risks need Σ and Ψ to be multiples of I, but {name} is {to_text(matrix)}; "
            "`symgm derive` bounds the risks for any matrices"
        )
    return matrix[0]
