"""The model X | θ ~ N(θ, Σ) in p dimensions, θ | τ ~ N(0, τΨ), under the loss ‖δ − θ‖².

Given τ, the Bayes risk is tr(Σ − Σ(Σ + τΨ)⁻¹Σ). With M = ΨΣ⁻¹, the poles of tr((z − M)⁻¹Σ) are the
eigenvalues λ of M, and their residues w turn that risk into Σ w·λτ/(1 + λτ): each eigenvalue only scales τ.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.nodes import Expectation
from symgm.formula.read import parse, parse_matrix
from symgm.formula.rewrite import relation
from symgm.formula.write.plain import to_text
from symgm.laws.constraints import Constraints
from symgm.laws.expectation import part_expectation
from symgm.laws.law import TAU, Atom, Law
from symgm.symbolic.prove import prove_zero
from symgm.symbolic.steps import Closed, Step
from symgm.timeout import time_limit

MAX_FULL_SIZE = 30  # rows of a matrix that is not diagonal
MATRIX_SECONDS = 30  # the outer stop on exact linear algebra

_Z = sp.Dummy("z")


@dataclass(frozen=True)
class Model:
    """`psi` and `sigma` are both None if neither was given. `where` is what p and their entries need."""

    dim: sp.Expr
    psi: sp.ImmutableMatrix | None
    sigma: sp.ImmutableMatrix | None
    where: Conditions

    @property
    def symbols(self) -> set[sp.Symbol]:
        return set().union(*(x.free_symbols for x in (self.dim, self.psi, self.sigma) if x is not None))

    @property
    def risk_factor(self) -> sp.Expr:
        """Return the factor that `risk` leaves out, since it cancels from ρ*: p if no matrix was given."""
        return self.dim if self.psi is None else sp.S.One

    @property
    def risk_of_x(self) -> sp.Expr:
        """Return the risk of X itself, which is the limit of `risk` as τ → ∞."""
        return sp.S.One if self.sigma is None else self.sigma.trace()

    @cached_property
    def risk(self) -> sp.Expr:
        """Return the Bayes risk given τ, over `risk_factor`, as a rational function of TAU."""
        return sp.Add(*(_risk_of(fraction) for fraction in self._fractions))

    def mean_risk(self, law: Law, where: Conditions, name: str = "") -> Closed:
        """Return the mean of `risk` under a law. Its last steps, one for each eigenvalue, get this `name`."""
        atomic = all(isinstance(part, Atom) for part in law.parts)
        total, steps = sp.S.Zero, []
        for weight, f in [(sp.S.One, self.risk)] if atomic else self._terms:
            by_eigenvalue = sp.degree(sp.denom(f), TAU) == 1
            found = [part_expectation(part, f, where, by_eigenvalue and not part.named) for part in law.parts]
            risk = sp.Add(*(part.weight * x.expr for part, x in zip(law.parts, found, strict=True)))
            steps += [*(step for x in found for step in x.steps), Step(name, Expectation(f), risk)]
            total += weight * risk
        return Closed(total, tuple(steps))

    @cached_property
    def _terms(self) -> tuple[tuple[sp.Expr, sp.Expr], ...]:
        """Return `risk` as weights and functions, split by eigenvalue where that needs only square roots."""
        terms = []
        for fraction in self._fractions:
            top, bottom = fraction.as_numer_denom()
            if sp.degree(bottom, _Z) > 2:
                terms.append((sp.S.One, _risk_of(fraction)))
                continue
            for root in sp.roots(bottom, _Z):
                weight = sp.radsimp((top / bottom.diff(_Z)).subs(_Z, root))
                terms.append((sp.expand(weight), root * TAU / (1 + root * TAU)))
        return tuple(terms)

    @cached_property
    def _fractions(self) -> tuple[sp.Expr, ...]:
        """Return the partial fractions of tr((z − M)⁻¹Σ)."""
        if self.psi is None or self.sigma is None:
            return (1 / (_Z - 1),)
        if self.psi.is_diagonal() and self.sigma.is_diagonal():
            pairs = zip(self.psi.diagonal(), self.sigma.diagonal(), strict=True)
            return sp.Add.make_args(sp.Add(*(noise / (_Z - signal / noise) for signal, noise in pairs)))
        with time_limit(MATRIX_SECONDS):
            psi, sigma = _over_field(self.psi).unify(_over_field(self.sigma))
            ratio, power, traces = psi * sigma.inv(), sigma, []
            bottom = sp.Poly([ratio.domain.to_sympy(c) for c in ratio.charpoly()], _Z)
            for _ in range(self.dim):
                traces.append(power.to_Matrix().trace())
                power = ratio * power
            top = (bottom * sp.Poly(traces, _Z)).all_coeffs()[: self.dim]
            return sp.Add.make_args(sp.apart(sp.Poly(top, _Z).as_expr() / bottom.as_expr(), _Z))


def _over_field(matrix: sp.MatrixBase) -> DomainMatrix:
    return DomainMatrix.from_Matrix(matrix).to_field().to_dense()


@lru_cache(maxsize=256)
def _risk_of(fraction: sp.Expr) -> sp.Expr:
    """Return w·λτ/(1 + λτ) for w/(z − λ), and likewise for a sum of these."""
    scaled = sp.cancel(-fraction.subs(_Z, -1 / TAU) / TAU)
    return sp.factor(scaled.subs(TAU, 0) - scaled)


def read_model(dim: object, psi: object, sigma: object, where: Conditions) -> Model:
    """Return the model for the user's p, Ψ and Σ, each of which may be None. What they need joins `where`."""
    given = {name: parse_matrix(m) for name, m in (("Ψ", psi), ("Σ", sigma)) if m is not None}
    sizes = {name: sp.Integer(matrix.rows) for name, matrix in given.items()}
    if dim is not None:
        sizes["the dimension"] = parse(dim, where).expr
    if len(set(sizes.values())) > 1:
        listed = ", ".join(f"{name} has size {p}" for name, p in sizes.items())
        raise InputError(f"the sizes differ: {listed}")
    p, needs = next(iter(sizes.values()), sp.S.One), Constraints(where)
    why = f"the dimension must be a whole number of at least 1, not {to_text(p)}"
    if p.is_infinite or p is sp.nan:
        raise InputError(why)
    needs.require_whole(p, why)
    needs.require(relation(p, ">=", sp.S.One), why)
    for name, matrix in given.items():
        _require_positive_definite(name, matrix, needs)
    identity = sp.ImmutableMatrix.eye(p) if given else None
    return Model(p, given.get("Ψ", identity), given.get("Σ", identity), needs.where)


