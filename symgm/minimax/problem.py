"""A class and a model, rescaled so that X has the covariance I.

With Σ = σ²I and Ψ = ψI (model.py), the risks are σ² times those of the law of τ·ψ/σ² under Σ = Ψ = I.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import sympy as sp

from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put
from symgm.formula.write.plain import to_text
from symgm.laws.law import Atom, Density, Law, Part
from symgm.laws.moment_classes import Z
from symgm.laws.prior_class import ParameterRange, PriorClass
from symgm.minimax.bound.linear_bound import Bound
from symgm.symbolic.prove import prove_zero


@dataclass(frozen=True)
class RiskProblem:
    """In a class of bounded priors, the `family` is one of laws of ‖θ‖, which is at most `radius`.

    The `bound` is that of the class as it was given, whose symbols have since taken the values in `point`.
    """

    family: PriorClass
    dim: sp.Expr
    noise: sp.Expr  # σ²
    scale: sp.Expr  # ψ/σ²
    radius: sp.Expr | None
    bound: Bound = field(compare=False, repr=False)
    point: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict, compare=False, repr=False)
    cut: sp.Expr = sp.oo  # the ‖X‖²/σ² beyond which a single law's Bayes rule is to leave X alone

    @property
    def parts(self) -> tuple[Part, ...]:
        """Return the parts of the law of τ·ψ/σ²."""
        return tuple(part.moved(self.scale, sp.S.Zero) for part in self.family.law.parts)

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        """Return the symbols that do not range and still need a value."""
        family = self.family
        parts = (*family.law.parts, *family.classes, *(x for term in family.classes for x in term.extreme))
        others = sp.Tuple(self.dim, self.noise, self.scale, *((r.low, r.high) for r in family.ranges))
        found = (Law(parts).symbols | others.free_symbols) - {Z, *(r.symbol for r in family.ranges)}
        return tuple(sorted(found, key=str))

    def subs(self, values: Mapping[sp.Symbol, sp.Expr]) -> "RiskProblem":
        dim, noise, scale = (put(x, values) for x in (self.dim, self.noise, self.scale))
        radius, point = None if self.radius is None else put(self.radius, values), {**self.point, **values}
        return RiskProblem(self.family.subs(values), dim, noise, scale, radius, self.bound, point, self.cut)

    def with_law(self, parts: Sequence[Part], cut: sp.Expr) -> "RiskProblem":
        """Return the same model with one law, whose parts are rescaled already."""
        family = PriorClass(Law(tuple(parts)), (), (), None, Conditions())
        return replace(self, family=family, scale=sp.S.One, cut=cut)

    def require_numbers(self) -> None:
        """Raise InputError if some symbol has no value."""
        if names := ", ".join(map(str, self.symbols)):
            raise InputError(f"a risk is computed from numbers: give a value or a range to {names}")


def problem_of(bound: Bound) -> RiskProblem:
    """Return the bound's class and model, rescaled. Raise InputError unless Σ and Ψ are multiples of I."""
    psi, noise = _multiple("Ψ", bound.model.psi, bound.where), _multiple("Σ", bound.model.sigma, bound.where)
    if not (bounded := bound.family.bounded):
        return RiskProblem(bound.family, bound.dim, noise, psi / noise, None, bound)
    r, radius, one = sp.Dummy("radius", real=True), bounded.radius, sp.S.One
    member = Density(one, sp.S.Zero, one, scale=r) if bounded.unimodal else Atom(shift=r)
    family = PriorClass(
        Law((member,)), (ParameterRange(r, sp.S.Zero, radius, False, False),), (), None, bound.where
    )
    return RiskProblem(family, bound.dim, one, one, radius, bound)


def _multiple(name: str, matrix: sp.MatrixBase | None, where: Conditions) -> sp.Expr:
    if matrix is None:
        return sp.S.One
    are_equal = (x == matrix[0] or prove_zero(x - matrix[0], where) for x in matrix.diagonal())
    if matrix.is_diagonal() and all(are_equal):
        return matrix[0]
    raise InputError(
        f"exact risks need Σ and Ψ to be multiples of I, but {name} is {to_text(matrix)}; "
        "`symgm derive` bounds the risks for any matrices"
    )