def _require_positive_definite(name: str, matrix: sp.ImmutableMatrix, needs: Constraints) -> None:
    """Add Sylvester's criterion to `needs`, or raise InputError if it fails."""
    if matrix.has(sp.oo, -sp.oo, sp.zoo, sp.nan, sp.I):
        raise InputError(f"the entries of {name} must be finite real numbers")
    if not all(entry == 0 or prove_zero(entry, needs.where) for entry in matrix - matrix.T):
        raise InputError(f"{name} must be positive definite, but it is not symmetric")
    if matrix.is_diagonal():
        pivots = {f"its entry {to_text(entry)}": entry for entry in matrix.diagonal()}
    elif matrix.rows > MAX_FULL_SIZE:
        raise InputError(f"a matrix that is not diagonal may have at most {MAX_FULL_SIZE} rows")
    else:
        with time_limit(MATRIX_SECONDS):
            blocks = [_over_field(matrix[:size, :size]) for size in range(1, matrix.rows + 1)]
            pivots = {f"its leading minor of order {b.shape[0]}": b.domain.to_sympy(b.det()) for b in blocks}
    for what, pivot in pivots.items():
        why = f"{name} must be positive definite, but {what} is not positive"
        needs.require(relation(pivot, ">", sp.S.Zero), why)
